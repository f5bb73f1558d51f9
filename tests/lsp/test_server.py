import subprocess
import sys
from itertools import product

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from fuzzylang.cli.commands import checking
from fuzzylang.lsp import checker
from fuzzylang.model import SHAPES, Source
from fuzzylang.model.expressions import FUNCTIONS
from fuzzylang.syntax import parse
from tests.lsp.editor import CURSOR, Editor

VARIABLES = """\
input "🌡 heat" in [0, 10] {
    cold = trapezoid(0, 0, 2, 6)
    hot = ramp(4, 8)
}

input door { shut, "wide open" }

output fan in [0, 1] {
    partition off, on
}
"""
COLD = 'if "🌡 heat" is cold then fan is off\n'
HOT = 'if "🌡 heat" is hot then fan is on\n'
HEAT = '"🌡 heat"'
TABLE = f"table fan by door, {HEAT}"
FORMAT = types.FormattingOptions(4, True)


@pytest.fixture(scope="module")
def editor():
    editor = Editor()
    yield editor
    assert editor.quit() == 0
    assert editor.messages == []


def finding(editor, code):
    return next(each for each in editor.findings(any_at_all=True) if each.code == code)


def test_errors_follow_the_text_and_count_utf16_columns(editor):
    error = finding(editor.open(VARIABLES + HOT.replace("hot", "hott")), "unknown-name")
    assert error.range.start == types.Position(10, 16)
    assert (editor.text_in(error.range), error.severity) == ("hott", 1)
    assert "did you mean `hot`?" in error.message
    assert all(each.severity > 1 for each in editor.change(VARIABLES + HOT).findings())
    assert editor.close().findings() == []


def test_a_conflict_points_to_the_other_rule(editor):
    conflict = finding(editor.open(VARIABLES + HOT + HOT.replace("is on", "is off")), "conflict")
    lines = {conflict.range.start.line, conflict.related_information[0].location.range.start.line}
    assert (lines, conflict.severity) == ({10, 11}, 2)


@pytest.mark.parametrize(
    ("rules", "code"),
    [
        (HOT.replace("hot", "hott") + COLD, "unknown-name"),
        (HOT + COLD + HOT, "duplicate"),
    ],
)
def test_a_quick_fix_ends_its_finding(editor, rules, code):
    actions = editor.open(VARIABLES + rules).quick_fixes(finding(editor, code).range)
    (action,) = (each for each in actions if each.diagnostics[0].code == code)
    fixed = editor.edited(action.edit)
    assert {each.severity for each in editor.change(fixed).findings(any_at_all=True)} == {3}


def test_a_quick_fix_keeps_the_line_ends(editor):
    text = "input door {\r\n    open, shut\r\n"
    (action,) = editor.open(text).quick_fixes(finding(editor, "syntax").range)
    assert editor.edited(action.edit) == text + "}\r\n"


