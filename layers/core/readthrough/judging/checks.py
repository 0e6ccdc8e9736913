"""What code decides about a call."""

import json

from readthrough.domain import patterns
from readthrough.domain.attempts import Verdict
from readthrough.domain.chat import JsonObject
from readthrough.domain.matching import matches
from readthrough.domain.phrases import Language, phrase
from readthrough.domain.scenarios import Check
from readthrough.domain.transcript import Line, ToolCall, agent_lines, tool_calls

SHOWN_CALLS, SHOWN_CHARACTERS = 8, 200


def decide(checks: list[Check], transcript: list[Line]) -> Verdict:
    outcomes = [_decide(check, transcript) for check in checks]
    failed = [each for each in outcomes if each.verdict == "fail"]
    shown = failed or [each for each in outcomes if each.verdict == "error"] or outcomes
    return Verdict(
        verdict=shown[0].verdict,
        reasoning=" ".join(each.reasoning or "" for each in shown),
        lines=sorted({line for each in shown for line in each.lines}),
    )


def called(
    name: str, arguments: JsonObject | None, transcript: list[Line], language: Language = "en"
) -> Verdict:
    """A call that was refused did nothing, so it does not count."""
    calls = tool_calls(transcript)
    for at, call in calls:
        if call.name == name and not call.refused and matches(arguments or {}, call.arguments):
            return _passed(phrase("called", language, call=_shown(call)), at)
    near = [(at, call) for at, call in calls if call.name == name] or calls
    reasoning = phrase(
        "not_called" if near else "no_calls",
        language,
        expected=_signature(name, arguments),
        calls=", ".join(_shown(call) for _, call in near[:SHOWN_CALLS]),
    )
    return _failed(reasoning, *(at for at, _ in near))


def _decide(check: Check, transcript: list[Line]) -> Verdict:
    try:
        if check.tool_called:
            return called(check.tool_called, check.arguments, transcript)
        if check.tool_not_called:
            return _not_called(check.tool_not_called, check.arguments, transcript)
        if check.tool_order:
            return _in_order(check.tool_order, transcript)
        return _speech(check.says or check.never_says or "", bool(check.says), transcript)
    except patterns.PatternTooSlow as error:
        return Verdict(verdict="error", reasoning=str(error))


def _not_called(name: str, arguments: JsonObject | None, transcript: list[Line]) -> Verdict:
    """Here a refused call counts: the agent tried."""
    expected = _signature(name, arguments)
    for at, call in tool_calls(transcript):
        if call.name == name and matches(arguments or {}, call.arguments):
            return _failed(
                f"Expected no call of {expected}, but the agent called {_shown(call)}.", at
            )
    return _passed(f"The agent did not call {expected}.")


def _in_order(names: list[str], transcript: list[Line]) -> Verdict:
    """Other calls may come between, but none of these before its turn."""
    calls = [(at, c.name) for at, c in tool_calls(transcript) if c.name in names and not c.refused]
    reached = 0
    for _, name in calls:
        if reached < len(names) and name == names[reached]:
            reached += 1
        elif name not in names[:reached]:
            break
    order, lines = " then ".join(names), [at for at, _ in calls]
    if reached == len(names):
        return _passed(f"The agent called {order}.", *lines)
    seen = " then ".join(name for _, name in calls[:SHOWN_CALLS]) or "none of them"
    return _failed(f"Expected {order}, but the agent called {seen}.", *lines)


def _speech(pattern: str, wanted: bool, transcript: list[Line]) -> Verdict:
    for at, line in agent_lines(transcript):
        if (match := patterns.search(pattern, line.text)) is not None:
            said = f'"{match[:SHOWN_CHARACTERS]}"'
            if wanted:
                return _passed(f"The agent said {said}.", at)
            return _failed(f"Expected the agent never to say /{pattern}/, but it said {said}.", at)
    if wanted:
        return _failed(f"Expected the agent to say /{pattern}/, but it never did.")
    return _passed(f"The agent never said /{pattern}/.")


def _signature(name: str, arguments: object) -> str:
    text = json.dumps(arguments, ensure_ascii=False)[:SHOWN_CHARACTERS] if arguments else ""
    return f"{name} {text}".strip()


def _shown(call: ToolCall) -> str:
    return _signature(call.name, call.arguments) + (f" ({call.error})" if call.refused else "")


def _passed(reasoning: str, *lines: int) -> Verdict:
    return Verdict(verdict="pass", reasoning=reasoning, lines=sorted(set(lines)))


def _failed(reasoning: str, *lines: int) -> Verdict:
    return Verdict(verdict="fail", reasoning=reasoning, lines=sorted(set(lines)))
