"""Takes one run to its end, through one engine after another, and checks after each."""

import time
from collections import Counter
from contextlib import suppress
from itertools import count

import psutil

from flowboard.engine.ipc.address import socket_path
from flowboard.store.runs import read_state
from tests.benchmarks.chaos import checks
from tests.benchmarks.chaos.checks import require
from tests.benchmarks.chaos.processes import comes_true, is_running
from tests.support.kills import events_logged, folder_of
from tests.support.runs import PATIENCE

KILL, RENAME, SOCKET = "kill", "rename", "socket removal"
CAPS_THAT_BOUND = "caps that bound"
PRICES = {"input": 1, "output": 2, "cacheRead": 0, "cacheWrite": 0}
_DECK = (KILL, KILL, KILL, KILL, RENAME, SOCKET)  # shuffled and dealt, so that no kind stays away for long
_DETACHED_EVERY = 30
_PAUSE_ENDS_ENGINE_AFTER = 1.9  # seconds without an answer, as on a loaded machine
_engines = count(1)


class Cap:
    """A low cap starts far below what the run needs, and is raised a step whenever the run pauses at it."""

    def __init__(self, unit, tokens):
        self.unit, self._step = unit, tokens if unit == "tokens" else tokens * PRICES["input"] / 1e6
        self.value, self.reached = self._step, []

    @property
    def flags(self):
        return f"--max-{self.unit}", str(self.value)

    def bill(self, provider):
        return provider.tokens if self.unit == "tokens" else provider.cost(PRICES)

    def raise_it(self):
        self.reached.append(self.value)
        self.value = round(self.value + self._step, 6)


