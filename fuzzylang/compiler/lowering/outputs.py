"""An output as steps: from its rules' activations to its value, by the cheapest exact way that its
terms and operators allow."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial, reduce
from typing import NamedTuple

from fuzzylang import model as m
from fuzzylang.compiler.lowering import closed_forms as forms, logarithms
from fuzzylang.compiler.lowering.builder import Body, Program, norm_procedure, scaled
from fuzzylang.compiler.lowering.closed_forms import MOMENT, WEIGHT
from fuzzylang.compiler.lowering.conditions import Conditions, RuleVote, fire, votes_for
from fuzzylang.compiler.lowering.memberships import heights_procedure
from fuzzylang.compiler.lowering.rule_tables import find_grid
from fuzzylang.compiler.plan import Expr, OutputPlan, Type, Var, kernels as k
from fuzzylang.model import Defuzzifier, FuzzySet, Norm, OutputKind
from fuzzylang.semantics import DOUBLE, MAXIMA, SINGLE, STRICT_T_NORMS, Result, Value, defuzzifiers

_REDUCTIONS = {Norm.MAX: k.Reduction.HIGHEST, Norm.SUM: k.Reduction.SUMMED}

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


class FromSums(NamedTuple):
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


class FromLevels(NamedTuple):
    """The value is a function of all levels: one a target, or with no `merge`, one a vote."""

    merge: Norm | None
    finish: Callable[[Body, Sequence[Var]], Result]


class OutputLowering:
    """The decisions about one output, made once and then written into each body."""

    def __init__(self, system: m.System, output: m.Output, program: Program) -> None:
        self.program, self.system, self.output = program, system, output
        self.kind, self.inference = system.kind(output), system.inference(output)
        self.sets, self.votes = votes_for(system, output)
        self.plan = OutputPlan(
            name=output.name,
            value=program.number("y", output.name),
            range=output.range,
            labels=output.labels,
            fired=program.test("fired", output.name),
            missing=program.test("missing", output.name),
            internal=isinstance(output, m.Internal),
            scores=tuple(program.number("score", output.name, label) for label in output.labels),
        )
        rules, precision = [vote.rule for vote in self.votes], program.profile.precision
        self.only_gaussians = logarithms.are_faster(system, self.inference, rules)
        # A sigmoid's inverse hangs on how far its level is from 1.
        inverted = self.sets if self.kind is OutputKind.TSUKAMOTO and precision is SINGLE else ()
        self.near_one = any(isinstance(each.term.shape, m.Sigmoid) for each in inverted)
        self.faint = precision is SINGLE and logarithms.may_be_faint(system, self.inference, rules)
        self.table = find_grid(system, output, self.votes)
        self._known_levels: dict[tuple[Body, Norm | None], list[Var]] = {}

    def defuzzify(self, conditions: Conditions) -> Result:
        body = conditions.body
        if not self.votes:
            body.comment(f"No rule concludes {self.output.name}", heading=True)
            return Result(0.0, False)
        if isinstance(self.method, FromLevels):
            levels = self._levels(conditions, self.method.merge)
            self._announce(body)
            return self.method.finish(body, levels)
        return self._from_sums(conditions, self.method)

    def term_levels(self, conditions: Conditions) -> dict[str, Expr]:
        merge = self.inference.aggregation
        return self.by_term(self._levels(conditions, merge) if self.votes else [])

    def by_term(self, levels: Iterable[Expr]) -> dict[str, Expr]:
        """Of the levels of the `sets`, that of each term as it is declared."""
        found: dict[str, Expr] = dict.fromkeys(self.output.term_index, 0.0)
        for each, level in zip(self.sets, levels, strict=True):
            if not (each.negated or each.hedges):
                found[each.term.name] = level
        return found

    def _announce(self, body: Body) -> None:
        how = str(self.inference.defuzzifier)
        if body.p.precision is DOUBLE:  # in single precision, rounding may go further
            how += f", to {self.system.accuracy(self.output):.0e} of its range"
        how = "the highest label" if self.output.nominal else how
        body.comment(f"{self.output.name}: {how}", heading=True)

    def _levels(self, conditions: Conditions, merge: Norm | None) -> list[Var]:
        """A level for each target or, with nothing to `merge` them, for each vote."""
        body, votes, table = conditions.body, self.votes, self.table
        if (body, merge) in self._known_levels:
            return self._known_levels[body, merge]
        sets = self.sets
        if merge is None:
            sets = [sets[vote.target] for vote in votes]
            votes = [vote._replace(target=n) for n, vote in enumerate(votes)]
        named = partial(body.program.number, "level", self.output.name)
        levels = [named(each.label, key=(merge, n)) for n, each in enumerate(sets)]
        self._known_levels[body, merge] = levels

        def count(target: int, activation: Expr) -> None:
            level = levels[target]
            if merge is Norm.MAX and body.per_row:
                body.replace(level, level < activation, activation)
            else:
                body.let(level, merge.formula(body.p)(level, activation) if merge else activation)

        highest = levels if merge is Norm.MAX else ()
        reduction, no_rows = merge and _REDUCTIONS.get(merge), ((),) * len(levels)
        if merge not in (Norm.MAX, None) and self.faint:
            activations = self._levels(conditions, None)
            self._start(body, levels)
            for vote, activation in zip(votes, activations, strict=True):
                count(vote.target, activation)
        elif self.faint or (merge is Norm.MAX and self.only_gaussians):
            self._start(body, levels, -math.inf)
            fire(logarithms.Logarithms(conditions), self.inference, votes, count, highest)
            self._leave_logarithms(conditions, levels)
        elif table and reduction and table.look_up(conditions, reduction, no_rows, levels):
            fire(conditions, self.inference, table.others, count, highest)
        else:
            self._start(body, levels)
            fire(conditions, self.inference, votes, count, highest)
        return levels

    def _leave_logarithms(self, conditions: Conditions, levels: Sequence[Var]) -> None:
        body, lift = conditions.body, 0.0
        if self.faint:
            body.comment("Levels that are all too low for a float are raised alike")
            lift = logarithms.lift_for(self.system, self.output, body.p, levels)
        raised = body.named("lift", lift)
        for level in levels:
            body.let(level, body.p.exp(level + raised))

    def _complement(self, conditions: Conditions, merge: Norm | None, index: int) -> Expr:
        """1 less the level of a target or, with nothing to `merge` them, of a vote."""
        body, dual = conditions.body, merge.dual if merge and merge.dual else Norm.MIN
        own = [v for n, v in enumerate(self.votes) if index == (v.target if merge else n)]
        shortfalls = [conditions.shortfall(vote.rule, self.inference) for vote in own]
        return body.named("shortfall", reduce(dual.formula(body.p), shortfalls))

    def _start(self, body: Body, sums: Sequence[Var], nothing: float = 0.0) -> None:
        body.comment(f"Nothing has fired for {self.output.name} yet")
        body.clear(sums, nothing)

    def _from_sums(self, conditions: Conditions, method: FromSums) -> Result:
        body = conditions.body
        votes = None if self.faint or self.near_one else self._one_by_one(conditions, method)
        if votes is None:
            levels = self._levels(conditions, method.merge)
            targets = range(len(levels)) if method.merge else [vote.target for vote in self.votes]
            self._announce(body)
            body.clear([WEIGHT, MOMENT])
            for index, (target, level) in enumerate(zip(targets, levels, strict=True)):
                if self.near_one:
                    body.complements[level] = self._complement(conditions, method.merge, index)
                with body.when(level > 0.0):
                    method.add(body, target, level)
        else:
            fire(conditions, self.inference, votes, lambda *vote: method.add(body, *vote))
            self._announce(body)
        if self.inference.defuzzifier.sums:
            return defuzzifiers.weighted_sum(body.p, WEIGHT, MOMENT)
        return defuzzifiers.weighted_average(body.p, WEIGHT, MOMENT, method.origin)

    def _one_by_one(self, conditions: Conditions, method: FromSums) -> list[RuleVote] | None:
        """Starts the two sums, and gives the votes still to add. None if levels come first."""
        if (left_out := self._in_bulk(conditions, method)) is not None:
            return left_out
        # Under `sum`, merging first only pays where terms are concluded more than once.
        few_per_term = conditions.body.per_row or len(self.votes) < 2 * len(self.sets)
        if method.merge and not (method.merge is Norm.SUM and few_per_term):
            return None
        self._start(conditions.body, [WEIGHT, MOMENT])
        return self.votes

    def _in_bulk(self, conditions: Conditions, method: FromSums) -> list[RuleVote] | None:
        """Starts the two sums by a faster way than rule by rule, and gives the votes that it
        leaves out. None if there is no such way."""
        body, table, chains = conditions.body, self.table, self.system.chains
        read = {name for form in method.linear for name in form.slopes}
        inputs = [key for key in (*chains.by_value, *chains.scores) if key in read]
        slopes = {body.program.number("slope", name): name for name in inputs}
        sums = [WEIGHT, MOMENT, *slopes]
        rows = method.bands or tuple(form.coefficients(inputs) for form in method.linear)
        reduction = k.Reduction.CLIPPED if method.bands else k.Reduction.WEIGHTED
        looked_up = table and rows and table.look_up(conditions, reduction, rows, sums)
        if table and (looked_up or (method.linear and table.multiply_out(conditions, rows, sums))):
            left_out = table.others
        elif inputs and len(rows) > 2 and body.program.offers(k.DenseTable) and not body.per_row:
            levels = self._levels(conditions, Norm.SUM)
            # The levels are a table of one input, with a cell for each target.
            cells = tuple(k.TableRule((n,), n, 1.0, "") for n in range(len(rows)))
            planes = k.DenseTable((len(rows),), rows, cells)
            body.run(sums, body.program.name("planes", self.output.name), planes, levels)
            left_out = []
        else:
            return None
        body.let(MOMENT, sum((s * body.program.input(name) for s, name in slopes.items()), MOMENT))
        return left_out

    # What follows chooses the way from the levels to the value.

    @cached_property
    def method(self) -> FromSums | FromLevels:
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
            if aggregation is Norm.MAX and simple and all(each.has_one_top for each in sets):
                return FromLevels(merge, self._tops)
        elif all(each.straight for each in sets) and implication in (Norm.MIN, Norm.PRODUCT):
            small = sum(len(each.knots) for each in sets) <= _MOST_CORNERS
            if small and centroid and aggregation is Norm.SUM:
                return self._closed_form()
            parts = forms.slabs([each.segments for each in sets]) if small and merge else []
            shallow = 0 < max(map(len, parts), default=0) <= _MOST_OVERLAP
            if centroid and parts and (shallow if clipped else forms.only_feet_overlap(parts)):
                return self._closed_form()
            if shallow and self.program.offers(k.Polygon):
                polygon = forms.polygon_of(inference, parts)
                return FromLevels(merge, partial(self._run, "polygon", polygon))
        members = tuple(range(len(sets)) if merge else (vote.target for vote in self.votes))
        return FromLevels(merge, partial(self._run, "set", self._integrator(members)))

    def _run(self, word: str, kernel: k.Kernel, body: Body, *given: Sequence[Expr]) -> Result:
        value = Var("value")
        body.run([value], self.program.name(word, self.output.name), kernel, *given)
        return Result(value, body.p.equal(value, value))

    def _label(self, body: Body, levels: Sequence[Var]) -> Result:
        indices = [float(self.output.term_index[each.term.name]) for each in self.sets]
        named = Result(Var("winner"), Var("any_level", Type.TEST))
        body.let_all(named, defuzzifiers.winner(body.p, levels, indices))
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

    def _closed_form(self) -> FromSums | FromLevels:
        """The centroid of straight sets, under `min` and `sum` or under `max`."""
        (low, high), summed = self.output.domain, self.inference.aggregation is Norm.SUM
        # Moments are taken about 0, unless the range is so far off that digits would be lost.
        origin = 0.0 if abs(low) < 100 * (high - low) else low
        outlines = [forms.placed(each.segments, origin) for each in self.sets]
        form = forms.closed_form(self.inference, outlines)
        add_share = forms.in_floats(form.shares, high - low, self.program.p.precision)
        if summed and isinstance(form, forms.ClippedSets):  # each rule adds its own clipped set
            bands = form.coefficients(high - low)
            return FromSums(None, partial(form.add_set, add_share), origin, bands=bands)

        def finish(body: Body, levels: Sequence[Var]) -> Result:
            body.clear([WEIGHT, MOMENT])
            labels = [each.label for each in self.sets]
            form.add_union(add_share, body, body.indexable(levels), labels)
            return defuzzifiers.weighted_average(body.p, WEIGHT, MOMENT, origin)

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
                body.let_all(ends, each.cut(top if clipped else each.top, body.p))
            tops.append((top, *ends))
        return self._run("maxima", self._maxima(), body, *tops)

    def _strongest(self, body: Body, levels: Sequence[Var]) -> Result:
        """The maxima of singletons and Sugeno terms, whose tops are points."""
        tops = []
        for each, level in zip(self.sets, levels, strict=True):
            at = self.program.number("at", self.output.name, each.label)
            tops.append((level, body.let(at, place(body, each)), at))
        # These levels are weights, which may be fainter than the height of an area.
        kernel = replace(self._maxima(), faintest=body.precision.least_weight)
        value, _ = self._run("maxima", kernel, body, *tops)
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


def place(body: Body, each: FuzzySet) -> Value:
    """The one value that a term stands for; NaN where its formula is undefined."""
    if not isinstance(formula := each.term.definition, m.Expression):
        return _centre(each)
    inputs = {name.key: body.program.input(name.key) for name in formula.references()}
    return formula.evaluate(inputs, body.p) if inputs else each.term.constant


def _centre(each: FuzzySet) -> float:
    return each.mass.centroid if each.term.constant is None else each.term.constant


def linear_term(each: FuzzySet) -> Linear | None:
    if not isinstance(each.term.definition, m.Expression):
        return Linear({}, _centre(each))
    form = m.linear_form(each.term.definition)
    return form and Linear(*form)


def defined_term(system: m.System, each: FuzzySet) -> Linear | None:
    """The same, but None if it may be undefined, since a sum of all terms would then be so too."""
    read = (system.variables[name.variable] for name in each.term.references())
    return None if any(variable.missing_term for variable in read) else linear_term(each)
