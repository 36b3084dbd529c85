import threading

import pytest

from flowboard.domain.commands import Accept, Answer, ApprovePlan, Resume, RevisePlan, Steer
from flowboard.llm.tokens import estimate
from flowboard.views.inbox import inbox
from flowboard.views.todo import todo, todo_markdown
from tests.support.model_server import ModelServer, call, fail, say
from tests.support.runs import finished, hosting, running, swarm
from tests.support.supervisors import agent, briefing, is_supervisor, leading, unjudged


@pytest.fixture
def model(project):
    with ModelServer(None) as server:
        server.configure(project)
        yield server


def in_turn(*replies, worker=lambda request: say("Done.")):
    """The supervisor's replies, one for each of its requests; after them it only ends its turn."""
    left = list(replies)

    def script(request):
        if not is_supervisor(request):
            return worker(request)
        reply = left.pop(0) if left else "Nothing to do."
        return say(reply) if isinstance(reply, str) else say(calls=reply)

    return script


def heard(model):
    return [request for request in model.requests if is_supervisor(request)]


async def test_it_plans_rejects_replans_and_completes(project, model):
    model.script = in_turn(
        [call("add_nodes", nodes=[agent("look", group="Survey"), agent("answer", needs=["look"])])],
        "The parser is in src.",
        [call("retry", node="look", feedback="Name the file.")],
        "Sent back.",
        [
            call("reject", node="look", reason="Still vague."),
            call("add_nodes", nodes=[agent("look-again", replaces="look", group="Survey")]),
        ],
        "Replaced.",
        [call("complete", node="look-again")],
        [call("accept", node="look-again", reason="Names the file.")],
        "Accepted.",
        [call("accept", node="answer", reason="Good."), call("complete", node="answer")],
        worker=lambda request: say("答案" if "Do answer" in request.prompt else "Somewhere."),
    )
    run = await finished(project, swarm("解析器在哪里？"))
    assert run.statuses == {"look": "superseded", "answer": "accepted", "look-again": "accepted"}
    assert run.state.nodes["answer"].spec.needs == ("look-again",)
    assert run.folder.final.read_text() == "答案\n"
    assert "The parser is in src." in heard(model)[2].prompt
    assert "Measured: called no tool" in heard(model)[2].prompt
    assert "unjudged, accept or reject: look-again" in heard(model)[7].last
    assert any("Name the file." in request.last for request in model.requests if not is_supervisor(request))
    assert run.state.usage.tokens == 15 * len(model.requests)
    assert [(phase["name"], phase["status"]) for phase in todo(run.state)["phases"]] == [
        ("Survey", "done"),
        ("Work", "done"),
    ]
    assert "## Survey (2/2)\n\n- [x] look (superseded)\n- [x] look-again" in todo_markdown(run.state)


async def test_a_round_ends_with_its_last_calls_unless_one_is_refused(project, model):
    model.script = in_turn(
        [call("add_nodes", nodes=[agent("a", needs=["b"])]), call("end_round", note="Too soon.")],
        [call("add_nodes", nodes=[agent("a")]), call("end_round", note="Deliver a.")],
        [call("accept", node="a", reason="Fine."), call("complete", node="a")],
    )
    run = await finished(project, swarm("g"))
    assert run.state.status == "completed" and [request.turn for request in heard(model)] == [0, 1, 0]
    assert "- Deliver a." in heard(model)[2].prompt and "Too soon." not in heard(model)[2].prompt


async def test_it_judges_a_result_while_another_node_is_still_running(project, model):
    hold = threading.Event()
    worker = lambda request: say("Done.", gate=hold if "Do slow" in request.prompt else None)  # noqa: E731
    model.script = leading([agent("slow"), agent("quick")], "slow", worker)
    async with running(project, swarm("g")) as run:
        await run.until(lambda state: "quick" in state.by_status["accepted"])
        assert run.statuses["slow"] == "running"
        hold.set()
        await run.idle()
    assert run.state.status == "completed"


