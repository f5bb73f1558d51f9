"""The rows of a table for which two systems give different outputs."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fuzzylang.analysis.changes import Change, RowDifferences, Version
from fuzzylang.base.matching import TableOptions, name_key
from fuzzylang.engine import compile
from fuzzylang.model import FuzzyError, Input, Is, Not, Rectangle, Reference, Score, System, Term

if TYPE_CHECKING:
    from fuzzylang.tables import Columns


class OutputRows(NamedTuple):
    """Of the `changed` rows, so many `lost` or `gained` their value. `example` is at `place`."""

    changed: int
    lost: int
    gained: int
    place: str
    example: Change


class RowChanges(NamedTuple):
    """In `changed` of the `rows`, some result differs, and in `moved` some score.

    `outputs` has the results and the scores that differ.
    `allowances` has, for a result, the largest difference that was put down to rounding.
    """

    file: str
    rows: int
    changed: int
    moved: int
    outputs: Mapping[Reference, OutputRows]
    allowances: Mapping[Reference, float]


def read_for_both(old: System, new: System, path: str, options: TableOptions) -> "Columns":
    """The columns that each system would read by itself. So one may serve under two names."""
    from fuzzylang.tables import read_columns, unread_inputs

    before, after = ({variable.name for variable in system.inputs} for system in (old, new))
    headings = {name: name for name in sorted(before ^ after)} | dict(options.column)
    claims = Counter(map(name_key, headings.values()))
    shared = {name: heading for name, heading in headings.items() if claims[name_key(heading)] > 1}
    options = replace(options, column=tuple((shared | dict(options.column)).items()))
    return read_columns(path, _inputs_of_both(old, new), options, unread=unread_inputs(old, new))


def _inputs_of_both(old: System, new: System) -> list[Input]:
    """Each with the labels of both sides."""
    inputs = {variable.name: variable for variable in new.inputs}
    for variable in old.inputs:
        other = inputs.setdefault(variable.name, variable)
        if other.nominal != variable.nominal:
            message = f"`{variable.name}` has labels on one side and numbers on the other"
            raise FuzzyError.of(message, hint="one table cannot serve both; leave out --data")
        if variable.nominal:
            labels = dict.fromkeys([*other.term_index, *variable.term_index])
            inputs[variable.name] = Input(variable.name, None, tuple(map(Term, labels)))
    return list(inputs.values())


def columns_differ(data: "Columns | None", first: str, second: str) -> bool:
    """Whether the table shows that two inputs are not one under two names."""
    if data is None or first not in data.values or second not in data.values:
        return False
    a, b = data.values[first], data.values[second]
    return not np.array_equal(a, b, equal_nan=a.dtype != object)


def telling_scores(old: Version, new: Version) -> list[Score]:
    """Of the labels that both versions have, those that most conditions speak of come first.

    Of two labels that share all the support, one tells of both.
    """
    system, output = new
    if _only_decides(old) and _only_decides(new):
        return []
    said = Counter(c.term for k, c in system.conclusions(output) if system.rules[k].antecedent)
    shared = [label for label in reversed(output.labels) if label in old[1].labels]
    scores = [Score(output.name, x) for x in sorted(shared, key=lambda label: -said[label])]
    is_binary = len(shared) == len(output.labels) == len(old[1].labels) == 2
    return scores[:1] if is_binary else scores


def _only_decides(version: Version) -> bool:
    """Whether a threshold gives one of two labels all the support, so that scores tell no more."""
    system, output = version
    match [system.rules[index].antecedent for index, _ in system.conclusions(output)]:
        case [Is() as first, second] if second == Not(first) and len(output.labels) == 2:
            term = system.variables[first.variable].term(first.term)
            is_sharp = isinstance(term.definition, Rectangle) and term.height == 1
            by_value = first.variable not in system.chains.by_activation
            return is_sharp and by_value and not system.inference(output).odds
    return False


def changed_rows(old: System, new: System, data: "Columns", names: Mapping[str, str]) -> RowChanges:
    """Over the results that both have, which `names` may pair. The example is the largest change.

    Each system reads the columns of its own inputs.
    """
    models = compile(old), compile(new)
    before, after = (model.infer(data.values) for model in models)
    scores = cache(lambda: [model.scores(data.values) for model in models])
    (changed, moved), outputs, allowances = np.zeros((2, len(data)), bool), {}, {}
    earlier = {names.get(output.name, output.name): output for output in old.results}
    for output in (each for each in new.chains.stages if each.name in after.keys() & earlier):
        name, previous = output.name, earlier[output.name]
        if previous.nominal != output.nominal:
            changed[:] = True
            continue
        versions = (old, previous), (new, output)
        read = {variable.name for system, y in versions for variable in system.inputs_of(y)}
        columns = {Reference(name): (before[previous.name], after[name])}
        for score in telling_scores(*versions):
            columns[score] = scores()[0][previous.name][score.label], scores()[1][name][score.label]
        for subject, values in columns.items():
            found = RowDifferences(versions, *(np.broadcast_to(x, len(data)) for x in values))
            if found.allowance:
                allowances[subject] = found.allowance
            if not (mask := (found.size > 0) | found.lost | found.gained).any():
                continue
            (moved if isinstance(subject, Score) else changed)[mask] = True
            row = int((found.size if found.size.any() else mask).argmax())
            example = found.change({x: data.values[x] for x in data.values if x in read}, row)
            lost, gained = int(found.lost.sum()), int(found.gained.sum())
            outputs[subject] = OutputRows(int(mask.sum()), lost, gained, data.place(row), example)
    counts = int(changed.sum()), int(moved.sum())
    return RowChanges(data.file, len(data), *counts, outputs, allowances)
