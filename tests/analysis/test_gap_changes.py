"""New gaps between two versions, against the compiled code."""

from dataclasses import replace

import numpy as np
from hypothesis import given, strategies as st

import fuzzylang
from fuzzylang import model as m
from fuzzylang.analysis.cells import Budget
from fuzzylang.analysis.gaps import new_gaps

GRID = dict(zip("xy", np.mgrid[0:8:17j, 0:8:17j].reshape(2, -1), strict=True))
CORNERS = st.lists(st.integers(-1, 9), min_size=3, max_size=3, unique=True).map(sorted)
CELLS = st.sets(st.tuples(*[st.sampled_from("ab")] * 2), min_size=1).map(sorted)


@st.composite
def versions(draw):
    def variable(name):
        return m.Input(name, (0, 8), [m.Term(term, m.Triangle(*draw(CORNERS))) for term in "ab"])

    def rules():
        conditions = (m.all_of(map(m.Is, "xy", cell)) for cell in draw(CELLS))
        return [m.Rule(each, [m.Conclusion("u", "on")]) for each in conditions]

    old = m.System([variable("x"), variable("y")], [m.Output("u", None, [m.Term("on")])], rules())
    new = replace(old, inputs=[variable("x"), old.inputs[1]])
    return old, replace(new, rules=rules()) if draw(st.booleans()) else new


@given(versions(), st.booleans())
def test_the_cubes_hold_just_the_rows_that_lose_their_value(pair, closed):
    before, after = (fuzzylang.compile(each).evaluate(GRID).unfired["u"] for each in pair)
    inside = np.zeros(len(before), bool)
    for firing, cube, certain in new_gaps(*pair, "u", Budget(), closed=closed):
        assert certain
        points = ({"x": x, "y": y} for x, y in zip(*GRID.values(), strict=True))
        inside |= [bool(firing.space.meet(cube, firing.cube_at(point))) for point in points]
    assert (inside == (before & ~after if closed else after & ~before)).all()
