"""A term for a missing value is one more cell to the checks, the rewrites and their proof."""

import itertools

import pytest
from hypothesis import given

from fuzzylang import dumps, model as m, parse
from fuzzylang.checks import Config, examine, lint, without
from fuzzylang.rewrite import same_outputs, simplify
from tests import reference, strategies
from tests.checks.rule_bases import crowded_systems, grid, numbered

LOAN = """
input income in [0, 200] { partition low, high  blank = missing }
output risk { good, bad }
if income is low then risk is bad
"""


def findings(text):
    return {each.code: each for each in lint(parse(text))}


def test_a_missing_value_without_a_rule_is_a_gap():
    gap = findings(LOAN + "if income is high then risk is good")["gap"]
    assert gap.message == "no rule sets `risk` where income is blank"
    assert gap.witness == {"income": None}
    assert "at income is missing, it is None" in gap.hint
    assert "if income is blank then risk is ?" in gap.hint


def test_rules_for_every_cell_lint_clean():
    assert not findings(LOAN + "if income is (high or blank) then risk is good")


def test_a_negated_term_holds_where_the_value_is_missing():
    rules = "if income is not low then risk is good\nif income is blank then risk is bad"
    found = findings(LOAN + rules)
    assert "gap" not in found
    assert found["conflict"].witness == {"income": None}


def test_a_missing_value_belongs_to_no_other_term():
    assert "never-fires" in findings(LOAN + "if income is (high and blank) then risk is good")


def test_an_input_may_tell_only_whether_it_is_missing():
    text = """
    input income in [0, 200] { blank = missing }
    output risk { good, bad }
    if income is blank then risk is bad
    """
    assert "if income is not blank then risk is ?" in findings(text)["gap"].hint
    assert not findings(text + "if income is not blank then risk is good")


@pytest.mark.parametrize(("condition", "undefined"), [("not high", True), ("low", False)])
def test_a_formula_has_no_value_where_its_input_is_missing(condition, undefined):
    found = findings(f"""
    input x in [0, 1] {{ partition low, high  blank = missing }}
    output y in [0, 1] {{ line = x  flat = 1 }}
    if x is {condition} then y is line
    if x is (high or blank) then y is flat
    """)
    assert ("undefined-formula" in found) == undefined


def rows_of(system):
    values = [dict.fromkeys(column) for column in grid(system, steps=4).values()]
    for own, variable in zip(values, system.inputs, strict=True):
        own.update({None: None} if variable.missing_term else {})
    return list(itertools.product(*values))


def fired(system, output, row):
    """The indices of the rules that fire; None if the output lacks a value that it reads."""
    stages = reference.Stages(system, row)
    if stages.lacks(output):
        return None
    inference = system.inference(output)
    rules = {index: system.rules[index] for index, _ in system.conclusions(output)}
    truths = {i: reference.truth(r.antecedent, stages.degree, inference) for i, r in rules.items()}
    return {index for index, truth in truths.items() if truth * rules[index].cf > 0}


chains = strategies.staged_systems(curved=False, stages=(2, 2), kinds=["nominal"])
systems = (crowded_systems() | chains).flatmap(strategies.with_missing_terms)


@given(systems.map(numbered))
def test_gaps_and_silent_rules_against_brute_force(system):
    found = lint(system, config=Config(["gap", "never-fires", "undecided"], budget=0.05))
    undecided = {each.line for each in found if each.code == "undecided"}
    gaps = {each.line: each for each in found if each.code == "gap"}
    silent = {
        each.line for each in found if each.code == "never-fires" and " for `" not in each.message
    }
    rows = rows_of(system)
    for line, output in enumerate(system.outputs, 1000):
        firing = [rules for row in rows if (rules := fired(system, output, row)) is not None]
        assert not silent.intersection(set().union(*firing))
        if line in gaps and "rules that fire in the gap" not in gaps[line].hint:
            assert fired(system, output, list(gaps[line].witness.values())) == set()
        elif line not in gaps.keys() | undecided and not isinstance(output, m.Internal):
            assert all(firing)


def assert_same_levels(old, new):
    for row in rows_of(old):
        for output in old.outputs:
            levels = []
            for system in old, new:
                stages = reference.Stages(system, row)
                votes = [] if stages.lacks(output) else reference.votes(system, output, stages)
                add = reference.NORMS[system.inference(output).aggregation]
                levels.append({})
                for activation, conclusion in votes:
                    levels[-1][conclusion] = add(levels[-1].get(conclusion, 0), activation)
            assert levels[0] == pytest.approx(levels[1], abs=1e-9)


@given(crowded_systems().flatmap(strategies.with_missing_terms))
def test_rewrites_keep_the_levels_where_values_are_missing(system):
    system = parse(dumps(system))
    fixed = without(system, examine(system, config=Config(budget=0.02)).removable)
    for result in simplify(system), fixed:
        if result != system:
            assert_same_levels(system, result)


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("not low", "high", False),
        ("not low", "not not not low", True),
        ("blank", "(blank or (blank and high))", True),
        ("(high or (blank and not low))", "high", False),
        ("blank", "never", False),
    ],
)
def test_the_proof_covers_missing_values(old, new, same):
    head = LOAN.replace("missing", "missing  never = points((0, 0))")
    old, new = (parse(f"{head}if income is {x} then risk is good") for x in (old, new))
    assert same_outputs(old, new) == same


def test_a_term_for_a_missing_value_changes_the_outputs_even_if_no_rule_names_it():
    text = LOAN + "if income is not low then risk is good"
    plain = parse(text.replace("blank = missing", ""))
    assert not same_outputs(parse(text), plain)
    assert same_outputs(parse(text), parse(text.replace("blank", "unknown")))


def test_the_proof_follows_a_score():
    text = """
    input x in [0, 1] { partition low, high }
    internal risk { settings { odds = 9, aggregation = sum } good, bad, other }
    output chance in [0, 1] { p = sqrt(score(risk, bad)) }
    always risk is good cf 0.5
    if x is high then risk is bad
    always chance is p
    """
    assert same_outputs(parse(text), parse(text.replace("p =", "q =").replace("is p", "is q")))
    for old, new in (", other", ""), ("odds = 9", "odds = 8"), ("risk, bad", "risk, good"):
        assert not same_outputs(parse(text), parse(text.replace(old, new)))
