"""What tuning may not break: the tests that held, the inputs that had a value, and symmetry."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

import numpy as np

from fuzzylang import engine, model as m
from fuzzylang.analysis.cells import DEFAULT_STEPS, Budget, OutOfBudget, needs_value
from fuzzylang.analysis.gaps import find_gap, giving_values, new_gaps
from fuzzylang.analysis.sampling import scatter
from fuzzylang.learn.tuning.parameters import Parameters
from fuzzylang.semantics.arrays import Flags, Floats
from fuzzylang.testing import Verdict, run_tests
from fuzzylang.testing.symmetry import Symmetry

_STEPS = DEFAULT_STEPS // 10
_SHORT_BUDGET = 0.05
_STRIDES = 8

_POINTS = 2_000
_NUDGE = 0.05
"""As a share of a parameter's scale."""
_MISMATCH = 0.05
"""By this share of their size, effects may differ and still count as mirror images."""


class GapGuard:
    """Finds the gaps that a tuned system has and the original does not."""

    def __init__(self, system: m.System) -> None:
        self._system = system
        self._outputs = [output.name for output in system.outputs if needs_value(system, output)]
        self._complete = set()
        for name in self._outputs:
            with suppress(OutOfBudget):
                if not _has_gap(system, name):
                    self._complete.add(name)

    def opened(self, tuned: m.System) -> list[str]:
        """Each output that is not proved to have no new gap."""
        return [name for name in self._outputs if self._may_have_new_gap(tuned, name)]

    def _may_have_new_gap(self, tuned: m.System, name: str) -> bool:
        if name in self._complete:
            with suppress(OutOfBudget):
                return _has_gap(tuned, name)
        with suppress(OutOfBudget):
            return any(new_gaps(self._system, tuned, name, Budget(_STEPS)))
        return True


def _has_gap(system: m.System, name: str) -> bool:
    return bool(find_gap(giving_values(system, system.output(name)), Budget(_STEPS)))


