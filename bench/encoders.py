#!/usr/bin/env python3
"""Our encoders against cortiq's and gguf's on one model: error, size, time, and whether peers decode ours alike.

usage: encoders.py CONFORM CORTIQ ADAPTER HF_FOLDER SCRATCH [DTYPE...]    (needs numpy and gguf)
Name q2tp only with a mixture of experts, and mxfp4 only with cortiq 0.8.54.
Exits with 1 if a peer's error is smaller, or if it decodes our bytes to other values.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import gguf
import numpy as np

CMF_DTYPES = ["f16", "q8_row", "q8_2f", "q4_block", "q4_tiled", "vbit_ro", "q4tp", "q1", "q1s", "q1t"]
LADDERS = ["q4tp", "q2tp"]  # whose last bits depend on libm's exp2f


def tensor_names(model: str) -> list[str]:
    """The first few gate and up projections: in a mixture of experts, the only ones that cortiq makes q2tp."""
    with open(Path(model) / "model.safetensors", "rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
    return [name for name in header if name.endswith(("gate_proj.weight", "up_proj.weight"))][:4]


def run(*words: object) -> float:
    start = time.perf_counter()
    subprocess.run([str(word) for word in words], check=True, capture_output=True)
    return time.perf_counter() - start


class Bench:
    def __init__(self, conform: str, cortiq: str, adapter: str, model: str, scratch: str) -> None:
        self.conform, self.cortiq, self.adapter, self.model = conform, cortiq, adapter, model
        self.scratch = Path(scratch)
        self.floats = self.scratch / "values.f32"
        self.names = tensor_names(model)
        self.source = np.concatenate([self.dump(model, name) for name in self.names])

    def dump(self, file: object, name: str) -> Any:
        run(self.conform, "dump", file, name, "-o", self.floats)
        return np.fromfile(self.floats, np.float32)

    def dequant(self, file: object, name: str) -> Any:
        request = {"id": 1, "op": "dequantize", "file": str(file), "tensor": name, "out": str(self.floats)}
        self.floats.unlink()
        subprocess.run([self.adapter], input=json.dumps(request).encode(), check=True, capture_output=True)
        return np.fromfile(self.floats, np.float32)

    def error(self, values: Any) -> float:
        return float(np.linalg.norm(values.astype(np.float64) - self.source) / np.linalg.norm(self.source))

    def against_cortiq(self, dtype: str) -> bool:
        ours, theirs = self.scratch / "ours.cmf", self.scratch / "theirs.cmf"
        for file in (ours, theirs):
            file.unlink(missing_ok=True)
        our_time = run(self.conform, "convert", self.model, "-o", ours, "--dtype", dtype)
        quant = dtype.removesuffix("_ro")
        their_time = run(self.cortiq, "convert", "--model", self.model, "--quant", quant, "--output", theirs)
        values = np.concatenate([self.dump(ours, name) for name in self.names])
        decoded = np.concatenate([self.dequant(ours, name) for name in self.names])
        is_alike = bool(np.allclose(values, decoded, rtol=1e-5 if dtype in LADDERS else 0, atol=0))
        errors = (
            self.error(values),
            self.error(np.concatenate([self.dequant(theirs, name) for name in self.names])),
        )
        print(
            f"{dtype:9} error {errors[0]:.6g} against {errors[1]:.6g}; decoded alike: {is_alike};",
            f"{our_time:.2f} s against {their_time:.2f} s ({their_time / our_time:.1f}x)",
            flush=True,
        )
        return is_alike and errors[0] <= errors[1] * (1 + 1e-6)

    def against_gguf(self, dtype: str) -> bool:
        """The two write the same bytes, so their errors are equal."""
        ours, kind = self.scratch / "ours.p64", gguf.GGMLQuantizationType[dtype]
        ours.unlink(missing_ok=True)
        run(self.conform, "convert", self.model, "-o", ours, "--dtype", dtype)
        data, name = ours.read_bytes(), self.names[0]
        shown = subprocess.run([self.conform, "show", "--json", ours], check=True, capture_output=True).stdout
        entry = next(tensor for tensor in json.loads(shown)["tensors"] if tensor["name"] == name)
        blob = np.frombuffer(data, np.uint8, entry["size"], entry["offset"])
        is_same = blob.tobytes() == gguf.quantize(self.dump(self.model, name), kind).tobytes()
        is_alike = np.array_equal(gguf.dequantize(blob, kind), self.dump(ours, name))
        print(f"{dtype:9} same bytes as gguf: {is_same}; decoded alike: {is_alike}", flush=True)
        return bool(is_same and is_alike)


def main() -> int:
    bench = Bench(*sys.argv[1:6])
    dtypes = sys.argv[6:] or [*CMF_DTYPES, "Q4_0", "Q8_0", "F16"]
    results = [bench.against_cortiq(d) if d.islower() else bench.against_gguf(d) for d in dtypes]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
