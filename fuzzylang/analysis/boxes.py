"""The inputs that a search ranges over, and boxes of them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise, product
from typing import Any

import numpy as np

from fuzzylang import model as m
from fuzzylang.analysis.cells.local import Point
from fuzzylang.engine import as_result, encoded
from fuzzylang.semantics import Range, after, before
from fuzzylang.semantics.intervals import Array, Intervals, Truth

_MOST_CELLS = 8192
_EMPTY = ""
"""The only label of an input that is always missing."""

_Given = float | str | m.Interval | None
Givens = Mapping[str, _Given]


@dataclass(frozen=True)
class Dimension:
    """The values of one input. A label stands at its index in `labels`.

    `cuts` ascend from its first value to its last. Between two of them, every term is smooth.
    If the input may be `missing`, the next place after the last cut stands for that. If it is
    `negated`, a place stands for the opposite number.
    """

    name: str
    cuts: tuple[float, ...]
    labels: tuple[str, ...] = ()
    missing: bool = False
    negated: bool = False

    @classmethod
    def of(cls, system: m.System, variable: m.Input, givens: Givens | None = None) -> "Dimension":
        """What is given, or else an input's labels or range, and missing if a term is for that."""
        name, cuts = variable.name, cuts_of(system, variable)
        if givens and name in givens:
            value = givens[name]
            value = value.closed(variable.bounds) if isinstance(value, m.Interval) else value
            return cls.given(name, value, cuts)
        if variable.nominal:
            return cls.of_labels(name, variable.labels)
        found = cls.of_numbers(name, variable.bounds, cuts)
        return replace(found, missing=bool(variable.missing_term))

    @classmethod
    def of_labels(cls, name: str, labels: Iterable[str]) -> "Dimension":
        distinct = tuple(dict.fromkeys(labels))
        return cls(name, tuple(map(float, range(len(distinct)))), distinct)

    @classmethod
    def of_numbers(cls, name: str, bounds: Range, cuts: Iterable[float]) -> "Dimension":
        """It keeps those of the cuts that lie within the bounds."""
        low, high = bounds
        return cls(name, tuple(sorted({low, high, *(x for x in cuts if low < x < high)})))

    @classmethod
    def given(cls, name: str, value: _Given, cuts: Iterable[float]) -> "Dimension":
        """What a test gives an input, which may reach beyond its range."""
        if value is None or isinstance(value, str):
            return cls.of_labels(name, [value or _EMPTY])
        bounds = (value.low, value.high) if isinstance(value, m.Interval) else (value, value)
        return cls.of_numbers(name, bounds, cuts)

    @property
    def first_value(self) -> "Dimension":
        return replace(self, cuts=self.cuts[:1], missing=False)

    @property
    def last_place(self) -> float:
        if not self.missing:
            return self.cuts[-1]
        return self.cuts[-1] + 1 if self.labels else after(self.cuts[-1])

    def column(self, places: Array) -> Array:
        """The values at these places, as a model takes them."""
        if self.labels:
            values = [label or None for label in self.labels]
            return np.array([*values, None], object)[places.astype(int)]
        numbers = np.where(places > self.cuts[-1], np.nan, places) if self.missing else places
        return 0.0 - numbers if self.negated else numbers

    def pieces(self) -> list[Range]:
        """Each label, or each interval between neighbouring cuts, and then a missing value."""
        only_points = self.labels or len(self.cuts) == 1
        found = [(x, x) for x in self.cuts] if only_points else list(pairwise(self.cuts))
        return [*found, (self.last_place, self.last_place)] if self.missing else found


def corners(term: m.Term) -> list[float]:
    """Its knots, and the float beside each vertical edge."""
    shape = term.shape
    found: set[float] = set()
    for x in shape.knots():
        beside = zip((before(x), after(x)), shape.sides(x), strict=True)
        found.update([x], (place for place, limit in beside if limit != shape.membership(x)))
    return sorted(found)


def cuts_of(system: m.System, variable: m.Input) -> list[float]:
    """The places at which what rules see of an input may have a corner or a step."""
    if variable.nominal:
        return []
    low, high = variable.bounds
    cuts = [low, high, *(x for term in variable.terms for x in corners(term))]
    if system.outside(variable) is m.Outside.MISSING:
        cuts += [before(low), after(high)]
    return cuts


