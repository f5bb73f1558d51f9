"""Checks on inputs, cells and rows that the rules leave out, and what would close a gap."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from fuzzylang import model as m
from fuzzylang.analysis import conditions
from fuzzylang.analysis.cells import Budget, Cube, OutOfBudget, Point
from fuzzylang.analysis.cells.faintness import firing_level, least_activations
from fuzzylang.analysis.cells.firing import Firing, Threshold
from fuzzylang.analysis.cells.memberships import POSITIVE, Level, level_set
from fuzzylang.analysis.cells.search import Count, common, count, find, summarise
from fuzzylang.analysis.claims import MAX_PARTNERS, possible_opponents
from fuzzylang.analysis.gaps import DESCRIPTION_DIVISOR, Gap, find_gap, gap_left
from fuzzylang.base.text import listing, plural
from fuzzylang.checks.analysis import Analysis, OutputAnalysis
from fuzzylang.checks.check import THREE_TERMS, WITH_GAP, Finding, check
from fuzzylang.checks.wording import subject, why_no_value
from fuzzylang.formats import editable
from fuzzylang.model import Conclusion, Edit, Fix, Output, Related, Rule, System
from fuzzylang.model.conditions import conjuncts
from fuzzylang.rewrite.editing import insertion
from fuzzylang.syntax import print_name, print_places, print_rule
from fuzzylang.syntax.names import BLANK, NO_RULE
from fuzzylang.syntax.print_places import print_point, print_result, print_source, print_where
from fuzzylang.syntax.printer import print_value

_BELLS = """
input temp in [0, 40] {
    cold = gaussian(0, 8)
    mild = gaussian(20, 8)
    hot = gaussian(40, 8)
}
output fan { off, on }
if temp is %s then fan is off
if temp is hot then fan is on
"""
_CAUSES, _MISSING_REGIONS, _MOST_RULES = 4, 4, 16
_COUNTING_DIVISOR, _REMEDY_DIVISOR = 20, 10
# A rule that has to name more of the others than this is of no help to a reader.
_MOST_EXCEPTIONS = 8
_HALF = Level(0.5)


@dataclass(frozen=True, eq=False)
class _EmptyCell:
    """A `-`. Its `rule` is the one that it would be, at its place and with its row's comments."""

    rule: Rule
    table: m.RuleTable


class _Remedy(NamedTuple):
    """Empty cells to fill in, and rules for the rest. `first` is a cell of the first region.

    Whatever they conclude, they conflict neither with the file's rules nor with each other. Unless
    it is `whole`, it leaves some of the regions open.
    """

    cells: list[_EmptyCell]
    first: _EmptyCell | None
    rules: list[str]
    whole: bool = True


@check(severity="warning, or note if the output has a `default`", bad=WITH_GAP, good=THREE_TERMS)
def gap(analysis: Analysis) -> Iterator[Finding]:
    """At some input within range, no rule gives an output a value.

    The output is then NaN, or its `default`. A single point counts, such as where two triangles
    only touch. A rule that reads a curved term counts as firing from an activation of 1e-12.

    A rule counts only where its conclusion gives a value. A term or complement with no area in the
    range never does. Under the implications `bounded_difference` and `nilpotent_min`, a term of
    height h needs an activation above 1 − h; under `drastic_product`, a term with no plateau at 1
    needs an activation of 1. Whether a Sugeno formula is defined is not examined.

    The finding describes the whole gap in up to 8 regions, or says that there is or may be more. It
    gives an input in the gap, and names the conclusions that fail there. Where no rule fires at
    all, it offers rules with a `?` for the conclusion, which is an error until you fill it in. They
    fire as little outside the gap as the terms allow, and conflict with no rule whatever you fill
    in. Where the gap is a `-` in a table, it points at that cell and offers a `?` for it, unless
    the cell would fire in more places than such a rule.

    In a chain, a region counts only if real inputs lead into it, and the compiled code confirms the
    input that is given. A stage that has no value is reported, and not the stages that read it. An
    internal that is read only by activation needs no value, and so has no gap.
    """
    for each in (each for each in analysis.outputs if each.valued):
        with analysis.search(each.output, "gap", output=each.output) as budget:
            if not (gap := each.gap):
                continue
            empty = list(_empty_cells(analysis.system, each.output))
            allowed = [cell.rule for cell in empty if analysis.allows("gap", cell.rule)]
            # A comment on a row excuses that row's cells, and must not hide the rest of the gap.
            rest = gap_left(gap, each.output, allowed, budget, analysis.steps)
            others = [cell for cell in empty if not analysis.allows("gap", cell.rule)]
            finding = _finding(analysis, each, rest or gap, others)
            yield finding if rest else replace(finding, about=(each.output, allowed[0]))


