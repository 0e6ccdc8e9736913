"""A model's message as the engine sees it: speech, calls, and what must go back unread."""

import json
import re
import secrets
from contextlib import suppress
from typing import Any

from readthrough.domain.chat import FunctionCall, Message, Request
from readthrough.llm.dialect import Json

_TAG = r"(?:think|thinking|thought|reasoning)"
_REASONING = re.compile(rf"<({_TAG})>.*?(?:</\1>|\Z)", re.I | re.S)
# Some chat templates open the tag themselves, so the reply has only its end.
_UNOPENED = re.compile(rf"\A.*</{_TAG}>", re.I | re.S)
_OPENS_JSON = re.compile(r"\s*(```\w*\s*)?\{")
_USABLE_ID = re.compile(r"[\w-]{1,40}", re.A)

# Fields that a server in OpenAI's format wants back, taken from its own answer...
_SERVERS_FIELDS = ("extra_content", "reasoning_content", "reasoning_details")
# ...and those in which litellm carries the signatures of Anthropic, Bedrock and Gemini.
_THINKING = "thinking_blocks"
_SIGNATURES = ("thought_signature", "thought_signatures")


def storable(document: bytes | str) -> bytes:
    """Half a surrogate pair is legal in JSON, and can be neither stored nor sent on."""
    return json.dumps(json.loads(document), ensure_ascii=False).encode(errors="replace")


def message_of(parsed: Json, answer: Any, request: Request) -> Message:
    """`parsed` is litellm's reading of the provider's `answer`."""
    match answer:
        case {"choices": [{"message": dict(raw)}, *_]}:
            pass
        case _:
            raw = {}
    taken = {call.id for message in request.messages for call in message.calls}
    raw_calls = raw.get("tool_calls") or []
    calls, calls_fields = [], {}
    for index, call in enumerate(parsed.get("tool_calls") or []):
        call_id = _fresh_id(call.get("id") or "", taken)
        taken.add(call_id)
        name, written = call["function"].get("name"), call["function"].get("arguments")
        calls.append(
            FunctionCall(id=call_id, name=name or "", arguments=_arguments(written or "{}"))
        )
        if fields := _opaque(call, raw_calls[index] if index < len(raw_calls) else {}):
            calls_fields[call_id] = fields
    fields = _opaque(parsed, raw)
    if not calls:  # it is required beside tool calls, and some servers refuse it elsewhere
        fields.pop("reasoning_content", None)
    opaque: Json = {"model": request.model, "message": fields, "calls": calls_fields}
    return Message(
        role="assistant",
        content=_speech(parsed.get("content") or "", is_json=request.schema is not None),
        calls=calls,
        opaque=opaque if fields or calls_fields else {},
    )


def _speech(content: str | list[Json], *, is_json: bool) -> str:
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    content = content.strip()
    if is_json:  # a tag inside the object is a quotation
        if leading := _REASONING.match(content):
            content = content[leading.end() :].strip()
        if _OPENS_JSON.match(content):
            return content
    return _UNOPENED.sub("", _REASONING.sub("", content)).strip()


def _arguments(written: str) -> str:
    if "\\ud" in written.lower():
        with suppress(ValueError, RecursionError):
            return storable(written).decode()
    return written


def _fresh_id(given: str, taken: set[str]) -> str:
    given = given.partition("__thought__")[0]  # litellm appends Gemini's signature
    if _USABLE_ID.fullmatch(given) and given not in taken:
        return given
    return secrets.token_hex(5)[:9]  # Mistral's models take nine letters and digits only


def _opaque(parsed: Json, raw: Json) -> Json:
    fields = {name: raw[name] for name in _SERVERS_FIELDS if raw.get(name) is not None}
    if raw:
        return fields
    fields = {_THINKING: parsed[_THINKING]} if parsed.get(_THINKING) else {}
    specific = parsed.get("provider_specific_fields") or {}
    if signatures := {name: specific[name] for name in _SIGNATURES if specific.get(name)}:
        fields["provider_specific_fields"] = signatures
    return fields
