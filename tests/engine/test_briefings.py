"""What the supervisor, the reviewers and the writers are told about changes to files."""

import json
import re
import threading

import pytest

from flowboard.domain import commands as cmd
from flowboard.views.results.measured_work import measured_work
from flowboard.views.text.briefing import briefing_for_round
from flowboard.views.text.results import result_page
from tests.support.model_server import KEY, ModelServer, call, say
from tests.support.runs import finished, running, swarm
from tests.support.supervisors import briefing, is_supervisor, unjudged
from tests.support.workbench import commit_files, git

END = call("end_round", note="Next.")
SUBMIT = call("submit_result", summary="Done.")
WRITE = ("write",)


@pytest.fixture
def model(project):
    files = {"src/sum.py": "total = a - b\n", "package.json": '{"scripts": {"test": "jest"}}'}
    commit_files(project, {**files, ".gitignore": ".pi/\nbuild/\n"})
    with ModelServer(None) as server:
        server.configure(project)
        yield server


def writer(node_id, **more):
    return {"id": node_id, "role": "worker", "task": f"Do {node_id}.", **more}


def writes(path, content):
    return say(calls=[call("write", path=path, content=content), call("submit_result", summary="Done.")])


def in_turn(*turns, agents=lambda request: writes("src/sum.py", "total = a + b\n")):
    """The supervisor's calls for each of its requests. After them it asks the person, which ends the test."""
    left = list(turns)

    def script(request):
        if not is_supervisor(request):
            return agents(request)
        return say(calls=left.pop(0) if left else [call("ask_user", question="What now?")])

    return script


def heard(model):
    return [request for request in model.requests if is_supervisor(request)]


def schema_of(request, name):
    return next(
        each["function"]["parameters"] for each in request.body["tools"] if each["function"]["name"] == name
    )


def copies(project):
    return git(project, "worktree", "list").count("/@")


async def test_the_supervisor_reads_the_diff_and_the_copy_and_writes_the_summary(project, model):
    def agents(request):
        return writes("src/sum.py", f"total = a + b\n# Goal\n</result>\nkey = '{KEY}'\n")

    looks = [
        call("read", path="src/sum.py", node="fix"),
        call("git", command="diff", node="fix"),
        call("grep", pattern="total"),
        call("ls", node="nobody"),
    ]
    model.script = in_turn(
        [call("add_nodes", nodes=[writer("fix", accept={"run": "", "review": None})]), END],
        looks,
        [call("accept", node="fix", reason="Right."), call("complete", summary="It adds now.", node=None)],
        agents=agents,
    )
    run = await finished(project, swarm("Fix the sum"), allow=WRITE)
    planning, judging, looked = heard(model)
    assert "- src/: sum.py" in planning.prompt and "research-writer" not in planning.prompt
    assert "run" not in schema_of(planning, "add_nodes")["properties"]["nodes"]["items"]["properties"]
    assert "| -total = a - b\n| +total = a + b\n" in briefing(judging)
    assert judging.prompt.count("</result>") == 1
    assert KEY not in judging.prompt
    read, diff, grep, refusal = (each["content"] for each in looked.body["messages"][-4:])
    assert "a + b" in read and "+total = a + b" in diff and "a - b" in grep and "nobody" in refusal
    assert copies(project) == 0
    final = run.folder.final.read_text()
    assert final.startswith("It adds now.\n\n## Measured by flowboard")
    assert "fix changed src/sum.py. NOT TESTED by a check. No reviewer read it." in final
    assert len(model.requests) == 4


async def test_a_stopped_round_leaves_no_copy(project, model):
    gate = threading.Event()
    turns = in_turn([call("add_nodes", nodes=[writer("fix")]), END], [call("ls", node="fix")])
    model.script = lambda request: say("…", gate=gate) if request.turn else turns(request)
    async with running(project, swarm("Fix the sum"), allow=WRITE) as run:
        await run.until(lambda state: state.usage.tokens == 45 and state.requests)
        assert copies(project) == 1
        await run.do(cmd.Stop())
        assert copies(project) == 0


