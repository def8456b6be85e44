#!/usr/bin/env python3
"""A GGUF reader that refuses what has no reading, and no more.

    conform run -- python3 gguf_reader.py                  file mode
    conform run --adapter -- python3 gguf_reader.py        adapter mode

It was written from the spec and shares nothing with the C reference, so each is a second opinion
on the other. Every `require` names the clause that it enforces.
"""

import math
import mmap
import os
import struct
import sys
from typing import NamedTuple

from adapter import Message, Reject, Unsupported, judge_file, serve

U32, STRING, ARRAY = 4, 8, 9
SCALAR_BYTES = {0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}
DEEPEST_ARRAY = 100  # Python's stack is not much deeper

# The spec gives the types' ids alone. These are ggml's bytes to a block, by the block's elements.
BLOCK_BYTES = {
    1: {0: 4, 1: 2, 24: 1, 25: 2, 26: 4, 27: 8, 28: 8, 30: 2},
    32: {2: 18, 3: 20, 6: 22, 7: 24, 8: 34, 9: 36, 20: 18, 39: 17},
    256: {10: 84, 11: 110, 12: 144, 13: 176, 14: 210, 15: 292, 16: 66, 17: 74}
    | {18: 98, 19: 50, 21: 110, 22: 82, 23: 136, 29: 56, 34: 54, 35: 66},
}


class Tensor(NamedTuple):
    name: str
    shape: list[int]
    dtype: int
    offset: int


def require(clause: str, holds: bool, fault: str) -> None:
    if not holds:
        raise Reject(f"gguf.{clause}: {fault}")


class Cursor:
    """Fields follow one another with no padding. Python's integers cannot wrap."""

    def __init__(self, data: bytes | mmap.mmap) -> None:
        self.data = data
        self.position = 0

    def take(self, size: int) -> bytes:
        start, self.position = self.position, self.position + size
        require("metadata.bounds", self.position <= len(self.data), f"the field at {start} is cut short")
        return self.data[start : self.position]

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def string(self) -> bytes:
        return self.take(self.number(8))

    def skip_values(self, kind: int, count: int, depth: int = 0) -> None:
        if depth > DEEPEST_ARRAY:
            raise Unsupported("arrays are nested too deeply")
        if kind == STRING:
            for _ in range(count):
                self.string()
        elif kind == ARRAY:
            for _ in range(count):
                self.skip_values(self.number(4), self.number(8), depth + 1)
        else:
            require("value.type", kind in SCALAR_BYTES, f"{kind} is not a type of value")
            self.take(SCALAR_BYTES.get(kind, 0) * count)


class Header(NamedTuple):
    tensors: list[Tensor]
    alignment: int
    end: int


def read_header(data: bytes | mmap.mmap) -> Header:
    cursor = Cursor(data)
    require("header.magic", cursor.take(4) == b"GGUF", "wrong magic")
    version = cursor.number(4)
    require("header.version", version in (2, 3), f"version {version} is neither 2 nor 3")
    tensor_count, pair_count = cursor.number(8), cursor.number(8)

    alignment = 32
    for _ in range(pair_count):
        key, kind = cursor.string(), cursor.number(4)
        if key == b"general.alignment" and kind == U32:
            alignment = cursor.number(4)
        else:
            cursor.skip_values(kind, 1)
    require("alignment.positive", alignment > 0, "the alignment is 0")

    tensors = []
    for _ in range(tensor_count):
        name = cursor.string().decode(errors="replace")
        shape = [dim for (dim,) in struct.iter_unpack("<Q", cursor.take(8 * cursor.number(4)))]
        tensors.append(Tensor(name, shape, cursor.number(4), cursor.number(8)))
    return Header(tensors, alignment, cursor.position)


def size_of(tensor: Tensor) -> int:
    for elements, sizes in BLOCK_BYTES.items():
        if tensor.dtype in sizes:
            return math.prod(tensor.shape) * sizes[tensor.dtype] // elements
    raise Unsupported(f"{tensor.name} has the unknown type {tensor.dtype}")


def open_file(path: str) -> Header:
    if os.path.getsize(path) == 0:  # an empty file cannot be mapped
        return read_header(b"")
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return read_header(data)


def verify_file(path: str) -> None:
    header = open_file(path)
    data_start = header.end + -header.end % max(header.alignment, 1)
    room = os.path.getsize(path) - data_start
    for tensor in header.tensors:
        require("tensor.in-file", tensor.offset + size_of(tensor) <= room, f"{tensor.name} is cut short")


def list_tensors(request: Message) -> Message:
    tensors = open_file(request["file"]).tensors
    return {"tensors": [{"name": t.name, "dtype": t.dtype, "shape": t.shape} for t in tensors]}


if __name__ == "__main__":
    if len(sys.argv) > 1:
        sys.exit(judge_file(verify_file, sys.argv[1]))
    serve(
        "gguf_reader.py",
        "1.0",
        ["gguf"],
        {
            "open": lambda r: open_file(r["file"]),
            "verify": lambda r: verify_file(r["file"]),
            "list": list_tensors,
        },
    )
