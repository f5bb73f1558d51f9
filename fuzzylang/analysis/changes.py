"""How much an output changes between two systems: the largest change found, and a bound on all."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from fuzzylang import model as m
from fuzzylang.analysis import sampling, search
from fuzzylang.analysis.bounds.enclosures import Encloser, SharedBounds
from fuzzylang.analysis.boxes import Boxes, Dimension, SearchSpace, cuts_of
from fuzzylang.analysis.cells import Budget, OutOfBudget, Point
from fuzzylang.analysis.sampling import negligible, point_at, rounding, sample
from fuzzylang.analysis.search import Estimate, Objective, Witness, climb, maximize
from fuzzylang.engine import Evaluation, Model, as_result, compile
from fuzzylang.semantics import Range
from fuzzylang.semantics.arrays import ARRAYS
from fuzzylang.semantics.intervals import Array, Intervals

_GAP = 0.01
"""The search ends when the bound is within this share of the largest change found."""
_STEPS_FOR_STARTS = 10_000_000
_STEPS_A_CURVE = 400_000
"""What it takes to prepare the enclosure of an output's curved term."""
_FEWEST_STARTS = 64
_MISSING_INPUTS = 30
_KEPT_BATCHES = 16

Version = tuple[m.System, m.Output]
ChangedRules = Sequence[tuple[Version, Sequence[int]]]
"""For stages of either system, the indices of the rules that have no equal in the other."""


@dataclass(frozen=True)
class Change:
    """The two values of an output or a score at one input. None is no value."""

    point: Point
    old: float | str | None
    new: float | str | None

    @property
    def size(self) -> float | None:
        """None unless both are numbers."""
        if isinstance(self.old, float) and isinstance(self.new, float):
            return abs(self.new - self.old)
        return None


class RowDifferences:
    """An output's old and new values, row by row. A change of label has a `distance` of 1.

    What rounding can explain has a `size` of 0. `allowance` is the largest such distance that is
    not negligible, or 0.
    """

    def __init__(self, versions: Sequence[Version], old: Array, new: Array) -> None:
        self._old, self._new, self.allowance = old, new, 0.0
        if old.dtype == object:
            had, has = (np.array([label is not None for label in x], bool) for x in (old, new))
            self.size = self.distance = (had & has & (old != new)).astype(float)
        else:
            had, has = ~np.isnan(old), ~np.isnan(new)
            with np.errstate(invalid="ignore"):
                self.distance = np.fmax(abs(new - old), 0.0)
            self.size = np.where(self.distance > _noise(versions, old), self.distance, 0.0)
            forgiven = (self.size == 0) & (self.distance > negligible(*versions[0], old))
            self.allowance = float(self.distance[forgiven].max(initial=0.0))
        self.lost, self.gained = had & ~has, has & ~had

    def change(self, table: Mapping[str, Array], row: int) -> Change:
        old, new = as_result(self._old.item(row)), as_result(self._new.item(row))
        return Change(point_at(table, row), old, new)


@dataclass
class Largest:
    """The largest `change` that was found, and an input at which a value is `lost` or `gained`.

    Within the ranges, and where both sides have a value, no change is above `bound`. It is 0 if
    all are negligible, and None if no bound was proved. `allowance` is the largest change that was
    put down to rounding.

    At `opened`, only the old rules give a value although nothing is missing, and at `closed` only
    the new. A default may hide that.
    """

    change: Change | None = None
    bound: float | None = None
    allowance: float = 0.0
    lost: Change | None = None
    gained: Change | None = None
    opened: Change | None = None
    closed: Change | None = None

    @property
    def differs(self) -> bool:
        return bool(self.change or self.lost or self.gained)


class ModelPair:
    """The old and the new system. The searches of a chain's stages often try the same inputs.

    So it keeps what they give at the latest points, and their `bounds` on the latest boxes.
    """

    def __init__(self, old: m.System, new: m.System) -> None:
        self.systems = old, new
        self.bounds = [SharedBounds(system, _KEPT_BATCHES) for system in self.systems]
        self._known: dict[Hashable, list[Evaluation]] = {}
        self._kept_values = 0

    @cached_property
    def _models(self) -> list[Model]:
        return list(map(compile, self.systems))

    def evaluate(self, space: SearchSpace, points: Array) -> list[Evaluation]:
        key = space, points.tobytes()
        if key not in self._known:
            if self._kept_values > sampling.MOST_VALUES:
                self._known, self._kept_values = {}, 0
            self._kept_values += points.shape[1] * len(self.systems[1].variables)
            table = space.table(points)
            self._known[key] = [
                model.evaluate({v.name: v.centre for v in model.system.inputs} | table)
                for model in self._models
            ]
        return self._known[key]


