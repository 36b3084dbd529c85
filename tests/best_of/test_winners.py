"""Who wins a `best_of` node, and that nothing of the others gets out."""

import json
import threading

from flowboard.domain import commands as cmd
from flowboard.domain import events as ev
from flowboard.domain.apply import apply, begin
from flowboard.domain.rules.advance import advance
from flowboard.engine.starting.fork import prepare_fork
from flowboard.engine.starting.launch import create
from flowboard.store.runs import read_state
from flowboard.views.inbox import inbox
from flowboard.views.results.outcomes import run_warnings
from flowboard.views.results.run_diff import run_diff
from flowboard.views.status import status_of
from tests.support.model_server import call, fail, say
from tests.support.outside_agents import FakeAgent
from tests.support.rivals import (
    NOT_CHARLIE,
    THREE,
    graph,
    is_pick,
    is_review,
    letter_with,
    made_by,
    only,
    verdict,
    writes,
    written,
)
from tests.support.runs import cli, finished, hosting, prepared, running, write_graph

WRITE = {"allow": ("write",)}
READER = {"role": "scout", "tools": []}


def answers(request):
    return say(f"The answer of {request.model}.")


async def test_with_no_judge_the_first_to_pass_wins_and_the_rest_are_cancelled(project, model):
    never, go = threading.Event(), threading.Event()

    def work(request):
        answer = writes(request)
        answer.gate = {"alpha": never, "bravo": go}.get(request.model)
        return answer

    model.work = work
    after = {"id": "after", "needs": ["fix"], "run": "cat out.txt; echo {{ nodes.fix.output }}"}
    async with running(project, graph({"run": NOT_CHARLIE}, after, attempts=1), **WRITE) as run:
        await run.until(lambda state: state.by_status["lost"])  # the quickest has failed its check
        assert written(project) == {}
        go.set()
        await run.idle()
    state = read_state(run.folder)
    assert (state.status, written(project), run_warnings(state)) == ("completed", only("bravo"), [])
    assert state.output("after").split("\n")[:2] == ["bravo 1", "Done, says bravo."]
    assert [run.statuses[f"fix+{letter}"] for letter in "abc"] == ["lost", "won", "lost"]
    assert made_by(state, "alpha").failure.kind == "cancelled"
    assert [each.path for each in run_diff(state, run.folder)] == ["bravo.txt", "out.txt"]
    assert sum(node.usage.tokens for node in state.nodes.values()) == state.usage.tokens
    compared = status_of(state)["nodes"]["fix"]["best_of"]
    assert [each["check"] for each in compared["candidates"]] == [None, "pass", "fail"]
    assert compared["candidates"][1]["diff"] == {"files": 2, "added": 2, "removed": 0}


async def test_the_reviewer_sees_every_survivor_and_no_name_and_can_read_each_copy(project, model):
    def pick(request):
        letter = letter_with("+bravo", request.prompt)
        if request.turn == 0:
            return say(calls=[call("read", path="out.txt", node=f"fix+{letter}")])
        return verdict(letter)

    model.pick = pick
    run = await finished(project, graph({"run": NOT_CHARLIE, "review": "reviewer"}, attempts=1), **WRITE)
    assert (run.state.status, written(project), run_warnings(run.state)) == ("completed", only("bravo"), [])
    first, second = filter(is_pick, model.requests)
    assert "bravo 1" in second.text.removeprefix(first.text) and "write" not in first.tools
    assert "+alpha 1" in first.prompt and first.prompt.count("| looked at it") == 2
    assert "charlie 1" not in first.prompt and "graph-test" not in first.text
    assert first.prompt.count("Done, says [name].") == 2 and "says bravo" not in first.prompt
    assert not any(map(is_review, model.requests))

    # Whatever event the log ends with, the rules go on from there to the same winner.
    state = begin(run.events[0])
    for event in run.events[1:]:
        apply(state, event)
        for node in state.nodes.values():
            for due in advance(state, node):
                assert not isinstance(due, ev.CandidatePicked) or due.candidate == made_by(state, "bravo").id
            assert not (node.candidate_of and (node.change or node.status == "accepted"))
        status_of(state)
    assert state.nodes == run.state.nodes

    kept = prepare_fork(project, run.folder)
    assert {node.id: node.result for node in kept.state.nodes.values()} == {"fix": state.nodes["fix"].result}
    assert any(source.name.startswith(made_by(state, "bravo").id) for source, _ in kept.copies)


def test_the_letters_do_not_follow_the_list(project, model):
    state = prepared(project, graph("human", **READER)).state
    firsts = set()
    for number in range(60):
        state.start = state.start.model_copy(update={"at": float(number), "id": "r"})
        (started,) = advance(state, state.nodes["fix"])
        firsts.add(started.entries[0].variant)
    assert firsts == {0, 1, 2}