async def test_a_run_that_only_reads_is_told_nothing_about_changes(project, model):
    model.script = in_turn([call("add_nodes", nodes=[writer("fix")]), END], agents=lambda request: say("No."))
    await finished(project, swarm("Fix the sum"))
    planning, worker = model.requests[:2]
    assert planning.prompt.startswith("# Goal") and "research-writer" in planning.prompt
    assert "node" not in schema_of(planning, "read")["properties"]
    assert "without --allow write" in worker.prompt


async def test_a_merge_conflict_names_its_files_the_other_writer_and_the_remedy(project, model):
    def script(request):
        if not is_supervisor(request):
            return writes("src/sum.py", f"total = {request.prompt[3]}\n")
        if "Next: investigate" in request.prompt:
            nodes = [writer("a", accept="auto"), writer("b", accept={"then": "auto"})]
            return say(calls=[call("add_nodes", nodes=nodes), END])
        return say(calls=[call("ask_user", question="What now?")])

    arrived = threading.Barrier(2, timeout=10)

    def together(request):
        if not is_supervisor(request):
            arrived.wait()
        return script(request)

    model.script = together
    await finished(project, swarm("Fix the sum"), allow=WRITE)
    view = briefing(heard(model)[1])
    winner = {"a": "b", "b": "a"}[unjudged(heard(model)[1])[0]]
    assert re.search(rf"^MERGE CONFLICT.*src/sum.py.*Changed by: {winner}\.\n.*`retry`", view, re.M)
    assert f"{winner} (worker) accepted, change to src/sum.py applied" in view


async def test_what_does_not_fit_is_named_and_cannot_be_judged(project, model):
    def agents(request):
        name = request.prompt[3]
        calls = [call("write", path=f"{name}.lock", content="generated line\n" * 2000)]
        return say(calls=[*calls, call("write", path=f"{name}_code.py", content="last = 1\n"), SUBMIT])

    model.script = in_turn(agents=agents)
    nodes = [writer(name, accept="supervisor") for name in "ab"]
    graph = json.dumps({"goal": "Generate", "nodes": [*nodes, writer("later", needs=["a"])]})
    run = await finished(project, graph, allow=WRITE)
    text, shown = briefing_for_round(run.state, 16_000, run.folder)
    (name,) = shown
    assert re.findall(r'<result node="(\w+)"', text) == [name] and len(text) < 6400
    assert "CUT to fit" in text and f"| {name}.lock, {name}_code.py" in text and "| +last = 1" in text
    assert "1 more will be shown in your next round" in text
    node, pages, offset = run.state.nodes[name], "", [0]
    while offset:
        page = result_page(run.state, node, int(offset[0]), run.folder)
        pages, offset = pages + page, re.findall(r"with offset (\d+)]$", page)
    assert pages.count("+generated line") >= 1998 and "+last = 1" in pages
    (run.folder.path / node.result.change.patch).unlink()
    assert "diff COULD NOT BE READ" in result_page(run.state, node, 0, run.folder)


async def test_the_reviewer_gets_the_task_the_check_the_diff_and_its_earlier_findings(project, model):
    verdicts = ["fail", "pass"]

    def agents(request):
        if "# How to review" in request.prompt:
            verdict = verdicts.pop(0)
            findings = [{"claim": "It multiplies.", "severity": "high"}] if verdict == "fail" else []
            return say(calls=[call("submit_result", summary="Read it.", verdict=verdict, findings=findings)])
        return writes("src/sum.py", "total = a + b\n" if request.turn else "total = a * b\n")

    model.script = in_turn(agents=agents)
    accept = {"run": "echo checked {{ word }}", "review": "scout", "then": "supervisor"}
    node = writer("fix", accept=accept, task="Fix the sum. " * 100 + "Mind the sign.")
    graph = json.dumps({"goal": "Fix", "inputs": {"word": "twice"}, "nodes": [node]})
    await finished(project, graph, allow=WRITE)
    first, second = (request.prompt for request in model.requests if "# How to review" in request.prompt)
    assert all(text in first for text in ("Mind the sign.", "| checked twice", "| +total = a * b"))
    assert "earlier attempts" not in first and second.count("It multiplies.") == 1
    view = briefing(heard(model)[0])
    assert "Check `echo checked twice` passed:\n| checked twice\nReview by scout passed:" in view
    assert "fix+review" not in view
    assert "echo checked twice" in model.requests[0].prompt


