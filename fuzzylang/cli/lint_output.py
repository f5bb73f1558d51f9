"""The findings of `lint` as text, JSON, SARIF and GitHub annotations."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from inspect import cleandoc
from itertools import groupby
from pathlib import Path
from textwrap import shorten
from typing import Any
from urllib.parse import quote

from fuzzylang import __version__
from fuzzylang.base import plural
from fuzzylang.base.diagnostics import printable, render
from fuzzylang.checks import CHECKS
from fuzzylang.cli.common import paint
from fuzzylang.model import Diagnostic, Fix, Related, Severity, Span

SHOWN_FINDINGS = 10
_SHOWN_RELATED = 3
_DELETING = "never-fires", "duplicate", "subsumed"
_ERROR_HELP = (
    "The file is not a valid rule base, so no check has run on it. Correct the error that the"
    " message names, and lint the file again."
)
_SARIF_DESCRIPTION_CHARACTERS = 1024  # the most that GitHub takes
_SARIF_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)


def as_text(findings: Sequence[Diagnostic], verdicts: Sequence[str], everything: bool) -> str:
    """Unless `everything` is wanted, a file shows a few findings of a code and counts the rest."""
    blocks: list[str] = []
    for _, of_file in groupby(findings, lambda finding: finding.file):
        found = list(of_file)
        blocks += [render(finding, paint) for finding in found] if everything else _abridged(found)
    tally = Counter(finding.severity for finding in findings)
    counts = [plural(tally[severity], severity) for severity in Severity if tally[severity]]
    summary = ", ".join(counts) or "no findings"
    if fixable := sum(bool(f.fixes) and f.code in _DELETING for f in findings):
        summary += f"; `--fix` deletes {plural(fixable, 'rule')}"
    return "\n\n".join([*blocks, "\n".join([summary, *map(printable, verdicts)])])


def _abridged(findings: Sequence[Diagnostic]) -> Iterator[str]:
    seen: Counter[tuple[Severity, str]] = Counter()
    for finding in findings:
        seen[finding.severity, finding.code] += 1
        if seen[finding.severity, finding.code] > SHOWN_FINDINGS:
            continue
        related = finding.related
        if len(related) > _SHOWN_RELATED + 1:
            rest = Related(f"and {len(related) - _SHOWN_RELATED:,} more", None)
            related = (*related[:_SHOWN_RELATED], rest)
        yield render(replace(finding, related=related), paint)
    left_out = [
        f"{printable(findings[0].file or '')}: {number - SHOWN_FINDINGS:,} more of"
        f" {paint(f'{severity}[{code}]', severity)}; `--all` shows them"
        for (severity, code), number in seen.items()
        if number > SHOWN_FINDINGS
    ]
    if left_out:
        yield "\n".join(left_out)


def as_json(findings: Sequence[Diagnostic]) -> str:
    """One array, with a finding on each line."""
    lines = ",\n".join(json.dumps(_json_finding(finding)) for finding in findings)
    return f"[\n{lines}\n]" if findings else "[]"


def _json_finding(finding: Diagnostic) -> dict[str, Any]:
    result = {
        "code": finding.code,
        "severity": finding.severity,
        "message": finding.message,
        "file": finding.file,
        **_json_place(finding.span),
        "hint": finding.hint,
        "related": [{**_json_place(r.span), "message": r.message} for r in finding.related],
        "fixes": [
            {"title": fix.title, "edits": [{**e.span._asdict(), "text": e.text} for e in fix.edits]}
            for fix in finding.fixes
        ],
    }
    return result if finding.witness is None else {**result, "witness": dict(finding.witness)}


def _json_place(span: Span | None) -> dict[str, int | None]:
    return span._asdict() if span else dict.fromkeys(Span._fields)


def as_sarif(findings: Sequence[Diagnostic]) -> str:
    codes = list(dict.fromkeys([*CHECKS, *(finding.code for finding in findings)]))
    driver = {"name": "fuzzylang", "version": __version__, "rules": list(map(_sarif_rule, codes))}
    run = {
        "tool": {"driver": driver},
        "columnKind": "unicodeCodePoints",
        "results": [_sarif_result(finding, codes.index(finding.code)) for finding in findings],
    }
    return json.dumps({"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]})


def _sarif_rule(code: str) -> dict[str, Any]:
    """GitHub requires both descriptions and `help.text` of every rule."""
    if check := CHECKS.get(code):
        summary, reason, manual = check.summary, cleandoc(check.reason), check.explanation()
    else:
        summary, reason, manual = "The file has an error.", _ERROR_HELP, _ERROR_HELP
    return {
        "id": code,
        "shortDescription": {"text": summary},
        "fullDescription": {"text": shorten(reason, _SARIF_DESCRIPTION_CHARACTERS)},
        "help": {"text": reason, "markdown": manual},
    }


def _sarif_result(finding: Diagnostic, rule: int) -> dict[str, Any]:
    path = Path(finding.file or "")
    artifact = {"uri": path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))}

    def location(span: Span | None) -> dict[str, Any]:
        region = {"region": _sarif_region(span)} if span else {}
        return {"physicalLocation": {"artifactLocation": artifact, **region}}

    def change(fix: Fix) -> dict[str, Any]:
        replacements = [
            {"deletedRegion": _sarif_region(edit.span), "insertedContent": {"text": edit.text}}
            for edit in fix.edits
        ]
        changes = [{"artifactLocation": artifact, "replacements": replacements}]
        return {"description": _sarif_message(fix.title), "artifactChanges": changes}

    result: dict[str, Any] = {
        "ruleId": finding.code,
        "ruleIndex": rule,
        "level": finding.severity,
        "message": _sarif_message(_with_hint(finding)),
        # GitHub requires a region, even of a finding about the whole file.
        "locations": [location(finding.span or Span(1, 1, 1, 1))],
        "relatedLocations": [
            {"id": number, "message": _sarif_message(other.message), **location(other.span)}
            for number, other in enumerate(finding.related)
        ],
        "fixes": list(map(change, finding.fixes)),
        "properties": finding.witness and {"witness": dict(finding.witness)},
    }
    return {key: value for key, value in result.items() if value or value == 0}


def _sarif_message(text: str) -> dict[str, str]:
    # A name such as "[a](b)" would be a link, and one such as "{0}" a place for an argument.
    return {"text": text.replace("](", "\\](").replace("{", "{{").replace("}", "}}")}


def _sarif_region(span: Span) -> dict[str, int]:
    return dict(zip(("startLine", "startColumn", "endLine", "endColumn"), span, strict=True))


def as_github(findings: Sequence[Diagnostic]) -> str:
    return "\n".join(map(_annotation, findings))


def _annotation(finding: Diagnostic) -> str:
    properties: dict[str, object] = {"file": finding.file}
    if span := finding.span:
        properties |= {"line": span.line, "col": span.column}
        if span.end_line == span.line:
            properties["endColumn"] = span.end_column
    properties["title"] = f"fuzzylang ({finding.code})"
    listed = ",".join(
        f"{key}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
    )
    level = "notice" if finding.severity is Severity.NOTE else finding.severity
    return f"::{level} {listed}::{_escaped(_with_hint(finding))}"


def _escaped(text: str) -> str:
    return "%0A".join(printable(line).replace("%", "%25") for line in text.split("\n"))


def _with_hint(finding: Diagnostic) -> str:
    return f"{finding.message}\n{finding.hint}".rstrip("\n")


FOR_PROGRAMS = {"json": as_json, "sarif": as_sarif, "github": as_github}
