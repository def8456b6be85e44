"""The tiny models of the sweep of sources, and the changes that it makes to each."""

import json
from typing import Any

Json = dict[str, Any]

SIZES: Json = {
    "vocab_size": 12,
    "hidden_size": 16,
    "intermediate_size": 8,
    "num_hidden_layers": 3,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "head_dim": 8,
    "max_position_embeddings": 64,
    "rms_norm_eps": 0.01,
    "tie_word_embeddings": False,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
PLAIN = SIZES | {"rope_theta": 50.0}
EXPERTS: Json = {"num_experts": 3, "num_experts_per_tok": 2, "moe_intermediate_size": 4}
SHARED = EXPERTS | {"shared_expert_intermediate_size": 6}
HYBRID = PLAIN | {
    "num_hidden_layers": 4,
    "partial_rotary_factor": 0.5,
    "linear_conv_kernel_dim": 3,
    "linear_key_head_dim": 4,
    "linear_value_head_dim": 4,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 6,
}
GEMMA = SIZES | {"tie_word_embeddings": True}
GEMMA2 = GEMMA | {"sliding_window": 3, "query_pre_attn_scalar": 8}
GEMMA3 = GEMMA2 | {"num_hidden_layers": 6, "rope_theta": 50.0, "rope_local_base_freq": 7.0}
SLIDING, FULL, LINEAR = "sliding_attention", "full_attention", "linear_attention"
LINEAR_ROPE: Json = {"rope_type": "linear", "factor": 3.0}
YARN: Json = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 32}
LLAMA3: Json = YARN | {"rope_type": "llama3", "low_freq_factor": 1.0, "high_freq_factor": 4.0}
LATENT_YARN = YARN | {"mscale": 1.2, "mscale_all_dim": 0.707}
LAGUNA_ROPE: Json = {
    FULL: {"rope_type": "default", "rope_theta": 50.0, "partial_rotary_factor": 0.5},
    SLIDING: {"rope_type": "default", "rope_theta": 7.0},
}
LOCAL_ROPE: Json = {"rope_type": "default", "rope_theta": 7.0}
PROPORTIONAL: Json = {"rope_type": "proportional", "rope_theta": 50.0, "partial_rotary_factor": 0.5}
TWO_ROPES = SIZES | {
    "sliding_window": 3,
    "layer_types": [FULL, SLIDING, FULL],
    "rope_parameters": LAGUNA_ROPE,
}
LATENT = {key: value for key, value in PLAIN.items() if key != "head_dim"} | {
    "rms_norm_eps": 1e-6,
    "num_key_value_heads": 2,
    "kv_lora_rank": 6,
    "q_lora_rank": 10,
    "qk_nope_head_dim": 4,
    "qk_rope_head_dim": 8,
    "v_head_dim": 6,
}
GROUPED: Json = {
    "n_routed_experts": 4,
    "num_experts_per_tok": 2,
    "moe_intermediate_size": 4,
    "routed_scaling_factor": 1.5,
    "n_group": 1,
    "topk_group": 1,
}
DEEPSEEK = LATENT | GROUPED | {"first_k_dense_replace": 1, "n_shared_experts": 2}
LFM = {key: value for key, value in SIZES.items() if key != "rms_norm_eps"} | {
    "norm_eps": 0.01,
    "conv_L_cache": 4,
    "layer_types": ["conv", FULL, "conv"],
}

