"""A whole rule base, and the order in which its outputs are computed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import chain, pairwise
from typing import Any

from fuzzylang.base import MAX_RULES, MAX_VARIABLES, name as checked_name, parts, set_field
from fuzzylang.base.diagnostics import Diagnostic, FuzzyError, Related, placed_in
from fuzzylang.base.source import Commented, Source
from fuzzylang.model.consistency import Consistency
from fuzzylang.model.expressions import Score
from fuzzylang.model.rules import Conclusion, Rule, RuleTable, intact_tables
from fuzzylang.model.scenarios import Scenario
from fuzzylang.model.settings import NO_SETTINGS, Inference, RuleKind, Settings
from fuzzylang.model.terms import Term
from fuzzylang.model.variables import Input, Internal, Output, Variable
from fuzzylang.semantics import DOUBLE, Norm, Precision, defuzzifiers
from fuzzylang.semantics.defuzzifiers import Defuzzifier, Missing, OutputKind
from fuzzylang.semantics.rules import Chaining, Outside, Snapping

_NAMED_LINKS = 8


@dataclass(frozen=True)
class System(Commented):
    """Variables, rules and tests that are known to fit together.

    `comments.before` is the comment at the top of the file. `notices` holds what an importer
    had to say about the source.

    `rules` may be given with `RuleTable`s among them. It then holds their cells' rules in their
    place, and `tables` holds the tables for as long as those rules stay together and unchanged.
    """

    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    rules: tuple[Rule, ...]
    settings: Settings = NO_SETTINGS
    name: str | None = None
    tests: tuple[Scenario, ...] = ()
    tables: tuple[RuleTable, ...] = field(default=(), compare=False, repr=False, kw_only=True)
    source: Source | None = field(default=None, compare=False, repr=False, kw_only=True)
    notices: tuple[Diagnostic, ...] = field(default=(), compare=False, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        given = tuple(self.rules)
        tables = [*self.tables, *(each for each in given if isinstance(each, RuleTable))]
        rules = (each.rules if isinstance(each, RuleTable) else [each] for each in given)
        set_field(self, "rules", chain.from_iterable(rules))
        kinds = {"inputs": Input, "outputs": Output, "rules": Rule, "tests": Scenario}
        for key, kind in kinds.items():
            set_field(self, key, parts(getattr(self, key), kind, key))
        set_field(self, "tables", tuple(table for table, _ in intact_tables(tables, self.rules)))
        parts([self.settings], Settings, "settings")
        if self.name is not None:
            set_field(self, "name", checked_name(self.name, "a system", self.span))
        with placed_in(self.source):
            self._check()

    def __hash__(self) -> int:
        # Caches ask once for each stage, so hashing every rule would take quadratic time.
        return hash((len(self.rules), *self.variables))

    @cached_property
    def variables(self) -> Mapping[str, Variable]:
        """Inputs and outputs by name."""
        return {variable.name: variable for variable in (*self.inputs, *self.outputs)}

    @cached_property
    def results(self) -> tuple[Output, ...]:
        """The outputs that a caller gets: all but the internal ones."""
        return tuple(output for output in self.outputs if not isinstance(output, Internal))

    @cached_property
    def used_stages(self) -> tuple[Output, ...]:
        """The results, and the internal outputs that they depend on."""
        behind = set().union(*(self.chains.behind[output.name] for output in self.results))
        return tuple(o for o in self.outputs if not isinstance(o, Internal) or o.name in behind)

    @cached_property
    def table_ranges(self) -> tuple[tuple[RuleTable, range], ...]:
        """Each table with the indices of its rules."""
        return tuple(intact_tables(self.tables, self.rules))

    @cached_property
    def table_cells(self) -> frozenset[int]:
        """The indices of the rules that stand in tables."""
        return frozenset(index for _, indices in self.table_ranges for index in indices)

    @property
    def written(self) -> list[Rule | RuleTable]:
        """The rules as a file has them, with each table in the place of its cells."""
        rules: list[Rule | RuleTable] = [*self.rules]
        # From the end, so that the earlier indices stay right.
        for table, indices in sorted(self.table_ranges, key=lambda pair: pair[1].start)[::-1]:
            rules[indices.start : indices.stop] = [table]
        return rules

    def with_rules(self, written: Iterable[Rule | RuleTable], **changes: Any) -> "System":
        """With these in the place of its rules and, unless `changes` keeps them, its tables."""
        return replace(self, **{"rules": tuple(written), "tables": (), **changes})

    def output(self, name: str) -> Output:
        found = self.variables[name]
        assert isinstance(found, Output)
        return found

    def inference(self, output: Output) -> Inference:
        """The output's own settings, then the system's, then the defaults for its terms."""
        is_own = self.variables.get(output.name) is output
        return self.inferences[output.name] if is_own else self._inference(output)

    @cached_property
    def inferences(self) -> Mapping[str, Inference]:
        """By the names of the outputs."""
        return {output.name: self._inference(output) for output in self.outputs}

    def _inference(self, output: Output) -> Inference:
        chosen: dict[str, Any] = {}
        spikes = self.spikes_are_singletons(output)
        if output.crisp or spikes:
            chosen = {"aggregation": Norm.SUM, "defuzzifier": Defuzzifier.WEIGHTED_AVERAGE}
        chosen.update([*self.settings.items(), *output.settings.items()])
        chosen.pop("outside", None)
        if isinstance(output, Internal) and output.default is None and not output.settings.missing:
            chosen.pop("missing", None)  # the results that read it have the safe states
        if (output.only_crisp or spikes) and chosen["defuzzifier"] is Defuzzifier.CENTROID:
            chosen["defuzzifier"] = Defuzzifier.WEIGHTED_AVERAGE  # their centre of gravity
        return Inference(**chosen)

    def kind(self, output: Output) -> OutputKind:
        """It depends on the system too, whose settings may choose the defuzzifier."""
        defuzzifier = self.inference(output).defuzzifier
        if output.nominal:
            return OutputKind.LABEL
        if defuzzifier in defuzzifiers.WEIGHTED:
            return OutputKind.WEIGHTED
        if defuzzifier in defuzzifiers.TSUKAMOTO:
            return OutputKind.TSUKAMOTO
        single_values = output.crisp or self.spikes_are_singletons(output)
        return OutputKind.STRONGEST if single_values else OutputKind.MAMDANI

    def spikes_are_singletons(self, output: Output) -> bool:
        """Whether its terms all lack width, and its defuzzifier would find no area in them.

        The complement of a spike has an area, and single values have no bisector.
        """
        if not output.only_spikes:
            return False
        defuzzifier = output.settings.defuzzifier or self.settings.defuzzifier
        takes_singletons = defuzzifier in (None, Defuzzifier.CENTROID, *defuzzifiers.MAXIMA)
        return takes_singletons and output.name not in self._complemented

    def is_additive(self, output: Output) -> bool:
        """Whether its rules are votes that add up, starting from an `always` rule."""
        inference = self.inference(output)
        summed = inference.odds if output.nominal else inference.defuzzifier.sums
        based = any(rule.antecedent is None for rule in self.rules_about(output).values())
        return bool(summed) and inference.aggregation is Norm.SUM and based

    def has_votes(self, output: Output) -> bool:
        """Whether its rules add up and are meant to overlap: it is additive, or says so."""
        inference = self.inference(output)
        declared = inference.rules is RuleKind.VOTES and inference.aggregation is Norm.SUM
        return declared or self.is_additive(output)

    def accuracy(self, output: Output, precision: Precision = DOUBLE) -> float:
        """How far a computed result may be from the true one, as a share of the output's range.

        In a chain, that holds for each stage by itself.
        """
        inference = self.inference(output)
        closed_form = self.kind(output) is not OutputKind.MAMDANI or (
            inference.aggregation in (Norm.MAX, Norm.SUM)
            and inference.implication in (Norm.MIN, Norm.PRODUCT)
            and not any(term.curved for term in output.terms)
            and not any(conclusion.hedges for _, conclusion in self.conclusions(output))
        )
        return precision.closed_form_error if closed_form else precision.integration_error

    @cached_property
    def worst_accuracy(self) -> Mapping[str, float]:
        """For each output's name, the worst among its own and those of the stages before it."""
        worst: dict[str, float] = {}
        for stage in self.chains.stages:
            earlier = (worst.get(each.name, 0.0) for each in self.chains.sources(stage))
            worst[stage.name] = max([self.accuracy(stage), *earlier])
        return worst

    def outside(self, variable: Input) -> Outside:
        return variable.settings.outside or self.settings.outside or Outside.CLAMP

    def conclusions(self, output: Output) -> tuple[tuple[int, Conclusion], ...]:
        """Every conclusion about the output, each with the index of its rule."""
        return self._conclusions[output.name]

    def rules_about(self, *outputs: Output) -> dict[int, Rule]:
        """The rules that conclude any of these outputs, by their indices."""
        return {i: self.rules[i] for output in outputs for i, _ in self.conclusions(output)}

    def concluding(self, output: Output) -> dict[Conclusion, list[int]]:
        """Each different conclusion about the output, with the indices of its rules."""
        found: dict[Conclusion, list[int]] = {}
        for index, conclusion in self.conclusions(output):
            found.setdefault(conclusion, []).append(index)
        return found

    @cached_property
    def chains(self) -> "Chains":
        return Chains(self)

    def inputs_of(self, output: Output) -> tuple[Input, ...]:
        """The inputs that the output's rules or terms read, be it through other outputs."""
        behind = self.chains.behind[output.name]
        return tuple(variable for variable in self.inputs if variable.name in behind)

    def needed_values(self, output: Output) -> list[Variable]:
        """The inputs and stages whose value the output lacks if they have none.

        A stage's safe state hides those behind it.
        """
        chains, needed, lacking = self.chains, set(), {output.name}
        earlier = *self.inputs_of(output), *chains.stages_before(output)
        for each in reversed(earlier):
            if any(reader.name in lacking for reader in chains.value_readers(each.name)):
                needed.add(each.name)
                if isinstance(each, Output) and self.inference(each).missing is not Missing.DEFAULT:
                    lacking.add(each.name)
            is_read = any(reader.name in lacking for reader in chains.readers[each.name])
            if is_read and each.name in chains.by_activation:
                lacking.add(each.name)
        return [each for each in earlier if each.name in needed]

    def snapping(self, output: Output, precision: Precision = DOUBLE) -> Snapping:
        """What a chained output's number goes through before it is admitted like an input's."""
        low, high = output.bounds
        terms = self.chains.by_value[output.name].terms
        knots = sorted({low, high, *(x for term in terms for x in term.shape.knots())})
        return Snapping(knots, self.accuracy(output, precision) * (high - low))

    @cached_property
    def _conclusions(self) -> Mapping[str, tuple[tuple[int, Conclusion], ...]]:
        found: dict[str, list[tuple[int, Conclusion]]] = {o.name: [] for o in self.outputs}
        for index, rule in enumerate(self.rules):
            for conclusion in rule.conclusions:
                found[conclusion.variable].append((index, conclusion))
        return {key: tuple(pairs) for key, pairs in found.items()}

    @cached_property
    def _complemented(self) -> set[str]:
        return {each.variable for rule in self.rules for each in rule.conclusions if each.negated}

    def _check(self) -> None:
        declared = (*self.inputs, *self.outputs)
        if len(self.rules) > MAX_RULES or len(declared) > MAX_VARIABLES:
            hint = f"the limits are {MAX_RULES:,} rules and {MAX_VARIABLES:,} variables"
            raise FuzzyError.of("this system is too large", hint=hint)
        check = Consistency(self.variables)
        check.names(declared, "variables")
        check.names(self.rules, "rules")
        check.names(self.tests, "tests")
        for output in self.outputs:
            check.output(output, self.inference(output))
        for table in self.tables:
            check.table(table)
        check.rules([rule for i, rule in enumerate(self.rules) if i not in self.table_cells])
        for scenario in self.tests:
            check.scenario(scenario)
        if not check.problems:  # the chains need every name to resolve
            for problem in self.chains.problems():
                check.add(problem)
        if check.problems:
            raise FuzzyError(*check.problems)


