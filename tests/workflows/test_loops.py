"""`repeat`: a sub-graph in rounds."""

from flowboard.domain import commands as cmd
from flowboard.views.results.outcomes import display_status, run_warnings
from tests.support.model_server import ModelServer, call, fail, say
from tests.support.runs import finished, running, write_graph

POLISH = """
    nodes:
      - id: polish
        repeat: {until: {node: check, verdict: pass}, max: 3}
        nodes:
          - {id: edit, role: writer, task: "Fix these: [{{ previous.check.findings }}]"}
          - {id: check, role: reviewer, needs: [edit], task: Review it.}
      - {id: after, needs: [polish], run: "printf %s {{ nodes.polish.output }}"}
"""


def reviews(*verdicts):
    """A writer that numbers its drafts, and a reviewer that says these in turn."""
    left, drafts = list(verdicts), []

    def script(request):
        if "Review it." not in request.prompt:
            drafts.append(request.text)
            return say(calls=[call("submit_result", summary=f"draft {len(drafts)}")])
        said = left.pop(0)
        said = said if isinstance(said, dict) else {"verdict": said}
        found = [{"claim": f"flaw in draft {len(drafts)}"}] if said["verdict"] == "fail" else []
        return say(calls=[call("submit_result", **{"summary": "Read.", "findings": found, **said})])

    return ModelServer(script), drafts


async def test_findings_go_to_the_next_round_and_the_work_is_delivered(project):
    server, drafts = reviews("fail", "pass")
    with server:
        server.configure(project)
        run = await finished(project, POLISH)
    assert "Fix these: []" in drafts[0]
    assert "flaw in draft 1" in drafts[1]
    assert (run.state.status, run.state.output("after")) == ("completed", "draft 2")
    assert run.state.nodes["polish"].children == ("polish.1", "polish.2")
    assert run.state.nodes["polish.1"].reason == "check said fail"
    assert display_status(run.state, run.state.nodes["polish"]) == "accepted"
    assert run_warnings(run.state) == []


async def test_a_loop_that_waits_for_no_findings_takes_neither_prose_nor_a_fail_for_that(project):
    failing = say(calls=[call("submit_result", summary="It is wrong.", verdict="fail", findings=[])])
    passing = say(calls=[call("submit_result", summary="Good.", verdict="pass", findings=[])])
    replies = [say("There are three flaws."), failing, failing, passing]

    def script(request):
        return replies.pop(0) if "Review it." in request.prompt else say("The draft.")

    with ModelServer(script) as server:
        server.configure(project)
        run = await finished(project, POLISH.replace("verdict: pass", "findings: false"))
    assert (run.state.nodes["polish.1"].reason, replies) == ("check said fail", [])
    assert (run.state.status, run.state.output("after")) == ("completed", "The draft.")


async def test_reaching_max_is_a_failure_that_says_so(project):
    server, drafts = reviews("fail", "fail", "fail")
    with server:
        server.configure(project)
        run = await finished(project, POLISH)
    assert (run.state.status, run.statuses["after"], len(drafts)) == ("failed", "pending", 3)
    assert "`until` did not hold after 3 rounds (`max`): check said fail" in run.state.reason


async def test_only_the_person_gives_another_round_or_accepts_the_loop_as_it_is(project):
    server, drafts = reviews("fail", "fail", "fail", "fail")
    with server:
        server.configure(project)
        async with running(project, POLISH) as run:
            await run.idle()
            refusal = await run.send(cmd.Retry(node="polish", by="supervisor", feedback="again"))
            assert refusal.code == "round_is_for_person"
            refusal = await run.send(cmd.Accept(node="polish", by="supervisor"))
            assert refusal.code == "graph_failure_is_for_person"
            await run.do(cmd.Retry(node="polish", feedback="Try it shorter."))
            assert (run.state.status, len(drafts)) == ("failed", 4)
            assert "Try it shorter." in drafts[3]
            await run.do(cmd.Accept(node="polish"))
    assert (run.state.status, run.state.output("after")) == ("completed", "draft 4")
    assert display_status(run.state, run.state.nodes["polish"]) != "accepted"
    assert any("polish" in warning.text for warning in run_warnings(run.state))


async def test_a_pass_with_a_grave_finding_does_not_end_the_loop(project):
    grave = {"verdict": "pass", "findings": [{"claim": "It loses data.", "severity": "high"}]}
    server, drafts = reviews(grave, "pass")
    with server:
        server.configure(project)
        run = await finished(project, POLISH)
    assert (run.state.status, len(drafts)) == ("completed", 2)


