"""Storing knowledge, pinning it for runs and versions, and searching it."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from readthrough.domain.fields import revise
from readthrough.domain.knowledge import (
    Bundle,
    Contents,
    Document,
    DocumentInput,
    KnowledgeBase,
    KnowledgeBaseInput,
)
from readthrough.drafts import records
from readthrough.drafts.assembly import Config, Draft, assemble
from readthrough.search import Searcher
from readthrough.store.retries import retrying
from readthrough.store.space import Space
from readthrough.store.table import Key, get_all
from readthrough.store.transactions import Outdated, Transaction, transact


def save(space: Space, id: str, given: KnowledgeBaseInput, mode: records.Mode) -> KnowledgeBase:
    def make(_: object, old: KnowledgeBase | None) -> KnowledgeBase:
        return revise(
            KnowledgeBase, given, old, id=id, contents=old.contents if old else Contents()
        )

    return records.write(space.knowledge, id, mode, make)


def delete(space: Space, id: str) -> None:
    base = records.delete_unused(space, space.knowledge, id, lambda agent: agent.knowledge_base_ids)
    space.documents(base).clear()


def save_document(space: Space, base: KnowledgeBase, id: str, given: DocumentInput) -> Document:
    def make(tx: Transaction, old: Document | None) -> Document:
        document = revise(Document, given, old, id=id)
        _recount(tx, space, base, old, document)
        return document

    return records.write(space.documents(base), id, "put", make)


def delete_document(space: Space, base: KnowledgeBase, id: str) -> None:
    shelf = space.documents(base)
    shelf.require(id)

    def change(tx: Transaction) -> None:
        _recount(tx, space, base, tx.get(shelf[id]), None)
        tx.delete(shelf[id])

    transact(change)


def _recount(
    tx: Transaction, space: Space, of: KnowledgeBase, old: Document | None, new: Document | None
) -> None:
    base = tx.get(key := space.knowledge[of.id])
    if not base or base.created_at != of.created_at:
        raise space.knowledge.missing(of.id)
    contents = base.contents.minus(old) if old else base.contents
    if new:
        contents = contents.plus(new)
        contents.check_size("text")
    tx.put(key, revise(KnowledgeBase, base, base, contents=contents))


def pinned(space: Space, config: Config, place: Callable[[str], Key[Bundle]]) -> Draft:
    """The assembled draft, with a copy of its documents in the `place` of each digest."""

    def once() -> Draft:
        draft = assemble(space, config)
        draft.check()
        for digest, source in draft.knowledge.items():
            _pin(space, place(digest), source)
        return draft

    return retrying(Outdated, once)


def _pin(space: Space, key: Key[Bundle], source: KnowledgeBase | list[Document]) -> None:
    def write(tx: Transaction) -> None:
        if not tx.get(key):  # two runs may pin it at once
            tx.put(key, Bundle(documents=sorted(documents, key=lambda document: document.id)))

    if not key.exists():
        documents = source if isinstance(source, list) else _documents(space, source)
        transact(write)


def _documents(space: Space, base: KnowledgeBase) -> list[Document]:
    documents = space.documents(base).all()
    if Contents.of(documents).digest != base.contents.digest:
        raise Outdated
    return documents


def documents_in(keys: Sequence[Key[Bundle]]) -> list[Document]:
    bundles = get_all(keys)
    if None in bundles:
        raise LookupError("Pinned knowledge is missing.")
    return [document for bundle in bundles if bundle for document in bundle.documents]


@lru_cache(4)
def pinned_searcher(*keys: Key[Bundle]) -> Searcher:
    return Searcher(documents_in(keys))


def searcher(space: Space, base_id: str) -> Searcher:
    """Over a knowledge base as it is now. Unlike a run, it keeps no copy of the documents."""

    def once() -> Searcher:
        return _searcher(space.id, base_id, space.knowledge.require(base_id).contents.digest)

    return retrying(Outdated, once)


@lru_cache(2)
def _searcher(workspace_id: str, base_id: str, digest: str) -> Searcher:
    space = Space(workspace_id)
    if (base := space.knowledge.require(base_id)).contents.digest != digest:
        raise Outdated
    return Searcher(_documents(space, base))
