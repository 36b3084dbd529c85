"""A research run's log, written event by event, with quotes checked against really saved sources."""

from flowboard.domain import events as ev
from flowboard.domain.apply import apply, begin
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.result import Evidence, Finding, Result
from flowboard.domain.settings import Checkout, Settings
from flowboard.domain.snapshot import Snapshot
from flowboard.research.claims import claim_id
from flowboard.research.evidence import check_result, check_terms
from flowboard.research.prompts.briefing import citable, draft_terms
from flowboard.research.sources.library import SourceLibrary
from flowboard.store.codec import encode
from flowboard.store.folder import RunFolder
from flowboard.store.ownership import mark_own

PUMP = "# Pump P2\n\nThe P2 pump moves 40 litres a minute.\nIts seals are replaced every 18 months.\n"
FLOW = "The P2 pump moves 40 litres a minute."
SEALS = "Its seals are replaced every 18 months."


def finding(claim, quote=None, source="docs/pump.md", confidence="high"):
    return Finding(
        claim=claim, confidence=confidence, evidence=(Evidence(source=source, quote=quote or claim),)
    )


def cite(claim):
    return f"[{claim_id(claim)}]"


class ResearchLog:
    def __init__(self, project, goal="How good is the P2 pump?", *, id="r1", quality=None, **start):
        self.folder = RunFolder(project / ".pi/agents-flow/runs" / id)
        self.folder.path.mkdir(parents=True)
        self.library = SourceLibrary(self.folder.sources)
        self.library.save("docs/pump.md", PUMP)
        start = {"mode": "research", "led": True, "settings": Settings()} | start
        snapshot = Snapshot(research={"quality": [["settings.json", quality]]})
        place = Checkout(folder=str(project))
        first = ev.RunStarted(
            seq=1, at=1_800_000_000, id=id, goal=goal, place=place, snapshot=snapshot, **start
        )
        self.folder.events.write_bytes(encode(first))
        mark_own(self.folder)
        self.state = begin(first)

    def log(self, event):
        event = event.model_copy(update={"seq": self.state.seq + 1, "at": self.state.at + 1})
        with self.folder.events.open("ab") as file:
            file.write(encode(event))
        apply(self.state, event)

    def add(self, node, kind, **spec):
        self.log(ev.NodesAdded(nodes=(NodeSpec(id=node, kind=kind, **{"role": kind, "task": node} | spec),)))
        return self.state.nodes[node]

    def finish(self, node, to="accepted", **result):
        """One more attempt of the node."""
        known = self.state.nodes[node]
        if known.attempts:
            self.log(ev.NodeReopened(node=node, by="supervisor"))
        self.log(ev.AttemptStarted(node=node, attempt=len(known.attempts) + 1))
        given = Result(**{"summary": "Done."} | result)
        checked = check_result(given, self.library, citable(self.state, known), known.spec.kind)
        terms = draft_terms(self.state, known)
        if terms:
            hashes = {each.sha256 for quotes in terms.claims.values() for each in quotes}
            texts = {sha256: self.library.text(sha256) for sha256 in hashes}
            checked = check_terms(checked, texts, terms, known.spec.kind)
        self.log(ev.AttemptFinished(node=node, result=checked.result))
        if to != "completed":
            self.log(ev.NodeStatusChanged(node=node, to=to))
        return checked

    def research(self, node, *findings, **result):
        self.add(node, "research")
        return self.finish(node, findings=findings, **result)

    def write(self, text, node="writer"):
        if node not in self.state.nodes:
            self.add(node, "writer", needs=tuple(self.state.by_status["accepted"]))
        return self.finish(node, output=text)

    def review(self, unsupported=(), node="reviewer"):
        if node not in self.state.nodes:
            self.add(node, "reviewer", needs=("writer",))
        labels = citable(self.state, self.state.nodes[node])
        output = {
            "supported": [label for label in labels if label not in unsupported],
            "unsupported": [{"citation": label, "reason": "The quote says less."} for label in unsupported],
        }
        return self.finish(node, output=output, verdict="revise" if unsupported else "approve")

    def decide(self, target, kind, reason="It can stand.", by="person"):
        self.log(ev.DecisionRecorded(target=target, kind=kind, reason=reason, by=by))


def honest_run(project, **options):
    """A small report on one file that has nothing wrong with it."""
    run = ResearchLog(project, **options)
    run.research("lane", finding(FLOW), finding(SEALS))
    run.write(f"# P2\n\nIt moves 40 litres a minute {cite(FLOW)}. The seals last 18 months. {cite(SEALS)}")
    run.review()
    return run
