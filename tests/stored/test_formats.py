"""What a release has stored opens, whole, in every later one.

Each sample holds a table's items and what the API then answered. When the format changes, keep the
samples that are there. The last test writes the new one.
"""

import json
from pathlib import Path

import pytest

from readthrough import aws
from readthrough.store.items import FORMAT
from tests.support.client import scenario
from tests.support.fake import call, failing, using

HERE = Path(__file__).parent


def holds(now, then):
    """Fields may have been added since."""
    if isinstance(then, dict):
        return all(name in now and holds(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


@pytest.mark.parametrize("path", sorted(HERE.glob("format-*.json")), ids=lambda path: path.stem)
def test_an_earlier_releases_records_still_read_the_same(api, path):
    sample = json.loads(path.read_text())
    for item in sample["items"]:
        aws.client("dynamodb").put_item(TableName="table", Item=item)
    api.http.headers["X-API-KEY"] = sample["key"]
    for route, then in sample["answers"].items():
        assert holds(api.get(route), then), route


def test_the_present_format_has_a_sample(request):
    if not (path := HERE / f"format-{FORMAT}.json").exists():
        sample = sampled(request.getfixturevalue("api"), request.getfixturevalue("fake"))
        path.write_text(json.dumps(sample, indent=1) + "\n")
        pytest.fail(f"There was none. Commit {path.name}, which has now been written.")


def sampled(api, fake):
    fake.agent, fake.judge = using(call("slots", day="Monday")), failing("rubric", lines=[2])
    tool = {"name": "slots", "mocks": [{"when": {"day": "monday"}, "result": ["9:00"]}]}
    api.put("/tools/slots", tool | {"webhook": {"url": fake.url, "headers": {"Token": "t"}}})
    api.put("/knowledge-bases/kb", {"name": "Facts"})
    api.put("/knowledge-bases/kb/documents/fees", {"title": "Fees", "text": "A crown is $950."})
    api.agent("billing")
    api.agent(
        first_message="Hello.", tools=["slots"], knowledge_base_ids=["kb"], handoffs=["billing"]
    )
    api.suite(
        scenario(checks=[{"tool_called": "slots"}]), scenario("B", agent_expectations="Helps.")
    )
    run = api.finish(api.start())["id"]
    test = {"name": "Looks", "type": "tool_call", "expected_tool": {"name": "slots"}}
    api.post("/agents/desk/tests", test | {"chat_history": [{"role": "caller", "text": "Monday?"}]})
    started = api.post("/agents/desk/test-runs")
    api.finish({"id": started["run_id"]})
    version = api.post("/agents/desk/publish", {"require_passing": False})
    routes = ["/me", "/api-keys", "/providers", "/credits", "/credits/ledger", "/tools"]
    routes += ["/knowledge-bases/kb/documents", "/agents/desk", "/agents/desk/tests"]
    routes += ["/agent-test-suites", "/agent-test-runs", f"/agent-test-runs/{run}"]
    routes += [f"/test-runs/{started['runs'][0]['id']}", "/agents/desk/versions/1"]
    routes += [f"{routes[-1]}/knowledge/{version['snapshot']['agents']['desk']['knowledge'][0]}"]
    items = aws.client("dynamodb").scan(TableName="table")["Items"]
    return {"key": api.key, "items": items, "answers": {route: api.get(route) for route in routes}}
