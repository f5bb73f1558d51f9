"""Conjunctive and disjunctive normal forms, as far as the operators in use allow them."""

from collections.abc import Collection
from dataclasses import replace

from fuzzylang import model as m
from fuzzylang.base import placed_in
from fuzzylang.rewrite.equivalence import confirmed

FORMS = "cnf", "dnf"
MAX_CLAUSES = 1_000
MAX_PROPOSITIONS = 500_000
# Clauses may outnumber the limit by this factor before those that are absorbed are dropped.
_ROOM_TO_TIDY = 10

_Clause = tuple[m.Condition, ...]


def normal_form(system: m.System, form: str) -> m.System:
    """The same rules with every antecedent in `cnf` or `dnf`. Tables stay as they are.

    A `FuzzyError` names a rule whose operators allow no such form, or whose form is too large.
    """
    if form not in FORMS:
        raise m.FuzzyError.of(f"there is no normal form `{form}`", hint="choose `cnf` or `dnf`")
    rules, size = list(system.rules), 0
    for index, rule in enumerate(system.rules):
        if index in system.table_cells:
            continue
        used = {system.inferences[conclusion.variable] for conclusion in rule.conclusions}
        with placed_in(system.source, rule.span):
            rules[index] = converted = _Converter(form, used).converted(rule)
        size += sum(1 for _ in converted.propositions()) if converted is not rule else 0
        if size > MAX_PROPOSITIONS:
            message = f"the rules would name more than {MAX_PROPOSITIONS:,} terms"
            refusal = m.FuzzyError.of(f"in {form.upper()}, {message}", hint="keep them as they are")
            raise refusal.placed(system.source)
    return confirmed(system, replace(system, rules=tuple(rules)))


class _Converter:
    def __init__(self, form: str, inferences: Collection[m.Inference]) -> None:
        self._name, self._inferences = form.upper(), inferences
        self._outer: type[m.Group] = m.And if form == "cnf" else m.Or
        self._inner: type[m.Group] = m.Or if form == "cnf" else m.And
        self._lattice = all(
            (each.conjunction, each.disjunction) == (m.Norm.MIN, m.Norm.MAX) for each in inferences
        )

    def converted(self, rule: m.Rule) -> m.Rule:
        if rule.antecedent is None or self._is_normal(rule.antecedent):
            return rule
        outer, inner = (m.all_of, m.any_of) if self._outer is m.And else (m.any_of, m.all_of)
        clauses = self._clauses(rule.antecedent, ())
        # An output is missing wherever an input that it reads is, so none may drop out. A clause
        # that another absorbs can name them and change nothing.
        read = {name for clause in clauses for part in clause for name in part.variables}
        lost = {p.variable: p for p in rule.propositions() if p.variable not in read}
        if lost:
            clauses.append((*clauses[0], *lost.values()))
        return replace(rule, antecedent=outer(map(inner, clauses)))

    def _is_normal(self, condition: m.Condition) -> bool:
        clauses = condition.operands if isinstance(condition, self._outer) else [condition]
        return all(
            isinstance(literal.split_modifiers()[0], m.Is)
            for clause in clauses
            for literal in (clause.operands if isinstance(clause, self._inner) else [clause])
        )

    def _clauses(self, written: m.Condition, outer: m.Modifiers) -> list[_Clause]:
        condition, modifiers = written.split_modifiers(outer, cancel=True)
        if not isinstance(condition, m.Group):
            return [(condition.modified(modifiers),)]
        self._check(condition, modifiers)
        parts = [self._clauses(operand, modifiers) for operand in condition.operands]
        if isinstance(condition, self._outer) != m.negates(modifiers):
            return self._tidy([clause for part in parts for clause in part], condition)
        if any(len(part) > 1 for part in parts):
            self._check_distribution(condition)
        clauses: list[_Clause] = [()]
        for part in parts:
            self._check_size(len(clauses) * len(part) // _ROOM_TO_TIDY, condition)
            clauses = self._tidy([a + b for a in clauses for b in part], condition)
        return clauses

    def _tidy(self, clauses: list[_Clause], group: m.Group) -> list[_Clause]:
        if self._lattice:
            # Only `min` and `max` ignore an operand that is repeated or absorbed by another.
            distinct = {frozenset(clause): tuple(dict.fromkeys(clause)) for clause in clauses[::-1]}
            minimal: list[frozenset[m.Condition]] = []
            for literals in sorted(distinct, key=len):
                if not any(map(literals.issuperset, minimal)):
                    minimal.append(literals)
                    self._check_size(len(minimal), group)
            kept = set(minimal)
            clauses = [clause for literals, clause in distinct.items() if literals in kept][::-1]
        self._check_size(len(clauses), group)
        return clauses

    def _check(self, group: m.Group, modifiers: m.Modifiers) -> None:
        if group.weighted:
            raise self._refusal(group, "the weights of this group would lose their meaning")
        for each in self._inferences:
            norms = f"`{each.conjunction}` and `{each.disjunction}`"
            if modifiers == (m.NOT,) and not (each.obeys_de_morgan and each.continuous):
                raise self._refusal(group, f"De Morgan's laws cannot be relied on for {norms}")
            if modifiers not in ((), (m.NOT,)) and not self._lattice:
                raise self._refusal(group, f"a hedge cannot be moved into a group under {norms}")
            inner = (part for operand in group.operands for part in m.parts_of(operand))
            averaged = each.conjunction is m.Norm.MEAN and isinstance(group, m.And)
            if averaged and any(isinstance(part, m.And) for part in inner):
                raise self._refusal(group, "a mean of means is not one plain mean")

    def _check_distribution(self, group: m.Group) -> None:
        for each in self._inferences:
            over, norm = self._outer.norm(each), self._inner.norm(each)
            if over not in (m.Norm.MIN, m.Norm.MAX):
                raise self._refusal(group, f"`{norm}` does not distribute over `{over}`")

    def _check_size(self, clauses: int, group: m.Group) -> None:
        if clauses > MAX_CLAUSES:
            message = f"this condition would take more than {MAX_CLAUSES:,} clauses"
            hint = "keep the rule as it is, or split it"
            raise m.FuzzyError.of(f"in {self._name}, {message}", group.span, hint)

    def _refusal(self, group: m.Group, reason: str) -> m.FuzzyError:
        message = f"this rule has no {self._name} with the same outputs: {reason}"
        return m.FuzzyError.of(message, group.span, "keep the rule as it is, or reword it by hand")
