"""The `flowboard models` commands that change files. Each takes a JSON object, flags, or both."""

import re
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from flowboard.cli.common import emit
from flowboard.domain.errors import InputError

ScopeFlag = Annotated[Literal["project", "global"], typer.Option("--scope", help="Whose file to change.")]
_Scope = Annotated[str | None, typer.Option("--scope", metavar="project|global", help="project by default.")]
_Object = Annotated[
    str | None, typer.Argument(metavar="[JSON]", help="The request as a JSON object; - reads standard input.")
]
_Text = str | None
_Model = Annotated[_Text, typer.Option("--model", metavar="PROVIDER/ID")]
_Thinking = Annotated[
    _Text, typer.Option("--thinking", help="off, minimal, low, medium, high, xhigh or max.")
]
_Fallbacks = Annotated[
    _Text, typer.Option("--fallbacks", "--fallback-models", metavar="A,B", help="In order; 'none' for none.")
]
_Agent = Annotated[_Text, typer.Option("--agent", metavar="NAME", help="A coding agent; 'none' for none.")]
_Tools = Annotated[_Text, typer.Option("--tools", metavar="A,B", help="'none' for none.")]


def _request(text: str | None, value: dict[str, Any] | None = None, **flags: Any) -> dict[str, Any]:
    """The JSON object, with the flags overriding its fields."""
    from flowboard.config.parsing.json_file import MAX_BYTES, json_object

    text = sys.stdin.read(MAX_BYTES) if text == "-" else text
    if text is not None and not text.lstrip().startswith("{"):
        raise InputError(
            'give a JSON object in single quotes, as in \'{"name": "x"}\', or use flags (--help).'
        )
    request = (json_object(text, None).data if text else {}) | _given(flags)
    if value is not None and isinstance(request.setdefault("value", {}), dict):
        request["value"] |= _given(value)
    return request


def _given(flags: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}


def _names(text: str | None) -> list[str] | None:
    if text is None:
        return None
    if text in ("none", "[]"):
        return []
    return [name.strip() for name in re.split("[,，]", text) if name.strip()]


def _choice(model: _Text, thinking: _Text, fallbacks: _Text) -> dict[str, Any]:
    return {"model": model, "thinking": thinking, "fallbackModels": _names(fallbacks)}


def report_saved(path: Path, role: str | None = None, done: str = "Saved") -> None:
    """Show the effect of the change, since another file may override it or its model may be unavailable."""
    from flowboard.views.text.model_listing import after_change

    emit(after_change(Path.cwd(), path, role, done))


def set_(
    request: _Object = None,
    role: _Text = None,
    model: _Model = None,
    thinking: _Thinking = None,
    fallbacks: _Fallbacks = None,
    profile: _Text = None,
    unset: Annotated[_Text, typer.Option(metavar="FIELD,…", help="Fields to inherit again.")] = None,
    scope: _Scope = None,
    agent: _Agent = None,
) -> None:
    """Set a role's model, thinking level, fallbacks or profile, or its outside agent."""
    from flowboard.config.models.model_edits import set_role

    value = _choice(model, thinking, fallbacks) | {"profile": profile}
    fields = unset and re.sub(r"\bfallbacks\b", "fallbackModels", unset)
    given = _request(request, value, role=role, unset=_names(fields), scope=scope)
    if agent is not None or given.get("unset") == ["agent"]:
        report_saved(_set_agent(given, agent), given["role"])
    else:
        report_saved(set_role(Path.cwd(), given), given["role"])


def _set_agent(given: dict[str, Any], agent: _Text) -> Path:
    from flowboard.config.agents.edits import clear_role_agent, set_role_agent
    from flowboard.config.models.model_edits import Scoped, as_request

    if given["value"] or (agent is not None and given.get("unset")):
        raise InputError("an outside agent chooses its own model. Set the agent in a command of its own.")
    if not isinstance(given.get("role"), str):
        raise InputError("say which role, as in --role worker.")
    scope = as_request({"scope": given.get("scope", "project")}).parse(Scoped).scope
    if agent is None:
        return clear_role_agent(Path.cwd(), scope, given["role"])
    return set_role_agent(Path.cwd(), scope, given["role"], agent)


def profile(
    request: _Object = None,
    name: _Text = None,
    model: _Model = None,
    thinking: _Thinking = None,
    fallbacks: _Fallbacks = None,
    scope: _Scope = None,
) -> None:
    """Create or replace a profile. That is a named model, level and fallbacks that roles can share."""
    from flowboard.config.models.model_edits import save_profile

    given = _request(request, _choice(model, thinking, fallbacks), name=name, scope=scope)
    report_saved(save_profile(Path.cwd(), given))


def useprofile(
    request: _Object = None, role: _Text = None, profile: _Text = None, scope: _Scope = None
) -> None:
    """Put a role on a profile, in place of its own settings."""
    from flowboard.config.models.model_edits import use_profile

    given = _request(request, role=role, profile=profile, scope=scope)
    report_saved(use_profile(Path.cwd(), given), given["role"])


