"""A run of pi-agents-flow, told in our events so that it lists, replays and exports. It is only read."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import get_args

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
from flowboard.store.legacy_results import legacy_failure, legacy_result, legacy_usage

MAX_BYTES = 256 * 1024 * 1024
_Record = dict[str, Json]
_KINDS: dict[str, Kind] = {
    "section-writer": "writer",
    "editor": "writer",
    **{kind: kind for kind in get_args(Kind)},
}
_REMEDY = "Restore the file from a copy, or cut it off before this line to keep the run up to there."


def legacy_events(path: Path) -> list[ev.Event]:
    """`path` is the run's folder, or the `events.jsonl` in it."""
    log = path / "events.jsonl" if path.is_dir() else path
    records = list(_records(log))
    if not records:
        raise InputError("the log is empty, so the run never started. Delete its folder.", file=log)
    teller: _Teller | None = None
    for line, record in records:
        try:
            if teller is None:
                teller = _Teller(log.parent, record, [each for _, each in records])
            else:
                teller.tell(record)
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, AssertionError) as error:
            message = f"this event is incomplete, or does not follow from those before it. {_REMEDY}"
            raise InputError(message, file=log, line=line) from error
    assert teller is not None
    return teller.events


def _records(log: Path) -> Iterator[tuple[int, _Record]]:
    if log.stat().st_size > MAX_BYTES:
        raise InputError(f"it is over the limit of {MAX_BYTES // 2**20} MB.", file=log)
    lines = log.read_bytes().split(b"\n")
    seen = set()
    for number, line in ((number, line) for number, line in enumerate(lines, 1) if line.strip()):
        try:
            record = json.loads(line)
            if record["id"] not in seen:
                seen.add(record["id"])
                yield number, record
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            if number < len(lines):  # a last line without its end was cut off by a crash
                raise InputError(f"this line is not an event. {_REMEDY}", file=log, line=number) from error


def _seconds(record: _Record) -> float:
    if not 0 <= record["at"] < 1e14:
        raise ValueError("this is no time in milliseconds")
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
    """Ours name files, and one of ours is reserved."""
    return f"{SUPERVISOR}-node" if legacy_id == SUPERVISOR else legacy_id.replace("/", "_")


class _Teller:
    """Keeps the state beside the events, because the old log leaves readiness and replacement unsaid."""

    def __init__(self, folder: Path, first: _Record, records: list[_Record]) -> None:
        if first["type"] != "workflow.started":
            raise ValueError("the log does not begin with its start")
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

    def tell(self, record: _Record) -> None:
        self._at = max(self._at, _seconds(record))
        handlers: dict[str, Callable[[_Record], None]] = {
            "workflow.plan_applied": self._planned,
            "workflow.status_changed": self._run_moved,
            "workflow.decision_recorded": self._decided,
            "node.started": self._started,
            "node.waiting": self._waiting,
            "node.completed": self._finished,
            "node.failed": self._finished,
            "node.cancelled": self._finished,
            "node.accepted": self._judged,
            "node.rejected": self._judged,
            "node.superseded": self._superseded,
        }
        handlers.get(record["type"], self._noted)(record)

    def _emit(self, event: ev.Event) -> None:
        self.events.append(event.model_copy(update={"seq": len(self.events) + 1, "at": self._at}))
        apply(self._state, self.events[-1])

    def _release(self, node_ids: tuple[str, ...]) -> None:
        nodes = self._state.nodes
        for node in (nodes[node_id] for node_id in node_ids if nodes[node_id].status == "pending"):
            if all(nodes[self._replaced_by.get(need, need)].status == "accepted" for need in node.spec.needs):
                self._emit(ev.NodeStatusChanged(node=node.id, to="ready"))

    def _planned(self, record: _Record) -> None:
        self._groups |= {task["id"]: task["label"] for task in record.get("tasks", ())}
        units = [unit for unit in record["workUnits"] if _node_id(unit["id"]) not in self._state.nodes]
        self._replaces |= {_node_id(u["id"]): _node_id(u["replaces"]) for u in units if u.get("replaces")}
        specs = [_spec(u, self._groups.get(u.get("taskId")), self._patches.get(u["id"], {})) for u in units]
        self._emit(ev.NodesAdded(nodes=tuple(specs), by="supervisor"))
        self._release(tuple(spec.id for spec in specs))

    def _run_moved(self, record: _Record) -> None:
        to, final = record["status"], None
        if to == "completed":
            accepted = list(self._state.having("accepted"))
            final = next((node.id for node in reversed(accepted) if node.spec.kind == "writer"), None)
        self._emit(
            ev.RunStatusChanged(to=to, by="supervisor", reason=record.get("reason") or "", deliver=final)
        )

    def _decided(self, record: _Record) -> None:
        decision = record["decision"]
        named = (concern.id for concern in concerns(self._state) if concern.text == decision["target"])
        target, reason = next(named, decision["target"]), decision.get("rationale", "")
        self._emit(ev.DecisionRecorded(target=target, kind=decision["kind"], reason=reason, by="supervisor"))

    def _noted(self, record: _Record) -> None:
        """What has no event of ours shows in the event list as a decision."""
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
        self._name_model(node.id, record.get("model"))
        self._emit(ev.AttemptFinished(node=node.id, result=result, failure=failure))

    def _name_model(self, node_id: str, model: str | None) -> None:
        """The old log names an attempt's model at its end, and ours at its start."""
        for position in range(len(self.events) - 1, 0, -1):
            event = self.events[position]
            if isinstance(event, ev.AttemptStarted) and event.node == node_id:
                self.events[position] = ev.AttemptStarted(**{**dict(event), "model": model})
                return

    def _judged(self, record: _Record) -> None:
        node_id, to = _node_id(record["nodeId"]), record["type"].removeprefix("node.")
        self._emit(ev.NodeStatusChanged(node=node_id, to=to, by="supervisor", reason=record.get("decision")))
        if to == "accepted":
            if old := self._replaces.get(node_id):
                self._supersede(old, node_id)
            self._release(self._state.dependants.get(node_id, ()))

    def _superseded(self, record: _Record) -> None:
        self._supersede(_node_id(record["nodeId"]), _node_id(record["replacementNodeId"]))

    def _supersede(self, old: str, new: str) -> None:
        if self._state.nodes[old].status != "superseded":
            self._emit(
                ev.NodeStatusChanged(node=old, to="superseded", by="supervisor", reason=f"replaced by {new}")
            )
        self._replaced_by[old] = new
        self._release(self._state.dependants.get(old, ()))


def _patches(records: list[_Record]) -> dict[str, _Record]:
    """Our nodes never change, and theirs did only before they ran, so each is added as it ended up."""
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
