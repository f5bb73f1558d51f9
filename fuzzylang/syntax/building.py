"""What the builders of rules, variables and tests share: names, numbers, places and errors."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from fuzzylang.base import END, NO_COMMENTS, number as checked_number, placed_in, suggest
from fuzzylang.model import Comments, Diagnostic, Edit, Fix, FuzzyError, Interval
from fuzzylang.model.consistency import UNKNOWN_NAME
from fuzzylang.syntax.errors import stray_character
from fuzzylang.syntax.grammar import NAME, Node, Token, TriviaList
from fuzzylang.syntax.names import print_name, unquote

MAX_ERRORS = 500

_SUGGESTION = re.compile(r"did you mean (?:`(?P<name>.+)`|(?P<shape>\w+\(.*\)))\?", re.DOTALL)


class TooManyErrorsError(Exception):
    """Reading on would tell the user nothing more."""


class BuildState:
    """The comments of the file being read, and the errors and names found in it so far."""

    def __init__(self) -> None:
        self.trivia = TriviaList()
        self.errors: list[Diagnostic] = []
        self.named: list[tuple[Token, str, str | None]] = []
        """Each token that names a variable or a variable's term, apart from its declaration."""
        self.ranged: dict[str, bool] = {}
        """For each variable that the file declares, whether it has a range."""

    def use(self, token: Token, term_of: str | None = None) -> str:
        """The name of a variable, or of a term of the given one."""
        text = name(token)
        self.named.append((token, term_of, text) if term_of else (token, text, None))
        return text

    def report(self, *diagnostics: Diagnostic) -> None:
        self.errors += diagnostics
        if len(self.errors) > MAX_ERRORS:
            raise TooManyErrorsError

    @contextmanager
    def recovering(self, part: Node | Token) -> Iterator[None]:
        """Report a refusal inside the block, at this part if it has no place, and go on."""
        try:
            yield
        except FuzzyError as error:
            self.report(*error.placed(span=part.span).diagnostics)

    def comments(self, first: Node | Token, last: Node | Token) -> Comments:
        return self.trivia.between(first.first.place, last.last.place)

    def block_comments(self, block: Node, **inner: Comments) -> Comments:
        """Those of a block's first line, with those of its closing brace inside them."""
        children = block.children
        if block.first.line == block.last.line:
            return self.comments(block, block)
        brace = next(child for child in children if isinstance(child, Token) and child.text == "{")
        end = self.comments(children[-1], children[-1])
        return replace(self.comments(block, brace), inner={**inner, END: end})

    def items(self, node: Node) -> Iterator[tuple[Any, Comments]]:
        """Each item of a list with commas, with its comments.

        Those of a list that was written on one line are all the first item's.
        """
        children = node.children
        start = 0 if node.data == "labels" else 1  # the other lists start with a keyword
        one_line = node.first.line == node.last.line
        for index in range(start, len(children), 2):
            if one_line:
                comments = self.comments(node, node) if index == start else NO_COMMENTS
            else:
                first = children[0 if index == start else index]
                comments = self.comments(first, children[index : index + 2][-1])
            yield children[index], comments


def name(token: Token) -> str:
    if token.type == NAME:
        if not token.text.isidentifier():
            raise FuzzyError(stray_character(token))
        return token.text
    if len(token.text) == len('""'):
        raise FuzzyError.of("a name cannot be empty", token.span, "write it between the quotes")
    with placed_in(span=token.span):
        return unquote(token.text)


def number(node: Node) -> float:
    written = "".join(token.text for token in node.children)
    return checked_number(float(written), "this", node.span)


def value(part: Node | Token) -> float | str | Interval:
    if isinstance(part, Token):
        return name(part)
    if part.data == "number":
        return number(part)
    with placed_in(span=part.span):
        return Interval(*map(number, part.subtrees("number")))


def offer_fix(diagnostic: Diagnostic) -> Diagnostic:
    """The diagnostic with a fix, if its hint says what was meant by the text at its span."""
    meant = _SUGGESTION.fullmatch(diagnostic.hint)
    if not meant or not diagnostic.span or (meant["name"] and diagnostic.code != UNKNOWN_NAME):
        return diagnostic
    edit = Edit(diagnostic.span, meant["shape"] or print_name(meant["name"]))
    return replace(diagnostic, fixes=(Fix(f"Change to `{edit.text}`", (edit,)),))


def unknown(message: str, token: Token, known: Iterable[str]) -> FuzzyError:
    """A word that is not among the known ones."""
    hint = suggest(name(token), map(str, known))
    return FuzzyError(offer_fix(Diagnostic(message, token.span, hint, UNKNOWN_NAME)))
