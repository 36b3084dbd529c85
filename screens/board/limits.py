"""The form for a run's budget, concurrency and caps."""

from collections.abc import Awaitable, Callable

from flowboard.domain.commands import Command, Refusal, Resume
from flowboard.domain.errors import InputError
from flowboard.domain.messages.terms import term
from flowboard.domain.rules.pauses import status_message
from flowboard.domain.rules.soft_caps import has_soft_caps
from flowboard.domain.settings import Budget
from flowboard.domain.state import RunState
from flowboard.domain.words import possibly_billed
from flowboard.i18n import tr, translated
from flowboard.screens.widgets.form import Answers, Field, FormDialog
from flowboard.views import words
from flowboard.views.names import with_names
from flowboard.views.spending.amounts import budget_of, typed_form, whole

MOST_AT_ONCE = 512
_FIELD_OF_CAP = {"nodes": "max_nodes", "attempts": "max_attempts"}


def budget_fields(budget: Budget, *, may_be_soft: bool = True) -> list[Field]:
    hint = tr("no cap; soft for outside agents") if may_be_soft else tr("no cap")
    return [
        Field("cost", tr("Cost cap, $"), typed_form(budget.cost), hint),
        Field("tokens", tr("Token cap"), typed_form(budget.tokens), hint),
        Field("minutes", tr("Minutes cap"), typed_form(budget.minutes), tr("no cap")),
    ]


def budget_over(old: Budget, typed: Answers) -> Budget:
    """An emptied field would silently keep the old cap, so it is refused."""
    budget = budget_of(typed)
    for name, cap in old.model_dump(exclude_none=True).items():
        if getattr(budget, name) is None:
            raise InputError(
                tr(
                    "The {name} cap of {cap} can be changed, but not removed.",
                    name=term(name),
                    cap=typed_form(cap),
                )
            )
    return budget


def limits_form(
    state: RunState, agreed: Resume, send: Callable[[Command], Awaitable[Refusal | None]]
) -> FormDialog[None]:
    settings = state.settings
    fields = [
        *budget_fields(settings.budget, may_be_soft=has_soft_caps(state)),
        Field("concurrency", tr("Nodes at once"), str(settings.concurrency)),
    ]
    if state.supervised or state.caller_supervises:
        fields.append(Field("max_nodes", tr("Node cap"), str(settings.max_nodes)))
        fields.append(Field("max_attempts", tr("Attempt cap"), str(settings.max_attempts)))

    async def submit(typed: Answers) -> None:
        limits = {
            "budget": budget_over(settings.budget, typed),
            "concurrency": whole(typed["concurrency"], tr("Nodes at once"), MOST_AT_ONCE),
            "max_nodes": whole(typed.get("max_nodes", ""), tr("Node cap")),
            "max_attempts": whole(typed.get("max_attempts", ""), tr("Attempt cap")),
        }
        if refusal := await send(agreed.model_copy(update=limits)):
            raise InputError(refusal.words_for("plain"))

    usage, paused = state.usage, state.status == "paused"
    spent = tr(
        "So far: {cost}, {tokens} tokens, {time}.",
        cost=words.cost(usage),
        tokens=words.tokens(usage),
        time=words.duration(state.busy_seconds),
    )
    if state.held.tokens:
        spent += tr(" {sentence}.", sentence=possibly_billed(state.held))
    if has_soft_caps(state):
        spent += tr(" The cost and token caps are soft: an outside agent reports afterwards.")
    detail = (
        f"{translated(with_names(state, status_message(state)).text)}\n{spent}"
        if paused and state.reason
        else spent
    )
    button = tr("Set and resume") if paused else tr("Set")
    if state.cap is None:
        return FormDialog(tr("Limits of this run"), fields, submit, button, detail)
    name, higher = _FIELD_OF_CAP.get(state.cap.name, state.cap.name), typed_form(state.cap.value)
    fields = [field._replace(value=higher) if field.name == name else field for field in fields]
    detail += "\n" + tr("A higher cap of {cap} is filled in. Keep it, or type another.", cap=higher)
    return FormDialog(tr("Limits of this run"), fields, submit, button, detail, focus=name)
