"""Findings that were worked out by hand."""

import itertools
import math
import random

import pytest

import fuzzylang
from fuzzylang.checks import Config, examine, lint

XY = "input x in [0, 8] { partition a, b, c }\ninput y in [0, 8] { partition a, b, c }\n"
OUT = "output u in [0, 1] { partition p, q }\n"


def found(text, code):
    return lint(fuzzylang.parse(text), config=Config([code], budget=0.2))


def one_input(terms, *conditions, settings=""):
    rules = "".join(f"if x is {condition} then u is p\n" for condition in conditions)
    return f"settings {{ {settings} }} input x in [0, 8] {{ {terms} }}\n{OUT}{rules}"


def is_nan_at(text, witness):
    return math.isnan(fuzzylang.compile(fuzzylang.parse(text)).infer_one(*witness.values())[0])


@pytest.mark.parametrize(
    ("terms", "conditions", "place"),
    [
        ("a = ramp(3.3, 0) b = ramp(3.3, 8)", ["a", "b"], "x = 3.3"),
        ("a = rectangle(0, 3) b = rectangle(4, 8)", ["a", "b"], "x in (3, 4)"),
        ("a = rectangle(0, 3) b = ramp(3, 8)", ["a", "b"], None),
        ("a = triangle(0, 4, 8)", ["a"], "x = (0 or 8)"),
        ("a = triangle(0, 4, 8)", ["not a"], "x = 4"),
        ("a = 0.5 * triangle(0, 4, 8)", ["not a"], None),
        ("a = z_shape(0, 5) b = s_shape(5, 8)", ["a", "b"], "x in [4.999996, 5.000002]"),
        ("a = ramp(3, 0) b = ramp(5, 8)", ["(a weight 2 and b)"], "x in [3, 8]"),
        ("a = ramp(9, 0) b = ramp(5, 8)", ["(a weight 2 and b)"], None),
        ("a = gaussian(0, 1.1)", ["a"], None),
        ("a = sigmoid_bounded_difference(2, 1, 4, 3)", ["a"], "x in [5, 8]"),
        ("a = triangle(0, 4, 9)", ["a ^ 3"], "x = 0"),
    ],
)
def test_gaps_on_one_input(terms, conditions, place):
    text = one_input(terms, *conditions)
    gaps = found(text, "gap")
    assert [place in gap.message for gap in gaps] == [True] * bool(place)
    assert all(is_nan_at(text, gap.witness) for gap in gaps)


def test_a_curve_counts_down_to_the_floor():
    (gap,) = found(one_input("a = gaussian(0, 1)", "a"), "gap")
    assert f"x in [{math.sqrt(24 * math.log(10)):.7g}, 8]" in gap.message
    assert "below 1e-12" in gap.hint
    # At 8 the term is 3.3e-12, so a certainty of a fifth takes it under.
    assert found(one_input("a = gaussian(0, 1.1)", "a").strip() + " cf 0.2", "gap")


@pytest.mark.parametrize(("sigma", "gap"), [(1.6, False), (1.5, True)])
def test_a_product_of_small_degrees_falls_below_the_floor(sigma, gap):
    inputs = "".join(f"input {x} in [0, 8] {{ a = gaussian(0, {sigma}) }}" for x in "xy")
    text = f"settings {{ conjunction = product }} {inputs} {OUT} if x is a and y is a then u is p"
    assert (math.exp(-64 / sigma**2) < 1e-12) == gap
    assert [finding.code for finding in found(text, "gap")] == ["gap"] * gap


@pytest.mark.parametrize(
    ("conjunction", "gap"),
    [("product", False), ("mean", False), ("bounded_difference", True), ("drastic_product", True)],
)
def test_a_full_table_has_gaps_under_some_norms(conjunction, gap):
    rules = "".join(f"if x is {s} and y is {t} then u is p\n" for s in "abc" for t in "abc")
    text = f"settings {{ conjunction = {conjunction} }}\n{XY}{OUT}{rules}"
    gaps = found(text, "gap")
    assert [finding.code for finding in gaps] == ["gap"] * gap
    assert all(is_nan_at(text, finding.witness) for finding in gaps)


def test_a_conclusion_with_no_area_leaves_a_gap():
    outside = "output u in [0, 1] { p = triangle(0, 0.5, 1) q = triangle(-2, -1, 0) }"
    text = f"{XY}{outside} if x is a then u is p if x is not a then u is q"
    (gap,) = found(text, "gap")
    assert "`q`, with no area" in gap.hint
    assert is_nan_at(text, gap.witness)


