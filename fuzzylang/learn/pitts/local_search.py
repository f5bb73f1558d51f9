"""Directed moves: the best conclusions, the most promising splits, wider rules and moved peaks."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from fuzzylang.analysis.cells import Budget, summarise
from fuzzylang.learn.arrays import Floats, Integers
from fuzzylang.learn.peaks import (
    centroid_matrix,
    gauss_newton_shifts,
    room,
    shortened,
    slopes_at,
    spacing,
)
from fuzzylang.learn.pitts.individual import Individual, RowGrid, TunablePartition, assemble

_SPLITS_TRIED = 8
_SPLITS_REFITTED = 2
_LEAST_GAIN = 0.005
_PRICE_OF_BREVITY = 0.002

# Peaks are expected within about this share of their spacing from where they started.
_PRIOR = 0.3
# Neighbours stay this share of that spacing apart, or two terms would mean the same.
_LEAST_GAP = 0.25


def refit_conclusions(parent: Individual) -> Individual:
    """Descend from the present conclusions and from rounded least squares; keep the better."""
    grid, shares = parent.grid, parent.activations() / parent.weight
    weighted = shares * grid.row_weights
    gram, slopes = weighted @ shares.T, (parent.predictions - grid.targets) @ weighted.T
    conclusions = []
    for output, (levels, slope) in enumerate(zip(grid.levels, slopes, strict=True)):
        present = np.array(parent.conclusions(output))
        barrier = np.full((parent.size, len(levels)), np.inf)
        for row, rule in zip(barrier, parent.rules, strict=True):
            row[rule.choices[output]] = 0
        ideal = levels[present] - np.linalg.solve(gram + 0.1 * np.eye(parent.size), slope)
        rounded = (abs(ideal[:, None] - levels) + barrier).argmin(axis=1)
        ends = [
            _descend(each, present, levels, gram, slope, barrier) for each in (present, rounded)
        ]
        conclusions.append(min(ends)[1])
    return parent.concluding(np.transpose(conclusions).tolist())


def _descend(
    start: Integers, present: Integers, levels: Floats, gram: Floats, slope: Floats, barrier: Floats
) -> tuple[float, list[int]]:
    """Change one conclusion at a time while that helps: the change in error, and the result.

    `barrier` is infinite for each term that a rule may not conclude.
    """
    chosen, curvature = start.copy(), gram.diagonal()[:, None]
    for _ in range(4 * len(chosen)):
        moved = levels[chosen] - levels[present]
        steps = levels - levels[chosen, None]
        changes = steps * (2 * (slope + gram @ moved)[:, None] + steps * curvature) + barrier
        position, term = divmod(int(changes.argmin()), len(levels))
        if changes[position, term] >= 0:
            break
        chosen[position] = term
    moved = levels[chosen] - levels[present]
    return float(moved @ (2 * slope + gram @ moved)), chosen.tolist()


def best_split(parent: Individual) -> Individual | None:
    """The best of the few splits that promise most, with all conclusions refitted."""
    # A promise may rest on a conclusion that the rows do not allow, so several are tried.
    # If none pays at once, the most promising may still lead on to one that does.
    splits = islice(_splits_by_promise(parent), _SPLITS_TRIED)
    tried = sorted(splits, key=lambda child: min(child.cost, parent.cost - _LEAST_GAIN))
    children = map(refit_conclusions, tried[:_SPLITS_REFITTED])
    return min(children, key=lambda child: child.cost, default=None)


def _splits_by_promise(parent: Individual) -> Iterator[Individual]:
    grid = parent.grid
    outputs = (_split_gains(parent, output) for output in range(len(grid.levels)))
    gains, near, far = map(np.array, zip(*outputs, strict=True))
    for choice in np.argsort(-np.tensordot(grid.scales, gains, 1), None, "stable").tolist():
        position, cut = divmod(choice, len(grid.sides))
        conclusions = near[:, position, cut].tolist(), far[:, position, cut].tolist()
        child = divide(parent, position, cut, conclusions)
        if child and child.size > parent.size:
            yield child


def _split_gains(parent: Individual, output: int) -> tuple[Floats, Integers, Integers]:
    """For each rule and cut, what a split promises for one output, and the terms of both sides."""
    # A split leaves each row's total activation alone, so the error is a quadratic in the two
    # new conclusions. Its coefficients come for all rules and cuts from three matrix products.
    grid = parent.grid
    shares = parent.activations() / parent.weight
    weighted = shares * grid.row_weights
    pulls, squares = weighted * (grid.targets - parent.predictions)[output], weighted * shares
    near_pull, near_square = pulls @ grid.sides.T, squares @ (grid.sides**2).T
    mixed = squares @ grid.sides.T - near_square
    far_pull = pulls.sum(axis=1, keepdims=True) - near_pull
    far_square = squares.sum(axis=1, keepdims=True) - near_square - 2 * mixed

    # For each conclusion on the near side, the far side takes the term closest to its optimum.
    levels = grid.levels[output]
    present = levels[parent.conclusions(output), None]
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


def divide(
    parent: Individual, position: int, cut: int, conclusions: tuple[Sequence[int], Sequence[int]]
) -> Individual | None:
    """Split a rule at one of the space's cuts; the conclusions are where refitting starts."""
    grid, antecedent = parent.grid, parent.rules[position].antecedent
    index, side = grid.space.cuts[cut]
    other_side = grid.space.fields[index] & ~side
    if not (antecedent & side and antecedent & other_side):
        return None
    parts = zip((antecedent & ~other_side, antecedent & ~side), conclusions, strict=True)
    return parent.changed([position], [grid.rule(*part) for part in parts], refit=True)


