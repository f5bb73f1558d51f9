import runpy
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fuzzylang
from fuzzylang.learn import tuning
from fuzzylang.testing import run_tests
from tests.tuning.tables import LINE, OVEN, OVEN_PEAKS, TRUE_OVEN, changed, rmse, table_of

EXAMPLES = Path(__file__).parents[2] / "examples"
BENT = changed(LINE, ("mid at 5", "mid at 3"))


def tune(text, data=None, **options):
    return fuzzylang.tune(fuzzylang.parse(text), data, **options)


def report(system):
    return system.notices[0].message


def test_misplaced_peaks_are_recovered_to_within_the_noise():
    result = tune(OVEN, table_of(TRUE_OVEN, 600, noise=0.02), keep="conclusions")
    for name, peaks in OVEN_PEAKS.items():
        assert result.variables[name].peaks == pytest.approx(peaks, abs=0.02 * peaks[-1])
        assert all(peak == round(peak, 1) for peak in result.variables[name].peaks)
    assert rmse(result, table_of(TRUE_OVEN, noise=0, seed=9), "vent") < 0.6
    assert result.source.text.endswith(OVEN[OVEN.index("output") :])


def test_exact_rows_give_the_exact_round_numbers():
    true = changed(LINE, ("mid at 5", "mid at 3.5"), ("large = 90", "large = 72"))
    assert tune(LINE, pd.DataFrame(table_of(true, noise=0))).source.text == true


def test_a_formula_of_an_input_far_from_zero():
    text = "input year in [2000, 2030] {{}} output y in [0, 100] {{ f = {} }} always y is f"
    result = tune(text.format("0 * year + 50"), table_of(text.format("-2.5 * year + 5090")))
    assert fuzzylang.compile(result).infer(year=[2000, 2030])["y"] == pytest.approx([90, 15], abs=1)


def test_a_wrong_cell_is_put_right_within_its_table():
    true = """input x in [0, 1] { partition a, b } input k { on, off }
        output y in [0, 9] { low = 1, mid = 4, top = 8 }
        table y by x, k { on off  a: low mid  b: top top }  always y is low"""
    result = tune(changed(true, ("b: top top", "b: top low")), table_of(true), keep=["terms", "cf"])
    assert result.source.text == true
    assert "`if x is b and k is off then y is low` now concludes `y is top`" in report(result)


def test_weights_and_a_certainty_factor_that_was_not_written():
    true = """input a in [0, 1] { partition no, yes } input b in [0, 1] { partition no, yes }
        output y in [0, 1] { off = 0, on = 1 }
        if a is yes weight 4 and b is yes then y is on
        always y is off cf 0.3"""
    start = changed(true, ("weight 4", "weight 2"), (" cf 0.3", ""))
    first, second = tune(start, table_of(true, noise=0.001), keep="terms").rules
    assert first.antecedent.weights == pytest.approx((4, 1), rel=0.05)
    assert second.cf / first.cf == pytest.approx(0.3, rel=0.05)


@pytest.mark.parametrize(
    "text",
    [
        # A label, behind an earlier stage
        """input x in [0, 10] { low = ramp(8, 0), high = ramp(0, 8) }
        internal m in [0, 1] { settings { chaining = activation } no = 0, yes = 1 }
        output y { stay, go }
        if x is low then m is no   if x is high then m is yes
        if m is no then y is stay   if m is yes then y is go""",
        # Jumps, which have no derivative
        """input x in [0, 10] { low = rectangle(0, 4), high = rectangle(4, 10) }
        output y in [0, 1] { a = 0, b = 1 }
        if x is low then y is a   if x is high then y is b""",
        """input x in [0, 10] { low = ramp(8, 0), high = ramp(0, 8) }
        output y in [0, 1] { settings { defuzzifier = mean_of_maximum } a = 0, b = 1 }
        if x is low then y is a   if x is high then y is b""",
    ],
    ids=["label", "rectangles", "maximum"],
)
def test_a_threshold_is_found(text):
    x = np.linspace(0, 10, 200)
    low, high = ("stay", "go") if "stay" in text else (0, 1)
    result = tune(text, {"x": x, "y": np.where(x < 3, low, high)}, only="x")
    assert fuzzylang.compile(result).infer(x=[2.7, 3.3])["y"].tolist() == [low, high]


def test_a_right_file_is_left_as_it_is():
    result = tune(LINE, table_of(LINE, noise=0.1))
    assert result.source.text == LINE
    assert "nothing changed" in report(result)


