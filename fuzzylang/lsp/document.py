"""One version of an open file: where it names what, and its places as the editor counts them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from lsprotocol import types
from pygls.workspace import PositionCodec

from fuzzylang import model as m
from fuzzylang.base.source import LINE_END
from fuzzylang.syntax.building import Symbol
from fuzzylang.syntax.grammar import Place
from fuzzylang.syntax.reader import ParsedFile, read


class Mention(NamedTuple):
    span: m.Span
    symbol: Symbol
    declares: bool = False


@dataclass(frozen=True, eq=False)
class Document:
    uri: str
    version: int
    source: m.Source
    codec: PositionCodec
    """Counts columns in the units agreed with the editor, most often UTF-16."""

    @cached_property
    def reading(self) -> ParsedFile:
        return read(self.source, all_spans=True)

    @cached_property
    def mentions(self) -> list[Mention]:
        """In the order of the text."""
        found = [Mention(span, symbol) for span, symbol in self.reading.uses.items()]
        for each in self.reading.declarations:
            for term, span in [(None, each.name_span), *each.term_spans.items()]:
                found.append(Mention(span, Symbol(each.name, term), declares=True))
        return sorted(found, key=lambda mention: mention.span)

    def mention_at(self, position: types.Position) -> Mention | None:
        line, column = self.place(position)
        for mention in self.mentions:
            span = mention.span
            if span.line == line and span.column <= column <= span.end_column:
                return mention
        return None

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

    def range(self, span: m.Span) -> types.Range:
        start = self.position(span.line, span.column)
        return types.Range(start, self.position(span.end_line, span.end_column))

    def location(self, span: m.Span) -> types.Location:
        return types.Location(self.uri, self.range(span))

    def text_edit(self, edit: m.Edit) -> types.TextEdit:
        return types.TextEdit(self.range(edit.span), LINE_END.sub(self.source.line_end, edit.text))

    def workspace_edit(self, *edits: m.Edit) -> types.WorkspaceEdit:
        return types.WorkspaceEdit({self.uri: list(map(self.text_edit, edits))})
