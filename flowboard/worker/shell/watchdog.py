"""A small helper process that kills the remaining child process groups when this process dies."""

import os
import subprocess
import threading

# Reads "+ GROUP" and "- GROUP" until its pipe closes, which happens however its owner dies.
_SCRIPT = """
trap '' HUP INT TERM
groups=' '
while read -r sign group; do
  case $sign$groups in
    +*) groups="$groups$group " ;;
    -*" $group "*) groups="${groups%% $group *} ${groups#* $group }" ;;
  esac
done
for group in $groups; do kill -s KILL -- "-$group"; done
"""


def _start() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        ["/bin/sh", "-c", _SCRIPT, "flowboard-watchdog"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        cwd="/",
        env={},
        start_new_session=True,
    )


class _Watchdog:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._groups: set[int] = set()
        self._lock = threading.RLock()  # a program may host runs in several threads

    @property
    def pipe(self) -> int:
        """For a child that registers its own group. The watchdog waits while any process has this open."""
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._process = _start()
                for group in self._groups:
                    self._send("+", group)
            assert self._process.stdin
            return self._process.stdin.fileno()

    def watch(self, group: int) -> None:
        with self._lock:
            self._send("+", group)
            self._groups.add(group)

    def forget(self, group: int) -> None:
        with self._lock:
            self._groups.discard(group)
            self._send("-", group)

    def _send(self, sign: str, group: int) -> None:
        os.write(self.pipe, f"{sign} {group}\n".encode())


WATCHDOG = _Watchdog()
