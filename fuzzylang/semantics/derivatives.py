"""The derivative of each function, as a formula that any interpreter can compute."""

import math
from functools import partial

from fuzzylang.semantics.primitives import Function, Primitives, Value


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
