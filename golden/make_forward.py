"""Writes golden/forward.json and golden/stress.json: what transformers, and cortiq, answer to the cases that run a model.

Usage: make_forward.py CONFORM CORTIQ_ADAPTER
The adapter is that of cortiq 0.8.54, and `cortiq` lies beside it.
Of conform, only the exported files and requests are used, and the values of quantised tensors.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
import transformers
from model_files import Array, Json, Model, halves, read_cmf, read_gguf, read_p64
from transformers_models import (
    build,
    config_of,
    draft_logits,
    gate_shared_experts,
    layer_output,
    unrolled,
    with_skills,
)

PROFILES = ["*.forward*", "*.generation*", "cmf.blend*", "cmf.rout*", "cmf.mtp*"]
OPS = ["forward", "blend", "mtp", "route", "generate"]
WITHOUT_ANSWER = ["cmf/forward/head-absent"]
# transformers has no loops, and torch.topk promises nothing about ties.
ONLY_CORTIQ = ["cmf/loops/final-norm", "cmf/moe/ties", "cmf/gemma4/default-scale"]
# Stress cases with a feature that no family of transformers has, or has alone.
CORTIQ_FEATURES = (
    r"cmf/feature/(global-.*|value-norm|layer-scalar|experts-beside-ffn|latent-without-rope|sinks"
    r"|sigmoid-gate|bounded.*)/"
)
# transformers' mask for a window takes memory in the square of the positions.
MOST_TOKENS = 10000
ALSO_CORTIQ = ["cmf/loops/plain", "cmf/loops/mask-by-visit", "cmf/blend/partial", "cmf/route/by-basis"]

# What only cortiq has: Prism, resonance, tubes, skills with a kind, and the products of its newest dtypes.
LATER_TOPICS = ["prism", "resonance", "tubes", "ffn-replace", "weights"]

# A case's weights under another config.json, for what CMF's header spells differently or not at all.
LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
YARN = {"type": "yarn", "factor": 4.0, "original_max_position_embeddings": 128}
VARIANTS: list[tuple[str, Json]] = [
    (
        "cmf/forward/plain",
        {"rope_theta": 25.0, "rope_scaling": LLAMA3 | {"original_max_position_embeddings": 32}},
    ),
    ("cmf/forward/plain", {"rope_theta": 100.0, "rope_scaling": {"type": "linear", "factor": 3.0}}),
    ("cmf/forward/biases", {"rope_theta": 25.0, "rope_scaling": YARN}),
    ("cmf/forward/biases", {"rope_scaling": YARN | {"mscale": 2.0, "mscale_all_dim": 0.5}}),
    ("cmf/forward/biases", {"use_sliding_window": True, "sliding_window": 3, "max_window_layers": 1}),
    ("cmf/forward/biases", {"use_sliding_window": False, "sliding_window": 3, "max_window_layers": 1}),
    ("cmf/forward/plain", {"model_type": "mistral", "sliding_window": 4}),
    ("cmf/forward/norm-style", {"model_type": "gemma", "hidden_act": "gelu_pytorch_tanh"}),
    ("cmf/extended/gemma2", {"layer_types": None}),
    (
        "cmf/extended/local-rope",
        {"layer_types": None, "sliding_window_pattern": 3, "rope_local_base_freq": 10.0},
    ),
    ("cmf/linear/hybrid", {"layer_types": None, "full_attention_interval": 2}),
]


def two_rows(logits: Array, digits: int = 6) -> Json:
    """The last row depends on every position before it."""
    positions = sorted({len(logits) // 2, len(logits) - 1})
    return {
        "positions": positions,
        "logits": [[round(float(x), digits) for x in logits[p].tolist()] for p in positions],
    }


def few_logits(answer: Json) -> Json:
    """There are too many stress cases to keep whole rows of."""
    if "logits" not in answer:
        return {key: value for key, value in answer.items() if key in ("ids", "errors")}
    row = answer["logits"][-1]
    return {"last": [float(f"{row[i]:.6g}") for i in (0, len(row) // 2, len(row) - 1)]}


def decode(path: Path, name: str) -> Array:
    out = path.with_name("values.npy")
    subprocess.run([sys.argv[1], "dump", path, name, "-o", out], check=True, capture_output=True)
    return np.load(out)


def routing_errors(model: Model, tokens: list[int]) -> dict[str, float]:
    backbone = Model(model.arch, with_skills(model.tensors, {}))
    network, errors = build(backbone, config_of(backbone)), {}
    for skill in model.skills:
        selection = skill["selection"]
        phi = layer_output(network, tokens, selection["phi_layer"]).mean(0).numpy()
        residue, basis = phi - halves(selection["mean"]), halves(selection["basis"]).reshape(-1, len(phi))
        errors[skill["id"]] = float(np.sum((residue - basis.T @ basis @ residue) ** 2) / np.sum(phi**2))
    return errors


def shares_of(model: Model, case: Json) -> dict[str, float]:
    if "temperature" in case:
        errors = routing_errors(model, case["tokens"])
        shares = torch.softmax(-torch.tensor(list(errors.values())) / case["temperature"], 0)
        return dict(zip(errors, shares.tolist(), strict=True))
    return {case["skill"]: 1} if "skill" in case else {s["id"]: s["weight"] for s in case.get("skills", [])}


def is_spelt_by_config(stored: Model, case: Json, config: Json) -> bool:
    """Whether the config alone, read by conform, must give the stored tensors this meaning."""
    shifted = config["model_type"] == "llama" and stored.arch["norm_style"] == "gemma"
    foreign = config["model_type"] == "granite" or "rope_freq_factors" in stored.arch
    return case["id"].split("/")[1] in ("forward", "extended", "linear", "moe") and not (
        shifted or foreign or stored.masks or case["format"] != "cmf"
    )


def is_stress(case: Json) -> bool:
    return bool(case["id"].endswith("/" + case["op"]) and case["id"].count("/") > 2)


def ask_transformers(path: Path, case: Json, variant: Json | None = None) -> Json:
    params = case.get("params", {"rms_eps": 1e-5, "rope": "adjacent"})
    if case["format"] == "gguf":
        stored = read_gguf(path)
    else:
        stored = read_cmf(path, decode) if case["format"] == "cmf" else read_p64(path, params, decode)
    if case["op"] == "route":
        return {"source": "transformers llama", "errors": routing_errors(stored, case["tokens"])}

    mask = stored.masks[case["task"]] if "task" in case else None
    model = unrolled(Model(stored.arch, with_skills(stored.tensors, shares_of(stored, case))), mask)
    gate_shared_experts(model)
    config = config_of(model)
    if variant:
        del config["rope_parameters"]  # these are in the older spelling
        config = {
            key: value for key, value in (config | variant).items() if key not in variant or value is not None
        }
    network, tokens = (
        build(model, config, mask.get("experts") if mask else None),
        torch.tensor([case["tokens"]]),
    )
    answer: Json = {"source": f"transformers {config['model_type']}"}
    if case["op"] == "generate":
        ids = network.generate(
            tokens,
            attention_mask=torch.ones_like(tokens),
            max_new_tokens=case["max_tokens"],
            do_sample=False,
            eos_token_id=stored.stops or None,
        )
        return answer | {"ids": ids[0, tokens.shape[1] :].tolist()}
    if case["op"] == "mtp":
        return answer | two_rows(draft_logits(model, network, case["tokens"]))
    if variant or is_spelt_by_config(stored, case, config):
        answer |= {"config": config, "only_by_config": bool(variant)}
    return answer | two_rows(network(tokens).logits[0], 15 if is_stress(case) else 6)


def ask_cortiq(adapter: str, path: Path, case: Json) -> Json:
    out = path.with_name("cortiq.f32")
    requests = [{"id": 0, "op": "hello", "protocol": 1}, case | {"id": 1, "file": str(path), "out": str(out)}]
    lines = "".join(json.dumps(request) + "\n" for request in requests)
    output = subprocess.run(
        [adapter, "--exact"], input=lines, capture_output=True, text=True, check=True
    ).stdout
    hello, reply = map(json.loads, output.splitlines())
    answer = {"source": f"cortiq {hello['version']}"}
    if case["op"] == "route":
        return answer | {"errors": reply["errors"]}
    if case["op"] == "generate":
        return answer | {"ids": reply["ids"]}
    return answer | two_rows(np.fromfile(out, "<f4").reshape(len(case["tokens"]), -1))


def ask_router(cortiq: Path, path: Path, case: Json) -> Json:
    """These files' tokens are the characters from "0" on."""
    command = [str(cortiq), "route", str(path), "--prompt", "".join(chr(48 + id) for id in case["tokens"])]
    lines = [line.split() for line in subprocess.check_output(command, text=True).splitlines()]
    chosen = next(words[1] for words in lines if words[:1] == ["route:"])
    return {
        "source": subprocess.check_output([cortiq, "--version"], text=True).strip(),
        "skill": "@backbone" if chosen == "backbone" else chosen,
        "errors": {words[0]: float(words[3]) for words in lines if words[1:3] == ["E", "="]},
    }


