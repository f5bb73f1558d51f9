"""A system's first output in other engines, each at its default settings.

An adapter returns a function of columns and a function of one row, and raises `Unsupported` for
what its engine cannot express.
"""

import operator
from dataclasses import astuple
from functools import reduce

import numpy as np

from fuzzylang import model as m
from fuzzylang.engine import memberships
from fuzzylang.model.expressions import linear_form

METHODS = {
    "centroid": "centroid",
    "bisector": "bisector",
    "mean_of_maximum": "mom",
    "smallest_of_maximum": "som",
    "largest_of_maximum": "lom",
}


class Unsupported(Exception):
    pass


def need(holds):
    if not holds:
        raise Unsupported


def plain_rules(system):
    output = system.outputs[0]
    need(not output.nominal and not any(variable.nominal for variable in system.inputs))
    for index, conclusion in system.conclusions(output):
        need(system.rules[index].antecedent and not conclusion.negated)
        yield system.rules[index], output.term_index[conclusion.term]


def ferrifuzz(system):
    import ferrifuzz as ff

    output, inference = system.outputs[0], system.inference(system.outputs[0])
    rules = list(plain_rules(system))
    weighted = inference.defuzzifier == "weighted_average"
    need(inference.aggregation == ("sum" if weighted else "max"))
    need(weighted or (inference.defuzzifier in METHODS and not output.crisp))
    need({inference.conjunction, inference.implication} <= {"min", "product"})
    need(inference.disjunction in ("max", "probor", "bounded_sum"))

    def shape_of(term, bounds):
        shape, far = term.shape, 9 * (bounds[1] - bounds[0])
        need(term.height == 1)
        if isinstance(shape, m.Gaussian | m.Bell | m.Sigmoid | m.Triangle | m.Trapezoid):
            return getattr(ff.mf, shape.keyword)(*astuple(shape))
        need(isinstance(shape, m.Polyline))
        corners = list(shape.vertices())
        if corners[0][1]:
            corners = [(corners[0][0] - 2 * far, 0), (corners[0][0] - far, 1), *corners[1:]]
        if corners[-1][1]:
            corners = [*corners[:-1], (corners[-1][0] + far, 1), (corners[-1][0] + 2 * far, 0)]
        xs, ys = zip(*corners, strict=True)
        need(ys in ((0, 1, 0), (0, 1, 1, 0)))
        if shape.vertices()[0][1] and len(xs) == 3:
            xs = (*xs[:2], shape.vertices()[0][0], xs[2])
        elif shape.vertices()[-1][1] and len(xs) == 3:
            xs = (xs[0], shape.vertices()[-1][0], *xs[1:])
        return (ff.mf.triangle if len(xs) == 3 else ff.mf.trapezoid)(*xs)

    def variable_of(name, variable, bounds, shaped=True):
        made = ff.Variable(name, *bounds)
        for k, term in enumerate(variable.terms * shaped):
            made[f"t{k}"] = shape_of(term, bounds)
        return made

    engine = ff.FuzzySystem(
        and_method=inference.conjunction.value,
        or_method=inference.disjunction.replace("bounded_sum", "lukasiewicz"),
        implication="mamdani" if inference.implication == "min" else "larsen",
        defuzz_method=METHODS.get(inference.defuzzifier, "weighted_average"),
    )
    names = {variable.name: f"x{k}" for k, variable in enumerate(system.inputs)}
    for variable in system.inputs:
        engine.add_input(variable_of(names[variable.name], variable, variable.range))
    engine.add_output(variable_of("y", output, output.domain, shaped=not weighted))
    for k, term in enumerate(output.terms * weighted):
        if isinstance(term.definition, m.Expression):
            need(form := linear_form(term.definition))
        else:
            form = {}, term.over(output.domain).mass.centroid
        engine.add_consequent("y", f"t{k}", {names[n]: c for n, c in form[0].items()}, bias=form[1])

    def text(condition):
        negated = isinstance(condition, m.Not)
        if isinstance(inner := condition.operand if negated else condition, m.Is):
            index = system.variables[inner.variable].term_index[inner.term]
            return f"{names[inner.variable]} IS {'NOT ' * negated}t{index}"
        need(isinstance(condition, m.Group) and not condition.weighted)
        return f"({f' {type(condition).__name__.upper()} '.join(map(text, condition.operands))})"

    engine.add_rules([f"IF {text(r.antecedent)} THEN y IS t{k} WITH {r.cf}" for r, k in rules])
    return (
        lambda columns: engine.compute_batch({names[n]: c for n, c in columns.items()})["y"],
        engine.evaluate,
    )


def scikit_fuzzy(system):
    """Its universes are sampled; these have 201 points, like ferrifuzz's."""
    from skfuzzy import control

    output, inference = system.outputs[0], system.inference(system.outputs[0])
    rules = list(plain_rules(system))
    norms = inference.conjunction, inference.disjunction, inference.implication
    need(norms == ("min", "max", "min") and inference.aggregation == "max")
    need(inference.defuzzifier in METHODS and not output.crisp)

    def variable_of(kind, variable, bounds):
        made = kind(np.linspace(*bounds, 201), variable.name)
        for term, degrees in zip(variable.terms, memberships(variable, made.universe), strict=True):
            made[term.name] = degrees
        return made

    inputs = {v.name: variable_of(control.Antecedent, v, v.range) for v in system.inputs}
    result = variable_of(control.Consequent, output, output.domain)
    result.defuzzify_method = METHODS[inference.defuzzifier]

    def built(condition):
        if isinstance(condition, m.Is):
            return inputs[condition.variable][condition.term]
        if isinstance(condition, m.Not):
            return ~built(condition.operand)
        need(isinstance(condition, m.Group) and not condition.weighted)
        join = operator.and_ if isinstance(condition, m.And) else operator.or_
        return reduce(join, map(built, condition.operands))

    need(len(rules) <= 200)  # it takes minutes to build more
    made = [
        control.Rule(built(r.antecedent), result[output.terms[k].name] % r.cf) for r, k in rules
    ]
    engine = control.ControlSystem(made)
    for_columns, for_rows = (control.ControlSystemSimulation(engine, cache=False) for _ in "ab")

    def run(simulation, values):
        simulation.inputs(
            {variable.name: values[variable.name] for variable in system.inputs_of(output)}
        )
        simulation.compute()
        return simulation.output[output.name]

    return (
        lambda columns: run(for_columns, columns),
        lambda row: run(for_rows, dict(zip(inputs, row, strict=True))),
    )
