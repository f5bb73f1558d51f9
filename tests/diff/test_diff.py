import itertools
import json
import random
import re

import pytest
from hypothesis import given, settings, strategies as st

import fuzzylang
from fuzzylang.diff import Comparison, comparison_text
from tests import strategies
from tests.samples import FAN

FASTER = FAN.replace("dry then fan is medium", "dry then fan is fast")


def changes(old, new):
    return Comparison(fuzzylang.parse(old), fuzzylang.parse(new), budget=1e-6).outputs[0].changes


def test_a_changed_rule_in_full(cli, write):
    result = cli("diff", write("a.fz", FAN), write("b.fz", FASTER))
    assert result.exit_code == 1
    assert re.sub(r"more than [\d.]+", "more than N", result.stdout).splitlines() == [
        "--- a.fz",
        "+++ b.fz",
        "",
        "Proved:",
        "  output fan",
        "    temperature is hot and humidity is dry: fan was medium, is now fast (line 6)",
        "",
        "Size of the change (a bound holds within the ranges, where both have a value):",
        "  fan: the largest found is 50; it is never more than N",
        "    was 50, is now 100, at temperature = 40, humidity = 0",
        "",
        "The outputs differ.",
    ]


def test_settings_terms_and_names():
    new = "settings { conjunction = product }" + FAN.replace("medium", "half").replace(
        "cold, mild, hot", "cold at 0, mild at 25, hot at 40"
    ).replace("humidity", "moisture")
    found = Comparison(fuzzylang.parse(FAN), fuzzylang.parse(new))
    assert found.renamed == {"humidity": "moisture"}
    assert found.inputs["temperature"] == [
        "the partition was cold at 0, mild at 20, hot at 40\n"
        "  and is now cold at 0, mild at 25, hot at 40",
    ]
    assert found.outputs[0].changes == [
        "conjunction was min, is now product",
        "medium is now called half",
    ]


LONG = "partition " + ", ".join(f"{name} at {k * 0.5}" for k, name in enumerate("adefghijkbc"))


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (
            "partition a, b, c",
            "partition a, b, d, c",
            ["a at 0, b at 5, c at 10", "a at 0, b at 3.33333, d at 6.66667, c at 10"],
        ),
        (
            "partition a, b, d, c",
            "partition a at 0, b at 3.3333333, d at 7, c at 10",
            ["b at 3.33333333, d at 6.66667,", "b at 3.3333333, d at 7,"],
        ),
        (
            LONG,
            LONG.replace("4.5", "4.6"),
            ["was ..., k at 4, b at 4.5, c at 5", "now ..., k at 4, b at 4.6, c at 5"],
        ),
        (
            "partition a, b, d, c",
            "b = triangle(0, 3, 7)",
            ["b was triangle(0, 3.33333, 6.66667), is now triangle(0, 3, 7)"],
        ),
    ],
)
def test_an_edited_partition_is_shown_as_one(before, after, expected):
    text = "input v in [0, 10] { %s } output w { on } if v is b then w is on"
    [change] = Comparison(*(fuzzylang.parse(text % x) for x in (before, after))).inputs["v"]
    lines = change.split("\n")
    assert all(part in line for part, line in zip(expected, lines, strict=True))


def test_renamed_variables_are_followed_into_formulas():
    old = "input a in [0, 1] {} output y in [0, 1] { f = -sin(a) * 2 + a } always y is f"
    new = "input b in [0, 1] {} output z in [0, 1] { f = -sin(b) * 2 + b } always z is f"
    found = Comparison(fuzzylang.parse(old), fuzzylang.parse(new))
    assert "The names differ; under the new ones" in comparison_text(found, ("a", "b"))


def test_a_conclusion_that_loses_its_area_opens_a_gap():
    old = """input v in [0, 6] { partition slow, fast } output w in [0, 9] { p = ramp(9, 0) q = Q }
        if v is slow then w is p  if v is fast then w is q"""
    lines = changes(old.replace("Q", "ramp(0, 9)"), old.replace("Q", "ramp(9, 12)"))
    assert "gap opened where v is fast (v = 6)" in lines


def test_a_changed_row_overrules_the_proof(cli, write, monkeypatch):
    monkeypatch.setattr("fuzzylang.diff.comparison.Proof.same_value", lambda proof, name: True)
    files = write("a.fz", FAN), write("b.fz", FASTER)
    result = cli("diff", *files, "--data", write("rows.csv", "temperature,humidity\n40,0\n"))
    assert "1 of 1 row changes" in result.stdout
    assert result.stdout.endswith("The outputs differ.\n")
    assert result.exit_code == 1


