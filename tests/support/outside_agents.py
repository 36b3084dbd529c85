"""Sets up the scripted agent of `acp_agent.py` as a person would set up a real one."""

import json
import shutil
import sys
from pathlib import Path

from flowboard.config.paths import agent_folder
from flowboard.store.transcripts import read_transcript

SUBMIT = ["submit"]


class FakeAgent:
    """`turns` are lists of steps. `by_word` gives other turns to the nodes whose prompt has a word."""

    def __init__(self, *turns, name="fake", by_word=None, entry=None, **script):
        self.folder = Path.home() / f".{name}"
        self.folder.mkdir(exist_ok=True)
        self.script(*turns, by_word=by_word, **script)
        shutil.copy(Path(__file__).with_name("acp_agent.py"), self.folder)
        self.program = Path.home() / f"{name}-acp"
        self.program.write_text(
            f"#!/bin/sh\nexec {sys.executable} -IS {self.folder}/acp_agent.py {self.folder}\n"
        )
        self.program.chmod(0o755)
        path = agent_folder() / "settings.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        settings = json.loads(path.read_text()) if path.exists() else {}
        basics = {"command": [str(self.program)], "settingsPaths": [f"~/.{name}"], "mode": "asking"}
        settings.setdefault("flowboard", {}).setdefault("agents", {})[name] = basics | (entry or {})
        path.write_text(json.dumps(settings))

    def script(self, *turns, by_word=None, **script):
        script["turns"] = {**(by_word or {}), "": turns}
        (self.folder / "script.json").write_text(json.dumps(script))

    def heard(self, event):
        path = self.folder / "log.jsonl"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [entry for entry in map(json.loads, lines) if entry["event"] == event]

    @property
    def prompts(self):
        return [each["text"] for each in self.heard("prompt")]

    @property
    def ran(self):
        return {each["command"]: each for each in self.heard("ran")}


def one_node(**fields):
    node = {"id": "n", "role": "worker", "agent": "fake", "task": "Do the task.", "attempts": 1}
    return json.dumps({"nodes": [node | fields]})


def transcript(run, node="n", attempt=1):
    return read_transcript(run.folder.transcript(node, attempt))[0]
