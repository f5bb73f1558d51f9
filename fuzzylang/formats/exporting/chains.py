"""Chains for fuzzylite, the only other engine that has them."""

from dataclasses import replace

from fuzzylang import model as m
from fuzzylang.analysis.cells.local import stays_in_range
from fuzzylang.formats.exporting.target import Export
from fuzzylang.formats.rules import early_reads, level_reads, sums_above_one
from fuzzylang.model import (
    Defuzzifier,
    Expression,
    Internal,
    Norm,
    Output,
    Outside,
    System,
    Triangle,
)
from fuzzylang.model.renaming import with_references


def prepared(system: System, export: Export) -> System:
    """The system with no internals, and with formulas that clamp the outputs that they read."""
    chains, rules = system.chains, system.rules
    if not chains.chained and len(system.results) == len(system.outputs):
        return system
    _refuse_unreadable(system, export)
    admitted: dict[str, Expression] = {}
    for name, output in chains.chained.items():
        if not output.nominal and name in chains.by_value:
            with export.collecting(output.span):
                admitted[name] = _admitted(system, output, export)
    outputs = []
    for output in system.outputs:
        # The system's `missing = default` did not apply to an internal, and must not now.
        settings = replace(output.settings, missing=m.Missing.PROPAGATE)
        name, bounds, default, terms = output.name, output.range, output.default, list(output.terms)
        for index, term in enumerate(terms):
            if isinstance(term.definition, Expression):
                formula = with_references(term.definition, lambda r: admitted.get(r.variable, r))
                terms[index] = replace(term, definition=formula)
        if isinstance(output, Internal):
            message = f"{export.target.name} has no `internal`, so `{name}` is one more output"
            export.notice(f"internal {name}", message, output.span)
        if isinstance(output, Internal) and output.nominal and name in chains.by_activation:
            # For labels of which only the activations count, any shapes will do.
            terms = [replace(t, definition=Triangle(i, i + 1, i + 2)) for i, t in enumerate(terms)]
            bounds, default = (0, len(terms) + 1), None
            settings = replace(settings, defuzzifier=Defuzzifier.CENTROID)
            rules = tuple(_with_plain_labels(rule, output) for rule in rules)
        plain = Output(name, bounds, tuple(terms), settings, default)
        outputs.append(replace(plain, span=output.span, comments=output.comments))
    return replace(system, outputs=tuple(outputs), rules=rules)


def _refuse_unreadable(system: System, export: Export) -> None:
    chained, has_chains = system.chains.chained, export.target.has_fuzzylite_rules
    elsewhere = "FLL and fuzzylite's FCL have chains"
    for name, reads in level_reads(system.rules, chained).items():
        span = next(iter(reads.values())).span
        if not has_chains:
            export.refuse(f"a condition on the output `{name}`", span, elsewhere)
        elif name not in system.chains.by_activation:
            what = f"a condition on the value of `{name}`: fuzzylite passes on activations"
            hint = "write a file for each stage; `chaining = activation` gives other results"
            export.refuse(what, span, hint)
    for term in (term for output in system.outputs if not has_chains for term in output.terms):
        for reference in (r for r in term.references() if r.variable in chained):
            what = f"a formula that reads the output `{reference.variable}`"
            export.refuse(what, reference.span or term.span, elsewhere)


def _with_plain_labels(rule: m.Rule, output: Output) -> m.Rule:
    conclusions: list[m.Conclusion] = []
    for each in rule.conclusions:
        labels = output.supported_terms(each) if each.variable == output.name else []
        conclusions += [replace(each, term=label, negated=False) for label in labels] or [each]
    return replace(rule, conclusions=tuple(conclusions))


def _admitted(system: System, output: Output, export: Export) -> Expression:
    """The output's value as a formula is to see it."""
    value, outside = m.Reference(output.name), system.outside(system.chains.by_value[output.name])
    low, high = output.bounds
    places = [term.constant for term in output.terms]
    places += [] if output.default is None else [output.default_number]
    averages = system.inference(output).defuzzifier is Defuzzifier.WEIGHTED_AVERAGE
    averages_inside = averages and all(x is not None and low <= x <= high for x in places)
    if outside is Outside.EXTEND or stays_in_range(system, output) or averages_inside:
        return value
    if outside is Outside.MISSING:
        raise export.cannot(f"`outside = missing` for `{output.name}`", output.span)
    # fuzzylite's `min` and `max` pass over NaN, and the product brings it back.
    clamped = m.Call("min", (m.Call("max", (value, m.Number(low))), m.Number(high)))
    return m.Sum((clamped, m.Binary("*", m.Number(0), value)))


def in_running_order(system: System, export: Export) -> System:
    """The lowered system with whatever is read before what reads it, and otherwise unmoved."""
    chains, outputs, rules = system.chains, system.outputs, system.rules
    if not chains.chained:
        return system
    later = {output.name for output in outputs}
    for output in system.outputs:
        later.remove(output.name)
        read = (each.variable for term in output.terms for each in term.references())
        if source := next((name for name in read if name in later), None):
            message = (
                f"fuzzylite computes outputs in order, so they change places: `{source}` now"
                f" comes before `{output.name}`, which reads it"
            )
            export.notice("order", message, output.span, "take the results by name")
            outputs = chains.stages
    if any(early_reads(rules)):
        places = {stage.name: place for place, stage in enumerate(chains.stages, 1)}

        def last_stage_read(rule: m.Rule) -> int:
            return max((places.get(name, 0) for name in rule.variables), default=0)

        rules = tuple(sorted(rules, key=last_stage_read))
    return replace(system, outputs=outputs, rules=rules)


def cap_sums(system: System, export: Export) -> None:
    """Have the engine pass on the activations of the lowered system as they are passed on here."""
    # In fuzzylite 6 the aggregation of a weighted output serves only to pass activations on.
    for name in level_reads(system.rules, system.chains.by_activation):
        export.options[name].aggregation = Norm.SUM
    for read in sums_above_one(system):
        name = read.variable
        if not system.kind(system.output(name)).weighs:
            what = (
                f"`{name} is {read.term}` under `sum`: fuzzylite passes on a sum above 1 as it is"
            )
            raise export.cannot(what, read.span, "`bounded_sum` passes on the same degree")
        export.options[name].aggregation = Norm.BOUNDED_SUM
