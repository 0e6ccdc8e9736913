"""The two things that a lane does to an attempt."""

from readthrough.asking import Ask
from readthrough.conversation.dialogue import Dialogue
from readthrough.domain import limits
from readthrough.domain.attempts import RESPONSIVENESS, Attempt, Call, Fault
from readthrough.domain.knowledge import Passage
from readthrough.domain.plans import Plan
from readthrough.drafts.knowledge import pinned_searcher
from readthrough.judging.grading import Grader
from readthrough.store.space import Space

SOURCE_DELETED = Fault(cause="internal", message="The run to judge again was deleted.")


async def play(space: Space, plan: Plan, attempt: Attempt, ask: Ask) -> None:
    def search(digests: list[str], query: str) -> list[Passage]:
        keys = (space.pinned(plan.now.date(), digest) for digest in digests)
        return pinned_searcher(*keys).search(query, limits.PASSAGES_PER_SEARCH)

    case = plan.cases[attempt.index]
    if case.transcript is not None:
        attempt.call = Call(transcript=case.transcript, ended_by="simulator")
    elif case.source_index is not None:
        source = space.of_run(plan.source_run_id or "").attempt(case.source_index, attempt.number)
        _take_over(attempt, source.get())
    else:
        await Dialogue(plan, attempt, ask, search).play()
    attempt.stage, attempt.call.messages = "played", []


async def judge(_: Space, plan: Plan, attempt: Attempt, ask: Ask) -> None:
    await Grader(plan, attempt, ask).grade()


def _take_over(attempt: Attempt, source: Attempt | None) -> None:
    if not source:
        attempt.call.cut_short(SOURCE_DELETED)
        return
    attempt.call, attempt.replays = source.call, source.replays
    if RESPONSIVENESS in source.verdicts:
        attempt.verdicts[RESPONSIVENESS] = source.verdicts[RESPONSIVENESS]
