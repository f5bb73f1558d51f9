"""In `pump.fcl` both output triangles have the same area, so under PROD the result is the mean of
10 and 90, weighted by the strengths of the two rules."""

import math

import pytest

from fuzzylang import model as m
from tests.formats.support import edited, infer, notices, read, refusal, sample

PUMP = sample("pump.fcl")
FIRST = "IF level IS low AND rain IS none THEN speed IS slow"
MIXED = "IF level IS high OR level IS low AND rain IS heavy THEN speed IS slow"


def mean(slow, fast):
    return pytest.approx((10 * slow + 90 * fast) / (slow + fast))


def pump(*pairs, dialect=None):
    return read(".fcl", edited(PUMP, *pairs), dialect)


def singletons(*pairs):
    return pump("TRIAN 0 10 20", "10", "(80, 0) (90, 1) (100, 0)", "90", "COG;", "COGS;", *pairs)


def test_results_and_what_was_implicit():
    system = pump()
    assert infer(system, 10, 4) == (mean(0.6, 0.4),)
    assert [v.range for v in system.variables.values()] == [(0, 40), (0, 10), (0, 100)]
    assert system.settings == m.Settings(implication="product", outside="extend")
    assert not system.notices


def test_accumulation_is_a_sum_in_jfuzzylogic_and_max_in_the_standard():
    assert pump("ACCU : MAX;", "").settings.aggregation == "sum"
    assert pump("ACCU : MAX;", "", dialect="iec").settings.aggregation is None
    assert (
        pump("ACCU : MAX;", "", "METHOD", "ACCU : BSUM; METHOD").settings.aggregation
        == "bounded_sum"
    )


@pytest.mark.parametrize(
    ("dialect", "slow"), [(None, 1), ("jfuzzylogic", 1), ("fuzzylite", 1), ("iec", 1.5)]
)
def test_nsum_is_capped_except_in_the_standard(dialect, slow):
    twice = f"{FIRST}; RULE 2 : {FIRST}"
    system = pump("ACCU : MAX", "ACCU : NSUM", FIRST, twice, dialect=dialect)
    # Two rules at 0.75 make a triangle of height 1.5; capping it at 1 cuts off a ninth.
    assert infer(system, 10, 0) == (mean(1.5 if slow > 1 else 1.5 * 8 / 9, 0.25),)
    assert ("--dialect iec" in notices(system)) == (dialect is None)


def test_mixed_connectives_are_refused_with_both_readings():
    message, line = refusal(".fcl", edited(PUMP, FIRST, MIXED))
    assert "jFuzzyLogic reads `(level IS high OR level IS low) AND rain IS heavy`" in message
    assert "read `level IS high OR (level IS low AND rain IS heavy)`" in message
    assert MIXED in line


@pytest.mark.parametrize(
    ("dialect", "slow"), [("jfuzzylogic", 0.1), ("iec", 0.25), ("fuzzylite", 0.25)]
)
def test_a_dialect_settles_mixed_connectives(dialect, slow):
    assert infer(pump(FIRST, MIXED, dialect=dialect), 10, 1) == (mean(slow, 0.25),)


def test_and_before_or_is_not_ambiguous():
    system = pump("rain IS none THEN", "rain IS none OR rain IS heavy THEN")
    assert infer(system, 10, 8) == (mean(0.8, 0.8),)


@pytest.mark.parametrize("sign", [("TRIAN", "Triangle"), ("speed is slow;", "speed is slow")])
def test_plainly_fuzzylite_needs_no_dialect(sign):
    flood = "IF level IS high OR rain IS heavy THEN speed IS fast;"
    text = edited(PUMP, FIRST, MIXED.lower(), flood, flood.lower()[:-1], *sign)
    text = edited(text.replace("TRIAN 0 10 20", "(0, 0) (10, 1) (20, 0)"), "ACCU : MAX;", "")
    text = edited(text, "METHOD", "RANGE := (0 .. 100); METHOD")
    assert infer(read(".fcl", text), 10, 1) == (mean(0.25, 0.25),)


