"""The data that commands are given: a table, or `--set NAME=VALUE`."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from fuzzylang.base import matching, show, suggest
from fuzzylang.base.matching import Labels, Percent, TableOptions, find_name
from fuzzylang.base.values import in_decimals
from fuzzylang.cli.common import report
from fuzzylang.cli.options import table_options
from fuzzylang.files import file_error
from fuzzylang.model import Diagnostic, FuzzyError, Input, System, Variable

if TYPE_CHECKING:
    from fuzzylang.engine import CrispValue
    from fuzzylang.tables import Columns


def read_data(
    system: System,
    path: str,
    optional: Sequence[Variable] = (),
    required: Sequence[Variable] = (),
    results_only: bool = False,
) -> Columns:
    """The columns of the inputs that the system reads, and of these other variables."""
    from fuzzylang.tables import read_columns, unread_inputs

    variables = [*system.inputs, *required]
    unread = unread_inputs(system, results_only=results_only)
    data = read_columns(path, variables, table_options(), optional=optional, unread=unread)
    report(data.notices)
    return data


def read_answers(system: System, path: str, target: str | None) -> Columns:
    """The inputs, and the right answers under the names of their outputs."""
    results = system.results
    if target is None:
        data = read_data(system, path, system.used_stages, results_only=True)
    elif len(results) != 1 or any(target == v.name for v in system.inputs):
        raise click.UsageError("--target is for a file with one output, and cannot name an input.")
    else:
        data = read_data(system, path, (), [replace(results[0], name=target)], results_only=True)
        data.values[results[0].name] = data.values.pop(target)
    if not any(output.name in data.values for output in system.outputs):
        names = " or ".join(f"`{output.name}`" for output in results) or "for any output"
        hint = "the right answers are needed; if their column has another name, give --target"
        raise file_error(data.file, f"the table has no column {names}", hint)
    return data


def parse_assignments(
    assignments: Iterable[str],
    inputs: Sequence[Input],
    complete: bool = True,
    unread: Collection[str] = (),
) -> dict[str, CrispValue]:
    """The given inputs' values in declaration order; a missing one is NaN, or None if nominal.

    Names and labels are matched as they are in tables. With `complete`, every input needs a value,
    except those named in `unread`.
    """
    by_name = {variable.name: variable for variable in inputs}
    values: dict[str, CrispValue] = {}
    problems: list[Diagnostic] = []
    for text in assignments:
        # A name may itself hold `=`, so every one is tried as the end of the name.
        splits = [(text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == "="]
        known = [(name, value) for given, value in splits if (name := find_name(given, by_name))]
        try:
            if not splits:
                raise FuzzyError.of("there is no `=`", hint="write NAME=VALUE, without spaces")
            if not known:
                given = splits[0][0].strip()
                raise FuzzyError.of(f"there is no input `{given}`", hint=suggest(given, by_name))
            name, value = known[-1]
            if name in values:
                raise FuzzyError.of(f"`{name}` already has a value")
            values[name] = _value(by_name[name], value)
        except FuzzyError as error:
            cause = error.diagnostics[0]
            problems.append(Diagnostic(f"--set {text}: {cause.message}", hint=cause.hint))
    absent = [name for name in by_name if name not in values and name not in unread]
    if complete and absent and not problems:
        message = f"no value for {', '.join(f'`{name}`' for name in absent)}"
        problems.append(Diagnostic(message, hint=f"add --set {absent[0]}=VALUE"))
    if problems:
        raise FuzzyError(*problems)
    return {name: values[name] for name in by_name if name in values}


def _value(variable: Input, text: str) -> CrispValue:
    if variable.nominal:
        labels = Labels(variable.term_index, TableOptions())
        if (label := labels.find(text)) or labels.is_missing(text):
            return label
        message = f"`{variable.name}` has no label `{text}`"
        raise FuzzyError.of(message, hint=suggest(text, variable.term_index))
    if text.strip().lower() in matching.missing_words(TableOptions(), numeric=True):
        return math.nan
    try:
        number = float(text.rstrip().removesuffix("%"))
    except ValueError:
        hint = "write it with a decimal point and no other marks, as in 1234.5"
        raise FuzzyError.of(f"`{text}` is not a number", hint=hint) from None
    if "%" not in text or not math.isfinite(number):
        return number
    fraction = in_decimals(lambda x: x / 100, number)
    if (way := matching.percent_for(variable.bounds)) is None:
        message = f"the range of `{variable.name}` does not tell what {show(number)}% is"
        raise FuzzyError.of(message, hint=f"write {show(number)} or {show(fraction)}")
    return number if way is Percent.POINTS else fraction
