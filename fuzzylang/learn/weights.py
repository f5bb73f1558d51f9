"""How much rows count against each other, and statistics that respect it.

Only the ratios of weights matter. They are never a number of observations, so rows hold no more
evidence than their number.
"""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from fuzzylang.base import listing, suggest
from fuzzylang.model import FuzzyError
from fuzzylang.semantics.arrays import Column, Floats, Integers, is_missing

ClassWeight = Mapping[str, float] | Literal["balanced"] | None
"""A factor for some classes' rows, or `balanced` for the same total weight in every class."""

_RATIO_BITS = 32
# A lighter row counts as this share of the heaviest, so that sums of squares stay finite.
_LEAST_SHARE = 1e-30


def relative(weights: Floats) -> Floats:
    """The weights as multiples of the lightest above 0, in whatever unit they came.

    The ratios are rounded, since a search could follow the last bits that a division leaves.
    """
    counted = weights > 0
    ratios = np.zeros(weights.shape)
    if counted.any():
        shares = np.maximum(weights[counted] / weights.max(), _LEAST_SHARE)
        mantissas, exponents = np.frexp(shares / shares.min())
        leading_bits = np.ldexp(mantissas, _RATIO_BITS).round()
        ratios[counted] = np.ldexp(leading_bits, exponents - _RATIO_BITS)
    return ratios


def positions_in(labels: Sequence[str], values: Column) -> Integers:
    """A blank has the position 0."""
    positions = {None: 0} | {label: position for position, label in enumerate(labels)}
    return np.fromiter(map(positions.__getitem__, values), np.intp, len(values))


def label_codes(values: Column) -> tuple[list[str], Integers]:
    """The different labels, sorted, and each row's position among them."""
    labels = sorted(set(values))
    return labels, positions_in(labels, values)


def commonest(values: Column, weights: Floats) -> str:
    """Of labels that tie, the first in sorted order."""
    labels, codes = label_codes(values)
    return labels[np.bincount(codes, weights).argmax()]


def median(values: Floats, weights: Floats) -> float:
    """The least of the values that has half of the weight at or below it."""
    if not np.ptp(weights):  # which needs no sorting
        return float(np.quantile(values, 0.5, method="lower"))
    order = np.argsort(values)
    reached = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(reached, reached[-1] / 2)]])


def check_weights(weights: Floats, what: str) -> None:
    if len(bad := weights[~(np.isfinite(weights) & (weights >= 0))]):
        raise FuzzyError.of(f"{what} must be finite and at least 0, not {bad[0]:g}")


def check_class_weight(targets: Mapping[str, Column], class_weight: ClassWeight) -> None:
    """Each class that it names must occur in one of the targets."""
    names = listing([f"`{name}`" for name in targets], "or")
    if all(values.dtype != object for values in targets.values()):
        hint = "make the column nominal if its numbers are classes"
        raise FuzzyError.of(f"class weights need classes, but {names} holds numbers", hint=hint)
    if isinstance(class_weight, Mapping):
        labels = {x for values in targets.values() if values.dtype == object for x in values}
        if unknown := sorted(map(str, class_weight.keys() - labels)):
            hint = suggest(unknown[0], sorted(labels - {None}))
            raise FuzzyError.of(f"{names} has no class `{unknown[0]}` to weigh", hint=hint)
        check_weights(np.array(list(class_weight.values()), float), "a class weight")
    elif class_weight != "balanced":
        message = f"class weights are `balanced` or a number for each class, not {class_weight!r}"
        raise FuzzyError.of(message)


def with_class_weight(weights: Floats, classes: Column, class_weight: ClassWeight) -> Floats:
    """The `relative` weights once each has its class's factor. A number has no class."""
    weights = relative(weights)
    if class_weight is None or classes.dtype != object:
        return weights
    known = ~is_missing(classes)
    labels, codes = label_codes(classes[known])
    if isinstance(class_weight, Mapping):
        factors = np.array([class_weight.get(label, 1.0) for label in labels], float)
    else:
        totals = np.bincount(codes, weights[known])
        factors = 1 / np.where(totals > 0, totals, np.inf)
    weights[known] *= relative(factors)[codes]
    return relative(weights)
