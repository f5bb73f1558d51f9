"""Counts, lists and numbers as text."""

import math
from collections.abc import Sequence

_LISTED = 4


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(items: Sequence[str], joint: str = "and") -> str:
    if len(items) > _LISTED:
        items = [*items[: _LISTED - 1], f"{len(items) - _LISTED + 1:,} more"]
    return f"{', '.join(items[:-1])} {joint} {items[-1]}" if items[1:] else items[0]


def show(value: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(float(value)).removesuffix(".0").replace("e+", "e").replace("e-0", "e-")


def significant(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def short(value: float, bounds: tuple[float, float], share: float = 0.001) -> float:
    """Rounded to the largest power of ten that is at most this share of the range."""
    return round(value, -math.floor(math.log10(share * (bounds[1] - bounds[0]))))
