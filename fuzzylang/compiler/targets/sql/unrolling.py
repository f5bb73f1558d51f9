"""A plan as expressions of its inputs, for a language that has no statements.

Steps are run on expressions. Both ways of a branch are taken and joined by a choice, a loop is run
as often as it can be, and an element at a computed index is a choice among those that it can be.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from itertools import product
from typing import TypeAlias, cast

import numpy as np

from fuzzylang.compiler.plan import operations as o, steps as s
from fuzzylang.compiler.plan.kernels import Kernel, Lines
from fuzzylang.compiler.plan.operations import Element, Expr, Op, Operation, Type, Var
from fuzzylang.compiler.targets.interpreter import OPERATIONS
from fuzzylang.compiler.targets.spelling import ZEROS
from fuzzylang.semantics import Function

Memory: TypeAlias = dict[s.Place, Expr]
"""An element in it has a constant index. A variable that is not in it is 0."""


class _Unreachable(Exception):
    """The plan never uses such an element, so no row comes this way."""


class Unrolling:
    """Equal operations become one object."""

    def __init__(self, kernels: Mapping[str, Kernel]) -> None:
        self._kernels = kernels
        self.names: dict[Expr, str] = {}
        """The first variable that held each value."""
        self.remarks: dict[Expr, str] = {}
        self._remark = ""
        self._made: dict[object, Expr] = {}
        self._indices: dict[Expr, Collection[int]] = {}

    def run(self, steps: Sequence[s.Step], memory: Memory) -> None:
        for step in steps:
            match step:
                case s.Comment(text, heading):
                    self._remark = "" if heading else text
                case s.Assign(targets, value):
                    self._store(targets, self._value(value, memory), memory)
                case s.Branch(test, then, otherwise):
                    self._branch(self._value(test, memory), then, otherwise, memory)
                case s.Loop():
                    self._loop(step, memory)
                case s.Invoke(procedure, (o.Array() as given, o.Array() as found)):
                    own_given, own_found = cast(Sequence[o.Array], procedure.parameters)
                    own: Memory = {a: memory[b] for a, b in zip(own_given, given, strict=True)}
                    self.run(procedure.steps, own)
                    memory.update(zip(found, map(own.__getitem__, own_found), strict=True))
                case s.Run(targets, name, [[x, *_], *_]):
                    self._store(targets, self._kernel(name, x, memory), memory)
                case _:
                    raise TypeError(f"cannot unroll {step}")

    def _branch(
        self, test: Expr, then: Sequence[s.Step], otherwise: Sequence[s.Step], memory: Memory
    ) -> None:
        ways = []
        for steps, is_taken in (then, test is not False), (otherwise, test is not True):
            with suppress(_Unreachable):
                if is_taken:
                    self.run(steps, own := dict(memory))
                    ways.append(own)
        if not ways:
            raise _Unreachable
        memory |= ways[0] | ways[-1]
        for place, value in ways[0].items():
            memory[place] = self._make(Op.WHERE, test, value, memory[place])

    def _loop(self, loop: s.Loop, memory: Memory) -> None:
        start, stop = self._value(loop.start, memory), self._value(loop.stop, memory)
        for turn in range(min(self._possible(start)), max(self._possible(stop))):
            memory[loop.counter] = turn
            is_due = (loop.start <= loop.counter) & (loop.counter < loop.stop)
            self.run([s.Branch(is_due, loop.steps, [])], memory)

    def _kernel(self, name: str, x: Expr, memory: Memory) -> Expr:
        """`Lines` give the height of the piece that `x` is in. The others stay as a variable."""
        if not isinstance(kernel := self._kernels[name], Lines):
            return Var(name)
        *heights, value = (self._value(line.at(x), memory) for (line,) in kernel.lines)
        for start, height in zip(kernel.starts[::-1], heights[::-1], strict=True):
            end = math.nextafter(start, -math.inf)
            # Of two equal tests, the shorter is written.
            is_before = x <= end if len(repr(end)) < len(repr(start)) else x < start
            value = self._make(Op.WHERE, self._value(is_before, memory), height, value)
        return value

    def _store(self, targets: Sequence[s.Place], value: Expr, memory: Memory) -> None:
        for target in targets:
            if isinstance(target, Var):
                memory[target] = value
                self.names.setdefault(value, target.name)
                continue
            cases = self._cases(target, memory)
            for element, test in cases.items():
                kept = memory.get(element, value) if len(cases) > 1 else value
                memory[element] = self._make(Op.WHERE, test, value, kept)
        if self._remark and isinstance(value, Operation):
            self.remarks.setdefault(value, self._remark)
        self._remark = ""

    def _cases(self, element: Element, memory: Memory) -> dict[Element, Expr]:
        """Each element that it can be, with the test for that."""
        index, array = self._value(element.index, memory), element.array
        if places := [k for k in sorted(self._possible(index)) if 0 <= k < array.size]:
            return {array[k]: self._make(Op.EQUAL, index, k) for k in places}
        raise _Unreachable

    def _value(self, value: Expr, memory: Memory) -> Expr:
        match value:
            case Var():
                return memory.get(value, ZEROS[value.type])
            case Operation(op, operands):
                return self._make(op, *(self._value(each, memory) for each in operands))
            case Element(array):
                cases = self._cases(value, memory)
                if isinstance(array, o.Constants):
                    memory = dict(zip(array, array.values, strict=True))
                if not (known := [element for element in cases if element in memory]):
                    raise _Unreachable
                chosen = memory[known.pop()]
                for element in reversed(known):
                    chosen = self._make(Op.WHERE, cases[element], memory[element], chosen)
                return chosen
        return value

    def _possible(self, index: Expr) -> Collection[int]:
        return [index] if isinstance(index, int) else self._indices[index]

    def _make(self, op: Op | Function, *operands: Expr) -> Expr:
        match op, operands:
            case Op.WHERE, [test, a, b] if isinstance(test, bool) or a == b:
                return a if test is True else b
            case Op.WHERE, [test, a, b] if o.type_of(a) is Type.TEST:
                other = self._make(Op.AND, self._make(Op.NOT, test), b)
                return self._make(Op.OR, self._make(Op.AND, test, a), other)
            case Op.AND | Op.OR, [a, b] if isinstance(a, bool) or isinstance(b, bool):
                known, other = (a, b) if isinstance(a, bool) else (b, a)
                return other if known == (op is Op.AND) else known
            case (Op.ADD, [0.0, other]) | (Op.MULTIPLY, [1.0, other]):
                return other
        key = op, operands, tuple(map(type, operands))
        if key not in self._made:
            self._made[key] = self._new(Operation(op, operands))
        return self._made[key]

    def _new(self, node: Operation) -> Expr:
        """A constant, if it can have only one value."""
        if node.op is Op.WHERE and node.type is Type.INDEX:
            found = {k for index in node.operands[1:] for k in self._possible(index)}
        elif all(isinstance(x, float | int) or x.type is Type.INDEX for x in node.operands):
            choices = ([x] if isinstance(x, float) else self._possible(x) for x in node.operands)
            operation = OPERATIONS[node.op]
            with np.errstate(all="ignore"):
                found = {operation(*map(np.array, each)).item() for each in product(*choices)}
        else:
            return node
        self._indices[node] = found
        return found.pop() if len(found) == 1 else node
