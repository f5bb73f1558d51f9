"""Reading FIS: sections of `Key=value` lines, and rules as rows of term numbers.

A row has a number for each input, a comma, one for each output, and `(weight) : connective`.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from fuzzylang import model as m
from fuzzylang.base import Namer, distinct, placed_in, show, suggest
from fuzzylang.base.limits import MAX_RULES, MAX_TERMS, MAX_VARIABLES
from fuzzylang.formats import dialects, shapes
from fuzzylang.formats.dialects import LEFT_OUT, Dialect
from fuzzylang.formats.formulas import FUZZYLITE, FormulaParser
from fuzzylang.formats.importing.draft import Choice, Draft, RuleBlock, VariableDraft
from fuzzylang.formats.importing.rules import WrittenConclusion, rules_of
from fuzzylang.formats.polylines import beside
from fuzzylang.formats.rules import Antecedent, grouped, with_modifiers
from fuzzylang.formats.scanning import NUMBER, Cursor, Page, Word, undefined
from fuzzylang.model import FuzzyError, Span, Term
from fuzzylang.model.terms import Hedges
from fuzzylang.semantics import WEIGHTED

METHODS = {
    "AndMethod": "conjunction",
    "OrMethod": "disjunction",
    "ImpMethod": "implication",
    "AggMethod": "aggregation",
    "DefuzzMethod": "defuzzifier",
}

_COMMENT = re.compile(r"'[^'\r\n]*+'|(?:[%#]++|//)([^\r\n]*)")
_HEADING = re.compile(r"\[\s*+(system|input|output|rules)\s*+([0-9]{0,9})\s*+\]", re.IGNORECASE)
_MF_KEY = re.compile(r"mf[0-9]*")
_HEDGED_ROW = re.compile(r"[^(]*?\.0*+[1-9]")
_OPERATORS = dialects.by_name(dialects.FIS_NAMES)
_COUNTS = "NumInputs", "NumOutputs", "NumRules"
_INPUT_KEYS = "Name", "Range", "NumMFs", "Enabled"
_KEYS = {
    "system": ("Name", "Type", "Version", *_COUNTS, *METHODS, "DisableStructuralChecks", "mfType"),
    "input": _INPUT_KEYS,
    "output": (*_INPUT_KEYS, "Default", "LockPrevious", "LockValid", "LockRange"),
}
_TYPE_2 = "type-2 fuzzy sets cannot be imported"

_QUOTED = re.compile(r"""'([^\r\n]*?)'(?=\s*+(?:[:,;]|$))|["“]([^"”]*+)["”]""")
_NO_SHAPE = re.compile(r"[:;\s]*+(?:''|$)")
_EXAMPLE = "MF1='low':'trimf',[0 1 2]"
_ELEMENT = re.compile(r"[^\s,;\]]+")
_DECIMAL_COMMA = re.compile(r"[0-9],[0-9]")
_SPACED = re.compile(r"[0-9]\s++[-+.0-9]")
_AS_IN_FLL = "constant", "linear", "discretemf", "binarymf"

HEDGE_FRACTIONS = {
    0: (),
    1: ("seldom",),
    5: ("somewhat",),
    20: ("very",),
    30: ("extremely",),
    40: ("very", "very"),
}
"""What the hundredths of a term's number stand for in fuzzylite."""
_ANY = 0.99
# To Octave the hundredths are ten times a power of the membership.
_NAMED_POWERS = {0: (), 5: ("somewhat",), 10: (), 20: ("very",), 40: ("very", "very")}
_SETTLE = "pass `--dialect fuzzylite` if the file was written for fuzzylite"


def _shoulder(key: str, a: float, b: float) -> m.Shape:
    if a > b:
        raise FuzzyError.of(f"`{key}` takes the lower of its two numbers first")
    if key == "linsmf":
        return m.Ramp(a, b) if a < b else shapes.step(a, rising=True)
    return m.Ramp(b, a if a < b else beside(a, -1))


_SHOULDERS = {key: shapes.NamedShape(key, partial(_shoulder, key)) for key in ("linsmf", "linzmf")}
_SPELLINGS = shapes.by_name(*shapes.FIS_SHAPES.values(), *_SHOULDERS.values())


