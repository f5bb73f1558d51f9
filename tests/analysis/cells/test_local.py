"""The local view, in which a chained output is a free input."""

import pytest

from fuzzylang import parse
from fuzzylang.analysis.cells import Budget, Cells, Firing
from fuzzylang.syntax.print_places import print_cells

CHAIN = """
input x in [0, 1] { partition low, high }
internal m in [0, 10] { settings { chaining = %s } partition a, b }
output y { on }
if x is low then m is a
if x is high then m is b
if m is a then y is on
if m is b then y is on
"""


@pytest.mark.parametrize(
    ("chaining", "gap", "peak"),
    [
        ("value", None, {"x": 0, "m": 10}),
        ("activation", {"x": 0.5, "m is a": 0, "m is b": 0}, {"x": 0, "m is a": 0, "m is b": 1}),
    ],
)
def test_a_stage_can_produce_anything(chaining, gap, peak):
    system = parse(CHAIN % chaining)
    y = system.outputs[1]
    firing, cells = Firing(system, system.rules[2:], system.inference(y)), Cells(system)
    assert firing.where_none_fires(Budget()) == gap
    cover = cells.cover(system.rules[3].antecedent, system.inference(y))
    assert (print_cells(cells.clauses(cover)), cells.peak(cover)) == ("m is b", peak)
    assert [firing.activation(rule, peak) for rule in system.rules[2:]] == [0, 1]


def test_a_stage_can_leave_its_range_while_the_inputs_stay_in_theirs():
    system = parse("""
        input x in [0, 1] { any = rectangle(0, 1) }
        internal m in [0, 1] { settings { outside = extend } far = 5 * x  near = rectangle(0, 1) }
        output y { on }
        if x is any then m is far
        if m is near then y is on
    """)
    firing = Firing(system, system.rules[1:], system.inference(system.outputs[1]))
    assert not 0 <= firing.where_none_fires(Budget())["m"] <= 1
