"""Gives a copy a virtual environment of its own, which imports the packages of the user's.

An installer sees those packages as outside the environment, so it neither changes nor removes them.
"""

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from flowboard.worker.dependencies.relocation import Relocation

_MAX_SCRIPT_BYTES = 1 << 20
_MAX_SHEBANG_BYTES = 127
_PYTHON_SHEBANG = re.compile(rb"#![^\n]*/bin/(python[\w.]*)([^\n/]*)\n")
_QUOTED_PATH = re.compile(r"""(?<=['"])/[^'"\n]+(?=['"])""")
# The modules with which setuptools, hatchling and PDM import an editable project.
_EDITABLE_MODULES = ("__editable__*.py", "_editable_impl_*.py")


def is_virtualenv(folder: Path) -> bool:
    return os.path.isfile(folder / "pyvenv.cfg")  # noqa: PTH113 (Path's raises if the folder is closed)


def provide_virtualenv(source: Path, draft: Path, target: Path, relocation: Relocation) -> None:
    """Fills the empty folder `draft`, which the caller renames to `target`."""
    shutil.copyfile(source / "pyvenv.cfg", draft / "pyvenv.cfg", follow_symlinks=False)
    (draft / "bin").mkdir()
    for program in source.glob("bin/*"):
        _provide_program(program, draft / "bin" / program.name, source, target)
    for packages in source.glob("lib/*/site-packages"):
        own = draft / packages.relative_to(source)
        own.mkdir(parents=True)
        _provide_packages(packages.resolve(), own, source.resolve(), relocation)
    if (source / "lib64").is_symlink():
        (draft / "lib64").symlink_to("lib")


def _provide_program(program: Path, new: Path, source: Path, target: Path) -> None:
    if not program.is_file():
        return
    script = b""
    # What a link leads to is not copied, as it may be a file that agents may not read.
    if not program.is_symlink() and program.stat().st_size <= _MAX_SCRIPT_BYTES:
        script = program.read_bytes()
    if not script or b"\0" in script:
        new.symlink_to(program.resolve())
        return
    spellings = b"|".join(re.escape(bytes(path)) for path in (source, source.resolve()))
    shebang = _PYTHON_SHEBANG.match(script)
    start = b""
    if shebang:
        start = _shebang(target / "bin" / shebang[1].decode(), os.fsdecode(shebang[2]))
        script = script[shebang.end() :]
    new.write_bytes(start + re.sub(spellings, lambda _: bytes(target), script))
    shutil.copymode(program, new)


def _shebang(python: Path, options: str) -> bytes:
    line = os.fsencode(f"#!{python}{options}\n")
    if len(line) <= _MAX_SHEBANG_BYTES and " " not in str(python):
        return line
    # The shell runs the second line, and Python reads it as a string.
    return os.fsencode(f"#!/bin/sh\n'''exec' {shlex.quote(str(python))}{options} \"$0\" \"$@\" #'''\n")


def _provide_packages(packages: Path, own: Path, environment: Path, relocation: Relocation) -> None:
    """The user's .pth files are rewritten and not used, so that none puts the user's code on the path."""

    def moved(path: Path) -> str:
        return str(path if path.is_relative_to(environment) else relocation.path(path))

    def with_paths_moved(code: str) -> str:
        return _QUOTED_PATH.sub(lambda found: moved(Path(found[0])), code)

    first = [*_installed_sources(packages, relocation), packages]
    _write(own / "0-flowboard.pth", "".join(f"{path}\n" for path in first))
    for file in _plain_files(packages, "*.pth"):
        lines = []
        for line in _read(file).splitlines():
            if line.startswith(("import ", "import\t")):
                lines.append(with_paths_moved(line))
            elif line.strip() and not line.startswith("#"):
                lines.append(moved(Path(os.path.normpath(packages / line.rstrip()))))
        name = f"1{file.name}" if file.name == "0-flowboard.pth" else file.name
        _write(own / name, "\n".join(lines) + "\n")
    for pattern in _EDITABLE_MODULES:
        for file in _plain_files(packages, pattern):
            _write(own / file.name, with_paths_moved(_read(file)))


def _installed_sources(packages: Path, relocation: Relocation) -> Iterator[Path]:
    """The copy's code for each package that `pip install .` took from the checkout."""
    for record in packages.glob("*.dist-info/direct_url.json"):
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            origin = json.loads(record.read_bytes())
            folder = relocation.path(Path(unquote(urlsplit(origin["url"]).path)))
            if folder.is_relative_to(relocation.copy) and not origin["dir_info"].get("editable"):
                yield folder / "src" if (folder / "src").is_dir() else folder


def _plain_files(folder: Path, pattern: str) -> list[Path]:
    return [file for file in folder.glob(pattern) if file.is_file() and not file.is_symlink()]


def _read(file: Path) -> str:
    return os.fsdecode(file.read_bytes())


def _write(file: Path, text: str) -> None:
    file.write_bytes(os.fsencode(text))
