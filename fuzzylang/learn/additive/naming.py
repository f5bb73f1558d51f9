"""A learned curve as a term, with a name that is true of it."""

from collections.abc import Collection
from itertools import pairwise

import numpy as np

from fuzzylang import model as m
from fuzzylang.base.names import Namer
from fuzzylang.base.text import short, show
from fuzzylang.learn.arrays import Floats

# `high` and `low` would mislead if they mostly held in more rows than this, or fully in more.
_MOSTLY, _FULLY = 0.65, 0.25
# How far a name's number may be from where the term is half true, as a share of that slope's width.
_ROUNDING = 0.08


def term_for(peaks: Floats, heights: Floats, values: Floats, taken: Collection[str]) -> m.Term:
    """`values` are a sample of the input's, and `taken` the names of its other terms."""
    truths = np.interp(values, peaks, heights)
    steps = np.diff(heights)
    word = "high" if (steps >= 0).all() else "low" if (steps <= 0).all() else None
    misleads = np.mean(truths >= 0.5) > _MOSTLY or np.mean(truths == 1) > _FULLY
    if not word or misleads or word in taken:
        word = _where_true(peaks, heights)
    if word in taken:  # a bare `_2` would read as more digits
        word += "_variant"
    return m.Term(Namer(taken).unique(word), _shape(peaks, heights))


def _shape(peaks: Floats, heights: Floats) -> m.Shape:
    places = peaks.tolist()
    match heights.tolist():
        case [0, 1]:
            return m.Ramp(*places)
        case [1, 0]:
            return m.Ramp(*reversed(places))
        case [0, 1, 0]:
            return m.Triangle(*places)
        case [0, 1, 1, 0]:
            return m.Trapezoid(*places)
    return m.Points(tuple(zip(places, heights.tolist(), strict=True)))


def _where_true(peaks: Floats, heights: Floats) -> str:
    """The stretches in which it is more than half true, as `under_3_or_from_7_to_9`."""
    edges: list[str | None] = [None] if heights[0] > 0.5 else []
    for (start, first), (end, last) in pairwise(zip(peaks, heights, strict=True)):
        if (first > 0.5) != (last > 0.5):
            middle = start + (0.5 - first) / (last - first) * (end - start)
            edges.append(show(short(float(middle), (start, end), 2 * _ROUNDING)))
    if heights[-1] > 0.5:
        edges.append(None)
    stretches = [
        f"from_{low}_to_{high}" if low and high else f"over_{low}" if low else f"under_{high}"
        for low, high in zip(edges[::2], edges[1::2], strict=True)
    ]
    return "_or_".join(stretches)
