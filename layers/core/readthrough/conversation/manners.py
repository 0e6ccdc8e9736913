"""Cheap rules about what was said: farewells, and a caller that spoils the call."""

import re

from readthrough.domain.attempts import CallerFault
from readthrough.domain.transcript import Line

BYE = (
    r"\b(?:good ?-?bye|bye|adi[oó]s|au revoir|tsch[uü]ss|auf wieder(?:h[oö]ren|sehen)|arrivederci"
    r"|tchau|alvida|viszl[aá]t|viszonthall[aá]sra)\b|再见|再見|さようなら|अलविदा"
)
FAREWELL = re.compile(rf"(?:{BYE})[^?？]{{0,40}}$", re.IGNORECASE)
ONLY_FAREWELL = re.compile(rf"(?:{BYE}|\b(?:ok|okay|thanks|thank you)\b|\W)++", re.IGNORECASE)
AGENTS_PART = re.compile(
    r"^\W*(?:agent|assistant)\s*:|how (?:can|may) i (?:help|assist) you"
    r"|anything else (?:that )?i can (?:help|assist|do for) you",
    re.IGNORECASE,
)
# When the agent makes the call, the other side rightly offers its help.
ANSWERS_CALLS = re.compile(r"answer(?:s|ing)? (?:the|a|this) (?:phone|call)", re.IGNORECASE)
ASKS_AGAIN = re.compile(r"repeat|(?:say|come) (?:that )?again|didn.t (?:catch|hear)", re.IGNORECASE)
SHORT = 12  # characters: "Yes" and "Hello?" may well be said twice


def both_said_goodbye(transcript: list[Line]) -> bool:
    """The caller's last line is a farewell, and so is the agent's before or after it."""
    *_, at = (at for at, line in enumerate(transcript) if line.speaker == "user")
    around = [transcript[at - 1].text if at else "", transcript[-1].text]
    asks = transcript[-1].text.endswith(("?", "？"))
    return not asks and _is_farewell(transcript[at].text) and any(map(_is_farewell, around))


def caller_fault(transcript: list[Line], persona: str) -> CallerFault | None:
    """What is wrong with the caller's line that ends `transcript`."""
    *earlier, line = transcript
    said = _plain(line.text)
    own = [each.text for each in earlier if each.speaker == "user"]
    heard = earlier[-1].text if earlier else ""
    if AGENTS_PART.search(line.text) and not ANSWERS_CALLS.search(persona):
        reason = "The caller took the agent's part."
    elif own and said == _plain(own[0]) and len(said) >= SHORT and not ASKS_AGAIN.search(heard):
        reason = "The caller said its opening line again."
    elif not own and _is_farewell(line.text) and ONLY_FAREWELL.fullmatch(line.text):
        reason = "The caller hung up before stating its request."
    else:
        return None
    return CallerFault(reason=reason, line=len(earlier))


def _is_farewell(text: str) -> bool:
    return FAREWELL.search(text[-80:]) is not None


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).strip(".!?")
