"""The learners' own arithmetic gives what the semantics gives."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

from fuzzylang import engine
from fuzzylang.learn.peaks import centroid_matrix, triangle_degrees
from fuzzylang.learn.refunn.extraction import Extracted, TermNode, written
from fuzzylang.learn.refunn.network import FuzzyRows, Network
from fuzzylang.learn.refunn.refitting import ValueRefiner
from fuzzylang.learn.term_sets import words
from fuzzylang.model import Input, Norm, Output
from tests.learn.samples import blobs, examples, surface

PEAKS = st.lists(st.integers(-99, 99), min_size=2, max_size=7, unique=True).map(
    lambda whole: np.sort(whole) / 7
)


def partitioned(role, peaks):
    bounds = peaks[0], peaks[-1]
    return role("x", bounds, role.partition(bounds, words(len(peaks)), peaks.tolist()))


@given(PEAKS)
def test_memberships_from_peaks(peaks):
    values = np.append(peaks, np.linspace(-20, 20, 81))
    expected = engine.memberships(partitioned(Input, peaks), values.clip(peaks[0], peaks[-1]))
    assert triangle_degrees(peaks, values) == pytest.approx(expected)


@given(PEAKS)
def test_centroids_from_peaks(peaks):
    output = partitioned(Output, peaks)
    expected = [term.over(output.domain).mass.centroid for term in output.terms]
    assert centroid_matrix(len(peaks)) @ peaks == pytest.approx(expected)


@pytest.mark.parametrize("columns", [blobs(60), surface(60)], ids=["classes", "numbers"])
@pytest.mark.parametrize("conjunction", [Norm.PRODUCT, Norm.MEAN])
def test_refunn_trains_on_the_results_of_its_rules(columns, conjunction):
    found = examples(columns)
    inputs, [output] = found.input_term_sets(3), found.output_term_sets(3)
    refiner = ValueRefiner(FuzzyRows(found, inputs, output), True, conjunction, simple=False)
    rules = [
        Extracted((TermNode(0), TermNode(4)), (1.0, 2.5), TermNode(0), 0.8),
        Extracted((TermNode(2), TermNode(3, negated=True)), (1.7, 1.0), TermNode(1), 1.0),
        Extracted((TermNode(1),), (1.0,), TermNode(1), 0.45),
        Extracted((), (), TermNode(2), 0.1),
    ]
    system = written(Network(inputs, output, None, None), rules, conjunction, powers=True)
    expected = engine.compile(system).infer(found.columns)["y"].tolist()
    assert output.results(refiner.support(rules)).tolist() == pytest.approx(expected)
