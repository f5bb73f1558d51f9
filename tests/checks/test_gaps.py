"""Gaps, terms with no area and the verdict, against the compiled code and by hand."""

import itertools
import json
import math
import re
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import fuzzylang
from fuzzylang import model as m
from fuzzylang.analysis.cells import Budget, find
from fuzzylang.analysis.gaps import find_gap, giving_values
from fuzzylang.checks import Config, examine, lint
from fuzzylang.rewrite.editing import edited
from fuzzylang.semantics.defuzzifiers import MAXIMA
from fuzzylang.semantics.norms import S_NORMS, T_NORMS
from tests import strategies
from tests.checks.rule_bases import crowded_systems, grid
from tests.checks.test_brute_force import columns_at

LEVEL = "input level in [0, 20] { partition low, high }\n"
MORE_EXAMPLES = settings(max_examples=settings().max_examples * 3)


def valve(terms, first="p", second="q", inference=""):
    return fuzzylang.parse(
        f"settings {{ {inference} }} {LEVEL} output valve in [0, 4] {{ {terms} }}\n"
        f"if level is low then valve is {first}\nif level is high then valve is {second}\n"
    )


def only(system, *codes):
    return lint(system, config=Config(codes, budget=0.02))


def unset(system, columns):
    return fuzzylang.compile(system).evaluate(columns).unfired[system.outputs[0].name]


@st.composite
def covered_tables(draw):
    """Some rule always fires, so that the conclusions alone decide whether there is a gap."""
    names = "xy"[: draw(st.integers(1, 2))]
    inputs = [m.Input(name, (0, 8), m.Input.partition((0, 8), "ab")) for name in names]
    place = strategies.places((0, 8))
    shapes = strategies.shapes((0, 8)) | place.map(lambda x: m.Triangle(x, x, x))
    shapes |= st.sampled_from([m.Rectangle(0, 8), m.Rectangle(8, 9), m.Triangle(1, 3, 5)])
    heights = st.sampled_from([1, 1, 0.75, 0.5, 0.3])
    terms = [m.Term(name, draw(shapes), draw(heights)) for name in "pq"]
    inference = m.Settings(
        conjunction=draw(st.sampled_from(["min", "min", "product"])),
        implication=draw(st.sampled_from(list(T_NORMS))),
        aggregation=draw(st.sampled_from(["max", "max", "sum", *S_NORMS])),
        defuzzifier=draw(st.sampled_from(["centroid", "bisector", "weighted_average", *MAXIMA])),
    )
    rules = [
        m.Rule(
            m.all_of(map(m.Is, names, cell)),
            [m.Conclusion("u", draw(st.sampled_from("pq")), draw(st.booleans()))],
            draw(st.sampled_from([1, 1, 1, 0.7])),
        )
        for cell in itertools.product("ab", repeat=len(names))
    ]
    return m.System(inputs, [m.Output("u", (0, 8), terms, inference)], rules)


@MORE_EXAMPLES
@given(covered_tables() | covered_tables() | strategies.systems())
def test_a_witness_has_no_value_and_a_complete_output_always_has_one(system):
    report = examine(system, config=Config(["gap"], budget=0.02))
    model = fuzzylang.compile(system)
    unfired = model.evaluate(grid(system, 32 if len(system.inputs) < 3 else 8)).unfired
    for verdict in report.verdicts:
        if verdict.completeness.phrase in ("complete", "complete within the ranges"):
            assert not unfired[verdict.output].any()
    for gap in (finding for finding in report.diagnostics if finding.code == "gap"):
        output = re.search("`(.*?)`", gap.message)[1]
        evaluation = model.evaluate(columns_at(gap.witness))
        assert evaluation.unfired[output][0] or "below 1e-12" in gap.hint


@given(crowded_systems() | strategies.systems(curved=False))
def test_the_regions_of_a_gap_leave_none_of_it_out(system):
    firing, budget = giving_values(system, system.outputs[0]), Budget()
    with patch("fuzzylang.analysis.gaps._REGIONS", 1000):
        gap, space = find_gap(firing, budget, 100 * budget.left), firing.space
    cubes = gap.cubes if gap else []
    assert not find(space, space.difference(space.full, [*cubes, *firing.maybe]), budget)


