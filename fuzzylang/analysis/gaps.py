"""An output's gap: an input in it, a few regions that make it up, and what a change adds to it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from fuzzylang import model as m
from fuzzylang.analysis import cells, conditions
from fuzzylang.analysis.cells import POSITIVE, Budget, Cube, Firing, Level, OutOfBudget, Point
from fuzzylang.analysis.cells.levels import Bounds, bounding
from fuzzylang.analysis.cells.linked import LinkedFiring
from fuzzylang.semantics import Nowhere, remainder, roundest

_REGIONS = 8
_PROOF_STEPS = 10_000_000
# The gap is proved by then, and its description should not take as long again.
DESCRIPTION_DIVISOR = 40
# In a chain, each region needs a witness of its own.
_CHAIN_DESCRIPTION_DIVISOR = 5

_Rules = list[tuple[m.Rule, Level]]


class Gap(NamedTuple):
    """`cubes` are parts of the gap. `more` tells whether it has others, and is None if unknown.

    In a chain, `witness` also has the values that the earlier stages then pass on.
    """

    firing: Firing
    witness: Point
    cubes: list[Cube]
    more: bool | None

    def read_by(self, output: m.Output) -> Point:
        """The part of the witness that an output reads itself."""
        owners, chains = self.firing.view.owners, self.firing.system.chains
        sources = {source.name for source in chains.sources(output)}
        return {name: x for name, x in self.witness.items() if owners.get(name, name) in sources}


def firing_of(
    system: m.System, output: m.Output, rules: Sequence[m.Rule], least: Sequence[Level] = ()
) -> Firing:
    """Where rules about an output fire. In a chain, only what real inputs lead to counts."""
    if not system.chains.is_linked(output):
        return Firing(system, rules, system.inference(output), least=least)
    from fuzzylang.analysis.reachability import ChainFiring

    return ChainFiring(system, output, rules, least)


def giving_values(system: m.System, output: m.Output) -> Firing:
    """Where each rule about an output gives it a value. Its gaps are those of the output."""
    levels = cells.least_activations(system, output)
    return firing_of(system, output, [system.rules[k] for k in levels], list(levels.values()))


def always_fires(
    system: m.System, output: m.Output, beyond: bool, steps: int = _PROOF_STEPS
) -> bool:
    """Whether some rule is proved to give a value, whatever the earlier stages pass on."""
    levels, inference = cells.least_activations(system, output), system.inference(output)
    rules, least = [system.rules[index] for index in levels], list(levels.values())
    with suppress(OutOfBudget):
        firing = Firing(system, rules, inference, beyond=beyond, whole=False, least=least)
        return firing.where_none_fires(Budget(steps)) is None
    return False


def find_gap(firing: Firing, budget: Budget, steps: int = 0) -> Gap | None:
    """None proves that there is no gap. Describing one takes a part of so many more `steps`."""
    if (first := firing.where_none_fires(budget)) is None:
        return None
    linked = isinstance(firing, LinkedFiring)
    steps //= _CHAIN_DESCRIPTION_DIVISOR if linked else DESCRIPTION_DIVISOR
    space, rest = firing.space, Budget(steps)
    unfired = space.complement(space.union(firing.maybe))
    witnesses: dict[Cube, Point] = {}
    point: Point | None = first
    seed, more = 0, None
    with suppress(OutOfBudget):
        while point is not None and len(witnesses) < _REGIONS:
            seed = cells.common(space, firing.cube_at(point), unfired, rest)
            if not seed or (cube := cells.widen(space, seed, unfired, rest)) in witnesses:
                break
            witnesses[cube] = point
            point = firing.where_none_fires(rest, list(witnesses))
        more = point is not None
    if seed and not witnesses:  # the budget ended before it had grown
        witnesses[seed] = first
    with suppress(OutOfBudget):
        witnesses = dict(firing.described(cube, row, rest) for cube, row in witnesses.items())
    cubes = sorted(witnesses, key=partial(conditions.listing_order, firing))
    # The best witness is one where not even a curve's tail gives a value.
    points = [witnesses[cube] for cube in cubes] or [first]
    witness = next((each for each in points if not firing.under_floor(each)), points[0])
    if cubes and not linked and firing.under_floor(witness):
        system, rules = firing.system, firing.rules
        bare = Firing(system, rules, firing.inference, floor=False, least=firing.least)
        with suppress(OutOfBudget):
            witness = bare.where_none_fires(Budget(steps)) or witness
    return Gap(firing, witness, cubes, more if cubes else None)


def gap_left(
    gap: Gap, output: m.Output, more: Sequence[m.Rule], budget: Budget, steps: int
) -> Gap | None:
    """What would stay of a gap if its output had more rules."""
    if not more:
        return gap
    firing = gap.firing
    rules, least = [*firing.rules, *more], [*firing.least, *[POSITIVE] * len(more)]
    return find_gap(firing_of(firing.system, output, rules, least), budget, steps)


def silent_beyond(system: m.System, output: m.Output) -> Point:
    """Values of some inputs at which no rule fires, whatever the others are.

    It tries only values that belong to no term, so an empty answer proves nothing.
    """
    rules = system.rules_about(output).values()
    named = {(p.variable, p.term) for rule in rules for p in rule.propositions()}
    termless: Point = {}
    for variable in system.inputs:
        terms = [term for term in variable.terms if (variable.name, term.name) in named]
        extended = terms and variable.range and system.outside(variable) is m.Outside.EXTEND
        if extended and (value := _termless_value(variable, terms)) is not None:
            termless[variable.name] = value
    if not termless or not all(rule.antecedent for rule in rules):
        return {}

    def known(condition: m.Condition) -> Callable[[Point], Bounds] | None:
        if not isinstance(condition, m.Is):
            return None
        return lambda point: (0.0, float(condition.variable not in point))

    inference = system.inference(output)
    truths = [bounding(rule.antecedent, inference, known) for rule in rules if rule.antecedent]
    candidates = [*({name: value} for name, value in termless.items()), termless]
    return next((point for point in candidates if not any(t(point)[1] for t in truths)), {})


def _termless_value(variable: m.Input, terms: Sequence[m.Term]) -> float | None:
    """A value near the range, but not in it, that belongs to none of the terms."""
    low, high = variable.bounds
    places = [low, high, *(x for term in terms for x in term.shape.knots())]
    window = min(places) - (high - low), max(places) + (high - low)
    supports = [part for term in terms for part in cells.level_set(term, POSITIVE, window)]
    if not (holes := remainder(window, [(low, high), *supports])):
        return None
    _, below, start, end = min((max(a - high, low - b), b < low, a, b) for a, b in holes)
    # A term's foot is the plainest example. An open end is a float that nobody would type.
    foot = end if below else start
    return foot if foot in places else roundest((start, end))


class NewGap(NamedTuple):
    """A cube of `firing`. Unless it is `certain`, it is only not proved to hold no new gap."""

    firing: Firing
    cube: Cube
    certain: bool


def new_gaps(
    old: m.System,
    new: m.System,
    output: str,
    budget: Budget,
    *,
    inputs: Iterable[tuple[m.Input, m.Input]] | None = None,
    closed: bool = False,
) -> Iterator[NewGap]:
    """Where the old rules give the output a value and the new do not; with `closed`, the reverse.

    The rules of both are laid over one set of inputs, in which a term that has changed is also
    there as `old NAME`. An earlier stage counts as an input. `inputs` pairs the two versions of all
    that the rules read, over one range. It can be left out if only terms have moved.
    """
    views = cells.LocalView(old), cells.LocalView(new)
    pairs = list(zip(views[0].inputs, views[1].inputs, strict=True) if inputs is None else inputs)
    old_names: dict[m.Is, str] = {}
    merged = tuple(_merged(first, second, old_names) for first, second in pairs)
    rules = _rules(views[0], output, old_names), _rules(views[1], output, {})
    inferences = [each.inference(each.output(output)) for each in (old, new)]
    same_norms = len({(each.conjunction, each.disjunction) for each in inferences}) == 1
    same_labels = all(set(first.labels) == set(second.labels) for first, second in pairs)
    giving, lacking = (1, 0) if closed else (0, 1)
    kept = set(rules[lacking]) if same_norms else set()
    if same_labels and kept.issuperset(rules[giving]):
        return

    positions = {each: k for k, each in enumerate(dict.fromkeys([*rules[0], *rules[1]]))}
    both, least = [rule for rule, _ in positions], [level for _, level in positions]
    system = m.System(merged, (), ())
    fires = silent = Firing(system, both, inferences[giving], least=least)
    if not same_norms:
        silent = Firing(system, both, inferences[lacking], least=least)
        if [axis.atoms for axis in fires.axes] != [axis.atoms for axis in silent.axes]:
            raise OutOfBudget
    mine = [positions[rule] for rule in rules[giving] if rule not in kept]
    theirs = [positions[rule] for rule in rules[lacking]]
    # At a label that a version does not have, it has no gap.
    unknown = [_unknown(fires, [pair[side] for pair in pairs]) for side in (giving, lacking)]

    def lost(own: list[cells.Region], others: list[cells.Region]) -> Iterator[Cube]:
        valued = fires.space.union([unknown[0], *(own[k] for k in mine)])
        region = fires.space.difference(valued, [unknown[1], *(others[k] for k in theirs)])
        return cells.summarise(fires.space, region, budget)

    found = False
    for cube in lost(fires.surely, silent.maybe):
        found = True
        yield NewGap(fires, cube, certain=True)
    exact = fires.surely == fires.maybe and silent.surely == silent.maybe
    if not found and not exact:
        yield from (NewGap(fires, cube, False) for cube in lost(fires.maybe, silent.surely))


def _merged(old: m.Input, new: m.Input, old_names: dict[m.Is, str]) -> m.Input:
    """An input with the terms of both. It enters in `old_names` what the old ones are called."""
    if new.nominal:
        labels = dict.fromkeys([*new.labels, *old.labels])
        return m.Input(new.name, None, tuple(map(m.Term, labels)))
    forms = {term.name: (term.definition, term.height) for term in new.terms}
    names = {form: name for name, form in forms.items()}
    for term in old.terms:
        form = term.definition, term.height
        name = term.name if forms.get(term.name) == form else names.get(form, term.name)
        while forms.setdefault(name, form) != form:
            name = f"old {name}"
        old_names[m.Is(new.name, term.name)] = name
    terms = (m.Term(name, *form, missing=form[0] == Nowhere()) for name, form in forms.items())
    return m.Input(new.name, new.range, tuple(terms))


def _rules(view: cells.LocalView, name: str, term_names: dict[m.Is, str]) -> _Rules:
    """Each rule, alike whatever it concludes, with the activation from which it gives a value."""

    def renamed(part: m.Is) -> m.Is:
        local = m.Is(view.input(part.variable, part.term).name, part.term)
        return m.Is(local.variable, term_names.get(local, local.term))

    system, stub = view.system, (m.Conclusion(name, "any"),)
    least = cells.least_activations(system, system.output(name))
    levels = ((system.rules[index], level) for index, level in least.items())
    return [(m.Rule(m.rebuilt(r.antecedent, m.Is, renamed), stub, r.cf), x) for r, x in levels]


def _unknown(firing: Firing, inputs: list[m.Input]) -> cells.Region:
    """Where an input has a label that these versions of the inputs lack."""
    slabs = []
    for number, (axis, own) in enumerate(zip(firing.axes, inputs, strict=True)):
        if own.nominal:
            atoms = sum(axis.reaching(label, POSITIVE) for label in own.labels)
            slabs.append(firing.space.slab(number, atoms))
    return firing.space.complement(firing.space.intersection(slabs))
