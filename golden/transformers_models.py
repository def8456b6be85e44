"""Builds the transformers model that computes the same function as one of the suite's tiny models."""

import copy
import re
from typing import Any

import numpy as np
import torch
import transformers
from later_families import later_family_of, later_settings, later_weight
from model_files import Array, Json, Model, Tensors

LAYER_TYPES = {
    "FullAttention": "full_attention",
    "SlidingAttention": "sliding_attention",
    "LinearAttention": "linear_attention",
}


def has(model: Model, ending: str) -> bool:
    return any(name.endswith(ending) for name in model.tensors)


def family_of(model: Model) -> str:
    arch = model.arch
    if later := later_family_of(arch):
        return later
    if has(model, "g_proj.weight"):
        return "laguna"
    if has(model, "pre_feedforward_layernorm.weight"):
        return "gemma3_text" if has(model, "q_norm.weight") else "gemma2"
    if "moe" in arch:
        return "qwen2_moe" if has(model, "shared_expert_gate.weight") else "qwen3_moe"
    if has(model, "q_norm.weight"):
        return "qwen3_5_text" if arch["norm_style"] == "gemma" else "qwen3"
    if "logit_multiplier" in arch:
        return "granite"
    return "qwen2" if has(model, "q_proj.bias") else "llama"


def rope_of(arch: Json) -> Json:
    rope = {"rope_type": "default", "rope_theta": arch["rope_theta"]}
    if "partial_rotary_factor" in arch:
        rope["partial_rotary_factor"] = arch["partial_rotary_factor"]
    if "yarn" in arch:
        rope |= {"rope_type": "yarn", **arch["yarn"]}
    if "rope_freq_factors" in arch:
        factors = arch["rope_freq_factors"]
        rope |= {"rope_type": "longrope", "short_factor": factors, "long_factor": factors, "factor": 1.0}
        rope["original_max_position_embeddings"] = 512
    if arch.get("rope_scale", 1) != 1:
        rope |= {"rope_type": "linear", "factor": arch["rope_scale"]}
    return rope


def family_settings(model: Model, family: str) -> Json:
    arch = model.arch
    if later_family_of(arch):
        return later_settings(arch, family)
    moe = {key: value for key, value in arch.get("moe", {}).items() if value is not None}
    kinds = [LAYER_TYPES[kind] for kind in arch["layer_types"]]
    dense = [i for i in range(len(kinds)) if f"model.layers.{i}.mlp.up_proj.weight" in model.tensors]
    experts = {
        "num_experts": moe.get("num_experts", 2),
        "num_experts_per_tok": moe.get("top_k", 1),
        "moe_intermediate_size": moe.get("moe_intermediate_size", 1),
    }
    shared = {"shared_expert_intermediate_size": moe.get("shared_expert_intermediate_size", 1)}
    local = {"rope_type": "default", "rope_theta": arch.get("rope_local_base_freq", arch["rope_theta"])}
    two_ropes = {"rope_parameters": {"full_attention": rope_of(arch), "sliding_attention": local}}
    if family in ("gemma2", "gemma3_text"):
        pattern = arch["sliding_window_pattern"]
        return (two_ropes if family == "gemma3_text" else {}) | {
            "layer_types": [
                "sliding_attention" if (i + 1) % pattern else kinds[i] for i in range(len(kinds))
            ],
            "sliding_window": arch["sliding_window"],
            "query_pre_attn_scalar": int(arch.get("query_pre_attn_scalar") or arch["head_dim"]),
            "attn_logit_softcapping": arch.get("attn_logit_softcapping"),
            "final_logit_softcapping": arch.get("final_logit_softcapping"),
        }
    if family == "laguna":
        local["partial_rotary_factor"] = arch.get("local_partial_rotary_factor", 1.0)
        gate_rows = len(model.tensors["model.layers.0.self_attn.g_proj.weight"])
        return (
            two_ropes
            | experts
            | shared
            | {
                "layer_types": kinds,
                "sliding_window": arch.get("sliding_window", 512),
                "gating": "per-element"
                if gate_rows == arch["num_attention_heads"] * arch["head_dim"]
                else True,
                "num_attention_heads_per_layer": arch.get("attention_heads_per_layer"),
                "mlp_layer_types": ["dense" if i in dense else "sparse" for i in range(len(kinds))],
                "moe_routed_scaling_factor": moe.get("routed_scaling_factor", 1.0),
            }
        )
    if moe:
        routing = {"norm_topk_prob": moe["norm_topk_prob"], "mlp_only_layers": dense}
        return experts | routing | (shared if family == "qwen2_moe" else {})
    if family == "qwen3_5_text":
        linear = {
            key: value for key, value in arch.items() if key.startswith("linear_") and key != "linear_core"
        }
        return linear | {
            "layer_types": kinds,
            "partial_rotary_factor": arch.get("partial_rotary_factor", 1.0),
        }
    if family == "granite":
        return {
            "embedding_multiplier": arch["embed_multiplier"],
            "logits_scaling": 1 / arch["logit_multiplier"],
            "attention_multiplier": arch["head_dim"] ** -0.5,
        }
    if "sliding_window" in arch:
        return {"layer_types": kinds, "use_sliding_window": True, "sliding_window": arch["sliding_window"]}
    return {"attention_bias": True} if family == "qwen3" and has(model, "q_proj.bias") else {}


