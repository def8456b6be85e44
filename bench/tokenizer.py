"""Holds `conform tokenize` to the `tokenizers` package: the same ids and decodings, and the ratio of their times.

usage: bench/tokenizer.py CONFORM TOKENIZER.json...
"""

import json
import random
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from tokenizers import Tokenizer

SCRIPTS = [
    (0x20, 0x7E),
    (0x00, 0xFF),
    (0x100, 0x24F),
    (0x300, 0x34E),
    (0x391, 0x4FF),
    (0x5D0, 0x6FF),
    (0x901, 0x970),
    (0xE01, 0xE5B),
    (0x1100, 0x11A2),
    (0x1800, 0x180E),
    (0x1E00, 0x2071),
    (0x2150, 0x2183),
    (0x2460, 0x24FF),
    (0x3000, 0x30FF),
    (0x4E00, 0x4FFF),
    (0xAC00, 0xAD00),
    (0xFF01, 0xFF9F),
    (0x1F600, 0x1F64F),
]
GLUE = [
    " ",
    " ",
    " ",
    "",
    "  ",
    "\n",
    "\r\n",
    "\n\n  ",
    "\t",
    "'s ",
    "'LL",
    ", ",
    "1234567",
    "\u00a0",
    "\u2581",
]


def random_text(rng: random.Random, peer: Tokenizer, size: int) -> str:
    added = [token.content for token in peer.get_added_tokens_decoder().values()] or [""]
    vocabulary_size = peer.get_vocab_size()
    parts = []
    for _ in range(size):
        low, high = rng.choice(SCRIPTS)
        kind = rng.random()
        if kind < 0.05:
            parts.append(rng.choice(added))
        elif kind < 0.6:
            parts.append(peer.decode([rng.randrange(vocabulary_size)]))
        else:
            parts.extend(chr(rng.randint(low, high)) for _ in range(rng.randint(1, 5)))
        parts.append(rng.choice(GLUE))
    return "".join(parts)


def wrap(tokenizer: bytes) -> bytes:
    """A CMF file with no tensors, and this tokenizer."""
    sizes = "hidden_size intermediate_size num_layers num_attention_heads num_kv_heads head_dim vocab_size"
    header = json.dumps({"arch": dict.fromkeys(sizes.split(), 1)}).encode()
    sections = [128, len(header), 128 + len(header), 16, 4096, 0, 0, 0, 4096, len(tokenizer), 0, 0]
    head = b"CMF\x01" + struct.pack("<3I14Q", 2, 0, 1, *sections, 0, 0) + header + struct.pack("<2Q", 0, 16)
    return head.ljust(4096, b"\0") + tokenizer


def best_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def compare(conform: str, path: Path, folder: Path) -> bool:
    peer = Tokenizer.from_file(str(path))
    model, given = folder / "model.cmf", folder / "text"
    model.write_bytes(wrap(path.read_bytes()))
    rng = random.Random(1)

    def ours(text: str, *options: str) -> bytes:
        given.write_bytes(text.encode())
        command = [conform, "tokenize", str(model), "--from", str(given), "--json", *options]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout

    for size in [1, 2, 3, 5, 8] * 4 + [5000]:
        text = random_text(rng, peer, size)
        ids = peer.encode(text, add_special_tokens=False).ids
        found = json.loads(ours(text))["ids"]
        if found != ids:
            at = next((i for i, pair in enumerate(zip(found, ids, strict=False)) if pair[0] != pair[1]), 0)
            print(f"{path}: ids part at {peer.decode(ids[max(at - 3, 0) : at + 6], False)!a}")
            return False
        ids = [i for i in ids if rng.random() < 0.9]  # breaks some characters
        if json.loads(ours(str(ids), "--decode"))["text"] != peer.decode(ids, skip_special_tokens=False):
            print(f"{path}: the decodings differ")
            return False

    print(f"{path}: same ids and decodings")
    for name, text in [("load", "a"), ("1 MB", random_text(rng, peer, 100_000)[:1_000_000])]:
        theirs = best_seconds(lambda text=text: Tokenizer.from_file(str(path)).encode(text).ids)  # type: ignore[misc]
        mine = best_seconds(lambda text=text: ours(text))  # type: ignore[misc]
        print(f"  {name}: {mine * 1000:.0f} ms, tokenizers {theirs * 1000:.0f} ms, {theirs / mine:.1f}x")
    return True


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        results = [compare(sys.argv[1], Path(path), Path(folder)) for path in sys.argv[2:]]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
