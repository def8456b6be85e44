"""Writes golden/sources/: what transformers makes of edited folders, and llama.cpp's converter of sound ones.

Usage: make_sources.py LLAMA_CPP_FOLDER [MODEL...]
Nothing of conform is used. tests/source/sweep.c builds the same folders, and holds conform to the answers.

An edit applies to text_config, if there is one, unless it is `outer`. It may `omit` or `zero` the tensors
whose names end so. An edit that transformers refuses, or answers with random weights, has no answer.
"""

import json
import logging
import re
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import source_edits as plan
import torch
import transformers
from model_files import Array, Json, fnv1a
from safetensors.numpy import load_file, save_file

OUT = Path(__file__).parent / "sources"
TOKENS = [5, 7, 3, 11, 9, 2, 6, 10, 1, 4, 8, 3]
LOGITS_KEPT = 5
OTHER_MODALITY = re.compile(r"vision_tower|visual|multi_modal_projector")
VISION: Json = {
    "hidden_size": 8,
    "intermediate_size": 8,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "depth": 1,
    "num_heads": 2,
    "head_dim": 4,
    "out_hidden_size": 16,
}
# The converter's options, for each file that is kept.
GGUFS: dict[str, dict[str, Json]] = {
    name: {"": {}}
    for name in [*plan.FAMILIES, *plan.OTHERS]
    if re.match(r"llama|mixtral|qwen|gemma[23]?(?!\d)", name) and not name.endswith("-biases")
}
GGUFS["llama"][".fused"] = GGUFS["qwen2"][".fused"] = {"fuse_qkv": True}
GGUFS["qwen3_5_moe_text"][".fused"] = {"fuse_qkv": True, "fuse_gate_up_exps": True}

Shapes = dict[str, list[int]]


def seeded(name: str, shape: list[int]) -> Array:
    """SplitMix64 from the name's hash, cut to 64ths in [-1/2, 1/2), which every float type holds."""
    z = np.uint64(fnv1a(name)) + np.uint64(0x9E3779B97F4A7C15) * np.arange(
        1, np.prod(shape) + 1, dtype=np.uint64
    )
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    values = (z >> np.uint64(58)).astype(np.float32) / 64 - 0.5
    return (values + name.endswith("norm.weight")).reshape(shape)


def config_of(name: str) -> Json:
    if name in plan.WRAPPERS:
        text = config_of(plan.WRAPPERS[name]) | {"tie_word_embeddings": False}
        vision = None if name == "gemma4" else VISION
        return {"model_type": name, "tie_word_embeddings": True, "vision_config": vision, "text_config": text}
    family, changes = plan.OTHERS.get(name, (name, {}))
    return {"model_type": family} | plan.FAMILIES[family] | changes


def loader(config: Json) -> Any:
    return (
        transformers.AutoModelForImageTextToText
        if "text_config" in config
        else transformers.AutoModelForCausalLM
    )


def saved_shapes(config: Json, folder: Path) -> tuple[Shapes, str]:
    """The tensors as transformers saves them, with one of the image encoder's, and the model's class."""
    (folder / "config.json").write_text(json.dumps(config))
    model = loader(config).from_config(transformers.AutoConfig.from_pretrained(folder))
    model.save_pretrained(folder)
    (folder / "generation_config.json").unlink()
    shapes = {name: list(value.shape) for name, value in load_file(folder / "model.safetensors").items()}
    for name in sorted(filter(OTHER_MODALITY.search, shapes))[1:]:
        del shapes[name]
    if "linear_num_key_heads" in config:  # published hybrids have a draft head, which transformers skips
        shapes |= {
            n.replace("model.layers.3", "mtp.layers.0"): s for n, s in shapes.items() if ".layers.3." in n
        }
        shapes |= {f"mtp.{n}.weight": [16] for n in ["norm", "pre_fc_norm_embedding", "pre_fc_norm_hidden"]}
        shapes["mtp.fc.weight"] = [16, 32]
    return shapes, type(model).__name__


def edited(config: Json, edit: Json) -> str:
    kept = {key: value for key, value in config.items() if key != "text_config"}
    inner = "text_config" in config
    here = not inner or edit.get("outer", False)
    members = [json.dumps({k: v for k, v in kept.items() if not (here and k in edit["drop"])})[1:-1]]
    if inner:
        members.append('"text_config":' + edited(config["text_config"], plan.edit({}) if here else edit))
    return "{" + ",".join(members + ([edit["add"]] if here and edit["add"] else [])) + "}"


def write_folder(folder: Path, config: Json, weights: dict[str, Array], edit: Json) -> None:
    kept = {
        name: value * 0 if name.endswith(edit.get("zero", "?")) else value
        for name, value in weights.items()
        if not name.endswith(edit.get("omit", "?"))
    }
    save_file(kept, folder / "model.safetensors", {"format": "pt"})
    (folder / "config.json").write_text(edited(config, edit))


