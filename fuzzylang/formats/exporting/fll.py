"""Writing FLL, for fuzzylite 6 and later and for pyfuzzylite."""

from collections.abc import Iterator

from fuzzylang.base import show
from fuzzylang.formats.dialects import FLL_NAMES, Dialect, Format
from fuzzylang.formats.exporting.layout import blocks, comment_lines, named_comments, write_rule
from fuzzylang.formats.exporting.target import Export, Target, identifier
from fuzzylang.formats.shapes import FLL_SHAPES, fuzzylite_definition
from fuzzylang.model import Inference, Norm, Output, System, Variable
from fuzzylang.semantics import TSUKAMOTO, WEIGHTED

_BLOCK_KEYS = "conjunction", "disjunction", "implication"
TARGETS = [Target(Format.FLL, Dialect.FUZZYLITE, FLL_SHAPES, FLL_NAMES, identifier)]


def lines(system: System, export: Export) -> Iterator[str]:
    name_of = export.target.name_of
    yield from comment_lines([*system.comments, *system.settings.comments], "#")
    yield f"Engine: {identifier(system.name) if system.name else ''}".rstrip()
    for variable in system.variables.values():
        yield from _variable(variable, system, export)
    for name, operators, rules in blocks(system, _BLOCK_KEYS, export):
        yield from (f"RuleBlock: {name}".rstrip(), "  enabled: true")
        for key in _BLOCK_KEYS:
            yield f"  {key}: {name_of(operators.get(key, getattr(Inference(), key)))}"
        yield "  activation: General"
        for rule in rules:
            yield from comment_lines(named_comments(rule), "  #")
            yield f"  rule: {write_rule(rule, system, Dialect.FUZZYLITE, show(rule.cf))}"


def _variable(variable: Variable, system: System, export: Export) -> Iterator[str]:
    settings, name_of = variable.settings, export.target.name_of
    yield from comment_lines(variable.comments, "#")
    yield f"{variable.role.title()}Variable: {variable.name}"
    yield "  enabled: true"
    yield f"  range: {' '.join(map(show, variable.bounds))}"
    yield f"  lock-range: {'true' if settings.outside or settings.overshoot else 'false'}"
    if isinstance(variable, Output):
        method, options = settings.defuzzifier, export.options[variable.name]
        weighs = method in (*WEIGHTED, *TSUKAMOTO)
        aggregation = options.aggregation if weighs else settings.aggregation
        unstated = weighs and aggregation is Norm.SUM
        detail = "Tsukamoto" if method in TSUKAMOTO else "TakagiSugeno" if weighs else options.steps
        yield f"  aggregation: {'none' if unstated else name_of(aggregation)}"
        yield f"  defuzzifier: {name_of(method)} {detail or ''}".rstrip()
        yield f"  default: {'nan' if variable.default is None else show(float(variable.default))}"
        yield "  lock-previous: false"
    for term in variable.terms:
        yield from comment_lines(term.comments, "  #")
        yield f"  term: {term.name} {fuzzylite_definition(term, system.inputs)}"
