"""Common mistakes in rules, variables, settings, tests and tables, each with its own message.

A function that recognises some yields their messages, of which only the first is asked for.
"""

from collections.abc import Iterator, Sequence

from fuzzylang.base import show
from fuzzylang.model import SHAPES, Diagnostic, Edit, Points, Span
from fuzzylang.model.settings import KEYS
from fuzzylang.syntax import errors
from fuzzylang.syntax.errors import ErrorContext, error, expectation, rewrite, shown, touch
from fuzzylang.syntax.grammar import NAME, NOTHING, NUMBER, STRING, Token, span_of
from fuzzylang.syntax.names import BLANK, RESERVED, quote
from fuzzylang.syntax.printer import signature

_OTHER_FORMATS = {"function_block": "FCL", "var_input": "FCL", "engine": "FLL", "[system": "FIS"}
# How other languages mark a rule's weight.
_WEIGHT_WORDS = "with", "weight"
_WEIGHT_SIGNS = "%", "@", "*", ":", ",", "="
_CONNECTIVES = {"and": "conjunction", "or": "disjunction"}


def explain(taken: Sequence[Token], token: Token, lines: Sequence[str]) -> Diagnostic:
    """The first to recognise the mistake words the error."""
    context = ErrorContext(taken, token, lines[token.line - 1])
    recognised = (each for recognise in _RECOGNISERS for each in recognise(context, context.token))
    return next(recognised, None) or errors.unexpected(context)


def other_opening(context: ErrorContext, token: Token) -> Iterator[Diagnostic]:
    """A file or a rule that starts as it would in another language."""
    word = f"[{context.following.word}" if token.text == "[" else token.word
    if not context.taken and (kind := _OTHER_FORMATS.get(word)):
        hint = f"give the file the suffix .{kind.lower()}; `fuzzylang convert` turns it into .fz"
        yield error(f"this looks like {kind}, not a .fz file", token.span, hint)
    if context.between_statements:
        if token.word in ("else", "otherwise"):
            hint = "write a second rule with `not`, or give the output a `default`"
            yield error(f"rules have no `{token.word}`", token.span, hint)
        if token.word == "when" and context.following.is_name:
            yield rewrite("a rule starts with `if`", token.span, "if")
        numbered = token.type == NUMBER and "if" in (context.following.word, context.ahead(2).word)
        if numbered or (context.following.text == ":" and context.ahead(2).word == "if"):
            hint = "write `rule NAME: if ...`, or start with `if`"
            yield error("only `rule NAME:` may stand before `if`", token.span, hint)


def bad_ending(context: ErrorContext, token: Token) -> Iterator[Diagnostic]:
    """A blank for a rule's last term, or its weight as another language has it."""
    subject = context.back(3 if context.back(1).word == "not" else 2)
    if token.text == BLANK and context.concluding and context.back(1).word in ("is", "not"):
        hint = f"replace `{BLANK}` with the term that `{subject.text}` should take here"
        yield error("this rule's conclusion is still blank", token.span, hint)
    following = context.following
    number = following.text if following.type == NUMBER else "0.8"
    if "cf" in context.expected:
        message = "a rule's weight is written `cf`"
        if token.word in _WEIGHT_WORDS:
            hint = f"write `cf {number}`, its certainty factor"
            yield error(f"{message}, not {shown(token)}", token.span, hint, Edit(token.span, "cf"))
        if context.adjacent and (weight := _marked_weight(context)):
            span, text = span_of(token, weight[1]), f"cf {weight[0]}"
            edit = Edit(span, f" {text}" if touch(context.back(1), token) else text)
            yield error(message, span, f"write `{text}`", edit)
    if token.word in ("cf", "with") and "weight" in context.expected and following.type == NUMBER:
        hint = f"end the rule with `cf {number}`, or write `weight {number}` for this condition"
        yield error(f"{shown(token)} does not belong in a condition", token.span, hint)
    if context.back(2).type == "cf" and context.adjacent:
        if token.text == "%":
            yield error("`cf` is not a percentage", token.span, "write a number from 0 to 1")
        if token.word == "and":
            hint = "move it to the end; for another factor, write another rule"
            yield error("`cf` follows the last conclusion", context.back(2).span, hint)


