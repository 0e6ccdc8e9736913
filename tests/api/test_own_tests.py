import pytest

from tests.support.client import eventually
from tests.support.fake import Status, call, ruling, using

HISTORY = [{"role": "agent", "text": "Hello."}, {"role": "caller", "text": "Book Friday for two."}]
SIMULATION = {"name": "Books", "scenario": "You want a cleaning.", "success_criteria": "Helps."}
NEXT_REPLY = {
    "name": "Asks",
    "type": "next_reply",
    "chat_history": HISTORY,
    "success_criteria": "Asks.",
}


def tool_call(**expected):
    expected = {"name": "book_appointment", **expected}
    return {
        "name": "Calls",
        "type": "tool_call",
        "chat_history": HISTORY,
        "expected_tool": expected,
    }


def prepare(client, fake, *tests):
    """An agent's model plays all three roles in its own tests."""

    def everyone(asked):
        role = "agent" if asked.tools else "caller" if "say" in asked.fields else "judge"
        script = getattr(fake, role)
        return script(asked) if callable(script) else script

    fake.all = everyone
    client.agent(model="fake/all", tools=["book_appointment"])
    return [client.post("/agents/desk/tests", test, 201)["id"] for test in tests]


def finished(client, started):
    paths = [f"/test-runs/{run['id']}" for run in started["runs"]]
    eventually(lambda: all(client.get(path)["status"] != "running" for path in paths))
    return [client.get(path) for path in paths]


def run_all(client, **body):
    return finished(client, client.post("/agents/desk/test-runs", body, 202))


def test_the_three_types_run_in_one_execution_at_a_flat_price(api, cloud, fake):
    fake.agent = using(call("book_appointment", day=" FRIDAY ", time="2"), "Booked.")
    ids = prepare(
        api, fake, SIMULATION, NEXT_REPLY, tool_call(arguments={"day": "friday", "time": 2})
    )
    runs = run_all(api)
    assert [(run["test_id"], run["status"]) for run in runs] == [(id, "passed") for id in ids]
    assert [len(run["transcript"]) for run in runs] == [4, 3, 3]
    assert [line["role"] for line in runs[1]["transcript"]] == ["agent", "caller", "agent"]
    assert sum(asked.judges("rubric") for asked in fake.asked if not asked.tools) == 2
    assert {run["cost_credits"] for run in runs} == {
        api.get("/agents/desk/tests")["run_price_credits"]
    }
    assert (api.books()[1], cloud.invoked.count("plan")) == (150_000, 1)
    assert api.get("/agents/desk")["release_check"]["ok"]


@pytest.mark.parametrize(
    ("expected", "judge", "status", "judged"),
    [
        ({"arguments": {"day": "Saturday"}}, ruling(), "failed", False),
        ({"name": "end_call", "match": "judge"}, ruling(), "failed", False),
        ({"arguments": {"day": "the last weekday"}, "match": "judge"}, ruling(), "passed", True),
        ({"arguments": {"day": "a weekend"}, "match": "judge"}, ruling("fail"), "failed", True),
    ],
)
def test_a_model_judges_arguments_only_when_asked_to(api, fake, expected, judge, status, judged):
    fake.agent, fake.judge = using(call("book_appointment", day="Friday")), judge
    prepare(api, fake, tool_call(**expected))
    [run] = run_all(api)
    assert (run["status"], any(asked.schema for asked in fake.asked)) == (status, judged)
    assert judged or "Friday" in run["reason"]


def test_reasons_come_in_chinese_when_asked_for(api, fake):
    prepare(api, fake, NEXT_REPLY, tool_call())
    assert "没有调用任何工具" in run_all(api, reason_language="zh")[1]["reason"]
    assert "Chinese" in fake.asked[-1].text


def test_a_run_that_ends_in_an_error_is_refunded_and_a_failure_is_not(api, fake):
    fake.judge = lambda asked: Status(400, "No.") if "Helps." in asked.text else ruling("fail")
    prepare(api, fake, SIMULATION, NEXT_REPLY)
    runs = run_all(api)
    assert [(run["status"], run["cost_credits"]) for run in runs] == [
        ("error", 0),
        ("failed", 0.05),
    ]
    assert api.books()[0] == 999_950_000
    [refund] = [entry for entry in api.all("/credits/ledger") if entry["reason"] == "refund"]
    assert refund["run_id"] == runs[0]["id"]


def test_runs_start_in_order_until_the_balance_ends(api, fake):
    client = api.another(0.12)
    first, second, third = prepare(client, fake, NEXT_REPLY, NEXT_REPLY, NEXT_REPLY)
    started = client.post("/agents/desk/test-runs", {"test_ids": [third, first, second]})
    assert ([run["test_id"] for run in started["runs"]], started["not_started"]) == (
        [third, first],
        [second],
    )
    finished(client, started)
    assert client.post("/agents/desk/test-runs", {}, 402)["not_started"] == [first, second, third]
    assert client.books() == (20_000, 100_000)
    assert not client.get("/agents/desk")["release_check"]["ok"]


def test_a_test_is_edited_checked_and_deleted(api, fake):
    [id] = prepare(api, fake, NEXT_REPLY)
    path = f"/agents/desk/tests/{id}"
    assert api.patch(path, api.get(path) | {"name": "New"})["name"] == "New"
    assert api.patch(path, {"chat_history": HISTORY[:1]}, 422)["error"]["field"] == "chat_history"
    error = api.post("/agents/desk/tests", tool_call(name="book"), 422)["error"]
    assert error["field"] == "expected_tool.name"
    api.post("/agents/desk/test-runs", {"test_ids": ["test_none"]}, 404)
    api.delete(path, expect=204)
    api.post("/agents/desk/test-runs", {}, 422)
