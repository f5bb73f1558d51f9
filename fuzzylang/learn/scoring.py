"""How well a rule base predicts a table, and each rule's part in that."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

import numpy as np

from fuzzylang import engine
from fuzzylang.engine.evaluation import faulty_rows
from fuzzylang.learn.weights import label_codes, relative
from fuzzylang.model import Diagnostic, Norm, Output, Severity, System
from fuzzylang.semantics.arrays import Column, Flags, Floats, Integers, is_missing

LabelScores = Mapping[str, Floats]
"""Each label's score in every row, as `Model.scores` gives them for one output."""

_CALIBRATION_BINS = 10
# One row whose class scores 0 would otherwise make the log loss infinite.
LEAST_SCORE = 1e-15
# Any other vote outweighs an `always` rule, which only says where the sum starts.
_SIZE_OF_ALWAYS = 1e-200


class CalibrationBin(NamedTuple):
    """Rows with similar scores: their mean score, and the share of them in which it came true."""

    predicted: float
    observed: float
    rows: int


@dataclass(frozen=True)
class Probabilities:
    """How good an output's scores are as probabilities.

    `baseline` is the log loss of giving every row the classes' shares. `auc` is the mean over the
    classes of each against the rest, and NaN if the rows have one class. With two labels, the
    `curve` is that of the rarer one, the `event`; with more, that of each row's highest score.
    """

    log_loss: float
    baseline: float
    auc: float
    calibration_error: float
    curve: tuple[CalibrationBin, ...]
    event: str | None

    def __str__(self) -> str:
        auc = "" if math.isnan(self.auc) else f", AUC {self.auc:.3f}"
        return f"log loss {self.log_loss:.4f}{auc}, calibration error {self.calibration_error:.3f}"


@dataclass(frozen=True)
class Error:
    """One output's error over `rows`.

    `loss` is the mean squared error, or the share of rows misclassified. `baseline` is the loss
    of always answering with the mean or the commonest class. Only numbers have an `absolute`.
    Classes have `recalls`, each the share of a class's rows that were recognised, commonest first.
    Their `probabilities` come first in the text if the scores are `probabilistic`.
    After cross-validation, `folds_using` counts the folds whose rules read each input.
    """

    output: str
    rows: int
    loss: float
    baseline: float
    absolute: float | None = None
    recalls: Mapping[str, float] = field(default_factory=dict)
    never_predicted: tuple[str, ...] = ()
    weighted: bool = False
    probabilities: Probabilities | None = None
    probabilistic: bool = False
    folds_using: Mapping[str, int] = field(default_factory=dict)

    @property
    def figures(self) -> dict[str, float]:
        if self.absolute is None:
            balanced = fmean(self.recalls.values())
            names = ("log_loss", "auc", "calibration_error") if self.probabilities else ()
            return {
                **{name: getattr(self.probabilities, name) for name in names},
                "accuracy": 1 - self.loss,
                "commonest_class": 1 - self.baseline,
                "balanced_accuracy": balanced,
            }
        explained = 1 - self.loss / self.baseline if self.baseline else math.nan
        return {
            "mse": self.loss,
            "rmse": self.loss**0.5,
            "mae": self.absolute,
            "r2": explained,
            "baseline_rmse": self.baseline**0.5,
        }

    @property
    def details(self) -> list[str]:
        """Lines that put the error in perspective."""
        lines = ["each row counts by its weight"] if self.weighted else []
        if self.absolute is not None:
            return [*lines, f"baseline, always the mean: RMSE {figure(self.baseline**0.5)}"]
        recalls = ", ".join(f"{label} {recall:.1%}" for label, recall in self.recalls.items())
        balanced, chance = self.figures["balanced_accuracy"], 1 / len(self.recalls)
        if self.probabilities and self.probabilistic:
            baseline = f"baseline, the classes' shares: log loss {self.probabilities.baseline:.4f}"
            lines += [baseline, self._misclassified]
        return [
            *lines,
            f"baseline, always {next(iter(self.recalls))}: accuracy {1 - self.baseline:.1%}",
            f"balanced accuracy {balanced:.1%} (baseline {chance:.1%})",
            f"recall: {recalls}",
        ]

    @property
    def warnings(self) -> list[Diagnostic]:
        if not self.never_predicted:
            return []
        labels = ", ".join(f"`{label}`" for label in self.never_predicted)
        message = f"these classes of `{self.output}` are never predicted: {labels}"
        if len(self.never_predicted) == 1:
            message = f"the class {labels} of `{self.output}` is never predicted"
        hint = "if rare classes matter, learn with `--class-weight balanced`"
        if len(self.recalls) == 2 and self.probabilistic:
            hint += ", or decide by a `--threshold`"
        return [Diagnostic(message, hint=hint, code="never-predicted", severity=Severity.WARNING)]

    @property
    def _misclassified(self) -> str:
        return f"{self.loss:.1%} misclassified (accuracy {1 - self.loss:.1%})"

    def __str__(self) -> str:
        if self.absolute is None:
            return str(self.probabilities) if self.probabilistic else self._misclassified
        fit = f", R2 {self.figures['r2']:.3f}" if self.baseline else ""
        return f"RMSE {figure(self.loss**0.5)}, MAE {figure(self.absolute)}{fit}"


