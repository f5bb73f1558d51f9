"""The commands that give a verdict on rule files: `lint`, `test`, `diff` and `lsp`."""

from __future__ import annotations

import json
import math
import os
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

import click

from fuzzylang import files
from fuzzylang.base import install_hint, limits, plural
from fuzzylang.base.progress import progress
from fuzzylang.cli import common, destinations, options
from fuzzylang.cli.data import read_data
from fuzzylang.cli.options import argument, flag, option, repeated, whole
from fuzzylang.files import STANDARD_STREAM, file_error
from fuzzylang.formats import editable, load_source
from fuzzylang.model import FuzzyError, Severity, Source, System

if TYPE_CHECKING:
    from fuzzylang.checks import Config, Report
    from fuzzylang.tables import Columns

_EVERYTHING = 1_000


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
def command_lint(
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

    chosen = common.not_excluded(common.rule_files(paths), paths)
    configs = {path: configured(path) for path in chosen}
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

    results, errors = common.for_each_file(chosen, linted)
    findings = [finding for result in results.values() for finding in result.diagnostics]
    verdicts: list[str] = []
    status = common.FAILED if errors else 0
    for path, result in results.items():
        verdicts += [f"{path}: {v}" if len(chosen) > 1 else str(v) for v in result.verdicts]
        if any(configs[path].strict or d.severity is not Severity.NOTE for d in result.diagnostics):
            status = max(status, common.FINDINGS)

    if style != "text":
        # Programs expect UTF-8, whatever code page a pipe has.
        text = lint_output.FOR_PROGRAMS[style](findings)
        files.write_text(STANDARD_STREAM, text and f"{text}\n")
    elif chosen and (not errors or findings or verdicts):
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
        if files.read_source(path, old.encoding).text != old.text:
            raise file_error(path, "the file changed while it was being checked", "run it again")
        files.write_source(path, new, new.text)
        count = len(system.rules) - len(fixed.rules)
        click.echo(f"{path}: deleted {plural(count, 'rule')}", err=True)
    return result


@options.as_command(encoding=options.ENCODING)
def command_test(
    paths: tuple[str, ...] = options.PATHS,
    style: str = options.print_format("verdicts"),
    junit: str | None = option("OUT.xml", "Also write the results as JUnit XML."),
    budget: float = option("FACTOR", "Search this many times as long.", default=1.0),
    points: int | None = whole(
        "Points to try before searching.  [default: 4096, or 100000 if `sampled`]", 100, 10_000_000
    ),
    everything: bool = flag(
        "Cut no list of rules short, and list those that no test fired.", "--all"
    ),
) -> None:
    """Prove the `test` blocks of rule files, or find inputs that break them.

    A PATH is a .fz file, a folder of them, or - for standard input. A test is `proved` for every
    input that it allows, `failed` at an input that is shown with the rules behind it, `unproved`
    if the budget ran out, or `sampled` if it asks for no proof. A test that is `failed` or
    `unproved` gives exit status 1.

    \b
    Examples:
      fuzzylang test fan.fz
      fuzzylang test fan.fz --budget 10 --format json
      fuzzylang test rules/ --junit results.xml
    """
    from fuzzylang.testing import Verdict, junit_xml, run_data, run_tests, run_text

    chosen = common.rule_files(paths, [".fz"])
    if junit:
        destinations.refuse_to_overwrite(junit, *chosen)
        files.check_suffix(junit, "the --junit report", [".xml"])
    if style == "json" and junit == STANDARD_STREAM:
        hint = "give --junit a file name"
        raise FuzzyError.of("JSON and JUnit XML cannot both go to standard output", hint=hint)
    aside = junit == STANDARD_STREAM or style == "json"
    systems, errors = common.for_each_file(chosen, common.load_system)
    runs = []
    for system in systems.values():
        if system.tests:
            with progress("Searching") as advance:
                runs.append(run_tests(system, points, budget=budget, progress=advance))
            if style == "text":
                click.echo(f"{run_text(runs[-1], everything, common.paint)}\n", err=aside)
    if not runs and not errors:
        hint = 'add one, such as: test "a hot day" { given temperature = 35 expect fan > 70 }'
        raise FuzzyError.of(f"there is no `test` block in {', '.join(paths)}", hint=hint)
    if junit:
        files.write_text(junit, junit_xml(runs, errors, everything))
    if style == "json":
        click.echo(json.dumps([test for run in runs for test in run_data(run)], indent=2))
    totals = {verdict: sum(run.count(verdict) for run in runs) for verdict in Verdict}
    always = Verdict.PROVED, Verdict.FAILED
    counts = [f"{count:,} {kind}" for kind, count in totals.items() if count or kind in always]
    others = {"without tests": len(systems) - len(runs), "with errors": len(errors)}
    counts += [f"{plural(count, 'file')} {kind}" for kind, count in others.items() if count]
    outcomes = [outcome for run in runs for outcome in run.outcomes]
    caveats = {
        "only within the ranges": sum(outcome.within_ranges for outcome in outcomes),
        "only with an allowance": sum(outcome.needs_allowance for outcome in outcomes),
    }
    passes = [f"{count:,} passed {kind}" for kind, count in caveats.items() if count]
    click.echo("; ".join([", ".join(counts), *passes]), err=aside)
    if errors or not all(run.passed for run in runs):
        raise SystemExit(common.FAILED if errors else common.FINDINGS)


@options.as_command(dialect=options.DIALECT, **options.TABLE)
def command_diff(
    old: str = argument(),
    new: str = argument(),
    data: str | None = option("DATA", "Also count the rows of a table that change."),
    everything: bool = flag("List up to 1,000 changes of a kind, not 12.", "--all"),
    budget: float = option("FACTOR", "Work this many times as long on each bound.", default=1.0),
    style: str = options.print_format("comparison"),
) -> None:
    """Compare what two rule files do, in any of the formats.

    OLD and NEW are files, or REV:path for a version in git. The exit status is 0 only if the two
    are proved to give the same outputs. Otherwise it lists the changed settings, terms and regions
    of cells, the gaps and conflicts opened or closed, the largest change that it found, and a
    bound on every change, for scores too.

    \b
    Examples:
      fuzzylang diff main:fan.fz fan.fz
      fuzzylang diff fan.fis fan.fz --data rooms.csv --format json
      git difftool -y -x 'fuzzylang diff' main -- '*.fz'
    """
    from fuzzylang import diff
    from fuzzylang.analysis.cells.budget import checked_budget
    from fuzzylang.diff.rows import read_for_both

    before, after = (load_source(_version(name), options.given("dialect")) for name in (old, new))
    common.report([*before.notices, *after.notices])
    columns = None
    if data is not None:
        columns = read_for_both(before, after, data, options.table_options())
        common.report(columns.notices)
    most = _EVERYTHING if everything else diff.LISTED
    comparison = diff.Comparison(before, after, most, checked_budget(budget), columns)
    written = diff.comparison_json if style == "json" else diff.comparison_text
    click.echo(written(comparison, (old, new)))
    raise SystemExit(0 if comparison.verdict is diff.DiffVerdict.SAME else common.FINDINGS)


def _version(name: str) -> Source:
    """The file of that name or, if there is none, what `REV:path` means to git."""
    if ":" not in name or os.path.lexists(name):
        return files.read_source(name, options.rule_encoding())
    return files.decode_source(name, _blob(name), options.rule_encoding())


def _blob(name: str) -> bytes:
    if "\n" in name or "\r" in name or "\0" in name:
        raise file_error(name, "there is no such file")
    pipe = subprocess.PIPE
    try:
        # The name goes in on standard input, where git cannot take it for an option.
        git = subprocess.Popen(["git", "cat-file", "--batch"], stdin=pipe, stdout=pipe, stderr=pipe)
    except FileNotFoundError:
        raise file_error(name, "there is no such file, and no git to ask for REV:path") from None
    with git:
        assert git.stdin and git.stdout and git.stderr  # noqa: PT018
        with suppress(BrokenPipeError), git.stdin:  # outside a repository, git ends at once
            git.stdin.write(os.fsencode(name) + b"\n")
        header = git.stdout.readline().split()
        if header[1:2] == [b"blob"] and header[-1].isdigit():
            return git.stdout.read(min(int(header[-1]), limits.MAX_FILE_BYTES + 1))
        if not header:
            cause = git.stderr.read().decode(errors="replace").strip().removeprefix("fatal: ")
            raise file_error(name, f"there is no such file, and git says: {cause}")
    if header[-1].isdigit():
        raise file_error(name, "in git, this is not a file", "name a rule file, as in HEAD:fan.fz")
    revision, _, path = name.partition(":")
    hint = f"the path starts at the top of the repository; from here, write {revision}:./{path}"
    cause = "there is no such file, on disk or in git"
    raise file_error(name, cause, "" if path.startswith(".") else hint)


@click.command()
def command_lsp() -> None:
    """Run the language server on standard input and output.

    An editor starts it, and gets errors, lint findings, completion, hover, navigation, renaming,
    formatting and quick fixes for .fz files.

    \b
    Example, in Helix's languages.toml:
      [language-server.fuzzylang]
      command = "fuzzylang"
      args = ["lsp"]
    """
    if find_spec("pygls") is None:
        raise FuzzyError.of("the language server needs pygls", hint=install_hint("lsp"))
    from fuzzylang.lsp.server import serve

    # The protocol asks for status 1 when the editor leaves without `shutdown`.
    raise SystemExit(0 if serve() else 1)
