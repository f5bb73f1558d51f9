"""Gathers what the templates show. Users' text reaches them only through autoescaping."""

from __future__ import annotations

import base64
import hashlib
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, partial
from itertools import groupby
from pathlib import Path, PureWindowsPath
from textwrap import dedent
from typing import TYPE_CHECKING, Any

from jinja2 import Environment

from fuzzylang import __version__, model as m
from fuzzylang.base import plural, printable
from fuzzylang.checks import Config, examine
from fuzzylang.compiler.targets.spelling import templates
from fuzzylang.engine import CrispValue, compile, result_text
from fuzzylang.plots.samples import COLOURS
from fuzzylang.report import charts
from fuzzylang.report.views import case_link, code_and_data
from fuzzylang.syntax import RESERVED, place_of, print_rule, print_term, printer
from fuzzylang.testing import caveat_text, run_tests
from fuzzylang.testing.running import Progress
from fuzzylang.testing.text import detail_lines, summary

if TYPE_CHECKING:
    from fuzzylang.tables import Columns

_LISTED_FINDINGS = 200
_NOTEBOOK_CELLS = 500

_QUOTED = r'"(?:\\.|[^"\\])*"'
_RESERVED = "|".join(sorted(RESERVED - {"is"}))
_KEYWORD = rf"^\w+|(?:cf|weight) [\d.][\de.+-]*|(?:{_RESERVED})(?![^\s()])"
_WORD = re.compile(rf"(?:(?P<keyword>{_KEYWORD})|{_QUOTED}|[^\s()]+|.) ?")
_NAME_OR_LONG_NUMBER = re.compile(_QUOTED + r"|\b(?P<whole>\d+)\.\d{9,}(?:e[-+]?\d+)?")
_COMMENT_OR_INDENT = re.compile(r"(?m)^ *(//.*\n)?")

# In the order in which they run.
_SCRIPTS = """drawing inference state links reasons inputs results cells map_cells rule_map
    field flat solid surface rules page"""


class ReportPage:
    """One page that needs nothing else. The tests are run last, as they can take long.

    `data` has a column for each input and for some outputs, and `held` has values for the
    case that the page opens with. `config` chooses the lint checks. A `live` page follows the
    server that it comes from.
    """

    def __init__(
        self,
        system: m.System,
        data: Columns | None = None,
        held: Mapping[str, CrispValue] | None = None,
        config: Config | None = None,
        live: bool = False,
    ) -> None:
        model, fits = compile(system), []
        if data is None:
            lint = examine(system, config=config)
        else:
            from fuzzylang.report.fits import predictions  # it loads the readers of tables

            lint = examine(system, data.values, config, data.place)
            fits = list(predictions(model, data)) if len(data) else []
        conflicts = any(verdict.has_conflicts for verdict in lint.verdicts)
        allowed = conflicts and all(each.code != "conflict" for each in lint.diagnostics)
        code, views = code_and_data(model, held or {}, lint.verdicts)
        scripts = [*_SCRIPTS.split(), *(["watch"] if live else [])]
        own = _COMMENT_OR_INDENT.sub("", "\n".join(_resource(f"{name}.js") for name in scripts))
        script = f'"use strict";\nconst RULES = {code};\n{own}'
        rule_scores = sorted((each.fires, each.rule) for fit in fits for each in fit.score.rules)
        self._system = system
        self._render = partial(
            _render,
            "report.html.jinja",
            system,
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            views=views | {"allowedConflicts": allowed},
            lint=lint,
            **_findings(system, lint.diagnostics),
            live=live,
            data=data,
            fits=fits,
            fired={rule: fires for fires, rule in rule_scores},
        )

    def html(self, progress: Progress = lambda share, name: None) -> str:
        """`progress` follows the tests."""
        outcomes = run_tests(self._system, progress=progress).outcomes if self._system.tests else ()
        return self._render(outcomes=outcomes)

    def interim_html(self) -> str:
        """It says that the tests are still running."""
        return self._render(outcomes=None)


def system_html(system: m.System) -> str:
    """The terms, tables and first rules, as a fragment with no script and no style sheet."""
    tables, in_tables, room = [], set[int](), _NOTEBOOK_CELLS
    for table, indices in system.table_ranges:
        if (room := room - len(table.rows) * len(table.columns)) >= 0:
            tables.append(table)
            in_tables.update(indices)
    rules = [rule for index, rule in enumerate(system.rules) if index not in in_tables]
    return _render("notebook.html.jinja", system, tables=tables, rules=rules)


