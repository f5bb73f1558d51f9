"""The place of a syntax error, and slips in characters and words that any statement can have."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, pairwise

from fuzzylang.base.diagnostics import closest
from fuzzylang.model import Diagnostic, Edit, Fix, Hedge, Related, Span
from fuzzylang.syntax import grammar
from fuzzylang.syntax.grammar import END_OF_FILE, NAME, NUMBER, ROLES, STRING, Token, span_of
from fuzzylang.syntax.names import QUOTES, RESERVED, quote

SYNTAX = "syntax"
_SHOWN_CHARACTERS = 40
_LOOKAHEAD = 50
_LOOK_ALIKES = {
    **dict.fromkeys("−–—‐‑", "-"),
    "×": "*",
    "·": "*",
    "÷": "/",
    "≤": "<=",
    "≥": ">=",
    "&": "and",
    "|": "or",
    "!": "not",
}
_KINDS = {NAME: "a name", STRING: "a name", NUMBER: "a number", END_OF_FILE: "a new statement"}
_QUALITIES = "continuous", "odd", "even"
_TAKE_A_VALUE = "cf", "weight", "default", "within"
_EXAMPLES = {
    **dict.fromkeys(grammar.RULE_OPENERS, "a rule reads `if x is low and y is high then z is big`"),
    **{role: f"write `{role} x in [0, 10] {{ low = triangle(0, 2, 4) }}`" for role in ROLES},
    "settings": "write `settings { conjunction = product }`",
    "table": "write `table OUTPUT by ROWS, COLUMNS { a b  c: p q  d: q - }`, a row on each line",
    "system": "write `system NAME`",
    "test": 'write `test "title" { given x = 1  expect y > 2 }`',
}


class ErrorContext:
    """The statement so far (`taken`), the `token` that does not fit, and the `rest` of its line."""

    def __init__(self, taken: Sequence[Token], token: Token, line: str) -> None:
        scanned = grammar.scan_line(line, token.line)
        opening = list(islice(scanned, _LOOKAHEAD))
        later = (each for each in chain(opening, scanned) if each.column > token.column)
        rest = list(islice(later, _LOOKAHEAD))
        # A statement that stops early swallows the first words of the next one.
        above = [each for each in taken if each.line < token.line]
        member = bool(grammar.open_blocks(above)) and starts_member(opening)
        continues = not above or above[-1].text == ":" or member
        at_end = token.type == END_OF_FILE
        self.cut_short = at_end or (starts_statement(opening) and not continues)
        """Whether the statement was left unfinished, so that the token is not to blame."""
        if not at_end and (self.cut_short or (member and not _can_close(above))):
            taken, token, rest = above, opening[0], opening[1:]
        self.taken, self.token, self.rest = taken, token, rest
        self.following = self.ahead(1)
        self.expected = grammar.expected_after(taken)
        self.opener = taken[0].word if taken else ""
        self.in_rule = self.opener in grammar.RULE_OPENERS
        self.in_variable = self.opener in ROLES
        self.between_statements = not taken or END_OF_FILE in self.expected
        self.concluding = any(each.type in ("then", "always") for each in taken)
        self.blocks = grammar.open_blocks(taken)
        self.parentheses = grammar.open_blocks(taken, "(", ")")
        self.adjacent = bool(taken) and taken[-1].line == token.line
        """Whether the token is on the line of the one before."""
        self.gap = self.back(1).after
        """The empty span after the last token of the statement."""

    def ahead(self, count: int) -> Token:
        return self.rest[count - 1] if len(self.rest) >= count else grammar.NOTHING

    def back(self, count: int) -> Token:
        return self.taken[-count] if len(self.taken) >= count else grammar.NOTHING


def starts_statement(line: Sequence[Token]) -> bool:
    """A guess from the first words of a line, for text that does not parse."""
    match line:
        case [first, *_] if first.word == "if":
            return True
        case [first, second, *_] if first.word == "settings":
            return second.text == "{"
        case [first, second, *rest] if first.word == "table":
            # Within a table, a line of cells may start with any word.
            return second.is_name and (first.column == 1 or [t.word for t in rest[:1]] == ["by"])
        case [first, second, *_]:
            return first.word in grammar.OPENERS and second.is_name
    return False


def starts_member(line: Sequence[Token]) -> bool:
    """Whether it begins a line inside a block, or closes the block."""
    match line:
        case [first, *_] if first.text == "}":
            return True
        case [first, second, *_] if first.word == "settings" and second.text == "{":
            return first.column > 1
        case [first, second, *_] if first.word in ("partition", "given", "expect"):
            return second.is_name or second.text == "="
        case [first, *rest] if first.type in (NAME, STRING):
            words = [token.text for token in rest[:2]]
            return "=" in words and "{" not in words and first.word != "if"
    return False


def touch(*tokens: Token) -> bool:
    return all((a.line, a.span.end_column) == b.place for a, b in pairwise(tokens))


def shown(token: Token) -> str:
    if token.type == END_OF_FILE:
        return "the end of the file"
    long = len(token.text) > _SHOWN_CHARACTERS
    return f"`{token.text[:_SHOWN_CHARACTERS]}...`" if long else f"`{token.text}`"


def error(message: str, span: Span, hint: str, *edits: Edit) -> Diagnostic:
    title = hint[0].upper() + hint[1:]
    return Diagnostic(message, span, hint, SYNTAX, fixes=(Fix(title, edits),) if edits else ())


def rewrite(message: str, span: Span, text: str) -> Diagnostic:
    return error(message, span, f"write `{text}`", Edit(span, text))


def expectation(context: ErrorContext) -> str:
    expected = context.expected
    if END_OF_FILE in expected:
        expected = expected & {"and", "cf", END_OF_FILE}
    hidden = {"+", "-", "*", "/", "%", "^", "somewhat", "extremely", "seldom"}
    options = {_KINDS.get(kind) or f"`{kind}`" for kind in expected - hidden}
    *others, last = sorted(options, key=lambda option: (option[0] == "`", option))
    listed = f"{', '.join(others)} or {last}" if others else last
    return f"expected {listed}, not {shown(context.token)}"


def unexpected(context: ErrorContext) -> Diagnostic:
    if not context.taken or (END_OF_FILE in context.expected and not context.adjacent):
        hint = f"a statement starts with {', '.join(grammar.OPENERS[:-1])} or {grammar.OPENERS[-1]}"
        return error(f"{shown(context.token)} does not start a statement", context.token.span, hint)
    if context.cut_short:
        return error("this statement is unfinished", context.gap, _EXAMPLES[context.opener])
    blocks = len(context.blocks)
    example = _EXAMPLES["settings" if blocks > 1 else context.opener]
    if blocks and not context.adjacent and not _can_close(context.taken):
        return error(expectation(context), context.gap, example)
    return error(expectation(context), context.token.span, example)


def _can_close(tokens: Sequence[Token]) -> bool:
    return grammar.Parser.after([*tokens, Token("}", "}", 1, 1)]) is not None


def stray_character(token: Token) -> Diagnostic:
    """The first character of a word or stray token that has no place in a rule file."""
    text = token.text
    fits = (f"_{c}".isidentifier() if i else c.isidentifier() for i, c in enumerate(text))
    offset = list(fits).index(False)
    character, column = text[offset], token.column + offset
    span = Span(token.line, column, token.line, column + 1)
    named = f"`{character}`"
    if not (character.isascii() and character.isprintable()):
        title = f"U+{ord(character):04X} {unicodedata.name(character, '')}".rstrip()
        named = f"{named} ({title})" if character.isprintable() else title
    message = f"unexpected character {named}"
    plain = _LOOK_ALIKES.get(character, unicodedata.normalize("NFKC", character))
    if character in "'‘’`":
        return error(message, span, 'names and titles go in double quotes: "flow rate"')
    if character in ";." or not character.isprintable():
        return error(message, span, "delete it", Edit(span, ""))
    if plain != character and plain in grammar.SPELLINGS:
        edits = [] if plain.isalpha() else [Edit(span, plain)]
        return error(message, span, f"write `{plain}`", *edits)
    return error(message, span, "a name with such characters goes in double quotes")


def bad_character(context: ErrorContext, token: Token) -> Iterator[Diagnostic]:
    if token.type == grammar.STRAY and token.text[0] in QUOTES:
        yield error("this quote is never closed", token.span, 'end the name with `"` on its line')
    if token.text == "." and context.following.is_name and touch(token, context.following):
        yield from split_name(context, token)
        yield stray_character(token)
    if token.text == "!" and context.following.text == "=":
        hint = "write `<` or `>`" if context.opener == "test" else "write `is not`"
        yield error("there is no `!=`", span_of(token, context.following), hint)
    if token.type == grammar.STRAY or (token.type == NAME and not token.text.isidentifier()):
        yield stray_character(token)
    before = context.back(1)
    if context.adjacent and before.type == NAME and not before.text.isidentifier():
        yield stray_character(before)


def bad_sign(context: ErrorContext, token: Token) -> Iterator[Diagnostic]:
    following = context.following
    pairs = token.text + following.text, context.back(1).text + token.text
    if {"//", "/*"}.intersection(pairs) or (token.text == "%" and not context.adjacent):
        yield error("this is not how a comment starts", token.span, "comments start with `#`")
    if context.back(1).text + token.text in ("==", "**"):
        right = "=" if token.text == "=" else "^"
        yield rewrite(f"there is no `{token.text * 2}`", span_of(context.back(1), token), right)
    if "continuous" in context.expected and token.word == "is" and following.word in _QUALITIES:
        yield rewrite("an expectation has no `is`", span_of(token, following), following.text)
    if "=" in context.expected and token.word in ("is", ":") and not context.cut_short:
        yield error(f"expected `=`, not {shown(token)}", token.span, "write `NAME = VALUE`")
    if token.word in _TAKE_A_VALUE and token.word in context.expected and following.text == "=":
        span = span_of(token, following)
        yield rewrite(f"{shown(token)} takes its value without `=`", span, token.word)


def decimal_comma(context: ErrorContext, token: Token) -> Iterator[Diagnostic]:
    around = context.back(2), context.back(1), token, context.following
    for whole, comma, fraction in (around[:3], around[1:]):
        numbers = whole.type == NUMBER and fraction.type == NUMBER
        if numbers and comma.text == "," and touch(whole, comma, fraction):
            span, text = span_of(whole, fraction), f"{whole.text}.{fraction.text}"
            yield rewrite("a decimal has a point, not a comma", span, text)


def unclosed(context: ErrorContext, token: Token) -> Iterator[Diagnostic]:
    blocks, parentheses = context.blocks, context.parentheses
    ends_group = token.word in ("then", "}") or not context.adjacent or context.cut_short
    if parentheses and ends_group and ")" in context.expected:
        opening, closing = parentheses[-1], ")"
    elif blocks and context.cut_short:
        opening, closing = blocks[-1], "}"
    else:
        return
    edit = Edit(context.gap, ")" if closing == ")" else "\n}")
    found = error(f"this `{opening.text}` is never closed", opening.span, f"add `{closing}`", edit)
    yield replace(found, related=(Related(f"expected `{closing}` here", context.gap),))


def reserved_name(context: ErrorContext, token: Token) -> Iterator[Diagnostic]:
    named = context.following.word in ("=", ",", "}", "{", ":", "in", "is")
    declaring = context.opener in (*ROLES, "system") and not context.cut_short
    if token.word not in RESERVED or NAME not in context.expected or not (named or declaring):
        return
    if declaring and context.following.is_name and not named:
        spelt = f"{token.text}_{context.following.text}"
        hint = f"write `{spelt}` or `{quote(spelt.replace('_', ' ', 1))}`"
        yield error("a name cannot hold a space unless it is in quotes", token.span, hint)
    message = f"{shown(token)} is reserved, so it is a name only in quotes"
    yield rewrite(message, token.span, quote(token.text))


def misspelt_keyword(context: ErrorContext, token: Token) -> Iterator[Diagnostic]:
    if token.type != NAME or context.cut_short:
        return
    keywords = [word for word in grammar.KEYWORDS if word in context.expected]
    if context.in_variable and context.back(2).text == "{" and context.back(1).is_name:
        token, keywords = context.back(1), ["partition"]
    meant = closest(token.text[:_SHOWN_CHARACTERS], keywords)
    if meant and meant != token.word and abs(len(meant) - len(token.text)) <= 1:
        edit = Edit(token.span, meant)
        yield error(f"unknown word {shown(token)}", token.span, f"did you mean `{meant}`?", edit)


def split_name(context: ErrorContext, token: Token) -> Iterator[Diagnostic]:
    """A name with a space or a hyphen in it, or one that starts with a digit."""
    before = context.back(1)
    if token.type == NUMBER and before.word == "partition" and context.following.text != ",":
        hint = "write `partition low, medium, high`"
        yield error("a partition lists the names of its terms", token.span, hint)
    if token.type == NUMBER and NAME in context.expected and not context.cut_short:
        touches = context.following.type == NAME and touch(token, context.following)
        last = context.following if touches else token
        spelt = quote(token.text + last.text if touches else token.text)
        yield rewrite("a name that starts with a digit goes in quotes", span_of(token, last), spelt)
    if not context.adjacent or before.type != NAME or context.cut_short:
        return
    if token.text in ("-", ".", "/") and touch(before, token):
        message = f"a name cannot hold {shown(token)} unless it is in quotes"
        spelt = f"{before.text}{token.text}{context.following.text}"
        yield error(message, token.span, f"write `{quote(spelt)}`, or use `_`")
    if token.type not in (NAME, NUMBER):
        return
    if before.word == "term" and context.following.text in ("=", ":"):
        yield rewrite("a term needs no keyword", span_of(before, token), token.text)
    span, spelt = span_of(before, token), quote(f"{before.text} {token.text}")
    hint = f"write `{spelt}` or `{before.text}_{token.text}`"
    if "," in context.expected and context.following.text != "=":
        hint += ", or put a comma between two names"
    elif context.back(2).word == "is" and "or" in context.expected and token.type == NAME:
        hint += f"; the hedges are {', '.join(f'`{hedge}`' for hedge in Hedge)}"
    yield error("a name cannot hold a space unless it is in quotes", span, hint, Edit(span, spelt))