class _Section(NamedTuple):
    """`entries` holds each line's key, empty for a rule, a cursor at its value, and its span."""

    kind: str
    span: Span
    entries: list[tuple[str, Cursor, Span]]

    def text(self, key: str) -> Word | None:
        for name, value, _ in reversed(self.entries):
            if name == key.lower():
                return _read_text(Cursor(value.page, value.position, value.end))
        return None


class _TermCode(NamedTuple):
    """A term's number in a rule."""

    value: float
    span: Span


def read(source: m.Source, dialect: Dialect | None) -> Draft:
    page = Page(source, _COMMENT)
    page.limit(r"\)\s*+:\s*+[0-9]", MAX_RULES, "rules")
    page.limit(r"\S[^\r\n]*", MAX_RULES + 2 * MAX_TERMS, "lines")
    page.limit(r"\[\s*+(?:in|out)put", MAX_VARIABLES, "variables")
    page.limit(r"\bmf[0-9]*+\s*+=", MAX_TERMS, "terms in one variable", per=r"\[\s*+(?:in|out)put")
    system, *others = sections = _sections(page)
    rows = [row for section in others if section.kind == "rules" for _, row, _ in section.entries]
    dialect = dialect or (Dialect.OCTAVE if Dialect.OCTAVE in page.marks else None)
    draft = Draft(page, dialect or _evident_dialect(page, sections, rows), span=system.span)
    draft.dialect_stated = dialect is not None
    operators = _system(draft, system)
    of_outputs = {k: operators.pop(k) for k in [*operators] if k in ("aggregation", "defuzzifier")}
    draft.blocks = [RuleBlock("", system.span, operators=operators)]

    declared = [section for section in others if section.kind != "rules"]
    words = [section.text("Name") or Word("", section.span) for section in declared]
    names = distinct(word.text or each.kind for word, each in zip(words, declared, strict=True))
    inputs = [name for name, each in zip(names, declared, strict=True) if each.kind == "input"]
    for section, word, name in zip(declared, words, names, strict=True):
        if name != word.text:
            message = f"this variable has no name of its own, so it is called `{name}`"
            draft.notice(f"variable {name}", message, word.span)
        variable = VariableDraft(name, word.span, operators=of_outputs)
        (draft.inputs if section.kind == "input" else draft.outputs).append(variable)
        _fill(draft, variable, section, inputs)
    zeros: dict[str, str] = {}
    for row in rows:
        draft.blocks[0].rules += _read_rule(row, draft, zeros)
    for output in (output for output in draft.outputs if output.name in zeros):
        output.add(Term(zeros[output.name], m.Number(0), span=output.span))
    stated = system.text("NumRules")
    if stated and stated.text != str(len(rows)):
        message = f"`NumRules` is {stated.text}, but the file has {len(rows):,}; all were read"
        draft.notice("count", message, stated.span, "check that the file is complete")
    draft.comments.extend(page.comments())
    return draft


def _evident_dialect(page: Page, sections: Sequence[_Section], rows: Sequence[Cursor]) -> Dialect:
    # From version 6 on fuzzylite writes a banner and that version; before, `Enabled` in variables.
    version = sections[0].text("Version")
    recent = Dialect.FUZZYLITE in page.marks or (version and version.text[:2] in ("6.", "7."))
    if recent or any(section.text("Enabled") for section in sections):
        return Dialect.FUZZYLITE
    # MATLAB has no hedges, and Octave reads no file without a version.
    hedged = any(row.peek(_HEDGED_ROW) for row in rows)
    return Dialect.OCTAVE if hedged and version else Dialect.MATLAB


def _sections(page: Page) -> list[_Section]:
    sections: list[_Section] = []
    last_numbers: dict[str, int] = {}
    for line, span in page.lines():
        heading = line.take(_HEADING)
        kind = heading[1].lower() if heading else None
        misplaced = kind == "system" if sections else kind != "system"
        if misplaced:
            problem = "a second `[System]`" if sections else "expected `[System]` first"
            raise FuzzyError.of(problem, span, "a FIS file holds one system, and starts with it")
        if heading and kind:
            line.finish()
            number = int(heading[2] or 0)
            if number < last_numbers.get(kind, 0):
                hint = "engines differ on whether the number or the place counts; reorder them"
                message = f"the {kind}s are not in the order of their numbers"
                raise FuzzyError.of(message, span, hint)
            last_numbers[kind] = number
            sections.append(_Section(kind, span, []))
        else:
            key = "" if sections[-1].kind == "rules" else _key(line, sections[-1].kind)
            sections[-1].entries.append((key, line, span))
    if not sections:
        raise FuzzyError.of("this file is empty", hint="a FIS file starts with `[System]`")
    return sections


