"""Inputs and outputs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import ClassVar

from fuzzylang.base import Commented, Span, limits, show
from fuzzylang.base.diagnostics import Diagnostic, FuzzyError, Related, suggest
from fuzzylang.base.values import as_written, in_decimals, name, number, parts, set_field
from fuzzylang.model.expressions import Expression
from fuzzylang.model.rules import Conclusion
from fuzzylang.model.settings import NO_SETTINGS, Settings
from fuzzylang.model.terms import FuzzySet, Term
from fuzzylang.semantics import Primitives, Range, Value
from fuzzylang.semantics.polylines import Nowhere, Ramp, Triangle
from fuzzylang.semantics.shapes import Shape


def checked_range(bounds: Iterable[float], of: str, span: Span | None = None) -> Range:
    low, high = (number(end, "the end of a range", span) for end in bounds)
    if low >= high:
        message = f"the range [{show(low)}, {show(high)}] of {of} is empty"
        raise FuzzyError.of(message, span, "write the lower end first: [low, high]")
    return low, high


def even_peaks(bounds: Range, count: int) -> tuple[float, ...]:
    """Where the terms of a plain `partition` peak."""
    low, high = map(as_written, bounds)
    return tuple(float(low + (high - low) * i / (count - 1)) for i in range(count))


@dataclass(frozen=True)
class Variable(Commented):
    """What inputs and outputs share. With no range, it is nominal and its terms are labels.

    `default` is a number or a label. It stands in for an input that is missing, and is an output's
    result where no rule fires.
    """

    role: ClassVar[str]
    name: str
    range: Range | None
    terms: tuple[Term, ...]
    settings: Settings = NO_SETTINGS
    default: float | str | None = None

    def __post_init__(self) -> None:
        set_field(self, "name", name(self.name, f"an {self.role}", self.span))
        set_field(self, "terms", parts(self.terms, Term, "terms"))
        parts([self.settings], Settings, "settings")
        if self.range is not None:
            set_field(self, "range", checked_range(self.range, f"`{self.name}`", self.span))
        if problems := [*self._term_problems(), *self._default_problems(), *self._role_problems()]:
            raise FuzzyError(*problems)

    @property
    def nominal(self) -> bool:
        return self.range is None

    @property
    def bounds(self) -> Range:
        """The range of a variable that is known not to be nominal."""
        if self.range is None:
            raise TypeError(f"{self.name!r} is nominal")
        return self.range

    @property
    def number_range(self) -> Range:
        """Its range, with labels as their indices."""
        return self.range or (0.0, len(self.terms) - 1.0)

    @property
    def labels(self) -> tuple[str, ...]:
        """The values that it can take if it is nominal; otherwise none."""
        return tuple(self.term_index) if self.nominal else ()

    @property
    def default_number(self) -> float | None:
        """The default, with a label as its index. A label for a missing value acts as one."""
        default = self.missing_term if self.nominal and self.missing_term else self.default
        return float(self.term_index[default]) if isinstance(default, str) else default

    @cached_property
    def missing_term(self) -> str | None:
        """The name of the term that holds where it has no value."""
        return next((term.name for term in self.terms if term.missing), None)

    @property
    def needs_value(self) -> bool:
        """Whether those that read it as an input have no result while it is missing."""
        return self.default is None and self.missing_term is None

    @cached_property
    def term_index(self) -> Mapping[str, int]:
        return {term.name: index for index, term in enumerate(self.terms)}

    def term(self, term_name: str) -> Term:
        return self.terms[self.term_index[term_name]]

    @cached_property
    def peak_of(self) -> dict[str, float]:
        """Where each term of its `partition`, if it has one, peaks."""
        return {
            term.name: shape.b if isinstance(shape, Triangle) else shape.end
            for term in self.terms
            if term.partitioned and isinstance(shape := term.definition, Triangle | Ramp)
        }

    @property
    def peaks(self) -> tuple[float, ...]:
        return tuple(self.peak_of.values())

    @classmethod
    def partition(
        cls, bounds: Range, labels: Sequence[str], peaks: Sequence[float] | None = None
    ) -> tuple[Term, ...]:
        """Triangles that sum to 1, with the given peaks or evenly spaced over `bounds`."""
        if len(labels) < 2:
            hint = "add a term, or give this one a shape: `name = triangle(a, b, c)`"
            raise FuzzyError.of("a partition needs at least two terms", hint=hint)
        if peaks is None:
            peaks = even_peaks(checked_range(bounds, "a partition"), len(labels))
        peaks = [number(peak, "a peak") for peak in peaks]
        if len(peaks) != len(labels):
            raise FuzzyError.of("a partition gives a peak for every term or for none")
        if any(a >= b for a, b in pairwise(peaks)):
            raise FuzzyError.of("the peaks of a partition must ascend")
        inner = [Triangle(*peaks[i - 1 : i + 2]) for i in range(1, len(peaks) - 1)]
        shapes = [cls._end_shape(peaks[0], peaks[1]), *inner, cls._end_shape(peaks[-1], peaks[-2])]
        pairs = zip(labels, shapes, strict=True)
        return tuple(Term(label, shape, partitioned=True) for label, shape in pairs)

    @staticmethod
    def _end_shape(peak: float, neighbour: float) -> Shape:
        return Ramp(neighbour, peak)

    def _role_problems(self) -> Iterator[Diagnostic]:
        raise NotImplementedError

    def _default_problems(self) -> Iterator[Diagnostic]:
        what = f"the default of `{self.name}`"
        if self.nominal and self.default not in (None, *self.term_index):
            hint = suggest(str(self.default), self.term_index)
            yield Diagnostic(f"{what} is not one of its labels", self.span, hint)
        elif not self.nominal and isinstance(self.default, str):
            hint = "write a number; without a `default`, the result is NaN"
            yield Diagnostic(f"{what} must be a number, not `{self.default}`", self.span, hint)
        elif self.default is not None:
            checked = name if self.nominal else number
            set_field(self, "default", checked(self.default, what, self.span))

    def _term_problems(self) -> list[Diagnostic]:
        shaped = sum(term.definition is not None and not term.crisp for term in self.terms)
        if len(self.terms) > limits.MAX_TERMS or shaped > limits.MAX_SHAPED_TERMS:
            return [Diagnostic(f"`{self.name}` has too many terms", self.span, limits.TERMS_HINT)]
        problems = []
        if self.nominal and not self.terms:
            hint = "give it labels, as in `{ yes, no }`, or a range, as in `in [0, 1]`"
            problems.append(Diagnostic(f"`{self.name}` has no labels", self.span, hint))
        seen: dict[str, Term] = {}
        for term in self.terms:
            if term.name in seen:
                first = (Related("first declared here", seen[term.name].span),)
                message = f"`{self.name}` has two terms called `{term.name}`"
                problems.append(Diagnostic(message, term.span, "rename one", related=first))
            seen.setdefault(term.name, term)
            if self.nominal and term.definition is not None:
                message = f"`{self.name}` has no range, so `{term.name}` can only be a label"
                hint = f"write `{self.role} {self.name} in [low, high]`"
                problems.append(Diagnostic(message, term.span, hint))
            elif not self.nominal and term.definition is None:
                message = f"`{self.name}` has a range, so `{term.name}` needs a shape"
                hint = f"write `{term.name} = triangle(a, b, c)`, or list terms after `partition`"
                problems.append(Diagnostic(message, term.span, hint))
        return problems or self._partition_problems()

    def _partition_problems(self) -> list[Diagnostic]:
        members = [index for index, term in enumerate(self.terms) if term.partitioned]
        if not members:
            return []
        block = self.terms[members[0] : members[-1] + 1]
        labels, peaks = [term.name for term in block], self.peaks
        each_has_a_peak = len(block) > 1 and len(peaks) == len(block)
        ordered = each_has_a_peak and all(a < b for a, b in pairwise(peaks))
        if not ordered or block != self.partition(self.bounds, labels, peaks):
            message = f"the partitioned terms of `{self.name}` are not one partition"
            return [Diagnostic(message, block[-1].span, "a variable has at most one `partition`")]
        if peaks[0] < self.bounds[0] or peaks[-1] > self.bounds[1]:
            message = f"a peak of this partition lies outside the range of `{self.name}`"
            return [Diagnostic(message, block[0].span, "move the peak or widen the range")]
        return []


@dataclass(frozen=True)
class Input(Variable):
    role = "input"

    def __post_init__(self) -> None:
        shape = None if self.nominal else Nowhere()
        terms = parts(self.terms, Term, "terms")
        set_field(self, "terms", [replace(t, definition=shape) if t.missing else t for t in terms])
        super().__post_init__()

    @property
    def centre(self) -> float | str:
        """The middle of its range, or its first label."""
        return sum(self.range) / 2 if self.range else self.terms[0].name

    def membership(self, term: str, x: Value, p: Primitives) -> Value:
        """Of a number, or of a label's index."""
        if self.nominal:
            return p.where(p.equal(x, float(self.term_index[term])), 1.0, 0.0)
        return self.term(term).membership(x, p)

    def _role_problems(self) -> Iterator[Diagnostic]:
        for term in self.terms:
            if isinstance(term.definition, Expression):
                message = f"`{term.name}` belongs to an input, so it needs a shape"
                hint = "numbers and formulas are for outputs; for one value, write singleton(x)"
                yield Diagnostic(message, term.span, hint)
            if term.missing and term.name != self.missing_term:
                message = f"`{self.missing_term}` already holds where `{self.name}` is missing"
                yield Diagnostic(message, term.span, "keep one of the two terms")
            elif term.missing and self.default is not None:
                message = f"the default of `{self.name}` leaves `{term.name}` nothing to hold for"
                yield Diagnostic(message, term.span, "keep either the `default` or this term")
        low, high = self.number_range
        if self.range and isinstance(self.default, float) and not low <= self.default <= high:
            message = f"the default of `{self.name}` lies outside its range"
            yield Diagnostic(message, self.span, "it stands in for a value of the input")
        for key, _ in self.settings.items():
            if key != "outside":
                hint = "set it for the system or for an output; an input can set `outside`"
                yield Diagnostic(f"an input has no `{key}`", self.settings.span, hint)