def test_tests_that_held_still_hold_and_the_rest_is_tuned():
    tests = """test "cap" { given x = 10 expect y <= 95 }
        test "floor" { given x = 0 expect y = 10 }
        test "failing" { given x = 5 expect y = 0 }"""
    true = changed(BENT, ("small = 10", "small = 12"), ("large = 90", "large = 100"))
    result = tune(LINE + tests, table_of(true))
    ends = fuzzylang.compile(result).infer(x=[0, 10])["y"]
    assert (ends[0], 92 < ends[1] <= 95) == (10, True)
    assert result.variables["x"].peaks[1] == pytest.approx(3, abs=0.5)
    assert 'held back so that the test "cap" holds' in report(result)
    assert "failing" not in report(result)


def test_the_last_resort_is_part_of_the_way(monkeypatch):
    monkeypatch.setattr(tuning, "_ATTEMPTS", 1)
    true = changed(LINE, ("large = 90", "large = 58"))
    result = tune(
        LINE + 'test "strong" { given x = 10 expect y >= 80 }', table_of(true), only="y.large"
    )
    assert fuzzylang.compile(result).infer_one(10) == pytest.approx((82,), abs=0.5)
    assert 'held back so that the test "strong" holds' in report(result)


def test_numbers_that_must_keep_in_step_are_not_held_back_with_the_culprit():
    text = """input x in [0, 5] { partition p0, p1, p2, p3, p4, p5 }
        output y in [0, 100] { c3 = 15, c0 = 0, c1 = 5, c2 = 10, c4 = 20, c5 = 25 }
        test "up" { expect y rises with x }"""
    text += "".join(f"\nif x is p{k} then y is c{k}" for k in range(6))
    x = np.linspace(0, 5, 200)
    result = tune(text, {"x": x, "y": np.interp(x, range(6), [40, 50, 60, 70, 80, 78])}, only="y")
    assert run_tests(result).passed
    found = fuzzylang.compile(result).infer(x=range(6))["y"]
    assert found == pytest.approx([40, 50, 60, 70, 79, 79], abs=3)


def test_no_input_loses_its_value():
    text = """input x in [0, 10] {{ low = ramp({}, 1), high = ramp(7, 9) }}
        output y in [0, 9] default 0 {{ a = 4, b = {} }}
        if x is low then y is a   if x is high then y is b"""
    # These rows would be met best if `low` ended sooner, and left more to the default.
    text = text.replace("default 0 {{", "default 0 {{ settings {{ defuzzifier = weighted_sum }}")
    result = tune(text.format(5, 6), table_of(text.format(3, 8)))
    assert not fuzzylang.compile(result).evaluate(x=np.linspace(0, 4.99, 500)).unfired["y"].any()
    assert fuzzylang.compile(result).infer_one(10) == pytest.approx((8,), abs=0.2)
    assert "no gap opens in `y`" in report(result)


def test_rows_count_by_their_weights():
    first, second = table_of(BENT, noise=0), table_of(changed(LINE, ("at 5", "at 8")), noise=0)
    both = {name: np.concatenate([first[name], second[name]]) for name in first}
    result = tune(LINE, both, weights=np.repeat([1, 1e-6], 200))
    assert result.variables["x"].peaks == pytest.approx((0, 3, 10), abs=0.02)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"x": range(10), "y": range(10)}, "needs at least 20, and the table gives 10"),
        ({"x": [None] * 30, "y": range(30)}, "30 rows lack an input, the answer or a weight"),
        ({"x": range(30)}, "no column `y`"),
        ({"y": range(30)}, "no values are given for input 'x'"),
        ({"x": range(30), "y": range(31)}, "from 30 to 31 rows"),
        ({"x": range(30), "y": ["much"] * 30}, "output 'y' takes numbers, not 'much'"),
        ({"x": range(30), "y": [np.inf, *range(29)]}, "infinite"),
        ({"x": range(30), "y": [7] * 30}, "the same answer"),
        ({"x": range(30), "y": range(1000, 1030)}, "most answers lie outside the range"),
    ],
)
def test_bad_data_is_refused(data, message):
    with pytest.raises(fuzzylang.FuzzyError, match=message):
        tune(LINE, data)


def test_bad_requests_are_refused():
    with pytest.raises(fuzzylang.FuzzyError, match="nothing to tune"):
        tune(LINE, table_of(LINE), keep=["terms", "cf"])
    with pytest.raises(TypeError, match="either data or a cost"):
        tune(LINE)
    with pytest.raises(fuzzylang.FuzzyError, match="not finite"):
        tune(LINE, cost=lambda model: np.nan)
    with pytest.raises(TypeError, match="one number"):
        tune(LINE, cost=lambda model: None)


def distance(model):
    (y,) = model.infer_one(2.5)
    return np.nan if y > 46 else (y - 45) ** 2


