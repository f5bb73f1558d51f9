"""One output, and the conclusions and conditions of its rules, in the form that a target takes."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from typing import Any, NamedTuple

from fuzzylang import model as m
from fuzzylang.analysis.cells import POSITIVE, level_set
from fuzzylang.base import MAX_RULES
from fuzzylang.formats import polylines
from fuzzylang.formats.dialects import BY_VALUE, SIGNED, Dialect, equivalents
from fuzzylang.formats.exporting.target import Export
from fuzzylang.formats.exporting.terms import TermPool, plain_shapes, written_term
from fuzzylang.formats.formulas import value_key
from fuzzylang.formats.rules import Antecedent, connectives, exponent, grouped, strength_hedges
from fuzzylang.formats.shapes import INVERTIBLE, level, result_bounds
from fuzzylang.model.variables import even_peaks
from fuzzylang.semantics import MAXIMA, TSUKAMOTO, Range

# More repeats than this would make a rule unreadable.
_MOST_REPEATS = 9
_WITHOUT_HEDGES = (
    "write the shape as a term of its own, or put the hedge on the condition, which gives other"
    " results; FIS with `--dialect octave` has `very`, `somewhat` and powers"
)


class RulePart(NamedTuple):
    """One conclusion of the rule with this index."""

    rule: int
    antecedent: m.Condition | None
    conclusion: m.Conclusion
    cf: float


class OutputRewriter:
    def __init__(self, export: Export, pool: TermPool, system: m.System, output: m.Output) -> None:
        self.export, self.pool, self.system, self.output = export, pool, system, output
        self.target = export.target
        self.inference = system.inference(output)
        self.kind = system.kind(output)
        # An engine's own spikes stay as they were. Any others become the values that they mean.
        if export.origin and system.spikes_are_singletons(output) and self.target.has_edges:
            self.kind = m.OutputKind.MAMDANI
            if self.inference.defuzzifier is m.Defuzzifier.WEIGHTED_AVERAGE:
                self.inference = replace(self.inference, defuzzifier=m.Defuzzifier.CENTROID)
        self.weighs = self.kind.weighs

    def lower(self) -> tuple[m.Output, list[RulePart]]:
        """The output with every setting that its rules need, and no other."""
        export, output = self.export, self.output
        if self.kind is m.OutputKind.STRONGEST:
            raise export.cannot(f"`{self.inference.defuzzifier}` over single values", output.span)
        self.inference = replace(self.inference, defuzzifier=self._defuzzifier())
        given = []
        for index, conclusion in self.system.conclusions(output):
            rule = self.system.rules[index]
            with export.collecting(rule.span):
                for plain in self._plain(conclusion):
                    given.append(RulePart(index, rule.antecedent, plain, rule.cf))
        if self.weighs and not self._merges_as_we_do():
            given = self._one_rule_a_term(given)

        rewriter = _ConditionRewriter(export, self.pool, self.inference)
        parts = []
        for part in given:
            with export.collecting(self.system.rules[part.rule].span):
                alternatives = rewriter.alternatives(part.antecedent, part.cf)
                parts += [part._replace(antecedent=condition) for condition in alternatives]
        terms = []
        for term in self.pool.terms[output.name].values():
            with export.collecting(term.span):
                terms.append(self._term(term))
        settings = self._settings(parts)
        return replace(output, range=self._range(), terms=tuple(terms), settings=settings), parts

    def _defuzzifier(self) -> m.Defuzzifier:
        """MATLAB picks a maximum by its magnitude, and the other engines by its signed value."""
        method, output = self.inference.defuzzifier, self.output
        by_magnitude = self.target.dialect is Dialect.MATLAB
        if method not in (SIGNED.values() if by_magnitude else SIGNED):
            return method
        for magnitude, signed in equivalents(result_bounds(self.system, output)).items():
            if method in (magnitude, signed):
                return magnitude if by_magnitude else signed
        what = f"`{method}` for `{output.name}`, whose maxima may lie on either side of 0"
        hint = "only MATLAB's FIS goes by magnitude"
        if by_magnitude:
            hint = "MATLAB goes by magnitude; pass `--dialect octave` or `fuzzylite`, or write .fll"
        raise self.export.cannot(what, output.span, hint)

    def _range(self) -> Range:
        """Wide enough for a partition's end triangles, if no result can then leave the old one."""
        output, method, (low, high) = self.output, self.inference.defuzzifier, self.output.bounds
        if self.weighs or output.domain == output.bounds:
            return output.bounds
        conclusions = self.system.concluding(output)
        terms = {output.term(conclusion.term) for conclusion in conclusions}
        supports = (level_set(t, POSITIVE, output.domain) for t in terms if not t.partitioned)
        stays_inside = all(low <= a and b <= high for support in supports for a, b in support)
        even = output.peaks == even_peaks(output.bounds, len(output.peaks))
        if any(conclusion.negated for conclusion in conclusions):
            stays_inside = stays_inside and even and method not in MAXIMA
        if not stays_inside:
            what = f"a range that keeps `{output.name}` within bounds that its partition overhangs"
            raise self.export.cannot(what, output.span, "write the partition's triangles out")
        # The outermost maximum of an end triangle is cut back to the range in any case.
        outermost = method in (*SIGNED, *SIGNED.values())
        return output.bounds if outermost else output.domain

    def _plain(self, conclusion: m.Conclusion) -> list[m.Conclusion]:
        """The conclusion, with terms of their own in place of a complement or a hedged term."""
        if not (conclusion.negated or conclusion.hedges):
            return [conclusion]
        export, name, span = self.export, self.output.name, conclusion.span
        meant, dialect = self.output.concluded(conclusion), self.target.dialect
        if parts := plain_shapes(meant) if conclusion.hedges else self._complement(meant.term):
            label = re.sub(r"[ ^.]+", "_", meant.label)
            return [m.Conclusion(name, self.pool.derive(name, label, part).term) for part in parts]
        if conclusion.hedges and (self.weighs or dialect is not Dialect.OCTAVE):
            raise export.cannot(f"the hedged conclusion `{meant.label}`", span, _WITHOUT_HEDGES)
        if conclusion.hedges:
            return [conclusion]
        if dialect not in (Dialect.MATLAB, Dialect.OCTAVE):
            raise export.cannot(f"the complement of `{conclusion.term}`", span)
        message = "MATLAB and Octave read this `not` as it is meant; fuzzylite negates the strength"
        export.notice("not", message, span)
        return [conclusion]

    def _complement(self, term: m.Term) -> Sequence[m.Shape]:
        shape = term.shape
        if self.inference.defuzzifier in TSUKAMOTO:
            return []
        if isinstance(shape, m.Polyline):
            opposite = polylines.complement(polylines.scaled(shape, term.height))
            parts = polylines.humps(opposite) if self.target.tabular and not self.weighs else []
            inside = [p for p in parts if m.Term(term.name, p).over(self.output.domain).top > 0]
            return inside or [opposite]
        match shape, term.height:
            case m.SShape(start, end), 1:
                return [m.ZShape(start, end)]
            case m.ZShape(start, end), 1:
                return [m.SShape(start, end)]
            case m.Sigmoid(centre, gain), 1:
                return [m.Sigmoid(centre, -gain)]
        return []

    def _merges_as_we_do(self) -> bool:
        if self.inference.aggregation is m.Norm.SUM:
            return True
        merges = self.target.dialect in (*BY_VALUE, Dialect.OCTAVE)
        if not merges or not self.target.has("aggregation", self.inference.aggregation):
            return False
        # They merge the activations of each value, where we merge those of each term.
        terms = self.pool.terms[self.output.name].values()
        return len({value_key(self._term(term)) for term in terms}) == len(terms)

    def _one_rule_a_term(self, parts: Sequence[RulePart]) -> list[RulePart]:
        """For a target that counts every rule: the rules of each term joined by `or`."""
        aggregation = self.inference.aggregation
        by_term: dict[str, list[RulePart]] = defaultdict(list)
        for part in parts:
            by_term[part.conclusion.term].append(part)
        uses_or = any("disjunction" in connectives(part.antecedent) for part in parts)
        disjunction = self.inference.disjunction if uses_or else aggregation
        self.inference = replace(self.inference, aggregation=m.Norm.SUM, disjunction=disjunction)
        joined = []
        for term, (first, *others) in by_term.items():
            factors = {part.cf for part in (first, *others)}
            factored = factors == {1} or (len(factors) == 1 and aggregation is m.Norm.MAX)
            either = grouped(m.Or, [part.antecedent for part in (first, *others)])
            fits = not self.target.tabular or either is None or _fits_a_row(either)
            if others and not (factored and disjunction is aggregation and fits):
                what = f"merging the rules that conclude `{term}` by `{aggregation}`"
                hint = "with `aggregation = sum` every rule counts by itself, as it does there"
                raise self.export.cannot(what, self.system.rules[others[0].rule].span, hint)
            joined.append(first._replace(antecedent=either) if others else first)
        return joined

    def _term(self, term: m.Term) -> m.Term:
        export, definition = self.export, term.definition
        if not self.weighs:
            return written_term(export, term, self.output.domain)
        if self.inference.defuzzifier in TSUKAMOTO:
            known = isinstance(definition, INVERTIBLE) and type(definition) in self.target.shapes
            if not known or term.height != 1:
                raise export.cannot(f"`{self.inference.defuzzifier}` over `{term.name}`", term.span)
            return replace(term, partitioned=False)
        if isinstance(definition, m.Expression):
            if self.target.tabular and m.linear_form(definition) is None:
                raise export.cannot(f"`{term.name}`, which is not linear", term.span, "write .fll")
            if self.target.dialect is Dialect.IEC and not isinstance(definition, m.Reference):
                if term.constant is None:
                    raise export.cannot(f"the formula of `{term.name}`", term.span)
                return replace(term, definition=m.Number(term.constant))
            return term
        shape = term.over(self.output.domain)
        has_area = not term.crisp and shape.straight and shape.top > 0
        if not (term.is_spike or has_area):
            what = f"`{self.inference.defuzzifier}` over the shape `{term.name}`"
            raise export.cannot(what, term.span, "write the value that it stands for")
        value = definition.x if isinstance(definition, m.Singleton) else shape.mass.centroid
        return m.Term(term.name, m.Number(value), span=term.span, comments=term.comments)

    def _settings(self, parts: Sequence[RulePart]) -> m.Settings:
        export, output, inference = self.export, self.output, self.inference
        keys = dict.fromkeys(key for part in parts for key in connectives(part.antecedent))
        areas = () if self.weighs else ("implication",)
        needed = (*keys, *areas, "aggregation", "defuzzifier")
        chosen: dict[str, Any] = {key: getattr(inference, key) for key in needed}
        for key, value in chosen.items():
            if not self.target.has(key, value):
                hint = "only .fz has it" if value is m.Norm.MEAN else ""
                span = output.settings.span or self.system.settings.span or output.span
                export.refuse(f"`{key} = {value}`", span, hint)
        chosen["chaining"] = inference.chaining
        return m.Settings(**chosen, overshoot=m.Overshoot.CLAMP if self._clamps() else None)

    def _clamps(self) -> bool:
        output = self.output
        if self.inference.overshoot is not m.Overshoot.CLAMP or not self.weighs:
            return False  # an integral stays within its range
        low, high = output.bounds
        inside = output.default is None or low <= float(output.default) <= high
        if inside and self.target.dialect is Dialect.FUZZYLITE:
            return True
        raise self.export.cannot(f"`overshoot = clamp` for `{output.name}`", output.span)


