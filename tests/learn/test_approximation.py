import re
from pathlib import Path

import numpy as np
import pytest

import fuzzylang
from fuzzylang.analysis.cells import Budget
from fuzzylang.analysis.search import Estimate
from fuzzylang.learn import Work, approximation
from fuzzylang.learn.approximation import approximate, surfaces
from tests.tuning.tables import changed, inputs_for

VALVE = """\
input e in [-8, 8] { low = gaussian(-8, 4), fine = gaussian(0, 3), high = gaussian(8, 4) }
input flow in [-1, 1] default 0.3 { partition back, forth }
output u in [-5, 5] default -4.25 {
    settings { missing = default }
    shut = -5, ease = -1, lift = 1, open = 5
}
table u by e, flow { back forth  low: shut ease  fine: ease lift  high: lift open }
"""
LINE = """\
input x in [0, 10] { low = ramp(6, 2), high = ramp(4, 8) }
output y in [0, 1] { a = 0, b = 1 }
if x is low then y is a
if x is high then y is b
"""


def near(text, share=0.02):
    return approximate(fuzzylang.parse(text), share, True, 1, Work())


def assert_near(text, tables, share=0.02):
    """By brute force, also beyond the ranges and with inputs missing."""
    system, random = fuzzylang.parse(text), np.random.default_rng(1)
    columns = inputs_for(system, 20_000)
    for each in system.inputs:
        if each.range:
            columns[each.name][random.random(20_000) < 0.05] *= 3
        columns[each.name][random.random(20_000) < 0.1] = np.nan
    old, new = (fuzzylang.compile(each).infer(columns) for each in (system, tables))
    for output in system.results:
        if output.nominal:
            assert new[output.name].tolist() == old[output.name].tolist()
        else:
            allowed = share * np.ptp(output.range)
            np.testing.assert_allclose(new[output.name], old[output.name], rtol=0, atol=allowed)


def test_curves_become_a_table_with_the_same_default_and_safe_state():
    tables = near(VALVE).system
    assert_near(VALVE, tables)
    assert fuzzylang.compile(tables).infer_one(None, 0) == (-4.25,)
    assert all(term.partitioned for each in tables.inputs for term in each.terms)
    assert len(tables.rules) < 150


def test_peaks_lie_where_the_error_is():
    text = changed(LINE, ("ramp(6, 2)", "ramp(7.5, 7)"), ("ramp(4, 8)", "ramp(7, 7.5)"))
    assert near(text).system.inputs[0].peaks == (0, 7, 7.5, 10)


def test_a_spike_that_no_sample_hits_is_found_by_the_proof(monkeypatch):
    monkeypatch.setattr(surfaces.Surface, "look_further", lambda *_: None)
    monkeypatch.setattr(surfaces, "_POINTS", 50)
    text = """input x in [0, 10] {}
        output y in [0, 1] { f = exp(-1000000 * (x - 3.137) ^ 2) }  always y is f"""
    model = fuzzylang.compile(near(text).system)
    assert model.infer(x=[3, 3.137])["y"] == pytest.approx([0, 1], abs=0.02)


def test_labels_several_outputs_and_chains():
    text = f"""{LINE} input mode {{ eco, boost }}  input unread in [0, 1] {{ partition p, q }}
        input z in [0, 1] {{ partition no, yes }}
        internal m in [0, 1] {{ partition lo, hi }}
        output w in [0, 9] {{ small = 1, big = 8 * m }}
        output alarm {{ off, on }}
        if x is low and z is yes then m is lo   if x is high or z is no then m is hi
        if m is lo or mode is eco then w is small   if mode is boost then w is big
        if z is no then alarm is off   if z is yes then alarm is on"""
    found = near(text, 0.05)
    assert_near(text, found.system, 0.05)
    assert [each.name for each in found.system.outputs] == ["y", "w", "alarm"]
    assert found.summary[-1] == "alarm: its rules are unchanged"


def test_a_term_that_a_label_reads_may_have_the_name_of_a_peak():
    text = LINE.replace("low", "zero") + "output w { u, v }"
    text += "if x is zero then w is u   if x is not zero then w is v"
    assert_near(text, near(text).system)


def test_a_test_that_a_short_table_breaks_gets_its_peak_and_its_digits():
    (exact,) = fuzzylang.compile(fuzzylang.parse(VALVE)).infer_one(1.3, 0.45)
    found = near(
        f'{VALVE} test "t" {{ given e = 1.3, flow = 0.45 expect u = {exact} within 1e-8 }}'
    )
    assert found.tests.passed
    assert 1.3 in found.system.inputs[0].peaks


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (changed(LINE, ("ramp(6, 2)", "rectangle(0, 4)")), r"`y` jumps by 1 near x = 4$"),
        (changed(LINE, ("ramp(6, 2)", "ramp(3, 2)")), r"`y` has no value at x = [34]"),
        (
            changed(LINE, ("ramp(6, 2)", "ramp(3, 2)"), ("[0, 1]", "[0, 1] default 0")),
            "jumps by 1 near x = 4, where no rule fires",
        ),
        (changed(LINE, ("b = 1", "b = sin(900 * x)")), r"too large .* off near x = "),
        (changed(LINE, ("in [0, 1] { a = 0, b = 1 }", "{ a, b }")), "no output can become"),
        (
            "".join(f"input {x} in [0, 1] {{}}" for x in "abcde")
            + "output y in [0, 5] { f = a + b + c + d + e } always y is f",
            "depends on 5 numbers",
        ),
    ],
)
def test_refusals_say_where(text, message, monkeypatch):
    monkeypatch.setattr(surfaces, "_MOST_PEAKS", 30)
    with pytest.raises(fuzzylang.FuzzyError) as raised:
        near(text)
    assert re.search(message, raised.value.diagnostics[0].message)


