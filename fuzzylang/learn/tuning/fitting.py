"""Fitting parameters to a table by least squares, until the held-out error stops falling."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from fuzzylang import engine
from fuzzylang.base.text import plural
from fuzzylang.learn.tuning.answers import Answers
from fuzzylang.learn.tuning.parameters import Parameters
from fuzzylang.learn.tuning.stages import PLACES, GradientEvaluator, differentiable
from fuzzylang.learn.work import StoppedError, Work
from fuzzylang.model import FuzzyError, OutputKind
from fuzzylang.semantics.arrays import Flags, Floats
from fuzzylang.semantics.gradients import Traced, gradient

_MOST_FITTED, _MOST_HELD_OUT = 8_000, 4_000
_MOST_PARAMETERS, _MOST_FOR_SVD, _MOST_NEW_CFS = 2_000, 300, 200
_BLOCK_NUMBERS = 2_000_000
_ROUNDS, _STEPS_A_ROUND, _PATIENCE = 15, 8, 12
_FACTORS = 0.25, 0.5, 2, 4
_SECANT_STEP = 0.08
_SUSPECTS, _MOST_SWITCHES = 4, 20
_NO_LOSS = 1e-14
# The share of the loss that is too small to matter. Another conclusion or a new `cf` has to save
# twice as much, and the loss of so many rows.
_NEGLIGIBLE, _LEAST_GAIN_ROWS = 0.01, 12

_STANDARD_ERRORS = 2


class _Trial(NamedTuple):
    """`residuals` are those of the fitted rows, and `losses` those of each held-out row.

    For labels without probabilities, the residuals are smooth stand-ins, and `error` counts the
    wrong labels instead.
    """

    values: Floats
    model: engine.Model
    residuals: Floats
    error: float
    losses: Floats

    @property
    def loss(self) -> float:
        return float((self.residuals**2).sum())


class TableObjective:
    """The objective of tuning to a table. All its errors come from the compiled model."""

    def __init__(self, parameters: Parameters, answers: Answers, work: Work) -> None:
        self._parameters, self._answers, self._work = parameters, answers, work
        self._fitted = answers.take(np.flatnonzero(~answers.held_out)[:_MOST_FITTED])
        self._held_out = answers.take(np.flatnonzero(answers.held_out)[:_MOST_HELD_OUT])
        system = parameters.system
        self.relevant = parameters.behind(output.name for output in answers.outputs)
        # A label that only unmeasured stages read, such as a threshold's, puts no jump in the loss.
        behind = set().union(*(system.chains.behind[output.name] for output in answers.outputs))
        passed_on = behind & system.chains.by_value.keys()
        jumping = (
            output.name
            for output in system.outputs
            if not differentiable(system, output)
            and (output.name in passed_on or not output.nominal)
        )
        self._abrupt = parameters.behind(jumping) | np.array([p.abrupt for p in parameters], bool)
        # A vote's `cf` is its size, so one of 1 is fitted like any other.
        self._new_cfs = parameters.unwritten & ~parameters.behind(answers.probabilistic)
        self._before = engine.compile(system)
        self._last: _Trial | None = None
        self._given_up: set[tuple[str, str]] = set()
        self.negligible, self._least_noise = _NEGLIGIBLE, 0.0
        if answers.probabilistic:
            # Most of a log loss is chance, so a tiny share of it may be a clear gain. The rows can
            # tell apart half a unit of log-likelihood, however rare the event is.
            half_a_unit = 0.5 / answers.baselines.max()
            self.negligible = min(_NEGLIGIBLE, half_a_unit / len(self._fitted))
            self._least_noise = math.sqrt(half_a_unit) if len(answers.outputs) == 1 else 0.0
        of_rows = 1 / (1 + len(self._fitted) / _LEAST_GAIN_ROWS)
        self._least_gain = max(2 * self.negligible, of_rows)

    def check_size(self, free: Flags) -> None:
        count = int((free & ~self._parameters.choices & ~self._new_cfs).sum())
        hint = "keep some of them, with --keep, --only or `# tune: keep`"
        if count > _MOST_PARAMETERS:
            message = f"{count:,} numbers are more than the {_MOST_PARAMETERS:,} that can be tuned"
            raise FuzzyError.of(message, hint=hint)
        if (rows := len(self._answers)) * len(self._answers.outputs) < count:
            raise FuzzyError.of(f"too few rows: {rows} cannot settle {count:,} numbers", hint=hint)

    @property
    def hurried(self) -> bool:
        return self._work.stopped

    def loss(self, values: Floats) -> float:
        return self._trial(values).error

    def improves(self, values: Floats) -> bool:
        """Whether the held-out rows clearly gain, no output loses over all rows, and no class
        is given up."""
        answers = self._answers
        after = engine.compile(self._parameters.system_at(values))
        misses = answers.misses(after)
        old, new = (answers.scaled(each) ** 2 for each in (answers.misses(self._before), misses))
        gains = (
            not np.isnan(misses[answers.weights > 0]).any()
            and bool((new.sum(axis=1) <= old.sum(axis=1)).all())
            and _clearly_lower(*(each.sum(axis=0)[answers.held_out] for each in (new, old)))
        )
        if gains and (lost := answers.recognised(self._before) - answers.recognised(after)):
            self._given_up |= lost
            return False
        return gains

    def comparison(self, values: Floats) -> list[str]:
        """Each output's error before and after, as lines of text."""
        answers, lines = self._answers, []
        after = engine.compile(self._parameters.system_at(values))
        for whole, part in (False, answers.take(answers.held_out)), (True, answers):
            for old, new in zip(part.errors(self._before), part.errors(after), strict=True):
                rows = plural(old.rows, "row" if whole else "held-out row")
                lines.append(f"{old.output} on {'all ' if whole else ''}{rows}")
                for when, error in ("before:", old), ("after: ", new):
                    details = error.details if error.recalls and whole else []
                    lines += [f"  {when} {error}", *(f"{'':10}{line}" for line in details)]
        for output, label in sorted(self._given_up):
            lines.append(
                f"a fit with fewer errors was refused, as it recognised no `{label}` of `{output}`;"
                " if rare classes matter, tune with `--class-weight balanced`"
            )
        if answers.left_out:
            cause = "an input or the answer is missing, or no rule fires"
            lines.append(f"{plural(answers.left_out, 'row')} not used: {cause}")
        return lines

    def search(self, values: Floats, free: Flags) -> Floats:
        """First the written numbers. Other conclusions and new `cf`s have to do clearly better."""
        parameters = self._parameters
        numbers = free & ~parameters.choices
        written = numbers & ~(self._new_cfs & (values == 1))
        if self._answers.probabilistic:
            # Votes are recalibrated by their `cf`s. Moving terms too has to do clearly better.
            calibrated = self._descend(self._trial(values), written & parameters.cfs)
            best = plain = self._challenge(calibrated, calibrated, written)
        else:
            best = plain = self._descend(self._rescaled(self._trial(values), written), written)
        choices = free & parameters.choices
        for _ in range(_MOST_SWITCHES if choices.any() else 0):
            # Terms that have bent to make up for a wrong conclusion can hide it.
            unbent = self._trial(np.where(choices, best.values, values))
            before = best
            for base, most in (unbent, 1), (before, _MOST_SWITCHES):
                if (switched := self._switch(base, choices, most)) is not base:
                    best = self._challenge(best, switched, written)
            if best is before:
                break
            best = self._reconsider(best, before, values, written)
        new_cfs = (numbers & ~written).sum()
        if new_cfs and new_cfs <= min(_MOST_NEW_CFS, len(self._fitted) / 4):
            for base in [plain] if best is plain else [plain, best]:
                best = self._challenge(best, base, numbers)
        return self._pruned(best, numbers).values

    def _rescaled(self, start: _Trial, free: Flags) -> _Trial:
        """Terms that are far too wide or too narrow are out of a local search's reach."""
        best = start
        for name in self._parameters.variables_of(free):
            origin = best.values
            for factor in takewhile(lambda _: not self._work.stopped, _FACTORS):
                trial = self._trial(self._parameters.stretched(origin, free, {name: factor}))
                best = trial if trial.loss < best.loss else best
        return best if best.loss < start.loss / 2 else start

    def _pruned(self, trial: _Trial, free: Flags) -> _Trial:
        """With the file's numbers wherever the rows do not speak against them."""
        parameters = self._parameters
        moved = free & (trial.values != parameters.start)
        judged = moved & ~self._abrupt
        if not 0 < judged.sum() <= _MOST_FOR_SVD or self._work.stopped:
            return trial
        scale = parameters.scale[judged]
        slopes = self._derivatives(trial, judged) * scale / max(self._noise(trial), 1e-5)
        needless = judged.copy()
        changes = (trial.values - parameters.start)[judged] / scale
        needless[judged] = _needless_changes(changes, slopes)
        values = np.where(needless, parameters.start, trial.values)
        if not (needless.any() and parameters.in_order(values)):
            return trial
        pruned = self._descend(self._trial(values), moved & ~needless)
        return trial if _clearly_lower(trial.losses, pruned.losses, 2) else pruned

    def _noise(self, trial: _Trial) -> float:
        seen = math.sqrt(trial.loss / np.count_nonzero(self._fitted.weights))
        return max(seen, self._least_noise)

    def _reconsider(self, best: _Trial, before: _Trial, values: Floats, free: Flags) -> _Trial:
        """Among misplaced terms, the conclusion that fitted best may be one off the right one."""
        choices = self._parameters.choices
        for index in np.flatnonzero(choices & (best.values != before.values))[:_SUSPECTS].tolist():
            for term in best.values[index] + np.array([-1, 1]):
                if 0 <= term <= self._parameters[index].high and term != before.values[index]:
                    start = np.where(choices, best.values, values)
                    start[index] = term
                    best = self._challenge(best, self._trial(start), free)
        return best

    def _challenge(self, best: _Trial, start: _Trial, free: Flags) -> _Trial:
        rival = self._descend(start, free, to_beat=(1 - self._least_gain) * best.loss)
        return rival if _clearly_lower(rival.losses, best.losses, 2) else best

    def _trial(self, values: Floats) -> _Trial:
        if self._last is None or not np.array_equal(values, self._last.values):
            fitted, held_out = self._fitted, self._held_out
            model = engine.compile(self._parameters.system_at(values))
            with np.errstate(all="ignore"):
                misses = fitted.misses(model)
                error = float((fitted.scaled(misses) ** 2).sum())
                for line, output in zip(misses, fitted.outputs, strict=True):
                    if output.nominal and output.name not in fitted.probabilistic:
                        stages = GradientEvaluator(model.system, model, fitted.columns)
                        line[:] = stages.miss(output, fitted.columns[output.name])
            losses = held_out.scaled(held_out.misses(model)) ** 2
            self._last = _Trial(values, model, fitted.scaled(misses), error, losses.sum(axis=0))
        return self._last

    def _descend(self, start: _Trial, free: Flags, to_beat: float = math.inf) -> _Trial:
        """The last step that the held-out rows do not show to be worse than another.

        It gives up when its pace is too slow to get below `to_beat`.
        """
        steps = [start]
        with suppress(StoppedError):
            for _ in range(_ROUNDS):
                before = steps[-1].loss
                self._round(steps, self._parameters.movable(steps[-1].values, free))
                now = steps[-1].loss
                converged = before - now < self.negligible / 2 * before
                too_slow = now - 2 * (before - now) > to_beat
                if converged or too_slow:
                    break
        lowest = min(steps, key=lambda step: step.losses.sum())
        return next(step for step in steps[::-1] if not _clearly_lower(lowest.losses, step.losses))

    def _round(self, steps: list[_Trial], moving: Flags) -> None:
        """Adds a few steps, within bounds that keep everything in order until the next round."""
        parameters, origin = self._parameters, steps[-1].values
        if not moving.any() or steps[-1].loss < _NO_LOSS or self._work.stopped:
            raise StoppedError
        low, high = parameters.room(origin, moving)
        scale = parameters.scale[moving]
        # A pull towards the file's numbers, as strong as one row, holds those that no row settles.
        pull = self._noise(steps[-1])

        def values_at(x: Floats) -> Floats:
            values = origin.copy()
            values[moving] += (x - 1) * scale  # SciPy's first step is as long as its start
            return np.clip(values, low, high)

        def residuals(x: Floats) -> Floats:
            trial = self._trial(values_at(x))
            drift = (trial.values - parameters.start)[moving] / scale
            return np.concatenate([trial.residuals.ravel(), pull * drift])

        def jacobian(x: Floats) -> Floats:
            trial = self._trial(values_at(x))
            if trial.loss < steps[-1].loss:
                steps.append(trial)
            self._work.advance(0, f"step {len(steps)}")
            lowest = int(np.argmin([step.losses.sum() for step in steps]))
            if self._work.stopped or len(steps) - lowest > _PATIENCE:
                raise StoppedError
            slopes = np.zeros((trial.residuals.size, len(scale)))
            slopes[:, ~self._abrupt[moving]] = self._derivatives(trial, moving & ~self._abrupt)
            for column, index in enumerate(np.flatnonzero(moving).tolist()):
                if self._abrupt[index] and not self._work.stopped:
                    slopes[:, column] = self._secant(trial, index, low[index], high[index])
            return np.vstack([slopes * scale, pull * np.eye(len(scale))])

        bounds = [1 + (bound - origin)[moving] / scale for bound in (low, high)]
        solver = "exact" if len(scale) <= _MOST_FOR_SVD else "lsmr"
        start = np.ones(len(scale))
        least_squares(
            residuals,
            start,
            jacobian,
            bounds,
            ftol=self.negligible / 10,
            tr_solver=solver,
            max_nfev=_STEPS_A_ROUND,
        )

    def _derivatives(self, trial: _Trial, wanted: Flags) -> Floats:
        """Of each residual by each wanted parameter."""
        fitted, values = self._fitted, list(trial.values)
        traced = []
        for index in np.flatnonzero(wanted):
            values[index] = Traced(values[index])
            traced.append(values[index])
        found = np.zeros((len(fitted.outputs), len(fitted), len(traced)))
        with np.errstate(all="ignore"):
            system = self._parameters.system_at(values)
            integrates = OutputKind.MAMDANI in map(system.kind, system.outputs)
            size = max(100, _BLOCK_NUMBERS // (len(system.rules) * (PLACES if integrates else 1)))
            for start in range(0, len(fitted) if traced else 0, size):
                block = fitted.take(rows := slice(start, start + size))
                stages = GradientEvaluator(system, trial.model, block.columns)
                for slopes, target in zip(found, fitted.outputs, strict=True):
                    misses = stages.miss(system.output(target.name), block.columns[target.name])
                    slopes[rows] = gradient(misses, traced, len(block))
        found *= np.sqrt(fitted.weights / fitted.baselines[:, None])[..., None]
        return found.reshape(trial.residuals.size, len(traced))

    def _secant(self, trial: _Trial, index: int, low: float, high: float) -> Floats:
        """The slope over a step that is wide enough for some rows to cross a jump."""
        below, above = trial.values.copy(), trial.values.copy()
        step = _SECANT_STEP * self._parameters.scale[index]
        below[index], above[index] = max(low, below[index] - step), min(high, above[index] + step)
        change = self._trial(above).residuals - self._trial(below).residuals
        slopes: Floats = change.ravel() / (above[index] - below[index])
        return slopes

    def _switch(self, trial: _Trial, choices: Flags, most: int) -> _Trial:
        """Gives rules other terms to conclude, one at a time, while that gains much."""
        for _ in range(most if trial.loss > _NO_LOSS else 0):
            suspects = self._suspects(trial, choices)
            tried = (each for index in suspects for each in self._alternatives(trial, index))
            best = min(tried, key=lambda each: each.loss, default=trial)
            if best.loss > (1 - self._least_gain) * trial.loss:
                break
            trial = best
        return trial

    def _alternatives(self, trial: _Trial, index: int) -> Iterator[_Trial]:
        """Every other label; of terms, the next ones on each side for as long as the loss falls."""
        parameter, now = self._parameters[index], int(trial.values[index])
        system, slot = self._parameters.system, parameter.slot
        conclusion = system.rules[slot.rule].conclusions[slot.position]
        nominal = system.variables[conclusion.variable].nominal
        for side in range(now - 1, -1, -1), range(now + 1, int(parameter.high) + 1):
            last = trial
            for term in takewhile(lambda _: not self._work.stopped, side):
                values = trial.values.copy()
                values[index] = term
                other = self._trial(values)
                if other.loss < last.loss:
                    yield (last := other)
                elif not nominal:
                    break

    def _suspects(self, trial: _Trial, choices: Flags) -> list[int]:
        """The conclusions whose rules fire where the residuals are large and of one sign."""
        system = trial.model.system
        evidence = np.zeros(len(system.rules))
        trace = engine.Trace(system, system.outputs, self._fitted.columns, trial.model.evaluate)
        for output in system.outputs:
            for rule, level in trace.activations(output):
                if weight := level @ level:
                    evidence[rule] = ((trial.residuals @ level) ** 2).sum() / weight
        indices = np.flatnonzero(choices).tolist()
        return sorted(indices, key=lambda k: -evidence[self._parameters[k].slot.rule])[:_SUSPECTS]


def _clearly_lower(new: Floats, old: Floats, standard_errors: float = 1) -> bool:
    """Whether the losses of the same rows differ by more than chance would make them."""
    gains = old - new
    return bool(gains.mean() > standard_errors * gains.std() / math.sqrt(len(gains)) + 1e-18)


def _needless_changes(changes: Floats, slopes: Floats) -> Flags:
    """Those within two standard errors of 0, by backward elimination in the linear model.

    `slopes` are the derivatives of the residuals, in units of their noise. A change of 1 is taken
    to be plausible where the rows say nothing.
    """
    covariance = np.linalg.inv(slopes.T @ slopes + np.eye(len(changes)))
    needless = np.zeros(len(changes), bool)
    while not needless.all():
        variances = np.maximum(covariance.diagonal(), 1e-300)
        evidence = np.where(needless, np.inf, abs(changes) / np.sqrt(variances))
        if evidence[weakest := evidence.argmin()] > _STANDARD_ERRORS:
            break
        # The others make up for it as far as they can.
        shares = covariance[weakest] / variances[weakest]
        changes = changes - shares * changes[weakest]
        covariance = covariance - np.outer(shares, covariance[weakest])
        needless[weakest] = True
    return needless
