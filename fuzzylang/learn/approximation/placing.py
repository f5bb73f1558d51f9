"""Choosing the peaks of the tables: few, and where the error is."""

import math
from bisect import bisect
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np

from fuzzylang import model as m
from fuzzylang.analysis.boxes import Dimension
from fuzzylang.analysis.cells import memberships
from fuzzylang.base.limits import MAX_SHAPED_TERMS
from fuzzylang.base.text import short
from fuzzylang.learn.approximation.surfaces import Peaks, Surface
from fuzzylang.learn.arrays import Floats
from fuzzylang.learn.scoring import figure
from fuzzylang.learn.symmetries import symmetries
from fuzzylang.learn.work import Work
from fuzzylang.model.terms import knots_within

_AIM = 0.9
"""The share of its tolerance by which a table may be off. Its proof needs the rest."""
_MOST_CELLS = 10_000
_MOST_PEAKS = MAX_SHAPED_TERMS // 2
_MOST_PARTS = 8
_EFFORT = 5_000
"""About how many cells the tables from further starts may have in all."""
_NARROWEST = 1e-6
"""The least distance between two peaks, as a share of the range."""
_ROUNDING = 0.2
"""The most that a new peak's last digit is worth, as a share of the room for it."""
_EXACT_DECIMALS = 11
"""What an exact table has more than a short one."""


