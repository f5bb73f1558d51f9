"""Cells as numbers, with one decimal mark for the whole table and one unit for each column."""

import unicodedata
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzylang.base import show
from fuzzylang.base.matching import Percent, missing_words, name_key, percent_for
from fuzzylang.model import FuzzyError
from fuzzylang.semantics import Range
from fuzzylang.tables.cells import Array, Floats, as_floats, joined, matches, shown
from fuzzylang.tables.table import Block, Table, TableFormat

PERCENT = "%"
# Besides a point or a comma, these set off thousands: spaces of several widths, and apostrophes.
GROUPING = " \u00a0\u2009\u202f'\u2019"

# Other letters before a number make a code, such as `B12`.
_CURRENCY = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr\.?|Rs\.?"
# A digit is part of a unit only as in `m3/h`, `cmH2O` or `l/100km`: `1h30` is not 1 of anything.
_UNIT_PART = r"(?:[msHNO]|ft|in)(?:\^?[23]|\^?-[123])|/100|[\pL\p{Sc}°²³⁻¹/·*]"
_UNIT = rf"(?:[°%] ?|(?:deg|sq|cu|fl)\.? |[℃℉％])?(?:{_UNIT_PART}){{1,12}}\.?|[°℃℉％]|(?i:per cent)"
_PERCENTAGE = r"^(?:[%％].*|(?i:per ?cents?|pct\.?|pro[zc]ent|pourcents?))$"
# Accountants write 0 as `$ -`, and -$5 as `($5)` or `$ (5)`.
_ACCOUNTING = {
    rf"^({_CURRENCY})\pZ*[-–]$": r"\1 0",
    rf"^[-–]\pZ*({_CURRENCY})$": r"0 \1",
    rf"^({_CURRENCY})\pZ*\(": r"(\1",
    rf"\)\pZ*({_CURRENCY}|%)$": r"\1)",
}
_AMOUNT = (
    rf"^(?P<open>\(?)(?P<sign>[-+]?)(?P<before>{_CURRENCY}|%|)\pZ*"
    rf"(?P<number>[-+]?[.,]?\d(?:[\d.,{GROUPING}]*\d)?(?:[eE][-+]?\d+)?)"
    rf"\pZ*(?P<after>{_UNIT}|%|)(?P<close>\)?)$"
)
# `50k` is not 50 of anything. With a space, `K` is kelvin.
_MULTIPLIED = (
    r"\d(?:K|B|\pZ*(?:[kM]|[kKmM]\p{Sc}|(?i:bn|mn|mio|mrd|tsd|thousand|[mb]illion)s?\.?))\)?$"
)

_OTHER = {".": ",", ",": "."}
_NAMES = {".": "point", ",": "comma"}
_EITHER_WAY = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"