@dataclass(frozen=True)
class RuleScore:
    """`rule` is a position in the system's rules.

    It `fires` in so many rows and is the strongest rule in `support` of them. Each row's loss
    is divided among the rules by their activations, which gives the `error_share`. Among votes,
    an `always` rule counts only in the rows in which no other fires.
    """

    rule: int
    fires: int
    support: int
    error_share: float


@dataclass(frozen=True)
class OutputScore:
    """One output's score. `error` is None if no row has both a result and a known answer.

    `unfired` rows fire no rule; they count with the output's default, and have `unfired_share`
    of the error. With no default, they are not scored. Nor are the `incomplete` rows, which
    lack the answer or an input, even if they give a safe state. `earlier_unfired` counts the rows
    that fire no rule of each earlier stage; the `stalled` ones, left without its value, are not
    scored. The `unconditional` rows fire only `always` rules, though the output has others. In the
    `defaulted` ones, which are scored, an input's default stood in.
    """

    output: Output
    error: Error | None
    rules: tuple[RuleScore, ...]
    unfired: int
    unfired_share: float
    incomplete: int
    out_of_range: int
    earlier_unfired: Mapping[str, int]
    stalled: int
    unconditional: int
    defaulted: int


def figure(value: float) -> str:
    """Four significant digits, with no exponent at everyday sizes."""
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"


def gives_probabilities(system: System, output: Output) -> bool:
    """Whether its scores are meant as probabilities: votes add up, and no label can score 0."""
    inference = system.inference(output)
    always = (c for index, c in system.conclusions(output) if not system.rules[index].antecedent)
    backed = {label for conclusion in always for label in output.supported_terms(conclusion)}
    summed_shares = inference.aggregation is Norm.SUM and backed == set(output.labels)
    return output.nominal and (bool(inference.odds) or summed_shares)


def probabilities(scores: LabelScores, actual: Column, weights: Floats) -> Probabilities:
    """The figures of rows that all have scores and an answer."""
    labels, table = list(scores), np.array(list(scores.values()))
    is_answer = np.array([actual == label for label in labels])
    shares = is_answer @ weights / weights.sum()
    of_answers = np.maximum((table * is_answer).sum(axis=0), LEAST_SCORE)
    log_loss = abs(float(np.average(np.log(of_answers), weights=weights)))
    occurring = np.flatnonzero(shares)
    baseline = abs(float(shares[occurring] @ np.log(shares[occurring])))
    areas = [_auc(table[k], is_answer[k], weights) for k in occurring if len(occurring) > 1]

    event = 1 - int(shares.argmax()) if len(labels) == 2 else None
    judged = (table.argmax(axis=0) if event is None else event), np.arange(len(actual))
    curve, error = _calibration(table[judged], is_answer[judged], weights)
    auc = fmean(areas) if areas else math.nan
    label = None if event is None else labels[event]
    return Probabilities(log_loss, baseline, auc, error, curve, label)


