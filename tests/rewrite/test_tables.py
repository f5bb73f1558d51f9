"""Tables stay whole through the rewrites, and lists of rules become tables."""

import itertools
from dataclasses import replace

import pytest
from hypothesis import given, settings, strategies as st

import fuzzylang
from fuzzylang import dumps, model as m, parse
from fuzzylang.checks import examine, without
from fuzzylang.model.rebuilding import renamed
from fuzzylang.rewrite import as_tables, normal_form, simplify
from tests.checks.rule_bases import assert_same_values
from tests.rewrite.test_properties import commented, comments_in

HEAD = """\
input e in [-1, 1] { partition N, Z, P }
input de in [-1, 1] { partition N, Z, P }
input mode { auto, hold }
output u in [0, 1] { partition a, b }
output v in [0, 1] { partition a, b }
"""
TABLE = """\
# above
table u by e, de when not (mode is hold and (e is N or de is P)) {  # head
        N  Z  P  # columns
    # first
    N:  a  a  a
    Z:  a  b  -  # second
    # last
}  # end
"""
CELLS = list(itertools.product("NZP", repeat=2))


def listed(cells=CELLS, rule="if e is {} and de is {} then u is {}"):
    return "".join(rule.format(*cell, "ab"["P" in cell]) + "\n" for cell in cells)


def shapes(system):
    return [
        (t.output, t.rows[0].variable, len(t.rows), t.columns[0].variable, len(t.columns))
        for t in system.tables
    ]


def fixed(system):
    return without(system, examine(system).removable)


@pytest.mark.parametrize(
    "rewrite", [simplify, fixed, as_tables, lambda s: normal_form(s, "cnf")], ids=range(4)
)
def test_a_table_stays_whole(rewrite):
    system = parse(HEAD + TABLE + TABLE)
    assert dumps(rewrite(system)) == dumps(system)


def test_the_comment_of_a_deleted_rule_stays_above_a_table():
    result = simplify(parse(HEAD + "if e is N then u is a cf 0  # idle\n" + TABLE))
    assert dumps(result) == dumps(parse(HEAD + "# idle\n" + TABLE))


def test_a_rule_that_repeats_a_cell_goes_and_the_cell_stays():
    table = "table u by e, de {\nN Z\nN: a b\n}"
    assert dumps(simplify(parse(HEAD + listed(CELLS[:1]) + table))) == dumps(parse(HEAD + table))


def test_renaming_keeps_a_table():
    system = renamed(parse(HEAD + TABLE), {"e": "err", "u": "w"}, {("u", "b"): "c"})
    text = (HEAD + TABLE).replace(" e ", " err ").replace("by e", "by err").replace("(e", "(err")
    text = text.replace("u in [0, 1] { partition a, b", "w in [0, 1] { partition a, c")
    assert dumps(system) == dumps(parse(text.replace("table u", "table w").replace("a  b", "a  c")))


def test_a_list_becomes_a_table_and_the_rest_stays():
    others = "if e is N then u is b\nif e is P and de is P then u is b cf 0.5\n"
    result = as_tables(parse(HEAD + "# title\n" + listed(CELLS[:-1]) + others + listed(CELLS[:1])))
    assert dumps(result).endswith(
        "# title\ntable u by e, de {\n"
        "       N  Z  P\n    N: a  a  b\n    Z: a  a  b\n    P: b  b  -\n}\n\n"
        + others
        + listed(CELLS[:1])
    )


