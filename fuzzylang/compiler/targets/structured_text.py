"""One function block in the portable part of IEC 61131-3.

Portable code has no conditional expression, no `MIN` or `MAX`, no NaN and no way to pass arrays. So
choices become branches, one huge number stands for no value, and procedures are written in place.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import count
from typing import Any

import numpy as np

from fuzzylang.base import Namer, identifier, placed_in
from fuzzylang.compiler.kernels import scalar_plan
from fuzzylang.compiler.lowering.builder import PlanPrimitives, flatten
from fuzzylang.compiler.plan import operations as o, steps as s
from fuzzylang.compiler.plan.operations import Array, Element, Expr, Op, Operation, Var
from fuzzylang.compiler.targets import finite, spelling
from fuzzylang.compiler.targets.origin import options_note, origin_of
from fuzzylang.compiler.targets.spelling import ATOM, ZEROS, Spelling, Spelt, one_line
from fuzzylang.model import FuzzyError, System
from fuzzylang.semantics import DOUBLE, SINGLE, Function, Precision

Scope = Mapping[s.Name, s.Name]
"""What a procedure's names are called in the block."""


def generate(system: System, stem: str, single: bool = True) -> str:
    """`stem` gives the name of the block."""
    precision = SINGLE if single else DOUBLE
    plan = scalar_plan(finite.with_guarded_formulas(system, precision), precision)
    main = replace(plan.main, results=tuple(output.value for output in plan.results)).pruned()
    steps, spell = _Statements(precision).of(main), StructuredTextSpelling(precision)
    ports = {}
    for prefix, variables in ("in", plan.inputs), ("out", plan.results):
        for variable in variables:
            port = spell.free(f"{prefix}_{identifier(variable.name) or 'x'}")
            value = replace(variable.value, name=f"v_{variable.value.name}")
            ports[variable.name] = port, spell.free(f"{port}_valid"), value
    names = dict.fromkeys([*(value for *_, value in ports.values()), *s.mentioned(steps)])
    context = {
        "plan": plan,
        "origin": origin_of(system),
        "options": options_note(precision="single" if single else "double"),
        "name": identifier(stem) or "rules",
        "ports": ports,
        "tables": [name for name in names if type(name) is o.Constants],
        "arrays": [name for name in names if type(name) is Array],
        "scalars": [name for name in names if type(name) is Var],
        "limits": {each.name: finite.far_limit(system, each, precision) for each in system.inputs},
    }
    with placed_in(system.source):
        template = spelling.templates(__package__).get_template("block.st.jinja")
        return template.render(context, spell=spell, steps=steps)


