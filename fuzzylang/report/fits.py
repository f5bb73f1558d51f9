"""An output's results beside a table's own values."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fuzzylang.analysis.sampling import point_at
from fuzzylang.engine import CrispValue, Model, Trace, as_result
from fuzzylang.learn import Error, OutputScore, score
from fuzzylang.model import Output
from fuzzylang.report.charts import Scale, value_range
from fuzzylang.report.views import case_link
from fuzzylang.semantics.arrays import Column, Integers, is_missing
from fuzzylang.tables import Columns

_SHOWN_LABELS = 15
_DRAWN_ROWS = 2_000
_WORST_ROWS = 20
_UNRANKED_ROWS = 5


class Heading(NamedTuple):
    """A label, or with no `name` those that `remark` describes. Headings sort by their `rank`."""

    rank: float
    name: str | None
    remark: str = ""


class Scatter(NamedTuple):
    x: Scale
    y: Scale
    points: list[tuple[float, float]]


class Predictions(NamedTuple):
    """Labels have `counts` of each pair of (actual, predicted), and numbers a `scatter` chart.

    Each of the `worst` rows has its place, a link, its actual value and its predicted one.
    """

    score: OutputScore
    counts: Counter[tuple[Heading, Heading]] | None
    scatter: Scatter | None
    calibration: Scatter | None
    worst: list[tuple[str, str, CrispValue, CrispValue]]


def predictions(model: Model, data: Columns) -> Iterator[Predictions]:
    """One for each output that has a column."""
    evaluation = model.evaluate(data.values)
    inputs = {variable.name: data.values[variable.name] for variable in model.system.inputs}
    for each in score(model.system, data.values, data.weights):
        output, actual = each.output, data.values[each.output.name]
        predicted, worst = np.broadcast_to(evaluation.of(output.name), len(data)), []
        for row in _worst_rows(model, output, inputs, predicted, actual):
            link = case_link(point_at(inputs, row), output.name)
            true, given = as_result(actual.item(row)), as_result(predicted.item(row))
            worst.append((data.place(row), link, true, given))
        if output.nominal:
            counts = _confusion(output, predicted, actual)
            yield Predictions(each, counts, None, _calibration(each.error), worst)
        else:
            yield Predictions(each, None, _scatter(output, predicted, actual), None, worst)


def _worst_rows(
    model: Model, output: Output, inputs: dict[str, Column], predicted: Column, actual: Column
) -> list[int]:
    """Those with the largest errors, or whose true label has the lowest score.

    A few follow that cannot be ranked: they have no result, or a label that the rules do not know.
    """
    wrong = ~is_missing(actual) & (predicted != actual)
    rankable = ~is_missing(predicted)
    if output.nominal:
        codes = np.array([output.term_index.get(label, -1) for label in actual], int)
        rankable &= codes >= 0
    rows: Integers = np.flatnonzero(wrong & rankable)
    if not output.nominal:
        merits = -abs(predicted[rows] - actual[rows])
    elif inputs and len(rows):
        table = {name: column[rows] for name, column in inputs.items()}
        scores = Trace(model.system, [output], table, model.evaluate).scores(output)
        merits = np.array(scores)[codes[rows], np.arange(len(rows))]
    else:
        merits = np.zeros(len(rows))
    ranked = rows[np.argsort(merits, kind="stable")[:_WORST_ROWS]]
    return [*ranked.tolist(), *np.flatnonzero(wrong & ~rankable)[:_UNRANKED_ROWS].tolist()]


def _confusion(
    output: Output, predicted: Column, actual: Column
) -> Counter[tuple[Heading, Heading]]:
    """Every row counts once. Each common label of the rules has a row and a column."""
    common = dict(Counter(filter(None, [*actual, *predicted])).most_common(_SHOWN_LABELS))
    shown = dict.fromkeys(label for label in (*output.labels, *common) if label in common)
    headings = {
        label: Heading(rank, label, "" if label in output.term_index else "not in the rules")
        for rank, label in enumerate(shown)
    }
    empty, no_value = (Heading(len(shown), None, remark) for remark in ("empty", "no value"))
    others = Heading(math.inf, None, "other labels")
    counts = Counter({(each, each): 0 for each in headings.values() if not each.remark})
    for (true, given), count in Counter(zip(actual, predicted, strict=True)).items():
        row = empty if true is None else headings.get(true, others)
        counts[row, no_value if given is None else headings.get(given, others)] += count
    return counts


def _scatter(output: Output, predicted: Column, actual: Column) -> Scatter:
    known = np.flatnonzero(np.isfinite(predicted) & np.isfinite(actual))
    low, high = value_range(np.concatenate([predicted[known], actual[known]]), output.bounds)
    if len(known) > _DRAWN_ROWS:
        # A sample could hide the very rows that a reader is looking for.
        ranked = known[np.argsort(-abs(predicted[known] - actual[known]))]
        np.random.RandomState(0).shuffle(ranked[_WORST_ROWS:])
        known = ranked[:_DRAWN_ROWS]
    return _square(low, high, list(zip(actual[known], predicted[known], strict=True)))


def _calibration(error: Error | None) -> Scatter | None:
    """For groups of rows with similar scores, the share that came true against the mean score."""
    if not (error and error.probabilistic and error.probabilities):
        return None
    points = [(group.predicted, group.observed) for group in error.probabilities.curve]
    # The scores of a rare event would be lost in a corner of the unit square.
    return _square(0.0, min(max(1e-3, *map(max, points)) * 1.1, 1.0), points)


def _square(low: float, high: float, points: list[tuple[float, float]]) -> Scatter:
    low, high = low - (high - low) / 30, high + (high - low) / 30
    return Scatter(Scale(low, high, 64, 410), Scale(low, high, 356, 10), points)