@pytest.mark.parametrize(
    ("rules", "advice"),
    [
        ("if x is a then u is p if x is a and x is a then u is p", "changes no output"),
        ("if x is (a or b) then u is p if x is not c then u is p", "could change the outputs"),
        ("if x is not c then u is p if x is (a or b) then u is p", "changes no output"),
        ("settings { aggregation = sum } if x is a then u is p if x is a then u is p", "counts"),
        ("if x is a then u is p if x is a and y is (a or b or c) then u is p", "is missing"),
    ],
)
def test_a_duplicate_says_whether_it_can_go(rules, advice):
    (duplicate,) = found(XY + OUT + rules, "duplicate")
    assert advice in duplicate.hint
    assert bool(duplicate.fixes) == (advice == "changes no output")


def test_a_rule_that_simplify_deletes_is_not_offered_for_merging():
    rows = "if x is a and y is a then u is p\nif x is b and y is a then u is p\n"
    assert found(XY + OUT + rows, "mergeable")
    assert not found(f"{XY}{OUT}{rows}if x is a then u is p", "mergeable")


def test_a_duplicate_under_weights_says_which_cells_are_meant():
    rules = "if x is a weight 3 and y is a then u is p if x is a weight 2 and y is c then u is p"
    (duplicate,) = found(f"settings {{ conjunction = mean }} {XY}{OUT}{rules}", "duplicate")
    assert "0.5 or more where x is a\n" in duplicate.hint


def test_a_silent_rule_that_fires_out_of_range_is_not_deleted():
    terms = "a = rectangle(0, 8) far = ramp(9, 10)"
    assert found(one_input(terms, "a", "far"), "never-fires")[0].fixes
    extended = one_input(terms, "a", "far", settings="outside = extend")
    assert not found(extended, "never-fires")[0].fixes


def test_a_rule_gets_one_finding_of_a_code_for_all_its_outputs():
    rules = "if x is a then u is p\nif x is a then v is p\nif x is a then u is q and v is q"
    (conflict,) = found(f"{XY}{OUT}output v {{ p, q }}\n{rules}", "conflict")
    assert (conflict.line, [other.span.line for other in conflict.related]) == (7, [5, 6])


@pytest.mark.parametrize("settings", ["", "settings { conjunction = mean }"])
@pytest.mark.parametrize("output", [OUT, "output u { p, q }\n"])
@pytest.mark.parametrize(
    ("second", "opposed"), [("q", True), ("not p", True), ("not q", False), ("p", False)]
)
def test_a_rule_can_conflict_with_itself(settings, output, second, opposed):
    text = f"{settings}{XY}{output}if x is b then u is p and u is {second}"
    report = examine(fuzzylang.parse(text), config=Config(["conflict"]))
    message = f"this rule concludes both `u is p` and `u is {second}`"
    assert [(f.message, f.witness["x"]) for f in report.diagnostics] == [(message, 4)] * opposed
    assert report.verdicts[0].consistency.phrase == ("has conflicts" if opposed else "consistent")
    assert not found(text + "  # lint: allow conflict", "conflict")


@pytest.mark.parametrize(
    ("first", "second", "conclusion"),
    [
        ("x is a", "y is a", "q"),
        ("x is a", "y is a", "p"),
        ("x is a", "x is a and y is a", "q"),
        ("x is a", "x is a and y is a", "p"),
        ("x is not a", "x is not a and y is a", "q"),
        ("x is a or y is a", "x is not a", "p"),
        ("x is (a or not a)", "y is a", "q"),
    ],
)
def test_a_lone_term_is_judged_as_if_it_had_a_neighbour(first, second, conclusion):
    def findings(neighbour):
        inputs = "".join(f"input {x} in [0, 8] {{ a = ramp(5, 2) {neighbour} }}\n" for x in "xy")
        text = f"{inputs}{OUT}if {first} then u is p\nif {second} then u is {conclusion}"
        codes = ["conflict", "duplicate", "subsumed", "overlap", "always-true", "mergeable"]
        reported = lint(fuzzylang.parse(text), config=Config(codes))
        return [(f.code, f.severity, f.message.replace("is b", "is not a")) for f in reported]

    assert findings("") == findings("b = ramp(2, 5)") != []


