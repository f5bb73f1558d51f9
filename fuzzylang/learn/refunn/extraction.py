"""Steps 3 to 5 of REFuNN: reading a network's weights as rules, and writing those."""

from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from fuzzylang import model as m
from fuzzylang.base.text import significant
from fuzzylang.learn.method import system_of
from fuzzylang.learn.refunn.network import OUTPUT_BIAS, Network

_DIGITS = 4


class TermNode(NamedTuple):
    """The node of an input's or the output's term, or that term's absence."""

    node: int
    negated: bool = False


class Extracted(NamedTuple):
    """A simple rule has no `weights`. Until rules are joined, each knows its `rule_node`."""

    conditions: tuple[TermNode, ...]
    weights: tuple[float, ...]
    conclusion: TermNode
    cf: float = 1.0
    rule_node: int | None = None


def weighted_rules(
    network: Network, th_a: float, th_c: float, negation: bool = False
) -> list[Extracted]:
    """Step 3: a rule for each link to an output node whose weight, with the bias, exceeds `th_a`.

    Its conditions are each input's strongest term, if that weighs more than `th_c`. Its `cf` is
    the link's weight, as a share of the largest. With `negation`, a negative weight counts by its
    size and gives `not`.
    """
    strengths = abs(network.conditions) if negation else network.conditions
    links = abs(network.conclusions) if negation else network.conclusions
    spans = pairwise(accumulate((len(each.terms) for each in network.inputs), initial=0))
    strongest = [start + strengths[:, start:end].argmax(axis=1) for start, end in spans]
    # Rounded, so that 3.1 with a bias of -3 does not exceed 0.1.
    passing = ((links + OUTPUT_BIAS).round(9) > th_a) & (links > 0)
    rules = []
    for term, hidden in np.argwhere(passing).tolist():
        candidates = (int(nodes[hidden]) for nodes in strongest)
        if nodes := [node for node in candidates if strengths[hidden, node] > th_c]:
            conditions = (TermNode(n, bool(network.conditions[hidden, n] < 0)) for n in nodes)
            conclusion = TermNode(term, bool(network.conclusions[term, hidden] < 0))
            weights, link = strengths[hidden, nodes].tolist(), float(links[term, hidden])
            rules.append(Extracted(tuple(conditions), tuple(weights), conclusion, link, hidden))
    return _with_largest_cf_of_one(rules)


def simple_rules(rules: Iterable[Extracted], th_or: float) -> list[Extracted]:
    """Step 4: the rules without weights. A condition that weighs more than `th_or` stands alone."""
    simple = []
    for rule in rules:
        weighed = list(zip(rule.conditions, rule.weights, strict=True))
        alone = [(condition,) for condition, weight in weighed if weight > th_or]
        together = tuple(condition for condition, weight in weighed if weight <= th_or)
        for conditions in filter(None, [*alone, together]):
            simple.append(rule._replace(conditions=conditions, weights=(), cf=1.0))
    return simple


def joined(rules: Iterable[Extracted]) -> list[Extracted]:
    """Step 5: one rule for those that are `alike`, with their summed weights scaled to sum to 1."""
    result = []
    for group in alike(rules):
        sums = np.sum([rule.weights for rule in group], axis=0)
        importances = tuple((sums / sums.sum()).tolist())
        result.append(as_one(group)._replace(weights=importances))
    return _with_largest_cf_of_one(result)


def alike(rules: Iterable[Extracted]) -> Iterable[list[Extracted]]:
    """The rules in groups that have the same conditions and conclusion."""
    groups: dict[object, list[Extracted]] = {}
    for rule in rules:
        groups.setdefault((rule.conditions, rule.conclusion), []).append(rule)
    return groups.values()


def as_one(group: list[Extracted]) -> Extracted:
    """The first of some rules that are alike. Unless it is simple, it takes all their votes."""
    cf = sum(rule.cf for rule in group) if group[0].weights else 1.0
    return group[0]._replace(cf=cf, rule_node=None)


def _with_largest_cf_of_one(rules: list[Extracted]) -> list[Extracted]:
    largest = max((rule.cf for rule in rules), default=1)
    return [rule._replace(cf=rule.cf / largest) for rule in rules]


def written(
    network: Network, rules: Iterable[Extracted], conjunction: m.Norm, powers: bool = False
) -> m.System:
    """By conclusion, with the `always` rules last. Refitted weights are `powers`."""
    terms, result = [each for term_set in network.inputs for each in term_set.conditions], []

    def raised(condition: m.Condition, power: float) -> m.Condition:
        return m.Hedged(condition, m.Power(power)) if powers and power != 1 else condition

    for rule in sorted(rules, key=lambda r: (not r.conditions, r.conclusion, -r.cf, r.conditions)):
        operands = [m.Not(terms[k]) if negated else terms[k] for k, negated in rule.conditions]
        weights = tuple(significant(weight, _DIGITS) for weight in rule.weights)
        if not weights:
            antecedent = m.all_of(operands) if operands else None
        elif len(operands) == 1 or (powers and conjunction is m.Norm.PRODUCT):
            antecedent = m.all_of(map(raised, operands, weights))
        else:
            antecedent = raised(m.And(tuple(operands), weights), max(weights))
        term, negated = rule.conclusion
        conclusion = m.Conclusion(network.output.name, network.output.terms[term].name, negated)
        origin = None if rule.rule_node is None else f"node_{rule.rule_node + 1}"
        if origin and len(weights) == 1:  # the language gives a lone condition no `weight`
            origin += f", weight {weights[0]:g}"
        cf, comments = significant(rule.cf, _DIGITS), m.Comments(beside=origin)
        result.append(m.Rule(antecedent, (conclusion,), cf, comments=comments))
    variables = [term_set.variable for term_set in (*network.inputs, network.output)]
    return system_of(variables, result, conjunction, votes=True)
