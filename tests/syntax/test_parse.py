import json
import subprocess
import sys
from pathlib import Path

import platformdirs
import pytest
from lark import Lark
from lark.lexer import Lexer

from fuzzylang import model as m
from fuzzylang.files import read_source
from fuzzylang.syntax import dumps, parse, parse_source, print_condition, print_name, print_term
from fuzzylang.syntax.grammar import GRAMMAR, KEYWORDS, cached_table
from fuzzylang.syntax.names import RESERVED

EVERYTHING = Path(__file__).with_name("everything.fz").read_text("utf-8")
VARIABLES = """\
input x in [0, 10] { partition a, b, c }
input z in [0, 10] { partition a, b, c }
output y in [0, 1] { partition low, high }
"""
XA, XB, XC, ZA = m.Is("x", "a"), m.Is("x", "b"), m.Is("x", "c"), m.Is("z", "a")
X, Z = m.Reference("x"), m.Reference("z")
ONE, TWO = m.Number(1), m.Number(2)


class NoLexer(Lexer):
    """The scanner is our own, so the terminals may overlap."""

    __init__ = lex = lambda *_: None


def test_the_grammar_has_no_conflicts():
    assert Lark(GRAMMAR, parser="lalr", lexer=NoLexer, strict=True)


def test_a_damaged_table_in_the_cache_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda *_, **__: tmp_path)
    fresh = cached_table()
    (path,) = tmp_path.iterdir()
    path.write_text(path.read_text()[:100])
    assert cached_table().patterns == fresh.patterns
    assert len(json.loads(path.read_text())) == len(fresh)


def test_printing_does_not_load_the_parser():
    code = "import sys, fuzzylang.syntax; sys.exit('lark' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("text", "condition", "printed"),
    [
        (
            "x is a or z is a and x is b",
            m.Or([XA, m.And([ZA, XB])]),
            "x is a or (z is a and x is b)",
        ),
        ("not x is a and z is a", m.And([m.Not(XA), ZA]), "x is not a and z is a"),
        ("not (x is a and z is a)", m.Not(m.And([XA, ZA])), None),
        ("x is a or x is b", m.Or([XA, XB]), "x is (a or b)"),
        ("x is not (a or b)", m.Not(m.Or([XA, XB])), None),
        ("x is not very a", m.Not(m.Hedged(XA, "very")), None),
        ("very x is not a", m.Hedged(m.Not(XA), "very"), "x is very not a"),
        ("x is (very a or not b)", m.Or([m.Hedged(XA, "very"), m.Not(XB)]), None),
        ("x is (a or b) or z is a", m.Or([m.Or([XA, XB]), ZA]), None),
        ("x is ((a or b) or c)", m.Or([m.Or([XA, XB]), XC]), None),
        ("((x is (a)))", XA, "x is a"),
        ("x is not a weight 2 and z is a", m.And([m.Not(XA), ZA], [2, 1]), None),
        ("x is (a weight 0.5 or b)", m.Or([XA, XB], [0.5, 1]), None),
        (
            "x is a or z is a and x is b weight 3",
            m.Or([XA, m.And([ZA, XB], [1, 3])]),
            "x is a or (z is a and x is b weight 3)",
        ),
        ("(x is a and z is a) weight 3 or x is b", m.Or([m.And([XA, ZA]), XB], [3, 1]), None),
    ],
)
def test_conditions(text, condition, printed):
    assert parse(f"{VARIABLES} if {text} then y is low").rules[0].antecedent == condition
    assert print_condition(condition) == (printed or text)


