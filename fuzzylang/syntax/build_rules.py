"""Parse trees to rules and rule tables."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from fuzzylang import model as m
from fuzzylang.base import MAX_NESTING, plural, too_deep
from fuzzylang.model.rules import Cell, checked_cf, checked_weight
from fuzzylang.model.terms import Hedges
from fuzzylang.syntax.building import BuildState, name, number
from fuzzylang.syntax.grammar import Node, Token, span_of
from fuzzylang.syntax.names import NO_RULE

_Checked = TypeVar("_Checked")
_LAYOUT = "write the columns' terms on the first line, then each row as `TERM: CELL CELL ...`"


def build_rule(tree: Node, state: BuildState) -> m.Rule:
    title, condition, certainty = map(tree.value_of, ("title", "condition", "certainty"))
    return m.Rule(
        condition and _condition(condition, None, 0, state),
        tuple(_conclusion(node, state) for node in tree.subtrees("conclusion")),
        _checked(checked_cf, certainty, state) if certainty else 1.0,
        title and name(title),
        span=tree.span,
        comments=state.comments(tree, tree),
    )


def _checked(check: Callable[[float], _Checked], node: Node, state: BuildState) -> _Checked:
    """A bad number is reported and replaced by 1, so that the rule's names are still checked."""
    with state.recovering(node):
        return check(number(node))
    return check(1.0)


def _conclusion(node: Node, state: BuildState) -> m.Conclusion:
    powers = [_checked(m.Power, exponent, state) for exponent in node.subtrees("number")]
    variable, _, *modifiers, term = node.children[:-2] if powers else node.children
    words = [token.word for token in modifiers]
    hedges: Hedges = (*(m.Hedge(word) for word in words if word != "not"), *powers)
    naming = _naming(variable, term, state)
    return m.Conclusion(**naming, negated="not" in words, hedges=hedges, span=node.span)


def _condition(
    node: Node | Token, subject: Token | None, depth: int, state: BuildState
) -> m.Condition:
    """After `is`, `subject` is the variable whose terms the leaves name."""
    while not isinstance(node, Token):
        if node.data == "proposition":
            subject, _, node = node.children
        elif node.data == "bracketed":
            node = node.children[1]
        elif node.data == "weighted":
            message = "a weight needs other conditions in its `and` or `or` to weigh against"
            span = span_of(node.children[1], node.last)
            hint = "for the rule as a whole, end it with `cf` and a number from 0 to 1"
            state.report(m.Diagnostic(message, span, hint))
            node = node.children[0]
        else:
            return _compound(node, subject, depth + 1, state)
    assert subject is not None
    return m.Is(**_naming(subject, node, state), span=span_of(subject, node))


def _compound(node: Node, subject: Token | None, depth: int, state: BuildState) -> m.Condition:
    span = span_of(subject or node.first, node.last)
    if depth > MAX_NESTING:
        raise too_deep(node.first.span)
    if node.data == "modified":
        modifier, child = node.children
        return _condition(child, subject, depth, state).modified([modifier.word], span)
    if node.data == "raised":
        operand = _condition(node.children[0], subject, depth, state)
        return m.Hedged(operand, _checked(m.Power, node.children[2], state), span=span)
    operands, weights = [], []
    for child in node.children[::2]:
        weighted = child.data == "weighted"
        operand = child.children[0] if weighted else child
        operands.append(_condition(operand, subject, depth, state))
        weights.append(_checked(checked_weight, child.children[2], state) if weighted else 1.0)
    group = m.And if node.data == "all" else m.Or
    return group(tuple(operands), tuple(weights) if set(weights) != {1.0} else (), span=span)


def build_table(tree: Node, state: BuildState) -> m.RuleTable:
    """The table. A row of the wrong length is reported and left out."""
    output, row_variable, column_variable = tree.children[1:6:2]
    when = tree.value_of("when")
    headings, *rows = _lines([entry.children[0] for entry in tree.subtrees("entry")])
    if not headings or not rows:
        place = rows[0][0].span if rows else tree.children[-1].span
        lacking = "rows" if headings else "columns"
        raise m.FuzzyError.of(f"this table has no {lacking}", place, _LAYOUT)
    cells: list[list[m.Conclusion | None]] = [[None] * len(headings) for _ in rows]
    empty_spans = {}
    for row, filled in zip(rows, cells, strict=True):
        if misfit := _misfit(row, headings):
            state.report(misfit)
            continue
        for column, term in enumerate(row[2:]):
            if term.text == NO_RULE:
                empty_spans[Cell(name(row[0]), name(headings[column]))] = term.span
            else:
                filled[column] = m.Conclusion(**_naming(output, term, state), span=term.span)
    own_lines = () if output.line == tree.last.line else (headings, *rows)
    return m.RuleTable(
        state.use(output),
        tuple(_heading(row_variable, row[0], state) for row in rows),
        tuple(_heading(column_variable, heading, state) for heading in headings),
        tuple(map(tuple, cells)),
        when and _condition(when, None, 0, state),
        span=tree.span,
        output_span=output.span,
        empty_spans=empty_spans,
        comments=state.block_comments(tree),
        line_comments=tuple(state.comments(line[0], line[-1]) for line in own_lines),
    )


def _lines(tokens: Sequence[Token]) -> list[list[Token]]:
    """The columns' headings, and then each row from its heading and its colon on."""
    lines: list[list[Token]] = [[]]
    for token in tokens:
        if token.text == ":":
            if not lines[-1] or lines[-1][-1].text == ":":
                raise m.FuzzyError.of("a row needs a term before its `:`", token.span, _LAYOUT)
            lines.append([lines[-1].pop()])
        lines[-1].append(token)
    return lines


def _misfit(row: Sequence[Token], headings: Sequence[Token]) -> m.Diagnostic | None:
    cells = row[2:]
    counts = f"{plural(len(cells), 'cell')} for {plural(len(headings), 'column')}"
    message = f"the row `{row[0].text}` has {counts}"
    if len(cells) > len(headings):
        surplus = cells[len(headings)]
        if surplus.line > row[len(headings) + 1].line:
            hint = f"if it starts a row, write `{surplus.text}:`"
        else:
            hint = "delete a cell, or add a column"
        return m.Diagnostic(message, surplus.span, hint)
    if len(cells) < len(headings):
        column = headings[len(cells)].text
        hint = f"`{column}` has no cell; write `{NO_RULE}` where there is no rule"
        return m.Diagnostic(message, row[-1].after, hint)
    return None


def _heading(variable: Token, term: Token, state: BuildState) -> m.Is:
    if term.text == NO_RULE:
        raise m.FuzzyError.of(f"a heading is a term of `{variable.text}`", term.span, _LAYOUT)
    return m.Is(**_naming(variable, term, state), span=term.span)


def _naming(variable: Token, term: Token, state: BuildState) -> dict[str, Any]:
    """The fields that a proposition and a conclusion share."""
    subject, spans = state.use(variable), {"variable_span": variable.span, "term_span": term.span}
    return {"variable": subject, "term": state.use(term, subject), **spans}
