from pathlib import Path

import pytest
from hypothesis import given, strategies as st

from fuzzylang.base.limits import MAX_NESTING, MAX_RULES, MAX_VARIABLES
from fuzzylang.model import FuzzyError, Source
from fuzzylang.syntax import dumps, parse
from fuzzylang.syntax.building import MAX_ERRORS
from fuzzylang.syntax.grammar import Parser
from fuzzylang.syntax.limits import check_limits
from fuzzylang.syntax.reader import read

EVERYTHING = Path(__file__).with_name("everything.fz").read_text("utf-8")
VARIABLES = """
input x in [0, 10] { partition cold, mild, hot }
input s { dry, "very wet" }
output y in [0, 1] { partition low, high }
"""


def errors(text):
    with pytest.raises(FuzzyError) as caught:
        parse(text, "t.fz")
    return caught.value.diagnostics


def offset(text, line, column):
    return sum(len(each) + 1 for each in text.split("\n")[: line - 1]) + column - 1


def marked(text, span):
    return text[offset(text, span.line, span.column) : offset(text, span.end_line, span.end_column)]


def rule(condition="x is hot", conclusion="y is low"):
    return f"if {condition} then {conclusion}"


def term(definition, role="input"):
    return f"{role} v in [0, 9] {{ {definition} }}"


