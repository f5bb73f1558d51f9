"""Replacing a rule base by tables of numbers that are proved to stay near it.

A table holds the rules' own results at its peaks, and is linear between them. So it inherits their
bounds, trends and slopes, which a fit by least squares would not.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from fuzzylang import engine, model as m
from fuzzylang.analysis.cells.budget import Budget, checked_budget
from fuzzylang.base.matching import unused_name
from fuzzylang.learn.approximation.surfaces import Peaks, PeakSearch, Surface
from fuzzylang.learn.work import Work
from fuzzylang.semantics.arrays import Floats
from fuzzylang.testing import run_tests
from fuzzylang.testing.verdicts import TestRun

_STEPS = 1_000_000_000
_HEADER = "Tables that stand for other rules, made by `simplify --within`."

_INTERPOLATING = m.Settings(
    m.Norm.PRODUCT, aggregation=m.Norm.SUM, defuzzifier=m.Defuzzifier.WEIGHTED_AVERAGE
)


class Approximation(NamedTuple):
    """The `summary` says what was proved. The `lost` tests pass on the rules and not on these."""

    system: m.System
    summary: list[str]
    tests: TestRun
    lost: list[m.Scenario]


def approximate(
    system: m.System, within: float, relative: bool, budget: float, work: Work
) -> Approximation:
    """`within` is a distance or, if it is `relative`, a share of each output's range."""
    model, steps = engine.compile(system), int(checked_budget(budget) * _STEPS)
    outputs, kept = _outputs_to_replace_and_keep(system)
    optional = _optional_inputs(system, outputs, kept)
    surfaces = []
    for output in outputs:
        low, high = output.bounds
        tolerance = within * (high - low) if relative else within
        surfaces.append(Surface(model, output, tolerance, optional))
    search = PeakSearch(system, surfaces, work)

    def attempt() -> Approximation:
        budgets = {surface: Budget(steps) for surface in surfaces}
        search.fit()
        while True:
            tables = engine.compile(_with_tables(system, surfaces, search.peaks, kept))
            work.advance(0, f"proving {len(tables.system.rules):,} rules")
            if all(surface.prove_near(tables, left) for surface, left in budgets.items()):
                break
            search.refine()
        # The tests keep their line numbers in the file that was given.
        title = f"tables for {system.source.name}" if system.source else "tables"
        tests = run_tests(replace(tables.system, name=title), budget=budget)
        failing = tuple(each.scenario for each in tests.outcomes if not each.verdict.passes)
        before = run_tests(replace(system, tests=failing), budget=budget)
        lost = [each.scenario for each in before.outcomes if each.verdict.passes]
        summary = [each.verdict(search.peaks) for each in surfaces]
        summary += [f"{each.name}: its rules are unchanged" for each in kept]
        comments = replace(system.comments, before=(_HEADER, *summary, *system.comments.before))
        return Approximation(replace(tables.system, comments=comments), summary, tests, lost)

    found = attempt()
    if found.lost:
        search.make_exact_at(given for test in found.lost for given in test.givens)
        with suppress(m.FuzzyError):  # these peaks are too many, and the tests tell what is lost
            found = min(found, attempt(), key=lambda each: len(each.lost))
    return found


def _outputs_to_replace_and_keep(system: m.System) -> tuple[list[m.Output], list[m.Output]]:
    """No label is near another, so the stages up to one stay. An untested `internal` can go."""
    expectations = (each for test in system.tests for each in test.expectations)
    tested = {reference.variable for each in expectations for reference in each.references()}
    wanted = [each for each in system.outputs if each in system.results or each.name in tested]
    exact = (each for each in wanted if each.nominal or not system.inputs_of(each))
    kept = {stage.name for each in exact for stage in system.chains.stages_through(each)}
    if not (replaced := [each for each in wanted if each.name not in kept]):
        message = "no output can become a table: each is a label, decides one, or is constant"
        raise m.FuzzyError.of(message, hint="a label jumps; simplify without --within")
    return replaced, [each for each in system.outputs if each.name in kept]


def _optional_inputs(
    system: m.System, outputs: Iterable[m.Output], kept: Iterable[m.Output]
) -> set[str]:
    """Those that need a term for a missing value, since rules then still decide some output."""
    optional = set()
    for output in outputs:
        needed = system.needed_values(output)
        for variable in system.inputs_of(output):
            behind_safe_state = variable.needs_value and variable not in needed
            if behind_safe_state and any(variable in system.inputs_of(each) for each in kept):
                message = f"a table cannot keep what a missing `{variable.name}` gives"
                hint = "a label reads it too; give the input a `default`, or a `missing` term"
                raise m.FuzzyError.of(message, variable.span, hint)
            if behind_safe_state or (variable.missing_term and not variable.nominal):
                optional.add(variable.name)
    return optional


