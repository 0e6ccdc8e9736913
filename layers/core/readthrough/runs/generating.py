"""A generation job, from its plan to its stored output."""

import asyncio
import time
from decimal import Decimal

from readthrough.domain import limits
from readthrough.domain.attempts import Tally
from readthrough.domain.chat import ModelError
from readthrough.domain.errors import OutOfCredits, Refusal
from readthrough.domain.fields import recast
from readthrough.domain.orders import Output, SuiteOrder, TestsOrder
from readthrough.domain.plans import Plan
from readthrough.domain.runs import Run, RunError, RunRef
from readthrough.domain.scenarios import Suite
from readthrough.drafts import knowledge, own_tests, suites
from readthrough.generation import own_tests as test_writing
from readthrough.generation import suites as suite_writing
from readthrough.generation.writer import shown
from readthrough.runs import closing, worker
from readthrough.runs.admission import Demand
from readthrough.runs.interruptions import OutOfTime, Short, Stopped
from readthrough.runs.purse import Purse
from readthrough.store.space import Space
from readthrough.store.transactions import Transaction, transact

TOO_SLOW = RunError(code="provider", message="The model was too slow. Ask for fewer items.")


def generate(ref: RunRef, seconds: float) -> None:
    deadline, space = time.monotonic() + seconds, Space(ref.workspace_id)
    shelves = space.of_run(ref.run_id)
    run, plan = space.runs[ref.run_id].get(), shelves.plan.get()
    if not (run and plan) or run.is_stopped or shelves.output.exists():
        return
    try:
        output = asyncio.run(_write(space, run, plan, deadline))
        transact(lambda tx: _store(tx, space, run, plan, output))
    except Stopped:
        return
    except (OutOfTime, TimeoutError):
        closing.stop(space, run.id, TOO_SLOW)
    except (ModelError, Refusal, Short) as error:
        fallback = OutOfCredits.code if isinstance(error, Short) else "provider"
        code = error.code if isinstance(error, Refusal) else fallback
        closing.stop(space, run.id, RunError(code=code, message=str(error)))


async def _write(space: Space, run: Run, plan: Plan, deadline: float) -> Output:
    keys = [space.pinned(plan.now.date(), digest) for digest in plan.snapshot.root.knowledge]
    documents = shown(knowledge.documents_in(keys))
    reach, output = worker.endpoints(space, run, plan, 0), Output(tally=Tally(number=1))
    purse = Purse(space, run.id, 0) if run.flat_price is None else None
    while purse and not purse.open(Decimal(0), Demand([Decimal(1)], measured=True)):
        if time.monotonic() > deadline - limits.LAST_CALL_SECONDS:
            raise purse.short
        await asyncio.sleep(1)  # others hold the credits
    async with asyncio.timeout(deadline - limits.SAVE_SECONDS - time.monotonic()):
        async with worker.metered(space, run, reach, purse, deadline) as meter:
            ask = meter.asker(output.tally)
            if isinstance(plan.order, SuiteOrder):
                output.suite = await suite_writing.generate(plan, plan.order, documents, ask)
            elif plan.order:
                output.tests = await test_writing.generate(plan, plan.order, documents, ask)
    return output


def _store(tx: Transaction, space: Space, run: Run, plan: Plan, made: Output) -> None:
    key, current = space.of_run(run.id).output, tx.get(space.runs[run.id])
    if tx.get(key) or not current or current.is_stopped:
        return
    output = made.model_copy(deep=True)
    if run.agent and output.suite:
        output.suite.agent_id = run.agent.id
        suites.put(tx, space, recast(Suite, output.suite))
    if run.agent and output.tests and isinstance(plan.order, TestsOrder) and plan.order.save:
        saved = [own_tests.new_test(run.agent, draft) for draft in output.tests.tests]
        own_tests.add(tx, space, run.agent, saved)
        output.tests.tests = [*saved]
    tx.put(key, output)