class ChangeSearch:
    """Runs the old and the new model, and keeps in `largest` the changes that they show."""

    def __init__(self, models: ModelPair, subject: m.Reference) -> None:
        self._models, self._subject, self.largest = models, subject, Largest()
        self._versions = [(system, system.output(subject.variable)) for system in models.systems]
        self._nominal = self._versions[0][1].nominal and not isinstance(subject, m.Score)
        self._space = _common_space(self._versions)
        self._curves = [
            sum(term.curved for term in stage.terms)
            for system, output in self._versions
            for stage in system.chains.stages_through(output)
        ]
        # Roughly. Each curve of an output is integrated across the panels of all the others.
        self._steps_a_row = sum(2 * count**2 for count in self._curves)
        self._steps_a_row += sum(20 + len(system.rules) // 2 for system in models.systems)
        affordable = _STEPS_FOR_STARTS // self._steps_a_row
        self._rows = min(max(affordable, _FEWEST_STARTS), sampling.POINTS)

    def within_ranges(
        self, changed: ChangedRules | None, seeds: Iterable[Point], budget: Budget
    ) -> None:
        """Climb from the peaks of rules and from the seeds, and then bound the rest.

        `changed` is None if the output may differ even where no changed rule fires.
        """
        space, sizes = self._space, partial(self._sizes, self._space)
        starts = [self._peaks(*each) for each in changed or ()]
        starts += [*map(space.coordinates, seeds), *map(self._peaks, self._versions)]
        # The sample is tried by itself, as other stages have the same one.
        tried = np.hstack(starts), sample(space, self._rows)
        best = climb(space, sizes, np.hstack([search.highest(sizes, each)[0] for each in tried]))
        if not (self._nominal and best.value):
            with suppress(OutOfBudget):
                best = self._bound(changed, best, budget)
        self._keep(space, best)

    def beyond_ranges(self) -> None:
        """Try inputs that are out of range and then missing ones, until something differs."""
        wider = self._space.widened(0.5)
        self._keep(wider, climb(wider, partial(self._sizes, wider), sample(wider, self._rows)))
        points = sample(self._space, self._rows // 4)
        old, new = (
            {(v.name, v.default, v.missing_term) for v in x.inputs_of(y)} for x, y in self._versions
        )
        suspects = {name for name, _, _ in old ^ new}
        space = self._space.with_missing()
        for name in sorted(space.index, key=lambda name: name not in suspects)[:_MISSING_INPUTS]:
            if self.largest.differs:
                return
            axis, blanked = space.index[name], points.copy()
            blanked[axis] = space.whole.high[axis]
            sizes = self._sizes(space, blanked)
            self._keep(space, Witness(blanked[:, sizes.argmax()], sizes.max()))

    def _bound(self, changed: ChangedRules | None, best: Witness, budget: Budget) -> Witness:
        """Sets the bound, and gives the largest change, which it may have come upon."""
        space, nominal, largest = self._space, self._nominal, self.largest
        noise = 0.0 if nominal else float(_noise(self._versions, math.inf))

        def compare(points: Array) -> RowDifferences:
            budget.spend(self._steps_a_row * points.shape[1])
            return self._compare(space, points)

        budget.spend(_STEPS_A_CURVE * sum(self._curves))
        enough = max(best.value * (1 + _GAP), noise)
        sides = zip(self._versions, self._models.bounds, strict=True)
        pair = [Encloser(*version, budget, self._subject, shared) for version, shared in sides]
        bound = ChangeBound(pair, changed, lambda x: compare(x).distance, enough)
        probe, gap = search.probing(lambda x: compare(x).size), None if nominal else _GAP
        found = maximize(space, bound, probe, noise, budget, best=best, gap=gap)
        if found.best.value > best.value * (1 + 1e-6):
            best = climb(space, partial(self._sizes, space), found.best.point[:, None])
        upper = max(found.upper, best.value, largest.allowance)
        if nominal:
            largest.bound = None if upper else 0.0
        elif math.isfinite(upper):
            is_negligible = not best.value and upper <= negligible(*self._versions[0], 0.0)
            largest.bound = 0.0 if is_negligible else upper
        return best

    def _keep(self, space: SearchSpace, best: Witness) -> None:
        if best.value:
            point = best.point[:, None]
            self.largest.change = self._compare(space, point).change(space.table(point), 0)

    def _peaks(self, version: Version, rules: Sequence[int] | None = None) -> Array:
        """Of these rules, or else of all. If there are too many, of some spread among them."""
        points = sampling.peaks(*version, self._space, rules)
        return points[:, :: points.shape[1] // self._rows + 1]

    def _sizes(self, space: SearchSpace, points: Array) -> Array:
        return self._compare(space, points).size

    def _compare(self, space: SearchSpace, points: Array) -> RowDifferences:
        values, fired, unfired, rows = [], [], [], points.shape[1]
        subject, name, largest = self._subject, self._subject.variable, self.largest
        evaluations = self._models.evaluate(space, points)
        for system, evaluation in zip(self._models.systems, evaluations, strict=True):
            if isinstance(subject, m.Score):
                table = {v.name: v.centre for v in system.inputs} | space.table(points)
                score = sampling.score_in(system, table, evaluation, subject)
                values.append(np.broadcast_to(score, rows))
                continue
            values.append(np.broadcast_to(evaluation.of(name), rows))
            complete = np.broadcast_to(~evaluation.lacking[name] & ~evaluation.missing, rows)
            fired.append(complete & ~evaluation.unfired[name])
            unfired.append(complete & evaluation.unfired[name])
        found = RowDifferences(self._versions, *values)
        largest.allowance = max(largest.allowance, found.allowance)
        if isinstance(subject, m.Score):  # it has a value wherever its output does
            return found

        def example(mask: Array) -> Change | None:
            # The first rows have the roundest numbers.
            return found.change(space.table(points), int(mask.argmax())) if mask.any() else None

        largest.lost = largest.lost or example(found.lost)
        largest.gained = largest.gained or example(found.gained)
        largest.opened = largest.opened or example(fired[0] & unfired[1])
        largest.closed = largest.closed or example(unfired[0] & fired[1])
        return found


class ChangeBound:
    """An upper bound on the `distance` between two versions in a box, where both have a value.

    Two enclosures are each as wide as their output varies, however alike the two are. So a box
    in which no changed rule fires is set aside, and one whose bound is above `enough` gets a second
    bound: the change at its centre, plus what the difference of the slopes can add. The `pair` are
    the enclosers of the old and the new output, or of one of its scores.
    """

    def __init__(
        self, pair: list[Encloser], changed: ChangedRules | None, distance: Objective, enough: float
    ) -> None:
        self._enclosers, self._distance, self._enough = pair, distance, enough
        self._nominal, self._anywhere = pair[0].is_label, changed is None
        self._shifts = _log_odds_shifts(pair, changed) if changed else None
        shared = {id(each.system): each.shared for each in pair}
        self._changed = [
            (Encloser(system, stage, pair[0].budget, shared=shared[id(system)]), indices)
            for (system, stage), indices in changed or ()
        ]

    def __call__(self, boxes: Boxes) -> Estimate:
        upper, smooth = np.zeros(len(boxes)), np.zeros(len(boxes), bool)
        if len(touched := np.flatnonzero(self._touched(boxes))):
            old, new = (encloser.enclose(boxes[touched]) for encloser in self._enclosers)
            both = ~(old.value.absent | new.value.absent).surely
            upper[touched] = np.where(both, self._between(old.value, new.value), 0.0)
            smooth[touched] = ~(old.jumps | new.jumps | self._nominal)
        wanted = smooth & (upper > self._enough)
        return search.centred(boxes, upper, wanted, self._distance, self._slopes)

    def _slopes(self, boxes: Boxes, along: Sequence[str]) -> list[Intervals]:
        """A distance has no sign, so it may follow the difference either way."""
        old, new = (encloser.enclose(boxes, along).slopes for encloser in self._enclosers)
        return [(new[name] - old[name]).hull(old[name] - new[name]) for name in along]

    def _touched(self, boxes: Boxes) -> Array:
        touched = np.full(len(boxes), self._anywhere)
        for encloser, indices in self._changed:
            if len(rest := np.flatnonzero(~touched)):
                touched[rest] = encloser.activation(boxes[rest], indices).high > 0
        return touched

    def _between(self, old: Intervals, new: Intervals) -> Array:
        if not self._nominal:
            distance = np.maximum(new.high - old.low, old.high - new.low)
            if self._shifts:
                distance = np.minimum(distance, np.maximum(*(_moved(old, x) for x in self._shifts)))
            return np.where(np.isnan(distance), np.inf, distance)
        before, after = (
            np.array(each.output.labels, object)[np.where(x.low == x.high, x.low, 0).astype(int)]
            for each, x in zip(self._enclosers, (old, new), strict=True)
        )
        same_label = (old.low == old.high) & (new.low == new.high) & (before == after)
        return np.where(same_label, 0.0, 1.0)


def _log_odds_shifts(pair: Sequence[Encloser], changed: ChangedRules) -> Range | None:
    """The least and the most that changed votes add to a label's log-odds, if nothing else changed.

    Unlike the enclosures, this does not loosen with the number of inputs.
    """
    versions, score = [(each.system, each.output) for each in pair], pair[0].subject
    if not isinstance(score, m.Score):
        return None
    old, output = versions[0]
    odds, rivals = old.inference(output).odds, set(output.labels) - {score.label}
    only_votes = all(stage.name == output.name for (_, stage), _ in changed)
    if not (odds and rivals and only_votes and all(map(_always_votes, versions))):
        return None
    gains: dict[tuple[str, m.Condition | None, Hashable], float] = defaultdict(float)
    for sign, (system, stage) in zip((-1, 1), versions, strict=True):
        for index, conclusion in system.conclusions(stage):
            rule = system.rules[index]
            terms = tuple(system.variables[x.variable].term(x.term) for x in rule.propositions())
            for label in stage.supported_terms(conclusion):
                gains[label, rule.antecedent, terms] += sign * rule.cf
    least, most = dict.fromkeys(output.labels, 0.0), dict.fromkeys(output.labels, 0.0)
    for (label, condition, _), gain in gains.items():
        least[label] += min(gain, 0.0) if condition else gain
        most[label] += max(gain, 0.0) if condition else gain
    low = least[score.label] - max(most[label] for label in rivals)
    high = most[score.label] - min(least[label] for label in rivals)
    return low * math.log(odds), high * math.log(odds)


def _always_votes(version: Version) -> bool:
    """Whether its votes add up, and one of them fires everywhere."""
    system, output = version
    rules = system.rules_about(output).values()
    return system.is_additive(output) and any(x.cf and not x.antecedent for x in rules)


def _moved(score: Intervals, shift: float) -> Array:
    """The most that a score changes if its log-odds shift. That is where they pass through 0."""
    low, high = (np.log(x) - np.log1p(-x) for x in (score.low, score.high))
    start = np.clip(-shift / 2, low, high)
    return abs(ARRAYS.logistic(start + shift) - ARRAYS.logistic(start))


def _noise(versions: Sequence[Version], size: Any) -> Any:
    """The largest change of a result of this size that rounding can explain."""
    return np.maximum(*(rounding(system, output, size) for system, output in versions))


def _common_space(versions: Sequence[Version]) -> SearchSpace:
    """All that each input can be in either system, if either version reads it."""
    read = {variable.name for system, output in versions for variable in system.inputs_of(output)}
    declared: dict[str, list[tuple[m.System, m.Input]]] = {}
    for system, _ in reversed(versions):
        for variable in system.inputs:
            declared.setdefault(variable.name, []).append((system, variable))

    def dimension(name: str) -> Dimension:
        if labels := [label for _, variable in declared[name] for label in variable.labels]:
            # A missing value needs no place of its own if it is one label on both sides.
            stand_ins = {variable.missing_term for _, variable in declared[name]}
            return replace(Dimension.of_labels(name, labels), missing=len(stand_ins) > 1)
        ends = [end for _, variable in declared[name] for end in variable.bounds]
        cuts = [x for each in declared[name] for x in cuts_of(*each)]
        found = Dimension.of_numbers(name, (min(ends), max(ends)), cuts)
        return replace(found, missing=any(v.missing_term for _, v in declared[name]))

    return SearchSpace(tuple(dimension(name) for name in declared if name in read))
