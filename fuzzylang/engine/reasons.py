"""Why each row of a table gets its results: the strongest rule or vote, and what is amiss."""

from collections import defaultdict
from collections.abc import Mapping
from enum import StrEnum
from functools import cache, lru_cache

import numpy as np

from fuzzylang import model as m
from fuzzylang.compiler.targets.python.runtime import Floats, Indices, Mask
from fuzzylang.engine.evaluation import Evaluate, Evaluation, faulty_rows
from fuzzylang.engine.trace import NO_RULE, Trace
from fuzzylang.engine.votes import Votes, has_contributions
from fuzzylang.semantics import in_conjunction
from fuzzylang.semantics.arrays import ARRAYS, Column
from fuzzylang.syntax import place_of

# Most rows have a strong rule, and a search that ignores the weak ones finds it far sooner.
_FLOORS = 0.49, ARRAYS.precision.smallest
# Each is a whole column, and rules may have as many different operands as they like.
_KEPT_TRUTHS = 512
# Of several that apply, the first is given.
_STATUSES = np.array(["missing", "unfired", "undefined", "out of range", "ok"], object)


class Trouble(StrEnum):
    """What may be amiss with a row, in the words that follow a count of such rows."""

    OUT_OF_RANGE = "out of range"
    MISSING = "with a missing input"
    UNFIRED = "fired no rule"
    FIRED_IN_VAIN = "where the rules that fired give no value"
    DEFAULTED = "used an input's default"
    SAFE = "gave a safe state"
    OVERSHOOTING = "with a result beyond its output's range"


class Reasons:
    """The reasons for one output. Those of votes have further parts, about the inputs."""

    def __init__(self, system: m.System, output: m.Output, evaluate: Evaluate) -> None:
        self._system, self._output, self._evaluate = system, output, evaluate
        self.parts = ["rule", "strength", "status"]
        if has_contributions(system, output):
            self.parts += ["why", "contributions", *(["rival"] if output.labels[2:] else [])]
        names = (rule.name or place_of(system, index) for index, rule in enumerate(system.rules))
        self._names, self._tree = np.array([*names, None], object), RuleTree.of(system, output)

    def columns(
        self, table: Mapping[str, Column], evaluation: Evaluation, trace: Trace
    ) -> list[Column]:
        """A column for each of its `parts`."""
        output, status = self._output, self._status(table, evaluation, trace.count)
        if "why" not in self.parts:
            rules, strengths = self._tree.strongest(trace, output)
            return [self._names[rules], strengths, status]
        votes = Votes(trace, output, self._evaluate)
        (rules, strengths), texts = votes.strongest(), [votes.why(), votes.texts()]
        if "rival" in self.parts:
            texts.append(np.array(output.labels, object)[votes.rivals])
        silent = evaluation.unfired[output.name] | evaluation.lacking[output.name]
        if not output.nominal:
            silent = silent | ~np.isfinite(evaluation.of(output.name))
        return [self._names[rules], strengths, status, *np.where(silent, np.array(None), texts)]

    def _status(self, table: Mapping[str, Column], evaluation: Evaluation, rows: int) -> Column:
        system, output = self._system, self._output
        missing, beyond = faulty_rows(system, system.inputs_of(output), table, evaluation)
        unfired = np.zeros(rows, bool)
        for stage in system.chains.stages_through(output):
            if stage is output or stage.name in system.chains.by_value:
                unfired |= evaluation.unfired[stage.name]
        missing = missing | (evaluation.lacking[output.name] & ~unfired)
        undefined = False if output.nominal else ~np.isfinite(evaluation.of(output.name))
        return np.take(_STATUSES, np.select([missing, unfired, undefined, beyond], range(4), 4))