def test_the_quick_fix_for_a_gap_leaves_the_conclusion_to_the_user(editor):
    (action,) = editor.open(VARIABLES + HOT).quick_fixes(finding(editor, "gap").range)
    blank = editor.edited(action.edit)
    assert blank.count("then fan is ?") == 1
    assert "still blank" in finding(editor.change(blank), "syntax").message
    filled = editor.change(blank.replace("?", "off"))
    assert {each.severity for each in filled.findings(any_at_all=True)} == {3}


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("if ‸", [HEAT, "door", "fan"]),
        (f"if {HEAT} is ‸", ["cold", "hot"]),
        ("if door is not (shut or ‸) then fan is on", ["shut", '"wide open"']),
        ("if door is shut or ‸", [HEAT, "door", "fan"]),
        ("if door is shut\n  then ‸", ["fan"]),
        ("rule r:\nif door is shut then fan is not o‸", ["off", "on"]),
        ("if door is\nif broken ( then\nalways fan is ‸", ["off", "on"]),
        ("if nothing is ‸", []),
        ("test t {\n  given ‸", [HEAT, "door"]),
        ("test t { given door = ‸ }", ["shut", '"wide open"']),
        ("test t { given door = shut expect ‸", ["fan"]),
        ("test t { expect fan rises with ‸", [HEAT, "door"]),
        ("test t { expect slope(fan, ‸", [HEAT, "door"]),
        ("settings { outside = ‸ }", ["clamp", "extend", "missing"]),
        ("output o in [0, 1] {\n  settings {\n  overshoot = ‸\n  }\n}", ["keep", "clamp"]),
        ("output o default ‸ { yes, no }", []),
        ("output o default y‸ { yes, no }", ["yes", "no"]),
        ("input v in [0, 1] {\n  bad = (\n  a = 0.5 * ‸\n}", list(SHAPES)),
        ("input ‸", []),
        ("settings { missing = ‸ }", ["propagate", "default"]),
        ("internal m { settings { chaining = ‸ } a }", ["value", "activation"]),
        ("input i default y‸ { yes, no }", ["yes", "no"]),
        ("internal m { a }\nalways ‸", ["m", "fan"]),
        ("internal m in [0, 1] { a = 1 + ‸ }", [HEAT, "fan", *FUNCTIONS, "score"]),
        ("test t { expect fan >= 2 * ‸", [HEAT, "fan", *FUNCTIONS, "score"]),
        ("internal m { a, b }\ntest t { expect score(‸", ["m"]),
        ("internal m { a, b }\noutput c in [0, 1] { p = score(m, ‸) }", ["a", "b"]),
        ("always fan is not very ‸", ["off", "on"]),
        ("table ‸", ["fan"]),
        ("table fan by ‸", [HEAT, "door"]),
        ("table fan by door, ‸", [HEAT]),
        (f"{TABLE} when ‸", [HEAT, "door", "fan"]),
        (f"{TABLE} when door is ‸", ["shut", '"wide open"']),
        (f"{TABLE} {{\n  ‸\n}}", ["cold", "hot"]),
        (f"{TABLE} {{\n  hot ‸\n}}", ["cold"]),
        (f"{TABLE} {{\n  hot\n  ‸\n}}", ["shut", '"wide open"']),
        (f"{TABLE} {{ hot s‸: on }}", ["shut", '"wide open"']),
        (f"{TABLE} when door is shut {{ hot cold shut: on ‸ }}", ["off", "on", "-"]),
        (f"{TABLE} {{ hot cold shut: on - ‸ }}", ['"wide open"']),
        (f"{TABLE} {{\n  internal external\n  shut: o‸\n}}", ["off", "on", "-"]),
    ],
)
def test_completion_of_names(editor, text, labels):
    items = editor.open(f"{text}\n{VARIABLES}").ask("completion")
    assert [item.label for item in items if item.kind != types.CompletionItemKind.Keyword] == labels


@pytest.mark.parametrize(
    ("text", "keywords"),
    [
        ("‸", "always if input internal output rule settings system table test"),
        ("if door ‸", "is"),
        ("if door is shut th‸", "and or then weight"),
        ("input v in [0, 1] { ‸ }", "partition settings"),
        ("# if ‸", ""),
        ("table fan ‸", "by"),
        (f"{TABLE} ‸", "when"),
    ],
)
def test_completion_of_keywords(editor, text, keywords):
    items = editor.open(VARIABLES + text).ask("completion")
    assert sorted(item.label for item in items) == keywords.split()


@pytest.mark.parametrize("typed", ["wi‸", '"wi‸', '"wi‸"', "w‸ide"])
def test_a_completion_replaces_what_was_typed(editor, typed):
    line = f"if {HEAT} is hot or door is {{}} then fan is on"
    items = editor.open(VARIABLES + line.format(typed)).ask("completion")
    (item,) = (item for item in items if item.filter_text.startswith(typed.split(CURSOR)[0]))
    assert editor.edited([item.text_edit]) == VARIABLES + line.format('"wide open"')


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        (VARIABLES + HOT.replace("hot", "h‸ot"), ["hot = ramp(4, 8)", "in [0, 10]"]),
        (
            VARIABLES + "if if\nalways fan is on‸",
            ["on = triangle(0, 1, 2)", "output fan in [0, 1]"],
        ),
        (VARIABLES + "always ‸fan is on", ["off = triangle(-1, 0, 1)", "on = "]),
        (VARIABLES.replace("ramp", "ra‸mp"), ["ramp(start, end)", "1 from `end` on"]),
    ],
)
def test_hover(editor, text, parts):
    shown = editor.open(text).ask("hover").contents.value
    assert [part for part in parts if part not in shown] == []


def test_definition_and_references(editor):
    editor.open(VARIABLES + COLD + HOT + f"if {HEAT} is (cold or h‸ot) then fan is on\nif if")
    (declared,) = editor.ask("definition")
    assert (declared.range.start.line, editor.text_in(declared.range)) == (2, "hot")
    for context, lines in (True, [2, 11, 12]), (False, [11, 12]):
        found = editor.ask("references", context=types.ReferenceContext(context))
        assert [each.range.start.line for each in found] == lines
        assert {editor.text_in(each.range) for each in found} == {"hot"}


