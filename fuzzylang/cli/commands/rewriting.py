"""The commands that write the same rules another way: `fmt`, `convert` and `simplify`."""

from contextlib import suppress
from dataclasses import replace

import click

from fuzzylang import files
from fuzzylang.base import placed_in, plural, printable
from fuzzylang.base.progress import progress
from fuzzylang.cli import common, destinations, options
from fuzzylang.cli.options import argument, choice, flag, option
from fuzzylang.files import STANDARD_STREAM, file_error, kept_file
from fuzzylang.formats import RULE_SUFFIXES, format_of, load, load_source, save
from fuzzylang.model import FuzzyError, System
from fuzzylang.syntax import format_source

_LEAST_DISTANCE = 1e-100


@options.as_command(force_exclude=options.FORCE_EXCLUDE, encoding=options.ENCODING)
def command_fmt(
    paths: tuple[str, ...] = options.PATHS,
    check: bool = flag("Change nothing; list the files that would change."),
) -> None:
    """Give .fz files the one canonical layout, keeping their comments.

    A PATH may be a folder, or - to format standard input to standard output. A file with errors
    is left as it is. With --check, the exit status is 1 if a file would change.

    \b
    Examples:
      fuzzylang fmt fan.fz
      fuzzylang fmt --check rules/
    """
    chosen = common.not_excluded(common.rule_files(paths, [".fz"]), paths)
    differs, errors = common.for_each_file(chosen, lambda path: _format(path, check))
    changed, failed = sum(differs.values()), len(errors)
    if chosen != [STANDARD_STREAM]:
        verb = "would be reformatted" if check else "reformatted"
        summary = f"{plural(changed, 'file')} {verb}, {len(chosen) - changed - failed} unchanged"
        click.echo(f"{summary}, {failed} with errors" if failed else summary, err=True)
    if failed or (check and changed):
        raise SystemExit(common.FAILED if failed else common.FINDINGS)


def _format(path: str, check: bool) -> bool:
    """Whether the file's layout differs from the canonical one."""
    if format_of(path).foreign:
        raise file_error(path, "only .fz files are formatted", "`fuzzylang convert` makes one")
    source = files.read_source(path, options.rule_encoding())
    if source.guessed:
        common.report(load_source(source).notices)
    text = format_source(source, confirm=not check)
    changed = text != source.text
    if check and changed:
        click.echo(source.name)
    elif not check and (changed or path == STANDARD_STREAM):
        files.write_source(path, source, text)
    return changed


@options.as_command(**options.RULE_FILE)
def command_convert(
    file: str = argument(),
    output: str = options.destination(
        "The file to write; its suffix picks the format.  [default: .fz on standard output]"
    ),
    block: str | None = option("NAME", "Take one function block of an FCL file, not all."),
    no_input_defaults: bool = flag(
        "Leave out the inputs' `default`, which learned files have and other formats lack."
    ),
    no_safe_states: bool = flag(
        "Leave out `missing = default`, which other formats lack. Outputs keep their `default`."
    ),
    force: bool = flag("Import over a .fz file even if it has tests."),
) -> None:
    """Convert a rule file between .fz, .fcl, .fis and .fll.

    The results stay the same; what the new format cannot express is refused. FCL is written
    for fuzzylite and FIS for MATLAB, unless --dialect names another engine. Within one format,
    the dialect stays. On import to .fz, rules that form a table are written as one, unless they
    have names or comments of their own.

    \b
      fuzzylang convert tank.fis -o tank.fz
      fuzzylang convert tank.fz -o tank.fcl --dialect jfuzzylogic
    """
    if output != STANDARD_STREAM and files.suffix_of(output) not in RULE_SUFFIXES:
        hint = f"end it in one of {', '.join(RULE_SUFFIXES)}"
        raise file_error(output, "this name does not say which format to write", hint)
    destinations.refuse_to_overwrite(output, file)
    importing = format_of(file).foreign and not format_of(output).foreign
    if importing and not force and _has_tests(output):
        raise kept_file(output, "this file has tests, which the import would erase")
    dialect = options.given("dialect")
    system = load(file, dialect, block=block, encoding=options.rule_encoding())
    if no_input_defaults:
        system = replace(system, inputs=tuple(replace(x, default=None) for x in system.inputs))
    if no_safe_states:
        outputs = (replace(x, settings=replace(x.settings, missing=None)) for x in system.outputs)
        settings = replace(system.settings, missing=None)
        system = replace(system, outputs=tuple(outputs), settings=settings)
    if importing:
        from fuzzylang.rewrite import as_tables

        with suppress(FuzzyError):  # past a limit of size or of the proof, the list will do
            system = as_tables(system, cautious=True)
    common.report([*system.notices, *save(system, output, dialect)])


