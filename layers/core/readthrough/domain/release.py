"""The release check, and the versions that pass it."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from readthrough.domain.fields import Record
from readthrough.domain.runs import Ending, Subject
from readthrough.domain.snapshot import Snapshot
from readthrough.domain.tools import Webhook


class Outcome(BaseModel):
    run_id: str
    content: str
    status: Ending
    started_at: datetime
    finished_at: datetime


class Standing(BaseModel):
    """How one suite or own test stands on one fingerprint. It outlives the runs behind it."""

    kind: Literal["suite", "test"]
    id: str
    unfinished: list[str] = []
    newest: Outcome | None = None
    newest_pass: Outcome | None = None

    def record(self, outcome: Outcome) -> None:
        if not self.newest or outcome.started_at >= self.newest.started_at:
            self.newest = outcome
        if outcome.status == "passed":
            self.newest_pass = outcome


class Tested(BaseModel):
    """A suite that an agent is held to, on every draft, once it has had a whole run of it."""

    suite_id: str
    runs: int = 0


class ReleaseCheck(BaseModel):
    ok: bool
    reasons: list[str]


class LastTestStatus(BaseModel):
    run_id: str
    suite_id: str | None
    status: Literal["passed"] = "passed"
    fingerprint: str
    finished_at: datetime


def release_check(required: list[tuple[str, Subject]], standings: list[Standing]) -> ReleaseCheck:
    """`required` pairs each suite and own test, as it is now, with its name."""
    if not required:
        reason = "The agent has never been tested. Run a suite or one of its own tests."
        return ReleaseCheck(ok=False, reasons=[reason])
    known = {(standing.kind, standing.id): standing for standing in standings}
    reasons = [
        f"{subject.kind.capitalize()} '{name}' ({subject.id}) {objection}."
        for name, subject in required
        if (objection := _objection(subject, known.get((subject.kind, subject.id))))
    ]
    return ReleaseCheck(ok=not reasons, reasons=reasons)


def _objection(subject: Subject, standing: Standing | None) -> str | None:
    if standing and standing.unfinished:
        return f"is still running in {standing.unfinished[-1]}"
    if not (standing and standing.newest):
        return "has had no whole run on this draft"
    if standing.newest.content != subject.content:
        return "has changed since its last whole run"
    if standing.newest.status != "passed":
        verb = "failed" if standing.newest.status == "failed" else "ended in an error"
        return f"{verb} in {standing.newest.run_id}"
    return None


class VersionSummary(Record):
    agent_id: str
    version: int
    name: str
    fingerprint: str
    waived: bool  # it was published although the check was not ok
    release_check: ReleaseCheck


class Version(VersionSummary):
    snapshot: Snapshot
    webhooks: dict[str, dict[str, Webhook]]  # by agent id and tool name
