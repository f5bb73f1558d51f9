from itertools import pairwise, product
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import fuzzylang
from fuzzylang import engine
from fuzzylang.estimators import PittsDNFRegressor
from fuzzylang.learn import PittsDNF, WangMendel, Work, pitts, prepare
from fuzzylang.learn.pitts import Encoder, evolution
from fuzzylang.learn.pitts.evolution import (
    best_split,
    cover,
    grow,
    pareto_layers,
    refit_conclusions,
    tune,
)
from fuzzylang.learn.pitts.individual import assemble
from fuzzylang.model import And, FuzzyError, Not
from tests.learn.samples import blobs, examples, file_error, rule_texts, surface

FAULTS = {
    "conflict",
    "uncovered-data",
    "duplicate",
    "subsumed",
    "overlap",
    "never-fires",
    "undecided",
}


def with_donor(parent, random):
    donor = random.choice([assemble(parent.grid), *grow(parent.grid, 6)])
    return evolution.cross(parent, donor, random)


OPERATORS = {
    "cross": with_donor,
    "expand": evolution.expand,
    "merge": evolution.merge,
    "contract": evolution.contract,
    "shift_conclusion": evolution.shift_conclusion,
    "split": evolution.split,
    "best_split": lambda parent, _: best_split(parent),
    "refit": lambda parent, _: refit_conclusions(parent),
    "tune": lambda parent, _: tune(parent),
}


def assert_four_properties(system, columns, covered=False):
    """The linter judges the first three. The last is checked with the model's own scalars.

    Rules that have been `covered` give up that last one, and leave no gap instead.
    """
    codes = {finding.code for finding in fuzzylang.lint(system, data=columns)}
    assert not FAULTS & codes
    if covered:
        assert "gap" not in codes
        return
    inference = system.inference(system.outputs[0])
    rows = [
        {
            (v.name, t.name): t.membership(columns[v.name][row])
            for v in system.inputs
            for t in v.terms
        }
        for row in range(len(columns["y"]))
    ]
    for rule in system.rules:
        firing = [row for row in rows if rule.activation(lambda *k, row=row: row[k], inference) > 0]
        for clause in (
            rule.antecedent.operands
            if isinstance(rule.antecedent, And)
            else filter(None, [rule.antecedent])
        ):
            name = next(clause.propositions()).variable
            named = {p.term for p in clause.propositions()}
            listed = (
                system.variables[name].term_index.keys() - named
                if isinstance(clause, Not)
                else named
            )
            assert all(any(row[name, term] for row in firing) for term in listed)


def assert_true_to_rows(system, columns):
    """Each conclusion lies among its rows' values, or no term does and it is the nearest."""
    for output in system.outputs:
        centroids = np.array([term.over(output.domain).mass.centroid for term in output.terms])
        fired = dict(engine.activations(system, output, columns))
        for index, conclusion in system.conclusions(output):
            if len(values := columns[output.name][fired[index] > 0]):
                beyond = abs(centroids - centroids.clip(values.min(), values.max()))
                assert beyond[output.term_index[conclusion.term]] <= beyond.min() + 1e-9


@pytest.mark.parametrize("name", OPERATORS)
@settings(max_examples=4)
@given(seed=st.integers(0, 10**6), labels=st.integers(2, 5), grown=st.booleans())
def test_every_operator_keeps_the_four_properties(name, seed, labels, grown):
    random, columns = Random(seed), surface(20, seed, noise=1)
    found = examples(columns)
    encoder = Encoder(found, labels, labels, tune=True)
    grid = encoder.grid(found)
    individual = [*grow(grid, 5)][-1] if grown else assemble(grid)
    for operator in [*random.choices(list(OPERATORS.values()), k=4), *[OPERATORS[name]] * 4]:
        individual = operator(individual, random) or individual
    system = encoder.system(individual)
    assert_four_properties(system, columns)
    assert_true_to_rows(system, columns)
    for cell in individual.grid.best_cells(range(20)):
        assert any(rule.antecedent & cell == cell for rule in individual.rules)
    assert individual.error == pytest.approx(file_error(system, columns), rel=1e-7, abs=1e-12)


@settings(max_examples=10)
@given(seed=st.integers(0, 10**6), labels=st.integers(2, 5))
def test_covering_leaves_no_gap_and_no_overlap(seed, labels):
    columns = surface(12, seed, noise=1)
    found = examples(columns)
    encoder = Encoder(found, labels, labels, tune=False)
    grid = encoder.grid(found)
    covered = cover(assemble(grid), grid)
    system = encoder.system(covered)
    assert_four_properties(system, columns, covered=True)
    assert_true_to_rows(system, columns)
    assert covered.error == pytest.approx(file_error(system, columns), rel=1e-7, abs=1e-12)


