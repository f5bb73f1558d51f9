"""Conditions in a form that hides their spelling, by laws that hold for the operators in use.

A condition ends up as a skeleton: `and` and `or` over parts that are taken as independent. If
one skeleton implies another in Boolean logic, the first condition is nowhere the truer. For `min`
and `max` that is the law of lattices. Any other conjunction still distributes over `max`, and
only falls as it gains operands, but counts an operand that it has twice; so it is opened up only
between operands that read different inputs.
"""

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from enum import Enum, auto
from fractions import Fraction
from functools import cache, cached_property, lru_cache
from itertools import chain, pairwise, product
from typing import NamedTuple

from fuzzylang.analysis.cells import Region, Space, domain
from fuzzylang.analysis.cells.memberships import FULL, POSITIVE, degree_at, level_set, limits
from fuzzylang.model import And, Condition, Group, Hedged, Inference, Is, Norm, Not, System, Term
from fuzzylang.model.rules import NOT, Modifiers, negates
from fuzzylang.model.terms import knots_within
from fuzzylang.rewrite.restating import plain_form
from fuzzylang.semantics import MISSING_PLACE, S_NORMS, Range, remainder

MAX_EXPANSION = 4096
"""The most cases into which one group is multiplied out."""

MAX_CASES = 256
"""The most cases into which a rule is split where every rule counts separately."""

_DIGIT_BITS = 6


class Literal:
    """A term with its `not`s and hedges, over all the values that its variable can take.

    An `activation` is that of an earlier stage's term. Nothing is known of it: any two terms of a
    stage may be active at once.
    """

    def __init__(self, system: System, proposition: Is, modifiers: Modifiers) -> None:
        self.variable, self.modifiers = proposition.variable, modifiers
        self.activation = self.variable in system.chains.by_activation
        self.term, self.nominal = Term(proposition.term), False
        if not self.activation:
            self.input = system.chains.by_value[self.variable]
            self.term, self.nominal = self.input.term(proposition.term), self.input.nominal
            self.bounds = domain(system, self.input)
        self.is_label = self.nominal and not modifiers

    def condition(self) -> Condition:
        return Is(self.variable, self.term.name).modified(self.modifiers)

    @cached_property
    def support(self) -> tuple[Range, ...]:
        return self.where(full=False)

    def where(self, full: bool) -> tuple[Range, ...]:
        """Where it is 1 or, unless `full`, above 0. Labels stand at their numbers."""
        negated = negates(self.modifiers)
        if self.bounds is None:
            place, end = self.input.term_index[self.term.name], len(self.input.terms) - 1
            parts = [(0, place - 1), (place + 1, end)] if negated else [(place, place)]
            return tuple((first, last) for first, last in parts if first <= last)
        found = level_set(self.term, POSITIVE if full == negated else FULL, self.bounds)
        if not negated:
            return found
        holds_if_missing = self.input.missing_term and not self.term.missing
        missing = ((MISSING_PLACE, MISSING_PLACE),) if holds_if_missing else ()
        return remainder(self.bounds, found) + missing


def exclusive(literals: Sequence[Literal]) -> bool:
    """Whether at most one of them is ever above 0."""
    if any(each.activation or each.variable != literals[0].variable for each in literals):
        return len(literals) < 2
    intervals = sorted(interval for each in literals for interval in each.support)
    return all(end < start for (_, end), (start, _) in pairwise(intervals))


@lru_cache(maxsize=4096)
def _below(low: Literal, high: Literal) -> bool:
    """Whether one literal is shown never to exceed another of the same input."""
    core = high.where(full=True)
    if all(any(a <= x and y <= b for a, b in core) for x, y in low.support):
        return True
    if not low.bounds or any(x.term.curved or x.modifiers not in ((), (NOT,)) for x in (low, high)):
        return False
    # For unhedged terms of straight lines, their corners settle it.
    places = knots_within([low.term, high.term], low.bounds)

    def degrees_of(literal: Literal) -> Iterator[float]:
        sides = (degree for piece in pairwise(places) for degree in limits(literal.term, *piece))
        points = [*places, None] if low.input.missing_term else places
        degrees = chain((degree_at(literal.term, x) for x in points), sides)
        return (1 - degree if literal.modifiers else degree for degree in degrees)

    return all(a <= b for a, b in zip(degrees_of(low), degrees_of(high), strict=True))


