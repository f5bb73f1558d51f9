"""What the optimiser moves: the numbers in terms and rules, with their bounds and their order."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple, TypeVar

import numpy as np

from fuzzylang import model as m
from fuzzylang.semantics import Value
from fuzzylang.semantics.arrays import Flags, Floats
from fuzzylang.semantics.gradients import Traced

_Variable = TypeVar("_Variable", bound=m.Variable)
_STEPS = 20
_LEEWAY = 0.1


class SlotKind(StrEnum):
    """The values are what `keep` and `only` call them."""

    TERM = "terms"
    WEIGHT = "weights"
    CF = "cf"
    CONCLUSION = "conclusions"
    """The number is the index of the concluded term."""


class Slot(NamedTuple):
    """Where a number stands: at a `position` in a variable's term, or in a rule."""

    kind: SlotKind
    position: int = 0
    variable: str = ""
    term: str = ""
    rule: int = -1


def term_numbers(variable: m.Variable, term: m.Term) -> list[float]:
    """In the order in which they are written, without a height. A partition has only peaks."""
    match term.definition:
        case _ if term.partitioned:
            return [variable.peak_of[term.name]]
        case m.Points(points):
            return [number for point in points for number in point]
        case m.Shape() as shape:
            return [getattr(shape, name) for name in shape.parameter_names()]
        case m.Expression() as formula:
            return [number.value for number, _ in constants(formula)]
    return []


def constants(
    formula: m.Expression, parent: m.Expression | None = None
) -> Iterator[tuple[m.Number, m.Expression | None]]:
    """Each number of a formula from left to right, with what it is an operand of."""
    if isinstance(formula, m.Number):
        yield formula, parent
    for child in formula.children:
        yield from constants(child, formula)


def weights(condition: m.Condition | None) -> Iterator[tuple[float, m.Group]]:
    """The weight of each operand in the order of writing, with its group. One of 1 is not tuned."""
    for index, child in enumerate(condition.children if condition else ()):
        yield from weights(child)
        if isinstance(condition, m.Group):
            yield condition.weights[index], condition


def with_numbers(system: m.System, numbers: Mapping[Slot, Value]) -> m.System:
    """Comments, source positions and tables stay."""
    rules, tables = list(system.rules), []
    for index in {slot.rule for slot in numbers if slot.kind is not SlotKind.TERM}:
        rules[index] = _rule(system, index, numbers)
    for table, indices in system.table_ranges:
        concluded = (rules[index].conclusions[0] for index in indices)
        cells = tuple(tuple(cell and next(concluded) for cell in row) for row in table.cells)
        tables.append(table if cells == table.cells else replace(table, cells=cells))
    return replace(
        system,
        inputs=tuple(_variable(each, numbers) for each in system.inputs),
        outputs=tuple(_variable(each, numbers) for each in system.outputs),
        rules=tuple(rules),
        tables=tuple(tables),
    )


def _variable(variable: _Variable, numbers: Mapping[Slot, Value]) -> _Variable:
    if not (changed := {slot.term for slot in numbers if slot.variable == variable.name}):
        return variable
    terms, peaks = {term.name: term for term in variable.terms}, {}
    for term in variable.terms:
        old = term_numbers(variable, term)
        slots = (Slot(SlotKind.TERM, k, variable.name, term.name) for k in range(len(old)))
        new = list(map(numbers.get, slots, old))
        if term.partitioned:
            peaks[term.name] = new[0]
        elif term.name in changed:
            terms[term.name] = replace(term, definition=_definition(term, new))
    for term in variable.partition(variable.bounds, [*peaks], [*peaks.values()]) if peaks else ():
        terms[term.name] = replace(terms[term.name], definition=term.definition)
    return replace(variable, terms=tuple(terms.values()))


def _definition(term: m.Term, numbers: Sequence[Value]) -> m.Shape | m.Expression:
    if isinstance(term.definition, m.Expression):
        return with_constants(term.definition, iter(numbers))
    if isinstance(term.definition, m.Points):
        return m.Points(tuple(zip(numbers[::2], numbers[1::2], strict=True)))
    return type(term.shape)(*numbers)


