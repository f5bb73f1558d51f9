"""`test` blocks: what is given, and what is expected of the outputs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from fuzzylang.base import Commented, FuzzyError, Span, choice, name, number, parts, set_field, show
from fuzzylang.model.expressions import Expression, Number, Reference, Score
from fuzzylang.semantics import Range


@dataclass(frozen=True)
class Interval:
    """`[low, high]`, both ends included. That of a `given` may be infinite on one side."""

    low: float
    high: float

    def __post_init__(self) -> None:
        if self.low != -math.inf or self.high == math.inf:
            set_field(self, "low", number(self.low, "the end of an interval"))
        if self.high != math.inf:
            set_field(self, "high", number(self.high, "the end of an interval"))
        if self.low > self.high:
            message = f"the interval [{show(self.low)}, {show(self.high)}] is empty"
            raise FuzzyError.of(message, hint="write the lower end first")

    def closed(self, bounds: Range) -> "Interval":
        """With the end of a range in place of an infinite end."""
        low = min(bounds[0], self.high) if math.isinf(self.low) else self.low
        return Interval(low, max(bounds[1], low) if math.isinf(self.high) else self.high)


Value = float | str | Interval | Expression
"""A number, a label, an interval or a formula."""


class Relation(StrEnum):
    EQUAL = "="
    BELOW = "<"
    AT_MOST = "<="
    ABOVE = ">"
    AT_LEAST = ">="
    IN = "in"
    RISES = "rises"
    FALLS = "falls"
    CONTINUOUS = "continuous"
    ODD = "odd"
    EVEN = "even"


_TAKES: dict[str, tuple[tuple[type, ...], str]] = {
    "=": ((float, str, Expression), "a number, a formula or a label"),
    "in": ((Interval,), "an interval"),
    **dict.fromkeys(["rises", "falls"], ((str,), "an input")),
    **dict.fromkeys(["continuous", "odd", "even"], ((type(None),), "no value")),
}


@dataclass(frozen=True)
class _Statement(Commented):
    variable: str
    variable_span: Span | None = field(default=None, compare=False, repr=False, kw_only=True)
    value_span: Span | None = field(default=None, compare=False, repr=False, kw_only=True)

    def _keep(self, value: Value | None) -> None:
        set_field(self, "variable", name(self.variable, "a variable", self.span))
        if isinstance(value, str):
            set_field(self, "value", name(value, "a label", self.span))
        elif isinstance(value, Number):
            set_field(self, "value", value.value)
        elif not isinstance(value, Interval | Expression | None):
            set_field(self, "value", number(value, "a value", self.span))


@dataclass(frozen=True)
class Given(_Statement):
    """`x = 3`, `x = label`, `x in [1, 2]`, `x >= 1` as an interval, or `x is missing` as None"""

    value: float | str | Interval | None

    def __post_init__(self) -> None:
        self._keep(self.value)
        if isinstance(self.value, Expression):
            raise FuzzyError.of("`given` takes a number, a label or an interval", self.span)


@dataclass(frozen=True)
class Expectation(_Statement):
    """`y > 3`, `y = 3 within 0.1`, `y = label`, `y in [1, 2]`, `y rises with x`, `y continuous`.

    For `rises` and `falls`, `value` is the name of the input; `continuous`, `odd` and `even` have
    none. With `label="a"`, the subject is `score(y, a)` instead of `y`. With `slope_by="x"`, what
    is compared with `value` is the subject's slope along x.
    One that is `sampled` needs no proof.
    """

    relation: Relation
    value: Value | None = None
    tolerance: float | None = None
    slope_by: str | None = field(default=None, kw_only=True)
    label: str | None = field(default=None, kw_only=True)
    sampled: bool = field(default=False, kw_only=True)
    label_span: Span | None = field(default=None, compare=False, repr=False, kw_only=True)
    slope_by_span: Span | None = field(default=None, compare=False, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        self._keep(self.value)
        set_field(self, "relation", choice(self.relation, Relation, "relation", self.span))
        kind, words = _TAKES.get(self.relation, ((float, Expression), "a number or a formula"))
        endless = isinstance(self.value, Interval) and math.isinf(self.value.high - self.value.low)
        if endless or not isinstance(self.value, kind):
            raise FuzzyError.of(f"`{self.relation}` takes {words}", self.value_span or self.span)
        if self.label is not None:
            set_field(self, "label", name(self.label, "a label", self.span))
        if self.slope_by is not None:
            set_field(self, "slope_by", name(self.slope_by, "an input", self.span))
            if not isinstance(self.value, float | Interval):
                raise FuzzyError.of("a slope is compared with a number or an interval", self.span)
        if self.tolerance is not None:
            tolerance = number(self.tolerance, "a tolerance", self.span)
            set_field(self, "tolerance", tolerance)
            if tolerance < 0 or (isinstance(self.value, str) and not self.trend):
                message = "`within` takes a tolerance of 0 or more, and does not apply to labels"
                raise FuzzyError.of(message, self.span)

    @property
    def subject(self) -> Reference:
        """The output, or the score, that it is about."""
        span = self.variable_span or self.span
        if self.label is None:
            return Reference(self.variable, span=span)
        return Score(self.variable, self.label, span=span, label_span=self.label_span)

    def references(self) -> Iterator[Reference]:
        """Its subject, and what the formula reads if it has one."""
        yield self.subject
        yield from self.value.references() if isinstance(self.value, Expression) else ()

    @property
    def symmetry(self) -> bool:
        return self.relation in (Relation.ODD, Relation.EVEN)

    @property
    def trend(self) -> bool:
        return self.relation in (Relation.RISES, Relation.FALLS)

    @property
    def along(self) -> str | None:
        """The input of a trend or a slope."""
        return str(self.value) if self.trend else self.slope_by


@dataclass(frozen=True)
class Scenario(Commented):
    """A `test` block. An input that is not given takes every value of its range."""

    name: str
    givens: tuple[Given, ...]
    expectations: tuple[Expectation, ...]

    def __post_init__(self) -> None:
        set_field(self, "name", name(self.name, "a test", self.span))
        set_field(self, "givens", parts(self.givens, Given, "givens"))
        set_field(self, "expectations", parts(self.expectations, Expectation, "expectations"))
        if not self.expectations:
            hint = "add a line such as `expect fan > 70`"
            raise FuzzyError.of(f"the test `{self.name}` expects nothing", self.span, hint)

    @cached_property
    def given_values(self) -> dict[str, float | str | Interval | None]:
        return {given.variable: given.value for given in self.givens}
