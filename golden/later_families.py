"""The families whose transformers model differs from its CMF file in the names or the order of its weights."""

import re

import numpy as np
from model_files import Array, Json, Model

KINDS = {"FullAttention": "full_attention", "SlidingAttention": "sliding_attention", "ShortConv": "conv"}
LFM_NAMES = {
    "short_conv.": "conv.",
    "input_layernorm": "operator_norm",
    "mlp.gate_proj": "feed_forward.w1",
    "mlp.up_proj": "feed_forward.w3",
    "mlp.down_proj": "feed_forward.w2",
    "model.norm": "model.embedding_norm",
}
NAMES = {
    "hunyuan_v1_dense": {"q_norm": "query_layernorm", "k_norm": "key_layernorm"},
    "lfm2": LFM_NAMES
    | {
        "post_attention_layernorm": "ffn_norm",
        "o_proj": "out_proj",
        "q_norm": "q_layernorm",
        "k_norm": "k_layernorm",
    },
    "lfm3": LFM_NAMES
    | {
        "post_attention_layernorm": "post_operator_norm",
        "pre_feedforward_layernorm": "ffn_norm",
        "post_feedforward_layernorm": "post_ffn_norm",
    },
}


def later_family_of(arch: Json) -> str | None:
    if "mla" in arch:
        return "deepseek_v3"
    if "ShortConv" in arch["layer_types"]:
        return "lfm3" if arch["arch_name"] == "lfm3" else "lfm2"
    by_key = {
        "global_head_dim": "gemma4_text",
        "qk_norm_after_rope": "hunyuan_v1_dense",
        "v_head_dim": "mimo_v2_flash",
    }
    return next((family for key, family in by_key.items() if key in arch), None)


def later_settings(arch: Json, family: str) -> Json:
    if family == "deepseek_v3":
        return {
            "q_lora_rank": None,
            "rope_interleave": False,
            "first_k_dense_replace": arch["num_layers"],
            "head_dim": arch["mla"]["qk_rope_head_dim"],
            **arch["mla"],
        }
    if family == "hunyuan_v1_dense":
        return {}
    settings: Json = {"layer_types": [KINDS[kind] for kind in arch["layer_types"]]}
    if family in ("lfm2", "lfm3"):
        settings |= {"conv_L_cache": arch["linear_conv_kernel_dim"], "norm_eps": arch["rms_norm_eps"]}
    if family == "lfm2":
        return settings | {"block_auto_adjust_ff_dim": False}
    turning = arch.get("global_partial_rotary_factor", 1.0)
    local_base = arch.get("rope_local_base_freq", arch["rope_theta"])
    settings |= {
        "sliding_window": arch["sliding_window"],
        "rope_parameters": {
            "full_attention": {
                "rope_type": "proportional",
                "rope_theta": arch["rope_theta"],
                "partial_rotary_factor": turning,
            },
            "sliding_attention": {
                "rope_type": "default",
                "rope_theta": local_base,
                "partial_rotary_factor": 1.0,
            },
        },
    }
    if family == "gemma4_text":
        heads = {"head_dim": arch["global_head_dim"], "num_key_value_heads": arch["num_global_kv_heads"]}
        layers = {i: heads for i, kind in enumerate(arch["layer_types"]) if kind == "FullAttention"}
        return settings | {"per_layer_config": layers, "hidden_size_per_layer_input": 0}
    if family == "mimo_v2_flash":  # whose sliding layers have twice the KV heads, and sinks
        dense = ["dense"] * arch["num_layers"]
        return settings | {
            "v_head_dim": arch["v_head_dim"],
            "attention_value_scale": 1.0,
            "mlp_layer_types": dense,
        }
    return settings


def later_weight(model: Model, family: str, name: str, weight: Array) -> tuple[str, Array]:
    """In transformers, a head of latent attention's query has its plain elements first."""
    if family == "deepseek_v3" and re.search(r"q(_b)?_proj", name):
        heads = weight.reshape(model.arch["num_attention_heads"], -1, weight.shape[1])
        weight = np.roll(heads, -model.arch["mla"]["qk_rope_head_dim"], axis=1).reshape(weight.shape)
    for stored, own in NAMES.get(family, {}).items():
        name = name.replace(stored, own)
    return name, weight
