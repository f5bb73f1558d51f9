"""Which regions of a list meet, contain or cover one another, without comparing every pair."""

import random
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from functools import cache, cached_property, partial

from fuzzylang.analysis.cells.budget import Budget
from fuzzylang.analysis.cells.regions import Cube, Index, Region, Space, bits, bitset, is_opaque
from fuzzylang.analysis.cells.search import Solver, common, find

# Among up to this many neighbours, splitting is quicker than asking a solver.
_FEW = 64


class Family:
    """Sets of members are bit sets of positions. Empty regions take part in no relation.

    Most pairs are settled by a cube around each region (its hull), a cube inside it (its core) and
    a sample point; only the rest are searched.
    """

    def __init__(self, space: Space, regions: Sequence[Region], budget: Budget) -> None:
        self.space, self.regions = space, regions
        self._cores = [find(space, region, budget) for region in regions]
        pairs = zip(regions, self._cores, strict=True)
        self._hulls = Index(space, [space.hull(region) if core else 0 for region, core in pairs])
        self.members = self._hulls.members

    def meeting(self, member: int, among: int, budget: Budget) -> Iterator[int]:
        """The members that share a point with this one."""
        is_cube = isinstance(self.regions[member], int)
        for other in bits(self._hulls.meeting(self._hulls.cubes[member], among)):
            if (
                (is_cube and isinstance(self.regions[other], int))
                or self._samples_in[member] & self._samples_in[other]
                or self.common(member, other, budget)
            ):
                yield other

    def around(self, member: int, among: int, budget: Budget) -> Iterator[int]:
        """The members that contain this one."""
        core = self._cores[member]
        candidates = self._hulls.meeting(core and self.space.corner(core), among)
        return (other for other in bits(candidates) if self.contains(other, member, budget))

    def within(self, member: int, among: int, budget: Budget) -> Iterator[int]:
        """The members that this one contains."""
        candidates = self._hulls.meeting(self._hulls.cubes[member], among)
        if candidates:
            candidates &= self._samples_in[member]
        return (other for other in bits(candidates) if self.contains(member, other, budget))

    def equal(self, member: int, among: int, budget: Budget) -> Iterator[int]:
        """The members with just the points of this one."""
        found = self.around(member, among, budget)
        return (other for other in found if self.contains(member, other, budget))

    def common(self, first: int, second: int, budget: Budget) -> Cube:
        """A cube that two members share, or 0."""
        return common(self.space, self.regions[first], self.regions[second], budget)

    def contains(self, outer: int, inner: int, budget: Budget) -> bool:
        large, small = self.regions[outer], self.regions[inner]
        if isinstance(large, int) and isinstance(small, int):
            return large & small == small
        if self._samples_in[inner] & ~self._samples_in[outer]:
            return False
        return large == small or not find(self.space, self.space.difference(small, [large]), budget)

    @cached_property
    def _samples_in(self) -> list[int]:
        """For each member, the members whose sample point lies in it."""
        # Scattered samples rule out more pairs. Any choice gives the same answers.
        space, scatter = self.space, random.Random(0)
        only_cubes = self._cores == self.regions

        def sample(core: Cube) -> Cube:
            if only_cubes:  # they are quick to compare, so any point will do
                return space.corner(core)
            return bitset(scatter.choice(list(bits(core & field))) for field in space.fields)

        samples = Index(space, [core and sample(core) for core in self._cores])
        return list(map(samples.points_in, self.regions))


def redundant(
    space: Space,
    regions: Sequence[Region],
    strengths: Sequence[float],
    budget: Budget,
    removable: Container[int] | None = None,
) -> Iterator[int]:
    """The positions of regions that lie within the union of others that are at least as strong.

    All of these can be removed together, and then no further one can. Earlier ones tend to stay.
    """
    free = [removable is None or i in removable for i in range(len(regions))]
    if not (doubtful := {i for i in _without_own_point(space, regions, budget) if free[i]}):
        return
    hulls = Index(space, list(map(space.hull, regions)))
    solver = cache(partial(Solver, space, budget))
    switch = cache(lambda position: solver().switch(regions[position]))
    has_opaque = any(map(is_opaque, regions))

    def sticks_out(position: int, others: list[int]) -> Cube:
        near = hulls.meeting(hulls.cubes[position])
        if near.bit_count() > _FEW and not has_opaque:
            return solver().find(regions[position], map(switch, others))
        around = (regions[i] for i in sorted(set(bits(near)).intersection(others)))
        return find(space, space.difference(regions[position], around), budget)

    pending = sorted(range(len(regions)), key=lambda i: (-strengths[i], free[i]))
    kept: dict[float, list[int]] = defaultdict(list)
    while pending:
        position = pending.pop()
        equals = kept[strengths[position]]
        if position in doubtful and not sticks_out(position, pending + equals):
            yield position
        else:
            equals.append(position)


def _without_own_point(space: Space, regions: Sequence[Region], budget: Budget) -> set[int]:
    """All the regions but those that plainly have a point to themselves, as a table's rules do."""
    cores = (find(space, region, budget) for region in regions)
    corners = Index(space, [core and space.corner(core) for core in cores])
    once = twice = 0
    for held in map(corners.points_in, regions):
        twice |= once & held
        once |= held
    return set(range(len(regions))).difference(bits(once ^ twice))
