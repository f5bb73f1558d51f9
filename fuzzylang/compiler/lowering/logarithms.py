"""Truths as logarithms: for speed with Gaussians, and for degrees that a `float` would lose."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, reduce
from operator import add

from fuzzylang import model as m
from fuzzylang.compiler.lowering.conditions import Conditions, plain_operands
from fuzzylang.compiler.plan.operations import Expr, Var
from fuzzylang.semantics import DOUBLE, FLOATS, SINGLE, Primitives, Value
from fuzzylang.syntax import print_condition

_LIFTED_TOP = 1e-15
"""So low that a term clipped at it is a rectangle, and far above where floats end."""
_LOWEST_TOP = 1e-28
"""At this level, the area of a set and its allowed error are still floats."""

_WITHOUT_LOGARITHMS = (
    m.Norm.BOUNDED_DIFFERENCE,
    m.Norm.NILPOTENT_MIN,
    m.Norm.DRASTIC_PRODUCT,
    m.Norm.DRASTIC_SUM,
)
_POWERS_NEAR_ZERO: Mapping[object, float] = {m.Hedge.EXTREMELY: 2.0, m.Hedge.SELDOM: 0.5}


class Logarithms(Conditions):
    """A part of a condition that has no formula in logarithms is taken from `plain`."""

    prefix, false = "log_mu", -math.inf

    def __init__(self, plain: Conditions) -> None:
        super().__init__(plain.system, plain.body)
        self._plain = plain

    def fuzzify(self, propositions: Iterable[m.Is]) -> None:
        direct = {each: _has_logarithm(self.system, each) for each in propositions}
        super().fuzzify(each for each in direct if direct[each])
        self._plain.fuzzify(each for each in direct if not direct[each])

    def _assign(self, variable: m.Input, terms: dict[Var, m.Term]) -> None:
        x = self.body.program.input(variable.name)
        self.body.comment(f"Logarithms of the memberships of {variable.name}", heading=True)
        self.never_zero.update(terms)
        for name, term in terms.items():
            logarithm: Value = term.shape.logarithm(self.body.p, x)
            self.body.let(name, logarithm + math.log(term.height))

    def conjunction(self, inference: m.Inference) -> Callable[[Value, Value], Value]:
        return add if inference.conjunction is m.Norm.PRODUCT else self.body.p.minimum

    def activation(self, cf: float, truth: Expr | None) -> Expr:
        logarithm = math.log(cf) if cf else -math.inf
        return logarithm if truth is None else truth + logarithm

    def conjuncts(self, condition: m.Condition | None, inference: m.Inference) -> list[Var]:
        splits = inference.conjunction in (m.Norm.MIN, m.Norm.PRODUCT)
        operands = plain_operands(condition) if splits else [condition]
        return [self.truth(operand, inference) for operand in operands if operand]

    def truth(self, condition: m.Condition, inference: m.Inference) -> Var:
        condition = condition.as_computed(inference)
        if isinstance(condition, m.Is) and _has_logarithm(self.system, condition):
            return self.degrees[condition.variable, condition.term]
        if condition not in self._clauses:
            value = self._value(condition, inference)
            self.body.comment(print_condition(condition))
            self._clauses[condition] = self.body.let(self._new_clause("log_clause"), value)
            self.never_zero.add(self._clauses[condition])
        return self._clauses[condition]

    def _value(self, condition: m.Condition, inference: m.Inference) -> Value:
        p = self.body.p
        norm = condition.norm(inference) if isinstance(condition, m.Group) else None
        if isinstance(condition, m.Is | m.Not) or norm in _WITHOUT_LOGARITHMS:
            self._plain.fuzzify(condition.propositions())
            return _logarithm(p, self._plain.truth(condition, inference))
        operands: list[Value] = [self.truth(each, inference) for each in condition.children]
        hedge = condition.hedge if isinstance(condition, m.Hedged) else None
        if hedge and hedge.exponent:
            return hedge.exponent * operands[0]
        if isinstance(condition, m.And) and norm and norm is not m.Norm.MEAN:
            pairs = zip(operands, condition.importances, strict=True)
            weighed = (x if share == 1 else p.maximum(x, math.log(1 - share)) for x, share in pairs)
            return reduce(partial(_conjunction, p, norm), weighed)
        if isinstance(condition, m.Or) and norm is m.Norm.MAX and not condition.weighted:
            return reduce(p.maximum, operands)
        # Near 0, the others grow as a power of their operands, so these can be raised meanwhile.
        raised = self.body.let("raised", lift(p, operands, _LIFTED_TOP, DOUBLE.smallest))
        truth = condition.combine([p.exp(each + raised) for each in operands], inference, p)
        return _logarithm(p, truth) - _POWERS_NEAR_ZERO.get(hedge, 1.0) * raised


def _logarithm(p: Primitives, truth: Value) -> Value:
    return p.where(truth > 0.0, p.log(p.maximum(truth, p.precision.smallest)), -math.inf)


def _conjunction(p: Primitives, norm: m.Norm, a: Value, b: Value) -> Value:
    low, high = p.minimum(a, b), p.maximum(a, b)
    if norm is m.Norm.EINSTEIN_PRODUCT:
        return a + b - p.log(1.0 + (1.0 - p.exp(a)) * (1.0 - p.exp(b)))
    if norm is m.Norm.HAMACHER_PRODUCT:
        ratio = p.exp(low - p.maximum(high, -p.precision.large))
        return low - p.log(1.0 + ratio * (1.0 - p.exp(high)))
    return a + b if norm is m.Norm.PRODUCT else low


def _term(system: m.System, part: m.Condition | None) -> m.Term | None:
    """The term of `x is a`, if its membership is what counts."""
    if not isinstance(part, m.Is) or part.variable in system.chains.by_activation:
        return None
    return system.variables[part.variable].term(part.term)


def _has_logarithm(system: m.System, proposition: m.Is) -> bool:
    term = _term(system, proposition)
    return term is not None and term.curved and term.shape.logarithm(FLOATS, 0.0) is not None


def are_faster(system: m.System, inference: m.Inference, rules: Sequence[m.Rule]) -> bool:
    """Whether all rules are Gaussians under `min`. Then only the levels need the costly `exp`."""
    terms = (_term(system, part) for rule in rules for part in plain_operands(rule.antecedent))
    gaussians = all(term and isinstance(term.definition, m.Gaussian) for term in terms)
    return gaussians and inference.conjunction is m.Norm.MIN


def may_be_faint(system: m.System, inference: m.Inference, rules: Sequence[m.Rule]) -> bool:
    """Whether there may be rows where only the tails of terms fire, too low for a `float`.

    Logarithms cost an `exp` for each level, so they are not used if one rule is always strong
    enough, or if no tail can make any rule too faint.
    """

    def least(condition: m.Condition | None, without_tail: float) -> float:
        """Its least truth, if each part that has no tail is as true as `without_tail`."""
        if isinstance(condition, m.Is) and _has_logarithm(system, condition):
            variable = system.chains.by_value[condition.variable]
            if system.outside(variable) is m.Outside.EXTEND:
                return 0.0
            term = variable.term(condition.term)
            degrees = [term.membership(x) for x in m.knots_within([term], variable.bounds)]
            return float(min(*degrees, without_tail if variable.missing_term else 1.0))
        if condition is None or isinstance(condition, m.Is | m.Not):
            return without_tail if condition else 1.0
        if isinstance(condition, m.Hedged) and (condition.hedge.exponent or 0) > 2:
            without_tail *= SINGLE.epsilon  # a high power makes a tail of a straight foot
        truths = [least(each, without_tail) for each in condition.children]
        one_is_enough = isinstance(condition, m.Or) or inference.conjunction is m.Norm.MEAN
        if without_tail and one_is_enough:  # the faintest operand may be the only one that holds
            truths = [min(truths)] * len(truths)
        return float(condition.combine(truths, inference, FLOATS))

    enough = SINGLE.least_level / SINGLE.epsilon
    if all(least(rule.antecedent, 1.0) > enough for rule in rules):
        return False
    return not any(rule.cf * least(rule.antecedent, 0.0) > enough for rule in rules)


def lift_for(system: m.System, output: m.Output, p: Primitives, levels: Sequence[Var]) -> Value:
    """What to add to the logarithms of the output's levels, so that they stay floats."""
    inference, kind = system.inference(output), system.kind(output)
    clips_tails = kind is m.OutputKind.MAMDANI and inference.implication is not m.Norm.PRODUCT
    clips_tails = clips_tails and any(term.shape.has_tail for term in output.terms)
    # These depend on how low the levels are, and not only on their ratios, so they are raised less.
    by_level = kind is m.OutputKind.TSUKAMOTO or output.name in system.chains.by_activation
    top = _LOWEST_TOP if clips_tails or by_level else _LIFTED_TOP
    integrated = system.accuracy(output) > DOUBLE.closed_form_error
    least = DOUBLE.least_area if integrated else DOUBLE.least_weight
    return lift(p, levels, top, DOUBLE.smallest if output.nominal else least)


def lift(p: Primitives, logarithms: Sequence[Value], top: float, least: float) -> Value:
    """What to add to all, for the highest to be no lower than `top`.

    Well below `least`, even their sum vanishes in double precision too, and they are left alone.
    """
    highest = reduce(p.maximum, logarithms)
    return p.where(highest > math.log(least) - 3, p.maximum(math.log(top) - highest, 0.0), 0.0)
