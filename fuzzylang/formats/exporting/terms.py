"""Terms in the shapes that a target has, and new terms that stand in for what it lacks."""

import math
from contextlib import suppress
from dataclasses import astuple, replace
from itertools import pairwise

from fuzzylang import model as m
from fuzzylang.analysis.cells import POSITIVE, level_set, set_height
from fuzzylang.base import MAX_MAGNITUDE, Namer
from fuzzylang.formats import polylines
from fuzzylang.formats.dialects import Dialect, Format
from fuzzylang.formats.exporting.target import Export, Target
from fuzzylang.formats.rules import exponent
from fuzzylang.formats.shapes import CUTS_OFF, ever_negative, hull, level_beyond
from fuzzylang.model import Input, Outside, Points, Polyline, Shape, System, Term
from fuzzylang.semantics import Range

# fuzzylite takes numbers this close for equal.
_FUZZYLITE_EPSILON = 1e-6


class TermPool:
    """Every variable's terms, with those that the export adds."""

    def __init__(self, system: System) -> None:
        self.system = system
        self.terms = {name: {t.name: t for t in v.terms} for name, v in system.variables.items()}
        self._namers = {name: Namer(terms) for name, terms in self.terms.items()}
        self._derived: dict[tuple[str, Shape], str] = {}

    def derive(self, variable: str, label: str, shape: Shape) -> m.Is:
        """The proposition for a term with this shape, which is added if it is new."""
        if (variable, shape) not in self._derived:
            name = self._derived[variable, shape] = self._namers[variable].unique(label)
            span = self.system.variables[variable].span
            self.terms[variable][name] = Term(name, shape, span=span)
        return m.Is(variable, self._derived[variable, shape])


def written_input(export: Export, pool: TermPool, variable: Input, computed: bool) -> Input:
    """Only FLL clamps inputs. For the other targets, terms are made level beyond the range.

    That is not enough if the input is `computed` with, in a formula.
    """
    target, outside, bounds = export.target, pool.system.outside(variable), variable.bounds
    loses_clamp = outside is Outside.CLAMP and target.format is not Format.FLL
    terms, differs = [], loses_clamp and computed
    for term in pool.terms[variable.name].values():
        with export.collecting(term.span):
            level = None
            if loses_clamp and not level_beyond(term, bounds):
                if isinstance(term.shape, Polyline):
                    points = Points(polylines.essential(term.shape.vertices_clamped(bounds)))
                    with suppress(m.FuzzyError):
                        level = written_term(export, replace(term, definition=points), bounds, True)
                differs = differs or level is None
            terms.append(level or written_term(export, term, bounds, edges=True))
    if differs:
        message = (
            f"{target.name} does not clamp inputs, so results differ where an input such as"
            f" `{variable.name}` is outside its range"
        )
        export.notice("clamp", message, variable.span, "clamp the inputs before passing them on")
    if outside is Outside.MISSING:
        message = f"{target.name} gives results, not NaN, where an input is outside its range"
        export.notice("missing", message, variable.span, "check the inputs before passing them on")
    if target.dialect is Dialect.IEC:
        bounds = hull(x for term in terms for x in term.shape.knots())
    if bounds != variable.bounds:
        message = (
            f"the standard has no range for an input, so `{variable.name}` will read back with the"
            " extent of its terms; no result changes"
        )
        export.notice("range", message, variable.span)
    settings = m.Settings(outside=outside if outside is Outside.CLAMP and not loses_clamp else None)
    return replace(variable, range=bounds, terms=tuple(terms), settings=settings)


def written_term(export: Export, term: Term, bounds: Range, edges: bool = False) -> Term:
    """`edges` asks that the membership right on a vertical edge be kept too."""
    target, shape, height = export.target, term.shape, term.height
    what = "height" if height != 1 else f"shape `{shape.keyword}`"
    refusal = export.cannot(f"the {what} of `{term.name}`", term.span)
    if height != 1 and not target.has_fuzzylite_rules:
        if not isinstance(shape, Polyline):
            raise refusal
        shape, height = polylines.scaled(shape, height), 1.0
    if isinstance(shape, Polyline) and not _has_name(target, shape):
        shape = _polyline(target, polylines.simplest(shape), bounds, edges)
    if isinstance(shape, m.SigmoidDifference | m.SigmoidBoundedDifference):
        # Each engine has one of the two, and they are the same unless the difference is negative.
        plain = m.SigmoidDifference(*astuple(shape))
        theirs = m.SigmoidBoundedDifference if target.dialect in CUTS_OFF else m.SigmoidDifference
        if type(shape) is not theirs and ever_negative(plain):
            raise refusal
        shape = plain
    if type(shape) not in target.shapes or not _accepts(target.dialect, shape):
        raise refusal
    if not target.has_edges:
        if not edges and level_set(term, POSITIVE, bounds) and not set_height(term, False, bounds):
            raise refusal  # a slope would give it an area
        shape = _with_sloping_sides(shape, edges)
    return replace(term, definition=shape, height=height, partitioned=False)