# The broken text, the part under the caret, words of the message or hint, and what its fix writes.
SLIPS = [
    (rule("x is cold or mild or hot"), "cold or mild or hot", "parenth", "(cold or mild or hot)"),
    (rule("x is cold or hot and s is dry"), "cold or hot", "`x is (cold or hot)`", "(cold or hot)"),
    (rule(conclusion="y is ?"), "?", "still blank", None),
    (rule(conclusion="y is not ? cf 0.5"), "?", "the term that `y` should take", None),
    (rule() + " WITH 0.8", "WITH", "`cf 0.8`", "cf"),
    (rule() + " weight 0.8", "weight", "`cf 0.8`", "cf"),
    ("if x is hot y is low", "y", "expected `then`", " then"),
    ("if x is hot", "", "has no `then`", None),
    ("if x is hot then", "", "unfinished", None),
    ("if x is hot than y is low", "than", "did you mean `then`", "then"),
    ("iff x is hot then y is low", "iff", "did you mean `if`", "if"),
    ("x is hot then y is low", "x", "does not start a statement", None),
    (rule("x hot"), "hot", "expected `is`", " is"),
    (rule("x > 3"), ">", "rules use `is`", None),
    (rule("x is hot && s is dry"), "&", "write `and`", None),
    (rule("(x is hot or s is dry"), "(", "never closed", ")"),
    (rule("x is hot)"), ")", "expected `and`, `or`, `then` or `weight`, not `)`", None),
    (rule("x is hott"), "hott", "did you mean `hot`", "hot"),
    (rule("X is hot"), "X", "did you mean `x`", "x"),
    (rule("s is very_wet"), "very_wet", "did you mean `very wet`", '"very wet"'),
    ("test t { given y = 1  expect y = 1 }", "y", "an output, not an input", None),
    (rule("x is hot weight 2"), "weight 2", "other conditions", None),
    (rule("(x is hot weight 2) and s is dry"), "weight 2", "other conditions", None),
    (rule("x is hot weight 0 and s is dry"), "0", "above 0", None),
    (rule() + " cf 80", "80", "between 0 and 1", None),
    (rule() + ";", ";", "delete it", ""),
    (rule() + ", y is high", ",", "joined by `and`", " and"),
    (rule() + " else y is high", "else", "no `else`", None),
    (rule(conclusion="y is very (low)"), "(", "names one term", None),
    ("rule 1: " + rule(), "1", "starts with a digit", '"1"'),
    ("rule one:\n" + rule("x is ,"), ",", "expected a name", None),
    ("// note", "/", "comments start with `#`", None),
    (term("quite hot = ramp(0, 1)"), "quite hot", "cannot hold a space", '"quite hot"'),
    (term("very hot = ramp(0, 1)"), "very", "`very_hot`", None),
    (term("a = triangle(1, 3, 2)"), "triangle(1, 3, 2)", "ascending", "triangle(1, 2, 3)"),
    (term("a = triangel(1, 2, 3)"), "triangel", "did you mean `triangle`", "triangle"),
    (term("a = gaussmf(1, 2)"), "gaussmf", "gaussian(mean, sigma)", None),
    (term("a = triangle(1, 2)"), "triangle(1, 2)", "takes 3 numbers, not 2", None),
    (term("a = triangle[1 2 3]"), "[", "go in parentheses", None),
    (term("a = ramp(1, 1 / 3)"), "1 / 3", "plain numbers", None),
    (term("a = ramp(1, 1e999)"), "1e999", "finite", None),
    (term("a = points(1, 0)"), "1", "each point is a pair", None),
    (term("a = 2 * ramp(1, 2)"), "a = 2 * ramp(1, 2)", "at most 1", None),
    (term("a = ramp(1, 2) * 0.5"), "ramp", "after a height", None),
    (term("a: ramp(1, 2)"), ":", "expected `=`", None),
    (term("partiton a, b"), "partiton", "did you mean `partition`", "partition"),
    (term("partition a at 1, b"), "partition a at 1, b", "only some terms", None),
    (term("a = 2x + 1", "output"), "2x", "needs `*`", "2 * x"),
    (term("a = x ** 2", "output"), "**", "write `^`", "^"),
    (term("a = 0,5", "output"), "0,5", "not a comma", "0.5"),
    (term("a = (1, 2)", "output"), "(1, 2)", "belongs in points", None),
    (term("a = xx + 1", "output"), "xx", "did you mean `x`", "x"),
    ("input v in [0, 1] { a = ramp(0, 1)", "{", "never closed", "\n}"),
    ("input v in [1, 0] {}", "[1, 0]", "lower end first", None),
    ("input v in (0, 1) {}", "(", "in [low, high]", None),
    ("input v in [−1, 1] {}", "−", "U+2212 MINUS SIGN", "-"),
    ("input v in [0，1] {}", "，", "U+FF0C FULLWIDTH COMMA", ","),
    ("input v\u200b { a }", "\u200b", "U+200B ZERO WIDTH SPACE", ""),
    ("input ‘v’ { a }", "‘", "double quotes", None),
    ('input "v { a }', '"v { a }', "never closed", None),
    ('input "" { a }', '""', "cannot be empty", None),
    (r'input "c:\d" { a }', r'"c:\d"', "not an escape", None),
    (r'input "\u{d800}" { a }', r'"\u{d800}"', "not valid Unicode", None),
    ("input not { a }", "not", "reserved", '"not"'),
    ("input air-flow { a }", "-", '"air-flow"', None),
    ("input v { partition a, b }", "partition", "needs a range", None),
    ("output v default of { off }", "of", "did you mean `off`", "off"),
    ("settings { conjunction = prod }", "prod", "did you mean `product`", "product"),
    ("settings { defuzifier = centroid }", "defuzifier", "no setting", "defuzzifier"),
    ("settings { outside = clamp OUTSIDE = clamp }", "OUTSIDE", "given twice", None),
    ("settings {} SETTINGS {}", "SETTINGS", "given twice", None),
    ("system a system b", "system b", "given twice", None),
    ("test t { expect y == 1 }", "==", "write `=`", "="),
    ("test t { given s = dri expect y > 0 }", "dri", "did you mean `dry`", "dry"),
    ("test t { expect y in [2, 1] }", "[2, 1]", "is empty", None),
    (rule() + " 0.5", "0.5", "written `cf`", "cf 0.5"),
    (rule() + " (0.5)", "(0.5)", "written `cf`", "cf 0.5"),
    (rule() + " cf = 0.5", "cf =", "without `=`", "cf"),
    (rule() + " cf 0,5", "0,5", "not a comma", "0.5"),
    (rule() + " cf 80%", "%", "not a percentage", None),
    (rule() + " cf 0.5 and y is high", "cf", "last conclusion", None),
    (rule() + ".", ".", "delete it", ""),
    (rule("x is hot cf 0.5"), "cf", "end the rule with `cf 0.5`", None),
    (rule("x is hot with 2 and s is dry"), "with", "`weight 2`", None),
    (rule("x is hot, s is dry"), ",", "write `and` or `or`", None),
    (rule("x not is hot"), "not is", "`not` follows `is`", "is not"),
    (rule("x isn't hot"), "isn", "write `is not`", None),
    (rule("x != hot"), "!=", "write `is not`", None),
    (rule("x in [1, 2]"), "in", "rules use `is`", None),
    (rule("x is 5"), "5", "not a number", None),
    (rule("x.y is hot"), ".", '"x.y"', None),
    (rule(conclusion="(y is low)(y is high)"), "(", "joined by `and`", " and ("),
    (rule(conclusion="(y is low"), "(", "never closed", ")"),
    (rule() + " % 0.5", "% 0.5", "written `cf`", "cf 0.5"),
    (rule() + "@0.50%", "@0.50%", "written `cf`", " cf 0.50"),
    (rule() + " * 0.5", "* 0.5", "written `cf`", "cf 0.5"),
    (rule() + " [0.5]", "[0.5]", "written `cf`", "cf 0.5"),
    (rule() + " 25%", "25%", "written `cf`", "cf 0.25"),
    (rule() + ", 0.5", ", 0.5", "written `cf`", " cf 0.5"),
    (rule(conclusion="(y is low) (1)"), "(1)", "written `cf`", "cf 1"),
    (term("a ="), "a", "`a` has no definition", None),
    (term("a =\n b = ramp(0, 1)"), "a", "`a` has no definition", None),
    (term("a =, b = 1", "output"), "a", "`a` has no definition", None),
    (rule(conclusion="not y is low"), "not", "`OUTPUT is not TERM`", None),
    ("if x is hot => y is low", "=>", "expected `then`", None),
    ("when x is hot then y is low", "when", "starts with `if`", "if"),
    ("otherwise y is low", "otherwise", "`default`", None),
    ("1. " + rule(), "1.", "`rule NAME: if", None),
    ("first: " + rule(), "first", "`rule NAME: if", None),
    (term("a ramp(1, 2)"), "ramp", "expected `=`", "= ramp"),
    (term("term a = ramp(1, 2)"), "term a", "no keyword", "a"),
    (term("a = triangle(1 2 3)"), "2", "triangle(a, b, c)", None),
    (term("a = gaussian(mean=1, sigma=2)"), "=", "plain numbers", None),
    (term("a = trapezoid(-inf, 0, 1, 2)"), "-inf", "no infinity", None),
    (term("a = (0, 1) (1, 0)"), "(", "go in `points`", None),
    (term("partition 3"), "3", "names of its terms", None),
    (term("a = 2 x + 1", "output"), "2 x", "needs `*`", "2 * x"),
    (term("a = 2(x + 1)", "output"), "2(", "needs `*`", "2 * ("),
    (term("default 0", "output"), "default", "before its `{`", None),
    (term("default = 0 partition a, b", "output"), "default", "before its `{`", None),
    (term("defuzzifier = bisector", "output"), "defuzzifier", "`settings` block", None),
    ("conjunction = product", "conjunction", "`settings { conjunction = product }`", None),
    ("settings { and = product }", "and", "no setting", "conjunction"),
    ("settings { defuzzifier = MOM }", "MOM", "cannot be `MOM`", "mean_of_maximum"),
    ('settings { conjunction = "min" }', '"min"', "no quotes", None),
    ("test t { given x = 1 and s = dry expect y > 0 }", "and", "commas", ","),
    ("test t { expect 0 < y < 1 }", "0", "in [low, high]", None),
    ("test t { expect y > 0 sampled within 1 }", "sampled", "comes last", None),
    ("test t { expect y is continuous }", "is continuous", "no `is`", "continuous"),
    ("test t { expect slope(y) > 0 }", ")", "slope(OUTPUT, INPUT)", None),
    ("test t { expect slope(y, x) rises with x }", "rises", "compare it with a number", None),
    ("test t { given x > 0 expect y > 0 }", ">", "includes its bound", ">="),
    ("test t { given x is hot expect y > 0 }", "hot", "NAME is missing", None),
    ("test t { given x >= 0, x <= 1 expect y > 0 }", "x <= 1", "x in [low, high]", None),
    ("test t { expect y is odd }", "is odd", "has no `is`", "odd"),
    ("test t { expect y >= 2 * xx }", "xx", "did you mean `x`", "x"),
    ("test t { expect y >= s }", "s", "no value to compute with", None),
    ("test t { expect score(y, a) > 0 }", "y", "only labels have scores", None),
    ("output n { bad } test t { expect score(n, bda) > 0 }", "bda", "did you mean", "bad"),
    ("output n { a } test t { expect n odd }", "n", "no sign", None),
    ("output n { a } test t { expect n rises with x }", "x", "score(n, a)", None),
    ("output c in [0, 1] { p = score(1) }", "score(1)", "score(OUTPUT, LABEL)", None),
    ("input v default a { a, b = missing }", "b = missing", "either the `default`", None),
    ("input v { a = missing, b = missing }", "b = missing", "already holds", None),
    ("test t { expect gain(y, x) > 0 }", "gain", "slope(OUTPUT, INPUT)", None),
    ("test t { expect slope(x, x) > 0 }", "x", "an input, not an output", None),
    ("test t { expect slope(y, s) > 0 }", "s", "no order", None),
    ("test t { expect slope(y, xx) > 0 }", "xx", "did you mean `x`", "x"),
    ("test t { given x = 1 expect slope(y, x) > 0 }", "x", "nothing varies", None),
    ("output n { a } test t { expect slope(n, x) > 0 }", "n", "no slope", None),
    ("output n { a } test t { expect n continuous }", "n", "jump", None),
    ("FUNCTION_BLOCK f", "FUNCTION_BLOCK", "looks like FCL", None),
    ("[System]", "[", "looks like FIS", None),
]


