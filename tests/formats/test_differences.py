"""Each difference from an engine gives its note where it affects a file, and only there."""

import math
import re

import pytest

import fuzzylang
from fuzzylang.formats import differences
from tests.formats.support import (
    edited,
    exported,
    fuzzylite_results,
    infer,
    needs_fuzzylite,
    notices,
    read,
    sample,
)

VENT = """\
input heat in [0, 10] { cold = ramp(10, 0)  hot = ramp(0, 10) }
output vent in [0, 50] { shut = triangle(0, 10, 20)  open = triangle(30, 40, 50) }
if heat is cold then vent is shut
if heat is hot then vent is open
"""
TARGETS = {
    "matlab": (".fis", "matlab"),
    "octave": (".fis", "octave"),
    "fuzzylite's FIS": (".fis", "fuzzylite"),
    "fuzzylite's FCL": (".fcl", "fuzzylite"),
    "jfuzzylogic": (".fcl", "jfuzzylogic"),
    "FLL": (".fll", None),
}
FUZZYLITE = "fuzzylite's FIS", "fuzzylite's FCL", "FLL"
COLD, HOT = "ramp(10, 0)", "ramp(0, 10)"
SHUT, OPEN = "triangle(0, 10, 20)", "triangle(30, 40, 50)"
GAP = COLD, "ramp(4, 0)", HOT, "ramp(6, 10)"
APART = COLD, "rectangle(0, 4)", HOT, "rectangle(6, 10)"
SUGENO = SHUT, "10", OPEN, "40"
AGAIN = "is open\n", "is open\nif heat is hot then vent is shut\n"
ALONE = "if heat is hot then vent is open\n", ""


def vent(*pairs, **settings):
    lines = "  ".join(f"{key} = {value}" for key, value in settings.items())
    return f"settings {{ {lines} }}\n{edited(VENT, *pairs)}"


def tsukamoto(*pairs, shut="ramp(20, 0)"):
    return vent(
        SHUT, shut, OPEN, "ramp(30, 50)", *pairs, defuzzifier="tsukamoto", aggregation="sum"
    )


def remainder(formula):
    return vent(SHUT, formula, OPEN, "40")


# Words of the note, the targets that give it, a system that meets it, and some that do not.
ROWS = [
    (
        "`shut` is narrower than",
        [name for name in TARGETS if name not in ("FLL", "jfuzzylogic")],
        vent(SHUT, "triangle(3, 3.1, 3.3)"),
        [vent(SHUT, "triangle(3.1, 3.2, 3.6)"), vent(OPEN, f"{OPEN} spare = triangle(1, 1, 1.01)")],
    ),
    ("`shut` is narrower than", TARGETS, vent(SHUT, "gaussian(3, 0.005)"), [vent(*SUGENO)]),
    ("`shut` is narrower than", TARGETS, vent(SHUT, "triangle(-9, -5, 0.01)"), [vent()]),
    ("`shut` has no width", TARGETS.keys() - {"octave"}, vent(SHUT, "triangle(5, 5, 5)"), [vent()]),
    (
        "MATLAB gives the middle",
        ["matlab"],
        vent(*GAP),
        [vent(), vent(*GAP, "50] {", "50] default 25 {"), vent("50] {", "50] default 3 {")],
    ),
    ("MATLAB gives the middle", ["matlab"], vent(SHUT, "triangle(-9, -5, 0)"), []),
    ("MATLAB gives the middle", ["matlab"], vent(*ALONE), [vent(*ALONE, COLD, "gaussian(0, 1)")]),
    ("Octave stops", ["octave"], vent(*GAP, *SUGENO), [vent(*SUGENO), vent(*GAP)]),
    (
        "Octave takes the whole range",
        ["octave"],
        vent(*GAP, defuzzifier="largest_of_maximum"),
        [vent(defuzzifier="largest_of_maximum")],
    ),
    (
        "keeps the previous value",
        ["jfuzzylogic"],
        vent(*GAP),
        [vent(), vent(*GAP, "50] {", "50] default 0 {")],
    ),
    (
        "ignores activations below 1e-6",
        FUZZYLITE,
        vent(COLD, "gaussian(0, 0.9)", HOT, "gaussian(10, 0.9)"),
        [vent(COLD, "gaussian(0, 1)", HOT, "gaussian(10, 1)"), vent(*GAP)],
    ),
    ("ignores activations below 1e-6", FUZZYLITE, vent("is open", "is open cf 1e-7"), []),
    (
        "takes the first only",
        FUZZYLITE,
        vent(defuzzifier="mean_of_maximum"),
        [vent(*APART, defuzzifier="mean_of_maximum"), vent()],
    ),
    (
        "takes the first only",
        FUZZYLITE,
        vent(*ALONE, SHUT, "bell(20, 5, -2)", defuzzifier="mean_of_maximum"),
        [vent(*ALONE, SHUT, "bell(20, 5, 2)", defuzzifier="mean_of_maximum")],
    ),
    (
        "inverts `shut` wrongly",
        FUZZYLITE,
        tsukamoto(shut="z_shape(0, 20)"),
        [tsukamoto(), tsukamoto(shut="ramp(20, 0) spare = z_shape(0, 20)")],
    ),
    (
        "pyfuzzylite 8 first merges",
        ["FLL"],
        tsukamoto(*AGAIN),
        [tsukamoto(), tsukamoto(*AGAIN, *APART), vent(*SUGENO, *AGAIN)],
    ),
    (
        "Octave takes 0",
        ["matlab"],
        vent(COLD, "sigmoid_difference(1, 1, 2, 5)"),
        [vent(COLD, f"sigmoid_difference({numbers})") for numbers in ("1, 5, 2, 5", "1, 1, 12, 5")],
    ),
    (
        "picked by its magnitude",
        ["matlab"],
        vent("[0, 50]", "[-50, 0]", SHUT, "triangle(-9, -5, -1)", defuzzifier="largest_of_maximum"),
        [vent("[0, 50]", "[-50, 50]", defuzzifier="largest_of_maximum")],
    ),
    ("the number of a sample", ["octave"], vent(defuzzifier="bisector"), [vent()]),
    ("only one rule", ["octave"], vent(*ALONE), [vent(), vent(*ALONE, *SUGENO)]),
]


