"""Reading FCL. Semicolons are optional, and each engine's additions are accepted."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from fuzzylang import model as m
from fuzzylang.base import placed_in, suggest
from fuzzylang.base.limits import MAX_RULES, MAX_TERMS, MAX_VARIABLES
from fuzzylang.formats import dialects, shapes
from fuzzylang.formats.dialects import FLL_NAMES, JFUZZYLOGIC_PAIRS, Dialect, Operator
from fuzzylang.formats.formulas import JFUZZYLOGIC, FormulaParser
from fuzzylang.formats.importing.draft import Choice, Draft, RuleBlock, VariableDraft
from fuzzylang.formats.importing.rules import RuleParser
from fuzzylang.formats.rules import connectives
from fuzzylang.formats.scanning import WORD, Cursor, Page, Word, undefined

KEYS = {"AND": "conjunction", "OR": "disjunction", "ACT": "implication", "ACCU": "aggregation"}

# A comment that is never closed runs to the end, so that the search is not repeated for each.
_COMMENT = re.compile(r"(?://++|#)([^\r\n]*)|\(\*(.*?)(?:\*\)|\Z)|/\*(.*?)(?:\*/|\Z)", re.DOTALL)
_MORE_CODE = re.compile(
    r"\b(?:function_block|ruleblock|(?:de)?fuzzify|rule\s*+\w*+\s*+:)", re.IGNORECASE
)
_TITLE = re.compile(r"[^;\r\n]{1,500}")
_LABEL = re.compile(r"([^\s:;]*+)\s*+:")
_ASSIGNMENT = re.compile(r":\s*+=|[:=]")

_OPERATORS = dialects.by_name(FLL_NAMES, dialects.FUZZYLITE_FCL_NAMES, dialects.JFUZZYLOGIC_NAMES)
_STANDARD_OPERATORS = {**_OPERATORS, **dialects.by_name(dialects.STANDARD_NAMES)}

_DECLARATIONS = "VAR_INPUT", "VAR_OUTPUT", "FUZZIFY", "DEFUZZIFY", "RULEBLOCK"
_STATEMENTS = {
    "FUNCTION_BLOCK": _DECLARATIONS,
    "FUZZIFY": ("TERM", "RANGE", "ENABLED"),
    "DEFUZZIFY": ("TERM", "RANGE", "METHOD", "DEFAULT", "ACCU", "LOCK", "ENABLED"),
    "RULEBLOCK": ("RULE", *KEYS, "ENABLED"),
}
_AFTER_A_TERM = *_STATEMENTS["DEFUZZIFY"], *_DECLARATIONS, "END_FUZZIFY", "END_DEFUZZIFY"
_SPELLINGS = shapes.by_name(*shapes.JFUZZYLOGIC_SHAPES.values())
_RULE = re.compile(r"\brule\b[^:;\r\n]{0,200}+:\s*+(if)\b([^\r\n]*)", re.IGNORECASE)
# A variable or a term may be called `term` too.
_TERM = r"\bterm\s++(?!(?:is|and|or|then|with)\b)\w"
_KIND = re.compile(r":=\s*+([A-Za-z]\w*)")
_BLOCK_OR_ACCU = re.compile(r"\b(?:(?:end_)?ruleblock|accu)\b", re.IGNORECASE)


def read(source: m.Source, dialect: Dialect | None, block: str | None) -> list[Draft]:
    """The named function block, or all of them."""
    page = Page(source, _COMMENT)
    page.limit(r"\brule\b(?:\s++if\b|[^:;\r\n]{0,200}+:)", MAX_RULES, "rules")
    page.limit(r"\b(?:de)?fuzzify\b", MAX_VARIABLES, "variables")
    page.limit(r"\b(?:function_|rule)block\b", MAX_VARIABLES, "function blocks and rule blocks")
    page.limit(_TERM, MAX_TERMS, "terms in one variable", per=r"fuzzify\b")
    if dialect is None and Dialect.IEC in page.marks:
        dialect = Dialect.IEC
    elif dialect is None and _plainly_fuzzylite(page):
        dialect = Dialect.FUZZYLITE
    cursor = Cursor(page, 0, len(page.text))
    drafts = [_FunctionBlock(cursor, dialect).read()]
    while _MORE_CODE.search(page.text, cursor.position) and drafts[-1].name != block:
        if block is not None:
            page.notices.clear()  # they are about a block that is not wanted
        drafts.append(_FunctionBlock(cursor, dialect).read())
    if block is not None:
        if drafts[-1].name != block:
            hint = suggest(block, [draft.name for draft in drafts])
            raise m.FuzzyError.of(f"there is no function block `{block}`", hint=hint)
        return drafts[-1:]
    if not cursor.done:
        message = "the text after the last block is ignored"
        drafts[-1].notice("trailing", message, cursor.rest().span)
    drafts[-1].comments.extend(page.comments())
    return drafts


def _check_count(variables: int, span: m.Span) -> None:
    if variables > MAX_VARIABLES:
        raise m.FuzzyError.of(f"this file has more than {MAX_VARIABLES:,} variables", span)


class _FunctionBlock:
    def __init__(self, cursor: Cursor, dialect: Dialect | None) -> None:
        self.cursor, self.page, self.dialect = cursor, cursor.page, dialect
        self.draft = Draft(self.page, dialect or Dialect.JFUZZYLOGIC)
        self.variables: dict[str, VariableDraft] = {}
        self.outputs: set[str] = set()
        self.operators = _STANDARD_OPERATORS if dialect is Dialect.IEC else _OPERATORS

    def read(self) -> Draft:
        cursor, draft = self.cursor, self.draft
        start = cursor.position
        cursor.expect_keyword("FUNCTION_BLOCK")
        draft.name = self._title("FUNCTION_BLOCK")
        draft.span = cursor.since(start)
        draft.comments.extend(self.page.comments(draft.span))
        for keyword, start in self._statements("FUNCTION_BLOCK", draft.span):
            if keyword == "RULEBLOCK":
                self._rule_block(start)
            elif keyword.startswith("VAR_"):
                self._declarations(output=keyword == "VAR_OUTPUT")
            else:
                self._terms(keyword, start)
        for name, variable in self.variables.items():
            (draft.outputs if name in self.outputs else draft.inputs).append(variable)
        return draft

    def _statements(self, block: str, opening: m.Span) -> Iterator[tuple[str, int]]:
        """The keyword and the start of each statement, up to the end of the block."""
        cursor, known = self.cursor, (*_STATEMENTS[block], f"END_{block}")
        while True:
            while cursor.accept(";"):
                pass
            start, keyword = cursor.position, cursor.next_word().upper()
            if cursor.done and block == "FUNCTION_BLOCK" and self.draft.blocks:
                message = "`END_FUNCTION_BLOCK` is missing"
                self.draft.notice("unclosed", message, opening, "check that the file is complete")
                return
            if cursor.done:
                message = f"this `{block}` is never closed"
                hint = f"end it with `END_{block}`, and check that every comment is closed"
                raise m.FuzzyError.of(message, opening, hint)
            if keyword not in known:
                if self._left_open(block):
                    return
                listed = ", ".join(f"`{word}`" for word in known[:-1])
                raise cursor.expected(f"{listed} or `{known[-1]}`")
            cursor.take(WORD)
            if keyword == known[-1]:
                cursor.accept(";")
                return
            yield keyword, start

    def _left_open(self, block: str) -> bool:
        """Whether the next part starts before this one is closed, which jFuzzyLogic allows."""
        cursor = self.cursor
        if starts := cursor.next_word().upper() in (*_DECLARATIONS, "END_FUNCTION_BLOCK"):
            span = self.page.span(cursor.position, cursor.position + len(cursor.next_word()))
            self.draft.notice(f"open {block}", f"`END_{block}` is missing before this", span)
        return starts

    def _title(self, block: str) -> str:
        """A block's name, which is optional; fuzzylite allows any text to the end of the line."""
        cursor, known = self.cursor, (*_STATEMENTS[block], f"END_{block}")
        if cursor.next_word().upper() in known or not (title := cursor.peek(_TITLE)):
            return ""
        words = list(re.finditer(r"\S+", title[0]))
        ends = (i for i, word in enumerate(words) if word[0].upper().partition(":")[0] in known)
        end = words[next(ends, 0) - 1].end()
        cursor.move(title.start() + end)
        return title[0][:end]

    def _variable(self, name: Word) -> VariableDraft:
        variable = self.variables.setdefault(name.text, VariableDraft(name.text, name.span))
        _check_count(len(self.variables), name.span)
        variable.comments.extend(self.page.comments(name.span))
        return variable

    def _declarations(self, output: bool) -> None:
        cursor = self.cursor
        while not (cursor.keyword("end_var") or self._left_open("VAR")):
            declared = [self._variable(cursor.word("the name of a variable, or `END_VAR`"))]
            while cursor.accept(","):
                declared.append(self._variable(cursor.word("the name of a variable")))
                _check_count(len(declared), declared[-1].span)
            if not cursor.accept(":"):
                raise cursor.expected("`:`", "declare `name : REAL;`, and end with `END_VAR`")
            cursor.word("a type such as `REAL`")
            cursor.accept(";")
            start = cursor.position
            bounds = self._range() if cursor.keyword("range") else None
            span = cursor.since(start)
            cursor.accept(";")
            for variable in declared:
                if output:
                    self.outputs.add(variable.name)
                if bounds and output and self.draft.dialect is Dialect.JFUZZYLOGIC:
                    message = "jFuzzyLogic ignores an output's RANGE here, and so does the import"
                    self.draft.notice("range", message, span, "move it into the DEFUZZIFY block")
                elif bounds:
                    variable.range, variable.range_span = bounds, span

    def _range(self) -> tuple[float, float]:
        cursor = self.cursor
        cursor.take(_ASSIGNMENT)
        cursor.expect("(")
        low = cursor.number()
        cursor.expect("..")
        high = cursor.number()
        cursor.expect(")")
        return low, high

    def _terms(self, block: str, opening: int) -> None:
        cursor, page, draft = self.cursor, self.page, self.draft
        name = cursor.word("the name of a variable")
        variable = self._variable(name)
        variable.span = name.span
        if block == "DEFUZZIFY":
            self.outputs.add(name.text)
        elif not variable.terms:  # jFuzzyLogic goes by the block, not by the declaration
            self.outputs.discard(name.text)
        inputs = [other for other in self.variables if other not in self.outputs]
        implicitly = block == "DEFUZZIFY" and draft.dialect is Dialect.JFUZZYLOGIC
        keeps_previous: m.Span | bool = implicitly
        for keyword, start in self._statements(block, cursor.since(opening)):
            if keyword == "TERM":
                variable.add(self._term(start, inputs))
                continue
            if keyword == "RANGE":
                variable.range, variable.range_span = self._range(), cursor.since(start)
            elif keyword == "DEFAULT":
                keeps_previous = cursor.since(start) if self._default(variable) else False
            elif keyword == "ENABLED":
                variable.disabled = self._disabled(start)
            elif keyword == "LOCK":
                self._locks(variable, start)
            elif choice := self._choice():
                variable.operators[KEYS.get(keyword, "defuzzifier")] = choice
            variable.comments.extend(page.comments(cursor.since(start)))
        variable.options.keeps_previous = variable.options.keeps_previous or keeps_previous

    def _term(self, start: int, inputs: list[str]) -> m.Term:
        cursor = self.cursor
        name = cursor.word("the name of a term")
        assigned = cursor.take(_ASSIGNMENT)
        word = cursor.peek(WORD)
        next_statement = word and word[0].upper() in _AFTER_A_TERM and word[0] not in inputs
        if cursor.done or cursor.at(";") or next_statement:
            raise undefined(name, f"TERM {name.text} := (0, 0) (1, 1);")
        if not assigned:
            raise cursor.expected("`:=`")
        with placed_in(span=name.span):
            term = _read_term(name.text, cursor, self.draft.dialect, inputs)
        span = cursor.since(start)
        return replace(term, span=span, comments=self.page.comments(span))

    def _default(self, variable: VariableDraft) -> bool:
        """Read `:= 0`, `:= NC` or `:= 0 | NC`; the result is whether NC is there."""
        cursor = self.cursor
        cursor.word("`:=`", _ASSIGNMENT)
        if cursor.keyword("nc"):
            variable.default = math.nan
            return True
        variable.default = cursor.number()
        if locked := cursor.accept("|"):
            cursor.expect_keyword("nc")
        return locked

    def _locks(self, variable: VariableDraft, start: int) -> None:
        self.cursor.expect(":")
        while lock := self.cursor.keyword("range", "previous", "valid"):
            variable.switch(lock, True, self.cursor.since(start))
            if not self.cursor.accept("|"):
                return
        raise self.cursor.expected("`RANGE` or `PREVIOUS`")

    def _disabled(self, start: int) -> m.Span | None:
        self.cursor.expect(":")
        return None if self.cursor.boolean("`TRUE` or `FALSE`") else self.cursor.since(start)

    def _choice(self) -> Choice | None:
        self.cursor.word("`:`", _ASSIGNMENT)
        word = self.cursor.word("the name of an operator")
        if word.text.upper() == "NSUM" and self.dialect is None:
            message = (
                "NSUM is read as in jFuzzyLogic, which caps the sum at 1; the standard rescales it"
            )
            self.draft.notice("nsum", message, word.span, "pass `--dialect iec` for the standard's")
        return None if word.text.upper() == "NONE" else Choice.of(word, self.operators)

    def _rule_block(self, opening: int) -> None:
        cursor, page, draft = self.cursor, self.page, self.draft
        block = RuleBlock(self._title("RULEBLOCK"), cursor.since(opening))
        block.comments.extend(page.comments(block.span))
        stated: dict[str, Choice] = {}
        for keyword, start in self._statements("RULEBLOCK", cursor.since(opening)):
            if keyword == "RULE":
                label = cursor.take(_LABEL)
                first, *others = RuleParser(cursor, self.dialect).read(start)
                name = label[1] if label and re.search(r"[^\W\d]", label[1]) else None
                block.rules += [replace(first, name=name) if name else first, *others]
                continue
            if keyword == "ENABLED":
                block.disabled = self._disabled(start)
            elif choice := self._choice():
                stated.pop(KEYS[keyword], None)
                stated[KEYS[keyword]] = choice
            draft.settings_comments += page.comments(cursor.since(start))
        block.operators = _paired(stated, block, draft)
        if draft.dialect is Dialect.JFUZZYLOGIC and block.name:
            for namesake in [other for other in draft.blocks if other.name == block.name]:
                message = (
                    f"as in jFuzzyLogic, this block replaces the earlier one called `{block.name}`"
                )
                draft.notice(f"block {block.name}", message, block.span, "rename one to keep both")
                draft.blocks.remove(namesake)
        draft.blocks.append(block)


