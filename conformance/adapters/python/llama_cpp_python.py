"""An adapter for llama.cpp, through llama-cpp-python: conform run --adapter -- python3 llama_cpp_python.py

There is no `list`, since ggml keeps four dimensions for every tensor, and not the rank that was stored.
"""

import ctypes as c
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import llama_cpp
import numpy as np
from adapter import Message, Reject, Unsupported, serve

F32 = 0
os.environ["GGML_NO_BACKTRACE"] = "1"  # or each abort waits for a debugger


class InitParams(c.Structure):
    _fields_ = (("no_alloc", c.c_bool), ("ctx", c.POINTER(c.c_void_p)))


class TypeTraits(c.Structure):
    _fields_ = (
        ("type_name", c.c_char_p),
        ("blck_size", c.c_int64),
        ("blck_size_interleave", c.c_int64),
        ("type_size", c.c_size_t),
        ("is_quantized", c.c_bool),
        ("to_float", c.CFUNCTYPE(None, c.c_void_p, c.c_void_p, c.c_int64)),
    )


def ggml(name: str, result: Any, *arguments: Any) -> Any:
    """The package binds none of ggml's functions, but loads its library."""
    function = llama_cpp.llama_cpp._lib[name]
    function.restype = result
    return function(*arguments)


@contextmanager
def opened(request: Message) -> Iterator[c.c_void_p]:
    """Only `verify` has ggml load the data. Otherwise that is left to the caller, as it is to llama.cpp."""
    context = c.c_void_p()
    params = InitParams(request["op"] != "verify", c.pointer(context))
    file = c.c_void_p(ggml("gguf_init_from_file", c.c_void_p, request["file"].encode(), params))
    if not file:
        raise Reject("gguf_init_from_file gave NULL")
    try:
        yield file
    finally:
        ggml("gguf_free", None, file)
        ggml("ggml_free", None, context)


def read(request: Message) -> None:
    with opened(request):
        pass


def dequantize(request: Message) -> None:
    with opened(request) as file:
        index = c.c_int64(ggml("gguf_find_tensor", c.c_int64, file, request["tensor"].encode()))
        if index.value < 0:
            raise Reject("there is no such tensor")
        kind = ggml("gguf_get_tensor_type", c.c_int, file, index)
        size = ggml("gguf_get_tensor_size", c.c_size_t, file, index)
        start = ggml("gguf_get_data_offset", c.c_size_t, file)
        start += ggml("gguf_get_tensor_offset", c.c_size_t, file, index)
    if start + size > os.path.getsize(request["file"]):
        raise Reject("the tensor ends past the file")
    values = data = np.fromfile(request["file"], np.uint8, size, offset=start)
    if kind != F32:
        traits = ggml("ggml_get_type_traits", c.POINTER(TypeTraits), kind).contents
        if not traits.to_float:
            raise Unsupported(f"ggml has no to_float for type {kind}")
        values = np.empty(size // traits.type_size * traits.blck_size, np.float32)
        traits.to_float(data.ctypes.data, values.ctypes.data, values.size)
    values.tofile(request["out"])


def load(request: Message, **options: object) -> "closing[llama_cpp.Llama]":
    try:
        model = llama_cpp.Llama(request["file"], n_threads=1, n_threads_batch=1, verbose=False, **options)
    except ValueError as error:
        raise Reject(str(error)) from error
    return closing(model)


def forward(request: Message) -> None:
    tokens = request["tokens"]
    with load(request, n_ctx=max(len(tokens), 512), logits_all=True) as model:
        model.eval(tokens)
        model.scores[: len(tokens)].tofile(request["out"])


def tokenize(request: Message) -> Message:
    with load(request, vocab_only=True) as model:
        return {"ids": model.tokenize(request["text"].encode(), add_bos=False, special=True)}


serve(
    "llama-cpp-python",
    llama_cpp.__version__,
    ["gguf"],
    {"open": read, "verify": read, "dequantize": dequantize, "forward": forward, "tokenize": tokenize},
    arithmetic="int8",  # It rounds activations to 8 bits for quantised weights, and its cache to f16.
)
