"""Every model call. litellm translates; the key, the socket and the retries stay with us."""

import asyncio
import hashlib
import itertools
import json
import logging
import os
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self

import httpx

from readthrough.addresses import tls_context
from readthrough.domain.chat import Endpoint, Gate, ModelError, Reply, Request, Tokens
from readthrough.llm import dialect, samples
from readthrough.llm.connection import Connection
from readthrough.llm.dialect import Json, Lacks
from readthrough.llm.failures import Backoff, Failure, Kind, Patience, scrubbed, words_of
from readthrough.llm.limiter import Limiter
from readthrough.llm.providers import COMPATIBLE, PROVIDERS, Provider, region_of
from readthrough.llm.replies import message_of

# Without these litellm downloads tables and reads .env as it is imported, and calls OpenAI's
# format through a client of its own.
os.environ.update(
    EXPERIMENTAL_OPENAI_BASE_LLM_HTTP_HANDLER="True",
    LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    LITELLM_MODE="PRODUCTION",
)

import litellm
from litellm.litellm_core_utils.litellm_logging import Logging
from litellm.llms.custom_httpx.http_handler import AsyncHTTPHandler

litellm.suppress_debug_info = True
litellm.disable_hf_tokenizer_download = True
logging.getLogger("LiteLLM").disabled = True

Post = Callable[[str, Mapping[str, str], bytes | str], Awaitable[bytes]]

# litellm picks another provider, and its own client, for names like these, whatever it is told.
_REROUTED = re.compile(r"replicate|clarifai|togethercomputer|ft:(babbage|davinci|gpt-3)")
_NAMES = {
    "anthropic": r"\w[\w.:@-]*",
    "bedrock": r"\w[\w.:-]*|arn:[\w:-]+/[\w.:-]+",
    "gemini": r"\w[\w.-]*",
    "groq": r"\w[\w./:-]*",
    "openai": r"\w[\w./:@-]*",
}

# Digests of the keys and models that have answered in this process.
_proven: set[bytes] = set()


@dataclass
class _Line:
    """All calls to one provider."""

    provider: Provider
    endpoint: Endpoint
    connection: Connection
    limiter: Limiter
    seconds: float


@dataclass
class _Known:
    """What this client has learnt of one model."""

    digest: bytes
    lacks: Lacks = Lacks.NOTHING
    hopeless: str | None = None
    scouted: asyncio.Event | None = field(default=None)


class Models:
    """One workspace's models, by provider name, for the length of one invocation."""

    def __init__(
        self,
        endpoints: Mapping[str, Endpoint],
        *,
        allow_loopback: bool,
        patience: Patience | None = None,
    ) -> None:
        self._endpoints = endpoints
        self._allow_loopback = allow_loopback
        self._patience = patience or Patience()
        self._lines: dict[str, _Line] = {}
        self._known: dict[str, _Known] = {}
        self._tickets = itertools.count()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for line in self._lines.values():
            await line.connection.close()

    async def complete(self, request: Request, gate: Gate) -> Reply:
        ticket = next(self._tickets)
        line = self._line(request.model.partition("/")[0])
        if (known := self._known.get(request.model)) is None:
            identity = (line.endpoint.api_key, line.endpoint.api_secret, line.connection.base)
            digest = hashlib.sha256(repr((identity, request.model)).encode()).digest()
            known = self._known[request.model] = _Known(digest)
        if known.scouted is None:
            known.scouted = asyncio.Event()
        elif known.digest not in _proven:
            with suppress(TimeoutError):
                await asyncio.wait_for(known.scouted.wait(), self._patience.scout_seconds)
            known.scouted.set()
        return await self._persist(request, gate, line, known, ticket)

    async def _persist(
        self, request: Request, gate: Gate, line: _Line, known: _Known, ticket: int
    ) -> Reply:
        backoff = Backoff(self._patience)
        lacks = Lacks.NOTHING
        while True:
            async with line.limiter.slot(ticket):
                if known.hopeless:
                    raise ModelError(known.hopeless)
                await gate()
                lacks |= known.lacks
                try:
                    reply = await _try(request, lacks, line)
                except Failure as error:
                    failure = error
                    if failure.kind is Kind.THROTTLED:
                        line.limiter.shrink()
                    message = f"{request.model} {scrubbed(str(failure), line.connection.secrets)}"
                    if failure.kind is Kind.HOPELESS:
                        known.hopeless = message
                else:
                    line.limiter.grow()
                    known.lacks |= lacks  # only now is it clear that leaving them out helped
                    _proven.add(known.digest)
                    return reply
                finally:
                    if known.scouted:
                        known.scouted.set()
            if failure.kind is Kind.REFUSED and (
                lack := dialect.lack_behind(failure, request, lacks)
            ):
                lacks |= lack
            elif (pause := backoff.pause_after(failure)) is not None:
                await asyncio.sleep(pause)
            else:
                raise ModelError(message)

    def _line(self, name: str) -> _Line:
        if name not in self._lines:
            provider, endpoint = PROVIDERS.get(name, Provider()), self._endpoints.get(name)
            if endpoint is None or not provider.base(endpoint):
                needs = "an api_key" if name in PROVIDERS else "an api_key and an api_base"
                raise ModelError(f"The provider {name} needs {needs}: PUT /providers/{name}.")
            patience = self._patience
            self._lines[name] = _Line(
                provider,
                endpoint,
                Connection(provider, endpoint, allow_loopback=self._allow_loopback),
                Limiter(endpoint.max_concurrency),
                patience.local_try_seconds if name == "local" else patience.try_seconds,
            )
        return self._lines[name]