def said(folder, text, target, may_refuse=False):
    """The notes of the export and of importing it again; nothing if it is refused."""
    suffix, dialect = TARGETS[target]
    path = folder / f"vent{suffix}"
    on_export = exported(fuzzylang.parse(text), path, dialect)
    assert may_refuse or on_export is not None
    return ("", "") if on_export is None else (on_export, notices(fuzzylang.load(path)))


@pytest.mark.parametrize(("words", "targets", "meets", "others"), ROWS, ids=[r[0] for r in ROWS])
def test_notes_on_export_and_on_import(tmp_path, words, targets, meets, others):
    for target in TARGETS:
        found = [words in notes for notes in said(tmp_path, meets, target, may_refuse=True)]
        assert found == [target in targets] * 2, target
    for target in targets:
        for text in others:
            on_export, on_import = said(tmp_path, text, target)
            assert (tmp_path / f"vent{TARGETS[target][0]}").exists()
            assert words not in on_export + on_import, (target, text)


@pytest.mark.parametrize("target", TARGETS)
def test_an_ordinary_system_gets_no_note(tmp_path, target):
    assert said(tmp_path, vent(), target) == ("", "")


def written(folder, text, target):
    said(folder, text, target)
    return (folder / f"vent{TARGETS[target][0]}").read_text()


@pytest.mark.parametrize(
    ("target", "old", "new"),
    [
        ("FLL", "lock-previous: false", "lock-previous: true"),
        ("fuzzylite's FCL", "DEFAULT := nan", "DEFAULT := nan | NC"),
        ("fuzzylite's FCL", "DEFAULT := nan", "LOCK : PREVIOUS; DEFAULT := nan"),
        ("fuzzylite's FIS", "\n[Rules]", "LockPrevious=1\n[Rules]"),
        ("jfuzzylogic", "METHOD", "DEFAULT := NC; METHOD"),
    ],
)
def test_keeping_the_previous_value_matters_only_with_a_gap(tmp_path, target, old, new):
    for pairs in (GAP, ()):
        system = read(TARGETS[target][0], edited(written(tmp_path, vent(*pairs), target), old, new))
        assert ("keeps the previous value" in notices(system)) == bool(pairs)


