"""The centroid and the bisector of curved terms, from tables that are made on first use or, for
one row of Gaussians, in closed form."""

import math
from bisect import bisect
from collections.abc import Iterable, Sequence
from functools import cached_property
from math import copysign, erf, erfc, exp, log, sqrt
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from fuzzylang.compiler.kernels.cuts import TermCurves, clipped_areas
from fuzzylang.compiler.targets.python.runtime import LEAST_AREA, Floats, Indices, maximum, minimum
from fuzzylang.compiler.targets.python.runtime.integrator import BatchIntegrator, panel_centroid

TRAPEZOIDS = np.r_[0.5, np.ones(63), 0.5] / 64

LEANING = TRAPEZOIDS * np.linspace(-0.5, 0.5, 65)

# What each second difference may cost, as a share of the panel. A term that is clipped very low
# rises in a step, which shows in two of them, or at an end in one. The last two reach into the
# next panel.
BEND_ERRORS = np.r_[2, np.ones(61), 2, 0, 0] / 256

# Tables run over sqrt(-log level), in which a curve's width is nearly straight, down to this level.
LOWEST_LEVEL = 1e-19

# A row whose levels are all below this is integrated on its own.
LOWEST_TOP = 1e-11

# The area of exp(-z²) from 0 on, and the place up to which it has a given share of its whole area.
HALF_AREA = sqrt(math.pi) / 2
QUANTILE = NormalDist(0, sqrt(0.5)).inv_cdf

Numbers = Sequence[float]


def trapezoid_error(y: Floats) -> Floats:
    """A bound for each panel of 65 heights, per unit of its width."""
    bounds: Floats = np.abs(np.diff(y.ravel(), 2, append=[0, 0])).reshape(y.shape) @ BEND_ERRORS
    return bounds


class PanelHeights(NamedTuple):
    """Panels as shares of the span, and each term's heights in them.

    `coarse` has the heights just inside each panel's two ends, their mean, and the mean over the
    panel; `fine` has the heights at 65 places.
    """

    starts: Floats
    widths: Floats
    coarse: Floats
    fine: Floats