# By model_type. Every edit is tried on each.
FAMILIES: dict[str, Json] = {
    "llama": PLAIN,
    "mistral": PLAIN | {"sliding_window": None},
    "ministral": PLAIN | {"sliding_window": 3},
    "mixtral": PLAIN | {"num_local_experts": 3, "num_experts_per_tok": 2},
    "phi3": PLAIN,
    "qwen2": PLAIN,
    "qwen2_moe": PLAIN | SHARED,
    "qwen3": PLAIN,
    "qwen3_moe": PLAIN | EXPERTS | {"norm_topk_prob": True},
    "qwen3_next": HYBRID | SHARED,
    "qwen3_5_text": HYBRID,
    "qwen3_5_moe_text": HYBRID | SHARED,
    "gemma": GEMMA,
    "gemma2": GEMMA2 | {"attn_logit_softcapping": 2.0, "final_logit_softcapping": 3.0},
    "gemma3_text": GEMMA3,
    "laguna": SIZES
    | SHARED
    | {
        "sliding_window": 3,
        "layer_types": [FULL, SLIDING, FULL],
        "rope_parameters": LAGUNA_ROPE,
        "moe_routed_scaling_factor": 1.5,
    },
    "gemma4_text": GEMMA
    | {
        "sliding_window": 3,
        "num_hidden_layers": 4,
        "layer_types": [SLIDING, FULL] * 2,
        "rope_parameters": {FULL: PROPORTIONAL, SLIDING: LOCAL_ROPE},
        "num_key_value_heads": 2,
        "global_head_dim": 12,
        "num_global_key_value_heads": 1,
        "attention_k_eq_v": True,
        "hidden_size_per_layer_input": 0,
        "final_logit_softcapping": 3.0,
    },
    "deepseek_v2": DEEPSEEK,
    "deepseek_v3": DEEPSEEK,
    "minicpm3": LATENT | {"scale_emb": 3, "scale_depth": 0.9, "dim_model_base": 8},
    "lfm2": LFM | {"rope_theta": 50.0, "intermediate_size": 14, "block_multiple_of": 4},
    "lfm2_moe": LFM | EXPERTS | {"rope_theta": 50.0, "num_dense_layers": 1, "routed_scaling_factor": 1.5},
    "lfm3": LFM
    | {
        "num_hidden_layers": 5,
        "sliding_window": 3,
        "layer_types": ["conv", "conv", SLIDING, "conv", FULL],
        "rope_parameters": {FULL: PROPORTIONAL, SLIDING: LOCAL_ROPE},
    },
    "hunyuan_v1_dense": PLAIN,
    "hy_v3": PLAIN | EXPERTS | {"router_scaling_factor": 1.5, "num_shared_experts": 2},
    "mimo_v2_flash": TWO_ROPES
    | GROUPED
    | {
        "head_dim": 12,
        "v_head_dim": 6,
        "layer_types": [FULL, SLIDING, SLIDING],
        "attention_value_scale": 0.6,
    },
    "mellum": TWO_ROPES
    | EXPERTS
    | {"rope_parameters": {FULL: LOCAL_ROPE | {"rope_theta": 50.0}, SLIDING: LOCAL_ROPE}},
    "granite": PLAIN
    | {
        "embedding_multiplier": 3.0,
        "logits_scaling": 2.0,
        "residual_multiplier": 0.3,
        "attention_multiplier": 0.2,
    },
    "glm4": PLAIN,
    "smollm3": PLAIN,
}
# Multimodal models, with the family of their text part.
WRAPPERS = {
    "gemma3": "gemma3_text",
    "gemma4": "gemma4_text",
    "qwen3_5": "qwen3_5_text",
    "qwen3_5_moe": "qwen3_5_moe_text",
    "mistral3": "mistral",
    "llava": "llama",
    "llava_next": "llama",
    "internvl": "qwen2",
}
# Further models, on which only the edits of tensors are tried: a family, and what differs from its model.
OTHERS: dict[str, tuple[str, Json]] = {
    "llama-biases": ("llama", {"attention_bias": True}),
    "llama-llama3": ("llama", {"rope_scaling": LLAMA3}),
    "qwen3-biases": ("qwen3", {"attention_bias": True}),
    "qwen3-yarn": ("qwen3", {"rope_scaling": YARN}),
    "gemma3-linear": ("gemma3_text", {"rope_scaling": LINEAR_ROPE}),
    "gemma4-values": ("gemma4_text", {"attention_k_eq_v": False}),
    "deepseek_v2-lite": ("deepseek_v2", {"q_lora_rank": None, "rope_scaling": LATENT_YARN}),
    "gemma4-irregular": ("gemma4_text", {"layer_types": [SLIDING, SLIDING, FULL, FULL]}),
    "lfm3-bare": ("lfm3", {"use_sandwich_norm": False, "use_attention_gate": False}),
}