@pytest.mark.parametrize(
    ("rules", "expected", "left"),
    [
        (listed([cell[::-1] for cell in CELLS]), [("u", "de", 3, "e", 3)], 0),
        (
            listed(rule="if e is {} and de is {} then u is {} and v is a"),
            [(x, "e", 3, "de", 3) for x in "uv"],
            0,
        ),
        (
            listed(rule="if e is {} and de is {} then u is {} and v is not a"),
            [("u", "e", 3, "de", 3)],
            9,
        ),
        (
            "".join(
                listed(rule=f"if mode is {x} and e is {{}} and de is {{}} then u is {{}}")
                for x in ("auto", "hold")
            ),
            [("u", "e", 3, "de", 3)] * 2,
            0,
        ),
        (
            listed(rule="if e is {} and mode is not hold and de is {} then u is {}"),
            [("u", "e", 3, "de", 3)],
            0,
        ),
        (listed(["NN", "NZ", "ZN", "ZZ", "PP"]), [("u", "e", 2, "de", 2)], 1),
        (listed(["NN", "ZZ", "PP"]), [], 3),
        (listed(rule="if e is {} weight 2 and de is {} then u is {}"), [], 9),
        (listed(rule="if e is {} or de is {} then u is {}"), [], 9),
        (listed(rule="if e is {} and de is {} then u is very {}"), [], 9),
        (listed(rule="if e is {} and de is {} then u is {}  # lint: allow conflict"), [], 9),
        (
            "settings { conjunction = mean }"
            + listed(rule="if (e is {} and de is {}) and mode is auto then u is {}"),
            [],
            9,
        ),
    ],
    ids=itertools.count(),
)
def test_which_tables_are_made(rules, expected, left):
    system = parse(HEAD + rules)
    result = parse(dumps(as_tables(system)))
    assert (shapes(result), len(result.rules) - len(result.table_cells)) == (expected, left)
    assert_same_values(system, result)


def test_comments_and_names_go_above_their_row():
    text = listed(CELLS[:2]) + "# why\nrule calm: " + listed(CELLS[3:4]) + listed(CELLS[4:5])
    lines = dumps(as_tables(parse(HEAD + text.rstrip() + "  # how"))).splitlines()
    assert [line.strip() for line in lines[-6:-1]] == [
        "N: a  a",
        "# why",
        "# N: rule calm",
        "# how",
        "Z: a  a",
    ]


@settings(max_examples=12)
@given(st.data())
def test_any_list_keeps_its_values_and_comments(data):
    cells = list(itertools.product("NZP", "NZP", ["auto", "hold"]))
    dropped = data.draw(st.sets(st.sampled_from(cells), max_size=7))
    rules = []
    for cell in data.draw(st.permutations([*(c for c in cells if c not in dropped), cells[0]])):
        operands = data.draw(st.permutations(list(map(m.Is, ["e", "de", "mode"], cell))))
        outputs = data.draw(st.sampled_from(["u", "uv", "vu"]))
        rules.append(m.Rule(m.And(operands), [m.Conclusion(x, "ab"["P" in cell]) for x in outputs]))
    norms = m.Settings(
        data.draw(st.sampled_from(["min", "product", "mean"])),
        aggregation=data.draw(st.sampled_from(["max", "sum"])),
    )
    system = commented(replace(parse(HEAD), rules=rules, settings=norms))
    text = dumps(as_tables(system))
    assert comments_in(text) == comments_in(dumps(system))
    assert dumps(parse(text)) == text
    assert_same_values(system, parse(text))


def test_the_command(cli, write):
    result = cli("simplify", write("a.fz", HEAD + listed() + "always v is a"), "--form", "table")
    assert shapes(parse(result.stdout)) == [("u", "e", 3, "de", 3)]
    assert result.stderr == "1 table made, with 9 cells; 1 rule left\n"


@pytest.mark.parametrize(
    ("rules", "tables"),
    [
        (listed(), 1),
        ("# title\n" + listed(CELLS[:3]) + "# second row\n" + listed(CELLS[3:]), 1),
        (listed(CELLS[:4]) + "# this one\n" + listed(CELLS[4:]), 0),
    ],
    ids=["plain", "headings", "a rule's own comment"],
)
def test_import_makes_tables_where_nothing_is_lost(cli, write, rules, tables):
    system = parse(
        HEAD.replace("input mode { auto, hold }\n", "") + rules + "if e is N then v is a"
    )
    write("a.fz", dumps(system))
    fuzzylang.save(system, "a.fll")
    imported = cli("convert", "a.fll").stdout
    assert len(parse(imported).tables) == tables
    assert set(comments_in(rules)) <= set(comments_in(imported))
    assert not parse(cli("convert", "a.fz").stdout).tables


@pytest.mark.parametrize(
    "rules",
    ["rule first: " + listed(), listed(["NN", "NZ", "ZN", "ZZ"]) + "always u is a cf 0.1\n" * 5],
    ids=["a name", "a small part"],
)
def test_only_a_request_makes_some_tables(rules):
    assert as_tables(parse(HEAD + rules)).tables
    assert not as_tables(parse(HEAD + rules), cautious=True).tables
