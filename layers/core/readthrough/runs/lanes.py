"""A lane: one share of a run's attempts, played and judged a batch at a time."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from decimal import Decimal

from readthrough.asking import Ask
from readthrough.domain import limits
from readthrough.domain.attempts import Attempt, Fault, Stage
from readthrough.domain.chat import Endpoint, ModelError
from readthrough.domain.plans import Plan
from readthrough.domain.runs import LaneState, Result, Run
from readthrough.runs import recording, worker
from readthrough.runs.admission import Demand
from readthrough.runs.interruptions import Interruption, Short, Stopped
from readthrough.runs.meter import Meter
from readthrough.runs.pricing import Estimates
from readthrough.runs.purse import Purse
from readthrough.runs.recording import Slot
from readthrough.store.space import Space
from readthrough.telemetry import log_fault

Work = Callable[[Space, Plan, Attempt, Ask], Awaitable[None]]

OUT_OF_CREDITS = Fault(cause="credits", message="The workspace ran out of credits.")
NO_ANSWER = Fault(cause="provider", message="No model answered within a worker's time limit.")
CRASHED = Fault(cause="internal", message="An internal fault ended this attempt. See the logs.")


def advance(state: LaneState, stage: Stage, work: Work, seconds: float) -> LaneState:
    """Does `work` on a batch of the attempts at `stage`, and says what the lane does next."""
    deadline = time.monotonic() + seconds
    space = Space(state.workspace_id)
    run, plan = space.runs[state.run_id].get(), space.of_run(state.run_id).plan.get()
    if not (run and plan) or run.is_stopped:
        return state.then("done")
    try:
        return Lane(space, run, plan, state).advance(stage, work, deadline)
    except Stopped:
        return state.then("done")


class Lane:
    def __init__(self, space: Space, run: Run, plan: Plan, state: LaneState) -> None:
        self.space, self.run, self.plan, self.state = space, run, plan, state
        self.purse = Purse(space, run.id, state.lane) if run.flat_price is None else None
        self.results = recording.results_of(space, run, plan)
        self.must_wait = False

    def advance(self, stage: Stage, work: Work, deadline: float) -> LaneState:
        if stage == "playing" and self._slots("played"):  # finish those before starting more
            return self.state.model_copy(update={"step": "judge"})
        if slots := self._slots(stage):
            try:
                reach = worker.endpoints(self.space, self.run, self.plan, self.state.lane)
                attempts = recording.load(self.space, self.run, self._batch(slots, reach))
                asyncio.run(self._work_on(attempts, work, reach, deadline))
            except ModelError as error:
                self._abandon(slots, Fault(cause="provider", message=str(error)))
            self.results = recording.results_of(self.space, self.run, self.plan)
        return self._next(stage)

    def _next(self, stage: Stage) -> LaneState:
        if self._slots("played") and not (self.must_wait and stage == "played"):
            return self.state.then("judge")
        if self._slots("playing") and not self.must_wait:
            return self.state.then("play")
        if self.purse:
            self.purse.close(self._spent)
        return self.state.then("wait" if self.must_wait else "done")

    @property
    def _mine(self) -> list[Result]:
        return self.results[self.state.lane :: self.run.lanes]

    @property
    def _spent(self) -> Decimal:
        return sum((result.cost for result in self._mine), Decimal(0))

    def _slots(self, stage: Stage) -> list[Slot]:
        """Those that have begun come first, and then the oldest."""
        slots = [
            (r, each.number) for r in self._mine for each in r.unfinished if each.stage == stage
        ]
        return sorted(slots, key=lambda slot: slot[1] not in slot[0].tallies)

    def _batch(self, slots: list[Slot], reach: dict[str, Endpoint]) -> list[Slot]:
        # With few calls allowed at once, small batches let results fill in as the run goes.
        at_once = min(endpoint.max_concurrency for endpoint in reach.values())
        batch = slots[: min(limits.BATCH, 2 * at_once)]
        if not self.purse:
            return batch
        if count := self.purse.open(self._spent, self._demand(batch)):
            return batch[:count]
        if self.purse.short.others_hold:
            self.must_wait = True
        else:
            self._abandon(self._unaffordable(slots), OUT_OF_CREDITS)
        return []

    def _demand(self, batch: list[Slot]) -> Demand:
        """Estimates, corrected by what the run's finished attempts really cost."""
        estimates, cases = Estimates(self.plan), self.plan.cases
        usual = [estimates.usual(case) for case in cases]
        seen = [
            (each.cost, usual[result.index])
            for result in self.results
            for each in result.finished
            if each.cost and each.cause in (None, "agent")
        ]
        scale = sum(cost for cost, _ in seen) / sum(guess for _, guess in seen) if seen else 1
        expected = [(Decimal(scale) * usual[r.index], r.tally(n).cost) for r, n in batch]
        return Demand(
            estimates=[max(whole - so_far, whole / 4) for whole, so_far in expected],
            started=sum(number in result.tallies for result, number in batch),
            least=min(cost for cost, _ in seen)
            if seen
            else estimates.least(cases[batch[0][0].index]),
            measured=bool(seen),
        )

    def _unaffordable(self, slots: list[Slot]) -> list[Slot]:
        """The first could not be funded, so nor can any that costs as much."""
        estimates, cases = Estimates(self.plan), self.plan.cases
        refused = estimates.least(cases[slots[0][0].index])
        return [slot for slot in slots if estimates.least(cases[slot[0].index]) >= refused]

    def _abandon(self, slots: list[Slot], fault: Fault) -> None:
        recording.abandon(self.space, self.run, self.plan, slots, fault)

    async def _work_on(
        self, attempts: list[Attempt], work: Work, reach: dict[str, Endpoint], deadline: float
    ) -> None:
        recorder = recording.Recorder(self.space, self.run, self.plan)

        async def one(attempt: Attempt, meter: Meter) -> None:
            try:
                async with asyncio.timeout(deadline - limits.SAVE_SECONDS - time.monotonic()):
                    await work(self.space, self.plan, attempt, meter.asker(attempt))
            except Short as short:
                self.must_wait |= short.others_hold
                if not short.others_hold:
                    attempt.abandon(OUT_OF_CREDITS)
            except Interruption:
                pass
            except TimeoutError:
                if not meter.answered:
                    attempt.abandon(NO_ANSWER)
            except Exception as error:  # one attempt's fault never takes its batch along
                log_fault(error)
                attempt.abandon(CRASHED)
            await recorder.save(attempt)

        async with (
            worker.metered(self.space, self.run, reach, self.purse, deadline) as meter,
            asyncio.TaskGroup() as group,
        ):
            for attempt in attempts:
                group.create_task(one(attempt, meter))
