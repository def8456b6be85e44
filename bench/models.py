"""Makes the benchmark's models from seeds. Their weights are noise: only their shapes matter to the clock.

usage: models.py SHAPE TOKENIZER_FOLDER OUT_FOLDER    a Hugging Face folder, in f16
       models.py gguf FOLDER OUT.gguf                 a llama's folder as f16 GGUF, with any tokenizer that is large
"""

import json
import random
import shutil
import sys
from pathlib import Path
from typing import Any

import gguf
import torch
from safetensors.torch import load_file
from transformers import AutoConfig, AutoModelForCausalLM

LLAMA: dict[str, Any] = {
    "model_type": "llama",
    "hidden_size": 1024,
    "intermediate_size": 3072,
    "num_hidden_layers": 24,
    "num_attention_heads": 16,
    "num_key_value_heads": 8,
    "head_dim": 64,
    "vocab_size": 49152,
    "max_position_embeddings": 8192,
    "tie_word_embeddings": True,
}
SHAPES: dict[str, dict[str, Any]] = {
    "llama-350m": LLAMA,
    "llama-1b": LLAMA | {"num_hidden_layers": 84},
    "tiny": LLAMA
    | {
        "num_hidden_layers": 2,
        "hidden_size": 64,
        "intermediate_size": 128,
        "num_attention_heads": 2,
        "num_key_value_heads": 1,
        "head_dim": 32,
        "vocab_size": 256,
    },
    "one-layer": LLAMA | {"num_hidden_layers": 1, "intermediate_size": 64},
    "large-vocabulary": LLAMA | {"num_hidden_layers": 68, "vocab_size": 150_000},
    "odd-widths": LLAMA
    | {
        "hidden_size": 1001,
        "intermediate_size": 2999,
        "num_attention_heads": 13,
        "num_key_value_heads": 13,
        "head_dim": 78,
        "num_hidden_layers": 12,
    },
    "moe": LLAMA
    | {
        "model_type": "qwen3_moe",
        "num_hidden_layers": 6,
        "num_experts": 32,
        "num_experts_per_tok": 4,
        "moe_intermediate_size": 512,
    },
    "delta-net": LLAMA
    | {
        "model_type": "qwen3_5_text",
        "num_hidden_layers": 12,
        "linear_num_key_heads": 16,
        "linear_num_value_heads": 16,
    },
    "short-conv": LLAMA
    | {
        "model_type": "lfm2",
        "num_hidden_layers": 12,
        "layer_types": ["conv", "conv", "full_attention"] * 4,
        "block_auto_adjust_ff_dim": False,
    },
    "latent": LLAMA
    | {
        "model_type": "deepseek_v3",
        "num_hidden_layers": 12,
        "first_k_dense_replace": 12,
        "num_key_value_heads": 16,
        "n_group": 1,
        "topk_group": 1,
        "q_lora_rank": None,
        "kv_lora_rank": 256,
        "qk_nope_head_dim": 64,
        "qk_rope_head_dim": 32,
        "head_dim": 32,
        "v_head_dim": 64,
    },
    "gemma4": LLAMA
    | {
        "model_type": "gemma4_text",
        "num_hidden_layers": 12,
        "layer_types": ["sliding_attention", "full_attention"] * 6,
        "sliding_window": 128,
        "global_head_dim": 128,
        "num_global_key_value_heads": 2,
        "attention_k_eq_v": True,
        "hidden_size_per_layer_input": 0,
    },
    "sinks": LLAMA
    | {
        "model_type": "mimo_v2_flash",
        "num_hidden_layers": 12,
        "layer_types": ["sliding_attention", "full_attention"] * 6,
        "mlp_layer_types": ["dense"] * 12,
        "sliding_window": 128,
        "num_key_value_heads": 4,
        "head_dim": 96,
        "v_head_dim": 64,
    },
}
WITHOUT_TOKENIZER = ("tiny", "llama-1b")  # its check is timed apart


def grow_tokenizer(path: Path, size: int) -> None:
    """Adds merges of common tokens, chosen at random, until there are this many tokens."""
    tokenizer = json.loads(path.read_text())
    vocab, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    common, rng = list(vocab)[100:20_000], random.Random(1)
    while len(vocab) < size:
        left, right = rng.choices(common, k=2)
        if left + right not in vocab:
            vocab[left + right] = len(vocab)
            merges.append(f"{left} {right}")
    path.write_text(json.dumps(tokenizer, ensure_ascii=False, indent=2))


def make_folder(shape: str, tokenizer: Path, out: Path) -> None:
    models: Any = AutoModelForCausalLM  # its methods have no annotations
    with torch.device("meta"):
        model = models.from_config(AutoConfig.for_model(**SHAPES[shape]), dtype=torch.float16)
    model.to_empty(device="cpu").tie_weights()
    noise = (torch.randn(1 << 26, generator=torch.Generator().manual_seed(1)) * 0.02).half()
    for index, weights in enumerate(model.parameters()):
        for part in weights.data.view(-1).split(len(noise) // 2):
            part.copy_(noise[index : index + len(part)] + (weights.dim() == 1))
    for buffer in model.buffers():
        buffer.fill_(1)
    model.save_pretrained(out)
    if shape not in WITHOUT_TOKENIZER:
        for name in ("tokenizer.json", "tokenizer_config.json"):
            shutil.copyfile(tokenizer / name, out / name)
    if shape == "large-vocabulary":
        grow_tokenizer(out / "tokenizer.json", SHAPES[shape]["vocab_size"])


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    if config["vocab_size"] != SHAPES["large-vocabulary"]["vocab_size"]:
        writer.add_tokenizer_model("none")
        return
    model = json.loads((folder / "tokenizer.json").read_text())["model"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(model["vocab"], key=model["vocab"].get))
    writer.add_token_merges(model["merges"])


def make_gguf(folder: Path, out: Path) -> None:
    """The rows of q and k are left in the folder's order, which costs the same to run."""
    config = json.loads((folder / "config.json").read_text())
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    writer = gguf.GGUFWriter(out, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    add_tokenizer(writer, folder, config)
    for name, weights in load_file(folder / "model.safetensors").items():
        writer.add_tensor(
            names.get_name(name, (".weight",)) or name,
            (weights.half() if weights.dim() > 1 else weights.float()).numpy(),
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    what, source, target = sys.argv[1:]
    if what == "gguf":
        make_gguf(Path(source), Path(target))
    else:
        make_folder(what, Path(source), Path(target))
