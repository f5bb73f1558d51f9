"""A rule base as a table: `temp is hot and hum is dry` is a cell, with one term of every input."""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import cache, cached_property, lru_cache, partial

from fuzzylang.analysis.cells import memberships
from fuzzylang.analysis.cells.budget import Budget
from fuzzylang.analysis.cells.faintness import firing_level
from fuzzylang.analysis.cells.levels import Bounds, Levels, bounding
from fuzzylang.analysis.cells.local import LocalView, Point
from fuzzylang.analysis.cells.memberships import POSITIVE, Level, degree_at, extremes, peak
from fuzzylang.analysis.cells.regions import Cube, Opaque, Region, Space, bits, bitset
from fuzzylang.analysis.cells.search import disjoint_cubes
from fuzzylang.base import MAX_VARIABLES
from fuzzylang.model import Condition, Inference, Input, Is, Not, Rule, System, Term, any_of
from fuzzylang.model.rules import distinct_parts
from fuzzylang.model.terms import knots_within
from fuzzylang.semantics import DOUBLE, MISSING_PLACE, roundest

_Degrees = dict[float, int]
"""The memberships that a term has, each with the atoms at which it has it."""

_COVERED = Level(0.5)
# A region with no more cases than this is quicker to work with as a list of cubes.
_LISTED_CASES = 64


