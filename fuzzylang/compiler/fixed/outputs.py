"""From an output's rules to its value, in fixed point.

Places are shares of the output's range. Each addend of the weight and the moment is the whole
product of a level and a coefficient, so a faint level keeps the digits that it has. The
coefficients of an output share one scale, which cancels in the quotient.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise, product

from fuzzylang import model as m
from fuzzylang.compiler.fixed.axes import FixedConditions
from fuzzylang.compiler.fixed.numbers import Coding, whole_product
from fuzzylang.compiler.kernels.exact import Slabs
from fuzzylang.compiler.kernels.tables import cells_around
from fuzzylang.compiler.lowering import closed_forms as forms
from fuzzylang.compiler.lowering.builder import Body, polynomial
from fuzzylang.compiler.lowering.conditions import fire
from fuzzylang.compiler.lowering.outputs import OutputLowering, linear_term
from fuzzylang.compiler.plan.operations import Array, Expr, Type, Var
from fuzzylang.semantics.defuzzifiers import Result, weighted_sum, winner

_MOST_CELLS_PER_RULE = 8
_UNDEFINED = Var("undefined", Type.TEST)
_TOTALS = Array("totals", 2)
"""The weight and the moment. Each can hold twice the whole product of 1 and 1."""

_Rows = Sequence[Sequence[float]]


def _size(row: Sequence[float]) -> float:
    """A bound on the sum of any of these coefficients, each times a number from 0 to 1."""
    return max(sum(c for c in row if c > 0), -sum(c for c in row if c < 0))


def _bulk(lines: forms.Outline) -> float:
    """A bound on the area under the lines, and on the moment of any part of it."""
    corners = (map(float, line) for line in lines)
    return sum((x1 - x0) * (y0 + y1) / 2 * max(1, -x0, x1) for x0, x1, y0, y1 in corners)


def _add(body: Body, level: Expr, weight: Expr, moment: Expr) -> None:
    shares = zip(_TOTALS, (weight, moment), strict=True)
    body.add({total: whole_product(level, share) for total, share in shares if share != 0})


class _Scaling:
    """The greatest scale at which no sum within one of the `rows` overflows, and no total.

    Unscaled, the totals stay within `fullest`. The levels add up to at most `all_levels`.
    """

    def __init__(self, one: int, rows: _Rows, fullest: float, all_levels: float) -> None:
        rounding, largest = 2 * max(map(len, rows)) / one, max(map(_size, rows))
        for_rows = (1 - rounding) / (largest or 1)
        for_totals = (2 - all_levels * rounding) / (fullest or 1)
        self._one, self._scale = one, max(min(for_rows, for_totals), 0.0)

    def __call__(self, coefficient: float) -> float:
        return round(coefficient * self._scale * self._one) / self._one

    def rows(self, rows: _Rows) -> _Rows:
        return [list(map(self, row)) for row in rows]

    def polynomial(self, row: Sequence[float]) -> list[float]:
        """A coefficient makes up for the product that is added to it, which is rounded up."""
        bias = 0.5 / (self._one * self._scale or 1)
        return [self(c - bias * any(map(self, row[k + 1 :]))) for k, c in enumerate(row)]


class FixedOutput:
    """`codings` has that of each variable's number in the plan."""

    def __init__(
        self, lowering: OutputLowering, conditions: FixedConditions, codings: Mapping[str, Coding]
    ) -> None:
        self.output, self.inference, self.sets = lowering.output, lowering.inference, lowering.sets
        self.kind, self.conditions, self.codings = lowering.kind, conditions, codings
        self.body, self.one = conditions.body, conditions.width.one
        self.table, self.votes = None, lowering.votes
        self.most_fired = len(self.votes)
        """How many rules can fire in one row."""
        if table := lowering.table:
            self.axes = [conditions.near[variable.name] for variable in table.inputs]
            corners = math.prod(axis.degrees.size for axis in self.axes)
            size = math.prod(axis.terms for axis in self.axes)
            if corners < len(table.cells) and size <= _MOST_CELLS_PER_RULE * len(table.cells):
                self.table, self.votes = table, table.others
                self.most_fired = corners + len(table.others)
        self._known_levels: dict[tuple[m.Norm, float], Array] = {}

    def _fire(self, count: Callable[[Expr, Expr], None]) -> None:
        """Calls `count` with the target and the activation of each rule that may fire."""
        body = self.body
        if self.table:
            orders = (self.conditions.places[variable.name] for variable in self.table.inputs)
            votes = [self.table.cells.get(cell) for cell in product(*orders)]
            rules = [(vote.target, vote.rule.cf) if vote else (0, 0.0) for vote in votes]
            body.comment("The cells of the table that lie around the row", heading=True)
            with cells_around(body, self.axes, self.inference.conjunction) as (cell, truth):
                target, cf = body.row(cell, rules, "targets", "cfs")
                target = target if isinstance(target, int) else body.let("target", target)
                count(target, body.named("activation", cf * truth))
        fire(self.conditions, self.inference, self.votes, count)

    def _levels(self, merge: m.Norm, factor: float = 1.0) -> Array:
        """Of each target, with every activation times the factor."""
        body, key = self.body, (merge, factor)

        def count(target: Expr, activation: Expr) -> None:
            body.put(levels[target], merge.formula(body.p)(levels[target], factor * activation))

        if key not in self._known_levels:
            name = body.program.name("levels", self.output.name, key=key)
            levels = self._known_levels[key] = Array(name, len(self.sets))
            with body.loop("term", levels.size) as k:
                body.put(levels[k], 0.0)
            self._fire(count)
        return self._known_levels[key]

    def passed_levels(self) -> Sequence[Expr]:
        """A sum is passed on only up to 1, so it may end there."""
        merge = self.inference.aggregation
        return list(self._levels(m.Norm.BOUNDED_SUM if merge is m.Norm.SUM else merge))

    def defuzzify(self) -> Result:
        body, merge = self.body, self.inference.aggregation
        if not self.sets:
            return Result(0.0, False)
        if self.output.nominal:
            # Sums are scaled down so that they fit, which changes no winner.
            factor = (self.one // self.most_fired) / self.one if merge is m.Norm.SUM else 1.0
            indices = [self.output.term_index[each.term.name] / self.one for each in self.sets]
            return winner(body.p, list(self._levels(merge, factor)), indices)
        body.comment(f"{self.output.name}: {self.inference.defuzzifier}", heading=True)
        body.clear(list(_TOTALS))
        weight, moment = _TOTALS
        scaled_sum = self.inference.implication is m.Norm.PRODUCT and merge is m.Norm.SUM
        if self.kind is m.OutputKind.WEIGHTED or scaled_sum:
            value = self._weighted()
        else:
            self._centroid()
            value = moment / weight
        return weighted_sum(body.p, weight, value)

    def _weighted(self) -> Expr:
        """Each term adds its level times a weight, at a place that is linear in the inputs."""
        body, merge, (low, high) = self.body, self.inference.aggregation, self.output.bounds
        terms = list(filter(None, map(linear_term, self.sets)))
        read = {name: self.codings[name] for term in terms for name in term.slopes}
        undivided = self.inference.defuzzifier.sums
        weights, moments = [], []
        for each, term in zip(self.sets, terms, strict=True):
            area = each.mass.area if self.kind is m.OutputKind.MAMDANI else 1.0
            slopes = [(term.slopes.get(name, 0.0), coding) for name, coding in read.items()]
            start = term.constant + sum(slope * coding.low for slope, coding in slopes)
            row = [start - (0.0 if undivided else low), *(s * c.step * self.one for s, c in slopes)]
            weights.append([area])
            moments.append([area * number / (high - low) for number in row])
        offset = -low / (high - low) if undivided else 0.0
        all_levels = self.most_fired if merge is m.Norm.SUM else len(self.sets)
        fullest = all_levels * max(map(_size, weights + moments)) + abs(offset)
        scaled = _Scaling(self.one, [*weights, *moments, [offset]], fullest, all_levels + 1)
        areas, places = scaled.rows(weights), scaled.rows(moments)
        chains = self.conditions.system.chains
        optional = [name for name in read if chains.by_value[name].missing_term]
        xs: list[Expr] = [body.program.input(name) for name in read]
        if optional:  # a missing one is -1, and a product's second factor may not be negative
            xs = [body.p.maximum(x, 0.0) for x in xs]

        def count(target: Expr, level: Expr) -> None:
            constant, *slopes = body.row(target, places, "moments")
            moment = sum((s * x for s, x in zip(slopes, xs, strict=True) if s != 0), constant)
            _add(body, level, body.row(target, areas, "weights")[0], moment)
            for name in optional:
                reads = body.column(target, "reads", [float(name in each.slopes) for each in terms])
                lacks = (level > 0.0) & (reads > 0.0) & (body.program.input(name) < 0.0)
                body.replace(_UNDEFINED, lacks, True)

        body.let(_UNDEFINED, False)
        if merge is m.Norm.SUM:
            self._fire(count)
        else:
            levels = self._levels(merge)
            with body.loop("term", levels.size) as k, body.when(levels[k] > 0.0):
                count(k, levels[k])
        weight, moment = _TOTALS
        if undivided:
            value = (moment + whole_product(1.0, scaled(offset))) / whole_product(1.0, scaled(1.0))
        else:
            value = moment / weight
        return body.p.where(_UNDEFINED, math.nan, value) if optional else value

    def _centroid(self) -> None:
        body, implication, fired = self.body, self.inference.implication, self.most_fired
        low, high = self.output.bounds
        unit = Fraction(high) - Fraction(low)
        outlines = [forms.placed(each.segments, low, unit) for each in self.sets]
        parts, bulks = forms.slabs(outlines), sorted(map(_bulk, outlines))
        if not parts:
            return
        if implication is m.Norm.PRODUCT and not forms.only_feet_overlap(parts):
            self._polygon(parts, self._levels(m.Norm.MAX))
        elif isinstance(sets := forms.closed_form(self.inference, outlines), forms.ScaledSets):
            # The triangles lie under the terms, so they take no more than half as much again.
            add_share = self._scaled(sets.shares, 1.5 * sum(bulks), len(sets.shares))
            labels = [each.label for each in self.sets]
            sets.add_union(add_share, body, self._levels(m.Norm.MAX), labels)
        elif self.inference.aggregation is m.Norm.SUM:
            deepest = max(stop - start for start, stop in pairwise(sets.firsts))
            add_share = self._scaled(sets.shares, fired * bulks[-1], fired * deepest)
            own, term, level = self._part("clip"), Var("term", Type.INDEX), Var("level")
            sets.add_set(add_share, own, term, level)
            clip = own.procedure("Adds a set that is clipped at a level.", term, level, _TOTALS)
            self._fire(lambda target, activation: body.invoke(clip, target, activation, _TOTALS))
        else:
            levels = self._levels(m.Norm.MAX)
            # What is taken away is never more than what is added.
            add_share = self._scaled(sets.shares, sum(bulks[-fired:]), len(sets.shares))
            # Integers are compared faster than they are looked up, so all the levels come first.
            clips = Array(body.program.name("clips", self.output.name), len(sets.shares))
            for k, owner in enumerate(sets.terms):
                body.put(clips[k], body.p.minimum(levels[owner], sets.cover(body, k, levels)))
            with body.loop("layer", clips.size) as layer, body.when(clips[layer] > 0.0):
                sets.add_layer(add_share, body, layer, clips[layer])

    def _part(self, word: str) -> Body:
        program = self.body.program
        return Body(program, self.body.mode, program.name(word, self.output.name))

    def _scaled(self, shares: Sequence[forms.Share], fullest: float, most: int) -> forms.AddShare:
        """At `most` so many of the shares are added in one row."""
        rows = [list(map(float, part)) for share in shares for part in share]
        rows = list(map(_Scaling(self.one, rows, fullest, most).polynomial, rows))
        areas, moments = rows[::2], rows[1::2]

        def add_share(body: Body, index: Expr, height: Expr, u: Expr) -> None:
            area = polynomial(body.row(index, areas, "areas"), u)
            _add(body, height, area, polynomial(body.row(index, moments, "moments"), u))

        return add_share

    def _polygon(self, parts: Sequence[forms.Slab], levels: Array) -> None:
        """Under `product` and `max`: any straight sets, from the corners of their union."""
        own, kernel = self._part("trace"), forms.polygon_of(self.inference, parts)
        given = Array("levels", levels.size)
        # The kernel subtracts slopes, which would reach 2. A centroid does not mind the factor.
        with own.loop("term", given.size) as k:
            own.put(given[k], 0.499 * given[k])
        # With an empty slab at the end, no place is rounded to above 1.
        (low, *_), (_, high, _) = kernel.slabs[0], kernel.slabs[-1]
        spare = high, high + (high - low) / 1000, ()
        slabs = Slabs(own, replace(kernel, slabs=(*kernel.slabs, spare)), given)
        rows = [[1.0], [slabs.low, slabs.span]]
        most_sides = 2 * slabs.count * (levels.size + 1) ** 2
        scaled = _Scaling(self.one, rows, 2 * max(map(_size, rows)), most_sides)
        with own.loop("slab", slabs.count) as k, slabs.trapezoids(k) as (start, width, y0, y1):
            # A trapezoid is two triangles.
            for height, share in (y0, 1 / 3), (y1, 2 / 3):
                moment = polynomial(list(map(scaled, rows[1])), start + share * width)
                _add(own, height, scaled(1.0) * width, moment * width)
        about = "Adds the trapezoids under the union of the sets."
        self.body.invoke(own.procedure(about, given, _TOTALS), levels, _TOTALS)