def report(cli, *arguments):
    return json.loads(cli("diff", *arguments, "--format", "json").stdout)


@pytest.mark.parametrize("settings", ["", "settings { outside = missing }"])
def test_a_rename_is_a_guess_and_nothing_that_rests_on_it_is_proved(cli, write, settings):
    files = write("a.fz", FAN), write("b.fz", settings + FAN.replace("humidity", "soil"))
    result = cli("diff", *files)
    assert result.exit_code == 1
    assert "Guessed:\n  humidity may now be called soil\n" in result.stdout
    assert not re.search(r"Proved|are proved", result.stdout)
    fan = report(cli, *files)["outputs"]["fan"]
    assert (fan["rests_on_guess"], fan["same"], fan["same_in_range"]) == (True, False, False)


def test_each_file_reads_its_own_columns(cli, write):
    files = write("a.fz", FAN), write("b.fz", FAN.replace("humidity", "soil"))
    both = write("both.csv", "temperature,humidity,soil\n40,0,100\n40,100,0\n0,0,100\n")
    found = report(cli, *files, "--data", both)
    assert (found["verdict"], found["renamed"], found["data"]["changed"]) == ("different", {}, 2)
    one = write("one.csv", "temperature,soil\n40,0\n")
    assert "no column `humidity`" in cli("diff", *files, "--data", one).stderr
    found = report(cli, *files, "--data", one, "--column", "humidity=soil")
    assert (found["verdict"], found["data"]["changed"]) == ("renamed", 0)
    capital = write("c.fz", FAN.replace("humidity", "Humidity"))
    assert report(cli, "a.fz", capital, "--data", both)["data"]["changed"] == 0


def test_a_difference_that_is_put_down_to_rounding_is_shown(cli, write):
    text = """input v in [0, 1] { partition a, b }
        output w in [0, 2e6] { p = gaussian(1500000, 30000), q = gaussian(%d, 30000) }
        if v is a then w is p  if v is b then w is q"""
    files = write("a.fz", text % 1500000), write("b.fz", text % 1500007)
    arguments = *files, "--budget", 0.05, "--data", write("rows.csv", "v\n1\n")
    found = report(cli, *arguments)
    assert found["outputs"]["w"]["allowance"] == pytest.approx(7, rel=0.05)
    assert found["outputs"]["w"]["bound"] >= 7
    assert found["data"]["allowances"] == {"w": pytest.approx(7, rel=0.05)}
    assert re.search(r"up to 7[.\d]* were put down to rounding", cli("diff", *arguments).stdout)


def test_gaps_open_and_close():
    without = FAN.replace("if temperature is cold then fan is off", "")
    assert changes(FAN, without)[:2] == [
        "temperature is cold: fan was off, now has no rule (old line 4)",
        "gap opened where temperature is cold (temperature = 0)",
    ]
    assert changes(without, FAN)[1] == "gap closed where temperature is cold (temperature = 0)"


@pytest.mark.parametrize(
    ("before", "after", "place"),
    [
        ("ramp(4, 7)", "ramp(6, 7)", "x in [5, 6]"),
        ("[0, 10]", "[0, 12]", "x in (10, 12]"),
        ("{ on }", "{ on, off }", "k is off"),
    ],
)
def test_a_gap_opens_without_a_changed_rule(before, after, place):
    old = """input x in [0, 10] { low = ramp(5, 3), high = ramp(4, 7), box = rectangle(8, 10) }
        input k { on } output y { a }
        if x is (low or box) and k is on then y is a
        if x is high and x is not box and k is on then y is a cf 0.5"""
    if "12" in after:
        old = old.replace("ramp(4, 7)", "triangle(4, 7, 9)")
    [line] = (line for line in changes(old, old.replace(before, after)) if "gap" in line)
    assert line.startswith("gap opened")
    assert place in line


def test_conflicts_open_and_close():
    clashing = FAN + "if temperature is mild and humidity is dry then fan is not medium"
    place = "where temperature is mild and humidity is dry"
    assert f"conflict opened {place}: medium (line 5) and not medium (line 8)" in changes(
        FAN, clashing
    )
    assert any(line.startswith(f"conflict closed {place}") for line in changes(clashing, FAN))


