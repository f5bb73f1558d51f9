"""Checks on rules and conditions that add nothing, or that could be fewer."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import islice

from fuzzylang.analysis.cells import Budget, Firing, OutOfBudget, bitset, find
from fuzzylang.analysis.claims import MAX_PARTNERS
from fuzzylang.checks.analysis import Analysis, OutputAnalysis
from fuzzylang.checks.check import Finding, check, example, two_terms
from fuzzylang.checks.wording import claimed, mentions, rule_names, shared_cells, subject
from fuzzylang.formats import editable
from fuzzylang.model import And, Condition, Fix, Group, Norm, Or, Related, Rule, all_of, negates
from fuzzylang.rewrite import Deletion, Merger
from fuzzylang.rewrite.editing import removal
from fuzzylang.syntax import print_condition, print_rule

_HUM = "input hum in [0, 100] { partition dry, humid }"
_with_hum = partial(two_terms, _HUM, off="temp is cold and hum is dry")
_STEPS_TO_EXPLAIN = 100_000
_UNREACHED = "the earlier stages never produce what it asks for"
_OTHER_CONCLUSIONS = "it has other conclusions"
_RISK = "it may fire out of range, below 1e-12 or by rounding"
_RISK_IN_CHAIN = "it may fire where inputs are out of range, or once an earlier stage is changed"
_ADVICE = {
    Deletion.SAFE: "deleting it changes no output",
    Deletion.LAST_READER: (
        "deleting it would change the outputs where an input is missing, as no other rule reads"
        " that input"
    ),
    Deletion.IN_TABLE: "`--fix` leaves a table whole; a `-` in the cell would drop its rule",
    Deletion.PINNED: "it has a `lint: allow` comment, so `--fix` leaves it",
}


@check(
    severity="warning, or note for a cell that earlier stages never reach",
    bad=example(off="temp is mild", on="temp is cold and temp is hot"),
    good=example(off="temp is mild", on="temp is cold or temp is hot"),
)
def never_fires(analysis: Analysis) -> Iterator[Finding]:
    """A rule's activation is 0 at every input within range.

    It usually joins two terms of one input with `and` where `or` was meant, names a term that lies
    outside the range, or has `cf 0`. For a rule that reads a curved term, below 1e-12 counts as 0.
    Such a rule is left out of `conflict`, `duplicate`, `subsumed` and `overlap`.

    In a chain, the earlier stages may never produce what the rule asks for. What they produce in
    their safe states counts. For a cell of a table that is only a note, as tables are often filled
    in full.
    """
    for each in analysis.outputs:
        for index in sorted(each.silent):
            rule = analysis.system.rules[index]
            name = each.output.name
            alone = all(index in other.silent for other in analysis.outputs if index in other.rules)
            scope = "" if alone else f" for `{name}`"
            cause = _why_silent(each, rule)
            unreached = cause == _UNREACHED
            message = f"{subject(rule)} never fires{scope}: {cause}"
            is_spare_cell = unreached and rule.cell is not None
            finding = Finding((rule,), message, only_a_note=is_spare_cell, output=name)
            risk = _RISK_IN_CHAIN if unreached else _RISK
            yield _with_removal(analysis, index, finding, risk if alone else _OTHER_CONCLUSIONS)


def _why_silent(each: OutputAnalysis, rule: Rule) -> str:
    if not rule.cf or not rule.antecedent:
        return "its certainty factor is 0"
    culprit, parts = rule.antecedent, []
    if isinstance(culprit, And) and not culprit.weighted:
        by_input: dict[frozenset[str], list[Condition]] = {}
        for operand in culprit.operands:
            by_input.setdefault(frozenset(operand.variables), []).append(operand)
        parts = [*culprit.operands, *map(all_of, by_input.values())]
    # Here the earlier stages can produce anything.
    rules = [rule, *(Rule(part, rule.conclusions) for part in parts)]
    firing, budget = Firing(each.firing.system, rules, each.inference), Budget(_STEPS_TO_EXPLAIN)
    with suppress(OutOfBudget):
        if each.linked and firing.fires(0, budget):
            return _UNREACHED
        culprit = next((p for i, p in enumerate(parts, 1) if not firing.fires(i, budget)), culprit)
    return f"no input within range makes `{print_condition(culprit)}` true"


def _with_removal(analysis: Analysis, index: int, finding: Finding, risk: str) -> Finding:
    """`risk` says how deleting the rule could change the outputs, should that be so."""
    verdict, span = analysis.deletions[index], analysis.system.rules[index].span
    advice = _ADVICE.get(verdict, f"deleting it could change the outputs: {risk}")
    source = editable(analysis.system)
    if verdict is Deletion.SAFE and source and span:
        fix = Fix("Delete the rule", (removal(source, span),))
        finding = replace(finding, fixes=(fix,), deletes=index)
        advice += ", and `--fix` does so"
    return replace(finding, hint="\n".join(filter(None, [finding.hint, advice])))


@check(severity="note", bad=example(on="temp is not cold or temp is not mild"), good=example())
def always_true(analysis: Analysis) -> Iterator[Finding]:
    """A condition, or an `or` within one, covers every cell.

    `x is not a or x is not b` is often written where `x is not (a or b)` was meant. Listing every
    term of an input is harmless, but says nothing. Leaving such a condition out can still change
    the numbers, because its truth may fall below 1 between the peaks of its terms.
    """
    system, cells = analysis.system, analysis.cells

    @cache
    def truism_in(condition: Condition, each: OutputAnalysis, budget: Budget) -> Condition | None:
        """The outermost such `or` or negated `and`. A lone term that is always 1 is deliberate."""
        group, modifiers = condition.split_modifiers()
        if not isinstance(group, Group):
            return None
        if isinstance(group, And if negates(modifiers) else Or):
            uncovered = cells.space.complement(cells.cover(condition, each.inference))
            if not find(cells.space, uncovered, budget):
                return condition
        for operand in () if negates(modifiers) else group.operands:
            if operand.children and (found := truism_in(operand, each, budget)):
                return found
        return None

    # A table's cells share its `when`, so the first speaks for all.
    later = {index for _, indices in system.table_ranges for index in indices[1:]}
    for each in analysis.outputs:
        budget = Budget(analysis.steps)
        for rule in (system.rules[index] for index in each.rules if index not in later):
            with each.search("always-true", about=rule, budget=budget):
                if rule.antecedent and (part := truism_in(rule.antecedent, each, budget)):
                    yield Finding(
                        (rule,),
                        f"`{print_condition(part)}` is true in every cell",
                        "if that is meant, it can go, though the outputs may then change between"
                        " the peaks of its terms",
                    )


@check(severity="warning", bad=example("if temp is not hot then fan is off"), good=example())
def duplicate(analysis: Analysis) -> Iterator[Finding]:
    """Two rules cover the same cells with the same conclusion.

    How they are spelt does not matter. The one with the lower certainty factor is reported, or else
    the later. Two such rules can still differ between the peaks of their terms, so the finding says
    whether deleting the rule could change the outputs; `--fix` deletes it only if it cannot.
    """
    return _repeat_findings(analysis, same=True)


@check(
    severity="warning, or note if it takes several rules",
    bad=example("if temp is cold then fan is off"),
    good=example(),
)
def subsumed(analysis: Analysis) -> Iterator[Finding]:
    """Rules with the same conclusion and no lower certainty cover all of a rule's cells.

    The rule adds no case, which often means that its conclusion or another rule's condition is
    wrong. All the rules reported as `duplicate` or `subsumed` can go together without uncovering a
    cell. The finding says whether deleting the rule could change the outputs; `--fix` deletes it
    only if it cannot.
    """
    return _repeat_findings(analysis, same=False)


def _repeat_findings(analysis: Analysis, same: bool) -> Iterator[Finding]:
    for each in analysis.outputs:
        claims, name, aggregation = each.claims, each.output.name, each.inference.aggregation
        for position, (partners, same_cells, together) in each.repeats.items():
            if same_cells != same:
                continue
            index, rule = claims.listed[position].rule, claims.rules[position]
            concluded, others = claimed(claims, position), rule_names(claims, partners)
            if same:
                message = f"{subject(rule)} concludes {concluded} in the same cells as {others}"
            else:
                whole = f"{subject(rule)} is" if rule.cell else "all this rule's cells are"
                others += " together" if together else ""
                message = f"{whole} covered by {others}, also concluding {concluded}"
            hint, related = _weighed_cells(each, position), mentions(claims, partners)
            finding = Finding((rule,), message, hint, related, only_a_note=together, output=name)
            if aggregation is not Norm.MAX:
                risk = f"under `aggregation = {aggregation}` every rule counts"
            elif len(rule.conclusions) > 1:
                risk = _OTHER_CONCLUSIONS
            else:
                risk = "it may be the strongest of them at some inputs"
            yield _with_removal(analysis, index, finding, risk)


def _weighed_cells(each: OutputAnalysis, position: int) -> str:
    """A claim's cells, where weights or a mean keep them from being read off its condition."""
    condition = each.claims.rules[position].antecedent
    averaged = isinstance(condition, And) and each.inference.conjunction is Norm.MEAN
    if averaged or (isinstance(condition, Group) and condition.weighted):
        with suppress(OutOfBudget):
            cells = shared_cells(each.claims, Budget(_STEPS_TO_EXPLAIN), position, position)
            return f"as its conditions are weighed, it comes to 0.5 or more {cells}"
    return ""