def test_and_and_or_select_each_other():
    assert pump("AND : MIN", "AND : PROD").settings.disjunction == "probor"
    assert pump("AND : MIN", "OR : BSUM").settings.conjunction == "bounded_difference"
    both = "AND : MIN", "AND : PROD; OR : MAX"
    assert pump(*both).settings.conjunction is None
    assert "overrides the earlier `PROD`" in notices(pump(*both))
    assert pump(*both, dialect="iec").settings.conjunction == "product"


@pytest.mark.parametrize(
    ("written", "shape", "bounds"),
    [
        ("GAUSS 10 2", m.Gaussian(10, 2), (2, 100)),
        ("gbell 2 1.5 10", m.Bell(10, 2, 1.5), (10 - 2 * 999 ** (1 / 3), 100)),
        ("SIGM -3 10", m.Sigmoid(10, -3), (7, 100)),
        ("GAUSS2 10 1 12 2", m.Gaussian2(10, 1, 12, 2), (6, 100)),
        ("DSIGM 3 10 3 20", m.SigmoidDifference(10, 3, 20, 3), (7, 100)),
        ("DSIGM 1 10 3 12", m.SigmoidBoundedDifference(10, 1, 12, 3), (1, 100)),
        ("COSINE 4 10", m.Cosine(10, 8), (6, 100)),
        ("(-5, 1) (0, 1), (10, 0)", m.Ramp(10, 0), (-5, 100)),
    ],
)
def test_shapes_and_the_range_that_they_imply(written, shape, bounds):
    (output,) = pump("TRIAN 0 10 20", written).outputs
    assert (output.terms[0].definition, output.range) == (shape, pytest.approx(bounds))


def test_a_range_beside_a_declaration_counts_for_inputs_only():
    system = pump(
        "rain : REAL;",
        "rain : REAL; RANGE := (0..50);",
        "speed : REAL;",
        "speed : REAL; RANGE := (0 .. 50);",
    )
    assert (system.inputs[1].range, system.outputs[0].range) == ((0, 50), (0, 100))
    assert "ignores an output's RANGE" in notices(system)


def test_the_first_point_of_a_vertical_edge_counts_in_jfuzzylogic():
    edge = "(0, 1) (40, 0)", "(0, 0) (0, 1) (40, 0)"
    assert infer(pump(*edge), 0, 0) == (0,)
    assert infer(pump(*edge), 1e-12, 0) == (mean(1, 0),)
    assert infer(pump(*edge, dialect="iec"), 0, 0) == (mean(1, 0),)


def test_equal_singletons_are_accumulated_as_one():
    twin = (
        "METHOD",
        "TERM idle := 10; METHOD",
        "END_RULEBLOCK",
        "RULE 3 : IF rain IS none THEN speed IS idle; END_RULEBLOCK",
    )
    assert infer(singletons(*twin), 20, 2) == (mean(0.8, 0.5),)
    assert infer(singletons(*twin, "ACCU : MAX;", ""), 20, 2) == (mean(1.3, 0.5),)


def test_formulas_that_are_equal_however_spelt_are_accumulated_as_one():
    system = singletons(
        *(":= 10", ":= FUNCTION level + 2 * rain"),
        *("METHOD", "TERM idle := FUNCTION rain + level + rain; METHOD"),
        *("END_RULEBLOCK", "RULE 3 : IF rain IS none THEN speed IS idle; END_RULEBLOCK"),
    )
    assert infer(system, 20, 2) == pytest.approx(((0.8 * 24 + 0.5 * 90) / 1.3,))


def test_formulas_follow_jfuzzylogic():
    system = read(".fcl", sample("valve.fcl"))
    assert system.outputs[0].terms[0].definition.evaluate({"p": 3}) == 4 + 2 * 3
    assert "keeps the previous value of `v`" in notices(system)
    formula = (
        singletons(":= 10", ":= FUNCTION 2 ^ 3 ^ 2 * 7 % 4 - ln(exp(level))").outputs[0].terms[0]
    )
    assert formula.definition.evaluate({"level": 2}) == pytest.approx(64 * 3 - 2)