def test_every_cell_is_not_called_everywhere():
    text = one_input("a = ramp(3, 0) b = ramp(5, 8)", "(a or b)") + "always u is q"
    (conflict,) = found(text, "conflict")
    assert conflict.message.endswith("concludes `u is p` in every cell")


@pytest.mark.parametrize(
    ("top", "beside", "left"),
    [
        ("", "", {"conflict", "gap"}),
        ("", "# lint: allow conflict", {"gap"}),
        ("", "# on purpose # lint: allow gap", {"conflict", "gap"}),
        ("# lint: allow gap, conflict\n", "", set()),
        ("# Title\n\n# Lint: allow gap (it stays off)\n", "", {"conflict"}),
        ("system s  # lint: allow gap\n", "", {"conflict"}),
        ("system s\n# lint: allow gap\n\n", "", {"conflict"}),
        ("system s\n\n# lint: allow gap conflict\n", "", set()),
        ("# lint: allow conflict but the gap is a bug\n", "", {"gap"}),
    ],
)
def test_allow_comments(top, beside, left):
    text = f"{top}{XY}{OUT}if x is a then u is p\nif x is a then u is q {beside}\n"
    report = examine(fuzzylang.parse(text), config=Config(["gap", "conflict"]))
    assert {finding.code for finding in report.diagnostics} == left
    assert str(report.verdicts[0]) == "u: has conflicts, has gaps, redundancy not checked"


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("input x in [0, 8] {\npartition a, b, c  # lint: allow unused-term\n}\n{y}", "yy"),
        ("{y}input x in [0, 8] {\n# lint: allow unused-term\npartition a, b, c\n}\n", "yy"),
        ("system s\n# lint: allow unused-term\n{y}input x { a, b, c }\n", "xx"),
        ("system s\n# lint: allow unused-term\n\n{y}input x { a, b, c }\n", ""),
    ],
)
def test_allow_comments_on_declarations(text, left):
    text = text.replace("{y}", "input y in [0, 8] { partition a, b, c }\n")
    findings = found(f"{text}output u {{ p }} if x is a and y is a then u is p", "unused-term")
    assert "".join(finding.message[-2] for finding in findings) == left


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_rule_that_allows_conflicts_may_stand_anywhere(order):
    rules = [
        "if x is a then u is p  # lint: allow conflict",
        "if x is a then u is q",
        "if x is a then u is r",
    ]
    text = "\n".join([f"{XY}output u {{ p, q, r }}", *(rules[index] for index in order)])
    (conflict,) = found(text, "conflict")
    lines = [conflict.line, *(other.span.line for other in conflict.related)]
    assert sorted(order[line - 4] for line in lines) == [1, 2]


def test_many_tangled_rules_are_decided_and_a_small_budget_says_that_it_ran_out():
    rng = random.Random(0)
    lines = [f"input x{i} in [0, 8] {{ partition a, b, c }}" for i in range(12)]
    for _ in range(200):
        clauses = (f"x{i} is {rng.choice('abc')}" for i in rng.sample(range(12), 3))
        lines.append(f"if {' and '.join(clauses)} then u is p")
    system = fuzzylang.parse("\n".join([OUT, *lines]))
    report = examine(system)
    assert "undecided" not in str(report.verdicts) + str([f.code for f in report.diagnostics])
    hurried = examine(system, config=Config(["gap"], budget=1e-5))
    assert [finding.code for finding in hurried.diagnostics] == ["undecided"]
    assert hurried.verdicts[0].completeness.phrase == "completeness undecided"


def test_a_count_that_is_too_costly_is_a_lower_bound():
    wide = "a = gaussian(0, 4) b = gaussian(8, 4)"
    lines = [f"input x{i} in [0, 8] {{ {wide} }}" for i in range(16)]
    lines += [f"if x{i} is a and x{j} is a then u is p" for i, j in itertools.pairwise(range(16))]
    system = fuzzylang.parse("\n".join([OUT, *lines]))
    # Strings of 16 letters without two a's in a row are counted by a Fibonacci number.
    assert "covers 2,584 cells" in lint(system, config=Config(["missing-rule"]))[0].message
    assert "at least" in lint(system, config=Config(["missing-rule"], budget=0.001))[0].message


