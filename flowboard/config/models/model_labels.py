"""The family, tier and version of a fixed model id. Aliases that move, such as `-latest`, have none."""

import re
from collections.abc import Sequence
from typing import NamedTuple


class Labels(NamedTuple):
    family: str
    tier: str
    version: str


class IdForm(NamedTuple):
    """In `form`, `{N}` is a version such as 5.3, and `{N-N}` one that is written 4-6."""

    form: str
    family: str
    tier: str
    version: str = "{N}"


FORMS = (
    IdForm("glm-{N}", "glm", "standard"),
    IdForm("glm-{N}-flash", "glm", "flash"),
    IdForm("k{N}", "kimi", "coding", "k{N}"),
    *(IdForm(f"mimo-v{{N}}-{tier}", "mimo", tier) for tier in ("pro", "flash")),
    IdForm("mimo-v{N}-pro-ultraspeed", "mimo", "ultraspeed"),
    IdForm("grok-{N}", "grok", "standard"),
    *(IdForm(f"gemini-{{N}}-{tier}", "gemini", tier) for tier in ("pro", "flash", "flash-lite")),
    *(IdForm(f"claude-{tier}-{{N-N}}", "claude", tier) for tier in ("opus", "sonnet", "haiku")),
    *(IdForm(f"deepseek-{line}{{N}}", "deepseek", "standard") for line in "vr"),
    *(IdForm(f"deepseek-{line}{{N}}-{tier}", "deepseek", tier) for line in "vr" for tier in ("pro", "flash")),
    IdForm("jev-{N}", "jev", "unspecified"),
)


def labels_of(model_key: str, more: Sequence[IdForm] = ()) -> Labels | None:
    model_id = model_key.rpartition("/")[2]
    for form, family, tier, version in (*FORMS, *more):
        pattern = (
            re.escape(form).replace(r"\{N\}", r"(\d+(?:\.\d+)*)").replace(r"\{N\-N\}", r"(\d+(?:-\d+)*)")
        )
        if match := re.fullmatch(pattern, model_id, re.ASCII):
            return Labels(family, tier, version.replace("{N}", match[1].replace("-", ".")))
    return None
