"""`run --explain`, and the search for each row's strongest rule behind it."""

import csv
import io
import math

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import fuzzylang
from fuzzylang.engine import trace_of
from fuzzylang.engine.reasons import RuleTree
from fuzzylang.engine.trace import NO_RULE
from tests import reference, strategies
from tests.benchmarks.rule_bases import cnf, gaussians, table, triangles
from tests.engine.boiler import BOILER
from tests.engine.votes import PREMIUM, vote_systems
from tests.samples import FAN


def assert_strongest_is_first_of_all(system, columns):
    for output in system.outputs:
        trace = trace_of(system, [output], columns)
        rules, strengths = RuleTree.of(system, output).strongest(trace, output)
        every = {NO_RULE: np.zeros(trace.count)} | dict(trace.activations(output))
        levels = np.array(list(every.values()))
        assert strengths.tolist() == levels.max(axis=0).tolist()
        assert rules.tolist() == np.array(list(every))[levels.argmax(axis=0)].tolist()


@given(data=st.data())
def test_any_system_against_firing_every_rule(data):
    system = data.draw(strategies.systems() | strategies.staged_systems())
    rows = data.draw(st.lists(strategies.rows(system), min_size=5, max_size=5))
    columns = {v.name: [row[k] for row in rows] for k, v in enumerate(system.inputs)}
    assert_strongest_is_first_of_all(system, columns)


@pytest.mark.parametrize(
    "system",
    [table(triangles(5), 3), table(gaussians(4), 3, conjunction="product"), cnf(60, 5)],
    ids=["partitions", "gaussians", "cnf"],
)
def test_many_rules_and_many_ties(system):
    random = np.random.default_rng(0)
    columns = {v.name: random.integers(0, 17, 500) / 16 for v in system.inputs}
    assert_strongest_is_first_of_all(system, columns)


@pytest.fixture
def reasons(cli, write):
    def of(rules, data, output):
        result = cli("run", write("r.fz", rules), write("d.csv", data), "--explain")
        assert result.exit_code == 0, result.stderr
        rows = csv.DictReader(io.StringIO(result.stdout))
        return [
            tuple(row[f"{output}.{part}"] for part in ("rule", "strength", "status"))
            for row in rows
        ]

    return of


def test_a_rule_goes_by_its_name_or_its_line(reasons):
    rules = FAN.replace("if temperature is cold", 'rule "=idle": if temperature is cold')
    assert reasons(rules, "temperature,humidity\n5,0\n35,90\n50,0\n,0\n", "fan") == [
        ("'=idle", "0.75", "ok"),
        ("line 7", "0.75", "ok"),
        ("line 6", "1", "out of range"),
        ("", "0", "missing"),
    ]


def test_the_status_tells_of_a_default_that_stood_in_and_of_an_earlier_stage(reasons):
    assert reasons(BOILER, "cold,wind\n10,10\n,10\n0,10\n3,\n", "burner") == [
        ("line 13", "1", "ok"),
        ("line 13", "1", "missing"),
        ("", "0", "unfired"),
        ("", "0", "missing"),
    ]


def test_each_output_has_the_status_of_its_own_inputs(reasons):
    rules = """input a in [-1, 1] { on = ramp(-1, 1) }  input b in [0, 1] { on = ramp(0, 1) }
        output y in [0, 1] { root = sqrt(a) }  output z { on }
        if a is on then y is root  if b is on then z is on"""
    data = "a,b\n1,\n1,5\n-0.5,1\n-1,1\n"
    assert [row[2] for row in reasons(rules, data, "y")] == ["ok", "ok", "undefined", "unfired"]
    assert [row[2] for row in reasons(rules, data, "z")] == ["missing", "out of range", "ok", "ok"]


def test_of_votes_for_labels_the_strongest_for_the_result_is_given(reasons):
    rules = """input x in [0, 1] { partition low, high }
        output y { settings { aggregation = sum  odds = 10 }  good, bad }
        rule usual: always y is good cf 0.6
        rule risky: if x is high then y is bad
        rule safe: if x is low then y is good cf 0.1"""
    found = reasons(rules, "x\n0.5\n1\n", "y")
    assert found == [("safe", "0.05", "ok"), ("risky", "1", "ok")]
    assert reasons(rules.replace("cf 0.6", "cf 1"), "x\n1\n", "y") == [("usual", "1", "ok")]


def test_of_votes_for_a_number_the_one_that_adds_most_is_given(reasons):
    rules = """input x in [0, 1] { partition low, high }
        output y in [0, 200] { settings { defuzzifier = weighted_sum }
            base = 90, up = 50, down = -5 }
        always y is base
        rule large: if x is high then y is up
        rule small: if x is low then y is down"""
    assert [row[:2] for row in reasons(rules, "x\n0.25\n0\n", "y")] == [
        ("large", "0.25"),
        ("small", "1"),
    ]


