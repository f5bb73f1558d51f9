"""A condition's truth from that of its terms: the region where it reaches a level, and bounds."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, reduce
from typing import TypeVar

from fuzzylang import model as m
from fuzzylang.analysis.cells.faintness import plainest
from fuzzylang.analysis.cells.memberships import FLOOR, FULL, POSITIVE, Level
from fuzzylang.analysis.cells.regions import Cube, Region, Space
from fuzzylang.semantics import DOUBLE, FLOATS, STRICT_T_NORMS, Primitives, Value, boundary
from fuzzylang.semantics.rules import complement

Leaf = Callable[[str, str, Level, bool], Cube]
"""Where an input's term reaches a level or, given False, where it does not."""
_Answer = tuple[Region, bool]
"""A region, and whether it is exact."""
_Box = TypeVar("_Box")
Bounds = tuple[Value, Value]


@dataclass
class Levels:
    """Passes a level down a condition: `a and b` reaches 0.5 under `min` where both terms do.

    That is exact for `min` and `max`, and for most norms at 0 and at 1. `crisp` says that
    memberships are 0 or 1, where all norms agree.
    """

    space: Space
    leaf: Leaf
    system: m.System
    inference: m.Inference
    crisp: bool = False
    _known: dict[object, dict[str, _Answer]] = field(default_factory=dict)

    def region(self, condition: m.Condition | None, level: Level, around: bool = True) -> _Answer:
        """Unless it is exact, it lies `around` the true region, or else within it."""
        if not level.reached(1):
            return 0, True
        return self._where(condition, level, True, around) if condition else (self.space.full, True)

    def _where(self, condition: m.Condition, level: Level, wanted: bool, around: bool) -> _Answer:
        condition = condition.as_computed(self.inference)
        if 0 < level.value <= FLOOR or 0 < 1 - level.value <= FLOOR:
            level = plainest(level, condition, self.system, self.inference)
        if isinstance(condition, m.Is):
            return self.leaf(condition.variable, condition.term, level, wanted), True
        if isinstance(condition, m.Not):
            return self._where(condition.operand, _mirrored(level), not wanted, around)
        if isinstance(condition, m.Hedged):
            level = _before_hedge(condition.hedge, level)
            return self._where(condition.operand, level, wanted, around)
        assert isinstance(condition, m.Group)
        return self._of_group(condition, level, wanted, around)

    def _of_group(self, group: m.Group, level: Level, wanted: bool, around: bool) -> _Answer:
        conjunction, norm = isinstance(group, m.And), group.norm(self.inference)
        exact, overestimate = self._passes_exactly(group, norm, level), around == wanted
        every = conjunction  # whether every operand has to reach the level, or just one
        if norm is m.Norm.MEAN and level != FULL:
            every = not (exact or overestimate)
        elif not exact and overestimate != conjunction:
            level = _shared_level(norm, len(group.operands), level, conjunction)
        operands = group.operands
        if norm is not m.Norm.MEAN and group.weighted:
            # An operand of little importance cannot pull `and` under the level, or lift `or` to it.
            operands = tuple(
                operand
                for operand, v in zip(operands, group.importances, strict=True)
                if (not level.reached(1 - v) if conjunction else level.reached(v))
            )
        # Many rules have the same operands, so each is worked out once.
        known, parts = self._known.setdefault((level, wanted, around), {}), []
        for operand in operands:
            if operand.key not in known:
                known[operand.key] = self._where(operand, level, wanted, around)
            region, exact_part = known[operand.key]
            parts.append(region)
            exact = exact and exact_part
        join = self.space.intersection if every == wanted else self.space.union
        return join(parts), exact

    def _passes_exactly(self, group: m.Group, norm: m.Norm, level: Level) -> bool:
        """Whether it is enough to know which of the operands reach the level."""
        conjunction = isinstance(group, m.And)
        if norm in (m.Norm.MIN, m.Norm.MAX) or level == (FULL if conjunction else POSITIVE):
            return True
        if norm is m.Norm.MEAN:
            return level == POSITIVE
        strict = (norm if conjunction else norm.dual) in STRICT_T_NORMS
        return (strict and level in (POSITIVE, FULL)) or (self.crisp and self._boolean(group))

    def _boolean(self, condition: m.Condition) -> bool:
        """Whether its truth is 0 or 1 wherever all memberships are."""
        averaged = isinstance(condition, m.And) and self.inference.conjunction is m.Norm.MEAN
        weighted = isinstance(condition, m.Group) and condition.weighted
        return not (averaged or weighted) and all(map(self._boolean, condition.children))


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

    # The margins keep rounding on the safe side. Neither may make a level that all reach, or none.
    if conjunction:
        value = boundary(reached, 1.0, 0.0) * (1 + 1e-9)
    else:
        value = boundary(lambda degree: not reached(degree), 0.0, 1.0) * (1 - 1e-9)
    return POSITIVE if value <= 0 else FULL if value >= 1 else Level(value, strict=not conjunction)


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
