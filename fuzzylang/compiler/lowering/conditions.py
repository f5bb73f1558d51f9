"""Conditions and rules as straight-line steps.

Each condition is computed once however many rules share it, and rules that start alike share that
part of their work.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from itertools import groupby
from operator import and_
from typing import NamedTuple

from fuzzylang import model as m
from fuzzylang.compiler.lowering import memberships
from fuzzylang.compiler.lowering.builder import Body, scaled
from fuzzylang.compiler.plan.operations import Expr, Var, negation
from fuzzylang.semantics import S_NORMS, SINGLE, T_NORMS, Function, Primitives, Value
from fuzzylang.semantics.rules import conjunction, disjunction, in_conjunction
from fuzzylang.semantics.shapes import END_OF_TAIL, NEAR_ONE, one_minus_exp
from fuzzylang.syntax import print_condition, print_rule

# Deeper conditions are joined without tests, which keeps the steps from nesting without end.
_SHARED_DEPTH = 16


def plain_operands(condition: m.Condition | None) -> Sequence[m.Condition | None]:
    """Those of an `and` without weights, or else the condition alone."""
    splits = isinstance(condition, m.And) and not condition.weighted
    return condition.children if condition and splits else [condition]


class Conditions:
    """The truths that a body has computed so far."""

    prefix, false = "mu", 0.0

    def __init__(self, system: m.System, body: Body) -> None:
        self.system, self.body = system, body
        self.passed: dict[str, Mapping[str, Value]] = {}
        """Those of the stages that are read by activation. Each gets a step when it is read."""
        self.never_zero: set[Var] = set()
        """Values that are not worth testing for 0."""
        self.degrees: dict[tuple[str, str], Var] = {}
        """By variable and term, the memberships that `fuzzify` has computed."""
        self._clauses: dict[object, Var] = {}

    def fuzzify(self, propositions: Iterable[m.Is]) -> None:
        """Computes the memberships that these propositions name."""
        wanted: defaultdict[str, set[str]] = defaultdict(set)
        for proposition in propositions:
            if (proposition.variable, proposition.term) not in self.degrees:
                wanted[proposition.variable].add(proposition.term)
        body, program = self.body, self.body.program
        for stage, truths in self.passed.items():
            for word in (word for word in truths if word in wanted.get(stage, ())):
                name = program.number("mu", stage, word)
                self.degrees[stage, word] = body.let(name, truths[word])
        by_value = wanted.keys() - self.passed.keys()
        for variable in (v for v in self.system.chains.by_value.values() if v.name in by_value):
            terms = {
                program.number(self.prefix, variable.name, term.name): term
                for term in variable.terms
                if term.name in wanted[variable.name]
            }
            self.degrees.update({(variable.name, t.name): name for name, t in terms.items()})
            self.never_zero.update(n for n, t in terms.items() if t.curved and t.shape.has_tail)
            x, may_be_nan = program.input(variable.name), variable.missing_term and variable.range
            present = body.p.equal(x, x) if may_be_nan else True
            with body.when(present):
                self._assign(variable, terms)
            with body.seldom(negation(present)):
                for name, term in terms.items():
                    blank = 1.0 if term.missing else self.false
                    body.let(name, blank if body.per_row else body.p.where(present, name, blank))

    def _assign(self, variable: m.Input, terms: dict[Var, m.Term]) -> None:
        body, x = self.body, self.body.program.input(variable.name)
        body.comment(f"Memberships of {variable.name}", heading=True)
        if variable.nominal:
            for name, term in terms.items():
                body.let(name, variable.membership(term.name, x, body.p))
        else:
            memberships.assign(body, x, terms, memberships.admitted_bounds(self.system, variable))

    def conjuncts(self, condition: m.Condition | None, inference: m.Inference) -> list[Var]:
        """The values whose conjunction is the condition's truth."""
        parts = m.operands_of_and(condition, inference)
        truths = [(self.truth(part, inference), importance) for part, importance in parts]
        return [self._weighed(*pair) for pair in truths]

    def conjunction(self, inference: m.Inference) -> Callable[[Value, Value], Value]:
        """What joins two conjuncts."""
        return self.joining_norm(inference).formula(self.body.p)

    @staticmethod
    def joining_norm(inference: m.Inference) -> m.Norm:
        """A mean is a single conjunct, so what stands in for it never joins anything."""
        return m.Norm.MIN if inference.conjunction is m.Norm.MEAN else inference.conjunction

    def activation(self, cf: float, truth: Expr | None) -> Expr:
        """`truth` is None for a rule without a condition."""
        return cf if truth is None else cf * truth

    def truth(self, condition: m.Condition, inference: m.Inference) -> Var:
        condition = condition.as_computed(inference)
        if isinstance(condition, m.Is):
            return self.degrees[condition.variable, condition.term]
        key = condition, inference.conjunction, inference.disjunction
        if key not in self._clauses:
            truths = [self.truth(child, inference) for child in condition.children]
            self.body.comment(print_condition(condition))
            value = condition.combine(truths, inference, self.body.p)
            if isinstance(condition, m.Not) and self.body.p.precision is SINGLE:
                value = self._complement(condition.operand, inference)
            self._clauses[key] = self.body.let(self._new_clause("clause"), value)
        return self._clauses[key]

    def shortfall(self, rule: m.Rule, inference: m.Inference) -> Value:
        """1 less the rule's activation, with all its digits."""
        self.fuzzify(rule.propositions())
        lacked = self._complement(rule.antecedent, inference) if rule.antecedent else 0.0
        return (1 - rule.cf) + scaled(rule.cf, lacked)

    def _complement(self, condition: m.Condition, inference: m.Inference) -> Var:
        """1 less the truth. On all of a flat top, subtracting floats would give 0.

        It is 0 where it is in double precision, so that the same rules fire.
        """
        if isinstance(condition, m.Not):
            return self.truth(condition.operand, inference)
        key = m.NOT, condition, inference.conjunction, inference.disjunction
        if key in self._clauses:
            return self._clauses[key]
        body, truth = self.body, self.truth(condition, inference)
        operands = [self._complement(child, inference) for child in condition.children]
        name = self._clauses[key] = body.let(self._new_clause("complement"), 1.0 - truth)
        if not isinstance(condition, m.Is):
            exactly = _by_complements(body.p, condition, operands, inference)
            body.replace(name, name < NEAR_ONE, exactly)
        elif condition.variable not in self.passed:
            variable = self.system.chains.by_value[condition.variable]
            term, x = variable.term(condition.term), body.program.input(variable.name)
            if not (variable.nominal or term.missing) and term.height == 1:
                bounds = memberships.admitted_bounds(self.system, variable)
                with body.when(name < NEAR_ONE):
                    memberships.assign_complement(body, name, x, term, bounds)
        return name

    def _weighed(self, truth: Var, importance: float) -> Var:
        if importance == 1:
            return truth
        if (truth, importance) not in self._clauses:
            name = self._clauses[truth, importance] = self._new_clause("weighed")
            self.body.let(name, in_conjunction(self.body.p, truth, importance))
            self.never_zero.add(name)
        return self._clauses[truth, importance]

    def _new_clause(self, kind: str) -> Var:
        return self.body.program.number(kind, str(len(self._clauses) + 1))


