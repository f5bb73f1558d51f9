"""`fuzzylang fmt`"""

import click

from fuzzylang.base.text import plural
from fuzzylang.cli import common, options
from fuzzylang.cli.options import flag
from fuzzylang.files import STANDARD_STREAM, file_error, read_source, write_source
from fuzzylang.formats import format_of, load_source
from fuzzylang.syntax import format_source


@options.as_command(force_exclude=options.FORCE_EXCLUDE, encoding=options.ENCODING)
def command(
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
    files = common.not_excluded(common.rule_files(paths, [".fz"]), paths)
    differs, errors = common.for_each_file(files, lambda path: _format(path, check))
    changed, failed = sum(differs.values()), len(errors)
    if files != [STANDARD_STREAM]:
        verb = "would be reformatted" if check else "reformatted"
        summary = f"{plural(changed, 'file')} {verb}, {len(files) - changed - failed} unchanged"
        click.echo(f"{summary}, {failed} with errors" if failed else summary, err=True)
    if failed or (check and changed):
        raise SystemExit(common.FAILED if failed else common.FINDINGS)


def _format(path: str, check: bool) -> bool:
    """Whether the file's layout differs from the canonical one."""
    if format_of(path).foreign:
        raise file_error(path, "only .fz files are formatted", "`fuzzylang convert` makes one")
    source = read_source(path, options.rule_encoding())
    if source.guessed:
        common.report(load_source(source).notices)
    text = format_source(source, confirm=not check)
    changed = text != source.text
    if check:
        if changed:
            click.echo(source.name)
    elif changed or path == STANDARD_STREAM:
        write_source(path, source, text)
    return changed
