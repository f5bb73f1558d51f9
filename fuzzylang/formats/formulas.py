"""Arithmetic as fuzzylite and jFuzzyLogic write it."""

import math
import re
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from fuzzylang import model as m
from fuzzylang.analysis.cells.places import formula_bounds
from fuzzylang.base import suggest
from fuzzylang.formats.scanning import MAGNITUDE, Cursor, Word
from fuzzylang.model.expressions import FUNCTIONS, OPERATORS, linear_form


@dataclass(frozen=True)
class Notation:
    """`functions` maps a written name to the model's function or operator."""

    functions: Mapping[str, str]
    constants: Mapping[str, float]
    # In jFuzzyLogic `^` and `%` bind alike, from the left, and a sign is part of its number.
    flat_powers: bool = False


_IN_FUZZYLITE = {name: name for name in FUNCTIONS} | {"fabs": "abs", "pow": "^", "fmod": "%"}
_IN_BOTH = {name: name for name in ("exp", "sin", "cos", "tan", "abs")}
FUZZYLITE = Notation(_IN_FUZZYLITE, {"pi": math.pi})
JFUZZYLOGIC = Notation({**_IN_BOTH, "ln": "log", "log": "log10"}, {}, flat_powers=True)

_LITERAL = re.compile(rf"{MAGNITUDE}(?!\w)")
_SIGNED_LITERAL = re.compile(rf"[-+]?{MAGNITUDE}(?!\w)")
_ADDITION = re.compile(r"[-+]")
_SIGN = re.compile(r"\.?([-+])")
_PRODUCT, _FLAT_PRODUCT = re.compile(r"[*/%]"), re.compile(r"[*/]")
_POWER, _FLAT_POWER = re.compile(r"\^|\*\*"), re.compile(r"[\^%]")


@dataclass
class FormulaParser:
    """`read` gives the formula at the cursor. A name among the `inputs` hides a constant's."""

    cursor: Cursor
    notation: Notation
    inputs: Collection[str] = ()

    def read(self) -> m.Expression:
        start, addends = self.cursor.position, [self._product()]
        while sign := self.cursor.take(_ADDITION):
            addends.append(m.negate(self._product()) if sign[0] == "-" else self._product())
        return m.Sum(tuple(addends), span=self.cursor.since(start)) if addends[1:] else addends[0]

    def _product(self) -> m.Expression:
        start, left = self.cursor.position, self._power()
        operators = _FLAT_PRODUCT if self.notation.flat_powers else _PRODUCT
        while operator := self.cursor.take(operators):
            left = m.Binary(operator[0], left, self._power(), span=self.cursor.since(start))
        return left

    def _power(self) -> m.Expression:
        cursor, flat = self.cursor, self.notation.flat_powers
        if not (flat and cursor.peek(_SIGNED_LITERAL)) and (sign := cursor.take(_SIGN)):
            with cursor.nested():
                return m.negate(self._power()) if sign[1] == "-" else self._power()
        start, left = cursor.position, self._atom()
        while operator := cursor.take(_FLAT_POWER if flat else _POWER):
            with cursor.nested():
                right = self._atom() if flat else self._power()
            left = m.Binary(operator[0].replace("**", "^"), left, right, span=cursor.since(start))
        return left

    def _atom(self) -> m.Expression:
        cursor, start = self.cursor, self.cursor.position
        if literal := cursor.take(_SIGNED_LITERAL if self.notation.flat_powers else _LITERAL):
            return m.Number(float(literal[0]), span=cursor.since(start))
        if cursor.accept("~"):
            with cursor.nested():
                return m.negate(self._atom())
        if cursor.accept("("):
            with cursor.nested(")"):
                return self.read()
        name = cursor.word("a number, a name or `(`")
        if cursor.accept("("):
            return self._call(name)
        if name.text in self.notation.constants and name.text not in self.inputs:
            return m.Number(self.notation.constants[name.text], span=name.span)
        return m.Reference(name.text, span=name.span)

    def _call(self, name: Word) -> m.Expression:
        function = self.notation.functions.get(name.text.lower())
        if function is None:
            hint = suggest(name.text, self.notation.functions)
            raise m.FuzzyError.of(f"the function `{name.text}` cannot be imported", name.span, hint)
        with self.cursor.nested(")"):
            arguments = [self.read()]
            while self.cursor.accept(","):
                arguments.append(self.read())
        while function in ("min", "max") and len(arguments) > 2:  # as in Python, for simpful
            arguments[:2] = [m.Call(function, tuple(arguments[:2]), span=name.span)]
        if function not in OPERATORS:
            return m.Call(function, tuple(arguments), span=name.span)
        if len(arguments) != 2:
            raise m.FuzzyError.of(f"`{name.text}` takes 2 arguments", name.span)
        return m.Binary(function, *arguments, span=name.span)


