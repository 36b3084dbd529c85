"""For home: this user's unfinished runs in every folder, and one inbox for them all. Imports nothing heavy.

It only reads. `ps` forgets a run whose folder is missing, but home looks every few seconds, and a disk
that is unmounted for a while must not lose its runs.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from flowboard.domain.errors import InputError
from flowboard.i18n import tr
from flowboard.locations import RUNS_FOLDER
from flowboard.store import registry
from flowboard.store.folder import RunFolder
from flowboard.store.lock import engine_alive
from flowboard.store.runs import find_run
from flowboard.views.run_lists.open_runs import OpenRun, describe
from flowboard.views.summary import Summary, current_status, summarise

_GOING = ("active", "paused", "interrupted", "unreadable")


class Waiting(NamedTuple):
    """One item of the inbox."""

    run: "ListedRun"
    kind: str  # as in a run's own inbox, or the run's status
    node: str | None
    item: Mapping[str, Any]  # as in `status --json`; empty if it is about the run's status

    @property
    def key(self) -> tuple[object, ...]:
        return self.run.entry.key, self.kind, self.node, self.item.get("detail")


class ListedRun(NamedTuple):
    entry: registry.Entry
    facts: OpenRun
    summary: Summary
    labels: Mapping[str, str]  # of the nodes that its inbox is about
    is_here: bool = False  # among the runs of the folder in which flowboard was opened

    @property
    def folder(self) -> RunFolder:
        return self.entry.folder

    def waiting(self) -> Iterator[Waiting]:
        facts = self.facts
        halted = facts.status in ("interrupted", "lost", "unreadable")
        if halted or (facts.status == "paused" and not facts.live and not facts.inbox):
            yield Waiting(self, facts.status, None, {})
        for item in facts.inbox:
            yield Waiting(self, item["kind"], item["node"], item)

    def reopened(self) -> tuple[Path, RunFolder]:
        """Its project and its folder, checked as the command line would check them there."""
        project = self.entry.project
        if not self.entry.run_exists or not project.is_dir():
            text = tr(
                "The run {run} is no longer in {folder}. If you have moved it, open flowboard there.",
                run=self.folder.id,
                folder=project,
            )
            raise InputError(f"{text} {self.facts.next}" if self.facts.status == "lost" else text)
        return project.resolve(), find_run(project, str(self.folder.path))


class AllFolders:
    def __init__(self) -> None:
        self.runs: list[ListedRun] = []  # those that need the person first, then the newest
        self.inbox: list[Waiting] = []
        self.error = ""
        self._known: dict[str, tuple[object, ListedRun | None]] = {}

    def read(self, project: Path, unfinished_here: Iterable[RunFolder]) -> None:
        """Reads files, so call it in a thread. A run here may be unlisted: it is old, or was moved."""
        entries, error = [], ""
        try:
            entries = registry.entries()
        except OSError as problem:
            error = tr("The runs of other folders cannot be listed: {error}", error=problem)
        with suppress(OSError):
            entries += [registry.entry_for(project, folder) for folder in unfinished_here]
        found: dict[tuple[Path, float], ListedRun] = {}
        here = (project / RUNS_FOLDER).resolve()
        for entry in entries:
            try:
                run = self._listed(entry)
            except Exception as problem:  # whatever is in another folder, this one's home must work
                error = tr("{folder} cannot be read: {error}", folder=entry.folder.path, error=problem)
                continue
            if run:
                path = entry.folder.path.resolve()  # a link may have been left where it was
                if path.parent == here:
                    run = run._replace(entry=entry._replace(project=project), is_here=True)
                found.setdefault((path, entry.started_at), run)
        runs = sorted(found.values(), key=lambda run: (not any(run.waiting()), -run.entry.started_at))
        self.runs, self.inbox, self.error = runs, [item for run in runs for item in run.waiting()], error

    def _listed(self, entry: registry.Entry) -> ListedRun | None:
        """A run is read again only if its log or its engine has changed."""
        try:
            log = entry.folder.events.stat()
            stamp: object = (log.st_ino, log.st_size, log.st_mtime_ns, engine_alive(entry.folder))
        except OSError:
            stamp = None
        known = self._known.get(entry.key)
        if stamp is None or known is None or known[0] != stamp:
            known = self._known[entry.key] = stamp, _read(entry)
        return known[1]


def _read(entry: registry.Entry) -> ListedRun | None:
    facts = describe(entry)
    if facts is None:
        return None
    if facts.status in _GOING:
        return ListedRun(entry, facts, summarise(entry.folder), _labels(entry.folder, facts))
    if facts.status == "lost" and facts.live:  # it may still be spending
        return ListedRun(entry, facts, Summary(facts.id, facts.goal, "lost", facts.started_at), {})
    return None


def _labels(folder: RunFolder, facts: OpenRun) -> dict[str, str]:
    ids = [item["node"] for item in facts.inbox if item["node"]]
    nodes = current_status(folder)["nodes"] if ids else {}
    return {node_id: nodes[node_id]["label"] for node_id in ids if node_id in nodes}