def _marked_weight(context: ErrorContext) -> tuple[str, Token] | None:
    """The number and the last token of a weight such as `0.5`, `50%`, `% 0.5` or `(0.5)`."""
    token, following = context.token, context.following
    if token.type == NUMBER and following.text == "%":
        return show(float(token.text) / 100), following
    if token.type == NUMBER:
        # A whole number is more likely the end of a name such as `level 2`.
        return (token.text, token) if "." in token.text else None
    if following.type != NUMBER:
        return None
    if token.text + context.ahead(2).text in ("()", "[]"):
        return following.text, context.ahead(2)
    if token.text in _WEIGHT_SIGNS and context.ahead(2).type != NAME:
        # scikit-fuzzy prints a weight of 0.5 as `@0.50%`.
        return following.text, context.ahead(2) if context.ahead(2).text == "%" else following
    return None


def bare_alternative(context: ErrorContext, token: Token) -> Iterator[Diagnostic]:
    """`x is a or b`"""
    ends = token.word in (*RESERVED, ")", "weight")
    if not ("is" in context.expected and ends and context.in_rule):
        return
    start = max((i for i, token in enumerate(context.taken) if token.word == "is"), default=0)
    terms = context.taken[start + 1 :]
    words = [token.word for token in terms]
    if not start or context.concluding or not {"or", "and"}.intersection(words) or ")" in words:
        return
    alone = terms[-1].text
    ahead = [token, *context.rest, NOTHING, NOTHING]
    while ahead[0].word == "or" and ahead[1].is_name and ahead[2].word != "is":
        terms, ahead = [*terms, *ahead[:2]], ahead[2:]
    subject, span = context.taken[start - 1].text, span_of(terms[0], terms[-1])
    grouped = f"({' '.join(token.text for token in terms)})"
    message = f"`{alone}` stands alone: several terms of `{subject}` go in parentheses"
    yield error(message, span, f"write `{subject} is {grouped}`", Edit(span, grouped))


def bad_conclusion(context: ErrorContext, token: Token) -> Iterator[Diagnostic]:
    if not context.concluding:
        return
    bracketed = token.text == "(" and context.ahead(2).word == "is"
    if "and" in context.expected and (token.word in ("or", ",") or bracketed):
        edit = Edit(token.span, {"or": "and", ",": " and", "(": " and ("}[token.word])
        yield error("conclusions are joined by `and`", token.span, "write `and`", edit)
    starting = context.back(1).word in ("then", "always", "and", "(")
    if token.word == "not" and NAME in context.expected and starting:
        hint = "write `OUTPUT is TERM` or `OUTPUT is not TERM`"
        yield error(f"a conclusion cannot start with {shown(token)}", token.span, hint)
    modifying = context.back(1).word in RESERVED - {"if", "then", "and", "or"}
    if modifying and token.word in ("(", *RESERVED - {"if", "and"}):
        hint = "only `not` and then hedges may stand before it, as in `is not very high`"
        yield error("a conclusion names one term", token.span, hint)


def bad_condition(context: ErrorContext, token: Token) -> Iterator[Diagnostic]:
    following = context.following
    if "then" in context.expected and not context.parentheses:
        if context.cut_short:
            yield error("this rule has no `then`", context.gap, "end it with `then OUTPUT is TERM`")
        if token.is_name and following.word == "is":
            message = f"expected `then`, `and` or `or` before {shown(token)}"
            hint = "put `then` between the conditions and the conclusions"
            yield error(message, token.span, hint, Edit(context.gap, " then"))
    if token.text == "," and "or" in context.expected:
        yield error("a comma does not join conditions", token.span, "write `and` or `or`")
    arrow = token.text + following.text
    if "then" in context.expected and (token.text == ":" or arrow in ("->", "=>")):
        written, last = (":", token) if token.text == ":" else (arrow, following)
        yield error(f"expected `then`, not `{written}`", span_of(token, last), "write `then`")
    if "is" in context.expected:
        if (token.word, following.word) == ("not", "is"):
            yield rewrite("`not` follows `is`", span_of(token, following), "is not")
        if token.word in ("isn", "isn’t"):
            yield error("there is no `isn't`", token.span, "write `is not`")
        if token.word in ("=", "<", ">", "<=", ">=", "in"):
            hint = "declare a term for these values, and write `VARIABLE is TERM`"
            yield error(f"rules use `is`, not {shown(token)}", token.span, hint)
    after_is = context.in_rule and context.back(1).word == "is"
    if after_is and token.type == NUMBER and not touch(token, following):
        hint = f"declare a term for this value, or write `{quote(token.text)}` if that is its name"
        yield error("a rule names a term here, not a number", token.span, hint)


