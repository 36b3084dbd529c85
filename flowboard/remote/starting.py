"""What is checked and recorded when a run is given a Temporal server."""

import re
from collections.abc import Iterable, Iterator

from flowboard.domain.errors import InputError, listed
from flowboard.domain.graph.queues import DEFAULT_QUEUE, LOCAL, QUEUE_RULE, queue_name
from flowboard.domain.graph.spec import NodeSpec, agent_specs, all_specs
from flowboard.domain.messages.message import Message
from flowboard.domain.settings import Settings
from flowboard.remote.extra import require_extra

_ADDRESS = re.compile(r"(\[[0-9A-Fa-f:.]+\]|[\w.-]+)(?::(\d{1,5}))?", re.ASCII)
_GIT = re.compile(r"(?<![\w./-])(git|gh)\s")


def checked_address(text: str) -> str:
    found = _ADDRESS.fullmatch(text.strip())
    if found is None or not 0 < int(found[2] or 1) < 65536:
        raise InputError(
            "--temporal takes HOST:PORT, such as localhost:7233, with no scheme and no password."
        )
    return f"{found[1]}:{found[2] or 7233}"


def checked_queue(text: str) -> str:
    name = queue_name(text)
    if name is None:
        raise InputError(f"--queue: {QUEUE_RULE}.")
    return name


def server_settings(address: str | None, queue: str | None) -> dict[str, str]:
    """The namespace is recorded, so that a run is resumed in it from any shell."""
    settings = {}
    if queue is not None:
        settings["queue"] = checked_queue(queue)
    if address == "":  # for a fork or a follow-up that is to run here
        return {"temporal": "", "queue": LOCAL} | settings
    if address is not None:
        settings["temporal"] = checked_address(address)
        require_extra()
        from flowboard.remote.temporal.connection import default_namespace

        settings["namespace"] = default_namespace()
    return settings


def placement_notes(settings: Settings, nodes: Iterable[NodeSpec]) -> list[str]:
    """Warnings for the start of a run. Raises InputError for what cannot work."""
    if settings.temporal and settings.sources:
        raise InputError(
            "workers cannot read --sources, which stay on this machine. Leave out one of the two."
        )
    if settings.temporal:
        users = [name for name, spec in _remote(nodes, settings.queue or DEFAULT_QUEUE) if _uses_git(spec)]
        return [Message.of("worker_has_no_history", nodes=users).text] if users else []
    if settings.queue not in (None, LOCAL):
        raise InputError("--queue needs --temporal HOST:PORT.")
    named = [spec.id for spec in all_specs(nodes) if spec.queue not in (None, LOCAL)]
    return [f"Without --temporal, `queue` has no effect, and {listed(named)} will run here."] if named else []


def remote_agents(settings: Settings, nodes: Iterable[NodeSpec]) -> set[str]:
    """The ids, as `agent_specs` gives them, of the agents that will use a worker's keys."""
    if not settings.temporal:
        return set()
    return {
        name.removesuffix(spec.id) + each.id
        for name, spec in _remote(nodes, settings.queue or DEFAULT_QUEUE)
        for each in agent_specs([spec])
    }


def _remote(nodes: Iterable[NodeSpec], inherited: str, prefix: str = "") -> Iterator[tuple[str, NodeSpec]]:
    """The nodes and members that have a queue, each with its whole id."""
    for spec in nodes:
        queue = spec.queue or inherited
        if spec.executor == "graph":
            yield from _remote(spec.members, queue, f"{prefix}{spec.id}.")
        elif queue != LOCAL:
            yield prefix + spec.id, spec


def _uses_git(spec: NodeSpec) -> bool:
    return any(_GIT.search(command or "") for command in (spec.run, spec.check_command))
