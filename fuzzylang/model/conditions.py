"""Taking conditions apart."""

from collections.abc import Iterable, Iterator

from fuzzylang.model.rules import And, Condition, Rule
from fuzzylang.model.settings import Inference
from fuzzylang.semantics.norms import Norm


def parts_of(condition: Condition | None) -> Iterator[Condition]:
    """The condition and every condition within it, outermost first."""
    if condition is not None:
        yield condition
        for child in condition.children:
            yield from parts_of(child)


def distinct_parts(rules: Iterable[Rule]) -> list[Condition]:
    """Each different condition within these rules. A long list repeats a few of them."""
    found: dict[str, Condition] = {}
    parts = [rule.antecedent for rule in rules if rule.antecedent]
    while fresh := {part.key: part for part in parts if part.key not in found}:
        found |= fresh
        parts = [child for part in fresh.values() for child in part.children]
    return list(found.values())


def conjuncts(condition: Condition | None) -> list[Condition]:
    """`a`, `b` and `c` for `a and (b and c)`. A weighted `and` stays whole."""
    if isinstance(condition, And) and not condition.weighted:
        return [part for operand in condition.operands for part in conjuncts(operand)]
    return [condition] if condition else []


def operands_of_and(
    condition: Condition | None, inference: Inference
) -> list[tuple[Condition, float]]:
    """The parts that the conjunction joins two at a time, each with its importance.

    A mean is not built up in that way, so it stays whole.
    """
    if isinstance(condition, And) and inference.conjunction is not Norm.MEAN:
        return list(zip(condition.operands, condition.importances, strict=True))
    return [(condition, 1.0)] if condition else []
