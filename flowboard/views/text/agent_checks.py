"""What `flowboard doctor` says of outside agents. It opens no session, so it cannot check a login."""

import os
from collections.abc import Iterator
from pathlib import Path

from flowboard.config.agents.programs import with_version
from flowboard.config.agents.settings import KEY_NAME
from flowboard.config.health import Diagnostic
from flowboard.config.loaded import load
from flowboard.domain.errors import InputError
from flowboard.domain.outside_agent import OutsideAgent


def agent_checks(project: Path, no_sandbox: str | None) -> Iterator[Diagnostic]:
    """One that a role needs and that is missing is an error of that role."""
    try:
        catalogue = load(project).agents
    except InputError:
        return  # the check of the files reports it
    found = {name: catalogue.find(name) for name in catalogue.defined if name not in catalogue.refused}
    installed = [each for each in found.values() if isinstance(each, OutsideAgent)]
    for agent in installed:
        yield from _of_installed(with_version(agent, project))
    for name, reason in found.items():
        if not isinstance(reason, str):
            continue
        if catalogue.origin[name] == "built-in":
            yield Diagnostic(
                "ok", "agents", f"{name} is not installed. To use it: {catalogue.defined[name].install}"
            )
        else:
            yield Diagnostic("warning", "agents", reason)
    if installed and no_sandbox:
        message = (
            "with no sandbox nothing confines an outside agent, so each needs your approval or "
            "--allow unsandboxed."
        )
        yield Diagnostic("warning", "agents", message)
    elif installed:
        yield Diagnostic("ok", "agents", "outside agents run in the sandbox, with the network open.")


def _of_installed(agent: OutsideAgent) -> Iterator[Diagnostic]:
    login = f" (`{agent.login}`)" if agent.login else ""
    yield Diagnostic("ok", "agents", f"{agent.described} is installed. Its login{login} was not checked.")
    keys = [name for name in agent.pass_env if KEY_NAME.search(name) and os.environ.get(name)]
    if keys:
        message = f"{agent.name} inherits {', '.join(keys)}, which it may bill in place of a plan."
        yield Diagnostic("warning", "agents", message)
