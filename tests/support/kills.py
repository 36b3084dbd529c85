"""Killing a real engine process, and looking at what it left."""

import os
import select
import signal
import subprocess
import sys
from contextlib import contextmanager

from flowboard.store.folder import RunFolder
from flowboard.store.lock import engine_alive
from tests.support.runs import PATIENCE, spawn, wait_for

# It holds a lock as every release does, and answers nothing.
HUNG = """
import fcntl, os, signal, sys
signal.signal(signal.SIGTERM, signal.SIG_IGN)
lock = os.open(sys.argv[1], os.O_RDWR | os.O_CREAT)
fcntl.flock(lock, fcntl.LOCK_EX)
os.write(lock, b"%d\\n" % os.getpid())
print(flush=True)
sys.stdin.read()
"""


def folder_of(project, run_id):
    return RunFolder(project / ".pi/agents-flow/runs" / run_id)


def events_logged(folder):
    return folder.events.read_bytes().count(b"\n") if folder.events.exists() else 0


def kill_when(condition, *arguments):
    """Run the command line until the condition holds, then SIGKILL it. False if it ended by itself first."""
    with spawn(*arguments, quiet=True) as process:
        try:
            wait_for(lambda: process.poll() is not None or condition())
        finally:
            process.kill()
    return process.returncode == -signal.SIGKILL


def signal_engine(folder, number):
    os.kill(int(wait_for(folder.lock.read_text)), number)
    wait_for(lambda: not engine_alive(folder))


@contextmanager
def hung(tmp_path, lock, name="flowboard"):
    (tmp_path / name).write_text(HUNG)
    command = [sys.executable, "-S", tmp_path / name, lock]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process


class Lifeline:
    """A pipe that a command's processes hold open, so that its end says that all of them are gone."""

    def __init__(self, path):
        os.mkfifo(path)
        self._reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        self.command = f"exec 3>{path.name}; sleep 300 & echo up >&3; wait"

    def _next(self):
        assert select.select([self._reader], [], [], PATIENCE)[0]
        return os.read(self._reader, 100)

    def await_start(self):
        assert wait_for(self._next) == b"up\n"

    def await_end(self):
        assert self._next() == b""
        os.close(self._reader)