@pytest.mark.parametrize(("broken", "blamed", "words", "fixed"), SLIPS)
def test_each_slip_has_one_message_in_the_right_place(broken, blamed, words, fixed):
    text = broken + VARIABLES
    (error,) = errors(text)
    assert marked(text, error.span) == blamed
    assert words in f"{error.message} {error.hint}"
    assert error.hint
    assert [edit.text for fix in error.fixes for edit in fix.edits] == [fixed] * (fixed is not None)
    for fix in error.fixes:
        span = fix.edits[0].span
        start = offset(text, span.line, span.column)
        assert parse(text[:start] + fixed + text[start + len(marked(text, span)) :])


def test_an_unknown_hedge_is_told_the_known_ones():
    (error,) = errors(VARIABLES + rule("x is slightly hot"))
    assert "the hedges are `very`, `somewhat`" in error.hint


@pytest.mark.parametrize(
    "text",
    [
        term("default = 0 partition a, b", "output") + " always v is default",
        term('"default" = 0 partition a, b', "output"),
        term("default = 0 a = 1", "output"),
        "input min in [0, 1] {} " + term('"implication" = min', "output"),
    ],
)
def test_a_term_may_still_have_the_name_of_a_setting(text):
    system = parse(text)
    assert system.outputs[0].terms[0].name in ("default", "implication")
    assert parse(dumps(system)) == system


