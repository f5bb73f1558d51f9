import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fuzzylang
from fuzzylang.estimators import REFuNNClassifier
from fuzzylang.learn import REFuNN, Work
from fuzzylang.learn.refunn.extraction import joined, simple_rules, weighted_rules, written
from fuzzylang.learn.refunn.network import FuzzyRows, Network
from fuzzylang.learn.refunn.refitting import ClassRefiner, ValueRefiner
from fuzzylang.learn.term_sets import TermSet
from fuzzylang.model import FuzzyError, Norm
from fuzzylang.tables import write_table
from tests.learn.samples import blobs, examples, file_error, labels, rule_texts, surface

LOANS = fuzzylang.parse("""
    input score { low, high }
    input risk { bad, good }
    input credit { bad, good }
    output loan { refuse, grant }
""")
NETWORK = Network(
    inputs=[*map(TermSet, LOANS.inputs)],
    output=TermSet(LOANS.outputs[0]),
    conditions=np.array(
        [
            [0.5, 3.5, 0.0, 3.2, 0.0, 10.0],
            [3.1, 4.3, 1.0, 3.3, -2.0, 6.25],
            [6.0, 0.0, 2.9, 0.0, 0.0, -12.0],
            [7.0, 0.0, 7.0, 0.0, 7.0, 0.0],
        ]
    ),
    conclusions=np.array([[-9.0, 0.0, 5.0, 3.5], [10.0, 8.0, 0.0, 0.0]]),
)


def printed(rules):
    return rule_texts(written(NETWORK, rules, Norm.MEAN))


def test_step_3_takes_each_inputs_strongest_term_above_the_thresholds():
    # The output bias is -3, so the last node's 3.5 does not pass th_a. The largest link is 10.
    assert printed(weighted_rules(NETWORK, th_a=1, th_c=3)) == [
        "if score is low then loan is refuse cf 0.5",
        "if score is high weight 3.5 and risk is good weight 3.2 and credit is good weight 10 "
        "then loan is grant",
        "if score is high weight 4.3 and risk is good weight 3.3 and credit is good weight 6.25 "
        "then loan is grant cf 0.8",
    ]
    assert len(weighted_rules(NETWORK, th_a=0.4, th_c=3)) == 4
    assert len(weighted_rules(NETWORK, th_a=0.5, th_c=3)) == 3
    assert len(weighted_rules(NETWORK, th_a=1, th_c=9)) == 1
    assert weighted_rules(NETWORK, th_a=1, th_c=10) == []


def test_step_4_drops_weights_and_a_heavy_condition_stands_alone():
    assert set(printed(simple_rules(weighted_rules(NETWORK, 1, 3), th_or=9))) == {
        "if score is low then loan is refuse",
        "if credit is good then loan is grant",
        "if score is high and risk is good then loan is grant",
        "if score is high and risk is good and credit is good then loan is grant",
    }


def test_step_5_gives_each_condition_its_share_of_the_summed_weights():
    # 3.5 + 4.3, 3.2 + 3.3 and 10 + 6.25 are 30.55 together; the links are 5 and 10 + 8.
    assert printed(joined(weighted_rules(NETWORK, 1, 3))) == [
        "if score is low then loan is refuse cf 0.2778",
        "if score is high weight 0.2553 and risk is good weight 0.2128 "
        "and credit is good weight 0.5319 then loan is grant",
    ]
    simple = simple_rules(weighted_rules(NETWORK, 1, 3), th_or=6)
    assert len(simple) == 5
    assert printed(joined(simple)) == [
        "if score is low then loan is refuse",
        "if score is high and risk is good then loan is grant",
        "if credit is good then loan is grant",
    ]


def test_negative_weights_give_not_only_when_asked():
    rules = weighted_rules(NETWORK, 1, 3, negation=True)
    assert printed(rules)[:2] == [
        "if score is low weight 6 and credit is not good weight 12 then loan is refuse cf 0.5",
        "if score is high weight 3.5 and risk is good weight 3.2 and credit is good weight 10 "
        "then loan is not refuse cf 0.9",
    ]
    assert len(joined(rules)) == 3  # the same conditions with another conclusion stay apart


@pytest.fixture
def traced(cli, tmp_path, monkeypatch):
    """Learns from `blobs`, and gives the file's text and the table of weights."""
    monkeypatch.chdir(tmp_path)
    write_table("data.csv", blobs())

    def learn(*options):
        usual = "--target", "y", "--hidden", 4, "--trace", "trace"
        result = cli("learn", "refunn", "data.csv", *usual, *options)
        assert (result.exit_code, result.stderr) == (0, "")
        return result.stdout, pd.read_csv("trace/network.csv")

    return learn


