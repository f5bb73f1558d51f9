"""`fuzzylang lint`"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import click

from fuzzylang.base.text import plural
from fuzzylang.cli import common, options
from fuzzylang.cli.data import read_data
from fuzzylang.cli.options import flag, option, repeated
from fuzzylang.files import STANDARD_STREAM, file_error, read_source, write_source, write_text
from fuzzylang.formats import editable
from fuzzylang.model import Diagnostic, FuzzyError, Severity, System

if TYPE_CHECKING:
    from fuzzylang.checks import Config, Report
    from fuzzylang.tables import Columns


def _codes(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[str]:
    from fuzzylang.checks.config import known_codes

    codes = [code for value in values for code in value.lower().replace(",", " ").split()]
    known_codes(codes)
    return codes


def _explain(context: click.Context, parameter: click.Parameter, code: str | None) -> None:
    if code is not None:
        from fuzzylang.checks import CHECKS

        codes = _codes(context, parameter, (code,)) or list(CHECKS)
        click.echo("\n".join(CHECKS[each].explanation() for each in codes), nl=False)
        context.exit()


@options.as_command(
    explain=option(
        "CODE", "Describe a check, with examples, and stop.", callback=_explain, is_eager=True
    ),
    force_exclude=options.FORCE_EXCLUDE,
    dialect=options.DIALECT,
    **options.TABLE,
)
def command(
    paths: tuple[str, ...] = options.PATHS,
    data: str | None = option("DATA", "Also check the rules against the rows of a table."),
    fix: bool = flag("Delete the rules that provably change no output."),
    strict: bool = flag("Let notes give exit status 1 too."),
    select: Sequence[str] = repeated("CODE,...", "Run only these checks.", callback=_codes),
    ignore: Sequence[str] = repeated("CODE,...", "Skip these checks.", callback=_codes),
    style: str = options.print_format("findings", "sarif", "github"),
    everything: bool = flag("In text, show every finding in full.", "--all"),
    budget: float | None = option("FACTOR", "Search this many times as long.", type=float),
) -> None:
    """Find conflicts, gaps and redundancy in rule files, or prove that there are none.

    A PATH is a .fz, .fcl, .fis or .fll file, a folder of them, or - for .fz on standard input.
    Errors and warnings give exit status 1. Settings are read from [tool.fuzzylang] in the nearest
    pyproject.toml.

    \b
    Examples:
      fuzzylang lint fan.fz
      fuzzylang lint rules/ --ignore mergeable --format sarif > lint.sarif
      fuzzylang lint fan.fz --data readings.csv
      fuzzylang lint --explain gap
    """
    from fuzzylang.checks import Report, examine, load_config
    from fuzzylang.cli import lint_output

    if STANDARD_STREAM in paths and (fix or data == STANDARD_STREAM):
        raise click.UsageError("rules on standard input go with neither --fix nor --data -")

    def configured(path: str) -> Config:
        config = load_config(path)
        return replace(
            config,
            select=select or config.select,
            ignore=[*ignore, *(code for code in config.ignore if code not in select)],
            strict=strict or config.strict,
            budget=config.budget if budget is None else budget,
        )

    files = common.not_excluded(common.rule_files(paths), paths)
    configs = {path: configured(path) for path in files}
    shown = math.inf if everything or style != "text" else lint_output.SHOWN_FINDINGS
    tables: dict[object, Columns] = {}

    def examined(system: System, config: Config) -> Report:
        if not data:
            return examine(system, config=config, detailed=shown)
        from fuzzylang.tables import unread_inputs

        needs = system.inputs, frozenset(unread_inputs(system))
        if needs not in tables:
            tables[needs] = read_data(system, data)
        return examine(system, tables[needs].values, config, tables[needs].place, shown)

    def linted(path: str) -> Report:
        """A file's errors are findings. What is raised is that the job could not be done."""
        try:
            system = common.load_system(path)
        except FuzzyError as error:
            return Report(list(error.diagnostics), [], [])
        examine_here = partial(examined, config=configs[path])
        return _fixed(path, system, examine_here) if fix else examine_here(system)

    results, errors = common.for_each_file(files, linted)
    findings: list[Diagnostic] = []
    verdicts: list[str] = []
    status = common.FAILED if errors else 0
    for path, result in results.items():
        findings += result.diagnostics
        verdicts += [f"{path}: {v}" if len(files) > 1 else str(v) for v in result.verdicts]
        if any(configs[path].strict or d.severity is not Severity.NOTE for d in result.diagnostics):
            status = max(status, common.FINDINGS)

    if style != "text":
        # Programs expect UTF-8, whatever code page a pipe has.
        text = lint_output.FOR_PROGRAMS[style](findings)
        write_text(STANDARD_STREAM, text and f"{text}\n")
    elif files and (status != common.FAILED or findings or verdicts):
        click.echo(lint_output.as_text(findings, verdicts, everything))
    raise SystemExit(status)


def _fixed(path: str, system: System, examined: Callable[[System], Report]) -> Report:
    """Deletes rules from the file until none can go, and gives the findings that are left."""
    from fuzzylang.checks import without

    result, fixed = examined(system), system
    while result.removable:
        fixed = without(fixed, result.removable)
        result = examined(fixed)
    old, new = editable(system), editable(fixed)
    if not (old and new):
        click.echo(f"{path}: --fix changes only .fz files; `fuzzylang convert` makes one", err=True)
    elif fixed is not system:
        if read_source(path, old.encoding).text != old.text:
            raise file_error(path, "the file changed while it was being checked", "run it again")
        write_source(path, new, new.text)
        count = len(system.rules) - len(fixed.rules)
        click.echo(f"{path}: deleted {plural(count, 'rule')}", err=True)
    return result
