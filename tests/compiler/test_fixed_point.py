"""The C in integers: its bits on every machine, its errors, and what `compile` says of them."""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import fuzzylang
from fuzzylang import model as m
from fuzzylang.compiler.fixed.numbers import NARROW, WIDE
from fuzzylang.compiler.targets.interpreter import FixedInterpreter
from fuzzylang.testing.fixed_point import Survey
from tests import reference, strategies
from tests.benchmarks import rule_bases
from tests.compiler import chips
from tests.compiler.c_programs import STRICT, needs, run
from tests.compiler.fixed_programs import covered, run_codes, written

NONE = 65_535

# An output for each method, over every kind of input.
EVERYTHING = """
input load in [-20, 60] default 7 { partition light at -10, fair at 5, heavy at 50 }
input flow in [0, 3] {
    settings { outside = missing }
    slow = trapezoid(-1, 0, 0.4, 1.9)  brisk = 0.8 * triangle(0.3, 1.5, 2.8)
    surge = rectangle(2, 3)  unknown = missing
}
input mode { eco, sport }
internal strain in [0, 10] { partition low at 0, mid at 4, high at 10 }
internal mood { settings { aggregation = sum  chaining = activation } calm, tense }
output clipped in [0, 100] default 30 { settings { missing = default } partition a, b, c }
output summed in [5, 6] { settings { aggregation = sum } a = trapezoid(5, 5.1, 5.2, 5.9)
    b = points((5.2, 0), (5.5, 0.4), (5.6, 0.2), (6, 1)) }
output scaled in [-1, 1] { settings { implication = product } partition a, b, c }
output crossed in [0, 9] { settings { implication = product  disjunction = probor }
    a = triangle(0, 2, 8)  b = triangle(1, 5, 9) }
output plane in [-90, 90] { settings { conjunction = mean } a = load - 9 * flow  b = 4 + strain }
output votes in [2, 20] { settings { defuzzifier = weighted_sum } a = 9  b = -3 }
output gear { settings { aggregation = sum } first, second, third }
table strain by load, flow {
           slow  brisk  surge  unknown
    light: low   low    mid    mid
    fair:  low   mid    high   mid
    heavy: mid   high   high   high
}
if mode is eco then mood is calm cf 0.7
if load is not light then mood is tense
if load is heavy then mood is tense cf 0.4
if strain is low then clipped is a and summed is a and scaled is a and crossed is a
if strain is mid or flow is very brisk then clipped is b and scaled is b and crossed is b cf 0.6
if strain is high then clipped is c and summed is b and scaled is c and crossed is not a
if mood is tense then summed is a cf 0.5
if flow is slow weight 3 and mood is calm then plane is a
if strain is not low then plane is b
always votes is a
if load is fair then votes is b and gear is not first cf 0.45
if flow is brisk then gear is first cf 0.77
if mode is sport then gear is third cf 0.31
"""

VALVE = """
input level in [0, 51] { partition low, high }
input manual { no, yes }
output opening in [10, 20] default 12 { settings { missing = default } shut = 10  wide = 20 }
if level is low and manual is no then opening is wide
if level is high and manual is no then opening is shut
test "it closes as it fills" { given manual = no  expect opening falls with level }
test "it is never half open" { expect opening >= 16 }
"""


def drawn(chip, count):
    """With codes past the top, too."""
    random = np.random.RandomState(1)
    rows = Survey(chip).drawn(random, count)
    return np.where(
        random.random_sample(rows.shape) < 0.03, random.randint(0, NONE, rows.shape), rows
    )


def errors(chip, rows):
    """Of each result in each row, as shares of the range."""
    survey = Survey(chip)
    spans = [[np.ptp(output.range) if output.range else 1] for output in chip.system.results]
    own, expected = np.array(list(survey.values(rows))).transpose(1, 0, 2)
    lost = np.isnan(own) != np.isnan(expected)
    return np.where(lost, math.inf, np.nan_to_num(abs(own - expected)) / spans)


def test_results_by_hand():
    chip = FixedInterpreter(fuzzylang.parse(VALVE), 8, NARROW)
    rows = np.array([[0, 51, 255, 300, NONE, 0, 0], [0, 0, 0, 0, 0, 1, 2]])
    assert chip.codes(rows)[0] == pytest.approx([32767, 26214, 0, 0, 6553, 6553, 6553], abs=1)