def test_the_published_steps_can_be_checked_from_the_trace(traced):
    text, table = traced("--as-published", "--th-a", 0, "--th-c", 2)
    inputs, bias, outputs = (table[table.layer == each] for each in ("input", "bias", "output"))
    nodes = [f"node_{k}" for k in (1, 2, 3, 4)]
    expected = set()
    for node in nodes:
        strongest = inputs.loc[inputs.groupby("variable")[node].idxmax()]
        conditions = tuple(strongest[strongest[node] > 2].term)
        passing = outputs[outputs[node] + outputs.bias > 0].term
        origin = f"{node}, weight {strongest[node].max():g}" if len(conditions) == 1 else node
        expected |= {(origin, conditions, term) for term in passing if conditions}
    assert expected == {
        (rule.comments.beside, tuple(p.term for p in rule.propositions()), rule.conclusions[0].term)
        for rule in fuzzylang.load("trace/step-3.fz").rules
    }
    system, columns = fuzzylang.parse(text), blobs()
    assert rule_texts(system) == rule_texts(fuzzylang.load("trace/step-5.fz"))
    assert Path("trace/network.png").read_bytes().startswith(b"\x89PNG")

    degrees = [[t.membership(x) for x in columns[v.name]] for v in system.inputs for t in v.terms]
    net = inputs[nodes].T.to_numpy() @ degrees + bias[nodes].T.to_numpy()
    answers = outputs.term.to_numpy()[
        (outputs[nodes].to_numpy() @ (1 / (1 + np.exp(-net)))).argmax(0)
    ]
    agreeing = np.mean(fuzzylang.compile(system).infer(columns)["y"] == answers)
    assert f"agree with their network in {agreeing:.1%} of the rows" in text
    assert agreeing > 0.8
    estimator = REFuNNClassifier(n_hidden=4, th_a=0, th_c=2, as_published=True, random_state=0)
    estimator.fit(pd.DataFrame(columns).drop(columns="y"), columns["y"])
    assert rule_texts(estimator.system_) == rule_texts(system)


def test_the_default_goes_on_from_the_same_five_steps(traced):
    shared = "--th-a", 0, "--th-c", 1, "--restarts", 1
    plain, dense = traced(*shared, "--as-published")
    published, sparse = traced(*shared, "--as-published", "--zeroing")
    text, table = traced(*shared)
    assert table.equals(sparse)
    assert traced(*shared, "--no-zeroing")[1].equals(dense)
    assert (sparse == 0).sum().sum() > (dense == 0).sum().sum()
    assert "refitted" in text
    assert not re.search(r"refitted|\nalways|\^", plain + published)

    def parts(rule):
        return {*rule.propositions(), *rule.conclusions}

    extracted = [*map(parts, fuzzylang.parse(published).rules)]
    for rule in fuzzylang.parse(text).rules:
        assert rule.antecedent is None or any(parts(rule) <= each for each in extracted)


@pytest.mark.parametrize("published", [False, True])
@pytest.mark.parametrize("rules", ["weighted", "simple"])
def test_lint_knows_the_rules_for_votes(cli, traced, rules, published):
    text, _ = traced("--rules", rules, "--restarts", 1, *["--as-published"] * published)
    Path("rules.fz").write_text(text)
    assert "lint:" not in text
    assert "y: votes that add up" in cli("lint", "rules.fz").stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"th_or": 9}, "no effect on weighted"),
        ({"th_c": -1}, "at least 0"),
        ({"th_a": np.nan}, "-3"),
    ],
)
def test_a_threshold_without_effect_is_refused(options, cause):
    with pytest.raises(FuzzyError, match=cause):
        REFuNN(**options)


def test_a_trace_spares_edited_files_and_idle_labels_are_refused(cli, traced):
    traced("--as-published")
    Path("trace/step-4.fz").write_text("# mine")
    write_table("words.csv", {"x": labels(*"ababababab"), "y": labels(*"cdcdcdcdcd")})
    for arguments, cause in [
        (["data.csv", "--trace", "trace"], "edited by hand"),
        (["data.csv", "--trace", "new", "-o", "new/step-5.fz"], "writes this file too"),
        (["words.csv", "--labels", 5], "--labels has no effect"),
    ]:
        result = cli("learn", "refunn", *arguments, "--target", "y")
        assert (result.exit_code, cause in result.stderr) == (2, True)


def planted(rules, seed):
    """Rows labelled by a rule base over four inputs."""
    inputs = [f"input {name} in [0, 1] {{ partition low, medium, high }}" for name in "abcd"]
    system = fuzzylang.parse("\n".join([*inputs, "output y default no { no, yes }", *rules]))
    random = np.random.default_rng(seed)
    columns = {name: random.choice([0, 0.5, 1], 400) for name in "abcd"}
    return columns | fuzzylang.compile(system).infer(columns)


def unweighted(system):
    conditional = (rule for rule in rule_texts(system) if rule.startswith("if"))
    return {re.sub(r" (\^|cf) [\d.]+|[()]", "", rule) for rule in conditional}


