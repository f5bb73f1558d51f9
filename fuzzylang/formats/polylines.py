"""Exact work on straight-line shapes: recognising, splitting and combining them, and edges."""

import math
from collections.abc import Callable, Sequence
from itertools import groupby, pairwise

from fuzzylang.model import Norm, Points, Polyline, Ramp, Trapezoid, Triangle
from fuzzylang.semantics import Vertex

OnEdge = Callable[[float, Sequence[float]], float]
"""Picks the membership on a vertical edge, from its place and the memberships of its vertices."""

# These norms are straight on either side of the line where the given function is 0.
_FOLDS: dict[Norm, Callable[[float, float], float]] = {
    Norm.MIN: lambda a, b: a - b,
    Norm.MAX: lambda a, b: a - b,
    Norm.BOUNDED_SUM: lambda a, b: a + b - 1,
    Norm.BOUNDED_DIFFERENCE: lambda a, b: a + b - 1,
}
STRAIGHT_NORMS = frozenset(_FOLDS)


def essential(vertices: Sequence[Vertex]) -> tuple[Vertex, ...]:
    """The vertices without those that lie inside a level piece."""
    distinct = [vertex for vertex, _ in groupby(vertices)]
    ys = [distinct[0][1], *(y for _, y in distinct), distinct[-1][1]]
    kept = (vertex for i, vertex in enumerate(distinct) if len(set(ys[i : i + 3])) > 1)
    return tuple(kept) or (distinct[0],)


def corners(shape: Polyline) -> tuple[float, float, float, float] | None:
    """The shape as a trapezoid, with infinite corners for a shoulder, if it is one."""
    xs, ys = zip(*essential(shape.vertices()), strict=True)
    left, right = (-math.inf, -math.inf), (math.inf, math.inf)
    match ys:
        case (0, 1, 0):
            return xs[0], xs[1], xs[1], xs[2]
        case (0, 1, 1, 0):
            return xs[0], xs[1], xs[2], xs[3]
        case (0, 1):
            return xs[0], xs[1], *right
        case (1, 0):
            return *left, xs[0], xs[1]
        case (1,):
            return *left, *right
    return None


def simplest(shape: Polyline) -> Polyline:
    """The same memberships as a triangle, a trapezoid or a ramp, if they are one."""
    match corners(shape):
        case (a, b, c, d) if math.isfinite(a) and math.isfinite(d):
            return Triangle(a, b, d) if b == c else Trapezoid(a, b, c, d)
        case (a, b, _, _) if a < b:
            return Ramp(a, b)
        case (_, _, c, d) if c < d:
            return Ramp(d, c)
    return Points(essential(shape.vertices()))


def scaled(shape: Polyline, height: float) -> Points:
    return Points(tuple((x, y * height) for x, y in shape.vertices()))


def complement(shape: Polyline) -> Points:
    """1 minus the shape, except right on a vertical edge."""
    return Points(tuple((x, 1 - y) for x, y in shape.vertices()))


def without_edges(shape: Polyline, on_edge: OnEdge = lambda _, ys: max(ys)) -> Points:
    """The shape with each vertical edge tilted by the least step that a float can take.

    Engines differ on the membership right on an edge; a tilted one leaves them no choice.
    """
    vertices: list[Vertex] = []
    for x, column in groupby(shape.vertices(), key=lambda vertex: vertex[0]):
        ys = [y for _, y in column]
        value = on_edge(x, ys)
        before = [(beside(x, -1), ys[0])] if ys[0] != value else []
        after = [(beside(x, 1), ys[-1])] if ys[-1] != value else []
        vertices += [*before, (x, value), *after]
    return Points(tuple(sorted(vertices, key=lambda vertex: vertex[0])))


def with_edges_as(shape: Points, on_edge: OnEdge) -> Points:
    """The same object, unless it takes tilted edges to give these memberships on them."""
    tilted = without_edges(shape, on_edge)
    alike = all(tilted.membership(x) == shape.membership(x) for x in shape.knots())
    return shape if alike else tilted


def beside(x: float, side: int) -> float:
    """The next float to one side; next to 0, where that would make slopes overflow, 1e-18."""
    return x + side * max(abs(math.nextafter(x, side * math.inf) - x), 1e-18)


def combined(first: Polyline, second: Polyline, norm: Norm) -> Points:
    """One of `STRAIGHT_NORMS` applied to two shapes at every place."""
    first, second = without_edges(first), without_edges(second)
    places = sorted({*first.knots(), *second.knots()})
    rows = [(x, first.membership(x), second.membership(x)) for x in places]
    vertices = [(x, norm.formula()(a, b)) for x, a, b in rows]
    for (x0, a0, b0), (x1, a1, b1) in pairwise(rows):
        start, end = _FOLDS[norm](a0, b0), _FOLDS[norm](a1, b1)
        if start * end < 0:
            share = start / (start - end)
            x, a = x0 + share * (x1 - x0), a0 + share * (a1 - a0)
            if x0 < x < x1:
                b = a if norm in (Norm.MIN, Norm.MAX) else 1 - a
                vertices.append((x, min(max(norm.formula()(a, b), 0.0), 1.0)))
    return Points(essential(sorted(vertices)))


def humps(shape: Polyline) -> list[Points]:
    """The shape cut wherever it touches 0, so that at most one part is above 0 at any place."""
    parts: list[list[Vertex]] = [[]]
    for vertex in essential(shape.vertices()):
        parts[-1].append(vertex)
        if vertex[1] == 0:
            parts.append([vertex])
    return [Points(tuple(part)) for part in parts if any(y > 0 for _, y in part)]
