"""Clauses: the largest parts of a condition that are about one variable each."""

from dataclasses import dataclass
from itertools import pairwise

from fuzzylang import model as m
from fuzzylang.semantics import boundary
from fuzzylang.syntax import print_condition

_PROBES_BETWEEN_KNOTS = 8


@dataclass(frozen=True)
class Need:
    """What a variable must be for a clause to hold."""

    input: str
    relation: str
    value: float


def is_clause(condition: m.Condition) -> bool:
    return len(condition.variables) == 1


def clauses_of(condition: m.Condition | None) -> list[m.Condition]:
    if condition is None or is_clause(condition):
        return [condition] if condition else []
    return list(dict.fromkeys(each for part in condition.children for each in clauses_of(part)))


def clause_texts(clause: m.Condition) -> tuple[str, str]:
    """That it holds, and that it fails."""
    opposite = clause.operand if isinstance(clause, m.Not) else m.Not(clause)
    return print_condition(clause), print_condition(opposite)


def edges_of(system: m.System, clause: m.Condition, inference: m.Inference) -> list[Need] | None:
    """Where it starts or stops holding along its variable; None if it is not about a number."""
    (name,), chains = clause.variables, system.chains
    if name in chains.by_activation or (variable := chains.by_value[name]).nominal:
        return None
    terms = [variable.term(each.term) for each in clause.propositions()]
    if all(term.missing for term in terms):
        return None

    def holds(x: float) -> bool:
        return bool(clause.truth(lambda _, term: variable.term(term).membership(x), inference) > 0)

    low, high = variable.bounds
    beyond = high - low if system.outside(variable) is m.Outside.EXTEND else 0.0
    knots = m.knots_within(terms, (low - beyond, high + beyond))
    shares = [k / _PROBES_BETWEEN_KNOTS for k in range(_PROBES_BETWEEN_KNOTS)]
    probes = [a + (b - a) * share for a, b in pairwise(knots) for share in shares]
    found = []
    for (a, at_a), (b, at_b) in pairwise((x, holds(x)) for x in [*probes, knots[-1]]):
        if at_a != at_b:
            inside = boundary(holds, a, b) if at_a else boundary(holds, b, a)
            knot = min(knots, key=lambda x: abs(x - inside))
            edge = knot if abs(knot - inside) <= 1e-12 * (high - low) else inside
            strict = "<" if at_a else ">"
            found.append(Need(name, f"{strict}=" if holds(edge) else strict, edge))
    return found
