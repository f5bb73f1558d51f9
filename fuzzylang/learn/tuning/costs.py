"""Lowering any cost of a compiled model, without derivatives."""

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from fuzzylang import engine
from fuzzylang.learn.scoring import figure
from fuzzylang.learn.tuning.guards import Guards
from fuzzylang.learn.tuning.parameters import Parameters
from fuzzylang.learn.work import StoppedError, Work
from fuzzylang.model import FuzzyError
from fuzzylang.semantics.arrays import Flags, Floats

Cost = Callable[[engine.Model], float]

_CALLS_A_PARAMETER = 40
_CALLS_TO_ROUND = 12
# The first step of a variable's scale in each search, as a logarithm.
_STRETCHES = 0.5, 0.25, 0.1
# The first and the least step, as shares of each parameter's scale.
_FIRST_STEP, _LEAST_STEP = 0.3, 0.01
_HALVINGS = 3
_MUCH = 0.01
"""As a share of all that has been gained."""


class CostObjective:
    """The objective of tuning to a cost. It moves only the numbers that are written.

    A result `improves` if its cost is below `to_beat`.
    """

    negligible = 0.002
    """The share of the cost that is too small to matter."""

    def __init__(
        self, parameters: Parameters, guards: Guards, cost: Cost, calls: int | None, work: Work
    ) -> None:
        self._parameters, self._guards, self._cost, self._work = parameters, guards, cost, work
        self.relevant = ~parameters.choices & ~parameters.unwritten
        self._calls, self._known = calls or 0, dict[bytes, float]()
        self._best = parameters.start
        self.to_beat = self._before = self._cost_at(parameters.start)
        if not math.isfinite(self._before):
            hint = "give a failure a large cost that falls as the model does better"
            raise FuzzyError.of("the cost of the untuned system is not finite", hint=hint)

    @property
    def hurried(self) -> bool:
        """Whether only the calls for rounding the result are left."""
        reserve = min(_CALLS_TO_ROUND, self._calls // 4)
        return self._work.stopped or len(self._known) >= self._calls - reserve

    def loss(self, values: Floats) -> float:
        """Infinite if a test is seen to fail, or if it would take a call too many."""
        affordable = len(self._known) < self._calls or self._key(values) in self._known
        return self._cost_at(values) if affordable and self._guards.seem_kept(values) else math.inf

    def improves(self, values: Floats) -> bool:
        return self.loss(values) < self.to_beat

    def comparison(self, values: Floats) -> list[str]:
        after = self._cost_at(values)
        return [f"cost before: {figure(self._before)}", f"cost after:  {figure(after)}"]

    def search(self, values: Floats, free: Flags) -> Floats:
        self._calls = self._calls or _CALLS_A_PARAMETER * (int(free.sum()) + 2)
        self._best, step = values, _FIRST_STEP
        last_call_for_scales = (len(self._known) + self._calls) // 2
        try:
            # A corner in the cost can end a search early, so each is repeated while it gains.
            for stretch in _STRETCHES:
                if not self._try_scales(free, stretch, last_call_for_scales):
                    break
            while step > _LEAST_STEP:
                if not self._try_numbers(free, step):
                    step /= 4
        except StoppedError:
            pass
        except KeyboardInterrupt:  # from a handler other than the tuner's, such as a notebook's
            if self._work.stopped:
                raise
            self._work.stop.set()
        return self._best

    def _try_scales(self, free: Flags, step: float, last_call: int) -> bool:
        """The overall scale of each variable: the gains that an engineer would tune."""
        origin, names = self._best, self._parameters.variables_of(free)

        def values_at(x: Floats) -> Floats:
            factors = dict(zip(names, np.exp(x), strict=True))
            return self._parameters.stretched(origin, free, factors)

        return self._minimize(values_at, len(names), step, last_call - len(self._known))

    def _try_numbers(self, free: Flags, step: float) -> bool:
        origin = self._best

        def values_at(x: Floats) -> Floats:
            goal = origin.copy()
            goal[free] += x * self._parameters.scale[free]
            return self._parameters.towards(origin, free, goal)

        return self._minimize(values_at, int(free.sum()), step, self._calls)

    def _minimize(
        self, values_at: Callable[[Floats], Floats], size: int, step: float, calls: int
    ) -> bool:
        """Moves the best, and tells whether that gained much."""
        if size < 1 or calls < 1:
            return False
        start = self._tried(self._best)
        unit = abs(self._before) or 1.0
        ceiling = self._before + 2 * unit  # a crash must not mislead it

        def cost(x: Floats) -> float:
            values, lowest = values_at(x), self._tried(self._best)
            if self._tried(values) < lowest:
                values = self._as_far_as_allowed(values)
            if self._tried(values) < lowest and self._guards.seem_kept(values):
                self._best = values
            # A loop's cost soars as it nears instability. Its logarithm is nearer to a parabola.
            return math.asinh(100 * min(self._tried(values), ceiling) / unit)

        options = {"maxfev": calls, "initial_tr_radius": step, "final_tr_radius": step / 50}
        minimize(cost, np.zeros(size), method="COBYQA", options=options)
        reached = self._tried(self._best)
        return start - reached > _MUCH * (self._before - reached)

    def _as_far_as_allowed(self, goal: Floats) -> Floats:
        """On the way there from the best. So the search slides along the limit of a test."""
        if self._guards.seem_kept(goal, hastily=True):
            return goal
        values, way = self._best, goal - self._best
        for halvings in range(1, _HALVINGS + 1):
            if self._guards.seem_kept(further := values + way / 2**halvings, hastily=True):
                values = further
        return values

    def _tried(self, values: Floats) -> float:
        if self._key(values) not in self._known:
            if self.hurried:
                raise StoppedError
            lowest = self._known.get(self._key(self._best), self._before)
            self._work.advance(len(self._known) / self._calls, f"cost {figure(lowest)}")
        return self._cost_at(values)

    def _key(self, values: Floats) -> bytes:
        return self._parameters.followed(values).tobytes()

    def _cost_at(self, values: Floats) -> float:
        if (key := self._key(values)) not in self._known:
            found = self._cost(engine.compile(self._parameters.system_at(values)))
            try:
                self._known[key] = float(found) if math.isfinite(found) else math.inf
            except TypeError:
                raise TypeError(f"the cost must be one number, not {found!r}") from None
        return self._known[key]
