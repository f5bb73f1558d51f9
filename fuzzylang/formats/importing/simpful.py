"""A fuzzy system of simpful, which has no public way to read most of its parts."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fuzzylang import model as m
from fuzzylang.base import Namer, placed_in, show
from fuzzylang.formats.formulas import FormulaParser, Notation
from fuzzylang.formats.importing import live
from fuzzylang.formats.polylines import simplest
from fuzzylang.formats.scanning import Cursor, Page
from fuzzylang.formats.shapes import extent, hull, level_beyond, reach
from fuzzylang.semantics import Range

_OPERATORS = {
    "AND": ("conjunction", m.Norm.MIN),
    "AND_p": ("conjunction", m.Norm.PRODUCT),
    "OR": ("disjunction", m.Norm.MAX),
    "OR_p": ("disjunction", m.Norm.PROBOR),
}
_FUNCTIONS = {"abs": "abs", "min": "min", "max": "max", "log10": "log10", "pow": "^"}
_SAMPLES = 2001
_Formulas = dict[m.Conclusion, m.Term]


def _trapezoid(a: float, b: float, c: float, d: float) -> m.Shape:
    """Where simpful's has an upright side, it stays 1 beyond that."""
    return simplest(m.Points(((a, float(a == b)), (b, 1), (c, 1), (d, float(c == d)))))


_SHAPES: dict[str, Callable[[Any], m.Shape]] = {
    "Triangular_MF": lambda f: _trapezoid(f._a, f._b, f._b, f._c),
    "Trapezoidal_MF": lambda f: _trapezoid(f._a, f._b, f._c, f._d),
    "Sigmoid_MF": lambda f: m.Sigmoid(f._c, f._a),
    "InvSigmoid_MF": lambda f: m.Sigmoid(f._c, -f._a),
    "Gaussian_MF": lambda f: m.Gaussian(f._mu, abs(f._sigma)),
    "Crisp_MF": lambda f: m.Rectangle(f._left, f._right),
    "DoubleGaussian_MF": lambda f: m.Gaussian2(f._mu1, f._sigma1, f._mu2, f._sigma2),
    "Singletons_MF": lambda f: m.Points(
        tuple((x, h * y) for x, y in sorted(f._pairs) for h in (0, 1, 0))
    ),
}


def from_simpful(fuzzy_system: Any, aggregation_function: Callable[..., Any] = max) -> m.System:
    """The system of a `simpful.FuzzySystem`, with its `notices` also as comments in it.

    `aggregation_function` is the one that the script passes to `Mamdani_inference`.
    """
    if not hasattr(fuzzy_system, "_crispvalues") or fuzzy_system._detected_type == "probabilistic":
        hint = "pass a `simpful.FuzzySystem` with Mamdani or Sugeno rules"
        raise m.FuzzyError.of(f"this {type(fuzzy_system).__name__} cannot be imported", hint=hint)
    declared, connectives = fuzzy_system._lvs, live.Connectives()
    rules, formulas = _rules(fuzzy_system, connectives)
    read = [part.variable for rule in rules for part in rule.propositions()]
    read += (each.variable for term in formulas.values() for each in term.references())
    names = dict.fromkeys([*(name for name in declared if name in read), *read])
    inputs = {name: _variable(m.Input, name, declared.get(name)) for name in names}
    norm = live.norm_like(lambda a, b: aggregation_function([a, b]), "aggregation", "the script")
    outputs, namer = {}, Namer([*declared, *inputs])
    for name in dict.fromkeys(rule.conclusions[0].variable for rule in rules):
        if terms := [term for each, term in formulas.items() if each.variable == name]:
            output: m.Variable = m.Output(name, extent(terms, inputs.values()), tuple(terms))
            settings = connectives.settings(name)
        else:
            output = _variable(m.Output, name, declared.get(name))
            settings = connectives.settings(name, aggregation=norm)
        notes: tuple[str, ...] = ("the default is what simpful gives where no rule fires",)
        if name in inputs:
            notes += (f"simpful's `{name}` is also an input, and this is its new value",)
            output = replace(output, name=namer.unique(f"{name}_next"))
        outputs[name] = replace(output, settings=settings, default=0, comments=m.Comments(notes))
    for index, rule in enumerate(rules):
        conclusions = (replace(c, variable=outputs[c.variable].name) for c in rule.conclusions)
        rules[index] = replace(rule, conclusions=tuple(conclusions))
    variables = [*inputs.values(), *outputs.values()]
    return live.noted_system("simpful", variables, rules, m.Settings(outside=m.Outside.EXTEND))


