"""The forms that start a run. A refusal stays in the form, so nothing typed is lost."""

import asyncio
import os
from pathlib import Path

from flowboard.bundled import MANUAL
from flowboard.config.graphs.graph_file import load_graph
from flowboard.config.graphs.requirements import missing_requirements
from flowboard.config.links import refuse_unsafe_link
from flowboard.domain.errors import InputError
from flowboard.domain.result import as_text
from flowboard.domain.settings import Budget, Graph, RunRequest, Settings
from flowboard.domain.state import RunState
from flowboard.i18n import mark, tr, translated
from flowboard.research.semantic.models import AUTOMATIC, checked_choice
from flowboard.research.sources.file_list import source_name
from flowboard.screens.board.limits import budget_fields, budget_over
from flowboard.screens.widgets.form import Answers, Field, FormDialog
from flowboard.store.folder import RunFolder
from flowboard.views.bundled_texts import bundled_text
from flowboard.views.ports import Launcher
from flowboard.views.words import one_line, printable

FIRST_QUESTION = mark("How do I replay a run and fork it?")
_GRANTS = [
    Field("write", mark("Agents may"), False, mark("edit files (in git, on a copy until accepted)")),
    Field("shell", "", False, mark("run shell commands, in a sandbox")),
]
_NETWORK = Field("network", "", False, mark("reach the network from there"))
_HOW_TO_GIVE = {
    "write": mark("tick 'edit files'"),
    "shell": mark("tick 'run shell commands'"),
    "network": mark("tick 'reach the network'"),
    "branch": mark("name a branch"),
}


def documents_form(
    project: Path, launcher: Launcher, earlier: RunState | None = None
) -> FormDialog[RunFolder]:
    """With `earlier`, it starts with that run's question and sources."""
    before = earlier.settings if earlier else Settings()
    folder = printable(", ".join(source_name(Path(path), project) for path in before.sources)).strip()
    model = before.semantic or AUTOMATIC
    may_download = before.web or not before.semantic

    async def submit(typed: Answers) -> RunFolder:
        if folder and typed["folder"] == folder:
            sources = before.sources
        else:
            sources = await _sources(project, typed["folder"]) or (str(MANUAL),)
        semantic = checked_choice(project, model) if typed["meaning"] else None
        # No agent uses the web here: it only allows the model's download, which the checkbox names.
        graph = _goal(typed, tr("Type a question first."))
        settings = Settings(sources=sources, web=bool(semantic) and may_download, semantic=semantic)
        return await launcher.start(
            RunRequest(mode="research", graph=graph, extractive=True, settings=settings)
        )

    fields = [
        Field(
            "goal", tr("Question"), earlier.goal if earlier else translated(FIRST_QUESTION), multiline=True
        ),
        Field("folder", tr("Folder"), folder, tr("flowboard's own manual; or a path, such as .")),
        Field("meaning", tr("By meaning"), bool(before.semantic), _meaning_hint(model, may_download)),
    ]
    detail = tr(
        "Extractive research finds and quotes the passages that answer, and checks each citation. "
        "It uses no language model, and no text leaves this machine."
    )
    return FormDialog(tr("Ask your documents"), fields, submit, tr("Start"), detail)


def _meaning_hint(model: str, may_download: bool) -> str:
    if model != AUTOMATIC:
        return tr("with {model}", model=one_line(model, 50))
    if may_download:
        return tr("needs the semantic extra; downloads a model once")
    return tr("with a model that is on this machine")


def goal_form(launcher: Launcher) -> FormDialog[RunFolder]:
    async def submit(typed: Answers) -> RunFolder:
        settings = _settings(typed, Budget(), plan_review=bool(typed["review"]))
        return await launcher.start(
            RunRequest(mode="swarm", graph=_goal(typed, tr("Type a goal first.")), settings=settings)
        )

    fields = [
        Field("goal", tr("Goal"), "", tr("What should be done?"), multiline=True),
        _review(),
        *_GRANTS,
        *budget_fields(Budget()),
    ]
    detail = tr("A supervisor looks at the project, plans a graph of agents and judges each result.")
    return FormDialog(tr("New run for a goal"), fields, submit, tr("Start"), detail)


