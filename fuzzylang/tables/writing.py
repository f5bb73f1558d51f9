"""Writing a table, or a copy of one with more columns, in the format that the suffix names."""

import codecs
import os
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, starmap
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzylang.base.matching import TableOptions, unused_name
from fuzzylang.files import STANDARD_STREAM, PathLike, check_suffix, replacing, suffix_of
from fuzzylang.tables.cells import Array, as_text, joined, matches
from fuzzylang.tables.columns import ColumnReader
from fuzzylang.tables.numbers import NumberReader
from fuzzylang.tables.table import Block, Table, TableFormat

_TAB_SUFFIXES = ".tsv", ".tab"
# CSV under any other name would mislead whatever opens it, or replace a file of another kind.
_FORMATS = {
    **dict.fromkeys((".csv", *_TAB_SUFFIXES, ".txt", ".psv", ".out"), TableFormat.DELIMITED),
    **dict.fromkeys((".parquet", ".pq"), TableFormat.PARQUET),
    ".xlsx": TableFormat.XLSX,
}
_PIECE_BYTES = 1 << 20

_FORMULA_STARTS = list("=+-@\t\r")
_FORMULA = r"(?s)^[\t\r]*[-+=@].*[\pL\pN]"
# Signed numbers with or without a unit, telephone numbers and handles.
_HARMLESS = (
    r"^(?:[-+]\p{Sc}? ?[\d.,'’\pZ]+(?:[eE][-+]?\d+)?[\pL\p{Sc}%°²³/ ]*|[-+](?i:inf|infinity|nan)"
    r"|\+\d[\d ()-]*|@[\w.]+)$"
)


def format_to_write(path: PathLike) -> TableFormat:
    check_suffix(path, "a table", list(_FORMATS))
    return _FORMATS.get(suffix_of(path), TableFormat.DELIMITED)


def check_destination(path: str, force: bool) -> None:
    """Refuse now a name of another format, or a workbook that holds more than an earlier result."""
    if format_to_write(path) is TableFormat.XLSX and os.path.isfile(path) and not force:
        from fuzzylang.tables.xlsx import refuse_to_lose_sheets

        refuse_to_lose_sheets(path)


def write_table(
    path: PathLike, columns: Mapping[str, Sequence[Any] | Array], keep_formulas: bool = False
) -> None:
    """Replaces `path` with these columns of numbers or text; NaN and None are empty cells."""
    arrays = [_as_column(values) for values in columns.values()]
    block = Block(arrays, np.arange(len(arrays[0])))
    _Writer(path, Table("", TableOptions()), ".", keep_formulas).write(list(columns), [block])


def _as_column(values: Sequence[Any] | Array) -> pa.Array:
    column = pa.array(values, from_pandas=True)
    return column.cast(pa.string()) if pa.types.is_null(column.type) else column


@dataclass
class _Writer:
    """Writes a table that is saved as its `source` was, and adds to that table's notices."""

    path: PathLike
    source: Table
    mark: str
    keep_formulas: bool

    def write(self, header: list[str], blocks: Iterable[Block]) -> None:
        """Replaces the file once the last block is written, and not at all if any of them fails."""
        form = format_to_write(self.path)
        with replacing(self.path) as file:
            if form is TableFormat.XLSX:
                from fuzzylang.tables.xlsx import write_xlsx

                write_xlsx(file, os.fspath(self.path), header, blocks)
            elif form is TableFormat.PARQUET:
                from fuzzylang.tables.parquet import write_parquet

                write_parquet(file, self.source, header, blocks)
            else:
                self._write_text(file, header, blocks)

    def _write_text(self, file: BinaryIO, header: list[str], blocks: Iterable[Block]) -> None:
        separator = "\t" if suffix_of(self.path) in _TAB_SUFFIXES else self.source.separator
        becomes_csv = suffix_of(self.path) == ".csv" and suffix_of(self.source.name) != ".csv"
        if separator == "\t" and becomes_csv:
            separator = ";" if self.mark == "," else ","
        # Excel needs a byte-order mark to read UTF-8.
        is_file = self.path != STANDARD_STREAM
        if marked := is_file and self.source.byte_order_mark:
            file.write(codecs.BOM_UTF8)
        for columns in chain([[pa.array([name]) for name in header]], (b.columns for b in blocks)):
            *cells, last = (self._cells(column, separator) for column in columns)
            ended = pc.binary_join_element_wise(last, "\n", "")
            file.write(joined(pc.binary_join_element_wise(*cells, ended, separator)))
        # The source may have shown its code page only in a late row.
        if is_file and self.source.byte_order_mark and not marked and file.readable():
            _prepend(file, codecs.BOM_UTF8)

    def _cells(self, column: pa.Array, separator: str) -> pa.Array:
        text = as_text(column)
        if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
            text = text if self.mark == "." else pc.replace_substring(text, ".", self.mark)
        elif not self.keep_formulas and (formulas := _formulas(text)).any():
            text = pc.if_else(formulas, pc.binary_join_element_wise("'", text, ""), text)
            message = "cells that a spreadsheet would take for formulas now start with `'`"
            self.source.notice_once("formula", message, "--keep-formulas leaves them as they are")
        content = joined(text)
        if not any(special.encode() in content for special in f'{separator}"\r\n'):
            return text
        needed = pc.match_substring_regex(text, f'[\\x{ord(separator):02x}"\\r\\n]')
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
        return pc.if_else(needed, quoted, text)


