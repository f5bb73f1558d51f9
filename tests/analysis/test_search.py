"""The searches and the sampler, on objectives that are known in closed form."""

import numpy as np
import pytest

from fuzzylang.analysis.boxes import Dimension, SearchSpace
from fuzzylang.analysis.cells import Budget, OutOfBudget
from fuzzylang.analysis.sampling import sample, scatter
from fuzzylang.analysis.search import Estimate, approach, find_point, probing, rounded

PLANE = SearchSpace((Dimension("a", (0.0, 1.0)), Dimension("b", (0.0, 0.5, 1.0))))


def find_in_disc(centre, radius, steps=10**8):
    def inside(points):
        return (np.linalg.norm(points - centre, axis=0) < radius) * 1.0

    def bound(boxes):
        return Estimate(boxes, inside(np.clip(centre, boxes.low, boxes.high)))

    return find_point(PLANE, bound, probing(inside), Budget(steps))


def test_a_search_finds_a_point_or_proves_that_there_is_none_or_gives_up():
    centre = np.array([[0.123], [0.789]])
    assert find_in_disc(centre, 1e-9) == pytest.approx(centre[:, 0], abs=1e-9)
    assert find_in_disc(centre + 1, 0.5) is None
    with pytest.raises(OutOfBudget):
        find_in_disc(centre, 1e-9, steps=100_000)


def test_newtons_method_reaches_what_no_sample_would():
    def misses(points):
        a, b = points
        return np.array([a * b - 0.12, a**2 + b - 0.49])

    batches = approach(PLANE.whole, misses, scatter(PLANE.whole, 20))
    assert min(abs(misses(batch)).max(0).min() for batch in batches) < 1e-12


def test_each_coordinate_of_a_witness_keeps_only_the_digits_that_it_needs():
    def objective(points):
        return ((abs(points[0] - 0.123456) < 1e-8) & (points[1] < 0.1)) * 1.0

    found = rounded(PLANE, objective, [np.array([0.123456001, 6e-165])])
    assert found.point.tolist() == [0.123456, 0]
    assert rounded(PLANE, objective, [np.array([0.123456, 0.0712345])]).point[1] == 0.07


def test_a_sample_lacks_only_the_inputs_that_may_be_missing():
    door = Dimension("door", (0.0, 1.0), ("open", "shut"), missing=True)
    space = SearchSpace(
        (Dimension("t", (0.0, 5.0), missing=True), door, Dimension("u", (1.0, 2.0)))
    )
    table = space.table(sample(space, 400))
    lacking = np.isnan(table["t"]) | np.equal(table["door"], None)
    assert lacking.tolist() == [False] * 400 + [True] * 100
    assert set(table["door"]) == {"open", "shut", None}
    assert (np.nanmin(table["t"]), np.nanmax(table["t"]), table["u"].max()) == (0, 5, 2)
