"""Whether real inputs can bring about something in a later stage of a chain. It loads NumPy.

An answer is a row that the compiled code confirms, or None with a proof that there is no such row.
The cheap ways come first: the structure of the rules, a survey of rows, solving for the values
that the earlier stages must have, and last bounds over ever smaller boxes of inputs.
"""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache, partial

import numpy as np

from fuzzylang.analysis import cells
from fuzzylang.analysis.bounds.enclosures import Encloser, Readings
from fuzzylang.analysis.boxes import Boxes, SearchSpace
from fuzzylang.analysis.cells import Budget, Cube, Level, OutOfBudget, Point, Region, bits, regions
from fuzzylang.analysis.cells.linked import LinkedFiring
from fuzzylang.analysis.sampling import sample, scatter
from fuzzylang.analysis.search import Estimate, approach, find_point, probing, rounded
from fuzzylang.analysis.thresholds import Thresholds
from fuzzylang.engine import Trace, compile
from fuzzylang.model import Is, Missing, Output, Rule, System
from fuzzylang.semantics import MISSING_PLACE
from fuzzylang.semantics.arrays import ARRAYS
from fuzzylang.semantics.intervals import Array

_GOALS, _SURVEYED, _STARTS = 24, 1536, 12
_STEPS_PER_RUN, _STEPS_PER_RULE, _STEPS_PER_ROW = 10_000, 100, 40
_STEPS_PER_CUBE = 100
# Each of these gets one part in so many of the budget that is left.
_QUESTION_DIVISOR, _NARROWING_DIVISOR, _SOLVING_DIVISOR = 4, 8, 2
# As a share of a range. It stands for the distance from its goal of a stage that has no value.
_FAR = 10.0


class _CompiledChain:
    """Runs the compiled code at points of `space`, in which any input may be missing."""

    def __init__(self, system: System) -> None:
        self.view, self.model = cells.LocalView(system), model_of(system)
        self.space = SearchSpace.of(system).with_missing()
        self.placed = {each.name for each in system.inputs if each.range and each.missing_term}
        """The inputs for which being missing is one more atom."""
        self.survey = _Evaluated(self, sample(self.space, _SURVEYED))

    def run(self, points: Array, budget: Budget) -> "_Evaluated":
        steps = _STEPS_PER_RULE * len(self.view.system.rules) + _STEPS_PER_ROW * points.shape[1]
        budget.spend(_STEPS_PER_RUN + steps)
        return _Evaluated(self, points)


# The outputs of a system are examined one after the other, and share its model and its survey.
model_of, _runner_of = lru_cache(maxsize=1)(compile), lru_cache(maxsize=1)(_CompiledChain)


def seen_to_fire(system: System, output: Output) -> set[int]:
    """The indices of the output's rules that fire in some row of the survey."""
    inference = system.inference(output)
    return {
        index
        for index, activations in _runner_of(system).survey.trace.activations(output)
        if cells.firing_level(system.rules[index], system, inference).reached(activations.max())
    }


class _Evaluated:
    """What the compiled code makes of some points."""

    def __init__(self, runner: _CompiledChain, points: Array) -> None:
        self._view, self.points, table = runner.view, points, runner.space.table(points)
        system = runner.view.system
        self.evaluation = runner.model.evaluate(table)
        self.trace = Trace(system, system.outputs, table, lambda _: self.evaluation)
        self._given = np.where(points <= runner.space.last_values, points, np.nan)
        for column in (self._given[runner.space.index[name]] for name in runner.placed):
            column[np.isnan(column)] = MISSING_PLACE
        self.present = ~np.isnan(self._given).any(axis=0)

    @cached_property
    def values(self) -> list[Array]:
        """What rules see of each input of the local view; NaN where it has no value."""
        found = list(self._given)
        for source in map(self._view.source, self._view.inputs[len(found) :]):
            if isinstance(source, Is):
                found.append(self.trace.degree(source.variable, source.term))
            else:
                x, present = self.trace.value(source)
                found.append(np.where(present, x, np.nan))
        return found

    def point(self, row: int) -> Point:
        """A row, as a point of the local view. What has no value there is left out."""
        pairs = zip(self._view.inputs, (float(x[row]) for x in self.values), strict=True)
        return {
            v.name: None if x == MISSING_PLACE else v.labels[int(x)] if v.nominal else x
            for v, x in pairs
            if not math.isnan(x)
        }