@pytest.mark.parametrize(("width", "tolerance"), [(NARROW, 4e-3), (WIDE, 2e-5)], ids=["16", "32"])
def test_every_method_agrees_with_the_reference(width, tolerance):
    system = fuzzylang.parse(EVERYTHING)
    chip = FixedInterpreter(system, 10, width)
    rows = Survey(chip).drawn(np.random.RandomState(2), 40)
    for (load, flow, mode), codes in zip(rows.T, chip.codes(rows).T, strict=True):
        row = (
            math.nan if load == NONE else -20 + 80 * load / 1023,
            math.nan if flow == NONE else 3 * flow / 1023,
            None if mode == NONE else ("eco", "sport")[mode],
        )
        results = zip(system.results, codes, reference.evaluate(system, row), strict=True)
        for output, code, expected in results:
            if output.nominal:
                assert (None if code == NONE else output.labels[code]) == expected
                continue
            share = (expected - output.range[0]) / np.ptp(output.range)
            own = math.nan if code == NONE else code / 32767
            assert own == pytest.approx(share, abs=tolerance, nan_ok=True), (output.name, row)


@needs("gcc")
@pytest.mark.parametrize(("width", "bits"), [(NARROW, 15), (NARROW, 8), (WIDE, 12)])
def test_gcc_finds_nothing_undefined_and_gives_the_same_bits(width, bits):
    system = fuzzylang.parse(EVERYTHING)
    chip = FixedInterpreter(system, bits, width)
    rows = drawn(chip, 4000)
    status, codes = run_codes(chip, rows)
    assert (codes == chip.codes(rows)).all()
    beyond = (rows[:2] >= 2**bits) & (rows[:2] < NONE)
    missing = (rows == NONE).any(0) | beyond[1] | (rows[2] > 1)
    assert (status & 3 == beyond.any(0) + 2 * missing).all()


@needs("avr-gcc", "simavr")
@pytest.mark.parametrize("width", [NARROW, WIDE], ids=["16", "32"])
def test_a_chip_with_a_short_int_gives_the_same_bits(width):
    chip = FixedInterpreter(fuzzylang.parse(EVERYTHING), 15, width)
    files = written(chip, drawn(chip, 250))
    ((failed, _),) = chips.simulate(None, "rules_self_test()", chip="atmega2560", files=files)
    assert failed == 0


@needs("avr-gcc", "simavr")
def test_an_uneven_table_is_small_quick_and_close():
    system = rule_bases.table(rule_bases.uneven(0, 0.1, 0.22, 0.5, 0.66, 0.9, 1), 2)
    chip = FixedInterpreter(system, 12, NARROW)
    rows = Survey(chip).drawn(np.random.RandomState(0), 20_000)
    assert errors(chip, rows).max() < 5e-4
    files = written(chip, rows[:, :1])
    found = chips.simulate(None, "rules_infer(in, out)", 20, files=files, drawn=chips.CODE)
    assert np.mean([cycles for _, cycles in found]) < 3000
    size, names = chips.link(None, "avr", chips.AVR, written(chip))
    assert size.flash < 2000
    assert size.ram == 0
    assert not [name for name in names if "sf3" in name]


@pytest.mark.parametrize("implication", ["min", "product"])
def test_terms_that_all_overlap(implication):
    system = fuzzylang.parse(f"""settings {{ implication = {implication} }}
    input u in [0, 255] {{ partition a, b, c }}
    input v in [0, 255] {{ partition a, b, c }}
    output y in [0, 1] {{
        p = triangle(0, 0.1, 0.8)  q = trapezoid(0, 0.2, 0.3, 0.9)  r = 0.7 * triangle(0.1, 0.5, 1)
        s = ramp(0.2, 0.9)  t = rectangle(0.4, 0.6)  w = triangle(0.3, 0.8, 1)
    }}
    table y by u, v {{
           a b c
        a: p s q
        b: t w p
        c: r q s
    }}""")
    rows = np.random.RandomState(0).randint(0, 256, (2, 25))
    expected = [reference.evaluate(system, tuple(row))[0] for row in rows.T.tolist()]
    assert fuzzylang.compile(system).infer(u=rows[0], v=rows[1])["y"] == pytest.approx(expected)
    codes = FixedInterpreter(system, 8, NARROW).codes(rows)[0]
    assert codes / 32767 == pytest.approx(expected, abs=1e-3)