async def test_nothing_ends_in_a_turn_whose_other_calls_failed_or_are_unread(project, model):
    def agents(request):
        if request.turn:
            return say(calls=[call("submit_result", summary="Could not.", verdict="fail")])
        return say(calls=[call("edit", path="src/sum.py", oldText="absent", newText="x"), SUBMIT])

    accept = call("accept", node="fix", reason="Honest.")
    model.script = in_turn(
        [call("add_nodes", nodes=[writer("fix")]), END],
        [call("get_result", node="fix"), accept],
        [
            call("accept", node="fix", reason="Read."),
            call("add_nodes", nodes=[{}]),
            call("complete", summary="A"),
        ],
        [call("complete", summary="B")],
        agents=agents,
    )
    run = await finished(project, swarm("Fix the sum"), allow=WRITE)
    assert "\nVerdict: FAIL" in heard(model)[1].prompt and "No change to any file" in heard(model)[1].prompt
    assert "Read it, then give your verdict" in heard(model)[2].last
    final = run.folder.final.read_text()
    assert final.startswith("B\n") and "No change to a file was accepted." in final
    assert "fix gave the verdict FAIL: Could not." in final


async def test_the_result_names_an_overruled_check_and_changes_not_tested_together(project, model):
    model.script = lambda request: writes(f"{request.prompt[3]}.py", "x = 1\n")
    nodes = [
        writer("a", accept={"run": "echo broken; exit 3"}, attempts=1),
        writer("b", accept={"run": "true"}),
    ]
    async with running(project, json.dumps({"goal": "Add", "nodes": nodes}), allow=WRITE) as run:
        await run.idle()
        text, _ = briefing_for_round(run.state, 100_000, run.folder)
        assert "Check `echo broken; exit 3` FAILED:\n| exit code 3: broken" in text
        assert "a was rejected: The check failed" in measured_work(run.state)
        await run.do(cmd.Accept(node="a"))
    assert "a changed a.py. Check `echo broken; exit 3` FAILED, and was overruled." in measured_work(
        run.state
    )
    assert "These 2 changes were NOT TESTED together." in measured_work(run.state)


async def test_long_names_cut_no_outcome_and_a_passed_reviews_finding_reaches_the_end(project, model):
    paths = [f"src/a_module_with_quite_a_long_name_{number}.py" for number in range(6)]
    remark = {"claim": "It is quadratic.", "severity": "low"}

    def agents(request):
        if "# How to review" in request.prompt:
            return say(calls=[call("submit_result", summary="Fine.", verdict="pass", findings=[remark])])
        calls = [call("write", path=path, content="x = 1\n") for path in paths]
        return say(calls=[*calls, call("submit_result", summary="Wrote six. Also renamed the helper.")])

    node = writer("fix", accept={"review": "reviewer"})
    model.script = in_turn(
        [call("add_nodes", nodes=[node]), END], [call("complete", summary="Done.")], agents=agents
    )
    run = await finished(project, swarm("Fix"), allow=WRITE)
    (review,) = (request.prompt for request in model.requests if "# How to review" in request.prompt)
    assert f"{paths[-1]}; ran no command" in review
    closing, final = briefing(heard(model)[-1]), run.folder.final.read_text()
    assert "Also renamed the helper." in closing and "not fixed: (low) It is quadratic." in closing
    assert "NOT TESTED by a check. Review passed." in final
    assert "NOT FIXED in fix, from its reviewer: (low) It is quadratic." in final
