"""The parts of another library's live system, from its Python functions and its samples.

Memberships are known only at the samples, and are straight between them. No library is imported.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, replace
from itertools import product
from typing import Any

import numpy as np

from fuzzylang import model as m
from fuzzylang.analysis.cells.memberships import peak
from fuzzylang.base import MAX_POINTS, listing, show, significant
from fuzzylang.formats.polylines import essential, simplest
from fuzzylang.formats.rules import grouped
from fuzzylang.semantics import Range
from fuzzylang.semantics.arrays import ARRAYS, Floats

_PROBES = list(product([0.0, 0.125, 0.375, 0.75, 1.0], repeat=2))

_ROUNDING = 1e-6
"""How far a shape may be from a sample that it gives. Samples may be single floats."""
_BETWEEN_SAMPLES = 0.005
"""How far a named shape may be from the lines between the samples."""
_FITTED_SAMPLES = 400
_FEW_POINTS = 16
_MANY_POINTS_ERROR = 1e-4


def norm_like(function: Callable[[float, float], Any], key: str, owner: str) -> m.Norm:
    """The value of the setting `key` that computes what a Python function does."""
    with suppress(ArithmeticError):
        for norm in (m.Norm(each) for each in m.CHOICES[key] if each != m.Norm.MEAN):
            if all(abs(function(a, b) - norm.formula()(a, b)) < 1e-9 for a, b in _PROBES):
                return norm
    name = getattr(function, "__name__", function)
    message = f"the function `{name}` of {owner} cannot be imported as the {key}"
    raise m.FuzzyError.of(message, hint=f"use one that computes any of {', '.join(m.CHOICES[key])}")


class Connectives:
    """The norms with which the rules of each output join their conditions."""

    def __init__(self) -> None:
        self._norms: dict[str, dict[str, Any]] = {}

    def joined(
        self, key: str, norm: m.Norm, parts: Sequence[m.Condition], outputs: Sequence[str]
    ) -> m.Condition:
        """`key` is `conjunction` or `disjunction`. Norms associate, so nested groups become one."""
        for output in outputs:
            if (first := self._norms.setdefault(output, {}).setdefault(key, norm)) is not norm:
                message = f"the rules of `{output}` use both `{first}` and `{norm}` as the {key}"
                raise m.FuzzyError.of(message, hint=f"an output has one {key}; use either for all")
        return grouped(m.And if key == "conjunction" else m.Or, parts) or parts[0]

    def settings(self, output: str, **others: Any) -> m.Settings:
        """An output's own settings, without those that are the default."""
        chosen = self._norms.get(output, {}) | others
        return m.Settings(**{k: x for k, x in chosen.items() if x != getattr(m.Inference(), k)})


def checked_weight(weight: float, owner: str) -> float:
    if not 0 <= weight <= 1:
        hint = "a rule's `cf` lies from 0 to 1; divide all the weights by the largest"
        raise m.FuzzyError.of(f"the weight {weight:g} of {owner} cannot be imported", hint=hint)
    return weight


def noted_system(
    library: str, variables: Sequence[m.Variable], rules: Sequence[m.Rule], settings: m.Settings
) -> m.System:
    """The comments of the parts are the system's notices too, so that the saved file keeps them."""
    if not rules:
        raise m.FuzzyError.of("this system has no rules yet", hint="import it once it has them")
    parts = [
        *((f"`{v.name}`", v.comments) for v in variables),
        *((f"`{v.name} is {t.name}`", t.comments) for v in variables for t in v.terms),
        *((f"rule {number}", rule.comments) for number, rule in enumerate(rules, 1)),
    ]
    texts = (f"{subject}: {text}" for subject, comments in parts for text in comments)
    notices = tuple(m.Diagnostic(text, code="import", severity=m.Severity.NOTE) for text in texts)
    inputs = tuple(each for each in variables if isinstance(each, m.Input))
    outputs = tuple(each for each in variables if isinstance(each, m.Output))
    header = m.Comments((f"Imported from {library}.",))
    return m.System(inputs, outputs, tuple(rules), settings, comments=header, notices=notices)