async def _try(request: Request, lacks: Lacks, line: _Line) -> Reply:
    connection = line.connection
    target = _target(line.provider.route, request.model, connection.base, line.endpoint)
    try:
        async with asyncio.timeout(line.seconds):
            return await _exchange(request, lacks, target, connection.post)
    except TimeoutError:
        raise Failure(Kind.SILENT, f"did not answer within {line.seconds:g} s") from None


def _target(route: str, model: str, base: str, endpoint: Endpoint) -> Json:
    """litellm's arguments for the model, in a form that it can't take for another provider's."""
    name = model.partition("/")[2]
    target: Json = {"custom_llm_provider": route, "api_base": base, "model": f"{route}/{name}"}
    if route == COMPATIBLE:
        return target | {"model": f"{route}/model", "extra_body": {"model": name}}
    elsewhere = (
        route in ("anthropic", "gemini")
        and name in litellm.model_list_set
        and not (
            name.startswith(("claude", "gemini", "gemma"))
            and name not in ("claude-2", "claude-instant-1")
        )
    )
    if elsewhere or _REROUTED.search(name) or not re.fullmatch(_NAMES[route], name, re.A):
        raise Failure(Kind.HOPELESS, f"is not the name of a model of {route}")
    if route == "bedrock":
        target |= {"model": f"bedrock/converse/{name}", "aws_region_name": region_of(endpoint)}
    return target


class _Handler(AsyncHTTPHandler):
    """Stands where litellm's HTTP client would, for one try. litellm rewraps whatever `post`
    raises, so the outcome is kept here as well."""

    def __init__(self, post: Post) -> None:
        self._post = post
        self.answer: bytes | None = None
        self.error: Exception | None = None

    async def post(self, url: str, **sent: Any) -> httpx.Response:  # type: ignore[override]
        try:
            body = sent.get("data") or json.dumps(sent["json"])
            self.answer = await self._post(url, sent.get("headers") or {}, body)
        except (Failure, ModelError) as error:
            self.error = error
            raise
        return httpx.Response(200, content=self.answer, request=httpx.Request("POST", url))


async def _exchange(request: Request, lacks: Lacks, target: Json, post: Post) -> Reply:
    started = time.monotonic()
    parameters = dialect.parameters(request, lacks)
    handler = _Handler(post)
    try:
        # This is the call that litellm.acompletion makes, less its thread, costing and callbacks.
        response = await litellm.completion(
            **target,
            **parameters,
            acompletion=True,
            api_key="withheld",
            client=handler,
            drop_params=False,
            _skip_mcp_handler=True,
            litellm_logging_obj=Logging(
                target["model"], [], False, "acompletion", datetime.now(), "", ""
            ),
        )
        choice = response.choices[0]
        message = message_of(
            choice.message.model_dump(warnings=False), json.loads(handler.answer or b""), request
        )
    except Exception as error:
        if handler.error:
            raise handler.error from None
        if handler.answer is None:
            raise Failure(Kind.REFUSED, f"can't take this request: {error}") from None
        words = words_of(handler.answer.decode(errors="replace"))
        raise Failure(Kind.BROKEN, f"gave an unreadable answer: {words}") from None
    tokens = _tokens(response, parameters)
    return Reply(message, tokens, choice.finish_reason == "length", time.monotonic() - started)


def _tokens(response: Any, parameters: Json) -> Tokens:
    usage = getattr(response, "usage", None) or litellm.Usage()
    prompt, completion = max(0, usage.prompt_tokens), max(0, usage.completion_tokens)
    if prompt:  # some servers count reasoning in the total alone
        completion = max(completion, usage.total_tokens - prompt)
    else:
        prompt = _count([parameters.get(part) for part in ("messages", "tools", "response_format")])
    if not completion:
        said = response.choices[0].message
        calls = [call.function.model_dump() for call in said.tool_calls or []]
        completion = _count([said.content, getattr(said, "reasoning_content", None), calls])
    cached = getattr(usage.prompt_tokens_details, "cached_tokens", None) or 0
    return Tokens(prompt_tokens=prompt, completion_tokens=completion, cached_tokens=max(0, cached))


def _count(parts: list[Any]) -> int:
    texts = (p if isinstance(p, str) else json.dumps(p, ensure_ascii=False) for p in parts if p)
    return litellm.token_counter(text="".join(texts))


def warm_up() -> None:
    """Loads what litellm leaves to its first call. Opens no socket and leaves no thread."""

    async def rehearse(route: str, model: str, answer: Json) -> None:
        async def post(*_: object) -> bytes:
            return json.dumps(answer).encode()

        target = _target(route, model, "https://warm-up.invalid", Endpoint(""))
        for request in samples.requests(model):
            await _exchange(request, Lacks.NOTHING, target, post)

    tls_context()
    for route, (model, answer) in samples.ANSWERS.items():
        asyncio.run(rehearse(route, model, answer))