def _with_tables(
    system: m.System, surfaces: Sequence[Surface], peaks: Peaks, kept: Sequence[m.Output]
) -> m.System:
    """The `kept` outputs stay as they are, with their rules and the terms that those read."""
    outputs = {each.name: each for each in kept}
    rules: list[m.Rule | m.RuleTable] = [
        replace(rule, conclusions=conclusions)
        for rule in system.rules
        if (conclusions := tuple(c for c in rule.conclusions if c.variable in outputs))
    ]
    read = {each for rule in rules if isinstance(rule, m.Rule) for each in rule.propositions()}
    optional = {d.name for each in surfaces for d in each.space.dimensions if d.missing}
    inputs = {each.name: _input(each, peaks, read, each.name in optional) for each in system.inputs}
    for surface in surfaces:
        cells = surface.cells(peaks)
        outputs[surface.output.name] = _output(system, surface.output, cells)
        rules += _rules(surface, cells, inputs)
    return system.with_rules(
        rules,
        inputs=tuple(inputs.values()),
        outputs=tuple(outputs[each.name] for each in system.outputs if each.name in outputs),
        settings=system.settings if kept else m.Settings(outside=system.settings.outside),
        source=None,
        notices=(),
    )


def _name(number: float) -> str:
    """Such as `p2_5` for 2.5, and `n40` for -40."""
    digits = np.format_float_positional(abs(number), trim="-").replace(".", "_")
    return f"{'p' if number > 0 else 'n'}{digits}" if number else "zero"


def _input(variable: m.Input, peaks: Peaks, read: set[m.Is], optional: bool) -> m.Input:
    terms = [
        term
        for term in variable.terms
        if variable.nominal or term.missing or m.Is(variable.name, term.name) in read
    ]
    taken = [term.name for term in terms]
    partition: Sequence[m.Term] = ()
    if own := peaks.get(variable.name):
        names = [unused_name(_name(peak), taken) for peak in own]
        partition = m.Input.partition(variable.bounds, names, own)
    if optional and not variable.missing_term:
        terms.append(m.Term(unused_name("no_value", taken), missing=True))
    return replace(variable, terms=(*partition, *(replace(t, partitioned=False) for t in terms)))


def _output(system: m.System, output: m.Output, cells: Floats) -> m.Output:
    numbers = np.unique(cells[~np.isnan(cells)]).tolist()
    has_safe_state = system.inference(output).missing is m.Missing.DEFAULT
    settings = replace(_INTERPOLATING, missing=m.Missing.DEFAULT if has_safe_state else None)
    terms = tuple(m.Term(_name(x), m.Number(x)) for x in numbers)
    return replace(output, terms=terms, settings=settings)


def _rules(
    surface: Surface, cells: Floats, inputs: Mapping[str, m.Input]
) -> Iterator[m.Rule | m.RuleTable]:
    """A table over the two longest axes for each combination of the others, or else plain rules."""
    output, axes = surface.output.name, []
    for each in surface.space.dimensions:
        terms = each.labels or [term.name for term in inputs[each.name].terms if term.partitioned]
        missing = [str(inputs[each.name].missing_term)] if each.missing else []
        axes.append(tuple(m.Is(each.name, term) for term in (*terms, *missing)))

    def conclusion(x: float) -> m.Conclusion | None:
        return None if np.isnan(x) else m.Conclusion(output, _name(x))

    if len(axes) == 1:
        pairs = zip(axes[0], map(conclusion, cells), strict=True)
        yield from (m.Rule(condition, (then,)) for condition, then in pairs if then)
        return
    longest = sorted(np.argsort(cells.shape, kind="stable")[-2:].tolist())
    rows, columns = (axes[k] for k in longest)
    others = [axis for k, axis in enumerate(axes) if k not in longest]
    layers = np.moveaxis(cells, longest, [-2, -1]).reshape(-1, len(rows), len(columns))
    for when, layer in zip(product(*others), layers, strict=True):
        lines = tuple(tuple(map(conclusion, line)) for line in layer)
        yield m.RuleTable(output, rows, columns, lines, m.all_of(when) if when else None)