class PeakSearch:
    """`peaks` are shared by the surfaces, since an input has one partition."""

    def __init__(self, system: m.System, surfaces: Sequence[Surface], work: Work) -> None:
        self.system, self.surfaces, self._work = system, surfaces, work
        self._bounds = {v.name: v.range for each in surfaces for v in each.inputs if v.range}
        self._mirrored = {name for each in symmetries(system) for name in each.negated}
        self.peaks: Peaks = dict.fromkeys(self._bounds, ())
        for name, bounds in self._bounds.items():
            # With a peak at 0, a controller at rest gains no offset.
            self.peaks = self._with(self.peaks, name, [*bounds, 0.0])
        self._pinned = self.peaks

    def make_exact_at(self, givens: Iterable[m.Given]) -> None:
        """A table with all digits, and with peaks where a claim's inputs end, inherits it."""
        for given in givens:
            value = given.value
            if given.variable in self.peaks and isinstance(value, float | m.Interval):
                ends = [value.low, value.high] if isinstance(value, m.Interval) else [value]
                self._pinned = self._with(self._pinned, given.variable, ends)
        self.peaks = self._pinned
        for surface in self.surfaces:
            surface.decimals += _EXACT_DECIMALS

    def fit(self) -> None:
        """Takes the smallest of the tables that grow from several starts.

        A crease that runs across the axes needs fewer peaks if those of the inputs are in step.
        """
        best = self._grown(self._pinned)
        for parts in range(1, _MOST_PARTS + 1):
            start = self._between_corners(parts)
            if self._cells(start) > 2 * self._cells(best) or parts * self._cells(best) > _EFFORT:
                break
            with suppress(m.FuzzyError):  # from here, it grows too large
                best = min(self._grown(start), best, key=self._cells)
        self.peaks = best

    def _grown(self, start: Peaks) -> Peaks:
        self.peaks = start
        self.refine()
        for name in self.peaks:
            self._thin(name)
        self.refine()
        return self.peaks

    def _between_corners(self, parts: int) -> Peaks:
        """With so many equal parts between neighbouring corners of each input's terms."""
        peaks = self._pinned
        for name, (low, high) in self._bounds.items():
            corners = {low, high, *_corners(self.system.variables[name])}
            for a, b in pairwise(sorted(corners)):
                step = (b - a) / parts
                inner = (short(a + k * step, (0, step), _ROUNDING / 4) for k in range(1, parts))
                peaks = self._with(peaks, name, [a, *inner])
        return peaks

    def _cells(self, peaks: Peaks) -> int:
        return sum(math.prod(map(len, each.places(peaks))) for each in self.surfaces)

    def refine(self) -> None:
        """Adds peaks until a new sample shows no error above the aim."""
        before = None
        while self.peaks != before:
            before = self.peaks
            for surface in self.surfaces:
                self._check_size(surface)
                surface.look_further(self.peaks, _AIM)
                errors = surface.errors(self.peaks)
                while errors.max() > _AIM:
                    errors = self._add_peak(surface, errors)

    def _add_peak(self, surface: Surface, errors: Floats) -> Floats:
        """Near the worst point, on the axis that gains most for its cells. Gives the new errors."""

        def excess(errors: Floats) -> float:
            return float((np.maximum(errors - _AIM / 2, 0) ** 2).sum())

        worst, options = surface.points[:, errors.argmax()], []
        for dimension, x in zip(surface.space.dimensions, worst.tolist(), strict=True):
            if (peak := self._peak_near(dimension, x)) is not None:
                peaks = self._with(self.peaks, dimension.name, [peak])
                after = surface.errors(peaks)
                gain = (excess(errors) - excess(after)) * len(peaks[dimension.name])
                options.append((gain, peaks, after))
        off = figure(errors.max() * surface.tolerance)
        left = f"; it is still {off} off {surface.near(surface.space.point(worst))}"
        if not options:
            message = f"the rules are too steep for a table to stay within {surface.allowed}{left}"
            raise m.FuzzyError.of(message, surface.output.span, "allow more with --within")
        _, self.peaks, errors = max(options, key=lambda option: option[0])
        self._check_size(surface, left)
        self._work.advance(0, f"placing peaks, {surface.output.name} is {off} off")
        return errors

    def _check_size(self, surface: Surface, left: str = "") -> None:
        sizes = list(map(len, surface.places(self.peaks)))
        too_fine = max(map(len, self.peaks.values()), default=0) > _MOST_PEAKS
        if math.prod(sizes) > _MOST_CELLS or too_fine:
            shape = " x ".join(map(str, sizes))
            message = f"a table of {shape} cells is too large to stay within {surface.allowed}"
            limits = f"{_MOST_CELLS:,} cells, and {_MOST_PEAKS} peaks for an input"
            hint = f"allow more with --within; the limits are {limits}"
            raise m.FuzzyError.of(message + left, surface.output.span, hint)

    def _peak_near(self, dimension: Dimension, x: float) -> float | None:
        """A corner of the input's terms, or else a short number. None if there is no room."""
        peaks = self.peaks.get(dimension.name, ())
        if not peaks or x in peaks or x > peaks[-1]:
            return None
        low, high = peaks[bisect(peaks, x) - 1 :][:2]
        width = high - low
        if width < _NARROWEST * (peaks[-1] - peaks[0]):
            return None
        corners = _corners(self.system.variables[dimension.name])
        if near := [c for c in corners if low < c < high and abs(c - x) < width / 10]:
            return min(near, key=lambda corner: abs(corner - x))
        return short(min(max(x, low + width / 5), high - width / 5), (low, high), _ROUNDING)

    def _thin(self, name: str) -> None:
        """Drops the peaks that later ones made needless, and merges neighbours where it can."""
        readers = [each for each in self.surfaces if name in each.space.index]
        for peak in self.peaks[name]:
            own, pinned = self.peaks[name], self._pinned[name]
            if peak not in own or peak in pinned:
                continue
            self._work.advance(0, f"thinning the peaks of {name}")
            following = own[own.index(peak) + 1]
            trials = [self._with(self.peaks, name, [], without=[peak])]
            if following not in pinned:
                middle = short((peak + following) / 2, (peak, following), _ROUNDING)
                trials.append(self._with(self.peaks, name, [middle], without=[peak, following]))
            good = (x for x in trials if all(each.errors(x).max() <= _AIM for each in readers))
            self.peaks = next(good, self.peaks)

    def _with(
        self, peaks: Peaks, name: str, added: list[float], without: Sequence[float] = ()
    ) -> Peaks:
        """Where a test asks for symmetry, peaks come and go in pairs."""
        signs = (1, -1) if name in self._mirrored else (1,)
        new, gone = ({sign * x + 0.0 for x in xs for sign in signs} for xs in (added, without))
        low, high = self._bounds[name]
        own = (x for x in {*peaks[name]} - gone | new if low <= x <= high)
        return {**peaks, name: tuple(sorted(own))}


def _corners(variable: m.Variable) -> list[float]:
    """Those of its straight terms and the tops of its curves, within its range."""
    straight = (term for term in variable.terms if not term.curved)
    tops = (memberships.peak(term, variable.bounds) for term in variable.terms if term.curved)
    low, high = variable.bounds
    corners = [*knots_within(straight, (low, high)), *tops]
    found = (short(x, (low, high), _NARROWEST * _ROUNDING) for x in corners)
    return [x for x in found if low < x < high]
