"""The manual names files that exist, and the tutorial's commands do what it says."""

import re
import shlex
from pathlib import Path

import pytest

from tests.support.model_server import ModelServer, say
from tests.support.runs import cli

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("README*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists() and (not anchor or anchor in anchors(path)), f"{target}#{anchor}"


def test_the_architecture_names_only_modules_that_exist():
    named = set(re.findall(r"`([a-z_]+/[a-z_/]*(?:\.py)?)`", (ROOT / "docs/architecture.md").read_text()))
    missing = {
        name for name in named if not (ROOT / name).exists() and not (ROOT / "flowboard" / name).exists()
    }
    assert len(named) > 20 and not missing


def test_the_tutorial_goes_from_a_graph_to_a_verdict_and_a_result(project):
    graph, agent = blocks("tutorial.md", "yaml")
    (project / "first.yaml").write_text(graph)
    dry_run, _board, scripted, _replay = blocks("tutorial.md", "sh")
    printed = [cli(*shlex.split(line)[1:]) for line in (dry_run + scripted).splitlines()]
    assert [each.exit_code for each in printed] == [0, 3, 0, 0, 0]
    assert re.fullmatch(r"This is \w+ on \d{4}-\d\d-\d\d\n", printed[-1].stdout)

    (project / "first.yaml").write_text(graph.partition("  - id: report")[0] + agent)
    with ModelServer(lambda request: say("A machine.")) as model:
        model.configure(project)
        assert cli("run", "first.yaml", "--max-cost", "0.10").exit_code == 3
    assert "today" in model.requests[0].prompt
