"""Arithmetic on variables and scores, for Sugeno terms and expectations."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import reduce
from operator import add, and_
from typing import ClassVar

from fuzzylang.base import FuzzyError, Located, Span, plural, suggest
from fuzzylang.base.values import adopt, name, number, set_field
from fuzzylang.semantics import FLOATS, Function, Primitives, Value

OPERATORS = "*", "/", "%", "^"
FUNCTIONS = tuple(function.value for function in Function if function not in OPERATORS)

Inputs = Mapping[str, Value]


@dataclass(frozen=True)
class Expression(Located):
    depth: ClassVar[int] = 0
    children: ClassVar[tuple["Expression", ...]] = ()

    def references(self) -> Iterator["Reference"]:
        for child in self.children:
            yield from child.references()

    @property
    def has_minus(self) -> bool:
        return isinstance(self, Negative) or (isinstance(self, Number) and self.value < 0)

    @property
    def unsigned(self) -> "Expression":
        if isinstance(self, Negative):
            return self.operand
        return negate(self) if self.has_minus else self

    def evaluate(self, inputs: Inputs, p: Primitives = FLOATS) -> Value:
        """The value at these inputs; NaN if any step is undefined or overflows."""
        value = _value(self, inputs, p)
        return p.where(p.is_finite(value), value, math.nan)


@dataclass(frozen=True)
class Number(Expression):
    value: float

    def __post_init__(self) -> None:
        set_field(self, "value", number(self.value, "a constant", self.span))


@dataclass(frozen=True)
class Reference(Expression):
    """The value of an input, after any clamping."""

    variable: str

    def __post_init__(self) -> None:
        set_field(self, "variable", name(self.variable, "an input", self.span))

    @property
    def key(self) -> str:
        """Under what name `evaluate` looks for its value."""
        return self.variable

    def references(self) -> Iterator["Reference"]:
        yield self


@dataclass(frozen=True)
class Score(Reference):
    """`score(variable, label)`: that label's share of a nominal output's support."""

    label: str
    variable_span: Span | None = field(default=None, compare=False, repr=False, kw_only=True)
    label_span: Span | None = field(default=None, compare=False, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        set_field(self, "label", name(self.label, "a label", self.span))

    @property
    def key(self) -> str:
        return f"score({self.variable}, {self.label})"


@dataclass(frozen=True)
class Negative(Expression):
    """Minus an expression other than a number; `negate` builds whichever fits."""

    operand: Expression

    def __post_init__(self) -> None:
        if isinstance(self.operand, Number):
            raise FuzzyError.of("a negative constant is a Number", self.span, "use negate()")
        adopt(self, [self.operand], Expression)


@dataclass(frozen=True)
class Sum(Expression):
    """Operands added from left to right. `a - b` is the sum of `a` and `negate(b)`."""

    operands: tuple[Expression, ...]

    def __post_init__(self) -> None:
        set_field(self, "operands", tuple(self.operands))
        if len(self.operands) < 2:
            raise FuzzyError.of("a sum needs at least two operands", self.span)
        adopt(self, self.operands, Expression)


@dataclass(frozen=True)
class Binary(Expression):
    """One of `OPERATORS` between two expressions."""

    operator: str
    left: Expression
    right: Expression

    def __post_init__(self) -> None:
        if self.operator not in OPERATORS:
            hint = suggest(str(self.operator), OPERATORS)
            raise FuzzyError.of(f"unknown operator `{self.operator}`", self.span, hint)
        adopt(self, [self.left, self.right], Expression)


@dataclass(frozen=True)
class Call(Expression):
    """One of `FUNCTIONS` applied to its arguments."""

    function: str
    arguments: tuple[Expression, ...]

    def __post_init__(self) -> None:
        set_field(self, "arguments", tuple(self.arguments))
        if self.function not in FUNCTIONS:
            hint = suggest(str(self.function), FUNCTIONS)
            raise FuzzyError.of(f"unknown function `{self.function}`", self.span, hint)
        count = Function(self.function).arity
        if len(self.arguments) != count:
            takes = f"takes {plural(count, 'argument')}, not {len(self.arguments)}"
            raise FuzzyError.of(f"`{self.function}` {takes}", self.span)
        adopt(self, self.arguments, Expression)


def _value(formula: Expression, inputs: Inputs, p: Primitives) -> Value:
    if isinstance(formula, Number):
        return formula.value
    if isinstance(formula, Reference):
        return inputs[formula.key]
    arguments = [_value(child, inputs, p) for child in formula.children]
    match formula:
        case Sum():
            return reduce(add, arguments)
        case Negative():
            return -arguments[0]
        case Binary() if formula.operator == "*":
            return arguments[0] * arguments[1]
        case Binary(function) | Call(function):
            # NaN and infinity last through sums and products, but `min` or `1 / x` could hide them.
            defined = reduce(and_, map(p.is_finite, arguments))
            return p.where(defined, p.function(Function(function), *arguments), math.nan)
    raise TypeError(f"not an expression: {formula!r}")


def negate(expression: Expression) -> Expression:
    if isinstance(expression, Number):
        return Number(-expression.value, span=expression.span)
    return Negative(expression, span=expression.span)


def linear(slopes: Mapping[str, float], constant: float = 0.0) -> Expression:
    """`a * x - b * y + c`, as a person would write it: zero parts are left out."""
    addends: list[Expression] = []
    for variable, slope in slopes.items():
        if slope < 0 and addends:
            addends.append(Negative(Binary("*", Number(-slope), Reference(variable))))
        elif slope != 0:
            addends.append(Binary("*", Number(slope), Reference(variable)))
    if constant != 0 or not addends:
        addends.append(Number(constant))
    return Sum(tuple(addends)) if len(addends) > 1 else addends[0]


def linear_form(expression: Expression) -> tuple[dict[str, float], float] | None:
    """The slopes and the constant, if the expression is linear in the inputs."""
    if next(expression.references(), None) is None:
        value = expression.evaluate({})
        return None if math.isnan(value) else ({}, value)
    if isinstance(expression, Reference):
        return {expression.key: 1.0}, 0.0
    forms = [form for child in expression.children if (form := linear_form(child))]
    if len(forms) < len(expression.children):
        return None
    match expression, forms:
        case Sum(), _:
            scaled = [(1.0, form) for form in forms]
        case Negative(), [form]:
            scaled = [(-1.0, form)]
        case Binary("*"), [(slopes, factor), form] if not slopes:
            scaled = [(factor, form)]
        case Binary("*"), [form, (slopes, factor)] if not slopes:
            scaled = [(factor, form)]
        case Binary("/"), [form, (slopes, divisor)] if not slopes and divisor:
            scaled = [(1 / divisor, form)]
        case _:
            return None
    total: dict[str, float] = {}
    for factor, (slopes, _) in scaled:
        for variable, slope in slopes.items():
            total[variable] = total.get(variable, 0.0) + factor * slope
    constant = sum(factor * offset for factor, (_, offset) in scaled)
    return (total, constant) if all(map(math.isfinite, [constant, *total.values()])) else None