class RuleTree:
    """Rules by the operands that their conditions start with, each with its importance.

    `ends` are the indices of those that have no further operand.
    """

    def __init__(self) -> None:
        self.children: dict[tuple[m.Condition, float], RuleTree] = defaultdict(RuleTree)
        self.ends: list[int] = []
        self.highest_cf = 0.0

    @classmethod
    def of(cls, system: m.System, output: m.Output) -> "RuleTree":
        root, inference = cls(), system.inference(output)
        shared = cache(lambda operand: operand)  # the same object is found sooner than an equal one
        for index, _ in system.conclusions(output):
            rule, node = system.rules[index], root
            for operand in m.operands_of_and(rule.antecedent, inference):
                node = node.children[shared(operand)]
                node.highest_cf = max(node.highest_cf, rule.cf)
            node.ends.append(index)
        return root

    def strongest(self, trace: Trace, output: m.Output) -> tuple[Indices, Floats]:
        """For each row, the index of the strongest rule, or `NO_RULE`, and its activation.

        A further operand never raises a truth, so a row leaves a branch that cannot win. The first
        in the file wins a tie, as it is first in an explanation.
        """
        rules, inference = trace.system.rules, trace.system.inference(output)
        found, strengths = np.full(trace.count, NO_RULE), np.zeros(trace.count)
        both = inference.conjunction.formula

        @lru_cache(_KEPT_TRUTHS)
        def truth(condition: m.Condition, importance: float) -> Floats:
            whole = condition.truth(trace.degree, inference, ARRAYS)
            return np.broadcast_to(in_conjunction(ARRAYS, whole, importance), trace.count)

        def search(rows: Indices) -> None:
            pending = [(self, rows, np.ones(len(rows)))]
            while pending:
                node, rows, before = pending.pop()
                for index in node.ends:
                    activation, best = rules[index].cf * before, strengths[rows]
                    wins, own = activation > best, rows
                    if not wins.all():
                        wins |= (activation == best) & (index < found[rows])
                        own, activation = rows[wins], activation[wins]
                    found[own], strengths[own] = index, activation
                to_beat = strengths[rows] if node.children else 0.0
                for operand, child in node.children.items():
                    truths = truth(*operand)[rows]
                    truths = truths if node is self else both(ARRAYS)(before, truths)
                    (kept,) = (child.highest_cf * truths >= to_beat).nonzero()
                    if len(kept):
                        pending.append((child, rows[kept], truths[kept]))

        with np.errstate(all="ignore"):
            for floor in _FLOORS:
                rows = np.flatnonzero(~trace.lacking[output.name] & (found == NO_RULE))
                strengths[rows] = floor
                search(rows)
        return found, np.where(found == NO_RULE, 0.0, strengths)


def troubled_rows(
    system: m.System, evaluate: Evaluate, table: Mapping[str, Column], result: Evaluation, rows: int
) -> dict[Trouble, Mask]:
    """For each trouble, the rows of an evaluated table that have it in any input or result."""
    found = {trouble: np.zeros(rows, bool) for trouble in Trouble}
    missing, beyond = faulty_rows(system, system.inputs, table, result)
    found[Trouble.MISSING] |= missing
    found[Trouble.OUT_OF_RANGE] |= beyond
    with_default = (variable for variable in system.inputs if variable.default is not None)
    found[Trouble.DEFAULTED] |= faulty_rows(system, with_default, table, result)[0]
    for output in system.used_stages:
        unfired, lacking = result.unfired[output.name], result.lacking[output.name]
        in_vain = np.zeros_like(unfired)
        if unfired.any():
            own = {name: np.broadcast_to(x, unfired.shape)[unfired] for name, x in table.items()}
            trace = Trace(system, [output], own, evaluate)
            in_vain[unfired] = RuleTree.of(system, output).strongest(trace, output)[0] != NO_RULE
        found[Trouble.UNFIRED] |= unfired & ~in_vain
        found[Trouble.FIRED_IN_VAIN] |= in_vain
        if system.inference(output).missing is m.Missing.DEFAULT:
            found[Trouble.SAFE] |= lacking
        if output.range:
            (low, high), results = output.range, result.of(output.name)
            margin = system.accuracy(output) * (high - low)
            outside = (results < low - margin) | (results > high + margin)
            # A default may lie anywhere.
            found[Trouble.OVERSHOOTING] |= outside & ~unfired & ~lacking
    return found
