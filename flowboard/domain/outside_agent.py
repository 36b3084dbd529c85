"""A coding agent that is a program of its own, such as Claude Code, as a run freezes it."""

from typing import Literal

from flowboard.domain.value import Value

KEY_PREFIX = "agent:"
KeepsCost = Literal["never", "unless_killed", "always"]


class OutsideAgent(Value):
    """It speaks the Agent Client Protocol on its standard input and output, and logs in by itself."""

    name: str
    title: str = ""
    command: tuple[str, ...]  # in a snapshot, the program is an absolute path
    version: str | None = None  # None if it could not be found out
    version_command: tuple[str, ...] = ()  # prints the version, for a program that is in no npm package
    stamp: str | None = None  # the program's size and time, which tell when it has been replaced
    pass_env: tuple[str, ...] = ()  # the names of the variables that it inherits, never their values
    set_env: dict[str, str] = {}  # switches with fixed values, never keys
    settings_paths: tuple[str, ...] = ()  # folders and files that it must be able to write; `~` is the home
    read_only_names: tuple[str, ...] = ()  # in those folders: what would change its later sessions
    project_files: tuple[str, ...] = ()  # patterns of what it loads from a project, and so needs trust
    mode: str | None = None  # the session mode in which it asks; set after every start and resume
    working_mode: str | None = None  # in place of `mode`, for a node that may both write and run commands
    options: dict[str, str] = {}  # other session config options, such as `model`, set likewise
    # How flowboard's tools reach it: `mcpServers` of `session/new`, or an extension for Pi.
    tools_via: Literal["session", "pi"] = "session"
    reports_cost: bool = False
    keeps_cost: KeepsCost = "never"  # whether its running total goes on when a session is resumed
    reports_tokens: bool = False
    families: tuple[str, ...] = ()  # of the models that it runs; empty if it may run any
    install: str = ""  # a command line
    login: str = ""  # a command line

    @property
    def key(self) -> str:
        """What stands in a model's place: in events, in the ledger and in `modelScope.allow`."""
        return agent_key(self.name)

    @property
    def described(self) -> str:
        title = f"{self.title}, " if self.title not in ("", self.name) else ""
        return f"{self.name} ({title}version {self.version or 'unknown'})"


def agent_key(name: str) -> str:
    return KEY_PREFIX + name


def agent_in(model_key: str | None) -> str | None:
    """The agent's name, if this stands for an agent. A model's key has a slash, and a name has none."""
    if model_key and model_key.startswith(KEY_PREFIX) and "/" not in model_key:
        return model_key.removeprefix(KEY_PREFIX)
    return None