def _finding(
    analysis: Analysis, each: OutputAnalysis, gap: Gap, empty: list[_EmptyCell]
) -> Finding:
    output, system, steps = each.output, analysis.system, analysis.steps // DESCRIPTION_DIVISOR
    place, *lines = _extent(gap)
    lines.append(f"at {_row_text(gap, output)}, {_outcome(gap, output)}")
    causes = _causes(each, gap, Budget(steps))
    lines += [f"rules that fire in the gap conclude {cause}" for cause in causes[:_CAUSES]]
    if len(causes) > _CAUSES:
        lines.append(f"and {len(causes) - _CAUSES:,} more such terms")

    # A new rule is the remedy only where no rule fires at all.
    remedy = _Remedy([], None, [])
    with suppress(OutOfBudget):
        if unfired := find_gap(each.firing, Budget(steps), analysis.steps) if causes else gap:
            remedy = _remedy(analysis, unfired, output, empty)
    shown = remedy.first if not causes else None
    cause = f"; {subject(shown.rule)} is `{NO_RULE}`" if shown else ""
    return Finding(
        (output, shown.rule) if shown else (output,),
        f"no rule sets `{output.name}` {place}{cause}",
        "\n".join([*lines, *_advice(output, bool(causes), remedy)]),
        _pointers(cell.rule for cell in remedy.cells if cell is not shown),
        fixes=_fixes(system, remedy),
        witness=gap.firing.view.real_inputs(gap.witness),
        only_a_note=output.default is not None,
        output=output.name,
    )


def _pointers(cells: Iterable[Rule]) -> tuple[Related, ...]:
    first = islice(cells, MAX_PARTNERS)
    return tuple(Related(f"{subject(rule)} is `{NO_RULE}`", rule.span) for rule in first)


def _advice(output: Output, failing: bool, remedy: _Remedy) -> list[str]:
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


def _row_text(gap: Gap, output: Output) -> str:
    """The witness and, in a chain, what the earlier stages make of it."""
    view, row = gap.firing.view, gap.firing.view.real_inputs(gap.witness)
    passed = []
    for name, x in _read_part(gap, output).items():
        if name not in row and x is not None and (x or name not in view.owners):
            source = view.inputs[view.numbers[name]]
            value = print_value(x) if isinstance(x, str) else print_result(x, source.bounds)
            passed.append(f"{print_source(view.source(source))} = {value}")
    for stage, levels in view.levels.items():
        if all(_read_part(gap, output).get(level.name) == 0 for level in levels.values()):
            passed.append(f"no term of {print_name(stage)} is activated")
    return f"{print_point(row)} (so {', '.join(passed)})" if passed else print_point(row)


def _extent(gap: Gap) -> list[str]:
    """The end of the message, and then a line for each further region."""
    boxes = (conditions.box_sides(gap.firing, cube) for cube in gap.cubes)
    first, *others = list(map(print_places.print_box, boxes)) or [""]
    if gap.cubes and not first:
        return ["at any input"]
    witness = gap.firing.view.real_inputs(gap.witness)
    place = f"where {first}" if first else f"at {print_point(witness)}"
    lines = [f"{place}, and elsewhere" if others else place, *(f"nor where {x}" for x in others)]
    if gap.more is not False:
        lines.append("and there is more" if gap.more else "and there may be more")
    return lines


