from pathlib import Path
from threading import Event

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

import fuzzylang
from fuzzylang.estimators import AdditiveRulesClassifier, AdditiveRulesRegressor
from fuzzylang.learn import AdditiveRules, Work, cross_validate, kept_variables, prepare
from fuzzylang.learn.additive.conclusions import Amounts
from fuzzylang.learn.additive.fitting import Fit, Loss, Penalties, Problem, Vote
from fuzzylang.learn.additive.keeping import Constraints
from fuzzylang.learn.additive.writing import term_for
from fuzzylang.model import FuzzyError, Output
from fuzzylang.semantics.arrays import ARRAYS
from fuzzylang.tables import write_table
from fuzzylang.testing import run_tests
from tests import reference
from tests.learn.samples import (
    EXPECTED_FAILED_CHECKS,
    blobs,
    examples,
    file_error,
    labels,
    rule_texts,
    surface,
)

HEATER = """
# The fitter's rules.
input a in [0, 10] { partition small, big }
input mode { auto, hold }
output y in [0, 20] { partition little at 0, much at 10, most at 20 }
if a is small and mode is auto then y is little  # from the manual
if a is big then y is much
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def learned(columns, **options):
    return AdditiveRules(**options).learn(examples(columns)).system


def ends(system, name):
    knots = system.variables[name].terms[0].shape.knots()
    return [knots[0], knots[-1]]


def learned_keeping(text, columns):
    kept = fuzzylang.parse(text)
    rows = prepare(columns, ["y"], kept_variables(kept), keep=kept.variables)
    return fuzzylang.parse(fuzzylang.dumps(AdditiveRules(keep=kept).learn(rows).system))


def loans(rows, seed=0, bias=0.0):
    """Two classes, and the true chance of `bad`."""
    random = np.random.default_rng(seed)
    debt, age = random.uniform(0, 1, (2, rows))
    owner = random.choice(labels("rents", "owns"), rows)
    chance = 1 / (1 + np.exp(2 - bias - 4 * debt + 2 * (owner == "owns") * (age > 0.5)))
    y = np.where(random.random(rows) < chance, "bad", "good").astype(object)
    return {"debt": debt, "age": age, "owner": owner, "y": y}, chance


def with_blanks(columns, name="age"):
    """Half of the `bad` rows, and few of the others, lose their value."""
    chance = np.where(columns["y"] == "bad", 0.5, 0.05)
    blank = np.random.default_rng(0).random(len(chance)) < chance
    nothing = np.array(None if columns[name].dtype == object else np.nan)
    return columns | {name: np.where(blank, nothing, columns[name])}


def chances(system, table):
    return fuzzylang.compile(fuzzylang.parse(fuzzylang.dumps(system))).scores(table)["y"]["bad"]


def heater(rows=300, seed=0):
    """What `HEATER` gives, and 5 more where `b` is above 6."""
    random = np.random.default_rng(seed)
    a, b = random.uniform(0, 10, (2, rows))
    columns = {"a": a, "b": b, "mode": labels(*["auto"] * rows)}
    y = fuzzylang.compile(fuzzylang.parse(HEATER)).infer(columns)["y"]
    return columns | {"y": y + 5 * np.clip(b - 6, 0, 1) + random.normal(0, 0.1, rows)}


def test_a_known_sum_is_recovered_in_as_few_rules_by_importance():
    system = learned(surface(400))
    assert [text.split(" then")[0] for text in rule_texts(system)] == [
        "always y is baseline",
        "if a is high",
        "if b is high",
        "if kind is old",
    ]
    assert ends(system, "b") == pytest.approx([6, 10], abs=0.05)
    assert "idle" not in system.variables
    assert file_error(system, surface(seed=1)) < 1.3 * 0.1**2


def test_a_threshold_is_found_between_the_quantiles_and_only_where_it_applies():
    random = np.random.default_rng(1)
    a, kind = random.uniform(0, 100, 800), random.choice(labels(*"pqrstu"), 800)
    y = 10.0 * (a > 83) * np.isin(kind, ["q", "t"]) + random.normal(0, 0.3, 800)
    system = learned({"a": a, "kind": kind, "y": y})
    assert rule_texts(system)[1].startswith("if a is high and kind is (q or t) then y is much_hi")
    assert ends(system, "a") == pytest.approx([83, 83], abs=1.5)


def test_noise_gives_a_constant_that_still_answers_every_row():
    random = np.random.default_rng(0)
    columns = dict(zip("abcdy", random.normal(size=(5, 200)), strict=True))
    result = AdditiveRules().learn(examples(columns))
    assert rule_texts(result.system) == ["always y is baseline"]
    assert "better than a constant" in result.notices[0].message
    answers = fuzzylang.compile(result.system).infer(columns)["y"]
    assert answers == pytest.approx(np.full(200, columns["y"].mean()), abs=0.01)


@pytest.mark.parametrize("factor", [1e-30, 1e30])
def test_units_do_not_matter(factor):
    def scaled(columns):
        return {k: v if v.dtype == object else v * factor for k, v in columns.items()}

    assert file_error(learned(scaled(surface())), scaled(surface(seed=1))) < 0.015 * factor**2


@pytest.mark.parametrize("count", [2, 3])
def test_inputs_that_matter_only_together_are_found(count):
    bits = np.random.default_rng(0).integers(2, size=(6, 400))
    columns = dict(zip("abcdef", bits.astype(float), strict=True))
    columns["y"] = labels("even", "odd")[bits[:count].sum(axis=0) % 2]
    assert file_error(learned(columns), columns) == 0


def test_one_row_may_outweigh_all_others():
    x, weights = np.arange(8.0)[:, None] ** 2, [1e6, *[0.5] * 7]
    with pytest.warns(UserWarning, match="no rule"):
        fitted = AdditiveRulesRegressor().fit(x, x[:, 0] + 3, sample_weight=weights)
    assert fitted.predict([[0]]) == pytest.approx(3, abs=0.5)


def test_limits_on_size_hold():
    columns = surface(300, noise=0.01)
    columns["y"] = np.sin(columns["a"]) * columns["b"] * columns["idle"]
    system = learned(columns, max_rules=6, max_conditions=2, labels=4)
    assert len(system.rules) == 6
    assert max(len({p.variable for p in rule.propositions()}) for rule in system.rules) == 2
    assert max(len(term.shape.knots()) for each in system.inputs for term in each.terms) <= 4


def test_probabilities_are_near_the_true_ones_and_come_from_the_file():
    table = pd.DataFrame(loans(3000)[0])
    fitted = AdditiveRulesClassifier().fit(table.drop(columns="y"), table["y"])
    columns, chance = loans(1000, seed=1)
    fresh = pd.DataFrame(columns).drop(columns="y")
    found = fitted.predict_proba(fresh)[:, 0]
    assert np.mean(abs(found - chance)) < 0.03
    saved = fuzzylang.parse(fuzzylang.dumps(fitted.system_))
    assert list(found) == list(fuzzylang.compile(saved).scores(fresh)["y"]["bad"])
    rows = fresh[[each.name for each in saved.inputs]][:20].to_numpy()
    assert [reference.evaluate(saved, row)[0] for row in rows] == list(fitted.predict(fresh[:20]))


def test_a_rare_class_keeps_its_true_share_when_rows_are_sampled(monkeypatch):
    monkeypatch.setattr("fuzzylang.learn.additive._SEARCH_ROWS", 1000)
    monkeypatch.setattr("fuzzylang.learn.additive._FIT_ROWS", 3000)
    columns, chance = loans(20_000, bias=-4)
    found = fuzzylang.compile(learned(columns)).scores(columns)["y"]["bad"]
    assert found.mean() == pytest.approx(chance.mean(), rel=0.15)
    assert np.corrcoef(found, chance)[0, 1] > 0.95


def test_scarce_rules_vote_for_several_classes_at_once():
    random = np.random.default_rng(0)
    bits = random.integers(2, size=(3, 400)).astype(float)
    columns = {"p": bits[0], "q": bits[1], "r": bits[2]}
    columns["y"] = labels(*"abcdefgh")[([4, 2, 1] @ bits).astype(int)]
    system = learned(columns, max_rules=8)
    assert any(len(rule.conclusions) > 1 for rule in system.rules)
    assert file_error(system, columns) == 0


def test_the_hessian_of_votes_is_that_of_the_loss(monkeypatch):
    monkeypatch.setattr("fuzzylang.learn.additive.fitting._LONGEST_STEP", np.inf)
    random = np.random.default_rng(0)
    loss = Loss(
        np.eye(4)[random.integers(4, size=30)].T, random.random(30), random.normal(size=(4, 30))
    )
    columns, members = random.random((3, 30)), loss.members([(0,), (0, 2), (3,)])

    def at(weights):
        return loss.expand(members.T * weights @ columns)

    start, steps = random.normal(size=3), 1e-6 * np.eye(3)
    descent = at(start).descent_along(columns, members)
    slopes = [at(start + step).value - at(start).value for step in steps]
    assert -1e6 * np.array(slopes) == pytest.approx(descent, abs=1e-4)
    bends = [descent - at(start + step).descent_along(columns, members) for step in steps]
    assert 1e6 * np.array(bends) == pytest.approx(at(start).hessian(columns, members), abs=1e-4)


def test_weights_decide_between_rows_that_disagree():
    x = np.tile(np.linspace(0, 1, 100), 2)[:, None]
    y, weights = np.concatenate([x[:100, 0], -x[:100, 0]]), np.repeat([0.9, 0.1], 100)
    fitted = AdditiveRulesRegressor().fit(x, y, sample_weight=weights)
    assert fitted.predict([[0.0], [1.0]]) == pytest.approx([0, 0.8], abs=0.05)


def test_holes_unknown_labels_and_far_values_are_answered():
    columns = surface()
    columns["a"][::10] = np.nan
    model = fuzzylang.compile(learned(columns))
    rows = {"a": [None, 1e9], "b": [3, -1e9], "kind": ["unheard of", None], "idle": 5}
    answers = model.infer(rows)["y"]
    assert ((answers >= 0) & (answers <= 17)).all()


@pytest.mark.parametrize("seed", range(3))
def test_trends_hold_even_against_the_data(seed):
    columns = surface(400, seed)
    a, b = columns["a"], columns["b"]
    columns["y"] += 2 * np.sin(2 * a) + a * np.cos(b) - 2 * b
    system = learned(columns, rises=["a"], falls=["b"], max_rules=12)
    grid = np.linspace(-1, 11, 61)
    for kind in "old", "new":
        y = fuzzylang.compile(system).infer(
            {"a": grid[:, None], "b": grid, "idle": 5, "kind": kind}
        )["y"]
        assert np.diff(y, axis=0).min() > -1e-9
        assert np.diff(y, axis=1).max() < 1e-9
    assert file_error(system, columns) < 0.3 * columns["y"].var()
    assert "expect y rises with a" in fuzzylang.dumps(system)


def test_a_trend_that_the_data_oppose_leaves_its_input_out():
    result = AdditiveRules(falls=["a"]).learn(examples(surface()))
    assert "a" not in result.system.variables
    assert "would fall with `a`" in result.notices[0].message


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (blobs(), {"rises": ["a"]}, "`y` holds classes"),
        (blobs(), {"threshold": 0.2}, "need two classes, but `y` holds 3 classes"),
        (surface(), {"event": "bad"}, "need two classes, but `y` holds numbers"),
        (loans(50)[0], {"event": "Bad"}, "no class `Bad`"),
        (loans(50)[0], {"threshold": 20}, "between 0 and 1"),
        (surface(), {"rises": ["kind"]}, "labels have no order"),
        (surface(), {"falls": ["idel"]}, "`idel`, which is not an input"),
        (surface(), {"rises": ["a"], "falls": ["a"]}, "both rise and fall"),
        (surface(5), {}, "too few rows"),
        (surface(), {"max_rules": 0}, "whole number"),
        (surface(), {"keep": fuzzylang.parse("output z { p, q }")}, "no output called `y`"),
        (surface(), {"keep": fuzzylang.parse(HEATER)}, "read `mode`"),
    ],
)
def test_what_cannot_be_done_is_refused(columns, options, message):
    with pytest.raises(FuzzyError, match=message):
        learned(columns, **options)


def test_stopping_keeps_the_rules_so_far():
    stop = Event()
    work = Work(advance=lambda share, status: share > 0 and stop.set(), stop=stop)
    result = AdditiveRules().learn(examples(surface()), work)
    assert "Stopped early" in fuzzylang.dumps(result.system)
    assert result.errors[0].loss < 0.2 * result.errors[0].baseline


def test_kept_rules_keep_their_meaning_and_only_the_rest_is_learned():
    system = learned_keeping(HEATER, heater())
    texts = rule_texts(system)
    assert texts[0] == "if a is small and mode is auto then y_expert is little"
    assert "# from the manual" in fuzzylang.dumps(system)
    assert {p.variable for rule in system.rules[2:] for p in rule.propositions()} == {"b"}
    fresh = heater(seed=1)
    stage = fuzzylang.compile(system).evaluate(fresh).of("y_expert")
    assert stage == pytest.approx(fuzzylang.compile(fuzzylang.parse(HEATER)).infer(fresh)["y"])
    assert file_error(system, fresh) < 0.02


@pytest.mark.parametrize(
    "test",
    [
        "given a in [0, 2], mode = auto expect y <= 6",
        "given a = 10, mode = auto expect y = 10 within 0.001",
        "given a = 10, mode = auto expect y = 10",
        "given mode = auto expect y rises with a",
    ],
)
def test_kept_tests_hold_although_the_data_break_them(test):
    columns = heater()
    columns["y"] += 3 * np.cos(columns["a"]) - 0.2 * columns["a"] * (columns["b"] < 3)
    system = learned_keeping(f'{HEATER} test "limit" {{ {test} }}', columns)
    assert run_tests(system).passed
    assert file_error(system, columns) < 1.001 * file_error(fuzzylang.parse(HEATER), columns)


def test_a_short_number_does_not_land_on_a_kept_limit():
    loss, votes = Loss(np.zeros((1, 4)), np.ones(4), np.zeros((1, 4)), True), (Vote((), (0,)),)
    fit = Fit.of(Problem((), loss, {}, votes, 1, 1, Penalties(1, 1, 1)), votes, np.array([0.504]))
    at_least_half = Constraints(np.ones((1, 1)), np.array([0.5]), margins=np.array([0.004]))
    output, _, _ = at_least_half.rounded(fit, Amounts(Output("y", (0, 1), ()), 0, 1))
    assert 0.5 + 1e-6 < output.term("baseline").constant <= 0.504


def test_an_exact_test_at_one_point_leaves_the_rest_free():
    test = 'test "exact" { given a = 0, mode = auto expect y = 0 }'
    columns = heater()
    columns["y"] += 0.05 * columns["a"] ** 2 - 5 * np.clip(columns["b"] - 6, 0, 1) + 0.05
    system = learned_keeping(HEATER + test, columns)
    assert run_tests(system).passed
    assert "if a is very big then" in fuzzylang.dumps(system)
    assert file_error(system, columns) < 0.02


def test_a_kept_limit_on_a_slope_is_no_limit_on_the_value():
    free = learned_keeping(HEATER, heater())
    kept = learned_keeping(f'{HEATER} test "gentle" {{ expect slope(y, a) <= -1000 }}', heater())
    assert kept.rules == free.rules


def test_a_kept_formula_and_safe_state_survive_and_a_bare_input_gets_terms():
    text = """
    input a in [0, 10] {}
    input b in [0, 10] {}
    output y in [0, 1] default 0 { settings { missing = default } line = a }
    always y is line
    """
    system = learned_keeping(text, surface(400))
    assert file_error(system, surface(seed=1)) < 0.02
    row = {"a": [None], "b": [9], "kind": ["new"], "idle": [1]}
    assert fuzzylang.compile(system).infer(row)["y"] == [0]


def test_a_kept_input_without_a_column_takes_its_default():
    text, columns = HEATER.replace("input mode", "input mode default auto"), heater()
    system = learned_keeping(text, {name: columns[name] for name in ("a", "b", "y")})
    always_auto = columns | {"mode": np.full(len(columns["y"]), "auto", object)}
    assert system.rules == learned_keeping(text, always_auto).rules
    found = prepare({name: columns[name][:100] for name in ("a", "b", "y")}, ["y"])
    [held_out] = cross_validate(AdditiveRules(keep=fuzzylang.parse(text)), found, 2)
    assert held_out.loss < held_out.baseline / 2


def test_kept_votes_stay_as_they_are():
    columns = surface(400)
    first = learned({name: columns[name] for name in ("a", "y")})
    system = learned_keeping(fuzzylang.dumps(first), columns)
    assert system.rules[: len(first.rules)] == first.rules
    assert file_error(system, surface(seed=1)) < 0.02


def test_kept_rules_for_classes_are_weighed_and_their_tests_hold():
    text = """
    input debt in [0, 1] { partition low, high }
    output y { good, bad }
    if debt is high then y is bad
    if debt is low then y is good
    test "deep in debt" { given debt in [0.7, 1] expect y = bad }
    """
    system = learned_keeping(text, loans(2000)[0])
    assert run_tests(system).passed
    assert {"owner", "age"} <= system.variables.keys()
    columns, chance = loans(500, seed=1)
    assert np.mean(abs(fuzzylang.compile(system).scores(columns)["y"]["bad"] - chance)) < 0.1


def test_given_terms_are_used_as_they_are():
    declaration = "input b in [0, 10] { partition none at 0, usual at 6, lots at 10 }"
    system = AdditiveRules().learn(examples(surface(), declaration)).system
    assert system.variables["b"].terms == fuzzylang.parse(declaration).inputs[0].terms
    assert any(text.startswith("if b is lots then") for text in rule_texts(system))


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        (surface() | {"y": surface(seed=5)["a"]}, []),
        (surface(), []),
        (surface(), ["--rises", "A", "--falls", "idle"]),
        (blobs(), []),
        (with_blanks(loans(400)[0]), ["--threshold", "0.3", "--rises", "debt"]),
        (heater(), ["--keep", "expert.fz"]),
    ],
)
def test_the_default_command_writes_a_file_that_passes_every_check(cli, columns, options):
    write_table("data.csv", columns)
    Path("expert.fz").write_text(
        HEATER.replace(", most at 20", "")
        .replace(" and mode is auto", "")
        .replace("input mode { auto, hold }", "")
    )
    assert cli("learn", "data.csv", "--target", "y", "-o", "rules.fz", *options).exit_code == 0
    named = cli("learn", "additive", "--target", "y", "data.csv", *options)
    assert named.stdout == Path("rules.fz").read_text()
    assert cli("fmt", "--check", "rules.fz").exit_code == 0
    linted = cli("lint", "--strict", "rules.fz")
    assert linted.exit_code == 0, linted.output
    assert "y: votes that add up, complete" in linted.stdout
    if "--rises" in options:
        assert cli("test", "rules.fz").exit_code == 0


def test_a_misspelt_method_is_not_taken_for_a_table(cli):
    assert "No such command" in cli("learn", "refun", "data.csv", "--target", "y").stderr


def test_lint_still_reports_a_vote_that_is_written_twice(cli):
    text = fuzzylang.dumps(learned(surface()))
    Path("rules.fz").write_text(text + text.splitlines()[-1] + "\n")
    assert "duplicate" in cli("lint", "rules.fz").output


@pytest.mark.filterwarnings("ignore:the column", "ignore:Skipping check", "ignore:no rule")
@pytest.mark.parametrize("estimator", [AdditiveRulesRegressor, AdditiveRulesClassifier])
def test_scikit_learns_checks_pass(estimator):
    results = check_estimator(
        estimator(3, max_rules=5), expected_failed_checks=EXPECTED_FAILED_CHECKS
    )
    assert "failed" not in {result["status"] for result in results}


@pytest.mark.parametrize(
    "guard",
    [
        "output alarm in [0, 1] default 1 { settings { missing = default } off = 0 }"
        " if a is small then alarm is off",
        "output alarm in [0, 1] { off = 0 } if a is small then alarm is off",
    ],
)
def test_another_result_answers_a_missing_input_as_it_did(guard):
    row = {"a": [None], "b": [1], "mode": ["auto"]}
    system = learned_keeping(HEATER + guard, heater())
    before = fuzzylang.compile(fuzzylang.parse(HEATER + guard)).infer({"a": [None], "mode": "auto"})
    np.testing.assert_equal(fuzzylang.compile(system).infer(row)["alarm"], before["alarm"])
    assert "have a default, for missing values: mode" in fuzzylang.dumps(system)


def test_a_value_that_counts_as_missing_gets_no_default():
    text = HEATER.replace("{ partition small", "{ settings { outside = missing } partition small")
    assert learned_keeping(text, heater()).variables["a"].default is None
    assert len(str(learned_keeping(HEATER, heater()).variables["a"].default)) <= 5


def test_kept_trends_that_differ_by_region_both_hold():
    text = """
    input a in [0, 10] { partition small, middle, big }
    output y in [-20, 40] { none = 0, much = 10 }
    if a is (small or big) then y is none
    if a is middle then y is much
    test "up" { given a in [0, 5] expect y rises with a }
    test "down" { given a in [5, 10] expect y falls with a }
    """
    columns = heater()
    columns["y"] += 3 * columns["a"]
    system = learned_keeping(text, columns)
    assert run_tests(system).passed
    assert "b" in system.variables


def test_a_trend_against_the_kept_rules_is_refused(cli):
    write_table("data.csv", heater())
    Path("expert.fz").write_text(HEATER.replace(" and mode is auto", ""))
    result = cli("learn", "data.csv", "--target", "y", "--keep", "expert.fz", "--falls", "a")
    assert result.exit_code == 2
    assert "the kept rules go against `y falls with a`" in result.stderr


def test_a_trend_against_a_kept_test_is_refused():
    kept = fuzzylang.parse(HEATER + 'test "up" { expect y rises with a }')
    rows = prepare(heater(), ["y"], kept_variables(kept), keep=kept.variables)
    with pytest.raises(FuzzyError, match="the kept test `up` says that `y` rises with `a`"):
        AdditiveRules(keep=kept, falls=["a"]).learn(rows)


def test_answers_that_a_kept_range_cuts_off_are_pointed_out():
    kept, columns = fuzzylang.parse(HEATER), heater()
    columns["y"] = np.where(np.arange(300) < 7, 50, columns["y"].clip(0, 20))
    rows = prepare(columns, ["y"], kept_variables(kept), keep=kept.variables)
    notices = AdditiveRules(keep=kept).learn(rows).notices
    assert "`y` is beyond its declared range in 7 rows" in [each.message for each in notices]


def test_balancing_a_class_of_one_row_leaves_the_others_learned():
    columns, chance = loans(600)
    columns["y"][0] = "fraud"
    rows = prepare(columns, ["y"], class_weight="balanced")
    scores = fuzzylang.compile(AdditiveRules().learn(rows).system).scores(columns)["y"]
    assert np.corrcoef(scores["bad"] / (scores["bad"] + scores["good"]), chance)[0, 1] > 0.9


def test_class_weights_do_not_move_what_stands_in_for_an_empty_cell():
    columns, _ = loans(600, bias=-3)
    plain, balanced = (prepare(columns, ["y"], class_weight=w) for w in (None, "balanced"))
    assert balanced.defaults == plain.defaults


def test_a_kept_limit_holds_where_many_inputs_are_all_at_their_worst():
    text = """
    input a in [0, 10] { partition small, big }
    output y in [-50, 50] { none = 0, much = 10 }
    if a is small then y is none
    if a is big then y is much
    test "cap" { given a in [0, 2] expect y <= 9 }
    test "beyond the range" { expect y <= 60 }
    """
    x = np.random.default_rng(0).uniform(0, 10, (7, 400))
    columns = dict(zip("abcdefg", x, strict=True))
    columns["y"] = x[0] + np.maximum(0, 2 - abs(x[1:] - 5)).sum(axis=0)
    system = learned_keeping(text, columns)
    assert run_tests(system).passed
    assert len(system.inputs) == 7


@pytest.mark.parametrize("name", ["size", "kind"])
def test_blanks_that_tell_something_get_a_term_and_no_value_carries_their_effect(name):
    random = np.random.default_rng(0)
    values = random.normal(50, 10, 1200) if name == "size" else random.choice(labels(*"ppq"), 1200)
    blank = random.random(1200) < 0.25
    y = labels("good", "bad")[(random.random(1200) < np.where(blank, 0.7, 0.15)) * 1]
    values[blank] = None
    system = learned({name: values, "y": y})
    assert system.variables[name].missing_term == "blank"
    found = chances(system, {name: values})
    assert found[blank] == pytest.approx(0.7, abs=0.07)
    assert found[~blank] == pytest.approx(0.15, abs=0.07)


def test_a_trend_gets_no_test_if_only_its_blanks_matter():
    size = np.tile([np.nan, 1, 2, 3], 20)
    system = learned({"size": size, "y": np.isnan(size) * 1.0}, rises=["size"])
    assert (system.variables["size"].missing_term, system.tests) == ("blank", ())


def test_a_number_gets_its_own_amount_at_blanks_beside_the_curve():
    columns = surface(400)
    columns["y"][::5] += 20 - columns["a"][::5]
    columns["a"][::5] = np.nan
    system = learned(columns)
    assert (system.variables["a"].missing_term, system.variables["a"].default) == ("blank", None)
    assert file_error(system, columns) < 0.02


def test_a_default_has_the_average_effect_and_is_not_the_commonest_value():
    random = np.random.default_rng(0)
    kind = random.choice(labels("safe", "middling", "risky"), 400, p=[0.5, 0.1, 0.4])
    size = random.exponential(1, 400).clip(0, 4)
    y = 4 * (kind == "middling") + 10 * (kind == "risky") + 3 * size + random.normal(0, 0.1, 400)
    system = learned({"kind": kind, "size": size, "y": y})
    assert system.variables["kind"].default == "middling"
    assert system.variables["size"].default == pytest.approx(size.mean(), abs=0.05)


@pytest.mark.parametrize(("event", "spoken"), [(None, "bad"), ("good", "good")])
def test_rules_on_two_classes_speak_of_one_and_give_their_rows(event, spoken):
    columns, _ = loans(800, bias=-1)
    system = learned(columns, event=event)
    assert {each.term for rule in system.rules for each in rule.conclusions} == {spoken}
    assert not any(" not " in text.split(" then ")[0] for text in rule_texts(system)[1:])
    rule = next(rule for rule in system.rules if rule.antecedent)
    truths = system.variables["debt"].term(rule.antecedent.term).membership(columns["debt"], ARRAYS)
    share = np.average(columns["y"] == spoken, weights=truths)
    assert rule.comments.beside.endswith(f", {truths.sum():.0f} rows, {share:.0%} {spoken}")


def test_a_trend_of_the_event_holds_against_the_data_and_is_proved():
    columns, _ = loans(800, bias=-1)
    columns["y"][abs(columns["debt"] - 0.7) < 0.07] = "good"
    system = learned(columns, rises=["debt"])
    found = chances(system, {"debt": np.linspace(0, 1, 101), "age": 0.7, "owner": "owns"})
    assert np.diff(found).min() >= 0
    assert found[-1] > 2 * found[0]
    assert "expect score(y, bad) rises with debt" in fuzzylang.dumps(system)
    assert run_tests(system).passed


def test_a_threshold_decides_what_is_predicted():
    table = pd.DataFrame(loans(400, bias=-1)[0])
    x, y = table.drop(columns="y"), (table["y"] == "bad") * 1
    fitted = AdditiveRulesClassifier(event=1, threshold=0.2).fit(x, y)
    assert list(fitted.predict(x)) == list((fitted.predict_proba(x)[:, 1] >= 0.2) * 1)
    assert fitted.predict(x).mean() > 1.5 * y.mean()


def test_no_effect_is_larger_than_its_rows_can_show():
    size = np.random.default_rng(0).uniform(0, 1, 200)
    system = learned({"size": size, "y": labels("good", "bad")[(size > 0.9) * 1]})
    low, high = chances(system, {"size": [0, 1]})
    assert 50 < high / (1 - high) / (low / (1 - low)) < 11 * np.sum(size > 0.8)


def test_a_bent_effect_is_one_rule_and_a_sum_has_no_interaction():
    random = np.random.default_rng(0)
    a, b = random.uniform(0, 10, (2, 400))
    system = learned({"a": a, "b": b, "y": -((a - 5) ** 2) + np.sqrt(b) + random.normal(size=400)})
    conditions = [text.split(" then")[0] for text in rule_texts(system)[1:]]
    assert [condition.split()[1] for condition in conditions] == ["a", "b"]
    assert "_or_over_" in conditions[0]
    assert " and " not in "".join(conditions)


@pytest.mark.parametrize(
    ("peaks", "heights", "taken", "name"),
    [
        ([0, 100], [0, 1], [], "high"),
        ([60, 20], [0, 1], [], "low"),
        ([0, 100], [0, 1], ["high"], "over_50"),
        ([0, 100], [0, 1], ["high", "over_50"], "over_50_variant"),
        ([95, 85], [0, 1], [], "under_90"),
        ([0.1, 0.2], [0, 1], [], "over_0.15"),
        ([10, 30, 70], [0, 1, 0], [], "from_20_to_50"),
        ([10, 30, 70], [1, 0, 1], [], "under_20_or_over_50"),
    ],
)
def test_a_plain_word_is_used_only_where_it_is_true(peaks, heights, taken, name):
    order = np.argsort(peaks)
    curve = np.array(peaks, float)[order], np.array(heights, float)[order]
    assert term_for(*curve, np.arange(101.0), taken).name == name
