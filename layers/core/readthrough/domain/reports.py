"""Runs as the API shows them. The CLI reads the same models."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from readthrough.domain.attempts import Cause, EndedBy, Replay, Role, Verdict
from readthrough.domain.plans import Breakage
from readthrough.domain.runs import RoleUsage, RunError, Status, Trigger
from readthrough.domain.transcript import Line


def _unset(value: object) -> bool:
    return value is None


class AttemptBrief(BaseModel):
    number: int
    passed: bool
    cause: Cause | None


class AttemptReport(AttemptBrief):
    error: str | None
    ended_by: EndedBy | None
    verdicts: dict[str, Verdict]
    transcript: list[Line] | None = Field(None, exclude_if=_unset)
    replays: list[Replay] | None = Field(None, exclude_if=_unset)


class ResultReport(AttemptReport):
    """A scenario, shown through its attempt `number`."""

    index: int
    scenario_label: str
    flaky: bool
    attempts: list[AttemptBrief]
    transcript_url: str | None = Field(None, exclude_if=_unset)


class RunSummary(BaseModel):
    id: str
    suite_id: str | None
    suite_name: str | None
    agent_id: str
    status: Status
    whole: bool
    total_scenarios: int
    finished_scenarios: int
    passed_scenarios: int
    total_attempts: int
    finished_attempts: int
    pass_rate: float
    pass_hat_k: dict[int, float]
    cost_credits: float
    fingerprint: str
    trigger: Trigger
    error: RunError | None
    usage: dict[Role, RoleUsage]
    created_at: datetime
    finished_at: datetime | None


class RunReport(RunSummary):
    results: list[ResultReport]


class ScenarioStrength(BaseModel):
    scenario_label: str
    broken_agents: dict[Breakage, Literal["caught", "missed", "error"]]


class StrengthReport(BaseModel):
    run_id: str
    weak_scenarios: list[str]  # no broken agent fails them
    undecided_scenarios: list[str]  # none was seen to, but an error hid one's verdict
    scenarios: list[ScenarioStrength]
    cost_credits: float


class TranscriptReport(BaseModel):
    passed: bool
    cause: Cause | None
    error: str | None
    verdicts: dict[str, Verdict]
    cost_credits: float
