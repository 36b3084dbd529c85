"""A small helper process that kills the remaining child process groups when this process dies."""

import os
import subprocess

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


class _Watchdog:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._groups: set[int] = set()

    @property
    def pipe(self) -> int:
        """For a child that registers its own group. The watchdog waits while any process has this open."""
        if self._process is None or self._process.poll() is not None:
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", _SCRIPT, "flowboard-watchdog"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                cwd="/",
                env={},
                start_new_session=True,
            )
            for group in self._groups:
                self._send("+", group)
        assert self._process.stdin
        return self._process.stdin.fileno()

    def watch(self, group: int) -> None:
        self._send("+", group)
        self._groups.add(group)

    def forget(self, group: int) -> None:
        self._groups.discard(group)
        self._send("-", group)

    def _send(self, sign: str, group: int) -> None:
        os.write(self.pipe, f"{sign} {group}\n".encode())


WATCHDOG = _Watchdog()
