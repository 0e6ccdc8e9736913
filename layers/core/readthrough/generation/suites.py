"""Generating a suite."""

from itertools import cycle

from readthrough.asking import Ask
from readthrough.domain.fields import new_id, parse
from readthrough.domain.judges import JudgeName
from readthrough.domain.knowledge import Document
from readthrough.domain.orders import GeneratedSuite, SuiteOrder
from readthrough.domain.plans import Plan
from readthrough.domain.scenarios import Scenario
from readthrough.generation import briefs
from readthrough.generation.writer import Caller, Form, Writer


async def generate(
    plan: Plan, order: SuiteOrder, documents: list[Document], ask: Ask
) -> GeneratedSuite:
    agent = plan.snapshot.root
    judges: list[JudgeName] = order.judges or briefs.default_judges(agent)

    def make(sketch: Caller) -> Scenario:
        fields = {"instructions": sketch.persona, "agent_expectations": sketch.expected_of_agent}
        scenario = parse(Scenario, {"label": sketch.title[:100], "judges": judges, **fields})
        plan.check_texts(scenario)
        return scenario

    form = Form("callers", "writer_caller", Caller, make, lambda it: it.instructions or "")
    angles = briefs.suite_angles(judges)
    rows = list(zip(briefs.topics(agent, documents, order.count), cycle(angles)))
    slots = [(form, briefs.brief(n, angles[angle], topic)) for n, (topic, angle) in enumerate(rows)]
    scenarios = await Writer[Scenario](plan, documents, order.hint, ask).write(slots)
    labels = briefs.distinct([scenario.label for scenario in scenarios])
    for scenario, label, (_, angle) in zip(scenarios, labels, rows, strict=True):
        scenario.label, scenario.tags = label, [angle]
    return GeneratedSuite(
        id=new_id("suite"),
        name=order.name or f"Generated for {plan.snapshot.agent_id}",
        scenarios=scenarios,
        config=order.config,
        uncovered=list(angles)[order.count :],
    )
