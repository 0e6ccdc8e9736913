"""What stands between an attempt and the models: the stop flag, the deadline and the credits."""

import asyncio
import time
from dataclasses import replace
from decimal import Decimal

from readthrough.asking import Ask
from readthrough.domain import limits
from readthrough.domain.attempts import Attempt, Role, Tally
from readthrough.domain.chat import Model, Reply, Request, Tokens
from readthrough.domain.runs import Run
from readthrough.runs.interruptions import OutOfTime, Stopped
from readthrough.runs.pricing import Pricing, most_prompt_tokens
from readthrough.runs.purse import Purse
from readthrough.store.table import Key

STALE_SECONDS = 0.2


class Meter:
    def __init__(self, model: Model, run: Key[Run], purse: Purse | None, deadline: float) -> None:
        self._model, self._run, self._purse, self._deadline = model, run, purse, deadline
        self._pricing = Pricing()
        self._looked_at, self._stopped = time.monotonic(), False
        self._looking = asyncio.Lock()
        self.answered = False

    def asker(self, tally: Tally) -> Ask:
        """Every reply is counted in `tally`."""
        last_sent = 0.0

        async def gate() -> None:
            await self._check_flag(since=max(last_sent, time.monotonic() - STALE_SECONDS))
            # One call is always allowed, so that every invocation gets somewhere.
            if self.answered and self._deadline - time.monotonic() < limits.LAST_CALL_SECONDS:
                raise OutOfTime

        async def ask(role: Role, request: Request) -> Reply:
            nonlocal last_sent
            reserved, cost, most = Decimal(0), Decimal(0), request.max_tokens
            if self._purse:
                prompt = most_prompt_tokens(request)
                price = self._pricing.of(request.model, prompt)
                reserved, most = await self._purse.reserve(price, prompt, most)
            try:
                reply = await self._model.complete(replace(request, max_tokens=most), gate)
                cost = self._pricing.cost(request.model, reply.tokens)
            finally:
                if self._purse:
                    self._purse.pay(reserved, cost)
            last_sent, self.answered = time.monotonic() - reply.seconds, True
            tally.usage[role] = tally.usage.get(role, Tokens()) + reply.tokens
            tally.cost += cost
            if isinstance(tally, Attempt):
                tally.call.seconds += reply.seconds
            if self._purse and reply.truncated and most < request.max_tokens:
                raise self._purse.short
            return reply

        return ask

    async def _check_flag(self, since: float) -> None:
        """Calls that wait together share one read."""
        if self._looked_at < since:
            async with self._looking:
                if self._looked_at < since and not self._stopped:
                    began = time.monotonic()
                    run = await asyncio.to_thread(self._run.get)
                    self._looked_at, self._stopped = began, not run or run.is_stopped
        if self._stopped:
            raise Stopped