class BatchEnvelope(BatchIntegrator):
    """Terms clipped or scaled, and joined by max. In most panels one curve is on top throughout,
    and its tabulated mean gives the area. Panels with a corner are sampled finely, and the rare row
    for which that is not enough gets adaptive panels."""

    @cached_property
    def grid(self) -> PanelHeights:
        cuts = self.smooth_cuts(64, 2e-5)
        probed = self.probe(cuts, 65)
        simpson = np.r_[1, np.tile([4, 2], 31), 4, 1] / 192
        mean = np.tensordot(simpson, probed, 1)
        first, last = self.inside_ends(cuts)
        return PanelHeights(
            (cuts[:-1] - self.low) / self.span,
            np.diff(cuts) / self.span,
            np.concatenate([first, last, (first + last) / 2, mean], axis=1),
            probed.transpose(1, 2, 0).copy(),
        )

    def _highest(self, levels: Floats, heights: Iterable[Floats]) -> Floats:
        implied = map(self.imply, levels[..., None], heights)
        top = next(implied)
        for each in implied:
            np.maximum(top, each, out=top)
        return top

    def _finely(self, levels: Floats, panels: Indices) -> Floats:
        return self._highest(levels, (y.take(panels, axis=0) for y in self.grid.fine))

    def _solve(self, levels: Floats) -> tuple[Floats, Floats]:
        """Each row's result as a share of the span, and a bound on its error."""
        starts, widths, coarse, _ = self.grid
        count = levels.shape[1]
        highest = self._highest(levels, coarse)
        first, last, between, mean = highest.reshape(count, 4, -1).swapaxes(0, 1)
        # Taking the mean and taking the highest commute only if one curve is highest at both ends.
        bent = np.abs(first + last - 2 * between) > 1e-14 * between
        rows, panels = np.divmod(np.flatnonzero(bent), len(starts))
        y = self._finely(levels[:, rows], panels)
        areas = mean * widths
        areas[rows, panels] = y @ TRAPEZOIDS * widths[panels]
        area = areas.sum(axis=1)
        error = np.bincount(rows, trapezoid_error(y) * widths[panels], count) + 1e-8 * area
        if self.defuzzify is panel_centroid:
            leaning = (last - first) / 12
            leaning[rows, panels] = y @ LEANING
            moment = areas @ (starts + widths / 2) + leaning @ widths**2
            return moment / area, np.where(area > LEAST_AREA, error / area, np.inf)
        return self._halve(levels, areas, error)

    def _halve(self, levels: Floats, areas: Floats, error: Floats) -> tuple[Floats, Floats]:
        starts, widths, _, _ = self.grid
        each, up_to, area = np.arange(len(areas)), areas.cumsum(axis=1), areas.sum(axis=1)
        panel = (up_to[:, :-1] < area[:, None] / 2).sum(axis=1)
        own, left_over = areas[each, panel], area / 2 - (up_to - areas)[each, panel]
        y = self._finely(levels, panel)
        cells = (y[:, 1:] + y[:, :-1]).cumsum(axis=1)
        wanted = left_over / own * cells[:, -1]
        k = (cells[:, :-1] < wanted[:, None]).sum(axis=1)
        y0, y1, cell = y[each, k], y[each, k + 1], widths[panel] / 64
        place = starts[panel] + cell * (k + 1 - (cells[each, k] - wanted) / (y0 + y1))
        within_panel = trapezoid_error(y) * widths[panel] + cell * np.abs(y1 - y0) / 8
        bound = (error / 2 + within_panel) / minimum(y0, y1)
        # At the very end of a panel, the next area may lie across a gap.
        clear = (minimum(left_over, own - left_over) > error) & (area > LEAST_AREA)
        return place, np.where(clear, bound, np.inf)

    def of_batch(self, levels: Sequence[Floats] | Floats) -> Floats:
        stacked, step = np.array(levels), max(8, 12_000 // len(self.grid.starts))
        parts = (stacked[:, k : k + step] for k in range(0, stacked.shape[1], step))
        place, error = np.concatenate([self._solve(part) for part in parts], 1)
        values: Floats = self.low + self.span * place
        if len(unsure := np.flatnonzero(~(error < 16 * self.tolerance))):
            values[unsure] = super().of_batch(stacked[:, unsure])
        return values


class GaussianEnvelope(BatchEnvelope):
    """A term has a mean, a width and a height, and is `height * exp(-z²)` at z widths from its
    mean. Places are shares of the span. Terms are `clipped` only for a bisector, at heights of 1.

    A Gaussian is above a wider one on a single interval. So the terms are laid over each other
    from the widest to the narrowest, each on the interval where it is above all before it.
    """

    def __init__(self, gaussians: Sequence[Numbers], **others: Any) -> None:
        super().__init__(**others)
        self.share = gaussian_centroid if self.defuzzify is panel_centroid else gaussian_bisector
        pair = crossings if self.clipped else log_ratio
        order = sorted(range(len(gaussians)), key=lambda k: -gaussians[k][1])
        self.layers = [
            (k, gaussians[k], [(j, pair(gaussians[k], gaussians[j])) for j in order[:rank]])
            for rank, k in enumerate(order)
        ]

    def of_row(self, levels: Numbers) -> float:
        share = self.share(*self._pieces(levels)) if any(levels) else math.nan
        return super().of_row(levels) if share is None else self.low + self.span * share

    def _pieces(self, levels: Numbers) -> tuple[Numbers, Sequence[Numbers]]:
        """Where each piece of the set ends, and its term's mean, width, scale and flat widths."""
        ends, tops = [1.0], [(0.0, 1.0, 0.0, 0.0)]
        # A depth is -log(level). For a clipped term it is the root: how many widths are flat.
        clipped, depths = self.clipped, [1e4] * len(levels)
        for k, (mean, width, height), pairs in self.layers:
            if not (level := levels[k] * height) > 0.0:
                continue
            depths[k] = depth = sqrt(abs(log(level))) if clipped else -log(level)
            left, right = -mean, 1.0 - mean
            for j, pair in pairs:
                if clipped:
                    first, last, apart, wide = pair
                    if depth <= depths[j]:  # it is also above wherever it exceeds the other's level
                        reach = width * depths[j]
                        first = first if first < -reach else -reach
                        last = last if last > reach else reach
                    elif apart > 0.0:  # it is not above where the other exceeds its level
                        first = first if first > wide * depth - apart else wide * depth - apart
                    else:
                        last = last if last < -wide * depth - apart else -wide * depth - apart
                else:
                    a, b, c = pair
                    c += depths[j] - depth
                    if (discriminant := b * b + a * c) <= 0.0:
                        break
                    root = b + copysign(sqrt(discriminant), b)
                    first, last = (-c / root, root / a) if root > 0.0 else (root / a, -c / root)
                left, right = first if first > left else left, last if last < right else right
                if left >= right:
                    break
            else:
                left, right = mean + left, mean + right
                start, stop = bisect(ends, left, 0, len(ends) - 1), bisect(ends, right)
                top = (mean, width, 1.0, depth) if clipped else (mean, width, level, 0.0)
                ends[start:stop], tops[start:stop] = (left, right), (tops[start], top)
        return ends, tops


def log_ratio(term: Numbers, wider: Numbers) -> Numbers:
    """At u from its mean, the term is exp(c + 2bu - au²) times the wider one, heights aside."""
    apart, steepness = term[0] - wider[0], wider[1] ** -2
    return max(term[1] ** -2 - steepness, 1e-100), apart * steepness, apart**2 * steepness


def crossings(term: Numbers, wider: Numbers) -> Numbers:
    """Where the two cross, from the term's mean; how far apart they are, and the other's width."""
    apart, width, wide = term[0] - wider[0], term[1], wider[1]
    places = -apart * width / (wide + width), apart * width / (wide - width + 1e-100)
    return *sorted(places), apart, wide


def gaussian_centroid(ends: Numbers, tops: Sequence[Numbers]) -> float | None:
    start = area = moment = 0.0
    for end, (mean, width, scale, _) in zip(ends, tops):  # noqa: B905, as `strict` is slow
        if end > start:
            a, b, start = (start - mean) / width, (end - mean) / width, end
            own = scale * width * HALF_AREA * (erf(b) - erf(a))
            area += own
            moment += own * mean + scale * width * width * 0.5 * (exp(-a * a) - exp(-b * b))
    return moment / area if area > LEAST_AREA else None


def gaussian_bisector(ends: Numbers, tops: Sequence[Numbers]) -> float | None:
    """None where the set is so low at its bisector that it may lie in a gap."""
    start = area = 0.0
    up_to, pieces = [], []
    for end, (mean, width, scale, flat) in zip(ends, tops):  # noqa: B905
        if end > start:
            level, tail = exp(-flat * flat), erfc(flat)
            before = area_from_mean((start - mean) / width, flat, level, tail)
            up_to.append(area)
            pieces.append((before, mean, width, scale, flat, level, tail))
            after = area_from_mean((end - mean) / width, flat, level, tail)
            area, start = area + scale * width * (after - before), end
    if not area > LEAST_AREA:
        return None
    k = bisect(up_to, area / 2) - 1
    before, mean, width, scale, flat, level, tail = pieces[k]
    wanted = before + (area / 2 - up_to[k]) / (scale * width)
    if (on_flank := abs(wanted) - level * flat) > 0.0:
        z = copysign(QUANTILE(max((tail - on_flank / HALF_AREA) / 2, 1e-300)), wanted)
    else:
        z = wanted / level
    return mean + width * z if scale * min(exp(-z * z), level) > 1e-5 * area else None


def area_from_mean(z: float, flat: float, level: float, tail: float) -> float:
    """Under exp(-z²), clipped at the `level` that it has at `flat`, where erfc is `tail`."""
    if z > flat:
        return level * flat + HALF_AREA * (tail - erfc(z))
    return level * z if z >= -flat else HALF_AREA * (erfc(-z) - tail) - level * flat


class AreaTables(NamedTuple):
    """Area and moment per unit of level; `starts[term, higher terms as bits]` leads into them."""

    steps_per_unit: float
    starts: Indices
    areas: Floats
    moments: Floats


class BatchClippedCurves:
    """What a clipped term adds to the union depends only on its level and on which terms are
    clipped higher; under `sum`, on its level alone. Where tables of that would be too large or
    too coarse, the set is integrated row by row instead."""

    def __init__(self, integrator: BatchIntegrator) -> None:
        self.integrator, self.summed = integrator, integrator.aggregation == "sum"
        self.members: list[int] = integrator.members.tolist()

    @cached_property
    def tables(self) -> AreaTables | None:
        count = max(self.members) + 1
        return area_tables(self.integrator, count, self.summed, self.integrator.tolerance)

    def of_batch(self, levels: Sequence[Floats]) -> Floats:
        integrator, tables = self.integrator, self.tables
        if tables is None:
            return integrator.of_batch(levels)
        count = len(levels[0])
        higher = np.zeros((len(levels), count), np.uint16)
        for k in range(0 if self.summed else len(levels)):
            for j in range(k):
                above = (levels[j] >= levels[k]).astype(np.uint16)
                higher[k] += above << j
                higher[j] += (above ^ 1) << k
        area, moment, top = np.zeros((3, count))
        for term, level, others in zip(self.members, levels, higher, strict=True):
            np.maximum(top, level, out=top)
            place = np.sqrt(np.log(maximum(level, LOWEST_LEVEL)) * -(tables.steps_per_unit**2))
            step = np.floor(place)
            after = (place - step) * level
            before = level - after
            at = step.astype(np.intp) + tables.starts[term].take(others, mode="clip")
            for total, table in (area, tables.areas), (moment, tables.moments):
                total += table.take(at, mode="clip") * before
                total += table[1:].take(at, mode="clip") * after
        value: Floats = integrator.low + integrator.span * moment / area
        faint = np.flatnonzero((top > 0) & (top < LOWEST_TOP))
        if len(faint):
            value[faint] = integrator.of_batch([level[faint] for level in levels])
        return value

    @cached_property
    def _plain_tables(self) -> tuple[float, list[list[int]], Sequence[float], Sequence[float]]:
        assert self.tables
        unit, starts, areas, moments = self.tables
        return -(unit**2), starts.tolist(), areas.data, moments.data

    def of_row(self, levels: Sequence[float]) -> float:
        ranked = sorted(zip(levels, self.members, strict=False), reverse=True)
        if not ranked[0][0]:
            return math.nan
        if ranked[0][0] < LOWEST_TOP or self.tables is None:
            return self.integrator.of_row(levels)
        scale, starts, areas, moments = self._plain_tables
        area = moment = 0.0
        higher, overlapping = 0, not self.summed
        for level, term in ranked:
            if level < LOWEST_LEVEL:
                break
            place = sqrt(log(level) * scale)
            step = int(place)
            after = (place - step) * level
            before = level - after
            at = starts[term][higher] + step
            area += areas[at] * before + areas[at + 1] * after
            moment += moments[at] * before + moments[at + 1] * after
            higher += overlapping << term
        return self.integrator.low + self.integrator.span * moment / area if area else math.nan


def curve_samples(curves: TermCurves, tolerance: float) -> tuple[Floats, Floats, Floats]:
    """Places as shares of the span, their weights, and each term's heights at them."""
    cuts = curves.first_cuts(tolerance)
    for _ in range(24):  # follow each tail down, for the lowest levels
        y = maximum(curves.probe(cuts), LOWEST_LEVEL)
        steep = (y.max(axis=0) > 8 * y.min(axis=0)).any(axis=0)
        cuts = np.union1d(cuts, ((cuts[1:] + cuts[:-1]) / 2)[steep])
    count = 128
    widths = np.diff(cuts)[:, None] / count
    nodes = np.arange(count) + 0.5 + (np.arange(count) % 2 - 0.5) * (2 / sqrt(3) - 1)
    x = (cuts[:-1, None] + widths * nodes).ravel()  # two-point Gauss rules, side by side
    weights = widths.repeat(count) / curves.span
    return (x - curves.low) / curves.span, weights, np.array(curves.terms(x))


def layers_of(heights: Floats, summed: bool) -> tuple[list[int], list[tuple[Floats, Floats]]]:
    """Groups of terms, as bits, and between which heights exactly that group lies above."""
    if summed:
        return [1 << k for k in range(len(heights))], [(0 * y, y) for y in heights]
    order = np.argsort(-heights, axis=0)
    ranked = np.vstack([np.take_along_axis(heights, order, axis=0), 0 * heights[0]])
    bits = (1 << order).cumsum(axis=0)
    groups = np.unique(bits[ranked[:-1] > maximum(ranked[1:], LOWEST_LEVEL)]).tolist()
    layers = []
    for group in groups:
        rank = group.bit_count() - 1
        here = bits[rank] == group
        layers.append((ranked[rank + 1] * here, ranked[rank] * here))
    return groups, layers


def area_tables(
    curves: TermCurves, count: int, summed: bool, tolerance: float
) -> AreaTables | None:
    """For so many terms. None if the tables would be too large or too coarse."""
    if count > (60 if summed else 13):
        return None
    with np.errstate(all="ignore"):
        x, weights, heights = curve_samples(curves, tolerance)
        if heights.max(axis=1).min() < LOWEST_TOP:  # a term that lies far outside the range
            return None
        groups, layers = layers_of(heights, summed)
        # A term adds the layers that it is in and that no higher term is in.
        higher = np.arange(1 if summed else 1 << count)[:, None]
        bits = np.array(groups)
        adds = np.array([(bits >> k & 1 == 1) & (bits & higher == 0) for k in range(count)])
        packed = np.packbits(adds.reshape(-1, len(groups)), axis=1)
        _, firsts, inverse = np.unique(packed, axis=0, return_index=True, return_inverse=True)
        kinds = adds.reshape(-1, len(groups))[firsts].astype(float)
        which = inverse.reshape(count, -1)
        for steps in (2048, 4096, 8192, 16384):
            if steps * len(kinds) > 1 << 22:
                break
            # Twice as many steps as are kept, to measure the error halfway between them.
            unit = steps / sqrt(-log(LOWEST_LEVEL))
            levels = np.exp(-((np.arange(2 * steps + 3) / (2 * unit)) ** 2))
            sums = [clipped_sums(levels, x, weights, *layer) for layer in layers]
            areas, moments = kinds @ np.array(sums).swapaxes(0, 1) / levels
            error = np.abs(areas[:, 1::2] - (areas[:, :-1:2] + areas[:, 2::2]) / 2)
            error *= minimum(levels[1::2] / LOWEST_TOP, 1)
            worst = np.array([error[np.unique(own)].max(axis=0) for own in which])
            if (worst <= 8 * tolerance * areas[which[:, 0], 1::2]).all():
                kept = areas[:, ::2].ravel(), moments[:, ::2].ravel()
                return AreaTables(unit, which * (steps + 2), *kept)
    return None


def clipped_sums(
    levels: Floats, x: Floats, weights: Floats, bottom: Floats, top: Floats
) -> list[Floats]:
    """The area and the moment of the layer between two curves, clipped at each level."""
    inside = top > bottom
    heights = np.concatenate([top[inside], bottom[inside]])
    signed, places = np.concatenate([weights[inside], -weights[inside]]), np.tile(x[inside], 2)
    return [clipped_areas(levels, heights, weight) for weight in (signed, signed * places)]
