"""Refusals, pauses and inbox items: their data, and their words for each reader."""

import json
import shlex

import pytest

from flowboard.domain import commands as cmd
from flowboard.domain import events as ev
from flowboard.domain.caps import HigherCap
from flowboard.domain.messages.actions import NextAction, command_line
from flowboard.domain.question import Question
from flowboard.domain.result import Change, Failure
from flowboard.domain.rules.advance import advance
from flowboard.domain.rules.decide import decide
from flowboard.domain.rules.errors import Refused
from flowboard.engine.completion import conclusion
from flowboard.store.codec import encode
from flowboard.store.manifest import write_manifest
from flowboard.store.runs import read_state
from flowboard.views.event_lines import describe
from flowboard.views.guidance import next_step
from flowboard.views.inbox import inbox
from flowboard.views.status import status_of
from flowboard.views.text.progress import progress_line
from tests.support.runs import cli
from tests.support.story import Story, agent

AWKWARD = [
    "{node} {0} {limit:money} {{x}} }{",
    "[bold red]x[/] <b>%s</b>",
    "it said Go on with: flowboard resume story",
    "No node was added: Undo it first: flowboard undo story a",
]


@pytest.fixture
def story(project):
    story = Story(project)
    story.add(agent("a"), agent("b", needs=["a"]))
    story.start("a")
    return story


def fail_and_advance(story, failure):
    story.log(ev.AttemptFinished(node="a", failure=failure))
    for event in advance(story.state, story.state.nodes["a"]):
        story.log(event)


def status(story):
    story.save()
    return json.loads(cli("status", "--json").stdout)


@pytest.mark.parametrize(
    ("to", "command", "key"),
    [
        ("active", "resume story", "r"),
        ("failed", "retry story a --attempt 1", "t"),
        ("stopped", "fork story", "F"),
    ],
)
def test_the_next_step_is_a_command_or_a_key_and_in_a_replay_neither(story, to, command, key):
    story.fail("a", "loop", "it went round")
    story.log(ev.RunStatusChanged(to=to))
    plain = next_step(story.state, False, "plain")
    assert "flowboard" not in plain and "Press" not in plain
    assert next_step(story.state, False).endswith(f": flowboard {command}")
    assert next_step(story.state, False, "board").startswith(f"{plain} Press {key} ")


def test_one_refusal_is_worded_as_a_command_a_key_and_a_tool(story):
    refusal = decide(story.state, cmd.Reject(node="a"))
    assert (refusal.code, refusal.params) == ("no_result_to_reject", {"node": "a", "status": "running"})
    assert refusal.action == NextAction("cancel", "story", "a")
    assert refusal.reason.endswith("flowboard cancel story a")
    assert refusal.words_for("board").endswith("Press c to cancel it.")
    to_supervisor = decide(story.state, cmd.Reject(node="a", by="supervisor")).reason
    assert to_supervisor.endswith("Call cancel_node with node 'a'.")


def test_the_supervisor_is_never_told_to_type_a_command(story):
    story.log(ev.RunStatusChanged(to="stopped"))
    assert decide(story.state, cmd.Cancel(node="a", by="supervisor")).reason == "The run is stopped."


def test_an_acceptance_that_cannot_be_overruled_has_another_way_for_each_sender(story):
    story.finish("a")
    story.start("b")
    refusal = decide(story.state, cmd.Reject(node="a"))
    assert refusal.reason == "b built on 'a' already. Use: flowboard fork story --redo a"
    assert refusal.words_for("board").endswith("Press F to fork the run and redo it.")
    assert "add_nodes" in decide(story.state, cmd.Reject(node="a", reason="x", by="supervisor")).reason
    story.log(ev.ChangeStatusChanged(node="a", to="applied"))
    assert decide(story.state, cmd.Reject(node="a")).words_for("board").endswith("Press u to undo it first.")


def test_a_refusal_goes_through_json_with_its_nested_problems_and_its_action(story):
    not_added = decide(story.state, cmd.AddNodes(nodes=(agent("c", needs=["aa"]),)))
    problem = not_added.params["problems"][0]["params"]["problem"]
    assert (problem["code"], problem["params"]["hint"]["params"]) == ("dependency_unknown", {"name": "a"})
    story.log(ev.RunStatusChanged(to="failed"))
    for refusal in (not_added, decide(story.state, cmd.Pause())):
        assert cmd.Refusal.model_validate(json.loads(encode(refusal))) == refusal
        assert cmd.Refusal.model_validate_json(refusal.model_dump_json()) == refusal


def test_a_refusal_that_is_only_a_sentence_reads_the_same_everywhere():
    text = "Not {now}. Go on with: flowboard resume r"
    for refusal in (cmd.Refusal.model_validate({"reason": text}), Refused(text).refusal):
        assert (refusal.code, refusal.params, refusal.action) == ("other", {}, None)
        assert refusal.reason == refusal.words_for("board") == text


@pytest.mark.parametrize(
    ("kind", "cause", "code"),
    [
        ("quota", "provider", "provider_quota"),
        ("auth", "provider", "provider_auth"),
        ("disk", "disk", "disk_error"),
        ("budget", "budget", "budget_exhausted"),
    ],
)
def test_a_pause_from_a_failure_stores_its_code_params_and_sentence(story, kind, cause, code):
    fail_and_advance(story, Failure(kind=kind, message="It broke."))
    stored = json.loads(story.save().events.read_bytes().splitlines()[-2])
    wanted = {"cause": cause, "code": code, "params": {"error": "It broke."}, "reason": "It broke."}
    assert wanted.items() <= stored.items()
    resume = {"command": "resume", "run": "story", "node": None, "args": {}, "missing": []}
    assert status(story)["pause"] == wanted | {"action": resume}


