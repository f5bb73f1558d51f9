"""Reading columns as numbers or labels: those of a system's variables, or all that a table has."""

from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzylang.base import suggest
from fuzzylang.base.matching import Labels, Percent, TableOptions, folded, percent_for, tidy
from fuzzylang.files import PathLike
from fuzzylang.model import Input, System, Variable
from fuzzylang.tables import header
from fuzzylang.tables.cells import Array, joined, map_cells, matches, shown
from fuzzylang.tables.numbers import PERCENT, ColumnUnit, NumberReader, is_number, split_units
from fuzzylang.tables.opening import open_table
from fuzzylang.tables.summaries import has_heading, without_summaries
from fuzzylang.tables.table import Block, Table

# How many blocks are held back while no cell has shown the decimal mark.
_LOOK_AHEAD = 8

_FEW_VALUES = 12
# Codes such as `12A` and `14B` also look like numbers with a unit, but not with the same one.
_SHARE_WITH_UNIT = 0.9
# Neither a dash for a missing value, nor a spreadsheet's error such as `#DIV/0!`.
_LABEL = r"^(?:[^#].*)?[\pL\pN]"

# Classes such as `4G` and `2WD`, unless the letters are plainly a unit.
_CODE = r"^\d+\pL+$"
_PLAIN_UNIT = r"\d(?:[kmµ]?g|lbs?|oz|[kcm]?m|ft|m[lL]|m?s|min|k?Wh?|[kMG]?Hz|k?Pa|bar|psi|rpm)$"
_FEW_CODES = 10


def unread_inputs(*systems: System, results_only: bool = False) -> set[str]:
    """The names of the inputs that no rule or output term of any of the systems reads.

    With `results_only`, an internal output that leads to no result reads nothing.
    """
    stages = ((s, o) for s in systems for o in (s.results if results_only else s.outputs))
    read = {variable.name for system, stage in stages for variable in system.inputs_of(stage)}
    return {variable.name for system in systems for variable in system.inputs} - read


def stand_in(variable: Variable, rows: int) -> Array:
    """A column for an input that nothing reads, neither missing nor out of range."""
    if variable.nominal:
        return np.full(rows, variable.terms[0].name, object)
    return np.full(rows, variable.bounds[0])


class ColumnReader:
    """Iterates over a table's blocks, each with the values of the variables in it.

    `columns` says which column each variable was found in. A label that an input does not declare
    is missing; one that an output does not declare is kept, since it is an answer that the rules
    get wrong. Variables named in `unread` need no column, and get stand-ins.
    """

    def __init__(
        self,
        table: Table,
        variables: Sequence[Variable],
        optional: Sequence[Variable] = (),
        unread: Collection[str] = (),
    ) -> None:
        self.table = table
        known = {variable.name: variable for variable in (*variables, *optional)}
        header.check_option_names(table, known)
        self.columns = header.match_columns(table, [name for name in known if name not in unread])
        required = (variable.name for variable in variables if variable.name not in unread)
        header.require_columns(table, required, self.columns)
        self._variables = [known[name] for name in self.columns]
        self._unread = [variable for variable in variables if variable.name in unread]
        self._labels = {
            v.name: Labels(v.term_index, table.options) for v in self._variables if v.nominal
        }
        self._units = {
            v.name: ColumnUnit(table, self.columns[v.name], v.name, v.range)
            for v in self._variables
            if not v.nominal
        }
        self.numeric_columns = [unit.column for unit in self._units.values()]
        self.numbers = NumberReader(table)
        self._warned: set[str] = set()

    def __iter__(self) -> Iterator[tuple[Block, dict[str, Array]]]:
        """Each block is held back until the decimal mark is known or the next rows do not tell."""
        held: deque[Block] = deque()
        for block in self.table.blocks:
            self.numbers.observe(block, self.numeric_columns)
            held.append(block)
            while held and (self.numbers.mark or len(held) > _LOOK_AHEAD):
                ready = held.popleft()
                yield ready, self.values(ready)
        yield from ((block, self.values(block)) for block in held)
        for unit in self._units.values():
            unit.add_notice()

    def values(self, block: Block) -> dict[str, Array]:
        values = {variable.name: self._column(block, variable) for variable in self._variables}
        return values | {v.name: stand_in(v, len(block)) for v in self._unread}

    def _column(self, block: Block, variable: Variable) -> Array:
        column = self.columns[variable.name]
        if not variable.nominal:
            return self._numeric(block, self._units[variable.name])
        labels, text = self._labels[variable.name], block.text(column)
        if not isinstance(variable, Input):
            return map_cells(text, labels.find_or_keep)

        def meaning(cell: str) -> str | None:
            label = labels.find(cell)
            if label is None and variable.name not in self._warned and not labels.is_missing(cell):
                self._warned.add(variable.name)
                place = self.table.place(block.lines[text.index(cell).as_py()], column)
                message = f"{place}: {shown(cell)} is not one of its labels"
                message += "; such cells count as missing"
                if variable.default is not None:
                    message += f", and are read as the default `{variable.default}`"
                hint = suggest(cell[:100], variable.term_index)
                self.table.notice("unknown-label", message, hint, warn=True)
            return label

        return map_cells(text, meaning)

    def _numeric(self, block: Block, unit: ColumnUnit) -> Array:
        """A heading such as `Total` among the numbers is missing, and stops no other row."""
        column = unit.column
        values, units, unreadable = self.numbers.parse(block, column)
        if unreadable.any():
            text = block.text(column)
            headed = has_heading(block, column) & ~matches(text, r"\d")  # not `5 min`
            if (unreadable & ~headed).any():
                raise self.numbers.error(block, column, unreadable & ~headed)
            row = int(unreadable.argmax())
            place, cell = self.table.place(block.lines[row], column), shown(text[row].as_py())
            message = f"{place}: {cell} is no number, so it is missing"
            self.table.notice_once("heading", message, warn=True)
        return unit.apply(block, values, units)


