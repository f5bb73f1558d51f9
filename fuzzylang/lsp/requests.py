"""The answers that need only the open file: hover, navigation, renaming, colours, formatting."""

import inspect
from collections.abc import Callable
from typing import Any

from lsprotocol import types
from lsprotocol.types import SemanticTokenTypes as Colour

from fuzzylang.lsp.document import Document, Mention
from fuzzylang.model import SHAPES, Edit, FuzzyError, Span
from fuzzylang.model.expressions import FUNCTIONS
from fuzzylang.model.settings import KEYS
from fuzzylang.syntax import format_source, print_name, print_rule, print_term
from fuzzylang.syntax.build_blocks import Declaration
from fuzzylang.syntax.building import Symbol
from fuzzylang.syntax.grammar import COMMENT, KEYWORDS, NAME, NUMBER, STRING, scan_line
from fuzzylang.syntax.names import unquote
from fuzzylang.syntax.printer import print_head, print_table_head, signature

_LISTED_TERMS = 20
_BY_TYPE = {COMMENT: Colour.Comment, NUMBER: Colour.Number, STRING: Colour.String}
_BY_WORD = {
    **dict.fromkeys([*SHAPES, *FUNCTIONS], Colour.Function),
    **dict.fromkeys(KEYS, Colour.Property),
    **dict.fromkeys(KEYWORDS, Colour.Keyword),
}
_COLOURS = [
    *dict.fromkeys([Colour.Variable, Colour.EnumMember, *_BY_TYPE.values(), *_BY_WORD.values()])
]
LEGEND = types.SemanticTokensLegend([colour.value for colour in _COLOURS], [])


def describe_variable(declaration: Declaration) -> str:
    """Such as `output fan in [0, 100] default 0`."""
    if declaration.variable:
        return print_head(declaration.variable)
    return f"{declaration.role.role} {print_name(declaration.name)}"


def describe_term(declaration: Declaration, name: str) -> str:
    """Such as `mild = triangle(14, 21, 28)`; only the name while its variable has errors."""
    variable = declaration.variable
    return print_term(variable.term(name)) if variable else print_name(name)


def hover(document: Document, params: types.HoverParams) -> types.Hover | None:
    if mention := document.mention_at(params.position):
        cells = (r for r in document.reading.rules if r.cell and r.span == mention.span)
        parts = [*(_fenced(print_rule(r)) for r in cells), _about_symbol(document, mention.symbol)]
        text = "\n".join(filter(None, parts))
        return _hover(text, document.range(mention.span)) if text else None
    line, column = document.place(params.position)
    for token in scan_line(document.source.lines[line - 1], line):
        if token.word in SHAPES and token.column <= column <= token.span.end_column:
            shape = SHAPES[token.word]
            text = f"{_fenced(signature(shape))}\n{inspect.getdoc(shape)}"
            return _hover(text, document.range(token.span))
    return None


def _about_symbol(document: Document, symbol: Symbol) -> str | None:
    for declaration in document.reading.declarations:
        if declaration.name == symbol.variable:
            terms = [name for name in declaration.term_spans if symbol.term in (None, name)]
            lines = [f"    {describe_term(declaration, name)}" for name in terms[:_LISTED_TERMS]]
            if len(terms) > _LISTED_TERMS:
                lines.append("    # ...")
            block = "\n".join([f"{describe_variable(declaration)} {{", *lines, "}"])
            return _fenced(block) if terms or symbol.term is None else None
    return None


def _fenced(code: str) -> str:
    # No printed line starts with a backtick, so no name can end the fence.
    return f"```fuzzylang\n{code}\n```"


def _hover(markdown: str, where: types.Range) -> types.Hover:
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, markdown), where)


def definition(document: Document, params: types.DefinitionParams) -> list[types.Location]:
    found = _same_symbol(document, params.position)
    return [document.location(mention.span) for mention in found if mention.declares]


def references(document: Document, params: types.ReferenceParams) -> list[types.Location]:
    return [
        document.location(mention.span)
        for mention in _same_symbol(document, params.position)
        if params.context.include_declaration or not mention.declares
    ]


def prepare_rename(
    document: Document, params: types.PrepareRenameParams
) -> types.PrepareRenamePlaceholder | None:
    mention = _renamable(document, params.position)
    if mention is None:
        return None
    return types.PrepareRenamePlaceholder(document.range(mention.span), mention.symbol.name)


