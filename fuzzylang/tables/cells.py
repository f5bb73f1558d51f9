"""The text of cells, one by one and in Arrow's columns."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]

_SHOWN_CHARACTERS = 40


def shown(text: str) -> str:
    """A cell as a message quotes it."""
    return f"`{text}`" if len(text) <= _SHOWN_CHARACTERS else f"`{text[:_SHOWN_CHARACTERS]}...`"


def is_blank(cells: Iterable[str]) -> bool:
    return not "".join(cells).strip()


def count_lines(text: str) -> int:
    """How many line ends the text holds, of any kind."""
    feeds = text.count("\n")
    return feeds + text.count("\r") - text.count("\r\n") if "\r" in text else feeds


def as_text(column: pa.Array) -> pa.Array:
    """Any column as text, empty where it has no value."""
    try:
        text = column.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, records, raw bytes
        text = pa.array([None if v is None else str(v) for v in column.to_pylist()], pa.string())
    return text.fill_null("") if text.null_count else text


def as_floats(column: pa.Array) -> Floats:
    return np.asarray(column.cast(pa.float64(), safe=False))


def matches(text: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(text, pattern))


def map_cells(text: pa.Array, meaning: Callable[[str], str | None]) -> Array:
    """An object array of each cell's meaning, worked out once for equal cells."""
    encoded = text.dictionary_encode()
    meanings = np.array([meaning(cell) for cell in encoded.dictionary.to_pylist()], object)
    return np.asarray(meanings[encoded.indices.to_numpy()])


def joined(text: pa.Array) -> bytes:
    """The UTF-8 of a text column's cells, end to end, at the cost of one copy."""
    _, offsets, data = text.buffers()
    edges = np.frombuffer(offsets, np.int32)[text.offset :]
    return bytes(memoryview(data)[edges[0] : edges[len(text)]])
