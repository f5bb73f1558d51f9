"""Reading a worksheet of an xlsx workbook, and writing one in which text stays text."""

import errno
import math
import os
import re
import warnings
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from io import BytesIO
from itertools import chain, islice
from typing import Any, BinaryIO
from xml.etree.ElementTree import iterparse

from fuzzylang.base import install_hint, listing, matching, suggest
from fuzzylang.files import file_error, kept_file
from fuzzylang.model import FuzzyError
from fuzzylang.tables.cells import shown
from fuzzylang.tables.header import adopt_header, best_header, sample_size
from fuzzylang.tables.table import BLOCK_CELLS, MAX_COLUMNS, Block, Formatted, Row, Table

try:
    import openpyxl
    from openpyxl.cell import Cell, WriteOnlyCell
except ImportError:
    _HINT = f"{install_hint('xlsx')}, or use CSV"
    raise FuzzyError.of("xlsx workbooks need the `xlsx` extra", hint=_HINT) from None

_RESULT_SHEET = "Results"
# A workbook is a zip archive, or a compound file if it has a password.
_WORKBOOK_STARTS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
MAX_SHEET_ROWS = 1_048_576
MAX_SHEET_CELL_CHARACTERS = 32_767
# Worksheets unpack to about ten times their size.
MAX_WORKBOOK_EXPANSION = 200
MAX_WORKBOOK_BYTES = 2 << 30
# Below this size, a workbook may unpack to any multiple of its own.
_SMALL_BYTES = 8 << 20
_ESCAPED = re.compile(r"_x(00[01][0-9A-F]|005F)_", re.IGNORECASE)
_LEADING_ZEROS = re.compile(r"00+")
# In a number format: text shown as it is, then colours, conditions and padding.
_LITERAL = re.compile(r""""[^"]*"|\\.""")
_UNSHOWN = re.compile(r"\[[^\]]*\]|[_*].")
_CHUNK_BYTES = 1 << 20
_PLACEHOLDERS = "", "0", "0.0"
_FORMULA_TAG = re.compile(rb"[<:]f[\s/>]")
_AWAITS_CALCULATION = re.compile(
    rb"""calcPr\s[^>]*(fullCalcOnLoad\s*=\s*["'](1|true)|calcCompleted\s*=\s*["'](0|false))"""
)
# Characters that XML cannot hold, and text that would be taken for the escape of one.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_SHOWN_DIGITS = 15

_SheetRow = tuple[int, list[object]]
"""Its number, and what its cells store."""


def read_xlsx(table: Table, file: BinaryIO, expected: Collection[str]) -> None:
    """Gives the table the header and blocks of the chosen sheet, or the one that fits best."""
    with _library_errors(table):
        unpacked = _check_size(table, file)
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        sheet = _choose_sheet(table, book.worksheets, expected)
        if cell := _uncalculated_cell(file, sheet._get_source):
            message = f"the formula in cell {cell} has no stored result: it was never calculated"
            hint = "open the workbook in a spreadsheet, recalculate it and save it\n"
            raise table.error(message, hint + "in LibreOffice, Ctrl+Shift+F9 recalculates")
        last_row = sheet.max_row
        rows = _rows(table, sheet)
        first = list(islice(rows, sample_size(table)))
    header_line = adopt_header(table, _as_texts(first), expected)
    del table.header[max(len(cells) for line, cells in first if line >= header_line) :]
    table.first_data_line = header_line + 1
    body = chain((row for row in first if row[0] > header_line), rows)
    table.blocks = _blocks(table, body, most_cells=max(unpacked, _SMALL_BYTES))
    table.fraction_read = lambda done: done / last_row if last_row else None


