"""`lint` across the stages of a chain, judged by hand and by the compiled code."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import assume, given, settings, strategies as st

import fuzzylang
from fuzzylang import parse
from fuzzylang.analysis.bounds.enclosures import Encloser
from fuzzylang.analysis.boxes import Boxes, SearchSpace
from fuzzylang.analysis.cells import Budget, find
from fuzzylang.analysis.gaps import giving_values
from fuzzylang.analysis.sampling import scatter
from fuzzylang.checks import Config, examine
from fuzzylang.checks.analysis import Analysis
from fuzzylang.engine import Trace
from tests import strategies

X = "input x in [0, 10] { partition low, mid, high }\n"
Z = "input z in [0, 10] { partition low, mid, high }\n"
Y = "output y { p, q }\n"
M = "internal m in [0, 100] { partition a, b, c }\n"
RISING = "if x is low then m is a\nif x is mid then m is b\nif x is high then m is c\n"


def examined(text, *codes, data=None):
    system = parse(text)
    report = examine(system, data, Config(select=codes) if codes else None)
    verdicts = {verdict.output: verdict for verdict in report.verdicts}
    return system, report.diagnostics, verdicts


def run(system, row):
    return fuzzylang.compile(system).evaluate({name: [x] for name, x in row.items()})


def only_gap(text, name="y"):
    system, [finding], _ = examined(text, "gap")
    assert finding.message.startswith(f"no rule sets `{name}`")
    assert list(finding.witness) == [variable.name for variable in system.inputs]
    assert run(system, finding.witness).unfired[name].all()
    return finding


def assert_complete(text):
    _, findings, verdicts = examined(text, "gap")
    assert (findings, verdicts["y"].completeness.phrase) == ([], "complete")


def test_a_gap_is_shown_at_real_inputs():
    finding = only_gap(X + M + Y + RISING + "if m is (a or c) then y is p")
    assert finding.message == "no rule sets `y` where m is b (m = 50)"
    assert finding.hint.splitlines() == [
        "at x = 5 (so m = 50), it is None",
        "add a `default`, or add this rule with a term in place of `?`:",
        "  if m is b then y is ?",
    ]


def test_a_gap_is_described_without_what_is_never_produced():
    finding = only_gap(X + M + Y + RISING.replace("is c", "is b") + "if m is a then y is p")
    assert finding.message == "no rule sets `y` where m is b (m = 50)"


def test_a_single_value_is_solved_for():
    # m = 100 x² / (x² + (10 - x) / 10) is nowhere 37 at a round x.
    finding = only_gap(
        "input x in [0, 10] { partition low, high }\n"
        "internal m in [0, 100] { settings { defuzzifier = weighted_average }\n"
        "partition a at 0, b at 37, c at 100 }\n"
        f"{Y}if x is low then m is a\nif x is very high then m is c\nif m is (a or c) then y is p"
    )
    share = finding.witness["x"] / 10
    assert 100 * share**2 / (share**2 + 1 - share) == pytest.approx(37, abs=1e-6)


def test_two_single_values_are_solved_for_together():
    rules = "".join(
        f"if x is low then {name} is a\nif x is not low then {name} is c cf {cf}\n"
        f"if z is {first} then {name} is a cf 0.7\nif z is not {first} then {name} is c cf 0.9\n"
        for name, first, cf in [("m", "low", 0.83), ("n", "high", 0.61)]
    )
    text = X + Z + (M + M.replace(" m ", " n ")).replace("{", "{ settings { aggregation = sum }")
    only_gap(text + Y + rules + "if m is (a or c) or n is (a or c) then y is p")


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(
            X + M + "if x is low then m is a\nif x is not low then m is b\n"
            "if m is (a or b) then y is p",
            id="an average lies between its terms",
        ),
        pytest.param(
            X + M + RISING + "if m is (a or b) or x is high then y is p", id="a shared input"
        ),
        pytest.param(
            X + "internal m { a, b, c }\nif x is low then m is a\nif x is not low then m is b\n"
            "if m is not c then y is p",
            id="a label that nothing concludes",
        ),
        pytest.param(
            X + "internal m { a, b }\nalways m is a cf 0.6\nif x is low then m is b cf 0.5\n"
            "if m is a then y is p",
            id="a label that never wins",
        ),
        pytest.param(
            X + M + RISING + "always m is b cf 0.5\nif m is b then y is p",
            id="a rule that always pulls",
        ),
        pytest.param(
            X + "internal m in [0, 9] { a = triangle(0, 0, 9) b = triangle(0, 9, 9) }\n"
            "if x is low then m is a\nif x is not low then m is b\n"
            "if m is a and m is b then y is p",
            id="a centroid stays away from the ends",
        ),
        pytest.param(
            X + M.replace("{", "{ settings { chaining = activation }") + RISING
            + "if m is (a or b or c) then y is p",
            id="some level is above 0",
        ),
        pytest.param(
            X + M + M.replace(" m ", " n ") + RISING
            + "if m is a then n is a\nif m is (b or c) then n is b\nif n is not c then y is p",
            id="three stages",
        ),
    ],
)  # fmt: skip
def test_what_no_stage_produces_is_no_gap(text):
    assert_complete(Y + text)


def test_each_of_several_stages_is_bounded_by_its_own_inputs():
    # `b` is at least as strong as `c`, so no stage gets past 59. All eight inputs are too many to
    # divide at once.
    stage = (
        "input x# in [0, 10] { partition low, high }\ninput z# in [0, 10] { partition low, high }\n"
        "internal m# in [0, 100] { a = triangle(0, 0, 50) b = triangle(0, 50, 100)\n"
        "c = triangle(50, 100, 100) safe = rectangle(0, 61) }\n"
        "if x# is low or z# is low then m# is a\nif x# is high and z# is high then m# is c\n"
        "if x# is high then m# is b\n"
    )
    stages = "".join(stage.replace("#", k) for k in "1234")
    assert_complete(f"{stages}{Y}if {' and '.join(f'm{k} is safe' for k in '1234')} then y is p")


def test_a_default_is_produced_only_where_no_rule_fires():
    text = (
        X + Y + "internal m default c { a, c }\nif m is a then y is p\nif x is not %s then m is a"
    )
    assert_complete(text % "(low and high)")
    _, [inner, outer], _ = examined(text % "mid", "gap")
    assert (inner.witness, outer.witness) == ({"x": 5}, {"x": 5})


@pytest.mark.parametrize(
    ("declaration", "verdict"),
    [
        (Y, "has gaps from m"),
        (
            "output y default p { settings { missing = default } p }\n",
            "has gaps from m that its default fills",
        ),
    ],
)
def test_a_stage_without_a_value_is_reported_once(declaration, verdict):
    text = X + M + declaration + "if x is not mid then m is a\nif m is a then y is p"
    only_gap(text, "m")
    assert examined(text, "gap")[2]["y"].phrases[1] == (verdict, False)


def test_levels_of_0_are_a_gap_of_the_stage_that_reads_them():
    text = (
        X + Y + "internal m { settings { chaining = activation } on }\nif x is low then m is on\n"
    )
    assert_complete(text + "if m is on then y is p\nif m is not on then y is q")
    assert only_gap(text + "if m is on then y is p").message.endswith("where `m is on` = 0")


@pytest.mark.parametrize(("first", "second"), [("not very not near", "on"), ("not near", "not on")])
def test_a_level_may_round_to_0_or_1_in_a_tail(first, second):
    only_gap(
        "input x in [0, 10] { near = gaussian(0, 1) }\n"
        f"internal m {{ settings {{ chaining = activation }} on }}\n{Y}"
        f"if x is {first} then m is on\nif m is {second} then y is p"
    )


def test_what_cannot_be_settled_is_undecided():
    # `a` and `b` tie at every x, and bounds on each alone never show that `b` loses.
    text = X + Y + "internal m { a, b }\nif x is not mid then m is a and m is b\n"
    text += "always m is a cf 0.01\nif m is a then y is p"
    report = examine(parse(text), config=Config(["gap"], budget=0.02))
    assert [finding.code for finding in report.diagnostics] == ["undecided"]
    assert report.verdicts[0].completeness.phrase == "completeness undecided"


def test_a_rule_that_no_stage_leads_to_never_fires():
    text = X + M + Y + RISING + "always y is p\nif m is c and x is low then y is q\n"
    _, [finding], verdicts = examined(text, "never-fires", "conflict")
    assert (finding.code, finding.line, finding.fixes) == ("never-fires", 8, ())
    assert "the earlier stages never produce" in finding.message
    assert verdicts["y"].consistency.phrase == "consistent"


def test_a_rule_for_a_safe_state_fires():
    text = X + Y + "internal m default fault { settings { missing = default } ok, fault }\n"
    text += "if x is (low or mid or high) then m is ok\n"
    assert not examined(text + "if m is fault then y is q", "never-fires")[1]


def test_rules_conflict_only_where_real_inputs_fire_both():
    text = X + M + Y + RISING + "if m is c then y is p\nif x is %s then y is q"
    assert not examined(text % "low", "conflict")[1]
    system, [finding], _ = examined(text % "high", "conflict")
    assert finding.witness["x"] > 5
    assert run(system, finding.witness).of("m")[0] > 50


def test_a_stage_that_leaves_its_range():
    text = (
        X + "internal m in [0, %s] { settings { chaining = activation outside = missing }\n"
        "a = x * (10 - x) }\noutput y in [0, 30] { p = m }\nalways m is a and y is p"
    )
    system, [finding], verdicts = examined(text % 24.9, "overshoot", "gap")
    assert (finding.message, finding.severity) == ("`m` can leave its range, [0, 24.9]", "warning")
    assert math.isnan(run(system, finding.witness).of("y")[0])
    assert verdicts["y"].phrases[1] == ("has gaps from m", False)
    _, findings, verdicts = examined(text % 26, "overshoot", "gap")
    assert (findings, verdicts["y"].completeness.phrase) == ([], "complete")


def test_data_loses_its_value_at_one_stage():
    text = X.replace("{", "default 5 {") + M + Y + "if x is low then m is a\n"
    text += "if x is high then m is c\nif m is a then y is p\nif m is c then y is q"
    _, found, _ = examined(text, "uncovered-data", "unfired-rule", data={"x": [1, 5, None]})
    assert [finding.message for finding in found] == [
        "no rule sets `m` at 2 of 3 rows",
        *["this rule fires at no row of the data"] * 2,
    ]


def test_a_term_that_is_only_read_needs_no_area():
    text = X + Y + "internal m in [0, 9] { a = triangle(0, 3, 6) three = triangle(3, 3, 3) }\n"
    text += "always m is a\nif m is three then y is p"
    assert not examined(text, "no-area", "gap", "never-fires")[1]


@pytest.mark.parametrize(
    ("first", "second", "code"),
    [
        ("a", "very a", None),
        ("very a", "very a", "duplicate"),
        ("a", "not very a", None),
        ("very a", "not a", "conflict"),
        ("very a", "not very a", "conflict"),
        ("very a", "somewhat b", "conflict"),
    ],
)
def test_hedged_conclusions_are_told_apart(first, second, code):
    text = X + M + f"if x is low then m is {first}\nif x is low then m is {second}"
    _, found, _ = examined(text, "conflict", "duplicate", "subsumed")
    assert [finding.code for finding in found] == [code] * bool(code)
    assert all(f"`m is {second}`" in finding.message for finding in found)


def test_a_hedge_lowers_the_set_that_has_to_leave_an_area():
    # `very a` is 0.25 high, so it takes an activation above 0.75.
    finding = only_gap(
        "input x in [0, 1] { on = points((0, 0.7), (1, 1)) }\n"
        "output y in [0, 1] { settings { implication = bounded_difference }\n"
        "a = 0.5 * triangle(0, 0.5, 1) }\nif x is on then y is very a"
    )
    assert "conclude `very a`" in finding.hint
    assert "0.75 or less" in finding.hint


def dense_grid(system):
    def values(variable):
        if variable.nominal:
            return variable.labels
        low, high = variable.range
        knots = (x for term in variable.terms for x in term.shape.knots() if low < x < high)
        return [*np.linspace(low, high, 25), *knots]

    rows = list(itertools.product(*map(values, system.inputs)))
    return dict(zip((v.name for v in system.inputs), zip(*rows, strict=True), strict=True))


@settings(max_examples=settings.default.max_examples // 3)
@given(strategies.staged_systems(stages=(2, 3)))
def test_the_compiled_code_bears_out_every_verdict(system):
    report = examine(system, config=Config(budget=0.02))
    model, grid = fuzzylang.compile(system), dense_grid(system)
    everywhere = model.evaluate(grid)
    trace = Trace(system, system.outputs, grid, model.evaluate)
    formulas = any(next(t.references(), None) for o in system.outputs for t in o.terms)
    for verdict in report.verdicts:
        if verdict.completeness.phrase in ("complete", "complete within the ranges"):
            assert not everywhere.unfired[verdict.output].any()
            assert formulas or not everywhere.lacking[verdict.output].any()
    for finding in report.diagnostics:
        if finding.code == "gap" and "below 1e-12" not in finding.hint:
            output = system.variables[finding.message.split("`")[1]]
            assert run(system, finding.witness).unfired[output.name].all()
        elif finding.code == "overshoot":
            output = system.variables[finding.message.split("`")[1]]
            low, high = output.range
            assert not low <= run(system, finding.witness).of(output.name)[0] <= high
    reported = " ".join(f.message for f in report.diagnostics if "overshoot" in f.code + f.message)
    analysis = Analysis(system, None, str, 2_000_000, None)
    for each in analysis.outputs:
        output = each.output
        fired = dict(trace.activations(output))
        assert all(fired[index].max() < 2e-12 for index in each.silent)
        survey = each.firing._runner.survey if each.linked else None
        for row in (
            np.flatnonzero(~survey.evaluation.lacking[output.name])[::97] if each.linked else ()
        ):
            space, cube = each.firing.space, each.firing.cube_at(survey.point(row))
            possible = each.firing.possible(not survey.present[row])
            assert find(space, space.intersection([cube, possible]), Budget())
        if each.valued and output.range and f"`{output.name}`" not in reported:
            low, high = output.range
            results = everywhere.of(output.name)
            if output.name not in system.chains.by_value:
                results = results[results != output.default]
            assert not (abs(results - (low + high) / 2) > (high - low) * 0.5001).any()


@settings(max_examples=settings.default.max_examples // 3)
@given(strategies.staged_systems(), st.data())
def test_bounds_hold_what_the_compiled_code_gives(system, data):
    space = SearchSpace.of(system)
    output = max(system.outputs, key=lambda each: len(system.chains.stages_before(each)))
    assume(system.chains.stages_before(output))
    share = np.array([[data.draw(st.integers(0, 15))] for _ in system.inputs]) / 16
    low, width = space.whole.low, space.whole.high - space.whole.low
    box = Boxes(space, *(space.clip(low + x * width) for x in (share, share + 1 / 16)))
    firing = giving_values(system, output)
    [cube] = firing._cubes(Encloser(system, output).readings(box))
    rows = firing._runner.run(scatter(box, 20), Budget())
    for row in np.flatnonzero(~rows.evaluation.lacking[output.name]):
        assert firing.space.meet(cube, firing.cube_at(rows.point(row)))