def test_an_error_shows_its_file_line_caret_and_remedy():
    (error,) = errors(VARIABLES + rule("x is hott"))
    assert str(error).splitlines() == [
        "t.fz:5:9: error: `x` has no term `hott`",
        "5 | if x is hott then y is low",
        "  |         ^^^^",
        "  = help: did you mean `hot`?",
    ]


def test_every_error_is_found_in_one_run_and_none_cascades():
    text = """\
settings {
    conjunction = least  # error
    implication min  # error
    aggregation = most  # error
}
input a in [0, 1] {
    one = triangle(3, 2, 1)  # error
    two = triangle(1, 2, 3  # error
    three = gaussian(1, -1)  # error
    settings {
        outside = 3  # error
    }
    four = ramp(0, 0)  # error
}
inptu b in [0, 1] {  # error
    one = ramp(0, 1)
}
input c in [1, 0] { partition one, two }  # error
input d in [0, 1] {  # error
    one = ramp(0, 1)
output y in [0, 1] { t = b + c }
if a is two and b is one and c is one and d is one then y is t
if c is three then y is t  # error
if a is one then  # error
if e is one then y is t  # error
if a is one then y is t cf 2  # error
test t {
    given a = 1, b = 2, c = 3
    expect y >  # error
    expect z > 1  # error
}
"""
    wanted = [number for number, line in enumerate(text.split("\n"), 1) if "# error" in line]
    assert [error.line for error in errors(text)] == wanted


