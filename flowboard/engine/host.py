"""The engine's side of the runner seam: what it does for one attempt. `domain.runner.Host` documents it."""

import asyncio
import hashlib
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from flowboard.config.known_keys import last_known_keys
from flowboard.domain import events as ev
from flowboard.domain.commands import Accept, AddNodes, Command, Refusal, Reject, Retry
from flowboard.domain.errors import listed
from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.domain.job import (
    INHERITED,
    LiveKind,
    LiveText,
    PendingMessage,
    Redirect,
    RequestTerms,
    Reservation,
    RetryAdvice,
    SavedSource,
)
from flowboard.domain.masking import MaskedStream
from flowboard.domain.messages.message import Message
from flowboard.domain.models.model import Candidate, ModelDef
from flowboard.domain.result import Change, Failure
from flowboard.domain.rules.errors import Refused, find_node
from flowboard.domain.rules.interruption import abandon_requests, possibly_billed
from flowboard.domain.rules.outages import can_be_waited_out, provider_of
from flowboard.domain.rules.pauses import paused_failure
from flowboard.domain.rules.soft_caps import agent_of_key
from flowboard.domain.state import RunState
from flowboard.domain.subgraphs.nesting import with_descendants
from flowboard.domain.transcript import Entry
from flowboard.domain.usage import MEASURES, NO_USAGE, Usage
from flowboard.engine.interface import Engine
from flowboard.engine.outside.checks import objection_to_agent
from flowboard.engine.recovery import REINSTALLED
from flowboard.engine.spending.budget import least_share, out_of_time
from flowboard.engine.spending.daily_room import Ask
from flowboard.store.artifacts import artifact_exists, read_artifact, write_artifact
from flowboard.store.folder import ARTIFACT_PATH
from flowboard.store.transcripts import Transcript, read_transcript
from flowboard.views.guidance import step_within_round
from flowboard.views.text.results import result_page


