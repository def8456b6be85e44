"""Holds the sweep's folders, once converted, to transformers' recorded logits in cortiq's own engine.

Usage: compare_cortiq.py CONFORM BIN [MODEL...]
BIN holds cortiq and conform-cortiq-adapter. Each folder is converted twice. Conform's file must give the logits,
or the status is 1. cortiq's file should be called the same model by `diff` just if it gives them, and each folder
where that is not so is listed: the logits do not show a lost stop token, and the engine has faults of its own.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from make_sources import OUT, TOKENS, seeded, write_folder
from model_files import Array, Json

# cortiq's converter writes f16 at best, and the answers have four decimals.
TOLERANCE = {"conform": 3e-4, "cortiq": 5e-3}


def weights_of(record: Json) -> dict[str, Array]:
    shapes = {
        name.replace("#", str(layer)): shape
        for name, (shape, *layers) in record["tensors"].items()
        for layer in layers or [0]
    }
    return {name: seeded(name, shape) for name, shape in shapes.items()}


def status_of(*command: object) -> int:
    return subprocess.run([str(word) for word in command], capture_output=True, check=False).returncode


def gap_in_cortiq(binaries: Path, file: Path, logits: list[float]) -> float:
    out = file.with_suffix(".f32")
    request = {
        "id": 1,
        "op": "forward",
        "format": "cmf",
        "file": str(file),
        "tokens": TOKENS,
        "out": str(out),
    }
    adapter = [str(binaries / "conform-cortiq-adapter"), "--exact"]
    reply = subprocess.run(
        adapter, input=json.dumps(request) + "\n", capture_output=True, text=True, check=False
    )
    if '"ok"' not in reply.stdout:
        return float("inf")
    return float(abs(np.fromfile(out, np.float32).reshape(len(TOKENS), -1)[-1, : len(logits)] - logits).max())


def outcomes(conform: str, binaries: Path, folder: Path, logits: list[float]) -> list[str]:
    ours, theirs, found = folder / "conform.cmf", folder / "cortiq.cmf", []
    if status_of(conform, "convert", folder, "-o", ours) == 0:
        is_right = gap_in_cortiq(binaries, ours, logits) <= TOLERANCE["conform"]
        found.append("conform's file gives the logits" if is_right else "WRONG: conform's file does not")
    if (
        status_of(binaries / "cortiq", "convert", "--model", folder, "--quant", "f16", "--output", theirs)
        == 0
    ):
        is_right = gap_in_cortiq(binaries, theirs, logits) <= TOLERANCE["cortiq"]
        status = status_of(conform, "diff", folder, theirs)
        mark = "ODD: " if status == is_right else ""
        found.append(f"{mark}cortiq's file is {'right' if is_right else 'not'}, and diff gives {status}")
    return found


def main() -> None:
    conform, binaries = sys.argv[1], Path(sys.argv[2])
    edits = json.loads((OUT / "edits.json").read_text())
    counts: Counter[str] = Counter()
    for name in sys.argv[3:] or json.loads((OUT / "index.json").read_text())["models"]:
        record = json.loads((OUT / f"{name}.json").read_text())
        weights = weights_of(record)
        for logits, title, *_ in record["answers"]:
            with tempfile.TemporaryDirectory() as folder:
                write_folder(Path(folder), record["config"], weights, edits[title])
                for outcome in outcomes(conform, binaries, Path(folder), logits):
                    counts[outcome] += 1
                    if outcome.startswith(("WRONG", "ODD")):
                        print(f"{name}, {title}: {outcome}")
    for outcome, count in sorted(counts.items()):
        print(count, outcome)
    sys.exit(any(outcome.startswith("WRONG") for outcome in counts))


if __name__ == "__main__":
    main()
