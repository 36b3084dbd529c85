"""Outside agents in settings, and stand-ins for their programs that are never spoken to."""

import json
import os
from pathlib import Path

from tests.support.configs import home_folder, write


def own_settings(folder=None, **section):
    return write((folder or home_folder()) / "settings.json", {"flowboard": section})


def program(name, script="exit 1"):
    path = write(Path.home() / "bin" / name, f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def installed(monkeypatch, *names):
    """These programs are on the PATH, and no agent of the developer's is."""
    folders = [each for each in ("/usr/bin", "/bin") if each in os.environ["PATH"].split(":")]
    monkeypatch.setenv("PATH", ":".join([str(Path.home() / "bin"), *folders]))
    for name in names:
        program(name)


def npm_package(name, version):
    """A program as `npm install -g` leaves it."""
    folder = Path.home() / "lib" / name
    write(folder / "package.json", json.dumps({"version": version, "bin": {name: "./dist/index.js"}}))
    write(folder / "dist/index.js", "#!/bin/sh\nexit 1\n").chmod(0o755)
    link = Path.home() / "bin" / name
    link.parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(folder / "dist/index.js")
