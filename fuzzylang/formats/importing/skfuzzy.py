"""A control system of scikit-fuzzy."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fuzzylang import model as m
from fuzzylang.formats import dialects
from fuzzylang.formats.importing import live
from fuzzylang.formats.rules import early_reads

# In the order in which scikit-fuzzy looks for them within `defuzzify_method`.
_DEFUZZIFIERS = "centroid", "bisector", "mom", "som", "lom"
_WITHOUT_RULES: dict[str, Any] = {"mom": np.mean, "som": np.min, "lom": np.max}
"""Where no rule fires, the whole universe is the maximum."""


def from_skfuzzy(control_system: Any) -> m.System:
    """The system of a `skfuzzy.control.ControlSystem`, or of a simulation of one.

    Its `notices`, which are also comments in it, say what the universes did to the terms.
    """
    clamped = getattr(control_system, "clip_to_bounds", True)
    source = getattr(control_system, "ctrl", control_system)
    if not hasattr(source, "consequents"):
        hint = "pass `skfuzzy.control.ControlSystem(rules)`"
        raise m.FuzzyError.of(f"a {type(source).__name__} is no control system", hint=hint)
    connectives = live.Connectives()
    numbered = enumerate(source.rules, 1)
    rules = [rule for number, each in numbered for rule in _rules(each, number, connectives)]
    for index, early, _ in early_reads(rules):
        note = f"scikit-fuzzy reads `{early.variable} is {early.term}` here before it is finished"
        rules[index] = replace(rules[index], comments=m.Comments((note,)))
    read = {part.variable for rule in rules for part in rule.propositions()}
    variables = [_variable(each, m.Input) for each in source.antecedents]
    variables += (_output(each, connectives, read) for each in source.consequents)
    settings = m.Settings(outside=None if clamped else m.Outside.MISSING)
    return live.noted_system("scikit-fuzzy", variables, rules, settings)


def _rules(rule: Any, number: int, connectives: live.Connectives) -> Iterator[m.Rule]:
    """One rule for each weight among its conclusions."""
    name = rule.label if isinstance(rule.label, str) and rule.label else None
    owner = f"rule `{name}`" if name else f"rule {number}"
    outputs = [str(each.term.parent.label) for each in rule.consequent]

    def condition(part: Any) -> m.Condition:
        kind = getattr(part, "kind", None)
        if kind is None:
            return m.Is(str(part.parent.label), str(part.label))
        if kind == "not":
            return m.Not(condition(part.term1))
        key = "conjunction" if kind == "and" else "disjunction"
        norm = live.norm_like(rule.and_func if kind == "and" else rule.or_func, key, owner)
        return connectives.joined(key, norm, [*map(condition, (part.term1, part.term2))], outputs)

    by_weight: dict[float, list[m.Conclusion]] = {}
    for output, each in zip(outputs, rule.consequent, strict=True):
        conclusion = m.Conclusion(output, str(each.term.label))
        by_weight.setdefault(live.checked_weight(each.weight, owner), []).append(conclusion)
    antecedent = condition(rule.antecedent)
    for index, (weight, conclusions) in enumerate(by_weight.items()):
        yield m.Rule(antecedent, tuple(conclusions), weight, None if index else name)


def _variable(variable: Any, role: type[m.Variable]) -> m.Variable:
    x = np.asarray(variable.universe, float)
    if x.ndim != 1 or len(x) < 2 or not (np.diff(x) > 0).all():
        message = f"the universe of `{variable.label}` is not a list of ascending numbers"
        raise m.FuzzyError.of(message, hint="make it with `np.linspace` or `np.arange`")
    samples = {str(name): np.asarray(t.mf, float).clip(0, 1) for name, t in variable.terms.items()}
    for name in (name for name, y in samples.items() if np.isnan(y).any()):
        raise m.FuzzyError.of(f"the term `{name}` of `{variable.label}` holds NaN")
    bounds = live.short(x[0]), live.short(x[-1])
    terms = live.as_partition(role, bounds, list(live.sampled_terms(x, samples)))
    return role(str(variable.label), bounds, tuple(terms))


def _output(variable: Any, connectives: live.Connectives, read: set[str]) -> m.Variable:
    output, method = _variable(variable, m.Output), str(variable.defuzzify_method)
    owner = f"`{output.name}`"
    if (word := next((word for word in _DEFUZZIFIERS if word in method.lower()), None)) is None:
        hint = f"use one of {', '.join(_DEFUZZIFIERS)}"
        raise m.FuzzyError.of(f"the defuzzifier `{method}` of {owner} is unknown", hint=hint)
    # It joins the rules of one term. Different terms are always joined by their maximum.
    if live.norm_like(variable.accumulation_method, "aggregation", owner) is not m.Norm.MAX:
        message = f"the `accumulation_method` of {owner} cannot be imported"
        raise m.FuzzyError.of(message, hint="only the maximum can; join its rules with `|`")
    chaining = m.Chaining.ACTIVATION if output.name in read else m.Chaining.VALUE
    defuzzifier = dialects.by_name(dialects.FIS_NAMES)[word]  # it borrows MATLAB's names
    settings = connectives.settings(output.name, defuzzifier=defuzzifier, chaining=chaining)
    if word not in _WITHOUT_RULES:
        return replace(output, settings=settings)
    default = live.short(_WITHOUT_RULES[word](variable.universe))
    note = m.Comments(("the default is what scikit-fuzzy gives where no rule fires",))
    return replace(output, settings=settings, default=default, comments=note)
