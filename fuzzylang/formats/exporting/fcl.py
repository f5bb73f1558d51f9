"""Writing FCL. fuzzylite and jFuzzyLogic cannot read each other's, and both add to the standard."""

import re
from collections.abc import Iterable, Iterator, Mapping

from fuzzylang import model as m
from fuzzylang.base import Namer, show
from fuzzylang.formats import dialects
from fuzzylang.formats.dialects import JFUZZYLOGIC_NAMES, STANDARD_NAMES, Dialect, Format
from fuzzylang.formats.exporting.layout import blocks, comment_lines, named_comments, write_rule
from fuzzylang.formats.exporting.target import FUZZYLITE_WORDS, Export, Target, identifier
from fuzzylang.formats.formulas import JFUZZYLOGIC, write_formula
from fuzzylang.formats.importing.draft import BLOCK_NAME
from fuzzylang.formats.importing.fcl import KEYS
from fuzzylang.formats.scanning import DIALECT_MARKS
from fuzzylang.formats.shapes import FLL_SHAPES, JFUZZYLOGIC_SHAPES, fuzzylite_definition

_BLOCKS = "FUNCTION_BLOCK", "FUZZIFY", "DEFUZZIFY", "RULEBLOCK"
_ENDS = [f"END_{block}" for block in (*_BLOCKS, "VAR")]
_STRUCTURE = *_BLOCKS, *_ENDS, "VAR_INPUT", "VAR_OUTPUT", "RULE", "RANGE"
_OF_JFUZZYLOGIC = (
    "ACCU ACT AND OR NOT IF IS THEN WITH TERM METHOD DEFAULT NC REAL NSUM FUNCTION SINGLETONS"
    " VERY SOMEWHAT EXTREMELY SELDOM ENABLED"
)
_JFUZZYLOGIC_WORDS = {
    *_STRUCTURE,
    *_OF_JFUZZYLOGIC.split(),
    *(name for names in JFUZZYLOGIC_NAMES.values() for name in names),
    *(spelling.name for spelling in JFUZZYLOGIC_SHAPES.values()),
    *map(str.upper, JFUZZYLOGIC.functions),
}
_STANDARD_WORDS = _JFUZZYLOGIC_WORDS | {"VAR", "OPTION", "OPTIONS", "END_OPTION", "END_OPTIONS"}


def _for_standard(name: str) -> str:
    """In the standard an underscore stands only between two letters or digits."""
    name = re.sub("_+", "_", identifier(name, lambda _: False)).rstrip("_")
    return f"{name}_1" if name.upper() in _STANDARD_WORDS else name


def _for_jfuzzylogic(name: str) -> str:
    return identifier(name, lambda word: word.upper() in _JFUZZYLOGIC_WORDS)


def _for_fuzzylite(name: str) -> str:
    return identifier(name, lambda word: word in FUZZYLITE_WORDS or word.upper() in _STRUCTURE)


_SHAPES = JFUZZYLOGIC_SHAPES.keys() | {m.Points}
_MORE = "FLL and fuzzylite's FCL can express more"
_OTHERS = "FCL with `--dialect jfuzzylogic` or `fuzzylite` can express more"
TARGETS = (
    Target(Format.FCL, Dialect.FUZZYLITE, FLL_SHAPES, dialects.FUZZYLITE_FCL_NAMES, _for_fuzzylite),
    Target(Format.FCL, Dialect.JFUZZYLOGIC, _SHAPES, JFUZZYLOGIC_NAMES, _for_jfuzzylogic, _MORE),
    Target(Format.FCL, Dialect.IEC, {m.Points}, STANDARD_NAMES, _for_standard, _OTHERS, str.lower),
)


def lines(system: m.System, export: Export) -> Iterator[str]:
    return _FclWriter(system, export).lines()


