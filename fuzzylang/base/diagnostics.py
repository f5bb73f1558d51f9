"""The one type for everything said about a user's file, and its rendering as text."""

import difflib
import unicodedata
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Self

from fuzzylang.base.source import Source, Span

_EXCERPT_WIDTH = 160
_LISTED_NAMES = 8
_COMPARED_NAMES = 200


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


@dataclass(frozen=True)
class Related:
    """Another place that explains a diagnostic."""

    message: str
    span: Span | None


@dataclass(frozen=True)
class Edit:
    """Replace the text at `span`; an empty span inserts."""

    span: Span
    text: str


@dataclass(frozen=True)
class Fix:
    """A change to the source that answers a diagnostic."""

    title: str
    edits: tuple[Edit, ...]


@dataclass(frozen=True)
class Diagnostic:
    """An error, a lint finding or a notice: what is wrong, where, and the remedy (`hint`)."""

    message: str
    span: Span | None = None
    hint: str = ""
    code: str = "invalid"
    severity: Severity = Severity.ERROR
    related: tuple[Related, ...] = ()
    fixes: tuple[Fix, ...] = ()
    witness: Mapping[str, float | str | None] | None = None
    source: Source | None = field(default=None, repr=False)

    @property
    def file(self) -> str | None:
        return self.source.name if self.source else None

    @property
    def line(self) -> int | None:
        return self.span.line if self.span else None

    @property
    def column(self) -> int | None:
        return self.span.column if self.span else None

    def __str__(self) -> str:
        return render(self)


class FuzzyError(ValueError):
    """Input that fuzzylang refuses. `diagnostics` holds every reason."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    @classmethod
    def of(cls, message: str, span: Span | None = None, hint: str = "") -> Self:
        return cls(Diagnostic(message, span, hint))

    def placed(self, source: Source | None = None, span: Span | None = None) -> Self:
        """The same error, with the source and the span filled in where they were unknown."""
        return type(self)(
            *(replace(d, source=d.source or source, span=d.span or span) for d in self.diagnostics)
        )

    def __str__(self) -> str:
        return "\n\n".join(map(render, self.diagnostics))


@contextmanager
def placed_in(source: Source | None = None, span: Span | None = None) -> Iterator[None]:
    """An error within the block is about this source and span, unless it names others."""
    try:
        yield
    except FuzzyError as error:
        raise error.placed(source, span) from None


def closest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` most likely misspells."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    # Among very many names, only those that start most like this one are compared.
    ordered = sorted(by_folded)
    centred = bisect(ordered, name.casefold()) - _COMPARED_NAMES // 2
    start = max(0, min(centred, len(ordered) - _COMPARED_NAMES))
    nearby = ordered[start : start + _COMPARED_NAMES]
    matches = difflib.get_close_matches(name.casefold()[:_EXCERPT_WIDTH], nearby, n=1, cutoff=0.6)
    return by_folded[matches[0]] if matches else None


def suggest(name: str, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest known one, or else the choice."""
    known = list(known)
    if (match := closest(name, known)) is not None:
        return f"did you mean `{match}`?"
    listed = ", ".join(f"`{candidate}`" for candidate in known[:_LISTED_NAMES])
    more = ", ..." if len(known) > _LISTED_NAMES else ""
    return f"choose from {listed}{more}" if known else ""


def install_hint(extra: str) -> str:
    """The remedy for an optional library that is not installed."""
    return f'run `pip install ".[{extra}]"` in a clone of fuzzylang'


Paint = Callable[[str, str], str]
"""Styles text for a role: a severity, `margin` or `help`."""


def render(diagnostic: Diagnostic, paint: Paint = lambda text, role: text) -> str:
    """The message, its place, the source line with a caret, and the remedy."""
    severity, source = diagnostic.severity, diagnostic.source
    heading = severity if severity is Severity.ERROR else f"{severity}[{diagnostic.code}]"
    place = [diagnostic.file, diagnostic.line, diagnostic.column]
    prefix = ":".join(printable(str(part)) for part in place if part is not None)
    message = printable(diagnostic.message)
    lines = [f"{prefix}{': ' if prefix else ''}{paint(heading, severity)}: {message}"]

    spans = [diagnostic.span, *(other.span for other in diagnostic.related)]
    margin = " " * max(len(str(span.line)) if span else 1 for span in spans)

    def excerpt(span: Span, marker: str, label: str, role: str) -> None:
        if source is None or span.line > len(source.lines):
            lines.extend([f"{margin} = line {span.line}: {label}"] if label else [])
            return
        text, indent, width = _window(source.lines[span.line - 1], span)
        lines.append(f"{paint(f'{span.line:>{len(margin)}} |', 'margin')} {text}".rstrip())
        underline = paint(f"{marker * width} {label}".rstrip(), role)
        lines.append(f"{paint(f'{margin} |', 'margin')} {' ' * indent}{underline}")

    if diagnostic.span:
        excerpt(diagnostic.span, "^", "", severity)
    for other in diagnostic.related:
        if other.span:
            excerpt(other.span, "-", printable(other.message), "margin")
        else:
            lines.append(f"{margin} = {printable(other.message)}")
    if diagnostic.hint:
        hint = f"\n{margin}         ".join(map(printable, diagnostic.hint.split("\n")))
        lines.append(f"{margin} = {paint('help', 'help')}: {hint}")
    return "\n".join(lines)


def printable(text: str) -> str:
    """Text with control characters made visible, so that a file cannot drive the terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else " " if c.isspace() else "\ufffd" for c in text)


def _window(line: str, span: Span) -> tuple[str, int, int]:
    """The part of a line around a span, with the span's indent and width on screen."""
    start = span.column - 1
    end = span.end_column - 1 if span.end_line == span.line else len(line.rstrip())
    first = 0 if start < _EXCERPT_WIDTH - 40 else start - 40
    last = first + _EXCERPT_WIDTH
    lead = ("..." if first else "") + printable(line[first:start])
    marked = printable(line[start : min(end, last)])
    text = lead + printable(line[start:last]) + ("..." if len(line) > last else "")
    return text, screen_width(lead), max(1, screen_width(marked))


def screen_width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(bool(unicodedata.combining(c)) for c in text)
