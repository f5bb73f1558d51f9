"""Rules in words, as FCL and FLL have them, and the strengths that only the engines give a rule.

These are weights above 1, and fuzzylite's `not` in a conclusion, which is 1 minus the strength, but
only where the rule is triggered.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple, TypeVar

from fuzzylang import model as m
from fuzzylang.base import MAX_MAGNITUDE, MAX_NESTING, Namer, number, placed_in, show
from fuzzylang.formats import polylines
from fuzzylang.formats.dialects import BY_VALUE, Dialect, Format, format_of
from fuzzylang.formats.importing.draft import Choice, Draft, RuleBlock, as_membership
from fuzzylang.formats.rules import MODIFIERS, Antecedent, grouped, with_modifiers, write_condition
from fuzzylang.formats.scanning import MAGNITUDE, Cursor, Page, Word
from fuzzylang.model import And, Conclusion, FuzzyError, Is, Or, Rule, Span
from fuzzylang.semantics import STRICT_T_NORMS, TSUKAMOTO

_Naming = TypeVar("_Naming", bound=m.Naming)
# Unlike the other norms, these are 0 or 1 only where an operand is.
_NOT_SATURATING = m.Norm.MIN, m.Norm.MAX, *STRICT_T_NORMS, *(norm.dual for norm in STRICT_T_NORMS)
_AFTER_A_TERM = "", "and", "or", "then", "with", "rule", "end_ruleblock"
# As other languages write it: `% 0.5`, `cf 0.5`, `(0.5)` or the number alone.
_OTHER_WEIGHT = re.compile(rf"(?:[%@*:(\[]|(?i:cf|weight)\b)?\s*+({MAGNITUDE})(?!\w)[])]?")


class WrittenConclusion(NamedTuple):
    """A conclusion with the modifiers before its term, and the weight that applies to it."""

    conclusion: Conclusion
    modifiers: tuple[str, ...] = ()
    weight: float = 1.0


@dataclass(frozen=True)
class EngineRule(Rule):
    """It fires only where `trigger` is above 0, until `spell_out_triggers` makes it plain; or it
    has a `weight` above 1, until `within_one` does."""

    trigger: Antecedent = None
    weight: float = 1.0


def rules_of(
    antecedent: Antecedent, outcomes: Iterable[WrittenConclusion], span: Span, page: Page
) -> list[Rule]:
    """One rule for each run of conclusions that get the same strength; the first has the comments.

    In fuzzylite a hedge or `not` in a conclusion modifies the rule's strength, for the later
    conclusions too.
    """
    strengths = []
    modifiers: tuple[str, ...] = ()
    for outcome in outcomes:
        modifiers = (*outcome.modifiers, *modifiers)
        weight = outcome.weight
        for modifier in reversed(modifiers) if weight != 1 else ():
            # Only a power of a product is the product of the powers.
            if not (0 <= weight < 1 and modifier in (m.Hedge.VERY, m.Hedge.SOMEWHAT)):
                message = f"`{modifier}` in the conclusion of a weighted rule cannot be imported"
                raise FuzzyError.of(message, outcome.conclusion.span, "move it to the condition")
            weight = m.Hedge(modifier).apply(weight)
        strengths.append(((modifiers, weight), outcome.conclusion))
    rules: list[Rule] = []
    for (modifiers, weight), run in groupby(strengths, key=lambda pair: pair[0]):
        parts = with_modifiers(antecedent, modifiers, span), tuple(c for _, c in run)
        if number(weight, "a rule's weight", span) < 0:
            raise FuzzyError.of(f"this rule's weight is {show(weight)}, which is negative", span)
        place: dict[str, Any] = {"span": span, "comments": page.comments(span)}
        if m.negates(modifiers):
            rules.append(EngineRule(*parts, trigger=antecedent, **place))
        elif weight > 1:
            rules.append(EngineRule(*parts, weight=weight, **place))
        else:
            rules.append(Rule(*parts, weight, **place))
    return rules


@dataclass
class RuleParser:
    """With no dialect, a rule must be unambiguous."""

    cursor: Cursor
    dialect: Dialect | None

    def read(self, start: int) -> list[Rule]:
        """The rule at the cursor, which began at `start`."""
        cursor = self.cursor
        # To fuzzylite only lower-case words are keywords, so a term may be called `NOT` or `Any`.
        cursor.fold_case = self.dialect is not Dialect.FUZZYLITE or not cursor.at("if")
        cursor.expect_keyword("if")
        antecedent = self._condition()
        if not cursor.keyword("then"):
            raise cursor.expected("`and`, `or` or `then`")
        outcomes = self._outcomes()
        cursor.fold_case = True
        return rules_of(antecedent, outcomes, cursor.since(start), cursor.page)

    def _condition(self) -> Antecedent:
        start, alternatives = self.cursor.position, [[self._operand()]]
        while connective := self.cursor.keyword("and", "or"):
            if connective == "or":
                alternatives.append([])
            alternatives[-1].append(self._operand())
        span = self.cursor.since(start)
        parts = [grouped(And, each, span) if each[1:] else each[0] for each in alternatives]
        standard, and_after_or = grouped(Or, parts, span), any(x[1:] for x in alternatives[1:])
        if self.dialect in (Dialect.IEC, Dialect.FUZZYLITE) or not and_after_or:
            return standard
        so_far = parts[:1]
        for first, *others in alternatives[1:]:
            so_far.append(first)
            if others:  # an `and` takes all that stands before it
                so_far = [grouped(And, [grouped(Or, so_far, span), *others], span)]
        left_to_right = grouped(Or, so_far, span)
        if self.dialect is Dialect.JFUZZYLOGIC:
            return left_to_right
        theirs, ours = (x and write_condition(x, str.upper) for x in (left_to_right, standard))
        hint = (
            f"jFuzzyLogic reads `{theirs}`\n"
            f"the standard and fuzzylite read `{ours}`\n"
            "add the parentheses, or pass `--dialect` (`dialect=`) jfuzzylogic, iec or fuzzylite"
        )
        message = "this rule mixes AND and OR, and engines read it differently"
        raise FuzzyError.of(message, span, hint)

    def _outcomes(self) -> list[WrittenConclusion]:
        cursor = self.cursor
        outcomes: list[WrittenConclusion] = []
        weights: dict[int, float] = {}
        depth = 0
        while not outcomes or cursor.accept(",") or cursor.keyword("and"):
            while cursor.accept("("):
                depth += 1
            conclusion, modifiers = self._naming(Conclusion, "an output")
            if modifiers and self.dialect is not Dialect.FUZZYLITE:
                message = f"only fuzzylite gives `{modifiers[0]}` a meaning in a conclusion"
                hint = "pass `--dialect fuzzylite` to take it"
                raise FuzzyError.of(message, conclusion.term_span, hint)
            outcomes.append(WrittenConclusion(conclusion, modifiers))
            while depth and cursor.accept(")"):
                depth -= 1
            if weight := cursor.peek(_OTHER_WEIGHT):
                keyword = "with" if self.dialect is Dialect.FUZZYLITE else "WITH"
                message = f"a rule's weight is written `{keyword}`"
                span = cursor.page.span(*weight.span())
                raise FuzzyError.of(message, span, f"write `{keyword} {weight[1]}`")
            if cursor.keyword("with"):
                weights[len(outcomes) - 1] = cursor.number()
        if depth:
            cursor.expect(")")
        # The standard weighs each conclusion by itself; the engines take one weight for the rule.
        last = len(outcomes) - 1
        shared = weights[last] if list(weights) == [last] and self.dialect is not Dialect.IEC else 1
        return [item._replace(weight=weights.get(i, shared)) for i, item in enumerate(outcomes)]

    def _operand(self) -> Antecedent:
        cursor, start = self.cursor, self.cursor.position
        if cursor.keyword("not"):
            with cursor.nested():
                return with_modifiers(self._operand(), [m.NOT], cursor.since(start))
        if cursor.accept("("):
            with cursor.nested(")"):
                return self._condition()
        proposition, modifiers = self._naming(Is, "an input")
        anything = proposition.term == "any" and self.dialect is Dialect.FUZZYLITE
        return with_modifiers(None if anything else proposition, modifiers, cursor.since(start))

    def _naming(self, kind: type[_Naming], role: str) -> tuple[_Naming, tuple[str, ...]]:
        cursor, start = self.cursor, self.cursor.position
        variable = cursor.word(f"the name of {role}")
        cursor.expect_keyword("is")
        modifiers: list[str] = []
        while True:
            spelt, term = cursor.next_word(), cursor.word("the name of a term")
            is_term = spelt not in MODIFIERS or cursor.next_word() in _AFTER_A_TERM
            if is_term or len(modifiers) > MAX_NESTING:
                break
            modifiers.append(spelt)
        spans = {
            "span": cursor.since(start),
            "variable_span": variable.span,
            "term_span": term.span,
        }
        return kind(variable.text, term.text, **spans), tuple(modifiers)


def spell_out_triggers(draft: Draft, block: RuleBlock) -> None:
    """Make each trigger a part of its rule's condition, with new terms that are 0 or 1."""
    for index, rule in enumerate(block.rules):
        if not (isinstance(rule, EngineRule) and rule.trigger and rule.span):
            continue
        guard = _guard(draft, block, rule.trigger, 0)
        block.rules[index] = _plain(rule, grouped(And, [rule.antecedent, guard], rule.span), 1)
        for key in ("conjunction", "disjunction"):  # any will do for a guard
            usual = getattr(m.Inference(), key)
            block.operators.setdefault(key, Choice(Word("", rule.span), usual))
        message = (
            "as in fuzzylite 6, this `not` gives 1 minus the rule's strength, and 0 where the"
            " strength is 0, though fuzzylite 6 already does so below 1e-6"
        )
        hint = ""
        if format_of(draft.page.source.name) is Format.FLL:
            message += "; pyfuzzylite gives 1 there"
            hint = "for its numbers, delete the tests for `_above_0` and `_below_1` in the .fz file"
        draft.notice("not", message, rule.span, hint)


