"""The check on inputs at which an output gets no value."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from fuzzylang.analysis.cells import Budget, OutOfBudget, find
from fuzzylang.analysis.cells.memberships import POSITIVE
from fuzzylang.analysis.conditions import box_sides
from fuzzylang.analysis.coverage import MAX_PARTNERS
from fuzzylang.analysis.gaps import DESCRIPTION_DIVISOR, Gap, find_gap, gap_left
from fuzzylang.checks.analysis import Analysis, OutputAnalysis
from fuzzylang.checks.check import THREE_TERMS, WITH_GAP, Finding, check
from fuzzylang.checks.remedies import EmptyCell, Remedy, empty_cells, read_part, remedy_for
from fuzzylang.checks.wording import real_inputs, subject, why_no_value
from fuzzylang.formats import editable
from fuzzylang.model import Conclusion, Edit, Fix, Output, Related, Severity, System
from fuzzylang.rewrite.editing import insertion
from fuzzylang.syntax import print_name
from fuzzylang.syntax.names import BLANK, NO_RULE
from fuzzylang.syntax.print_places import print_box, print_point, print_result, print_source
from fuzzylang.syntax.printer import print_value

_CAUSES = 4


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
            empty = list(empty_cells(analysis.system, each.output))
            allowed = [cell.rule for cell in empty if analysis.silencer.allows("gap", cell.rule)]
            # A comment on a row excuses that row's cells, and must not hide the rest of the gap.
            rest = gap_left(gap, each.output, allowed, budget, analysis.steps)
            others = [cell for cell in empty if not analysis.silencer.allows("gap", cell.rule)]
            finding = _finding(analysis, each, rest or gap, others)
            yield finding if rest else replace(finding, about=(each.output, allowed[0]))


def _finding(analysis: Analysis, each: OutputAnalysis, gap: Gap, empty: list[EmptyCell]) -> Finding:
    output, system, steps = each.output, analysis.system, analysis.steps // DESCRIPTION_DIVISOR
    place, *lines = _extent(gap)
    lines.append(f"at {_row_text(gap, output)}, {_outcome(gap, output)}")
    causes = _causes(each, gap, Budget(steps))
    lines += [f"rules that fire in the gap conclude {cause}" for cause in causes[:_CAUSES]]
    if len(causes) > _CAUSES:
        lines.append(f"and {len(causes) - _CAUSES:,} more such terms")

    # A new rule is the remedy only where no rule fires at all.
    remedy = Remedy([], None, [])
    with suppress(OutOfBudget):
        if unfired := find_gap(each.firing, Budget(steps), analysis.steps) if causes else gap:
            remedy = remedy_for(analysis, unfired, output, empty)
    shown = remedy.first if not causes else None
    cause = f"; {subject(shown.rule)} is `{NO_RULE}`" if shown else ""
    others = [cell.rule for cell in remedy.cells if cell is not shown][:MAX_PARTNERS]
    return Finding(
        (output, shown.rule) if shown else (output,),
        Severity.WARNING if output.default is None else Severity.NOTE,
        f"no rule sets `{output.name}` {place}{cause}",
        "\n".join([*lines, *_advice(output, bool(causes), remedy)]),
        tuple(Related(f"{subject(rule)} is `{NO_RULE}`", rule.span) for rule in others),
        fixes=_fixes(system, remedy),
        witness=real_inputs(system, gap.witness),
        output=output.name,
    )


def _advice(output: Output, failing: bool, remedy: Remedy) -> list[str]:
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
    stubs = [*remedy.row_lines(), *remedy.rule_lines()]
    if stubs and not remedy.whole:
        stubs.append("and more for the rest of the gap")
    return [", or ".join(choices), *(f"  {stub}" for stub in stubs)]


def _row_text(gap: Gap, output: Output) -> str:
    """The witness and, in a chain, what the earlier stages make of it."""
    view, row = gap.firing.view, real_inputs(gap.firing.system, gap.witness)
    passed = []
    for name, x in read_part(gap, output).items():
        if name not in row and x is not None and (x or name not in view.owners):
            source = view.inputs[view.numbers[name]]
            value = print_value(x) if isinstance(x, str) else print_result(x, source.bounds)
            passed.append(f"{print_source(view.source(source))} = {value}")
    for stage, levels in view.levels.items():
        if all(read_part(gap, output).get(level.name) == 0 for level in levels.values()):
            passed.append(f"no term of {print_name(stage)} is activated")
    return f"{print_point(row)} (so {', '.join(passed)})" if passed else print_point(row)


def _extent(gap: Gap) -> list[str]:
    """The end of the message, and then a line for each further region."""
    first, *others = [print_box(box_sides(gap.firing, cube)) for cube in gap.cubes] or [""]
    if gap.cubes and not first:
        return ["at any input"]
    witness = real_inputs(gap.firing.system, gap.witness)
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
            if find(space, space.intersection([within, firing.surely[position]]), budget):
                return True
        return firing.activation(firing.rules[position], gap.witness) > 0

    found: dict[Conclusion, None] = {}
    for position, (rule, least) in enumerate(zip(firing.rules, gap.firing.least, strict=False)):
        own = [c for c in rule.conclusions if c.variable == each.output.name]
        if least != POSITIVE and not found.keys() >= set(own) and fires_within(position):
            found.update(dict.fromkeys(own))
    return [why_no_value(firing.system, each.output, conclusion) for conclusion in found]


def _fixes(system: System, remedy: Remedy) -> tuple[Fix, ...]:
    source, stubs = editable(system), remedy.rule_lines()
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