def shorten(parent: Individual) -> Individual:
    """Leave inputs out of rules where the cells are free and the error hardly grows.

    Such rules are easier to read, and leave fewer gaps for new rows to fall into.
    """
    child, space = parent, parent.grid.space
    for antecedent, *_ in parent.rules:
        for index in space.narrowed(antecedent):
            position, *others = child.meeting(wider := antecedent | space.fields[index])
            if others:
                continue
            rule = child.grid.rule(wider, child.rules[position].conclusions)
            shorter = child.changed([position], [rule])
            if shorter.error <= parent.error * (1 + _PRICE_OF_BREVITY):
                child, antecedent = shorter, shorter.rules[-1].antecedent
    return child


def widen_over(parent: Individual, rows: RowGrid) -> Individual:
    """The individual on more rows. Rules widen into free cells to take in the new ones."""
    space = rows.space
    antecedents = [rule.antecedent for rule in parent.rules]
    for cell in dict.fromkeys(rows.best_cells(range(len(rows.row_weights)))):
        lacking_terms = [(cell & ~antecedent).bit_count() for antecedent in antecedents]
        if 0 in lacking_terms:
            continue
        for position in sorted(range(parent.size), key=lacking_terms.__getitem__):
            wider = antecedents[position] | cell
            if sum(bool(space.meet(wider, other)) for other in antecedents) == 1:
                antecedents[position] = wider
                break
    conclusions = (rule.conclusions for rule in parent.rules)
    return assemble(rows, map(rows.rule, antecedents, conclusions))


def tune(parent: Individual) -> Individual:
    """One step that lowers the cost and needs no new rule; the parent if there is none."""
    grid = parent.grid
    outputs = range(len(grid.degrees), len(grid.degrees) + len(grid.levels))
    indices = [index for index in (*parent.inputs, *outputs) if index in grid.partitions]
    partitions = [grid.partitions[index] for index in indices]
    if not partitions or parent.error == 0:
        return parent

    # In units of each peak's spacing and of the present error, all terms are comparable.
    spacings = {index: spacing(grid.partitions[index].start) for index in indices}
    places = [(index, peak) for index in indices for peak in range(len(spacings[index]))]
    units = np.concatenate(list(spacings.values()))
    drift = np.concatenate([partition.peaks - partition.start for partition in partitions]) / units
    curvature, descent = np.zeros((len(places), len(places))), -drift / _PRIOR**2
    activations, residuals = parent.activations(), grid.targets - parent.predictions
    for output, scale in enumerate(grid.scales):
        slopes = [_slopes(parent, output, index, activations) for index in indices]
        jacobian = np.concatenate(slopes) * units[:, None]
        weighted = jacobian * (grid.row_weights * scale / parent.error)
        curvature += weighted @ jacobian.T
        descent += weighted @ residuals[output]
    for damping in 0.02, 1:
        shifts = gauss_newton_shifts(
            places, spacings, curvature, descent, prior=1 / _PRIOR**2, damping=damping
        )
        peaks = {
            index: _stepped(grid.partitions[index], shift, pinned=index not in outputs)
            for index, shift in shifts.items()
        }
        child = parent.on(grid.moved(peaks))
        if child.size <= parent.size and child.cost < parent.cost:
            return child
    return parent


