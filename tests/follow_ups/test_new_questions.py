"""A follow-up in research: a new question over the claims and sources that are held."""

import json
import re

import flowboard
from flowboard.domain.commands import Complete
from flowboard.engine.command_checks import validate_command
from flowboard.research.claims import claim_id
from flowboard.store.runs import read_state
from tests.research.test_loop import found, submit
from tests.support.follow_ups import status, turn_by_turn
from tests.support.kills import folder_of
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import cli
from tests.support.supervisors import agent, briefing, is_supervisor
from tests.support.workbench import write_files

VALVE, PUMP = "The coolant valve closes at nine.", "The feed pump moves 40 litres a minute."


def test_with_no_model_the_same_files_are_asked_again(project):
    write_files(project, {"notes/a.md": VALVE, "notes/b.md": PUMP, "more/c.md": "The boiler burns peat."})
    first = cli("research", "When does the coolant valve close?", "--sources", "notes", "--id", "r").stdout
    second = cli("continue", "What does the feed pump move? {{ question }}")
    assert second.exit_code == 0 and "40 litres" in second.stdout and "nine" not in second.stdout
    assert second.stdout.startswith("# What does the feed pump move?")

    cli("continue", "Which boiler burns peat?")  # the earlier passages must not pass for its evidence
    assert status()["match"] == "none" and not json.loads(cli("quality", "--json").stdout)["passed"]
    assert flowboard.open_run().quality()["metrics"]["evidence"] == 0
    last = cli("continue", "Which boiler burns peat?", "--sources", "more").stdout
    assert "The boiler burns peat." in last and (status()["match"], status()["warnings"]) == ("close", [])
    assert flowboard.open_run().turns[0].output == first
    assert cli("fork", "r", "--redo", "closest-4")[:2] == (0, last)


def roles(request):
    if request.prompt.startswith("Do find"):
        if not request.turn:
            return say(calls=[call("read", path="notes/a.md")])
        return submit(findings=[found(VALVE, "notes/a.md"), found(PUMP, "notes/a.md")])
    if request.prompt.startswith("Do write"):
        fact = PUMP if "answer now\nAnd the pump?" in request.prompt else VALVE
        return submit(output=f"{fact[:-1]} [{claim_id(fact)}].")
    return submit(verdict="approve", output={"supported": re.findall(r"^- (c-\w+):", request.prompt, re.M)})


def report(suffix, needs=()):
    write = agent(f"write{suffix}", role="research-writer", needs=needs)
    return [agent(f"review{suffix}", role="research-reviewer", needs=[write["id"]]), write]


def test_the_new_question_needs_its_own_draft_review_and_waivers(project):
    write_files(project, {"notes/a.md": f"{VALVE}\n\n{PUMP}\n"})
    plans = {
        "The valve?": [agent("find", role="researcher"), *report("", ["find"])],
        "And the pump?": report("2"),
    }
    folder = folder_of(project, "r")
    with ModelServer(turn_by_turn(plans, roles)) as model:
        model.configure(project)
        run = flowboard.research("The valve?", sources="notes", no_web=True, id="r", review_plan=True)
        run.waive("draft", "Not this time.")
        run.approve(always=True)
        assert run.resume().output.startswith(VALVE[:-1])

        model.requests.clear()
        run.follow_up("And the pump?", review_plan=True)
        held = briefing(model.requests[0]).partition("# Claims that are held\n")[2]
        assert held.startswith(f"- [{claim_id(PUMP)}]") and "Nothing blocks" not in model.requests[0].text
        quality = run.quality()
        assert [each["check"] for each in quality["blockers"]] == ["draft"] and not quality["citations"]
        assert not any(check["waiver"] for check in quality["checks"])

        run.approve(drop="review2", always=True)
        run.resume()  # the supervisor gives up, since nothing reviews the new draft
        assert run.status == "paused" and [each["check"] for each in run.quality()["blockers"]] == ["review"]
        for node in ("write", "write2"):
            assert validate_command(read_state(folder), Complete(node=node)).code == "not_complete"

        run.add(plans["And the pump?"][0])
        assert run.resume().output.startswith(f"{PUMP[:-1]} [1].")
    writer, reviewer = (each.prompt for each in model.requests if not is_supervisor(each))
    assert "The question to answer now\nAnd the pump?" in reviewer and "- The valve?" in reviewer
    assert writer.index(PUMP) < writer.index(VALVE)
