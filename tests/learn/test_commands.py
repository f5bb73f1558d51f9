import csv
import json
import os
import runpy
import signal
import subprocess
import sys
from pathlib import Path
from threading import Event

import numpy as np
import pytest

import fuzzylang
from fuzzylang.cli import destinations, learning
from fuzzylang.learn import AdditiveRules, WangMendel, Work, cross_validate
from fuzzylang.tables import write_table
from tests.learn.samples import blobs, examples, file_error, surface

EXAMPLES = Path(__file__).parents[2] / "examples" / "learning"
QUICK = {
    "wang-mendel": ["--labels", 3],
    "pitts-dnf": ["--labels", 2, "--generations", 5],
    "refunn": ["--restarts", 1, "--hidden", 4],
}


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table("data.csv", surface(60))


@pytest.fixture
def learn(cli):
    def run(method, *arguments, data="data.csv"):
        return cli("learn", method, data, "--target", "y", *QUICK[method], *arguments)

    return run


@pytest.mark.parametrize("method", QUICK)
def test_the_file_is_formatted_repeatable_and_states_what_score_measures(cli, learn, method):
    result = learn(method, "-o", "rules.fz", "--seed", 4)
    assert (result.exit_code, result.stderr) == (0, "")
    text = Path("rules.fz").read_text()
    assert learn(method, "--seed", 4).stdout == text
    assert cli("fmt", "--check", "rules.fz").exit_code == 0
    assert all("# support: " in line for line in text.splitlines() if line.startswith("if "))
    figures = cli("score", "rules.fz", "data.csv").stdout.splitlines()[0].split(": ")[1]
    assert f"# Training error of y: {figures}\n" in text
    assert figures in result.stdout


