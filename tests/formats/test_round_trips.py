"""An export gives the same results when it is imported again, and in fuzzylite itself."""

import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import settings, strategies as st

import fuzzylang
from fuzzylang.semantics.defuzzifiers import MAXIMA
from tests import strategies
from tests.formats import generated
from tests.formats.support import (
    drawn,
    exported,
    fuzzylite_results,
    needs_fuzzylite,
    needs_octave,
    octave_results,
    results,
)

FOR_FUZZYLITE = [(".fll", None), (".fcl", None), (".fis", None), (".fis", "fuzzylite")]
TARGETS = [*FOR_FUZZYLITE, (".fcl", "jfuzzylogic"), (".fcl", "iec"), (".fis", "octave")]

DEFUZZIFIERS = None, "bisector", *MAXIMA

seeded = st.builds(
    lambda seed, curved: generated.system(random.Random(seed), DEFUZZIFIERS, curved),
    st.integers(0, 2**32),
    st.booleans(),
)


def grid(system, said, count=30):
    """Rows on and between the corners; beyond the ranges too unless the export said otherwise."""
    beyond = 0 if "outside its range" in said else 8
    picks = np.random.default_rng(0).integers(-beyond, 33 + beyond, (count, len(system.inputs)))
    low, high = np.array([variable.range for variable in system.inputs]).T
    return low + (high - low) * picks / 32


def check_trip(system, path, dialect):
    """Whether the export was accepted. If so, it gives the same results."""
    if (said := exported(system, path, dialect)) is None:
        return False
    # Octave refuses inputs beyond the ranges.
    rows = grid(system, "outside its range" if dialect == "octave" else said)
    copy = fuzzylang.load(path)
    kept = system
    if dialect == "octave" and "where no rule fires" in said:  # it has no defaults
        kept = replace(system, outputs=[replace(o, default=None) for o in system.outputs])
    ours, theirs = results(kept, rows), results(copy, rows)
    np.testing.assert_allclose(theirs, ours, rtol=0, atol=1e-3, err_msg=path.read_text())
    assert fuzzylang.parse(fuzzylang.dumps(copy)) == copy
    return True


def check_trips(systems, folder, least_shares):
    """`least_shares` has the share that each suffix must accept, in every dialect."""
    for suffix, dialect in TARGETS:
        accepted = sum(check_trip(system, folder / f"trip{suffix}", dialect) for system in systems)
        assert accepted >= least_shares[suffix] * len(systems), (suffix, dialect)


def test_results_survive_every_format(tmp_path):
    systems = drawn(seeded, settings().max_examples)
    check_trips(systems, tmp_path, {".fll": 0.4, ".fcl": 0.05, ".fis": 0.05})


def test_any_system_is_exported_exactly_or_refused(tmp_path):
    systems = drawn(strategies.systems(odd_names=True, max_rules=3), settings().max_examples * 2)
    check_trips(systems, tmp_path, {".fll": 0.1, ".fcl": 0.02, ".fis": 0.02})


@pytest.mark.parametrize(("suffix", "dialect"), TARGETS)
def test_a_good_share_is_exported_and_a_second_trip_changes_nothing(tmp_path, suffix, dialect):
    path, count = tmp_path / f"trip{suffix}", 0
    for seed in range(40):
        system = generated.system(random.Random(seed), curved=dialect != "iec")
        if exported(system, path, dialect) is not None:
            first, count = fuzzylang.load(path), count + 1
            fuzzylang.save(first, path, dialect)
            assert fuzzylang.load(path) == first
    assert count >= 6


@needs_fuzzylite
@pytest.mark.parametrize(("suffix", "dialect"), FOR_FUZZYLITE)
def test_fuzzylite_gets_our_results(tmp_path, suffix, dialect):
    path, count = tmp_path / f"export{suffix}", 0
    compared = 0
    for seed in range(40):
        system = generated.system(random.Random(seed))
        said = exported(system, path, dialect)
        if said is None or "fuzzylite negates" in said:
            continue
        rows, count = grid(system, said, 12), count + 1
        ours = results(system, rows)
        theirs = fuzzylite_results(path, rows, len(system.outputs))
        # fuzzylite ignores activations below 1e-6.
        clear = np.array([not faint(system, row) for row in rows])
        compared += clear.sum()
        spans = np.array([np.ptp(output.range) for output in system.outputs])
        np.testing.assert_allclose(
            theirs[clear] / spans, ours[clear] / spans, rtol=0, atol=1e-3, err_msg=f"seed {seed}"
        )
    assert count >= 5
    assert compared >= 0.6 * 12 * count


@needs_octave
def test_octave_gets_our_results(tmp_path):
    cases = []
    for seed in range(100):
        system, path = generated.system(random.Random(seed)), tmp_path / f"export{seed}.fis"
        said = exported(system, path, "octave")
        if said is None or "only one rule" in said:
            continue
        # Octave refuses inputs beyond the ranges, and has no answer where no rule fires.
        rows = grid(system, "outside its range", 3)
        bare = replace(system, outputs=[replace(o, default=None) for o in system.outputs])
        rows = rows[~np.isnan(results(bare, rows)).any(axis=1)]
        cases += [(system, path, rows)] * bool(len(rows))
    assert len(cases) >= 10
    for (system, path, rows), theirs in zip(
        cases, octave_results([case[1:] for case in cases]), strict=True
    ):
        spans = np.array([np.ptp(output.range) for output in system.outputs])
        np.testing.assert_allclose(
            theirs / spans, results(system, rows) / spans, atol=5e-3, err_msg=path.read_text()
        )


def faint(system, row):
    values = {}
    for variable, value in zip(system.inputs, row, strict=True):
        clamps = system.outside(variable) == "clamp"
        values[variable.name] = np.clip(value, *variable.range) if clamps else value

    def degree(variable, term):
        return system.variables[variable].term(term).membership(values[variable])

    inferences = map(system.inference, system.outputs)
    return any(0 < r.activation(degree, i) < 1e-3 for i in inferences for r in system.rules)


@pytest.mark.parametrize(("centre", "inside"), [(5, True), (9, False)])
def test_a_range_is_widened_only_if_the_other_terms_stay_within_it(tmp_path, centre, inside):
    system = fuzzylang.parse(f"""input x in [0, 1] {{ partition low, high }}
    output y in [0, 10] {{ partition few, many  bump = cosine({centre}, 4) }}
    if x is low then y is few  if x is high then y is bump""")
    assert (exported(system, tmp_path / "a.fll", None) is not None) == inside
    if inside:
        rows = [[0], [0.3], [1]]
        copy = fuzzylang.load(tmp_path / "a.fll")
        assert results(copy, rows) == pytest.approx(results(system, rows), abs=1e-3)
