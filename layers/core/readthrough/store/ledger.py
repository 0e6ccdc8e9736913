"""Every move of credits."""

from collections.abc import Callable
from decimal import Decimal
from typing import TypeVar

from readthrough.domain.credits import Entry, Reason, Tab, Wallet
from readthrough.domain.fields import digest
from readthrough.store.space import Space
from readthrough.store.transactions import Transaction, transact

T = TypeVar("T")


def wallet_of(space: Space) -> Wallet:
    return space.wallet.get() or Wallet()


def wallet_in(tx: Transaction, space: Space) -> Wallet:
    """The wallet, to change: it is written back with the transaction."""
    wallet = tx.get(space.wallet) or Wallet()
    tx.put(space.wallet, wallet)
    return wallet


def grant(tx: Transaction, space: Space, amount: int, grant_id: str) -> None:
    if not tx.get(space.ledger[id := f"grant_{digest(grant_id)[:20]}"]):
        wallet_in(tx, space).balance += amount
        _enter(tx, space, id, amount, "grant")


def charge(tx: Transaction, space: Space, amount: int, run_id: str) -> None:
    """A flat price. The caller has seen, in `tx`, that the balance covers it."""
    wallet_in(tx, space).balance -= amount
    _enter(tx, space, f"charge_{run_id}", -amount, "agent_test", run_id)


def refund(tx: Transaction, space: Space, amount: int, run_id: str) -> None:
    """`tx` must also record the ending that earned it, so that it happens once."""
    wallet_in(tx, space).balance += amount
    _enter(tx, space, f"refund_{run_id}", amount, "refund", run_id)


def open_tab(tx: Transaction, space: Space, run_id: str) -> None:
    tx.put(space.of_run(run_id).tab, Tab())


def move(space: Space, run_id: str, change: Callable[[Tab, Wallet], T]) -> T | None:
    """Changes a run's tab and the wallet together. None once the tab is closed."""
    key = space.of_run(run_id).tab

    def apply(tx: Transaction) -> T | None:
        tx.load(key, space.wallet)
        if (tab := tx.get(key)) is None:
            return None
        tx.put(key, tab)
        return change(tab, wallet_in(tx, space))

    return transact(apply)


def close_tab(tx: Transaction, space: Space, run_id: str, cost: Decimal) -> int:
    """Charges a metered run, in one entry, and gives the amount."""
    key = space.of_run(run_id).tab
    if (tab := tx.get(key)) is None:
        return 0
    amount = tab.close(wallet_in(tx, space), cost)
    tx.delete(key)
    _enter(tx, space, f"charge_{run_id}", -amount, "agent_test", run_id)
    return amount


def _enter(
    tx: Transaction, space: Space, id: str, amount: int, reason: Reason, run_id: str | None = None
) -> None:
    if amount:
        tx.put(space.ledger[id], Entry(id=id, amount=amount, reason=reason, run_id=run_id))
