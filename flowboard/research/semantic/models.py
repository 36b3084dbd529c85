"""Which embedding model a search uses."""

import os
import re
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from flowboard.domain.errors import InputError

MEANING = "search by meaning"  # the subject of the fact that records its failure
AUTOMATIC = "auto"
ENGLISH = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_MODULES = ("huggingface_hub", "numpy", "onnx", "onnxruntime", "safetensors", "tokenizers")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_OTHER_LETTER = re.compile(r"[^\W\d\x00-\x7f]")
_MOST_OTHER_LETTERS = 0.003  # as a share of the text: English has a few, in names


def has_extra() -> bool:
    return all(find_spec(module) for module in _MODULES)


def require_extra() -> None:
    if not has_extra():
        raise InputError(
            "search by meaning needs an extra. In flowboard's folder, run: pip install '.[semantic]'"
        )


def checked_choice(project: Path, given: str) -> str:
    """`auto`, a folder's absolute path, or a name on the Hugging Face hub."""
    require_extra()
    if given == AUTOMATIC:
        return given
    folder = project / os.path.expanduser(given)  # noqa: PTH111 (Path's raises)
    if given.strip() and os.path.isdir(folder):  # noqa: PTH112
        return str(folder.resolve())
    if not _HUB_NAME.fullmatch(given):
        raise InputError(f"--embedding-model '{given}' is neither a folder nor a name such as {ENGLISH}.")
    return given


def is_english(texts: Iterable[str]) -> bool:
    """By their letters alone, so another language with no accents passes for English."""
    characters = others = 0
    for text in texts:
        characters += len(text)
        if not text.isascii():
            others += len(_OTHER_LETTER.findall(text))
    return others <= _MOST_OTHER_LETTERS * characters
