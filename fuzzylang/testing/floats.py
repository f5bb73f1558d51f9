"""Code in floats, held to the model: by a search before it is written, and by its self-test.

The search is for rows at which single precision loses a value or breaks a claim. It proves nothing.
"""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fuzzylang.analysis.boxes import SearchSpace, combinations
from fuzzylang.analysis.cells import Point
from fuzzylang.analysis.sampling import peaks, point_at, sample
from fuzzylang.base import plural
from fuzzylang.compiler.targets.interpreter import Interpreter
from fuzzylang.engine import Model, as_result, compile, decoded, encoded, result_text
from fuzzylang.model import Diagnostic, Internal, Output, Score, System, Variable
from fuzzylang.semantics import SINGLE
from fuzzylang.semantics.intervals import Array
from fuzzylang.syntax import print_point
from fuzzylang.testing.running import Progress, judge
from fuzzylang.testing.subjects import CodeUnderTest, Subject
from fuzzylang.testing.text import observation_text, summary
from fuzzylang.testing.verdicts import Failure, Judgement, TestRun

WRONG_SHARE = 0.01
"""A result that is off by this share of its range is wrong, and not just rounded."""
_STEADY_SHARE = 5e-4
"""A result that a nudge moves by more than this share of its range is beside a jump."""
_NUDGE = 4 * SINGLE.sum_tie
_DIRECTIONS, _CANDIDATES, _MOST_LOST, _WORST_ROWS = 12, 96, 2_000, 4
_LARGEST = float(np.finfo(np.float32).max)
_KEPT_ROWS, _SCATTERED_ROWS, _SCATTER = 32, 64, 0.03
_CROSSED_INPUTS = 4


class Results(NamedTuple):
    """Arrays of (output, row). A label is its index. Only `decided` values come from rules."""

    values: Array
    decided: Array


class Difference(NamedTuple):
    """`row` has a number for each input.

    A result that the model decides is `lost` if the code does not, or is far from it.
    """

    output: Output
    row: Array
    expected: float
    computed: float
    lost: bool

    def text(self, system: System) -> str:
        shortest = np.float32(self.row[:, None]).astype(str).astype(float)
        point = point_at(_table(system, shortest), 0)
        return mismatch_text(self.output, np.array([self.computed, self.expected]), point)


def _results_of(model: Model, rows: Array) -> tuple[Results, Array]:
    """For rows as (input, row). With them comes the status that generated C returns."""
    system, count = model.system, rows.shape[1]
    found = model.evaluate(_table(system, rows))
    values, unfired, lacking = np.empty((3, len(system.outputs), count))
    for k, y in enumerate(system.outputs):
        values[k] = encoded(y, found.of(y.name).ravel())
        unfired[k], lacking[k] = found.unfired[y.name], found.lacking[y.name]
    fired = unfired + lacking == 0
    undefined = fired & ~np.isfinite(values)
    bits = found.out_of_range, found.missing, unfired.any(0), undefined.any(0)
    return Results(values, fired & ~undefined), sum(bit * 2.0**k for k, bit in enumerate(bits))


def _shares_apart(system: System, expected: Array, values: Array) -> Array:
    """As shares of the range, or of a result that is larger. Another label or none is infinite."""
    widths = _widths(system.outputs)
    with np.errstate(all="ignore"):
        shares = abs(values - expected) / np.fmax(widths, abs(expected) * np.sign(widths))
    same = (values == expected) | (np.isnan(values) & np.isnan(expected))
    return np.where(same, 0.0, np.where(np.isnan(shares), np.inf, shares))