def config_of(model: Model) -> Json:
    """What its config.json would hold."""
    arch, family = model.arch, family_of(model)
    same = [
        "hidden_size",
        "intermediate_size",
        "num_attention_heads",
        "head_dim",
        "vocab_size",
        "rms_norm_eps",
    ]
    return {
        "model_type": family,
        **{key: arch[key] for key in same},
        "num_hidden_layers": arch["num_layers"],
        "num_key_value_heads": arch["num_kv_heads"],
        "max_position_embeddings": 512,
        "tie_word_embeddings": not has(model, "lm_head.weight"),
        "rope_parameters": rope_of(arch),
        **({"hidden_act": "gelu"} if arch.get("hidden_act") == "gelu" else {}),
        **family_settings(model, family),
    }


def with_skills(tensors: Tensors, shares: dict[str, float]) -> Tensors:
    backbone = {name: weight for name, weight in tensors.items() if not name.startswith("skill.")}
    if not shares:
        return backbone
    return {
        name: sum(share * tensors.get(f"skill.{skill}.{name}", weight) for skill, share in shares.items())
        for name, weight in backbone.items()
    }


def gate_shared_experts(model: Model) -> None:
    """Only Laguna has a shared expert with no gate. For the others, a gate of zeros halves twice the output."""
    for name in (
        [] if has(model, "g_proj.weight") or has(model, "expert_gate.weight") else list(model.tensors)
    ):
        if name.endswith("shared_expert.down_proj.weight"):
            model.tensors[name] = 2 * model.tensors[name]
            model.tensors[name.replace(".down_proj", "_gate")] = np.zeros((1, model.arch["hidden_size"]))


def unrolled(model: Model, mask: dict[str, Array] | None) -> Model:
    """A layer for each visit, in which whatever the mask turns off writes nothing."""
    layers, loops = model.arch["num_layers"], model.arch.get("num_loops", 1)
    tensors = {name: weight for name, weight in model.tensors.items() if not name.startswith("model.layers.")}
    for visit in range(layers * loops):
        layer = visit % layers
        for name, weight in model.tensors.items():
            rest = name.removeprefix(f"model.layers.{layer}.")
            if mask and rest == "mlp.down_proj.weight":
                weight = weight * mask["neurons"][visit] * mask["gates"][0, layer]
            if mask and rest == "self_attn.o_proj.weight":
                weight = (
                    weight * mask["heads"][layer].repeat(model.arch["head_dim"]) * mask["gates"][0, layer]
                )
            if rest != name:
                tensors[f"model.layers.{visit}.{rest}"] = weight
    return Model(
        model.arch | {"num_layers": layers * loops, "layer_types": model.arch["layer_types"] * loops}, tensors
    )


