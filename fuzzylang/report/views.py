"""What the page's scripts start from: the compiled rules, their data, and links to cases."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any
from urllib.parse import urlencode

import numpy as np

from fuzzylang import model as m
from fuzzylang.analysis.boxes import SearchSpace
from fuzzylang.analysis.cells import Budget, Cells, OutOfBudget, Region, bitset, disjoint_cubes
from fuzzylang.analysis.cells.faintness import least_activations
from fuzzylang.analysis.cells.memberships import peak
from fuzzylang.analysis.sampling import sample
from fuzzylang.base import show
from fuzzylang.checks.check import Clash
from fuzzylang.checks.verdicts import OutputVerdict
from fuzzylang.compiler.targets.javascript import generate_for_page
from fuzzylang.engine import Evaluation, Model, result_text
from fuzzylang.engine.clauses import clause_texts, edges_of, is_clause
from fuzzylang.engine.votes import Ballot, has_contributions, usual_row
from fuzzylang.plots.samples import held_inputs
from fuzzylang.report.charts import ticks, value_range
from fuzzylang.semantics import MISSING_PLACE
from fuzzylang.syntax import print_condition

_SAMPLED_ROWS = 2_000
_FEW_INPUTS = 3
_EXTRA_CUBES = 10_000
"""How many cubes the map may have besides one for each rule."""
_CUBES_A_RULE = 1_000
_STEPS = 5_000_000

_Data = dict[str, Any]


def value_text(value: float | str | None) -> str:
    """As the page's address holds it: exact, and empty if it is missing."""
    if value is None or isinstance(value, str):
        return value or ""
    return "" if math.isnan(value) else show(value).replace("inf", "Infinity")


def case_link(values: Mapping[str, float | str | None], output: str | None) -> str:
    state = {f"in.{name}": value_text(value) for name, value in values.items()}
    chosen = {"output": output} if output else {}
    return f"#{urlencode({**state, **chosen, 'at': 'behaviour'}, errors='replace')}"


def code_and_data(
    model: Model, held: Mapping[str, Any], verdicts: Sequence[OutputVerdict]
) -> tuple[str, _Data]:
    """`held` gives values for the case that the page opens with.

    The data's `inputs` are the real ones and then the chained outputs.
    """
    system = model.system
    cubes, space = Cubes(system), SearchSpace.of(system)
    sampled = model.evaluate(space.table(sample(space, _SAMPLED_ROWS)))
    verdict_of = {verdict.output: verdict for verdict in verdicts}
    outputs, traced = [], {}
    for output in system.chains.stages:
        rules = _Rules(system, output, cubes)
        outputs.append(_output(system, output, sampled) | rules.data(verdict_of.get(output.name)))
        traced[output.name] = list(rules.parts), list(map(output.concluded, rules.conclusions))
    inputs = [_input(system, cubes.cells, axis) for axis in range(len(cubes.cells.inputs))]
    first = next(iter([*system.results, *system.outputs]), None)
    defaults = {each.name: each.default for each in system.inputs if each.default is not None}
    case = held_inputs(model, first, {**defaults, **held}) if first else {}
    # The middle of [0.1, 0.2] is 0.15, and not 0.15000000000000002.
    case |= {name: float(f"{x:.15g}") for name, x in case.items() if isinstance(x, float)}
    for own, (name, usual) in zip(inputs, usual_row(system).items(), strict=False):
        own |= {"usual": value_text(usual), "opening": value_text(case.get(name))}
    # If one input has no term in its range, no cell is reachable, yet the others need their maps.
    full = cubes.cells.space.full
    grid = {"full": hex(full), "reachable": hex(cubes.cells.reachable or full)}
    return generate_for_page(system, traced).rstrip(), {"inputs": inputs, "outputs": outputs} | grid


