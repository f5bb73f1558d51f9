"""The expressions of a plan: a closed set of typed operations on named values."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, TypeAlias

from fuzzylang.base import set_field
from fuzzylang.semantics import Function


class _Key(Enum):
    __hash__ = object.__hash__  # an enum's own is a Python function, and these are hashed often


class Type(_Key):
    NUMBER = auto()
    TEST = auto()
    INDEX = auto()
    """A whole number from 0 up, which counts or picks an element. It never becomes a number."""


class Op(_Key):
    """Each is an operator of values, or the method of `Primitives` that has its name."""

    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    NEGATE = auto()
    MINIMUM = auto()
    """Like `MAXIMUM`, it is NaN if its second operand is."""
    MAXIMUM = auto()
    ABS = auto()
    SQRT = auto()
    EXP = auto()
    LOG = auto()
    SIN = auto()
    ASIN = auto()
    LOGISTIC = auto()
    POWER = auto()
    LESS = auto()
    AT_MOST = auto()
    EQUAL = auto()
    WITHIN = auto()
    """Whether the first operand lies from the second to the third."""
    IS_FINITE = auto()
    AND = auto()
    OR = auto()
    NOT = auto()
    WHERE = auto()
    WHOLE_PRODUCT = auto()
    """Only a plan in fixed point has it: the product of two numbers' integers, with all digits."""


_NUMBER, _TEST = Type.NUMBER, Type.TEST
_OF_ONE_NUMBER = Op.NEGATE, Op.ABS, Op.SQRT, Op.EXP, Op.LOG, Op.SIN, Op.ASIN, Op.LOGISTIC
_OF_TWO_NUMBERS = Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.DIVIDE, Op.MINIMUM, Op.MAXIMUM, Op.POWER

_ON_INDICES = Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.LESS, Op.AT_MOST, Op.EQUAL, Op.WHERE

# The types of an operation's operands, and last that of its result.
_SIGNATURES: Mapping[Op | Function, tuple[Type, ...]] = {
    **dict.fromkeys(_OF_ONE_NUMBER, (_NUMBER, _NUMBER)),
    **dict.fromkeys([*_OF_TWO_NUMBERS, Op.WHOLE_PRODUCT], (_NUMBER, _NUMBER, _NUMBER)),
    **dict.fromkeys([Op.LESS, Op.AT_MOST, Op.EQUAL], (_NUMBER, _NUMBER, _TEST)),
    **dict.fromkeys([Op.AND, Op.OR], (_TEST, _TEST, _TEST)),
    Op.WITHIN: (_NUMBER, _NUMBER, _NUMBER, _TEST),
    Op.IS_FINITE: (_NUMBER, _TEST),
    Op.NOT: (_TEST, _TEST),
    Op.WHERE: (_TEST, _NUMBER, _NUMBER, _NUMBER),
    **{function: (_NUMBER,) * (function.arity + 1) for function in Function},
}


def _operator(
    op: Op, neutral: float | None = None, swapped: bool = False
) -> Callable[[Any, Expr], Computed]:
    """A method for one of Python's operators. With a `neutral` operand, it makes no operation."""

    def method(own: Computed, other: Expr) -> Computed:
        return own if other == neutral else Operation(op, (other, own) if swapped else (own, other))

    return method


class _Operators:
    """Lets formulas be written with Python's operators."""

    __slots__ = ()

    _plus = _operator(Op.ADD, 0)
    _minus = _operator(Op.SUBTRACT, 0)
    __radd__ = _operator(Op.ADD, 0, swapped=True)
    __rsub__ = _operator(Op.SUBTRACT, swapped=True)
    __mul__ = _operator(Op.MULTIPLY, 1)
    __rmul__ = _operator(Op.MULTIPLY, 1, swapped=True)
    __truediv__ = _operator(Op.DIVIDE, 1)
    __rtruediv__ = _operator(Op.DIVIDE, swapped=True)
    __lt__ = _operator(Op.LESS)
    __gt__ = _operator(Op.LESS, swapped=True)
    __le__ = _operator(Op.AT_MOST)
    __ge__ = _operator(Op.AT_MOST, swapped=True)
    __and__ = __rand__ = _operator(Op.AND, True)
    __or__ = __ror__ = _operator(Op.OR, False)

    def __add__(self, other: Expr) -> Expr:
        return self._minus(-other) if isinstance(other, float) and other < 0 else self._plus(other)

    def __sub__(self, other: Expr) -> Expr:
        return self + -other if isinstance(other, float) else self._minus(other)

    def __neg__(self: Any) -> Expr:
        return Operation(Op.NEGATE, (self,))


@dataclass(frozen=True, slots=True)
class Var(_Operators):
    """A named value. Names are made by the lowering, never taken from a rule file as they are."""

    name: str
    type: Type = Type.NUMBER


@dataclass(frozen=True, slots=True, eq=False)
class Operation(_Operators):
    """Its operands may all be computed, even those that `WHERE`, `AND` and `OR` do not need.

    A `Function` stands for a call in a Sugeno formula, which may be undefined.
    """

    op: Op | Function
    operands: tuple[Expr, ...]
    type: Type = field(init=False)

    def __post_init__(self) -> None:
        signature, given = _SIGNATURES[self.op], tuple(map(type_of, self.operands))
        if _NUMBER not in given and self.op in _ON_INDICES:
            signature = tuple(Type.INDEX if each is _NUMBER else each for each in signature)
        elif Type.INDEX in given:
            set_field(self, "operands", tuple(map(as_number, self.operands)))
            given = tuple(map(type_of, self.operands))
        if given != signature[:-1]:
            raise TypeError(f"{self.op} cannot take {self.operands}")
        set_field(self, "type", signature[-1])


@dataclass(frozen=True)
class Array:
    """So many numbers or indices, counted from 0. An element is given a value before it is read."""

    name: str
    size: int
    type: Type = Type.NUMBER

    def __getitem__(self, index: Expr) -> Element:
        return Element(self, index)

    def __iter__(self) -> Iterator[Element]:
        return (self[index] for index in range(self.size))


@dataclass(frozen=True)
class Constants(Array):
    """An array that is never written. `remarks` are comments on the values at some indices."""

    values: Sequence[float] = field(default=(), compare=False, repr=False)
    about: str = field(default="", compare=False)
    per_line: int = field(default=0, compare=False)
    remarks: Mapping[int, str] = field(default_factory=dict, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Element(_Operators):
    """Its index is always within the array."""

    array: Array
    index: Expr

    @property
    def type(self) -> Type:
        return self.array.type


Computed: TypeAlias = Var | Element | Operation
Expr: TypeAlias = Computed | float
"""A constant is a float, a bool if it is a test, or an int if it is an index."""


def type_of(value: Expr) -> Type:
    if isinstance(value, _Operators):
        return value.type
    if isinstance(value, int):
        return Type.TEST if isinstance(value, bool) else Type.INDEX
    return Type.NUMBER


def as_number(value: Expr) -> Expr:
    """A formula may write a number as an int, which a plan would take for an index."""
    return float(value) if type(value) is int else value


def negation(test: Expr) -> Expr:
    return Operation(Op.NOT, (test,)) if isinstance(test, _Operators) else not test


def names_in(values: Iterable[Expr | Array]) -> Iterator[Var | Array]:
    for value in values:
        if isinstance(value, Var | Array):
            yield value
        elif isinstance(value, Operation):
            yield from names_in(value.operands)
        elif isinstance(value, Element):
            yield from names_in([value.array, value.index])
