"""A frozen diff as the inputs of a review graph."""

from pathlib import Path

from flowboard.bundled import EXAMPLES
from flowboard.config.freeze import freeze
from flowboard.config.graphs.graph_file import graph_inputs, load_graph
from flowboard.config.secrets import redact
from flowboard.domain.errors import InputError
from flowboard.domain.settings import RunRequest, Settings
from flowboard.domain.value import Json
from flowboard.worker.git.diff_parts import parts_of
from flowboard.worker.git.frozen_diff import FileDiff, FrozenDiff


def review_request(
    project: Path,
    diff: FrozenDiff,
    given: dict[str, Json],
    *,
    fix: bool,
    test: str | None,
    graph: Path | None,
) -> RunRequest:
    bundled = "review-fix.yaml" if fix else "review.yaml"
    path = graph or EXAMPLES / bundled
    declared = graph_inputs(path)
    if "parts" not in declared:
        message = (
            f"a review graph takes the diff as the input 'parts'. Start from {EXAMPLES / 'review.yaml'}."
        )
        raise InputError(message, file=path)
    if test and "test" not in declared:
        remedy = "Declare the input 'test' in your graph." if graph else "Add --fix."
        raise InputError(f"--test is what a fix must pass, and nothing here would run it. {remedy}")
    files = _without_keys(project, diff.files)
    offered: dict[str, Json] = {"parts": parts_of(files), "scope": diff.scope, "test": test}
    inputs = {name: value for name, value in offered.items() if value and name in declared}
    return RunRequest(
        mode="graph",
        graph=load_graph(path, inputs | given, project),
        opened={file.path: file.text for file in files},
        settings=Settings(allow=("write",)) if fix else Settings(),
    )


def _without_keys(project: Path, files: list[FileDiff]) -> list[FileDiff]:
    """A key pasted into the code should be reported, but must not reach the log or a model."""
    snapshot = freeze(project, model=None)
    return [FileDiff(file.path, redact(file.patch, snapshot), redact(file.text, snapshot)) for file in files]