@pytest.mark.parametrize(
    ("text", "definition"),
    [
        ("-2", m.Number(-2)),
        ("x - z - 1", m.Sum([X, m.Negative(Z), m.Number(-1)])),
        ("x - (z + 1)", m.Sum([X, m.Negative(m.Sum([Z, ONE]))])),
        ("x / z * 2", m.Binary("*", m.Binary("/", X, Z), TWO)),
        ("x % (z * 2)", m.Binary("%", X, m.Binary("*", Z, TWO))),
        ("-x ^ 2", m.Negative(m.Binary("^", X, TWO))),
        ("(-2) ^ x", m.Binary("^", m.Number(-2), X)),
        ("x ^ z ^ -2", m.Binary("^", X, m.Binary("^", Z, m.Number(-2)))),
        ("-x * z", m.Binary("*", m.Negative(X), Z)),
        ("-(x * z)", m.Negative(m.Binary("*", X, Z))),
        ("atan2(x, z + 1)", m.Call("atan2", [X, m.Sum([Z, ONE])])),
        ("points((-1, 0), (1e-7, 1))", m.Points([(-1, 0), (1e-7, 1)])),
        ("singleton(0.30000000000000004)", m.Singleton(0.1 + 0.2)),
    ],
)
def test_definitions(text, definition):
    term = parse(f"{VARIABLES} output w in [0, 1] {{ t = {text} }}").outputs[1].terms[0]
    assert term.definition == definition
    assert print_term(term) == f"t = {text}"


def test_every_construct_reaches_the_model():
    system = parse(EVERYTHING)
    heat = system.variables["heat (°C)"]
    assert (system.name, system.settings.conjunction) == ("kiln", "product")
    assert (heat.range, heat.peaks) == ((-20, 1200), (-20, 300.5, 1200))
    assert heat.term("glowing") == m.Term("glowing", m.Sigmoid(700, 0.01), 0.8)
    assert system.outside(heat) == "missing"
    assert [output.default for output in system.outputs] == [0, None, "off"]
    assert system.rules[1].conclusions == (m.Conclusion("gas", "low", negated=True),)
    assert (system.rules[2].name, system.rules[2].cf) == ("safe", 0.5)
    assert system.rules[3].antecedent is None
    assert system.tests[0].givens[1] == m.Given("heat (°C)", m.Interval(0, 5))
    assert system.tests[0].expectations[-1] == m.Expectation("gas", "falls", "heat (°C)", 0.01)


@pytest.mark.parametrize("text", ["", "\n\n", "# only a comment", "input x { a }"])
def test_a_file_needs_no_outputs(text):
    assert parse(text).outputs == ()


def test_line_breaks_are_white_space_and_keywords_take_any_case():
    text = "IF x Is a THEN y is\nlow CF 1 Output y IN [0,1]{low=Triangle(0,0,1),}INPUT\nx\n{a,}"
    assert parse(text) == parse(
        "input x { a } output y in [0, 1] { low = triangle(0, 0, 1) } if x is a then y is low"
    )


@pytest.mark.parametrize("word", sorted(set(KEYWORDS) - RESERVED))
def test_other_keywords_are_names_everywhere(word):
    template = """
        system W
        input W in [0, 1] { partition a, b  W = ramp(0, 1) }
        input p in [0, 1] { partition W at 0.5, q at 1 }
        input r in [0, 1] { settings { outside = clamp } W = ramp(0, 1) }
        input first { W, other }
        input only { settings { outside = clamp } W }
        output o default W { other, W }
        output s in [0, 1] { t = W  W = 2 * W }
        rule W: if W is W weight 2 and W is (W or a) then o is W and s is W cf 0.5
        always s is W
        if first is W then o is W
        test W { given W in [0, 1], first = W  expect o = W  expect s rises with W within 1 }
        output n in [0, 1] { partition a at 0, b at 1 W = ramp(0, 1) }
        test u { expect slope(s, W) < 1 sampled, s continuous, o = W sampled, o = W }
    """
    system = parse(template.replace("W", word))
    assert system == parse(template.replace("W", f'"{word}"'))
    assert parse(dumps(system)) == system
    assert print_name(word) == word
    concluded = f"output {word} {{ a }} always {word} is a test t {{ expect {word} = a }}"
    assert parse(concluded).rules[0].conclusions[0].variable == word
    [test] = parse(
        f"output {word} in [0, 1] {{ a = 1 }} test t {{ expect {word} continuous }}"
    ).tests
    assert test.expectations == (m.Expectation(word, "continuous"),)


