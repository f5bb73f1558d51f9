"""Code in fixed point, held to the model on every input or by a search, and what that shows."""

import ctypes
import math
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from fuzzylang.analysis.sampling import point_at, rounded_up
from fuzzylang.base import plural, show
from fuzzylang.compiler.fixed.numbers import NARROW, NO_CODE, OUTPUT_TOP, WIDE, Coding
from fuzzylang.compiler.targets.c.device import FixedDevice
from fuzzylang.compiler.targets.interpreter import Codes, FixedInterpreter
from fuzzylang.engine import compile, decoded, encoded
from fuzzylang.engine.building import load_library
from fuzzylang.model import FuzzyError, Input, Outside, Score, System, knots_within
from fuzzylang.semantics.intervals import Array
from fuzzylang.testing.floats import WRONG_SHARE, chosen_rows, mismatch_text
from fuzzylang.testing.verdicts import TestOutcome, TestRun, Verdict

_MOST_WRONG_ROWS = 0.01
"""A larger share of the rows cannot be put down to the borders of jumps, gaps and labels."""
_MOST_COMBINATIONS = 1 << 24
_MOST_ROWS = 4 * _MOST_COMBINATIONS
"""With missing inputs. They add few rows, unless there are many inputs with few labels."""
_ROWS_WORTH_A_BUILD = 1 << 21
_BLOCK, _DRAWN_BLOCKS, _CLIMBS, _LEADERS = 1 << 15, 8, 8, 64


def survey(
    system: System, bits: int, progress: Callable[[float, str], None] = lambda share, status: None
) -> "Survey":
    """Of narrow numbers if they are close enough and get every label right, else of wide ones."""
    for width in NARROW, WIDE:
        found = Survey(FixedInterpreter(system, bits, width))
        for share in found.run():
            progress(share, f"{width.bits + 1} bits")
            if width is NARROW and found.misses.any():
                break
        else:
            break
    return found


