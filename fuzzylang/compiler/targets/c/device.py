"""Strict C99 for microcontrollers: a source file, its header, and a self-test."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from fuzzylang.base.diagnostics import placed_in
from fuzzylang.base.text import show
from fuzzylang.compiler.kernels import invoked, scalar_plan
from fuzzylang.compiler.plan import MISSING, OUT_OF_RANGE
from fuzzylang.compiler.plan.operations import Constants, Expr, Op, Operation, Type, negation
from fuzzylang.compiler.targets.c.spelling import CSpelling, HeaderNames
from fuzzylang.compiler.targets.origin import origin_of
from fuzzylang.model import Input, Missing, Output, Outside, System, Variable
from fuzzylang.semantics.precision import DOUBLE, SINGLE

BEYOND_RANGE = {
    Outside.CLAMP: "clamped to that",
    Outside.EXTEND: "its terms go on beyond that",
    Outside.MISSING: "missing beyond that",
}


class Device:
    """The C files of a system. `stem` is their name, and gives the prefix of the names in them."""

    _template, _no_value, _beyond_range = "device", "NaN", BEYOND_RANGE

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
