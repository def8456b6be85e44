"""Tiny models around a given tokenizer, and what transformers and llama.cpp make of that tokenizer."""

import ctypes
import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from safetensors.numpy import save_file
from transformers import AutoConfig, AutoTokenizer, GenerationConfig

Json = dict[str, Any]

WIDTH = 32
MATRICES = {"attn_q": "q", "attn_k": "k", "attn_v": "v", "attn_output": "o"}
FEEDS = {"ffn_gate": "gate", "ffn_up": "up", "ffn_down": "down"}


def llama_config(rows: int) -> Json:
    sizes = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "vocab_size": rows, "rms_norm_eps": 1e-5}
    heads = {"num_hidden_layers": 1, "num_attention_heads": 1, "num_key_value_heads": 1}
    return {
        "model_type": "llama",
        "tie_word_embeddings": True,
        "max_position_embeddings": 4096,
        **sizes,
        **heads,
    }


def tensors(rows: int) -> list[tuple[str, str, Any]]:
    """Each with its name in GGUF and in transformers. The values play no part."""
    vector, matrix = np.ones(WIDTH, np.float32), np.full((WIDTH, WIDTH), 0.125, np.float16)
    layer: list[tuple[str, str, Any]] = [
        ("attn_norm", "input_layernorm", vector),
        ("ffn_norm", "post_attention_layernorm", vector),
    ]
    layer += [(name, f"self_attn.{other}_proj", matrix) for name, other in MATRICES.items()]
    layer += [(name, f"mlp.{other}_proj", matrix) for name, other in FEEDS.items()]
    return [
        ("token_embd.weight", "model.embed_tokens.weight", np.full((rows, WIDTH), 0.125, np.float16)),
        ("output_norm.weight", "model.norm.weight", vector),
        *((f"blk.0.{name}.weight", f"model.layers.0.{other}.weight", array) for name, other, array in layer),
    ]


def write_weights(folder: Path, rows: int) -> None:
    save_file({name: array for _, name, array in tensors(rows)}, folder / "model.safetensors")


def write_gguf(path: Path, keys: Json) -> None:
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(1)
    writer.add_context_length(4096)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_head_count(1)
    writer.add_layer_norm_rms_eps(1e-5)
    adders = {str: writer.add_string, bool: writer.add_bool, int: writer.add_uint32, list: writer.add_array}
    for key, value in keys.items():
        adders[type(value)](key, value)
    for name, _, array in tensors(len(keys["tokenizer.ggml.tokens"])):
        writer.add_tensor(name, array)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def as_list(ids: int | list[int] | None) -> list[int]:
    return [] if ids is None else [ids] if isinstance(ids, int) else ids


def ask_transformers(folder: Path, texts: list[str]) -> tuple[list[list[int]], list[int]]:
    """The prompts' ids, and the stops: those of `generate`, and any EOS that the tokenizer's files name."""
    tokenizer = AutoTokenizer.from_pretrained(folder)
    stops = []
    if (folder / "generation_config.json").exists():
        stops = as_list(GenerationConfig.from_pretrained(folder).eos_token_id)
    stops = stops or as_list(
        GenerationConfig.from_model_config(AutoConfig.from_pretrained(folder)).eos_token_id
    )
    files = [folder / "tokenizer_config.json", folder / "special_tokens_map.json"]
    if any("eos_token" in json.loads(file.read_text()) for file in files if file.exists()):
        stops = [*stops, *as_list(tokenizer.eos_token_id)]
    return [tokenizer(text).input_ids for text in texts], sorted(set(stops))


class Options(ctypes.Structure):
    """Larger than llama_model_params, whose defaults are only passed along."""

    _fields_ = (("bytes", ctypes.c_uint64 * 32),)


class Llama:
    def __init__(self, library: str) -> None:
        self.api = api = ctypes.CDLL(library)
        pointer, number, flag = ctypes.c_void_p, ctypes.c_int32, ctypes.c_bool
        self.silence = ctypes.CFUNCTYPE(None, number, pointer, pointer)(lambda *_: None)
        api.llama_log_set(self.silence, None)
        api.ggml_backend_load_all_from_path(str(Path(library).parent.parent / "bin").encode())
        api.llama_backend_init()
        api.llama_model_default_params.restype = Options
        api.llama_model_load_from_file.restype = api.llama_model_get_vocab.restype = pointer
        api.llama_model_load_from_file.argtypes = [ctypes.c_char_p, Options]
        api.llama_model_get_vocab.argtypes = api.llama_model_free.argtypes = [pointer]
        api.llama_vocab_n_tokens.argtypes = [pointer]
        api.llama_vocab_is_eog.argtypes, api.llama_vocab_is_eog.restype = [pointer, number], flag
        api.llama_tokenize.argtypes = [pointer, ctypes.c_char_p, number, pointer, number, flag, flag]

    def ask(self, path: Path, texts: list[str]) -> tuple[list[list[int]], list[int]] | None:
        """The prompts' ids and the stops, or None if llama.cpp refuses the file."""
        model = self.api.llama_model_load_from_file(str(path).encode(), self.api.llama_model_default_params())
        if not model:
            return None
        vocabulary, prompts = self.api.llama_model_get_vocab(model), []
        for text in map(str.encode, texts):
            ids = (ctypes.c_int32 * (4 * len(text) + 8))()
            count = self.api.llama_tokenize(vocabulary, text, len(text), ids, len(ids), True, True)  # noqa: FBT003
            prompts.append(ids[:count])
        tokens = range(self.api.llama_vocab_n_tokens(vocabulary))
        stops = [token for token in tokens if self.api.llama_vocab_is_eog(vocabulary, token)]
        self.api.llama_model_free(model)
        return prompts, stops
