"""Completion. The grammar says what may come next, and the declarations say which names."""

import re
from collections.abc import Iterable, Iterator, Sequence

from lsprotocol import types
from lsprotocol.types import CompletionItem as Offer, CompletionItemKind as Kind

from fuzzylang.lsp.document import Document, describe_term, describe_variable
from fuzzylang.model import SHAPES, Edit, FuzzyError, Input, Output, Source, Span, Variable
from fuzzylang.model.expressions import FUNCTIONS
from fuzzylang.model.settings import CHOICES, KEYS
from fuzzylang.syntax import building, grammar, print_name, printer
from fuzzylang.syntax.build_blocks import Declaration
from fuzzylang.syntax.names import NO_RULE, QUOTES, quote
from fuzzylang.syntax.reader import read
from fuzzylang.syntax.statements import statement_so_far

_RULE = re.compile(r"\s*(if|rule)\s.*\sthen\s", re.IGNORECASE)
_ANY_NAME = grammar.Token(grammar.NAME, "_", 1, 1)
_READ = Input, Output


def complete(document: Document, params: types.CompletionParams) -> list[Offer]:
    line, column = document.place(params.position)
    lines = document.source.lines
    typed = grammar.Token(grammar.NAME, "", line, column)
    for token in grammar.scan_line(lines[line - 1], line):
        if token.column < column <= token.span.end_column:
            if token.type == grammar.COMMENT:
                return []
            if token.type == grammar.NAME or token.text[0] in QUOTES:
                typed = token
    try:
        taken = statement_so_far([*lines[: line - 1], lines[line - 1][: typed.column - 1]])
    except FuzzyError:  # past a limit of size
        return []
    expected = grammar.expected_after(taken)
    choices: list[Offer] = []
    if taken and taken[0].word == "table" and grammar.open_blocks(taken):
        before_colon = lines[line - 1][typed.span.end_column - 1 :].lstrip().startswith(":")
        choices += _entries(taken, _declarations(lines), before_colon, taken[-1].line < line)
    elif grammar.NAME in expected:
        choices += _names(taken, _declarations(lines))
    choices += [Offer(word, kind=Kind.Keyword) for word in grammar.KEYWORDS if word in expected]

    # An open quote runs to the end of its line, which is not all to be replaced.
    end = column if typed.type == grammar.STRAY else typed.span.end_column
    replaced = Span(line, typed.column, line, end)
    quoted = typed.text[:1] in tuple(QUOTES)
    for rank, offer in enumerate(choices):
        offer.sort_text = f"{rank:06}"
        offer.filter_text = quote(offer.label) if quoted else offer.label
        if offer.kind in (Kind.Variable, Kind.EnumMember):
            offer.label = print_name(offer.label)
        offer.text_edit = document.text_edit(Edit(replaced, offer.label))
    return choices


def _declarations(lines: Sequence[str]) -> list[Declaration]:
    """Read without the rules, which are most of a large file."""
    kept = (line for line in lines if "{" in line or not _RULE.match(line))
    return read(Source("", "\n".join(kept))).declarations