async def test_each_item_has_its_own_candidates_and_its_own_winner(project, model):
    model.work = lambda request: say(f"{request.prompt.split()[1]} {request.model[0]}")
    model.pick = lambda request: verdict(
        letter_with("| x a" if "Do x" in request.prompt else "| y b", request.prompt)
    )
    text = graph(
        {"review": "reviewer"}, best_of=THREE[:2], for_each=["x", "y"], task="Do {{ item }}", **READER
    )
    state = (await finished(project, text)).state
    assert (state.status, state.output("fix")) == ("completed", ["x a", "y b"])


async def test_a_lone_survivor_must_still_pass_its_review_and_feedback_goes_only_to_it(project, model):
    reviews = [verdict("fail", findings=[{"claim": "It forgets zero.", "severity": "high"}]), verdict("pass")]
    model.review = lambda request: reviews.pop(0)
    model.work = lambda request: fail(400, "bad") if request.model == "alpha" else writes(request)
    run = await finished(project, graph({"review": "reviewer"}, best_of=THREE[:2]), **WRITE)
    assert (run.state.status, written(project)) == ("completed", only("bravo", 2))
    assert [each.review.outcome for each in run.state.nodes["fix"].attempts] == ["fail", "pass"]
    told = {request.model for request in model.requests if "sent back" in request.last}
    assert told == {"bravo"} and len(made_by(run.state, "alpha").attempts) == 1


async def test_a_reviewer_may_refuse_all_and_no_survivor_is_a_failure_that_says_why(project, model):
    model.work = lambda request: fail(400, "no such thing") if request.model == "alpha" else answers(request)
    model.pick = lambda request: verdict("none", findings=[{"claim": "Both are vague.", "severity": "high"}])
    handler = {"id": "h", "when": {"node": "first"}, "run": "true"}
    text = graph({"review": "reviewer"}, {"id": "first", "run": "true"}, handler, attempts=2, **READER)
    async with running(project, text.replace('"accept"', '"when": {"node": "first"}, "accept"')) as run:
        await run.idle()
        node = run.state.nodes["fix"]
        assert (run.state.status, node.status, node.result) == ("failed", "failed", None)
        assert node.fault.count("Both are vague.") == 2 and "no such thing" in node.fault
        assert len(list(filter(is_pick, model.requests))) == 2
        model.pick = lambda request: verdict("a")
        model.work = answers
        await run.do(cmd.RetryFailed())
    assert (run.state.status, run.statuses["fix+a"]) == ("completed", "won")


async def test_a_pick_that_reports_a_serious_defect_does_not_count_as_a_pass(project, model):
    model.work = answers
    model.pick = lambda request: verdict("a", findings=[{"claim": "It is wrong.", "severity": "high"}])
    model.review = lambda request: verdict("fail")
    run = await finished(project, graph({"review": "reviewer"}, attempts=1, **READER))
    assert (run.state.status, run.statuses["fix"]) == ("failed", "rejected")


async def test_when_the_reviewer_cannot_pick_the_person_does_or_has_it_try_again(project, model):
    model.work, model.pick = answers, lambda request: fail(400, "bad request")
    async with running(project, graph({"review": "reviewer", "then": "human"}, **READER)) as run:
        await run.idle()
        (item,) = inbox(run.state)
        assert (item.kind, item.node, len(item.options)) == (
            "pick",
            "fix",
            3,
        ) and "bad request" in item.detail
        model.pick = lambda request: verdict("b")
        await run.do(cmd.Retry(node="fix+review"))
        assert [(item.kind, item.node) for item in inbox(run.state)] == [("verdict", "fix")]
        await run.do(cmd.Accept(node="fix+c"))  # the person overrules the reviewer, and that shows
    assert [run.statuses[f"fix+{letter}"] for letter in "abc"] == ["lost", "lost", "won"]
    assert [warning.code for warning in run_warnings(run.state)] == ["stages_overruled"]


async def test_the_winner_is_checked_again_when_another_change_came_first(project, model):
    def work(request):
        if "Other" not in request.prompt:
            return writes(request)
        return say("Done.") if request.turn else say(calls=[call("write", path="rule.txt", content="x")])

    def pick(request):
        answer = verdict(letter_with("+bravo", request.prompt))
        answer.gate = go
        return answer

    model.work, model.pick, go = work, pick, threading.Event()
    other = {"id": "other", "role": "worker", "task": "Other.", "accept": "human"}
    accept = {"run": "test ! -e rule.txt || grep -q 2 out.txt", "review": "reviewer"}
    async with running(project, graph(accept, other, best_of=THREE[:2]), **WRITE) as run:
        await run.until(lambda state: "fix+review" in state.nodes and run.statuses["other"] == "completed")
        await run.send(cmd.Accept(node="other"))
        await run.until(lambda state: run.statuses["other"] == "accepted")
        go.set()
        await run.idle()
    assert (run.state.status, written(project)) == ("completed", only("bravo", 2) | {"rule.txt": "x"})
    assert [each.check.passed for each in run.state.nodes["fix"].attempts] == [False, True]