TOPS = """input x in [0, 9] { a = trapezoid(0, 0, 3, 7), b = trapezoid(1, 4, 9, 9) }
    output y { off, on }
    if x is a then y is off
    if x is b then y is on
    """


@pytest.mark.parametrize(
    ("old", "top", "witness"),
    [
        (TOPS, "0, 0, 4, 7", 4),
        (TOPS.replace("if x is a then y is off", ""), "0, 0, 4, 7", 4),
        (TOPS, "0, 0, 9, 9", None),  # `a` comes to hold all of `b`
    ],
)
def test_conflicts_open_and_close_where_tops_overlap(old, top, witness):
    new = TOPS.replace("0, 0, 3, 7", top)
    for verb, lines in ("opened", changes(old, new)), ("closed", changes(new, old)):
        [line] = (line for line in lines if line.startswith("conflict"))
        found = re.fullmatch(rf"conflict {verb} at x = (.*): off \(.*3\) and on \(.*4\)", line)
        assert 4 <= float(found[1]) <= (witness or 9)


def test_a_conflict_that_stays_is_not_listed():
    old = TOPS.replace("0, 0, 3, 7", "0, 0, 5, 7")
    new = old.replace("0, 0, 5, 7", "0, 0, 6, 7").replace("is b", "is very b")
    assert not [line for line in changes(old, new) if line.startswith("conflict")]


def test_a_hedge_is_listed_and_a_merged_rule_is_not():
    old = FAN + "if humidity is dry and temperature is cold then fan is off"
    assert changes(old, FAN.replace("is mild then", "is very mild then")) == [
        "removed (old line 5): if temperature is mild then fan is medium",
        "added (line 5): if temperature is very mild then fan is medium",
    ]


@pytest.mark.parametrize(("aggregation", "listed"), [("max", False), ("sum", True)])
def test_a_deleted_copy_is_listed_only_where_it_counted(aggregation, listed):
    new = f"settings {{ aggregation = {aggregation} }}" + FAN
    old = new + "if temperature is mild then fan is medium"
    lines = changes(old, new + "if temperature is cold then fan is medium")
    assert any(line.startswith("removed") for line in lines) == listed


def test_a_narrowed_rule_is_told_by_its_cells_alone():
    wide = FAN.replace("is mild then", "is (mild or cold) then")
    assert changes(wide, FAN)[0].startswith(
        "temperature is cold: fan was off and medium, is now off"
    )
    assert not any(line.startswith(("added", "removed")) for line in changes(wide, FAN))
    hedged = changes(wide, FAN.replace("is mild then", "is very mild then"))
    assert "added (line 5): if temperature is very mild then fan is medium" in hedged


@pytest.mark.parametrize("defuzzifier", ["centroid", "weighted_average"])
def test_a_partition_spelt_as_triangles_in_the_same_range_is_explained(defuzzifier):
    old = f"settings {{ defuzzifier = {defuzzifier} }}" + FAN
    terms = (
        "off = triangle(-50, 0, 50), medium = triangle(0, 50, 100), fast = triangle(50, 100, 150)"
    )
    [line] = changes(old, old.replace("partition off, medium, fast", terms))
    assert line.startswith("it was integrated over [-50, 150], and is now over [0, 100]")


def test_a_change_that_no_sample_shows_is_still_no_pass(cli, write):
    old = write("a.fz", FAN)
    result = cli(
        "diff", old, write("b.fz", FAN.replace("fan is off", "fan is off cf 0.9999999999999"))
    )
    assert result.exit_code == 1
    assert "fan: none was found" in result.stdout
    assert "not proved to be the same" in result.stdout


def test_one_cell_among_millions_is_found():
    head = "".join(f"input x{i} in [0, 4] {{ partition a, b, c, d, e }}\n" for i in range(12))
    head += "output y in [0, 9] default 1 { p = 2, q = 9 }\n"
    rule = "if " + " and ".join(f"x{i} is {'bdc'[i % 3]}" for i in range(12)) + " then y is "
    found = Comparison(*(fuzzylang.parse(head + rule + term) for term in "pq")).outputs[0].largest
    assert (found.change.old, found.change.new) == pytest.approx((2, 9))


