"""The server's tools. Each blocks, and returns its reply or raises InputError."""

from collections.abc import Callable
from typing import Any, NamedTuple

from flowboard.domain import commands as cmd
from flowboard.domain.errors import InputError, listed
from flowboard.mcp_server import arguments as args
from flowboard.mcp_server import reports
from flowboard.mcp_server.introduction import server_page
from flowboard.mcp_server.results import node_result, run_result
from flowboard.mcp_server.runs import CallerRun, CallerRuns
from flowboard.mcp_server.starting import start_run
from flowboard.worker.tools.supervision import supervisor_nodes


class Tools:
    """A method's docstring is what the caller is told of its tool."""

    def __init__(self, runs: CallerRuns) -> None:
        self.runs = runs
        self.host = "an MCP host"

    def start_run(self, given: args.Start) -> str:
        """Start a run in the background, from one of graph, goal, question and review.

        A graph is {goal, nodes}, with nodes as for add_nodes. In a graph, a node is accepted by itself
        unless it has `accept: supervisor` (you judge it), `accept: human`, or stages such as
        `accept: {run: pytest -q, review: reviewer, then: supervisor}`. The run completes once all its nodes
        are accepted, so add further nodes before you accept the last."""
        run, warnings = start_run(self.runs, given, self.host)
        opening = ["This request had started the run already."]
        if warnings is not None:
            opening = [f"Started. The person can watch it with: flowboard board {run.folder.id}"]
            opening += reports.quoted_list("Notes:", warnings)
        alive = run.is_alive()
        with run.current.read() as state:
            return "\n".join([*opening, *reports.overview(state, alive)])

    def status(self, given: args.Status) -> str:
        """How a run stands, with every node. Without a run: the runs, roles, saved graphs and your limits."""
        if not given.run:
            return server_page(self.runs, given.offset)
        run = self.runs.find(given.run)
        alive = run.is_alive()
        with run.current.read() as state:
            return reports.status_page(state, alive, given.offset)

    def get_result(self, given: args.Result) -> str:
        """Read a node's result, its diff, its check's output, its review and what it really did. You can
        judge only what you have read here. For a for_each node it also shows the items that wait for you."""
        run = self.runs.find(given.run)
        return node_result(run, given.node, given.page) if given.node else run_result(run, given.page)

    def add_nodes(self, given: args.Nodes) -> str:
        """Add nodes to a run, all of them or none. Nodes that need nothing start at once, in parallel."""
        specs = supervisor_nodes(given.nodes)
        return self._send(given, cmd.AddNodes(nodes=specs), f"Added {listed((s.id for s in specs), 20)}.")

    def accept(self, given: args.Verdict) -> str:
        """Accept a result, which applies its change and releases the nodes that need it. Given a for_each
        node, accept the items that you have read or, if some have failed, go on without those."""
        command = cmd.Accept(node=given.node, reason=given.reason, shown=self._shown(given))
        return self._send(given, command, "Accepted.")

    def reject(self, given: args.Verdict) -> str:
        """Reject a result and discard its change. What needs it stays blocked until you replace it."""
        command = cmd.Reject(node=given.node, reason=given.reason, shown=self._shown(given))
        return self._send(given, command, "Rejected.")

    def retry(self, given: args.Retry) -> str:
        """Send a finished or failed node back. Its agent keeps what it has read, and gets your feedback."""
        command = cmd.Retry(node=given.node, feedback=given.feedback, shown=self._shown(given))
        return self._send(given, command, "Sent back.")

    def cancel_node(self, given: args.OfNode) -> str:
        """End a node that is running or has not started."""
        return self._send(given, cmd.Cancel(node=given.node), "Cancelled.")

    def answer(self, given: args.Answer) -> str:
        """Answer a question that a node has asked you. Gates and approvals are the person's."""
        return self._send(given, cmd.Answer(node=given.node, text=given.text), "Answered.")

    def pause(self, given: args.OfRun) -> str:
        """Start no more nodes. Those that are running finish."""
        return self._send(given, cmd.Pause(), "Paused.")

    def resume(self, given: args.OfRun) -> str:
        """Continue a run that you paused, or that was interrupted. It raises no cap."""
        return self._send(given, cmd.Resume(), "Resumed.")

    def stop(self, given: args.OfRun) -> str:
        """End a run for good. Changes that were accepted stay."""
        return self._send(given, cmd.Stop(), "Stopped.")

    def _shown(self, given: args.Verdict | args.Retry) -> dict[str, int]:
        """`attempt` guards against another reader that shares this server. It never stands in for reading."""
        shown = dict(self.runs.find(given.run).shown)
        if given.attempt and shown.get(given.node, given.attempt) != given.attempt:
            raise InputError(
                f"the attempt of '{given.node}' that was read last is {shown[given.node]}, and this verdict "
                f"is on attempt {given.attempt}. Read it with get_result first."
            )
        return shown

    def _send(self, given: args.OfRun, command: cmd.Command, done: str) -> str:
        run = self.runs.find(given.run)
        self.runs.send(run, command)
        return f"{done} {_outlook(run)}"


def _outlook(run: CallerRun) -> str:
    alive = run.is_alive()
    with run.current.read() as state:
        return f"{reports.headline(state, alive)}\nNext: {reports.next_call(state, alive)}"


class Tool(NamedTuple):
    arguments: type[args.Arguments]
    call: Callable[[Tools, Any], str]
    read_only: bool = False


TOOLS = {
    "start_run": Tool(args.Start, Tools.start_run),
    "status": Tool(args.Status, Tools.status, read_only=True),
    "get_result": Tool(args.Result, Tools.get_result, read_only=True),
    "add_nodes": Tool(args.Nodes, Tools.add_nodes),
    "accept": Tool(args.Verdict, Tools.accept),
    "reject": Tool(args.Verdict, Tools.reject),
    "retry": Tool(args.Retry, Tools.retry),
    "cancel_node": Tool(args.OfNode, Tools.cancel_node),
    "answer": Tool(args.Answer, Tools.answer),
    "pause": Tool(args.OfRun, Tools.pause),
    "resume": Tool(args.OfRun, Tools.resume),
    "stop": Tool(args.OfRun, Tools.stop),
}