def test_a_table_without_a_proof_is_refused(monkeypatch):
    monkeypatch.setattr(approximation, "_STEPS", 1000)
    with pytest.raises(fuzzylang.FuzzyError, match="but that was not proved"):
        near(LINE)


def test_a_hopeless_proof_is_given_up_early(monkeypatch):
    budget = Budget(10**7)
    monkeypatch.setattr(approximation, "Budget", lambda _: budget)
    monkeypatch.setattr(surfaces, "ChangeBound", lambda *_: lambda x: Estimate(x, np.ones(len(x))))
    with pytest.raises(fuzzylang.FuzzyError, match="but that was not proved"):
        near(LINE)
    assert budget.left > 10**7 / 2


def test_the_verdict_ends_at_the_range_of_an_input_that_extends(cli, write):
    text = changed(LINE, ("b = 1", "b = x / 10")) + "settings { outside = extend }"
    result = cli("simplify", write("a.fz", text), "--within", "0.05")
    assert "within 0.05 for inputs within their ranges" in result.stderr
    for shown in result.stderr, result.stdout:
        assert "beyond them, the table keeps the values at its edges" in shown
    assert fuzzylang.compile(fuzzylang.parse(result.stdout)).infer_one(15) == (1,)


def test_a_failing_test_is_shown(cli, write):
    result = cli("simplify", write("a.fz", LINE + 'test "t" { expect y < 0.5 }'), "--within", "2%")
    assert (result.exit_code, "failed    t" in result.stderr) == (1, True)


def test_tables_that_lose_a_test_are_written_only_by_force(cli, write):
    text = """input x in [0, 1] {}  output y in [0, 1] { f = x * x }  always y is f
        test "no more" { expect y <= x * x + 0.0001 }"""
    command = "simplify", write("a.fz", text), "--within", "2%", "-o", "out.fz"
    result = cli(*command)
    assert (result.exit_code, Path("out.fz").exists()) == (1, False)
    assert 'nothing was written, because the rules pass "no more"' in result.stderr
    assert (cli(*command, "--force").exit_code, Path("out.fz").exists()) == (1, True)


@pytest.mark.parametrize("within", ["0", "-1%", "nan", "inf", "much", "%"])
def test_a_bad_distance_is_refused(cli, write, within):
    assert "no distance above 0" in cli("simplify", write("a.fz", LINE), "--within", within).stderr


@pytest.mark.parametrize("options", [[], ["--within", "5%"]])
@pytest.mark.parametrize("out", ["out.fz", "out.fll"])
def test_what_a_person_wrote_is_not_erased(cli, write, options, out):
    command = "simplify", write("a.fz", LINE), *options, "-o", out
    assert cli(*command).exit_code == cli(*command).exit_code == 0
    Path(out).write_text(by_hand := Path(out).read_text() + "# checked\n")
    assert ("--force" in cli(*command).stderr, Path(out).read_text()) == (True, by_hand)
    assert cli(*command, "--force").exit_code == 0
    assert Path(out).read_text() != by_hand


def test_the_tables_do_not_replace_their_source(cli, write):
    result = cli("simplify", write("a.fz", LINE), "--within", "5%", "-o", "a.fz")
    assert (result.exit_code, Path("a.fz").read_text()) == (2, LINE)


def test_an_odd_controller_stays_odd():
    text = changed(VALVE, (" default 0.3", ""), ("-4.25", "0")) + 'test "no bias" { expect u odd }'
    found = near(text)
    assert found.tests.passed
    model, (e, flow) = fuzzylang.compile(found.system), np.random.default_rng(0).random((2, 99))
    assert model.infer(e=8 * e, flow=flow)["u"] == pytest.approx(
        -model.infer(e=-8 * e, flow=-flow)["u"], abs=1e-12
    )


@pytest.mark.parametrize(
    "text",
    [
        changed(LINE, ("8) }", "8), dead = missing }"))
        + "if x is dead then y is a cf 0.3  if x is dead then y is b",
        f"""{changed(LINE, ("[0, 1] { a", "[0, 1] default 0.3 { settings { missing = default } a"))}
        input z in [0, 1] {{}}  output w in [0, 2] {{ f = y + z * z }}  always w is f""",
    ],
    ids=["a term", "behind a safe state"],
)
def test_rules_that_decide_for_a_missing_input_still_do(text):
    tables = near(text).system
    assert_near(text, tables)
    assert tables.inputs[0].missing_term


def test_rounding_takes_no_number_out_of_its_range():
    tables = near(changed(LINE, ("[0, 1]", "[0, 0.9996]"), ("b = 1", "b = 0.9996"))).system
    assert fuzzylang.compile(tables).infer_one(10) == (0.9996,)
