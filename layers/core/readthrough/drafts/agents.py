"""Storing agents' drafts."""

from pydantic import BaseModel

from readthrough.domain.agents import Agent, AgentSettings
from readthrough.domain.fields import patched, revise
from readthrough.drafts import records
from readthrough.drafts.assembly import assemble
from readthrough.store.space import Announced, Space
from readthrough.store.transactions import Transaction, transact


def save(space: Space, id: str, given: AgentSettings, mode: records.Mode) -> Agent:
    return records.write(space.agents, id, mode, lambda tx, old: _make(tx, space, id, given, old))


def patch(space: Space, id: str, changes: BaseModel) -> Agent:
    return records.update(
        space.agents,
        id,
        lambda tx, old: _make(tx, space, id, patched(AgentSettings, old, changes), old),
    )


def delete(space: Space, id: str) -> None:
    agent = records.delete_unused(space, space.agents, id, lambda user: user.handoffs)
    transact(lambda tx: tx.delete(space.announced[id]))
    space.of_agent(agent).clear()


def _make(tx: Transaction, space: Space, id: str, given: AgentSettings, old: Agent | None) -> Agent:
    records.exclude_others(tx, space.links)
    agent = revise(Agent, given, old, id=id)
    draft = assemble(space, agent)
    draft.check()
    for index, suite_id in enumerate(agent.auto_suite_ids):
        # One that was deleted since it was named is skipped, and blocks no other edit.
        if not (old and suite_id in old.auto_suite_ids) and not space.suite_marks[suite_id].get():
            raise space.suites.missing(suite_id, f"auto_test.suite_ids[{index}]")
    if not old:  # creating a draft is not changing it
        tx.put(space.announced[id], Announced(stamp=draft.stamp))
    return agent
