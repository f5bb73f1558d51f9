"""C for the native engine: several rows at once in vectors, with an entry for Python to call."""

import hashlib
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzylang.compiler.kernels import invoked, procedure_for
from fuzzylang.compiler.kernels.integrator import curves_of
from fuzzylang.compiler.kernels.tables import reciprocal
from fuzzylang.compiler.lowering import lower
from fuzzylang.compiler.plan import MISSING, OUT_OF_RANGE, Costs, Mode, Plan, Profile, kernels as k
from fuzzylang.compiler.plan.operations import Constants, Expr, Op, Operation, Type, Var
from fuzzylang.compiler.plan.steps import Assign, Comment, Procedure, Run, Step, mentioned, walk
from fuzzylang.compiler.targets import spelling as s
from fuzzylang.compiler.targets.c.spelling import CSpelling, library_name
from fuzzylang.compiler.targets.python.runtime import curves
from fuzzylang.compiler.targets.spelling import ATOM, INDENT, UNARY, Spelt, wrapped
from fuzzylang.model import Norm, System
from fuzzylang.semantics import DOUBLE, Function

# Steps run on several rows at once, but a table is looked up row by row.
_COSTS = Costs(
    term=6.0,
    clipped_rule=8.0,
    axis=70.0,
    corner=25.0,
    coefficient=6.0,
    fewest_searched_knots=14,
    most_cells_per_rule=64,
)
_KERNELS = k.Lines, k.SparseTable, k.DenseTable, k.Maxima, k.Polygon, k.Integrator, k.ClippedCurves
_PROFILE = Profile(DOUBLE, frozenset(_KERNELS), (Mode(per_row=False, status=True, costs=_COSTS),))

# A compiler's time grows faster than a function's length, so a long body is cut into several.
_MOST_STEPS, _STEPS_PER_PART = 3_000, 400
_MOST_SHARED_PRODUCTS, _MOST_TABULATED_HEIGHTS = 25, 100_000

_MOST_LANES = 8  # a table is read up to a whole vector past its last cell

_STEP_NANOSECONDS = 0.15
_KERNEL_NANOSECONDS = {k.Integrator: 2_500, k.Polygon: 150, k.ClippedCurves: 30}


class NativeSource(NamedTuple):
    """`arrays` are handed to the library when it is loaded; `nanoseconds` is a row's rough time."""

    text: str
    arrays: list[NDArray[Any]]
    nanoseconds: float


def native_source(system: System, scored: bool = False) -> NativeSource:
    """If it is `scored`, the scores of the results' labels take the place of the results."""
    plan = lower(system, _PROFILE)
    results = plan.scores if scored else [output.value for output in plan.results]
    numbers = [*results, *(output.value for output in plan.outputs if output.internal)]
    masks = [OUT_OF_RANGE, MISSING, *(x for y in plan.outputs for x in (y.fired, y.missing))]
    inputs = tuple(variable.value for variable in plan.inputs)
    main = Procedure("infer", inputs, [*plan.bodies[0], *plan.scoring], (*numbers, *masks)).pruned()
    kernels = _Kernels(plan)
    kernels.define(main.steps)
    main = replace(main, steps=list(_with_joint_exponentials(main.steps)))
    work: list[Step] = [step for step in main.steps if not isinstance(step, Comment)]
    long = len(work) > _MOST_STEPS
    spell = _VectorSpelling(scope="row->" if long else "")
    if long:
        starts = range(0, len(work), _STEPS_PER_PART)
        bodies = ["\n".join(spell.lines(work[k : k + _STEPS_PER_PART])) for k in starts]
    else:
        bodies = [spell.body(main)]
    names = [(each.name, each.labels) for each in (*system.inputs, *system.results)]
    text = kernels.render(
        "native.c",
        plan=plan,
        results=len(results),
        digest=hashlib.sha256(ascii(names).encode()).hexdigest(),
        bodies=bodies,
        is_short=len(work) <= _STEPS_PER_PART,
        shared=[*inputs, *main.locals] if long else [],
        vector=spell,
        numbers=numbers,
        masks=masks,
        header_sizes={kind.__name__: kind.__basicsize__ for kind in (object, float, tuple)},
    )
    return NativeSource(text, kernels.arrays, _nanoseconds(plan, work))


