"""Degrees on boxes: memberships, conditions, and the activations of an output's rules.

A term is monotonic between its knots, and norms and hedges never fall, so few places decide.
Each box lists only the rules that may fire in it.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property, partial, reduce
from itertools import pairwise

import numpy as np

from fuzzylang import model as m
from fuzzylang.analysis.boxes import corners
from fuzzylang.analysis.cells.budget import Budget
from fuzzylang.semantics import DISCONTINUOUS_NORMS, DOUBLE, FLOATS, Value, after
from fuzzylang.semantics.arrays import ARRAYS
from fuzzylang.semantics.intervals import LIBRARY_ERROR, NO_SLOPE, UNBOUNDED, Array, Intervals
from fuzzylang.semantics.slopes import RISING, SLOPES, UNIT_SLOPE, Dual

SignalKey = str | tuple[str, str]
"""What a stage reads: a variable's number, or the degree of one of its labels or activations."""

STEPS_A_CALL = 2500
"""What a few NumPy calls cost however small their arrays are. One element costs about a step."""
PLAIN = m.Norm.MIN, m.Norm.MAX, m.Norm.PRODUCT, m.Norm.SUM
"""Their formulas use each operand once, so interval arithmetic loses nothing on them."""
_TIED = m.Norm.BOUNDED_DIFFERENCE, m.Norm.BOUNDED_SUM
_ERROR = 16
"""In last digits: how far the compiled code's spelling of a shape may be from its formula."""


class Membership:
    def __init__(self, term: m.Term) -> None:
        self._term, places = term, corners(term)
        self._corners = np.array(places)
        self._heights = np.array([term.membership(x) for x in places])
        # One for each piece, from the one before the first corner to the one after the last.
        self._slopes = np.array([0.0, *(self._line(*piece) for piece in pairwise(places)), 0.0])

    def _line(self, start: float, end: float) -> float:
        shape = self._term.shape
        if after(start) == end:
            rise = shape.membership(end) - shape.membership(start)
            return np.inf * rise if rise else 0.0
        return self._term.height * (shape.sides(end)[0] - shape.sides(start)[1]) / (end - start)

    def over(self, x: Intervals, with_slope: bool = False) -> Dual:
        term, places = self._term, self._corners
        at_low, at_high = term.membership(np.stack([x.low, x.high]), ARRAYS)
        first, last = np.searchsorted(places, x.low, "right"), np.searchsorted(places, x.high)
        ends = Intervals(np.minimum(at_low, at_high), np.maximum(at_low, at_high))
        value = ends.hull(_extremes(self._heights, first, last), first < last)
        flat = value.low == value.high
        value = value.outward(_ERROR).clip(0.0, term.height)
        if not term.curved:
            lines = _extremes(self._slopes, first, last + 1).replaced(flat, 0.0)
            jumps = np.isinf(lines.low) | np.isinf(lines.high)
            # Sums of slopes need ends that are never infinite on the wrong side.
            lines = Intervals(np.minimum(lines.low, 1e300), np.maximum(lines.high, -1e300))
            slope = lines.hull(Intervals.of(0.0), jumps).outward(_ERROR)
            return Dual(value, slope if with_slope else NO_SLOPE, jumps)
        if not with_slope:
            return Dual(value)
        slope = term.membership(Dual(x, UNIT_SLOPE), SLOPES).slope
        least = np.where((first == last) & (at_low < at_high), 0.0, -np.inf)
        most = np.where((first == last) & (at_low > at_high), 0.0, np.inf)
        return Dual(value, slope.clip(least, most).replaced(flat & (at_low == 0), 0.0))


def _extremes(values: Array, starts: Array, ends: Array) -> Intervals:
    """Of each `values[start:end]`. An empty one gives any value."""
    padded, bounds = np.append(values, 0.0), np.column_stack([starts, ends]).ravel()
    low, high = (extreme.reduceat(padded, bounds)[::2] for extreme in (np.minimum, np.maximum))
    return Intervals(low, high)


