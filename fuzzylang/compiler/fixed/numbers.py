"""How integers stand for a plan's numbers, and codes for a variable's values."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from fuzzylang.base.values import as_written
from fuzzylang.compiler.plan.operations import Expr, Op, Operation
from fuzzylang.model import Variable
from fuzzylang.semantics import DOUBLE, Precision

NO_CODE, OUTPUT_TOP = 65_535, 32_767


class Width(NamedTuple):
    """A number lies from -1 to 1, and has so many `bits` besides its sign."""

    bits: int
    precision: Precision

    @property
    def one(self) -> int:
        return (1 << self.bits) - 1

    def integer(self, number: float) -> int:
        """No degree is rounded to 0 or 1, so that no rule stops firing. No value is -1."""
        nearest = -1 if math.isnan(number) else round(number * self.one)
        return min(max(nearest, 1), self.one - 1) if 0 < number < 1 else nearest


_EXACT = replace(DOUBLE, least_weight=0.0, smallest=0.0, epsilon=0.0)
NARROW = Width(15, replace(_EXACT, closed_form_error=3e-5, tie=0.0, sum_tie=1e-4))
WIDE = Width(31, replace(_EXACT, closed_form_error=8e-9, tie=1e-8, sum_tie=1e-8))


@dataclass(frozen=True)
class Coding:
    """The integers from 0 to `top` stand for the values from `low` to `high`."""

    low: float
    high: float
    top: int

    @classmethod
    def of(cls, variable: Variable, top: int) -> "Coding":
        """A label is its index, whatever the `top` of numbers is."""
        return cls(*variable.number_range, len(variable.terms) - 1 if variable.nominal else top)

    @property
    def step(self) -> float:
        return (self.high - self.low) / self.top if self.top else 1.0

    def value(self, code: int) -> float:
        """It is rounded only once, so a code on a term's corner gives that very float."""
        start, step, divisor = self._exactly
        return (start + step * code) / divisor

    @cached_property
    def _exactly(self) -> tuple[int, int, int]:
        """The low end and the step, over a common divisor."""
        low = as_written(self.low)
        step = (as_written(self.high) - low) / max(self.top, 1)
        divisor = low.denominator * step.denominator
        return int(low * divisor), int(step * divisor), divisor

    def code(self, value: float) -> int:
        return round((value - self.low) / self.step)


def whole_product(a: Expr, b: Expr) -> Expr:
    return Operation(Op.WHOLE_PRODUCT, (a, b))
