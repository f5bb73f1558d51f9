"""Small systems whose rules often collide, and brute force over their cells and inputs."""

import itertools
import math
from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

import fuzzylang
from fuzzylang import model as m
from fuzzylang.engine import activations
from fuzzylang.semantics.norms import S_NORMS, T_NORMS
from tests import strategies

UMBRELLAS = {"any": {"a", "b", "c"}, "upper": {"b", "c"}}
_SHAPES = {"any": m.Rectangle(0, 8), "upper": m.Ramp(0, 4)}
_OUTPUTS = [
    (m.Output.partition((0, 4), "pq"), None),
    ([m.Term("p", m.Number(1)), m.Term("q", m.Number(3))], None),
    ([m.Term("p", m.Ramp(0, 4)), m.Term("q", m.Ramp(3, 1))], "tsukamoto"),
    ([m.Term("p"), m.Term("q")], None),
]


@st.composite
def _inputs(draw, name):
    kind = draw(st.sampled_from(["plain", "plain", "wide", "nominal", *UMBRELLAS]))
    if kind == "nominal":
        return m.Input(name, None, [m.Term(label) for label in "abc"])
    if kind == "wide":
        shapes = [m.Triangle(peak - 6, peak, peak + 6) for peak in (0, 4, 8)]
        return m.Input(name, (0, 8), list(map(m.Term, "abc", shapes)))
    extra = [m.Term(kind, _SHAPES[kind])] if kind in UMBRELLAS else []
    return m.Input(name, (0, 8), [*m.Input.partition((0, 8), "abc"), *extra])


def _clauses(variable):
    term = st.sampled_from([m.Is(variable.name, term.name) for term in variable.terms])
    several = st.lists(term, min_size=1, max_size=3, unique=True).map(m.any_of)
    return st.one_of(term, term, term, several, term.map(m.Not))


@st.composite
def _table_rows(draw, inputs):
    named = draw(st.just(inputs) | st.lists(st.sampled_from(inputs), min_size=1, max_size=3))
    clauses = [draw(_clauses(variable)) for variable in named]
    if len(clauses) > 1 and draw(st.integers(0, 4)) == 4:
        return m.And(clauses, [2, 1, 0.5][: len(clauses)])
    return m.all_of(clauses)


def _varied(draw, condition, inputs):
    """The condition with one operand of its `and` drawn anew."""
    operands = list(condition.operands) if isinstance(condition, m.And) else [condition]
    place = draw(st.integers(0, len(operands) - 1))
    name = next(operands[place].propositions()).variable
    operands[place] = draw(_clauses(next(v for v in inputs if v.name == name)))
    return replace(condition, operands=operands) if operands[1:] else operands[0]


@st.composite
def crowded_systems(draw):
    inputs = [draw(_inputs(name)) for name in "xyz"[: draw(st.integers(1, 3))]]
    outputs = []
    for name in "uv"[: draw(st.sampled_from([1, 1, 1, 2]))]:
        terms, defuzzifier = draw(st.sampled_from(_OUTPUTS))
        own = m.Settings(
            draw(st.sampled_from([None, None, None, "product"])), defuzzifier=defuzzifier
        )
        outputs.append(m.Output(name, terms[0].definition and (0, 4), terms, own))
    rules = []
    for _ in range(draw(st.integers(1, 8))):
        if rules and draw(st.booleans()):
            model = draw(st.sampled_from(rules))
            rules.append(replace(model, antecedent=_varied(draw, model.antecedent, inputs)))
            continue
        concluded = draw(st.lists(st.sampled_from(outputs), min_size=1, unique=True))
        rules.append(
            m.Rule(
                draw(st.one_of(_table_rows(inputs), strategies.conditions(inputs))),
                [draw(strategies.conclusions(output)) for output in concluded],
                draw(st.sampled_from([1, 1, 1, 0.5])),
            )
        )
    settings = m.Settings(
        conjunction=draw(st.sampled_from([None] * 6 + ["product", "mean", "mean", *T_NORMS])),
        disjunction=draw(st.sampled_from([None] * 10 + ["probor", *S_NORMS])),
        aggregation=draw(st.sampled_from([None, None, "max", "max", "sum", "probor"])),
    )
    return m.System(inputs, outputs, rules, settings)


def numbered(system):
    """The system with rule n on line n, counting from 0, and output n on line 1000 + n."""

    def placed(parts, first):
        return [replace(p, span=m.Span(n, 1, n, 1)) for n, p in enumerate(parts, first)]

    return replace(system, rules=placed(system.rules, 0), outputs=placed(system.outputs, 1000))


def all_cells(system):
    """The cells of one of `crowded_systems`."""
    return set(itertools.product("abc", repeat=len(system.inputs)))


def covered_cells(system, output, condition):
    def truth(cell):
        picked = dict(zip((variable.name for variable in system.inputs), cell, strict=True))
        return condition.truth(
            lambda name, term: float(picked[name] in UMBRELLAS.get(term, {term})),
            system.inference(output),
        )

    return {cell for cell in all_cells(system) if truth(cell) >= 0.5}


def activation(system, output, rule, point):
    return rule.activation(
        lambda name, term: system.variables[name].term(term).membership(point[name]),
        system.inference(output),
    )


def fully_true(system, columns):
    """For each rule of the first output, the rows in which compiled code finds its condition 1."""
    certain = replace(system, rules=[replace(rule, cf=1) for rule in system.rules])
    return {k: x == 1 for k, x in activations(certain, certain.outputs[0], columns)}


def grid(system, steps=16, beyond=False):
    """Columns with even steps and, unless `beyond`, every corner and the middles between them."""

    def values(variable):
        if variable.nominal:
            return [*variable.term_index, *[None] * beyond]
        low, high = variable.range
        marks = [*range(steps + 1), *[-steps / 8, steps * 17 / 16, math.nan] * beyond]
        knots = (x for term in variable.terms for x in term.shape.knots())
        corners = sorted({low, high, *(x for x in knots if low < x < high)})
        middles = [(a + b) / 2 for a, b in itertools.pairwise(corners)]
        even = [low + (high - low) * mark / steps for mark in marks]
        return list(dict.fromkeys([*even, *[*corners, *middles] * (not beyond)]))

    columns = zip(*itertools.product(*map(values, system.inputs)), strict=True)
    return {
        variable.name: np.array(column, object if variable.nominal else float)
        for variable, column in zip(system.inputs, columns, strict=True)
    }


def assert_same_values(old, new):
    columns = grid(old, steps=16 if len(old.inputs) < 3 else 8, beyond=True)
    first, second = (fuzzylang.compile(system).infer(columns) for system in (old, new))
    for output in old.outputs:
        if output.nominal:
            assert list(first[output.name]) == list(second[output.name])
        else:
            np.testing.assert_allclose(first[output.name], second[output.name], 1e-7, 1e-7)