def _with_joint_exponentials(steps: Sequence[Step]) -> Iterator[Step]:
    """Delays each `exp` until a result is read, so that a single row's can share one vector."""
    exponents: list[Var] = []
    for step in [*steps, None]:
        if exponents and (step is None or not set(mentioned([step])).isdisjoint(exponents)):
            yield Run(tuple(exponents), "exp", (tuple(exponents),))
            exponents = []
        match step:
            case Assign((Var() as target,), Operation(Op.EXP, (exponent,))):
                exponents.append(target)
                yield Assign((target,), exponent)
            case _ if step is not None:
                yield step


def _nanoseconds(plan: Plan, steps: Sequence[Step]) -> float:
    total = 2 + _STEP_NANOSECONDS * len(steps)
    for kernel in plan.kernels.values():
        if isinstance(kernel, k.DenseTable):
            total += len(kernel.rules) * len(kernel.coefficients[0]) * _STEP_NANOSECONDS / 3
        else:
            total += _KERNEL_NANOSECONDS.get(type(kernel), 30)
    return total


class _HostSpelling(CSpelling):
    """The library exports none of the plan's names, and its constants lie in ordinary memory."""

    storage = "static inline"

    def __init__(self) -> None:
        super().__init__(DOUBLE)

    def name(self, name: str) -> str:
        return name

    def read(self, constants: Constants, index: Expr) -> str:
        return f"{self(constants)}[{self(index)}]"


class _VectorSpelling(_HostSpelling):
    """For several rows at once, in the vectors of GCC and Clang. A test is a mask of all 1s or 0s.

    The `scope` stands before every name.
    """

    types: Mapping[Type, str] = {Type.NUMBER: "vec", Type.TEST: "mask"}
    if_start, else_if = "if (any({test})) {{", "}} else if (any({test})) {{"

    _OWN = Op.MINIMUM, Op.MAXIMUM, Op.ABS, Op.SQRT, Op.EXP, Op.LOG, Op.LOGISTIC, Op.IS_FINITE

    def __init__(self, scope: str = "") -> None:
        super().__init__()
        self._scope = scope

    def name(self, name: str) -> str:
        return self._scope + name

    def whole(self, value: Expr) -> str:
        if isinstance(value, bool):
            return "~(mask){0}" if value else "(mask){0}"
        return f"all({self(value)})" if isinstance(value, float | int) else self(value)

    def run(self, step: Run, margin: str) -> Iterator[str]:
        inner = margin + INDENT
        given = [self.whole(value) for group in step.arguments for value in group]
        yield margin + "{"
        yield f"{inner}const vec given[] = {{{wrapped(given, inner + INDENT)}}};"
        yield f"{inner}vec found[{len(step.targets)}];"
        yield f"{inner}lanes_of_{step.kernel}(given, found, lanes);"
        yield from (f"{inner}{self(name)} = found[{k}];" for k, name in enumerate(step.targets))
        yield margin + "}"

    def operation(self, op: Op | Function, operands: Sequence[Expr]) -> Spelt:
        match op, operands:
            case Op.NOT, [test]:
                return f"~{self.within(test, ATOM)}", UNARY
            case Op.AND | Op.OR, _:
                masks = (
                    self.whole(x) if isinstance(x, bool) else self.within(x, UNARY)
                    for x in operands
                )
                return (" & " if op is Op.AND else " | ").join(masks), s.LOGICAL
            case Op.WHERE, _:
                return self.call("where", operands)
            case Op.DIVIDE, [dividend, float() as divisor] if factor := reciprocal(divisor, DOUBLE):
                return f"{self.within(dividend, s.PRODUCT)} * {self(factor)}", s.PRODUCT
            case Op.EQUAL, [left, right]:
                return f"{self.within(left, UNARY)} == {self.within(right, UNARY)}", s.COMPARISON
            case Function.DIVIDE, _:
                return super().operation(Op.DIVIDE, operands)
            case Op.POWER, [base, float() as exponent]:
                return f"vec_power({self(base)}, {self(exponent)})", ATOM
        if op in self._OWN:
            return self.call(f"vec_{op.name.lower()}", operands)
        if op in self.symbols or op in (Op.NEGATE, Op.WITHIN):
            return super().operation(op, operands)
        return self.call(f"each_of_{len(operands)}", operands, "lanes", library_name(op))

    def procedure(self, procedure: Procedure) -> str:
        return self.render("vector_procedure.c", procedure=procedure)


