"""Which numbers move, what any move preserves, and how it is written back."""

import re

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import fuzzylang
from fuzzylang.learn.tuning.finding import parameters_of, selected
from fuzzylang.learn.tuning.guards import GapGuard
from fuzzylang.learn.tuning.parameters import Slot, SlotKind, with_numbers
from fuzzylang.learn.tuning.writing import written
from tests import strategies
from tests.tuning.tables import changed


def shaken(system, seed, rounds=4, **options):
    parameters, random = parameters_of(system), np.random.default_rng(seed)
    free, values = selected(parameters, **{"keep": (), "only": (), **options}), parameters.start
    for _ in range(rounds):
        wanted = values + random.normal(size=len(values)) * parameters.scale
        values = np.clip(wanted, *parameters.room(values, free))
    return parameters.system_at(np.where(parameters.choices, values.round(), values))


@settings(max_examples=12)
@given(strategies.systems(odd_names=True) | strategies.staged_systems(), st.integers(0, 99))
def test_any_move_within_bounds_is_a_system_that_fits_into_the_old_text(system, seed):
    text = fuzzylang.dumps(system).replace("\n", "   # kept\n")
    old = fuzzylang.parse(text)
    new = written(old, shaken(old, seed))
    assert new.source.text.count("   # kept\n") == text.count("\n")
    assert len(new.tables) == len(old.tables)


@pytest.mark.parametrize(
    "terms",
    [
        "a = trapezoid(0, 0, 2, 4), b = triangle(2, 4, 7), c = trapezoid(4, 7, 10, 10)",
        "a = triangle(-5, 0, 5), b = triangle(0, 5, 10), c = triangle(5, 10, 15)",
        "a = z_shape(1, 4), b = pi_shape(1, 4, 6, 9), c = s_shape(6, 9)",
        "a = points((2, 1), (6, 0)), b = ramp(2, 6)",
        "a = sigmoid(5, -2), b = sigmoid(5, 2)",
        "partition a, b, c, d",
    ],
)
def test_terms_that_sum_to_one_go_on_doing_so_in_their_order(terms):
    system, x = fuzzylang.parse(f"input x in [0, 10] {{ {terms} }}"), np.linspace(0, 10, 101)
    for seed in range(5):
        (variable,) = shaken(system, seed).inputs
        degrees = np.array(
            [[term.membership(each) for each in x.tolist()] for term in variable.terms]
        )
        assert variable != system.inputs[0]
        assert degrees.sum(axis=0) == pytest.approx(1)
        assert (np.diff(degrees.argmax(axis=0)) >= 0).all()


def test_neighbours_that_overlap_go_on_doing_so_and_the_ends_stay_covered():
    terms = "a = triangle(-1, 1, 4), b = triangle(3, 5, 7), c = triangle(6, 10, 10)"
    system = fuzzylang.parse(f"input x in [0, 10] {{ {terms} }}")
    for seed in range(20):
        a, b, c = (term.shape for term in shaken(system, seed).inputs[0].terms)
        assert a.a <= 0 <= a.b < b.b < c.b == c.c == 10
        assert (b.a < a.c, c.a < b.c) == (True, True)


MARKED = """\
input u in [0, 9] { p = gaussian(2, 1), q = gaussian(7, 1) }
input v in [0, 9] {
    partition p at 1, q at 5, r at 8
    wide = bell(4, 3, 2)
}
output y in [0, 9] {
    s = 2
    t = 3 * u + 1
}
rule first: if u is p weight 2 and v is wide then y is s cf 0.5
if u is q then y is t cf 0.5
table y by u, v {
       p  q
    p: s  t
    q: t  s
}
"""
EVERYTHING = {"u.p", "u.q", "v.p", "v.q", "v.r", "v.wide", "y.s", "y.t", *range(6)}


def free_parts(text, keep=(), only=()):
    parameters = parameters_of(fuzzylang.parse(text))
    slots = (parameters[k].slot for k in np.flatnonzero(selected(parameters, keep, only)))
    return {f"{slot.variable}.{slot.term}" if slot.term else slot.rule for slot in slots}


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("input u", {"u.p", "u.q"}),
        ("input v", {"v.p", "v.q", "v.r", "v.wide"}),
        ("    partition", {"v.p", "v.q", "v.r"}),
        ("    wide", {"v.wide"}),
        ("    t =", {"y.t"}),
        ("rule first", {0}),
        ("table", {2, 3, 4, 5}),
        ("    q:", {4, 5}),
    ],
)
def test_a_comment_keeps_what_it_stands_above_or_beside(line, kept):
    for form in r"# tune: keep\n\g<0>", r"\g<0>  # Tune: keep, as the data sheet says":
        assert free_parts(re.sub(f"(?m)^{line}.*", form, MARKED)) == EVERYTHING - kept


def test_options_name_variables_terms_rules_and_kinds():
    assert free_parts(MARKED, keep=["u", "v.wide", "first"]) == EVERYTHING - {
        "u.p",
        "u.q",
        "v.wide",
        0,
    }
    assert free_parts(MARKED, only=["outputs", "weights"], keep=["y.s"]) == {"y.t", 0}
    assert free_parts(MARKED, only=["cf"]) == {0, 1}
    with pytest.raises(fuzzylang.FuzzyError, match=r"did you mean `v\.wide`"):
        free_parts(MARKED, keep=["v.wid"])


def test_only_the_numbers_change_in_the_text():
    text = (
        "INPUT x in [0,10]{partition a,b   c=0.5*triangle(-1,2.0, +5)}\r\n"
        "output y in [-9,9]{ f = 2*x  # slope\r\n - 3*abs(x) - 0, long = 1 }\r\n"
        "input k { on, off }\r\n"
        "if (x is a weight 2 or x is c) weight 3 and k is on weight 1 then y is f  # why\r\n"
        "table y by x, k { on    off\r\n a: long  f\r\n}\r\n"
    )
    terms = {
        ("x", "b", 0): 8,
        ("x", "c", 0): 0.5,
        ("y", "f", 0): -2,
        ("y", "f", 1): -4,
        ("y", "f", 2): 6,
    }
    numbers = {Slot(SlotKind.TERM, k, name, term): x for (name, term, k), x in terms.items()}
    numbers |= {Slot(SlotKind.WEIGHT, 1, rule=0): 5, Slot(SlotKind.CF, rule=0): 0.7}
    numbers[Slot(SlotKind.CONCLUSION, rule=1)] = 0
    old = fuzzylang.parse(text)
    assert written(old, with_numbers(old, numbers)).source.text == changed(
        text,
        ("a,b ", "a at 0,b at 8 "),
        ("(-1,", "(0.5,"),
        ("2*x", "-2*x"),
        ("- 3*abs(x) - 0", "+ 4*abs(x) + 6"),
        ("weight 3", "weight 5"),
        ("is f ", "is f cf 0.7 "),
        ("a: long  f", "a: f     f"),
    )


@pytest.mark.parametrize(("start", "opens"), [(5.5, False), (6, False), (6.5, True)])
def test_a_gap_may_shrink_but_not_grow(start, opens):
    text = """input x in [0, 10] {{ low = ramp(4, 2), high = ramp({}, 8) }} output y {{ a, b }}
        if x is low then y is a   if x is high then y is b"""
    opened = GapGuard(fuzzylang.parse(text.format(6))).opened(fuzzylang.parse(text.format(start)))
    assert opened == ["y"] * opens
