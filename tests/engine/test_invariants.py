"""Random commands, failures and restarts against the real controller. The test plays the runner."""

import asyncio
import os
import tempfile
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from flowboard.domain import commands as cmd
from flowboard.domain.apply import apply, begin
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.question import Question
from flowboard.domain.result import Failure, Result
from flowboard.domain.settings import Budget
from flowboard.domain.state import SETTLED
from flowboard.domain.usage import Usage
from flowboard.engine.controller import Controller
from flowboard.engine.starting.launch import create
from flowboard.store.lock import take_lock
from flowboard.store.runs import read_events
from flowboard.views.inbox import inbox
from flowboard.views.status import status_of
from tests.support.model_server import ModelServer
from tests.support.runs import Run, prepared

GRAPH = """
goal: g
concurrency: 2
budget: {tokens: 3000}
nodes:
  - {id: a, role: scout, task: t}
  - {id: b, role: scout, task: t, accept: human}
  - {id: c, run: "true", needs: a}
  - {id: d, role: scout, task: t, needs: [a, b], for_each: [x, y]}
  - {id: e, role: scout, task: t, when: {node: c, status: failed}}
  - {id: f, role: scout, task: t, needs: [d, c], kind: reviewer}
  - {id: g, role: scout, task: t, accept: {review: scout}, attempts: 2}
"""
NODES = st.sampled_from(["a", "b", "c", "d", "d.x", "d.y", "e", "f", "g", "g+review", "new0", "new1"])
OUTCOMES = st.sampled_from(
    [
        *(Result(summary="done", verdict=verdict) for verdict in ("pass", "pass", "fail", None)),
        *(Failure(kind=kind, message=kind) for kind in ("connection", "bad_request", "quota")),
        Question(call="c", text="Which?"),
    ]
)
COMMANDS = st.one_of(
    *(st.builds(kind, node=NODES) for kind in (cmd.Accept, cmd.Reject, cmd.Retry, cmd.Cancel)),
    st.builds(cmd.Answer, node=NODES, text=st.just("this")),
    st.sampled_from([cmd.Pause(), cmd.Resume(), cmd.RetryFailed()]),
)