# Other values of a family's keys, which are stray keys to the rest.
VALUES: dict[str, list[Any]] = {
    "hidden_act": ["gelu", "gelu_new", "gelu_fast", "swish"],
    "hidden_activation": [None, "silu", "gelu"],
    "is_causal": [False, True],
    "use_bidirectional_attention": [True],
    "attention_bias": [True],
    "qkv_bias": [False],
    "mlp_bias": [True],
    "rope_interleaved": [True],
    "sliding_window": [4, 0],
    "sliding_window_pattern": [3, 1],
    "full_attention_interval": [4],
    "query_pre_attn_scalar": [3],
    "attn_logit_softcapping": [1.0],
    "final_logit_softcapping": [1.0],
    "partial_rotary_factor": [0.75, None],
    "rope_theta": [9.0],
    "rope_local_base_freq": [3.0],
    "rope_scaling": [None, {}, LINEAR_ROPE],
    "norm_topk_prob": [False, True],
    "num_experts_per_tok": [1],
    "num_local_experts": [3],
    "moe_routed_scaling_factor": [2.0],
    "moe_router_logit_softcapping": [1.0],
    "num_attention_heads_per_layer": [[1, 1, 1]],
    "per_layer_config": [{"1": {"rms_norm_eps": 1.0}}],
    "pretraining_tp": [2],
    "stray": [[float("inf"), float("-inf"), float("nan")]],
}
GLOBAL_HEADS: Json = {"head_dim": 12, "num_key_value_heads": 1}
GROUPS: Json = {"n_group": 2, "topk_group": 1, "topk_method": "group_limited_greedy"}
LATENT_EDITS: list[Json] = [{"rope_scaling": LATENT_YARN}, {"rms_norm_eps": 1e-5}, {"head_dim": 16}]
ROUTER_EDITS: list[Json] = [GROUPS, GROUPS | {"topk_group": 2}, GROUPS | {"topk_method": "greedy"}]
# Keys that mean something to one family only, and are tried on no other.
OWN_EDITS: dict[str, list[Json]] = {
    "gemma4_text": [
        {"per_layer_config": {"1": GLOBAL_HEADS, "03": GLOBAL_HEADS}, "global_head_dim": 4},
        {"per_layer_config": {"1": GLOBAL_HEADS, "3": GLOBAL_HEADS | {"sliding_window": 2}}},
        {"layer_types": [SLIDING, FULL, SLIDING, SLIDING]},
        {"use_bidirectional_attention": "vision"},
        {"use_bidirectional_attention": "all"},
        {"rope_parameters": {FULL: PROPORTIONAL | {"factor": 2.0}, SLIDING: LOCAL_ROPE}},
    ],
    "deepseek_v2": [*LATENT_EDITS, *ROUTER_EDITS, {"rope_interleave": False}],
    "deepseek_v3": [*LATENT_EDITS, *ROUTER_EDITS, {"rope_interleave": False}, {"rope_interleave": None}],
    "minicpm3": [*LATENT_EDITS, {"rope_interleave": True}],
    "lfm2": [
        {"layer_types": None, "full_attn_idxs": [1]},
        {"block_ff_dim": 14, "intermediate_size": 99},
        {"block_ffn_dim_multiplier": None, "intermediate_size": 18},
        {"block_ffn_dim_multiplier": 2.0, "intermediate_size": 8},
        {"block_auto_adjust_ff_dim": False, "intermediate_size": 12},
        {"conv_bias": True},
    ],
    "lfm2_moe": [{"use_expert_bias": False}],
    "lfm3": [{"use_attention_gate": False}],
    "hunyuan_v1_dense": [{"rope_scaling": {"type": "dynamic", "factor": 1.0, "alpha": 30.0}}],
    "mimo_v2_flash": [*ROUTER_EDITS, {"sliding_window_size": 4}],
    "smollm3": [
        {"no_rope_layers": [1, 0, 1]},
        {"no_rope_layer_interval": 2},
        {"no_rope_layer_interval": 2, "no_rope_layers": [1, 1, 1]},
    ],
}
WINDOW: Json = {"use_sliding_window": True, "sliding_window": 3}
SCALINGS: dict[str, Json] = {
    "linear": LINEAR_ROPE,
    "linear by type": {"type": "linear", "factor": 3.0},
    "llama3": LLAMA3,
    "yarn": YARN,
    "yarn without a length": {"rope_type": "yarn", "factor": 4.0},
    "yarn with a null factor": YARN | {"factor": None},
    "yarn with betas": YARN | {"beta_fast": 2.0, "beta_slow": 0, "attention_factor": 1.3},
    "yarn untruncated": YARN | {"truncate": False},
    "dynamic": {"rope_type": "dynamic", "factor": 2.0},
    "own base": {"rope_type": "default", "rope_theta": 9.0},
}
OLD_ROPE = ["rope_theta", "rope_local_base_freq", "partial_rotary_factor", "rope_scaling", "rope_parameters"]


def edit(members: Json, drop: list[str] | None = None, **more: Any) -> Json:
    """Takes out the keys `drop`, then appends the text `add`. The rest is explained in make_sources.py."""
    text = json.dumps(members, separators=(",", ":"))[1:-1]
    return {"drop": list(dict.fromkeys([*members, *(drop or [])])), "add": text} | more


