"""The attempts that one invocation works on, side by side."""

import asyncio
import time

from readthrough.domain import limits
from readthrough.domain.attempts import Attempt, Fault
from readthrough.domain.plans import Plan
from readthrough.domain.runs import Run
from readthrough.runs import steps
from readthrough.runs.interruptions import OUT_OF_CREDITS, Interruption, Short
from readthrough.runs.meter import Meter
from readthrough.runs.recording import Recorder
from readthrough.store.space import Space
from readthrough.telemetry import log_fault

NO_ANSWER = Fault(cause="provider", message="No model answered within a worker's time limit.")
CRASHED = Fault(cause="internal", message="An internal fault ended this attempt. See the logs.")


class Batch:
    def __init__(self, space: Space, run: Run, plan: Plan, meter: Meter, deadline: float) -> None:
        self._space, self._plan, self._meter, self._deadline = space, plan, meter, deadline
        self._recorder = Recorder(space, run, plan)
        self._must_wait = False

    async def work_on(self, attempts: list[Attempt]) -> bool:
        """Takes each a step on. True if some must wait for credits that others hold."""
        async with asyncio.TaskGroup() as group:
            under_way = [group.create_task(self._step(attempt)) for attempt in attempts]
            for attempt, step in zip(attempts, under_way, strict=True):
                if attempt.stage == "playing":
                    group.create_task(self._judge_if_kept_waiting(attempt, step, under_way))
        return self._must_wait

    async def _judge_if_kept_waiting(
        self, attempt: Attempt, own: asyncio.Task[None], under_way: list[asyncio.Task[None]]
    ) -> None:
        """So that one long call does not hold back the verdicts of the rest."""
        await own
        _, unfinished = await asyncio.wait(under_way, timeout=limits.STRAGGLER_SECONDS)
        if unfinished and attempt.stage == "played":
            await self._step(attempt)

    async def _step(self, attempt: Attempt) -> None:
        step = steps.play if attempt.stage == "playing" else steps.judge
        try:
            async with asyncio.timeout(self._deadline - limits.SAVE_SECONDS - time.monotonic()):
                await step(self._space, self._plan, attempt, self._meter.asker(attempt))
        except Short as short:
            self._must_wait |= short.others_hold
            if not short.others_hold:
                attempt.abandon(OUT_OF_CREDITS)
        except Interruption:
            pass
        except TimeoutError:
            if not self._meter.answered:
                attempt.abandon(NO_ANSWER)
        except Exception as error:  # one attempt's fault never takes its batch along
            log_fault(error)
            attempt.abandon(CRASHED)
        await self._recorder.save(attempt)
