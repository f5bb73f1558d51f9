"""What the methods share: checked options in, a commented rule base and its errors out."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from numbers import Integral
from threading import Event
from typing import Any, ClassVar

import numpy as np
from threadpoolctl import threadpool_limits

from fuzzylang import engine, model as m
from fuzzylang.analysis.cells import Budget, Firing, OutOfBudget
from fuzzylang.analysis.conditions import print_box
from fuzzylang.analysis.gaps import DESCRIPTION_DIVISOR, find_gap
from fuzzylang.base import plural, printable
from fuzzylang.learn.examples import Examples, input_table, note, too_few_rows
from fuzzylang.learn.scoring import Error, gives_probabilities, measure, score
from fuzzylang.learn.work import Work
from fuzzylang.semantics.arrays import Column, Integers

LEARNED_BY = "Learned by"

_STOPPED_EARLY = "Stopped early: this is the best that had been found."
_MOST_RULES_FOR_GAPS = 500
_GAP_STEPS = 200_000


@dataclass(frozen=True)
class FrontPoint:
    """A rule base that is more accurate than every smaller one. Its errors are mean squared errors.

    With several targets, each one's error is divided by its variance, and the mean is taken.
    `validation_error` is what a search for so many rules scored on rows that it had not seen.
    """

    system: m.System
    train_error: float
    validation_error: float | None

    @property
    def rules(self) -> int:
        return len(self.system.rules)


@dataclass(frozen=True)
class Learned:
    """The rule base with its training errors.

    Pitts-DNF adds a `front`. REFuNN adds its `network` as a table of weights, that network's error,
    and the rules after each of the paper's `steps` 3 to 5.
    """

    system: m.System
    errors: tuple[Error, ...]
    notices: tuple[m.Diagnostic, ...] = ()
    front: tuple[FrontPoint, ...] = ()
    network_error: Error | None = None
    network: Mapping[str, Column] = field(default_factory=dict)
    steps: Mapping[int, m.System] = field(default_factory=dict)


@dataclass(frozen=True)
class Method(ABC):
    """A learner. Its options are the fields of a frozen dataclass. It must heed row weights."""

    title: ClassVar[str]
    least_rows: ClassVar[int] = 8
    several_targets: ClassVar[bool] = False

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            left_open = value is None and option.default is None
            if option.metadata and not left_open:
                _check_whole(value, **option.metadata)

    def learn(self, examples: Examples, work: Work | None = None) -> Learned:
        if len(examples) < self.least_rows:
            raise too_few_rows(len(examples), self.least_rows, self.title)
        if len(examples.targets) > 1 and not self.several_targets:
            hint = "learn each in turn, or use Pitts-DNF or Wang-Mendel"
            raise m.FuzzyError.of(f"{self.title} learns one target at a time", hint=hint)
        # The matrices are small: more threads would only spin, and on a busy machine stall.
        with threadpool_limits(1, "blas"):
            learned = self._learn(examples.in_fixed_order(), work or Work())
        defaulting = (each.name for each in learned.system.inputs if each.default is not None)
        blank = [f"{examples.blank[x].sum():,} in `{x}`" for x in defaulting if x in examples.blank]
        message = f"empty cells count as their input's default: {', '.join(blank)}"
        filled = [note("cells-filled", message)] if blank else []
        return replace(learned, notices=(*filled, *learned.notices))

    @abstractmethod
    def _learn(self, examples: Examples, work: Work) -> Learned: ...

    def _header(
        self, examples: Examples, options: Mapping[str, object], *, stopped: bool
    ) -> list[str]:
        if not any(map(examples.is_divided, examples.columns)):
            options = {key: value for key, value in options.items() if key != "labels"}
        settings = (f"{key} = {str(value).lower()}" for key, value in options.items())
        rows = plural(len(examples), "weighted row" if np.ptp(examples.weights) else "row")
        lines = [f"{LEARNED_BY} {self.title} from {rows}.", f"Options: {', '.join(settings)}"]
        if stopped:
            lines.append(_STOPPED_EARLY)
        if given := list(filter(examples.is_given, examples.columns)):
            lines.append(f"Terms that were given, and are unchanged: {', '.join(given)}")
        return lines


def whole_number(default: int | None, what: str, least: int, most: int | None = None) -> Any:
    """A method's field for a whole number. It may be None only if its default is."""
    return field(default=default, metadata={"what": what, "least": least, "most": most})


def _check_whole(value: object, what: str, least: int, most: int | None = None) -> None:
    number = int(value) if isinstance(value, Integral) and not isinstance(value, bool) else None
    if number is None or number < least or (most is not None and number > most):
        limits = f"of at least {least}" if most is None else f"from {least} to {most:,}"
        raise m.FuzzyError.of(f"{what} must be a whole number {limits}, not {value!r}")


def system_of(
    variables: Sequence[m.Variable],
    rules: Iterable[m.Rule],
    conjunction: m.Norm,
    disjunction: m.Norm | None = None,
    *,
    votes: bool = False,
) -> m.System:
    """Activations add up, and a number is their weighted average. `votes` are meant to overlap."""
    inputs = tuple(variable for variable in variables if isinstance(variable, m.Input))
    outputs = tuple(variable for variable in variables if isinstance(variable, m.Output))
    defuzzifier = m.Defuzzifier.WEIGHTED_AVERAGE if any(each.range for each in outputs) else None
    settings = m.Settings(conjunction, disjunction, aggregation=m.Norm.SUM, defuzzifier=defuzzifier)
    settings = replace(settings, rules=m.RuleKind.VOTES if votes else None)
    return m.System(inputs, outputs, tuple(rules), settings)