def _has_name(target: Target, shape: Polyline) -> bool:
    if isinstance(shape, m.Ramp) and abs(shape.end - shape.start) <= _FUZZYLITE_EPSILON:
        return False  # fuzzylite makes it 0 everywhere
    return type(shape) in target.shapes and not isinstance(shape, Points)


def _polyline(target: Target, shape: Polyline, bounds: Range, edges: bool) -> Polyline:
    if _has_name(target, shape):
        return shape
    if target.tabular and (corners := polylines.corners(shape)):
        # A shoulder becomes a trapezoid whose other side lies beyond any value in use.
        size = max(map(abs, (*bounds, *shape.knots())))
        far = min(10.0 ** (math.ceil(math.log10(size)) + (9 if edges else 1)), MAX_MAGNITUDE / 2)
        ends = -2 * far, -far, far, 2 * far
        return m.Trapezoid(
            *(x if math.isfinite(x) else end for x, end in zip(corners, ends, strict=True))
        )
    steep = (b[0] - a[0] <= _FUZZYLITE_EPSILON for a, b in pairwise(shape.vertices()))
    if target.dialect is Dialect.IEC or not (edges and any(steep)):
        return Points(shape.vertices())
    # fuzzylite gives the first or last membership to whatever it cannot tell from those points.
    vertices = polylines.without_edges(shape).vertices()
    first, last = vertices[0], vertices[-1]
    margin = bounds[1] - bounds[0]
    return Points(((first[0] - margin, first[1]), *vertices, (last[0] + margin, last[1])))


def _accepts(dialect: Dialect, shape: Shape) -> bool:
    match dialect, shape:
        case Dialect.JFUZZYLOGIC, m.Gaussian2(left_mean, _, right_mean, _):
            return left_mean <= right_mean
        case Dialect.JFUZZYLOGIC, m.Bell(_, _, slope):
            return slope > 0
        case Dialect.OCTAVE, m.Bell(_, _, slope):
            return slope.is_integer()
    return True


def _with_sloping_sides(shape: Shape, edges: bool) -> Shape:
    """Octave and the standard have no vertical edge, so it is tilted by the least step."""
    if isinstance(shape, Points):
        # An output's edge leans inwards, lest it raise a new maximum with a neighbour's edge.
        on_edge = max if edges else min
        first, *others = polylines.without_edges(shape, lambda _, ys: on_edge(ys)).points
        # A list has at least two points.
        return Points((first, *(others or [(first[0] + max(abs(first[0]), 1), first[1])])))
    if not isinstance(shape, m.Triangle | m.Trapezoid):
        return shape
    corners = list(astuple(shape))
    corners[0] = min(corners[0], polylines.beside(corners[1], -1))
    corners[-1] = max(corners[-1], polylines.beside(corners[-2], 1))
    return type(shape)(*corners)


def plain_shapes(hedged: m.FuzzySet) -> list[Shape]:
    """The plain shape that has the same memberships as a hedged term, if there is one."""
    shape, height, power = hedged.term.shape, hedged.term.height, exponent(hedged.hedges)
    if isinstance(shape, m.Polyline):
        vertices = shape.vertices()
        if all(x0 == x1 or y0 == y1 for (x0, y0), (x1, y1) in pairwise(vertices)):
            return [m.Points(tuple((x, float(hedged.modified(y * height))) for x, y in vertices))]
    if hedged.negated or height != 1 or not power:
        return []
    root = math.sqrt(power)
    match shape:
        case m.Gaussian(mean, sigma):
            return [m.Gaussian(mean, sigma / root)]
        case m.Gaussian2(left_mean, left_sigma, right_mean, right_sigma):
            return [m.Gaussian2(left_mean, left_sigma / root, right_mean, right_sigma / root)]
        case m.Spike(centre, width):
            return [m.Spike(centre, width / power)]
    return [shape] if power == 1 else []
