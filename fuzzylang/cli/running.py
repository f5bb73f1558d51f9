"""What `fuzzylang run` does with rows: evaluate them, count them, and add the results."""

import sys
from collections import Counter

import numpy as np

from fuzzylang.base import matching, plural
from fuzzylang.base.progress import progress
from fuzzylang.cli.common import report
from fuzzylang.cli.options import table_options
from fuzzylang.engine import CrispValue, Model, Trace
from fuzzylang.engine.reasons import Reasons, Trouble, troubled_rows
from fuzzylang.files import STANDARD_STREAM
from fuzzylang.tables import ColumnReader, extend_table, open_table, unread_inputs
from fuzzylang.tables.cells import Array


class TableRun:
    """Evaluates blocks of rows, and counts those that the summary reports."""

    def __init__(
        self, model: Model, constants: dict[str, CrispValue], scores: bool, explain: bool
    ) -> None:
        self.model, self.constants, self.scores, self.rows = model, constants, scores, 0
        self.counts: Counter[str] = Counter()
        system = model.system
        explained = system.results if explain else ()
        self.reasons = {y.name: Reasons(system, y, model.evaluate) for y in explained}
        wanted = [f"{y.name}.{term.name}" for y in system.results if scores for term in y.terms]
        wanted += [f"{y}.{part}" for y, reasons in self.reasons.items() for part in reasons.parts]
        self.extra_names: list[str] = []
        for name in wanted:
            taken = [*system.variables, *self.extra_names]
            self.extra_names.append(matching.unused_name(name, taken) if name in taken else name)

    def new_columns(self, values: dict[str, Array], rows: int) -> dict[str, Array]:
        constants = {
            name: np.full(rows, value, float if isinstance(value, float) else object)
            for name, value in self.constants.items()
        }
        system, columns = self.model.system, values | constants
        result = self.model.evaluate(columns)
        self.rows += rows
        troubles = troubled_rows(system, self.model.evaluate, columns, result, rows)
        self.counts.update({kind: int(np.count_nonzero(mask)) for kind, mask in troubles.items()})
        extras: list[Array] = []
        if self.scores:
            scores = self.model.scores(columns) if any(y.nominal for y in system.results) else {}
            for y in system.results:
                extras += (scores if y.nominal else result.levels)[y.name].values()
        if self.reasons:
            trace = Trace(system, system.results, columns, lambda _: result)
            for reasons in self.reasons.values():
                extras += reasons.columns(columns, result, trace)
        found = result.outputs | dict(zip(self.extra_names, extras, strict=True))
        # Rules without inputs give one answer for all rows.
        return constants | {name: np.broadcast_to(column, rows) for name, column in found.items()}

    def summary(self) -> str:
        always = Trouble.OUT_OF_RANGE, Trouble.MISSING, Trouble.UNFIRED
        shown = (kind for kind in Trouble if self.counts[kind] or kind in always)
        counts = ", ".join(f"{self.counts[kind]:,} {kind}" for kind in shown)
        return f"{plural(self.rows, 'row')}: {counts}"

    def extend(self, data: str, output: str, keep_formulas: bool) -> None:
        """Copies the table `data` to `output`, with the new columns."""
        system = self.model.system
        wanted = [variable for variable in system.inputs if variable.name not in self.constants]
        given = [variable for variable in system.inputs if variable.name in self.constants]
        rows_go_to_screen = output == STANDARD_STREAM and sys.stdout.isatty()
        unread = unread_inputs(system, results_only=True).difference(self.constants)
        opened = open_table(data, table_options(), [variable.name for variable in system.inputs])
        with opened as table, progress("run", enabled=not rows_go_to_screen) as advance:
            reader = ColumnReader(table, wanted, given, unread)
            if both := [name for name in self.constants if name in reader.columns]:
                hint = "--set is for an input that the table lacks; drop it, or rename the column"
                raise table.error(f"`{both[0]}` is both a column and given with --set", hint)

            def compute(values: dict[str, Array], rows: int) -> dict[str, Array]:
                advance(table.fraction_read(self.rows), plural(self.rows, "row"))
                return self.new_columns(values, rows)

            results = [variable.name for variable in system.results]
            names = [*self.constants, *results, *self.extra_names]
            extend_table(reader, output, names, compute, keep_formulas)
        report(table.notices)