def test_one_row_with_scores_and_a_label_called_like_a_part(cli, write):
    write("r.fz", "input x { a }  output y { status, other }  if x is a then y is status")
    result = cli("run", "r.fz", "--set", "x=a", "--scores", "--explain")
    assert result.stdout.splitlines() == [
        "x,y,y.status,y.other,y.rule,y.strength,y.status_2",
        "a,status,1,0,line 1,1,ok",
    ]


def test_a_table_without_rows_and_rules_without_inputs(reasons):
    assert reasons(FAN, "temperature,humidity\n", "fan") == []
    rules = "input x { a }  output y { on }  always y is on"
    assert reasons(rules, "id\n1\n2\n", "y") == [("line 1", "1", "ok")] * 2


def test_it_agrees_with_explain_on_a_cell_of_a_table(reasons):
    rules = BOILER.replace("internal loss", "output loss")
    [first, *_] = fuzzylang.compile(fuzzylang.parse(rules)).explain(7.5, 2.5)["outputs"]["loss"][
        "rules"
    ]
    assert (first["line"], first["strength"]) == (8, 0.75)
    assert reasons(rules, "cold,wind\n7.5,2.5\n", "loss") == [
        ("line 8, cell (yes, calm)", "0.75", "ok")
    ]


CLAIMS = """input amount in [0, 10] default 2 { partition small, large }
input reported default yes { yes, no }
output outcome { settings { aggregation = sum  odds = 10 }  clean, fraud }
always outcome is fraud cf 0.5
if amount is small then outcome is clean cf 0.8
if reported is not yes then outcome is fraud cf 0.3
"""


def test_a_vote_that_is_absent_can_be_why(cli, write):
    """In the usual row, clean leads by 0.8 × 0.8 - 0.5 = 0.14."""
    rows = "amount,reported\n2,yes\n1,yes\n0,yes\n9,no\n3,no\n,yes\n"
    result = cli("run", write("r.fz", CLAIMS), write("d.csv", rows), "--explain")
    assert [
        (row["outcome"], row["outcome.why"]) for row in csv.DictReader(io.StringIO(result.stdout))
    ] == [
        ("clean", "nothing unusual"),
        ("clean", "nothing unusual"),
        ("clean", "amount is small"),
        ("fraud", "amount is not small"),
        ("fraud", "reported is not yes"),
        ("clean", "nothing unusual"),
    ]


def test_explain_gives_the_scores_and_the_same_condition(cli, write):
    result = cli("explain", write("r.fz", CLAIMS), "--set", "amount=10", "--set", "reported=yes")
    assert (
        "outcome = fraud\n  scores: fraud 0.760, clean 0.240\n  why: amount is not small\n"
        in result.stdout
    )


THRESHOLD = """input pay in [0, 200] { high = ramp(30, 110)  blank = missing }
input account { overdrawn, open, unknown = missing }
output risk { settings { aggregation = sum  odds = 100 }  good, bad }
output chance in [0, 1] { exact = score(risk, bad) }
always risk is not bad cf 0.5
if pay is high then risk is not bad cf 0.4
if pay is blank then risk is bad cf 0.25
if account is overdrawn then risk is bad cf 0.125
always chance is exact
"""


def test_reasons_speak_for_the_label_whose_score_is_read(cli, write):
    rules, rows = write("r.fz", THRESHOLD), "pay,account\n,open\n20,overdrawn\n110,open\n"
    found = csv.DictReader(io.StringIO(cli("run", rules, write("d.csv", rows), "--explain").stdout))
    assert [(row["risk"], row["risk.why"], row["risk.contributions"]) for row in found] == [
        ("good", "pay is blank", "pay +1.151; baseline -2.303"),
        ("good", "account is overdrawn", "account +0.576; baseline -2.303"),
        ("good", "nothing unusual", "pay -1.842; baseline -2.303"),
    ]
    told = cli("explain", rules, "--set", "pay=", "--set", "account=open").stdout
    assert "why, for bad: pay is blank\n" in told
    assert "+1.151  pay is blank (usual: 30)\n" in told
    assert "-1.151  log odds of bad against good\n" in told
    assert "later rules can read this label and the scores\n" in told


def test_rules_without_any_input_answer_every_row(reasons):
    assert (
        reasons("output y { on }  always y is on", "id\n1\n2\n", "y") == [("line 1", "1", "ok")] * 2
    )


def tally(rules, *row):
    (told,) = fuzzylang.compile(fuzzylang.parse(rules)).explain(*row)["outputs"].values()
    return told["baseline"], [tuple(each.values())[:3] for each in told["contributions"]]


