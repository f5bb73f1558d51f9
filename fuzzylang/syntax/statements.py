"""Splitting a file into parsed statements, and carrying on after a syntax error."""

from collections.abc import Container, Generator, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from fuzzylang.base import MAX_NESTING, too_deep
from fuzzylang.model import Diagnostic
from fuzzylang.syntax import grammar
from fuzzylang.syntax.errors import starts_member, starts_statement
from fuzzylang.syntax.grammar import END_OF_FILE, ROLES, Node, Parser, Token, TriviaList, scan_line
from fuzzylang.syntax.limits import check_limits
from fuzzylang.syntax.mistakes import explain
from fuzzylang.syntax.names import QUOTES

_OPENING_TYPES = frozenset({END_OF_FILE, *grammar.OPENERS})
_SKIPPED_TOKENS_A_LINE = 10_000
_SALVAGE_ATTEMPTS = 3
_BRACES = {"{": 1, "}": -1}
_IN_TEST = "given", "expect", "}"


class Unparsed(NamedTuple):
    """A syntax error, and the names that the text which it spoils may have declared."""

    diagnostic: Diagnostic
    names: set[str]
    taken: list[Token]
    """The statement up to the `token` that does not fit."""
    token: Token


def parse_statements(
    lines: Sequence[str], trivia: TriviaList, skipped: Container[int] = ()
) -> Iterator[Node | Unparsed]:
    """Each statement or error in turn. After an error, parsing resumes at a later line.

    A block with errors comes in pieces that all start with its keyword.
    """
    line = 1
    heads: list[Token] = []
    while stop := (yield from _run(heads, grammar.scan(lines, trivia, line, skipped))):
        taken, token, fits = stop
        diagnostic = too_deep(token.span).diagnostics[0] if fits else explain(taken, token, lines)
        # A finished statement is not to blame for what follows it.
        apart = taken and (taken[-1].line < token.line or taken[-1].text == "}")
        finished = _completed(taken) if apart else None
        if tree := finished or _salvaged(taken, token):
            yield tree
        spoilt = [] if finished else taken
        # An unfinished line shows only on the next, which then deserves a second chance.
        retry = bool(spoilt) and token.line > max(line, spoilt[0].line)
        line, heads, names = _skip(lines, spoilt, token, retry)
        yield Unparsed(diagnostic, names, taken, token)
        if token.type == END_OF_FILE or line > len(lines):
            return


def lone_statement(line: str) -> Node | None:
    """The statement on a line that has nothing else."""
    tree = next(_run([], grammar.scan([line], TriviaList())), None)
    return tree if tree and tree.last.span.end_column > len(line.rstrip()) else None


def statement_so_far(lines: Sequence[str]) -> list[Token]:
    """The tokens of the statement in which the text ends; none if its last line has an error."""
    start = len(lines) - 1
    while start > 0:
        opening = list(islice(scan_line(lines[start], start), 3))
        at_top_level = starts_statement(opening) and not starts_member(opening)
        if at_top_level and not _opens_block(lines, start):
            break
        start -= 1
    # Nothing fits a stray character, so parsing stops there and shows what it had taken.
    marked = [*lines[start:-1], f"{lines[-1]} ?"]
    check_limits("\n".join(marked))
    end = len(marked), len(marked[-1])
    failed = (each for each in parse_statements(marked, TriviaList()) if isinstance(each, Unparsed))
    return next((each.taken for each in failed if each.token.place == end), [])


def _opens_block(lines: Sequence[str], index: int) -> bool:
    """Whether a line is the first after a `{`, like a table's headings `internal  external`."""
    for above in reversed(range(index)):
        if code := [each for each in scan_line(lines[above], 1) if each.type != grammar.COMMENT]:
            return code[-1].text == "{"
    return False


