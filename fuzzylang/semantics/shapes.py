"""What all membership functions have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Annotated, ClassVar, dataclass_transform

from fuzzylang.base import FuzzyError, number, set_field, show
from fuzzylang.semantics.floats import FLOATS
from fuzzylang.semantics.primitives import Primitives, Value

Range = tuple[float, float]
Positive = Annotated[float, "above 0"]
NonZero = Annotated[float, "other than 0"]

END_OF_TAIL = 2.0**-53
"""For an inverse, a curve that only tends to 1 gets there when it is this close."""

NEAR_ONE = 0.01
"""Of a degree that is this close to 1, subtracting leaves too few digits in single precision."""

SHAPES: dict[str, type["Shape"]] = {}
"""Every shape by its keyword. Defining a class with a `keyword` adds it."""


def one_minus_exp(p: Primitives, x: Value) -> Value:
    """For an x from -`NEAR_ONE` to 0. It is a series, as a small processor has no `expm1`."""
    return -x * (1.0 + x * (0.5 + x / 6.0))


@dataclass_transform(frozen_default=True)
@dataclass(frozen=True)
class Shape(ABC):
    """A membership function. Each subclass becomes a frozen dataclass of its parameters."""

    keyword: ClassVar[str]
    has_tail: ClassVar[bool] = False
    """Whether, on either side, it tends to 0 and never gets there."""
    monotonic: ClassVar[bool] = False
    """Whether it only rises or only falls, whatever its parameters."""
    least_complement: ClassVar[float] = END_OF_TAIL / 2
    """Closer to 1 than this, its formula gives exactly 1 in double precision."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)
        if "keyword" in vars(cls):
            SHAPES[cls.keyword] = cls

    def __post_init__(self) -> None:
        for parameter in self.parameter_names():
            what = f"`{parameter}` of {self.keyword}"
            set_field(self, parameter, number(getattr(self, parameter), what))
        self._check()

    @classmethod
    def parameter_names(cls) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in fields(cls))

    def membership(self, x: Value, p: Primitives = FLOATS) -> Value:
        """The degree to which `x` belongs, from 0 to 1.

        It must be exactly 0 at a foot, or a rule would fire there. So measure from the knot, as
        `Cosine` does, and not from the centre. A curve with a `logarithm` needs no other formula.
        """
        return p.exp(self.logarithm(p, x))

    @abstractmethod
    def knots(self) -> tuple[float, ...]:
        """Ascending places; between and beyond them the shape is smooth and monotonic."""

    def _check(self) -> None:
        """Refuse parameters that make no such shape."""
        for each in fields(self):
            if each.type is Positive:
                self._require(getattr(self, each.name) > 0, f"a {each.name} above 0")
            elif each.type is NonZero:
                self._require(getattr(self, each.name) != 0, f"a {each.name} other than 0")

    def sides(self, x: float) -> tuple[float, float]:
        """The limits from the left and from the right, which differ at a vertical edge."""
        return (self.membership(x),) * 2

    def logarithm(self, p: Primitives, x: Value) -> Value | None:
        """The membership's logarithm, if it has a formula that outlasts the membership's digits."""
        return None

    def complement(self, p: Primitives, x: Value) -> Value:
        """1 less a curve's membership, with all its digits, where that is below `NEAR_ONE`.

        A curve that has no `logarithm` needs a formula of its own.
        """
        return one_minus_exp(p, self.logarithm(p, x))

    def cut(self, p: Primitives, degree: Value) -> tuple[Value, Value] | None:
        """The ends of the interval on which it is at least `degree`, if they have a formula.

        The degree lies strictly between 0 and 1, and an open end is the float infinity. With
        this, the maxima are computed directly instead of being searched for.
        """
        return None

    def invertible(self, domain: Range) -> bool:
        """Whether it only rises or only falls, as the Tsukamoto methods need."""
        return self.monotonic

    def inverse(self, p: Primitives, degree: Value, domain: Range) -> Value:
        """Where an invertible shape first reaches `degree`, coming from its low side.

        The degree may be 0, 1 or more, and the place is always finite.
        """
        raise TypeError(f"{self} has no inverse")

    def _require(self, holds: bool, condition: str, remedy: str = "") -> None:
        if not holds:
            signature = f"{self.keyword}({', '.join(self.parameter_names())})"
            raise FuzzyError.of(f"{self} needs {condition}", hint=remedy or f"it is {signature}")

    def __str__(self) -> str:
        parameters = (show(getattr(self, parameter)) for parameter in self.parameter_names())
        return f"{self.keyword}({', '.join(parameters)})"
