"""The dialog that chooses an outside agent for a role."""

from typing import Any

from textual.app import App

from flowboard.config.agents.settings import NO_AGENT
from flowboard.config.models.overview import Overview
from flowboard.domain.errors import InputError
from flowboard.i18n import mark, tr
from flowboard.screens.widgets.dialogs import Choice, ChoiceDialog

INHERIT_AGENT = ""
_DETAIL = mark("It does the role's work in place of a model. It logs in by itself, and its budget is soft.")


async def ask_agent(app: App[Any], overview: Overview, role: str) -> str | None:
    """An agent's name, `none` or `INHERIT_AGENT`. None if the person cancelled."""
    catalogue = overview.config.agents
    found = {name: catalogue.find(name) for name in catalogue.defined}
    names = sorted(found, key=lambda name: isinstance(found[name], str))
    choices = []
    for name in names:
        state = tr("not trusted") if name in catalogue.refused else tr("not installed")
        if not isinstance(found[name], str):
            state = tr("now", context="in use") if name == overview.roles[role].agent else tr("installed")
        choices.append(Choice("", name, state))
    choices += [Choice("n", NO_AGENT, tr("run on a model")), Choice("i", tr("inherit"), tr("not set here"))]
    index = await app.push_screen_wait(
        ChoiceDialog(tr("Coding agent of {role}", role=role), choices, _DETAIL)
    )
    if index is None:
        return None
    name = [*names, NO_AGENT, INHERIT_AGENT][index]
    if isinstance(reason := found.get(name), str):
        raise InputError(reason)
    return name
