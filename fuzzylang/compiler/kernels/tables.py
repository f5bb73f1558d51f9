"""Kernels that look up tables of lines and of rules."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import numpy as np

from fuzzylang.compiler.lowering.builder import Body, polynomial
from fuzzylang.compiler.plan.kernels import BAND_SIZE, Lines, Reduction, SparseTable
from fuzzylang.compiler.plan.operations import Array, Expr, Var
from fuzzylang.model import Norm
from fuzzylang.semantics import SINGLE, Precision, Value

# The reciprocal of a shorter run could overflow in single precision.
_LEAST_RUN = 1e-30


def reciprocal(divisor: float, precision: Precision) -> float | None:
    """A factor to use in place of a slow division, if a term's peak then still gives exactly 1."""
    real = np.float32 if precision is SINGLE else np.float64
    with np.errstate(all="ignore"):
        nearest = real(1) / real(divisor)
        candidates = nearest, *(np.nextafter(nearest, real(end)) for end in (np.inf, -np.inf))
        return next((float(factor) for factor in candidates if factor * real(divisor) == 1), None)


def locate(body: Body, starts: Sequence[float], x: Expr) -> Var:
    """The piece that holds x, by a binary search among the starts of all but the first."""
    halves, count = [], len(starts) + 1
    while count > 1:
        halves.append(count // 2)
        count -= count // 2
    piece = body.let("piece", 0)
    if halves:
        table = body.constants("starts", starts, "Where each piece but the first starts.")
        steps = body.constants("halves", halves, "The steps of a binary search among them.")
        with body.loop("turn", len(halves)) as turn:
            half = body.let("half", steps[turn])
            body.add({piece: body.p.where(table[piece + half - 1] <= x, half, 0)})
    return piece


def _height(body: Body, axis: Lines, number: Expr, x: Expr) -> Value:
    """Of one of the axis's lines, which are numbered piece after piece."""
    lines = [line for piece in axis.lines for line in piece]
    base, rise, origin, run = body.row(number, lines, "bases", "rises", "origins", "runs")
    flat_or_unit = all(line.rise == 0 or (line.base == 0 and line.rise == 1) for line in lines)
    if not (flat_or_unit and all(_LEAST_RUN < abs(line.run) < 1 / _LEAST_RUN for line in lines)):
        return base + rise * ((x - origin) / run)
    factors = [reciprocal(line.run, body.precision) for line in lines]
    # Where no slope gives exactly 1 at the peak, one that is a little steep is cut off there.
    steep = 1 + 2 * body.precision.epsilon
    slopes = [line.rise * (r or steep / line.run) for line, r in zip(lines, factors, strict=True)]
    height = (x - origin) * body.column(number, "slopes", slopes) + base
    return height if all(factors) else body.p.minimum(height, 1.0)


def lines(body: Body, kernel: Lines, given: Array, found: Array) -> str:
    body.put(found[0], _height(body, kernel, locate(body, kernel.starts, given[0]), given[0]))
    return "The height of a line of straight pieces."


class NearTerms(NamedTuple):
    """Of an axis of so many `terms`, those from `first` on have the `degrees`; the others 0."""

    terms: int
    first: Expr
    degrees: Array


@contextmanager
def cells_around(body: Body, axes: Sequence[NearTerms], both: Norm) -> Iterator[tuple[Expr, Expr]]:
    """Steps for the cells of a table that may be true: with each one's number and its truth."""
    cell: Expr = 0
    truth: Expr | None = None
    with ExitStack() as nested:
        for depth, (terms, first, degrees) in enumerate(axes):
            several = degrees.size > 1
            slot = nested.enter_context(body.loop(f"slot_{depth}", degrees.size)) if several else 0
            joined = degrees[slot] if truth is None else both.formula(body.p)(truth, degrees[slot])
            truth = body.let(f"truth_{depth}", joined)
            cell = body.let(f"cell_{depth}", cell * terms + first + slot)
        assert truth is not None
        yield cell, truth


def sparse_table(body: Body, kernel: SparseTable, given: Array, found: Array) -> str:
    axes = []
    for number, (axis, size) in enumerate(zip(kernel.axes, kernel.sizes, strict=True)):
        body.comment(f"Axis {number}", heading=True)
        x, degrees = body.let("x", given[number]), Array(f"degrees_{number}", axis.slots)
        piece = locate(body, axis.starts, x)
        first = body.column(piece, "firsts", axis.firsts, "The first term of each piece.")
        axes.append(NearTerms(size, body.let(f"nearest_{number}", first), degrees))
        with body.loop("slot", axis.slots) as slot:
            line = body.let("line", piece * axis.slots + slot)
            body.put(degrees[slot], _height(body, axis, line, x))

    rules, no_rule = kernel.by_cell(), len(kernel.coefficients)
    targets = body.constants(
        "rules",
        [rule.target if rule else no_rule for rule in rules],
        f"For each cell, the number of what its rule concludes; {no_rule} is no rule.",
        remarks={cell: rule.citation for cell, rule in enumerate(rules) if rule and rule.citation},
    )
    cfs = [rule.cf if rule else 1.0 for rule in rules]
    body.comment("Each of the cells around the row", heading=True)
    with body.loop("k", found.size) as k:
        body.put(found[k], 0.0)
    with cells_around(body, axes, kernel.conjunction) as (cell, truth):
        target = body.let("target", targets[cell])
        with body.when(target < no_rule if None in rules else None):
            cf = body.column(cell, "cfs", cfs, "Each cell's certainty factor.")
            _count(body, kernel, target, body.named("activation", truth * cf), found)
    return "Fires the cells of a rule table that lie around the row."


def _count(body: Body, kernel: SparseTable, target: Var, activation: Expr, found: Array) -> None:
    """Adds one rule's activation to the results."""
    width = len(kernel.coefficients[0])
    numbers = [number for row in kernel.coefficients for number in row]
    about = f"{width} coefficients for each conclusion."
    coefficients = body.constants("coefficients", numbers, about, per_line=width)
    match kernel.reduction:
        case Reduction.HIGHEST:
            body.put(found[target], body.p.maximum(found[target], activation))
        case Reduction.SUMMED:
            body.add({found[target]: activation})
        case Reduction.WEIGHTED:
            with body.loop("k", width) as k:
                body.add({found[k]: activation * coefficients[target * width + k]})
        case Reduction.CLIPPED:
            body.comment("A band has a floor, a depth, and polynomials for its area and its moment")
            with body.loop("band", width // BAND_SIZE) as band:
                at = body.let("at", target * width + band * BAND_SIZE)
                floor, depth, *powers = (coefficients[at + k] for k in range(BAND_SIZE))
                u = body.let("clipped", body.p.minimum(activation - floor, depth))
                with body.when(u > 0.0):
                    area, moment = polynomial(powers[:2], u), polynomial(powers[2:], u)
                    body.add({found[0]: area * u, found[1]: moment * u})