async def test_failing_tests_start_another_round_with_their_output(project):
    run = await finished(
        project,
        """
        nodes:
          - id: loop
            repeat: {until: {node: look}, max: 3}
            nodes:
              - {id: edit, run: "printf %s {{ previous.tests.error }} > told; printf x >> tally"}
              - {id: tests, needs: [edit], run: "test $(wc -c < tally) = 2 || { echo too short; exit 1; }"}
              - {id: look, needs: [tests], run: printf x >> looks}
        """,
    )
    assert run.state.status == "completed"
    assert "too short" in (project / "told").read_text()
    assert (project / "looks").read_text() == "x"


async def test_a_condition_that_holds_beside_a_failure_does_not_end_the_loop(project):
    run = await finished(
        project,
        """
        nodes:
          - id: loop
            repeat: {until: {node: review}, max: 2}
            nodes: [{id: review, run: "true"}, {id: tests, run: "false"}]
        """,
    )
    assert run.state.status == "failed"
    assert "after 2 rounds (`max`): tests failed" in run.state.reason


async def test_until_can_wait_for_a_failure(project):
    run = await finished(
        project,
        """
        nodes:
          - id: hunt
            repeat: {until: {node: flaky, status: failed}, max: 5}
            nodes: [{id: flaky, run: "printf x >> tally; test $(wc -c < tally) != 2"}]
        """,
    )
    assert (run.state.status, len(run.state.nodes["hunt"].children)) == ("completed", 2)


async def test_an_agent_that_breaks_ends_the_loop_and_is_retried_in_its_round(project):
    answers = [
        fail(400, "no"),
        say("draft"),
        say(calls=[call("submit_result", summary="ok", verdict="pass")]),
    ]
    with ModelServer(lambda request: answers.pop(0)) as server:
        server.configure(project)
        async with running(project, POLISH) as run:
            await run.idle()
            assert run.state.nodes["polish"].fault.startswith("round 1: edit failed")
            await run.do(cmd.Retry(node="polish"))
    assert (run.state.status, run.state.nodes["polish"].children) == ("completed", ("polish.1",))


async def test_a_field_that_is_missing_fails_the_loop_at_once(project):
    run = await finished(
        project,
        """
        nodes:
          - id: loop
            repeat: {until: {node: a, field: done, equals: true}, max: 9}
            nodes: [{id: a, run: "echo '{\\"dome\\": true}'"}]
        """,
    )
    assert (run.statuses["loop"], len(run.state.nodes["loop"].children)) == ("failed", 1)
    assert "no field 'done'" in run.state.reason


async def test_a_past_round_cannot_be_changed(project):
    graph = """
        nodes:
          - id: loop
            repeat: {until: {node: go, equals: done}, max: 3}
            nodes: [{id: tests, run: "false"}, {id: go, when: {node: tests, status: failed}, ask: "Done?"}]
    """
    async with running(project, graph) as run:
        await run.idle()
        await run.do(cmd.Answer(node="loop.1.go", text="not yet"))
        assert (await run.send(cmd.Retry(node="loop.1.tests"))).code == "round_is_over"
        await run.do(cmd.RetryFailed())
        assert [len(run.state.nodes[f"loop.{number}.tests"].attempts) for number in (1, 2)] == [1, 2]


async def test_each_row_has_its_own_rounds_of_a_used_graph(project):
    used = (
        'inputs: {so_far: null, step: null}\nnodes: [{id: grow, run: "printf %s%s {{ so_far }} {{ step }}"}]'
    )
    write_graph(project.parent, used, "grow.yaml")
    run = await finished(
        project,
        """
        nodes:
          - id: each
            for_each: [x, xx]
            use: grow.yaml
            with: {so_far: "{{ previous.grow.output }}", step: "{{ item }}"}
            repeat: {until: {node: grow, equals: xxxx}, max: 4}
        """,
    )
    assert run.state.output("each") == ["xxxx", "xxxx"]
    assert [len(run.state.nodes[row].children) for row in ("each.x", "each.xx")] == [4, 2]


async def test_a_condition_on_a_loop_reads_its_judge(project):
    server, _ = reviews("pass")
    with server:
        server.configure(project)
        run = await finished(
            project, POLISH.replace("needs: [polish]", "when: {node: polish, verdict: pass}")
        )
    assert run.statuses["after"] == "accepted"
