#!/usr/bin/env python3
"""A P64 reader that does what §14 of the standard asks of a reader, and no more.

    conform run -- python3 p64_reader.py                  file mode
    conform run --adapter -- python3 p64_reader.py        adapter mode

It was written from the standard and shares nothing with the C reference, so each is a second
opinion on the other. Every `require` names the item of §14 that it enforces.
"""

import mmap
import os
import struct
import sys
from typing import NamedTuple

from adapter import Message, Reject, judge_file, serve

RECORD = 64  # header, hyperparameters, tensor entries and manifold records alike
FLAG_LITTLE_ENDIAN = 1 << 0
FLAG_LAYER_PACK = 1 << 5
PACKED_ALIGNMENT = 256

Bytes = bytes | mmap.mmap


class Header(NamedTuple):
    magic: bytes
    version: int
    flags: int
    role_table_offset: int
    tensor_table_offset: int
    tokenizer_offset: int
    hparams_offset: int
    string_table_offset: int
    checksum_offset: int
    manifold_table_offset: int
    tensor_count: int
    page_size: int


class Tensor(NamedTuple):
    name: str
    dtype: int
    shape: list[int]
    layer: int
    offset: int
    size: int


def require(item: int, holds: bool, fault: str) -> None:
    if not holds:
        raise Reject(f"§14.{item}: {fault}")


def crc_of_byte(crc: int) -> int:
    for _ in range(8):
        crc = (crc >> 1) ^ (0x82F63B78 if crc & 1 else 0)
    return crc


CRC_TABLE = [crc_of_byte(byte) for byte in range(256)]


def crc32c(data: bytes) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc = CRC_TABLE[(crc ^ byte) & 0xFF] ^ (crc >> 8)
    return crc ^ 0xFFFFFFFF


def u32(data: Bytes, offset: int) -> int:
    return int(struct.unpack_from("<I", data, offset)[0])


def read_header(data: Bytes) -> Header:
    require(1, len(data) >= RECORD, "the file is shorter than its header")
    header = Header(*struct.unpack_from("<4sHH9I20x", data))
    require(2, header.magic == b"p64\0", "wrong magic")
    require(2, header.version == 4, f"version {header.version} is not 4")
    require(2, header.flags & FLAG_LITTLE_ENDIAN != 0, "the little-endian flag is clear")
    require(3, header.page_size.bit_count() == 1, "page_size is not a power of two")
    require(3, header.page_size >= 256, "page_size is under 256")
    return header


def check_sections(data: Bytes, header: Header, layers: int) -> int:
    """Returns where the metadata ends. Python's integers cannot wrap."""
    sections = [
        ("header", 0, RECORD),
        ("hyperparameters", header.hparams_offset, RECORD),
        ("tensor table", header.tensor_table_offset, RECORD * header.tensor_count),
        ("string table", header.string_table_offset, 0),  # ends where the next one starts
        ("manifold table", header.manifold_table_offset, RECORD * (layers + 1)),
        ("tokenizer", header.tokenizer_offset, 0),  # likewise
        ("checksum table", header.checksum_offset, 4 * (header.tensor_count + 1)),
    ]
    end = 0
    for name, start, size in sections:
        require(5, start + size <= len(data), f"the {name} ends past the file")
        require(6, start >= end, f"the {name} starts before the previous section ends")
        end = start + size
    require(7, header.manifold_table_offset % 64 == 0, "the manifold table is not aligned")
    return end


def read_entry(data: Bytes, header: Header, layers: int, index: int) -> Tensor:
    at = header.tensor_table_offset + RECORD * index
    name_offset, _role, dtype, layer, rank, *dimensions, offset, size = struct.unpack_from(
        "<IHHII4III24x", data, at
    )
    require(9, 1 <= rank <= 4, f"tensor {index} has rank {rank}")
    require(10, layer <= layers, f"tensor {index} has manifold index {layer}")
    start = header.string_table_offset + name_offset
    nul = data.find(b"\0", start, header.manifold_table_offset)
    require(11, nul >= 0, f"tensor {index} has no terminated name inside the string table")
    name = data[start:nul].decode(errors="replace")
    return Tensor(name, dtype, dimensions[:rank], layer, offset, size)


def check_blobs(data: Bytes, header: Header, tensors: list[Tensor], end: int) -> None:
    """The first blob is page-aligned, so to follow the metadata is to respect §12's floor."""
    for index, tensor in enumerate(tensors):
        # §7.4 relaxes "page-aligned" inside a layer.
        same_layer = index > 0 and tensors[index - 1].layer == tensor.layer
        packed = same_layer and header.flags & FLAG_LAYER_PACK
        alignment = PACKED_ALIGNMENT if packed else header.page_size
        require(12, tensor.offset % alignment == 0, f"{tensor.name} is not aligned")
        require(12, tensor.offset >= end, f"{tensor.name} starts before its predecessor ends")
        end = tensor.offset + tensor.size
        require(12, end <= len(data), f"{tensor.name} ends past the file")
        stored = u32(data, header.checksum_offset + 4 * (index + 1))
        require(13, crc32c(data[tensor.offset : end]) == stored, f"{tensor.name} is damaged")


def read_container(data: Bytes) -> list[Tensor]:
    header = read_header(data)
    require(4, header.hparams_offset + RECORD <= len(data), "the hyperparameters end past the file")
    layers = u32(data, header.hparams_offset)
    metadata_end = check_sections(data, header, layers)
    stored = u32(data, header.checksum_offset)
    require(8, crc32c(data[: header.checksum_offset]) == stored, "the metadata is damaged")
    tensors = [read_entry(data, header, layers, index) for index in range(header.tensor_count)]
    check_blobs(data, header, tensors, metadata_end)
    return tensors


def read_file(path: str) -> list[Tensor]:
    if os.path.getsize(path) == 0:  # an empty file cannot be mapped
        return read_container(b"")
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return read_container(data)


def list_tensors(request: Message) -> Message:
    tensors = read_file(request["file"])
    return {"tensors": [{"name": t.name, "dtype": t.dtype, "shape": t.shape} for t in tensors]}


if __name__ == "__main__":
    if len(sys.argv) > 1:
        sys.exit(judge_file(read_file, sys.argv[1]))
    serve("p64_reader.py", "1.0", ["p64"], {"open": lambda r: read_file(r["file"]), "list": list_tensors})
