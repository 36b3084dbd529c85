"""A run's status from its manifest, without the cost of reading its log when the manifest is current."""

from typing import Any, NamedTuple

from flowboard.domain.errors import InputError
from flowboard.domain.words import spend_json
from flowboard.i18n import mark, tr
from flowboard.store.folder import RunFolder
from flowboard.store.lock import engine_alive
from flowboard.store.manifest import read_manifest
from flowboard.store.ownership import foreign_advice, is_own
from flowboard.views.words import interrupted_advice


class Totals(NamedTuple):
    tokens: int = 0
    cost: float = 0.0
    estimated: bool = False
    unpriced: bool = False
    unreported: tuple[str, ...] | None = None  # `cost`, `tokens` or both, if an outside agent left some out

    @classmethod
    def of(cls, usage: dict[str, Any]) -> "Totals":
        tokens, cost = (usage["input"] or 0) + (usage["output"] or 0), usage["cost"] or 0.0
        unreported = tuple(usage.get("unreported") or ()) or None
        return cls(tokens, cost, usage["estimated"], usage["unpriced"], unreported)

    def as_json(self) -> dict[str, Any]:
        return spend_json(self._asdict())


class Summary(NamedTuple):
    id: str
    goal: str  # for an unreadable run, what is wrong with it
    status: str  # a run status, `interrupted` or `unreadable`
    started_at: float
    usage: Totals = Totals()
    mode: str = "graph"
    accepted: int = 0
    nodes: int = 0
    needs: int = 0  # inbox items
    warnings: tuple[str, ...] = ()
    done: int = 0  # of `nodes`, as the board counts them


def current_status(folder: RunFolder, *, afresh: bool = False) -> dict[str, Any]:
    """The manifest's sentences are English. `afresh` reads the log, and words them in the language in use."""
    # Checked first, so that a run that ends meanwhile is not mistaken for an interrupted one.
    alive = engine_alive(folder)
    status = None if afresh else read_manifest(folder)
    if status is None:
        from flowboard.store.runs import read_state
        from flowboard.views.status import status_of

        status = status_of(read_state(folder))
    if folder.legacy:
        status |= {
            "next": tr("A run of pi-agents-flow. Look at it with: flowboard replay {run}", run=folder.id),
            "inbox": [],
            "pause": None,
            "failure": None,
        }
    if status["status"] == "active" and not alive:
        status["status"] = "interrupted"
        if not folder.legacy:
            status["next"] = interrupted_advice(folder.id)
    if status["unfinished"] and not alive:
        status["next"] = status["unfinished"]["next"]
    status["foreign"] = not (alive or folder.legacy or is_own(folder))
    if status["foreign"] and (status["unfinished"] or status["status"] in ("paused", "interrupted")):
        status["next"] = foreign_advice(folder.id)
    return status


def current_request(status: dict[str, Any]) -> str:
    """The goal or, after a follow-up, what was asked last: that is what the run's status is about."""
    return (
        str(status["goal"])
        if status["turn"] == 1
        else mark("Turn {turn}: {request}", turn=status["turn"], request=status["request"])
    )


def counted_nodes(status: dict[str, Any]) -> list[dict[str, Any]]:
    """The nodes of a status, without candidates and the reviews that were not wanted any more."""
    nodes = [node for node in status["nodes"].values() if not node.get("candidate_of")]
    return [node for node in nodes if not (node["review_of"] and node["status"] == "skipped")]


def summarise(folder: RunFolder) -> Summary:
    try:
        status = current_status(folder)
    except (InputError, OSError) as error:
        return Summary(folder.id, str(error), "unreadable", 0.0)
    nodes = [node["status"] for node in counted_nodes(status)]
    return Summary(
        folder.id,
        current_request(status),
        status["status"],
        status["started_at"],
        Totals.of(status["usage"]),
        status["mode"],
        nodes.count("accepted"),
        len(nodes),
        len(status["inbox"]),
        tuple(warning["reason"] for warning in status["warnings"]),
        # An earlier release's manifest has no `done`.
        sum(node.get("done", node["status"] == "accepted") for node in counted_nodes(status)),
    )
