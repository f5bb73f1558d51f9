"""`fuzzylang simplify`"""

from contextlib import suppress

import click

from fuzzylang.base.diagnostics import placed_in, printable
from fuzzylang.base.progress import progress
from fuzzylang.base.text import plural
from fuzzylang.cli import common, destinations, options
from fuzzylang.cli.options import argument, choice, flag, option
from fuzzylang.files import file_error, kept_file, same_file
from fuzzylang.formats import format_of
from fuzzylang.model import System

_LEAST_DISTANCE = 1e-100


def _distance(text: str) -> tuple[float, bool]:
    """The amount, and whether it is a share of each range."""
    with suppress(ValueError):
        if _LEAST_DISTANCE < (amount := float(text.removesuffix("%"))) < 1 / _LEAST_DISTANCE:
            return (amount / 100, True) if text.endswith("%") else (amount, False)
    raise click.BadParameter(f"{text!r} is no distance above 0, such as 2% or 0.5")


@options.as_command(dialect=options.DIALECT, encoding=options.ENCODING)
def command(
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
        if same_file(output, file) and not force:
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