class Ordeal:
    def __init__(self, project, scenario, provider, processes, cap, seeded):
        self.project, self.scenario, self.provider = project, scenario, provider
        self.processes, self.cap, self.seeded = processes, cap, seeded
        self.output = project.parent.parent / "output.txt"
        self.faults, self.notes = Counter(), Counter()
        self.nearest = 0.0  # the highest share of its cap that the bill has been
        self._excused, self._accepted, self._moves = set(), {}, []
        self._deck = []
        self._struck_at = None  # when the present engine's work was cut off

    @property
    def folder(self):
        return folder_of(self.project, "r")

    def run(self):
        arguments = (*self.scenario.command, "--id", "r")
        while not self._is_over(state := self._one_engine(arguments)):
            require(self.provider.engine < 200, "no progress", state.reason)
            if state.cause == "budget":
                self.cap.raise_it()
            self._answer_gates(state)
            arguments = self._next_command(state)
        final = self.folder.final.read_text()
        require(self.scenario.expected in final, "lost", f"the final result is {final[:200]!r}")
        checks.no_result_is_lost(self.provider.exchanges, self._excused, final)
        self.scenario.inspect(self.project)
        if self._struck_at:  # killed after the run's end, with no chance to tidy up
            socket_path(self.folder).unlink(missing_ok=True)
        require(not socket_path(self.folder).exists(), "left", "the socket")
        # A cap has really bound if the work went on to cost more than it.
        self.notes[CAPS_THAT_BOUND] = sum(cap < self.cap.bill(self.provider) for cap in self.cap.reached)
        self.notes["runs in which a cap bound"] = int(self.notes[CAPS_THAT_BOUND] > 0)
        self.notes["answers cut off on their way"] = len(self._excused)
        self.notes["requests"] = len(self.provider.exchanges)

    def _answer_gates(self, state):
        """The command that answers may be killed too. A gate is then asked again, or has its answer."""
        for node in state.having("waiting"):
            if node.id in (self.scenario.answers or {}):
                arguments = ("answer", "r", node.id, self.scenario.answers[node.id])
                command = self.processes.forked(self.project, arguments, self.output)
                self._await_answer(command)

    def _await_answer(self, command):
        if self.scenario.stride and self.seeded.random() < 0.5:
            time.sleep(self.seeded.random() * 0.1)
            with suppress(psutil.NoSuchProcess):
                command.kill()
                self.notes["answers killed"] += 1
        require(comes_true(lambda: not is_running(command), PATIENCE), "no progress", "answer hangs")

    def _is_over(self, state):
        return state.status == "completed" and state.turn > len(self.scenario.follow_ups)

    def _next_command(self, state):
        here = ("--here",) if self._moves else ()
        if state.status != "completed":
            return ("resume", "r", *here)
        spent = state.usage + state.held
        if getattr(spent, self.cap.unit) >= self.cap.value:  # the follow-up would be refused
            self.cap.raise_it()
        self.notes["follow-ups sent"] += 1
        return ("continue", "r", *self.scenario.follow_ups[state.turn - 1], *here)

    def _one_engine(self, arguments):
        self.provider.engine += 1
        self._struck_at, logged = None, events_logged(self.folder)
        engine = self._start((*arguments, *self.cap.flags))
        strike = self._strike(engine, logged) if engine else None
        if engine:
            ended = comes_true(lambda: not is_running(engine), PATIENCE)
            require(ended, "process left", f"the engine, after a {strike}")
        checks.no_process_is_left(self.processes)
        self.processes.clear()
        require(comes_true(lambda: self.provider.idle, PATIENCE), "left", "a connection")
        self._check(strike)
        state = read_state(self.folder)
        self._check_history(state)
        if strike is None:
            at_gate = self.scenario.answers and state.by_status["waiting"]
            require(
                state.status == "completed" or state.cause == "budget" or at_gate, "gave up", state.reason
            )
        require(state.status in ("active", "paused", "completed"), "gave up", state.reason)
        self._count(strike, state)
        return state

    def _start(self, arguments):
        if next(_engines) % _DETACHED_EVERY or self.scenario.answers:  # a detached one waits at a gate
            self.notes["forked engines"] += 1
            return self.processes.forked(self.project, (*arguments, "--headless"), self.output)
        self.notes["detached engines"] += 1
        return self.processes.detached(self.project, arguments, self.output)

    def _strike(self, engine, logged):
        """The strike after which the engine has to end, or None if it ended by itself first."""
        while self._await_moment(engine, logged):
            self._deck = self._deck or self.seeded.sample(_DECK, len(_DECK))
            strike = self._deck.pop()
            with suppress(psutil.NoSuchProcess):
                if {KILL: self._kill, RENAME: self._rename, SOCKET: self._remove_socket}[strike](engine):
                    return strike
            logged = events_logged(self.folder)
        return None

    def _await_moment(self, engine, logged):
        """A few events from now, and then a few milliseconds, which falls between two events."""
        if self.scenario.stride is None:
            comes_true(lambda: not is_running(engine), 4 * PATIENCE)
            return False
        # The stride grows, or a run whose recovery alone logs that many events would never end.
        point = logged + self.seeded.randint(2, self.scenario.stride + self.provider.engine)
        came = comes_true(lambda: not is_running(engine) or events_logged(self.folder) >= point, PATIENCE)
        require(came, "no progress", "the engine hangs")
        time.sleep(self.seeded.random() ** 2 * 0.08)
        return is_running(engine)

    def _kill(self, engine):
        engine.kill()
        self._struck_at = time.monotonic()
        return True

    def _rename(self, engine):
        old, socket = self.project, socket_path(self.folder)
        # Each name has a parent of its own, so that nothing else changes the old one's.
        (parent := old.parent.with_name(f"place-{len(self._moves) + 1}")).mkdir()
        self.project = old.rename(parent / "project")
        self._struck_at = time.monotonic()
        self._moves.append((old, old.parent.stat().st_mtime_ns))
        comes_true(lambda: not is_running(engine), PATIENCE)
        require(not socket.exists(), "left", "the socket of the old folder")
        return True

    def _remove_socket(self, engine):
        """Mostly the engine goes on, and must put it back. Sometimes it is told to pause at once."""
        socket = socket_path(self.folder)
        try:
            socket.unlink()
        except FileNotFoundError:
            return False
        if self.seeded.random() < 0.7:
            back = comes_true(lambda: socket.exists() or not is_running(engine), checks.SOON)
            require(back, "out of reach", "the socket was not put back")
            self.faults[SOCKET] += socket.exists() and is_running(engine)
            return False
        ends_it_at = time.monotonic() + _PAUSE_ENDS_ENGINE_AFTER
        pause = self.processes.forked(self.project, ("pause", "r"), self.output)
        require(comes_true(lambda: not is_running(pause), PATIENCE), "out of reach", "pause hangs")
        if time.monotonic() > ends_it_at and not is_running(engine):
            self._struck_at = ends_it_at
        return True

    def _check(self, strike):
        exchanges, engine = self.provider.exchanges, self.provider.engine
        if self._struck_at:
            self._excused |= checks.cut_off(exchanges, engine, self._struck_at, self.folder)
        if strike == RENAME:
            checks.nothing_starts_after(exchanges, engine, self._struck_at, "a rename")
            self.notes["requests on their way at a rename"] += sum(
                each.arrived > self._struck_at for each in exchanges
            )
        for old, parent_changed_at in self._moves:
            checks.folder_stays_away(old, parent_changed_at)
        checks.no_turn_is_paid_twice(exchanges, self._excused)
        checks.no_turn_is_lost(exchanges, self._excused)
        checks.bill_is_within(self.cap.bill(self.provider), self.cap.value)
        self.nearest = max(self.nearest, self.cap.bill(self.provider) / self.cap.value)

    def _check_history(self, state):
        """On top of the mock's evidence: the log never takes back what it has called accepted."""
        for node_id, attempts in self._accepted.items():
            node = state.nodes[node_id]
            kept = node.attempts
            if node.spec.kind in ("writer", "reviewer"):  # a draft that is sent back adds to its history
                kept = kept[: len(attempts)]
            require(kept == attempts, "lost", f"the accepted attempts of {node_id}")
        self._accepted |= {node.id: node.attempts for node in state.having("accepted")}

    def _count(self, strike, state):
        """Only what struck a live run: not an engine that was ending anyway, nor a request of a dead one."""
        if strike and state.status != "completed" and state.cause != "budget":
            self.faults[strike] += 1
        for each in self.provider.exchanges:
            was_live = self._struck_at is None or each.ended < self._struck_at
            if each.engine == self.provider.engine and each.fault and was_live:
                self.faults[each.fault] += 1
