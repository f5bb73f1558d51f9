"""A table of inputs and right answers, checked, and split into rows to fit and rows held out."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fuzzylang import engine
from fuzzylang.base.text import plural
from fuzzylang.engine.evaluation import column_in, decoded, encoded
from fuzzylang.learn import scoring
from fuzzylang.learn.examples import too_few_rows
from fuzzylang.learn.scoring import Error, LabelScores
from fuzzylang.learn.weights import ClassWeight, check_class_weight, with_class_weight
from fuzzylang.model import FuzzyError, Output, System, Variable
from fuzzylang.semantics import Value
from fuzzylang.semantics.arrays import Column, Flags, Floats, Integers, is_missing
from fuzzylang.semantics.gradients import GRADIENTS
from fuzzylang.syntax.printer import print_head

_LEAST_ROWS = 20
_HELD_OUT_SHARE = 0.2


@dataclass(frozen=True)
class Answers:
    """`weights` has a line for each of `outputs`, with 0 for the rows that cannot be scored.

    `baselines` are the losses of a constant answer, by which outputs are made comparable.
    `left_out` counts the rows of the table that are not here. The outputs that are
    `probabilistic` are judged by their scores, with the log loss.
    """

    outputs: tuple[Output, ...]
    columns: Mapping[str, Column]
    weights: Floats
    baselines: Floats
    held_out: Flags
    left_out: int
    probabilistic: frozenset[str]

    def __len__(self) -> int:
        return len(self.held_out)

    def take(self, chosen: Integers | Flags | slice) -> "Answers":
        columns = {name: column[chosen] for name, column in self.columns.items()}
        weights, held_out = self.weights[:, chosen], self.held_out[chosen]
        return replace(self, columns=columns, weights=weights, held_out=held_out)

    def misses(self, model: engine.Model) -> Floats:
        """For each output and row, the result less the answer, or 1 for a wrong label.

        For probabilities, it is the root of the log loss.
        """
        found = []
        for output, results, scores in self._predictions(model):
            actual = self.columns[output.name]
            if scores:
                found.append(root_of_log_loss(sum(x * (actual == k) for k, x in scores.items())))
            else:
                found.append(results != actual if output.nominal else results - actual)
        return np.array(found, float)

    def scaled(self, misses: Floats) -> Floats:
        """Their squares add up to a share of the baseline. A lost value counts as a huge miss."""
        factors = np.sqrt(self.weights / self.baselines[:, None])
        bounded = np.clip(np.nan_to_num(misses * factors, nan=100.0), -1e50, 1e50)
        return np.where(self.weights > 0, bounded, 0.0)

    def recognised(self, model: engine.Model) -> set[tuple[str, str]]:
        """Each output and label that is the right result of some row.

        Probabilities do not count, since a rare event may rightly never be the likeliest label.
        """
        errors = (e for e in self.errors(model) if not e.probabilistic)
        return {(e.output, label) for e in errors for label, recall in e.recalls.items() if recall}

    def errors(self, model: engine.Model) -> list[Error]:
        """Of the outputs that have a row that can be scored."""
        found = []
        predictions = self._predictions(model)
        for (output, results, scores), weights in zip(predictions, self.weights, strict=True):
            if (rows := weights > 0).any():
                compared = results[rows], self.columns[output.name][rows], weights[rows]
                chosen = {label: score[rows] for label, score in scores.items()}
                found.append(scoring.measure(output.name, *compared, chosen, bool(scores)))
        return found

    def _predictions(self, model: engine.Model) -> Iterator[tuple[Output, Column, LabelScores]]:
        """Each output with its results, and its scores if they are probabilities."""
        evaluation, system = model.evaluate(self.columns), model.system
        for output in (system.output(each.name) for each in self.outputs):
            scores = {}
            if output.name in self.probabilistic:
                trace = engine.Trace(system, [output], self.columns, lambda _: evaluation)
                scores = dict(zip(output.labels, trace.scores(output), strict=True))
            yield output, evaluation.of(output.name), scores


def root_of_log_loss(score: Value) -> Value:
    """Of rows whose answers have this score. Least squares of it gives the least log loss."""
    return GRADIENTS.sqrt(-GRADIENTS.log(GRADIENTS.maximum(score, scoring.LEAST_SCORE)))


def answers_in(
    system: System, table: Any, weights: Floats | None, class_weight: ClassWeight, seed: int
) -> Answers:
    """The rows that have an answer, and for which the system has a result, in random order."""
    if not system.inputs:
        raise FuzzyError.of("there is nothing to tune: the rules have no inputs")
    outputs = tuple(output for output in system.outputs if _has_column(table, output.name))
    if not outputs:
        wanted = " or ".join(f"`{output.name}`" for output in system.results) or "for any output"
        hint = "give a mapping of columns or a data frame, with the right answers"
        raise FuzzyError.of(f"the data has no column {wanted}", hint=hint)
    columns = {each.name: _column(each, table) for each in (*system.inputs, *outputs)}
    if len(lengths := {len(column) for column in columns.values()}) > 1:
        raise FuzzyError.of(f"the columns have from {min(lengths):,} to {max(lengths):,} rows")
    model = engine.compile(system)
    evaluation = model.evaluate(columns)
    scorable = [scoring.scorable_rows(evaluation, x.name, columns[x.name]) for x in outputs]
    scored = np.array(scorable, float)
    if weights is not None:
        scored *= weights
    if class_weight is not None:
        check_class_weight({output.name: columns[output.name] for output in outputs}, class_weight)
    for output, line in zip(outputs, scored, strict=True):
        line[:] = with_class_weight(line, columns[output.name], class_weight)
        # Weights set rows against each other, and not one output against another.
        line /= line[line > 0].mean() if line.any() else 1
    usable = np.random.default_rng(seed).permutation(np.flatnonzero(scored.any(axis=0)))
    left_out = scored.shape[1] - len(usable)
    if len(usable) < _LEAST_ROWS:
        hint = f"{plural(left_out, 'row')} lack an input, the answer or a weight, or fire no rule"
        raise too_few_rows(len(usable), _LEAST_ROWS, "tuning", hint if left_out else "")
    answered = np.flatnonzero(scored.any(axis=1))
    outputs = tuple(outputs[k] for k in answered)
    scored = scored[answered][:, usable]
    columns = {name: column[usable] for name, column in columns.items()}
    for output, counts in zip(outputs, scored, strict=True):
        actual = columns[output.name][counts > 0]
        results = evaluation.of(output.name)[usable][counts > 0]
        _check_answers(output, actual, results)
    held_out = np.arange(len(usable)) < _HELD_OUT_SHARE * len(usable)
    probabilistic = frozenset(x.name for x in outputs if scoring.gives_probabilities(system, x))
    answers = Answers(outputs, columns, scored, np.ones(0), held_out, left_out, probabilistic)
    errors = answers.errors(model)
    return replace(answers, baselines=np.array([(e.probabilities or e).baseline for e in errors]))


def _has_column(table: Any, name: str) -> bool:
    if hasattr(table, "columns") and hasattr(table, "dtypes"):  # polars raises no LookupError
        return name in table.columns
    try:
        table[name]
    except (LookupError, TypeError, ValueError):
        return False
    return True


def _column(variable: Variable, table: Any) -> Column:
    try:
        given = column_in(table, variable)
        if given.ndim != 1:
            raise ValueError(f"{variable.name!r} needs one value for each row")
        values = decoded(variable, encoded(variable, given))
    except ValueError as error:
        raise FuzzyError.of(str(error).replace("input ", f"{variable.role} ", 1)) from None
    if isinstance(variable, Output) and variable.nominal:
        for unknown in given[is_missing(values)]:
            if isinstance(unknown, str) and unknown.strip():
                message = f"the answer `{unknown}` is no label of `{variable.name}`"
                raise FuzzyError.of(message, hint=f"its labels are {', '.join(variable.labels)}")
    return values


def _check_answers(output: Output, answers: Column, results: Column) -> None:
    """Refuses answers that no tuning should follow."""
    if output.range:
        low, high = min(output.range[0], results.min()), max(output.range[1], results.max())
        if not (abs(answers) < 1e100).all():
            raise FuzzyError.of(f"an answer for `{output.name}` is infinite, or too large")
        margin = (high - low) / 10
        if ((answers < low - margin) | (answers > high + margin)).mean() > 0.5:
            message = f"most answers lie outside the range of `{print_head(output)}`"
            raise FuzzyError.of(message, hint="check the column's unit, or widen the range")
    if (answers == answers[0]).all():
        hint = "tuning needs rows with different answers"
        raise FuzzyError.of(f"every row has the same answer for `{output.name}`", hint=hint)
