"""Reading the columns of a system's variables, block by block."""

from collections import deque
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from fuzzylang.base.diagnostics import suggest
from fuzzylang.base.matching import Labels
from fuzzylang.model import Input, System, Variable
from fuzzylang.tables.cells import Array, map_cells, matches, shown
from fuzzylang.tables.header import check_option_names, match_columns, require_columns
from fuzzylang.tables.numbers import ColumnUnit, NumberReader
from fuzzylang.tables.summaries import has_heading
from fuzzylang.tables.table import Block, Table

# How many blocks are held back while no cell has shown the decimal mark.
_LOOK_AHEAD = 8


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
        check_option_names(table, known)
        self.columns = match_columns(table, [name for name in known if name not in unread])
        require_columns(table, (v.name for v in variables if v.name not in unread), self.columns)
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
            message = f"{self.table.place(block.lines[row], column)}: {shown(text[row].as_py())}"
            self.table.notice_once(
                "heading", f"{message} is no number, so it is missing", warn=True
            )
        return unit.apply(block, values, units)
