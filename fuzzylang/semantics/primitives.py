"""The few operations that every formula of the semantics is written in."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from enum import StrEnum
from functools import partial
from typing import Any, TypeAlias

from fuzzylang.semantics.precision import DOUBLE, Precision

Value: TypeAlias = Any
"""A float, or what an interpreter has in its place. It takes `+`, `-`, `*` and `/`."""

Test: TypeAlias = Any
"""What `<`, `<=`, `>` or `>=` makes of two values. It takes `&` and `|`."""


class Function(StrEnum):
    """What a Sugeno formula may call, and the operators that are not defined everywhere."""

    SQRT = "sqrt"
    EXP = "exp"
    LOG = "log"
    LOG10 = "log10"
    LOG1P = "log1p"
    SIN = "sin"
    COS = "cos"
    TAN = "tan"
    ASIN = "asin"
    ACOS = "acos"
    ATAN = "atan"
    SINH = "sinh"
    COSH = "cosh"
    TANH = "tanh"
    ASINH = "asinh"
    ACOSH = "acosh"
    ATANH = "atanh"
    FLOOR = "floor"
    CEIL = "ceil"
    ABS = "abs"
    ATAN2 = "atan2"
    MIN = "min"
    MAX = "max"
    DIVIDE = "/"
    REMAINDER = "%"
    POWER = "^"

    @property
    def arity(self) -> int:
        return 2 if self in ("atan2", "min", "max", "/", "%", "^") else 1


class Primitives(ABC):
    """An interpreter of formulas.

    Both branches of `where` may be computed, so a formula keeps every step defined: it divides by
    no 0, and takes no root of a negative number. Only `function` may be undefined.
    """

    precision: Precision = DOUBLE

    equal: Callable[[Value, Value], Test]
    is_finite: Callable[[Value], Test]
    logistic: Callable[[Value], Value]
    """1 / (1 + exp(-x)), for any x."""
    power: Callable[[Value, float], Value]
    """For a base of at least 0. The result may be infinite."""

    def __init__(self) -> None:
        self.minimum = self._within_domain(Function.MIN)
        self.maximum = self._within_domain(Function.MAX)
        self.abs = self._within_domain(Function.ABS)
        self.sqrt = self._within_domain(Function.SQRT)
        self.exp = self._within_domain(Function.EXP)
        self.log = self._within_domain(Function.LOG)
        self.sin = self._within_domain(Function.SIN)
        self.asin = self._within_domain(Function.ASIN)

    def _within_domain(self, function: Function, /) -> Callable[..., Value]:
        """The function for arguments at which it is defined and finite, which may be faster."""
        return partial(self.function, function)

    @abstractmethod
    def where(self, test: Test, then: Value, otherwise: Value, /) -> Value: ...

    @abstractmethod
    def function(self, function: Function, *arguments: Value) -> Value:
        """Its value; NaN or an infinity where it has none. Any formula may call it."""

    def clip(self, x: Value, low: float, high: float) -> Value:
        return self.minimum(self.maximum(x, low), high)

    def look_up(
        self, starts: Sequence[float], rows: Sequence[Sequence[float]], x: Value
    ) -> Sequence[Value]:
        """`rows[k]`, where k is how many of the ascending `starts` are at most `x`."""
        found: Sequence[Value] = rows[0]
        for start, row in zip(starts, rows[1:], strict=True):
            passed = x >= start
            found = [self.where(passed, new, old) for new, old in zip(row, found, strict=True)]
        return found
