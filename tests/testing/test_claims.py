"""Missing inputs, open intervals, formulas, symmetry and scores in tests."""

import json
import random

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import fuzzylang
from fuzzylang.analysis.bounds.enclosures import Encloser
from fuzzylang.analysis.boxes import SearchSpace
from fuzzylang.analysis.sampling import scatter
from fuzzylang.engine import encoded
from fuzzylang.rewrite.mirroring import mirrored, mirrored_shape
from fuzzylang.rewrite.restating import Mismatch
from fuzzylang.testing import caveat_text, run_data, run_tests, run_text
from fuzzylang.testing.floats import breaches
from fuzzylang.testing.subjects import CodeUnderTest
from tests.strategies import shapes, staged_systems, systems

TABLE = """
input e in [-2, 2] { partition N, Z, P }
input de in [-1, 1] { partition N, Z, P }
output du in [-3, 3] { partition NB, NS, Z, PS, PB }
""" + "".join(
    f"if e is {e} and de is {de} then du is {['NB', 'NS', 'Z', 'PS', 'PB'][i + j]}\n"
    for i, e in enumerate("NZP")
    for j, de in enumerate("NZP")
)
PRODUCT = "settings { conjunction = product, implication = product, aggregation = sum }"
OVEN = """
input t in [0, 200] { partition cold, hot }
output power in [0, 10] default 0 { partition off, full }
if t is cold then power is full
if t is hot then power is off
"""
LOAN = """
settings { conjunction = product, aggregation = sum }
input debt in [0, 10] { partition low, high  blank = missing }
input account { open, shut, unknown = missing }
output risk { settings { odds = 16 } good, bad }
always risk is good cf 0.5
if debt is high then risk is bad cf 0.5
if debt is blank then risk is bad
if account is unknown then risk is bad cf 0.25
"""


def run(text, claim):
    return run_tests(fuzzylang.parse(f"{text}\ntest t {{ {claim} }}"), budget=0.2)


def verdict(text, claim):
    return run(text, claim).outcomes[0].verdict


def test_a_dead_sensor_shows_as_no_value_until_there_is_a_safe_state():
    claim = "given t is missing expect power = 0"
    failed = run(OVEN, claim)
    assert "power has no value at t is missing" in run_text(failed)
    assert json.loads(json.dumps(run_data(failed), allow_nan=False))[0]["witness"] == {"t": None}
    assert verdict("settings { missing = default }" + OVEN, claim) == "proved"


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        ("given t >= 100 expect power <= 5", "proved"),
        ("given t <= 100 expect power <= 5", "failed"),
        ("given t >= 300 expect power = 0", "proved"),
        ("expect power >= 5 - t / 20", "proved"),
        ("expect power > 5 - t / 40", "failed"),
        # The formula sees the input as it is given.
        ("given t in [-300, 0] expect power >= 5 - t / 20", "failed"),
        ("given t is missing expect power >= t", "failed"),
    ],
)
def test_open_intervals_and_formulas(claim, expected):
    assert verdict(OVEN, claim) == expected


@pytest.mark.parametrize("norms", ["", PRODUCT])
def test_a_sector_bound_is_proved_although_it_is_reached(norms):
    proved = run(norms + TABLE, "given e >= 0, de = 0 expect du >= 0.25 * e").outcomes[0]
    assert (proved.verdict, caveat_text(proved)) == ("proved", "within the ranges")
    assert verdict(norms + TABLE, "given e >= 0, de = 0 expect du > 0.25 * e") == "failed"
    text = run_text(run(norms + TABLE, "given e >= 0, de = 0 expect du >= e * e"))
    assert "du = 1.5 at e = 2, de = 0, where e * e = 4" in text


def test_a_formula_reads_other_outputs():
    text = PRODUCT + OVEN + "output spare in [0, 20] { all = 10 - t / 20 } always spare is all"
    assert verdict(text, "expect power = spare") == "proved"
    assert verdict(text, "expect power <= spare - 0.001") == "failed"


LOPSIDED = TABLE.replace("de is P then du is PB", "de is P then du is PS")
CHAIN = (
    TABLE.replace("output du", "internal du")
    + """
output u in [-1, 1] { down = -1, up = 1 }
output effort in [0, 1] { calm = 0, busy = 1 }
if du is NB or du is NS then u is down
if du is PB or du is PS then u is up
if du is Z then u is up and u is down and effort is calm
if not du is Z then effort is busy
"""
)
SUGENO = """
input x in [-1, 3] { n = gaussian(-1, 1), p = gaussian(1, 1) }
input gain in [0, 2] { some = ramp(-1, 1) }
output y in [-9, 9] { left = gain * x * abs(x) - 1, right = gain * x * abs(x) + 1 }
if x is n and gain is some then y is left
if x is p and gain is some then y is right
"""


