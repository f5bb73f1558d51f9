"""NSGA-II over whole rule sets: squared error against the number of rules.

Crossover and each mutation give a child with the method's four properties, or None. It is
consistent and compact because `impose` clears the cells that a rule moves into, not over-general
because `RowGrid.rule` trims it, and complete because `Individual.changed` is. They hold for
each output, as every rule concludes them all.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from random import Random

import numpy as np

from fuzzylang.learn.pitts.individual import Individual, RowGrid, assemble
from fuzzylang.learn.pitts.local_search import best_split, refit_conclusions, tune

POPULATION = 32

# Beyond these, costs differ only by rounding.
_COST_DIGITS = 9
_CROSSOVER_RATE = 0.15
_MUTATION_RATES = 8, 3, 1

_MOST_REMNANTS = 2
_MOST_ROWS_REPAIRED = 6


def grow(grid: RowGrid, most: int) -> Iterator[Individual]:
    """Ever larger rule sets, from one rule with no condition, each by the best split."""
    means = np.average(grid.targets, axis=1, weights=grid.row_weights)
    always = grid.rule(grid.space.full, grid.nearest_terms(means))
    individual: Individual | None = assemble(grid, [always])
    while individual and individual.size <= most:
        if individual.size > 2:
            individual = tune(individual)
        yield individual
        individual = best_split(individual)


class Evolution:
    """A population, and the best individual yet seen of each size.

    Local search, whose cost grows with the whole rule set, is for sets of up to `most` rules.
    """

    def __init__(self, initial: Iterable[Individual], most: int, random: Random) -> None:
        self._most, self._random = most, random
        self._best: dict[int, Individual] = {}
        self._population: list[Individual] = []
        self._admit(list(initial))

    def front(self) -> list[Individual]:
        """The individuals that are better than every smaller one, smallest first."""
        return [self._best[size] for size in sorted(self._best)]

    def advance(self) -> None:
        """Breed one generation."""
        children = [self._breed() for _ in range(POPULATION)]
        if (parent := self._tournament()).size < self._most:
            children.append(best_split(parent))
        if (parent := self._random.choice(self.front())).size <= self._most:
            children.append(refit_conclusions(tune(parent)))
        self._admit([child for child in children if child])

    def _tournament(self) -> Individual:
        # The population is sorted by rank and then by crowding.
        return self._population[min(self._random.choices(range(len(self._population)), k=2))]

    def _breed(self) -> Individual | None:
        parent, random = self._tournament(), self._random
        if random.random() < _CROSSOVER_RATE:
            return cross(parent, self._tournament(), random)
        [mutation] = random.choices([expand, contract, shift_conclusion], _MUTATION_RATES)
        return mutation(parent, random)

    def _admit(self, children: Sequence[Individual]) -> None:
        self._best = {i.size: i for i in next(pareto_layers([*self._best.values(), *children]))}
        # Children come first, so that changes that cost nothing can spread.
        layers = pareto_layers([*children, *self._population])
        self._population = []
        for layer in layers:
            self._population += _least_crowded_first(layer)[: POPULATION - len(self._population)]
            if len(self._population) == POPULATION:
                break


def pareto_layers(individuals: Iterable[Individual]) -> Iterator[list[Individual]]:
    """Non-dominated sorting. Of individuals that are equal in both, only the first is kept."""
    distinct: dict[tuple[int, float], Individual] = {}
    for individual in individuals:
        distinct.setdefault((individual.size, round(individual.cost, _COST_DIGITS)), individual)
    waiting = [distinct[key] for key in sorted(distinct)]
    while waiting:
        layer = waiting[:1]
        behind: list[Individual] = []
        for individual in waiting[1:]:
            better = individual.cost < layer[-1].cost - 10**-_COST_DIGITS
            (layer if better else behind).append(individual)
        yield layer
        waiting = behind


def _least_crowded_first(layer: Sequence[Individual]) -> list[Individual]:
    """By crowding distance on logarithmic axes, which keeps the small rule sets well served."""
    distances = [math.inf] * len(layer)
    for position in range(1, len(layer) - 1):
        smaller, larger = layer[position - 1], layer[position + 1]
        distances[position] = math.log(larger.size / smaller.size) + smaller.cost - larger.cost
    return [layer[i] for i in sorted(range(len(layer)), key=lambda i: -distances[i])]


def impose(parent: Individual, antecedent: int, conclusions: Sequence[int]) -> Individual | None:
    """Add a rule. It absorbs the rules that it swallows; those that it cuts keep the rest."""
    grid, space = parent.grid, parent.grid.space
    hit = [k for k, rule in enumerate(parent.rules) if space.meet(rule.antecedent, antecedent)]
    remnants = [
        (remnant, parent.rules[position].conclusions)
        for position in hit
        for remnant in space.without(parent.rules[position].antecedent, antecedent)
    ]
    if len(remnants) > min(len(hit), _MOST_REMNANTS) + 1:
        return None
    added = [grid.rule(*pair) for pair in [(antecedent, conclusions), *remnants]]
    return parent.changed(hit, added, refit=True)


def cross(parent: Individual, donor: Individual, random: Random) -> Individual | None:
    """Take over a few of the donor's rules, each where it fits."""
    own = {rule.antecedent for rule in parent.rules}
    foreign = [rule for rule in donor.rules if rule.antecedent not in own]
    child = parent
    for rule in random.sample(foreign, min(len(foreign), random.randint(1, 3))):
        child = impose(child, rule.antecedent, rule.conclusions) or child
    return None if child is parent else child


def expand(parent: Individual, random: Random) -> Individual | None:
    """Widen a rule by one term, a neighbour if the terms have an order, or by a whole input."""
    space, rule = parent.grid.space, random.choice(parent.rules)
    if not (named := space.narrowed(rule.antecedent)):
        return None
    index = random.choice(named)
    if random.random() < 0.3:
        return impose(parent, rule.antecedent | space.fields[index], rule.conclusions)
    term = random.choice(space.next_terms(rule.antecedent, index))
    return impose(parent, rule.antecedent | space.bit(index, term), rule.conclusions)


def contract(parent: Individual, random: Random) -> Individual | None:
    """Take a term out of a rule. The rule goes if that was an input's only term."""
    space, position = parent.grid.space, random.randrange(parent.size)
    antecedent, conclusions, _, rows, *_ = parent.rules[position]
    index = random.randrange(len(space.sizes))
    terms = space.terms(antecedent, index)
    term = random.choice((terms[0], terms[-1]) if space.ordered[index] else terms)
    narrower = antecedent & ~space.bit(index, term)
    rest = parent.grid.rule(narrower, conclusions) if len(terms) > 1 else None
    # Completing it for many rows would take so many rules that it could not survive.
    lost = (rows & ~rest.covered_rows if rest else rows).bit_count()
    return parent.changed([position], [rest], refit=True) if lost <= _MOST_ROWS_REPAIRED else None


def shift_conclusion(parent: Individual, random: Random) -> Individual | None:
    """Move one of a rule's conclusions to a neighbouring term."""
    position = random.randrange(parent.size)
    rule = parent.rules[position]
    conclusions = list(rule.conclusions)
    conclusions[random.randrange(len(conclusions))] += random.choice((-1, 1))
    return parent.changed([position], [rule.concluding(conclusions)])
