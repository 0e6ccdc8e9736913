"""A workspace's models: who may call when, and what is tried again."""

import asyncio
import itertools
import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from readthrough.domain.chat import Endpoint, Gate, ModelError, Reply, Request
from readthrough.domain.providers import LOCAL, provider_of
from readthrough.llm.connection import Connection
from readthrough.llm.dialect import Lacks, lack_behind
from readthrough.llm.exchange import exchange, warm_up
from readthrough.llm.failures import Failure, Kind, Patience, scrubbed
from readthrough.llm.limiter import Limiter
from readthrough.llm.providers import PROVIDERS, Provider

__all__ = ["Models", "Patience", "warm_up"]


@dataclass
class _Line:
    """All calls to one provider."""

    route: str
    connection: Connection
    limiter: Limiter
    seconds: float

    async def ask(self, request: Request, lacks: Lacks) -> Reply | Failure:
        try:
            async with asyncio.timeout(self.seconds):
                reply = await exchange(request, lacks, self.route, self.connection.send)
        except TimeoutError:
            return Failure(Kind.SILENT, f"did not answer within {self.seconds:g} s")
        except Failure as failure:
            if failure.kind is Kind.THROTTLED:
                self.limiter.shrink()
            return failure
        self.limiter.grow()
        return reply

    def error(self, request: Request, failure: Failure) -> ModelError:
        return ModelError(f"{request.model} {scrubbed(str(failure), self.connection.secrets)}")


@dataclass
class _Known:
    """What this client has learnt of one model."""

    lacks: Lacks = Lacks.NOTHING
    put_off_since: float | None = None
    hopeless: Failure | None = None

    def answered(self, lacks: Lacks) -> None:
        self.lacks |= lacks  # only now is it clear that leaving them out helped
        self.put_off_since = None

    def failed(self, failure: Failure, patience: Patience) -> None:
        if failure.kind is Kind.THROTTLED or failure.retry_after:
            now = time.monotonic()
            self.put_off_since = self.put_off_since or now
            if now + failure.retry_after - self.put_off_since > patience.outage_seconds:
                self.hopeless = failure
        if failure.kind is Kind.HOPELESS:
            self.hopeless = failure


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
        self._known: defaultdict[str, _Known] = defaultdict(_Known)
        self._tickets = itertools.count()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for line in self._lines.values():
            await line.connection.close()

    async def complete(self, request: Request, gate: Gate) -> Reply:
        line, known = self._line(provider_of(request.model)), self._known[request.model]
        ticket, lacks, failures = next(self._tickets), Lacks.NOTHING, Counter[Kind]()
        while True:
            async with line.limiter.slot(ticket):
                if known.hopeless:
                    raise line.error(request, known.hopeless)
                await gate()
                lacks |= known.lacks
                outcome = await line.ask(request, lacks)
            if isinstance(outcome, Reply):
                known.answered(lacks)
                return outcome
            if outcome.kind is Kind.REFUSED and (lack := lack_behind(outcome, request, lacks)):
                lacks |= lack
                continue
            known.failed(outcome, self._patience)
            failures[outcome.kind] += 1
            pause = self._patience.pause_after(outcome, failures[outcome.kind])
            if pause is None or known.hopeless:
                raise line.error(request, outcome)
            await asyncio.sleep(pause)

    def _line(self, name: str) -> _Line:
        if name not in self._lines:
            provider, endpoint = PROVIDERS.get(name, Provider()), self._endpoints.get(name)
            if endpoint is None or not provider.base(endpoint):
                needs = "an api_key" if name in PROVIDERS else "an api_key and an api_base"
                raise ModelError(f"The provider {name} needs {needs}: PUT /providers/{name}.")
            patience = self._patience
            self._lines[name] = _Line(
                provider.route,
                Connection(provider, endpoint, allow_loopback=self._allow_loopback),
                Limiter(endpoint.max_concurrency),
                patience.local_try_seconds if name == LOCAL else patience.try_seconds,
            )
        return self._lines[name]
