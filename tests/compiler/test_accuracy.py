"""Aggregated sets that are hard to integrate get their promised accuracy in every target."""

import math
import random

import pytest

import fuzzylang
from fuzzylang.compiler.targets.python import generate
from tests.compiler.agreement import assert_agreement, assert_right
from tests.compiler.c_programs import needs, run_rows
from tests.compiler.test_javascript import results_in_node

GAUSSIANS = "p = gaussian(12, 1.5)  q = gaussian(19, 5)  r = gaussian(35, 5)"

# The settings, the terms, what three rules conclude, and the levels at which they do.
HARD_SETS = {
    "a faint term shows between two samples, beside a foot that it shares": (
        "", "partition p, q", ["somewhat q", "p", "very p"], (0.04, 0.0045, 0.2),
    ),
    "the same, with scaled terms": (
        "implication = product", "partition p, q", ["q", "p", "very p"], (0.3, 0.06, 1),
    ),
    "a notch hides beside the crossing of two rising terms": (
        "defuzzifier = bisector", GAUSSIANS, "pqr", (0.4, 0.128, 0.06),
    ),
    "a faint level makes a step at a foot": (
        "defuzzifier = bisector",
        "p = triangle(0, 5, 50)  q = ramp(35, 5)",
        ["very very p", "not q", "not p"], (5e-6, 2.8e-5, 7e-6),
    ),
    "the bisector lies in the panel that ends in such a step": (
        "defuzzifier = bisector",
        "p = 0.7 * ramp(10, -5)  q = ramp(10, 30)  r = triangle(20, 35, 55)",
        ["p", "seldom q", "r"], (1.2e-9, 2.72e-10, 1e-12),
    ),
    "two terms cross in the panel that starts at their common foot": (
        "",
        "p = trapezoid(0, 10, 15, 50)  q = 0.7 * trapezoid(0, 15, 30, 35)  r = ramp(10, 15)",
        ["extremely p", "q", "r"], (0.115, 0.16, 0.02),
    ),
    "a partition reaches beyond the range, of which the accuracy is a share": (
        "defuzzifier = bisector",
        "partition p, q", ["p", "not q", "somewhat q"], (3.5e-6, 2.5e-6, 2.9e-6),
    ),
    "a full term's peak masks the corner of its clipped neighbour": (
        "aggregation = probor  defuzzifier = bisector",
        "partition p, q, r, s", ["p", "q", "very r"], (0.986, 0.052, 1),
    ),
    "a faint peak is no area beside higher ones": (
        "implication = drastic_product  aggregation = einstein_sum",
        "partition p, q, r", "pqr", (0.05, 4e-12, 0.35),
    ),
    "the corners of a very faint set lie far out in a tail": (
        "aggregation = probor", "p = 0.6 * gaussian(50, 5)  q = bell(55, 5, 1)",
        "pqp", (5e-21, 8e-26, 1.4e-21),
    ),
    "a root at each foot is too steep for a fixed rule": (
        "implication = hamacher_product  aggregation = hamacher_sum",
        "p = semi_ellipse(0, 30)  q = rectangle(20, 40)",
        ["p", "q", "not p"], (1, 0.3, 0.01),
    ),
    "flat tops tie": (
        "defuzzifier = mean_of_maximum",
        "p = bell(10, 4, 9)  q = pi_shape(20, 25, 30, 45)  r = ramp(45, 50)",
        ["very p", "somewhat q", "r"], (0.7, 0.7, 0.2),
    ),
}  # fmt: skip


def system_of(outputs):
    """Each output has three rules of its own, and an input for the level of each."""
    lines = []
    for number, (bounds, settings, terms, conclusions) in enumerate(outputs):
        lines.append(f"output y{number} in {bounds} {{ settings {{ {settings} }} {terms} }}")
        for k, conclusion in enumerate(conclusions):
            lines.append(f"input x{number}_{k} in [0, 1] {{ on = ramp(0, 1) }}")
            lines.append(f"if x{number}_{k} is on then y{number} is {conclusion}")
    return fuzzylang.parse("\n".join(lines))


