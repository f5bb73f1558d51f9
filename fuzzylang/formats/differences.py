"""Where an engine's results for a file differ from ours. Import and export ask alike.

Many differences need a gap, or rules that fire together. A short search looks for those.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import groupby, islice, pairwise
from operator import attrgetter

from fuzzylang import model as m
from fuzzylang.analysis.cells import Budget, Firing, OutOfBudget, find, least_activations
from fuzzylang.analysis.cells.memberships import POSITIVE, Level, extremes, level_set
from fuzzylang.base import significant
from fuzzylang.formats.dialects import SIGNED, Dialect, Format
from fuzzylang.formats.formulas import has_mixed_remainder, value_key
from fuzzylang.formats.rules import connectives
from fuzzylang.formats.shapes import ever_negative, result_bounds
from fuzzylang.model import Defuzzifier, Norm, Output, Span, System, Term
from fuzzylang.semantics import MAXIMA, TSUKAMOTO, Range

# Into how many steps each engine divides an output's range, unless the file says.
_SAMPLING_STEPS = {
    Dialect.MATLAB: 100,
    Dialect.OCTAVE: 100,
    Dialect.FUZZYLITE: 100,
    Dialect.JFUZZYLOGIC: 1000,
}
# A curve has no ends, so its width is taken at this share of its height.
_CURVE_FOOT = 0.01
_NAME = attrgetter("name")

_FUZZYLITE_THRESHOLD = 1e-6
"""fuzzylite 6 ignores activations below this."""

# Every load pays for these searches, so they get a small share of what the linter has.
_STEPS = 2_000_000
_STEPS_A_PROPOSITION, _STEPS_A_KNOT, _KNOTS_A_CURVE = 80, 1_500, 10
_QUICK_LOOKS, _DEEPEST_CHAIN = 10, 8

_Key = Callable[[m.Term], Hashable]


@dataclass
class EngineOptions:
    """What a file tells its engine about an output, beyond what the model holds."""

    steps: int | None = None
    keeps_previous: Span | bool = False
    """The place that says so, or True if it has no place of its own."""
    aggregation: Norm = Norm.SUM
    """What the engines that merge the rules of a weighted output merge them with."""
    remainders: set[str] = field(default_factory=set)
    """The terms whose formulas are written with `%`."""


Options = Mapping[str, EngineOptions]
"""By the names of the outputs."""


def differences(
    system: System, kind: Format, dialect: Dialect, options: Options, unbounded: Sequence[str] = ()
) -> Iterable[m.Diagnostic]:
    """Each kind of difference, for the first output that it affects."""
    coverage, found = Coverage(system, unbounded), dict[str, m.Diagnostic]()
    for output in system.results:
        case = _Case(system, output, dialect, options[output.name], coverage, found)
        if dialect is Dialect.MATLAB:
            case.in_matlab()
        if dialect is Dialect.OCTAVE:
            case.in_octave()
        case.in_any_engine()
        if dialect is Dialect.FUZZYLITE:
            case.in_fuzzylite()
        if kind is Format.FLL:  # pyfuzzylite reads no other format
            case.in_pyfuzzylite()
    return found.values()


class Coverage:
    """Questions about a system's outputs. False is proved; True may mean undecided.

    Inputs keep to their ranges, except those that are named in `unbounded`.
    """

    def __init__(self, system: m.System, unbounded: Collection[str] = ()) -> None:
        self._system, self._unbounded = system, set(unbounded)
        self._budget = Budget(_STEPS)
        self._firings: dict[object, Firing] = {}

    def has_gap(self, output: m.Output, faint: bool = False) -> bool:
        """Whether no rule gives a value at some input. With `faint`, in fuzzylite 6."""
        levels = least_activations(self._system, output)
        if faint:
            levels = {i: max(level, Level(_FUZZYLITE_THRESHOLD)) for i, level in levels.items()}
        with suppress(OutOfBudget):
            rules = (self._system.rules[i] for i, level in levels.items() if level == POSITIVE)
            conjunction = self._system.inference(output).conjunction
            keeps_positive = conjunction in (m.Norm.MIN, m.Norm.PRODUCT)
            if keeps_positive and any(map(self._always_fires, islice(rules, _QUICK_LOOKS))):
                return False
            firing = self._firing(output, [*levels.items()])
            return firing.where_none_fires(self._budget) is not None
        return True

    @cached_property
    def valueless(self) -> set[str]:
        """The outputs that formulas read and that a gap may leave without a value."""
        chains = self._system.chains
        names: set[str] = set()
        for stage in (each for each in chains.stages if each.name in chains.by_value):
            if stage.formula_variables & names or (stage.default is None and self.has_gap(stage)):
                names.add(stage.name)
        return names

    def fire_together(self, output: m.Output, key: _Key, twice: bool, beside_another: bool) -> bool:
        """Whether rules conclude terms of one key `twice` at once, or `beside_another` key."""
        pairs = self._system.conclusions(output)
        keys = [key(output.term(conclusion.term)) for _, conclusion in pairs]
        if twice and len(set(keys)) == len(keys):
            return False
        with suppress(OutOfBudget):
            firing = self._firing(output, [(index, POSITIVE) for index, _ in pairs])
            space, groups = firing.space, defaultdict(list)
            for each, region in zip(keys, firing.maybe, strict=True):
                groups[each].append(region)
            for group in (group for group in groups.values() if group[1:] or not twice):
                self._budget.spend(len(keys))
                others = (x for other in groups.values() if other is not group for x in other)
                within = [space.union(others)] if beside_another else []
                for position, region in enumerate(group if twice else [space.union(group)]):
                    self._budget.spend(position)
                    earlier = [space.union(group[:position])] if twice else []
                    if find(space, space.intersection([region, *earlier, *within]), self._budget):
                        return True
            return False
        return True

    def _always_fires(self, rule: m.Rule) -> bool:
        """Whether it is an `and` of terms that are nowhere 0, as in most trained systems."""
        for part in m.conjuncts(rule.antecedent):
            if not isinstance(part, m.Is) or part.variable in self._unbounded:
                return False
            variable = self._system.variables[part.variable]
            term = variable.term(part.term)
            is_curve_of_input = term.curved and not isinstance(variable, m.Output)
            if not is_curve_of_input or extremes(term, variable.bounds)[0] == 0:
                return False
        return rule.cf > 0

    def _firing(self, output: m.Output, levels: Sequence[tuple[int, Level]]) -> Firing:
        """For the rules with these indices, each counted from its level on."""
        inference = self._system.inference(output)
        key = tuple(levels), inference.conjunction, inference.disjunction
        if key not in self._firings:
            rules, least = [self._system.rules[i] for i, _ in levels], [x for _, x in levels]
            if self._system.chains.by_activation:
                rules = [self._unchained(rule, inference) for rule in rules]
            self._pay_for(rules)
            beyond = bool(self._unbounded)
            self._firings[key] = Firing(
                self._held, rules, inference, floor=False, beyond=beyond, whole=False, least=least
            )
        return self._firings[key]

    def _unchained(self, rule: m.Rule, inference: m.Inference) -> m.Rule:
        """The rule with the conditions behind each activation that it reads, where that is exact.

        Any other activation is taken to be free, so that gaps and overlaps are overestimated.
        """
        system = self._system

        def behind(depth: int, read: m.Is) -> m.Condition:
            if read.variable not in system.chains.by_activation or depth > _DEEPEST_CHAIN:
                return read
            source = system.output(read.variable)
            pairs, theirs = system.conclusions(source), system.inference(source)
            self._budget.spend(_STEPS_A_PROPOSITION + len(pairs))
            rules = [system.rules[i] for i, c in pairs if read.term in source.supported_terms(c)]
            conditions = [each.antecedent for each in rules if each.antecedent and each.cf == 1]
            keys = {key for condition in conditions for key in connectives(condition)}
            all_plain = bool(rules) and len(conditions) == len(rules)
            joined_by_or = len(rules) == 1 or theirs.aggregation is inference.disjunction
            same_norms = all(getattr(theirs, key) is getattr(inference, key) for key in keys)
            if not (all_plain and joined_by_or and same_norms):
                return read
            self._budget.spend(_STEPS_A_PROPOSITION * sum(len([*r.propositions()]) for r in rules))
            return m.rebuilt(m.any_of(conditions), m.Is, partial(behind, depth + 1))

        with suppress(m.FuzzyError):  # it may nest deeper than a condition can
            return replace(rule, antecedent=m.rebuilt(rule.antecedent, m.Is, partial(behind, 0)))
        return rule

    def _pay_for(self, rules: Sequence[m.Rule]) -> None:
        """Laying out where rules fire spends no steps itself, but can take longer than a search."""
        names = [proposition.variable for rule in rules for proposition in rule.propositions()]
        self._budget.spend(_STEPS_A_PROPOSITION * (len(rules) + len(names)))
        for term in (term for name in set(names) for term in self._system.variables[name].terms):
            straight = isinstance(term.definition, m.Polyline)
            knots = len(term.shape.knots()) if straight else _KNOTS_A_CURVE
            self._budget.spend(_STEPS_A_KNOT * knots)

    @cached_property
    def _held(self) -> m.System:
        """The system in which only the unbounded inputs may leave their range."""
        held, inputs = m.Settings(outside=m.Outside.CLAMP), self._system.inputs
        kept = (v if v.name in self._unbounded else replace(v, settings=held) for v in inputs)
        return replace(self._system, inputs=tuple(kept)) if self._unbounded else self._system


@dataclass
class _Case:
    """One output in one engine."""

    system: System
    output: Output
    dialect: Dialect
    options: EngineOptions
    coverage: Coverage
    found: dict[str, m.Diagnostic]

    def __post_init__(self) -> None:
        system, output, chains = self.system, self.output, self.system.chains
        self.method = system.inference(output).defuzzifier
        self.sampled = system.kind(output) is m.OutputKind.MAMDANI
        plain = {c.term for _, c in system.conclusions(output) if not c.negated}
        self.concluded = [term for term in output.terms if term.name in plain]
        before = (o for o in chains.stages_before(output) if o.name in chains.by_activation)
        self.rules = system.rules_about(output, *before).values()
        """Its own, and those of the outputs whose activations reach it."""

    def in_any_engine(self) -> None:
        output, keeps = self.output, self.options.keeps_previous
        if keeps and self.coverage.has_gap(output, faint=self.dialect is Dialect.FUZZYLITE):
            span = keeps if isinstance(keeps, Span) else output.span
            message = (
                f"where no rule fires, {self.dialect.engine} keeps the previous value of"
                f" `{output.name}`; here every row stands alone and gives the default, or NaN"
            )
            hint = "set a default, or fill NaN forward in the program that uses the results"
            self._note("previous value", message, span, hint)
        if self.sampled:
            self._narrow_terms()
        elif output.only_spikes:
            message = (
                f"the terms of `{output.name}` have no width, so they count as singletons here; an"
                " engine takes them for shapes, and finds one only if a sample of the range falls"
                " on it"
            )
            hint = "for the same results in every engine, make it a Sugeno output of constants"
            self._note("spikes", message, output.span, hint)
        for term in self.concluded if self.method in TSUKAMOTO else ():
            if isinstance(term.definition, m.SShape | m.ZShape | m.Concave):
                message = f"fuzzylite 6 inverts `{term.name}` wrongly; here it is exact"
                self._note("inverse", f"{message}, as in pyfuzzylite", term.span)

    def in_matlab(self) -> None:
        output, middle = self.output, significant(sum(self.output.bounds) / 2, 12)
        if output.default != middle:
            remedy = f"put `default {middle:.12g}` after the range in a .fz file"
            self._gap("MATLAB gives the middle of the range", f"; for the same result, {remedy}")
        if self.method not in TSUKAMOTO:
            theirs = "MATLAB; Octave first merges the rules of each value"
            self._merged(theirs, value_key, "pass `--dialect octave` for its numbers")
        for variable, term in self._tested(*self.system.concluding(output)):
            shape = term.definition
            if isinstance(shape, m.SigmoidDifference) and ever_negative(shape, variable.bounds):
                message = (
                    f"where the difference in `{term.name}` is negative, its size counts, as in"
                    " MATLAB; Octave takes 0"
                )
                self._note("sigmoids", message, term.span, "pass `--dialect octave` for Octave")
        if self.method in (*SIGNED, *SIGNED.values()) and result_bounds(self.system, output)[0] < 0:
            message = (
                f"the maximum of `{output.name}` is picked by its magnitude, as in MATLAB;"
                " Octave and fuzzylite go by its signed value"
            )
            hint = "pass `--dialect octave` or `--dialect fuzzylite` for those engines"
            self._note("magnitude", message, output.span, hint)

    def in_octave(self) -> None:
        if self.method in MAXIMA:
            self._gap("Octave takes the whole range as the maximum")
        elif not self.sampled:
            self._gap("Octave stops with an error")
        elif self.output.default is not None:
            self._gap("Octave has no default")
        if self.method is Defuzzifier.BISECTOR:
            message = "Octave's bisector gives the number of a sample; here it is the value"
            self._note("bisector", message, self.output.span)
        if self.sampled and len(self.system.rules) == 1:
            message = "Octave loses the shape of the conclusion if there is only one rule"
            hint = "for Octave, add a second rule with a weight of 0"
            self._note("one rule", f"{message}; here it counts", self.system.rules[0].span, hint)

    def in_fuzzylite(self) -> None:
        output, coverage = self.output, self.coverage
        # A straight side is this low only within a millionth of its foot, which needs no note.
        has_tails = any(term.curved for _, term in self._tested())
        weak = any(0 < rule.cf < _FUZZYLITE_THRESHOLD for rule in self.rules)
        if (has_tails or weak) and coverage.has_gap(output, faint=True):
            message = (
                "fuzzylite 6 ignores activations below 1e-6, which may be all that"
                f" `{output.name}` has at some inputs; here they count and give a result"
            )
            self._note("faint", message, output.span, "widen the terms that the rules test")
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
                self._note("no value", message, span, f"give `{source}` a default")
        if self.method is Defuzzifier.MEAN_OF_MAXIMUM:
            humped = any(_dips(term, output) for term in self.concluded)
            if humped or coverage.fire_together(output, _NAME, twice=False, beside_another=True):
                message = (
                    f"where `{output.name}` has several maxima, fuzzylite 6 takes the first only;"
                    " here the mean is over all of them, as in pyfuzzylite"
                )
                self._note("maxima", message, output.span)

    def in_pyfuzzylite(self) -> None:
        hint = f"for its numbers, set `aggregation = {self.options.aggregation}` in the .fz file"
        if self.options.aggregation is Norm.SUM:
            hint = "for the same results in both, conclude each term in one rule only"
        theirs = "fuzzylite 6; pyfuzzylite 8 first merges the rules of each term"
        self._merged(theirs, _NAME, hint)
        for term in (term for term in self.concluded if term.name in self.options.remainders):
            if has_mixed_remainder(term.definition, self.system):
                message = (
                    f"the remainder `%` in `{term.name}` has the sign of the dividend, as in"
                    " fuzzylite 6; pyfuzzylite 8 gives it the sign of the divisor"
                )
                self._note("remainder", message, term.span, "`fmod(a, b)` means the same in both")

    def _note(self, topic: str, message: str, span: Span | None, hint: str = "") -> None:
        self.found.setdefault(topic, m.Diagnostic(message, span, hint))

    def _gap(self, theirs: str, remedy: str = "") -> None:
        if self.coverage.has_gap(self.output):
            default, hint = self.output.default, f"`fuzzylang lint` finds such places{remedy}"
            ours = "NaN" if default is None else f"the default, {default:.12g}"
            message = f"where no rule fires, {theirs}; here it is {ours}"
            self._note("gap", message, self.output.span, hint)

    def _merged(self, theirs: str, key: _Key, hint: str) -> None:
        """For an engine that aggregates the rules whose terms have one key before it weighs."""
        output, aggregation = self.output, self.options.aggregation
        # A sum of activations changes no Sugeno result, but Tsukamoto inverts at that sum.
        matters = not self.sampled and (aggregation is not Norm.SUM or self.method in TSUKAMOTO)
        # An average of one value is that value, however it is weighted.
        beside_another = self.method is Defuzzifier.WEIGHTED_AVERAGE
        if matters and self.coverage.fire_together(output, key, True, beside_another):
            message = f"every rule for `{output.name}` counts by itself, as in {theirs}"
            self._note("merged", f"{message} by `{aggregation}`", output.span, hint)

    def _narrow_terms(self) -> None:
        bounds, steps = self.output.bounds, self.options.steps or _SAMPLING_STEPS.get(self.dialect)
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
        self._note("narrow", message, first.span or self.output.span, hint)

    def _tested(self, *others: m.Naming) -> list[tuple[m.Variable, Term]]:
        """The terms of inputs that the rules' conditions name, and then some others."""
        variables, chained = self.system.variables, self.system.chains.chained
        parts = (p for rule in self.rules for p in rule.propositions() if p.variable not in chained)
        names = dict.fromkeys((part.variable, part.term) for part in (*parts, *others))
        return [(variables[name], variables[name].term(term)) for name, term in names]


def _width(term: Term, bounds: Range) -> float:
    """The width of the term's widest hump within the bounds; infinite if it has none there."""
    foot = Level(_CURVE_FOOT * term.height if term.curved else 0, strict=True)
    intervals = level_set(term, foot, bounds)
    # Rounded, so that a term that is exactly one step wide does not lose to its open ends.
    return max((significant(end - start, 9) for start, end in intervals), default=math.inf)


def _dips(term: Term, output: Output) -> bool:
    """Whether the term falls and later rises again within the range."""
    ys = [y for x in m.knots_within([term], output.bounds) for y in term.shape.sides(x)]
    rises = [key for key, _ in groupby(a < b for a, b in pairwise(ys) if a != b)]
    return (False, True) in pairwise(rises)
