"""Types of arrays, and the primitives on them, which need `np.errstate(all="ignore")`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzylang.semantics.primitives import Function, Primitives, Value

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Flags = NDArray[np.bool_]
Column = NDArray[Any]
"""Floats with NaN for missing, or an object array of labels with None."""

_NUMPY_NAMES = {
    "min": "minimum",
    "max": "maximum",
    "/": "divide",
    "%": "fmod",
    "^": "power",
    **{f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")},
}
ARRAY_FUNCTIONS: Mapping[Function, np.ufunc] = {
    function: getattr(np, _NUMPY_NAMES.get(function, function)) for function in Function
}

# Up to so many, comparing with each is several times as fast as a binary search.
_FEW_STARTS = 16


def is_missing(values: Column) -> Flags:
    missing = np.equal(values, np.array(None)) if values.dtype == object else np.isnan(values)
    return np.asarray(missing, bool)


class ArrayPrimitives(Primitives):
    _within_domain = staticmethod(ARRAY_FUNCTIONS.__getitem__)
    where = staticmethod(np.where)
    equal = np.equal
    is_finite = np.isfinite
    power = np.power

    def logistic(self, x: Value, /) -> Value:
        return 1.0 / (1.0 + np.exp(-x))

    def function(self, function: Function, *arguments: Value) -> Value:
        return ARRAY_FUNCTIONS[function](*arguments)

    def look_up(
        self, starts: Sequence[float], rows: Sequence[Sequence[float]], x: Value
    ) -> Sequence[Value]:
        if len(starts) <= _FEW_STARTS:
            passed = np.less_equal.outer(starts, x)
            index = passed.sum(axis=0, dtype=np.uint8).astype(np.intp)
        else:
            index = np.searchsorted(starts, x, "right")
        return [column[index] for column in np.transpose(rows)]


ARRAYS = ArrayPrimitives()
