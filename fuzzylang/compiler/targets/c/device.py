"""Strict C99 for microcontrollers, in floats or in integers: source, header and self-test."""

import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fuzzylang.base import placed_in, show
from fuzzylang.compiler.fixed.numbers import OUTPUT_TOP, Coding, Width
from fuzzylang.compiler.kernels import invoked, scalar_plan
from fuzzylang.compiler.plan import MISSING, OUT_OF_RANGE, steps
from fuzzylang.compiler.plan.operations import Constants, Expr, Op, Operation, Type, negation
from fuzzylang.compiler.targets.c.spelling import STATUS_BITS, CSpelling, HeaderNames
from fuzzylang.compiler.targets.interpreter import Codes, FixedInterpreter
from fuzzylang.compiler.targets.origin import origin_of
from fuzzylang.compiler.targets.spelling import PRODUCT, SUM, UNARY, Spelt
from fuzzylang.model import Input, Missing, Output, Outside, System, Variable
from fuzzylang.semantics import DOUBLE, SINGLE, Function

_BEYOND_RANGE = {
    Outside.CLAMP: "clamped to that",
    Outside.EXTEND: "its terms go on beyond that",
    Outside.MISSING: "missing beyond that",
}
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


class Device:
    """The C files of a system. `stem` is their name, and gives the prefix of the names in them."""

    _template, _no_value, _beyond_range = "device", "NaN", _BEYOND_RANGE

    def __init__(self, system: System, stem: str, single: bool = False) -> None:
        precision = SINGLE if single else DOUBLE
        self._system, self.names = system, HeaderNames(system, stem)
        self._plan = scalar_plan(system, precision, scored=True)
        self._spelling: Callable[[], CSpelling] = partial(CSpelling, precision)

    def source(self) -> str:
        plan, names, status, spell = self._plan, self.names, list(self._status()), self._spelling()
        results = {names.outputs[output.name]: output.value for output in plan.results}
        # Each function has only its own steps, so a caller of one does not pay for the other.
        written = {"infer": results}
        if names.scores:
            written["scores"] = dict(zip(names.scores, plan.scores, strict=True))
        tests = [test for test, _ in status]
        functions = {
            name: replace(plan.main, results=(*values.values(), *tests)).pruned()
            for name, values in written.items()
        }
        with placed_in(self._system.source):
            bodies = {name: spell.body(function) for name, function in functions.items()}
            definitions = spell.definitions(invoked(functions["infer"].steps), functions["infer"])
        parts = {"bodies": bodies, "definitions": definitions, "written": written}
        return spell.render(f"{self._template}.c", plan=plan, names=names, status=status, **parts)

    def _status(self) -> Iterator[tuple[Expr, str]]:
        """Tests, each with the bit of the status that it sets."""
        yield OUT_OF_RANGE, "OUT_OF_RANGE"
        yield MISSING, "MISSING"
        for output, plan in zip(self._system.outputs, self._plan.outputs, strict=True):
            present = negation(plan.missing)
            yield Operation(Op.AND, (negation(plan.fired), present)), "UNFIRED"
            if any(any(term.references()) for term in output.terms):
                finite = Operation(Op.IS_FINITE, (plan.value,))
                yield plan.fired & present & negation(finite), "UNDEFINED"

    def header(self, **context: Any) -> str:
        context |= {"system": self._system, "origin": origin_of(self._system), "names": self.names}
        context |= {"describe": self._description, "no_value": self._no_value}
        return self._spelling().render(f"{self._template}.h", **context)

    def _description(self, variable: Variable) -> str:
        parts, default = ["a label"], self._no_value
        if variable.range:
            parts = [f"from {show(variable.range[0])} to {show(variable.range[1])}"]
            if isinstance(variable, Input):
                parts.append(self._beyond_range[self._system.outside(variable)])
        if (given := variable.default) is not None:
            default = given if isinstance(given, str) else show(given)
        if isinstance(variable, Output):
            parts += [f"{default} if no rule gives a value", *self._lacking(variable, default)]
        elif variable.default is not None:
            parts.append(f"taken as {default} if it is missing")
        elif variable.missing_term:
            parts.append(f"`{variable.missing_term}` holds if it is missing")
        return f"{variable.name}: {'; '.join(parts)}"

    def _lacking(self, output: Output, default: str) -> Iterator[str]:
        """What the output is where values are missing. A default keeps it from its safe state."""
        system = self._system
        needed = {each.name for each in system.needed_values(output) if each.needs_value}
        behind = system.chains.behind[output.name]
        result = default if system.inference(output).missing is Missing.DEFAULT else self._no_value
        replaced = [v.name for v in system.inputs if v.name in behind and v.name not in needed]
        if replaced:
            by_terms = any(system.variables[name].missing_term for name in replaced)
            how = "" if by_terms else ", from a default"
            yield f"if {' or '.join(replaced)} is missing, the rules still decide{how}"
        if needed and replaced:
            yield f"{result} if {' or '.join(sorted(needed))} is missing"
        elif needed:
            yield f"{result} if a value that it depends on is missing"

    def self_test(self, vectors: Sequence[Sequence[float]], kind: Type = Type.NUMBER) -> str:
        """A vector is the inputs, each result with its allowed error, and the status.

        Vectors of indices are codes, which have no allowed error.
        """
        exact, spell = kind is Type.INDEX, self._spelling()
        numbers = [(int if exact else float)(number) for vector in vectors for number in vector]
        table = Constants("vectors", len(numbers), kind, numbers, per_line=len(vectors[0]))
        read = spell.read(table, 0).partition("(")[0]
        return spell.render("self_test.c", vectors=table, read=read, exact=exact, names=self.names)


def _is_wide(value: Expr) -> bool:
    return isinstance(value, Operation) and value.op in (Op.ADD, Op.SUBTRACT, Op.WHOLE_PRODUCT)


class FixedSpelling(CSpelling):
    """Sums and whole products are cast to `wide`, so the size of `int` changes nothing."""

    is_nan, is_not_nan = "{x} < 0", "{x} >= 0"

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

    def keyword(self, *names: steps.Name) -> str:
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
    _beyond_range = _BEYOND_RANGE | {Outside.EXTEND: _BEYOND_RANGE[Outside.CLAMP]}

    def __init__(self, chip: FixedInterpreter, stem: str, notes: Iterable[str] = ()) -> None:
        self._chip, self._system, self._plan = chip, chip.system, chip.plan
        self.names = HeaderNames(chip.system, stem, fixed=True)
        self._no_value = f"{self.names.upper}_NONE"
        self._spelling = partial(FixedSpelling, chip.width)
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

    def exact_self_test(self, rows: Codes) -> str:
        """It expects the very bits that the interpreter gives for these codes."""
        tests, bits = zip(*self._status(), strict=True)
        status = np.zeros(rows.shape[1], int)
        for holds, bit in zip(self._chip.holding(tests, rows), bits, strict=True):
            status |= holds << STATUS_BITS.index(bit)
        vectors = np.vstack([rows, *self._chip.codes(rows), status]).T
        return self.self_test(vectors.tolist(), Type.INDEX)
