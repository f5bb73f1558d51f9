"""Sets of points in a finite grid, held as formulas over cubes and never as lists of points.

In a grid of `temp` by `hum`, each input is an axis and `cold` is one of its atoms. A cube, such as
`temp is (cold or mild) and hum is dry`, allows some atoms of every axis. It is an integer with a
bit for each atom, and 0 is the empty region. A point is a cube with one atom on each axis.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, reduce
from itertools import accumulate, chain
from operator import and_, or_
from typing import NamedTuple

Cube = int


class Intersection(NamedTuple):
    cube: Cube
    others: tuple["Region", ...]

    @property
    def cubes(self) -> tuple[Cube, ...]:
        return (self.cube,)


class Union(NamedTuple):
    cubes: tuple[Cube, ...]
    others: tuple["Region", ...]


class Complement(NamedTuple):
    inner: "Region"


@dataclass(frozen=True, eq=False)
class Opaque:
    """A region that can only be asked about, such as where a weighted mean reaches a level.

    `verdict` says whether a cube lies inside or outside it, or None if it cannot tell. It can
    tell for any cube that none of `cuts` divides.
    """

    verdict: Callable[[Cube], bool | None]
    cuts: tuple[Cube, ...]


Region = Cube | Intersection | Union | Complement | Opaque


def bits(number: int) -> Iterator[int]:
    """The positions of the 1 bits, lowest first."""
    while number:
        lowest = number & -number
        yield lowest.bit_length() - 1
        number ^= lowest


def bitset(positions: Iterable[int]) -> int:
    """The inverse of `bits`, in linear time."""
    flags = bytearray()
    for position in positions:
        byte = position >> 3
        if byte >= len(flags):
            flags.extend(bytes(byte + 1 - len(flags)))
        flags[byte] |= 1 << (position & 7)
    return int.from_bytes(flags, "little")


def weight(region: Region) -> int:
    """The steps that one pass over a region takes."""
    if isinstance(region, int):
        return 1
    if isinstance(region, Opaque):
        return 20 + 5 * len(region.cuts)
    if isinstance(region, Complement):
        return 5 + weight(region.inner)
    return 15 + len(region.cubes) + sum(map(weight, region.others))


def is_opaque(region: Region) -> bool:
    if isinstance(region, int | Opaque):
        return isinstance(region, Opaque)
    if isinstance(region, Complement):
        return is_opaque(region.inner)
    return any(map(is_opaque, region.others))


@lru_cache(maxsize=4096)
def _axes_before(spares: int, some: int) -> tuple[int, ...]:
    """The axes that some of a space's spare bits follow."""
    return tuple((spares & (1 << position) - 1).bit_count() for position in bits(some))


