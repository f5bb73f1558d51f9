"""The values inside an inference over a table of rows."""

from collections.abc import Container, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fuzzylang import model as m
from fuzzylang.compiler.targets.python.runtime import Floats, Mask, rows
from fuzzylang.engine.evaluation import Evaluate, Evaluation, declared, encoded
from fuzzylang.model.stages import StageEvaluator
from fuzzylang.semantics.arrays import ARRAYS
from fuzzylang.semantics.defuzzifiers import Result, aggregated_height

NO_RULE = -1
"""In place of a rule's index."""


class Trace(StageEvaluator):
    """Some variables and all that they depend on, in a table of rows: values and truths.

    `evaluate` is that of a model of the system. It is called only if a stage's result is needed.
    """

    def __init__(
        self, system: m.System, variables: Sequence[m.Variable], table: Any, evaluate: Evaluate
    ) -> None:
        super().__init__(system, ARRAYS)
        self._evaluate, chains = evaluate, system.chains
        needed = {each.name for each in variables}
        needed.update(*(chains.behind.get(each.name, ()) for each in variables))
        # Even if none is read, the inputs tell how many rows there are.
        read = [variable for variable in system.inputs if variable.name in needed] or system.inputs
        given = rows.Rows([declared(v) for v in read], table, {})
        self.shape, self.count = given.shape, given.count
        self._columns = {v.name: x.ravel() for v, x in zip(read, given.given, strict=True)}
        self.lacking = {name: np.zeros(self.count, bool) for name in self.lacking}
        self.lacked: set[tuple[str, str]] = set()
        """The name of a stage, and of an input or a stage that it reads and lacks in some row."""
        with np.errstate(all="ignore"):
            for variable in read:
                self.admit(variable, encoded(variable, self._columns[variable.name]))
            for stage in (stage for stage in chains.stages if stage.name in needed):
                if stage.name in chains.by_value:
                    self.conclude(stage)
                self.pass_on(stage)

    @cached_property
    def evaluation(self) -> Evaluation:
        unread = np.full(self.count, None)
        columns = {v.name: self._columns.get(v.name, unread) for v in self.system.inputs}
        return self._evaluate(columns)

    def defuzzify(self, output: m.Output) -> Result:
        value = encoded(output, np.broadcast_to(self.evaluation.of(output.name), self.count))
        return Result(value, ~self.evaluation.unfired[output.name])

    def value(self, name: str) -> tuple[Floats, Mask]:
        """The admitted number or label's index of an input or a stage, and where it has one."""
        has_default = self.system.chains.by_value[name].default_number is not None
        return self.values[name], ~self.absent[name] | has_default

    def deprive(self, reader: m.Output, source: str, test: Mask) -> None:
        super().deprive(reader, source, test)
        if test.any():
            self.lacked.add((reader.name, source))

    def degree(self, name: str, term: str) -> Floats:
        with np.errstate(all="ignore"):
            return np.broadcast_to(super().degree(name, term), self.count)

    def activations(
        self, output: m.Output, among: Container[int] | None = None
    ) -> Iterator[tuple[int, Floats]]:
        """They are 0 in rows where the output lacks something."""
        for index, activation in super().activations(output, among):
            yield index, np.where(self.lacking[output.name], 0.0, activation)

    def scores(self, output: m.Output) -> list[Floats]:
        with np.errstate(all="ignore"):
            self.conclude(output)
            return [np.broadcast_to(score, self.count) for score in super().scores(output)]

    def aggregated_set(self, output: m.Output, places: ArrayLike) -> Floats:
        """In a trace of one row, the height of a shaped output's aggregated set at each place."""
        x, inference = np.asarray(places, float), self.system.inference(output)
        levels = {index: level.item() for index, level in self.activations(output)}
        fired = (
            (levels[index], output.concluded(c).membership(x, ARRAYS))
            for index, c in self.system.conclusions(output)
            if levels[index]
        )
        with np.errstate(all="ignore"):
            heights = aggregated_height(ARRAYS, inference.implication, inference.aggregation, fired)
        return np.full(x.shape, heights)


def memberships(variable: m.Variable, values: ArrayLike) -> Floats:
    """The membership of each term at each value, as (term, value); the values are not clamped."""
    x = np.asarray(values, float)
    with np.errstate(all="ignore"):
        degrees = [term.membership(x, ARRAYS) for term in variable.terms]
    return np.array(degrees).reshape(len(degrees), *x.shape)
