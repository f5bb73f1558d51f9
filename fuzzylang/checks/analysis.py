"""What several checks need to know about a system, each part worked out once and on demand."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fuzzylang.analysis import gaps
from fuzzylang.analysis.cells import Budget, Cells, Firing, OutOfBudget, Region, least_activations
from fuzzylang.analysis.cells.local import needs_value
from fuzzylang.analysis.cells.memberships import POSITIVE
from fuzzylang.analysis.claims import Claims, Repeat, copies, repeats
from fuzzylang.model import Output, Rule, System, Term, Variable
from fuzzylang.rewrite.pruning import Deletion, deletions


@dataclass
class Analysis:
    """`row_name` says where a row of `data` is. `steps` is the budget of each search."""

    system: System
    data: Any
    row_name: Callable[[int], str]
    steps: int
    allows: Callable[[str, Rule], bool]
    """Whether a rule has a `lint: allow` comment with this code."""

    def __post_init__(self) -> None:
        self.unsettled: list[tuple[Rule | Variable | Term, tuple[str, ...]]] = []
        """For each search that ran out of budget, what it was about and the codes it was for."""
        self.left_open: set[tuple[str, str]] = set()
        """The same as pairs of an output's name and a code."""
        self.firings: dict[object, Firing] = {}
        self.outputs = [OutputAnalysis(self, output) for output in self.system.outputs]

    @cached_property
    def cells(self) -> Cells:
        return Cells(self.system)

    @cached_property
    def voting(self) -> set[str]:
        """The inputs and stages that only the rules of additive outputs read."""
        read: dict[bool, set[str]] = {True: set(), False: set()}
        for each in self.outputs:
            read[each.additive].update(s.name for s in self.system.chains.sources(each.output))
        return read[True] - read[False]

    @cached_property
    def deletions(self) -> dict[int, Deletion]:
        """For each rule that never fires or that repeats others: whether it can go."""
        suspects = {rule for each in self.outputs for rule in each.silent}
        for each in self.outputs:
            suspects.update(each.claims.listed[claim].rule for claim in each.repeats)
        return deletions(self.system, sorted(suspects), Budget(self.steps))


class OutputAnalysis:
    """One output. `rules` holds the indices of the rules that conclude it.

    It is `linked` if it reads other outputs. It is `valued` unless it is an internal of which rules
    read only the activations, so that nobody ever sees its value. The rules of an `additive` one
    are meant to overlap and to pull different ways.
    """

    def __init__(self, analysis: Analysis, output: Output) -> None:
        self._analysis, self.output = analysis, output
        self.inference = analysis.system.inference(output)
        self.rules = tuple(analysis.system.rules_about(output))
        self.additive = analysis.system.has_votes(output)
        self.linked = analysis.system.chains.is_linked(output)
        self.valued = needs_value(analysis.system, output)

    @contextmanager
    def search(
        self, *codes: str, about: Rule | Term | None = None, budget: Budget | None = None
    ) -> Iterator[Budget]:
        """A budget for deciding these codes. Running out ends the block, and is reported."""
        try:
            yield budget or Budget(self._analysis.steps)
        except OutOfBudget:
            self._analysis.unsettled.append((about or self.output, codes))
            self._analysis.left_open.update((self.output.name, code) for code in codes)

    @cached_property
    def firing(self) -> Firing:
        """Its positions are those in `rules`. Unlinked outputs with the same rules share it."""
        system, known = self._analysis.system, self._analysis.firings
        owner = self.output.name if self.linked else None
        key = owner, self.rules, self.inference.conjunction, self.inference.disjunction
        if key not in known:
            known[key] = gaps.firing_of(system, self.output, [system.rules[k] for k in self.rules])
        return known[key]

    @cached_property
    def gap(self) -> gaps.Gap | None:
        """Where no rule gives it a value. It raises `OutOfBudget` if that cannot be settled."""
        system, steps = self._analysis.system, self._analysis.steps
        quick = steps // gaps.DESCRIPTION_DIVISOR
        if self.linked and gaps.always_fires(system, self.output, False, quick):
            return None
        firing_is_enough = set(least_activations(system, self.output).values()) <= {POSITIVE}
        firing = self.firing if firing_is_enough else gaps.giving_values(system, self.output)
        return gaps.find_gap(firing, Budget(steps), steps)

    @cached_property
    def silent(self) -> set[int]:
        """The rules that never fire."""
        analysis, found, seen = self._analysis, set(), set[int]()
        system, budget = analysis.system, Budget(analysis.steps)
        if self.linked:
            from fuzzylang.analysis.reachability import seen_to_fire

            seen = seen_to_fire(system, self.output)
        for position, index in enumerate(self.rules):
            with self.search("never-fires", about=system.rules[index], budget=budget):
                if index not in seen and not self.firing.fires(position, budget):
                    found.add(index)
        return found

    @cached_property
    def covers(self) -> dict[int, Region]:
        """For each of `rules`, the cells that it covers."""
        cells, rules = self._analysis.cells, self._analysis.system.rules
        return {index: cells.cover(rules[index].antecedent, self.inference) for index in self.rules}

    @cached_property
    def claims(self) -> Claims:
        """The cells of the rules that can fire."""
        analysis = self._analysis
        covers = {rule: cover for rule, cover in self.covers.items() if rule not in self.silent}
        with self.search("conflict", "duplicate", "subsumed", "overlap") as budget:
            return Claims(self.output, analysis.cells, covers, budget)
        return Claims(self.output, analysis.cells, {}, Budget())

    @cached_property
    def repeats(self) -> dict[int, Repeat]:
        """The claims that others make unnecessary."""
        if self.additive:
            return dict(copies(self.claims))
        found: dict[int, Repeat] = {}
        with self.search("duplicate", "subsumed") as budget:
            found.update(repeats(self.claims, budget))
        return found