def _key(line: Cursor, kind: str) -> str:
    """Reads `Key=`, and gives the key in lower case."""
    key = line.word("a key or a section such as `[Input1]`")
    name = key.text.lower()
    if name.startswith("typered") or re.fullmatch(r"mf[0-9]+[ul]", name):
        raise FuzzyError.of(_TYPE_2, key.span)
    is_term = kind != "system" and _MF_KEY.fullmatch(name)
    if not is_term and name not in map(str.lower, _KEYS[kind]):
        hint = suggest(key.text, _KEYS[kind])
        raise FuzzyError.of(f"`{key.text}` is no key of this section", key.span, hint)
    line.expect("=")
    return name


def _system(draft: Draft, section: _Section) -> dict[str, Choice]:
    """Fill in the system's name and comments; the result is its operators."""
    name = section.text("Name")
    draft.name = name.text if name else ""
    draft.comments.extend(draft.page.comments(section.span))
    for _, _, span in section.entries:
        draft.settings_comments.extend(draft.page.comments(span))
    for kind in (section.text("Type"), section.text("mfType")):
        if kind and "2" in kind.text:
            raise FuzzyError.of(_TYPE_2, kind.span)
    words = {setting: section.text(key) for key, setting in METHODS.items()}
    return {key: Choice.of(word, _OPERATORS) for key, word in words.items() if word and word.text}


def _fill(draft: Draft, variable: VariableDraft, section: _Section, inputs: Sequence[str]) -> None:
    page = draft.page
    variable.comments.extend(page.comments(section.span))
    for key, value, span in section.entries:
        with placed_in(span=span):
            if _MF_KEY.fullmatch(key):
                term = _read_term(value, draft, inputs, f"mf{len(variable.terms) + 1}")
                variable.add(replace(term, span=span, comments=page.comments(span)))
                continue
            variable.comments.extend(page.comments(span))
            if key == "range":
                ends = _read_numbers(value)
                if len(ends) != 2:
                    raise FuzzyError.of("a range is two numbers, as in `[0 10]`")
                variable.range, variable.range_span = (ends[0], ends[1]), span
            elif key not in ("name", "nummfs"):
                number = value.number()
                value.finish()
                if key == "default":
                    variable.default = number
                else:
                    variable.switch(key, number == 1, span)
    # Rules name terms by number, so nothing stops two terms from sharing a name.
    names = distinct(term.name for term in variable.terms)
    for index, (term, name) in enumerate(zip(variable.terms, names, strict=True)):
        if name != term.name:
            message = f"`{variable.name}` has another `{term.name}`, so this one is called `{name}`"
            draft.notice("repeated term", message, term.span)
            variable.terms[index] = replace(term, name=name)


def _read_text(value: Cursor) -> Word:
    """A whole value as text, with or without its quotes."""
    if not value.peek(_QUOTED):
        word = value.rest()
        if word.text[:1] in tuple("'\"“"):
            raise FuzzyError.of("this quote is never closed", word.span)
        return Word(word.text.removesuffix(";").strip(), word.span)
    word = _quoted(value, "text in quotes")
    value.accept(";")
    value.finish()
    return word


def _read_numbers(value: Cursor) -> list[float]:
    """A list in brackets that ends the line. As in MATLAB, `-pi/4` is a number."""
    start, bracketed = value.position, value.accept("[")
    values = value.limited(_elements(value))
    if bracketed:
        value.expect("]")
    text = value.page.text[start : value.position]
    if _DECIMAL_COMMA.search(text) and _SPACED.search(text):
        hint = "write decimal points, and put spaces between the numbers"
        raise FuzzyError.of("these commas may be decimal commas", value.since(start), hint)
    if value.at(",") or value.at("["):
        raise FuzzyError.of(f"{_TYPE_2}: this term has a second set of numbers", value.rest().span)
    value.accept(";")
    value.finish()
    return values