@check(
    severity="note",
    bad=_with_hum("if hum is humid then fan is on"),
    good=_with_hum(on="temp is hot or hum is humid"),
)
def overlap(analysis: Analysis) -> Iterator[Finding]:
    """Two rules with the same conclusion share some cells.

    Under `aggregation = max` that is harmless, but whoever changes one rule has to find the other.
    Under any other aggregation the shared cells count twice. The later rule is reported, unless the
    output is additive.
    """
    for each in (each for each in analysis.outputs if not each.additive):
        claims, repeated = each.claims, bitset(each.repeats)
        for_details = Budget(analysis.steps)  # the search may have used up its own by then
        with each.search("overlap") as budget:
            for position, (_, conclusion) in enumerate(claims.listed):
                if position in each.repeats:
                    continue
                earlier = claims.concluding(conclusion) & ~repeated & ((1 << position) - 1)
                if next(claims.family.meeting(position, earlier, budget), None) is not None:
                    yield _overlap(each, position, earlier, for_details)


def _overlap(each: OutputAnalysis, position: int, earlier: int, budget: Budget) -> Finding:
    claims, rule, aggregation = each.claims, each.claims.rules[position], each.inference.aggregation
    opening = f"{subject(rule)} {'overlaps' if rule.cell else 'shares cells with'}"

    def details(finding: Finding) -> Finding:
        partners = list(islice(claims.family.meeting(position, earlier, budget), MAX_PARTNERS))
        place = partial(shared_cells, claims, budget, position)
        others, concluded = rule_names(claims, partners), claimed(claims, position)
        cells = f" {place(partners[0])}" if len(partners) == 1 else ""
        message = f"{opening} {others}, also concluding {concluded}{cells}"
        return replace(finding, message=message, related=mentions(claims, partners, place))

    twice = f"under `aggregation = {aggregation}` they count there more than once"
    hint = "" if aggregation is Norm.MAX else twice
    return Finding((rule,), f"{opening} another rule", hint, details=details)


