"""What each kind of run pins when it starts."""

from collections.abc import Sequence
from functools import partial

from readthrough.conversation.breakages import breakages_of
from readthrough.domain.agents import Agent
from readthrough.domain.errors import Conflict, Invalid, suggestion
from readthrough.domain.fields import Input, Record, new_id, now, recast
from readthrough.domain.inline import InlineAgent, InlineSuite
from readthrough.domain.orders import SuiteOrder, TestsOrder
from readthrough.domain.plans import Case, Plan
from readthrough.domain.requests import (
    AgentChoice,
    InlineRunRequest,
    RejudgeRequest,
    Selection,
    SuiteGenerationRequest,
    SuiteRunRequest,
    TestsRunRequest,
    TranscriptRequest,
)
from readthrough.domain.runs import JOBS, Kind, Run, Subject
from readthrough.domain.scenarios import Scenario, Suite, SuiteConfig
from readthrough.domain.tools import ToolInput
from readthrough.domain.transcript import tool_calls
from readthrough.drafts import knowledge, own_tests
from readthrough.drafts.assembly import Config
from readthrough.runs.starting import Prepared
from readthrough.settings import settings
from readthrough.store.space import Space

UNKNOWN_INSTRUCTIONS = "(The agent's instructions were not given.)"


def _chosen(space: Space, choice: AgentChoice) -> Config:
    return choice.agent or space.agents.require(choice.agent_id or "", "agent_id")


def suite_run(
    space: Space,
    config: Config,
    suite: Suite | InlineSuite,
    selection: Selection,
    fingerprint: str | None = None,
) -> Prepared:
    run, plan = _new("suite", space, config)
    if fingerprint not in (None, run.fingerprint):
        message = f"The draft has changed: its fingerprint is now {run.fingerprint}."
        raise Conflict(message, "fingerprint")
    run.name_suite(suite)
    plan.config = suite.config
    place = "scenarios" if isinstance(suite, Suite) else "suite.scenarios"
    for index in _selected(space, suite.scenarios, selection):
        plan.add(Case(scenario=suite.scenarios[index]), f"{place}[{index}].")
    is_partial = any(value is not None for _, value in recast(Selection, selection))
    if isinstance(suite, Suite) and run.agent and not is_partial:
        run.whole = [Subject(kind="suite", id=suite.id, content=suite.content)]
    return run, plan


def stored_run(space: Space, suite_id: str, request: SuiteRunRequest) -> Prepared:
    suite = space.suites.require(suite_id)
    if not (agent_id := request.agent_id or suite.agent_id):
        raise Invalid("Name the agent to test: this suite has no default one.", "agent_id")
    agent = space.agents.require(agent_id, "agent_id")
    return suite_run(space, agent, suite, request, request.fingerprint)


def inline_run(space: Space, request: InlineRunRequest) -> Prepared:
    return suite_run(space, _chosen(space, request), request.suite, request)


def strength(run: Run, plan: Plan) -> Prepared:
    """A suite's run, turned on broken copies of its agent."""
    run.id, run.kind, run.whole = new_id("job"), "strength", []
    plan.cases = [
        Case(scenario=recast(Scenario, case.scenario, runs=1), breakage=breakage)
        for case in plan.cases
        for breakage in breakages_of(plan.snapshot)
    ]
    return run, plan


def tests_run(space: Space, agent: Agent, request: TestsRunRequest) -> Prepared:
    tests = {test.id: test for test in own_tests.oldest_first(space, agent)}
    if not (ids := request.test_ids or list(tests)):
        raise Invalid("This agent has no tests. Create or generate some first.", "test_ids")
    run, plan = _new("tests", space, agent)
    run.flat_price, plan.language = settings().flat_price, request.reason_language
    for index, id in enumerate(ids):
        if id not in tests:
            raise space.of_agent(agent).tests.missing(id, f"test_ids[{index}]")
        plan.add(Case(scenario=tests[id].as_scenario()), "")
        run.whole.append(Subject(kind="test", id=id, content=tests[id].content))
    return run, plan


