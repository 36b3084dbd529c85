"""The whole loop through the real controller, with a scripted model and a web site on loopback."""

import json
import re

from flowboard.domain.settings import Graph, RunRequest
from flowboard.research.claims import claim_id
from flowboard.research.quality.assessment import assess
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import running
from tests.support.web_site import WebSite, as_json

OLD = "The Arden bridge is 410 metres long."
NEW = "The Arden bridge is 460 metres long."
FIX = "The figure of 410 metres left out the new eastern span; the true length is 460 metres."
OPENED = "The Arden bridge opened to traffic in 1987."


def page(*sentences):
    return f"<html><body><article><h1>Arden</h1><p>{'</p><p>'.join(sentences)}</p></article></body></html>"


def found(text, source):
    return {"claim": text, "confidence": "high", "evidence": [{"source": source, "quote": text}]}


def submit(**result):
    return say(calls=[call("submit_result", **{"summary": "Done."} | result)])


async def run_to_end(project, graph):
    async with running(project, graph) as run:
        await run.until(lambda state: state.status != "active")
    return run


class ScriptedRoles:
    """Each role answers from its request alone, as a model would have to."""

    def __init__(self, url):
        self.url, self.refusals = url, []

    def __call__(self, request):
        if "add_nodes" in request.tools:
            return self.supervisor(request)
        return getattr(self, re.match(r"@(\w+)", request.prompt)[1])(request)

    def fetch(self, *paths):
        return [call("fetch_content", url=self.url + path) for path in paths]

    def length(self, request):
        if request.turn == 0:
            return say(calls=[call("web_search", query="Arden bridge"), *self.fetch("/guide", "/city")])
        findings = [found(OLD, f"{self.url}/guide"), found(NEW, f"{self.url}/city")]
        return submit(findings=findings, conflicts=["The guide says 410 metres and the city says 460."])

    def history(self, request):
        if request.turn == 0:
            return say(calls=self.fetch("/city", "/dead"))
        findings = [
            found(OPENED, f"{self.url}/city"),
            found("The bridge cost nine million.", f"{self.url}/dead"),
        ]
        return submit(findings=findings, gaps=["The cost: its page is gone."])

    def verify(self, request):
        assert "length:conflict1: The guide says 410" in request.prompt
        if request.turn == 0:
            return say(calls=self.fetch("/erratum"))
        return submit(
            summary="460 is right.", verdict="resolved", findings=[found(FIX, f"{self.url}/erratum")]
        )

    def write(self, request):
        ids = {
            text: name for name, text in re.findall(r"- (\[c-\w+\]) \(high confidence\) (.*)", request.prompt)
        }
        opened = "opened in 1987" if "1987, not 1978" in request.text else "opened in 1978"
        facts = f"It is 460 metres long {ids[FIX]}. The bridge {opened} {ids[OPENED]}."
        return submit(
            output=f"# The Arden bridge\n\n{facts}\n\n## Open questions\n\nNo source gives what it cost."
        )

    def review(self, request):
        cited = dict(re.findall(r"^- (c-\w+): (.*)", request.prompt, re.MULTILINE))
        wrong = [{"citation": name, "reason": "1987, not 1978"} for name in cited if "1978" in cited[name]]
        right = [name for name in cited if "1978" not in cited[name]]
        return submit(
            verdict="revise" if wrong else "approve", output={"supported": right, "unsupported": wrong}
        )

    def supervisor(self, request):
        if request.turn:
            self.refusals += re.findall("Not complete yet.*", request.text, re.DOTALL)
            return say("Waiting.")
        seen = request.prompt
        calls = [
            call("accept", node=node, reason="Sound.") for node in re.findall('<result node="(\\w+)"', seen)
        ]
        if "# Nodes" not in seen:
            calls.append(self.add(("length", "researcher"), ("history", "researcher")))
        elif not calls and "(research-writer)" not in seen:
            calls += self.close_and_write()
        elif not calls and "did not approve" in seen:
            calls += [call("complete", node="write"), call("retry", node="write", feedback="See the review.")]
        elif not calls and "Nothing blocks" in seen:
            calls.append(call("complete", node="write"))
        return say(calls=calls) if calls else say("Waiting.")

    def close_and_write(self):
        return [
            self.add(
                ("write", "research-writer", {"needs": ["length", "history"]}),
                ("review", "research-reviewer", {"needs": ["write"]}),
            ),
            call("record_decision", target="history:gap1", kind="accepted-gap", reason="Not asked for."),
            call("record_decision", target=claim_id(OLD), kind="withdraw", reason="Out of date."),
            self.add(("verify", "research-verifier", {"resolves": ["length:conflict1"]})),
        ]

    def add(self, *nodes):
        specs = [{"id": name, "role": role, "task": f"@{name}", **dict(*more)} for name, role, *more in nodes]
        return call("add_nodes", nodes=specs)


