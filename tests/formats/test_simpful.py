"""Imports from simpful, judged by simpful."""

import math

import numpy as np
import pytest

import fuzzylang

sf = pytest.importorskip("simpful")


def system_of(*rules, operators=None, **variables):
    system = sf.FuzzySystem(operators, show_banner=False)
    for name, variable in variables.items():
        system.add_linguistic_variable(name, variable)
    system.add_rules(rules)
    return system


def three():
    return sf.AutoTriangle(3, ["low", "mid", "high"], [0, 10])


def assert_agrees(source, infer, tolerance, *options, beyond=2):
    saved = fuzzylang.parse(fuzzylang.dumps(fuzzylang.from_simpful(source, *options)))
    model, rng = fuzzylang.compile(saved), np.random.default_rng(2)
    for _ in range(10):
        row = {each.name: rng.uniform(-beyond, 10 + beyond) for each in saved.inputs}
        for name, value in row.items():
            source.set_variable(name, value)
        ours = {name.removesuffix("_next"): x for name, x in model.infer(row).items()}
        assert ours == pytest.approx(infer(), abs=tolerance)
    return saved


@pytest.mark.parametrize("aggregation", [max, sum, sf.probor])
def test_mamdani(aggregation):
    sets = [
        sf.TrapezoidFuzzySet(1, 1, 3, 6, "light"),
        sf.GaussianFuzzySet(7, 2, "heavy"),
        sf.FuzzySet([[4, 0], [6, 0.8], [9, 0.4]], term="odd", boundary_values=[0.1, 0]),
    ]
    source = system_of(
        "IF (level IS low) AND (rain IS light) THEN (speed IS low)",
        "IF (level IS mid) OR (NOT (rain IS odd)) THEN (speed IS mid) WEIGHT 0.5",
        "IF (level IS high) AND ((rain IS heavy) OR (rain IS odd)) THEN (speed IS high)",
        level=three(),
        rain=sf.LinguisticVariable(sets, universe_of_discourse=[0, 10]),
        speed=three(),
    )
    options = {"subdivisions": 500, "aggregation_function": aggregation}
    saved = assert_agrees(source, lambda: source.Mamdani_inference(**options), 0.02, aggregation)
    assert "partition low, mid, high" in fuzzylang.dumps(saved)


def test_sugeno_with_weights_constants_and_a_variable_that_it_also_sets():
    source = system_of(
        "IF (level IS low) AND (rain IS mid) THEN (level IS line) WEIGHT 0.5",
        "IF (level IS mid) OR_p (rain IS high) THEN (level IS still)",
        "IF (level IS high) AND (rain IS low) THEN (speed IS line)",
        operators=["AND_PRODUCT"],
        level=three(),
        rain=three(),
    )
    source.set_constant("gain", 1.5)
    source.set_crisp_output_value("still", -3)
    source.set_output_function("line", "gain * abs(level) ** 2 - max(rain, wind) / 4")
    saved = assert_agrees(source, lambda: source.inference(ignore_warnings=True), 1e-9)
    assert [each.name for each in saved.variables.values()] == [
        "level",
        "rain",
        "wind",
        "level_next",
        "speed",
    ]


@pytest.mark.parametrize(
    "fuzzy_set",
    [
        sf.TriangleFuzzySet(2, 6, 6, "a"),
        sf.SigmoidFuzzySet(4, 2, "a"),
        sf.InvSigmoidFuzzySet(4, 2, "a"),
        sf.DoubleGaussianFuzzySet(3, 1, 5, 2, "a"),
        sf.CrispSet(3, 7, "a"),
        sf.InvGaussianFuzzySet(5, 2, "a"),
        sf.DoubleGaussianFuzzySet(5, 1, 3, 2, "a"),
        sf.FuzzySet(function=lambda x: math.cos(x) ** 2, term="a"),
    ],
)
def test_every_kind_of_set(fuzzy_set):
    level = sf.LinguisticVariable([fuzzy_set], universe_of_discourse=[0, 10])
    rules = "IF (level IS a) THEN (y IS one)", "IF (NOT (level IS a)) THEN (y IS none)"
    source = system_of(*rules, level=level)
    source.set_crisp_output_value("one", 1)
    source.set_crisp_output_value("none", 0)
    notices = [each.message for each in fuzzylang.from_simpful(source).notices]
    sampled = any("`level is a`: a Python function, sampled" in text for text in notices)
    assert_agrees(source, source.inference, 1e-4 if sampled else 1e-12, beyond=0 if sampled else 2)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        ("level % 2", "the `%` in the output function `f`"),
        ("round(level)", "function `round`"),
        ("1 if level else 0", "no formula"),
    ],
)
def test_a_function_that_cannot_be_kept_is_refused_by_name(function, words):
    source = system_of("IF (level IS low) THEN (y IS f)", level=three())
    source.set_output_function("f", function)
    with pytest.raises(fuzzylang.FuzzyError, match=words):
        fuzzylang.from_simpful(source)


def test_the_largest_of_several_values():
    source = system_of("IF (level IS low) OR (NOT (level IS low)) THEN (y IS f)", level=three())
    source.set_output_function("f", "max(level, 3, 8 - level) + min(1, 2, level, 4)")
    assert_agrees(source, source.Sugeno_inference, 1e-12)


def test_a_system_that_has_no_rules_yet_is_refused():
    with pytest.raises(fuzzylang.FuzzyError, match="no rules yet"):
        fuzzylang.from_simpful(system_of(level=three()))


def test_terms_that_leave_a_partition_beyond_the_range_keep_their_shape():
    low = sf.FuzzySet([[0, 1], [10, 0], [11, 1], [12, 0]], term="low")
    high = sf.FuzzySet([[0, 0], [10, 1]], term="high")
    level = sf.LinguisticVariable([low, high], universe_of_discourse=[0, 10])
    source = system_of("IF (level IS low) THEN (speed IS low)", level=level, speed=three())
    assert fuzzylang.from_simpful(source).inputs[0].term("low").membership(11) == 1
