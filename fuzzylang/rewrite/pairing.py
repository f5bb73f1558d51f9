"""One output in two versions of a system."""

from collections.abc import Container, Hashable, Iterator, Mapping
from functools import cached_property

from fuzzylang import model as m
from fuzzylang.semantics import Range


class Side:
    """An output and what decides it."""

    def __init__(self, system: m.System, output: m.Output) -> None:
        self.system, self.output = system, output
        self.inference, self.kind = system.inference(output), system.kind(output)
        self.safe_state = output.default if self.inference.missing is m.Missing.DEFAULT else None
        """The result where something that it reads is missing."""
        self.rules = [(i, system.rules[i], each) for i, each in system.conclusions(output)]
        """Each conclusion about the output, with its rule and the rule's index."""

    @cached_property
    def inputs(self) -> dict[str, m.Input]:
        """The inputs and earlier stages whose values the output's own rules or terms read."""
        chains = self.system.chains
        names = (source.name for source in chains.sources(self.output))
        by_value = (x for x in names if x in self.output.formula_variables or x not in self.levels)
        return {name: chains.by_value[name] for name in by_value}

    @cached_property
    def levels(self) -> dict[str, set[str]]:
        """The earlier stages whose activations the rules read, each with the terms named."""
        found: dict[str, set[str]] = {}
        for name, term in self._named:
            if name in self.system.chains.by_activation and name != self.output.name:
                found.setdefault(name, set()).add(term)
        return found

    @cached_property
    def stages(self) -> set[str]:
        """The earlier stages that the output reads directly, in either way."""
        return {*self.inputs, *self.levels} & self.system.chains.chained.keys()

    @property
    def negates(self) -> bool:
        return any(conclusion.negated for _, _, conclusion in self.rules)

    def used(self, variable: m.Variable) -> list[m.Term]:
        """The terms of a variable that the output's rules name."""
        return [term for term in variable.terms if (variable.name, term.name) in self._named]

    @cached_property
    def _named(self) -> set[tuple[str, str]]:
        namings = (n for _, rule, c in self.rules for n in (c, *rule.propositions()))
        return {(naming.variable, naming.term) for naming in namings}

    @property
    def declaration(self) -> Hashable:
        """All in the output's own declaration that decides its value, apart from its terms."""
        output = self.output
        values = output.labels or (output.range, output.domain)
        return values, output.default, self.kind, self.inference

    def activations(self, terms: Mapping[str, str]) -> "Side":
        """What it passes on by activation, as a nominal output. `terms` has each label's term."""
        norms, name = self.inference, self.output.name
        settings = m.Settings(norms.conjunction, norms.disjunction, aggregation=norms.aggregation)
        labels: dict[str, list[str]] = {}
        for label, term in terms.items():
            labels.setdefault(term, []).append(label)
        side = Side(self.system, m.Output(name, None, tuple(map(m.Term, terms)), settings))
        side.inputs, side.levels = self.inputs, self.levels
        side.rules = [
            (index, rule, m.Conclusion(name, label))
            for index, rule, conclusion in self.rules
            for term in self.output.supported_terms(conclusion)
            for label in labels.get(term, ())
        ]
        return side


class Pair:
    def __init__(self, old: Side, new: Side) -> None:
        self.old, self.new, self.name = old, new, new.output.name
        self.stages = old.stages | new.stages
        self.levels = {*old.levels, *new.levels}
        """The earlier stages that either side reads by activation."""
        by_value = old.system.chains.by_value, new.system.chains.by_value
        self.inputs = _versions(*by_value, new.inputs | old.inputs)
        """Both versions of each value that either side reads; the same twice, if there is one."""
        before, after = ({v.name: v for v in side.system.inputs} for side in self)
        read = {v.name for side in self for v in side.system.inputs_of(side.output)}
        self.system_inputs = _versions(before, after, read)
        """The same for the systems' own inputs that the output depends on, through any stages."""
        versions = (old.output, new.output), *self.inputs.values(), *self.system_inputs.values()
        self.comparable = all(first.nominal == second.nominal for first, second in versions)
        """False if a variable has labels on one side and numbers on the other."""

    def __iter__(self) -> Iterator[Side]:
        return iter((self.old, self.new))

    def outsides(self, name: str) -> tuple[m.Outside, m.Outside]:
        old, new = self.inputs[name]
        return self.old.system.outside(old), self.new.system.outside(new)


def _versions(
    old: Mapping[str, m.Input], new: Mapping[str, m.Input], read: Container[str]
) -> dict[str, tuple[m.Input, m.Input]]:
    names = (name for name in {**new, **old} if name in read)
    return {name: (old.get(name) or new[name], new.get(name) or old[name]) for name in names}


def pairs_of(old: m.System, new: m.System) -> dict[str, Pair]:
    """The outputs that both have, internal ones too, each after those that it reads in `new`."""
    before = {output.name: output for output in old.outputs}
    common = (output for output in new.chains.stages if output.name in before)
    return {y.name: Pair(Side(old, before[y.name]), Side(new, y)) for y in common}


def hull(first: Range, second: Range) -> Range:
    return min(first[0], second[0]), max(first[1], second[1])
