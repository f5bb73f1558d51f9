"""Searches over inputs: for points where something goes wrong, and for proofs that there are none.

An *objective* is a number at each point that should stay at or below a threshold. A search needs
it twice: at points, from compiled models, and as an upper bound on boxes, from enclosures.
First `climb` from a sample. Then `maximize`: an `upper` within the threshold is a proof, and a
`best` above it a counterexample. With neither, the budget ran out.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from fuzzylang.analysis.boxes import Boxes, SearchSpace
from fuzzylang.analysis.cells.budget import Budget, OutOfBudget
from fuzzylang.semantics.intervals import Array, Intervals

_ROUND = 256
"""The fewest boxes that a round divides, if so many are open."""
_PROBED = 48
_TRIED_AXES = 6
_STEPS_A_ROUND = 40_000
_CLIMBERS, _CLIMBING_STEPS = 6, 36
_ASIDE = 1 / 64
"""How much the width of a side counts, if others are preferred."""
_SHORTENED_AXES = 20
_NEWTON_STARTS, _NEWTON_STEPS = 12, 30
_STRIDES = 2.0, 1.0, 0.5, 0.2, 0.03

Objective = Callable[[Array], Array]
"""A value for each column of points. It is never NaN; infinity is the worst there can be."""


class Witness(NamedTuple):
    point: Array
    value: float


_NO_WITNESS = Witness(None, -np.inf)


class Estimate(NamedTuple):
    """An upper bound for each of the boxes. Infinity is always one.

    A bound may answer with smaller boxes that hold the same maxima. `spread` may tell, as
    (axis, box), how much of the uncertainty comes from each side. Where it is NaN, sides are tried.
    """

    boxes: Boxes
    upper: Array
    spread: Array = np.nan

    def take(self, index: Array) -> "Estimate":
        return Estimate(self.boxes[index], self.upper[index], self.spread[:, index])


Bound = Callable[[Boxes], Estimate]
Probe = Callable[[Boxes], tuple[Array, Array]]
"""For each box, a point where the objective is high, and its value there."""


class SearchResult(NamedTuple):
    """The objective is nowhere above `upper`. `best` is the highest point that was met.

    `open_box` is where the bound is highest. It is empty if the search came to an end.
    """

    upper: float
    best: Witness = _NO_WITNESS
    open_box: Boxes | None = None


def _joined(parts: Sequence[Estimate]) -> Estimate:
    boxes, uppers, spreads = zip(*parts, strict=True)
    return Estimate(Boxes.joined(boxes), np.hstack(uppers), np.hstack(spreads))


def probing(objective: Objective) -> Probe:
    """Tries the centre of each box, and its lowest and highest corners."""

    def probe(boxes: Boxes) -> tuple[Array, Array]:
        points = np.hstack([boxes.centres, boxes.low, boxes.high])
        values = objective(points)
        best = values.reshape(3, -1).argmax(0) * len(boxes) + np.arange(len(boxes))
        return points[:, best], values[best]

    return probe


def or_infinity(values: Array) -> Array:
    """NaN becomes infinity, so that a missing value counts as the worst."""
    return np.where(np.isnan(values), np.inf, values)


def centred(
    boxes: Boxes,
    upper: Array,
    wanted: Array,
    objective: Objective,
    slopes_of: Callable[[Boxes, list[str]], Sequence[Intervals]],
    negligible: Array = 0.0,
) -> Estimate:
    """Lowers `upper` in the `wanted` boxes, to the objective at one point plus what slopes add.

    Unlike an enclosure, this closes in on a value that is attained. `slopes_of` gives the
    objective's along some inputs. A rise or a fall up to `negligible` counts as none.
    """

    def gain(slope: Array, width: Array) -> Array:
        return np.where((slope > 0) & (width > 0), slope * width, 0.0)

    axes, chosen = boxes.space.free_numeric, np.flatnonzero(wanted & ~boxes.discrete_sides.any(0))
    if not (axes and len(chosen)):
        return Estimate(boxes, upper)
    slopes = slopes_of(boxes[chosen], [boxes.space.dimensions[k].name for k in axes])
    sides, anchors = np.ix_(np.array(axes), chosen), boxes.low[:, chosen]
    low, high = boxes.low[sides], boxes.high[sides]
    widths = high - low
    rise = gain(np.array([slope.high for slope in slopes]), widths)
    fall = gain(np.array([-slope.low for slope in slopes]), widths)
    # From this point the objective can gain as much towards either end of a side.
    share = np.nan_to_num(1 / (1 + fall / rise), nan=1.0)
    anchors[axes] = np.where(share == 1, high, np.clip(low + share * widths, low, high))
    to_high = gain(rise, (high - anchors[axes]) / widths)
    gains = np.maximum(to_high, gain(fall, (anchors[axes] - low) / widths))
    upper[chosen] = np.fmin(upper[chosen], objective(anchors) + gains.sum(0))
    # Where the objective only rises along a side, its maximum lies at the end of that side.
    negligible = np.broadcast_to(negligible, len(boxes))[chosen]
    rising, falling = fall <= negligible, (rise <= negligible) & (fall > negligible)
    narrowed = Boxes(boxes.space, boxes.low.copy(), boxes.high.copy())
    narrowed.low[sides] = np.where(rising, high, low)
    narrowed.high[sides] = np.where(falling, low, high)
    spread = np.full(boxes.low.shape, np.nan)
    spread[sides] = rise + fall
    return Estimate(narrowed, upper, spread)


def maximize(
    space: SearchSpace,
    bound: Bound,
    probe: Probe,
    threshold: float,
    budget: Budget,
    *,
    best: Witness = _NO_WITNESS,
    gap: float | None = None,
    connected: Collection[int] = (),
    preferred: Collection[int] = (),
) -> SearchResult:
    """Branch and bound: divides boxes until all bounds are at most `threshold`.

    A point above the threshold ends it too, unless there is a `gap`: then it goes on until the
    bound is within that share of the best point, which starts as `best`. It always ends with the
    budget. Along `connected` axes, neighbouring floats stay in one box, so that no step falls
    between two boxes. Of many axes, the `preferred` ones are tried first.
    """

    def goal() -> float:
        """The bound at which a box needs no more division."""
        if gap is None or best.value <= threshold:
            return threshold
        return best.value + gap * abs(best.value) if best.value < np.inf else np.inf

    queue = Estimate(space.whole, np.full(1, np.inf), np.full(space.whole.low.shape, np.nan))
    closed, stuck, weights = -np.inf, [], emphasis(space, preferred or space.free)
    with np.errstate(all="ignore"), suppress(OutOfBudget):
        queue = _estimate(bound, space.whole, queue.upper)
        if queue.upper[0] > goal() and space.cells:
            queue = _estimate(bound, space.cells, queue.upper)
        while gap is not None or best.value <= threshold:
            enough = goal()
            closed = max(closed, queue.upper[queue.upper <= enough].max(initial=-np.inf))
            queue = queue.take(queue.upper > enough)
            if not len(queue.boxes):
                break
            budget.spend(_STEPS_A_ROUND + 4 * len(queue.boxes))
            # Among equal bounds the newest come first, which follows one lead down to a point.
            order = np.argsort(queue.upper, kind="stable")[::-1]
            count = max(_ROUND, len(order) // 8)
            chosen, rest = queue.take(order[:count]), queue.take(order[count:][::-1])
            chosen = _presplit(chosen, connected)
            sides = chosen.boxes.shares(connected) * weights
            final = ~(sides > 0).any(0)
            probed = np.flatnonzero(final | (np.arange(len(final)) < _PROBED))
            points, values = probe(chosen.boxes[probed])
            if values.max() > best.value:
                best = Witness(points[:, values.argmax()], float(values.max()))
            exact = (chosen.boxes.low == chosen.boxes.high).all(0)
            closed = max(closed, values[exact[probed]].max(initial=-np.inf))
            children = _divide(chosen.take(~final), sides[:, ~final], bound, enough, connected)
            stuck.append(chosen.take(final & ~exact))
            queue = _joined([rest, children])
    left = _joined([queue, *stuck])
    upper = max(closed, left.upper.max(initial=-np.inf), best.value)
    sizes = left.boxes.shares().max(0, initial=0.0)
    return SearchResult(float(upper), best, left.boxes[np.lexsort([sizes, -left.upper])[:1]])


def emphasis(space: SearchSpace, preferred: Collection[int]) -> Array:
    """A column of factors on the sides of boxes. It matters only if not all sides can be tried."""
    weights = np.full(space.whole.low.shape, _ASIDE if len(space.free) > _TRIED_AXES else 1.0)
    weights[list(preferred)] = 1.0
    return weights


def find_point(space: SearchSpace, bound: Bound, probe: Probe, budget: Budget) -> Array | None:
    """A point where an objective is above 0, or None with a proof that there is no such point.

    With neither, it raises `OutOfBudget`.
    """
    search = maximize(space, bound, probe, 0.0, budget)
    if search.best.value > 0:
        return search.best.point
    if search.upper > 0:
        raise OutOfBudget
    return None


def _estimate(bound: Bound, boxes: Boxes, known: Array) -> Estimate:
    found = bound(boxes)
    spread = np.full(boxes.low.shape, found.spread)
    return Estimate(found.boxes, np.fmin(found.upper, known), spread)


def _presplit(few: Estimate, connected: Collection[int]) -> Estimate:
    """A round costs nearly the same for one box as for dozens, so a few are divided in advance."""
    while 2 * len(few.boxes) <= _PROBED:
        spread = np.where(few.boxes.shares(connected) > 0, few.spread, 0.0)
        if not (np.isfinite(spread).all() and spread.any(0).all()):
            break
        axes = spread.argmax(0)
        spread[axes, np.arange(len(axes))] /= 2
        few = Estimate(few.boxes.halves(axes, connected), np.tile(few.upper, 2), np.tile(spread, 2))
    return few


def _divide(
    parents: Estimate, sides: Array, bound: Bound, goal: float, connected: Collection[int]
) -> Estimate:
    """Halves each box along the side with the most spread, or else the one that gains most."""
    if not (count := len(parents.boxes)):
        return parents
    spread = np.where(sides > 0, parents.spread, 0.0)
    guided = np.isfinite(spread).all(0) & (spread.max(0) > 0)
    axes = np.argsort(-np.where(guided, spread, sides), axis=0, kind="stable")[:_TRIED_AXES]
    tried = np.take_along_axis(sides, axes, 0) > 0
    tried[1:, guided] = False
    rank, parent = np.nonzero(tried)
    halves = parents.boxes[parent].halves(axes[rank, parent], connected)
    known = np.tile(parents.upper[parent], 2)
    children = _estimate(bound, halves, known)
    # The share of the way to the goal that a half has come. Too little leaves the widest side.
    progress = np.where(children.upper <= goal, 1.0, (known - children.upper) / (known - goal))
    progress = np.where(np.isinf(known) & (children.upper < known), 1.0, np.nan_to_num(progress))
    gains, trial = np.full(tried.shape, -1.0), np.zeros(tried.shape, int)
    gains[rank, parent] = progress.reshape(2, -1).sum(0) + np.where(rank == 0, 0.02, 0.0)
    trial[rank, parent] = np.arange(len(rank))
    kept = trial[gains.argmax(0), np.arange(count)][::-1]
    return children.take(np.column_stack([kept, kept + len(rank)]).ravel())


def highest(objective: Objective, points: Array) -> tuple[Array, Array]:
    """The few points that are worth climbing from, and their values."""
    values = objective(points)
    best = np.argsort(-values, kind="stable")[:_CLIMBERS]
    return points[:, best], values[best]


def climb(
    space: SearchSpace, objective: Objective, starts: Array, threshold: float = 0.0
) -> Witness:
    """The highest point found from the best of the starts, rounded to few digits.

    Rounding never takes a value that is above the threshold below it.
    """
    (points, values), free = highest(objective, starts), space.free
    first = points[:, 0].copy()
    widths = (space.whole.high - space.whole.low)[:, 0]
    moves = np.zeros((len(widths), 2 * len(free)))
    moves[free * 2, range(2 * len(free))] = np.concatenate([widths[free], -widths[free]])
    steps, climber = np.full(len(values), 1 / 8), np.arange(len(values))
    leaps = points.copy()
    for _ in range(_CLIMBING_STEPS if free else 0):
        if values.max() == np.inf or steps.max() < 1e-12:
            break
        offsets = moves[:, None, :] * steps[None, :, None]
        offsets = np.where(space.nominal[..., None], np.sign(offsets), offsets)
        tried = space.clip(np.dstack([points[..., None] + offsets, leaps]).reshape(len(widths), -1))
        found = objective(tried).reshape(len(values), -1)
        # One move a step would never get far along many axes. So next, all that gain are made.
        leaps = points + offsets.sum(-1, where=found[:, :-1] > values[:, None])
        choice = found.argmax(1)
        better = found[climber, choice] > values
        points[:, better] = tried[:, climber * found.shape[1] + choice][:, better]
        values = np.maximum(values, found[climber, choice])
        steps = np.where(better, np.minimum(steps * 2, 0.5), steps / 4)
    return rounded(space, objective, [first, points[:, values.argmax()]], threshold)


def rounded(
    space: SearchSpace,
    objective: Objective,
    points: Sequence[Array],
    threshold: float = 0.0,
    loss: float = 1e-6,
) -> Witness:
    """The highest of the points, with as few digits as keep it nearly as high.

    It may lose the share `loss` of its distance from the threshold.
    """

    def shortened(point: Array, axes: Collection[int], digits: int) -> Array:
        found = point.copy()
        for k in axes:
            if point[k] <= space.last_values[k, 0]:
                found[k] = float(f"{point[k]:.{digits}g}") if digits else 0.0
        return space.clip(found[:, None])

    axes = space.free_numeric
    columns = np.hstack([shortened(x, axes, digits) for digits in range(1, 18) for x in points])
    values = objective(columns)
    top = values.max()
    least = top - loss * abs(top - threshold) if np.isfinite(top - threshold) else top
    choice = np.argmax(values >= least)
    best = Witness(columns[:, choice], float(values[choice]))
    # One coordinate may need many digits that the others can do without.
    for k in axes[:_SHORTENED_AXES] if top > threshold else ():
        x, width = best.point[k], space.whole.high[k, 0] - space.whole.low[k, 0]
        nearly_zero = 0 < abs(x) < width * 1e-6
        if nearly_zero or float(f"{x:.3g}") != x:
            counts = range(0 if nearly_zero else 1, 18)
            columns = np.hstack([shortened(best.point, [k], digits) for digits in counts])
            values = objective(columns)
            if (good := np.flatnonzero(values >= least)).size:
                best = Witness(columns[:, good[0]], float(values[good[0]]))
    return best


def approach(box: Boxes, misses: Callable[[Array], Array], starts: Array) -> Iterator[Array]:
    """Newton's method: batches of points in one box that come ever nearer to some targets.

    `misses` tells how far off points are, as (target, point), in shares of ranges. This also
    reaches targets that no sample would hit, such as a stage's being at one peak. Each batch is
    the one that `misses` was last called with.
    """
    offsets = misses(starts)
    yield starts
    nearest = np.unique(np.linalg.norm(offsets, axis=0), return_index=True)[1][:_NEWTON_STARTS]
    starts, offsets = starts[:, nearest], offsets[:, nearest]
    for _ in range(_NEWTON_STEPS):
        if not (starts.size and offsets.size):
            return
        moves, count = _newton_moves(box, misses, starts, offsets), starts.shape[1]
        tried = np.clip(np.hstack([starts + x * moves for x in _STRIDES]), box.low, box.high)
        found = misses(tried)
        yield tried
        distances = np.linalg.norm(found, axis=0)
        chosen = distances.reshape(-1, count).argmin(0) * count + np.arange(count)
        chosen = chosen[distances[chosen] < 0.9 * np.linalg.norm(offsets, axis=0)]
        starts, offsets = tried[:, chosen], found[:, chosen]


def _newton_moves(
    box: Boxes, misses: Callable[[Array], Array], starts: Array, offsets: Array
) -> Array:
    """For each start, the shortest move that would reach the targets if they were linear."""
    widths = np.where(box.space.nominal, 0.0, box.high - box.low)
    size = np.clip(np.linalg.norm(offsets, axis=0) / 10, 1e-10, 1e-3)
    nudges = np.where(starts + size * widths > box.high, -size, size)
    # As (axis, nudged axis, start), and then (target, nudged axis, start).
    nudged = starts[:, None] + np.eye(len(starts))[..., None] * (nudges * widths)
    moved = misses(nudged.reshape(len(starts), -1)).reshape(-1, *starts.shape)
    slopes = ((moved - offsets[:, None]) / nudges).transpose(2, 0, 1)
    return -(np.linalg.pinv(slopes) @ offsets.T[..., None])[..., 0].T * widths
