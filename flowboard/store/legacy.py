"""Converts a pi-agents-flow log to flowboard's events, for listing, replay and export. It never writes."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import get_args

from flowboard.config.known_keys import known_keys
from flowboard.domain import events as ev
from flowboard.domain.apply import apply, begin
from flowboard.domain.concerns import concerns
from flowboard.domain.errors import InputError
from flowboard.domain.graph.spec import SUPERVISOR, Kind, NodeSpec
from flowboard.domain.question import Question
from flowboard.domain.settings import Checkout
from flowboard.domain.state import RunState
from flowboard.domain.usage import NO_USAGE
from flowboard.domain.value import Json
from flowboard.store.codec import without_keys
from flowboard.store.legacy_results import legacy_failure, legacy_result, legacy_usage
from flowboard.store.links import LINK_IN_RUN
from flowboard.store.log import REPAIR_ADVICE

MAX_BYTES = 256 * 1024 * 1024
_Record = dict[str, Json]
_KINDS: dict[str, Kind] = {
    "section-writer": "writer",
    "editor": "writer",
    **{kind: kind for kind in get_args(Kind)},
}


def legacy_events(path: Path) -> list[ev.Event]:
    """`path` is the run's folder, or the `events.jsonl` in it."""
    log = path / "events.jsonl" if path.is_dir() else path
    records = list(_records(log))
    if not records:
        raise InputError("the log is empty, so the run never started. Delete its folder.", file=log)
    converter: _Converter | None = None
    for line, record in records:
        try:
            if converter is None:
                converter = _Converter(log.parent, record, [each for _, each in records])
            else:
                converter.convert(record)
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, AssertionError) as error:
            message = f"this event is incomplete, or does not follow from those before it. {REPAIR_ADVICE}"
            raise InputError(message, file=log, line=line) from error
    assert converter is not None
    known_keys()
    return list(map(without_keys, converter.events))


def _records(log: Path) -> Iterator[tuple[int, _Record]]:
    if log.is_symlink():
        raise InputError(LINK_IN_RUN, file=log)
    if log.stat().st_size > MAX_BYTES:
        raise InputError(f"it is over the limit of {MAX_BYTES // 2**20} MB.", file=log)
    lines = log.read_bytes().split(b"\n")
    seen = set()
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            if record["id"] not in seen:
                seen.add(record["id"])
                yield number, record
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            if number < len(lines):  # a last line with no newline was truncated by a crash
                raise InputError(
                    f"this line is not an event. {REPAIR_ADVICE}", file=log, line=number
                ) from error


def _seconds(record: _Record) -> float:
    if not 0 <= record["at"] < 1e14:
        raise ValueError("not a time in milliseconds")
    return float(record["at"] / 1000)


def _spec(unit: _Record, group: str | None, patch: _Record) -> NodeSpec:
    agent = {**unit.get("agentSpec", {}), **patch}
    parts = (agent.get(key) for key in ("objective", "instructions", "acceptance"))
    return NodeSpec(
        id=_node_id(unit["id"]),
        label=patch.get("label") or unit.get("label"),
        group=group,
        kind=_KINDS.get(unit.get("kind", ""), "work"),
        role=agent.get("baseAgent") or "worker",
        task="\n\n".join(part for part in parts if isinstance(part, str) and part),
        needs=tuple(map(_node_id, unit.get("dependsOn", ()))),
        accept="supervisor",
    )


def _node_id(legacy_id: str) -> str:
    """Node ids are used in file names, and the supervisor's id is reserved."""
    return f"{SUPERVISOR}-node" if legacy_id == SUPERVISOR else legacy_id.replace("/", "_")