@pytest.mark.parametrize(
    ("terms", "first", "inference", "place", "cause"),
    [
        ("p = rectangle(0, 4) q = ramp(0, 4)", "not p", "", "(level = 0)", "is 1 throughout"),
        ("p = ramp(0, -1) q = ramp(0, 4)", "p", "", "(level = 0)", "lies outside the range"),
        (
            "p = triangle(1, 1, 1) q = ramp(0, 4)",
            "p",
            "defuzzifier = mean_of_maximum",
            "(level = 0)",
            "has no width",
        ),
        (
            "p = 0.25 * ramp(4, 0) q = 0.4 * ramp(0, 4)",
            "p",
            "implication = nilpotent_min",
            "level in [5, 12]",
            "0.75 or less",
        ),
        (
            "p = ramp(4, -4) q = ramp(0, 8)",
            "p",
            "implication = bounded_difference",
            "level = 10",
            "its height is 0.5",
        ),
        (
            "p = ramp(4, 0) q = ramp(0, 4)",
            "p",
            "implication = drastic_product",
            "level in (0, 20)",
            "below 1",
        ),
    ],
)
def test_a_conclusion_that_gives_no_value(terms, first, inference, place, cause):
    system = valve(terms, first, inference=inference)
    (gap,) = only(system, "gap")
    assert place in gap.message
    assert cause in gap.hint
    assert unset(system, columns_at(gap.witness)).all()
    assert not gap.fixes  # the rules are there already


@pytest.mark.parametrize(
    ("terms", "inference"),
    [
        ("p = 0.6 * ramp(4, 0) q = 0.5 * ramp(0, 4)", "implication = bounded_difference"),
        ("p = ramp(4, 1) q = ramp(0, 3)", "implication = drastic_product"),
        ("p = triangle(1, 1, 1) q = ramp(5, 6)", "defuzzifier = weighted_average"),
    ],
)
def test_conclusions_that_are_just_enough(terms, inference):
    system = valve(terms, inference=inference)
    assert not only(system, "gap", "no-area")
    assert not unset(system, {"level": np.linspace(0, 20, 201)}).any()


def test_a_power_moves_the_activation_that_a_low_term_needs():
    system = fuzzylang.parse(f"""settings {{ implication = bounded_difference }} {LEVEL}
        output u in [0, 1] {{ p = 0.875 * ramp(0, 1) }} if level is high ^ 3 then u is p""")
    assert "level in [0, 10]" in only(system, "gap")[0].message  # as 0.5³ is 1 - 0.875
    assert list(unset(system, {"level": [10, 10.001]})) == [True, False]


def test_the_complement_of_the_only_label_is_no_value():
    (gap,) = only(fuzzylang.parse("output door { shut } always door is not shut"), "gap")
    assert "no label to vote for" in gap.hint


def test_a_gap_with_two_causes_is_described_whole():
    system = fuzzylang.parse("""input v in [0, 8] { partition a, b, c, d, e }
        output w in [0, 1] { p = ramp(0, 1) q = ramp(1, 2) }
        if v is (b or c or d) then w is p  if v is e then w is q""")
    (gap,) = only(system, "gap")
    assert "v = (0 or 8)" in gap.message
    assert "`q` lies outside" in gap.hint
    assert gap.fixes[0].edits[0].text.strip() == "if v is a then w is ?"


def test_a_gap_says_when_there_is_more_of_it():
    labels = [f"t{i}" for i in range(12)]
    inputs = "".join(f"input {name} {{ {', '.join(labels)} }}" for name in "xy")
    rules = "".join(f"if x is {label} and y is not {label} then u is p\n" for label in labels)
    (gap,) = only(fuzzylang.parse(f"{inputs} output u {{ p }} {rules}"), "gap")
    assert "and there is more" in gap.hint
    # Bisection finds one input, and says nothing of the others.
    rules = "if x is low and y is low then u is p  if x is high or y is high then u is p cf 0.1"
    text = f"""settings {{ conjunction = product  implication = bounded_difference }}
        {LEVEL.replace("level", "x")} {LEVEL.replace("level", "y")}
        output u in [0, 1] {{ p = 0.8 * ramp(0, 1) }} {rules}"""
    assert "and there may be more" in only(fuzzylang.parse(text), "gap")[0].hint


def test_a_gap_keeps_a_region_when_there_are_no_steps_to_describe_it():
    system = fuzzylang.parse(f"{LEVEL} output u {{ p }} if level is low then u is p")
    gap = find_gap(giving_values(system, system.outputs[0]), Budget(), steps=0)
    assert (len(gap.cubes), gap.witness, gap.more) == (1, {"level": 20}, None)


@pytest.mark.parametrize("style", ["text", "json", "sarif", "github"])
def test_no_format_guesses_a_conclusion(cli, style):
    text = f"{LEVEL} output valve {{ shut, open }} if level is low then valve is shut"
    printed = cli("lint", "-", "--select", "gap", "--format", style, stdin=text).stdout
    if style == "sarif":
        printed = json.dumps(json.loads(printed)["runs"][0]["results"])
    assert set(re.findall(r"level is high then valve is (\w+|\?)", printed)) == {"?"}


