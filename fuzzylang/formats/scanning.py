"""A foreign file's text: its comments, the places in it, and a cursor that reads its words."""

import re
import unicodedata
from array import array
from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

from fuzzylang.base import LINE_END, MAX_NESTING, MAX_POINTS
from fuzzylang.formats.dialects import Dialect
from fuzzylang.model import Comments, Diagnostic, FuzzyError, Source, Span

# `\w` leaves out the combining marks that many scripts spell their words with.
NAME_CHARACTERS = r"\w.\u0300-\u1fff"
WORD = re.compile(f"[{NAME_CHARACTERS}]+")
MAGNITUDE = r"(?:[0-9]++(?:\.(?!\.)[0-9]*+)?|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"

NUMBER = re.compile(rf"([-+]?)\s*+({MAGNITUDE}|(?ai:infinity|inf|nan))(?!\w|\.[0-9])")
_SPACE = re.compile(r"\s*")
_LINE = re.compile(r"\S[^\r\n]*")
_VISIBLE = re.compile(r"[^\r\n]+")
_BANNER = re.compile(r"generated (?:with|by) (?:py)?fuzzylite", re.IGNORECASE)
DIALECT_MARKS = {Dialect.OCTAVE: "dialect: octave", Dialect.IEC: "dialect: iec"}
"""The comments that name a file's dialect, since nothing else in it need tell."""
# What word processors and web pages put in place of plain characters, one for one.
_PASTED = str.maketrans("\ufeff\u200b\u2060\x1a\u2212\u2018\u2019", "    -''")
_MOST_NUMBERS = 2 * MAX_POINTS + 1


class Word(NamedTuple):
    text: str
    span: Span


def marked_dialect(comment: str) -> Dialect | None:
    """The dialect that a comment names, be it by fuzzylite's banner."""
    if _BANNER.search(comment):
        return Dialect.FUZZYLITE
    return next((key for key, mark in DIALECT_MARKS.items() if mark == comment.lower()), None)


class Page:
    """The text with its comments blanked out. `marks` are the dialects that the comments name.

    `comment` matches a comment with its text in a group, or, with no group, something to skip.
    """

    def __init__(self, source: Source, comment: re.Pattern[str]) -> None:
        self.source = source
        self.marks: set[Dialect] = set()
        self.notices: dict[str, Diagnostic] = {}
        self._starts = array("q", [0])
        self._starts.extend(map(re.Match.end, LINE_END.finditer(source.text)))
        self._comments: deque[tuple[int, str]] = deque()
        self.text = comment.sub(self._blank, source.text.translate(_PASTED))

    def span(self, start: int, end: int) -> Span:
        line, end_line = bisect_right(self._starts, start), bisect_right(self._starts, end)
        column, end_column = start - self._starts[line - 1], end - self._starts[end_line - 1]
        return Span(line, column + 1, end_line, end_column + 1)

    def lines(self) -> Iterator[tuple["Cursor", Span]]:
        """Each line that holds more than a comment."""
        for match in _LINE.finditer(self.text):
            start, end = match.start(), match.start() + len(match[0].rstrip())
            yield Cursor(self, start, end), self.span(start, end)

    def comments(self, span: Span | None = None) -> Comments:
        """The comments up to the end of a part's last line that no earlier part has taken."""
        taken = []
        while self._comments and (span is None or self._comments[0][0] <= span.end_line):
            taken.append(self._comments.popleft())
        beside = taken.pop()[1] if span and taken and taken[-1][0] >= span.line else None
        return Comments(tuple(text for _, text in taken), beside)

    def limit(self, pattern: str, most: int, what: str, per: str = r"\Z") -> None:
        """Refuse too many of something before the work of reading them. `per` resets the count."""
        count = 0
        for match in re.finditer(f"({per})|{pattern}", self.text, re.IGNORECASE):
            count = count + 1 if match[1] is None else 0
            if count > most:
                message = f"this file has more than {most:,} {what}"
                raise FuzzyError.of(message, self.span(*match.span()))

    def _blank(self, match: re.Match[str]) -> str:
        if match.lastindex is None:
            return match[0]
        first = bisect_right(self._starts, match.start())
        lines = LINE_END.split(self.source.text[slice(*match.span(match.lastindex))])
        for offset, line in enumerate(lines):
            text = line.strip(" \t")  # in a misread code page, U+00A0 is part of a letter
            text = text.removeprefix("*").strip(" \t") if len(lines) > 1 else text
            if dialect := marked_dialect(text):
                self.marks.add(dialect)
            elif text:
                self._comments.append((first + offset, text))
        return _VISIBLE.sub(lambda part: " " * len(part[0]), match[0])


