"""Defuzzification of any terms under any operators, by adaptive refinement or by a fixed rule."""

from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from fuzzylang.compiler.kernels.cuts import (
    INTERPOLATION,
    MOST_PANELS,
    PROBE_PLACES,
    TermCurves,
    simpson_error,
    subdivided,
)
from fuzzylang.compiler.targets.python.runtime import LEAST_AREA, TIE, Floats, Indices, Mask, where
from fuzzylang.semantics.precision import DOUBLE

SLIVER = DOUBLE.sliver
SUM_TIE = DOUBLE.sum_tie

# The Gauss-Lobatto-Kronrod rule. It has nodes at both ends, so no steep tail hides between them.
# Those two lie a little inside, on the panel's own side of a vertical edge.
NODES = np.array([-1 + 1e-9, -((2 / 3) ** 0.5), -(0.2**0.5), 0, 0.2**0.5, (2 / 3) ** 0.5, 1 - 1e-9])

# From a panel's start and width to its nodes.
TO_NODES = np.array([np.ones(7), (1 + NODES) / 2])

# From the heights at the nodes to their Legendre coefficients, and on to the area and the moment
# of a panel from 0 to 1 and two measures of the error. One alone could vanish by chance.
SERIES = np.linalg.inv(np.polynomial.legendre.legvander(NODES, 6))
TO_SUMS = np.array([SERIES[0], SERIES[0] / 2 + SERIES[1] / 6, SERIES[5] / 64, SERIES[6] / 4])

# Each term that is concluded, with its level in every row.
Active = list[tuple[int, Floats]]


class Panels(NamedTuple):
    """Parts of the rows' aggregated sets, each with its height at five evenly spaced places."""

    row: Indices
    start: Floats
    width: Floats
    y: Floats

    def pick(self, which: Mask | Indices) -> "Panels":
        which = np.flatnonzero(which) if which.dtype == bool else which
        return Panels(self.row[which], self.start[which], self.width[which], self.y.take(which, 1))

    def areas(self, span: float) -> Floats:
        """As shares of the span, so that they do not underflow where that is tiny."""
        means: Floats = np.dot([1 / 12, 4 / 12, 2 / 12, 4 / 12, 1 / 12], self.y)
        return means * (self.width / span)

    def row_areas(self, span: float) -> Floats:
        return np.bincount(self.row, self.areas(span)).astype(np.float64, copy=False)


def joined_panels(parts: Sequence[Panels]) -> Panels:
    return Panels(*(np.concatenate(same, axis=-1) for same in zip(*parts, strict=True)))


