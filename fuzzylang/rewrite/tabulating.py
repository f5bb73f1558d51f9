"""Writing a list of rules as tables, where they form some."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, pairwise
from typing import NamedTuple

from fuzzylang import model as m
from fuzzylang.rewrite.editing import pinned
from fuzzylang.rewrite.equivalence import confirmed
from fuzzylang.syntax import print_name

_LEAST_CELLS = 4
_LEAST_FILLED = 2 / 3
_MOST_COLUMNS = 12
_VARIABLES_TRIED = 4


class _Entry(NamedTuple):
    """One conclusion of a rule that could be a cell. `terms` has each plain `variable is term`."""

    rule: int
    position: int
    conclusion: m.Conclusion
    terms: dict[str, str]
    operands: Sequence[m.Condition]


class _PlannedTable(NamedTuple):
    """The variables that head a table's rows and columns, and its entries in their old order."""

    rows: str
    columns: str
    entries: list[_Entry]


def as_tables(system: m.System, cautious: bool = False) -> m.System:
    """The same rules, with those that fill most of a grid as tables.

    A cell has no name or comment of its own, so a rule's go above its row. If `cautious`, rules
    stay a list where one would lose its name or be parted from its comment, or where tables would
    hold less than half of an output's rules.
    """
    grids = [grid for entries in _families(system) for grid in _grids(entries)]
    if cautious:
        grids = [grid for grid in grids if not _annotated(system, grid)]
        cells = Counter(entry.conclusion.variable for grid in grids for entry in grid.entries)
        most = {o.name for o in system.outputs if 2 * cells[o.name] >= len(system.conclusions(o))}
        grids = [grid for grid in grids if grid.entries[0].conclusion.variable in most]
    if not grids:
        return system
    taken = {(entry.rule, entry.position) for grid in grids for entry in grid.entries}
    left = [
        tuple(c for position, c in enumerate(rule.conclusions) if (index, position) not in taken)
        for index, rule in enumerate(system.rules)
    ]
    placed: dict[int, list[m.RuleTable]] = defaultdict(list)
    for grid in grids:
        # A rule's comments stay with what is left of it, or else go with its first conclusion.
        owners = [entry for entry in grid.entries if not entry.position and not left[entry.rule]]
        placed[grid.entries[0].rule].append(_table(system, grid, owners))
    rules: list[m.Rule | m.RuleTable] = []
    for index, (rule, conclusions) in enumerate(zip(system.rules, left, strict=True)):
        rules += placed[index]
        if conclusions:
            whole = conclusions == rule.conclusions
            rules.append(rule if whole else replace(rule, conclusions=conclusions))
    return confirmed(system, system.with_rules(rules, tables=system.tables))


def _families(system: m.System) -> Iterator[list[_Entry]]:
    """Entries for one output that differ only in the terms that they ask of the same variables."""
    families: dict[Hashable, list[_Entry]] = defaultdict(list)
    for index, rule in enumerate(system.rules):
        condition = rule.antecedent
        if not isinstance(condition, m.And) or rule.cf != 1:
            continue
        if index in system.table_cells or pinned(rule):
            continue
        operands = m.conjuncts(condition)
        plain = [operand for operand in operands if isinstance(operand, m.Is)]
        counts = Counter(operand.variable for operand in plain)
        terms = {each.variable: each.term for each in plain if counts[each.variable] == 1}
        rest = Counter(x for x in operands if not (isinstance(x, m.Is) and x.variable in terms))
        nested = len(operands) != len(condition.operands)  # a mean of means is no plain mean
        for position, c in enumerate(rule.conclusions if len(terms) > 1 else ()):
            averaged = system.inferences[c.variable].conjunction is m.Norm.MEAN
            if not (c.negated or c.hedges or (nested and averaged)):
                key = c.variable, frozenset(terms), frozenset(rest.items())
                families[key].append(_Entry(index, position, c, terms, operands))
    return iter(families.values())


