"""`diff` says "the same" for other spellings, and never for other behaviour."""

import itertools
import math
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given, strategies as st

import fuzzylang
from fuzzylang import model as m
from fuzzylang.diff import Comparison
from fuzzylang.model.settings import CHOICES
from fuzzylang.rewrite.equivalence import Proof, same_outputs
from fuzzylang.rewrite.pairing import pairs_of
from tests import strategies
from tests.samples import EXAMPLES, FAN

TEMPERATURE, FAN_TERMS = "partition cold, mild, hot", "partition off, medium, fast"
TRIANGLES = "cold = triangle(0, 0, 20), mild = triangle(0, 20, 40), hot = triangle(20, 40, 40)"
WHOLE = "off = triangle(-50, 0, 50), medium = triangle(0, 50, 100), fast = triangle(50, 100, 150)"
SUGENO = FAN.replace(FAN_TERMS, "off = 0, medium = 2 * temperature + 1, fast = 100")
CONSTANTS = SUGENO.replace("2 * temperature + 1", "50")
LABELS = FAN.replace(f"in [0, 100] {{ {FAN_TERMS}", "{ off, medium, fast")
GAPPED = FAN.replace("if temperature is cold then fan is off", "")


def steps(shape):
    return f"input x in [0, 9] {{ a = {shape} }} output y {{ on }} if x is a then y is on"


def sixths(terms):
    return f"input x in [-1, 1] {{ {terms} }} output y {{ on }} if x is c then y is on"


SAME = {
    "order, names and comments": (
        FAN,
        "\n".join(
            FAN.replace("if temperature is cold", "rule r: if temperature is cold").split("\n")[
                ::-1
            ]
        )
        + " # why",
    ),
    "a partition and its triangles": (FAN, FAN.replace(TEMPERATURE, TRIANGLES)),
    "an output's partition": (
        FAN,
        FAN.replace(f"[0, 100] {{ {FAN_TERMS}", f"[-50, 150] {{ {WHOLE}"),
    ),
    "computed corners": (
        sixths("partition a, b, c, d, e, f"),
        sixths("c = triangle(-0.6, -0.2, 0.2)"),
    ),
    "points": (steps("trapezoid(0, 0, 4, 8)"), steps("points((1, 1), (4, 1), (6, 0.5), (8, 0))")),
    "a height": (steps("0.5 * ramp(0, 8)"), steps("points((0, 0), (8, 0.5))")),
    "beyond the range": (steps("triangle(-4, 4, 8)"), steps("points((0, 0.5), (4, 1), (8, 0))")),
    "defaults written out": (FAN, "settings { conjunction = min defuzzifier = centroid }" + FAN),
    "a setting that nothing uses": (FAN, "settings { disjunction = probor }" + FAN),
    "unused terms": (FAN, FAN.replace("dry, humid", "dry, humid  damp = gaussian(60, 3)")),
    "an unused input": (FAN, FAN + "input wind { calm }"),
    "an unused label": (LABELS, LABELS.replace("{ off,", "{ reverse, off,")),
    "renamed terms": (FAN, FAN.replace("medium", "half").replace("cold", "icy")),
    "a linear formula": (SUGENO, SUGENO.replace("2 * temperature + 1", "1 + temperature * 2")),
    "singletons": (CONSTANTS, CONSTANTS.replace("= 50", "= singleton(50)")),
    "a clamp with nothing to do": (CONSTANTS, "settings { overshoot = clamp }" + CONSTANTS),
    "a default that never applies": (
        FAN,
        FAN.replace("fan in [0, 100]", "fan in [0, 100] default 3"),
    ),
    "a default under a complement with an area": tuple(
        f"output y in [0, 1] {default} {{ a = ramp(0, 1) }} always y is not a"
        for default in ("", "default 1")
    ),
    "a wider range of a curve that has levelled off": tuple(
        steps("s_shape(2, 8)").replace("9]", end) for end in ("9]", "20]")
    ),
    "two negations of a tail": (
        steps("gaussian(0, 0.5)"),
        steps("gaussian(0, 0.5)").replace("x is a", "not not x is a"),
    ),
    "two negations moved to another rule": tuple(
        "input x in [0, 9] { a = gaussian(0, 0.5) } output y { p, q }"
        f" if {first} x is a then y is p if {second} x is a then y is q"
        for first, second in (("not not", ""), ("", "not not"))
    ),
    "a wider range of flat terms": (steps("ramp(2, 8)"), steps("ramp(2, 8)").replace("9]", "20]")),
}