class _Kernels(_HostSpelling):
    """The kernels' definitions. Most are the plan's procedures, which run lane by lane."""

    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self._plan = plan
        self.texts: dict[str, str] = {}
        """By name, each after those that it uses."""
        self.arrays: list[NDArray[Any]] = []
        """Tables that are too large for the text, and are handed over when the code is loaded."""
        self._in_vectors: dict[str, str] = {}

    def define(self, steps: Sequence[Step]) -> None:
        for step in walk(steps):
            if isinstance(step, Run) and step.kernel not in self.texts:
                self.texts[step.kernel] = self._kernel(step, self._plan.kernels[step.kernel])

    def procedure(self, procedure: Procedure) -> str:
        return self._in_vectors.get(procedure.name) or super().procedure(procedure)

    def _kernel(self, run: Run, kernel: k.Kernel) -> str:
        name = run.kernel
        if isinstance(kernel, k.DenseTable):
            return self.render("dense_table.c", name=name, kernel=kernel, **_dense_table(kernel))
        scalar = kernel.integrator if isinstance(kernel, k.ClippedCurves) else kernel
        procedure = procedure_for(run, scalar, DOUBLE)
        parts = invoked(procedure.steps)
        if isinstance(scalar, k.Integrator):
            self._sample_in_vectors(name, scalar, {part.name: part for part in parts})
        texts = self.definitions([*parts, procedure])
        if isinstance(kernel, k.SparseTable):  # its loops are short, and their bounds constant
            texts = [re.sub(r"(?m)^( +)for \(", r"\1UNROLLED for (", text) for text in texts]
        if isinstance(kernel, k.ClippedCurves) and (text := self._from_tables(name, kernel)):
            return "\n\n".join([*texts, text])
        return "\n\n".join([*texts, self.render("lanes.c", name=name, procedure=procedure)])

    def _sample_in_vectors(
        self, name: str, kernel: k.Integrator, parts: Mapping[str, Procedure]
    ) -> None:
        """Sampling is most of the integrator's work, and it takes four places at a time."""
        for procedure in kernel.terms, kernel.imply, kernel.aggregate:
            self.define(procedure.steps)
            self.texts[procedure.name] = _VectorSpelling().procedure(procedure.pruned())
        sample, enter = parts[f"sample_for_{name}"], parts[f"enter_for_{name}"]
        context = {"name": name, "kernel": kernel}
        self._in_vectors[sample.name] = self.render("sample.c", procedure=sample, **context)
        (cuts,) = (each for each in enter.names if isinstance(each, Constants))
        if cuts.size * len(kernel.sets) <= _MOST_TABULATED_HEIGHTS:
            self._in_vectors[enter.name] = self.render(
                "enter.c", procedure=enter, cuts=cuts, **context
            )

    def _from_tables(self, name: str, clipped: k.ClippedCurves) -> str | None:
        """None if tables of the clipped terms would be too large or too coarse."""
        kernel = clipped.integrator
        summed = kernel.aggregation is Norm.SUM
        tables = curves.area_tables(curves_of(kernel), len(kernel.sets), summed, kernel.tolerance)
        if tables is None:
            return None
        # Each step's area and moment stand side by side, so that one load gets two steps.
        self.arrays += [tables.starts.astype(np.int64), np.stack([tables.areas, tables.moments], 1)]
        return self.render(
            "clipped_curves.c",
            name=name,
            kernel=kernel,
            tables=tables,
            array=len(self.arrays) - 2,
            lowest_level=curves.LOWEST_LEVEL,
            lowest_top=curves.LOWEST_TOP,
        )


def _dense_table(kernel: k.DenseTable) -> dict[str, Any]:
    """A cell has the coefficients of its rule times its cf, and zeros if it has none."""
    sizes, width = kernel.sizes, len(kernel.coefficients[0])
    rows = [
        [rule.cf * c for c in kernel.coefficients[rule.target]] if rule else [0.0] * width
        for rule in kernel.by_cell()
    ]
    axes = [range(*ends) for ends in pairwise([0, *accumulate(sizes)])]
    weights_are_1 = len(sizes) > 1 and all(row[0] == 1 for row in rows)
    columns = range(1 if weights_are_1 else 0, width)
    last = len(sizes) - 1
    outer = next((n for n in range(last) if math.prod(sizes[n:]) <= _MOST_SHARED_PRODUCTS), last)
    cells = [row[column] for row in rows for column in columns] + [0.0] * _MOST_LANES
    return {
        "axes": axes,
        "outer": outer,
        "shared": list(product(*axes[outer:])) if outer < last else [],
        "columns": columns,
        "cells": Constants("cells", len(cells), values=cells),
    }
