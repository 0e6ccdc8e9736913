from tests.support.client import scenario
from tests.support.fake import call, failing, using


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
