"""`{{ placeholders }}` in a node's text. They are filled once, so a value is never read as a template."""

import json
import re
from collections.abc import Mapping

from flowboard.domain.errors import InputError, suggest
from flowboard.domain.graph.quoting import quoting_at
from flowboard.domain.job import Shell
from flowboard.domain.state import Node, RunState
from flowboard.domain.value import Json

# A name starts with a letter, so Go's `{{.Id}}` and GitHub's `${{ x }}` are left alone.
_PLACEHOLDER = re.compile(r"\\\{\{|(?<!\$)\{\{ *([^\W\d][^{}\n]{0,200}?) *\}\}")
_ESCAPE_HINT = r" For literal braces write \{{."
_MAX_WORD_BYTES = 120_000  # Linux refuses a longer variable
_SPELLING = {"bare": '"${%s}"', "double": "${%s}", "single": "'\"${%s}\"'", "arithmetic": "${%s}"}


def placeholders(text: str) -> list[str]:
    return [match[1] for match in _PLACEHOLDER.finditer(text) if match[1]]


def lookup(path: str, values: Json) -> Json:
    """Follow a dotted path. Keys may hold dots themselves, and match in any letter case."""
    value, rest = values, path.split(".")
    while rest:
        if isinstance(value, Mapping):
            value, rest = _step_into(value, rest, path)
        elif isinstance(value, list) and rest[0].isdecimal() and int(rest[0]) < len(value):
            value, rest = value[int(rest[0])], rest[1:]
        else:
            raise InputError(f"{{{{ {path} }}}} has no value: there is no field '{rest[0]}' in it.")
    return value


def _step_into(value: Mapping[str, Json], rest: list[str], path: str) -> tuple[Json, list[str]]:
    if (whole := ".".join(rest)) in value:
        return value[whole], []
    keys = {str(key).strip().casefold(): key for key in value}
    for length in range(len(rest), 0, -1):
        if (key := keys.get(".".join(rest[:length]).strip().casefold())) is not None:
            return value[key], rest[length:]
    hint = suggest(rest[0], map(str, value)) + (_ESCAPE_HINT if whole == path else "")
    raise InputError(f"{{{{ {path} }}}} has no value: '{rest[0]}' is unknown.{hint}")


def _text(value: Json) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def render(text: str, values: Json) -> str:
    return _PLACEHOLDER.sub(lambda match: _text(lookup(match[1], values)) if match[1] else "{{", text)


def render_shell(text: str, values: Json) -> Shell:
    """Each value travels in a variable, and only that variable's name enters the command."""
    if "{{" not in text:
        return Shell(command=text)
    variables: dict[str, str] = {}

    def spell(match: re.Match[str]) -> str:
        if not match[1]:
            return "{{"
        word = _text(lookup(match[1], values))
        quoting = quoting_at(text, match.start())
        _check_word(match[0], word, quoting)
        name = f"FLOWBOARD_VALUE_{len(variables) + 1}"
        variables[name] = word
        return _SPELLING[quoting] % name

    return Shell(command=_PLACEHOLDER.sub(spell, text), variables=variables)


def _check_word(placeholder: str, word: str, quoting: str) -> None:
    if quoting == "sealed":
        raise InputError(f"{placeholder} cannot be filled in a quoted here-document. Write <<EOF unquoted.")
    if quoting == "arithmetic" and not re.fullmatch(r"-?[0-9]+", word):
        raise InputError(f"{placeholder} is used in arithmetic, so it must be a whole number.")
    if "\0" in word or len(word.encode("utf-8", "replace")) > _MAX_WORD_BYTES:
        raise InputError(f"{placeholder} holds a NUL or over 120 kB, which no command can take. Use a file.")


def values_for(state: RunState, node: Node, text: str) -> dict[str, Json]:
    values = dict(state.start.inputs)
    if node.item:
        values["item"] = node.item.value
    if "nodes." in text:
        values["nodes"] = {gate: outcome_of(state, gate) for gate in node.spec.dependencies}
    return values


def outcome_of(state: RunState, node_id: str) -> dict[str, Json]:
    """What `{{ nodes.ID.… }}` and `for_each` can take from a node."""
    node = state.nodes[node_id]
    result = node.result
    return {
        "output": state.output(node_id),
        "summary": result.summary if result else "",
        "findings": [found.model_dump(mode="json") for found in result.findings] if result else [],
        "status": node.status,
        "error": node.fault,
    }


def _for_display(state: RunState, node: Node, text: str) -> str:
    values = values_for(state, node, "")

    def fill(match: re.Match[str]) -> str:
        try:
            return render(match[0], values)
        except InputError:
            return match[0]

    return _PLACEHOLDER.sub(fill, text) if "{{" in text else text


def task_of(state: RunState, node: Node) -> str:
    """The task or command as a person would read it, with inputs and item filled in."""
    return _for_display(state, node, node.spec.task or node.spec.run or "")


def label_of(state: RunState, node: Node) -> str:
    label = node.spec.label
    # A label that every item shares would not tell them apart, nor one with a hole describe their parent.
    if not label or (node.item and "{{" not in label):
        return node.id
    shown = _for_display(state, node, label)
    return node.id if node.spec.for_each is not None and "{{" in shown else shown
