"""Fitting the numbers of an existing rule base to a table, or to any cost of its model.

The result has the best short numbers that break nothing.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fuzzylang.analysis.boxes import SearchSpace
from fuzzylang.base.progress import progress
from fuzzylang.base.text import plural, show
from fuzzylang.learn.examples import note
from fuzzylang.learn.tuning.answers import answers_in
from fuzzylang.learn.tuning.costs import Cost, CostObjective
from fuzzylang.learn.tuning.finding import parameters_of, selected
from fuzzylang.learn.tuning.fitting import TableObjective
from fuzzylang.learn.tuning.guards import Guards, tie_mirrored
from fuzzylang.learn.tuning.parameters import Parameters, shortest
from fuzzylang.learn.tuning.writing import written
from fuzzylang.learn.weights import ClassWeight
from fuzzylang.learn.work import Work
from fuzzylang.model import FuzzyError, System
from fuzzylang.semantics.arrays import Flags, Floats
from fuzzylang.syntax import print_conclusion, print_rule
from fuzzylang.testing.symmetry import Symmetry, symmetries

_Objective = TableObjective | CostObjective

_ATTEMPTS = 8
_LAST_RESORTS = 1, 0.5, 0.25, 0.125
"""Shares of the way from the file's numbers."""
_GAIN_OF_LOPSIDED = 0.05
"""The share of its cost that an odd controller must gain to be made lopsided."""

# How far a number may move, as a share of its scale.
_REACHES = 10, 0.1, 0.02, 0.004, 1e-3, 1e-4, 1e-5, 1e-7
_MOST_GROUPS = 24
_LONG = 14
# Rounding may give up this share of the gain, and what is negligible of the loss.
_OF_GAIN = 0.05


def tune(
    system: System,
    data: Any = None,
    *,
    cost: Cost | None = None,
    keep: Collection[str] = (),
    only: Collection[str] = (),
    class_weight: ClassWeight = None,
    seed: int = 0,
    evaluations: int | None = None,
    weights: Floats | None = None,
    work: Work | None = None,
) -> System:
    """The system with its numbers fitted to `data`, or with a lower `cost(model)`.

    `data` has a column for each input and for the outputs to fit. `keep` and `only` name
    variables, terms as `variable.term`, rules, or kinds of number. `seed` picks the held-out rows.
    `class_weight` is `"balanced"`, or a factor for some labels' rows.
    `evaluations` limits the calls of `cost`. The result's `notices` say what was gained.
    `weights` and `work` are for the command, which reads rows' weights and asks if it stopped.
    """
    if not isinstance(system, System):
        raise TypeError(f"tune takes a System, from load() or parse(), not {type(system).__name__}")
    if (data is None) == (cost is None):
        raise TypeError("tune takes either data or a cost")
    if evaluations is not None and (cost is None or evaluations < 1):
        raise ValueError(f"evaluations is a count of 1 or more for a cost, not {evaluations!r}")
    keep, only = ([names] if isinstance(names, str) else list(names) for names in (keep, only))
    parameters = parameters_of(system)
    free, guards = selected(parameters, keep, only), Guards(parameters)
    work = work or Work()
    with progress("tune") as advance, work.stopping_on_interrupt():
        work = replace(work, advance=advance)
        objective: _Objective
        if cost:
            objective = CostObjective(parameters, guards, cost, evaluations, work)
        else:
            answers = answers_in(system, data, weights, class_weight, seed)
            objective = TableObjective(parameters, answers, work)
            objective.check_size(free & objective.relevant)
        values, remarks = _best(parameters, objective, guards, free & objective.relevant)
        changes = list(_changes(parameters, values))
        report = [*objective.comparison(values), *changes, *remarks]
        result = written(system, parameters.system_at(values)) if changes else system
    if not changes:
        report.append("nothing changed: no change that is allowed does clearly better")
    if work.stopped:
        report.append("stopped early: this is the best so far")
    return replace(result, notices=(note("tuned", "\n".join(report)),))


