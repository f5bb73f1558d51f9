"""Chains for fuzzylite, the only other engine that has them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from graphlib import TopologicalSorter

from fuzzylang import model as m
from fuzzylang.analysis.cells.local import stays_in_range
from fuzzylang.formats.exporting.target import Export
from fuzzylang.formats.rules import early_reads, level_reads, sums_above_one
from fuzzylang.model import Defuzzifier, Expression, Internal, Norm, Output, Outside, Rule, System
from fuzzylang.model.renaming import with_references


def prepared(system: System, export: Export) -> System:
    """The system with no internals, and with formulas that clamp the outputs that they read."""
    _refuse_unreadable(system, export)
    outputs, rules = {output.name: output for output in system.outputs}, system.rules
    for output in system.outputs:
        if not isinstance(output, Internal):
            continue
        message = f"{export.target.name} has no `internal`, so `{output.name}` is one more output"
        export.notice(f"internal {output.name}", message, output.span)
        # What holds for the whole system does not all apply to an internal.
        settings = replace(output.settings, missing=system.inference(output).missing)
        plain = Output(output.name, output.range, output.terms, settings, output.default)
        outputs[output.name] = replace(plain, span=output.span, comments=output.comments)
        if output.nominal and output.name in system.chains.by_activation:
            outputs[output.name] = _with_triangles(outputs[output.name])
            rules = tuple(_with_plain_labels(rule, output) for rule in rules)

    admitted: dict[str, Expression] = {}
    for name, output in system.chains.chained.items():
        if not output.nominal and name in system.chains.by_value:
            with export.collecting(output.span):
                admitted[name] = _admitted(system, output, export)
    if not admitted and len(system.results) == len(outputs):
        return system
    stages = tuple(_reading(output, admitted) for output in outputs.values())
    return replace(system, outputs=stages, rules=rules)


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


def _with_triangles(output: Output) -> Output:
    """For labels of which only the activations count, any shapes will do."""
    terms = (replace(t, definition=m.Triangle(i, i + 1, i + 2)) for i, t in enumerate(output.terms))
    own = replace(output.settings, defuzzifier=Defuzzifier.CENTROID, missing=m.Missing.PROPAGATE)
    bounds = 0, len(output.terms) + 1
    return replace(output, range=bounds, terms=tuple(terms), settings=own, default=None)


def _with_plain_labels(rule: Rule, output: Output) -> Rule:
    conclusions: list[m.Conclusion] = []
    for each in rule.conclusions:
        labels = output.supported_terms(each) if each.variable == output.name else []
        conclusions += [replace(each, term=label, negated=False) for label in labels] or [each]
    return replace(rule, conclusions=tuple(conclusions))


def _admitted(system: System, output: Output, export: Export) -> Expression:
    """The output's value as a formula is to see it."""
    value, outside = m.Reference(output.name), system.outside(system.chains.by_value[output.name])
    if outside is Outside.EXTEND or stays_in_range(system, output) or _averages(system, output):
        return value
    if outside is Outside.MISSING:
        raise export.cannot(f"`outside = missing` for `{output.name}`", output.span)
    low, high = map(m.Number, output.bounds)
    # fuzzylite's `min` and `max` pass over NaN, and the product brings it back.
    clamped = m.Call("min", (m.Call("max", (value, low)), high))
    return m.Sum((clamped, m.Binary("*", m.Number(0), value)))


def _averages(system: System, output: Output) -> bool:
    """Whether it is an average of constants that lie, like its default, within its range."""
    low, high = output.bounds
    values = [t.definition.value for t in output.terms if isinstance(t.definition, m.Number)]
    default = low if output.default_number is None else output.default_number
    return (
        system.inference(output).defuzzifier is Defuzzifier.WEIGHTED_AVERAGE
        and len(values) == len(output.terms)
        and all(low <= value <= high for value in (*values, default))
    )


def _reading(output: Output, admitted: Mapping[str, Expression]) -> Output:
    terms = (
        replace(t, definition=with_references(t.definition, lambda r: admitted.get(r.variable, r)))
        if isinstance(t.definition, Expression)
        else t
        for t in output.terms
    )
    return replace(output, terms=tuple(terms))


def in_running_order(system: System, export: Export) -> System:
    """The lowered system with whatever is read before what reads it, and otherwise unmoved."""
    if not system.chains.chained:
        return system
    outputs = _defuzzifying_order(system, export)
    rules = system.rules
    if any(early_reads(rules)):
        depths: dict[str, int] = {}

        def depth(rule: Rule) -> int:
            return max((depths.get(p.variable, 0) for p in rule.propositions()), default=0)

        for output in system.chains.stages:
            own = (depth(rules[index]) for index, _ in system.conclusions(output))
            depths[output.name] = 1 + max(own, default=0)
        rules = tuple(sorted(rules, key=depth))
    return replace(system, outputs=tuple(outputs), rules=rules)


def _defuzzifying_order(system: System, export: Export) -> Sequence[Output]:
    outputs = {output.name: output for output in system.outputs}
    places = {name: place for place, name in enumerate(outputs)}
    sorter: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(outputs, ()))
    moves = False
    for name, output in outputs.items():
        references = (reference for term in output.terms for reference in term.references())
        for source in (r.variable for r in references if r.variable in outputs):
            sorter.add(name, source)
            if places[source] > places[name]:
                moves = True
                message = (
                    f"fuzzylite computes outputs in order, so they change places: `{source}` now"
                    f" comes before `{name}`, which reads it"
                )
                export.notice("order", message, output.span, "take the results by name")
    return [outputs[name] for name in sorter.static_order()] if moves else system.outputs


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
