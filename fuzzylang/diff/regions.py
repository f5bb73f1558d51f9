"""Where the rules conclude something else, and where conflicts and gaps open or close."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, starmap
from typing import NamedTuple

from fuzzylang import model as m
from fuzzylang.analysis.cells import Budget, Cells, Cube, OutOfBudget, Point, Region
from fuzzylang.analysis.cells.search import common, count, find, summarise, widen
from fuzzylang.analysis.claims import MAX_PARTNERS, Claim, Claims, Conflicts, cores_are_cells
from fuzzylang.analysis.conditions import print_box
from fuzzylang.analysis.gaps import NewGap, new_gaps
from fuzzylang.base import listing, plural, show
from fuzzylang.diff.declarations import TermChanges
from fuzzylang.rewrite.algebra import Algebra
from fuzzylang.rewrite.equivalence import Proof
from fuzzylang.rewrite.pairing import Pair, Side, hull
from fuzzylang.rewrite.restating import input_form
from fuzzylang.syntax import place_of, print_conclusion, print_condition, print_name, print_rule
from fuzzylang.syntax.print_places import print_cells, print_point, print_where

_PROOFS = 50
_COUNTING_DIVISOR = 4


class _Consequent(NamedTuple):
    """What a rule concludes, and how firmly."""

    conclusion: m.Conclusion
    cf: float

    def __str__(self) -> str:
        term = print_conclusion(replace(self.conclusion, variable="x")).removeprefix("x is ")
        return f"{term} cf {show(self.cf)}" if self.cf < 1 else term


class _CoveringRule(NamedTuple):
    """A rule with the new file's names. Conditions of one `skeleton` differ only in spelling."""

    source: m.Rule
    claim: Claim
    place: str
    condition: m.Condition | None
    consequent: _Consequent
    cover: Region
    skeleton: int

    @property
    def stance(self) -> tuple[Region, str, bool]:
        """Where it concludes what. Hedges and certainty factors open no conflict."""
        return self.cover, self.consequent.conclusion.term, self.consequent.conclusion.negated


