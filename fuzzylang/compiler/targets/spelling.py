"""What every target's spelling shares: it turns steps and expressions into lines of text."""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from fuzzylang.compiler.plan import operations as o, steps as s
from fuzzylang.semantics import Function

# How tightly an expression holds together, from loosest to tightest.
CONDITIONAL, LOGICAL, COMPARISON, SUM, PRODUCT, UNARY, ATOM = range(7)

Spelt = tuple[str, int]
"""The text of an expression, and how tightly it holds together."""

INDENT = "    "
ZEROS = {o.Type.NUMBER: 0.0, o.Type.TEST: False, o.Type.INDEX: 0}

_BINDINGS: Mapping[o.Op | Function, int] = {
    **dict.fromkeys([o.Op.LESS, o.Op.AT_MOST, o.Op.EQUAL], COMPARISON),
    **dict.fromkeys([o.Op.ADD, o.Op.SUBTRACT], SUM),
    **dict.fromkeys([o.Op.MULTIPLY, o.Op.DIVIDE], PRODUCT),
}
_COMMENT_WIDTH, _LIST_WIDTH = 400, 92


class Spelling(ABC):
    """A target gives the three abstract methods, and replaces the patterns that differ from C's.

    Calling a spelling gives the text of an expression, and `lines` that of steps. `needs` collects
    the names of the functions that it has called, for the target to define those that it lacks.
    """

    symbols: Mapping[o.Op | Function, str] = {
        o.Op.ADD: "+",
        o.Op.SUBTRACT: "-",
        o.Op.MULTIPLY: "*",
        o.Op.DIVIDE: "/",
        o.Op.LESS: "<",
        o.Op.AT_MOST: "<=",
        o.Op.EQUAL: "==",
        o.Op.AND: "&&",
        o.Op.OR: "||",
        o.Op.NOT: "!",
    }
    choice = "{test} ? {then} : {otherwise}"
    """`test` may be `a || b`, with no brackets. The other two are never tests."""
    is_nan, is_not_nan = "isnan({x})", "!isnan({x})"
    """Each must hold together as tightly as a comparison.

    Outside a Sugeno formula, NaN only stands for "no value": it is assigned, and tested for.
    A language without it can use one huge number, which also sets `OUT_OF_RANGE` as an input."""
    element = "{array}[{index}]"

    assignment = "{target} = {value};"
    chains_assignments = False
    """Whether `target` may be `a = b`, to give both the value."""
    if_start, if_end = "if ({test}) {{", "}"
    else_if, else_start = "}} else if ({test}) {{", "} else {"
    loop_start = "for (unsigned {counter} = {start}; {counter} < {stop}; {counter}++) {{"
    loop_end, loop_exit = "}", "break;"
    invocation = "{procedure}({arguments});"

    def __init__(self) -> None:
        self.needs: set[str] = set()

    @abstractmethod
    def comment(self, text: str) -> str:
        """The text may come from a rule file, and must not be able to end its comment."""

    @abstractmethod
    def literal(self, value: float) -> str:
        """Of a bool, of an int that is an index, or of a float, which may be NaN or infinite."""

    @abstractmethod
    def function(self, op: o.Op | Function) -> str:
        """The name by which an operation is called that has no symbol and no pattern."""

    def name(self, name: str) -> str:
        """Of a variable, an array or a procedure. The plan's names are ASCII words with one or two
        underscores between them. Some are a single word, and two may differ only in case."""
        return name

    def lines(self, steps: Sequence[s.Step], margin: str = INDENT) -> Iterator[str]:
        for step in steps:
            yield from self.step(step, margin)

    def step(self, step: s.Step, margin: str) -> Iterator[str]:
        match step:
            case s.Comment(text, heading):
                yield from [""] if heading else []
                yield margin + self.comment(text)
            case s.Assign(targets, value):
                names = list(map(self, targets))
                for target in [" = ".join(names)] if self.chains_assignments else names:
                    yield margin + self.assignment.format(target=target, value=self.whole(value))
            case s.Branch():
                yield from self._branch(step, margin, self.if_start)
            case s.Loop(counter, start, stop, steps):
                bounds = {"start": self(start), "stop": self(stop)}
                yield margin + self.loop_start.format(counter=self(counter), **bounds)
                yield from self.lines(steps, margin + INDENT)
                yield from [margin + self.loop_end] if self.loop_end else []
            case s.Break():
                yield margin + self.loop_exit
            case s.Invoke(procedure, given):
                called, arguments = self.name(procedure.name), ", ".join(map(self, given))
                yield margin + self.invocation.format(procedure=called, arguments=arguments)
            case s.Run():
                yield from self.run(step, margin)

    def run(self, step: s.Run, margin: str) -> Iterator[str]:
        raise TypeError(f"only a target for batches can run the kernel {step.kernel}")

    def _branch(self, branch: s.Branch, margin: str, start: str) -> Iterator[str]:
        if not branch.then:
            branch = s.Branch(o.negation(branch.test), branch.otherwise, [])
        yield margin + start.format(test=self(branch.test))
        yield from self.lines(branch.then, margin + INDENT)
        match branch.otherwise:
            case [s.Branch() as only]:
                yield from self._branch(only, margin, self.else_if)
                return
            case [_, *_]:
                yield margin + self.else_start
                yield from self.lines(branch.otherwise, margin + INDENT)
        yield from [margin + self.if_end] if self.if_end else []

    def rows(self, constants: o.Constants, margin: str = INDENT) -> list[str]:
        """The values with commas between them, on as many lines as they and their remarks need."""
        lines, line = [], ""
        for index, value in enumerate(constants.values, 1):
            line += f" {self.literal(value)}" + ("," if index < constants.size else "")
            remark = constants.remarks.get(index - 1)
            ends_row = constants.per_line and index % constants.per_line == 0
            if remark or ends_row or len(line) > _LIST_WIDTH - 20 or index == constants.size:
                lines.append(margin + line[1:] + (f" {self.comment(remark)}" if remark else ""))
                line = ""
        return lines

    def __call__(self, value: o.Expr | o.Array) -> str:
        return self.name(value.name) if isinstance(value, o.Array) else self.expression(value)[0]

    def whole(self, value: o.Expr) -> str:
        """The value with the type of a named one, even if it is a constant."""
        return self(value)

    def expression(self, value: o.Expr) -> Spelt:
        match value:
            case o.Var(name):
                return self.name(name), ATOM
            case o.Element(array, index):
                return self.element.format(array=self(array), index=self(index)), ATOM
            case o.Operation(op, operands):
                return self.operation(op, operands)
        return self.literal(value), UNARY if value < 0 else ATOM

    def operation(self, op: o.Op | Function, operands: Sequence[o.Expr]) -> Spelt:
        match op, operands:
            case o.Op.NOT, [o.Operation(o.Op.EQUAL, [x, same])] if x == same:
                return self.is_nan.format(x=self.within(x, ATOM)), COMPARISON
            case o.Op.EQUAL, [x, same] if x == same:
                return self.is_not_nan.format(x=self.within(x, ATOM)), COMPARISON
            case o.Op.NOT, [test]:
                return self.symbols[op] + self.within(test, ATOM), UNARY
            case o.Op.NEGATE, [operand]:
                return f"-{self.within(operand, ATOM)}", UNARY
            case o.Op.AND | o.Op.OR, _:
                parts = (self.within(each, COMPARISON) for each in operands)
                return f" {self.symbols[op]} ".join(parts), LOGICAL
            case o.Op.WITHIN, [x, low, high]:
                return self.expression((x >= low) & (x <= high))
            case o.Op.WHERE, _:
                holds, then, otherwise = (self.within(each, LOGICAL) for each in operands)
                return self.choice.format(test=holds, then=then, otherwise=otherwise), CONDITIONAL
            case o.Op.LESS | o.Op.AT_MOST, [float() | int() as left, right]:
                symbol = ">" if op is o.Op.LESS else ">="
                return f"{self.within(right, SUM)} {symbol} {self(left)}", COMPARISON
            case _, [left, right] if binding := _BINDINGS.get(op):
                sides = self.within(left, binding), self.within(right, binding + 1)
                return f" {self.symbols[op]} ".join(sides), binding
        return self.call(self.function(op), operands)

    def within(self, value: o.Expr, binding: int) -> str:
        """The value as an operand of something that holds together so tightly."""
        text, own = self.expression(value)
        return text if own >= binding else f"({text})"

    def call(self, name: str, operands: Sequence[o.Expr], *before: str) -> Spelt:
        self.needs.add(name)
        return f"{name}({', '.join([*before, *map(self.whole, operands)])})", ATOM


def wrapped(items: Sequence[str], margin: str) -> str:
    """The items with commas, on as many lines as they need."""
    text = ", ".join(item.replace(" ", "\0") for item in items)
    lines = textwrap.wrap(text, _LIST_WIDTH, break_long_words=False, break_on_hyphens=False)
    return f"\n{margin}".join(lines).replace("\0", " ")


def one_line(text: str) -> str:
    """Cut to a comment's width, with an escape for each character that is not printable."""
    text = text if len(text) <= _COMMENT_WIDTH else text[:_COMMENT_WIDTH] + " ..."
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


@cache
def templates(package: str, **filters: Callable[..., Any]) -> Environment:
    """The Jinja templates in a package's folder `templates`."""
    environment = Environment(
        loader=PackageLoader(package),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(filters)
    return environment