class BatchIntegrator(TermCurves):
    """The aggregated set of each row, cut into panels that are divided until they are smooth.

    `defuzzify` takes the results from those, and `maxima` picks among tops. `members` has the term
    that each level applies to. `tolerance` is the share of the area that one panel may be off by.
    A set that is lower than `sliver_height` and very thin is an effect of rounding: it has no area.
    """

    def __init__(
        self,
        defuzzify: Callable[["BatchIntegrator", Active, Panels], Floats],
        implication: str,
        imply: Callable[[Floats, Floats], Floats],
        aggregate: Callable[[Floats, Floats], Floats],
        members: Sequence[int],
        tolerance: float,
        sliver_height: float,
        maxima: Any,
        **curves: Any,
    ) -> None:
        super().__init__(**curves)
        self.defuzzify, self.maxima, self.members = defuzzify, maxima, np.array(members)
        self.implication, self.imply, self.aggregate = implication, imply, aggregate
        self.tolerance, self.sliver_height = tolerance, sliver_height
        self.clipped = implication == "min"

    @cached_property
    def cuts(self) -> Floats:
        return self.first_cuts(self.tolerance)

    @cached_property
    def _first_heights(self) -> Floats:
        return self.probe(self.cuts).swapaxes(0, 1)[:, :, None].copy()

    def of_row(self, levels: Sequence[float]) -> float:
        with np.errstate(all="ignore"):
            return float(self.of_batch(np.array(levels)[:, None])[0])

    def of_batch(self, levels: Sequence[Floats] | Floats) -> Floats:
        stacked = np.array(levels)
        values = np.full(stacked.shape[1], np.nan)
        fired = np.flatnonzero(stacked.any(axis=0))
        step = max(8, 8192 // len(self.cuts))
        for rows in (fired[k : k + step] for k in range(0, len(fired), step)):
            active = self._active(stacked[:, rows])
            panels, highest = self.refined(active, self.tolerance), np.zeros(len(rows))
            np.maximum.at(highest, panels.row, panels.y.max(axis=0))
            sliver = where(highest < self.sliver_height, SLIVER, TIE / 10) * highest
            has_area = panels.row_areas(self.span) > np.maximum(sliver, LEAST_AREA)
            values[rows] = where(has_area, self.defuzzify(self, active, panels), np.nan)
        return values

    def _active(self, levels: Floats) -> Active:
        """Terms and their levels, packed so that rules that do not fire cost nothing."""
        active = []
        for term in sorted(set(self.members.tolist())):
            own = levels[self.members == term]
            packed = np.sort(own, axis=0)[::-1] if len(own) > 1 else own
            active += [(term, level) for level in packed[packed.any(axis=1)]]
        return active

    def _heights(self, active: Active, rows: Indices, of_terms: Any) -> Floats:
        implied = (self.imply(level[rows], of_terms[term]) for term, level in active)
        return reduce(self.aggregate, implied)

    def divided(self, active: Active, panels: Panels) -> Panels:
        row, start, width, y = panels
        # With few panels, time goes into the calls rather than the samples: take longer strides.
        parts = 2 if len(row) > 200 else 4 if len(row) > 40 else 16
        steps = np.arange(4 * parts).reshape(4, parts)[:, 1:].ravel()
        fine = np.empty((4 * parts + 1, len(row)))
        fine[::parts] = y
        heights = self.terms(start + width * (steps[:, None] / (4 * parts)))
        fine[steps] = self._heights(active, row, heights)
        width = width / parts
        starts = (start + width * np.arange(parts)[:, None]).ravel()
        y = np.concatenate([fine[k : k + 4 * parts : 4] for k in range(5)]).reshape(5, len(starts))
        return Panels(np.tile(row, parts), starts, np.tile(width, parts), y)

    def divisible(self, panels: Panels) -> Mask:
        return (panels.width > self.finest) & (np.bincount(panels.row) < MOST_PANELS)[panels.row]

    def refined(self, active: Active, tolerance: float) -> Panels:
        rows, cuts = np.arange(len(active[0][1])), self.cuts
        y = self._heights(active, rows[:, None], self._first_heights).reshape(5, -1)
        starts, widths = np.tile(cuts[:-1], len(rows)), np.tile(np.diff(cuts), len(rows))
        panels = Panels(rows.repeat(len(cuts) - 1), starts, widths, y)
        # The allowed error is a share of the area, so a guess that is too high costs a turn.
        for _ in range(8):
            guess, panels = panels.row_areas(self.span), self._smooth(active, panels, tolerance)
            if (panels.row_areas(self.span) >= guess / 4).all():
                break
        return panels

    def _smooth(self, active: Active, panels: Panels, tolerance: float) -> Panels:
        count = len(active[0][1])
        settled, settled_area = [], np.zeros(count)
        while True:
            areas, roughness = panels.areas(self.span), simpson_error(panels.y)
            if len(active) > 2:
                # Evenly spaced corners, one between each two samples, look like a parabola to them.
                heights = self.terms(panels.start + panels.width * PROBE_PLACES)
                misfit = self._heights(active, panels.row, heights) - INTERPOLATION @ panels.y
                roughness += np.abs(misfit).max(axis=0)
            if self.implication == "nilpotent_min" or self.aggregation == "nilpotent_max":
                roughness += self._near_jump(active, panels)
            allowed = tolerance * (settled_area + np.bincount(panels.row, areas, count))
            is_off = roughness * (panels.width / self.span) > allowed[panels.row]
            rough = is_off & self.divisible(panels)
            settled.append(panels.pick(~rough))
            if not rough.any():
                return joined_panels(settled)
            settled_area += np.bincount(panels.row, areas * ~rough, count)
            panels = self.divided(active, panels.pick(rough))

    def _near_jump(self, active: Active, panels: Panels) -> Mask:
        """Where a nilpotent norm might jump between the samples, unseen by them."""
        heights = self.terms(panels.start + panels.width * np.linspace([1e-9], [1 - 1e-9], 5))
        implied = np.array([self.imply(h[panels.row], heights[term]) for term, h in active])
        near: Mask = np.zeros(len(panels.row), bool)
        if self.implication == "nilpotent_min":
            near |= (implied.any(axis=1) & ~implied.all(axis=1)).any(axis=0)
        if self.aggregation == "nilpotent_max" and len(active) > 1:
            excess = np.sort(implied, axis=0)[-2:].sum(axis=0) - (1 - SUM_TIE)
            near |= (excess.min(axis=0) < 0) & (excess.max(axis=0) >= 0)
            near |= np.abs(excess).min(axis=0) < np.abs(np.diff(excess, 2, axis=0)).sum(axis=0)
        return near


def panel_centroid(integrator: BatchIntegrator, active: Active, panels: Panels) -> Floats:
    low, span = integrator.low, integrator.span
    inner = np.dot([0, 1 / 12, 1 / 12, 3 / 12, 1 / 12], panels.y) * (panels.width / span) ** 2
    moments = panels.areas(span) * ((panels.start - low) / span) + inner
    return low + span * (np.bincount(panels.row, moments) / panels.row_areas(span))


def panel_bisector(integrator: BatchIntegrator, active: Active, panels: Panels) -> Floats:
    rows, tolerance, span = np.arange(len(active[0][1])), integrator.tolerance, integrator.span
    values, enough = np.empty(len(rows)), 60 * tolerance * span
    while True:
        values[rows], spread = medians(panels, span, len(rows), max(4 * tolerance, 20 * TIE))
        # Where the set is low at its bisector, a small error in the area moves it far.
        unsure = spread > enough
        if not unsure.any() or tolerance < 2e-13:
            return values
        rows, tolerance = rows[unsure], max(tolerance * enough / 3 / spread[unsure].max(), TIE / 10)
        active = [(term, level[unsure]) for term, level in active]
        panels = integrator.refined(active, tolerance)


def medians(panels: Panels, span: float, count: int, doubt: float) -> tuple[Floats, Floats]:
    """The middle and the length of the interval with half of the area, give or take `doubt`."""
    panels = panels.pick(np.lexsort((panels.start, panels.row)))
    row, start, width, y = panels
    areas = panels.areas(span)
    total = np.bincount(row, areas, count) + LEAST_AREA
    shares = areas / total[row]
    up_to = shares.cumsum()
    first = np.searchsorted(row, np.arange(count + 1))
    wanted = (up_to - shares)[first[:-1]] + np.array([[0.5 - doubt], [0.5 + doubt]])
    k = np.searchsorted(up_to, wanted).clip(first[:-1], first[1:] - 1)
    # Each half of a panel is a parabola; find the half, then the place in it.
    left_over = (wanted - (up_to - shares)[k]) * total / (width[k] / span / 2)
    first_half = (y[0, k] + 4 * y[1, k] + y[2, k]) / 6
    second = left_over > first_half
    left_over -= first_half * second
    y0, y1, y2 = (y[2 * second + j, k] for j in range(3))
    square, cube = (4 * y1 - 3 * y0 - y2) / 2, 2 * (y0 - 2 * y1 + y2) / 3
    t, step = np.zeros(k.shape), 1.0
    while step > doubt:
        step /= 16
        tried = t + step * np.arange(1, 16)[:, None, None]
        t += step * (tried * (y0 + tried * (square + tried * cube)) < left_over).sum(axis=0)
    left, right = start[k] + (second + t) * width[k] / 2
    # If the set is 0 on a part of that interval, it is that part whose middle counts.
    ends, owners = np.concatenate([start, start + width]), np.tile(row, 2)
    empty = (y[[0, 4]].ravel() == 0) & (ends >= left[owners]) & (ends <= right[owners])
    lowest, highest = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(lowest, owners[empty], ends[empty])
    np.maximum.at(highest, owners[empty], ends[empty])
    return where(lowest <= highest, lowest + highest, left + right) / 2, right - left


def panel_maxima(integrator: BatchIntegrator, active: Active, panels: Panels) -> Floats:
    """Divides the panels that may hold a set's top until they are level, and picks among them."""
    highest, settled = np.zeros(len(active[0][1])), []
    while len(panels.row):
        np.maximum.at(highest, panels.row, panels.y.max(axis=0))
        overshoot = np.abs(np.diff(panels.y, 2, axis=0)).sum(axis=0)
        possible = panels.y.max(axis=0) + overshoot >= highest[panels.row] * (1 - TIE)
        panels, overshoot = panels.pick(possible), overshoot[possible]
        top, most, lowest = highest[panels.row], panels.y.max(axis=0), panels.y.min(axis=0)
        floor, noise = top * (1 - TIE), 4e-15 * top
        level = (lowest >= floor) & (overshoot <= 10 * noise)
        blurred = (most - lowest <= noise) & (panels.width < SLIVER * integrator.span)
        unsure = ~level & ~blurred & integrator.divisible(panels)
        settled.append(panels.pick(~unsure & (most >= floor)))
        panels = integrator.divided(active, panels.pick(unsure))
    panels = joined_panels(settled)
    row, start, width, y = panels.pick(np.argsort(panels.row, kind="stable"))
    place = np.arange(len(row)) - np.searchsorted(row, row)
    tops = np.zeros((place.max() + 1, 3, len(highest)))
    tops[place, :, row] = np.array([y.max(axis=0), start, start + width]).T
    values: Floats = integrator.maxima.of_batch(*tops)
    return values


class NodeGrid(NamedTuple):
    """Where terms are flat, nodes share their heights. `columns` leads from each node to those."""

    cuts: Floats
    panels: Floats
    heights: Floats
    columns: Indices


class BatchQuadrature(BatchIntegrator):
    """The centroid under norms that add no corners to the terms' knots, except where `min` clips
    a term. A row whose error is too large tries finer panels, and then adaptive ones."""

    @cached_property
    def grids(self) -> list[NodeGrid]:
        grids, coarse = [], self.halved(self.knots, self.tolerance / 4, sixth_difference, 7)
        for cuts in (subdivided(coarse, parts) for parts in (1, 2, 6)):
            panels, heights = self._sample(cuts[None])
            grids.append(NodeGrid(cuts, panels, *np.unique(heights, axis=1, return_inverse=True)))
        return grids

    @cached_property
    def flanks(self) -> tuple[Floats, Floats, Floats]:
        """The inverse of each stretch on which a term rises or falls, all in one table: each
        term's offsets into it, the heights plus those offsets, and their places."""
        x = subdivided(self.grids[0].cuts, 256)
        terms = [(y, monotonic_runs(y)) for y in self.terms(x)]
        offsets = np.zeros((len(terms), max(len(runs) for _, runs in terms)))
        keys, places = [np.zeros(1)], [x[:1]]
        for term, (y, runs) in enumerate(terms):
            for number, run in enumerate(runs):
                offsets[term, number] = 2 * len(keys)
                keys.append(y[run] + 2 * len(keys))
                places.append(x[run])
        return offsets, np.concatenate(keys), np.concatenate(places)

    @cached_property
    def supports(self) -> Floats:
        """For each term, the cuts beyond which it is 0."""
        cuts, _, heights, columns = self.grids[0]
        shown = heights[:, columns].reshape(len(heights), -1, 7).max(axis=2) > 0
        return np.array([cuts[shown.argmax(axis=1)], cuts[-1 - shown[:, ::-1].argmax(axis=1)]])

    def _under(self, terms: Indices, cuts: Floats) -> Floats:
        """For each row, a run of the cuts that reaches under all of its terms."""
        firsts, lasts = cuts.searchsorted(self.supports)[:, terms]
        first, last = firsts.min(axis=0), lasts.max(axis=0)
        run: Indices = first[:, None] + np.arange(1 + (last - first).max())
        return cuts.take(run, mode="clip")

    def _sample(self, cuts: Floats) -> tuple[Floats, Floats]:
        """The panels' starts and widths in spans, and a line of heights for each term and row."""
        panels = np.array([cuts[:, :-1], cuts[:, 1:] - cuts[:, :-1]])
        x = panels.reshape(2, -1).T.dot(TO_NODES).reshape(len(cuts), -1)
        return panels / self.span, np.concatenate(self.terms(x))

    def _sums(self, levels: Floats, terms: Indices, grid: NodeGrid) -> Floats:
        """Each row's area, moment and two errors, from its levels above 0, as (level, row)."""
        count, levels, (cuts, panels, heights, columns) = levels.shape[1], levels[..., None], grid
        if self.clipped:
            # A level that a flank does not reach gives some other place, which does no harm.
            offsets, keys, places = self.flanks
            corners = np.interp(offsets.take(terms, 0) + levels, keys, places)
            fixed = self._under(terms, cuts) if count > 1 else cuts[None]
            cuts = np.concatenate([fixed, *corners], 1)
            cuts.sort()
            panels, heights = self._sample(cuts)
            terms = terms * count + np.arange(count) if count > 1 else terms
        y = self.imply(levels, heights.take(terms, 0))
        while half := len(y) // 2:
            y[:half] = self.aggregate(y[:half], y[-half:])
            y = y[:-half]
        y = y if self.clipped else y.take(columns, 2)
        starts, widths = panels[0], panels[1]
        sums: Floats = TO_SUMS.dot(y.reshape(-1, 7).T).reshape(4, count, -1) * widths
        sums[1] = sums[0] * starts + sums[1] * widths
        sums[2:] = np.abs(sums[2:])
        totals: Floats = np.einsum("ijk->ij", sums)  # faster than `sum` over a short axis
        return totals

    def _grids_for(self, count: int) -> list[NodeGrid]:
        """Each clipped level adds panels for all levels, so the integrator is faster for many."""
        return [] if self.clipped and count > 36 else self.grids

    def _is_sure(self, area: Any, odd: Any, even: Any) -> Any:
        # The table of flanks has too few digits to place the corners of a very faint set.
        return odd + even + (1e-13 if self.clipped else LEAST_AREA) < 8 * self.tolerance * area

    def of_batch(self, levels: Sequence[Floats] | Floats) -> Floats:
        stacked = np.array(levels)
        fired = np.ascontiguousarray((stacked > 0).T)
        counts, values = np.einsum("ij->i", fired, dtype=np.intp), np.full(stacked.shape[1], np.nan)
        # Rows with as many levels above 0 go together, so rules that do not fire cost nothing.
        for count in np.unique(counts[counts > 0]).tolist():
            rows = np.flatnonzero(counts == count)
            for grid in self._grids_for(count):
                votes = (np.flatnonzero(fired.take(rows, 0)) % len(stacked)).reshape(-1, count).T
                own, terms = stacked[votes, rows], self.members[votes]
                step = 1 + 12_000 // ((count + 2) * (len(grid.cuts) + 2 * count * self.clipped))
                parts = (slice(k, k + step) for k in range(0, len(rows), step))
                sums = [self._sums(own[:, part], terms[:, part], grid) for part in parts]
                area, moment, *errors = np.concatenate(sums, 1)
                values[rows] = self.span * (moment / area)
                if not len(rows := rows[~self._is_sure(area, *errors)]):
                    break
            else:
                values[rows] = super().of_batch(stacked[:, rows])
        return values

    def of_row(self, levels: Sequence[float]) -> float:
        own = np.array(levels)
        if not len(votes := own.nonzero()[0][:, None]):
            return np.nan
        with np.errstate(all="ignore"):
            for grid in self._grids_for(len(votes)):
                sums = self._sums(own[votes], self.members[votes], grid)
                area, moment, *errors = sums.ravel().tolist()
                if self._is_sure(area, *errors):
                    return float(self.span * (moment / area))
        return super().of_row(levels)


def sixth_difference(y: Floats) -> Floats:
    """About the error that the rule would find, from seven evenly spaced heights."""
    error: Floats = np.abs(np.diff(y, 6, axis=0)[0]) / 57
    return error


def monotonic_runs(y: Floats) -> list[Indices]:
    """The indices of each stretch on which the heights rise or fall, from its lowest up."""
    moves = np.flatnonzero(np.abs(np.diff(y)) > 1e-14)
    turns = np.flatnonzero(np.diff(y[moves + 1] > y[moves])) + 1
    runs = [np.arange(run[0], run[-1] + 2) for run in np.split(moves, turns) if len(run)]
    return [run if y[run[0]] < y[run[-1]] else run[::-1] for run in runs]