class Columns:
    """Whole columns: floats with NaN for missing values, or objects that are text or None.

    `lines` says where in `file` each row starts, and `notices` what the user should be told.
    `weights` is None unless the file makes some rows count more than others. `read_table` adds
    `percent`, how it read each column of percentages, and `names`, the key in `values` of each
    column that it was asked for.
    """

    def __init__(self, table: Table, blocks: Sequence[Block], values: dict[str, Array]) -> None:
        self.values, self.file, self._table = values, table.name, table
        self.lines = _concatenate((block.lines for block in blocks), np.int64)
        # Skipped blank rows matter only where results stand beside the rows.
        self.notices = tuple(notice for notice in table.notices if notice.code != "skipped")
        weights = _concatenate((b.weights for b in blocks if b.weights is not None), float)
        self.weights = weights if (weights != 1).any() else None
        self.percent: dict[str, Percent | None] = {}
        self.names: dict[str, str] = {}

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int) -> str:
        """Where the row with this index is, as a message says it."""
        return self._table.place(self.lines[row])


def read_columns(
    path: PathLike,
    variables: Sequence[Variable],
    options: TableOptions | None = None,
    *,
    optional: Sequence[Variable] = (),
    unread: Collection[str] = (),
) -> Columns:
    """The column of each variable, under the variable's name; an optional one may be absent.

    Those named in `unread` need no column either, and get stand-ins.
    """
    with open_table(path, options, [v.name for v in (*variables, *optional)]) as table:
        reader = ColumnReader(table, variables, optional, unread)
        table.blocks = without_summaries(table, [*variables, *optional])
        parts = [(Block([], b.lines, weights=b.weights), values) for b, values in reader]
    values = {
        v.name: _concatenate((part[v.name] for _, part in parts), object if v.nominal else float)
        for v in (*variables, *optional)
        if v.name in reader.columns or v.name in unread
    }
    return Columns(table, [block for block, _ in parts], values)


def read_table(
    path: PathLike,
    options: TableOptions | None = None,
    *,
    required: Collection[str] = (),
    only: Collection[str] | None = None,
    exclude: Collection[str] = (),
    nominal: Collection[str] = (),
    variables: Sequence[Variable] = (),
) -> Columns:
    """Every named column, as numbers or as text, whichever it holds.

    A word among numbers is an error, and so is infinity. Columns in `nominal` are text whatever
    they hold. Those in `exclude` are not read; with `only`, just those and the required ones are.
    `variables` name their columns, and say what those hold. The table must have every column that
    an argument names, and --column renames one.
    """
    required = [*required, *(variable.name for variable in variables)]
    nominal = [*nominal, *(variable.name for variable in variables if variable.nominal)]
    asked = dict.fromkeys([*required, *(only or ()), *exclude, *nominal])
    with open_table(path, options, asked) as table:
        found: dict[str, int] = {}
        for name in asked:  # one by one, as two spellings may mean the same column
            found |= header.match_columns(table, [name])
        header.require_columns(table, asked, found)
        renamed = {column: name for name, column in header.assigned_columns(table).items()}
        header.check_option_names(table, [*asked, *(name for name, _ in table.options.column)])
        blocks = list(without_summaries(table, variables))
    known = {found[variable.name]: variable for variable in variables}
    headings = [renamed.get(column, tidy(text)) for column, text in enumerate(table.header)]
    chosen = set(range(len(table.header)) if only is None else (found[name] for name in only))
    chosen = (chosen - {found[name] for name in exclude}) | {found[name] for name in required}
    names = _column_names(table, blocks, {c: headings[c] for c in sorted(chosen)})
    names |= {column: variable.name for column, variable in known.items()}

    numbers, textual = NumberReader(table), {found[name] for name in nominal}
    others = (column for column in names if column not in textual)
    numeric = [c for c in others if c in known or _holds_numbers(table, blocks, numbers, c)]
    for block in blocks:
        numbers.observe(block, numeric)
    values, percent = {}, {}
    for column, name in names.items():
        variable = known.get(column)
        if column not in numeric:
            labels = variable.labels if variable else table.declared.get(column)
            values[name] = _text(table, blocks, column, Labels(labels or (), table.options))
            continue
        unit = ColumnUnit(table, column, name, variable.range if variable else None)
        values[name] = _finite(table, blocks, numbers, unit)
        if unit.unit == PERCENT:
            # They are read so that a range around them will read them the same way.
            reach = np.nanmax(abs(values[name]), initial=0)
            if not (variable or unit.asked) and percent_for((0, reach)) is not Percent.POINTS:
                unit.percent = Percent.FRACTION
                values[name] = _finite(table, blocks, numbers, unit)
            percent[name] = unit.percent
        unit.add_notice()
    data = Columns(table, blocks, values)
    data.percent, data.names = percent, {name: names.get(c, name) for name, c in found.items()}
    return data


