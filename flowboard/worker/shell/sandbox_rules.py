"""A sandbox's rules, translated for bubblewrap on Linux and for sandbox-exec on macOS."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

_Permission = Literal["none", "read", "write", "throwaway"]
# Other programs keep their sockets here, and a read-only mount does not stop a connection.
EMPTIED = ("/tmp", "/var/tmp", "/run")
_NEEDED_FROM_RUN = ("/etc/resolv.conf", "/run/current-system", "/run/opengl-driver")


@dataclass(frozen=True)
class SandboxRules:
    """Every path exists and is resolved. What is not named is read-only."""

    workspace: Path
    read_only: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    network: bool = False
    scratch: Path | None = None  # for temporary files, where /tmp cannot be replaced
    workspace_writable: bool = True
    writable: tuple[Path, ...] = ()  # besides the workspace
    throwaway: tuple[Path, ...] = ()  # folders that start empty, and whose new files are not kept
    sockets: Path | None = None  # a readable folder whose sockets it may connect to
    nests: bool = False  # the program starts a sandbox of its own

    def rights(self) -> list[tuple[Path, _Permission]]:
        """Outermost first, so that the rule on the longer path wins."""
        rights: dict[Path, _Permission] = dict.fromkeys(self.writable, "write")
        rights |= dict.fromkeys(self.read_only, "read")
        rights |= dict.fromkeys(self.throwaway, "throwaway")
        rights |= dict.fromkeys(self.hidden, "none")
        rights[self.workspace] = "write" if self.workspace_writable else "read"
        return sorted(rights.items(), key=lambda rule: rule[0].parts)


def bubblewrap(rules: SandboxRules) -> list[str]:
    argv = ["bwrap", "--die-with-parent", "--unshare-all", "--cap-drop", "ALL"]
    if rules.nests and os.geteuid() == 0:  # root needs it to map its own id into a new user namespace
        argv += ["--cap-add", "CAP_SETFCAP"]
    if rules.network:
        argv.append("--share-net")
    argv += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    for folder in filter(Path.is_dir, map(Path, EMPTIED)):
        argv += ["--tmpfs", str(folder.resolve())]
    for name in _NEEDED_FROM_RUN:
        mount = str(Path(name).resolve()) if name.startswith("/etc") else name
        argv += ["--ro-bind-try", mount, mount]
    remounts = []
    for path, right in rules.rights():
        if right == "throwaway":
            argv += ["--tmpfs", str(path)]
        elif right != "none":
            argv += ["--bind" if right == "write" else "--ro-bind", str(path), str(path)]
        elif path.is_dir():
            argv += ["--tmpfs", str(path)]
            remounts += ["--remount-ro", str(path)]  # last, as mount points are still to be made in it
        else:
            argv += ["--ro-bind", "/dev/null", str(path)]
    return [*argv, *remounts, "--chdir", str(rules.workspace), "--"]


_PROFILE = """(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read* ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
"""
_NETWORK = """(allow system-socket)
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.networkd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.SystemConfiguration.configd"))
"""
_RULES = {
    "none": "(deny file-read-data file-write* {0})\n",
    "read": "(allow file-read-data {0})\n(deny file-write* {0})\n",
    "write": "(allow file-read-data file-write* {0})\n",
}
_RULES["throwaway"] = _RULES["read"]  # there are no mounts here


def seatbelt(rules: SandboxRules) -> list[str]:
    """Paths go in as parameters, so that no file name is read as part of the profile."""
    rights = rules.rights()
    if rules.scratch:
        rights.insert(0, (rules.scratch, "write"))
    profile = _PROFILE
    if rules.network:
        profile += _NETWORK
    parameters = []
    for number, (path, right) in enumerate(rights):
        profile += _RULES[right].format(f'(subpath (param "P{number}"))')
        parameters += ["-D", f"P{number}={path}"]
    if rules.sockets:
        profile += '(allow network-outbound (subpath (param "SOCKETS")))\n'
        parameters += ["-D", f"SOCKETS={rules.sockets}"]
    return ["sandbox-exec", "-p", profile, *parameters, "--"]
