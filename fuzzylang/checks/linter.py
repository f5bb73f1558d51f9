"""Running the checks on a system, and turning what they find into diagnostics and verdicts."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from fuzzylang.analysis.cells import DEFAULT_STEPS, OutOfBudget
from fuzzylang.base import Commented
from fuzzylang.checks.analysis import Analysis
from fuzzylang.checks.check import Finding
from fuzzylang.checks.codes import CHECKS
from fuzzylang.checks.config import Config
from fuzzylang.checks.verdicts import OutputVerdict, verdict
from fuzzylang.model import Diagnostic, Rule, RuleTable, Severity, Span, System, Term, Variable
from fuzzylang.rewrite.editing import allowances, edited, removal
from fuzzylang.rewrite.equivalence import confirmed
from fuzzylang.syntax import parse_source

_EXCLUSIVE = "never-fires", "duplicate", "subsumed", "overlap", "term-out-of-range", "no-area"
"""Of these codes, a rule or a term gets only the first that applies."""

_NOWHERE = Span(0, 0, 0, 0)


@dataclass(frozen=True)
class Report:
    """`removable` holds the indices of the rules that `--fix` deletes."""

    diagnostics: list[Diagnostic]
    verdicts: list[OutputVerdict]
    removable: list[int]


def lint(system: System, data: Any = None, config: Config | None = None) -> list[Diagnostic]:
    """The findings about a system, in the order of its file.

    `data` is a table of inputs, as `Model.infer` takes it. Without a `config`, every check runs.
    """
    return examine(system, data, config).diagnostics


def examine(
    system: System,
    data: Any = None,
    config: Config | None = None,
    row_name: Callable[[int], str] = "row {}".format,
    detailed: float = math.inf,
) -> Report:
    """Like `lint`, with a verdict on each output. `row_name` says where a row of `data` is.

    Only the first `detailed` findings of each code and severity are sure to have all their details.
    """
    config = config or Config()
    silencer = _Silencer(system)
    analysis = Analysis(system, data, row_name, int(DEFAULT_STEPS * config.budget), silencer.allows)
    found = {
        code: list(check.run(analysis)) for code, check in CHECKS.items() if config.enables(code)
    }
    diagnostics, removable = [], []
    seen: Counter[tuple[str, bool]] = Counter()
    for code, group in sorted(_shown(found, silencer), key=lambda x: _span(x[1][0]) or _NOWHERE):
        group.sort(key=lambda finding: finding.only_a_note)
        is_note = group[0].only_a_note or CHECKS[code].severity == Severity.NOTE
        seen[code, is_note] += 1
        in_full = seen[code, is_note] <= detailed
        finding = _combined(list(map(_in_full, group)) if in_full else group)
        diagnostic = Diagnostic(
            finding.message,
            _span(finding),
            finding.hint,
            code=code,
            severity=Severity.NOTE if is_note else Severity.WARNING,
            related=finding.related,
            fixes=finding.fixes,
            witness=finding.witness,
            source=system.source,
        )
        diagnostics.append(diagnostic)
        if finding.deletes is not None:
            removable.append(finding.deletes)
    verdicts = [verdict(analysis, each, found) for each in analysis.outputs]
    return Report(diagnostics, verdicts, sorted(removable))


def without(system: System, removable: Sequence[int]) -> System:
    """Delete these rules from the system's text, parse it, and prove that the outputs stay."""
    source = system.source
    assert source is not None
    spans = (system.rules[index].span for index in removable)
    return confirmed(system, parse_source(edited(source, (removal(source, s) for s in spans if s))))


def _span(finding: Finding) -> Span | None:
    return next((part.span for part in reversed(finding.about) if part.span), None)


def _in_full(finding: Finding) -> Finding:
    with suppress(OutOfBudget):
        return finding.details(finding) if finding.details else finding
    return finding


class _Silencer:
    """Which findings the `# lint: allow` comments of a file silence.

    A comment above the first statement is at the top of the file, and applies to all of it.
    One exception: if that statement is a rule, or follows the `system` line, a comment directly
    above it may be meant for it alone. So it does not apply to other statements of the same kind.
    """

    def __init__(self, system: System) -> None:
        comments = system.comments
        top = [*comments.before, comments.beside or "", *comments.inside("system")]
        self._of_cells = {}
        for table, indices in system.table_ranges:
            by_row = table.row_comments
            for rule in system.rules[indices.start : indices.stop]:
                assert rule.cell
                self._of_cells[id(rule)] = by_row[rule.cell.row]
        parts = [*system.variables.values(), system.settings, *system.rules[:1], *system.tests[:1]]
        parts += system.tables
        placed = {part.span: part for part in parts if part.span}
        self._first = placed[min(placed)] if placed else Commented()
        above = self._first.comments.before
        owned = isinstance(self._first, Rule | RuleTable) or system.name is not None
        own = max(self._first.comments.blanks, default=0) if owned else len(above)
        self._everywhere = _allowed([*top, *above[:own]])
        self._for_other_kinds = _allowed(above[own:])

    def allows(self, code: str, part: Commented) -> bool:
        """Whether a part's own comments name a code. A cell has its table's and its row's."""
        return code in _allowed(self._of_cells.get(id(part), part.comments))

    def silences(self, code: str, about: Sequence[Rule | Variable | Term]) -> bool:
        outer, inner = about[0], about[-1]
        if code in self._everywhere:
            return True
        kind = Rule if isinstance(self._first, RuleTable) else type(self._first)
        if code in self._for_other_kinds and type(outer) is not kind:
            return True
        parts = list(about)
        if isinstance(outer, Variable) and isinstance(inner, Term) and inner.partitioned:
            # A `partition` is one statement, and its first term holds the comments.
            parts.append(next(term for term in outer.terms if term.partitioned))
        return any(self.allows(code, part) for part in parts)


def _allowed(comments: Iterable[str]) -> set[str]:
    """The codes that comments name. A reason may follow; a `gap` in that does not count."""
    lists = allowances(comments)
    return {code for words in lists for code in takewhile(CHECKS.__contains__, words)}


def _shown(
    found: dict[str, list[Finding]], silencer: _Silencer
) -> Iterator[tuple[str, list[Finding]]]:
    """The findings to report as one. A rule gets one for each code, whatever its outputs."""
    hidden: set[int] = set()
    for code, findings in found.items():
        groups: dict[int, list[Finding]] = {}
        for finding in findings:
            if silencer.silences(code, finding.about):
                continue
            if code in _EXCLUSIVE and id(finding.about[-1]) in hidden:
                continue
            key = finding.about[-1] if isinstance(finding.about[-1], Rule) else finding
            groups.setdefault(id(key), []).append(finding)
        yield from ((code, group) for group in groups.values())
        if code in _EXCLUSIVE:
            hidden.update(id(finding.about[-1]) for finding in findings)


def _combined(findings: list[Finding]) -> Finding:
    if len(findings) == 1:
        return findings[0]
    related = {other.span or other: other for f in findings[::-1] for other in f.related}
    order = dict.fromkeys(other.span or other for f in findings for other in f.related)
    more = dict.fromkeys(f.message for f in findings if f.message != findings[0].message)
    hint = "\n".join(filter(None, [*(f"also, {message}" for message in more), findings[0].hint]))
    return replace(findings[0], related=tuple(map(related.__getitem__, order)), hint=hint)
