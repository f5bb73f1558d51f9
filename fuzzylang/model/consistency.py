"""What must hold between the parts of a system: names resolve, and terms suit their settings."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from fuzzylang.base import Span
from fuzzylang.base.diagnostics import Diagnostic, FuzzyError, Related, closest, suggest
from fuzzylang.model.expressions import Expression, Reference, Score
from fuzzylang.model.rules import Is, Naming, Rule, RuleTable, distinct_parts
from fuzzylang.model.scenarios import Expectation, Given, Interval, Scenario
from fuzzylang.model.settings import Inference
from fuzzylang.model.terms import Term
from fuzzylang.model.variables import Input, Output, Variable
from fuzzylang.semantics.defuzzifiers import TSUKAMOTO, WEIGHTED, Defuzzifier, Missing
from fuzzylang.semantics.shapes import SHAPES

UNKNOWN_NAME = "unknown-name"
"""The code of a diagnostic whose span holds a name that is not declared."""

# Each suggestion costs a search among the names, and nobody reads more errors than this.
_REPORTED_PROBLEMS = 500


class Consistency:
    """Checks parts against a system's variables, and collects the `problems`."""

    def __init__(self, variables: Mapping[str, Variable]) -> None:
        self._variables = variables
        self.problems: list[Diagnostic] = []

    def add(self, problem: Diagnostic) -> None:
        self.problems.append(problem)
        if len(self.problems) == _REPORTED_PROBLEMS:
            raise FuzzyError(*self.problems)

    def names(self, parts: Iterable[Variable | Rule | Scenario], kind: str) -> None:
        first: dict[str, Span | None] = {}
        for part in parts:
            if part.name in first:
                related = (Related("first declared here", first[part.name]),)
                message = f"two {kind} are called `{part.name}`"
                self.add(Diagnostic(message, part.span, "rename one", related=related))
            elif part.name is not None:
                first[part.name] = part.span

    def rules(self, rules: Sequence[Rule]) -> None:
        declared = {(v.name, term) for v in self._variables.values() for term in v.term_index}
        named = {(c.variable, c.term) for c in distinct_parts(rules) if isinstance(c, Is)}
        misnamed = not named <= declared
        for rule in rules:
            for proposition in rule.propositions() if misnamed else ():
                self._naming(proposition, Variable, rule.span)
            for conclusion in rule.conclusions:
                term = self._naming(conclusion, Output, rule.span)
                span = conclusion.span or rule.span
                if term and conclusion.hedges and (term.crisp or term.definition is None):
                    hint = "put the hedge on the condition, or give the rule a `cf`"
                    self._report(f"`{term.name}` has no shape for a hedge to change", span, hint)
                elif term and conclusion.negated and term.crisp:
                    message = f"`{term.name}` is a single value, so it has no complement"
                    self._report(message, span, "conclude the value that should hold instead")

    def table(self, table: RuleTable) -> None:
        """Each name is checked once, however many cells share it, and even if none does."""
        for axis in table.rows, table.columns:
            for heading in axis if axis[0].variable in self._variables else axis[:1]:
                self._naming(heading, Variable, table.span)
        for proposition in table.when.propositions() if table.when else ():
            self._naming(proposition, Variable, table.span)
        if self._variable(table.output, Output, table.output_span or table.span):
            for rule in table.rules:
                self._naming(rule.conclusions[0], Output, table.span)

    def output(self, output: Output, inference: Inference) -> None:
        for term in output.terms:
            for reference in term.references():
                self._reference(reference, term.span)
        for problem in defuzzifier_problems(output, inference.defuzzifier):
            self.add(problem)
        if inference.missing is Missing.DEFAULT and output.default is None:
            message = f"`missing = default` needs a default, and `{output.name}` has none"
            hint = "add `default` and its safe value before `{`, or set `missing = propagate`"
            self._report(message, output.span, hint)

    def scenario(self, scenario: Scenario) -> None:
        given: dict[str, Given] = {}
        for line in scenario.givens:
            if line.variable in given:
                hint = f"keep one; for two bounds, write `{line.variable} in [low, high]`"
                self._report(f"`{line.variable}` is given twice", line.span, hint)
            given[line.variable] = line
            variable = self._variable(line.variable, Input, line.variable_span or line.span)
            if variable and line.value is not None:
                self._value(line, variable, variable.nominal)
        for expectation in scenario.expectations:
            self._claim(expectation)
            if isinstance(expectation.value, Expression):
                for reference in expectation.value.references():
                    self._reference(reference, expectation.span)
            written = expectation.value_span if expectation.trend else expectation.slope_by_span
            along, span = expectation.along, written or expectation.span
            if not along or not self._variable(along, Input, span):
                continue
            if self._variables[along].nominal:
                hint = "write a test for each of its labels, with `given`"
                self._report(f"`{along}` is nominal, so its values have no order", span, hint)
            elif along in given and not isinstance(given[along].value, Interval):
                hint = f"give it an interval, as in `{along} in [low, high]`, or leave it out"
                message = f"`{along}` is fixed in this test, so nothing varies with it"
                self._report(message, span, hint)

    def _claim(self, line: Expectation) -> None:
        name, span = line.variable, line.variable_span or line.span
        if not (output := self._variable(name, Output, span)):
            return
        if line.label is not None:
            self._reference(line.subject, span)
        takes_label = output.nominal and line.label is None
        if takes_label and (line.slope_by or line.value is None):
            reason = "it has no slope" if line.slope_by else "it can only change by a jump"
            reason = "it has no sign" if line.symmetry else reason
            hint = f"write `{name} = {output.labels[0]}`, with `given` for where that holds"
            self._report(f"`{name}` is nominal, so {reason}", span, hint)
        elif takes_label and line.trend:
            hint = f"write `score({name}, {output.labels[-1]})` for a label's score"
            self._report(f"`{name}` is nominal, so it takes a label", line.value_span or span, hint)
        elif not line.trend:
            self._value(line, output, takes_label)

    def _value(self, line: Given | Expectation, variable: Variable, takes_label: bool) -> None:
        name, span = variable.name, line.value_span or line.span
        if takes_label and isinstance(line.value, str):
            self._term(variable, line.value, span)
        elif takes_label:
            hint = f"write `{name} = {variable.labels[0]}`; a label of digits goes in quotes"
            self._report(f"`{name}` is nominal, so it takes a label", span, hint)
        elif isinstance(line.value, str):
            hint = f"write `{name} = 1` or `{name} in [1, 2]`"
            self._report(f"`{name}` takes a number, not a label", span, hint)

    def _reference(self, reference: Reference, fallback: Span | None) -> None:
        name, span = reference.variable, reference.span or fallback
        if isinstance(reference, Score):
            span = reference.variable_span or span
            output = self._variable(name, Output, span)
            if output and output.nominal:
                self._term(output, reference.label, reference.label_span or span)
            elif output:
                hint = f"write `{name}` alone for its value"
                self._report(f"`{name}` has a range, and only labels have scores", span, hint)
        elif (variable := self._variable(name, Variable, span)) and variable.nominal:
            hint = "write a rule and a term for each label"
            if isinstance(variable, Output):
                hint = f"write `score({name}, {variable.labels[-1]})` for a label's score"
            self._report(f"`{name}` is nominal, so it has no value to compute with", span, hint)

    def _naming(self, naming: Naming, role: type[Variable], fallback: Span | None) -> Term | None:
        span = naming.span or fallback
        variable = self._variable(naming.variable, role, naming.variable_span or span)
        return self._term(variable, naming.term, naming.term_span or span) if variable else None

    def _variable(self, name: str, role: type[Variable], span: Span | None) -> Variable | None:
        variable = self._variables.get(name)
        if isinstance(variable, role):
            return variable
        if variable:
            hint = "tests give values to inputs; conclusions set outputs"
            self._report(f"`{name}` is an {variable.role}, not an {role.role}", span, hint)
            return None
        known = [other.name for other in self._variables.values() if isinstance(other, role)]
        word = Input.role if role is Variable else role.role
        if role is Variable and closest(name, known) is None:  # most conditions read inputs
            known = [other for other in known if isinstance(self._variables[other], Input)]
        hint = suggest(name, known) or f"declare it: `{word} {name} in [low, high] {{ ... }}`"
        self.add(Diagnostic(f"there is no {word} called `{name}`", span, hint, UNKNOWN_NAME))
        return None

    def _term(self, variable: Variable, name: str, span: Span | None) -> Term | None:
        if name in variable.term_index:
            return variable.term(name)
        hint = suggest(name, variable.term_index) or f"declare it in `{variable.name}`"
        self.add(Diagnostic(f"`{variable.name}` has no term `{name}`", span, hint, UNKNOWN_NAME))
        return None

    def _report(self, message: str, span: Span | None, hint: str) -> None:
        self.add(Diagnostic(message, span, hint))


def defuzzifier_problems(output: Output, defuzzifier: Defuzzifier) -> Iterator[Diagnostic]:
    if output.nominal or defuzzifier in WEIGHTED:
        return
    remedy = f"give `{output.name}` its own `settings {{ defuzzifier = weighted_average }}`"
    if defuzzifier in TSUKAMOTO:
        for term in output.terms:
            if term.crisp or not term.shape.invertible(output.domain):
                needs = f"`{defuzzifier}` needs terms that only rise or only fall"
                *others, last = sorted(word for word, shape in SHAPES.items() if shape.monotonic)
                hint = f"use {', '.join(others)} or {last}"
                yield Diagnostic(f"{needs}, unlike `{term.name}`", term.span or output.span, hint)
    elif output.crisp and not (output.only_crisp or output.only_spikes):
        message = f"`{defuzzifier}` cannot weigh the single values of `{output.name}` against areas"
        yield Diagnostic(message, output.span, remedy)
    elif output.crisp and defuzzifier is Defuzzifier.BISECTOR:
        message = f"the terms of `{output.name}` are single values, with no area to bisect"
        yield Diagnostic(message, output.span, remedy)
