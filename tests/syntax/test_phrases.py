"""A long list of rules is read from its phrases. The parser alone is the judge."""

import random

import pytest

from fuzzylang.model import Source
from fuzzylang.syntax.reader import listed_rules, read

HEAD = """\
input x in [0, 1] { partition a, b, "c and d" }
input größe in [0, 1] { partition a, weight }
output y in [0, 1] { partition low, high }
output z { on, off, "#1" }
"""
PLAIN = ["x is a", "x is (a or not very b)", " größe  is weight ", "x is (b) ^ 2", '"x" is (a)']
OTHER = [
    "x is (a and b)",
    'x is "c and d"',
    "x is a or größe is a",
    "x is a weight 2 and x is b",
    "not x is a",
]
PLAIN += ["( x is a or größe is a weight 2 )", "(x is a)", "very (x is b) ^ 2"]
ENDINGS = ["y is low", "y is not very high ^ 2 and z is on cf 0.5 ", "(z is off)"]
ENDINGS = [*ENDINGS, "y is low  # if x is a then", "z is on#"] * 6 + ['z is "#1"', 'z is "#1" ## "']
BETWEEN = ["", "# note", "  and z is on", "cf 0.3", 'rule "named":', "always y is low"]
FAULTS = [
    "x is c",
    "x is",
    "x is (a ^ 0)",
    "x is a)",
    "(x is a weight 2)",
    "x§ is a",
    "x is a then y is low if x is b",
]


def whole(rule):
    spans = [(c.span, c.variable_span, c.term_span) for c in rule.conclusions]
    return repr(rule), rule.span, rule.comments, spans


@pytest.mark.parametrize("seed", range(12))
def test_the_rules_and_errors_are_the_parsers(seed):
    rng = random.Random(seed)
    choices = PLAIN * 12 + OTHER + FAULTS * (seed % 2)
    lines = [
        f"if {' and '.join(rng.choices(choices, k=rng.randint(1, 3)))} then {rng.choice(ENDINGS)}"
        for _ in range(100)
    ]
    lines.insert(50, BETWEEN[seed // 2])
    source = Source("list.fz", HEAD + "\n".join(lines))
    assert len(listed_rules(source.lines)) > 20
    quick, slow = read(source), read(source, all_spans=True)
    assert list(map(whole, quick.rules)) == list(map(whole, slow.rules))
    assert quick.errors == slow.errors
    assert bool(quick.errors) == bool(seed % 2)
