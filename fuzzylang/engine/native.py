"""Loads the C of a system as a library, and calls it."""

import ctypes
import os
from array import array
from collections.abc import Callable, Sequence
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzylang.compiler.targets.c.native import NativeSource
from fuzzylang.compiler.targets.python.runtime import rows
from fuzzylang.engine.building import load_library
from fuzzylang.engine.evaluation import declared
from fuzzylang.model import System

# In the order of the `python` structure in the C source.
_PYTHON_API = """PyFloat_AsDouble PyFloat_FromDouble PyTuple_New PyDict_GetItemWithError
PyObject_Vectorcall PyErr_Occurred PyErr_NoMemory PyErr_Clear Py_IncRef Py_DecRef PyObject_GetBuffer
PyBuffer_Release PyEval_SaveThread PyEval_RestoreThread PyThread_start_new_thread
PyThread_allocate_lock PyThread_acquire_lock PyThread_release_lock"""
_METH_FASTCALL = 0x80

# Values that have to be converted are held for one block, and Ctrl-C gets through between blocks.
_BLOCK_NUMBERS, _BLOCK_NANOSECONDS = 1 << 20, 2e8
# Waking a helper thread costs about as much as this work.
_THREAD_NANOSECONDS = 100_000
# Each thread takes about this much work at a time.
_TURN_NANOSECONDS = 20_000
_MOST_HELPERS = 1024
# Room for each `Helper` of the C source.
_helpers = (ctypes.c_void_p * 4 * _MOST_HELPERS)()


class _MethodDefinition(ctypes.Structure):
    """CPython's `PyMethodDef`."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


_new_function = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.POINTER(_MethodDefinition), ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))


class Library:
    """A loaded library with all that it points to. It is never unloaded, so these must stay."""

    def __init__(self, system: System, source: NativeSource) -> None:
        library = load_library(source.text)
        self.inputs = list(map(declared, system.inputs))
        self.codes = [rows.label_codes(variable) for variable in self.inputs]
        self.nanoseconds = source.nanoseconds
        self._infer_batch = _MethodDefinition(
            b"infer_batch", _address(library.infer_batch), _METH_FASTCALL, None
        )
        self.infer_batch = _new_function(self._infer_batch, self, None)
        self.block = 1 + int(
            min(_BLOCK_NUMBERS / (len(self.inputs) + 1), _BLOCK_NANOSECONDS / source.nanoseconds)
        )
        rows.keep_freed_memory(self.block)
        self.turn = 8 * (int(_TURN_NANOSECONDS / source.nanoseconds) // 8 + 1)
        self._infer_one = _MethodDefinition(
            b"infer_one", _address(library.infer_one), _METH_FASTCALL, b"The outputs for one row."
        )
        labels = [(None, *output.labels) if output.nominal else None for output in system.results]
        self._objects = [float, self._convert, *self.codes, None, *labels, None]
        self._arrays = source.arrays
        api = [_address(ctypes.pythonapi[name]) for name in _PYTHON_API.split()]
        objects = [0 if x is None else id(x) for x in self._objects]
        _fill(library, "python", [*api, ctypes.addressof(_helpers), *objects])
        _fill(library, "arrays", [table.ctypes.data for table in self._arrays])

    def _convert(self, *values: Any) -> tuple[float, ...]:
        if len(values) != len(self.inputs):
            raise TypeError(f"infer_one takes {len(self.inputs)} values, not {len(values)}")
        return tuple(
            rows.as_index(codes, value) if variable.labels else rows.as_number(variable, value)
            for variable, codes, value in zip(self.inputs, self.codes, values, strict=True)
        )

    def infer_one_for(self, model: object) -> Callable[..., tuple[Any, ...]]:
        """As a built-in method of the model, so that no Python frame stands before C."""
        method: Callable[..., tuple[Any, ...]] = _new_function(self._infer_one, model, None)
        return method

    def infer(self, given: rows.Rows, numbers: int, masks: int, threads: int) -> list[NDArray[Any]]:
        """So many columns of numbers, the results' first, and then so many masks."""
        found: list[NDArray[Any]] = [np.empty(given.count) for _ in range(numbers)]
        found += [np.empty(given.count, bool) for _ in range(masks)]
        start = 0
        for count, parts in given.blocks(self.block):
            inputs = [
                rows.as_indices(codes, part) if variable.labels else rows.as_numbers(variable, part)
                for variable, codes, part in zip(self.inputs, self.codes, parts, strict=True)
            ]
            worthwhile = int(count * self.nanoseconds / _THREAD_NANOSECONDS / 2)
            counts = array("q", (count, self.turn, min(threads, worthwhile, _MOST_HELPERS) - 1))
            self.infer_batch(counts, *inputs, *[column[start:] for column in found])
            start += count
        return [column.reshape(given.shape) for column in found]


_libraries: dict[str, Library] = {}
_loading = Lock()


def library_of(system: System, source: NativeSource) -> Library:
    with _loading:
        if source.text not in _libraries:
            _libraries[source.text] = Library(system, source)
        return _libraries[source.text]


def _forget_threads() -> None:
    """A forked child has neither the helpers nor the thread that may hold the lock."""
    global _loading
    _loading = Lock()
    ctypes.memset(_helpers, 0, ctypes.sizeof(_helpers))


if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(after_in_child=_forget_threads)


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def _fill(library: ctypes.CDLL, name: str, addresses: Sequence[int]) -> None:
    (ctypes.c_void_p * len(addresses)).in_dll(library, name)[:] = [*addresses]


def available_threads() -> int:
    """The cores that this process may use. Dask and joblib limit their workers by this variable."""
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    return min(cores, int(limit) or cores) if limit.isdecimal() else cores
