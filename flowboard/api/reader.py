"""The attributes of a Run. Reading them never changes the run."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any, cast

from flowboard.api.errors import UnknownNodeError, file_errors
from flowboard.api.values import InboxItem, Node, Reason, RunStatus, Turn, Usage, action_of, node_of, usage_of
from flowboard.config.known_keys import known_keys
from flowboard.domain.errors import InputError, suggest
from flowboard.domain.rules.pauses import pause_action, status_message
from flowboard.domain.state import RunState
from flowboard.store.folder import RunFolder
from flowboard.store.lock import engine_alive
from flowboard.store.log import LogFollower
from flowboard.store.runs import read_events
from flowboard.views.inbox import inbox
from flowboard.views.results.delivery import final_text
from flowboard.views.results.outcomes import listed_nodes, run_warnings
from flowboard.views.turns.summary import turns_of
from flowboard.views.words import shown_status

_HEAD_BYTES = 64  # of the log. They hold the start time, which tells two runs with one id apart.


class CurrentState:
    """A run's state, brought up to date with the new lines of its log at each use."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self._head = self._read_head()
        self._follower: LogFollower | None = None
        self._lock = threading.RLock()

    def check_exists(self) -> None:
        head = self._read_head()
        if head is None or head != self._head:
            raise InputError(f"the run '{self.folder.id}' has been deleted.")

    @contextmanager
    def read(self) -> Iterator[RunState]:
        """The state is for use inside the block, where no other thread advances it."""
        with self._lock, file_errors():
            self.check_exists()
            if self._follower is None:
                converted = read_events(self.folder) if self.folder.legacy else None
                self._follower = LogFollower(self.folder.events, converted)
            try:
                state = self._follower.catch_up()
            except KeyboardInterrupt:
                self._follower = None  # it may have stopped in the middle of an event
                raise
            yield state

    def _read_head(self) -> bytes | None:
        with file_errors():
            try:
                with self.folder.events.open("rb") as log:
                    return log.read(_HEAD_BYTES)
            except FileNotFoundError:
                return None


class _Nodes(Mapping[str, Node]):
    def __init__(self, current: CurrentState) -> None:
        self._current = current

    def __getitem__(self, node_id: str) -> Node:
        with self._current.read() as state:
            if not isinstance(node_id, str) or node_id not in state.nodes:
                raise UnknownNodeError(f"There is no node '{node_id}'.{suggest(str(node_id), state.nodes)}")
            return node_of(state, node_id, self._current.folder.path)

    def __contains__(self, node_id: object) -> bool:
        with self._current.read() as state:
            return node_id in state.nodes

    def __iter__(self) -> Iterator[str]:
        with self._current.read() as state:
            return iter([node.id for node in listed_nodes(state)])

    def __len__(self) -> int:
        with self._current.read() as state:
            return len(state.nodes)

    def __repr__(self) -> str:
        with self._current.read() as state:
            statuses = {node.id: node.status for node in state.nodes.values()}
        return f"<nodes {statuses}>"


class RunReader:
    """The read-only half of a Run."""

    def __init__(
        self,
        project: Path,
        folder: RunFolder,
        left_out: Mapping[str, str] | None = None,
        warnings: Sequence[str] = (),
    ) -> None:
        self._project = project
        self._folder = folder
        self._left_out = dict(left_out or {})
        self._start_warnings = tuple(warnings)
        self.notices: list[str] = []  # what this object's `pause` or `stop` had to do to an engine
        self._current = CurrentState(folder)

    def __repr__(self) -> str:
        try:
            return f"<Run {self.id}: {self.status}>"
        except InputError:
            return f"<Run {self.id}: unreadable>"

    @property
    def id(self) -> str:
        return self._folder.id

    @property
    def project(self) -> Path:
        """The folder that the run's commands work in."""
        return self._project

    @property
    def path(self) -> Path:
        """The run's own folder, with its log, transcripts and result."""
        return self._folder.path

    @property
    def goal(self) -> str:
        with self._current.read() as state:
            return state.goal

    @property
    def status(self) -> RunStatus:
        """As `flowboard status` shows it. A run that waits for a person and has no engine is `paused`."""
        with file_errors():
            # Asked before the log is read, so that a run that ends meanwhile does not look interrupted.
            alive = engine_alive(self._folder)
            with self._current.read() as state:
                status = cast(RunStatus, shown_status(state, alive=True))
            if status == "active" and not alive and not engine_alive(self._folder):
                return "interrupted"
        return status

    @property
    def output(self) -> str | None:
        """The result, as the command line prints it. None unless the run has completed."""
        with self._current.read() as state:
            if state.status != "completed":
                return None
            if not self._folder.final.exists():
                return final_text(state)
            return known_keys().text(self._folder.final.read_bytes().decode("utf-8"))

    @property
    def turns(self) -> list[Turn]:
        """The goal and each follow-up, oldest first. The last has the run's own `status` and `output`."""
        with self._current.read() as state:
            *earlier, last = turns_of(state)
            turns = [
                Turn(
                    each.number,
                    each.request,
                    cast(RunStatus, each.status),
                    each.result or None,
                    each.reason or None,
                )
                for each in earlier
            ]
            return [*turns, Turn(last.number, last.request, self.status, self.output, last.reason or None)]

    @property
    def reason(self) -> Reason | None:
        """Why the run is paused or has failed. Otherwise None."""
        with self._current.read() as state:
            if state.status not in ("paused", "failed"):
                return None
            message = status_message(state)
            action = action_of(pause_action(state)) if state.status == "paused" else None
            return Reason(message.text, state.cause, message.code, deepcopy(message.params), action)

    @property
    def branch(self) -> str | None:
        """The branch that gets the run's accepted changes, if it has one."""
        with self._current.read() as state:
            return state.settings.branch

    @property
    def warnings(self) -> list[str]:
        """What the status leaves out, such as a `fail`, an undone change or a writer that could not write.

        The Run that a starting function returns also has the warnings from before it began.
        """
        with self._current.read() as state:
            later = (warning.text for warning in run_warnings(state))
            return list(dict.fromkeys([*self._start_warnings, *later]))

    @property
    def usage(self) -> Usage:
        """Of the whole run, the supervisor included."""
        with self._current.read() as state:
            return usage_of(state.usage, state.held)

    @property
    def inbox(self) -> list[InboxItem]:
        """Everything that waits for a person."""
        if self._folder.legacy:
            return []
        with self._current.read() as state:
            return [
                InboxItem(
                    kind=item.kind,
                    node=item.node,
                    title=item.title,
                    detail=item.detail,
                    options=item.options,
                    command=item.command,
                    code=item.code,
                    params=deepcopy(item.params or {}),
                    action=action_of(item.action) if item.action else None,
                )
                for item in inbox(state)
            ]

    @property
    def nodes(self) -> Mapping[str, Node]:
        """By id, in the graph's order. Each look-up gives the node as it is then."""
        return _Nodes(self._current)

    @property
    def left_out(self) -> dict[str, str]:
        """By path, why a changed file was not reviewed. Only the Run that `review` returns knows this."""
        return dict(self._left_out)

    def quality(self) -> dict[str, Any]:
        """The research checks, as `flowboard quality --json` prints them."""
        from flowboard.api.quality import quality_of

        with self._current.read() as state:
            return deepcopy(quality_of(state, self.id).as_json())