def _read_term(value: Cursor, draft: Draft, inputs: Sequence[str], unnamed: str) -> Term:
    """`'name':'kind',[parameters]`"""
    if value.done:
        raise undefined(Word(unnamed, value.since(value.position)), _EXAMPLE)
    word = _quoted(value, "the term's name in quotes")
    if value.peek(_NO_SHAPE):
        raise undefined(word, _EXAMPLE)
    value.expect(":")
    kind = _quoted(value, "a shape in quotes")
    value.expect(",")
    name, key = word.text or unnamed, kind.text.strip().lower()
    if key == "function":
        value.expect("[")
        term = shapes.fuzzylite_function(name, value, inputs)
        value.expect("]")
        value.finish()
        return term
    values = _read_numbers(value)
    if key in _AS_IN_FLL:
        # Engines differ on which of too many numbers is the constant, unless zeros pad the list.
        needed = {"constant": 1, "linear": len(inputs) + 1}.get(key, len(values))
        if not any(values[needed:]):
            del values[needed:]
        return shapes.fuzzylite_term(name, Word(key.removesuffix("mf"), kind.span), values, inputs)
    if key not in _SPELLINGS:
        if "type2" in key or key.startswith("it2"):
            raise FuzzyError.of(f"{_TYPE_2}: `{kind.text}` is one", kind.span)
        hint = suggest(kind.text, [*_SPELLINGS, *_AS_IN_FLL])
        raise FuzzyError.of(f"the shape `{kind.text}` cannot be imported", kind.span, hint)
    corners = values[: len(_SPELLINGS[key].order)]
    if key in ("trimf", "trapmf") and corners != sorted(corners):
        message = f"the corners of `{name}` are out of order, so it is cut off"
        hint = "fuzzylite reads it so; if it is a slip, put the numbers in rising order"
        draft.notice("corners", message, kind.span, hint)
    dialect = Dialect.MATLAB if key in _SHOULDERS else draft.dialect  # no other engine has them
    return _SPELLINGS[key].read(name, kind, values, dialect)


def _quoted(value: Cursor, what: str) -> Word:
    if not (match := value.take(_QUOTED)):
        raise value.expected(what)
    start, end = match.span(match.lastindex or 0)
    text = value.page.source.text[start:end].replace("''", "'")
    return Word(text, value.page.span(*match.span()))


def _elements(value: Cursor) -> Iterator[float]:
    while match := value.take(_ELEMENT):
        if NUMBER.fullmatch(match[0]):
            yield float(match[0])
        else:
            element = Cursor(value.page, *match.span())
            formula = FormulaParser(element, FUZZYLITE).read()
            if not element.done or any(formula.references()):
                element.move(match.start())
                raise element.expected("a number")
            yield float(formula.evaluate({}))
        value.accept(",")


def _read_rule(row: Cursor, draft: Draft, zeros: dict[str, str]) -> list[m.Rule]:
    """`zeros` gets the name of each new term that stands for an output that is left out."""
    span = draft.page.span(row.position, row.end)
    codes = _codes(row)
    given = len(codes) if row.at(",") else len(draft.inputs)
    codes += _codes(row) if row.accept(",") else []
    row.expect("(")
    weight = row.number()
    row.expect(")")
    row.expect(":")
    connective = row.number()
    row.accept(";")
    row.finish()
    if (given, len(codes) - given) != (len(draft.inputs), len(draft.outputs)):
        hint = (
            f"it needs {len(draft.inputs)} before the comma and {len(draft.outputs)} after it;"
            " 0 leaves a variable out"
        )
        raise FuzzyError.of("this rule does not have one number for each variable", span, hint)

    pairs = zip(codes[:given], draft.inputs, strict=True)
    truths = [_truth(code, variable, draft) for code, variable in pairs if code.value]
    outcomes = []
    for code, output in zip(codes[given:], draft.outputs, strict=True):
        if code.value:
            outcomes.append(_outcome(code, output, weight, draft))
        elif output.name in zeros or _counts_as_zero(output, draft):
            if output.name not in zeros:
                zeros[output.name] = Namer(term.name for term in output.terms).unique(LEFT_OUT)
            zero = m.Conclusion(output.name, zeros[output.name], span=code.span)
            outcomes.append(WrittenConclusion(zero, (), weight))
            message = (
                f"as in MATLAB, a Sugeno rule that leaves `{output.name}` out counts as giving 0,"
                f" so it concludes the new term `{zero.term}`; Octave and fuzzylite skip the rule"
            )
            hint = "pass `--dialect octave` or `--dialect fuzzylite` for those engines"
            draft.notice("left out", message, code.span, hint)
    if not outcomes:
        draft.notice("no conclusion", "this rule sets no output, so it is left out", span)
        return []
    if connective not in (1, 2) and len(truths) != 1:
        raise FuzzyError.of("a rule ends in `: 1` for AND or `: 2` for OR", span)
    if not truths and draft.dialect is Dialect.FUZZYLITE:
        message = "this rule has no condition, which is how fuzzylite writes chained outputs to FIS"
        raise FuzzyError.of(message, span, "delete it, or write `0.99` if it should always fire")
    if not truths and connective == 2:
        draft.notice("never", "an OR of no conditions never fires, so this rule is left out", span)
        return []
    if not truths:
        hint = "engines differ on whether it always fires or never; name a term, or delete it"
        raise FuzzyError.of("this rule has no condition", span, hint)
    antecedent = grouped(m.Or if connective == 2 else m.And, truths, span)
    return rules_of(antecedent, outcomes, span, draft.page)