def test_continuity_slopes_and_sampling():
    [test] = parse("""
        input x in [0, 1] { partition a, b }  output y in [0, 1] { partition a, b }
        test t { expect y continuous, SLOPE(y, x) in [0, 3] within 0.5 sampled
                 expect y rises with x Sampled }
    """).tests
    assert test.expectations == (
        m.Expectation("y", "continuous"),
        m.Expectation("y", "in", m.Interval(0, 3), 0.5, slope_by="x", sampled=True),
        m.Expectation("y", "rises", "x", sampled=True),
    )


def test_a_keyword_ends_at_a_word_boundary():
    rule = parse("input orange { android } output thence { island } " +
                 "if orange is android then thence is island").rules[0]  # fmt: skip
    assert rule.antecedent == m.Is("orange", "android")


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("größe", "größe"),
        ("e\u0301", "e\u0301"),
        ("गति", "गति"),
        ("l·l", "l·l"),
        ("Very", '"Very"'),
        ("m²", '"m²"'),
        ("“a”", '"“a”"'),
        ('a"\\\n\t', r'"a\"\\\n\t"'),
        ("\0\u2028\u202e", r'"\u{0}\u{2028}\u{202e}"'),
    ],
)
def test_names(name, printed):
    assert print_name(name) == printed
    assert parse(f"system {printed}").name == name


def test_spans():
    rule = parse(f"{VARIABLES}  rule r: if (x is a or\n z is b) then y is low cf 1 # c").rules[0]
    last = list(rule.propositions())[-1]
    assert rule.span == m.Span(4, 3, 5, 28)
    assert (last.variable_span, last.term_span) == (m.Span(5, 2, 5, 3), m.Span(5, 7, 5, 8))
    assert rule.conclusions[0].span == m.Span(5, 15, 5, 23)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_from_windows_editors(tmp_path, encoding):
    path = tmp_path / "kiln.fz"
    path.write_bytes(EVERYTHING.replace("\n", "\r\n").encode(encoding))
    assert dumps(parse_source(read_source(path))) == EVERYTHING


def test_pasted_text():
    pasted = '\ufeffinput\xa0“flow rate”\u202f{ „a b“, “c" }\rsystem\u3000s'
    assert parse(pasted) == parse('input "flow rate" { "a b", c } system s')


def test_missing_values_scores_and_formulas_in_tests():
    system = parse("""
        input x in [-1, 1] { partition n, p   blank = missing }
        input s { a, "outside" = MISSING, b }
        output z { good, bad }
        output y in [0, 1] { chance = score(z, bad) }
        test t { given x is missing, s is missing  expect y = x, y <= 1 - score(z, good), z = bad }
        test u { given x >= 0  expect y odd within 1, slope(score(z, bad), x) > -1 }
        test v { given x <= 0.5  expect score(z, bad) even sampled }
    """)
    x, s = system.inputs
    assert (x.missing_term, s.missing_term, s.default_number) == ("blank", "outside", 1)
    assert system.outputs[1].terms[0].definition == m.Score("z", "bad")
    t, u, v = system.tests
    assert t.givens == (m.Given("x", None), m.Given("s", None))
    rest = m.Sum((m.Number(1), m.Negative(m.Score("z", "good"))))
    assert [each.value for each in t.expectations] == [m.Reference("x"), rest, "bad"]
    assert u.givens[0].value.closed(x.range) == m.Interval(0, 1)
    assert v.givens[0].value.closed(x.range) == m.Interval(-1, 0.5)
    assert u.expectations == (
        m.Expectation("y", "odd", tolerance=1),
        m.Expectation("z", ">", -1, label="bad", slope_by="x"),
    )
    assert v.expectations == (m.Expectation("z", "even", label="bad", sampled=True),)
    assert parse(dumps(system)) == system
