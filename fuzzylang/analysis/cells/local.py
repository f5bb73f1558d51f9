"""The local view of a chain: what conditions read, with each chained output as a free input."""

from collections.abc import Iterable, Mapping

from fuzzylang import model as m
from fuzzylang.analysis.cells.memberships import EVERYWHERE, degree_at
from fuzzylang.semantics import Range

Point = dict[str, float | str | None]
"""A value for every input or, in a chain, for every one of `LocalView.inputs`. None is missing."""


def domain(system: m.System, variable: m.Input) -> Range | None:
    """The values that the terms of an input can be given; None if it is nominal."""
    extended = variable.range and system.outside(variable) is m.Outside.EXTEND
    return EVERYWHERE if extended else variable.range


def holds_rules_in_range(system: m.System, output: m.Output) -> bool:
    """Whether its method keeps a numeric output in range, whatever its rules."""
    clamped = system.inference(output).overshoot is m.Overshoot.CLAMP
    return clamped or system.kind(output) is m.OutputKind.MAMDANI


def needs_value(system: m.System, output: m.Output) -> bool:
    """False for an internal of which rules read only the activations: nobody sees its value."""
    chains = system.chains
    hidden = isinstance(output, m.Internal) and output.name in chains.by_activation
    return not hidden or output.name in chains.by_value


def stays_in_range(system: m.System, output: m.Output) -> bool:
    """Whether both its method and its default do."""
    (low, high), default = output.bounds, output.default_number
    return holds_rules_in_range(system, output) and (default is None or low <= default <= high)


class LocalView:
    """`inputs` holds the system's inputs, and after them stand-ins for its chained outputs.

    An output that is read by value is one input of the same name. One that is read by activation
    is an input in [0, 1] for each term, called `m is a`. So the view has every case that can
    occur where values are present, and maybe more. What holds throughout it holds for the system,
    but a point of it may be one that no real inputs lead to.

    `rules` may read outputs that the system's own rules do not. A view that is not `whole` has only
    what they read, so that a stage of a long chain does not lay out all the others.
    """

    def __init__(self, system: m.System, rules: Iterable[m.Rule] = (), whole: bool = True) -> None:
        self.system = system
        read = {name for rule in rules for name in rule.variables}
        read.update(system.chains.chained if whole else ())
        self.stages = tuple(output for output in system.outputs if output.name in read)
        found = {
            variable.name: variable for variable in system.inputs if whole or variable.name in read
        }
        self.levels: dict[str, dict[str, m.Input]] = {}
        """For each output that is read by activation, the input for each of its terms."""
        self.owners: dict[str, str] = {}
        """For the name of each such input, that of its output."""
        for stage in self.stages:
            if system.inference(stage).chaining is m.Chaining.ACTIVATION:
                self.levels[stage.name] = {}
                for term in stage.term_index:
                    name = f"{stage.name} is {term}"
                    while name in found or name in system.variables:
                        name += "'"
                    degree = (m.Term(term, m.Ramp(0, 1)),)
                    found[name] = m.Input(name, (0, 1), degree, m.Settings(outside=m.Outside.CLAMP))
                    self.levels[stage.name][term] = found[name]
                    self.owners[name] = stage.name
            else:
                found[stage.name] = system.chains.by_value.get(stage.name) or stage.as_input()
        self.inputs = tuple(found.values())
        self.named: Mapping[str, m.Input] = found
        self.numbers = {name: number for number, name in enumerate(found)}

    def input(self, variable: str, term: str) -> m.Input:
        """The input on which `variable is term` depends. It has a term of that name."""
        levels = self.levels.get(variable)
        return levels[term] if levels else self.named[variable]

    def source(self, variable: m.Input) -> str | m.Is:
        """What one of `inputs` stands for: a variable, or the activation of a stage's term."""
        owner = self.owners.get(variable.name)
        return m.Is(owner, variable.terms[0].name) if owner else variable.name

    def key(self, variable: m.Input, term: str) -> str | tuple[str, str]:
        """What bounds call the number that one of `inputs` is, or the degree of its label."""
        if owner := self.owners.get(variable.name):
            return owner, term
        return (variable.name, term) if variable.nominal else variable.name

    def real_inputs(self, point: Point) -> Point:
        """A point without the earlier stages."""
        return {variable.name: point[variable.name] for variable in self.system.inputs}

    def degree(self, point: Point, variable: str, term: str) -> float:
        source = self.input(variable, term)
        return degree_at(source.term(term), point[source.name])

    def bounds(self, variable: m.Input, beyond: bool) -> Range | None:
        """The values to consider. A stage may leave its range although no real input does."""
        stage = self.system.variables.get(variable.name)
        if isinstance(stage, m.Output) and not stage.nominal:
            beyond = not stays_in_range(self.system, stage)
        return domain(self.system, variable) if beyond else variable.range
