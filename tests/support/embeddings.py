"""A tiny BERT embedding model, in the files that a real one comes in."""

import json

import numpy as np
from safetensors.numpy import save_file

WIDTH, HEADS = 32, 2
MEANINGS = [("laptop", "machine", "电脑"), ("crashes", "dies", "死机"), ("lunch",), ("noon",), ("valve",)]


def write_model(folder, layer_scale=0.0):
    """Words of one meaning share a vector. At a `layer_scale` of 0, its one layer changes nothing."""
    random = np.random.default_rng(0)
    vocabulary, table = {"[UNK]": 0}, [np.zeros(WIDTH)]
    for words in MEANINGS:
        vector = random.normal(size=WIDTH)
        for word in words:
            vocabulary[word] = len(table)
            table.append(vector)
    tensors = {
        "embeddings.word_embeddings.weight": np.array(table),
        "embeddings.position_embeddings.weight": random.normal(0, layer_scale, (256, WIDTH)),
        "embeddings.token_type_embeddings.weight": random.normal(0, layer_scale, (2, WIDTH)),
    }
    layer = "encoder.layer.0"
    dense = [f"attention.self.{part}" for part in ("query", "key", "value")]
    for name in (*dense, "attention.output.dense", "intermediate.dense", "output.dense"):
        tensors[f"{layer}.{name}.weight"] = random.normal(0, layer_scale, (WIDTH, WIDTH))
        tensors[f"{layer}.{name}.bias"] = random.normal(0, layer_scale, WIDTH)
    for name in ("embeddings", f"{layer}.attention.output", f"{layer}.output"):
        tensors[f"{name}.LayerNorm.weight"] = random.normal(1, layer_scale, WIDTH)
        tensors[f"{name}.LayerNorm.bias"] = random.normal(0, layer_scale, WIDTH)
    folder.mkdir()
    save_file({name: each.astype(np.float32) for name, each in tensors.items()}, folder / "model.safetensors")
    config = {"model_type": "bert", "hidden_act": "gelu", "layer_norm_eps": 1e-12}
    config |= {"num_hidden_layers": 1, "num_attention_heads": HEADS}
    (folder / "config.json").write_text(json.dumps(config))
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return tensors, vocabulary
