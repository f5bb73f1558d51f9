"""Expectations as proof obligations, and those about an output's value.

An obligation is first tried by climbing from many starts, for a counterexample. Then it is bounded
over boxes, which gives a proof, a counterexample after all, or a doubt.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from fuzzylang.analysis.bounds.enclosures import excess_bound
from fuzzylang.analysis.boxes import Boxes
from fuzzylang.analysis.cells import OutOfBudget
from fuzzylang.analysis.search import Estimate, SearchResult, climb, maximize, or_infinity, probing
from fuzzylang.model import Interval, Relation
from fuzzylang.semantics import DOUBLE, before
from fuzzylang.semantics.intervals import Array
from fuzzylang.testing.subjects import Subject
from fuzzylang.testing.verdicts import WRONG_MOVES, Doubt, Failure

STRICT = Relation.BELOW, Relation.ABOVE
_MANY_INPUTS = 48
_PARTS, _ROUNDS = 16, 16
_STEPS_A_PROBE = 1_000_000
_STEEP = 100
"""A jump exceeds so many rounding errors: near 0, a square root changes that much in one float."""


@dataclass(eq=False)
class Obligation:
    """The objective sign * (value - limit) must not be above `threshold`.

    Above `free`, it needs an allowance. Divided by `unit`, it is in the units of the expectation.
    A proof may use only the `provable` share of the threshold.
    """

    subject: Subject
    threshold: float
    free: float
    sign: float = 1.0
    limit: float = 0.0
    unit: float = 1.0
    provable: float = 1.0

    def objective(self, points: Array) -> Array:
        return or_infinity(self.sign * (self.subject.values(points) - self.limit))

    def counterexample(self, start: Array = None) -> Failure | None:
        """Climbs from a point that a proof came upon, or else from the subject's starts."""
        starts = self.subject.starts if start is None else start[:, None]
        worst = climb(self.subject.space, self.objective, starts, self.threshold)
        if self.passes(worst.value, self.threshold):
            return None
        miss = None if self.subject.is_label else max(worst.value, 0.0)
        return self.subject.failure([worst.point], miss)

    def proofs(self) -> Iterator[SearchResult]:
        """Attempts to bound the objective. One that passes is enough."""
        encloser, probe = self.subject.encloser(), probing(self.objective)
        bound = excess_bound(encloser, self.objective, self.sign, self.limit, self.threshold)
        yield maximize(self.subject.space, bound, probe, self.threshold, encloser.budget)

    def passes(self, miss: float, threshold: float) -> bool:
        """Whether the miss is within a threshold. The subject notes the allowance that it needs."""
        if self.free < miss <= threshold:
            self.subject.allowance = max(self.subject.allowance, miss / self.unit)
        return miss <= threshold


def refute(obligations: Sequence[Obligation]) -> Failure | None:
    """The worst counterexample that climbing finds."""
    failures = filter(None, (each.counterexample() for each in obligations))
    return max(failures, key=lambda x: math.inf if x.miss is None else x.miss, default=None)


def prove(subject: Subject, obligations: Sequence[Obligation]) -> Failure | Doubt | None:
    """It follows `refute`, which has settled a test that gives only one row."""
    closest: dict[Obligation, SearchResult] = {}
    for each in obligations if subject.space.free else ():
        attempts = []
        for proof in each.proofs():
            if each.passes(proof.upper, each.threshold * each.provable):
                break
            is_broken = proof.best.value > each.threshold
            if is_broken and (failure := each.counterexample(proof.best.point)):
                return failure
            attempts.append(proof)
        else:
            closest[each] = min(attempts, key=lambda proof: proof.upper)
            if closest[each].upper == math.inf:
                break
    if not closest:
        return None
    excesses = {each: proof.upper / each.unit for each, proof in closest.items()}
    worst, claim = max(excesses, key=excesses.__getitem__), subject.expectation
    box = closest[worst].open_box
    if subject.is_label:
        return subject.doubt("it may have another label, or none", box)
    widening = (claim.tolerance or 0.0) if claim.slope_by else 0.0
    return subject.doubt(_shown(subject, excesses), box, excesses[worst] + widening)


def _shown(subject: Subject, excesses: Mapping[Obligation, float]) -> str:
    claim, worst = subject.expectation, max(excesses.values())
    if worst == math.inf:
        unbounded = ", or a slope without bound" if claim.slope_by else ", or no bound"
        return f"it may have no value{'' if claim.relation is Relation.CONTINUOUS else unbounded}"
    if subject.is_difference or claim.relation in WRONG_MOVES:
        return f"it {WRONG_MOVES.get(claim.relation, 'misses')} by {_bound_text(1.0, 0.0, worst)}"
    bounds = (_bound_text(each.sign, each.limit, excess) for each, excess in excesses.items())
    return f"{'the slope' if claim.slope_by else 'it'} is {' and '.join(bounds)}"