@dataclass(frozen=True)
class Output(Variable):
    role = "output"

    @cached_property
    def crisp(self) -> bool:
        """Whether it has singleton or Sugeno terms."""
        return any(term.crisp for term in self.terms)

    @cached_property
    def only_crisp(self) -> bool:
        """Whether it has such terms and no others."""
        return self.crisp and all(term.crisp for term in self.terms)

    @cached_property
    def only_spikes(self) -> bool:
        """Whether its terms are all shapes of no width, such as `triangle(2, 2, 2)`."""
        return bool(self.terms) and not self.only_crisp and all(t.is_spike for t in self.terms)

    @cached_property
    def formula_variables(self) -> frozenset[str]:
        """The names of those that the formulas of its terms read."""
        return frozenset(each.variable for term in self.terms for each in term.references())

    def concluded(self, conclusion: Conclusion) -> FuzzySet:
        """The set that a conclusion about this output stands for."""
        domain = (0.0, 0.0) if self.nominal else self.domain
        return self.term(conclusion.term).over(domain, conclusion.negated, conclusion.hedges)

    def supported_terms(self, conclusion: Conclusion) -> list[str]:
        """The terms that a conclusion activates as they are declared.

        `not` before a label supports every other one. A modified shape is another set.
        """
        if self.nominal and conclusion.negated:
            return [label for label in self.labels if label != conclusion.term]
        return [] if conclusion.negated or conclusion.hedges else [conclusion.term]

    def as_input(self, with_terms: bool = True) -> Input:
        """The output as later rules see its value. A partition's end terms then stay 1."""
        terms = [term for term in self.terms if with_terms and not term.crisp]
        if with_terms and self.peaks:
            shoulders = iter(Input.partition(self.bounds, [*self.peak_of], self.peaks))
            terms = [next(shoulders) if term.partitioned else term for term in terms]
        settings = Settings(outside=self.settings.outside)
        return Input(self.name, self.range, tuple(terms), settings, span=self.span)

    @cached_property
    def domain(self) -> Range:
        """What integrals run over: the range, widened so that a partition's ends count whole."""
        ends = [x for term in self.terms if term.partitioned for x in term.shape.knots()]
        return min([self.bounds[0], *ends]), max([self.bounds[1], *ends])

    @staticmethod
    def _end_shape(peak: float, neighbour: float) -> Shape:
        mirrored = in_decimals(lambda centre, other: 2 * centre - other, peak, neighbour)
        return Triangle(*sorted([mirrored, peak, neighbour]))

    def _role_problems(self) -> Iterator[Diagnostic]:
        if self.settings.odds and not self.nominal:
            message = f"`odds` is for labels, and `{self.name}` has a range"
            yield Diagnostic(message, self.settings.span, "leave the setting out")
        for term in self.terms:
            if term.crisp and term.height != 1:
                message = f"the singleton `{term.name}` of an output has no height"
                yield Diagnostic(message, term.span, "put a `cf` on the rules that conclude it")
            if term.missing:
                hint = "for a result while an input is missing, set `missing = default`"
                yield Diagnostic("only an input has a term that is `missing`", term.span, hint)


@dataclass(frozen=True)
class Internal(Output):
    """An output that only other rules read. It is not among the results."""

    role = "internal"
