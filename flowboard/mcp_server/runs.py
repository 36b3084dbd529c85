"""The runs that callers have started in a project, and the commands that this server sends to them."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from flowboard.api.changes import require_applied
from flowboard.api.errors import RefusedError
from flowboard.api.reader import CurrentState
from flowboard.api.threads import block_on
from flowboard.domain import commands as cmd
from flowboard.domain.errors import InputError, suggest
from flowboard.domain.messages.wording import sentence
from flowboard.domain.state import ENDED
from flowboard.engine.ipc.client import RunLink
from flowboard.mcp_server.allowance import WINDOW_SECONDS, Allowance, Claim, one_at_a_time
from flowboard.mcp_server.ceiling import Ceiling
from flowboard.store.folder import RunFolder
from flowboard.store.lock import engine_alive
from flowboard.store.manifest import read_manifest
from flowboard.store.ownership import is_own
from flowboard.store.runs import list_runs
from flowboard.views.results.outcomes import unfinished_changes

POLL_SECONDS = 0.05
_TOOLS_OF_ROUNDS = ("end_round", "ask")  # a refusal may propose them, and a caller has neither


@dataclass
class CallerRun:
    current: CurrentState
    shown: dict[str, int] = field(default_factory=dict)  # by node: the attempt that the caller has read
    reported_seq: int = 0  # the last event that `wait` has covered
    reported_messages: int = 0
    reported: set[object] = field(default_factory=set)  # the news that it has given

    @property
    def folder(self) -> RunFolder:
        return self.current.folder

    def is_alive(self) -> bool:
        """Ask before the log is read, so that a run that ends meanwhile does not look interrupted."""
        return engine_alive(self.folder)


class CallerRuns:
    """Its methods block, and may be called from several threads."""

    def __init__(self, ceiling: Ceiling) -> None:
        self.ceiling = ceiling
        self._known: dict[str, CallerRun] = {}
        self._lock = threading.Lock()

    def find(self, run_id: str) -> CallerRun:
        """By its whole id. The person's own runs are not for a model to read."""
        folders = {folder.id: folder for folder in list_runs(self.ceiling.project)}
        if run_id not in folders:
            own = [run.folder.id for run in self.recent()]
            raise InputError(f"there is no run '{run_id[:80]}'.{suggest(run_id[:80], own)}")
        run = self._open(folders[run_id])
        if run is None:
            raise RefusedError(sentence("run_is_the_persons"), "run_is_the_persons")
        return run

    def recent(self) -> list[CallerRun]:
        """Newest first, without those that ended too long ago to count against the caps."""
        found = []
        for folder in list_runs(self.ceiling.project):
            with suppress(InputError, OSError):  # it is damaged, or has just been deleted
                if not _ended_long_ago(folder) and (run := self._open(folder)):
                    found.append(run)
        return found

    def allowance(self) -> Allowance:
        claims = []
        for run in self.recent():
            with run.current.read() as state:
                claims.append(Claim.of(state))
        return Allowance(self.ceiling, claims)

    def send(self, run: CallerRun, command: cmd.Command) -> None:
        """Send it with the supervisor's rights. Raises RefusedError, or InputError for the ceiling."""
        command = command.model_copy(update={"by": "supervisor", "from_caller": True})
        with run.current.read() as state:
            excess, since = self.ceiling.excess_of(state), state.seq
        if excess:
            raise InputError(
                f"this run has {excess}, which this server has not. Only the person can steer it."
            )
        if isinstance(command, cmd.Pause | cmd.Stop):
            return self._deliver(run, command)
        with one_at_a_time():
            with run.current.read() as state:
                claim = Claim.of(state) if state.status == "failed" else None
            if claim:
                self.allowance().require_room_for(claim)
            self._deliver(run, command)
        if isinstance(command, cmd.Accept):
            _wait_until_written(run)
            with run.current.read() as state:
                require_applied(state, command.node, since)
        return None

    def _deliver(self, run: CallerRun, command: cmd.Command) -> None:
        link = RunLink(self.ceiling.project, run.folder)
        if refusal := block_on(partial(link.send, command)):
            lacks_tool = refusal.action and refusal.action.command in _TOOLS_OF_ROUNDS
            raise RefusedError(refusal.words_for("plain" if lacks_tool else "supervisor"), refusal.code)

    def _open(self, folder: RunFolder) -> CallerRun | None:
        with self._lock:
            if folder.id in self._known:
                with suppress(InputError):  # it was deleted, and this is another run of that id
                    self._known[folder.id].current.check_exists()
                    return self._known[folder.id]
                del self._known[folder.id]
            if folder.legacy or not _mentions_caller(folder) or not is_own(folder):
                return None
            run = CallerRun(CurrentState(folder))
            with run.current.read() as state:
                if state.start.caller is None:
                    return None
            self._known[folder.id] = run
            return run


def _mentions_caller(folder: RunFolder) -> bool:
    """Saves replaying the log of each of the person's runs."""
    with folder.events.open("rb") as log:
        return b'"caller":' in log.readline()


def _ended_long_ago(folder: RunFolder) -> bool:
    if time.time() - folder.events.stat().st_mtime <= WINDOW_SECONDS:
        return False
    status = read_manifest(folder)
    return status is not None and status["status"] in ENDED


def _wait_until_written(run: CallerRun) -> None:
    """An engine answers an accept before it has written the change."""
    while True:
        alive = run.is_alive()
        with run.current.read() as state:
            writing = unfinished_changes(state) and state.cause != "checkout"
        if not (alive and writing):
            return
        time.sleep(POLL_SECONDS)