class _Converter:
    """Tracks the state as it converts, because the old log does not record readiness or replacement."""

    def __init__(self, folder: Path, first: _Record, records: list[_Record]) -> None:
        if first["type"] != "workflow.started":
            raise ValueError("the log does not begin with workflow.started")
        start = ev.RunStarted(
            seq=1,
            at=_seconds(first),
            id=folder.name,
            mode="research" if "research" in first.get("mode", "") else "swarm",
            goal=first["goal"],
            led=True,
            legacy=True,
            place=Checkout(folder=first.get("cwd", ""), branch=first.get("branch")),
        )
        self.events: list[ev.Event] = [start]
        self._state: RunState = begin(start)
        self._folder, self._at = folder, start.at
        self._groups: dict[str, str] = {}
        self._replaces: dict[str, str] = {}
        self._replaced_by: dict[str, str] = {}
        self._patches = _patches(records)

    def convert(self, record: _Record) -> None:
        self._at = max(self._at, _seconds(record))
        handlers: dict[str, Callable[[_Record], None]] = {
            "workflow.plan_applied": self._plan_applied,
            "workflow.status_changed": self._run_status_changed,
            "workflow.decision_recorded": self._decision,
            "node.started": self._started,
            "node.waiting": self._waiting,
            "node.completed": self._finished,
            "node.failed": self._finished,
            "node.cancelled": self._finished,
            "node.accepted": self._verdict,
            "node.rejected": self._verdict,
            "node.superseded": self._superseded,
        }
        handlers.get(record["type"], self._other)(record)

    def _emit(self, event: ev.Event) -> None:
        self.events.append(event.model_copy(update={"seq": len(self.events) + 1, "at": self._at}))
        apply(self._state, self.events[-1])

    def _mark_ready(self, node_ids: tuple[str, ...]) -> None:
        nodes = self._state.nodes
        for node_id in node_ids:
            node = nodes[node_id]
            if node.status != "pending":
                continue
            dependencies = (nodes[self._replaced_by.get(need, need)] for need in node.spec.needs)
            if all(dependency.status == "accepted" for dependency in dependencies):
                self._emit(ev.NodeStatusChanged(node=node.id, to="ready"))

    def _plan_applied(self, record: _Record) -> None:
        self._groups |= {task["id"]: task["label"] for task in record.get("tasks", ())}
        units = [unit for unit in record["workUnits"] if _node_id(unit["id"]) not in self._state.nodes]
        specs = []
        for unit in units:
            if unit.get("replaces"):
                self._replaces[_node_id(unit["id"])] = _node_id(unit["replaces"])
            group = self._groups.get(unit.get("taskId"))
            specs.append(_spec(unit, group, self._patches.get(unit["id"], {})))
        self._emit(ev.NodesAdded(nodes=tuple(specs), by="supervisor"))
        self._mark_ready(tuple(spec.id for spec in specs))

    def _run_status_changed(self, record: _Record) -> None:
        to, final = record["status"], None
        if to == "completed":
            accepted = list(self._state.having("accepted"))
            final = next((node.id for node in reversed(accepted) if node.spec.kind == "writer"), None)
        self._emit(
            ev.RunStatusChanged(to=to, by="supervisor", reason=record.get("reason") or "", deliver=final)
        )

    def _decision(self, record: _Record) -> None:
        decision = record["decision"]
        named = (concern.id for concern in concerns(self._state) if concern.text == decision["target"])
        target, reason = next(named, decision["target"]), decision.get("rationale", "")
        self._emit(ev.DecisionRecorded(target=target, kind=decision["kind"], reason=reason, by="supervisor"))

    def _other(self, record: _Record) -> None:
        """A record with no matching event type is shown in the event list as a decision."""
        target = _node_id(record["nodeId"]) if "nodeId" in record else "run"
        kind = record["type"].partition(".")[2] or record["type"]
        self._emit(ev.DecisionRecorded(target=target, kind=kind, reason=_note(record), by="supervisor"))

    def _started(self, record: _Record) -> None:
        node = self._state.nodes[_node_id(record["nodeId"])]
        if node.status in ("failed", "cancelled"):
            self._emit(ev.NodeReopened(node=node.id, by="supervisor"))
        self._emit(ev.AttemptStarted(node=node.id, attempt=len(node.attempts) + 1))

    def _waiting(self, record: _Record) -> None:
        question = Question(call=record.get("attemptId", ""), text=record.get("reason") or "detached")
        self._emit(ev.QuestionAsked(node=_node_id(record["nodeId"]), question=question, of="supervisor"))

    def _finished(self, record: _Record) -> None:
        node = self._state.nodes[_node_id(record["nodeId"])]
        if node.status not in ("running", "waiting") and record["type"] == "node.cancelled":
            self._emit(
                ev.NodeStatusChanged(
                    node=node.id, to="cancelled", by="supervisor", reason=record.get("error")
                )
            )
            return
        if record.get("usage"):
            model = record.get("model") or "unknown"
            self._emit(ev.RequestStarted(node=node.id, model=model, reserved=NO_USAGE))
            usage = legacy_usage(record["usage"])
            self._emit(ev.RequestFinished(node=node.id, request=len(self.events), usage=usage))
        completed = record["type"] == "node.completed"
        result = legacy_result(record, self._folder) if completed else None
        failure = None if completed else legacy_failure(record)
        self._set_attempt_model(node.id, record.get("model"))
        self._emit(ev.AttemptFinished(node=node.id, result=result, failure=failure))

    def _set_attempt_model(self, node_id: str, model: str | None) -> None:
        """The old log records an attempt's model at its end, and flowboard at its start."""
        for position in range(len(self.events) - 1, 0, -1):
            event = self.events[position]
            if isinstance(event, ev.AttemptStarted) and event.node == node_id:
                self.events[position] = ev.AttemptStarted(**{**dict(event), "model": model})
                return

    def _verdict(self, record: _Record) -> None:
        node_id, to = _node_id(record["nodeId"]), record["type"].removeprefix("node.")
        self._emit(ev.NodeStatusChanged(node=node_id, to=to, by="supervisor", reason=record.get("decision")))
        if to == "accepted":
            old = self._replaces.get(node_id)
            if old:
                self._supersede(old, node_id)
            self._mark_ready(self._state.dependants.get(node_id, ()))

    def _superseded(self, record: _Record) -> None:
        self._supersede(_node_id(record["nodeId"]), _node_id(record["replacementNodeId"]))

    def _supersede(self, old: str, new: str) -> None:
        if self._state.nodes[old].status != "superseded":
            self._emit(
                ev.NodeStatusChanged(node=old, to="superseded", by="supervisor", reason=f"replaced by {new}")
            )
        self._replaced_by[old] = new
        self._mark_ready(self._state.dependants.get(old, ()))


def _patches(records: list[_Record]) -> dict[str, _Record]:
    """Each node's merged updates. Old nodes changed only before they ran, so each is added in final form."""
    patches: dict[str, _Record] = {}
    for record in records:
        if record.get("type") == "workflow.node_updated" and isinstance(record.get("patch"), dict):
            patches.setdefault(str(record.get("nodeId")), {}).update(record["patch"])
    return patches


def _note(record: _Record) -> str:
    match record:
        case {"round": {"answers": list(answers)}}:
            return " ".join(f"{each.get('prompt')} {each.get('answer')}" for each in answers)
        case {"outline": {"title": title, "sections": list(sections)}}:
            return f"{title}: " + "; ".join(section["title"] for section in sections)
        case {"brief": {"purpose": str(text)}} | {"decision": str(text)} | {"trigger": str(text)}:
            return text
        case {"patch": dict(patch)}:
            return "changed its " + ", ".join(patch)
    return ""
