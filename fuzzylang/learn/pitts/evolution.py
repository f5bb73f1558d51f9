"""NSGA-II over whole rule sets: squared error against the number of rules.

Crossover and each mutation give a child with the method's four properties, or None. It is
consistent and compact because `impose` clears the cells that a rule moves into, not over-general
because `RowGrid.rule` trims it, and complete because `Individual.changed` is. They hold for
each output, as every rule concludes them all.

The directed moves follow them: the best conclusions, the most promising splits, and moved peaks.
Last come those that finish a rule set, by confining it to its rows or covering every cell.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, product
from random import Random

import numpy as np

from fuzzylang.analysis.cells import Budget, summarise
from fuzzylang.learn import peaks
from fuzzylang.learn.pitts.individual import MOST_RULES, CubeSpace, Individual, RowGrid, assemble
from fuzzylang.semantics.arrays import Floats, Integers

_POPULATION = 32
# Beyond these, costs differ only by rounding.
_COST_DIGITS = 9
_CROSSOVER_RATE = 0.15
_MOST_REMNANTS = 2
_MOST_ROWS_REPAIRED = 6

_SPLITS_TRIED = 8
_SPLITS_REFITTED = 2
_LEAST_GAIN = 0.005

# Peaks are expected within about this share of their spacing from where they started.
_PRIOR = 0.3


def evolve(grid: RowGrid, most: int, rounds: Iterable[int], random: Random) -> list[Individual]:
    """The individuals that are better than every smaller one, smallest first.

    Local search, whose cost grows with the whole rule set, is for sets of up to `most` rules.
    """
    initial = [assemble(grid), *grow(grid, most)]
    front, population = next(pareto_layers(initial)), _survivors(initial)

    def tournament() -> Individual:
        return population[min(random.choices(range(len(population)), k=2))]

    def breed(parent: Individual) -> Individual | None:
        if random.random() < _CROSSOVER_RATE:
            return cross(parent, tournament(), random)
        [mutation] = random.choices(list(_MUTATIONS), list(_MUTATIONS.values()))
        return mutation(parent, random)

    for _ in rounds:
        bred = filter(None, (breed(tournament()) for _ in range(_POPULATION)))
        children = [refit_conclusions(child) if child.size <= most else child for child in bred]
        if (parent := tournament()).size < most and (child := best_split(parent)):
            children.append(child)
        if (parent := random.choice(front)).size <= most:
            children.append(refit_conclusions(tune(parent)))
        front = next(pareto_layers([*front, *children]))
        # Children come first, so that changes that cost nothing can spread.
        population = _survivors([*children, *population])
    return front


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


def _survivors(individuals: Iterable[Individual]) -> list[Individual]:
    """The next population, sorted by rank and then by crowding."""
    bred = (individual for individual in individuals if individual.size <= MOST_RULES)
    layers = map(_least_crowded_first, pareto_layers(bred))
    return list(islice(chain.from_iterable(layers), _POPULATION))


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
    return parent.changed(hit, added)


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


def merge(parent: Individual, random: Random) -> Individual | None:
    """Widen a rule until it swallows a similar one."""
    rule = random.choice(parent.rules)
    others = [other.antecedent for other in parent.rules if other is not rule]
    others.sort(key=lambda antecedent: (antecedent ^ rule.antecedent).bit_count())
    if not others:
        return None
    return impose(parent, rule.antecedent | random.choice(others[:3]), rule.conclusions)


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
    return parent.changed([position], [rest]) if lost <= _MOST_ROWS_REPAIRED else None


def split(parent: Individual, random: Random) -> Individual | None:
    """Give part of a rule a conclusion of its own."""
    position, cut = random.randrange(parent.size), random.randrange(len(parent.grid.sides))
    conclusions = parent.rules[position].conclusions
    return _divided(parent, position, cut, conclusions, conclusions)


def shift_conclusion(parent: Individual, random: Random) -> Individual | None:
    """Move one of a rule's conclusions to a neighbouring term."""
    position = random.randrange(parent.size)
    rule = parent.rules[position]
    conclusions = list(rule.conclusions)
    conclusions[random.randrange(len(conclusions))] += random.choice((-1, 1))
    return parent.changed([position], [rule.concluding(conclusions)])


_MUTATIONS = {expand: 8, merge: 4, contract: 3, split: 3, shift_conclusion: 1}


def refit_conclusions(parent: Individual) -> Individual:
    """Changes one conclusion at a time, the one that lowers the error most, while that helps."""
    grid, shares = parent.grid, parent.shares()
    weighted = shares * grid.row_weights
    gram = weighted @ shares.T
    slopes = grid.values(parent.rules) @ gram - grid.targets @ weighted.T
    chosen = np.array([rule.conclusions for rule in parent.rules])
    for output, (levels, slope) in enumerate(zip(grid.levels, slopes, strict=True)):
        barrier = np.full((parent.size, len(levels)), np.inf)
        for row, rule in zip(barrier, parent.rules, strict=True):
            row[rule.choices[output]] = 0
        for _ in range(4 * parent.size):
            steps = levels - levels[chosen[:, output], None]
            changes = steps * (2 * slope[:, None] + steps * gram.diagonal()[:, None]) + barrier
            position, term = divmod(int(changes.argmin()), len(levels))
            if changes[position, term] >= 0:
                break
            chosen[position, output] = term
            slope += steps[position, term] * gram[position]
    pairs = zip(parent.rules, chosen.tolist(), strict=True)
    return Individual(grid, [rule._replace(conclusions=terms) for rule, terms in pairs])


