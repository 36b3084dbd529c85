import os

import pytest

from flowboard.worker.shell.sandbox import sandbox_problem
from tests.support.model_server import ModelServer, say


@pytest.fixture
def model(project):
    with ModelServer(lambda request: say("Done.")) as server:
        server.configure(project)
        yield server


@pytest.fixture
def sandbox():
    if problem := sandbox_problem():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(problem)


@pytest.fixture
def no_sandbox(monkeypatch):
    monkeypatch.setattr(
        "flowboard.worker.shell.confinement.sandbox_problem", lambda: "There is no bubblewrap."
    )
