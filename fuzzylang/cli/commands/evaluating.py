"""The commands that run the rules on cases: `run`, `explain`, `score` and `report`."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fuzzylang.base import plural, printable
from fuzzylang.base.progress import progress
from fuzzylang.cli import common, destinations, options
from fuzzylang.cli.data import parse_assignments, read_answers, read_data
from fuzzylang.cli.options import argument, choice, destination, flag, option, whole
from fuzzylang.files import STANDARD_STREAM, check_suffix, file_error, kept_file, write_text
from fuzzylang.model import FuzzyError, System
from fuzzylang.syntax import print_rule

if TYPE_CHECKING:
    from fuzzylang.learn import OutputScore

_GENERATOR = b'<meta name="generator" content="fuzzylang'


@options.as_command(dialect=options.DIALECT, **options.TABLE)
def command_run(
    file: str = argument(),
    data: str | None = argument(required=False),
    assignments: tuple[str, ...] = options.SET,
    output: str = destination(
        "Write to this .csv, .tsv, .parquet or .xlsx file instead of standard output."
    ),
    force: bool = flag("Replace a workbook even if it has other sheets."),
    keep_formulas: bool = flag(
        "In CSV, put no apostrophe before text that a spreadsheet would take for a formula."
    ),
    scores: bool = flag(
        "Add a column OUTPUT.TERM with each label's score, or each numeric term's level."
    ),
    explain: bool = flag(
        "Add the columns OUTPUT.rule, OUTPUT.strength and OUTPUT.status, with each row's reason."
    ),
    engine: str = choice(
        ["numpy", "native"],
        "`native` builds the rules as C, which pays for large tables and for curved outputs.",
        default="numpy",
        show_default=True,
    ),
) -> None:
    """Run the rules of FILE over a table, or over one row.

    DATA is a CSV, TSV, Parquet, xlsx, KEEL or ARFF file of any size, or - for standard input.
    Its columns are matched to the inputs by name, and come out unchanged with one more column
    for each output. Standard error says how many rows were out of range, had a missing input,
    fired no rule or gave a result beyond an output's range. An input that no rule reads needs no
    value.

    Without DATA, --set gives the one row. With DATA, it gives a constant for an input that the
    table lacks.

    \b
    Examples:
      fuzzylang run fan.fz rooms.csv -o speeds.csv
      fuzzylang run fan.fz rooms.csv -o reasons.csv --explain
      fuzzylang run fan.fz --set temperature=31 --set season=summer
    """
    from fuzzylang import tables
    from fuzzylang.cli.running import TableRun
    from fuzzylang.engine import compile
    from fuzzylang.tables.columns import stand_in

    destinations.refuse_to_overwrite(output, file, data)
    tables.check_destination(output, force)
    system = common.load_system(file)
    unread = tables.unread_inputs(system, results_only=True)
    needed = [variable.name for variable in system.inputs if variable.name not in unread]
    if data is None and needed and not assignments:
        names = ", ".join(needed)
        raise click.UsageError(f"Give a table, or --set NAME=VALUE for each input: {names}.")
    constants = parse_assignments(assignments, system.inputs, data is None, unread)
    run = TableRun(compile(system, engine), constants, scores, explain)
    if data is None:
        stand_ins = {name: stand_in(system.variables[name], 1) for name in unread}
        tables.write_table(output, run.new_columns(stand_ins, 1), keep_formulas)
    else:
        run.extend(data, output, keep_formulas)
    if data is not None or any(run.counts.values()):
        click.echo(run.summary(), err=True)


@options.as_command(**options.RULE_FILE)
def command_explain(
    file: str = argument(),
    assignments: tuple[str, ...] = options.SET,
    style: str = options.print_format("explanation"),
    everything: bool = flag("In text, show every rule that fires.", "--all"),
) -> None:
    """Show why the rules of FILE give their answer for one input.

    It lists each term's membership, and each rule that fires with its strength and the condition
    that limits it. If no rule fires, it shows the nearest ones and what held them back. A chain
    is shown stage by stage.

    \b
    Examples:
      fuzzylang explain fan.fz --set temperature=31 --set humidity=70
      fuzzylang explain fan.fz --set temperature=31 --set humidity=70 --format json
    """
    from fuzzylang.engine import compile
    from fuzzylang.engine.wording import LISTED_RULES, explanation_text

    system = common.load_system(file)
    explanation = compile(system).explanation(parse_assignments(assignments, system.inputs))
    if style == "json":
        click.echo(json.dumps(explanation.as_json(), indent=2, allow_nan=False))
    else:
        click.echo(explanation_text(explanation, None if everything else LISTED_RULES))


@options.as_command(dialect=options.DIALECT, **options.TABLE)
def command_score(
    file: str = argument(),
    data: str = argument(),
    target: str | None = options.TARGET,
    style: str = options.print_format("scores"),
) -> None:
    """Measure the rules of FILE against the right answers in DATA.

    Every output that has a column is scored, beside always answering with the mean or the
    commonest class. Probabilities get their log loss, AUC and calibration error.
    For each rule, `fires` counts the rows that activate it,
    `support` those in which it is the strongest, and `error` is its share of the
    error, with each row's error divided among the rules by their activations.

    \b
    Example:
      fuzzylang score power.fz last-month.csv
    """
    from fuzzylang.learn import score

    system = common.load_system(file)
    answers = read_answers(system, data, target)
    scores = score(system, answers.values, answers.weights)
    if not any(result.error for result in scores):
        raise file_error(data, "no row has both a right answer and a result to compare it with")
    common.report(each for result in scores if result.error for each in result.error.warnings)
    if style == "json":
        click.echo(json.dumps([_score_json(system, result) for result in scores], indent=2))
    else:
        click.echo("\n\n".join("\n".join(map(printable, _score_text(system, r))) for r in scores))


def _score_text(system: System, result: OutputScore) -> Iterator[str]:
    if result.error is None:
        yield f"{result.output.name}: no row could be scored"
    else:
        yield f"{result.output.name} on {plural(result.error.rows, 'row')}: {result.error}"
        yield from (f"  {line}" for line in result.error.details)
    scored = f"scored at the default, with {result.unfired_share:.1%} of the error"
    fate = "not scored" if result.output.default is None else scored
    earlier = result.earlier_unfired
    counts = {
        "not scored: an input or the answer is missing": result.incomplete,
        "scored with a default in place of a missing input": result.defaulted,
        "with an input out of range": result.out_of_range,
        f"got no value from the rules: {fate}": result.unfired,
        "fired only `always` rules": result.unconditional,
        **{f"got no value from the earlier stage {name}": n for name, n in earlier.items()},
        "not scored: an earlier stage gave no value": result.stalled,
    }
    yield from (f"{plural(count, 'row')} {kind}" for kind, count in counts.items() if count)
    yield ""
    yield f"{'line':>5} {'fires':>9} {'support':>9} {'error':>7}  rule"
    for row in result.rules:
        rule = system.rules[row.rule]
        figures = f"{rule.span.line if rule.span else '':>5} {row.fires:>9,} {row.support:>9,}"
        cell = f"  # cell ({rule.cell.row}, {rule.cell.column})" if rule.cell else ""
        yield f"{figures} {row.error_share:>7.1%}  {print_rule(rule)}{cell}"


def _score_json(system: System, result: OutputScore) -> dict[str, Any]:
    error, rules = result.error, ((system.rules[row.rule], row) for row in result.rules)
    figures: dict[str, Any] = {"rows": error.rows if error else 0}
    if error:
        figures |= {name: x if math.isfinite(x) else None for name, x in error.figures.items()}
    if error and result.output.nominal:
        figures |= {"recall": error.recalls, "never_predicted": error.never_predicted}
    return {
        "output": result.output.name,
        **figures,
        "incomplete": result.incomplete,
        "defaulted": result.defaulted,
        "out_of_range": result.out_of_range,
        "unfired": result.unfired,
        "unfired_error_share": result.unfired_share,
        "earlier_unfired": result.earlier_unfired,
        "only_always": result.unconditional,
        "stalled": result.stalled,
        "rules": [
            {
                "line": rule.span.line if rule.span else None,
                "rule": print_rule(rule),
                **({"cell": rule.cell._asdict()} if rule.cell else {}),
                "fires": row.fires,
                "support": row.support,
                "error_share": row.error_share,
            }
            for rule, row in rules
        ],
    }


@options.as_command(dialect=options.DIALECT, **options.TABLE)
def command_report(
    file: str = argument(),
    output: str | None = destination(
        "Where the page goes; - is standard output.", "OUT.html", None
    ),
    watch: bool = flag("Serve the page, and redraw it whenever FILE is saved."),
    port: int | None = whole("The port for --watch, in place of a free one.", 1, 65535),
    data: str | None = option("DATA", "Also compare the outputs with a table's own."),
    force: bool = flag("Replace a page even if fuzzylang did not write it."),
    assignments: tuple[str, ...] = options.SET,
) -> None:
    """Write one HTML page about a rule file, which works offline.

    It runs the rules on any case that the reader puts to it, and shows why they give their
    results. It also has the rule map and control surface of any two inputs, the terms, the lint
    findings and the tests' verdicts. --set gives the case that it opens with.

    With --watch it prints an address on 127.0.0.1 to open in a browser, and runs until Ctrl-C.

    \b
    Examples:
      fuzzylang report fan.fz -o fan.html
      fuzzylang report fan.fz -o fan.html --data measured.csv --set season=winter
      fuzzylang report fan.fz --watch
    """
    from fuzzylang.checks import load_config
    from fuzzylang.report.pages import ReportPage

    if watch == (output is not None):
        raise click.UsageError("Give either -o OUT.html or --watch.")
    if port and not watch:
        raise click.UsageError("--port is for --watch.")

    def read() -> ReportPage:
        system, held = common.load_system(file), {}
        try:
            held = parse_assignments(assignments, system.inputs, complete=False)
        except FuzzyError as error:
            if not watch:
                raise
            common.report(error.diagnostics)  # renaming an input must not stop the page
        columns = None if data is None else read_data(system, data, system.outputs)
        if columns is not None and not any(y.name in columns.values for y in system.outputs):
            names = ", ".join(f"`{y.name}`" for y in system.outputs)
            hint = f"to compare predicted with actual, name a column like an output: {names}"
            common.note("no-actual", "the table has no column of actual values", hint)
        return ReportPage(system, columns, held, load_config(file), watch)

    def page_or_error() -> ReportPage | FuzzyError:
        try:
            return read()
        except (FuzzyError, OSError) as error:
            return common.reported(error)

    if output is None:
        from fuzzylang.report import watching

        paths = [file] if data is None else [file, data]
        for path in paths:
            if path == STANDARD_STREAM or not Path(path).is_file():
                raise file_error(path, "there is no such file to watch")
        watching.watch(
            paths, port or 0, page_or_error, lambda url: click.echo(f"{url} (Ctrl-C stops it)")
        )
    destinations.refuse_to_overwrite(output, file, data)
    check_suffix(output, "a web page", [".html", ".htm"])
    existing = destinations.content_of(output)
    if existing.strip() and _GENERATOR not in existing and not force:
        raise kept_file(output, "fuzzylang did not write this page, so it is not replaced")
    page = read()
    with progress("Searching") as advance:
        html = page.html(advance)
    write_text(output, html)