class Cells:
    """The cells of a system, as a `space`: each input is an axis, and its `picks` are the atoms.

    It serves any rule about the same inputs and terms, whichever system that belongs to.

    `inputs` has the variable of each axis: the system's inputs, and then its chained outputs. One
    that is read by activation is nominal here, as a cell has one term at 1 and the rest at 0.
    """

    def __init__(self, system: System) -> None:
        self.system = system
        self.view = view = LocalView(system)
        self.inputs = system.inputs + tuple(
            Input(stage.name, None, tuple(map(Term, stage.term_index)))
            if view.levels.get(stage.name)
            else stage.as_input()
            for stage in view.stages
        )
        self.axes = {variable.name: axis for axis, variable in enumerate(self.inputs)}
        self.umbrellas = [_terms_under(variable) for variable in self.inputs]
        """For each axis, the terms that make no cell of their own, with those under each."""
        self.picks: list[tuple[Term, ...]] = [
            tuple(term for term in variable.terms if term.name not in under)
            for variable, under in zip(self.inputs, self.umbrellas, strict=True)
        ]
        self._places = [{term.name: i for i, term in enumerate(picks)} for picks in self.picks]
        sizes = [len(picks) or 1 for picks in self.picks]
        self.opposites: dict[int, float] = {}
        """For each axis whose last atom stands for no term at all, a value that is typical of it.

        Without that atom, a single term would seem to hold for every number.
        """
        for axis, (variable, picks) in enumerate(zip(self.inputs, self.picks, strict=True)):
            of_numbers = [term for term in picks if not term.missing] or picks
            if variable.range and len(of_numbers) == 1:
                lowest = min(knots_within(picks, variable.range), key=of_numbers[0].membership)
                if not _mostly_true(of_numbers[0], lowest):
                    sizes[axis], self.opposites[axis] = len(picks) + 1, lowest
        self.space = Space(sizes)
        self._covers: dict[object, Region] = {}
        self._cached_clause = cache(self._clause)
        self._picked = _Truths(self, self._picked_degrees, crisp=True)
        self._at_peaks = _Truths(self, self._peak_degrees, crisp=False)

    def cover(self, condition: Condition | None, inference: Inference) -> Region:
        """The cells at which a condition is at least 0.5."""
        key = condition and condition.key, inference.conjunction, inference.disjunction
        if (region := self._covers.get(key)) is None:
            region = self._covers[key] = self._picked.region(condition, _COVERED, inference)
        return region

    def fired(self, rule: Rule, inference: Inference, least: Level = POSITIVE) -> Region:
        """The cells at whose peak a rule fires, with at least this activation."""
        if not rule.cf:
            return 0
        level = max(firing_level(rule, self.system, inference), least)
        level = Level(level.value / rule.cf, level.strict)
        return self._at_peaks.region(rule.antecedent, level, inference)

    @cached_property
    def reachable(self) -> Cube:
        """The cells whose terms all occur within their inputs' ranges."""
        cube = self.space.full
        for axis, variable in enumerate(self.inputs):
            for atom, term in enumerate(self.picks[axis] if variable.range else ()):
                if not memberships.support(term, variable.bounds):
                    cube &= ~self.space.bit(axis, atom)
        return self.space.meet(cube, cube)

    def peak(self, cube: Cube) -> Point:
        """The value of every input of the local view at the peak of a cube's first cell."""
        cell = self.space.corner(cube)
        point: Point = {}
        for axis, variable in enumerate(self.inputs):
            value = self.peaks[axis][self.space.atoms(cell, axis).bit_length() - 1]
            point[variable.name] = None if value == MISSING_PLACE else value
        for stage, levels in self.view.levels.items():
            picked = point.pop(stage)
            point.update({level.name: float(term == picked) for term, level in levels.items()})
        return point

    def clauses(self, cube: Cube) -> list[Condition]:
        """A cube in the system's own terms: a condition for each input that it narrows."""
        space = self.space
        return [self._cached_clause(axis, space.atoms(cube, axis)) for axis in space.narrowed(cube)]

    def _clause(self, axis: int, atoms: int) -> Condition:
        variable, picks = self.inputs[axis], self.picks[axis]
        has_opposite = bool(atoms >> len(picks))
        for name in () if has_opposite else self.umbrellas[axis]:
            # Over a single term, an umbrella is named only if the rules never speak of that term.
            below = variable.name, picks[atoms.bit_length() - 1].name
            preferred = (variable.name, name) in self.named and below not in self.named
            exact = self._picked_degrees(axis, name)[1.0] == atoms
            if exact and (atoms.bit_count() > 1 or preferred):
                return Is(variable.name, name)
        others = self._other_atoms(axis, atoms)
        negated = has_opposite or atoms.bit_count() > 2 * others.bit_count()
        named = any_of(Is(variable.name, picks[i].name) for i in bits(others if negated else atoms))
        return Not(named) if negated else named

    @cached_property
    def named(self) -> set[tuple[str, str]]:
        """Each variable and term that a condition names."""
        parts = distinct_parts(self.system.rules)
        return {(part.variable, part.term) for part in parts if isinstance(part, Is)}

    @cached_property
    def peaks(self) -> list[list[float | str]]:
        """For each axis, the value at which each of its atoms is highest."""
        peaks: list[list[float | str]] = [
            [peak(term, variable.range) if variable.range else term.name for term in picks]
            or [roundest(variable.bounds)]
            for variable, picks in zip(self.inputs, self.picks, strict=True)
        ]
        for axis, value in self.opposites.items():
            peaks[axis].append(value)
        return peaks

    def _picked_degrees(self, axis: int, name: str) -> _Degrees:
        places = self._places[axis]
        under = self.umbrellas[axis].get(name, [name])
        atoms = bitset(places[term] for term in under if term in places)
        term = self.inputs[axis].term(name)
        if axis in self.opposites and _mostly_true(term, self.opposites[axis]):
            atoms |= 1 << len(places)
        return {1.0: atoms, 0.0: self._other_atoms(axis, atoms)}

    def _other_atoms(self, axis: int, atoms: int) -> int:
        return self.space.atoms(self.space.full, axis) & ~atoms

    def _peak_degrees(self, axis: int, name: str) -> _Degrees:
        variable = self.inputs[axis]
        if variable.nominal:
            return self._picked_degrees(axis, name)
        degrees: _Degrees = defaultdict(int)
        for atom, value in enumerate(self.peaks[axis]):
            degrees[degree_at(variable.term(name), value)] |= 1 << atom
        return degrees


