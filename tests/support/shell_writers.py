"""Writers that need no model: a runner that makes a change of what a node's command does to a copy."""

import json
import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from flowboard.domain.result import Result
from flowboard.engine.starting.launch import create
from flowboard.worker.git.client import Git, repository_at
from flowboard.worker.git.trees import describe_change, snapshot
from tests.support.runs import hosting, prepared


def lines(**changed):
    """Twenty numbered lines. `n3="x"` replaces the third."""
    return "".join(changed.get(f"n{number}", f"line {number}") + "\n" for number in range(1, 21))


def set_line(number, text, file="f"):
    return f"sed '{number}s/.*/{text}/' {file} > .new && mv .new {file}"


class ShellWriters:
    def __init__(self, resources):
        self._resources = resources

    async def run(self, job, host):
        resources = self._resources
        repository = repository_at(resources.project, os.environ)
        git, branch = repository.git(), resources.settings.branch
        base = await git.commit(f"refs/heads/{branch}") if branch else await snapshot(git, None, "Base")
        with TemporaryDirectory() as copy:
            await git("worktree", "add", "--quiet", "--no-checkout", "--detach", copy, base)
            if (repository.store / "git-crypt").exists():  # it looks for its key in the worktree's git folder
                (repository.store / "worktrees" / Path(copy).name / "git-crypt").symlink_to("../../git-crypt")
            await Git(Path(copy), git.variables)("reset", "--quiet", "--hard")
            workspace = Path(copy, repository.prefix)
            command = job.contract.shell.command
            done = subprocess.run(command, shell=True, cwd=workspace, check=True, stdout=subprocess.PIPE)
            head = await snapshot(repository.git(workspace), base, job.contract.node)
            change = await describe_change(
                repository.git(workspace), repository.prefix, base, head, resources.folder
            )
        return Result(summary=done.stdout.decode() or "Done.", change=change)


def graph_of(*, chained=False, accept="auto", **commands):
    nodes, previous = [], []
    for name, command in commands.items():
        nodes.append({"id": name, "run": command, "accept": accept, "needs": previous})
        previous = [name] if chained else []
    return json.dumps({"nodes": nodes})


def writing(project, graph, **settings):
    folder, lock = create(prepared(project, graph, concurrency=1, **settings))
    return hosting(project, folder, lock, runner=ShellWriters)
