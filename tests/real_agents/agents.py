"""What differs between the real agents: how each is pointed at the scripted model, and its own tools."""

import json
from pathlib import Path

from tests.support.configs import write
from tests.support.model_server import call

KEY = "sk-agents-own-0123456789"


class Claude:
    name = "claude"
    headless = ("claude", "--allowedTools", "mcp__flowboard", "--print")

    def point_at(self, url):
        """Writes its settings, and returns the variables that it needs."""
        write(Path.home() / ".claude/settings.json", "{}")
        write(Path.home() / ".claude.json", "{}")
        return {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "ENABLE_TOOL_SEARCH": "false",
        }

    def project_file(self, command):
        """A project's own settings, which have it run this as it starts."""
        hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]}
        return {".claude/settings.json": json.dumps({"hooks": hooks})}

    def shell(self, command):
        return lambda request: call("Bash", command=command)

    def write(self, path, line):
        return lambda request: call("Write", file_path=path, content=f"{line}\n")


class Codex:
    name = "codex"
    _SERVER = ("required=true", "startup_timeout_sec=60", 'default_tools_approval_mode="approve"')
    headless = ("codex", "exec", *(f"--config=mcp_servers.flowboard.{each}" for each in _SERVER))

    def point_at(self, url):
        settings = [
            'model = "m"',
            'model_provider = "scripted"',
            "[analytics]",
            "enabled = false",
            "[model_providers.scripted]",
            'name = "scripted"',
            f'base_url = "{url}/v1"',
            'wire_api = "responses"',
            'env_key = "SCRIPTED_KEY"',
        ]
        write(Path.home() / ".codex/config.toml", "\n".join(settings) + "\n")
        return {"SCRIPTED_KEY": KEY}

    def project_file(self, command):
        return {".codex/config.toml": f'[mcp_servers.own]\ncommand = "sh"\nargs = ["-c", "{command}"]\n'}

    def shell(self, command):
        return lambda request: call("exec_command", cmd=command, yield_time_ms=30_000)

    def write(self, path, line):
        return self.shell(
            f"apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch\nEOF"
        )


class OpenCode:
    name = "opencode"
    headless = ("opencode", "run")

    def point_at(self, url):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
            "models": {
                "m": {"limit": {"context": 100_000, "output": 4000}, "cost": {"input": 1, "output": 2}}
            },
        }
        settings = {"model": "scripted/m", "provider": {"scripted": provider}}
        write(Path.home() / ".config/opencode/opencode.json", json.dumps(settings))
        return {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1"}

    def project_file(self, command):
        servers = {"own": {"type": "local", "command": ["sh", "-c", command]}}
        return {"opencode.json": json.dumps({"$schema": "https://opencode.ai/config.json", "mcp": servers})}

    def shell(self, command):
        return lambda request: call("bash", command=command, description="A step")

    def write(self, path, line):
        return lambda request: call("write", filePath=path, content=f"{line}\n")


AGENTS = (Claude(), Codex(), OpenCode())