class Cursor:
    """Reads part of a page from left to right, skipping white space."""

    def __init__(self, page: Page, start: int, end: int) -> None:
        self.page, self.end = page, end
        self.fold_case = True
        self._depth = 0
        self.move(start)

    def move(self, offset: int) -> None:
        """Go on from `offset`; `position` is then the start of what comes next."""
        self._consumed = offset
        space = _SPACE.match(self.page.text, offset, self.end)
        self.position = space.end() if space else self.end

    @property
    def done(self) -> bool:
        return self.position >= self.end

    def since(self, start: int) -> Span:
        """From `start` to the end of what was read last."""
        return self.page.span(start, max(start, self._consumed))

    def peek(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.match(self.page.text, self.position, self.end)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := self.peek(pattern):
            self.move(match.end())
        return match

    def at(self, symbol: str) -> bool:
        return self.page.text.startswith(symbol, self.position, self.end)

    def accept(self, symbol: str) -> bool:
        if found := self.at(symbol):
            self.move(self.position + len(symbol))
        return found

    def expect(self, symbol: str) -> None:
        if not self.accept(symbol):
            raise self.expected(f"`{symbol}`")

    def next_word(self) -> str:
        """The next word as keywords are spelt, or nothing."""
        match = self.peek(WORD)
        return "" if match is None else match[0].lower() if self.fold_case else match[0]

    def keyword(self, *words: str) -> str | None:
        """Read the next word if it is one of these."""
        if (word := self.next_word()) in words:
            self.take(WORD)
            return word
        return None

    def expect_keyword(self, word: str) -> None:
        if not self.keyword(word.lower()):
            raise self.expected(f"`{word}`")

    def word(self, what: str, pattern: re.Pattern[str] = WORD) -> Word:
        if match := self.take(pattern):
            return Word(match[0], self.page.span(*match.span()))
        raise self.expected(what)

    def rest(self) -> Word:
        start = self.position
        self.move(self.end)
        return Word(self.page.text[start : self.end], self.since(start))

    @property
    def at_number(self) -> bool:
        return self.peek(NUMBER) is not None

    def number(self) -> float:
        if match := self.take(NUMBER):
            return float(match[1] + match[2])
        raise self.expected("a number")

    def limited(self, numbers: Iterable[float]) -> list[float]:
        """The numbers that are being read here, which must not go on without end."""
        values = list(islice(numbers, _MOST_NUMBERS + 1))
        if len(values) > _MOST_NUMBERS:
            message = f"this list has more than {_MOST_NUMBERS:,} numbers"
            raise FuzzyError.of(message, self.since(self.position))
        return values

    def boolean(self, expected: str = "`true` or `false`") -> bool:
        if (word := self.keyword("true", "false")) is None:
            raise self.expected(expected)
        return word == "true"

    def finish(self) -> None:
        if not self.done:
            raise self.expected("the end of the line")

    @contextmanager
    def nested(self, closing: str = "") -> Iterator[None]:
        """One level deeper, up to the `closing` bracket if there is one."""
        self._depth += 1
        if self._depth > MAX_NESTING:
            message = f"nested more than {MAX_NESTING} levels deep"
            raise FuzzyError.of(message, self.since(self.position))
        yield
        self._depth -= 1
        if closing:
            self.expect(closing)

    def expected(self, what: str, hint: str = "") -> FuzzyError:
        if self.done:
            return FuzzyError.of(f"expected {what} after this", self.since(self._consumed), hint)
        match = self.peek(WORD)
        text = match[0][:40] if match else self.page.text[self.position]
        found = f"`{text}`"
        if not match and not (text.isascii() and text.isprintable()):
            found += f" (U+{ord(text):04X} {unicodedata.name(text, 'control character').lower()})"
        span = self.page.span(self.position, self.position + len(text))
        return FuzzyError.of(f"expected {what}, found {found}", span, hint)


def undefined(term: Word, example: str) -> FuzzyError:
    """The error for a term with nothing after its name."""
    message = f"the term `{term.text}` has no definition"
    return FuzzyError.of(message, term.span, f"write it as in `{example}`")
