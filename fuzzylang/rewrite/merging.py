"""Joining rules that differ in what they ask of one input into one rule with an `or`."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import NamedTuple

from fuzzylang.analysis.cells import bits
from fuzzylang.model import And, Condition, Is, Norm, Or, Rule, System, any_of, conjuncts
from fuzzylang.rewrite.algebra import MAX_CASES, Literal, exclusive
from fuzzylang.rewrite.editing import pinned

_ORDERS_TRIED = 6

_Literals = int
"""A bit set of literals, by their numbers. Those about one variable are a clause: an `or`."""
_Table = list[tuple[_Literals, list[int]]]
"""Rules that differ only in their clauses: all the clauses together, and the rules."""


class _Parts(NamedTuple):
    """A rule's operands and their weights; `clauses` maps inputs to the operands that may vary."""

    operands: Sequence[Condition]
    weights: Sequence[float]
    clauses: dict[str, int]
    literals: _Literals


class Merger:
    """Finds the merges that keep the outputs under the system's operators.

    Any conjunction distributes over `max`, so rules merge freely where `or` and the aggregation
    are both `max`. Elsewhere they merge if their terms never overlap, as all norms agree when one
    operand is 0. The cells of a `table` stay as they are.
    """

    def __init__(self, system: System, leaving: Collection[int] = ()) -> None:
        self._system = system
        self._clauses: dict[str, _Literals] = {}
        self._about: dict[str, _Literals] = defaultdict(int)
        self._literals: list[Literal] = []
        self._parts: dict[int, _Parts] = {}
        tables: dict[tuple[bool, Hashable], _Table] = defaultdict(list)
        leaving = {*leaving, *system.table_cells}
        for index, rule in enumerate(system.rules):
            if index not in leaving and not pinned(rule) and (key := self._merge_key(index, rule)):
                tables[key].append((self._parts[index].literals, [index]))
        self.merges: dict[int, list[int]] = {}
        """For the first rule of each merge, all its rules."""
        for (freely, _), table in tables.items():
            for _, members in self._smallest(table, freely):
                if len(members) > 1:
                    self.merges[min(members)] = sorted(members)

    def merged(self) -> System:
        """The system with each merge in the place of its first rule."""
        absorbed = {index for members in self.merges.values() for index in members[1:]}
        rules = (
            self.rule(index) if index in self.merges else rule
            for index, rule in enumerate(self._system.rules)
            if index not in absorbed
        )
        return replace(self._system, rules=tuple(rules))

    def rule(self, first: int) -> Rule:
        """The one rule that a merge makes."""
        rule, *others = (self._system.rules[index] for index in self.merges[first])
        parts = self._parts[first]
        clauses = reduce(or_, (self._parts[index].literals for index in self.merges[first]))
        operands = list(parts.operands)
        for variable, position in parts.clauses.items():
            places = self._system.variables[variable].term_index
            literals = self._listed(clauses & self._about[variable])
            literals.sort(key=lambda literal: places[literal.term.name])
            operands[position] = any_of(literal.condition() for literal in literals)
        antecedent = And(tuple(operands), tuple(parts.weights)) if operands[1:] else operands[0]
        name = next((each.name for each in (rule, *others) if each.name), None)
        theirs = (text for other in others for text in other.comments)
        comments = replace(rule.comments, before=(*rule.comments.before, *theirs))
        return replace(rule, antecedent=antecedent, name=name, comments=comments)

    def _merge_key(self, index: int, rule: Rule) -> tuple[bool, Hashable] | None:
        """Take a rule apart. The result is equal for rules that differ only in their clauses."""
        if rule.antecedent is None:
            return None
        inferences = [self._system.inferences[each.variable] for each in rule.conclusions]
        averaged = any(inference.conjunction is Norm.MEAN for inference in inferences)
        operands: Sequence[Condition] = conjuncts(rule.antecedent)
        weights: Sequence[float] = [1.0] * len(operands)
        if isinstance(rule.antecedent, And) and (averaged or rule.antecedent.weighted):
            operands, weights = rule.antecedent.operands, rule.antecedent.weights
        reads = [name for operand in operands for name in operand.variables]
        repeated: set[str] = set()
        if len(reads) > len(rule.variables):
            if any(inference.conjunction is not Norm.MIN for inference in inferences):
                return None
            repeated = {variable for variable, uses in Counter(reads).items() if uses > 1}

        clauses: dict[str, int] = {}
        fixed: list[tuple[Condition, float]] = []
        literals, largest = 0, max(weights)
        for position, operand in enumerate(operands):
            read = operand.variables
            if len(read) == 1 and read[0] not in repeated and (clause := self._clause(operand)):
                clauses[read[0]] = position
                literals |= clause
            else:
                fixed.append((operand, weights[position] / largest))
        freely = all(x.disjunction is Norm.MAX and x.aggregation is Norm.MAX for x in inferences)
        uneven = len(set(weights)) > 1 or (averaged and len(operands) > 1)
        if not clauses or (not freely and (fixed or uneven)):
            return None
        self._parts[index] = _Parts(operands, weights, clauses, literals)
        varying = frozenset((variable, weights[i] / largest) for variable, i in clauses.items())
        return freely, (_unordered(rule.conclusions), rule.cf, varying, _unordered(fixed))

    def _clause(self, condition: Condition) -> _Literals:
        """The literals of a plain `or` of different ones; none for any other condition."""
        if (clause := self._clauses.get(condition.key)) is not None:
            return clause
        base, modifiers = condition.split_modifiers()
        clause = 0
        if isinstance(condition, Or) and not condition.weighted:
            found = list(map(self._clause, condition.operands))
            if all(found) and sum(found) == reduce(or_, found):
                clause = sum(found)
        elif isinstance(base, Is):
            clause = 1 << len(self._literals)
            self._literals.append(Literal(self._system, base, modifiers))
            self._about[base.variable] |= clause
        self._clauses[condition.key] = clause
        return clause

    def _smallest(self, table: _Table, freely: bool) -> _Table:
        """The best result of merging along one input after another, from several starts."""
        if len(table) < 2:
            return table
        inputs = [self._about[name] for name in self._parts[table[0][1][0]].clauses]
        best = table
        for start in range(min(len(inputs), _ORDERS_TRIED)):
            result, size = table, len(table) + 1
            while len(result) < size:
                size = len(result)
                for about in inputs[start:] + inputs[:start]:
                    result = self._along(result, about, inputs, freely)
            if len(result) == len(table):
                break
            best = min(best, result, key=len)
        return best

    def _along(
        self, table: _Table, about: _Literals, inputs: Sequence[_Literals], freely: bool
    ) -> _Table:
        """Merge the rules that differ only in their literals `about` one of the inputs."""
        lines: dict[_Literals, _Table] = defaultdict(list)
        others = ~about
        for row in table:
            lines[row[0] & others].append(row)
        result: _Table = []
        for rest, line in lines.items():
            if len(line) > 1:
                sizes = ((rest & each).bit_count() or 1 for each in inputs)
                room = math.inf if freely else MAX_CASES // math.prod(sizes)
                line = self._joined(line, about, room, freely)
            result += line
        return result

    def _joined(self, line: _Table, about: _Literals, room: float, freely: bool) -> _Table:
        """Each clause joins the first one that can take it and stay within `room` literals."""
        joined: _Table = []
        first_with_room = 0
        for own, members in line:
            for position in range(first_with_room, len(joined)):
                other, merged = joined[position]
                both = own | other
                if (other & about).bit_count() >= room and position == first_with_room:
                    first_with_room += 1
                # A clause within another makes a rule redundant, which is not for a merge to mend.
                elif both not in (own, other) and (
                    freely or self._apart(own & about, other & about, room)
                ):
                    merged += members
                    joined[position] = both, merged
                    break
            else:
                joined.append((own, list(members)))
        return joined

    def _apart(self, first: _Literals, second: _Literals, room: float) -> bool:
        fits = not first & second and (first | second).bit_count() <= room
        return fits and exclusive(self._listed(first | second))

    def _listed(self, clause: _Literals) -> list[Literal]:
        return [self._literals[number] for number in bits(clause)]


def _unordered(items: Sequence[Hashable]) -> Hashable:
    return frozenset(Counter(items).items()) if len(items) > 1 else tuple(items)
