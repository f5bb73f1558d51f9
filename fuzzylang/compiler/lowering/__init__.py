"""From a system to a plan. Every choice of method is made here."""

import math
from collections import UserDict
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

from fuzzylang import model as m
from fuzzylang.compiler import plan as records
from fuzzylang.compiler.lowering.builder import Body, Program, norm_procedure
from fuzzylang.compiler.lowering.conditions import Conditions
from fuzzylang.compiler.lowering.memberships import Piece, binary_search, heights_procedure
from fuzzylang.compiler.lowering.outputs import OutputLowering, place
from fuzzylang.compiler.lowering.single_precision import extent, in_single_precision
from fuzzylang.compiler.plan import MISSING, OUT_OF_RANGE, Plan, Procedure, Profile, Step
from fuzzylang.compiler.plan.kernels import Lines
from fuzzylang.compiler.plan.operations import Expr, Op, Operation, Type, Var, negation
from fuzzylang.model.stages import StageEvaluator
from fuzzylang.semantics import SINGLE, Range, Result, Value, label_scores

_ABSENT = Var("absent", Type.TEST)

Traced = Mapping[str, tuple[Sequence[m.Condition], Sequence[m.FuzzySet]]]
"""By an output's name, the conditions and the concluded sets that a trace tells of."""


def lower(system: m.System, profile: Profile, traced: Traced | None = None) -> Plan:
    program, extents = Program(profile), {}
    if profile.precision is SINGLE:
        extents = {output.name: extent(system, output) for output in system.outputs}
        system = in_single_precision(system)
    inputs = tuple(
        records.VariablePlan(each.name, program.input(each.name), each.range, each.labels)
        for each in system.inputs
    )
    outputs = {output.name: OutputLowering(system, output, program) for output in system.outputs}
    plans = tuple(output.plan for output in outputs.values())
    known = (Conditions(system, Body(program, mode)) for mode in profile.modes)
    first, *others = (StageLowering(each, outputs, extents) for each in known)
    bodies = tuple(stages.write() for stages in (first, *others))
    trace = None if traced is None else first.write_trace(traced)
    return Plan(inputs, plans, program.kernels, bodies, first.write_scores(), trace)


class _Assigned(UserDict[str, Expr]):
    """Each key has a name in the plan. Setting it writes a step, and getting it gives the name."""

    def __init__(self, body: Body, names: Mapping[str, Var]) -> None:
        self._body, self._names = body, names
        self.data = dict(names)

    def __setitem__(self, key: str, value: Expr) -> None:
        self._body.let(self._names[key], value)


