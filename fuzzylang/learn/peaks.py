"""The peaks of a partition of triangles, and the Gauss-Newton step that moves them.

Tuning moves peaks thousands of times, so memberships and centroids are computed here from the
peaks alone, without building terms. Tests hold both to the semantics.
"""

import math
from dataclasses import dataclass

import numpy as np

from fuzzylang.base.text import short
from fuzzylang.semantics.arrays import Floats

STRIDE = 0.45
"""The share of the way to its neighbour that a peak may go in one step."""
# Neighbours stay this share of their first spacing apart, or two terms would mean the same.
_LEAST_GAP = 0.25


@dataclass(frozen=True)
class TunablePartition:
    """A partition whose peaks may move, with the peaks that it started from and its column."""

    peaks: Floats
    start: Floats
    values: Floats

    def stepped(self, step: Floats, pinned: bool) -> Floats:
        """Short peaks in their order and in range; `pinned` ends stay where they are."""
        bounds = self.start[0], self.start[-1]
        step = step.clip(*room(self.peaks, _LEAST_GAP * spacing(self.start)[1:], bounds))
        peaks: Floats = shortened((self.peaks + step).clip(*bounds)).clip(*bounds)
        if pinned:
            peaks[[0, -1]] = bounds
        return peaks


def triangle_degrees(peaks: Floats, values: Floats) -> Floats:
    """Memberships, as (terms, rows), of triangles that sum to 1 and are flat beyond the ends."""
    passed = (values - peaks[:-1, None]) / np.diff(peaks)[:, None]
    np.clip(passed, 0, 1, out=passed)
    degrees = np.ones((len(peaks), len(values)))
    degrees[1:] = passed
    degrees[:-1] -= passed
    return degrees


def slopes_at(values: Floats, peaks: Floats, listed: Floats) -> Floats:
    """The slope, at each value, of the sum of the terms for which `listed` is 1.

    Moving a peak up is like moving the values under it down: it changes that sum by minus the
    slope, times the membership in the peak's term.
    """
    slopes = np.zeros((*listed.shape[:-1], len(peaks) + 1))
    slopes[..., 1:-1] = np.diff(listed) / np.diff(peaks)
    segments = np.searchsorted(peaks, values)
    segments[values == peaks[0]] = 1
    return slopes[..., segments]


def centroid_matrix(count: int) -> Floats:
    """Takes an output partition's peaks to its terms' centroids. End terms are symmetric."""
    matrix = (np.eye(count, k=-1) + np.eye(count) + np.eye(count, k=1)) / 3
    matrix[[0, -1]] = np.eye(count)[[0, -1]]
    return matrix


def spacing(peaks: Floats) -> Floats:
    """Each peak's distance from its nearer neighbour."""
    gaps = np.diff(peaks)
    return np.minimum(np.append(gaps[0], gaps), np.append(gaps, gaps[-1]))


def room(peaks: Floats, least_gaps: Floats, bounds: tuple[float, float]) -> tuple[Floats, Floats]:
    """The least and the greatest shift of each peak that keep all of them apart and in bounds."""
    gaps = np.diff(peaks)
    slack = STRIDE * np.maximum(gaps - least_gaps, 0)
    below, above = peaks[0] - bounds[0], bounds[1] - peaks[-1]
    down = np.append(max(0, min(below, gaps[0])), slack)
    up = np.append(slack, max(0, min(above, gaps[-1])))
    return -down, up


def gauss_newton_step(
    curvature: Floats, descent: Floats, prior: float, damping: float, least_gain: float = -math.inf
) -> Floats:
    """How far each peak should move, where `curvature` and `descent` expand the loss in them.

    The step is held back by the `prior`'s curvature and by Marquardt's `damping`. A peak stays
    unless it alone would save `least_gain`.
    """
    curvature = curvature + np.diag(prior + damping * curvature.diagonal())
    moving, step = descent**2 / curvature.diagonal() / 2 > least_gain, np.zeros(len(descent))
    step[moving] = np.linalg.solve(curvature[moving][:, moving], descent[moving])
    return step


def shortened(peaks: Floats, share: float = 0.03) -> Floats:
    """Each peak in as few digits as move it by no more than this share of its spacing."""
    pairs = zip(peaks.tolist(), spacing(peaks).tolist(), strict=True)
    return np.array([short(peak, (0, gap), 2 * share) for peak, gap in pairs])
