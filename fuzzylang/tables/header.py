"""Finding the header among the first rows of a table, and the wanted columns in it."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from fuzzylang.base.diagnostics import closest, suggest
from fuzzylang.base.matching import find_name, folded, name_key
from fuzzylang.model import Diagnostic, FuzzyError
from fuzzylang.tables.cells import shown
from fuzzylang.tables.table import Row, Table

_SAMPLE_ROWS = 100
# Fewer rows up to the last number may all be titles.
_LEAST_DATA_ROWS = 3
_LISTED_COLUMNS = 12
_REPORTED_NAMES = 20

_NUMBER = re.compile(r"\s*[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?\s*")


class Header(NamedTuple):
    """A row that may be the header, with how many of the expected names it holds."""

    line: int
    cells: list[str]
    matches: int

    @property
    def textual(self) -> bool:
        return self.matches > 0 or 2 * _numbers(self.cells) <= _filled(self.cells)


def sample_size(table: Table) -> int:
    """How many rows to look at for the header."""
    return _SAMPLE_ROWS + (table.options.header_row or 0)


def usual_width(rows: Sequence[Row]) -> int:
    """The number of cells that most rows have; of equals, the one seen last."""
    return Counter(len(cells) for _, cells in reversed(rows)).most_common(1)[0][0]


def best_header(rows: Sequence[Row], expected: Collection[str], line: int | None) -> Header:
    """The row on `line`; else the one with most expected names; else the fullest above the data.

    `rows` are not blank, and there is at least one.
    """
    names = set(map(name_key, expected))
    found = [
        Header(at, cells, len(names.intersection(map(name_key, cells))) if names else 0)
        for at, cells in rows
    ]
    if line is not None:
        return next((header for header in found if header.line >= line), found[0])
    # A note below the numbers may have more separators than the table.
    last = max((i for i, header in enumerate(found) if _numbers(header.cells)), default=0)
    without_notes = found[: last + 1] if last >= _LEAST_DATA_ROWS else found
    widest = max(_filled(header.cells) for header in without_notes)
    if any(header.matches for header in found):
        return max(found, key=lambda header: (header.matches, 2 * _filled(header.cells) > widest))
    data = (i for i, h in enumerate(found) if _filled(h.cells) == widest and _numbers(h.cells))
    above = found[: next(data, len(found)) + 1]
    # Data frames leave the name of their first column, the index, empty.
    return max(above, key=lambda h: (h.textual, 1 + _filled(h.cells[1:])))


def adopt_header(table: Table, rows: Sequence[Row], expected: Collection[str]) -> int:
    """Gives the table its header, and returns the line of it: 0 if the user says there is none."""
    if not rows:
        raise table.error("the table is empty", "it needs a row of column names, then the data")
    table.check_width(max(len(cells) for _, cells in rows))
    chosen = table.options.header_row
    if chosen == 0:
        table.header = [f"x{number}" for number in range(1, usual_width(rows) + 1)]
        return 0
    header = best_header(rows, expected, chosen)
    if chosen is not None and header.line != chosen:
        raise table.error(f"--header-row names {table.place(chosen)}, which is empty")
    if chosen is None and not header.textual:
        hint = (
            f"add a row of names, or pass --header-row {header.line} if these are the names\n"
            "with --header-row 0 the columns are called x1, x2 and so on"
        )
        raise table.error("the table starts with numbers, not column names", hint, header.line)
    if chosen is None and header.line != rows[0][0]:
        message = f"the header is on {table.place(header.line)}; what is above it is left out"
        table.notice("header", message)
    table.header = header.cells
    return header.line


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _numbers(cells: list[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)


def match_columns(table: Table, names: Collection[str]) -> dict[str, int]:
    """The column of each name that has one: that of --column, else the one spelt most alike."""
    assigned = assigned_columns(table)
    found = {name: assigned[given] for given in assigned if (name := find_name(given, names))}
    return _match_headings(table, names, found)


def assigned_columns(table: Table) -> dict[str, int]:
    """The column of each name that --column gives."""
    assigned = {}
    for name, heading in table.options.column:
        found = _match_headings(table, [heading], {})
        if not found:
            hint = suggest(heading, [text.strip() for text in table.header])
            raise table.error(f"--column {name}: the table has no column {shown(heading)}", hint)
        assigned[name] = found[heading]
    return assigned


def check_option_names(table: Table, names: Collection[str]) -> None:
    """Refuses a name after --column or --percent that is none of these, and so does nothing."""
    for given, _ in table.options.column:
        if find_name(given, names) is None:
            raise table.error(f"--column: there is no variable `{given}`", suggest(given, names))
    known = set(map(name_key, (*names, *table.header)))
    for named, _ in table.options.percent:
        if named is not None and name_key(named) not in known:
            raise table.error(f"--percent: there is no column `{named}`", suggest(named, names))


def _match_headings(table: Table, names: Collection[str], found: dict[str, int]) -> dict[str, int]:
    for spelling in (str, str.strip, folded, name_key):
        free: dict[str, list[int]] = defaultdict(list)
        taken = set(found.values())
        for index, heading in enumerate(table.header):
            if index not in taken:
                free[spelling(heading)].append(index)
        claims: dict[int, str] = {}
        for name in names:
            if name in found or not (columns := free.get(spelling(name))):
                continue
            if len(columns) > 1:
                both = " and ".join(str(index + 1) for index in columns[:2])
                hint = "rename one of them, or choose with --column NAME=HEADER"
                raise table.error(f"columns {both} could both be `{name}`", hint)
            if (rival := claims.setdefault(columns[0], name)) != name:
                heading = shown(table.header[columns[0]])
                message = f"the column {heading} could be `{rival}` or `{name}`"
                raise table.error(message, "spell its name exactly, or pass --column NAME=HEADER")
            found[name] = columns[0]
    return {name: found[name] for name in names if name in found}


def require_columns(table: Table, names: Iterable[str], found: dict[str, int]) -> None:
    """Refuses a table in which some of the names were not found."""
    absent = [name for name in names if name not in found][:_REPORTED_NAMES]
    taken = set(found.values())
    headings = {index: text.strip() for index, text in enumerate(table.header) if text.strip()}
    free = [heading for index, heading in headings.items() if index not in taken]
    listed = ", ".join(map(shown, list(headings.values())[:_LISTED_COLUMNS]))
    listing = f"its columns are {listed}"
    if len(headings) > _LISTED_COLUMNS:
        listing += ", ..."
    if not found:
        listing += "\nif that is not the header, pass --header-row or --separator"
    if len(table.header) == 1 and len(set(map(folded, absent)) & set(_words(table.header[0]))) > 1:
        hint = "if single spaces stand between the cells, pass --separator space"
        raise table.error(f"the table has only one column, {shown(table.header[0])}", hint)
    problems: list[Diagnostic] = []
    for name in absent:
        match = closest(name, free) or next((h for h in free if folded(name) in _words(h)), None)
        if match is None:
            hint = f"{listing}\n--column NAME=HEADER reads a column of another name"
        else:
            option = shlex.quote(f"{name}={match}")
            hint = f"did you mean {shown(match)}? then pass --column {option}"
        problems += table.error(f"the table has no column `{name}`", hint).diagnostics
    if problems:
        raise FuzzyError(*problems)


def _words(heading: str) -> list[str]:
    return folded(heading).replace("(", " ").replace("[", " ").split()
