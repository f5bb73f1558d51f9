"""`fuzzylang run`: inference over a table or one row."""

import click

from fuzzylang.cli import common, destinations, options
from fuzzylang.cli.data import parse_assignments
from fuzzylang.cli.options import argument, choice, flag


@options.as_command(dialect=options.DIALECT, **options.TABLE)
def command(
    file: str = argument(),
    data: str | None = argument(required=False),
    assignments: tuple[str, ...] = options.SET,
    output: str = options.destination(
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

    common.refuse_two_streams(FILE=file, DATA=data)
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