def answer(folder: Path, config: Json) -> tuple[float, ...] | None:
    try:
        model, loaded = loader(config).from_pretrained(
            folder, dtype=torch.float32, attn_implementation="eager", output_loading_info=True
        )
        state = model.state_dict()
        if any(state[k].std() > 0 for k in loaded["missing_keys"] if not OTHER_MODALITY.search(k)):
            return None
        logits = model(input_ids=torch.tensor([TOKENS]), use_cache=False).logits[0, -1, :LOGITS_KEPT]
    except Exception:  # noqa: BLE001  (it refuses a config with errors of any class)
        return None
    return tuple(round(float(x), 4) for x in logits) if logits.isfinite().all() else None


def write_ggufs(name: str, folder: Path, config: Json, architecture: str) -> list[str]:
    import conversion
    import gguf

    (folder / "config.json").write_text(json.dumps(config | {"architectures": [architecture]}))
    vocabulary = {"model": {"vocab": list(range(config["vocab_size"]))}, "added_tokens": []}
    (folder / "tokenizer.json").write_text(json.dumps(vocabulary))  # Gemma 3's converter counts them
    for ending, options in GGUFS[name].items():
        converter = conversion.get_model_class(architecture)(
            folder, gguf.LlamaFileType.MOSTLY_F16, OUT / f"{name}{ending}.gguf", model_name=name, **options
        )
        converter.set_vocab = lambda: None
        converter.write()
    return [f"{name}{ending}.gguf" for ending in GGUFS[name]]


def folded(shapes: Shapes) -> Json:
    """Each name once, with # for its layer: the shape, then the layers that have it in that shape."""
    rows: Json = {}
    for name, shape in sorted(shapes.items()):
        layer = re.search(r"layers\.(\d+)", name)
        row = rows.setdefault(re.sub(r"layers\.\d+", "layers.#", name), [shape])
        if row[0] != shape:
            rows[name] = [shape]
        elif layer:
            row.append(int(layer[1]))
    return rows


def edits_for(name: str) -> dict[str, Json]:
    if name in plan.FAMILIES:
        keys = [key for key in plan.FAMILIES[name] if not key.endswith("token_id")]
        return plan.tensor_edits() | plan.family_edits() | plan.own_edits(name) | plan.key_edits(keys)
    return plan.tensor_edits() | (plan.wrapper_edits() if name in plan.WRAPPERS else {})


def sweep(name: str, folder: Path) -> Json:
    config = config_of(name)
    shapes, architecture = saved_shapes(config, folder)
    weights = {tensor: seeded(tensor, shape) for tensor, shape in shapes.items()}
    answers: dict[tuple[float, ...], list[str]] = {}
    for title, edit in edits_for(name).items():
        write_folder(folder, config, weights, edit)
        if logits := answer(folder, config):
            answers.setdefault(logits, []).append(title)
    assert "as it is" in next(iter(answers.values())), f"transformers cannot run {name}"
    record: Json = {"config": config, "tensors": folded(shapes)}
    if name in plan.FAMILIES:
        defaults = transformers.AutoConfig.for_model(name).to_diff_dict()
        record["defaults"] = {key: value for key, value in defaults.items() if key != "transformers_version"}
    if name in GGUFS:
        write_folder(folder, config, weights, plan.edit({}))
        record["ggufs"] = write_ggufs(name, folder, config, architecture)
    return record | {"answers": [[logits, *titles] for logits, titles in answers.items()]}


def write_json(name: str, members: Json) -> None:
    lines = [
        f"{json.dumps(key)}:{json.dumps(value, separators=(',', ':'))}" for key, value in members.items()
    ]
    (OUT / f"{name}.json").write_text("{" + ",\n".join(lines) + "}\n")


def main() -> None:
    sys.path[:0] = [sys.argv[1], f"{sys.argv[1]}/gguf-py"]
    # The converter needs the release of gguf that comes with it.
    for module in [module for module in sys.modules if module.split(".")[0] == "gguf"]:
        del sys.modules[module]
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity(logging.CRITICAL)
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call, unused-ignore]
    torch.set_grad_enabled(False)
    names = [*plan.FAMILIES, *plan.WRAPPERS, *plan.OTHERS]
    edits = {title: edit for name in names for title, edit in edits_for(name).items()}
    write_json("edits", edits)
    write_json("index", {"transformers": transformers.__version__, "tokens": TOKENS, "models": names})
    for name in sys.argv[2:] or names:
        with tempfile.TemporaryDirectory() as folder:
            record = sweep(name, Path(folder))
        write_json(name, record)
        print(name, sum(len(row) - 1 for row in record["answers"]), "answers of", len(edits_for(name)))


if __name__ == "__main__":
    main()
