"""Chains, tables, safe states and hedged conclusions, worked by hand and against the reference."""

import math
import re

import numpy as np
import pytest
from hypothesis import given, strategies as st

import fuzzylang
from fuzzylang.engine import activations
from tests import reference, strategies
from tests.compiler.agreement import assert_agreement

TWO_STAGES = """
input x in [0, 10] {{ partition lo, hi }}
internal m in [0, 10] {default} {{
    {settings}  a = triangle(0, 2, 4)  b = triangle(6, 8, 10)  low = ramp(10, 0) }}
output y in [0, 20] default -1 {{ settings {{ {safe} }} zero = 0  ten = 10  {formula} }}
if x is lo then m is a
if x is hi then m is b
{rules}
"""


def two_stages(rules, default="", settings="", safe="", formula=""):
    return fuzzylang.compile(fuzzylang.parse(TWO_STAGES.format(**locals())))


def results(model, *row):
    """Through `infer_one`, after checking that `infer` says the same."""
    columns = {v.name: [x] for v, x in zip(model.system.inputs, row, strict=True)}
    single = model.infer_one(*row)
    assert [y[0] for y in model.infer(columns).values()] == pytest.approx(single, nan_ok=True)
    return single


# At x = 3, `a` is clipped at 0.7 and `b` at 0.3: areas of 1.82 at 2 and of 1.02 at 8.
M = (1.82 * 2 + 1.02 * 8) / 2.84
BOTH = "if m is a then y is zero  if m is b then y is ten"
ACTIVATION = "settings { chaining = activation }"


def test_by_value_later_rules_see_the_defuzzified_value():
    model = two_stages("if m is low then y is zero  if m is not low then y is ten")
    assert results(model, 3) == pytest.approx([M])
    assert results(two_stages(BOTH), 3) == (-1,)  # 4.15 lies between `a` and `b`


def test_by_activation_they_see_how_strongly_each_term_is_concluded():
    assert results(two_stages(BOTH, settings=ACTIVATION), 3) == pytest.approx([3])


def test_a_formula_reads_the_value_either_way():
    for settings in "", ACTIVATION:
        model = two_stages("always y is twice", settings=settings, formula="twice = 2 * m")
        assert results(model, 3) == pytest.approx([2 * M])


def test_summed_activations_are_capped_at_one():
    summed = "settings { chaining = activation  aggregation = sum }"
    model = two_stages("always m is a  if m is a then y is ten  always y is zero", settings=summed)
    assert results(model, 3) == pytest.approx([5])


def test_an_internal_is_not_among_the_results_but_can_be_seen():
    model = two_stages(BOTH)
    found = model.evaluate(x=[3])
    assert (list(found.outputs), found.internals["m"]) == (["y"], pytest.approx([M]))


@pytest.mark.parametrize("settings", ["", ACTIVATION])
def test_a_missing_input_reaches_the_last_stage(settings):
    assert math.isnan(*results(two_stages(BOTH, settings=settings), None))
    assert results(two_stages(BOTH, settings=settings, safe="missing = default"), None) == (-1,)


def test_a_safe_state_of_an_earlier_stage_is_a_value_to_the_next():
    model = two_stages(BOTH, default="default 8", settings="settings { missing = default }")
    assert results(model, None) == (10,)


def test_a_stage_with_no_value_is_a_missing_input():
    model = fuzzylang.compile(
        fuzzylang.parse("""input x in [0, 1] { hi = ramp(0, 1) }
        internal m { on }  output y in [0, 1] default 0 { one = 1 }
        if m is on then y is one  if x is hi then m is on""")
    )
    found = model.evaluate(x=[0, 1])
    assert found.outputs["y"].tolist() == pytest.approx([math.nan, 1], nan_ok=True)
    masks = found.missing, found.unfired["m"], found.unfired["y"], found.lacking["y"]
    assert [mask.tolist() for mask in masks] == [[1, 0], [1, 0], [0, 0], [1, 0]]


def test_an_inputs_default_stands_in_and_the_row_still_counts_as_missing():
    model = fuzzylang.compile(
        fuzzylang.parse("""input x in [0, 10] default 4 { hi = ramp(0, 10) }
        input mode default hold { auto, hold }
        output y in [0, 1] { settings { defuzzifier = weighted_sum } one = 1 }
        if x is hi and mode is hold then y is one""")
    )
    assert [results(model, *row) for row in [(None, "hold"), (9, "off")]] == [(0.4,), (0.9,)]
    found = model.evaluate(x=[None, 9, 9], mode=["hold", "off", "hold"])
    assert (found.missing.tolist(), found.lacking["y"].any()) == ([True, True, False], False)


