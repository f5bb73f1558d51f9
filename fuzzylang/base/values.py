"""The plain values that frozen parts are given: their checks, and their decimal meaning."""

from collections.abc import Callable, Iterable
from enum import StrEnum
from fractions import Fraction
from numbers import Real
from typing import Any, TypeVar, cast

from fuzzylang.base.diagnostics import FuzzyError, suggest
from fuzzylang.base.limits import MAX_MAGNITUDE, MAX_NESTING
from fuzzylang.base.source import Located, Span

_Part = TypeVar("_Part")
_Choice = TypeVar("_Choice", bound=StrEnum)

set_field = object.__setattr__


class Symbolic:
    """An interpreter's own value, which may stand in a part of a system in place of a number."""


def number(value: object, what: str, span: Span | None = None) -> float:
    """A finite built-in float; negative zero becomes zero, so equal models print alike."""
    if type(value) is not float and (isinstance(value, bool) or not isinstance(value, Real)):
        if isinstance(value, Symbolic):
            return cast(float, value)
        raise FuzzyError.of(f"{what} must be a number, not {value!r}", span)
    if not abs(value) <= MAX_MAGNITUDE:  # type: ignore[operator]
        hint = f"numbers lie between -{MAX_MAGNITUDE:g} and {MAX_MAGNITUDE:g}"
        raise FuzzyError.of(f"{what} must be a finite number, not {value}", span, hint)
    return float(value) + 0.0


def name(value: object, what: str, span: Span | None = None) -> str:
    if not isinstance(value, str) or not value:
        raise FuzzyError.of(f"the name of {what} must be some text, not {value!r}", span)
    if not value.isascii() and any("\ud800" <= c <= "\udfff" for c in value):
        raise FuzzyError.of(f"the name of {what} is not valid Unicode: {value!r}", span)
    return str.__str__(value)


def choice(value: object, family: type[_Choice], what: str, span: Span | None = None) -> _Choice:
    try:
        return family(str(value))
    except ValueError:
        hint = suggest(str(value), family)
        raise FuzzyError.of(f"unknown {what} `{value}`", span, hint) from None


def parts(values: Iterable[_Part], kind: type, what: str) -> tuple[_Part, ...]:
    result = tuple(values)
    for value in result:
        if not isinstance(value, kind):
            raise FuzzyError.of(f"{what} must each be a {kind.__name__}, not {value!r}")
    return result


def adopt(node: Located, children: Iterable[object], kind: type) -> None:
    """Gives a node of a condition or a formula its `children`, and the `depth` that they make."""
    checked: tuple[Any, ...] = parts(children, kind, "operands")
    depth = 1 + max([child.depth for child in checked])
    if depth > MAX_NESTING:
        raise too_deep(node.span)
    set_field(node, "children", checked)
    set_field(node, "depth", depth)


def too_deep(span: Span | None) -> FuzzyError:
    hint = "split it into several simpler ones"
    return FuzzyError.of(f"nested more than {MAX_NESTING} levels deep", span, hint)


def as_written(value: float) -> Fraction:
    """The decimal number that a float stands for: one tenth for 0.1.

    Corners that are worked out from these fall on the numbers that a person would type.
    """
    return Fraction(repr(float(value)))


def in_decimals(formula: Callable[..., Any], *values: float) -> float:
    """A formula of some numbers `as_written`, rounded once."""
    if any(isinstance(value, Symbolic) for value in values):
        return cast(float, formula(*values))
    return float(formula(*map(as_written, values)))