WIDE_TOPS = "input x in [0, 8] { a = trapezoid(0, 0, 5, 6) b = trapezoid(1, 2, 8, 8) }\n"
CRISP = "input x in [0, 8] { a = rectangle(0, 3) b = rectangle(3, 8) }\n"
APART = "input x in [0, 8] { a = ramp(3, 0) b = ramp(4, 8) }\n"
HEAVY = "input x in [0, 8] { a = ramp(9, 0) b = ramp(-1, 8) }\n"


@pytest.mark.parametrize(
    ("head", "first", "second", "severity", "place"),
    [
        (WIDE_TOPS, "x is a", "x is b", "warning", "x in [2, 5]"),
        (WIDE_TOPS, "x is very a", "x is b ^ 3", "warning", "x in [2, 5]"),
        (WIDE_TOPS, "x is a and z is on", "x is b and z is off", None, None),
        (WIDE_TOPS, "x is a and z is on", "x is b and z is on", "warning", "[2, 5] and z is on"),
        (WIDE_TOPS, "x is a", "x is b and z is on", "note", "[2, 5] and z is on"),
        (WIDE_TOPS + "settings { conjunction = mean }", "x is a", "x is b", "note", "[2, 5]"),
        (WIDE_TOPS.replace("b = ", "b = 0.9 * "), "x is a", "x is b", None, None),
        (CRISP, "x is a", "x is b", "warning", "x = 3"),
        (APART, "x is not a", "x is not b", "warning", "x in [3, 4]"),
        (HEAVY + "settings { disjunction = bounded_sum }", "x is (a or a)", "x is (b or b)",
         "warning", "both are fully true"),
    ],
)  # fmt: skip
def test_rules_that_are_both_fully_true_conflict(head, first, second, severity, place):
    text = f"{head} input z {{ off, on }} {OUT} if {first} then u is p cf 0.5\n"
    conflicts = found(f"{text}if {second} then u is q", "conflict")
    assert [(f.severity, place in f.message) for f in conflicts] == [(severity, True)] * bool(place)
    assert not found(f"{text}if {second} then u is p", "conflict")


@pytest.mark.parametrize(("value", "conflict"), [(4, True), (1.5, False)])
def test_both_rules_have_to_be_fully_true_at_what_a_stage_produces(value, conflict):
    stage = WIDE_TOPS.replace("input", "internal").replace(
        " }", f" c = triangle({value - 1}, {value}, {value + 1}) }}"
    )
    text = f"{stage}{OUT} always x is c if x is a then u is p if x is b then u is q"
    assert [f.code for f in found(text, "conflict")] == ["conflict"] * conflict


@pytest.mark.parametrize(
    ("default", "stage", "condition", "stand_in"),
    [
        ("", "", "x is a", None),
        ("default 2", "", "x is a", "a missing `x` counts as 2"),
        ("default 2", "", "x is a and z is on", None),
        ("default 2", "{", "m is p", "a missing `x` counts as 2"),
        ("default 8", "{", "m is q", None),  # which lies in the gap of `m`
        ("default 2", "{ settings { chaining = activation }", "m is p", "`x` counts as 2"),
        ("", "{", "m is p", None),
        ("", "default p { settings { missing = default }", "m is p", "its own safe state, p"),
        ("", "default p { settings { missing = default chaining = activation }", "m is p", None),
    ],
)
def test_a_safe_state_that_no_missing_input_reaches(default, stage, condition, stand_in):
    text = f"input x in [0, 8] {default} {{ partition a, b }} input z {{ off, on }}\n"
    if stage:
        text += f"internal m {stage} p, q }} if x is a then m is p\n"
        text += "if x is b then m is q\n" * (default != "default 8")
    text += "output u default safe { settings { missing = default } safe, ruled }\n"
    text += f"if {condition} then u is ruled if not ({condition}) then u is ruled"
    findings = found(text, "unreachable-safe-state")
    assert [stand_in in f.related[0].message for f in findings] == [True] * bool(stand_in)
    [result] = fuzzylang.compile(fuzzylang.parse(text)).infer_one(math.nan, None)
    assert result == ("ruled" if stand_in else "safe")


@pytest.mark.parametrize(
    ("term", "witness"), [("s_shape(0, 0.5)", 0), ("z_shape(7.5, 8)", 8), ("ramp(1e-9, 1)", 0)]
)
def test_a_witness_is_a_round_number(term, witness):
    (gap,) = found(one_input(f"a = {term}", "a"), "gap")
    assert gap.witness == {"x": witness}
