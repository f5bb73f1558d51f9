"""Runs a scalar plan on many rows at once in NumPy, to show what a chip computes.

Each row takes its own way through the branches and loops, and each operation is rounded to the
precision. Only the last digit of a function such as `exp` may differ from the chip's library.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fuzzylang.compiler.fixed import fixed_plan
from fuzzylang.compiler.fixed.numbers import NO_CODE, Width
from fuzzylang.compiler.kernels import ScalarPlan, scalar_plan
from fuzzylang.compiler.plan import operations as o, steps as s
from fuzzylang.model import System
from fuzzylang.semantics import SINGLE, Function, Precision
from fuzzylang.semantics.arrays import ARRAY_FUNCTIONS, ARRAYS

Codes = NDArray[np.int64]
_Values = NDArray[Any]
_Rows = NDArray[np.intp]
_Memory = dict[s.Name, _Values]
"""The values of a procedure's names. The last axis of each runs over all the rows."""

_FEW_ROWS = 256
"""For more, it pays to find out whether an index is the same in all."""
_ARITHMETIC = o.Op.ADD, o.Op.SUBTRACT, o.Op.MULTIPLY, o.Op.DIVIDE, o.Op.ABS, o.Op.SQRT
_FROM_LIBRARY = o.Op.EXP, o.Op.LOG, o.Op.SIN, o.Op.ASIN, o.Op.POWER


def _rounded_once(function: Callable[..., Any], x: _Values, *others: _Values) -> _Values:
    """NumPy's functions of 32-bit floats differ from one processor to the next."""
    return np.asarray(function(np.asarray(x, float), *others), x.dtype)


OPERATIONS: Mapping[o.Op | Function, Callable[..., Any]] = {
    **{op: getattr(np, op.name.lower()) for op in _ARITHMETIC},
    **{op: partial(_rounded_once, getattr(ARRAYS, op.name.lower())) for op in _FROM_LIBRARY},
    **{name: partial(_rounded_once, function) for name, function in ARRAY_FUNCTIONS.items()},
    o.Op.LOGISTIC: lambda x: 1 / (1 + _rounded_once(np.exp, -x)),
    o.Op.NEGATE: operator.neg,
    o.Op.IS_FINITE: np.isfinite,
    o.Op.LESS: np.less,
    o.Op.AT_MOST: operator.le,
    o.Op.EQUAL: np.equal,
    o.Op.WHERE: np.where,
    o.Op.AND: operator.and_,
    o.Op.OR: operator.or_,
    o.Op.NOT: np.logical_not,
    o.Op.WITHIN: lambda x, low, high: (x >= low) & (x <= high),
    o.Op.MINIMUM: lambda a, b: np.where(a < b, a, b),
    o.Op.MAXIMUM: lambda a, b: np.where(a > b, a, b),
}


