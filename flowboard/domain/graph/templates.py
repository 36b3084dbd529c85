"""`{{ placeholders }}` in a node's text. They are filled once, so a value is never read as a template."""

import json
import re
import shlex
from collections.abc import Mapping

from flowboard.domain.errors import InputError, suggest
from flowboard.domain.graph.quoting import quoting_at
from flowboard.domain.job import Shell
from flowboard.domain.state import Node, RunState
from flowboard.domain.subgraphs.nesting import children, is_batch, judges_of, local_name, results_of
from flowboard.domain.subgraphs.scope import enclosing_round, inputs_of, visible_nodes
from flowboard.domain.value import Json
from flowboard.domain.words import clip

# A name starts with a letter, so Go's `{{.Id}}` and GitHub's `${{ x }}` are left alone.
_PLACEHOLDER = re.compile(r"\\\{\{|(?<!\$)\{\{ *([^\W\d][^{}\n]{0,200}?) *\}\}")
OUTCOME_PARTS = ("output", "summary", "findings", "verdict", "status", "error")
_ESCAPE_HINT = r" For literal braces write \{{."
_MAX_VALUE_BYTES = 120_000  # Linux refuses a longer environment variable
_MAX_SHOWN_VALUE = 1_000  # characters
_VARIABLE_SYNTAX = {"bare": '"${%s}"', "double": "${%s}", "single": "'\"${%s}\"'", "arithmetic": "${%s}"}


def placeholders(text: str) -> list[str]:
    return [match[1] for match in _PLACEHOLDER.finditer(text) if match[1]]


def literal(text: str) -> str:
    """A template that is filled to exactly this text."""
    return text.replace("{{", r"\{{")


def placeholders_in(value: Json) -> list[str]:
    """Those of all the text in a list or a map."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [path for each in value for path in placeholders_in(each)]
    return placeholders(value) if isinstance(value, str) else []


def lookup(path: str, values: Json) -> Json:
    """Follow a dotted path. Keys may contain dots themselves, and match in any letter case."""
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
    remaining = ".".join(rest)
    if remaining in value:
        return value[remaining], []
    keys = {str(key).strip().casefold(): key for key in value}
    for length in range(len(rest), 0, -1):
        key = keys.get(".".join(rest[:length]).strip().casefold())
        if key is not None:
            return value[key], rest[length:]
    hint = suggest(rest[0], map(str, value))
    if remaining == path:
        hint += _ESCAPE_HINT
    raise InputError(f"{{{{ {path} }}}} has no value: '{rest[0]}' is unknown.{hint}")


def _text(value: Json) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def render(text: str, values: Json) -> str:
    return _PLACEHOLDER.sub(lambda match: _text(lookup(match[1], values)) if match[1] else "{{", text)


def fill_value(value: Json, values: Json) -> Json:
    """Like `render`, but text that is only a placeholder becomes that value, so a list stays a list."""
    if isinstance(value, Mapping):
        return {key: fill_value(each, values) for key, each in value.items()}
    if isinstance(value, list):
        return [fill_value(each, values) for each in value]
    if not isinstance(value, str):
        return value
    whole = _PLACEHOLDER.fullmatch(value)
    if whole and whole[1]:
        found = lookup(whole[1], values)
        return "" if found is None else found
    return render(value, values)


def render_shell(text: str, values: Json) -> Shell:
    """Each value is passed in an environment variable, and only the variable's name enters the command."""
    if "{{" not in text:
        return Shell(command=text)
    variables: dict[str, str] = {}

    def substitute(match: re.Match[str]) -> str:
        if not match[1]:
            return "{{"
        value = _text(lookup(match[1], values))
        quoting = quoting_at(text, match.start())
        _check_shell_value(match[0], value, quoting)
        name = f"FLOWBOARD_VALUE_{len(variables) + 1}"
        variables[name] = value
        return _VARIABLE_SYNTAX[quoting] % name

    return Shell(command=_PLACEHOLDER.sub(substitute, text), variables=variables)


