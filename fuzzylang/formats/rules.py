"""Rules as the other engines have them, for readers and writers alike.

Only fuzzylite chains. It runs the rules in the order of the file, and then defuzzifies the outputs
in theirs. A condition reads a term's activation so far, and a formula the output's last value.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from fuzzylang import model as m
from fuzzylang.semantics import DOUBLE

MODIFIERS = m.NOT, *map(str, m.Hedge)

Antecedent = m.Condition | None
"""A condition, or None for fuzzylite's `any`, which always holds."""
# A rule's `cf`, and for some inputs a term whose membership its condition cannot exceed.
_Factors = tuple[float, Mapping[str, str]]
# The bound on a sum looks at this many inputs, to keep its cost and its depth small.
_MOST_INPUTS = 16


def with_modifiers(
    truth: Antecedent, modifiers: Sequence[m.Modifier], span: m.Span | None
) -> Antecedent:
    if truth is None and m.NOT in modifiers:
        raise m.FuzzyError.of("`not any` never holds", span, "delete this condition or its rule")
    return truth and truth.modified(modifiers, span)


def grouped(
    kind: type[m.Group], truths: Sequence[Antecedent], span: m.Span | None = None
) -> Antecedent:
    """The `and` or the `or` of conditions, in one flat group."""
    operands: list[m.Condition] = []
    for truth in truths:
        if isinstance(truth, kind):
            operands += truth.operands
        elif truth is not None:
            operands.append(truth)
        elif kind is m.Or:
            return None
    return kind(tuple(operands), span=span) if operands[1:] else next(iter(operands), None)


def strength_hedges(condition: Antecedent) -> m.Modifiers:
    """The hedges around a whole group, which fuzzylite takes in the conclusion instead."""
    if condition is None:
        return ()
    core, modifiers = condition.split_modifiers(cancel=True)
    return modifiers if isinstance(core, m.Group) and m.NOT not in modifiers else ()


def connectives(condition: Antecedent) -> Iterator[str]:
    """The setting that each group in the condition depends on."""
    groups = (part for part in m.parts_of(condition) if isinstance(part, m.Group))
    return ("conjunction" if isinstance(group, m.And) else "disjunction" for group in groups)


def write_condition(condition: m.Condition, case: Callable[[str], str]) -> str:
    """The condition with every inner group in parentheses; `case` spells the keywords."""
    if isinstance(condition, m.Group):
        texts = ((write_condition(part, case), part) for part in condition.operands)
        connective = case(" and " if isinstance(condition, m.And) else " or ")
        return connective.join(f"({text})" if isinstance(x, m.Group) else text for text, x in texts)
    core, modifiers = condition.split_modifiers(cancel=True)
    if isinstance(core, m.Is):
        return " ".join([core.variable, *map(case, ["is", *map(str, modifiers)]), core.term])
    return " ".join([*map(case, map(str, modifiers)), f"({write_condition(core, case)})"])


def exponent(hedges: Sequence[m.Modifier]) -> float:
    """The power that the hedges raise a degree to; 0 if they are not all powers."""
    return math.prod((h.exponent or 0) if isinstance(h, m.Hedge | m.Power) else 0 for h in hedges)


def early_reads(rules: Sequence[m.Rule]) -> Iterator[tuple[int, m.Is, m.Rule]]:
    """A rule's index, a proposition that it reads, and a rule that concludes that no earlier."""
    last = {(c.variable, c.term): i for i, rule in enumerate(rules) for c in rule.conclusions}
    for index, rule in enumerate(rules):
        for proposition in rule.propositions():
            if (setter := last.get((proposition.variable, proposition.term), -1)) >= index:
                yield index, proposition, rules[setter]


def level_reads(rules: Iterable[m.Rule], outputs: Container[str]) -> dict[str, dict[str, m.Is]]:
    """For each of these outputs that conditions read, the first proposition about each term."""
    found: dict[str, dict[str, m.Is]] = {}
    for rule in rules:
        for each in (each for each in rule.propositions() if each.variable in outputs):
            placed = replace(each, span=each.span or rule.span)
            found.setdefault(each.variable, {}).setdefault(each.term, placed)
    return found


def sums_above_one(system: m.System) -> Iterator[m.Is]:
    """The propositions that read a term whose activations may add up to over 1.

    fuzzylite passes such a sum on as it is, where the language caps it. An absence is proved.
    """
    for name, reads in level_reads(system.rules, system.chains.by_activation).items():
        inference = system.inference(system.output(name))
        if inference.aggregation is not m.Norm.SUM:
            continue
        by_term: dict[str, list[_Factors]] = defaultdict(list)
        for index, conclusion in system.conclusions(system.output(name)):
            rule = system.rules[index]
            parts = m.conjuncts(rule.antecedent)
            terms = {part.variable: part.term for part in parts if isinstance(part, m.Is)}
            by_term[conclusion.term].append((rule.cf, terms))
        for term, proposition in reads.items():
            rules = by_term[term]
            named = {variable for _, terms in rules for variable in terms}
            inputs = [each for each in system.inputs if each.name in named][:_MOST_INPUTS]
            # A product can be factored by every input. Any other conjunction is below each operand.
            choices = [inputs] if inference.conjunction is m.Norm.PRODUCT else [[v] for v in inputs]
            if min(_highest_sum(rules, choice) for choice in choices or [[]]) > 1 + DOUBLE.sum_tie:
                yield proposition


def _highest_sum(rules: Sequence[_Factors], inputs: Sequence[m.Input]) -> float:
    """An upper bound on the sum of each rule's `cf` times its memberships of these inputs."""
    if not inputs:
        return sum(cf for cf, _ in rules)
    groups: dict[str | None, list[_Factors]] = defaultdict(list)
    for rule in rules:
        groups[rule[1].get(inputs[0].name)].append(rule)
    weights = {name: _highest_sum(group, inputs[1:]) for name, group in groups.items()}
    terms = (inputs[0].term(name) for name in groups if name is not None)
    straight = [(term, weights.pop(term.name)) for term in terms if not term.curved]
    # A sum of straight pieces is highest on a knot, where an edge counts by its upper end.
    knots = {x for term, _ in straight for x in term.shape.knots()}
    sums = (sum(weight * term.membership(x) for term, weight in straight) for x in knots)
    return sum(weights.values()) + max(sums, default=0.0)
