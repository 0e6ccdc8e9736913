"""Every minute, ends the runs whose execution has died."""

from datetime import timedelta
from typing import Any

from readthrough.runs.sweeping import sweep

GRACE_SECONDS = 60


def handler(event: dict[str, Any], _: object) -> None:
    sweep(timedelta(seconds=event.get("grace_seconds", GRACE_SECONDS)))
