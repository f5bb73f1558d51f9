"""Memberships and rule tables in fixed point. Only the terms around a row are worked out."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from fuzzylang import model as m
from fuzzylang.compiler.fixed.numbers import Coding, Width, whole_product
from fuzzylang.compiler.kernels.tables import NearTerms, locate
from fuzzylang.compiler.lowering.builder import Body
from fuzzylang.compiler.lowering.conditions import Conditions
from fuzzylang.compiler.lowering.rule_tables import axis_of
from fuzzylang.compiler.plan.kernels import Lines
from fuzzylang.compiler.plan.operations import Array, Var
from fuzzylang.semantics import FLOATS, Snapping, complement


class _Stretch(NamedTuple):
    """From the integer `start` to `end`, each of the terms from `first` on is one line."""

    start: int
    end: int
    first: int
    heights: Sequence[Sequence[float]]


class FixedConditions(Conditions):
    """Both tables and other rules take their memberships from the `near` terms of a variable."""

    def __init__(self, system: m.System, body: Body, width: Width) -> None:
        super().__init__(system, body)
        self.width = width
        self.near: dict[str, NearTerms] = {}
        self.places: dict[str, Mapping[int, int]] = {}
        """Where each term of a variable, by index, stands on its axis."""

    def find_near_terms(self, variable: m.Input, coding: Coding, used: set[int]) -> None:
        """`used` has the indices of the terms that any rule names."""
        body, one, x = self.body, self.width.one, self.body.program.input(variable.name)
        found = axis_of(self.system, variable, used)
        assert found
        axis, self.places[variable.name] = found
        stretches = list(self._stretches(variable, coding, axis))
        body.comment(f"Memberships of {variable.name}", heading=True)
        starts = tuple(each.start / one for each in stretches)
        piece = locate(body, starts[1:], x)
        distance = body.let("distance", x - body.column(piece, "origins", starts))
        first = body.column(piece, "firsts", [each.first for each in stretches], "Its first term.")
        first = body.let(body.program.name("nearest", variable.name), first)

        # In a partition, the falling term has what the rising one leaves.
        sums = (sum(degrees) for each in stretches for degrees in zip(*each.heights, strict=True))
        skipped = int(axis.slots == 2 and all(math.isclose(total, 1) for total in sums))
        lines = []
        for each in stretches:
            for ends in each.heights[skipped:]:
                before, after = map(self.width.integer, ends)
                # The slope is rounded down and its product up, so a line meets both of its ends.
                slope = ((after - before) << self.width.bits) // max(each.end - each.start, 1)
                lines.append([part / one for part in (before, *divmod(slope, one + 1))])
        degrees = Array(body.program.name("near", variable.name), axis.slots)
        with body.loop("slot", axis.slots - skipped) as slot:
            line = body.let("line", piece * (axis.slots - skipped) + slot)
            body.comment("A line has a height where its piece starts, and a slope in two parts")
            base, step, fraction = body.row(line, lines, "bases", "steps", "fractions")
            height = whole_product(distance, step) + base + distance * fraction
            body.put(degrees[slot + skipped], height)
        if skipped:
            body.put(degrees[0], complement(degrees[1]))
        self.near[variable.name] = NearTerms(len(used), first, degrees)

    def _stretches(self, variable: m.Input, coding: Coding, axis: Lines) -> Iterator[_Stretch]:
        """They part just where the model's pieces do, so no rule fires that should not."""
        if variable.missing_term and not variable.nominal:  # that is the axis's last piece
            yield _Stretch(-1, -1, axis.firsts[-1], [[line.base] * 2 for line in axis.lines[-1]])

        default, stage = variable.default_number, self.system.chains.chained.get(variable.name)
        # The integer of a default stands for that very value.
        snapping = Snapping([] if default is None else [default], coding.step / 2)
        cuts = list(axis.starts)
        if stage and not stage.nominal:
            snapping = self.system.snapping(stage, self.body.precision)
            cuts += [math.nextafter(line.base, math.inf) for line in snapping.lines[1::2]]
            cuts += [line.base for line in snapping.lines[1::2]]

        def seen(code: int) -> float:
            return float(snapping.apply(FLOATS, coding.value(code)))

        codes = range(coding.top + 1)
        starts = {0, len(codes), *(bisect_left(codes, cut, key=seen) for cut in cuts)}
        for start, following in pairwise(sorted(starts)):
            ends = seen(start), seen(following - 1)
            piece = bisect_right(axis.starts, ends[0])
            heights = [[min(line.at(x), 1.0) for x in ends] for line in axis.lines[piece]]
            yield _Stretch(start, following - 1, axis.firsts[piece], heights)

    def _assign(self, variable: m.Input, terms: dict[Var, m.Term]) -> None:
        body, near, places = self.body, self.near[variable.name], self.places[variable.name]
        every = Array(body.program.name("degrees", variable.name), near.terms)
        body.clear(list(every))
        with body.loop("slot", near.degrees.size) as slot:
            body.put(every[near.first + slot], near.degrees[slot])
        for name, term in terms.items():
            body.let(name, every[places[variable.term_index[term.name]]])
