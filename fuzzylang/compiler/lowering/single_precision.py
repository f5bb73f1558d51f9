"""What 32-bit floats need of a system: corners that lie on them, and the extent of each output."""

import math
from array import array
from collections.abc import Sequence
from dataclasses import astuple, replace
from itertools import pairwise
from typing import TypeVar

from fuzzylang import model as m
from fuzzylang.base import placed_in, show
from fuzzylang.compiler.lowering.memberships import admitted_bounds
from fuzzylang.compiler.lowering.outputs import defined_term
from fuzzylang.semantics import DOUBLE, MAXIMA, SINGLE, Range

_Variable = TypeVar("_Variable", bound=m.Variable)

_FEWEST_STEPS = 2**13
"""A range must hold so many floats, for results to be within about 1e-4 of it."""
_LARGEST, _NARROWEST = 1e18, 1e-18
"""Squares of numbers between these are still floats."""
_FAR_OUT = 1e30
_ANYWHERE = -math.inf, math.inf


def in_single_precision(system: m.System) -> m.System:
    """With its corners on floats, terms are still exactly 0 and 1 there."""
    with placed_in(system.source):
        inputs = tuple(map(_variable, system.inputs))
        outputs = tuple(map(_variable, system.outputs))
    return replace(system, inputs=inputs, outputs=outputs, tests=())


def _rounded(x: float) -> float:
    return array("f", [min(max(x, -_FAR_OUT), _FAR_OUT)])[0]


def _variable(variable: _Variable) -> _Variable:
    if variable.range is None:
        return variable
    low, high = variable.range
    size, hint = max(-low, high), "use --precision double, or shift or scale the variable"
    step = math.ulp(_rounded(size)) * (SINGLE.epsilon / DOUBLE.epsilon)
    if size > _LARGEST or high - low < max(_NARROWEST, _FEWEST_STEPS * step):
        what = f"the range [{show(low)}, {show(high)}] of `{variable.name}`"
        raise m.FuzzyError.of(f"`float` cannot resolve {what}", variable.span, hint)
    bounds, terms = (_rounded(low), _rounded(high)), list(variable.terms)
    try:
        if labels := [term.name for term in terms if term.partitioned]:
            parts = iter(variable.partition(bounds, labels, list(map(_rounded, variable.peaks))))
            terms = [next(parts) if term.partitioned else term for term in terms]
        terms = [term if term.partitioned else _term(term, variable) for term in terms]
    except m.FuzzyError:
        message = f"`float` cannot tell the corners of a term of `{variable.name}` apart"
        raise m.FuzzyError.of(message, variable.span, hint) from None
    default = _rounded(variable.default) if isinstance(variable.default, float) else None
    return replace(variable, range=bounds, terms=tuple(terms), default=default)


def _term(term: m.Term, variable: m.Variable) -> m.Term:
    shape = term.definition
    if not isinstance(shape, m.Shape):
        return term
    knots = m.knots_within([term], variable.bounds)[1:-1]
    if len(knots) > 1 and _rounded(knots[0]) == _rounded(knots[-1]):
        raise m.FuzzyError.of("it has no width")
    # Corners that fall together make a vertical edge.
    fall_together = any(a < b and _rounded(a) == _rounded(b) for a, b in pairwise(shape.knots()))
    if isinstance(shape, m.Points) or (isinstance(shape, m.Polyline) and fall_together):
        corners = tuple((_rounded(x), y) for x, y in shape.vertices())
        return replace(term, definition=m.Points(corners))
    # Only parameters that are places are rounded; a width would move the feet off their floats.
    if set(astuple(shape)) <= set(shape.knots()):
        return replace(term, definition=type(shape)(*map(_rounded, astuple(shape))))
    return term


def extent(system: m.System, output: m.Output) -> Range:
    """The ends of what its terms can give. Rounding would take an average beyond them."""
    if output.nominal or system.inference(output).defuzzifier.sums:
        return _ANYWHERE
    sets = map(output.concluded, system.concluding(output))
    places = [x for each in sets for x in _places(system, output, each)] or _ANYWHERE
    return min(places), max(places)


def _places(system: m.System, output: m.Output, each: m.FuzzySet) -> Sequence[float]:
    """What the set pulls the result towards lies between these."""
    if system.kind(output) is m.OutputKind.TSUKAMOTO:
        return each.inverse(0.0), each.inverse(1.0)
    if system.kind(output) is m.OutputKind.MAMDANI:
        by_maxima = system.inference(output).defuzzifier in MAXIMA
        if by_maxima or not (each.straight and each.has_one_top):
            return output.domain
        # Mirrored about a place beyond the middles of all its cuts, a set covers its far side.
        heights = {float(y) for line in each.segments for y in (line.y0, line.y1)}
        levels = (level for y in heights for level in (y, math.nextafter(y, 2)))
        cuts = [each.cut(y) for y in levels if 0 < y <= each.top]
        return [(left + right) / 2 for left, right in cuts]
    if not (form := defined_term(system, each)):
        return _ANYWHERE
    low = high = form.constant
    for key, slope in form.slopes.items():
        variable = system.chains.by_value.get(key)  # or else it is a score
        bounds = admitted_bounds(system, variable) if variable else (0.0, 1.0)
        ends = [slope * x if slope else 0.0 for x in bounds]
        low, high = low + min(ends), high + max(ends)
    return low, high