class Chains:
    """Who reads what in a system. Each output is a *stage*; one that another reads is *chained*."""

    def __init__(self, system: System) -> None:
        inputs, outputs, rules = system.inputs, system.outputs, system.rules
        self._inputs, self._rules = inputs, rules
        self._declared = {each.name: (k, each) for k, each in enumerate((*inputs, *outputs))}
        self._outputs = {output.name: output for output in outputs}
        # For each output, the names that it reads directly, each with the first part to read it.
        self._reads: dict[str, dict[str, Rule | Term]] = {name: {} for name in self._outputs}
        for rule in rules:
            for conclusion in rule.conclusions:
                for name in rule.variables:
                    self._reads[conclusion.variable].setdefault(name, rule)
        self.scores: dict[str, Score] = {}
        """The scores that formulas read, by their keys. To read one is to read its output."""
        for output in outputs:
            for term in output.terms:
                for reference in term.references():
                    self._reads[output.name].setdefault(reference.variable, term)
                    if isinstance(reference, Score):
                        self.scores.setdefault(reference.key, reference)

        self.readers: Mapping[str, list[Output]] = {v.name: [] for v in (*inputs, *outputs)}
        """For each variable's name, the outputs whose own rules or terms read it."""
        for output in outputs:
            for name in self._reads[output.name]:
                self.readers[name].append(output)
        self.chained = {output.name: output for output in outputs if self.readers[output.name]}
        self.by_activation = frozenset(
            name for name in self.chained if system.inferences[name].chaining is Chaining.ACTIVATION
        )
        """The chained outputs of which conditions read the activations, not the value."""

    @cached_property
    def stages(self) -> tuple[Output, ...]:
        """The outputs, each after those that it reads, and otherwise as declared."""
        sorter: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(self._outputs, ()))
        for name, sources in self._reads.items():
            sorter.add(name, *(source for source in sources if source in self._outputs))
        return tuple(self._outputs[name] for name in sorter.static_order())

    @cached_property
    def behind(self) -> Mapping[str, set[str]]:
        """For each output's name, those of all the variables that it depends on."""
        behind: dict[str, set[str]] = {}
        for output in self.stages:
            sources = self._reads[output.name]
            behind[output.name] = set(sources).union(*(behind.get(name, ()) for name in sources))
        return behind

    def stages_before(self, output: Output) -> tuple[Output, ...]:
        """The outputs that it depends on, in the order of computing."""
        return tuple(each for each in self.stages if each.name in self.behind[output.name])

    def stages_through(self, output: Output) -> tuple[Output, ...]:
        """The outputs that it depends on and then the output itself, in the order of computing."""
        return *self.stages_before(output), output

    def sources(self, output: Output) -> tuple[Variable, ...]:
        """The inputs and outputs that its own rules or terms read, as they are declared."""
        placed = sorted(self._declared[name] for name in self._reads[output.name])
        return tuple(variable for _, variable in placed)

    def is_linked(self, output: Output) -> bool:
        """Whether it reads another stage."""
        return not self._outputs.keys().isdisjoint(self._reads[output.name])

    def value_readers(self, name: str) -> list[Output]:
        """Those of a variable's readers that need its value, and not only its activations."""
        if name not in self.by_activation:
            return self.readers[name]
        return [each for each in self.readers[name] if name in each.formula_variables]

    @cached_property
    def by_value(self) -> Mapping[str, Input]:
        """Each variable whose value can be read, as an input: the inputs, and chained outputs.

        An output that is chained by activation is here only if a formula reads it, with no shapes.
        """
        found = {variable.name: variable for variable in self._inputs}
        for name, output in self.chained.items():
            if self.value_readers(name):
                with_terms = output.nominal or name not in self.by_activation
                found[name] = output.as_input(with_terms)
        return found

    def problems(self) -> Iterator[Diagnostic]:
        try:
            _ = self.stages
        except CycleError as error:
            yield self._cycle(error.args[1][::-1])
        for output in self._outputs.values():
            if output.settings.outside and output.name not in self.chained:
                hint = "it is for what rules read; `overshoot = clamp` keeps a result in its range"
                yield Diagnostic("an output has no `outside`", output.settings.span, hint)
        for key in self.scores.keys() & self.readers.keys():
            message = f"a variable is called `{key}`, like this score"
            yield Diagnostic(message, self.scores[key].span, "rename the variable")
        crisp = {name for name, output in self.chained.items() if output.crisp} - self.by_activation
        for each in (p for rule in self._rules if crisp for p in rule.propositions()):
            if each.variable in crisp and self._outputs[each.variable].term(each.term).crisp:
                message = (
                    f"`{each.term}` is a single value, so `{each.variable}` has no degree of it"
                )
                hint = "set `chaining = activation` to read how strongly the rules conclude it"
                yield Diagnostic(message, each.term_span or each.span, hint)

    def _cycle(self, names: Sequence[str]) -> Diagnostic:
        """Each name reads the next, and the last is the first again."""
        related = []
        for reader, source in pairwise(names[: _NAMED_LINKS + 1]):
            part = self._reads[reader][source]
            kind = "formula" if isinstance(part, Term) else "rule"
            what = f"the {kind} `{part.name}`" if part.name else "this rule"
            related.append(Related(f"{what} makes `{reader}` read `{source}`", part.span))
        shown = [f"`{name}`" for name in names[: _NAMED_LINKS + 1]]
        path = " reads ".join(shown if len(shown) == len(names) else [*shown, "..."])
        return Diagnostic(
            f"`{names[0]}` depends on itself: {path}",
            self._outputs[names[0]].span,
            "to feed a result back, declare an input and give it the last result on the next call",
            related=tuple(related),
        )