def _plain(rule: Rule, antecedent: Antecedent, cf: float) -> Rule:
    return Rule(antecedent, rule.conclusions, cf, rule.name, span=rule.span, comments=rule.comments)


def _guard(draft: Draft, block: RuleBlock, condition: m.Condition, extreme: int) -> Antecedent:
    """1 where the condition's truth is other than `extreme`, which is 0 or 1; else 0."""
    condition, modifiers = condition.split_modifiers()
    extreme = 1 - extreme if m.negates(modifiers) else extreme
    if not isinstance(condition, m.Group):
        return _guarding_term(draft, next(condition.propositions()), extreme)
    is_and = isinstance(condition, And)
    # An `and` is above 0, and an `or` below 1, only where all of its operands are.
    takes_all = is_and if extreme == 0 else not is_and
    key = "conjunction" if is_and else "disjunction"
    choice = block.operators.get(key)
    if takes_all and choice and choice.suits(key) and choice.value not in _NOT_SATURATING:
        message = f"`not` in a conclusion cannot be imported under `{choice.word.text}`"
        raise FuzzyError.of(message, condition.span, "negate the condition instead")
    parts = [_guard(draft, block, operand, extreme) for operand in condition.operands]
    return grouped(And if takes_all else Or, parts, condition.span)


def _guarding_term(draft: Draft, proposition: Is, extreme: int) -> Antecedent:
    if any(output.name == proposition.variable for output in draft.outputs):
        message = "`not` in a conclusion cannot be imported if the rule reads an output"
        raise FuzzyError.of(message, proposition.span, "negate the condition instead")
    variable = next((each for each in draft.inputs if each.name == proposition.variable), None)
    terms = {term.name: term for term in variable.terms} if variable else {}
    if variable is None or proposition.term not in terms:
        return None  # the system will report the unknown name
    shape = _indicator(as_membership(terms[proposition.term], draft.dialect), extreme)
    if all(y == 1 for _, y in shape.points):
        return None
    name = f"{proposition.term}_{'below_1' if extreme else 'above_0'}"
    if name not in terms or terms[name].definition != shape:
        name = Namer(terms).unique(name)
        variable.add(m.Term(name, shape, span=terms[proposition.term].span))
    return Is(variable.name, name, span=proposition.span)