class Survey:
    """For each result, `errors` has the greatest one so far as a share of its range, `worst` the
    row of codes that has it, and `misses` how many rows were beyond the tolerance.

    A wrong label has the error 1. It is infinite if only one of the two has a value. A result that
    the model puts beyond its range is no miss if the code gives the nearest end.
    """

    def __init__(self, chip: FixedInterpreter) -> None:
        self.chip, self.system, self._model = chip, chip.system, compile(chip.system)
        self._codes: Callable[[Codes], Codes] = chip.codes
        system, top = chip.system, (1 << chip.bits) - 1
        self.inputs = [Coding.of(variable, top) for variable in system.inputs]
        self.results = [Coding.of(output, OUTPUT_TOP) for output in system.results]
        self._values = [
            decoded(variable, np.array([*map(coding.value, range(coding.top + 1)), math.nan]))
            for variable, coding in zip(system.inputs, self.inputs, strict=True)
        ]
        # A code past the top acts as the top or as a missing value, so it needs no row of its own.
        self._choices = [
            np.array([*range(coding.top + 1), NO_CODE] if system.chains.readers[v.name] else [0])
            for v, coding in zip(system.inputs, self.inputs, strict=True)
        ]
        self._corners = list(map(_corners, system.inputs, self.inputs))
        combinations = math.prod(len(each) - 1 or 1 for each in self._choices)
        self.exhaustive = combinations <= _MOST_COMBINATIONS
        self.with_missing = math.prod(map(len, self._choices)) <= _MOST_ROWS
        """Whether trying every input takes in the missing ones. If not, a search meets some."""
        if not self.with_missing:
            self._choices = [each[each != NO_CODE] for each in self._choices]
        self.rows, self.errors = 0, np.zeros(len(self.results))
        self.misses = np.zeros(len(self.results), int)
        self.worst = np.zeros((len(self.results), len(self.inputs)), np.int64)

    def run(self) -> Iterator[float]:
        """Yields the share of the work that is done. The search comes first, to fail early."""
        count = math.prod(map(len, self._choices))
        if count > _DRAWN_BLOCKS * _BLOCK or not self.with_missing:
            yield from (0.0 if self.exhaustive else share for share in self._search())
        if not self.exhaustive:
            return
        if count > _ROWS_WORTH_A_BUILD:
            with suppress(FuzzyError):  # without a C compiler, NumPy takes 4 to 10 times as long
                self._codes, self._model = _built(self.chip), compile(self.system, "native")
        if self.with_missing:  # the rows of the search come again
            self.rows, self.misses[:] = 0, 0
        for rows in self._tiles(self._choices):
            self._try(rows)
            yield min(self.rows / count, 1.0)

    def _tiles(self, choices: list[Codes]) -> Iterator[Codes]:
        """All combinations. Between the corners of terms, rows take one way, which is faster."""
        count = math.prod(map(len, choices))
        if count <= _BLOCK:
            yield np.reshape(np.meshgrid(*choices, indexing="ij"), (-1, count)).astype(np.int64)
            return
        longest = max(range(len(choices)), key=lambda k: len(choices[k]))
        codes, middle = choices[longest], len(choices[longest]) // 2
        corners = np.flatnonzero(np.isin(codes[:-1], self._corners[longest])) + 1
        cut = min(corners, key=lambda k: abs(k - middle), default=middle)
        for part in codes[:cut], codes[cut:]:
            yield from self._tiles([*choices[:longest], part, *choices[longest + 1 :]])

    def _search(self) -> Iterator[float]:
        """The self-test's rows and random ones, then the worst with a few inputs drawn again."""
        random = np.random.RandomState(0)  # its stream is the same in every NumPy release
        chosen, tops = self.self_test_rows(), [[coding.top] for coding in self.inputs]
        leaders = np.where(chosen == NO_CODE, chosen, np.minimum(chosen, tops))
        for turn in range(_DRAWN_BLOCKS + _CLIMBS):
            rows = self.drawn(random, _BLOCK)
            if turn >= _DRAWN_BLOCKS:
                kept = random.random_sample(rows.shape) > 1.5 / len(rows)
                rows = np.where(kept, np.tile(leaders, _BLOCK // _LEADERS), rows)
            rows = np.hstack([leaders, rows])
            leaders = rows[:, np.argsort(self._try(rows), kind="stable")[-_LEADERS:]]
            yield (turn + 1) / (_DRAWN_BLOCKS + _CLIMBS)

    def drawn(self, random: np.random.RandomState, count: int) -> Codes:
        """Rows with some inputs missing, and many near terms' corners, where rules are faint."""
        rows = np.empty((len(self.inputs), count), np.int64)
        for row, corners, coding in zip(rows, self._corners, self.inputs, strict=True):
            near = random.choice(corners, count) + random.randint(-2, 3, count)
            anywhere = random.randint(0, coding.top + 1, count)
            row[:] = np.where(random.random_sample(count) < 0.4, near.clip(0, coding.top), anywhere)
        return np.where(random.random_sample(rows.shape) < 0.1 / (len(rows) or 1), NO_CODE, rows)

    def self_test_rows(self) -> Codes:
        """Those of any self-test, the worst ones, some at random, and one far past every top."""
        rows = [self.worst.T, self.drawn(np.random.RandomState(0), 32)]
        rows.append(np.full((len(self.inputs), 1), NO_CODE - 1))
        chosen = chosen_rows(self.system)
        for x, coding in zip(chosen, self.inputs, strict=True):
            x[:] = np.rint((x - coding.low) / coding.step).clip(0, coding.top + 1)
        rows.append(np.nan_to_num(chosen, nan=NO_CODE).astype(np.int64))
        return np.unique(np.hstack(rows), axis=1)

    def table(self, rows: Codes) -> dict[str, Array]:
        """The columns that the codes stand for. None may be past its top, but for `NO_CODE`."""
        columns = zip(self.system.inputs, self._values, rows, strict=True)
        return {v.name: values.take(codes, mode="clip") for v, values, codes in columns}

    def values(self, rows: Codes) -> Iterator[tuple[Array, Array]]:
        """Each result in fixed point and by the model. A label is its index, and NaN is none."""
        expected = self._model.infer(self.table(rows))
        found = zip(self.system.results, self.results, self._codes(rows), strict=True)
        for output, coding, codes in found:
            own = np.where(codes == NO_CODE, math.nan, coding.low + coding.step * codes)
            yield own, encoded(output, expected[output.name].ravel())

    def _try(self, rows: Codes) -> Array:
        """Gives each row's greatest error."""
        self.rows, greatest = self.rows + rows.shape[1], np.zeros(rows.shape[1])
        for k, (own, expected) in enumerate(self.values(rows)):
            coding, nominal = self.results[k], self.system.results[k].nominal
            apart = np.fmax(abs(own - expected), 0.0)
            errors = np.minimum(apart, 1) if nominal else apart / (coding.high - coding.low)
            errors[np.isnan(own) != np.isnan(expected)] = math.inf
            at_nearest_end = abs(own - expected.clip(coding.low, coding.high)) < coding.step / 2
            self.misses[k] += np.count_nonzero((errors > WRONG_SHARE) & ~at_nearest_end)
            if errors.max() > self.errors[k]:
                self.errors[k], self.worst[k] = errors.max(), rows[:, errors.argmax()]
            greatest = np.maximum(greatest, errors)
        return greatest


def _built(chip: FixedInterpreter) -> Callable[[Codes], Codes]:
    """What `chip.codes` does, by its C."""
    infer_rows = load_library(FixedDevice(chip, "rules").library_source()).infer_rows

    def codes(rows: Codes) -> Codes:
        given = np.ascontiguousarray(rows.T, np.uint16)
        found = np.empty((len(given), len(chip.system.results)), np.uint16)
        infer_rows(ctypes.c_int(len(given)), given.ctypes, found.ctypes)
        return found.T.astype(np.int64)

    return codes


def _corners(variable: Input, coding: Coding) -> list[int]:
    """The last code before each corner of a term, or each label."""
    if variable.nominal:
        return list(range(coding.top + 1))
    knots = knots_within(variable.terms, variable.bounds)
    return [coding.code(x - 0.501 * coding.step) for x in knots[:-1]] + [coding.top]


def refuse_if_far_off(survey: Survey) -> None:
    """Wrong rows at a border are only counted in the header."""
    for k, output in enumerate(survey.system.results):
        expected = list(survey.values(survey.worst[k, :, None]))[k][1].item()
        low, high = output.number_range
        if survey.errors[k] > WRONG_SHARE and (expected < low or expected > high):
            fault = f"has no code beyond its range, [{show(low)}, {show(high)}]"
            hint = "widen the range, or set `overshoot = clamp`"
        elif survey.misses[k] > _MOST_WRONG_ROWS * survey.rows:
            fault = f"is wrong in {survey.misses[k]:,} of {plural(survey.rows, 'row')}"
            hint = "an earlier stage leaves its range there, or only very faint rules fire"
        else:
            continue
        message = f"in fixed point, `{output.name}` {fault}: {_worst_row(survey, k)}"
        error = FuzzyError.of(message, output.span, f"{hint}; --force writes the code anyway")
        raise error.placed(survey.system.source)


def error_lines(survey: Survey) -> Iterator[str]:
    rows = plural(survey.rows, "row")
    if survey.chip.width is WIDE:
        yield "It computes in 32 bits, which is slower, since 16 bits were not close enough."
    if survey.exhaustive:
        missing = "missing ones too" if survey.with_missing else "but only some missing ones"
        yield f"Every input was tried against the rule file, {missing}: {rows}."
    else:
        yield f"The inputs are too many to try. A search of {rows}, which is no proof, found this."
    for k, output in enumerate(survey.system.results):
        error, misses = survey.errors[k], survey.misses[k]
        if output.range and error < math.inf:
            size = rounded_up(error * (output.bounds[1] - output.bounds[0]), 2)
            share = rounded_up(100 * error, 2)
            yield f"The greatest error of {output.name} is {show(size)}, {share:g}% of its range."
        if misses:
            yield f"{output.name} is wrong in {plural(misses, 'row')}: {_worst_row(survey, k)}."
        elif output.nominal:
            yield f"{output.name} has the right label in every row."


def claim_lines(survey: Survey, run: TestRun) -> Iterator[str]:
    """A claim that is proved of the model holds, within the error, of what is that close to it."""
    results = zip(survey.system.results, survey.errors, strict=True)
    close = {y.name for y, error in results if error < (1 if y.nominal else math.inf)}
    known = close | {variable.name for variable in survey.system.inputs}

    def carries_over(outcome: TestOutcome) -> bool:
        read = (x for each in outcome.scenario.expectations for x in each.references())
        seen = all(x.variable in known and not isinstance(x, Score) for x in read)
        has_missing = None in outcome.scenario.given_values.values()
        tried = survey.exhaustive and (survey.with_missing or not has_missing)
        return seen and tried and outcome.verdict is Verdict.PROVED

    yield "That leaves out the rounding of an input: a code stands for one exact value."
    if held := list(filter(carries_over, run.outcomes)):
        yield (
            "These tests are proved of the rule file, so they hold for every input to within that"
            " error, or twice it where a claim compares two rows:"
        )
        for outcome in held:
            remarks = ["within the ranges"] if outcome.within_ranges else []
            remarks += (f"no code gives {text}" for text in _between_codes(survey, outcome))
            yield f"- {outcome.scenario.name}" + (f" ({'; '.join(remarks)})" if remarks else "")
    if any(survey.system.outside(v) is Outside.EXTEND for v in survey.system.inputs if v.range):
        yield "All this is within the ranges: a code past the top is clamped, and does not extend."
    if others := [outcome for outcome in run.outcomes if not carries_over(outcome)]:
        yield "These tests are not shown to hold for this code:"
        yield from (f"- {each.scenario.name} ({each.verdict} in the rule file)" for each in others)


def _between_codes(survey: Survey, outcome: TestOutcome) -> Iterator[str]:
    """A test says nothing of the code that is nearest to a value that it gives."""
    for variable, coding in zip(survey.system.inputs, survey.inputs, strict=True):
        x = outcome.scenario.given_values.get(variable.name)
        if not isinstance(x, float):
            continue
        if coding.low < x < coding.high and coding.value(coding.code(x)) != x:
            yield f"{variable.name} = {show(x)}"


def _worst_row(survey: Survey, k: int) -> str:
    output, rows = survey.system.results[k], survey.worst[k, :, None]
    values = np.hstack(list(survey.values(rows))[k])
    return mismatch_text(output, values, point_at(survey.table(rows), 0))