def _formulas(text: pa.Array) -> Array:
    """Which cells a spreadsheet would take for formulas. Their first characters clear most."""
    suspect = np.array(pc.is_in(pc.utf8_slice_codeunits(text, 0, 1), pa.array(_FORMULA_STARTS)))
    cells = text.filter(suspect)
    if joined(cells).translate(None, b"0123456789.,") == b"-" * len(cells):
        return np.zeros_like(suspect)  # only negative numbers, which a pattern is slow to clear
    suspect[suspect] = matches(cells, _FORMULA) & ~matches(cells, _HARMLESS)
    return suspect


def _prepend(file: BinaryIO, start: bytes) -> None:
    """Moves a file's content back to make room, with one piece in memory at a time."""
    file.seek(0)
    while piece := file.read(_PIECE_BYTES):
        file.seek(-len(piece), os.SEEK_CUR)
        shifted = start + piece
        file.write(shifted[: len(piece)])
        start = shifted[len(piece) :]
    file.write(start)


def extend_table(
    reader: ColumnReader,
    path: PathLike,
    names: Sequence[str],
    compute: Callable[[dict[str, Array], int], Mapping[str, Array]],
    keep_formulas: bool = False,
) -> None:
    """Writes the reader's table to `path`, followed by the columns `names` of `compute`.

    `compute` takes the values that were read from a block, and its number of rows. A new column
    whose name is taken gets another one, and the table's notices say so.
    """
    table, form = reader.table, format_to_write(path)
    is_text = table.format in TableFormat.TEXT
    header = [*table.header, *_new_headings(table, names)]
    # If the numbers that are read show no decimal mark, the results match the table's others.
    others = NumberReader(table)
    unread = set(range(len(table.header))).difference(reader.numeric_columns)

    def mark() -> str:
        return (reader.numbers.mark or others.mark or ".") if is_text else "."

    def extended(block: Block, values: dict[str, Array]) -> Block:
        if is_text and reader.numbers.mark is None:
            others.observe(block, unread, unread=True)
        computed = compute(values, len(block))
        columns, stored = list(block.columns), block.stored
        if form is TableFormat.PARQUET:
            as_floats = table.format is not TableFormat.PARQUET
        else:  # typed numbers are written with a point, so those that were text lose their comma
            as_floats = reader.numbers.mark == "," and not is_text
        for name, column in reader.columns.items():
            if as_floats and column in reader.numeric_columns:
                columns[column] = _as_column(values[name])
        if is_text and form is TableFormat.XLSX:
            from fuzzylang.tables.xlsx import as_stored

            stored = [as_stored(column.to_pylist(), mark()) for column in block.columns]
        return Block([*columns, *(_as_column(computed[n]) for n in names)], block.lines, stored)

    blocks: Iterator[Block] = starmap(extended, reader)
    if is_text and form is TableFormat.DELIMITED:
        blocks = _with_one_mark(reader, blocks, mark)
    first = next(blocks, None)
    if first is None:  # an empty block gives the columns their types
        kinds = table.schema.types if table.schema else [pa.string()] * len(table.header)
        empty = Block([pa.array([], kind) for kind in kinds], np.empty(0, np.int64))
        first = extended(empty, reader.values(empty))
    _Writer(path, table, mark(), keep_formulas).write(header, chain([first], blocks))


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
            if reader.numbers.mark or reader.table.separator == "," or not numeric:
                ready.append(block)
                break
            pickle.dump(block, file, pickle.HIGHEST_PROTOCOL)
            waiting += 1
        file.seek(0)
        yield from (pickle.load(file) for _ in range(waiting))
    written = mark()
    yield from ready
    for block in blocks:
        if numeric and reader.numbers.mark not in (None, written):
            message = f"the decimal mark turns out to be `{reader.numbers.mark}` only after "
            message += f"results were written with `{written}`"
            raise reader.table.error(message, f"pass --decimal '{reader.numbers.mark}'")
        yield block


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
