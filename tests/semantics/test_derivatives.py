import pytest

from fuzzylang.semantics.floats import FLOATS
from fuzzylang.semantics.primitives import Function, partial_derivatives


@pytest.mark.parametrize("function", Function)
def test_each_is_the_slope_of_a_short_chord(function):
    at = [1.7 if function is Function.ACOSH else 0.7, 0.3][: function.arity]

    def moved(index, step):
        return FLOATS.function(function, *(x + step * (k == index) for k, x in enumerate(at)))

    chords = [(moved(k, 1e-6) - moved(k, -1e-6)) / 2e-6 for k in range(function.arity)]
    assert partial_derivatives(FLOATS, function, moved(0, 0), *at) == pytest.approx(chords)
