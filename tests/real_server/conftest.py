"""One server, one scripted model and two workers serve the tests that harm none of them."""

import itertools
import json
import os
import tempfile
from pathlib import Path

import pytest

from tests.support.cluster import Server, Worker, server_program
from tests.support.model_server import KEY_VARIABLE, ModelServer, say
from tests.support.workbench import commit_files

ENGINE_KEY = "sk-engine-0123456789abcdef"
_numbers = itertools.count(1)


class Site:
    """What the tests share. `projects` is hidden from workers."""

    def __init__(self, root, server, model):
        self.root, self.server, self.model = root, server, model
        self.projects = root / "projects"
        self.projects.mkdir()
        model.configure(root)
        del os.environ[KEY_VARIABLE]
        self.models = json.loads((root / ".pi/graph-models.json").read_text())
        (root / ".pi/graph-models.json").unlink()

    def folder(self, kind):
        path = self.root / kind / str(next(_numbers))
        path.mkdir(parents=True)
        return path

    def worker(self, name):
        worker = Worker(name, self.folder("homes"), self.projects)
        worker.knows_models(self.models)
        return worker


@pytest.fixture(scope="session")
def site():
    # Not under /tmp, which the sandbox replaces, nor under a home.
    with tempfile.TemporaryDirectory(dir="/var/tmp", ignore_cleanup_errors=True) as name:
        root = Path(name).resolve()
        with Server(server_program(), root / "server") as server, ModelServer(None) as model:
            yield Site(root, server, model)


@pytest.fixture(scope="session")
def pair(site):
    """The workers `a` and `b` of the queue `build`, by name. Each has room for two attempts."""
    flags = ("--temporal", site.server.address, "--queue", "build", "--concurrency", 2)
    workers = {name: site.worker(name).start(*flags, "--allow", "write,shell") for name in "ab"}
    try:
        yield {name: worker.ready() for name, worker in workers.items()}
    finally:
        for worker in workers.values():
            worker.kill()
    assert not [worker.said for worker in workers.values() if "Traceback" in worker.said]


@pytest.fixture
def build(site, pair):
    """The settings of a run on those two."""
    return {"temporal": site.server.address, "queue": "build"}


@pytest.fixture
def own(site):
    """The settings of a run on a queue of this test's own."""
    return {"temporal": site.server.address, "queue": f"own-{next(_numbers)}"}


@pytest.fixture
def hire(site, own):
    """Starts a worker of that queue, which the test may harm."""
    workers = []

    def start(name, *flags, address=own["temporal"], **options):
        workers.append(site.worker(name))
        return workers[-1].start("--temporal", address, "--queue", own["queue"], *flags, **options)

    yield start
    for worker in workers:
        worker.kill()
        print(f"{worker.name} said:\n{worker.said}")


@pytest.fixture
def model(site):
    site.model.requests.clear()
    site.model.script = lambda request: say("Done.")
    return site.model


@pytest.fixture
def meeting(site):
    """A folder for signs between a test and the commands on its workers."""
    return site.folder("meetings")


@pytest.fixture
def project(site, monkeypatch):
    """A git repository that no worker can see, and the working directory."""
    folder = site.folder("projects") / "project"
    (folder / ".pi").mkdir(parents=True)
    (folder / ".pi/graph-models.json").write_text(json.dumps(site.models))
    commit_files(folder, {"sum.py": "def total(a, b):\n    return a - b\n", ".gitignore": ".pi/\n*.log\n"})
    monkeypatch.chdir(folder)
    monkeypatch.setenv(KEY_VARIABLE, ENGINE_KEY)
    for name in [name for name in os.environ if name.startswith("TEMPORAL_")]:
        monkeypatch.delenv(name)
    return folder
