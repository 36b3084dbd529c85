"""What a run that came from elsewhere would do, for a person to agree to. Nothing in it is shortened."""

import json
import shlex
from collections.abc import Iterator

from flowboard.domain import events as ev
from flowboard.domain.apply import fold
from flowboard.domain.errors import InputError
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.job import Contract
from flowboard.domain.models.model import ModelDef
from flowboard.domain.outside_agent import OutsideAgent
from flowboard.domain.snapshot import Snapshot
from flowboard.i18n import tr
from flowboard.store.changes import load_changes
from flowboard.store.folder import RunFolder
from flowboard.store.runs import read_events


def run_requests(folder: RunFolder) -> list[str]:
    """Each completes "this run may…". They cover its whole history, since a fork can start at any event."""
    events = read_events(folder)
    fold(events)  # a log that makes no sense is refused
    lines = [line for event in events for line in _of_event(event)]
    for event in events:
        if isinstance(event, ev.RunStarted | ev.RunContinued) and event.snapshot:
            lines += _of_snapshot(event.snapshot)
    lines += [*_of_contracts(folder), *_of_journals(folder)]
    for event in events:
        if isinstance(event, ev.AttemptFinished | ev.NodeCarried) and event.result and event.result.change:
            files = _files(folder, event.result.change.patch)
            lines.append(tr("apply or undo the change of {node} to {files}", node=event.node, files=files))
    return list(dict.fromkeys(map(_on_one_line, lines)))


def _on_one_line(text: str) -> str:
    """Blank space could push a part of a command off the screen."""
    return " ⏎ ".join(" ".join(line.split()) for line in text.split("\n") if line.strip())


def _of_event(event: ev.Event) -> Iterator[str]:
    if isinstance(event, ev.RunContinued):
        yield from (line for spec in event.nodes for line in _of_node(spec))
    if isinstance(event, ev.RunStarted | ev.RunAdjusted | ev.RunContinued):
        settings = event.settings
        if settings.temporal:
            yield tr(
                "send this project, and your Temporal key, to the server {address}", address=settings.temporal
            )
        if settings.notify:
            yield tr("run `{notify}` to notify you", notify=settings.notify)
        if settings.setup:
            yield tr("run `{setup}` in each copy of the project", setup=settings.setup)
        for command in filter(None, (settings.sandboxed_setup, settings.sandboxed_notify)):
            yield tr("run `{command}` in the sandbox", command=command)
        if settings.allow:
            yield tr("give its agents --allow {names}", names=",".join(settings.allow))
        if settings.branch:
            yield tr("commit to the branch {branch}", branch=settings.branch)
        yield from (tr("let agents read {path}", path=source) for source in settings.sources)
        if settings.semantic:
            if settings.web:
                yield tr("download and run an embedding model ({model})", model=settings.semantic)
            else:
                yield tr("run an embedding model ({model})", model=settings.semantic)
    elif isinstance(event, ev.NodesAdded | ev.PlanProposed):
        yield from (line for spec in event.nodes for line in _of_node(spec))
    elif isinstance(event, ev.ReviewRequested | ev.PickRequested) and event.reviewer:
        yield from _of_node(event.reviewer)
    elif isinstance(event, ev.CheckChanged):
        yield tr("run `{command}` to check {node}", command=event.run, node=event.node)


def _of_node(spec: NodeSpec) -> Iterator[str]:
    if spec.run:
        yield tr("run `{command}` as {node}", command=spec.run, node=spec.id)
    if spec.check_command:
        yield tr("run `{command}` to check {node}", command=spec.check_command, node=spec.id)
    if "{{" in f"{spec.run}{spec.check_command}":
        yield tr("fill each {{ … }} of a command from its own inputs, items and results")


def _of_snapshot(snapshot: Snapshot) -> Iterator[str]:
    yield from map(_of_model, snapshot.models.values())
    yield from map(_of_agent, (snapshot.agents or {}).values())
    yield from (tr("use your MCP server '{name}'", name=name) for name in snapshot.mcp)
    skills = [
        *snapshot.skills.values(),
        *(skill for role in snapshot.roles.values() for skill in role.skills),
    ]
    yield from (tr("let agents read {path}", path=skill.path.rpartition("/")[0]) for skill in skills)
    search = snapshot.research.get("search")
    if isinstance(search, dict) and search.get("url"):
        key = (
            tr(" with ${key_variable}", key_variable=search["key_variable"])
            if search.get("key_variable")
            else ""
        )
        yield tr("send web searches to {url}{key}", url=search["url"], key=key)
    if hosts := snapshot.research.get("allowed_hosts"):
        yield tr("let agents fetch from {hosts}, which may be private", hosts=json.dumps(hosts))


def _of_model(model: ModelDef) -> str:
    keys = {
        "env": f"${model.auth.name}",
        "pi": tr("your key for {name}", name=model.auth.name),
        "none": tr("no key"),
    }
    return tr(
        "call {base_url} as {key}, with {keys}",
        base_url=model.base_url,
        key=model.key,
        keys=keys[model.auth.type],
    )


def _of_agent(agent: OutsideAgent) -> str:
    parts = [tr("run `{command}` as the agent '{name}'", command=shlex.join(agent.command), name=agent.name)]
    variables = [tr("your ${name}", name=name) for name in agent.pass_env]
    variables += [f"{name}={shlex.quote(value)}" for name, value in agent.set_env.items()]
    if variables:
        parts.append(tr("with {names}", names=", ".join(variables)))
    settings = [*filter(None, [agent.mode]), *(f"{name}={value}" for name, value in agent.options.items())]
    if settings:
        parts.append(tr("set to {names}", names=", ".join(settings)))
    if agent.settings_paths:
        parts.append(tr("and let it write {names}", names=", ".join(agent.settings_paths)))
    return " ".join(parts)


def _of_contracts(folder: RunFolder) -> Iterator[str]:
    """An attempt that goes on obeys its stored contract, whatever the log says of its node."""
    for path in sorted((folder.path / "contracts").glob("*")):
        try:
            contract = Contract.model_validate(json.loads(path.read_bytes()), extra="ignore")
        except (OSError, ValueError):
            continue  # no attempt can be launched from it either
        yield from (_of_model(candidate.model) for candidate in contract.chain)
        if contract.agent:
            yield _of_agent(contract.agent)
        yield from (tr("let agents read {path}", path=each) for each in contract.readable)
        if contract.allow:
            yield tr("give its agents --allow {names}", names=",".join(contract.allow))
        if contract.shell:
            values = "".join(
                f"{name}={shlex.quote(each)} " for name, each in contract.shell.variables.items()
            )
            yield tr("run `{command}` as {node}", command=values + contract.shell.command, node=contract.node)


def _files(folder: RunFolder, patch: str) -> str:
    """Those that would be written, and not those that the log names."""
    try:
        return ", ".join(load_changes(folder.path, patch))
    except (InputError, ValueError, AttributeError):
        return tr("files whose list is missing or damaged")


def _of_journals(folder: RunFolder) -> Iterator[str]:
    """An undo, and the repair of a half-written change, write what the journal says."""
    for path in sorted((folder.path / "changes").glob("*")):
        try:
            journal = json.loads(path.read_bytes())
            parts = [journal.get("made"), journal.get("pending")]
            if path.stem.endswith(".branch"):
                parts = [(journal.get(step) or {}).get("made") for step in ("done", "pending")]
            names = [name for part in parts for name in part or ()]
        except (OSError, ValueError, AttributeError, TypeError):
            continue
        if names:
            yield tr("take back what it has written to {names}", names=", ".join(map(str, names)))
