import math

import pytest
from hypothesis import given, strategies as st

from fuzzylang.model import FuzzyError, Input, Output, Term
from fuzzylang.tables import TableOptions, read_columns, read_table
from tests.tables.samples import SEASON, TEMP, plain, read


def temps(saved, cells, separator=";", **options):
    rows = "".join(f'a{separator}"{cell}"\n' for cell in cells)
    return read(saved(f"id{separator}temp\n{rows}"), [TEMP], **options)["temp"]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "0.5"], [1234, 0.5]),
        (["1.234", "12,25"], [1234, 12.25]),
        (["1.234", "0.125"], [1.234, 0.125]),
        (["1.234", "1234.567"], [1.234, 1234.567]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1.234", "-1.234,5"], [1234, -1234.5]),
        (["1\u00a0234,5", "1 000", "1'000"], [1234.5, 1000, 1000]),
        (["1,5E-3", "+2", ",5", "007"], [0.0015, 2, 0.5, 7]),
        (["inf", "-Inf", "None", "-nan(ind)"], [math.inf, -math.inf, None, None]),
    ],
)
def test_the_cells_settle_the_decimal_mark(saved, cells, values):
    assert temps(saved, cells) == values


@pytest.mark.parametrize(("cell", "separator"), [("1,234", ","), ("1,234", ";"), ("1.234", "\t")])
def test_a_mark_that_nothing_settles_is_refused(saved, cell, separator):
    with pytest.raises(FuzzyError, match=r"(?s)line 3, column `temp`.*could be 1234.*--decimal"):
        temps(saved, ["7", cell], separator)
    assert temps(saved, [cell], separator, decimal=cell[1]) == [1.234]
    assert temps(saved, [cell], separator, decimal=".,".replace(cell[1], "")) == [1234]


def test_commas_between_cells_speak_for_the_point(saved):
    assert temps(saved, ["1.234"], ",") == [1.234]


@pytest.mark.parametrize("other", ["0,5", "1.1", "beta"])
def test_a_column_that_is_not_read_never_settles_the_mark(saved, other):
    path = saved(f"item;temp\n{other};1.234\n")
    with pytest.raises(FuzzyError, match="--decimal"):
        read(path, [TEMP])
    with pytest.raises(FuzzyError, match="--decimal"):
        read_table(path, exclude=["item"])


def test_another_column_that_is_read_settles_the_mark(saved):
    assert plain(read_table(saved("price;temp\n0,5 €;1,234\n"))) == {
        "price": [0.5],
        "temp": [1.234],
    }


def test_one_column_with_decimal_commas(saved):
    path = saved("temp\n1,5\n2,25\n")
    assert read(path, [TEMP]) == plain(read_table(path)) == {"temp": [1.5, 2.25]}


def test_two_marks_in_one_table_are_refused(saved):
    with pytest.raises(FuzzyError, match=r"(?s)line 3.*`2\.5`.*`1,5` \(line 2, column `temp`\)"):
        temps(saved, ["1,5", "2.5"])


def test_every_block_is_read_with_the_same_mark(saved, small_blocks):
    assert temps(saved, ["1.234"] * 300 + ["0,5"])[0] == 1234
    assert temps(saved, ["0,5"] + ["7"] * 2000 + ["1.234"])[-1] == 1234
    assert temps(saved, ["7"] * 2000 + ["1.234", "0,5"])[-2] == 1234
    with pytest.raises(FuzzyError, match=r"line 2, column `temp`: `1\.234` could be"):
        temps(saved, ["1.234"] * 2000 + ["0,5"])
    with pytest.raises(FuzzyError, match="line 2002"):
        temps(saved, ["1.234"] * 2000 + ["0,5"], ",")


@pytest.mark.parametrize(
    "cell", ["-", "12 kg", "50%", "(5)", "5-", "1,2,3", "1 2", "0x10", "1_0", "#DIV/0!"]
)
def test_what_is_not_a_number_is_never_read_as_one(saved, cell):
    with pytest.raises(FuzzyError, match=r"line 3, column `temp`: .* is not a number"):
        temps(saved, ["1", cell])


