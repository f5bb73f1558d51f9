"""`fuzzylang report`"""

from pathlib import Path

import click

from fuzzylang.base.progress import progress
from fuzzylang.cli import common, destinations, options
from fuzzylang.cli.data import parse_assignments, read_data
from fuzzylang.cli.options import argument, flag, option, whole
from fuzzylang.files import STANDARD_STREAM, check_suffix, file_error, kept_file, write_text
from fuzzylang.model import FuzzyError

_GENERATOR = b'<meta name="generator" content="fuzzylang'


@options.as_command(dialect=options.DIALECT, **options.TABLE)
def command(
    file: str = argument(),
    output: str | None = option(
        "OUT.html", "Where the page goes; - is standard output.", "-o", "--output"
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
        return
    common.refuse_two_streams(FILE=file, DATA=data)
    destinations.refuse_to_overwrite(output, file, data)
    check_suffix(output, "a web page", [".html", ".htm"])
    existing = destinations.content_of(output)
    if existing.strip() and _GENERATOR not in existing and not force:
        raise kept_file(output, "fuzzylang did not write this page, so it is not replaced")
    page = read()
    with progress("Searching") as advance:
        html = page.html(advance)
    write_text(output, html)
