from pathlib import Path
from xml.etree import ElementTree

import pytest

import fuzzylang
from fuzzylang.testing import run_tests, run_text
from tests.engine.boiler import BOILER
from tests.samples import EXAMPLES, FAN, HOSTILE


def formula(expression, test):
    """The one outcome of a test of y = expression, for x and z from 0 to 10."""
    text = f"""
        input x in [0, 10] {{}} input z in [0, 10] {{}}
        output y in [0, 100] {{ f = {expression} }} always y is f test t {{ {test} }}"""
    return run_tests(fuzzylang.parse(text), points=2000).outcomes[0]


@pytest.mark.parametrize(
    ("expression", "test", "passes"),
    [
        ("x / 10 + 0.2", "given x = 1 expect y = 0.3", True),
        ("x / 10 + 0.2", "given x = 1 expect y <= 0.3, y >= 0.3", True),
        ("x / 10 + 0.2", "given x = 1 expect y > 0.3", False),
        ("x", "given x = 3 expect y < 3", False),
        ("x", "given x = 3 expect y = 3.000001", False),
        ("x", "given x = 0.4 expect y = 0.3 within 0.1", True),
        ("x", "given x = 0.41 expect y = 0.3 within 0.1", False),
        ("x", "given x = 3 expect y < 3 within 0.1", True),
        ("x", "given x in [2, 4] expect y in [2, 4]", True),
        ("x", "given x in [2, 4.01] expect y in [2, 4]", False),
        ("x + z", "given x = 0 expect y < 9.9", False),
        ("sqrt(x - 1)", "expect y >= 0", False),
        ("sqrt(x - 1)", "expect y <= 100 within 1e99", False),
        ("sqrt(x - 1)", "expect y rises with x", False),
        ("min(x, 5)", "expect y rises with x", True),
        ("min(x, 5)", "given x in [5, 10] expect y rises with x", False),
        ("x", "expect y rises with z", False),
        ("x", "expect y falls with x within 100", False),
        ("x * z", "expect y rises with x", True),
        ("x * (z - 0.5)", "expect y rises with x", False),
        ("10 - x", "expect y falls with x", True),
        ("min(x, 18 - x)", "expect y rises with x within 1.01", True),
        ("min(x, 18 - x)", "expect y rises with x within 0.5", False),
    ],
)
def test_expectations(expression, test, passes):
    assert formula(expression, test).verdict == ("proved" if passes else "failed")


def test_a_failure_shows_the_worst_point_and_a_broken_trend_both_ends():
    [failure] = formula("x + z", "expect y < 15").failures
    assert [seen.point for seen in failure.observations] == [{"x": 10, "z": 10}]
    [failure] = formula("min(x, 16 - x)", "expect y rises with x").failures
    assert [(s.point["x"], s.output.value) for s in failure.observations] == [(8, 8), (10, 6)]


def test_a_huge_range_does_not_loosen_equality():
    text = "output y in [-1e30, 1e30] { a = 5 } always y is a test t { expect y = 6 }"
    assert run_tests(fuzzylang.parse(text)).outcomes[0].failures


def test_a_gap_of_one_point_is_found():
    system = fuzzylang.parse("""
        input x in [0, 1] { a = ramp(0.123456, 0), b = ramp(0.123456, 1) }
        output y { on } if x is (a or b) then y is on test t { expect y = on }""")
    [failure] = run_tests(system).outcomes[0].failures
    assert failure.witness == {"x": 0.123456}


def test_many_inputs_are_no_obstacle():
    names = [f"x{i}" for i in range(70)]
    system = fuzzylang.parse(
        " ".join(f"input {name} in [0, 1] {{}}" for name in names)
        + f"output y in [0, 70] {{ f = {' + '.join(names)} }} always y is f"
        + " test t { expect y <= 70, y rises with x3 }"
    )
    assert run_tests(system).outcomes[0].verdict == "proved"


def test_a_rule_counts_as_fired_only_for_an_output_that_is_checked():
    text = FAN + "output lamp { on } always lamp is on\n"
    text += "test t { given temperature in [0, 20] expect fan < 51 }"
    assert run_tests(fuzzylang.parse(text)).unfired() == (2, 3, 4)


def test_the_examples_pass(cli):
    result = cli("test", EXAMPLES)
    assert (result.exit_code, result.stderr) == (0, "")


def test_the_text_of_a_failure(cli, write):
    write("fan.fz", FAN + 'test "hot" { given temperature = 40, humidity = 0\nexpect fan > 70 }')
    assert "fired" not in cli("test", "fan.fz").stdout
    result = cli("test", "fan.fz", "--all")
    assert result.exit_code == 1
    assert result.stdout.splitlines()[:6] == [
        "fan.fz",
        "  failed    hot",
        "      fan.fz:9: expected fan > 70, but it misses by 20",
        "        fan = 50 at temperature = 40, humidity = 0",
        "          1.000  line 6: if temperature is hot and humidity is dry then fan is medium",
        "  no test fired 3 of 4 rules:",
    ]


def test_junit_has_passes_failures_and_broken_files(cli, write):
    write("rules/a.fz", FAN + "test good { expect fan >= 0 } test bad { expect fan < 9 }")
    write("rules/b.fz", "if then")
    write("rules/c.fz", FAN)
    write("rules/d.fz", HOSTILE)
    result = cli("test", "rules", "--junit", "out.xml")
    assert result.exit_code == 2
    assert result.stdout.endswith("1 proved, 2 failed, 1 file without tests, 1 file with errors\n")
    assert "\x1b" not in result.stdout
    root = ElementTree.parse("out.xml").getroot()
    assert [root.get(key) for key in ("tests", "failures", "errors")] == ["4", "2", "1"]
    assert "fan = 100 at" in root.find(".//testcase[@name='bad']/failure").text


def test_junit_can_have_standard_output_to_itself(cli):
    result = cli("test", "-", "--junit", "-", stdin=FAN + "test t { expect fan >= 0 }")
    assert ElementTree.fromstring(result.stdout).get("tests") == "1"


def test_nothing_to_test_is_no_pass(cli, write):
    result = cli("test", write("fan.fz", FAN))
    assert result.exit_code == 2
    assert "no `test` block" in result.stderr


def test_junit_does_not_replace_a_rule_file(cli, write):
    write("a.fz", FAN)
    assert cli("test", "--junit", "a.fz", EXAMPLES).exit_code == 2
    assert Path("a.fz").read_text() == FAN


def boiler(test):
    return run_tests(fuzzylang.parse(f"{BOILER}test t {{ {test} }}", "b.fz"), points=200)


def test_an_internal_is_tested_over_the_real_inputs():
    assert boiler("given cold = 10 expect loss rises with wind, need in [0, 4]").passed
    assert boiler("given cold = 10 expect loss falls with wind").outcomes[0].failures


def test_a_test_fires_the_rules_of_the_stages_behind_its_output():
    assert boiler("given cold = 10, wind = 10 expect burner > 0").unfired() == (1, 2, 3, 6)
    assert boiler("given cold = 10, wind = 10 expect loss = 8").unfired() == (1, 2, 3, 4, 5, 6)


def test_a_failure_names_stages_and_cells():
    lines = run_text(boiler("given cold = 0, wind = 10 expect burner = 0")).splitlines()
    assert lines[3].strip() == "burner = 7, its safe state, at cold = 0, wind = 10"
    assert [line.strip() for line in lines if " from " in line] == [
        "from internal need has no value: no rule fires",
        "from internal loss has no value: no rule fires",
    ]
    assert any("nearly line 8, cell (yes, gale): " in line for line in lines)