def _rising(formula: Callable[..., Value], operands: Sequence[Dual], norm: m.Norm | None) -> Dual:
    """Of a norm or a hedge, as a formula of the primitives and a list of degrees."""
    values = [each.value for each in operands]
    low, high = formula(ARRAYS, [x.low for x in values]), formula(ARRAYS, [x.high for x in values])
    value = Intervals(np.minimum(low, high), np.maximum(low, high))
    steps, slope = np.False_, NO_SLOPE
    if norm in DISCONTINUOUS_NORMS:
        steps = formula(SLOPES, list(map(Dual, values))).jumps
    for k, each in enumerate(operands):
        if each.slope is not NO_SLOPE:
            seeds = [Dual(x, UNIT_SLOPE if j == k else NO_SLOPE) for j, x in enumerate(values)]
            slope += each.slope * formula(SLOPES, seeds).slope.clip(0.0, np.inf).hull(RISING, steps)
    jumps = reduce(np.logical_or, (each.jumps for each in operands), steps)
    return Dual(value.outward(LIBRARY_ERROR).clip(0.0, 1.0), slope, jumps)


def combined(norm: m.Norm, a: Dual, b: Dual) -> Dual:
    if norm in PLAIN:
        found: Dual = norm.formula(SLOPES)(a, b)
        return found
    return _rising(lambda p, operands: norm.formula(p)(*operands), [a, b], norm)


def sensitivity(norm: m.Norm, a: Intervals, b: Intervals) -> Intervals:
    """The slope of the norm along its first operand."""
    if norm in (m.Norm.MIN, m.Norm.MAX):
        lesser, greater = (a, b) if norm is m.Norm.MIN else (b, a)
        counts = lesser.low < greater.high
        return Intervals(counts & (lesser.high <= greater.low), counts)
    if norm in PLAIN:
        return b if norm is m.Norm.PRODUCT else UNIT_SLOPE
    return combined(norm, Dual(a, UNIT_SLOPE), Dual(b)).slope


def _truth(condition: m.Condition, degree: Callable[[m.Is], Dual], inference: m.Inference) -> Dual:
    condition = condition.as_computed(inference)
    if isinstance(condition, m.Is):
        return degree(condition)
    operands = [_truth(child, degree, inference) for child in condition.children]
    norm = condition.norm(inference) if isinstance(condition, m.Group) else None
    if isinstance(condition, m.Not) or norm in (*PLAIN, m.Norm.MEAN):
        found = condition.combine(operands, inference, SLOPES)
        return Dual(found.value.clip(0.0, 1.0), found.slope, found.jumps)
    return _rising(lambda p, x: condition.combine(x, inference, p), operands, norm)


