"""`requires`: the flags without which a graph cannot do its job. It asks for them, and grants nothing."""

from collections.abc import Sequence

from flowboard.domain.errors import InputError
from flowboard.domain.settings import Graph, Requirement, Settings
from flowboard.i18n import mark


def flags_for(requirements: Sequence[Requirement]) -> str:
    grants = ",".join(each for each in requirements if each != "branch")
    flags = [f"--allow {grants}"] if grants else []
    if "branch" in requirements:
        flags.append("--branch NAME")
    return " ".join(flags)


def missing_requirements(graph: Graph, settings: Settings) -> list[Requirement]:
    given = {*settings.allow, "branch"} if settings.branch else set(settings.allow)
    return [each for each in graph.requires if each not in given]


def check_requirements(graph: Graph, settings: Settings) -> None:
    if missing := missing_requirements(graph, settings):
        message = mark(
            "this graph needs {missing}, which only you can give. Nothing was started.",
            missing=flags_for(missing),
        )
        raise InputError(message, file=graph.file, line=graph.lines.get("/requires"))