def _input(system: m.System, cells: Cells, axis: int) -> _Data:
    """`terms` are those that make cells, and `umbrellas` the others, with the terms under each."""
    variable, names = cells.inputs[axis], [term.name for term in cells.picks[axis]]
    if axis in cells.opposites:
        names.append(f"not ({' or '.join(names)})" if names[1:] else f"not {names[0]}")
    return {
        "name": variable.name,
        "axis": axis,
        "offset": cells.space.offsets[axis],
        "range": variable.range,
        "ticks": variable.range and ticks(*variable.range),
        "terms": names,
        "peaks": [value_text(None if x == MISSING_PLACE else x) for x in cells.peaks[axis]],
        "opposite": len(names) - 1 if axis in cells.opposites else None,
        "missingTerm": variable.missing_term,
        "umbrellas": [
            (umbrella, [name for name in names if name in under])
            for umbrella, under in cells.umbrellas[axis].items()
        ],
        "stage": variable.name in system.chains.chained,
        "byActivation": variable.name in system.chains.by_activation,
        "outside": system.outside(variable),
        "default": None if variable.default is None else result_text(variable.default),
    }


def _output(system: m.System, output: m.Output, sampled: Evaluation) -> _Data:
    """`default` is its value where no rule fires, and `safe` where something is missing.

    Heights run from `low` to `high`, so that a surface's scale stays still as the case moves.
    """
    inference, behind = system.inference(output), [each.name for each in system.inputs_of(output)]
    stages = system.chains.stages_through(output)
    rules = (system.rules[index] for stage in stages for index, _ in system.conclusions(stage))
    named = Counter(each.variable for rule in rules for each in rule.propositions())
    most_named = sorted(behind, key=lambda name: -named[name])[:2]
    found: _Data = {
        "name": output.name,
        "position": system.outputs.index(output),
        "internal": isinstance(output, m.Internal),
        "range": output.range,
        "labels": output.labels or None,
        "default": result_text(output.default),
        "safe": result_text(output.default if inference.missing is m.Missing.DEFAULT else None),
        "reads": [variable.name for variable in system.chains.sources(output)],
        "behind": behind,
        "firstAxes": most_named if len(behind) > _FEW_INPUTS else [],
        "averages": inference.conjunction is m.Norm.MEAN,
        "additive": system.has_votes(output),
        "votes": vars(Ballot(system, output)) if has_contributions(system, output) else None,
        "tables": [
            [(side[0].variable, [each.term for each in side]) for side in (t.columns, t.rows)]
            for t in system.tables
            if t.output == output.name and t.rules
        ],
    }
    if not output.nominal:
        given = ~(sampled.unfired[output.name] | sampled.lacking[output.name])
        low, high = value_range(sampled.of(output.name)[given], output.bounds)
        found |= {"low": low, "high": high, "ticks": ticks(low, high)}
    if system.kind(output) is m.OutputKind.MAMDANI:
        found["knots"] = m.knots_within(output.terms, output.domain)
        found["setTicks"] = ticks(*output.domain)
    return found


class Cubes:
    """Regions of cells as cubes in hexadecimal, for as long as the page has room for them."""

    def __init__(self, system: m.System) -> None:
        self.cells = Cells(system)
        self._budget, self._spare = Budget(_STEPS), _EXTRA_CUBES

    def of(self, region: Region) -> tuple[list[str], bool]:
        """The cubes, and whether they are all of it."""
        if isinstance(region, int):
            return [hex(region)] if region else [], True
        found: list[int] = []
        most, complete = min(_CUBES_A_RULE, self._spare + 1), False
        with suppress(OutOfBudget):
            found.extend(islice(disjoint_cubes(self.cells.space, region, self._budget), most + 1))
            complete = len(found) <= most
        self._spare = max(self._spare - len(found[1:]), 0)
        return list(map(hex, found)), complete

    def around(self, clash: Clash) -> str:
        """The cube of the terms that hold at the witness, of the inputs that the rules name."""
        cells, cube = self.cells, self.cells.space.full
        first, second = (cells.system.rules[index] for index in (clash.first, clash.second))
        for name in (*first.variables, *second.variables):
            if (x := clash.witness.get(name)) is not None:
                terms = cells.picks[cells.axes[name]]
                holds = [t.name == x if isinstance(x, str) else t.membership(x) for t in terms]
                cube &= cells.space.slab(cells.axes[name], bitset(np.flatnonzero(holds).tolist()))
        return hex(cube)


