"""Where an engine's results for a file differ from ours. Import and export ask alike."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

from fuzzylang import model as m
from fuzzylang.analysis.cells.memberships import Level, level_set
from fuzzylang.formats.coverage import FUZZYLITE_THRESHOLD, Coverage, Key
from fuzzylang.formats.dialects import SIGNED, Dialect, Format
from fuzzylang.formats.formulas import has_mixed_remainder, value_key
from fuzzylang.formats.origin import EngineOptions
from fuzzylang.formats.shapes import ever_negative, result_bounds
from fuzzylang.model import Defuzzifier, Norm, Output, OutputKind, Span, System, Term
from fuzzylang.model.rules import Naming
from fuzzylang.model.terms import knots_within
from fuzzylang.semantics.defuzzifiers import MAXIMA, TSUKAMOTO
from fuzzylang.semantics.shapes import Range

# Into how many steps each engine divides an output's range, unless the file says.
_STEPS = {
    Dialect.MATLAB: 100,
    Dialect.OCTAVE: 100,
    Dialect.FUZZYLITE: 100,
    Dialect.JFUZZYLOGIC: 1000,
}
# A curve has no ends, so its width is taken at this share of its height.
_CURVE_FOOT = 0.01


class Difference(NamedTuple):
    """Only the first on each topic is worth a note."""

    topic: str
    message: str
    span: Span | None
    hint: str = ""


def differences(
    system: System,
    kind: Format,
    dialect: Dialect,
    options: Mapping[str, EngineOptions],
    unbounded: Collection[str] = (),
) -> Iterator[Difference]:
    coverage = Coverage(system, unbounded)
    for output in system.results:
        case = _Case(system, output, dialect, options[output.name], coverage)
        if dialect is Dialect.MATLAB:
            yield from case.in_matlab()
        if dialect is Dialect.OCTAVE:
            yield from case.in_octave()
        yield from case.in_any_engine()
        if dialect is Dialect.FUZZYLITE:
            yield from case.in_fuzzylite()
        if kind is Format.FLL:  # pyfuzzylite reads no other format
            yield from case.in_pyfuzzylite()


@dataclass
class _Case:
    """One output in one engine."""

    system: System
    output: Output
    dialect: Dialect
    options: EngineOptions
    coverage: Coverage

    def __post_init__(self) -> None:
        system, output, chains = self.system, self.output, self.system.chains
        self.method = system.inference(output).defuzzifier
        self.sampled = system.kind(output) is OutputKind.MAMDANI
        plain = {c.term for _, c in system.conclusions(output) if not c.negated}
        self.concluded = [term for term in output.terms if term.name in plain]
        before = (o for o in chains.stages_before(output) if o.name in chains.by_activation)
        self.rules = [system.rules[i] for o in (output, *before) for i, _ in system.conclusions(o)]
        """Its own, and those of the outputs whose activations reach it."""

    def in_any_engine(self) -> Iterator[Difference]:
        output, keeps = self.output, self.options.keeps_previous
        if keeps and self.coverage.has_gap(output, faint=self.dialect is Dialect.FUZZYLITE):
            span = keeps if isinstance(keeps, Span) else output.span
            message = (
                f"where no rule fires, {self.dialect.engine} keeps the previous value of"
                f" `{output.name}`; here every row stands alone and gives the default, or NaN"
            )
            hint = "set a default, or fill NaN forward in the program that uses the results"
            yield Difference("previous value", message, span, hint)
        if self.sampled:
            yield from self._narrow_terms()
        elif output.only_spikes:
            message = (
                f"the terms of `{output.name}` have no width, so they count as singletons here; an"
                " engine takes them for shapes, and finds one only if a sample of the range falls"
                " on it"
            )
            hint = "for the same results in every engine, make it a Sugeno output of constants"
            yield Difference("spikes", message, output.span, hint)
        for term in self.concluded if self.method in TSUKAMOTO else ():
            if isinstance(term.definition, m.SShape | m.ZShape | m.Concave):
                message = f"fuzzylite 6 inverts `{term.name}` wrongly; here it is exact"
                yield Difference("inverse", f"{message}, as in pyfuzzylite", term.span)

    def in_matlab(self) -> Iterator[Difference]:
        output, middle = self.output, float(f"{sum(self.output.bounds) / 2:.12g}")
        if output.default != middle:
            remedy = f"put `default {middle:.12g}` after the range in a .fz file"
            theirs = "MATLAB gives the middle of the range"
            yield from self._gap(theirs, f"; for the same result, {remedy}")
        if self.method not in TSUKAMOTO:
            theirs = "MATLAB; Octave first merges the rules of each value"
            yield from self._merged(theirs, value_key, "pass `--dialect octave` for its numbers")
        conclusions = (conclusion for _, conclusion in self.system.conclusions(output))
        for variable, term in self._named([*self._tested(), *conclusions]):
            shape = term.definition
            if isinstance(shape, m.SigmoidDifference) and ever_negative(shape, variable.bounds):
                message = (
                    f"where the difference in `{term.name}` is negative, its size counts, as in"
                    " MATLAB; Octave takes 0"
                )
                hint = "pass `--dialect octave` for Octave"
                yield Difference("sigmoids", message, term.span, hint)
        if self.method in (*SIGNED, *SIGNED.values()) and result_bounds(self.system, output)[0] < 0:
            message = (
                f"the maximum of `{output.name}` is picked by its magnitude, as in MATLAB;"
                " Octave and fuzzylite go by its signed value"
            )
            hint = "pass `--dialect octave` or `--dialect fuzzylite` for those engines"
            yield Difference("magnitude", message, output.span, hint)

    def in_octave(self) -> Iterator[Difference]:
        if self.method in MAXIMA:
            yield from self._gap("Octave takes the whole range as the maximum")
        elif not self.sampled:
            yield from self._gap("Octave stops with an error")
        elif self.output.default is not None:
            yield from self._gap("Octave has no default")
        if self.method is Defuzzifier.BISECTOR:
            message = "Octave's bisector gives the number of a sample; here it is the value"
            yield Difference("bisector", message, self.output.span)
        if self.sampled and len(self.system.rules) == 1:
            message = "Octave loses the shape of the conclusion if there is only one rule"
            hint = "for Octave, add a second rule with a weight of 0"
            span = self.system.rules[0].span
            yield Difference("one rule", f"{message}; here it counts", span, hint)

    def in_fuzzylite(self) -> Iterator[Difference]:
        output, coverage = self.output, self.coverage
        # A straight side is this low only within a millionth of its foot, which needs no note.
        has_tails = any(term.curved for _, term in self._named(self._tested()))
        weak = any(0 < rule.cf < FUZZYLITE_THRESHOLD for rule in self.rules)
        if (has_tails or weak) and coverage.has_gap(output, faint=True):
            message = (
                "fuzzylite 6 ignores activations below 1e-6, which may be all that"
                f" `{output.name}` has at some inputs; here they count and give a result"
            )
            yield Difference("faint", message, output.span, "widen the terms that the rules test")
        references = dict.fromkeys(each for term in output.terms for each in term.references())
        for reference in (each for each in references if each.variable in coverage.valueless):
            # There too the result is NaN if every rule that can fire needs the value.
            needed = all(reference in term.references() for term in self.concluded)
            if not needed or (output.default is not None and coverage.has_gap(output)):
                source, span = reference.variable, reference.span or output.span
                message = (
                    f"where `{source}` has no value, `{output.name}` has none here; fuzzylite"
                    " gives it one unless a rule fires whose formula reads that value"
                )
                yield Difference("no value", message, span, f"give `{source}` a default")
        if self.method is Defuzzifier.MEAN_OF_MAXIMUM:
            humped = any(_dips(term, output) for term in self.concluded)
            if humped or coverage.mixes_terms(output):
                message = (
                    f"where `{output.name}` has several maxima, fuzzylite 6 takes the first only;"
                    " here the mean is over all of them, as in pyfuzzylite"
                )
                yield Difference("maxima", message, output.span)

    def in_pyfuzzylite(self) -> Iterator[Difference]:
        hint = f"for its numbers, set `aggregation = {self.options.aggregation}` in the .fz file"
        if self.options.aggregation is Norm.SUM:
            hint = "for the same results in both, conclude each term in one rule only"
        theirs = "fuzzylite 6; pyfuzzylite 8 first merges the rules of each term"
        yield from self._merged(theirs, attrgetter("name"), hint)
        for term in (term for term in self.concluded if term.name in self.options.remainders):
            if has_mixed_remainder(term.definition, self.system):
                message = (
                    f"the remainder `%` in `{term.name}` has the sign of the dividend, as in"
                    " fuzzylite 6; pyfuzzylite 8 gives it the sign of the divisor"
                )
                hint = "`fmod(a, b)` means the same in both"
                yield Difference("remainder", message, term.span, hint)

    def _gap(self, theirs: str, remedy: str = "") -> Iterator[Difference]:
        if self.coverage.has_gap(self.output):
            default, hint = self.output.default, f"`fuzzylang lint` finds such places{remedy}"
            ours = "NaN" if default is None else f"the default, {default:.12g}"
            message = f"where no rule fires, {theirs}; here it is {ours}"
            yield Difference("gap", message, self.output.span, hint)

    def _merged(self, theirs: str, key: Key, hint: str) -> Iterator[Difference]:
        """For an engine that aggregates the rules whose terms have one key before it weighs."""
        output, aggregation = self.output, self.options.aggregation
        # A sum of activations changes no Sugeno result, but Tsukamoto inverts at that sum.
        matters = not self.sampled and (aggregation is not Norm.SUM or self.method in TSUKAMOTO)
        # An average of one value is that value, however it is weighted.
        beside_another = self.method is Defuzzifier.WEIGHTED_AVERAGE
        if matters and self.coverage.repeats_term(output, key, beside_another):
            message = f"every rule for `{output.name}` counts by itself, as in {theirs}"
            yield Difference("merged", f"{message} by `{aggregation}`", output.span, hint)

    def _narrow_terms(self) -> Iterator[Difference]:
        bounds, steps = self.output.bounds, self.options.steps or _STEPS.get(self.dialect)
        step = (bounds[1] - bounds[0]) / steps if steps else 0
        widths = {term: _width(term, bounds) for term in self.concluded}
        narrow = [term for term, width in widths.items() if width < step or not width]
        if not narrow:
            return
        first, *others = narrow
        subject = f"`{first.name}`" + (f" (and {len(others):,} more)" if others else "")
        if widths[first] == 0:
            message = (
                f"{subject} has no width, so it adds nothing to an exact integral;"
                " an engine that samples the range counts it whenever a sample falls on it"
            )
            hint = "give it a width, or make this a Sugeno output of constants"
        else:
            message = (
                f"{subject} is narrower than {self.dialect.engine}'s sampling step of {step:.3g},"
                " so the engine may miss it or give it another weight; here integrals are exact"
            )
            hint = "widen the term, or have the engine take more samples"
        yield Difference("narrow", message, first.span or self.output.span, hint)

    def _tested(self) -> Iterator[m.Is]:
        """What the rules' conditions say about inputs."""
        parts = (part for rule in self.rules for part in rule.propositions())
        return (part for part in parts if part.variable not in self.system.chains.chained)

    def _named(self, parts: Iterable[Naming]) -> list[tuple[m.Variable, Term]]:
        variables, names = self.system.variables, dict.fromkeys((p.variable, p.term) for p in parts)
        return [(variables[name], variables[name].term(term)) for name, term in names]


def _width(term: Term, bounds: Range) -> float:
    """The width of the term's widest hump within the bounds; infinite if it has none there."""
    foot = Level(_CURVE_FOOT * term.height if term.curved else 0, strict=True)
    intervals = level_set(term, foot, bounds)
    # Rounded, so that a term that is exactly one step wide does not lose to its open ends.
    return max((float(f"{end - start:.9g}") for start, end in intervals), default=math.inf)


def _dips(term: Term, output: Output) -> bool:
    """Whether the term falls and later rises again within the range."""
    ys = [y for x in knots_within([term], output.bounds) for y in term.shape.sides(x)]
    rises = [key for key, _ in groupby(a < b for a, b in pairwise(ys) if a != b)]
    return (False, True) in pairwise(rises)
