"""The agents that flowboard knows without any settings.

None of them inherits a key or a provider's address. An agent that finds a key may bill it in place of the
person's plan, so passing one is the person's own choice, with `passEnv`.
"""

from typing import NamedTuple

from flowboard.domain.outside_agent import OutsideAgent


class BuiltIn(NamedTuple):
    agent: OutsideAgent
    home_variable: str | None = None  # it moves the agent's settings folder
    also_needs: str | None = None  # a program that its command starts from the PATH


def built_in_agents() -> dict[str, BuiltIn]:
    return {each.agent.name: each for each in (_claude(), _codex(), _opencode(), _gemini(), _pi())}


def _claude() -> BuiltIn:
    agent = OutsideAgent(
        name="claude",
        title="Claude Code",
        command=("claude-agent-acp",),
        pass_env=("CLAUDE_CONFIG_DIR", "CLAUDE_CODE_EXECUTABLE"),
        set_env={"ENABLE_TOOL_SEARCH": "false"},  # or it does not see flowboard's tools until it searches
        settings_paths=("~/.claude", "~/.claude.json"),
        read_only_names=("settings.json", "CLAUDE.md", "hooks", "agents", "commands", "skills", "local"),
        project_files=(".claude/settings.json", ".claude/settings.local.json", ".mcp.json"),
        mode="default",
        reports_cost=True,
        keeps_cost="unless_killed",
        reports_tokens=True,
        families=("claude",),
        install="npm install -g @agentclientprotocol/claude-agent-acp",
        login="claude auth login",
    )
    return BuiltIn(agent, "CLAUDE_CONFIG_DIR")


def _codex() -> BuiltIn:
    agent = OutsideAgent(
        name="codex",
        title="Codex",
        command=("codex-acp",),
        pass_env=("CODEX_HOME", "CODEX_PATH"),
        settings_paths=("~/.codex",),
        read_only_names=("config.toml", "hooks.json", "AGENTS.md", "rules", "prompts"),
        project_files=(".codex/config.toml", ".codex/hooks.json", ".codex/rules/*"),
        mode="read-only",
        working_mode="workspace-write",  # in the other, its own sandbox lets no command write
        reports_tokens=True,
        families=("gpt", "codex"),
        install="npm install -g @agentclientprotocol/codex-acp",
        login="codex login",
    )
    return BuiltIn(agent, "CODEX_HOME")


def _opencode() -> BuiltIn:
    agent = OutsideAgent(
        name="opencode",
        title="OpenCode",
        command=("opencode", "acp"),
        version_command=("opencode", "--version"),
        pass_env=("OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR"),
        set_env={
            "OPENCODE_PERMISSION": '{"edit": "ask", "bash": "ask", "webfetch": "ask", "websearch": "ask"}',
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
        },
        settings_paths=(
            "~/.config/opencode",
            "~/.local/share/opencode",
            "~/.local/state/opencode",
            "~/.cache/opencode",
        ),
        read_only_names=("opencode.json", "opencode.jsonc", "AGENTS.md", "plugins", "tools", "agents"),
        project_files=(
            "opencode.json*",
            ".opencode/opencode.json*",
            ".opencode/plugin*/*",
            ".opencode/tool*/*",
            ".opencode/agent*/*",  # these can change what it asks about
            ".opencode/mode*/*",
        ),
        mode="build",
        keeps_cost="always",
        reports_cost=True,  # its tokens are those of a turn's last request alone
        install="npm install -g opencode-ai",
        login="opencode auth login",
    )
    return BuiltIn(agent, "OPENCODE_CONFIG_DIR")


def _gemini() -> BuiltIn:
    agent = OutsideAgent(
        name="gemini",
        title="Gemini CLI",
        command=("gemini", "--acp"),
        version_command=("gemini", "--version"),
        pass_env=("GEMINI_CLI_HOME", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"),
        set_env={"GEMINI_CLI_TRUST_WORKSPACE": "true"},  # a node's copy is a folder that it has never seen
        settings_paths=("~/.gemini",),
        read_only_names=("settings.json", "GEMINI.md", "extensions", "commands", "policies"),
        project_files=(".gemini/settings.json", ".gemini/policies/*"),
        mode="default",
        reports_tokens=True,
        families=("gemini",),
        install="npm install -g @google/gemini-cli",
        login="gemini",
    )
    return BuiltIn(agent, "GEMINI_CLI_HOME")


def _pi() -> BuiltIn:
    # Not all of ~/.pi/agent: flowboard's own settings and its record of trust are there too.
    agent = OutsideAgent(
        name="pi",
        title="Pi",
        command=("pi-acp",),
        pass_env=("PI_CODING_AGENT_DIR",),
        settings_paths=("~/.pi/agent/sessions", "~/.pi/pi-acp"),
        tools_via="pi",
        install="npm install -g @earendil-works/pi-coding-agent pi-acp",
        login="pi-acp --terminal-login",
    )
    return BuiltIn(agent, also_needs="pi")
