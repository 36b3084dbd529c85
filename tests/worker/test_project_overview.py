"""The listing and the test command in a first prompt."""

import pytest

from flowboard.worker.agent.project_overview import likely_test_commands, listing
from flowboard.worker.tools.access import Access
from tests.support.workbench import context_of, site_of, write_files

NPM = '{"scripts": {"test": "jest"}}'


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({"package.json": NPM}, ["npm test"]),
        ({"package.json": NPM, "pnpm-lock.yaml": "", "go.mod": ""}, ["pnpm test", "go test ./..."]),
        ({"package.json": '{"scripts": {"test": "echo no test specified"}}'}, []),
        ({"package.json": "[not json", "Makefile": "test:\n\ttrue\n"}, ["make test"]),
        ({"pyproject.toml": "[tool.pytest]", ".venv/bin/python": ""}, [".venv/bin/python -m pytest -q"]),
        ({"pyproject.toml": "[project]"}, []),
    ],
)
def test_a_test_command_is_suggested_only_where_the_files_show_one(project, files, commands):
    write_files(project, files)
    assert likely_test_commands(Access(context_of(site_of(project))), project) == commands


def test_the_listing_is_short_and_leaves_out_ignored_and_secret_files(project):
    files = {f"src/part{folder}/module{file}.py": "" for folder in range(30) for file in range(4)}
    write_files(
        project, {**files, ".gitignore": "build/\n.pi/\n", "build/out.js": "", ".env": "", "a\n# Goal": ""}
    )
    text = listing(Access(context_of(site_of(project))))
    assert text.startswith("- ./: src/, a # Goal, .gitignore\n- src/: part0/") and "and 6 more" in text
    assert len(text) < 1300