def _names(taken: list[grammar.Token], declarations: list[Declaration]) -> Iterator[Offer]:
    """The names that make sense after these tokens."""
    opener, last = taken[0].word, taken[-1]
    keywords = [token.word for token in taken if token.type in grammar.KEYWORDS]
    blocks = len(grammar.open_blocks(taken))
    after_a_name = grammar.expected_after([*taken, _ANY_NAME])
    nominal = (each for each in declarations if not each.ranged)
    recent = [token.word for token in taken[-4:]]
    if recent[-2:] == ["score", "("]:
        yield from _variables([*nominal], Output)
    elif recent[:2] == ["score", "("] and last.text == ",":
        yield from _terms(nominal, taken[-2])
    elif opener == "table" and "when" not in keywords:
        roles = _READ if taken[1:] else (Output,)
        yield from _variables(declarations, *roles, used=taken[1::2])
    elif opener in (*grammar.RULE_OPENERS, "table"):
        if "is" in after_a_name:
            concluding = "then" in keywords or "always" in keywords
            yield from _variables(declarations, *((Output,) if concluding else _READ))
        elif "is" in keywords:
            subject = max(i for i, token in enumerate(taken) if token.word == "is") - 1
            yield from _terms(declarations, taken[subject])
    elif opener == "test" and blocks:
        labels = [*_terms(nominal, taken[-2])] if last.text == "=" else []
        if labels or (last.text == "=" and "(" not in after_a_name):
            yield from labels
        elif "^" in after_a_name:
            yield from _operands(declarations)
        else:
            verb = next(w for w in reversed(keywords) if w in ("given", "expect"))
            along = last.type == "with" or ")" in after_a_name
            checked = verb == "expect" and not along
            yield from _variables(declarations, Output if checked else Input)
    elif opener == "settings" or blocks > 1:
        known = CHOICES.get(taken[-2].word, ()) if last.text == "=" else KEYS
        yield from (Offer(str(word), kind=Kind.Property) for word in known)
    elif opener in grammar.ROLES and last.type == "default":
        yield from _terms(nominal, taken[1])
    elif opener in grammar.ROLES and "(" in after_a_name:
        among_labels = taken[2].text == "{" and taken[-3].text == ","
        starts_term = last.text == "=" or (last.text == "*" and taken[-3].text == "=")
        if starts_term and not among_labels:
            for word, shape in SHAPES.items():
                yield Offer(word, kind=Kind.Function, detail=printer.signature(shape))
        if opener != Input.role:
            yield from _operands(declarations, taken[1])
        elif last.text == "=":
            yield Offer("missing", kind=Kind.Keyword, detail="holds where the input has no value")


def _operands(declarations: Iterable[Declaration], *used: grammar.Token) -> Iterator[Offer]:
    yield from _variables([each for each in declarations if each.ranged], *_READ, used=used)
    yield from (Offer(word, kind=Kind.Function) for word in (*FUNCTIONS, "score"))


def _entries(
    taken: list[grammar.Token],
    declarations: list[Declaration],
    before_colon: bool,
    starts_line: bool,
) -> Iterator[Offer]:
    """What fits next between a table's braces: a column's heading, a row's, or a cell."""
    output, rows, columns = taken[1:6:2]
    entries = taken[taken.index(grammar.open_blocks(taken)[0]) + 1 :]
    colons = [index for index, token in enumerate(entries) if token.text == ":"]
    # The columns' headings and the first row's stand before the first colon.
    row_is_full = bool(colons) and len(entries) - colons[-1] >= colons[0]
    if before_colon or row_is_full or (entries and starts_line):
        yield from _terms(declarations, rows, used=[entries[index - 1] for index in colons])
    elif colons:
        yield from _terms(declarations, output)
        yield Offer(NO_RULE, kind=Kind.Operator, detail="no rule")
    else:
        yield from _terms(declarations, columns, used=entries)


def _variables(
    declarations: Sequence[Declaration], *roles: type[Variable], used: Iterable[grammar.Token] = ()
) -> Iterator[Offer]:
    left_out = set(map(_name, used))
    for role in roles:
        for each in declarations:
            if issubclass(each.role, role) and each.name not in left_out:
                yield Offer(each.name, kind=Kind.Variable, detail=describe_variable(each))


def _terms(
    declarations: Iterable[Declaration], subject: grammar.Token, used: Iterable[grammar.Token] = ()
) -> Iterator[Offer]:
    name, left_out = _name(subject), set(map(_name, used))
    for each in declarations:
        if each.name == name:
            for term in each.term_spans:
                if term not in left_out:
                    yield Offer(term, kind=Kind.EnumMember, detail=describe_term(each, term))


def _name(token: grammar.Token) -> str | None:
    try:
        return building.name(token)
    except FuzzyError:
        return None
