"""Expectations that an output is `odd` or `even`.

Halving boxes never proves an equality. So the rules are compared with their mirror image, and the
bounds take over only if that fails, which needs a tolerance.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fuzzylang import model as m
from fuzzylang.analysis.boxes import SearchSpace
from fuzzylang.base import MAX_MAGNITUDE
from fuzzylang.engine import trace_of
from fuzzylang.rewrite.equivalence import Proof
from fuzzylang.rewrite.mirroring import mirrored
from fuzzylang.rewrite.restating import Mismatch
from fuzzylang.semantics import DOUBLE
from fuzzylang.testing.subjects import Subject
from fuzzylang.testing.values import comparison_side, prove, refute
from fuzzylang.testing.verdicts import Doubt, Failure


class Symmetry(NamedTuple):
    """Negating the numbers that vary in the `space` multiplies the output by `sign`."""

    output: m.Output
    sign: float
    space: SearchSpace
    tolerance: float = 0.0

    @property
    def negated(self) -> list[str]:
        return [self.space.dimensions[k].name for k in self.space.free_numeric]


def symmetries(system: m.System) -> Iterator[Symmetry]:
    """Those that its tests claim."""
    for test in system.tests:
        for each in (each for each in test.expectations if each.symmetry):
            output = system.output(each.variable)
            sign = -1 if each.relation is m.Relation.ODD else 1
            space = SearchSpace.of(system, output, test.given_values)
            yield Symmetry(output, sign, space, each.tolerance or 0)


def judge_symmetry(subject: Subject) -> Failure | Doubt | None:
    obligations = [comparison_side(subject, sign, 0.0) for sign in (1.0, -1.0)]
    if failure := refute(obligations):
        return failure
    if subject.steps and subject.space.free and _equals_its_mirror_image(subject):
        subject.allowance = 0.0  # the rules are exactly symmetric, however the code rounds
        obligations = [comparison_side(subject, 1.0, MAX_MAGNITUDE)]  # which only asks for a value
    return prove(subject, obligations)


def _equals_its_mirror_image(subject: Subject) -> bool:
    space, name = subject.space, subject.output.name
    negated = {space.dimensions[k].name for k in space.free_numeric}
    # Any guess at the odd ones among the earlier stages is sound, but only the right one helps.
    stages = [y for y in subject.system.chains.stages_before(subject.output) if y.range]
    read = [m.Reference(stage.name) for stage in stages]
    here, there = (subject.code.measure(x, subject.starts, read) for x in (space, space.mirrored))
    for stage in stages:
        (low, high), sums = stage.bounds, abs(here[stage.name] + there[stage.name])
        if not np.any(sums > (high - low) * DOUBLE.integration_error):
            negated.add(stage.name)
    if subject.expectation.relation is m.Relation.ODD:
        if subject.output.nominal:
            return False
        negated.add(name)
    with suppress(Mismatch, m.FuzzyError):
        system = _as_given(subject)
        return Proof(mirrored(system, ()), mirrored(system, negated)).same_value(name)
    return False


def _as_given(subject: Subject) -> m.System:
    """The system without what the test rules out, since that need not be symmetric."""
    system, space = subject.system, subject.space
    trace = trace_of(system, [subject.output], space.table(space.whole.low))
    inputs, fixed = {each.name: each for each in system.inputs}, {}
    for variable in system.inputs_of(subject.output):
        name, k = variable.name, space.index[variable.name]
        if k in space.free_numeric:
            (low, high), reach = variable.bounds, max(map(abs, space.dimensions[k].cuts))
            if low <= -reach and reach <= high:
                terms = tuple(replace(term, partitioned=False) for term in variable.terms)
                if not space.dimensions[k].missing:
                    terms = tuple(_constant(x.name, 0.0) if x.missing else x for x in terms)
                inputs[name] = m.Input(
                    name, (-reach, reach), terms, m.Settings(outside=m.Outside.CLAMP)
                )
        elif k not in space.free and not (variable.needs_value and trace.absent[name].any()):
            terms = tuple(_constant(x, trace.degree(name, x).item()) for x in variable.term_index)
            inputs[name] = m.Input(name, (0, 1), terms)
            fixed[name] = trace.values[name].item()

    def value(part: m.Reference) -> m.Expression:
        return m.Number(fixed[part.key]) if part.key in fixed else part

    outputs = m.rebuilt(system.outputs, m.Reference, value)
    return replace(system, inputs=tuple(inputs.values()), outputs=outputs, tests=())


def _constant(name: str, degree: float) -> m.Term:
    return m.Term(name, m.Points(((0, degree),)))
