"""The Python target: a plan as the text of a module that needs only NumPy."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from textwrap import indent
from typing import Any, get_args

from fuzzylang.compiler.kernels import invoked, invoking
from fuzzylang.compiler.lowering import lower
from fuzzylang.compiler.plan import Costs, Mode, Plan, Profile, Var, kernels as k
from fuzzylang.compiler.plan.steps import Assign, Comment, Procedure, Run, walk
from fuzzylang.compiler.targets.origin import origin_of
from fuzzylang.compiler.targets.python.linking import link
from fuzzylang.compiler.targets.python.spelling import BatchSpelling, RowSpelling, comment, literal
from fuzzylang.compiler.targets.spelling import INDENT, templates, wrapped
from fuzzylang.model import Defuzzifier, FuzzySet, Gaussian, Norm, System
from fuzzylang.semantics import DOUBLE, STRICT_T_NORMS

_COSTS = Costs(term=2.5, clipped_rule=5.0, axis=10.0, corner=4.0, coefficient=1.2)
_ROW_COSTS = replace(_COSTS, fewest_sparse_rules=2_000, fewest_dense_coefficients=150)
_MODES = (
    Mode(per_row=False, status=True, costs=_COSTS),
    Mode(per_row=True, status=False, costs=_ROW_COSTS),
)
PROFILE = Profile(DOUBLE, frozenset(get_args(k.Kernel)), _MODES)
# For one row, the other kernels are faster through NumPy than in plain Python.
_KERNELS_AS_STEPS = k.SparseTable, k.Polygon, k.Maxima

# A block is long enough to hide the cost of each step's call and short enough to stay in cache;
# only a body with very many columns gets fewer rows, to bound its memory.
_CACHED_NUMBERS, _HELD_NUMBERS = 1 << 20, 1 << 23
_MOST_ROWS, _FEWEST_CACHED_ROWS, _FEWEST_ROWS = 16384, 1024, 32

_LONGEST_LITERAL = 110
_SMOOTH_AGGREGATIONS = Norm.SUM, Norm.PROBOR, Norm.EINSTEIN_SUM, Norm.HAMACHER_SUM
_CELLS = {k.Reduction.WEIGHTED: "WeightedCells", k.Reduction.CLIPPED: "ClippedCells"}


def generate(system: System, profile: Profile = PROFILE) -> str:
    """The text of the standalone module."""
    plan, needs = lower(system, profile), {"math", "Rows"}
    batch, row = plan.bodies[0], invoking(plan.bodies[1], plan.kernels, _KERNELS_AS_STEPS, DOUBLE)
    steps = list(walk(batch + row))
    run = {step.kernel for step in steps if isinstance(step, Run)}
    kernels = {
        name: kernel
        for name, kernel in plan.kernels.items()
        if name in run or not isinstance(kernel, _KERNELS_AS_STEPS)
    }
    spell = _Instances(needs, {step.text for step in steps if isinstance(step, Comment)})
    instances = {name: (_class_for(kernel), spell(kernel)) for name, kernel in kernels.items()}
    for variable in plan.inputs:
        needs |= {"label_codes", "as_index", "as_indices"} if variable.labels else {"as_numbers"}
    needs.update("as_labels" for output in plan.results if output.labels)
    for_batch, for_row = BatchSpelling(needs, kernels, "zero"), RowSpelling(needs, kernels)
    procedures = [
        BatchSpelling(needs, kernels, like=each.parameters[0].name).procedure(each)
        for each in spell.procedures.values()
    ]
    template = templates(__name__, literal=literal).get_template("module.py.jinja")
    return template.render(
        plan=plan,
        origin=origin_of(system),
        batch="\n".join(for_batch.lines(batch, INDENT * 2)),
        scoring="\n".join(for_batch.lines(plan.scoring, INDENT * 3)),
        row=for_row.body(Procedure("infer_one", (), row)),
        procedures=[*procedures, *map(for_row.procedure, invoked(row))],
        instances=instances,
        block_rows=_block_rows(plan),
        runtime=link(needs),  # last, since each spelling adds to the needs
    )


def _block_rows(plan: Plan) -> int:
    """From how many arrays as long as a block are held at once."""
    named = {x for step in plan.bodies[0] if isinstance(step, Assign | Run) for x in step.targets}
    columns = len(plan.inputs) + len(named) + 1
    for table in (each for each in plan.kernels.values() if isinstance(each, k.DenseTable)):
        numbers = math.prod(table.sizes) * len(table.coefficients[0])
        columns += max(*table.sizes, round(3 * math.sqrt(numbers)))
    rows = min(max(_CACHED_NUMBERS // columns, _FEWEST_CACHED_ROWS), _HELD_NUMBERS // columns)
    return min(max(rows // 8 * 8, _FEWEST_ROWS), _MOST_ROWS)


def _class_for(kernel: k.Kernel) -> str:
    """The class of the runtime that does its job."""
    match kernel:
        case k.Lines(firsts=[_, *_]):
            return "BatchAxis"
        case k.SparseTable():
            return _CELLS.get(kernel.reduction, "MergedCells")
        case k.Integrator(maxima=None) if shortcut := _shortcut(kernel):
            return shortcut
    return f"Batch{type(kernel).__name__}"


def _shortcut(kernel: k.Integrator) -> str | None:
    """A faster method for most rows, if the terms and the norms have one."""
    clipped, centroid = kernel.implication is Norm.MIN, kernel.defuzzifier is Defuzzifier.CENTROID
    smooth_terms = clipped or kernel.implication in STRICT_T_NORMS
    if centroid and smooth_terms and kernel.aggregation in _SMOOTH_AGGREGATIONS:
        return "BatchQuadrature"
    plain = kernel.implication in (Norm.MIN, Norm.PRODUCT) and kernel.aggregation is Norm.MAX
    if not plain or all(each.straight for each in kernel.sets):
        return None
    closed = all(_gaussian(each, clipped) for each in kernel.sets) and not (clipped and centroid)
    return "GaussianEnvelope" if closed else "BatchEnvelope"


def _gaussian(each: FuzzySet, clipped: bool) -> tuple[float, float, float] | None:
    """Its mean and width as shares of the span, and its height, if the closed forms hold for it."""
    shape, height, (low, high) = each.term.shape, each.term.height, each.domain
    if not isinstance(shape, Gaussian) or each.negated or each.hedges or (clipped and height < 1):
        return None
    mean, width = (shape.mean - low) / (high - low), math.sqrt(2) * shape.sigma / (high - low)
    keeps_its_digits = 1e-5 < width < 100 and -2 * width < mean < 1 + 2 * width
    return (mean, width, height) if keeps_its_digits else None


def _arguments(kernel: k.Kernel) -> dict[str, Any]:
    """Its fields. An integrator takes no sets, and a function in place of its defuzzifier."""
    if not isinstance(kernel, k.Integrator):
        return vars(kernel)
    given = {name: x for name, x in vars(kernel).items() if name not in ("sets", "defuzzifier")}
    given["defuzzify"] = Var("panel_maxima" if kernel.maxima else f"panel_{kernel.defuzzifier}")
    if _class_for(kernel) == "GaussianEnvelope":
        given["gaussians"] = tuple(_gaussian(each, clipped=False) for each in kernel.sets)
    return given


class _Instances:
    """Spells kernels as instances of the runtime's classes, and collects the `procedures` that
    they take. A table cites its rules, unless the steps have `cited` them already."""

    def __init__(self, needs: set[str], cited: Collection[str]) -> None:
        self.needs, self.cited = needs, {"", *cited}
        self.procedures: dict[str, Procedure] = {}

    def __call__(self, value: Any) -> str:
        if isinstance(value, k.Kernel):
            self.needs.add(name := _class_for(value))
            return _bracketed(name, [f"{key}={self(x)}," for key, x in _arguments(value).items()])
        match value:
            case Var(name):
                self.needs.add(name)
                return name
            case Procedure(name):
                self.procedures[name] = value
                return name
            case [k.Lines(), *_]:
                return _bracketed("", [f"{self(axis)}," for axis in value])
            case [k.TableRule(), *_]:
                rows = {(*cell, target, cf): citation for cell, target, cf, citation in value}
                if self.cited.issuperset(rows.values()):
                    return self(tuple(rows))
                return _bracketed("", [f"{literal(row)},  {comment(rows[row])}" for row in rows])
            case tuple() if len(literal(value)) > _LONGEST_LITERAL:
                return _bracketed("", [wrapped(list(map(literal, value)), "") + ","])
        return literal(value)


def _bracketed(name: str, lines: Sequence[str]) -> str:
    return "\n".join([f"{name}(", *(indent(line, INDENT) for line in lines), ")"])
