"""Limits on searches, counted in steps so that every machine reaches the same answer."""

from fuzzylang.base import FuzzyError

MAX_BUDGET = 1_000_000
DEFAULT_STEPS = 100_000_000
"""A step is about the work of comparing two cubes."""


class OutOfBudget(Exception):
    """A search stopped before it had an answer."""


class Budget:
    """Steps that are left. What a share spends also comes off the budget it was taken from."""

    def __init__(self, steps: int = DEFAULT_STEPS, parent: "Budget | None" = None) -> None:
        self.left = steps
        self._parent = parent

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self._parent:
            self._parent.spend(steps)
        if self.left < 0:
            raise OutOfBudget

    def share(self, steps: int) -> "Budget":
        return Budget(steps, self)


def checked_budget(factor: float) -> float:
    if type(factor) not in (int, float) or not 0 < factor <= MAX_BUDGET:
        raise FuzzyError.of(f"`budget` must be a number above 0 and at most {MAX_BUDGET:,}")
    return factor
