"""Diffs and merges of file contents. git runs in a temporary folder, so no setting or attribute applies."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from flowboard.domain.errors import InputError
from flowboard.store.changes import GIT_MODES, FileKind

_SHA256_LENGTH = 64


class Version(NamedTuple):
    kind: FileKind
    data: bytes


Versions = tuple[Version | None, Version | None]  # the old and the new; None means that there is no file


def make_patch(files: Mapping[str, Versions], hash_length: int, *, renames: bool = False) -> bytes:
    """A patch for `git apply`. A binary file's part holds hashes, of the repository's own length."""
    object_format = ["--object-format=sha256"] if hash_length == _SHA256_LENGTH else []
    with tempfile.TemporaryDirectory() as scratch:
        _checked(scratch, "init", "--quiet", "--bare", "--template=", *object_format)
        _checked(scratch, "fast-import", "--quiet", stdin=b"".join(_two_commits(files)))
        detection = "--find-renames" if renames else "--no-renames"
        return _checked(scratch, "diff-tree", "-r", "-p", "--binary", detection, "side0", "side1")


def patches_by_file(files: Mapping[str, Versions], hash_length: int) -> dict[str, bytes]:
    changed = {name: sides for name, sides in files.items() if sides[0] != sides[1]}
    if not changed:
        return {}
    sections = re.split(rb"(?m)^(?=diff --git )", make_patch(changed, hash_length))[1:]
    # A file that becomes a link has two sections, under the same heading.
    grouped = groupby(sections, key=lambda section: section.partition(b"\n")[0])
    patches = [b"".join(group) for _, group in grouped]
    return dict(zip(sorted(changed, key=os.fsencode), patches, strict=True))


def _two_commits(files: Mapping[str, Versions]) -> Iterator[bytes]:
    for side in range(2):
        yield b"commit refs/heads/side%d\ncommitter flowboard <> 0 +0000\ndata 0\n" % side
        for name, sides in files.items():
            version = sides[side]
            if version is not None:
                path = b"".join(b"\\%03o" % byte for byte in os.fsencode(name))
                mode = GIT_MODES[version.kind].encode()
                yield b'M %s inline "%s"\ndata %d\n%s\n' % (mode, path, len(version.data), version.data)


def run_merge_file(base: bytes, now: bytes, new: bytes, *options: str) -> subprocess.CompletedProcess[bytes]:
    """`git merge-file`. Its exit code counts the conflicts, and is 255 for a binary file."""
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in (("now", now), ("base", base), ("new", new)):
            Path(scratch, name).write_bytes(content)
        return _git(scratch, "merge-file", "--stdout", *options, "now", "base", "new")


def with_line_ends(data: bytes, old: bytes, current: bytes) -> bytes:
    """git checks a file out with the line ends that its settings ask for, and the user's may have others."""
    if b"\0" in current or b"\n" not in current or (b"\r\n" in old) == (b"\r\n" in current):
        return data
    if b"\r\n" not in current:
        return data.replace(b"\r\n", b"\n")
    all_crlf = current.count(b"\r\n") == current.count(b"\n")
    return data.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") if all_crlf else data


def _checked(folder: str, *arguments: str, stdin: bytes = b"") -> bytes:
    done = _git(folder, "--git-dir=.", *arguments, stdin=stdin)
    if done.returncode:
        raise InputError(f"git {arguments[0]} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def _git(folder: str, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    argv = ["git", "-c", "core.quotePath=false", "-c", "core.ignoreCase=false", *arguments]
    variables = {
        "PATH": os.environ.get("PATH", os.defpath),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ATTR_NOSYSTEM": "1",
    }
    try:
        return subprocess.run(argv, cwd=folder, env=variables, input=stdin, capture_output=True)
    except FileNotFoundError:
        raise InputError("this needs git, which is not installed.") from None
