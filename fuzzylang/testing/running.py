"""Running the `test` blocks of a system."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from typing import Any

from fuzzylang import model as m
from fuzzylang.analysis.cells import firing_level
from fuzzylang.analysis.cells.budget import checked_budget
from fuzzylang.analysis.sampling import rounded_up
from fuzzylang.base import MAX_MAGNITUDE, significant
from fuzzylang.engine import Trace
from fuzzylang.testing.subjects import CodeUnderTest, Subject
from fuzzylang.testing.symmetry import judge_symmetry
from fuzzylang.testing.trends import allows_no_slope, judge_slope, judge_trend
from fuzzylang.testing.values import judge_comparison, judge_continuity
from fuzzylang.testing.verdicts import Doubt, Failure, Judgement, TestOutcome, TestRun

_STEPS = 200_000_000
"""For one search: a few seconds."""
_SAMPLED_SHARE = 0.05
"""Of the budget. A short search still finds what lies between the points of a sample."""
_EXACT_SHARE = 0.02
"""Of the budget, for a second proof that does without an allowance."""
_BLOCK_ROWS = 4096

Progress = Callable[[float | None, str], None]


def run_tests(
    system: m.System,
    points: int | None = None,
    *,
    budget: float = 1.0,
    progress: Progress = lambda share, name: None,
) -> TestRun:
    """Judges every expectation, after trying so many points for a counterexample.

    `budget` is a factor on the work that one search may do. `progress` is told the share of that
    work that is done, and the name of the test.
    """
    code, steps = CodeUnderTest(system, points), checked_budget(budget) * _STEPS

    def subject(scenario: m.Scenario, claim: m.Expectation) -> Subject:
        share = _SAMPLED_SHARE if claim.sampled else 1
        return Subject(code, scenario, claim, steps * share, lambda x: progress(x, scenario.name))

    def outcome(scenario: m.Scenario) -> TestOutcome:
        start = time.perf_counter()
        judgements = tuple(_judgement(subject(scenario, each)) for each in scenario.expectations)
        return TestOutcome(scenario, judgements, time.perf_counter() - start)

    subjects = (subject(test, each) for test in system.tests for each in test.expectations)
    unfired = cache(partial(_unfired, system, subjects))
    return TestRun(system, tuple(map(outcome, system.tests)), unfired)


def judge(subject: Subject) -> Failure | Doubt | None:
    """If the subject has no steps, only a failure counts."""
    claim = subject.expectation
    if claim.relation is m.Relation.CONTINUOUS:
        return judge_continuity(subject)
    if claim.along:
        return judge_trend(subject) if claim.trend else judge_slope(subject)
    return judge_symmetry(subject) if claim.symmetry else judge_comparison(subject)


def _judgement(subject: Subject) -> Judgement:
    claim, found = subject.expectation, judge(subject)
    if isinstance(found, Failure):
        remedy = _remedy(subject) if claim.trend and found.miss else None
        return Judgement(claim, failure=replace(found, remedy=remedy))
    if found and not claim.sampled:
        return Judgement(claim, doubt=_with_offer(subject, found))
    allowance = rounded_up(subject.allowance, 2) or None
    if allowance and not claim.sampled:
        # A search stops at the first bound that passes, so it may have needed no allowance.
        exact = replace(subject, exact=True, steps=subject.steps * _EXACT_SHARE)
        allowance = allowance if judge(exact) else None
    return Judgement(claim, allowance=allowance, within_ranges=_only_within_ranges(subject))


def _remedy(subject: Subject) -> m.Settings | None:
    """The settings under which a table follows its cells, if they make a failed trend pass."""
    system, changes, outputs = subject.system, dict[str, Any](), []
    lattice = m.Norm.MIN, m.Norm.MAX
    for stage in system.outputs:
        wanted, inference = {"conjunction": m.Norm.PRODUCT}, system.inference(stage)
        if system.kind(stage) is m.OutputKind.MAMDANI:
            wanted["implication"] = m.Norm.PRODUCT
        wanted["aggregation"] = m.Norm.SUM
        own: dict[str, Any] = {k: x for k, x in wanted.items() if getattr(inference, k) in lattice}
        if stage is subject.output or stage.name in system.chains.behind[subject.output.name]:
            changes |= own
        outputs.append(replace(stage, settings=replace(stage.settings, **own)))
    if not changes:
        return None
    remedied = CodeUnderTest(replace(system, outputs=tuple(outputs)))
    found = judge(Subject(remedied, subject.scenario, subject.expectation))
    return None if isinstance(found, Failure) else m.Settings(**changes)


def _only_within_ranges(subject: Subject) -> bool:
    """Beyond its range, a clamped input gives nothing new, except that the slope along it is 0.

    The formula of an expectation sees the input unclamped.
    """
    system, claim, read = subject.system, subject.expectation, set(subject.read)
    for name, value in subject.scenario.given_values.items():
        ends_with_range = isinstance(value, m.Interval) and math.isinf(value.high - value.low)
        if not ends_with_range:
            read.discard(name)
    free = [each for each in system.inputs if each.range and each.name in read]
    in_formula = {each.key for each in claim.references()}
    if any(system.outside(v) is not m.Outside.CLAMP or v.name in in_formula for v in free):
        return True
    return any(v.name == claim.slope_by for v in free) and not allows_no_slope(subject)


def _with_offer(subject: Subject, doubt: Doubt) -> Doubt:
    """A tolerance is offered only once the expectation has been proved with it."""
    for margin in (1.5, 5.0) if doubt.miss is not None else ():
        within = significant(margin * max(doubt.miss or 0.0, subject.noise), 2)
        if within > MAX_MAGNITUDE:  # a file could not hold it
            break
        offer = replace(subject.expectation, tolerance=within)
        if judge(replace(subject, expectation=offer)) is None:
            return replace(doubt, within=within)
    return doubt


def _unfired(system: m.System, subjects: Iterable[Subject]) -> tuple[int, ...]:
    """The rules that fire at none of the points that are tried first for their stages."""
    unfired = set(range(len(system.rules)))
    for subject in subjects:
        stages = [stage for stage in system.chains.stages if stage.name in subject.read]
        for first in range(0, subject.starts.shape[1], _BLOCK_ROWS):
            stages = [s for s in stages if any(i in unfired for i, _ in system.conclusions(s))]
            table = subject.space.table(subject.starts[:, first : first + _BLOCK_ROWS])
            trace = Trace(system, stages, table, subject.code.model.evaluate)
            for stage in stages:
                for index, levels in trace.activations(stage, among=unfired):
                    least = firing_level(system.rules[index], system, system.inference(stage))
                    if least.reached(levels.max()):
                        unfired.discard(index)
    return tuple(sorted(unfired))
