"""A comparison as text or JSON, with what is proved apart from what a search found."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from fuzzylang.analysis.changes import Change, Largest
from fuzzylang.analysis.sampling import rounded_up
from fuzzylang.base import plural, show
from fuzzylang.diff.comparison import Comparison, DiffVerdict, OutputComparison
from fuzzylang.diff.rows import RowChanges
from fuzzylang.engine import as_result
from fuzzylang.engine.wording import as_text, indented, result_text
from fuzzylang.model import Reference, Score
from fuzzylang.syntax import print_name, print_point, print_value


def comparison_text(comparison: Comparison, names: tuple[str, str]) -> str:
    """The names of the two, the sections that have something to say, and a verdict."""
    outputs, rows = comparison.outputs, comparison.rows
    unchanged = all(each.same and not each.changes for each in outputs) and not comparison.internals
    proved = [] if comparison.same and unchanged else list(_proved(comparison))
    guesses = _rename_lines(comparison.renamed)
    guesses += _rename_lines(comparison.renamed_internals, "internal ")
    sections = {
        "Guessed": guesses,
        "If that guess is right" if guesses else "Proved": proved,
        "Not decided": [f"{print_name(o.name)}: {line}" for o in outputs for line in o.undecided],
        "Size of the change (a bound holds within the ranges, where both have a value)": [
            line for each in outputs for subject in each.sizes for line in _searched(each, subject)
        ],
        "Also": comparison.remarks,
    }
    if rows:
        sections[f"On {rows.file}"] = list(_counted(rows))
    lines = [f"--- {names[0]}", f"+++ {names[1]}", ""]
    for title, body in sections.items():
        if body:
            lines += [f"{title}:", *indented(body), ""]
    verdict = comparison.verdict.value
    if comparison.verdict is not DiffVerdict.DIFFERENT and comparison.allowance:
        amount = _bound_text(comparison.allowance)
        verdict += f" Differences of up to {amount} were put down to rounding."
    return as_text([*lines, verdict])


def _rename_lines(names: Mapping[str, str], role: str = "") -> list[str]:
    return [f"{role}{print_name(a)} may now be called {print_name(b)}" for a, b in names.items()]


def _proved(comparison: Comparison) -> Iterator[str]:
    for name, changes in comparison.inputs.items():
        yield from (f"input {print_name(name)}", *indented("\n".join(changes).split("\n")))
    yield from (f"output {print_name(name)} was removed" for name in comparison.removed)
    yield from (f"output {print_name(name)} was added" for name in comparison.added)
    yield from comparison.internals
    for each in comparison.outputs:
        head = f"{'internal' if each.internal else 'output'} {print_name(each.name)}"
        if each.same:
            yield f"{head} has the same value" if each.changes else f"{head} is the same"
        elif each.same_in_range:
            yield f"{head} is the same wherever the inputs are present and in range"
        elif each.changes:
            yield head
        yield from indented(each.changes)


def _searched(output: OutputComparison, subject: Reference) -> Iterator[str]:
    largest = output.sizes[subject]
    change, bound = largest.change, largest.bound
    size = change.size if change else None
    if change and isinstance(subject, Score):
        way = "rise" if float(change.new or 0) > float(change.old or 0) else "fall"
        found = f"the largest found is a {way} of {result_text(size)}"
    elif size is not None:
        found = f"the largest found is {result_text(size)}"
    elif largest.differs:
        found = "it changes"
    elif largest.allowance:
        found = f"the largest found is {_bound_text(largest.allowance)}, which may be rounding"
    else:
        found = "none was found"
    if bound:
        found += f"; it is never more than {_bound_text(bound)}"
    elif bound is not None and output.pair.new.output.nominal and not isinstance(subject, Score):
        found += "; within the ranges, the label is always the same"
    elif bound is not None:
        found += "; within the ranges, no two values differ by more than rounding"
    elif size is not None or not largest.differs:
        found += "; no bound was proved"
    yield f"{print_value(subject)}: {found}"
    yield from (f"  {_change_text(x)}" for x in (change, largest.lost, largest.gained) if x)


def _bound_text(bound: float) -> str:
    return show(rounded_up(bound, 3))


def _counted(rows: RowChanges) -> Iterator[str]:
    verb = "changes" if 1 in (rows.changed, rows.rows) else "change"
    moved = f" in a result, and {rows.moved:,} in a score" if rows.moved else ""
    yield f"{rows.changed:,} of {plural(rows.rows, 'row')} {verb}{moved}"
    for name, allowance in rows.allowances.items():
        amount = _bound_text(allowance)
        forgiven = f"differences of up to {amount} may be rounding, and do not count"
        yield f"{print_value(name)}: {forgiven}"
    for name, found in rows.outputs.items():
        kinds = {"now without a value": found.lost, "without a value before": found.gained}
        counts = [plural(found.changed, "row")]
        counts += [f"{count:,} of them {kind}" for kind, count in kinds.items() if count]
        which = "such as" if found.example.size is None else "most"
        yield f"{print_value(name)}: {', '.join(counts)}; {which} on {found.place}"
        yield f"  {_change_text(found.example)}"


def _change_text(change: Change) -> str:
    old, new = result_text(change.old, change.new), result_text(change.new, change.old)
    was = "had no value" if change.old is None else f"was {old}"
    now = "now has no value" if change.new is None else f"is now {new}"
    return f"{was}, {now}, at {print_point(change.point)}" if change.point else f"{was}, {now}"


def comparison_json(comparison: Comparison, names: tuple[str, str]) -> str:
    guesses = _rename_lines(comparison.renamed_internals, "internal ")
    document = {
        "old": names[0],
        "new": names[1],
        "verdict": comparison.verdict.name.lower(),
        "renamed": comparison.renamed,
        "added": comparison.added,
        "removed": comparison.removed,
        "inputs": {name: list(map(_one_line, each)) for name, each in comparison.inputs.items()},
        "outputs": {each.name: _output_data(each) for each in comparison.outputs},
        "remarks": [*guesses, *comparison.internals, *comparison.remarks],
        "data": comparison.rows and _rows_data(comparison.rows),
    }
    return json.dumps(document, indent=2, allow_nan=False, default=_change_data)


def _output_data(found: OutputComparison) -> dict[str, Any]:
    largest = found.largest or Largest(bound=0.0 if found.same else None)
    return {
        "internal": found.internal,
        "rests_on_guess": found.rests_on_guess,
        "same": found.same and not found.rests_on_guess,
        "same_in_range": (found.same or found.same_in_range) and not found.rests_on_guess,
        "changes": [{"kind": kind, "text": _one_line(text)} for kind, text in found.described],
        "undecided": found.undecided,
        **_size_data(largest),
        "lost": largest.lost,
        "gained": largest.gained,
        "scores": {x.label: _size_data(y) for x, y in found.sizes.items() if isinstance(x, Score)},
    }


def _size_data(found: Largest) -> dict[str, Any]:
    return {"largest": found.change, "bound": found.bound, "allowance": found.allowance or None}


def _rows_data(rows: RowChanges) -> dict[str, Any]:
    outputs = {name.key: found._asdict() for name, found in rows.outputs.items()}
    allowances = {name.key: amount for name, amount in rows.allowances.items()}
    return rows._asdict() | {"outputs": outputs, "allowances": allowances}


def _change_data(change: Change) -> dict[str, Any]:
    witness = {name: as_result(value) for name, value in change.point.items()}
    size = as_result(change.size)
    return {"old": change.old, "new": change.new, "size": size, "witness": witness}


def _one_line(change: str) -> str:
    return change.replace("\n  ", ", ")