def _read_term(name: str, cursor: Cursor, dialect: Dialect, inputs: Sequence[str]) -> m.Term:
    fuzzylite = dialect is Dialect.FUZZYLITE
    if cursor.at_number:
        return m.Term(name, (m.Number if fuzzylite else m.Singleton)(cursor.number()))
    if cursor.at("("):
        values = cursor.limited(_points(cursor, inputs))
        return m.Term(name, shapes.discrete(values) if fuzzylite else shapes.pairs(values))
    kind = cursor.word("a number, a list of points or a shape")
    key = kind.text.lower()
    if key == "function" and fuzzylite:
        return shapes.fuzzylite_function(name, cursor, inputs)
    if key == "function":
        return m.Term(name, FormulaParser(cursor, JFUZZYLOGIC).read())
    if key in _SPELLINGS or key in shapes.FUZZYLITE_KINDS:
        values = cursor.limited(_parameters(cursor, inputs))
        if key in shapes.FUZZYLITE_KINDS and (fuzzylite or key not in _SPELLINGS):
            return shapes.fuzzylite_term(name, kind, values, inputs)
        shapes.require_count(kind.text, values, len(_SPELLINGS[key].order))
        if key == "cosine":  # written with half its width
            values[0] *= 2
        return _SPELLINGS[key].read(name, kind, values, Dialect.JFUZZYLOGIC)
    if kind.text in inputs:
        return m.Term(name, m.Reference(kind.text, span=kind.span))
    hint = suggest(kind.text, [spelling.name for spelling in _SPELLINGS.values()])
    raise m.FuzzyError.of(f"the shape `{kind.text}` cannot be imported", kind.span, hint)


