"""Whether a failed call was spoiled by its simulated caller."""

from typing import Literal

from pydantic import BaseModel

from readthrough.asking import Ask, Unreadable, ask_for, request
from readthrough.domain import limits
from readthrough.domain.attempts import CallerFault
from readthrough.domain.chat import ModelError
from readthrough.domain.transcript import Line
from readthrough.judging.evidence import transcript_text
from readthrough.prompts import prompt, tagged

REASONS = {
    "took_agent_part": "The caller took the agent's part.",
    "repeated_opening": "The caller said its opening line again.",
    "contradicted_persona": "The caller contradicted its persona.",
    "left_early": "The caller hung up before stating its request.",
}


class Finding(BaseModel):
    reasoning: str = ""
    fault: Literal[
        "none", "took_agent_part", "repeated_opening", "contradicted_persona", "left_early"
    ]
    line: int = -1
    words: str = ""


async def audit(ask: Ask, model: str, persona: str, transcript: list[Line]) -> CallerFault | None:
    """In any doubt the answer is no, so that the agent's failure stands."""
    text = prompt(
        "audit", persona=tagged("persona", persona), transcript=transcript_text(transcript, False)
    )
    asked = request(model, "You audit a simulated caller.", text, limits.JUDGE_TOKENS, 0)
    try:
        finding = await ask_for(Finding, ask, "judge", asked)
    except (ModelError, Unreadable):
        return None
    if finding.fault == "none" or not 0 <= finding.line < len(transcript):
        return None
    line, words = transcript[finding.line], finding.words.strip(' "').casefold()
    if line.speaker != "user" or line.scripted or not words or words not in line.text.casefold():
        return None
    reason = f"{REASONS[finding.fault]} {finding.reasoning[: limits.REASONING_CHARACTERS]}"
    return CallerFault(reason=reason.strip(), line=finding.line)