def _steadiness(model: Model, rows: Array, share: float) -> tuple[Array, Array]:
    """Where each result stays about the same, and where it stays decided, under small nudges.

    Elsewhere, the rounding of an input or of a term's corner may rightly give another result.
    """
    system, random = model.system, np.random.RandomState(0)
    widths = _widths(system.inputs)
    steps = np.sign(widths) * share * np.fmax(widths, abs(rows) / 128)
    signs = np.vstack([np.ones(len(rows)), random.choice([-1, 0, 1], (_DIRECTIONS, len(rows)))])
    nudged = [rows + side * steps * each[:, None] for each in signs for side in (1, -1)]
    found, _ = _results_of(model, np.hstack([rows, *nudged]))
    values, decided = (np.stack(np.split(each, 1 + len(nudged), axis=1)) for each in found)
    return (_shares_apart(system, values[0], values) <= _STEADY_SHARE).all(0), decided.all(0)


class _SinglePrecision(CodeUnderTest):
    """Runs the plan that single precision compiles, and keeps every row that it has tried."""

    def __init__(
        self, system: System, compiled: System | None = None, progress: Progress | None = None
    ) -> None:
        """A target may have `compiled` another system in its place, such as one with guards."""
        super().__init__(system)
        self._interpreter, self._progress = Interpreter(compiled or system, SINGLE), progress
        self._space = SearchSpace.of(system).with_missing()
        self._tried: dict[bytes, tuple[Array, Results, dict[str, Array]]] = {}
        for output in system.outputs:
            for label in output.labels:
                self.errors[Score(output.name, label).key] = SINGLE.integration_error
            if output.range:
                (low, high), stages = output.range, system.chains.stages_through(output)
                error = max(system.accuracy(stage, SINGLE) for stage in stages) * (high - low)
                self.errors[output.name] = max(error, 2 * SINGLE.epsilon * max(-low, high))

    def as_seen(self, rows: Array) -> Array:
        """Each number as a float. The float of a term's corner stands for that very corner."""
        seen = _as_floats(rows)
        for x, dimension in zip(seen, self._space.dimensions, strict=True):
            # A corner as it is written has fewer digits than the doubles beside it.
            corners = np.array(sorted(dimension.cuts, key=lambda cut: len(repr(cut))))
            floats, first = np.unique(_as_floats(corners), return_index=True)
            near = np.searchsorted(floats[:-1], x)
            x[:] = np.where(floats[near] == x, corners[first[near]], x)
        return seen

    def run(self, rows: Array) -> tuple[Results, dict[str, Array]]:
        """The results, and the scores by their keys."""
        found, plans = self._interpreter.run(rows, rows.shape[1]), self._interpreter.plan.outputs
        values = np.array([found[y.value] for y in plans], float)
        by_rules = np.array([found[y.fired] & ~found[y.missing] for y in plans])
        scores = {
            Score(y.name, label).key: found[score].astype(float)
            for y in plans
            for label, score in zip(y.labels, y.scores, strict=True)
            if score in found
        }
        return Results(values, by_rules & np.isfinite(values)), scores

    def measure(self, space: SearchSpace, points: Array, read: object = ()) -> Mapping[str, Array]:
        """The inputs as they are seen, the results and the scores. The rows count as tried."""
        rows = self.as_seen(space.numbers(self.system, points))
        # A search asks again, and its last steps are too small for a float.
        if (key := rows.tobytes()) not in self._tried:
            self._tried[key] = rows, *self.run(rows)
        if self._progress:
            self._progress(None, plural(self.count, "row"))
        _, results, scores = self._tried[key]
        return dict(zip(self.system.variables, [*rows, *results.values], strict=True)) | scores

    def survey(self) -> Mapping[str, Array]:
        """Tries the points that a test starts from, missing inputs, and some beyond the ranges."""
        system, space, wider = self.system, self._space, self._space.widened(0.1)
        tops = [peaks(system, output, space) for output in system.results if space.free]
        self.measure(space, np.hstack([sample(space), *tops]))
        return self.measure(wider, sample(wider, 512))

    @property
    def count(self) -> int:
        return sum(rows.shape[1] for rows, _, _ in self._tried.values())

    def differences(self) -> list[Difference]:
        """For each output, the worst few of the rows tried that are not beside a jump or a gap."""
        batches = ((rows, *results) for rows, results, _ in self._tried.values())
        rows, values, decided = map(np.hstack, zip(*batches, strict=True))
        distinct = np.sort(np.unique(rows, axis=1, return_index=True)[1]) if len(rows) else [0]
        rows, values, decided = rows[:, distinct], values[:, distinct], decided[:, distinct]
        expected, _ = _results_of(self.model, rows)
        # With few digits, so that every machine chooses the same rows.
        apart = _shares_apart(self.system, expected.values, values).round(9)
        undecided = expected.decided & ~decided & (apart > SINGLE.closed_form_error)
        lost = undecided | (expected.decided & (apart > WRONG_SHARE))
        found = []
        for k, output in enumerate(self.system.outputs):
            count = min(lost[k].sum(), _MOST_LOST) + _CANDIDATES
            order = np.lexsort([-apart[k], ~lost[k]])[:count]
            steady, stays_decided = _steadiness(self.model, rows[:, order], _NUDGE)
            kept = order[np.where(undecided[k, order], stays_decided[k], steady[k])]
            for row in kept[:_WORST_ROWS]:
                pair = float(expected.values[k, row]), float(values[k, row])
                found.append(Difference(output, rows[:, row], *pair, lost=bool(lost[k, row])))
        return found