def test_rules_reach_past_the_rows_of_their_label_or_the_header_says_where_not():
    x = np.append(np.linspace(0, 10, 30), np.linspace(0, 4, 30))
    kind = np.repeat(np.array(["dry", "wet"], object), 30)
    found = examples({"x": x, "kind": kind, "y": x * np.repeat([0.1, 20], 30)})
    covered, plain = (
        PittsDNF(5, False, generations=5, cover=c).learn(found).system for c in (True, False)
    )
    results = fuzzylang.compile(covered).infer(x=np.linspace(4, 10, 25), kind="wet")["y"]
    assert results.min() > 60
    assert "No `if` rule" not in fuzzylang.dumps(covered)
    assert "kind is wet" in plain.comments.before[-3]
    assert plain.comments.before[-3].startswith("No `if` rule fires where x is (high or very_high)")


@pytest.mark.parametrize("searched", [200, 25])
def test_without_cover_exactly_the_cells_that_hold_a_row_have_a_rule(monkeypatch, searched):
    monkeypatch.setattr(pitts, "_SEARCH_ROWS", searched)
    a, noise = np.random.default_rng(0).random((2, 80))
    columns = {"a": a, "b": a + 0.4 * noise, "y": noise + a**2}
    learned = PittsDNF(5, max_rules=12, generations=5, cover=False).learn(examples(columns))
    assert 3 <= len(learned.system.rules) <= 12
    for system in (point.system for point in learned.front[1:]):
        read = {p.variable for rule in system.rules for p in rule.propositions()}
        inputs = [variable for variable in system.inputs if variable.name in read]
        best = [engine.memberships(v, columns[v.name]).argmax(axis=0) for v in inputs]
        cells = np.array([*product(range(5), repeat=len(inputs))])
        peaks = {v.name: np.array(v.peaks)[k] for v, k in zip(inputs, cells.T, strict=True)}
        rows = {"a": cells[:, 0], "b": cells[:, 0]} | peaks
        firing = sum(level for _, level in engine.activations(system, system.outputs[0], rows))
        assert set(map(tuple, cells[firing > 0])) == set(zip(*best, strict=True))
        assert_true_to_rows(system, columns)


def test_several_targets_in_any_units_are_all_fitted_with_the_guarantees():
    columns = surface(120)
    columns["z"] = 1e6 * (columns["b"] - 5) ** 2
    learned = PittsDNF(5, generations=10).learn(prepare(columns, ["y", "z"]))
    assert [error.output for error in learned.errors] == ["y", "z"]
    shares = [error.loss / error.baseline for error in learned.errors]
    assert max(shares) < 0.15
    [picked] = (point for point in learned.front if point.rules == len(learned.system.rules))
    assert picked.train_error == pytest.approx(np.mean(shares))
    assert_four_properties(learned.system, columns, covered=True)
    assert_true_to_rows(learned.system, columns)
    x = np.linspace(0, 1, 20)[:, None]
    fitted = PittsDNFRegressor(2, generations=1, random_state=0).fit(x, np.hstack([x, -9 * x]))
    assert fitted.predict([[0], [1]]) == pytest.approx(np.array([[0, 0], [1, -9]]), abs=0.1)


def test_tuned_peaks_stay_apart_at_a_step():
    x = np.linspace(0, 12, 121)
    found = examples({"x": x, "y": (x > 5) + x / 100})
    peaks = PittsDNF(5, generations=20).learn(found).system.inputs[0].peaks
    assert 0.65 < np.diff(peaks).min() < 1.5


def test_the_search_starts_from_wang_mendels_antecedents():
    found = examples(surface(60))
    encoder = Encoder(found, 3, 3, tune=False)
    start = assemble(encoder.grid(found))
    proposed = {rule.antecedent for rule in WangMendel(labels=3).learn(found).system.rules}
    assert {rule.antecedent for rule in encoder.system(start).rules} == proposed


def test_an_expanding_rule_absorbs_what_it_swallows_and_contraction_is_repaired():
    values = np.array([0.0, 5, 10])
    found = examples({"x": values, "y": np.array([0.0, 0, 1])})
    encoder = Encoder(found, 3, 2, tune=False)
    start = assemble(encoder.grid(found))
    merged = evolution.impose(start, start.rules[0].antecedent | start.rules[1].antecedent, [0])
    assert rule_texts(encoder.system(merged)) == [
        "if x is (low or medium) then y is low",
        "if x is high then y is high",
    ]
    repaired = merged.changed([1], [])
    assert encoder.system(repaired) == encoder.system(start)


