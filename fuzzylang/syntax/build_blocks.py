"""Parse trees to the parts that stand in braces: settings, variables and their terms, tests."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from fuzzylang import model as m
from fuzzylang.base import MAX_NESTING, listing, plural, too_deep
from fuzzylang.model.scenarios import Value
from fuzzylang.model.settings import CHOICES, KEYS, NO_SETTINGS
from fuzzylang.model.variables import checked_range
from fuzzylang.semantics import Range
from fuzzylang.syntax.building import BuildState, name, number, offer_fix, unknown, value
from fuzzylang.syntax.grammar import NUMBER, Node, Token, span_of
from fuzzylang.syntax.mistakes import default_in_block, outside_settings
from fuzzylang.syntax.printer import is_setting, signature

_ROLES: dict[str, type[m.Variable]] = {role.role: role for role in (m.Input, m.Output, m.Internal)}
# Apart from a minus, these leave the value of what they hold as it is.
_WRAPPERS = "parenthesised", "signed"

# What MATLAB, scikit-fuzzy and FCL call them.
_ABBREVIATIONS = {
    "cog": "centroid",
    "som": "smallest_of_maximum",
    "mom": "mean_of_maximum",
    "lom": "largest_of_maximum",
    "wtaver": "weighted_average",
    "wtsum": "weighted_sum",
    "asum": "probor",
    "bsum": "bounded_sum",
    "bdif": "bounded_difference",
}
# What MATLAB and scikit-fuzzy call them. Their parameters may come in another order.
_ELSEWHERE = {
    "trimf": "triangle",
    "trapmf": "trapezoid",
    "gaussmf": "gaussian",
    "gauss2mf": "gaussian2",
    "gbellmf": "bell",
    "sigmf": "sigmoid",
    "dsigmf": "sigmoid_difference",
    "psigmf": "sigmoid_product",
    "smf": "s_shape",
    "zmf": "z_shape",
    "pimf": "pi_shape",
}


@dataclass
class Declaration:
    """What is known of a variable even if its block has errors."""

    role: type[m.Variable]
    name: str
    span: m.Span
    name_span: m.Span
    ranged: bool
    whole: bool
    """Whether it parsed, so that it has no other terms."""
    term_spans: dict[str, m.Span] = field(default_factory=dict)
    """Where the name of each term stands."""
    variable: m.Variable | None = None


def repeated(what: str, span: m.Span, first: m.Span | None) -> m.Diagnostic:
    related = (m.Related("first given here", first),)
    return m.Diagnostic(f"{what} is given twice", span, "keep one", related=related)


def build_settings(blocks: Sequence[Node], state: BuildState) -> m.Settings:
    """Those of a system or a variable, which may have one such block."""
    settings = NO_SETTINGS
    for tree in blocks:
        if settings is not NO_SETTINGS and tree.whole:
            state.report(repeated("`settings`", tree.first.span, settings.span))
        chosen: dict[str, Any] = {}
        places: dict[str, m.Span] = {}
        inner = {}
        for setting, comments in _members(tree, state, "setting"):
            with state.recovering(setting):
                key, _, part = setting.children
                if key.word not in KEYS:
                    raise unknown(f"there is no setting called `{key.text}`", key, KEYS)
                written = _choice(key.word, part) if key.word in CHOICES else _odds(part)
                if key.word in chosen:
                    raise m.FuzzyError(repeated(f"`{key.word}`", key.span, places[key.word]))
                chosen[key.word], places[key.word], inner[key.word] = written, key.span, comments
        comments = state.block_comments(tree, **inner)
        settings = m.Settings(**chosen, span=tree.span, comments=comments)
    return settings


def _choice(key: str, part: Node | Token) -> str:
    allowed = CHOICES[key]
    if not isinstance(part, Token):
        hint = f"write {listing([f'`{word}`' for word in allowed], 'or')}"
        raise m.FuzzyError.of(f"`{key}` cannot be a number", part.span, hint)
    if part.word in allowed:
        return part.word
    message = f"`{key}` cannot be `{part.text}`"
    if (meant := _ABBREVIATIONS.get(part.word, "")) in allowed:
        fix = m.Fix(f"Change to `{meant}`", (m.Edit(part.span, meant),))
        raise m.FuzzyError(m.Diagnostic(message, part.span, f"write `{meant}`", fixes=(fix,)))
    raise unknown(message, part, allowed)


def _odds(part: Node | Token) -> float | None:
    if isinstance(part, Token):
        raise m.FuzzyError.of(f"`odds` cannot be `{part.text}`", part.span, "write a number")
    return m.Settings(odds=number(part), span=part.span).odds


def build_variable(tree: Node, state: BuildState) -> Declaration:
    keyword, label = tree.children[:2]
    role, interval, whole = _ROLES[keyword.word], tree.value_of("range"), tree.whole
    declaration = Declaration(role, name(label), tree.span, label.span, bool(interval), whole)
    known_errors = len(state.errors)
    bounds = None
    if interval:
        with state.recovering(interval):
            bounds = checked_range(map(number, interval.children[1::2]), f"`{declaration.name}`")
    settings = build_settings(tree.subtrees("settings"), state)

    terms: list[m.Term] = []
    for node, comments in _members(tree, state, "term", "partition", "labels"):
        with state.recovering(node):
            for token in _term_names(node):
                declaration.term_spans.setdefault(name(token), token.span)
            if node.data == "term":
                terms.append(_term(node, role, comments, state))
            elif node.data == "labels":
                terms += _labels(node, role, state)
            elif bounds is not None:
                terms += _partition(node, role, bounds, state)
            elif whole and not interval:
                hint = f"write `{role.role} {label.text} in [low, high]`, or list labels alone"
                raise m.FuzzyError.of("a partition needs a range", node.first.span, hint)
    default = None
    with state.recovering(tree):
        default = _default(tree, declaration, state)
    # Even with some terms missing, the rest can be checked against one another.
    range_is_known = bounds is not None or not interval
    if whole and range_is_known and (terms or len(state.errors) == known_errors):
        with state.recovering(tree):
            place: dict[str, Any] = {"span": tree.span, "comments": state.block_comments(tree)}
            variable = role(declaration.name, bounds, tuple(terms), settings, default, **place)
            _refuse_default_as_term(tree, variable, state)
            declaration.variable = variable if len(state.errors) == known_errors else None
    return declaration


def _default(tree: Node, declaration: Declaration, state: BuildState) -> float | str | None:
    part = tree.value_of("default")
    if not isinstance(part, Token):
        return number(part) if part else None
    label = state.use(part, declaration.name)
    if declaration.whole and not declaration.ranged and label not in declaration.term_spans:
        message = f"the default of `{declaration.name}` is not one of its labels"
        raise unknown(message, part, declaration.term_spans)
    return label


def _refuse_default_as_term(tree: Node, variable: m.Variable, state: BuildState) -> None:
    """A `default = 0` among shapes, which no rule names, is not meant as a term.

    Taken as one, it would leave the output without a default and change its defuzzifier.
    """
    numbers = {term.name for term in variable.terms if isinstance(term.definition, m.Number)}
    shaped = any(isinstance(term.definition, m.Shape) for term in variable.terms)
    for label in (node.first for node in tree.subtrees("term") if node.first.word == "default"):
        is_used = any((of, term) == (variable.name, label.text) for _, of, term in state.named)
        if label.text in numbers and shaped and not is_used:
            raise m.FuzzyError(default_in_block(label.span))


def build_test(tree: Node, state: BuildState) -> m.Scenario | None:
    known_errors = len(state.errors)
    givens, expectations = [], []
    for group in tree.subtrees("givens", "expectations"):
        for node, comments in state.items(group):
            with state.recovering(node):
                if node.data == "given":
                    givens.append(_given(node, comments, state))
                else:
                    expectations.append(_expectation(node, comments, state))
    if not expectations and (not tree.whole or len(state.errors) > known_errors):
        return None
    title, comments = name(tree.children[1]), state.block_comments(tree)
    return m.Scenario(title, tuple(givens), tuple(expectations), span=tree.span, comments=comments)


def _members(block: Node, state: BuildState, *kinds: str) -> Iterator[tuple[Node, m.Comments]]:
    """The block's members of these kinds, each with its comments and those of a comma after it."""
    for child, following in pairwise(block.children):
        if child.data in kinds:
            comma = isinstance(following, Token) and following.text == ","
            yield child, state.comments(child, following if comma else child)