@pytest.mark.parametrize(
    ("nodes", "complaint"),
    [
        ([agent("a", needs=["b"]), agent("b", needs=["a"])], "cycle: "),
        ([agent("a"), agent("a")], "duplicate id 'a'"),
        ([agent("ok"), agent("a", role="scuot")], "Did you mean 'scout'"),
        ([agent("a", role="supervisor")], "unknown role"),
        ([agent("a", neds=["b"])], "'needs'"),
        ('[{"id": "a", ', "nodes"),
        ([agent("a", tools=["bash"])], "cannot add one"),
        ([agent("a", role="worker", tools=["write"])], "--allow write"),
        ([agent("a", limits={"turns": 9999})], "may be at most"),
        ([agent("a", model="graph-test/other")], "graph-test/other"),
        ([{"id": "a", "run": "true"}], "--allow shell"),
        ([agent("a", accept={"run": "true"})], "--allow shell"),
    ],
)
async def test_a_bad_plan_comes_back_with_what_to_change_and_none_of_it_is_stored(
    project, model, nodes, complaint
):
    model.script = in_turn([call("add_nodes", nodes=nodes)])
    run = await finished(project, swarm("g"), max_idle_rounds=1)
    assert complaint in heard(model)[1].last
    assert run.statuses == {}


async def test_a_supervisor_that_rejects_everything_and_adds_more_is_paused(project, model):
    def script(request):
        if not is_supervisor(request) or request.turn:
            return say("Done.")
        calls = [call("reject", node=node, reason="No.") for node in unjudged(request)]
        return say(calls=[*calls, call("add_nodes", nodes=[agent(f"n{len(model.requests)}")])])

    model.script = script
    by_rounds = await finished(project, swarm("g"), max_idle_rounds=3)
    assert (by_rounds.state.cause, len(by_rounds.state.nodes)) == ("cap", 3)
    assert "3 rounds in a row" in by_rounds.state.reason

    async with running(project, swarm("g"), max_nodes=2) as run:
        await run.idle()
        assert (run.state.cause, len(run.state.nodes)) == ("cap", 2)
        assert inbox(run.state)[0].command.endswith("--max-nodes 4")
        await run.do(Resume(max_nodes=3))
        assert (run.state.cause, len(run.state.nodes)) == ("cap", 3)


async def test_sending_one_node_back_for_ever_is_paused(project, model):
    again = [[call("retry", node="a", feedback="Again.")], "Sent."]
    model.script = in_turn([call("add_nodes", nodes=[agent("a")])], "Added.", *again * 3)
    run = await finished(project, swarm("g"), max_attempts=2)
    assert (run.state.cause, len(run.state.nodes["a"].attempts)) == ("cap", 2)


