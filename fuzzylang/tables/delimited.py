"""Reading CSV, TSV and their kin.

The `csv` module says what the rows are and on which line each starts. Arrow is a fast path for
chunks in which every line is one well-formed row, as nearly all are.
"""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, read_csv

from fuzzylang.base import plural
from fuzzylang.tables.cells import Array, count_lines, is_blank, matches, shown
from fuzzylang.tables.header import adopt_header, best_header, sample_size, usual_width
from fuzzylang.tables.table import MAX_ROW_CHARACTERS, Block, Row, Table, TextChunk

# Where two fit equally well, the comma is more likely to be part of the cells.
_SEPARATORS = "\t;|,"
_EXCEL_SEPARATOR_LINE = re.compile(r'"?sep=([ -!#-~\t])"?[,;\t]*(\r\n|\r|\n)', re.IGNORECASE)
_QUOTE_HINT = 'a cell in quotes ends with `"`, and a quote inside it is written `""`'


def read_delimited(table: Table, chunks: Iterator[TextChunk], expected: Collection[str]) -> None:
    """Gives the table its header, separator and blocks."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_ROW_CHARACTERS))
    line, text = next((chunk for chunk in chunks if not chunk[1].isspace()), (1, ""))
    start = len(text) - len(text.lstrip("\r\n"))
    line, text = line + count_lines(text[:start]), text[start:]
    while count_lines(text) < sample_size(table) and len(text) < MAX_ROW_CHARACTERS:
        if (more := next(chunks, None)) is None:
            break
        text += more[1]
    separator = table.options.separator
    if declared := _EXCEL_SEPARATOR_LINE.match(text):
        separator, line, text = separator or declared[1], line + 1, text[declared.end() :]
    table.separator = separator = separator or _find_separator(table, (line, text), expected)

    rows = _sample(table, (line, text), separator)
    header_line = adopt_header(table, rows, expected)
    body = [row for row in rows if row[0] > header_line]
    usual = usual_width(body) if body else len(table.header)
    while len(table.header) > usual and not table.header[-1].strip():
        table.header.pop()
    if header_line:
        last = header_line + count_lines(" ".join(table.header))
        line, text = last + 1, "".join(_lines(text)[last + 1 - line :])
    table.first_data_line = line
    table.blocks = _blocks(table, chain([(line, text)], chunks), max(usual, len(table.header)))


def _rows(table: Table, chunk: TextChunk, separator: str, *, strict: bool) -> Iterator[Row]:
    """The rows that are not blank. Unless it is `strict`, a quote may stand anywhere.

    If it is, a last row whose quote is still open comes with no cells.
    """
    first, text = chunk
    lines = _lines(_without_spaces_around_quotes(text, separator))
    # The reader fails on the extra, empty line only if a quote is still open.
    reader = csv.reader([*lines, ""], delimiter=separator, strict=strict)
    line = first
    try:
        for cells in reader:
            if not is_blank(cells):
                yield line, cells
            line = first + reader.line_num
    except csv.Error:
        if strict and reader.line_num > len(lines):
            yield line, []
        elif strict:
            message = "text follows the quote that closes a cell"
            raise table.error(message, _QUOTE_HINT, line) from None


def _sample(table: Table, chunk: TextChunk, separator: str) -> list[Row]:
    return list(islice(_rows(table, chunk, separator, strict=False), sample_size(table)))


def _find_separator(table: Table, chunk: TextChunk, expected: Collection[str]) -> str:
    """The separator under which the header has the expected names, and the rows its width."""
    line, text = chunk
    chunk = line, "".join(islice(io.StringIO(text, newline=""), 10 * sample_size(table)))

    def fit(separator: str) -> tuple[float, ...]:
        rows = _sample(table, chunk, separator)
        if not rows:
            return ()
        table.check_width(len(rows[0][1]))
        header = best_header(rows, expected, table.options.header_row)
        width = len(header.cells)
        agreeing = sum(len(cells) == width for _, cells in rows) / len(rows)
        if width > 1:
            named = header.textual or table.options.header_row is not None
            return header.matches, named, agreeing
        # One column: a separator that occurs nowhere will do, and the comma is the usual one.
        return header.matches, False, 0, agreeing, separator == ",", separator == ";"

    return max(_SEPARATORS, key=fit)


def _lines(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


def _without_spaces_around_quotes(text: str, separator: str) -> str:
    """People type `a, "b, c"`, where the `csv` module expects the quote right after the comma."""
    if separator == " " or not (' "' in text or '" ' in text):
        return text
    inside = f"[^{re.escape(separator)}\\r\\n]"
    return re.sub(f'(?<!{inside}) *+("(?:[^"]++|"")*+(?:"|\\Z))(?: *+(?!{inside}))?', r"\1", text)


def _blocks(table: Table, chunks: Iterable[TextChunk], usual_width: int) -> Iterator[Block]:
    """Rows may end in empty cells that the header lacks, which `usual_width` counts."""
    unfinished: TextChunk | None = None
    for line, text in chunks:
        if unfinished:
            line, text = unfinished[0], unfinished[1] + text
        block, unfinished = _with_arrow(table, line, text, usual_width), None
        if block is None:
            block, unfinished = _with_csv(table, line, text)
        if len(block):
            yield block
        # Unlike a blank line, `""` is a cell even at the end. Data frames write NaN so.
        filled = text.rstrip() if len(table.header) == 1 and not unfinished else ""
        if filled == '""' or filled.endswith(('\n""', '\r""')):
            yield Block.of_rows([(line + count_lines(filled), [""])])
        if unfinished and len(unfinished[1]) > MAX_ROW_CHARACTERS:
            break
    if unfinished:
        raise table.error("a quote is never closed", _QUOTE_HINT, unfinished[0])


def _with_arrow(table: Table, line: int, text: str, usual_width: int) -> Block | None:
    data, mark = text.encode(), f"\\x{ord(table.separator):02x}"
    cell = f'(?:"(?:[^"\\r\\n]|"")*"| *(?:[^ "{mark}\\r\\n][^{mark}\\r\\n]*)?)'
    one_row_a_line = f"^(?:{cell}[{mark}\\r\\n])*$"
    if b'"' in data and not matches(pa.array([data], pa.binary()), one_row_a_line)[0]:
        return None
    names = list(map(str, range(usual_width)))
    reading = ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1)
    parsing = ParseOptions(delimiter=table.separator, ignore_empty_lines=False)
    as_text = ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False)
    try:
        parsed = read_csv(pa.BufferReader(data), reading, parsing, as_text)
    except pa.ArrowInvalid:
        return None
    columns, width = [column.combine_chunks() for column in parsed.columns], len(table.header)
    if not all(_blank(column).all() for column in columns[width:]):
        return None
    block = Block(columns[:width], line + np.arange(parsed.num_rows))
    blank = np.ones(len(block), bool)
    for column in block.columns:
        blank &= _blank(column)
        if not blank.any():
            return block
    return block.take(np.flatnonzero(~blank))


def _with_csv(table: Table, line: int, text: str) -> tuple[Block, TextChunk | None]:
    """The finished rows of the text, and the row whose quote is still open at its end."""
    rows: list[Row] = []
    for start, cells in _rows(table, (line, text), table.separator, strict=True):
        if not cells:
            return Block.of_rows(rows), (start, "".join(_lines(text)[start - line :]))
        rows.append((start, _fitted(table, start, cells)))
    return Block.of_rows(rows), None


def _fitted(table: Table, line: int, cells: list[str]) -> list[str]:
    width = len(table.header)
    if len(cells) >= width and is_blank(cells[width:]):
        return cells[:width]
    if len(cells) == width - 1 and not table.header[-1].strip():
        return [*cells, ""]
    if len(cells) > width:
        hint = f"put quotes around a cell that holds {table.separator!r}"
    else:
        hint = "every row needs all its separators; delete the row if it is only a note"
    hint += "\nif the layout was misjudged, pass --separator or --header-row"
    row, count = shown(table.separator.join(cells)), plural(len(cells), "cell")
    raise table.error(f"the row {row} has {count}, but the header has {width}", hint, line)


def _blank(column: pa.Array) -> Array:
    return np.asarray(pc.or_(pc.equal(column, ""), pc.utf8_is_space(column)))
