"""How a command declares its options, and the options that several commands share.

An option is declared once, as the default of the parameter that gets its value. Options that say
how files are read are no parameters: the functions that read ask for them with `given`.
"""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import click

from fuzzylang.base import FuzzyError, listing
from fuzzylang.base.matching import Percent, TableOptions
from fuzzylang.files import STANDARD_STREAM, Fallback, known_encoding
from fuzzylang.formats.dialects import Dialect

Declaration = Callable[[str], click.Parameter]
"""Makes the option or the argument of a parameter with this name."""

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_DECIMAL_MARKS = {".": ".", ",": ",", "point": ".", "comma": ","}


def as_command(**shared: Declaration) -> Callable[[Callable[..., None]], click.Command]:
    """Makes a command of a function, with its own options and then the `shared` ones."""

    def make(function: Callable[..., None]) -> click.Command:
        own = declared(function)
        parameters = [declare(name) for name, declare in (own | shared).items()]

        def call(**values: Any) -> None:
            read = [name for name in own if name in ("file", "old", "new", "data")]
            if sum(values[name] == STANDARD_STREAM for name in read) > 1:
                names = listing([name.upper() for name in read])
                raise click.UsageError(f"Only one of {names} can be standard input.")
            function(**{name: values[name] for name in own})

        return click.Command(None, callback=call, params=parameters, help=function.__doc__)

    return make


def declared(function: Callable[..., Any]) -> dict[str, Declaration]:
    return {name: each.default for name, each in inspect.signature(function).parameters.items()}


def given(name: str) -> Any:
    """The value of an option of the running command, or None if it has no such option."""
    return click.get_current_context().params.get(name)


def argument(**settings: Any) -> Any:
    return lambda name: click.Argument([name], **settings)


def option(metavar: str | None, description: str, *flags: str, **settings: Any) -> Any:
    """Without `flags`, it is named after its parameter. The `settings` are click's."""

    def declare(name: str) -> click.Option:
        names = [name, *(flags or [flag_of(name)])]
        return click.Option(names, metavar=metavar, help=description, **settings)

    return declare


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def flag(description: str, *flags: str, **settings: Any) -> Any:
    return option(None, description, *flags, is_flag=True, **settings)


def repeated(metavar: str, description: str, *flags: str, **settings: Any) -> Any:
    return option(metavar, description, *flags, multiple=True, **settings)


def choice(words: Iterable[str], description: str, *flags: str, **settings: Any) -> Any:
    kind = click.Choice([str(word) for word in words], case_sensitive=False)
    return option(None, description, *flags, type=kind, **settings)


def whole(description: str, least: int | None = None, most: int | None = None, **more: Any) -> Any:
    kind = int if least is None else click.IntRange(least, most)
    return option("N", description, type=kind, **more)


def destination(description: str, metavar: str = "OUT", default: Any = STANDARD_STREAM) -> Any:
    return option(metavar, description, "-o", "--output", default=default)


def print_format(what: str, *others: str) -> Any:
    styles = "text", "json", *others
    return choice(styles, f"How to print the {what}.", "--format", default="text")


def _encoding(name: str) -> str:
    try:
        return known_encoding(name)
    except FuzzyError as error:
        raise click.BadParameter(error.diagnostics[0].message) from None


def _separator(text: str) -> str:
    mark = _SEPARATOR_NAMES.get(text.lower(), text)
    if len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n':
        raise click.BadParameter("give one punctuation mark, such as ';', or `tab` or `space`")
    return mark


def _decimal(text: str) -> str:
    if text.lower() not in _DECIMAL_MARKS:
        raise click.BadParameter("give '.' or ','")
    return _DECIMAL_MARKS[text.lower()]