def _codes(row: Cursor) -> list[_TermCode]:
    codes: list[_TermCode] = []
    while row.at_number and len(codes) <= MAX_VARIABLES:
        start = row.position
        codes.append(_TermCode(row.number(), row.since(start)))
    return codes


def _counts_as_zero(output: VariableDraft, draft: Draft) -> bool:
    """Whether it is a Sugeno output of MATLAB, to which a rule that leaves it out gives 0."""
    method = output.operators.get("defuzzifier")
    weighted = method.value in WEIGHTED if method else bool(output.terms)
    return draft.dialect is Dialect.MATLAB and weighted and all(t.crisp for t in output.terms)


def _truth(code: _TermCode, variable: VariableDraft, draft: Draft) -> Antecedent:
    negation = (m.NOT,) if code.value < 0 else ()
    if draft.dialect is Dialect.FUZZYLITE and math.isclose(abs(code.value), _ANY):
        return with_modifiers(None, negation, code.span)
    term, hedges = _hedged_term(code, variable, draft)
    return m.Is(variable.name, term, span=code.span).modified((*negation, *hedges), code.span)


def _outcome(
    code: _TermCode, output: VariableDraft, weight: float, draft: Draft
) -> WrittenConclusion:
    """MATLAB negates the term and Octave hedges it too; fuzzylite does both to the strength."""
    term, hedges = _hedged_term(code, output, draft)
    negated, span = code.value < 0, code.span
    if draft.dialect is Dialect.FUZZYLITE:
        modifiers = (m.NOT, *map(str, hedges)) if negated else tuple(map(str, hedges))
        return WrittenConclusion(m.Conclusion(output.name, term, span=span), modifiers, weight)
    method = output.operators.get("defuzzifier")
    shaped = not (output.terms[0].crisp or (method and method.value in WEIGHTED))
    # The engines are too far apart here to go by a dialect that was only inferred.
    takes_hedges = shaped and draft.dialect is Dialect.OCTAVE and draft.dialect_stated
    if round(code.value % 1, 2) and not takes_hedges:
        hint = f"{_SETTLE}, or `--dialect octave` for Octave" if shaped else _SETTLE
        raise FuzzyError.of("engines differ on a hedge in a conclusion", span, hint)
    conclusion = m.Conclusion(output.name, term, negated, hedges, span=span)
    return WrittenConclusion(conclusion, (), weight)


def _hedged_term(code: _TermCode, variable: VariableDraft, draft: Draft) -> tuple[str, Hedges]:
    """The term that the whole part of the code stands for, and the hedges of its hundredths."""
    size, fuzzylite = abs(code.value), draft.dialect is Dialect.FUZZYLITE
    if not size < len(variable.terms) + 1 or not math.isclose(size, round(size, 2)):
        message = f"`{variable.name}` has no term number {show(size)}"
        raise FuzzyError.of(message, code.span, f"it has {len(variable.terms):,}")
    hundredths = round(size % 1 * 100)
    names = (HEDGE_FRACTIONS if fuzzylite else _NAMED_POWERS).get(hundredths)
    if size < 1 or (fuzzylite and names is None):
        message = f"the hedge in `{show(code.value)}` cannot be imported"
        raise FuzzyError.of(message, code.span, "" if fuzzylite else _SETTLE)
    hedges = (m.Power(hundredths / 10),) if names is None else tuple(map(m.Hedge, names))
    return variable.terms[int(size) - 1].name, hedges