def test_a_plain_install_learns_the_same_bytes_in_several_processes(learn, tmp_path):
    blocked = "import sys; sys.modules.update(dict.fromkeys(['sklearn', 'scipy', 'matplotlib']))"
    program = f"{blocked}; from fuzzylang.cli.main import main; main()"
    arguments = ["learn", "pitts-dnf", "data.csv", "--target", "y", *map(str, QUICK["pitts-dnf"])]
    command = [sys.executable, "-c", program, *arguments, "--jobs", "2", "--front", "front"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout == learn("pitts-dnf").stdout
    assert "needs the `plot` extra" in done.stderr
    assert (tmp_path / "front" / "front.csv").exists()


def test_the_front_is_a_table_a_plot_and_rule_files(learn):
    assert learn("pitts-dnf", "-o", "rules.fz", "--front", "out/front").exit_code == 0
    rows = list(csv.DictReader(Path("out/front/front.csv").read_text().splitlines()))
    [picked] = (row for row in rows if row["picked"] == "yes")
    assert Path("out/front", picked["file"]).read_text() == Path("rules.fz").read_text()
    for row in rows:
        system = fuzzylang.load(Path("out/front", row["file"]))
        assert len(system.rules) == int(row["rules"])
        assert float(row["train_mse"]) == pytest.approx(file_error(system, surface(60)))
    assert Path("out/front/front.png").read_bytes().startswith(b"\x89PNG")


def test_cross_validation_scores_rows_that_the_rules_have_not_seen(learn):
    found = examples(surface(12))
    errors = []
    for row in range(12):
        system = WangMendel(2).learn(found.take(np.delete(np.arange(12), row))).system
        errors.append(file_error(system, found.take(slice(row, row + 1)).columns))
    assert cross_validate(WangMendel(2), found, 12)[0].loss == pytest.approx(np.mean(errors))
    [error] = cross_validate(WangMendel(3), examples(surface(60)), 3)
    assert (
        f"# Held-out error (3 folds, seed 0) of y: {error}\n"
        in learn("wang-mendel", "--cv", 3).stdout
    )


def test_cross_validation_also_scores_the_decision_at_a_threshold():
    columns = surface(90)
    columns["y"] = np.where(columns["y"] > np.quantile(columns["y"], 0.7), "bad", "good")
    found = examples(columns | {"y": columns["y"].astype(object)})
    winner, at_even_odds = cross_validate(AdditiveRules(max_rules=3, threshold=0.5), found, 2)
    assert (at_even_odds.output, at_even_odds.recalls) == ("y_decision", winner.recalls)
    _, always_bad = cross_validate(AdditiveRules(max_rules=3, threshold=1e-12), found, 2)
    assert always_bad.recalls == {"good": 0, "bad": 1}


def test_ctrl_c_keeps_the_best_so_far(learn, monkeypatch):
    def interrupting(jobs, _):
        stop = Event()

        def advance(share, _):
            if share > 0.8 and not stop.is_set():
                os.kill(os.getpid(), signal.SIGINT)

        return Work(jobs, advance, stop)

    monkeypatch.setattr(learning, "Work", interrupting)
    handler = signal.getsignal(signal.SIGINT)
    result = learn("pitts-dnf", "-o", "rules.fz", "--cv", 3)
    assert result.exit_code == 130
    assert "Stopped early" in result.stdout
    assert file_error(fuzzylang.load("rules.fz"), surface(60)) < 0.5 * surface(60)["y"].var()
    assert signal.getsignal(signal.SIGINT) is handler


def test_ctrl_c_in_cross_validation_keeps_the_rules(learn, monkeypatch):
    monkeypatch.setattr(learning, "cross_validate", lambda *_: signal.raise_signal(signal.SIGINT))
    result = learn("wang-mendel", "--cv", 3)
    assert (result.exit_code, result.stdout) == (130, learn("wang-mendel").stdout)


def test_columns_are_chosen_and_matched_to_an_experts_variables(learn):
    Path("terms.fz").write_text(
        "input A in [0, 10] { partition near, far } input Kind { OLD, NEW }"
    )
    system = fuzzylang.parse(
        learn("wang-mendel", "--variables", "terms.fz", "--exclude", "idle").stdout
    )
    assert [(v.name, *v.term_index) for v in system.inputs] == [
        ("A", "near", "far"),
        ("b", "low", "medium", "high"),
        ("Kind", "OLD", "NEW"),
    ]
    system = fuzzylang.parse(learn("wang-mendel", "--variables", "terms.fz", "--input", "b").stdout)
    assert list(system.variables) == ["b", "y"]


def test_numbered_classes_and_what_is_left_out_are_told(learn):
    columns = blobs(30)
    columns["a"][0] = np.nan
    write_table("ids.csv", columns | {"y": (columns["y"] == "red") * 1, "id": np.arange(30)})
    told = learn("wang-mendel", data="ids.csv").stderr
    assert "default: 1 in `a`" in told
    assert "`id` counts the rows" in told
    assert "--nominal y" in told
    assert (
        'output y default "0" { "0", "1" }'
        in learn("refunn", "--nominal", "y", data="ids.csv").stdout
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "data.csv"], "would replace an input"),
        (["-o", "rules.csv"], "into a .fz file"),
        (["-o", "nowhere/rules.fz"], "no folder `nowhere`"),
        (["--target", "z"], "no column `z`"),
        (["--labels", 1], "labels must be a whole number from 2"),
        (["--cv", 61], "data.csv: error: too few rows"),
        (["--jobs", 0], "--jobs"),
    ],
)
def test_bad_requests_are_refused_with_the_cause(learn, arguments, cause):
    result = learn("pitts-dnf", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
    assert os.listdir() == ["data.csv"]


RULES = """\
input x in [0, 10] { near = ramp(4, 0) mid = triangle(0, 4, 8) }
output y in [0, 8] default 5 { none = 0 some = 8 }
if x is near then y is none
if x is mid then y is some
"""


def test_score_divides_the_error_among_the_rules(cli):
    # The results are 0, 2, 8 and the default, so the squared errors are 1, 4, 0 and 1.
    Path("rules.fz").write_text(RULES)
    Path("new.csv").write_text("x,truth\n0,1\n1,4\n4,8\n12,6\n,3\n2,\n")
    assert cli("score", "rules.fz", "new.csv", "--target", "truth").stdout == (
        "y on 4 rows: RMSE 1.225, MAE 1, R2 0.776\n"
        "  baseline, always the mean: RMSE 2.586\n"
        "2 rows not scored: an input or the answer is missing\n"
        "1 row with an input out of range\n"
        "1 row got no value from the rules: scored at the default, with 16.7% of the error\n"
        "\n"
        " line     fires   support   error  rule\n"
        "    3         2         2   66.7%  if x is near then y is none\n"
        "    4         2         1   16.7%  if x is mid then y is some\n"
    )
    result = cli("score", "rules.fz", "new.csv")
    assert result.exit_code == 2
    assert "no column `y`" in result.stderr


def test_score_of_classes_as_json(cli):
    Path("rules.fz").write_text("input x { u, v } output y { p, q } if x is u then y is p")
    Path("new.csv").write_text("x,y\nu,p\nu,p\nu,p\nu,other\nv,q\n")
    [result] = json.loads(cli("score", "rules.fz", "new.csv", "--format", "json").stdout)
    assert (result["rows"], result["accuracy"], result["unfired"]) == (4, 0.75, 1)
    assert result["rules"] == [
        {"line": 1, "rule": "if x is u then y is p", "fires": 4, "support": 4, "error_share": 1}
    ]
    Path("new.csv").write_text("x,y\nv,q\n")
    assert "no row has both" in cli("score", "rules.fz", "new.csv").stderr


def test_the_example_tables_are_what_their_script_makes(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["make_data.py", "."])
    runpy.run_path(str(EXAMPLES / "make_data.py"), run_name="__main__")
    for name in "chiller.csv", "bearings.csv":
        assert Path(name).read_text() == (EXAMPLES / name).read_text()


def test_rules_from_a_spreadsheet_answer_on_a_later_date(cli, learn):
    rows = "".join(f"0{1 + i % 5}.03.2025;{i},5;{i}\n" for i in range(30))
    header = 'Log;;\nday;"load\n[kW]";y\n'
    Path("march.csv").write_text(header + rows)
    Path("april.csv").write_text(header + "01.04.2025;0,5;0\n")
    result = learn("wang-mendel", "-o", "rules.fz", data="march.csv")
    assert "`day` holds dates" in result.stderr
    assert [*fuzzylang.load("rules.fz").variables] == ["load [kW]", "y"]
    assert cli("run", "rules.fz", "april.csv").stdout.endswith("01.04.2025;0,5;0;0\n")
    assert "input day default" in learn("wang-mendel", "--nominal", "day", data="march.csv").stdout


def test_a_file_too_long_to_read_back_is_written_whole(learn, monkeypatch):
    whole = learn("wang-mendel").stdout
    monkeypatch.setattr(destinations, "_RULES_READ_BACK", 4)
    assert learn("wang-mendel").stdout == whole


def test_rule_files_of_an_earlier_front_are_kept_and_pointed_out(learn):
    Path("front").mkdir()
    Path("front/rules-99.fz").write_text("# edited")
    assert "`rules-99.fz`" in learn("pitts-dnf", "--front", "front").stderr
    assert Path("front/rules-99.fz").read_text() == "# edited"


WEIGHTED = "@relation r\n@attribute x {u, v}\n@attribute y {p, q}\n@data\n"


def test_weights_count_like_repeated_rows(cli, learn):
    Path("weighted.arff").write_text(WEIGHTED + "u,p\nu,p\nu,q,{2.5}\nv,p,{0.5}\nv,q,{0}\n")
    Path("repeated.arff").write_text(WEIGHTED + "u,p\n" * 4 + "u,q\n" * 5 + "v,p\n")
    result = learn("wang-mendel", "-o", "rules.fz", data="weighted.arff")
    assert "1 with a weight of 0" in result.stderr
    expected = fuzzylang.parse(learn("wang-mendel", data="repeated.arff").stdout)
    assert fuzzylang.load("rules.fz") == expected
    assert "if x is u then y is q" in Path("rules.fz").read_text()
    [scored] = json.loads(cli("score", "rules.fz", "weighted.arff", "--format", "json").stdout)
    assert (scored["accuracy"], scored["commonest_class"]) == (pytest.approx(3 / 5), 0.5)


def test_score_weighs_squared_errors(cli):
    # The results are 0 and 8, so the errors are 1 and 3; the weighted mean of y is 2.
    Path("rules.fz").write_text(RULES)
    header = "@relation r\n@attribute x real\n@attribute y real\n@data\n"
    Path("new.arff").write_text(header + "0,1,{3}\n4,5\n")
    [scored] = json.loads(cli("score", "rules.fz", "new.arff", "--format", "json").stdout)
    assert (scored["mse"], scored["mae"], scored["r2"]) == (3, 1.5, 0)
    assert [rule["error_share"] for rule in scored["rules"]] == [0.25, 0.75]


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: RULES,
        lambda text: text + "# checked on site\n",
        lambda text: text.replace("then y is low", "then y is high", 1),
        lambda text: text.replace("Checksum", "Sum"),
    ],
    ids=["hand-written", "comment", "rule", "no checksum"],
)
def test_work_by_hand_is_replaced_only_by_force(learn, edit):
    learned = learn("wang-mendel").stdout
    Path("rules.fz").write_text(edit(learned))
    result = learn("wang-mendel", "-o", "rules.fz")
    assert (result.exit_code, Path("rules.fz").read_text()) == (2, edit(learned))
    assert "--force" in result.stderr
    assert learn("wang-mendel", "-o", "rules.fz", "--force").exit_code == 0
    assert Path("rules.fz").read_text() == learned


