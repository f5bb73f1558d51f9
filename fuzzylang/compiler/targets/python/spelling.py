"""A plan's steps as Python. Every name and text of a rule file passes through here."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest

from fuzzylang.compiler.plan.kernels import DenseTable, Kernel, SparseTable
from fuzzylang.compiler.plan.operations import Array, Constants, Expr, Op, Operation, Var
from fuzzylang.compiler.plan.steps import Assign, Comment, Procedure, Run, Step
from fuzzylang.compiler.targets import spelling as s
from fuzzylang.compiler.targets.spelling import COMPARISON, INDENT, SUM, Spelling, Spelt, one_line
from fuzzylang.semantics import Function
from fuzzylang.semantics.arrays import ARRAY_FUNCTIONS
from fuzzylang.semantics.floats import FLOAT_FUNCTIONS


def comment(text: str) -> str:
    """Text that stays on its one comment line."""
    # Tools take these words at the start of a comment, or after another #, as instructions.
    text = one_line(text).replace("#", "\\x23")
    instructs = text.lower().lstrip().startswith(("type", "mypy", "noqa"))
    return f"# ({text})" if instructs else f"# {text}"


def literal(value: object) -> str:
    """Of a text, a number, None, or tuples of those."""
    if isinstance(value, str):
        return ascii(str.__str__(value))
    if isinstance(value, tuple):
        return as_tuple(list(map(literal, value)))
    if isinstance(value, float) and not math.isfinite(value):
        return repr(value).replace("nan", "math.nan").replace("inf", "math.inf")
    return repr(value)


def as_tuple(items: Sequence[str]) -> str:
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"


class _PythonSpelling(Spelling):
    """What the spellings for floats and for arrays share.

    It adds to `needs` the names that it takes from the runtime. `kernels` are those of the plan.
    """

    is_nan, is_not_nan = "{x} != {x}", "{x} == {x}"
    # Never by `+=`, which would change an array that names share.
    assignment, chains_assignments = "{target} = {value}", True
    if_start, else_if, else_start, if_end = "if {test}:", "elif {test}:", "else:", ""
    loop_start, loop_end, loop_exit = "for {counter} in range({start}, {stop}):", "", "break"
    invocation = "{procedure}({arguments})"
    comment, literal = staticmethod(comment), staticmethod(literal)
    method: str

    def __init__(self, needs: set[str], kernels: Mapping[str, Kernel]) -> None:
        self.needs, self.kernels = needs, kernels

    def lines(self, steps: Sequence[Step], margin: str = INDENT) -> Iterator[str]:
        beside, written = "", None
        for step, following in zip_longest(steps, steps[1:]):
            match step, following:
                case Comment(text, heading), _ if heading or isinstance(following, Comment | None):
                    yield from [""] if heading and step is not steps[0] else []
                    yield margin + comment(text)
                case Comment(text), _:
                    beside = f"  {comment(text)}"
                case Assign([Var("weight")], weight), Assign([Var("moment")], moment):
                    sums = f"{self.whole(weight)}, {self.whole(moment)}"
                    yield f"{margin}weight, moment = {sums}{beside}"
                    beside, written = "", following
                case _ if step is not written:
                    first, *rest = self.step(step, margin)
                    yield from (first + beside, *rest)
                    beside = ""

    def run(self, step: Run, margin: str) -> Iterator[str]:
        several = isinstance(self.kernels[step.kernel], SparseTable | DenseTable)
        names = list(map(self, step.targets))
        groups = ", ".join(as_tuple(list(map(self, group))) for group in step.arguments)
        results = as_tuple(names) if several else names[0]
        yield f"{margin}{results} = {step.kernel}.{self.method}({groups})"

    def call(self, name: str, operands: Sequence[Expr], *before: str) -> Spelt:
        self.needs.add(name)
        return f"{name}({', '.join([*before, *map(self, operands)])})", s.ATOM


class RowSpelling(_PythonSpelling):
    """For plain floats."""

    method = "of_row"
    symbols = {**Spelling.symbols, Op.AND: "and", Op.OR: "or", Op.NOT: "not "}  # noqa: RUF012
    choice = "{then} if {test} else {otherwise}"

    def function(self, op: Op | Function) -> str:
        name = op.name.lower().replace("_", "")
        return name if op in (Op.ABS, Op.POWER, Op.LOGISTIC) else f"math.{name}"

    def operation(self, op: Op | Function, operands: Sequence[Expr]) -> Spelt:
        match op, operands:
            case Function() as function, _:
                called = FLOAT_FUNCTIONS[function]
                module = called.__module__.lstrip("_")
                self.needs.add(module)
                name = f"{module}.{called.__name__}".removeprefix("builtins.")
                return self.call("value_or_nan", operands, name)
            case Op.NOT, [Operation(Op.LESS | Op.WITHIN) as test]:  # these need no brackets
                return f"not {self(test)}", s.LOGICAL
            case Op.WITHIN, [x, low, high]:
                return " <= ".join(self.within(each, SUM) for each in (low, x, high)), COMPARISON
            case Op.MINIMUM | Op.MAXIMUM, _:
                # Several times as fast as calling min or max.
                a, b = (self.within(each, SUM) for each in operands)
                return f"{a} if {a} {'<' if op is Op.MINIMUM else '>'} {b} else {b}", s.CONDITIONAL
        return super().operation(op, operands)

    def body(self, procedure: Procedure) -> str:
        arrays = [name for name in procedure.locals if isinstance(name, Array)]
        made = [f"{INDENT}{array.name} = [0.0] * {array.size}" for array in arrays]
        return "\n".join([*made, *self.lines(procedure.steps)])

    def procedure(self, procedure: Procedure) -> str:
        """A kernel's, after its constants."""
        lines = []
        for table in (name for name in procedure.names if isinstance(name, Constants)):
            rows = self.rows(replace(table, remarks={}))  # the steps for batches cite the rules
            lines += [comment(table.about), f"{table.name} = [", *rows, "]"]
        parameters = ", ".join(f"{each.name}: list[float]" for each in procedure.parameters)
        lines += ["", f"def {procedure.name}({parameters}) -> None:"]
        lines += [f'{INDENT}"""{procedure.about}"""', self.body(procedure)]
        return "\n".join(lines).lstrip("\n")


