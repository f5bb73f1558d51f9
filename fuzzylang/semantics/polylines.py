"""Membership functions made of straight lines."""

import math
from abc import abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby, pairwise
from typing import NamedTuple

from fuzzylang.base import MAX_POINTS, FuzzyError, number, set_field, show
from fuzzylang.semantics.floats import FLOATS
from fuzzylang.semantics.primitives import Primitives, Value
from fuzzylang.semantics.shapes import Range, Shape

Vertex = tuple[float, float]


class Line(NamedTuple):
    """base + rise * (x - origin) / run, measured from the lower end to keep small values exact."""

    base: float
    rise: float = 0.0
    origin: float = 0.0
    run: float = 1.0

    @classmethod
    def through(cls, left: Vertex, right: Vertex) -> "Line":
        (foot, low), (top, high) = (left, right) if left[1] <= right[1] else (right, left)
        return cls(low) if low == high else cls(low, high - low, foot, top - foot)

    def at(self, x: Value) -> Value:
        if not self.rise:
            return self.base
        share = (x - self.origin) / self.run if self.run > 0 else (self.origin - x) / -self.run
        return self.base + self.rise * share


def first_place_at(p: Primitives, path: Sequence[Vertex], degree: Value) -> Value:
    """The first place on an ascending path that is as high as `degree`, which is above 0."""
    place, top = path[0][0], path[-1][1]
    for (x0, y0), (x1, y1) in pairwise(path):
        if y1 == 0:
            place = x1
        elif x0 != x1 and y0 < top:
            share = p.where(degree > y0, 1.0, 0.0)
            if y0 < y1:
                share = (degree - y0) / (y1 - y0)
                share = p.maximum(share, 0.0) if y0 else share
                share = p.minimum(share, 1.0) if y1 < top else share
            place = place + (x1 - x0) * share
    return place


class Polyline(Shape):
    """Straight lines between vertices, flat beyond the ends.

    Where vertices share an x, the edge is vertical and the highest of them counts there.
    """

    @abstractmethod
    def vertices(self) -> tuple[Vertex, ...]:
        """The corners as (x, membership), from left to right."""

    @cached_property
    def _columns(self) -> tuple[tuple[float, ...], ...]:
        return tuple(zip(*self.vertices(), strict=True))

    @cached_property
    def _table(self) -> tuple[list[float], list[Line]]:
        """Where each line but the first starts, and the lines. Each knot has one to itself."""
        columns = [list(column) for _, column in groupby(self.vertices(), lambda v: v[0])]
        starts, lines = [], [Line(columns[0][0][1])]
        for column, following in zip(columns, [*columns[1:], columns[-1][-1:]], strict=True):
            x, highest = max(column)
            starts += [x, math.nextafter(x, math.inf)]
            lines += [Line(highest), Line.through(column[-1], following[0])]
        return starts, lines

    def membership(self, x: Value, p: Primitives = FLOATS) -> Value:
        starts, lines = self._table
        base, rise, origin, run = p.look_up(starts, lines, x)
        return base + rise * ((p.clip(x, starts[0], starts[-1]) - origin) / run)

    def invertible(self, domain: Range) -> bool:
        return bool(self.ascent(domain))

    def inverse(self, p: Primitives, degree: Value, domain: Range) -> Value:
        path = self.ascent(domain)
        start = max(k for k, (_, y) in enumerate(path) if y == path[0][1])
        return first_place_at(p, path[start:], p.minimum(degree, path[-1][1]))

    def ascent(self, domain: Range) -> Sequence[Vertex]:
        """The corners from lowest to highest, if it is monotonic as a whole or within `domain`."""
        for vertices in (self.vertices(), self.vertices_within(*domain)):
            for path in (vertices, vertices[::-1]):
                if path[0][1] < path[-1][1] and all(a[1] <= b[1] for a, b in pairwise(path)):
                    return path
        return ()

    def sides(self, x: float) -> tuple[float, float]:
        xs, ys = self._columns
        first, after = bisect_left(xs, x), bisect_right(xs, x)
        return (ys[first], ys[after - 1]) if first < after else super().sides(x)

    def knots(self) -> tuple[float, ...]:
        return tuple(dict.fromkeys(self._columns[0]))

    def vertices_within(self, low: float, high: float) -> tuple[Vertex, ...]:
        """The corners of the part between `low` and `high`, both ends included."""
        inside = (vertex for vertex in self.vertices() if low < vertex[0] < high)
        return ((low, self.sides(low)[1]), *inside, (high, self.sides(high)[0]))

    def vertices_clamped(self, bounds: Range) -> tuple[Vertex, ...]:
        """The corners as an input that is clamped to `bounds` sees them: level beyond those."""
        first, last = ((x, self.membership(x)) for x in bounds)
        return first, *self.vertices_within(*bounds), last

    def _check(self) -> None:
        names = self.parameter_names()
        values = [getattr(self, parameter) for parameter in names]
        remedy = f"did you mean {self.keyword}({', '.join(map(show, sorted(values)))})?"
        order = f"its parameters in ascending order, {' <= '.join(names)}"
        self._require(values == sorted(values), order, remedy)


