"""From a system to a plan. Every choice of method is made here."""

import math
from collections.abc import Mapping, Sequence

from fuzzylang import model as m
from fuzzylang.compiler.lowering.builder import Body, Program, norm_procedure
from fuzzylang.compiler.lowering.conditions import Conditions
from fuzzylang.compiler.lowering.defuzzifiers import place
from fuzzylang.compiler.lowering.memberships import heights_procedure
from fuzzylang.compiler.lowering.outputs import OutputLowering
from fuzzylang.compiler.lowering.single_precision import extent, in_single_precision
from fuzzylang.compiler.lowering.stages import StageLowering
from fuzzylang.compiler.plan import InputPlan, Plan, Profile, TracedOutput, TracePlan
from fuzzylang.compiler.plan.operations import Expr
from fuzzylang.compiler.plan.steps import Procedure, Step
from fuzzylang.model.terms import FuzzySet
from fuzzylang.semantics.defuzzifiers import label_scores
from fuzzylang.semantics.precision import SINGLE

Traced = Mapping[str, tuple[Sequence[m.Condition], Sequence[FuzzySet]]]
"""By an output's name, the conditions and the concluded sets that a trace tells of."""


def lower(system: m.System, profile: Profile, traced: Traced | None = None) -> Plan:
    program, extents = Program(profile), {}
    if profile.precision is SINGLE:
        extents = {output.name: extent(system, output) for output in system.outputs}
        system = in_single_precision(system)
    inputs = tuple(
        InputPlan(variable.name, program.input(variable.name), variable.range, variable.labels)
        for variable in system.inputs
    )
    outputs = {output.name: OutputLowering(system, output, program) for output in system.outputs}
    plans = tuple(output.plan for output in outputs.values())
    first, *others = (
        StageLowering(system, Body(program, mode), outputs, extents) for mode in profile.modes
    )
    bodies = tuple(stages.write() for stages in (first, *others))
    trace = None if traced is None else _trace(first.conditions, traced)
    return Plan(inputs, plans, program.kernels, bodies, first.write_scores(), trace)


def _trace(conditions: Conditions, traced: Traced) -> TracePlan:
    """Steps for values that the fast ways to a result skip, after a body that has all outputs."""
    system, chains = conditions.system, conditions.system.chains
    read = {
        **chains.by_value,
        **{name: chains.chained[name] for name in sorted(chains.by_activation)},
    }
    steps: list[Step] = []
    with conditions.body.into(steps):
        conditions.fuzzify(m.Is(name, term) for name in read for term in read[name].term_index)
        outputs = tuple(_traced(conditions, y, *traced[y.name]) for y in system.outputs)
    memberships = {
        name: {term: conditions.degree(name, term) for term in variable.term_index}
        for name, variable in read.items()
    }
    return TracePlan(steps, memberships, outputs)


def _traced(
    conditions: Conditions, output: m.Output, parts: Sequence[m.Condition], sets: Sequence[FuzzySet]
) -> TracedOutput:
    system, body, program = conditions.system, conditions.body, conditions.body.program
    inference = system.inference(output)
    values: list[Expr] = [
        body.let(program.number("value", output.name, each.label), place(body, each))
        if each.term.crisp or inference.defuzzifier is m.Defuzzifier.WEIGHTED_SUM
        else math.nan
        for each in (() if output.nominal else sets)
    ]
    functions = {
        "conjunction": norm_procedure(program, conditions.joining_norm(inference)),
        "imply": norm_procedure(program, inference.implication),
        "aggregate": norm_procedure(program, inference.aggregation),
    }
    if system.kind(output) is m.OutputKind.MAMDANI and sets:
        functions["heights"] = heights_procedure(program, output, sets)
    if output.nominal:
        functions["scores"] = _scores(program, output, inference.odds)
    return TracedOutput([conditions.truth(each, inference) for each in parts], values, functions)


def _scores(program: Program, output: m.Output, odds: float | None) -> Procedure:
    """Each label's score, from each label's level."""
    body = Body(program, program.profile.modes[0])
    levels = tuple(program.number("support", output.name, label) for label in output.labels)
    found = body.flattened(label_scores(body.p, levels, odds))
    return Procedure(program.name("scores", output.name), levels, body.steps, tuple(found))
