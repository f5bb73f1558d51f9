"""The geometry of the charts that are drawn before the page is opened."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fuzzylang.engine import result_text
from fuzzylang.model import System, Variable
from fuzzylang.plots import samples
from fuzzylang.semantics.arrays import Column

_CHARACTER_WIDTH = 6.6
_MOST_TICKS = 7
_LONG_TICK = 7
# The pixels between an end of an axis and the edge of its picture.
_OVERHANG = 22
_DRAWN_TERMS = 60


def ticks(low: float, high: float) -> list[tuple[float, str]]:
    """Round numbers between two others, each with its text."""
    rough = (high - low) / (_MOST_TICKS - 1)
    power = 10.0 ** math.floor(math.log10(max(rough, 1e-300)))
    step = next(power * m for m in (1, 2, 2.5, 5, 10, 20) if power * m >= rough * (1 - 1e-9))
    first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
    values = [k * step for k in range(first, last + 1)[:_MOST_TICKS]]
    texts = [result_text(value, *values) for value in values]
    if max(map(len, texts), default=0) > _LONG_TICK:
        texts = [min(text, _with_exponent(text), key=len) for text in texts]
    return list(zip(values, texts, strict=True))


def _with_exponent(text: str) -> str:
    return np.format_float_scientific(float(text), trim="-", exp_digits=1).replace("+", "")


def value_range(values: Column, fallback: tuple[float, float]) -> tuple[float, float]:
    """The least and the greatest finite value; apart, even if the values are all alike."""
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else fallback
    if high - low > 1e-9 * max(abs(low), abs(high)):
        return low, high
    return min(low, fallback[0]), max(high, fallback[1])


@dataclass(frozen=True)
class Scale:
    """Turns values from `low` to `high` into pixels from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Those that fit side by side, and within the picture."""
        found = ticks(self.low, self.high)
        room = (max((len(text) for _, text in found), default=0) + 1) * _CHARACTER_WIDTH
        spacing = abs(self(found[1][0]) - self(found[0][0])) if found[1:] else room
        first, last = self.start + room / 2 - _OVERHANG, self.end - room / 2 + _OVERHANG
        spread = found[:: math.ceil(room / spacing)]
        return [(value, text) for value, text in spread if first <= self(value) <= last]


@dataclass(frozen=True)
class TermsChart:
    x: Scale
    y: Scale
    graphs: list[samples.Graph]
    captions: list[samples.Caption]

    def points(self, graph: Iterable[tuple[float, float]]) -> str:
        return " ".join(dict.fromkeys(f"{self.x(a):g},{self.y(b):g}" for a, b in graph))


def terms_chart(variable: Variable, system: System) -> TermsChart | None:
    """None for a variable that has labels or formulas, which are listed instead."""
    graphs = [] if variable.nominal else samples.graphs(system, variable)
    drawn = dict(graphs)
    if not graphs or not all(term.missing or term.name in drawn for term in variable.terms):
        return None
    x = Scale(*samples.extent(variable), 22, 348)
    captions = samples.captions(variable, graphs, (x.end - x.start) / _CHARACTER_WIDTH)
    captions = captions if len(graphs) <= _DRAWN_TERMS else []
    y = Scale(0, 1, 132, 14 + 13 * max([1, *(caption.row + 1 for caption in captions)]))
    return TermsChart(x, y, graphs, captions)