def _grids(entries: list[_Entry]) -> list[_PlannedTable]:
    """The tables over the two variables with which the fewest take in the most rules."""
    names = list(entries[0].terms)
    sizes = {name: len({entry.terms[name] for entry in entries}) for name in names}
    changes = {x: sum(a.terms[x] != b.terms[x] for a, b in pairwise(entries)) for x in names}
    likeliest = sorted(names, key=lambda name: (-sizes[name], -changes[name]))[:_VARIABLES_TRIED]

    def over(pair: tuple[str, str]) -> list[_PlannedTable]:
        # The variable that changes less often heads the rows, so that a list keeps its order.
        rows, columns = sorted(pair, key=lambda name: (changes[name], names.index(name)))
        if sizes[columns] > max(sizes[rows], _MOST_COLUMNS):
            rows, columns = columns, rows
        layers: dict[Hashable, dict[Hashable, _Entry]] = defaultdict(dict)
        for entry in entries:
            when = tuple(entry.terms[name] for name in names if name not in pair)
            layers[when].setdefault((entry.terms[rows], entry.terms[columns]), entry)
        grids = (_PlannedTable(rows, columns, [*cells.values()]) for cells in layers.values())
        return [grid for grid in map(_filled, grids) if grid]

    choices = map(over, combinations(likeliest, 2))
    return max(choices, key=lambda grids: (sum(len(g.entries) for g in grids), -len(grids)))


def _filled(grid: _PlannedTable) -> _PlannedTable | None:
    """The grid less its emptiest rows and columns, if that leaves a table with few holes."""
    entries = grid.entries
    while len(entries) >= _LEAST_CELLS:
        rows, columns = (Counter(entry.terms[name] for entry in entries) for name in grid[:2])
        if min(len(rows), len(columns)) < 2:
            break
        if len(entries) >= _LEAST_FILLED * len(rows) * len(columns):
            return grid._replace(entries=entries)
        axes = (grid.rows, rows, columns), (grid.columns, columns, rows)
        name, counts, _ = min(axes, key=lambda axis: min(axis[1].values()) / len(axis[2]))
        fewest = min(counts.values())
        emptiest = [term for term, count in counts.items() if count == fewest]
        # Half of them at a time, so that a long diagonal takes few rounds.
        dropped = set(emptiest[len(emptiest) // 2 :])
        entries = [entry for entry in entries if entry.terms[name] not in dropped]
    return None


def _annotated(system: m.System, grid: _PlannedTable) -> bool:
    """Whether a rule has a name, or a comment other than a heading over the rules of a row."""
    rows = [entry.terms[grid.rows] for entry in grid.entries]
    runs = 1 + sum(a != b for a, b in pairwise(rows))
    for number, entry in enumerate(grid.entries):
        rule = system.rules[entry.rule]
        heads = not number or (runs == len(set(rows)) and rows[number - 1] != rows[number])
        if rule.name or rule.comments.beside is not None or (rule.comments.before and not heads):
            return True
    return False


def _table(system: m.System, grid: _PlannedTable, owners: Sequence[_Entry]) -> m.RuleTable:
    """It has the comments and names of the rules of the `owners`."""
    first = grid.entries[0]
    cells = {(e.terms[grid.rows], e.terms[grid.columns]): e.conclusion for e in grid.entries}
    row_places, column_places = (system.variables[name].term_index for name in grid[:2])
    rows = sorted({row for row, _ in cells}, key=row_places.__getitem__)
    columns = sorted({column for _, column in cells}, key=column_places.__getitem__)
    headings = {m.Is(name, first.terms[name]) for name in (grid.rows, grid.columns)}
    rest = [operand for operand in first.operands if operand not in headings]

    notes: dict[str, list[str]] = defaultdict(list)
    for entry in owners:
        rule, column = system.rules[entry.rule], print_name(entry.terms[grid.columns])
        notes[entry.terms[grid.rows]] += rule.comments
        if rule.name:
            notes[entry.terms[grid.rows]].append(f"{column}: rule {print_name(rule.name)}")
    # What stands above the first rule is about them all, unless other rows have headings too.
    title = m.Comments()
    if first in owners[:1] and not any(system.rules[e.rule].comments.before for e in owners[1:]):
        comments = system.rules[first.rule].comments
        title = m.Comments(comments.before, blanks=comments.blanks)
        del notes[first.terms[grid.rows]][: len(comments.before)]
    return m.RuleTable(
        first.conclusion.variable,
        tuple(m.Is(grid.rows, term) for term in rows),
        tuple(m.Is(grid.columns, term) for term in columns),
        tuple(tuple(cells.get((row, column)) for column in columns) for row in rows),
        m.all_of(rest) if rest else None,
        comments=title,
        line_comments=(m.Comments(), *(m.Comments(tuple(notes[row])) for row in rows)),
    )
