"""Conditions in a file's own terms that fit parts of the real inputs, such as those of a gap."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, reduce
from operator import or_
from typing import NamedTuple

from fuzzylang.analysis.cells import Budget, Cube, Firing, bits, summarise
from fuzzylang.analysis.cells.firing import Axis
from fuzzylang.analysis.cells.memberships import FULL, extremes, peak, support_level
from fuzzylang.base import listing
from fuzzylang.model import Condition, Inference, Is, Norm, Not, Term, all_of, any_of
from fuzzylang.semantics import MISSING_PLACE, STRICT_T_NORMS, Range
from fuzzylang.syntax import print_condition, print_interval, print_places

# Beside a curve, a gap begins at a faint activation, and so takes in the feet of the terms around.
_NEGLIGIBLE = 0.01


class _Clauses(NamedTuple):
    """All `clauses` are above 0 on `support`. The first is `typical` if its terms peak there."""

    clauses: list[Condition]
    support: int
    typical: bool


def print_box(firing: Firing, cube: Cube, name_terms: bool = True) -> str:
    """Such as `temp is mild (temp = 20)`, if such terms peak there. It is empty for all inputs."""
    parts, details = [], []
    idle: dict[str, list[Is]] = defaultdict(list)
    for number, fit in _fits(firing, cube).items():
        axis = firing.axes[number]
        source = firing.view.source(axis.variable)
        intervals = axis.intervals(firing.space.atoms(cube, number))
        if isinstance(source, Is) and intervals == ((0, 0),):
            idle[source.variable].append(source)
        elif axis.variable.nominal or (fit.typical and name_terms):
            parts.append(print_condition(fit.clauses[0]))
            if axis.variable.range and intervals[0][0] != MISSING_PLACE:
                details.append(_print_numbers(source, intervals))
        else:
            parts.append(_print_numbers(source, intervals))
    parts += [f"`{print_condition(any_of(terms))}` = 0" for terms in idle.values()]
    text = " and ".join(parts)
    return f"{text} ({', '.join(details)})" if details else text


def _print_numbers(source: str | Is, intervals: Sequence[Range]) -> str:
    texts = ["missing" if each[0] == MISSING_PLACE else print_interval(each) for each in intervals]
    relation = "in" if any(text[0] in "[(" for text in texts) else "="
    values = f"({listing(texts, 'or')})" if len(texts) > 1 else texts[0]
    return f"{print_places.print_source(source)} {relation} {values}"


def listing_order(firing: Firing, cube: Cube) -> tuple[int, int, list[int]]:
    """Sorts first the gaps that a missing rule explains, then the large ones, then by input."""
    fits = _fits(firing, cube)
    return sum(not fit.typical for fit in fits.values()), -firing.space.size(cube), list(fits)


def fitted_conditions(
    firing: Firing, cubes: Sequence[Cube], budget: Budget
) -> Iterator[tuple[Condition | None, Cube]]:
    """Conditions that together fire throughout the cubes, and beyond them as little as they can.

    Each comes with the part that it is for, in which none of those before it fires.
    """
    space, supports = firing.space, list[Cube]()
    for cube in cubes:
        while part := next(summarise(space, space.difference(cube, supports), budget), 0):
            supports.append(fitted_support(firing, part))
            clauses = [clause for fit in _fits(firing, part).values() for clause in fit.clauses]
            yield joined_clauses(clauses, firing.inference), part


def fitted_support(firing: Firing, cube: Cube) -> Cube:
    """Where the condition that is fitted to a cube fires."""
    slabs = (firing.space.slab(number, fit.support) for number, fit in _fits(firing, cube).items())
    return reduce(firing.space.meet, slabs, firing.space.full)


def joined_clauses(clauses: Sequence[Condition], inference: Inference) -> Condition | None:
    """A condition that is above 0 just where all the clauses are.

    A mean is above 0 in more places and a bounded norm in fewer, so `not` and `or` stand in.
    """
    and_will_do = inference.conjunction in (Norm.MIN, *STRICT_T_NORMS) or inference.obeys_de_morgan
    if len(clauses) > 1 and not and_will_do:
        return Not(any_of(c.operand if isinstance(c, Not) else Not(c) for c in clauses))
    return all_of(clauses) if clauses else None


def _fits(firing: Firing, cube: Cube) -> dict[int, _Clauses]:
    fits = {}
    for number in firing.space.narrowed(cube):
        axis = firing.axes[number]
        name = firing.view.owners.get(axis.variable.name, axis.variable.name)
        fits[number] = _fit(axis, firing.space.atoms(cube, number), name)
    return fits


@lru_cache(maxsize=256)
def _fit(axis: Axis, atoms: int, name: str) -> _Clauses:
    """Clauses that are above 0 on these atoms. `name` is what they call the axis's variable."""
    variable = axis.variable

    def named(terms: Sequence[Term]) -> Condition:
        return any_of(Is(name, term.name) for term in terms)

    if variable.nominal:
        return _Clauses([named([variable.terms[i] for i in bits(atoms)])], atoms, typical=True)
    intervals = axis.intervals(atoms)
    degrees = {t: [x for each in intervals for x in extremes(t, each)] for t in variable.terms}
    absent = [term for term in variable.terms if max(degrees[term]) < _NEGLIGIBLE * term.height]
    present = {
        term: axis.reaching(term.name, support_level(term))
        for term in variable.terms
        if term not in absent
    }
    peaking = {
        term: support
        for term, support in present.items()
        if atoms >> axis.atom_at(peak(term, variable.bounds)) & 1
    }
    typical = _covering(peaking, atoms)
    chosen = typical or _covering(present, atoms)
    clauses = [named(chosen)] if chosen else []
    support = _union(present[term] for term in chosen) or axis.all

    # What is wholly true or wholly false on the atoms narrows the clause at no cost.
    for term, own in present.items():
        if min(degrees[term]) > 1 - _NEGLIGIBLE and support & ~own:
            clauses.append(Is(name, term.name))
            support &= own
    cores = {term: axis.reaching(term.name, FULL) for term in absent}
    if excluded := [term for term, core in cores.items() if core & support or not chosen]:
        clauses.append(Not(named(excluded)))
        support &= ~_union(cores.values())
    return _Clauses(clauses, support, bool(typical or (peaking and excluded and not chosen)))


def _covering(supports: dict[Term, int], atoms: int) -> list[Term]:
    """Few of the terms, in their order, that together cover the atoms; none if they cannot."""
    if atoms & ~_union(supports.values()):
        return []
    kept = list(supports)
    for candidate in sorted(kept, key=lambda term: -(supports[term] & ~atoms).bit_count()):
        if not atoms & ~_union(supports[term] for term in kept if term is not candidate):
            kept.remove(candidate)
    return kept


def _union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)
