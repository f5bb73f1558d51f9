"""Places among the inputs, as messages print them: points, intervals and cells."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from fuzzylang.base import show, significant
from fuzzylang.model import Condition, Given, Is
from fuzzylang.semantics import Range, after, before
from fuzzylang.syntax.names import print_name
from fuzzylang.syntax.printer import print_condition, print_given

# More digits than this come from solving a curve, not from the file.
_TYPED_DIGITS = 11

# A large table has few distinct clauses, and its findings print each of them many times.
_print_clause = lru_cache(maxsize=4096)(print_condition)


def print_point(point: Mapping[str, float | str | None]) -> str:
    """As the `given` line of a test."""
    values = {name: None if x != x else x for name, x in point.items()}  # NaN is missing too
    return ", ".join(print_given(Given(name, x)) for name, x in values.items())


def print_result(x: float, bounds: Range) -> str:
    """A computed number with six digits, or with all if it would then seem to be a bound."""
    rounded = significant(x, 6)
    return show(x if rounded in bounds else rounded)


def print_interval(interval: Range) -> str:
    """`5` for one value, and otherwise an interval such as `[900, 1000)`."""
    start, end = interval
    low, high = min(start, before(start), key=_digits), min(end, after(end), key=_digits)
    first, last = (show(_rounded(x)) for x in (low, high))
    if start == end or first == last:
        return show(start) if start == end else first
    opening = "(" if low != start and _digits(low) <= _TYPED_DIGITS else "["
    closing = ")" if high != end and _digits(high) <= _TYPED_DIGITS else "]"
    return f"{opening}{first}, {last}{closing}"


def print_cells(clauses: Iterable[Condition]) -> str:
    """Such as `temp is hot and hum is dry`. It is empty if the clauses leave out no cell."""
    return " and ".join(map(_print_clause, clauses))


def print_where(*places: str) -> str:
    """Printed cells or boxes as one phrase. An empty text stands for all inputs."""
    return f"where {', or where '.join(places)}" if all(places) else "everywhere"


def print_source(source: str | Is) -> str:
    """A variable's name. The activation of a stage's term is named by the condition on it."""
    return print_name(source) if isinstance(source, str) else f"`{print_condition(source)}`"


def _rounded(x: float) -> float:
    return x if _digits(x) <= _TYPED_DIGITS else significant(x, 7)


def _digits(x: float) -> int:
    mantissa = show(abs(x)).partition("e")[0]
    return len(mantissa.replace(".", "").strip("0"))
