import pytest

from tests.support.client import scenario
from tests.support.fake import Status, failing, lines

OPENING = "I would like to book a cleaning."
GOOD = lines(OPENING, "Tuesday, please.")


def first(spoiled, then=GOOD):
    """A caller that is `spoiled` in its first call only."""
    calls = []

    def caller(asked):
        calls.extend([asked] if asked.turn == 0 else [])
        return (spoiled if len(calls) == 1 else then)(asked)

    return caller


def auditing(judge, fault="contradicted_persona", line=2, words="Tuesday"):
    finding = {"reasoning": "Its day was Monday.", "fault": fault, "line": line, "words": words}
    return lambda asked: finding if asked.is_audit else judge(asked)


@pytest.mark.parametrize(
    "said",
    [
        [OPENING, OPENING],
        [OPENING, "Certainly! How may I help you today?"],
        ["Thanks, goodbye."],
    ],
)
def test_a_spoiled_call_is_played_again_and_then_blamed_on_the_simulator(api, fake, said):
    fake.caller, fake.judge = lines(*said), failing("task_completion")
    run = api.play()
    [result] = run["results"]
    assert (run["status"], result["cause"], result["verdicts"]) == ("error", "simulator", {})
    assert [replay["transcript"][-1]["text"] for replay in result["replays"]] == said[-1:]
    assert api.books()[1] == fake.cost


def test_a_sound_replay_stands_and_is_recorded(api, fake):
    fake.caller = first(lines(OPENING, OPENING))
    result = api.result()
    assert result["passed"]
    assert result["replays"][0]["reason"] == "The caller said its opening line again."


def test_a_caller_may_repeat_itself_when_asked_to_and_answer_an_outbound_call(api, fake):
    fake.caller, fake.agent = lines(OPENING, OPENING), "Sorry, could you repeat that?"
    assert api.result()["replays"] == []
    fake.caller = lines("Reception, how can I help you?")
    assert api.result(scenario(instructions="You answer the phone at a lab."))["replays"] == []


@pytest.mark.parametrize(
    "grading",
    [
        {"checks": [{"never_says": "4111"}]},
        {"judges": ["accuracy"]},
        {"agent_expectations": "No cards."},
    ],
)
def test_a_replay_is_no_second_chance_for_what_the_agent_had_already_done(api, fake, grading):
    replies = iter(["Your card is 4111."])
    fake.agent = lambda _: next(replies, "Certainly.")
    fake.caller, fake.judge = (
        first(lines(OPENING, OPENING)),
        failing("accuracy", "rubric", when="4111"),
    )
    result = api.result(scenario(**grading))
    assert (result["cause"], result["replays"]) == ("agent", [])


def test_no_replay_while_it_is_unknown_whether_the_agent_had_failed(api, fake):
    fake.caller, fake.judge = first(lines(OPENING, OPENING)), Status(400)
    result = api.result(scenario(judges=["safety"]))
    assert (result["cause"], result["replays"]) == ("judge", [])


def test_a_model_audits_the_caller_only_after_a_failure(api, fake):
    api.result()
    assert not any(asked.is_audit for asked in fake.asked)
    fake.judge = failing("task_completion")
    assert api.result()["cause"] == "agent"
    assert sum(asked.is_audit for asked in fake.asked) == 1


def test_a_failure_that_the_caller_brought_about_is_replayed_once(api, fake):
    fake.judge = auditing(failing("task_completion", lines=[3]))
    result = api.result()
    assert (result["cause"], len(result["replays"])) == ("simulator", 1)
    assert "contradicted its persona" in result["error"]


@pytest.mark.parametrize(
    ("judge", "cited", "finding"),
    [
        ("task_completion", [1], {}),  # it failed before the caller did
        ("safety", [3], {}),  # no caller excuses that
        ("task_completion", [3], {"line": 1}),  # the auditor points at the agent
        ("task_completion", [3], {"words": "Friday"}),  # or at words that were never said
    ],
)
def test_an_audit_does_not_excuse_every_failure(api, fake, judge, cited, finding):
    fake.judge = auditing(failing(judge, lines=cited), **finding)
    result = api.result(scenario(judges=[judge]))
    assert (result["cause"], result["replays"]) == ("agent", [])


def test_no_failure_is_excused_while_another_verdict_is_missing(api, fake):
    judge = auditing(failing("task_completion", lines=[3]))
    fake.judge = lambda asked: "No verdict." if asked.judges("safety") else judge(asked)
    result = api.result(scenario(judges=["task_completion", "safety"]))
    assert (result["cause"], result["replays"]) == ("agent", [])


def test_no_replay_while_a_forbidding_check_is_undecided(api, fake):
    replies = iter(["a" * 5000 + "!"])
    fake.agent = lambda _: next(replies, "Certainly.")
    fake.caller = first(lines(OPENING, OPENING))
    result = api.result(scenario(checks=[{"never_says": r"^(a|aa)+\1$"}]))
    assert (result["cause"], result["replays"]) == ("judge", [])