def fit_mlp(network: Any, tensors: Tensors, index: int, routable: Array) -> None:
    """Gives a layer just the neurons or the experts that are there, under transformers' names."""
    layer, config, prefix = (
        network.model.layers[index],
        copy.deepcopy(network.config),
        f"model.layers.{index}.mlp.",
    )
    if prefix + "gate.weight" not in tensors:
        config.intermediate_size = len(tensors[prefix + "up_proj.weight"])
        if config.intermediate_size != network.config.intermediate_size:
            layer.mlp = type(layer.mlp)(config)
        return
    present = range(len(tensors[prefix + "gate.weight"]))
    kept = [e for e in present if routable is None or routable[index, e]]
    parts = [
        [tensors.pop(f"{prefix}experts.{e}.{part}_proj.weight") for part in ("gate", "up", "down")]
        for e in present
    ]
    tensors[prefix + "gate.weight"] = tensors[prefix + "gate.weight"][kept]
    tensors[prefix + "experts.gate_up_proj"] = np.stack([np.concatenate(parts[e][:2]) for e in kept])
    tensors[prefix + "experts.down_proj"] = np.stack([parts[e][2] for e in kept])
    config.num_experts, config.num_experts_per_tok = len(kept), min(config.num_experts_per_tok, len(kept))
    layer.mlp = type(layer.mlp)(config)


def renamed(name: str, family: str) -> str:
    if family == "laguna":
        return name.replace("expert_bias", "gate.e_score_correction_bias").replace(
            "shared_expert.", "shared_experts."
        )
    return name


def build(model: Model, config: Json, routable: Array = None) -> Any:
    settings = transformers.AutoConfig.for_model(
        **copy.deepcopy(config), pad_token_id=None, bos_token_id=None, eos_token_id=None
    )
    network = transformers.AutoModelForCausalLM.from_config(
        settings, attn_implementation="eager", experts_implementation="eager"
    )
    family, tensors = config["model_type"], dict(model.tensors)
    tensors.setdefault("lm_head.weight", tensors["model.embed_tokens.weight"])
    for index in range(settings.num_hidden_layers):
        fit_mlp(network, tensors, index, routable)
        if config.get("attention_bias"):
            tensors[f"model.layers.{index}.self_attn.o_proj.bias"] = np.zeros(settings.hidden_size)
    for name in tensors:
        if family == "llama" and model.arch["norm_style"] == "gemma" and re.search(r"norm\.weight$", name):
            tensors[name] = tensors[name] + 1
    state = {
        renamed(own, family): torch.tensor(weight)
        for own, weight in (later_weight(model, family, *item) for item in tensors.items())
        if ".mtp." not in own
    }
    network.double().load_state_dict(state, strict=True)
    return network.eval()


def layer_output(network: Any, tokens: list[int], index: int) -> Any:
    outputs = []
    with network.model.layers[index].register_forward_hook(
        lambda _module, _inputs, output: outputs.append(output)
    ):
        network(torch.tensor([tokens]))
    return outputs[0][0]


def draft_logits(model: Model, network: Any, tokens: list[int]) -> Any:
    """transformers has no MTP pass. This makes one of its parts: two norms, and a model of one layer."""
    head = {name.replace(".mtp.", "."): weight for name, weight in model.tensors.items() if ".mtp." in name}
    shared = {name: model.tensors[name] for name in ("model.embed_tokens.weight", "lm_head.weight")}

    def normed(name: str, x: Any) -> Any:
        norm = copy.deepcopy(network.model.norm)
        norm.weight.copy_(torch.tensor(head.pop(name) + (model.arch["norm_style"] == "gemma")))
        return norm(x)

    embedded = normed("model.enorm.weight", network.model.embed_tokens(torch.tensor(tokens[1:])))
    hidden = normed("model.hnorm.weight", layer_output(network, tokens, -1)[:-1])
    joined = torch.cat([embedded, hidden], dim=1) @ torch.tensor(head.pop("model.eh_proj.weight")).T
    block = Model(model.arch | {"num_layers": 1, "layer_types": ["FullAttention"]}, head | shared)
    return build(block, config_of(block))(inputs_embeds=joined[None]).logits[0]
