"""Trying again, for what the AWS SDK does not."""

import random
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from readthrough.domain.errors import Busy

T = TypeVar("T")

PATIENCE_SECONDS = 20
FIRST_PAUSE, LONGEST_PAUSE = 0.02, 1.0


def tries() -> Iterator[None]:
    """Pauses with full jitter between the rounds of a loop, and gives up in the end."""
    deadline, pause = time.monotonic() + PATIENCE_SECONDS, FIRST_PAUSE
    while time.monotonic() < deadline:
        yield
        time.sleep(random.uniform(0, pause))
        pause = min(2 * pause, LONGEST_PAUSE)
    raise Busy("Too many requests are changing this at once. Try again.")


def retrying(on: type[Exception], action: Callable[[], T]) -> T:
    rounds = tries()
    while True:
        next(rounds)
        try:
            return action()
        except on:
            continue