def _term_names(node: Node) -> list[Token]:
    if node.data == "term":
        return node.children[:1]
    items = node.children[1:] if node.data == "partition" else node.children
    return [item.first for item in items[::2]]


def _labels(node: Node, role: type[m.Variable], state: BuildState) -> Iterator[m.Term]:
    for label, comments in state.items(node):
        if label.data == "term":
            yield _term(label, role, comments, state)
        else:
            yield m.Term(name(label), span=label.span, comments=comments)


def _partition(
    node: Node, role: type[m.Variable], bounds: Range, state: BuildState
) -> Iterator[m.Term]:
    labels = [name(token) for token in _term_names(node)]
    peaks = [number(place) for peak in node.subtrees("peak") for place in peak.subtrees("number")]
    if peaks and len(peaks) < len(labels):
        hint = "write `partition low at 0, high at 10`, or `partition low, high` for even spacing"
        raise m.FuzzyError.of("only some terms of this partition have a peak", hint=hint)
    terms = role.partition(bounds, labels, peaks or None)
    for term, (peak, comments) in zip(terms, state.items(node), strict=True):
        yield replace(term, span=peak.span, comments=comments)


def _given(node: Node, comments: m.Comments, state: BuildState) -> m.Given:
    subject, relation, part = node.children
    variable, given = state.use(subject), None if relation.word == "is" else value(part)
    if isinstance(given, str):
        state.use(part, variable)
    elif isinstance(given, float) and relation.text != "=":
        ends = (given, math.inf) if relation.text == ">=" else (-math.inf, given)
        given = m.Interval(*ends)
    spans = {"span": node.span, "variable_span": subject.span, "value_span": part.span}
    return m.Given(variable, given, comments=comments, **spans)


