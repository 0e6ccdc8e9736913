"""Each provider, over its own wire format."""

import json
import time

import jwt
import pytest

from readthrough.domain.chat import Message, ModelError, Reply, Tokens
from readthrough.llm.exchange import litellm
from tests.llm import wire
from tests.llm.asking import BOOK, OPENING, OWN, VERDICT, ask, ask_in_turn, request
from tests.llm.wire import KEY, PATHS, SECRET, SIGNATURE, Raw, Says

every_model = pytest.mark.parametrize("model", PATHS)
BOOKING = ("book_appointment", {"day": "शनिवार"})


@every_model
def test_a_tool_is_called_and_its_result_goes_back_with_the_providers_own_fields(server, model):
    server.answer(Says(call=BOOKING, thought="They want Saturday."), Says("Booked."))
    first = ask(server, request(model, functions=[BOOK])).message
    (call,) = first.calls
    assert (call.name, json.loads(call.arguments)) == BOOKING

    stored = Message.model_validate_json(first.model_dump_json())
    result = Message(role="tool", call_id=call.id, content='{"at": "15:00"}')
    second = ask(server, request(model, [*OPENING, stored, result], functions=[BOOK]))

    assert second.message.content == "Booked."
    assert [asked.path for asked in server.asked] == [PATHS[model]] * 2
    opening, follow_up = (json.dumps(asked.body) for asked in server.asked)
    assert all(part in opening for part in ("Be brief.", "Hi.", BOOK.name, BOOK.description))
    assert "15:00" in follow_up
    assert SIGNATURE in follow_up


def test_one_models_own_fields_are_not_sent_to_another(server):
    server.answer(Says(call=BOOKING, thought="Hm."), Says("Booked."))
    first = ask(server, request(functions=[BOOK])).message
    result = Message(role="tool", call_id=first.calls[0].id, content="{}")
    ask(server, request("groq/other", [*OPENING, first, result], functions=[BOOK]))
    assert SIGNATURE not in json.dumps(server.asked[1].body)


@pytest.mark.parametrize(
    "model", [*PATHS, "anthropic/claude-next", "bedrock/acme.next-v1:0", "gemini/gemma-3-27b-it"]
)
def test_the_model_is_shown_the_schema_and_its_object_comes_back(server, model):
    verdict = {"reasoning": "Fine.", "verdict": "pass"}
    server.answer(Says(json.dumps(verdict)))
    reply = ask(server, request(model, schema=VERDICT))
    assert json.loads(reply.message.content) == verdict
    assert not reply.message.calls
    assert "verdict" in json.dumps(server.asked[-1].body)


@pytest.mark.parametrize(
    "model", ["anthropic/claude-next", "bedrock/acme.next-v1:0", "gemini/gemini-9", "openai/gpt-9"]
)
def test_a_model_that_litellm_does_not_know_still_gets_its_tools(server, model):
    server.answer(Says(call=BOOKING))
    assert ask(server, request(model, functions=[BOOK])).message.calls
    assert BOOK.description in json.dumps(server.asked[0].body)


@every_model
def test_reasoning_is_charged_but_not_spoken(server, model):
    server.answer(Says("Hello.", thought="They said hi."))
    reply = ask(server, request(model))
    assert reply.message.content == "Hello."
    assert reply.tokens == Tokens(
        prompt_tokens=wire.PROMPT_TOKENS,
        completion_tokens=wire.COMPLETION_TOKENS,
        cached_tokens=wire.CACHED_TOKENS,
    )


@every_model
def test_only_the_workspaces_key_is_sent(server, model, monkeypatch):
    for provider in ("ANTHROPIC", "GEMINI", "GOOGLE", "GROQ", "OPENAI", "SARVAM"):
        monkeypatch.setenv(f"{provider}_API_KEY", "the-deployments")
    for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN", "BEARER_TOKEN_BEDROCK"):
        monkeypatch.setenv(f"AWS_{name}", "the-deployments")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "the-deployments")
    monkeypatch.setenv("OPENAI_ORGANIZATION", "the-deployments")
    ask(server, request(model))

    (asked,) = server.asked
    assert "the-deployments" not in repr(asked)
    match model.partition("/")[0]:
        case "anthropic":
            assert asked.headers["x-api-key"] == KEY
            assert asked.headers["anthropic-version"]
        case "gemini":
            assert asked.headers["x-goog-api-key"] == KEY
        case "sarvam":
            assert asked.headers["api-subscription-key"] == KEY
        case "livekit":
            token = asked.headers["authorization"].removeprefix("Bearer ")
            claims = jwt.decode(token, SECRET, ["HS256"], issuer=KEY)
            assert claims["inference"] == {"perform": True}
            assert claims["exp"] <= time.time() + 600
        case _:
            assert asked.headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize("provider", ["own", "groq", "livekit", "openai", "sarvam"])
