"""Comparing two systems, output by output."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from enum import Enum
from functools import cache
from typing import TYPE_CHECKING

from fuzzylang.analysis.cells import Budget, OutOfBudget, Point
from fuzzylang.analysis.changes import ChangedRules, ChangeSearch, Largest, ModelPair
from fuzzylang.analysis.gaps import always_fires
from fuzzylang.base import listing, plural
from fuzzylang.diff.declarations import TermChanges, input_lines, output_lines, term_changes
from fuzzylang.diff.regions import CellChanges, GapChanges
from fuzzylang.diff.rows import changed_rows, columns_differ, telling_scores
from fuzzylang.model import FuzzyError, Internal, Outside, Reference, System, Variable, renamed
from fuzzylang.rewrite.equivalence import Proof, snaps_alike
from fuzzylang.rewrite.pairing import Pair, Side
from fuzzylang.syntax import print_name, print_point

if TYPE_CHECKING:
    from fuzzylang.tables import Columns

LISTED = 12

_STEPS = 20_000_000
_BOUND_STEPS = 60_000_000
_FULL_BUDGETS = 12
_IN_RANGE = (
    "The outputs are proved to be the same within the ranges,"
    " but {} where an input is out of range or missing."
)
_INFINITY = "an infinite input is clamped on one side, and counts as missing on the other"

_LIKENESSES: tuple[Callable[[Variable], Hashable], ...] = (
    lambda v: (v.range, frozenset((term.name, term.definition) for term in v.terms)),
    lambda v: (v.range, frozenset(Counter(t.definition or t.name for t in v.terms).items())),
    lambda v: (v.range, frozenset(v.term_index)),
)


class DiffVerdict(Enum):
    SAME = "The outputs are proved to be the same."
    RENAMED = "The names differ; under the new ones, which are a guess, the outputs are the same."
    SAME_IN_RANGE = _IN_RANGE.format("may differ")
    DIFFERENT_BEYOND_RANGE = _IN_RANGE.format("differ")
    DIFFERENT = "The outputs differ."
    UNDECIDED = (
        "No input was found at which the outputs differ, but they are not proved to be the same."
    )


class OutputComparison:
    """An output that both systems have. It is `internal` unless it is a result of both.

    `same` and `same_in_range` are proved, and so is each of the `changes`, which `described` holds
    with its kind. `undecided` names what was left open. If it `rests_on_guess`, all of that holds
    only under the names that were guessed. `sizes` are those of the change in its value and in some
    of its scores.
    """

    def __init__(self, pair: Pair, guessed: Mapping[str, str]) -> None:
        self.pair, self.name = pair, pair.name
        self.same = self.same_in_range = False
        self.internal = any(isinstance(side.output, Internal) for side in pair)
        self.rests_on_guess = not {pair.name, *pair.system_inputs}.isdisjoint(guessed.values())
        self.described: list[tuple[str, str]] = []
        self.undecided: list[str] = []
        self.sizes: dict[Reference, Largest] = {}

    @property
    def largest(self) -> Largest | None:
        return self.sizes.get(Reference(self.name))

    @property
    def changes(self) -> list[str]:
        return [line for _, text in self.described for line in text.split("\n")]

    def add(self, kind: str, changes: Iterable[str]) -> None:
        """A change may go on in a second, indented line."""
        self.described.extend((kind, text) for text in changes)


class Comparison:
    """What differs, with at `most` so many regions, gaps, conflicts and rules for an output.

    `budget` multiplies the work that may go into the bound on each output's change. `data` has a
    column for each input of either system, and `rows` holds the changes on it.

    `inputs` holds the changes to each input. `added`, `removed` and `renamed` hold what callers
    see. `renamed` gives a variable's new name by its old one, and is a guess, as is
    `renamed_internals`. `internals` tells which were added or removed. `remarks` tell what changes
    for a calling program, such as the order of the inputs.
    """

    def __init__(
        self,
        old: System,
        new: System,
        most: int = LISTED,
        budget: float = 1,
        data: "Columns | None" = None,
    ) -> None:
        names = _guessed_names(old, new, data)
        self.rows = None if data is None else changed_rows(old, new, data, names)
        old = renamed(replace(old, tests=()), names, {}) if names else old
        internals = {output.name for output in new.outputs if isinstance(output, Internal)}
        self.renamed = {a: b for a, b in names.items() if b not in internals}
        self.renamed_internals = {a: b for a, b in names.items() if b in internals}
        before, after = ([output.name for output in system.results] for system in (old, new))
        self.added = [name for name in after if name not in before]
        self.removed = [name for name in before if name not in after]
        self.remarks = list(_interface_remarks(old, new))
        self.internals = list(_internal_lines(old, new))
        self.inputs: dict[str, list[str]] = {}
        self._proof, self._proof_in_range = Proof(old, new), Proof(old, new, in_range=True)
        self._models, self._most, self._steps = ModelPair(old, new), most, _BOUND_STEPS * budget
        self._pairs, self._rules_behind = self._proof.pairs, cache(self._changed_rules)
        self._seeds: dict[str, list[Point]] = {}
        self.outputs = [OutputComparison(pair, names) for pair in self._pairs.values()]
        self.results = [each for each in self.outputs if not each.internal]
        for each in self.outputs:
            self._compare(each)

    @property
    def same(self) -> bool:
        """Whether the two are proved to give the same results."""
        named_alike = not (self.added or self.removed or self.renamed)
        return named_alike and all(each.same for each in self.results)

    @property
    def allowance(self) -> float:
        """The largest difference in a result that was put down to rounding."""
        searched = [size.allowance for each in self.results for size in each.sizes.values()]
        return max([0.0, *searched, *(self.rows.allowances.values() if self.rows else ())])

    @property
    def verdict(self) -> DiffVerdict:
        results, rows_change = self.results, bool(self.rows and self.rows.outputs)
        kinds = ({side.output.nominal for side in each.pair} for each in results)
        if self.added or self.removed or {True, False} in kinds:
            return DiffVerdict.DIFFERENT
        if all(each.same for each in results):
            if rows_change:  # the proof leaves rounding aside, so such a row overrules it
                return DiffVerdict.DIFFERENT
            return DiffVerdict.RENAMED if self.renamed else DiffVerdict.SAME
        shown = rows_change or any(x.differs for each in results for x in each.sizes.values())
        if not self.renamed and all(each.same or each.same_in_range for each in results):
            return DiffVerdict.DIFFERENT_BEYOND_RANGE if shown else DiffVerdict.SAME_IN_RANGE
        return DiffVerdict.DIFFERENT if shown else DiffVerdict.UNDECIDED

    def _compare(self, found: OutputComparison) -> None:
        pair, proof, chains = found.pair, self._proof, found.pair.new.system.chains
        found.same = proof.same_value(pair.name)
        if found.same:
            read = (name for name, (_, v) in pair.inputs.items() if v.range)
            outsides = (set(pair.outsides(name)) for name in read if name not in pair.stages)
            if {Outside.CLAMP, Outside.EXTEND} in outsides and _INFINITY not in self.remarks:
                self.remarks.append(_INFINITY)
            # With the same value, it may still pass on other memberships or activations.
            readers = (reader.name for reader in chains.readers[pair.name])
            if pair.old.output.role == pair.new.output.role and all(map(proof.same_value, readers)):
                return
        terms = term_changes(pair, self._pairs)
        for name, line in () if found.same else input_lines(pair, terms):
            if line not in self.inputs.setdefault(name, []):
                self.inputs[name].append(line)
        found.add("declaration", output_lines(pair, terms))
        if not pair.comparable:
            found.undecided.append(
                "its rules and values, as labels cannot be compared with numbers"
            )
            return
        if found.same:
            if pair.name in chains.by_activation:
                _describe(found, terms, self._most)
            return
        found.same_in_range = self._proof_in_range.same_value(pair.name)
        changed = _changed_stages(pair, terms, proof)
        found.add("stage", (f"follows the change in {print_name(name)}" for name in changed))
        only_follows = _own_changes(pair, terms) == []
        peaks = [] if found.same_in_range or only_follows else _describe(found, terms, self._most)
        depends = not found.same_in_range and (changed or pair.levels)
        if depends and not all(always_fires(side.system, side.output, False) for side in pair):
            found.undecided.append("whether the earlier stages lead into other gaps")
        earlier = [seed for name in changed for seed in self._seeds.get(name, ())][:LISTED]
        self._seeds[pair.name] = [*self._measure(found, [*earlier, *peaks]), *peaks, *earlier]

    def _measure(self, found: OutputComparison, seeds: list[Point]) -> list[Point]:
        """Add the size of the change in a value and its scores, and give inputs that show it."""
        pair, chains = found.pair, found.pair.new.system.chains
        scores = telling_scores(*((side.system, side.output) for side in pair))
        if found.internal:
            read = (x for x in chains.scores.values() if x.variable == pair.name)
            scores = [x for x in read if x.label in pair.old.output.labels]
        if scores[LISTED:]:
            found.undecided.append(f"the change in {plural(len(scores) - LISTED, 'more score')}")
        # Each search runs through all the stages before, so the links of a chain share a budget.
        links = len(chains.chained) if pair.name in chains.chained else 0
        steps = int(self._steps / max(links / _FULL_BUDGETS, 1))
        for subject in Reference(pair.name), *scores[:LISTED]:
            search = ChangeSearch(self._models, subject)
            share = steps // len(scores[:LISTED]) if subject in scores else steps
            if found.same_in_range:
                search.largest.bound = 0.0
            else:
                search.within_ranges(self._rules_behind(pair), seeds, Budget(share))
            if not search.largest.differs:
                search.beyond_ranges()
            found.sizes[subject] = search.largest
        largest = found.sizes[Reference(pair.name)]
        for verb, change in ("opened", largest.opened), ("closed", largest.closed):
            if change and pair.stages:
                found.add("gap", [f"a gap {verb} at {print_point(change.point)}"])
        shown = [largest.lost, largest.gained, *(each.change for each in found.sizes.values())]
        return [change.point for change in shown if change]

    def _changed_rules(self, pair: Pair) -> ChangedRules | None:
        """The changed rules of an output and its earlier stages. Where none fires, it is the same.

        None means that more has changed than rules and terms.
        """
        parts, proof = [_own_changes(pair, term_changes(pair, self._pairs))], self._proof_in_range
        for name in sorted(x for x in pair.stages if not proof.passes_same(x, pair)):
            stage = self._pairs.get(name)
            parts.append(self._rules_behind(stage) if stage and _passed_alike(stage) else None)
        # A stage may be reached on several paths.
        distinct = {id(each): each for part in parts for each in part or ()}
        return None if None in parts else list(distinct.values())


def _changed_stages(pair: Pair, terms: Mapping[str, TermChanges], proof: Proof) -> list[str]:
    """The stages that both sides read, and that are not proved to tell the rules the same."""

    def redefined(name: str) -> bool:
        if name in pair.levels:
            return False
        read = pair.new.used(pair.new.inputs[name])
        return any(term.name in terms[name].redefined for term in read)

    common = sorted(pair.old.stages & pair.new.stages)
    return [name for name in common if redefined(name) or not proof.passes_same(name, pair)]


def _describe(found: OutputComparison, terms: Mapping[str, TermChanges], most: int) -> list[Point]:
    """Add the changed regions, gaps and conflicts, and give an input in each of the first few."""

    def gather(kind: str, lines: Callable[[int, Budget], Iterator[str]], subject: str) -> None:
        try:
            found.add(kind, lines(most, Budget(_STEPS)))
        except (OutOfBudget, FuzzyError):  # the error: both sides' terms together pass a limit
            found.undecided.append(subject)

    pair, seeds = found.pair, list[Point]()
    try:
        cells = CellChanges(pair, terms)
    except (OutOfBudget, FuzzyError):
        found.undecided.append("which cells changed")
    else:
        if not cells.are_votes:
            gather("cells", cells.region_lines, "whether more cells changed")
        gather("rule", cells.rule_lines, "which rules changed within their cells")
        if cells.are_votes:  # their `always` rule leaves no gap, and they may disagree
            return seeds
        gather("conflict", cells.conflict_lines, "whether more conflicts opened or closed")
        gather("conflict", cells.clash_lines, "whether conflicts changed where terms overlap")
        seeds = cells.peaks[:LISTED]
    if pair.levels:
        return seeds
    gaps = GapChanges(pair)
    gather("gap", gaps.lines, "whether more gaps opened or closed")
    if gaps.narrowed:
        names = listing(list(map(print_name, gaps.narrowed)))
        found.undecided.append(f"gaps where only one side's range of {names} reaches")
    return [*seeds, *gaps.witnesses[:LISTED]]


def _internal_lines(old: System, new: System) -> Iterator[str]:
    for verb, system, other in ("removed", old, new), ("added", new, old):
        kept = {output.name for output in other.outputs}
        for output in system.outputs:
            if isinstance(output, Internal) and output.name not in kept:
                yield f"internal {print_name(output.name)} was {verb}"


def _interface_remarks(old: System, new: System) -> Iterator[str]:
    before, after = ([variable.name for variable in system.inputs] for system in (old, new))
    yield from (f"the input {print_name(x)} was removed" for x in before if x not in after)
    yield from (f"the input {print_name(x)} was added" for x in after if x not in before)
    results = [[output.name for output in system.results] for system in (old, new)]
    for kind, (first, second) in ("inputs", [before, after]), ("outputs", results):
        if [x for x in first if x in second] != [x for x in second if x in first]:
            yield f"the {kind} come in another order, which `infer_one` goes by"


def _guessed_names(old: System, new: System, data: "Columns | None") -> dict[str, str]:
    """Each new name by the old one.

    A variable that is gone is taken for one that has come with the same range and like terms,
    unless the table has other values for it.
    """
    names: dict[str, str] = {}
    for likeness in _LIKENESSES:
        taken = {*old.variables, *names.values()}
        fresh: dict[Hashable, list[str]] = {}
        for variable in (v for v in new.variables.values() if v.name not in taken):
            fresh.setdefault((variable.role, likeness(variable)), []).append(variable.name)
        for name, variable in old.variables.items():
            if name not in new.variables and name not in names:
                candidates = fresh.get((variable.role, likeness(variable)), [])
                possible = (x for x in candidates if not columns_differ(data, name, x))
                if match := next(possible, None):
                    names[name] = match
                    candidates.remove(match)
    return names


def _same_frame(pair: Pair) -> bool:
    """Whether the same activations of the same terms give the same result on both sides."""

    def frame(side: Side) -> object:
        stages = side.stages, side.stages & side.inputs.keys(), side.levels.keys()
        return side.declaration, stages

    return frame(pair.old) == frame(pair.new) and all(
        (old.range, set(old.labels)) == (new.range, set(new.labels))
        and old.missing_term == new.missing_term
        and (name not in pair.stages or len(set(pair.outsides(name))) == 1)
        for name, (old, new) in pair.inputs.items()
    )


def _passed_alike(stage: Pair) -> bool:
    by_value = all(stage.name in side.system.chains.by_value for side in stage)
    numbers = all(side.output.range for side in stage)
    return not (by_value and numbers) or snaps_alike(stage)


def _own_changes(pair: Pair, terms: Mapping[str, TermChanges]) -> ChangedRules | None:
    if not _same_frame(pair):
        return None
    redefined = {
        (name, term) for name in (pair.name, *pair.inputs) for term in terms[name].redefined
    }
    old, new = (Counter((r.antecedent, r.cf, c) for _, r, c in side.rules) for side in pair)

    def changed(side: Side) -> list[int]:
        return [
            index
            for index, rule, conclusion in side.rules
            if old[key := (rule.antecedent, rule.cf, conclusion)] != new[key]
            or any((n.variable, n.term) in redefined for n in (conclusion, *rule.propositions()))
        ]

    return [((side.system, side.output), found) for side in pair if (found := changed(side))]
