"""A system with other names for its variables and terms."""

from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from typing import Any

from fuzzylang.base.source import Located
from fuzzylang.model.expressions import Expression, Reference, Score, with_children
from fuzzylang.model.rules import Naming, RuleTable
from fuzzylang.model.system import System
from fuzzylang.model.variables import Variable


def with_references(part: Expression, change: Callable[[Reference], Expression]) -> Expression:
    """The formula with each name in it replaced."""
    if isinstance(part, Reference):
        return change(part)
    return with_children(part, [with_references(child, change) for child in part.children])


def renamed(
    system: System, variables: Mapping[str, str], terms: Mapping[tuple[str, str], str]
) -> System:
    """A system without tests, with new names for some variables and (variable, term) pairs."""

    def rebuilt(part: Any) -> Any:
        if isinstance(part, tuple):
            return tuple(map(rebuilt, part))
        if not isinstance(part, Located):
            return part
        if isinstance(part, Naming):
            term = terms.get((part.variable, part.term), part.term)
            variable = variables.get(part.variable, part.variable)
            is_same = (variable, term) == (part.variable, part.term)
            return part if is_same else replace(part, variable=variable, term=term)
        new = {f.name: rebuilt(getattr(part, f.name)) for f in fields(part) if f.compare}
        match part:
            case Reference(variable):
                new["variable"] = variables.get(variable, variable)
                if isinstance(part, Score):
                    new["label"] = terms.get((variable, part.label), part.label)
            case RuleTable(output):
                new["output"] = variables.get(output, output)
            case Variable(name, default=default):
                new["name"] = variables.get(name, name)
                own = new["terms"]
                new["terms"] = [replace(t, name=terms.get((name, t.name), t.name)) for t in own]
                if isinstance(default, str):
                    new["default"] = terms.get((name, default), default)
        return replace(part, **new)

    if not variables and not terms:
        return system
    inputs, outputs, rules = rebuilt((system.inputs, system.outputs, tuple(system.written)))
    return system.with_rules(rules, inputs=inputs, outputs=outputs)