@pytest.mark.parametrize("name", ["Qwen/Qwen3:8b", "replicate/x", "ft:davinci-002", "responses/x"])
def test_a_server_in_openais_format_gets_the_name_as_it_was_written(server, provider, name):
    ask(server, request(f"{provider}/{name}"))
    assert (server.asked[0].path, server.asked[0].body["model"]) == ("/chat/completions", name)


@pytest.mark.parametrize(
    "model",
    [
        "anthropic/gpt-4o",
        "anthropic/claude-2",
        "bedrock/replicate",
        "bedrock/invoke/x",
        "gemini/command-r",
        "gemini/gemini/../../files",
    ],
)
def test_a_name_that_would_send_the_call_elsewhere_is_refused(server, model):
    with pytest.raises(ModelError, match="is not the name of a model"):
        ask(server, request(model))
    assert not server.asked


def test_every_model_that_litellm_knows_is_called_through_the_guard(server):
    models = [
        f"{provider}/{name.removeprefix(f'{provider}/')}"
        for name, entry in litellm.model_cost.items()
        if (provider := entry.get("litellm_provider", "").removesuffix("_converse"))
        in ("anthropic", "bedrock", "gemini")
        and entry.get("mode") in ("chat", "responses")
    ]
    outcomes = ask_in_turn(server, [request(model, functions=[BOOK]) for model in models])
    errors = [str(each) for each in outcomes if not isinstance(each, Reply)]
    assert [each for each in errors if "is not the name of a model" not in each] == []
    assert len(server.asked) == len(models) - len(errors) > 200


@pytest.mark.parametrize(
    ("base", "path"),
    [
        ("/v1/", "/v1/chat/completions"),
        ("/v1/chat/completions", "/v1/chat/completions"),
        ("/gpt?api-version=2", "/gpt/chat/completions?api-version=2"),
    ],
)
def test_an_api_base_may_be_written_as_people_paste_it(server, base, path):
    server.answer(Raw(200, wire.chat(Says("Hello."))))
    ask(server, request(), api_base=server.url + base)
    assert server.asked[0].path == path


def test_a_provider_that_is_not_set_up_says_how_to(server):
    with pytest.raises(ModelError, match="needs an api_key and an api_base: PUT /providers/acme"):
        ask(server, request("acme/model"))
    with pytest.raises(ModelError, match="livekit needs an api_secret"):
        ask(server, request("livekit/model"), api_secret=None)


@pytest.mark.parametrize("usage", [None, {}, {"prompt_tokens": 0, "completion_tokens": 0}])
def test_missing_usage_is_counted_with_a_tokenizer(server, usage):
    server.answer(Raw(200, wire.chat(Says("one two three four five")) | {"usage": usage}))
    long = [Message(role="user", content="word " * 200 + "<|endoftext|>")]
    tokens = ask(server, request(OWN, long)).tokens
    assert tokens.completion_tokens == 5
    assert 200 < tokens.prompt_tokens < 240


@pytest.mark.parametrize(
    ("model", "answer"),
    [
        ("gemini/gemini-2.5-flash", wire.gemini(Says(call=BOOKING), {}) | {"usageMetadata": {}}),
        ("anthropic/claude-next", wire.anthropic(Says("Hi."), {"model": "m"}) | {"usage": {}}),
        (OWN, wire.chat(Says(call=BOOKING)) | {"usage": None}),
    ],
)
def test_no_reply_is_free(server, model, answer):
    server.answer(Raw(200, answer))
    tokens = ask(server, request(model, functions=[BOOK])).tokens
    assert tokens.prompt_tokens > 0
    assert tokens.completion_tokens > 0
