import threading
from decimal import Decimal

import pytest

from readthrough.llm.prices import list_price
from tests.support.client import eventually, scenario, scenarios
from tests.support.fake import Raw, failing, lines


def poor(api, credits, *cases):
    client = api.another(credits)
    client.agent()
    client.suite(*cases)
    return client


@pytest.fixture
def price(api, fake):
    """Of one attempt, in credits."""
    cost = api.play()["cost_credits"]
    fake.asked.clear()
    fake.usage.clear()
    return cost


def test_the_charge_is_the_tokens_that_the_model_server_counted(api, fake):
    run = api.play(*scenarios(20, runs=2))
    [entry, _] = api.all("/credits/ledger")
    assert api.books() == (1_000_000_000 - fake.cost, fake.cost)
    assert (entry["reason"], entry["run_id"]) == ("agent_test", run["id"])
    assert -entry["amount"] == run["cost_credits"]
    for kind in ("prompt_tokens", "completion_tokens"):
        assert sum(role[kind] for role in run["usage"].values()) == sum(u[kind] for u in fake.usage)


def test_a_listed_model_costs_its_list_price_at_the_operators_rate(api, cloud, fake):
    cloud.set(CREDITS_PER_DOLLAR="100")
    setattr(fake, "gpt-4o", "Hello.")
    api.put("/providers/openai", {"api_key": "k", "api_base": fake.url})
    history = [{"role": "caller", "text": "Hi"}]
    case = scenario(type="next_reply", chat_history=history, judges=[], checks=[{"says": "Hello"}])
    api.play(case, model="openai/gpt-4o")
    listed, [used] = list_price("openai/gpt-4o"), fake.usage
    dollars = listed.prompt * used["prompt_tokens"] + listed.completion * used["completion_tokens"]
    assert api.books()[1] == 100 * dollars


def test_a_run_that_cannot_fund_one_scenario_is_refused(api, fake):
    client = poor(api, 0.00001)
    assert client.start(expect=402)["error"]["code"] == "insufficient_credits"
    assert (client.all("/agent-test-runs"), fake.asked) == ([], [])


def test_scenarios_beyond_the_balance_fail_for_credits_and_make_no_call(api, fake, price):
    client = poor(api, round(3.5 * price, 6), *scenarios(8))
    run = client.finish(client.start())
    assert [result["cause"] for result in run["results"]] == [None] * 3 + ["credits"] * 5
    assert (run["status"], run["results"][-1]["ended_by"]) == ("failed", "out_of_credits")
    assert len(fake.of("judge")) == 3
    assert client.books()[1] == fake.cost == round(3e6 * price)


def test_a_run_that_fits_with_room_for_one_more_attempt_is_never_short(api, fake, price):
    client = poor(api, round(7 * price, 6), *scenarios(6, max_turns=50))
    assert client.finish(client.start())["status"] == "passed"
    assert client.books()[1] == fake.cost


def test_a_call_that_outgrows_the_balance_stops_with_no_overdraft(api, fake, price):
    fake.caller = lambda asked: {"say": f"Question {asked.turn}, please?", "done": False}
    client = poor(api, round(3 * price, 6), scenario(max_turns=50))
    [result] = client.finish(client.start())["results"]
    assert (result["cause"], result["ended_by"]) == ("credits", "out_of_credits")
    assert client.books()[1] == fake.cost


def test_replies_longer_than_was_allowed_are_charged_and_starve_no_other_call(api, fake):
    fake.agent = "word " * 20_000
    assert api.play(*scenarios(12, judges=["safety", "accuracy"]))["status"] == "passed"
    assert api.books()[1] == fake.cost


def test_a_reply_cut_off_to_fit_the_balance_is_not_the_agents_failure(api, fake, price):
    fake.agent, fake.judge = Raw({"content": ""}, "length"), failing("task_completion")
    client = poor(api, round(2 * price, 6))
    assert client.finish(client.start())["results"][0]["cause"] == "credits"


def test_held_credits_refuse_no_scenario_and_it_waits_for_them(api, cloud, fake, price):
    release = threading.Event()
    fake.caller = lambda asked: release.wait(60) and lines("I want a cleaning.", "Fine.")(asked)
    client = poor(api, round(4 * price, 6))
    first = client.start()
    eventually(lambda: fake.asked)
    assert client.get("/credits")["balance"] < price
    second = client.start()
    eventually(lambda: cloud.invoked.count("turn_loop") >= 4)
    release.set()
    assert [client.finish(run)["status"] for run in (first, second)] == ["passed", "passed"]
    assert client.books()[1] == fake.cost


def test_a_grant_is_exact_and_made_once(api):
    client = api.another(0)
    for _ in range(2):
        client.grant("0.1", "first")
    assert client.grant("0.2") == {"balance": 0.3, "held": 0}
    assert [Decimal(str(e["amount"])) for e in client.all("/credits/ledger")] == [
        Decimal("0.2"),
        Decimal("0.1"),
    ]
    assert "credits" in client.grant(-1)["error"]["message"]


def test_a_grant_needs_a_workspace(cloud):
    order = {"command": "grant", "workspace_id": "ws_none", "credits": 1, "grant_id": "g"}
    assert cloud.admin(order)["error"]["code"] == "not_found"
