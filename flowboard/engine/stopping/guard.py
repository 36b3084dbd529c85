"""Notices what an engine cannot work through: a run that it has lost, and a reinstall."""

import errno
import fcntl
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from flowboard.domain.messages.message import Message
from flowboard.engine.stopping.installation import current_installation
from flowboard.files import is_open_file
from flowboard.store.folder import RunFolder
from flowboard.store.lines import Appender
from flowboard.store.lock import lock_folder

CHECK_SECONDS = 0.25  # for an engine that starts nothing. It also checks before all that it starts.


def _path_of(descriptor: int) -> Path | None:
    """Where an open folder is now. None if it was deleted, or the system does not say."""
    with suppress(OSError):
        if sys.platform == "darwin":
            name = fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024))
            path = Path(os.fsdecode(name.rstrip(b"\0")))
        else:
            path = Path(f"/proc/self/fd/{descriptor}").readlink()
        if is_open_file(path, descriptor):
            return path
    return None


class RunGuard:
    """Holds the run's folder and the project open, and compares them with what their paths lead to."""

    def __init__(self, project: Path, folder: RunFolder, *, works: bool) -> None:
        self._project, self._folder = project, folder
        self._real_path = folder.path.resolve()
        self._events, self._lock_file = folder.events, folder.lock
        self._installation = current_installation() if works else None
        self._held = {path: os.open(path, os.O_RDONLY) for path in {project, folder.path}}
        self.folder_descriptor = self._held[folder.path]
        self._places = {path: os.fstat(each) for path, each in self._held.items()}
        self._places |= {path.resolve(): found for path, found in self._places.items()}
        self.log: Appender | None = None
        self._log_broken = False
        self._lock: int | None = None
        self.loss: Message | None = None
        self.was_reinstalled = False
        self.on_loss: list[Callable[[], None]] = []
        self.on_reinstall: Callable[[], None] = lambda: None

    def hold(self, lock: int) -> None:
        """Watch the run's lock too. The folder's lock keeps a second engine out once that file is removed."""
        self._lock = lock
        if not lock_folder(self.folder_descriptor):
            self._log_broken = True  # it is that of an engine which came first

    def lost(self) -> bool:
        if self.loss is None and self._held and not self._all_in_place():
            self._lose()
        return self.loss is not None

    def follow_links(self) -> None:
        """A project that was moved, with a link left behind, passes the quicker checks of `lost`."""
        if self.loss is None and self._folder.path.resolve() != self._real_path:
            self._lose()

    def reinstalled(self, *, after_failure: bool = False) -> bool:
        installation = self._installation
        if installation is None or self.was_reinstalled:
            return self.was_reinstalled
        if installation.may_explain_failure() if after_failure else installation.changed():
            self.was_reinstalled = True
            self.on_reinstall()
        return self.was_reinstalled

    def check_write(self, folder: Path) -> None:
        for place in self._places:
            if folder.is_relative_to(place) and not self._is_there(place):
                raise FileNotFoundError(errno.ENOENT, "It has been moved or deleted", str(place))

    def must_exist(self, folder: Path) -> bool:
        return any(place.is_relative_to(folder) for place in self._places)

    def log_is_whole(self) -> bool:
        """Whether the log that the engine has open is still the run's, wherever its folder is now."""
        if self.log and not self.log.is_whole_at(self._events.name, self.folder_descriptor):
            self._log_broken = True  # for good: events are dropped from now on, and would leave a gap
        return not self._log_broken

    def whereabouts(self) -> tuple[Path | None, Path | None]:
        """Where the project and the run's folder are now."""
        return _path_of(self._held[self._project]), _path_of(self.folder_descriptor)

    def close(self) -> None:
        with suppress(OSError):
            fcntl.flock(self.folder_descriptor, fcntl.LOCK_UN)  # a forked child would keep it
        while self._held:
            os.close(self._held.popitem()[1])

    def _is_there(self, place: Path) -> bool:
        try:
            return os.path.samestat(place.stat(), self._places[place])
        except OSError:
            return False

    def _all_in_place(self) -> bool:
        if self._lock is not None and not is_open_file(self._lock_file, self._lock):
            return False
        return self.log_is_whole() and all(map(self._is_there, self._held))

    def _lose(self) -> None:
        self.loss = self._describe_loss()
        for react in self.on_loss:
            react()

    def _describe_loss(self) -> Message:
        project, folder = self.whereabouts()
        if folder is None or not (folder / self._events.name).exists():
            return Message.of("run_deleted", path=str(self._events))
        if not self.log_is_whole():
            return Message.of("log_replaced", path=str(self._events))
        if project and project != self._project.resolve():
            return Message.of("run_moved", old=str(self._project), new=str(project))
        if folder != self._real_path:
            return Message.of("run_moved", old=str(self._real_path), new=str(folder))
        if not all(map(self._is_there, self._held)):
            return Message.of("project_gone", path=str(self._project))
        return Message.of("lock_removed", path=str(self._lock_file))