def _auc(scores: Floats, positive: Flags, weights: Floats) -> float:
    """The chance that a positive row outscores a negative one. A tie counts as half."""
    ranks = np.unique(scores, return_inverse=True)[1]
    positives, negatives = (np.bincount(ranks, weights * rows) for rows in (positive, ~positive))
    beaten = np.cumsum(negatives) - negatives / 2
    return float(positives @ beaten / (positives.sum() * negatives.sum()))


def _calibration(
    scores: Floats, came_true: Flags, weights: Floats
) -> tuple[tuple[CalibrationBin, ...], float]:
    """The curve, and its mean distance from the diagonal.

    The bins hold equally many rows, as even ones would put all rows of a rare event in the first.
    """
    edges = np.quantile(scores, np.arange(1, _CALIBRATION_BINS) / _CALIBRATION_BINS)
    bins, curve, error = np.searchsorted(edges, scores), [], 0.0
    for rows in (bins == each for each in np.unique(bins[weights > 0])):
        predicted = float(np.average(scores[rows], weights=weights[rows]))
        observed = float(np.average(came_true[rows], weights=weights[rows]))
        curve.append(CalibrationBin(predicted, observed, int(rows.sum())))
        error += abs(predicted - observed) * weights[rows].sum()
    return tuple(curve), float(error / weights.sum())


def measure(
    output: str,
    predicted: Column,
    actual: Column,
    weights: Floats,
    scores: LabelScores | None = None,
    probabilistic: bool = False,
) -> Error:
    weights = relative(weights)

    def mean(values: Floats) -> float:
        return float(np.average(values, weights=weights))

    losses, weighted = _losses(predicted, actual), bool(np.ptp(weights))
    if actual.dtype != object:
        variance, absolute = mean((actual - mean(actual)) ** 2), mean(abs(predicted - actual))
        return Error(output, len(actual), mean(losses), variance, absolute, weighted=weighted)
    labels, codes = label_codes(actual)
    totals, hits = np.bincount(codes, weights), np.bincount(codes, weights * (1 - losses))
    order = [code for code in np.argsort(-totals, kind="stable") if totals[code]]
    recalls = {labels[code]: float(hits[code] / totals[code]) for code in order}
    answers = set(predicted)
    return Error(
        output,
        len(actual),
        mean(losses),
        1 - float(totals.max() / totals.sum()),
        recalls=recalls,
        never_predicted=tuple(label for label in recalls if label not in answers),
        weighted=weighted,
        probabilities=probabilities(scores, actual, weights) if scores else None,
        probabilistic=probabilistic,
    )


def score(
    system: System, columns: Mapping[str, Column], weights: Floats | None = None
) -> list[OutputScore]:
    """The score of each output that has a column, from the compiled system.

    `weights` say how much the rows' errors count against each other. Counts of rows ignore them.
    """
    rows = len(next(iter(columns.values())))
    weights = np.ones(rows) if weights is None else relative(weights)
    model = engine.compile(system)
    evaluation = model.evaluate(columns)
    _, out_of_range = faulty_rows(system, system.inputs, columns, evaluation)
    scores = []
    for output in (output for output in system.outputs if output.name in columns):
        actual = columns[output.name]
        predicted = np.broadcast_to(evaluation.of(output.name), rows)
        lacking = evaluation.lacking[output.name]
        scored = scorable_rows(evaluation, output.name, actual)
        unfired = evaluation.unfired[output.name] & ~is_missing(actual)
        shares = np.zeros(rows)
        shares[scored] = _losses(predicted[scored], actual[scored]) * weights[scored]
        shares /= shares.sum() or 1
        rules, unconditional = _rule_scores(system, output, columns, np.flatnonzero(scored), shares)
        earlier = {s.name: evaluation.unfired[s.name] for s in system.chains.stages_before(output)}
        stalled = np.zeros(rows, bool)
        for name in earlier.keys() & system.chains.by_value.keys():
            stalled |= earlier[name] & is_missing(evaluation.of(name)) & lacking
        with_default = [v for v in system.inputs_of(output) if v.default is not None]
        defaulted, _ = faulty_rows(system, with_default, columns, evaluation)
        scores.append(
            OutputScore(
                output,
                _error(model, evaluation, output, columns, weights),
                rules,
                unfired=int(unfired.sum()),
                unfired_share=float(shares[unfired].sum()),
                incomplete=int((~scored & ~unfired & ~stalled).sum()),
                out_of_range=int(out_of_range.sum()),
                earlier_unfired={name: int(mask.sum()) for name, mask in earlier.items()},
                stalled=int(stalled.sum()),
                unconditional=unconditional,
                defaulted=int((defaulted & scored).sum()),
            )
        )
    return scores


