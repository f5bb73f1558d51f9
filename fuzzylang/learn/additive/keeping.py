"""The system that learned votes are added to: an empty one, or an expert's."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fuzzylang import engine, model as m
from fuzzylang.base.diagnostics import suggest
from fuzzylang.base.names import Namer
from fuzzylang.base.text import short
from fuzzylang.learn.additive.axes import LevelAxis
from fuzzylang.learn.arrays import Column, Floats
from fuzzylang.learn.examples import Examples
from fuzzylang.learn.preparing import check_kind, expert_variables
from fuzzylang.learn.term_sets import TermSet, covering_range
from fuzzylang.model.conditions import parts_of
from fuzzylang.model.renaming import renamed
from fuzzylang.semantics.arrays import ARRAYS
from fuzzylang.semantics.rules import passed_activation

_VOTING = m.Settings(m.Norm.PRODUCT, m.Norm.BOUNDED_SUM, aggregation=m.Norm.SUM)
_SUMMING = replace(_VOTING, defuzzifier=m.Defuzzifier.WEIGHTED_SUM, overshoot=m.Overshoot.CLAMP)


@dataclass(frozen=True)
class Foundation:
    """`system` has `output`, ready for votes. `stage` names the expert's own version of it, if the
    expert's rules are not votes and so had to become a stage before it."""

    system: m.System
    output: m.Output
    stage: str | None = None

    @property
    def decides(self) -> bool:
        """Whether rules conclude the output already."""
        return bool(self.system.conclusions(self.output))

    def header(self, kept: m.System | None) -> Iterator[str]:
        """What became of the kept system."""
        if self.stage:
            yield f"The kept rules give {self.stage}, which the learned rules then correct."
        now = self.system.variables
        if given := [v.name for v in kept.inputs if v != now[v.name]] if kept else []:
            yield f"Kept inputs that now have a default, for missing values: {', '.join(given)}"

    def totals(self, columns: Mapping[str, Column]) -> Floats:
        """What the kept rules add up to in each row, as (labels, rows)."""
        output, rows = self.output, len(next(iter(columns.values())))
        if not self.decides:
            return np.zeros((max(1, len(output.labels)), rows))
        if output.nominal:
            scores = self._model.scores(_table(self.system, columns))[output.name]
            found = np.log(np.maximum(list(scores.values()), 1e-300))
        else:
            found = self._model.infer(_table(self.system, columns))[output.name][None]
        return np.broadcast_to(found, (len(found), rows))

    def levels(self, columns: Mapping[str, Column]) -> list[LevelAxis]:
        """How strongly the expert's stage concludes each label that it has rules for."""
        if not (self.stage and self.output.nominal):
            return []
        stage, rows = self.system.output(self.stage), len(next(iter(columns.values())))
        trace = engine.trace_of(self.system, [stage], _table(self.system, columns))
        aggregation = self.system.inference(stage).aggregation
        concluded = {x for _, c in self.system.conclusions(stage) for x in stage.supported_terms(c)}
        return [
            LevelAxis(
                stage.name,
                np.broadcast_to(passed_activation(ARRAYS, aggregation, level), rows),
                label,
            )
            for label, level in trace.levels(stage).items()
            if label in concluded
        ]

    @cached_property
    def _model(self) -> engine.Model:
        if self.output.nominal:
            return engine.compile(self.system)
        unclamped = replace(self.output.settings, overshoot=m.Overshoot.KEEP)
        output = replace(self.output, settings=unclamped)
        return engine.compile(with_output(self.system, output))


def _table(system: m.System, columns: Mapping[str, Column]) -> dict[str, Column]:
    blank = np.full(len(next(iter(columns.values()))), None)
    return {each.name: columns.get(each.name, blank) for each in system.inputs}


def with_output(system: m.System, output: m.Output) -> m.System:
    outputs = tuple(output if each.name == output.name else each for each in system.outputs)
    return replace(system, outputs=outputs)


def kept_variables(system: m.System) -> list[m.Variable]:
    """The variables to prepare examples with: those whose terms the learned rules can name."""
    return [
        variable
        for variable in expert_variables(system)
        if variable.nominal
        or (isinstance(variable, m.Input) and variable.terms and len(TermSet(variable).terms) > 1)
    ]


def foundation(examples: Examples, kept: m.System | None) -> Foundation:
    name = examples.targets[0]
    if kept is None:
        given = examples.declared.get(name)
        output = _bare_output(examples, given, widened=False)
        settings = _VOTING if output.nominal else _SUMMING
        if given:
            output = replace(output, settings=given.settings)
        return Foundation(m.System((), (output,), (), settings), output)

    expert = _checked_output(examples, kept)
    inference = kept.inference(expert)
    kept = _with_defaults(examples, kept, expert)
    if _can_stay(kept, expert):
        conjunction, disjunction = _VOTING.conjunction, _VOTING.disjunction
        settings = replace(expert.settings, conjunction=conjunction, disjunction=disjunction)
        same = inference.conjunction is conjunction and inference.disjunction is disjunction
        output = expert if same else replace(expert, settings=settings)
        return Foundation(with_output(kept, output), output)

    bounded = inference.overshoot is m.Overshoot.CLAMP or not kept.kind(expert).weighs
    output = _bare_output(examples, expert, widened=not bounded)
    settings = _VOTING if output.nominal else _SUMMING
    output = replace(output, settings=replace(settings, missing=expert.settings.missing))
    if not kept.conclusions(expert):
        return Foundation(with_output(kept, output), output)
    return _after_stage(examples, kept, output)