def rejudge(space: Space, source: Run, request: RejudgeRequest) -> Prepared:
    played = space.of_run(source.id).plan.get()
    if not (source.finished_at and played and source.kind == "suite"):
        raise Conflict("Only a suite's run that has been played to its end can be judged again.")
    stored = space.suites[source.suite_id].get() if source.suite_id else None
    suite = request.suite or (stored if stored and source.is_of(stored) else None)
    present = {each.label: each for each in suite.scenarios} if suite else {}
    config = suite.config if suite else played.config
    config = recast(SuiteConfig, config, judge_model=request.judge_model or config.judge_model)
    plan = recast(Plan, played, cases=[], config=config, source_run_id=source.id)
    place = "suite.scenarios" if request.suite else "scenarios"
    for index, case in enumerate(played.cases):
        if not suite or case.scenario.label in present:
            scenario = case.scenario.graded_as(present.get(case.scenario.label, case.scenario))
            at = list(present).index(scenario.label) if suite else index
            plan.add(Case(scenario=scenario, source_index=index), f"{place}[{at}].")
    if not plan.cases:
        raise Invalid("None of the run's scenarios is in the suite any more.", "suite")
    kept = {"agent_id", "fingerprint", "suite_id", "suite_name", "suite_created_at"}
    about = source.model_dump(include=kept)
    return Run(id=new_id("run"), kind="suite", trigger="rejudge", **about), plan


def transcript_job(space: Space, request: TranscriptRequest) -> Prepared:
    known = request.agent or request.agent_id
    config = _chosen(space, request) if known else _unknown_agent(request)
    run, plan = _new("transcript", space, config)
    plan.config = SuiteConfig(judge_model=request.judge_model)
    scenario = recast(Scenario, request, label="transcript")
    plan.add(Case(scenario=scenario, transcript=request.transcript), "")
    return run, plan


def suite_generation(space: Space, request: SuiteGenerationRequest) -> Prepared:
    run, plan = _new("generate_suite", space, _chosen(space, request))
    plan.order, plan.config = recast(SuiteOrder, request), request.config
    return run, plan


def tests_generation(space: Space, agent: Agent, order: TestsOrder) -> Prepared:
    if order.save:
        own_tests.check_room(len(space.of_agent(agent).tests.all()), order.count)
    run, plan = _new("generate_tests", space, agent)
    run.flat_price, plan.order, plan.language = settings().flat_price, order, order.language
    return run, plan


def _new(kind: Kind, space: Space, config: Config) -> Prepared:
    moment = now()
    draft = knowledge.pinned(space, config, partial(space.pinned, moment.date()))
    run = Run(
        id=new_id("job" if kind in JOBS else "run"),
        kind=kind,
        agent_id=config.id,
        agent=recast(Record, config) if isinstance(config, Agent) else None,
        fingerprint=draft.snapshot.fingerprint,
    )
    return run, Plan(snapshot=draft.snapshot, now=moment)


def _unknown_agent(request: TranscriptRequest) -> InlineAgent:
    """Its tools are those that it called or should have, so a misspelt forbidden one is refused."""
    names = [call.name for _, call in tool_calls(request.transcript)]
    names += [name for check in request.checks if not check.forbids for name in check.tool_names]
    names += [request.expected_tool.name] if request.expected_tool else []
    tools = [ToolInput.model_construct(name=name) for name in dict.fromkeys(names)]
    return recast(
        InlineAgent,
        Input(),
        instructions=UNKNOWN_INSTRUCTIONS,
        model=request.judge_model,
        tools=tools,
    )


def _selected(space: Space, scenarios: Sequence[Scenario], selection: Selection) -> list[int]:
    labels = {scenario.label for scenario in scenarios}
    tags = {tag for scenario in scenarios for tag in scenario.tags}
    for field, given, known in (
        ("labels", selection.labels, labels),
        ("tags", selection.tags, tags),
    ):
        for name in set(given or []) - known:
            raise Invalid(f"No scenario has '{name}'.{suggestion(name, known)}", field)
    if selection.labels is not None:
        labels &= set(selection.labels)
    if selection.failed_in:
        earlier = space.of_run(space.runs.require(selection.failed_in, "failed_in").id)
        labels &= {r.label for r in earlier.results.all() if r.shown and not r.shown.passed}
    selected = [
        index
        for index, scenario in enumerate(scenarios)
        if scenario.label in labels
        and (selection.tags is None or set(selection.tags) & set(scenario.tags))
    ]
    if not selected:
        field = next(name for name, value in recast(Selection, selection) if value is not None)
        raise Invalid("This selects no scenario.", field)
    return selected