class Guards:
    def __init__(self, parameters: Parameters) -> None:
        self._parameters, system = parameters, parameters.system
        self._ranks_before = cache(partial(_ranks, system, system.tests))
        self._gaps = GapGuard(system)
        self._broken_before: set[str] = set()

    def broken(self, values: Floats) -> list[str]:
        """The promises that these values break, in words."""
        system = self._parameters.system_at(values)
        gaps = [f"no gap opens in `{name}`" for name in self._gaps.opened(system)]
        tests = self._worsened(system, system.tests, 1)
        return gaps + [f'the test "{name}" holds' for name in tests]

    def seem_kept(self, values: Floats, *, hastily: bool = False) -> bool:
        """Whether no gap opens, and no test does worse in a short search. It is for many trials.

        The tests that were broken before are run first, and `hastily` no others are.
        """
        system = self._parameters.system_at(values)
        suspects = [test for test in system.tests if test.name in self._broken_before]
        others = [] if hastily else [test for test in system.tests if test not in suspects]
        worse = any(self._worsened(system, tests, _SHORT_BUDGET) for tests in (suspects, others))
        return not (worse or self._gaps.opened(system))

    def held_back(self, origin: Floats, goal: Floats) -> Floats:
        """Each parameter as far on its way from `origin` to `goal` as breaks nothing.

        They go together in short strides, since a test may hold only while they keep in step. If a
        stride breaks something, halving the group finds those to blame, and these stop.
        """
        parameters, values = self._parameters, origin
        walking = origin != goal

        def stride(group: Flags, target: Floats) -> None:
            nonlocal values
            trial, members = np.where(group, target, values), np.flatnonzero(group)
            if parameters.in_order(trial) and self.seem_kept(trial, hastily=True):
                values = trial
            elif len(members) > 1:
                first_half = np.arange(len(group)) < members[len(members) // 2]
                stride(group & first_half, target)
                stride(group & ~first_half, target)

        for step in range(1, _STRIDES + 1):
            target = parameters.part_way(origin, goal, step / _STRIDES)
            stride(walking & (values != target), target)
            walking &= values == target
        return values

    def _worsened(self, system: m.System, tests: Iterable[m.Scenario], budget: float) -> list[str]:
        """The names of those tests in which an expectation does worse than in the file."""
        ranks = _ranks(system, tests, budget).items()
        worse = [key[0] for key, rank in ranks if rank > self._ranks_before(budget).get(key, 0)]
        self._broken_before.update(worse)
        return worse


def _ranks(
    system: m.System, tests: Iterable[m.Scenario], budget: float
) -> dict[tuple[str, m.Expectation], int]:
    """For each expectation that does not pass, with its test's name, how bad its verdict is."""
    return {
        (outcome.scenario.name, each.expectation): list(Verdict).index(each.verdict)
        for outcome in run_tests(replace(system, tests=tuple(tests)), budget=budget).outcomes
        for each in outcome.judgements
        if not each.verdict.passes
    }


def tie_mirrored(parameters: Parameters, free: Flags, symmetries: Iterable[Symmetry]) -> Flags:
    """Ties the numbers that must move as one for an output to stay odd or even.

    Two are paired if the effect of one is the mirror image of the other's. That holds for terms,
    formulas, weights and conclusions alike, and in any stage of a chain.
    Gives those that stay free. One without a free mirror image does not, such as a centre.
    """
    free = free.copy()
    for symmetry in symmetries:
        effects = dict(_effects(parameters, free, symmetry))
        for index in dict.fromkeys(index for index, _ in effects):
            if free[index]:
                image, sign = _image(parameters, index, effects, free, symmetry.sign) or (index, -1)
                if image != index:
                    parameters.tie(image, index, sign)
                free[image] = image == index and sign > 0
    return free


def _image(
    parameters: Parameters,
    index: int,
    effects: dict[tuple[int, int], Floats],
    free: Flags,
    output_sign: float,
) -> tuple[int, int] | None:
    """The parameter that mirrors this one, and whether it moves the same way (1) or not (-1)."""
    way = 1 if (index, 1) in effects else -1
    wanted, start = output_sign * effects[index, way][::-1], parameters.start
    for (other, other_way), effect in effects.items():
        sign = way * other_way
        if parameters.choices[index]:
            may_mirror = parameters.choices[other]
        else:
            may_mirror = not parameters.choices[other] and start[other] == sign * start[index]
        close = np.linalg.norm(effect - wanted) < _MISMATCH * np.linalg.norm(wanted)
        if other >= index and free[other] and may_mirror and close:
            return other, sign
    return None


def _effects(
    parameters: Parameters, free: Flags, symmetry: Symmetry
) -> Iterator[tuple[tuple[int, int], Floats]]:
    """For a parameter and a way to move it, the output's slope at some points and at their images.

    There are none if the output lacks the symmetry to begin with.
    """
    output, start, space = symmetry.output, parameters.start, symmetry.space
    points = scatter(space.whole, _POINTS)
    here, there = space.table(points), space.mirrored.table(points)
    table = {name: np.hstack([here[name], there[name]]) for name in here}

    def results(values: Floats) -> Floats:
        found = engine.compile(parameters.system_at(values)).evaluate(table)
        rows = [*found.levels[output.name].values()] if output.nominal else found.of(output.name)
        return np.array(np.split(np.nan_to_num(rows), 2, axis=-1))

    before = results(start)
    noise = 10 * parameters.system.accuracy(output) * abs(before).max()
    if abs(before[1] - symmetry.sign * before[0]).max() > noise + symmetry.tolerance:
        return
    for index in np.flatnonzero(free & parameters.behind([output.name])).tolist():
        alone = np.arange(len(start)) == index
        step = 1 if parameters.choices[index] else _NUDGE * parameters.scale[index]
        for way in 1, -1:
            values = np.clip(start + way * step, *parameters.room(start, alone))
            if abs(change := results(values) - before).max() > noise:
                yield (index, way), change / abs(values[index] - start[index])
