"""Hedges: rising functions of a degree that keep 0 and 1."""

from dataclasses import dataclass
from enum import StrEnum

from fuzzylang.base import FuzzyError, number, set_field, show
from fuzzylang.semantics.floats import FLOATS
from fuzzylang.semantics.primitives import Primitives, Value


def s_curve(p: Primitives, t: Value) -> Value:
    """Two parabolas that lead from (0, 0) through (0.5, 0.5) to (1, 1)."""
    return p.where(t <= 0.5, 2.0 * t * t, 1.0 - 2.0 * (1.0 - t) * (1.0 - t))


def s_curve_inverse(p: Primitives, y: Value) -> Value:
    root = p.sqrt(p.minimum(y, 1.0 - y) / 2.0)
    return p.where(y <= 0.5, root, 1.0 - root)


class Hedge(StrEnum):
    VERY = "very"
    SOMEWHAT = "somewhat"
    EXTREMELY = "extremely"
    SELDOM = "seldom"

    def apply(self, degree: Value, p: Primitives = FLOATS) -> Value:
        match self:
            case Hedge.VERY:
                return degree * degree
            case Hedge.SOMEWHAT:
                return p.sqrt(degree)
            case Hedge.EXTREMELY:
                return s_curve(p, degree)
            case Hedge.SELDOM:
                return s_curve_inverse(p, degree)

    @property
    def exponent(self) -> float | None:
        """The power that it raises a degree to, if that is what it does."""
        return {Hedge.VERY: 2.0, Hedge.SOMEWHAT: 0.5}.get(self)

    @property
    def inverse(self) -> "Hedge":
        return {
            Hedge.VERY: Hedge.SOMEWHAT,
            Hedge.SOMEWHAT: Hedge.VERY,
            Hedge.EXTREMELY: Hedge.SELDOM,
            Hedge.SELDOM: Hedge.EXTREMELY,
        }[self]


@dataclass(frozen=True)
class Power:
    """The hedge that raises a degree to a power."""

    exponent: float

    def __post_init__(self) -> None:
        set_field(self, "exponent", number(self.exponent, "an exponent"))
        if not 0.01 <= self.exponent <= 100:
            message = f"this condition's exponent is {show(self.exponent)}"
            raise FuzzyError.of(message, hint="an exponent lies between 0.01 and 100")

    def apply(self, degree: Value, p: Primitives = FLOATS) -> Value:
        return p.power(degree, self.exponent)

    @property
    def inverse(self) -> "Power":
        return Power(1 / self.exponent)

    def __str__(self) -> str:
        return f"^ {show(self.exponent)}"
