"""Where to cut an output's domain into the first panels, so that five samples of each miss nothing.

The scalar integrator gets these cuts when it is compiled. A Python module carries this code and
runs it on first use, so it keeps to the rules of that target's runtime.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from fuzzylang.semantics import DOUBLE

Floats = NDArray[np.float64]
LEAST_AREA = DOUBLE.least_area

PROBE_PLACES = np.array([[0.382], [0.691]])

# From the five heights to those at the places between, along the curve through the five.
INTERPOLATION = np.vander(PROBE_PLACES[:, 0], 5) @ np.linalg.inv(np.vander(np.linspace(0, 1, 5)))

# A row that needs more panels at once than this is following rounding noise.
MOST_PANELS = 4096


def simpson_error(y: Floats) -> Floats:
    """A bound on the error of Simpson's rule, per unit of width, that no corner or jump escapes."""
    rough: Floats = np.abs(y[3:] - y[:2] - 3 * (y[2:4] - y[1:3])).max(axis=0) / 8
    return rough


def subdivided(cuts: Floats, parts: int) -> Floats:
    return np.append(np.linspace(cuts[:-1], cuts[1:], parts, endpoint=False).T, cuts[-1])


def clipped_areas(levels: Floats, heights: Floats, widths: Floats) -> Floats:
    """The area of panels with these heights, clipped at each level."""
    order = np.argsort(heights, kind="stable")  # which is fast on the runs of a curve
    whole = np.append(0, (heights * widths)[order].cumsum())
    clipped = np.append(widths[order][::-1].cumsum()[::-1], 0)
    below = np.searchsorted(heights[order], levels)
    areas: Floats = whole[below] + levels * clipped[below]
    return areas


def hidden_heights(y: Floats, bounded: bool) -> Floats:
    """For each term and panel, how far a term that it meets at the first sample may make the set
    stray from it before the second."""
    first, second, last = y[0], y[1], y[4]
    at_a_foot = (first <= 1e-9 * second) & (second > last / 1000)
    hidden = np.zeros(first.shape)
    for k in range(len(first)):
        cross = 12 * np.abs(first - first[k]) * last[k] < np.abs(last - last[k]) * first[k]
        share_a_foot = at_a_foot & (first[k] < last[k] / 8) & (second[k] > second)
        same_way = np.sign(second - first) == np.sign(second[k] - first[k])
        height = np.minimum(np.abs(second - first), np.abs(second - second[k]))
        hidden = np.maximum(hidden, height * ((cross | share_a_foot) & same_way))
    if bounded:  # a term that is 1 there makes the aggregate 1 too, whatever the others do
        falls = (first - second) * (first > 0.99)
        hidden += np.abs(second - first) * falls.max(axis=0)
    return hidden


