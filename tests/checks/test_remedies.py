"""What `gap` suggests, with the blanks filled in."""

import re

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import fuzzylang
from fuzzylang.checks import Config, lint
from fuzzylang.engine import activations
from fuzzylang.rewrite.editing import edited
from tests import strategies
from tests.checks.rule_bases import crowded_systems, fully_true, grid
from tests.checks.test_brute_force import columns_at, single_output

VALVE = "output valve in [0, 1] { partition shut, open }\n"
BELLS = "input flow in [0, 6] { slow = gaussian(0, 2) fast = gaussian(6, 2) }\n"
LEVEL = "input level in [0, 9] { partition a, b, c }\n"
FLOW = "input flow in [0, 6] { partition a, b, c }\n"


def suggested(text):
    [gap] = lint(fuzzylang.parse(VALVE + text), config=Config(["gap"]))
    return re.findall(r"^  if (.*) then valve is \?$", gap.hint, re.MULTILINE)


def rules(*conditions):
    return "".join(f"if {condition} then valve is shut\n" for condition in conditions)


@pytest.mark.parametrize(
    ("text", "conditions"),
    [
        pytest.param(
            "input level in [0, 9] { low = ramp(2, 0) high = ramp(7, 9) }"
            + BELLS
            + rules("level is (low or high) and flow is (slow or fast)"),
            ["level is not (low or high)"],
            id="a hole between straight terms, beside curves",
        ),
        pytest.param(
            "input level in [0, 9] { low = ramp(4, 3) mid = triangle(1, 5, 8) high = ramp(6, 9) }"
            + rules("level is low", "level is high"),
            ["level is (mid and not low)"],
            id="a term that reaches into the top of its neighbour",
        ),
        pytest.param(
            LEVEL + FLOW + rules("level is (a or b) and flow is (a or b)"),
            ["level is c", "level is (a or b) and flow is c"],
            id="two regions that overlap",
        ),
        pytest.param(
            "settings { conjunction = mean }"
            + LEVEL
            + FLOW
            + rules("level is (a or b) and flow is (a or b)"),
            ["not (level is not c or flow is not c)"],
            id="a mean would fire wherever either clause does",
        ),
        pytest.param(
            "input level in [0, 9] { a = triangle(0, 3, 6) b = ramp(3, 9) }"
            + rules("level is (a and b)"),
            ["level is not (a and b)"],
            id="no term fits",
        ),
    ],
)
def test_the_suggested_conditions(text, conditions):
    assert suggested(text) == conditions


def test_a_cell_that_another_rule_covers_in_part_is_not_to_be_filled_in():
    table = "table valve by level, flow {\n a b c\n a: shut shut shut\n b: shut - shut\n"
    table += " c: shut shut shut\n}\ninput pump { off, on }\n"
    text = LEVEL + FLOW + table + rules("level is b and flow is b and pump is on")
    assert suggested(text) == ["level is b and flow is b and pump is off"]


@pytest.mark.parametrize(
    ("middle", "flow", "conditions"),
    [
        ("triangle(0, 4, 9)", FLOW, []),
        ("gaussian(4, 0.3)", FLOW, []),
        ("gaussian(4, 3)", FLOW, ["level is (b and not (a or c))"]),
        ("triangle(-2, 4, 8)", FLOW, ["level is (b and not a)"]),
        pytest.param(
            "gaussian(4, 3)",
            "input flow in [0, 6] { a = sigmoid(3, -1) b = sigmoid(3, 1) c = ramp(5, 7) }\n",
            ["level is (b and not (a or c))"],
            id="no cell is ever fully true",
        ),
    ],
)
def test_a_cell_is_offered_only_if_it_is_as_narrow_as_a_rule(middle, flow, conditions):
    level = f"input level in [0, 9] {{ a = ramp(3, 0) b = {middle} c = ramp(5, 9) }}\n"
    table = "table valve by level, flow {\n a b c\n a: shut shut shut\n b: - - -\n"
    text = f"{level}{flow}{table} c: shut shut shut\n}}\n"
    assert suggested(text) == conditions
    [gap] = lint(fuzzylang.parse(VALVE + text), config=Config(["gap"]))
    assert ("b: ?" in gap.hint) == (not conditions)


def conflicts(system):
    findings = lint(system, config=Config(["conflict"], budget=0.02))
    pairs = ((f.line, other.span.line) for f in findings for other in f.related)
    return set(pairs)


def test_filled_in_rules_open_no_conflict_and_leave_the_working_rules_alone():
    filled = []

    @settings(max_examples=settings().max_examples * 2)
    @given(strategies.systems() | crowded_systems(), st.randoms(use_true_random=False))
    def holds(system, chance):
        old = fuzzylang.parse(fuzzylang.dumps(single_output(system)[0]))
        output = old.outputs[0]
        gaps = lint(old, config=Config(["gap"], budget=0.02))
        if not gaps or not gaps[0].fixes:
            return
        text = edited(old.source, gaps[0].fixes[0].edits).text
        names = [fuzzylang.syntax.print_name(term.name) for term in output.terms]
        new = fuzzylang.parse(re.sub(r"\?$", lambda _: chance.choice(names), text, flags=re.M))
        filled.append(new)
        assert conflicts(new) == conflicts(old)

        columns = grid(old, 8)
        certain = np.zeros(len(next(iter(columns.values()))), bool)
        for index, rows in fully_true(old, columns).items():
            certain |= rows & (old.rules[index].cf > 0)
        for index, rows in fully_true(new, columns).items():
            assert index < len(old.rules) or not (rows & certain).any()
        if " more" not in gaps[0].hint and "rules that fire in the gap" not in gaps[0].hint:
            fired = activations(new, new.outputs[0], columns_at(gaps[0].witness))
            assert any(values[0] > 0 for _, values in fired)

    holds()
    assert len(filled) > settings().max_examples // 4


@given(st.data(), st.booleans())
def test_filling_the_gaps_of_a_table_changes_no_result_at_the_peak_of_a_rule(data, as_table):
    middles = st.sampled_from(["triangle(1, 4, 7)", "triangle(0.5, 4, 6)", "triangle(-3, 4, 12)"])
    text = "output u in [0, 1] { p = 0, q = 1 }\n"
    for name in "xy":
        terms = f"a = trapezoid(0, 0, 1, 3) b = {data.draw(middles)} c = trapezoid(6.5, 7, 8, 8)"
        text += f"input {name} in [0, 8] {{ {terms} }}\n"
    cells = data.draw(st.sets(st.tuples(*[st.sampled_from("abc")] * 2), min_size=1, max_size=8))
    if as_table:
        rows = (f"{x}: " + " ".join("p" if (x, y) in cells else "-" for y in "abc") for x in "abc")
        text += "\n".join(["table u by x, y {", "a b c", *rows, "}\n"])
    else:
        text += "".join(f"if x is {x} and y is {y} then u is p\n" for x, y in sorted(cells))
    old = fuzzylang.parse(text)
    gaps = lint(old, config=Config(["gap"]))
    edits = [edit for gap in gaps for edit in gap.fixes[0].edits]
    new = fuzzylang.parse(edited(old.source, edits).text.replace("?", "q"))
    model, tops = fuzzylang.compile(new), {"a": [0, 1], "b": [4], "c": [7, 8]}
    for first, second in cells:
        assert all(model.infer_one(x, y) == (0,) for x in tops[first] for y in tops[second])
    if not any(" more" in gap.hint for gap in gaps):
        assert not np.isnan(model.infer(grid(new))["u"]).any()
