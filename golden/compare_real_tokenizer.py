"""Holds `conform convert` to a real tokenizer's own software, on random text, in CMF and in P64.

Usage: compare_real_tokenizer.py CONFORM LIBLLAMA SOURCE...
A source is a Hugging Face folder or a GGUF file, and needs no weights: its tokenizer is given a tiny model.
Exits with 1 if ids or stops differ and `convert` listed no loss, or if `check --source` then objects.
"""

import json
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import gguf
from make_text import TEXTS
from token_files import Json, Llama, ask_transformers, llama_config, write_gguf, write_weights

WORDS = [word for text in TEXTS.values() for word in text.split(" ")]
GLUE = [
    "",
    " ",
    " ",
    " ",
    "  ",
    "    ",
    " " * 19,
    "\n",
    "\n\n",
    "\t",
    "/",
    "_",
    "()",
    "<s>",
    "</s>",
    "<|end|>",
]
LINES = 12


def random_texts() -> list[str]:
    draw = random.Random(1).choice
    return ["".join(draw(WORDS) + draw(GLUE) for _ in range(200)) for _ in range(LINES)]


def stage_folder(source: Path, staged: Path) -> None:
    staged.mkdir()
    for path in source.glob("*.json"):
        if "safetensors" not in path.name:
            shutil.copy(path, staged)
    config = json.loads((source / "config.json").read_text())
    ids = {key: value for key, value in config.items() if key.endswith("_token_id")}
    (staged / "config.json").write_text(json.dumps({**llama_config(config["vocab_size"]), **ids}))
    write_weights(staged, config["vocab_size"])


def stage_gguf(source: Path, staged: Path) -> None:
    fields = gguf.GGUFReader(source).fields
    write_gguf(
        staged,
        {key: fields[key].contents() for key in fields if key.startswith(("tokenizer.", "general.name"))},
    )


def run(*argv: str | Path) -> Json:
    result: Json = json.loads(subprocess.run([*argv, "--json"], capture_output=True, check=True).stdout)
    return result


def judge(conform: str, staged: Path, output: Path, answers: dict[str, list[int]]) -> bool:
    report = run(conform, "convert", staged, "-o", output)
    losses = [
        loss["value"] for loss in report["lost"] if "token" in loss["what"] or "transformers" in loss["what"]
    ]
    wrong = 0
    for text, ids in answers.items():
        argv = [conform, "forward", str(output), "--prompt", text, "--json"]
        result = subprocess.run(argv, capture_output=True, check=False)
        wrong += result.returncode != 0 or json.loads(result.stdout)["tokens"] != ids
    status = subprocess.run(
        [conform, "check", output, "--source", staged], capture_output=True, check=False
    ).returncode
    print(
        f"  {output.suffix}: {wrong} of {len(answers)} prompts differ; check gives {status}; lost: {losses}"
    )
    return bool(losses) or (wrong == 0 and status == 0)


def main(conform: str, library: str, *sources: str) -> int:
    llama, texts, agrees = Llama(library), random_texts(), True
    for source in map(Path, sources):
        with tempfile.TemporaryDirectory() as scratch:
            staged = Path(scratch, "source")
            (stage_folder if source.is_dir() else stage_gguf)(source, staged)
            answer = ask_transformers(staged, texts) if source.is_dir() else llama.ask(staged, texts)
            print(source.name, "" if answer else "is refused by llama.cpp", flush=True)
            if not answer:
                continue
            for name in ["out.cmf", "out.p64"]:
                agrees &= judge(
                    conform, staged, Path(scratch, name), dict(zip(texts, answer[0], strict=True))
                )
            agrees &= has_stops(Path(scratch, "out.cmf"), answer[1])
    return 0 if agrees else 1


def has_stops(path: Path, expected: list[int]) -> bool:
    """The header is the first JSON in a CMF file."""
    data = path.read_bytes()
    header = json.JSONDecoder().raw_decode(data[data.index(b'{"') :].decode(errors="replace"))[0]
    stops = sorted(header["tokenizer_config"]["eos_token_ids"])
    if stops != expected:
        print(f"  the stops are {stops}, not {expected}")
    return stops == expected


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
