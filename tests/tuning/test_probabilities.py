"""Files whose scores are probabilities are fitted by log loss."""

from dataclasses import replace

import numpy as np
import pytest

import fuzzylang
from fuzzylang.testing import run_tests
from tests.tuning.tables import changed

WEAR = """\
settings { conjunction = product, aggregation = sum }
input hours in [0, 500] { partition fresh, worn   unlogged = missing }
output seal { settings { odds = 400 } sound, leaks }
internal chance in [0, 1] { p = score(seal, leaks)   high = ramp(0.1, 0.3) }
output action { run, inspect }
always seal is sound cf 0.7
if hours is worn then seal is leaks cf 0.6
if hours is unlogged then seal is leaks cf 0.45
always chance is p
if chance is high then action is inspect
if chance is not high then action is run
test "wear never helps" { expect score(seal, leaks) rises with hours }
"""
EDITED = changed(WEAR, ("cf 0.6", "cf 0.2"), ("cf 0.45", "cf 0.9"))


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(0)
    hours = np.where(random.random(6000) < 0.2, np.nan, random.uniform(0, 500, 6000))
    odds = 400 ** (np.where(np.isnan(hours), 0.45, 0.6 * hours / 500) - 0.7)
    leaks = random.random(6000) < odds / (1 + odds)
    return {"hours": hours, "seal": np.where(leaks, "leaks", "sound")}


def test_votes_are_recalibrated_though_the_event_then_never_wins(rows):
    result = fuzzylang.tune(fuzzylang.parse(EDITED), rows)
    assert [rule.cf for rule in result.rules[:3]] == pytest.approx([0.7, 0.6, 0.45], abs=0.04)
    assert result.variables == fuzzylang.parse(WEAR).variables
    assert result.rules[3:] == fuzzylang.parse(WEAR).rules[3:]
    scores = fuzzylang.compile(result).scores(rows)["seal"]
    loss = -np.log(np.where(rows["seal"] == "leaks", scores["leaks"], scores["sound"])).mean()
    assert f"after:  log loss {loss:.4f}" in result.notices[0].message


def test_the_odds_beside_a_learned_vote_follow_its_certainty(rows):
    text = "# Learned by hand.\n" + changed(EDITED, ("cf 0.2", "cf 0.2  # odds x 3.3, 900 rows"))
    rule = fuzzylang.tune(fuzzylang.parse(text), rows).rules[1]
    assert rule.comments.beside == f"odds x {400**rule.cf:.0f}, 900 rows"
    assert rule.cf > 0.5


def test_a_vote_of_full_strength_is_fitted_like_the_others(rows):
    few = {name: column[:1500] for name, column in rows.items()}
    tuned = [
        fuzzylang.tune(fuzzylang.parse(changed(EDITED, ("cf 0.2", cf))), few)
        for cf in ("cf 0.99", "cf 1")
    ]
    nearly_full, full = ([rule.cf for rule in each.rules[:3]] for each in tuned)
    assert full == pytest.approx(nearly_full, abs=0.02)
    assert tuned[1].variables == fuzzylang.parse(WEAR).variables


def test_a_threshold_without_a_column_has_no_effect_on_the_fit(rows):
    system = fuzzylang.parse(EDITED)
    votes_alone = replace(system, outputs=system.outputs[:1], rules=system.rules[:3], source=None)
    alone = fuzzylang.tune(fuzzylang.parse(fuzzylang.dumps(votes_alone)), rows)
    assert fuzzylang.tune(system, rows).rules[:3] == alone.rules


def test_a_calibrated_file_is_left_as_it_is(rows):
    assert fuzzylang.tune(fuzzylang.parse(WEAR), rows).source.text == WEAR


def test_a_claim_about_a_score_holds_its_vote_back(rows):
    claim = 'test "blank" { given hours is missing  expect score(seal, leaks) >= 0.4 }'
    result = fuzzylang.tune(fuzzylang.parse(EDITED + claim), rows)
    assert run_tests(result).passed
    scores = fuzzylang.compile(result).scores(hours=[np.nan, 500])["seal"]["leaks"]
    assert scores == pytest.approx([0.45, 0.35], abs=0.06)


def test_a_threshold_is_fitted_to_decisions_through_the_score():
    hours = np.linspace(0, 500, 400)
    rows = {"hours": hours, "action": np.where(hours > 300, "inspect", "run")}
    result = fuzzylang.tune(fuzzylang.parse(WEAR), rows, only="cf")
    assert fuzzylang.compile(result).infer(hours=[280, 320])["action"].tolist() == [
        "run",
        "inspect",
    ]
