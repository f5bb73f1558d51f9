"""Checks on the values that an output can take."""

import math
from collections.abc import Iterator
from contextlib import suppress

from fuzzylang import model as m
from fuzzylang.analysis.cells import Budget, OutOfBudget, Point, local, memberships, places
from fuzzylang.checks.analysis import Analysis, OutputAnalysis
from fuzzylang.checks.check import Finding, check, two_terms
from fuzzylang.semantics import after, before
from fuzzylang.syntax import print_value
from fuzzylang.syntax.print_places import print_interval, print_point, print_result

_ROOT = two_terms(
    temp="{ cold = ramp(20, 0)  hot = ramp(%d, 20) }",
    fan="in [0, 40] { off = 0  on = 6 * sqrt(temp - 10) }",
)
_REMEDY = "keep the rule from firing there, or guard the formula with `max` or `min`"
_DOUBLED = two_terms(fan="in [0, %d] { off = 0  on = 2 * temp }")
_BUDGET_DIVISOR = 3
"""An output gets one part in so many of the budget, which keeps a search that fails short."""
_EFFECTS = {
    m.Outside.CLAMP: "later rules see the end of the range instead",
    m.Outside.MISSING: "later rules take it for missing",
}
_SAFELY_ON = "default on { settings { missing = default } off, on }"