class StructuredTextSpelling(Spelling):
    """Every name starts with a prefix that no keyword has, and is numbered if it is taken."""

    symbols = {**Spelling.symbols, Op.EQUAL: "=", Op.AND: "AND", Op.OR: "OR", Op.NOT: "NOT "}  # noqa: RUF012
    is_nan, is_not_nan = "(NOT ({x} < NO_VALUE))", "({x} < NO_VALUE)"
    assignment, loop_end, loop_exit = "{target} := {value};", "END_WHILE;", "EXIT;"
    if_start, else_if, else_start, if_end = "IF {test} THEN", "ELSIF {test} THEN", "ELSE", "END_IF;"
    loop_start = "WHILE {counter} < {stop} DO"

    def __init__(self, precision: Precision) -> None:
        super().__init__()
        self.precision, self.free = precision, Namer(fold=str.lower).unique
        self.real = "REAL" if precision is SINGLE else "LREAL"
        self._numbered = cache(lambda name: self.free(re.sub("_+", "_", name).rstrip("_")))

    def name(self, name: str) -> str:
        return self._numbered(name if re.match(r"(v|p\d+)_", name) else f"t_{name}")

    def comment(self, text: str) -> str:
        """ASCII that can neither end its comment, nor start another or a pragma."""
        plain = one_line(text).encode("ascii", "backslashreplace").decode()
        apart = re.sub(r"(?<=[*])(?=[)/])|(?<=[(/])(?=[*/])", " ", plain)
        return f"(* {apart.translate(str.maketrans('{}', '[]'))} *)"

    def literal(self, value: float) -> str:
        if isinstance(value, int):
            return str(value).upper()
        if math.isnan(value):
            return "NO_VALUE"
        if self.precision is SINGLE and abs(value) < np.finfo(np.float32).tiny.item():
            return "0.0"
        if self.precision is SINGLE and abs(value) > np.finfo(np.float32).max.item():
            message = f"this needs the number {value:g}, which `REAL` cannot hold"
            raise FuzzyError.of(message, hint="use --precision double, or scale the variable")
        text = str(np.float32(value)) if self.precision is SINGLE else repr(float(value))
        return re.sub(r"^(-?\d+)E", r"\1.0E", text.upper())

    def expression(self, value: Expr) -> Spelt:
        if isinstance(value, float) and math.isinf(value):  # the logarithm of 0
            value = math.copysign(self.precision.large, value)
        if isinstance(value, float) and abs(value) > 0 and self.precision is DOUBLE:
            # Some compilers, such as matiec, take only literals that a REAL can hold.
            fraction, exponent = math.frexp(value)
            if not -125 <= exponent <= 127:
                return f"({self(2 * fraction)} * EXPT(2.0, {exponent - 1}.0))", ATOM
        return super().expression(value)

    def function(self, op: Op | Function) -> str:
        return {"LOG": "LN", "LOG10": "LOG", "POWER": "EXPT"}.get(op.name, op.name)

    def operation(self, op: Op | Function, operands: Sequence[Expr]) -> Spelt:
        if op is Function.FLOOR:  # the statements ask for any whole number next to the operand
            real, whole = self.real, "DINT" if self.precision is SINGLE else "LINT"
            return f"{whole}_TO_{real}({real}_TO_{whole}({self(*operands)}))", ATOM
        if op is Function.POWER and isinstance(exponent := operands[1], float):
            # An exponent may have any type, so a compiler may take a plain literal for a REAL.
            return f"EXPT({self(operands[0])}, {self.real}#{self.literal(exponent)})", ATOM
        return super().operation(op, operands)