def _expectation(node: Node, comments: m.Comments, state: BuildState) -> m.Expectation:
    tolerance, endings = node.value_of("tolerance"), node.subtrees("tolerance", "sampled")
    subject, relation, *operands = node.children[: len(node.children) - len(endings)]
    subject, slope_by = subject.children[2:5:2] if subject.data == "slope" else (subject, None)
    subject, label = subject.children[2:5:2] if subject.data == "score" else (subject, None)
    variable = state.use(subject)
    is_number = bool(label or state.ranged.get(variable))
    return m.Expectation(
        variable,
        m.Relation(relation.word),
        _expected(operands[-1], relation, variable, is_number, state) if operands else None,
        tolerance and number(tolerance),
        slope_by=slope_by and state.use(slope_by),
        label=label and state.use(label, variable),
        label_span=label and label.span,
        sampled=bool(node.subtrees("sampled")),
        span=node.span,
        variable_span=subject.span,
        value_span=operands[-1].span if operands else None,
        slope_by_span=slope_by and slope_by.span,
        comments=comments,
    )


def _expected(
    part: Node | Token, relation: Token, variable: str, is_number: bool, state: BuildState
) -> Value:
    if isinstance(part, Token) and part.type != NUMBER:
        if relation.word in ("rises", "falls"):
            return state.use(part)
        # In `y = x`, x is a formula and no label if both have numbers as their values.
        if relation.text == "=" and not (is_number and state.ranged.get(name(part))):
            return state.use(part, variable)
    return value(part) if part.data == "interval" else _expression(part, 0, state)


def _term(tree: Node, role: type[m.Variable], comments: m.Comments, state: BuildState) -> m.Term:
    label, _, body = tree.children
    if isinstance(body, Token) and is_setting(label.text, body.text):
        # The first release lacked these settings, so they are terms if they name a variable.
        is_formula = label.word in ("missing", "chaining", "rules") and body.text in state.ranged
        if not is_formula:
            raise m.FuzzyError(outside_settings(label.text, body.text, label.span))
    if role is m.Input and isinstance(body, Token) and body.word == "missing":
        return m.Term(name(label), missing=True, span=tree.span, comments=comments)
    height = 1.0
    match body.children if body.data == "product" else ():
        case [factor, operator, shape] if operator.text == "*" and _is_shape(shape):
            height, body = _constant(factor, state), shape
    definition = _shape(body, state) if _is_shape(body) else _expression(body, 0, state)
    return m.Term(name(label), definition, height, span=tree.span, comments=comments)


