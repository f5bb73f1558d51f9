"""The jobs that are more than a formula. Each record holds all that it takes to do one.

`compiler.kernels` writes them as steps for one row. Targets for batches have some of their own.

A *target* here is what a rule concludes, by number. A kernel that defuzzifies takes one group of
levels, and gives NaN where they make no set.
"""

from dataclasses import dataclass
from enum import StrEnum, auto
from itertools import product
from typing import NamedTuple, TypeAlias

from fuzzylang.compiler.plan.steps import Procedure
from fuzzylang.model import Defuzzifier, FuzzySet, Norm
from fuzzylang.semantics import Line

Coefficients: TypeAlias = tuple[tuple[float, ...], ...]
"""A row of numbers for each target."""


@dataclass(frozen=True)
class Lines:
    """An axis cut into pieces at `starts`. Takes a place, and gives the first line's height there.

    Each piece has the lines of a few neighbouring terms, from term `firsts[piece]` on.
    """

    starts: tuple[float, ...]
    lines: tuple[tuple[Line, ...], ...]
    firsts: tuple[int, ...]

    @property
    def slots(self) -> int:
        """How many lines each piece has."""
        return len(self.lines[0])


class TableRule(NamedTuple):
    """`cell` has a term of each input."""

    cell: tuple[int, ...]
    target: int
    cf: float
    citation: str


BAND_SIZE = 7


class Reduction(StrEnum):
    """What a table makes of its rules' activations."""

    HIGHEST = auto()
    """Each target's highest."""
    SUMMED = auto()
    """Each target's sum."""
    WEIGHTED = auto()
    """The sum of the coefficients, with the activations as weights."""
    CLIPPED = auto()
    """The area and the moment of the targets, each clipped at its rule's activation. A band of a
    target has seven coefficients: its floor, its depth, two for its area and three for its moment.
    """


@dataclass(frozen=True)
class _TableKernel:
    """`sizes` has the count of each input's terms."""

    sizes: tuple[int, ...]
    coefficients: Coefficients
    rules: tuple[TableRule, ...]

    def by_cell(self) -> list[TableRule | None]:
        """With the last axis innermost."""
        placed = {rule.cell: rule for rule in self.rules}
        return [placed.get(cell) for cell in product(*map(range, self.sizes))]


@dataclass(frozen=True)
class SparseTable(_TableKernel):
    """A rule table in which few terms overlap, so that only the cells around a row can fire.

    Takes the inputs' values. `conjunction` is `min` or `product`.
    """

    axes: tuple[Lines, ...]
    conjunction: Norm
    reduction: Reduction


@dataclass(frozen=True)
class DenseTable(_TableKernel):
    """The activation-weighted sum of the coefficients of a rule table under `product`.

    Takes each input's memberships; for one row, the products over each half of the inputs.
    """


@dataclass(frozen=True)
class Maxima:
    """Takes the height and the two ends of each term's top.

    A top shorter than `least` is a point, and one no higher than `faintest` counts as none.
    Magnitudes are compared within `bounds`.
    """

    defuzzifier: Defuzzifier
    least: float
    faintest: float
    bounds: tuple[float, float]


@dataclass(frozen=True)
class Polygon:
    """The centroid or the bisector of straight-sided terms, from the corners of their union.

    A slab is a start, an end, and for each term in it the term's index and its heights at the two.
    Under `min`, terms do not cross inside a slab, and come from the highest to the lowest.
    """

    defuzzifier: Defuzzifier
    implication: Norm
    aggregation: Norm
    slabs: tuple[tuple[float, float, tuple[tuple[int, float, float], ...]], ...]


@dataclass(frozen=True)
class Integrator:
    """Any defuzzifier of any terms under any norms, by dividing panels until they are smooth.

    `terms` gives the height of each of the `sets` at a place. Between `knots` they are smooth and
    monotonic, and at `edges` some jump. `members` has the set that each level applies to.
    `tolerance` is the share of the area that one panel may be off by. A very thin set that is lower
    than `sliver_height` is an effect of rounding, and has no area. `maxima` picks among its tops.
    """

    defuzzifier: Defuzzifier
    implication: Norm
    aggregation: Norm
    sets: tuple[FuzzySet, ...]
    terms: Procedure
    imply: Procedure
    aggregate: Procedure
    knots: tuple[float, ...]
    edges: tuple[float, ...]
    members: tuple[int, ...]
    tolerance: float
    sliver_height: float
    maxima: Maxima | None


@dataclass(frozen=True)
class ClippedCurves:
    """The centroid of curves under `min`, from tables of what each term adds at each level."""

    integrator: Integrator


Kernel: TypeAlias = Lines | SparseTable | DenseTable | Maxima | Polygon | Integrator | ClippedCurves