def test_an_error_does_not_reopen_an_earlier_block_of_its_line():
    reading = read(Source("t.fz", "input x { a } test t { given ?\n b = 1 }"))
    assert [list(each.term_spans) for each in reading.declarations] == [["a"]]
    assert len(reading.errors) == 1


def test_one_error_among_many_sugeno_terms_brings_no_other():
    terms = " ".join(f"t{i} = {i}" for i in range(600))
    (error,) = errors(term(f"{terms} bad = (1, 2)", "output"))
    assert "pair" in error.message


def test_a_faulty_term_called_default_gets_its_own_error():
    (error,) = errors(term("a = ramp(0, 1)  default = foo(1)", "output"))
    assert error.message == "there is no shape or function called `foo`"


def test_a_bad_number_does_not_hide_a_bad_name():
    assert len(errors(VARIABLES + rule("x is hott") + " cf 2")) == 2


@given(
    st.integers(0, len(EVERYTHING)), st.integers(0, 30), st.text('{}()[],="#\n ifa1', max_size=3)
)
def test_damaged_text_gives_a_system_or_placed_errors(start, length, inserted):
    reading = read(Source("t.fz", EVERYTHING[:start] + inserted + EVERYTHING[start + length :]))
    assert (reading.system is None) == bool(reading.errors)
    assert all(str(error).startswith(f"t.fz:{error.line}:") for error in reading.errors)


NESTINGS = {
    "not": lambda n: rule("not " * n + "x is hot"),
    "groups": lambda n: rule("s is dry or (" * n + "x is hot" + ")" * n),
    "terms": lambda n: rule("x is " + "(cold and " * n + "hot" + ")" * n),
    "signs": lambda n: term("a = " + "-" * n + "x", "output"),
    "products": lambda n: term("a = x" + " * x" * n, "output"),
    "powers": lambda n: term("a = " + "x ^ " * n + "-2", "output"),
    "calls": lambda n: term("a = " + "min(1, " * n + "x" + ")" * n, "output"),
    "conclusions": lambda n: rule(conclusion="y is " + "very " * n + "low"),
}


@pytest.mark.parametrize("nest", NESTINGS.values(), ids=NESTINGS)
def test_nesting_works_up_to_the_limit_and_is_refused_past_it(nest):
    system = parse(VARIABLES + nest(MAX_NESTING))
    assert parse(dumps(system)) == system
    for depth in MAX_NESTING + 1, 700, 5_000:
        (error,) = errors(VARIABLES + nest(depth))
        assert error.message == "nested more than 100 levels deep"


@pytest.mark.parametrize("bracket", ["(", "abs("])
def test_factors_count_only_towards_the_nesting_of_their_own_product(bracket):
    formula, depth = "x", 0
    while depth < MAX_NESTING:
        depth += 1 if bracket == "(" else 2
        # The first of these factors lies as deep as the last, which holds the formula so far.
        formula = "x * " * depth + f"{bracket}{formula})"
    assert formula.count("*") > 2_500
    system = parse(VARIABLES + term(f"a = {formula}", "output"))
    assert system.outputs[-1].terms[0].definition.depth == MAX_NESTING
    assert parse(dumps(system)) == system


