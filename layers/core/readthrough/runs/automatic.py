"""Runs that a change of the draft starts."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from pydantic import BaseModel

from readthrough.domain.errors import Busy, Conflict, Refusal
from readthrough.domain.fields import new_id
from readthrough.domain.requests import Selection, TestsRunRequest
from readthrough.domain.runs import Run, RunError
from readthrough.domain.scenarios import Suite
from readthrough.drafts.assembly import Draft, assemble
from readthrough.runs import closing, planning, starting
from readthrough.runs.starting import Idempotency, Prepared
from readthrough.store.space import Space
from readthrough.store.table import get_all


class Timer(BaseModel):
    """It goes off when the draft has had time to change again. If it has, the stamp is stale."""

    workspace_id: str
    agent_id: str
    stamp: str


def on_change(space: Space, agent_id: str) -> tuple[Timer, int] | None:
    """The timer to set, and its seconds. An event is only a nudge: the draft is read afresh."""
    if not (agent := space.agents[agent_id].get()):
        return None
    draft = assemble(space, agent)
    _cancel_outdated(space, draft)
    if not agent.auto_test:
        return None
    timer = Timer(workspace_id=space.id, agent_id=agent_id, stamp=draft.stamp)
    return timer, agent.auto_test.debounce_seconds


def on_timer(timer: Timer) -> None:
    space = Space(timer.workspace_id)
    agent = space.agents[timer.agent_id].get()
    if not (agent and agent.auto_test) or (draft := assemble(space, agent)).stamp != timer.stamp:
        return
    for suite in filter(None, get_all([space.suites[id] for id in agent.auto_suite_ids])):
        _start(space, draft, suite, partial(planning.suite_run, space, agent, suite, Selection()))
    if agent.auto_test.tests and space.of_agent(agent).tests.all():
        _start(space, draft, None, partial(planning.tests_run, space, agent, TestsRunRequest()))
    if agent := space.agents[timer.agent_id].get():  # an edit may have slipped in meanwhile
        _cancel_outdated(space, assemble(space, agent))


def _start(space: Space, draft: Draft, suite: Suite | None, plan: Callable[[], Prepared]) -> None:
    def prepare() -> Prepared:
        prepared = plan()
        prepared[0].trigger = "draft_changed"
        return prepared

    # A newline keeps the key apart from any that a header can hold.
    agent_id = draft.snapshot.agent_id
    once = Idempotency(f"{agent_id}\n{draft.stamp}\n{suite.id if suite else ''}", "")
    if starting.is_claimed(space, once):
        return
    try:
        starting.start(space, prepare, once)
    except Busy:
        raise
    except Refusal as refusal:  # nobody is there to be told, so it shows as a run in error
        run = Run(
            id=new_id("run"),
            kind="suite" if suite else "tests",
            agent_id=agent_id,
            fingerprint=draft.snapshot.fingerprint,
            trigger="draft_changed",
            error=RunError(code=refusal.code, message=refusal.message),
        )
        if suite:
            run.name_suite(suite)
        if starting.create(space, run, None, once).id == run.id:
            closing.close(space, run.id)


def _cancel_outdated(space: Space, draft: Draft) -> None:
    for run in filter(None, get_all([space.runs[ref.run_id] for ref in space.open_runs()])):
        automatic = run.trigger == "draft_changed" and run.agent_id == draft.snapshot.agent_id
        if automatic and run.fingerprint != draft.snapshot.fingerprint:
            with suppress(Conflict):
                closing.cancel(space, run, "A newer draft made this run outdated.")