def test_a_file_that_only_commands_wrote_is_learned_again(cli, learn):
    Path("rules.fz").touch()
    assert learn("pitts-dnf", "-o", "rules.fz", "--no-tune", "--max-rules", 3).exit_code == 0
    Path("rules.fz").write_text(Path("rules.fz").read_text(), "utf-8-sig", newline="\r\n")
    assert "changed" in cli("tune", "rules.fz", "data.csv", "-o", "rules.fz").stdout
    assert "Tuned after" in Path("rules.fz").read_text("utf-8")
    for _ in range(2):
        keeping = cli("learn", "data.csv", "--target", "y", "--keep", "rules.fz", "-o", "more.fz")
        assert keeping.exit_code == 0
    assert Path("more.fz").read_text().count("Checksum") == 1
    assert learn("wang-mendel", "-o", "rules.fz").exit_code == 0


def test_an_edited_file_of_the_front_is_kept(learn):
    for _ in range(2):
        assert learn("pitts-dnf", "--front", "front").exit_code == 0
    edited = max(Path("front").glob("*.fz"))
    edited.write_text(RULES)
    assert (learn("pitts-dnf", "--front", "front").exit_code, edited.read_text()) == (2, RULES)


def test_a_label_of_the_given_variables_is_never_missing(learn, write):
    data = write("regions.csv", "region,y\n" + "NA,1\nEU,3\neu,3\n" * 4)
    variables = write("regions.fz", "input region { NA, EU }")
    result = learn("wang-mendel", "--variables", variables, data=data)
    assert (result.exit_code, "different labels" in result.stderr) == (0, False)
    assert "if region is NA then y is low" in result.stdout
