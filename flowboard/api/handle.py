"""Run: one method for each of the command line's steering commands."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Unpack, overload

from flowboard.api import checks
from flowboard.api.changes import require_applied, require_undone, wait_for_changes
from flowboard.api.errors import file_errors, refused
from flowboard.api.hosting import Session, resume_command
from flowboard.api.options import FollowUpOptions, ForkOptions, Names, ResumeOptions, StrPath
from flowboard.api.reader import RunReader
from flowboard.api.threads import block_on
from flowboard.api.values import Plan
from flowboard.domain import commands as cmd
from flowboard.domain.errors import InputError, suggest
from flowboard.domain.state import ENDED
from flowboard.domain.subgraphs.nesting import descendants
from flowboard.engine.ipc.client import RunLink
from flowboard.store.ownership import is_own, mark_own
from flowboard.views.results.outcomes import unfinished_changes

if TYPE_CHECKING:
    from flowboard.api.starting import Start
    from flowboard.api.stream import RunStream

# How a command is refused while its change is half written.
_IN_PROGRESS = ("change_in_progress", "no_change_to_undo", "run_has_ended")


class Run(RunReader):
    """A run on disk. Get one from `run`, `swarm`, `research`, `review` or `open_run`.

    Its attributes follow the run's log. A command goes to the run's engine if one is alive. Otherwise it
    is recorded, and no work starts until `resume`. A command that is refused raises RefusedError.
    """

    def resume(self, **options: Unpack[ResumeOptions]) -> "Run":
        """Continue until the run ends or needs a person, and return it. An ended run does no more work.

        An apply or undo that a kill left half done is finished. The limits and `setup` given here replace
        the old ones. `here` agrees to another folder or branch, and
        `detach` continues in a background engine. An engine that already has the run is followed.
        """
        options = checks.options(ResumeOptions, options)
        with file_errors():
            block_on(partial(self._resume, options, Session(self._project)))
        return self

    def aresume(self, **options: Unpack[ResumeOptions]) -> "RunStream":
        """The async form of `resume`. It streams the events from now on."""
        from flowboard.api.stream import RunStream

        return RunStream(self._project, partial(self._resume, checks.options(ResumeOptions, options)), self)

    @overload
    def follow_up(
        self, text: str, *, dry_run: Literal[False] = False, **options: Unpack[FollowUpOptions]
    ) -> "Run": ...
    @overload
    def follow_up(self, text: str, *, dry_run: Literal[True], **options: Unpack[FollowUpOptions]) -> Plan: ...
    def follow_up(
        self, text: str, *, dry_run: bool = False, **options: Unpack[FollowUpOptions]
    ) -> "Run | Plan":
        """`flowboard continue`: give a finished run a new request, and work until it ends or needs a person.

        `node` sends the text straight to that finished agent. The other options are those of a new run.
        """
        from flowboard.api import following

        text, options = checks.text("text", text), checks.options(FollowUpOptions, options)
        self._current.check_exists()
        with file_errors():
            if checks.flag("dry_run", dry_run):
                return following.plan(self._project, self._folder, text, options)
            block_on(partial(self._follow_up, text, options, Session(self._project)))
        return self

    def afollow_up(self, text: str, **options: Unpack[FollowUpOptions]) -> "RunStream":
        """The async form of `follow_up`. It streams the events from now on."""
        from flowboard.api.stream import RunStream

        text, options = checks.text("text", text), checks.options(FollowUpOptions, options)
        self._current.check_exists()
        return RunStream(self._project, partial(self._follow_up, text, options), self)

    def pause(self, *, force: bool = False) -> None:
        """Start no more nodes. Those that are running finish. `force` is as for `stop`."""
        self._send(cmd.Pause(), force=checks.flag("force", force))

    def stop(self, *, force: bool = False) -> None:
        """End the run permanently, and keep its history.

        An engine that does not answer is ended, which `notices` then says. If that engine is in another
        Python program, only `force` kills it.
        """
        self._send(cmd.Stop(), force=checks.flag("force", force))

    def accept(
        self,
        node: str,
        *,
        reason: str = "",
        keep: Sequence[int] | None = None,
        attempt: int | None = None,
        here: bool = False,
    ) -> None:
        """Accept a node's result and apply its change, or apply an undone change again.

        Accepting a candidate of a `best_of` node, such as `fix+b`, picks it as the winner.
        `keep` picks findings by number, from 1. With `attempt`, any other attempt is refused. `here` writes
        the change although the checkout is on another branch now. If the change has a merge conflict,
        nothing is applied and RefusedError's code is `merge_conflict`.
        """
        node, reason = checks.text("node", node), checks.text("reason", reason)
        kept = None if keep is None else tuple(checks.several(checks.integer, "keep", keep))
        agreed, shown = checks.flag("here", here) or None, self._shown(node, attempt)
        with self._current.read() as state:
            since = state.seq
            begun = [each.node for each in unfinished_changes(state) if each.to == "applying"]
        command = cmd.Accept(node=node, reason=reason, keep=kept, shown=shown, here=agreed)
        self._send(command, unless=_IN_PROGRESS if node in begun else ())
        if node in begun:
            since = 0
        wait_for_changes(self._current, since)
        with self._current.read() as state:
            require_applied(state, node, since)

    def reject(self, node: str, *, reason: str = "", attempt: int | None = None) -> None:
        """Reject a node's result, and discard its change. With `attempt`, any other attempt is refused."""
        node, reason = checks.text("node", node), checks.text("reason", reason)
        self._send(cmd.Reject(node=node, reason=reason, shown=self._shown(node, attempt)))

    def retry(
        self,
        node: str | None = None,
        *,
        feedback: str = "",
        failed: bool = False,
        cause: str = "",
        attempt: int | None = None,
    ) -> None:
        """Give another attempt to one node, to all that `failed`, or to each whose error mentions `cause`.

        With `attempt`, the node is retried only if that is its latest.
        """
        feedback, cause = checks.text("feedback", feedback), checks.text("cause", cause)
        many = checks.flag("failed", failed) or bool(cause)
        if (node is not None) == many:
            raise InputError("give either a node, or failed=True, or a cause.")
        if many and attempt is not None:
            raise InputError("an attempt belongs to one node. Name that node.")
        if many:
            self._send(cmd.RetryFailed(cause=cause))
        else:
            node = checks.text("node", node)
            self._send(cmd.Retry(node=node, feedback=feedback, shown=self._shown(node, attempt)))

    def set_check(self, node: str, command: str) -> None:
        """Correct the command of a node's acceptance check. A result that waits is checked again."""
        self._send(cmd.SetCheck(node=checks.text("node", node), run=checks.os_text("command", command)))

    def cancel(self, node: str) -> None:
        """End one node and its processes."""
        self._send(cmd.Cancel(node=checks.text("node", node)))

    def undo(self, node: str | None = None, *, all: bool = False, here: bool = False) -> None:
        """Undo a node's applied change or, with `all`, every applied change. `here` is as for `accept`.

        RefusedError's code is `not_undone` or `partly_undone` if a change could not be taken out.
        """
        agreed = checks.flag("here", here) or None
        if (node is not None) == checks.flag("all", all):
            raise InputError("give either a node, or all=True.")
        command: cmd.Undo | cmd.UndoAll = cmd.UndoAll(here=agreed)
        if node is not None:
            command = cmd.Undo(node=checks.text("node", node), here=agreed)
        with self._current.read() as state:
            since = state.seq
            begun = [each for each in unfinished_changes(state) if node in (None, each.node)]
        if begun:  # any command has an engine finish those first
            self._send(command, unless=_IN_PROGRESS)
            since = min(each.seq for each in begun) - 1
            wait_for_changes(self._current, since)
        with self._current.read() as state:
            candidates = [each.change for each in state.nodes.values() if node in (None, each.id)]
            applied = [change.node for change in candidates if change and change.to == "applied"]
        if applied or not begun:
            self._send(command)
            wait_for_changes(self._current, since)
        with self._current.read() as state:
            moved = [each.id for each in state.having("accepted") if each.change and each.change.seq > since]
            require_undone(state, moved if node is None else [node])

    def answer(self, node: str, text: str) -> None:
        """Answer the question of a node, or of `supervisor`."""
        self._send(cmd.Answer(node=checks.text("node", node), text=checks.text("text", text)))

    def steer(self, node: str, text: str) -> None:
        """Send a message to an agent, or to `supervisor`."""
        self._send(cmd.Steer(node=checks.text("node", node), text=checks.text("text", text)))

    def approve(self, *, drop: Names | None = None, always: bool = False) -> None:
        """Approve the supervisor's plan, without the nodes in `drop`. `always` approves later plans too."""
        dropped = [] if drop is None else checks.several(checks.text, "drop", drop)
        with self._current.read() as state:
            proposed = {spec.id: spec for spec in state.proposal}
        for name in dropped:
            if proposed and name not in proposed:
                raise InputError(f"the plan has no node '{name}'.{suggest(name, proposed)}")
        kept = tuple(spec for name, spec in proposed.items() if name not in dropped)
        self._send(cmd.ApprovePlan(nodes=kept, always=checks.flag("always", always)))

    def revise(self, text: str) -> None:
        """Send the supervisor's plan back with feedback."""
        self._send(cmd.RevisePlan(feedback=checks.text("text", text)))

    def add(self, node: Mapping[str, Any] | str) -> None:
        """Add a node, given as in a graph: a dict, or YAML text."""
        from flowboard.config.parsing.yaml_text import load_yaml
        from flowboard.domain.graph.node_reader import parse_node

        fields = load_yaml(node, "the node") if isinstance(node, str) else checks.json_map("node", node)
        self._send(cmd.AddNodes(nodes=(parse_node(fields),)))

    def decide(self, target: str, text: str) -> None:
        """Close a gap or conflict with a recorded decision."""
        target, text = checks.text("target", target), checks.text("text", text)
        self._send(cmd.RecordDecision(target=target, kind="resolved", reason=text))

    def waive(self, check: str, reason: str) -> None:
        """Let a failed quality check pass. The reason is logged, and printed in the report."""
        from flowboard.api.quality import quality_of, waiver

        check, reason = checks.text("check", check), checks.text("reason", reason)
        with self._current.read() as state:
            command = waiver(quality_of(state, self.id), check, reason)
        self._send(command)

    def complete(self, node: str | None = None, *, summary: str | None = None) -> None:
        """End a supervisor's run yourself. Its result is this summary, this node's output, or both."""
        node = None if node is None else checks.text("node", node)
        summary = None if summary is None else checks.text("summary", summary)
        self._send(cmd.Complete(node=node, summary=summary))

    @overload
    def fork(self, *, dry_run: Literal[False] = False, **options: Unpack[ForkOptions]) -> "Run": ...
    @overload
    def fork(self, *, dry_run: Literal[True], **options: Unpack[ForkOptions]) -> Plan: ...
    def fork(self, *, dry_run: bool = False, **options: Unpack[ForkOptions]) -> "Run | Plan":
        """Start a new run that keeps this one's accepted results up to event `at`, except those in `redo`.

        `task` is a new task for the one node in `redo`. The other options are those of `flowboard.run`.
        """
        return self._fork(options).block(dry_run)

    def afork(self, **options: Unpack[ForkOptions]) -> "RunStream":
        """The async form of `fork`."""
        return self._fork(options).stream()

    def export(self, format: str | None = None, output: StrPath | None = None) -> Any:
        """The run in a format, also written to `output` if given.

        json, csv, mermaid, html, markdown, patch and graph are returned as text, and docx and xlsx as bytes.
        The default format follows from the ending of `output`, and is otherwise json.
        """
        from flowboard.api.exporting import export

        format = None if format is None else checks.text("format", format)
        with self._current.read() as state:
            target = None if output is None else checks.locate(self._project, checks.path("output", output))
            return export(state, self._folder, format, target)

    @property
    def foreign(self) -> bool:
        """Whether it is not known to be yours. Until `trust`, it can only be read, stopped or deleted."""
        return not self._folder.legacy and not is_own(self._folder)

    @property
    def requests(self) -> list[str]:
        """All that the run may do: its commands, endpoints, grants and changes."""
        from flowboard.views.run_requests import run_requests

        with file_errors():
            return [] if self._folder.legacy else run_requests(self._folder)

    def trust(self) -> None:
        """Agree to the `requests` of a run that is `foreign`. From then on it counts as your own."""
        self._current.check_exists()
        if self.foreign:
            with file_errors():
                mark_own(self._folder)

    def delete(self) -> None:
        """Delete the run and all its history, without asking. A run that has an engine is refused."""
        from flowboard.engine.ipc.offline import remove_run

        self._current.check_exists()
        with file_errors():
            block_on(partial(remove_run, self._project, self._folder))

    def _send(self, command: cmd.Command, unless: Sequence[str] = (), *, force: bool = False) -> None:
        """Raises the refusal, unless it has one of these codes."""
        self._current.check_exists()
        link = RunLink(self._project, self._folder, wakes=False, warn=self.notices.append, force=force)
        refusal = block_on(partial(link.send, command))
        if refusal and refusal.code not in unless:
            raise refused(refusal)

    def _shown(self, node_id: str, attempt: int | None) -> dict[str, int] | None:
        """For a `for_each` node, the attempt is that of each item."""
        if attempt is None:
            return None
        number = checks.count("attempt", attempt)
        with self._current.read() as state:
            node = state.nodes.get(node_id)
            items = [each.id for each in descendants(state, node)] if node else []
        return dict.fromkeys(items or (node_id,), number)

    async def _resume(self, options: ResumeOptions, session: Session) -> int:
        """Returns the number of the last event that was seen."""
        with self._current.read() as state:
            command = resume_command(self._project, self._folder, state, options)
            seq, status = state.seq, state.status
        if command and options.get("detach"):
            refusal = await RunLink(self._project, self._folder).send(command)
            with self._current.read() as state:
                seq, status = state.seq, state.status
        else:
            state = await session.resume(self._folder, command)
            refusal, seq, status = session.refusal, state.seq, state.status
        # An engine may end the run between our look at it and our command.
        if refusal and status not in ENDED:
            raise refused(refusal)
        return seq

    async def _follow_up(self, text: str, options: FollowUpOptions, session: Session) -> int:
        """Returns the number of the last event that was seen."""
        from flowboard.api.following import take_turn

        prepared, state = await take_turn(session, self._folder, text, options)
        self._start_warnings = tuple(prepared.warnings)
        return state.seq

    def _fork(self, options: ForkOptions) -> "Start":
        from flowboard.api.prepare import prepare_fork
        from flowboard.api.starting import Start

        options = checks.options(ForkOptions, options)
        self._current.check_exists()
        return Start(self._project, partial(prepare_fork, self._project, self._folder, options), options)