async def test_a_conflict_a_gap_and_a_dead_link_yield_a_verifier_a_decision_and_a_correct_report(
    project, monkeypatch
):
    pages = {"/guide": page(OLD), "/city": page(NEW, OPENED), "/erratum": page(FIX)}
    with WebSite(pages) as site, ModelServer(roles := ScriptedRoles(site.url)) as server:
        hits = [
            {"url": site.url + path, "title": "Arden", "content": "A bridge."} for path in ("/guide", "/dead")
        ]
        site.pages["/search"] = as_json({"results": hits})
        monkeypatch.setenv("SEARXNG_URL", site.url)
        monkeypatch.setenv("FLOWBOARD_ALLOWED_HOSTS", site.host)
        server.configure(project)
        run = await run_to_end(
            project, RunRequest(mode="research", graph=Graph(goal="How long is the bridge?"))
        )
    state = run.state
    assert state.status == "completed", state.reason
    before_checks = run.folder.final.read_text().partition("\n## What was checked")[0]
    cited, _, unread = before_checks.partition("\n## Sources not read in full\n\n")
    assert cited == (
        "# The Arden bridge\n\nIt is 460 metres long [1]. The bridge opened in 1987 [2].\n\n"
        "## Open questions\n\nNo source gives what it cost.\n\n## Sources\n\n"
        f'1. <{site.url}/erratum>, heading "Arden", paragraph 1: “{FIX}”\n'
        f'2. <{site.url}/city>, heading "Arden", paragraph 2: “{OPENED}”\n'
    )
    assert unread.startswith("- http") and unread.endswith("404 Not Found\n") and unread.count("\n") == 1
    closed = {each.id: each.closed_by for each in assess(state).research.concerns}
    assert closed == {
        "length:conflict1": "verified by verify",
        "history:gap1": "accepted-gap: Not asked for.",
    }
    assert state.nodes["write"].attempts[0].started_at >= state.nodes["verify"].since
    assert [attempt.result.verdict for attempt in state.nodes["review"].attempts] == ["revise", "approve"]
    assert "sentence-support is 50%" in roles.refusals[0]

    writing = [request for request in server.requests if request.prompt.startswith("@write")]
    assert all(request.tools == ["submit_result"] for request in writing)
    assert not any(text in request.text for request in writing for text in (OLD, "nine million"))
    bundles = {path.name: path.read_text() for path in run.folder.bundles.iterdir()}
    assert {claim["text"] for claim in json.loads(bundles["accepted-claims.json"])["claims"]} == {
        NEW,
        FIX,
        OPENED,
    }
    report = json.loads(bundles["quality-report.json"])
    assert (
        report["passed"]
        and report["metrics"].items() >= {"fetch-coverage": 0.75, "unsupported-claims": 1}.items()
    )


GRAPH = """
goal: When did the bridge open?
nodes:
  - {id: find, role: scout, kind: research, task: Find}
  - {id: report, role: writer, needs: [find], task: Write}
"""


async def test_a_graph_files_writer_gets_the_claims_and_its_citations_are_checked(project):
    (project / "notes.md").write_text(f"# Notes\n\n{OPENED}\n")

    def script(request):
        if request.prompt.startswith("Find"):
            reading = say(calls=[call("read", path="notes.md")])
            return submit(findings=[found(OPENED, "notes.md")]) if request.turn else reading
        cited = re.search(r"\[c-\w+\]", request.prompt)[0] if request.turn else "(https://made.up/bridge)"
        return say(f"It opened in 1987 {cited}.")

    with ModelServer(script) as server:
        server.configure(project)
        run = await run_to_end(project, GRAPH)
    assert (
        run.folder.final.read_text().partition("\n## What was checked")[0]
        == f"It opened in 1987 [1].\n\n## Sources\n\n1. `notes.md`, line 3: “{OPENED}”\n"
    )
    [claim] = json.loads((run.folder.bundles / "accepted-claims.json").read_text())["claims"]
    assert claim["evidence"][0]["locator"] == "line 3"


async def test_when_nothing_was_found_a_writer_that_cites_a_url_anyway_delivers_nothing(project):
    def script(request):
        return (
            submit() if request.prompt.startswith("Find") else say("It opened in 1987 (https://made.up/a).")
        )

    with ModelServer(script) as server:
        server.configure(project)
        run = await run_to_end(project, GRAPH.replace("task: Write", "task: Write, attempts: 1"))
    assert run.state.status == "failed" and not run.folder.final.exists()
    assert "https://made.up/a" in run.state.nodes["report"].failure.message