@pytest.mark.parametrize(
    ("text", "claim", "expected"),
    [
        (TABLE, "expect du odd", "proved"),
        (PRODUCT + TABLE, "given e >= 0 expect du odd", "proved"),
        (TABLE, "expect du even", "failed"),
        (TABLE, "given de = 0.5 expect du odd", "failed"),
        ("settings { defuzzifier = largest_of_maximum }" + TABLE, "expect du odd", "failed"),
        (LOPSIDED, "expect du odd", "failed"),
        (LOPSIDED, "given de = 0 expect du odd", "proved"),
        (LOPSIDED, "expect du odd within 1.6", "proved"),
        (LOPSIDED, "expect du odd within 1.4", "failed"),
        (CHAIN, "expect u odd, effort even", "proved"),
        ("settings { chaining = activation }" + CHAIN, "expect u odd, effort even", "proved"),
        (SUGENO, "given x in [-1, 1], gain = 1.5 expect y odd", "proved"),
        (SUGENO, "given gain = 1.5 expect y odd", "failed"),
        (SUGENO, "given x in [-1, 1] expect y odd", "failed"),
    ],
    ids=lambda value: value[-40:],
)
def test_symmetry(text, claim, expected):
    assert verdict(text, claim) == expected


def test_a_symmetric_gap_is_no_symmetry():
    text = """
    input x in [-1, 1] { n = ramp(-1e-7, -1), z = triangle(-1e-8, 0, 1e-8), p = ramp(1e-7, 1) }
    output y in [0, 1] { one = 1 }
    if x is n or x is z or x is p then y is one
    """
    assert verdict(text, "expect y even") == "failed"


@given(shapes((-4, 6)))
def test_a_mirrored_shape_has_the_same_degrees_at_opposite_places(shape):
    knots = shape.knots()
    for x in [*knots, *np.linspace(knots[0] - 2, knots[-1] + 2, 17).tolist()]:
        assert mirrored_shape(shape).membership(-x) == pytest.approx(shape.membership(x), abs=1e-7)


def test_a_mirrored_system_gives_the_opposite_results_at_opposite_inputs():
    compared = []

    @settings(max_examples=settings().max_examples // 2)
    @given(systems() | staged_systems(stages=(2, 3)), st.randoms(use_true_random=False))
    def check(system, rng):
        signs = {
            v.name: rng.choice([-1, -1, 1]) if v.range else 1 for v in system.variables.values()
        }
        try:
            image = mirrored(system, [name for name, sign in signs.items() if sign < 0])
        except Mismatch:
            return
        space = SearchSpace.of(system).widened(0.1)
        table = space.table(scatter(space.whole, 50))
        opposite = {name: -x if signs[name] < 0 else x for name, x in table.items()}
        here, there = (
            fuzzylang.compile(system).infer(table),
            fuzzylang.compile(image).infer(opposite),
        )
        for y in system.results:
            expected, error = (
                signs[y.name] * encoded(y, here[y.name]),
                1e-3 * np.ptp(y.number_range),
            )
            assert encoded(y, there[y.name]) == pytest.approx(expected, 1e-6, error, nan_ok=True)
        compared.append(system)

    check()
    assert len(compared) >= 8


def test_a_dip_names_the_remedy_only_if_that_helps():
    failed = run(LOPSIDED, "expect du rises with e")
    assert f"with `{PRODUCT}`, no dip was found" in run_text(failed)
    assert run_data(failed)[0]["expectations"][0]["remedy"]["conjunction"] == "product"
    assert verdict(PRODUCT + LOPSIDED, "expect du rises with e") == "proved"
    assert "product" not in run_text(run(TABLE, "expect du falls with e"))


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        ("expect score(risk, bad) rises with debt", "proved"),
        ("expect score(risk, good) rises with debt", "failed"),
        ("expect score(risk, bad) continuous", "proved"),
        ("expect score(risk, bad) in [0.2, 0.89]", "proved"),
        # The odds are 16 ^ 0.75 = 8 where both inputs are missing.
        ("expect score(risk, bad) <= 0.88", "failed"),
        ("given debt >= 0 expect score(risk, bad) <= 2 / 3", "proved"),
        ("given debt is missing, account = open expect score(risk, bad) = 0.8", "proved"),
        ("given debt = 10, account is missing expect risk = bad", "proved"),
        ("expect score(risk, bad) = 1 - score(risk, good) within 0.01", "proved"),
        # At even odds, the slope is log(16) * 0.05 / 4 = 0.03466.
        ("expect slope(score(risk, bad), debt) in [0.02, 0.0347]", "proved"),
        ("expect slope(score(risk, bad), debt) <= 0.0346", "failed"),
        ("expect chance rises with debt, chance <= 89", "proved"),
        ("expect chance <= 88", "failed"),
    ],
)
def test_scores_and_missing_terms(claim, expected):
    stage = "output chance in [0, 100] { bad = 100 * score(risk, bad) } always chance is bad"
    assert verdict(LOAN + stage * ("chance" in claim), claim) == expected