def _best(
    parameters: Parameters, objective: _Objective, guards: Guards, free: Flags
) -> tuple[Floats, list[str]]:
    """Calls of a cost are few. So an odd output is first tuned as one even without such a test."""
    system = parameters.system
    free = tie_mirrored(parameters, free, symmetries(system))
    if not (free := parameters.movable(parameters.start, free)).any():
        hint = "every term, conclusion, weight and `cf` that the result depends on is kept"
        raise FuzzyError.of("there is nothing to tune", hint=hint).placed(system.source)
    if isinstance(objective, TableObjective) or any(symmetries(system)):
        return _best_allowed(parameters, objective, guards, free, parameters.start)
    guesses = (Symmetry(y, -1, SearchSpace.of(system, y)) for y in system.results if y.range)
    mirrored = tie_mirrored(parameters, free, guesses)
    values, remarks = _best_allowed(parameters, objective, guards, mirrored, parameters.start)
    values = parameters.followed(values)
    parameters.untie()
    if (mirrored != free).any() and not objective.hurried:
        objective.to_beat = (reached := objective.loss(values)) - _GAIN_OF_LOPSIDED * abs(reached)
        lopsided = _best_allowed(parameters, objective, guards, free, values)
        if objective.improves(lopsided[0]):
            return lopsided
    return values, remarks


def _best_allowed(
    parameters: Parameters, objective: _Objective, guards: Guards, free: Flags, values: Floats
) -> tuple[Floats, list[str]]:
    """Searches; if the result breaks something, holds the culprits back and searches again."""
    reasons: dict[str, None] = {}
    for _ in range(_ATTEMPTS):
        found = _shortened(parameters, objective.search(values, free), free, objective)
        if not objective.improves(found):
            break
        if not (broken := guards.broken(found)):
            return found, list(reasons)
        reasons |= dict.fromkeys(f"some numbers were held back so that {x}" for x in broken)
        # Twice, since one that was stopped early may have room once the others have arrived.
        values = guards.held_back(guards.held_back(values, found), found)
        if not (culprits := values != found).any():
            break
        free = free & ~culprits
    # Numbers were held back by short checks, so even these values may break something.
    for share in _LAST_RESORTS if reasons else ():
        found = parameters.part_way(parameters.start, values, share)
        if objective.improves(found) and not guards.broken(found):
            return found, list(reasons)
    return parameters.start, list(reasons)


def _changes(parameters: Parameters, values: Floats) -> Iterator[str]:
    moved, system = parameters.followed(values) != parameters.start, parameters.system
    numbers = np.flatnonzero(moved & ~parameters.choices).tolist()
    if count := sum(len(parameters[k].slots) for k in numbers):
        yield f"{plural(count, 'number')} changed"
    rules = parameters.system_at(values).rules
    for slot in (parameters[k].slot for k in np.flatnonzero(moved & parameters.choices).tolist()):
        conclusion = print_conclusion(rules[slot.rule].conclusions[slot.position])
        yield f"`{print_rule(system.rules[slot.rule])}` now concludes `{conclusion}`"


def _shortened(
    parameters: Parameters, values: Floats, free: Flags, objective: _Objective
) -> Floats:
    """Each number as short as it can be at next to no loss; its old value, if that will do.

    If the objective is hurried, they are not also tried one by one.
    """
    moved = np.flatnonzero(free & (values != parameters.start) & ~parameters.choices)
    if not len(moved):
        return values
    loss = objective.loss
    reached = loss(values)
    gain = max(loss(parameters.start) - reached, 0)
    allowance = min(objective.negligible * abs(reached), _OF_GAIN * gain) + 1e-6 * gain
    # First all at once, since two numbers that are both a little off may make up for each other.
    groups = [moved, *np.array_split(moved, min(len(moved), _MOST_GROUPS))]
    for done, group in enumerate(groups, 1):
        among, trial = np.isin(np.arange(len(values)), group), values
        for reach in _REACHES:
            previous, trial = trial, parameters.rounded(values, among, reach * parameters.scale)
            untried = previous is values or (trial != previous).any()
            if untried and loss(trial) <= reached + allowance * done / len(groups):
                values = trial
                break
        if objective.hurried:
            break
    shorter = _with_short_peaks(parameters, values, free)
    return shorter if math.isfinite(loss(shorter)) else values


def _with_short_peaks(parameters: Parameters, values: Floats, free: Flags) -> Floats:
    """Once a peak of an even partition moves, all are written, such as 13.333333333333334."""
    system, result = parameters.system, values.copy()
    tuned = parameters.system_at(values).variables
    low, high = parameters.room(values, free)
    for k in np.flatnonzero(free & (values == parameters.start)).tolist():
        slot, reach = parameters[k].slot, parameters.scale[k] / 1000
        variable = system.variables.get(slot.variable)
        if variable and variable.term(slot.term).partitioned and variable != tuned[variable.name]:
            bounds = max(low[k], values[k] - reach), min(high[k], values[k] + reach)
            if len(show(values[k])) > _LONG:
                result[k] = shortest(values[k], *bounds)
    return result
