"""`flowboard diff`."""

import sys

import typer

from flowboard.cli.arguments import RunArgument
from flowboard.cli.common import emit, open_run, warn
from flowboard.config.known_keys import known_keys
from flowboard.store.folder import RunFolder
from flowboard.views.words import not_for_git


def register(app: typer.Typer) -> None:
    app.command()(diff)


def diff(run: RunArgument = None) -> None:
    """Print all that a run has changed in the project, or on its branch."""
    print_diff(open_run(run))


def print_diff(folder: RunFolder, *, for_git: bool = False, quiet: bool = False) -> None:
    """The patch goes to stdout unless `quiet`, and what it leaves out to stderr."""
    from flowboard.domain.errors import listed
    from flowboard.store.runs import read_state
    from flowboard.views.results.run_diff import run_diff, unapplied

    state = read_state(folder)
    files = run_diff(state, folder, for_git=for_git)
    exact = b"".join(file.data for file in files)
    holds_key = known_keys().data(exact) != exact
    if files and not quiet:
        text = "".join(file.patch for file in files).replace("\r\n", "\n")
        if sys.stdout.isatty():
            emit(text)
        elif holds_key and not for_git:
            emit(not_for_git(text))
            warn(f"For the exact patch, with the key: flowboard export {folder.id} -o change.patch")
        elif hasattr(sys.stdout, "buffer"):
            sys.stdout.buffer.write(exact)
            sys.stdout.buffer.flush()
        else:
            sys.stdout.write(exact.decode("utf-8", "surrogateescape"))
    if holds_key and for_git:
        warn("! This patch holds one of your keys, since `git apply` needs the exact lines.")
    if not files:
        warn(f"{folder.id} has no applied change.")
    for file in files:
        if file.note:
            warn(f"{file.path}: {file.note}.")
    if waiting := unapplied(state):
        look = f"flowboard show {folder.id} {waiting[0]}"
        warn(f"Changes that wait for a verdict are not in this diff: {listed(waiting)}. See one with: {look}")
