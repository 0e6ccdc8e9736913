"""Users' regular expressions, bounded in the memory and the time that they can take."""

import math
from typing import Annotated

import regex
from pydantic import StringConstraints

from readthrough.domain import limits
from readthrough.domain.fields import on_input

COUNTED_REPEAT = regex.compile(r"(\)\s*)?\{\s*(\d+)")


class PatternTooSlow(Exception):
    pass


def check_pattern(pattern: str) -> None:
    # Compiling unrolls counted repeats, and those of nested groups multiply.
    repeats = [(bool(group), int(count)) for group, count in COUNTED_REPEAT.findall(pattern)]
    nested = math.prod(count or 1 for group, count in repeats if group)
    plain = max((count or 1 for group, count in repeats if not group), default=1)
    if nested * plain > limits.PATTERN_REPEATS:
        raise ValueError("This regular expression repeats too much. Use smaller counts in {}.")
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError, KeyError, OverflowError) as error:
        raise ValueError(f"Not a regular expression: {error}.") from None


def search(pattern: str, text: str) -> str | None:
    """The first match in `text`, which may be empty, or None."""
    try:
        match = regex.search(pattern, text, timeout=limits.PATTERN_SECONDS)
    except (TimeoutError, MemoryError):
        raise PatternTooSlow(f"The regular expression {pattern!r} took too long.") from None
    return match[0] if match else None


Pattern = Annotated[
    str,
    StringConstraints(min_length=1, max_length=limits.PATTERN_CHARACTERS),
    on_input(check_pattern),
]
