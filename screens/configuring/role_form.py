"""Creating or editing a role: its tools as a checklist, and its prompt."""

from pathlib import Path
from typing import ClassVar, get_args

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.markup import escape
from textual.widgets import Button, Checkbox, Input, Select, TextArea

from flowboard.config.agents.settings import NO_AGENT
from flowboard.config.models.overview import Overview
from flowboard.config.paths import Scope
from flowboard.config.roles.role_edits import NEW_ROLE, create_role, edit_role
from flowboard.config.roles.role_file import RoleFile
from flowboard.config.roles.role_tools import declared_tools
from flowboard.config.saving import Seen
from flowboard.domain.errors import InputError
from flowboard.domain.messages.terms import term
from flowboard.domain.models.model import Thinking
from flowboard.domain.rules.capabilities import TOOLS
from flowboard.domain.value import Json
from flowboard.i18n import mark, tr, translated
from flowboard.screens.configuring.checkboxes import Checklist, GlyphCheckbox
from flowboard.screens.configuring.editor import edit_text
from flowboard.screens.configuring.form import Form, labelled
from flowboard.screens.configuring.picker import pick_model
from flowboard.screens.widgets.dialogs import LineInput
from flowboard.screens.widgets.literal import literal
from flowboard.views.words import printable

_INHERITED = {
    "inheritProjectContext": mark("Project rules"),
    "inheritGlobalContext": mark("Global rules"),
    "inheritSkills": mark("Skills"),
}
_MODES = ((mark("Its own alone"), "replace"), (mark("After the base prompt"), "append"))
_CONTEXTS = ((mark("Only its task"), "fresh"), (mark("The run so far"), "fork"))
_OPTIONAL = ("agent", "model", "thinking")  # left out of the file when they are empty


def _values_of(file: RoleFile) -> dict[str, Json]:
    role = file.role
    return {
        "name": role.name,
        "description": role.description,
        "prompt": role.prompt,
        "tools": declared_tools(file.fields),
        "systemPromptMode": "append" if role.appends else "replace",
        "defaultContext": role.context,
        "agent": file.agent or "",
        "model": ", ".join(file.models),
        "thinking": file.thinking or "",
        "inheritProjectContext": "project" in role.context_scopes,
        "inheritGlobalContext": "global" in role.context_scopes,
        "inheritSkills": role.inherits_skills,
    }


