"""A sentence embedding model in a folder, run on the CPU by ONNX Runtime."""

import hashlib
import json
from collections.abc import Container
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from flowboard.domain.errors import InputError
from flowboard.domain.words import one_line
from flowboard.research.semantic.bert import WordVectors, bert_graph, is_bert

Vector = NDArray[np.float32]

_SAFETENSORS = "model.safetensors"
WEIGHTS = ("onnx/model_quantized.onnx", _SAFETENSORS, "onnx/model.onnx", "model.onnx")  # fastest first
TOKENIZER, CONFIG, POOLING = "tokenizer.json", "config.json", "1_Pooling/config.json"
_MOST_TOKENS = 256


def best_weights(files: Container[str], folder: Path) -> str | None:
    """Of these files, the weights to run. The folder has the model's config."""
    runnable = (name for name in WEIGHTS if name != _SAFETENSORS or is_bert(_json(folder / CONFIG)))
    return next((name for name in runnable if name in files), None)


def weights_in(folder: Path) -> Path | None:
    name = best_weights([name for name in WEIGHTS if (folder / name).is_file()], folder)
    return folder / name if name else None


class Encoder:
    """Raises InputError if the folder holds no model that works. `encode` may be called from any thread."""

    def __init__(self, folder: Path) -> None:
        weights = weights_in(folder)
        if weights is None or not (folder / TOKENIZER).is_file():
            raise InputError(
                f"{folder} must hold {TOKENIZER} and one of {', '.join(WEIGHTS)}. "
                "Safetensors must be of a BERT model; export any other to ONNX."
            )
        try:
            tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
            tokenizer.padding = tokenizer.truncation = None
            self._tokenizer = tokenizer.compile()
            self._session = _session(weights, _json(folder / CONFIG))
            self._words = WordVectors(weights) if weights.name == _SAFETENSORS else None
            self._first_token_only = bool(_json(folder / POOLING).get("pooling_mode_cls_token"))
            self._inputs = [each.name for each in self._session.get_inputs()]
            self.dimensions = len(self.encode("test " * _MOST_TOKENS))
        except Exception as error:  # each of the libraries raises its own types
            raise InputError(f"the model in {folder} cannot be run: {one_line(str(error), 200)}") from error
        self.fingerprint = _fingerprint(weights, folder / TOKENIZER, folder / POOLING)

    def encode(self, text: str) -> Vector:
        """One text at a time: a batch needs padding, and makes an 8-bit vector depend on its neighbours."""
        kept = self._tokenizer.encode(text.encode("utf-8", "replace").decode()).ids
        if len(kept) > _MOST_TOKENS:  # the last token closes the text, so it stays
            kept = [*kept[: _MOST_TOKENS - 1], kept[-1]]
        ids = np.array([kept], np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        if self._words:
            known["word_vectors"] = self._words.of(kept)[np.newaxis]
        states = self._session.run(None, {name: known[name] for name in self._inputs})[0][0]
        if states.ndim == 1:  # the model pools by itself
            vector = states
        elif self._first_token_only:
            vector = states[0]
        else:
            vector = states.mean(axis=0)
        return np.asarray(vector / max(float(np.linalg.norm(vector)), 1e-12), np.float32)


def _session(weights: Path, config: dict[str, Any]) -> Any:
    model: str | bytes = str(weights)
    if weights.name == _SAFETENSORS:
        model = bert_graph(weights, config)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # texts are spread over the cores instead
    options.log_severity_level = 4  # its warnings would be printed to the terminal
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{path} cannot be read as a JSON object. Copy the model again.") from error


def _fingerprint(*files: Path) -> str:
    digest = hashlib.sha256()
    for path in filter(Path.is_file, files):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
