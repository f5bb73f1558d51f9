"""What would close a gap: empty cells of a table to fill in, and rules to add."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from fuzzylang import model as m
from fuzzylang.analysis import conditions
from fuzzylang.analysis.cells import Budget, Cube, Firing, Level, OutOfBudget, common, firing_level
from fuzzylang.analysis.claims import possible_opponents
from fuzzylang.analysis.gaps import Gap, gap_left
from fuzzylang.checks.analysis import Analysis
from fuzzylang.formats import editable
from fuzzylang.rewrite.editing import insertion
from fuzzylang.syntax import BLANK, NO_RULE, print_name, print_rule

_MOST_RULES = 16
_REMEDY_DIVISOR = 10
# A rule that has to name more of the others than this is of no help to a reader.
_MOST_EXCEPTIONS = 8
_HALF = Level(0.5)


@dataclass(frozen=True, eq=False)
class EmptyCell:
    """A `-`. Its `rule` is the one that it would be, at its place and with its row's comments."""

    rule: m.Rule
    table: m.RuleTable


class Remedy(NamedTuple):
    """Empty cells to fill in, and rules for the rest. `first` is a cell of the first region.

    Whatever they conclude, they conflict neither with the file's rules nor with each other. Unless
    it is `whole`, it leaves some of the regions open.
    """

    cells: list[EmptyCell]
    first: EmptyCell | None
    rules: list[str]
    whole: bool = True


def advice(output: m.Output, failing: bool, remedy: Remedy) -> list[str]:
    choices = ["add a `default`"] if output.default is None else []
    if failing:
        choices.append("change what those rules conclude")
    steps = []
    if remedy.cells:
        steps.append(f"fill in {'these cells' if remedy.cells[1:] else 'this cell'}")
    if remedy.rules:
        steps.append(f"add {'these rules' if remedy.rules[1:] else 'this rule'}")
    if steps:
        choices.append(f"{' and '.join(steps)} with a term in place of `{BLANK}`:")
    elif not failing:
        choices.append("widen the terms around it")
    stubs = [*_row_lines(remedy.cells), *remedy.rules]
    if stubs and not remedy.whole:
        stubs.append("and more for the rest of the gap")
    return [", or ".join(choices), *(f"  {stub}" for stub in stubs)]


def fixes(system: m.System, remedy: Remedy) -> tuple[m.Fix, ...]:
    source, stubs = editable(system), remedy.rules
    if not source:
        return ()
    spans = (cell.table.empty_spans.get(cell.rule.cell) for cell in remedy.cells if cell.rule.cell)
    blanks = tuple(m.Edit(span, BLANK) for span in spans if span)
    if not stubs:
        title = f"Put a blank in {'the cells' if blanks[1:] else 'the cell'} of the gap"
        return (m.Fix(title, blanks),) if blanks else ()
    # Below the last rule, unless another statement starts on its line and runs on.
    parts = (*system.inputs, *system.outputs, system.settings, *system.tests)
    line = max(
        (rule.span.end_line for rule in (*system.rules, *system.tables) if rule.span), default=0
    )
    if not line or any(p.span and p.span.line <= line < p.span.end_line for p in parts):
        line = len(source.lines)
    title = f"Add {'rules' if stubs[1:] else 'a rule'} for the gap, with the conclusion left blank"
    return (m.Fix(title, (*blanks, insertion(source, line, stubs))),)


def empty_cells(system: m.System, output: m.Output) -> Iterator[EmptyCell]:
    for table in system.tables:
        if table.output == output.name and table.rules:
            blank = m.Conclusion(output.name, BLANK)
            inverse = tuple(tuple(None if cell else blank for cell in row) for row in table.cells)
            comments = table.row_comments
            for rule in replace(table, cells=inverse).rules:
                assert rule.cell
                span = table.empty_spans.get(rule.cell, table.span)
                yield EmptyCell(replace(rule, span=span, comments=comments[rule.cell.row]), table)


def _row_lines(cells: list[EmptyCell]) -> Iterator[str]:
    """The rows that hold the cells, with a blank in each of them."""
    chosen = {(id(cell.table), cell.rule.cell) for cell in cells}
    for table in {id(cell.table): cell.table for cell in cells}.values():
        for row, conclusions in zip(table.rows, table.cells, strict=True):
            blanks = [(id(table), (row.term, each.term)) in chosen for each in table.columns]
            words = (
                print_name(conclusion.term) if conclusion else BLANK if blank else NO_RULE
                for conclusion, blank in zip(conclusions, blanks, strict=True)
            )
            if any(blanks):
                yield f"{print_name(row.term)}: {'  '.join(words)}"