def best_split(parent: Individual) -> Individual | None:
    """The best of the few splits that promise most, with all conclusions refitted."""
    grid = parent.grid
    outputs = (_split_gains(parent, output) for output in range(len(grid.levels)))
    gains, near, far = map(np.array, zip(*outputs, strict=True))
    order = np.argsort(-np.tensordot(grid.scales, gains, 1), None, "stable").tolist()
    places = (divmod(choice, len(grid.sides)) for choice in order)
    divided = (_divided(parent, k, cut, near[:, k, cut], far[:, k, cut]) for k, cut in places)
    # A promise may rest on a conclusion that the rows do not allow, so several are tried.
    # If none pays at once, the most promising may still lead on to one that does.
    splits = islice((x for x in divided if x and x.size > parent.size), _SPLITS_TRIED)
    tried = sorted(splits, key=lambda child: min(child.cost, parent.cost - _LEAST_GAIN))
    children = map(refit_conclusions, tried[:_SPLITS_REFITTED])
    return min(children, key=lambda child: child.cost, default=None)


def _split_gains(parent: Individual, output: int) -> tuple[Floats, Integers, Integers]:
    """For each rule and cut, what a split promises for one output, and the terms of both sides."""
    # A split leaves each row's total activation alone, so the error is a quadratic in the two
    # new conclusions. Its coefficients come for all rules and cuts from three matrix products.
    grid, shares = parent.grid, parent.shares()
    weighted = shares * grid.row_weights
    pulls, squares = weighted * (grid.targets - parent.predictions)[output], weighted * shares
    near_pull, near_square = pulls @ grid.sides.T, squares @ (grid.sides**2).T
    mixed = squares @ grid.sides.T - near_square
    far_pull = pulls.sum(axis=1, keepdims=True) - near_pull
    far_square = squares.sum(axis=1, keepdims=True) - near_square - 2 * mixed

    # For each conclusion on the near side, the far side takes the term closest to its optimum.
    levels = grid.levels[output]
    present = levels[[rule.conclusions[output] for rule in parent.rules], None]
    near_steps = levels[:, None, None] - present
    remaining = far_pull - near_steps * mixed
    optimum = present + remaining / np.maximum(far_square, 1e-9)
    far_terms = np.searchsorted((levels[1:] + levels[:-1]) / 2, optimum)
    far_steps = levels[far_terms] - present
    gains = near_steps * (2 * near_pull - near_steps * near_square)
    gains += far_steps * (2 * remaining - far_steps * far_square)
    # Where no pair of terms gains anything, the split that free values would favour comes first.
    free_gain = near_pull**2 / (near_square + 1) + far_pull**2 / (far_square + 1)
    near = gains.argmax(axis=0)
    far = np.take_along_axis(far_terms, near[None], axis=0)[0]
    return gains.max(axis=0) + 0.1 * free_gain, near, far


def _divided(
    parent: Individual, position: int, cut: int, near: Iterable[int], far: Iterable[int]
) -> Individual | None:
    """With a rule split at one of the space's cuts. Refitting starts from these conclusions."""
    grid, antecedent = parent.grid, parent.rules[position].antecedent
    index, side = grid.space.cuts[cut]
    other_side = grid.space.fields[index] & ~side
    if not (antecedent & side and antecedent & other_side):
        return None
    parts = grid.rule(antecedent & ~other_side, near), grid.rule(antecedent & ~side, far)
    return parent.changed([position], parts)


def tune(parent: Individual) -> Individual:
    """One step that lowers the cost and needs no new rule; the parent if there is none."""
    grid = parent.grid
    outputs = range(len(grid.degrees), len(grid.degrees) + len(grid.levels))
    indices = [index for index in (*parent.inputs, *outputs) if index in grid.partitions]
    partitions = [grid.partitions[index] for index in indices]
    if not partitions or parent.error == 0:
        return parent

    # In units of each peak's spacing and of the present error, all terms are comparable.
    spacings = [peaks.spacing(partition.start) for partition in partitions]
    units = np.concatenate(spacings)
    drift = np.concatenate([partition.peaks - partition.start for partition in partitions]) / units
    curvature, descent = np.zeros((len(units), len(units))), -drift / _PRIOR**2
    shares, residuals = parent.shares(), grid.targets - parent.predictions
    for output, scale in enumerate(grid.scales):
        slopes = [_slopes(parent, output, index, shares) for index in indices]
        jacobian = np.concatenate(slopes) * units[:, None]
        weighted = jacobian * (grid.row_weights * scale / parent.error)
        curvature += weighted @ jacobian.T
        descent += weighted @ residuals[output]
    for damping in 0.02, 1:
        step = units * peaks.gauss_newton_step(curvature, descent, 1 / _PRIOR**2, damping)
        shifts = zip(indices, np.split(step, np.cumsum([*map(len, spacings)])[:-1]), strict=True)
        moved = grid.moved({k: grid.partitions[k].stepped(x, k not in outputs) for k, x in shifts})
        child = assemble(moved, (moved.rule(r.antecedent, r.conclusions) for r in parent.rules))
        if child.size <= parent.size and child.cost < parent.cost:
            return child
    return parent


