"""For targets in which an undefined operation or an overflow is a fault that stops the program.

The plan keeps its steps defined, but for Sugeno formulas, powers, and inputs that are far out.
These get guards here. Every guard replaces operands, so no part of an expression has to be skipped.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import and_

from fuzzylang import model as m
from fuzzylang.base import set_field
from fuzzylang.compiler.lowering.builder import PlanPrimitives, post_order
from fuzzylang.compiler.plan.operations import Expr, Op, Operation
from fuzzylang.model.expressions import Inputs, linear_form
from fuzzylang.semantics import DOUBLE, SINGLE, Function, Precision, Primitives, Test, Value
from fuzzylang.semantics.floats import power

_as_given = PlanPrimitives(DOUBLE).function
"""A call that forgives no rounding, for arguments that are known to be within its domain."""


def largest(precision: Precision) -> float:
    """What is larger counts as an overflow. A thousand such numbers still have a sum."""
    return 1e35 if precision is SINGLE else 1e305


def far_limit(system: m.System, variable: m.Input, precision: Precision) -> float | None:
    """For an input that extends, how far from 0 it may be. Beyond that it counts as missing."""
    if variable.nominal or system.outside(variable) is not m.Outside.EXTEND:
        return None
    size = max(map(abs, variable.bounds))
    return max(size, min(size * math.sqrt(precision.large), precision.large))


def with_guarded_formulas(system: m.System, precision: Precision) -> m.System:
    """A formula then gives NaN as a constant where it is undefined, and computes none."""
    chains, limit = system.chains, largest(precision)
    sizes = dict.fromkeys(chains.scores, 1.0)
    for name, variable in chains.by_value.items():
        size = far_limit(system, variable, precision) or max(map(abs, variable.number_range))
        sizes[name] = math.inf if variable.missing_term else size

    def guarded(term: m.Term) -> m.Term:
        formula = term.definition
        if not isinstance(formula, m.Expression) or not any(formula.references()):
            return term
        form = linear_form(formula)  # the lowering has faster ways for these
        if form and sum(abs(slope) * sizes[key] for key, slope in form[0].items()) <= limit:
            return term
        return replace(term, definition=_Guarded(formula, tuple(sizes.items()), limit))

    return replace(system, outputs=m.rebuilt(system.outputs, m.Term, guarded), tests=())


@dataclass(frozen=True)
class _Guarded(m.Expression):
    formula: m.Expression
    sizes: tuple[tuple[str, float], ...]
    limit: float

    def __post_init__(self) -> None:
        set_field(self, "children", (self.formula,))

    def evaluate(self, inputs: Inputs, p: PlanPrimitives) -> Value:  # type: ignore[override]
        guards = _FormulaGuards(p, inputs, dict(self.sizes), self.limit)
        value, _ = guards.value(self.formula)
        return p.where(reduce(and_, guards.tests, True), value, math.nan)


class _FormulaGuards:
    """Computes a formula within the limit. It is defined where all of the `tests` hold."""

    def __init__(self, p: PlanPrimitives, inputs: Inputs, sizes: Mapping[str, float], limit: float):
        self.p, self.inputs, self.sizes, self.limit = p, inputs, sizes, limit
        self.tests: list[Test] = []

    def value(self, formula: m.Expression) -> tuple[Value, float]:
        """With a bound on its size, which saves most guards."""
        match formula, [self.value(child) for child in formula.children]:
            case m.Number(number), _:
                return self._within_limit(number, abs(number))
            case m.Reference(), _:
                return self._within_limit(self.inputs[formula.key], self.sizes[formula.key])
            case m.Negative(), [(x, size)]:
                return -x, size
            case m.Sum(), addends:
                return reduce(lambda a, b: self._within_limit(a[0] + b[0], a[1] + b[1]), addends)
            case m.Binary("*"), [a, b]:
                return self._product(*a, *b)
            case m.Binary("^", _, m.Number(2)), [a, _]:
                return self._product(*a, *a)
            case m.Binary(name) | m.Call(name), operands:
                arguments = self.p.forgiven(Function(name), *(x for x, _ in operands))
                return self._call(Function(name), *arguments), self.limit
        raise TypeError(formula)

    def _only_if(self, test: Test, x: Value, stand_in: float = 1.0) -> Value:
        self.tests.append(test)
        return self.p.where(test, x, stand_in)

    def _within_limit(self, x: Value, size: float) -> tuple[Value, float]:
        if size <= self.limit:
            return x, size
        return self._only_if(self.p.abs(x) <= self.limit, x), self.limit

    def _product(self, a: Value, a_size: float, b: Value, b_size: float) -> tuple[Value, float]:
        if a_size * b_size <= self.limit:
            return a * b, a_size * b_size
        fits = self.p.abs(a) <= self.limit / self.p.maximum(self.p.abs(b), 1.0)
        return self._only_if(fits, a) * b, self.limit

    def _call(self, function: Function, a: Value, b: Value = None) -> Value:
        p, top = self.p, math.log(self.limit)
        match function:
            case Function.DIVIDE | Function.REMAINDER:
                b = self._only_if(p.abs(a) < self.limit * p.minimum(p.abs(b), 1.0), b)
                return a / b if function is Function.DIVIDE else p.function(function, a, b)
            case Function.POWER:
                return self._power(a, b)
            case Function.SQRT:
                a = self._only_if(a >= 0.0, a)
            case Function.LOG | Function.LOG10 | Function.LOG1P:
                a = self._only_if(a > (-1.0 if function is Function.LOG1P else 0.0), a)
            case Function.ASIN | Function.ACOS:
                a = self._only_if(p.abs(a) <= 1.0, a)
            case Function.ATANH:
                a = self._only_if(p.abs(a) < 1.0, a, 0.0)
            case Function.ACOSH:
                a = self._only_if(a >= 1.0, a)
            case Function.EXP | Function.SINH | Function.COSH:
                a = self._only_if((a if function is Function.EXP else p.abs(a)) <= top, a)
        return _as_given(function, *(a, b)[: function.arity])

    def _power(self, a: Value, b: Value) -> Value:
        """It asks only for powers of a number above 0 that neither vanish nor overflow."""
        p, smallest = self.p, self.p.precision.smallest
        logarithm = b * p.log(p.maximum(p.abs(a), smallest))
        whole, even = (p.equal(p.function(Function.FLOOR, x), x) for x in (b, b * 0.5))
        self.tests += [(a >= 0.0) | whole, (p.abs(a) > 0.0) | (b >= 0.0)]
        shows = (p.abs(a) > 0.0) & (logarithm > math.log(smallest) + 1)
        base = self._only_if(logarithm <= math.log(self.limit), p.where(shows, p.abs(a), 1.0))
        sign = p.where((a >= 0.0) | even, 1.0, -1.0)
        return p.where(shows | p.equal(b, 0.0), sign * _as_given(Function.POWER, base, b), 0.0)


def rewritten(values: Sequence[Expr], change: Callable[[Operation], Expr]) -> list[Expr]:
    """With each operation changed, after its operands. What was shared stays so."""
    changed: dict[Expr, Expr] = {}
    for node in post_order(values)[0]:
        operands = tuple(changed.get(each, each) for each in node.operands)
        changed[node] = change(Operation(node.op, operands))
    return [changed.get(value, value) for value in values]


def in_common_terms(precision: Precision, node: Operation) -> Value:
    """The operation in terms of the functions that every PLC and every database has."""
    p = PlanPrimitives(precision)
    match node.op, node.operands:
        case Op.DIVIDE, [1.0, Operation(Op.ADD, [1.0, Operation(Op.WHERE)]) as divisor]:
            # It is a bell, whose power may have overflowed.
            return p.where(divisor < largest(precision), node, 0.0)
    return _FORMULAS[node.op](p, *node.operands) if node.op in _FORMULAS else node


def _saturating_power(p: Primitives, base: Value, exponent: float) -> Value:
    limit, smallest = largest(p.precision), p.precision.smallest
    ends = sorted([(power(smallest * 4, 1 / exponent), 0.0), (power(limit, 1 / exponent), limit)])
    (low, at_low), (high, at_high) = ((min(place, limit), value) for place, value in ends)
    between = _as_given(Function.POWER, p.clip(base, max(low, smallest), high), exponent)
    return p.where(base <= low, at_low, p.where(base >= high, at_high, between))


def _logistic(p: Primitives, x: Value) -> Value:
    small = p.exp(-p.abs(x))
    return p.where(x < 0.0, small, 1.0) / (1.0 + small)


def _log1p(p: Primitives, x: Value) -> Value:
    """The quotient makes up for the digits that the sum loses."""
    rounded = 1.0 + x
    lost = p.equal(rounded, 1.0)
    return p.where(lost, x, p.log(rounded) * (x / p.where(lost, 1.0, rounded - 1.0)))


def _expm1(p: Primitives, x: Value) -> Value:
    rounded = p.exp(x)
    lost = p.equal(rounded, 1.0)
    return p.where(lost, x, (rounded - 1.0) * (x / p.where(lost, 1.0, p.log(rounded))))


def _signed(p: Primitives, like: Value, size: Value) -> Value:
    return p.where(like < 0.0, -size, size)


def _sinh(p: Primitives, x: Value) -> Value:
    grown = _expm1(p, p.abs(x))
    return _signed(p, x, (grown + grown / (grown + 1.0)) * 0.5)


def _tanh(p: Primitives, x: Value) -> Value:
    grown = _expm1(p, 2.0 * p.minimum(p.abs(x), 20.0))
    return _signed(p, x, grown / (grown + 2.0))


def _asinh(p: Primitives, x: Value) -> Value:
    size, capped = p.abs(x), p.minimum(p.abs(x), 1e17)
    return _signed(p, x, _log1p(p, size + size * (capped / (1.0 + p.sqrt(1.0 + capped * capped)))))


def _atan2(p: Primitives, y: Value, x: Value) -> Value:
    longer = p.maximum(p.maximum(p.abs(x), p.abs(y)), p.precision.smallest)
    angle = p.function(Function.ATAN, p.minimum(p.abs(x), p.abs(y)) / longer)
    angle = p.where(p.abs(y) > p.abs(x), math.pi / 2 - angle, angle)
    return _signed(p, y, p.where(x < 0.0, math.pi - angle, angle))


def _remainder(p: Primitives, x: Value, y: Value) -> Value:
    """The divisor is split in two, so that its products with a small quotient are exact."""
    a, b = p.abs(x), p.abs(y)
    spread = p.minimum(b, p.precision.large) * (1 + round(p.precision.epsilon**-0.5))
    head = spread - (spread - p.minimum(b, p.precision.large))
    times = p.function(Function.FLOOR, a / b)
    rest = a - times * head - times * (b - head)
    return _signed(p, x, p.where(rest < 0.0, rest + b, rest))


_FORMULAS: Mapping[Op | Function, Callable[..., Value]] = {
    Op.POWER: _saturating_power,
    Op.LOGISTIC: _logistic,
    Op.IS_FINITE: lambda p, x: p.equal(x, x),
    Function.MIN: lambda p, x, y: p.minimum(x, y),
    Function.MAX: lambda p, x, y: p.maximum(x, y),
    Function.EXP: lambda p, x: p.exp(x),
    Function.CEIL: lambda p, x: -p.function(Function.FLOOR, -x),
    Function.LOG1P: _log1p,
    Function.SINH: _sinh,
    Function.COSH: lambda p, x: (p.exp(x) + p.exp(-x)) * 0.5,
    Function.TANH: _tanh,
    Function.ASINH: _asinh,
    Function.ACOSH: lambda p, x: p.log(x + p.sqrt(x - 1.0) * p.sqrt(x + 1.0)),
    Function.ATANH: lambda p, x: (_log1p(p, x) - _log1p(p, -x)) * 0.5,
    Function.ATAN2: _atan2,
    Function.REMAINDER: _remainder,
}