class VoteArrays:
    """An output's conclusions as arrays. A *clause* is an operand of a rule's outermost `and`.

    The last row of the arrays is a vote that never fires, and the last clause always holds. They
    fill up lists of unequal lengths.
    """

    def __init__(self, system: m.System, output: m.Output, earlier: Mapping[str, float]) -> None:
        """`earlier` has the largest jump that rounding makes in each stage before the output."""
        self.system, self.inference = system, system.inference(output)
        jumps = _rule_jumps(system, output, earlier)
        said = list(system.conclusions(output))
        if output.nominal:  # a conclusion may support several labels
            labels = [(k, label) for k, each in said for label in output.supported_terms(each)]
            said = [(k, m.Conclusion(output.name, label)) for k, label in labels]
        targets = {each: k for k, each in enumerate(dict.fromkeys(each for _, each in said))}
        self.sets = list(map(output.concluded, targets))
        self.rules = np.array([index for index, _ in said] + [-1])
        self.targets = np.array([targets[each] for _, each in said] + [0])
        self.cfs = np.array([system.rules[index].cf for index, _ in said] + [0.0])
        self.rounding_jumps = np.array([jumps[index] for index, _ in said] + [0.0])
        numbers: dict[m.Condition, int] = {}
        rows = [
            [numbers.setdefault(each, len(numbers)) for each in self._split(system.rules[index])]
            for index, _ in said
        ]
        self.clauses = list(numbers)
        longest = max([1, *map(len, rows)])
        self.operands = np.array([r + [len(numbers)] * (longest - len(r)) for r in [*rows, []]])
        self.reads = [set(map(self.source, each.propositions())) for each in self.clauses]
        propositions = [each for clause in self.clauses for each in clause.propositions()]
        self.size = len(propositions) + longest
        self.memberships = {
            each: Membership(self.term(each))
            for each in dict.fromkeys(propositions)
            if isinstance(self.source(each), str)
        }

    def _split(self, rule: m.Rule) -> Sequence[m.Condition]:
        whole = rule.antecedent and rule.antecedent.as_computed(self.inference)
        averaged = self.inference.conjunction is m.Norm.MEAN
        if isinstance(whole, m.And) and not whole.weighted and not averaged:
            return whole.operands
        return [whole] if whole else []

    def term(self, each: m.Is) -> m.Term:
        return self.system.chains.by_value[each.variable].term(each.term)

    def source(self, each: m.Is) -> SignalKey:
        chains, name = self.system.chains, each.variable
        direct = name in chains.by_activation or chains.by_value[name].nominal
        return (name, each.term) if direct else name

    @cached_property
    def floor(self) -> float:
        """What the strongest rule of a full table reaches anywhere within the ranges, or 0.

        Intervals alone do not show it: between two peaks, each term is 0 somewhere.
        """
        tables: dict[tuple[str, ...], dict[tuple[m.Is, ...], float]] = {}
        for row, cf in zip(self.operands[:-1].tolist(), self.cfs.tolist(), strict=False):
            clauses = [self.clauses[k] for k in row if k < len(self.clauses)]
            cell = sorted((c for c in clauses if isinstance(c, m.Is)), key=lambda c: c.variable)
            if len(cell) == len(clauses) and cf:
                tables.setdefault(tuple(c.variable for c in cell), {})[tuple(cell)] = cf
        best = 0.0
        for cells in tables.values():
            sides = [set(side) for side in zip(*cells, strict=True)]
            if math.prod(map(len, sides)) == len(cells):
                covers = list(map(self._least_cover, sides))
                least = reduce(self.inference.conjunction.formula(), covers) if covers[1:] else 1.0
                best = max(best, min([least, *covers]) * min(cells.values()))
        return best * 0.999

    def _least_cover(self, side: set[m.Is]) -> float:
        """A lower bound on the highest of these degrees of one variable."""
        name, chains = next(iter(side)).variable, self.system.chains
        if name in chains.by_activation:
            return 0.0
        if (variable := chains.by_value[name]).nominal:
            return float(len(side) == len(variable.terms))
        places = [*variable.bounds, *(x for each in side for x in corners(self.term(each)))]
        cuts = np.unique(np.clip(places, *variable.bounds))
        edges = np.unique(np.linspace(cuts[:-1], cuts[1:], 9))
        pieces = Intervals(edges[:-1], edges[1:])
        lows = (self.memberships[each].over(pieces).value.low for each in side)
        return float(reduce(np.maximum, lows).min())


class Grouping:
    """Gathers the entries of each row that share a key: (box, entry) to (box, group, member)."""

    def __init__(self, keys: Array, active: Array, budget: Budget) -> None:
        order = np.argsort(np.where(active, keys, keys.max() + 1), axis=1, kind="stable")
        keys, active = (np.take_along_axis(each, order, 1) for each in (keys, active))
        starts = np.diff(keys, axis=1, prepend=-1) != 0
        position = np.arange(keys.shape[1])
        group = (np.cumsum(starts, axis=1) - 1)[active]
        member = (position - np.maximum.accumulate(np.where(starts, position, 0), 1))[active]
        shape = len(keys), int(group.max(initial=0)) + 1, int(member.max(initial=0)) + 1
        budget.spend(math.prod(shape) + STEPS_A_CALL)
        box = np.nonzero(active)[0]
        self._index = np.full(shape, keys.size)
        self._index[box, group, member] = box * keys.shape[1] + order[active]
        self.active = self._index < keys.size

    def __call__(self, array: Array) -> Array:
        """Empty places are 0."""
        return np.append(array, np.zeros(1, array.dtype))[self._index]


