from dataclasses import replace
from pathlib import Path

import pytest

from fuzzylang.model import Comments, FuzzyError, Source
from fuzzylang.syntax import dumps, format_source, parse, printer

EVERYTHING = Path(__file__).with_name("everything.fz").read_text("utf-8")
VARIABLES = "input x { a, b }\n\noutput y { c }\n"
RULE = "if x is a then y is c"
MESSY = "INPUT x{a,b}output y{c}"


def formatted(text):
    return format_source(Source("s.fz", text))


def test_the_canonical_layout_is_a_fixed_point():
    assert formatted(EVERYTHING) == dumps(parse(EVERYTHING)) == EVERYTHING


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (MESSY, VARIABLES),
        ("\n\n", ""),
        ("#a\n\n\n#b", "# a\n\n# b\n"),
        ("#!/bin/x\n# # out\n#\n##", "#!/bin/x\n# # out\n#\n##\n"),
        ("settings {}", ""),
        (
            f"input x {{ a, b }}\n{RULE}\n\n{RULE}\noutput y {{ c }}",
            f"input x {{ a, b }}\n\n{RULE}\n\n{RULE}\n\noutput y {{ c }}\n",
        ),
        ("settings\n# none yet\n{}", "# none yet\nsettings {}\n"),
        ("settings { # none yet\n}", "settings {}  # none yet\n"),
        (
            'input "x" in [+0.0, 1.50] { partition a at 0, b at 1.5 t = 1 * RAMP(.5, 1e0) }',
            "input x in [0, 1.5] {\n    partition a, b\n    t = ramp(0.5, 1)\n}\n",
        ),
        (
            f"{VARIABLES}if x is a # one\n\n# two\nthen y is c # three",
            f"{VARIABLES}\n# one\n# two\n{RULE}  # three\n",
        ),
        (
            f"{RULE} {RULE}\n\n\n{RULE} {MESSY} system s",
            f"{RULE}\n{RULE}\n\n{RULE}\n\n{VARIABLES}\nsystem s\n",
        ),
        (f"# header\n{VARIABLES}", f"# header\n{VARIABLES}"),
        ("system s\r\ninput x {a}\n", "system s\r\n\r\ninput x { a }\r\n"),
    ],
)
def test_layout(text, expected):
    assert formatted(text) == expected


def test_long_lists_of_labels_take_a_line_each():
    labels = [f"label_{index}" for index in range(20)]
    lines = formatted(f"input x {{ {', '.join(labels)} }}").splitlines()
    assert [line.strip(" ,") for line in lines[1:-1]] == labels


@pytest.mark.parametrize(
    ("opening", "header", "own"),
    [
        ("# a\n", (), ("a",)),
        ("# a\n\n", ("a",), ()),
        ("\n# a\n\n# b\n\n# c\n", ("a", "b"), ("c",)),
    ],
)
def test_the_header_is_apart_from_the_first_rule(opening, header, own):
    system = parse(f"{opening}{RULE} # beside\n{VARIABLES}")
    for each in system, parse(dumps(system)):
        assert each.comments.before == header
        assert each.rules[0].comments == Comments(own, "beside")


def test_a_comment_above_the_first_declaration_is_the_header():
    assert parse(f"# lint: allow gap\n{VARIABLES}").comments.before == ("lint: allow gap",)


def test_line_breaks_in_a_comment_start_new_comments():
    system = parse(VARIABLES + RULE)
    rule = replace(system.rules[0], comments=Comments(("a\r\nalways y is c",), "b\rc"))
    text = dumps(replace(system, rules=[rule]))
    assert text.endswith(f"# a\n# always y is c\n# b\n{RULE}  # c\n")


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda text: text.replace("a, b", "b, a"), "change its meaning"),
        (lambda text: text.replace("# note", ""), "change its comments"),
        (lambda text: text.replace("  # note", "\n# note", 1) + "\n" * ("  #" in text), "settle"),
    ],
)
def test_a_faulty_printer_is_caught(monkeypatch, spoil, fault):
    print_file = printer.print_file
    monkeypatch.setattr(printer, "print_file", lambda *a, **k: spoil(print_file(*a, **k)))
    with pytest.raises(FuzzyError, match=fault):
        formatted(f"{MESSY} # note")


def test_fmt_rewrites_a_folder_and_leaves_broken_files(cli, tmp_path):
    files = {"messy.fz": MESSY, "tidy.fz": VARIABLES, "broken.fz": "if", "other.fcl": "x"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    result = cli("fmt", tmp_path)
    assert result.exit_code == 2
    assert "broken.fz:1:3: error" in result.stderr
    assert "1 file reformatted, 1 unchanged, 1 with errors" in result.stderr
    after = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert after == files | {"messy.fz": VARIABLES}


def test_fmt_check_changes_nothing(cli, tmp_path):
    path = tmp_path / "a.fz"
    path.write_text(MESSY)
    result = cli("fmt", "--check", path)
    assert (result.exit_code, result.stdout, path.read_text()) == (1, f"{path}\n", MESSY)
    assert cli("fmt", path).exit_code == cli("fmt", "--check", path).exit_code == 0


@pytest.mark.parametrize("text", [MESSY, VARIABLES])
def test_fmt_filters_standard_input(cli, text):
    result = cli("fmt", "-", stdin=text)
    assert (result.exit_code, result.stdout, result.stderr) == (0, VARIABLES, "")


@pytest.mark.parametrize(("name", "cause"), [("no.fz", "no such file"), ("a.fis", "only .fz")])
def test_fmt_refusals(cli, tmp_path, name, cause):
    result = cli("fmt", tmp_path / name)
    assert result.exit_code == 2
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("encoding", "comment"),
    [
        ("shift_jis", "ファジィ制御、入力。あ"),
        ("cp1251", "температура в комнате…"),
        ("cp866", "температура"),
        ("cp1252", "café"),
        ("utf-8-sig", "café"),
        ("utf-16", "温度"),
    ],
)
def test_a_file_keeps_its_encoding(cli, tmp_path, encoding, comment):
    path = tmp_path / "s.fz"
    path.write_bytes(f"#{comment}\n\n{MESSY}".encode(encoding))
    assert cli("fmt", path).exit_code == 0
    assert path.read_bytes() == f"# {comment}\n\n{VARIABLES}".encode(encoding)


def test_an_escape_is_spelt_out_only_where_the_encoding_allows(cli, tmp_path):
    path, escaped = tmp_path / "s.fz", rb'input "\u{6e29}" { a }'
    path.write_bytes(escaped)
    assert cli("fmt", path).exit_code == 0
    assert path.read_text("utf-8") == "input 温 { a }\n"
    path.write_bytes(escaped + b" # caf\xe9 noir")
    assert "save it as UTF-8" in cli("fmt", path).stderr
    assert path.read_bytes() == escaped + b" # caf\xe9 noir"
