"""The plan: a whole inference as flat steps on named values, in no target language.

It is made for a profile, which tells the lowering about a target. It may come with a trace, which
is what a target needs besides to tell why one row gives its results.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from fuzzylang.compiler.plan.kernels import Kernel
from fuzzylang.compiler.plan.operations import Array, Constants, Expr, Op, Operation, Type, Var
from fuzzylang.compiler.plan.steps import Procedure, Step
from fuzzylang.semantics import Precision, Range

OUT_OF_RANGE = Var("out_of_range", Type.TEST)
"""Whether any input is beyond its range."""
MISSING = Var("missing", Type.TEST)
"""Whether any input is missing."""


@dataclass(frozen=True)
class Costs:
    """The time that a row takes, in units of one rule as straight-line steps."""

    term: float
    """A term's membership."""
    clipped_rule: float
    """A rule that adds its own clipped term."""
    axis: float
    """Finding the row's place on one axis of a `SparseTable`."""
    corner: float
    """One of the cells around it."""
    coefficient: float
    """One coefficient of such a cell."""
    fewest_sparse_rules: int = 0
    """Smaller tables are faster as steps, whatever the other costs say."""
    fewest_dense_coefficients: int = 0
    """The same for a `DenseTable`."""
    fewest_searched_knots: int = 0
    """A term with fewer is faster by its formula than by `Lines`."""
    most_cells_per_rule: float = math.inf
    """A `SparseTable` that is emptier than this takes more room than it is worth."""
    fewest_turns: float = math.inf
    """So many steps of one kind become a loop over tables, which is slower but takes less room."""


@dataclass(frozen=True)
class Mode:
    """How one body of the plan runs."""

    per_row: bool
    """Whether it takes one row and skips what is 0, or many rows through the same steps."""
    status: bool
    """Whether it sets the plan's `out_of_range` and `missing`."""
    costs: Costs


# On a small processor flash is as scarce as time, and a cell of a table takes one byte of it.
ONE_ROW = Mode(
    per_row=True,
    status=True,
    costs=Costs(
        term=1.0,
        clipped_rule=5.0,
        axis=2.0,
        corner=1.0,
        coefficient=0.2,
        fewest_sparse_rules=9,
        most_cells_per_rule=32,
        fewest_turns=3,
    ),
)


@dataclass(frozen=True)
class Profile:
    """The plan gets a body for each mode, and its procedures are in the first.

    A plan may always run `Maxima` and `Integrator`. The other `kernels` are faster ways to what can
    be done without them.
    """

    precision: Precision
    kernels: frozenset[type[Kernel]]
    modes: tuple[Mode, ...]


@dataclass(frozen=True)
class TracedOutput:
    """The `truths` of some conditions, and the `values` of some sets: NaN if it has no single one.

    `functions` has its norms `conjunction`, `imply` and `aggregate`. A Mamdani output also has
    `heights`, of each set at a place, and labels have `scores`, from their levels.
    """

    truths: list[Var]
    values: list[Expr]
    functions: Mapping[str, Procedure]


@dataclass(frozen=True)
class TracePlan:
    """Its `steps` follow those of the plan's first body. `outputs` are in the plan's order.

    For the name of each input and chained output, `memberships` has the truth of each term.
    """

    steps: list[Step]
    memberships: Mapping[str, Mapping[str, Var]]
    outputs: tuple[TracedOutput, ...]


@dataclass(frozen=True)
class VariablePlan:
    """`value` holds a number or a label's index, or NaN for none. The target sets an input's."""

    name: str
    value: Var
    range: Range | None
    labels: tuple[str, ...]


@dataclass(frozen=True)
class OutputPlan(VariablePlan):
    """A body leaves the final result in `value`.

    `missing` tells that it lacks an input; otherwise `fired` tells whether a rule gave it a value.
    An `internal` one is no result of the plan. `scores` has a name for the score of each label.
    """

    fired: Var
    missing: Var
    internal: bool
    scores: tuple[Var, ...]


@dataclass(frozen=True)
class Interface:
    """What goes into a plan and comes out of it."""

    inputs: tuple[VariablePlan, ...]
    outputs: tuple[OutputPlan, ...]

    @property
    def results(self) -> tuple[OutputPlan, ...]:
        return tuple(output for output in self.outputs if not output.internal)

    @property
    def scores(self) -> tuple[Var, ...]:
        return tuple(score for output in self.results for score in output.scores)


@dataclass(frozen=True)
class Plan(Interface):
    """It has a body for each mode of the profile that it was made for.

    The steps of `scoring` may follow the first body, and then leave the results' `scores` set.
    """

    kernels: Mapping[str, Kernel]
    bodies: tuple[list[Step], ...]
    scoring: list[Step]
    trace: TracePlan | None = None
