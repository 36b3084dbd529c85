"""What the built-in providers' models can do. genai-prices knows prices and sizes, but not this."""

import re
from typing import NamedTuple

from flowboard.domain.models.thinking import LEVELS


class Abilities(NamedTuple):
    levels: str = ""  # the thinking levels that it has; none if it does not reason
    images: bool = False
    max_tokens: int = 16_384
    adaptive: bool = False  # Anthropic's newer way of asking for thinking

    @property
    def thinking_map(self) -> dict[str, str]:
        """Only the differences from the default, which is every level up to `high`."""
        supported = self.levels.split()
        if not supported:
            return {}
        differences: dict[str, str] = {}
        for level in LEVELS:
            by_default = level not in ("xhigh", "max")
            if level in supported and not by_default:
                differences[level] = level
            elif by_default and level not in supported:
                differences[level] = ""
        return differences


_ALWAYS = "minimal low medium high"  # its thinking cannot be turned off
_USUAL = f"off {_ALWAYS}"
# The first pattern that matches the start of the name, after any `vendor/`, wins.
_TABLE = {
    r"claude-(2|v1|3-[osh]|3[-.]5)": Abilities(images=True, max_tokens=4096),
    r"claude-(3|\w+-4($|[-.][015]|-\d{8}))": Abilities(_USUAL, True, 32_000),
    r"claude-\w+-4[-.]6": Abilities(f"{_USUAL} max", True, 64_000, adaptive=True),
    r"claude-(fable|mythos|opus-5[-.]5)": Abilities(f"{_ALWAYS} xhigh max", True, 64_000, adaptive=True),
    r"claude": Abilities(f"{_USUAL} xhigh max", True, 64_000, adaptive=True),
    r"gpt-oss": Abilities("low medium high", max_tokens=32_768),
    r"gpt-(3|4($|-))": Abilities(max_tokens=4096),
    r"gpt-4o-2024-05": Abilities(images=True, max_tokens=4096),
    r"gpt-4|(chat)?gpt.*(chat|latest)": Abilities(images=True),
    r"gpt-5\.1-codex": Abilities("low medium high", True, 64_000),
    r"gpt-5\.[2-5]-codex": Abilities("low medium high xhigh", True, 64_000),
    r"gpt-.*-cyber": Abilities("low medium high xhigh max", True, 64_000),
    r"gpt-5-pro": Abilities("high", True, 64_000),
    r"gpt-5\.[2-5]-pro": Abilities("medium high xhigh", True, 64_000),
    r"gpt-5($|-)": Abilities(_ALWAYS, True, 64_000),
    r"gpt-5\.1": Abilities("off low medium high", True, 64_000),
    r"gpt-5\.[2-5]": Abilities("off low medium high xhigh", True, 64_000),
    r"gpt-6(.*-astra|\.\d+-sol)": Abilities("low medium high xhigh max", True, 64_000),
    r"gpt": Abilities("off low medium high xhigh max", True, 64_000),
    r"o\d": Abilities("low medium high", True, 64_000),
    r"gemini-(2\.5-pro|3(\.[1-6])?-flash)": Abilities(_ALWAYS, True, 65_536),
    r"gemini-2\.5": Abilities(_USUAL, True, 65_535),
    r"gemini-4-(neon|hydrogen)": Abilities("low medium high xhigh", True, 65_536),
    r"gemini-4-(argon|carbon)": Abilities("low medium high", True, 32_768),
    r"gemini-[3-9]": Abilities("low medium high", True, 65_536),
    r"gemini": Abilities(images=True, max_tokens=8192),
    r"grok-4\.3": Abilities("off low medium high", True, 30_000),
    r"grok-4\.5": Abilities("low medium high", True, 64_000),
    r"grok-4\.[6-9]|grok-[5-9]": Abilities("low medium high xhigh", True, 64_000),
    r"grok-4": Abilities(images=True),
    r"(kimi-)?k[3-9]": Abilities("low high max", True, 32_768),
    r"kimi-k2\.[56]": Abilities(_USUAL, True, 32_768),
    r"kimi-(k2\.|for-coding)": Abilities(_ALWAYS, True, 32_768),
    r"kimi-k2-thinking": Abilities(_ALWAYS, max_tokens=32_768),
    r"glm-4\.[56]v": Abilities(_USUAL, True),
    r"glm-5\.3-flash": Abilities("low high max", True, 32_768),
    r"glm-5\.[3-9]|glm-[6-9]": Abilities("low high max", max_tokens=32_768),
    r"glm-(4\.[5-9]|5)": Abilities(_USUAL, max_tokens=32_768),
    r"deepseek-(flash|v4\.1-flash)": Abilities(f"{_USUAL} max", True, 32_768),
    r"deepseek-v[4-9]": Abilities(f"{_USUAL} max", max_tokens=32_768),
    r"deepseek-(reasoner|r1)|qwen-?3": Abilities(_USUAL),
    r"deepseek|command-a|lfm|llama-3\.1|perceptron": Abilities(max_tokens=8192),
    r"nova-(lite|micro|pro)-v1|command-r": Abilities(max_tokens=4000),
}
# OpenRouter refuses to turn these models' thinking off, though their makers may have a way.
_ALWAYS_ON_OPENROUTER = re.compile(
    r"claude-(sonnet-5[-.]5|(sonnet|opus)-latest)|deepseek-r1|gpt-6\.1-terra-pro|qwen3\.8-(max|2\.4t)"
)


def abilities_of(model_id: str, provider: str = "") -> Abilities:
    name = model_id.lower().rpartition("/")[2]
    found = next((row for pattern, row in _TABLE.items() if re.match(pattern, name)), Abilities())
    if provider == "openrouter" and _ALWAYS_ON_OPENROUTER.match(name):
        return found._replace(levels=found.levels.removeprefix("off "))
    if provider == "together" and found.levels and not name.startswith("gpt-oss"):
        return found._replace(levels="off " + found.levels.removeprefix("off "))  # it has one switch for all
    return found