@pytest.mark.parametrize("seed", range(8))
def test_regions_match_a_walk_through_every_cell(seed):
    chance = random.Random(seed)
    head = "".join(f"input {name} {{ a, b, c }}\n" for name in "xyz") + "output o { p, q, r }\n"

    def rule():
        clauses = [
            f"{v} is {chance.choice(['a', 'b', 'not a', '(a or c)'])}"
            for v in chance.sample("xyz", 2)
        ]
        condition = chance.choice([" and ", " and ", " or "]).join(clauses)
        return f"if {condition} then o is {chance.choice('pqr')}\n"

    kept = "".join(rule() for _ in range(2))
    old, new = (fuzzylang.parse(head + kept + rule() + rule()) for _ in range(2))

    def concluded(system, cell):
        degrees = lambda name, term: float(cell[name] == term)  # noqa: E731
        inference = system.inference(system.outputs[0])
        return {r.conclusions[0].term for r in system.rules if r.activation(degrees, inference)}

    told = []
    for line in Comparison(old, new, most=99, budget=0.01).outputs[0].changes:
        if match := re.fullmatch(r"(conflict \w+|gap \w+) where ([^:]*).*", line):
            told.append((match[2], match[1]))
        elif match := re.fullmatch(r"(.*): o (.*), ((?:is )?now .*) \(.*", line):
            told.append((match[1], [set(re.findall(r"\b[pqr]\b", match[n])) for n in (2, 3)]))
    regions = [(fuzzylang.parse(f"{head} if {text} then o is p"), what) for text, what in told]
    for labels in itertools.product("abc", repeat=3):
        cell = dict(zip("xyz", labels, strict=True))
        before, after = concluded(old, cell), concluded(new, cell)
        expected = {
            "conflict opened": len(before) < 2 <= len(after),
            "conflict closed": len(after) < 2 <= len(before),
            "gap opened": bool(before and not after),
            "gap closed": bool(after and not before),
        }
        wanted = [what for what, holds in expected.items() if holds] + [[before, after]] * (
            before != after
        )
        said = [what for region, what in regions if concluded(region, cell)]
        assert all(what in wanted for what in said)
        assert all(what in said for what in wanted)


@settings(max_examples=max(settings().max_examples // 8, 8))
@given(st.data())
def test_any_two_systems_can_be_compared(data):
    old, new = (data.draw(strategies.systems(max_rules=3)) for _ in range(2))
    found = Comparison(old, new, budget=0.02)
    assert comparison_text(found, ("old", "new")).endswith(".")
    for each in found.outputs:
        if each.largest and (change := each.largest.change) and not found.renamed:
            row = {v.name: v.range[0] if v.range else None for v in new.inputs} | change.point
            value = fuzzylang.compile(new).explain(row)["outputs"][each.name]["value"]
            assert value == pytest.approx(change.new)


def test_rows_that_change(cli, write):
    write("rooms.csv", "Humidity;temperature\n0;10\n0;30\n0;40\n100;40\n;40\n")
    result = cli("diff", write("a.fz", FAN), write("b.fz", FASTER), "--data", "rooms.csv")
    assert result.stdout.splitlines()[-6:-2] == [
        "On rooms.csv:",
        "  2 of 5 rows change",
        "  fan: 2 rows; most on line 4",
        "    was 50, is now 100, at temperature = 40, humidity = 0",
    ]
    same = cli("diff", "a.fz", "a.fz", "--data", "rooms.csv")
    assert same.exit_code == 0
    assert "0 of 5 rows change" in same.stdout


def test_labels_against_numbers(cli, write):
    write("b.fz", FAN.replace("in [0, 100] { partition dry", "{ dry"))
    result = cli("diff", write("a.fz", FAN), "b.fz")
    assert result.exit_code == 1
    assert "was a number in [0, 100], is now nominal" in result.stdout
    assert "Not decided:" in result.stdout


def test_a_broken_file_is_an_error_not_a_difference(cli, write):
    assert cli("diff", write("a.fz", FAN), write("b.fz", "if")).exit_code == 2


def test_a_number_that_became_a_label_differs(cli, write):
    rules = "input x { p, q }  if x is p then y is a  if x is q then y is b  output y "
    old, new = (
        write("a.fz", rules + "in [0, 1] { a = 0  b = 1 }"),
        write("b.fz", rules + "{ a, b }"),
    )
    printed = cli("diff", old, new).stdout
    assert printed.endswith("The outputs differ.\n")
    assert "defuzzifier" not in printed
