"""Writes docs/commands.md from the commands' own help: python -m tests.command_reference"""

from pathlib import Path

import click

from fuzzylang.cli.main import main
from fuzzylang.cli.options import TABLE

PAGE = Path(__file__).parent.parent / "docs" / "commands.md"

INTRODUCTION = """\
# Command reference

<!-- Made from each command's --help by `python -m tests.command_reference`. -->

Results go to standard output; progress and messages go to standard error, in colour only on a
terminal. `-` in place of a file is standard input or output. A file is replaced only when its new
content is complete. Commands that read a table also take the [table options](tables.md#options).

| Exit status | Meaning |
|---|---|
| 0 | Fine |
| 1 | Findings, failed tests, differences, or a file that `--check` finds out of date |
| 2 | The command could not do its job |
| 130, 141, 143 | Ended by Ctrl-C, by a closed pipe or by SIGTERM |
"""


def sections(group, context):
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        inner = click.Context(command, context, name, terminal_width=96, help_option_names=[])
        if isinstance(command, click.Group):
            yield from sections(command, inner)
            continue
        options = [option for option in command.params if option.name not in TABLE]
        text = click.Command(name, params=options, help=command.help).get_help(inner)
        yield f"## {inner.command_path.removeprefix('fuzzylang ')}\n\n```text\n{text}\n```\n"


def page():
    return "\n".join([INTRODUCTION, *sections(main, click.Context(main, info_name="fuzzylang"))])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
