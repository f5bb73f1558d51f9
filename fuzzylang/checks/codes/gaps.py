"""Checks on inputs, cells and rows that the rules leave out."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from fuzzylang.analysis import conditions
from fuzzylang.analysis.cells import POSITIVE, Budget, OutOfBudget, least_activations
from fuzzylang.analysis.cells.linked import LinkedFiring
from fuzzylang.analysis.cells.search import Count, common, count, find, summarise
from fuzzylang.analysis.claims import MAX_PARTNERS
from fuzzylang.analysis.gaps import DESCRIPTION_DIVISOR, Gap, find_gap, gap_left
from fuzzylang.base import listing, plural
from fuzzylang.checks import remedies
from fuzzylang.checks.analysis import Analysis, OutputAnalysis
from fuzzylang.checks.check import Finding, block, check, example
from fuzzylang.checks.wording import subject, why_no_value
from fuzzylang.model import Conclusion, Output, Related, Rule
from fuzzylang.syntax import NO_RULE, print_name, print_point, print_value
from fuzzylang.syntax.print_places import print_cells, print_result, print_source, print_where

_WITH_GAP = example(off="temp is cold")
_BELLS = block("cold = gaussian(0, 8)", "mild = gaussian(20, 8)", "hot = gaussian(40, 8)")
_CAUSES = _MISSING_REGIONS = 4
_COUNTING_DIVISOR = 20


@check(severity="warning, or note if the output has a `default`", bad=_WITH_GAP, good=example())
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
        with each.search("gap") as budget:
            if not (gap := each.gap):
                continue
            empty = list(remedies.empty_cells(analysis.system, each.output))
            allowed = [cell.rule for cell in empty if analysis.allows("gap", cell.rule)]
            # A comment on a row excuses that row's cells, and must not hide the rest of the gap.
            rest = gap_left(gap, each.output, allowed, budget, analysis.steps)
            others = [cell for cell in empty if not analysis.allows("gap", cell.rule)]
            finding = _finding(analysis, each, rest or gap, others)
            yield finding if rest else replace(finding, about=(each.output, allowed[0]))


def _finding(
    analysis: Analysis, each: OutputAnalysis, gap: Gap, empty: list[remedies.EmptyCell]
) -> Finding:
    output, system, steps = each.output, analysis.system, analysis.steps // DESCRIPTION_DIVISOR
    place, *lines = _extent(gap)
    lines.append(f"at {_row_text(gap, output)}, {_outcome(gap, output)}")
    causes = _causes(each, gap, Budget(steps))
    lines += [f"rules that fire in the gap conclude {cause}" for cause in causes[:_CAUSES]]
    if len(causes) > _CAUSES:
        lines.append(f"and {len(causes) - _CAUSES:,} more such terms")

    # A new rule is the remedy only where no rule fires at all.
    remedy = remedies.Remedy([], None, [])
    with suppress(OutOfBudget):
        if unfired := find_gap(each.firing, Budget(steps), analysis.steps) if causes else gap:
            remedy = remedies.find_remedy(analysis, unfired, output, empty)
    shown = remedy.first if not causes else None
    cause = f"; {subject(shown.rule)} is `{NO_RULE}`" if shown else ""
    return Finding(
        (output, shown.rule) if shown else (output,),
        f"no rule sets `{output.name}` {place}{cause}",
        "\n".join([*lines, *remedies.advice(output, bool(causes), remedy)]),
        _pointers(cell.rule for cell in remedy.cells if cell is not shown),
        fixes=remedies.fixes(system, remedy),
        witness=gap.firing.view.real_inputs(gap.witness),
        only_a_note=output.default is not None,
        output=output.name,
    )


def _pointers(cells: Iterable[Rule]) -> tuple[Related, ...]:
    first = islice(cells, MAX_PARTNERS)
    return tuple(Related(f"{subject(rule)} is `{NO_RULE}`", rule.span) for rule in first)


def _row_text(gap: Gap, output: Output) -> str:
    """The witness and, in a chain, what the earlier stages make of it."""
    view, row = gap.firing.view, gap.firing.view.real_inputs(gap.witness)
    passed = []
    for name, x in gap.read_by(output).items():
        if name not in row and x is not None and (x or name not in view.owners):
            source = view.named[name]
            value = print_value(x) if isinstance(x, str) else print_result(x, source.bounds)
            passed.append(f"{print_source(view.source(source))} = {value}")
    for stage, levels in view.levels.items():
        if all(gap.read_by(output).get(level.name) == 0 for level in levels.values()):
            passed.append(f"no term of {print_name(stage)} is activated")
    return f"{print_point(row)} (so {', '.join(passed)})" if passed else print_point(row)


def _extent(gap: Gap) -> list[str]:
    """The end of the message, and then a line for each further region."""
    first, *others = [conditions.print_box(gap.firing, cube) for cube in gap.cubes] or [""]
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


@check(severity="note", bad=example(temp=_BELLS, off="temp is cold"), good=example(temp=_BELLS))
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
            for cell in remedies.empty_cells(analysis.system, each.output)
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
        with each.search("missing-rule") as budget:
            if each.linked and find(space, missing, budget):
                assert isinstance(each.firing, LinkedFiring)
                missing = space.intersection([missing, each.firing.produced(cells, budget)])
            if not (cube := find(space, missing, budget)):
                continue
            related = _pointers(r for r, cover in empty if common(space, missing, cover, budget))
            number, exact = count(space, missing, Budget(steps))
            total = Count(max(number, space.size(cube)), exact)
            cubes: list[int] = []
            with suppress(OutOfBudget):
                cubes.extend(islice(summarise(space, missing, Budget(steps)), _MISSING_REGIONS + 1))
            listed = cubes[:_MISSING_REGIONS] or [cube]
            lines = [print_where(print_cells(cells.clauses(found))) for found in listed]
            if len(cubes) > _MISSING_REGIONS:
                lines.append("and elsewhere")
            amount = f"{total} cell" if total.number == 1 else f"{total} cells"
            message = f"no rule for `{each.output.name}` covers {amount}, though rules fire there"
            yield Finding((each.output,), message, "\n".join(lines), related)


@check(severity="warning", bad=_WITH_GAP, good=example(), data="temp\n5\n20\n35")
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