def test_an_interaction_is_shared_and_the_largest_comes_first(cli, write):
    """The second rule adds 400. Smoking brings 100 of that if it comes first, and 400 if last."""
    sets = ["--set=age=80", "--set=smoker=yes", "--set=weight=70"]
    assert (
        """
  why: smoker is yes
  contributions:
    +250.0  smoker is yes (usual: no)
    +150.0  age is old (usual: 20)
     -30.0  weight (usual: 100)
    +200.0  baseline, with every input as usual
    +570.0  in all
"""
        in cli("explain", write("r.fz", PREMIUM), *sets).stdout
    )


def test_a_blank_and_clamping_have_their_contributions():
    assert tally(PREMIUM, 100, "yes", None) == (
        200,
        [
            (["weight"], 400, "weight is blank"),
            (["smoker"], 300, "smoker is yes"),
            (["age"], 200, "age is old"),
            ([], -100, None),
        ],
    )


def test_a_table_gets_the_contributions_of_each_row(cli, write):
    rows = write("d.csv", "age,smoker,weight\n80,yes,70\n20,no,100\n0,no,\n")
    found = csv.DictReader(
        io.StringIO(cli("run", write("r.fz", PREMIUM), rows, "--explain").stdout)
    )
    assert [(row["cost.why"], row["cost.contributions"]) for row in found] == [
        ("smoker is yes", "smoker +250.0; age +150.0; weight -30.0; baseline +200.0"),
        ("nothing unusual", "baseline +200.0"),
        ("weight is blank", "weight +400.0; baseline +200.0"),
    ]


def test_a_reason_is_the_one_condition_that_failed():
    rules = """input a { on, off }  input b { on, off }  input c { on, off }
        output y { settings { aggregation = sum  odds = 100 }  good, bad }
        always y is bad cf 0.5  if a is on and b is on and c is not off then y is good"""
    baseline, found = tally(rules, "on", "on", "off")
    assert baseline == pytest.approx(-math.log(10))
    assert found == [
        (["c"], pytest.approx(math.log(100)), "c is off"),
        (["a"], 0, None),
        (["b"], 0, None),
    ]


def test_many_inputs_of_one_rule_are_named_together():
    rules = "".join(f"input {x} {{ off, on }}" for x in "abcdefg") + (
        "output y in [0, 9] { settings { defuzzifier = weighted_sum }  p = 2 }  always y is p  "
        f"if {' and '.join(f'{x} is on' for x in 'abcdefg')} then y is p"
    )
    assert tally(rules, *["on"] * 7) == (2, [(list("abcdefg"), 2, "a is on")])


def test_of_three_labels_the_runner_up_is_named(cli, write):
    rules = """input x { a, b }  output y { settings { aggregation = sum  odds = 100 }  p, q, r }
        always y is r cf 0.25  if x is a then y is p  if x is b then y is not r cf 0.5"""
    out = cli("run", write("r.fz", rules), write("d.csv", "x\na\nb\n"), "--explain").stdout
    assert [line.split(",")[-2:] for line in out.splitlines()] == [
        ["y.contributions", "y.rival"],
        [f"baseline +{0.75 * math.log(100):.3f}", "r"],
        [f"x -{math.log(100):.3f}; baseline +{math.log(100):.3f}", "q"],
    ]


@settings(max_examples=settings().max_examples // 2)
@given(data=st.data())
def test_contributions_add_up_to_the_reference_s_result(data):
    system = data.draw(vote_systems())
    row = data.draw(strategies.rows(system))
    told = fuzzylang.compile(system).explain(*row)["outputs"]
    scores = reference.scores(system, row)
    for output, value in zip(system.results, reference.evaluate(system, row), strict=True):
        if "baseline" not in (own := told[output.name]):
            assert own["status"] != "fired" or not system.is_additive(output)
            continue
        total = own["baseline"] + sum(each["amount"] for each in own["contributions"])
        if output.nominal:
            read = {x.label for x in system.chains.scores.values() if x.variable == output.name}
            assert {own["label"]} == (read if len(read) == 1 else {own["value"]})
            value = math.log(scores[output.name][own["label"]] / scores[output.name][own["rival"]])
        assert total == pytest.approx(value, rel=1e-6, abs=1e-4)


def test_votes_without_odds_add_up_to_the_lead_in_level():
    rules = """input x in [0, 1] { partition low, high }
        output y { settings { aggregation = sum  rules = votes }  p, q }
        if x is low then y is p  if x is high then y is q cf 0.5"""
    assert tally(rules, 1) == (-0.25, [(["x"], 0.75, "x is not low")])
