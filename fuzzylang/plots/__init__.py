"""Figures for notebooks and papers. Each function takes matplotlib axes, and returns them."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import numpy as np

from fuzzylang.base import install_hint, printable, suggest
from fuzzylang.engine import Model, as_result, compile, decoded, encoded, trace_of
from fuzzylang.engine.explanation import FiringRule, OutputStatus
from fuzzylang.model import FuzzyError, Output, OutputKind, System, Variable
from fuzzylang.plots import samples

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

__all__ = ["plot_front", "plot_output", "plot_surface", "plot_terms"]

_Variable = TypeVar("_Variable", bound=Variable)

_SURFACE_POINTS = 81
_CURVE_POINTS = 801
_LISTED_RULES = 15
_CHARACTERS_AN_INCH = 13
_HEADROOM = 1.22
_INCHES_A_ROW = 0.22
_INCHES_A_COLUMN = 0.45
_MOST_INCHES = 30
_MOST_NUMBERS = 1_500
_LABEL_LENGTH = 40
_LINES = "-", "--", "-.", ":"
_REASONS = {OutputStatus.DEFAULT: ", its default", OutputStatus.SAFE: ", its safe state"}


class Tradeoff(Protocol):
    """A rule base on a Pareto front."""

    @property
    def rules(self) -> int: ...
    @property
    def train_error(self) -> float: ...
    @property
    def validation_error(self) -> float | None: ...


def plot_terms(system: System | Model, variable: str, ax: Axes | None = None) -> Axes:
    """The membership functions of a variable and of its hedged conclusions, each with its name."""
    system = system.system if isinstance(system, Model) else system
    chosen = _pick(list(system.variables.values()), variable, "variable")
    if chosen.nominal or not samples.graphs(system, chosen):
        kind = "labels" if chosen.nominal else "formulas"
        raise FuzzyError.of(f"`{variable}` has no shapes to plot, only {kind}")
    ax = _axes(ax)
    _draw_terms(ax, system, chosen, samples.COLOURS)
    return ax


def plot_surface(
    system: System | Model,
    x: str | None = None,
    y: str | None = None,
    *,
    output: str | None = None,
    at: Mapping[str, float | str | None] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """An output over two inputs: a map, or a surface on 3D axes. With `x` alone, a curve.

    Left out, `output` is the first result, and `x` and `y` are the first inputs behind it. `at`
    holds the other inputs, with None for a missing one; the title says where they are.
    """
    model = system if isinstance(system, Model) else compile(system)
    system, at = model.system, at or {}
    shown = _pick_output(system, output)
    for name, value in at.items():
        held = _pick(system.inputs, name, "input")
        if held.nominal and value is not None and value not in held.term_index:
            hint = suggest(str(value), held.term_index)
            raise FuzzyError.of(f"`{name}` has no label `{value}`", hint=hint)
    read = system.inputs_of(shown)
    inputs = [_pick(system.inputs, name, "input") for name in (x, y) if name is not None]
    inputs = inputs or [variable for variable in read if variable.name not in at][:2]
    if not inputs or (x is not None and x == y):
        raise FuzzyError.of("a surface needs one input to vary, or two different ones")
    rest = samples.held_inputs(model, shown, at)
    count = _SURFACE_POINTS if inputs[1:] else _CURVE_POINTS
    places = [np.linspace(*v.range, count) if v.range else np.arange(len(v.terms)) for v in inputs]
    mesh = zip(inputs, np.meshgrid(*places, indexing="ij"), strict=True)
    found = model.evaluate(rest | {v.name: decoded(v, grid) for v, grid in mesh})
    holes = found.unfired[shown.name] | found.lacking[shown.name]
    values = encoded(shown, found.of(shown.name).ravel()).reshape(holes.shape)

    ax = _axes(ax)
    if len(inputs) == 1:
        style = "o" if inputs[0].nominal or shown.nominal else "-"
        ax.plot(places[0], values, style, color=samples.COLOURS[0])
        _name_axis(ax.yaxis, shown)
    elif ax.name == "3d":
        solid: Any = ax
        solid.plot_surface(*np.meshgrid(*places, indexing="ij"), values, cmap="viridis")
        _name_axis(solid.zaxis, shown)
    else:
        _draw_map(ax, shown, places, values, holes)
    for axis, variable in zip((ax.xaxis, ax.yaxis), inputs, strict=False):
        _name_axis(axis, variable)
    others = (_assignment(v.name, rest[v.name]) for v in read if v not in inputs)
    ax.set_title(_text(", ".join(others), wrap=70), fontsize="medium")
    return ax


def plot_output(
    system: System | Model,
    values: Mapping[str, Any],
    output: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The aggregated set of an output at one input, and the value that it comes to.

    An output that is not computed from an area shows the strength of each rule that fires.
    """
    model = system if isinstance(system, Model) else compile(system)
    system = model.system
    shown = _pick_output(system, output)
    explanation = model.explanation(values)
    result = explanation.outputs[shown.name]
    ax = _axes(ax)
    if system.kind(shown) is not OutputKind.MAMDANI:
        _draw_strengths(ax, result.rules[:_LISTED_RULES])
    else:
        even = np.linspace(*shown.domain, _CURVE_POINTS)
        xs = np.union1d(even, samples.places(shown.terms, shown.domain))
        row = {name: [found.used] for name, found in explanation.inputs.items()}
        heights = trace_of(system, [shown], row).aggregated_set(shown, xs)
        ax.fill_between(xs, heights, color=samples.COLOURS[0], alpha=0.55, linewidth=0)
        _draw_terms(ax, system, shown, ["#8a8a8a"], top=max(1.0, heights.max()))
        if isinstance(result.value, float):
            ax.axvline(result.value, ymax=1 / _HEADROOM, color="black", linewidth=2)
    reason = _REASONS.get(result.status, "")
    ax.set_title(_text(f"{shown.name} = {_value(result.value)}{reason}"), fontsize="medium")
    return ax


