"""A run: the one record behind suite runs, own tests and jobs."""

from datetime import datetime
from decimal import Decimal
from typing import Literal

from pydantic import BaseModel

from readthrough.domain.attempts import Attempt, Cause, EndedBy, Role, Tally, Verdict
from readthrough.domain.fields import Record, recast

Kind = Literal["suite", "tests", "strength", "transcript", "generate_suite", "generate_tests"]
Status = Literal["pending", "running", "passed", "failed", "error"]
Ending = Literal["passed", "failed", "error"]
Trigger = Literal["api", "draft_changed", "rejudge"]

CANCELLED = "cancelled"
JOBS: set[Kind] = {"strength", "transcript", "generate_suite", "generate_tests"}


class RunError(BaseModel):
    code: str
    message: str


class Subject(BaseModel):
    """A stored suite or own test, with the hash of its content when it was read."""

    kind: Literal["suite", "test"]
    id: str
    content: str


class RoleUsage(BaseModel):
    model: str
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0


class Totals(BaseModel):
    finished_scenarios: int = 0
    passed_scenarios: int = 0
    finished_attempts: int = 0
    pass_hat_k: dict[int, float] = {}
    usage: dict[Role, RoleUsage] = {}
    cost: int = 0  # millionths of a credit


class Run(Record):
    kind: Kind
    agent_id: str
    fingerprint: str
    trigger: Trigger = "api"
    status: Status = "pending"
    suite_id: str | None = None
    suite_name: str | None = None
    suite_created_at: datetime | None = None  # tells it from a later suite with the same id
    agent_created_at: datetime | None = None  # likewise; unset for an inline agent
    whole: list[Subject] = []  # what it tests for the release check: its suite, or a test a case
    flat_price: int | None = None  # of each case, or of the job; unset when tokens are metered
    not_started: list[str] = []
    total_scenarios: int = 0
    total_attempts: int = 0
    lanes: int = 1
    totals: Totals = Totals()  # final once it has finished
    error: RunError | None = None  # set before the end, it tells the workers to stop
    finished_at: datetime | None = None

    @property
    def is_stopped(self) -> bool:
        return bool(self.finished_at or self.error)


class Shown(BaseModel):
    """The attempt that stands for a scenario, without its transcript and reasoning."""

    number: int
    passed: bool
    cause: Cause | None
    error: str | None
    ended_by: EndedBy | None
    verdicts: dict[str, Verdict]

    @property
    def rank(self) -> tuple[bool, bool, int]:
        return self.cause != "agent", self.passed, self.number


class Result(BaseModel):
    """A scenario's attempts so far. A poll reads these, never all the attempts."""

    index: int
    label: str
    runs: int
    tallies: dict[int, Tally] = {}
    shown: Shown | None = None

    def tally(self, number: int) -> Tally:
        return self.tallies.get(number) or Tally(number=number)

    def record(self, attempt: Attempt) -> None:
        self.tallies[attempt.number] = recast(Tally, attempt)
        if attempt.stage != "done":
            return
        verdicts = {
            name: Verdict(verdict=verdict.verdict, lines=verdict.lines)
            for name, verdict in attempt.verdicts.items()
        }
        shown = recast(Shown, attempt, ended_by=attempt.call.ended_by, verdicts=verdicts)
        if not self.shown or shown.rank < self.shown.rank:
            self.shown = shown

    @property
    def unfinished(self) -> list[Tally]:
        tallies = map(self.tally, range(1, self.runs + 1))
        return [tally for tally in tallies if tally.stage != "done"]

    @property
    def finished(self) -> list[Tally]:
        return [tally for _, tally in sorted(self.tallies.items()) if tally.stage == "done"]

    @property
    def passed(self) -> bool:
        return sum(tally.passed for tally in self.finished) == self.runs

    @property
    def cost(self) -> Decimal:
        return sum((tally.cost for tally in self.tallies.values()), Decimal(0))

    @property
    def outcomes(self) -> list[bool]:
        """Of the attempts that tell something about the agent. An error counts for neither side."""
        return [tally.passed for tally in self.finished if tally.cause in (None, "agent")]


def ending_of(results: list[Result]) -> Ending:
    if results and all(result.passed for result in results):
        return "passed"
    causes = {result.shown.cause for result in results if result.shown}
    return "failed" if causes & {"agent", "credits"} else "error"
