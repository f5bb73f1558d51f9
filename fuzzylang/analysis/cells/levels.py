"""A condition's truth from that of its terms: the region where it reaches a level, and bounds."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache, reduce
from typing import TypeVar

from fuzzylang import model as m
from fuzzylang.analysis.cells.faintness import faintest
from fuzzylang.analysis.cells.memberships import FLOOR, FULL, POSITIVE, Level
from fuzzylang.analysis.cells.regions import Cube, Region, Space
from fuzzylang.semantics import DOUBLE, FLOATS, STRICT_T_NORMS, Primitives, Value, boundary
from fuzzylang.semantics.rules import complement

Leaf = Callable[[str, str, Level, bool], Cube]
"""Where an input's term reaches a level or, given False, where it does not."""
_Box = TypeVar("_Box")
Bounds = tuple[Value, Value]


class Levels:
    """Passes a level down a condition: `a and b` reaches 0.5 under `min` where both terms do.

    That is exact for `min` and `max`, and for most norms at 0 and at 1. Otherwise the answer is
    a region around the true one or one within it, and `exact` turns False. `crisp` says that
    memberships are 0 or 1, where all norms agree. A level that is nearer to 0 or to 1
    than a part's truth ever comes is taken as that end.
    """

    def __init__(
        self,
        space: Space,
        leaf: Leaf,
        system: m.System,
        inference: m.Inference,
        crisp: bool = False,
    ) -> None:
        self._system = system
        self._space, self._leaf, self._inference, self._crisp = space, leaf, inference, crisp
        self.exact = True
        self._around = True
        self._known: dict[object, dict[str, tuple[Region, bool]]] = defaultdict(dict)

    def region(self, condition: m.Condition | None, level: Level, around: bool = True) -> Region:
        self.exact, self._around = True, around
        if not level.reached(1):
            return 0
        return self._where(condition, level, True) if condition else self._space.full

    def _of_each(self, operands: Iterable[m.Condition], level: Level, wanted: bool) -> list[Region]:
        """Many rules have the same operands, so each is worked out once."""
        known, regions, all_exact = self._known[level, wanted, self._around], [], self.exact
        for operand in operands:
            if operand.key not in known:
                self.exact = True
                known[operand.key] = self._where(operand, level, wanted), self.exact
            region, exact = known[operand.key]
            regions.append(region)
            all_exact = all_exact and exact
        self.exact = all_exact
        return regions

    def _where(self, condition: m.Condition, level: Level, wanted: bool) -> Region:
        condition = condition.as_computed(self._inference)
        if 0 < level.value <= FLOOR or 0 < 1 - level.value <= FLOOR:
            level = self._plainest(level, condition)
        if isinstance(condition, m.Is):
            return self._leaf(condition.variable, condition.term, level, wanted)
        if isinstance(condition, m.Not):
            return self._where(condition.operand, _mirrored(level), not wanted)
        if isinstance(condition, m.Hedged):
            return self._where(condition.operand, _before_hedge(condition.hedge, level), wanted)
        assert isinstance(condition, m.Group)
        conjunction = isinstance(condition, m.And)
        norm = self._inference.conjunction if conjunction else self._inference.disjunction
        every, level = self._operand_level(condition, norm, level, wanted)
        operands = condition.operands
        if norm is not m.Norm.MEAN and condition.weighted:
            # An operand of little importance cannot pull `and` under the level, or lift `or` to it.
            operands = tuple(
                operand
                for operand, v in zip(operands, condition.importances, strict=True)
                if (not level.reached(1 - v) if conjunction else level.reached(v))
            )
        parts = self._of_each(operands, level, wanted)
        return self._space.intersection(parts) if every == wanted else self._space.union(parts)

    def _plainest(self, level: Level, condition: m.Condition) -> Level:
        near_one = level.value > 0.5
        distance = 1 - level.value if near_one else level.value
        if math.log(distance) < faintest(condition, self._system, self._inference, near_one):
            return FULL if near_one else POSITIVE
        return level

    def _operand_level(
        self, group: m.Group, norm: m.Norm, level: Level, wanted: bool
    ) -> tuple[bool, Level]:
        """Whether every operand has to reach a level or just one, and which level."""
        conjunction = isinstance(group, m.And)
        if norm in (m.Norm.MIN, m.Norm.MAX) or level == (FULL if conjunction else POSITIVE):
            return conjunction, level
        if level == POSITIVE and norm is m.Norm.MEAN:
            return False, level
        if (norm if conjunction else norm.dual) in STRICT_T_NORMS and level in (POSITIVE, FULL):
            return conjunction, level
        if self._crisp and self._boolean(group):
            return conjunction, level
        self.exact = False
        overestimate = self._around == wanted
        if norm is m.Norm.MEAN:
            return not overestimate, level
        if overestimate == conjunction:
            return conjunction, level
        return conjunction, _shared_level(norm, len(group.operands), level, conjunction)

    def _boolean(self, condition: m.Condition) -> bool:
        """Whether its truth is 0 or 1 wherever all memberships are."""
        averaged = isinstance(condition, m.And) and self._inference.conjunction is m.Norm.MEAN
        weighted = isinstance(condition, m.Group) and condition.weighted
        return not (averaged or weighted) and all(map(self._boolean, condition.children))


def _level(value: float, strict: bool) -> Level:
    """The level, kept from rounding into one that every degree reaches, or none."""
    return POSITIVE if value <= 0 else FULL if value >= 1 else Level(value, strict)


def _least_level(holds: Callable[[float], bool]) -> Level:
    """The degrees that pass a test. They are tried as floats, so that rounding is allowed for."""
    least = boundary(holds, 1.0, 0.0)
    return Level(least) if least > DOUBLE.smallest else POSITIVE


@lru_cache(maxsize=4096)
def _mirrored(level: Level) -> Level:
    """The level that μ fails to reach just where 1 - μ reaches this one."""
    return _least_level(lambda degree: not level.reached(complement(degree)))


@lru_cache(maxsize=4096)
def _before_hedge(hedge: m.Hedge | m.Power, level: Level) -> Level:
    """The level that μ reaches just where the hedged μ reaches this one."""
    return _least_level(lambda degree: level.reached(hedge.apply(degree)))


@lru_cache(maxsize=4096)
def _shared_level(norm: m.Norm, operands: int, level: Level, conjunction: bool) -> Level:
    """For `and`, a level that is enough if all operands reach it; for `or`, one that some must."""

    def reached(degree: float) -> bool:
        return level.reached(reduce(norm.formula(), [degree] * operands))

    # The margins keep rounding on the safe side.
    if conjunction:
        return _level(boundary(reached, 1.0, 0.0) * (1 + 1e-9), strict=False)
    return _level(boundary(lambda degree: not reached(degree), 0.0, 1.0) * (1 - 1e-9), strict=True)


def bounding(
    condition: m.Condition,
    inference: m.Inference,
    known: Callable[[m.Condition], Callable[[_Box], Bounds] | None],
    p: Primitives = FLOATS,
) -> Callable[[_Box], Bounds]:
    """A function that bounds the truth on a box, from the ends alone: norms and hedges never fall.

    `known` gives that function for every `x is a`, and maybe for more.
    """
    condition = condition.as_computed(inference)
    if direct := known(condition):
        return direct
    parts = [bounding(child, inference, known, p) for child in condition.children]
    combine, falls = condition.combine, isinstance(condition, m.Not)

    def bounds(box: _Box) -> Bounds:
        lows, highs = zip(*[part(box) for part in parts], strict=True)
        first, second = combine(lows, inference, p), combine(highs, inference, p)
        return (second, first) if falls else (first, second)

    return bounds
