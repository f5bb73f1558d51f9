"""The cuts through a set, as functions."""

from fuzzylang.model import FuzzySet
from fuzzylang.semantics.primitives import Primitives, Value


def has_one_top(each: FuzzySet) -> bool:
    return each.has_one_top


def cut_ends(p: Primitives, each: FuzzySet, level: Value) -> list[Value]:
    return each.cut(level, p)