def _points(cursor: Cursor, inputs: Sequence[str]) -> Iterator[float]:
    while cursor.accept("("):
        for closing in ",)":
            _refuse_variable(cursor, inputs)
            yield cursor.number()
            cursor.expect(closing)
        cursor.accept(",")


def _parameters(cursor: Cursor, inputs: Sequence[str]) -> Iterator[float]:
    while cursor.at_number or any(map(cursor.accept, "(,)")):
        if cursor.at_number:
            yield cursor.number()
    _refuse_variable(cursor, inputs)
    if not (cursor.done or cursor.at(";") or cursor.peek(WORD)):
        raise cursor.expected("a number")


def _refuse_variable(cursor: Cursor, inputs: Sequence[str]) -> None:
    if not cursor.at_number and (word := cursor.peek(WORD)) and word[0] in inputs:
        message = f"a shape that moves with the input `{word[0]}` cannot be imported"
        raise m.FuzzyError.of(message, cursor.page.span(*word.span()), "write a number instead")


def _plainly_fuzzylite(page: Page) -> bool:
    """Whether fuzzylite could read the file while jFuzzyLogic could not, or its banner says so."""
    rules = _RULE.findall(page.text)
    kinds = {kind.lower() for kind in _KIND.findall(page.text)} - {"cosine", "function"}
    if any(keyword != "if" for keyword, _ in rules) or not kinds.isdisjoint(_SPELLINGS):
        return False
    if kinds & {*shapes.FUZZYLITE_KINDS, "nan"}:
        return True
    if ("ruleblock", "accu") in pairwise(map(str.lower, _BLOCK_OR_ACCU.findall(page.text))):
        return False
    unended = (" then " in rest and ";" not in rest for _, rest in rules)
    in_its_style = bool(rules) and all(unended) and "RANGE" in page.text
    return in_its_style or Dialect.FUZZYLITE in page.marks