DIFFERENT = {
    "a corner, by very little": (steps("ramp(2, 8)"), steps("ramp(2, 8.0000000001)")),
    "a foot, in its last digit": (
        sixths("partition a, b, c, d, e, f"),
        sixths("c = triangle(-0.6, -0.2, 0.20000000000000004)"),
    ),
    "a wider range of a curve that goes on": tuple(
        steps("sigmoid_difference(2, 1, 6, 1)").replace("9]", end) for end in ("9]", "20]")
    ),
    "a default under a complement with no area": tuple(
        f"output y in [0, 1] {default} {{ a = rectangle(0, 1) }} always y is not a"
        for default in ("", "default 1")
    ),
    "a spike and a step": (steps("singleton(5)"), steps("points((5, 0), (5, 1))")),
    "a partition's ends cut off": (FAN, FAN.replace(FAN_TERMS, WHOLE)),
    "the maximum of a partition": tuple(
        "settings { defuzzifier = smallest_of_maximum }" + text
        for text in SAME["an output's partition"]
    ),
    "a power": tuple(FAN.replace("is cold then", f"is cold ^ {n} then") for n in (3, 4)),
    "a maximum by its magnitude": tuple(
        f"settings {{ defuzzifier = {method} }}"
        "output y in [-9, 0] { a = rectangle(-8, -2) } always y is a"
        for method in ("smallest_of_maximum", "smallest_magnitude_of_maximum")
    ),
    "a hedge": (FAN, FAN.replace("is cold then", "is very cold then")),
    "a rule counted twice": (SUGENO, SUGENO + "if temperature is cold then fan is off"),
    "two terms of one value under max": tuple(
        f"input x in [0, 1] {{ a = ramp(0, 1) }} settings {{ aggregation = max }}"
        f"output y in [0, 9] {{ p = 1, q = 1, r = 9 }}"
        f" always y is r always y is r cf 0.1 always y is p if x is a then y is {term}"
        for term in "pq"
    ),
    "a default that applies": (
        GAPPED,
        GAPPED.replace("fan in [0, 100]", "fan in [0, 100] default 3"),
    ),
    "the order of labels": (LABELS, LABELS.replace("off, medium, fast", "medium, off, fast")),
    "values out of range": (FAN, "settings { outside = missing }" + FAN),
    "a formula out of range": (SUGENO, "settings { outside = extend }" + SUGENO),
    "a missing input": (FAN, FAN + "input wind { calm } if wind is calm then fan is off cf 0"),
    "an output more": (FAN, FAN + "output lamp { on }"),
    "an input's name": (FAN, FAN.replace("humidity", "moisture")),
}


@pytest.mark.parametrize(("old", "new"), SAME.values(), ids=SAME)
def test_spelling_is_seen_through(old, new):
    old, new = fuzzylang.parse(old), fuzzylang.parse(new)
    assert Comparison(old, new).same
    assert Comparison(new, old).same
    assert same_outputs(old, new)


@pytest.mark.parametrize(("old", "new"), DIFFERENT.values(), ids=DIFFERENT)
def test_behaviour_is_not(old, new):
    assert not Comparison(fuzzylang.parse(old), fuzzylang.parse(new), budget=1e-6).same


def test_what_simplify_merges_is_the_same():
    system = fuzzylang.parse(FAN.replace("fan is off", "fan is medium"))
    simpler = fuzzylang.simplify(system)
    assert len(simpler.rules) < len(system.rules)
    assert Comparison(system, simpler).same


