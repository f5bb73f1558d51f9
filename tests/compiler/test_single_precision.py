"""Code in floats keeps the reference's values, and `compile` refuses code that does not."""

import math
import re
from pathlib import Path

import numpy as np
import pytest

import fuzzylang
from fuzzylang.compiler.targets.interpreter import Interpreter
from fuzzylang.semantics.precision import SINGLE
from fuzzylang.testing.floats import self_test_vectors
from tests import reference
from tests.compiler.c_programs import STRICT, needs, run


def in_floats(system, *columns):
    return Interpreter(system, SINGLE).infer(columns, len(columns[0]))["y"]


def assert_right_in_floats(text, values, **tolerances):
    system, values = fuzzylang.parse(text), np.float32(values).tolist()
    expected = [reference.evaluate(system, (x,))[0] for x in values]
    assert np.isfinite(expected).all()
    assert in_floats(system, values).tolist() == pytest.approx(expected, **tolerances)


def truth_of(terms, condition, chosen=""):
    """Rules whose result is the condition's truth."""
    return f"""settings {{ defuzzifier = weighted_sum  {chosen} }}
    input x in [-8, 8] {{ {terms} }}
    output y in [0, 1] default 0 {{ on = 1 }}
    if {condition} then y is on"""


NEAR_ZERO = [sign * 10.0**-k for k in range(6) for sign in (1, -1)]


@pytest.mark.parametrize(
    "shape",
    [
        "triangle(-3, 0, 7)",
        "trapezoid(-3, 0, 0.00001, 7)",
        "points((-3, 0.3), (0, 1), (0, 0.5))",
        "gaussian(0, 2)",
        "gaussian2(0, 2, 0, 3)",
        "bell(0, 0.3, 1.2)",
        "sigmoid(-4, 5)",
        "sigmoid_product(-4, 5, 3, -6)",
        "sigmoid_difference(3, 6, -4, 5)",
        "sigmoid_bounded_difference(-4, 5, 3, 6)",
        "s_shape(-3, 0)",
        "z_shape(0, 3)",
        "pi_shape(-3, 0, 0, 5)",
        "concave(-3, 0)",
        "arc(3, 0)",
        "semi_ellipse(-3, 3)",
        "cosine(0, 5)",
        "spike(0, 7)",
    ],
)
def test_the_complement_of_any_shape_keeps_its_digits(shape):
    assert_right_in_floats(truth_of(f"a = {shape}", "x is not a"), NEAR_ZERO, rel=1e-4, abs=1e-15)


@pytest.mark.parametrize(
    ("condition", "chosen"),
    [
        *((f"x is not {hedge} a", "") for hedge in ("very", "somewhat", "extremely", "seldom")),
        ("not (x is a ^ 7)", ""),
        ("not (x is a and x is b)", "conjunction = product"),
        ("not (x is a weight 2 and x is b)", "conjunction = mean"),
        ("not (x is a or x is b)", "disjunction = probor"),
        ("not very (x is a and x is somewhat b)", "conjunction = einstein_product"),
    ],
)
def test_the_complement_of_any_condition_keeps_its_digits(condition, chosen):
    text = truth_of("a = gaussian(0, 2)  b = triangle(-3, 0, 7)", condition, chosen)
    assert_right_in_floats(text, NEAR_ZERO[:-2], rel=1e-4, abs=1e-15)


FAR_OUT = [-900, -500, -260, 0, 170, 333, 800]


@pytest.mark.parametrize(
    ("condition", "chosen"),
    [
        ("x is a", ""),
        ("x is extremely c", ""),
        ("x is seldom very a", ""),
        ("x is d", ""),
        ("x is a or x is b", "disjunction = probor"),
        ("x is a or x is b", "disjunction = hamacher_sum"),
        ("x is a weight 3 and x is b", "conjunction = mean"),
        ("x is a weight 3 and x is b", "conjunction = product"),
        ("x is c and x is c", "conjunction = einstein_product"),
        ("x is a and x is b", "conjunction = hamacher_product"),
    ],
)
def test_far_tails_keep_their_ratios(condition, chosen):
    text = f"""settings {{ outside = extend  {chosen} }}
    input x in [-40, 40] {{
        a = gaussian(0, 30)  b = gaussian(0.1, 30)  c = gaussian(0, 42.43)
        d = sigmoid_difference(-9, 0.6, 9, 0.6)  e = sigmoid_product(-9, 0.6, 9, -0.6)
    }}
    output y in [0, 1] {{ p = 0  q = 1 }}
    if {condition} then y is p
    if x is {"e" if "d" in condition.split() else "b"} then y is q"""
    assert_right_in_floats(text, FAR_OUT, abs=2e-4)


