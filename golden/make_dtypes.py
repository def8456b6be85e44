"""Writes golden/dtypes.json: the size of each GGML type, and a digest of what the `gguf` package decodes."""

import hashlib
import json
from pathlib import Path

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from numpy.typing import NDArray

COUNT = 1 << 16
PLAIN = {Type.I8: "<i1", Type.I16: "<i2", Type.I32: "<i4", Type.I64: "<i8", Type.F64: "<f8"}


def decode(data: NDArray[np.uint8], kind: Type) -> NDArray[np.float32]:
    if kind in PLAIN:  # which the package's reader hands over as NumPy's own types
        return data.view(PLAIN[kind]).astype(np.float32)
    if kind == Type.Q8_K:  # which the package only sizes
        blocks = data.view([("d", "<f4"), ("qs", "i1", 256), ("sums", "<i2", 16)])
        return np.asarray(blocks["d"][:, None] * blocks["qs"], np.float32)
    return np.asarray(gguf.dequantize(data, kind), np.float32)


def describe(kind: Type) -> dict[str, int | str]:
    elements, size = gguf.GGML_QUANT_SIZES[kind]
    row: dict[str, int | str] = {"id": kind.value, "elements": elements, "bytes": size}
    index = np.arange(COUNT // elements * size)
    try:
        values = decode((37 * index + index // 7 + 11).astype(np.uint8), kind)
    except NotImplementedError:
        return row
    values[np.isnan(values)] = np.nan
    return row | {"sha256": hashlib.sha256(values.tobytes()).hexdigest()}


def main() -> None:
    with np.errstate(all="ignore"):
        rows = [f'"{kind.name}": {json.dumps(describe(kind))}' for kind in Type]
    Path(__file__).with_name("dtypes.json").write_text("{\n" + ",\n".join(rows) + "\n}\n")


if __name__ == "__main__":
    main()
