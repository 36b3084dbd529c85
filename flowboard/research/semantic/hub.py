"""Finding a model's folder: in the Hugging Face cache, or else by downloading it."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from tqdm import tqdm

from flowboard.domain.errors import InputError
from flowboard.domain.words import one_line
from flowboard.research.semantic.encoder import CONFIG, POOLING, TOKENIZER, best_weights, weights_in

Progress = Callable[[int, int], None]  # bytes so far, and in all


def cached_folder(name: str) -> Path | None:
    """Sends nothing."""
    tokenizer = hub.try_to_load_from_cache(name, TOKENIZER)
    if isinstance(tokenizer, str) and weights_in(Path(tokenizer).parent):
        return Path(tokenizer).parent
    return None


def download(name: str, progress: Progress) -> Path:
    """Only data is downloaded, never code. The weights come last, so a folder that has them is whole."""

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(total=options.get("total"), initial=options.get("initial", 0), disable=True)

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            progress(int(self.n), int(self.total or 0))

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # its advice would clutter the terminal
    try:
        files = hub.list_repo_files(name)
        if TOKENIZER not in files:
            raise InputError(f"{name} has no {TOKENIZER}. Choose another model.")
        for small in (POOLING, CONFIG, TOKENIZER):
            if small in files:
                folder = Path(hub.hf_hub_download(name, small, tqdm_class=Bar)).parent
        weights = best_weights(files, folder)
        if weights is None:
            raise InputError(f"{name} has neither ONNX nor safetensors weights. Choose another model.")
        hub.hf_hub_download(name, weights, tqdm_class=Bar)
    except InputError:
        raise
    except Exception as error:  # the client raises its own types, its HTTP library's and OSError
        raise InputError(
            f"the model {name} could not be downloaded ({one_line(str(error), 200)}). "
            "Try again, or name a folder that holds a model with --embedding-model."
        ) from error
    return folder