class LevelBounds:
    """Arrays have a row for each box. Slopes are along one source, with the others held."""

    def __init__(
        self, votes: VoteArrays, sources: Mapping[SignalKey, Intervals], count: int, budget: Budget
    ) -> None:
        self.votes, self.sources, self.count, self.budget = votes, sources, count, budget
        self._degree, self._table = cache(self._degree_of), cache(self._truths)
        self._levels: dict[tuple[m.Norm | None, SignalKey | None], Dual] = {}
        holds = self._table(None).value.high > 0
        budget.spend(votes.operands.size * count // 100)
        fires = reduce(np.logical_and, (holds[column] for column in votes.operands.T))
        box, vote = np.nonzero((fires & (votes.cfs > 0)[:, None]).T)
        place = np.arange(len(box)) - np.searchsorted(box, box)
        self.listed = np.full((count, place.max(initial=0) + 1), len(votes.cfs) - 1)
        """The votes that may fire in each box."""
        self.listed[box, place] = vote

    def spend(self, calls: int, elements: int) -> None:
        self.budget.spend(calls * (STEPS_A_CALL + elements))

    def source(self, key: SignalKey, along: SignalKey | None) -> Dual:
        return Dual(self.sources[key], UNIT_SLOPE if key == along else NO_SLOPE)

    def _degree_of(self, each: m.Is, with_slope: bool) -> Dual:
        key = self.votes.source(each)
        if each not in self.votes.memberships:
            return self.source(key, key if with_slope else None)
        x, membership, term = self.sources[key], self.votes.memberships[each], self.votes.term(each)
        self.spend(6 if with_slope and term.curved else 1, 2 * self.count)
        if not np.any(x.undefined):  # only an input with a term for that can be missing here
            return membership.over(x, with_slope)
        present = membership.over(x.replaced(x.absent.surely, 0.0), with_slope)
        found = SLOPES.where(x.absent, float(term.missing), present)
        slope = found.slope.hull(UNBOUNDED, x.absent.undecided) if with_slope else NO_SLOPE
        return Dual(found.value, slope, found.jumps)

    def _truths(self, along: SignalKey | None) -> Dual:
        """As (clause, box)."""
        votes = self.votes
        self.budget.spend((STEPS_A_CALL + self.count) * votes.size // 2)

        def degree(each: m.Is) -> Dual:
            return self._degree(each, votes.source(each) == along)

        truths = [*(_truth(each, degree, votes.inference) for each in votes.clauses), Dual.of(1.0)]
        return Dual.assembled((len(truths), self.count), enumerate(truths))

    def conjunction(self, operands: Array, along: SignalKey | None = None) -> Dual:
        """For each listed vote, the `and` of the clauses in its row of `operands`."""
        table, box = self._table(along), np.arange(self.count)[:, None]
        norm = self.votes.inference.conjunction
        self.spend(operands.shape[1] * (1 if along is None else 3), self.listed.size)
        columns = (table[column[self.listed], box] for column in operands.T)
        return reduce(partial(combined, norm), columns)

    @cached_property
    def _by_target(self) -> Grouping:
        active = self.levels(None).value.high > 0
        return Grouping(self.votes.targets[self.listed], active, self.budget)

    def targets(self, merge: m.Norm | None) -> Array:
        """For each of `levels`, the index of its set."""
        targets = self.votes.targets[self.listed]
        return self._by_target(targets)[..., 0] if merge else targets

    def levels(self, merge: m.Norm | None, along: SignalKey | None = None) -> Dual:
        """A level for each set that may fire or, with nothing to `merge` them, for each vote."""
        if along is not None and not any(along in each for each in self.votes.reads):
            along = None
        if (merge, along) not in self._levels:
            if merge:
                self.budget.spend(self._by_target.active.size * (1 if along is None else 3))
                found = _fold(merge, self.levels(None, along).map(self._by_target))
            else:
                found = self.conjunction(self.votes.operands, along) * self.votes.cfs[self.listed]
                found = Dual(found.value.clip(0.0, 1.0), found.slope, found.jumps)
            idle = found.value.high == 0
            slope = found.slope if found.slope is NO_SLOPE else found.slope.replaced(idle, 0.0)
            self._levels[merge, along] = Dual(found.value, slope, found.jumps & ~idle)
        return self._levels[merge, along]

    @cached_property
    def rounding_jump(self) -> Array:
        """The largest that rounding puts into an activation that varies in each box."""
        levels = self.levels(None).value
        return np.where(levels.low < levels.high, self.votes.rounding_jumps[self.listed], 0).max(1)

    @cached_property
    def floor(self) -> Array:
        """What the highest activation in each box is at least."""
        floor = np.full(self.count, self.votes.floor)
        variables = self.votes.system.chains.by_value
        for key, x in self.sources.items() if self.votes.floor else ():
            if isinstance(key, str) and key in variables:
                low, high = variables[key].bounds
                floor[(x.low < low) | (x.high > high) | x.undefined] = 0.0
        return np.maximum(floor, self.levels(None).value.low.max(axis=1))


def _fold(norm: m.Norm, members: Dual) -> Dual:
    """Aggregates along the last axis, by halves."""
    while (size := members.value.low.shape[-1]) > 1:
        if size % 2:
            members = members.map(lambda x: np.concatenate([x, np.zeros_like(x[..., :1])], -1))
        members = combined(norm, members[..., ::2], members[..., 1::2])
    return members[..., 0]


def _rule_jumps(
    system: m.System, output: m.Output, earlier: Mapping[str, float]
) -> dict[int, float]:
    """For each rule's index, the most that its activation changes between neighbouring floats.

    The exact formulas have no such jumps, but `1 - degree` moves in steps of 1e-16. That is
    nothing, unless the rule competes with one that fires by 1e-16 too: then the result jumps from
    one conclusion to the other. A change that is a tiny share of the activation does not count.
    """
    inference = system.inference(output)

    @cache
    def jump(condition: m.Condition | None) -> float:
        return min(1.0, own_jump(condition.as_computed(inference))) if condition else 0.0

    def own_jump(condition: m.Condition) -> float:
        if isinstance(condition, m.Is):
            if condition.variable in system.chains.by_activation:
                return earlier[condition.variable]
            return _term_jump(system.chains.by_value[condition.variable], condition.term)
        inner = sum(map(jump, condition.children))
        if isinstance(condition, m.Hedged):
            hedged = condition.hedge.apply
            return max(2 * inner, hedged(inner), 1 - hedged(1 - inner))
        if isinstance(condition, m.Group):
            tied = condition.norm(inference) in _TIED
            return inner + DOUBLE.sum_tie if tied else inner
        return inner + DOUBLE.epsilon

    passes_on_a_tie = inference.aggregation in _TIED and output.name in system.chains.chained
    tie = DOUBLE.sum_tie if passes_on_a_tie else 0.0
    return {
        k: tie + rule.cf * jump(rule.antecedent) for k, rule in system.rules_about(output).items()
    }


def _term_jump(variable: m.Input, name: str) -> float:
    """What one float more or less does beside a knot. A vertical edge is a jump in any case."""
    shape = None if variable.nominal else variable.term(name).shape
    if shape is None or (shape.has_tail and shape.logarithm(FLOATS, 0.0) is not None):
        return 0.0
    low, high = variable.bounds
    spacing, knots = DOUBLE.epsilon * max(-low, high), shape.knots()
    rises = [DOUBLE.epsilon]
    for start, end in pairwise(knots):
        step = min(spacing, (end - start) / 2)
        rises.append(abs(shape.membership(start + step) - shape.sides(start)[1]))
        rises.append(abs(shape.membership(end - step) - shape.sides(end)[0]))
    return max(rises)