def _bound_text(sign: float, limit: float, excess: float) -> str:
    """Such as `at most 45.3`, rounded away from the limit to two digits of the excess."""
    step = 10.0 ** (math.floor(math.log10(max(abs(excess), abs(limit) * 1e-13, 1e-300))) - 1)
    bound = sign * math.ceil((sign * limit + excess) / step) * step
    return f"at {'most' if sign > 0 else 'least'} {bound + 0.0:.15g}"


def sides(subject: Subject) -> Iterator[tuple[float, float]]:
    """A comparison as signs and limits. A difference is compared with 0, and a label by index."""
    target, relation = subject.expectation.value, subject.expectation.relation
    target = float(subject.output.term_index[target]) if isinstance(target, str) else target
    low = high = target if isinstance(target, float) else 0.0
    if isinstance(target, Interval):
        low, high = target.low, target.high
    if relation not in (Relation.ABOVE, Relation.AT_LEAST):
        yield 1.0, high
    if relation not in (Relation.BELOW, Relation.AT_MOST):
        yield -1.0, low


def comparison_side(subject: Subject, sign: float, limit: float) -> Obligation:
    """What only rounding sets apart is equal, so it meets `<=` and fails `<`."""
    tolerance = subject.expectation.tolerance
    size = subject.size if subject.is_difference else limit
    threshold, free = subject.thresholds(tolerance and tolerance * (1 + 1e-12), size)
    if subject.expectation.relation in STRICT:
        allowed = -subject.rounding(size) if tolerance is None else tolerance
        threshold, free = before(allowed + subject.error), math.inf
    return Obligation(subject, threshold, free, sign, limit)


def judge_comparison(subject: Subject) -> Failure | Doubt | None:
    obligations = [comparison_side(subject, *side) for side in sides(subject)]
    if len(subject.space.free) > _MANY_INPUTS:  # then one enclosure is far quicker than a search
        with suppress(OutOfBudget):
            found = subject.encloser().enclose(subject.space.whole).value
            holds = (found.excess(x.sign, x.limit) <= min(x.threshold, x.free) for x in obligations)
            if not found.undefined.any() and all(holds):
                return None
    return refute(obligations) or prove(subject, obligations)


class _Jump(Obligation):
    """The objective is the change between two neighbouring points, which share a column."""

    def counterexample(self, start: Array = None) -> Failure | None:
        ends = sorted(np.split(start, 2), key=tuple)
        jump = or_infinity(abs(np.diff(self.subject.values(np.column_stack(ends)))))
        return self.subject.failure(ends, jump.item())

    def proofs(self) -> Iterator[SearchResult]:
        subject, encloser = self.subject, self.subject.encloser()
        least_jump = max(self.threshold, _STEEP * subject.noise)
        integrated = subject.system.accuracy(subject.output) > DOUBLE.closed_form_error
        seen = [0.0]

        def bound(boxes: Boxes) -> Estimate:
            found = encloser.enclose(boxes)
            jump = np.where(found.jumps, found.value.high - found.value.low, 0.0)
            return Estimate(boxes, np.where(found.value.undefined, np.inf, jump))

        def probe(boxes: Boxes) -> tuple[Array, Array]:
            encloser.budget.spend(_STEPS_A_PROBE * (10 if integrated else 1))
            ends, jumps = _largest_step(subject, boxes)
            seen.append(jumps.max())
            return ends, np.where(jumps > least_jump, jumps, -np.inf)

        space, budget = subject.space, encloser.budget
        yield maximize(space, bound, probe, self.threshold, budget, connected=space.free_numeric)
        self.passes(max(seen), least_jump)  # without a proof, a `sampled` verdict rests on that


def judge_continuity(subject: Subject) -> Failure | Doubt | None:
    if (lacking := np.isnan(subject.values(subject.starts))).any():
        return subject.failure([subject.starts[:, lacking.argmax()]], None)
    thresholds = subject.thresholds(subject.expectation.tolerance, subject.size)
    return prove(subject, [_Jump(subject, *thresholds)])


def _largest_step(subject: Subject, boxes: Boxes) -> tuple[Array, Array]:
    """Narrows a diagonal of each box down to neighbouring floats, keeping its most uneven part.

    Gives the two points one above the other, and the change between them.
    """
    flipped = np.random.RandomState(0).random_sample(boxes.low.shape) < 0.5
    start: Array = np.where(flipped, boxes.high, boxes.low)
    end: Array = np.where(boxes.discrete_sides, start, np.where(flipped, boxes.low, boxes.high))
    shares, box = np.linspace(0, 1, _PARTS + 1), np.arange(len(boxes))
    for _ in range(_ROUNDS):
        points = start[..., None] + (end - start)[..., None] * shares
        points[..., -1] = end
        steps = np.diff(subject.values(points.reshape(len(points), -1)).reshape(len(box), -1))
        usual = np.nan_to_num(np.median(steps, axis=1, keepdims=True))
        part = or_infinity(abs(steps - usual)).argmax(1)
        start, end = points[:, box, part], points[:, box, part + 1]
    return np.vstack([start, end]), or_infinity(abs(steps[box, part]))
