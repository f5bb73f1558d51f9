"""A whole rule base."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

from fuzzylang.base.diagnostics import Diagnostic, FuzzyError, placed_in
from fuzzylang.base.limits import MAX_RULES, MAX_VARIABLES
from fuzzylang.base.source import Commented, Source
from fuzzylang.base.values import name, parts, set_field
from fuzzylang.model.chains import Chains
from fuzzylang.model.consistency import Consistency
from fuzzylang.model.rules import Conclusion, Rule, RuleTable, intact_tables
from fuzzylang.model.scenarios import Scenario
from fuzzylang.model.settings import NO_SETTINGS, Inference, RuleKind, Settings
from fuzzylang.model.variables import Input, Internal, Output, Variable
from fuzzylang.semantics import defuzzifiers
from fuzzylang.semantics.defuzzifiers import Defuzzifier, Missing, OutputKind
from fuzzylang.semantics.norms import Norm
from fuzzylang.semantics.precision import DOUBLE, Precision
from fuzzylang.semantics.rules import Chaining, Outside, Snapping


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
        intact = intact_tables(tables, self.rules) if tables else ()
        set_field(self, "tables", tuple(table for table, _ in intact))
        parts([self.settings], Settings, "settings")
        if self.name is not None:
            set_field(self, "name", name(self.name, "a system", self.span))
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
        placed = intact_tables(self.tables, self.rules) if self.tables else ()
        return tuple((table, range(start, start + len(table.rules))) for table, start in placed)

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
        """With these in the place of its rules and tables."""
        return replace(self, rules=tuple(written), tables=(), **changes)  # type: ignore[arg-type]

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
        rules = (self.rules[index] for index, _ in self.conclusions(output))
        based = any(rule.antecedent is None for rule in rules)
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

    @cached_property
    def chains(self) -> Chains:
        passing = {name for name, x in self.inferences.items() if x.chaining is Chaining.ACTIVATION}
        return Chains(self.inputs, self.outputs, self.rules, passing)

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
