"""REFuNN: rules read from the weights of a trained fuzzy neural network.

`network` has the paper's steps 1 and 2, `extraction` steps 3 to 5, and `refitting` those that the
default adds.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from numbers import Real
from typing import NamedTuple

import numpy as np

from fuzzylang import engine
from fuzzylang.base.text import show
from fuzzylang.learn import method
from fuzzylang.learn.examples import MAX_LABELS, Examples, note
from fuzzylang.learn.refunn import extraction
from fuzzylang.learn.refunn.extraction import Extracted, written
from fuzzylang.learn.refunn.network import NET_MAX, OUTPUT_BIAS, FuzzyRows, Network, train
from fuzzylang.learn.refunn.refitting import ClassRefiner, ValueRefiner
from fuzzylang.learn.scoring import figure, measure
from fuzzylang.learn.work import Work
from fuzzylang.model import FuzzyError, Norm, System
from fuzzylang.semantics.arrays import Column

_TRAINING_ROWS = 4_000
_LEAST_HIDDEN = 12
_MOST_HIDDEN = 1_000
_RESTARTS = 6
_ACTION_THRESHOLDS = 0, -2.5, 1.5, 3, 4.5, 6, 9
_CONDITION_THRESHOLDS = 0, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 12
_ALONE_THRESHOLDS = NET_MAX, 1.5 * NET_MAX, 2 * NET_MAX, math.inf
_AS_PUBLISHED = "As published: these rules were read from the network, and left as they were."
_REFITTED = "These rules were read from the network, and then refitted to the rows and pruned."
_AVERAGING = "Here `and` is an average: a rule fires even if some of its conditions are false."


class _WeightThresholds(NamedTuple):
    th_a: float
    th_c: float
    th_or: float


class _Candidate(NamedTuple):
    cost: float
    rules: Sequence[Extracted]
    thresholds: _WeightThresholds
    network: Network


@dataclass(frozen=True)
class REFuNN(method.Method):
    """`as_published` stops after the paper's five steps. It sets the options that are None.

    `hidden` is the number of rule nodes: by default two for each output term, and at least 12.
    """

    title = "REFuNN"
    labels: int = method.whole_number(3, "the number of labels", 2, MAX_LABELS)
    rules: str = "weighted"
    negation: bool = False
    hidden: int | None = method.whole_number(None, "the number of hidden nodes", 1, _MOST_HIDDEN)
    th_a: float | None = None
    th_c: float | None = None
    th_or: float | None = None
    restarts: int | None = method.whole_number(None, "the number of restarts", 1)
    seed: int = method.whole_number(0, "the seed", 0)
    conjunction: str | None = None
    zeroing: bool | None = None
    as_published: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rules not in ("weighted", "simple"):
            raise FuzzyError.of(f"rules must be `weighted` or `simple`, not {self.rules!r}")
        if self.conjunction not in ("product", "mean", None):
            message = f"the conjunction must be `product` or `mean`, not {self.conjunction!r}"
            raise FuzzyError.of(message)
        for name, value in ("th_a", self.th_a), ("th_c", self.th_c), ("th_or", self.th_or):
            least = OUTPUT_BIAS if name == "th_a" else 0
            if value is not None and not (isinstance(value, Real) and value >= least):
                message = f"the threshold {name} must be a number of at least {least:g}"
                raise FuzzyError.of(f"{message}, not {value!r}")
        if self.th_or is not None and not self._simple:
            message = "the threshold th_or has no effect on weighted rules"
            raise FuzzyError.of(message, hint="leave it out, or ask for simple rules")

    @property
    def _simple(self) -> bool:
        return self.rules == "simple"

    @property
    def _zeroing(self) -> bool:
        return not self.as_published if self.zeroing is None else bool(self.zeroing)

    @property
    def _conjunction(self) -> Norm:
        # A rule node sums its conditions, and so does the weighted rule that is read from it.
        usual = Norm.MEAN if self.as_published and not self._simple else Norm.PRODUCT
        return Norm(self.conjunction or usual)

    def _learn(self, examples: Examples, work: Work) -> method.Learned:
        [output], conjunction = examples.output_term_sets(self.labels), self._conjunction
        sample = examples.take(examples.sample(_TRAINING_ROWS, self.seed))
        rows = FuzzyRows(sample, examples.input_term_sets(self.labels), output)
        hidden = self.hidden or max(_LEAST_HIDDEN, 2 * len(output.terms))
        restarts = self.restarts or (1 if self.as_published else _RESTARTS)
        tasks = [(rows, hidden, restart) for restart in range(restarts)]
        candidates = work.map(self._restart, tasks, "training") or [self._restart(*tasks[0])]
        _, rules, thresholds, network = min(candidates, key=lambda candidate: candidate.cost)

        options: dict[str, object] = {"labels": self.labels, "rules": self.rules}
        options |= {"conjunction": conjunction, "negation": bool(self.negation), "hidden": hidden}
        options |= {name: show(value) for name, value in thresholds._asdict().items()}
        if not self._simple:
            del options["th_or"]
        options |= {"zeroing": self._zeroing, "restarts": restarts, "seed": self.seed}
        header = self._header(examples, options, stopped=len(candidates) < len(tasks))
        header += [_AVERAGING] if conjunction is Norm.MEAN else []
        origin = _AS_PUBLISHED if self.as_published else _REFITTED
        system = written(network, rules, conjunction, powers=not self.as_published)
        learned = method.measured(method.with_header_lines(system, [*header, origin]), examples)

        answers, basis = network.answers(rows.terms), method.on_sample(len(sample), len(examples))
        network_error = measure(output.name, answers, sample.columns[output.name], sample.weights)
        lines = [f"The network's training error{basis} of {output.name}: {network_error}"]
        lines += [_agreement(system, answers, rows, basis), *method.gap_lines(system)]
        steps = {}
        for step, extracted in self._steps(network, thresholds).items():
            skipped = step == 4 and not self._simple
            remark = ", which is for simple rules and leaves these as they were" if skipped else ""
            title = [*header, f"The rules after step {step}{remark}."]
            steps[step] = method.with_header_lines(written(network, extracted, conjunction), title)
        empty = note("no-rules", "no weight passes the thresholds, so there are no rules")
        return replace(
            learned,
            system=method.with_header_lines(learned.system, lines),
            notices=() if rules else (empty,),
            network_error=network_error,
            network=network.table(),
            steps=steps,
        )

    def _steps(self, network: Network, thresholds: _WeightThresholds) -> dict[int, list[Extracted]]:
        """The rules after each of the steps 3 to 5."""
        th_a, th_c, th_or = thresholds
        initial = extraction.weighted_rules(network, th_a, th_c, bool(self.negation))
        rules = extraction.simple_rules(initial, th_or) if self._simple else initial
        return {3: initial, 4: rules, 5: extraction.joined(rules)}

    def _restart(self, rows: FuzzyRows, hidden: int, restart: int) -> _Candidate:
        """Train one network, and read it."""
        random, negation = np.random.default_rng([self.seed, restart]), bool(self.negation)
        network = train(rows, hidden, self._zeroing, negation, random)
        if self.as_published:
            return self._as_read(network, rows)
        kind = ClassRefiner if rows.output.variable.nominal else ValueRefiner
        refiner = kind(rows, negation, self._conjunction, self._simple)
        [thresholds] = self._thresholds(network)
        rules = refiner.refined(self._steps(network, thresholds)[5])
        return _Candidate(refiner.cost(rules), rules, thresholds, network)

    def _as_read(self, network: Network, rows: FuzzyRows) -> _Candidate:
        """The rules of step 5 that come closest to the network, at the cost of its own error."""
        name, answers, sample = rows.output.name, network.answers(rows.terms), rows.examples

        def disagreement(rules: Sequence[Extracted]) -> float:
            results = _results(written(network, rules, self._conjunction), sample)
            return measure(name, results, answers, sample.weights).loss

        tried: dict[tuple[Extracted, ...], _WeightThresholds] = {}
        for thresholds in self._thresholds(network):
            tried.setdefault(tuple(self._steps(network, thresholds)[5]), thresholds)
        rules = min(filter(None, tried), key=disagreement, default=())
        error = measure(name, answers, sample.columns[name], sample.weights)
        return _Candidate(error.loss, rules, tried[rules], network)

    def _thresholds(self, network: Network) -> Iterator[_WeightThresholds]:
        """The candidates. Kasabov's values come first, so that they stand on a tie."""
        usual: Sequence[Sequence[float]]
        if self.as_published:
            conditions = round(NET_MAX / len(network.inputs), 2), *_CONDITION_THRESHOLDS
            usual = _ACTION_THRESHOLDS, conditions, _ALONE_THRESHOLDS
        else:
            # Refitting tells better than a threshold can which weights matter.
            usual = [min(_ACTION_THRESHOLDS)], [min(_CONDITION_THRESHOLDS)], [math.inf]
        given = self.th_a, self.th_c, self.th_or if self._simple else math.inf
        choices = (tried if own is None else [own] for own, tried in zip(given, usual, strict=True))
        return map(_WeightThresholds._make, product(*choices))


def _results(system: System, examples: Examples) -> Column:
    [results] = engine.compile(system).infer(examples.columns).values()
    return np.broadcast_to(results, len(examples))


def _agreement(system: System, answers: Column, rows: FuzzyRows, basis: str) -> str:
    """How often the rules' result has the same best-matching term as the network's answer."""
    results = _results(system, rows.examples)
    own, networks = (rows.output.degrees(each).argmax(axis=0) for each in (results, answers))
    share = np.mean(own == networks)
    line = f"The rules agree with their network{basis} in {share:.1%} of the rows"
    if rows.output.variable.nominal:
        return f"{line}."
    distance = figure(np.mean((results - answers) ** 2) ** 0.5)
    return f"{line}, by the best-matching term. The RMSE between them is {distance}."
