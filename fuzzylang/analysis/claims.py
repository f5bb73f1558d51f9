"""How the rules about one output lie to each other: which repeat others, and which disagree."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, groupby, islice
from typing import NamedTuple

from fuzzylang.analysis.cells import Budget, Cells, Cube, Firing, OutOfBudget, Point, Region, bitset
from fuzzylang.analysis.cells.family import Family, redundant
from fuzzylang.analysis.cells.local import domain
from fuzzylang.analysis.cells.memberships import FLOOR, FULL, level_set
from fuzzylang.analysis.cells.search import summarise
from fuzzylang.analysis.gaps import firing_of
from fuzzylang.model import Conclusion, Inference, Is, Norm, Not, Output, Rule, System
from fuzzylang.model.rules import distinct_parts
from fuzzylang.semantics import STRICT_T_NORMS, ranges

MAX_PARTNERS = 50
"""The most other rules that are listed for one rule."""


class Claim(NamedTuple):
    """One conclusion about the output, with the index of its rule."""

    rule: int
    conclusion: Conclusion


class Claims:
    """`listed[i]` is made by `rules[i]`, in the order of the file, and covers `family.regions[i]`.

    A set of claims is a bit set of such positions.
    """

    def __init__(
        self, output: Output, cells: Cells, covers: Mapping[int, Region], budget: Budget
    ) -> None:
        self.system, self.output, self.cells = cells.system, output, cells
        concluded = map(Claim._make, self.system.conclusions(output))
        self.listed = [claim for claim in dict.fromkeys(concluded) if claim.rule in covers]
        self.rules = [self.system.rules[claim.rule] for claim in self.listed]
        self.family = Family(cells.space, [covers[claim.rule] for claim in self.listed], budget)
        self.groups: dict[Conclusion, list[int]] = defaultdict(list)
        for position, claim in enumerate(self.listed):
            self.groups[claim.conclusion].append(position)
        self._sets = {key: bitset(group) for key, group in self.groups.items() if group[1:]}

    def concluding(self, conclusion: Conclusion) -> int:
        return self._sets.get(conclusion) or sum(1 << i for i in self.groups[conclusion])


class Repeat(NamedTuple):
    """Each partner has the `same` cells as a claim, or more, unless they cover it `together`."""

    partners: list[int]
    same: bool = False
    together: bool = False


def copies(claims: Claims) -> Iterator[tuple[int, Repeat]]:
    """The claims of rules that are written like an earlier one, the only suspects among votes."""
    first: dict[object, int] = {}
    for position, rule in enumerate(claims.rules):
        written = rule.antecedent, frozenset(rule.conclusions), claims.listed[position].conclusion
        if (original := first.setdefault(written, position)) != position:
            yield position, Repeat([original], same=True)


def repeats(claims: Claims, budget: Budget) -> Iterator[tuple[int, Repeat]]:
    """Claims that can all go together without uncovering a cell, each with those that stay."""
    family, space = claims.family, claims.family.space
    strengths = [rule.cf for rule in claims.rules]

    def preference(position: int) -> tuple[float, bool, int]:
        rule = claims.rules[position]
        return -rule.cf, not rule.cell, -len(rule.conclusions)

    def first_few(partners: Iterator[int]) -> list[int]:
        return list(islice(partners, MAX_PARTNERS))

    remaining = []
    for group in claims.groups.values():
        ranked = sorted((p for p in group if family.members >> p & 1), key=preference)
        if len(ranked) < 2:
            continue
        originals, left = 0, []
        for _, equally_strong in groupby(ranked, strengths.__getitem__):
            fresh = []
            for position in equally_strong:
                if partners := first_few(family.equal(position, originals, budget)):
                    yield position, Repeat(partners, same=True)
                else:
                    originals |= 1 << position
                    fresh.append(position)
            for position in fresh:
                others = originals ^ 1 << position
                if partners := first_few(family.around(position, others, budget)):
                    yield position, Repeat(partners)
                else:
                    left.append(position)
        remaining.append(left)

    for left in remaining:
        if len(left) < 3:
            continue
        # Taking the wide rules first leaves the narrow ones to be reported.
        left.sort(key=lambda position: -space.size(space.hull(family.regions[position])))
        regions = [family.regions[position] for position in left]
        spare = {left[i] for i in redundant(space, regions, [strengths[k] for k in left], budget)}
        staying = bitset(position for position in left if position not in spare)
        for position in sorted(spare):
            met = family.meeting(position, staying, budget)
            partners = first_few(other for other in met if strengths[other] >= strengths[position])
            yield position, Repeat(partners, together=True)


class Opponent(NamedTuple):
    """The position of a claim that disagrees with another. If it `votes`, that may be meant."""

    position: int
    votes: bool
    shares_cell: bool


class Conflicts:
    """Among the claims about one output."""

    def __init__(self, claims: Claims, budget: Budget) -> None:
        self.claims, self._budget = claims, budget
        self._inference = claims.system.inference(claims.output)
        self._chained = claims.system.chains.is_linked(claims.output)
        self._inputs = [frozenset(rule.variables) for rule in claims.rules]
        naming: dict[frozenset[str], list[int]] = defaultdict(list)
        for position, named in enumerate(self._inputs):
            naming[named].append(position)
        self._alike = {named: bitset(group) for named, group in naming.items() if group[1:]}
        self.has_cores = not cores_are_cells(claims.system, claims.rules, self._inference)

    def rivals(self, among: int) -> Iterator[tuple[int, int]]:
        """Each claim, with the earlier ones among these whose conclusions disagree with its own."""
        claims = self.claims
        plain = bitset(i for i, claim in enumerate(claims.listed) if not claim.conclusion.negated)
        by_term: dict[str, list[Conclusion]] = defaultdict(list)
        for conclusion in claims.groups:
            by_term[conclusion.term].append(conclusion)
        for position, (_, own) in enumerate(claims.listed):
            rivals = 0 if own.negated else plain
            for other in by_term[own.term]:
                if other.negated == own.negated:
                    rivals &= ~claims.concluding(other)
                elif other.hedges == own.hedges or not (own if own.negated else other).hedges:
                    rivals |= claims.concluding(other)  # `on` and `not very on` can both hold
            earlier = (1 << position) - 1
            yield position, rivals & among & earlier

    def witness(self, position: int, other: Opponent, budget: Budget) -> Point:
        """The peak of a shared cell if both rules fire there, or else a place where both do."""
        if not other.shares_cell:
            return self.fully_true.where_all_fire((other.position, position), budget) or {}
        cells = self.claims.cells
        cube = self.claims.family.common(position, other.position, budget)
        peak = cells.peak(cells.space.meet(cube, cells.reachable) or cube)
        pair = self.claims.rules[position], self.claims.rules[other.position]
        # In a chain, the peak may be out of reach.
        degree = partial(cells.view.degree, peak)
        if self._chained or any(each.activation(degree, self._inference) <= FLOOR for each in pair):
            with suppress(OutOfBudget):
                return self._firing.where_all_fire((other.position, position), budget) or peak
        return peak

    def common_core(self, first: int, second: int, budget: Budget) -> Cube:
        """A large cube of `fully_true` that two claims share, or 0 if none is certain."""
        space, surely = self.fully_true.space, self.fully_true.surely
        both = space.intersection([surely[first], surely[second]])
        return 0 if self._chained else next(summarise(space, both, budget), 0)

    @cached_property
    def _firing(self) -> Firing:
        return firing_of(self.claims.system, self.claims.output, self.claims.rules)

    @cached_property
    def fully_true(self) -> Firing:
        claims, rules = self.claims, [replace(rule, cf=1) for rule in self.claims.rules]
        return firing_of(claims.system, claims.output, rules, [FULL] * len(rules))

    @cached_property
    def _cores(self) -> Family:
        """Where each claim's condition may be fully true."""
        return Family(self.fully_true.space, self.fully_true.maybe, self._budget)

    def opponents(self, position: int, rivals: int, budget: Budget, most: int) -> list[Opponent]:
        """The rivals that a claim meets, with those that vote last."""
        found: dict[int, Opponent] = {}
        for other in self._candidates(position, rivals, budget):
            if other.position not in found and self._is_real(position, other, budget):
                found[other.position] = other
                if len(found) == most:
                    break
        return sorted(found.values(), key=lambda x: (x.votes, not x.shares_cell, x.position))

    def _candidates(self, position: int, rivals: int, budget: Budget) -> Iterator[Opponent]:
        """A rival does not vote if it names the same inputs, holds the claim, or lies within it."""
        views = [(self.claims.family, True)]
        if rivals and self.has_cores:
            views.append((self._cores, False))
        elif next(self.claims.family.meeting(position, rivals, budget), None) is None:
            return  # as for every rule of a table
        same = rivals & self._alike.get(self._inputs[position], 0)
        for family, shares_cell in views if self._inference.conjunction is not Norm.MEAN else ():
            for other in chain(
                family.meeting(position, same, budget),
                family.around(position, rivals ^ same, budget),
                family.within(position, rivals ^ same, budget),
            ):
                yield Opponent(other, False, shares_cell)
        for family, shares_cell in views:
            for other in family.meeting(position, rivals, budget):
                yield Opponent(other, True, shares_cell)

    def _is_real(self, position: int, other: Opponent, budget: Budget) -> bool:
        pair = other.position, position
        if other.shares_cell:
            return not self._chained or self._firing.where_all_fire(pair, budget) is not None
        if self.claims.family.common(*pair, budget):
            return False
        return self.fully_true.where_all_fire(pair, budget) is not None


