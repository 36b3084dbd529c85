"""`models`, `roles`, `themes` and `/graph-models`. It changes files as the shell and the menus do."""

import asyncio

from flowboard.domain.errors import InputError
from flowboard.i18n import mark, tr
from flowboard.screens.commands.host import Host
from flowboard.screens.commands.output import show_output
from flowboard.screens.widgets.dialogs import Choice, ChoiceDialog


async def show_models(host: Host, argument: str = "", tab: int = 0) -> None:
    from flowboard.screens.models import ModelsScreen

    screen = host.screen
    if not isinstance(screen, ModelsScreen):
        screen = ModelsScreen(host.project)
        await host.push_screen(screen)
    screen.action_show_tab(tab)


async def show_roles(host: Host, argument: str = "") -> None:
    from flowboard.screens.roles import RolesScreen

    if not isinstance(host.screen, RolesScreen):
        await host.push_screen(RolesScreen(host.project))


async def choose_theme(host: Host, argument: str) -> None:
    host.action_change_theme()


async def menu(host: Host, argument: str) -> None:
    choices = [
        Choice("m", tr("Choose each role's model")),
        Choice("p", tr("Switch or edit profiles")),
        Choice("c", tr("Define custom models")),
        Choice("o", tr("Create, edit or delete roles")),
        Choice("l", tr("List the configuration")),
    ]
    chosen = await host.push_screen_wait(ChoiceDialog(tr("Models and roles"), choices))
    if chosen is None:
        return
    if choices[chosen].key == "l":
        await listing(host, "")
    elif choices[chosen].key == "o":
        await show_roles(host)
    else:
        await show_models(host, tab=chosen)


async def listing(host: Host, argument: str) -> None:
    def read() -> str:
        from flowboard.config.models.overview import load_overview
        from flowboard.views.text import model_listing

        return model_listing.listing(load_overview(host.project))

    await show_output(host, "/graph-models list", await asyncio.to_thread(read))


async def change(verb: str, host: Host, argument: str) -> None:
    if not argument.startswith("{"):
        raise InputError(mark("Give a JSON object after {verb}. Tab offers one to fill in.", verb=verb))
    outcome = await asyncio.to_thread(_changed, host, verb, argument)
    await show_output(host, f"/graph-models {verb}", outcome)


def _changed(host: Host, verb: str, text: str) -> str:
    from flowboard.config.models import model_edits
    from flowboard.config.parsing.json_file import json_object
    from flowboard.config.roles import role_edits
    from flowboard.views.text.model_listing import after_change

    given = json_object(text, None).data
    edit, role = {
        "set": (model_edits.set_role, given.get("role")),
        "profile": (model_edits.save_profile, None),
        "useprofile": (model_edits.use_profile, given.get("role")),
        "profiledelete": (model_edits.delete_profile, None),
        "modelset": (model_edits.save_model, None),
        "modeldelete": (model_edits.delete_model, None),
        "rolecreate": (role_edits.create_role, given.get("name")),
        "roleedit": (role_edits.edit_role, given.get("name")),
        "rolecopy": (role_edits.copy_role, given.get("to") or given.get("name")),
        "roledelete": (role_edits.delete_role, None),
    }[verb]
    path = edit(host.project, given)
    return after_change(host.project, path, role, tr("Deleted") if verb == "roledelete" else tr("Saved"))
