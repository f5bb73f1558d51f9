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
from fuzzylang.compiler.plan import InputPlan, Plan, Profile, TracedOutput, TracedRule, TracePlan
from fuzzylang.compiler.plan.operations import Var
from fuzzylang.compiler.plan.steps import Procedure, Step
from fuzzylang.semantics.defuzzifiers import label_scores
from fuzzylang.semantics.precision import SINGLE

TracedConditions = Mapping[str, Sequence[m.Condition]]
"""By an output's name, the conditions whose truths a trace has besides those of its rules."""


def lower(system: m.System, profile: Profile, traced: TracedConditions | None = None) -> Plan:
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
    trace = None if traced is None else _trace(first.conditions, outputs, traced)
    return Plan(inputs, plans, program.kernels, bodies, first.write_scores(), trace)


def _trace(
    conditions: Conditions, outputs: Mapping[str, OutputLowering], parts: TracedConditions
) -> TracePlan:
    """Steps for the values that the fast ways to a result skip: every membership and every rule.

    `conditions` are those of a body that has computed all the outputs.
    """
    chains = conditions.system.chains
    read = {
        **chains.by_value,
        **{name: chains.chained[name] for name in sorted(chains.by_activation)},
    }
    steps: list[Step] = []
    truths: dict[Var, int] = {}
    with conditions.body.into(steps):
        conditions.fuzzify(m.Is(name, term) for name in read for term in read[name].term_index)
        traced = tuple(
            _traced(conditions, each, parts[name], truths) for name, each in outputs.items()
        )
    memberships = {
        name: {term: conditions.degree(name, term) for term in variable.term_index}
        for name, variable in read.items()
    }
    return TracePlan(steps, memberships, tuple(truths), traced)


def _traced(
    conditions: Conditions,
    lowering: OutputLowering,
    parts: Sequence[m.Condition],
    truths: dict[Var, int],
) -> TracedOutput:
    """Gives a position in `truths` to each one that the rules need."""
    system, body, program = conditions.system, conditions.body, conditions.body.program
    output, inference, sets = lowering.output, lowering.inference, lowering.sets
    names = output.labels or tuple(each.label for each in sets)
    numbers = {each: number for number, each in enumerate(sets)}
    targets: dict[int, list[int]] = {}
    for index, conclusion in system.conclusions(output):
        own = targets.setdefault(index, [])
        if output.nominal:
            own += (output.term_index[label] for label in output.supported_terms(conclusion))
        else:
            own.append(numbers[output.concluded(conclusion)])
    rules = []
    for index, own in targets.items():
        conjuncts = conditions.conjuncts(system.rules[index].antecedent, inference)
        positions = tuple(truths.setdefault(each, len(truths)) for each in conjuncts)
        rules.append(TracedRule(index, system.rules[index].cf, positions, tuple(own)))
    values = [
        body.let(program.number("value", output.name, each.label), place(body, each))
        if each.term.crisp or inference.defuzzifier is m.Defuzzifier.WEIGHTED_SUM
        else math.nan
        for each in sets
    ]
    functions = {
        "conjunction": norm_procedure(program, conditions.joining_norm(inference)),
        "imply": norm_procedure(program, inference.implication),
        "aggregate": norm_procedure(program, inference.aggregation),
    }
    if lowering.kind is m.OutputKind.MAMDANI and sets:
        functions["heights"] = heights_procedure(program, output, sets)
    if output.nominal:
        functions["scores"] = _scores(program, output, inference.odds)
    of_parts = (truths.setdefault(conditions.truth(each, inference), len(truths)) for each in parts)
    return TracedOutput(names, tuple(rules), tuple(of_parts), tuple(values), functions)


def _scores(program: Program, output: m.Output, odds: float | None) -> Procedure:
    """Each label's score, from each label's level."""
    body = Body(program, program.profile.modes[0])
    levels = tuple(program.number("support", output.name, label) for label in output.labels)
    found = body.flattened(label_scores(body.p, levels, odds))
    return Procedure(program.name("scores", output.name), levels, body.steps, tuple(found))
