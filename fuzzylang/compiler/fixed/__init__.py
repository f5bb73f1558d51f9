"""The plan in fixed point, which C spells and `FixedInterpreter` runs, to the same bits.

Its numbers lie from -1 to 1, and each is held as an integer of its `Width`. A value is its share of
its variable's range, and a label is its index. Three operations have a meaning of their own:

* A product is rounded up to a number. Only its first factor may be negative.
* A *whole product* is that of the two integers. Like a sum, it has twice a number's digits.
* A quotient may be of such sums. It is rounded down, and kept from 0 to 1.

Nothing overflows, as degrees stay from 0 to 1 and `outputs` scales all else.
"""

import math
from collections.abc import Iterator, Mapping

from fuzzylang import model as m
from fuzzylang.base import show
from fuzzylang.compiler.fixed.axes import FixedConditions
from fuzzylang.compiler.fixed.numbers import NO_CODE, OUTPUT_TOP, Coding, Width, whole_product
from fuzzylang.compiler.fixed.outputs import FixedOutput
from fuzzylang.compiler.kernels import ScalarPlan
from fuzzylang.compiler.lowering import StageLowering
from fuzzylang.compiler.lowering.builder import Body
from fuzzylang.compiler.lowering.outputs import OutputLowering
from fuzzylang.compiler.plan import MISSING, OUT_OF_RANGE, Expr, Interface, VariablePlan
from fuzzylang.model.stages import StageEvaluator
from fuzzylang.semantics import Range, Result, Value

_REMEDY = "`fuzzylang simplify FILE --within 1% -o OUT.fz` makes a table that it does cover"

# The formulas of these stay between 0 and 1 at every step, but for a sum of degrees.
_NORMS = ["min", "product", "bounded_difference", "max", "probor", "bounded_sum", "mean", "sum"]


def fixed_plan(system: m.System, bits: int, width: Width) -> ScalarPlan:
    """Its parameters are the inputs' codes, and it leaves the results' codes, or -1 for none."""
    _refuse_uncovered(system)
    body = Body.for_one_row("rules", width.precision)
    stages = _FixedStages(system, body, width, bits)
    plans = tuple(output.plan for output in stages.outputs.values())
    inputs = tuple(
        VariablePlan(each.name, body.program.number("code", each.name), each.range, each.labels)
        for each in system.inputs
    )
    stages.write()
    if width.one != OUTPUT_TOP:
        body.comment("From shares of the ranges to the nearest codes", heading=True)
        for y in (plan.value for plan in plans if plan.range and not plan.internal):
            body.replace(y, y >= 0.0, (y - 0.5 / OUTPUT_TOP) * (OUTPUT_TOP / width.one))
    return ScalarPlan.of(Interface(inputs, plans), body.steps)


class _FixedStages(StageLowering):
    """The constants of the stage evaluator come in the variables' units, and are coded here."""

    conditions: FixedConditions

    def __init__(self, system: m.System, body: Body, width: Width, bits: int) -> None:
        outputs = {y.name: OutputLowering(system, y, body.program) for y in system.outputs}
        super().__init__(FixedConditions(system, body, width), outputs, {})
        self._one, self._top = width.one, (1 << bits) - 1
        # Codes are spread out, so formulas keep their digits and defaults can lie between them.
        self._spread = self._one // self._top
        self._codings = {v.name: Coding.of(v, self._top * self._spread) for v in system.inputs}
        self._codings |= {v.name: Coding.of(v, self._one) for v in system.outputs}
        self._fixed_outputs: dict[str, FixedOutput] = {}
        self._admitted = ""

    def admit(self, variable: m.Input, x: Expr) -> None:
        body, name = self._body, variable.name
        x = body.let(self.values[name], x if name in self.results else self._from_code(variable))
        with body.seldom(x < 0.0):
            self._admitted = name
            StageEvaluator.admit(self, variable, x)
            body.let(MISSING, True)
        named = (each for rule in self.system.rules for each in rule.propositions())
        used = {each.term for each in named if each.variable == name}
        if used and name not in self.passed_activations:
            indices = {variable.term_index[term] for term in used}
            self.conditions.find_near_terms(variable, self._codings[name], indices)

    def _from_code(self, variable: m.Input) -> Value:
        """No number stands for a value past the top, so terms cannot `extend` there."""
        body, code = self._body, self._body.program.number("code", variable.name)
        top, none = Coding.of(variable, self._top).top / self._one, NO_CODE / self._one
        spread, past = 1, math.nan
        if not variable.nominal:
            body.replace(OUT_OF_RANGE, (code > top) & (code < none), True)
            spread = self._spread
            if self.system.outside(variable) is not m.Outside.MISSING:
                past = self.p.where(code < none, self._top * spread / self._one, math.nan)
        return self.p.where(code <= top, whole_product(code, spread / self._one), past)

    def in_range(self, x: Expr, outside: m.Outside, bounds: Range) -> tuple[Expr, Expr]:
        """It is asked only about a value that is missing: a quotient never leaves its range."""
        return x, True

    def replaced(self, x: Expr, test: Expr, constant: float) -> Expr:
        return self._coded(self._admitted, constant)

    def overrule(self, name: str, test: Expr, constant: float) -> None:
        super().overrule(name, test, self._coded(name, constant))

    def _coded(self, name: str, value: float) -> float:
        return value if math.isnan(value) else self._codings[name].code(value) / self._one

    def defuzzify(self, output: m.Output) -> Result:
        lowering = FixedOutput(self.outputs[output.name], self.conditions, self._codings)
        self._fixed_outputs[output.name] = lowering
        return lowering.defuzzify()

    def levels(self, output: m.Output) -> Mapping[str, Expr]:
        return self.outputs[output.name].by_term(self._fixed_outputs[output.name].passed_levels())

    def clamps(self, output: m.Output) -> bool:
        return False

    def snapped(self, output: m.Output) -> Value:
        """The memberships of the next stage have it built in."""
        return self.results[output.name]