def test_a_cost_is_lowered_although_it_is_undefined_nearby():
    result = tune(LINE, cost=distance, only="y.medium")
    assert result.outputs[0].term("medium").definition.value == pytest.approx(80, abs=0.1)


def test_ctrl_c_keeps_the_best_so_far():
    seen = []

    def cost(model):
        seen.append(distance(model))
        if len(seen) == 8:
            signal.raise_signal(signal.SIGINT)
        return seen[-1]

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        result = tune(LINE, cost=cost)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, previous)
    assert distance(fuzzylang.compile(result)) <= 1.02 * np.nanmin(seen[:8]) < seen[0]
    assert len(seen) < 18
    assert "stopped early" in report(result)


def test_the_pole_settles_sooner_and_its_tests_hold():
    simulate = runpy.run_path(str(EXAMPLES / "pendulum_loop.py"))["simulate"]
    system = fuzzylang.load(EXAMPLES / "pendulum.fz")

    def lean(model):
        return sum(abs(angle) for _, angle, _, _ in simulate(model, 20, seconds=1, step=0.02))

    result = fuzzylang.tune(system, cost=lean, only="angle", evaluations=40)
    assert lean(fuzzylang.compile(result)) < 0.9 * lean(fuzzylang.compile(system))
    assert run_tests(result).passed


RARE = """input x in [0, 10] { partition low at 0, high at 10 }
output y { fine, faulty }
if x is low then y is fine
if x is high then y is faulty
"""


def rare_faults():
    """Faults occur only above 7, and there in one row of five."""
    random = np.random.default_rng(0)
    x = random.uniform(0, 10, 1000)
    return {"x": x, "y": np.where((x > 7) & (random.random(1000) < 0.2), "faulty", "fine")}


def test_a_rare_class_is_not_given_up_for_fewer_errors():
    data = rare_faults()
    result = tune(RARE, data)
    assert "faulty" in fuzzylang.compile(result).infer(x=data["x"][data["y"] == "faulty"])["y"]
    assert "recall: fine" in report(result)


def test_balanced_classes_move_the_border_to_where_the_rare_one_starts():
    model = fuzzylang.compile(tune(RARE, rare_faults(), class_weight="balanced"))
    assert model.infer(x=[6, 7.5])["y"].tolist() == ["fine", "faulty"]


def test_a_learned_file_says_once_that_its_figures_are_from_before():
    once = tune("# Learned by hand from 9 rows.\n\n" + LINE, table_of(BENT)).source.text
    twice = tune(once, table_of(LINE)).source.text
    assert once.startswith("# Tuned after it was learned")
    assert twice != once
    assert twice.count("Tuned after") == 1


def test_the_effect_beside_a_learned_vote_follows_its_numbers():
    text = """# Learned by hand from 9 rows.
        input x in [0, 10] { high = ramp(0, 10) }
        output y in [0, 99] { settings { defuzzifier = weighted_sum } baseline = 5, higher = 40 }
        always y is baseline  # +5 is the offset
        if x is high then y is higher cf 0.5  # +20, 1,200 rows, checked
    """
    true = changed(text, ("cf 0.5", "cf 0.8"), ("+20", "+32"))
    assert tune(text, table_of(true, noise=0), only="cf").source.text.endswith(true)


def test_names_to_keep_may_come_from_a_generator():
    result = tune(LINE, table_of(BENT), keep=(name for name in ["x"]))
    assert result.variables["x"] == fuzzylang.parse(LINE).variables["x"]


def test_a_class_weight_may_name_a_label_of_only_one_output():
    text = RARE + "output z { on, off }  if x is low then z is off  if x is high then z is on"
    data = rare_faults()
    data["z"] = np.where(data["x"] > 7, "on", "off")
    model = fuzzylang.compile(tune(text, data, class_weight={"faulty": 10}))
    assert model.infer_one(6) == ("fine", "off")
    with pytest.raises(fuzzylang.FuzzyError, match="`y` or `z` has no class `0`"):
        tune(text, data, class_weight={0: 1})


def test_rules_without_inputs_are_refused():
    with pytest.raises(fuzzylang.FuzzyError, match="the rules have no inputs"):
        tune("output y in [0, 1] { a = 0.5 }  always y is a", {"y": [0, 1] * 20})


def test_output_terms_without_width_are_tuned_as_singletons():
    text = """input x in [0, 10] {{ partition low at 0, mid at {0}, high at 10 }}
        output y in [0, 9] {{ a = triangle(1, 1, 1), b = triangle({1}, {1}, {1}) }}
        if x is (low or high) then y is a   if x is mid then y is b"""
    result = tune(text.format(5, 6), table_of(text.format(3, 8), noise=0))
    assert result.source.text == text.format(3, 8)
