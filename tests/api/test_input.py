import pytest

from tests.support.client import AGENT, scenario, scenarios

HISTORY = [{"role": "caller", "text": "Hi"}]


def suite(*cases, **fields):
    return "/agent-test-suites", {"name": "Calls", "scenarios": list(cases), **fields}


BAD = [
    ("/agents", AGENT | {"instructions": " "}, 422, "instructions"),
    ("/agents", AGENT | {"instructions": "x" * 600_000}, 413, "instructions"),
    ("/agents", AGENT | {"model": "gpt-4o"}, 422, "model"),
    ("/agents", AGENT | {"temperature": 3}, 422, "temperature"),
    ("/agents", AGENT | {"id": "a/b"}, 422, "id"),
    ("/agents", AGENT | {"tools": ["missing"]}, 404, "tools[0]"),
    ("/agents", AGENT | {"knowledge_base_ids": ["missing"]}, 404, "knowledge_base_ids[0]"),
    ("/agents", AGENT | {"handoffs": ["missing"]}, 404, "handoffs[0]"),
    ("/agents", AGENT | {"id": "me", "handoffs": ["me"]}, 422, "handoffs"),
    ("/agents", AGENT | {"auto_test": {"suite_ids": ["x"]}}, 404, "auto_test.suite_ids[0]"),
    ("/agents", {"name": "Desk", "model": "fake/agent"}, 422, "instructions"),
    ("/tools", {"name": "end_call"}, 422, "name"),
    ("/tools", {"name": "t", "parameters": {"type": "strng"}}, 422, "parameters"),
    ("/tools", {"name": "t", "parameters": {"$ref": "https://a.example/s"}}, 422, "parameters"),
    ("/tools", {"name": "t", "mocks": [{"when": {"a": 1}}]}, 422, "mocks[0].result"),
    ("/tools", {"name": "t", "webhook": {"url": "http://10.0.0.1/x"}}, 422, "webhook.url"),
    ("/api-keys", {"name": "k", "scopes": ["all"]}, 422, "scopes[0]"),
    (*suite(), 422, "scenarios"),
    (*suite(*scenarios(101)), 422, "scenarios"),
    (*suite(scenario(), scenario()), 422, "scenarios[1].label"),
    (*suite(scenario(runs=11)), 422, "scenarios[0].runs"),
    (*suite(scenario(max_turns=0)), 422, "scenarios[0].max_turns"),
    (*suite(scenario(judges=[])), 422, "scenarios[0].judges"),
    (*suite(scenario(judges=["kindness"])), 422, "scenarios[0].judges[0]"),
    (*suite(scenario(judges=["rubric"])), 422, "scenarios[0].agent_expectations"),
    (*suite(scenario(checks=[{"says": "("}])), 422, "scenarios[0].checks[0].says"),
    (*suite(scenario(checks=[{}])), 422, "scenarios[0].checks[0]"),
    (*suite(scenario(type="next_reply")), 422, "scenarios[0].chat_history"),
    (*suite(scenario(type="tool_call", chat_history=HISTORY)), 422, "scenarios[0].expected_tool"),
    (*suite(scenario(instructions="x" * 30_000)), 413, "scenarios[0].instructions"),
    (*suite(scenario(), agent_id="missing"), 404, "agent_id"),
    ("/agent-test-runs", {"suite": {"scenarios": [scenario()]}}, 422, "agent_id"),
    (
        "/agent-test-runs",
        {"agent": AGENT | {"model": "groq/x"}, "suite": {"scenarios": [scenario()]}},
        422,
        "model",
    ),
]


def test_bad_input_is_refused_by_its_field_and_stores_nothing(api, cloud):
    stored = cloud.dump()
    for path, body, status, field in BAD:
        error = api.post(path, body, status)["error"]
        assert (error["field"], bool(error["code"] and error["message"])) == (field, True)
    assert cloud.dump() == stored


def test_a_misspelt_field_is_refused_with_the_nearest_known_one(api):
    error = api.post(*suite(scenario(agent_expectation="Greets.")), 422)["error"]
    assert error["field"] == "scenarios[0].agent_expectation"
    assert "'agent_expectations'" in error["message"]


def test_only_a_json_object_is_a_body_whatever_the_content_type(api):
    def post(content):
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        return api.http.post("/knowledge-bases", content=content, headers=form)

    broken = [b"{", b"\xff\xfe", b'{"name": NaN}', rb'{"name": "\ud800"}', b"[" * 100_000]
    assert [post(body).status_code for body in broken] == [400] * len(broken)
    assert [post(body).status_code for body in (b"[]", b"null")] == [422, 422]
    assert post(b"").json()["error"]["field"] == "name"
    assert post('\ufeff{"name": "Árak"}\r\n'.encode()).json()["name"] == "Árak"


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "/nothing", 404),
        ("PATCH", "/tools/x", 405),
        ("GET", "/agents/" + "x" * 5000, 404),
        ("PUT", "/knowledge-bases/a%20b", 422),
        ("GET", "/agents?limit=0", 422),
        ("GET", "/agents?cursor=nonsense", 422),
        ("GET", "/agent-test-runs?agent_id=a%23b", 422),
    ],
)
def test_a_bad_path_or_query_gets_the_usual_error(api, method, path, status):
    assert api.request(method, path, {"name": "n"}, status)["error"]["message"]