def votes(against=0.1):
    """Thirty votes on twenty inputs. The last input has several ramps, and one votes against."""
    rng, lines = random.Random(0), ["settings { conjunction = product, aggregation = sum }"]
    for k in range(19):
        numeric = f"in [0, 9] {{ over = ramp({k % 5}, 8) blank = missing }}"
        lines += [f"input x{k} {numeric if k % 4 else '{ over, under, blank = missing }'}"]
        lines += [f"if x{k} is over then risk is bad cf {rng.uniform(0.02, 0.2):.2f}"]
        lines += [f"if x{k} is blank then risk is good cf 0.1"] * (k % 4 == 1)
    return (
        "\n".join(lines)
        + f"""
    input debt in [0, 9] {{ a = ramp(1, 5), b = ramp(4, 8), c = ramp(2, 4), blank = missing }}
    output risk {{ settings {{ odds = 100 }} good, bad }}
    always risk is good
    if debt is a then risk is bad cf 0.4
    if debt is b then risk is bad cf 0.1
    if debt is c and x17 is over then risk is good cf {against}
    if debt is c and not x17 is over then risk is good cf 0.15
    if debt is blank then risk is good cf 0.3
    """
    )


def test_a_trend_among_many_votes_is_proved_on_a_small_budget():
    claim = "test t { expect score(risk, bad) rises with debt }"
    assert run_tests(fuzzylang.parse(votes(0.15) + claim), budget=0.1).passed
    assert run_tests(fuzzylang.parse(votes(0.21) + claim)).outcomes[0].verdict == "failed"


def test_a_dip_among_many_votes_is_proved_to_be_small():
    claim = "test t { expect score(risk, bad) rises with debt within 0.1 }"
    assert run_tests(fuzzylang.parse(votes(0.21) + claim), budget=0.4).passed


def test_claims_are_tried_on_another_evaluator():
    claims = "test a { expect du odd, du <= 3 } test b { given e >= 0, de = 0 expect du >= e / 4 }"
    system = fuzzylang.parse(PRODUCT + TABLE + claims)
    proved = run_tests(system)

    class Biased(CodeUnderTest):
        def measure(self, space, points, read):
            found = super().measure(space, points, read)
            return {key: x - 0.01 if key == "du" else x for key, x in found.items()}

    def broken(error, known=("e", "du")):
        code = Biased(system)
        code.errors["du"] = error
        return [each.message for each in breaches(proved, code, known)]

    assert broken(0.0101) == broken(0, known=()) == []
    texts = broken(0.0099)
    assert [(text.split('"')[1], text.count(" at ")) for text in texts] == [("a", 2), ("b", 1)]
    assert texts[1].endswith("0.01: du = -0.01 at e = 0, de = 0, where e / 4 = 0")


def test_claims_about_many_inputs_are_proved_or_refuted():
    text = "output y in [0, 60] { settings { defuzzifier = weighted_sum } one = 1 } always y is one"
    for k in range(59):
        text += f"\ninput x{k} in [0, 1] {{ a = triangle(0, 0.3, 1) }} if x{k} is a then y is one"
    assert verdict(text, "expect y in [1, 60]") == "proved"
    assert verdict(text, "expect y in [1, 45]") == "failed"


def test_a_counterexample_is_found_that_needs_many_inputs_to_move():
    text = "output y in [0, 1] { top = 1, bottom = 0 } settings { aggregation = sum }"
    for k in range(60):
        text += f"\ninput x{k} in [0, 1] {{ partition a at 0, b at {k % 8 + 1}e-1, c at 1 }}"
        text += f" if x{k} is b then y is top  if x{k} is not b then y is bottom"
    assert verdict(text, "expect y <= 0.97 sampled") == "failed"


def test_a_formula_in_which_a_missing_input_cancels_is_not_enclosed_as_a_value():
    system = fuzzylang.parse(
        """input x in [0, 1] { gone = missing }
        output y in [0, 9] { t = 3 + 0 * x }  always y is t"""
    )
    assert Encloser(system, system.outputs[0]).enclose(SearchSpace.of(system).whole).value.undefined


def test_a_missing_term_need_not_be_symmetric_where_the_test_rules_it_out():
    text = """input x in [-1, 1] { partition a, b  gone = missing }
    output y in [-1, 1] { partition a, b }
    if x is a then y is a  if x is (b or gone) then y is b"""
    assert verdict(text, "expect y odd") == "failed"
    assert verdict(text, "given x in [-1, 1] expect y odd") == "proved"