def _refuse_uncovered(system: m.System) -> None:
    """It names the first part of each kind."""
    found: dict[str, m.Diagnostic] = {}
    for output in system.outputs:
        for what, where, span in _uncovered(system, output):
            message = f"fixed point does not cover {what}{where}"
            found.setdefault(what, m.Diagnostic(message, span or output.span, _REMEDY))
        low, high = output.number_range
        if output.default_number is not None and not low <= output.default_number <= high:
            message = f"`{output.name}` has no code for its default, {show(output.default_number)}"
            hint = f"the codes span [{show(low)}, {show(high)}]: widen that, or drop the default"
            found[message] = m.Diagnostic(message, output.span, hint)
    for variable in system.variables.values():
        if len(variable.labels) > OUTPUT_TOP:
            message = f"`{variable.name}` has more labels than the {OUTPUT_TOP:,} of fixed point"
            found[message] = m.Diagnostic(message, variable.span)
    if found:
        raise m.FuzzyError(*found.values()).placed(system.source)


def _uncovered(system: m.System, output: m.Output) -> Iterator[tuple[str, str, m.Span | None]]:
    inference, kind = system.inference(output), system.kind(output)
    covered = dict.fromkeys(["conjunction", "disjunction", "aggregation"], _NORMS)
    if kind is m.OutputKind.MAMDANI:
        covered |= {"implication": ["min", "product"], "aggregation": ["max", "sum"]}
    if not output.nominal:
        covered["defuzzifier"] = ["centroid", "weighted_average", "weighted_sum"]
    for key, allowed in covered.items():
        if (value := getattr(inference, key)) not in allowed:
            yield f"`{key} = {value}`", f", a setting of `{output.name}`", None

    terms: list[tuple[m.Variable, m.Term]] = []
    for index, conclusion in system.conclusions(output):
        parts = list(m.parts_of(system.rules[index].antecedent))
        terms.append((output, output.term(conclusion.term)))
        for part in parts:
            if isinstance(part, m.Is):
                variable = system.variables[part.variable]
                terms.append((variable, variable.term(part.term)))
            elif isinstance(part, m.Hedged) and part.hedge is not m.Hedge.VERY:
                yield f"`{part.hedge}` in a condition", "", part.span or conclusion.span
        for hedge in conclusion.hedges:
            yield f"`{hedge}` in a conclusion", "", conclusion.span
    for variable, term in terms:
        where = f", as in `{term.name}` of `{variable.name}`"
        if term.curved:
            yield f"the curve `{term.shape.keyword}`", where, term.span
        elif any(isinstance(each, m.Score) for each in term.references()):
            yield "`score`", where, term.span
        elif isinstance(term.definition, m.Expression) and not m.linear_form(term.definition):
            yield "a formula that is not linear", where, term.span
