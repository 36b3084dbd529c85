import pytest

from flowboard.domain.models.families import family_of, is_denied
from flowboard.domain.models.thinking import split_level


@pytest.mark.parametrize(
    ("model", "family"),
    [
        ("relay/openai/GPT-7-nova:HIGH", "gpt"),
        ("p/gpt7", "gpt"),
        ("p/gpt-5.3-codex", "gpt"),
        ("p/k3.1-pro", "kimi"),
        ("p/k3:high", "kimi"),
        ("p/codex-mini", "codex"),
        ("p/o3", "o3"),
        ("p/qwen2.5-coder:7b", "qwen2"),
    ],
)
def test_family(model, family):
    assert family_of(model) == family


@pytest.mark.parametrize(
    "spelling",
    [
        *("gpt-5", "GPT5", "p/gpt-5:high", " p/Gpt_5 ", "p/ｇｐｔ-5", "p/gpt-5/", "p/gpt-5/fast"),
        *("p/ft:gpt-4o:acme", "p/us.openai.gpt-oss-120b", "p/chatgpt-4o-latest", "p/~gpt-latest"),
    ],
)
def test_no_spelling_gets_round_a_denial(spelling):
    assert is_denied(spelling, ["GPT"])


def test_a_denial_covers_versions_but_not_other_names():
    assert is_denied("p/qwen3-32b", ["qwen"])
    assert not any(
        is_denied(model, ["gpt"]) for model in ("gpt/glm-5", "p/gptq-llama", "p/o3", "p/llama-gpt")
    )


def test_only_a_level_is_split_from_a_name():
    assert split_level("p/coder:27b") == ("p/coder:27b", None)
    assert split_level("p/coder:27b:Low") == ("p/coder:27b", "low")
