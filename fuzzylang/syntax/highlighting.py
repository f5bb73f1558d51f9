"""A Pygments lexer, found through the `pygments.lexers` entry point."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any

from pygments import token as colours
from pygments.lexer import Lexer

from fuzzylang.model import SHAPES
from fuzzylang.model.expressions import FUNCTIONS
from fuzzylang.model.settings import KEYS
from fuzzylang.syntax import grammar
from fuzzylang.syntax.grammar import COMMENT, END_OF_FILE, KEYWORDS, NAME, Parser, Token, scan_line
from fuzzylang.syntax.names import QUOTES

_DECLARING = "system", *grammar.ROLES, "rule", "table", "test"
_COLOURS = {
    **dict.fromkeys(KEYWORDS, colours.Keyword),
    **dict.fromkeys(_DECLARING, colours.Keyword.Declaration),
    **dict.fromkeys([*"+-*/%^=<>", "<=", ">="], colours.Operator),
    **dict.fromkeys("[](){},:", colours.Punctuation),
    grammar.NUMBER: colours.Number,
}


class FuzzylangLexer(Lexer):
    name = "fuzzylang"
    aliases = ("fuzzylang", "fz")
    filenames = ("*.fz",)

    def get_tokens_unprocessed(self, text: str) -> Iterator[tuple[int, Any, str]]:
        lines = text.split("\n")
        starts = [0, *accumulate(len(line) + 1 for line in lines)]
        tokens = [token for index, line in enumerate(lines) for token in scan_line(line, index)]
        code = [token for token in tokens if token.type != COMMENT]
        found = {token.place: colour for token, colour in _coloured(code)}
        done = 0
        for token in tokens:
            start = starts[token.line] + token.column - 1
            if done < start:
                yield done, colours.Whitespace, text[done:start]
            yield start, found.get(token.place, colours.Comment.Single), token.text
            done = start + len(token.text)
        if done < len(text):
            yield done, colours.Whitespace, text[done:]


def _coloured(tokens: Sequence[Token]) -> Iterator[tuple[Token, Any]]:
    """The parser tells keywords from names."""
    parser, before = Parser(), ""
    for token, following in pairwise([*tokens, Token(END_OF_FILE, "", 0, 0)]):
        parser.classify(token, following)
        if not parser.take(token):
            # In a fragment or after an error, a word is a keyword unless it stands as names do.
            if token.word in KEYWORDS and following.word not in ("=", ",", "}", ")", "is"):
                token.type = token.word
            parser = Parser.after([token]) or Parser()
        yield token, _colour(token, before, following.word)
        before = token.type


def _colour(token: Token, before: str, following: str) -> Any:
    if token.type != NAME:
        return colours.String if token.text[0] in QUOTES else _COLOURS.get(token.type, colours.Text)
    if before in _DECLARING:
        return colours.Name.Class
    if following == "(" and token.word in (*SHAPES, *FUNCTIONS, "score"):
        return colours.Name.Builtin
    if following == "=" and token.word in KEYS:
        return colours.Name.Attribute
    if before == "=" and token.word == "missing":
        return colours.Name.Constant
    return colours.Name.Variable if following == "is" else colours.Name
