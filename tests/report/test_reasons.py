"""The report gives the reasons that `explain` gives."""

from urllib.parse import urlencode

import pytest
from hypothesis import given, settings, strategies as st

import fuzzylang
from fuzzylang.tables import read_columns
from tests import strategies
from tests.engine.votes import PREMIUM, vote_systems
from tests.samples import FAN

REASONS = """const now = new Case();
return OUTPUTS.map((y) => [y.name, {
    limits: now.firing(y).filter(({ strength, rule }) => strength < rule.cf).map(({ rule }) =>
        [rule.index, limitOf(now, y, rule).truth]),
    nearest: now.firing(y).length || now.fault(y) === "lacking" ? [] : nearestRules(now, y),
    sum: y.votes && !now.fault(y) && contributionsTo(now, y),
}])"""


@settings(max_examples=settings().max_examples // 5)
@given(data=st.data())
def test_any_case_has_the_reasons_of_explain(report, data):
    system = data.draw(strategies.systems(curved=False) | vote_systems(curved=False))
    row = data.draw(strategies.rows(system))
    texts = ("" if x is None or x != x else x for x in row)
    report.open(
        system, urlencode({f"in.{v.name}": x for v, x in zip(system.inputs, texts, strict=True)})
    )
    explained = fuzzylang.compile(system).explain(*row)["outputs"]
    for name, seen in report.run(REASONS):
        told = explained[name]
        limits = {rule["index"]: rule["limit"]["truth"] for rule in told["rules"] if rule["limit"]}
        assert dict(seen["limits"]) == pytest.approx(limits)
        assert [(each["index"], len(each["obstacles"])) for each in seen["nearest"]] == [
            (rule["index"], len(rule["held_back_by"])) for rule in told["nearest"]
        ]
        assert bool(seen["sum"]) == ("baseline" in told)
        if seen["sum"]:
            assert seen["sum"]["baseline"] == pytest.approx(told["baseline"], abs=1e-6)
            amounts = {
                tuple(each["names"]): each["amount"] for each in seen["sum"]["contributions"]
            }
            expected = {
                tuple(c["inputs"]): c["amount"] for c in told["contributions"] if c["inputs"]
            }
            assert amounts == pytest.approx(expected, abs=1e-6)


def test_a_limit_and_the_nearest_rules_are_worded(report):
    rules = FAN.replace("if temperature is cold then fan is off", "")
    report.open(rules, "in.temperature=30&in.humidity=75")
    assert report.texts("#firing p") == [
        "limited by temperature is hot at 0.500",
        "limited by humidity is dry at 0.250",
    ]
    report.type(0, 0)
    assert report.texts("#nearest a")[0] == "line 5"
    assert report.texts("#nearest p")[0] == (
        "held back by temperature is mild, which needs temperature > 0"
    )
    report.type(1, "")
    assert report.texts("#why .fault") == ["fan has no value: humidity is missing."]


def test_contributions_add_up_and_follow_a_blank(report):
    report.open(PREMIUM, "in.age=80&in.smoker=yes&in.weight=70")
    assert report.texts("#contributions td") == [
        *("+250.0", "smoker is yes (usual: no)"),
        *("+150.0", "age is old (usual: 20)"),
        *("−30.0", "weight (usual: 100)"),
        *("+200.0", "baseline, with every input as usual"),
        *("+570.0", "in all"),
    ]
    report.type(0, 100)
    report.find("[aria-label='Make weight missing']").click()
    assert report.texts(".input .remark")[2] == "Missing, so it is blank."
    assert report.results() == ["1000"]
    assert report.texts("#contributions .bar") == [
        *("+400.0", "+300.0", "+200.0", "−100.0", "+200.0", "+1000.0")
    ]


RISK = """input debt in [0, 1] { partition low, high  blank = missing }
output risk { settings { aggregation = sum  odds = 81 }  good, bad }
output chance in [0, 1] { bad = score(risk, bad) }
always risk is good cf 0.5  if debt is (high or blank) then risk is bad  always chance is bad
"""


def test_contributions_speak_for_the_label_whose_score_is_read(report):
    report.open(RISK, "in.debt=0.25")
    assert report.results()[0] == "good"
    assert report.texts("#contributions caption") == [
        "What each input adds to the log odds of bad against good"
    ]
    assert report.texts("#contributions .bar") == ["+1.099", "−2.197", "−1.099"]


def test_scores_are_passed_on_and_their_calibration_is_drawn(report, tmp_path):
    """The scores are 0.1 and 0.9, and the rows make them true."""
    lines = ["0,bad"] * 3 + ["0,good"] * 27 + [",bad"] * 9 + [",good"]
    (tmp_path / "rows.csv").write_text("\n".join(["debt,risk", *lines]))
    system = fuzzylang.parse(RISK)
    data = read_columns(tmp_path / "rows.csv", system.inputs, optional=system.outputs)
    report.open(system, "in.debt=", data=data)
    assert report.results() == ["bad", "0.9"]
    assert report.texts(".calibration .heading .remark") == ["the score of bad"]
    dots = report.find(".calibration .dots").get_attribute("d").replace("h0", "").split("M")[1:]
    (x0, y0), (x1, y1) = (map(float, dot.split()) for dot in dots)
    assert x0 < x1
    # The diagonal runs from (64, 356) to (410, 10).
    assert (x0 + y0, x1 + y1) == pytest.approx((420, 420), abs=0.2)