RENAMED = """\
input {x} in [0, 1] {{ partition a, x }}
output y in [0, 1] {{ a = 2 * {x} }}
output z default {a} {{ {a}, b }}
if {x} is (a or x) then y is a and z is {a}  # x and a
test t {{ given {x} in [0, 1] expect y rises with {x} expect z = {a} }}
test u {{ expect slope(y, {x}) < 3, z = {a} sampled }}
test v {{ given {x} is missing expect y >= {x} * score(z, {a}), score(z, {a}) > 0, y = {x} }}
"""


@pytest.mark.parametrize(
    ("old", "typed", "spelt"),
    [
        ("x", "air flow", '"air flow"'),
        ("x", '"😀"', '"😀"'),
        ("a", "not", '"not"'),
        ("a", "c", "c"),
    ],
)
def test_rename(editor, old, typed, spelt):
    names = {"x": "x", "a": "a"}
    before, _, after = RENAMED.rpartition(f"{{{old}}}")
    editor.open(f"{before}{CURSOR}{{{old}}}{after}".format(**names))
    assert editor.ask("prepareRename").placeholder == old
    renamed = editor.edited(editor.ask("rename", new_name=typed))
    assert renamed == RENAMED.format(**names | {old: spelt})
    assert parse(renamed)


@pytest.mark.parametrize(
    ("rest", "name", "cause"),
    [("", "off", "already declared"), ("", " ", "empty"), ("\nif fan on", "up", "errors first")],
)
def test_a_rename_that_would_do_harm_is_refused(editor, rest, name, cause):
    with pytest.raises(JsonRpcException, match=cause):
        editor.open(f"{VARIABLES}always fan is o‸n{rest}").ask("rename", new_name=name)


STAGED = """\
input {x} default {a} {{ {a}, {b} }}
input w {{ a, b }}
internal {m} in [0, 1] {{ partition {c}, d }}
output y in [0, 1] {{ f = 2 * {m} }}
table {m} by {x}, w when {x} is not {b} {{
    a b
    {a}: {c} {c}
    {b}: - -
}}
table y by w, {m} {{ {c} d a: - - }}
if {m} is {c} then y is f
always {m} is not very {c}
test t {{ expect {m} > 0 }}
"""
STAGED_NAMES = {name: name for name in "xabmc"}


@pytest.mark.parametrize(
    ("old", "new"), list(zip(STAGED_NAMES, ["when", "input", '"-"', "by", "table"], strict=True))
)
def test_a_rename_edits_each_head_heading_and_cell_once(editor, old, new):
    before, _, after = STAGED.rpartition(f"{{{old}}}")
    editor.open(f"{before}{CURSOR}{{{old}}}{after}".format(**STAGED_NAMES))
    renamed = editor.edited(editor.ask("rename", new_name=new))
    assert renamed == STAGED.format(**STAGED_NAMES | {old: new})
    assert parse(renamed)


def test_a_table_in_the_editor(editor):
    text = STAGED.format(**STAGED_NAMES | {"c": "table"})
    editor.open(text.replace("a: table table", "a: table ta‸ble"))
    shown = editor.ask("hover").contents.value
    assert "if x is a and w is b and x is not b then m is table" in shown
    assert [each.range.start.line for each in editor.ask("definition")] == [2]
    assert [each.name for each in editor.ask("documentSymbol")][4:7] == [
        "table m by x, w when x is not b",
        "table y by w, m",
        "if m is table then y is f",
    ]
    data = editor.ask("semanticTokens/full").data
    legend = editor.capabilities.semantic_tokens_provider.legend.token_types
    five_letters = [legend[data[i + 3]] for i in range(0, len(data), 5) if data[i + 2] == 5]
    assert five_letters[2:6] == ["enumMember", "keyword", "enumMember", "enumMember"]
    tidy = editor.edited(editor.ask("formatting", options=FORMAT))
    assert "       a      b\n    a: table  table\n    b: -      -\n" in tidy


def test_a_half_typed_row_has_no_keywords(editor):
    data = editor.open("table y by x, w {\n  a b\n  a: test\n}").ask("semanticTokens/full").data
    legend = editor.capabilities.semantic_tokens_provider.legend.token_types
    assert (data[-3], legend[data[-2]]) == (len("test"), "enumMember")


def test_outline_of_a_broken_file(editor):
    text = (
        VARIABLES.replace("(0, 0, 2, 6)", "(0 0") + f"rule warm: {HOT}test t {{ expect fan > 0 }}"
    )
    entries = editor.open(text).ask("documentSymbol")
    assert [each.name for each in entries] == ["🌡 heat", "door", "fan", "warm", "t"]
    assert [each.name for each in entries[0].children] == ["hot"]
    assert editor.text_in(entries[0].selection_range) == HEAT


