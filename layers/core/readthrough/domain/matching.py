"""Whether a tool call's arguments are the expected ones."""

import json
import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from typing import Annotated

from pydantic import JsonValue

from readthrough.domain import limits, patterns, variables
from readthrough.domain.chat import JsonObject
from readthrough.domain.fields import Shallow, on_input

# With a leading zero or a plus it is a code or a phone number: "007" is not 7.
NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")


def matches(expected: JsonObject, actual: JsonValue) -> bool:
    """Arguments that `expected` does not list are ignored."""
    given = actual if isinstance(actual, dict) else {}
    return all(_same(value, given.get(name)) for name, value in expected.items())


def filled(expected: JsonObject | None, fill: Callable[[str], str]) -> JsonObject | None:
    def within(value: JsonValue) -> JsonValue:
        if (pattern := _pattern(value)) is not None:
            return {"regex": variables.in_pattern(pattern, fill)}
        if isinstance(value, dict):
            return filled(value, fill)
        if isinstance(value, list):
            return [within(each) for each in value]
        return fill(value) if isinstance(value, str) else value

    return expected and {name: within(value) for name, value in expected.items()}


def _same(expected: JsonValue, actual: JsonValue) -> bool:
    if (pattern := _pattern(expected)) is not None:
        return actual is not None and patterns.search(pattern, as_text(actual)) is not None
    if isinstance(expected, dict):
        return isinstance(actual, dict) and matches(expected, actual)
    if isinstance(expected, list):
        return (
            isinstance(actual, list)
            and len(expected) == len(actual)
            and all(map(_same, expected, actual))
        )
    if expected is None or actual is None:
        return expected is actual
    return _plain(expected) == _plain(actual)


def _pattern(value: JsonValue) -> str | None:
    return str(value["regex"]) if isinstance(value, dict) and value.keys() == {"regex"} else None


def as_text(value: JsonValue) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _plain(value: JsonValue) -> str | Decimal:
    text = unicodedata.normalize("NFC", as_text(value).strip().casefold())
    return Decimal(text) if NUMBER.fullmatch(text) else text


def _check_patterns(value: JsonValue) -> None:
    if (pattern := _pattern(value)) is not None:
        if len(pattern) > limits.PATTERN_CHARACTERS:
            raise ValueError(f"A regex may have {limits.PATTERN_CHARACTERS} characters.")
        patterns.check_pattern(pattern)
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            _check_patterns(child)


ExpectedArguments = dict[str, Annotated[JsonValue, Shallow, on_input(_check_patterns)]]