def _slopes(parent: Individual, output: int, index: int, activations: Floats) -> Floats:
    """How an output's results change with each peak of a partition, as (peaks, rows)."""
    grid, partition = parent.grid, parent.grid.partitions[index]
    conclusions = parent.conclusions(output)
    if index == len(grid.degrees) + output:
        return centroid_matrix(len(partition.peaks))[conclusions].T @ (activations / parent.weight)
    if index >= len(grid.degrees):
        return np.zeros((len(partition.peaks), len(parent.weight)))
    naming = [i for i, rule in enumerate(parent.rules) if grid.space.names(rule.antecedent, index)]
    listed = np.zeros((len(naming), len(partition.peaks)))
    for row, position in zip(listed, naming, strict=True):
        row[grid.space.terms(parent.rules[position].antecedent, index)] = 1
    rise = slopes_at(partition.values, partition.peaks, listed)
    rest = activations[naming] / np.maximum(listed @ grid.degrees[index], 1e-300)
    pull = grid.levels[output][conclusions][naming, None] - parent.predictions[output]
    slopes: Floats = -grid.degrees[index] * ((rest * rise * pull).sum(axis=0) / parent.weight)
    slopes[[0, -1]] = 0
    return slopes


def _stepped(partition: TunablePartition, step: Floats, *, pinned: bool) -> Floats:
    """Peaks that keep their order and stay in range; `pinned` ends stay where they are."""
    low, high = partition.start[0], partition.start[-1]
    least_gaps = _LEAST_GAP * spacing(partition.start)[1:]
    step = step.clip(*room(partition.peaks, least_gaps, (low, high)))
    peaks: Floats = shortened((partition.peaks + step).clip(low, high)).clip(low, high)
    if pinned:
        peaks[[0, -1]] = low, high
    return peaks


def confine(parent: Individual) -> Individual:
    """Rules are divided until each of their cells, over the inputs that are read, holds a row."""
    grid, space = parent.grid, parent.grid.space
    read = [space.fields[index] for index in parent.inputs]
    unread = space.full - sum(read)
    cells = {cell | unread for cell in grid.best_cells(range(len(parent.weight)))}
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


def cover(parent: Individual) -> Individual:
    """Rules widen into the free cells beside them. What is left gets rules of its own.

    The search leaves out the cells that no training row lies in. At their peaks no rule would fire,
    and the result would jump from that of the nearest rule to the output's default.
    """
    space, child = parent.grid.space, _spread(parent)
    free = space.complement(space.union(rule.antecedent for rule in child.rules))
    while gap := next(summarise(space, free, Budget()), 0):
        nearest = min(child.rules, key=lambda rule: _distance(child, gap, rule.antecedent))
        rule = child.grid.true_rule(gap, nearest.conclusions, child.grid.activation(gap), 0)
        child = child.changed([], [rule])
        free = space.difference(free, [gap])
    return parent if child is parent else refit_conclusions(child)


def _spread(child: Individual) -> Individual:
    """A term at a time, so that the nearest rule gets a cell, and the least harmful step first."""
    while steps := list(_free_steps(child)):
        # A neighbouring term says more about a cell than another label does.
        ordered = [step for step in steps if child.grid.space.ordered[step[1]]] or steps
        errors = {step: _with_term(child, step[0], step[2]).error for step in ordered}
        for antecedent, _, term in sorted(ordered, key=errors.__getitem__):
            unchanged = any(rule.antecedent == antecedent for rule in child.rules)
            if unchanged and _is_free(child, antecedent | term):
                child = _with_term(child, antecedent, term)
    return child


def _free_steps(parent: Individual) -> Iterator[tuple[int, int, int]]:
    """Each antecedent, input and bits of terms that it could take without meeting another rule."""
    space = parent.grid.space
    for antecedent, *_ in parent.rules:
        for index in space.narrowed(antecedent):
            terms = (space.bit(index, term) for term in space.next_terms(antecedent, index))
            if free := sum(term for term in terms if _is_free(parent, antecedent | term)):
                yield antecedent, index, free


def _is_free(parent: Individual, wider: int) -> bool:
    return len(parent.meeting(wider)) == 1


def _with_term(parent: Individual, antecedent: int, term: int) -> Individual:
    position = [rule.antecedent for rule in parent.rules].index(antecedent)
    rule, wider = parent.rules[position], antecedent | term
    activation = parent.grid.activation(wider)
    widened = parent.grid.true_rule(wider, rule.conclusions, activation, rule.covered_rows)
    return parent.changed([position], [widened])


def _distance(parent: Individual, first: int, second: int) -> tuple[int, int]:
    """The labels, and then the steps between terms, that keep two antecedents apart."""
    space, labels, steps = parent.grid.space, 0, 0
    for index in space.narrowed(second):
        own, other = space.terms(first, index), space.terms(second, index)
        apart = min(abs(a - b) for a in own for b in other)
        if space.ordered[index]:
            steps += apart
        elif apart:
            labels += 1
    return labels, steps