def write(name: str, answers: list[Json]) -> None:
    rows = ",\n".join(json.dumps(answer, separators=(",", ":")) for answer in answers)
    text = f'{{"transformers":"{transformers.__version__}","answers":[\n{rows}\n]}}\n'
    Path(__file__).with_name(name).write_text(text)


def main(conform: str, adapter: str) -> None:
    torch.set_grad_enabled(False)
    answers, stress_answers = [], []
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([conform, "export", *(f"--profile={name}" for name in PROFILES), folder], check=True)
        for case in json.loads(Path(folder, "manifest.json").read_text())["cases"]:
            name, path = case["id"], Path(folder, case["file"])
            if case["op"] not in OPS or case["expect"] == "reject" or name in WITHOUT_ANSWER:
                continue
            if is_stress(case):
                if re.match(CORTIQ_FEATURES, name):
                    stress_answers.append({"case": name} | few_logits(ask_cortiq(adapter, path, case)))
                elif len(case["tokens"]) <= MOST_TOKENS:
                    stress_answers.append({"case": name} | few_logits(ask_transformers(path, case)))
                continue
            if name.startswith("cmf/router/"):
                answers.append({"case": name} | ask_router(Path(adapter).with_name("cortiq"), path, case))
                continue
            if name.split("/")[1] in LATER_TOPICS:
                answers.append({"case": name} | ask_cortiq(adapter, path, case))
                continue
            found = [] if name in ONLY_CORTIQ else [ask_transformers(path, case)]
            found += [ask_transformers(path, case, variant) for base, variant in VARIANTS if base == name]
            found += [ask_cortiq(adapter, path, case)] if name in ONLY_CORTIQ + ALSO_CORTIQ else []
            answers += [{"case": name} | answer for answer in found]
    write("forward.json", answers)
    write("stress.json", stress_answers)


if __name__ == "__main__":
    main(*sys.argv[1:])