def possible_opponents(
    cells: Cells, old: Firing, new: Sequence[Rule], budget: Budget
) -> list[list[Rule]]:
    """For each new rule, the rules before it that it would conflict with if they disagreed."""
    if not new:
        return []
    rules, inference = [*old.live_rules, *new], old.inference
    covers = [cells.cover(rule.antecedent, inference) for rule in rules]
    families = [Family(cells.space, covers, budget)]
    if not cores_are_cells(cells.system, rules, inference):
        certain = [replace(rule, cf=1) for rule in rules]
        full = Firing(cells.system, certain, inference, least=[FULL] * len(rules))
        families.append(Family(full.space, full.maybe, budget))
    found = []
    for position in range(len(old.live_rules), len(rules)):
        earlier = (1 << position) - 1
        met = {k for family in families for k in family.meeting(position, earlier, budget)}
        found.append([rules[k] for k in sorted(met)])
    return found


def cores_are_cells(system: System, rules: Sequence[Rule], inference: Inference) -> bool:
    """Whether rules that are fully true together plainly share a cell, as those of a table do.

    They do if only terms that are 1 make a condition 1, and no two terms of a variable are at once.
    """
    if inference.disjunction.dual not in (Norm.MIN, *STRICT_T_NORMS):
        return False
    parts = distinct_parts(rules)
    if Not in map(type, parts):
        return False
    for name in {part.variable for part in parts if isinstance(part, Is)}:
        variable = system.chains.by_value.get(name)
        if not variable or name in system.chains.by_activation:
            return False
        # A stage may leave its range although no input does.
        if bounds := domain(system, variable) if name in system.chains.chained else variable.range:
            cores = [x for term in variable.terms for x in level_set(term, FULL, bounds)]
            if len(ranges.joined(cores)) < len(cores):
                return False
    return True
