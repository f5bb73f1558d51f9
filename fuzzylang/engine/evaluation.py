"""The columns that go into a model and come out of it, and the rows that are at fault."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from fuzzylang.compiler.targets.python.runtime import Mask, rows
from fuzzylang.model import Input, System, Variable
from fuzzylang.semantics.arrays import ARRAYS, Column, Floats

CrispValue = float | str | None
"""A number or a label; None is no value."""
ByTerm = dict[str, dict[str, Floats]]
"""A column for each term of each output."""


@dataclass(frozen=True)
class Evaluation:
    """The outputs, with a mask of the rows for each kind of trouble.

    `unfired` and `lacking` have a mask for every output, internal or not: the rows in which no rule
    gave it a value, and those in which one of its inputs was missing and had no default.
    `out_of_range` and `missing` flag the values between stages too, unlike `faulty_rows`.
    """

    outputs: dict[str, Column]
    out_of_range: Mask
    missing: Mask
    unfired: dict[str, Mask]
    lacking: dict[str, Mask]
    internals: dict[str, Column]
    find_levels: Callable[[], ByTerm] = field(repr=False, compare=False)

    @cached_property
    def levels(self) -> ByTerm:
        """For every output, how strongly the rules conclude each term; NaN where it is lacking."""
        return self.find_levels()

    def of(self, name: str) -> Column:
        """The values of an output, internal or not."""
        return self.outputs[name] if name in self.outputs else self.internals[name]


Evaluate = Callable[[Any], Evaluation]
"""Takes a table, as `Model.evaluate` does."""


def as_result(value: Any) -> CrispValue:
    """A value as JSON can hold it: None in place of NaN or infinity."""
    return None if isinstance(value, float) and not math.isfinite(value) else value


def declared(variable: Variable) -> rows.VariableInfo:
    """The variable as compiled code knows it."""
    return rows.VariableInfo(variable.name, variable.labels)


def column_in(table: Any, variable: Variable) -> Column:
    """A variable's column of a table that `infer` takes, as an array. It may raise ValueError."""
    return rows.input_column(declared(variable), table, {})


def encoded(variable: Variable, values: Column) -> Floats:
    """A column as compiled code takes it: numbers or the indices of labels, and NaN for none."""
    if variable.nominal:
        return rows.as_indices(rows.label_codes(declared(variable)), values)
    return rows.as_numbers(declared(variable), values)


def decoded(variable: Variable, values: Column) -> Column:
    """The values as a caller gets them: labels or None in place of their indices."""
    if not variable.nominal:
        return values
    return rows.as_labels(declared(variable), values.ravel()).reshape(values.shape)


def faulty_rows(
    system: System, inputs: Iterable[Input], columns: Mapping[str, Column], found: Evaluation
) -> tuple[Mask, Mask]:
    """Where any of these inputs has no value of its own, and where any is out of its range.

    The `columns` hold floats, or labels and None, and `found` is their evaluation.
    """
    missing, beyond = np.zeros_like(found.missing), np.zeros_like(found.missing)
    for variable in inputs if found.missing.any() or found.out_of_range.any() else ():
        column = columns[variable.name]
        if variable.nominal:
            missing |= ~column.astype(bool)
        else:
            low, high = variable.bounds
            missing |= np.logical_not(system.outside(variable).admit(ARRAYS, column, low, high)[1])
            beyond |= (column < low) | (column > high)
    return missing & found.missing, beyond & found.out_of_range
