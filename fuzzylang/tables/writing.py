"""Writing a table, or a copy of one with more columns, in the format that the suffix names."""

import codecs
import os
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, starmap
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzylang.base.matching import unused_name
from fuzzylang.files import STANDARD_STREAM, PathLike, check_suffix, replacing, suffix_of
from fuzzylang.tables.columns import ColumnReader
from fuzzylang.tables.numbers import NumberReader
from fuzzylang.tables.table import (
    Array,
    Block,
    Table,
    TableFormat,
    as_text,
    bounds,
    joined,
    matches,
    with_mark,
)

_TAB_SUFFIXES = ".tsv", ".tab"
# CSV under any other name would mislead whatever opens it, or replace a file of another kind.
_FORMATS = {
    **dict.fromkeys((".csv", *_TAB_SUFFIXES, ".txt", ".psv", ".out"), TableFormat.DELIMITED),
    **dict.fromkeys((".parquet", ".pq"), TableFormat.PARQUET),
    ".xlsx": TableFormat.XLSX,
}
_PIECE_BYTES = 1 << 20

_FORMULA_STARTS = np.isin(np.arange(256), list(b"=+-@\t\r"))
_FORMULA = r"(?s)^[\t\r]*[-+=@].*[\pL\pN]"
# Signed numbers with or without a unit, telephone numbers and handles.
_HARMLESS = (
    r"^(?:[-+]\p{Sc}? ?[\d.,'’\pZ]+(?:[eE][-+]?\d+)?[\pL\p{Sc}%°²³/ ]*|[-+](?i:inf|infinity|nan)"
    r"|\+\d[\d ()-]*|@[\w.]+)$"
)

Compute = Callable[[dict[str, Array], int], Mapping[str, Array]]
"""Takes the values that were read from a block and its number of rows; gives the new columns."""


def format_to_write(path: PathLike) -> TableFormat:
    check_suffix(path, "a table", list(_FORMATS))
    return _FORMATS.get(suffix_of(path), TableFormat.DELIMITED)


def check_destination(path: str, force: bool) -> None:
    """Refuse now a name of another format, or a workbook that holds more than an earlier result."""
    if format_to_write(path) is TableFormat.XLSX and not force:
        from fuzzylang.tables.xlsx import refuse_to_lose_sheets

        refuse_to_lose_sheets(path)


def escape_formulas(text: pa.Array) -> pa.Array:
    """Puts an apostrophe before each cell that a spreadsheet would take for a formula.

    With none, the result is `text` itself.
    """
    edges = bounds(text)
    if edges[0] == edges[-1]:
        return text
    first_bytes = np.frombuffer(text.buffers()[2], np.uint8).take(edges[:-1], mode="clip")
    suspect = _FORMULA_STARTS[first_bytes] & (edges[:-1] < edges[1:])
    if not suspect.any():
        return text
    cells = text.filter(suspect)
    if joined(cells).translate(None, b"0123456789.,") == b"-" * len(cells):
        return text  # only negative numbers, which a pattern would take far longer to clear
    suspect[suspect] = matches(cells, _FORMULA) & ~matches(cells, _HARMLESS)
    if not suspect.any():
        return text
    return pc.if_else(suspect, pc.binary_join_element_wise("'", text, ""), text)


@dataclass(frozen=True)
class TextLayout:
    """How delimited text is written.

    Excel needs a `byte_order_mark` to read UTF-8. That is asked again at the end, because the
    input may show its code page only in a late row.
    `escape` gets each column of text, and keeps a spreadsheet from taking cells for formulas.
    """

    separator: str = ","
    decimal: str = "."
    byte_order_mark: Callable[[], bool] = lambda: False
    escape: Callable[[pa.Array], pa.Array] = escape_formulas


