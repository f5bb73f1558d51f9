"""`fuzzylang diff`"""

import os
import subprocess
from contextlib import suppress

import click

from fuzzylang.base.limits import MAX_FILE_BYTES
from fuzzylang.cli import common, options
from fuzzylang.cli.options import argument, flag, option
from fuzzylang.files import STANDARD_STREAM, decode_source, file_error, read_source
from fuzzylang.formats import load_source
from fuzzylang.model import Source

_EVERYTHING = 1_000


@options.as_command(dialect=options.DIALECT, **options.TABLE)
def command(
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

    common.refuse_two_streams(OLD=old, NEW=new, DATA=data)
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
    if name == STANDARD_STREAM or ":" not in name or os.path.lexists(name):
        return read_source(name, options.rule_encoding())
    return decode_source(name, _blob(name), options.rule_encoding())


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
            data: bytes = git.stdout.read(min(int(header[-1]), MAX_FILE_BYTES + 1))
            return data
        if not header:
            cause = git.stderr.read().decode(errors="replace").strip().removeprefix("fatal: ")
            raise file_error(name, f"there is no such file, and git says: {cause}")
    if header[-1].isdigit():
        raise file_error(name, "in git, this is not a file", "name a rule file, as in HEAD:fan.fz")
    revision, _, path = name.partition(":")
    hint = f"the path starts at the top of the repository; from here, write {revision}:./{path}"
    cause = "there is no such file, on disk or in git"
    raise file_error(name, cause, "" if path.startswith(".") else hint)
