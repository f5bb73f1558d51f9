"""The Lark grammar at work: from text to tokens, and from tokens to parse trees."""

import json
import re
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from fuzzylang import __version__
from fuzzylang.base import MAX_NESTING, NO_COMMENTS
from fuzzylang.files import write_text
from fuzzylang.model import Comments, FuzzyError, Span
from fuzzylang.syntax.names import QUOTES, RESERVED, comment_text

# The folder is inside an installed package, and beside that of a clone.
_FOLDERS = (parent / "grammar" for parent in Path(__file__).parents[1:3])
GRAMMAR = (next(filter(Path.is_dir, _FOLDERS)) / "fuzzylang.lark").read_text("utf-8")


class ParseTable(NamedTuple):
    """`patterns` holds the terminals that are regular expressions, and `spellings` the others.

    In a state, a token's type or a `<rule>` leads to a number: the next state, or from -1 down
    a place among the `reductions`. A reduction has its rule and that rule's length, the name of its
    node or None if its parts join those of the parent, and whether a lone part stands for it.
    """

    patterns: dict[str, str]
    spellings: list[str]
    states: list[dict[str, int]]
    reductions: list[tuple[str, int, str | None, bool]]
    start: int
    end: int


def cached_table() -> ParseTable:
    """Lark takes longer to load than most files take to parse."""
    name = f"grammar-{__version__}-{zlib.crc32(GRAMMAR.encode()):08x}.json"
    path = platformdirs.user_cache_path("fuzzylang", appauthor=False) / name
    with suppress(OSError, ValueError, TypeError):
        return ParseTable(*json.loads(path.read_bytes()))
    table = _table()
    with suppress(OSError, FuzzyError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_text(path, json.dumps(table))
    return table


def _table() -> ParseTable:
    from lark import Lark

    lark: Any = Lark(GRAMMAR, parser="lalr", keep_all_tokens=True, maybe_placeholders=False)
    table = lark.parse_interactive("").parser_state.parse_conf.parse_table
    patterns, spellings = (
        {each.name: each.pattern.value for each in lark.terminals if each.pattern.type == kind}
        for kind in ("re", "str")
    )
    keys = spellings | {rule.origin.name: f"<{rule.origin.name}>" for rule in lark.rules}
    numbers = {rule: place - len(lark.rules) for place, rule in enumerate(lark.rules)}
    states = [
        {keys.get(name, name): numbers.get(to, to) for name, (_, to) in table.states[state].items()}
        for state in range(len(table.states))
    ]
    reductions = []
    for rule in lark.rules:
        name = str(rule.origin.name)
        inlined = name.startswith("_")
        node = None if inlined else str(rule.alias or rule.options.template_source or name)
        transparent = inlined or (rule.options.expand1 and not rule.alias)
        reductions.append((keys[name], len(rule.expansion), node, transparent))
    start, end = table.start_states["start"], table.end_states["start"]
    return ParseTable(patterns, [*spellings.values()], states, reductions, start, end)


PATTERNS, SPELLINGS, _STATES, _REDUCTIONS, _START, _END = cached_table()

NAME, STRING, NUMBER, COMMENT = "NAME", "STRING", "NUMBER", "COMMENT"
STRAY = "STRAY"
"""The type of a character that no terminal starts with."""
END_OF_FILE = "$END"

KEYWORDS = dict.fromkeys(filter(str.isalpha, SPELLINGS))
_SYMBOLS = sorted(set(SPELLINGS).difference(KEYWORDS), key=len, reverse=True)
_TOKEN_TYPES = {*PATTERNS, *SPELLINGS, END_OF_FILE}
ROLES = "input", "output", "internal"
RULE_OPENERS = "if", "always", "rule"
OPENERS = (*RULE_OPENERS, *ROLES, "system", "settings", "table", "test")
_NEVER_AFTER_A_KEYWORD = frozenset("=,}")
_PRODUCT_OPERATORS = frozenset("*/%")
_LAST_IN_A_CLAIM = "continuous", "odd", "even", "sampled", "missing"
# No level of nesting keeps more than a few parts unfinished.
_MAX_DEPTH = 8 * MAX_NESTING

_ALTERNATIVES = {
    **{kind: PATTERNS[kind] for kind in (NAME, NUMBER, STRING, COMMENT)},
    "SYMBOL": "|".join(map(re.escape, _SYMBOLS)),
    # An open quote takes the rest of its line, so that no later quote searches it again.
    STRAY: f"[{QUOTES}].*|.",
}
_TOKEN = re.compile(
    f"(?:{PATTERNS['SPACE']})?(?:"
    + "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _ALTERNATIVES.items())
    + "|$)"
)

Place = tuple[int, int]
"""The line and column at which a token starts."""


@dataclass(slots=True)
class Token:
    """The type of a symbol or a keyword is its spelling.

    A word starts as a `NAME`; `Parser.classify` may find it to be a keyword.
    """

    type: str
    text: str
    line: int
    column: int
    # With `data`, `first` and `last`, it can stand wherever a `Node` does.
    data = None

    @property
    def first(self) -> "Token":
        return self

    last = first

    @property
    def place(self) -> Place:
        return self.line, self.column

    @property
    def span(self) -> Span:
        return Span(self.line, self.column, self.line, self.column + len(self.text))

    @property
    def after(self) -> Span:
        """The empty span at its end."""
        end = self.column + len(self.text)
        return Span(self.line, end, self.line, end)

    @property
    def word(self) -> str:
        """The text as a keyword is compared."""
        return self.text.lower()

    @property
    def is_name(self) -> bool:
        return self.type == STRING or (self.type == NAME and self.word not in RESERVED)


class Supplied(Token):
    """A token that is not in the text. It closes or reopens a block at a syntax error."""


NOTHING = Token(END_OF_FILE, "", 1, 1)


class Node:
    """A parse tree: the grammar rule that matched, and its tokens and subtrees."""

    def __init__(self, data: str, children: list[Any]) -> None:
        self.data, self.children = data, children
        self.first: Token = children[0].first
        self.last: Token = children[-1].last

    @property
    def span(self) -> Span:
        return span_of(self.first, self.last)

    @property
    def whole(self) -> bool:
        """False for what is left of a block that has a syntax error."""
        return not any(isinstance(child, Supplied) for child in self.children)

    def subtrees(self, *kinds: str) -> list["Node"]:
        return [child for child in self.children if child.data in kinds]

    def value_of(self, kind: str) -> Any:
        """What an optional part such as `cf 0.5` ends with, or None if it is left out."""
        return next((child.children[-1] for child in self.children if child.data == kind), None)


class Trivia(NamedTuple):
    """A comment or, with no text, a blank line. It is `beside` its token, or else above it."""

    token: Place
    text: str | None
    beside: bool = False


class TriviaList(list[Trivia]):
    """The comments and blank lines of a file, in order."""

    def between(self, first: Place, last: Place) -> Comments:
        """Those of a part's tokens. It will take one line, so only one can stay beside it."""
        if not self or self[-1].token < first:
            return NO_COMMENTS
        start = bisect_left(self, first, key=lambda item: item.token)
        found = self[start : bisect_right(self, last, key=lambda item: item.token)]
        if not found:
            return NO_COMMENTS
        beside = found.pop().text if found[-1].beside else None
        before: list[str] = []
        blanks = set()
        for item in found:
            if item.text is not None:
                before.append(item.text)
            elif item.token == first:
                blanks.add(len(before))
        return Comments(tuple(before), beside, frozenset(blanks))


def span_of(first: Token, last: Token) -> Span:
    return Span(first.line, first.column, last.line, last.column + len(last.text))


def scan_line(text: str, line: int) -> Iterator[Token]:
    """The tokens of one line, its comment included."""
    for match in _TOKEN.finditer(text):
        kind = match.lastgroup
        if kind is None:  # only spaces were left
            return
        written, column = match[kind], match.start(kind) + 1
        yield Token(written if kind == "SYMBOL" else kind, written, line, column)


def scan(
    lines: Sequence[str], trivia: TriviaList, first_line: int = 1, skipped: Container[int] = ()
) -> Iterator[Token]:
    """The tokens from a line on, then the end of the file. The rest goes into `trivia`."""
    above: list[str | None] = []
    for line in range(first_line, len(lines) + 1):
        if line in skipped:
            continue
        last = comment = None
        for token in scan_line(lines[line - 1], line) if lines[line - 1] else ():
            if token.type == COMMENT:
                comment = comment_text(token.text)
                break
            if above:
                trivia.extend(Trivia(token.place, text) for text in above)
                above = []
            last = token
            yield token
        if last is None:
            if comment is not None or not above or above[-1] is not None:
                above.append(comment)
        elif comment is not None:
            trivia.append(Trivia(last.place, comment, beside=True))
    end = Token(END_OF_FILE, "", len(lines), len(lines[-1]) + 1)
    trivia.extend(Trivia(end.place, text) for text in above)
    yield end


class Parser:
    """Takes tokens until one does not fit."""

    def __init__(self) -> None:
        self._states = [_START]
        # For each state after the first: a token, a node, or a list of those for the parent.
        self._parts: list[Any] = []

    @classmethod
    def after(cls, tokens: Iterable[Token]) -> "Parser | None":
        """A parser that has taken these classified tokens, if they fit."""
        parser = cls()
        return parser if all(map(parser.take, tokens)) else None

    @property
    def too_deep(self) -> bool:
        """Whether what it has taken is sure to nest past the limit. The model has the last word."""
        parts = self._parts
        # The factors of a product are one part, however many there are.
        in_product = parts[-1].text in _PRODUCT_OPERATORS and isinstance(parts[-2], list)
        factors = len(parts[-2]) // 2 if in_product else 0
        return factors > MAX_NESTING or len(parts) >= _MAX_DEPTH

    def classify(self, token: Token, following: Token) -> None:
        """Turn a word into a keyword if it is reserved, or if it can only be one here."""
        word = token.text.lower()
        if word in RESERVED or (word in KEYWORDS and self._is_keyword(word, following)):
            token.type = word

    def _is_keyword(self, word: str, following: Token) -> bool:
        if word not in _STATES[self._states[-1]]:
            return False
        if word in ("slope", "score"):
            return following.text == "("
        if word in _LAST_IN_A_CLAIM and following.text != "=":
            # A state has what may follow a name or a number anywhere, not just here.
            return self.fits(word)
        return following.text not in _NEVER_AFTER_A_KEYWORD

    def take(self, token: Token) -> bool:
        """Whether the token fits. If not, the parser is spent."""
        state = self._reduce(token.type)
        if state is not None:
            self._states.append(state)
            self._parts.append(token)
        return state is not None

    def finish(self) -> Node | None:
        """The statement taken, if it is complete. Either way the parser is spent."""
        self._reduce(END_OF_FILE)
        return self._parts[0].children[0] if self._states[-1] == _END else None

    def fits(self, kind: str) -> bool:
        """Whether a token of this type would fit next."""
        trial = Parser()
        trial._states, trial._parts = self._states.copy(), [NOTHING] * len(self._parts)
        return trial._reduce(kind) is not None or trial._states[-1] == _END

    def _reduce(self, kind: str) -> int | None:
        """Finish the rules that end before a token of this type, and give its state if it fits."""
        states, parts = self._states, self._parts
        while (action := _STATES[states[-1]].get(kind)) is not None and action < 0:
            rule, length, node, transparent = _REDUCTIONS[action]
            if length == 1 and transparent:
                states[-1] = _STATES[states[-2]][rule]
                continue
            first = len(parts) - length
            children: list[Any] = []
            for part in parts[first:]:
                if type(part) is not list:
                    children.append(part)
                elif children:
                    children += part
                else:
                    children = part  # to copy a long list for each item would take quadratic time
            parts[first:] = [Node(node, children) if node and children else children]
            states[first + 1 :] = [_STATES[states[first]][rule]]
        return action


def expected_after(tokens: Iterable[Token]) -> set[str]:
    """The types of token that would fit after these; none if they do not fit themselves."""
    parser = Parser.after(tokens)
    return set(filter(parser.fits, _TOKEN_TYPES)) if parser else set()


def open_blocks(tokens: Iterable[Token], opening: str = "{", closing: str = "}") -> list[Token]:
    """The opening bracket of each block that these tokens leave open."""
    unclosed = []
    for token in tokens:
        if token.text == opening:
            unclosed.append(token)
        elif token.text == closing and unclosed:
            unclosed.pop()
    return unclosed