def missing_is(context: ErrorContext, token: Token) -> Iterator[Diagnostic]:
    starts_term = token.is_name or token.word in ("(", *RESERVED - {"if", "then", "and", "or"})
    is_left_out = "is" in context.expected and context.following.word != "is"
    if is_left_out and starts_term and not context.cut_short:
        message = f"expected `is` before {shown(token)}"
        hint = f"write `{context.back(1).text} is {token.text}`"
        yield error(message, token.span, hint, Edit(context.gap, " is"))


def bad_range(context: ErrorContext, token: Token) -> Iterator[Diagnostic]:
    if not context.in_variable or context.blocks or context.cut_short:
        return
    within = "[" in context.expected or any(token.text == "[" for token in context.taken[-4:])
    in_range = (token.text in ("[", "(") or within) and context.back(1).text != "]"
    if len(context.taken) > 1 and in_range:
        hint = f"write `{context.opener} {context.taken[1].text} in [low, high]`, with two numbers"
        yield error(expectation(context), token.span, hint)


def no_definition(context: ErrorContext, token: Token) -> Iterator[Diagnostic]:
    """`a =` before the end of its block, or before a line whose first name then passes for it."""
    if not context.in_variable or len(context.blocks) != 1:
        return
    if context.back(1).text == "=" and (token.text in ("}", ",") or not context.adjacent):
        term = context.back(2)
    elif context.back(2).text == "=" and context.back(1).is_name and token.text == "=":
        term = context.back(3)
    else:
        return
    hint = f"write a shape or a value, as in `{term.text} = triangle(a, b, c)`"
    yield error(f"the term {shown(term)} has no definition", term.span, hint)


def missing_product(context: ErrorContext, token: Token) -> Iterator[Diagnostic]:
    before, earlier = context.back(1), context.back(2)
    if not context.in_variable or not context.blocks:
        return
    if before.type == NUMBER and token.text == "(" and context.adjacent:
        yield rewrite("a product needs `*`", span_of(before, token), f"{before.text} * (")
    # In `2x + 1` or `2 x + 1`, the `x` passes for the name of the next term.
    for number, factor in ((earlier, before), (before, token)):
        goes_on = factor is before and token.text in ("+", "-") and number.line == token.line
        if number.type == NUMBER and factor.type == NAME and (goes_on or touch(number, factor)):
            span = span_of(number, factor)
            yield rewrite("a product needs `*`", span, f"{number.text} * {factor.text}")


def bad_shape(context: ErrorContext, token: Token) -> Iterator[Diagnostic]:
    before = context.back(1)
    if not context.in_variable or context.cut_short or not context.adjacent:
        return
    if token.text == "[" and before.word in SHAPES:
        hint = f"write `{before.text}(...)`, with commas between the numbers"
        yield error("a shape's parameters go in parentheses", token.span, hint)
    if token.word in SHAPES and context.following.text == "(" and "=" in context.expected:
        yield rewrite(f"expected `=` before {shown(token)}", token.span, f"= {token.text}")
    if token.text == "(" and before.text == ")" and context.following.type == NUMBER:
        yield error("a term's corners go in `points`", token.span, f"write {signature(Points)}")
    if parentheses := context.parentheses:
        called = context.taken[context.taken.index(parentheses[0]) - 1].word
        if called in SHAPES and token.type != NAME:
            hint = f"write {signature(SHAPES[called])}, with plain numbers"
            yield error(expectation(context), token.span, hint)


