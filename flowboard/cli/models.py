"""`flowboard models`: showing the configuration, and choosing a first model."""

from pathlib import Path
from typing import Annotated

import typer

from flowboard.cli import model_changes
from flowboard.cli.arguments import JsonFlag
from flowboard.cli.common import emit, emit_json
from flowboard.cli.model_changes import ScopeFlag, report_saved
from flowboard.domain.errors import InputError, listed

ModelArgument = Annotated[str, typer.Argument(metavar="PROVIDER/ID", show_default=False)]


def register(app: typer.Typer) -> None:
    app.add_typer(commands(), name="models")


def commands() -> typer.Typer:
    models = typer.Typer(help="Show and change the models and the roles.", invoke_without_command=True)
    models.callback()(_list_by_default)
    models.command("list")(list_models)
    for command in (available, use, local, test, *model_changes.COMMANDS):
        models.command(command.__name__.rstrip("_"))(command)
    return models


def _list_by_default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_models()


def list_models(as_json: JsonFlag = False) -> None:
    """Show each role's models, and where each was set."""
    from flowboard.config.models.overview import load_overview
    from flowboard.views.text.model_listing import listing

    overview = load_overview(Path.cwd())
    if as_json:
        emit_json(overview.as_json())
    else:
        emit(listing(overview))


def available(
    search: Annotated[list[str] | None, typer.Argument(help="Words that the name must contain.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the models that you have a key for, or search all."""
    from flowboard.config.models.overview import load_overview
    from flowboard.views.model_display import HEADINGS, matching, offers
    from flowboard.views.text.model_listing import table

    overview = load_overview(Path.cwd())
    found = matching(offers(overview), " ".join(search or ()))
    found = [offer for offer in found if search or offer.has_key or not offer.trusted]
    if as_json:
        emit_json({offer.model.key: overview.model_json(offer.model) for offer in found if offer.trusted})
    elif found:
        emit("\n".join(table([HEADINGS, *(offer.cells for offer in found)])))
    else:
        emit("No model has that in its name." if search else "No key was found. See: flowboard doctor")


def use(model: ModelArgument, scope: ScopeFlag = "global") -> None:
    """Choose the model, or agent:NAME, of the supervisor and of every role without its own."""
    from flowboard.config.agents.edits import set_role_agent
    from flowboard.config.freeze import freeze
    from flowboard.config.models.first_model import use_by_default
    from flowboard.domain.outside_agent import agent_in

    if agent := agent_in(model):
        report_saved(set_role_agent(Path.cwd(), scope, "supervisor", agent), "supervisor")
        return
    freeze(Path.cwd(), model=model)
    report_saved(use_by_default(Path.cwd(), model, scope), "supervisor")


def local(
    address: Annotated[str, typer.Argument(help="Such as http://localhost:11434/v1.")],
    model: Annotated[str | None, typer.Argument(help="Its id, if the server has several.")] = None,
    context_window: Annotated[int | None, typer.Option(min=1024, help="In tokens; 32768 by default.")] = None,
    scope: ScopeFlag = "global",
) -> None:
    """Use a local server. It must speak OpenAI's API and need no key."""
    import asyncio

    from flowboard.config.models.first_model import (
        DEFAULT_WINDOW,
        context_advice,
        local_model,
        server_address,
        use_local_model,
    )
    from flowboard.llm.probe import served_models

    url = server_address(address)
    served = [model] if model else asyncio.run(served_models(url))
    if len(served) != 1:
        has = listed(served, 20) or "no model"
        raise InputError(f"the server has {has}. Name one: flowboard models local {url} MODEL")
    definition = local_model(url, served[0], context_window or DEFAULT_WINDOW)
    report_saved(use_local_model(Path.cwd(), definition, scope), "supervisor")
    emit(context_advice(definition["contextWindow"]))


def test(name: Annotated[str, typer.Argument(metavar="[ROLE | PROVIDER/ID]")] = "supervisor") -> None:
    """Test a model's address and key with one tiny request."""
    import asyncio

    from flowboard.config.freeze import freeze
    from flowboard.domain.models.routing import route
    from flowboard.domain.models.routing_checks import find_model
    from flowboard.views.model_display import try_connection
    from flowboard.views.words import printable

    snapshot = freeze(Path.cwd(), model=None, wanted=[name] if "/" in name else [])
    if (role := snapshot.roles.get(name)) and role.agent:
        raise InputError(
            f"the role '{name}' runs on the agent '{role.agent}', so it has no model to test. "
            "`flowboard doctor` checks that the agent is installed."
        )
    model = find_model(snapshot, name) if "/" in name else route(snapshot, name)[0].model
    worked, message = asyncio.run(try_connection(model))
    emit(printable(f"{'✓' if worked else '✗'} {message}"))
    raise typer.Exit(0 if worked else 1)