class _Rules:
    """An output's rules as a table, which refers to `parts` and `conclusions` by their numbers.

    The parts are those of the conditions, down to the clauses. The compiled rules give the truth of
    each part and the value of each conclusion.
    """

    def __init__(self, system: m.System, output: m.Output, cubes: Cubes) -> None:
        self._system, self._output, self._cubes = system, output, cubes
        self._inference = system.inference(output)
        concluded = system.concluding(output)
        ordered = sorted(concluded, key=lambda c: (output.term_index[c.term], c.negated))
        self.conclusions = {conclusion: number for number, conclusion in enumerate(ordered)}
        self.parts: dict[m.Condition, int] = {}
        self._described: list[_Data] = []

    def data(self, verdict: OutputVerdict | None) -> _Data:
        """An entry of `rules` has a rule's index, its `cf`, the parts that its `and` joins, its
        conclusions, and the cubes that it covers. If it gives a value in others, those follow."""
        system, cubes, cells = self._system, self._cubes, self._cubes.cells
        rules = system.rules_about(self._output)
        entries: dict[int, list[Any]] = {}
        covers, covers_known = {}, True
        for index, rule in rules.items():
            covers[index] = cells.cover(rule.antecedent, self._inference) if rule.cf else 0
            covered, complete = cubes.of(covers[index])
            covers_known &= complete
            own = [self.conclusions[c] for c in rule.conclusions if c in self.conclusions]
            entries[index] = [index, rule.cf, self._operands(rule.antecedent), own, covered]
        firing_known, least = covers_known, least_activations(system, self._output)
        for index, rule in rules.items():
            if (region := cells.fired(rule, self._inference, least[index])) != covers[index]:
                fired, complete = cubes.of(region)
                firing_known &= complete
                entries[index].append(fired)
        always = any(rule.cf and not rule.antecedent for rule in rules.values())
        return {
            "rules": list(entries.values()),
            "parts": self._described,
            "conclusions": list(self._conclusions()),
            "coversKnown": covers_known,
            "firingKnown": firing_known,
            "hasBaseline": always and self._inference.aggregation is m.Norm.SUM,
            "consistent": bool(verdict and verdict.consistent),
            "clashes": [
                {"rules": [x.first, x.second], "votes": x.votes, "cube": cubes.around(x)}
                for x in (verdict.clashes if verdict else ())
            ],
        }

    def _operands(self, condition: m.Condition | None) -> list[int]:
        """A mean or a weighted `and` is not joined two at a time, so it stays whole."""
        if condition is None:
            return []
        is_plain = isinstance(condition, m.And) and not condition.weighted
        whole = not is_plain or is_clause(condition) or self._inference.conjunction is m.Norm.MEAN
        return list(map(self._number, [condition] if whole else condition.children))

    def _number(self, part: m.Condition) -> int:
        if part in self.parts:
            return self.parts[part]
        own: _Data = {"kind": type(part).__name__.lower(), "text": print_condition(part)}
        if is_clause(part):
            own |= {"kind": "clause", "name": part.variables[0], "opposite": clause_texts(part)[1]}
            if (edges := edges_of(self._system, part, self._inference)) is not None:
                own["edges"] = [(edge.relation, edge.value) for edge in edges]
        else:
            own["operands"] = list(map(self._number, part.children))
            own["importances"] = part.importances if isinstance(part, m.Group) else None
        self._described.append(own)
        return self.parts.setdefault(part, len(self.parts))

    def _conclusions(self) -> Iterator[_Data]:
        """`targets` are the labels that each supports, or else its own number.

        A `shade` runs from 0 to 1, by where the term peaks. A formula gets middling inputs.
        """
        chains, output = self._system.chains, self._output
        middle = {name: variable.centre for name, variable in chains.by_value.items()}
        middle |= dict.fromkeys(chains.scores, 0.5)

        def place(term: m.Term) -> float:
            if isinstance(term.definition, m.Expression):
                return float(term.definition.evaluate(middle))
            return peak(term, output.range) if output.range else 0.0

        places = np.nan_to_num([place(output.term(c.term)) for c in self.conclusions])
        low, high = value_range(places, output.range or (0, 1))
        for c, number in self.conclusions.items():
            labels = [output.term_index[label] for label in output.supported_terms(c)]
            yield {
                "term": c.term,
                "negated": c.negated,
                "label": output.concluded(c).label,
                "targets": labels if output.nominal else [number],
                "shade": round(float(places[number] - low) / (high - low), 3),
            }
