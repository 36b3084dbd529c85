from flowboard.screens.models import ModelsScreen
from flowboard.screens.roles import RolesScreen
from tests.support.boards import seated
from tests.support.configs import declare, models_file, role_file


async def test_an_unknown_fallback_and_a_stray_entry_show_on_a_small_screen(project):
    declare("lab/small")
    supervisor = {"model": "lab/small", "fallbackModels": ["lab/gone"]}
    models_file(project / ".pi", {"supervisor": supervisor, "scuot": {}})
    async with seated(project, lambda app: app.push_screen(ModelsScreen(project)), size=(80, 24)) as seat:
        await seat.shows("! supervisor", "'lab/gone' is unavailable", "sets 'scuot'")


async def test_an_imported_role_can_only_be_copied(project):
    role_file(project / ".claude", "theirs")
    async with seated(project, lambda app: app.push_screen(RolesScreen(project)), size=(140, 40)) as seat:
        await seat.shows("project claude")
        await seat.press("end")
        await seat.shows(".claude/agents/theirs.md")
        await seat.press("enter")
        await seat.shows("Copy it, to change it", without=["Edit it", "Delete it", "in your editor"])
