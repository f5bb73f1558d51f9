"""Terms in each format, and how the engines read parameters that the model refuses."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import astuple
from typing import NamedTuple

from fuzzylang import model as m
from fuzzylang.analysis.cells.memberships import EVERYWHERE, POSITIVE, extremes, level_set
from fuzzylang.analysis.cells.places import formula_bounds
from fuzzylang.base import MAX_MAGNITUDE, number, show, significant, suggest
from fuzzylang.formats.dialects import Dialect
from fuzzylang.formats.formulas import FUZZYLITE, FormulaParser, coefficients, write_formula
from fuzzylang.formats.polylines import beside, with_edges_as
from fuzzylang.formats.scanning import Cursor, Word
from fuzzylang.model import FuzzyError, Points, Shape, Term
from fuzzylang.semantics import Range


class NamedShape(NamedTuple):
    """A shape in one format; `order` holds the model's index of each written parameter."""

    name: str
    shape: Callable[..., Shape]
    order: tuple[int, ...] = 0, 1

    def read(self, name: str, kind: Word, values: Sequence[float], dialect: Dialect) -> Term:
        """To fuzzylite one more number is a height. MATLAB ignores those that it does not need."""
        count, fuzzylite = len(self.order), dialect is Dialect.FUZZYLITE
        require_count(kind.text, values[:count], count)
        height = values[count] if fuzzylite and values[count:] else 1.0
        if height == 0:
            return Term(name, level(0))
        ordered = [value for _, value in sorted(zip(self.order, values, strict=False))]
        if fuzzylite and self.shape in (m.SShape, m.PiShape) and ordered[0] == ordered[1]:
            ordered[1] = beside(ordered[0], 1)  # right on this edge it has 0, where MATLAB has 1
        shape = _LENIENT.get(self.shape, self.shape)(*ordered)
        if dialect in CUTS_OFF and isinstance(shape, m.SigmoidDifference):
            shape = shape if _never_negative(shape) else m.SigmoidBoundedDifference(*ordered)
        return Term(name, shape, height)

    def parameters(self, shape: Shape) -> list[float]:
        if isinstance(shape, Points):
            return [value for vertex in shape.points for value in vertex]
        return [astuple(shape)[index] for index in self.order]


_TABLE: Mapping[type[Shape], tuple[str, str, str]] = {
    # FLL, FIS, jFuzzyLogic; digits give the order where it is not the model's.
    m.Triangle: ("Triangle", "trimf", "TRIAN"),
    m.Trapezoid: ("Trapezoid", "trapmf", "TRAPE"),
    m.Rectangle: ("Rectangle", "rectmf", ""),
    m.Ramp: ("Ramp", "rampmf", ""),
    m.Gaussian: ("Gaussian", "gaussmf 10", "GAUSS"),
    m.Gaussian2: ("GaussianProduct", "gauss2mf 1032", "GAUSS2"),
    m.Bell: ("Bell", "gbellmf 120", "GBELL 120"),
    m.Sigmoid: ("Sigmoid", "sigmf 10", "SIGM 10"),
    m.SigmoidDifference: ("SigmoidDifference 0132", "dsigmf 1032", "DSIGM 1032"),
    m.SigmoidProduct: ("SigmoidProduct 0132", "psigmf 1032", ""),
    m.SShape: ("SShape", "smf", ""),
    m.ZShape: ("ZShape", "zmf", ""),
    m.PiShape: ("PiShape", "pimf", ""),
    m.Concave: ("Concave", "concavemf", ""),
    m.Cosine: ("Cosine", "cosinemf", "COSINE 10"),
    m.Spike: ("Spike", "spikemf", ""),
    m.Arc: ("Arc", "", ""),
    m.SemiEllipse: ("SemiEllipse", "", ""),
    m.Points: ("Discrete", "discretemf", ""),
}


def _column(index: int) -> Mapping[type[Shape], NamedShape]:
    column = {}
    for shape, row in _TABLE.items():
        name, _, digits = row[index].partition(" ")
        order = map(int, digits) if digits else range(len(shape.parameter_names()))
        if name:
            column[shape] = NamedShape(name, shape, tuple(order))
    return column


FLL_SHAPES, FIS_SHAPES, JFUZZYLOGIC_SHAPES = map(_column, range(3))


INVERTIBLE = m.Ramp, m.Sigmoid, m.SShape, m.ZShape, m.Concave, m.Arc
"""The shapes that fuzzylite's weighted defuzzifiers invert."""
CUTS_OFF = Dialect.JFUZZYLOGIC, Dialect.OCTAVE
"""These take a negative difference of sigmoids as 0, and the others take its size."""


def by_name(*spellings: NamedShape) -> Mapping[str, NamedShape]:
    return {spelling.name.lower(): spelling for spelling in spellings}


def _binary(start: float, direction: float) -> Shape:
    return level(0) if direction == start else step(start, rising=direction > start)


