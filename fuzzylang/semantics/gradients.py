"""The primitives on values that remember how they were computed, for reverse-mode derivatives.

Call them under `np.errstate(all="ignore")`. An array has the rows of a table on its last axis.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import partial, partialmethod
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzylang.base.values import Symbolic
from fuzzylang.semantics.arrays import ARRAYS
from fuzzylang.semantics.primitives import Function, Primitives, Test, Value, partial_derivatives

_SERIALS = count()


class Traced(Symbolic):
    """A number or an array, with each operand that it came from and its derivative by that one.

    It compares like its value. So one that is a single number can be a parameter of a shape.
    """

    __array_ufunc__ = None  # so that `array + traced` comes here

    def __init__(self, value: Value, operands: Sequence[tuple["Traced", Value]] = ()) -> None:
        self.value, self.operands, self.serial = value, operands, next(_SERIALS)

    def __add__(self, other: Value) -> Value:
        return derived(self.value + plain(other), [(self, 1.0), (other, 1.0)])

    def __sub__(self, other: Value) -> Value:
        return derived(self.value - plain(other), [(self, 1.0), (other, -1.0)])

    def __rsub__(self, other: Value) -> Value:
        return derived(other - self.value, [(self, -1.0)])

    def __mul__(self, other: Value) -> Value:
        return derived(self.value * plain(other), [(self, plain(other)), (other, self.value)])

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Value:
        return 0.0 - self

    def __truediv__(self, other: Value) -> Value:
        return _call(Function.DIVIDE, self, other)

    def __rtruediv__(self, other: Value) -> Value:
        return _call(Function.DIVIDE, other, self)

    def __pow__(self, other: Value) -> Value:
        return _call(Function.POWER, self, other)

    def _compared(self, relation: Callable[[Value, Value], Test], other: Value) -> Test:
        return relation(self.value, plain(other))

    __lt__ = partialmethod(_compared, operator.lt)
    __le__ = partialmethod(_compared, operator.le)
    __gt__ = partialmethod(_compared, operator.gt)
    __ge__ = partialmethod(_compared, operator.ge)

    def __eq__(self, other: Value) -> Test:
        return self.value == plain(other)

    def __hash__(self) -> int:
        return hash(self.value)

    def __float__(self) -> float:
        return float(self.value)


def plain(x: Value) -> Value:
    """The number or the array alone."""
    return x.value if isinstance(x, Traced) else x


def derived(value: Value, operands: Iterable[tuple[Value, Value]]) -> Value:
    """A value with these operands and derivatives. It stays plain if they all are."""
    traced = [(operand, slope) for operand, slope in operands if isinstance(operand, Traced)]
    return Traced(value, traced) if traced else value


def total(x: Value) -> Value:
    """The sum over the first of two axes."""
    return derived(plain(x).sum(axis=0), [(x, np.ones((len(plain(x)), 1)))])


def gradient(result: Value, parameters: Sequence[Traced], rows: int) -> NDArray[Any]:
    """The derivative of each row's result by each parameter; 0 where it has none."""
    pending, reached = [result] if isinstance(result, Traced) else [], {}
    while pending:
        if (node := pending.pop()).serial not in reached:
            reached[node.serial] = node
            pending += [operand for operand, _ in node.operands]
    adjoints = {max(reached): np.ones(rows)} if reached else {}
    for serial in sorted(reached, reverse=True):
        if operands := reached[serial].operands:
            adjoint = adjoints.pop(serial)
            for operand, slope in operands:
                share = adjoint * slope
                if share.ndim > 1 and np.ndim(operand.value) < 2:
                    share = share.sum(axis=0)
                known = adjoints.get(operand.serial)
                adjoints[operand.serial] = share if known is None else known + share
    found = np.zeros((rows, len(parameters)))
    for column, parameter in enumerate(parameters):
        found[:, column] = adjoints.get(parameter.serial, 0.0)
    return np.where(np.isfinite(found), found, 0.0)


def _call(function: Function, *arguments: Value) -> Value:
    values = list(map(plain, arguments))
    value = ARRAYS.function(function, *values)
    if not any(isinstance(argument, Traced) for argument in arguments):
        return value
    slopes = partial_derivatives(ARRAYS, function, value, *values)
    # The root of a membership of 0 has no finite slope, which would spoil the row's other rules.
    finite = (np.where(np.isfinite(slope), slope, 0.0) for slope in slopes)
    return derived(value, zip(arguments, finite, strict=True))


class GradientPrimitives(Primitives):
    function = staticmethod(_call)
    equal = staticmethod(operator.eq)
    is_finite = staticmethod(lambda x: np.isfinite(plain(x)))
    power = staticmethod(partial(_call, Function.POWER))

    def logistic(self, x: Value, /) -> Value:
        value = ARRAYS.logistic(plain(x))
        return derived(value, [(x, value * (1.0 - value))])

    def where(self, test: Test, then: Value, otherwise: Value, /) -> Value:
        value: Value = ARRAYS.where(test, plain(then), plain(otherwise))
        return derived(value[()], [(then, test), (otherwise, np.logical_not(test))])


GRADIENTS = GradientPrimitives()
