"""Reading other engines' files. A reader makes a draft, and of that is made a system that gives the
engine's numbers, with all that was implicit set."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

from fuzzylang import model as m
from fuzzylang.base import Namer, distinct, placed_in
from fuzzylang.formats import polylines
from fuzzylang.formats.dialects import Dialect, Format, format_of
from fuzzylang.formats.differences import differences
from fuzzylang.formats.importing import fcl, fis, fll
from fuzzylang.formats.importing.draft import Draft, ImportedSource, VariableDraft, as_membership
from fuzzylang.formats.importing.outputs import build_outputs, check_order
from fuzzylang.formats.importing.rules import spell_out_triggers, within_one
from fuzzylang.formats.rules import sums_above_one
from fuzzylang.formats.shapes import hull, reach
from fuzzylang.model import CHOICES, FuzzyError


def read(source: m.Source, dialect: Dialect | None, block: str | None) -> m.System:
    kind = format_of(source.name)
    if kind is Format.FCL:
        draft, *others = fcl.read(source, dialect, block)
    else:
        draft, others = fis.read(source, dialect) if kind is Format.FIS else fll.read(source), []
    source = replace(source, dialect=str(draft.dialect))
    system = _merged([draft, *others]) if others else _system(draft)
    notices = tuple(sorted(draft.page.notices.values(), key=lambda notice: notice.line or 0))
    if others:
        return replace(system, source=source, notices=notices)
    options, blocks = {output.name: output.options for output in draft.outputs}, tuple(draft.blocks)
    origin = ImportedSource(**asdict(source), options=options, blocks=blocks, rules=system.rules)
    settings, outputs = _shared_settings(system)
    return replace(system, outputs=outputs, settings=settings, source=origin, notices=notices)


def _system(draft: Draft) -> m.System:
    """Each output has all of its settings as its own."""
    if not draft.outputs and not draft.inputs:
        hint = "is this a rule file of the format that its name says?"
        raise FuzzyError.of("there is no input and no output here", draft.span, hint)
    if not draft.outputs:
        message = "there is no output here, so there is nothing to compute"
        draft.notice("no output", message, draft.span, "check that the file is complete")
    for variable in (*draft.inputs, *draft.outputs):
        variable.terms = _distinct_terms(draft, variable)
    _leave_out_disabled(draft)
    check_order(draft)
    for block in draft.blocks:
        spell_out_triggers(draft, block)
        if block.name and draft.blocks[1:]:
            block.comments.insert(0, block.name)
    # Clamping is the exception in these formats, and the default here.
    outside = None if all(variable.clamped for variable in draft.inputs) else m.Outside.EXTEND
    inputs = tuple(_input(draft, variable, outside) for variable in draft.inputs)
    outputs = tuple(build_outputs(draft, inputs))
    rules = tuple(_under_headings((block.comments, block.rules) for block in draft.blocks))
    settings = m.Settings(outside=outside, comments=m.Comments(tuple(draft.settings_comments)))
    name, comments = draft.name or None, m.Comments(tuple(draft.comments))
    system = m.System(inputs, outputs, rules, settings, name, span=draft.span, comments=comments)
    system = within_one(system, draft)
    options = {output.name: output.options for output in draft.outputs}
    for read in sums_above_one(system):
        if read.variable in options and options[read.variable].aggregation is m.Norm.SUM:
            message = (
                f"fuzzylite adds up the rules that conclude `{read.variable} is {read.term}`, and"
                " a sum that may exceed 1 cannot be imported as a degree"
            )
            hint = f"give `{read.variable}` an aggregation such as `BoundedSum` or `Maximum`"
            raise FuzzyError.of(message, read.span, hint)
    # A range that had to be estimated from curves cuts off values that the engine accepts.
    curved = (each for each in draft.inputs if any(term.curved for term in each.terms))
    unbounded = [variable.name for variable in curved if not variable.range_span]
    kind = format_of(draft.page.source.name)
    for found in differences(system, kind, draft.dialect, options, unbounded):
        draft.notice(found.message, found.message, found.span, found.hint)
    return system


def _leave_out_disabled(draft: Draft) -> None:
    for span in (block.disabled for block in draft.blocks if block.disabled):
        message = "this rule block is disabled, so its rules are left out"
        draft.notice(f"disabled {span}", message, span)
    draft.blocks = [block for block in draft.blocks if not block.disabled]
    used = {output.name for output in draft.outputs}
    used.update(name for rule in draft.rules for name in rule.variables)
    used.update(r.variable for o in draft.outputs for term in o.terms for r in term.references())
    for variable in (*draft.inputs, *draft.outputs):
        if variable.disabled and variable.name in used:
            message = f"the disabled variable `{variable.name}` cannot be imported"
            raise FuzzyError.of(message, variable.disabled, "enable it, or delete it and its rules")


def _distinct_terms(draft: Draft, variable: VariableDraft) -> list[m.Term]:
    first_counts = draft.dialect is Dialect.FUZZYLITE
    kept: dict[str, m.Term] = {}
    for term in variable.terms:
        if term.name in kept:
            message = (
                f"`{variable.name}` has two terms called `{term.name}`; as in"
                f" {draft.dialect.engine}, only the {'first' if first_counts else 'last'} counts"
            )
            draft.notice("repeated term", message, term.span, "rename or delete one")
        if term.name not in kept or not first_counts:
            kept[term.name] = term
    return list(kept.values())


def _input(draft: Draft, variable: VariableDraft, outside: m.Outside | None) -> m.Input:
    """`outside` is the system's setting."""
    terms = [as_membership(term, draft.dialect) for term in variable.terms]
    if not (bounds := variable.finite_range()):
        ends = filter(math.isfinite, variable.range if len(set(variable.range)) > 1 else ())
        bounds = hull([*ends, *(x for term in terms for x in reach(term.shape))])
    settings = m.Settings(outside=m.Outside.CLAMP if outside and variable.clamped else None)
    span, comments = variable.span, m.Comments(tuple(variable.comments))
    with placed_in(span=span):
        terms = [_on_edges(draft, term) for term in terms]
        return m.Input(variable.name, bounds, tuple(terms), settings, span=span, comments=comments)