def split_units(text: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Each cell without its unit, and that unit. Other cells stay, with an empty unit."""
    amounts = text
    for pattern, plain in _ACCOUNTING.items():
        if matches(amounts, pattern).any():
            amounts = pc.replace_substring_regex(amounts, pattern, plain)
    parts = pc.extract_regex(amounts, _AMOUNT).flatten()
    opening, sign, before, number, after, closing = (part.fill_null("") for part in parts)
    bracketed = _filled(opening)
    amount = (_filled(before) != _filled(after)) & (bracketed == _filled(closing))
    amount &= ~matches(amounts, _MULTIPLIED) & ~matches(after, "^[/·*]")
    number = pc.binary_join_element_wise(pc.if_else(bracketed, "-", ""), sign, number, "")
    unit = pc.binary_join_element_wise(before, after, "")
    unit = pc.if_else(matches(unit, _PERCENTAGE), PERCENT, unit)
    singular = pc.replace_substring_regex(unit, r"^(\pL{3,})s$", r"\1")
    return pc.if_else(amount, number, text), pc.if_else(amount, singular, "")


class ColumnUnit:
    """Holds a column of numbers to one unit, and scales its percentages.

    `name` and `bounds` are its variable's. `percent` is None while it is open how percentages
    are read, and `unit` is empty until a cell has one.
    """

    def __init__(self, table: Table, column: int, name: str, bounds: Range | None) -> None:
        self._table, self.column, self._name, self._bounds = table, column, name, bounds
        asked = {key and name_key(key): percent for key, percent in table.options.percent}
        keys = name_key(name), name_key(table.header[column]), None
        self.asked = next((asked[key] for key in keys if key in asked), None)
        self.percent = self.asked or (percent_for(bounds) if bounds else Percent.POINTS)
        self.unit = ""
        # The line and text of the first cell with the unit, and of the first ones without it
        # that would fit either way of reading percentages.
        self._first = 0, ""
        self._bare: dict[Percent, tuple[int, str]] = {}

    def apply(self, block: Block, values: Floats, units: pa.Array | None) -> Floats:
        """The block's numbers as the variable takes them. Percentages come in as points."""
        marked = np.zeros(len(block), bool) if units is None else _filled(units)
        if len(self._bare) < len(Percent):
            size = np.where(marked, 0, abs(values))  # zero is the same in every unit
            looks = {Percent.POINTS: size > 1, Percent.FRACTION: (size > 0) & (size <= 1)}
            for look, rows in looks.items():
                if look not in self._bare and rows.any():
                    self._bare[look] = self._cell(block, rows)
        if units is not None and marked.any():
            if not self.unit:
                self.unit = pc.filter(units, marked)[0].as_py()
                self._first = self._cell(block, marked)
                if self.unit == PERCENT and not self.asked:
                    self._check_range(values[marked])
            if (other := marked & np.asarray(pc.not_equal(units, self.unit))).any():
                self._refuse(self._first, self._cell(block, other))
        for look, cell in self._bare.items():
            if self.unit and not (self.unit == PERCENT and (self.asked or look is self.percent)):
                self._refuse(*sorted([self._first, cell]))
        if self.unit == PERCENT and self.percent is Percent.FRACTION:
            return np.where(marked, _hundredths(values), values)
        return values

    def add_notice(self) -> None:
        """Adds a notice of how the column was read, if it has a unit."""
        column = f"the column {shown(self._table.header[self.column].strip())}"
        if self.unit == PERCENT and not self.asked:
            value = 0.5 if self.percent is Percent.FRACTION else 50
            self._table.notice("percent", f"{column} holds percentages; 50% is read as {value}")
        elif self.unit and self.unit != PERCENT:
            self._table.notice("unit", f"{column} is read as numbers, in {shown(self.unit)}")

    def _check_range(self, points: Floats) -> None:
        if self._bounds is None:
            return
        low, high = self._bounds
        # Rates such as 0.5% for [0.2, 0.9] fit as points only, however small the range is.
        only_points = ((low <= points) & (points <= high) & (points / 100 < low)).all()
        if self.percent is None or (self.percent is Percent.FRACTION and only_points):
            line, cell = self._first
            message = f"{shown(cell)} could be {points[0]:g} or {points[0] / 100:g}"
            hint = f"the range [{show(low)}, {show(high)}] of `{self._name}` does not tell; pass "
            hint += "--percent points for the first, or --percent fraction for the second"
            raise self._table.error(message, hint, line, self.column)

    def _cell(self, block: Block, rows: Array) -> tuple[int, str]:
        row = int(rows.argmax())
        return int(block.lines[row]), block.text(self.column)[row].as_py().strip()

    def _refuse(self, earlier: tuple[int, str], later: tuple[int, str]) -> None:
        other = f"{shown(earlier[1])} ({self._table.place(earlier[0])})"
        message = f"{shown(later[1])} is not a number in the same unit as {other}"
        hint = "give all numbers of the column the same unit, or none"
        raise self._table.error(message, hint, later[0], self.column)


def _filled(text: pa.Array) -> Array:
    return np.asarray(pc.not_equal(text, ""))


def _hundredths(values: Floats) -> Floats:
    """Moves the decimal point in the digits, since 0.7 / 100 is not the float 0.007."""
    digits = pa.array(values).cast(pa.string())
    plain = matches(digits, r"^[-\d.]+$")
    moved = pc.binary_join_element_wise(pc.if_else(plain, digits, "0"), "e-2", "")
    return np.where(plain, as_floats(moved), values / 100)


def _pattern(mark: str | None) -> str:
    """What a number looks like with this decimal mark; with None, one that needs no mark."""
    grouping = GROUPING + _OTHER.get(mark or "", "")
    whole = "|".join([r"\d+", *(rf"[1-9]\d{{0,2}}(?:[{g}]\d{{3}})+" for g in grouping)])
    digits = rf"(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+" if mark else whole
    return rf"(?i)^[-+]?(?:(?:{digits})(?:e[-+]?\d+)?|inf|infinity|nan(?:\(\w*\))?)$"


_PATTERNS = {mark: _pattern(mark) for mark in (".", ",", None)}


def is_number(text: pa.Array) -> Array:
    """Which cells are numbers under either mark."""
    with suppress(pa.ArrowInvalid):
        return np.ones(len(as_floats(text)), bool)
    return matches(text, f"{_PATTERNS['.']}|{_PATTERNS[',']}")


def _tidy(text: pa.Array) -> pa.Array:
    return pc.replace_substring(pc.utf8_trim_whitespace(text), "\u2212", "-")


def _without_units(text: pa.Array) -> pa.Array:
    return text if is_number(text).all() else split_units(text)[0]


class NumberReader:
    """Reads a table's numbers. `mark` is None until a cell settles it, and never changes after."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self.mark = table.options.decimal
        self._reason = f"--decimal asks for a {_NAMES[self.mark]}" if self.mark else ""
        self._missing = pa.array(sorted(missing_words(table.options, numeric=True)))
        self._text_columns: set[int] = set()
        # Commas between cells are evidence that `1.234` has a decimal point.
        has_commas = table.separator == "," and len(table.header) > 1
        is_csv = table.format is TableFormat.DELIMITED and has_commas
        self._point_is_usual = is_csv or table.format is TableFormat.ARFF

    def observe(self, block: Block, columns: Iterable[int], unread: bool = False) -> None:
        """Settles the mark by the first cell in these columns that only one mark explains.

        Columns that are `unread` may hold addresses, versions or lists, so less of them counts.
        They are fit to choose how results are written, never how other cells are read.
        """
        if self.mark is not None:
            return
        evidence = []
        for column in columns:
            if column in self._text_columns:
                continue
            _, text = block.split(column)
            content = joined(text)
            if b"." not in content and b"," not in content:
                continue
            if unread and not is_number(_without_units(self.present(block, column)[1])).all():
                self._text_columns.add(column)
                continue
            text = _without_units(_tidy(text))
            point, comma = (matches(text, _PATTERNS[mark]) for mark in ".,")
            if self._point_is_usual:
                comma = comma & ~(matches(text, _EITHER_WAY) & matches(text, r"\."))
            telling = (point != comma) & ~self._is_missing(text)
            if unread:
                telling &= np.where(point, matches(text, r"\."), matches(text, ","))
                telling &= point | (not self._point_is_usual)
            if telling.any():
                row = int(telling.argmax())
                evidence.append((row, column, "." if point[row] else ",", text[row].as_py()))
        if evidence:
            row, column, self.mark, cell = min(evidence)
            place = self._table.place(block.lines[row], column)
            self._reason = f"{shown(cell)} ({place}) shows that it is a {_NAMES[self.mark]}"

    def present(self, block: Block, column: int) -> tuple[int, pa.Array]:
        """How many of a column's cells are stored as numbers, and the others that have a value."""
        stored, text = block.split(column)
        text = _tidy(text)
        count = 0 if stored is None else int(np.count_nonzero(~np.isnan(stored)))
        return count, text.filter(~self._is_missing(text))

    def parse(self, block: Block, column: int) -> tuple[Floats, pa.Array | None, Array]:
        """A column's numbers, their units if any has one, and which cells are unreadable.

        Those are NaN, as missing cells are.
        """
        stored, text = block.split(column)
        units, unreadable = None, np.zeros(len(block), bool)
        if (values := self._plain(text)) is None:
            text = _tidy(text)
            text = pc.if_else(self._is_missing(text), "nan", text)
            values = self._plain(text)
        if values is None:
            if not matches(text, _PATTERNS[self.mark]).all():
                text, units = split_units(text)
                unreadable = ~matches(text, _PATTERNS[self.mark])
            grouping = f"[{GROUPING}{_OTHER.get(self.mark or '', '')}]"
            digits = pc.replace_substring_regex(pc.if_else(unreadable, "nan", text), grouping, "")
            values = as_floats(pc.replace_substring(digits, ",", "."))
        if stored is None:
            return values, units, unreadable
        if self._table.options.missing:
            stored = np.where(self._is_missing(block.text(column)), np.nan, stored)
        values = np.where(np.isnan(stored), values, stored)
        if block.stored:
            # The text of a cell that is formatted as a percentage has its points, such as `55%`.
            cells = block.text(column)
            percent = ~np.isnan(stored) & np.asarray(pc.ends_with(cells, PERCENT))
            values[percent] = as_floats(pc.utf8_rtrim(cells.filter(percent), PERCENT))
            units = pc.if_else(percent, PERCENT, "" if units is None else units)
        return values, units, unreadable

    def skim(self, block: Block, column: int) -> Floats:
        """The numbers of a column in whatever unit, with NaN for every other cell."""
        self.observe(block, [column])
        # A worksheet's formulas count the numbers that it stores, whatever --missing says.
        stored, values = block.split(column)[0], self.parse(block, column)[0]
        return values if stored is None else np.where(np.isnan(stored), values, stored)

    def _plain(self, text: pa.Array) -> Floats | None:
        """The numbers, if every cell is one as programs write them, or if all are empty."""
        if not (content := joined(text)):
            return np.full(len(text), np.nan)
        if self._table.options.missing or (self.mark != "." and b"." in content):
            return None
        with suppress(pa.ArrowInvalid):
            return as_floats(pc.replace_substring(text, ",", ".") if self.mark == "," else text)
        return None

    def _is_missing(self, text: pa.Array) -> Array:
        return np.asarray(pc.is_in(pc.utf8_lower(text), self._missing))

    def error(self, block: Block, column: int, rows: Array, advice: str = "") -> FuzzyError:
        """Why the first of these rows is unreadable."""
        whole_cell = _tidy(block.text(column).filter(rows)[:1])
        bare = _without_units(whole_cell)
        cell = (bare if is_number(bare).all() else whole_cell)[0].as_py()
        fits = [mark for mark in ".," if matches(bare, _PATTERNS[mark]).all()]
        if len(fits) == 2:
            whole, fraction = cell.replace(",", "").replace(".", ""), cell.replace(",", ".")
            mark = "," if "," in cell else "."
            message = f"{shown(cell)} could be {whole} or a number near {float(fraction):.0f}"
            hint = (
                f"no other cell that is read tells; pass --decimal '{_OTHER[mark]}' for the first, "
                f"or --decimal '{mark}' for the second"
            )
        elif fits:
            message = f"{shown(cell)} is a number only if the decimal mark is a {_NAMES[fits[0]]}"
            hint = f"but {self._reason}\nuse one mark throughout; --decimal says which"
        else:
            message = f"{shown(cell)} is not a number"
            odd = next((c for c in cell if not (c.isascii() and c.isprintable())), None)
            if odd is not None and any(c.isdigit() for c in cell):
                message += f": it holds U+{ord(odd):04X} {unicodedata.name(odd, '')}".rstrip()
            hint = "correct it, or delete the row if it holds no data, such as a row of units\n"
            hint += "if it stands for a missing value, name it with --missing\n" + advice
        return self._table.error(message, hint.rstrip(), block.lines[rows][0], column)
