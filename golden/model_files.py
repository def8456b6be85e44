"""Reads the suite's tiny models, from the specs and without conform's own code.

Only values in dtypes other than f32 and f16 come from a decoder that the caller gives.
"""

import base64
import json
import mmap
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import gguf
import numpy as np

Json = dict[str, Any]
Array = Any
Tensors = dict[str, Array]
Decoder = Callable[[Path, str], Array]


@dataclass
class Model:
    arch: Json
    tensors: Tensors
    skills: list[Json] = field(default_factory=list)
    masks: dict[str, dict[str, Array]] = field(default_factory=dict)
    stops: list[int] = field(default_factory=list)


def mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def values(
    data: mmap.mmap, offset: int, dtype: int, shape: tuple[int, ...], decoded: Callable[[], Array]
) -> Array:
    stored = (
        np.frombuffer(data, ["<f4", "<f2"][dtype], int(np.prod(shape)), offset) if dtype < 2 else decoded()
    )
    return stored.astype(np.float64).reshape(shape)


def halves(text: str) -> Array:
    return np.frombuffer(base64.b64decode(text), "<f2").astype(np.float64)


def read_masks(section: bytes, arch: Json) -> dict[str, dict[str, Array]]:
    layers, masks = arch["num_layers"], {}
    for meta in json.loads(section[8 : 8 + struct.unpack_from("<I", section, 4)[0]])["masks"]:
        areas = {
            "neurons": (layers * arch.get("num_loops", 1), arch["intermediate_size"]),
            "heads": (layers, arch["num_attention_heads"]),
            "gates": (1, layers),
        }
        if meta.get("has_expert_fields"):
            areas["experts"] = (layers, arch["moe"]["num_experts"])
        at, mask = meta["blob_off"], {}
        for name, (rows, width) in areas.items():
            packed = np.frombuffer(section, np.uint8, rows * ((width + 7) // 8), at).reshape(rows, -1)
            mask[name] = np.unpackbits(packed, axis=1, bitorder="little")[:, :width]
            at += packed.size
        masks[meta["name"]] = mask
    return masks


def with_floats(arch: Json) -> Json:
    """JSON may drop the point of a whole number, and transformers is strict about types."""
    reals = ("softcapping", "eps", "theta", "factor", "multiplier", "base_freq")
    return {
        key: float(value) if key.endswith(reals) else value
        for key, value in arch.items()
        if value is not None
    }


def read_cmf(path: Path, decode: Decoder) -> Model:
    data = mapped(path)
    header_at, header_size, directory, _, blob, _, masks_at, masks_size = struct.unpack_from("<8Q", data, 16)
    header = json.loads(data[header_at : header_at + header_size])
    count, pool = struct.unpack_from("<2Q", data, directory)
    model = Model(with_floats(header["arch"]), {}, header.get("skills", []))
    for i in range(count):
        name_at, length, dtype, rank, *dims, offset = struct.unpack_from(
            "<IHBB6IQ", data, directory + 16 + 56 * i
        )
        name = data[directory + pool + name_at : directory + pool + name_at + length].decode()
        if name.startswith(("model.", "lm_head.", "skill.")):
            model.tensors[name] = values(
                data, blob + offset, dtype, tuple(dims[:rank]), partial(decode, path, name)
            )
    if masks_size:
        model.masks = read_masks(data[masks_at : masks_at + masks_size], model.arch)
    model.stops = (header.get("tokenizer_config") or {}).get("eos_token_ids", [])
    if (header.get("shard") or {}).get("no") == 1:
        for sibling in sorted(
            path.parent.glob(path.name[: -len("00001-of-00003.cmf")] + "?????-of-?????.cmf")
        )[1:]:
            model.tensors |= read_cmf(sibling, decode).tensors
    return model


def fnv1a(text: str) -> int:
    state = 0xCBF29CE484222325
    for byte in text.encode():
        state = (state ^ byte) * 0x100000001B3 % 2**64
    return state


def p64_names(layers: int) -> dict[str, str]:
    """From the name that P64 stores to transformers', by the gguf package's table."""
    names: dict[str, str] = {}
    for source, (_, stem) in gguf.get_tensor_name_map(gguf.MODEL_ARCH.QWEN3, layers).mapping.items():
        own = r"lm_head|model\.(embed_tokens|norm|layers\.\d+\.(self_attn\.\w_(proj|norm)|mlp\.\w+_proj|\w+n_layernorm|input_layernorm))"
        for ending in [".weight", ".bias"] if re.fullmatch(own, source) and "c_proj" not in source else []:
            for stored in [source + ending, stem + ending, f"tensor.{fnv1a(stem + ending):016x}"]:
                names.setdefault(stored, source + ending)
    return names


def dense_model(stated: Json, tensors: Tensors, pairs_neighbours: bool) -> Model:
    for name, weight in tensors.items():
        if pairs_neighbours and name.endswith(("q_proj.weight", "k_proj.weight")):
            pairs = weight.reshape(-1, stated["head_dim"] // 2, 2, stated["hidden_size"])
            tensors[name] = pairs.swapaxes(1, 2).reshape(weight.shape)
    implied = {
        "intermediate_size": len(tensors["model.layers.0.mlp.up_proj.weight"]),
        "layer_types": ["FullAttention"] * stated["num_layers"],
        "norm_style": "qwen",
        "tie_word_embeddings": "lm_head.weight" not in tensors,
    }
    return Model(stated | implied, tensors)


def read_p64(path: Path, params: Json, decode: Decoder) -> Model:
    data = mapped(path)
    flags, _, table, tokenizer, hparams, strings, _, _, count = struct.unpack_from("<H8I", data, 6)
    layers, hidden, heads, kv_heads, vocab, base, scale = struct.unpack_from("<5I2f", data, hparams)
    head_dim = struct.unpack_from("<I", data, hparams + 28)[0] or hidden // heads
    names, tensors = p64_names(layers), {}
    for i in range(count):
        name_at, _, dtype, _, rank, *dims, offset = struct.unpack_from("<IHHII4II", data, table + 64 * i)
        name = data[strings + name_at : data.find(b"\0", strings + name_at)].decode()
        tensors[names[name]] = values(
            data,
            offset,
            dtype,
            tuple(dims[:rank] if flags & 2 else dims[:rank][::-1]),
            partial(decode, path, name),
        )
    stated = {
        "hidden_size": hidden,
        "num_layers": layers,
        "num_attention_heads": heads,
        "num_kv_heads": kv_heads,
        "head_dim": head_dim,
        "vocab_size": vocab,
        "rms_norm_eps": float(params["rms_eps"]),
        "rope_theta": base,
        "rope_scale": scale,
    }
    model = dense_model(stated, tensors, params["rope"] == "adjacent")
    model.stops = [] if flags & 2 else [struct.unpack_from("<I", data, tokenizer + 12)[0]]
    return model


def read_gguf(path: Path) -> Model:
    """All by the gguf package, quantised values too. A case's folder holds only its own shards."""
    shards = [gguf.GGUFReader(shard) for shard in sorted(path.parent.glob("*.gguf"))]
    family = shards[0].fields["general.architecture"].contents()
    keys = {name.removeprefix(f"{family}."): field.contents() for name, field in shards[0].fields.items()}
    names, heads = p64_names(keys["block_count"]), keys["attention.head_count"]
    tensors = {
        names[t.name]: gguf.dequantize(t.data, t.tensor_type).astype(np.float64)
        for shard in shards
        for t in shard.tensors
    }
    stated = {
        "hidden_size": keys["embedding_length"],
        "num_layers": keys["block_count"],
        "num_attention_heads": heads,
        "num_kv_heads": keys.get("attention.head_count_kv", heads),
        "head_dim": keys.get("attention.key_length", keys["embedding_length"] // heads),
        "vocab_size": len(keys["tokenizer.ggml.tokens"]),
        "rms_norm_eps": keys["attention.layer_norm_rms_epsilon"],
        "rope_theta": keys["rope.freq_base"],
        "rope_scale": keys.get("rope.scaling.factor", 1.0),
    }
    return dense_model(stated, tensors, family == "llama")
