import json
import os

import pytest

from flowboard.config.approval import grant, requests_of
from flowboard.config.models.model_edits import save_model, save_profile, set_role, use_profile
from flowboard.config.models.overview import load_overview
from flowboard.config.roles.role_edits import copy_role, create_role, delete_role, edit_role
from flowboard.config.saving import ChangedOutside, bytes_of
from flowboard.domain.errors import InputError
from tests.support.configs import custom, home_folder, models_file, role_file, saved, write

THINK = {"role": "scout", "value": {"thinking": "low"}}
NEW = {"name": "checker", "description": "Checks: #1", "prompt": "Check."}


def test_a_save_keeps_order_indent_line_ends_mode_and_link(project):
    data = {"profiles": {}, "roles": {"writer": {}, "scout": {"model": "a/b"}}, "version": 1}
    data["models"] = {"graph-lab/m": custom(source={"by": "手"})}

    def text():
        return "\ufeff" + (json.dumps(data, indent="\t", ensure_ascii=False) + "\n").replace("\n", "\r\n")

    target = write(project.parent / "dotfiles/models.json", text())
    target.chmod(0o640)
    (project / ".pi").mkdir()
    (project / ".pi/graph-models.json").symlink_to(target)
    grant(project, requests_of(project).pending)
    set_role(project, THINK)
    save_model(project, {"value": custom()})
    data["roles"]["scout"]["thinking"] = "low"
    assert target.read_bytes() == text().encode()
    assert (target.stat().st_mode & 0o777, list(target.parent.iterdir())) == (0o640, [target])


def test_a_broken_file_is_never_saved_over(project):
    path = write(project / ".pi/graph-models.json", '{"version": 1,,')
    with pytest.raises(InputError, match=r"json:1: .*column 15"):
        set_role(project, THINK)
    assert path.read_text() == '{"version": 1,,'


def test_an_outside_change_is_noticed(project):
    path = models_file(project / ".pi")
    seen = bytes_of(path)
    models_file(project / ".pi", {"writer": {}})
    with pytest.raises(ChangedOutside):
        set_role(project, THINK, seen)
    assert saved(project / ".pi")["roles"] == {"writer": {}}


def test_a_save_that_fails_leaves_the_file_whole(project, monkeypatch):
    path = models_file(project / ".pi")
    before = path.read_bytes()

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        set_role(project, THINK)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_a_global_entry_may_not_lean_on_a_projects_profile(project):
    save_profile(project, {"name": "cheap", "value": {"model": "a/b"}})
    with pytest.raises(InputError, match="no global profile 'cheap'"):
        use_profile(project, {"scope": "global", "role": "scout", "profile": "cheap"})


def test_a_role_edit_changes_only_its_own_lines(project):
    before = (
        "\ufeff---\n# 手写\nname: 校对员\ndescription: For typos: like\n"
        "<example>\nuser: hi\n</example>\ncolour:   red\n"
        "allowed-tools:  # few\n  - Read\n  # - Bash\n\n"
        "# about the model\nmodel: a/b # cheap\nthinking: low\n---\n正文\n"
    )
    path = write(project / ".pi/agents/proof.md", before.replace("\n", "\r\n"))
    value = {"tools": ["read", "ls"], "model": "c/d:7b", "thinking": None, "inheritSkills": False}
    edit_role(project, {"name": "校对员", "value": value})
    after = before.replace(
        "allowed-tools:  # few\n  - Read\n  # - Bash", "# - Bash\nallowed-tools: read, ls  # few"
    )
    after = after.replace("a/b # cheap\nthinking: low", "c/d:7b  # cheap\ninheritSkills: false")
    assert path.read_bytes().decode() == after.replace("\n", "\r\n")


def test_creating_never_overwrites(project):
    taken = write(project / ".pi/agents/checker.md", "---\nname: other\n---\nMine.")
    write(home_folder() / "agents/different.md", "---\nname: checker\n---\nMine.")
    for scope in ("project", "global"):
        with pytest.raises(InputError, match="already exists"):
            create_role(project, NEW | {"scope": scope})
    assert taken.read_text().endswith("Mine.")


@pytest.mark.parametrize("name", ["../escape", "/tmp/x", "a/b", ".hidden", "", "readme"])
def test_no_name_leads_to_another_file(project, name):
    outside = write(project / ".pi/escape.md", "---\n---\nMine.")
    for change, given in ((create_role, NEW), (edit_role, {"value": {"prompt": "x"}}), (delete_role, {})):
        with pytest.raises(InputError):
            change(project, given | {"name": name})
    assert [path for path in project.rglob("*") if path.is_file()] == [outside]


def test_a_built_in_role_is_changed_through_a_copy(project):
    for change, given in ((edit_role, {"value": {"prompt": "x"}}), (delete_role, {})):
        with pytest.raises(InputError, match="rolecopy"):
            change(project, given | {"name": "scout"})
    original = load_overview(project).roles["scout"].role
    copy_role(project, {"name": "scout"})
    copy = load_overview(project).roles["scout"]
    assert (copy.role, copy.file.scope) == (original, "project")
    delete_role(project, {"name": "scout"})
    assert load_overview(project).roles["scout"].file.scope == "built-in"


def test_a_misspelt_tool_is_not_saved(project):
    path = role_file(project / ".pi", "r", "tools: read")
    with pytest.raises(InputError, match="Did you mean 'grep'"):
        edit_role(project, {"name": "r", "value": {"tools": ["gerp"]}})
    assert "tools: read\n" in path.read_text()
