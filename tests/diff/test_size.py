"""The largest change, the bound on it, and the JSON that carries them."""

import json

import numpy as np
import pytest
from hypothesis import given, reject, settings, strategies as st

import fuzzylang
from fuzzylang import parse
from fuzzylang.diff import Comparison, comparison_text
from tests import strategies
from tests.diff.test_proof import edited
from tests.samples import FAN

FORMULA = "input x in [0, 1] {} input z in [0, 1] {} output y in [0, 9] { f = %s } always y is f"
LINE = """input x in [0, 4] { partition a, b, c, d, e }
    internal m in [0, 4] { partition a, b, c, d, e } output y in [0, 8] { twice = 2 * m }
    always y is twice """ + " ".join(f"if x is {term} then m is {term}" for term in "abcde")


def largest(old, new, **options):
    return Comparison(parse(old), parse(new), **options).outputs[-1].largest


def test_a_small_change_to_a_steep_output_is_bounded_closely():
    # x (1 - x) z / 25 is highest at (0.5, 1), where it is 0.01.
    found = largest(FORMULA % "8 * x + z", FORMULA % "8 * x + z + x * (1 - x) * z / 25")
    assert found.change.point == {"x": 0.5, "z": 1}
    assert found.change.size == pytest.approx(0.01)
    assert 0.01 - 1e-9 <= found.bound <= 0.0102


def test_a_spike_that_no_sample_meets_is_found():
    spike = "x + 3 * exp(-1e9 * ((x - 0.61713) ^ 2 + (z - 0.20931) ^ 2))"
    found = largest(FORMULA % "x", FORMULA % spike)
    assert found.change.size == pytest.approx(3, rel=1e-3)
    assert found.change.point == pytest.approx({"x": 0.61713, "z": 0.20931}, abs=1e-5)


def test_a_change_is_bounded_through_a_chain():
    found = largest(LINE, LINE.replace("c then m is c", "c then m is d"))
    assert found.change.size >= 2
    assert found.change.size <= found.bound <= found.change.size * 1.02


def test_no_bound_is_claimed_without_the_budget_for_it():
    found = Comparison(parse(FORMULA % "x"), parse(FORMULA % "z"), budget=1e-6)
    assert "y: the largest found is 1; no bound was proved" in comparison_text(found, "ab")


def test_a_bound_is_rounded_up():
    found = Comparison(parse(FORMULA % "x"), parse(FORMULA % "x + 0.12341"))
    assert "found is 0.12341; it is never more than 0.124" in comparison_text(found, "ab")


@settings(max_examples=max(settings().max_examples // 5, 12))
@given(st.data())
def test_no_row_changes_by_more_than_the_bound(data):
    old = data.draw(strategies.systems(curved=False, max_rules=3))
    try:
        new = data.draw(edited(old))
    except fuzzylang.FuzzyError:
        reject()
    random = np.random.default_rng(0)
    rows = {
        v.name: random.uniform(*v.range, 500) if v.range else random.choice(v.labels, 500)
        for v in new.inputs
    }
    before, after = (fuzzylang.compile(system).infer(rows) for system in (old, new))
    for each in Comparison(old, new, budget=0.03).outputs:
        output = new.variables[each.name]
        if each.largest and each.largest.bound is not None and not each.same_in_range:
            was, now = before[each.name], after[each.name]
            if output.nominal:
                assert all(a == b or None in (a, b) for a, b in zip(was, now, strict=True))
            else:
                error = 2 * new.accuracy(output) * np.ptp(output.range)
                assert not (abs(now - was) > each.largest.bound + error).any()


def test_json(cli, write):
    new = FAN.replace("dry then fan is medium", "dry then fan is fast")
    rows = write("rooms.csv", "temperature,humidity\n40,0\n5,5\n")
    result = cli("diff", write("a.fz", FAN), write("b.fz", new), "--data", rows, "--format", "json")
    found = json.loads(result.stdout)
    change = {"old": 50, "new": 100, "size": 50, "witness": {"temperature": 40, "humidity": 0}}
    assert (result.exit_code, found["verdict"]) == (1, "different")
    fan = found["outputs"]["fan"]
    assert [each["kind"] for each in fan["changes"]] == ["cells"]
    assert fan["largest"] == change
    assert 50 <= fan["bound"] <= 51
    assert (found["data"]["changed"], found["data"]["outputs"]["fan"]["example"]) == (1, change)
    same = json.loads(cli("diff", "a.fz", "a.fz", "--format", "json").stdout)
    assert (same["verdict"], same["outputs"]["fan"]["bound"]) == ("same", 0)


def test_in_json_a_gap_and_its_example_are_one_change(cli, write):
    new = write("b.fz", FAN.replace("if temperature is cold then fan is off", ""))
    found = json.loads(cli("diff", write("a.fz", FAN), new, "--format", "json").stdout)
    [gap] = (each["text"] for each in found["outputs"]["fan"]["changes"] if each["kind"] == "gap")
    assert "(temperature = 0), such as at temperature = 0" in gap


def test_json_has_null_for_what_is_missing(cli, write):
    new = write("b.fz", FAN.replace("[0, 40]", "[0, 40] default 0"))
    found = json.loads(cli("diff", write("a.fz", FAN), new, "--format", "json").stdout)
    gained = found["outputs"]["fan"]["gained"]
    assert found["verdict"] == "different_beyond_range"
    assert (gained["old"], gained["witness"]["temperature"]) == (None, None)
