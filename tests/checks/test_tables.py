"""Findings about the cells of tables."""

import pytest

from fuzzylang import FuzzyError, lint, parse
from fuzzylang.checks import Config, examine
from fuzzylang.rewrite.editing import edited

HEAD = """\
input x in [0, 2] { partition N, Z, P }
input z in [0, 2] { partition N, Z, P }
output y { a, b }
"""
TABLE = """\
table y by x, z {
       N  Z  P
    N: a  a  a
    Z: a  -  b
    P: b  b  b
}
"""
FULL = HEAD + TABLE.replace("-", "b")


def test_a_full_table_is_clean():
    assert lint(parse(FULL)) == []


def test_a_gap_points_at_its_cell_and_offers_a_blank():
    system = parse(HEAD + TABLE)
    [finding] = lint(system)
    assert finding.message.endswith("; cell (Z, Z) is `-`")
    assert (finding.line, finding.span.column, finding.witness) == (7, 11, {"x": 1, "z": 1})
    assert finding.hint.endswith("fill in this cell with a term in place of `?`:\n  Z: a  ?  b")
    text = edited(system.source, finding.fixes[0].edits).text
    assert text == HEAD + TABLE.replace("-", "?")
    with pytest.raises(FuzzyError, match="blank"):
        parse(text)


def test_a_rule_for_what_the_table_lacks_goes_below_it():
    system = parse(HEAD + TABLE.replace("    P: b  b  b\n", ""))
    [finding] = lint(system, config=Config(["gap"]))
    text = edited(system.source, finding.fixes[0].edits).text
    assert text.endswith("    Z: a  ?  b\n}\nif x is P then y is ?\n")


def test_a_dash_between_wide_terms_is_a_missing_rule():
    wide = "{ N = gaussian(0, 0.4) Z = gaussian(1, 0.4) P = gaussian(2, 0.4) }"
    [finding] = lint(parse(HEAD.replace("{ partition N, Z, P }", wide) + TABLE))
    [cell] = finding.related
    assert (finding.code, cell.span.line, cell.span.column) == ("missing-rule", 7, 11)


def test_findings_name_cells():
    [finding] = lint(parse(FULL + "if x is P and z is N then y is a"))
    assert "but cell (P, N) on line 8 concludes" in finding.message
    [finding] = lint(parse(HEAD + "if x is P and z is N then y is a\n" + FULL[len(HEAD) :]))
    assert finding.message.startswith("cell (P, N) concludes `y is b`")
    assert (finding.line, finding.span.column) == (9, 8)


def test_fix_deletes_the_rule_and_never_the_cell():
    table = FULL[len(HEAD) :]
    assert examine(parse(HEAD + "if x is N and z is N then y is a\n" + table)).removable == [0]
    report = examine(parse(FULL + "if x is N then y is a"))
    assert [finding.code for finding in report.diagnostics] == ["subsumed"] * 3
    assert report.removable == []


@pytest.mark.parametrize(
    ("line", "commented", "left"),
    [
        ("table y by x, z {", "# lint: allow CODE\ntable y by x, z {", 0),
        ("table y by x, z {", "table y by x, z {  # lint: allow CODE", 0),
        ("    Z: a", "    # lint: allow CODE\n    Z: a", 1),
        ("    P: ", "  # lint: allow CODE\n    P: ", 1),
    ],
)
def test_a_comment_covers_its_table_or_its_row(line, commented, left):
    table = TABLE.replace("P: b  b  b", "P: b  b  -")
    if line.startswith("    P"):
        table = table.replace("b\n" + line, "b" + commented)  # beside the row above
    else:
        table = table.replace(line, commented)
    report = examine(parse(HEAD + table.replace("CODE", "gap")))
    assert [finding.witness for finding in report.diagnostics] == [{"x": 2, "z": 2}] * left
    assert report.verdicts[0].completeness.phrase == "has gaps"
    rival = "if x is not N and z is Z then y is a\n"
    found = lint(parse(HEAD + rival + table.replace("CODE", "conflict").replace("-", "b")))
    assert ["cell (P, " in f.message for f in found if f.code == "conflict"] == [True] * left