def rename(document: Document, params: types.RenameParams) -> types.WorkspaceEdit | None:
    mention = _renamable(document, params.position)
    if mention is None:
        return None
    name = params.new_name.strip()
    if [token.type for token in scan_line(name, 1)] == [STRING]:
        name = unquote(name)
    if not name:
        raise FuzzyError.of("a name cannot be empty")
    old = mention.symbol
    new = Symbol(name) if old.term is None else Symbol(old.variable, name)
    if new != old and any(other.symbol == new for other in document.mentions):
        raise FuzzyError.of(f"`{name}` is already declared")
    found = _same_symbol(document, params.position)
    return document.workspace_edit(*(Edit(each.span, print_name(name)) for each in found))


def document_symbols(
    document: Document, _: types.DocumentSymbolParams
) -> list[types.DocumentSymbol]:
    reading, kinds = document.reading, types.SymbolKind

    def entry(
        name: str, kind: types.SymbolKind, span: Span, detail: str = "", focus: Span | None = None
    ) -> types.DocumentSymbol:
        # Editors refuse a name that is all white space.
        shown = name if name.strip() and name.isprintable() else print_name(name)
        whole, selected = document.range(span), document.range(focus or span)
        return types.DocumentSymbol(shown, kind, whole, selected, detail)

    entries = []
    for each in reading.declarations:
        detail = describe_variable(each)
        entries.append(entry(each.name, kinds.Variable, each.span, detail, each.name_span))
        entries[-1].children = [
            entry(term, kinds.EnumMember, span, describe_term(each, term))
            for term, span in each.term_spans.items()
        ]
    for rule in reading.rules:
        if rule.span and not rule.cell:
            entries.append(entry(rule.name or print_rule(rule), kinds.Function, rule.span))
    for table in reading.tables:
        if table.span:
            entries.append(entry(print_table_head(table), kinds.Array, table.span))
    entries += [entry(t.name, kinds.Event, t.span, "test") for t in reading.tests if t.span]
    return sorted(entries, key=lambda each: each.range.start)


def _same_symbol(document: Document, position: types.Position) -> list[Mention]:
    here = document.mention_at(position)
    return [each for each in document.mentions if each.symbol == here.symbol] if here else []


def _renamable(document: Document, position: types.Position) -> Mention | None:
    if document.reading.errors:
        raise FuzzyError.of("mend the file's errors first, or a use of the name could be missed")
    return document.mention_at(position)


def semantic_tokens(document: Document, _: types.SemanticTokensParams) -> types.SemanticTokens:
    names = {
        mention.span: Colour.EnumMember if mention.symbol.term else Colour.Variable
        for mention in document.mentions
    }
    # A half-typed row of a table has no mentions, but its words are still terms.
    rows = {
        line
        for table in document.reading.tables
        if table.span and (first := table.rows[0].span)
        for line in range(first.line, table.span.end_line)
    }
    data: list[int] = []
    previous = types.Position(0, 0)
    for line, text in enumerate(document.source.lines, 1):
        for token in scan_line(text, line):
            colour = names.get(token.span) or _BY_TYPE.get(token.type) or _BY_WORD.get(token.word)
            if token.type == NAME and line in rows:
                colour = Colour.EnumMember
            if colour:
                start = document.position(*token.place)
                down = start.line - previous.line
                across = start.character - (0 if down else previous.character)
                length = document.codec.client_num_units(token.text)
                data += down, across, length, _COLOURS.index(colour), 0
                previous = start
    return types.SemanticTokens(data)


def formatting(document: Document, _: types.DocumentFormattingParams) -> list[types.TextEdit]:
    if document.reading.errors:
        return []
    text, lines = format_source(document.source), document.source.lines
    edit = Edit(Span(1, 1, len(lines), len(lines[-1]) + 1), text)
    return [] if text == document.source.text else [document.text_edit(edit)]


Answer = Callable[[Document, Any], Any]
REQUESTS: tuple[tuple[str, Answer, object], ...] = (
    (types.TEXT_DOCUMENT_HOVER, hover, None),
    (types.TEXT_DOCUMENT_DEFINITION, definition, None),
    (types.TEXT_DOCUMENT_REFERENCES, references, None),
    (types.TEXT_DOCUMENT_PREPARE_RENAME, prepare_rename, None),
    (types.TEXT_DOCUMENT_RENAME, rename, None),
    (types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, document_symbols, None),
    (types.TEXT_DOCUMENT_FORMATTING, formatting, None),
    (types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, semantic_tokens, LEGEND),
)
