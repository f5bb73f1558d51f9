"""Exact reasoning about where rules apply. Nothing here samples, or lists the grid.

Both views of a rule base give regions of a `Space`, which has their set algebra:

    cells = Cells(system)                                  # the rules as a table
    old, new = (cells.cover(c, inference) for c in (first, second))
    lost = cells.space.difference(old, [new])
    count(cells.space, lost, Budget())                     # prints as "12" or "at least 12"
    for cube in summarise(cells.space, lost, Budget()):    # a few large cubes
        cells.clauses(cube), cells.peak(cube)              # conditions, and an input

    firing = Firing(system, rules, inference)              # the real inputs
    firing.where_none_fires(Budget())                      # an input, or None with a proof

In a chain, both views take an output that conditions read for a free input: see `LocalView`.

A search that uses up its `Budget` raises `OutOfBudget`.
"""

from fuzzylang.analysis.cells.budget import DEFAULT_STEPS, Budget, OutOfBudget
from fuzzylang.analysis.cells.cells import Cells
from fuzzylang.analysis.cells.faintness import firing_level, least_activations, set_height
from fuzzylang.analysis.cells.family import Family, redundant
from fuzzylang.analysis.cells.firing import Firing
from fuzzylang.analysis.cells.local import LocalView, Point, domain, needs_value, stays_in_range
from fuzzylang.analysis.cells.memberships import FULL, POSITIVE, Level, extremes, level_set
from fuzzylang.analysis.cells.regions import Cube, Region, Space, bits, bitset
from fuzzylang.analysis.cells.search import common, count, disjoint_cubes, find, summarise, widen