def misplaced_setting(context: ErrorContext, token: Token) -> Iterator[Diagnostic]:
    before = context.back(1)
    if context.between_statements and token.word in KEYS and context.following.text == "=":
        yield outside_settings(token.text, context.ahead(2).text, token.span)
    in_settings = context.opener == "settings" or len(context.blocks) > 1
    if in_settings and token.word in _CONNECTIVES and context.following.text == "=":
        message = f"there is no setting called {shown(token)}"
        yield rewrite(message, token.span, _CONNECTIVES[token.word])
    if in_settings and token.type == STRING and before.text == "=":
        yield error("a setting's value has no quotes", token.span, "leave them out")
    signed = token.type == NUMBER or token.text in ("-", ":")
    if context.in_variable and before.word == "default" and signed and "=" in context.expected:
        yield default_in_block(before.span)


def outside_settings(key: str, value: str, span: Span) -> Diagnostic:
    hint = f"write `settings {{ {key.lower()} = {value or '...'} }}`"
    return error(f"`{key}` belongs in a `settings` block", span, hint)


def default_in_block(span: Span) -> Diagnostic:
    hint = 'write `output y in [0, 10] default 0 { ... }`; for a term of that name, `"default"`'
    return error("a variable's `default` stands before its `{`", span, hint)


def bad_test(context: ErrorContext, token: Token) -> Iterator[Diagnostic]:
    if context.opener != "test" or not context.blocks:
        return
    if token.word == "and" and "," in context.expected:
        yield rewrite("a test's lists have commas, not `and`", token.span, ",")
    starts_claim = context.back(1).word in ("given", "expect")
    if starts_claim and token.type == NUMBER and context.following.text in ("<", "<="):
        yield error("the variable comes first", token.span, "write `NAME in [low, high]`")
    if token.text in ("<", ">") and "is" in context.expected:
        yield rewrite("a `given` includes its bound", token.span, f"{token.text}=")
    if "missing" in context.expected:
        hint = "a `given` takes a value: write `NAME = VALUE`, or `NAME is missing`"
        yield error(expectation(context), token.span, hint)
    if token.word == "within" and context.back(1).type == "sampled":
        hint = "write `within TOLERANCE sampled`"
        yield error("`sampled` comes last", context.back(1).span, hint)
    in_slope = any(each.type == "slope" for each in context.taken[-6:])
    if in_slope and not context.cut_short:
        hint = "write `slope(OUTPUT, INPUT) in [low, high]`, or compare it with a number"
        yield error(expectation(context), token.span, hint)
    if token.text == "(" and "continuous" in context.expected:
        hint = "write `slope(OUTPUT, INPUT)`, `score(OUTPUT, LABEL)`, or an output's name alone"
        yield error(f"a test has no function {shown(context.back(1))}", context.back(1).span, hint)


def bad_table(context: ErrorContext, token: Token) -> Iterator[Diagnostic]:
    if context.opener != "table" or context.cut_short:
        return
    if not context.blocks:
        if token.text == "," and "when" in context.expected:
            hint = "write a table for each term of the third, with `when VARIABLE is TERM`"
            yield error("a table is over two variables", token.span, hint)
        if token.text == "{" and "," in context.expected:
            yield error("a table is over two variables", token.span, "write `by ROWS, COLUMNS`")
        return
    if token.text in (",", "|", ";", "&"):
        edit = Edit(token.span, " ")
        yield error("only spaces stand between cells", token.span, "delete it", edit)
    if token.text == BLANK:
        yield error("this cell is still blank", token.span, "write a term, or `-` for no rule")
    if token.type == NUMBER and context.back(1).word in ("cf", "weight"):
        yield error("a cell is one term, or `-` for no rule", token.span, "write it as a rule")
    if token.word in RESERVED - {"if"} or token.text in ("(", "^"):
        hint = f"write anything more as a rule; a term called {shown(token)} needs quotes"
        yield error("a cell is one term, or `-` for no rule", token.span, hint)


_RECOGNISERS = (
    other_opening,
    bad_table,
    bad_ending,
    errors.bad_character,
    errors.bad_sign,
    bare_alternative,
    no_definition,
    errors.unclosed,
    bad_test,
    bad_conclusion,
    bad_condition,
    bad_range,
    errors.decimal_comma,
    missing_product,
    bad_shape,
    misplaced_setting,
    errors.reserved_name,
    errors.misspelt_keyword,
    missing_is,
    errors.split_name,
)
