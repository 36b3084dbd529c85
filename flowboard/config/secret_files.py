"""The names of files that may hold secrets."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from flowboard.locations import STATE_FOLDER

_SAMPLE_SUFFIXES = (".example", ".sample", ".template", ".dist")
SECRET_FILES = frozenset(
    {".envrc", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials", ".mcp.json"}
    | {"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"}
)
SECRET_FOLDERS = frozenset({".ssh", ".aws", ".gnupg"})
_PI_SECRET_FILES = frozenset({"auth.json", "mcp.json", "models.json"})


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """A name as the most lenient file system compares it: macOS ignores case and some invisible marks."""
    visible = "".join(letter for letter in name if unicodedata.category(letter) != "Cf")
    return unicodedata.normalize("NFKC", visible).casefold()


def why_unreadable(parts: Sequence[str], *, folder: bool = False) -> str | None:
    """`parts` is a path below the project or a source. A folder named .env is a virtual environment."""
    names = [folded(part) for part in parts]
    if ".git" in names:
        return "is part of .git. The git tool shows history"
    if any(pair == STATE_FOLDER.parts for pair in pairwise(names)):
        return "holds flowboard's record of runs"
    if not SECRET_FOLDERS.isdisjoint(names):
        return "may hold secrets"
    if names and not folder and _is_secret_file(names):
        return "may hold secrets"
    return None


def _is_secret_file(names: Sequence[str]) -> bool:
    name = names[-1]
    if name.startswith((".env.", ".env-", ".env_", ".env~")) or name.endswith(".env"):
        return not name.endswith(_SAMPLE_SUFFIXES) and name not in ("example.env", "sample.env")
    return name in SECRET_FILES or (name in _PI_SECRET_FILES and ".pi" in names)
