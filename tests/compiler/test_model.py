"""What callers can hand a compiled model of either engine, and what they can do with one."""

import math
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, strategies as st

import fuzzylang
from fuzzylang.engine import activations, memberships, trace_of
from tests import reference, strategies

LOAN = fuzzylang.load(Path(__file__).parents[2] / "examples" / "loan.fz")


@pytest.fixture(scope="module", params=["numpy", "native"])
def engine(request):
    return request.param


@pytest.fixture(scope="module")
def loan(engine):
    return fuzzylang.compile(LOAN, engine)


def applicants(count):
    draw = np.random.default_rng(0)
    return {
        "credit_score": draw.uniform(250, 900, count),
        "debt_ratio": draw.uniform(0, 70, count),
        "employment": draw.choice(["permanent", "temporary", "unemployed"], count),
    }


def test_arrays_of_any_shape_broadcast(loan):
    scores, debts = np.linspace(500, 800, 130)[:, None], np.linspace(0, 70, 101)
    result = loan.infer(credit_score=scores, debt_ratio=debts, employment="permanent")
    assert result["rate"].shape == result["decision"].shape == (130, 101)
    for i, j in (0, 0), (85, 17), (129, 100):
        decision, rate = loan.infer_one(scores[i, 0], debts[j], "permanent")
        assert (result["decision"][i, j], result["rate"][i, j]) == (decision, pytest.approx(rate))


def test_scalars_and_empty_columns(loan):
    one = loan.infer(credit_score=800, debt_ratio=10, employment="permanent")
    assert (one["decision"].shape, one["decision"].item()) == ((), "approve")
    assert loan.infer(applicants(0))["rate"].shape == (0,)


@pytest.mark.parametrize(
    "scores",
    [
        [800, None],
        ["800", ""],
        np.array([800, np.nan], np.float32),
        np.ma.masked_equal([800, -1], -1),
        pd.array([800, None], "Int64"),
        pd.Series([800, pd.NA], dtype=object),
    ],
)
def test_every_spelling_of_a_missing_number(loan, scores):
    result = loan.infer(credit_score=scores, debt_ratio=10, employment="permanent")
    assert result["decision"].tolist() == ["approve", None]


def masked(values):
    return np.ma.array([values[0], values[0], values[2]], mask=[False, True, False])


COLUMNS = {
    "arrow": pa.array,
    "arrow chunks": lambda values: pa.chunked_array([values[:1], values[1:]]),
    "arrow dictionary": lambda values: pa.array(values).dictionary_encode(),
    "arrow dictionary chunks": lambda v: pa.chunked_array([v[:1], v[1:]]).dictionary_encode(),
    "arrow scalars": lambda values: list(pa.array(values)),
    "pandas": pd.Series,
    "pandas nullable": lambda values: pd.Series(pd.array(values)),
    "pandas categorical": lambda values: pd.Series(values, dtype="category"),
    "pandas arrow": lambda values: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values))),
    "pandas arrow dictionary": lambda values: pd.Series(
        pd.arrays.ArrowExtensionArray(pa.array(values).dictionary_encode())
    ),
    "masked": masked,
}
SWITCHES = [
    ("{ off, on }", "off", "on", [["off", None, "on"]]),
    ('{ "0", "1" }', '"0"', '"1"', [[0, None, 1], [False, None, True]]),
    ("in [0, 1] { partition off, on }", "off", "on", [[0, None, 1], [False, None, True]]),
]


@pytest.mark.filterwarnings("ignore:.*converting a masked element")
@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize(("terms", "off", "on", "cases"), SWITCHES, ids=["text", "codes", "number"])
def test_a_null_is_missing_in_every_sort_of_column(engine, kind, terms, off, on, cases):
    text = f"""input x {terms}  output y {{ p, q }}
    if x is {off} then y is p  if x is {on} then y is q"""
    model, expected = fuzzylang.compile(fuzzylang.parse(text), engine), ["p", None, "q"]
    for column in map(COLUMNS[kind], cases):
        assert model.infer(x=column)["y"].tolist() == expected
        assert [model.infer_one(value)[0] for value in column] == expected
        assert [model.explain(value)["outputs"]["y"]["value"] for value in column] == expected
        assert model.evaluate(x=column).missing.tolist() == [False, True, False]
        np.testing.assert_array_equal(model.scores(x=column)["y"]["q"], [0, math.nan, 1])


@pytest.mark.parametrize("employment", [["permanent", None], [None, None]])
def test_a_null_in_a_dictionary_of_an_arrow_table_gets_no_loan(loan, employment):
    jobs = pa.array(employment, pa.string()).dictionary_encode()
    table = pa.table({"credit_score": [800, 800], "debt_ratio": [10, 10], "employment": jobs})
    assert loan.infer(table)["decision"].tolist() == [job and "approve" for job in employment]


