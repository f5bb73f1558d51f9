"""A rule set over a grid of training rows, and its cost.

An antecedent is a cube: an integer with a bit for each term of each input. An input whose bits
are all set is left out of the rule.

Rules that share no cell go in, and what comes out is complete: every row's best-matching cell has a
rule. That is more than firing one. Otherwise the search would save rules by leaving out cells
between others, where a value right at the peaks would then get the output's default.

A rule concludes a term of every output, and only one whose value lies among those of the rows that
fire it. Least squares alone would use a faint rule to correct its neighbours, with any conclusion.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import accumulate
from operator import and_, or_
from typing import NamedTuple

import numpy as np

from fuzzylang.analysis.cells.regions import Space, bits
from fuzzylang.learn.peaks import TunablePartition, centroid_matrix, triangle_degrees
from fuzzylang.semantics.arrays import Flags, Floats, Integers

MOST_RULES = 100
"""Larger rule sets are neither bred nor refined."""

_CACHED_CLAUSES = 256

# An input counts as so many parameters do in the Bayesian information criterion.
_PRICE_OF_AN_INPUT = 4
_HIGHEST_PRICE = 0.1
# About the shares of the error that a stray must save, and a rule that is the strongest in no row.
_PRICE_OF_A_STRAY = 0.25
_PRICE_OF_A_FAINT_RULE = 0.015
# With fewer output terms than this, strays are hard to avoid, and their price is lower.
_ENOUGH_TERMS = 9


class CubeSpace(Space):
    """A space with an axis for each input. The `ordered` inputs are those that are not nominal."""

    def __init__(self, sizes: Sequence[int], ordered: Sequence[bool]) -> None:
        super().__init__(sizes)
        self.ordered = ordered

    def terms(self, antecedent: int, index: int) -> list[int]:
        return list(bits(self.atoms(antecedent, index)))

    def next_terms(self, antecedent: int, index: int) -> list[int]:
        """The terms that its clause could gain: their neighbours if ordered, else all others."""
        listed = antecedent & self.fields[index]
        near = (listed << 1) | (listed >> 1) if self.ordered[index] else self.fields[index]
        return self.terms(near & ~listed, index)

    def without(self, antecedent: int, taken: int) -> Iterator[int]:
        """Antecedents that share no cell and cover what is left when `taken` is cut out."""
        for terms in self.fields:
            if outside := antecedent & terms & ~taken:
                yield (antecedent & ~terms) | outside
                antecedent &= ~outside

    @cached_property
    def cuts(self) -> list[tuple[int, int]]:
        """The ways to divide an input in two: its index, and the bits on one side."""
        cuts = []
        for index, size in enumerate(self.sizes):
            terms = [self.bit(index, term) for term in range(size)]
            sides = accumulate(terms[:-1]) if self.ordered[index] else terms
            cuts += [(index, side) for side in sides]
        return cuts


class CubeRule(NamedTuple):
    """`covered_rows` has a bit for each row whose best-matching cell is one of the rule's.

    For each output, `choices` are the terms that lie among the values of the rows that fire it.
    Where there is none, the nearest term has to do, and the rule is a `stray`.
    """

    antecedent: int
    conclusions: Sequence[int]
    activation: Floats
    covered_rows: int
    choices: Sequence[range]
    stray: bool

    def concluding(self, conclusions: Iterable[int]) -> "CubeRule":
        """With the choices that come nearest to these terms."""
        pairs = zip(conclusions, self.choices, strict=True)
        return self._replace(conclusions=[min(max(k, own[0]), own[-1]) for k, own in pairs])


@dataclass(frozen=True, eq=False)
class RowGrid:
    """Training rows as memberships.

    `degrees` holds each input's (terms, rows), and `targets` is (outputs, rows). Each output has
    the `levels` of its terms, and one of the `scales` by which squared errors are added up.
    `row_weights` have a mean of 1.
    `partitions` are those that tuning may move, by an index in which outputs follow the inputs.
    """

    space: CubeSpace
    degrees: Sequence[Floats]
    targets: Floats
    row_weights: Floats
    levels: Sequence[Floats]
    scales: Floats
    partitions: Mapping[int, TunablePartition] = field(default_factory=dict)
    _clauses: dict[int, Floats] = field(default_factory=dict, init=False)
    _covered_rows: dict[int, int] = field(default_factory=dict, init=False)

    def moved(self, peaks: Mapping[int, Floats]) -> "RowGrid":
        """The same rows under other peaks."""
        degrees, levels, partitions = list(self.degrees), list(self.levels), dict(self.partitions)
        for index, moved in peaks.items():
            partitions[index] = replace(partitions[index], peaks=moved)
            if index >= len(degrees):
                levels[index - len(degrees)] = centroid_matrix(len(moved)) @ moved
            else:
                degrees[index] = triangle_degrees(moved, partitions[index].values)
        return replace(self, degrees=degrees, levels=levels, partitions=partitions)

    def like(self, other: "RowGrid") -> "RowGrid":
        """These rows under another grid's peaks."""
        return self.moved({index: partition.peaks for index, partition in other.partitions.items()})

    def clause(self, antecedent: int, index: int) -> Floats:
        """The truth of what an antecedent says of one input: a bounded sum."""
        listed = antecedent & self.space.fields[index]
        if (truth := self._clauses.get(listed)) is None:
            if len(self._clauses) == _CACHED_CLAUSES:
                self._clauses.clear()
            total = self.degrees[index][self.space.terms(listed, index)].sum(axis=0)
            truth = self._clauses[listed] = np.minimum(total, 1)
        return truth

    def activation(self, antecedent: int) -> Floats:
        clauses = [self.clause(antecedent, index) for index in self.space.narrowed(antecedent)]
        return reduce(np.multiply, clauses) if clauses else np.ones(len(self.row_weights))

    def rule(self, antecedent: int, conclusions: Iterable[int]) -> CubeRule | None:
        """The rule less the terms that no row backs, which changes no row's activation.

        None if no row fires it.
        """
        activation = self.activation(antecedent)
        if not (backed := _packed(self._stacked @ activation > 0)):
            return None
        covered_rows = self.all_rows
        for index in self.space.narrowed(antecedent):
            unbacked = self.space.fields[index] & ~backed
            antecedent &= ~unbacked
            listed = antecedent & self.space.fields[index]
            if listed not in self._covered_rows:
                flags = np.zeros(self.space.sizes[index], bool)
                flags[self.space.terms(listed, index)] = True
                self._covered_rows[listed] = _packed(flags[self._best_terms[index]])
            covered_rows &= self._covered_rows[listed]
        return self.true_rule(antecedent, conclusions, activation, covered_rows)

    def true_rule(
        self, antecedent: int, conclusions: Iterable[int], activation: Floats, covered_rows: int
    ) -> CubeRule:
        """The rule with the nearest conclusions that are true to its rows."""
        rows, choices, stray = activation > 0, [], False
        for levels, target in zip(self._reachable_levels, self.targets, strict=True):
            values = target[rows] if rows.any() else levels
            low, high = values.min(), values.max()
            among = range(bisect_left(levels, low), bisect_right(levels, high))
            if not among:
                nearest = nearest_term(levels, (low + high) / 2)
                among, stray = range(nearest, nearest + 1), True
            choices.append(among)
        rule = CubeRule(antecedent, (), activation, covered_rows, choices, stray)
        return rule.concluding(conclusions)

    @cached_property
    def _reachable_levels(self) -> list[Floats]:
        """An expert's term that is an extreme row's best match counts as no further out."""
        reachable = [levels.copy() for levels in self.levels]
        for levels, target in zip(reachable, self.targets, strict=True):
            ends = [nearest_term(levels, extreme) for extreme in (target.min(), target.max())]
            levels[ends] = levels[ends].clip(target.min(), target.max())
        return reachable

    @cached_property
    def all_rows(self) -> int:
        return (1 << len(self.row_weights)) - 1

    def best_cells(self, rows: Sequence[int]) -> list[int]:
        """The antecedents that Wang-Mendel proposes for these rows."""
        positions = self._best_terms[:, rows].T + self.space.offsets
        return [sum(1 << position for position in row) for row in positions.tolist()]

    def nearest_terms(self, values: Floats) -> list[int]:
        """For a value of each output."""
        return list(map(nearest_term, self.levels, values))

    def values(self, rules: Sequence[CubeRule]) -> Floats:
        """What these rules conclude, as (outputs, rules)."""
        terms = np.array([rule.conclusions for rule in rules]).T
        return np.array([levels[own] for levels, own in zip(self.levels, terms, strict=True)])

    @cached_property
    def sides(self) -> Floats:
        """For each of the space's cuts, how far each row lies on the side that it names."""
        return np.array([self.clause(side, index) for index, side in self.space.cuts])

    @cached_property
    def _stacked(self) -> Floats:
        """A row of memberships for each bit of an antecedent."""
        stacked = np.zeros((self.space.full.bit_length(), len(self.row_weights)))
        for degrees, offset in zip(self.degrees, self.space.offsets, strict=True):
            stacked[offset : offset + len(degrees)] = degrees
        return stacked

    @cached_property
    def _best_terms(self) -> Integers:
        return np.array([degrees.argmax(axis=0) for degrees in self.degrees])