@pytest.mark.parametrize(("count", "size"), [(12, 40_000), (200, 300)])
async def test_its_view_stays_inside_a_small_window(project, model, count, size):
    model.configure(project, contextWindow=32_000, maxTokens=2000)
    nodes = [agent("part", "查看 {{ item }}", for_each=[f"p{n}" for n in range(count)])]
    model.script = leading(nodes, "part.p0", lambda request: say("结论" * (size // 2)))
    run = await finished(project, swarm("g"), concurrency=32)
    assert run.state.status == "completed" and len(run.state.by_status["accepted"]) == count + 1
    assert max(estimate(request.text) for request in heard(model)) < 24_000
    assert size < 1000 or any("get_result has it all" in request.prompt for request in heard(model))
    prefixes = {
        (request.system + request.prompt).partition("No node can change")[0] for request in heard(model)
    }
    assert len(prefixes) == 1 and "# Roles" in prefixes.pop()


async def test_a_failed_sibling_is_named_in_what_is_delivered(project, model):
    worker = lambda request: fail(400, "bad input") if "Do n3" in request.prompt else say("Done.")  # noqa: E731
    model.script = leading([agent(f"n{n}") for n in range(5)], "n0", worker)
    run = await finished(project, swarm("g"))
    assert len(run.state.by_status["accepted"]) == 4
    assert "## Not covered\n\n- n3: " in run.folder.final.read_text()


async def test_an_open_conflict_blocks_completion_until_it_is_decided(project, model):
    model.script = in_turn(
        [call("add_nodes", nodes=[agent("a")])],
        "Added.",
        [call("accept", node="a", reason="Fine."), call("complete", node="a")],
        [
            call("record_decision", target="a:conflict1", kind="resolved", reason="The later figure holds."),
            call("complete", node="a"),
        ],
        worker=lambda request: say(calls=[call("submit_result", summary="Found.", conflicts=["3 or 4"])]),
    )
    run = await finished(project, swarm("g"))
    assert "open conflicts, add a verifier or record a decision: a:conflict1" in heard(model)[3].last
    assert run.state.status == "completed"


async def test_nothing_is_spent_on_a_plan_until_the_person_approves_it(project, model):
    model.script = leading([agent("a"), agent("b")], "a")
    async with running(project, swarm("g"), plan_review=True) as run:
        await run.idle()
        assert run.statuses == {} and inbox(run.state)[0].kind == "plan"
        await run.do(RevisePlan(feedback="Be cheaper."))
        assert "Be cheaper." in heard(model)[-1].prompt
        assert all(map(is_supervisor, model.requests))
        edited = run.state.proposal[0].model_copy(update={"task": "Do it my way."})
        await run.do(ApprovePlan(nodes=(edited,)))
    assert (run.state.status, run.statuses) == ("completed", {"a": "accepted"})
    assert "dropped b and edited a" in heard(model)[-1].prompt
    assert any("Do it my way." in request.prompt for request in model.requests if not is_supervisor(request))


def curious(request):
    if "Do asker" not in request.prompt:
        return say("Done.")
    if request.turn:
        return say(f"Told: {request.last}")
    return say(calls=[call("contact_supervisor", question="Which one?", options=["old", "new"])])


async def test_the_supervisor_answers_a_child_in_the_same_attempt(project, model):
    model.script = leading([agent("asker")], "asker", curious)
    run = await finished(project, swarm("g"))
    assert run.state.output("asker") == "Told: Yes."
    assert len(run.state.nodes["asker"].attempts) == 1


async def test_a_question_passed_to_the_person_holds_no_slot_and_outlives_the_engine(project, model):
    model.script = in_turn(
        [call("add_nodes", nodes=[agent("asker", accept="auto"), agent("other", accept="auto")])],
        "Added.",
        [call("ask_user", question="Old or new?", options=["old", "new"], node="asker")],
        [call("complete", node="asker")],
        worker=curious,
    )
    first = await finished(project, swarm("g"), concurrency=1)
    assert first.statuses == {"asker": "waiting", "other": "accepted"}
    assert [(need.detail, need.options) for need in inbox(first.state)] == [("Old or new?", ("old", "new"))]
    async with hosting(project, first.folder) as run:
        await run.do(Answer(node="asker", text="new"))
    assert run.folder.final.read_text() == "Told: new\n"
    assert len(run.state.nodes["asker"].attempts) == 1


async def test_the_person_answers_and_writes_to_the_supervisor(project, model):
    model.script = in_turn([call("ask_user", question="How deep?")])
    async with running(project, swarm("g"), max_idle_rounds=2) as run:
        await run.idle()
        assert len(model.requests) == 1
        await run.do(Steer(node="supervisor", text="Skip the tests."))
        assert "Skip the tests." in model.requests[1].prompt
        await run.do(Answer(node="supervisor", text="Shallow."))
        assert 'Asked "How deep?", they answered: Shallow.' in model.requests[2].prompt


async def test_a_message_reaches_a_running_agent(project, model):
    hold = threading.Event()
    model.script = lambda request: say(f"Heard: {request.last[-9:]}", gate=hold)
    async with running(project, "{goal: g, nodes: [{id: a, role: scout, task: Look.}]}") as run:
        await run.until(lambda state: state.requests)
        await run.send(Steer(node="a", text="Use src/."))
        hold.set()
        await run.idle()
    assert run.state.output("a") == "Heard: Use src/."


async def test_a_graph_file_can_leave_verdicts_to_the_supervisor_but_not_those_of_the_person(project, model):
    model.script = in_turn(
        [call("accept", node="theirs", reason="Fine."), call("accept", node="a", reason="Fine.")]
    )
    graph = """
    goal: g
    concurrency: 1
    nodes:
      - {id: theirs, run: "true", accept: human}
      - {id: a, role: scout, task: Look., accept: supervisor}
    """
    async with running(project, graph) as run:
        await run.idle()
        assert run.statuses == {"theirs": "completed", "a": "accepted"}
        assert "add_nodes" not in heard(model)[0].tools
        assert "is the person's" in heard(model)[1].text
        await run.do(Accept(node="theirs"))
    assert run.state.status == "completed"


async def test_a_supervisor_that_keeps_failing_pauses_the_run_and_resume_goes_on(project, model):
    model.script = lambda request: fail(400, "no such parameter")
    async with running(project, swarm("g")) as run:
        await run.idle()
        assert run.state.cause == "provider" and "no such parameter" in run.state.reason
        model.script = leading([agent("a")], "a")
        await run.do(Resume())
    assert run.state.status == "completed"
    assert "Next: investigate" in briefing(heard(model)[1])
