"""Listing and granting what a project asks to be trusted with."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from flowboard.config.agents.frozen_agents import check_agents
from flowboard.config.graphs.library import saved_graphs, trust_requests
from flowboard.config.links import fixed_places, link_request
from flowboard.config.loaded import load
from flowboard.config.models.model_file import is_loopback
from flowboard.config.paths import ConfigPaths
from flowboard.config.providers.builtin import is_official
from flowboard.config.roles.frozen_roles import frozen_roles
from flowboard.config.trust import Trust, TrustRequest, add_trusted, set_trusted
from flowboard.domain.errors import InputError
from flowboard.domain.models.model import ModelDef
from flowboard.domain.snapshot import Snapshot


def requests_of(project: Path) -> Trust:
    """Read all of the project's files, so that `pending` and `granted` list every request."""
    links = _fixed_links(project)
    if links.pending:  # what is behind them is not read yet
        return links
    config = load(project)
    frozen_roles(config, None)
    config.agents.ask_for_project_files()
    config.trust.asked |= links.asked
    _ask_for_graphs(project, config.trust)
    return config.trust


def _ask_for_graphs(project: Path, trust: Trust) -> None:
    for graph in saved_graphs(project):
        with suppress(InputError):  # one that cannot be read cannot be run either
            for request in trust_requests(graph, project):
                if not trust.allows(request):
                    break


def _fixed_links(project: Path) -> Trust:
    paths, trust = ConfigPaths(project.absolute()), Trust(project)
    for place in fixed_places(paths):
        if request := link_request(paths, place):
            trust.allows(request)
    return trust


def grant(project: Path, shown: Iterable[TrustRequest]) -> None:
    """Only what the person was shown is granted, even if the files have changed since."""
    if _fixed_links(project).pending:  # the earlier grants cannot be listed, and must not be lost
        for request in shown:
            add_trusted(project, request)
    else:
        set_trusted(project, [*requests_of(project).granted, *shown])


def check_endpoints(project: Path, snapshot: Snapshot) -> None:
    """Check a run that began elsewhere. Its folder may be part of a clone, and can name any URL and key."""
    config = load(project)
    check_agents(config.agents, snapshot)
    catalogue = config.catalogue
    for key, model in snapshot.models.items():
        official = model.auth.type == "pi" and is_official(model.auth.name, model.base_url)
        if official or is_loopback(model.base_url):
            continue
        here = catalogue.find(key)
        if not isinstance(here, ModelDef) or (here.base_url, here.auth) != (model.base_url, model.auth):
            raise InputError(
                f"this run began elsewhere, and would call {model.base_url} as {key}. To allow that, "
                "define the model here with `flowboard models modelset`, or run `flowboard trust`."
            )
