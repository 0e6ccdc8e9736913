import re

from tests.support.client import eventually, scenario
from tests.support.fake import Status, call, failing, using


def test_a_suite_is_played_judged_and_charged(live, fake):
    fake.agent = using(call("book_appointment", day="Tuesday"))
    fake.judge = failing("rubric", lines=[2], when="Offers Saturday")
    live.agent(tools=["book_appointment"], first_message="Harbour Dental, hello.")
    live.suite(scenario("Books"), scenario("Weekend", agent_expectations="Offers Saturday"))

    started = live.start()
    run = live.finish(started)

    assert started["status"] == "pending"
    assert (run["status"], run["passed_scenarios"], run["pass_rate"]) == ("failed", 1, 0.5)
    books, weekend = run["results"]
    assert (books["passed"], books["ended_by"]) == (True, "simulator")
    assert [line["speaker"] for line in books["transcript"]] == ["agent", *["user", "agent"] * 2]
    assert books["transcript"][2]["tool_calls"][0]["result"]["day"] == "Tuesday"
    assert (weekend["cause"], weekend["verdicts"]["rubric"]["lines"]) == ("agent", [2])
    assert live.books()[1] == fake.cost == round(run["cost_credits"] * 1e6)


def test_logs_name_the_run_and_hold_no_secret_or_transcript(live, fake, stack_dir):
    fake.agent = lambda asked: Status(401, str(asked)) if "Tuesday" in asked.text else "Certainly."
    run = live.play()
    assert run["results"][0]["cause"] == "provider"
    log = eventually(
        lambda: re.search(f".*{run['id']}.*", (stack_dir / "stack.log").read_text(), re.S)
    )[0]
    assert not re.search(f"{live.key}|fake-secret-key|book a cleaning|clinic's desk", log)
