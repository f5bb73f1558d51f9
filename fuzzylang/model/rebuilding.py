"""Changed copies of the frozen parts, and of a system with other names."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar, cast

from fuzzylang.base import Located
from fuzzylang.model.expressions import Negative, Reference, Score, negate
from fuzzylang.model.rules import Naming, Rule, RuleTable
from fuzzylang.model.system import System
from fuzzylang.model.variables import Variable

_Whole = TypeVar("_Whole")
_Part = TypeVar("_Part", bound=Located)


def rebuilt(whole: _Whole, kind: type[_Part], change: Callable[[_Part], Located]) -> _Whole:
    """A part, or a tuple of them, with `change` applied to each part of a kind within it.

    The inner ones come first, from left to right.
    """

    def visit(part: Any) -> Any:
        if isinstance(part, tuple):
            return tuple(map(visit, part))
        if isinstance(part, Negative):  # its operand may become a number
            part = replace(negate(visit(part.operand)), span=part.span)
        elif isinstance(part, Located):
            content = ((key, getattr(part, key)) for key in cast(Any, part).__match_args__)
            inner = {key: visit(x) for key, x in content if x and isinstance(x, tuple | Located)}
            part = replace(part, **inner) if inner else part
        return change(part) if isinstance(part, kind) else part

    return cast(_Whole, visit(whole))


def renamed(
    system: System, variables: Mapping[str, str], terms: Mapping[tuple[str, str], str]
) -> System:
    """A system without tests, with new names for some variables and (variable, term) pairs."""

    def rename(part: Located) -> Located:
        match part:
            case Naming(name, term) if name in variables or (name, term) in terms:
                term = terms.get((name, term), term)
                return replace(part, variable=variables.get(name, name), term=term)
            case Score(name, label):
                label = terms.get((name, label), label)
                return replace(part, variable=variables.get(name, name), label=label)
            case Reference(name):
                return replace(part, variable=variables.get(name, name))
            case Variable(name, default=default):
                own = tuple(replace(t, name=terms.get((name, t.name), t.name)) for t in part.terms)
                if isinstance(default, str):
                    default = terms.get((name, default), default)
                return replace(part, name=variables.get(name, name), terms=own, default=default)
        return part

    def statement(part: Rule | RuleTable) -> Rule | RuleTable:
        if isinstance(part, Rule):
            return rebuilt(part, Naming, rename)
        # A table's cells must name its output, so both change at once.
        keys = "rows", "columns", "cells", "when"
        inner = {key: rebuilt(getattr(part, key), Naming, rename) for key in keys}
        return replace(part, output=variables.get(part.output, part.output), **inner)

    if not variables and not terms:
        return system
    inputs, outputs = rebuilt((system.inputs, system.outputs), Located, rename)
    return system.with_rules(map(statement, system.written), inputs=inputs, outputs=outputs)