class BatchSpelling(_PythonSpelling):
    """For NumPy arrays. Every named value is an array of the same shape as `like`.

    If `like` is all zeros, it also stands in for 0.
    """

    method = "of_batch"
    symbols = {**Spelling.symbols, Op.NOT: "~"}  # noqa: RUF012
    if_start, else_if = "if np.count_nonzero({test}):", "elif np.count_nonzero({test}):"

    def __init__(self, needs: set[str], kernels: Mapping[str, Kernel], like: str) -> None:
        super().__init__(needs, kernels)
        self.like = like

    def whole(self, value: Expr) -> str:
        if isinstance(value, Var | Operation):
            return self(value)
        if value is False:
            return f"np.zeros({self.like}.shape, bool)"
        return "zero" if self._is_zero(value) else f"np.full({self.like}.shape, {self(value)})"

    def procedure(self, procedure: Procedure) -> str:
        """One that returns its results."""
        parameters = ", ".join(f"{parameter.name}: Floats" for parameter in procedure.parameters)
        if isinstance(procedure.results, tuple):
            kind, result = "tuple[Floats, ...]", as_tuple(list(map(self, procedure.results)))
        else:
            kind, result = "Floats", self(procedure.results)
        head = f"def {procedure.name}({parameters}) -> {kind}:"
        return "\n".join([head, *self.lines(procedure.steps), f"{INDENT}return {result}"])

    def _is_zero(self, value: Expr) -> bool:
        return self.like == "zero" and value == 0

    def function(self, op: Op | Function) -> str:
        if isinstance(op, Function):
            return f"np.{ARRAY_FUNCTIONS[op].__name__}"
        name = "arcsin" if op is Op.ASIN else op.name.lower().replace("_", "")
        return name if op in (Op.MINIMUM, Op.MAXIMUM) else f"np.{name}"

    def operation(self, op: Op | Function, operands: Sequence[Expr]) -> Spelt:
        match op, operands:
            case Op.AND | Op.OR, _:
                symbol = " & " if op is Op.AND else " | "
                return symbol.join(self.within(each, s.UNARY) for each in operands), s.LOGICAL
            case Op.WHERE, [test, 1.0, 0.0]:
                return f"({self(test)}).astype(np.float64)", s.ATOM
            case Op.WHERE, _:
                return self.call("where", operands)
            case Op.MAXIMUM, [value, other] if self._is_zero(other):
                # NumPy has a faster loop for two arrays than for an array and a number.
                return self.call("maximum", [value, Var("zero")])
            case Op.LOGISTIC, [x]:
                return self.expression(1.0 / (1.0 + Operation(Op.EXP, (-x,))))
        return super().operation(op, operands)