def _as_floats(x: Array) -> Array:
    return np.clip(x, -_LARGEST, _LARGEST).astype(np.float32).astype(float)


def _table(system: System, rows: Array) -> dict[str, Array]:
    return {v.name: decoded(v, x) for v, x in zip(system.inputs, rows, strict=True)}


def _widths(variables: Sequence[Variable]) -> Array:
    """Of their ranges, as a column. That of labels is 0."""
    return np.reshape([np.ptp(each.range or 0.0) for each in variables], (-1, 1))


def breaches(run: TestRun, code: CodeUnderTest, known: Container[str]) -> Iterator[Diagnostic]:
    """Where other code breaks a claim that passed, if all that the claim reads is `known` of it."""
    for outcome in run.outcomes:
        for claim in (each.expectation for each in outcome.judgements if each.verdict.passes):
            if not all(each.key in known for each in claim.references()):
                continue
            if isinstance(found := judge(Subject(code, outcome.scenario, claim)), Failure):
                shown = "; ".join(observation_text(claim, found, x) for x in found.observations)
                text = f'"{outcome.scenario.name}": {summary(Judgement(claim, found))}: {shown}'
                yield Diagnostic(f"single precision breaks {text}", claim.span)


def check_floats(
    run: TestRun, progress: Progress | None = None, compiled: System | None = None
) -> tuple[list[Diagnostic], str, list[Difference]]:
    """The lost values and broken claims, a summary of the search, and its worst rows."""
    system, code = run.system, _SinglePrecision(run.system, compiled, progress)
    faults, worst = list(breaches(run, code, code.survey())), code.differences()
    very_worst = {each.output.name: each for each in reversed(worst)}
    for name, each in very_worst.items():
        if each.lost:
            message = f"in single precision, `{name}` loses its value: {each.text(system)}"
            faults.append(Diagnostic(message, each.output.span))
    lines = [f"single precision was tried on {plural(code.count, 'row')}: a search, and no proof"]
    tested = {each.variable for scenario in system.tests for each in scenario.expectations}
    if amounts := [f"{x:.2g} in `{name}`" for name, x in code.errors.items() if name in tested]:
        lines.append(f"  it allows the tests that pass a rounding error of {', '.join(amounts)}")
    for name in () if faults else (output.name for output in system.results):
        if (largest := very_worst.get(name)) and largest.expected != largest.computed:
            lines.append(f"  the largest difference in `{name}`: {largest.text(system)}")
    faults = [replace(each, code="precision", source=system.source) for each in faults]
    return faults, "\n".join(lines), worst


def mismatch_text(output: Output, values: Array, point: Point) -> str:
    """`values` has the code's result and the model's."""
    own, expected = map(as_result, decoded(output, values).tolist())
    place = f" at {print_point(point)}" if point else ""
    return f"{result_text(own, expected)} in place of {result_text(expected, own)}{place}"


