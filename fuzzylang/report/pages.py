"""Gathers what the templates show. Users' text reaches them only through autoescaping."""

from __future__ import annotations

import base64
import hashlib
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib.resources import files
from itertools import groupby
from pathlib import PureWindowsPath
from textwrap import dedent
from typing import TYPE_CHECKING, Any

from jinja2 import Environment

from fuzzylang import __version__, model as m
from fuzzylang.base.diagnostics import printable
from fuzzylang.base.text import plural
from fuzzylang.checks import Config, examine
from fuzzylang.compiler.targets.javascript import generate_for_page
from fuzzylang.compiler.targets.spelling import templates
from fuzzylang.engine import compile
from fuzzylang.engine.wording import CrispValue, place_of, result_text
from fuzzylang.plots.samples import COLOURS
from fuzzylang.report import charts
from fuzzylang.report.reasons import conditions_within
from fuzzylang.report.views import case_link, view_data
from fuzzylang.syntax import print_rule, print_term, printer
from fuzzylang.syntax.names import RESERVED
from fuzzylang.testing import caveat_text, run_tests
from fuzzylang.testing.running import Progress
from fuzzylang.testing.text import detail_lines, summary

if TYPE_CHECKING:
    from fuzzylang.tables import Columns

_LISTED_RULES = 5_000
_LISTED_FINDINGS = 200
_NOTEBOOK_RULES = 30
_NOTEBOOK_CELLS = 500
_NOTEBOOK_VARIABLES = 24

_QUOTED = r'"(?:\\.|[^"\\])*"'
_RESERVED = "|".join(sorted(RESERVED - {"is"}))
_KEYWORD = rf"^\w+|(?:cf|weight) [\d.][\de.+-]*|(?:{_RESERVED})(?![^\s()])"
_WORD = re.compile(rf"(?:(?P<keyword>{_KEYWORD})|{_QUOTED}|[^\s()]+|.) ?")
_NAME_OR_LONG_NUMBER = re.compile(_QUOTED + r"|\b(?P<whole>\d+)\.\d{9,}(?:e[-+]?\d+)?")
_COMMENT_OR_INDENT = re.compile(r"(?m)^ *(//.*\n)?")

# In the order in which they run.
_SCRIPTS = """drawing state links inference reasons inputs results cells map_cells rule_map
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
        findings = _linked(system, lint.diagnostics)
        flags = defaultdict(list)
        for finding in findings:
            for rule in finding.flagged:
                flags[rule].append(finding)
        fired: dict[int, int] = {}
        for each in (each for fit in fits for each in fit.score.rules):
            fired[each.rule] = max(each.fires, fired.get(each.rule, 0))
        conflicts = any(verdict.has_conflicts for verdict in lint.verdicts)
        allowed = conflicts and all(each.code != "conflict" for each in lint.diagnostics)
        notes = sum(each.severity is m.Severity.NOTE for each in lint.diagnostics)
        traced = {output.name: conditions_within(system, output) for output in system.outputs}
        rules = f"const RULES = {generate_for_page(system, traced).rstrip()};"
        scripts = [*_SCRIPTS.split(), *(["watch"] if live else [])]
        own = _COMMENT_OR_INDENT.sub("", "\n".join(_resource(f"{name}.js") for name in scripts))
        script = "\n".join(['"use strict";', rules, own])
        self._system = system
        self._render = partial(
            _render,
            "report.html.jinja",
            system,
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            views=view_data(model, held or {}, lint.verdicts) | {"allowedConflicts": allowed},
            verdicts=lint.verdicts,
            warnings=len(lint.diagnostics) - notes,
            notes=notes,
            findings=findings,
            flags=flags,
            live=live,
            listed_rules=_LISTED_RULES,
            data=data,
            data_name=data is not None and PureWindowsPath(data.file).name,
            fits=fits,
            fired=fired,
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
    tables, room = [], _NOTEBOOK_CELLS
    in_tables: set[int] = set()
    for table, indices in system.table_ranges:
        if (room := room - len(table.rows) * len(table.columns)) >= 0:
            tables.append(table)
            in_tables.update(indices)
    return _render(
        "notebook.html.jinja",
        system,
        tables=tables,
        rules=[rule for index, rule in enumerate(system.rules) if index not in in_tables],
        listed_rules=_NOTEBOOK_RULES,
        listed_variables=_NOTEBOOK_VARIABLES,
    )


def _render(template: str, system: m.System, **context: Any) -> str:
    # Only the file's own name: the page is passed around, and the folder may be private.
    file = PureWindowsPath(system.source.name).name if system.source else ""
    title = system.name or file or "rule base"
    page = _environment().get_template(template)
    return page.render(
        system=system, variables=_variables(system), file=file, title=title, **context
    )


def _variables(system: m.System) -> tuple[m.Variable, ...]:
    return *system.inputs, *system.chains.stages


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
        calibration_chart=charts.calibration_chart,
        count="{:,}".format,
    )
    return environment


def _visible(value: object) -> object:
    return "\n".join(map(printable, value.split("\n"))) if type(value) is str else value


def _resource(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text("utf-8")


@dataclass(frozen=True)
class LinkedFinding:
    """`rule` and `variable` are positions of what it is about; `related` pairs a rule with each
    mention. `case` is a link to its witness."""

    number: int
    diagnostic: m.Diagnostic
    rule: int | None
    variable: int | None
    related: list[tuple[int | None, str]]
    case: str | None

    @property
    def flagged(self) -> list[int]:
        """The rules that show it. A conflict belongs to all of its rules."""
        partners = [rule for rule, _ in self.related if self.diagnostic.code == "conflict"]
        return [rule for rule in dict.fromkeys([self.rule, *partners]) if rule is not None]


def _linked(system: m.System, diagnostics: Sequence[m.Diagnostic]) -> list[LinkedFinding]:
    """The first findings, warnings before notes."""
    variables = _variables(system)
    rules: dict[m.Span | None, int] = {r.span: i for i, r in enumerate(system.rules) if r.span}
    owners: dict[m.Span | None, int] = {
        part.span: number
        for number, variable in enumerate(variables)
        for part in (variable, *variable.terms)
        if part.span
    }

    def output_at(span: m.Span | None) -> str | None:
        if span in rules:
            return system.rules[rules[span]].conclusions[0].variable
        owner = variables[owners[span]] if span in owners else None
        return owner.name if isinstance(owner, m.Output) else None

    ordered = sorted(diagnostics, key=lambda diagnostic: diagnostic.severity is m.Severity.NOTE)
    return [
        LinkedFinding(
            number,
            each,
            rules.get(each.span),
            owners.get(each.span),
            [(rules.get(other.span), other.message) for other in each.related],
            case_link(each.witness, output_at(each.span)) if each.witness else None,
        )
        for number, each in enumerate(ordered[:_LISTED_FINDINGS])
    ]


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
