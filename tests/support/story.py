"""One run written event by event on a fixed clock, for screens that must look the same every time."""

from flowboard.domain import events as ev
from flowboard.domain.apply import apply, begin
from flowboard.domain.graph.spec import Item, NodeSpec
from flowboard.domain.question import Question
from flowboard.domain.result import Evidence, Fact, Failure, Finding, Result
from flowboard.domain.settings import Budget, Checkout, Settings
from flowboard.domain.transcript import Prompt, Reply, Text, Thought, ToolCall, ToolResult
from flowboard.domain.usage import Usage
from flowboard.store.codec import encode
from flowboard.store.ownership import mark_own
from flowboard.store.runs import make_folder, run_folder

BEGAN = 1_700_000_000.0
MODEL = "graph-test/m"


class Story:
    def __init__(self, project, goal="A goal", id="story", mode="graph", **start):
        self.folder = run_folder(project, id)
        place = Checkout(folder=str(project))
        first = ev.RunStarted(seq=1, at=BEGAN, id=id, mode=mode, goal=goal, place=place, **start)
        self.state, self.events, self.now = begin(first), [first], BEGAN

    def log(self, event, after=0.0):
        self.now += after
        self.events.append(event.model_copy(update={"seq": len(self.events) + 1, "at": self.now}))
        apply(self.state, self.events[-1])

    def add(self, *specs, by="person"):
        self.log(ev.NodesAdded(nodes=specs, by=by))

    def start(self, node_id, queued=0.0):
        node = self.state.node(node_id)
        if node_id in self.state.nodes:
            self.log(ev.NodeStatusChanged(node=node_id, to="ready"))
        model = MODEL if node.spec.role else None
        self.log(ev.AttemptStarted(node=node_id, attempt=len(node.attempts) + 1, model=model), queued)

    def spend(self, node_id, tokens, after=0.0, **more):
        usage = Usage(**{"input": tokens, "output": tokens // 20, "cost": tokens * 3e-6} | more)
        self.log(ev.RequestStarted(node=node_id, model=self.state.node(node_id).last.model, reserved=usage))
        self.log(ev.RequestFinished(node=node_id, request=len(self.events), usage=usage), after)

    def finish(self, node_id, summary="Done.", after=0.0, accept=True, **result):
        self.log(ev.AttemptFinished(node=node_id, result=Result(summary=summary, **result)), after)
        if accept:
            self.log(ev.NodeStatusChanged(node=node_id, to="accepted"))

    def fail(self, node_id, kind, message, after=0.0):
        self.log(ev.AttemptFinished(node=node_id, failure=Failure(kind=kind, message=message)), after)

    def say(self, node_id, *entries):
        path = self.folder.transcript(node_id, len(self.state.node(node_id).attempts))
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.writelines(encode(entry.model_copy(update={"seq": self.state.seq})) for entry in entries)

    def save(self):
        make_folder(self.folder)
        self.folder.events.write_bytes(b"".join(map(encode, self.events)))
        mark_own(self.folder)
        return self.folder


def agent(id, role="scout", needs=(), **more):
    return NodeSpec(id=id, role=role, needs=tuple(needs), **{"task": f"Do {id}."} | more)


def audit(project, **start):
    """A paused run with something of everything: tasks, items, a fallback, a failure and a question."""
    story = Story(project, "Audit the parser 审查解析器", settings=Settings(budget=Budget(cost=5)), **start)
    items = tuple(Item(id=name, value=name) for name in ("lexer", "grammar", "errors"))
    story.add(
        agent("scan", group="Survey", label="梳理入口"),
        NodeSpec(id="tests", group="Survey", run="pytest -q"),
        agent("check", "reviewer", ["scan"], group="Checks", for_each=items),
        agent("docs", "scout", ["scan"], group="Checks"),
        agent("risks", "reviewer", ["scan", "tests"], group="Checks", accept="pick"),
        agent("report", "writer", ["tests", "check", "docs", "risks"], accept="human"),
    )
    _survey(story)
    story.log(ev.NodeExpanded(node="check", items=items))
    _checks(story)
    story.log(ev.RunStatusChanged(to="paused", by="person", cause="asked"), 1)
    return story


def _survey(story):
    story.start("scan")
    story.start("tests")
    story.say("scan", Prompt(text="List the entry points of src."))
    story.spend("scan", 4000, after=5)
    read = ToolCall(id="c1", name="read", arguments='{"path": "src/parser.py"}')
    story.say("scan", Reply(model=MODEL, parts=(Thought(text="Start with the parser."), read)))
    story.say("scan", ToolResult(call="c1", name="read", text="def parse(text):\n    return tree(text)"))
    story.finish("tests", "41 passed", after=3, output="41 passed in 7.9s")
    story.spend("scan", 8000, after=9)
    story.say("scan", Reply(model=MODEL, parts=(Text(text="There are **two** entry points."),)))
    opened = (Fact(kind="opened", subject="src/parser.py"),)
    story.finish("scan", "There are two entry points.", facts=opened, tool_calls=1)


def _checks(story):
    for node_id in ("check.lexer", "check.grammar", "check.errors", "risks"):
        story.start(node_id)
    story.log(ev.AttemptSwitched(node="check.lexer", model="graph-test/spare", reason="rate limited"), 2)
    story.spend("check.lexer", 21000, after=8, estimated=True)
    story.finish("check.lexer", "词法分析器会丢掉最后一行。")
    story.log(ev.NodeStatusChanged(node="docs", to="ready"))
    story.fail("check.errors", "loop", "it made the same call 6 times", after=4)
    story.log(ev.AttemptStarted(node="docs", attempt=1, model=MODEL))
    story.spend("check.grammar", 15000, after=6)
    story.finish("check.grammar", "No fault found.")
    story.spend("docs", 3000, after=3)
    question = Question(call="c9", text="Which manual is current?", options=("docs/", "the wiki"))
    story.log(ev.QuestionAsked(node="docs", question=question, of="person"))
    story.spend("risks", 31000, after=12)
    story.finish("risks", "Two risks.", accept=False, **_risks())


def _risks():
    found = Evidence(source="src/parser.py", quote="return tree(text)", locator="line 2")
    return {
        "output": "## Risks\n\n- `parse` recurses without a limit\n- errors lose their line",
        "findings": (
            Finding(claim="Deep nesting overflows the stack.", confidence="high", evidence=(found,)),
            Finding(claim="Errors lose their line number.", confidence="low"),
        ),
        "dropped": (Evidence(source="src/errors.py", quote="line = None"),),
        "facts": (
            Fact(kind="opened", subject="src/parser.py"),
            Fact(kind="ran", subject="pytest -q", detail="0"),
        ),
        "tool_calls": 2,
    }
