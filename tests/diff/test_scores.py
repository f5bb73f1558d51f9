"""Changes to scores, to votes and to terms for missing values."""

import json
import math

import numpy as np
import pytest

import fuzzylang
from fuzzylang import parse
from fuzzylang.analysis.changes import Change
from fuzzylang.diff import Comparison, DiffVerdict, comparison_text
from tests.testing.test_claims import LOAN, votes

RARE = """settings { conjunction = product, aggregation = sum }
input wear in [0, 10] { partition new, worn }
output fault { settings { odds = 81 } no, yes }
always fault is no
if wear is worn then fault is yes cf %s
"""


def test_a_score_that_moves_is_a_change_although_the_label_stays(cli, write):
    write("a.fz", RARE % 0.75)
    write("b.fz", RARE % 0.5)
    write("rows.csv", "wear\n0\n5\n10\n")
    result = cli("diff", "a.fz", "b.fz", "--data", "rows.csv")
    assert result.exit_code == 1
    # At full wear, the odds fall from 1 : 3 to 1 : 9.
    assert {
        "changed (line 5): if wear is worn then fault is yes cf 0.5; cf was 0.75",
        "fault: none was found; within the ranges, the label is always the same",
        "was 0.25, is now 0.1, at wear = 10",
        "0 of 3 rows change in a result, and 2 in a score",
        "The outputs differ.",
    } <= set(map(str.strip, result.stdout.splitlines()))
    data = json.loads(cli("diff", "a.fz", "b.fz", "--data", "rows.csv", "--format", "json").stdout)
    assert [each["kind"] for each in data["outputs"]["fault"]["changes"]] == ["rule"]
    assert 0.15 - 1e-9 <= data["outputs"]["fault"]["scores"]["yes"]["bound"] <= 0.152
    assert data["data"]["outputs"]["score(fault, yes)"]["changed"] == data["data"]["moved"] == 2


def test_one_changed_vote_among_many_is_bounded_closely():
    old, new = votes(), votes().replace("bad cf 0.4", "bad cf 0.5")
    _, size = Comparison(parse(old), parse(new), budget=0.1).outputs[0].sizes.values()
    assert size.change.size == pytest.approx(math.tanh(0.1 * math.log(100) / 4), rel=1e-3)
    assert size.change.size <= size.bound <= 1.011 * size.change.size


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("good, bad }", "good, bad, other }"),
        ("odds = 16", "odds = 20"),
        ("debt is high then risk is bad", "debt is low then risk is not bad"),
        ("partition low, high", "partition low at 0, high at 7"),
        ("always risk is good cf 0.5", "always risk is good cf 0.3"),
    ],
)
def test_no_score_changes_by_more_than_its_bound(old, new):
    systems = parse(LOAN), parse(LOAN.replace(old, new))
    _, *found = Comparison(*systems, budget=0.1).outputs[0].sizes.items()
    debt, account = np.meshgrid([*np.linspace(0, 10, 201), np.nan], ["open", "shut", "unknown"])
    before, after = (fuzzylang.compile(x).scores(debt=debt, account=account) for x in systems)
    assert found
    for score, size in found:
        most = abs(after["risk"][score.label] - before["risk"][score.label]).max()
        assert 0.99 * most <= size.change.size
        assert most <= size.bound + 1e-12


BLANK = """input x in [0, 1] %s { partition low, high %s }
output y in [0, 9] { a = 1, b = 2, c = 5 }
if x is low then y is a  if x is high then y is b  %s"""
DECIDED = BLANK % ("", "blank = missing", "if x is blank then y is c")


@pytest.mark.parametrize(
    ("old", "line"),
    [
        (DECIDED.replace("y is c", "y is a"), "was 1, is now 5, at x is missing"),
        (DECIDED.replace("y is c", "y is a"), "x is blank: y was a, is now c (line 3)"),
        (BLANK % ("default 1", "", ""), "was 2, is now 5, at x is missing"),
        (BLANK % ("", "", ""), "had no value, is now 5, at x is missing"),
        (BLANK % ("", "blank = missing", ""), "gap closed where x is blank"),
    ],
)
def test_a_missing_value_is_one_more_cell(old, line):
    comparison = Comparison(parse(old), parse(DECIDED))
    assert comparison.verdict is DiffVerdict.DIFFERENT
    assert line in comparison_text(comparison, ("a", "b"))


def test_a_bound_covers_a_label_that_no_longer_stands_for_a_missing_value():
    text = """input k { open, unknown = missing }  output y in [0, 9] { a = 1, b = 5 }
    if k is open then y is a  if k is unknown then y is b"""
    new = text.replace("k { open, unknown = missing }", "k default open { open, unknown }")
    largest = Comparison(parse(text), parse(new)).outputs[0].largest
    assert largest.change == Change({"k": None}, 5, 1)
    assert largest.bound >= 4
    assert not Comparison(parse(text), parse(text.replace("unknown", "nil"))).outputs[0].undecided


@pytest.mark.parametrize("formula", ["5 + 0 * x", "5 + x - x"])
def test_a_formula_loses_its_value_with_an_input_that_cancels(formula):
    comparison = Comparison(parse(DECIDED), parse(DECIDED.replace("c = 5", f"c = {formula}")))
    assert comparison.verdict is DiffVerdict.DIFFERENT
    assert "was 5, now has no value, at x is missing" in comparison_text(comparison, ("a", "b"))


def test_every_stage_of_a_long_chain_gets_its_own_size():
    def chain(start):
        lines = ["input m0 in [0, 1] { partition a, b }"]
        for k in range(1, 17):
            formula = f"0.9 * m{k - 1} + {start if k == 1 else 0}"
            lines += [f"internal m{k} in [0, 2] {{ t = {formula} }} always m{k} is t"]
        return parse("\n".join(lines).replace("internal m16", "output m16"))

    found = Comparison(chain(0), chain(0.5), budget=0.1).outputs
    assert len(found) == 16
    for k, each in enumerate(found):
        assert each.largest.change.size == pytest.approx(0.5 * 0.9**k)
        assert 1 - 1e-9 <= each.largest.bound / (0.5 * 0.9**k) < 1.02


def test_a_decision_by_a_threshold_has_no_score_to_tell_of(cli, write):
    decided = (
        RARE
        + """internal chance in [0, 1] {
        settings { defuzzifier = weighted_average }  exact = score(fault, yes)  high = %s }
    output alarm { no, yes }  always chance is exact
    if chance is high then alarm is yes  if chance is not high then alarm is no"""
    )
    rows = write("rows.csv", "wear\n10\n")
    for shape, told in ("rectangle(0.2, 1)", False), ("ramp(0.15, 0.3)", True):
        files = write("a.fz", decided % (0.75, shape)), write("b.fz", decided % (0.5, shape))
        text = cli("diff", *files, "--data", rows, "--budget", 0.05).stdout
        assert "was yes, is now no" in text
        assert "score(fault, yes): the largest" in text
        assert ("score(alarm" in text) == told