def _paired(stated: dict[str, Choice], block: RuleBlock, draft: Draft) -> dict[str, Choice]:
    """The operators, with the AND or OR that the other one implies.

    In jFuzzyLogic the later of the two sets both, even against what the earlier one says.
    """
    last = next((key for key in reversed(stated) if key in ("conjunction", "disjunction")), None)
    if last is None or draft.dialect is Dialect.FUZZYLITE:
        return stated
    overrides = draft.dialect is Dialect.JFUZZYLOGIC
    partners: dict[Operator | None, m.Norm | None] = {norm: norm.dual for norm in m.Norm}
    if overrides:
        partners |= {a: b for pair in JFUZZYLOGIC_PAIRS.items() for a, b in (pair, pair[::-1])}
    other = "conjunction" if last == "disjunction" else "disjunction"
    implied = Choice(stated[last].word, partners.get(stated[last].value))
    earlier = stated.get(other)
    if earlier is not None and not (overrides and implied.suits(other)):
        return stated
    used = any(other in connectives(rule.antecedent) for rule in block.rules)
    if earlier is not None and earlier.value != implied.value and used:
        message = (
            f"as in jFuzzyLogic, `{implied.word.text}` also sets the {other}, to"
            f" `{implied.value}`, which overrides the earlier `{earlier.word.text}`"
        )
        draft.notice("pair", message, implied.word.span, "pass `--dialect iec` to keep both")
    return {**stated, other: implied}
