"""Defuzzifiers that need no integration: of a polygon's corners, and of the terms' tops."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fuzzylang.compiler.targets.python.runtime import LEAST_AREA, TIE, Floats, maximum, minimum


class BatchPolygon:
    """Straight terms that are clipped or scaled and joined by max, or scaled and summed.

    A slab is a start, an end, and for each term in it the term's index and two heights. Clipped
    terms do not cross inside a slab, and come from the highest to the lowest.
    """

    def __init__(self, defuzzifier: str, implication: str, aggregation: str, slabs: Any) -> None:
        self.clipped, self.summed = implication == "min", aggregation == "sum"
        self.shares = self._centroids if defuzzifier == "centroid" else self._bisectors
        self.low, self.span = float(slabs[0][0]), float(slabs[-1][1] - slabs[0][0])
        depth = max(len(lines) for _, _, lines in slabs)
        padded = [[*lines, *[(0, 0.0, 0.0)] * (depth - len(lines))] for _, _, lines in slabs]
        terms, self.before, self.after = np.array(padded).T[..., None]
        self.lowest = minimum(self.before, self.after)
        self.highest = maximum(self.before, self.after)
        self.taper = 0.5 / maximum(self.highest - self.lowest, 1e-300)
        self.terms = terms[..., 0].astype(np.intp)
        # Places are shares of the span from here on.
        starts, ends = np.array([slab[:2] for slab in slabs]).T[..., None]
        self.starts, self.widths = (starts - self.low) / self.span, (ends - starts) / self.span

    def _corners(self, level: Floats, before: Floats, after: Floats) -> tuple[Floats, Floats]:
        """How far through its slab each corner is, and its height, from the slab's lines."""
        pairs = [(k, j) for k in range(len(level)) for j in range(k + 1)]
        if self.clipped:
            rise = after - before
            cuts = [(level[j] - before[k]) / rise[k] for k, j in pairs]
        else:
            before, after = level * before, level * after
            rise = after - before
            gaps = [(before[k] - before[j], after[k] - after[j]) for k, j in pairs if j < k]
            cuts = [first / (first - last) for first, last in gaps if not self.summed]
        t = np.zeros((len(cuts) + 2, *level.shape[1:]))
        for count, cut in enumerate(cuts, 1):
            t[count] = np.fmax(cut, t[0])  # also where lines that never meet gave NaN
            t[count] = minimum(t[count], 1.0)
            for k in range(count, 1, -1):  # an insertion sort, on all slabs and rows at once
                t[k - 1], t[k] = minimum(t[k - 1], t[k]), maximum(t[k - 1], t[k])
        t[-1] = 1.0
        lines = before[:, None] + rise[:, None] * t
        if self.clipped:
            # A corner at the foot of a line that is clipped very low can round onto the foot.
            lines += 4e-16 * (before + after)[:, None]
            lines = minimum(lines, level[:, None])
        return t, lines.sum(axis=0) if self.summed else lines.max(axis=0)

    def of_batch(self, levels: Sequence[Floats]) -> Floats:
        stacked = np.array(levels)
        step = max(16, 16384 // len(self.starts))
        parts = [self.shares(stacked[:, k : k + step]) for k in range(0, stacked.shape[1], step)]
        return self.low + self.span * np.concatenate(parts)

    def _centroids(self, levels: Floats) -> Floats:
        """As shares of the span."""
        t, y = self._corners(levels[self.terms], self.before, self.after)
        run, sides = t[1:] - t[:-1], y[1:] + y[:-1]
        areas = (run * sides).sum(axis=0) * self.widths
        moments = (run * (sides * (3 * t[:-1] + run) + run * y[1:])).sum(axis=0) * self.widths
        area = areas.sum(axis=0)
        moment = (areas * self.starts + moments * (self.widths / 3)).sum(axis=0)
        return np.where(area > LEAST_AREA, moment / area, np.nan)

    def _mean_heights(self, level: Floats) -> Floats:
        if not self.clipped:
            t, y = self._corners(level, self.before, self.after)
            traced: Floats = ((t[1:] - t[:-1]) * (y[1:] + y[:-1])).sum(axis=0) / 2
            return traced
        # Each line adds the layer between its own level and the highest level before it.
        reached = level.copy()
        for k in range(1, len(level)):
            np.maximum(reached[k - 1], level[k], out=reached[k])
        top = minimum(reached, self.highest)
        bottom = np.zeros(top.shape)
        bottom[1:] = minimum(reached[:-1], self.highest[1:])
        under, over = maximum(bottom - self.lowest, 0.0), maximum(top - self.lowest, 0.0)
        mean: Floats = (top - bottom - (over - under) * ((over + under) * self.taper)).sum(axis=0)
        return mean

    def _bisectors(self, levels: Floats) -> Floats:
        level = levels[self.terms]
        in_slab = self._mean_heights(level) * self.widths
        up_to = in_slab.cumsum(axis=0)
        half, rows = up_to[-1] / 2, np.arange(levels.shape[1])
        slab = (up_to[:-1] < half * (1 - TIE)).sum(axis=0)
        later = (up_to[:-1] <= half * (1 + TIE)).sum(axis=0)
        start, width = self.starts.take(slab), self.widths.take(slab)
        chosen = slab * len(rows) + rows
        t, y = self._corners(
            level.reshape(len(level), -1).take(chosen, axis=1),
            self.before[..., 0].take(slab, axis=1),
            self.after[..., 0].take(slab, axis=1),
        )
        areas = (t[1:] - t[:-1]) * (y[1:] + y[:-1]) * (width / 2)
        left_over = areas[::-1].cumsum(axis=0)[::-1] - (up_to.take(chosen) - half)
        piece = (left_over[1:] > 0).sum(axis=0) * len(rows) + rows
        t0, y0, t1, y1 = (part.take(piece) for part in (t, y, t[1:], y[1:]))
        share = minimum(maximum(left_over.take(piece) / areas.take(piece), 0.0), 1.0)
        y0 /= y0 + y1
        along = share / (y0 + np.sqrt(y0 * y0 + share * (1 - 2 * y0)))
        inside = start + width * (t0 + np.fmax(along, 0) * (t1 - t0))
        # Where half of the area ends with a slab, any place up to the next area would do.
        value = np.where(later > slab, (start + width + self.starts.take(later)) / 2, inside)
        return np.where(half > LEAST_AREA, value, np.nan)


class BatchMaxima:
    """Each top is a height and the ends of its interval. Tops shorter than `least` are points, and
    those no higher than `faintest` count as none."""

    def __init__(
        self, defuzzifier: str, least: float, faintest: float, bounds: tuple[float, float]
    ) -> None:
        self.which, self.least, self.faintest, self.bounds = defuzzifier, least, faintest, bounds

    def of_batch(self, *tops: Sequence[Floats] | Floats) -> Floats:
        which, least = self.which, self.least
        heights, lefts, rights = np.array(tops).swapaxes(0, 1)
        highest = heights.max(axis=0)
        tied = heights >= highest * (1 - TIE)
        first = np.where(tied, lefts, np.inf).min(axis=0)
        last = np.where(tied, rights, -np.inf).max(axis=0)
        value = {"smallest_of_maximum": first, "largest_of_maximum": last}.get(
            which, (first + last) / 2
        )
        if which == "largest_magnitude_of_maximum":
            first, last = first.clip(*self.bounds), last.clip(*self.bounds)
            value = np.where(last > least - first, last, first)
        elif which == "smallest_magnitude_of_maximum":
            nearest = maximum(lefts, minimum(rights, 0.0)).clip(*self.bounds)
            below = np.where(tied & ~(nearest > 0), nearest, -np.inf).max(axis=0)
            above = np.where(tied & (nearest > 0), nearest, np.inf).min(axis=0)
            value = np.where(above < -below - least, above, below)
        several = np.flatnonzero((tied.sum(axis=0) > 1) & (highest > self.faintest))
        if which == "mean_of_maximum" and len(several):
            # Sorted apart, the ends still describe the same union. Untied tops shrink to its start.
            start, tied = first[several], tied[:, several]
            lefts = np.sort(np.where(tied, lefts[:, several] - start, 0.0), axis=0)
            rights = np.sort(np.where(tied, rights[:, several] - start, 0.0), axis=0)
            apart = lefts[1:] > rights[:-1] + least
            points = (lefts[1:] * apart).sum(axis=0) / (1 + apart.sum(axis=0))
            lefts[1:] = maximum(lefts[1:], rights[:-1])
            length = (rights - lefts).sum(axis=0)
            centre = ((rights - lefts) / length * (rights + lefts)).sum(axis=0) / 2
            value[several] = start + np.where(length > least, centre, points)
        return np.where(highest > self.faintest, value, np.nan)
