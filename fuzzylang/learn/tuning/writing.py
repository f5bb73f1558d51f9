"""A tuned system's numbers, written into the text that it came from."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from fuzzylang import model as m
from fuzzylang.base.text import show
from fuzzylang.formats import editable
from fuzzylang.learn.additive.writing import EFFECT, effect_of
from fuzzylang.learn.method import LEARNED_BY
from fuzzylang.learn.tuning.parameters import term_numbers, weights
from fuzzylang.rewrite.editing import edited
from fuzzylang.syntax import dumps, parse_source, print_name
from fuzzylang.syntax.grammar import COMMENT, NUMBER, Token, scan_line

_TUNED = "Tuned after it was learned"
_OUTDATED = f"{_TUNED}: the errors and rows in the comments are from before."
_BEFORE_A_SIGN = "=", "(", ",", "*", "/", "%", "^", "+", "-"
_SPACES_TO_NEXT_CELL = re.compile(r" +(?=[^\s}])")


def written(old: m.System, new: m.System) -> m.System:
    """The new system. If the old one came from `.fz` text, its `source` is that text, edited."""
    if any(line.startswith(LEARNED_BY) for line in new.comments.before):
        new = _with_true_comments(new)
    plain = _with_plain_signs(new)
    if not (source := editable(old)):
        return plain
    with suppress(m.FuzzyError):
        if parse_source(source) == old:  # unless a program has changed it since
            result = parse_source(edited(source, _edits(source, old, new)))
            if _with_plain_signs(result) == plain:
                return result
    return replace(plain, source=replace(source, text=dumps(plain).replace("\n", source.line_end)))


def _with_true_comments(learned: m.System) -> m.System:
    """Each vote's effect is stated anew, and a first line dates the other figures."""
    rules, comments = list(learned.rules), learned.comments
    for index, rule in enumerate(rules):
        if stated := EFFECT.match(rule.comments.beside or ""):
            beside = effect_of(learned, rule) + stated.string[stated.end() :]
            rules[index] = replace(rule, comments=replace(rule.comments, beside=beside))
    if not any(line.startswith(_TUNED) for line in comments.before):
        comments = replace(comments, before=(_OUTDATED, *comments.before))
    return replace(learned, rules=tuple(rules), comments=comments)


def _edits(source: m.Source, old: m.System, new: m.System) -> Iterator[m.Edit]:
    if old.comments.before != new.comments.before:
        yield m.Edit(m.Span(1, 1, 1, 1), f"# {_OUTDATED}{source.line_end}")
    for before, after in zip(old.variables.values(), new.variables.values(), strict=True):
        for term, tuned in zip(before.terms, after.terms, strict=True):
            olds, news = term_numbers(before, term), term_numbers(after, tuned)
            unchanged = before.peaks == after.peaks if term.partitioned else olds == news
            if unchanged or not term.span:
                continue
            tokens = _tokens(source, term.span)
            if term.partitioned and len(tokens) == 1:
                yield _after(term.span, f" at {show(news[0])}")
                continue
            places = [k for k, token in enumerate(tokens) if token.type == NUMBER][-len(olds) :]
            in_formula = isinstance(term.definition, m.Expression)
            for k, was, now in zip(places, olds, news, strict=True):
                if was != now:
                    yield from _number(tokens, k, was, now, in_formula)
    for rule, changed in zip(old.rules, new.rules, strict=True):
        if rule != changed and rule.span:
            yield from _rule(source, _tokens(source, rule.span), rule, changed)
        if rule.comments.beside != changed.comments.beside and rule.span:
            comments = (x for x in _lines(source, rule.span) if x.type == COMMENT)
            stale, fresh = str(rule.comments.beside), str(changed.comments.beside)
            yield from (m.Edit(x.span, x.text.replace(stale, fresh)) for x in comments)


def _lines(source: m.Source, span: m.Span) -> Iterator[Token]:
    for line in range(span.line, span.end_line + 1):
        yield from scan_line(source.lines[line - 1], line)


def _tokens(source: m.Source, span: m.Span) -> list[Token]:
    start, end = (span.line, span.column), (span.end_line, span.end_column)
    return [x for x in _lines(source, span) if start <= x.place < end and x.type != COMMENT]


def _after(span: m.Span, text: str) -> m.Edit:
    return m.Edit(m.Span(span.end_line, span.end_column, span.end_line, span.end_column), text)


def _number(
    tokens: Sequence[Token], k: int, old: float, new: float, in_formula: bool
) -> Iterator[m.Edit]:
    """A change of sign goes to the `+` or `-` before the number, if there is one."""
    sign, digits = tokens[k - 1], show(abs(new))
    operator = in_formula and tokens[k - 2].text not in _BEFORE_A_SIGN
    factor = k + 1 < len(tokens) and tokens[k + 1].text in "*/%"
    negative = old < 0 or (old == 0 and sign.text == "-" and not (operator and factor))
    if negative != (new < 0):
        if sign.text == "+":
            yield m.Edit(sign.span, "-")
        elif sign.text == "-":
            yield m.Edit(sign.span, "+" if operator else "")
        else:
            digits = f"-{digits}"
    yield m.Edit(tokens[k].span, digits)


def _rule(source: m.Source, tokens: Sequence[Token], old: m.Rule, new: m.Rule) -> Iterator[m.Edit]:
    words = [token for token in tokens if token.text != "+"]
    numbers = [(words[k - 1].word, t) for k, t in enumerate(words) if t.type == NUMBER]
    if old.antecedent != new.antecedent:
        stated = (token for word, token in numbers if word == "weight" and float(token.text) != 1)
        pairs = zip(weights(old.antecedent), weights(new.antecedent), strict=True)
        tuned = (now for (was, _), (now, _) in pairs if was != 1)
        for token, weight in zip(stated, tuned, strict=True):
            if float(token.text) != weight:
                yield m.Edit(token.span, show(weight))
    for before, after in zip(old.conclusions, new.conclusions, strict=True):
        if before != after and (span := before.term_span):
            text = print_name(after.term)
            spaces = _SPACES_TO_NEXT_CELL.match(source.lines[span.line - 1], span.end_column - 1)
            if old.cell and spaces:  # the next column stays where it is, if it can
                span = span._replace(end_column=spaces.end() + 1)
                text = f"{text} ".ljust(span.end_column - span.column)
            yield m.Edit(span, text)
    if old.cf != new.cf:
        factors = [m.Edit(token.span, show(new.cf)) for word, token in numbers if word == "cf"]
        yield factors[0] if factors else _after(tokens[-1].span, f" cf {show(new.cf)}")


def _with_plain_signs(system: m.System) -> m.System:
    return replace(system, outputs=m.rebuilt(system.outputs, m.Sum, _plain))


def _plain(total: m.Sum) -> m.Sum:
    """With `a - 2 * x` for `a + -2 * x`, and `a + 2 * x` for `a - -2 * x`."""
    addends = list(total.operands)
    for k, addend in enumerate(addends[1:], 1):
        product = addend.operand if isinstance(addend, m.Negative) else addend
        if isinstance(product, m.Binary) and (opposite := _without_minus(product)):
            addends[k] = m.negate(opposite) if product is addend else opposite
    return replace(total, operands=tuple(addends))


def _without_minus(product: m.Expression) -> m.Expression | None:
    if isinstance(product, m.Binary) and product.operator != "^":
        left = _without_minus(product.left)
        return left and replace(product, left=left)
    return m.negate(product) if isinstance(product, m.Number) and product.value < 0 else None
