"""The paths that agents may not read or write. Tools, the sandbox and worktrees all use these rules."""

from collections.abc import Sequence
from pathlib import Path

from flowboard.config.daily_cap import cap_file
from flowboard.config.secret_files import SECRET_FILES, SECRET_FOLDERS
from flowboard.config.secret_files import folded as folded
from flowboard.config.secret_files import why_unreadable as why_unreadable
from flowboard.config.secrets import credential_paths
from flowboard.locations import comments_folder, history_file, ledger_folder, registry_folder

_HOME_SECRETS = (
    *SECRET_FOLDERS,
    *SECRET_FILES,
    *(".azure", ".docker", ".kube", ".password-store", ".vault-token", ".bash_history", ".zsh_history"),
    *(".cargo/credentials.toml", ".config/gcloud", ".config/gh", ".config/git/credentials", ".config/mcp"),
    *(".cache/huggingface/token", ".local/share/keyrings", "Library/Keychains", ".env"),
    *(".config/temporalio", "Library/Application Support/temporalio"),
)
SETTINGS_FOLDERS = (".git", ".pi")
# Later runs load roles from the last two, and a role chooses its model and its MCP servers.
READ_ONLY_FOLDERS = (*SETTINGS_FOLDERS, ".agents", ".claude")


def credentials() -> list[Path]:
    """Where this user's keys are kept, and what limits their use: the daily cap and its ledger."""
    paths = [
        *credential_paths(),
        cap_file(),
        ledger_folder(),
        registry_folder(),  # it names the user's other projects and their goals
        history_file(),  # so does this
        comments_folder(),  # they are sent as the user's own words
        *(Path.home() / name for name in _HOME_SECRETS),
    ]
    return [path.resolve() for path in paths]


def why_unwritable(parts: Sequence[str]) -> str | None:
    for name in map(folded, parts):
        if name in READ_ONLY_FOLDERS:
            return f"is part of {name}, which agents may not change"
    return why_unreadable(parts)
