"""Asking a model, in one of the three roles, and reading a structured reply."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from readthrough.domain.attempts import Role
from readthrough.domain.chat import JsonObject, Message, Reply, Request

M = TypeVar("M", bound=BaseModel)

Ask = Callable[[Role, Request], Awaitable[Reply]]

TRIES = 2
AGAIN = "\n\nYour last reply could not be used. Give only the JSON object, with every field filled."
KEPT = {"type", "enum", "minItems", "maxItems"}  # the keywords that every provider takes


class Unreadable(Exception):
    pass


def request(model: str, system: str, user: str, max_tokens: int, temperature: float) -> Request:
    messages = [Message(role="system", content=system), Message(role="user", content=user)]
    return Request(model, messages, max_tokens, temperature=temperature)


async def ask_for(shape: type[M], ask: Ask, role: Role, request: Request) -> M:
    """Asks once more if the reply is not a whole `shape`. Nothing is ever guessed."""
    request = replace(request, schema=request.schema or schema_of(shape))
    for _ in range(TRIES):
        reply = await ask(role, request)
        with suppress(ValidationError):
            return shape.model_validate_json(_answer_in(reply))
        *earlier, last = request.messages
        again = Message(role=last.role, content=last.content + AGAIN)
        request = replace(request, messages=[*earlier, again])
    raise Unreadable(f"{request.model} gave no usable reply: {reply.message.content[:200]!r}")


async def all_of(work: Sequence[Awaitable[None]]) -> None:
    """An interruption of one lets the others finish, since their calls are paid for."""
    for outcome in await asyncio.gather(*work, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome


def _answer_in(reply: Reply) -> str:
    """The object that ends the reply or, if there is no other, opens it. One in the middle of
    prose may be a quotation of what the agent said."""
    text = reply.message.content.strip().removeprefix("```json").strip("` \n")
    *_, (start, end) = (0, 0), *_objects(text)
    opens, ends = start == 0, end == len(text)
    return text[start:end] if (opens and ends) or ((opens or ends) and not reply.truncated) else ""


def _objects(text: str) -> Iterator[tuple[int, int]]:
    decoder, end = json.JSONDecoder(), 0
    while (start := text.find("{", end)) >= 0:
        try:
            _, end = decoder.raw_decode(text, start)
            yield start, end
        except (ValueError, RecursionError):
            end = start + 1


@cache
def schema_of(shape: type[BaseModel]) -> JsonObject:
    """Flat, short and with every field required, as providers' strict modes want it."""
    root = shape.model_json_schema()

    def plain(schema: dict[str, Any]) -> JsonObject:
        if "$ref" in schema:
            return plain(root["$defs"][schema["$ref"].rpartition("/")[2]])
        kept = {keyword: value for keyword, value in schema.items() if keyword in KEPT}
        if "const" in schema:
            kept["enum"] = [schema["const"]]
        if "items" in schema:
            kept["items"] = plain(schema["items"])
        if fields := schema.get("properties"):
            kept["properties"] = {name: plain(field) for name, field in fields.items()}
            kept |= {"required": list(fields), "additionalProperties": False}
        return kept

    return plain(root)