def _concatenate(parts: Iterable[Array], dtype: type) -> Array:
    return np.concatenate([np.empty(0, dtype), *parts])


def _column_names(table: Table, blocks: list[Block], chosen: dict[int, str]) -> dict[int, str]:
    """A heading loses its line breaks, if it then still finds only its own column."""
    columns: dict[str, int] = {}
    rivals = Counter(map(folded, chosen.values()))
    for column, name in chosen.items():
        if "\n" in name and rivals[folded(name)] == 1:
            name = " ".join(name.split())
        if not name:
            if any(joined(block.text(column)) for block in blocks):
                table.notice("unnamed-column", f"column {column + 1} has no name and is left out")
        elif columns.setdefault(name, column) != column:
            message = f"columns {columns[name] + 1} and {column + 1} are both called {shown(name)}"
            raise table.error(message, "rename one of them")
    return {column: name for name, column in columns.items()}


def _finite(table: Table, blocks: list[Block], numbers: NumberReader, unit: ColumnUnit) -> Array:
    parts, column = [], unit.column
    for block in blocks:
        values, units, unreadable = numbers.parse(block, column)
        if unreadable.any():
            advice = "if the column holds labels, name it with --nominal"
            raise numbers.error(block, column, unreadable, advice)
        parts.append(unit.apply(block, values, units))
        if len(lines := block.lines[np.isinf(values)]):
            hint = "correct or empty the cell"
            raise table.error("this number is infinite", hint, lines[0], column)
    return _concatenate(parts, float)


def _text(table: Table, blocks: list[Block], column: int, labels: Labels) -> Array:
    values = _concatenate((map_cells(b.text(column), labels.find_or_keep) for b in blocks), object)
    spellings: dict[str, str] = {}
    for label in dict.fromkeys(values):
        if label is not None and (first := spellings.setdefault(folded(label), label)) != label:
            message = f"{shown(first)} and {shown(label)} count as different labels"
            message += f" in the column {shown(table.header[column].strip())}"
            table.notice("similar-labels", message, "if they are one, spell them alike", warn=True)
            break
    return values


def _holds_numbers(table: Table, blocks: list[Block], numbers: NumberReader, column: int) -> bool:
    """Whether at least half of its values are numbers, unless like `2, 4, 5more` or `3G, 4G`."""
    if column in table.declared:
        return table.declared[column] is None
    parts = [numbers.present(block, column) for block in blocks]
    stored = sum(count for count, _ in parts)
    text = pa.concat_arrays([pa.array([], pa.string()), *(cells for _, cells in parts)])
    total, numeric = stored + len(text), is_number(text)
    if numeric.all():
        return True
    codes = text.unique()
    few = not stored and len(codes) <= min(_FEW_CODES, total - 1)
    if few and (matches(codes, _CODE) & ~matches(codes, _PLAIN_UNIT)).all():
        return False
    amounts, units = split_units(text)
    if len(found := pc.value_counts(units.filter(is_number(amounts) & ~numeric))):
        unit = found[int(np.argmax(found.field("counts")))]["values"].as_py()
        alike = is_number(amounts) & np.asarray(pc.equal(units, unit))
        may_be_bare = numeric if unit == PERCENT else matches(text, "^0$")
        if stored + (alike | may_be_bare).sum() >= _SHARE_WITH_UNIT * total:
            numeric = alike | may_be_bare
    words = text.filter(~numeric)
    if 2 * len(words) > total:
        return False
    if not len(words) or not matches(words, _LABEL).all():
        return True
    cells = pa.chunked_array([pc.utf8_trim_whitespace(block.text(column)) for block in blocks])
    if len(cells.unique()) > min(_FEW_VALUES, total / 2):
        return True
    message = f"the column {shown(table.header[column].strip())} has few values, among them "
    message += f"{shown(words[0].as_py())}, so they are labels"
    table.notice("labels", message, "if that stands for a missing value, name it with --missing")
    return False