def _run(
    heads: list[Token], tokens: Iterator[Token]
) -> Generator[Node, None, tuple[list[Token], Token, bool] | None]:
    """Statements up to the first error. `heads` reopens the blocks that an error interrupted.

    An error is the tokens taken, the next one, and whether that fits but nests too deep.
    """
    parser, braces = Parser(), 0
    taken: list[Token] = []
    stream = chain(heads, tokens)
    token = next(stream)
    while True:
        following = next(stream, token)
        if token.type == grammar.NAME:
            parser.classify(token, following)
        # The colon is that of a rule's title, which its `if` follows.
        if token.type in _OPENING_TYPES and taken and not braces and taken[-1].text != ":":
            if not (tree := parser.finish()):
                return taken, token, False
            yield tree
            parser, taken = Parser(), []
        if token.type == END_OF_FILE:
            return (taken, token, False) if taken else None
        fits = parser.take(token)
        if not fits or (len(taken) > MAX_NESTING and parser.too_deep):
            return taken, token, fits
        braces += _BRACES.get(token.text, 0)
        taken.append(token)
        token = following


def _completed(tokens: Iterable[Token]) -> Node | None:
    parser = Parser.after(tokens)
    return parser.finish() if parser else None


def _salvaged(taken: list[Token], token: Token) -> Node | None:
    """The block up to the last line before the error at which it could have been closed."""
    braces = [index for index, each in enumerate(taken) if each.text == "{"]
    if not braces:
        return None
    tokens = [*taken, token]
    cuts = [i for i in range(braces[0] + 1, len(tokens)) if tokens[i - 1].line < tokens[i].line]
    for cut in [*reversed(cuts[-_SALVAGE_ATTEMPTS:]), braces[0] + 1]:
        closers = _supplied("}" * len(grammar.open_blocks(taken[:cut])), taken[cut - 1])
        if tree := _completed([*taken[:cut], *closers]):
            return tree
    return None


def _skip(
    lines: Sequence[str], taken: list[Token], at: Token, retry: bool
) -> tuple[int, list[Token], set[str]]:
    """The line to resume at, the heads of the blocks open there, and the names passed over."""
    first, start = at.line, (taken[0] if taken else at).place
    before = [token for token in taken if token.line < first]
    opening = before[:2]
    depth = len(grammar.open_blocks(before))
    names = _declared(before)
    for line in range(first, len(lines) + 1):
        scanned = (token for token in scan_line(lines[line - 1], line) if token.place >= start)
        tokens = list(islice(scanned, _SKIPPED_TOKENS_A_LINE)) if lines[line - 1] else []
        if not tokens:
            continue
        if line > first or retry:
            if depth and starts_member(tokens):
                # In a test, `x = 1` only continues a list that began on an earlier line.
                continues = opening and opening[0].word == "test" and tokens[0].word not in _IN_TEST
                if not continues and (heads := _heads(opening, depth)):
                    return line, heads, names
            elif starts_statement(tokens):
                return line, [], names
        if not depth and (not opening or any(token.text == "{" for token in tokens[1:])):
            opening = tokens[:2]
        for token in tokens:
            depth = max(0, depth + _BRACES.get(token.text, 0))
            if token.text == "}" and not depth:
                opening = []
        names |= _declared(tokens)
    return len(lines) + 1, [], names


def _heads(opening: list[Token], depth: int) -> list[Token]:
    """Tokens that lead a new parser into the block which `opening` began."""
    if len(opening) < 2:
        return []
    keyword, name = opening
    if keyword.word == "settings" and depth == 1:
        return [keyword, *_supplied("{", keyword)]
    deepest = 2 if keyword.word in ROLES else 1  # a variable may hold settings
    if keyword.word not in (*ROLES, "test") or depth > deepest:
        return []
    named = [name] if name.is_name else _supplied("_", name)
    return [keyword, *named, *_supplied("{" + " settings {" * (depth - 1), name)]


def _supplied(text: str, at: Token) -> list[Token]:
    column = at.span.end_column - 1
    return [grammar.Supplied(each.type, each.text, at.line, column) for each in scan_line(text, 1)]


def _declared(tokens: list[Token]) -> set[str]:
    """Names that this may have been meant to declare. Rules and tests declare none."""
    words = [token.word for token in tokens]
    if words and words[0] not in ROLES and {"is", "given", "expect"}.intersection(words):
        return set()
    return {token.text.strip(QUOTES) for token in tokens if token.is_name}
