"""Checks that run the rules on a table of inputs."""

from collections.abc import Iterator

from fuzzylang.base.text import listing, plural
from fuzzylang.checks.analysis import Analysis
from fuzzylang.checks.check import THREE_TERMS, WITH_GAP, Finding, check, with_rules
from fuzzylang.checks.wording import subject
from fuzzylang.model import Severity


@check(severity="warning", bad=WITH_GAP, good=THREE_TERMS, data="temp\n5\n20\n35")
def uncovered_data(analysis: Analysis) -> Iterator[Finding]:
    """With `--data`: no rule fires for an output at some rows.

    These are the parts of a gap that real inputs reach. The rows are run through the compiled code.
    A row that lacks a value of an input that the output reads is not counted, unless the input has
    a `default`. In a chain, a row counts only at the stage where the value is lost.
    """
    if analysis.data is None:
        return
    from fuzzylang.analysis.reachability import model_of

    unfired = model_of(analysis.system).evaluate(analysis.data).unfired
    for output in (each.output for each in analysis.outputs if each.valued):
        mask = unfired[output.name].ravel()
        if len(rows := mask.nonzero()[0]):
            first = [analysis.row_name(int(row)) for row in rows[:3]]
            hint = f"see {listing(first)} of the data"
            yield Finding(
                (output,),
                Severity.WARNING,
                f"no rule sets `{output.name}` at {len(rows):,} of {plural(len(mask), 'row')}",
                f"{hint}, among others" if len(rows) > len(first) else hint,
            )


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
        yield Finding((rule,), Severity.NOTE, f"{subject(rule)} fires at no row of the data")