def test_rounding_in_one_stage_fires_no_rule_of_the_next():
    model = fuzzylang.compile(
        fuzzylang.parse("""input e in [-1, 1] { partition N, Z, P }
        internal demand in [-0.7, 1.3] { partition N, Z, P }
        output u in [0, 100] default 0 { partition shut, open }
        if e is Z then demand is Z
        if demand is (N or P) then u is open""")
    )
    places = np.linspace(-0.99, 0.99, 199)
    assert not model.infer(e=places)["u"].any()
    assert not any(model.infer_one(e)[0] for e in places)


def test_a_long_chain():
    text = "input s0 in [0, 1] { partition lo, hi }\n" + "".join(
        f"{'internal' if k < 400 else 'output'} s{k} in [0, 1] {{ partition lo, hi }}\n"
        f"if s{k - 1} is lo then s{k} is lo  if s{k - 1} is hi then s{k} is hi\n"
        for k in range(400, 0, -1)
    )
    system = fuzzylang.parse(f"settings {{ defuzzifier = weighted_average }} {text}")
    assert results(fuzzylang.compile(system), 0.3) == pytest.approx([0.3])
    levels = [level for _, level in activations(system, system.outputs[0], {"s0": 0.3})]
    assert levels == pytest.approx([0.7, 0.3])


@pytest.mark.parametrize(
    ("conclusion", "settings", "expected"),
    [
        # The centroid of y to the power p on [0, 10] is 10 (p + 1) / (p + 2).
        ("very big", "", 7.5),
        ("somewhat big", "", 6),
        ("very big ^ 1.5", "implication = product", 8),
        ("very big", "defuzzifier = weighted_average", 7.5),
        ("not very big", "", 3.75),
        ("very big", "defuzzifier = bisector", 10 / 2 ** (1 / 3)),
        ("very big cf 0.25", "defuzzifier = smallest_of_maximum", 5),
        ("very big cf 0.25", "defuzzifier = tsukamoto", 5),
    ],
)
def test_a_hedge_applies_to_the_concluded_term(conclusion, settings, expected):
    text = f"""input x {{ on }}
    output y in [0, 10] {{ settings {{ {settings} }} big = ramp(0, 10) }}
    if x is on then y is {conclusion}"""
    assert results(fuzzylang.compile(fuzzylang.parse(text)), "on") == pytest.approx(
        [expected], abs=1e-5
    )


def test_a_table_compiles_to_the_same_code_as_its_rules():
    head = """input a in [0, 1] { partition p, q, r }  input b in [0, 1] { partition p, q }
    input mode { on, off }  output y in [0, 1] { partition p, q }
    """
    table = "table y by a, b when mode is on { q p  p: p q  r: - p }"
    rules = """if a is p and b is q and mode is on then y is p
    if a is p and b is p and mode is on then y is q
    if a is r and b is p and mode is on then y is p"""
    sources = [fuzzylang.compile(fuzzylang.parse(head + text)).source for text in (table, rules)]
    first, second = (re.sub(r"line \d+|SOURCE_SHA256.*", "", source) for source in sources)
    assert first == second


@pytest.mark.parametrize("curved", [False, True])
@given(data=st.data())
def test_any_staged_system(curved, data):
    system = data.draw(strategies.staged_systems(curved=curved, hedged=curved))
    assert_agreement(system, data.draw(st.lists(strategies.rows(system), min_size=2, max_size=2)))


@given(data=st.data())
def test_probes_follow_the_stages(data):
    system = data.draw(strategies.staged_systems(curved=False, hedged=False, stages=(2, 3)))
    row, output = data.draw(strategies.rows(system)), system.chains.stages[-1]
    stages = reference.Stages(system, row)
    votes = [] if stages.lacks(output) else reference.votes(system, output, stages)
    given_row = dict(zip((variable.name for variable in system.inputs), row, strict=True))
    found = [level.item() for _, level in activations(system, output, given_row)]
    expected = [level for level, _ in votes if level > 1e-3]
    assert [level for level in found if level > 1e-3] == pytest.approx(expected, abs=1e-4)
