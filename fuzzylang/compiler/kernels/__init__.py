"""The kernels for one row, each written once as steps of the plan.

A kernel becomes a procedure of two arrays: it reads `given`, and writes its results into `found`.
So a target that computes one row at a time has only steps to spell.

A kernel never divides by 0, and never computes with NaN or an infinity, since some targets would
stop there. It gives NaN only as its answer, to say that there is none.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import fuzzylang.compiler.plan.kernels as k
import fuzzylang.compiler.plan.steps as s
from fuzzylang.compiler.kernels import exact, integrator, tables
from fuzzylang.compiler.lowering import lower
from fuzzylang.compiler.lowering.builder import Body, shared_array
from fuzzylang.compiler.plan import MISSING, ONE_ROW, OUT_OF_RANGE, Interface, Plan, Profile
from fuzzylang.compiler.plan.operations import Array, Constants, Expr
from fuzzylang.model import System
from fuzzylang.semantics import DOUBLE, Precision

# Each writes a kernel's steps into a body, and returns a sentence that says what they do.
_WRITERS: Mapping[type[k.Kernel], Callable[[Body, Any, Array, Array], str]] = {
    k.Lines: tables.lines,
    k.SparseTable: tables.sparse_table,
    k.Maxima: exact.maxima,
    k.Polygon: exact.polygon,
    k.Integrator: integrator.integrator,
}
SCALAR_KERNELS = frozenset(_WRITERS)


@dataclass(frozen=True)
class ScalarPlan(Interface):
    """A whole inference of one row, in which no `Run` is left.

    The parameters of `main` are the inputs' values, which it may overwrite. Its steps leave
    `OUT_OF_RANGE`, `MISSING`, and each output's `value`, `fired` and `missing` set.
    """

    main: s.Procedure

    @classmethod
    def of(cls, interface: Interface, steps: list[s.Step], others: Sequence[Expr] = ()) -> Self:
        """Of the steps, it keeps what the outputs, the status or the `others` need."""
        outputs = (x for y in interface.outputs for x in (y.value, y.fired, y.missing))
        parameters = tuple(variable.value for variable in interface.inputs)
        main = s.Procedure("infer", parameters, steps, (*outputs, OUT_OF_RANGE, MISSING, *others))
        return cls(interface.inputs, interface.outputs, main.pruned())

    @property
    def procedures(self) -> list[s.Procedure]:
        """Those that `main` runs, each after those that it runs in turn."""
        return invoked(self.main.steps)

    @property
    def constants(self) -> list[Constants]:
        procedures = *self.procedures, self.main
        names = dict.fromkeys(name for procedure in procedures for name in procedure.names)
        return [name for name in names if isinstance(name, Constants)]


def scalar_plan(system: System, precision: Precision = DOUBLE, scored: bool = False) -> ScalarPlan:
    """The plan for a small processor. It raises if the precision cannot resolve the system.

    If it is `scored`, its steps also set the `scores` of each result.
    """
    plan = lower(system, Profile(precision, SCALAR_KERNELS, (ONE_ROW,)))
    return with_kernels(plan, precision, plan.scoring, plan.scores if scored else ())


def with_kernels(
    plan: Plan, precision: Precision, after: Sequence[s.Step], others: Sequence[Expr]
) -> ScalarPlan:
    """The first body and the steps `after` it, which may set `others` besides the outputs."""
    needed = ScalarPlan.of(plan, [*plan.bodies[0], *after], others).main.steps
    return ScalarPlan.of(plan, invoking(needed, plan.kernels, SCALAR_KERNELS, precision), others)


def invoking(
    steps: Sequence[s.Step],
    kernels: Mapping[str, k.Kernel],
    kinds: Collection[type[k.Kernel]],
    precision: Precision,
) -> list[s.Step]:
    """The steps, with each `Run` of these kinds of kernel replaced by a call of its procedure."""

    def replaced(block: Sequence[s.Step]) -> Iterator[s.Step]:
        for step in block:
            if isinstance(step, s.Branch):
                yield s.Branch(step.test, [*replaced(step.then)], [*replaced(step.otherwise)])
            elif isinstance(step, s.Run) and type(kernels[step.kernel]) in kinds:
                values = [value for group in step.arguments for value in group]
                given, found = shared_array(len(values)), shared_array(len(step.targets))
                given = replace(given, name=f"given{given.size}") if given == found else given
                yield from (s.Assign((given[n],), value) for n, value in enumerate(values))
                yield s.Invoke(procedure_for(step, kernels[step.kernel], precision), (given, found))
                yield from (s.Assign((name,), found[n]) for n, name in enumerate(step.targets))
            else:
                yield step

    return list(replaced(steps))


def procedure_for(run: s.Run, kernel: k.Kernel, precision: Precision) -> s.Procedure:
    body = Body.for_one_row(run.kernel, precision)
    given, found = Array("given", sum(map(len, run.arguments))), Array("found", len(run.targets))
    about = _WRITERS[type(kernel)](body, kernel, given, found)
    return replace(body.procedure(about, given, found), name=f"run_{run.kernel}")


def invoked(steps: Sequence[s.Step]) -> list[s.Procedure]:
    """The procedures that these steps run, each after those that it runs in turn."""
    called = dict.fromkeys(step.procedure for step in s.walk(steps) if isinstance(step, s.Invoke))
    return list(dict.fromkeys(each for own in called for each in (*invoked(own.steps), own)))
