"""Creating, replacing and deleting, the same way for every resource."""

from collections.abc import Callable, Iterable
from typing import Literal, TypeVar

from readthrough.domain.agents import Agent
from readthrough.domain.errors import Conflict, Invalid
from readthrough.domain.fields import Record, is_id
from readthrough.store.space import Guard, Space
from readthrough.store.table import Key, Shelf
from readthrough.store.transactions import Transaction, transact

R = TypeVar("R", bound=Record)

Mode = Literal["create", "put"]


def write(shelf: Shelf[R], id: str, mode: Mode, make: Callable[[Transaction, R | None], R]) -> R:
    """Stores what `make` makes of the record that is there, if any."""
    if not is_id(id):
        raise Invalid("An id has up to 128 letters, digits, '_', '.' and '-'.", "id")

    def change(tx: Transaction) -> R:
        if (old := tx.get(shelf[id])) and mode == "create":
            raise Conflict(f"The {shelf.noun} '{id}' exists. Replace it with PUT.", "id")
        tx.put(shelf[id], record := make(tx, old))
        return record

    return transact(change)


def update(shelf: Shelf[R], id: str, make: Callable[[Transaction, R], R]) -> R:
    def existing(tx: Transaction, old: R | None) -> R:
        if old is None:
            raise shelf.missing(id)
        return make(tx, old)

    if not is_id(id):
        raise shelf.missing(id)
    return write(shelf, id, "put", existing)


def delete(shelf: Shelf[R], id: str) -> None:
    shelf.require(id)
    transact(lambda tx: tx.delete(shelf[id]))


def delete_unused(
    space: Space, shelf: Shelf[R], id: str, used_by: Callable[[Agent], Iterable[str]]
) -> R:
    record = shelf.require(id)

    def change(tx: Transaction) -> None:
        exclude_others(tx, space.links)
        if users := [agent.id for agent in space.agents.all() if id in used_by(agent)]:
            names = ", ".join(f"'{user}'" for user in users[:20])
            raise Conflict(
                f"The {shelf.noun} '{id}' is used by agent {names}. Remove it there first."
            )
        tx.delete(shelf[id])

    transact(change)
    return record


def exclude_others(tx: Transaction, guard: Key[Guard]) -> None:
    """From here on, `tx` starts again if another that called this commits first."""
    tx.get(guard)
    tx.put(guard, Guard())
