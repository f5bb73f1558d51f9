"""Opening a table: its first bytes, not its name, say which format it has."""

import codecs
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzylang import files
from fuzzylang.base.matching import TableOptions
from fuzzylang.tables.arff import ARFF_START, read_arff
from fuzzylang.tables.cells import count_lines, joined, shown
from fuzzylang.tables.delimited import read_delimited
from fuzzylang.tables.table import MAX_ROW_CHARACTERS, Block, Table, TableFormat, TextChunk

CHUNK_BYTES = 1 << 20

_ZIP = b"PK\x03\x04"
_PARQUET = b"PAR1\x15"  # the mark of the format, and the first byte of a page or of the footer
_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": ("an old or password-protected workbook", "save it as xlsx or CSV"),
    b"\x1f\x8b": ("compressed with gzip", "pipe it through `gzip -dc`, and pass `-` as the table"),
    b"MATLAB 5.0 MAT": ("a MATLAB data file", "export it with `writetable`"),
}
_WORD_BEYOND_ASCII = re.compile(r'(?<!\w)\w*+[^\x00-\x7f][^\s,;|"]*', re.ASCII)


@contextmanager
def open_table(
    path: files.PathLike, options: TableOptions | None = None, expected: Collection[str] = ()
) -> Iterator[Table]:
    """The table at `path`, or on standard input for `-`. `expected` names help find its header."""
    name = os.fspath(path)
    with ExitStack() as stack:
        if name == files.STANDARD_STREAM:
            name, file = "<stdin>", sys.stdin.buffer
        else:
            file = stack.enter_context(open(path, "rb"))
        table = Table(name, options or TableOptions())
        expected = [*expected, *(heading for _, heading in table.options.column)]
        start = file.read(CHUNK_BYTES)
        for mark, (kind, hint) in _UNREADABLE.items():
            if start.startswith(mark):
                raise table.error(f"this file is {kind}", hint)
        if start.startswith(_ZIP):
            from fuzzylang.tables.xlsx import read_xlsx

            table.format = TableFormat.XLSX
            read_xlsx(table, _rewound(file, start, stack), expected)
        elif start.startswith(_PARQUET):
            from fuzzylang.tables.parquet import read_parquet

            table.format = TableFormat.PARQUET
            read_parquet(table, _rewound(file, start, stack))
        else:
            _read_text(table, file, start, expected)
        if table.format in TableFormat.EDITED_BY_HAND:
            table.blocks = _with_blank_rows(table, table.blocks)
        yield table


def _rewound(file: BinaryIO, start: bytes, stack: ExitStack) -> BinaryIO:
    """The file from its beginning, for a format that jumps about; a pipe is copied first."""
    if not file.seekable():
        copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        copy.write(start)
        shutil.copyfileobj(file, copy)
        file = copy
    file.seek(0)
    return file


def _read_text(table: Table, file: BinaryIO, start: bytes, expected: Collection[str]) -> None:
    if os.path.isfile(table.name) and (size := os.path.getsize(table.name)):
        table.fraction_read = lambda rows: file.tell() / size
    text = _text_chunks(table, chain([start], iter(partial(file.read, CHUNK_BYTES), b"")))
    first = next(text, (1, ""))
    if ARFF_START.match(first[1]):
        table.format = TableFormat.ARFF
        read_arff(table, chain([first], text))
    else:
        read_delimited(table, chain([first], text), expected)


def _text_chunks(table: Table, chunks: Iterable[bytes]) -> Iterator[TextChunk]:
    line, rest = 1, ""
    try:
        for text, codec in _decoded(iter(chunks), table.options.encoding):
            if codec != "utf-8" or text.startswith(files.BYTE_ORDER_MARK):
                table.byte_order_mark = True
            text = rest + (text.removeprefix(files.BYTE_ORDER_MARK) if line == 1 else text)
            is_guess = not (table.options.encoding or files.is_unicode(codec) or text.isascii())
            if is_guess and (word := _WORD_BEYOND_ASCII.search(text)):
                page = files.code_page_name(codec)
                message = f"not UTF-8, so read as {page}, which gives {shown(word[0])}"
                table.notice_once("encoding", message, f"if that is wrong, {files.ENCODING_HINT}")
            # A carriage return at the very end may be half of a line end.
            cut = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1
            text, rest = text[:cut], text[cut:]
            if text:
                yield line, text
                line += count_lines(text)
            if len(rest) > MAX_ROW_CHARACTERS:
                message = f"a line may hold at most {MAX_ROW_CHARACTERS:,} characters"
                raise table.error(message, line=line)
    except UnicodeDecodeError as error:
        lines, message = files.undecodable(error)
        raise table.error(message, files.ENCODING_HINT, line + lines) from None
    except UnicodeError as error:
        hint = "a table is delimited text, Parquet, xlsx, KEEL or ARFF"
        raise table.error(f"{error}, not a table", hint) from None
    if rest:
        yield line, rest + "\n"


def _decoded(chunks: Iterator[bytes], encoding: str | None) -> Iterator[tuple[str, str]]:
    """Text and its codec. A pipe cannot be read twice, so the choice waits for the ASCII to end."""
    for chunk in chunks:
        if not encoding and chunk.isascii() and not files.is_wide(chunk):
            yield chunk.decode(), "utf-8"
            continue
        start = chunk + next(chunks, b"")  # the chunk may end within its first word beyond ASCII
        end = next(chunks, b"")
        # Where more follows, the last line is cut short, perhaps within a character.
        whole_lines = start[: max(start.rfind(b"\n"), start.rfind(b"\r"))] if end else start
        codec = files.codec_of(whole_lines, encoding)
        for text in codecs.iterdecode(chain([start, end], chunks), codec):
            yield text, codec


def _with_blank_rows(table: Table, blocks: Iterator[Block]) -> Iterator[Block]:
    """The blocks, in which a blank row above the last value of a single column is an empty cell.

    The readers skip blank rows, so these show as gaps in the line numbers.
    """
    line = table.first_data_line
    for block in blocks:
        ends, contents = block.lines + 1, [joined(cells) for cells in block.columns]
        for cells, content in zip(block.columns, contents, strict=True):
            # A quoted cell may span lines, but a worksheet's cell is in one row.
            if not block.stored and (b"\n" in content or b"\r" in content):
                ends += pc.count_substring_regex(cells, r"\r\n?|\n").to_numpy()
        gaps = np.column_stack([np.append(line, ends[:-1]), block.lines])
        gaps, line = gaps[gaps[:, 0] < gaps[:, 1]], int(ends[-1])
        in_use = sum(bool(name or text) for name, text in zip(table.header, contents, strict=True))
        if len(gaps) and in_use > 1:
            table.notice_once("skipped", f"blank rows are skipped, first {table.place(gaps[0, 0])}")
        elif len(gaps):
            table.notice_once("blank", f"{table.place(gaps[0, 0])} is blank, and so missing")
            lines = np.concatenate([block.lines, *(np.arange(*gap) for gap in gaps)])
            added = len(lines) - len(block)
            columns = [pa.concat_arrays([cells, pa.repeat("", added)]) for cells in block.columns]
            stored = block.stored and [[*cells, *[None] * added] for cells in block.stored]
            block = Block(columns, lines, stored).take(np.argsort(lines))
        yield block
