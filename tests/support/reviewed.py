"""Runs whose results are checked, reviewed, applied and undone."""

from flowboard.domain import events as ev
from flowboard.domain.graph.spec import Check
from flowboard.store.codec import encode
from flowboard.store.runs import read_state
from tests.support.kills import folder_of
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import cli, write_graph
from tests.support.story import Story, agent
from tests.support.workbench import commit_files, git

WRITERS = """
goal: Write two files
nodes:
  - {id: a, role: worker, task: Write a.txt., accept: human}
  - {id: b, role: worker, task: Write b.txt., accept: human}
"""


def two_writers(project, *flags):
    """The run `r`, in which a change to a.txt and one to b.txt wait for a verdict."""

    def script(request):
        name = "a.txt" if "Write a.txt" in request.prompt else "b.txt"
        return say("Done.") if request.turn else say(calls=[call("write", path=name, content="new\n")])

    commit_files(project, {"a.txt": "old\n", "b.txt": "old\n", ".gitignore": ".pi/\n"})
    git(project, "config", "user.name", "Tester")
    git(project, "config", "user.email", "tester@example.invalid")
    graph = write_graph(project.parent, WRITERS)
    with ModelServer(script) as model:
        model.configure(project)
        assert cli("run", graph, "--id", "r", "--allow", "write", *flags).exit_code == 3
    return folder_of(project, "r")


def order_undo(folder, node):
    """Leave the log as a kill does that comes just after an undo was ordered."""
    state = read_state(folder)
    event = ev.ChangeStatusChanged(seq=state.seq + 1, at=state.at, node=node, to="undoing", by="person")
    with folder.events.open("ab") as log:
        log.write(encode(event))


def in_review(project, **start):
    """`fix` has passed its check, and its reviewer is running."""
    story = Story(project, **start)
    fix = agent("fix", "worker", accept=Check(run="make test", review="reviewer", then="human"))
    story.add(agent("after", needs=["fix"]), fix, agent("last"))
    story.start("fix")
    story.finish("fix", "Fixed the sum.", accept=False)
    story.log(ev.CheckFinished(node="fix", passed=True, output="41 passed"))
    story.log(ev.ReviewRequested(node="fix", reviewer=fix.reviewer))
    story.start("fix+review")
    return story