def _outcome(gap: Gap, output: Output) -> str:
    if gap.firing.under_floor(gap.witness):
        return "every activation that could give it a value is below 1e-12"
    if output.default is None:
        return f"it is {'None' if output.nominal else 'NaN'}"
    return f"it takes its default, {print_value(output.default)}"


def _causes(each: OutputAnalysis, gap: Gap, budget: Budget) -> list[str]:
    """What is wrong with the conclusions of the rules that fire in the gap."""
    firing, space = each.firing, each.firing.space
    if gap.firing is firing:
        return []
    within = space.union(firing.cube_around(gap.firing, cube) for cube in gap.cubes)

    def fires_within(position: int) -> bool:
        with suppress(OutOfBudget):
            if common(space, within, firing.surely[position], budget):
                return True
        return firing.activation(firing.rules[position], gap.witness) > 0

    found: dict[Conclusion, None] = {}
    for position, (rule, least) in enumerate(zip(firing.rules, gap.firing.least, strict=False)):
        own = [c for c in rule.conclusions if c.variable == each.output.name]
        if least != POSITIVE and not found.keys() >= set(own) and fires_within(position):
            found.update(dict.fromkeys(own))
    return [why_no_value(firing.system, each.output, conclusion) for conclusion in found]


def _fixes(system: System, remedy: _Remedy) -> tuple[Fix, ...]:
    source, stubs = editable(system), remedy.rules
    if not source:
        return ()
    spans = (cell.table.empty_spans.get(cell.rule.cell) for cell in remedy.cells if cell.rule.cell)
    blanks = tuple(Edit(span, BLANK) for span in spans if span)
    if not stubs:
        title = f"Put a blank in {'the cells' if blanks[1:] else 'the cell'} of the gap"
        return (Fix(title, blanks),) if blanks else ()
    # Below the last rule, unless another statement starts on its line and runs on.
    parts = (*system.inputs, *system.outputs, system.settings, *system.tests)
    line = max(
        (rule.span.end_line for rule in (*system.rules, *system.tables) if rule.span), default=0
    )
    if not line or any(p.span and p.span.line <= line < p.span.end_line for p in parts):
        line = len(source.lines)
    title = f"Add {'rules' if stubs[1:] else 'a rule'} for the gap, with the conclusion left blank"
    return (Fix(title, (*blanks, insertion(source, line, stubs))),)


def _empty_cells(system: System, output: Output) -> Iterator[_EmptyCell]:
    for table in system.tables:
        if table.output == output.name and table.rules:
            blank = Conclusion(output.name, BLANK)
            inverse = tuple(tuple(None if cell else blank for cell in row) for row in table.cells)
            comments = table.row_comments
            for rule in replace(table, cells=inverse).rules:
                assert rule.cell
                span = table.empty_spans.get(rule.cell, table.span)
                yield _EmptyCell(replace(rule, span=span, comments=comments[rule.cell.row]), table)


def _row_lines(cells: list[_EmptyCell]) -> Iterator[str]:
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


