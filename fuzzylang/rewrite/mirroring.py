"""Mirror images of a system. An output is odd or even if it equals one of them."""

from collections.abc import Collection
from dataclasses import astuple, replace
from functools import partial
from typing import TypeVar

from fuzzylang import model as m
from fuzzylang.rewrite.restating import Mismatch
from fuzzylang.semantics import MAXIMA

_Variable = TypeVar("_Variable", bound=m.Variable)

_ODD_FUNCTIONS = "sin", "tan", "asin", "atan", "sinh", "tanh", "asinh", "atanh"
_EVEN_FUNCTIONS = "abs", "cos", "cosh"


def mirrored(system: m.System, names: Collection[str]) -> m.System:
    """The system that takes and gives these numeric variables with the opposite sign.

    It has no tests. A `Mismatch` is raised if a shape or a defuzzifier has no mirror image.
    """

    def term(part: m.Term, negated: bool) -> m.Term:
        if isinstance(part.definition, m.Expression):
            formula = m.rebuilt(part.definition, m.Expression, partial(_with_sign_outside, names))
            return replace(part, definition=_opposite(formula) if negated else formula)
        return replace(part, definition=mirrored_shape(part.shape)) if negated else part

    def variable(part: _Variable) -> _Variable:
        if part.name not in names:
            return replace(part, terms=tuple(term(each, False) for each in part.terms))
        method = system.inference(part).defuzzifier if isinstance(part, m.Output) else None
        if method in MAXIMA and method is not m.Defuzzifier.MEAN_OF_MAXIMUM:
            raise Mismatch
        (low, high), default = part.bounds, part.default and -float(part.default)
        terms = tuple(term(each, True) for each in reversed(part.terms))
        return replace(part, range=(-high, -low), terms=terms, default=default)

    inputs, outputs = map(variable, system.inputs), map(variable, system.outputs)
    image = replace(system, inputs=tuple(inputs), outputs=tuple(outputs), tests=())
    # A proof pairs activations by their names if it can, and these have changed sides.
    passing = (system.variables[name] for name in system.chains.by_activation if name in names)
    return m.renamed(image, {}, {(v.name, x): f"-{x}" for v in passing for x in v.term_index})


def mirrored_shape(shape: m.Shape) -> m.Shape:
    """The shape that has at -x what this one has at x."""
    match shape:
        case m.Ramp() | m.Concave() | m.Arc() | m.Sigmoid():
            return type(shape)(*(-x for x in astuple(shape)))
        case m.Triangle() | m.Singleton() | m.PiShape() | m.SemiEllipse():
            return type(shape)(*(-x for x in reversed(astuple(shape))))
        case m.Polyline():
            return m.Points(tuple((-x, y) for x, y in reversed(shape.vertices())))
        case m.Gaussian() | m.Bell() | m.Cosine() | m.Spike():
            centre, *others = astuple(shape)
            return type(shape)(-centre, *others)
        case m.SShape(start, end):
            return m.ZShape(-end, -start)
        case m.ZShape(start, end):
            return m.SShape(-end, -start)
        case m.Gaussian2() | m.SigmoidDifference() | m.SigmoidBoundedDifference():
            left, left_form, right, right_form = astuple(shape)
            return type(shape)(-right, right_form, -left, left_form)
        case m.SigmoidProduct(left, left_gain, right, right_gain):
            return m.SigmoidProduct(-right, -right_gain, -left, -left_gain)
    raise Mismatch


def _with_sign_outside(negated: Collection[str], formula: m.Expression) -> m.Expression:
    """A formula after some variables are negated, with the signs of its operands drawn out.

    So `-x * abs(-x)` and `-(x * abs(x))` come out alike.
    """
    match formula:
        case m.Reference(variable) if variable in negated:
            return m.Negative(formula)
        case m.Negative(operand):
            return _opposite(operand)
        case m.Sum(operands) if operands[0].has_minus:
            return m.Negative(m.Sum(tuple(map(_opposite, operands))))
        case m.Binary("*" | "/" as operator, left, right):
            bare = m.Binary(operator, left.unsigned, right.unsigned)
            return m.Negative(bare) if left.has_minus != right.has_minus else bare
        case m.Binary("^", base, m.Number(power)) if power.is_integer() and base.has_minus:
            bare = replace(formula, left=_opposite(base))
            return m.Negative(bare) if power % 2 else bare
        case m.Call(function, [argument]) if function in _ODD_FUNCTIONS and argument.has_minus:
            return m.Negative(m.Call(function, (_opposite(argument),)))
        case m.Call(function, [argument]) if function in _EVEN_FUNCTIONS:
            return m.Call(function, (argument.unsigned,))
    return formula


def _opposite(formula: m.Expression) -> m.Expression:
    return formula.operand if isinstance(formula, m.Negative) else m.negate(formula)
