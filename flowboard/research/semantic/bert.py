"""A BERT encoder that is published as safetensors, as an 8-bit ONNX graph, so that it needs no torch."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors import safe_open

_RUNTIME = "com.microsoft"  # the operators that ONNX Runtime adds to the standard ones
_LARGEST_WEIGHT = 63  # seven bits: with eight, sums overflow on processors that lack VNNI


def is_bert(config: Mapping[str, Any]) -> bool:
    form = config.get("model_type"), config.get("hidden_act"), config.get("position_embedding_type")
    return form in (("bert", "gelu", "absolute"), ("bert", "gelu", None))


class WordVectors:
    """They are most of a multilingual model's size, so they stay in the file and out of the graph."""

    def __init__(self, weights: Path) -> None:
        self._tensors = safe_open(weights, framework="numpy")
        name = "embeddings.word_embeddings.weight"
        self._table = self._tensors.get_slice(name)  # type: ignore[no-untyped-call]

    def of(self, tokens: Sequence[int]) -> Any:
        return np.concatenate([self._table[token : token + 1] for token in tokens], dtype=np.float32)


def bert_graph(weights: Path, config: Mapping[str, Any]) -> bytes:
    """It takes the `word_vectors` of one text, with no padding, and gives a vector for each token."""
    with safe_open(weights, framework="numpy") as tensors:
        graph = _Graph(tensors, config)
        states = graph.embeddings()
        for number in range(config["num_hidden_layers"]):
            states = graph.layer(f"encoder.layer.{number}", states)
    given = helper.make_tensor_value_info("word_vectors", TensorProto.FLOAT, [1, "tokens", "width"])
    returned = helper.make_tensor_value_info(states, TensorProto.FLOAT, None)
    whole = helper.make_graph(graph.nodes, "bert", [given], [returned], graph.constants)
    operators = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
    return bytes(helper.make_model(whole, opset_imports=operators, ir_version=8).SerializeToString())


class _Graph:
    """Each method adds nodes, and returns the name of their output."""

    def __init__(self, tensors: Any, config: Mapping[str, Any]) -> None:
        self._tensors = tensors
        self._config = config
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def embeddings(self) -> str:
        positions = self._tensor("embeddings.position_embeddings.weight")
        positions = positions + self._tensor("embeddings.token_type_embeddings.weight")[0]
        start = self._constant(np.zeros(1, np.int64))
        length = self._node("Shape", "word_vectors", start=1, end=2)
        used = self._node("Slice", self._constant(positions), start, length)
        return self._normalised_sum("embeddings", "word_vectors", used)

    def layer(self, name: str, states: str) -> str:
        parts = [self._dense(f"{name}.attention.self.{part}", states) for part in ("query", "key", "value")]
        heads = self._config["num_attention_heads"]
        attended = self._node("MultiHeadAttention", *parts, domain=_RUNTIME, num_heads=heads)
        attended = self._dense(f"{name}.attention.output.dense", attended)
        states = self._normalised_sum(f"{name}.attention.output", attended, states)
        wide = self._node("Gelu", self._dense(f"{name}.intermediate.dense", states), domain=_RUNTIME)
        return self._normalised_sum(f"{name}.output", self._dense(f"{name}.output.dense", wide), states)

    def _dense(self, name: str, states: str) -> str:
        weight = self._tensor(f"{name}.weight").T
        scale = np.maximum(np.abs(weight).max(axis=0), 1e-12) / _LARGEST_WEIGHT
        rounded = self._constant(np.round(weight / scale).astype(np.int8))
        bias = self._constant(self._tensor(f"{name}.bias"))
        inputs = (states, rounded, self._constant(scale), "", bias)
        return self._node("DynamicQuantizeMatMul", *inputs, domain=_RUNTIME)

    def _normalised_sum(self, name: str, one: str, other: str) -> str:
        learned = (self._constant(self._tensor(f"{name}.LayerNorm.{part}")) for part in ("weight", "bias"))
        total = self._node("Add", one, other)
        return self._node("LayerNormalization", total, *learned, epsilon=self._config["layer_norm_eps"])

    def _tensor(self, name: str) -> Any:
        return self._tensors.get_tensor(name).astype(np.float32)

    def _constant(self, values: Any) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(values, name))
        return name

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name
