"""The rows that a learner learns from, and the variables that describe them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fuzzylang.base.text import short
from fuzzylang.learn.term_sets import TermSet, two_valued, uniform
from fuzzylang.learn.weights import commonest, label_codes
from fuzzylang.model import Diagnostic, FuzzyError, Input, Output, Severity, Variable
from fuzzylang.semantics.arrays import Column, Flags, Floats, Integers

_MOST_SORTED_ROWS = 20_000


@dataclass(frozen=True)
class Examples:
    """Rows with no missing cell. `declared` holds the nominal variables and an expert's own.

    `weights` are above 0, and are all 1 if the rows count the same. `defaults` are the
    inputs' own, which already stand in the cells that were `blank`; `with_default` writes one in.
    """

    columns: Mapping[str, Column]
    inputs: tuple[str, ...]
    targets: tuple[str, ...]
    declared: Mapping[str, Variable]
    notices: Sequence[Diagnostic]
    weights: Floats
    defaults: Mapping[str, float | str]
    blank: Mapping[str, Flags]

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: Integers | slice) -> "Examples":
        columns = {name: values[rows] for name, values in self.columns.items()}
        blank = {name: cells[rows] for name, cells in self.blank.items()}
        return replace(self, columns=columns, weights=self.weights[rows], blank=blank)

    @cached_property
    def with_blanks(self) -> dict[str, Column]:
        """The columns as they came, with no default in their empty cells."""
        columns = dict(self.columns)
        for name, blank in self.blank.items():
            nothing = np.array(None if self.is_nominal(name) else np.nan)
            columns[name] = np.where(blank, nothing, columns[name])
        return columns

    @property
    def row_weights(self) -> Floats:
        """The weights, scaled to a mean of 1."""
        return self.weights / float(self.weights.mean())

    def in_fixed_order(self) -> "Examples":
        """Shuffled in a way that does not depend on the order they came in, unless they are many.

        With few rows, the luck of a split shows in the rules, and sorting a table should not.
        """
        if len(self) > _MOST_SORTED_ROWS:
            return self
        keys = [label_codes(v)[1] if v.dtype == object else v for v in self.columns.values()]
        order = np.lexsort([self.row_weights, *self.blank.values(), *keys])
        return self.take(np.random.default_rng(0).permutation(order))

    def is_nominal(self, name: str) -> bool:
        return bool(self.columns[name].dtype == object)

    def is_given(self, name: str) -> bool:
        """Whether an expert declared the terms of this numeric column."""
        return name in self.declared and not self.is_nominal(name)

    def is_divided(self, name: str) -> bool:
        """Whether the learner divides the column's range, among as many terms as it likes."""
        if name in self.declared:
            return False
        return name in self.targets or not two_valued(name, self.columns[name])

    def sample(self, most: int, seed: int) -> Integers:
        """The positions of at most about `most` rows, among them some of every class."""
        if len(self) <= most:
            return np.arange(len(self))
        order = np.random.default_rng(seed).permutation(len(self))
        chosen, target = [order[:most]], self.targets[0]
        if self.is_nominal(target):
            shuffled = self.columns[target][order]
            chosen += [order[shuffled == term.name][:5] for term in self.declared[target].terms]
        return np.unique(np.concatenate(chosen))

    def degrees(self, term_set: TermSet) -> Floats:
        """The rows' memberships in a variable's terms, as (terms, rows)."""
        return term_set.degrees(self.columns[term_set.name])

    def input_term_sets(self, labels: int) -> list[TermSet]:
        """An expert's terms, a term for each label or each of two values, or even triangles."""
        term_sets = []
        for name in self.inputs:
            values = self.columns[name]
            variable = self.declared.get(name) or two_valued(name, values)
            variable = variable or uniform(Input, name, values, labels)
            terms = tuple(term for term in variable.terms if not term.missing)
            term_sets.append(TermSet(self.with_default(replace(variable, terms=terms))))
        return term_sets

    def with_default(self, variable: Variable) -> Input:
        """The input with the value that stands in for a missing one, unless a term does that."""
        assert isinstance(variable, Input)
        if variable.missing_term:
            return variable
        default = self.defaults.get(variable.name, variable.default)
        if isinstance(default, float):
            default = float(np.clip(default, *variable.bounds))
        return replace(variable, default=default)

    def output_term_sets(self, labels: int) -> list[TermSet]:
        """Outputs default to the mean or the commonest class, unless an expert says otherwise."""
        term_sets = []
        for name in self.targets:
            values = self.columns[name]
            output = self.declared.get(name) or uniform(Output, name, values, labels)
            assert isinstance(output, Output)
            if output.default is None and output.nominal:
                output = replace(output, default=commonest(values, self.weights))
            elif output.default is None:
                mean = float(np.average(values, weights=self.weights))
                output = replace(output, default=short(mean, output.bounds))
            term_sets.append(TermSet(output))
        return term_sets


def too_few_rows(rows: int, least: int, work: str, hint: str = "") -> FuzzyError:
    message = f"too few rows: {work} needs at least {least}, and the table gives {rows}"
    return FuzzyError.of(message, hint=hint)


def note(code: str, message: str, hint: str = "") -> Diagnostic:
    return Diagnostic(message, hint=hint, code=code, severity=Severity.NOTE)