@dataclass(frozen=True)
class SearchSpace:
    """A dimension for every input. Points are the columns of an array with a row for each."""

    dimensions: tuple[Dimension, ...]

    @classmethod
    def of(
        cls, system: m.System, output: m.Output | None = None, givens: Givens | None = None
    ) -> "SearchSpace":
        """An input that cannot affect the `output` keeps only its first value."""
        read = {each.name for each in (system.inputs_of(output) if output else system.inputs)}
        dimensions = (Dimension.of(system, variable, givens) for variable in system.inputs)
        return cls(tuple(each if each.name in read else each.first_value for each in dimensions))

    def with_missing(self) -> "SearchSpace":
        return SearchSpace(tuple(replace(each, missing=True) for each in self.dimensions))

    def widened(self, share: float) -> "SearchSpace":
        """With each interval longer at both ends by this share of its width."""

        def wider(dimension: Dimension) -> Dimension:
            low, high = dimension.cuts[0], dimension.cuts[-1]
            if dimension.labels or low == high:
                return dimension
            margin = (high - low) * share
            return replace(dimension, cuts=(low - margin, *dimension.cuts, high + margin))

        return SearchSpace(tuple(map(wider, self.dimensions)))

    @cached_property
    def mirrored(self) -> "SearchSpace":
        """With the same places, at which each number that varies is negated."""
        varying, numbered = set(self.free_numeric), enumerate(self.dimensions)
        return SearchSpace(tuple(replace(each, negated=k in varying) for k, each in numbered))

    @cached_property
    def index(self) -> Mapping[str, int]:
        return {dimension.name: k for k, dimension in enumerate(self.dimensions)}

    @cached_property
    def whole(self) -> "Boxes":
        low = _column([each.cuts[0] for each in self.dimensions])
        return Boxes(self, low, _column([each.last_place for each in self.dimensions]))

    @cached_property
    def last_values(self) -> Array:
        """A column of the last cuts. A place beyond them stands for a missing value."""
        return _column([each.cuts[-1] for each in self.dimensions])

    @cached_property
    def nominal(self) -> Array:
        """A column that marks the dimensions of labels."""
        return _column([len(each.labels) for each in self.dimensions]) > 0

    @cached_property
    def free(self) -> list[int]:
        """The indices of the dimensions that have more than one place."""
        return [k for k, each in enumerate(self.dimensions) if each.cuts[0] < each.last_place]

    @cached_property
    def free_numeric(self) -> list[int]:
        return [k for k in self.free if not self.dimensions[k].labels]

    @cached_property
    def cells(self) -> "Boxes | None":
        """The boxes between neighbouring cuts, unless there are too many or only one."""
        sides = [dimension.pieces() for dimension in self.dimensions]
        if not 1 < math.prod(map(len, sides)) <= _MOST_CELLS:
            return None
        low, high = (combinations([[s[end] for s in each] for each in sides]) for end in (0, 1))
        return Boxes(self, low, high)

    def clip(self, points: Array) -> Array:
        """The nearest points of the space."""
        points = np.where(self.nominal, np.rint(points), points)
        return np.clip(points, self.whole.low, self.whole.high) + 0.0

    def table(self, points: Array) -> dict[str, Array]:
        """The points as columns for a model."""
        rows = zip(self.dimensions, points, strict=False)
        return {dimension.name: dimension.column(row) for dimension, row in rows}

    def numbers(self, system: m.System, points: Array) -> Array:
        """As (input, point), with the index of each label, and NaN for a missing value."""
        table = self.table(points)
        return np.reshape([encoded(v, table[v.name]) for v in system.inputs], points.shape)

    def point(self, coordinates: Array) -> Point:
        return {name: as_result(x.item()) for name, x in self.table(coordinates[:, None]).items()}

    def coordinates(self, point: Point) -> Array:
        """The nearest point of the space, as a column. What it lacks is put in the middle."""
        found = self.whole.centres
        for k, dimension in enumerate(self.dimensions):
            value = point.get(dimension.name)
            if value in dimension.labels:
                found[k] = dimension.labels.index(value)
            elif not dimension.labels and isinstance(value, float) and math.isfinite(value):
                found[k] = min(value, dimension.cuts[-1])
            elif dimension.missing and dimension.name in point:
                found[k] = dimension.last_place
        return self.clip(found)