def _rules(source: Any, connectives: live.Connectives) -> tuple[list[m.Rule], _Formulas]:
    """The rules, and the term of each Sugeno conclusion."""
    values = {**source._outputfunctions, **source._crispvalues}
    constants = {name: source._variables[name] for name in source._constants}
    rules, formulas = [], {}
    for number, (antecedent, (output, name, *weights)) in enumerate(source._rules, 1):
        condition = _condition(antecedent, output, connectives)
        weight = float(weights[0] if weights else 1)
        if name in values:
            # simpful weighs the value, and not the rule's share of the average.
            term = _sugeno_term(name, values[name], weight, constants)
            formulas[m.Conclusion(output, term.name)] = term
            name, weight = term.name, 1.0
        cf = live.checked_weight(weight, f"rule {number}")
        rules.append(m.Rule(condition, (m.Conclusion(output, name),), cf))
    return rules, formulas


def _condition(part: Any, output: str, connectives: live.Connectives) -> m.Condition:
    if hasattr(part, "_variable"):
        return m.Is(part._variable, part._term)
    operator = getattr(part, "_fun", "")
    if operator == "NOT":
        return m.Not(_condition(part._B, output, connectives))
    if operator not in _OPERATORS:
        message = f"the operator `{operator}` in a rule of `{output}` cannot be imported"
        raise m.FuzzyError.of(message, hint=f"use NOT, {', '.join(_OPERATORS)}")
    parts = [_condition(each, output, connectives) for each in (part._A, part._B)]
    return connectives.joined(*_OPERATORS[operator], parts, [output])


def _variable(role: type[m.Variable], name: str, declared: Any) -> m.Variable:
    if declared is None:
        note = "simpful has no range for it, so this one is a guess"
        return role(name, (0, 1), (), comments=m.Comments((note,)))
    shapes = {each._term: _shape(each) for each in declared._FSlist}
    universe = declared._universe_of_discourse
    if universe is None and None in shapes.values():
        message = f"`{name}` has a function as a term, but no range to sample it over"
        raise m.FuzzyError.of(message, hint="give it a `universe_of_discourse`")
    if universe is None and all(each._type == "pointbased" for each in declared._FSlist):
        universe = declared.get_universe_of_discourse()
    places = (x for shape in shapes.values() if shape for x in reach(shape))
    bounds = hull(map(float, places if universe is None else universe))
    terms = [
        m.Term(each._term, shapes[each._term]) if shapes[each._term] else _sampled(each, bounds)
        for each in declared._FSlist
    ]
    # Inputs are not clamped, so a partition has to be the same beyond the range too.
    if all(level_beyond(term, bounds) for term in terms):
        terms = live.as_partition(role, bounds, terms)
    return role(name, bounds, tuple(terms))


def _sampled(fuzzy_set: Any, bounds: Range) -> m.Term:
    x = np.linspace(*bounds, _SAMPLES)
    y = np.array([float(fuzzy_set.get_value(place)) for place in x])
    if not ((y >= 0) & (y <= 1)).all():
        raise m.FuzzyError.of(f"the function `{fuzzy_set._term}` gives degrees outside [0, 1]")
    note = f"a Python function, sampled at {_SAMPLES:,} places within the range"
    return replace(next(live.sampled_terms(x, {fuzzy_set._term: y})), comments=m.Comments((note,)))


def _shape(fuzzy_set: Any) -> m.Shape | None:
    """None for a function that has no shape here."""
    if fuzzy_set._type == "pointbased":
        points = [(float(x), float(y)) for x, y in fuzzy_set._points]
        before, after = fuzzy_set.boundary_values
        return simplest(m.Points(((points[0][0], before), *points, (points[-1][0], after))))
    function = fuzzy_set._funpointer
    known = _SHAPES.get(type(function).__name__)
    crosses = getattr(function, "_mu1", 0) > getattr(function, "_mu2", 0)
    return known(function) if known and not crosses else None


def _sugeno_term(name: str, value: Any, weight: float, constants: Mapping[str, float]) -> m.Term:
    text, notes = str(value), []
    if foreign := re.search(r"[{%^]|//", text):
        message = f"the `{foreign[0]}` in the output function `{name}` cannot be imported"
        raise m.FuzzyError.of(message, hint="write it with + - * / ** abs min and max")
    page = Page(m.Source(f"the output function `{name}`", text), re.compile("#(.*)"))
    cursor = Cursor(page, 0, len(text))
    with placed_in(page.source):
        formula = FormulaParser(cursor, Notation(_FUNCTIONS, constants)).read()
        if not cursor.done:
            raise m.FuzzyError.of("this is no formula", cursor.rest().span)
    if re.search(r"[^\W\d]\w*\s*\*\*", text):
        notes.append("for x = -3, simpful takes x**2 as -3**2, which is -9; here it is 9")
    if weight != 1:
        name, formula = f"{name} * {show(weight)}", m.Binary("*", m.Number(weight), formula)
    return m.Term(name, formula, comments=m.Comments(tuple(notes)))
