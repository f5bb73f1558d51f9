"""Imported outputs: their operators, ranges and terms, and how other outputs read them."""

import math
from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from fuzzylang import model as m
from fuzzylang.base import Namer, placed_in
from fuzzylang.formats import polylines
from fuzzylang.formats.dialects import BY_VALUE, SIGNED, Dialect, Operator, equivalents
from fuzzylang.formats.formulas import value_key
from fuzzylang.formats.importing.draft import Draft, RuleBlock, VariableDraft, as_membership
from fuzzylang.formats.rules import connectives, early_reads, level_reads
from fuzzylang.formats.shapes import INVERTIBLE, extent
from fuzzylang.model import Defuzzifier, Diagnostic, FuzzyError, Inference, Norm, Related, Term
from fuzzylang.semantics import WEIGHTED, Range

_CONNECTIVES = "conjunction", "disjunction"
_CHAIN = "pass `--dialect fuzzylite` to chain as fuzzylite does, or write the chain in a .fz file"


def build_outputs(draft: Draft, inputs: Sequence[m.Input]) -> list[m.Output]:
    """The outputs and then any internals. The draft's rules are changed to go with them."""
    setters: dict[str, dict[RuleBlock, list[m.Rule]]] = defaultdict(dict)
    uses: dict[str, Counter[str]] = defaultdict(Counter)
    for block in draft.blocks:
        for rule in block.rules:
            for conclusion in rule.conclusions:
                setters[conclusion.variable].setdefault(block, []).append(rule)
                uses[conclusion.variable][conclusion.term] += 1
    reads = level_reads(draft.rules, {variable.name for variable in draft.outputs})
    computed = {r.variable for o in draft.outputs for term in o.terms for r in term.references()}
    clamps = all(variable.clamped for variable in draft.inputs)
    namer = Namer(variable.name for variable in (*draft.inputs, *draft.outputs))
    outputs: list[m.Output] = []
    internals: dict[str, m.Internal] = {}
    twins: dict[tuple[str, str], str] = {}
    for variable in draft.outputs:
        own, used, read = setters[variable.name], uses[variable.name], reads.get(variable.name, {})
        output = _OutputBuilder(draft, variable, [*inputs, *outputs], own, used, twins).build()
        settings, aggregation = output.settings, variable.options.aggregation
        passes_several = any(used[term] > 1 for term in read if term in output.term_index)
        if passes_several and aggregation not in (Norm.SUM, Norm.BOUNDED_SUM):
            apart = replace(settings, implication=None, defuzzifier=None, overshoot=None)
            apart = replace(apart, aggregation=aggregation, chaining=m.Chaining.ACTIVATION)
            name = namer.unique(f"{output.name}_activation")
            labels = tuple(Term(t.name, span=t.span) for t in output.terms if t.name in read)
            internals[output.name] = m.Internal(name, None, labels, apart, span=output.span)
            message = (
                f"fuzzylite counts every rule for the value of `{output.name}`, but passes on their"
                f" `{aggregation}`; the new `{name}` holds that"
            )
            draft.notice(f"activation {output.name}", message, output.span)
        elif read:
            settings = replace(settings, chaining=m.Chaining.ACTIVATION)
        if output.name in computed and clamps:  # otherwise the whole system extends
            settings = replace(settings, outside=m.Outside.EXTEND)
        outputs.append(replace(output, settings=settings))
    for block in draft.blocks if internals or twins else ():
        block.rules = [_redirected(rule, twins, internals) for rule in block.rules]
    return [*outputs, *internals.values()]


def _redirected(
    rule: m.Rule, twins: Mapping[tuple[str, str], str], internals: Mapping[str, m.Internal]
) -> m.Rule:
    """The rule with each term's twin. It also sets each internal, and reads that for its output."""

    def holder(part: m.Naming) -> str | None:
        internal = internals.get(part.variable)
        return internal.name if internal and part.term in internal.term_index else None

    own = [replace(c, term=twins.get((c.variable, c.term), c.term)) for c in rule.conclusions]
    mirrored = [m.Conclusion(name, c.term, span=c.span) for c in own if (name := holder(c))]
    antecedent = m.rebuilt(
        rule.antecedent, m.Is, lambda part: replace(part, variable=holder(part) or part.variable)
    )
    return replace(rule, antecedent=antecedent, conclusions=(*own, *mirrored))