@pytest.mark.parametrize(("suffix", "status"), [("fll", 0), ("fcl", 0), ("fis", 1)])
def test_across_formats(cli, tmp_path, suffix, status):
    # FIS has no term that stays 1 for ever, and does not clamp.
    fuzzylang.save(fuzzylang.load(EXAMPLES / "pendulum.fz"), tmp_path / f"p.{suffix}")
    result = cli("diff", EXAMPLES / "pendulum.fz", tmp_path / f"p.{suffix}")
    assert result.exit_code == status
    assert ("the same within the ranges" in result.stdout) == bool(status)


def respelt(term):
    straight = isinstance(term.definition, m.Polyline) and not term.crisp
    shape = m.Points(term.definition.vertices()) if straight else term.definition
    return replace(term, definition=shape, partitioned=False)


@st.composite
def edited(draw, system):
    """The system after a small edit, which may or may not change what it does."""
    variable = draw(st.sampled_from([*system.inputs, *system.outputs, *system.outputs]))
    kind = draw(st.sampled_from(["spelling", "range", "setting", "term", "default", "rule"]))
    changed, terms = variable, tuple(map(respelt, variable.terms))
    if kind == "rule":
        rules = draw(st.sampled_from([system.rules[1:], system.rules + system.rules[:1]]))
        return replace(system, rules=rules)
    if kind == "setting":
        key = "outside" if variable in system.inputs else draw(st.sampled_from([*CHOICES][:-1]))
        settings = replace(variable.settings, **{key: draw(st.sampled_from(CHOICES[key]))})
        changed = replace(variable, settings=settings)
    elif variable.nominal:
        changed = replace(variable, terms=draw(st.permutations(terms)))
    elif kind == "default" and variable in system.outputs:
        changed = replace(variable, default=3.25)
    elif kind == "range":
        low, high = variable.range
        ranges = [
            (low, 2 * high - low),
            (low, (low + high) / 2),
            getattr(variable, "domain", (low - 1, high)),
        ]
        changed = replace(variable, terms=terms, range=draw(st.sampled_from(ranges)))
    elif kind == "term":
        shape = draw(st.one_of(strategies.shapes(variable.range), st.just(terms[-1].definition)))
        changed = replace(variable, terms=(m.Term(terms[0].name, shape), *terms[1:]))
    else:
        changed = replace(variable, terms=terms)
    inputs, outputs = (
        [changed if v is variable else v for v in side] for side in (system.inputs, system.outputs)
    )
    return replace(system, inputs=inputs, outputs=outputs)


def values_of(variable, in_range):
    if variable.nominal:
        return [*variable.term_index, *[None] * (not in_range)]
    low, high = variable.range
    shares = [
        *(k / 8 for k in range(9)),
        0.3,
        0.71,
        *[-0.6, -0.1, 1.2, 2.5, math.nan] * (not in_range),
    ]
    return [low + (high - low) * share for share in shares]


@given(st.data())
def test_whatever_is_proved_holds(data):
    old, new = data.draw(strategies.systems(max_rules=4)), None
    with suppress(fuzzylang.FuzzyError):
        new = data.draw(edited(old))
    assume(new)
    for pair, in_range in itertools.product(pairs_of(old, new).values(), (False, True)):
        if Proof(old, new, in_range).same_value(pair.name):
            narrower = [
                a if a.nominal or a.range[1] - a.range[0] <= b.range[1] - b.range[0] else b
                for a, b in zip(old.inputs, new.inputs, strict=True)
            ]
            rows = itertools.product(*(values_of(v, in_range) for v in narrower))
            table = dict(zip((v.name for v in old.inputs), zip(*rows, strict=True), strict=True))
            before, after = (fuzzylang.compile(s).infer(table)[pair.name] for s in (old, new))
            if pair.old.output.nominal:
                assert list(before) == list(after)
            else:
                np.testing.assert_allclose(
                    before, after, rtol=1e-6, atol=1e-4 * np.ptp(pair.old.output.range)
                )
            break
