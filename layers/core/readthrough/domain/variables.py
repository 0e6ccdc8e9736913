"""The `{{name}}` placeholders in an agent's and a scenario's text."""

import re
from collections.abc import Mapping
from datetime import datetime

NOW = "now"
PLACEHOLDER = re.compile(r"\{\{\s{0,9}([^\s{}\"'][^{}\"'\n]{0,99}?)\s{0,9}\}\}")


def names_in(text: str) -> list[str]:
    return PLACEHOLDER.findall(text)


def fill(text: str, values: Mapping[str, str]) -> str:
    """In one pass, so a value is never read as another placeholder."""
    return PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), text)


def clock_text(moment: datetime) -> str:
    return f"{moment.isoformat(timespec='seconds')} ({moment:%A})"
