"""From the rules' activations to an output's value, by the cheapest exact way that its terms and
operators allow."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import pairwise
from typing import NamedTuple

from fuzzylang import model as m
from fuzzylang.compiler.lowering import closed_forms as forms
from fuzzylang.compiler.lowering.builder import Body, Program, norm_procedure, scaled
from fuzzylang.compiler.lowering.closed_forms import MOMENT, WEIGHT
from fuzzylang.compiler.lowering.conditions import RuleVote, cite
from fuzzylang.compiler.lowering.memberships import heights_procedure
from fuzzylang.compiler.plan import kernels as k
from fuzzylang.compiler.plan.operations import Expr, Type, Var
from fuzzylang.model import Defuzzifier, FuzzySet, Norm, OutputKind
from fuzzylang.semantics.defuzzifiers import MAXIMA, Result, weighted_average, winner
from fuzzylang.semantics.floats import FLOATS
from fuzzylang.semantics.norms import STRICT_T_NORMS
from fuzzylang.semantics.polylines import Vertex, first_place_at
from fuzzylang.semantics.precision import DOUBLE
from fuzzylang.semantics.primitives import Primitives

# Past these, closed forms and polygons would take more steps than the integrator.
_MOST_OVERLAP, _MOST_CORNERS = 8, 2_000

# Below these levels, a norm leaves nothing of a curve's top but the sliver on which it rounds to 1.
# The drastic product leaves only a sliver at any level.
_SLIVER_HEIGHTS = {
    Norm.DRASTIC_PRODUCT: math.inf,
    Norm.NILPOTENT_MIN: 1e-8,
    Norm.BOUNDED_DIFFERENCE: 1e-8,
}


class Linear(NamedTuple):
    """A share that is the activation times `weight`, at `constant` plus `slopes` of the inputs."""

    slopes: Mapping[str, float]
    constant: float
    weight: float = 1.0

    def coefficients(self, inputs: Sequence[str]) -> tuple[float, ...]:
        """What a full activation adds to the weight, the moment and the slope of each input."""
        factors = 1.0, self.constant, *(self.slopes.get(name, 0.0) for name in inputs)
        return tuple(self.weight * factor for factor in factors)


@dataclass(frozen=True)
class FromSums:
    """The value is a weighted average or sum, with moments taken about `origin`.

    `add(body, target, level)` adds one share to `WEIGHT` and `MOMENT`. `merge` is the norm that
    joins a target's activations into one level first; with None, each counts alone. For a rule
    table, `linear` or `bands` gives the same shares as data, if it can.
    """

    merge: Norm | None
    add: Callable[[Body, int, Expr], None]
    origin: float = 0.0
    linear: Sequence[Linear] = ()
    bands: k.Coefficients = ()


@dataclass(frozen=True)
class FromLevels:
    """The value is a function of all levels: one a target, or with no `merge`, one a vote."""

    merge: Norm | None
    finish: Callable[[Body, Sequence[Var]], Result]


class Defuzzification:
    """The sets that an output's rules conclude, their votes, and the ways from those to a value."""

    def __init__(self, system: m.System, output: m.Output, program: Program) -> None:
        self.program, self.system, self.output = program, system, output
        self.kind, self.inference = system.kind(output), system.inference(output)
        said: list[tuple[m.Rule, m.Conclusion]] = []
        for index, conclusion in system.conclusions(output):
            rule = system.rules[index]
            if output.nominal and conclusion.negated:
                others = output.supported_terms(conclusion)
                said += [(rule, m.Conclusion(output.name, label)) for label in others]
            else:
                said.append((rule, conclusion))
        concluded = sorted(
            {conclusion for _, conclusion in said},
            key=lambda each: (output.term_index[each.term], each.negated, str(each.hedges)),
        )
        self.sets = list(map(output.concluded, concluded))
        target_of = {conclusion: target for target, conclusion in enumerate(concluded)}
        self.votes = [RuleVote(rule, target_of[each], cite(rule)) for rule, each in said]

    def cheapest(self) -> FromSums | FromLevels:
        aggregation = self.inference.aggregation
        match self.kind:
            case OutputKind.LABEL:
                return FromLevels(aggregation, self._label)
            case OutputKind.WEIGHTED:
                return self._weighted([defined_term(self.system, each) for each in self.sets])
            case OutputKind.TSUKAMOTO:
                return FromSums(None if aggregation is Norm.SUM else aggregation, self._tsukamoto)
            case OutputKind.STRONGEST:
                return FromLevels(aggregation, self._strongest)
            case OutputKind.MAMDANI:
                return self._mamdani()

    def _mamdani(self) -> FromSums | FromLevels:
        sets, inference = self.sets, self.inference
        implication, aggregation = inference.implication, inference.aggregation
        centroid, clipped = inference.defuzzifier is Defuzzifier.CENTROID, implication is Norm.MIN
        merge = aggregation if inference.merges_by_term else None
        if centroid and implication is Norm.PRODUCT and aggregation is Norm.SUM:
            return self._weighted([Linear({}, each.mass.centroid, each.mass.area) for each in sets])
        if inference.defuzzifier in MAXIMA:
            simple = clipped or implication in STRICT_T_NORMS
            if aggregation is Norm.MAX and simple and all(map(has_one_top, sets)):
                return FromLevels(merge, self._tops)
        elif all(each.straight for each in sets) and implication in (Norm.MIN, Norm.PRODUCT):
            small = sum(len(each.knots) for each in sets) <= _MOST_CORNERS
            if small and centroid and aggregation is Norm.SUM:
                return self._clipped_sum()
            parts = forms.slabs([each.segments for each in sets]) if small and merge else []
            shallow = 0 < max(map(len, parts), default=0) <= _MOST_OVERLAP
            if centroid and parts and (shallow if clipped else forms.only_feet_overlap(parts)):
                return self._union()
            if shallow and self.program.offers(k.Polygon):
                make = partial(polygon_of, inference, parts)
                return FromLevels(merge, partial(self._run, "polygon", make))
        members = tuple(range(len(sets)) if merge else (vote.target for vote in self.votes))
        return FromLevels(merge, partial(self._run, "set", partial(self._integrator, members)))

    def _run(
        self, word: str, make: Callable[[], k.Kernel], body: Body, *arguments: Sequence[Expr]
    ) -> Result:
        value = Var("value")
        body.run([value], self.program.kernel(word, self.output.name, make), *arguments)
        return Result(value, body.p.equal(value, value))

    def _label(self, body: Body, levels: Sequence[Var]) -> Result:
        indices = [float(self.output.term_index[each.term.name]) for each in self.sets]
        named = Result(Var("winner"), Var("any_level", Type.TEST))
        body.let_all(named, winner(body.p, levels, indices))
        return named

    def _weighted(self, terms: Sequence[Linear | None]) -> FromSums:
        def add(body: Body, target: int, level: Expr) -> None:
            if term := terms[target]:
                weight = body.named("share", scaled(term.weight, level))
                products = (scaled(c, body.program.input(x)) for x, c in term.slopes.items())
                moment = scaled(sum(products, 0.0) + term.constant, weight)
            else:  # a formula may be undefined where its rule does not fire
                weight = level
                moment = body.p.where(level > 0.0, place(body, self.sets[target]) * level, 0.0)
            body.add({WEIGHT: weight, MOMENT: moment})

        merge = self.inference.aggregation
        linear = list(filter(None, terms)) if merge is Norm.SUM and all(terms) else []
        return FromSums(merge, add, linear=linear)

    def _tsukamoto(self, body: Body, target: int, level: Expr) -> None:
        each, p = self.sets[target], body.p
        plain = each.term.height == 1 and not each.hedges and not each.negated
        if plain and isinstance(each.term.shape, m.Sigmoid) and level in body.complements:
            degree = p.maximum(level, p.precision.least_level)
            at = each.term.shape.place_of_odds(p, degree, body.complements[level])
        else:
            at = each.inverse(level, p)
        body.add({WEIGHT: level, MOMENT: level * at})

    def _outlines(self) -> tuple[list[forms.Outline], float, float]:
        """The sets with places from an origin, that origin, and the width of their domain."""
        low, high = self.output.domain
        # Moments are taken about 0, unless the range is so far off that digits would be lost.
        origin = 0.0 if abs(low) < 100 * (high - low) else low
        return [forms.placed(each.segments, origin) for each in self.sets], origin, high - low

    def _clipped_sum(self) -> FromSums:
        """The centroid under `min` and `sum`: each rule adds its own clipped term."""
        outlines, origin, width = self._outlines()
        form = forms.ClippedSets.apart(outlines)
        add_share = forms.in_floats(form.shares, width, self.program.p.precision)

        def add(body: Body, target: int, level: Expr) -> None:
            form.add_set(body, add_share, target, level)

        return FromSums(None, add, origin, bands=form.coefficients(width))

    def _union(self) -> FromLevels:
        """The centroid under `max`, in closed form."""
        outlines, origin, width = self._outlines()
        parts, clipped = forms.slabs(outlines), self.inference.implication is Norm.MIN
        form = forms.ClippedSets(forms.overlaps(parts)) if clipped else forms.ScaledSets(parts)
        add_share = forms.in_floats(form.shares, width, self.program.p.precision)

        def finish(body: Body, levels: Sequence[Var]) -> Result:
            body.clear([WEIGHT, MOMENT])
            form.add_union(body, add_share, body.indexable(levels))
            return weighted_average(body.p, WEIGHT, MOMENT, origin)

        return FromLevels(Norm.MAX, finish)

    def _maxima(self) -> k.Maxima:
        precision, (low, high) = self.program.p.precision, self.output.bounds
        curved = any(each.curved for each in self.sets)
        least = (precision.curved_point if curved else precision.straight_point) * (high - low)
        bounds = (-math.inf, math.inf) if self.output.crisp else (low, high)
        return k.Maxima(self.inference.defuzzifier, least, precision.least_area, bounds)

    def _tops(self, body: Body, levels: Sequence[Var]) -> Result:
        """The maxima under `max`, from the tops of the implied terms."""
        implication = self.inference.implication
        tops, imply, clipped = [], implication.formula(body.p), implication is Norm.MIN
        for each, level in zip(self.sets, levels, strict=True):
            words = self.output.name, each.label
            top, *ends = (self.program.number(kind, *words) for kind in ("top", "from", "to"))
            if body.per_row:
                body.clear([top, *ends])
            with body.when(level > 0.0):
                body.let(top, imply(level, each.top) if each.top < 1 else level)
                body.let_all(ends, cut_ends(body.p, each, top if clipped else each.top))
            tops.append((top, *ends))
        return self._run("maxima", self._maxima, body, *tops)

    def _strongest(self, body: Body, levels: Sequence[Var]) -> Result:
        """The maxima of singletons and Sugeno terms, whose tops are points."""
        tops = []
        for each, level in zip(self.sets, levels, strict=True):
            at = self.program.number("at", self.output.name, each.label)
            tops.append((level, body.let(at, place(body, each)), at))
        # These levels are weights, which may be fainter than the height of an area.
        kernel = replace(self._maxima(), faintest=body.precision.least_weight)
        value, _ = self._run("maxima", lambda: kernel, body, *tops)
        return Result(value, reduce(body.p.maximum, levels) > kernel.faintest)

    def _integrator(self, members: tuple[int, ...]) -> k.Kernel:
        """Any terms under any operators."""
        program, sets, defuzzifier = self.program, self.sets, self.inference.defuzzifier
        implication, aggregation = self.inference.implication, self.inference.aggregation
        straight = all(each.straight for each in sets)
        max_or_sum = aggregation in (Norm.MAX, Norm.SUM)
        # The accuracy is promised as a share of the range, and a partition's domain is wider.
        (low, high), (start, end) = self.output.bounds, self.output.domain
        share_in_range = (high - low) / (end - start)
        knots = {(x, each.term.shape) for each in sets for x in each.knots}
        edges = {x for x, shape in knots if set(shape.sides(x)) != {shape.membership(x)}}
        integrator = k.Integrator(
            defuzzifier=defuzzifier,
            implication=implication,
            aggregation=aggregation,
            sets=tuple(sets),
            terms=heights_procedure(program, self.output, sets),
            imply=norm_procedure(program, implication),
            aggregate=norm_procedure(program, aggregation),
            knots=tuple(sorted({x for x, _ in knots})),
            edges=tuple(sorted(edges)),
            members=members,
            tolerance=(2e-11 if straight and max_or_sum else 5e-7) * share_in_range,
            sliver_height=0.0 if straight else _SLIVER_HEIGHTS.get(implication, 0.0),
            maxima=self._maxima() if defuzzifier in MAXIMA else None,
        )
        clipped = defuzzifier is Defuzzifier.CENTROID and implication is Norm.MIN
        tabulated = clipped and max_or_sum and not straight and program.offers(k.ClippedCurves)
        return k.ClippedCurves(integrator) if tabulated else integrator