def _with_defaults(examples: Examples, kept: m.System, target: m.Output) -> m.System:
    """Inputs get a default, unless that would hide a safe state or change another result."""
    guarded = [
        output
        for output in kept.outputs
        if kept.inference(output).missing is m.Missing.DEFAULT
        or (output is not target and not isinstance(output, m.Internal))
    ]
    unchanged = {name for output in guarded for name in kept.chains.behind[output.name]}
    unchanged.update(each.name for each in kept.inputs if kept.outside(each) is m.Outside.MISSING)
    open_to_change = set() if target in guarded else set(examples.inputs) - unchanged
    inputs = (examples.with_default(v) if v.name in open_to_change else v for v in kept.inputs)
    return replace(kept, inputs=tuple(inputs))


def _after_stage(examples: Examples, kept: m.System, output: m.Output) -> Foundation:
    """The expert's rules keep their meaning in a stage of their own, which the output reads."""
    name = Namer({*kept.variables, *examples.inputs}).unique(f"{output.name}_expert")
    moved = renamed(replace(kept, tests=()), {output.name: name}, {})
    expert, rules = moved.output(name), moved.rules
    # Where its input is missing, the stage has no value, and the output takes its safe state.
    safe = moved.inference(expert).missing is m.Missing.DEFAULT
    settings = replace(expert.settings, missing=m.Missing.PROPAGATE if safe else None)
    default = expert.default
    if output.nominal:
        settings = replace(settings, chaining=m.Chaining.ACTIVATION)
    else:
        output = replace(output, terms=(m.Term("as_expert", m.Reference(name)),))
        rules = (*rules, m.Rule(None, (m.Conclusion(output.name, "as_expert"),)))
        if default is None:
            default = short(_typical_gap_value(examples, moved, name), output.bounds)
        low, high = expert.bounds
        if moved.kind(expert).weighs or moved.settings.outside or not low <= float(default) <= high:
            settings = replace(settings, outside=m.Outside.EXTEND)  # pass any value on as it is
    stage = m.Internal(
        name, expert.range, expert.terms, settings, default, comments=expert.comments
    )
    outputs = [x for each in moved.outputs for x in ([stage, output] if each is expert else [each])]
    system = replace(moved, outputs=tuple(outputs), rules=rules, tests=kept.tests)
    return Foundation(system, output, name)


def _typical_gap_value(examples: Examples, system: m.System, name: str) -> float:
    """The mean answer where no rule of the expert's fires, or in all rows if one always does."""
    table, answers = _table(system, examples.columns), examples.columns[examples.targets[0]]
    gap = np.broadcast_to(np.isnan(engine.compile(system).infer(table)[name]), len(answers))
    rows = gap if gap.any() else ~gap
    return float(np.average(answers[rows], weights=examples.row_weights[rows]))


def _bare_output(examples: Examples, given: m.Variable | None, widened: bool) -> m.Output:
    """The target with its labels, or with a range and no terms yet."""
    name = examples.targets[0]
    default = given.default if given else None
    if examples.is_nominal(name):
        return m.Output(name, None, (given or examples.declared[name]).terms, default=default)
    if given and not widened:
        return m.Output(name, given.bounds, (), default=default)
    low, high = covering_range(examples.columns[name])
    if given:
        low, high = min(low, given.bounds[0]), max(high, given.bounds[1])
    return m.Output(name, (low, high), (), default=default)


def _checked_output(examples: Examples, kept: m.System) -> m.Output:
    name = examples.targets[0]
    results = {output.name: output for output in kept.results}
    if name not in results:
        message = f"the kept rules have no output called `{name}`"
        raise m.FuzzyError.of(message, hint=suggest(name, results))
    if name in kept.chains.chained:
        message = f"other kept rules read `{name}`, so it cannot be corrected"
        raise m.FuzzyError.of(message, hint="learn a last stage, or use `fuzzylang tune`")
    for variable in results[name], *kept.inputs:
        if variable.name in examples.columns:
            check_kind(variable, examples.columns[variable.name])
    for variable in kept.inputs_of(results[name]):
        if variable.name not in examples.columns and variable.default is None:
            message = f"the kept rules read `{variable.name}`, which is not among the inputs"
            raise m.FuzzyError.of(message, hint="supply that column, or give the input a `default`")
    return results[name]


def _can_stay(system: m.System, output: m.Output) -> bool:
    """Whether the output's rules are votes already, and mean the same among the learned ones."""
    inference = system.inference(output)
    rules = [system.rules[index] for index, _ in system.conclusions(output)]
    kinds = {type(part) for rule in rules for part in parts_of(rule.antecedent)}
    return (
        system.is_additive(output)
        and system.kind(output) is not m.OutputKind.TSUKAMOTO
        and (m.And not in kinds or inference.conjunction is _VOTING.conjunction)
        and (m.Or not in kinds or inference.disjunction is _VOTING.disjunction)
    )