def _indicator(term: m.Term, extreme: int) -> m.Points:
    """1 where the membership is not `extreme`. Between knots that holds if it does at one end."""
    shape, knots = term.shape, term.shape.knots()
    ends = [shape.membership(-MAX_MAGNITUDE), *(y for x in knots for y in shape.sides(x))]
    ends.append(shape.membership(MAX_MAGNITUDE))
    differs = [y * term.height != extreme for y in ends]
    pieces = [float(a or b) for a, b in zip(differs[::2], differs[1::2], strict=True)]
    vertices = [
        (x, y)
        for i, x in enumerate(knots)
        for y in (pieces[i], float(term.membership(x) != extreme), pieces[i + 1])
    ]
    tilted = polylines.without_edges(m.Points(tuple(vertices)), on_edge=lambda _, ys: ys[1])
    return m.Points(polylines.essential(tilted.points))


def within_one(system: m.System, draft: Draft) -> m.System:
    """The system with plain rules, whose weights are divided by the largest if that is above 1."""
    weights = [rule.weight if isinstance(rule, EngineRule) else rule.cf for rule in system.rules]
    if (most := max(weights, default=0)) <= 1:
        return system
    span = system.rules[weights.index(most)].span
    with placed_in(span=span):
        outputs = tuple(_scaled(system, output, most, draft) for output in system.outputs)
    pairs = zip(system.rules, weights, strict=True)
    rules = tuple(_plain(rule, rule.antecedent, weight / most) for rule, weight in pairs)
    what = "weights" if outputs == system.outputs else "weights and the output terms' heights"
    message = f"the {what} are divided by this weight of {show(most)}; no result changes"
    draft.notice("weights", message, span, "a certainty factor is at most 1")
    return replace(system, outputs=outputs, rules=rules)


