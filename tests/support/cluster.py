"""A real Temporal server, and workers that each have their own home and cannot see the projects."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.model_server import KEY_VARIABLE
from tests.support.runs import wait_for

SERVER_PACKAGE = "temporalio-cli"
_KEPT_VARIABLES = ("PATH", "LANG", "LD_LIBRARY_PATH", "PYTHONPATH")


def server_program():
    """`temporal`, from the path or else from conda-forge. FLOWBOARD_TEMPORAL names another folder for it."""
    folder = Path(os.environ.get("FLOWBOARD_TEMPORAL") or Path(__file__).parents[2] / "build/temporal")
    program = folder.resolve() / "bin/temporal"
    if program.exists():
        return str(program)
    if found := shutil.which("temporal"):
        return found
    conda = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
    if conda is None:
        sys.exit("Install Temporal's command line, or micromamba, with which this installs it.")
    channel = ["--override-channels", "--channel", "conda-forge"]
    prefix = ["--prefix", program.parents[1]]
    subprocess.run([conda, "create", "--yes", "--quiet", *prefix, *channel, SERVER_PACKAGE], check=True)
    return str(program)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Server:
    """With `durable`, it keeps its state in a file, and can be started again."""

    def __init__(self, program, folder, *, durable=False, host="127.0.0.1"):
        self.program, self.folder, self.host, self.port = program, folder, host, free_port()
        self.address = f"{host}:{self.port}"
        self._storage = ["--db-filename", folder / "temporal.db"] if durable else []
        folder.mkdir(parents=True, exist_ok=True)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        options = ["--headless", "--ip", self.host, "--port", str(self.port), "--namespace", "team"]
        with (self.folder / "server.log").open("a") as log:
            self.process = subprocess.Popen(
                [self.program, "server", "start-dev", *options, *self._storage],
                stdout=log,
                stderr=log,
                env={"HOME": str(self.folder)},
            )
        wait_for(lambda: self.process.poll() is not None or self._listens())
        assert self.process.poll() is None, (self.folder / "server.log").read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _listens(self):
        with suppress(OSError), socket.create_connection((self.host, self.port)):
            return True
        return False


class Worker:
    """`flowboard worker`, to which the folder `hidden` is empty. Its model key is its own."""

    def __init__(self, name, home, hidden):
        self.name, self.home, self._hidden = name, home, hidden
        self.key = f"sk-worker-{name}-0123456789"
        self.process = None
        (home / ".pi/agent").mkdir(parents=True)

    def knows_models(self, config):
        (self.home / ".pi/agent/graph-models.json").write_text(json.dumps(config))

    def start(self, *flags, variables=None, program=("-m", "flowboard"), under=()):
        as_root = ["--map-root-user"] if os.getuid() else []
        hide = ["unshare", *as_root, "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"']
        command = [sys.executable, *program, "worker", "--name", self.name, *map(str, flags)]
        environment = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
        environment |= {"HOME": str(self.home), KEY_VARIABLE: self.key, "WORKER_NAME": self.name}
        with (self.home / "worker.log").open("w") as log:
            self.process = subprocess.Popen(
                [*under, *hide, self._hidden, *command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.home,
                env=environment | (variables or {}),
            )
        return self

    def ready(self):
        wait_for(lambda: self.process.poll() is not None or "takes work" in self.said)
        assert self.process.poll() is None, self.said
        return self

    @property
    def said(self):
        return (self.home / "worker.log").read_text()

    def kill(self):
        """As a power cut would: with all that it has started."""
        if self.process is None or self.process.poll() is not None:
            return
        children = psutil.Process(self.process.pid).children(recursive=True)
        self.process.kill()
        self.process.wait()
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.kill()


if __name__ == "__main__":
    server_program()
