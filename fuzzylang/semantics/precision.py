"""The thresholds that depend on how many digits a number has."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Precision:
    """The defaults are those of 64-bit floats."""

    closed_form_error: float = 1e-9
    """How far a result in closed form may be from the true one, as a share of its range."""
    integration_error: float = 1e-5
    """The same for a result that is integrated."""
    tie: float = 1e-12
    """Degrees within this share of each other count as equal."""
    sum_tie: float = 1e-9
    """A sum of two degrees this close to 1 is 1. It is wide, because a narrow term far from 0
    magnifies the rounding of its input: `triangle(1000, 1000.1, 1000.2)` has only 12 digits."""
    least_weight: float = 1e-310
    """Below this, products of a weight lose their digits, and it counts as 0."""
    least_area: float = 1e-290
    """The same for the area of a set, as a share of its output's range."""
    least_level: float = 1e-300
    """A level that keeps logarithms and quotients finite where a rule does not fire."""
    smallest: float = 5e-324
    """The smallest number above 0. Added to a divisor, it turns 0 / 0 into 0."""
    epsilon: float = 2**-52
    """The distance from 1 to the next number."""
    large: float = 1e150
    """A number whose square is still finite."""
    straight_point: float = 1e-9
    """A top of straight terms that is shorter than this share of the range is a point."""
    curved_point: float = 1e-5
    """The same for curves, whose rounded tops tie over a short distance."""
    sliver: float = 1e-7
    """The share of the range over which rounding can make a curve's top flat."""


DOUBLE = Precision()

# Small processors flush subnormal numbers to 0, so none of these is one.
SINGLE = Precision(
    closed_form_error=1e-5,
    integration_error=1e-4,
    tie=1e-6,
    sum_tie=1e-5,
    least_weight=2e-38,
    least_area=1e-37,
    least_level=1e-37,
    smallest=2**-126,
    epsilon=2**-23,
    large=1e18,
    straight_point=1e-5,
    curved_point=3e-3,
    sliver=1e-3,
)
