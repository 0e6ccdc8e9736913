"""How a draft stands with its tests, and publishing it."""

from dataclasses import dataclass

from readthrough.domain.agents import Agent
from readthrough.domain.errors import Conflict, NotFound
from readthrough.domain.fields import Input, recast
from readthrough.domain.knowledge import Document
from readthrough.domain.release import (
    LastTestStatus,
    ReleaseCheck,
    Version,
    VersionSummary,
    release_check,
)
from readthrough.domain.runs import Subject
from readthrough.drafts import knowledge, own_tests, records
from readthrough.drafts.assembly import assemble
from readthrough.store.space import Space
from readthrough.store.table import get_all
from readthrough.store.transactions import Transaction, transact


class PublishRequest(Input):
    fingerprint: str | None = None
    require_passing: bool = True


class NotReady(Conflict):
    def __init__(self, reasons: list[str]) -> None:
        super().__init__(f"The draft was not published. {' '.join(reasons)}", reasons=reasons)


@dataclass(frozen=True)
class Readiness:
    release_check: ReleaseCheck
    last_test_status: LastTestStatus | None


def readiness(space: Space, agent: Agent, fingerprint: str) -> Readiness:
    shelves = space.of_agent(agent)
    standings = shelves.standings(fingerprint)
    tested = [each.suite_id for each in shelves.tested.all() if each.runs]
    ids = dict.fromkeys([*agent.auto_suite_ids, *tested])
    suites = {suite.id: suite for suite in get_all([space.suites[id] for id in ids]) if suite}
    required = [
        *((s.name, Subject(kind="suite", id=s.id, content=s.content)) for s in suites.values()),
        *(
            (test.name, Subject(kind="test", id=test.id, content=test.content))
            for test in own_tests.oldest_first(space, agent)
        ),
    ]
    passes = [
        recast(
            LastTestStatus,
            standing.newest_pass,
            suite_id=standing.id if standing.id in suites else None,
            fingerprint=fingerprint,
        )
        for standing in standings
        if standing.kind == "suite" and standing.newest_pass
    ]
    last = max(passes, key=lambda each: each.finished_at, default=None)
    return Readiness(release_check(required, standings), last)


def publish(space: Space, agent: Agent, request: PublishRequest) -> Version:
    fingerprint = assemble(space, agent).snapshot.fingerprint
    if request.fingerprint not in (None, fingerprint):
        raise NotReady([f"The draft has changed: its fingerprint is now {fingerprint}."])
    check = readiness(space, agent, fingerprint).release_check
    if request.require_passing and not check.ok:
        raise NotReady(check.reasons)
    shelves = space.of_agent(agent)
    draft = knowledge.pinned(space, agent, lambda digest: shelves.bundles[digest])
    if draft.snapshot.fingerprint != fingerprint:
        raise NotReady(["The draft changed while it was being checked."])

    def write(tx: Transaction) -> Version:
        records.exclude_others(tx, shelves.guard)
        number = 1 + max((each.version for each in shelves.versions.all()), default=0)
        version = Version(
            id=str(number),
            agent_id=agent.id,
            version=number,
            name=agent.name,
            fingerprint=fingerprint,
            waived=not check.ok,
            release_check=check,
            snapshot=draft.snapshot,
            webhooks=draft.webhooks,
        )
        tx.put(shelves.versions[version.id], recast(VersionSummary, version))
        tx.put(shelves.frozen[version.id], version)
        return version

    return transact(write)


def frozen_documents(space: Space, agent: Agent, number: str, digest: str) -> list[Document]:
    shelves = space.of_agent(agent)
    agents = shelves.frozen.require(number).snapshot.agents.values()
    if not any(digest in each.knowledge for each in agents):
        raise NotFound("This version has no such knowledge. Its snapshot lists the digests.")
    return knowledge.documents_in([shelves.bundles[digest]])