def sampled_terms(x: Floats, samples: Mapping[str, Floats]) -> Iterator[m.Term]:
    """The terms of one variable. Their comments say what the grid `x` did to them."""
    total = sum(samples.values(), np.zeros(len(x)))
    for name, y in samples.items():
        # Where hardly any term holds, a small difference decides which rules fire.
        allowed = np.clip(total / 5, _ROUNDING, _BETWEEN_SAMPLES)
        lines = _few_points(x, y, allowed)
        meant = _named_shape(x, y) if len(lines.points) > 1 else None
        shape: m.Shape = simplest(lines)
        if meant and _near_between_samples(meant, x, y, allowed):
            shape = meant
        notes = _grid_effects(meant, x, y, kept=shape is meant) if meant else ()
        yield m.Term(name, shape, comments=m.Comments(tuple(notes)))


def as_partition(role: type[m.Variable], bounds: Range, terms: list[m.Term]) -> list[m.Term]:
    """The terms as a `partition`, if that has the same memberships."""
    if any(term.curved for term in terms):
        return terms
    ordered = sorted(terms, key=lambda term: peak(term, bounds))
    # The top of an end term may be level from its peak to the end of the range.
    tops = [[x for x in m.knots_within([t], bounds) if t.membership(x) == 1] for t in ordered]
    own_peaks = [top[0 if k else -1] for k, top in enumerate(tops) if top]
    for peaks in None, own_peaks:
        with suppress(m.FuzzyError):
            found = role.partition(bounds, [term.name for term in ordered], peaks)
            # Where a partition of an output reaches past the range, that part counts too.
            knots = [x for term in found for x in term.shape.knots()]
            inside = bounds[0] <= min(knots) and max(knots) <= bounds[1]
            pairs = list(zip(ordered, found, strict=True))
            places = m.knots_within([*ordered, *found], bounds)
            errors = (a.membership(x) - b.membership(x) for a, b in pairs for x in places)
            if inside and max(map(abs, errors)) <= _ROUNDING:
                return [replace(new, comments=old.comments) for old, new in pairs]
    return terms


def short(x: float) -> float:
    """Without the last digits, in which the steps of a grid add up their rounding."""
    return significant(x, 12) if abs(x) > 1e-12 else 0.0


@np.errstate(all="ignore")
def _near_between_samples(shape: m.Shape, x: Floats, y: Floats, allowed: Floats) -> bool:
    places = np.clip([*shape.knots(), *(x[1:] + x[:-1]) / 2], x[0], x[-1])
    errors = abs(shape.membership(places, ARRAYS) - np.interp(places, x, y))
    return bool((errors <= np.interp(places, x, allowed)).all())


def _few_points(x: Floats, y: Floats, allowed: Floats) -> m.Points:
    """The corners, by Douglas and Peucker's method. A curve gets only those that it needs."""
    kept = [0, len(x) - 1]
    for_curves = _MANY_POINTS_ERROR * allowed / _BETWEEN_SAMPLES
    while len(kept) < MAX_POINTS:
        tolerance = for_curves if len(kept) > _FEW_POINTS else np.minimum(for_curves, _ROUNDING)
        errors = abs(np.interp(x, x[kept], y[kept]) - y) / tolerance
        if errors.max() <= 1:
            break
        kept = sorted([*kept, int(errors.argmax())])
    else:
        raise m.FuzzyError.of(f"a term needs more than {MAX_POINTS:,} points", hint="smooth it")
    # A sample that was farthest from an early line need not be a corner.
    bends = abs(np.diff(np.diff(y[kept]) / np.diff(x[kept]))) * (x[-1] - x[0]) > _ROUNDING
    corners = np.array(kept)[[True, *bends, True]]
    return m.Points(essential([(short(x[k]), short(y[k])) for k in corners.tolist()]))