def write_table(
    path: PathLike, columns: Mapping[str, Sequence[Any] | Array], keep_formulas: bool = False
) -> None:
    """Replaces `path` with these columns of numbers or text; NaN and None are empty cells."""
    arrays = [as_column(values) for values in columns.values()]
    layout = TextLayout(escape=(lambda text: text) if keep_formulas else escape_formulas)
    write_blocks(path, list(columns), [Block(arrays, np.arange(len(arrays[0])))], layout)


def as_column(values: Sequence[Any] | Array) -> pa.Array:
    column = pa.array(values, from_pandas=True)
    return column.cast(pa.string()) if pa.types.is_null(column.type) else column


def write_blocks(
    path: PathLike,
    header: list[str],
    blocks: Iterable[Block],
    layout: TextLayout,
    metadata: dict[bytes, bytes] | None = None,
) -> None:
    """Replaces `path` once the last block is written, and not at all if any of them fails."""
    form = format_to_write(path)
    if suffix_of(path) in _TAB_SUFFIXES:
        layout = replace(layout, separator="\t")
    with replacing(path) as file:
        if form is TableFormat.XLSX:
            from fuzzylang.tables.xlsx import write_xlsx

            write_xlsx(file, os.fspath(path), header, blocks)
        elif form is TableFormat.PARQUET:
            from fuzzylang.tables.parquet import write_parquet

            write_parquet(file, header, blocks, metadata)
        else:
            _write_text(file, header, blocks, layout)


def _write_text(
    file: BinaryIO, header: list[str], blocks: Iterable[Block], layout: TextLayout
) -> None:
    separator = layout.separator

    def cells(column: pa.Array) -> pa.Array:
        text = as_text(column)
        if not (pa.types.is_floating(column.type) or pa.types.is_decimal(column.type)):
            text = layout.escape(text)
        elif layout.decimal != ".":
            text = with_mark(text, ".", layout.decimal)
        return _quoted(text, separator)

    def write_columns(columns: Iterable[pa.Array]) -> None:
        rows = pc.binary_join_element_wise(*map(cells, columns), "", separator)
        data = np.frombuffer(joined(rows), np.uint8).copy()
        data[bounds(rows)[1:] - 1] = ord("\n")  # in place of each row's last separator
        file.write(data.data)

    if marked := layout.byte_order_mark():
        file.write(codecs.BOM_UTF8)
    write_columns(pa.array([name]) for name in header)
    for block in blocks:
        write_columns(block.columns)
    if layout.byte_order_mark() and not marked and file.readable():
        _prepend(file, codecs.BOM_UTF8)


def _prepend(file: BinaryIO, start: bytes) -> None:
    """Moves a file's content back to make room, with one piece in memory at a time."""
    file.seek(0)
    while piece := file.read(_PIECE_BYTES):
        file.seek(-len(piece), os.SEEK_CUR)
        shifted = start + piece
        file.write(shifted[: len(piece)])
        start = shifted[len(piece) :]
    file.write(start)


def _quoted(text: pa.Array, separator: str) -> pa.Array:
    content = joined(text)
    if not any(special.encode() in content for special in f'{separator}"\r\n'):
        return text
    needed = pc.match_substring_regex(text, f'[\\x{ord(separator):02x}"\\r\\n]')
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(needed, quoted, text)


