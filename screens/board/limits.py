"""The form for a run's budget, concurrency and caps."""

from collections.abc import Awaitable, Callable

from flowboard.domain.commands import Command, Refusal, Resume
from flowboard.domain.errors import InputError
from flowboard.domain.rules.pauses import status_message
from flowboard.domain.rules.soft_caps import has_soft_caps
from flowboard.domain.settings import Budget
from flowboard.domain.state import RunState
from flowboard.domain.words import possibly_billed
from flowboard.screens.widgets.form import Answers, Field, FormDialog
from flowboard.views import words
from flowboard.views.amounts import budget_of, typed_form, whole

MOST_AT_ONCE = 512
_FIELD_OF_CAP = {"nodes": "max_nodes", "attempts": "max_attempts"}


def budget_fields(budget: Budget, *, may_be_soft: bool = True) -> list[Field]:
    hint = "no cap; soft for outside agents" if may_be_soft else "no cap"
    return [
        Field("cost", "Cost cap, $", typed_form(budget.cost), hint),
        Field("tokens", "Token cap", typed_form(budget.tokens), hint),
        Field("minutes", "Minutes cap", typed_form(budget.minutes), "no cap"),
    ]


def budget_over(old: Budget, typed: Answers) -> Budget:
    """An emptied field would silently keep the old cap, so it is refused."""
    budget = budget_of(typed)
    for name, cap in old.model_dump(exclude_none=True).items():
        if getattr(budget, name) is None:
            raise InputError(f"The {name} cap of {typed_form(cap)} can be changed, but not removed.")
    return budget


def limits_form(
    state: RunState, agreed: Resume, send: Callable[[Command], Awaitable[Refusal | None]]
) -> FormDialog[None]:
    settings = state.settings
    fields = [
        *budget_fields(settings.budget, may_be_soft=has_soft_caps(state)),
        Field("concurrency", "Nodes at once", str(settings.concurrency)),
    ]
    if state.supervised or state.caller_supervises:
        fields.append(Field("max_nodes", "Node cap", str(settings.max_nodes)))
        fields.append(Field("max_attempts", "Attempt cap", str(settings.max_attempts)))

    async def submit(typed: Answers) -> None:
        limits = {
            "budget": budget_over(settings.budget, typed),
            "concurrency": whole(typed["concurrency"], "Nodes at once", MOST_AT_ONCE),
            "max_nodes": whole(typed.get("max_nodes", ""), "Node cap"),
            "max_attempts": whole(typed.get("max_attempts", ""), "Attempt cap"),
        }
        if refusal := await send(agreed.model_copy(update=limits)):
            raise InputError(refusal.words_for("plain"))

    usage, paused = state.usage, state.status == "paused"
    spent = (
        f"So far: {words.cost(usage)}, {words.tokens(usage)} tokens, {words.duration(state.busy_seconds)}."
    )
    if state.held.tokens:
        spent += f" {possibly_billed(state.held)}."
    if has_soft_caps(state):
        spent += " The cost and token caps are soft: an outside agent reports afterwards."
    detail = f"{status_message(state).text}\n{spent}" if paused and state.reason else spent
    button = "Set and resume" if paused else "Set"
    if state.cap is None:
        return FormDialog("Limits of this run", fields, submit, button, detail)
    name, higher = _FIELD_OF_CAP.get(state.cap.name, state.cap.name), typed_form(state.cap.value)
    fields = [field._replace(value=higher) if field.name == name else field for field in fields]
    detail += f"\nA higher cap of {higher} is filled in. Keep it, or type another."
    return FormDialog("Limits of this run", fields, submit, button, detail, focus=name)
