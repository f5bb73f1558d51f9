"""The proof that two systems give the same outputs, for `simplify`, `lint --fix` and `diff`.

It goes stage by stage, each given that it reads the same from those before.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable
from contextlib import suppress
from functools import cache

from fuzzylang import model as m
from fuzzylang.analysis.cells import Budget, OutOfBudget, redundant, stays_in_range
from fuzzylang.analysis.gaps import always_fires
from fuzzylang.rewrite.algebra import Algebra
from fuzzylang.rewrite.pairing import Pair, Side, pairs_of
from fuzzylang.rewrite.pruning import inert
from fuzzylang.rewrite.restating import Mismatch, Renamings, plain_form, restated

_Rules = Counter[tuple[float, int]]
"""Each as a certainty factor and a skeleton."""


def same_outputs(old: m.System, new: m.System) -> bool:
    """Whether the two are proved to have the same results, with equal values at every input.

    False means only that no proof was found. One is found for rules and operands in another
    order, terms that are renamed or respelt, and whatever the rewrites do. An `internal` counts
    only through the results that read it.
    """
    before, after = ({output.name for output in system.results} for system in (old, new))
    return before == after and all(map(Proof(old, new).same_value, sorted(after)))


def confirmed(old: m.System, new: m.System) -> m.System:
    """The result of a rewrite, once it is proved to have kept the outputs, internal ones too."""
    if not all(map(Proof(old, new).same_value, (output.name for output in old.outputs))):
        message = "the rewritten rules could not be proved to give the same outputs"
        hint = "nothing was changed; this is a limit of fuzzylang, not a fault in the file"
        raise m.FuzzyError.of(message, hint=hint).placed(old.source)
    return new


class Proof:
    """What is proved of the outputs at every finite or missing input, rounding apart.

    With `in_range`, only inputs that are all present and within their ranges count, and missing
    ones that have a term. What one stage passes to another may be out of range or missing even so.
    """

    def __init__(self, old: m.System, new: m.System, in_range: bool = False) -> None:
        self._in_range = in_range
        self.pairs = pairs_of(old, new)
        self._renamings: dict[str, Renamings | None] = {}
        self._same_value = cache(self._prove_value)
        self._same_as_written = cache(self._prove_as_written)

    def same_value(self, name: str) -> bool:
        """False means only that no proof was found."""
        return name in self.pairs and self._same_value(name)

    def passes_same(self, stage: str, reader: Pair) -> bool:
        """Whether an earlier stage gives a reader the same, in each way that it is read."""
        if stage in reader.inputs and not self._passes_same_value(stage, reader):
            return False
        return stage not in reader.levels or self._same_activations(stage, reader) is not None

    def _prove_value(self, name: str) -> bool:
        pair = self.pairs[name]
        idle_before, idle_after = map(_idle_reads, pair)
        if self._reads_same(name) is None or idle_before != idle_after:
            return False
        if self._same_as_written(name):
            return True
        if idle_before:  # restating would pair the terms by their forms
            return False
        if pair.old.safe_state != pair.new.safe_state and self._can_lack(pair.new):
            return False
        same_default = pair.old.output.default == pair.new.output.default
        return self._same_restated(pair) and (
            same_default or always_fires(pair.new.system, pair.new.output, not self._in_range)
        )

    def _reads_same(self, name: str) -> Renamings | None:
        """None unless all that the stage reads is the same, and is missing in the same rows."""
        if name not in self._renamings:
            behind = self.pairs[name].new.system.chains.behind[name]
            # In the order of computing, so that a long chain needs no deep recursion.
            for each, pair in self.pairs.items():
                if each not in self._renamings and (each in behind or each == name):
                    self._renamings[each] = self._compare_sources(pair)
        return self._renamings[name]

    def _compare_sources(self, pair: Pair) -> Renamings | None:
        old, new = pair
        if not pair.comparable or old.stages != new.stages:
            return None
        for name, (before, after) in pair.inputs.items():
            if name in pair.stages:
                same = self._passes_same_value(name, pair)
            else:
                read_by_both = name in old.inputs and name in new.inputs
                may_be_missing = not self._in_range or before.missing_term or after.missing_term
                alike = read_by_both and _stand_in(before) == _stand_in(after)
                same = alike or not may_be_missing
            if not same:
                return None
        renamings = {}
        for name in pair.levels:
            if (terms := self._same_activations(name, pair)) is None:
                return None
            renamings[name] = terms
        return renamings

    def _passes_same_value(self, name: str, reader: Pair) -> bool:
        if not all(name in side.inputs for side in reader) or not self.same_value(name):
            return False
        stage = self.pairs[name]
        if stage.new.output.nominal:
            return True
        # A stage's value may be infinite, which only `clamp` admits.
        finite = all(stays_in_range(side.system, side.output) for side in stage)
        return snaps_alike(stage) and (finite or len(set(reader.outsides(name))) == 1)

    def _same_activations(self, name: str, reader: Pair) -> dict[str, str] | None:
        """For each term that the old rules read, a new one with the same activation; or None."""
        if not all(name in side.levels for side in reader) or self._reads_same(name) is None:
            return None
        stage = self.pairs[name]
        before, after = (side.output.term_index for side in stage)

        def same(terms: dict[str, str]) -> bool:
            old = stage.old.activations({term: term for term in terms})
            return self._same_restated(Pair(old, stage.new.activations(terms)))

        read = sorted(reader.old.levels[name])
        terms = {term: term for term in read if term in after}
        if terms and not (self._same_as_written(name) or same(terms)):
            return None
        fresh = sorted(reader.new.levels[name] - before.keys())
        for term in (term for term in read if term not in after):
            # The one in the same place is the likeliest, and tells terms of equal activation apart.
            fresh.sort(key=lambda new: after[new] != before[term])
            if (match := next((new for new in fresh if same({term: new})), None)) is None:
                return None
            terms[term] = match
        return terms

    def _prove_as_written(self, name: str) -> bool:
        """Whether the declarations are alike and each conclusion has the same activation."""
        renamings = self._renamings[name] or {}
        unchanged = all(old == new for terms in renamings.values() for old, new in terms.items())
        return unchanged and not self._in_range and _same_rules(self.pairs[name])

    def _same_restated(self, pair: Pair) -> bool:
        # A `FuzzyError` comes where restating takes a variable past the limits of size.
        with suppress(Mismatch, m.FuzzyError):
            return _same_rules(restated(pair, self._in_range, self._renamings[pair.name] or {}))
        return False

    def _can_lack(self, side: Side) -> bool:
        """False only if nothing that the output reads is ever missing."""
        system, beyond = side.system, not self._in_range
        if beyond and any(variable.needs_value for variable in system.inputs_of(side.output)):
            return True

        def has_value(stage: m.Output) -> bool:
            admitted = stage.nominal or (
                system.kind(stage) is m.OutputKind.MAMDANI
                and system.outside(stage.as_input()) is not m.Outside.MISSING
            )
            return admitted and (stage.default is not None or always_fires(system, stage, beyond))

        earlier = system.chains.stages_before(side.output)
        return not all(has_value(each) for each in earlier if each.name in system.chains.by_value)


def _stand_in(variable: m.Input) -> Hashable:
    """What rules see of it where it is missing."""
    if variable.nominal:
        return variable.missing_term or variable.default
    return variable.default, bool(variable.missing_term)


def _idle_reads(side: Side) -> set[tuple[str, str]]:
    """Terms such as `3 + 0 * x`, with x, if x has a missing term. They have no value without it."""
    return {
        (term.name, name)
        for term in side.used(side.output)
        if isinstance(term.definition, m.Expression) and (form := m.linear_form(term.definition))
        for name, slope in form[0].items()
        if not slope and name in side.inputs and side.inputs[name].missing_term
    }


def snaps_alike(stage: Pair) -> bool:
    """Whether a number that both sides pass on is moved onto the same knots."""
    old, new = (side.system.snapping(side.output) for side in stage)
    return (old.starts, old.lines) == (new.starts, new.lines)


def _same_rules(pair: Pair) -> bool:
    """Whether the rules are proved to give the same levels, where all else is alike."""
    old, new = pair
    if _frame(old) != _frame(new):
        return False
    algebra = Algebra(old.system, old.inference)
    before, after = (_tallies(side, algebra) for side in pair)
    changed = dict.fromkeys(key for key in before | after if before[key] != after[key])
    budget = Budget()
    compare = _same_maximum if old.inference.aggregation is m.Norm.MAX else _same_addends
    try:
        for side, tallies in (old, before), (new, after):
            suspects = {index for index, _, conclusion in side.rules if conclusion in changed}
            idle = inert(side.system, side.output, sorted(suspects), budget) if suspects else set()
            for index, rule, conclusion in side.rules:
                if index in idle and conclusion in changed:
                    del tallies[conclusion][rule.cf, algebra.skeleton(rule.antecedent, side.system)]
        if not all(compare(algebra, before[key], after[key], budget) for key in changed):
            return False
    except OutOfBudget:
        return False
    concluded = {conclusion.term for conclusion, rules in before.items() if rules}
    return all(plain_form(old.output.term(t)) == plain_form(new.output.term(t)) for t in concluded)


def _frame(side: Side) -> Hashable:
    """All that decides an output, apart from its rules, their terms and the earlier stages."""
    inputs = frozenset(
        (v.name, (v.range, side.system.outside(v)) if v.range else frozenset(v.labels))
        for v in side.inputs.values()
    )
    return inputs, side.declaration


def _tallies(side: Side, algebra: Algebra) -> defaultdict[m.Conclusion, _Rules]:
    """The rules that draw each conclusion."""
    found: defaultdict[m.Conclusion, _Rules] = defaultdict(Counter)
    for _, rule, conclusion in side.rules:
        found[conclusion][rule.cf, algebra.skeleton(rule.antecedent, side.system)] += 1
    return found


def _same_maximum(algebra: Algebra, first: _Rules, second: _Rules, budget: Budget) -> bool:
    """Whether each rule of one side is everywhere matched by one of the other side."""
    for own, others in (first, second), (second, first):
        if rules := [rule for rule in own if rule not in others]:
            both = [*others, *rules]
            space, regions = algebra.regions([skeleton for _, skeleton in both])
            removable = range(len(others), len(both))
            spare = redundant(space, regions, [cf for cf, _ in both], budget, removable)
            if len(list(spare)) < len(rules):
                return False
    return True


def _same_addends(algebra: Algebra, first: _Rules, second: _Rules, budget: Budget) -> bool:
    """Where every rule counts, rules must pair off, or else their cases that never fire at once."""
    first, second = first - second, second - first
    if first.total() == second.total() and _paired(algebra, first, second, budget):
        return True

    def cases(rules: _Rules) -> Counter[Hashable]:
        split = ((cf, algebra.alternatives(skeleton)) for cf, skeleton in rules.elements())
        return Counter((cf, case) for cf, alternatives in split for case in alternatives)

    return cases(first) == cases(second)


def _paired(algebra: Algebra, first: _Rules, second: _Rules, budget: Budget) -> bool:
    unmatched = list(second.elements())
    for rule in first.elements():
        for other in unmatched:
            one, another = Counter([rule]), Counter([other])
            if rule[0] == other[0] and _same_maximum(algebra, one, another, budget):
                unmatched.remove(other)
                break
        else:
            return False
    return True
