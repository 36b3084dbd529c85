import gc
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from flowboard.gc_tuning import collect_less_often
from flowboard.i18n import ENGLISH

# Without bytecode, each of the many processes that the tests start would compile flowboard again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

os.environ["FLOWBOARD_LANG"] = "en"  # for fixtures that are set up before `isolated`

collect_less_often()  # as the first test that calls the command line would, but before the imports

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks through every module and test


def _no_real_search(*arguments, **options):
    pytest.fail("a test tried to reach a real search service")


@pytest.fixture(scope="session")
def homes(tmp_path_factory):
    """A folder of their own, since pytest lists all its folders to number each new one."""
    return tmp_path_factory.mktemp("homes")


@pytest.fixture(autouse=True)
def isolated(homes, monkeypatch):
    """No test sees the developer's own keys, proxies, git identity or Pi files."""
    home = Path(tempfile.mkdtemp(prefix="home", dir=homes))
    for name in list(os.environ):
        if name.upper().endswith(("_API_KEY", "_AUTH_TOKEN", "_PROXY")) or name.startswith(
            ("PI_", "GIT_", "FLOWBOARD_", "SEARXNG_")
        ):
            monkeypatch.delenv(name)
    for name in ("NO_COLOR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME", "CLAUDE_CONFIG_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("FLOWBOARD_LANG", "en")
    monkeypatch.setattr("flowboard.i18n._of_process", ENGLISH)  # an app sets the language of its process
    monkeypatch.setenv("npm_config_prefix", str(home / "npm"))
    monkeypatch.setattr("flowboard.config.known_keys._resolved", set())  # a process remembers its keys
    monkeypatch.setattr("flowboard.config.known_keys._last", None)
    monkeypatch.setattr("flowboard.research.sources.search._ddgs_rows", _no_real_search)
    return home


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty project folder, which is also the working directory."""
    folder = tmp_path.resolve() / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("flowboard.domain.rules.advance.FIRST_DELAY", 0.001)


@pytest.fixture
def quick_outages(monkeypatch, quick_retries):
    monkeypatch.setattr("flowboard.worker.agent.model_caller.RETRY_DELAYS", (0.001,) * 3)
    monkeypatch.setattr("flowboard.domain.rules.outages.probe_delay", lambda since, now: 0.01)
