"""What whole runs leave for the release check to read."""

from readthrough.domain.fields import now
from readthrough.domain.release import Outcome, Standing, Tested
from readthrough.domain.runs import Ending, Run, Subject
from readthrough.store.space import AgentSpace, Space
from readthrough.store.transactions import Transaction


def begin(tx: Transaction, space: Space, run: Run) -> None:
    if not run.agent:
        return
    shelves = space.of_agent(run.agent)
    keys = [shelves.standing(run.fingerprint, subject) for subject in run.whole]
    tx.load(*keys)
    for index, (subject, key) in enumerate(zip(run.whole, keys, strict=True)):
        standing = tx.get(key) or Standing(kind=subject.kind, id=subject.id)
        standing.unfinished.append(run.test_run_id(index) if subject.kind == "test" else run.id)
        tx.put(key, standing)
        _count(tx, shelves, subject, +1)


def end(
    tx: Transaction, space: Space, run: Run, subject: Subject, run_id: str, ending: Ending
) -> None:
    if not run.agent:
        return
    shelves = space.of_agent(run.agent)
    standing = tx.get(key := shelves.standing(run.fingerprint, subject))
    if not standing or run_id not in standing.unfinished:  # the agent was deleted
        return
    standing.unfinished.remove(run_id)
    if run.is_cancelled and ending == "error":
        _count(tx, shelves, subject, -1)
    else:
        times = {"started_at": run.created_at, "finished_at": now()}
        standing.record(Outcome(run_id=run_id, content=subject.content, status=ending, **times))
    tx.put(key, standing)


def _count(tx: Transaction, shelves: AgentSpace, subject: Subject, runs: int) -> None:
    if subject.kind == "suite":
        tested = tx.get(key := shelves.tested[subject.id]) or Tested(suite_id=subject.id)
        tested.runs += runs
        tx.put(key, tested)
