"""A system's parameters: which move as one, how far, in what order, and which are kept."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise, product

import numpy as np

from fuzzylang import model as m
from fuzzylang.analysis.cells.memberships import peak
from fuzzylang.base import Commented, suggest
from fuzzylang.learn.tuning import parameters
from fuzzylang.learn.tuning.parameters import Orders, Parameter, Parameters, Slot, SlotKind
from fuzzylang.semantics.arrays import Flags
from fuzzylang.semantics.gradients import GRADIENTS, Traced, gradient

# A shape's other parameters are places. Each of these has its `Parameter.power`.
_SIZES = {"sigma": 1, "width": 1, "gain": -1, "slope": 0}
_SIZE_FACTOR = 10
# Terms are ordered against several neighbours, since a broad term may peak among the others.
_NEIGHBOURS = 3
_PROBES = 16
_LEAST_CF = 0.01
_WEIGHT_FACTOR = 20

_KEEP = re.compile(r"(?:^|#)\s*tune\s*:\s*keep\b", re.IGNORECASE)


def parameters_of(system: m.System) -> Parameters:
    variables = [_TermParameters(system, each) for each in system.variables.values() if each.range]
    found = [*(p for each in variables for p in each.found), *_of_rules(system)]
    orders = {pair: distance for each in variables for pair, distance in each.orders.items()}
    return Parameters(system, found, orders)


def _of_rules(system: m.System) -> Iterator[Parameter]:
    uses = Counter((c.variable, c.term) for rule in system.rules for c in rule.conclusions)
    for index, rule in enumerate(system.rules):
        for position, conclusion in enumerate(rule.conclusions):
            output = system.variables[conclusion.variable]
            # A constant or formula of the rule's own is fitted instead.
            own = output.term(conclusion.term).crisp and uses[output.name, conclusion.term] == 1
            if not (own or conclusion.negated or conclusion.hedges):
                slot = Slot(SlotKind.CONCLUSION, position, rule=index)
                start = output.term_index[conclusion.term]
                yield Parameter({slot: 1.0}, start, 1, 0, len(output.terms) - 1)
        if index in system.table_cells:
            continue
        if rule.cf:
            slot = Slot(SlotKind.CF, rule=index)
            yield Parameter({slot: 1.0}, rule.cf, 0.5, min(rule.cf, _LEAST_CF), 1)
        anchored = set()
        weights = parameters.weights(rule.antecedent)
        written = ((weight, group) for weight, group in weights if weight != 1)
        for position, (weight, group) in enumerate(written):
            # Only the ratios of a group's weights count, so one of them stays.
            has_anchor = id(group) in anchored or 1 in group.weights
            if not has_anchor and weight == max(group.weights):
                anchored.add(id(group))
                continue
            slot = Slot(SlotKind.WEIGHT, position, rule=index)
            bounds = weight / _WEIGHT_FACTOR, weight * _WEIGHT_FACTOR
            yield Parameter({slot: 1.0}, weight, weight, *bounds)


@dataclass
class _Extent:
    """The places at which a term is highest, and its left and right foot if it has them."""

    centre: float
    tops: list[Parameter]
    left: list[Parameter] = field(default_factory=list)
    right: list[Parameter] = field(default_factory=list)


class _TermParameters:
    """`found` and `orders` are the parameters of one variable with a range."""

    def __init__(self, system: m.System, variable: m.Variable) -> None:
        self._system, self._variable = system, variable
        self._low, self._high = variable.bounds
        self._width = self._high - self._low
        self.found: list[Parameter] = []
        self._ordered: list[tuple[Parameter, Parameter]] = []
        self._tied: list[tuple[Parameter, Parameter]] = []
        # The parameters of the flanks at each place, by whether they rise.
        self._flanks: dict[tuple[float, ...], dict[bool, list[list[Parameter]]]] = defaultdict(
            lambda: {True: [], False: []}
        )
        extents = [*self._partition(), *self._constants()]
        for term in variable.terms:
            if isinstance(term.definition, m.Expression) and not self._is_constant(term):
                self._formula(term, term.definition)
            elif not (term.partitioned or term.missing or self._is_constant(term)):
                extents.append(self._shape(term))
        self._relate(sorted(extents, key=lambda extent: extent.centre))
        self.orders = self._merge()

    def _add(self, term: m.Term, position: int, start: float, scale: float) -> Parameter:
        slot = Slot(SlotKind.TERM, position, self._variable.name, term.name)
        self.found.append(Parameter({slot: 1.0}, start, scale))
        return self.found[-1]

    def _place(self, term: m.Term, position: int, x: float, *, inside: bool) -> Parameter:
        place = self._add(term, position, x, self._width / 4)
        reach = 0 if inside else self._width
        place.low, place.high = min(x, self._low) - reach, max(x, self._high) + reach
        place.place = True
        return place

    def _is_constant(self, term: m.Term) -> bool:
        single = isinstance(term.definition, m.Number | m.Singleton)
        return single and isinstance(self._variable, m.Output)

    def _partition(self) -> Iterator[_Extent]:
        members = [term for term in self._variable.terms if term.partitioned]
        pairs = zip(members, self._variable.peaks, strict=True)
        peaks = [self._place(term, 0, x, inside=True) for term, x in pairs]
        self._ordered += pairwise(peaks)
        for k, top in enumerate(peaks):
            yield _Extent(top.start, [top], peaks[:k][-1:], peaks[k + 1 : k + 2])

    def _constants(self) -> list[_Extent]:
        """They keep their order if rules share them or they are written in order."""
        output = self._variable
        if not isinstance(output, m.Output):
            return []
        terms = list(filter(self._is_constant, output.terms))
        values = [parameters.term_numbers(output, term)[0] for term in terms]
        sums = self._system.inference(output).defuzzifier.sums
        inside = not sums and all(self._low <= x <= self._high for x in values)
        places = [self._place(t, 0, x, inside=inside) for t, x in zip(terms, values, strict=True)]
        if not inside:
            for place in places:
                place.low, place.high = -math.inf, math.inf
                place.scale = max(place.scale, (max(values) - min(values)) / 4)
        uses = Counter(conclusion.term for _, conclusion in self._system.conclusions(output))
        shared = any(uses[term.name] > 1 for term in terms)
        ordered = shared or sorted(values) in (values, values[::-1])
        return [_Extent(place.start, [place]) for place in places if ordered]

    def _formula(self, term: m.Term, formula: m.Expression) -> None:
        """A number's scale is the change that would move the formula across the output's range."""
        written = list(parameters.constants(formula))
        traced = [Traced(np.float64(number.value)) for number, _ in written]
        random = np.random.default_rng(0)
        variables = self._system.variables
        # What has no range is read by its score.
        ranges = {r.key: variables[r.variable].range or (0.0, 1.0) for r in formula.references()}
        probes = {key: random.uniform(*ranges[key], _PROBES) for key in sorted(ranges)}
        with np.errstate(all="ignore"):
            value = parameters.with_constants(formula, iter(traced)).evaluate(probes, GRADIENTS)
            slopes = gradient(value, traced, _PROBES)
        reach, spread = abs(slopes).max(axis=0), np.ptp(slopes, axis=0)
        varies = spread > 1e-9 * reach
        # In `a * year + b`, the constant has to make up for a small change of the slope.
        leverage = max(reach[varies] / spread[varies], default=1.0)
        for k, (number, parent) in enumerate(written):
            if reach[k] and not (isinstance(parent, m.Binary) and parent.operator in "^%"):
                scale = self._width * (1 / spread[k] if varies[k] else leverage / reach[k])
                self._add(term, k, number.value, float(scale))

    def _shape(self, term: m.Term) -> _Extent:
        shape, numbers = term.shape, parameters.term_numbers(self._variable, term)
        names = shape.parameter_names() if not isinstance(shape, m.Points) else ()
        sizes = {
            k: self._size(term, k, numbers[k], power)
            for k, name in enumerate(names)
            for ending, power in _SIZES.items()
            if name.endswith(ending)
        }
        positions = sorted(
            (k for k in range(0, len(numbers), 1 if names else 2) if k not in sizes),
            key=numbers.__getitem__,
        )
        heights = [shape.membership(numbers[k]) for k in positions]
        places = [
            self._place(term, k, numbers[k], inside=height == max(heights))
            for k, height in zip(positions, heights, strict=True)
        ]
        for (a, b), (before, after) in zip(pairwise(places), pairwise(heights), strict=True):
            (self._ordered if a.start < b.start else self._tied).append((a, b))
            if before != after:
                self._flanks[a.start, b.start][before < after].append([a, b])
        if isinstance(shape, m.Sigmoid):
            flanks = self._flanks[shape.centre, -1, abs(shape.gain)]
            flanks[shape.gain > 0].append([*places, sizes[1]])
        for place in places:
            if len({*shape.sides(place.start), shape.membership(place.start)}) > 1:
                place.abrupt = True
                if not self._low < place.start < self._high:  # the edge of a shoulder
                    place.low = place.high = place.start
        tops = [p for p, height in zip(places, heights, strict=True) if height == max(heights)]
        left = places[:1] if shape.sides(places[0].start)[0] == 0 and not sizes else []
        right = places[-1:] if shape.sides(places[-1].start)[1] == 0 and not sizes else []
        if self._variable.name in self._system.chains.by_value:  # the ends stay covered
            for foot in (foot for foot in left if foot.start <= self._low):
                foot.high = min(foot.high, self._low)
            for foot in (foot for foot in right if foot.start >= self._high):
                foot.low = max(foot.low, self._high)
        return _Extent(peak(term, self._variable.bounds), tops, left, right)

    def _size(self, term: m.Term, position: int, number: float, power: int) -> Parameter:
        size = self._add(term, position, abs(number), abs(number))
        size.slots[size.slot], size.power = math.copysign(1, number), power
        size.low, size.high = size.start / _SIZE_FACTOR, size.start * _SIZE_FACTOR
        return size

    def _relate(self, extents: list[_Extent]) -> None:
        """Peaks and feet keep their order, and neighbours that overlap go on doing so."""
        for k, first in enumerate(extents):
            for second in extents[k + 1 : k + 1 + _NEIGHBOURS]:
                for part in "tops", "left", "right":
                    pairs = product(getattr(first, part), getattr(second, part))
                    self._ordered += [(a, b) for a, b in pairs if a.start < b.start]
        for first, second in pairwise(extents):
            for a, b in product(second.left, first.right):
                if a.start < b.start:
                    self._ordered.append((a, b))
                elif a.start == b.start and a.abrupt and b.abrupt:
                    self._tied.append((a, b))
        # One term falls where another rises, as in a partition that is written out.
        for flanks in self._flanks.values():
            for rising, falling in product(flanks[True], flanks[False]):
                self._tied += zip(rising, falling, strict=True)

    def _merge(self) -> Orders:
        """Makes one parameter of those that are tied."""
        merged: dict[Parameter, Parameter] = {}

        def kept(parameter: Parameter) -> Parameter:
            while parameter in merged:
                parameter = merged[parameter]
            return parameter

        for pair in self._tied:
            first, second = map(kept, pair)
            if first is not second:
                merged[second] = first
                first.slots |= second.slots
                first.low, first.high = max(first.low, second.low), min(first.high, second.high)
                first.abrupt |= second.abrupt
        self.found = [parameter for parameter in self.found if parameter not in merged]
        return {
            (kept(a), kept(b)): min((b.start - a.start) / 5, self._width / 50)
            for a, b in self._ordered
        }


def selected(found: Parameters, keep: Collection[str], only: Collection[str]) -> Flags:
    """Those that may change. A parameter that terms share stays if any of them is kept."""
    system = found.system
    known = {*SlotKind, "inputs", "outputs", *system.variables}
    known.update(f"{v.name}.{term}" for v in system.variables.values() for term in v.term_index)
    known.update(rule.name for rule in system.rules if rule.name)
    for name in (*keep, *only):
        if name not in known:
            message = f"`{name}` names no variable, term, rule or kind of number"
            raise m.FuzzyError.of(message, hint=suggest(name, sorted(known))).placed(system.source)
    marked = _marked(system)

    def free(parameter: Parameter) -> bool:
        names = {name for slot in parameter.slots for name in _names(system, slot)}
        owners = {(s.variable, s.term) if s.term else s.rule for s in parameter.slots}
        wanted = not only or not names.isdisjoint(only)
        return wanted and names.isdisjoint(keep) and marked.isdisjoint(owners)

    return np.array(list(map(free, found)), bool)


def _names(system: m.System, slot: Slot) -> list[str | None]:
    """What options may call a number."""
    if slot.kind is not SlotKind.TERM:
        return [slot.kind, system.rules[slot.rule].name]
    variable = system.variables[slot.variable]
    names: list[str | None] = [slot.kind, variable.name, f"{variable.name}.{slot.term}"]
    if isinstance(variable, m.Input):
        return [*names, "inputs"]
    return [*names, "outputs", SlotKind.CONCLUSION if variable.term(slot.term).crisp else None]


def _says_keep(comments: Iterable[str | None]) -> bool:
    return any(text and _KEEP.search(text) for text in comments)


def _marked(system: m.System) -> set[int | tuple[str, str]]:
    """The rules, by index, and the terms that have a `# tune: keep`."""
    variables = system.variables.values()
    statements = [*variables, system.settings, *system.rules, *system.tables, *system.tests]
    # A comment at the top of the file is stored with the system, but stands above one statement.
    top = (*system.comments.before, *system.comments.inside("system"))
    first = min((part.span.line for part in statements if part.span), default=0)
    terms = (term for variable in variables for term in variable.terms)
    lines = {
        p.span.line for p in (*terms, *system.rules) if p.span and _says_keep([p.comments.beside])
    }

    def marked(part: Commented) -> bool:
        at_top = part.span and part.span.line == first and _says_keep(top)
        return bool(at_top or _says_keep(part.comments) or (part.span and part.span.line in lines))

    found: set[int | tuple[str, str]] = set()
    for variable in variables:
        members = [term for term in variable.terms if term.partitioned]
        whole = members and _says_keep(members[0].comments.before)
        for term in variable.terms:
            if marked(variable) or marked(term) or (term.partitioned and whole):
                found.add((variable.name, term.name))
    cells = system.table_cells
    found.update(k for k, rule in enumerate(system.rules) if k not in cells and marked(rule))
    for table, indices in system.table_ranges:
        for index, rule in zip(indices, table.rules, strict=True):
            if marked(table) or (rule.cell and _says_keep(table.row_comments[rule.cell.row])):
                found.add(index)
    return found
