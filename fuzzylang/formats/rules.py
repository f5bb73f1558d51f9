"""Rules as the other engines have them, for readers and writers alike.

Only fuzzylite chains. It runs the rules in the order of the file, and then defuzzifies the outputs
in theirs. A condition reads a term's activation so far, and a formula the output's last value.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from fuzzylang.model import (
    And,
    Condition,
    FuzzyError,
    Group,
    Hedge,
    Input,
    Is,
    Norm,
    Or,
    Power,
    Rule,
    Span,
    System,
    Term,
)
from fuzzylang.model.conditions import (
    NOT,
    Modifier,
    Modifiers,
    conjuncts,
    modified,
    parts_of,
    split_modifiers,
)
from fuzzylang.semantics.precision import DOUBLE

MODIFIERS = NOT, *map(str, Hedge)

Antecedent = Condition | None
"""A condition, or None for fuzzylite's `any`, which always holds."""
# A rule's `cf`, and for some inputs a term whose membership its condition cannot exceed.
_Factors = tuple[float, Mapping[str, str]]
# The bound on a sum looks at this many inputs, to keep its cost and its depth small.
_MOST_INPUTS = 16


def with_modifiers(
    truth: Antecedent, modifiers: Sequence[Modifier], span: Span | None
) -> Antecedent:
    if truth is None and NOT in modifiers:
        raise FuzzyError.of("`not any` never holds", span, "delete this condition or its rule")
    return truth and modified(truth, modifiers, span)


def grouped(
    kind: type[Group], truths: Sequence[Antecedent], span: Span | None = None
) -> Antecedent:
    """The `and` or the `or` of conditions, in one flat group."""
    operands: list[Condition] = []
    for truth in truths:
        if isinstance(truth, kind):
            operands += truth.operands
        elif truth is not None:
            operands.append(truth)
        elif kind is Or:
            return None
    return kind(tuple(operands), span=span) if operands[1:] else next(iter(operands), None)


def strength_hedges(condition: Antecedent) -> Modifiers:
    """The hedges around a whole group, which fuzzylite takes in the conclusion instead."""
    core, modifiers = split_modifiers(condition, cancel=True) if condition else (None, ())
    return modifiers if isinstance(core, Group) and NOT not in modifiers else ()


def connectives(condition: Antecedent) -> Iterator[str]:
    """The setting that each group in the condition depends on."""
    groups = (part for part in parts_of(condition) if isinstance(part, Group))
    return ("conjunction" if isinstance(group, And) else "disjunction" for group in groups)


def write_condition(condition: Condition, case: Callable[[str], str]) -> str:
    """The condition with every inner group in parentheses; `case` spells the keywords."""
    if isinstance(condition, Group):
        texts = ((write_condition(part, case), part) for part in condition.operands)
        connective = case(" and " if isinstance(condition, And) else " or ")
        return connective.join(f"({text})" if isinstance(x, Group) else text for text, x in texts)
    core, modifiers = split_modifiers(condition, cancel=True)
    if isinstance(core, Is):
        return " ".join([core.variable, *map(case, ["is", *map(str, modifiers)]), core.term])
    return " ".join([*map(case, map(str, modifiers)), f"({write_condition(core, case)})"])


def exponent(hedges: Sequence[Modifier]) -> float:
    """The power that the hedges raise a degree to; 0 if they are not all powers."""
    return math.prod((h.exponent or 0) if isinstance(h, Hedge | Power) else 0 for h in hedges)


def early_reads(rules: Sequence[Rule]) -> Iterator[tuple[int, Is, Rule]]:
    """A rule's index, a proposition that it reads, and a rule that concludes that no earlier."""
    last = {(c.variable, c.term): i for i, rule in enumerate(rules) for c in rule.conclusions}
    for index, rule in enumerate(rules):
        for proposition in rule.propositions():
            if (setter := last.get((proposition.variable, proposition.term), -1)) >= index:
                yield index, proposition, rules[setter]


def level_reads(rules: Iterable[Rule], outputs: Container[str]) -> dict[str, dict[str, Is]]:
    """For each of these outputs that conditions read, the first proposition about each term."""
    found: dict[str, dict[str, Is]] = {}
    for rule in rules:
        for each in (each for each in rule.propositions() if each.variable in outputs):
            placed = replace(each, span=each.span or rule.span)
            found.setdefault(each.variable, {}).setdefault(each.term, placed)
    return found


def sums_above_one(system: System) -> Iterator[Is]:
    """The propositions that read a term whose activations may add up to over 1.

    fuzzylite passes such a sum on as it is, where the language caps it. An absence is proved.
    """
    for name, reads in level_reads(system.rules, system.chains.by_activation).items():
        inference = system.inference(system.output(name))
        if inference.aggregation is not Norm.SUM:
            continue
        by_term: dict[str, list[_Factors]] = defaultdict(list)
        for index, conclusion in system.conclusions(system.output(name)):
            rule = system.rules[index]
            parts = conjuncts(rule.antecedent) if rule.antecedent else []
            terms = {part.variable: part.term for part in parts if isinstance(part, Is)}
            by_term[conclusion.term].append((rule.cf, terms))
        for term, proposition in reads.items():
            rules = by_term[term]
            named = {variable for _, terms in rules for variable in terms}
            inputs = [each for each in system.inputs if each.name in named][:_MOST_INPUTS]
            # A product can be factored by every input. Any other conjunction is below each operand.
            choices = [inputs] if inference.conjunction is Norm.PRODUCT else [[v] for v in inputs]
            if min(_highest_sum(rules, choice) for choice in choices or [[]]) > 1 + DOUBLE.sum_tie:
                yield proposition


def _highest_sum(rules: Sequence[_Factors], inputs: Sequence[Input]) -> float:
    """An upper bound on the sum of each rule's `cf` times its memberships of these inputs."""
    if not inputs:
        return sum(cf for cf, _ in rules)
    groups: dict[str | None, list[_Factors]] = defaultdict(list)
    for rule in rules:
        groups[rule[1].get(inputs[0].name)].append(rule)
    level = 0.0
    straight: list[tuple[Term, float]] = []
    for name, group in groups.items():
        weight = _highest_sum(group, inputs[1:])
        if name is None or inputs[0].term(name).curved:
            level += weight
        else:
            straight.append((inputs[0].term(name), weight))
    # A sum of straight pieces is highest on a knot, where an edge counts by its upper end.
    knots = {x for term, _ in straight for x in term.shape.knots()}
    sums = (sum(weight * term.membership(x) for term, weight in straight) for x in knots)
    return level + max(sums, default=0.0)