_STRAIGHT = st.one_of(
    strategies.systems(curved=False),
    strategies.staged_systems(curved=False),
    strategies.full_tables(curved=False),
)


@settings(max_examples=settings().max_examples * 3 // 4)
@given((_STRAIGHT | _STRAIGHT.flatmap(strategies.with_missing_terms)).map(covered))
def test_wide_numbers_follow_the_model_on_any_system(system):
    chip = FixedInterpreter(system, 9, WIDE)
    rows = Survey(chip).drawn(np.random.RandomState(0), 300)
    # Labels that all but tie, and a jump in a later stage, may go either way.
    assert (errors(chip, rows) > 1e-4).mean() < 0.01


def compiled(cli, write, text, *options):
    return cli(
        "compile", write("valve.fz", text), "-o", "valve.c", "--precision", "fixed", *options
    )


def header():
    return " ".join(re.sub(r"/\*|\*/", "", Path("valve.h").read_text()).split())


def test_the_header_states_the_greatest_error_and_only_the_claims_that_were_proved(cli, write):
    assert compiled(cli, write, VALVE, "--bits", 8).exit_code == 0
    chip = FixedInterpreter(fuzzylang.parse(VALVE), 8, NARROW)
    codes = chip.codes(np.array([range(256), [0] * 256]))[0]
    greatest = abs(10 + 10 * codes / 32767 - (20 - np.arange(256) / 25.5)).max()
    stated = float(re.search(r"greatest error of opening is (\S+),", header())[1])
    assert greatest <= stated < 1.1 * greatest
    held, others = header().split("not shown to hold")
    assert "Every input was tried against the rule file, missing ones too: 771 rows" in held
    assert re.search("hold for every input.* - it closes as it fills", held)
    assert "it is never half open (failed in the rule file)" in others


def test_the_header_tells_of_a_given_value_that_lies_between_codes(cli, write):
    claims = (f'test "at {x}" {{ given level = {x}  expect opening <= 20 }}' for x in (10, 10.1))
    compiled(cli, write, VALVE + "\n".join(claims), "--bits", 8)
    assert "- at 10 - at 10.1 (no code gives level = 10.1)" in header()


def test_too_many_inputs_are_searched_and_nothing_is_promised(cli, write):
    text = VALVE.replace("{ no, yes }", "in [0, 1] { partition no, yes }").replace("= no", "= 0")
    done = compiled(cli, write, text + "if manual is yes then opening is shut", "--bits", 13)
    assert done.exit_code == 0
    assert "which is no proof" in done.stderr
    assert "which is no proof" in header()
    assert "hold for every input" not in header()


def test_check_knows_the_precision_and_the_bits(cli, write):
    compiled(cli, write, VALVE, "--bits", 9, "--self-test")
    assert cli("compile", "valve.fz", "-o", "valve.c", "--check").exit_code == 0
    assert compiled(cli, write, VALVE, "--check", "--bits", 10).exit_code == 1
    stale = compiled(cli, write, VALVE.replace("12", "13"), "--check")
    assert "--precision fixed --bits 9 --self-test" in stale.stderr
    assert "had 9 bits; without --bits it has 12" in compiled(cli, write, VALVE).stderr
    assert cli("compile", "valve.fz", "-o", "valve.c", "--bits", 9).exit_code == 2
    assert compiled(cli, write, VALVE, "--bits", 16).exit_code == 2


@needs("gcc")
def test_the_macros_and_the_self_test(cli, write):
    compiled(cli, write, VALVE, "--bits", 8, "--self-test")
    main = """#include <math.h>
        #include <stdio.h>
        #include "valve.h"
        static const valve_real half = VALVE_OPENING_CODE(17.5);
        int main(void) {
            printf("%d %d %d %d %d %g %g %u", VALVE_LEVEL_CODE(10.11), VALVE_LEVEL_CODE(-1),
                VALVE_LEVEL_CODE(1e30), VALVE_LEVEL_CODE((double)NAN), half,
                VALVE_LEVEL_VALUE(50), VALVE_OPENING_VALUE(32767), valve_self_test());
        }"""
    build = "gcc", *STRICT, "-DVALVE_NO_MAIN", write("main.c", main), "valve.c", "valve_test.c"
    run(*build, "-o", "main")
    assert run("./main") == "51 0 256 65535 24575 10 20 0"
    write("valve.c", Path("valve.c").read_text().replace("bit < 15", "bit < 14"))
    run(*build, "-o", "main")
    assert not run("./main").endswith(" 0")


FAINT = """
settings { conjunction = product }
input a in [0, 1] { near = ramp(0.999, 0)  far = ramp(0.998, 0) }
input b in [0, 1] { near = ramp(0.999, 0) }
output y in [0, 1] { low = 0  high = 1 }
if a is near and b is near then y is low
if a is far and b is near then y is high
"""


def test_faint_rules_get_wide_numbers(cli, write):
    system = fuzzylang.parse(FAINT)
    assert errors(FixedInterpreter(system, 8, NARROW), np.array([[254], [254]])) > 0.01
    assert compiled(cli, write, FAINT, "--bits", 8).exit_code == 0
    assert "typedef int32_t real;" in Path("valve.c").read_text()
    assert float(re.search(r"greatest error of y is (\S+),", header())[1]) < 1e-4


def test_a_few_rows_that_are_far_off_are_counted_in_the_header(cli, write):
    text = FAINT.replace("b is near", "b is very very near")
    assert compiled(cli, write, text, "--bits", 8).exit_code == 0
    a, b = np.mgrid[:255, :255].reshape(2, -1)
    near, far = 1 - a / 255 / 0.999, 1 - a / 255 / 0.998
    codes = FixedInterpreter(fuzzylang.parse(text), 8, WIDE).codes(np.array([a, b]))[0]
    apart = abs(codes / 32767 - far / (near + far))
    assert f"y is wrong in {np.count_nonzero(apart > 0.01)} rows" in header()
    assert 0.01 < apart.max() <= float(re.search(r"greatest error of y is (\S+),", header())[1])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (FAINT.replace("b is near", "b is very very very very near"), "only very faint rules fire"),
        (FAINT.replace("high = 1", "high = 4"), "set `overshoot = clamp`"),
    ],
)
def test_a_result_that_is_far_off_is_shown_and_refused(cli, write, text, words):
    done = compiled(cli, write, text, "--bits", 8)
    assert re.search(r"`y` .*: \S+ in place of \S+ at a = \S+, b = \S+", done.stderr)
    assert words in done.stderr
    assert not Path("valve.c").exists()
    assert compiled(cli, write, text, "--bits", 8, "--force").exit_code == 0
    assert float(re.search(r"greatest error of y is (\S+),", header())[1]) > 0.01


