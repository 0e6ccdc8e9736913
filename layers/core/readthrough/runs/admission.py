"""How many attempts the credits allow a lane to work on now."""

import math
from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate

from readthrough.domain.credits import Wallet

# A workspace's lanes together hold at most this part of its credits, so that attempts which
# outgrow their estimates still finish. Until a run has finished one, its estimates are guesses.
SHARE, SHARE_WHEN_GUESSING = 2, 8
HEADROOM = 4  # times the estimate, for the output that calls in flight may write


@dataclass(frozen=True)
class Demand:
    estimates: list[Decimal]  # of what each attempt has yet to cost, oldest first
    started: int = 0  # that many have begun; they go on whatever the balance
    least: Decimal = Decimal(0)  # that makes the first worth starting
    measured: bool = False

    def admit(self, wallet: Wallet) -> tuple[int, int]:
        """The number of attempts, and the amount to hold for them."""
        share = SHARE if self.measured else SHARE_WHEN_GUESSING
        room = (wallet.balance + wallet.reserved) // share - wallet.reserved
        count = max(self.started, sum(total <= room for total in accumulate(self.estimates)))
        if not count and not wallet.reserved and wallet.balance >= self.least:
            count = 1  # nothing is coming back, so one at a time may use all that there is
        need = math.ceil(sum(self.estimates[:count]))
        return count, need + max(0, min(HEADROOM * need, (room - need) // HEADROOM))
