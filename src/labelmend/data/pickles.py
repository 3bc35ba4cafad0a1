"""Pickled arrays, read without running or importing anything that the pickle names.

CIFAR's official batches and the CIFAR-N labels exist only as pickles. Every name in one is either
answered by an inert stand-in from this file, or refused.
"""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from labelmend.errors import InputError

_STORAGES = {"Long": "<i8", "Int": "<i4", "Short": "<i2", "Char": "i1", "Byte": "u1"}


def load_plain(file: IO[bytes], path: Path, storage: Callable[[str], bytes] | None = None) -> Any:
    """Load numbers, text, lists, dicts and arrays. `storage(key)` gives a torch file's data."""
    try:
        return _finish(_Unpickler(file, path, storage).load())
    except InputError:
        raise
    except Exception as error:  # A damaged pickle can fail in any way.
        raise InputError(
            f"{path} is damaged, or no pickle of arrays. Download it again."
        ) from error


class _Dtype:
    def __init__(self, code: str, *_: Any) -> None:
        self.dtype = np.dtype(str(code))

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array:
    def __init__(self, *_: Any) -> None:
        self.array: NDArray[Any] = np.empty(0)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        shape, kind, fortran, content = state[-4:]
        self.array = _from_buffer(content, kind, shape, "F" if fortran else "C")


def _from_buffer(content: Any, kind: _Dtype, shape: Any, order: Any = "C") -> NDArray[Any]:
    if kind.dtype.hasobject:
        return np.fromiter(map(_finish, content), object).reshape(shape)
    return np.frombuffer(_as_bytes(content), kind.dtype).reshape(shape, order=order)


def _as_bytes(content: Any, _encoding: str = "") -> Any:
    return content.encode("latin1") if isinstance(content, str) else content


def _scalar(kind: _Dtype, content: Any) -> Any:
    return _from_buffer(content, kind, ()).item()


def _vector(values: NDArray[Any], start: int, shape: Any, strides: Any, *_: Any) -> NDArray[Any]:
    (length,), (step,) = shape, strides
    return values[start::step][:length]


_STAND_INS: dict[tuple[str, str], Any] = {
    ("numpy", "_reconstruct"): _Array,
    ("numpy", "ndarray"): None,
    ("numpy", "dtype"): _Dtype,
    ("numpy", "_frombuffer"): _from_buffer,
    ("numpy", "scalar"): _scalar,
    ("_codecs", "encode"): _as_bytes,
    ("collections", "OrderedDict"): dict,
    ("torch", "_rebuild_tensor_v2"): _vector,
    **{("torch", f"{name}Storage"): dtype for name, dtype in _STORAGES.items()},
}


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes], path: Path, storage: Callable[[str], bytes] | None) -> None:
        super().__init__(file, encoding="latin1")
        self._path, self._storage = path, storage

    def find_class(self, module: str, name: str) -> Any:
        key = (module.partition(".")[0], name)
        if key not in _STAND_INS:
            raise InputError(
                f"{self._path} asks to run {f'{module}.{name}'[:80]!r}, and was not loaded. "
                "Save it as plain arrays with numpy.savez."
            )
        stand_in = _STAND_INS[key]
        # A pickle can set attributes on what it is handed, so it gets a wrapper of its own.
        return (lambda *arguments: stand_in(*arguments)) if callable(stand_in) else stand_in

    def persistent_load(self, reference: Any) -> NDArray[Any]:
        if self._storage is None:
            raise pickle.UnpicklingError("tensors outside a zip file")
        return np.frombuffer(self._storage(reference[2]), reference[1])


def _finish(value: Any) -> Any:
    """Unwrap an array, or those of a flat dict."""
    if isinstance(value, dict):
        keys = (key.decode("latin1") if isinstance(key, bytes) else key for key in value)
        return dict(zip(keys, map(_unwrap, value.values()), strict=True))
    return _unwrap(value)


def _unwrap(value: Any) -> Any:
    return value.array if isinstance(value, _Array) else value
