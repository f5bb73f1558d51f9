"""Which findings the `# lint: allow` comments of a file silence."""

from collections.abc import Container, Iterable, Sequence
from itertools import takewhile

from fuzzylang.base.source import Commented
from fuzzylang.model import Rule, RuleTable, System, Term, Variable
from fuzzylang.rewrite.editing import allowances


class Silencer:
    """A comment above the first statement is at the top of the file, and applies to all of it.

    One exception: if that statement is a rule, or follows the `system` line, a comment directly
    above it may be meant for it alone. So it does not apply to other statements of the same kind.
    """

    def __init__(self, system: System, codes: Container[str]) -> None:
        self._codes = codes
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
        self._everywhere = self.allowed([*top, *above[:own]])
        self._for_other_kinds = self.allowed(above[own:])

    def allowed(self, comments: Iterable[str]) -> set[str]:
        """The codes that comments name. A reason may follow; a `gap` in that does not count."""
        lists = allowances(comments)
        return {code for words in lists for code in takewhile(self._codes.__contains__, words)}

    def allows(self, code: str, part: Commented) -> bool:
        """Whether a part's own comments name a code. A cell has its table's and its row's."""
        return code in self.allowed(self._of_cells.get(id(part), part.comments))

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