@dataclass
class _OutputBuilder:
    """In `twins` it notes each term that gives way to an earlier one of the same value."""

    draft: Draft
    variable: VariableDraft
    readable: Sequence[m.Variable]
    rules: Mapping[RuleBlock, Sequence[m.Rule]]
    used: Container[str]
    twins: dict[tuple[str, str], str]

    def __post_init__(self) -> None:
        self._by_value = self.draft.dialect in BY_VALUE
        terms = self.variable.terms
        self._spikes = all(term.is_spike for term in terms) and not all(t.crisp for t in terms)

    def build(self) -> m.Output:
        variable = self.variable
        chosen: dict[str, Any] = {key: self._connective(key) for key in _CONNECTIVES}
        method = variable.operators.get("defuzzifier")
        chosen["defuzzifier"] = method.resolve("defuzzifier") if method else None
        concluded = [term for term in variable.terms if term.name in self.used] or variable.terms
        crisp = [term.crisp for term in concluded]
        points = any(crisp) and (all(crisp) or self._spikes)
        if method is None or (self._by_value and chosen["defuzzifier"] is Defuzzifier.CENTROID):
            chosen["defuzzifier"] = Defuzzifier.WEIGHTED_AVERAGE if points else Defuzzifier.CENTROID

        if chosen["defuzzifier"] in WEIGHTED or (points and self._by_value):
            terms = self._weighed_terms(chosen, concluded)
            bounds = self._bounds(integrated=False)
        else:
            chosen |= {key: self._operator(key) for key in ("implication", "aggregation")}
            bounds = self._bounds(integrated=True)
            singletons = self._spikes and chosen["defuzzifier"] is not Defuzzifier.BISECTOR
            terms = self._accumulated(chosen["aggregation"]) if singletons else variable.terms
            terms = list(map(self._area, terms))
            for magnitude, signed in SIGNED.items():
                if self.draft.dialect is Dialect.MATLAB and chosen["defuzzifier"] is signed:
                    chosen["defuzzifier"] = equivalents(bounds).get(magnitude, magnitude)
                    break

        default = None if math.isnan(variable.default) else variable.default
        if default is not None and variable.clamped:
            default = min(max(default, bounds[0]), bounds[1])
        implied = Inference()
        if any(term.crisp for term in terms):
            implied = Inference(aggregation=Norm.SUM, defuzzifier=Defuzzifier.WEIGHTED_AVERAGE)
        settings = {key: value for key, value in chosen.items() if value != getattr(implied, key)}
        if self._spikes:  # which are summed if no aggregation is stated
            settings["aggregation"] = chosen["aggregation"]
        own = m.Settings(**settings, overshoot=m.Overshoot.CLAMP if variable.clamped else None)
        name, span, comments = variable.name, variable.span, m.Comments(tuple(variable.comments))
        with placed_in(span=span):
            return m.Output(name, bounds, tuple(terms), own, default, span=span, comments=comments)

    def _needing(self, key: str) -> list[RuleBlock]:
        """The blocks whose rules about this output need a setting."""
        if key not in _CONNECTIVES:
            return list(self.rules)
        blocks = self.rules.items()
        return [b for b, rules in blocks if any(key in connectives(r.antecedent) for r in rules)]

    def _connective(self, key: str) -> Operator | None:
        """The operator that the rules use; if none does, the declared one, for rules to come."""
        if self._needing(key):
            return self._operator(key)
        declared = (block.operators.get(key) for block in self.rules)
        return next((choice.value for choice in declared if choice and choice.suits(key)), None)

    def _operator(self, key: str) -> Operator | None:
        """The one operator that serves the rules that need one."""
        own = self.variable.operators.get(key)
        found: dict[Operator, m.Span | None] = {own.resolve(key): own.word.span} if own else {}
        for block in self._needing(key):
            if choice := block.operators.get(key):
                found.setdefault(choice.resolve(key), choice.word.span)
            elif not own:
                found.setdefault(self._unstated(key, block), block.span)
        if len(found) > 1:
            (first, first_span), (second, span) = list(found.items())[:2]
            message = f"`{self.variable.name}` is set with more than one {key}: here `{second}`"
            hint = f"an output has one {key}; state the same in all of its rule blocks"
            related = (Related(f"here `{first}`", first_span),)
            raise FuzzyError(Diagnostic(message, span, hint, related=related))
        return next(iter(found), None)

    def _unstated(self, key: str, block: RuleBlock) -> Operator:
        if key == "aggregation" and self.draft.dialect is Dialect.JFUZZYLOGIC:
            return Norm.SUM
        usual: Norm = getattr(Inference(), key)
        if self.draft.dialect is Dialect.FUZZYLITE:
            message = f"fuzzylite needs the {key} that this file leaves out; `{usual}` is taken"
            self.draft.notice(f"unstated {key}", message, block.span)
        return usual

    def _weighed_terms(self, chosen: dict[str, Any], concluded: Sequence[Term]) -> list[Term]:
        """The terms of a Sugeno or Tsukamoto output; `chosen` gets the settings to go with them."""
        shaped = [] if self._spikes else [term for term in concluded if not term.crisp]
        inverts = len(shaped) == len(concluded) and not self._by_value
        for term in shaped:
            if not (inverts and isinstance(term.definition, INVERTIBLE) and term.height == 1):
                message = f"`{term.name}` is a shape, which this defuzzifier cannot weigh"
                hint = "make it a single value, or choose a defuzzifier for areas, as the centroid"
                raise FuzzyError.of(message, term.span, hint)
        if self._by_value or (self.draft.dialect is Dialect.OCTAVE and not shaped):
            chosen["aggregation"] = self._operator("aggregation")
            return self._accumulated(chosen["aggregation"])
        chosen["aggregation"] = Norm.SUM
        declared = self.variable.operators.get("aggregation")
        if declared and isinstance(declared.value, Norm):
            self.variable.options.aggregation = declared.value
        if shaped:  # which fuzzylite's weighted defuzzifiers invert
            sums = chosen["defuzzifier"].sums
            chosen["defuzzifier"] = Defuzzifier.TSUKAMOTO_SUM if sums else Defuzzifier.TSUKAMOTO
        return self.variable.terms

    def _accumulated(self, aggregation: Operator | None) -> list[Term]:
        """The first term of each value, which the rules then conclude in place of the others."""
        if aggregation in (Norm.SUM, None):  # every rule counts anyway
            return self.variable.terms
        first: dict[object, Term] = {}
        for term in self.variable.terms:
            twin = first.setdefault(value_key(term), term)
            if twin is not term:
                self.twins[self.variable.name, term.name] = twin.name
                message = (
                    f"`{term.name}` has the same value as `{twin.name}`,"
                    f" and {self.draft.dialect.engine} accumulates them as one,"
                    " so they are one term here"
                )
                self.draft.notice("equal values", message, term.span)
        return list(first.values())

    def _area(self, term: Term) -> Term:
        term = as_membership(term, self.draft.dialect)
        shape, used = term.shape, term.name in self.used
        if isinstance(shape, m.Singleton) and used:
            message = f"`{term.name}` is a single value among shapes, so it has no area to weigh"
            raise FuzzyError.of(message, term.span, "give every term a shape, or none")
        if isinstance(shape, m.Points | m.Singleton):
            return replace(term, definition=polylines.simplest(shape))
        return term

    def _bounds(self, integrated: bool) -> Range:
        variable = self.variable
        if bounds := variable.finite_range():
            return bounds
        if integrated and variable.terms and variable.range_span:
            message = f"`{variable.name}` needs a range with two finite ends, the lower first"
            raise FuzzyError.of(message, variable.range_span)
        if integrated and variable.terms and not self._by_value:
            message = f"`{variable.name}` has no range, so it gets the extent of its terms"
            self.draft.notice("no range", message, variable.span)
        return extent(variable.terms, self.readable)


