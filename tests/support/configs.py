"""Configuration files for tests."""

import json
from contextlib import nullcontext
from pathlib import Path

from flowboard.config.freeze import freeze
from flowboard.domain.models.routing import route


def home_folder():
    return Path.home() / ".pi" / "agent"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str) else json.dumps(content, indent=2)
    path.write_bytes(text.encode())
    return path


def models_file(folder, roles=None, profiles=None, models=()):
    data = {"version": 1, "roles": roles or {}, "profiles": profiles or {}}
    data |= {"models": {f"{each['provider']}/{each['id']}": each for each in models}} if models else {}
    return write(folder / "graph-models.json", data)


def saved(folder):
    return json.loads((folder / "graph-models.json").read_text("utf-8-sig"))


def custom(model_id="m", **fields):
    return {
        "provider": "graph-lab",
        "id": model_id,
        "name": "Lab model",
        "api": "openai-completions",
        "baseUrl": "https://lab.example/v1",
        "input": ["text"],
        "contextWindow": 64_000,
        "maxTokens": 4000,
        "reasoning": True,
        "cost": {"input": 1, "output": 3, "cacheRead": 0, "cacheWrite": 0},
        "auth": {"type": "env", "variable": "LAB_KEY"},
        **fields,
    }


def declare(*keys, **fields):
    """Make these models known, through Pi's models.json. They reason, and need no key."""
    path = home_folder() / "models.json"
    providers = json.loads(path.read_text())["providers"] if path.exists() else {}
    for key in keys:
        provider, _, model_id = key.partition("/")
        entry = {"baseUrl": "http://127.0.0.1:9/v1", "api": "openai-completions", "models": []}
        providers.setdefault(provider, entry)["models"].append({"id": model_id, "reasoning": True, **fields})
    write(path, {"providers": providers})


def role_file(folder, name, header="", body="Do the task."):
    return write(folder / "agents" / f"{name}.md", f"---\nname: {name}\n{header}\n---\n{body}\n")


def settings_file(folder, **subagents):
    return write(folder / "settings.json", {"subagents": subagents})


def chain(project, role, default=None, **asked):
    """The role's models, each as `NAME` or `NAME:LEVEL`."""
    snapshot = freeze(project, model=default, wanted=filter(None, [asked.get("model")]))
    return [
        ":".join(filter(None, [each.model.key, each.thinking])) for each in route(snapshot, role, **asked)
    ]


def as_editor(seat, monkeypatch, script):
    """Make a shell script the person's editor. It finds the file as `$1`."""
    path = write(Path.home() / "editor.sh", script)
    monkeypatch.setenv("VISUAL", f"sh {path}")
    monkeypatch.setattr(seat.app, "suspend", nullcontext)  # a test's app has no terminal to hand over