def test_weights_of_rules_and_of_conclusions():
    def factors(ending, dialect=None):
        return [r.cf for r in pump("IS slow;", ending, dialect=dialect).rules[:-1]]

    assert factors("IS slow, speed IS fast WITH 0.5;") == [0.5]
    assert factors("IS slow, speed IS fast WITH 0.5;", "iec") == [1, 0.5]
    assert factors("IS slow WITH 0.25, speed IS fast WITH 0.5;") == [0.25, 0.5]


def test_weights_above_one_are_scaled_down():
    heavy = "IS slow;", "IS slow WITH 4;"
    assert infer(pump(*heavy), 10, 4) == (mean(2.4, 0.4),)
    # Under MIN the first triangle is whole, and the second, cut at 0.4, keeps 1 - 0.6² of it.
    assert infer(pump(*heavy, "ACT : PROD", "ACT : MIN"), 10, 4) == (mean(1, 0.64),)
    assert "weight above 1" in refusal(".fcl", edited(PUMP, *heavy, "ACCU : MAX", "ACCU : BSUM"))[0]


def test_namesakes_replace_one_another_as_in_jfuzzylogic():
    system = pump("END_FUZZIFY", "TERM low := 5; END_FUZZIFY")
    assert system.inputs[0].term("low").definition == m.Singleton(5)
    second = f"RULEBLOCK main ACCU : MAX; RULE flood : {FIRST}; END_RULEBLOCK END_FUNCTION_BLOCK"
    assert len(pump("END_FUNCTION_BLOCK", second).rules) == 1
    kept = pump("END_FUNCTION_BLOCK", second.replace("main", "more ACT : PROD;"))
    assert [rule.name for rule in kept.rules] == [None, "flood", "flood_2"]


def test_several_function_blocks():
    other = edited(
        PUMP, "BLOCK pump", "BLOCK spare", "(0, 0) (10, 1)", "(0, 0) (5, 1)", "ACCU : MAX;", ""
    )
    system = read(".fcl", PUMP + other)
    assert [*system.variables] == ["level", "pump.rain", "spare.rain", "pump.speed", "spare.speed"]
    assert infer(system, 10, 4, 4) == (mean(0.6, 0.4), mean(0.6, 0.8))
    assert [system.inference(o).aggregation for o in system.outputs] == ["max", "sum"]
    assert "--block" in notices(system)
    assert read(".fcl", PUMP + other, block="spare") == read(".fcl", other)
    with pytest.raises(m.FuzzyError, match="did you mean `spare`"):
        read(".fcl", PUMP + other, block="spar")


@pytest.mark.parametrize(
    "text",
    [
        PUMP.replace(";", ""),
        PUMP.lower(),
        PUMP.replace("(* A sump pump. *)", "/* A sump\n * pump. */"),
        edited(
            PUMP,
            "THEN speed IS slow",
            "THEN (speed IS slow)",
            "IF level IS low",
            "IF ((level IS low))",
        ),
        edited(PUMP, "END_FUNCTION_BLOCK", ""),
        edited(
            PUMP,
            "low :=",
            "low =",
            "high :=",
            "high :",
            "DEFAULT :=",
            "DEFAULT : =",
            "D : C",
            "D = C",
        ),
        PUMP + "Written on a rainy day.",
    ],
)
def test_loose_spellings(text):
    assert read(".fcl", text) == pump()


@pytest.mark.parametrize("end", ["END_VAR", "END_FUZZIFY", "END_DEFUZZIFY", "END_RULEBLOCK"])
def test_a_part_that_is_left_open_ends_at_the_next(end):
    system = read(".fcl", PUMP.replace(end, ""))
    assert system == pump()
    assert notices(system).count(f"`{end}` is missing") == 1


