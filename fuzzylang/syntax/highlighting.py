"""A Pygments lexer, found through the `pygments.lexers` entry point."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from pygments import token as colours
from pygments.lexer import Lexer

from fuzzylang.model import FUNCTIONS, SHAPES
from fuzzylang.model.settings import KEYS
from fuzzylang.syntax import grammar
from fuzzylang.syntax.grammar import COMMENT, KEYWORDS, NAME, Parser, Token, scan_line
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
        tokens, done = list(scan_line(text, 1)), 0  # as one line, so that a column is an offset
        code_colours = _colours([token for token in tokens if token.type != COMMENT])
        for token in tokens:
            start = token.column - 1
            if done < start:
                yield done, colours.Whitespace, text[done:start]
            colour = colours.Comment.Single if token.type == COMMENT else next(code_colours)
            yield start, colour, token.text
            done = start + len(token.text)
        if done < len(text):
            yield done, colours.Whitespace, text[done:]


def _colours(tokens: Sequence[Token]) -> Iterator[Any]:
    """The parser tells keywords from names."""
    parser, before = Parser(), ""
    for token, following in pairwise([*tokens, grammar.NOTHING]):
        parser.classify(token, following)
        if not parser.take(token):
            # In a fragment or after an error, a word is a keyword unless it stands as names do.
            if token.word in KEYWORDS and following.word not in ("=", ",", "}", ")", "is"):
                token.type = token.word
            parser = Parser.after([token]) or Parser()
        yield _colour(token, before, following.word)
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
