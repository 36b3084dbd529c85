import sys
import venv

import pytest

from flowboard.domain.job import Shell
from flowboard.worker.git.worktrees import Worktrees
from flowboard.worker.shell.checks import run_check
from flowboard.worker.shell.python_path import python_path
from tests.support.workbench import commit_files, site_of, write_files

PACKAGES = "lib/python{}.{}/site-packages".format(*sys.version_info)


async def test_a_check_imports_the_worktrees_code_despite_an_editable_install(project):
    commit_files(project, {"src/shop.py": "STATE = 'broken'\n", ".gitignore": ".venv/\n"})
    venv.create(project / ".venv", symlinks=True)
    write_files(project / ".venv" / PACKAGES, {"shop.pth": f"{project}/src\n"})
    site = site_of(project)
    tree = await Worktrees(site).open("fix")
    write_files(tree, {"src/shop.py": "STATE = 'fixed'\n"})
    check = Shell(command='"$FLOWBOARD_PROJECT/.venv/bin/python" -c "import shop; print(shop.STATE)"')
    assert await run_check(site, check, tree, "", 1) == (True, "fixed")


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("__editable___shop_finder.py", "MAPPING = {'shop': 'PROJECT/shop'}\n", "TREE:/given"),
        ("other.pth", "import os\n/somewhere/else\nPROJECT/ignored\n", None),
    ],
)
def test_only_the_projects_own_folders_are_put_first(project, tmp_path, name, content, expected):
    write_files(tmp_path / "active" / PACKAGES, {name: content.replace("PROJECT", str(project))})
    (tree := project / "tree").mkdir()
    found = python_path(project, tree, {"VIRTUAL_ENV": str(tmp_path / "active"), "PYTHONPATH": "/given"})
    assert found.get("PYTHONPATH") == (expected and expected.replace("TREE", str(tree)))


@pytest.mark.parametrize(
    ("prefix", "path", "command"),
    [
        (".local", "", ""),
        ("tools", "tools/bin", ""),
        (".pyenv/versions/3.12", ".pyenv/shims", ""),
        ("conda/envs/shop", "conda/condabin", ""),
        ("envs/shop", "", "cd tests && ~/envs/shop/bin/pytest"),
        ("envs/shop", "", "HOME/envs/shop/bin/python -m pytest"),
    ],
)
def test_an_editable_install_is_found_in_a_python_that_is_not_active(
    project, tmp_path, prefix, path, command
):
    write_files(tmp_path / prefix / PACKAGES, {"shop.pth": f"{project}/src\n"})
    (tmp_path / "tree/src").mkdir(parents=True)
    variables = {"HOME": str(tmp_path), "PATH": f"/bin:{tmp_path / path}"}
    found = python_path(project, tmp_path / "tree", variables, command.replace("HOME", str(tmp_path)))
    assert found == {"PYTHONPATH": str(tmp_path / "tree/src")}


def test_a_tree_of_links_stands_for_its_sources(project, tmp_path):
    links = project / "build/__editable__.shop-1-py3-none-any"
    write_files(project, {"src/shop/cart.py": "", f".venv/{PACKAGES}/shop.pth": f"{links}\n"})
    (links / "shop").mkdir(parents=True)
    (links / "shop/cart.py").symlink_to(project / "src/shop/cart.py")
    (tmp_path / "tree/src").mkdir(parents=True)
    assert python_path(project, tmp_path / "tree", {}) == {"PYTHONPATH": str(tmp_path / "tree/src")}