@dataclass(frozen=True)
class _Question:
    """The rows that `accepts` puts above 0 all lead into `region`, and none is in a `barred` box.

    Boxes are divided along `inputs`, and bounded up to `stage`. With `missing`, a row may lack
    inputs.
    """

    region: Region
    accepts: Callable[[_Evaluated], Array]
    stage: Output
    inputs: Collection[str]
    barred: Callable[[Readings, Budget], Array]
    missing: bool = False

    def scores(self, rows: _Evaluated) -> Array:
        return np.where(rows.present | self.missing, self.accepts(rows), 0.0)


class ChainFiring(LinkedFiring):
    """Its answers count only what real inputs lead to. A row comes as a point of the local view."""

    def __init__(
        self, system: System, output: Output, rules: Sequence[Rule], least: Sequence[Level] = ()
    ) -> None:
        super().__init__(system, output, rules, least)
        self._unproduced: dict[tuple[Cube, bool], bool] = {}
        self._answers: dict[tuple[int, ...], Point | None] = {}
        self._encloser = cache(partial(Encloser, system))

    def where_none_fires(self, budget: Budget, known: Sequence[Cube] = ()) -> Point | None:
        """A row outside the known cubes at which the output lacks nothing, and no rule counts."""
        region = self.space.difference(self.space.full, [*self.surely, *known])
        question = self._about_rules(region, range(len(self.rules)), wanted=False)

        def accepts(rows: _Evaluated) -> Array:
            found = question.accepts(rows)
            for cube in known:
                found &= ~self._inside(cube, rows)
            # Rather a row with no value than one at which the rules are only too faint to count.
            unfired = rows.evaluation.unfired[self.output.name]
            return found * np.where(unfired, 2.0, float(self.floored))

        return self._answer(replace(question, accepts=accepts), budget)

    def where_all_fire(self, positions: Sequence[int], budget: Budget) -> Point | None:
        if (key := tuple(positions)) not in self._answers:
            region = self.space.intersection(self.maybe[position] for position in positions)
            self._answers[key] = self._answer(self._about_rules(region, key, wanted=True), budget)
        return self._answers[key]

    def fires(self, position: int, budget: Budget) -> bool:
        """Whether a rule ever fires, be it only in an earlier stage's safe state."""
        safe = any(self.system.inference(each).missing is Missing.DEFAULT for each in self.stages)
        question = self._about_rules(self.maybe[position], [position], wanted=True)
        return self._answer(replace(question, missing=safe), budget) is not None

    def described(self, cube: Cube, point: Point, budget: Budget) -> tuple[Cube, Point]:
        """The cube without the values that the earlier stages are seen not to produce in it."""
        space, view = self.space, self.view
        region = space.intersection([cube, self.possible(False)])
        region = space.difference(region, self._never_produced(region, False, budget))
        for number in space.narrowed(cube):
            if number >= len(self.system.inputs) and view.inputs[number].name not in view.owners:
                for atom in bits(space.atoms(cube, number)):
                    if not cells.common(space, region, space.slab(number, 1 << atom), budget):
                        cube &= ~space.bit(number, atom)
        return cube, point

    @cached_property
    def _runner(self) -> _CompiledChain:
        return _runner_of(self.system)

    def _about_rules(self, region: Region, positions: Sequence[int], wanted: bool) -> _Question:
        """Whether these rules can all fire or, unless that is `wanted`, all stay silent."""
        rules, levels = [self.rules[k] for k in positions], [self.levels[k] for k in positions]
        # Where regions tell exactly which rules fire, only the earlier stages need bounds.
        exact = all(self.surely[position] == self.maybe[position] for position in positions)
        thresholds = cache(partial(Thresholds, self.view, self.inference, rules, levels))

        def accepts(rows: _Evaluated) -> Array:
            found = ~rows.evaluation.lacking[self.output.name]
            for rule, level in zip(rules, levels, strict=True):
                with np.errstate(all="ignore"):
                    activation = rule.activation(rows.trace.degree, self.inference, ARRAYS)
                found = found & (level.reached(activation) == wanted)
            return found

        def barred(seen: Readings, budget: Budget) -> Array:
            lacking = seen.lacking.surely
            if exact:
                return lacking
            reached = thresholds().reached(seen.values, seen.absent, len(lacking), budget)
            return lacking | (~reached.maybe if wanted else reached.surely).any(0)

        inputs = self._inputs_of(self.stages if exact else [self.output])
        return _Question(region, accepts, self.output, inputs, barred)

    def _inputs_of(self, stages: Sequence[Output]) -> set[str]:
        return {variable.name for each in stages for variable in self.system.inputs_of(each)}

    def _answer(self, question: _Question, budget: Budget) -> Point | None:
        space, wanted = self.space, question.region
        budget = budget.share(budget.left // _QUESTION_DIVISOR)
        region = space.intersection([wanted, self.possible(question.missing)])
        if not cells.find(space, region, budget):
            return None
        if (row := self._best(question, self._runner.survey)) is not None:
            return row
        region = space.difference(region, self._never_produced(region, question.missing, budget))
        with suppress(OutOfBudget):
            share = budget.share(budget.left // _SOLVING_DIVISOR)
            goals: list[Cube] = []
            for _ in range(_GOALS):
                if not (seed := cells.find(space, space.difference(region, goals), share)):
                    break
                goals.append(cells.widen(space, seed, wanted, share))
                if (row := self._solve(question, seed, goals[-1], share)) is not None:
                    return row
        return self._divide(replace(question, region=region), budget)

    def _best(self, question: _Question, rows: _Evaluated) -> Point | None:
        """The row that scores highest, with as few digits as keep it so."""
        scores, runner = question.scores(rows), self._runner
        if not scores.any():
            return None
        point = rows.points[:, scores.argmax()]
        if all(float(f"{x:.3g}") == x for x in point):
            return rows.point(int(scores.argmax()))
        short = rounded(runner.space, lambda x: question.scores(_Evaluated(runner, x)), [point])
        return _Evaluated(runner, short.point[:, None]).point(0)

    def _solve(self, question: _Question, seed: Cube, goal: Cube, budget: Budget) -> Point | None:
        """Look for a row that leads into `goal`, near its part `seed`, by Newton's method."""
        space, runner, count = self.space, self._runner, len(self.system.inputs)
        if not count:
            return None
        near = [axis.widest(space.atoms(seed, n)) for n, axis in enumerate(self.axes)]
        around = [
            next(x for x in axis.intervals(space.atoms(goal, n)) if x[0] <= near[n][0] <= x[1])
            for n, axis in enumerate(self.axes)
        ]
        targets = [number for number in space.narrowed(goal) if number >= count]
        rows = runner.survey

        def misses(points: Array) -> Array:
            nonlocal rows
            rows, found = runner.run(points, budget), np.zeros((len(targets), points.shape[1]))
            for miss, number in zip(found, targets, strict=True):
                (start, end), x = around[number], rows.values[number]
                low, high = self.view.inputs[number].range or (0.0, 1.0)
                # Aiming just inside, as an open end is too close to a knot to be told from it.
                margin = min(end - start, high - low) / 100
                miss[:] = (x - np.clip(x, start + margin, end - margin)) / (high - low)
            return np.clip(np.nan_to_num(found, nan=_FAR), -_FAR, _FAR)

        ends = (np.minimum(x[:count], runner.space.whole.high) for x in (near, around))
        inner, box = (Boxes(runner.space, *np.hsplit(each, 2)) for each in ends)
        surveyed = np.clip(runner.survey.points, box.low, box.high)
        starts = [runner.space.coordinates(self.point(seed)), scatter(inner, _STARTS), surveyed]
        found = (self._best(question, rows) for _ in approach(box, misses, np.hstack(starts)))
        return next((row for row in found if row is not None), None)

    def _never_produced(self, region: Region, missing: bool, budget: Budget) -> Iterator[Cube]:
        """Slabs of values that an earlier stage is proved not to have, each by its own inputs.

        Dividing the inputs of several stages at once would take the product of their boxes.
        """
        space = self.space
        for stage in self.stages:
            if stage.name not in self.needed or stage.name not in self.view.numbers:
                continue
            for slabs in self._unseen(self.view.numbers[stage.name]):
                for slab in slabs:
                    if (slab, missing) not in self._unproduced:
                        if not cells.common(space, region, slab, budget):
                            continue
                        share = budget.share(budget.left // _NARROWING_DIVISOR)
                        self._unproduced[slab, missing] = self._avoids(stage, slab, missing, share)
                    if not self._unproduced[slab, missing]:
                        break
                    yield slab

    def _avoids(self, stage: Output, slab: Cube, missing: bool, budget: Budget) -> bool:
        def barred(seen: Readings, _: Budget) -> Array:
            return seen.absent[stage.name].surely

        inside, inputs = partial(self._inside, slab), self._inputs_of([stage])
        question = _Question(slab, inside, stage, inputs, barred, missing)
        with suppress(OutOfBudget):
            return self._divide(question, budget) is None
        return False

    def _unseen(self, number: int) -> list[list[Cube]]:
        """Runs of atoms that the survey did not reach, each from its least likely atom on."""
        axis, values = self.axes[number], self._runner.survey.values[number].tolist()
        seen = axis.touching((x, x) for x in set(values) if not math.isnan(x))
        atoms = range(len(axis.atoms))
        if axis.variable.nominal or not seen:
            runs: list[Sequence[int]] = [[atom] for atom in bits(axis.all ^ seen)]
        else:
            runs = [atoms[: next(bits(seen))], atoms[seen.bit_length() :][::-1]]
        return [[self.space.slab(number, 1 << atom) for atom in run] for run in runs]

    def _divide(self, question: _Question, budget: Budget) -> Point | None:
        """Branch and bound along the question's inputs. The region alone chooses the others."""
        runner, encloser = self._runner, self._encloser(question.stage)
        encloser.budget = budget
        dimensions = (
            replace(each, missing=question.missing or each.name in runner.placed)
            if each.name in question.inputs
            else each.first_value
            for each in runner.space.dimensions
        )
        space = SearchSpace(tuple(dimensions))
        others = space.index.keys() - question.inputs
        other_axes = [space.index[name] for name in others]
        steps = _STEPS_PER_CUBE + regions.weight(question.region)
        any_others = sum(self.space.fields[number] for number in other_axes)

        @cache
        def part_in(cube: Cube) -> Cube:
            budget.spend(steps)
            within = self.space.restrict(question.region, cube)
            return cells.common(self.space, cube, within, budget)

        @cache
        def others_in(part: Cube) -> Array:
            return runner.space.coordinates(self.point(part or self.space.full))[other_axes, 0]

        def bound(boxes: Boxes) -> Estimate:
            seen = encloser.readings(boxes, with_output=question.stage is not self.output)
            outside = [not part_in(cube | any_others) for cube in self._cubes(seen)]
            # Ranking boxes by their size tries the large ones first.
            closed, shares = question.barred(seen, budget) | outside, boxes.shares()
            return Estimate(boxes, np.where(closed, 0.0, 1 + shares.sum(0)), shares)

        def completed(points: Array) -> _Evaluated:
            rows = runner.run(points, budget)
            if not others:
                return rows
            points = points.copy()
            for column in range(points.shape[1]):
                part = part_in(self.cube_at(rows.point(column)) | any_others)
                points[other_axes, column] = others_in(part)
            return runner.run(points, budget)

        point = find_point(space, bound, probing(lambda x: question.scores(completed(x))), budget)
        budget = Budget()  # the search is over
        return None if point is None else self._best(question, completed(point[:, None]))

    def _cubes(self, seen: Readings) -> list[Cube]:
        """For each box, the atoms that it touches."""
        cubes = np.full(len(seen.lacking.surely), self.space.full, object)
        for axis, offset in zip(self.axes, self.space.offsets, strict=True):
            variable, absent = axis.variable, seen.absent.get(axis.variable.name)
            keys = [self.view.key(variable, term.name) for term in variable.terms]
            if not keys or keys[0] not in seen.values:
                continue
            if variable.nominal:
                possible = (seen.values[key].high > 0 for key in keys)
                atoms = sum(may.astype(object) << atom for atom, may in enumerate(possible))
            else:
                x, starts = seen.values[keys[0]], axis.starts[1:]
                first, last = np.searchsorted(starts, [x.low, x.high], "right").astype(object)
                atoms = (2 << last) - (1 << first)
            if absent and variable.name in self._runner.placed:
                missing = absent.maybe.astype(object) << axis.atom_at(MISSING_PLACE)
                atoms = np.where(absent.surely, 0, atoms) | missing
            elif absent and variable.name not in self.needed:  # the output does without its value
                atoms = np.where(absent.maybe, axis.all, atoms)
            cubes &= ~((axis.all & ~atoms) << offset)
        return [self.space.meet(cube, cube) for cube in cubes]

    def _inside(self, cube: Cube, rows: _Evaluated) -> Array:
        found = np.ones_like(rows.present)
        for number in self.space.narrowed(cube):
            x = rows.values[number]
            intervals = self.axes[number].intervals(self.space.atoms(cube, number))
            found &= np.any([(start <= x) & (x <= end) for start, end in intervals], axis=0)
        return found