def _remedy(analysis: Analysis, gap: Gap, output: Output, empty: list[_EmptyCell]) -> _Remedy:
    """Empty cells come first, if they are as narrow as a rule. Rules close what they leave."""
    firing, budget = gap.firing, Budget(analysis.steps // _REMEDY_DIVISOR)
    met = [_cells_in(firing, cube, empty, budget) for cube in _cubes(gap, output)]
    cells = list(dict.fromkeys(cell for found in met for cell in found))
    opponents = possible_opponents(analysis.cells, firing, [cell.rule for cell in cells], budget)
    refused = {cell for cell, rules in zip(cells, opponents, strict=True) if rules}
    cells, empty, first = ([c for c in each if c not in refused] for each in (cells, empty, met[0]))
    remedy = _Remedy(cells, next(iter(first), None), [])
    with suppress(OutOfBudget):
        if rest := gap_left(gap, output, [cell.rule for cell in cells], budget, analysis.steps):
            cubes = _cubes(rest, output)
            if gap.more is not False:  # the cells of further regions are offered once they show
                cubes = [c for c in cubes if not _cells_in(rest.firing, c, empty, budget)]
            rules, whole = _closing_rules(analysis, rest, output, cubes, budget)
            lines = [print_rule(rule).removesuffix(print_name(BLANK)) + BLANK for rule in rules]
            return remedy._replace(rules=lines, whole=whole)
    return remedy


def _read_part(gap: Gap, output: Output) -> Point:
    """The part of the witness that the output reads itself."""
    view = gap.firing.view
    sources = {source.name for source in view.system.chains.sources(output)}
    return {name: x for name, x in gap.witness.items() if view.owners.get(name, name) in sources}


def _cubes(gap: Gap, output: Output) -> list[Cube]:
    return gap.cubes or [gap.firing.cube_at(_read_part(gap, output))]


def _cells_in(gap: Firing, cube: Cube, empty: list[_EmptyCell], budget: Budget) -> list[_EmptyCell]:
    """The empty cells that a cube of a gap lies in, if they fire only where a rule for it would."""
    if not (rules := [cell.rule for cell in empty]):
        return []
    halves = [Threshold(rule, gap.inference, _HALF) for rule in rules]
    cuts = {axis.variable.name: [start for start, _ in axis.atoms] for axis in gap.axes}
    firing = Firing(gap.system, rules, gap.inference, also=halves, cuts=cuts)
    space, region = firing.space, firing.cube_around(gap, cube)
    support = firing.cube_around(gap, conditions.fitted_support(gap, cube))
    # Among wide terms, every cell would fire a little. Those that reach a half are the cause.
    for fired in [firing.regions(half)[0] for half in halves], firing.surely:
        if met := [k for k, each in enumerate(fired) if common(space, region, each, budget)]:
            break
    beyond = space.complement(support)
    return [empty[k] for k in met if not common(space, firing.maybe[k], beyond, budget)]


def _closing_rules(
    analysis: Analysis, gap: Gap, output: Output, cubes: list[Cube], budget: Budget
) -> tuple[list[Rule], bool]:
    """Rules with a blank for their conclusion, and whether they fire in all the cubes."""
    firing, blank = gap.firing, (Conclusion(output.name, BLANK),)
    fitted = list(islice(conditions.fitted_conditions(firing, cubes, budget), _MOST_RULES + 1))
    drafts = [Rule(condition, blank) for condition, _ in fitted[:_MOST_RULES]]
    opponents, rules = possible_opponents(analysis.cells, firing, drafts, budget), list[Rule]()
    for draft, others, (condition, part) in zip(drafts, opponents, fitted, strict=False):
        if condition is None:  # no term fits, and `always` would overrule every rule
            others = [*firing.live_rules, *rules]
        # Those rules are 0 in this part, so leaving out where they hold takes nothing from it.
        excepted = [other.antecedent for other in others if other.antecedent]
        if len(excepted) < len(others) or len(excepted) > _MOST_EXCEPTIONS:
            continue
        rule = draft
        if excepted:
            clauses = [*(conjuncts(condition) if condition else ()), m.Not(m.any_of(excepted))]
            rule = Rule(conditions.joined_clauses(clauses, firing.inference), blank)
        point = firing.point(part) if gap.cubes else gap.witness
        level = firing_level(rule, firing.system, firing.inference)
        if level.reached(firing.activation(rule, point)):
            rules.append(rule)
    return rules, len(rules) == len(fitted)


@check(severity="note", bad=_BELLS % "cold", good=_BELLS % "(cold or mild)")
def missing_rule(analysis: Analysis) -> Iterator[Finding]:
    """No rule covers some cells, although a rule fires at their peak.

    The output there is set by the tails of neighbouring rules, so a forgotten row of a table leaves
    no gap and goes unnoticed. An output gets one finding, with the number of such cells, and points
    at those that are a `-` in a table. A term that an earlier stage never produces has no cells.
    """
    cells, space, rules = analysis.cells, analysis.cells.space, analysis.system.rules
    steps = analysis.steps // _COUNTING_DIVISOR
    for each in analysis.outputs:
        empty = [
            (cell.rule, cells.cover(cell.rule.antecedent, each.inference))
            for cell in _empty_cells(analysis.system, each.output)
        ]
        allowed = [cover for rule, cover in empty if analysis.allows("missing-rule", rule)]
        uncovered = space.difference(cells.reachable, [*each.covers.values(), *allowed])
        # That a table is full is shown sooner than where each of its rules fires.
        with suppress(OutOfBudget):
            if not find(space, uncovered, Budget(steps)):
                continue
        least = least_activations(analysis.system, each.output)
        fired = {i: cells.fired(rules[i], each.inference, least[i]) for i in each.rules}
        wider = space.union(region for i, region in fired.items() if region != each.covers[i])
        missing = space.intersection([uncovered, wider])
        with analysis.search(each.output, "missing-rule") as budget:
            if each.linked and find(space, missing, budget):
                missing = space.intersection([missing, _produced(analysis, each.firing, budget)])
            if not (cube := find(space, missing, budget)):
                continue
            related = _pointers(r for r, cover in empty if common(space, missing, cover, budget))
            number, exact = count(space, missing, Budget(steps))
            total = Count(max(number, space.size(cube)), exact)
            cubes: list[int] = []
            with suppress(OutOfBudget):
                cubes.extend(islice(summarise(space, missing, Budget(steps)), _MISSING_REGIONS + 1))
            listed = cubes[:_MISSING_REGIONS] or [cube]
            lines = [
                print_where(print_places.print_cells(cells.clauses(found))) for found in listed
            ]
            if len(cubes) > _MISSING_REGIONS:
                lines.append("and elsewhere")
            amount = f"{total} cell" if total.number == 1 else f"{total} cells"
            message = f"no rule for `{each.output.name}` covers {amount}, though rules fire there"
            yield Finding((each.output,), message, "\n".join(lines), related)


def _produced(analysis: Analysis, firing: Firing, budget: Budget) -> Cube:
    """The cells, less those of terms that the earlier stages plainly keep below a half."""
    from fuzzylang.analysis.reachability import ChainFiring

    assert isinstance(firing, ChainFiring)
    cells, cube, possible = analysis.cells, analysis.cells.space.full, firing.possible(False)
    for axis in range(len(analysis.system.inputs), len(cells.inputs)):
        for atom, pick in enumerate(cells.picks[axis]):
            source = firing.view.input(cells.inputs[axis].name, pick.name)
            index, term = source.term_index[pick.name], source.term(pick.name)
            half = Level(term.height / 2)
            values = level_set(term, half, source.range) if source.range else [(index, index)]
            if not common(firing.space, possible, firing.slab(source.name, *values), budget):
                cube &= ~cells.space.bit(axis, atom)
    return cube


@check(severity="warning", bad=WITH_GAP, good=THREE_TERMS, data="temp\n5\n20\n35")
def uncovered_data(analysis: Analysis) -> Iterator[Finding]:
    """With `--data`: no rule fires for an output at some rows.

    These are the parts of a gap that real inputs reach. The rows are run through the compiled code.
    A row that lacks a value of an input that the output reads is not counted, unless the input has
    a `default`. In a chain, a row counts only at the stage where the value is lost.
    """
    if analysis.data is None:
        return
    from fuzzylang.analysis.reachability import model_of

    unfired = model_of(analysis.system).evaluate(analysis.data).unfired
    for output in (each.output for each in analysis.outputs if each.valued):
        mask = unfired[output.name].ravel()
        if len(rows := mask.nonzero()[0]):
            first = [analysis.row_name(int(row)) for row in rows[:3]]
            hint = f"see {listing(first)} of the data"
            yield Finding(
                (output,),
                f"no rule sets `{output.name}` at {len(rows):,} of {plural(len(mask), 'row')}",
                f"{hint}, among others" if len(rows) > len(first) else hint,
            )