def test_formatting(editor):
    messy = VARIABLES.replace("    ", "") + "#😀\f\u2028."
    tidy = editor.edited(editor.open(messy).ask("formatting", options=FORMAT))
    assert tidy == VARIABLES + "# 😀\f\u2028.\n"
    assert not editor.change(tidy).ask("formatting", options=FORMAT)
    assert not editor.change(messy + "\nif").ask("formatting", options=FORMAT)


def test_semantic_tokens_tell_names_from_keywords(editor):
    editor.open('output output { "😀" }\nalways output is "😀" cf 1 # c')
    data = editor.ask("semanticTokens/full").data
    legend = editor.capabilities.semantic_tokens_provider.legend.token_types
    tokens = [(*data[i : i + 3], legend[data[i + 3]]) for i in range(0, len(data), 5)]
    assert tokens[3:] == [
        (1, 0, 6, "keyword"),
        (0, 7, 6, "variable"),
        (0, 7, 2, "keyword"),
        (0, 3, 4, "enumMember"),
        (0, 5, 2, "keyword"),
        (0, 3, 1, "number"),
        (0, 2, 3, "comment"),
    ]


def test_no_half_typed_file_upsets_the_server(editor):
    text = VARIABLES + RENAMED.format(x="x", a="a") + f"{TABLE} {{\n  hot cold\n  shut: on -\n}}"
    editor.open("")
    for typed in [*(text[:end] for end in range(0, len(text), 7)), "\0{{{", "if " + "(" * 5_000]:
        editor.change(typed + CURSOR)
        for method in "completion", "hover", "definition", "documentSymbol", "semanticTokens/full":
            editor.ask(method)
    assert "nested more than" in editor.findings(any_at_all=True)[0].message


def test_completion_and_the_next_check_do_not_wait_for_a_slow_one(editor):
    variables = "".join(f"input x{i} in [0, 1] {{ partition a, b, c, d }}\n" for i in range(8))
    rules = "".join(
        f"if {' and '.join(f'x{i} is {t}' for i, t in enumerate(terms))} then fan is on\n"
        for terms in product("abcd", repeat=8)
    )
    items = editor.open(f"{VARIABLES}{variables}{rules}always fan is ‸on").ask("completion")
    assert [item.label for item in items][:2] == ["off", "on"]
    assert not editor.checked or not editor.findings()
    assert finding(editor.change(VARIABLES + HOT), "gap")


def test_the_projects_lint_settings_apply(editor, tmp_path):
    settings, uri = tmp_path / "pyproject.toml", (tmp_path / "a b.fz").as_uri()
    settings.write_text('[tool.fuzzylang]\nselect = ["gap"]')
    assert [each.code for each in editor.open(VARIABLES + HOT, uri).findings(True)] == ["gap"]
    settings.write_text('[tool.fuzzylang]\nselect = ["gaps"]')
    assert "pyproject.toml: there is no check" in editor.change(VARIABLES).findings(True)[0].message


def test_utf8_columns_and_a_folder_that_holds_python_files(tmp_path):
    (tmp_path / "lark.py").write_text("raise SystemExit")
    editor = Editor(["utf-8"], tmp_path)
    error = finding(editor.open(VARIABLES + HOT.replace("hot", "hott")), "unknown-name")
    assert error.range.start == types.Position(10, 18)
    assert editor.quit() == 0


def test_the_server_ends_when_the_editor_has_gone():
    command = [sys.executable, "-m", "fuzzylang", "lsp"]
    result = subprocess.run(command, input=b"", capture_output=True, timeout=60)
    assert (result.returncode, result.stdout, result.stderr) == (1, b"", b"")


def test_the_gravest_of_too_many_findings_are_kept(monkeypatch):
    monkeypatch.setattr(checker, "MAX_FINDINGS", 1)
    first, last = checker.findings(Source("a", VARIABLES + HOT))
    assert first.code == "gap"
    assert "more findings" in last.message


def test_a_long_list_of_partners_is_cut_short():
    rules = "".join(f"always fan is on cf 0.{digit}\n" for digit in range(1, 10))
    found = checker.findings(Source("a", f"{VARIABLES}{rules}always fan is off"))
    assert max(len(finding.related) for finding in found) == checker.MAX_RELATED + 1


def test_the_missing_extra_is_named(cli, monkeypatch):
    monkeypatch.setattr(checking, "find_spec", lambda name: None)
    result = cli("lsp")
    assert result.exit_code == 2
    assert 'pip install ".[lsp]"' in result.stderr
