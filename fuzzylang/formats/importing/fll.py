"""Reading FLL: `key: value` lines under an engine, a variable or a rule block."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace

from fuzzylang.base import limits, placed_in, suggest
from fuzzylang.formats import dialects
from fuzzylang.formats.importing.draft import Choice, Draft, RuleBlock, VariableDraft
from fuzzylang.formats.importing.rules import RuleParser
from fuzzylang.formats.scanning import NAME_CHARACTERS, Cursor, Page, Word, undefined
from fuzzylang.formats.shapes import INVERTIBLE, fuzzylite_function, fuzzylite_term
from fuzzylang.model import FuzzyError, Source, Span, Term

_COMMENT = re.compile(r"#([^\r\n]*)")
_KEY = re.compile(r"[\w-]+")
_INPUT = re.compile(r"(?im)(?:^|\r)[^\S\r\n]*+inputvariable[^\S\r\n]*+:([^\r\n]*)")
_UNSPACED = re.compile(r"\S+")
_NOT_IN_NAMES = re.compile(f"[^{NAME_CHARACTERS}]")
_OPERATORS = dialects.by_name(dialects.FLL_NAMES)

_SECTIONS = "Engine", "InputVariable", "OutputVariable", "RuleBlock"
_NORMS = "conjunction", "disjunction", "implication"
_VARIABLE_KEYS = "description", "enabled", "range", "lock-range", "term"
_KEYS = {
    "engine": ("description",),
    "inputvariable": _VARIABLE_KEYS,
    "outputvariable": (*_VARIABLE_KEYS, "aggregation", "defuzzifier", "default", "lock-previous"),
    "ruleblock": ("description", "enabled", *_NORMS, "activation", "rule"),
}
_OLD_KEYS = {"accumulation": "aggregation", "lock-valid": "lock-previous"}


def read(source: Source) -> Draft:
    page = Page(source, _COMMENT)
    page.limit(r"\brule\s*+:", limits.MAX_RULES, "rules")
    page.limit(r"\b(?:in|out)putvariable\s*+:", limits.MAX_VARIABLES, "variables")
    page.limit(r"\bruleblock\s*+:", limits.MAX_RULES, "rule blocks")
    page.limit(r"\bterm\s*+:", limits.MAX_TERMS, "terms in one variable", per=r"putvariable\s*+:")
    return _Reader(page).read()


class _Reader:
    def __init__(self, page: Page) -> None:
        self.page, self.draft = page, Draft(page, dialects.Dialect.FUZZYLITE)
        self.section = "engine"
        self.part: Draft | VariableDraft | RuleBlock = self.draft
        self.sugeno_only: list[VariableDraft] = []
        # A `Linear` term has a slope for each input, even for one that is declared after it.
        self.inputs = [_identifier(match[1]) for match in _INPUT.finditer(page.text)]

    def read(self) -> Draft:
        for line, span in self.page.lines():
            with placed_in(span=span):
                self._line(line, span)
                line.finish()
                self.part.comments.extend(self.page.comments(span))
        self.draft.comments.extend(self.page.comments())
        for term in (term for output in self.sugeno_only for term in output.terms):
            if isinstance(term.definition, INVERTIBLE):
                message = f"`{term.name}` is a shape, but the defuzzifier is set to `TakagiSugeno`"
                raise FuzzyError.of(message, term.span, "write `Tsukamoto` or `Automatic` there")
        return self.draft

    def _line(self, line: Cursor, span: Span) -> None:
        start, word = line.position, line.word("a key such as `InputVariable`", _KEY)
        key = _OLD_KEYS.get(word.text.lower(), word.text.lower())
        line.expect(":")
        part = self.part
        if key in _KEYS:
            self._open(key, line.rest(), span)
        elif key not in _KEYS[self.section]:
            hint = suggest(word.text, (*_KEYS[self.section], *_SECTIONS))
            raise FuzzyError.of(f"`{word.text}` is no key of this section", word.span, hint)
        elif key == "description" or isinstance(part, Draft):
            part.comments += [] if line.done else [line.rest().text]
        elif key in (*_NORMS, "aggregation", "activation"):
            _operator(part, key, line.rest())
        elif isinstance(part, VariableDraft):
            self._property(part, key, line, span)
        elif key == "rule":
            part.rules += RuleParser(line, dialects.Dialect.FUZZYLITE).read(start)
        else:
            part.disabled = None if line.boolean() else span

    def _open(self, section: str, name: Word, span: Span) -> None:
        draft, self.section = self.draft, section
        if section == "engine":
            self.part, draft.name, draft.span = draft, name.text, span
        elif section == "ruleblock":
            self.part = RuleBlock(name.text, span)
            draft.blocks.append(self.part)
        else:
            self.part = VariableDraft(_identifier(name.text), name.span)
            (draft.inputs if section == "inputvariable" else draft.outputs).append(self.part)

    def _property(self, variable: VariableDraft, key: str, line: Cursor, span: Span) -> None:
        if key == "term":
            start, term = line.position, self._term(line)
            variable.add(replace(term, span=span, comments=self.page.comments(span)))
            if "%" in self.page.text[start : line.end]:
                variable.options.remainders.add(term.name)
        elif key == "range":
            variable.range, variable.range_span = (line.number(), line.number()), span
        elif key == "default":
            variable.default = line.number()
        elif key == "defuzzifier":
            _operator(variable, key, line.word("a defuzzifier"))
            if line.keyword("takagisugeno"):
                self.sugeno_only.append(variable)
            elif not line.keyword("automatic", "tsukamoto") and not line.done:
                steps = line.number()
                variable.options.steps = int(steps) if 1 <= steps < math.inf else None
        else:
            variable.switch(key, line.boolean(), span)

    def _term(self, line: Cursor) -> Term:
        name = line.word("the name of a term", _UNSPACED)
        if line.done:
            raise undefined(name, f"term: {name.text} Triangle 0 1 2")
        kind = line.word("a shape")
        if kind.text.lower() == "function":
            return fuzzylite_function(_identifier(name.text), line, self.inputs)
        values = line.limited(_numbers(line))
        return fuzzylite_term(_identifier(name.text), kind, values, self.inputs)


def _identifier(text: str) -> str:
    """A declared name as fuzzylite's rules refer to it."""
    return _NOT_IN_NAMES.sub("", text) or "unnamed"


def _operator(part: VariableDraft | RuleBlock, key: str, word: Word) -> None:
    name = word.text.lower()
    if name in ("none", "") or (key, name) == ("activation", "general"):
        return
    if key == "activation" and name not in _OPERATORS:
        message = f"the activation method `{word.text}` cannot be imported"
        raise FuzzyError.of(message, word.span, "every rule fires here, as with `General`")
    # Before version 6, `activation` meant the implication.
    part.operators["implication" if key == "activation" else key] = Choice.of(word, _OPERATORS)


def _numbers(line: Cursor) -> Iterator[float]:
    while not line.done:
        yield line.number()
