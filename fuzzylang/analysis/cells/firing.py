"""Where rules fire among the real values of the inputs, decided from the membership functions."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property, partial, reduce
from itertools import compress, pairwise

from fuzzylang.analysis.cells import memberships
from fuzzylang.analysis.cells.budget import Budget, OutOfBudget
from fuzzylang.analysis.cells.faintness import firing_level
from fuzzylang.analysis.cells.levels import Levels
from fuzzylang.analysis.cells.local import LocalView, Point
from fuzzylang.analysis.cells.memberships import FLOOR, FULL, POSITIVE, Level, level_set
from fuzzylang.analysis.cells.regions import Cube, Region, Space, bits, bitset
from fuzzylang.analysis.cells.search import find
from fuzzylang.model import Inference, Input, Rule, System
from fuzzylang.semantics import MISSING_PLACE, Range, after, before, ranges, roundest

# A search over boxes gets one part in so many of the budget. More than that rarely helps.
_GAP_DIVISOR = 4
_RULE_DIVISOR = 100

_Test = tuple[str, Level, bool]
"""That a term reaches a level or, given False, that it does not."""
Threshold = tuple[Rule, Inference, Level]
"""That a rule's activation reaches a level."""


class Axis:
    """An input's values, cut into `atoms` on each of which the `tests` have one result.

    Atoms are ascending intervals, and also begin at `starts`. Labels stand at 0, 1, 2 and so on.
    A missing number that has a term is the last atom.
    """

    def __init__(
        self, variable: Input, bounds: Range | None, tests: set[_Test], starts: Iterable[float]
    ) -> None:
        self.variable, self._bounds, self._tests = variable, bounds, set(tests)
        self.atoms: list[Range]
        if bounds is None:
            self.atoms = [(index, index) for index in range(len(variable.terms))]
        else:
            # Descriptions and new rules may name any term of an input that is read.
            for term in variable.terms if tests else ():
                self._tests.add((term.name, memberships.support_level(term), True))
                self._tests.add((term.name, FULL, False))
            cuts = {x for x in starts if bounds[0] < x <= bounds[1]}
            for name, level, _ in self._tests:
                for start, end in level_set(variable.term(name), level, bounds):
                    cuts.update((start, after(end)))
            edges = sorted({bounds[0], after(bounds[1]), *cuts} - {MISSING_PLACE})
            self.atoms = [(start, before(stop)) for start, stop in pairwise(edges)]
        self.whole = self.atoms[0][0], self.atoms[-1][1]
        if bounds and variable.missing_term:
            self.atoms.append((MISSING_PLACE, MISSING_PLACE))
        self.starts = [start for start, _ in self.atoms]
        self.all = (1 << len(self.atoms)) - 1
        self.example = cache(self._example)

    def reaching(self, name: str, level: Level, wanted: bool = True) -> int:
        """The atoms that pass a test for which this axis was cut."""
        if self._bounds is None:
            atoms = 1 << self.variable.term_index[name]
        else:
            atoms = self.touching(level_set(self.variable.term(name), level, self._bounds))
        return atoms if wanted else self.all ^ atoms

    def least_covered(self) -> int:
        """Some atoms, such that each of the others passes all the tests that one of these does."""
        if self._bounds is None:
            return self.all
        passed = [0] * len(self.atoms)
        for number, test in enumerate(self._tests):
            for atom in bits(self.reaching(*test)):
                passed[atom] |= 1 << number
        kept: list[int] = []
        for atom in sorted(range(len(passed)), key=lambda atom: passed[atom].bit_count()):
            if all(passed[other] & ~passed[atom] for other in kept):
                kept.append(atom)
        return bitset(kept)

    def atom_at(self, x: float) -> int:
        return bisect_right(self.starts, x) - 1

    def touching(self, intervals: Iterable[Range]) -> int:
        """The atoms that meet any of the intervals."""
        atoms = 0
        for start, end in intervals:
            atoms |= (1 << self.atom_at(end) + 1) - (1 << max(self.atom_at(start), 0))
        return atoms

    def intervals(self, atoms: int) -> tuple[Range, ...]:
        return ranges.joined(self.atoms[atom] for atom in bits(atoms))

    def widest(self, atoms: int) -> Range:
        return max(self.intervals(atoms), key=lambda interval: interval[1] - interval[0])

    def _example(self, atoms: int) -> float | str | None:
        """A value of the input, well inside some atoms, that is easy to type."""
        interval = self.widest(atoms)
        if self._bounds is None:
            return self.variable.terms[int(interval[0])].name
        return None if interval[0] == MISSING_PLACE else roundest(interval)


