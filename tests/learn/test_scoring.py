import json
import math
from pathlib import Path

import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import log_loss, roc_auc_score

from fuzzylang.learn.scoring import probabilities
from fuzzylang.tables import write_table
from tests.learn.samples import blobs, labels

VOTES = """
input debt in [0, 1] { partition low, high }
output y { settings { aggregation = sum, odds = 81 } good, bad }
always y is good cf 0.5
if debt is high then y is bad cf 0.25
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("names", ["ab", "abc"])
def test_log_loss_and_auc_are_scikit_learns(names):
    random = np.random.default_rng(0)
    table = random.integers(1, 6, (300, len(names))).astype(float)  # with many ties
    table /= table.sum(axis=1, keepdims=True)
    actual, weights = labels(*(random.choice([*names], p=row) for row in table)), random.random(300)
    found = probabilities(dict(zip(names, table.T, strict=True)), actual, weights)
    areas = [
        roc_auc_score(actual == name, scores, sample_weight=weights)
        for name, scores in zip(names, table.T, strict=True)
    ]
    assert found.log_loss == pytest.approx(log_loss(actual, table, sample_weight=weights))
    assert found.auc == pytest.approx(np.mean(areas))


def test_the_calibration_curve_is_that_of_the_rarer_class():
    random = np.random.default_rng(0)
    chance = random.uniform(0, 0.2, 1000)
    actual = labels("ok", "bad")[(random.random(1000) < 2 * chance) * 1]
    found = probabilities({"bad": chance, "ok": 1 - chance}, actual, np.ones(len(actual)))
    observed, predicted = calibration_curve(actual == "bad", chance, n_bins=10, strategy="quantile")
    assert found.event == "bad"
    assert np.array(found.curve) == pytest.approx(np.c_[predicted, observed, [100] * 10])
    assert found.calibration_error == pytest.approx(abs(observed - predicted).mean())


def test_score_leads_with_probabilities_and_gives_always_only_its_own_rows(cli):
    Path("votes.fz").write_text(VOTES)
    Path("rows.csv").write_text("debt,y\n0,good\n1,good\n1,good\n1,bad\n")
    loss = -(math.log(0.9) + 2 * math.log(0.75) + math.log(0.25)) / 4
    first = cli("score", "votes.fz", "rows.csv").stdout.splitlines()[0]
    assert first == f"y on 4 rows: log loss {loss:.4f}, AUC 0.667, calibration error 0.087"
    [result] = json.loads(cli("score", "votes.fz", "rows.csv", "--format", "json").stdout)
    figures = [result[name] for name in ("log_loss", "auc", "calibration_error")]
    assert figures == pytest.approx([loss, 2 / 3, (0.1 + 3 * (1 / 3 - 0.25)) / 4])
    assert [(rule["support"], round(rule["error_share"])) for rule in result["rules"]] == [
        (1, 0),
        (3, 1),
    ]


def test_cross_validation_leads_with_log_loss_and_counts_the_inputs(cli):
    write_table("rows.csv", blobs() | {"idle": np.tile([0.0, 0, 0, 1, 1, 1], 25)})
    text = cli("learn", "rows.csv", "--target", "y", "--cv", "3").stdout
    assert "Held-out error (3 folds, seed 0) of y: log loss" in text
    assert "inputs used in 3 of 3 folds: a, b\n#   inputs used in 0 of 3 folds: idle" in text