def _has_tests(path: str) -> bool:
    """No import writes tests, so they show that the file has been worked on."""
    with suppress(FuzzyError):
        return bool(destinations.content_of(path) and load(path).tests)
    return False


def _distance(text: str) -> tuple[float, bool]:
    """The amount, and whether it is a share of each range."""
    with suppress(ValueError):
        if _LEAST_DISTANCE < (amount := float(text.removesuffix("%"))) < 1 / _LEAST_DISTANCE:
            return (amount / 100, True) if text.endswith("%") else (amount, False)
    raise click.BadParameter(f"{text!r} is no distance above 0, such as 2% or 0.5")


@options.as_command(**options.RULE_FILE)
def command_simplify(
    file: str = argument(),
    output: str = options.destination("Write here; it may be FILE."),
    form: str | None = choice(
        ["cnf", "dnf", "table"],
        "Merge nothing; put every antecedent in this normal form, or write rules as tables.",
    ),
    within: tuple[float, bool] | None = option(
        "DISTANCE",
        "Write tables of numbers that stay this near: a share of each range, as 2%, or a number.",
        type=_distance,
    ),
    budget: float = option("FACTOR", "Work this many times as long on their proof.", default=1.0),
    force: bool = flag("Write tables that lose a test; replace a hand-written file."),
) -> None:
    """Merge rules into fewer, keeping the outputs, the comments and the tables.

    Only laws that hold for the file's own operators are used, and nothing is written until the
    result is proved to give the same outputs. It goes to standard output as .fz unless OUT is
    given. An OUT of FILE's format keeps its dialect, encoding and line ends.

    With --within, each numeric output becomes a table that is quick to compute, and is proved to
    stay that near within the inputs' ranges. The exit status is 1 if a test does not pass on it.
    If that test passes on FILE, nothing is written without --force.

    \b
    Examples:
      fuzzylang simplify table.fz -o compact.fz
      fuzzylang simplify fan.fz --form dnf
      fuzzylang simplify list.fz --form table
      fuzzylang simplify oven.fz --within 2% -o chip.fz
    """
    from fuzzylang.rewrite import as_tables, normal_form, simplify

    if form and within:
        raise click.UsageError("--form and --within cannot be given together.")
    system = common.load_system(file)
    destinations.check_rule_path(output)
    if within:
        if files.same_file(output, file) and not force:
            raise kept_file(output, "the tables would replace the rules that they stand for")
        _approximate(system, within, budget, output, force)
        return
    if form == "table":
        result = as_tables(system)
        tables = plural(len(result.tables) - len(system.tables), "table")
        cells = plural(len(result.table_cells) - len(system.table_cells), "cell")
        left = plural(len(result.rules) - len(result.table_cells), "rule")
        summary = f"{tables} made, with {cells}; {left} left"
    elif form:
        result = normal_form(system, form)
        changed = sum(old != new for old, new in zip(system.rules, result.rules, strict=True))
        summary = f"{changed:,} of {plural(len(system.rules), 'rule')} rewritten"
    else:
        result = simplify(system)
        summary = f"{plural(len(system.rules), 'rule')} became {len(result.rules):,}"
    destinations.save_rules(result, output)
    click.echo(summary, err=True)


def _approximate(
    system: System, within: tuple[float, bool], budget: float, output: str, force: bool
) -> None:
    from fuzzylang.learn import Work
    from fuzzylang.learn.approximation import approximate
    from fuzzylang.testing import run_text

    # A foreign format bears no checksum, so only the result tells whether it is this command's.
    foreign = format_of(output).foreign
    if not foreign:
        destinations.refuse_if_protected(output)
    with progress("simplify") as advance, placed_in(system.source):
        found = approximate(system, *within, budget, Work(advance=advance))
    if system.tests:
        click.echo(run_text(found.tests, paint=common.paint), err=True)
    if found.lost and not force:
        names = ", ".join(f'"{test.name}"' for test in found.lost)
        message = f"nothing was written, because the rules pass {names} and the tables do not"
        hint = "try a smaller --within, or pass --force"
        common.report(file_error(output, message, hint).diagnostics)
        raise SystemExit(common.FINDINGS)
    save = destinations.save_rules if foreign else destinations.save_with_checksum
    save(found.system, output)
    click.echo("\n".join(map(printable, found.summary)), err=True)
    if not found.tests.passed:
        raise SystemExit(common.FINDINGS)
