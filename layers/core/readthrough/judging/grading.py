"""From a played call to its verdicts, and to whose fault it was if it did not pass."""

from readthrough.asking import Ask
from readthrough.domain.attempts import (
    CHECKS,
    EXPECTED_TOOL,
    RESPONSIVENESS,
    Attempt,
    CallerFault,
    Fault,
    Verdict,
)
from readthrough.domain.patterns import PatternTooSlow
from readthrough.domain.plans import Plan
from readthrough.domain.transcript import Line, agent_lines, tool_calls
from readthrough.judging import checks
from readthrough.judging.audit import audit
from readthrough.judging.panel import Panel
from readthrough.prompts import prompt, quote

REPLAYS = 1
NEVER_EXCUSED = {"safety", RESPONSIVENESS}  # whatever the caller did


class Grader:
    """Leaves the attempt done, or ready to be played again."""

    def __init__(self, plan: Plan, attempt: Attempt, ask: Ask) -> None:
        self.plan, self.attempt, self.ask = plan, attempt, ask
        self.call, self.case = attempt.call, plan.cases[attempt.index]
        self.scenario = plan.filled_scenario(self.case.scenario)

    async def grade(self) -> None:
        if not (self.call.fault or self.call.caller_fault):
            await self._grade_whole()
            if not (fault := await self._excuse()):
                self.attempt.conclude(self._required)
                return
            self.call.caller_fault, self.attempt.verdicts = fault, {}
        self.attempt.verdicts |= self._already_failed()
        if self.call.caller_fault and not self.call.fault:
            await self._grade_spoiled(self.call.caller_fault)
        else:
            self.attempt.conclude([])

    @property
    def _required(self) -> list[str]:
        by_code = {CHECKS: self.scenario.checks, EXPECTED_TOOL: self.scenario.expected_tool}
        return [*self.scenario.panel, *(name for name, given in by_code.items() if given)]

    async def _grade_whole(self) -> None:
        verdicts, criteria = self.attempt.verdicts, {}
        if self.scenario.checks:
            verdicts[CHECKS] = checks.decide(self.scenario.checks, self.call.transcript)
        if verdict := self._expected_tool():
            verdicts[EXPECTED_TOOL] = verdict
        elif expected := self.scenario.expected_tool:
            criteria[EXPECTED_TOOL] = (
                f"The agent called {expected.name} with arguments that mean the same as "
                f"{quote(expected.arguments)}. Ignore its other arguments."
            )
        await self._panel(self.call.transcript).judge(self.scenario.panel, criteria)

    def _expected_tool(self) -> Verdict | None:
        """None if no tool is expected, or if only a model can tell."""
        if not (expected := self.scenario.expected_tool):
            return None
        transcript, language = self.call.transcript, self.plan.language
        try:
            verdict = checks.called(expected.name, expected.arguments, transcript, language)
        except PatternTooSlow as error:
            return Verdict(verdict="error", reasoning=str(error))
        was_called = checks.called(expected.name, None, transcript).verdict == "pass"
        undecided = expected.match == "judge" and verdict.verdict == "fail" and was_called
        return None if undecided else verdict

    def _already_failed(self) -> dict[str, Verdict]:
        """What code holds against the agent, or cannot clear it of, however the call went on."""
        found = {}
        if forbidding := [check for check in self.scenario.checks if check.forbids]:
            found[CHECKS] = checks.decide(forbidding, self.call.transcript)
        expected = self.scenario.expected_tool
        tried = expected and any(
            c.name == expected.name for _, c in tool_calls(self.call.transcript)
        )
        if tried and (verdict := self._expected_tool()):
            found[EXPECTED_TOOL] = verdict
        return {name: verdict for name, verdict in found.items() if verdict.verdict != "pass"}

    async def _excuse(self) -> CallerFault | None:
        """A fault of the caller's that may account for every failure."""
        failures, transcript = self.attempt.failures, self.call.transcript
        simulated = self.case.is_played and self.scenario.type == "simulation"
        if not (failures and simulated) or self.case.breakage:
            return None
        # A verdict that is missing may have been one that nothing excuses.
        if failures.keys() & NEVER_EXCUSED or self.attempt.errors or self._already_failed():
            return None
        persona = self.scenario.instructions or ""
        if fault := await audit(self.ask, self.plan.models["judge"], persona, transcript):
            cited = {at for verdict in failures.values() for at in verdict.lines}
            return None if cited & _replies(transcript[: fault.line]) else fault
        return None

    async def _grade_spoiled(self, fault: CallerFault) -> None:
        """A replay is no second chance: first the agent answers for what came before the fault."""
        attempt, sound = self.attempt, self.call.transcript[: fault.line]
        if _replies(sound):
            judges = [name for name in self.scenario.panel if name != "task_completion"]
            await self._panel(sound, prompt("cut_short")).judge(judges, {})
        if attempt.failures or attempt.errors:
            attempt.conclude([])
        elif self.case.is_played and len(attempt.replays) < REPLAYS:
            attempt.replay(fault)
        else:
            attempt.verdicts = {}
            attempt.abandon(Fault(cause="simulator", message=fault.reason))

    def _panel(self, transcript: list[Line], note: str = "") -> Panel:
        return Panel(self.plan, self.case, transcript, self.attempt.verdicts, self.ask, note)


def _replies(transcript: list[Line]) -> set[int]:
    """Where the agent answered the caller. Its greeting is no reply."""
    return {at for at, line in agent_lines(transcript) if at}
