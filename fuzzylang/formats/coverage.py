"""Whether rules leave a gap or fire together, as far as a short search can tell."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice

from fuzzylang import model as m
from fuzzylang.analysis.cells import Budget, Firing, OutOfBudget, Region, find
from fuzzylang.analysis.cells.conclusions import least_activations
from fuzzylang.analysis.cells.memberships import POSITIVE, Level, extremes
from fuzzylang.formats.rules import connectives
from fuzzylang.model import FuzzyError
from fuzzylang.model.conditions import conjuncts, with_propositions

FUZZYLITE_THRESHOLD = 1e-6
"""fuzzylite 6 ignores activations below this."""

# Every load pays for these searches, so they get a small share of what the linter has.
_STEPS = 2_000_000
_STEPS_A_PROPOSITION, _STEPS_A_KNOT, _KNOTS_A_CURVE = 80, 1_500, 10
_QUICK_LOOKS, _DEEPEST_CHAIN = 10, 8

Key = Callable[[m.Term], Hashable]


class Coverage:
    """Questions about a system's outputs. False is proved; True may mean undecided.

    Inputs keep to their ranges, except those that are named in `unbounded`.
    """

    def __init__(self, system: m.System, unbounded: Collection[str] = ()) -> None:
        self._system, self._unbounded = system, unbounded
        self._budget = Budget(_STEPS)
        self._firings: dict[object, Firing] = {}

    def has_gap(self, output: m.Output, faint: bool = False) -> bool:
        """Whether no rule gives a value at some input. With `faint`, in fuzzylite 6."""
        levels = least_activations(self._system, output)
        if faint:
            levels = {i: max(level, Level(FUZZYLITE_THRESHOLD)) for i, level in levels.items()}
        with suppress(OutOfBudget):
            rules = (self._system.rules[i] for i, level in levels.items() if level == POSITIVE)
            conjunction = self._system.inference(output).conjunction
            keeps_positive = conjunction in (m.Norm.MIN, m.Norm.PRODUCT)
            if keeps_positive and any(map(self._always_fires, islice(rules, _QUICK_LOOKS))):
                return False
            firing = self._firing(output, [*levels.items()])
            return bool(firing.gap(self._budget)) or firing.hidden_gap(self._budget) is not None
        return True

    @cached_property
    def valueless(self) -> set[str]:
        """The outputs that formulas read and that a gap may leave without a value."""
        chains = self._system.chains
        names: set[str] = set()
        for stage in (each for each in chains.stages if each.name in chains.by_value):
            read = {reference.variable for term in stage.terms for reference in term.references()}
            if read & names or (stage.default is None and self.has_gap(stage)):
                names.add(stage.name)
        return names

    def mixes_terms(self, output: m.Output) -> bool:
        """Whether rules that conclude different terms fire together."""
        with suppress(OutOfBudget):
            firing, groups = self._groups(output, lambda term: term.name)
            return self._meet(firing, [firing.space.union(group) for group in groups])
        return True

    def repeats_term(self, output: m.Output, key: Key, beside_another: bool) -> bool:
        """Whether two rules whose terms have one key fire together, with a third if asked."""
        keys = [key(output.term(c.term)) for _, c in self._system.conclusions(output)]
        if len(set(keys)) == len(keys):
            return False
        with suppress(OutOfBudget):
            firing, groups = self._groups(output, key)
            for group in (group for group in groups if group[1:]):
                self._budget.spend(len(keys))
                others = (region for other in groups if other is not group for region in other)
                within = [firing.space.union(others)] if beside_another else []
                if self._meet(firing, group, within):
                    return True
            return False
        return True

    def _groups(self, output: m.Output, key: Key) -> tuple[Firing, list[list[Region]]]:
        """Where each conclusion may be drawn, grouped by the key of its term."""
        pairs = self._system.conclusions(output)
        firing = self._firing(output, [(index, POSITIVE) for index, _ in pairs])
        groups: dict[Hashable, list[Region]] = defaultdict(list)
        for (_, conclusion), region in zip(pairs, firing.maybe, strict=True):
            groups[key(output.term(conclusion.term))].append(region)
        return firing, list(groups.values())

    def _meet(
        self, firing: Firing, regions: Sequence[Region], within: Sequence[Region] = ()
    ) -> bool:
        space = firing.space
        for position, region in enumerate(regions):
            self._budget.spend(position)
            shared = space.intersection([region, space.union(regions[:position]), *within])
            if find(space, shared, self._budget):
                return True
        return False

    def _always_fires(self, rule: m.Rule) -> bool:
        """Whether it is an `and` of terms that are nowhere 0, as in most trained systems."""
        for part in conjuncts(rule.antecedent) if rule.antecedent else ():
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
            firing = Firing(self._held, rules, inference, floor=False, beyond=True, least=least)
            self._firings[key] = firing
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
            return with_propositions(m.any_of(conditions), partial(behind, depth + 1)) or read

        with suppress(FuzzyError):  # it may nest deeper than a condition can
            return replace(rule, antecedent=with_propositions(rule.antecedent, partial(behind, 0)))
        return rule

    def _pay_for(self, rules: Sequence[m.Rule]) -> None:
        """Laying out where rules fire spends no steps itself, but can take longer than a search."""
        self._budget.spend(_STEPS_A_PROPOSITION * len(self._system.inputs))
        stages = self._system.chains.chained.values()
        self._budget.spend(_STEPS_A_KNOT * sum(len(stage.terms) for stage in stages))
        read: set[str] = set()
        for rule in rules:
            names = [proposition.variable for proposition in rule.propositions()]
            self._budget.spend(_STEPS_A_PROPOSITION * (1 + len(names)))
            read.update(names)
        for term in (term for name in read for term in self._system.variables[name].terms):
            straight = isinstance(term.definition, m.Polyline)
            knots = len(term.shape.knots()) if straight else _KNOTS_A_CURVE
            self._budget.spend(_STEPS_A_KNOT * knots)

    @cached_property
    def _held(self) -> m.System:
        """What rules can read. Of the inputs, only the unbounded ones may leave their range."""
        held = m.Settings(outside=m.Outside.CLAMP)
        inputs = (
            variable if variable.name in self._unbounded else replace(variable, settings=held)
            for variable in self._system.inputs
        )
        if self._system.chains.chained:
            return replace(self._system, inputs=tuple(inputs))
        return m.System(tuple(inputs), (), (), m.Settings(outside=self._system.settings.outside))
