"""Refusing text that is past the model's limits, before time and memory go into parsing it.

Patterns count the parts. They may miss some, since the model checks its limits again, but must
never count too many: a keyword is also a valid name.
"""

import re
from collections.abc import Iterator
from itertools import islice, takewhile

from fuzzylang.base import LINE_END, limits
from fuzzylang.base.limits import MAX_CELLS, MAX_POINTS, MAX_RULES, MAX_SHAPED_TERMS, MAX_VARIABLES
from fuzzylang.model import SHAPES, FuzzyError, Singleton, Span
from fuzzylang.syntax.grammar import COMMENT, PATTERNS, STRING, scan_line

_QUOTED_OR_COMMENT = re.compile(f"{PATTERNS[STRING]}|{PATTERNS[COMMENT]}")
_STATEMENT = re.compile(
    r"""(?<![^\s}:]) (?:
        (?P<rule> (?a:if) | always \s++ \S++ \s++ (?a:is) ) (?=[\s(])
      | (?P<table> table ) \s++ \S++ \s++ by \s++ [^\s,]++ \s*+ , [^{}]*+
        (?= \{ (?P<cells> [^{}]*+ ) | )
      | (?P<variable> input | output | internal ) \s++ (?!settings\b) [^\s{]++ \s*+
        (?P<range> in \s*+ \[ [^]{[]*+ \] \s*+ )? (?: default\b \s*+ [^\s{]++ \s*+ )?
        (?= \{ (?P<terms> [^{}]*+ (?: \{ [^{}]*+ \} [^{}]*+ )? ) )
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_CELL = re.compile(r"[^\s:-]++(?!\s*+:)|-")
_SETTINGS = re.compile(r"\{[^{}]*+\}")
_SHAPE = re.compile(rf"\b(?:{'|'.join(SHAPES.keys() - {Singleton.keyword})})\s*+\(", re.IGNORECASE)
_PARTITION = re.compile(r"\bpartition\s++\w[^=(]*+", re.IGNORECASE)
_TOO_MANY_POINTS = re.compile(
    rf"\b(points)\s*+\((?:\s*+\([^()]*+\)\s*+,){{{MAX_POINTS}}}+\s*+\(", re.IGNORECASE
)


def check_limits(text: str) -> None:
    if len(text) > limits.MAX_FILE_BYTES:
        raise FuzzyError.of(f"a rule file may hold at most {limits.MAX_FILE_BYTES >> 20} MiB")
    code = _QUOTED_OR_COMMENT.sub(_masked, text)
    rules = variables = cells = 0
    for statement in _STATEMENT.finditer(code):
        if statement["variable"]:
            variables += 1
            _check_terms(code, statement)
        elif statement["table"]:
            entries = list(islice(_cells(statement["cells"] or ""), MAX_CELLS + 1))
            cells += len(entries)
            rules += len(entries) - entries.count("-")
        else:
            rules += 1
        if rules > MAX_RULES or variables > MAX_VARIABLES or cells > MAX_CELLS:
            hint = (
                f"the limits are {MAX_RULES:,} rules, {MAX_VARIABLES:,} variables and"
                f" {MAX_CELLS:,} cells of tables; each filled cell is a rule"
            )
            raise FuzzyError.of("this system is too large", _word_at(code, statement.start()), hint)


def _masked(match: re.Match[str]) -> str:
    """A comment as spaces, and a quoted name as one plain word, each as long as it was."""
    length = len(match[0])
    return " " * length if match[0].startswith("#") else "_".center(length)


def _cells(block: str) -> Iterator[str]:
    """The cells of a table. If it was left open, a rule ends it."""
    _, _, rows = block.partition(":")
    entries = (match[0] for match in _CELL.finditer(rows))
    return takewhile(lambda entry: entry.lower() != "if", entries)


def _check_terms(code: str, variable: re.Match[str]) -> None:
    block = _SETTINGS.sub("", variable["terms"])
    calls = block.count("(")  # which spares most blocks the slower searches
    if calls > MAX_POINTS and (points := _TOO_MANY_POINTS.search(code, *variable.span("terms"))):
        message = f"points takes 1 to {MAX_POINTS:,} points"
        hint = "keep only the corners that matter"
        raise FuzzyError.of(message, _word_at(code, points.start()), hint)
    too_many = block.count("=" if variable["range"] else ",") > limits.MAX_TERMS
    if variable["range"] and not too_many:
        shapes = _SHAPE.findall(block) if calls > MAX_SHAPED_TERMS else []
        partitioned = sum(partition.count(",") for partition in _PARTITION.findall(block))
        too_many = len(shapes) + partitioned > MAX_SHAPED_TERMS
    if too_many:
        span = _word_at(code, variable.start())
        raise FuzzyError.of("this variable has too many terms", span, limits.TERMS_HINT)


def _word_at(code: str, offset: int) -> Span:
    line = len(LINE_END.findall(code, 0, offset)) + 1
    column = offset - max(code.rfind("\n", 0, offset), code.rfind("\r", 0, offset))
    word = next(scan_line(code[offset : offset + 20], line))
    return Span(line, column, line, column + len(word.text))