def with_constants(formula: m.Expression, numbers: Iterator[Value]) -> m.Expression:
    return m.rebuilt(formula, m.Number, lambda number: replace(number, value=next(numbers)))


def _rule(system: m.System, index: int, numbers: Mapping[Slot, Value]) -> m.Rule:
    rule, conclusions = system.rules[index], list(system.rules[index].conclusions)
    for k, conclusion in enumerate(conclusions):
        if (choice := numbers.get(Slot(SlotKind.CONCLUSION, k, rule=index))) is not None:
            term = system.variables[conclusion.variable].terms[int(choice)]
            conclusions[k] = replace(conclusion, term=term.name)
    written = enumerate(weight for weight, _ in weights(rule.antecedent) if weight != 1)
    tuned = (numbers.get(Slot(SlotKind.WEIGHT, k, rule=index), weight) for k, weight in written)
    antecedent = rule.antecedent and _with_weights(rule.antecedent, tuned)
    cf = numbers.get(Slot(SlotKind.CF, rule=index), rule.cf)
    return replace(rule, antecedent=antecedent, conclusions=tuple(conclusions), cf=cf)


def _with_weights(condition: m.Condition, numbers: Iterator[Value]) -> m.Condition:
    if isinstance(condition, m.Not | m.Hedged):
        return replace(condition, operand=_with_weights(condition.operand, numbers))
    if not isinstance(condition, m.Group):
        return condition
    pairs = [
        (_with_weights(operand, numbers), weight if weight == 1 else next(numbers))
        for operand, weight in zip(condition.operands, condition.weights, strict=True)
    ]
    operands, new_weights = zip(*pairs, strict=True)
    return replace(condition, operands=operands, weights=new_weights)


@dataclass(eq=False)
class Parameter:
    """One number, or several that move as one. Each of its `slots` has it times a sign.

    `scale` is the size of a plausible change. A `place` is a value of its variable. One that is
    `abrupt` moves a vertical edge, which no derivative shows. When its variable is stretched by a
    factor, it grows by that factor to the `power`.
    """

    slots: dict[Slot, float]
    start: float
    scale: float
    low: float = -math.inf
    high: float = math.inf
    place: bool = False
    abrupt: bool = False
    power: int = 1

    @property
    def slot(self) -> Slot:
        return next(iter(self.slots))


Orders = dict[tuple[Parameter, Parameter], float]
"""For some pairs, how far the second stays at least above the first."""


