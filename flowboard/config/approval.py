"""Listing and granting what a project asks to be trusted with."""

from collections.abc import Iterable
from pathlib import Path

from flowboard.config.loaded import load
from flowboard.config.models.model_file import is_loopback
from flowboard.config.providers.builtin import is_official
from flowboard.config.roles.frozen_roles import frozen_roles
from flowboard.config.trust import Trust, TrustRequest, set_trusted
from flowboard.domain.errors import InputError
from flowboard.domain.models.model import ModelDef
from flowboard.domain.snapshot import Snapshot


def requests_of(project: Path) -> Trust:
    """Read all of the project's files, so that `pending` and `granted` list every request."""
    config = load(project)
    frozen_roles(config, None)
    return config.trust


def grant(project: Path, shown: Iterable[TrustRequest]) -> None:
    """Only what the person was shown is granted, even if the files have changed since."""
    set_trusted(project, [*requests_of(project).granted, *shown])


def check_endpoints(project: Path, snapshot: Snapshot) -> None:
    """Check a run that began elsewhere. Its folder may be part of a clone, and can name any URL and key."""
    catalogue = load(project).catalogue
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
