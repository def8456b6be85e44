"""conform.h, for ctypes, which releases the GIL during each call."""

from __future__ import annotations

import ctypes
import json
import os
import weakref
from collections.abc import Callable
from ctypes import POINTER, byref, c_char, c_char_p, c_int, c_size_t, c_uint, c_uint32, c_uint64, c_void_p
from typing import Any, Union

from ._errors import FileError, InvalidError, LimitError, UnsupportedError, UsageError

StrPath = Union[str, bytes, "os.PathLike[str]", "os.PathLike[bytes]"]

VERIFY, ALONE, ADD_SPECIAL, STRICT = 1, 2, 32, 64
MAX_RANK = 8
EXCEPTIONS = (InvalidError, UnsupportedError, UsageError, FileError, LimitError, MemoryError)  # from status 1


class Failure(ctypes.Structure):
    _fields_ = [("clause", c_char_p), ("error_class", c_char_p), ("message", c_char * 1024)]


class Tensor(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        ("dtype", c_char_p),
        ("dtype_id", c_uint32),
        ("rank", c_uint32),
        ("dims", c_void_p),
        ("elements", c_uint64),
        ("data", c_void_p),
        ("size", c_uint64),
    ]


class ModelOptions(ctypes.Structure):
    _fields_ = [
        ("task", c_char_p),
        ("skill", c_char_p),
        ("config", c_char_p),
        ("threads", c_int),
        ("is_reference", c_int),
    ]


P = c_void_p
SIGNATURES: dict[str, tuple[Any, ...]] = {  # the result, then the arguments
    "version": (c_char_p,),
    "free": (None, P),
    "open": (c_int, c_char_p, c_uint, P, P),
    "close": (None, P),
    "format": (c_char_p, P),
    "metadata": (c_int, P, P, P),
    "tensors": (POINTER(Tensor), P, P),
    "shape": (c_uint32, P, P, P),
    "stored_floats": (P, P, P),
    "decode": (c_int, P, P, c_uint64, c_uint64, P, P),
    "tokenize": (c_int, P, c_char_p, c_size_t, c_uint, P, P, P),
    "detokenize": (c_int, P, P, c_size_t, P, P, P),
    "model_load": (c_int, P, P, P, P),
    "model_free": (None, P),
    "vocab_size": (c_size_t, P),
    "assumptions": (POINTER(c_char_p), P, P),
    "forward": (c_int, P, P, c_size_t, P, P),
    "check_against": (c_int, c_char_p, c_char_p, c_uint, P, P),
    "report_json": (c_int, P, P, P),
    "report_free": (None, P),
}

lib = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libconform.so"))
for _name, (_result, *_arguments) in SIGNATURES.items():
    _function = getattr(lib, f"conform_{_name}")
    _function.restype, _function.argtypes = _result, _arguments

version: str = lib.conform_version().decode()


class Handle:
    """A pointer that is released when nothing refers to it any more, so nothing can use it after that."""

    def __init__(self, pointer: c_void_p, release: Callable[[c_void_p], None]) -> None:
        self._as_parameter_ = pointer
        # At exit, another thread may still be inside a call.
        weakref.finalize(self, release, pointer).atexit = False


def text_of(text: bytes) -> str:
    return text.replace(b"\xc0\x80", b"\0").decode(errors="backslashreplace")


def name_bytes(name: str | None) -> bytes | None:
    return None if name is None else name.encode().replace(b"\0", b"\xc0\x80")


def path_bytes(path: StrPath | None) -> bytes | None:
    if path is None:
        return None
    os.stat(os.fspath(path))  # for Python's usual exceptions, such as FileNotFoundError
    return os.fsencode(path)


def exception_for(status: int, failure: Failure) -> Exception:
    exception: Exception = EXCEPTIONS[status - 1](text_of(failure.message))
    if isinstance(exception, InvalidError):
        exception.clause = failure.clause and failure.clause.decode()
        exception.error_class = failure.error_class and failure.error_class.decode()
    return exception


def call(function: Callable[..., int], *arguments: object) -> None:
    failure = Failure()
    status = function(*arguments, byref(failure))
    if status != 0:
        raise exception_for(status, failure)


def take(memory: c_void_p, size: int = -1) -> bytes:
    """Copies and frees what the library gave."""
    try:
        return ctypes.string_at(memory, size)
    finally:
        lib.conform_free(memory)


def json_from(function: Callable[..., int], handle: Handle) -> dict[str, Any]:
    text = c_void_p()
    call(function, handle, byref(text))
    document: dict[str, Any] = json.loads(take(text))
    return document