@given(st.lists(st.floats(allow_nan=False), max_size=8), st.sampled_from(".,"))
def test_numbers_read_back_exactly(saved, values, mark):
    values = [*values, 0.5]
    assert temps(saved, [repr(value).replace(".", mark) for value in values]) == values


def test_the_words_for_missing_can_be_chosen(saved):
    assert temps(saved, ["-999", "-", "3", ""], missing=("-999", "-")) == [None, None, 3, None]
    regions = read_table(saved("region\nNA\nEU\n"), TableOptions(missing=("",)))
    assert plain(regions) == {"region": ["NA", "EU"]}


def test_a_declared_label_is_never_missing(saved):
    region = Input("region", None, (Term("NA"), Term("None"), Term("EU")))
    data = read_columns(saved("region,x\nNA,1\nNone,1\n?,1\n,1\n"), [region])
    assert plain(data) == {"region": ["NA", "None", None, None]}
    assert not data.notices


def test_labels_match_loosely_only_where_one_fits(saved):
    grade = Input("g", None, tuple(map(Term, ["ab", "AB", "é", "2"])))
    content = "g\n ab\nAB\nAb\nE\u0301\n2.0\n"
    assert read(saved(content), [grade]) == {"g": ["ab", "AB", None, "é", "2"]}


def test_an_unknown_label_is_missing_for_an_input_and_kept_for_an_output(saved):
    window = Output("window", None, (Term("open"), Term("shut")))
    absent = Output("fan", (0, 1), ())
    path = saved("season,window\nsummer,OPEN\nsumer,ajar\n")
    data = read_columns(path, [SEASON], optional=[window, absent])
    assert plain(data) == {"season": ["summer", None], "window": ["open", "ajar"]}
    [notice] = data.notices
    assert "line 3, column `season`: `sumer`" in notice.message
    assert notice.hint == "did you mean `summer`?"


def test_kinds_are_inferred(saved):
    path = saved(",size,pain,code\n0,1.5,None,7\n1,?,mild,A1\n2,3,NA,B2\n")
    data = read_table(path)
    assert plain(data) == {
        "size": [1.5, None, 3],
        "pain": ["None", "mild", None],
        "code": ["7", "A1", "B2"],
    }
    assert "column 1 has no name" in data.notices[0].message


def test_a_stray_word_among_numbers_is_reported(saved):
    path = saved("Doors,y\n2,1\n4,2\nmany,3\n")
    with pytest.raises(FuzzyError, match="line 4, column `Doors`: `many` is not a number"):
        read_table(path)
    assert plain(read_table(path, nominal=["doors"]))["Doors"] == ["2", "4", "many"]
    assert list(read_table(path, exclude=["doors"]).values) == ["y"]
    data = read_table(path, required=["Y"], only=[])
    assert list(data.values) == [data.names["Y"]] == ["y"]


def test_a_few_values_with_words_among_them_are_labels(saved):
    data = read_table(saved("rooms,y\n" + "1,1\n2,2\n3,3\n4plus,4\n" * 3))
    assert plain(data)["rooms"] == ["1", "2", "3", "4plus"] * 3
    assert "`4plus`, so they are labels" in data.notices[0].message


@pytest.mark.parametrize(("values", "stray"), [(40, "oops"), (3, "-"), (3, "#DIV/0!")])
def test_a_stray_cell_does_not_turn_measurements_into_labels(saved, values, stray):
    rows = "".join(f"{row % values},1\n" for row in range(100))
    with pytest.raises(FuzzyError, match=r"line 2, column `x`: .* is not a number"):
        read_table(saved(f"x,y\n{stray},1\n{rows}"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,a,y\n1,2,3\n", "columns 1 and 2 are both called `a`"),
        ("a,y\n1,2\ninf,3\n", "line 3, column `a`: this number is infinite"),
        ("a,b\n1,2\n", "no column `y`"),
    ],
)
def test_tables_that_cannot_be_learned_from(saved, content, message):
    with pytest.raises(FuzzyError, match=message):
        read_table(saved(content), required=["y"])


def test_total_as_an_ordinary_label_is_kept(saved):
    assert len(read_table(saved("loss,x\ntotal,1\npartial,2\ntotal,3\n"))) == 3