def with_header_lines(system: m.System, lines: Iterable[str]) -> m.System:
    return replace(system, comments=m.Comments((*system.comments.before, *map(printable, lines))))


def error_lines(kind: str, errors: Iterable[Error]) -> list[str]:
    lines = []
    for error in errors:
        lines += [f"{kind} of {error.output}: {error}", *(f"  {line}" for line in error.details)]
    return lines


def on_sample(used: int, rows: int) -> str:
    """What to add to the name of an error that was measured on only some of the rows."""
    return f" on a sample of {used:,} rows" if used < rows else ""


def gap_lines(system: m.System) -> list[str]:
    """A header line with a region in which no `if` rule fires, unless there is shown to be none."""
    rules = [rule for rule in system.rules if rule.antecedent]
    if not rules:
        return []
    backed = len(rules) < len(system.rules)
    fallback = "the `always` rules alone decide" if backed else "the result jumps to the default"
    unsettled = [f"The rules may leave gaps. Where no `if` rule fires, {fallback}."]
    if len(rules) > _MOST_RULES_FOR_GAPS:
        return unsettled
    firing = Firing(system, rules, system.inference(system.outputs[0]))
    try:
        gap = find_gap(firing, Budget(_GAP_STEPS), _GAP_STEPS * DESCRIPTION_DIVISOR)
    except OutOfBudget:
        return unsettled
    if not gap or not gap.cubes:
        return unsettled if gap else []
    place = print_box(firing, gap.cubes[0])
    more = ", and elsewhere" if gap.cubes[1:] else ""
    return [f"No `if` rule fires where {place}{more}. There {fallback}."]


def measured(system: m.System, examples: Examples) -> Learned:
    """The system with its compiled errors in the header, and each rule's support beside it."""
    results = score(system, examples.columns, examples.weights)
    errors = tuple(result.error for result in results if result.error)
    rules = list(system.rules)
    for row in results[0].rules:  # every rule concludes every output
        support = f"support: strongest in {plural(row.support, 'row')}, fires in {row.fires:,}"
        rules[row.rule] = replace(rules[row.rule], comments=m.Comments(beside=support))
    lines = error_lines("Training error", errors)
    return Learned(with_header_lines(replace(system, rules=tuple(rules)), lines), errors)


def folds(examples: Examples, count: int, seed: int) -> list[tuple[Integers, Integers]]:
    """Training rows and test rows, shuffled; each class is spread evenly over the folds."""
    order = np.random.default_rng(seed).permutation(len(examples))
    if examples.is_nominal(target := examples.targets[0]):
        order = order[np.argsort(examples.columns[target][order].astype(str), kind="stable")]
    fold = np.empty(len(examples), int)
    fold[order] = np.arange(len(examples)) % count
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count)]


def check_folds(method: Method, examples: Examples, count: int) -> None:
    _check_whole(count, "the number of folds", 2)
    least = max(count, math.ceil(method.least_rows * count / (count - 1)))
    if len(examples) < least:
        raise too_few_rows(len(examples), least, f"{method.title} with {count} folds")


def cross_validate(
    method: Method, examples: Examples, count: int, seed: int = 0, work: Work | None = None
) -> tuple[Error, ...]:
    """Each target's error, with the whole method and its own choices run once a fold."""
    check_folds(method, examples, count)
    splits = folds(examples, count, seed)
    tasks = [(method, examples, train) for train, _ in splits]
    unstoppable = replace(work or Work(), stop=Event())  # some of the folds would be no result
    learned = unstoppable.map(_learned_in_fold, tasks, "cross-validating")
    models = [engine.compile(each.system) for each in learned]
    held_out = [examples.take(test) for _, test in splits]
    errors = [_held_out_error(name, name, models, held_out) for name in examples.targets]
    # An output that is no target, as a threshold adds, answers for the only one.
    for name in (each.output for each in learned[0].errors if each.output not in examples.targets):
        decided = _held_out_error(name, examples.targets[0], models, held_out)
        errors.append(replace(decided, folds_using={}))
    return tuple(errors)


def _learned_in_fold(method: Method, examples: Examples, rows: Integers) -> Learned:
    return method.learn(examples.take(rows), Work(jobs=1))


def _held_out_error(
    name: str, target: str, models: list[engine.Model], held_out: list[Examples]
) -> Error:
    """The error of all folds' rows together, each answered by the model that had not seen it."""
    parts = zip(models, held_out, strict=True)
    pairs = [(model, input_table(model.system, rows.with_blanks)) for model, rows in parts]
    predicted = np.concatenate([model.infer(columns)[name] for model, columns in pairs])
    actual = np.concatenate([rows.columns[target] for rows in held_out])
    weights = np.concatenate([rows.weights for rows in held_out])
    systems, scores = [model.system for model in models], {}
    if labels := systems[0].output(name).labels:
        found = [model.scores(columns)[name] for model, columns in pairs]
        scores = {label: np.concatenate([part[label] for part in found]) for label in labels}
    probabilistic = all(gives_probabilities(each, each.output(name)) for each in systems)
    error = measure(name, predicted, actual, weights, scores, probabilistic)
    read = Counter(v.name for each in systems for v in each.inputs_of(each.output(name)))
    return replace(error, folds_using={each: read[each] for each in held_out[0].inputs})