class Space:
    """A grid with the given number of atoms on each axis, and the algebra of its regions."""

    def __init__(self, sizes: Sequence[int]) -> None:
        self.sizes = tuple(sizes) or (1,)
        # A spare bit follows each axis. Adding `full` carries into it unless the axis is empty.
        self.offsets = (0, *accumulate(size + 1 for size in self.sizes[:-1]))
        places = zip(self.sizes, self.offsets, strict=True)
        self.fields = tuple(((1 << size) - 1) << offset for size, offset in places)
        self.full: Cube = sum(self.fields)
        self._firsts = bitset(self.offsets)
        self._spares = self.full + self._firsts

    def slab(self, axis: int, atoms: int) -> Cube:
        """The cube that allows these atoms of one axis, and everything on the others."""
        return self.full ^ self.fields[axis] | atoms << self.offsets[axis] if atoms else 0

    def bit(self, axis: int, atom: int) -> int:
        """The bit by which a cube allows an atom."""
        return 1 << (self.offsets[axis] + atom)

    def atoms(self, cube: Cube, axis: int) -> int:
        return (cube & self.fields[axis]) >> self.offsets[axis]

    def narrowed(self, cube: Cube) -> list[int]:
        """The axes on which a cube leaves something out."""
        return list(_axes_before(self._spares, ((self.full ^ cube) + self.full) & self._spares))

    def meet(self, first: Cube, second: Cube) -> Cube:
        common = first & second
        return common if (common + self.full) & self._spares == self._spares else 0

    def size(self, cube: Cube) -> int:
        return math.prod((cube & field).bit_count() for field in self.fields)

    def corner(self, cube: Cube) -> Cube:
        """The point of a cube that has the first atom of each axis."""
        return cube & ~(cube - self._firsts)

    def intersection(self, regions: Iterable[Region]) -> Region:
        cube = self.full
        others: list[Region] = []
        for region in regions:
            if isinstance(region, int):
                cube &= region
            elif isinstance(region, Intersection):
                cube &= region.cube
                others += region.others
            else:
                others.append(region)
        cube = self.meet(cube, cube)
        if not cube or not others:
            return cube
        if cube == self.full and len(others) == 1:
            return others[0]
        return Intersection(cube, tuple(others))

    def union(self, regions: Iterable[Region]) -> Region:
        cubes: list[Cube] = []
        others: list[Region] = []
        for region in regions:
            if isinstance(region, Union):
                cubes += region.cubes
                others += region.others
            elif not isinstance(region, int):
                others.append(region)
            elif cubes and region and self._on_one_axis(cubes[-1] ^ region):
                cubes[-1] |= region
            elif region:
                cubes.append(region)
        return self._union(cubes, others)

    def complement(self, region: Region) -> Region:
        if isinstance(region, Complement):
            return region.inner
        if isinstance(region, int) and self._on_one_axis(self.full ^ region):
            axes = self.narrowed(region)
            return region ^ self.fields[axes[0]] if axes else 0
        return Complement(region) if region else self.full

    def difference(self, region: Region, others: Iterable[Region]) -> Region:
        return self.intersection([region, self.complement(self.union(others))])

    def restrict(self, region: Region, box: Cube) -> Region:
        """A simpler region that agrees with this one inside `box`.

        Each of its cubes meets the box, and allows every atom that the box does not.
        """
        full, spares = self.full, self._spares
        if isinstance(region, int):
            return region | full ^ box if ((region & box) + full) & spares == spares else 0
        if isinstance(region, Opaque):
            verdict = region.verdict(box)
            if verdict is None:
                return region
            return full if verdict else 0
        if isinstance(region, Complement):
            rest = self.complement(self.restrict(region.inner, box))
            return self.restrict(rest, box) if isinstance(rest, int) else rest
        if isinstance(region, Intersection):
            parts = []
            for part in (region.cube, *region.others):
                parts.append(self.restrict(part, box))
                if not parts[-1]:
                    return 0
            rest = self.intersection(parts)
            cube = rest.cube if isinstance(rest, Intersection) else rest
            return 0 if isinstance(cube, int) and not self.meet(cube, box) else rest
        beyond = full ^ box
        cubes = [c | beyond for c in region.cubes if ((c & box) + full) & spares == spares]
        if full in cubes:
            return full
        others: list[Region] = []
        for part in region.others:
            rest = self.restrict(part, box)
            if rest == full:
                return full
            if not isinstance(rest, int):
                others.append(rest)
            elif rest:
                cubes.append(rest)
        return self._union(cubes, others)

    def hull(self, region: Region) -> Cube:
        """A cube around the region, though not always the smallest."""
        if isinstance(region, int):
            return region
        if isinstance(region, Intersection):
            return reduce(self.meet, map(self.hull, region.others), region.cube)
        if isinstance(region, Union):
            return reduce(or_, (*region.cubes, *map(self.hull, region.others)))
        return self.full

    def _on_one_axis(self, atoms: int) -> bool:
        return ((atoms + self.full) & self._spares).bit_count() <= 1

    def _union(self, cubes: list[Cube], others: list[Region]) -> Region:
        if self.full in cubes:
            return self.full
        if len(cubes) + len(others) > 1:
            return Union(tuple(cubes), tuple(others))
        return next(chain(cubes, others), 0)


class Index:
    """Cubes, arranged so that a few operations on bit sets compare one cube with them all.

    Answers are bit sets of positions in `cubes`, and never of an empty cube.
    """

    def __init__(self, space: Space, cubes: Sequence[Cube]) -> None:
        self._space, self.cubes = space, cubes
        self.members = bitset(position for position, cube in enumerate(cubes) if cube)
        sides: dict[tuple[int, int], int] = defaultdict(int)
        for position, cube in enumerate(cubes):
            member = 1 << position
            for axis in space.narrowed(cube) if cube else ():
                sides[axis, cube & space.fields[axis]] |= member
        self._narrowing: dict[int, int] = defaultdict(int)
        self._naming: dict[int, int] = defaultdict(int)
        for (axis, atoms), group in sides.items():
            self._narrowing[axis] |= group
            for atom in bits(atoms):
                self._naming[atom] |= group
        self._allowing = cache(self._allow)

    def meeting(self, cube: Cube, among: int = -1) -> int:
        found = self.members & among if cube else 0
        for axis in self._space.narrowed(cube):
            if not found:
                break
            found &= self._allowing(axis, cube & self._space.fields[axis])
        return found

    def points_in(self, region: Region) -> int:
        """For an index of points: those that lie in a region."""
        if isinstance(region, int):
            return self.meeting(region)
        if isinstance(region, Opaque):
            return bitset(i for i, cube in enumerate(self.cubes) if cube and region.verdict(cube))
        if isinstance(region, Complement):
            return self.members ^ self.points_in(region.inner)
        join = and_ if isinstance(region, Intersection) else or_
        return reduce(join, map(self.points_in, (*region.cubes, *region.others)))

    def _allow(self, axis: int, atoms: int) -> int:
        """The cubes that allow any of these atoms of an axis."""
        naming = (self._naming[atom] for atom in bits(atoms))
        return reduce(or_, naming, self.members & ~self._narrowing[axis])
