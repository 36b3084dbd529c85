"""The paths that agents may not read or write. Tools, the sandbox and worktrees all use these rules."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from flowboard.config.secrets import credential_paths
from flowboard.locations import STATE_FOLDER

_SAMPLE_SUFFIXES = (".example", ".sample", ".template", ".dist")
_SECRET_FILES = frozenset(
    {".envrc", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials", ".mcp.json"}
    | {"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"}
)
_SECRET_FOLDERS = frozenset({".ssh", ".aws", ".gnupg"})
_PI_SECRET_FILES = frozenset({"auth.json", "mcp.json", "models.json"})
_HOME_SECRETS = (
    *_SECRET_FOLDERS,
    *_SECRET_FILES,
    *(".azure", ".docker", ".kube", ".password-store", ".vault-token", ".bash_history", ".zsh_history"),
    *(".cargo/credentials.toml", ".config/gcloud", ".config/gh", ".config/git/credentials", ".config/mcp"),
    *(".cache/huggingface/token", ".local/share/keyrings", "Library/Keychains", ".env"),
)
SETTINGS_FOLDERS = (".git", ".pi")


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """A name as the most lenient file system compares it: macOS ignores case and some invisible marks."""
    visible = "".join(letter for letter in name if unicodedata.category(letter) != "Cf")
    return unicodedata.normalize("NFKC", visible).casefold()


def credentials() -> list[Path]:
    """Where this user's keys are kept, with links resolved."""
    paths = [*credential_paths(), *(Path.home() / name for name in _HOME_SECRETS)]
    return [path.resolve() for path in paths]


def why_unreadable(parts: Sequence[str], *, folder: bool = False) -> str | None:
    """`parts` is a path below the project or a source. A folder named .env is a virtual environment."""
    names = [folded(part) for part in parts]
    if ".git" in names:
        return "is part of .git. The git tool shows history"
    if any(pair == STATE_FOLDER.parts for pair in pairwise(names)):
        return "holds flowboard's record of runs"
    if not _SECRET_FOLDERS.isdisjoint(names):
        return "may hold secrets"
    if names and not folder and _is_secret_file(names):
        return "may hold secrets"
    return None


def why_unwritable(parts: Sequence[str]) -> str | None:
    for name in map(folded, parts):
        if name in SETTINGS_FOLDERS:
            return f"is part of {name}, which agents may not change"
    return why_unreadable(parts)


def _is_secret_file(names: Sequence[str]) -> bool:
    name = names[-1]
    if name.startswith((".env.", ".env-", ".env_", ".env~")) or name.endswith(".env"):
        return not name.endswith(_SAMPLE_SUFFIXES) and name not in ("example.env", "sample.env")
    return name in _SECRET_FILES or (name in _PI_SECRET_FILES and ".pi" in names)
