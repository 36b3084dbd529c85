"""The keys of settings.json's `flowboard` object that concern outside agents."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from flowboard.config.models.model_file import matching
from flowboard.config.parsing.json_file import StrictConfigObject
from flowboard.domain.outside_agent import KeepsCost
from flowboard.domain.value import Json

NO_AGENT = "none"  # in place of an agent's name: the role runs on a model
KEY_NAME = re.compile(r"(^|_)(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)


def _not_reserved(name: str) -> str:
    if name == NO_AGENT:
        raise ValueError("this name stands for no agent. Choose another")
    return name


def _is_list(value: Json) -> Json:
    if isinstance(value, str):
        raise ValueError('should be a list, one word an entry, such as ["kimi", "acp"]')
    return value


def _has_program(words: list[str]) -> list[str]:
    if not words or not words[0].strip():
        raise ValueError('should begin with a program, as in ["kimi", "acp"]')
    return words


def _holds_no_key(variables: dict[str, str]) -> dict[str, str]:
    for name in filter(KEY_NAME.search, variables):
        raise ValueError(f'is stored with each run, so it cannot hold {name}. Write "passEnv": ["{name}"]')
    return variables


def _is_narrow(path: str) -> str:
    if not path.startswith(("/", "~/")) or ".." in path.split("/") or not path.strip("~/."):
        raise ValueError("should be the full path of the agent's own folder or file, such as ~/.kimi-code")
    return path


def _is_in_project(pattern: str) -> str:
    if not pattern.strip("./") or pattern.startswith(("/", "~")) or "**" in pattern or ".." in pattern:
        raise ValueError("should be a path in the project, such as .kimi/hooks/*, with no ** and no ..")
    return pattern


_Name = Annotated[
    str,
    matching(r"[a-z0-9][a-z0-9._-]{0,39}", "an agent's name has only lower-case letters, digits and . _ -"),
]
_Text = Annotated[str, matching(r"[^\0]*", "cannot contain a NUL character")]
_Variable = Annotated[
    str, matching(r"[A-Za-z_][A-Za-z0-9_]*", "should be a variable's name, never its value")
]
_Command = Annotated[list[_Text], BeforeValidator(_is_list), AfterValidator(_has_program)]
EntryName = Annotated[_Name, AfterValidator(_not_reserved)]
ChosenName = Annotated[_Name, BeforeValidator(lambda name: name.lower() if isinstance(name, str) else name)]


class AgentEntry(StrictConfigObject):
    """An agent of the person's own, or changes to a built-in one."""

    command: _Command | None = None
    version_command: _Command | None = None
    title: str | None = None
    pass_env: list[_Variable] = Field(default_factory=list)
    env: Annotated[dict[_Variable, _Text], AfterValidator(_holds_no_key)] = Field(default_factory=dict)
    settings_paths: list[Annotated[_Text, AfterValidator(_is_narrow)]] = Field(default_factory=list)
    read_only_names: list[_Text] = Field(default_factory=list)
    project_files: list[Annotated[_Text, AfterValidator(_is_in_project)]] = Field(default_factory=list)
    mode: str | None = None
    options: dict[str, str] = Field(default_factory=dict)
    tools_via: Literal["session", "pi"] | None = None
    reports_cost: bool | None = None
    keeps_cost: KeepsCost | None = None
    reports_tokens: bool | None = None
    families: list[Annotated[str, matching(r"[-A-Za-z0-9_]+", "should be a family's name")]] | None = None
    install: str | None = None
    login: str | None = None
