"""The C for devices, built by gcc with every warning, gives the reference's results."""

import math

import pytest
from hypothesis import given, note, settings, strategies as st

import fuzzylang
from fuzzylang import model as m
from fuzzylang.semantics.defuzzifiers import MAXIMA
from fuzzylang.testing.floats import self_test_vectors
from tests import reference, strategies
from tests.compiler.agreement import assert_agreement, assert_right
from tests.compiler.c_programs import SANITIZERS, STRICT, needs, run, run_rows, written
from tests.compiler.test_agreement import CURVED, LEVELS, STRAIGHT, one_rule_a_term
from tests.compiler.test_snapshots import METHODS

pytestmark = needs("gcc")

SYSTEMS = strategies.systems() | strategies.staged_systems(odd_names=True)


def assert_c_agrees(system, rows, flags=()):
    for row, (results, _) in zip(rows, run_rows(system, rows, flags=flags), strict=True):
        assert_right(system, row, c=results)


@pytest.mark.parametrize("flags", [[], SANITIZERS], ids=["plain", "sanitized"])
@settings(max_examples=settings().max_examples // 3)
@given(data=st.data())
def test_any_system(flags, data):
    system = data.draw(SYSTEMS)
    rows = data.draw(st.lists(strategies.rows(system), min_size=4, max_size=4))
    assert_c_agrees(system, rows, flags)


def assert_self_test_passes(system, single, flags=()):
    with written(system, single, self_test=True) as folder:
        run("gcc", *STRICT, *flags, "rules.c", "rules_test.c", "-o", "rules", "-lm", folder=folder)
        assert run(folder / "rules").startswith("0 of")


@settings(max_examples=settings().max_examples // 3)
@given(strategies.systems(curved=False) | strategies.staged_systems(curved=False))
def test_any_straight_system_in_single_precision(system):
    """With curves, a result can hang on a tie or a `not` that only double precision resolves."""
    note(fuzzylang.dumps(system))
    assert_self_test_passes(system, single=True)


@pytest.mark.parametrize("name", METHODS)
def test_every_method_in_single_precision(name):
    assert_self_test_passes(fuzzylang.parse(METHODS[name]), single=True)


@pytest.mark.parametrize(
    ("terms", "implication", "aggregation", "defuzzifier"),
    [
        (STRAIGHT, "product", "max", "centroid"),
        (STRAIGHT, "min", "max", "bisector"),
        (STRAIGHT, "nilpotent_min", "nilpotent_max", "centroid"),
        (CURVED, "min", "probor", "centroid"),
        (CURVED, "product", "max", "bisector"),
        *(
            (CURVED, "min", aggregation, method)
            for aggregation, method in zip(["sum", "max"] * 3, MAXIMA, strict=False)
        ),
    ],
)
def test_kernels_under_the_sanitizers(terms, implication, aggregation, defuzzifier):
    chosen = {"implication": implication, "aggregation": aggregation, "defuzzifier": defuzzifier}
    assert_c_agrees(one_rule_a_term(terms, **chosen), LEVELS, SANITIZERS)


def test_a_jump_to_1_beside_a_peak_is_not_missed():
    """All samples of a wide panel lie on the triangle's side, and the jump between two of them."""
    system = fuzzylang.parse("""input a in [0, 1] { on = ramp(0, 1) }
output y in [0, 8] { settings { implication = product  aggregation = nilpotent_max }
    partition p, q, r, s }
always y is p
if a is on then y is p
if a is on then y is s cf 0""")
    rows = [(0.03,), (0.1,), (0.18,)]
    assert_agreement(system, rows)
    assert_c_agrees(system, rows)


def assert_close_in_single_precision(text, values):
    system, rows = fuzzylang.parse(text), [(x,) for x in values]
    for row, (results, status) in zip(rows, run_rows(system, rows, single=True), strict=True):
        assert results == pytest.approx(list(reference.evaluate(system, row)), abs=1e-3), row
        assert status == 0


@pytest.mark.parametrize(
    "output",
    [
        "p = 2  q = 7",
        "p = triangle(0, 1, 4)  q = triangle(3, 9, 10)",
        "settings { aggregation = probor }  p = triangle(0, 1, 4)  q = triangle(3, 9, 10)",
        "settings { implication = product }  p = gaussian(2, 1)  q = gaussian(7, 1)",
    ],
)
@pytest.mark.parametrize(
    "terms",
    [
        "a = gaussian(0, 0.25)  b = gaussian(10, 0.25)",
        "a = bell(0, 1, 40)  b = bell(10, 1, 40)",
        "a = sigmoid(0, -30)  b = sigmoid(10, 30)",
    ],
)
def test_tails_that_are_too_low_for_a_float_still_count(terms, output):
    text = f"""input x in [0, 10] {{ {terms}  c = ramp(0, 20) }}
output y in [0, 10] default 0 {{ {output} }}
if x is a then y is p cf 0.5
if x is b and not x is c then y is q"""
    assert_close_in_single_precision(text, [0, 4, 4.96875, 5, 5.03125, 6, 10])


def test_a_set_that_is_only_a_peak_has_no_area_in_single_precision():
    system = one_rule_a_term([m.Triangle(-2.5, 3.75, 11.25)], implication="drastic_product")
    (((y,), status),) = run_rows(system, [(0.5,)], single=True)
    assert (math.isnan(y), status) == (True, 4)


@pytest.mark.parametrize(
    ("corners", "peak"), [((0, 0, 4), 0), ((0.5, 0.5, 5), 0.5), ((-8, 1, 1), 1), ((-4, 0, 0), 7.5)]
)
def test_a_peak_on_a_vertical_edge_under_the_drastic_product(corners, peak):
    """The last one has no width within the range, so the plateau of the other term is the top."""
    terms, rows = [m.Triangle(*corners), m.Trapezoid(6, 7, 8, 9)], [(0.8, 0.4), (0.3, 0.4)]
    system = one_rule_a_term(terms, implication="drastic_product", defuzzifier="mean_of_maximum")
    assert_agreement(system, rows)
    assert_c_agrees(system, rows)
    found = [y for (y,), _ in run_rows(system, rows, single=True)]
    assert found == pytest.approx([peak, 7.5], abs=1e-3)


@pytest.mark.parametrize("terms", ["p = 1  q = 7", "p = triangle(1, 1, 1)  q = triangle(7, 7, 7)"])
def test_the_faintest_singleton_gives_its_value_or_the_default(terms):
    system = fuzzylang.parse(f"""settings {{ defuzzifier = mean_of_maximum }}
input x in [0, 1] {{ c = ramp(0, 1) }}
output y in [0, 9] default 2 {{ {terms} }}
if x is c ^ 100 then y is q""")
    rows = [(0.1,), (1e-3,), (7e-4,), (0.0,)]  # activations of 1e-100, 1e-300, 3e-316 and 0
    assert [reference.evaluate(system, row) for row in rows] == [(7,), (7,), (2,), (2,)]
    assert_agreement(system, rows)
    assert_c_agrees(system, rows)


@pytest.mark.parametrize("implication", ["min", "product"])
def test_a_flat_top_ends_where_it_does_in_double_precision(implication):
    text = f"""settings {{ defuzzifier = largest_of_maximum  implication = {implication} }}
input x in [0, 10] {{ partition a, b }}
output y in [0, 1] {{ p = bell(0.25, 0.15, 2)  q = bell(0.75, 0.15, 9) }}
if x is a then y is p
if x is b then y is q"""
    assert_close_in_single_precision(text, [0, 3, 8, 10])


def test_a_formula_without_a_value_sets_a_status_bit():
    system = fuzzylang.parse("""input x in [-1, 100] { a = ramp(-2, 0) }
output y in [0, 10] default 0 { settings { missing = default }  p = sqrt(x) * exp(x) / exp(x) }
if x is a then y is p""")
    found = run_rows(system, [(4,), (-0.5,), (100,), (math.nan,)], single=True)
    assert [status for _, status in found] == [0, 8, 8, 2]


def test_a_sigmoid_is_inverted_at_activations_that_a_float_rounds_to_1():
    text = """input x in [0, 10] { a = bell(0, 5, 3)  b = ramp(5, 8) }
settings { defuzzifier = tsukamoto }
output y in [0, 1] { p = sigmoid(0.1, 30)  q = sigmoid(1, -30) }
if x is a then y is p
if x is b then y is q"""
    assert_close_in_single_precision(text, [0, 0.0625, 0.25, 1, 3, 6, 9])


def test_a_stage_that_ends_on_a_peak_fires_no_neighbour_in_single_precision():
    text = """input x in [0, 1] { a = ramp(0, 1) }
internal m in [0, 0.9] { partition lo, less, more, hi }
output y in [0, 1] default 0.5 { p = 1 }
if x is a then m is less
if m is lo or m is more then y is p"""
    found = run_rows(fuzzylang.parse(text), [(k / 16,) for k in range(1, 17)], single=True)
    assert found == [([0.5], 4)] * 16


@pytest.mark.parametrize("single", [False, True])
def test_the_status_bits(single):
    system = fuzzylang.parse("""input x in [0, 4] { lo = triangle(0, 1, 2)  hi = ramp(3, 4) }
input mode { on, off }
output y in [0, 8] default 1 { p = 2  q = 6 }
if x is lo and mode is on then y is p
if x is hi then y is q""")
    rows = [(1, "on"), (9, "on"), (2.5, "on"), (-1, "off"), (math.nan, "on"), (1, "other")]
    found = run_rows(system, rows, single)
    assert [status for _, status in found] == [0, 1, 4, 5, 2, 2]
    assert [y for (y,), _ in found] == pytest.approx([2, 6, 1, 1, math.nan, math.nan], nan_ok=True)


def test_the_self_test_keeps_off_corners_that_a_float_cannot_hold():
    """On the float nearest to 0.3, only double precision fires a term."""
    terms = "a = triangle(0.1, 0.2, 0.3)  b = triangle(0.3, 0.5, 0.7)"
    inputs = "".join(f"input {name} in [0.1, 0.7] {{ {terms} }}\n" for name in "uvw")
    rules = "output y in [0, 9] { p = 4 }  if u is (a or b) and (v is b or w is a) then y is p"
    system = fuzzylang.parse(inputs + rules)
    assert_self_test_passes(system, single=True)
    vectors = self_test_vectors(system, single=True)
    assert {round(x, 6) for vector in vectors for x in vector[:3]}.isdisjoint({0.1, 0.3, 0.7})
    assert {vector[-1] for vector in vectors} >= {0, 2, 4, 5}
