"""Puts an output's rules and its defuzzifier together."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce

from fuzzylang import model as m
from fuzzylang.compiler.lowering import logarithms
from fuzzylang.compiler.lowering.builder import Body, Program
from fuzzylang.compiler.lowering.closed_forms import MOMENT, WEIGHT
from fuzzylang.compiler.lowering.conditions import Conditions, RuleVote, fire
from fuzzylang.compiler.lowering.defuzzifiers import Defuzzification, FromLevels, FromSums
from fuzzylang.compiler.lowering.rule_tables import find_grid
from fuzzylang.compiler.plan import OutputPlan
from fuzzylang.compiler.plan.kernels import DenseTable, Reduction, TableRule
from fuzzylang.compiler.plan.operations import Expr, Var
from fuzzylang.semantics.defuzzifiers import Result, weighted_average, weighted_sum
from fuzzylang.semantics.precision import DOUBLE, SINGLE

_REDUCTIONS = {m.Norm.MAX: Reduction.HIGHEST, m.Norm.SUM: Reduction.SUMMED}


class OutputLowering(Defuzzification):
    """The decisions about one output, made once and then written into each body."""

    def __init__(self, system: m.System, output: m.Output, program: Program) -> None:
        super().__init__(system, output, program)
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
        inverted = self.sets if self.kind is m.OutputKind.TSUKAMOTO and precision is SINGLE else ()
        self.near_one = any(isinstance(each.term.shape, m.Sigmoid) for each in inverted)
        self.faint = precision is SINGLE and logarithms.may_be_faint(system, self.inference, rules)
        self.table = find_grid(system, output, self.votes)
        self._known_levels: dict[tuple[Body, m.Norm | None], list[Var]] = {}
        self.method = self.cheapest() if self.votes else None

    def defuzzify(self, conditions: Conditions) -> Result:
        body = conditions.body
        if self.method is None:
            body.comment(f"No rule concludes {self.output.name}", heading=True)
            return Result(0.0, False)
        if isinstance(self.method, FromLevels):
            levels = self._levels(conditions, self.method.merge)
            self._announce(body)
            return self.method.finish(body, levels)
        return self._from_sums(conditions, self.method)

    def levels(self, conditions: Conditions) -> Sequence[Expr]:
        """Of each of the `sets`."""
        return self._levels(conditions, self.inference.aggregation) if self.votes else []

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

    def _levels(self, conditions: Conditions, merge: m.Norm | None) -> list[Var]:
        """A level for each target or, with nothing to `merge` them, for each vote."""
        body, votes, table = conditions.body, self.votes, self.table
        if (body, merge) in self._known_levels:
            return self._known_levels[body, merge]
        names = [(self.output.name, each.label) for each in self.sets]
        if merge is None:
            names = [names[vote.target] for vote in votes]
            votes = [replace(vote, target=k) for k, vote in enumerate(votes)]
        levels = [body.program.number("level", *n, key=(merge, k)) for k, n in enumerate(names)]
        self._known_levels[body, merge] = levels

        def count(target: int, activation: Expr) -> None:
            level = levels[target]
            if merge is m.Norm.MAX and body.per_row:
                body.replace(level, level < activation, activation)
            else:
                body.let(level, merge.formula(body.p)(level, activation) if merge else activation)

        highest = levels if merge is m.Norm.MAX else ()
        reduction, no_rows = merge and _REDUCTIONS.get(merge), ((),) * len(levels)
        if merge not in (m.Norm.MAX, None) and self.faint:
            activations = self._levels(conditions, None)
            self._start(body, levels)
            for vote, activation in zip(votes, activations, strict=True):
                count(vote.target, activation)
        elif self.faint or (merge is m.Norm.MAX and self.only_gaussians):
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

    def _complement(self, conditions: Conditions, merge: m.Norm | None, index: int) -> Expr:
        """1 less the level of a target or, with nothing to `merge` them, of a vote."""
        body, dual = conditions.body, merge.dual if merge and merge.dual else m.Norm.MIN
        own = [v for k, v in enumerate(self.votes) if index == (v.target if merge else k)]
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
            return weighted_sum(body.p, WEIGHT, MOMENT)
        return weighted_average(body.p, WEIGHT, MOMENT, method.origin)

    def _one_by_one(self, conditions: Conditions, method: FromSums) -> list[RuleVote] | None:
        """Starts the two sums, and gives the votes still to add. None if levels come first."""
        if (left_out := self._in_bulk(conditions, method)) is not None:
            return left_out
        # Under `sum`, merging first only pays where terms are concluded more than once.
        few_per_term = conditions.body.per_row or len(self.votes) < 2 * len(self.sets)
        if method.merge and not (method.merge is m.Norm.SUM and few_per_term):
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
        reduction = Reduction.CLIPPED if method.bands else Reduction.WEIGHTED
        looked_up = table and rows and table.look_up(conditions, reduction, rows, sums)
        if table and (looked_up or (method.linear and table.multiply_out(conditions, rows, sums))):
            left_out = table.others
        elif inputs and len(rows) > 2 and body.program.offers(DenseTable) and not body.per_row:
            levels = self._levels(conditions, m.Norm.SUM)
            # The levels are a table of one input, with a cell for each target.
            cells = tuple(TableRule((k,), k, 1.0, "") for k in range(len(rows)))
            planes = DenseTable((len(rows),), rows, cells)
            body.run(sums, body.program.kernel("planes", self.output.name, lambda: planes), levels)
            left_out = []
        else:
            return None
        body.let(MOMENT, sum((s * body.program.input(name) for s, name in slopes.items()), MOMENT))
        return left_out