@pytest.mark.parametrize(
    ("rules", "negation"),
    [
        (
            [
                "if a is high and b is low then y is yes",
                "if c is medium and d is high then y is yes",
            ],
            False,
        ),
        (
            [
                "if a is high and b is not medium then y is yes",
                "if c is low and d is high then y is yes",
            ],
            True,
        ),
    ],
    ids=["plain", "with-not"],
)
def test_a_planted_rule_base_is_recovered(rules, negation):
    system = REFuNN(negation=negation, restarts=2).learn(examples(planted(rules, 0))).system
    assert {rule for rule in unweighted(system) if rule.endswith("yes")} == set(rules)
    assert file_error(system, planted(rules, 1)) == 0


@pytest.mark.parametrize("columns", [surface(40), blobs(40)], ids=["numbers", "classes"])
@pytest.mark.parametrize("conjunction", [Norm.PRODUCT, Norm.MEAN])
def test_reading_gradients_match_finite_differences(columns, conjunction):
    found, random = examples(columns), np.random.default_rng(0)
    rows = FuzzyRows(found, found.input_term_sets(3), found.output_term_sets(3)[0])
    kind = ClassRefiner if found.is_nominal("y") else ValueRefiner
    refiner = kind(rows, True, conjunction, simple=False, softness=0.1)
    weights = random.uniform(0.5, 3, (5, 2 * len(rows.terms)))
    weights *= random.random(weights.shape) < 0.3
    cf = np.eye(3)[:, [0, 1, 2, 0, 1]] * random.uniform(0.3, 1, 5)

    def loss():
        return refiner.loss(cf @ refiner._truths(weights)[0])[0]

    before, gradients = loss(), refiner.gradients(weights, cf)
    for layer, gradient in zip((weights, cf), gradients, strict=True):
        for position in zip(*np.nonzero(layer), strict=True):
            layer[position] += 1e-7
            slope = (loss() - before) / 1e-7
            layer[position] -= 1e-7
            assert gradient[position] == pytest.approx(slope, rel=1e-3, abs=1e-5)


@pytest.mark.parametrize(("rules", "gap"), [("weighted", 0.01), ("simple", 0.05)])
def test_rules_classify_about_as_well_as_their_network(rules, gap):
    learned = REFuNN(rules=rules, restarts=2).learn(examples(blobs()))
    assert file_error(learned.system, blobs(600, seed=1)) < 0.05
    assert learned.errors[0].loss <= learned.network_error.loss + gap
    assert "network's training error" in fuzzylang.dumps(learned.system)
    assert {finding.severity for finding in fuzzylang.lint(learned.system)} <= {"note"}
    if rules == "simple":
        assert set(rule_texts(learned.system)) == unweighted(learned.system)


@pytest.mark.parametrize("kind", [float, object], ids=["numbers", "classes"])
@pytest.mark.parametrize("rules", ["weighted", "simple"])
def test_one_false_condition_silences_a_rule(kind, rules):
    columns = planted(["if a is high and b is low then y is yes"], 0)
    if kind is float:
        columns["y"] = (columns["y"] == "yes") * 1.0
    system = REFuNN(rules=rules, hidden=6, restarts=1).learn(examples(columns)).system
    inference = system.inference(system.outputs[0])
    assert any(len(list(rule.propositions())) > 1 for rule in system.rules)
    for rule in system.rules:
        for false in rule.propositions():
            assert rule.activation(lambda name, _, x=false: name != x.variable, inference) == 0


def test_averaging_is_an_option_that_the_header_states():
    system = REFuNN(conjunction="mean", restarts=1).learn(examples(blobs())).system
    assert system.settings.conjunction == "mean"
    assert "`and` is an average" in system.comments.before[2]
    assert file_error(system, blobs(600, seed=1)) < 0.05


def test_regression_predicts_new_rows_well():
    fresh = surface(500, seed=1)
    learned = REFuNN(restarts=1).learn(examples(surface()))
    system = learned.system
    assert learned.network_error.figures["r2"] > 0.95
    assert file_error(system, fresh) < 0.08 * fresh["y"].var()
    assert {finding.severity for finding in fuzzylang.lint(system)} <= {"note"}


@pytest.mark.parametrize("columns", [surface(40), blobs(40)], ids=["numbers", "classes"])
def test_thresholds_that_nothing_passes_leave_the_default(columns):
    learned = REFuNN(th_c=1000, restarts=1).learn(examples(columns))
    assert "th_c = 1000" in learned.system.comments.before[1]
    assert learned.system.rules == ()
    assert learned.notices[0].code == "no-rules"
    assert learned.errors[0].loss == pytest.approx(learned.errors[0].baseline, rel=1e-3)


def test_nominal_inputs_are_learned():
    colour = np.tile(labels("red", "green", "blue"), 10)
    columns = {"colour": colour, "y": np.where(colour == "red", "stop", "go").astype(object)}
    assert file_error(REFuNN(restarts=1).learn(examples(columns)).system, columns) == 0


def test_a_stop_keeps_the_best_network_so_far():
    work = Work(advance=lambda *_: work.stop.set())
    learned = REFuNN().learn(examples(blobs()), work)
    assert "Stopped early" in learned.system.comments.before[2]
    assert learned.errors[0].loss < 0.05
