"""Makes the stored draft and suite equal to a folder."""

from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus

from pydantic import BaseModel

from readthrough.domain.tools import ToolInput
from readthrough_cli.client import Client, route, tolerating
from readthrough_cli.errors import Problem
from readthrough_cli.folder.loader import Cast, Json, Member, Script

UPLOADS_AT_ONCE = 4


class Pushed(BaseModel):
    agent_id: str
    suite_id: str | None
    fingerprint: str


def push(client: Client, cast: Cast, script: Script | None, *, overwrite: bool) -> Pushed:
    stored = {id: client.find(route("agents", id)) for id in cast.members}
    if not overwrite:
        _check_ownership(client, cast, stored)
    bodies = {id: _push_parts(client, member) for id, member in cast.members.items()}
    # Agents may hand off to each other, and a suite and its agent name each other. So a new agent
    # is first stored without its links.
    for id, member in cast.members.items():
        if not stored[id]:
            _put_agent(client, member, bodies[id] | {"handoffs": [], "auto_test": None})
    suite_id = _push_suite(client, cast.main, script) if script else None
    for id, member in reversed(cast.members.items()):
        _put_agent(client, member, bodies[id])
        _remove_leftovers(client, member, stored[id] or {}, bodies[id])
    fingerprint = client.get(route("agents", cast.main.id))["fingerprint"]
    return Pushed(agent_id=cast.main.id, suite_id=suite_id, fingerprint=fingerprint)


def _check_ownership(client: Client, cast: Cast, stored: dict[str, Json | None]) -> None:
    """Two folders may each have a handoffs/billing, and they would be one stored agent."""
    ours = [cast.main.id]
    for id in ours:
        ours += [to for to in (stored.get(id) or {}).get("handoffs", []) if to not in ours]
    for id, agent in stored.items():
        if agent and id not in ours and not _is_unlinked_copy(client, agent, cast.members[id]):
            raise Problem(
                f"The workspace has an agent '{id}' that '{cast.main.id}' does not hand off to. "
                f"Give {cast.members[id].places['']} another id, or replace it with --overwrite."
            )


def _is_unlinked_copy(client: Client, agent: Json, member: Member) -> bool:
    """As a push leaves it that failed before it could link its agents."""
    linked = (id for each in client.items("/agents") for id in each["handoffs"])
    return agent["instructions"] == member.file.instructions and member.id not in linked


def _own_id(member: Member, name: str) -> str:
    """A tool's name has no dot, so no two agents' ids can meet."""
    return f"{member.id}.{name}"


def _push_parts(client: Client, member: Member) -> Json:
    """Stores the agent's tools and knowledge, and returns the agent that uses them."""
    knowledge = [_push_knowledge(client, member)] if member.documents else []
    return member.fields | {
        "tools": [
            tool if isinstance(tool, str) else _push_tool(client, member, index, tool)
            for index, tool in enumerate(member.file.tools)
        ],
        "knowledge_base_ids": [*member.file.knowledge_base_ids, *knowledge],
        "handoffs": member.handoffs,
        "auto_test": member.file.auto_test and member.file.auto_test.model_dump(),
    }


def _push_tool(client: Client, member: Member, index: int, tool: ToolInput) -> str:
    id = _own_id(member, tool.name)
    with member.places.moved(f"tools[{index}]", "").blamed():
        client.put(route("tools", id), tool.model_dump(exclude_unset=True, exclude={"id"}))
    return id


def _push_knowledge(client: Client, member: Member) -> str:
    id = _own_id(member, "knowledge")
    base = route("knowledge-bases", id)
    client.put(base, {"name": id})
    stored = {document["id"]: document for document in client.items(f"{base}/documents")}
    wanted = {document.id: document.model_dump() for document in member.documents.values()}
    for gone in stored.keys() - wanted.keys():
        client.delete(base + route("documents", gone))
    changed = [
        document
        for key, document in wanted.items()
        if not document.items() <= stored.get(key, {}).items()
    ]
    with ThreadPoolExecutor(UPLOADS_AT_ONCE) as pool:
        list(
            pool.map(lambda each: client.put(base + route("documents", each["id"]), each), changed)
        )
    return id


def _push_suite(client: Client, main: Member, script: Script) -> str:
    id = script.file.id or _own_id(main, "suite")
    body = script.fields | {"name": script.file.name or id, "agent_id": main.id}
    with script.places.blamed():
        client.put(route("agent-test-suites", id), body)
    return id


def _put_agent(client: Client, member: Member, body: Json) -> None:
    with member.places.blamed():
        client.put(route("agents", member.id), body)


def _remove_leftovers(client: Client, member: Member, before: Json, now: Json) -> None:
    for field, collection in ("tools", "tools"), ("knowledge_base_ids", "knowledge-bases"):
        for id in set(before.get(field, [])) - set(now[field]):
            if id.rpartition(".")[0] == member.id:
                with tolerating(HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND):  # another agent uses it
                    client.delete(route(collection, id))