def plot_front(points: Iterable[Tradeoff], ax: Axes | None = None) -> Axes:
    """The error of each rule base of a Pareto front against its number of rules."""
    ax, ordered = _axes(ax), sorted(points, key=lambda point: point.rules)
    from matplotlib.ticker import MaxNLocator

    training = [(point.rules, point.train_error) for point in ordered]
    validation = [(p.rules, p.validation_error) for p in ordered if p.validation_error is not None]
    series = (training, "o-", "training"), (validation, "s--", "validation")
    for (pairs, style, label), colour in zip(series, samples.COLOURS, strict=False):
        if pairs:
            ax.plot(*np.array(pairs).T, style, color=colour, label=label, markersize=4)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="rules", ylabel="error")
    if ordered:
        ax.legend(frameon=False)
    return ax


def draw_network(table: Mapping[str, Any], figure: Figure) -> None:
    """REFuNN's table of weights in colours: each rule node's conditions, and below, its links."""
    weights = np.array([table[name] for name in table if name.startswith("node_")]).T
    size = 4 + _INCHES_A_COLUMN * weights.shape[1], 1.5 + _INCHES_A_ROW * len(weights)
    figure.set_size_inches(*np.minimum(size, _MOST_INCHES))
    layers = [np.flatnonzero(table["layer"] == layer) for layer in ("input", "output")]
    panels = figure.subplots(2, sharex=True, height_ratios=list(map(len, layers)))
    largest = abs(weights).max()
    for ax, rows, word in zip(panels, layers, ("if", "then"), strict=True):
        image = ax.imshow(weights[rows], cmap="RdBu", vmin=-largest, vmax=largest, aspect="auto")
        names = (f"{table['variable'][row]} is {table['term'][row]}" for row in rows)
        labels = [printable(name)[-_LABEL_LENGTH:] for name in names]
        ax.set_yticks(range(len(rows)), labels, fontsize=8, parse_math=False)
        ax.set_ylabel(word)
        for (row, node), weight in np.ndenumerate(weights[rows]):
            if weight and weights.size <= _MOST_NUMBERS:
                colour = "white" if abs(weight) > largest / 2 else "black"
                ax.text(node, row, f"{weight:.1f}", ha="center", va="center", size=7, color=colour)
    nodes = range(weights.shape[1])
    panels[1].set_xticks(nodes, [str(node + 1) for node in nodes])
    panels[1].set_xlabel("rule node")
    figure.colorbar(image, ax=panels, label="weight")


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError:
        hint = install_hint("plot")
        raise FuzzyError.of("plots need the `plot` extra", hint=hint) from None
    return pyplot.subplots(layout="constrained")[1]