class Puppets:
    """Each attempt reserves a request, then waits to be told its outcome."""

    def __init__(self):
        self.waiting = {}

    async def run(self, job, host):
        ticket = None
        if job.contract.chain:
            ticket = await host.reserve(job.contract.chain[0], 200, 500)
            if isinstance(ticket, Failure):
                return ticket
        self.waiting[job.contract.node] = told = asyncio.get_running_loop().create_future()
        try:
            outcome = await told
        finally:
            self.waiting.pop(job.contract.node, None)
        if ticket:
            await host.settle(ticket, Usage(input=200, output=ticket.max_output // 2))
        return outcome


class Machine(RuleBasedStateMachine):
    def __init__(self, root):
        super().__init__()
        self.project = Path(tempfile.mkdtemp(dir=root)) / "project"
        self.project.mkdir()
        with ModelServer(None) as model:
            model.configure(self.project)
        self.folder, self.lock = create(prepared(self.project, GRAPH))
        self.accepted = {}
        self.added = 0
        self.open()

    def open(self):
        async def opening():
            return Run(Controller(self.project, self.folder, runner=lambda site: self.puppets))

        self.loop, self.puppets = asyncio.Runner(), Puppets()
        self.run = self.loop.run(opening())
        self.rest()

    def rest(self):
        async def until_nothing_is_scheduled():
            loop = asyncio.get_running_loop()
            await asyncio.sleep(0)
            while loop._ready:
                await asyncio.sleep(0)
            if self.run._task.done():
                self.run._task.result()

        self.loop.run(until_nothing_is_scheduled())

    def teardown(self):
        self.run.controller.log._file.close()
        self.run.controller.log.try_sync = lambda: None  # as after a kill: nothing more is written
        self.loop.close()
        self.run.controller.guard.close()
        os.close(self.lock)

    def send(self, command):
        if self.loop.run(self.run.send(command)) is None and isinstance(command, cmd.Retry | cmd.Reject):
            self.accepted.clear()  # the person took an acceptance back
        self.rest()

    @rule(command=COMMANDS)
    def command(self, command):
        self.send(command)

    @precondition(lambda self: self.puppets.waiting)
    @rule(outcomes=st.lists(OUTCOMES, min_size=1, max_size=4), pick=st.integers(0, 1))
    def finish(self, outcomes, pick):
        for outcome in outcomes:
            if names := sorted(self.puppets.waiting):
                self.puppets.waiting.pop(names[pick % len(names)]).set_result(outcome)
                self.rest()

    @precondition(lambda self: self.run.state.cause == "budget")
    @rule()
    def raise_the_budget(self):
        self.send(cmd.Resume(budget=Budget(tokens=self.run.state.settings.budget.tokens + 2000)))

    @precondition(lambda self: self.added < 2)
    @rule(needs=st.lists(NODES, max_size=2, unique=True), replaces=st.none() | NODES)
    def add(self, needs, replaces):
        spec = NodeSpec(id=f"new{self.added}", run="true", needs=tuple(needs), replaces=replaces)
        self.send(cmd.AddNodes(nodes=(spec,)))
        if spec.id in self.run.state.nodes:
            self.added += 1
            self.accepted.clear()

    @rule(torn=st.booleans())
    def crash(self, torn):
        self.teardown()
        if torn:
            with self.folder.events.open("ab") as log:
                log.write(b'{"seq":')
        self.lock = take_lock(self.folder)
        self.open()

    @invariant()
    def there_is_one_owner(self):
        assert take_lock(self.folder) is None

    @invariant()
    def no_accepted_result_is_lost(self):
        state = self.run.state
        now = {node.id: node.attempts for node in state.having("accepted") if not node.review_of}
        assert self.accepted.items() <= now.items()
        self.accepted = now

    @invariant()
    def the_replay_equals_the_live_state_and_broke_no_rule_on_the_way(self):
        first, *rest = read_events(self.folder)
        state = begin(first)
        for event in rest:
            if event.type == "attempt.started":
                spec = state.nodes[event.node].spec
                assert state.status == "active"
                assert all(state.nodes[need].status == "accepted" for need in spec.needs)
            apply(state, event)
            reviewed = state.nodes.get("g")
            if reviewed and reviewed.status == "accepted" and reviewed.moved_by != "person":
                assert reviewed.last.review.outcome == "pass"
                assert state.nodes["g+review"].review_of == ("g", len(reviewed.attempts))
            claims = [state.usage, state.held, *(each.reserved for each in state.requests.values())]
            assert sum(claim.tokens for claim in claims) <= state.settings.budget.tokens
            assert len(state.by_status["running"]) <= state.settings.concurrency
        assert state == self.run.state and status_of(state) == status_of(self.run.state)

    @invariant()
    def the_counters_are_true_and_an_active_run_is_never_stuck(self):
        state = self.run.state
        for node in state.nodes.values():
            gates = [state.nodes[gate].status for gate in node.dependencies]
            assert node.unmet == sum(status != "accepted" for status in gates)
            assert node.unsettled == sum(status not in SETTLED for status in gates)
        assert state.status != "active" or state.busy or inbox(state)


def test_the_invariants_hold_under_random_commands_failures_and_restarts(tmp_path, monkeypatch):
    monkeypatch.setattr("flowboard.domain.rules.advance.FIRST_DELAY", 0)
    monkeypatch.setattr("flowboard.store.lock._TRIES", 1)
    examples = int(os.environ.get("STATE_MACHINE_EXAMPLES", 30))
    chosen = settings(max_examples=examples, stateful_step_count=30, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(lambda: Machine(tmp_path), settings=chosen)