def _on_edges(draft: Draft, term: m.Term) -> m.Term:
    """A point list in its simplest form, with the engine's membership on its vertical edges."""
    shape = term.shape
    if not isinstance(shape, m.Points):
        return term
    if draft.dialect is Dialect.JFUZZYLOGIC:
        shape = polylines.with_edges_as(shape, lambda _, memberships: memberships[0])
    if shape is not term.shape:
        message = (
            f"right on a vertical edge of `{term.name}`, jFuzzyLogic takes the first point,"
            " which is not the highest; the edge is tilted by a hair to do the same"
        )
        hint = "to have the higher membership on the edge, write the term with TRIAN or TRAPE"
        draft.notice("edge", message, term.span, hint)
    return replace(term, definition=polylines.simplest(shape))


def _under_headings(blocks: Iterable[tuple[Sequence[str], Sequence[m.Rule]]]) -> Iterator[m.Rule]:
    """The rules of all blocks with distinct names, and each heading above the block's first."""
    namer = Namer()
    for heading, rules in blocks:
        for index, rule in enumerate(rules):
            if heading and index == 0:
                comments = replace(rule.comments, before=(*heading, *rule.comments.before))
                rule = replace(rule, comments=comments)
            yield replace(rule, name=namer.unique(rule.name)) if rule.name else rule


def _shared_settings(system: m.System) -> tuple[m.Settings, tuple[m.Output, ...]]:
    """What all outputs set alike as the system's settings, and the rest as their own."""
    values = {key: {getattr(output.settings, key) for output in system.outputs} for key in CHOICES}
    shared = {key: found.pop() for key, found in values.items() if len(found) == 1 and all(found)}
    unset: dict[str, Any] = dict.fromkeys(shared)
    outputs = (replace(each, settings=replace(each.settings, **unset)) for each in system.outputs)
    return replace(system.settings, **shared), tuple(outputs)


def _merged(drafts: Sequence[Draft]) -> m.System:
    """Several function blocks as one system, in which each keeps its own results.

    Inputs that are declared alike are shared; other namesakes become `block.name`.
    """
    systems = list(map(_system, drafts))
    variables = [variable for system in systems for variable in system.variables.values()]
    firsts = {variable.name: variable for variable in reversed(variables)}
    repeated = (variable for variable in variables if variable is not firsts[variable.name])
    clashing = {v.name for v in repeated if v != firsts[v.name] or isinstance(v, m.Output)}
    inputs: dict[str, m.Input] = {}
    outputs: list[m.Output] = []
    blocks = []
    variable_names = Namer(firsts)
    titles = distinct(system.name or "block" for system in systems)
    for title, system in zip(titles, systems, strict=True):
        own = [name for name in system.variables if name in clashing]
        names = {name: variable_names.unique(f"{title}.{name}") for name in own}
        system = m.renamed(system, names, {})
        inputs.update((v.name, v) for v in system.inputs if v.name not in inputs)
        outputs += system.outputs
        blocks.append(([title], system.rules))
    message = f"the {len(systems)} function blocks are read as one system"
    if clashing:
        message += f", with names such as `{min(clashing)}` prefixed by their block's"
    hint = "`fuzzylang convert --block NAME` takes just one"
    drafts[1].notice("blocks", message, systems[1].span, hint)
    parts = (part.comments for system in systems for part in (system, system.settings))
    comments = m.Comments(tuple(text for part in parts for text in part))
    rules, settings = tuple(_under_headings(blocks)), m.Settings(outside=m.Outside.EXTEND)
    return m.System(tuple(inputs.values()), tuple(outputs), rules, settings, comments=comments)