def test_the_blocks_say_what_is_an_input_whatever_was_declared():
    assert pump("VAR_INPUT", "VAR_OUTPUT") == pump()
    assert pump("VAR_OUTPUT", "VAR_INPUT") == pump()


def test_no_default_gives_nan_and_says_so():
    system = pump("DEFAULT := 0;", "", "(0, 0) (40, 1)", "(50, 0) (60, 1)")
    assert math.isnan(infer(system, 45, 0)[0])
    assert [notice.line for notice in system.notices] == [23]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("IF level IS low", "IF speed IS slow", "jFuzzyLogic does not chain"),
        ("IS low AND", "IS lwo AND", "did you mean `low`?"),
        ("IS slow", "IS NOT slow", "only fuzzylite gives `not`"),
        ("IS slow", "IS VERY slow", "only fuzzylite"),
        ("IS slow", "IS slow WITH -1", "negative"),
        ("TRIAN 0 10 20", "TRIAN 0 rain 20", "moves with the input `rain`"),
        ("TRIAN 0 10 20", "TRIAN 0 10", "takes 3 numbers, not 2"),
        ("TRIAN 0 10 20", "TRIANG 0 10 20", "did you mean `TRIAN`?"),
        ("TRIAN 0 10 20", "10", "single value among shapes"),
        ("(0, 1) (40, 0)", "(40, 0) (0, 1)", "must ascend"),
        ("(0, 1) (40, 0)", "(0, 1) (40,5, 0)", "expected `)`"),
        ("(0, 1) (40, 0)", "FUNCTION rain * 2", "cannot be imported as a shape"),
        ("METHOD : COG", "METHOD : MEDIAN", "`MEDIAN` cannot be imported as the defuzzifier"),
        ("METHOD : COG", "RANGE := (9 .. 1)", "needs a range"),
        ("AND : MIN", "AND : YAGER", "`YAGER` cannot be imported as the conjunction"),
        (
            "END_RULEBLOCK",
            f"END_RULEBLOCK RULEBLOCK b ACT : PROD; RULE 1 : {FIRST}; END_RULEBLOCK",
            "more than one aggregation",
        ),
    ],
)
def test_refusals_name_the_cause_and_the_line(old, new, expected):
    message, line = refusal(".fcl", edited(PUMP, old, new))
    assert expected in message
    assert new in line


def test_a_comment_that_is_never_closed():
    message, line = refusal(".fcl", edited(PUMP, "// Either", "(* Either"))
    assert ("every comment is closed" in message, line) == (True, "RULEBLOCK main")


def test_a_block_without_outputs_opens():
    text = PUMP[: PUMP.index("VAR_OUTPUT")] + PUMP[PUMP.index("FUZZIFY") : PUMP.index("DEFUZZIFY")]
    system = read(".fcl", f"{text}END_FUNCTION_BLOCK")
    assert (system.inputs, system.outputs) == (pump().inputs, ())
    assert "there is no output" in notices(system)
    assert "no input and no output" in refusal(".fcl", "FUNCTION_BLOCK END_FUNCTION_BLOCK")[0]


def test_an_output_without_a_range_gets_one_that_holds_its_formulas():
    # It is 0 at both ends of `p`, and 4 in the middle.
    system = read(".fcl", edited(sample("valve.fcl"), "-2 ^ 2 + log(100) * p", "p * (4 - p)"))
    low, high = system.outputs[0].range
    assert low <= 0
    assert high >= 4


def test_a_note_about_how_function_blocks_are_written_comes_once():
    first = edited(PUMP, "TERM slow", "TERM fast := TRIAN 0 1 2; TERM slow")
    second = edited(first, "BLOCK pump", "BLOCK spare").replace("speed", "flow")
    assert notices(read(".fcl", first + second)).count("has two terms") == 1
    clean = edited(PUMP, "BLOCK pump", "BLOCK spare")
    assert not read(".fcl", edited(PUMP, "END_FUZZIFY", "") + clean, block="spare").notices
