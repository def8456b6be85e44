#!/usr/bin/env python3
"""Time and peak heap of check, show, diff and convert at a size and at ten times it, and on hostile files.

usage: scaling.py CONFORM FOLDER [KIND...]    (FOLDER needs 7 GB, and a file system with holes)
"""

import json
import os
import random
import re
import struct
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

MASK = 2**64 - 1
F16, Q1S = 1, 13


def fmix(x: int) -> int:
    for factor in (0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53):
        x = (x ^ x >> 33) * factor & MASK
    return x ^ x >> 33


@cache
def hash64(data: bytes) -> int:
    fold = 0
    for i, (word,) in enumerate(struct.iter_unpack("<Q", data + bytes(-len(data) % 8))):
        fold ^= fmix(word) ^ i * 0x9E3779B97F4A7C15 & MASK
    return fmix(fold ^ len(data))


@cache
def weights(rows: int, cols: int) -> bytes:
    rng = random.Random(rows)
    return struct.pack(f"<{rows * cols}e", *(rng.gauss(0, 0.02) for _ in range(rows * cols)))


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, int]
    data: bytes
    dtype: int = F16
    offset: int | None = None  # to lie over another


def matrices(count: int, rows: int, cols: int, prefix: str = "t") -> list[Tensor]:
    return [Tensor(f"{prefix}{i}.weight", (rows, cols), weights(rows, cols)) for i in range(count)]


@dataclass
class Model:
    tensors: list[Tensor] = field(default_factory=lambda: matrices(1, 8, 8))
    header: dict[str, Any] = field(default_factory=dict)
    arch: dict[str, Any] = field(default_factory=dict)
    masks: bytes = b""
    vocab: bytes = b""

    def write(self, path: Path) -> Path:
        sizes = "hidden_size intermediate_size num_attention_heads num_kv_heads head_dim vocab_size".split()
        arch = dict.fromkeys(sizes, 8) | {"num_layers": 1, "layer_types": ["FullAttention"]} | self.arch
        arch |= {
            "arch_name": "llama",
            "rms_norm_eps": 1e-5,
            "norm_style": "qwen",
            "max_position_embeddings": 8,
        }
        header = compact({"version": 2, "quant_type": "F16", "arch": arch} | self.header)
        records, pool, placed, end = bytearray(), bytearray(), [], 0
        for t in self.tensors:
            offset = t.offset
            if offset is None:
                offset = end + -end % 64
                end = offset + len(t.data)
                placed.append((offset, t.data))
            digest = hash64(t.data) if t.offset is None else 0
            fields = (len(pool), len(t.name), t.dtype, 2, *t.shape, offset, len(t.data), digest)
            records += struct.pack("<IHBB2I16x3Q", *fields)
            pool += t.name.encode()
        directory = struct.pack("<QQ", len(self.tensors), 16 + len(records)) + records + pool
        data = 128 + len(header) + len(directory)
        data += -data % 4096
        ranges = [128, len(header), 128 + len(header), len(directory), data, end]
        ranges += [data + end if self.masks else 0, len(self.masks)]
        ranges += [data + end + len(self.masks) if self.vocab else 0, len(self.vocab)]
        with path.open("wb") as out:
            out.write(b"CMF\x01" + struct.pack("<3I10Q32x", 2, 0, 3 if self.masks else 1, *ranges))
            out.write(header + directory)
            for offset, payload in placed:
                if any(payload[:8]):
                    out.seek(data + offset)
                    out.write(payload)
            out.seek(data + end)
            out.write(self.masks + self.vocab)
            out.truncate()
        return path