class RoleForm(Form):
    DEFAULT_CSS = """
    RoleForm .frame { width: 130; height: 38; padding: 0 1; }
    RoleForm #work { height: 1fr; min-height: 5; }
    RoleForm #work > * {
        height: 100%; max-height: 100%; margin: 0; padding: 0 1; background: transparent;
        border: round $foreground 25%; border-title-color: $foreground; scrollbar-size-vertical: 1;
    }
    RoleForm #work > *:focus { border: round $primary; background-tint: transparent; }
    RoleForm #tools { width: 24; }
    RoleForm #tools:blur > .option-list--option-highlighted { background: transparent; color: $foreground; }
    RoleForm #prompt { width: 1fr; }
    RoleForm #status { margin-top: 0; min-height: 1; }
    """
    AUTO_FOCUS = "Input:enabled"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+o", "editor", "$EDITOR"),
        Binding("ctrl+l", "pick_model", "List the models"),
    ]

    def __init__(self, overview: Overview, scope: Scope, file: RoleFile | None, seen: Seen | None) -> None:
        super().__init__(seen)
        self.overview, self.file = overview, file
        self.scope: Scope = scope
        blank = dict.fromkeys(("name", "description", "prompt", *_OPTIONAL), "") | {"defaultContext": "fresh"}
        self.start: dict[str, Json] = _values_of(file) if file else blank | NEW_ROLE
        servers = (f"mcp:{name}" for name in overview.config.servers.usable)
        self.tools = list(dict.fromkeys([*TOOLS, *servers, *self.start["tools"]]))

    def compose(self) -> ComposeResult:
        start = self.start
        with self.frame() as frame:
            frame.border_title = literal(f"{start['name'] or tr('New role')} ({term(self.scope)})")
            name = LineInput(printable(start["name"]), tr("such as doc-checker"), id="name", compact=True)
            name.disabled = bool(self.file)
            yield labelled(tr("Name"), name)
            about = printable(" ".join(start["description"].split()))
            hint = tr("what it is for; the supervisor picks roles by this")
            description = LineInput(about, hint, id="description", compact=True, select_on_focus=False)
            yield labelled(tr("Description"), description)
            yield labelled(tr("Prompt is"), self._select("systemPromptMode", _MODES))
            yield labelled(tr("Starts with"), self._select("defaultContext", _CONTEXTS))
            yield labelled(tr("Runs on"), self._select("agent", self._agents()))
            hint = tr("the default; or PROVIDER/ID, which ctrl+l lists")
            yield labelled(tr("Model"), LineInput(printable(start["model"]), hint, id="model", compact=True))
            levels = ((tr("The default"), ""), *((level, level) for level in get_args(Thinking)))
            yield labelled(tr("Thinking"), self._select("thinking", levels))
            boxes = (
                GlyphCheckbox(translated(label), start[key], id=key, compact=True)
                for key, label in _INHERITED.items()
            )
            yield labelled(tr("Inherits"), *boxes)
            with Horizontal(id="work"):
                yield from self._tools_and_prompt()
            yield from self.compose_footer(Button("$EDITOR (ctrl+o)", id="editor", compact=True))

    def _agents(self) -> tuple[tuple[str, str], ...]:
        catalogue = self.overview.config.agents
        labels = {"": tr("The default"), NO_AGENT: tr("A model, never the supervisor's agent")}
        for name in filter(None, [*catalogue.defined, self.start["agent"]]):
            missing = tr(" (not available)") if isinstance(catalogue.find(name), str) else ""
            labels.setdefault(
                name, tr("The coding agent {name}{missing}", name=escape(printable(name)), missing=missing)
            )
        return tuple((label, name) for name, label in labels.items())

    def _select(self, key: str, options: tuple[tuple[str, str], ...]) -> Select[str]:
        worded = [(translated(label), value) for label, value in options]
        return Select(worded, value=self.start[key], allow_blank=False, id=key, compact=True)

    def _tools_and_prompt(self) -> ComposeResult:
        tools = Checklist(self.tools, self.start["tools"], "tools")
        prompt = TextArea(
            printable(self.start["prompt"]), id="prompt", placeholder=tr("What the agent is told.")
        )
        tools.border_title, prompt.border_title = tr("Tools (space)"), tr("Prompt")
        yield tools
        yield prompt

    def on_mount(self) -> None:
        self.call_after_refresh(self.query_one("#description", Input).action_home)
        limits = ("excludeTools", "permission", "readonly")
        narrowed = [key for key in limits if self.file and key in self.file.fields]
        if narrowed:
            self.set_status(
                tr("These tools are narrowed further by its {names}.", names=tr(" and ").join(narrowed))
            )
        elif self._is_overridden():
            self.set_status(tr("What the Models screen sets for this role comes before its file."))
        else:
            self.set_status(tr("tab moves on"))

    def _is_overridden(self) -> bool:
        files = self.overview.config.files.values()
        return any(self.start["name"] in file.roles for file in files)

    def values(self) -> dict[str, Json]:
        return {
            **{widget.id or "": widget.value.strip() for widget in self.query(Input)},
            "prompt": self.query_one(TextArea).text,
            "tools": self.query_one(Checklist).checked,
            **{widget.id or "": widget.value for widget in self.query(Select)},
            **{widget.id or "": widget.value for widget in self.query(Checkbox)},
        }

    async def action_save(self) -> None:
        if self.file and self.values() == self.initial:
            self.dismiss(None)
        else:
            await super().action_save()

    def store(self, values: dict[str, Json]) -> Path:
        project = self.overview.config.paths.project
        if not self.file:
            given = {key: value for key, value in values.items() if value or key not in _OPTIONAL}
            return create_role(project, {"scope": self.scope, **given})
        changed = {key: value for key, value in values.items() if value != self.initial[key]}
        changed |= {key: None for key in _OPTIONAL if changed.get(key) == ""}
        return edit_role(project, {"scope": self.scope, "name": self.file.name, "value": changed}, self.seen)

    @work
    async def action_pick_model(self) -> None:
        field = self.query_one("#model", Input)
        name = await pick_model(self.app, self.overview, tr("Model of this role"), field.value, inherit=True)
        if name is not None:
            field.value = name

    async def action_editor(self) -> None:
        prompt = self.query_one(TextArea)
        try:
            prompt.text = printable(await edit_text(self.app, prompt.text))
        except InputError as error:
            self.set_status("✗ " + str(error), "$text-error")
