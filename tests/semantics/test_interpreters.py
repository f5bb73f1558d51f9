"""One formula gives one answer on floats, on arrays and in a plan, and it is the reference's."""

import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given, strategies as st

from fuzzylang import model as m
from fuzzylang.compiler.lowering.builder import PlanPrimitives, flatten
from fuzzylang.compiler.plan.operations import Op, Operation, Var
from fuzzylang.compiler.plan.steps import Assign
from fuzzylang.compiler.targets.python.linking import link
from fuzzylang.compiler.targets.python.spelling import BatchSpelling, RowSpelling
from fuzzylang.semantics.arrays import ARRAYS
from fuzzylang.semantics.floats import FLOATS
from fuzzylang.semantics.precision import DOUBLE
from fuzzylang.semantics.primitives import Function
from tests import reference_formulas as reference, strategies

DEGREES = [0.0, 1e-30, 0.1, 0.25, 0.5, 0.7, 0.9, 1.0]


def as_code(formula, names, per_row):
    """The formula as a function of generated code."""
    steps, (result,) = flatten([formula(PlanPrimitives(DOUBLE), *map(Var, names))], per_row)
    needs = {"math", "np", "Floats", "Mask", "NDArray"}
    spelling = RowSpelling(needs, {}) if per_row else BatchSpelling(needs, {}, names[0])
    body = list(spelling.lines([*steps, Assign((Var("result"),), result)], "    "))
    (imports, definitions), space = link(needs), {}
    head = [*imports, *definitions.values(), f"def run({', '.join(names)}):"]
    exec("\n".join([*head, *body, "    return result"]), space)
    return space["run"]


def assert_all_give(formula, rows, expected):
    names, columns = "ab"[: len(rows[0])], np.array(rows).T
    for_row = as_code(formula, names, per_row=True)
    with np.errstate(all="ignore"):
        found = [formula(ARRAYS, *columns), as_code(formula, names, per_row=False)(*columns)]
    found += [[formula(FLOATS, *row) for row in rows], [for_row(*row) for row in rows]]
    for values in found:
        assert list(values) == pytest.approx(expected, rel=1e-9, abs=1e-14, nan_ok=True)


@given(strategies.shapes((0, 8)), st.floats(-5, 13))
def test_shapes(shape, place):
    places = [place, *map(float, range(-2, 11))]
    expected = list(map(reference.membership_of(m.Term("t", shape)), places))
    assert_all_give(lambda p, x: shape.membership(x, p), [(x,) for x in places], expected)


@given(strategies.curved_shapes((0, 8)), st.floats(0.01, 0.99))
def test_a_cut_ends_where_the_shape_has_that_height(shape, degree):
    membership = reference.membership_of(m.Term("t", shape))
    for end in filter(math.isfinite, shape.cut(FLOATS, degree) or ()):
        assert membership(end) == pytest.approx(degree)


@pytest.mark.parametrize("norm", reference.NORMS)
def test_norms(norm):
    pairs = list(product(DEGREES, repeat=2))
    expected = [reference.NORMS[norm](*pair) for pair in pairs]
    assert_all_give(lambda p, a, b: m.Norm(norm).formula(p)(a, b), pairs, expected)


@pytest.mark.parametrize("hedge", [*m.Hedge, m.Power(3), m.Power(0.4)], ids=str)
def test_hedges(hedge):
    expected = [reference.hedged(hedge, degree) for degree in DEGREES]
    assert_all_give(lambda p, x: hedge.apply(x, p), [(x,) for x in DEGREES], expected)
    assert list(map(hedge.inverse.apply, expected)) == pytest.approx(DEGREES)


@pytest.mark.parametrize("function", Function)
def test_functions_of_formulas(function):
    arguments = [m.Reference(name) for name in "ab"[: function.arity]]
    call = m.Call(function, arguments) if function.isalnum() else m.Binary(function, *arguments)
    rows = list(product([-2.5, -1.0, 0.0, 0.5, 1.0, 800.0], repeat=2))
    expected = [reference.formula_value(call, {"a": a, "b": b}) for a, b in rows]
    assert_all_give(lambda p, a, b: call.evaluate({"a": a, "b": b}, p), rows, expected)


def test_an_operation_refuses_operands_of_another_type():
    x = Var("x")
    for op, operands in [(Op.ADD, (x, x < 1.0)), (Op.WHERE, (x, x, x)), (Op.EXP, (x, x))]:
        with pytest.raises(TypeError, match="cannot take"):
            Operation(op, operands)
