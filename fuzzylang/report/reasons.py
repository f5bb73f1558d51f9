"""What the page needs to give the reasons that `explain` gives."""

from typing import Any

from fuzzylang import model as m
from fuzzylang.engine import votes
from fuzzylang.engine.clauses import clause_texts, edges_of, is_clause
from fuzzylang.model.conditions import operands_of_and
from fuzzylang.syntax import print_condition

_Data = dict[str, Any]


def conditions_within(system: m.System, output: m.Output) -> list[m.Condition]:
    """The operands of its rules' conditions, down to the clauses. The page traces their truths."""
    found: dict[m.Condition, None] = {}

    def add(condition: m.Condition) -> None:
        found[condition] = None
        for child in () if is_clause(condition) else condition.children:
            add(child)

    for index, _ in system.conclusions(output):
        for operand, _ in _operands(system.rules[index].antecedent):
            add(operand)
    return list(found)


def reasons_data(system: m.System, output: m.Output) -> _Data:
    """`parts` describes the `conditions_within`, and `operands` are positions among them.

    An entry of `conditions` is a rule's whole condition, as an `and` of one operand or more. To
    keep the page small, there is none if those are the operands that the compiled rule has.
    """
    inference = system.inference(output)
    numbers = {part: number for number, part in enumerate(conditions_within(system, output))}
    rules = {index: system.rules[index] for index, _ in system.conclusions(output)}
    always_fires = any(rule.cf and not rule.antecedent for rule in rules.values())

    def group(pairs: list[tuple[m.Condition, float]]) -> _Data:
        found = {"operands": [numbers[operand] for operand, _ in pairs]}
        importances = [importance for _, importance in pairs]
        return found | {"importances": importances} if min(importances) < 1 else found

    def described(part: m.Condition) -> _Data:
        if is_clause(part):
            text, opposite = clause_texts(part)
            edges = None if always_fires else edges_of(system, part, inference)
            needs = None if edges is None else [(edge.relation, edge.value) for edge in edges]
            return {
                "kind": "clause",
                "text": text,
                "opposite": opposite,
                "name": part.variables[0],
                "edges": needs,
            }
        importances = part.importances if isinstance(part, m.Group) else (1.0,)
        own = {"kind": type(part).__name__.lower(), "text": print_condition(part)}
        return own | group(list(zip(part.children, importances, strict=True)))

    found: _Data = {
        "parts": list(map(described, numbers)),
        "conditions": {
            index: group(_operands(rule.antecedent))
            for index, rule in rules.items()
            if _operands(rule.antecedent)
            != [(x, 1.0) for x, _ in operands_of_and(rule.antecedent, inference)]
        },
    }
    if votes.has_contributions(system, output):
        ballot = votes.Ballot(system, output)
        found |= vars(ballot) | {"contributors": list(ballot.sharers.items())}
    return found


def _operands(condition: m.Condition | None) -> list[tuple[m.Condition, float]]:
    if isinstance(condition, m.And) and not is_clause(condition):
        return list(zip(condition.operands, condition.importances, strict=True))
    return [(condition, 1.0)] if condition else []