class _Truths:
    """Regions of cells, given each term's membership at each atom of its axis."""

    def __init__(self, cells: Cells, degrees: Callable[[int, str], _Degrees], crisp: bool) -> None:
        self._space, self._axes, self._degrees = cells.space, cells.axes, cache(degrees)
        leaf = cache(self._slab)
        self._levels = cache(partial(Levels, cells.space, leaf, cells.system, crisp=crisp))

    def region(self, condition: Condition | None, level: Level, inference: Inference) -> Region:
        region, exact = self._levels(inference).region(condition, level)
        return self._weighed(condition, level, inference) if condition and not exact else region

    def _slab(self, variable: str, term: str, level: Level, wanted: bool) -> Cube:
        axis = self._axes[variable]
        degrees = self._degrees(axis, term).items()
        atoms = sum(atoms for degree, atoms in degrees if level.reached(degree) == wanted)
        return self._space.slab(axis, atoms)

    def _weighed(self, condition: Condition, level: Level, inference: Inference) -> Region:
        """For conditions such as a mean, in which a high operand can make up for a low one."""
        space = self._space
        cuts: list[list[Cube]] = []

        def tabulated(part: Condition) -> Callable[[Cube], Bounds] | None:
            if len(part.variables) > 1:
                return None
            axis = self._axes[part.variables[0]]
            table = self._table(part, axis, inference)
            cuts.append([space.full ^ space.fields[axis] | atoms for _, atoms in table[:0:-1]])
            return lambda box: ((met := [d for d, atoms in table if atoms & box])[0], met[-1])

        bounds = bounding(condition, inference, tabulated)

        def verdict(box: Cube) -> bool | None:
            low, high = bounds(box)
            surely, maybe = level.reached(low), level.reached(high)
            return surely if surely == maybe else None

        opaque = Opaque(verdict, tuple(cut for part in cuts for cut in part))
        if math.prod(len(part) + 1 for part in cuts) > _LISTED_CASES:
            return space.restrict(opaque, space.full)
        return space.union(disjoint_cubes(space, opaque, Budget()))

    def _table(self, part: Condition, axis: int, inference: Inference) -> list[tuple[float, int]]:
        """The truths that a condition on one input takes, ascending, each with its atoms."""

        def degree(atom: int, _: str, term: str) -> float:
            return next(d for d, atoms in self._degrees(axis, term).items() if atoms >> atom & 1)

        table: _Degrees = defaultdict(int)
        for atom in range(self._space.sizes[axis]):
            table[part.truth(partial(degree, atom), inference)] |= self._space.bit(axis, atom)
        return sorted(table.items())


def _mostly_true(term: Term, x: float) -> bool:
    return Level(term.height / 2).reached(term.membership(x))


@lru_cache(maxsize=MAX_VARIABLES)
def _terms_under(variable: Input) -> dict[str, set[str]]:
    """Such as `{"positive": {"small", "large"}}`: each umbrella, and the terms under it.

    An umbrella is 1 over the whole peak of a term with less area, and makes no cell of its own.
    """
    if variable.range is None:
        return {}
    bounds = variable.range
    under: dict[str, set[str]] = {}

    def width(term: Term) -> float:
        return memberships.rough_area([term], bounds, term.membership)

    for narrow in (term for term in variable.terms if not term.missing):
        places = *bounds, *narrow.shape.knots()
        extent = min(places), max(places)
        cut_off = extremes(narrow, extent)[1] > extremes(narrow, bounds)[1]
        top = memberships.highest_parts(narrow, extent if cut_off else bounds)
        for wide in variable.terms:
            if wide is not narrow and wide.membership(top[0][0]) >= 1 - DOUBLE.tie:
                covered = all(extremes(wide, part)[0] >= 1 - DOUBLE.tie for part in top)
                if covered and width(narrow) < width(wide) * (1 - 1e-9):
                    under.setdefault(wide.name, set()).add(narrow.name)
    return under
