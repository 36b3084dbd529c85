"""A run with no board: progress to stderr, the result to stdout, and an exit code."""

import asyncio
import time
from functools import cached_property
from gettext import NullTranslations
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import typer

from flowboard.api.hosting import Session
from flowboard.api.reviews import merge_nodes, read_review
from flowboard.cli.common import COMPLETED, FAILED, NEEDS_PERSON, emit, emit_json, warn, warn_of
from flowboard.domain.commands import Resume
from flowboard.domain.events import Event
from flowboard.domain.job import LiveText
from flowboard.domain.messages.terms import term
from flowboard.domain.settings import FollowUp
from flowboard.domain.state import ENDED, RunState
from flowboard.domain.usage import Usage
from flowboard.domain.words import possibly_billed
from flowboard.i18n import mark, tr, trn, using
from flowboard.store.folder import RunFolder
from flowboard.translations.catalogs import catalog_of
from flowboard.translations.choice import chosen_language, persons_language
from flowboard.views import words
from flowboard.views.guidance import next_step
from flowboard.views.inbox import InboxItem, inbox
from flowboard.views.results import outcomes
from flowboard.views.summary import current_status
from flowboard.views.text.progress import progress_line
from flowboard.views.text.results import findings_list

if TYPE_CHECKING:
    from flowboard.engine.controller import Controller
    from flowboard.engine.starting.launch import Prepared

_MOST_INBOX_ITEMS = 10
_PROGRESS_SECONDS = 5  # between lines of a progress bar


class _TerminalSession(Session):
    """Prints progress. It has the process to itself, so it also handles signals."""

    _progress_due = 0.0

    @cached_property
    def _catalog(self) -> NullTranslations:
        return catalog_of(chosen_language())

    def on_created(self, prepared: "Prepared") -> None:
        warn_of(prepared)

    def on_continued(self, prepared: "Prepared") -> None:
        warn_of(prepared, roles=False)

    def on_hosting(self, state: RunState) -> None:
        request = words.one_line(state.request)
        if state.follow_ups:
            warn(mark("Run {run}, turn {turn}: {request}", run=state.id, turn=state.turn, request=request))
        else:
            warn(mark("Run {run}: {request}", run=state.id, request=request))

    def on_following(self, folder: RunFolder) -> None:
        warn(mark("Run {run} has an engine already. Following it.", run=folder.id))

    def on_events(self, state: RunState, events: list[Event]) -> None:
        with using(self._catalog):
            lines = [progress_line(state, event) for event in events]
        if any(lines):
            warn("\n".join(filter(None, lines)))

    def on_warning(self, message: str) -> None:
        warn(message)

    async def serve(self, controller: "Controller", lock: int) -> None:
        from flowboard.engine.process import host

        controller.watchers.append(self._on_live)
        await host(controller, lock)

    def _on_live(self, live: LiveText) -> None:
        if live.kind == "progress" and time.monotonic() >= self._progress_due:
            self._progress_due = time.monotonic() + _PROGRESS_SECONDS
            warn(f"  {live.node}: {words.one_line(live.text)}")


def start_here(project: Path, prepared: "Prepared") -> NoReturn:
    """Create the run, and host it in this process."""
    conclude(prepared.folder, asyncio.run(_TerminalSession(project).start(prepared)))


def follow_up_here(project: Path, folder: RunFolder, request: FollowUp, *, as_json: bool) -> NoReturn:
    """Log the follow-up, and host its turn in this process."""
    from flowboard.api.following import host_turn

    _, state = asyncio.run(host_turn(_TerminalSession(project), folder, request))
    if as_json:
        emit_json(current_status(folder))
    conclude(folder, state, quiet=as_json)


def run_here(project: Path, folder: RunFolder, lock: int, resume: Resume | None = None) -> NoReturn:
    """Host a run whose lock the caller holds."""
    conclude(folder, asyncio.run(_TerminalSession(project).host(folder, lock, resume)))


def resume_here(project: Path, folder: RunFolder, resume: Resume | None) -> NoReturn:
    """Host the run or, if another engine has it, follow that one until it ends or needs a person."""
    conclude(folder, asyncio.run(_TerminalSession(project).resume(folder, resume)))