def polygon_of(inference: m.Inference, parts: Sequence[forms.Slab]) -> k.Polygon:
    rows = []
    for slab in forms.uncrossed(parts) if inference.implication is Norm.MIN else parts:
        x0, x1, _, _ = next(iter(slab.values()))
        lines = tuple((index, float(line.y0), float(line.y1)) for index, line in slab.items())
        rows.append((float(x0), float(x1), lines))
    return k.Polygon(
        inference.defuzzifier, inference.implication, inference.aggregation, tuple(rows)
    )


def place(body: Body, each: FuzzySet) -> Expr:
    """The one value that a term stands for; NaN where its formula is undefined."""
    formula = each.term.definition
    if not isinstance(formula, m.Expression) or not any(formula.references()):
        return _constant(each)
    inputs = {name.key: body.program.input(name.key) for name in formula.references()}
    value: Expr = formula.evaluate(inputs, body.p)
    return value


def _constant(each: FuzzySet) -> float:
    return each.mass.centroid if each.term.constant is None else each.term.constant


def linear_term(each: FuzzySet) -> Linear | None:
    if not isinstance(each.term.definition, m.Expression):
        return Linear({}, _constant(each))
    form = m.linear_form(each.term.definition)
    return form and Linear(*form)


def defined_term(system: m.System, each: FuzzySet) -> Linear | None:
    """The same, but None if it may be undefined, since a sum of all terms would then be so too."""
    read = (system.variables[name.variable] for name in each.term.references())
    return None if any(variable.missing_term for variable in read) else linear_term(each)