@check(
    severity="warning, or note if the rule is too faint near a pole to do harm",
    bad=_ROOT % 5,
    good=_ROOT % 10,
)
def undefined_formula(analysis: Analysis) -> Iterator[Finding]:
    """A Sugeno formula has no value, or no bound, somewhere that its rule fires.

    The root or logarithm of a negative number, a division by 0 and an overflow make the output NaN,
    however faintly the rule fires, and a `default` does not step in. Near a pole, the output takes
    any size. The finding gives inputs at which the compiled code does so.

    Only inputs within their ranges are examined. A formula may be undefined where no rule concludes
    it, but a term with a tail, such as a Gaussian, lets its rule fire far from its peak.
    """
    system, view = analysis.system, analysis.cells.view
    for each in (each for each in analysis.outputs if each.output.crisp and each.valued):
        output, budget = each.output, Budget(analysis.steps)
        for conclusion, rules in places.concluding_rules(system, output).items():
            term = output.term(conclusion.term)
            if not isinstance(term.definition, m.Expression):
                continue
            if places.lies_within(view, output, conclusion, rules, memberships.EVERYWHERE):
                continue
            from fuzzylang.analysis.values import value_search

            # Every formula gets its turn, however long an earlier one takes.
            share = budget.share(budget.left // 3)
            with each.search("undefined-formula", about=term, budget=share):
                if fault := value_search(system, output).breakdown(term, rules, share):
                    yield _breakdown(output, term, fault)


def _breakdown(output: m.Output, term: m.Term, fault: tuple[Point, float, float]) -> Finding:
    (point, result, value), (low, high) = fault, output.bounds
    if math.isnan(value):
        problem, seen = "undefined", f"`{output.name}` is NaN"
    else:
        size, effect = (print_result(x, output.bounds) for x in (value, result))
        problem, seen = "unbounded", f"it is {size}, and `{output.name}` is {effect}"
    place = f"at {print_point(point)}, " if point else ""
    return Finding(
        (output, term),
        f"the formula `{term.name}` of `{output.name}` is {problem} where its rule fires",
        f"{place}{seen}\n{_REMEDY}",
        witness=point,
        only_a_note=low < result < high,
    )


@check(
    severity="warning, or note for an internal whose readers are not cut off from the result",
    bad=_DOUBLED % 50,
    good=_DOUBLED % 80,
)
def overshoot(analysis: Analysis) -> Iterator[Finding]:
    """An output can give a result beyond the range that it declares.

    A formula, a weighted sum or a term beyond the range can take it there, unless
    `overshoot = clamp`. Whoever relies on the range then gets a value that it does not expect.
    Later rules do not see that result: they see the end of the range or, under `outside = missing`,
    no value.

    The finding gives inputs, within their ranges, at which the compiled code leaves the range,
    though not always the farthest that it can go. A `default` beyond the range, such as -1 for "no
    answer", is taken as meant, unless later rules read the output's value.
    """
    system, view = analysis.system, analysis.cells.view
    for each in analysis.outputs:
        output, name = each.output, each.output.name
        if output.nominal or not each.valued:
            continue
        (low, high), passed = output.bounds, system.chains.by_value.get(name)
        error, default = system.accuracy(output) * (high - low), output.default_number
        stray_default = bool(passed) and default is not None and not low <= default <= high
        limits = before(low - error), after(high + error)
        held = local.holds_rules_in_range(system, output)
        if not stray_default and (held or places.result_within(view, output, limits)):
            continue
        from fuzzylang.analysis.values import value_search

        budget = Budget(analysis.steps // _BUDGET_DIVISOR)
        with each.search("overshoot", budget=budget):
            if not (fault := value_search(system, output).overshoot(error, stray_default, budget)):
                continue
            point, result = fault
            effect = _EFFECTS.get(system.outside(passed)) if passed else None
            place = f"at {print_point(point)}, " if point else ""
            seen = f"{place}it is {print_result(result, output.bounds)}"
            remedy = "move its `default`" if result == default else "set `overshoot = clamp`"
            yield Finding(
                (output,),
                f"`{name}` can leave its range, {print_interval(output.bounds)}",
                f"{'; '.join(filter(None, [seen, effect]))}\nwiden the range, or {remedy}",
                witness=point,
                only_a_note=isinstance(output, m.Internal) and not effect,
                output=name,
            )


@check(
    severity="warning",
    bad=two_terms(temp="default 0 { partition cold, hot }", fan=_SAFELY_ON),
    good=two_terms(fan=_SAFELY_ON),
)
def unreachable_safe_state(analysis: Analysis) -> Iterator[Finding]:
    """An output has `missing = default`, but no missing input can give it that safe state.

    An input's own `default` or `missing` term stands in for a missing value, and so does the safe
    state of an earlier stage. If every input that the output depends on is replaced in one of these
    ways, a dead sensor gives whatever the rules make of the stand-in, which may be full power.
    """
    system = analysis.system
    for output in system.outputs:
        if system.inference(output).missing is not m.Missing.DEFAULT or output.default is None:
            continue
        needed = system.needed_values(output)
        inputs = [each for each in needed if isinstance(each, m.Input)]
        stages = [each for each in analysis.outputs if each.output in needed]
        safe = [each.output for each in stages if each.inference.missing is m.Missing.DEFAULT]
        exposed = any(variable.needs_value for variable in inputs)
        if exposed or not (inputs or safe) or any(map(_may_lack_value, stages)):
            continue
        remedy = "delete the stand-in of each input that should trigger the safe state"
        yield Finding(
            (output,),
            f"no missing input gives `{output.name}` its safe state, {print_value(output.default)}",
            f"its rules decide instead, from the values that stand in\n"
            f"{remedy if inputs else 'set `missing = propagate` for the earlier stage'},"
            f" or set `missing = propagate` for `{output.name}`",
            tuple(m.Related(_stand_in(each), each.span) for each in (*inputs, *safe)),
        )


def _may_lack_value(stage: OutputAnalysis) -> bool:
    """An input's default may lie in an earlier stage's gap, which does give the safe state."""
    with suppress(OutOfBudget):
        return stage.output.default is None and stage.gap is not None
    return True


def _stand_in(variable: m.Variable) -> str:
    if variable.default is None:
        return f"a missing `{variable.name}` is `{variable.missing_term}`"
    value = print_value(variable.default)
    if isinstance(variable, m.Input):
        return f"a missing `{variable.name}` counts as {value}"
    return f"`{variable.name}` passes on its own safe state, {value}"
