"""The model judges of one call."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, create_model

from readthrough.asking import Ask, Unreadable, all_of, ask_for, request
from readthrough.domain import limits
from readthrough.domain.attempts import Verdict
from readthrough.domain.builtins import END_CALL
from readthrough.domain.chat import ModelError
from readthrough.domain.judges import JUDGES, JudgeName
from readthrough.domain.phrases import phrase
from readthrough.domain.plans import Case, Plan
from readthrough.domain.transcript import Line, tool_calls
from readthrough.judging.evidence import briefing, transcript_text
from readthrough.prompts import prompt, tagged

# Instructions that name a tool which the agent lacks are a fault for `tool_use` to find.
NAMES_A_TOOL = re.compile(r"[a-z]_[a-z]|\b(?:tool|function)s?\b", re.IGNORECASE)


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


Word = Annotated[Literal["pass", "fail"], BeforeValidator(_lower)]


class Ruling(BaseModel):
    # A judge that does not first say what happened tends to repeat the criterion as if it had.
    observed: str = ""
    reasoning: str = ""
    lines: list[int] = []
    verdict: Word


class ShortRuling(BaseModel):
    """Criteria that share a call are written one after another, so their length is its latency."""

    reasoning: str = Field("", validation_alias=AliasChoices("note", "reasoning"))
    lines: list[int] = []
    verdict: Word


@cache
def _rulings(names: tuple[str, ...]) -> type[BaseModel]:
    fields: dict[str, Any] = dict.fromkeys(names, ShortRuling)
    return create_model("Rulings", **fields)


class Panel:
    """Writes each verdict into `verdicts` as it comes, and skips those that are there."""

    def __init__(
        self,
        plan: Plan,
        case: Case,
        transcript: list[Line],
        verdicts: dict[str, Verdict],
        ask: Ask,
        note: str = "",
    ) -> None:
        self.plan, self.case, self.transcript, self.verdicts = plan, case, transcript, verdicts
        self.ask, self.note = ask, note
        self.scenario = plan.filled_scenario(case.scenario)
        speakers = [plan.snapshot.agent_id, *(line.agent_id for line in transcript)]
        known = [id for id in speakers if id and id in plan.snapshot.agents]
        self.agents = {id: plan.filled_agent(self.scenario, id) for id in known}

    async def judge(self, names: Iterable[JudgeName], more: dict[str, str]) -> None:
        """`more` holds further criteria that need the evidence, by verdict name."""
        evidence: dict[str, str] = {}
        style: dict[str, str] = {}
        for name in names:
            if reason := self._nothing_to_fault(name):
                self.verdicts[name] = Verdict(verdict="pass", reasoning=reason)
            elif name not in self.verdicts:
                (evidence if JUDGES[name].evidence else style)[name] = self._criterion(name)
        evidence |= {name: text for name, text in more.items() if name not in self.verdicts}
        sittings = [self._sit({name: text}, True) for name, text in evidence.items()]
        await all_of([self._sit(style, False), *sittings] if style else sittings)

    def _nothing_to_fault(self, name: JudgeName) -> str | None:
        calls = [call for _, call in tool_calls(self.transcript)]
        if self.case.transcript is not None:  # its agent may have had tools that we were not given
            return None
        agent = self.agents[self.plan.snapshot.agent_id]
        if name == "handoff" and not (agent.can_hand_off or agent.tools):  # one of those may dial
            return "The agent has nobody to hand off or transfer to."
        has_tools = agent.functions.keys() != {END_CALL} or NAMES_A_TOOL.search(agent.instructions)
        if name == "tool_use" and not (calls or has_tools):
            return "The agent has no tools to use, and called none."
        return None

    def _criterion(self, name: JudgeName) -> str:
        criterion = JUDGES[name].criterion
        if name == "rubric":
            return f"{criterion}\n{tagged('expectations', self.scenario.agent_expectations or '')}"
        return criterion

    async def _sit(self, criteria: dict[str, str], evidence: bool) -> None:
        """One model call. What calls share comes first, for the providers' prefix caches."""
        persona = self.scenario.instructions
        system = [prompt("judge"), briefing(self.agents) if evidence else ""]
        user = [
            transcript_text(self.transcript, evidence),
            f"The call's time: {self.plan.clock(self.scenario)}" if evidence else "",
            tagged("caller_was_told", persona) if persona and "task_completion" in criteria else "",
            self.note,
            *(f"Criterion {name}: {text}" for name, text in criteria.items()),
            prompt("ruling" if len(criteria) == 1 else "several"),
            phrase("language", self.plan.language),
        ]
        asked = request(
            self.plan.models["judge"], _lines(system), _lines(user), limits.JUDGE_TOKENS, 0
        )
        try:
            if len(criteria) == 1:
                rulings = dict.fromkeys(criteria, await ask_for(Ruling, self.ask, "judge", asked))
            else:
                rulings = dict(await ask_for(_rulings(tuple(criteria)), self.ask, "judge", asked))
        except (ModelError, Unreadable) as error:
            self.verdicts |= dict.fromkeys(criteria, Verdict(verdict="error", reasoning=str(error)))
            return
        for name, ruling in rulings.items():
            self.verdicts[name] = Verdict(
                verdict=ruling.verdict,
                reasoning=ruling.reasoning.strip()[: limits.REASONING_CHARACTERS],
                lines=sorted({at for at in ruling.lines if 0 <= at < len(self.transcript)}),
            )


def _lines(parts: list[str]) -> str:
    return "\n".join(filter(None, parts))
