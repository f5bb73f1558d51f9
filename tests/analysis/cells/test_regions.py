"""The algebra of regions, against plain sets of points."""

import itertools
import pickle
from unittest.mock import patch

import pytest
from hypothesis import given, strategies as st

from fuzzylang.analysis.cells import (
    Budget,
    Family,
    OutOfBudget,
    Space,
    bits,
    count,
    disjoint_cubes,
    find,
    redundant,
    summarise,
)
from fuzzylang.analysis.cells.regions import Opaque, is_opaque
from fuzzylang.analysis.cells.search import Solver

SPACE = Space([3, 2, 4])
POINTS = {
    SPACE.intersection(SPACE.slab(axis, 1 << atom) for axis, atom in enumerate(atoms))
    for atoms in itertools.product(*map(range, SPACE.sizes))
}


def points_of(cube):
    return {point for point in POINTS if point & cube == point}


def _slab(axis, atoms):
    cube = SPACE.slab(axis, atoms % (1 << SPACE.sizes[axis]))
    return cube, points_of(cube)


def _opaque(inside):
    def verdict(box):
        held = points_of(box)
        return True if held <= inside else None if held & inside else False

    cuts = [SPACE.slab(axis, 1 << atom) for axis in range(3) for atom in range(SPACE.sizes[axis])]
    return Opaque(verdict, tuple(cuts)), inside


def _joined(join, plain):
    return lambda pairs: (join(r for r, _ in pairs), plain(*(points for _, points in pairs)))


def _combinations(inner):
    several = st.lists(inner, min_size=2, max_size=4)
    return st.one_of(
        several.map(_joined(SPACE.union, set.union)),
        several.map(_joined(SPACE.intersection, set.intersection)),
        inner.map(lambda pair: (SPACE.complement(pair[0]), POINTS - pair[1])),
    )


slabs = st.builds(_slab, st.integers(0, 2), st.integers(0, 15))
formulas = st.recursive(slabs, _combinations, max_leaves=8)
opaques = st.sets(st.sampled_from(sorted(POINTS))).map(_opaque)
regions = formulas | st.recursive(slabs | opaques, _combinations, max_leaves=4)


@given(regions)
def test_pieces_count_and_summary_are_the_region(pair):
    region, points = pair
    found = [points_of(cube) for cube in disjoint_cubes(SPACE, region, Budget())]
    assert set().union(*found) == points
    assert sum(map(len, found)) == len(points)
    assert count(SPACE, region, Budget()) == (len(points), True)
    assert points <= points_of(SPACE.hull(region))
    cubes = list(summarise(SPACE, region, Budget()))
    assert set().union(*map(points_of, cubes)) == points
    for cube in cubes:
        assert not any(points_of(cube | 1 << atom) <= points for atom in bits(SPACE.full ^ cube))


def test_parts_that_meet_only_outside_a_box_leave_nothing_in_it():
    elsewhere = SPACE.slab(1, 0b01)
    parts = [SPACE.union([SPACE.slab(2, atoms), elsewhere]) for atoms in (0b1001, 0b1010)]
    assert not SPACE.restrict(
        SPACE.intersection(parts), SPACE.slab(2, 0b0111) & SPACE.slab(1, 0b10)
    )


@given(formulas, formulas)
def test_the_solver_finds_a_point_just_when_there_is_one(wanted, excluded):
    solver = Solver(SPACE, Budget())
    point = solver.find(wanted[0], [solver.switch(excluded[0])])
    left = wanted[1] - excluded[1]
    assert point in left if left else not point


@given(st.lists(regions, min_size=1, max_size=5))
def test_a_family_knows_how_its_members_lie(pairs):
    sets = [points for _, points in pairs]
    family = Family(SPACE, [region for region, _ in pairs], Budget())
    relations = {
        family.meeting: lambda a, b: a & b,
        family.around: set.issubset,
        family.within: set.issuperset,
        family.equal: set.__eq__,
    }
    for (method, holds), (member, own) in itertools.product(relations.items(), enumerate(sets)):
        expected = [i for i, other in enumerate(sets) if own and other and holds(own, other)]
        assert list(method(member, family.members, Budget())) == expected


@pytest.mark.parametrize("few", [0, 3, 7], ids=["with the solver", "mixed", "one by one"])
@given(st.lists(st.tuples(formulas | regions, st.sampled_from([1, 1, 0.5])), max_size=7))
def test_redundant_regions_can_go_together_and_then_no_other(few, rows):
    strengths = [strength for _, strength in rows]
    with patch("fuzzylang.analysis.cells.family._FEW", few):
        gone = list(redundant(SPACE, [region for (region, _), _ in rows], strengths, Budget()))
    for position, ((_, points), strength) in enumerate(rows):
        others = [
            other
            for i, ((_, other), strong) in enumerate(rows)
            if i != position and i not in gone and strong >= strength
        ]
        assert (points <= set().union(*others)) == (position in gone)


def test_a_space_can_go_to_another_process():
    assert pickle.loads(pickle.dumps(SPACE)).narrowed(SPACE.slab(2, 1)) == [2]


def _pigeonholes(holes):
    space = Space([holes] * (holes + 1))
    clashes = [
        space.slab(first, 1 << hole) & space.slab(second, 1 << hole)
        for first, second in itertools.combinations(range(holes + 1), 2)
        for hole in range(holes)
    ]
    return space, space.difference(space.full, clashes)


def test_what_splitting_cannot_finish_goes_to_the_solver():
    space, region = _pigeonholes(6)
    assert not is_opaque(region)
    assert not find(space, region, Budget())


def test_a_search_stops_at_its_budget():
    space, region = _pigeonholes(11)
    with pytest.raises(OutOfBudget):
        find(space, region, Budget(300_000))
    assert str(count(space, region, Budget(1000))) == "at least 0"


def test_a_point_that_the_first_choices_reach_takes_no_search():
    space = Space([3] * 40)
    clauses = [space.union([space.slab(k, 1), space.slab(k + 1, 2)]) for k in range(39)]
    cube = find(space, space.intersection(clauses), Budget(0))
    assert all(space.atoms(cube, k) == 1 or space.atoms(cube, k + 1) == 2 for k in range(39))