def find_remedy(analysis: Analysis, gap: Gap, output: m.Output, empty: list[EmptyCell]) -> Remedy:
    """Empty cells come first, if they are as narrow as a rule. Rules close what they leave."""
    firing, budget = gap.firing, Budget(analysis.steps // _REMEDY_DIVISOR)
    met = [_cells_in(firing, cube, empty, budget) for cube in _cubes(gap, output)]
    cells = list(dict.fromkeys(cell for found in met for cell in found))
    opponents = possible_opponents(analysis.cells, firing, [cell.rule for cell in cells], budget)
    refused = {cell for cell, rules in zip(cells, opponents, strict=True) if rules}
    cells, empty, first = ([c for c in each if c not in refused] for each in (cells, empty, met[0]))
    remedy = Remedy(cells, next(iter(first), None), [])
    with suppress(OutOfBudget):
        if rest := gap_left(gap, output, [cell.rule for cell in cells], budget, analysis.steps):
            cubes = _cubes(rest, output)
            if gap.more is not False:  # the cells of further regions are offered once they show
                cubes = [c for c in cubes if not _cells_in(rest.firing, c, empty, budget)]
            rules, whole = _closing_rules(analysis, rest, output, cubes, budget)
            lines = [print_rule(rule).removesuffix(print_name(BLANK)) + BLANK for rule in rules]
            return remedy._replace(rules=lines, whole=whole)
    return remedy


def _cubes(gap: Gap, output: m.Output) -> list[Cube]:
    return gap.cubes or [gap.firing.cube_at(gap.read_by(output))]


def _cells_in(gap: Firing, cube: Cube, empty: list[EmptyCell], budget: Budget) -> list[EmptyCell]:
    """The empty cells that a cube of a gap lies in, if they fire only where a rule for it would."""
    if not (rules := [cell.rule for cell in empty]):
        return []
    halves = [(rule, gap.inference, _HALF) for rule in rules]
    cuts = {axis.variable.name: axis.starts for axis in gap.axes}
    firing = Firing(gap.system, rules, gap.inference, also=halves, cuts=cuts)
    space, region = firing.space, firing.cube_around(gap, cube)
    support = firing.cube_around(gap, conditions.fitted_support(gap, cube))
    # Among wide terms, every cell would fire a little. Those that reach a half are the cause.
    for fired in [firing.regions(*half)[0] for half in halves], firing.surely:
        if met := [k for k, each in enumerate(fired) if common(space, region, each, budget)]:
            break
    beyond = space.complement(support)
    return [empty[k] for k in met if not common(space, firing.maybe[k], beyond, budget)]


def _closing_rules(
    analysis: Analysis, gap: Gap, output: m.Output, cubes: list[Cube], budget: Budget
) -> tuple[list[m.Rule], bool]:
    """Rules with a blank for their conclusion, and whether they fire in all the cubes."""
    firing, blank = gap.firing, (m.Conclusion(output.name, BLANK),)
    fitted = list(islice(conditions.fitted_conditions(firing, cubes, budget), _MOST_RULES + 1))
    drafts = [m.Rule(condition, blank) for condition, _ in fitted[:_MOST_RULES]]
    opponents, rules = possible_opponents(analysis.cells, firing, drafts, budget), list[m.Rule]()
    for draft, others, (condition, part) in zip(drafts, opponents, fitted, strict=False):
        if condition is None:  # no term fits, and `always` would overrule every rule
            others = [*firing.live_rules, *rules]
        # Those rules are 0 in this part, so leaving out where they hold takes nothing from it.
        excepted = [other.antecedent for other in others if other.antecedent]
        if len(excepted) < len(others) or len(excepted) > _MOST_EXCEPTIONS:
            continue
        rule = draft
        if excepted:
            clauses = [*(m.conjuncts(condition) if condition else ()), m.Not(m.any_of(excepted))]
            rule = m.Rule(conditions.joined_clauses(clauses, firing.inference), blank)
        point = firing.point(part) if gap.cubes else gap.witness
        level = firing_level(rule, firing.system, firing.inference)
        if level.reached(firing.activation(rule, point)):
            rules.append(rule)
    return rules, len(rules) == len(fitted)
