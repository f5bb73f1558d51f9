"""Inputs with more labels than one axis of a proof holds."""

import gc
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import fuzzylang
from fuzzylang.rewrite import same_outputs

OUTPUTS = {"mamdani": "partition low, high", "sugeno": "low = 0  high = 1"}


def tariff(count, kind="mamdani", extra=""):
    labels = [f"zone{number}" for number in range(count)]
    rules = (
        f"if zone is {label} and load is {load} then fee is {'low' if number % 3 else 'high'}"
        for number, label in enumerate(labels)
        for load in ["light", "heavy"][: 1 + number % 2]
    )
    declarations = (
        f"input zone {{ {', '.join(labels)} }}  input load in [0, 1] {{ partition light, heavy }}"
        f"  output fee in [0, 1] {{ {OUTPUTS[kind]} }}"
    )
    return fuzzylang.parse("\n".join([declarations, *rules, extra]))


def fees(system):
    zones = np.array([[term.name] for term in system.inputs[0].terms], object)
    return fuzzylang.compile(system).infer(zone=zones, load=np.array([0, 0.3, 1]))["fee"]


@pytest.mark.parametrize("kind", OUTPUTS)
@pytest.mark.parametrize("count", [63, 64, 200])
def test_every_label_keeps_its_outputs(count, kind):
    extra = "if zone is not zone1 and load is heavy then fee is low"
    system = tariff(count, kind, extra)
    result = fuzzylang.simplify(system)
    assert len(result.rules) <= 7
    np.testing.assert_allclose(fees(result), fees(system))


@pytest.mark.parametrize("lost", [0, 62, 63, 64, 65, 94, 95, 96, 191, 192, 299])
def test_the_loss_of_any_one_rule_is_noticed(lost):
    system = tariff(200)
    less = replace(system, rules=system.rules[:lost] + system.rules[lost + 1 :])
    assert not same_outputs(system, fuzzylang.simplify(less))


def test_two_labels_of_one_input_never_hold_at_once():
    system = tariff(4, "sugeno", "if zone is zone0 and zone is zone1 then fee is low")
    assert fuzzylang.simplify(system) == fuzzylang.simplify(tariff(4, "sugeno"))


def test_memory_grows_as_the_labels_do():
    def peak(system):
        gc.disable()  # or the peak would depend on when garbage happens to be collected
        tracemalloc.start()
        try:
            fuzzylang.simplify(system)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
            gc.enable()

    fuzzylang.simplify(tariff(200))  # loads the solver
    assert peak(tariff(1200)) < 5 * peak(tariff(300))
