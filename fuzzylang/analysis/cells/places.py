"""Where a conclusion draws its output's result, from the structure of the rules alone.

Unless the defuzzifier sums, a result lies between the places of the conclusions that fire.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise, product
from operator import mul

from fuzzylang import model as m
from fuzzylang.analysis.cells.firing import Firing
from fuzzylang.analysis.cells.local import LocalView, domain, holds_rules_in_range
from fuzzylang.analysis.cells.memberships import EVERYWHERE, POSITIVE, Level, level_set, limits
from fuzzylang.semantics import DOUBLE, Function, Range, remainder
from fuzzylang.semantics.floats import FLOATS, value_or_nan

_MOST_BOXES = 16
# The work on a set's cuts grows with the square of its knots.
_MOST_KNOTS = 40
_AVERAGING_CUTS = {
    (m.Defuzzifier.CENTROID, m.Norm.MAX),
    (m.Defuzzifier.CENTROID, m.Norm.SUM),
    (m.Defuzzifier.MEAN_OF_MAXIMUM, m.Norm.MAX),
}


def concluding_rules(system: m.System, output: m.Output) -> dict[m.Conclusion, list[int]]:
    """The indices of the rules that can draw each conclusion."""
    found = defaultdict(list)
    for index, conclusion in system.conclusions(output):
        if system.rules[index].cf:
            found[conclusion].append(index)
    return found


def lies_within(
    view: LocalView, output: m.Output, conclusion: m.Conclusion, rules: list[int], limits: Range
) -> bool:
    """Whether it has a value strictly between the limits, wherever these rules conclude it.

    The output is numeric and not Mamdani, and the inputs are within their ranges. False means only
    that it is not shown.
    """

    def fits(box: dict[str, Range]) -> bool:
        low, high = _place(view, output, conclusion, box)
        return limits[0] < low and high < limits[1]

    if fits({}):
        return True
    system, read = view.system, output.term(conclusion.term).references()
    if not (names := sorted({each.variable for each in read} & view.numbers.keys())):
        return False
    # However faintly a rule fires, a formula without a value spoils the result.
    firing = Firing(system, [system.rules[k] for k in rules], system.inference(output), floor=False)
    space, numbers = firing.space, [view.numbers[name] for name in names]
    for cube in filter(None, map(space.hull, firing.maybe)):
        sides = [firing.axes[number].intervals(space.atoms(cube, number)) for number in numbers]
        if math.prod(map(len, sides)) > _MOST_BOXES:
            sides = [((side[0][0], side[-1][1]),) for side in sides]
        if not all(fits(dict(zip(names, box, strict=True))) for box in product(*sides)):
            return False
    return True


def result_within(view: LocalView, output: m.Output, limits: Range) -> bool:
    """The same for the result that all the rules give."""
    concluded = concluding_rules(view.system, output).items()
    if not view.system.inference(output).defuzzifier.sums:
        return all(lies_within(view, output, each, rules, limits) for each, rules in concluded)
    low = high = 0.0
    for conclusion, rules in concluded:
        start, end = _place(view, output, conclusion, {})
        low, high = low + min(start, 0) * len(rules), high + max(end, 0) * len(rules)
    return limits[0] < low and high < limits[1]


def _place(
    view: LocalView, output: m.Output, conclusion: m.Conclusion, box: dict[str, Range]
) -> Range:
    """For a numeric output, at any activation. A `box` narrows what formulas read."""
    concluded, kind = output.concluded(conclusion), view.system.kind(output)
    definition, inference = concluded.term.definition, view.system.inference(output)
    if isinstance(definition, m.Expression):
        return formula_bounds(definition, lambda name: box.get(name) or _readable(view, name))
    if isinstance(definition, m.Singleton):
        return definition.x, definition.x
    if kind is m.OutputKind.WEIGHTED:
        return concluded.mass.centroid, concluded.mass.centroid
    if kind is m.OutputKind.TSUKAMOTO:
        return _spanning([value_or_nan(concluded.inverse, x) for x in (DOUBLE.smallest, 1.0)])
    averaging = (inference.defuzzifier, inference.aggregation) in _AVERAGING_CUTS
    return cut_middles(concluded) if averaging else _extent(concluded)


def passed_places(view: LocalView, output: m.Output) -> dict[m.Conclusion | None, Range]:
    """Where each conclusion draws the value that a stage passes on, and under None its default."""
    system = view.system
    found: dict[m.Conclusion | None, Range] = {}
    if output.name in view.levels:
        return found
    if output.default_number is not None:
        found[None] = _passed_on(system, output, (output.default_number,) * 2)
    if output.nominal:
        return found
    low, high = output.bounds if holds_rules_in_range(system, output) else EVERYWHERE
    sums = system.inference(output).defuzzifier.sums
    for conclusion in system.concluding(output):
        ends = EVERYWHERE if sums else _place(view, output, conclusion, {})
        start, end = (FLOATS.clip(x, low, high) for x in ends)
        found[conclusion] = _passed_on(system, output, (start, end))
    return found


def _passed_on(system: m.System, output: m.Output, result: Range) -> Range:
    """What later rules see of a result in this interval, allowing for its error."""
    if output.nominal:
        return result
    low, high = domain(system, system.chains.by_value[output.name]) or output.bounds
    start, end = system.snapping(output).bounds(FLOATS, *result)
    return FLOATS.clip(start, low, high), FLOATS.clip(end, low, high)


def _readable(view: LocalView, name: str) -> Range:
    """The values that a formula can read of a variable or a score."""
    if name in view.system.chains.scores:
        return 0.0, 1.0
    variable = view.system.chains.by_value[name]
    return EVERYWHERE if variable.missing_term else view.bounds(variable, False) or EVERYWHERE


def _extent(concluded: m.FuzzySet) -> Range:
    support = () if concluded.negated else level_set(concluded.term, POSITIVE, concluded.domain)
    return (support[0][0], support[-1][1]) if support else concluded.domain


@lru_cache(maxsize=1024)
def cut_middles(concluded: m.FuzzySet) -> Range:
    """The least and the greatest middle of an interval of any cut of a set.

    Each horizontal slice of the aggregated set is made of such intervals, so its centre of gravity
    lies between their middles. From one corner's height to the next, a middle moves in a line.
    """
    term, domain, knots = concluded.term, concluded.domain, concluded.knots
    if term.curved or len(knots) > _MOST_KNOTS:
        return _extent(concluded)
    heights = {y for piece in pairwise(knots) for y in limits(term, *piece)}
    heights.update(map(term.membership, knots))
    levels = [*(Level(y) for y in heights if y > 0), *(Level(y, True) for y in heights if y < 1)]
    cuts = (level_set(term, level, domain) for level in levels)
    middles = [
        start / 2 + end / 2
        for cut in cuts
        for start, end in (remainder(domain, cut) if concluded.negated else cut)
    ]
    return (min(middles), max(middles)) if middles else domain


def formula_bounds(formula: m.Expression, values: Callable[[str], Range]) -> Range:
    """Bounds on a Sugeno formula: `EVERYWHERE` if it has none, or may be undefined.

    They are plain floats, so that an ordinary file is linted without loading NumPy.
    """
    if form := m.linear_form(formula):
        parts = [sorted(slope * x for x in values(name)) for name, slope in form[0].items()]
        return _spanning([sum(ends) for ends in zip([form[1]] * 2, *parts, strict=True)])
    if isinstance(formula, m.Reference):
        return values(formula.key)
    operands = [formula_bounds(child, values) for child in formula.children]
    if EVERYWHERE in operands:
        return EVERYWHERE
    if isinstance(formula, m.Sum):
        return _spanning([sum(ends) for ends in zip(*operands, strict=True)])
    if isinstance(formula, m.Negative):
        return -operands[0][1], -operands[0][0]
    assert isinstance(formula, m.Binary | m.Call)
    name = formula.operator if isinstance(formula, m.Binary) else formula.function
    if name == "*":
        return _spanning([mul(*corner) for corner in product(*operands)])
    return _function_bounds(Function(name), operands)


def _function_bounds(function: Function, operands: list[Range]) -> Range:
    """Between the places that are tried, the function only rises or only falls in each operand."""
    low, high = operands[0]
    places = [low, high, *([0.0] if low < 0 < high else [])]
    exact = all(start == end for start, end in operands)
    if function in (Function.SIN, Function.COS, Function.TAN):
        quarter = math.pi / 2
        first = math.ceil(low / quarter)
        turns = [k for k in range(first, first + 4) if k * quarter <= high]
        if function is Function.TAN and any(k % 2 for k in turns):
            return EVERYWHERE
        places += [k * quarter for k in turns]
    elif function is Function.ATAN2 and not exact and operands[1][0] <= 0:
        return -math.pi, math.pi
    elif function in (Function.DIVIDE, Function.REMAINDER):
        if operands[1][0] <= 0 <= operands[1][1]:
            return EVERYWHERE
        if function is Function.REMAINDER and not exact:
            divisor = max(map(abs, operands[1]))
            return max(min(low, 0.0), -divisor), min(max(high, 0.0), divisor)
    elif function is Function.POWER and low < 0 and operands[1][0] != operands[1][1]:
        return EVERYWHERE
    return _spanning([FLOATS.function(function, *at) for at in product(places, *operands[1:])])


def _spanning(values: list[float]) -> Range:
    bounded = all(EVERYWHERE[0] < value < EVERYWHERE[1] for value in values)
    return (min(values), max(values)) if bounded else EVERYWHERE