def _by_complements(
    p: Primitives, condition: m.Condition, operands: Sequence[Value], inference: m.Inference
) -> Value:
    """1 less a truth that is near 1, from 1 less each of its operands."""
    if isinstance(condition, m.Group):
        norm = condition.norm(inference)
        join = disjunction if norm in T_NORMS else conjunction
        joined = join(p, norm.dual or norm, operands, condition.importances)
        return p.where(joined > END_OF_TAIL / 2, joined, 0.0) if norm in S_NORMS else joined
    assert isinstance(condition, m.Hedged)
    if not condition.hedge.exponent:  # these hedges are symmetric about one half
        return condition.hedge.apply(operands[0], p)
    logarithm = p.function(Function.LOG1P, -operands[0])
    return one_minus_exp(p, condition.hedge.exponent * logarithm)


class RuleVote(NamedTuple):
    """One rule's say in one output: `target` is what it concludes, by number."""

    rule: m.Rule
    target: int
    citation: str


def votes_for(system: m.System, output: m.Output) -> tuple[list[m.FuzzySet], list[RuleVote]]:
    """The sets that the output's rules conclude, which are the targets, and the votes for them."""
    said: list[tuple[m.Rule, m.Conclusion]] = []
    for index, conclusion in system.conclusions(output):
        if output.nominal and conclusion.negated:
            others = output.supported_terms(conclusion)
            said += [(system.rules[index], m.Conclusion(output.name, label)) for label in others]
        else:
            said.append((system.rules[index], conclusion))
    concluded = sorted(
        {conclusion for _, conclusion in said},
        key=lambda each: (output.term_index[each.term], each.negated, str(each.hedges)),
    )
    targets, votes = {conclusion: n for n, conclusion in enumerate(concluded)}, []
    for rule, conclusion in said:
        line = f"line {rule.span.line}: " if rule.span else ""
        votes.append(RuleVote(rule, targets[conclusion], line + print_rule(rule)))
    return list(map(output.concluded, concluded)), votes