def self_test_vectors(
    system: System, single: bool, worst: Sequence[Difference] = ()
) -> list[list[float]]:
    """Each has the inputs, each result with its allowed error, and the status.

    A row beside a jump is left out if rounding may rightly give another result there.
    """
    floats = _SinglePrecision(system) if single else None
    model = floats.model if floats else compile(system)
    rows = np.hstack([_scattered(system), chosen_rows(system), *(x.row[:, None] for x in worst)])
    rows = floats.as_seen(rows) if floats else rows
    expected, status = _results_of(model, rows)
    steady = _steadiness(model, rows, _NUDGE if single else 1e-12)[0].all(0)
    is_scattered = np.arange(len(steady)) < _SCATTERED_ROWS
    kept = ~is_scattered | (steady & (np.cumsum(steady) <= _KEPT_ROWS))
    kept &= ~(abs(expected.values) > np.finfo(np.float32 if single else float).max).any(0)
    allowed = [
        2 * _STEADY_SHARE if single else 20 * system.worst_accuracy[y.name] for y in system.outputs
    ]
    shares = np.outer(allowed, np.ones(len(kept)))
    if floats:
        computed, _ = floats.run(rows)
        apart = _shares_apart(system, expected.values, computed.values)
        kept &= steady | (apart <= _STEADY_SHARE).all(0)
        # A rule may fire so faintly that only the model rounds it away.
        kept &= (expected.decided | ~computed.decided).all(0)
        # The search accepted these differences, so only a larger one is a fault of the build.
        for row, each in enumerate(worst, len(kept) - len(worst)):
            if not each.lost:
                shares[:, row] = np.maximum(shares[:, row], 2 * apart[:, row].clip(max=1))
    vectors = {}
    for row in np.flatnonzero(kept).tolist() or [0]:
        results = _with_errors(system, expected.values[:, row], shares[:, row])
        vectors[rows[:, row].tobytes()] = [*rows[:, row].tolist(), *results, float(status[row])]
    return list(vectors.values())


def _with_errors(system: System, values: Array, shares: Array) -> Iterator[float]:
    for output, value, share in zip(system.outputs, values, shares, strict=True):
        if not isinstance(output, Internal):
            error = share * np.fmax(np.ptp(output.range), abs(value)) if output.range else 0.0
            # Fewer digits than are computed, so that every machine writes the same file.
            yield from (float(f"{value:.10g}"), float(f"{error:.2g}"))


def _scattered(system: System) -> Array:
    space, random = SearchSpace.of(system), np.random.RandomState(0)
    space = space.with_missing() if len(system.inputs) > 1 else space
    points = sample(space, 256)
    # The sample comes kind by kind, and the first rows should have some of each.
    chosen = np.resize(random.permutation(points.shape[1]), _SCATTERED_ROWS)
    rows = space.numbers(system, points[:, chosen])
    # It favours corners and the ends of ranges. Exactly there, rounding decides what fires.
    return rows + _widths(system.inputs) * random.uniform(-_SCATTER, _SCATTER, rows.shape)


def chosen_rows(system: System) -> Array:
    """Each input missing, alone and with all the others, and the corners of each test's `given`."""
    space, count = SearchSpace.of(system), len(system.inputs)
    missing = np.hstack([np.eye(count, dtype=bool), np.ones((count, 1), bool)])
    found = [np.where(missing, np.nan, space.numbers(system, space.whole.centres))]
    for scenario in system.tests:
        space = SearchSpace.of(system, None, scenario.given_values)
        # The ends of a few inputs are crossed, those that are given first. Others follow in turn.
        given = {space.index[name] for name in scenario.given_values}
        order = sorted(range(count), key=lambda k: (k not in space.free, k not in given))
        at_top = combinations([(0.0, 1.0)] * _CROSSED_INPUTS)[np.argsort(order) % _CROSSED_INPUTS]
        found.append(space.numbers(system, np.where(at_top, space.last_values, space.whole.low)))
    return np.hstack(found)
