"""Each real agent, set up with the manual's own line, supervises a run through `flowboard mcp`."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import flowboard
from flowboard.bundled import MANUAL
from flowboard.store.folder import RunFolder
from flowboard.store.runs import read_events
from tests.real_agents.model import AgentModel, flowboard_tool, steps
from tests.support.runs import wait_for

CHECK = {"run": "echo checked $(cat a.txt)", "then": "supervisor"}
GRAPH = {"nodes": [{"id": "edit", "run": "echo new > a.txt", "accept": CHECK}]}


def line_that_adds_the_server(host):
    return shlex.split(re.search(rf"^{host} mcp add .*", (MANUAL / "mcp.md").read_text(), re.M)[0])


def test_a_host_starts_a_run_reads_its_diff_and_accepts_it(agent, project):
    script = steps(
        flowboard_tool("start_run", graph=GRAPH, id="r"),
        flowboard_tool("wait", run="r"),
        flowboard_tool("get_result", run="r", node="edit"),
        flowboard_tool("accept", run="r", node="edit", reason="It is right."),
    )
    with AgentModel(script) as model:
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        variables = os.environ | agent.point_at(model.url) | {"PATH": path, "PWD": str(project)}
        for command in (line_that_adds_the_server(agent.name), [*agent.headless, "Change the file."]):
            done = subprocess.run(
                command, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stdout + done.stderr
    heard = model.requests[-1].text
    assert "| +new" in heard and "| checked new" in heard and "Accepted." in heard, heard[-3000:]
    run = flowboard.open_run("r", project=project)
    wait_for(lambda: run.status == "completed")
    assert (project / "a.txt").read_text() == "new\n"
    events = read_events(RunFolder(run.path))
    assert agent.name in events[0].caller.name.lower()
    assert not any(getattr(event, "by", None) == "person" for event in events)