def _is_shape(part: Node | Token) -> bool:
    return part.data == "call" and part.first.word in m.SHAPES


def _shape(call: Node, state: BuildState) -> m.Shape:
    shape, arguments = m.SHAPES[call.children[0].word], call.children[2:-1:2]
    usage = f"write {signature(shape)}"
    try:
        if shape is m.Points:
            for argument in arguments:
                if argument.data != "pair":
                    raise m.FuzzyError.of("each point is a pair", argument.span, usage)
            pairs = (argument.children[1::2] for argument in arguments)
            return m.Points(tuple((_constant(x, state), _constant(y, state)) for x, y in pairs))
        count = len(shape.parameter_names())
        if len(arguments) != count:
            takes = f"takes {plural(count, 'number')}, not {len(arguments)}"
            raise m.FuzzyError.of(f"`{shape.keyword}` {takes}", hint=usage)
        return shape(*(_constant(argument, state) for argument in arguments))
    except m.FuzzyError as error:
        placed = error.placed(span=call.span).diagnostics
        raise m.FuzzyError(*map(offer_fix, placed)) from None


def _constant(part: Node | Token, state: BuildState) -> float:
    expression = _expression(part, 0, state)
    if not isinstance(expression, m.Number):
        hint = "a shape's parameters and height are plain numbers"
        if part.last.word in ("inf", "infinity"):
            hint = "there is no infinity; `ramp(start, end)` stays 1 beyond its end"
        raise m.FuzzyError.of("expected a number", part.span, hint)
    return expression.value


def _expression(part: Node | Token, depth: int, state: BuildState) -> m.Expression:
    while isinstance(part, Node) and part.data in _WRAPPERS and part.first.text != "-":
        part = part.children[1]
    if isinstance(part, Token):
        if part.type == NUMBER:
            return m.Number(float(part.text), span=part.span)
        return m.Reference(state.use(part), span=part.span)
    # The model counts no level for the sign of a number.
    if depth > MAX_NESTING:
        raise too_deep(part.first.span)
    span, children = part.span, part.children
    match part.data:
        case "signed":
            return m.negate(_expression(children[1], depth + 1, state))
        case "sum":
            addends = [_expression(child, depth + 1, state) for child in children[::2]]
            signs = ["+", *(token.text for token in children[1::2])]
            signed = (m.negate(a) if s == "-" else a for s, a in zip(signs, addends, strict=True))
            return m.Sum(tuple(signed), span=span)
        case "product" | "power":
            result, first = _expression(children[0], depth + 1, state), part.first
            for operator, child in zip(children[1::2], children[2::2], strict=True):
                right = _expression(child, depth + 1, state)
                so_far = span_of(first, child.last)
                result = m.Binary(operator.text, result, right, span=so_far)
            return result
        case "call" if part.first.word == "score":
            return _score(part, state)
        case "call":
            arguments = (_expression(child, depth + 1, state) for child in children[2:-1:2])
            return m.Call(_function(children[0]), tuple(arguments), span=span)
    raise m.FuzzyError.of("a pair belongs in points(...)", span, "a decimal has a point: 0.5")


def _score(call: Node, state: BuildState) -> m.Score:
    match call.children[2:-1:2]:
        case [Token(is_name=True) as output, Token(is_name=True) as label]:
            spans = {"variable_span": output.span, "label_span": label.span}
            variable = state.use(output)
            return m.Score(variable, state.use(label, variable), span=call.span, **spans)
    hint = "write `score(OUTPUT, LABEL)`; a label of digits goes in quotes"
    raise m.FuzzyError.of("`score` takes an output and one of its labels", call.span, hint)


def _function(token: Token) -> str:
    if token.word in m.FUNCTIONS:
        return token.word
    if token.word in m.SHAPES:
        hint = f"write `{token.word}(...)` alone, or after a height: `0.8 * {token.word}(...)`"
        raise m.FuzzyError.of("a shape cannot be part of a formula", token.span, hint)
    message = f"there is no shape or function called `{token.text}`"
    if token.word in _ELSEWHERE:
        hint = f"write {signature(m.SHAPES[_ELSEWHERE[token.word]])}"
        raise m.FuzzyError.of(message, token.span, hint)
    raise unknown(message, token, [*m.SHAPES, *m.FUNCTIONS, "score"])
