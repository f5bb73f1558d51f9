import math
from itertools import pairwise

import pytest
from hypothesis import assume, given

from fuzzylang import model as m
from fuzzylang.semantics.floats import FLOATS
from tests.strategies import shapes

E, LN3 = math.e, math.log(3)

# Worked by hand from each formula. The logistic function is 3/4 at ln 3 and 9/10 at 2 ln 3.
MEMBERSHIPS = [
    (m.Triangle(0, 2, 6), {-1: 0, 0: 0, 1: 0.5, 2: 1, 5: 0.25, 6: 0}),
    (m.Triangle(0, 0, 4), {-1e-9: 0, 0: 1, 1: 0.75}),
    (m.Triangle(3, 3, 3), {2: 0, 3: 1, 4: 0}),
    (m.Trapezoid(0, 4, 6, 6), {1: 0.25, 5: 1, 6: 1, 6.001: 0}),
    (m.Rectangle(1, 2), {0.999: 0, 1: 1, 2: 1, 2.001: 0}),
    (m.Ramp(0, 4), {-9: 0, 1: 0.25, 9: 1}),
    (m.Ramp(4, 0), {-9: 1, 1: 0.75, 9: 0}),
    (m.Points([(0, 0.5), (2, 1), (2, 0.2), (4, 0.4)]), {-9: 0.5, 1: 0.75, 2: 1, 3: 0.3, 9: 0.4}),
    (m.Singleton(2), {1.999: 0, 2: 1}),
    (m.Gaussian(1, 2), {1: 1, 3: E**-0.5, -3: E**-2, 1e100: 0}),
    (m.Gaussian2(0, 1, 2, 3), {-1: E**-0.5, 1: 1, 8: E**-2}),
    (m.Gaussian2(2, 1, 0, 1), {1: 1 / E}),
    (m.Bell(1, 2, 2), {1: 1, 3: 0.5, -3: 1 / 17, 1e100: 0}),
    (m.Bell(0, 1, -1), {0: 0, 2: 0.8}),
    (m.Sigmoid(1, LN3), {0: 0.25, 1: 0.5, 3: 0.9, -1e100: 0, 1e100: 1}),
    (m.SigmoidDifference(0, LN3, 2, LN3), {1: 0.5, 2: 0.4}),
    (m.SigmoidDifference(2, LN3, 0, LN3), {1: 0.5}),
    (m.SigmoidBoundedDifference(0, 1, 0, 2), {-LN3: 0.15, 0: 0, LN3: 0}),
    (m.SigmoidProduct(0, LN3, 2, -LN3), {1: 9 / 16, 2: 0.45}),
    (m.SShape(0, 4), {-1: 0, 1: 0.125, 2: 0.5, 3: 0.875, 5: 1}),
    (m.ZShape(0, 4), {-1: 1, 1: 0.875, 3: 0.125, 5: 0}),
    (m.PiShape(0, 4, 6, 10), {1: 0.125, 5: 1, 7: 0.875, 10: 0}),
    (m.PiShape(0, 4, 0, 4), {2: 0.25}),
    (m.Concave(2, 4), {-2: 0.25, 2: 0.5, 4: 1, 9: 1}),
    (m.Concave(4, 2), {0: 1, 4: 0.5, 8: 0.25}),
    (m.Arc(0, 5), {-1: 0, 1: 0.6, 2: 0.8, 6: 1}),
    (m.Arc(5, 0), {-1: 1, 4: 0.6, 6: 0}),
    (m.SemiEllipse(0, 10), {-1: 0, 1: 0.6, 5: 1, 8: 0.8, 11: 0}),
    (m.Cosine(0, 6), {-3: 0, 0: 1, 1: 0.75, 2: 0.25, 4: 0}),
    (m.Spike(1, 10), {1: 1, 2: 1 / E, -1: E**-2}),
]


@pytest.mark.parametrize(("shape", "expected"), MEMBERSHIPS, ids=[str(s) for s, _ in MEMBERSHIPS])
def test_membership(shape, expected):
    assert {x: shape.membership(x) for x in expected} == pytest.approx(expected, abs=1e-14)


def test_every_shape_has_worked_values():
    assert {type(shape) for shape, _ in MEMBERSHIPS} == set(m.SHAPES.values())


@given(shapes((0, 8)))
def test_a_shape_is_monotonic_between_its_knots(shape):
    for low, high in pairwise(sorted({-20, *(k for k in shape.knots() if abs(k) < 20), 20})):
        values = [shape.membership(low + (high - low) * i / 40) for i in range(1, 40)]
        steps = [b - a for a, b in pairwise(values)]
        assert 0 <= min(values) <= max(values) <= 1
        assert min(steps) > -1e-12 or max(steps) < 1e-12


@pytest.mark.parametrize("shape", [shape for shape, _ in MEMBERSHIPS], ids=str)
def test_the_inverse_and_the_logarithm_fit_the_membership(shape):
    if shape.invertible((-20, 20)):
        places = [shape.inverse(FLOATS, degree, (-20, 20)) for degree in (0, 0.2, 0.7, 1, 2)]
        assert all(map(math.isfinite, places))
        assert list(map(shape.membership, places)) == pytest.approx([0, 0.2, 0.7, 1, 1])
    for x in -3, 0.5, 1, 4:
        logarithm = shape.logarithm(FLOATS, x)
        assert logarithm is None or math.exp(logarithm) == pytest.approx(shape.membership(x))


@given(shapes((0.1, 0.9)))
def test_a_foot_is_exactly_0_even_if_the_parameters_round(shape):
    assume(not shape.has_tail and not shape.keyword.startswith("sigmoid"))
    assert not [x for x in shape.knots() if 0 < shape.membership(x) < 1e-12]


def test_the_sides_of_a_vertical_edge():
    assert m.Rectangle(1, 2).sides(1) == (0, 1)
    assert m.Triangle(0, 2, 4).vertices_within(1, 4) == ((1, 0.5), (2, 1), (4, 0))


@pytest.mark.parametrize(
    ("shape", "parameters", "cause"),
    [
        (m.Triangle, (0, 2, 1), "ascending"),
        (m.Triangle, (0, 1, math.nan), "finite"),
        (m.Triangle, (0, 1, "2"), "must be a number"),
        (m.Trapezoid, (-math.inf, 0, 1, 2), "finite"),
        (m.Singleton, (True,), "must be a number"),
        (m.Singleton, (1e101,), "finite"),
        (m.Ramp, (1, 1), "differs"),
        (m.Points, ([],), "1 to 10,000 points"),
        (m.Points, ([(0, 0)] * 10_001,), "1 to 10,000 points"),
        (m.Points, ([(0, 2)],), "between 0 and 1"),
        (m.Points, ([(1, 0), (0, 1)],), "ascend"),
        (m.Gaussian, (0, 0), "sigma above 0"),
        (m.Gaussian2, (0, 1, 2, -1), "a right_sigma above 0"),
        (m.Bell, (0, 1, 0), "slope other than 0"),
        (m.Sigmoid, (0, 0), "gain other than 0"),
        (m.SigmoidProduct, (0, 1, 1, 0), "a right_gain other than 0"),
        (m.SShape, (1, 1), "below its end"),
        (m.PiShape, (0, 1, 3, 2), "c < d"),
        (m.Concave, (1, 1), "differs"),
        (m.Arc, (1, 1), "differs"),
        (m.Spike, (0, 0), "width above 0"),
    ],
)
def test_refusals(shape, parameters, cause):
    with pytest.raises(m.FuzzyError, match=cause):
        shape(*parameters)