def test_a_missing_input_only_affects_the_outputs_that_read_it(loan):
    frame = pd.DataFrame(
        {"credit_score": 800, "debt_ratio": 10, "employment": [None, "retired"], "id": 7}
    )
    result = loan.infer(frame)
    assert (result["decision"].tolist(), result["rate"].tolist()) == ([None, None], [4, 4])
    assert loan.infer_one(800, math.nan, "permanent") == (None, 4)


def test_labels_that_are_numbers_answer_to_numbers(engine):
    text = """input gear { "1", "2" } output y { p, q }
    if gear is "1" then y is p  if gear is "2" then y is q"""
    model = fuzzylang.compile(fuzzylang.parse(text), engine)
    assert model.infer(gear=np.array([2.0, 1.0, 3.0]))["y"].tolist() == ["q", "p", None]
    assert model.infer_one(1) == model.infer_one("1") == model.infer_one(b"1") == ("p",)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"credit_score": [1], "employment": "x"}, "no values are given for input 'debt_ratio'"),
        (applicants(2) | {"debt": 1}, "there is no input 'debt'"),
        (applicants(2) | {"debt_ratio": [1, 2, 3]}, "shapes do not fit"),
        (applicants(2) | {"debt_ratio": [1, "much"]}, "'debt_ratio' takes numbers, not 'much'"),
        (applicants(2) | {"debt_ratio": np.datetime64("2020")}, "takes real numbers"),
    ],
)
def test_bad_columns_are_named(loan, columns, message):
    with pytest.raises(ValueError, match=message):
        loan.infer(**columns)


def test_bad_values_of_one_row_are_named(loan):
    with pytest.raises(ValueError, match="'debt_ratio' takes numbers, not 'much'"):
        loan.infer_one(800, "much", "permanent")
    with pytest.raises(TypeError):
        loan.infer_one(800, 10)
    assert loan.infer_one("800", np.float32(10), np.str_("permanent")) == ("approve", 4)
    assert loan.infer_one(800, None, "permanent") == loan.infer_one(800, 10, None) == (None, 4)


def test_the_callers_arrays_are_left_alone(loan):
    columns = applicants(50)
    loan.infer(columns)
    assert all((columns[name] == column).all() for name, column in applicants(50).items())


def test_evaluate_marks_the_rows_with_trouble(engine):
    text = """input x in [0, 10] { a = ramp(5, 10) } output y in [0, 1] default 9 { p = 1 }
    if x is a then y is p"""
    found = fuzzylang.compile(fuzzylang.parse(text), engine).evaluate({"x": [7, 11, None, 2, -1]})
    assert found.outputs["y"].tolist() == pytest.approx([1, 1, math.nan, 9, 9], nan_ok=True)
    masks = found.out_of_range, found.missing, found.unfired["y"]
    assert [np.flatnonzero(mask).tolist() for mask in masks] == [[1, 4], [2], [3, 4]]


def test_it_pickles(loan):
    assert pickle.loads(pickle.dumps(loan.infer_one))(705, 33, "permanent") == loan.infer_one(
        705, 33, "permanent"
    )


def test_threads_do_not_disturb_each_other(loan):
    columns = applicants(60_000)
    parts = [{name: column[k::6] for name, column in columns.items()} for k in range(6)]
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(loan.infer, parts))
    whole = loan.infer(columns)["rate"]
    assert all((result["rate"] == whole[k::6]).all() for k, result in enumerate(results))


def test_extra_memory_does_not_grow_with_the_rows(loan):
    def extra(count):
        columns = applicants(count)
        columns["credit_score"] = columns["credit_score"].astype(np.int32)
        tracemalloc.start()
        result = loan.infer(columns)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak - sum(column.nbytes for column in result.values())

    assert extra(800_000) < 1.1 * extra(530_000)


@given(data=st.data())
def test_probes_agree_with_the_model(data):
    system = data.draw(strategies.systems())
    row = data.draw(strategies.rows(system))
    given = dict(zip((variable.name for variable in system.inputs), row, strict=True))
    values = {v.name: reference.admit(system, v, given[v.name]) for v in system.inputs}
    output = system.outputs[0]
    present = all(values[variable.name] is not None for variable in system.inputs_of(output))
    votes = reference.votes(system, output, values) if present else []
    found = [level.item() for _, level in activations(system, output, given)]
    assert [a for a in found if a > 1e-9] == pytest.approx([a for a, _ in votes if a > 1e-9])
    if not output.nominal and not output.crisp:
        places = np.linspace(*output.domain, 14).tolist()
        expected = [[term.membership(x) for x in places] for term in output.terms]
        assert memberships(output, places) == pytest.approx(np.array(expected))
        height = reference.aggregated(output, system.inference(output), votes)
        assert trace_of(system, [output], given).aggregated_set(output, places) == pytest.approx(
            list(map(height, places))
        )


def test_two_columns_of_one_name_are_refused(loan):
    frame = pd.DataFrame(applicants(3))
    with pytest.raises(ValueError, match="several columns"):
        loan.infer(pd.concat([frame, frame], axis=1))
