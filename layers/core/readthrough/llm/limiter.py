"""How many calls one provider gets at once."""

import asyncio
import heapq
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

# A refusal costs one slot and an answer wins this much of one back. So the limit falls only while
# more than 3 tries in 8 are refused: a real ceiling does that, and stray 429s don't.
GROWTH = 0.6


class Limiter:
    def __init__(self, most: int) -> None:
        self._most = max(1, most)
        self._limit = float(self._most)
        self._in_flight = 0
        self._waiting: list[tuple[int, asyncio.Event]] = []

    @asynccontextmanager
    async def slot(self, ticket: int) -> AsyncIterator[None]:
        """The lowest ticket goes first, so a call that is tried again keeps its place."""
        admitted = asyncio.Event()
        heapq.heappush(self._waiting, (ticket, admitted))
        try:
            self._admit()
            await admitted.wait()
            yield
        finally:
            if admitted.is_set():
                self._in_flight -= 1
                self._admit()
            else:
                self._waiting.remove((ticket, admitted))
                heapq.heapify(self._waiting)

    def grow(self) -> None:
        self._limit = min(self._most, self._limit + GROWTH)

    def shrink(self) -> None:
        self._limit = max(1, self._limit - 1)

    def _admit(self) -> None:
        while self._waiting and self._in_flight + 1 <= self._limit:
            self._in_flight += 1
            heapq.heappop(self._waiting)[1].set()
