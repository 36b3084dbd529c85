"""The form that follows up a finished run."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from flowboard.domain.errors import InputError
from flowboard.domain.messages.terms import term
from flowboard.domain.rules.history import can_take_more_work
from flowboard.domain.settings import FollowUp, Grant, Settings
from flowboard.domain.state import RunState
from flowboard.i18n import mark, tr, trn
from flowboard.research.mode import mode_rules
from flowboard.screens.board.foreign_run import own_or_agreed
from flowboard.screens.board.limits import budget_fields, budget_over
from flowboard.screens.widgets.dialogs import ConfirmDialog
from flowboard.screens.widgets.form import Answers, Field, FormDialog
from flowboard.views import words
from flowboard.views.names import name_of
from flowboard.views.spending.amounts import whole

if TYPE_CHECKING:
    from flowboard.screens.board.live import LiveBoard

_GRANTS: dict[Grant, str] = {
    "write": mark("let agents change files"),
    "shell": mark("let agents run commands"),
}


class Attached(NamedTuple):
    """Comments on the change, which go with whatever is typed."""

    feedback: str
    comments: int
    writer: str | None


async def offer_follow_up(board: "LiveBoard", attached: Attached | None = None) -> bool:
    """Whether it was sent."""
    if not await own_or_agreed(board):
        return False
    board.foreign = False
    state, node = board.state, board.node
    here = await asyncio.to_thread(board.control().elsewhere, state.place)
    if here:
        places = tr(
            "It was in {old}\nThis is {new}", old=words.place_name(state.place), new=words.place_name(here)
        )
        if not await board.ask(ConfirmDialog(tr("Follow it up in another place?"), places, tr("Go on here"))):
            return False
    agent = node.id if node and can_take_more_work(node) else None
    detail = _detail(state)
    if attached:
        agent = attached.writer
        detail += "\n" + trn("Your comment goes with it.", "Your {n} comments go with it.", attached.comments)

    async def submit(typed: Answers) -> bool:
        request = FollowUp(
            text=f"{typed['text']}\n\n{attached.feedback}" if attached else typed["text"],
            node=agent if typed.get("agent") else None,
            here=here is not None,
            settings=_settings(board.project, state, typed),
        )
        if refusal := await board.control().follow_up(request):
            raise InputError(refusal.words_for("plain"))
        await board.begin_turn()
        return True

    fields = _fields(state, agent, straight=attached is not None)
    return bool(await board.ask(FormDialog(tr("Follow up this run"), fields, submit, tr("Send"), detail)))


def _detail(state: RunState) -> str:
    if mode_rules(state).extractive:
        return tr("The same files are asked again, with no model. The earlier result is kept.")
    return tr(
        "The earlier results are kept, and built on.\nCaps count every turn: {cost}, {tokens} tokens so far.",
        cost=words.cost(state.usage),
        tokens=words.tokens(state.usage),
    )


def _fields(state: RunState, agent: str | None, straight: bool) -> list[Field]:
    sources = Field("sources", tr("More sources"), hint=tr("a file or folder"))
    if mode_rules(state).extractive:
        return [Field("text", tr("Question"), multiline=True), sources]
    fields = [Field("text", tr("Follow-up"), hint=tr("what you want next"), multiline=True)]
    if agent:
        hint = tr("{node}, where it stopped", node=name_of(state, agent))
        fields.append(Field("agent", tr("Straight to"), straight, hint))
    fields.append(sources)
    lacking = [grant for grant in _GRANTS if grant not in state.settings.allow]
    fields += [
        Field(grant, tr("Allow {grant}", grant=term(grant)), False, _GRANTS[grant]) for grant in lacking
    ]
    fields += budget_fields(state.settings.budget)
    if len(state.nodes) >= state.settings.max_nodes:
        fields.append(Field("max_nodes", tr("Node cap"), str(len(state.nodes) + state.settings.max_nodes)))
    return fields


def _expanded(typed: str) -> Path:
    try:
        return Path(typed).expanduser()
    except RuntimeError:
        raise InputError(mark("its ~ names no known user."), file=typed) from None


def _settings(project: Path, state: RunState, typed: Answers) -> Settings:
    from flowboard.config.links import refuse_unsafe_link

    given: dict[str, object] = {"plan_review": True}  # as for any run that is started on the board
    given["allow"] = tuple(grant for grant in _GRANTS if typed.get(grant))
    if typed["sources"]:
        path = project / _expanded(typed["sources"])
        refuse_unsafe_link(project, path)
        given["sources"] = (str(path.resolve()),)
    if "cost" in typed:
        given["budget"] = budget_over(state.settings.budget, typed)
    if most := whole(typed.get("max_nodes", ""), tr("Node cap")):
        given["max_nodes"] = most
    return Settings().model_copy(update=given)