@pytest.mark.parametrize(
    "data",
    [
        {},
        {"code": "from_a_later_release", "params": {"x": 1}},
        {"code": "cost_cap_reached", "params": {"limit": 1}},
        {"code": "cost_cap_reached", "params": {"limit": "one", "used": None}},
    ],
    ids=["old log", "unknown code", "a param is missing", "params of another type"],
)
def test_a_pause_that_the_catalogue_cannot_word_shows_its_stored_sentence(story, data):
    cap = HigherCap(name="tokens", value=4000)
    story.log(ev.RunStatusChanged(to="paused", cause="budget", cap=cap, reason="As {it} was.", **data))
    shown = status(story)
    (item,) = shown["inbox"]
    assert (item["detail"], item["command"]) == ("As {it} was.", "flowboard resume story --max-tokens 4000")
    assert shown["next"].endswith("As {it} was.") and shown["pause"]["reason"] == "As {it} was."
    assert shown["pause"]["code"] == data.get("code", "other")
    assert shown["pause"]["action"]["args"] == item["action"]["args"] == {"max_tokens": 4000}
    assert decide(story.state, cmd.Resume()).words_for("plain") == "As {it} was. Raise the cap to go on."


def test_a_known_code_is_worded_by_the_catalogue_and_not_by_the_log(story):
    params = {"limit": 2, "used": 1.5}
    story.log(ev.RunStatusChanged(to="paused", cause="budget", code="cost_cap_reached", params=params))
    assert "The cost cap of $2.00" in inbox(read_state(story.save()))[0].detail


def test_a_failed_run_has_a_code_and_an_action(story):
    story.fail("a", "loop", "it went round.\nAnd round.")
    story.log(conclusion(story.state))
    shown = status(story)
    failure = shown["failure"]
    assert (failure["code"], failure["reason"]) == ("run_failed", "a: it went round. Blocked: b.")
    assert [cause["code"] for cause in failure["params"]["causes"]] == ["node_failed", "nodes_blocked"]
    assert (failure["action"]["command"], failure["action"]["node"], shown["pause"]) == ("retry", "a", None)


def test_a_manifest_of_the_first_release_does_not_hide_the_new_keys(story, monkeypatch):
    story.log(ev.RunStatusChanged(to="paused", cause="asked"))
    old = {key: value for key, value in status_of(story.state).items() if key not in ("pause", "failure")}
    with monkeypatch.context() as patch:
        patch.setattr("flowboard.store.manifest._VERSION", 1)
        write_manifest(story.save(), old)
    assert json.loads(cli("status", "--json").stdout)["pause"]["code"] == "paused_on_request"


def test_an_inbox_item_keeps_its_keys_and_gains_its_data(story):
    story.log(ev.QuestionAsked(node="a", question=Question(call="1", text="Which?"), of="person"))
    assert status(story)["inbox"] == [
        {
            "kind": "question",
            "node": "a",
            "title": 'your answer to "a"',
            "detail": "Which?",
            "options": [],
            "command": 'flowboard answer story a "TEXT"',
            "code": "inbox_question",
            "params": {"node": "a", "text": "Which?"},
            "action": {"command": "answer", "run": "story", "node": "a", "args": {}, "missing": ["text"]},
        }
    ]


def test_the_inbox_of_the_board_names_no_command(project):
    story = Story(project)
    story.add(agent("a", accept="human"))
    story.start("a")
    story.finish("a", accept=False, change=Change(base="1", head="2", patch="p", files=("x.py",)))
    assert inbox(story.state)[0].detail == "Done.\nIt changes x.py. See the diff with: flowboard show story a"
    assert inbox(story.state, "board")[0].detail == "Done.\nIt changes x.py."


@pytest.mark.parametrize("text", AWKWARD)
@pytest.mark.parametrize("reader", ["terminal", "board", "supervisor", "plain"])
def test_text_in_params_stays_text(story, text, reader):
    assert f"'{text}'" in decide(story.state, cmd.Cancel(node=text)).words_for(reader)
    assert f"'{text}'" in decide(story.state, cmd.RetryFailed(cause=text)).words_for(reader)
    fail_and_advance(story, Failure(kind="quota", message=text))
    state = read_state(story.save())
    assert inbox(state, reader)[0].detail == text
    assert next_step(state, True, reader).endswith(text)


@pytest.mark.parametrize("text", [*AWKWARD, "$(touch x); 'a' \"b\""])
def test_a_value_in_a_command_line_is_one_shell_word(text):
    line = command_line(NextAction("fork", text, args={"redo": text}))
    assert shlex.split(line) == ["flowboard", "fork", text, "--redo", text]


def test_a_merge_conflict_is_stored_as_clashed_and_shown_by_its_plain_name(story):
    story.finish("a", accept=False)
    event = ev.ChangeStatusChanged(node="a", to="clashed", detail="x.py")
    story.log(event)
    (item,) = inbox(story.state)
    assert (item.kind, item.code) == ("clash", "inbox_merge_conflict")
    for shown in (item.title, describe(event)[0], progress_line(story.state, event)):
        assert "merge conflict" in shown and "clash" not in shown