def _column(values: Sequence[float]) -> Array:
    return np.array(values, float).reshape(-1, 1)


@dataclass(frozen=True)
class Boxes:
    """A box is a column of `low` and of `high`, and includes both ends."""

    space: SearchSpace = field(repr=False)
    low: Array
    high: Array

    def __len__(self) -> int:
        return int(self.low.shape[1])

    def __getitem__(self, index: Any) -> "Boxes":
        return Boxes(self.space, self.low[:, index], self.high[:, index])

    @staticmethod
    def joined(parts: Sequence["Boxes"]) -> "Boxes":
        low, high = np.hstack([x.low for x in parts]), np.hstack([x.high for x in parts])
        return Boxes(parts[0].space, low, high)

    @property
    def centres(self) -> Array:
        return self.space.clip(self.low + (self.high - self.low) / 2)

    @property
    def discrete_sides(self) -> Array:
        """Marks the sides that have several labels, or both numbers and a missing value."""
        with_missing = self.high > self.space.last_values
        return (self.space.nominal | with_missing) & (self.low < self.high)

    def side(self, name: str) -> Intervals:
        """The values that an input has where it is not missing."""
        k = self.space.index[name]
        side, dimension = Intervals(self.low[k], self.high[k]), self.space.dimensions[k]
        side = side.clip(-np.inf, dimension.cuts[-1]) if dimension.missing else side
        return -side if dimension.negated else side

    def missing(self, name: str) -> Truth:
        k = self.space.index[name]
        if not (dimension := self.space.dimensions[k]).missing:
            return Truth.of(dimension.labels == (_EMPTY,))
        last = self.space.last_values[k]
        return Truth(self.low[k] > last, self.high[k] > last)

    def with_side(self, axis: int, low: Array, high: Array) -> "Boxes":
        changed = Boxes(self.space, self.low.copy(), self.high.copy())
        changed.low[axis], changed.high[axis] = low, high
        return changed

    def shares(self, connected: Iterable[int] = ()) -> Array:
        """Each side as a share of its dimension, or 0 if `halves` cannot divide it."""
        whole, divisible, axes = self.space.whole, self.low < self.high, list(connected)
        divisible[axes] = np.nextafter(self.low[axes], np.inf) < self.high[axes]
        with np.errstate(all="ignore"):
            shares = np.maximum((self.high - self.low) / (whole.high - whole.low), 1e-300)
        return np.where(divisible, shares, 0.0)

    def halves(self, axes: Array, connected: Iterable[int] = ()) -> "Boxes":
        """All lower halves and then all upper ones, each box divided along its entry of `axes`.

        A missing value is set apart first. Otherwise the division falls on a cut or on 0 if the
        side has one. Two neighbouring floats become two points, except on a `connected` axis.
        """
        place = axes, np.arange(len(self))
        low, high = self.low[place], self.high[place]
        middle = np.where((low < 0) & (high > 0), 0.0, low + (high - low) / 2)
        for k in np.unique(axes):
            cuts = np.array(self.space.dimensions[k].cuts)
            first, last = np.searchsorted(cuts, low, "right"), np.searchsorted(cuts, high) - 1
            middle = np.where((axes == k) & (first <= last), cuts[(first + last) // 2], middle)
        nominal = self.space.nominal[axes, 0]
        apart = (np.nextafter(low, np.inf) >= high) & ~np.isin(axes, list(connected))
        end = np.where(nominal, np.floor((low + high) / 2), np.where(apart, low, middle))
        start = np.where(nominal, np.minimum(end + 1, high), np.where(apart, high, middle))
        last_value = self.space.last_values[axes, 0]
        with_missing = (self.space.whole.high[axes, 0] > last_value) & (high > last_value)
        end, start = np.where(with_missing, last_value, end), np.where(with_missing, high, start)
        lows, highs = self.low.copy(), self.high.copy()
        lows[place], highs[place] = start, end
        return Boxes(self.space, np.hstack([self.low, lows]), np.hstack([highs, self.high]))


def combinations(values: Sequence[Sequence[float]]) -> Array:
    """Every way to take one value from each sequence, as columns."""
    return np.array(list(product(*values)), float).T