class CellChanges:
    """Compares the rules of two sides over the cells that the terms of both make up.

    The cells are over what the rules read directly, which may be earlier stages. `peaks` gathers
    a point in each region that has been described. Rules that `are_votes` overlap in too many cells
    to describe.
    """

    def __init__(self, pair: Pair, terms: Mapping[str, TermChanges]) -> None:
        self._pair, self._terms = pair, terms
        inputs = tuple(self._merged(old, new) for old, new in _axes(pair))
        self._system = m.System(inputs, (), ())
        self._cells = Cells(self._system)
        self._space = self._cells.space
        self._algebra = Algebra(self._system, pair.new.inference)
        self._old, self._new = map(self._rules, pair)
        self._changes = self._changes_by_consequent()
        self._changed = self._space.union(self._changes.values())
        self.peaks: list[Point] = []
        self._all_described = False
        self.are_votes = all(side.system.is_additive(side.output) for side in pair)

    def region_lines(self, most: int, budget: Budget) -> Iterator[str]:
        """Each region with what was concluded there, and what is now."""
        space, found = self._space, list[Cube]()
        wanted = space.intersection([self._cells.reachable, self._changed])
        while cube := find(space, space.difference(wanted, found), budget):
            if len(found) == most:
                total = count(space, wanted, budget.share(budget.left // _COUNTING_DIVISOR))
                yield f"and more regions: {total} cells change in all"
                return
            cell = space.corner(cube)
            old, new = self._holding(self._old, cell), self._holding(self._new, cell)
            alike = [self._exactly(self._old, old), self._exactly(self._new, new)]
            # Each cell of a table gets a line of its own.
            alike += [rule.cover for rule in _cited(old, new) if rule.source.cell]
            found.append(widen(space, cell, space.intersection(alike), budget))
            self.peaks.append(self._cells.peak(cell))
            yield self._region_line(found[-1], old, new)
        self._all_described = True

    def conflict_lines(self, most: int, budget: Budget) -> Iterator[str]:
        """The changed cells in which rules come to disagree, or cease to."""
        space = self._space
        if not self._changed:
            return
        before, after = self._conflicts(self._old), self._conflicts(self._new)
        for verb, rules, present, absent in (
            ("opened", self._new, after, before),
            ("closed", self._old, before, after),
        ):
            region = space.difference(space.intersection([self._changed, present]), [absent])
            cubes = summarise(space, region, budget, seeds=self._cells.reachable)
            for cube in islice(cubes, most):
                inside = self._holding(rules, space.corner(cube))
                yield f"conflict {verb} {print_where(self._words(cube))}: {_rivals_text(inside)}"
            if next(cubes, None) is not None:
                yield f"and more conflicts {verb}"

    def clash_lines(self, most: int, budget: Budget) -> Iterator[str]:
        """The conflicts that no changed cell shows, as where the tops of terms come to overlap."""
        sides = (self._pair.old, self._old), (self._pair.new, self._new)
        if all(cores_are_cells(s.system, [r.source for r in x], s.inference) for s, x in sides):
            return
        before, after = (self._clashes(side, rules, budget) for side, rules in sides)
        for verb, present, absent in ("opened", after, before), ("closed", before, after):
            texts = [text for key, text in present.items() if key not in absent]
            yield from (f"conflict {verb} {text}" for text in texts[:most])
            if len(texts) > most:
                yield f"and more conflicts {verb}"

    def _clashes(self, side: Side, rules: list[_CoveringRule], budget: Budget) -> dict[object, str]:
        """Lint's conflicting pairs, each with an input, less those left to `conflict_lines`."""
        system, space, cells = side.system, self._space, Cells(side.system)
        if system.has_votes(side.output):
            return {}
        covers = {r.claim.rule: cells.cover(r.source.antecedent, side.inference) for r in rules}
        claims, covering = Claims(side.output, cells, covers, budget), {r.claim: r for r in rules}
        conflicts, found = Conflicts(claims, budget), dict[object, str]()
        kept = {rule.stance for rule in self._old} & {rule.stance for rule in self._new}
        for position, rivals in conflicts.rivals(among=claims.family.members):
            opponents = conflicts.opponents(position, rivals, budget, MAX_PARTNERS)
            if len(opponents) == MAX_PARTNERS:  # there may be more
                raise OutOfBudget
            for other in opponents:
                both = [covering[claims.listed[k]] for k in (other.position, position)]
                stances = frozenset(rule.stance for rule in both)
                if stances <= kept or not common(space, both[0].cover, both[1].cover, budget):
                    witness = conflicts.witness(position, other, budget)
                    point = {v.name: witness[v.name] for v in system.inputs_of(side.output)}
                    place = f"at {print_point(point)}" if point else "everywhere"
                    found[stances] = f"{place}: {_rivals_text(both)}"
        return found

    def rule_lines(self, most: int, budget: Budget) -> Iterator[str]:
        """The changed rules that the regions described do not account for, as with a new hedge."""
        counted = any(side.inference.aggregation is not m.Norm.MAX for side in self._pair)
        removed = _surplus(self._old, self._new, counted)
        added = _surplus(self._new, self._old, counted)
        if self._all_described:
            both_ways = (removed, added), (added, removed)
            removed, added = (list(self._unaccounted(*each, budget)) for each in both_ways)
        consequents = list(dict.fromkeys(rule.consequent for rule in (*removed, *added)))
        harmless = set(filter(self._same_levels, consequents[:_PROOFS]))
        # A rule with two conclusions is listed once.
        listed = {
            (verb, rule.place, id(rule.source)): rule.source
            for verb, rules in (("removed", removed), ("added", added))
            for rule in rules
            if rule.consequent not in harmless
        }
        changes = [(verb, place, rule) for (verb, place, _), rule in listed.items()]
        lines = list(_vote_lines(changes) if self.are_votes else starmap(_rule_line, changes))
        yield from lines[:most]
        if len(lines) > most:
            verbs = "added, removed or changed" if self.are_votes else "added or removed"
            yield f"and {plural(len(lines) - most, 'more rule')} {verbs}"

    def _unaccounted(
        self, rules: list[_CoveringRule], others: list[_CoveringRule], budget: Budget
    ) -> Iterator[_CoveringRule]:
        """The rules whose addition or removal shows in no changed cell.

        A rule shows if it reaches such a cell, or overlaps one of the `others` that does. A change
        of hedges or weights never shows.
        """
        space, skeletons = self._space, {other.skeleton for other in others}

        def moved(rule: _CoveringRule) -> bool:
            changed = self._changes[rule.consequent]
            return bool(common(space, rule.cover, changed, budget))

        replaced = _by_consequent(filter(moved, others))
        for rule in rules:
            successors = space.union(replaced[rule.consequent])
            modified = _hedged_or_weighted(rule.condition) and rule.skeleton not in skeletons
            if modified or not (moved(rule) or common(space, rule.cover, successors, budget)):
                yield rule

    def _merged(self, old: m.Input, new: m.Input) -> m.Input:
        taken = {*new.term_index, *self._terms[new.name].renamed}
        used = old.terms if old.nominal else self._pair.old.used(old)
        terms = [*new.terms, *(term for term in used if term.name not in taken)]
        bounds = old.range and hull(old.bounds, new.bounds)
        # Each side may have its own label for a missing value. As a cell, it is like any other.
        plain = (m.Term(t.name) if new.nominal else replace(t, partitioned=False) for t in terms)
        return m.Input(new.name, bounds, tuple(plain))

    def _rules(self, side: Side) -> list[_CoveringRule]:
        def name_for(naming: m.Naming) -> str:
            renamed = self._terms[naming.variable].renamed if side is self._pair.old else {}
            return renamed.get(naming.term, naming.term)

        rules, prefix = [], "old " if side is self._pair.old else ""
        for index, rule, conclusion in (each for each in side.rules if each[1].cf):
            condition = m.rebuilt(rule.antecedent, m.Is, lambda p: m.Is(p.variable, name_for(p)))
            cover = self._cells.cover(condition, side.inference)
            skeleton = self._algebra.skeleton(condition, self._system)
            consequent = _Consequent(replace(conclusion, term=name_for(conclusion)), rule.cf)
            place, claim = prefix + place_of(side.system, index), Claim(index, conclusion)
            rules.append(_CoveringRule(rule, claim, place, condition, consequent, cover, skeleton))
        return rules

    def _changes_by_consequent(self) -> dict[_Consequent, Region]:
        """The cells in which one side concludes it, and the other does not."""
        space, old, new = self._space, _by_consequent(self._old), _by_consequent(self._new)

        def only(covers: list[Region], others: list[Region]) -> Region:
            kept = set(others)
            fresh = [cover for cover in covers if cover not in kept]
            return space.difference(space.union(fresh), others) if fresh else 0

        return {c: space.union([only(old[c], new[c]), only(new[c], old[c])]) for c in old | new}

    def _words(self, cube: Cube) -> str:
        return print_cells(self._cells.clauses(cube))

    def _holding(self, rules: list[_CoveringRule], cell: Cube) -> list[_CoveringRule]:
        return [rule for rule in rules if self._space.restrict(rule.cover, cell)]

    def _exactly(self, rules: list[_CoveringRule], holding: list[_CoveringRule]) -> Region:
        """The cells in which the rules conclude just what those that are `holding` do."""
        space, covers = self._space, _by_consequent(rules)
        reached = space.intersection([space.union(covers.pop(c)) for c in _by_consequent(holding)])
        return space.difference(reached, (cover for rest in covers.values() for cover in rest))

    def _region_line(self, cube: Cube, old: list[_CoveringRule], new: list[_CoveringRule]) -> str:
        before, after = _by_consequent(old), _by_consequent(new)
        was = f"was {listing(list(map(str, before)))}" if before else "had no rule"
        now = f"is now {listing(list(map(str, after)))}" if after else "now has no rule"
        rules = _cited(old, new)
        cited = listing(list(dict.fromkeys(rule.place for rule in rules)))
        cells = (_cell_words(rule) for rule in rules if rule.source.cell and rule.cover == cube)
        place = next(cells, None) or self._words(cube) or "everywhere"
        return f"{place}: {print_name(self._pair.name)} {was}, {now} ({cited})"

    def _conflicts(self, rules: list[_CoveringRule]) -> Region:
        """The cells with two terms, or with a term and its complement."""
        space, union = self._space, self._space.union
        plain, denied = defaultdict[str, list[Region]](list), defaultdict[str, list[Region]](list)
        for cover, term, negated in (rule.stance for rule in rules):
            (denied if negated else plain)[term].append(cover)
        both = [space.intersection([union(plain.get(x, ())), union(denied[x])]) for x in denied]
        return union([*both, *self._shared(list(map(union, plain.values())))])

    def _shared(self, regions: Sequence[Region]) -> Iterator[Region]:
        """Where any two meet; taken by halves, as a Sugeno output has too many pairs."""
        if len(regions) > 1:
            halves = regions[: len(regions) // 2], regions[len(regions) // 2 :]
            yield self._space.intersection(map(self._space.union, halves))
            for half in halves:
                yield from self._shared(half)

    def _same_levels(self, consequent: _Consequent) -> bool:
        """Whether the two sides' rules for a consequent are proved to add up to the same."""
        if self._pair.levels:  # they are labels here, but unlike labels they can hold together
            return False
        name, norms = self._pair.name, self._pair.new.inference
        settings = m.Settings(norms.conjunction, norms.disjunction, aggregation=norms.aggregation)
        output = m.Output(name, None, (m.Term("it"),), settings)

        def system_of(rules: list[_CoveringRule]) -> m.System:
            conditions = (rule.condition for rule in rules if rule.consequent == consequent)
            made = tuple(m.Rule(each, (m.Conclusion(name, "it"),)) for each in conditions)
            return m.System(self._system.inputs, (output,), made)

        return Proof(system_of(self._old), system_of(self._new), in_range=True).same_value(name)


def _axes(pair: Pair) -> Iterator[tuple[m.Input, m.Input]]:
    """Both versions of what the rules read. A stage that passes activations has labels here."""
    for name in {**pair.new.system.variables, **pair.old.system.variables}:
        if name in pair.levels:
            versions = (side.system.variables.get(name) for side in pair)
            labels = [tuple(map(m.Term, v.term_index)) for v in versions if v and v.terms]
            yield m.Input(name, None, labels[0]), m.Input(name, None, labels[-1])
        elif name in pair.inputs:
            yield pair.inputs[name]


def _rule_line(verb: str, place: str, rule: m.Rule) -> str:
    return f"{verb} ({place}): {print_rule(rule)}"


def _vote_lines(changes: Iterable[tuple[str, str, m.Rule]]) -> Iterator[str]:
    """Input by input. A vote that was removed, and added with another `cf`, takes one line."""
    alike = defaultdict(list)
    by_input = sorted(changes, key=lambda change: [p.variable for p in change[2].propositions()])
    for verb, place, rule in by_input:
        alike[rule.antecedent, rule.conclusions].append((verb, place, rule))
    for versions in alike.values():
        match versions:
            case [("removed", _, old), ("added", place, new)] if old.cf != new.cf:
                yield f"{_rule_line('changed', place, new)}; cf was {show(old.cf)}"
            case _:
                yield from starmap(_rule_line, versions)


def _cited(old: list[_CoveringRule], new: list[_CoveringRule]) -> list[_CoveringRule]:
    """Of the rules that hold in a cell, those with a new consequent, or else with a lost one."""
    before, after = _by_consequent(old), _by_consequent(new)
    came = [rule for rule in new if rule.consequent not in before]
    return came or [rule for rule in old if rule.consequent not in after]


def _rivals_text(rules: list[_CoveringRule]) -> str:
    return listing([f"{rule.consequent} ({rule.place})" for rule in rules])


def _cell_words(rule: _CoveringRule) -> str:
    """Such as `e is N, de is Z when mode is auto`."""
    assert isinstance(rule.condition, m.And)
    row, column, *rest = rule.condition.operands
    when = f" when {print_condition(m.all_of(rest))}" if rest else ""
    return f"{print_condition(row)}, {print_condition(column)}{when}"


def _surplus(
    rules: list[_CoveringRule], others: list[_CoveringRule], counted: bool
) -> list[_CoveringRule]:
    """The rules that none of the others is like. If copies are `counted`, each cancels one."""
    counts = Counter((other.consequent, other.skeleton) for other in others)
    left = []
    for rule in rules:
        if not counts[rule.consequent, rule.skeleton]:
            left.append(rule)
        elif counted:
            counts[rule.consequent, rule.skeleton] -= 1
    return left


def _hedged_or_weighted(condition: m.Condition | None) -> bool:
    return any(
        isinstance(part, m.Hedged) or (isinstance(part, m.Group) and part.weighted)
        for part in m.parts_of(condition)
    )


def _by_consequent(rules: Iterable[_CoveringRule]) -> dict[_Consequent, list[Region]]:
    covers = defaultdict(list)
    for rule in rules:
        covers[rule.consequent].append(rule.cover)
    return covers


class GapChanges:
    """`witnesses` gathers an input in each gap that has been described.

    `narrowed` lists the inputs that are compared only where their two ranges overlap. An earlier
    stage that is read by value counts as an input.
    """

    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        self.witnesses: list[Point] = []
        self.narrowed: list[str] = []

    def lines(self, most: int, budget: Budget) -> Iterator[str]:
        """Raises `OutOfBudget` if it cannot tell that it has described them all."""
        pair, settled = self._pair, True
        inputs = [self._over_one_range(*versions) for versions in pair.inputs.values()]
        systems = pair.old.system, pair.new.system
        for verb in "opened", "closed":
            gaps = new_gaps(*systems, pair.name, budget, inputs=inputs, closed=verb == "closed")
            for number, gap in enumerate(gaps):
                if not gap.certain:
                    settled = False
                    break
                if number == most:
                    yield f"and more gaps {verb}"
                    break
                yield self._gap_text(verb, gap)
        if not settled:
            raise OutOfBudget

    def _gap_text(self, verb: str, gap: NewGap) -> str:
        firing, cube = gap.firing, gap.cube
        self.witnesses.append(firing.point(cube))
        place = print_box(firing, cube)
        line = f"gap {verb} {print_where(place)}"
        narrowed = (firing.axes[axis].variable.name for axis in firing.space.narrowed(cube))
        stages = [print_name(name) for name in narrowed if name in self._pair.stages]
        if place and not self._pair.stages:
            return f"{line}\n  such as at {print_point(self.witnesses[-1])}"
        return f"{line}, if {listing(stages)} can come to that" if stages else line

    def _over_one_range(self, old: m.Input, new: m.Input) -> tuple[m.Input, m.Input]:
        if new.nominal:
            return old, new
        pair, outsides = self._pair, self._pair.outsides(new.name)
        bounds, clamping = hull(old.bounds, new.bounds), old.range != new.range
        curves = any(term.curved for term in (*pair.old.used(old), *pair.new.used(new)))
        if clamping and (curves or m.Outside.MISSING in outsides):
            bounds = max(old.bounds[0], new.bounds[0]), min(old.bounds[1], new.bounds[1])
            clamping = False
            self.narrowed.append(new.name)

        def restated(variable: m.Input, terms: list[m.Term], outside: m.Outside) -> m.Input:
            clamp = variable.bounds if clamping and outside is m.Outside.CLAMP else None
            forms = tuple(m.Term(t.name, *input_form(t, clamp), missing=t.missing) for t in terms)
            return m.Input(new.name, bounds, forms)

        before = restated(old, pair.old.used(old), outsides[0])
        return before, restated(new, [*new.terms], outsides[1])
