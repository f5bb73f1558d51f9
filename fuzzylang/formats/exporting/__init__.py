"""Writing for other engines. A system is rewritten, with the same results, into what a format can
say, and a writer spells that."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from fuzzylang import model as m
from fuzzylang.analysis.cells import stays_in_range
from fuzzylang.base import MAX_RULES, Namer, distinct, placed_in
from fuzzylang.files import file_error
from fuzzylang.formats.dialects import BY_VALUE, LEFT_OUT, Dialect, Format, format_of
from fuzzylang.formats.differences import Coverage, EngineOptions, differences
from fuzzylang.formats.exporting import fcl, fis, fll
from fuzzylang.formats.exporting.outputs import OutputRewriter, RulePart
from fuzzylang.formats.exporting.target import Export
from fuzzylang.formats.exporting.terms import TermPool, written_input
from fuzzylang.formats.formulas import coefficients, has_mixed_remainder
from fuzzylang.formats.importing.draft import ImportedSource
from fuzzylang.formats.rules import early_reads, level_reads, strength_hedges, sums_above_one

_WRITERS = {Format.FCL: fcl, Format.FIS: fis, Format.FLL: fll}
_LISTED_NAMES = 6
_NEW_FLL_STEPS = 1000
_NO_SAFE_STATES = "`convert --no-safe-states` removes all"
_LOSSES = {
    "its separate function blocks": r"\bend_function_block\b.*\bend_function_block\b",
    "the parts that are switched off": r"\benabled\s*[:=]\s*(?:false|0)\b",
    "an output's hold on its previous value": (
        r"\block-?(?:previous|valid)\s*[:=]\s*(?:true|1)\b"
        r"|\block\s*:\s*(?:range\s*\|\s*)?(?:previous|valid)\b|\|\s*nc\b"
    ),
}
# For jFuzzyLogic and the standard, an output without a default is written to hold it again.
_NO_CHANGE = r"\bdefault\s*:=\s*nc\b"
_COMMENT_LINE = re.compile(r"^[ \t]*(?:#|%|//).*", re.MULTILINE)


def write(
    system: m.System, kind: Format, dialect: Dialect | None
) -> tuple[m.System, str, tuple[m.Diagnostic, ...]]:
    """The system as the text says it, the text, and what to know about it in its engine."""
    writer, source = _WRITERS[kind], system.source
    target = next(each for each in writer.TARGETS if dialect in (None, each.dialect))
    export = Export(target, source)
    if isinstance(source, ImportedSource) and format_of(source.name) is kind:
        export.origin = source
    if kind is Format.FCL and dialect is None:
        message = "this is fuzzylite's FCL, which jFuzzyLogic cannot read"
        hint = "choose with `--dialect jfuzzylogic`, `iec` or `fuzzylite`"
        export.notice("form", message, hint=hint)
    with placed_in(source):
        lowered = _lower(system, export)
        text = "".join(f"{line}\n" for line in writer.lines(lowered, export))
    return lowered, text, tuple(export.notices.values())


def refuse_losses(system: m.System, original: m.Source) -> None:
    """Stop before an imported file is replaced by less than it holds."""
    text = _COMMENT_LINE.sub("", original.text).lower()
    losses = [loss for loss, pattern in _LOSSES.items() if re.search(pattern, text, re.DOTALL)]
    if original.dialect not in BY_VALUE and re.search(_NO_CHANGE, text):
        losses.append("`DEFAULT := NC`")
    if isinstance(original, ImportedSource):
        if original.named_blocks and not original.keeps_blocks(system):
            losses.append("its separate rule blocks")
        if len(system.results) < len(system.outputs):
            losses.append("its list of outputs, to which each `internal` would be added")
    if losses:
        message = f"writing over this file would lose {losses[0]}"
        raise file_error(original.name, message, "write to another name")


def _lower(system: m.System, export: Export) -> m.System:
    """A system with the same results, of which the target's writer can write every part.

    Each output's settings hold all the operators that its rules need. An input's say `clamp`
    only if the target is to clamp it.
    """
    if system.tests:
        message = f"{export.target.name} has no place for tests, so they stay behind"
        export.notice("tests", message, system.tests[0].span)
        system = replace(system, tests=())
    if export.origin and export.origin.keeps_blocks(system):
        export.blocks = export.origin.blocks
    elif export.origin and export.origin.named_blocks:
        message = "the rules have changed, so the rule blocks are merged and lose their names"
        export.notice("blocks", message, export.origin.named_blocks[0].span)
    _refuse_stand_ins(system, export)
    export.stop_if_refused()
    system = _with_plain_stages(_with_table_comments(system), export)
    for variable in system.variables.values():
        if variable.nominal:
            hint = "give it a range, and a number for each label"
            export.refuse(f"the nominal {variable.role} `{variable.name}`", variable.span, hint)
    export.stop_if_refused()

    pool = TermPool(system)
    outputs: list[m.Output] = []
    parts: list[RulePart] = []
    for output in system.outputs:
        with export.collecting(output.span):
            lowered, its_parts = OutputRewriter(export, pool, system, output).lower()
            outputs.append(lowered)
            parts += its_parts
            if len(parts) > MAX_RULES * len(outputs):
                raise export.cannot(f"these rules in {MAX_RULES:,} or fewer", None)
    output_terms = [term for output in outputs for term in output.terms]
    computed = {name for output in outputs for name in output.formula_variables}
    inputs = [written_input(export, pool, v, v.name in computed) for v in system.inputs]
    export.stop_if_refused()

    for term in (term for variable in (*inputs, *outputs) for term in variable.terms):
        if isinstance(term.definition, m.Arc | m.SemiEllipse):
            message = f"`{term.shape.keyword}` needs fuzzylite 7 or pyfuzzylite 8"
            export.notice("version", message, term.span)
    settings = m.Settings(outside=m.Outside.EXTEND, comments=system.settings.comments)
    # MATLAB counts a Sugeno rule that leaves an output out as setting it to 0.
    sets_all = export.target.dialect is Dialect.MATLAB and all(each.crisp for each in outputs)
    rules = _rules(system, parts, export, across_rules=sets_all and len(outputs) > 1)
    result = system.with_rules(rules, inputs=inputs, outputs=outputs, settings=settings)
    if sets_all:
        result = _with_every_output(result, system, export)
    result = _in_running_order(result, export)
    export.options = _options(result, export)
    for term in output_terms if export.target.format is Format.FLL else ():
        if has_mixed_remainder(term.definition, result):
            message = (
                f"the remainder `%` in `{term.name}` is written as `fmod`, because in"
                " pyfuzzylite 8 `%` has the sign of the divisor"
            )
            export.notice("remainder", message, term.span)
    for found in differences(result, export.target.format, export.target.dialect, export.options):
        export.notice(found.message, found.message, found.span, found.hint)
    # In a `Function`, fuzzylite keeps `x` for itself.
    formulas = (t.definition for t in output_terms if isinstance(t.definition, m.Expression))
    has_function = not all(coefficients(formula, inputs) for formula in formulas)
    result = _spelt(result, export, has_function and export.target.dialect is Dialect.FUZZYLITE)
    spelt_names = (output.name for output in result.outputs)
    export.options = dict(zip(spelt_names, export.options.values(), strict=True))
    return result


def _refuse_stand_ins(system: m.System, export: Export) -> None:
    hint = "remove it, and handle missing inputs in the program that calls the engine"
    for variable in system.inputs:
        if variable.default is not None:
            what = f"the `default` of the input `{variable.name}`"
            export.refuse(what, variable.span, f"{hint}; `convert --no-input-defaults` removes all")
        if variable.missing_term:
            what = f"the term `{variable.missing_term}` for a missing `{variable.name}`"
            export.refuse(what, variable.term(variable.missing_term).span, hint)
    for output in system.outputs:
        if system.inference(output).missing is m.Missing.DEFAULT:
            settings = output.settings if output.settings.missing else system.settings
            what = f"`missing = default` for `{output.name}`"
            export.refuse(what, settings.span or output.span, f"{hint}; {_NO_SAFE_STATES}")
    for score in system.chains.scores.values():
        export.refuse("a score", score.span, "leave out the stage that reads it")


def _options(system: m.System, export: Export) -> dict[str, EngineOptions]:
    """Within a format, the engine keeps the resolution and the aggregation that it was given.

    But in fuzzylite 6 a weighted output's aggregation passes activations on, which must not change.
    """
    target, options = export.target, {}
    stated = export.origin.options if export.origin and target.has_fuzzylite_rules else {}
    new = EngineOptions(_NEW_FLL_STEPS if target.format is Format.FLL else None)
    read = level_reads(system.rules, system.chains.by_activation)
    for output in system.outputs:
        given = stated.get(output.name, new)
        keeps_previous = target.dialect in BY_VALUE and output.default is None
        options[output.name] = EngineOptions(given.steps, keeps_previous)
        if system.kind(output).weighs and output.name not in read:
            options[output.name].aggregation = given.aggregation
    for each in sums_above_one(system):
        if not system.kind(system.output(each.variable)).weighs:
            what = f"`{each.variable} is {each.term}` under `sum`"
            what += ": fuzzylite passes on a sum above 1 as it is"
            raise export.cannot(what, each.span, "`bounded_sum` passes on the same degree")
        options[each.variable].aggregation = m.Norm.BOUNDED_SUM
    return options


def _rules(
    system: m.System, parts: Sequence[RulePart], export: Export, across_rules: bool
) -> Iterator[m.Rule]:
    """The parts that share a condition and a weight together again, each output once in a rule."""
    alike: dict[object, dict[int, list[RulePart]]] = defaultdict(dict)
    counts: Counter[object] = Counter()
    for part in sorted(parts, key=lambda part: part.rule):
        index, antecedent, conclusion, cf = part
        # A hedge in one conclusion would reach the later ones in some versions of fuzzylite, and
        # readers of the standard differ on which of several conclusions a weight belongs to.
        alone = strength_hedges(antecedent) or (cf != 1 and export.target.dialect is Dialect.IEC)
        key = None if across_rules else index, antecedent, cf
        slot = key, None if alone else conclusion.variable
        counts[slot] += 1
        alike[key].setdefault(counts[slot], []).append(part)
    comments = {index: list(rule.comments) for index, rule in enumerate(system.rules)}
    kept, firsts = {part.rule for part in parts}, {part.conclusion: part.rule for part in parts}
    for index, rule in enumerate(system.rules):
        if index not in kept and rule.conclusions[0] in firsts:  # it was joined to another by `or`
            comments[firsts[rule.conclusions[0]]] += rule.comments
    rows = (row for numbered in alike.values() for row in numbered.values())
    for row in sorted(rows, key=lambda row: row[0].rule):
        index, antecedent, _, cf = row[0]
        rule = system.rules[index]
        name = rule.name if index in comments else None  # only a rule's first row gets either
        said = m.Comments(tuple(text for part in row for text in comments.pop(part.rule, ())))
        conclusions = tuple(part.conclusion for part in row)
        yield m.Rule(antecedent, conclusions, cf, name, span=rule.span, comments=said)


def _spelt(system: m.System, export: Export, keeps_x: bool) -> m.System:
    spell = export.target.spell

    def spell_variable(name: str) -> str:
        return "x_" if keeps_x and spell(name) == "x" else spell(name)

    def changed(names: Collection[str], spelling: Callable[[str], str]) -> dict[str, str]:
        pairs = zip(names, distinct(names, spelling, export.target.fold), strict=True)
        return {old: new for old, new in pairs if old != new}

    variables = changed(system.variables, spell_variable)
    terms = {
        (name, old): new
        for name, variable in system.variables.items()
        for old, new in changed(variable.term_index, spell).items()
    }
    pairs = [*variables.items(), *((old, new) for (_, old), new in terms.items())]
    if changes := list(dict.fromkeys(f"`{old}` as `{new}`" for old, new in pairs)):
        more = len(changes) - _LISTED_NAMES
        listed = ", ".join(changes[:_LISTED_NAMES])
        message = f"to suit {export.target.name}, these names are written anew: {listed}"
        export.notice("names", f"{message} and {more:,} more" if more > 0 else message)
    return m.renamed(system, variables, terms)


def _with_every_output(system: m.System, original: m.System, export: Export) -> m.System:
    """With a new term of 0 for each output that a rule leaves out, where that changes nothing."""
    rules, outputs = list(system.rules), list(system.outputs)
    coverage = Coverage(original, unbounded=original.variables)
    for number, output in enumerate(system.outputs):
        lacking = sorted(range(len(rules)) - system.rules_about(output).keys())
        if not lacking:
            continue
        # A 0 adds nothing to a sum, but it fills a gap. In an average it always counts.
        sums = system.inference(output).defuzzifier is m.Defuzzifier.WEIGHTED_SUM
        if not sums or (output.default != 0 and coverage.has_gap(original.outputs[number])):
            what = f"a Sugeno rule that leaves `{output.name}` out: MATLAB counts it as giving 0"
            hint = "write a file for each output, or pass `--dialect octave` or `fuzzylite`"
            raise export.cannot(what, rules[lacking[0]].span, hint)
        zero = m.Term(Namer(output.term_index).unique(LEFT_OUT), m.Number(0), span=output.span)
        outputs[number] = replace(output, terms=(*output.terms, zero))
        for index in lacking:
            conclusions = (*rules[index].conclusions, m.Conclusion(output.name, zero.name))
            rules[index] = replace(rules[index], conclusions=conclusions)
    return replace(system, outputs=tuple(outputs), rules=tuple(rules))


def _with_table_comments(system: m.System) -> m.System:
    """The system with the comments that no rule of a table carries, as those of its empty rows."""
    rules, comments = list(system.rules), list(system.comments)
    for table, indices in system.table_ranges:
        every = [*table.comments, *(text for line in table.line_comments for text in line)]
        left = every[sum(1 for index in indices for _ in rules[index].comments) :]
        if left and indices:
            last = rules[indices[-1]]
            rules[indices[-1]] = replace(last, comments=m.Comments((*last.comments, *left)))
        else:
            comments += left
    if not system.tables:
        return system
    return replace(system, rules=tuple(rules), tables=(), comments=m.Comments(tuple(comments)))


def _with_plain_stages(system: m.System, export: Export) -> m.System:
    """The system with no internals, and with formulas that clamp the outputs that they read."""
    chains, rules = system.chains, system.rules
    if not chains.chained and len(system.results) == len(system.outputs):
        return system
    _refuse_unreadable(system, export)
    admitted: dict[str, m.Expression] = {}
    for name, output in chains.chained.items():
        if not output.nominal and name in chains.by_value:
            with export.collecting(output.span):
                admitted[name] = _admitted(system, output, export)
    outputs = []
    for output in system.outputs:
        # The system's `missing = default` did not apply to an internal, and must not now.
        settings = replace(output.settings, missing=m.Missing.PROPAGATE)
        name, bounds, default = output.name, output.range, output.default
        terms = list(m.rebuilt(output.terms, m.Reference, lambda r: admitted.get(r.variable, r)))
        if isinstance(output, m.Internal):
            message = f"{export.target.name} has no `internal`, so `{name}` is one more output"
            export.notice(f"internal {name}", message, output.span)
        if isinstance(output, m.Internal) and output.nominal and name in chains.by_activation:
            # For labels of which only the activations count, any shapes will do.
            for index, term in enumerate(terms):
                terms[index] = replace(term, definition=m.Triangle(index, index + 1, index + 2))
            bounds, default = (0, len(terms) + 1), None
            settings = replace(settings, defuzzifier=m.Defuzzifier.CENTROID)
            rules = tuple(_with_plain_labels(rule, output) for rule in rules)
        plain = m.Output(name, bounds, tuple(terms), settings, default)
        outputs.append(replace(plain, span=output.span, comments=output.comments))
    return replace(system, outputs=tuple(outputs), rules=rules)


def _refuse_unreadable(system: m.System, export: Export) -> None:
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


def _with_plain_labels(rule: m.Rule, output: m.Output) -> m.Rule:
    conclusions: list[m.Conclusion] = []
    for each in rule.conclusions:
        labels = output.supported_terms(each) if each.variable == output.name else []
        conclusions += [replace(each, term=label, negated=False) for label in labels] or [each]
    return replace(rule, conclusions=tuple(conclusions))


def _admitted(system: m.System, output: m.Output, export: Export) -> m.Expression:
    """The output's value as a formula is to see it."""
    value, outside = m.Reference(output.name), system.outside(system.chains.by_value[output.name])
    low, high = output.bounds
    places = [term.constant for term in output.terms]
    places += [] if output.default is None else [output.default_number]
    averages = system.inference(output).defuzzifier is m.Defuzzifier.WEIGHTED_AVERAGE
    averages_inside = averages and all(x is not None and low <= x <= high for x in places)
    if outside is m.Outside.EXTEND or stays_in_range(system, output) or averages_inside:
        return value
    if outside is m.Outside.MISSING:
        raise export.cannot(f"`outside = missing` for `{output.name}`", output.span)
    # fuzzylite's `min` and `max` pass over NaN, and the product brings it back.
    clamped = m.Call("min", (m.Call("max", (value, m.Number(low))), m.Number(high)))
    return m.Sum((clamped, m.Binary("*", m.Number(0), value)))


def _in_running_order(system: m.System, export: Export) -> m.System:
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
