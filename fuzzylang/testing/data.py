"""Runs of tests for other programs: plain data for JSON, and JUnit XML for CI servers."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from fuzzylang.base.diagnostics import printable
from fuzzylang.engine.explanation import json_object
from fuzzylang.engine.wording import as_text
from fuzzylang.model import Expression, FuzzyError
from fuzzylang.syntax.printer import print_expectation
from fuzzylang.testing import text
from fuzzylang.testing.verdicts import Judgement, TestRun


def run_data(run: TestRun) -> list[dict[str, Any]]:
    """An object for each test."""
    return [
        {
            "test": outcome.scenario.name,
            "file": text.file_name(run.system),
            "line": outcome.scenario.span and outcome.scenario.span.line,
            "verdict": str(outcome.verdict),
            "caveat": text.caveat_text(outcome) or None,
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
        file = printable(text.file_name(run.system))
        suite = SubElement(root, "testsuite", name=file)
        for outcome in run.outcomes:
            name, seconds = printable(outcome.scenario.name), f"{outcome.seconds:.3f}"
            case = SubElement(suite, "testcase", name=name, classname=file, file=file, time=seconds)
            if span := outcome.scenario.span:
                case.set("line", str(span.line))
            verdict = str(outcome.verdict)
            properties = SubElement(case, "properties")
            SubElement(properties, "property", name="verdict", value=verdict)
            if caveat := printable(text.caveat_text(outcome)):
                SubElement(properties, "property", name="caveat", value=caveat)
                SubElement(case, "system-out").text = f"{verdict} {caveat}"
            if not outcome.verdict.passes:
                worst = next(x for x in outcome.judgements if x.verdict is outcome.verdict)
                message = printable(text.summary(worst))
                SubElement(case, "failure", message=message, type=verdict).text = as_text(
                    line for x in outcome.judgements for line in text.judgement_lines(run.system, x)
                )
        if everything:
            SubElement(suite, "system-out").text = as_text(text.coverage_lines(run))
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
