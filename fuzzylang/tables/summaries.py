"""Leaving out the totals and averages that spreadsheets put among their data.

A row is a summary only if it has a heading such as `Subtotal`, and its numbers are what that
heading says of the rows above it, of those below it, or of all rows.
"""

import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from fuzzylang.base import listing, matching
from fuzzylang.model import Variable
from fuzzylang.tables.cells import Array, Floats, joined, map_cells, matches
from fuzzylang.tables.numbers import NumberReader
from fuzzylang.tables.table import Block, Table, TableFormat

_COLUMNS_COMPARED = 100
_SAMPLE_ROWS = 200
# A total may cover several groups, each with a subtotal of its own.
_GROUPS_COVERED = 30
# After this many rows that mostly disagree with a word, it is a label such as the grade `average`.
_ROWS_TRIED = 8
# A little over half of the last digit, as the numbers that are summed up may be rounded too.
_ROUNDING = 0.6
_SUM_TOLERANCE = 1e-3

_TOTAL = (
    "(sub-? ?|sous-|grand )?total(s|e|es|t)?|totaal|totaux|(zwischen|gesamt)?sum(me|ma|a)?|somme"
    "|gesamt(ergebnis)?|итого|合计|合計|小计|小計"
)
_Statistic = Callable[[Floats], Any]
_STATISTICS: dict[str, list[_Statistic]] = {
    # A row of totals has averages in the columns whose sum would mean nothing.
    f"{_TOTAL}|overall|all": [np.sum, np.mean, len],
    "average|avg|mean|mittelwert|durchschnitt|moyenne|promedio|média": [np.mean],
    "median": [np.median],
    "count|anzahl": [len],
    "min(imum)?|max(imum)?": [np.min, np.max],
    r"st(d|andard)?\.? ?dev(iation)?|std|sd": [np.std, partial(np.std, ddof=1)],
}
_WORD = "|".join(_STATISTICS)
# After the numbers, any other text is a remark. Spreadsheets head their subtotals `East Total`.
_BARE_HEADING = re.compile(rf"\W*({_WORD}|.* total)\W*")
_UNMISTAKABLE = re.compile("sub|sous|grand|zwischen|小")


def has_heading(block: Block, column: int) -> Array:
    """Which cells of the column hold a word such as `Total`."""
    text = block.text(column)
    # One search through all cells at once clears most columns far faster.
    if not matches(pa.array([joined(text)], pa.string()), f"(?i){_WORD}")[0]:
        return np.zeros(len(block), bool)
    return matches(text, rf"(?i)(^|\PL)({_WORD})($|\PL)")


def without_summaries(table: Table, variables: Sequence[Variable]) -> Iterator[Block]:
    """The table's blocks less their summary rows. A label of the variables heads none."""
    if table.format not in TableFormat.EDITED_BY_HAND or not (blocks := list(table.blocks)):
        return table.blocks
    columns = range(min(len(table.header), _COLUMNS_COMPARED))
    labels = {matching.folded(label) for v in variables if v.nominal for label in v.term_index}
    # Text is slow to skim, so only the columns that have a number in the first rows are read.
    reader, sample = NumberReader(table), blocks[0].take(np.arange(len(blocks[0]))[:_SAMPLE_ROWS])
    reader.observe(sample, columns, unread=True)
    numeric = [column for column in columns if np.isfinite(reader.skim(sample, column)).any()]
    headings = np.concatenate([_headings(b, columns, labels, numeric) for b in blocks])
    if not numeric or not headings.astype(bool).any():
        return iter(blocks)
    numbers = np.vstack([np.column_stack([reader.skim(b, c) for c in numeric]) for b in blocks])
    summaries = _Summaries(numbers, pa.array(headings, pa.string()))
    lines = np.concatenate([block.lines for block in blocks])
    if places := [table.place(line) for line in lines[summaries.found]]:
        message = f"left out as a summary of other rows: {listing(places)}"
        table.notice("totals", message, "if that is data, change its heading")
    if summaries.doubtful.any():
        message = f"{table.place(lines[summaries.doubtful][0])} is headed like a total, but its "
        message += "numbers do not add up, so it is read as data"
        table.notice("subtotal", message, "delete the row if it is no data", warn=True)
    kept = np.split(~summaries.found, np.cumsum([len(block) for block in blocks])[:-1])
    return (b.take(np.flatnonzero(rows)) for b, rows in zip(blocks, kept, strict=True))


def _headings(block: Block, columns: range, labels: set[str], numeric: list[int]) -> Array:
    """For each row, the first cell that may head a summary, or else nothing."""

    def heading(cell: str, after_numbers: bool) -> str:
        cell = matching.folded(cell)
        is_remark = after_numbers and not _BARE_HEADING.fullmatch(cell)
        return "" if cell in labels or is_remark or not _words(cell) else cell

    headings = np.full(len(block), "", object)
    for column in columns:
        rows = np.flatnonzero(has_heading(block, column))
        rows = rows[headings[rows] == ""]
        meaning = partial(heading, after_numbers=column > max(numeric, default=0))
        headings[rows] = map_cells(block.text(column).take(rows), meaning)
    return headings


