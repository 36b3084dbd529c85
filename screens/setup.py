"""First-run set-up: choosing the default model, or a coding agent that the person has."""

import asyncio
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from flowboard.config.agents.edits import set_role_agent
from flowboard.config.models import first_model
from flowboard.config.models.overview import Overview
from flowboard.config.models.precedence import ready_providers
from flowboard.config.providers.builtin import PROVIDERS
from flowboard.domain.errors import InputError
from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.domain.outside_agent import OutsideAgent, agent_in
from flowboard.i18n import mark, tr
from flowboard.screens.configuring.base import ConfigScreen, MenuAction
from flowboard.screens.configuring.model_form import ModelForm
from flowboard.screens.configuring.picker import ModelPicker
from flowboard.screens.configuring.table import Row
from flowboard.screens.widgets.dialogs import Choice, ChoiceDialog, TextDialog
from flowboard.screens.widgets.literal import literal
from flowboard.views.model_display import offers
from flowboard.views.remedies import on_screen

_LOCAL, _CUSTOM = ":local", ":custom"
_WELCOME = mark("Pick the model that agents run on. Later, the Models screen can give each role its own.")
_ABOUT = {
    _LOCAL: mark("Ollama, LM Studio, llama.cpp, vLLM or another server with OpenAI's API. No key is sent."),
    _CUSTOM: mark("A relay or a company's server, with its key in an environment variable."),
}


class SetupScreen(ConfigScreen[bool]):
    """Dismisses with True once a model or an agent is set."""

    HEADING = mark("Set up a model")
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss(False)", "not now"),
    ]

    def __init__(self, project: Path) -> None:
        super().__init__(project, "global")

    def _ready(self, overview: Overview) -> list[str]:
        declared = (model for model in overview.snapshot.models.values() if not overview.missing_key(model))
        return list(
            dict.fromkeys([*ready_providers(overview.config), *(model.provider for model in declared)])
        )

    def rows(self, overview: Overview) -> tuple[Sequence[str], Sequence[Row]]:
        ready = self._ready(overview)
        return (tr("Provider"), ""), [
            *(Row(name, (name, tr("ready to use")), "✓") for name in ready),
            *(
                Row(agent.key, (agent.title, tr("a coding agent that you have")), "✓")
                for agent in overview.config.agents.installed()
            ),
            *(
                Row(agent.key, (agent.title, tr("a coding agent that needs its adapter")))
                for agent in overview.config.agents.lacking_adapter()
            ),
            Row(_LOCAL, (tr("A local server…"), tr("you give its address")), "+"),
            Row(_CUSTOM, (tr("Another endpoint…"), tr("you fill in a form")), "+"),
            *(
                Row(name, (name, tr("needs {variable}", variable=row.variable)))
                for name, row in PROVIDERS.items()
                if name not in ready
            ),
        ]

    def details(self, overview: Overview, key: str | None) -> list[Content]:
        if name := agent_in(key):
            found = overview.config.agents.find(name)
            about = (
                literal(found, "$text-warning") if isinstance(found, str) else literal(_about_agent(found))
            )
        elif key in PROVIDERS and key and key not in self._ready(overview):
            about = literal(_how_to_add(key), "$text-warning")
        else:
            about = literal(
                _ABOUT.get(key or "", tr("Enter lists the models of {key}, with their prices.", key=key))
            )
        return [literal(_WELCOME), Content(), about]

    def menu_actions(self, overview: Overview, key: str | None) -> list[MenuAction]:
        if name := agent_in(key):
            return [MenuAction("", "", partial(self._agent, name))]
        if key == _LOCAL:
            return [MenuAction("", "", self._local)]
        if key == _CUSTOM:
            return [MenuAction("", "", partial(self._custom, overview))]
        return [MenuAction("", "", partial(self._provider, overview, key))] if key else []

    async def _provider(self, overview: Overview, name: str) -> None:
        if name not in self._ready(overview):
            raise InputError(_how_to_add(name))
        found = [offer for offer in await asyncio.to_thread(offers, overview) if offer.model.provider == name]
        usual = f"{name}/{PROVIDERS[name].first_model}" if name in PROVIDERS else None
        picker = ModelPicker(tr("A model of {name}", name=name), found, usual, inherit=False)
        if key := await self.app.push_screen_wait(picker):
            self._done(await asyncio.to_thread(first_model.use_by_default, self.project, key, self.scope))

    async def _agent(self, name: str) -> None:
        self._done(await asyncio.to_thread(set_role_agent, self.project, self.scope, SUPERVISOR, name))

    async def _local(self) -> None:
        server = await self._ask_server()
        if not server:
            return
        address, served = server
        index: int | None = 0
        if len(served) > 1:
            choices = [Choice("", name) for name in served]
            index = await self.app.push_screen_wait(ChoiceDialog(tr("Which model?"), choices))
        if index is None:
            return
        if window := await self._ask_window(served[index]):
            definition = first_model.local_model(address, served[index], window)
            path = await asyncio.to_thread(first_model.use_local_model, self.project, definition, self.scope)
            self._done(path)

    async def _ask_server(self) -> tuple[str, list[str]] | None:
        from flowboard.llm.probe import served_models

        typed, detail = (
            "",
            tr("Ollama is usually at localhost:11434, LM Studio at :1234, llama.cpp at :8080."),
        )
        while answer := await self.app.push_screen_wait(
            TextDialog(tr("The server's address"), "localhost:11434", typed, detail, verb=tr("connect"))
        ):
            typed = answer
            try:
                address = first_model.server_address(typed)
                if served := await served_models(address):
                    return address, served
                detail = tr("✗ That server has no model. Load one into it, then press Enter.")
            except InputError as error:
                detail = f"✗ {on_screen(str(error))}"
        return None

    async def _ask_window(self, model: str) -> int | None:
        typed = str(first_model.DEFAULT_WINDOW)
        detail = tr(
            "In tokens, as the server was started with. Ollama's is often only 4096, unless it is "
            "started with OLLAMA_CONTEXT_LENGTH={typed}.",
            typed=typed,
        )
        while answer := await self.app.push_screen_wait(
            TextDialog(tr("Context size of {model}", model=model), "", typed, detail, verb=tr("save"))
        ):
            digits = answer.replace(",", "")
            if digits.isdecimal() and len(digits) < 10 and int(digits) >= 1024:
                return int(digits)
            typed, detail = answer, tr("✗ Give a whole number of tokens, at least 1024.")
        return None

    async def _custom(self, overview: Overview) -> None:
        form = ModelForm(overview, self.scope, None)
        if await self.app.push_screen_wait(form):
            self._done(
                await asyncio.to_thread(first_model.use_by_default, self.project, form.key, self.scope)
            )

    def _done(self, path: Path) -> None:
        self.saved(path)
        self.dismiss(True)


def _about_agent(agent: OutsideAgent) -> str:
    login = f" (`{agent.login}`)" if agent.login else ""
    return tr(
        "Every role runs on {title}, with no API key. It logs in by itself{login}. Check that "
        "your plan covers such use. Its budget is soft.",
        title=agent.title,
        login=login,
    )


def _how_to_add(provider: str) -> str:
    return tr(
        "Leave flowboard, run `export {variable}=…` with your key, and start it again.",
        variable=PROVIDERS[provider].variable,
    )
