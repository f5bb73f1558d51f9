"""The inputs at which a model is tried, and how far apart its results may be by rounding."""

import math
from collections.abc import Iterable, Mapping
from decimal import ROUND_CEILING, Context
from functools import cache
from typing import Any

import numpy as np

from fuzzylang import model as m
from fuzzylang.analysis.boxes import Boxes, SearchSpace, combinations
from fuzzylang.analysis.cells.local import Point
from fuzzylang.engine import Evaluation, Trace
from fuzzylang.semantics.arrays import Column
from fuzzylang.semantics.intervals import Array

POINTS = 4096
MOST_VALUES = 4_000_000
"""With hundreds of inputs, this limit on a table's size takes the place of the one on points."""
_LAST_DIGITS = 1e-13
_SCORES = 0.0, 1.0


def sample(space: SearchSpace, count: int = POINTS, seed: int = 0) -> Array:
    """The same points in every run: combinations of cuts, corners, and points in between.

    If inputs may be missing, a quarter as many points follow, each of which lacks one or a few.
    """
    if not space.free:
        return space.whole.low
    count = min(count, MOST_VALUES // len(space.dimensions))
    random = np.random.RandomState(seed)  # its stream is the same in every NumPy release
    cuts, low, high = [each.cuts for each in space.dimensions], space.whole.low, space.last_values

    def draw(size: int) -> Array:
        return random.random_sample((len(cuts), size))

    def on_cuts(size: int) -> Array:
        return np.array([random.choice(each, size) for each in cuts])

    few = math.prod(map(len, cuts)) <= count // 2
    crossings = combinations(cuts) if few else on_cuts(count // 2)
    corners: Array = np.where(draw(min(count // 8, 4 << len(space.free))) < 0.5, low, high)
    size = count - crossings.shape[1] - corners.shape[1]
    between = low + draw(size) * (high - low)
    between = np.where(space.nominal | (draw(size) < 0.15), on_cuts(size), between)
    points = np.clip(np.hstack([crossings, corners, between]), low, high) + 0.0
    if not (optional := [k for k, each in enumerate(space.dimensions) if each.missing]):
        return points
    copies = points[:, random.permutation(count)[: count // 4]]
    lacking = draw(count // 4) < 0.5 / len(optional)
    lacking[random.choice(optional, count // 4), np.arange(count // 4)] = True
    lacking &= space.whole.high > high
    return np.hstack([points, np.where(lacking, space.whole.high, copies)])


def scatter(box: Boxes, count: int) -> Array:
    """Points drawn evenly from one box, the same in every run."""
    shares = np.random.RandomState(0).random_sample((len(box.low), count))
    return box.space.clip(box.low + shares * (box.high - box.low))


def peaks(
    system: m.System, output: m.Output, space: SearchSpace, rules: Iterable[int] | None = None
) -> Array:
    """For each rule behind the output, a point of the space where its terms are highest.

    `rules` are the indices of those to take instead.
    """

    @cache
    def best_place(name: str, term_name: str, negated: bool) -> float:
        dimension = space.dimensions[space.index[name]]
        term = system.variables[name].term(term_name)
        if dimension.labels:
            labels = enumerate(dimension.labels)
            return next((k for k, label in labels if (label == term_name) != negated), 0)
        if term.missing and dimension.missing and not negated:
            return dimension.last_place
        places = m.knots_within([term], (dimension.cuts[0], dimension.cuts[-1]))
        return (min if negated else max)(places, key=term.membership)

    def places(condition: m.Condition, negated: bool, alternative: int) -> dict[int, float]:
        core, modifiers = condition.split_modifiers()
        negated ^= m.negates(modifiers)
        if isinstance(core, m.Is):
            if not isinstance(system.variables[core.variable], m.Input):
                return {}
            return {space.index[core.variable]: best_place(core.variable, core.term, negated)}
        parts = core.children
        if isinstance(core, m.Or) != negated:
            parts = (parts[alternative % len(parts)],)
        return {k: x for part in parts for k, x in places(part, negated, alternative).items()}

    if rules is None:
        rules = system.rules_about(*system.chains.stages_through(output))
    found: dict[tuple[tuple[int, float], ...], None] = {}
    for index in dict.fromkeys(rules):
        if condition := system.rules[index].antecedent:
            simple = all(isinstance(part, m.Is) for part in m.conjuncts(condition))
            for alternative in range(1 if simple else 4):
                found[tuple(places(condition, False, alternative).items())] = None
    points = np.repeat(space.whole.centres, len(found), axis=1)
    for column, peak in enumerate(found):
        for axis, x in peak:
            points[axis, column] = x
    return points


def point_at(table: Mapping[str, Column], row: int) -> Point:
    return {name: column[row : row + 1].item() for name, column in table.items()}


def score_in(
    system: m.System, table: Mapping[str, Any], evaluation: Evaluation, score: m.Score
) -> Column:
    """An evaluation has no scores, and a model gives none of an `internal`."""
    output = system.output(score.variable)
    scores = Trace(system, [output], table, lambda _: evaluation).scores(output)
    return scores[output.term_index[score.label]]


def rounding(system: m.System, output: m.Output, size: Any) -> Any:
    """How far apart two results of about this size may be and still count as one.

    A range far wider than the results does not loosen it. A later stage is no more accurate than
    those before it. An output with labels stands for its scores.
    """
    low, high = output.range or _SCORES
    return system.worst_accuracy[output.name] * np.minimum(high - low, np.maximum(abs(size), 1.0))


def negligible(system: m.System, output: m.Output, size: Any) -> Any:
    """The part of `rounding` that only touches the last digits, and that no verdict mentions."""
    low, high = output.range or _SCORES
    last_digits = _LAST_DIGITS * np.maximum(abs(size), min(high - low, 1.0))
    return np.minimum(last_digits, rounding(system, output, size))


def rounded_up(bound: float, digits: int) -> float:
    """To so many digits. What lies beyond the ninth is only rounding."""
    return float(Context(prec=digits, rounding=ROUND_CEILING).create_decimal(f"{bound:.9g}"))