def conclude(folder: RunFolder, state: RunState, *, quiet: bool = False) -> NoReturn:
    """Print the result or what the run waits for, and exit with the matching code. `quiet` spares stdout."""
    with persons_language():
        _report(state)
    unfinished = outcomes.unfinished_message(state)
    if unfinished and state.status in ENDED:
        place = words.place_name(state.place)
        warn(
            mark(
                "{unfinished} Finish it in {place}, with: flowboard resume {run}",
                unfinished=unfinished.text,
                place=place,
                run=state.id,
            )
        )
        raise typer.Exit(NEEDS_PERSON)
    if state.status == "completed":
        if not quiet:
            emit(folder.final.read_bytes().decode("utf-8"))
        raise typer.Exit(COMPLETED)
    # Nothing is delivered, and what the reviewers did find must not be lost.
    if not quiet and any(node.turn == state.turn for node in merge_nodes(state)):
        emit(read_review(folder).text)
    with persons_language():
        _say_what_is_next(state)
    raise typer.Exit(FAILED if state.status in ("failed", "stopped") else NEEDS_PERSON)


def _report(state: RunState) -> None:
    usage = state.usage
    facts = [_tally(state), words.duration(state.busy_seconds)]
    if words.has_spend(usage):
        facts.append(tr("{tokens} tokens, cost {cost}", tokens=words.tokens(usage), cost=words.cost(usage)))
    if state.held.tokens:
        facts.append(possibly_billed(state.held))
    is_unfinished = state.status == "completed" and outcomes.unfinished_changes(state)
    status = term("interrupted" if is_unfinished else state.status)
    warn(tr("Run {run} is {status}: {facts}.", run=state.id, status=status, facts=tr(", ").join(facts)))
    if state.held.tokens:
        warn(_why_possibly_billed(usage))
    for line in _branch_lines(state):
        warn(line)
    for warning in outcomes.run_warnings(state):
        warn("! " + warning.text)


def _tally(state: RunState) -> str:
    retired = sum(node.in_past_round for node in state.having("superseded"))  # a round is no lost node
    total, accepted = outcomes.node_count(state) - retired, len(state.by_status["accepted"])
    tally = trn(
        "{accepted} of {n} node accepted", "{accepted} of {n} nodes accepted", total, accepted=accepted
    )
    if reviews := sum(node.review_of is not None for node in state.having("accepted")):
        return trn(
            "{tally} ({n} review among them)", "{tally} ({n} reviews among them)", reviews, tally=tally
        )
    return tally


def _say_what_is_next(state: RunState) -> None:
    items = inbox(state)
    for item in items[:_MOST_INBOX_ITEMS]:
        warn(_inbox_text(state, item))
    if len(items) > _MOST_INBOX_ITEMS:
        warn(
            "\n"
            + tr(
                "{count} more are listed by: flowboard status {run}",
                count=len(items) - _MOST_INBOX_ITEMS,
                run=state.id,
            )
        )
    if not items:
        warn(next_step(state))
    elif not any(item.action and item.action.command == "resume" for item in items):
        warn("\n" + tr("Then: flowboard resume {run} --headless", run=state.id))


def _why_possibly_billed(usage: Usage) -> str:
    held = tr("Possibly billed is what a bill may add; it counts against the cap.")
    if usage.estimated:
        return tr(
            "The server sent no token counts for some replies, so ~ marks an estimate. {held}", held=held
        )
    return tr("The cost of some requests was not reported, as when one is cut off. {held}", held=held)


def _branch_lines(state: RunState) -> list[str]:
    branch = state.settings.branch
    if branch is None:
        return []
    changes = [node.change for node in state.having("accepted") if node.change]
    if not changes:
        return [tr("It has added no commit to the branch {branch}.", branch=branch)]
    lines = [tr("On the branch {branch}:", branch=branch)]
    for change in sorted(changes, key=lambda change: change.seq):
        commit = change.commit[:10] if change.commit else tr("(no new commit)")
        stage = "" if change.to == "applied" else f" ({term(change.to)})"
        lines.append(f"  {commit} {change.node}{stage}")
    lines.append(tr("Your checkout is as it was. See the change with: flowboard diff {run}", run=state.id))
    return lines


def _inbox_text(state: RunState, item: InboxItem) -> str:
    lines = ["\n" + tr("Waiting for {title}.", title=item.title), *words.clip(item.detail, 6000).splitlines()]
    if item.options:
        lines.append(tr("Options: {options}", options=" | ".join(item.options)))
    if item.kind == "verdict" and item.node and state.nodes[item.node].spec.accept == "pick":
        lines += findings_list(state.nodes[item.node]).splitlines()
    return "\n  ".join([*lines, item.command])
