"""What `diff` says of tables, chains, safe states and hedged conclusions."""

import re
from dataclasses import replace

import pytest
from hypothesis import given, settings, strategies as st

import fuzzylang
from fuzzylang import parse
from fuzzylang.diff import Comparison, comparison_text
from tests import strategies
from tests.rewrite.stages import BY_ACTIVATION, HEATER

WARMER = HEATER.replace("Z: less  same", "Z: less  more")
NO_HALF = HEATER.replace("if demand is same and mode is auto then power is half", "")
TRIANGLES = "less = triangle(-2, -1, 0), same = triangle(-1, 0, 1), more = triangle(0, 1, 2)"


def lines(old, new):
    text = comparison_text(Comparison(parse(old), parse(new), budget=1e-6), ("a", "b"))
    return [line.strip() for line in text.splitlines()]


def test_a_changed_cell_is_followed_to_the_results(cli, write):
    rows = write("rows.csv", "error,trend,mode\n0,0,auto\n0,0,hold\n4,1,auto\n")
    result = cli("diff", write("a.fz", HEATER), write("b.fz", WARMER), "--data", rows)
    assert result.exit_code == 1
    assert re.sub(r"more than [\d.]+", "more than N", result.stdout).splitlines()[3:] == [
        "Proved:",
        "  internal demand",
        "    error is Z, trend is Z: demand was same, is now more (line 9, cell (Z, Z))",
        "  output power",
        "    follows the change in demand",
        "",
        "Size of the change (a bound holds within the ranges, where both have a value):",
        "  demand: the largest found is 1; it is never more than N",
        "    was 0, is now 1, at error = 0, trend = 0",
        "  power: the largest found is 50; it is never more than N",
        "    was 50, is now 100, at error = 0, trend = 0, mode = auto",
        "",
        "On rows.csv:",
        "  1 of 3 rows changes",
        "  power: 1 row; most on line 2",
        "    was 50, is now 100, at error = 0, trend = 0, mode = auto",
        "",
        "The outputs differ.",
    ]


def test_each_cell_is_named_as_its_table_names_it():
    old = """input a { p, q } input b { r, s } input c { on, off } output y { u, v }
        table y by b, a when c is on {
           p q
        r: u u
        s: v v
        }"""
    assert Comparison(parse(old), parse(old.replace("u u", "v v"))).outputs[0].changes == [
        "b is r, a is p when c is on: y was u, is now v (line 4, cell (r, p))",
        "b is r, a is q when c is on: y was u, is now v (line 4, cell (r, q))",
    ]


def test_a_table_is_the_same_as_its_rules():
    table = parse(HEATER)
    listed = parse(fuzzylang.dumps(replace(table, tables=(), rules=table.rules[::-1])))
    assert not listed.tables
    assert Comparison(table, listed).same


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (HEATER, BY_ACTIVATION, ["chaining was value, is now activation", "The outputs differ."]),
        (
            HEATER,
            HEATER.replace("4] {", "4] default 4 {"),
            ["input error", "the default was not set, is now 4"],
        ),
        (
            HEATER,
            "settings { missing = default }" + HEATER,
            [
                "output power is the same wherever the inputs are present and in range",
                "missing was propagate, is now default",
                "had no value, is now 0, at error is missing, trend = -1, mode = auto",
            ],
        ),
        (
            HEATER,
            HEATER.replace("power is half", "power is very half"),
            ["mode is auto and demand is same: power was half, is now very half (line 13)"],
        ),
        (
            HEATER,
            NO_HALF,
            [
                "gap opened where mode is auto and demand is same (demand = 0),"
                " if demand can come to that",
                "a gap opened at error = 0, trend = 0, mode = auto",
            ],
        ),
        (
            BY_ACTIVATION,
            BY_ACTIVATION.replace("is same and", "is (same or more) and"),
            ["mode is auto and demand is more: power was full, is now half and full (line 13)"],
        ),
        (
            HEATER.replace("demand in [-1, 1]", "demand in [-2, 2]").replace(
                "less, same, more }", "less at -1, same at 0, more at 1 }"
            ),
            HEATER.replace("[-1, 1] { partition less, same, more", f"[-2, 2] {{ {TRIANGLES}"),
            ["less is no longer the end of a partition, which stays 1 for the rules that read it"],
        ),
        (HEATER, HEATER.replace("internal", "output"), ["output demand was added"]),
        (
            HEATER,
            HEATER.replace("demand", "want"),
            ["internal demand may now be called want", "The outputs are proved to be the same."],
        ),
        (
            HEATER + "internal spare { p, q } always spare is p",
            HEATER + "internal spare { p, q } always spare is q",
            ["internal spare", "The outputs are proved to be the same."],
        ),
    ],
    ids=range(10),
)
def test_what_is_reported(old, new, expected):
    assert set(expected) <= set(lines(old, new))


def test_a_first_stage_opens_a_gap_behind_a_default():
    # The new table is antisymmetric, so `demand` is 0 wherever error = -4 * trend.
    power = Comparison(
        parse(NO_HALF.replace("P: same", "P: more")), parse(NO_HALF), budget=1e-6
    ).outputs[-1]
    point = power.largest.opened.point
    assert point["error"] == pytest.approx(-4 * point["trend"])
    assert (point["error"] > 0, point["mode"]) == (True, "auto")
    assert any(line.startswith("a gap opened at error = ") for line in power.changes)


@settings(max_examples=settings().max_examples // 10)
@given(st.data())
def test_the_changes_shown_between_any_two_chains_are_real(data):
    old, new = (data.draw(strategies.staged_systems(curved=False, max_rules=2)) for _ in "ab")
    found = Comparison(old, new, budget=0.01)
    assert comparison_text(found, ("a", "b")).endswith(".")
    for each in found.outputs if not (found.renamed or found.internals) else ():
        if change := each.largest and each.largest.change:
            for system, value in (old, change.old), (new, change.new):
                row = {v.name: [change.point.get(v.name)] for v in system.inputs}
                computed = fuzzylang.compile(system).evaluate(row).of(each.name)[0]
                assert value is None or computed == pytest.approx(value, rel=1e-4, abs=1e-3)


def test_a_stage_that_only_unchanged_rules_read_keeps_its_settings():
    old = HEATER.replace("demand in [-1, 1] {", "demand in [-1, 1] { settings { outside = extend }")
    assert old != HEATER
    found = lines(old, old.replace("Z: less  same", "Z: less  more"))
    assert "error is Z, trend is Z: demand was same, is now more (line 9, cell (Z, Z))" in found