@pytest.mark.parametrize("condition", ["x is a", "x is a or x is near", "x is a and x is not near"])
def test_a_tail_fires_in_a_gap_that_is_too_narrow_to_draw(condition):
    text = f"""input x in [0, 100] {{
        a = gaussian(0, 3)  near = ramp(1, 0)  low = ramp(60, 59)  high = ramp(60.0001, 61)
    }}
    output y in [0, 9] default 8 {{ p = 2  q = 7 }}
    if {condition} then y is p
    if x is low or x is high then y is q"""
    assert_right_in_floats(text, [0, 30, 60.00005, 100], abs=1e-4)


@pytest.mark.parametrize(
    "output",
    [
        "p = gaussian(0, 2)  q = gaussian(9, 3)",
        "settings { defuzzifier = bisector }  p = bell(1, 2, 2)  q = sigmoid(5, 1)",
        "settings { defuzzifier = tsukamoto }  p = ramp(6, 1)  q = s_shape(3, 9)",
        "settings { defuzzifier = weighted_sum }  p = 2  q = 7",
    ],
)
def test_far_tails_fire_any_output(output):
    text = f"""settings {{ outside = extend }}
    input x in [-40, 40] {{ a = gaussian(-40, 30)  b = gaussian(40, 30) }}
    output y in [0, 9] default 8 {{ {output} }}
    if x is a then y is p
    if x is b then y is q"""
    assert_right_in_floats(text, FAR_OUT, abs=2e-3)


@pytest.mark.parametrize(
    "output",
    [
        "p = 1.1  q = 7.3",
        "p = 1.1 + 0.1 * u  q = 7.3",
        "p = triangle(0.1, 1.1, 2.1)  q = trapezoid(6, 7, 7.6, 8.6)",
        "settings { defuzzifier = bisector } p = triangle(1, 1.1, 1.2) q = triangle(7, 7.3, 7.6)",
    ],
)
def test_an_average_never_leaves_its_terms(output):
    system = fuzzylang.parse(f"""settings {{ conjunction = product }}
    input u in [0, 1] {{ partition a, b, c, d }}
    input v in [0, 1] {{ partition a, b, c, d }}
    output y in [0, 9] {{ {output} }}
    table y by u, v {{
           a b c d
        a: p p p p
        b: p p p q
        c: p q q q
        d: q q q q
    }}""")
    found = in_floats(system, *np.random.default_rng(0).random((2, 5000)))
    assert np.float32(1.1) <= found.min() < 1.11
    assert 7.29 < found.max() <= np.float32(7.3)


@pytest.mark.parametrize(
    "formula",
    ["sqrt(2.1 - 7 * x)", "(0.9 - 3 * x) ^ 1.5", "acos(3 * x + 0.1)", "acosh(1.9 - 3 * x)"],
)
def test_rounding_takes_no_formula_out_of_its_domain(formula):
    rules = f"output y in [0, 2] {{ p = {formula} }}  always y is p"
    system = fuzzylang.parse(f"input x in [0, 1] {{ a = ramp(0, 1) }}  {rules}")
    at_end, beyond = in_floats(system, [0.3, 0.3001])
    assert at_end == pytest.approx(0, abs=1e-3)
    assert math.isnan(beyond)


OVERFLOWING = """input x in [0, 1] { a = ramp(-1, 0) }
output y in [0, 1] { p = exp(200 * x) / (1 + exp(200 * x)) }
if x is a then y is p
"""
CANCELLING = """input x in [0, 1] { a = ramp(-1, 0) }
output y in [0, 1] { p = (sqrt(x) + 100000) - 100000 }
if x is a then y is p
test "a start" { given x in [0.000001, 0.00001]  expect y >= 0.0009 }
"""


