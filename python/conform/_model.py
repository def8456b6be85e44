from __future__ import annotations

import os
import warnings
from array import array
from collections.abc import Iterable, Iterator, Mapping
from ctypes import byref, c_size_t, c_uint64, c_void_p
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, SupportsIndex

from . import _library as c
from ._errors import AssumptionWarning, UsageError
from ._library import Handle, StrPath, call, lib

# NumPy is imported where it is first needed: that takes longer than checking a small file.
if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class StoredTensor(NamedTuple):
    dtype: str | None  # as the spec spells it; None if it is unknown
    shape: tuple[int, ...]
    data: NDArray[np.uint8]  # its bytes in the file, read-only


class _View:
    """Part of the mapped file. An array that is made from it keeps it, and so keeps the file open."""

    def __init__(self, file: Handle, address: int, shape: tuple[int, ...], typestr: str) -> None:
        self.file = file
        self.__array_interface__ = {"version": 3, "data": (address, True), "shape": shape, "typestr": typestr}


class _File:
    """A call holds its own reference to the handle, so closing in another thread cannot harm it."""

    def __init__(self, handle: Handle) -> None:
        self.handle: Handle | None = handle

    def get(self) -> Handle:
        handle = self.handle
        if handle is None:
            raise UsageError("the model is closed")
        return handle


def _id_array(tokens: Iterable[SupportsIndex]) -> array[int]:
    if isinstance(tokens, (str, bytes)):
        raise TypeError("give token ids, not text: model.tokenize(text) makes them")
    try:
        return array("I", iter(tokens))  # type: ignore[arg-type]
    except OverflowError:
        raise UsageError("a token id is negative, or too large") from None
    except TypeError as error:
        raise TypeError(f"token ids must be a flat sequence of integers: {error}") from None


class Tensors(Mapping[str, "NDArray[np.float32]"]):
    """Tensors by name, in stored order, as float32 arrays in which a matrix is [out, in].

    Each is decoded when it is asked for. One that is stored as float32 is a read-only view of the file.
    """

    __module__ = "conform"

    def __init__(self, file: _File) -> None:
        handle, count = file.get(), c_size_t()
        self._file = file
        self._items = lib.conform_tensors(handle, byref(count))
        self._places: dict[str, int] = {}
        for place in range(count.value):
            self._places.setdefault(c.text_of(self._items[place].name), place)

    def _find(self, name: str) -> tuple[Handle, c.Tensor, tuple[int, ...]]:
        file, tensor, dims = self._file.get(), self._items[self._places[name]], (c_uint64 * c.MAX_RANK)()
        rank = lib.conform_shape(file, byref(tensor), dims)
        return file, tensor, tuple(dims[:rank])

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        import numpy as np

        file, tensor, shape = self._find(name)
        if address := lib.conform_stored_floats(file, byref(tensor)):
            return np.asarray(_View(file, address, shape, "<f4"))
        call(lib.conform_decode, file, byref(tensor), 0, 0, None)  # only then can its shape be trusted
        values = np.empty(shape, np.float32)
        call(lib.conform_decode, file, byref(tensor), 0, values.size, values.ctypes.data)
        return values

    def stored(self, name: str) -> StoredTensor:
        """Its dtype, shape and bytes, with nothing decoded or copied."""
        import numpy as np

        file, tensor, shape = self._find(name)
        data: object = _View(file, tensor.data, (tensor.size,), "|u1") if tensor.size else []
        return StoredTensor(tensor.dtype and tensor.dtype.decode(), shape, np.asarray(data, np.uint8))

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def __repr__(self) -> str:
        return f"<conform.Tensors: {len(self)}>"


class Model:
    """A sound file, or shard set, from `conform.open`. Any number of threads may use it at once."""

    __module__ = "conform"

    def __init__(self, path: str, file: Handle) -> None:
        self.path = path
        self.format: str = lib.conform_format(file).decode()
        self._file = _File(file)

    @cached_property
    def metadata(self) -> dict[str, Any]:
        """The "header" of `conform show --json`, with "format", "masks" and "skills"."""
        return c.json_from(lib.conform_metadata, self._file.get())

    @cached_property
    def tensors(self) -> Tensors:
        return Tensors(self._file)

    def tokenize(self, text: str, *, add_special_tokens: bool = False) -> list[int]:
        """By the file's own tokenizer. add_special_tokens adds what that calls for, such as BOS."""
        data, ids, count = str.encode(text), c_void_p(), c_size_t()
        flags = c.ADD_SPECIAL if add_special_tokens else 0
        call(lib.conform_tokenize, self._file.get(), data, len(data), flags, byref(ids), byref(count))
        return memoryview(c.take(ids, 4 * count.value)).cast("I").tolist()

    def detokenize(self, tokens: Iterable[SupportsIndex]) -> str:
        ids, text, size = _id_array(tokens), c_void_p(), c_size_t()
        call(lib.conform_detokenize, self._file.get(), *ids.buffer_info(), byref(text), byref(size))
        return c.take(text, size.value).decode()

    def forward(
        self,
        tokens: Iterable[SupportsIndex],
        *,
        task: str | None = None,
        skill: str | None = None,
        config: StrPath | None = None,
        engine: Literal["fast", "reference"] = "fast",
        threads: int = 0,
    ) -> NDArray[np.float32]:
        """The logits, [tokens, vocab]. The options are those of `conform forward`; 0 threads is every core.

        Each setting that the file does not state, and that has to be guessed, gives an AssumptionWarning.
        """
        import numpy as np

        if engine not in ("fast", "reference"):
            raise UsageError(f'engine is "fast" or "reference", not {engine!r}')
        file, ids, pointer, count = self._file.get(), _id_array(tokens), c_void_p(), c_size_t()
        options = c.ModelOptions(
            c.name_bytes(task), c.name_bytes(skill), c.path_bytes(config), threads, engine == "reference"
        )
        call(lib.conform_model_load, file, byref(options), byref(pointer))
        model = Handle(pointer, lib.conform_model_free)
        for assumption in lib.conform_assumptions(model, byref(count))[: count.value]:
            warnings.warn(f"assumed: {c.text_of(assumption)}", AssumptionWarning, stacklevel=2)
        logits = np.empty((len(ids), lib.conform_vocab_size(model)), np.float32)
        call(lib.conform_forward, model, *ids.buffer_info(), logits.ctypes.data)
        return logits

    def close(self) -> None:
        """Arrays stay valid: the file is unmapped once the last view of it has gone."""
        self._file.handle = None

    def __enter__(self) -> Model:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<conform.Model {self.path!r}: {self.format}>"


def open(path: StrPath, *, verify: bool = True, alone: bool = False) -> Model:
    """Opens a file, or the set that a shard belongs to. A faulty one raises InvalidError.

    verify: check CMF's hashes, which reads the whole file. (P64's checksums always are.)
    alone: open a shard without the rest of its set.
    """
    shown, file = os.fsdecode(path), c_void_p()
    call(
        lib.conform_open,
        c.path_bytes(path),
        (c.VERIFY if verify else 0) | (c.ALONE if alone else 0),
        byref(file),
    )
    return Model(shown, Handle(file, lib.conform_close))