class Parameters(list[Parameter]):
    """Those of one system. An array of `values` has a number for each.

    One that is tied to another follows it, whatever the array has in its place.
    """

    def __init__(self, system: m.System, found: Sequence[Parameter], orders: Orders) -> None:
        super().__init__(found)
        self.system = system
        self.start, self.scale, self._low, self._high = (
            np.array([getattr(each, key) for each in found], float)
            for key in ("start", "scale", "low", "high")
        )
        indices = {each: index for index, each in enumerate(found)}
        self._lower = np.array([indices[lower] for lower, _ in orders], int)
        self._upper = np.array([indices[upper] for _, upper in orders], int)
        self._distances = np.array([*orders.values()])
        kinds = np.array([each.slot.kind for each in found], object)
        self.choices: Flags = kinds == SlotKind.CONCLUSION
        self.cfs: Flags = kinds == SlotKind.CF
        self.unwritten: Flags = self.cfs & (self.start == 1)
        """The certainty factors of rules that have no `cf`."""
        self.untie()

    def untie(self) -> None:
        self._leaders, self._signs = np.arange(len(self)), np.ones(len(self))

    def tie(self, follower: int, leader: int, sign: float) -> None:
        """From now on, the one moves by `sign` times as much as the other."""
        following = self._leaders == follower
        self._leaders[following] = leader
        self._signs[following] *= sign

    def followed(self, values: Floats) -> Floats:
        """With each tied one where its leader puts it."""
        offsets = self.start - self._signs * self.start[self._leaders]
        found: Floats = offsets + self._signs * values[self._leaders]
        return found

    def behind(self, names: Iterable[str]) -> Flags:
        """Those that these outputs depend on."""
        system = self.system
        reached = {name for each in names for name in (each, *system.chains.behind[each])}
        rules = system.rules_about(*(output for output in system.outputs if output.name in reached))
        return np.array([p.slot.variable in reached or p.slot.rule in rules for p in self], bool)

    def system_at(self, values: Sequence[Value] | Floats) -> m.System:
        numbers = {
            slot: sign * value
            for parameter, value in zip(self, self.followed(np.array(values, object)), strict=True)
            if isinstance(value, Traced) or value != parameter.start
            for slot, sign in parameter.slots.items()
        }
        return with_numbers(self.system, numbers)

    def room(self, values: Floats, moving: Flags, rounding: bool = False) -> tuple[Floats, Floats]:
        """Bounds within which the `moving` ones can take any values and all stay in order.

        For `rounding`, neighbours may come a little closer, or the closest could not be rounded.
        """
        distances = self._distances * (1 - _LEEWAY / 2 if rounding else 1)
        lower, upper, leaders = self._lower, self._upper, self._leaders
        now, moves = self.followed(values), moving[leaders]
        slack = np.maximum(now[upper] - now[lower] - distances, 0)
        slack /= np.where(moves[lower] & moves[upper], 2, 1)
        low, high = self._low.copy(), self._high.copy()
        np.minimum.at(high, lower, now[lower] + slack)
        np.maximum.at(low, upper, now[upper] - slack)
        for k in np.flatnonzero(leaders != np.arange(len(self))):
            leader = leaders[k]
            ends = now[leader] + self._signs[k] * (np.array([low[k], high[k]]) - now[k])
            low[leader], high[leader] = max(low[leader], min(ends)), min(high[leader], max(ends))
        return np.where(moving, low, values), np.where(moving, high, values)

    def stretched(self, values: Floats, moving: Flags, factors: Mapping[str, float]) -> Floats:
        """With some variables' terms spread by these factors, as far as they can be.

        They spread from 0 or, if that is out of range, from the middle of the range.
        """
        goal = values.copy()
        for k, parameter in enumerate(self):
            if (name := parameter.slot.variable) in factors:
                low, high = self.system.variables[name].bounds
                pivot = (low + high) / 2 if parameter.place and not low <= 0 <= high else 0
                goal[k] += (values[k] - pivot) * (factors[name] ** parameter.power - 1)
        return self.towards(values, moving, goal)

    def towards(self, values: Floats, moving: Flags, goal: Floats) -> Floats:
        """As near to the goal as bounds and order allow."""
        for _ in range(_STEPS):  # each makes room for the next
            values = np.clip(goal, *self.room(values, moving))
        return values

    def part_way(self, origin: Floats, goal: Floats, share: float) -> Floats:
        """About this share of the way, in short numbers. Conclusions change only at the end."""
        if share == 1:
            return goal
        way = np.where(self.choices, 0.0, goal - origin)
        return self.rounded(origin + share * way, way != 0, abs(way) / 100)

    def rounded(self, values: Floats, among: Flags, reach: Floats) -> Floats:
        """Each of these is the file's number if that is within `reach`, or else a short one."""
        low, high = self.room(values, among, rounding=True)
        low, high = np.maximum(low, values - reach), np.minimum(high, values + reach)
        result = values.copy()
        for k in np.flatnonzero(among):
            old_will_do = low[k] <= self.start[k] <= high[k]
            result[k] = self.start[k] if old_will_do else shortest(values[k], low[k], high[k])
        return result

    def variables_of(self, among: Flags) -> list[str]:
        """Those whose terms have any of these parameters."""
        names = (self[k].slot.variable for k in np.flatnonzero(among).tolist())
        return list(dict.fromkeys(filter(None, names)))

    def movable(self, values: Floats, among: Flags) -> Flags:
        """Those with room to take other values than they have."""
        low, high = self.room(values, among)
        roomy: Flags = high - low > 1e-9 * self.scale
        return roomy

    def in_order(self, values: Floats) -> bool:
        values = self.followed(values)
        return bool(
            (values[self._upper] - values[self._lower] >= (1 - _LEEWAY) * self._distances).all()
        )


def shortest(value: float, low: float, high: float) -> float:
    """In the fewest digits that stay within the bounds."""
    candidates = 0.0, *(float(f"{value:.{digits}e}") for digits in range(17))
    return next((x for x in candidates if low <= x <= high), value)
