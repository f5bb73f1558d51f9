"""Which parameters the options and `# tune: keep` leave free."""

import re
from collections.abc import Collection, Iterable

import numpy as np

from fuzzylang import model as m
from fuzzylang.base.diagnostics import suggest
from fuzzylang.base.source import Commented
from fuzzylang.learn.arrays import Flags
from fuzzylang.learn.tuning.parameters import Parameter, Parameters, Slot, SlotKind

_KEEP = re.compile(r"(?:^|#)\s*tune\s*:\s*keep\b", re.IGNORECASE)


def selected(parameters: Parameters, keep: Collection[str], only: Collection[str]) -> Flags:
    """Those that may change. A parameter that terms share stays if any of them is kept."""
    system = parameters.system
    known = {*SlotKind, "inputs", "outputs", *system.variables}
    known.update(f"{v.name}.{term}" for v in system.variables.values() for term in v.term_index)
    known.update(rule.name for rule in system.rules if rule.name)
    for name in (*keep, *only):
        if name not in known:
            message = f"`{name}` names no variable, term, rule or kind of number"
            raise m.FuzzyError.of(message, hint=suggest(name, sorted(known))).placed(system.source)
    marked = _marked(system)

    def free(parameter: Parameter) -> bool:
        names = {name for slot in parameter.slots for name in _names(system, slot)}
        owners = {(s.variable, s.term) if s.term else s.rule for s in parameter.slots}
        wanted = not only or not names.isdisjoint(only)
        return wanted and names.isdisjoint(keep) and marked.isdisjoint(owners)

    return np.array(list(map(free, parameters)), bool)


def _names(system: m.System, slot: Slot) -> list[str | None]:
    """What options may call a number."""
    if slot.kind is not SlotKind.TERM:
        return [slot.kind, system.rules[slot.rule].name]
    variable = system.variables[slot.variable]
    names: list[str | None] = [slot.kind, variable.name, f"{variable.name}.{slot.term}"]
    if isinstance(variable, m.Input):
        return [*names, "inputs"]
    return [*names, "outputs", SlotKind.CONCLUSION if variable.term(slot.term).crisp else None]


def _says_keep(comments: Iterable[str | None]) -> bool:
    return any(text and _KEEP.search(text) for text in comments)


def _marked(system: m.System) -> set[int | tuple[str, str]]:
    """The rules, by index, and the terms that have a `# tune: keep`."""
    variables = system.variables.values()
    statements = [*variables, system.settings, *system.rules, *system.tables, *system.tests]
    # A comment at the top of the file is stored with the system, but stands above one statement.
    top = (*system.comments.before, *system.comments.inside("system"))
    first = min((part.span.line for part in statements if part.span), default=0)
    terms = (term for variable in variables for term in variable.terms)
    lines = {
        p.span.line for p in (*terms, *system.rules) if p.span and _says_keep([p.comments.beside])
    }

    def marked(part: Commented) -> bool:
        at_top = part.span and part.span.line == first and _says_keep(top)
        return bool(at_top or _says_keep(part.comments) or (part.span and part.span.line in lines))

    found: set[int | tuple[str, str]] = set()
    for variable in variables:
        members = [term for term in variable.terms if term.partitioned]
        whole = members and _says_keep(members[0].comments.before)
        for term in variable.terms:
            if marked(variable) or marked(term) or (term.partitioned and whole):
                found.add((variable.name, term.name))
    cells = system.table_cells
    found.update(k for k, rule in enumerate(system.rules) if k not in cells and marked(rule))
    for table, indices in system.table_ranges:
        for index, rule in zip(indices, table.rules, strict=True):
            if marked(table) or (rule.cell and _says_keep(table.row_comments[rule.cell.row])):
                found.add(index)
    return found
