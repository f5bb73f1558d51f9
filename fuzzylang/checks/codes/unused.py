"""Checks on what is declared and never used."""

from collections.abc import Iterator
from itertools import chain

from fuzzylang.checks.analysis import Analysis
from fuzzylang.checks.check import THREE_TERMS, Finding, check, with_rules
from fuzzylang.checks.wording import subject
from fuzzylang.model import Internal

_DECLARING = """
input temp in [0, 40] { partition cold, hot }
%s
if temp is cold then fan is off
if temp is hot then fan is on
"""
_FAN = "output fan { off, on }"
_ALL_USED = _DECLARING % _FAN
_STAGE = """
input temp in [0, 40] { partition cold, hot }
internal need { none, some }
output fan { off, on }
if temp is cold then need is none
if temp is hot then need is some
"""


@check(severity="note", bad=_DECLARING % "output fan { off, on, boost }", good=_ALL_USED)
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
    named = analysis.cells.named | {
        (each.variable, each.term) for each in chain(concluded, headings)
    }
    used = {variable for variable, _ in named} - analysis.voting
    used -= {each.output.name for each in analysis.outputs if each.additive and each.output.nominal}
    for variable in system.variables.values():
        for term in variable.terms if variable.name in used else ():
            if (variable.name, term.name) not in named and term.name != variable.default:
                message = f"no rule names the term `{term.name}` of `{variable.name}`"
                yield Finding((variable, term), message)


@check(
    severity="note",
    bad=_DECLARING % f"input hum in [0, 100] {{ partition dry, humid }}\n{_FAN}",
    good=_ALL_USED,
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


@check(
    severity="warning",
    bad=_DECLARING % f"{_FAN}\noutput window {{ shut, open }}",
    good=_ALL_USED,
)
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
    bad=f"{_STAGE}if temp is cold then fan is off\nif temp is hot then fan is on",
    good=f"{_STAGE}if need is none then fan is off\nif need is some then fan is on",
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
    bad=THREE_TERMS,
    good=with_rules(
        "if temp is cold then fan is off",
        "if temp is (mild or hot) then fan is on",
    ),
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
