"""Values from inside an inference, for tests to compare with their own."""

import numpy as np

from fuzzylang.engine import trace_of
from fuzzylang.semantics.arrays import ARRAYS


def activations(system, output, table):
    """Each rule that concludes the output, by index, with its activation in every row."""
    shape = np.broadcast_shapes(*map(np.shape, table.values()))
    trace = trace_of(system, [output], table)
    return (
        (index, np.broadcast_to(level, np.prod(shape, dtype=int)).reshape(shape))
        for index, level in trace.activations(output)
    )


def memberships(variable, values):
    """The membership of each term at each value, as (term, value); the values are not clamped."""
    with np.errstate(all="ignore"):
        return np.array([t.membership(np.asarray(values, float), ARRAYS) for t in variable.terms])