@np.errstate(all="ignore")
def _named_shape(x: Floats, y: Floats) -> m.Shape | None:
    """A shape that gives the samples, with as few digits in its parameters as do that."""
    for kind, parameters in _guesses(x, y):
        with suppress(m.FuzzyError):
            found = kind(*parameters)
            found = found if isinstance(found, m.Polyline) else _fitted(found, x, y)
            for digits in range(1, 13):
                with suppress(m.FuzzyError):
                    shape = kind(*(significant(short(p), digits) for p in astuple(found)))
                    error = abs(shape.membership(x, ARRAYS) - y).max()
                    if error <= (_ROUNDING if digits < 6 or digits == 12 else 1e-12):
                        return shape
    return None


def _guesses(x: Floats, y: Floats) -> Iterator[tuple[type[m.Shape], Sequence[float]]]:
    """Shapes that rise and fall like the samples, the plainest first.

    The tangent where they rise most steeply goes from 0 at `a` to 1 at `b`, and that where they
    fall goes from 1 at `c` to 0 at `d`.
    """
    slopes = np.diff(y) / np.diff(x)
    rises, falls = slopes.max() > 0, slopes.min() < 0
    a = b = x[0]
    c = d = x[-1]
    if rises:
        k = slopes.argmax()
        a, b = x[k] - y[k] / slopes[k], x[k] + (1 - y[k]) / slopes[k]
    if falls:
        k = slopes.argmin()
        c, d = x[k] + (1 - y[k]) / slopes[k], x[k] - y[k] / slopes[k]
    yield m.Triangle, (a, b, d)
    yield m.Trapezoid, (a, b, max(b, c), d)
    yield m.Ramp, (a, b) if rises else (d, c)
    rise, fall = b - a or d - c, d - c or b - a
    left, right = (a + b) / 2 if rises else c - 2 * fall, (c + d) / 2 if falls else b + 2 * rise
    middle, up, down = (left + right) / 2, (left - rise, left + rise), (right - fall, right + fall)
    yield m.Gaussian, (middle, 0.6 * rise)
    yield (m.SShape, up) if rises else (m.ZShape, down)
    yield m.Sigmoid, (left, 4 / rise) if rises else (right, -4 / fall)
    yield m.Bell, (middle, middle - left, 2)
    yield m.PiShape, (*up, *down)
    yield m.Gaussian2, (left + 0.7 * rise, 0.6 * rise, right - 0.7 * fall, 0.6 * fall)
    yield m.SigmoidBoundedDifference, (left, 4 / rise, right, 4 / fall)
    yield m.SigmoidProduct, (left, 4 / rise, right, -4 / fall)


def _fitted(guess: m.Shape, x: Floats, y: Floats) -> m.Shape:
    from scipy.optimize import least_squares

    sloping = np.flatnonzero((y > _ROUNDING) & (y < 1 - _ROUNDING))
    stride = len(sloping) // _FITTED_SAMPLES + 1
    chosen = np.union1d(sloping[::stride], [0, y.argmax(), len(x) - 1])

    def misses(parameters: Floats) -> Floats:
        with suppress(m.FuzzyError):
            return np.asarray(type(guess)(*parameters).membership(x[chosen], ARRAYS) - y[chosen])
        return np.ones(len(chosen))

    found = least_squares(misses, astuple(guess), x_scale="jac", gtol=1e-15, max_nfev=60)
    return type(guess)(*found.x)


def _grid_effects(meant: m.Shape, x: Floats, y: Floats, kept: bool) -> Iterator[str]:
    """`meant` gives the samples, and is `kept` if it is near enough between them too."""
    knots, rounding = np.array(meant.knots()), _ROUNDING * np.diff(x).min()
    inside = (x[0] - rounding <= knots) & (knots <= x[-1] + rounding)
    if not isinstance(meant, m.Polyline):
        if not kept:
            yield f"the universe is too coarse for {meant}, so these are its samples"
    elif moved := [show(knot) for knot in knots[inside] if abs(x - knot).min() > rounding]:
        effect = f"changes by less than {_BETWEEN_SAMPLES}" if kept else "is written as sampled"
        yield f"the universe's grid moved the corner at {listing(moved)} of {meant}, which {effect}"
    if not inside.all() and isinstance(meant, m.Polyline | m.SShape | m.ZShape | m.PiShape):
        yield f"the universe, from {show(short(x[0]))} to {show(short(x[-1]))}, cuts {meant} short"