def check_order(draft: Draft) -> None:
    """Refuse a file in which the engine reads an output before it has computed it."""
    rules, inputs = draft.rules, {variable.name for variable in draft.inputs}
    places = {out.name: i for i, out in enumerate(draft.outputs) if out.name not in inputs}
    formulas = [(o, term, r) for o in draft.outputs for term in o.terms for r in term.references()]
    reads = [(each.variable, each.span) for rule in rules for each in rule.propositions()]
    reads += ((each.variable, each.span or term.span) for _, term, each in formulas)
    for name, span in reads if draft.dialect is not Dialect.FUZZYLITE else ():
        if name in places:
            cause = "does not define chains"
            if draft.dialect is Dialect.JFUZZYLOGIC:
                cause = "does not chain: it reads the output's `DEFAULT`, not its result"
            message = f"the output `{name}` is read here, but {draft.dialect.engine} {cause}"
            raise FuzzyError.of(message, span, _CHAIN)
    for _, read, setter in early_reads(rules):
        if read.variable in places:
            message = (
                f"fuzzylite runs rules in order, so this rule reads `{read.variable} is"
                f" {read.term}` before the rules that set it have all run"
            )
            hint = "move it below them; here a rule always reads the finished activation"
            related = (Related("this rule sets it", setter.span),)
            raise FuzzyError(Diagnostic(message, read.span, hint, related=related))
    concluded = {(c.variable, c.term) for rule in rules for c in rule.conclusions}
    for output, term, reference in formulas:
        comes_later = places.get(reference.variable, -1) >= places.get(output.name, math.inf)
        if comes_later and (output.name, term.name) in concluded:
            message = (
                f"fuzzylite computes outputs in order, so `{term.name}` reads the value"
                f" that `{reference.variable}` had in the previous run"
            )
            hint = "every row stands alone here; declare an output before those reading it"
            raise FuzzyError.of(message, reference.span or term.span, hint)
