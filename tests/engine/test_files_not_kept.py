"""What a node wrote and no change holds is a warning of the run, whatever its output says."""

import json

from flowboard.store.runs import read_state
from flowboard.views.results.outcomes import run_warnings
from tests.support.runs import finished
from tests.support.workbench import commit_files


async def test_what_a_command_changes_on_a_branch_is_a_warning_of_the_run(project, isolated):
    (isolated / ".gitconfig").write_text("[user]\nname = Ada\nemail = ada@example.invalid\n")
    commit_files(project, {"code": "x", ".gitignore": ".pi/\nbuilt\n"})
    nodes = [{"id": "format", "run": "echo y > code; echo done"}, {"id": "build", "run": "touch built"}]
    run = await finished(project, json.dumps({"nodes": nodes}), branch="work")
    (warning,) = run_warnings(read_state(run.folder))
    assert warning.text == "format wrote files that are not part of any change, and not kept: code."