_FLL_SPELLINGS = by_name(*FLL_SHAPES.values(), NamedShape("Binary", _binary))
_OTHER_KINDS = "Constant", "Linear", "Function"
FUZZYLITE_KINDS = frozenset([*_FLL_SPELLINGS, *map(str.lower, _OTHER_KINDS)])


def fuzzylite_term(name: str, kind: Word, values: Sequence[float], inputs: Sequence[str]) -> Term:
    """Of any kind but `Function`."""
    key = kind.text.lower()
    if key == "constant":
        require_count(kind.text, values, 1)
        return Term(name, m.Number(values[0]))
    if key == "linear":
        require_count(kind.text, values, len(inputs) + 1, len(inputs))
        return Term(name, m.linear(dict(zip(inputs, values, strict=False)), *values[len(inputs) :]))
    if key not in FUZZYLITE_KINDS:
        known = [*(spelling.name for spelling in _FLL_SPELLINGS.values()), *_OTHER_KINDS]
        raise FuzzyError.of(f"unknown shape `{kind.text}`", kind.span, suggest(kind.text, known))
    if key == "discrete":
        height = values[-1] if len(values) % 2 else 1.0
        return Term(name, discrete(values), height) if height else Term(name, level(0))
    count = len(_FLL_SPELLINGS[key].order)
    require_count(kind.text, values, count, count + 1)
    return _FLL_SPELLINGS[key].read(name, kind, values, Dialect.FUZZYLITE)


def fuzzylite_function(name: str, cursor: Cursor, inputs: Sequence[str]) -> Term:
    formula = FormulaParser(cursor, FUZZYLITE, inputs).read()
    for reference in formula.references():
        if reference.variable == "x":
            message = "a `Function` of fuzzylite's own argument `x` cannot be imported"
            hint = "use one of the shapes; if `x` means an input, give that input another name"
            raise FuzzyError.of(message, reference.span, hint)
    return Term(name, formula)


def fuzzylite_definition(term: Term, inputs: Sequence[m.Input]) -> str:
    """`Kind parameters`, as fuzzylite writes a term in FLL and FCL."""
    definition, height = term.definition, [] if term.height == 1 else [term.height]
    if isinstance(definition, m.Expression):
        if (values := coefficients(definition, inputs)) is None:
            return f"Function {write_formula(definition, FUZZYLITE)}"
        kind = "Linear" if values[1:] else "Constant"
    else:
        spelling = FLL_SHAPES[type(term.shape)]
        kind, values = spelling.name, spelling.parameters(term.shape)
    return " ".join([kind, *map(show, [*values, *height])])


def require_count(name: str, values: Sequence[float], *counts: int) -> None:
    if len(values) not in counts:
        raise FuzzyError.of(f"`{name}` takes {counts[0]} numbers, not {len(values)}")


def level(membership: float) -> Points:
    """The same membership everywhere."""
    return Points(((0.0, membership),))


def step(x: float, rising: bool) -> Points:
    """1 at `x` and to one side of it."""
    return Points(((x, float(not rising)), (x, float(rising))))


def pairs(values: Sequence[float]) -> Points:
    return Points(tuple(zip(values[::2], values[1::2], strict=False)))


def discrete(values: Sequence[float]) -> Points:
    """Right on a vertical edge the first point counts, but on one that ends the list, the last."""
    shape = pairs(values)
    first, last = shape.points[0][0], shape.points[-1][0]
    return with_edges_as(shape, lambda x, ys: ys[-1] if x == last and last != first else ys[0])


def result_bounds(system: m.System, output: m.Output) -> Range:
    """The part of a shaped output's range in which a maximum can lie."""
    conclusions = system.concluding(output)
    if any(conclusion.negated for conclusion in conclusions):
        return output.bounds
    supports = (level_set(output.term(c.term), POSITIVE, output.bounds) for c in conclusions)
    ends = [x for support in supports for interval in support for x in interval]
    return (min(ends), max(ends)) if ends else output.bounds


def ever_negative(shape: m.SigmoidDifference, bounds: Range = (-math.inf, math.inf)) -> bool:
    """Whether it matters within the bounds if a negative difference counts as its size or as 0."""
    if _never_negative(shape):
        return False
    left, right = _sigmoids(shape)
    places = (*bounds, *(x for x in shape.knots() if bounds[0] < x < bounds[1]))
    return any(right.membership(x) - left.membership(x) > 1e-6 for x in places)


def _never_negative(shape: m.SigmoidDifference) -> bool:
    parallel = shape.left_gain == shape.right_gain
    return parallel and shape.left_gain * (shape.right_centre - shape.left_centre) >= 0


def reach(shape: Shape) -> tuple[float, ...]:
    """Places whose hull is the shape's extent, as jFuzzyLogic estimates it."""
    match shape:
        case m.Gaussian(centre, sigma):
            distance = 4 * sigma
        case m.Bell(centre, width, slope):
            distance = width * 999 ** min(1 / abs(2 * slope), 30)
        case m.Sigmoid(centre, gain):
            distance = 9 / gain
        case m.Gaussian2(left_mean, left_sigma, right_mean, right_sigma):
            return left_mean - 4 * left_sigma, right_mean + 4 * right_sigma
        case m.SigmoidDifference() | m.SigmoidBoundedDifference() | m.SigmoidProduct():
            return tuple(x for sigmoid in _sigmoids(shape) for x in reach(sigmoid))
        case _:
            return shape.knots()
    return centre - distance, centre + distance