class _FclWriter:
    """For the standard it writes only what the production rules allow, in their order."""

    def __init__(self, system: m.System, export: Export) -> None:
        self.system, self.export, self.target = system, export, export.target
        self.standard = self.target.dialect is Dialect.IEC
        self.fuzzylite = self.target.dialect is Dialect.FUZZYLITE

    def lines(self) -> Iterator[str]:
        system = self.system
        if self.standard:
            yield f"(* {DIALECT_MARKS[Dialect.IEC]} *)"
        yield from self._comments([*system.comments, *system.settings.comments])
        yield f"FUNCTION_BLOCK {self.target.spell(system.name or 'system')}"
        for keyword, variables in (("VAR_INPUT", system.inputs), ("VAR_OUTPUT", system.outputs)):
            # This is the one place where jFuzzyLogic accepts the range of an input.
            ranged = keyword == "VAR_INPUT" and self.target.dialect is Dialect.JFUZZYLOGIC
            yield from ("", keyword)
            for each in variables:
                extent = f" {self._range(each)}" if ranged else ""
                yield f"    {each.name} : REAL;{extent}"
            yield "END_VAR"
        for variable in system.variables.values():
            keyword = "DEFUZZIFY" if isinstance(variable, m.Output) else "FUZZIFY"
            yield from ("", *self._comments(variable.comments), f"{keyword} {variable.name}")
            yield from (f"    {line}" for line in self._variable(variable))
            yield f"END_{keyword}"
        titles = Namer(fold=self.target.fold)
        keys = [key for word, key in KEYS.items() if not (self.fuzzylite and word == "ACCU")]
        for name, needed, rules in blocks(system, keys, self.export):
            # fuzzylite takes any text for a name, and the same name twice.
            if not (self.fuzzylite and name):
                name = titles.unique(self.target.spell(name or BLOCK_NAME))
            yield from ("", f"RULEBLOCK {name}")
            yield from (f"    {line}" for line in (*self._operators(needed), *self._rules(rules)))
            yield "END_RULEBLOCK"
        yield from ("", "END_FUNCTION_BLOCK")

    def _comments(self, texts: Iterable[str]) -> Iterator[str]:
        if not self.standard:
            return comment_lines(texts, "//")
        inert = (text.replace("(*", "( *").replace("*)", "* )") for text in texts)
        return (f"{line} *)" for line in comment_lines(inert, "(*"))

    def _number(self, value: float) -> str:
        """In the standard an exponent may follow only a decimal point."""
        text = show(value)
        return re.sub(r"^(-?[0-9]+)e", r"\1.0e", text).upper() if self.standard else text

    def _range(self, variable: m.Variable) -> str:
        return f"RANGE := ({' .. '.join(map(self._number, variable.bounds))});"

    def _variable(self, variable: m.Variable) -> Iterator[str]:
        if self.fuzzylite or (isinstance(variable, m.Output) and not self.standard):
            yield self._range(variable)
        for term in variable.terms:
            yield from self._comments(term.comments)
            yield f"TERM {term.name} := {self._definition(term)};"
        if not isinstance(variable, m.Output):
            return
        name_of, settings = self.target.name_of, variable.settings
        computed = any(t.crisp and not isinstance(t.definition, m.Number) for t in variable.terms)
        has_formulas = computed and self.target.dialect is Dialect.JFUZZYLOGIC
        yield f"METHOD : {'COGF' if has_formulas else name_of(settings.defuzzifier)};"
        passing = self.export.options[variable.name].aggregation
        if self.fuzzylite and settings.implication:  # which it has only if integrated
            yield f"ACCU : {name_of(settings.aggregation)};"
        elif passing is not m.Norm.SUM:
            yield f"ACCU : {name_of(passing)};"
        if variable.default is not None:
            yield f"DEFAULT := {self._number(float(variable.default))};"
        elif self.fuzzylite or self.standard:
            yield f"DEFAULT := {'NC' if self.standard else 'nan'};"
        if settings.overshoot:
            yield "LOCK : RANGE;"
        if self.standard:
            yield self._range(variable)

    def _definition(self, term: m.Term) -> str:
        if self.fuzzylite:
            return fuzzylite_definition(term, self.system.inputs)
        match term.definition:
            case m.Number(value):
                return self._number(value)
            case m.Reference(variable) if self.standard:
                return variable
            case m.Expression() as formula:
                return f"FUNCTION {write_formula(formula, JFUZZYLOGIC)}"
            case m.Points(points):
                return " ".join(f"({self._number(x)}, {self._number(y)})" for x, y in points)
            case m.Cosine(centre, width):
                return f"COSINE {show(width / 2)} {show(centre)}"
        spelling = JFUZZYLOGIC_SHAPES[type(term.shape)]
        return " ".join([spelling.name, *map(show, spelling.parameters(term.shape))])

    def _operators(self, needed: Mapping[str, dialects.Operator]) -> Iterator[str]:
        chosen = {word: needed.get(key, getattr(m.Inference(), key)) for word, key in KEYS.items()}
        if self.fuzzylite:
            del chosen["ACCU"]
        else:
            chosen["AND"], chosen["OR"] = self._pair(needed)
        if self.standard:
            del chosen["OR"]  # stating AND sets it
        for word, operator in chosen.items():
            probor = word == "ACCU" and operator is m.Norm.PROBOR  # as a disjunction it is ASUM
            yield f"{word} : {'PROBOR' if probor else self.target.name_of(operator)};"

    def _pair(self, needed: Mapping[str, dialects.Operator]) -> tuple[m.Norm, m.Norm]:
        """An AND and an OR that belong together."""
        conjunction, disjunction = needed.get("conjunction"), needed.get("disjunction")
        for first, second in dialects.JFUZZYLOGIC_PAIRS.items():
            if conjunction in (first, None) and disjunction in (second, None):
                return first, second
        what = f"`and` as `{conjunction}` together with `or` as `{disjunction}`"
        raise self.export.cannot(what, None)

    def _rules(self, rules: Iterable[m.Rule]) -> Iterator[str]:
        for number, rule in enumerate(rules, 1):
            yield from self._comments(named_comments(rule) if self.standard else rule.comments)
            label = self.target.spell(rule.name) if rule.name and not self.standard else number
            text = write_rule(rule, self.system, self.target.dialect, self._number(rule.cf))
            yield f"RULE {label} : {text}{'' if self.fuzzylite else ';'}"
