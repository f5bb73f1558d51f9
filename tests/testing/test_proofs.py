"""What is true is proved, and what is false never is."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings

import fuzzylang
from fuzzylang import model as m
from fuzzylang.analysis.boxes import SearchSpace
from fuzzylang.analysis.sampling import sample
from fuzzylang.testing import run_tests
from fuzzylang.testing.subjects import Subject
from tests import strategies
from tests.benchmarks import proofs

TWO_INPUTS = "input a in [0, 4] { partition p, q, r } input b in [0, 2] { partition p, q }"
TABLE = "table y by a, b { p q  p: u u  q: u v  r: v w }"
CONSTANTS = "output y in [0, 9] { settings { conjunction = product } u = 1, v = 2, w = 8 }"
SHAPES = "output y in [0, 8] { settings { %s } partition u, v, w }"
STEP = """input a in [0, 4] { p = rectangle(0, 1.3) } output y in [0, 9] { u = 1, v = 3 }
    always y is u  if a is p then y is v"""


def formula(expression):
    return f"{TWO_INPUTS} output y in [0, 9] {{ f = {expression} }} always y is f"


def judged(text, test, **options):
    system = fuzzylang.parse(f"{text} test t {{ {test} }}")
    return run_tests(system, 200, **options).outcomes[0].judgements[0]


def table(output):
    return f"{TWO_INPUTS} {output} {TABLE}"


@pytest.mark.parametrize(
    ("text", "test", "verdict"),
    [
        (table(CONSTANTS), "expect y in [1, 8]", "proved"),
        (table(CONSTANTS), "expect y < 8", "failed"),
        (table(CONSTANTS), "given a in [0, 3] expect y <= 5", "proved"),
        (table(CONSTANTS), "expect y rises with a", "proved"),
        (table(CONSTANTS), "expect slope(y, a) in [0, 3]", "proved"),
        (table(CONSTANTS), "expect slope(y, a) <= 2.999", "failed"),
        (table(CONSTANTS), "expect slope(y, a) <= 2.9 within 0.1", "proved"),
        (table(CONSTANTS), "expect slope(y, a) > 0", "failed"),
        (table(CONSTANTS), "given a in [2, 4] expect slope(y, a) > 0", "proved"),
        (table(CONSTANTS), "given a = 0 expect y rises with b", "failed"),
        (table(SHAPES % ""), "expect y continuous", "proved"),
        (table(SHAPES % ""), "given b = 2 expect y rises with a", "proved"),
        (table(SHAPES % ""), "given a in [0, 2] expect y <= 4", "proved"),
        (table(SHAPES % "defuzzifier = bisector"), "given a in [0, 2] expect y <= 4", "proved"),
        (table(SHAPES % "defuzzifier = mean_of_maximum"), "expect y continuous", "failed"),
        (
            table(SHAPES % "defuzzifier = mean_of_maximum"),
            "given b = 2 expect y rises with a",
            "proved",
        ),
        (STEP, "expect y falls with a", "proved"),
        (STEP, "expect y continuous", "failed"),
        (STEP, "expect y continuous within 1.1", "proved"),
        (STEP, "given a in [0, 1.3] expect y continuous", "proved"),
        (STEP, "expect slope(y, a) >= -1e6", "failed"),
        (formula("sqrt(a)"), "expect y continuous", "proved"),
        (formula("a * (4 - a)"), "expect y <= 4", "proved"),
        (formula("floor(a + b)"), "expect y rises with a", "proved"),
        (formula("a + floor(a - b) / 1000"), "expect y continuous", "failed"),
        (formula("a + 1e-30 / (a - 1.2345)"), "expect y <= 9", "failed"),
        (formula("b + a - max(0, 1e-6 - abs(a - 1.2345)) * 9"), "expect y rises with a", "failed"),
        (formula("a"), "expect y <= 4 sampled", "sampled"),
        (formula("a"), "expect y <= 3.9 sampled", "failed"),
    ],
)
def test_verdicts(text, test, verdict):
    assert judged(text, test).verdict == verdict


FAINT_TRENDS = {
    "rules that share a factor": """
        input a in [0, 10] { r = s_shape(3, 6) } input b in [0, 10] { p = gaussian(7, 2) }
        output y in [0, 8] { settings { conjunction = product } u = 1, v = 2 }
        if a is r and b is p then y is v  if a is r then y is u""",
    "one formula that outweighs another": """
        input a in [0, 10] { p = rectangle(0, 8), q = sigmoid(5, 20) }
        input b in [0, 10] { r = trapezoid(3, 4, 5, 8) }
        output y in [0, 8] { settings { conjunction = product } u = 1 + a / 9, v = 2 + b / 4 }
        if a is q and b is r then y is v  if a is p then y is u""",
}


@pytest.mark.parametrize("text", FAINT_TRENDS.values(), ids=FAINT_TRENDS)
def test_a_trend_is_proved_where_it_nearly_levels_off(text):
    found = judged(f"{text} always y is u cf 0.1", "expect y rises with a", budget=0.1)
    assert found.verdict == "proved"


def test_a_violation_a_millionth_wide_is_found_among_six_inputs():
    system = replace(proofs.spiked(6), tests=[m.Scenario("t", (), [m.Expectation("y", "<=", 5)])])
    [failure] = run_tests(system).outcomes[0].failures
    (value,) = fuzzylang.compile(system).infer_one(*failure.witness.values())
    assert value - 5 == pytest.approx(failure.miss)
    assert value > 5


def test_a_jump_is_shown_between_neighbouring_floats():
    failure = judged(STEP, "expect y continuous").failure
    assert [seen.point["a"] for seen in failure.observations] == [1.3, np.nextafter(1.3, 2)]
    assert failure.miss == 1


def test_a_label_that_wins_in_a_narrow_band_is_found():
    text = """input a in [0, 1] { p = ramp(1, 0), q = ramp(0, 1) } output y { on, off }
        if a is p and a is q then y is off  always y is on cf 0.4999999"""
    assert judged(text, "given a in [0, 0.9] expect y = on").failure.witness["a"] == pytest.approx(
        0.5
    )
    assert judged(text, "given a in [0, 0.4999999] expect y = on").verdict == "proved"


HARD = formula("sin(a * b) ^ 2 + cos(a * b) ^ 2")


def test_an_unproved_test_says_what_was_shown_and_offers_what_can_be_proved():
    doubt = judged(HARD, "expect y <= 1", budget=0.02).doubt
    assert 1 < float(doubt.shown.removeprefix("it is at most ")) < 1.1
    assert set(doubt.box) == {"a", "b"}
    assert judged(HARD, f"expect y <= 1 within {doubt.within}", budget=0.02).verdict == "proved"
    assert judged(HARD, "expect y <= 1", budget=0.02).doubt == doubt


def test_every_format_carries_the_verdicts(cli, write):
    tests = "test a { expect y < 2 }\ntest b { expect y <= 1 }\ntest c { expect y <= 1 sampled }"
    path = write("y.fz", f"{HARD}\n{tests}")
    result = cli("test", path, "--budget", 0.01, "--format", "json", "--junit", "out.xml")
    assert result.exit_code == 1
    found = [(each["test"], each["line"], each["verdict"]) for each in json.loads(result.stdout)]
    assert found == [("a", 2, "proved"), ("b", 3, "unproved"), ("c", 4, "sampled")]
    assert result.stderr == "1 proved, 1 sampled, 1 unproved, 0 failed\n"
    root = ElementTree.parse("out.xml").getroot()
    assert [each.get("value") for each in root.iter("property")] == [x for _, _, x in found]
    assert [each.get("type") for each in root.iter("failure")] == ["unproved"]
    assert "this can be proved: y <= 1 within" in root.find(".//failure").text


def test_a_witness_in_json_has_every_input(cli):
    text = formula("a") + " test t { expect y <= 3 }"
    [found] = json.loads(cli("test", "-", "--format", "json", stdin=text).stdout)
    assert (found["witness"], found["expectations"][0]["miss"]) == ({"a": 4, "b": 0}, 1)


def planted(system, output):
    """Claims that sampled points break by a thousandth of the range."""
    space, model = SearchSpace.of(system, output), fuzzylang.compile(system)
    points = sample(space, 500)
    values = model.evaluate(space.table(points)).of(output.name)
    if output.nominal:
        return [
            m.Expectation(output.name, "=", x) for x in output.labels[:2] if (values != x).any()
        ]
    if np.isnan(values).any():
        return [m.Expectation(output.name, "continuous"), m.Expectation(output.name, "<=", 1e99)]
    margin = 1e-3 * max(output.range[1] - output.range[0], abs(values).max())
    claims = [m.Expectation(output.name, "<=", values.max() - margin)]
    claims.append(m.Expectation(output.name, ">=", values.min() + margin))
    for axis in [k for k in space.free if not space.dimensions[k].labels][:1]:
        moved, name = points.copy(), space.dimensions[axis].name
        moved[axis] = points[axis, ::-1]
        run = moved[axis] - points[axis]
        changes = (model.evaluate(space.table(moved)).of(output.name) - values) * np.sign(run)
        if changes.min() < -2 * margin:
            claims.append(m.Expectation(output.name, "rises", name, -changes.min() - margin))
        if abs(run[top := changes.argmax()]) > 1e-9 and np.isfinite(changes[top]):
            slope = (changes[top] - margin) / abs(run[top])
            claims.append(m.Expectation(output.name, "<=", slope, slope_by=name))
    return claims


def judged_without_climbing(system, claims):
    with pytest.MonkeyPatch.context() as patch:
        # With one point to start from, most violations are left to the branch and bound.
        patch.setattr(Subject, "starts", property(lambda subject: subject.space.whole.low))
        patch.setattr("fuzzylang.analysis.search._CLIMBING_STEPS", 0)
        run = run_tests(replace(system, tests=[m.Scenario("t", (), claims)]), budget=0.01)
    return run.outcomes[0].judgements


@pytest.mark.parametrize(("chained", "least"), [(False, 8), (True, 20)])
def test_a_planted_violation_is_never_proved(chained, least):
    judgements = []

    @settings(max_examples=settings().max_examples // (1 if chained else 4))
    @given(strategies.staged_systems(stages=(2, 3)) if chained else strategies.systems())
    def check(system):
        output = system.chains.stages[-1]
        if bool(system.chains.stages_before(output)) == chained and (
            claims := planted(system, output)
        ):
            found = judged_without_climbing(system, claims)
            assert not any(each.verdict.passes for each in found)
            judgements.extend(found)

    check()
    assert len(judgements) >= least


def verdicts(text, *expectations):
    tests = "".join(f"test t{k} {{ {each} }}" for k, each in enumerate(expectations))
    return [
        str(each.verdict) for each in run_tests(fuzzylang.parse(text + tests), budget=0.05).outcomes
    ]


def test_rounding_proves_no_false_slope_over_a_short_interval():
    """The slope at 5 is about 40."""
    text = """input x in [0, 10] { partition lo, hi }
        output y in [0, 1000] { a = gaussian(200, 50)  b = gaussian(800, 50) }
        if x is lo then y is a  if x is hi then y is b  """
    claims = [f"given x in [5, {end}] expect slope(y, x) <= 0" for end in (5, 5.00005)]
    true = "given x in [5, 5.00005] expect slope(y, x) in [0, 100]"
    assert verdicts(text, *claims, true) == ["unproved", "unproved", "proved"]


def test_sampled_does_not_fail_a_trend_whose_rise_it_has_not_found():
    text = """input x in [0, 10] {}  input z in [0, 10] {}
        output y in [0, 10] { a = x * max(0, 1 - 1e7 * abs(sin(z) * z - 1.2345)) * max(0, 2 - z) }
        always y is a  """
    assert verdicts(text, "expect y rises with x sampled") == ["sampled"]


def test_a_bound_too_large_for_a_tolerance_leaves_a_claim_unproved():
    text = """input x in [0, 10] {}  always y is a
        output y in [0, 10] { a = (sin(x) - sin(x)) * 1e90 * 1e90 }  """
    assert verdicts(text, "expect y <= 1") == ["unproved"]
