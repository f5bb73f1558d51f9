"""Steps that compute memberships.

Straight-sided terms have faster ways than their formula: the axis is cut into pieces, on each of
which every such term is one line.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

from fuzzylang import model as m
from fuzzylang.compiler.lowering.builder import Body, Program
from fuzzylang.compiler.plan.kernels import Lines
from fuzzylang.compiler.plan.operations import Expr, Var
from fuzzylang.compiler.plan.steps import Branch, Procedure
from fuzzylang.model import FuzzySet, Polyline, Term
from fuzzylang.semantics import Line, Primitives, Range, Value

# One search serves all terms, unless they overlap so much that it would be huge.
_MOST_LINES_PER_CORNER = 4


class Piece(NamedTuple):
    """From `start` up to the next piece. `lines` has the terms, by index, that are not 0."""

    start: float
    includes_start: bool
    lines: dict[int, Line]

    @property
    def first(self) -> float:
        return self.start if self.includes_start else math.nextafter(self.start, math.inf)


def admitted_bounds(system: m.System, variable: m.Input) -> Range:
    """Where the input's value can lie once it is admitted."""
    extended = system.outside(variable) is m.Outside.EXTEND
    return (-math.inf, math.inf) if extended else variable.bounds


def pieces(terms: Sequence[Term], bounds: Range) -> list[Piece]:
    """The pieces that cover the bounds; a vertical edge can get one that is a single point."""
    knots = m.knots_within(terms, bounds)
    between: list[dict[int, Line]] = [{} for _ in knots[1:]]
    jumps_before, jumps_after = {bounds[0]}, {bounds[1]}
    for index, term in enumerate(terms):
        assert isinstance(term.shape, Polyline)
        corners = [(x, term.height * y) for x, y in term.shape.vertices()]
        corners = [(-math.inf, corners[0][1]), *corners, (math.inf, corners[-1][1])]
        for left, right in pairwise(corners):
            if left[0] < right[0] and (left[1] or right[1]):
                first, last = bisect_left(knots, left[0]), bisect_right(knots, right[0]) - 1
                for lines in between[first : max(last, 0)]:
                    lines[index] = Line.through(left, right)
        for x in term.shape.knots():
            for side, jumps in zip(term.shape.sides(x), (jumps_before, jumps_after), strict=True):
                if side != term.shape.membership(x):
                    jumps.add(x)

    found = []
    for x, following in zip(knots, [*between, None], strict=True):
        if x in jumps_before and x in jumps_after:
            degrees = enumerate(term.membership(x) for term in terms)
            found.append(Piece(x, True, {index: Line(mu) for index, mu in degrees if mu}))
        if following is not None:
            found.append(Piece(x, x not in jumps_after, following))
    return found


def assign(body: Body, x: Var, terms: Mapping[Var, m.Term], bounds: Range) -> None:
    """Gives each name its term's membership, knowing that `x` lies within the bounds."""
    straight = {name: term for name, term in terms.items() if not term.curved}
    for name, term in terms.items():
        if term.curved:
            body.let(name, term.membership(x, body.p))
        elif not body.per_row:
            _without_branches(body, name, term, x, bounds)
    if body.per_row and straight:
        body.clear(list(straight))
        together = pieces(list(straight.values()), bounds)
        corners = sum(len(term.shape.knots()) for term in straight.values())
        if sum(len(piece.lines) for piece in together) <= _MOST_LINES_PER_CORNER * corners:
            binary_search(body, x, list(straight), together)
        else:
            for name, term in straight.items():
                binary_search(body, x, [name], pieces([term], bounds))


def assign_complement(body: Body, name: Var, x: Var, term: m.Term, bounds: Range) -> None:
    """1 less the membership with all its digits, knowing that the membership is near 1."""
    if term.curved:
        body.let(name, term.shape.complement(body.p, x))
    else:
        parts = pieces([term], bounds)
        for part in parts:
            for index, (base, rise, origin, run) in part.lines.items():
                part.lines[index] = Line(1 - base - rise, rise, origin + run, -run)
        binary_search(body, x, [name], parts)
    body.replace(name, name <= term.shape.least_complement, 0.0)


def binary_search(body: Body, x: Var, names: Sequence[Var], parts: Sequence[Piece]) -> None:
    if len(parts) == 1:
        for index, line in parts[0].lines.items():
            body.let(names[index], line.at(x))
        return
    middle = len(parts) // 2
    start = parts[middle].start
    branch = Branch(x < start if parts[middle].includes_start else x <= start, [], [])
    for steps, half in (branch.then, parts[:middle]), (branch.otherwise, parts[middle:]):
        with body.into(steps):
            binary_search(body, x, names, half)
    if branch.then or branch.otherwise:
        body.steps.append(branch)


def _without_branches(body: Body, name: Var, term: m.Term, x: Var, bounds: Range) -> None:
    costs = body.mode.costs
    search_is_free = costs.axis == 0
    if not search_is_free and (value := _trapezoid(body.p, term, x, bounds)) is not None:
        body.let(name, value)
    elif body.program.offers(Lines) and len(term.shape.knots()) >= costs.fewest_searched_knots:
        parts = pieces([term], bounds)
        lines = tuple((part.lines.get(0, Line(0.0)),) for part in parts)
        table = Lines(tuple(part.first for part in parts[1:]), lines, ())
        body.run([name], body.program.name("lines", name.name), table, [x])
    else:
        body.let(name, term.membership(x, body.p))


def _trapezoid(p: Primitives, term: m.Term, x: Var, bounds: Range) -> Value | None:
    """The lower of a rising and a falling side, if that is all there is to the shape."""
    assert isinstance(term.shape, m.Polyline)
    corners = term.shape.vertices()
    edges = [(a, b) if a[1] < b[1] else (b, a) for a, b in pairwise(corners) if a[1] != b[1]]
    rising = [a[1] < b[1] for a, b in pairwise(corners) if a[1] != b[1]]
    if {y for _, y in corners} != {0, 1} or rising not in ([True], [False], [True, False]):
        return None
    sides: list[Expr] = []
    goes_below, capped = False, False
    for ((foot, _), (top, _)), up in zip(edges, rising, strict=True):
        near, far = bounds if up else bounds[::-1]
        sign = 1 if up else -1
        if sign * top <= sign * near:
            continue  # it is 1 throughout
        if foot == top:
            sides.append(p.where(x >= top if up else x <= top, 1.0, 0.0))
        else:
            sides.append(Line.through((foot, 0.0), (top, 1.0)).at(x))
            goes_below |= sign * near < sign * foot
        capped |= foot == top or sign * far <= sign * top
    if not sides:
        return term.height
    if not capped and not (len(sides) == 2 and edges[0][1] == edges[1][1]):
        sides.append(1.0)
    value = reduce(p.minimum, sides)
    return term.height * (p.maximum(value, 0.0) if goes_below else value)


def heights_procedure(program: Program, output: m.Output, sets: Sequence[FuzzySet]) -> Procedure:
    """The height of each set at a place in the output's domain."""
    body, x = Body(program, program.profile.modes[0]), Var("x")
    found = assign_heights(body, x, sets, output.name)
    return Procedure(program.name("heights", output.name), (x,), body.steps, tuple(found))


def assign_heights(body: Body, x: Var, sets: Sequence[FuzzySet], owner: str = "") -> Sequence[Expr]:
    """The heights are good for the next steps, as long as those only store them."""
    named = [(body.program.number("mu", owner, each.term.name), each) for each in sets]
    assign(body, x, {name: each.term for name, each in named}, sets[0].domain)
    return body.flattened([each.modified(name, body.p) for name, each in named])
