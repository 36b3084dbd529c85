"""The most that a caller's runs may have. The person sets it with the server's flags."""

from dataclasses import dataclass
from pathlib import Path

from flowboard import bundled
from flowboard.api.options import CallerOptions
from flowboard.api.prepare import settings_of, source_settings
from flowboard.config.graphs.library import graph_folders
from flowboard.domain.caller import Caller
from flowboard.domain.errors import InputError, listed
from flowboard.domain.rules.admission import size_of
from flowboard.domain.settings import Budget, Graph, RunRequest, Settings
from flowboard.domain.state import RunState
from flowboard.worker.protected import credentials, why_unreadable

CAPS = ("cost", "tokens", "minutes")
# A graph's other settings are refused, so that one which is added later is not granted by oversight.
_GRAPH_SETTINGS = {"budget", "concurrency", "provider_concurrency", "outage_minutes", "wait_for_quota"}
_GRAPH_SETTINGS |= {"setup", "notify"}


@dataclass(frozen=True)
class Ceiling:
    project: Path
    options: CallerOptions  # the flags, as they go to every run
    settings: Settings
    max_runs: int  # unfinished at one time

    @classmethod
    def of(cls, project: Path, options: CallerOptions, max_runs: int) -> "Ceiling":
        """Raises InputError for a bad flag."""
        settings = settings_of(options, source_settings(project, options))
        if missing := [path for path in settings.sources if not Path(path).exists()]:
            raise InputError("there is no such file or folder. Check --sources.", file=missing[0])
        return cls(project, options, settings, max_runs)

    def narrowed(self, request: RunRequest, caller: Caller, budget: Budget) -> RunRequest:
        """The request as the caller may have it, with this much to spend."""
        graph, asked = request.graph, request.graph.settings
        if others := asked.model_fields_set - _GRAPH_SETTINGS:
            raise InputError(f"a model's graph cannot set {listed(sorted(others))}.")
        if lacking := set(request.settings.allow) - set(self.settings.allow):
            raise InputError(f"this needs a server started with --allow {','.join(sorted(lacking))}.")
        if size_of(graph.nodes) > self.settings.max_nodes:
            raise InputError(
                f"the graph has {size_of(graph.nodes):,} nodes and items, and the server allows "
                f"{self.settings.max_nodes:,}. Only the person can raise --max-nodes."
            )
        settings = request.settings.model_copy(update={"budget": budget, **self._concurrency(asked)})
        graph = self._with_sandboxed_commands(graph)
        return request.model_copy(update={"graph": graph, "settings": settings, "caller": caller})

    def _concurrency(self, asked: Settings) -> dict[str, int]:
        most = self.settings.concurrency
        return {
            "concurrency": min(most, asked.concurrency) if "concurrency" in asked.model_fields_set else most
        }

    def _with_sandboxed_commands(self, graph: Graph) -> Graph:
        update: dict[str, str | None] = {}
        for name in ("setup", "notify"):
            if command := getattr(graph.settings, name):
                if "shell" not in self.settings.allow:
                    raise InputError(
                        f"`{name}` is a command, which needs a server started with --allow shell.",
                        file=graph.file,
                        line=graph.lines.get(f"/{name}"),
                    )
                update |= {name: "", f"sandboxed_{name}": command}
        return graph.model_copy(update={"settings": graph.settings.model_copy(update=update)})

    def excess_of(self, state: RunState) -> str | None:
        """What a run has beyond the ceiling, as after a fork or under a server with other flags.

        Caps that the person has raised since its start do not count: they raised them for this run.
        """
        own, now, at_start = self.settings, state.settings, state.start.settings
        if grants := set(now.allow) - set(own.allow):
            return f"--allow {','.join(sorted(grants))}"
        if set(now.sources) - set(own.sources):
            return "other --sources"
        if now.web and not own.web:
            return "the web"
        for cap in CAPS:
            most, given = getattr(own.budget, cap), getattr(at_start.budget, cap)
            if most is not None and (given is None or given > most):
                return f"a higher --max-{cap}"
        for limit in ("max_nodes", "max_attempts", "concurrency"):
            if getattr(at_start, limit) > getattr(own, limit):
                return f"a higher --{limit.replace('_', '-')}"
        return None

    def objection_to_file(self, path: Path) -> str | None:
        """Why a caller's graph may not be this file, or read it."""
        real = path.resolve()
        saved = [graph_folders(self.project)["global"], bundled.GRAPHS, bundled.EXAMPLES]
        roots = [root.resolve() for root in (self.project, *map(Path, self.settings.sources), *saved)]
        inside = [root for root in roots if real.is_relative_to(root)]
        if not inside:
            return "is outside the project and its sources"
        if any(map(real.is_relative_to, credentials())):
            return "holds credentials"
        return why_unreadable(real.relative_to(inside[0]).parts or (real.name,))
