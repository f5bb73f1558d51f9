"""The statements of a plan, and the procedures that are made of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

from fuzzylang.compiler.plan.operations import Array, Constants, Element, Expr, Var, names_in

Name: TypeAlias = Var | Array
Place: TypeAlias = Var | Element


@dataclass(frozen=True, slots=True)
class Comment:
    """About the next step or, if it is a `heading`, about all up to the next heading."""

    text: str
    heading: bool = False


@dataclass(frozen=True, slots=True)
class Assign:
    """Gives every target the one value."""

    targets: tuple[Place, ...]
    value: Expr


@dataclass(frozen=True, slots=True)
class Run:
    """Hands groups of values to the kernel of this name, and gives each target one result."""

    targets: tuple[Var, ...]
    kernel: str
    arguments: tuple[tuple[Expr, ...], ...]


@dataclass(frozen=True, slots=True)
class Branch:
    """With many rows, all take `then` if the test holds for any, and there is no `otherwise`."""

    test: Expr
    then: list[Step]
    otherwise: list[Step]


@dataclass(frozen=True, slots=True)
class Loop:
    """Runs its steps with the counter at each index from `start` up to, but not at, `stop`.

    The steps change none of the three, and nothing reads the counter afterwards.
    """

    counter: Var
    start: Expr
    stop: Expr
    steps: list[Step]


@dataclass(frozen=True, slots=True)
class Break:
    """Leaves the innermost loop."""


@dataclass(frozen=True, slots=True)
class Invoke:
    """Runs a procedure, which answers by writing into the arrays that it is given."""

    procedure: Procedure
    arguments: tuple[Expr | Array, ...]


Step: TypeAlias = Comment | Assign | Run | Branch | Loop | Break | Invoke


@dataclass(frozen=True, eq=False)
class Procedure:
    """A function, which never calls itself. One that an `Invoke` runs has no `results`."""

    name: str
    parameters: tuple[Name, ...]
    steps: list[Step]
    results: tuple[Expr, ...] | Expr = ()
    about: str = ""

    @property
    def returned(self) -> tuple[Expr, ...]:
        return self.results if isinstance(self.results, tuple) else (self.results,)

    @cached_property
    def names(self) -> tuple[Name, ...]:
        """All that its steps and its results mention, in that order."""
        return tuple(dict.fromkeys([*mentioned(self.steps), *names_in(self.returned)]))

    @property
    def locals(self) -> list[Name]:
        """Its own variables, arrays and counters. The variables start at 0, or as false."""
        given = set(self.parameters)
        return [name for name in self.names if not (name in given or isinstance(name, Constants))]

    @cached_property
    def written(self) -> frozenset[Name]:
        return frozenset(name for step in walk(self.steps) for name in _written(step))

    def pruned(self) -> Procedure:
        """With only the steps that it needs. A strict compiler would warn about the others."""
        arrays = [each for each in self.parameters if isinstance(each, Array)]
        return replace(self, steps=_needed(self.steps, {*names_in(self.returned), *arrays}))


def walk(steps: Sequence[Step]) -> Iterator[Step]:
    """Every step, those inside branches and loops included."""
    for step in steps:
        yield step
        for block in blocks(step):
            yield from walk(block)


def blocks(step: Step) -> Sequence[list[Step]]:
    if isinstance(step, Branch):
        return step.then, step.otherwise
    return [step.steps] if isinstance(step, Loop) else ()


def own_names(step: Step) -> list[Name]:
    """What a step reads or writes, apart from the steps inside it."""
    return [*_written(step), *names_in(_read(step))]


def mentioned(steps: Sequence[Step]) -> Iterator[Name]:
    return (name for step in walk(steps) for name in own_names(step))


def _written(step: Step) -> Sequence[Name]:
    match step:
        case Assign(targets) | Run(targets):
            return list(map(_name_of, targets))
        case Loop(counter):
            return [counter]
        case Invoke(procedure, arguments):
            pairs = zip(procedure.parameters, arguments, strict=True)
            passed = (given for own, given in pairs if own in procedure.written)
            return [each for each in passed if isinstance(each, Array)]
    return ()


def _read(step: Step) -> Sequence[Expr | Array]:
    match step:
        case Assign(targets, value):
            return [value, *(each.index for each in targets if isinstance(each, Element))]
        case Run(_, _, groups):
            return [value for group in groups for value in group]
        case Branch(test):
            return [test]
        case Loop(_, start, stop):
            return [start, stop]
        case Invoke(_, arguments):
            return arguments
    return ()


def _name_of(place: Place) -> Name:
    return place.array if isinstance(place, Element) else place


def _needed(steps: Sequence[Step], live: set[Name]) -> list[Step]:
    """From the last step back, while `live` collects the names that the kept ones read."""
    kept: list[Step] = []
    for step in reversed(steps):
        match step:
            case Assign(targets, value):
                step = Assign(tuple(each for each in targets if _name_of(each) in live), value)
            case Branch(test, then, otherwise):
                step = Branch(test, _needed(then, live), _needed(otherwise, live))
            case Loop(counter, start, stop, turn):
                known = -1
                while known < len(live):  # a turn may read what the one before it wrote
                    known = len(live)
                    step = Loop(counter, start, stop, _needed(turn, live))
        inner = [each for block in blocks(step) for each in block]
        if isinstance(step, Assign | Run | Invoke) and live.isdisjoint(_written(step)):
            continue
        if blocks(step) and all(isinstance(each, Comment) for each in inner):
            kept += reversed(inner)
        else:
            kept.append(step)
            live.update(names_in(_read(step)))
    return kept[::-1]