@pytest.mark.parametrize("case", HARD_SETS)
def test_hard_sets_in_numpy(case):
    *output, levels = HARD_SETS[case]
    assert_agreement(system_of([([0, 50], *output)]), [levels])


def some_levels(count):
    draw = random.Random(0)
    rows = [[draw.choice([0, 1, draw.random() ** 2]) for _ in range(count)] for _ in range(4)]
    return [*rows, [0.01 * draw.random() for _ in range(count)], [0] * count]


@pytest.mark.parametrize("implication", ["min", "product", "einstein_product"])
@pytest.mark.parametrize("aggregation", ["probor", "einstein_sum"])
@pytest.mark.parametrize(
    "terms", [GAUSSIANS, "p = trapezoid(0, 0, 9, 20)  q = 0.5 * rectangle(9, 30)  r = ramp(25, 45)"]
)
def test_a_fixed_rule_between_the_corners_needs_no_refinement(implication, aggregation, terms):
    settings = f"implication = {implication}  aggregation = {aggregation}"
    system = system_of([([0, 50], settings, terms, ["p", "q", "not q", "r", "p"])])
    model = fuzzylang.Model(system, generate(system) + "set_y0.refined = None")
    assert_agreement(system, some_levels(5), model)


@pytest.mark.parametrize(
    "settings",
    [
        "implication = product",
        "defuzzifier = bisector",
        "implication = product  defuzzifier = bisector",
    ],
)
def test_one_row_of_gaussians_has_a_closed_form(settings):
    """Among them are equal widths, equal means, and a wide term that shows on both sides."""
    terms = f"{GAUSSIANS}  s = gaussian(19, 2)  t = gaussian(52, 20)"
    system = system_of([([0, 50], settings, terms, "pqrst")])
    model = fuzzylang.Model(system, generate(system) + "set_y0.of_batch = None")
    for row in some_levels(5):
        assert_right(system, row, infer_one=model.infer_one(*row))


def test_a_bisector_in_the_gap_between_two_gaussians_is_its_middle():
    terms = "p = gaussian(5, 0.4)  q = gaussian(30, 0.4)"
    model = fuzzylang.compile(system_of([([0, 50], "defuzzifier = bisector", terms, "pq")]))
    assert model.infer_one(0.5, 0.5) == pytest.approx((17.5,), abs=5e-4)


def in_compiled_targets(system, row):
    return {
        "native": fuzzylang.compile(system, engine="native").infer_one(*row),
        "c": run_rows(system, [row])[0][0],
        "javascript": results_in_node(system, [row])[0],
    }


@needs("gcc", "node")
def test_hard_sets_in_the_compiled_targets():
    system = system_of(([0, 50], *output) for *output, _ in HARD_SETS.values())
    row = [level for *_, levels in HARD_SETS.values() for level in levels]
    assert_right(system, row, **in_compiled_targets(system, row))


@needs("gcc", "node")
def test_the_width_of_the_range_changes_no_share_of_it():
    """The square of this width is 0. Each set is symmetric about a quarter of the range."""
    width = 1e-170
    corners = [tuple(k * width / 16 for k in own) for own in [(0, 1, 3), (5, 7, 8), (9, 12, 16)]]
    terms = "  ".join(f"{name} = triangle{own}" for name, own in zip("pqr", corners, strict=True))
    methods = [
        f"defuzzifier = {defuzzifier}  {operators}"
        for defuzzifier in ("centroid", "bisector", "mean_of_maximum")
        for operators in ("", "aggregation = probor")
    ]
    outputs = [([0, width], settings, terms, "pqr") for settings in methods]
    larsen = "implication = product  aggregation = sum"
    outputs.append(([0, width], larsen, terms, ["very p", "very q", "r"]))
    system = system_of(outputs)
    row = [0.4, 0.4, 0] * len(outputs)
    model = fuzzylang.compile(system)
    batch = model.infer({v.name: [x] for v, x in zip(system.inputs, row, strict=True)})
    found = {"batch": [y for (y,) in batch.values()], "one row": model.infer_one(*row)}
    for target, results in (found | in_compiled_targets(system, row)).items():
        assert all(math.isclose(y, width / 4, rel_tol=4e-5) for y in results), (target, results)