async def test_candidates_go_on_after_a_restart_and_a_fork_before_the_pick_runs_them_again(project, model):
    never = threading.Event()
    model.work = lambda request: say("…", gate=never) if request.model == "bravo" else answers(request)
    async with running(project, graph("human", **READER)) as run:
        await run.until(lambda state: len(state.by_status["completed"]) == 2)
        assert inbox(run.state) == []
    model.work = answers
    async with hosting(project, run.folder) as run:
        await run.idle()
    assert [len(made_by(run.state, name).attempts) for name in ("alpha", "bravo")] == [1, 2]
    async with hosting(project, *create(prepare_fork(project, run.folder))) as fork:
        await fork.idle()
        await fork.do(cmd.Accept(node=made_by(fork.state, "charlie").id))
    assert (fork.state.status, fork.state.output("fix")) == ("completed", "The answer of charlie.")


async def test_candidates_share_the_budget_and_go_on_when_it_is_raised(project, model):
    model.work = lambda request: say("Done.", usage=(900, 100))
    async with running(project, graph("human", **READER), budget={"tokens": 2500}, concurrency=1) as run:
        await run.idle()
        assert (run.state.cause, run.state.nodes["fix"].contest.request) == ("budget", None)
        await run.do(cmd.Resume(budget={"tokens": 100_000}))
    assert len(inbox(run.state)[0].options) == 3 and run.state.usage.tokens == 3000


async def test_in_a_loop_each_round_has_its_own_candidates_and_a_past_one_cannot_win(project, model):
    model.work = lambda request: say("good" if "After: none of its" in request.prompt else "bad")
    edit = {"id": "edit", "task": "After: {{ previous.edit.error }}", "best_of": 2, "attempts": 1, **READER}
    loop = {
        "id": "polish",
        "repeat": {"until": {"node": "edit"}, "max": 2},
        "nodes": [edit | {"accept": {"run": "grep -q good"}}],
    }
    text = json.dumps({"goal": "g", "nodes": [loop, {"id": "later", "run": "true", "accept": "human"}]})
    async with running(project, text) as run:
        await run.idle()
        assert (run.statuses["polish.1.edit"], run.state.output("polish")) == ("failed", "good")
        assert (await run.send(cmd.Accept(node="polish.1.edit+a"))).code == "round_is_over"
    asked = len(model.requests)
    async with hosting(project, *create(prepare_fork(project, run.folder))) as fork:
        await fork.idle()
    assert (fork.state.output("polish"), len(model.requests)) == ("good", asked)


def test_more_work_goes_on_from_the_winners_conversation_on_its_model(project, model):
    model.work = answers
    path = write_graph(project, graph({"run": "grep -q bravo"}, attempts=1, **READER))
    assert cli("run", path, "--id", "r").exit_code == 0
    assert cli("continue", "r", "More.", "--node", "fix").exit_code == 0
    last = model.requests[-1]
    assert (last.model, "More." in last.last) == ("bravo", True) and "The answer of bravo." in last.text


async def test_outside_agents_are_candidates_and_their_reviewer_is_not_told_which_is_which(project, model):
    for name in ("first", "second"):
        FakeAgent([["write", "out.txt", name[:3]], ["submit", f"Made by {name}."]], name=name)
    model.pick = lambda request: verdict(letter_with("+sec", request.prompt))
    text = graph({"review": "reviewer"}, best_of=[{"agent": "first"}, {"agent": "Second"}])
    state = (await finished(project, text, **WRITE)).state
    assert (state.nodes["fix"].last.model, written(project)) == ("agent:second", {"out.txt": "sec"})
    (asked,) = model.requests
    assert asked.prompt.count("Made by [name].") == 2 and "agent:" not in asked.text


async def test_a_result_that_a_limit_cut_short_does_not_win_the_race(project, model):
    go = threading.Event()

    def work(request):
        if request.model == "bravo":
            return say("Whole.", gate=go)
        return say("Half.") if request.turn else say(calls=[call("ls")])

    model.work = work
    async with running(project, graph(best_of=THREE[:2], role="scout", limits={"turns": 1})) as run:
        await run.until(lambda state: state.by_status["completed"] or state.by_status["won"])
        assert run.state.nodes["fix+a"].result.partial
        go.set()
        await run.idle()
    assert run.state.output("fix") == "Whole."
