"""Writing FIS: what MATLAB reads, or with the additions of Octave or of fuzzylite."""

import math
import re
from collections.abc import Iterator, Sequence

from fuzzylang import model as m
from fuzzylang.base import printable, show
from fuzzylang.formats.dialects import FIS_NAMES, Dialect, Format
from fuzzylang.formats.exporting.layout import comment_lines, named_comments, shared
from fuzzylang.formats.exporting.target import FUZZYLITE_WORDS, Export, Target
from fuzzylang.formats.formulas import coefficients
from fuzzylang.formats.importing.fis import HEDGE_FRACTIONS, METHODS
from fuzzylang.formats.rules import exponent
from fuzzylang.formats.scanning import DIALECT_MARKS
from fuzzylang.formats.shapes import FIS_SHAPES
from fuzzylang.model import Defuzzifier, Inference, Norm, Output, Rule, System, Variable
from fuzzylang.semantics import TSUKAMOTO, WEIGHTED

_VERSIONS = {Dialect.OCTAVE: "1.0", Dialect.MATLAB: "2.0", Dialect.FUZZYLITE: "6.0"}
_SUGENO = Inference(Norm.PRODUCT, Norm.PROBOR, Norm.PRODUCT)
_FRACTIONS = {hedges: hundredths for hundredths, hedges in HEDGE_FRACTIONS.items()}


def _spell(name: str) -> str:
    """MATLAB runs each line as code, and fuzzylite splits it at these characters."""
    name = re.sub(r"""['"‘’:,=%#\[\]]|//""", "_", printable(name))
    return f"{name}_" if name.strip() in FUZZYLITE_WORDS else name


def _unspaced(name: str) -> str:
    """Octave splits a line at spaces too."""
    return re.sub(r"\s", "_", _spell(name))


_SHAPES = FIS_SHAPES.keys() - {m.Rectangle, m.Ramp, m.Concave, m.Cosine, m.Spike, m.Points}
_IN_OCTAVE = FIS_NAMES.keys() - {Norm.NILPOTENT_MIN, Norm.NILPOTENT_MAX, *TSUKAMOTO}
_IN_MATLAB = _IN_OCTAVE & {Norm.MIN, Norm.PRODUCT, Norm.MAX, Norm.PROBOR, Norm.SUM, *Defuzzifier}
_MATLAB_NAMES = {key: FIS_NAMES[key] for key in _IN_MATLAB}
_OCTAVE_NAMES = {key: FIS_NAMES[key] for key in _IN_OCTAVE} | {Norm.PROBOR: ("algebraic_sum",)}
_MORE = "FLL can express more"
_OTHERS = f"{_MORE}, and so can FIS with `--dialect fuzzylite` or `octave`"
TARGETS = (
    Target(Format.FIS, Dialect.MATLAB, _SHAPES, _MATLAB_NAMES, _spell, _OTHERS),
    Target(Format.FIS, Dialect.OCTAVE, _SHAPES, _OCTAVE_NAMES, _unspaced, _MORE),
    Target(Format.FIS, Dialect.FUZZYLITE, FIS_SHAPES, FIS_NAMES, _spell, "write .fll"),
)


def lines(system: System, export: Export) -> Iterator[str]:
    if not system.inputs:
        raise export.cannot("a system without inputs", system.span)
    chosen = {}
    for setting in METHODS.values():
        if len(values := shared(system, setting)) > 1:
            what = f"outputs that differ in their {setting}: `{values[0]}` and `{values[1]}`"
            raise export.cannot(what, system.outputs[-1].span, "write .fll, or a file for each")
        if values:
            chosen[setting] = values[0]
    method = chosen.get("defuzzifier")
    kind = "sugeno" if method in WEIGHTED else "tsukamoto" if method in TSUKAMOTO else "mamdani"
    usual = _SUGENO if kind == "sugeno" else Inference()

    if export.target.dialect is Dialect.OCTAVE:
        yield f"% {DIALECT_MARKS[Dialect.OCTAVE]}"
    yield from comment_lines([*system.comments, *system.settings.comments], "%")
    yield "[System]"
    yield f"Name='{export.target.spell(system.name or 'system')}'"
    yield f"Type='{kind}'"
    yield f"Version={_VERSIONS[export.target.dialect]}"
    yield f"NumInputs={len(system.inputs)}"
    yield f"NumOutputs={len(system.outputs)}"
    yield f"NumRules={len(system.rules)}"
    for key, setting in METHODS.items():
        operator = chosen.get(setting, getattr(usual, setting))
        yield f"{key}='{export.target.name_of(operator)}'"
    for variables in (system.inputs, system.outputs):
        for number, variable in enumerate(variables, 1):
            yield from ("", *comment_lines(variable.comments, "%"))
            yield f"[{variable.role.title()}{number}]"
            yield from _variable(variable, system.inputs, export)
    yield from ("", "[Rules]")
    for rule in system.rules:
        yield from comment_lines(named_comments(rule), "%")
        yield _row(rule, system, export)


