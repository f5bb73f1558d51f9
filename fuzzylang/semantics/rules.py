"""From a value to a rule's truth: ranges, results of earlier stages, weights, `and` and `or`."""

import math
from collections.abc import Iterable, Sequence
from enum import StrEnum
from functools import reduce
from itertools import repeat
from operator import add, mul

from fuzzylang.semantics.norms import Norm
from fuzzylang.semantics.polylines import Line
from fuzzylang.semantics.primitives import Primitives, Test, Value

# Bounds allow for this share of the tolerance, so that a result which is a knot but for the last
# digits of its bound still snaps to it.
_ERROR_SHARE = 0.999


class Outside(StrEnum):
    """What becomes of an input value beyond its range."""

    CLAMP = "clamp"
    EXTEND = "extend"
    MISSING = "missing"

    def admit(self, p: Primitives, x: Value, low: float, high: float) -> tuple[Value, Test]:
        """The number that terms and formulas see, and whether there is one. NaN is missing."""
        match self:
            case Outside.CLAMP:
                return p.clip(x, low, high), p.equal(x, x)
            case Outside.EXTEND:
                return x, p.is_finite(x)
            case Outside.MISSING:
                return x, (x >= low) & (x <= high)


class Chaining(StrEnum):
    """What `m is a` means when `m` is an output."""

    VALUE = "value"
    ACTIVATION = "activation"


def passed_activation(p: Primitives, aggregation: Norm, level: Value) -> Value:
    """The truth of `m is a` by activation, from the term's aggregated activation.

    A sum ends at 1. One that misses 1 only by rounding would let `m is not a` fire.
    """
    if aggregation is not Norm.SUM:
        return level
    return p.where(level >= 1 - p.precision.sum_tie, 1.0, level)


class Snapping:
    """Moves a computed value onto a knot that lies within its rounding error.

    A stage whose true result is a term's peak may be off by a last digit. The next term would
    then hold by 1e-16, and rounding would decide whether the rules that read it fire.
    """

    def __init__(self, knots: Sequence[float], tolerance: float) -> None:
        self._tolerance, unchanged = tolerance, Line(0.0, 1.0)
        self.starts: list[float] = []
        self.lines = [unchanged]
        for knot in knots:
            if not self.starts or self.starts[-1] < knot - tolerance:
                self.starts += [knot - tolerance, math.nextafter(knot + tolerance, math.inf)]
                self.lines += [Line(knot), unchanged]

    def apply(self, p: Primitives, x: Value) -> Value:
        snapped = x
        around_knots = zip(self.starts[::2], self.starts[1::2], self.lines[1::2], strict=True)
        for start, end, line in around_knots:
            snapped = p.where((x >= start) & (x < end), line.base, snapped)
        return snapped

    def bounds(self, p: Primitives, low: Value, high: Value) -> tuple[Value, Value]:
        """What it can make of a computed value whose true one lies between these."""
        error = self._tolerance * _ERROR_SHARE
        return self.apply(p, low - error), self.apply(p, high + error)


def complement(degree: Value) -> Value:
    return 1.0 - degree


def in_conjunction(p: Primitives, truth: Value, importance: float) -> Value:
    """What an operand counts as in an `and`: one of little importance cannot pull it far down."""
    return truth if importance == 1 else p.maximum(truth, 1 - importance)


def in_disjunction(p: Primitives, truth: Value, importance: float) -> Value:
    return truth if importance == 1 else p.minimum(truth, importance)


def conjunction(
    p: Primitives, norm: Norm, truths: Iterable[Value], importances: Sequence[float]
) -> Value:
    if norm is Norm.MEAN:
        # Both sums run in the same order, so that the mean of ones is exactly 1.
        return reduce(add, map(mul, importances, truths)) / reduce(add, importances)
    return reduce(norm.formula(p), map(in_conjunction, repeat(p), truths, importances))


def disjunction(
    p: Primitives, norm: Norm, truths: Iterable[Value], importances: Sequence[float]
) -> Value:
    return reduce(norm.formula(p), map(in_disjunction, repeat(p), truths, importances))
