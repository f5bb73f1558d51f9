"""Long lists of rules repeat a few phrases, such as `x is (a or b)`, so each is parsed once."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import groupby

from fuzzylang import model as m
from fuzzylang.model.conditions import transformed
from fuzzylang.syntax.build_rules import build_rule
from fuzzylang.syntax.building import BuildState
from fuzzylang.syntax.statements import lone_statement

_IF, _AND, _THEN = "if ", " and ", " then "
_ANY_PHRASE = "a is b"
_LEAST_LINES = 30

_Parse = Callable[[str, str], m.Rule | None]


def listed_rules(lines: Sequence[str]) -> dict[int, m.Rule]:
    """By line, rules that the parser can skip. They share their conditions, which have no spans.

    Each is an `if` with phrases between `and`s, and so are the lines above and below it. It then
    has no comment, and no part of it stands on another line.
    """
    found, parse = {}, cache(_parsed)
    for plain, group in groupby(enumerate(lines, 1), lambda pair: _may_be_plain(pair[1])):
        run = list(group)
        for number, line in run if plain and len(run) >= _LEAST_LINES else ():
            with suppress(m.FuzzyError):  # the parser will report it
                if rule := _rule(line, number, parse):
                    found[number] = rule
    return {n: rule for n, rule in found.items() if n - 1 in found and n + 1 in found}


def _may_be_plain(line: str) -> bool:
    return line.startswith(_IF) and _THEN in line and "#" not in line


def _rule(text: str, line: int, parse: _Parse) -> m.Rule | None:
    condition, _, ending = text.partition(_THEN)
    operands = []
    for phrase in condition.removeprefix(_IF).split(_AND):
        if not (sample := parse(phrase, _ANY_PHRASE)) or not sample.antecedent:
            return None
        operands.append(sample.antecedent)
    if not (sample := parse(_ANY_PHRASE, ending)):
        return None
    shift = len(condition) - len(_IF + _ANY_PHRASE)

    def moved(span: m.Span | None) -> m.Span | None:
        return span and m.Span(line, span.column + shift, line, span.end_column + shift)

    conclusions = tuple(
        replace(
            c,
            span=moved(c.span),
            variable_span=moved(c.variable_span),
            term_span=moved(c.term_span),
        )
        for c in sample.conclusions
    )
    span = m.Span(line, 1, line, len(text.rstrip()) + 1)
    return m.Rule(m.all_of(operands), conclusions, sample.cf, span=span)


def _parsed(phrase: str, ending: str) -> m.Rule | None:
    """The rule with this one operand and this text after `then`, if they have no fault."""
    tree, state = lone_statement(f"{_IF}{phrase}{_THEN}{ending}"), BuildState()
    if not tree or tree.value_of("condition").data in ("any", "all"):
        return None
    rule = build_rule(tree, state)
    if state.errors or not rule.antecedent:
        return None
    return replace(rule, antecedent=transformed(rule.antecedent, _without_spans))


def _without_spans(part: m.Condition) -> m.Condition:
    return m.Is(part.variable, part.term) if isinstance(part, m.Is) else replace(part, span=None)
