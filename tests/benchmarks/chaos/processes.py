"""Starts flowboard's processes, and finds every one that they leave."""

import ctypes
import multiprocessing
import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil

from flowboard.cli import main
from tests.support.runs import PATIENCE

_PR_SET_CHILD_SUBREAPER = 36


def _command_line(project, arguments, environment, output):
    os.chdir(project)
    os.environ.update(environment)
    with output.open("a") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    main(list(arguments))


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def comes_true(condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.015)
    return True


class Processes:
    """This process adopts orphans, so all that an engine starts stays below it, under any name."""

    def __init__(self):
        if sys.platform != "linux" or ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
            sys.exit("This needs Linux, to find the processes that an engine leaves.")
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload([f"{__package__}.preloaded"])
        first = self._context.Process()
        first.start()
        first.join()
        self._helpers = psutil.Process().children()  # multiprocessing's own

    def forked(self, project, arguments, output):
        """The command line, in a process of its own that has the imports behind it."""
        arguments = (project, arguments, dict(os.environ), output)
        process = self._context.Process(target=_command_line, args=arguments)
        process.start()
        return psutil.Process(process.pid)

    def detached(self, project, arguments, output):
        """A background engine, started as a user does. None if it has ended already."""
        with output.open("a") as file:
            command = [sys.executable, "-m", "flowboard", *arguments, "--detach"]
            subprocess.run(
                command, cwd=project, stdin=subprocess.DEVNULL, stdout=file, stderr=file, timeout=PATIENCE
            )
        return next((each for each in psutil.Process().children() if each in self.running()), None)

    def running(self):
        below = psutil.Process().children(recursive=True)
        return [each for each in below if each not in self._helpers and is_running(each)]

    def clear(self):
        """Kill what still runs, and collect the orphans that have ended."""
        for process in self.running():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        for process in psutil.Process().children():
            if process not in self._helpers:
                with suppress(ChildProcessError):
                    os.waitpid(process.pid, 0)
