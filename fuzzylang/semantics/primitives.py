"""The few operations that every formula of the semantics is written in, and their derivatives."""

import math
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


def partial_derivatives(
    p: Primitives, function: Function, value: Value, x: Value, y: Value = None
) -> tuple[Value, ...]:
    """By each argument, where `value` is the function of `x`, or of `x` and `y`.

    At a corner it is the derivative on one side. A jump of `floor`, `ceil`, `%` or `atan2` does
    not show in it.
    """
    over, root = partial(p.function, Function.DIVIDE), partial(p.function, Function.SQRT)

    def squared(base: Value) -> Value:
        return p.power(p.abs(base), 2.0)

    match function:
        case Function.SQRT:
            return (over(0.5, value),)
        case Function.EXP:
            return (value,)
        case Function.LOG:
            return (over(1.0, x),)
        case Function.LOG10:
            return (over(1 / math.log(10), x),)
        case Function.LOG1P:
            return (over(1.0, 1.0 + x),)
        case Function.SIN:
            return (p.function(Function.COS, x),)
        case Function.COS:
            return (-p.function(Function.SIN, x),)
        case Function.TAN:
            return (1.0 + squared(value),)
        case Function.ASIN | Function.ACOS:
            return (over(1.0 if function is Function.ASIN else -1.0, root(1.0 - squared(x))),)
        case Function.ATAN:
            return (1.0 / (1.0 + squared(x)),)
        case Function.SINH:
            return (p.function(Function.COSH, x),)
        case Function.COSH:
            return (p.function(Function.SINH, x),)
        case Function.TANH:
            return (1.0 - squared(value),)
        case Function.ASINH | Function.ACOSH:
            return (over(1.0, root(squared(x) + (1.0 if function is Function.ASINH else -1.0))),)
        case Function.ATANH:
            return (over(1.0, 1.0 - squared(x)),)
        case Function.FLOOR | Function.CEIL:
            return (0.0,)
        case Function.ABS:
            return (p.where(x < 0.0, -1.0, 1.0),)
        case Function.ATAN2:
            return over(y, squared(x) + squared(y)), over(-x, squared(x) + squared(y))
        case Function.MIN | Function.MAX:
            first = p.where(x <= y if function is Function.MIN else x >= y, 1.0, 0.0)
            return first, 1.0 - first
        case Function.DIVIDE:
            return over(1.0, y), over(-value, y)
        case Function.REMAINDER:
            return 1.0, over(value - x, y)
        case Function.POWER:
            return y * p.function(Function.POWER, x, y - 1.0), value * p.function(Function.LOG, x)