def compact(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def masks(count: int, size: int, step: int) -> bytes:
    start = 120 * count + 128
    entry = {"sparsity": 0, "priority": "Normal", "blob_len": size}
    entries = [entry | {"task_id": i, "name": f"m{i}", "blob_off": start + i * step} for i in range(count)]
    meta = compact({"default_task": "m0", "masks": entries})
    return (struct.pack("<II", count, len(meta)) + meta).ljust(start, b"\0") + b"\1" * (count * step + size)


def vocabulary(count: int) -> Model:
    vocab = {str(i): i for i in range(count)}
    bpe = {"type": "BPE", "vocab": vocab, "merges": [[t[:-1], t[-1]] for t in vocab if len(t) > 1]}
    table = [Tensor("model.embed_tokens.weight", (count, 8), weights(count, 8))]
    return Model(table, arch={"vocab_size": count}, vocab=compact({"model": bpe}))


def skills(count: int) -> Model:
    tensors = [replace(t, name=f"skill.{t.name[:-7]}.t0.weight") for t in matrices(count, 8, 8, "s")]
    return Model(matrices(1, 8, 8) + tensors, {"skills": [{"id": f"s{i}"} for i in range(count)]})


def shards(folder: Path, count: int) -> Path:
    for no in range(count, 0, -1):
        model = Model(matrices(2, 8, 8, f"s{no}."), {"shard": {"no": no, "count": count}})
        path = model.write(folder / f"m-{no:05}-of-{count:05}.cmf")
    return path


def piled_up(base: Tensor, shrink: int) -> Model:
    rest = [replace(base, name=f"{i:x}", data=base.data[i % 50 * shrink :], offset=0) for i in range(8000)]
    return Model([base, *rest])


def overlay() -> Tensor:
    entries = b"".join(struct.pack("<Ie", i, 1) for i in range(65536))
    return Tensor("t", (64, 1024), b"\0\x3c\1\1\1\1" * 2048 + struct.pack("<I", 65536) + entries, Q1S)


SCALED: dict[str, tuple[int, Callable[[int], Model]]] = {
    "bytes": (300_000_000, lambda n: Model(matrices(n >> 22, 1024, 2048))),
    "sparse": (10**10, lambda n: Model(list(with_data(matrices(n >> 22, 1024, 2048), bytes(1 << 22))))),
    "tensors": (100_000, lambda n: Model(matrices(n, 4, 8))),
    "masks": (10_000, lambda n: Model(masks=masks(n, 3, 8))),
    "skills": (10_000, skills),
    "vocabulary": (100_000, vocabulary),
}
HOSTILE: dict[str, Callable[[], Model]] = {
    "one range, many tensors": lambda: piled_up(matrices(1, 256, 1024)[0], 0),
    "overlapping tensors": lambda: piled_up(matrices(1, 256, 1024)[0], 8),
    "overlapping overlays": lambda: piled_up(overlay(), 6),
    "one blob, many masks": lambda: Model(
        arch={"intermediate_size": 4_000_000}, masks=masks(4000, 500_002, 0)
    ),
    "overlapping masks": lambda: Model(arch={"intermediate_size": 4_000_000}, masks=masks(4000, 500_002, 8)),
    "many JSON values": lambda: Model(header={"provenance": [0] * 500_000}),
    "many JSON keys": lambda: Model(arch={f"{i:x}": 0 for i in range(100_000)}),
    "many layer types": lambda: Model(arch={"layer_types": [0] * 500_000}),
    "many skills": lambda: Model(header={"skills": [{"id": ""}] * 100_000}),
    "huge sizes": lambda: Model(arch=dict.fromkeys(["num_layers", "num_loops", "vocab_size"], 2**40)),
    "many shards": lambda: Model(header={"shard": {"no": 1, "count": 99_999}}),
    "many merges": lambda: Model(
        vocab=compact({"model": {"type": "BPE", "vocab": {}, "merges": [[]] * 330_000}})
    ),
}


def with_data(tensors: Iterable[Tensor], data: bytes) -> Iterable[Tensor]:
    return (replace(t, data=data) for t in tensors)


def measure(command: list[str | Path]) -> str:
    """The best of two timed runs; then glibc's libmemusage counts the heap."""
    times = []
    for _ in range(2):
        started = time.perf_counter()
        status = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).returncode
        times.append(time.perf_counter() - started)
    counting = os.environ | {"LD_PRELOAD": "libmemusage.so"}
    said = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=counting).stderr
    heap = int(re.findall(rb"heap peak: (\d+)", said)[-1])
    return f"{min(times):.2f} s, {heap / 1e6:.0f} MB" + (f", status {status}" if status else "")


def report(conform: str, label: str, path: Path, reads_only: bool) -> None:
    commands: list[list[str | Path]] = [["check", path], ["show", path]]
    if not reads_only:
        commands += [["diff", path, path], ["convert", path, "-o", path.with_name("out.cmf")]]
    print("|", " | ".join([label, *(measure([conform, *command]) for command in commands)]), "|", flush=True)
    for made in path.parent.glob("*.cmf"):
        made.unlink()


def main(conform: str, parent: str, *kinds: str) -> None:
    folder = Path(parent) / f"scaling-{os.getpid()}"
    folder.mkdir()
    print("| File | check | show | diff | convert |\n|---|---|---|---|---|")
    for kind in kinds or [*SCALED, "shards", "hostile"]:
        if kind == "hostile":
            for label, build in HOSTILE.items():
                report(conform, label, build().write(folder / "m-00001-of-99999.cmf"), True)
        elif kind == "shards":
            for count in (1000, 10_000):
                report(conform, f"{count:,} shards", shards(folder, count), False)
        else:
            usual, make = SCALED[kind]
            for count in (usual, 10 * usual):
                report(conform, f"{kind}: {count:,}", make(count).write(folder / "m.cmf"), kind == "sparse")
    folder.rmdir()


if __name__ == "__main__":
    main(*sys.argv[1:])
