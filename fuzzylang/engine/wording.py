"""Results and rules as text."""

import math
from collections.abc import Iterable
from typing import Any

from fuzzylang.base import printable, show
from fuzzylang.model import System
from fuzzylang.syntax import print_name

CrispValue = float | str | None
"""A number or a label; None is no value."""

_DIGITS = 6


def as_result(value: Any) -> CrispValue:
    """A value as JSON can hold it: None in place of NaN or infinity."""
    return None if isinstance(value, float) and not math.isfinite(value) else value


def result_text(value: CrispValue, *others: CrispValue) -> str:
    """A number gets as many more digits as it takes to tell it from the others."""
    if value is None or isinstance(value, str):
        return "no value" if value is None else print_name(value)
    numbers = [other for other in others if isinstance(other, float) and other != value]
    for digits in range(_DIGITS, 17):
        if all(f"{value:.{digits}g}" != f"{other:.{digits}g}" for other in numbers):
            return show(float(f"{value:.{digits}g}") + 0.0)
    return show(value)


def place_of(system: System, index: int) -> str:
    """Where a rule stands, such as `line 9` or `line 9, cell (low, high)`."""
    rule = system.rules[index]
    place = f"line {rule.span.line}" if rule.span else f"rule {index + 1}"
    return f"{place}, cell ({', '.join(map(print_name, rule.cell))})" if rule.cell else place


def indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def as_text(lines: Iterable[str]) -> str:
    return "\n".join(printable(line).rstrip() for line in lines)