class StageLowering(StageEvaluator):
    """The stage evaluator on a plan's values: whatever it works out becomes a step of one body.

    An output that has an extent is kept within it.
    """

    def __init__(
        self, known: Conditions, outputs: Mapping[str, OutputLowering], extents: Mapping[str, Range]
    ) -> None:
        system, body = known.system, known.body
        super().__init__(system, body.p)
        self._body, self.outputs, self._extents = body, outputs, extents
        self.conditions, self.passed_activations = known, known.passed
        plans = [output.plan for output in outputs.values()]
        read = system.chains.by_value
        self._scored = {score.variable for score in system.chains.scores.values()}
        keys = *read, *system.chains.scores
        self.values = _Assigned(body, {key: body.program.input(key) for key in keys})
        self.absent = _Assigned(body, dict.fromkeys(read, _ABSENT))
        self.lacking = _Assigned(body, {plan.name: plan.missing for plan in plans})
        self.fired = _Assigned(body, {plan.name: plan.fired for plan in plans})
        self.results = _Assigned(body, {plan.name: plan.value for plan in plans})

    def write(self) -> list[Step]:
        body, system = self._body, self.system
        status = [OUT_OF_RANGE, MISSING] if body.mode.status else []
        body.comment("Inputs that are missing or out of range", heading=True)
        body.clear([*status, *self.lacking.values()], False)
        for variable in system.inputs:
            if status or system.chains.readers[variable.name]:
                self.admit(variable, self.values[variable.name])
        for output in system.chains.stages:
            self.evaluate(output)
        return body.steps

    def write_scores(self) -> list[Step]:
        """The steps that follow those of `write`, for a caller who wants the results' scores."""
        self._body.steps = []
        for output in self.system.results:
            if output.nominal and output.name not in self._scored:
                self.scores(output)
        return self._body.steps

    def write_trace(self, traced: Traced) -> records.TracePlan:
        """The steps that follow those of `write`, for values that the fast ways skip."""
        system, chains, conditions = self.system, self.system.chains, self.conditions
        read: dict[str, m.Variable] = dict(chains.by_value)
        read |= {name: chains.chained[name] for name in sorted(chains.by_activation)}
        self._body.steps = []
        conditions.fuzzify(m.Is(name, term) for name in read for term in read[name].term_index)
        outputs = tuple(self._traced(y, *traced[y.name]) for y in system.outputs)
        memberships = {
            name: {term: conditions.degrees[name, term] for term in variable.term_index}
            for name, variable in read.items()
        }
        return records.TracePlan(self._body.steps, memberships, outputs)

    def _traced(
        self, output: m.Output, parts: Sequence[m.Condition], sets: Sequence[m.FuzzySet]
    ) -> records.TracedOutput:
        system, body, program = self.system, self._body, self._body.program
        inference = system.inference(output)
        values: list[Expr] = [
            body.let(program.number("value", output.name, each.label), place(body, each))
            if each.term.crisp or inference.defuzzifier is m.Defuzzifier.WEIGHTED_SUM
            else math.nan
            for each in (() if output.nominal else sets)
        ]
        functions = {
            "conjunction": norm_procedure(program, Conditions.joining_norm(inference)),
            "imply": norm_procedure(program, inference.implication),
            "aggregate": norm_procedure(program, inference.aggregation),
        }
        if system.kind(output) is m.OutputKind.MAMDANI and sets:
            functions["heights"] = heights_procedure(program, output, sets)
        if output.nominal:
            functions["scores"] = _scores(program, output, inference.odds)
        truths = [self.conditions.truth(each, inference) for each in parts]
        return records.TracedOutput(truths, values, functions)

    def scores(self, output: m.Output) -> Sequence[Var]:
        names = self.outputs[output.name].plan.scores
        self._body.let_all(names, super().scores(output))
        return names

    def admit(self, variable: m.Input, x: Expr) -> None:
        """Most rows are within the range, and skip the steps."""
        body, (low, high) = self._body, variable.number_range
        x = body.let(self.values[variable.name], x)
        with body.seldom(negation(Operation(Op.WITHIN, (x, low, high)))):
            if body.mode.status and not variable.nominal:
                body.let(OUT_OF_RANGE, OUT_OF_RANGE | (x < low) | (x > high))
            super().admit(variable, x)
            if body.mode.status:
                body.let(MISSING, MISSING | _ABSENT)

    def pass_on(self, output: m.Output) -> None:
        if output.name in self.system.chains.chained:
            self._body.comment(f"{output.name}, as later rules read it", heading=True)
        if output.name in self._scored:  # its scores ask this of rows that `admit` skips
            self._body.let(_ABSENT, False)
        super().pass_on(output)

    def defuzzify(self, output: m.Output) -> Result:
        p, (value, fired) = self.p, self.outputs[output.name].defuzzify(self.conditions)
        low, high = self._extents.get(output.name, (-math.inf, math.inf))
        start, end = (
            output.bounds if self.clamps(output) else (-p.precision.large, p.precision.large)
        )
        # In this order a NaN stays NaN.
        value = p.maximum(low, value) if start < low < end else value
        return Result(p.minimum(high, value) if start < high < end else value, fired)

    def levels(self, output: m.Output) -> Mapping[str, Expr]:
        return self.outputs[output.name].term_levels(self.conditions)

    def snapped(self, output: m.Output) -> Value:
        """A search among the knots is faster than a test of each."""
        body, x, result = self._body, self.values[output.name], self.results[output.name]
        snapping = self.system.snapping(output, self.p.precision)
        if body.per_row:
            pairs = zip([-math.inf, *snapping.starts], snapping.lines, strict=True)
            body.let(x, result)
            binary_search(body, x, [x], [Piece(start, True, {0: line}) for start, line in pairs])
        elif body.program.offers(Lines) and len(snapping.starts) > body.mode.costs.axis / 2:
            table = Lines(tuple(snapping.starts), tuple((line,) for line in snapping.lines), ())
            body.run([x], body.program.name("snap", x.name), table, [result])
        else:
            body.let(x, super().snapped(output))
        return x

    def overrule(self, name: str, test: Expr, constant: float) -> None:
        self._body.replace(self.results[name], test, constant)

    def only_where(self, test: Expr) -> AbstractContextManager[None]:
        return self._body.when(test)

    def negation(self, test: Expr) -> Expr:
        return negation(test)


def _scores(program: Program, output: m.Output, odds: float | None) -> Procedure:
    """Each label's score, from each label's level."""
    body = Body(program, program.profile.modes[0])
    levels = tuple(program.number("support", output.name, label) for label in output.labels)
    found = body.flattened(label_scores(body.p, levels, odds))
    return Procedure(program.name("scores", output.name), levels, body.steps, tuple(found))