class _Kind(Enum):
    LITERAL = auto()
    OPAQUE = auto()
    SHARE = auto()
    ALL = auto()
    ANY = auto()


class _Skeleton(NamedTuple):
    kind: _Kind | Norm
    parts: tuple[int, ...] = ()
    detail: Hashable = None
    inputs: frozenset[str] = frozenset()


class Algebra:
    """Numbers each distinct skeleton. Systems that share one must agree about their inputs."""

    def __init__(self, system: System, inference: Inference) -> None:
        self._system, self._inference = system, inference
        self._nodes: list[_Skeleton] = []
        self._numbers: dict[_Skeleton, int] = {}
        self._literals: dict[int, Literal] = {}
        self._spelt: dict[tuple[int, str, str, Modifiers], int] = {}
        self._skeleton = cache(self._opened)

    def skeleton(self, condition: Condition | None, system: System) -> int:
        if condition is None:
            return self._node(_Kind.ALL, ())
        return self._skeleton(self._build(condition, (), system))

    def regions(self, skeletons: Sequence[int]) -> tuple[Space, list[Region]]:
        """The skeletons in a space that has an axis for each part: false, then true.

        Labels exclude each other, so those of one input are numbered and share a few axes, one for
        each digit. An axis for each label would make the work grow with the square of their number.
        """
        parts: list[int] = []
        labels: dict[str, dict[str, int]] = {}
        asked: dict[int, Literal] = {}
        comparable: dict[str, dict[int, Literal]] = {}
        pending, seen = list(dict.fromkeys(skeletons)), set(skeletons)
        for number in pending:
            node, literal = self._nodes[number], self._literals.get(number)
            if node.kind in (_Kind.ALL, _Kind.ANY):
                pending += [part for part in dict.fromkeys(node.parts) if part not in seen]
                seen.update(node.parts)
            elif literal and literal.nominal:
                codes = labels.setdefault(literal.variable, {})
                codes.setdefault(literal.term.name, len(codes) + 1)  # 0 stands for all the others
                asked[number] = literal
            else:
                parts.append(number)
                if literal and not literal.activation and self._inference.continuous:
                    comparable.setdefault(literal.variable, {})[number] = literal
        sizes, digits = [2] * len(parts), {}
        for name, codes in labels.items():
            count = math.ceil(len(codes).bit_length() / _DIGIT_BITS)
            digits[name] = range(len(sizes), len(sizes) + count)
            sizes += [min(len(codes) + 1, 1 << _DIGIT_BITS)] * count
        space = Space(sizes)
        own = {number: space.slab(axis, 0b10) for axis, number in enumerate(parts)}
        known: dict[int, Region] = {**own}
        for literals in comparable.values():
            for number, high in literals.items():  # it holds wherever a lesser one does
                lesser = (n for n, low in literals.items() if n != number and _below(low, high))
                known[number] = space.union(own[each] for each in (number, *lesser))
        for number, literal in asked.items():
            code, slabs = labels[literal.variable][literal.term.name], []
            for axis in digits[literal.variable]:
                code, digit = divmod(code, sizes[axis])
                slabs.append(space.slab(axis, 1 << digit))
            cube = space.intersection(slabs)
            known[number] = space.complement(cube) if negates(literal.modifiers) else cube

        def region(number: int) -> Region:
            if number not in known:
                node = self._nodes[number]
                join = space.intersection if node.kind is _Kind.ALL else space.union
                known[number] = join(map(region, node.parts))
            return known[number]

        return space, list(map(region, skeletons))

    def alternatives(self, skeleton: int) -> list[frozenset[frozenset[int]]]:
        """A skeleton as a choice between cases of which at most one is ever above 0.

        Each case is a set of `and`s. It stays whole if that takes more than `MAX_CASES` of them.
        """
        monomials = self._monomials(skeleton) or [frozenset([skeleton])]
        return [case for group in self._by_label(monomials) for case in self._cases(group)]

    def _by_label(self, monomials: list[frozenset[int]]) -> Iterable[list[frozenset[int]]]:
        """Groups that ask for different labels of one input, which saves comparing every pair."""
        labels = [
            {x.variable: x.term.name for n in m if (x := self._literals.get(n)) and x.is_label}
            for m in monomials
        ]
        shared = sorted(set(labels[0]).intersection(*labels))
        groups: dict[tuple[str, ...], list[frozenset[int]]] = {}
        for monomial, asked in zip(monomials, labels, strict=True):
            groups.setdefault(tuple(asked[name] for name in shared), []).append(monomial)
        return groups.values()

    def _cases(self, monomials: list[frozenset[int]]) -> Iterator[frozenset[frozenset[int]]]:
        cases: list[set[frozenset[int]]] = []
        for monomial in monomials:
            apart = [all(self._apart(monomial, other) for other in case) for case in cases]
            together = {monomial}.union(*(c for c, a in zip(cases, apart, strict=True) if not a))
            cases = [*(c for c, a in zip(cases, apart, strict=True) if a), together]
        return map(frozenset, cases)

    def _apart(self, first: frozenset[int], second: frozenset[int]) -> bool:
        return any(self._exclusive(pair) for pair in product(first - second, second - first))

    def _exclusive(self, numbers: Sequence[int]) -> bool:
        literals = [self._literals[number] for number in numbers if number in self._literals]
        return len(literals) == len(numbers) and exclusive(literals)

    def _monomials(self, number: int) -> list[frozenset[int]] | None:
        node = self._nodes[number]
        if node.kind not in (_Kind.ALL, _Kind.ANY):
            return [frozenset([number])]
        found: list[frozenset[int]] = [frozenset()] if node.kind is _Kind.ALL else []
        for part in node.parts:
            more = self._monomials(part)
            if more is None:
                return None
            found = [a | b for a in found for b in more] if node.kind is _Kind.ALL else found + more
            if len(found) > MAX_CASES:
                return None
        return [monomial for monomial in set(found) if not any(o < monomial for o in found)]

    def _build(self, condition: Condition, modifiers: Modifiers, system: System) -> int:
        condition = condition.as_computed(self._inference)
        if isinstance(condition, Not | Hedged):
            modifier = condition.hedge if isinstance(condition, Hedged) else NOT
            return self._build(condition.operand, (*modifiers, modifier), system)
        if isinstance(condition, Is):
            return self._literal(condition, modifiers, system)
        assert isinstance(condition, Group)
        norm = condition.norm(self._inference)
        # These two pick an operand, so a modifier gives the same float before or after them.
        passes = norm in (Norm.MIN, Norm.MAX) and not condition.weighted
        if modifiers and not (passes and self._inference.continuous):
            return self._node(_Kind.OPAQUE, [self._build(condition, (), system)], modifiers)
        parts = [self._build(operand, modifiers, system) for operand in condition.operands]
        if norm is Norm.MEAN:
            weights = list(map(Fraction, condition.weights))
            total = sum(weights)
            parts = [self._share(p, w / total) for p, w in zip(parts, weights, strict=True)]
        elif condition.weighted:
            pairs = zip(parts, condition.importances, strict=True)
            parts = [self._weighted(part, v, isinstance(condition, And)) for part, v in pairs]
        return self._combine(norm.dual if norm.dual and negates(modifiers) else norm, parts)

    def _literal(self, proposition: Is, modifiers: Modifiers, system: System) -> int:
        name = proposition.variable
        spelling = id(system), name, proposition.term, modifiers
        if spelling not in self._spelt:
            # Two systems may list the labels in different orders, so one of them numbers all.
            owner = self._system if system.variables[name].nominal else system
            literal = Literal(owner, proposition, modifiers)
            form = plain_form(literal.term) if literal.term.definition else literal.term.name
            node = _Skeleton(_Kind.LITERAL, (), (form, modifiers), frozenset([name]))
            self._spelt[spelling] = number = self._number(node)
            self._literals.setdefault(number, literal)
        return self._spelt[spelling]

    def _weighted(self, part: int, importance: float, conjunction: bool) -> int:
        if importance == 1:
            return part
        if not conjunction:
            return self._node(_Kind.OPAQUE, [part], importance)
        # The floor is filed under the operand's inputs, which keeps those of a group apart.
        floor = self._number(_Skeleton(_Kind.OPAQUE, (), importance, self._nodes[part].inputs))
        return self._combine(Norm.MAX, [floor, part])

    def _share(self, part: int, share: Fraction) -> int:
        """An addend of a mean. The shares in any one `and` add up to 1, so none absorbs another."""
        node = self._nodes[part]
        if node.kind in (Norm.MAX, Norm.MEAN):
            return self._combine(Norm(node.kind), [self._share(p, share) for p in node.parts])
        if isinstance(node.detail, Fraction):
            part, share = node.parts[0], share * node.detail
        return self._node(_Kind.SHARE, [part], share)

    def _combine(self, norm: Norm, operands: Iterable[int]) -> int:
        parts = [part for operand in operands for part in self._members(operand, norm)]
        if norm in (Norm.MIN, Norm.MAX):
            parts = list(set(parts))
        elif norm in S_NORMS or len(self._linked(parts)) < len(parts):
            over = Norm.MIN if norm in S_NORMS else Norm.MAX
            choices = [self._members(part, over) for part in parts]
            if 1 < math.prod(map(len, choices)) <= MAX_EXPANSION:
                return self._combine(over, [self._combine(norm, c) for c in product(*choices)])
        return parts[0] if len(parts) == 1 else self._node(norm, parts)

    def _opened(self, number: int) -> int:
        kind, parts, _, _ = self._nodes[number]
        if kind is Norm.MAX or (kind in S_NORMS and self._exclusive(parts)):
            return self._node(_Kind.ANY, map(self._skeleton, parts))
        if kind is not self._inference.conjunction:
            return number
        groups = [[part] for part in parts] if kind is Norm.MIN else self._linked(parts)
        opened = (self._node(kind, g) if g[1:] else self._skeleton(g[0]) for g in groups)
        return self._node(_Kind.ALL, opened)

    def _linked(self, parts: Iterable[int]) -> list[list[int]]:
        """The parts, in groups of which no two read the same input."""
        groups: dict[frozenset[str], list[int]] = {}
        for part in parts:
            inputs, members = self._nodes[part].inputs, [part]
            for other in [key for key in groups if key & inputs]:
                inputs, members = inputs | other, members + groups.pop(other)
            groups[inputs] = members
        return list(groups.values())

    def _members(self, number: int, norm: Norm) -> tuple[int, ...]:
        node = self._nodes[number]
        return node.parts if node.kind is norm else (number,)

    def _node(self, kind: _Kind | Norm, parts: Iterable[int], detail: Hashable = None) -> int:
        ordered = tuple(sorted(parts))
        inputs = frozenset[str]().union(*(self._nodes[part].inputs for part in ordered))
        return self._number(_Skeleton(kind, ordered, detail, inputs))

    def _number(self, node: _Skeleton) -> int:
        number = self._numbers.setdefault(node, len(self._nodes))
        if number == len(self._nodes):
            self._nodes.append(node)
        return number