def research_form(project: Path, launcher: Launcher) -> FormDialog[RunFolder]:
    async def submit(typed: Answers) -> RunFolder:
        graph, sources = _goal(typed, tr("Type a question first.")), await _sources(project, typed["folder"])
        if not sources and not typed["web"]:
            raise InputError(tr("Without the web there is nothing to search. Name a folder."))
        settings = _settings(
            typed, Budget(), plan_review=bool(typed["review"]), sources=sources, web=bool(typed["web"])
        )
        return await launcher.start(RunRequest(mode="research", graph=graph, settings=settings))

    fields = [
        Field("goal", tr("Question"), "", tr("What do you want to know?"), multiline=True),
        Field("folder", tr("Folder"), "", tr("your own documents to search too (optional)")),
        Field("web", tr("Web"), True, tr("search and read the web")),
        _review(),
        *budget_fields(Budget()),
    ]
    return FormDialog(tr("Research a question"), fields, submit, tr("Start"))


def graph_form(
    path: Path, outline: Graph, project: Path, launcher: Launcher, note: str = ""
) -> FormDialog[RunFolder]:
    """`outline` is the graph before it has inputs. `note` says where a saved graph is from."""
    inputs, budget = outline.inputs, outline.settings.budget
    shown = {name: "" if value is None else one_line(as_text(value), 2000) for name, value in inputs.items()}
    only_commands = all(spec.executor in ("command", "ask", "step") for spec in outline.nodes)
    asks_for_grants = bool(outline.requires) or not only_commands

    async def submit(typed: Answers) -> RunFolder:
        changed = {name: typed[f"inputs.{name}"] for name in inputs if typed[f"inputs.{name}"] != shown[name]}
        missing = [name for name, value in inputs.items() if value is None and name not in changed]
        if missing:
            raise InputError(tr("Fill in {name}: it has no default.", name=missing[0]))
        graph = await asyncio.to_thread(load_graph, path, changed, project)
        settings = Settings()
        if asks_for_grants:
            settings = _settings(typed, budget, plan_review=True, branch=typed.get("branch") or None)
        for requirement in missing_requirements(graph, settings):
            raise InputError(tr("For this graph to work, {remedy}.", remedy=_HOW_TO_GIVE[requirement]))
        return await launcher.start(RunRequest(mode="graph", graph=graph, settings=settings))

    fields = [
        Field(f"inputs.{name}", name, shown[name], tr("required") if value is None else "", multiline=True)
        for name, value in inputs.items()
    ]
    if "branch" in outline.requires:
        fields.append(
            Field("branch", tr("Branch"), "", tr("required: its commits go there, not to your files"))
        )
    if asks_for_grants:
        fields += [*_GRANTS, *([_NETWORK] if "network" in outline.requires else []), *budget_fields(budget)]
    details = [one_line(bundled_text(outline.description or outline.goal), 220), translated(note)]
    if any(not spec.traits.uses_model or spec.check_command for spec in outline.nodes):
        details.append(tr("Its commands run as written, with your rights."))
    return FormDialog(
        tr("Run {file}", file=path.name), fields, submit, tr("Start"), "\n".join(filter(None, details))
    )


def _review() -> Field:
    return Field("review", tr("Plan review"), True, tr("show me each plan before it runs"))


def _goal(typed: Answers, if_empty: str) -> Graph:
    if not typed["goal"]:
        raise InputError(if_empty)
    return Graph(goal=typed["goal"])


def _settings(typed: Answers, old: Budget, **more: object) -> Settings:
    allow = tuple(field.name for field in (*_GRANTS, _NETWORK) if typed.get(field.name))
    return Settings.model_validate({"budget": budget_over(old, typed), "allow": allow, **more})


def typed_path(project: Path, typed: str) -> Path:
    """A terminal puts quotes or backslashes around a path that is dragged into it."""
    forms = (typed, typed.strip("'\""), typed.replace("\\ ", " "))
    for path in (project / os.path.expanduser(form) for form in forms):  # noqa: PTH111 (Path's raises)
        if os.path.exists(path):  # noqa: PTH110
            refuse_unsafe_link(project, path)
            return path.resolve()
    raise InputError(
        tr(
            "There is no '{path}'. Give a path from {project}, or an absolute one.",
            path=typed,
            project=project,
        )
    )


async def _sources(project: Path, typed: str) -> tuple[str, ...]:
    return (str(await asyncio.to_thread(typed_path, project, typed)),) if typed else ()
