from flowboard.bundled import ROLES
from flowboard.config.models.overview import load_overview
from flowboard.screens.roles import RolesScreen
from tests.support.boards import seated
from tests.support.configs import as_editor, home_folder, role_file, write

AWKWARD = "[/some/path] z [b + list[str] \x1b[31m"


def at_roles(project, size=(80, 24)):
    return seated(project, lambda app: app.push_screen(RolesScreen(project)), size=size)


async def go_to(seat, name):
    await seat.until(lambda: name in [row.key for row in seat.screen.table.rows])
    await seat.press(*["down"] * [row.key for row in seat.screen.table.rows].index(name))
    await seat.until(lambda: seat.screen.table.selected == name)


async def test_a_role_is_created_by_keys_and_never_over_another(project, monkeypatch):
    taken = role_file(project / ".pi", "校对")
    async with at_roles(project) as seat:
        await seat.shows("校对")
        await seat.press("n")
        await seat.shows("New role (project)")
        await seat.press(*"校对", "tab", *"找错", *["tab"] * 4, *"lab/one", "tab", "enter")
        await seat.press("down", "down", "down", "enter", *["tab"] * 4, "space")
        await seat.shows("lab/one", "Thinking      low")
        as_editor(seat, monkeypatch, 'echo "逐字核对。" > "$1"')
        await seat.press("ctrl+o")
        await seat.shows("逐字核对。")
        await seat.press("ctrl+s")
        await seat.shows("already exists")
        seat.screen.query_one("#name").value = "校对员"
        await seat.press("ctrl+s")
        await seat.shows(".pi/agents/校对员.md", without=["New role"])
    role = load_overview(project).roles["校对员"].role
    assert (role.description, role.prompt, role.tools) == ("找错", "逐字核对。", ("grep", "find", "ls"))
    file = load_overview(project).roles["校对员"].file
    assert (file.models, file.thinking, file.agent) == (("lab/one",), "low", None)
    assert taken.read_text().endswith("Do the task.\n")


async def test_an_edit_shows_text_literally_and_keeps_what_it_did_not_touch(project):
    path = role_file(
        project / ".pi", "odd", f"# mine\ndescription: {AWKWARD}\ntools: Read, Bash(make:*)", AWKWARD
    )
    before = path.read_text()
    async with at_roles(project, (140, 40)) as seat:
        await go_to(seat, "odd")
        await seat.shows("[/some/path] z [b + list[str] ␛[31m")
        await seat.press("e")
        await seat.shows("odd (project)", "Bash(make:*)")
        await seat.press("x", "escape")
        await seat.shows("Discard what you have typed?")
        await seat.press("y")
        await seat.shows(without=["odd (project)", "Discard"])
        assert path.read_text() == before
        await seat.press("e")
        await seat.shows("odd (project)")
        await seat.press(*["tab"] * 6, "space")
        write(path, before.replace("# mine", "# changed outside"))
        await seat.press("ctrl+s")
        await seat.shows("changed outside this form")
        await seat.pilot.resize_terminal(7, 5)
        await seat.press("ctrl+s")
        await seat.told("Saved")
    after = before.replace("# mine", "# changed outside")
    assert path.read_text() == after.replace("make:*)\n", "make:*)\ninheritProjectContext: false\n")


async def test_a_built_in_role_is_copied_and_the_copy_deleted_after_asking(project):
    copy = home_folder() / "agents/scout.md"
    async with at_roles(project) as seat:
        await go_to(seat, "scout")
        await seat.press("d", "s", "e")
        await seat.shows("Name of the copy")
        await seat.press("enter")
        await seat.shows("scout (global)")
        await seat.press("escape")
        await seat.shows("~/.pi/agent/agents/scout.md", without=["scout (global)"])
        assert copy.read_text() == (ROLES / "scout.md").read_text()
        for answer in "ny":
            assert copy.exists()
            await seat.press("d")
            await seat.shows("Delete the global role scout?", "built-in role")
            await seat.press(answer)
            await seat.shows(without=["Delete the global"])
        await seat.shows("scout  built in")
    assert not copy.exists()


async def test_a_role_that_breaks_is_listed_with_its_line(project, monkeypatch):
    async with at_roles(project, (140, 40)) as seat:
        await seat.shows("scout")
        role_file(project / ".pi", "scout", "thinking: hard")
        await go_to(seat, "scout")
        await seat.shows("✗ scout", "scout.md:3", "Press o to fix it")
        monkeypatch.setenv("OPENAI_API_KEY", "not-for-the-editor")
        as_editor(seat, monkeypatch, """printf -- '---\\n---\\nMended%s.' "$OPENAI_API_KEY" > "$1" """)
        await seat.press("o")
        await seat.shows("Mended.", without=["scout.md:3"])


async def test_help_lists_the_keys_and_the_command_line_runs_them(project):
    async with at_roles(project) as seat:
        await seat.shows("scout")
        await seat.press("?")
        await seat.shows("Save to this project, or to all", "Copy it")
        await seat.press("escape", ":", *"new", "enter")
        await seat.shows("New role (project)")


async def test_one_click_selects_a_row_and_two_open_its_menu(project):
    role_file(project / ".pi", "clicked")
    async with at_roles(project, (140, 40)) as seat:
        await seat.shows("clicked")
        roles = seat.screen
        await seat.click("✗ clicked")
        await seat.shows(".pi/agents/clicked.md")
        assert (seat.screen, roles.table.selected) == (roles, "clicked")
        await seat.click("✗ clicked", times=2)
        await seat.shows("Open its file in your editor")
