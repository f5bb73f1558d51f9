"""One version of an open file: its places as the editor counts them, and the answers about it."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from lsprotocol import types
from lsprotocol.types import SemanticTokenTypes as Colour, SymbolKind as Kind
from pygls.workspace import PositionCodec

from fuzzylang.base import LINE_END
from fuzzylang.model import FUNCTIONS, SHAPES, Edit, FuzzyError, Source, Span
from fuzzylang.model.settings import KEYS
from fuzzylang.syntax import format_source, print_name, print_rule, print_term, printer, unquote
from fuzzylang.syntax.build_blocks import Declaration
from fuzzylang.syntax.grammar import COMMENT, KEYWORDS, NAME, NUMBER, STRING, Place, scan_line
from fuzzylang.syntax.reader import ParsedFile, read

_LISTED_TERMS = 20
_BY_TYPE = {COMMENT: Colour.Comment, NUMBER: Colour.Number, STRING: Colour.String}
_BY_WORD = {
    **dict.fromkeys([*SHAPES, *FUNCTIONS], Colour.Function),
    **dict.fromkeys(KEYS, Colour.Property),
    **dict.fromkeys(KEYWORDS, Colour.Keyword),
}
_COLOURS = list(Colour)
LEGEND = types.SemanticTokensLegend([colour.value for colour in _COLOURS], [])


class Symbol(NamedTuple):
    """A variable, or one of its terms."""

    variable: str
    term: str | None = None


@dataclass(frozen=True, eq=False)
class Document:
    uri: str
    version: int
    source: Source
    codec: PositionCodec
    """Counts columns in the units agreed with the editor, most often UTF-16."""

    @cached_property
    def reading(self) -> ParsedFile:
        return read(self.source, all_spans=True)

    @cached_property
    def declared(self) -> dict[Span, Symbol]:
        return {
            span: Symbol(each.name, term)
            for each in self.reading.declarations
            for term, span in [(None, each.name_span), *each.term_spans.items()]
        }

    @cached_property
    def mentions(self) -> dict[Span, Symbol]:
        """Uses and declarations, in the order of the text."""
        uses = {token.span: Symbol(variable, term) for token, variable, term in self.reading.named}
        return dict(sorted((uses | self.declared).items()))

    def _mention_at(self, position: types.Position) -> Span | None:
        line, column = self.place(position)
        on_line = (span for span in self.mentions if span.line == line)
        return next((span for span in on_line if span.column <= column <= span.end_column), None)

    def _same_symbol(self, position: types.Position) -> list[Span]:
        """Every mention of the symbol at a position."""
        here = self._mention_at(position)
        symbol = self.mentions[here] if here else None
        return [span for span, each in self.mentions.items() if each == symbol]

    def place(self, position: types.Position) -> Place:
        lines = self.source.lines
        if position.line >= len(lines):
            return len(lines), len(lines[-1]) + 1
        text = lines[position.line]
        within = types.Position(0, min(position.character, self.codec.client_num_units(text)))
        column = self.codec.position_from_client_units([text], within).character
        return position.line + 1, column + 1

    def position(self, line: int, column: int) -> types.Position:
        before = self.source.lines[line - 1][: column - 1] if line <= len(self.source.lines) else ""
        units = len(before) if before.isascii() else self.codec.client_num_units(before)
        return types.Position(line - 1, units)

    def range(self, span: Span) -> types.Range:
        start = self.position(span.line, span.column)
        return types.Range(start, self.position(span.end_line, span.end_column))

    def location(self, span: Span) -> types.Location:
        return types.Location(self.uri, self.range(span))

    def text_edit(self, edit: Edit) -> types.TextEdit:
        return types.TextEdit(self.range(edit.span), LINE_END.sub(self.source.line_end, edit.text))

    def workspace_edit(self, *edits: Edit) -> types.WorkspaceEdit:
        return types.WorkspaceEdit({self.uri: list(map(self.text_edit, edits))})

    def hover(self, params: types.HoverParams) -> types.Hover | None:
        if span := self._mention_at(params.position):
            cells = (print_rule(r) for r in self.reading.rules if r.cell and r.span == span)
            text = "\n".join(map(_fenced, [*cells, *self._blocks(self.mentions[span])]))
            return _hover(text, self.range(span)) if text else None
        line, column = self.place(params.position)
        for token in scan_line(self.source.lines[line - 1], line):
            if token.word in SHAPES and token.column <= column <= token.span.end_column:
                shape = SHAPES[token.word]
                text = f"{_fenced(printer.signature(shape))}\n{inspect.getdoc(shape)}"
                return _hover(text, self.range(token.span))
        return None

    def _blocks(self, symbol: Symbol) -> Iterator[str]:
        """The declaration of a variable, or of one of its terms."""
        for declaration in self.reading.declarations:
            terms = [name for name in declaration.term_spans if symbol.term in (None, name)]
            if declaration.name == symbol.variable and (terms or symbol.term is None):
                listed = terms[:_LISTED_TERMS]
                lines = [f"    {describe_term(declaration, name)}" for name in listed]
                more = ["    # ..."] if terms[_LISTED_TERMS:] else []
                yield "\n".join([f"{describe_variable(declaration)} {{", *lines, *more, "}"])

    def definition(self, params: types.DefinitionParams) -> list[types.Location]:
        found = self._same_symbol(params.position)
        return [self.location(span) for span in found if span in self.declared]

    def references(self, params: types.ReferenceParams) -> list[types.Location]:
        left_out = () if params.context.include_declaration else self.declared
        found = self._same_symbol(params.position)
        return [self.location(span) for span in found if span not in left_out]

    def prepare_rename(self, params: Any) -> types.PrepareRenamePlaceholder | None:
        if self.reading.errors:
            message = "mend the file's errors first, or a use of the name could be missed"
            raise FuzzyError.of(message)
        if span := self._mention_at(params.position):
            variable, term = self.mentions[span]
            return types.PrepareRenamePlaceholder(self.range(span), term or variable)
        return None

    def rename(self, params: types.RenameParams) -> types.WorkspaceEdit | None:
        if not self.prepare_rename(params):
            return None
        name = params.new_name.strip()
        if [token.type for token in scan_line(name, 1)] == [STRING]:
            name = unquote(name)
        if not name:
            raise FuzzyError.of("a name cannot be empty")
        spans = self._same_symbol(params.position)
        old = self.mentions[spans[0]]
        new = Symbol(name) if old.term is None else Symbol(old.variable, name)
        if new != old and new in self.mentions.values():
            raise FuzzyError.of(f"`{name}` is already declared")
        return self.workspace_edit(*(Edit(span, print_name(name)) for span in spans))

    def outline(self, _: types.DocumentSymbolParams) -> list[types.DocumentSymbol]:
        def entry(name: str, kind: Kind, span: Span, detail: str = "") -> types.DocumentSymbol:
            # Editors refuse a name that is all white space.
            shown = name if name.strip() and name.isprintable() else print_name(name)
            return types.DocumentSymbol(shown, kind, self.range(span), self.range(span), detail)

        entries = []
        for each in self.reading.declarations:
            entries.append(entry(each.name, Kind.Variable, each.span, describe_variable(each)))
            entries[-1].selection_range = self.range(each.name_span)
            entries[-1].children = [
                entry(term, Kind.EnumMember, span, describe_term(each, term))
                for term, span in each.term_spans.items()
            ]
        for rule in self.reading.rules:
            if rule.span and not rule.cell:
                entries.append(entry(rule.name or print_rule(rule), Kind.Function, rule.span))
        for table in self.reading.tables:
            if table.span:
                entries.append(entry(printer.print_table_head(table), Kind.Array, table.span))
        entries += [entry(t.name, Kind.Event, t.span, "test") for t in self.reading.tests if t.span]
        return sorted(entries, key=lambda each: each.range.start)

    def semantic_tokens(self, _: types.SemanticTokensParams) -> types.SemanticTokens:
        # A half-typed row of a table has no mentions, but its words are still terms.
        rows = {
            line
            for table in self.reading.tables
            if table.span and (first := table.rows[0].span)
            for line in range(first.line, table.span.end_line)
        }
        data: list[int] = []
        previous = types.Position(0, 0)
        for line, text in enumerate(self.source.lines, 1):
            for token in scan_line(text, line):
                colour = _BY_TYPE.get(token.type) or _BY_WORD.get(token.word)
                if symbol := self.mentions.get(token.span):
                    colour = Colour.EnumMember if symbol.term else Colour.Variable
                if token.type == NAME and line in rows:
                    colour = Colour.EnumMember
                if colour:
                    start = self.position(*token.place)
                    down = start.line - previous.line
                    across = start.character - (0 if down else previous.character)
                    length = self.codec.client_num_units(token.text)
                    data += down, across, length, _COLOURS.index(colour), 0
                    previous = start
        return types.SemanticTokens(data)

    def formatting(self, _: types.DocumentFormattingParams) -> list[types.TextEdit]:
        if self.reading.errors:
            return []
        text, lines = format_source(self.source), self.source.lines
        edit = Edit(Span(1, 1, len(lines), len(lines[-1]) + 1), text)
        return [] if text == self.source.text else [self.text_edit(edit)]


def describe_variable(declaration: Declaration) -> str:
    """Such as `output fan in [0, 100] default 0`."""
    if declaration.variable:
        return printer.print_head(declaration.variable)
    return f"{declaration.role.role} {print_name(declaration.name)}"


def describe_term(declaration: Declaration, name: str) -> str:
    """Such as `mild = triangle(14, 21, 28)`; only the name while its variable has errors."""
    variable = declaration.variable
    return print_term(variable.term(name)) if variable else print_name(name)


def _fenced(code: str) -> str:
    # No printed line starts with a backtick, so no name can end the fence.
    return f"```fuzzylang\n{code}\n```"


def _hover(markdown: str, where: types.Range) -> types.Hover:
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, markdown), where)
