"""What each rule adds to an output, and which rules can be deleted without changing one."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto

from fuzzylang import model as m
from fuzzylang.analysis.cells import Budget, Firing, OutOfBudget, find, redundant
from fuzzylang.rewrite.algebra import Algebra
from fuzzylang.rewrite.editing import pinned


class Deletion(Enum):
    """Whether a rule can go and, if not, why."""

    SAFE = auto()
    CHANGES_OUTPUTS = auto()
    LAST_READER = auto()
    PINNED = auto()
    IN_TABLE = auto()


def deletions(system: m.System, candidates: Iterable[int], budget: Budget) -> dict[int, Deletion]:
    """The verdict on each of some rules. All the safe ones can go together."""
    verdicts = {index: _at_best(system, index) for index in candidates}
    for output in system.outputs:
        hopeful = {i for i in system.rules_about(output) if verdicts.get(i) is Deletion.SAFE}
        if hopeful:
            needed = hopeful - _unneeded(system, output, hopeful, budget)
            verdicts.update(dict.fromkeys(needed, Deletion.CHANGES_OUTPUTS))

    # Hedges lower the accuracy, and so widen the snapping of the value that later stages read.
    for output in system.chains.chained.values():
        hedged = [index for index, conclusion in system.conclusions(output) if conclusion.hedges]
        all_go = hedged and all(verdicts.get(index) is Deletion.SAFE for index in hedged)
        if all_go and system.chains.value_readers(output.name):
            verdicts[hedged[0]] = Deletion.CHANGES_OUTPUTS

    # An output is missing wherever an input that it reads is, so it has to go on reading them.
    safe = [index for index, verdict in verdicts.items() if verdict is Deletion.SAFE]
    readers = _readers(system) if safe else Counter()
    for index in sorted(safe, reverse=True):
        reads = _reads(system.rules[index])
        if any(readers[pair] == 1 for pair in reads):
            verdicts[index] = Deletion.LAST_READER
        else:
            readers.subtract(reads)
    return verdicts


def _at_best(system: m.System, index: int) -> Deletion:
    if index in system.table_cells:
        return Deletion.IN_TABLE
    return Deletion.PINNED if pinned(system.rules[index]) else Deletion.SAFE


def _unneeded(system: m.System, output: m.Output, hopeful: set[int], budget: Budget) -> set[int]:
    inference = system.inference(output)
    concluded = Counter(index for index, _ in system.conclusions(output))
    idle: set[int] = set()
    spare: Counter[int] = Counter()
    with suppress(OutOfBudget):  # what was not proved spare stays
        idle = inert(system, output, concluded, budget)
        if inference.aggregation is m.Norm.MAX:
            algebra = Algebra(system, inference)
            for indices in system.concluding(output).values():
                active = [index for index in indices if index not in idle]
                if hopeful.isdisjoint(active) or len(active) < 2:
                    continue
                active.sort(key=lambda index: -len(system.rules[index].conclusions))
                rules = [system.rules[index] for index in active]
                skeletons = [algebra.skeleton(rule.antecedent, system) for rule in rules]
                space, regions = algebra.regions(skeletons)
                removable = {k for k, index in enumerate(active) if index in hopeful}
                found = redundant(space, regions, [x.cf for x in rules], budget, removable)
                spare.update(active[k] for k in found)
    return idle | {index for index, number in spare.items() if number == concluded[index]}


def _reads(rule: m.Rule) -> set[tuple[str, str]]:
    return {(each.variable, name) for each in rule.conclusions for name in rule.variables}


def _readers(system: m.System) -> Counter[tuple[str, str]]:
    readers = Counter(pair for rule in system.rules for pair in _reads(rule))
    for output in system.outputs:
        # A formula's value does not stand in for activations: a safe state fills only the value.
        read = output.formula_variables - system.chains.by_activation
        readers.update((output.name, name) for name in read)
    return readers


def inert(system: m.System, output: m.Output, indices: Iterable[int], budget: Budget) -> set[int]:
    """Those of the rules that are exactly 0 at every input, out of range too if that counts."""
    inference = system.inference(output)
    alike: dict[tuple[m.Condition | None, float], list[int]] = {}
    for index in indices:
        rule = system.rules[index]
        condition = rule.antecedent
        if condition and inference.conjunction is not m.Norm.MEAN:
            condition = _without_labels(condition, system)
        alike.setdefault((condition, rule.cf), []).append(index)
    rules = [replace(system.rules[same[0]], antecedent=key[0]) for key, same in alike.items()]
    firing = Firing(system, rules, inference, floor=False, beyond=True, whole=False)
    pairs = zip(alike.values(), firing.maybe, strict=True)
    return {i for same, region in pairs if not find(firing.space, region, budget) for i in same}


def _without_labels(condition: m.Condition, system: m.System) -> m.Condition | None:
    """The condition less the operands that a choice of label makes 1, whatever the rest is.

    Otherwise each of thousands of labels would need a region with a bit for every other.
    """
    operands = m.conjuncts(condition)
    readers = Counter(name for each in operands for name in each.variables)

    def free(part: m.Condition) -> bool:
        if isinstance(part, m.Or):
            return not part.weighted and all(map(free, part.operands))
        return (
            isinstance(part, m.Is)
            and system.variables[part.variable].nominal
            and readers[part.variable] == 1
        )

    kept = [operand for operand in operands if not free(operand)]
    return m.all_of(kept) if kept else None
