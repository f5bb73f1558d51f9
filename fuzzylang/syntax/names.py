"""Users' text as it is written: names, bare or in quotes with escapes, and comments."""

import re
import sys
from string import whitespace

from fuzzylang.base import LINE_END
from fuzzylang.model import FuzzyError, Hedge

RESERVED = frozenset({"if", "then", "and", "or", "not", "is", *map(str, Hedge)})
NO_RULE = "-"
"""An empty cell of a rule table."""
BLANK = "?"
"""Stands for the term in a suggested rule. It is no name, so the rule cannot run as it is."""
QUOTES = '"“”„'

_ESCAPED = {'"': '"', "\\": "\\", "n": "\n", "r": "\r", "t": "\t"}
_ESCAPES = {character: f"\\{letter}" for letter, character in _ESCAPED.items()}
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,6})\}|(.))")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def print_name(name: str) -> str:
    """The name as a rule file spells it: in quotes only if it must be."""
    return name if name.isidentifier() and name.lower() not in RESERVED else quote(name)


def quote(text: str) -> str:
    escaped = (_ESCAPES.get(c) or (c if c.isprintable() else f"\\u{{{ord(c):x}}}") for c in text)
    return f'"{"".join(escaped)}"'


def unquote(quoted: str) -> str:
    text = _ESCAPE.sub(_unescape, quoted[1:-1])
    if _SURROGATE.search(text):
        raise FuzzyError.of("this name is not valid Unicode", hint="leave out its surrogates")
    return text


def _unescape(escape: re.Match[str]) -> str:
    code, letter = escape.groups()
    if code and int(code, 16) <= sys.maxunicode:
        return chr(int(code, 16))
    if letter in _ESCAPED:
        return _ESCAPED[letter]
    hint = r"write `\\` for a backslash; the other escapes are \" \n \r \t and \u{1F600}"
    raise FuzzyError.of(f"`{escape[0]}` is not an escape", hint=hint)


def _is_verbatim(text: str) -> bool:
    # Banners and `#!` lines would be spoilt by a space after the first `#`.
    return text.lstrip(" ").startswith(("#", "!"))


def comment_text(written: str) -> str:
    """A comment without its `#` and the one space after it."""
    # Only ASCII is stripped: in a misread code page, U+0085 or U+00A0 is part of a letter.
    text = written[1:].rstrip(whitespace)
    return text if _is_verbatim(text) else text.removeprefix(" ")


def comment_lines(text: str) -> list[str]:
    """The lines that spell a comment; text from another format may hold line breaks."""
    lines = (f"#{line}" if _is_verbatim(line) else f"# {line}" for line in LINE_END.split(text))
    return [line.rstrip(whitespace) for line in lines]
