"""Rules, their cells and their conclusions as findings speak of them."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import islice

from fuzzylang.analysis.cells import FULL, POSITIVE, Budget, extremes, find, level_set, summarise
from fuzzylang.analysis.cells.faintness import least_activation, set_height
from fuzzylang.analysis.cells.regions import weight
from fuzzylang.analysis.claims import MAX_PARTNERS, Claims
from fuzzylang.model import Conclusion, Output, Related, Rule, System, Term
from fuzzylang.syntax import print_conclusion, print_name
from fuzzylang.syntax.print_places import print_cells, print_interval, print_where

_LINES_OF_CELLS = 3
_LISTED_WEIGHT = 60
_DESCRIBED_PARTNERS = 3

_print_conclusion = lru_cache(maxsize=1024)(print_conclusion)


def subject(rule: Rule) -> str:
    """How a finding speaks of the rule at which it is shown."""
    if rule.cell:
        return f"cell ({print_name(rule.cell.row)}, {print_name(rule.cell.column)})"
    return "this rule"


def rule_names(claims: Claims, positions: Sequence[int]) -> str:
    """The rules of some claims: one by its line or name, and several by their number."""
    indices = list({claims.listed[position].rule for position in positions})
    if len(indices) != 1:
        others = f"{len(indices):,} other rules"
        return f"at least {others}" if len(indices) >= MAX_PARTNERS else others
    rule = claims.rules[positions[0]]
    if rule.cell:
        return f"{subject(rule)} on line {rule.span.line}" if rule.span else subject(rule)
    if rule.span:
        return f"the rule on line {rule.span.line}"
    return f"rule `{rule.name}`" if rule.name else f"rule {indices[0] + 1}"


def claimed(claims: Claims, position: int) -> str:
    return f"`{_print_conclusion(claims.listed[position].conclusion)}`"


def shared_cells(claims: Claims, budget: Budget, first: int, second: int) -> str:
    """The cells that two claims have in common."""
    cells, space, regions = claims.cells, claims.cells.space, claims.family.regions
    both = space.intersection(regions[each] for each in dict.fromkeys([first, second]))
    cube = find(space, both, budget)
    if cube == space.full:  # the terms may still leave out some inputs
        return "in every cell"
    if cube != both and weight(both) <= _LISTED_WEIGHT:
        cubes = list(islice(summarise(space, both, budget), _LINES_OF_CELLS + 1))
        if len(cubes) <= _LINES_OF_CELLS:
            return print_where(*(print_cells(cells.clauses(each)) for each in cubes))
    text = print_where(print_cells(cells.clauses(cube)))
    return text if cube == both else f"{text}, for example"


def mentions(
    claims: Claims, partners: Sequence[int], place: Callable[[int], str] | None = None
) -> tuple[Related, ...]:
    """A pointer to each partner. Of several, the first few also say in what `place` they meet."""
    described = partners[:_DESCRIBED_PARTNERS] if len(partners) > 1 else ()
    related = []
    for partner in partners:
        text = f"concludes {claimed(claims, partner)}"
        if place and partner in described:
            text += f" {place(partner)}"
        related.append(Related(text, claims.rules[partner].span))
    return tuple(related)


def spikes(output: Output, term: Term) -> list[float]:
    """The only places at which a term with no area is above 0."""
    return [x for x, end in level_set(term, POSITIVE, output.domain) if x == end]


def why_no_area(output: Output, term: Term, negated: bool) -> str:
    """What to say after the name of a term that has no area, or whose complement has none."""
    within = f"the range of `{output.name}`, {print_interval(output.bounds)}"
    if set_height(term, negated, output.domain):
        return "is flattened to nothing by the hedges"
    if negated:
        return f"is 1 throughout {within}"
    places = *output.domain, *term.shape.knots()
    everywhere = min(places) - 1, max(places) + 1
    if not extremes(term, everywhere)[1]:
        return "is 0 everywhere"
    if not spikes(output, term):
        return f"lies outside {within}"
    return f"only touches {within}" if set_height(term, False, everywhere) else "has no width"


def words_of(output: Output, conclusion: Conclusion) -> str:
    """Such as `not very low`, in backticks."""
    return f"`{output.concluded(conclusion).label}`"


def why_no_value(system: System, output: Output, conclusion: Conclusion) -> str:
    """Why a rule with this conclusion can fire and still give the output no value."""
    term, concluded = output.term(conclusion.term), words_of(output, conclusion)
    if output.nominal:
        return f"{concluded}, which leaves no label to vote for"
    height = set_height(term, conclusion.negated, output.domain, conclusion.hedges)
    if not height:
        cause = why_no_area(output, term, conclusion.negated)
        return f"{concluded}, with no area: `{term.name}` {cause}"
    implication = system.inference(output).implication
    cut = f"{concluded}, of which `implication = {implication}` leaves no area"
    if least_activation(system, output, conclusion) == FULL:
        return f"{cut} at an activation below 1"
    return f"{cut} at an activation of {1 - height:.6g} or less, as its height is {height:.6g}"
