"""Routines that generated modules carry with them, and here the types that they share.

They are ordinary, type-checked code here. The definitions that a module uses are copied into it,
so names are unique across these files, and only NumPy and the standard library may be used. A
kernel is a class that takes the fields of its record in `plan.kernels`. It has `of_batch`, for
columns of many rows, and `of_row`, for plain floats, only where that beats the plan's own steps.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fuzzylang.semantics.precision import DOUBLE

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

# NumPy's own signatures have so many overloads that type checkers take seconds over nested calls.
minimum: Callable[[Floats | float, Floats | float], Floats] = np.minimum
maximum: Callable[[Floats | float, Floats | float], Floats] = np.maximum
where: Callable[[Mask, Floats | float, Floats | float], Floats] = np.where

TIE = DOUBLE.tie
LEAST_AREA = DOUBLE.least_area