def profiledelete(request: _Object = None, name: _Text = None, scope: _Scope = None) -> None:
    """Delete a profile."""
    from flowboard.config.models.model_edits import delete_profile

    report_saved(delete_profile(Path.cwd(), _request(request, name=name, scope=scope)))


def modelset(
    request: _Object = None,
    provider: Annotated[_Text, typer.Option(help="A name that starts with graph-.")] = None,
    model_id: Annotated[_Text, typer.Option("--id")] = None,
    name: _Text = None,
    api: Annotated[_Text, typer.Option(help="openai-completions by default.")] = None,
    base_url: _Text = None,
    key_variable: Annotated[_Text, typer.Option(help="The variable that holds the key, if any.")] = None,
    pi_provider: Annotated[_Text, typer.Option(help="Or the Pi provider whose key to use.")] = None,
    context_window: int | None = None,
    max_tokens: int | None = None,
    reasoning: bool | None = None,
    images: bool | None = None,
    input_cost: Annotated[float | None, typer.Option(help="USD a million tokens.")] = None,
    output_cost: Annotated[float | None, typer.Option(help="USD a million tokens.")] = None,
    scope: _Scope = None,
) -> None:
    """Create or change a custom model. With flags alone, what is not given stays or gets a default."""
    from flowboard.config.models.first_model import starting_definition
    from flowboard.config.models.model_edits import save_model

    value: dict[str, Any] = {"provider": provider, "id": model_id, "name": name, "api": api}
    value |= {"baseUrl": base_url, "contextWindow": context_window, "maxTokens": max_tokens}
    value["reasoning"] = reasoning
    if images is not None:
        value["input"] = ["text", "image"] if images else ["text"]
    if key_variable or pi_provider:
        source = _given({"variable": key_variable, "provider": pi_provider})
        value["auth"] = {"type": "env" if key_variable else "pi", **source}
    given = _request(request, value, scope=scope)
    if request is None:
        given["value"] = starting_definition(Path.cwd(), given) | given["value"]
    if prices := _given({"input": input_cost, "output": output_cost}):
        given["value"]["cost"] = given["value"].get("cost", {}) | prices
    report_saved(save_model(Path.cwd(), given))


def modeldelete(
    request: _Object = None,
    provider: _Text = None,
    model_id: Annotated[_Text, typer.Option("--id")] = None,
    scope: _Scope = None,
) -> None:
    """Delete a custom model. Roles that name it are left as they are."""
    from flowboard.config.models.model_edits import delete_model

    report_saved(delete_model(Path.cwd(), _request(request, provider=provider, id=model_id, scope=scope)))


def rolecreate(
    request: _Object = None,
    name: _Text = None,
    description: _Text = None,
    prompt: _Text = None,
    tools: _Tools = None,
    model: _Model = None,
    thinking: _Thinking = None,
    fallbacks: _Fallbacks = None,
    scope: _Scope = None,
    agent: _Agent = None,
) -> None:
    """Create a role. It never overwrites one, and can only read unless you give it tools."""
    from flowboard.config.roles.role_edits import create_role

    fields = _choice(model, thinking, fallbacks) | {"tools": _names(tools), "prompt": prompt, "agent": agent}
    given = _request(request, None, name=name, description=description, scope=scope, **fields)
    report_saved(create_role(Path.cwd(), given), given["name"])


def roleedit(
    request: _Object = None,
    name: _Text = None,
    description: _Text = None,
    prompt: _Text = None,
    tools: _Tools = None,
    model: _Model = None,
    thinking: _Thinking = None,
    fallbacks: _Fallbacks = None,
    scope: _Scope = None,
    agent: _Agent = None,
) -> None:
    """Change fields of a role. The rest of its file stays as it is."""
    from flowboard.config.roles.role_edits import edit_role

    value = {"description": description, "prompt": prompt, "tools": _names(tools), "agent": agent}
    given = _request(request, value | _choice(model, thinking, fallbacks), name=name, scope=scope)
    report_saved(edit_role(Path.cwd(), given), given["name"])


def rolecopy(
    request: _Object = None,
    name: _Text = None,
    to: Annotated[_Text, typer.Option(help="Under the same name, the copy takes its place.")] = None,
    scope: _Scope = None,
) -> None:
    """Copy a role, such as a built-in one, to change it."""
    from flowboard.config.roles.role_edits import copy_role

    given = _request(request, name=name, to=to, scope=scope)
    report_saved(copy_role(Path.cwd(), given), given.get("to") or given["name"])


def roledelete(request: _Object = None, name: _Text = None, scope: _Scope = None) -> None:
    """Delete a role's file."""
    from flowboard.config.roles.role_edits import delete_role

    report_saved(delete_role(Path.cwd(), _request(request, name=name, scope=scope)), done="Deleted")


COMMANDS = (
    *(set_, profile, useprofile, profiledelete),
    *(modelset, modeldelete),
    *(rolecreate, roleedit, rolecopy, roledelete),
)
