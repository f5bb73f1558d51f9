"""The Pygments lexer and the TextMate grammar colour what the Lark grammar reads."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename

from fuzzylang import __version__
from fuzzylang.model import SHAPES
from fuzzylang.model.expressions import FUNCTIONS
from fuzzylang.model.settings import KEYS
from fuzzylang.syntax import highlighting
from fuzzylang.syntax.grammar import COMMENT, KEYWORDS, NAME, NUMBER, STRING, Parser, scan_line

HERE = Path(__file__).parent
EXTENSION = HERE.parents[1] / "grammar" / "vscode"
SAMPLE = (
    (HERE.parent / "syntax" / "everything.fz").read_text("utf-8")
    + """
INPUT input IN [0, 1e3] { weight = Ramp(0, .5) }
input orange { android, test, गतिif, x1, “a # b” }
IF input IS NOT weight weight 2 and orange is (test or android) THEN output is rule
if orange is seldom extremely very test
    then output is default
internal table default by { by, when }
table table by by, when when table is when and by is not test {
        input  "a b"  # why
    test: by   -
    table: weight when
}
test t { expect output rises with x1 }
input continuous { sampled, slope, continuous }
test sampled { expect slope(slope, continuous) in [0, 1] sampled, sampled continuous, y = sampled
    expect continuous continuous within 1 sampled  # why
    expect slope > 1 sampled expect slope (y, x) < 2, "a b" continuous }
input odd { even, score, blank = missing }
test even { given odd is missing, x >= 0 given missing is missing
    expect odd odd, even even within 1, y >= 2 * odd sampled, score(score, odd) even
    expect slope(score(a, b), x) > 0 }
"""
)
KINDS = {
    "keyword": ("Token.Keyword", "keyword.control", "storage"),
    "comment": ("Token.Comment", "comment"),
    "string": ("Token.Literal.String", "string"),
    "number": ("Token.Literal.Number", "constant.numeric"),
    "function": ("Token.Name.Builtin", "support.function"),
    "name": ("Token.Name", "variable", "entity", "support.type"),
}


def pygments_tokens(text):
    return [(value, str(kind)) for kind, value in highlighting.FuzzylangLexer().get_tokens(text)]


def textmate_tokens(text):
    if not shutil.which("node") or not (EXTENSION / "node_modules" / "vscode-textmate").is_dir():
        pytest.skip("needs Node.js and `npm --prefix grammar/vscode install`")
    command = ["node", HERE / "tokenize.js"]
    return json.loads(subprocess.check_output(command, input=text.encode()))


def coloured(tokens):
    found = []
    for text, scope in tokens:
        kind = next((kind for kind, scopes in KINDS.items() if scope.startswith(scopes)), None)
        if kind:
            found += [(word, kind) for word in (text.split() if kind == "keyword" else [text])]
    return found


def as_parsed(text):
    tokens = [token for line in text.split("\n") for token in scan_line(line, 1)]
    kinds = {COMMENT: "comment", STRING: "string", NUMBER: "number", NAME: "name"}
    kinds |= dict.fromkeys(KEYWORDS, "keyword")
    parser, found = Parser(), []
    for token, following in zip(tokens, [*tokens[1:], tokens[-1]], strict=True):
        if token.type == NAME:
            parser.classify(token, following)
        assert token.type == COMMENT or parser.take(token)
        called = token.type == NAME and following.text == "("
        if token.type in kinds:
            found.append((token.text, "function" if called else kinds[token.type]))
    return found


@pytest.mark.parametrize("tokenize", [pygments_tokens, textmate_tokens])
def test_colours_agree_with_the_parser(tokenize):
    calls = "".join(f"output o {{ t = {word}(1) }}\n" for word in [*SHAPES, *FUNCTIONS])
    expected = as_parsed(SAMPLE + calls)
    assert {text.lower() for text, kind in expected if kind == "keyword"} == set(KEYWORDS)
    assert coloured(tokenize(SAMPLE + calls)) == expected


@pytest.mark.parametrize(
    ("text", "keywords"),
    [
        ("  expect y rises with x within 1 # why\n", "expect rises with within"),
        ('input ? { weight = 1 }\nif x is "a then\nalways y is cf\n', "input if is always is"),
    ],
)
def test_pygments_colours_fragments_and_broken_text(text, keywords):
    tokens = pygments_tokens(text)
    assert "".join(value for value, _ in tokens) == text
    assert [word for word, kind in coloured(tokens) if kind == "keyword"] == keywords.split()


def test_textmate_has_no_word_that_the_language_lacks():
    grammar = (EXTENSION / "fuzzylang.tmLanguage.json").read_text("utf-8")
    words = {
        word for group in re.findall(r"\(\?i:([\w|]+)\)", grammar) for word in group.split("|")
    }
    assert words == {*KEYWORDS, *SHAPES, *FUNCTIONS, *KEYS}


def test_pygments_finds_the_lexer():
    for lexer in (
        get_lexer_by_name("fz"),
        get_lexer_by_name("fuzzylang"),
        get_lexer_for_filename("a.fz"),
    ):
        assert isinstance(lexer, highlighting.FuzzylangLexer)


def test_the_extension_has_the_packages_version():
    assert json.loads((EXTENSION / "package.json").read_text("utf-8"))["version"] == __version__