@dataclass
class _ConditionRewriter:
    """For the rules of one output. Where no rewriting is exact, a new term may be."""

    export: Export
    pool: TermPool
    inference: m.Inference

    def alternatives(self, condition: Antecedent, cf: float) -> Sequence[Antecedent]:
        """Conditions that, each in a rule of its own, do the work of this one."""
        target = self.export.target
        if condition is None:
            if not self.pool.system.inputs:
                raise m.FuzzyError.of("a system without inputs can only be written as .fz")
            has_any, first = target.has_fuzzylite_rules, self.pool.system.inputs[0].name
            return [None if has_any else self.pool.derive(first, "anything", level(1))]
        if target.dialect is not Dialect.OCTAVE:
            condition = m.rebuilt(condition, m.Condition, self._without_power)
        hedges = strength_hedges(condition)
        if hedges and cf == 1 and target.has_fuzzylite_rules:
            group, _ = condition.split_modifiers()
            return [self._inward(group).modified(hedges, condition.span)]
        condition = self._inward(condition)
        if not target.tabular or _fits_a_row(condition):
            return [condition]
        return [grouped(m.And, row) for wide in self._rows(condition) for row in self._narrow(wide)]

    def _without_power(self, condition: m.Condition) -> m.Condition:
        """`very`, `somewhat` or a repeated `and` in place of a power, if this is one."""
        if not (isinstance(condition, m.Hedged) and isinstance(condition.hedge, m.Power)):
            return condition
        operand, span, exponent = condition.operand, condition.span, condition.hedge.exponent
        export, multiplies = self.export, self.inference.conjunction is m.Norm.PRODUCT
        squarings = math.log2(exponent)
        if exponent == 1 or (squarings.is_integer() and export.target.dialect is Dialect.FUZZYLITE):
            hedges = [m.Hedge.VERY if squarings > 0 else m.Hedge.SOMEWHAT] * int(abs(squarings))
            return operand.modified(hedges, span)
        repeats = int(exponent) if exponent.is_integer() and exponent <= _MOST_REPEATS else 0
        # The limit is on the result, as powers of powers would multiply.
        size = repeats * sum(1 for _ in operand.propositions())
        if 0 < size <= _MOST_REPEATS**2 and multiplies and not export.target.tabular:
            return grouped(m.And, [operand] * repeats, span) or operand
        hint = "FIS with `--dialect octave` has powers"
        raise export.cannot(f"the power `{condition.hedge}`", span, hint)

    def _inward(self, condition: m.Condition, outer: m.Modifiers = ()) -> m.Condition:
        """The condition under these modifiers, with them moved as far in as the target needs."""
        export, span = self.export, condition.span
        core, modifiers = condition.split_modifiers(outer, cancel=True)
        hedge = next((modifier for modifier in modifiers if modifier != m.NOT), None)
        if hedge and export.target.dialect not in (Dialect.FUZZYLITE, Dialect.OCTAVE):
            raise export.cannot(f"the hedge `{hedge}`", span)
        if not isinstance(core, m.Group):
            return core.modified(modifiers, core.span)
        if core.weighted:
            raise export.cannot("a condition's `weight`", core.span, "remove the weights")
        kind = type(core)
        if export.target.dialect in (Dialect.JFUZZYLOGIC, Dialect.IEC):  # these have `not (...)`
            inner = grouped(kind, [self._inward(part) for part in core.operands], core.span)
            return (inner or core).modified(modifiers, core.span)
        for modifier in reversed(modifiers):
            is_power = exponent([modifier]) != 0
            norm = kind.norm(self.inference)
            commutes = norm in (m.Norm.MIN, m.Norm.MAX) or (is_power and norm is m.Norm.PRODUCT)
            if modifier == m.NOT and self.inference.obeys_de_morgan:
                kind = m.Or if kind is m.And else m.And
            elif modifier == m.NOT or not commutes:
                what = f"`{modifier}` before a group under `{norm}`"
                return self._as_terms(core, what, whole=True)[0].modified(modifiers)
        operands = [self._inward(part, modifiers) for part in core.operands]
        return grouped(kind, operands, span) or core

    def _rows(self, condition: m.Condition) -> list[list[m.Condition]]:
        """The condition as alternatives that are each an `and` of propositions."""
        if not isinstance(condition, m.Group):
            return [[condition]]
        if isinstance(condition, m.And):
            parts = [self._rows(part) for part in condition.operands]
            self._check_count(math.prod(map(len, parts)), condition)
            return [[item for row in rows for item in row] for rows in product(*parts)]
        # Every conjunction distributes over max, and aggregating by max then undoes the split.
        if self.inference.disjunction is self.inference.aggregation is m.Norm.MAX:
            rows: list[list[m.Condition]] = []
            for part in condition.operands:
                rows += self._rows(part)
                self._check_count(len(rows), condition)
            return rows
        what = (
            f"this `or`: separate rules would give other results under the disjunction"
            f" `{self.inference.disjunction}` and the aggregation `{self.inference.aggregation}`"
        )
        return [[part] for part in self._as_terms(condition, what)]

    def _narrow(self, row: Sequence[m.Condition]) -> list[tuple[m.Condition, ...]]:
        """A row as alternatives that name no input twice."""
        by_input: dict[str, list[m.Condition]] = defaultdict(list)
        for part in dict.fromkeys(row) if self.inference.conjunction is m.Norm.MIN else row:
            by_input[part.variables[0]].append(part)
        choices = []
        for name, parts in by_input.items():
            what = f"a rule that names `{name}` twice"
            choices.append(self._as_terms(m.And(tuple(parts)), what) if parts[1:] else parts)
        self._check_count(math.prod(map(len, choices)), row[0])
        return list(product(*choices))

    def _check_count(self, count: int, condition: m.Condition) -> None:
        if count > MAX_RULES:
            raise self.export.cannot(f"this rule in {MAX_RULES:,} rules or fewer", condition.span)

    def _as_terms(self, group: m.Group, what: str, whole: bool = False) -> Sequence[m.Condition]:
        """New terms, of which one at most is above 0 at any place, that add up to the group."""
        propositions = list(group.propositions())
        name = propositions[0].variable
        shape = self._polyline(group) if all(p.variable == name for p in propositions) else None
        if shape is None:
            raise self.export.cannot(what, group.span)
        connective = "_and_" if isinstance(group, m.And) else "_or_"
        label = connective.join(proposition.term for proposition in propositions[:4])
        parts = [shape] if whole else polylines.humps(shape)
        return [self.pool.derive(name, label, part) for part in parts]

    def _polyline(self, condition: m.Condition) -> m.Polyline | None:
        """The truth along one input, if it is made of straight lines."""
        core, modifiers = condition.split_modifiers(cancel=True)
        shape: m.Polyline | None = None
        if isinstance(core, m.Is):
            term = self.pool.terms[core.variable][core.term]
            is_input = isinstance(self.pool.system.variables[core.variable], m.Input)
            if is_input and isinstance(term.definition, m.Polyline):
                shape = polylines.scaled(term.definition, term.height)
        elif isinstance(core, m.Group) and not core.weighted:
            norm = core.norm(self.inference)
            parts = list(filter(None, map(self._polyline, core.operands)))
            if norm in polylines.STRAIGHT_NORMS and len(parts) == len(core.operands):
                shape = reduce(lambda a, b: polylines.combined(a, b, norm), parts)
        if shape is None or modifiers not in ((), (m.NOT,)):
            return None
        return polylines.complement(polylines.without_edges(shape)) if modifiers else shape


def _fits_a_row(condition: m.Condition) -> bool:
    parts = condition.operands if isinstance(condition, m.Group) else (condition,)
    inputs = set(condition.variables)
    return len(inputs) == len(parts) and not any(isinstance(part, m.Group) for part in parts)