class Interpreter:
    """The plan is the one that the C target spells for this precision."""

    _operations = OPERATIONS

    def __init__(self, system: System, precision: Precision) -> None:
        number = np.float32 if precision is SINGLE else np.float64
        self._load(scalar_plan(system, precision, scored=True), number)

    def _load(self, plan: ScalarPlan, number: type) -> None:
        self.plan = plan
        self._types = {o.Type.NUMBER: number, o.Type.TEST: bool, o.Type.INDEX: np.intp}
        self._constants = {
            each: np.array([self._constant(value, each.type) for value in each.values])
            for each in plan.constants
        }

    def infer(self, columns: Sequence[ArrayLike], count: int) -> dict[str, _Values]:
        """Each result by name, from `count` values of each input. A label is its index."""
        values = self.run(columns, count)
        return {output.name: values[output.value] for output in self.plan.results}

    def run(self, columns: Sequence[ArrayLike], count: int) -> Mapping[s.Name, _Values]:
        """The same, but with the last value of every variable, the plan's masks among them."""
        main, rows = self.plan.main, np.arange(count)
        memory = self._new_memory(main, count)
        with np.errstate(all="ignore"):
            for variable, column in zip(self.plan.inputs, columns, strict=True):
                memory[variable.value] = np.array(column, self._types[o.Type.NUMBER])
            self._run(main.steps, memory, rows)
        return memory

    def _new_memory(self, procedure: s.Procedure, count: int) -> _Memory:
        memory: _Memory = {}
        for name in (*procedure.parameters, *procedure.locals):
            if isinstance(name, o.Var):
                memory[name] = np.zeros(count, self._types[name.type])
            elif name not in procedure.parameters:
                # These make it show if an element is read before it is written.
                unset = np.nan if name.type is o.Type.NUMBER else np.iinfo(np.int32).max
                memory[name] = np.full((name.size, count), self._constant(unset, name.type))
        return memory

    def _run(self, steps: Sequence[s.Step], memory: _Memory, rows: _Rows) -> _Rows:
        """Runs the steps for these rows, and gives those of them that met no `Break`."""
        for step in steps:
            if not len(rows):
                break
            match step:
                case s.Assign(targets, value):
                    values = self._value(value, memory, rows)
                    for target in targets:
                        self._store(target, values, memory, rows)
                case s.Branch(test, then, otherwise):
                    holds = np.asarray(self._value(test, memory, rows))
                    if np.count_nonzero(holds) in (0, holds.size):  # all go the same way
                        rows = self._run(then if holds.flat[0] else otherwise, memory, rows)
                        continue
                    ways = (then, rows[holds]), (otherwise, rows[~holds])
                    left = np.concatenate([self._run(own, memory, part) for own, part in ways])
                    rows = rows if len(left) == len(rows) else left  # all rows are always in order
                case s.Loop():
                    self._loop(step, memory, rows)
                case s.Break():
                    return rows[:0]
                case s.Invoke():
                    self._invoke(step, memory, rows)
        return rows

    def _loop(self, loop: s.Loop, memory: _Memory, rows: _Rows) -> None:
        self._store(loop.counter, self._value(loop.start, memory, rows), memory, rows)
        test, following = loop.counter < loop.stop, loop.counter + 1
        while np.count_nonzero(holds := self._value(test, memory, rows)):
            rows = self._run(loop.steps, memory, rows[holds] if holds.ndim else rows)
            self._store(loop.counter, self._value(following, memory, rows), memory, rows)

    def _invoke(self, call: s.Invoke, outer: _Memory, rows: _Rows) -> None:
        memory = self._new_memory(call.procedure, next(iter(outer.values())).shape[-1])
        for parameter, argument in zip(call.procedure.parameters, call.arguments, strict=True):
            if isinstance(argument, o.Array):
                memory[parameter] = outer[argument]
            else:
                memory[parameter][rows] = self._value(argument, outer, rows)
        self._run(call.procedure.steps, memory, rows)

    def _store(self, place: s.Place, values: _Values, memory: _Memory, rows: _Rows) -> None:
        array, key = self._find(place, memory, rows)
        array[key] = values

    def _find(self, place: s.Place, memory: _Memory, rows: _Rows) -> tuple[_Values, Any]:
        """An array, and where the rows' values are. Of rows that take one way, none is gathered."""
        if isinstance(place, o.Var):
            array = memory[place]
        else:
            index = self._value(place.index, memory, rows)
            if isinstance(place.array, o.Constants):
                return self._constants[place.array], index
            if index.ndim:
                return memory[place.array], (index, rows)
            array = memory[place.array][int(index)]
        return array, slice(None) if len(rows) == len(array) else rows

    def _value(self, value: o.Expr, memory: _Memory, rows: _Rows) -> Any:
        # This runs millions of times, and `match` would take twice as long.
        if isinstance(value, o.Operation):
            values = [self._value(each, memory, rows) for each in value.operands]
            operations = OPERATIONS if value.type is o.Type.INDEX else self._operations
            # NumPy 1 would widen an operation on two scalars.
            return np.asarray(operations[value.op](*values), self._types[value.type])
        if not isinstance(value, (o.Var, o.Element)):
            return self._constant(value, o.type_of(value))
        found = operator.getitem(*self._find(value, memory, rows))
        is_long_index = found.size > _FEW_ROWS and value.type is o.Type.INDEX
        return found[0] if is_long_index and (found == found[0]).all() else found

    def _constant(self, value: float, kind: o.Type) -> Any:
        return self._types[kind](value)


class FixedInterpreter(Interpreter):
    """In fixed point, to the same bits as the C. The inputs' codes have so many `bits`."""

    def __init__(self, system: System, bits: int, width: Width) -> None:
        self.system, self.bits, self.width = system, bits, width
        self._operations = {
            **OPERATIONS,
            o.Op.WHOLE_PRODUCT: np.multiply,
            o.Op.MULTIPLY: lambda a, b: (a * b + width.one) >> width.bits,
            o.Op.DIVIDE: self._quotient,
            o.Op.MINIMUM: np.minimum,
            o.Op.MAXIMUM: np.maximum,
            o.Op.EQUAL: lambda a, b: (a == b) & (a >= 0),  # like NaN, no value equals nothing
            o.Op.IS_FINITE: lambda x: x >= 0,
        }
        self._load(fixed_plan(system, bits, width), np.int64)

    def codes(self, rows: Codes) -> Codes:
        """The codes of each result, from those of each input."""
        results = np.array(list(self.infer(list(rows), rows.shape[1]).values()), np.int64)
        return np.where(results < 0, NO_CODE, results).reshape(-1, rows.shape[1])

    def holding(self, tests: Sequence[o.Expr], rows: Codes) -> list[Any]:
        """Where each test of the plan's variables holds, once it has run on these rows."""
        memory, every = dict(self.run(list(rows), rows.shape[1])), np.arange(rows.shape[1])
        return [self._value(test, memory, every) for test in tests]

    def _constant(self, value: float, kind: o.Type) -> Any:
        return self._types[kind](self.width.integer(value) if kind is o.Type.NUMBER else value)

    def _quotient(self, a: Codes, b: Codes) -> Any:
        """A long division, with as many digits at a time as 64 bits have room for."""
        left = np.clip(np.where(b < 0, -a, a), 0, abs(b)).astype(np.uint64)
        divisor, digits = np.maximum(abs(b), 1).astype(np.uint64), self.width.bits
        found = np.zeros(left.shape, np.int64)
        while step := min(digits, 64 - int(divisor.max()).bit_length()):
            more, left = np.divmod(left << np.uint64(step), divisor)
            found, digits = (found << step) + more.astype(np.int64), digits - step
        return np.minimum(found, self.width.one)