def _slopes(parent: Individual, output: int, index: int, shares: Floats) -> Floats:
    """How an output's results change with each peak of a partition, as (peaks, rows)."""
    grid, partition = parent.grid, parent.grid.partitions[index]
    conclusions = [rule.conclusions[output] for rule in parent.rules]
    if index == len(grid.degrees) + output:
        centroids = peaks.centroid_matrix(len(partition.peaks))
        return centroids[conclusions].T @ shares
    if index >= len(grid.degrees):
        return np.zeros((len(partition.peaks), len(grid.row_weights)))
    narrowed = grid.space.narrowed
    naming = [i for i, rule in enumerate(parent.rules) if index in narrowed(rule.antecedent)]
    listed = np.zeros((len(naming), len(partition.peaks)))
    for row, position in zip(listed, naming, strict=True):
        row[grid.space.terms(parent.rules[position].antecedent, index)] = 1
    rise = peaks.slopes_at(partition.values, partition.peaks, listed)
    rest = shares[naming] / np.maximum(listed @ grid.degrees[index], 1e-300)
    pull = grid.levels[output][conclusions][naming, None] - parent.predictions[output]
    slopes: Floats = -grid.degrees[index] * (rest * rise * pull).sum(axis=0)
    slopes[[0, -1]] = 0
    return slopes


def confine(parent: Individual) -> Individual:
    """Rules are divided until each of their cells, over the inputs that are read, holds a row."""
    grid, space = parent.grid, parent.grid.space
    read = [space.fields[index] for index in parent.inputs]
    unread = space.full - sum(read)
    cells = {cell | unread for cell in grid.best_cells(range(len(grid.row_weights)))}
    rules = []
    for rule in parent.rules:
        own = sorted(cell for cell in cells if space.meet(cell, rule.antecedent))
        cubes = min(_merged(own, read), _merged(own, read[::-1]), key=len)
        rules += [grid.rule(cube, rule.conclusions) for cube in cubes]
    return assemble(grid, rules)


def _merged(cubes: list[int], fields: Sequence[int]) -> list[int]:
    """For each input in turn, the cubes that differ only in it become one."""
    for field in fields:
        by_rest: dict[int, int] = {}
        for cube in cubes:
            by_rest[cube & ~field] = by_rest.get(cube & ~field, 0) | cube
        cubes = list(by_rest.values())
    return cubes


def cover(parent: Individual, grid: RowGrid) -> Individual:
    """On the grid's rows, with a rule for every cell. Rules widen, and new ones take what is left.

    The search leaves out the cells that no training row lies in. At their peaks no rule would fire,
    and the result would jump from that of the nearest rule to the output's default.
    """
    space, cubes = grid.space, [rule.antecedent for rule in parent.rules]
    inputs = range(len(space.sizes))
    # A neighbouring term says more about a cell than another label does.
    ordered = [index for index in inputs if space.ordered[index]]
    while _widen(space, cubes, ordered) or _widen(space, cubes, inputs):
        pass
    rules = {cube: rule.conclusions for cube, rule in zip(cubes, parent.rules, strict=True)}
    while gap := next(summarise(space, space.complement(space.union(rules)), Budget()), 0):
        rules[gap] = rules[min(rules, key=lambda cube: _distance(space, gap, cube))]
    whole = (grid.true_rule(c, rules[c], grid.activation(c), grid.all_rows) for c in rules)
    return refit_conclusions(assemble(grid, whole))


def _widen(space: CubeSpace, cubes: list[int], inputs: Iterable[int]) -> bool:
    """Adds the next terms whose cells are free, so that the nearest rule gets each cell."""
    before = cubes.copy()
    for index, position in product(inputs, range(len(cubes))):
        for term in space.next_terms(cubes[position], index):
            wider = cubes[position] | space.bit(index, term)
            if sum(bool(space.meet(wider, cube)) for cube in cubes) == 1:
                cubes[position] = wider
    return cubes != before


def _distance(space: CubeSpace, first: int, second: int) -> tuple[int, int]:
    """The labels, and then the steps between terms, that keep two antecedents apart."""
    labels, steps = 0, 0
    for index in space.narrowed(second):
        own, other = space.terms(first, index), space.terms(second, index)
        apart = min(abs(a - b) for a in own for b in other)
        if space.ordered[index]:
            steps += apart
        elif apart:
            labels += 1
    return labels, steps