def _sigmoids(pair: Shape) -> tuple[m.Sigmoid, m.Sigmoid]:
    return m.Sigmoid(*astuple(pair)[:2]), m.Sigmoid(*astuple(pair)[2:])


def level_beyond(term: Term, bounds: Range) -> bool:
    """Whether the term is the same beyond each end of the range as on it."""
    sides = (-MAX_MAGNITUDE, bounds[0]), (bounds[1], MAX_MAGNITUDE)
    return all(low == high for low, high in (extremes(term, side) for side in sides))


def hull(places: Iterable[float]) -> Range:
    """The range of a variable that states none; never empty."""
    places = list(places) or [0.0, 1.0]
    low, high = min(places), max(places)
    margin = 0 if low < high else max(abs(low), 1)
    return low - margin, high + margin


def extent(terms: Iterable[Term], readable: Iterable[m.Variable]) -> Range:
    """A range that holds the shapes, and what the formulas can be as far as that is bounded."""
    ranges = defaultdict(lambda: EVERYWHERE, {each.name: each.bounds for each in readable})
    places: list[float] = []
    for term in terms:
        if isinstance(term.definition, m.Expression):
            ends = formula_bounds(term.definition, ranges.__getitem__)
            places += (significant(x, 12) for x in ends if abs(x) < MAX_MAGNITUDE)
        else:
            places += reach(term.shape)
    return hull(places)


def _trapezoid(a: float, b: float, c: float, d: float) -> Shape:
    if all(map(math.isfinite, (a, b, c, d))) and a <= b <= c <= d:
        return m.Trapezoid(a, b, c, d)
    if b > c:
        message = f"the top of this trapezoid runs backwards, from {show(b)} to {show(c)}"
        raise FuzzyError.of(message, hint="engines differ on it; put the parameters in order")
    # An infinite foot makes a shoulder. A foot on the wrong side of the top cuts the shape off.
    left, right = a != -math.inf, d != math.inf
    rise = [(a, 0.0), (b, 1.0)] if left else []
    fall = [(c, 1.0), (d, 0.0)] if right else []
    if left and not a <= b:
        rise = [(number(a, "a foot"), 0.0), (a, 1.0)]
        if a > c:
            if a < d < math.inf:
                return Points(((a, 0.0), (a, (d - a) / (d - c)), (d, 0.0)))
            return Points(((a, 0.0), (a, 0.0 if right else 1.0)))
    if right and not c <= d:
        fall = [(number(d, "a foot"), 1.0), (d, 0.0)]
        if d < b:
            if -math.inf < a < d:
                return Points(((a, 0.0), (d, (d - a) / (b - a)), (d, 0.0)))
            return Points(((d, 0.0 if left else 1.0), (d, 0.0)))
    return Points((*rise, *fall)) if left or right else level(1)


def _triangle(a: float, b: float, c: float) -> Shape:
    shape = _trapezoid(a, b, b, c)
    return m.Triangle(a, b, c) if isinstance(shape, m.Trapezoid) else shape


def _rectangle(start: float, end: float) -> Shape:
    if math.isfinite(start) and math.isfinite(end):
        return m.Rectangle(start, end)
    return _trapezoid(start, start, end, end)


def _pi_shape(a: float, b: float, c: float, d: float) -> Shape:
    return m.PiShape(beside(a, -1) if a == b else a, b, c, beside(d, 1) if c == d else d)


# Trained systems hold negative widths, which every engine squares away.
_LENIENT: Mapping[object, Callable[..., Shape]] = {
    m.Triangle: _triangle,
    m.Trapezoid: _trapezoid,
    m.Rectangle: _rectangle,
    m.Ramp: lambda start, end: level(0) if start == end else m.Ramp(start, end),
    m.Gaussian: lambda mean, sigma: m.Gaussian(mean, abs(sigma)),
    m.Gaussian2: lambda a, left, b, right: m.Gaussian2(a, abs(left), b, abs(right)),
    m.Bell: lambda centre, width, slope: m.Bell(centre, abs(width), slope) if slope else level(0.5),
    m.Sigmoid: lambda centre, gain: m.Sigmoid(centre, gain) if gain else level(0.5),
    m.SShape: lambda start, end: step(start, True) if start == end else m.SShape(start, end),
    m.ZShape: lambda start, end: step(start, False) if start == end else m.ZShape(start, end),
    m.PiShape: _pi_shape,
    m.Spike: lambda centre, width: m.Spike(centre, abs(width)),
    m.SemiEllipse: lambda start, end: m.SemiEllipse(*sorted((start, end))),
}
