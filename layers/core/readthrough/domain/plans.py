"""All that a run pins when it starts."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from readthrough.domain import variables
from readthrough.domain.attempts import Role
from readthrough.domain.builtins import END_CALL, HANDOFF
from readthrough.domain.errors import Invalid, suggestion
from readthrough.domain.orders import Language, SuiteOrder, TestsOrder
from readthrough.domain.scenarios import Scenario, SuiteConfig
from readthrough.domain.snapshot import AssembledAgent, Snapshot
from readthrough.domain.transcript import Line

Breakage = Literal["does_nothing", "claims_success", "no_knowledge"]


class Case(BaseModel):
    """A scenario as one run plays it."""

    scenario: Scenario
    breakage: Breakage | None = None  # it is played by a broken copy of the agent
    source_index: int | None = None  # its calls are that result's, in the plan's source run
    transcript: list[Line] | None = None  # its call happened elsewhere

    @property
    def is_played(self) -> bool:
        return self.source_index is None and self.transcript is None


class Plan(BaseModel):
    snapshot: Snapshot
    now: datetime
    cases: list[Case] = []
    config: SuiteConfig = SuiteConfig()
    language: Language = "en"
    source_run_id: str | None = None
    order: SuiteOrder | TestsOrder | None = None  # what to generate, in place of cases

    @property
    def models(self) -> dict[Role, str]:
        agent = self.snapshot.root.model
        return {
            "agent": agent,
            "simulator": self.config.simulator_model or agent,
            "judge": self.config.judge_model or agent,
        }

    @property
    def models_called(self) -> dict[str, str]:
        """Each model that may be called, with the field that named it."""
        played = [case.scenario for case in self.cases if case.is_played]
        called = {self.models["judge"]: "config.judge_model"}
        if self.order or any(scenario.type == "simulation" for scenario in played):
            called[self.models["simulator"]] = "config.simulator_model"
        if played or self.models["agent"] in called:
            called[self.models["agent"]] = "model"
        if played:
            called |= {agent.model: "model" for agent in self.snapshot.agents.values()}
        return called

    def values(self, scenario: Scenario, agent: AssembledAgent) -> dict[str, str]:
        """What `agent`'s placeholders stand for in `scenario`."""
        clock = {variables.NOW: variables.clock_text(scenario.now or self.now)}
        pinned = clock if scenario.now else {}
        return clock | agent.variables | pinned | scenario.variables

    def check(self, scenario: Scenario, place: str) -> None:
        """Refuses, before anything is spent, a scenario that could not test what it says."""
        check_tool_names(self.snapshot, scenario, place)
        for agent_id, agent in self.snapshot.agents.items():
            texts = [agent.instructions, *(tool.description for tool in agent.tools)]
            if agent_id == self.snapshot.agent_id:
                texts += [agent.first_message or "", scenario.instructions or ""]
                texts += [scenario.agent_expectations or ""]
                texts += [line.text for line in scenario.chat_history]
            values = self.values(scenario, agent)
            for name in (name for text in texts for name in variables.names_in(text)):
                if name not in values:
                    raise Invalid(
                        f"{{{{{name}}}}} has no value in '{scenario.label}'. Set it in the "
                        f"variables of agent '{agent_id}' or of the scenario.",
                        f"{place}variables.{name}",
                    )


def check_tool_names(snapshot: Snapshot, scenario: Scenario, place: str = "") -> None:
    """A misspelt `tool_not_called` would always pass, and a misspelt mock never be used."""
    known = snapshot.tool_names
    named = [
        (f"checks[{i}]", n) for i, check in enumerate(scenario.checks) for n in check.tool_names
    ]
    named += [(f"mocks.{name}", name) for name in scenario.mocks]
    if scenario.expected_tool:
        named.append(("expected_tool.name", scenario.expected_tool.name))
    for field, name in named:
        if name not in known:
            message = f"'{scenario.label}' names the tool '{name}', which the agent does not have."
            raise Invalid(message + suggestion(name, known), place + field)
    for name in scenario.mocks.keys() & {END_CALL, HANDOFF}:
        raise Invalid(f"'{name}' steers the call, so it cannot be mocked.", f"{place}mocks.{name}")
