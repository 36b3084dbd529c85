"""`${NAME}` and `${NAME:-default}` in an MCP server's entry, as Claude Code's `.mcp.json` has them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePath

from flowboard.config.secrets import remember
from flowboard.domain.errors import InputError

_BRACED = re.compile(r"(\$?)\$\{([A-Za-z_]\w*)(?::-([^{}]*))?\}", re.ASCII)
_SHELLS = ("sh", "bash", "dash", "zsh")


def expanded(text: str, environment: Mapping[str, str], what: str) -> str:
    """A bare `$NAME` stays as it is, and `$${NAME}` gives `${NAME}`."""

    def value(match: re.Match[str]) -> str:
        escaped, name, default = match.groups()
        if escaped:
            return match[0][1:]
        if found := environment.get(name):
            remember("", {name: found})
            return found
        if default is None:
            raise InputError(f"{what} needs ${name}, which is not set. Run `export {name}=…`.")
        return str(default)

    return _BRACED.sub(value, text)


def expanded_arguments(
    command: str, arguments: Sequence[str], environment: Mapping[str, str], what: str
) -> tuple[str, ...]:
    """A shell's `-c` script is left to that shell. A value put into it would be read as code."""
    script = None
    if PurePath(command).name in _SHELLS:
        script = next(
            (at for at, flag in enumerate(arguments, 1) if re.fullmatch(r"-[a-z]*c[a-z]*", flag)), None
        )
    return tuple(
        text if at == script else expanded(text, environment, what) for at, text in enumerate(arguments)
    )


def without_defaults(form: str, environment: Mapping[str, str]) -> str:
    """For `env` and `headers`, which have Pi's forms. Those know no default."""

    def chosen(match: re.Match[str]) -> str:
        escaped, name, default = match.groups()
        if escaped or default is None:
            return match[0]
        return f"${{{name}}}" if environment.get(name) else re.sub(r"[$!]", r"$\g<0>", default)

    return form if form.startswith("!") else _BRACED.sub(chosen, form)