def write_formula(expression: m.Expression, notation: Notation) -> str:
    """Text that the engines read alike: bracketed, with no signs and no exponents in numbers."""

    def operand(part: m.Expression) -> str:
        text = write_formula(part, notation)
        unsigned = isinstance(part, m.Number) and part.value >= 0
        return text if unsigned or isinstance(part, m.Reference | m.Call) else f"({text})"

    match expression:
        case m.Number(value):
            digits = f"{Decimal(repr(abs(value))):f}".removesuffix(".0")
            return f"0 - {digits}" if value < 0 else digits
        case m.Reference(variable):
            return variable
        case m.Negative(part):
            return f"0 - {operand(part)}"
        case m.Binary("%", left, right) if "fmod" in notation.functions:
            # pyfuzzylite's `%` gives the sign of the divisor.
            return f"fmod({write_formula(left, notation)}, {write_formula(right, notation)})"
        case m.Binary(operator, left, right):
            return f"{operand(left)} {operator} {operand(right)}"
        case m.Call(function, arguments):
            names = [name for name, meaning in notation.functions.items() if meaning == function]
            if not names:
                raise m.FuzzyError.of(f"jFuzzyLogic has no function `{function}`", expression.span)
            return f"{names[0]}({', '.join(write_formula(part, notation) for part in arguments)})"
    first, *others = expression.children
    text = write_formula(first, notation) if not isinstance(first, m.Sum) else operand(first)
    for part in others:
        sign, size = "-" if part.has_minus else "+", part.unsigned
        written = write_formula(size, notation) if isinstance(size, m.Binary) else operand(size)
        text += f" {sign} {written}"
    return text


def value_key(term: m.Term) -> Hashable:
    """Equal for terms that stand for the same value at every input, however they are spelt."""
    definition = term.definition
    if term.is_spike:
        definition = m.Number(max(term.shape.knots(), key=term.membership))
    if not isinstance(definition, m.Expression):
        return term.name
    if (form := linear_form(definition)) is None:
        return definition
    return frozenset(pair for pair in form[0].items() if pair[1]), form[1]


def has_mixed_remainder(formula: m.Expression | m.Shape | None, system: m.System) -> bool:
    """Whether the operands of a `%` in it may differ in sign, within the inputs' ranges."""
    parts = formula.children if isinstance(formula, m.Expression) else ()
    if isinstance(formula, m.Binary) and formula.operator == "%":
        spans = [formula_bounds(part, lambda name: system.variables[name].bounds) for part in parts]
        if min(low for low, _ in spans) < 0 < max(high for _, high in spans):
            return True
    return any(has_mixed_remainder(part, system) for part in parts)


def coefficients(formula: m.Expression, inputs: Sequence[m.Input]) -> list[float] | None:
    """A constant alone, or a slope for every input and then the constant, if it has that form."""
    if (form := linear_form(formula)) is None or form[0].keys() - {each.name for each in inputs}:
        return None
    slopes, constant = form
    return [*(slopes.get(each.name, 0.0) for each in inputs if slopes), constant]
