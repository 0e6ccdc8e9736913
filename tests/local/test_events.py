import json
import time

from tests.support.client import eventually


def put_event(probe, kind, detail):
    entry = {"EventBusName": probe.ids["Bus"], "Source": "readthrough", "DetailType": kind}
    probe.aws("events").put_events(Entries=[entry | {"Detail": json.dumps(detail)}])


def details(probe):
    return [event["detail"] for event in probe.events("DebounceFunction")]


def test_the_stream_delivers_only_what_its_filters_match(probe):
    probe.put(pk="runs#filtered", sk="a")
    probe.put(pk="open", sk="filtered")
    probe.delete(pk="open", sk="filtered")
    probe.put(pk="draft#filtered", sk="a")
    eventually(lambda: ("draft#filtered", "INSERT") in probe.streamed())
    assert probe.streamed() == [("open", "REMOVE"), ("draft#filtered", "INSERT")]


def test_the_rule_delivers_only_what_its_pattern_matches(probe):
    put_event(probe, "run.finished", {"n": 1})
    put_event(probe, "agent.draft_changed", {"n": 2})
    eventually(lambda: {"n": 2} in details(probe))
    assert {"n": 1} not in details(probe)


def test_an_event_whose_function_fails_is_delivered_again(probe):
    put_event(probe, "agent.draft_changed", {"raise": "not yet"})
    assert eventually(lambda: details(probe).count({"raise": "not yet"}) > 1)


def test_a_delayed_message_is_delivered_after_its_delay(probe):
    sent = time.time()
    probe.aws("sqs").send_message(QueueUrl=probe.ids["Timers"], MessageBody="due", DelaySeconds=1)
    (event,) = eventually(lambda: probe.events("AutoRunFunction"))
    assert time.time() - sent >= 1
    assert [record["body"] for record in event["Records"]] == ["due"]