def _check_shell_value(placeholder: str, value: str, quoting: str) -> None:
    if quoting == "quoted_heredoc":
        raise InputError(f"{placeholder} cannot be filled in a quoted here-document. Write <<EOF unquoted.")
    if quoting == "arithmetic" and not re.fullmatch(r"-?[0-9]+", value):
        raise InputError(f"{placeholder} is used in arithmetic, so it must be a whole number.")
    if "\0" in value or len(value.encode("utf-8", "replace")) > _MAX_VALUE_BYTES:
        raise InputError(f"{placeholder} has a NUL or is over 120 kB, which no command can take. Use a file.")


def values_for(state: RunState, node: Node, text: str) -> dict[str, Json]:
    return _values(state, node, placeholders(text))


def arguments_of(state: RunState, node: Node) -> dict[str, Json]:
    """The inputs that a sub-graph's members get. Raises InputError if a placeholder has no value."""
    spec = node.spec
    given = spec.arguments or {}
    defaults = spec.used.inputs if spec.used else {}
    filled: dict[str, Json] = fill_value(given, _values(state, node, placeholders_in(given)))
    return defaults | filled


def _values(state: RunState, node: Node, paths: list[str]) -> dict[str, Json]:
    values = inputs_of(state, node)
    if named := [f"{path}.".casefold() for path in paths if path.casefold().startswith("nodes")]:
        values["nodes"] = {
            name: outcome_of(state, node_id)
            for name, node_id in visible_nodes(state, node).items()
            if any(path.startswith(f"nodes.{name}.".casefold()) for path in named)
        }
    earlier = [path for path in paths if path.partition(".")[0] == "previous"]
    if earlier and "previous" not in values and (current := enclosing_round(state, node)):
        values |= _previous(state, current, earlier)
    return values


def _previous(state: RunState, current: Node, paths: list[str]) -> dict[str, Json]:
    """It is empty in the first round, and so is any field of a member that gave no output."""
    if not current.position or current.parent is None:
        return dict.fromkeys(paths)
    before = state.nodes[f"{current.parent}.{current.position}"]
    outcomes = {local_name(member): outcome_of(state, member.id) for member in children(state, before)}
    silent = tuple(f"previous.{name}.output." for name, each in outcomes.items() if each["output"] is None)
    return {"previous": outcomes} | dict.fromkeys(path for path in paths if path.startswith(silent))


def outcome_of(state: RunState, node_id: str) -> dict[str, Json]:
    """What `{{ nodes.ID.… }}` and `for_each` can take from a node."""
    node = state.nodes[node_id]
    sources, judges = (
        ([node], [node]) if is_batch(node) else (results_of(state, node), judges_of(state, node))
    )
    results = [result for each in sources if (result := each.result)]
    verdicts = [each.result.verdict for each in judges if each.result and each.result.verdict]
    findings = [found for result in results for found in result.findings]
    return {
        "output": state.output(node_id),
        "summary": "\n".join(result.summary for result in results),
        "findings": [found.model_dump(mode="json", exclude_none=True) for found in findings],
        "verdict": ", ".join(dict.fromkeys(verdicts)) or None,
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
    return _for_display(state, node, node.spec.task or node.spec.run or node.spec.ask or "")


def queries_of(state: RunState, node: Node) -> list[str]:
    return [_for_display(state, node, query) for query in node.spec.queries or ()]


def check_of(state: RunState, node: Node) -> str:
    """The command of the node's check, with each value quoted as a person would type it. Never run this."""
    command = node.spec.check_command or ""
    values = values_for(state, node, command)

    def fill(match: re.Match[str]) -> str:
        if not match[1]:
            return "{{"
        try:
            value = clip(_text(lookup(match[1], values)), _MAX_SHOWN_VALUE)
        except InputError:
            return match[0]
        return shlex.quote(value) if quoting_at(command, match.start()) == "bare" else value

    return _PLACEHOLDER.sub(fill, command)


def label_of(state: RunState, node: Node) -> str:
    label = None if node.candidate_of else node.spec.label  # its rivals have the same
    # A label without a placeholder would be the same for every item.
    if not label or (node.item and "{{" not in label):
        return node.id
    filled = _for_display(state, node, label)
    if node.spec.for_each is not None and "{{" in filled:
        return node.id  # the label is about one item, and this is their parent
    return filled
