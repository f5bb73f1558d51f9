"""What the earlier stages of a chain can pass on, as far as the structure of their rules tells."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from fuzzylang.analysis.cells.budget import Budget
from fuzzylang.analysis.cells.cells import Cells
from fuzzylang.analysis.cells.faintness import firing_level, least_activations
from fuzzylang.analysis.cells.firing import Firing
from fuzzylang.analysis.cells.local import LocalView
from fuzzylang.analysis.cells.memberships import EVERYWHERE, FULL, POSITIVE, Level, level_set
from fuzzylang.analysis.cells.places import concluding_rules, passed_places
from fuzzylang.analysis.cells.regions import Cube, Region
from fuzzylang.analysis.cells.search import common
from fuzzylang.model import Missing, Norm, Output, Rule, System
from fuzzylang.semantics import DOUBLE, after, before


class _Marks(NamedTuple):
    """The activations from which a rule gives a value, its level is not 0, and it may be 1."""

    gives_value: Level
    fires: Level
    may_fill: Level


def _marks(system: System, stage: Output) -> dict[int, _Marks]:
    """In a curve's tail, rounding can make an activation 0 or 1. A sum near 1 counts as 1."""
    inference, found = system.inference(stage), {}
    tie = DOUBLE.sum_tie if inference.aggregation is Norm.SUM else 0.0
    for index, least in least_activations(system, stage).items():
        fires = firing_level(system.rules[index], system, inference)
        found[index] = _Marks(max(least, fires), fires, Level(1 - max(fires.value, tie)))
    return found


class LinkedFiring(Firing):
    """For rules about an output that reads others. Its space is cut for their rules too."""

    def __init__(
        self, system: System, output: Output, rules: Sequence[Rule], least: Sequence[Level] = ()
    ) -> None:
        view = LocalView(system)
        self.output, self.stages = output, system.chains.stages_before(output)
        self.needed = {each.name for each in system.needed_values(output)}
        self._places = {stage.name: passed_places(view, stage) for stage in self.stages}
        cuts = {
            name: [x for start, end in places.values() for x in (start, after(end))]
            for name, places in self._places.items()
        }
        self._marks = {stage.name: _marks(system, stage) for stage in self.stages}
        thresholds = []
        for stage in self.stages:
            for index, marks in self._marks[stage.name].items():
                levels = [*marks, FULL] if stage.name in view.levels else [marks.gives_value]
                rule, inference = system.rules[index], system.inference(stage)
                thresholds += [(rule, inference, level) for level in {POSITIVE, *levels}]
        inference = system.inference(output)
        super().__init__(system, rules, inference, least=least, also=thresholds, cuts=cuts)
        self.possible = cache(self._possible)

    def produced(self, cells: Cells, budget: Budget) -> Cube:
        """The cells, less those of terms that the earlier stages plainly keep below a half."""
        cube = cells.space.full
        for axis in range(len(self.system.inputs), len(cells.inputs)):
            for atom, pick in enumerate(cells.picks[axis]):
                source = self.view.input(cells.inputs[axis].name, pick.name)
                index, term = source.term_index[pick.name], source.term(pick.name)
                half = Level(term.height / 2)
                values = level_set(term, half, source.range) if source.range else [(index, index)]
                slab = self.slab(source.name, *values)
                if not common(self.space, self.possible(False), slab, budget):
                    cube &= ~cells.space.bit(axis, atom)
        return cube

    def _possible(self, missing: bool) -> Region:
        """All the points that real inputs lead to, and none that the rules' structure forbids.

        With `missing`, real inputs may be missing, which puts stages in their safe states.
        """
        return self.space.intersection(
            self._levels_follow(stage)
            if stage.name in self.view.levels
            else self._value_follows(stage, missing)
            for stage in self.stages
        )

    def _reaching(self, stage: Output, levels: Mapping[int, Level]) -> tuple[Region, Region]:
        """Where one of some rules surely reaches its level, and where one may."""
        rules, union, inference = self.system.rules, self.space.union, self.system.inference(stage)
        pairs = [self.regions(rules[i], inference, x) for i, x in levels.items()]
        return union(surely for surely, _ in pairs), union(maybe for _, maybe in pairs)

    def _levels_follow(self, stage: Output) -> Region:
        """A level is above 0 just where a rule fires, and 1 where one is fully true."""
        space, inference = self.space, self.system.inference(stage)
        supporters, marks = defaultdict(list), self._marks[stage.name]
        for index, conclusion in self.system.conclusions(stage):
            for term in stage.supported_terms(conclusion):
                supporters[term].append(index)
        parts = []
        for term, source in self.view.levels[stage.name].items():
            rules = supporters[term]
            _, may_fire = self._reaching(stage, dict.fromkeys(rules, POSITIVE))
            fires, _ = self._reaching(stage, {index: marks[index].fires for index in rules})
            _, may_fill = self._reaching(stage, {index: marks[index].may_fill for index in rules})
            fills, _ = self._reaching(stage, dict.fromkeys(rules, FULL))
            if inference.aggregation is not Norm.MAX and len(rules) > 1:
                may_fill = space.full
            for least, surely, maybe in (after(0), fires, may_fire), (1.0, fills, may_fill):
                reached = space.intersection([self.slab(source.name, (least, 1)), maybe])
                short = space.difference(self.slab(source.name, (0, before(least))), [surely])
                parts.append(space.union([reached, short]))
        return space.intersection(parts)

    def _value_follows(self, stage: Output, missing: bool) -> Region:
        """A label wins only where a rule concludes it. A number lies between such conclusions."""
        space, system, name = self.space, self.system, stage.name
        places = self._places[name]
        # Each side needs a conclusion of its own: one at or below the value, one at or above it.
        below, above = [], []
        for conclusion, rules in concluding_rules(system, stage).items():
            _, fires = self._reaching(stage, dict.fromkeys(rules, POSITIVE))
            if stage.nominal:
                labels = (stage.term_index[each] for each in stage.supported_terms(conclusion))
                higher = lower = self.slab(name, *((index, index) for index in labels))
            else:
                higher = self.slab(name, (places[conclusion][0], EVERYWHERE[1]))
                lower = self.slab(name, (EVERYWHERE[0], places[conclusion][1]))
            below.append(space.intersection([fires, higher]))
            above.append(space.intersection([fires, lower]))
        cases = [space.intersection(map(space.union, [below] if stage.nominal else [below, above]))]
        enough = {index: marks.gives_value for index, marks in self._marks[name].items()}
        unfired = space.complement(self._reaching(stage, enough)[0])
        if None in places:
            safe = system.inference(stage).missing is Missing.DEFAULT
            anywhere = safe and (missing or system.chains.is_linked(stage))
            default = self.slab(name, places[None])
            cases.append(default if anywhere else space.intersection([default, unfired]))
        elif name not in self.needed:
            cases.append(unfired)
        return space.union(cases)
