"""A run of tests written out: as text, as plain data for JSON, and as JUnit XML."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from fuzzylang.base import plural, show
from fuzzylang.base.diagnostics import Paint, printable
from fuzzylang.engine import CrispValue
from fuzzylang.engine.explanation import OutputStatus, json_object
from fuzzylang.engine.wording import as_text, cause_lines, indented, output_line, result_text
from fuzzylang.model import Expectation, Expression, FuzzyError, Interval, System
from fuzzylang.syntax import place_of, print_name, print_point, print_rule
from fuzzylang.syntax.printer import print_expectation, print_value
from fuzzylang.testing import verdicts
from fuzzylang.testing.verdicts import Failure, Judgement, Observation, TestOutcome, TestRun

_RULES_A_POINT = 4
_NO_SAFE_STATE = (
    "it has no safe state, which takes a `default` and `settings { missing = default }`"
)
_FALLBACKS = {OutputStatus.DEFAULT: ", its default,", OutputStatus.SAFE: ", its safe state,"}


def run_text(run: TestRun, everything: bool = False, paint: Paint = lambda text, role: text) -> str:
    """Each test with its verdict and what speaks against it. `everything` adds unfired rules."""
    parts = [printable(_file_name(run.system))]
    for outcome in run.outcomes:
        verdict = paint(f"{outcome.verdict:<8}", "help" if outcome.verdict.passes else "error")
        rests_on = f" ({caveat})" if (caveat := caveat_text(outcome)) else ""
        parts.append(f"  {verdict}  {printable(outcome.scenario.name + rests_on)}")
        for judgement in outcome.judgements:
            lines = _judgement_lines(run.system, judgement, everything)
            parts += (as_text([f"      {line}"]) for line in lines)
    if everything:
        parts.append(as_text(indented(_coverage_lines(run))))
    return "\n".join(parts)


def caveat_text(outcome: TestOutcome) -> str:
    """What the verdict of a test that passes rests on, if anything."""
    allowances: dict[str, float] = {}
    for each in outcome.judgements if outcome.needs_allowance else ():
        name, along = print_value(each.expectation.subject), each.expectation.slope_by
        compared = f"slope({name}, {print_name(along)})" if along else name
        if each.allowance:
            allowances[compared] = max(each.allowance, allowances.get(compared, 0.0))
    parts = ["within the ranges"] if outcome.within_ranges else []
    if allowances:
        amounts = (f"{show(amount)} in {compared}" for compared, amount in allowances.items())
        parts.append(f"with an allowance for rounding of {' and '.join(amounts)}")
    return ", ".join(parts)


def _file_name(system: System) -> str:
    return system.source.name if system.source else system.name or "<system>"


def _judgement_lines(
    system: System, judgement: Judgement, everything: bool = False
) -> Iterator[str]:
    """Nothing, if the expectation passes."""
    expectation = judgement.expectation
    if not judgement.verdict.passes:
        place = f"{_file_name(system)}:{expectation.span.line}: " if expectation.span else ""
        yield f"{place}{summary(judgement)}"
    yield from detail_lines(judgement, everything)


def detail_lines(judgement: Judgement, everything: bool = False) -> Iterator[str]:
    """Where an expectation fails and by which rules, or what is left to prove."""
    claim, most = judgement.expectation, None if everything else _RULES_A_POINT
    if failure := judgement.failure:
        for seen in failure.observations:
            yield f"  {observation_text(claim, failure, seen)}"
            causes = list(cause_lines(seen.output, most))
            if seen.output.status is OutputStatus.MISSING:
                causes.append(_NO_SAFE_STATE)
            for name, stage in reversed(list(seen.earlier.items())):
                causes += [f"from {output_line(name, stage)}", *indented(cause_lines(stage, most))]
            yield from indented(indented(causes))
        if failure.remedy:
            settings = ", ".join(f"{key} = {value}" for key, value in failure.remedy.items())
            yield "  `min` and `max` make an output dip between the cells of a table"
            yield f"  with `settings {{ {settings} }}`, no dip was found"
    if doubt := judgement.doubt:
        if doubt.box:
            sides = (f"{print_name(name)} {_side_text(*side)}" for name, side in doubt.box.items())
            yield f"  least is known at {', '.join(sides)}"
        if doubt.within is not None:
            offer = replace(claim, tolerance=doubt.within)
            yield f"  this can be proved: {print_expectation(offer)}"
        yield "  try a larger --budget, or add `sampled` to do without a proof"


def _side_text(*values: CrispValue) -> str:
    first, last = values[0], values[-1]
    if isinstance(first, str) or first == last:
        return f"= {' or '.join(map(result_text, dict.fromkeys(values)))}"
    return f"in [{result_text(first, last)}, {result_text(last, first)}]"


def observation_text(expectation: Expectation, failure: Failure, seen: Observation) -> str:
    """Such as `y = 3 at x = 1, where 4 * x = 4`."""
    target = expectation.value
    others: list[CrispValue] = [seen.limit, *(each.value for each in failure.observations)]
    if isinstance(target, Interval | float):
        others += [target] if isinstance(target, float) else [target.low, target.high]
    if expectation.symmetry:
        others += [-x for x in others if isinstance(x, float)]

    def result(value: CrispValue) -> str:
        return "has no value" if value is None else f"= {result_text(value, *others)}"

    text = f"{print_value(expectation.subject)} {result(seen.value)}"
    text += "" if expectation.label else _FALLBACKS.get(seen.output.status, "")
    text += f" at {print_point(seen.point)}" if seen.point else ""
    if isinstance(target, Expression):
        text += f", where {print_value(target)} {result(seen.limit)}"
    return text


def summary(judgement: Judgement) -> str:
    expectation, failure = judgement.expectation, judgement.failure
    expected = f"expected {print_expectation(expectation)}"
    if judgement.doubt:
        return f"{expected}; the search showed only that {judgement.doubt.shown}"
    if failure and failure.flat:
        return f"{expected}, but it never {expectation.relation} by more than rounding"
    if not failure or not failure.miss:
        return expected
    verb = verdicts.WRONG_MOVES.get(expectation.relation, "misses")
    return f"{expected}, but it {verb} by {failure.miss:.6g}"


def _coverage_lines(run: TestRun) -> Iterator[str]:
    rules, unfired = run.system.rules, run.unfired()
    if not unfired:
        yield "the tests fired every rule"
        return
    yield f"no test fired {len(unfired):,} of {plural(len(rules), 'rule')}:"
    for index in unfired:
        yield f"  {place_of(run.system, index)}: {print_rule(rules[index])}"


def run_data(run: TestRun) -> list[dict[str, Any]]:
    """An object for each test."""
    return [
        {
            "test": outcome.scenario.name,
            "file": _file_name(run.system),
            "line": outcome.scenario.span and outcome.scenario.span.line,
            "verdict": str(outcome.verdict),
            "caveat": caveat_text(outcome) or None,
            **({"witness": outcome.failures[0].witness} if outcome.failures else {}),
            "expectations": list(map(_judgement_data, outcome.judgements)),
        }
        for outcome in run.outcomes
    ]


def _judgement_data(judgement: Judgement) -> dict[str, Any]:
    expectation = judgement.expectation
    data: dict[str, Any] = {
        "expect": print_expectation(expectation),
        "line": expectation.span and expectation.span.line,
        "verdict": str(judgement.verdict),
    }
    if judgement.verdict.passes:
        data |= {"allowance": judgement.allowance, "within_ranges": judgement.within_ranges}
    if failure := judgement.failure:
        points = [
            {
                "inputs": failure.witness | seen.point,
                "value": seen.value,
                **({"limit": seen.limit} if isinstance(expectation.value, Expression) else {}),
                "rules": [asdict(rule, dict_factory=json_object) for rule in seen.output.rules],
            }
            for seen in failure.observations
        ]
        data |= {"witness": failure.witness, "miss": failure.miss, "points": points}
        if failure.remedy:
            data["remedy"] = {key: str(value) for key, value in failure.remedy.items()}
    if doubt := judgement.doubt:
        box = {name: list(side) for name, side in doubt.box.items()}
        data |= {"shown": doubt.shown, "box": box, "within": doubt.within}
    return data


def junit_xml(
    runs: Iterable[TestRun], errors: Mapping[str, FuzzyError], everything: bool = False
) -> str:
    """A suite for each file. One of the `errors`, by file, is a suite that could not be read."""
    root = Element("testsuites", name="fuzzylang")
    for run in runs:
        file = printable(_file_name(run.system))
        suite = SubElement(root, "testsuite", name=file)
        for outcome in run.outcomes:
            name, seconds = printable(outcome.scenario.name), f"{outcome.seconds:.3f}"
            case = SubElement(suite, "testcase", name=name, classname=file, file=file, time=seconds)
            if span := outcome.scenario.span:
                case.set("line", str(span.line))
            verdict = str(outcome.verdict)
            properties = SubElement(case, "properties")
            SubElement(properties, "property", name="verdict", value=verdict)
            if caveat := printable(caveat_text(outcome)):
                SubElement(properties, "property", name="caveat", value=caveat)
                SubElement(case, "system-out").text = f"{verdict} {caveat}"
            if not outcome.verdict.passes:
                worst = next(x for x in outcome.judgements if x.verdict is outcome.verdict)
                message = printable(summary(worst))
                SubElement(case, "failure", message=message, type=verdict).text = as_text(
                    line for x in outcome.judgements for line in _judgement_lines(run.system, x)
                )
        if everything:
            SubElement(suite, "system-out").text = as_text(_coverage_lines(run))
    for path, error in errors.items():
        file = printable(path)
        suite = SubElement(root, "testsuite", name=file)
        case = SubElement(suite, "testcase", name="reading the file", classname=file, time="0")
        message = printable(error.diagnostics[0].message)
        SubElement(case, "error", message=message).text = as_text(str(error).split("\n"))
    for element in root, *root:
        for key, tag in ("tests", "testcase"), ("failures", "failure"), ("errors", "error"):
            element.set(key, str(len(list(element.iter(tag)))))
        element.set("time", f"{sum(float(c.attrib['time']) for c in element.iter('testcase')):.3f}")
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n'