def _columns(_: object, __: object, assignments: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    headings: dict[str, str] = {}
    for name, _sign, heading in (text.partition("=") for text in assignments):
        if not (name.strip() and heading):
            raise click.BadParameter("write NAME=HEADER, such as 'temp=Temperature (C)'")
        if headings.setdefault(name.strip(), heading) != heading:
            raise click.BadParameter(f"`{name}` is given two columns")
    return tuple(headings.items())


def _percent(text: str) -> tuple[str | None, Percent]:
    name, _, way = text.rpartition("=")
    if way.lower() not in list(Percent):
        raise click.BadParameter("give `points` or `fraction`")
    return name or None, Percent(way.lower())


def _class_weight(_: object, __: object, texts: tuple[str, ...]) -> dict[str, float] | str | None:
    if texts == ("balanced",):
        return "balanced"
    weights = {}
    for text in texts:
        label, _, number = text.rpartition("=")
        try:
            weights[label] = float(number if label else "")
        except ValueError:
            message = f"give LABEL=NUMBER, or `balanced` alone, not `{text}`"
            raise click.BadParameter(message) from None
    return weights or None


PATHS = argument(metavar="PATH...", nargs=-1, required=True)
FORCE_EXCLUDE = flag("Apply `exclude` of pyproject.toml to the files that are named, too.")
FORCE_RULES = flag("Replace a rule file even if it was written or edited by hand.")
SET = repeated(
    "NAME=VALUE",
    "The value of an input; nothing after the = is a missing value. Repeatable.",
    "--set",
)
TARGET = option(
    "COLUMN", "The column with the right answers, if it is not named like the file's one output."
)
CLASS_WEIGHT = repeated(
    "LABEL=X|balanced",
    "Weigh a class's rows by X, or every class as much as any other. Repeatable.",
    callback=_class_weight,
)
DIALECT = choice(Dialect, "Whose reading of an imported file applies where engines differ.")
ENCODING = option(
    "NAME", "The encoding of a file that has no byte-order mark, such as cp1250.", type=_encoding
)
RULE_FILE = {"dialect": DIALECT, "encoding": ENCODING}
TABLE = {
    "separator": option(
        "CHAR", "What stands between the table's cells, such as ';' or tab.", type=_separator
    ),
    "decimal": option("[.|,]", "The table's decimal mark.", type=_decimal),
    "encoding": ENCODING,
    "header_row": whole("The line that holds the column names; 0 if there is none.", 0),
    "sheet": option("NAME", "The worksheet to read, by name or number."),
    "missing": repeated(
        "TEXT", "What stands for a missing value, in place of NA, ? and the like. Repeatable."
    ),
    "column": repeated(
        "NAME=HEADER",
        "Read the variable NAME from the column headed HEADER. Repeatable.",
        callback=_columns,
    ),
    "percent": repeated(
        "[NAME=]points|fraction",
        "Read 55% as 55 or as 0.55, in every column or in one. Repeatable.",
        type=_percent,
    ),
    "rules_encoding": option(
        "NAME", "The rule file's encoding, if it is not the table's.", type=_encoding
    ),
}


def table_options() -> TableOptions:
    return TableOptions(**{name: given(name) for name in declared(TableOptions)})


def rule_encoding() -> str | None:
    own: str | None = given("rules_encoding")
    name: str | None = given("encoding")
    if own or not (name and given("data")):
        return own or name
    # Beside a table, --encoding is the table's. A name such as utf-16 is meant for it alone.
    return None if name == "utf-8" or "a".encode(name) != b"a" else Fallback(name)


@dataclass(frozen=True)
class LearnOptions:
    """Those that every method of `learn` has."""

    data: str = argument()
    targets: tuple[str, ...] = repeated(
        "COLUMN",
        "The column to predict. Pitts-DNF and Wang-Mendel take several.",
        "--target",
        required=True,
    )
    output: str = destination("Write the rules to this file instead of standard output.", "OUT.fz")
    force: bool = FORCE_RULES
    inputs: tuple[str, ...] = repeated(
        "COLUMN", "Use only this column, and others named so, as inputs. Repeatable.", "--input"
    )
    exclude: tuple[str, ...] = repeated("COLUMN", "Leave a column out. Repeatable.")
    nominal: tuple[str, ...] = repeated(
        "COLUMN", "Take a column's numbers as labels, such as classes 0 and 1. Repeatable."
    )
    variables: str | None = option(
        "FILE", "A rule file whose variables replace the uniform partitions."
    )
    sample_weight: str | None = option("COLUMN", "The column that weighs rows against each other.")
    class_weight: Any = CLASS_WEIGHT
    cv: int | None = option(
        "K", "Also report the held-out error of K-fold cross-validation.", type=click.IntRange(2)
    )
    seed: int = whole("The seed of all random choices; 0 by default.", 0, default=0)
    jobs: int = whole("Processes to use; -1 for one a core.", default=1)