def test_endless_parentheses_are_refused_where_they_start():
    (error,) = errors("if " + "(" * 1_000_000)
    assert error.column < 1_000


@pytest.mark.parametrize(
    "text", [term("a = x" + "*x" * 100_000, "output"), "always y is " + "very " * 100_000], ids=len
)
def test_endless_factors_and_hedges_are_refused_where_they_start(text):
    (error,) = errors(VARIABLES + text)
    assert (error.message, error.column < 5_000) == ("nested more than 100 levels deep", True)


@pytest.mark.parametrize(
    "conclusion",
    [
        "(y is low) and (y is not high)",
        "(y is low and y is not high)",
        "((y is low)) and y is not high",
    ],
)
def test_conclusions_may_stand_in_parentheses(conclusion):
    plain = parse(VARIABLES + rule(conclusion="y is low and y is not high cf 0.5"))
    assert parse(VARIABLES + f"IF (x IS hot) THEN {conclusion} cf 0.5") == plain


def table(size, cell):
    rows = (f"t{row}: {f'{cell} ' * size}" for row in range(size))
    headings = " ".join(f"t{column}" for column in range(size))
    return "\n".join(["table y by p, q {", headings, *rows, "}\n"])


TOO_LARGE = {
    "rules": lambda: f"{rule()}\n" * (MAX_RULES + 1),
    "rules on one line": lambda: f'rule "a # b": {rule()} always y is low ' * (MAX_RULES // 2 + 1),
    "variables": lambda: "input x { a }\n" * (MAX_VARIABLES + 1),
    "cells": lambda: table(1200, "low"),
    "empty cells": lambda: table(1001, "-"),
    "tables": lambda: table(100, "low") * 20 + rule(),
}


@pytest.mark.parametrize("text", TOO_LARGE.values(), ids=TOO_LARGE)
def test_too_large_a_system_is_refused_before_it_is_parsed(text, monkeypatch):
    monkeypatch.setattr(Parser, "take", lambda *_: pytest.fail("it was parsed"))
    (error,) = errors(text())
    assert error.message == "this system is too large"
    assert error.line


@pytest.mark.parametrize(
    "text",
    [
        table(100, "low") * 20 + f'# {rule()}\ninput "if x" {{ a }}',
        table(1000, "-"),
        term(f"partition {'a, ' * 499}a"),
        term("settings { outside = clamp } " + "a = ramp(0, 1) b = singleton(1) " * 500),
        term(f"a = points({'(0, 1), ' * 10_000})"),
        term("a = min(partition + 1, 2) b = partition , " * 501, "output"),
        "input x { a }\n" * MAX_VARIABLES + "always y is output\ntest defaults { expect y = 1 }",
        table(100, "low") * 19 + "if ıf is always and is\u0301 is a then y is low\n" * 10_000,
    ],
    ids=len,
)
def test_text_at_a_limit_is_let_through(text):
    assert check_limits(text) is None


@pytest.mark.parametrize(
    ("opening", "item", "cause"),
    [
        ("", "a = ramp(0, 1) ", "too many terms"),
        ("", "a = 1 ", "too many terms"),
        ("partition ", "a, ", "too many terms"),
        ("a = points(", "(0, 1), ", "10,000 points"),
    ],
)
def test_too_large_a_variable_is_refused_before_its_end(opening, item, cause):
    (error,) = errors(f"input x in [0, 1] {{ {opening}{item * 1_000_000}")
    assert cause in error.message


def test_reading_stops_after_many_errors():
    found = errors("if if\n" * 100_000)
    assert len(found) <= MAX_ERRORS + 1
    assert found[-1].message == f"stopped after {MAX_ERRORS} errors"
