"""The check on rules that disagree."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace

from fuzzylang.analysis.cells import Budget, bitset
from fuzzylang.analysis.claims import MAX_PARTNERS, Claims, Conflicts, Opponent
from fuzzylang.analysis.conditions import print_box
from fuzzylang.base import plural
from fuzzylang.checks.analysis import Analysis
from fuzzylang.checks.check import Clash, Finding, check, example
from fuzzylang.checks.wording import claimed, mentions, rule_names, shared_cells, subject
from fuzzylang.syntax.print_places import print_point, print_where


@check(
    severity="warning, or note where rules vote",
    bad=example(on="temp is (mild or hot)"),
    good=example(),
)
def conflict(analysis: Analysis) -> Iterator[Finding]:
    """Two rules conclude different terms, and share a cell or are both fully true at one input.

    The output then lands between the two terms, which neither rule asked for. The later rule is
    reported, with the place and an input at which both fire. Rules that name different terms are
    both fully true where the tops of those terms overlap, be it in one point. `fan is not on`
    conflicts only with `fan is on`, and `fan is very on` agrees with it. In a chain, two rules
    conflict only where real inputs lead. `# lint: allow conflict` on either of the two rules
    silences it. One rule that concludes two such terms is always a warning.

    Rules about different inputs, such as one on `temp` and one on `hum`, are often meant to vote.
    So it is only a note if the two name different sets of inputs and neither holds wherever the
    other does, or under `conjunction = mean`. The rules of an additive output are all votes, and
    never conflict.
    """
    for each in (each for each in analysis.outputs if not each.additive):
        claims = each.claims
        # A conflict belongs to both its rules, so a comment on the earlier one excuses it too.
        excused = bitset(k for k, r in enumerate(claims.rules) if analysis.allows("conflict", r))
        for_details = Budget(analysis.steps)  # the search may have used up its own by then
        with each.search("conflict") as budget:
            conflicts = Conflicts(claims, budget)
            for among in filter(None, [~excused, excused]):
                for position, rivals in conflicts.rivals(among):
                    first = bisect_left(claims.listed, (claims.listed[position].rule,))
                    own = rivals & bitset(range(first, position))  # claims of the same rule
                    for other in conflicts.opponents(position, own, budget, 1) if own else ():
                        yield _own_finding(conflicts, position, other, budget)
                    # The verdict needs all clashes. Otherwise one opponent does until it is shown.
                    most, rivals = MAX_PARTNERS if conflicts.has_cores else 1, rivals ^ own
                    if found := conflicts.opponents(position, rivals, budget, most):
                        yield _finding(conflicts, position, rivals, found, for_details)


def _own_finding(conflicts: Conflicts, position: int, other: Opponent, budget: Budget) -> Finding:
    claims = conflicts.claims
    both = f"{claimed(claims, other.position)} and {claimed(claims, position)}"
    return Finding(
        (claims.rules[position],),
        f"this rule concludes both {both}",
        "keep one of the two conclusions",
        witness=claims.cells.view.real_inputs(conflicts.witness(position, other, budget)),
        output=claims.output.name,
    )


def _finding(
    conflicts: Conflicts, position: int, rivals: int, opponents: list[Opponent], budget: Budget
) -> Finding:
    claims, clashes = conflicts.claims, {}
    for other in (other for other in opponents if not other.shares_cell):
        earlier, later = claims.listed[other.position].rule, claims.listed[position].rule
        witness = conflicts.witness(position, other, budget)
        clashes[other.position] = Clash(earlier, later, other.votes, witness)

    def place(other: int) -> str:
        if other not in clashes:
            return shared_cells(claims, budget, position, other)
        if not (cube := conflicts.common_core(position, other, budget)):
            return "where both are fully true"
        # The terms' names would suggest that the rules share a cell.
        box = print_box(conflicts.fully_true, cube, name_terms=False)
        return f"{print_where(box)}, and both are fully true there"

    def details(finding: Finding) -> Finding:
        others = opponents
        if not conflicts.has_cores:
            others = conflicts.opponents(position, rivals, budget, MAX_PARTNERS)
        first = others[0]
        message = f"{_disagreement(claims, position, first.position)} {place(first.position)}"
        if len(others) > 1:
            more = plural(len(others) - 1, "more rule")
            if len(others) == MAX_PARTNERS:
                more = f"at least {more}"
            message += f"; it disagrees with {more}"
        witness = claims.cells.view.real_inputs(conflicts.witness(position, first, budget))
        advice = _advice(first)
        hint = f"see it at {print_point(witness)}\n{advice}" if witness else advice
        related = mentions(claims, [other.position for other in others], place)
        return replace(finding, message=message, hint=hint, related=related, witness=witness)

    return Finding(
        (claims.rules[opponents[0].position], claims.rules[position]),
        _disagreement(claims, position, opponents[0].position),
        only_a_note=opponents[0].votes,
        output=claims.output.name,
        clashes=tuple(clashes.values()),
        details=details,
    )


def _disagreement(claims: Claims, position: int, other: int) -> str:
    return (
        f"{subject(claims.rules[position])} concludes {claimed(claims, position)}, but"
        f" {rule_names(claims, [other])} concludes {claimed(claims, other)}"
    )


def _advice(other: Opponent) -> str:
    remedy = "narrow one of the conditions" if other.shares_cell else "move their terms' tops apart"
    if other.votes:
        return f"the rules vote; if that is not meant, {remedy}"
    return f"{remedy}, or let the rules agree"
