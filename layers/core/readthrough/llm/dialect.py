"""A request in the chat format that litellm takes, bent to what one model accepts."""

import json
import re
from copy import deepcopy
from enum import Flag, auto
from typing import Any

from readthrough.domain.chat import Message, Request
from readthrough.llm.failures import Failure

Json = dict[str, Any]

CALL_CONNECTS = "(The call connects.)"
SILENCE = "(Silence.)"
SCHEMA_PROMPT = "Reply with one JSON object, and nothing else, that fits this JSON Schema:\n"


class Lacks(Flag):
    """What a model has turned out not to take. Tools are never among these."""

    NOTHING = 0
    TEMPERATURE = auto()
    MAX_TOKENS = auto()
    MAX_COMPLETION_TOKENS = auto()
    JSON_SCHEMA = auto()
    JSON_OBJECT = auto()
    SYSTEM_ROLE = auto()
    REASONING = auto()  # OpenAI's newer models take tools in this format only with it off


_FORMAT = r"response.?(format|schema|mime)|json|structured output|output_(config|format)"
_LENGTH = r"max.?(completion|output|new)?.?tokens"
_TOO_LONG = re.compile(r"context.(length|window|size)|too long|reduce the length", re.I)


def lack_behind(refusal: Failure, request: Request, lacks: Lacks) -> Lacks:
    """What to leave out of the next try: the first thing that the refusal names, if any."""
    text = f"{refusal} {refusal.body}"
    if _TOO_LONG.search(text):
        return Lacks.NOTHING
    formats = [Lacks.JSON_SCHEMA, Lacks.JSON_OBJECT] if request.schema is not None else []
    suspects = {
        "temperature": [Lacks.TEMPERATURE] if request.temperature is not None else [],
        "reasoning_effort": [Lacks.REASONING] if request.functions else [],
        _LENGTH: [Lacks.MAX_TOKENS, Lacks.MAX_COMPLETION_TOKENS],
        r"system.(role|message|prompt|instruction)|developer instruction": [Lacks.SYSTEM_ROLE],
        # Servers refuse a schema in many words, so it is also the suspect when nothing is named.
        rf"{_FORMAT}|\Z": formats,
    }
    named = [
        (found.start(), untried[0])
        for pattern, steps in suspects.items()
        if (untried := [step for step in steps if step not in lacks])
        and (found := re.search(pattern, text, re.I))
    ]
    return min(named, key=lambda pair: pair[0])[1] if named else Lacks.NOTHING


def parameters(request: Request, lacks: Lacks) -> Json:
    """Schemas are copied, since litellm edits them in place."""
    body: Json = {"messages": [_written(each, request.model) for each in _ordered(request, lacks)]}
    if Lacks.MAX_TOKENS not in lacks:
        body["max_tokens"] = request.max_tokens
    elif Lacks.MAX_COMPLETION_TOKENS not in lacks:
        body["max_completion_tokens"] = request.max_tokens
    if request.temperature is not None and Lacks.TEMPERATURE not in lacks:
        body["temperature"] = request.temperature
    if request.functions and Lacks.REASONING in lacks:
        body["reasoning_effort"] = "none"
    if request.functions:
        body["tools"] = [
            {"type": "function", "function": deepcopy(vars(function))}
            for function in request.functions
        ]
    if request.schema is not None and Lacks.JSON_SCHEMA not in lacks:
        schema = {"name": "reply", "strict": True, "schema": deepcopy(request.schema)}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    elif request.schema is not None and Lacks.JSON_OBJECT not in lacks:
        body["response_format"] = {"type": "json_object"}
    return body


def _ordered(request: Request, lacks: Lacks) -> list[Message]:
    """The order that the strictest providers demand: one system message, then the user and the
    assistant in turn, beginning and ending with something for the assistant to answer."""
    system = [each.content for each in request.messages if each.role == "system" and each.content]
    if request.schema is not None and Lacks.JSON_SCHEMA in lacks:
        system.append(SCHEMA_PROMPT + json.dumps(request.schema, ensure_ascii=False))
    role = "user" if Lacks.SYSTEM_ROLE in lacks else "system"
    ordered = [Message(role=role, content="\n\n".join(system))] if system else []

    def prompt_the_assistant() -> None:
        if not ordered or ordered[-1].role == "system":
            ordered.append(Message(role="user", content=CALL_CONNECTS))
        elif ordered[-1].role == "assistant":
            ordered.append(Message(role="user", content=SILENCE))

    for message in request.messages:
        last = ordered[-1] if ordered else None
        empty = not (message.content.strip() or message.calls or message.role == "tool")
        if message.role == "system" or empty:
            continue
        if message.role == "assistant":
            prompt_the_assistant()
        elif message.role == "user" and last and last.role == "user":
            message = Message(role="user", content=f"{ordered.pop().content}\n\n{message.content}")
        elif message.role == "user" and last and last.role == "tool":
            ordered.append(Message(role="assistant", content=SILENCE))
        ordered.append(message)
    prompt_the_assistant()
    return ordered


def _written(message: Message, model: str) -> Json:
    written: Json = {"role": message.role, "content": message.content}
    opaque: Json = deepcopy(message.opaque) if message.opaque.get("model") == model else {}
    if message.call_id is not None:
        written["tool_call_id"] = message.call_id
    if message.calls:
        written["content"] = message.content or None
        written["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": _an_object(call.arguments)},
                **opaque.get("calls", {}).get(call.id, {}),
            }
            for call in message.calls
        ]
    return {**written, **opaque.get("message", {})}


def _an_object(arguments: str) -> str:
    """Providers refuse a history with arguments that aren't a JSON object, even their own."""
    try:
        return arguments if isinstance(json.loads(arguments), dict) else "{}"
    except (ValueError, RecursionError):
        return "{}"