class AttemptHost:
    def __init__(
        self, controller: Engine, node: str, attempt: int, shown: Mapping[str, int] | None = None
    ) -> None:
        self._engine, self._state = controller, controller.state
        self._node, self._attempt = node, attempt
        self.shown = dict(shown or {})  # for the supervisor: the attempt of each node that it has seen
        self._transcript: Transcript | None = None
        self._writing = asyncio.Lock()
        self._streams: dict[LiveKind, MaskedStream] = defaultdict(MaskedStream)
        self._inherited_requests = any(each.node == node for each in self._state.requests.values())

    @property
    def current(self) -> bool:
        """False once the attempt has been ended from outside. It may then record no more events."""
        node = self._state.node(self._node)
        return node.status == "running" and len(node.attempts) == self._attempt

    # Budget

    async def reserve(
        self, candidate: Candidate, input_tokens: int, max_output: int, terms: RequestTerms | None = None
    ) -> Reservation | Redirect | Failure:
        if self._inherited_requests:
            # The last engine died before the runner heard of them, so they will never be settled.
            self._inherited_requests = False
            await self._record(*abandon_requests(self._state, self._node))
        if self._node == SUPERVISOR and self._state.status == "paused" and self._state.cause == "cap":
            return paused_failure(self._state)
        grant = partial(self._grant, candidate.model, input_tokens, max_output, terms or RequestTerms())
        granted = await self._engine.daily.book(grant)
        if not isinstance(granted, ev.RequestStarted):
            return granted
        self._engine.commit([granted])
        # Its id is known only now, since a correction of the clock may have been recorded first.
        reservation = Reservation(id=next(reversed(self._state.requests)), max_output=granted.reserved.output)
        await self._engine.synced()
        return reservation

    async def _grant(
        self, model: ModelDef, input_tokens: int, wanted: int, terms: RequestTerms
    ) -> Ask | Redirect | Failure:
        gate, budget = self._engine.gate, self._engine.budget
        is_held = partial(gate.holds, self._node, model.key, terms)
        while True:
            if turned_away := await gate.admit(self._node, model.key, terms):
                return turned_away
            granted = await budget.grant(self._node, model, input_tokens, wanted, terms, is_held)
            if isinstance(granted, Failure):
                return granted
            if granted:
                self._require_current()
                if self._engine.guard.reinstalled():
                    return REINSTALLED
                late = out_of_time(self._state, self._state.at)
                return late or Ask(granted, terms, least_share(model), budget.parts)

    async def settle(
        self,
        reservation: Reservation,
        usage: Usage,
        at_most: Usage | None = None,
        failure: Failure | None = None,
    ) -> RetryAdvice:
        gate, request = self._engine.gate, self._state.requests.get(reservation.id)
        model, probe = self._model, 0
        if request and request.node == self._node:
            model, probe = request.model, gate.probe_number(self._node, request.model)
            finished = ev.RequestFinished(
                node=self._node,
                request=reservation.id,
                usage=usage,
                held=possibly_billed(request, usage, at_most),
                failure=failure.kind if failure else None,
            )
            self._engine.log.now()  # records a sleep in mid-request, before it can count as outage
            await self._record(finished, *gate.finished(request, failure))
        if failure is None or not can_be_waited_out(self._state, model, failure):
            return RetryAdvice()
        return RetryAdvice(can_wait=True, held=model in self._state.waits, probe=probe)

    async def report_usage(self, model: str, total: Usage) -> Failure | None:
        self._require_current()
        reported = dict(self._state.node(self._node).attempts[-1].reported).get(model, NO_USAGE)
        new = _beyond(total, reported)
        if new.tokens or new.cost:
            await self._record(ev.UsageReported(node=self._node, model=model, usage=new))
        if agent := agent_of_key(self._state, model):
            failure = await objection_to_agent(self._engine, self._node, agent, total)
            if failure is None and not self._state.node(self._node).attempts[-1].usage.unreported:
                # Before it starts. Whatever ends the attempt, even a kill, its spend then stays unknown.
                await self._record(ev.UsageUnreported(node=self._node, model=model, measures=MEASURES))
            return failure
        failure = self._engine.budget.exhausted() or out_of_time(self._state, self._state.at)
        return failure or await self._engine.daily.exhausted(model, total)

    async def back_off(self, provider: str, seconds: float) -> None:
        model = self._model if provider_of(self._model) == provider else f"{provider}/*"
        asked = Failure(kind="rate_limit", message="the provider asked for a wait", retry_after=seconds)
        await self._record(self._engine.gate.wait_for(model, asked, self._state.at))

    @property
    def _model(self) -> str:
        return self._state.node(self._node).attempts[-1].model or ""

    # Progress

    async def switched(self, model: str, reason: str) -> None:
        await self._record(ev.AttemptSwitched(node=self._node, model=model, reason=reason))

    async def checkpoint(self, token: str) -> None:
        self._require_current()
        if self._state.node(self._node).attempts[-1].resume_token != token:
            await self._record(ev.AttemptCheckpointed(node=self._node, token=token))

    async def messages(self) -> list[PendingMessage]:
        return [PendingMessage(id=each.seq, text=each.text) for each in self._state.node(self._node).messages]

    async def delivered(self, last_id: int) -> None:
        count = sum(each.seq <= last_id for each in self._state.node(self._node).messages)
        if count:
            await self._record(ev.MessagesDelivered(node=self._node, count=count))

    async def live(self, kind: LiveKind, text: str = "") -> None:
        if kind == "reset":
            self._streams.clear()
        else:
            text = self._streams[kind].add(text, last_known_keys())
            if not text:
                return
        for watcher in self._engine.watchers:
            watcher(LiveText(node=self._node, attempt=self._attempt, kind=kind, text=text))

    async def report_error(self, traceback: str) -> None:
        self._engine.errors.write(f"node {self._node}", traceback)

    # Files

    async def read_transcript(self, attempt: int) -> list[Entry]:
        if attempt == self._attempt:
            async with self._writing:
                return list((await self._own_transcript()).entries)
        node = self._state.node(self._node)
        if attempt == INHERITED and node.spec.continues:
            node = self._state.nodes[node.spec.continues]
            attempt = len(node.attempts)
            if made_by := node.attempts[-1].made_by:
                node, attempt = self._state.nodes[made_by[0]], made_by[1]
        entries, _ = await asyncio.to_thread(
            read_transcript, self._engine.folder.transcript(node.id, attempt)
        )
        return entries

    async def append_transcript(self, position: int, entries: list[Entry]) -> None:
        async with self._writing:
            transcript = await self._own_transcript()
            stored = len(transcript.entries) - position
            if stored < 0:
                raise ValueError(f"a transcript of {len(transcript.entries)} has no position {position}")
            if entries[stored:]:
                await transcript.add(*map(self._stamped, entries[stored:]))

    async def missing_artifacts(self, paths: list[str]) -> list[str]:
        missing = (path for path in paths if not artifact_exists(self._artifact(path)))
        return await asyncio.to_thread(list, missing)

    async def save_artifact(self, path: str, data: bytes) -> None:
        await asyncio.to_thread(_save_artifact, self._artifact(path), data)

    async def read_artifact(self, path: str) -> bytes | None:
        try:
            return await asyncio.to_thread(read_artifact, self._artifact(path))
        except FileNotFoundError:
            return None

    async def save_source(self, source: str, text: str, aliases: list[str]) -> str:
        return await self._engine.sources.save_source(source, text, aliases)

    async def save_source_failure(self, source: str, reason: str) -> None:
        await self._engine.sources.save_source_failure(source, reason)

    async def find_source(self, source: str) -> SavedSource:
        return await self._engine.sources.find_source(source)

    async def read_source(self, sha256: str) -> str:
        return await self._engine.sources.read_source(sha256)

    # Supervision

    async def command(self, command: Command) -> Refusal | str:
        if self._node != SUPERVISOR:
            return Refusal.because(Message.of("supervisor_only"))
        self._require_current()
        command = command.model_copy(update={"by": "supervisor"})
        if isinstance(command, Accept | Reject | Retry):
            command = command.model_copy(update={"shown": self.shown})
        if refusal := await self._engine.send(command):
            return refusal
        if self._state.status == "completed":
            return "The run is complete."
        done = "Done."
        if isinstance(command, Accept):
            # So that its next call, in the same turn, finds the node accepted.
            await self._engine.changes_written()
            if refusal := _not_applied(self._state, command.node):
                return refusal
        if isinstance(command, AddNodes):
            names = listed((spec.id for spec in command.nodes), 20)
            done = f"Added {names}."
            if self._state.proposal:
                done = f"Proposed for the person's review: {names}."
        return f"{done} Next: {step_within_round(self._state)}."

    async def describe(self, node: str, offset: int) -> Refusal | str:
        if self._node != SUPERVISOR:
            return Refusal.because(Message.of("supervisor_only"))
        try:
            found = find_node(self._state, node)
        except Refused as refused:
            return refused.refusal
        if offset == 0 and not found.mid_attempt:  # a running attempt has no result to show yet
            self.shown[found.id] = len(found.attempts)
        return result_page(self._state, found, offset, self._engine.folder)

    async def change_of(self, node: str) -> Refusal | Change:
        picks = self._state.node(self._node).picks
        if picks and node not in picks.shown:
            return Refusal.because(Message.of("not_a_rival", node=node, candidates=list(picks.shown)))
        if self._node != SUPERVISOR and not picks:
            return Refusal.because(Message.of("supervisor_only"))
        try:
            result = find_node(self._state, node).result
        except Refused as refused:
            return refused.refusal
        if result is None or result.change is None:
            return Refusal.because(Message.of("no_change_to_read", node=node))
        return result.change

    def _require_current(self) -> None:
        if not self.current:
            raise asyncio.CancelledError

    async def _record(self, *events: ev.Event) -> None:
        self._require_current()
        self._engine.commit(events)
        await self._engine.synced()

    async def _own_transcript(self) -> Transcript:
        if self._transcript is None:
            path = self._engine.folder.transcript(self._node, self._attempt)
            self._transcript = await asyncio.to_thread(Transcript, path)
        return self._transcript

    def _stamped(self, entry: Entry) -> Entry:
        """An entry that is copied from an earlier attempt keeps its own stamp."""
        return entry if entry.seq else entry.model_copy(update={"seq": self._state.seq})

    def _artifact(self, path: str) -> Path:
        if not ARTIFACT_PATH.fullmatch(path):
            raise ValueError(f"{path!r} is not the path of an artifact")
        return self._engine.folder.path / path


def _not_applied(state: RunState, node_id: str) -> Refusal | None:
    for each in with_descendants(state, state.nodes[node_id].candidate_of or node_id):
        change = state.nodes[each].change
        if change and change.to == "clashed":
            advice = (
                "Send it back with retry." if state.nodes[each].awaits_supervisor else "The person decides."
            )
            return Refusal(reason=f"The change of '{each}' was not applied: {change.detail}. {advice}")
    return None


def _save_artifact(path: Path, data: bytes) -> None:
    # A change's list of files is named after its patch. Every other artifact is named after its content.
    if path.suffix != ".files" and not hashlib.sha256(data).hexdigest().startswith(path.stem):
        raise ValueError(f"the content of {path.name} does not match its name")
    write_artifact(path, data)


def _beyond(total: Usage, reported: Usage) -> Usage:
    """The part of a running total that is new. A total that falls gives nothing back."""
    counts = {
        name: max(0, getattr(total, name) - getattr(reported, name)) for name in ("input", "output", "cached")
    }
    cost = max(0.0, round(total.cost - reported.cost, 10))
    return total.model_copy(update={**counts, "cost": cost})