@pytest.mark.parametrize(
    ("target", "old", "new", "words"),
    [
        ("FLL", "aggregation: none", "aggregation: Maximum", "pyfuzzylite 8 first merges"),
        ("matlab", "AggMethod='sum'", "AggMethod='max'", "Octave first merges"),
    ],
)
def test_merging_matters_where_two_rules_of_a_term_fire_with_another(
    tmp_path, target, old, new, words
):
    def notes(*pairs, **settings):
        text = written(tmp_path, vent(*SUGENO, *pairs, **settings), target)
        return notices(read(TARGETS[target][0], edited(text, old, new)))

    one_term = "then vent is open", "then vent is shut"
    assert words in notes(*AGAIN)
    assert words in notes(*one_term, defuzzifier="weighted_sum")
    assert words not in notes() + notes(*one_term) + notes(*AGAIN, *APART)


@pytest.mark.parametrize(
    ("formula", "differs"),
    [
        ("(heat - 5) % 3", True),
        ("heat % -3", True),
        ("1 + sin(heat) % 0.5", True),
        ("heat % 3", False),
        ("(0 - heat) % -3", False),
        ("(abs(heat - 5) + (heat - 5) ^ 2) % (heat + 1)", False),
    ],
)
def test_a_remainder_matters_where_signs_differ(tmp_path, formula, differs):
    on_export, on_import = said(tmp_path, remainder(formula), "FLL")
    text = (tmp_path / "vent.fll").read_text()
    assert ("pyfuzzylite 8" in on_export, on_import, "%" in text) == (differs, "", False)
    by_hand = read(".fll", re.sub("Function .*", f"Function {formula}", text))
    assert ("the sign of the divisor" in notices(by_hand)) == differs
    assert "divisor" not in str(said(tmp_path, remainder(formula), "fuzzylite's FCL"))


def test_not_in_a_conclusion_names_pyfuzzylite_only_in_its_format(tmp_path):
    for target, named in (("FLL", True), ("fuzzylite's FCL", False)):
        text = edited(written(tmp_path, vent(), target), "is shut", "is not shut")
        notes = notices(read(TARGETS[target][0], text))
        assert ("below 1e-6" in notes, "pyfuzzylite gives 1" in notes) == (True, named)


def test_an_fll_file_says_how_finely_it_is_sampled(tmp_path):
    text = written(tmp_path, vent(SHUT, "triangle(3, 3.1, 3.3)"), "FLL")
    assert "sampling step of 1," in notices(read(".fll", edited(text, " 1000", " 50")))


def test_a_search_that_runs_out_keeps_the_note(monkeypatch):
    assert not read(".fis", sample("pump.fis")).notices
    monkeypatch.setattr(differences, "_STEPS", 10)
    assert "MATLAB gives the middle" in notices(read(".fis", sample("pump.fis")))


def test_many_bells_that_are_nowhere_zero_need_no_search(tmp_path):
    terms = "  ".join(f"t{i} = gaussian({i / 30}, 1)" for i in range(300))
    text = vent(*ALONE, f"cold = {COLD}", f"cold = gaussian(0, 1)  {terms}")
    assert "no rule fires" not in str(said(tmp_path, text, "matlab"))


@needs_fuzzylite
@pytest.mark.parametrize(
    ("text", "x", "ours", "theirs"),
    [
        (vent(SHUT, "triangle(0, 0, 0.02)"), 0, 0.02 / 3, math.nan),
        (vent(COLD, "gaussian(0, 0.9)", HOT, "gaussian(10, 0.9)", *SUGENO), 5, 25, math.nan),
        (vent(defuzzifier="mean_of_maximum"), 5, 25, 10),
        (remainder("(heat - 5) % 3"), 0, -2, -2),
    ],
)
def test_fuzzylite_does_as_the_notes_say(tmp_path, text, x, ours, theirs):
    said(tmp_path, text, "FLL")
    assert infer(fuzzylang.parse(text), x) == pytest.approx((ours,))
    found = fuzzylite_results(tmp_path / "vent.fll", [[x]], 1, samples=1000)
    assert found[0, 0] == pytest.approx(theirs, abs=0.1, nan_ok=True)


@pytest.mark.parametrize(("corners", "noted"), [("2 4 6", False), ("-6 -3 0", True)])
def test_a_conclusion_without_an_area_leaves_room_for_matlabs_fallback(corners, noted):
    system = read(
        ".fis",
        "[System]\n[Input1]\nName='x'\nRange=[0 8]\nMF1='all':'trapmf',[-1 0 8 9]\n"
        f"[Output1]\nName='y'\nRange=[0 8]\nMF1='some':'trimf',[{corners}]\n"
        "[Rules]\n1, 1 (1) : 1\n",
    )
    assert math.isnan(infer(system, 3)[0]) == noted
    assert any("middle of the range" in note.message for note in system.notices) == noted