def _words(cell: str) -> str:
    """The words such as `total` in a cell. `all` is one only by itself, unlike in `all fine`."""
    words = (found[0] for found in re.finditer(rf"\b({_WORD})\b", cell))
    return " ".join(w for w in words if w not in ("all", "overall") or w == cell.strip(" :"))


def _statistics(heading: str) -> list[_Statistic]:
    named = (each for words, each in _STATISTICS.items() if re.search(words, heading))
    return [statistic for each in named for statistic in each]


class _Summaries:
    """Marks the summaries as `found`, and as `doubtful` the plain totals that do not add up."""

    def __init__(self, numbers: Floats, cells: pa.Array) -> None:
        headings = map_cells(cells, _words)
        self._numbers, self._headings, self._is_data = numbers, headings, headings == ""
        self._largest = np.fmax.reduce(abs(numbers[self._is_data]), initial=0)
        self.found, self.doubtful = np.zeros((2, len(numbers)), bool)
        rows_under = defaultdict(list)
        for row in np.flatnonzero(~self._is_data).tolist():
            rows_under[headings[row]].append(row)
        # Names come first and totals last, so that a person called Max counts towards the others.
        named = {heading: _statistics(heading) for heading in rows_under}
        for heading in sorted(named, key=lambda h: (np.max not in named[h], np.sum in named[h])):
            self._judge(rows_under[heading], named[heading])
        self.doubtful |= matches(cells, rf"^\PL*({_TOTAL})\PL*$") & ~self.found

    def _judge(self, rows: list[int], statistics: list[_Statistic]) -> None:
        """A word that heads mostly data is a label, and agrees with a row only by chance."""
        plain = {row for row in rows if np.sum in statistics and self._is_plain_total(row)}
        agreeing = 0
        for tried, row in enumerate(rows):
            is_label = tried >= _ROWS_TRIED and 2 * agreeing <= tried
            if is_label and row not in plain:
                continue
            groups = self._groups(row, least_rows=1 if len(rows) > 1 else 2)
            self.found[row] = any(self._agrees(row, group, statistics) for group in groups)
            agreeing += bool(self.found[row])
            self.doubtful[row] = row in plain and not self.found[row]
            self._is_data[row] = not (self.found[row] or self.doubtful[row])
        if 2 * agreeing <= len(rows):
            labelled = [row for row in rows if row not in plain]
            self.found[labelled], self._is_data[labelled] = False, True

    def _is_plain_total(self, row: int) -> bool:
        dwarfs_the_data = (abs(self._numbers[row]) / 2 > self._largest).any()
        return bool(dwarfs_the_data or _UNMISTAKABLE.match(self._headings[row]))

    def _groups(self, row: int, least_rows: int) -> Iterator[Floats]:
        """The data that the row may sum up: from it to another summary or an end, or all of it."""
        edges = np.flatnonzero(~self._is_data)
        starts = [0, *edges[edges < row][-_GROUPS_COVERED:]]
        stops = [*edges[edges > row][:_GROUPS_COVERED], len(self._is_data)]
        spans = [*((start, row) for start in starts), *((row, stop) for stop in stops)]
        for start, stop in sorted([*spans, (0, stops[-1])], key=lambda span: span[1] - span[0]):
            group = self._numbers[start:stop][self._is_data[start:stop]]
            if len(group) >= least_rows:
                yield group

    def _agrees(self, row: int, group: Floats, statistics: list[_Statistic]) -> bool:
        """Whether most of the row's numbers are statistics of the group, and not by chance."""
        filled = np.isfinite(self._numbers[row])
        pairs = list(zip(self._numbers[row, filled], group[:, filled].T, strict=True))
        agreeing = [x for x, column in pairs if any(_shows(x, f, column) for f in statistics)]
        has_sum = np.sum in statistics and any(x and _shows(x, np.sum, c) for x, c in pairs)
        if has_sum and self._is_plain_total(row):
            return True  # its other numbers may be ratios
        if 2 * len(agreeing) <= len(pairs):
            return False
        # Some row of the data has the highest value, and many may have a round average.
        is_telling = np.max not in statistics and (len(agreeing) > 1 or agreeing[0] % 1 != 0)
        headings_around = set(self._headings[max(row - 1, 0) : row + 2]) - {""}
        return has_sum or is_telling or len(headings_around) > 1


def _shows(number: float, statistic: _Statistic, column: Floats) -> bool:
    """Whether the number is this statistic of the column, to the digits that it has."""
    column = column[np.isfinite(column)]
    if not len(column):
        return False
    decimals = len(np.format_float_positional(number).partition(".")[2])
    relative = _SUM_TOLERANCE if statistic is np.sum else 1e-9
    with warnings.catch_warnings(action="ignore"):  # an overflow, or the deviation of one value
        rounding = min(_ROUNDING * 10.0**-decimals, np.ptp(column) / 4)
        return bool(abs(number - statistic(column)) <= rounding + relative * abs(number))