def fire(
    conditions: Conditions,
    inference: m.Inference,
    votes: Sequence[RuleVote],
    count: Callable[[int, Expr], None],
    highest: Sequence[Var] = (),
) -> None:
    """Calls `count(target, activation)` in the place of each vote.

    If each target only keeps its highest activation, `highest` names those values, and one row
    can skip a rule that cannot beat them.
    """
    if not votes:
        return
    body, norm = conditions.body, inference.conjunction
    conditions.fuzzify(p for vote in votes for p in vote.rule.propositions())
    body.comment("Rules", heading=True)
    paths = [(conditions.conjuncts(vote.rule.antecedent, inference), vote) for vote in votes]
    if norm in (m.Norm.MIN, m.Norm.PRODUCT):
        # Under other norms, another order could round a degree that should be 0 to above it.
        paths = [(sorted(path, key=lambda value: value.name), vote) for path, vote in paths]
    paths.sort(
        key=lambda pair: ([value.name for value in pair[0]], pair[1].target, pair[1].rule.cf)
    )

    def conclude(vote: RuleVote, factors: Sequence[Var], test: Expr | None = None) -> None:
        body.comment(vote.citation)
        activation = conditions.activation(vote.rule.cf, reduce(both, factors) if factors else None)
        if highest and body.per_row and 0 < len(factors) <= 2:
            # No activation is above any of its factors, and under `min` it is one of them.
            level = highest[vote.target]
            test = reduce(and_, [level < factor for factor in reversed(factors)])
            if norm is m.Norm.MIN and vote.rule.cf == 1:
                with body.when(test):
                    body.let(level, activation)
                return
        with body.when(test):
            count(vote.target, body.named("activation", activation))

    def visit(paths: list[tuple[list[Var], RuleVote]], shared: list[Value], depth: int) -> None:
        """The paths are alike up to this depth, and `shared` has the conjunction of that part."""
        for start, group in groupby(paths, lambda pair: pair[0][:_SHARED_DEPTH][depth : depth + 1]):
            alike = list(group)
            test = start[0] > 0.0 if start and start[0] not in conditions.never_zero else None
            ends_here = len(alike) == 1 and len(alike[0][0]) == depth + 1
            if ends_here or not start:
                for path, vote in alike:
                    conclude(vote, shared + path[depth:], test)
                continue
            with body.when(test):
                joined = body.named(f"first_{depth + 1}", reduce(both, shared + start))
                visit(alike, [joined], depth + 1)

    both = conditions.conjunction(inference)
    visit(paths, [], 0)