class TermCurves:
    """`terms` gives each term's heights. Between `knots` they are smooth and monotonic, and at
    `edges` some jump. `aggregation` names the norm that joins them."""

    def __init__(
        self,
        terms: Callable[[Floats], Sequence[Floats]],
        knots: Sequence[float],
        edges: Sequence[float],
        aggregation: str,
    ) -> None:
        self.terms, self.knots, self.edges = terms, np.array(knots), np.array(edges)
        self.aggregation = aggregation
        self.low, self.span = knots[0], knots[-1] - knots[0]
        self.finest = max(1e-14 * self.span, 1e-14 * float(np.abs(self.knots).max()))

    def probe(self, cuts: Floats, places: int = 5) -> Floats:
        """Each term's heights in the panels between the cuts, as (place, term, panel)."""
        x = cuts[:-1] + np.diff(cuts) * np.linspace(0, 1, places)[:, None]
        # On a vertical edge, take the height on the panel's own side.
        x[0] = np.where(np.isin(cuts[:-1], self.edges), np.nextafter(cuts[:-1], np.inf), cuts[:-1])
        x[-1] = np.where(np.isin(cuts[1:], self.edges), np.nextafter(cuts[1:], -np.inf), cuts[1:])
        return np.stack(self.terms(x), axis=1)

    def inside_ends(self, cuts: Floats) -> Floats:
        """The heights just inside each panel's two ends, as (end, term, panel).

        Two terms that meet on a cut are equal there, and only inside can they be told apart.
        """
        x = cuts[:-1] + np.diff(cuts) * np.array([[1e-4], [1 - 1e-4]])
        return np.stack(self.terms(x), axis=1)

    def first_cuts(self, tolerance: float, share: float = 6e-6) -> Floats:
        """The ends of the panels that an integrator starts from."""
        # Round numbers can put several corners just where five samples take them for a parabola.
        # So split at an irrational fraction, and no cut falls on a user's round number.
        cuts = self.smooth_cuts(4, share)
        splits = cuts[:-1] + np.diff(cuts) * (3 - 5**0.5) / 2
        return self._graded(np.union1d(cuts, splits), tolerance)

    def _graded(self, cuts: Floats, tolerance: float) -> Floats:
        """Ever narrower panels towards each place where two terms meet and go on the same way.

        One of them, clipped or scaled, can show there on so short a stretch that no sample meets
        it. In the narrowest panel, what can hide so is within the tolerance.
        """
        for _ in range(20):
            y, widths = self.probe(cuts), np.diff(cuts)
            # A term that shows unclipped in a panel has at least this area.
            tops, means = np.maximum(y[0], y[4]), y.mean(axis=0)
            areas = np.array([clipped_areas(tops[k], means[k], widths) for k in range(len(tops))])
            places = []
            for from_the_end, share in (y, 1 / 8), (y[::-1], 7 / 8):
                hidden = hidden_heights(from_the_end, self.aggregation not in ("max", "sum"))
                matters = hidden * widths / 8 > tolerance * areas + LEAST_AREA
                wanted = matters.any(axis=0) & (widths > 16 * self.finest)
                places += (cuts[:-1] + share * widths)[wanted].tolist()
            if not places or len(cuts) > len(self.knots) + MOST_PANELS:
                break
            cuts = np.union1d(cuts, places)
        return cuts

    def halved(
        self, cuts: Floats, share: float, error: Callable[[Floats], Floats], places: int
    ) -> Floats:
        """Panels in which each term's `error`, at so many places, is within a share of its area."""
        for _ in range(40):
            y, widths = self.probe(cuts, places), np.diff(cuts)
            allowed = share * (y.mean(axis=0) @ widths)[:, None] + LEAST_AREA
            rough = (error(y) * widths > allowed).any(axis=0) & (widths > self.finest)
            if not rough.any() or len(cuts) > len(self.knots) + MOST_PANELS:
                break
            cuts = np.union1d(cuts, (cuts[:-1] + widths / 2)[rough])
        return cuts

    def smooth_cuts(self, least: int, share: float) -> Floats:
        """At least so many panels, in which no two terms cross and each is smooth."""
        cuts = np.union1d(self.knots, self.low + self.span * np.arange(1, least) / least)
        cuts = self.halved(cuts, share, simpson_error, 5)
        cuts = np.union1d(cuts, self._turns(cuts))
        first, last = self.inside_ends(cuts)
        swaps = [
            (k, j, panel)
            for k in range(len(first))
            for j, panel in np.argwhere((first[k] < first) & (last[k] > last))
        ]
        if not swaps:
            return cuts
        rising, falling, panels = np.array(swaps).T
        left, right, each = cuts[panels], cuts[panels + 1], np.arange(len(swaps))
        for _ in range(50):
            middle = (left + right) / 2
            heights = np.array(self.terms(middle))
            before = heights[rising, each] < heights[falling, each]
            left, right = np.where(before, middle, left), np.where(before, right, middle)
        apart = np.minimum(right - cuts[panels], cuts[panels + 1] - right) > 10 * self.finest
        return np.union1d(cuts, right[apart])

    def _turns(self, cuts: Floats) -> Floats:
        """Where the ratio of two terms turns. Only around there can one rise above the other and
        sink again, even if it is scaled."""
        x = subdivided(cuts, 16)[:-1]
        y = np.array(self.terms(x))
        logs = np.log(np.where(y > 1e-9, y, np.nan))
        turning = np.zeros(len(x) - 2, bool)
        for k in range(len(logs)):
            change = np.diff(logs[:k] - logs[k])
            turning |= (change[:, 1:] * change[:, :-1] < -1e-18).any(axis=0)
        return x[1:-1][turning]
