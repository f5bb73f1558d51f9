"""The peaks of a partition of triangles, and the Gauss-Newton step that moves them.

Tuning moves peaks thousands of times, so memberships and centroids are computed here from the
peaks alone, without building terms. Tests hold both to the semantics.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from fuzzylang.learn.arrays import Floats

STRIDE = 0.45
"""The share of the way to its neighbour that a peak may go in one step."""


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


def gauss_newton_shifts(
    places: Sequence[tuple[int, int]],
    spacings: Mapping[int, Floats],
    curvature: Floats,
    descent: Floats,
    *,
    prior: float,
    damping: float,
    least_gain: float = -math.inf,
) -> dict[int, Floats]:
    """How far the peaks of each partition should move; a partition that stays is left out.

    `curvature` and `descent` expand the loss in the peaks at `places`, each a partition and a
    position in it, measured in their `spacings`. Steps are held back by the `prior`'s curvature
    and by Marquardt's `damping`. A peak stays unless it alone would save `least_gain`.
    """
    curvature = curvature + np.diag(prior + damping * curvature.diagonal())
    moving = np.flatnonzero(descent**2 / curvature.diagonal() / 2 > least_gain)
    steps = np.linalg.solve(curvature[moving[:, None], moving], descent[moving])
    shifts: dict[int, Floats] = {}
    for k, step in zip(moving.tolist(), steps, strict=True):
        partition, peak = places[k]
        shifts.setdefault(partition, np.zeros_like(spacings[partition]))
        shifts[partition][peak] = step * spacings[partition][peak]
    return shifts


def shortened(peaks: Floats, share: float = 0.03) -> Floats:
    """Each peak in as few digits as move it by no more than this share of its spacing."""
    pairs = zip(peaks.tolist(), spacing(peaks).tolist(), strict=True)
    return np.array([round(peak, -math.floor(math.log10(2 * share * gap))) for peak, gap in pairs])