def _pick(variables: Sequence[_Variable], name: str | None, role: str) -> _Variable:
    for variable in variables:
        if name in (None, variable.name):
            return variable
    message = f"there is no {role}" + ("" if name is None else f" called `{name}`")
    raise FuzzyError.of(message, hint=suggest(str(name), [v.name for v in variables]))


def _pick_output(system: System, name: str | None) -> Output:
    return _pick(system.results if name is None else system.outputs, name, "output")


def _text(text: str, wrap: int = 1000) -> str:
    """A name as matplotlib should print it, which would read `$a$` as a formula."""
    return textwrap.fill(printable(text), wrap).replace("$", r"\$")


def _value(value: float | str | None) -> str:
    return "no value" if value is None else value if isinstance(value, str) else f"{value:.5g}"


def _assignment(name: str, value: float | str | None) -> str:
    return f"{name} is missing" if as_result(value) is None else f"{name} = {_value(value)}"


def _name_axis(axis: Any, variable: Variable) -> None:
    axis.set_label_text(_text(variable.name))
    if variable.nominal:
        axis.set_ticks(range(len(variable.terms)), list(map(_text, variable.term_index)))


def _draw_terms(
    ax: Axes, system: System, variable: Variable, colours: Sequence[str], top: float = 1
) -> None:
    drawn = samples.graphs(system, variable)
    low, high = samples.extent(variable)
    for (name, graph), colour, line in zip(drawn, cycle(colours), cycle(_LINES)):
        ax.plot(*np.array(graph).T, line, color=colour, label=_text(name))
    width = ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi
    style: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "fontsize": 9}
    for name, centre, row in samples.captions(variable, drawn, width * _CHARACTERS_AN_INCH):
        ax.annotate(_text(name), (centre, top), (0, 3 + 11 * row), **style)
    ax.set(xlabel=_text(variable.name), ylabel="membership", ylim=(0, _HEADROOM * top))
    ax.set_yticks([tick for tick in ax.get_yticks() if tick <= top * 1.001])
    ax.set_xlim(low - (high - low) / 50, high + (high - low) / 50)


def _draw_map(ax: Axes, output: Output, places: Sequence[Any], values: Any, holes: Any) -> None:
    from matplotlib import colormaps

    style: dict[str, Any] = {"shading": "nearest", "rasterized": True, "cmap": "viridis"}
    if labels := len(output.labels):
        style.update(cmap=colormaps["viridis"].resampled(labels), clim=(-0.5, labels - 0.5))
    mesh = ax.pcolormesh(places[0], places[1], values.T, **style)
    _name_axis(ax.figure.colorbar(mesh, ax=ax).ax.yaxis, output)
    if holes.any() and min(holes.shape) > 1:
        hatched = holes.T.astype(float)
        ax.contourf(*places, hatched, levels=[0.5, 1.5], colors="none", hatches=["///"])


def _draw_strengths(ax: Axes, rules: Sequence[FiringRule]) -> None:
    names = []
    for rule in rules:
        term = rule.hedged or (f"not {rule.term}" if rule.negated else rule.term)
        value = "" if rule.term_value is None else f" = {_value(rule.term_value)}"
        names.append(_text(f"{term}{value} ({rule.place})"))
    ax.barh(range(len(rules)), [rule.strength for rule in rules], 0.6, color=samples.COLOURS[0])
    ax.set_yticks(range(len(rules)), names)
    ax.set(xlabel="strength", xlim=(0, 1), ylim=(max(len(rules), 3) - 0.5, -0.5))
