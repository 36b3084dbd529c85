"""A research writer inside a loop has its draft checked like any other."""

import re

from tests.support.model_server import ModelServer, call, say
from tests.support.research_log import cite
from tests.support.runs import finished

FACT = "Each node stores 2.4 TB of data."
GRAPH = """
    nodes:
      - {id: find, role: researcher, task: "@find"}
      - id: polish
        needs: [find]
        repeat: {until: {node: review, verdict: pass}, max: 3}
        nodes:
          - {id: write, role: research-writer, task: "@write {{ previous.review.verdict }}"}
          - {id: review, role: research-reviewer, needs: [write], task: "@review"}
"""


def submit(**result):
    return say(calls=[call("submit_result", summary="Done.", **result)])


def team(request):
    if request.prompt.startswith("@find"):
        if not request.turn:
            return say(calls=[call("read", path="manual.md")])
        return submit(findings=[{"claim": FACT, "evidence": [{"source": "manual.md", "quote": FACT}]}])
    if request.prompt.startswith("@write"):
        edition = "Second" if request.prompt.startswith("@write revise") else "First"
        return submit(output=f"# {edition} edition\n\nEach node stores 24 TB of data {cite(FACT)}.")
    labels = re.findall(r"\bc-[0-9a-f]+(?:#\d+)?", request.prompt)
    verdict = "approve" if "Second edition" in request.prompt else "revise"
    return submit(
        verdict=verdict, output={"supported": sorted(set(labels)), "unsupported": [], "notes": "More."}
    )


async def test_the_last_draft_is_delivered_with_its_false_figure_marked(project):
    (project / "manual.md").write_text(f"# Manual\n\n{FACT}\n")
    with ModelServer(team) as server:
        server.configure(project)
        run = await finished(project, GRAPH, web=False)
    assert (run.state.status, run.state.nodes["polish"].children) == ("completed", ("polish.1", "polish.2"))
    final = run.folder.final.read_text()
    assert "Second edition" in final and "First edition" not in final
    assert re.search(r"24 TB[^.]*⚠", final)
    assert "manual.md" in final
