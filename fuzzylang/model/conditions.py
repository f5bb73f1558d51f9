"""Taking conditions apart."""

from collections.abc import Iterable, Iterator, Sequence

from fuzzylang.base.source import Span
from fuzzylang.model.rules import And, Condition, Hedged, Not, Rule
from fuzzylang.model.settings import Inference
from fuzzylang.semantics.hedges import Hedge, Power
from fuzzylang.semantics.norms import Norm

NOT = "not"
Modifier = str | Power
"""`NOT`, a hedge or its name, or a power."""
Modifiers = tuple[Modifier, ...]
"""What stands before a term or a group, outermost first."""


def split_modifiers(
    condition: Condition, outer: Modifiers = (), cancel: bool = False
) -> tuple[Condition, Modifiers]:
    """`not very (a or b)` as `a or b` and `not very`, after `outer`. `cancel` drops `not not`."""
    modifiers = outer
    while isinstance(condition, Not | Hedged):
        modifier = condition.hedge if isinstance(condition, Hedged) else NOT
        doubled = modifier == NOT and modifiers[-1:] == (NOT,)
        modifiers = modifiers[:-1] if cancel and doubled else (*modifiers, modifier)
        condition = condition.operand
    return condition, modifiers


def modified(
    condition: Condition, modifiers: Sequence[Modifier], span: Span | None = None
) -> Condition:
    """The reverse of `split_modifiers`."""
    for modifier in reversed(modifiers):
        if modifier == NOT:
            condition = Not(condition, span=span)
        else:
            hedge = modifier if isinstance(modifier, Power) else Hedge(modifier)
            condition = Hedged(condition, hedge, span=span)
    return condition


def negates(modifiers: Sequence[Modifier]) -> bool:
    return modifiers.count(NOT) % 2 == 1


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