def nearest_term(levels: Floats, value: float) -> int:
    return int(abs(levels - value).argmin())


def _packed(flags: Flags) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


@dataclass(frozen=True, eq=False)
class Individual:
    grid: RowGrid
    rules: Sequence[CubeRule]

    @property
    def size(self) -> int:
        return len(self.rules)

    @property
    def inputs(self) -> Sequence[int]:
        """The inputs that some rule names."""
        return self.grid.space.narrowed(reduce(and_, (rule.antecedent for rule in self.rules)))

    @cached_property
    def cost(self) -> float:
        """The logarithm of the error, with a price on doubtful rules and on each input named.

        With no price, an input that plays no part would serve to blend neighbouring conclusions.
        """
        rows = len(self.grid.row_weights)
        price = min(_PRICE_OF_AN_INPUT * math.log(rows) / rows, _HIGHEST_PRICE)
        cost = math.log(self.error or 1e-300) + price * len(self.inputs)
        if self.size <= MOST_RULES:
            activations = self.activations()
            leading = (activations == activations.max(axis=0)).any(axis=1)
            cost += _PRICE_OF_A_FAINT_RULE * (self.size - int(leading.sum()))
        fineness = min(1, min(map(len, self.grid.levels)) / _ENOUGH_TERMS)
        return cost + _PRICE_OF_A_STRAY * fineness**2 * sum(rule.stray for rule in self.rules)

    @cached_property
    def predictions(self) -> Floats:
        """As (outputs, rows)."""
        activations, values = self.activations(), self.grid.values(self.rules)
        predictions: Floats = values @ activations / activations.sum(axis=0)
        return predictions

    @cached_property
    def error(self) -> float:
        grid = self.grid
        squares = (grid.targets - self.predictions) ** 2
        return float(grid.scales @ squares @ grid.row_weights) / len(grid.row_weights)

    def activations(self) -> Floats:
        return np.array([rule.activation for rule in self.rules])

    def shares(self) -> Floats:
        """Each rule's part in each row's result."""
        activations = self.activations()
        shares: Floats = activations / activations.sum(axis=0)
        return shares

    def changed(self, removed: Collection[int], added: Iterable[CubeRule | None]) -> "Individual":
        """Without the rules at these positions, and with the added ones."""
        kept = (rule for position, rule in enumerate(self.rules) if position not in removed)
        return assemble(self.grid, [*kept, *added])


def assemble(grid: RowGrid, rules: Iterable[CubeRule | None] = ()) -> Individual:
    """The individual with these rules, and Wang-Mendel's for the rows that they leave out."""
    given = list(filter(None, rules))
    covered = reduce(or_, (rule.covered_rows for rule in given), 0)
    return Individual(grid, [*given, *_wang_mendel_rules(grid, grid.all_rows & ~covered)])


def _wang_mendel_rules(grid: RowGrid, uncovered: int) -> Iterator[CubeRule]:
    """The completeness operator: a rule for each of these rows' cells, concluding their mean."""
    if not (rows := list(bits(uncovered))):
        return
    members: dict[int, list[int]] = {}
    for cell, row in zip(grid.best_cells(rows), rows, strict=True):
        members.setdefault(cell, []).append(row)
    for cell, own in members.items():
        rule = grid.rule(cell, grid.nearest_terms(grid.targets[:, own].mean(axis=1)))
        assert rule is not None, "every row belongs to some term of every input"
        yield rule