@needs("gcc")
def test_a_c_compiler_changes_no_word_of_the_header(cli, write, monkeypatch):
    monkeypatch.setattr("fuzzylang.testing.fixed_point._ROWS_WORTH_A_BUILD", 0)
    compiled(cli, write, VALVE + "output alarm { off, on }  if level is high then alarm is on")
    monkeypatch.setenv("CC", "false")
    assert cli("compile", "valve.fz", "-o", "valve.c", "--check").exit_code == 0


def test_missing_labels_that_are_too_many_are_only_searched(cli, write, monkeypatch):
    monkeypatch.setattr("fuzzylang.testing.fixed_point._MOST_ROWS", 600)
    text = VALVE + 'test "safe" { given level is missing  expect opening = 12 }'
    assert compiled(cli, write, text, "--bits", 8).exit_code == 0
    held, others = header().split("not shown to hold")
    assert "Every input was tried against the rule file, but only some missing ones" in held
    assert "- it closes as it fills" in held
    assert "- safe (proved in the rule file)" in others


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("ramp(0.998, 0)", "gaussian(0, 1)", "the curve `gaussian`, as in `far` of `a`"),
        ("is far", "is somewhat far", "`somewhat` in a condition"),
        ("= product", "= einstein_product", "`conjunction = einstein_product`"),
        ("high = 1", "high = a * b", "a formula that is not linear"),
        ("{ low", "{ settings { defuzzifier = mean_of_maximum } low", "mean_of_maximum"),
    ],
)
def test_what_is_not_covered_is_named(cli, write, old, new, named):
    done = compiled(cli, write, FAINT.replace(old, new), "--force")
    assert done.exit_code != 0
    assert named in done.stderr
    assert "simplify FILE --within" in done.stderr


def test_a_default_beyond_the_range_has_no_code():
    system = fuzzylang.parse(VALVE)
    system = replace(system, outputs=[replace(system.outputs[0], default=-1)])
    with pytest.raises(m.FuzzyError, match="no code for its default, -1"):
        FixedInterpreter(system, 12, NARROW)
