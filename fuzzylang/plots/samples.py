"""The numbers behind the pictures, which the report draws too. Nothing here needs matplotlib."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fuzzylang.analysis.boxes import SearchSpace
from fuzzylang.analysis.cells import Point
from fuzzylang.analysis.sampling import peaks
from fuzzylang.engine import Model
from fuzzylang.model import Output, Polyline, Shape, System, Term, Variable, knots_within
from fuzzylang.semantics import Vertex
from fuzzylang.semantics.arrays import Integers

COLOURS = "#0072b2", "#d55e00", "#009e73", "#aa4499", "#b8860b", "#3a9bd0", "#6b6b6b"
"""They stay apart for the common kinds of colour blindness; lines are labelled as well."""

_CAPTION_LENGTH = 20
_CAPTION_ROWS = 3
_STEPS_A_PIECE = 32
_PEAKS_TRIED = 1_000


def extent(variable: Variable) -> tuple[float, float]:
    """What a picture of the terms spans: the range, and whatever counts beyond it."""
    if not isinstance(variable, Output):
        return variable.bounds
    constants = (term.constant for term in variable.terms if term.constant is not None)
    places = [*variable.domain, *filter(np.isfinite, constants)]
    return min(places), max(places)


Graph = tuple[str, list[Vertex]]
"""A set's name, and its (x, membership) from left to right."""


def graphs(system: System, variable: Variable) -> list[Graph]:
    """Each term that can be drawn, and then the shapes that hedges in conclusions make of them."""
    low, high = extent(variable)
    found = []
    for term in (term for term in variable.terms if not term.missing):
        if term.constant is not None and low <= term.constant <= high:
            found.append((term.name, [(term.constant, 0.0), (term.constant, term.height)]))
        elif isinstance(term.definition, Polyline):
            vertices = term.definition.vertices_within(low, high)
            found.append((term.name, [(x, y * term.height) for x, y in vertices]))
        elif isinstance(term.definition, Shape):
            xs = places([term], (low, high))
            found.append((term.name, [(x, term.membership(x)) for x in xs]))
    if found and isinstance(variable, Output):
        hedged = (each for each in system.concluding(variable) if each.hedges)
        for each in map(variable.concluded, hedged):
            xs = places([each.term], (low, high))
            found.append((each.label, [(x, each.membership(x)) for x in xs]))
    return [(name, _trimmed(graph)) for name, graph in found]


def _trimmed(graph: list[Vertex]) -> list[Vertex]:
    """Without the parts at 0 on either side, where all the terms would lie on one another."""
    raised = [index for index, (_, y) in enumerate(graph) if y > 0]
    return graph[max(raised[0] - 1, 0) : raised[-1] + 2] if raised else graph


def places(terms: Sequence[Term], bounds: tuple[float, float]) -> list[float]:
    """Enough values to draw the terms by, closest together at their corners."""
    ends = np.array(knots_within(terms, bounds))
    shares = (1 - np.cos(np.linspace(0, np.pi, _STEPS_A_PIECE, endpoint=False))) / 2
    return [*(ends[:-1, None] + np.diff(ends)[:, None] * shares).ravel().tolist(), bounds[1]]


class Caption(NamedTuple):
    """A term's name above its peak. `centre` is a value of the variable, and rows count upwards."""

    name: str
    centre: float
    row: int


def captions(variable: Variable, drawn: Sequence[Graph], characters: float) -> list[Caption]:
    """The names that fit without touching, on a picture so many characters wide."""
    low, high = extent(variable)
    tops = [((_peak(graph) - low) / (high - low), name) for name, graph in drawn]
    taken, found = [-1.0] * _CAPTION_ROWS, []
    for middle, name in sorted(tops, key=lambda pair: pair[0]):
        text = name if len(name) <= _CAPTION_LENGTH else f"{name[: _CAPTION_LENGTH - 1]}…"
        half = len(text) / characters / 2
        middle = min(max(middle, half), 1 - half)
        row = next((row for row, end in enumerate(taken) if end <= middle - half), None)
        if row is not None:
            taken[row] = middle + half + 1 / characters
            found.append(Caption(text, low + middle * (high - low), row))
    return found


def _peak(graph: Sequence[Vertex]) -> float:
    """The middle of the first part that is highest."""
    top = max(y for _, y in graph) * 0.999
    first = next(i for i, (_, y) in enumerate(graph) if y >= top)
    after = next((i for i in range(first, len(graph)) if graph[i][1] < top), len(graph))
    return (graph[first][0] + graph[after - 1][0]) / 2


def held_inputs(model: Model, output: Output, given: Mapping[str, Any]) -> Point:
    """Where to hold the inputs that a picture leaves out, unless they are given.

    That is the middle of each range and the first label or, if no rule fires there, a rule's peak.
    """
    system = model.system

    def fired(table: Mapping[str, Any]) -> Integers:
        found = model.evaluate({**table, **given})
        return np.flatnonzero(~(found.unfired[output.name] | found.lacking[output.name]))

    point: Point = {variable.name: variable.centre for variable in system.inputs}
    if not fired(point).size:
        space = SearchSpace.of(system)
        candidates = peaks(system, output, space)[:, :_PEAKS_TRIED]
        if candidates.size and (rows := fired(space.table(candidates))).size:
            point = space.point(candidates[:, rows[0]])
    return point | dict(given)