def _blocks(table: Table, rows: Iterator[_SheetRow], most_cells: int) -> Iterator[Block]:
    width = len(table.header)
    while True:
        with _library_errors(table):
            batch = list(islice(rows, BLOCK_CELLS // width))
        if not batch:
            return
        most_cells -= len(batch) * width
        if most_cells < 0:  # a cell that is there takes several bytes
            message = "this sheet spans a vast area, nearly all of it empty"
            raise table.error(message, line=batch[-1][0])
        if wide := [line for line, cells in batch if len(cells) > width]:
            message = f"cells to the right of the header are left out, first in row {wide[0]}"
            hint = "name their column to keep them"
            table.notice_once("unnamed-column", message, hint, warn=True)
        batch = [(line, _fit(cells, width)) for line, cells in batch]
        yield Block.of_rows(_as_texts(batch), [cells for _, cells in batch])


@contextmanager
def _library_errors(table: Table) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter here
            yield
    except FuzzyError:
        raise
    except Exception as error:  # openpyxl meets damage with errors of every kind
        hint = "only xlsx workbooks are read; open it in a spreadsheet and save it as xlsx or CSV"
        raise table.error(f"this workbook cannot be read: {str(error)[:200]}", hint) from None


def _check_size(table: Table, file: BinaryIO) -> int:
    """How many bytes the workbook unpacks to. `zipfile` never reads past the stated sizes."""
    with zipfile.ZipFile(file) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    packed = file.seek(0, 2)
    if unpacked > min(MAX_WORKBOOK_BYTES, max(_SMALL_BYTES, MAX_WORKBOOK_EXPANSION * packed)):
        hint = f"the limits are {MAX_WORKBOOK_BYTES >> 30} GiB and {MAX_WORKBOOK_EXPANSION} times"
        hint += " the file's size; save the sheet as CSV"
        raise table.error(f"this workbook would unpack to {unpacked >> 20:,} MiB", hint)
    return unpacked


def _choose_sheet(table: Table, sheets: list[Any], expected: Collection[str]) -> Any:
    if (asked := table.options.sheet) is not None:
        known = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
        known |= {matching.folded(sheet.title): sheet for sheet in sheets}
        if matching.folded(asked) not in known:
            hint = suggest(asked, (sheet.title for sheet in sheets))
            raise table.error(f"the workbook has no sheet {shown(asked)}", hint)
        return known[matching.folded(asked)]
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
    if len(visible) == 1:
        return visible[0]
    matches = {}
    for sheet in visible:
        if rows := _as_texts(list(islice(_rows(table, sheet), sample_size(table)))):
            matches[sheet] = best_header(rows, expected, table.options.header_row).matches
    best = [sheet for sheet, count in matches.items() if count == max(matches.values())]
    if len(best) > 1:
        titles = ", ".join(shown(sheet.title) for sheet in best[:10])
        raise table.error(f"the data could be on any of the sheets {titles}", "choose with --sheet")
    if len(matches) > 1:
        table.notice("sheet", f"read the sheet {shown(best[0].title)}", "--sheet chooses another")
    return (best or visible)[0]


def _rows(table: Table, sheet: Any) -> Iterator[_SheetRow]:
    """The rows that are not blank, without the empty cells at their ends."""
    sheet.reset_dimensions()  # some programs state them wrongly
    for line, cells in enumerate(sheet.iter_rows(), 1):
        if line > MAX_SHEET_ROWS:
            raise table.error(f"a worksheet may have at most {MAX_SHEET_ROWS:,} rows")
        stored: list[object] = []
        for cell in cells:
            if cell.value is not None:
                stored += [None] * (cell.column - 1 - len(stored))
                stored.append(_stored(cell))
        if any(value.strip() if isinstance(value, str) else value is not None for value in stored):
            yield line, stored


def _stored(cell: Any) -> object:
    value = cell.value
    if isinstance(value, str):
        return _ESCAPED.sub(lambda code: chr(int(code[1], 16)), value)
    return value if cell.number_format == "General" else Formatted(value, cell.number_format)


def _as_text(stored: object) -> str:
    value, number_format = stored if isinstance(stored, Formatted) else (stored, "")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and "%" in (visible := _UNSHOWN.sub("", number_format)):
        # A percent sign multiplies by 100, unless it is in quotes.
        points = Decimal(repr(value)).scaleb(2 if "%" in _LITERAL.sub("", visible) else 0)
        return f"{points:f}%"
    if isinstance(value, int) and _LEADING_ZEROS.fullmatch(number_format):
        return f"{value:0{len(number_format)}}"  # a code, such as 007
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return "" if value is None else str(value)


def _fit(cells: list[object], width: int) -> list[object]:
    return cells[:width] + [None] * (width - len(cells))


def _as_texts(rows: list[_SheetRow]) -> list[Row]:
    """All of one width."""
    width = max((len(cells) for _, cells in rows), default=0)
    return [(line, list(map(_as_text, _fit(cells, width)))) for line, cells in rows]


def _uncalculated_cell(file: BinaryIO, open_sheet: Callable[[], Any]) -> str | None:
    """The address of a formula in the sheet whose result is absent or only a placeholder.

    Libraries that write workbooks cannot calculate. Some store no result, as openpyxl does.
    Others, such as XlsxWriter, store 0 and mark the workbook to be calculated when it is next
    opened. openpyxl shows neither that mark nor a formula beside its result, so this reads the XML.
    """
    with open_sheet() as sheet:
        # A quick look spares most sheets a second parse. A tag may cross the end of a chunk.
        chunks = iter(partial(sheet.read, _CHUNK_BYTES), b"")
        if not any(_FORMULA_TAG.search(chunk + sheet.peek(2)) for chunk in chunks):
            return None
    with zipfile.ZipFile(file) as archive:
        books = (name for name in archive.namelist() if name.lower().endswith("workbook.xml"))
        awaits = any(_AWAITS_CALCULATION.search(archive.read(name)) for name in books)
    # Nothing tells a result of 0 that a library was given from one that it made up.
    absent = (None, *_PLACEHOLDERS) if awaits else (None,)
    with open_sheet() as sheet:
        for _, row in iterparse(sheet):
            if row.tag.rpartition("}")[2] != "row":
                continue
            for cell in row.iterfind("*/{*}f/.."):
                result = cell.findtext("{*}v", cell.findtext(".//{*}t"))
                is_text = cell.get("t") in ("str", "inlineStr")  # only text can be an empty result
                if result in absent or not (result or is_text):
                    return str(cell.get("r", "?"))
            row.clear()
    return None


def refuse_to_lose_sheets(path: str) -> None:
    """Stops a table from replacing a workbook that holds more than an earlier result."""
    with open(path, "rb") as file:
        if not file.read(4).startswith(_WORKBOOK_STARTS):
            return
        try:
            with warnings.catch_warnings(action="ignore"):
                titles = openpyxl.load_workbook(file, read_only=True, keep_links=False).sheetnames
        except Exception:
            raise kept_file(path, "this unreadable workbook would be erased") from None
    if lost := [shown(title) for title in titles if title != _RESULT_SHEET]:
        raise kept_file(path, f"the result would erase {listing(lost)} in this workbook")


def write_xlsx(file: BinaryIO, name: str, header: list[str], blocks: Iterable[Block]) -> None:
    """`name` is the file's, for messages."""
    _check_fits(name, len(header), MAX_COLUMNS, "columns")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet(_RESULT_SHEET)
    sheet.freeze_panes = "A2"
    rows = 1
    try:
        sheet.append([_cell(sheet, name, heading) for heading in header])
        for block in blocks:
            rows += len(block)
            _check_fits(name, rows, MAX_SHEET_ROWS, "rows")
            stored = block.stored or ()
            typed = (column.to_pylist() for column in block.columns[len(stored) :])
            for values in zip(*stored, *typed, strict=True):
                sheet.append([_cell(sheet, name, value) for value in values])
        packed = BytesIO()  # an archive left open on a failed file would complain at exit
        book.save(packed)
        file.write(packed.getbuffer())
    except BaseException as error:
        with suppress(Exception):
            sheet.close()
        # Where lxml is installed, openpyxl writes with it, and a full disk is its `IO_ENOSPC`.
        if found := re.fullmatch(r"IO_(E[A-Z]+)", str(error)):
            code = getattr(errno, found[1], errno.EIO)
            raise OSError(code, os.strerror(code)) from None
        raise


def _check_fits(name: str, count: int, limit: int, noun: str) -> None:
    if count > limit:
        message = f"a worksheet holds at most {limit:,} {noun}"
        raise file_error(name, message, "write CSV or Parquet instead")


def as_stored(cells: Iterable[str], mark: str) -> list[object]:
    """Cells of a text table, as numbers where a worksheet will show them just as they are."""
    plain = re.compile(rf"(?!-[0{mark}]*$)-?(0|[1-9][0-9]*)([{mark}][0-9]+)?")

    def stored(cell: str) -> object:
        if not plain.fullmatch(cell) or sum(map(str.isdigit, cell)) > _SHOWN_DIGITS:
            return cell
        number, decimals = Decimal(cell.replace(mark, ".")), cell.partition(mark)[2]
        return Formatted(number, "0." + "0" * len(decimals)) if decimals[-1:] == "0" else number

    return list(map(stored, cells))


def _cell(sheet: Any, name: str, value: object) -> Cell | None:
    if isinstance(value, Formatted):
        if cell := _cell(sheet, name, value.value):
            cell.number_format = value.number_format
        return cell
    if value is None or value == "" or value != value:
        return None
    if isinstance(value, bool | date | time | timedelta) and not getattr(value, "tzinfo", None):
        return WriteOnlyCell(sheet, value)  # type: ignore[arg-type]
    # A long whole number is an identifier, which a float would round.
    is_short = isinstance(value, int | Decimal) and abs(value) < 10**_SHOWN_DIGITS
    if is_short or (isinstance(value, float) and math.isfinite(value)):
        cell = WriteOnlyCell(sheet, str(value))  # as a number, it would lose its last digit
        cell.data_type = "n"
        return cell
    text = _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", str(value))
    _check_fits(name, len(text), MAX_SHEET_CELL_CHARACTERS, "characters in a cell")
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # never a formula or an error value
    cell.number_format = "@"  # nor once someone edits it
    return cell