class _Statements:
    """The names of the first procedure get the prefix `v_`, and the others `p1_` and so on."""

    def __init__(self, precision: Precision) -> None:
        self._p = PlanPrimitives(precision)
        self._prefixes: dict[s.Procedure, str] = {}
        self._undefined: set[Expr] = set()
        """The variables that hold what may have come of an undefined formula."""
        self._choices = count(1)

    def of(self, procedure: s.Procedure, given: Sequence[Expr | Array] = ()) -> list[s.Step]:
        prefix = f"p{len(self._prefixes)}_" if self._prefixes else "v_"
        prefix = self._prefixes.setdefault(procedure, prefix)
        own = (*procedure.parameters, *procedure.locals)
        scope = {name: replace(name, name=prefix + name.name) for name in own}
        steps: list[s.Step] = [s.Comment(procedure.about)] if procedure.about else []
        for parameter, argument in zip(procedure.parameters, given, strict=False):
            if isinstance(argument, Array):
                scope[parameter] = argument
            elif isinstance(variable := scope[parameter], Var):
                steps += self._assignment(variable, argument)
        # A block's variables keep their values from one call to the next.
        for name in procedure.locals:
            if isinstance(name, Var):
                steps.append(s.Assign((_renamed(name, scope),), ZEROS[name.type]))
        return [*steps, *self._block(procedure.steps, scope)]

    def _block(self, steps: Sequence[s.Step], scope: Scope) -> list[s.Step]:
        return [each for step in steps for each in self._step(step, scope)]

    def _step(self, step: s.Step, scope: Scope) -> Iterator[s.Step]:
        here = partial(_renamed, scope=scope)
        match step:
            case s.Assign(targets, value):
                for target in targets:
                    yield from self._assignment(here(target), here(value))
            case s.Branch(test, then, otherwise):
                steps, test = self._guarded(here(test))
                test = self._without_choices(test, steps)
                yield from steps
                yield s.Branch(test, self._block(then, scope), self._block(otherwise, scope))
            case s.Loop(counter, start, stop, inner):
                # It counts by itself, as matiec skips a FOR loop that has just one turn.
                turn = self._block([*inner, s.Assign((counter,), counter + 1)], scope)
                yield s.Assign((here(counter),), here(start))
                yield s.Loop(here(counter), here(start), here(stop), turn)
            case s.Invoke(procedure, arguments):
                yield from self.of(procedure, list(map(here, arguments)))
            case _:
                yield step

    def _assignment(self, target: s.Place, value: Expr) -> list[s.Step]:
        # A copy, such as a result that the next stage reads, is tested before it is computed with.
        undefined = isinstance(value, Operation) and self._may_be_undefined(value)
        steps, value = self._guarded(value)
        (self._undefined.add if undefined else self._undefined.discard)(target)
        return [*steps, *self._choice(target, value)]

    def _may_be_undefined(self, value: Expr) -> bool:
        if not isinstance(value, Operation):
            return value in self._undefined or value != value
        passes_on = value.op in (Op.WHERE, Op.ADD, Op.MULTIPLY, Op.DIVIDE)
        return passes_on and any(map(self._may_be_undefined, value.operands))

    def _guarded(self, value: Expr) -> tuple[list[s.Step], Expr]:
        """Steps that name what is shared, and the value in terms of those names."""
        self._choices = count(1)
        values = finite.rewritten([value], partial(finite.in_common_terms, self._p.precision))
        named, (flat,) = flatten(finite.rewritten(values, self._portable), name_compared=False)
        return [each for step in named for each in self._choice(step.targets[0], step.value)], flat

    def _portable(self, node: Operation) -> Expr:
        p, value = self._p, node
        match node.op, node.operands:
            case Op.MINIMUM, [float(high), x]:  # a clamp, which leaves no value as it is
                value = p.where(p.equal(x, x) & (x > high), high, x)
            case Op.MINIMUM | Op.MAXIMUM, [a, b]:
                value = p.where(a < b if node.op is Op.MINIMUM else a > b, a, b)
            case Function.FLOOR, [x]:
                whole = p.abs(x) >= 1 / p.precision.epsilon
                nearest = Operation(Function.FLOOR, (p.where(whole, 0.0, x),))
                value = p.where(whole, x, p.where(nearest > x, nearest - 1.0, nearest))
            case Op.ADD | Op.MULTIPLY | Op.DIVIDE, operands:
                for x in filter(self._may_be_undefined, operands):
                    value = p.where(p.equal(x, x), value, math.nan)
        return value

    def _choice(self, target: s.Place, value: Expr) -> list[s.Step]:
        steps: list[s.Step] = []
        if isinstance(value, Operation) and value.op is Op.WHERE:
            test = self._without_choices(value.operands[0], steps)
            steps.append(s.Branch(test, *(self._choice(target, x) for x in value.operands[1:])))
        elif value != target:
            steps.append(s.Assign((target,), self._without_choices(value, steps)))
        return steps

    def _without_choices(self, value: Expr, steps: list[s.Step]) -> Expr:
        if not isinstance(value, Operation):
            return value
        if value.op is not Op.WHERE:
            operands = tuple(self._without_choices(x, steps) for x in value.operands)
            return Operation(value.op, operands)
        chosen = Var(f"{value.type.name.lower()}_chosen_{next(self._choices)}", value.type)
        steps += self._choice(chosen, value)
        return chosen


def _renamed(value: Any, scope: Scope) -> Any:
    match value:
        case Operation(op, operands):
            return Operation(op, tuple(_renamed(each, scope) for each in operands))
        case Element(array, index):
            return Element(_renamed(array, scope), _renamed(index, scope))
    return scope.get(value, value)
