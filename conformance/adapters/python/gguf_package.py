"""An adapter for PyPI's `gguf`: conform run --adapter -- python3 gguf_package.py"""

from importlib.metadata import version

import gguf
from adapter import Message, Reject, Unsupported, serve


def read(request: Message) -> gguf.GGUFReader:
    try:
        return gguf.GGUFReader(request["file"])
    except MemoryError:
        raise
    except Exception as error:  # It has no exception of its own, and lets NumPy's through.
        raise Reject(repr(error)) from error


def list_tensors(request: Message) -> Message:
    tensors = read(request).tensors
    return {"tensors": [{"name": t.name, "dtype": t.tensor_type, "shape": t.shape.tolist()} for t in tensors]}


def dequantize(request: Message) -> None:
    tensor = next((t for t in read(request).tensors if t.name == request["tensor"]), None)
    if tensor is None:
        raise Reject("there is no such tensor")
    try:
        # The reader gives the plain types as arrays of their values, and the others as bytes.
        is_plain = tensor.data.dtype != "uint8"
        values = tensor.data if is_plain else gguf.dequantize(tensor.data, tensor.tensor_type)
    except NotImplementedError as error:
        raise Unsupported(str(error)) from error
    except ValueError as error:
        raise Reject(repr(error)) from error
    values.astype("<f4").tofile(request["out"])


# The reader maps every tensor as it opens the file, which is `verify`.
serve("gguf", version("gguf"), ["gguf"], {"verify": read, "list": list_tensors, "dequantize": dequantize})
