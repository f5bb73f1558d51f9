"""Takes a caller's values in, block by block, and hands the results back."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzylang.compiler.targets.python.runtime import Floats, where


class VariableInfo(NamedTuple):
    name: str
    labels: tuple[str, ...] = ()


def label_codes(variable: VariableInfo) -> dict[Any, float]:
    """Each label's index. It also answers to its bytes and, like "1" or "True", to its value."""
    codes: dict[Any, float] = {label: float(code) for code, label in enumerate(variable.labels)}
    for label in variable.labels:
        codes[label.encode()] = codes[label]
        with suppress(ValueError):
            codes.setdefault(value_of(label), codes[label])
    return codes


def value_of(label: str) -> float:
    if label.lower() in ("false", "true"):
        return label.lower() == "true"
    with suppress(ValueError):
        return int(label)  # a float would lose the digits of a long number
    return float(label)


def plain(value: Any) -> Any:
    """A scalar of pyarrow, or a masked one of NumPy, as Python's own value or None."""
    if hasattr(value, "as_py"):
        return value.as_py()
    return value.tolist() if hasattr(value, "mask") else value


def as_index(codes: dict[Any, float], label: Any) -> float:
    return codes.get(plain(label), math.nan)


def as_indices(codes: dict[Any, float], labels: NDArray[Any]) -> Floats:
    values = labels.tolist()
    with suppress(KeyError, TypeError):  # most columns hold only labels
        return np.fromiter(map(codes.__getitem__, values), float, len(labels))
    if not set(map(type, values)) <= {str, bytes, bool, int, float, type(None)}:
        values = map(plain, values)
    return np.fromiter(map(codes.get, values, repeat(math.nan)), float, len(labels))


def as_labels(variable: VariableInfo, indices: Floats) -> NDArray[Any]:
    choices = np.array((*variable.labels, None), object)
    return choices[where(np.isnan(indices), -1, indices).astype(np.intp)]


def as_number(variable: VariableInfo, value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        if hasattr(value, "as_py"):
            return as_number(variable, value.as_py())
        if value is None or str(value).strip() in ("", "<NA>", "NaT"):
            return math.nan
        raise ValueError(f"input {variable.name!r} takes numbers, not {value!r}") from None


def as_numbers(variable: VariableInfo, values: NDArray[Any]) -> Floats:
    try:
        return np.ascontiguousarray(values, float)
    except (TypeError, ValueError, OverflowError):
        return np.array([as_number(variable, value) for value in values.tolist()])


def input_column(variable: VariableInfo, table: Any, columns: dict[str, Any]) -> NDArray[Any]:
    try:
        values = columns[variable.name] if variable.name in columns else table[variable.name]
    except (LookupError, TypeError, ValueError):
        raise ValueError(f"no values are given for input {variable.name!r}") from None
    if hasattr(values, "columns"):
        raise ValueError(f"several columns are given for input {variable.name!r}")
    listed = isinstance(values, list | tuple)
    first = values[0] if listed and values else values
    if hasattr(first, "mask") and hasattr(first, "filled"):  # a masked array, or rows of one
        return np.where(np.ma.asarray(values).mask, np.array(None), values)
    if hasattr(values, "as_py"):  # a scalar of pyarrow
        values = values.as_py()
    elif hasattr(getattr(values, "type", None), "index_type") and hasattr(values, "chunks"):
        # pyarrow would give NumPy the last label for a null of a dictionary-encoded column.
        values = values.cast(values.type.value_type) if values.null_count else values
    column = np.asarray(values, dtype=object if variable.labels and listed else None)
    if not variable.labels and column.dtype.kind in "cmM":
        raise ValueError(f"input {variable.name!r} takes real numbers, not {column.dtype}")
    return column


def keep_freed_memory(rows: int) -> None:
    """Once it has freed a large array, glibc reuses smaller ones' memory, at twice the speed."""
    np.empty(2_000_000 if rows > 1000 else 0)


class Rows:
    def __init__(self, inputs: Sequence[VariableInfo], table: Any, columns: dict[str, Any]) -> None:
        given = {variable.name: input_column(variable, table, columns) for variable in inputs}
        if unknown := columns.keys() - given:
            raise ValueError(f"there is no input {min(unknown)!r}; the inputs are {list(given)}")
        shapes = {name: column.shape for name, column in given.items()}
        kinds = set(shapes.values())
        try:
            self.shape = shape = kinds.pop() if len(kinds) == 1 else np.broadcast_shapes(*kinds)
        except ValueError:
            raise ValueError(f"the inputs' shapes do not fit together: {shapes}") from None
        self.count = math.prod(shape)
        self.given = [c if c.shape == shape else np.broadcast_to(c, shape) for c in given.values()]

    def blocks(self, size: int) -> Iterator[tuple[int, list[NDArray[Any]]]]:
        # Reshaping a broadcast or transposed array would copy all of it, and `flat` only a block.
        flat = [c.reshape(-1) if c.ndim < 2 or c.flags.c_contiguous else c.flat for c in self.given]
        for start in range(0, self.count, size):
            yield min(size, self.count - start), [column[start : start + size] for column in flat]

    def gather(self, types: Sequence[type], blocks: Iterable[Sequence[Any]]) -> list[NDArray[Any]]:
        keep_freed_memory(self.count)
        results: list[NDArray[Any]] = [np.empty(self.count, kind) for kind in types]
        start = 0
        with np.errstate(all="ignore"):
            for parts in blocks:
                for result, part in zip(results, parts, strict=False):
                    result[start : start + len(part)] = part
                start += len(parts[0])
        return [result.reshape(self.shape) for result in results]