class Firing:
    """The inputs at which each of some rules fires, as regions of a `space` of real atoms.

    A rule fires throughout `surely` and nowhere outside `maybe`. The two differ only under some
    norms, and a search over boxes settles what lies between. With `floor`, a rule fires from its
    `firing_level` on. With `beyond`, inputs that are not held to their range may leave it.
    `least` gives each rule an activation below which it does not count.

    In a chain, the axes are those of the `view`, in which earlier stages can produce anything.
    Unless it is `whole`, there are only those that the rules read.
    They are `also` cut so that `regions` can tell of more thresholds, and at the values in `cuts`.
    """

    def __init__(
        self,
        system: System,
        rules: Sequence[Rule],
        inference: Inference,
        *,
        floor: bool = True,
        beyond: bool = False,
        whole: bool = True,
        least: Sequence[Level] = (),
        also: Sequence[Threshold] = (),
        cuts: Mapping[str, Sequence[float]] = {},
    ) -> None:
        self.system, self.rules, self.inference = system, rules, inference
        self.view = view = LocalView(system, rules, whole)
        self.least = list(least) or [POSITIVE] * len(rules)
        pairs = zip(rules, self.least, strict=True)
        self.levels = [max(firing_level(r, system, inference), x) if floor else x for r, x in pairs]
        self.floored = self.levels != self.least

        # A first pass only learns at which levels the axes have to be cut.
        tests: dict[str, set[_Test]] = defaultdict(set)

        def note(variable: str, term: str, level: Level, wanted: bool) -> Cube:
            tests[view.input(variable, term).name].add((term, level, wanted))
            return 1

        def slab(variable: str, term: str, level: Level, wanted: bool) -> Cube:
            number = view.numbers[view.input(variable, term).name]
            return self.space.slab(number, self.axes[number].reaching(term, level, wanted))

        own = [(rule, inference, level) for rule, level in zip(rules, self.levels, strict=True)]
        self._levels = cache(partial(Levels, Space([]), note, system))
        for threshold in *own, *also:
            self.regions(*threshold)
        self.axes = [
            Axis(each, view.bounds(each, beyond), tests[each.name], cuts.get(each.name, ()))
            for each in view.inputs
        ]
        self.space = Space([len(axis.atoms) for axis in self.axes])
        self._levels = cache(partial(Levels, self.space, cache(slab), system))
        regions = [self.regions(*threshold) for threshold in own]
        self.surely, self.maybe = [pair[0] for pair in regions], [pair[1] for pair in regions]
        self.live_rules = list(compress(rules, self.maybe))

    def regions(self, rule: Rule, inference: Inference, level: Level) -> tuple[Region, Region]:
        """Where a threshold that the axes were cut for is surely reached, and where it may be."""
        if not rule.cf:
            return 0, 0
        low = high = level
        if level.value > FLOOR:
            low = high = Level(level.value / rule.cf, level.strict)
        elif level.value and rule.cf < 1:
            # Rounded to a power of two, many certainty factors need only a few cuts.
            power = math.ldexp(1, math.frexp(rule.cf)[1])
            low, high = Level(level.value / power), Level(2 * level.value / power)
        maybe, exact = self._levels(inference).region(rule.antecedent, low)
        if exact and low == high:
            return maybe, maybe
        return self._levels(inference).region(rule.antecedent, high, around=False)[0], maybe

    def where_all_fire(self, positions: Sequence[int], budget: Budget) -> Point | None:
        """An input at which all these rules fire; None proves that there is none."""
        surely, maybe = ([regions[i] for i in positions] for regions in (self.surely, self.maybe))
        if cube := find(self.space, self.space.intersection(surely), budget):
            return self.point(cube)
        if surely == maybe or not find(self.space, self.space.intersection(maybe), budget):
            return None
        return self._search(positions, True, budget.share(budget.left // _RULE_DIVISOR))

    def fires(self, position: int, budget: Budget) -> bool:
        surely = self.surely[position]
        return bool(surely and isinstance(surely, int)) or (
            self.where_all_fire([position], budget) is not None
        )

    def where_none_fires(self, budget: Budget, known: Sequence[Cube] = ()) -> Point | None:
        """An input outside the known cubes at which no rule fires; None proves there is none."""
        space, least_covered = self.space, self._least_covered
        # A known cube may hold a least covered atom, and not all those that it stands for.
        for part in (least_covered, space.full) if known else (least_covered,):
            if cube := find(space, space.difference(part, [*self.maybe, *known]), budget):
                return self.point(cube)
        if self.surely == self.maybe:
            return None
        if not (doubtful := find(space, space.difference(part, [*self.surely, *known]), budget)):
            return None
        if known:  # the search over boxes cannot keep out of them
            raise OutOfBudget
        # Two likely places, which a search is slow to reach among many inputs.
        widest = (max(axis.atoms, key=lambda atom: atom[1] - atom[0]) for axis in self.axes)
        slopes = reduce(space.meet, map(self.slab, self.view.numbers, widest), space.full)
        for point in self.point(doubtful), self.point(slopes):
            if not self._some_rule_reaches(self.levels, point):
                return point
        positions = [position for position, region in enumerate(self.maybe) if region]
        return self._search(positions, False, budget.share(budget.left // _GAP_DIVISOR))

    def described(self, cube: Cube, point: Point, budget: Budget) -> tuple[Cube, Point]:
        """A cube that was grown around a point, as it is to be shown, and an input in it."""
        return cube, self.point(cube)

    def point(self, cube: Cube) -> Point:
        """An input well inside a cube."""
        atoms = partial(self.space.atoms, cube)
        return {axis.variable.name: axis.example(atoms(n)) for n, axis in enumerate(self.axes)}

    def slab(self, name: str, *intervals: Range) -> Cube:
        """Where an input of the view lies in an atom that one of the intervals touches."""
        number = self.view.numbers[name]
        return self.space.slab(number, self.axes[number].touching(intervals))

    def cube_at(self, point: Point) -> Cube:
        """The atoms of a point. It allows all those of an input that the point leaves out."""
        cube = self.space.full
        for name, value in point.items():
            x = self.view.named[name].term_index[value] if isinstance(value, str) else value
            cube &= self.slab(name, (MISSING_PLACE if x is None else x,) * 2)
        return cube

    def cube_around(self, other: "Firing", cube: Cube) -> Cube:
        """The smallest cube around one of another firing, of the same system."""
        result = self.space.full
        for number in other.space.narrowed(cube):
            intervals = other.axes[number].intervals(other.space.atoms(cube, number))
            result &= self.space.slab(number, self.axes[number].touching(intervals))
        return result

    def under_floor(self, point: Point) -> bool:
        """Whether, at a point of a gap, some rule would count if it were not for the floor."""
        return self.floored and self._some_rule_reaches(self.least, point)

    def activation(self, rule: Rule, point: Point) -> float:
        return float(rule.activation(partial(self.view.degree, point), self.inference))

    def _some_rule_reaches(self, levels: Sequence[Level], point: Point) -> bool:
        pairs = zip(self.rules, levels, strict=True)
        return any(level.reached(self.activation(rule, point)) for rule, level in pairs)

    @cached_property
    def _least_covered(self) -> Cube:
        """If rules cover this, they cover everything: regions only join and intersect slabs."""
        slabs = (self.space.slab(k, axis.least_covered()) for k, axis in enumerate(self.axes))
        return reduce(self.space.meet, slabs, self.space.full)

    def _search(self, positions: Sequence[int], wanted: bool, budget: Budget) -> Point | None:
        from fuzzylang.analysis.thresholds import Thresholds

        rules, levels = [self.rules[k] for k in positions], [self.levels[k] for k in positions]
        thresholds = Thresholds(self.view, self.inference, rules, levels)
        return thresholds.search([axis.whole for axis in self.axes], wanted, budget)