def compile_single(cli, write, text, *options):
    write("r.fz", text)
    return cli("compile", "r.fz", "-o", "r.c", "--precision", "single", *options)


def test_a_lost_value_is_refused_with_its_row(cli, write):
    result = compile_single(cli, write, OVERFLOWING)
    assert (result.exit_code, Path("r.c").exists()) == (2, False)
    assert "`y` loses its value" in result.stderr
    assert "--force" in result.stderr
    assert 200 * float(re.search(r"at x = ([\d.]+)", result.stderr)[1]) > math.log(3.4e38)


def test_a_value_that_is_far_off_is_lost_too(cli, write):
    text = CANCELLING.partition("test")[0].replace("100000", "3000000")
    assert "`y` loses its value" in compile_single(cli, write, text).stderr


def test_a_broken_claim_is_refused_unless_it_is_forced(cli, write):
    result = compile_single(cli, write, CANCELLING)
    assert (result.exit_code, Path("r.c").exists()) == (2, False)
    assert 'breaks "a start": expected y >= 0.0009' in result.stderr
    assert "y = 0 at x = " in result.stderr
    forced = compile_single(cli, write, CANCELLING, "--force")
    assert (forced.exit_code, Path("r.c").exists()) == (0, True)
    assert 'warning[precision]: single precision breaks "a start"' in forced.stderr
    assert cli("compile", "r.fz", "-o", "r.c", "--check").exit_code == 0


GAP = """input x in [0, 1] { a = triangle(0, 0.1, 0.3)  b = triangle(0.3, 0.7, 1.1) }
input mode { on, off }
output y in [0, 9] default 4 { p = 1  q = 7 }
if x is a then y is p
if x is b and mode is on then y is q
test "high" { given x in [0.45, 3], mode = on  expect y = 7 }
"""


def test_a_search_that_finds_nothing_says_that_it_is_no_proof(cli, write, monkeypatch):
    """The gap at 0.3 is the rules' own, though only double precision fires on the float of 0.3."""
    monkeypatch.setenv("PATH", "")
    result = compile_single(cli, write, GAP)
    assert result.exit_code == 0
    assert "a search, and no proof" in result.stderr


@pytest.mark.parametrize("name", ["r.py", "r.js", "r.c"])
def test_any_target_mentions_a_test_that_fails(cli, write, name):
    write("r.fz", GAP + 'test "low" { expect y <= 5 }')
    result = cli("compile", "r.fz", "-o", name)
    assert (result.exit_code, Path(name).exists()) == (0, True)
    assert result.stderr.count("fails") == 1
    assert 'the test "low" fails: expected y <= 5' in result.stderr


@pytest.mark.parametrize("single", [False, True])
def test_the_self_test_holds_the_corners_of_each_given_and_missing_inputs(single):
    vectors = self_test_vectors(fuzzylang.parse(GAP), single)
    results = {str(np.float32(vector[:2]).tolist()): vector[2] for vector in vectors}
    assert [results[str(np.float32([x, 0]).tolist())] for x in (0.45, 3)] == [7, 7]
    assert {"[nan, nan]", "[0.5, nan]", "[nan, 0.0]"} <= results.keys()


@needs("gcc")
def test_the_self_test_holds_the_worst_rows(cli, write):
    """Only a few in a million rows overflow, and the search finds them at the term's peak."""
    text = OVERFLOWING.replace("200 * x", "89 - 100000 * abs(x - 0.625)")
    text = text.replace("}", "b = triangle(0, 0.625, 1) }", 1)
    assert compile_single(cli, write, text, "--self-test", "--force").exit_code == 0
    assert cli("compile", "r.fz", "-o", "r.c", "--check").exit_code == 0
    assert "0.625f, 1.0f" in Path("r_test.c").read_text()
    run("gcc", *STRICT, "r.c", "r_test.c", "-o", "r", "-lm")
    with pytest.raises(AssertionError, match=r"[1-9] of \d+ rows failed"):
        run("./r")
