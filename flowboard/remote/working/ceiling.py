"""What a worker takes of a job. Its grants, endpoints, keys, agents and MCP servers are its own."""

from dataclasses import dataclass
from pathlib import Path

from flowboard.config.freeze import snapshot_of
from flowboard.config.loaded import Config, load
from flowboard.config.providers.credentials import missing_credential
from flowboard.config.research import research_settings
from flowboard.domain.errors import InputError
from flowboard.domain.job import CheckJob, Contract, Job
from flowboard.domain.models.model import Candidate
from flowboard.domain.outside_agent import OutsideAgent
from flowboard.domain.rules.capabilities import WRITE_TOOLS
from flowboard.domain.settings import Grant, Settings
from flowboard.domain.snapshot import Snapshot
from flowboard.remote.listing import leaves_folder
from flowboard.remote.protocol import Order
from flowboard.worker.shell.sandbox import sandbox_problem


@dataclass(frozen=True)
class Ceiling:
    """Its methods block, and raise InputError for what the worker will not do."""

    allow: tuple[Grant, ...]
    folder: Path  # an empty project, so that only the user's own files count as configuration

    def snapshot(self) -> Snapshot:
        config = load(self.folder)
        own = snapshot_of(config, wanted_agents=config.agents.defined)
        return own.model_copy(update={"roles": {}, "research": research_settings(self.folder)})

    def vetted(self, order: Order) -> Order:
        for name in (order.run, order.run_key, order.project_key, order.node):
            if "/" in name or name.startswith("@") or leaves_folder(name):
                raise InputError(f"{name!r} cannot be the name of a folder.")
        given = order.settings
        settings = Settings(
            allow=self._within(given.allow),
            web=given.web,
            branch=given.branch,
            sandboxed_setup=given.sandboxed_setup,
        )
        work = order.job or order.check
        assert work is not None
        self._require_grants(work, given)
        job = order.job and order.job.model_copy(update={"contract": self._contract(order.job.contract)})
        return order.model_copy(update={"settings": settings, "job": job})

    def _within(self, grants: tuple[Grant, ...]) -> tuple[Grant, ...]:
        return tuple(grant for grant in grants if grant in self.allow)

    def _require_grants(self, work: Job | CheckJob, settings: Settings) -> None:
        """Work is refused, and not done with less: a writer that cannot write would still report success."""
        needed: set[str] = set()
        granted = set(settings.allow)
        is_sandboxed = bool(work.setup) and work.setup == settings.sandboxed_setup
        if isinstance(work, CheckJob):
            is_sandboxed |= work.confined
        else:
            contract = work.contract
            granted |= set(contract.allow)
            is_sandboxed |= "bash" in contract.tools or bool(contract.shell and contract.confined)
            if not set(WRITE_TOOLS).isdisjoint(contract.tools):
                needed.add("write")
        if is_sandboxed:
            needed |= {"shell"} | (granted & {"network"})
        is_outside = isinstance(work, Job) and work.contract.agent is not None
        # An approval comes with the job, so it cannot stand in for the worker's own consent.
        if (is_sandboxed or is_outside) and sandbox_problem():
            needed.add("unsandboxed")
        if lacking := needed.difference(self.allow):
            why = " It has no sandbox." if "unsandboxed" in lacking else ""
            raise InputError(f"it was started without --allow {','.join(sorted(lacking))}.{why}")

    def _contract(self, contract: Contract) -> Contract:
        if contract.executor not in ("agent", "command") or contract.kind == "supervisor":
            raise InputError("only agents, commands and checks run on a worker.")
        update: dict[str, object] = {"allow": self._within(contract.allow), "readable": ()}
        if contract.executor == "agent":
            config = load(self.folder)
            update["chain"] = tuple(_own_model(config, link) for link in contract.chain)
            update["agent"] = contract.agent and _own_agent(config, contract.agent)
            for server in {tool[4:].partition("/")[0] for tool in contract.tools if tool.startswith("mcp:")}:
                if problem := config.servers.problem(server):
                    raise InputError(problem)
        vetted = contract.model_copy(update=update)
        if vetted.chain and (missing := missing_credential(vetted.chain[0].model)):
            raise InputError(missing)
        return vetted


def _own_model(config: Config, link: Candidate) -> Candidate:
    """Which key goes with an endpoint is for the worker to say. That holds for loopback too."""
    model = link.model
    own = config.catalogue.find(model.key)
    if isinstance(own, str):
        raise InputError(f"its own configuration has no model {model.key}. {own}")
    if (own.base_url, own.api) != (model.base_url, model.api):
        raise InputError(
            f"the run has {model.key} at {model.base_url} ({model.api}), and the worker's own configuration "
            "has another endpoint for it. Define the model alike on both machines."
        )
    return link.model_copy(update={"model": model.model_copy(update={"auth": own.auth})})


def _own_agent(config: Config, agent: OutsideAgent) -> OutsideAgent:
    """Only the name is taken from the job."""
    own = config.agents.find(agent.name)
    if isinstance(own, str):
        raise InputError(own)
    if not set(own.families) <= set(agent.families) or bool(own.families) != bool(agent.families):
        raise InputError(f"its agent '{agent.name}' may run other families of models than the run's does.")
    return own