def _scaled(system: m.System, output: m.Output, most: float, draft: Draft) -> m.Output:
    """The output whose aggregated set shrinks by the same factor as the weights."""
    inference, hint = system.inference(output), "write weights between 0 and 1"
    if output.name in system.chains.by_activation:
        message = f"a weight above 1 cannot be imported, as conditions read `{output.name}`"
        raise FuzzyError.of(message, hint=hint)
    proportional = inference.aggregation in (m.Norm.MAX, m.Norm.SUM) and not (
        inference.defuzzifier in (m.Defuzzifier.WEIGHTED_SUM, *TSUKAMOTO)
        or any(c.negated or c.hedges for _, c in system.conclusions(output))
    )
    if proportional and output.crisp:
        # In jFuzzyLogic the implication cuts a singleton's activation off at 1.
        stated = (block.operators.get("implication") for block in draft.blocks)
        uncut = all(choice and choice.value is m.Norm.PRODUCT for choice in stated)
        if uncut or draft.dialect not in BY_VALUE:
            return output
    elif proportional and inference.implication is m.Norm.PRODUCT:
        return output
    elif proportional and inference.implication is m.Norm.MIN and not output.only_spikes:
        terms = (replace(term, height=term.height / most) for term in output.terms)
        return replace(output, terms=tuple(terms))
    message = f"a weight above 1 cannot be imported with the operators of `{output.name}`"
    raise FuzzyError.of(message, hint=hint)