def rope_edits() -> dict[str, Json]:
    edits = {}
    for name, rope in SCALINGS.items():
        edits[f"rope_scaling {name}"] = edit({"rope_scaling": rope}, ["rope_parameters"])
    for name in ["linear by type", "yarn"]:
        rope = SCALINGS[name] | {"rope_theta": 9.0}
        nested = {FULL: rope, SLIDING: {"rope_type": "default", "rope_theta": 4.0}}
        for shape, parameters in [("flat", rope), ("nested", nested)]:
            besides: dict[str, Json] = {
                "alone": {},
                "beside empty rope_scaling": {"rope_scaling": {}},
                "beside rope_scaling": {"rope_scaling": LINEAR_ROPE | {"factor": 2.0}},
                "beside old keys": {"rope_theta": 30.0, "original_max_position_embeddings": 8},
                "beside a fraction": {"partial_rotary_factor": 0.5},
            }
            for beside, members in besides.items():
                if name == "yarn" or beside == "alone":
                    edits[f"{shape} {name} {beside}"] = edit(
                        {"rope_parameters": parameters} | members, OLD_ROPE
                    )
    for name in ["llama3", "yarn without a length"]:
        members = {"rope_scaling": SCALINGS[name], "original_max_position_embeddings": 8}
        edits[f"{name} and an outer length"] = edit(members)
    edits["scaled sliding layers"] = edit(
        {"rope_parameters": {k: YARN | {"rope_theta": 9.0} for k in [FULL, SLIDING]}}
    )
    edits["empty rope_parameters"] = edit({"rope_parameters": {}})
    return edits


def tensor_edits() -> dict[str, Json]:
    tied = {"tie_word_embeddings": True}
    return {
        "as it is": edit({}),
        "tied": edit(tied),
        "tied without a head": edit(tied, omit="lm_head.weight"),
        "tied without an embedding": edit(tied, omit="embed_tokens.weight"),
        "biases switched off": edit({"attention_bias": False}, omit="o_proj.bias"),
        "without output biases": edit({}, omit="o_proj.bias"),
        "zero output biases": edit({}, zero="o_proj.bias"),
        "without q norms": edit({}, omit="q_norm.weight"),
    }


def wrapper_edits() -> dict[str, Json]:
    return {
        "no model_type": edit({}, ["model_type"]),
        "no outer tie": edit({}, ["tie_word_embeddings"], outer=True),
        "no inner tie": edit({}, ["tie_word_embeddings"]),
        "outer settings": edit({"rms_norm_eps": 1.0, "rope_theta": 3.0}, outer=True),
        "inner cap": edit({"final_logit_softcapping": 1.0}),
        "inner layer_types": edit({"sliding_window": 3, "layer_types": [SLIDING, FULL, FULL]}),
        "inner gemma2": edit({"model_type": "gemma2"}),
    }


def family_edits() -> dict[str, Json]:
    edits = rope_edits()
    for key, values in VALUES.items():
        for value in values:
            edits[f"{key}={json.dumps(value)}"] = edit({key: value})
    for family in ["llama", "qwen2", "gemma"]:
        edits[f"called {family}"] = edit({"model_type": family})
    for name, kinds in {
        "three": [SLIDING, FULL, SLIDING],
        "six": [FULL, SLIDING] * 3,
        "old": ["mamba", "mamba", "mamba", "attention"],
    }.items():
        edits[f"{name} layer_types"] = edit({"layer_types": kinds} | WINDOW)
    return edits | {
        "null layer_types and a window": edit({"layer_types": None, "sliding_window": 3}),
        "window on": edit(WINDOW),
        "window on, by layer": edit(WINDOW | {"max_window_layers": 1}),
        "window off": edit(WINDOW | {"use_sliding_window": False, "max_window_layers": 1}),
        "repeated key": {"drop": [], "add": '"rms_norm_eps":0.5,"rms_norm_eps":0.2'},
        "repeated inner key": {
            "drop": [],
            "add": '"rope_scaling":{"rope_type":"linear","factor":9,"factor":2}',
        },
    }


def own_edits(family: str) -> dict[str, Json]:
    return {
        str(edit(members)["add"]).replace('"', ""): edit(members) for members in OWN_EDITS.get(family, [])
    }


def key_edits(keys: list[str]) -> dict[str, Json]:
    return {f"no {key}": edit({}, [key]) for key in keys} | {f"{key}=null": edit({key: None}) for key in keys}