class Triangle(Polyline):
    """0 at `a`, 1 at `b`, 0 at `c`."""

    keyword = "triangle"
    a: float
    b: float
    c: float

    def vertices(self) -> tuple[Vertex, ...]:
        return (self.a, 0.0), (self.b, 1.0), (self.c, 0.0)


class Trapezoid(Polyline):
    """0 at `a`, 1 from `b` to `c`, 0 at `d`."""

    keyword = "trapezoid"
    a: float
    b: float
    c: float
    d: float

    def vertices(self) -> tuple[Vertex, ...]:
        return (self.a, 0.0), (self.b, 1.0), (self.c, 1.0), (self.d, 0.0)


class Rectangle(Polyline):
    """1 from `start` to `end`, both included, and 0 elsewhere."""

    keyword = "rectangle"
    start: float
    end: float

    def vertices(self) -> tuple[Vertex, ...]:
        return (self.start, 0.0), (self.start, 1.0), (self.end, 1.0), (self.end, 0.0)


class Singleton(Polyline):
    """1 at exactly `x`, and 0 elsewhere."""

    keyword = "singleton"
    x: float

    def vertices(self) -> tuple[Vertex, ...]:
        return (self.x, 0.0), (self.x, 1.0), (self.x, 0.0)


class Ramp(Polyline):
    """0 up to `start`, 1 from `end` on. It descends if `start` is the greater."""

    keyword = "ramp"
    monotonic = True
    start: float
    end: float

    def vertices(self) -> tuple[Vertex, ...]:
        return tuple(sorted([(self.start, 0.0), (self.end, 1.0)]))

    def _check(self) -> None:
        step = f"for a step, write points(({show(self.end)}, 0), ({show(self.end)}, 1))"
        self._require(self.start != self.end, "a start that differs from its end", step)


class Points(Polyline):
    """Straight lines through the (x, membership) pairs."""

    keyword = "points"
    points: tuple[Vertex, ...]

    def __post_init__(self) -> None:
        pairs = tuple(
            (number(x, "a point's x"), number(y, "a point's membership")) for x, y in self.points
        )
        set_field(self, "points", pairs)
        self._check()

    def vertices(self) -> tuple[Vertex, ...]:
        return self.points

    def _check(self) -> None:
        usage = "write points((x, membership), ...) from left to right"
        if not 1 <= len(self.points) <= MAX_POINTS:
            raise FuzzyError.of(f"points takes 1 to {MAX_POINTS:,} points", hint=usage)
        for x, y in self.points:
            if not 0 <= y <= 1:
                message = f"the membership of point ({show(x)}, {show(y)}) is not between 0 and 1"
                raise FuzzyError.of(message, hint=usage)
        for (before, _), (after, _) in pairwise(self.points):
            if after < before:
                message = f"points must ascend, but x = {show(after)} follows x = {show(before)}"
                raise FuzzyError.of(message, hint=usage)

    def __str__(self) -> str:
        return f"points({', '.join(f'({show(x)}, {show(y)})' for x, y in self.points)})"


class Nowhere(Polyline):
    """What the term for a missing value is over the numbers."""

    def vertices(self) -> tuple[Vertex, ...]:
        return ((0.0, 0.0),)

    def knots(self) -> tuple[float, ...]:
        return ()

    def _check(self) -> None:
        pass

    def __str__(self) -> str:
        return "missing"
