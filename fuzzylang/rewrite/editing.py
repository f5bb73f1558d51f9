"""Taking rules out of a system, and editing its text, so that every comment stays."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from fuzzylang.base import END, LINE_END
from fuzzylang.model import Comments, Edit, Rule, RuleTable, Source, Span, System

_ALLOW = re.compile(r"(?:^|#)\s*lint\s*:\s*allow\s+([a-z][a-z-]*(?:[ ,]+[a-z][a-z-]*)*)", re.I)
_NAME_OR_COMMENT = re.compile(r'"(?:\\.|[^"\\])*"|(#.*)')


def allowances(comments: Iterable[str]) -> list[list[str]]:
    """The words of each `# lint: allow` comment: its codes, and then maybe a reason."""
    lists = (found for text in comments for found in _ALLOW.findall(text))
    return [listed.lower().replace(",", " ").split() for listed in lists]


def pinned(rule: Rule) -> bool:
    """A rule that allows a finding stays as it is, or its comment would come to cover others."""
    return bool(allowances(rule.comments))


def without_rules(system: System, gone: Iterable[int]) -> System:
    """The system without some rules that stand in no table. Their comments stay where they were."""
    dropped, index = set(gone), 0
    kept: list[Rule | RuleTable] = []
    orphans: list[Comments] = []
    for part in system.written:
        size = len(part.rules) if isinstance(part, RuleTable) else 1
        if size and index in dropped:
            orphans.append(part.comments)
        elif size and orphans:
            kept.append(replace(part, comments=_joined(orphans, part.comments)))
            orphans = []
        else:
            kept.append(part)
        index += size
    comments = system.comments
    if any(text is not None for orphan in orphans for text in orphan):
        last = _joined(orphans, comments.inside(END))
        comments = replace(comments, inner={**comments.inner, END: last})
    return system.with_rules(kept, comments=comments)


def _joined(orphans: Sequence[Comments], comments: Comments) -> Comments:
    texts: list[str] = []
    blanks: set[int] = set()
    for each in (*orphans, Comments(comments.before, blanks=comments.blanks)):
        blanks.update(len(texts) + index for index in each.blanks)
        texts += each
    return replace(comments, before=tuple(texts), blanks=frozenset(blanks))


def removal(source: Source, span: Span) -> Edit:
    """Take a statement out, with the lines that it had to itself. Comments stay."""
    lines = source.lines[span.line - 1 : span.end_line]
    lead, tail = lines[0][: span.column - 1], lines[-1][span.end_column - 1 :]
    lines[-1] = lines[-1][: span.end_column - 1]
    comments = [found for line in lines for found in _NAME_OR_COMMENT.findall(line) if found]
    text = "".join(comment + source.line_end for comment in comments)
    if not (lead + tail).strip() and span.end_line < len(source.lines):
        return Edit(Span(span.line, 1, span.end_line + 1, 1), text)
    spaces = len(tail) - len(tail.lstrip())
    return Edit(Span(span.line, span.column, span.end_line, span.end_column + spaces), text)


def insertion(source: Source, after_line: int, lines: Iterable[str]) -> Edit:
    """Add lines below one that is there."""
    end = len(source.lines[after_line - 1]) + 1
    text = "".join(source.line_end + line for line in lines)
    return Edit(Span(after_line, end, after_line, end), text)


def edited(source: Source, edits: Iterable[Edit]) -> Source:
    """The text after edits that do not overlap."""
    starts = [0, *(match.end() for match in LINE_END.finditer(source.text))]
    parts, done = [], 0
    for edit in sorted(edits, key=lambda edit: edit.span):
        parts += [source.text[done : starts[edit.span.line - 1] + edit.span.column - 1], edit.text]
        done = starts[edit.span.end_line - 1] + edit.span.end_column - 1
    return replace(source, text="".join([*parts, source.text[done:]]))
