import json

import pytest
from hypothesis import given, settings, strategies as st

import fuzzylang
from fuzzylang.engine.explanation import explanation_of
from fuzzylang.engine.wording import explanation_text
from tests import reference, strategies
from tests.engine.boiler import BOILER
from tests.samples import FAN


def explain(cli, text, temperature, humidity, *options):
    values = "--set", f"temperature={temperature}", "--set", f"humidity={humidity}"
    result = cli("explain", "-", *values, *options, stdin=text)
    assert result.exit_code == 0
    return result.stdout


def test_text(cli):
    assert explain(cli, FAN, 45, 100).splitlines() == [
        "temperature = 45, out of range and clamped to 40",
        "  cold  0.000",
        "  mild  0.000",
        "  hot   1.000  ####################",
        "humidity = 100",
        "  dry    0.000",
        "  humid  1.000  ####################",
        "",
        "fan = 100",
        "  1.000  line 7: if temperature is hot and humidity is humid then fan is fast",
    ]
    assert "limited by `humidity is dry` at 0.250" in explain(cli, FAN, 30, 75)
    assert "fan has no value: humidity is missing" in explain(cli, FAN, 30, "")


def test_silence(cli):
    text = FAN.replace("if temperature is cold then fan is off", "")
    assert explain(cli, text, 0, 50).splitlines()[8:11] == [
        "fan has no value: no rule fires",
        "  nearly line 5: if temperature is mild then fan is medium",
        "         held back by `temperature is mild`, which needs temperature > 0",
    ]
    defaulted = text.replace("fan in [0, 100]", "fan in [0, 100] default 7")
    assert "fan = 7, its default: no rule fires" in explain(cli, defaulted, 0, 50)


def test_json_is_what_the_model_gives(cli):
    model = fuzzylang.compile(fuzzylang.parse(FAN))
    assert json.loads(explain(cli, FAN, 30, 75, "--format", "json")) == model.explain(30, 75)


def test_a_long_list_is_cut_unless_all_is_asked_for(cli):
    text = FAN + "always fan is off cf 0.1\n" * 20
    assert "and 11 more rules of at most 0.100" in explain(cli, text, 0, 0)
    assert explain(cli, text, 0, 0, "--all").count("always") == 20


def test_every_input_needs_a_value(cli):
    result = cli("explain", "-", "--set", "temperature=3", stdin=FAN)
    assert result.exit_code == 2
    assert "humidity" in result.stderr


def as_text(system, *row):
    values = {variable.name: x for variable, x in zip(system.inputs, row, strict=True)}
    return explanation_text(explanation_of(system, fuzzylang.compile(system).evaluate, values))


def boiler(cold, wind):
    return fuzzylang.compile(fuzzylang.parse(BOILER)).explain(cold, wind)


def test_a_chain_is_shown_stage_by_stage():
    lines = as_text(fuzzylang.parse(BOILER), None, 5).splitlines()
    assert lines[0] == "cold is missing, so its default 5 stands in"
    assert [line for line in lines[7:] if "limited by" not in line][:16] == [
        "internal loss = 2.66667",
        "  0.500  line 8, cell (yes, gale): if cold is yes and wind is gale then loss is large",
        "  0.500  line 8, cell (yes, calm): if cold is yes and wind is calm then loss is small",
        "  0.500  line 9, cell (no, calm): if cold is no and wind is calm then loss is small",
        "  later rules see its activations:",
        "    small  1.000  ####################",
        "    large  0.500  ##########",
        "",
        # The whole of `little` and `much` clipped at a half: a moment of 10 over an area of 6.
        "internal need = 1.66667",
        "  1.000  line 11: if loss is small then need is little",
        "  0.500  line 12: if loss is large then need is much",
        "  later rules see its value:",
        "    little  0.583  ############",
        "    much    0.417  ########",
        "",
        f"burner = {reference.evaluate(fuzzylang.parse(BOILER), (None, 5))[0]:.6g}",
    ]


def test_cells_and_hedges_as_data():
    stages = boiler(10, 10)["outputs"]
    assert [(name, "internal" in each) for name, each in stages.items()] == [
        ("loss", True),
        ("need", True),
        ("burner", False),
    ]
    assert stages["loss"]["rules"][0]["cell"] == {"row": "yes", "column": "gale"}
    [rule] = stages["burner"]["rules"]
    assert (rule["term"], rule["hedged"]) == ("high", "very high")


def test_a_safe_state_names_what_is_missing():
    assert as_text(fuzzylang.parse(BOILER), 3, None).splitlines()[5:] == [
        "internal loss has no value: wind is missing",
        "  later rules count it as missing",
        "",
        "internal need has no value: loss is missing",
        "  later rules count it as missing",
        "",
        "burner = 7, its safe state: need is missing",
    ]


def test_a_stage_in_which_no_rule_fires_passes_no_activation():
    stages = boiler(0, 10)["outputs"]
    assert [each["status"] for each in stages.values()] == ["unfired", "unfired", "safe"]
    assert stages["loss"]["passed"]["memberships"] == {"small": 0, "large": 0}
    assert stages["need"]["nearest"][0]["held_back_by"][0]["needs"] is None


def test_a_silent_rule_says_what_it_needs_of_an_earlier_stage():
    system = fuzzylang.parse(BOILER.replace("if need is little then burner is low", ""))
    text = as_text(system, 0, 0)
    assert text.endswith("held back by `need is much`, which needs need > 0")


@settings(max_examples=settings().max_examples // 2)
@given(strategies.staged_systems(curved=False, hedged=False), st.data())
def test_each_stage_is_explained_as_the_reference_sees_it(system, data):
    row = data.draw(strategies.rows(system))
    found, stages = fuzzylang.compile(system).explain(*row), reference.Stages(system, row)
    assert json.loads(json.dumps(found, allow_nan=False)) == found
    assert as_text(system, *row).count("later rules") == len(system.chains.chained)
    for name, told in found["outputs"].items():
        output = system.variables[name]
        assert bool(told["missing"]) == stages.lacks(output)
        if not told["missing"]:
            votes = sum(level for level, _ in reference.votes(system, output, stages))
            assert sum(r["strength"] for r in told["rules"]) == pytest.approx(votes, abs=1e-3)
        for term, degree in told.get("passed", {}).get("memberships", {}).items():
            assert degree == pytest.approx(stages.degree(name, term), abs=1e-3)