@pytest.mark.parametrize(
    ("shape", "inference", "cause", "offer"),
    [
        ("triangle(3, 3, 3)", "", "has no width", "`q = singleton(3)`; `valve` is then"),
        ("rectangle(4, 5)", "", "only touches the range", "`q = singleton(4)`"),
        ("rectangle(3, 3)", "defuzzifier = bisector", "no width", "= weighted_average }`"),
        ("triangle(5, 5, 5)", "", "lies outside the range", None),
        ("points((1, 0))", "", "is 0 everywhere", None),
    ],
)
def test_a_term_with_no_area(shape, inference, cause, offer):
    system = valve(f"p = ramp(4, 0) q = {shape}", inference=inference)
    (finding,) = only(system, "no-area")
    assert cause in finding.message
    assert offer in finding.hint if offer else "singleton" not in finding.hint
    assert bool(finding.fixes) == bool(offer and not inference)
    for fix in finding.fixes:
        mended = fuzzylang.parse(edited(system.source, fix.edits).text)
        assert lint(mended) == []
        assert fuzzylang.compile(mended).infer_one(20) == (
            system.outputs[0].terms[1].shape.knots()[0],
        )


def test_a_term_outside_the_range_is_reported_once():
    findings = only(valve("p = ramp(4, 0) q = ramp(5, 6)"), "no-area", "term-out-of-range")
    assert [finding.code for finding in findings] == ["term-out-of-range"]


@pytest.mark.parametrize(
    ("outside", "terms", "completeness", "beyond"),
    [
        ("clamp", "a = triangle(-2, 0, 6) b = triangle(0, 6, 7)", "complete", None),
        ("missing", "partition a, b", "complete within the ranges", None),
        ("extend", "partition a, b", "complete within the ranges", None),
        ("extend", "a = triangle(-2, 0, 6) b = triangle(0, 6, 7)", "complete within the ranges", 7),
        ("extend", "a = triangle(-2, 0, 6) b = ramp(0, 6)", "complete within the ranges", -2),
        ("extend", "a = ramp(6, 0) b = triangle(0, 6, 6)", "complete within the ranges", 9),
    ],
)
def test_the_verdict_says_how_far_it_holds(outside, terms, completeness, beyond):
    system = fuzzylang.parse(f"""settings {{ outside = {outside} }} input v in [0, 6] {{ {terms} }}
        output w in [0, 1] {{ p = 0, q = 1 }} if v is a then w is p  if v is b then w is q""")
    remark = f"; beyond the ranges, v = {beyond} fires nothing" if beyond else ""
    (verdict,) = examine(system).verdicts
    assert str(verdict) == f"w: consistent, {completeness}, no redundant rules{remark}"
    assert beyond is None or math.isnan(fuzzylang.compile(system).infer_one(beyond)[0])


@pytest.mark.parametrize(
    ("setting", "condition"),
    [
        ("conjunction = bounded_difference", "v is b and v is c"),
        ("conjunction = nilpotent_min", "v is c and v is not c"),
        ("conjunction = drastic_product", "v is d and v is e"),
        ("disjunction = bounded_sum", "v is not (a or b or c or d or e or f)"),
        ("disjunction = nilpotent_max", "v is not (a or b or c or d or e or f)"),
        ("disjunction = bounded_sum", "v is very not (c or not c)"),
        ("", "v is c and v is e"),
    ],
)
def test_rounding_makes_no_rule_fire(setting, condition):
    system = fuzzylang.parse(f"""settings {{ {setting} }} output w {{ on }}
        input v in [-0.3, 0.7] {{ partition a, b, c, d, e, f }} if {condition} then w is on""")
    assert [finding.code for finding in only(system, "never-fires")] == ["never-fires"]
    assert unset(system, {"v": np.arange(-300, 701) / 1000}).all()


@pytest.mark.parametrize("conjunction", ["bounded_difference", "nilpotent_min", "drastic_product"])
def test_terms_that_add_up_to_more_than_one_do_fire_together(conjunction):
    system = fuzzylang.parse(f"""settings {{ conjunction = {conjunction} }} output w {{ on }}
        input v in [0, 9] {{ a = ramp(7, 3.01) b = ramp(3, 7) }} if v is (a and b) then w is on""")
    assert not only(system, "never-fires")
    assert fuzzylang.compile(system).infer_one(3.005) == ("on",)


def test_a_gap_at_the_peaks_of_a_partition_is_at_the_numbers_as_written():
    system = fuzzylang.parse("""input v in [-0.3, 0.7] { partition a, b, c, d, e, f }
        output w { on } if v is (a or c or e) then w is on""")
    assert "v = (-0.1, 0.3 or 0.7)" in only(system, "gap")[0].message
    assert unset(system, {"v": [-0.1, 0.3, 0.7]}).all()