def _variable(variable: Variable, inputs: Sequence[m.Input], export: Export) -> Iterator[str]:
    yield f"Name='{variable.name}'"
    yield f"Range={_list(variable.bounds)}"
    yield f"NumMFs={len(variable.terms)}"
    formulas = (t.definition for t in variable.terms if isinstance(t.definition, m.Expression))
    # MATLAB wants the terms of an output all constant or all linear.
    linear = any(len(coefficients(formula, inputs) or ()) > 1 for formula in formulas)
    for index, term in enumerate(variable.terms, 1):
        yield from comment_lines(term.comments, "%")
        if isinstance(term.definition, m.Expression):
            values = coefficients(term.definition, inputs) or []
            zeros = [0.0] * (len(inputs) + 1 - len(values))
            kind, values = ("linear", [*zeros, *values]) if linear else ("constant", values)
        else:
            spelling = FIS_SHAPES[type(term.shape)]
            kind, values = spelling.name, spelling.parameters(term.shape)
        yield f"MF{index}='{term.name}':'{kind}',{_list(values)}"
    if not isinstance(variable, Output):
        return
    # Octave stops at a line that it does not know.
    if variable.default is not None and export.target.dialect is not Dialect.OCTAVE:
        yield f"Default={show(float(variable.default))}"
    if variable.settings.overshoot:
        yield "LockRange=1"


def _list(values: Sequence[float]) -> str:
    return f"[{' '.join(map(show, values))}]"


def _row(rule: Rule, system: System, export: Export) -> str:
    def code(naming: m.Naming, modifiers: Sequence[m.Modifier], span: m.Span | None) -> str:
        negated = m.NOT in modifiers[:1]
        hundredths = _fraction(modifiers[1:] if negated else modifiers, export.target.dialect)
        if hundredths is None:
            raise export.cannot(f"`{' '.join(map(str, modifiers))}` on a term", span or rule.span)
        index = system.variables[naming.variable].term_index[naming.term] + 1
        whole = str(-index if negated else index)
        return f"{whole}.{hundredths:02}" if hundredths else whole

    condition = rule.antecedent
    codes = {
        c.variable: code(c, [m.NOT, *c.hedges] if c.negated else c.hedges, c.span)
        for c in rule.conclusions
    }
    for part in condition.operands if isinstance(condition, m.Group) else filter(None, [condition]):
        modifiers, proposition = part.split_modifiers(cancel=True)[1], next(part.propositions())
        codes[proposition.variable] = code(proposition, modifiers, part.span)
    given = " ".join(codes.get(variable.name, "0") for variable in system.inputs)
    concluded = " ".join(codes.get(variable.name, "0") for variable in system.outputs)
    return f"{given}, {concluded} ({show(rule.cf)}) : {2 if isinstance(condition, m.Or) else 1}"


def _fraction(hedges: Sequence[m.Modifier], dialect: Dialect) -> int | None:
    """The hundredths that stand for these hedges after a term's number, if any do."""
    if dialect is not Dialect.OCTAVE or not hedges:
        return _FRACTIONS.get(tuple(map(str, hedges)))
    tenths = 10 * exponent(hedges)
    whole = round(tenths)
    return whole if 1 <= whole < 100 and math.isclose(tenths, whole) else None