@check(
    severity="note",
    bad=example("if temp is cold then fan is off", off="temp is mild"),
    good=example(),
)
def mergeable(analysis: Analysis) -> Iterator[Finding]:
    """Several rules could be one, with identical outputs.

    Rules that differ only in what they ask of one input read better as one rule with an `or`.
    `fuzzylang simplify` merges them. An output gets one finding, with the number of rules. The
    cells of a `table` are left alone. A file that is meant to stay one rule a cell can say
    `# lint: allow mergeable` at the top.
    """
    system = analysis.system
    # `simplify` deletes the spare rules before it merges any.
    spare = {rule for rule, verdict in analysis.deletions.items() if verdict is Deletion.SAFE}
    merger = Merger(system, spare.union(*(each.silent for each in analysis.outputs)))
    for each in (each for each in analysis.outputs if not each.additive):
        merges = [merger.merges[rule] for rule in each.rules if rule in merger.merges]
        if merges:
            smallest, before = min(merges, key=len), sum(map(len, merges))
            merged = (system.rules[rule] for rule in smallest[:MAX_PARTNERS])
            yield Finding(
                (each.output,),
                f"{before:,} rules for `{each.output.name}` could be {len(merges):,}, with"
                " identical outputs",
                f"`fuzzylang simplify` merges them; these {len(smallest):,} become:\n"
                f"  {print_rule(merger.rule(smallest[0]))}",
                tuple(Related("can be merged", rule.span) for rule in merged),
            )
