"""Storing knowledge, pinning it for runs and versions, and searching it."""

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


def pinned(space: Space, config: Config) -> Draft:
    """The assembled draft, with its documents kept as they are now, whatever happens to them."""

    def once() -> Draft:
        draft = assemble(space, config)
        draft.check()
        for digest, source in draft.knowledge.items():
            _pin(space, digest, source)
        return draft

    return retrying(Outdated, once)


def _pin(space: Space, digest: str, source: KnowledgeBase | list[Document]) -> None:
    if not space.bundles[digest].exists():
        documents = source if isinstance(source, list) else _documents(space, source)
        bundle = Bundle(documents=sorted(documents, key=lambda document: document.id))
        transact(lambda tx: tx.put(space.bundles[digest], bundle))


def _documents(space: Space, base: KnowledgeBase) -> list[Document]:
    documents = space.documents(base).all()
    if Contents.of(documents).digest != base.contents.digest:
        raise Outdated
    return documents


def pinned_documents(space: Space, digests: tuple[str, ...]) -> list[Document]:
    return [each for digest in digests for each in space.bundles.require(digest).documents]


@lru_cache(4)
def pinned_searcher(workspace_id: str, digests: tuple[str, ...]) -> Searcher:
    return Searcher(pinned_documents(Space(workspace_id), digests))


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
