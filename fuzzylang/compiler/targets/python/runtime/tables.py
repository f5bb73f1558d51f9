"""Tables that are looked up for many rows at once: of straight lines, and of rules."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from fuzzylang.compiler.targets.python.runtime import Floats, Indices


class BatchAxis:
    """Each piece of the axis has lines (base, rise, origin, run), from term `firsts[piece]` on."""

    def __init__(self, starts: Sequence[float], lines: Any, firsts: Sequence[int]) -> None:
        self.starts, self.firsts = np.array(starts), np.array(firsts)
        self.base, self.rise, self.origin, self.run = np.array(lines).T.copy()
        self.between_0_and_1 = not self.base.any() and bool((self.rise == 1).all())

    def locate(self, x: Floats) -> Indices:
        if len(self.starts) > 32 or x.size < 1000:
            return self.starts.searchsorted(x, "right")
        passed = np.zeros(x.shape, np.uint8)
        for start in self.starts:
            passed += (x >= start).view(np.uint8)
        return passed.astype(np.intp)

    def degree(self, slot: int, x: Floats, piece: Indices) -> Floats:
        mu: Floats = x - self.origin[slot].take(piece, mode="clip")
        mu /= self.run[slot].take(piece, mode="clip")
        if not self.between_0_and_1:
            mu *= self.rise[slot].take(piece, mode="clip")
            mu += self.base[slot].take(piece, mode="clip")
        return mu


class BatchLines(BatchAxis):
    def of_batch(self, places: Sequence[Floats]) -> Floats:
        return self.degree(0, places[0], self.locate(places[0]))


class BatchSparseTable:
    """A rule is its term on each axis, its target and its cf. `coefficients` has a row a target."""

    def __init__(
        self, sizes: Any, coefficients: Any, rules: Any, axes: Any, conjunction: str, reduction: str
    ) -> None:
        self.axes: Sequence[BatchAxis] = axes
        self.both = np.minimum if conjunction == "min" else np.multiply
        self.merge = np.maximum if reduction == "highest" else np.add
        strides = [math.prod(sizes[k + 1 :]) for k in range(len(sizes))]
        self.bases = [axis.firsts * stride for axis, stride in zip(axes, strides, strict=True)]
        corners = product(*(range(len(axis.base)) for axis in axes))
        self.offsets = np.dot(list(corners), strides).tolist()
        *terms, targets, certainties = np.array(rules).T
        cells, size = np.dot(strides, terms).astype(np.intp), math.prod(sizes)
        # The cells that have no rule get one more target, whose coefficients are 0.
        self.columns = np.pad(coefficients, [(0, 1), (0, 0)]).T.copy()
        self.targets, self.cfs = np.full(size, len(coefficients)), np.ones(size)
        self.targets[cells], self.cfs[cells] = targets, certainties
        self.certain = bool((certainties == 1).all())

    def fire(self, values: Sequence[Floats]) -> Iterator[tuple[Indices, Floats]]:
        """The target and the activation of each corner of the box of cells around the rows."""
        base, degrees = np.zeros(len(values[0]), np.intp), []
        for axis, bases, x in zip(self.axes, self.bases, values, strict=True):
            piece = axis.locate(x)
            base += bases.take(piece, mode="clip")
            degrees.append([axis.degree(slot, x, piece) for slot in range(len(axis.base))])
        for offset, truth in zip(self.offsets, self.corners(degrees), strict=True):
            if not self.certain:
                truth = truth * self.cfs[offset:].take(base, mode="clip")
            yield self.targets[offset:].take(base, mode="clip"), truth

    def corners(self, degrees: list[list[Floats]]) -> Iterator[Floats]:
        if len(degrees) == 1:
            return iter(degrees[0])
        return (self.both(a, b) for a in self.corners(degrees[:-1]) for b in degrees[-1])


class MergedCells(BatchSparseTable):
    """The level of each target: the highest or the sum of its activations."""

    def of_batch(self, values: Sequence[Floats]) -> Floats:
        rows = np.arange(len(values[0]))
        levels = np.zeros((self.columns.shape[1], len(rows)))
        for places, activation in self.fire(values):
            places *= len(rows)
            places += rows
            self.merge.at(levels.ravel(), places, activation)
        return levels[:-1]


class WeightedCells(BatchSparseTable):
    """Each column of the targets' coefficients, summed with the activations as weights."""

    def of_batch(self, values: Sequence[Floats]) -> Floats:
        totals = np.zeros((len(self.columns), len(values[0])))
        for targets, activation in self.fire(values):
            for total, column in zip(totals, self.columns, strict=True):
                total += column.take(targets, mode="clip") * activation
        return totals


class ClippedCells(BatchSparseTable):
    """The summed area and moment of the targets, each clipped at its rule's activation.

    The coefficients are seven a band: its floor, its depth, and those of its two polynomials.
    """

    def of_batch(self, values: Sequence[Floats]) -> Floats:
        totals = np.zeros((2, len(values[0])))
        for targets, activation in self.fire(values):
            for band in self.columns.reshape(-1, 7, self.columns.shape[1]):
                floor, depth, a1, a2, m1, m2, m3 = (c.take(targets, mode="clip") for c in band)
                u = (activation - floor).clip(0, depth)
                totals[0] += (a2 * u + a1) * u
                totals[1] += ((m3 * u + m2) * u + m1) * u
        return totals


class BatchDenseTable:
    """A rule table under `product`: the weighted sums of its coefficients are matrix products.

    A rule is its term of each input, its target and its cf. `coefficients` has a row a target.
    """

    def __init__(self, sizes: Sequence[int], coefficients: Any, rules: Any) -> None:
        listed = np.array(rules)
        *cells, targets = listed[:, :-1].astype(np.intp).T
        self.width = len(coefficients[0])
        grid = np.zeros((self.width, *sizes))
        grid[(slice(None), *cells)] = np.array(coefficients)[targets].T * listed[:, -1]
        # Split the inputs where the rows that go into and come out of the product are fewest.
        self.split = min(
            range(len(sizes)),
            key=lambda k: self.width * math.prod(sizes[:k]) + math.prod(sizes[k:]),
        )
        self.matrix = grid.reshape(-1, math.prod(sizes[self.split :]))
        self.halves = grid.reshape(-1, math.prod(sizes[len(sizes) // 2 :]))

    def of_batch(self, *degrees: Sequence[Floats]) -> Floats:
        count = len(degrees[0][0])
        products = np.array(degrees[self.split])
        for terms in degrees[self.split + 1 :]:
            products = (products[:, None] * np.array(terms)).reshape(-1, count)
        totals = np.empty((len(self.matrix), count))
        # Products this small stay on one thread; waking others costs far more on a busy machine.
        step = max(64, (1 << 18) // self.matrix.size // 8 * 8)
        for k in range(0, count, step):
            np.matmul(self.matrix, products[:, k : k + step], out=totals[:, k : k + step])
        for terms in reversed(degrees[: self.split]):
            totals = np.einsum("jtn,tn->jn", totals.reshape(-1, len(terms), count), np.array(terms))
        return totals

    def of_row(self, left: Sequence[float], right: Sequence[float]) -> list[float]:
        """`left` and `right` hold the products over the first and the second half of the inputs."""
        totals: list[float] = self.halves.dot(right).reshape(self.width, -1).dot(left).tolist()
        return totals