def _render(template: str, system: m.System, **context: Any) -> str:
    file = _file_name(system.source.name) if system.source else ""
    context |= {"file": file, "title": system.name or file or "rule base"}
    variables = *system.inputs, *system.chains.stages
    return _environment().get_template(template).render(context, system=system, variables=variables)


def _file_name(path: str) -> str:
    """Without its folder, which may be private: the page is passed around."""
    return PureWindowsPath(path).name


@cache
def _environment() -> Environment:
    environment = templates(__package__).overlay(autoescape=True, finalize=_visible)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals.update(colours=COLOURS, version=__version__, resource=_resource)
    environment.filters.update(
        plural=plural,
        result=result_text,
        value=lambda value: _shortened(printer.print_value(value)),
        term=lambda term: _shortened(print_term(term)),
        given=printer.print_given,
        expectation=printer.print_expectation,
        summary=summary,
        caveat=caveat_text,
        details=lambda judgement: dedent("\n".join(detail_lines(judgement))),
        observed_case=lambda failure, seen: failure.witness | seen.point,
        case_link=case_link,
        shortened=_shortened,
        head=printer.print_table_head,
        place=place_of,
        words=_rule_words,
        written=_written,
        terms_chart=charts.terms_chart,
        file_name=_file_name,
        count="{:,}".format,
    )
    return environment


def _visible(value: object) -> object:
    return "\n".join(map(printable, value.split("\n"))) if type(value) is str else value


def _resource(name: str) -> str:
    return (Path(__file__).parent / "templates" / name).read_text("utf-8")


def _findings(system: m.System, diagnostics: Sequence[m.Diagnostic]) -> dict[str, Any]:
    """The first `findings`, warnings before notes, and what stands at the places that they name.

    `flags` has the numbers of each rule's findings, by code. A conflict belongs to all its rules.
    """
    findings = sorted(diagnostics, key=lambda d: d.severity is m.Severity.NOTE)[:_LISTED_FINDINGS]
    rule_at = {rule.span: index for index, rule in enumerate(system.rules) if rule.span}
    output_at = {rule.span: rule.conclusions[0].variable for rule in system.rules if rule.span}
    variable_at: dict[m.Span, int] = {}
    for number, variable in enumerate([*system.inputs, *system.chains.stages]):
        spans = [part.span for part in (variable, *variable.terms) if part.span]
        variable_at |= dict.fromkeys(spans, number)
        output_at |= dict.fromkeys(spans if isinstance(variable, m.Output) else (), variable.name)
    flags: dict[int, dict[str, int]] = defaultdict(dict)
    for number, finding in enumerate(findings):
        partners = finding.related if finding.code == "conflict" else ()
        for span in rule_at.keys() & [finding.span, *(other.span for other in partners)]:
            flags[rule_at[span]].setdefault(finding.code, number)
    places = {"rule_at": rule_at, "variable_at": variable_at, "output_at": output_at}
    return {"findings": findings, "flags": flags} | places


def _rule_words(rule: m.Rule) -> list[tuple[bool, str]]:
    """A rule's text in runs, each with whether it is made of keywords."""
    runs = groupby(_WORD.finditer(_shortened(print_rule(rule))), lambda word: bool(word["keyword"]))
    return [(keyword, "".join(word[0] for word in run)) for keyword, run in runs]


def _shortened(text: str) -> str:
    """With long fractions, such as imported files have, cut to six digits."""

    def cut(found: re.Match[str]) -> str:
        if found["whole"] is None:
            return found[0]
        return f"{float(found[0]):.{max(6, len(found['whole']) + 3)}g}"

    return _NAME_OR_LONG_NUMBER.sub(cut, text)


def _written(rule: m.Rule, source: m.Source | None) -> str:
    """A rule as its file has it, for the filter; empty if that is how the page shows it."""
    if not (source and rule.span) or rule.cell:
        return ""
    lines = source.lines[rule.span.line - 1 : rule.span.end_line]
    lines[-1] = lines[-1][: rule.span.end_column - 1]
    lines[0] = lines[0][rule.span.column - 1 :]
    text = " ".join(" ".join(line.partition("#")[0] for line in lines).split())
    return "" if text == _shortened(print_rule(rule)) else text
