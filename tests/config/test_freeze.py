import asyncio
import json
import subprocess
import sys
from contextlib import aclosing

import pytest

from flowboard.config.freeze import fingerprint, freeze, has_model
from flowboard.config.models.builtin_models import builtin_model
from flowboard.config.providers.builtin import PROVIDERS
from flowboard.config.watch import changes
from flowboard.domain.commands import Accept, AddNodes
from flowboard.domain.errors import InputError
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.models.thinking import levels_of
from flowboard.domain.snapshot import Snapshot
from flowboard.store.codec import encode
from tests.support.configs import chain, home_folder, models_file, role_file, settings_file, write
from tests.support.model_server import ModelServer, say
from tests.support.runs import finished, running


def test_with_no_model_freezing_works_and_loads_no_price_list(project):
    script = (
        "import sys, pathlib; from flowboard.config.freeze import freeze;"
        "print(len(freeze(pathlib.Path.cwd(), model=None).models), 'genai_prices' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["0", "False"]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_one_key_and_no_files_is_enough(project, monkeypatch, provider):
    assert not has_model(project)
    monkeypatch.setenv(PROVIDERS[provider].variable, "a-key")
    assert has_model(project)
    assert chain(project, "worker") == [f"{provider}/{PROVIDERS[provider].first_model}"]


def test_with_no_key_or_several_the_error_gives_the_next_command(project, monkeypatch):
    with pytest.raises(InputError, match=r"export ANTHROPIC_API_KEY=.*flowboard models local"):
        chain(project, "worker")
    monkeypatch.setenv("XAI_API_KEY", "a-key")
    monkeypatch.setenv("ZAI_API_KEY", "a-key")
    with pytest.raises(InputError, match="flowboard models use xai/grok"):
        chain(project, "worker")
    with pytest.raises(InputError, match=r"Did you mean 'xai/grok-4\.\d'"):
        freeze(project, model="xai/grk-4.7")


def test_built_in_models_know_their_levels_prices_and_sizes():
    assert levels_of(builtin_model("kimi-coding", "k3")) == ("low", "high", "max")
    assert levels_of(builtin_model("xai", "grok-4.7")) == ("low", "medium", "high", "xhigh")
    assert levels_of(builtin_model("openai", "gpt-4o")) == ("off",)
    old, new = (builtin_model("anthropic", f"claude-sonnet-{version}") for version in ("4-5-20250929", "4-6"))
    assert (old.prices.input, old.prices.output, old.context_window) == (3, 15, 200_000)
    assert (old.compat, new.compat) == ({}, {"forceAdaptiveThinking": True})


def test_a_snapshot_comes_back_from_the_log_as_it_was(project):
    role_file(project / ".pi", "r", "model: kimi-coding/k3\nfallbackModels: xai/grok-4.7, gone/x")
    write(project / "AGENTS.md", "规则")
    snapshot = freeze(project, model=None, wanted=["openai/gpt-4o"])
    assert Snapshot.model_validate(json.loads(encode(snapshot))) == snapshot
    assert set(snapshot.models) == {"kimi-coding/k3", "xai/grok-4.7", "openai/gpt-4o"}


def test_the_fingerprint_follows_contents_even_broken_ones(project):
    seen = {fingerprint(project)}
    for path in (".pi/graph-models.json", ".pi/settings.json", ".pi/agents/r.md", "AGENTS.md", ".mcp.json"):
        write(project / path, "{")
        seen.add(fingerprint(project))
    assert len(seen) == 6
    write(project / "AGENTS.md", "{")
    write(project / ".pi/agents-flow/runs/a/events.jsonl", "x")
    assert fingerprint(project) in seen


async def test_edits_are_noticed_however_they_are_saved(project):
    target = write(project.parent / "dotfiles/r.md", "---\n---\nOne.")

    def link():
        (home_folder() / "agents").mkdir(parents=True)
        (home_folder() / "agents/r.md").symlink_to(target)

    edits = [
        lambda: models_file(project / ".pi"),
        lambda: write(project / ".pi/swap", "{ broken").replace(project / ".pi/graph-models.json"),
        lambda: role_file(project / ".pi", "new"),
        link,
        lambda: write(target, "---\n---\nTwo."),
        (project / ".pi/agents/new.md").unlink,
    ]
    async with aclosing(changes(project, at_start=True)) as changed:
        await anext(changed)
        for edit in edits:
            noticed = asyncio.ensure_future(anext(changed, "ended"))
            await asyncio.to_thread(edit)
            assert await asyncio.wait_for(noticed, 60) is None


GRAPH = """
goal: Two steps
nodes:
  - {id: first, role: helper, task: One, accept: human}
  - {id: second, role: helper, task: Two, needs: [first]}
"""


async def test_an_edit_in_mid_run_reaches_only_new_runs(project):
    with ModelServer(lambda request: say("Done.")) as server:
        server.configure(project, models=("old",), roles={"helper": {}})
        role_file(project / ".pi", "helper", body="OLD PROMPT")
        async with running(project, GRAPH) as run:
            await run.until(lambda state: state.nodes["first"].status == "completed")
            server.configure(project, models=("new",), roles={"helper": {}})
            role_file(project / ".pi", "helper", body="NEW PROMPT")
            await run.do(AddNodes(nodes=(NodeSpec(id="added", role="helper", task="Three"),)))
            await run.do(Accept(node="first"))
        assert set(run.statuses.values()) == {"accepted"}
        assert fingerprint(project) != run.state.start.snapshot.fingerprint
        await finished(project, GRAPH)
    asked = [(request.model, "OLD PROMPT" in request.system) for request in server.requests]
    assert asked == [("old", True)] * 3 + [("new", False)]


async def test_a_denial_made_in_mid_run_binds_the_old_run(project):
    with ModelServer(lambda request: say("Done.")) as server:
        server.configure(project, models=("gpt-5",), roles={"helper": {}})
        role_file(project / ".pi", "helper")
        async with running(project, GRAPH) as run:
            await run.until(lambda state: state.nodes["first"].status == "completed")
            settings_file(home_folder(), modelScope={"denyFamilies": ["gpt"]})
            await run.do(Accept(node="first"))
    assert run.statuses["second"] != "accepted"
    assert len(server.requests) == 1