def test_pareto_layers():
    points = [(1, 9.0), (2, 5.0), (2, 7.0), (3, 5.0), (3, 8.0), (4, 1.0), (4, 1.0)]
    individuals = [SimpleNamespace(size=size, cost=cost) for size, cost in points]
    assert [[(i.size, i.cost) for i in layer] for layer in pareto_layers(individuals)] == [
        [(1, 9), (2, 5), (4, 1)],
        [(2, 7), (3, 5)],
        [(3, 8)],
    ]


@pytest.fixture(scope="module")
def learned():
    return PittsDNF(generations=15).learn(examples(surface()))


def test_it_predicts_new_rows_well(learned):
    fresh = surface(500, seed=1)
    assert file_error(learned.system, fresh) < 0.02 * fresh["y"].var()
    assert_four_properties(learned.system, surface(), covered=True)


def test_the_front_trades_rules_for_error_and_states_the_files_errors(learned):
    front = learned.front
    assert front[0].rules == 1
    assert all(a.rules < b.rules and a.train_error > b.train_error for a, b in pairwise(front))
    assert learned.system in [point.system for point in front]
    for point in front[::4]:
        assert point.train_error == pytest.approx(file_error(point.system, surface()))


def test_tuning_finds_a_knee_and_keeps_partitions_whole():
    x = np.linspace(0, 10, 101)
    found = examples({"x": x, "y": np.maximum(x - 8, 0)})
    even, tuned = (PittsDNF(3, tune, generations=30).learn(found) for tune in (False, True))
    assert even.system.inputs[0].peaks == (0, 5, 10)
    assert tuned.system.inputs[0].peaks == pytest.approx((0, 8, 10), abs=0.2)
    assert tuned.errors[0].loss < 0.05 * even.errors[0].loss
    for variable in tuned.system.variables.values():
        for value in np.linspace(*variable.bounds, 23):
            assert sum(term.membership(value) for term in variable.terms) == pytest.approx(1)


def test_the_default_pick_does_not_fit_noise_but_max_rules_overrides_it():
    found = examples(surface(40, noise=6))
    picked, forced = (
        PittsDNF(5, max_rules=most, generations=10).learn(found) for most in (None, 15)
    )
    best = min((p for p in forced.front if p.rules <= 15), key=lambda point: point.train_error)
    assert forced.system == best.system
    assert len(picked.system.rules) <= 4 < best.rules
    fresh = surface(2000, seed=1)
    assert file_error(picked.system, fresh) < file_error(forced.system, fresh)


def test_rules_bred_on_a_sample_are_completed_for_all_rows(monkeypatch):
    monkeypatch.setattr(pitts, "_SEARCH_ROWS", 25)
    columns = surface(200)
    learned = PittsDNF(labels=7, max_rules=20, generations=5).learn(examples(columns))
    assert len(learned.system.rules) <= 20
    assert_four_properties(learned.system, columns, covered=True)
    assert learned.front[-1].train_error == pytest.approx(
        file_error(learned.front[-1].system, columns)
    )


@pytest.mark.parametrize("share", [0, 0.3])
def test_an_early_stop_gives_sound_rules(share):
    work = Work(advance=lambda done, _: done >= share and work.stop.set())
    columns = surface(60)
    learned = PittsDNF(generations=10).learn(examples(columns), work)
    assert "Stopped early" in learned.system.comments.before[2]
    assert learned.errors[0].loss < 0.2 * learned.errors[0].baseline


@pytest.mark.parametrize(
    ("found", "cause"),
    [
        (examples(blobs()), "holds classes"),
        (examples(surface(7)), "needs at least 8, and the table gives 7"),
        (prepare(surface(), ["y", "kind"]), "`kind` holds classes"),
    ],
)
def test_what_it_cannot_learn_is_refused(found, cause):
    with pytest.raises(FuzzyError, match=cause):
        PittsDNF().learn(found)


def test_an_outlier_does_not_blind_the_tuned_search_to_an_input():
    x = np.append(np.linspace(0, 6, 99), 5000)
    [error] = (
        PittsDNF(7, generations=10).learn(examples({"x": x, "y": np.sin(x.clip(0, 6))})).errors
    )
    assert error.loss < 0.1 * error.baseline