def extend_table(
    reader: ColumnReader,
    path: PathLike,
    names: Sequence[str],
    compute: Compute,
    keep_formulas: bool = False,
) -> None:
    """Writes the reader's table to `path`, followed by the columns `names` of `compute`.

    A new column whose name is taken gets another one, and the table's notices say so.
    """
    table, form = reader.table, format_to_write(path)
    header = [*table.header, *_new_headings(table, names)]
    # If the numbers that are read show no decimal mark, the results match the table's others.
    others = NumberReader(table)
    unread = set(range(len(table.header))).difference(reader.numeric_columns)

    def mark() -> str:
        return (reader.decimal_mark or others.mark or ".") if table.format.is_text else "."

    def extended(block: Block, values: dict[str, Array]) -> Block:
        if table.format.is_text and reader.decimal_mark is None:
            others.observe(block, unread, unread=True)
        computed = compute(values, len(block))
        columns = _own_columns(reader, block, values, form)
        stored = block.stored
        if table.format.is_text and form is TableFormat.XLSX:
            from fuzzylang.tables.xlsx import as_stored

            stored = [as_stored(column.to_pylist(), mark()) for column in block.columns]
        return Block([*columns, *(as_column(computed[n]) for n in names)], block.lines, stored)

    blocks: Iterator[Block] = starmap(extended, reader)
    if table.format.is_text and form.is_text:
        blocks = _with_one_mark(reader, blocks, mark)
    first = next(blocks, None)
    if first is None:  # an empty block gives the columns their types
        kinds = table.types or [pa.string()] * len(table.header)
        empty = Block([pa.array([], kind) for kind in kinds], np.empty(0, np.int64))
        first = extended(empty, reader.values(empty))
    separator = table.separator
    if separator == "\t" and suffix_of(path) == ".csv" and suffix_of(table.name) != ".csv":
        separator = ";" if mark() == "," else ","
    layout = TextLayout(
        separator,
        mark(),
        byte_order_mark=lambda: table.byte_order_mark and path != STANDARD_STREAM,
        escape=(lambda text: text) if keep_formulas else _escaper(table),
    )
    write_blocks(path, header, chain([first], blocks), layout, table.metadata)


def _own_columns(
    reader: ColumnReader, block: Block, values: dict[str, Array], form: TableFormat
) -> list[pa.Array]:
    """The block's columns, with the numbers that were read as floats where `form` needs that."""
    if form is TableFormat.PARQUET:
        as_floats = reader.table.format is not TableFormat.PARQUET
    else:  # typed numbers are written with a point, so those that were text lose their comma
        as_floats = reader.decimal_mark == "," and not reader.table.format.is_text
    columns = list(block.columns)
    for name, column in reader.columns.items():
        if as_floats and column in reader.numeric_columns:
            columns[column] = as_column(values[name])
    return columns


def _with_one_mark(
    reader: ColumnReader, blocks: Iterator[Block], mark: Callable[[], str]
) -> Iterator[Block]:
    """The blocks, once the mark is known that their results must be written with.

    Until a number shows it, they wait on disk. Between commas a decimal comma is so rare that
    they do not wait, and a late one is an error.
    """
    with tempfile.TemporaryFile() as file:
        waiting, ready = 0, []
        for block in blocks:
            numeric = any(pa.types.is_floating(column.type) for column in block.columns)
            if reader.decimal_mark or reader.table.separator == "," or not numeric:
                ready.append(block)
                break
            pickle.dump(block, file, pickle.HIGHEST_PROTOCOL)
            waiting += 1
        file.seek(0)
        yield from (pickle.load(file) for _ in range(waiting))
    written = mark()
    yield from ready
    for block in blocks:
        if numeric and reader.decimal_mark not in (None, written):
            message = f"the decimal mark turns out to be `{reader.decimal_mark}` only after "
            message += f"results were written with `{written}`"
            raise reader.table.error(message, f"pass --decimal '{reader.decimal_mark}'")
        yield block


def _escaper(table: Table) -> Callable[[pa.Array], pa.Array]:
    """`escape_formulas`, with a notice the first time that it changes a cell."""

    def escape(text: pa.Array) -> pa.Array:
        escaped = escape_formulas(text)
        if escaped is not text:
            message = "cells that a spreadsheet would take for formulas now start with `'`"
            table.notice_once("formula", message, "--keep-formulas leaves them as they are")
        return escaped

    return escape


def _new_headings(table: Table, names: Sequence[str]) -> list[str]:
    headings: list[str] = []
    for name in names:
        heading = name
        if unused_name(name, table.header) != name:
            heading = unused_name(name, [*table.header, *names, *headings])
            message = f"the table already has a column `{name}`, so the result is in `{heading}`"
            table.notice("renamed", message)
        headings.append(heading)
    return headings
