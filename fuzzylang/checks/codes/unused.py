"""Checks on what is declared and never used."""

from collections.abc import Iterator

from fuzzylang.checks.analysis import Analysis
from fuzzylang.checks.check import Finding, check, example, two_terms
from fuzzylang.checks.wording import subject
from fuzzylang.model import Internal

_STAGE = """\
internal need { none, some }
if temp is cold then need is none
if temp is hot then need is some"""


@check(severity="note", bad=two_terms(fan="{ off, on, boost }"), good=two_terms())
def unused_term(analysis: Analysis) -> Iterator[Finding]:
    """No rule names a term.

    A rule may be missing, or another term was named by mistake. A label that is its variable's
    `default` counts as used, and so does a term that heads a row or a column of a table. The terms
    of an unused input or output are not reported one by one. Nor are the labels of an additive
    output and the terms that only such outputs read: where no rule votes, the `always` rule
    answers.
    """
    system = analysis.system
    concluded = (conclusion for rule in system.rules for conclusion in rule.conclusions)
    headings = (heading for table in system.tables for heading in (*table.rows, *table.columns))
    named = analysis.cells.named | {(each.variable, each.term) for each in (*concluded, *headings)}
    used = {variable for variable, _ in named} - analysis.voting
    used -= {each.output.name for each in analysis.outputs if each.additive and each.output.nominal}
    for variable in system.variables.values():
        for term in variable.terms if variable.name in used else ():
            if (variable.name, term.name) not in named and term.name != variable.default:
                message = f"no rule names the term `{term.name}` of `{variable.name}`"
                yield Finding((variable, term), message)


@check(
    severity="note",
    bad=two_terms("input hum in [0, 100] { partition dry, humid }"),
    good=two_terms(),
)
def unused_input(analysis: Analysis) -> Iterator[Finding]:
    """No rule or formula reads an input.

    It changes nothing, though callers in Python and C still have to supply it.
    """
    system = analysis.system
    read = {variable.name for output in system.outputs for variable in system.inputs_of(output)}
    for variable in system.inputs:
        if variable.name not in read:
            message = f"no rule reads the input `{variable.name}`"
            yield Finding((variable,), message, "name it in a rule, or delete it")


@check(severity="warning", bad=two_terms("output window { shut, open }"), good=two_terms())
def unused_output(analysis: Analysis) -> Iterator[Finding]:
    """No rule concludes an output.

    It is NaN, or its `default`, at every input.
    """
    for each in analysis.outputs:
        if not each.rules:
            message = f"no rule concludes the {each.output.role} `{each.output.name}`"
            yield Finding((each.output,), message, "add rules, or delete it")


@check(
    severity="warning",
    bad=two_terms(_STAGE),
    good=two_terms(_STAGE, off="need is none", on="need is some"),
)
def unused_internal(analysis: Analysis) -> Iterator[Finding]:
    """No rule or formula reads an `internal`.

    It is not among the results either, so its rules change nothing.
    """
    system = analysis.system
    for output in system.outputs:
        if isinstance(output, Internal) and output.name not in system.chains.chained:
            message = f"nothing reads the internal `{output.name}`"
            hint = "name it in a condition, make it an `output`, or delete it with its rules"
            yield Finding((output,), message, hint)


@check(
    severity="note",
    bad=example(),
    good=example(off="temp is cold", on="temp is (mild or hot)"),
    data="temp\n5\n12\n18",
)
def unfired_rule(analysis: Analysis) -> Iterator[Finding]:
    """With `--data`: a rule fires at no row.

    The data gives no evidence for or against the rule. It may guard a rare case, or describe one
    that cannot occur.
    """
    if analysis.data is None:
        return
    from fuzzylang.engine import trace_of

    system = analysis.system
    idle = set(range(len(system.rules)))
    trace = trace_of(system, system.outputs, analysis.data)
    for each in analysis.outputs:
        idle -= each.silent
        idle -= {rule for rule, values in trace.activations(each.output) if values.any()}
    for rule in (system.rules[index] for index in sorted(idle)):
        yield Finding((rule,), f"{subject(rule)} fires at no row of the data")