def errors_of(system: System, columns: Mapping[str, Column], weights: Floats) -> list[Error]:
    """The errors that `score` gives, without the work of sharing them among the rules."""
    model = engine.compile(system)
    evaluation, outputs = model.evaluate(columns), (x for x in system.results if x.name in columns)
    return list(filter(None, (_error(model, evaluation, x, columns, weights) for x in outputs)))


def _error(
    model: engine.Model,
    evaluation: engine.Evaluation,
    output: Output,
    columns: Mapping[str, Column],
    weights: Floats,
) -> Error | None:
    actual = columns[output.name]
    rows = scorable_rows(evaluation, output.name, actual)
    if not weights[rows].any():
        return None
    predicted, scores = np.broadcast_to(evaluation.of(output.name), len(actual))[rows], {}
    if output.nominal and output in model.system.results:
        for label, found in model.scores(columns)[output.name].items():
            scores[label] = np.broadcast_to(found, len(actual))[rows]
    probabilistic = bool(scores) and gives_probabilities(model.system, output)
    return measure(output.name, predicted, actual[rows], weights[rows], scores, probabilistic)


def scorable_rows(evaluation: engine.Evaluation, output: str, actual: Column) -> Flags:
    """Those with an answer and a result. A safe state is no result, as no rule had a part in it."""
    return ~(is_missing(actual) | is_missing(evaluation.of(output)) | evaluation.lacking[output])


def _losses(predicted: Column, actual: Column) -> Floats:
    misses = (predicted != actual) * 1.0 if actual.dtype == object else predicted - actual
    return np.asarray(misses**2, float)


def _rule_scores(
    system: System, output: Output, columns: Mapping[str, Column], rows: Integers, shares: Floats
) -> tuple[tuple[RuleScore, ...], int]:
    """Each rule's score, and the number of rows that fire only `always` rules."""
    table = {name: values[rows] for name, values in columns.items()}

    def strengths() -> Iterator[tuple[int, Floats, Floats]]:
        """One rule at a time, to save memory: its activations, and what they count for."""
        additive = system.is_additive(output)
        terms = {rule: conclusion.term for rule, conclusion in system.conclusions(output)}
        for rule, activation in engine.activations(system, output, table):
            size = 1.0
            if additive and not system.rules[rule].antecedent:
                size = _SIZE_OF_ALWAYS
            elif additive and not output.nominal:
                size = abs(output.term(terms[rule]).constant or 1.0)
            yield rule, activation, activation * size

    total, highest, strongest = np.zeros(len(rows)), np.zeros(len(rows)), np.full(len(rows), -1)
    conditional = np.zeros(len(rows), bool)
    for rule, activation, strength in strengths():
        total += strength
        if system.rules[rule].antecedent:
            conditional |= activation > 0
        strongest[strength > highest] = rule
        np.maximum(highest, strength, out=highest)
    supports = np.bincount(strongest[strongest >= 0], minlength=len(system.rules))
    unconditional = int(np.count_nonzero((total > 0) & ~conditional))
    total[total == 0] = 1
    shares, scores = shares[rows], []
    for rule, activation, strength in strengths():
        fires, share = int(np.count_nonzero(activation)), float(strength / total @ shares)
        scores.append(RuleScore(rule, fires, int(supports[rule]), share))
    has_others = any(system.rules[each.rule].antecedent for each in scores)
    return tuple(scores), unconditional if has_others else 0