def has_one_top(each: FuzzySet) -> bool:
    """Whether each cut through the set is one interval, with a formula for its ends."""
    if each.straight:
        return all(a[1] <= b[1] for path in _flanks(each) for a, b in pairwise(path))
    return not (each.negated or each.hedges) and each.term.shape.cut(FLOATS, 0.5) is not None


def cut_ends(p: Primitives, each: FuzzySet, level: Expr) -> list[Expr]:
    """The ends of the interval on which the set is at least `level`, which is at most its top."""
    if each.straight:
        return [first_place_at(p, path, level) for path in _flanks(each)]
    degree = p.maximum(level * ((1 - DOUBLE.tie) / each.term.height), p.precision.least_level)
    ends = [p.clip(end, *each.domain) for end in each.term.shape.cut(p, degree) or ()]
    if p.precision is DOUBLE or isinstance(level, float):
        return ends
    # A float cannot tell where a flat top ends, so at the full level the ends are constants.
    full = level >= each.term.height * (1 - p.precision.epsilon)
    return [p.where(full, *pair) for pair in zip(cut_ends(p, each, each.top), ends, strict=True)]


def _flanks(each: FuzzySet) -> tuple[list[Vertex], list[Vertex]]:
    """The corners from each end of the domain inwards, as far as the first highest one."""
    corners = [
        (float(x), float(y)) for x0, x1, y0, y1 in each.segments for x, y in ((x0, y0), (x1, y1))
    ]
    peak = [y for _, y in corners].index(each.top)
    return corners[: peak + 1], corners[peak:][::-1]
