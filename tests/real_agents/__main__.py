"""Installs the pinned agents, and runs this folder's tests where there is no network but loopback.

python -m tests.real_agents [PYTEST ARGUMENTS]

FLOWBOARD_AGENTS names another folder for them. One that has the pinned versions is left as it is.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
PINS = {
    "@agentclientprotocol/claude-agent-acp": "0.101.0",
    "@agentclientprotocol/codex-acp": "2.13.0",
    "opencode-ai": "1.19.5",
}
# By command, where it is in node_modules. The adapters bring Claude Code and Codex with them.
PROGRAMS = {
    "claude-agent-acp": ".bin/claude-agent-acp",
    "claude": "@anthropic-ai/claude-agent-sdk-linux-*/claude",
    "codex-acp": ".bin/codex-acp",
    "codex": ".bin/codex",
    "opencode": "opencode-linux-*/bin/opencode",  # the one in .bin needs an install script to have run
}
LEAST_NODE = 22
# With processes of its own too, so that no agent outlives the tests.
ISOLATION = ["--net", "--pid", "--mount-proc", "--kill-child"]


def has_node():
    if not shutil.which("node"):
        return False
    version = subprocess.run(["node", "--version"], capture_output=True, text=True, check=True).stdout
    return int(version.lstrip("v").partition(".")[0]) >= LEAST_NODE


def install_node(folder):
    conda = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
    if conda is None:
        sys.exit(f"Install Node {LEAST_NODE} or later, or micromamba, with which this installs it.")
    channel = ["--override-channels", "--channel", "conda-forge"]
    subprocess.run(
        [conda, "create", "--yes", "--quiet", "--prefix", folder, *channel, "nodejs=24"], check=True
    )


def has_pins(modules):
    files = {name: modules / name / "package.json" for name in PINS}
    found = {name: json.loads(file.read_text())["version"] for name, file in files.items() if file.exists()}
    return found == PINS and all(any(modules.glob(pattern)) for pattern in PROGRAMS.values())


def install(folder):
    os.environ["PATH"] = os.pathsep.join([str(folder / "bin"), str(folder / "node/bin"), os.environ["PATH"]])
    if not has_node():
        install_node(folder / "node")
    modules = folder / "node_modules"
    if not has_pins(modules):
        options = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock", "--prefix", folder]
        subprocess.run(["npm", "install", *options, *(f"{n}@{v}" for n, v in PINS.items())], check=True)
    (folder / "bin").mkdir(exist_ok=True)
    for name, pattern in PROGRAMS.items():
        link = folder / "bin" / name
        if not link.exists():
            link.unlink(missing_ok=True)
            link.symlink_to(min(modules.glob(pattern), key=lambda path: len(str(path))))  # not -musl


def main():
    if sys.platform != "linux" or not shutil.which("unshare"):
        sys.exit("These tests need Linux and `unshare`, to keep the agents off the network.")
    folder = Path(os.environ.get("FLOWBOARD_AGENTS") or HERE.parent.parent / "build/agents").resolve()
    folder.mkdir(parents=True, exist_ok=True)
    install(folder)
    as_root = ["--map-root-user"] if os.getuid() else []
    tests = [sys.executable, "-m", "pytest", "-q", "--timeout=900", HERE, *sys.argv[1:]]
    inside = [sys.executable, "-m", "tests.real_agents.inside", *tests]
    os.execvp("unshare", ["unshare", *as_root, *ISOLATION, *inside])


if __name__ == "__main__":
    main()
