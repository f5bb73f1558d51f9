"""An open table, whatever its format: a header, and blocks of cells that are not yet read."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Flag, auto
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fuzzylang.base.matching import TableOptions
from fuzzylang.files import file_error
from fuzzylang.model import Diagnostic, FuzzyError, Severity, Source
from fuzzylang.tables.cells import Array, Floats, as_floats, as_text, shown

Row = tuple[int, list[str]]
"""The line that a row starts on, and its cells."""
TextChunk = tuple[int, str]
"""The number of its first line, and whole lines of text."""

MAX_COLUMNS = 16_384  # as many as a worksheet has
MAX_ROW_CHARACTERS = 4_000_000
BLOCK_CELLS = 200_000


class TableFormat(Flag):
    DELIMITED = auto()
    ARFF = auto()
    PARQUET = auto()
    XLSX = auto()
    TEXT = DELIMITED | ARFF
    EDITED_BY_HAND = DELIMITED | XLSX
    """These may have blank rows and totals. Programs write neither."""


class Formatted(NamedTuple):
    """A number or a date in a worksheet, and the format that it is shown in."""

    value: object
    number_format: str


@dataclass(frozen=True)
class Block:
    """Some rows of a table, as one Arrow array a column, and the line that each starts on.

    Columns hold text, unless the format gives them a type. In a worksheet every cell has its own
    type: `columns` then holds the cells as text, and `stored` what they really are. `weights`
    is None where every row counts once.
    """

    columns: list[pa.Array]
    lines: NDArray[np.int64]
    stored: Sequence[Sequence[object]] | None = None
    weights: Floats | None = None

    def __len__(self) -> int:
        return len(self.lines)

    @classmethod
    def of_rows(cls, rows: Sequence[Row], stored: Sequence[Sequence[object]] = ()) -> "Block":
        columns = zip(*(cells for _, cells in rows), strict=True)
        return cls(
            [pa.array(column, pa.string()) for column in columns],
            np.array([line for line, _ in rows], np.int64),
            list(zip(*stored, strict=True)) or None,
        )

    def take(self, rows: Array) -> "Block":
        """The rows with these indices."""
        return Block(
            [column.take(rows) for column in self.columns],
            self.lines[rows],
            self.stored and [[cells[row] for row in rows] for cells in self.stored],
            None if self.weights is None else self.weights[rows],
        )

    def text(self, index: int) -> pa.Array:
        return as_text(self.columns[index])

    def split(self, index: int) -> tuple[Floats | None, pa.Array]:
        """A column's cells that are stored as numbers, NaN elsewhere; and the others as text."""
        column = self.columns[index]
        if pa.types.is_decimal(column.type):
            column = column.cast(pa.string()).cast(pa.float64())  # the direct cast is inexact
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            return as_floats(column), pa.repeat("", len(self))
        if self.stored is None:
            return None, self.text(index)
        cells = (c.value if isinstance(c, Formatted) else c for c in self.stored[index])
        numbers = np.array([c if type(c) in (int, float) else np.nan for c in cells], np.float64)
        return numbers, pc.if_else(np.isnan(numbers), column, "")


@dataclass
class Table:
    """`blocks` can be read once. `notices` grows as they are.

    `declared` holds what the format says about columns: their labels, or None for numbers.
    `schema` is a Parquet file's: its types, and metadata such as which column is pandas' index.
    `byte_order_mark` says that a copy in UTF-8 needs one: the text so far had one, or was not
    UTF-8. `fraction_read` is given the rows so far, and is None if the size is unknown.
    """

    name: str
    options: TableOptions
    format: TableFormat = TableFormat.DELIMITED
    header: list[str] = field(default_factory=list)
    first_data_line: int = 1
    blocks: Iterator[Block] = field(default_factory=lambda: iter(()))
    separator: str = ","
    byte_order_mark: bool = False
    schema: pa.Schema | None = None
    declared: dict[int, tuple[str, ...] | None] = field(default_factory=dict)
    fraction_read: Callable[[int], float | None] = lambda rows: None
    notices: list[Diagnostic] = field(default_factory=list)

    def place(self, line: int, column: int | None = None) -> str:
        where = f"line {line}" if self.format in TableFormat.TEXT else f"row {line}"
        return where if column is None else f"{where}, column {shown(self.header[column].strip())}"

    def error(
        self, message: str, hint: str = "", line: int | None = None, column: int | None = None
    ) -> FuzzyError:
        where = "" if line is None else f"{self.place(line, column)}: "
        return file_error(self.name, where + message, hint)

    def notice(self, code: str, message: str, hint: str = "", warn: bool = False) -> None:
        severity = Severity.WARNING if warn else Severity.NOTE
        source = Source(self.name, "")
        self.notices.append(Diagnostic(message, None, hint, code, severity, source=source))

    def notice_once(self, code: str, message: str, hint: str = "", warn: bool = False) -> None:
        if all(notice.code != code for notice in self.notices):
            self.notice(code, message, hint, warn)

    def check_width(self, width: int) -> None:
        if width > MAX_COLUMNS:
            raise self.error(f"a table may have at most {MAX_COLUMNS:,} columns, not {width:,}")
