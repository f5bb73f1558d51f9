"""C99 in integers only: the spelling of a plan in fixed point, and its files."""

import textwrap
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from fuzzylang.compiler.fixed.numbers import OUTPUT_TOP, Coding, Width
from fuzzylang.compiler.plan.operations import Constants, Expr, Op, Operation, Type
from fuzzylang.compiler.plan.steps import Name
from fuzzylang.compiler.targets.c.device import BEYOND_RANGE, Device
from fuzzylang.compiler.targets.c.spelling import STATUS_BITS, CSpelling, HeaderNames
from fuzzylang.compiler.targets.interpreter import FixedInterpreter, Integers
from fuzzylang.compiler.targets.spelling import PRODUCT, SUM, UNARY, Spelt
from fuzzylang.model import Input, Outside
from fuzzylang.semantics.primitives import Function

_HELPERS = {Op.MULTIPLY: "product", Op.DIVIDE: "quotient"}
_INFER_ROWS = """
#ifdef _WIN32
__declspec(dllexport)
#else
__attribute__((visibility("default")))
#endif
void infer_rows(int count, const uint16_t *inputs, uint16_t *outputs)
{{
    for (int k = 0; k < count; k++)
        {prefix}_infer(inputs + k * {upper}_INPUTS, outputs + k * {upper}_OUTPUTS);
}}
"""


def _is_wide(value: Expr) -> bool:
    return isinstance(value, Operation) and value.op in (Op.ADD, Op.SUBTRACT, Op.WHOLE_PRODUCT)


class FixedSpelling(CSpelling):
    """Sums and whole products are cast to `wide`, so the size of `int` changes nothing."""

    is_nan = "({x} < 0)"

    def __init__(self, width: Width) -> None:
        super().__init__(width.precision)
        self.width = width

    def literal(self, value: float) -> str:
        return str(self.width.integer(value) if isinstance(value, float) else int(value))

    def operation(self, op: Op | Function, operands: Sequence[Expr]) -> Spelt:
        if op is Op.IS_FINITE:
            return self.expression(operands[0] >= 0.0)
        if op is Op.ABS:
            return self.operation(Op.WHERE, [operands[0] < 0.0, -operands[0], operands[0]])
        on_numbers = Operation(op, tuple(operands)).type is Type.NUMBER
        if on_numbers and op in _HELPERS:
            return self.call(_HELPERS[op], operands)
        if op is Op.WHOLE_PRODUCT:
            # A small chip multiplies faster if it is told that both factors are narrow.
            left, right = ("(real)" * _is_wide(x) + self.within(x, UNARY) for x in operands)
            return f"(wide){left} * {right}", PRODUCT
        if on_numbers and op in (Op.ADD, Op.SUBTRACT) and not _is_wide(operands[0]):
            left, right = self.within(operands[0], UNARY), self.within(operands[1], PRODUCT)
            return f"(wide){left} {self.symbols[op]} {right}", SUM
        return super().operation(op, operands)

    def keyword(self, *names: Name) -> str:
        """Both `flatten` and the defuzzifiers call their sums totals."""
        holds_sum = any(each.name.startswith("total") for each in names)
        return "wide" if holds_sum else super().keyword(*names)

    def read(self, constants: Constants, index: Expr) -> str:
        if constants.type is not Type.NUMBER:
            return super().read(constants, index)
        self.needs.add(macro := f"READ_{self.width.bits + 1}")
        return f"(real){macro}({self(constants)}, {self(index)})"


class FixedDevice(Device):
    """The C files that compute what `chip` does. The header starts with the `notes`."""

    _template = "fixed"
    _beyond_range = BEYOND_RANGE | {Outside.EXTEND: BEYOND_RANGE[Outside.CLAMP]}

    def __init__(self, chip: FixedInterpreter, stem: str, notes: Iterable[str] = ()) -> None:
        self._chip, self._system, self._plan = chip, chip.system, chip.plan
        self.names = HeaderNames(chip.system, stem, fixed=True)
        self._no_value, self._spelling = (
            f"{self.names.upper}_NONE",
            partial(FixedSpelling, chip.width),
        )
        self._notes = [line for note in notes for line in textwrap.wrap(note, 94)]

    def library_source(self) -> str:
        """One text for this computer to build, with `infer_rows(count, inputs, outputs)`."""
        whole = self.source().replace(f'#include "{self.names.header}"', self.header(), 1)
        return whole + _INFER_ROWS.format(prefix=self.names.prefix, upper=self.names.upper)

    def header(self, **context: Any) -> str:
        system, none, macros = self._system, self._no_value, []
        for name, (to_code, to_value) in self.names.macros.items():
            variable = system.variables[name]
            coding, below, above = Coding.of(variable, OUTPUT_TOP), "0", OUTPUT_TOP
            if isinstance(variable, Input):
                above = 1 << self._chip.bits
                coding = Coding.of(variable, above - 1)
                below = none if system.outside(variable) is Outside.MISSING else below
            macros.append((to_code, to_value, coding, below, above))
        return super().header(notes=self._notes, bits=self._chip.bits, macros=macros, **context)

    def exact_self_test(self, rows: Integers) -> str:
        """It expects the very bits that the interpreter gives for these codes."""
        tests, bits = zip(*self._status(), strict=True)
        status = np.zeros(rows.shape[1], int)
        for holds, bit in zip(self._chip.holding(tests, rows), bits, strict=True):
            status |= holds << STATUS_BITS.index(bit)
        vectors = np.vstack([rows, *self._chip.codes(rows), status]).T
        return self.self_test(vectors.tolist(), Type.INDEX)
