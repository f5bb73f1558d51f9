"""Finding, counting and summarising the points of a region."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fuzzylang.analysis.cells import regions
from fuzzylang.analysis.cells.budget import Budget, OutOfBudget
from fuzzylang.analysis.cells.regions import Cube, Region, Space, bits, is_opaque, weight

_STEPS_PER_SPLIT = 25
# Splitting settles a full table in about this many passes. What takes more goes to the solver.
_PASSES = 150
# Loading the solver takes about as long as this, so splitting gets at least as many steps.
_LEAST_STEPS = 100_000
_STEPS_PER_CONFLICT = 50
_STEPS_PER_CALL = 200
# Between turns, Python gets to see Ctrl-C.
_CONFLICTS_PER_TURN = 50_000


class Count(NamedTuple):
    """A number of points; if it is not `exact`, there are at least so many."""

    number: int
    exact: bool

    def __str__(self) -> str:
        return f"{self.number:,}" if self.exact else f"at least {self.number:,}"


def disjoint_cubes(space: Space, region: Region, budget: Budget) -> Iterator[Cube]:
    """Disjoint cubes that make up the region."""
    start = region.cube if isinstance(region, regions.Intersection) else space.full
    pending = [(start, region, weight(region))]
    while pending:
        box, whole, steps = pending.pop()
        budget.spend(_STEPS_PER_SPLIT + steps)
        rest = space.restrict(whole, box)
        if isinstance(rest, int):
            if rest:
                yield box & rest
        elif isinstance(rest, regions.Intersection) and rest.cube != space.full:
            pending.append((box & rest.cube, rest, weight(rest)))
        else:
            cut, promising = _cut(space, rest, box)
            field = space.fields[space.narrowed(cut)[0]]
            halves = box & ~(field & cut), box & (cut | ~field)
            steps = weight(rest)
            pending += [(half, rest, steps) for half in (halves if promising else halves[::-1])]


def find(space: Space, region: Region, budget: Budget) -> Cube:
    """A cube inside the region, or 0 if the region is empty."""
    if isinstance(region, int):
        return region
    # Where rules overlap a lot, this settles most questions in one pass.
    if cube := _guess(space, region, space.full, True):
        return cube
    if is_opaque(region):
        return next(disjoint_cubes(space, region, budget), 0)
    steps = max(_PASSES * weight(region), _LEAST_STEPS)
    try:
        return next(disjoint_cubes(space, region, budget.share(steps)), 0)
    except OutOfBudget:
        if budget.left < 0:
            raise
        return Solver(space, budget).find(region)


def common(space: Space, first: Region, second: Region, budget: Budget) -> Cube:
    """A cube inside both regions, or 0."""
    return find(space, space.intersection([first, second]), budget)


def count(space: Space, region: Region, budget: Budget) -> Count:
    total = 0
    try:
        for cube in disjoint_cubes(space, region, budget):
            total += space.size(cube)
    except OutOfBudget:
        return Count(total, False)
    return Count(total, True)


def widen(space: Space, cube: Cube, region: Region, budget: Budget) -> Cube:
    """Grow a cube inside a region: by whole axes where it can, and then atom by atom."""
    outside = space.complement(region)

    def fits(box: Cube, obstacles: Region) -> bool:
        budget.spend(weight(obstacles))
        return not common(space, box, space.restrict(obstacles, box), budget)

    for axis in space.narrowed(cube):
        if fits(cube | space.fields[axis], outside):
            cube |= space.fields[axis]
    for axis in space.narrowed(cube):
        field = space.fields[axis]
        obstacles = space.restrict(outside, cube | field)
        for atom in bits(field & ~cube):
            if fits(cube & ~field | 1 << atom, obstacles):
                cube |= 1 << atom
    return cube


def summarise(space: Space, region: Region, budget: Budget, seeds: Cube = 0) -> Iterator[Cube]:
    """Large cubes, which may overlap, that make up the region: few lines to describe it by.

    Given `seeds`, it covers the part of the region inside that cube first.
    """
    found: list[Cube] = []
    for wanted in [space.intersection([seeds, region]), region] if seeds else [region]:
        while cube := find(space, space.difference(wanted, found), budget):
            found.append(widen(space, cube, region, budget))
            yield found[-1]


def _guess(space: Space, region: Region, box: Cube, inside: bool) -> Cube:
    """A part of the box inside the region, or outside it, if taking the first choice finds one."""
    if isinstance(region, int):
        shared = space.meet(region, box)
        if inside or not shared:
            return shared if inside else box
        axes = space.narrowed(region | space.full ^ box)
        return box & ~(region & space.fields[axes[0]]) if axes else 0
    if isinstance(region, regions.Opaque):
        return box if region.verdict(box) == inside else 0
    if isinstance(region, regions.Complement):
        return _guess(space, region.inner, box, not inside)
    needs_all = isinstance(region, regions.Intersection) == inside
    for part in *region.cubes, *region.others:
        found = _guess(space, part, box, inside)
        if bool(found) != needs_all:
            return found
        box = found or box
    return box if needs_all else 0


def _cut(space: Space, region: Region, box: Cube) -> tuple[Cube, bool]:
    """A cube that divides the box, and whether the region is likelier inside it than outside."""
    if isinstance(region, int):
        return region, True
    if isinstance(region, regions.Opaque):
        return next(cut for cut in region.cuts if space.meet(cut, box) not in (0, box)), True
    if isinstance(region, regions.Complement):
        cut, promising = _cut(space, region.inner, box)
        return cut, not promising
    if isinstance(region, regions.Intersection):
        return _cut(space, region.others[0] if region.cube == space.full else region.cube, box)
    if region.cubes:
        return max(region.cubes, key=int.bit_count), True
    return _cut(space, region.others[0], box)


class Solver:
    """A SAT solver, for the questions that take too long to split.

    It remembers what it learns from one search to the next. Each atom is a variable. Several atoms
    of an axis may be true; any of them will then do.
    """

    def __init__(self, space: Space, budget: Budget) -> None:
        from pysat.solvers import Solver as Engine

        self._space, self._budget = space, budget
        self._engine = Engine(name="minisat22")
        self._add = self._engine.add_clause
        self._atom_count = self._variables = space.full.bit_length()
        self._conflicts = 0
        self._slabs: dict[int, int] = {}
        for field in space.fields:
            self._add([atom + 1 for atom in bits(field)])

    def switch(self, region: Region) -> int:
        """A number that keeps the searches which are given it outside the region."""
        return self._implying(self._clauses(region, False))

    def find(self, region: Region, switches: Iterable[int] = ()) -> Cube:
        """A point of the region, or 0."""
        self._budget.spend(_STEPS_PER_CALL)
        clauses = self._clauses(region, True)
        assumed = [c[0] if len(c) == 1 else self._implying([c]) for c in clauses]
        assumed += switches
        found = None
        while found is None:
            allowance = self._budget.left // _STEPS_PER_CONFLICT + 1
            self._engine.conf_budget(min(allowance, _CONFLICTS_PER_TURN))
            found = self._engine.solve_limited(assumed, expect_interrupt=True)
            before, self._conflicts = self._conflicts, self._engine.accum_stats()["conflicts"]
            self._budget.spend((self._conflicts - before) * _STEPS_PER_CONFLICT)
        if not found:
            return 0
        model = self._engine.get_model()[: self._atom_count]
        chosen = sum(1 << (literal - 1) for literal in model if literal > 0)
        return self._space.corner(chosen & self._space.full)

    def _clauses(self, region: Region, inside: bool) -> list[list[int]]:
        """Clauses that put the point inside the region, or outside it."""
        space = self._space
        if isinstance(region, int):
            if not region:
                return [[]] if inside else []
            fields = [space.fields[axis] for axis in space.narrowed(region)]
            if inside:
                return [[self._slab(field, region & field)] for field in fields]
            return [[self._slab(field, field & ~region) for field in fields]]
        if isinstance(region, regions.Complement):
            return self._clauses(region.inner, not inside)
        assert not isinstance(region, regions.Opaque)
        parts = [self._clauses(part, inside) for part in (*region.cubes, *region.others)]
        if isinstance(region, regions.Intersection) == inside:
            return [clause for part in parts for clause in part]
        options = (part[0] if len(part) == 1 else [self._implying(part)] for part in parts)
        return [[literal for option in options for literal in option]]

    def _slab(self, field: int, allowed: int) -> int:
        """A literal that holds the point to some atoms of one axis."""
        if allowed not in self._slabs:
            barred = [[-atom - 1] for atom in bits(field ^ allowed)]
            if len(barred) == 1:
                return barred[0][0]
            self._slabs[allowed] = self._implying([*barred, [atom + 1 for atom in bits(allowed)]])
        return self._slabs[allowed]

    def _implying(self, clauses: Iterable[list[int]]) -> int:
        self._variables += 1
        for clause in clauses:
            self._add([-self._variables, *clause])
        return self._variables
