"""The native engine: its results, its threads, and how it is built and cached."""

import ctypes
import importlib.util
import io
import math
import os
import platform
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import fuzzylang
from fuzzylang.engine import building, native
from fuzzylang.model import Term
from tests import strategies
from tests.benchmarks.rule_bases import RULE_BASES, cnf, gaussians, sugeno, table
from tests.compiler.agreement import assert_agreement
from tests.compiler.c_programs import needs, run
from tests.compiler.test_snapshots import METHODS

EXAMPLES = Path(__file__).parents[2] / "examples"
TEXT = """input x in [0, 4] { lo = gaussian(0, 1)  hi = ramp(0, 4) }
output y in [0, 8] { p = 2  q = 6 }
if x is lo then y is p
if x is hi then y is q"""
AT_TWO = (2 * math.exp(-2) + 6 * 0.5) / (math.exp(-2) + 0.5)
PROGRAM = f"""import fuzzylang
print(fuzzylang.compile(fuzzylang.parse({TEXT!r}), engine="native").infer_one(2)[0])"""


@settings(max_examples=settings().max_examples // 4)
@given(data=st.data())
def test_any_system(data):
    system = data.draw(strategies.systems() | strategies.staged_systems(odd_names=True))
    rows = data.draw(st.lists(strategies.rows(system), min_size=5, max_size=5))
    assert_agreement(system, rows, fuzzylang.compile(system, "native"))


def random_columns(system, count):
    """Some values are out of range, and some are missing."""
    draw, columns = np.random.default_rng(0), {}
    for variable in system.inputs:
        if variable.nominal:
            columns[variable.name] = draw.choice([*variable.labels, "other"], count)
        else:
            low, high = variable.range
            values = low + (high - low) * draw.uniform(-0.1, 1.1, count)
            columns[variable.name] = np.where(draw.random(count) < 0.02, np.nan, values)
    return columns


KERNELS = ["formula", "polygon", "maxima", "clipped_curves", "integrator", "dense_table"]
SYSTEMS = {
    **{name: lambda name=name: fuzzylang.parse(METHODS[name]) for name in KERNELS},
    "sparse_table": RULE_BASES["table, 4 × 5"],
    "chain": lambda: fuzzylang.load(EXAMPLES / "charger.fz"),
    "body_in_parts": lambda: cnf(1500, 10),
}


@pytest.mark.parametrize("name", SYSTEMS)
def test_results_and_status_are_those_of_numpy(name):
    system = SYSTEMS[name]()
    columns = random_columns(system, 203)
    expected, found = (fuzzylang.compile(system, e).evaluate(columns) for e in ("numpy", "native"))
    np.testing.assert_array_equal(found.out_of_range, expected.out_of_range)
    np.testing.assert_array_equal(found.missing, expected.missing)
    for output in system.outputs:
        np.testing.assert_array_equal(found.unfired[output.name], expected.unfired[output.name])
        values = expected.of(output.name)
        if not output.nominal:
            allowed = 2 * system.accuracy(output) * (output.range[1] - output.range[0])
            values = pytest.approx(values, abs=allowed, nan_ok=True)
        assert list(found.of(output.name)) == values


@pytest.mark.parametrize("system", [table(gaussians(3), 2), sugeno(gaussians(3), 3)])
def test_a_row_has_the_same_bits_alone_and_on_any_number_of_threads(system):
    columns = random_columns(system, 200_003)
    one, three = (fuzzylang.compile(system, "native", threads=count) for count in (1, 3))
    expected = one.infer(columns)["y"]
    np.testing.assert_array_equal(three.infer(columns)["y"], expected)
    shifted = three.infer({name: column[1::2] for name, column in columns.items()})["y"]
    np.testing.assert_array_equal(shifted, expected[1::2])
    alone = [three.infer_one(*row)[0] for row in np.transpose([*columns.values()])[:100]]
    np.testing.assert_array_equal(alone, expected[:100])


@needs("gcc")
@pytest.mark.skipif(platform.machine() != "x86_64", reason="the flags are for x86")
@pytest.mark.parametrize("narrower", ["-mno-avx512f", "-mno-avx"])
@pytest.mark.parametrize("name", ["clipped_curves", "dense_table"])
def test_older_processors_agree(monkeypatch, narrower, name):
    monkeypatch.setenv("CC", f"gcc {narrower}")
    system = SYSTEMS[name]()
    rows = np.transpose([*random_columns(system, 9).values()]).tolist()
    assert_agreement(system, rows, fuzzylang.compile(system, "native"))


@needs("gcc")
@pytest.mark.skipif(platform.machine() != "x86_64", reason="the flags are for x86")
@pytest.mark.parametrize("compiler", ["gcc", "gcc -mno-avx512f"])
def test_exponentials_are_right_far_into_a_tail(monkeypatch, compiler):
    monkeypatch.setenv("CC", compiler)
    text = """settings { defuzzifier = weighted_sum }
    input x in [0, 50] { near = gaussian(0, 1) }  output y in [0, 1] default 0 { one = 1 }
    if x is near then y is one"""
    model, x = fuzzylang.compile(fuzzylang.parse(text), "native"), np.arange(0, 37.75, 1 / 64)
    np.testing.assert_allclose(model.infer(x=x)["y"], np.exp(-x * x / 2), rtol=1e-15, atol=1e-323)
    assert model.infer_one(50) == (0,)


@pytest.mark.parametrize("count", [4, 20])
def test_terms_of_few_and_of_many_points(count):
    points = ", ".join(f"({k * 4 / count}, {k * 7 % 10 / 10})" for k in range(count))
    system = fuzzylang.parse(TEXT.replace("ramp(0, 4)", f"points({points})"))
    assert_agreement(system, [[k / 4] for k in range(17)], fuzzylang.compile(system, "native"))


@pytest.mark.parametrize(("limit", "threads", "helpers"), [("1", None, 0), ("1", 3, 2), ("", 1, 0)])
def test_a_worker_that_limits_threads_gets_one(monkeypatch, limit, threads, helpers):
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    model, asked = fuzzylang.compile(fuzzylang.parse(TEXT), "native", threads=threads), []
    monkeypatch.setattr(model._library, "infer_batch", lambda counts, *_: asked.append(counts[2]))
    model.infer(x=np.ones(400_000))
    assert max(asked) == helpers


def test_helpers_that_start_after_the_batch_is_done_change_nothing(monkeypatch):
    monkeypatch.setattr(native, "_THREAD_NANOSECONDS", 1)
    system, x = fuzzylang.parse(TEXT), np.linspace(0, 1, 3000)
    one, many = (fuzzylang.compile(system, "native", threads=count) for count in (1, 8))
    found = [many.infer(x=x[:count]) for count in range(1, len(x), 10)]
    for name, expected in one.infer(x=x).items():
        for each in found:
            np.testing.assert_array_equal(each[name], expected[: len(each[name])])


def test_callers_of_several_models_share_the_helpers():
    texts, x = [TEXT, TEXT.replace("p = 2", "p = 1")] * 8, np.linspace(0, 4, 300_000)
    models = [fuzzylang.compile(fuzzylang.parse(text), "native", threads=3) for text in texts]
    expected = [fuzzylang.compile(model.system).infer(x=x)["y"] for model in models[:2]]
    with ThreadPoolExecutor(4) as callers:
        found = list(callers.map(lambda model: model.infer(x=x)["y"], models))
    np.testing.assert_allclose(found, expected * 8)


FORKING_AFTER_A_BATCH = f"""import os, signal, numpy, fuzzylang
model = fuzzylang.compile(fuzzylang.parse({TEXT!r}), "native", threads=2)
model.infer(x=numpy.full(500_000, 2.0))
if not (child := os.fork()):
    signal.alarm(60)
    print(model.infer(x=numpy.full(500_000, 2.0))["y"].min(), len(os.listdir("/proc/self/task")))
else:
    os.waitpid(child, 0)"""


@pytest.mark.skipif(sys.platform != "linux", reason="the threads are counted as on Linux")
def test_a_forked_child_starts_helpers_of_its_own():
    value, threads = run(sys.executable, "-W", "ignore", "-c", FORKING_AFTER_A_BATCH).split()
    assert (float(value), int(threads)) == (pytest.approx(AT_TWO), 2)


@pytest.mark.parametrize(
    "options", [{"engine": "c"}, {"threads": 2}, {"engine": "native", "threads": 0}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=r"engine"):
        fuzzylang.compile(fuzzylang.parse(TEXT), **options)


def test_run_gives_the_same_table(cli):
    arguments = "run", EXAMPLES / "loan.fz", EXAMPLES / "applicants.csv"
    plain, fast = cli(*arguments), cli(*arguments, "--engine", "native")
    pd.testing.assert_frame_equal(*(pd.read_csv(io.StringIO(x.stdout)) for x in (plain, fast)))
    assert fast.stderr == plain.stderr


def start(cache, **variables):
    environment = os.environ | {"XDG_CACHE_HOME": str(cache), **variables}
    return subprocess.Popen(
        [sys.executable, "-c", PROGRAM], env=environment, stdout=subprocess.PIPE
    )


def assert_right(*processes):
    for process in processes:
        assert float(process.communicate(timeout=280)[0]) == pytest.approx(AT_TWO)


@pytest.mark.skipif(sys.platform != "linux", reason="the cache folder is chosen as on Linux")
def test_the_cache_survives_a_race_and_damage(tmp_path):
    assert_right(start(tmp_path), start(tmp_path))
    (entry,) = (tmp_path / "fuzzylang" / "native").iterdir()
    whole, written = entry.read_bytes(), entry.stat().st_mtime_ns
    assert_right(start(tmp_path))
    assert entry.stat().st_mtime_ns == written
    entry.write_bytes(whole[: len(whole) // 2])
    assert_right(start(tmp_path))
    assert entry.read_bytes() == whole


@needs("gcc")
def test_flags_in_cc_cannot_lose_nan(monkeypatch):
    monkeypatch.setenv("CC", "gcc -Ofast -ffast-math")
    safe = TEXT.replace("[0, 8] {", "[0, 8] default 8 { settings { missing = default }")
    assert fuzzylang.compile(fuzzylang.parse(safe), "native").infer_one(math.nan) == (8,)
    assert sys.float_info.min / 2 > 0


def test_systems_that_differ_only_in_a_label_keep_their_own():
    first = fuzzylang.parse("input x { a, b }  output y default q { p, q }  if x is a then y is p")
    renamed = replace(first.outputs[0], terms=[Term("p"), Term("r")], default="r")
    models = (
        fuzzylang.compile(each, "native") for each in (first, replace(first, outputs=[renamed]))
    )
    assert [model.infer_one("b") for model in models] == [("q",), ("r",)]


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    assert_right(start(tmp_path / "file"))


def test_it_builds_with_ziglang_where_there_is_no_compiler(tmp_path):
    pytest.importorskip("ziglang")
    assert_right(start(tmp_path, PATH=str(tmp_path), CC=""))


def test_with_no_compiler_the_error_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(fuzzylang.FuzzyError, match="needs a C compiler") as caught:
        building.load_library("")
    assert "[native]" in caught.value.diagnostics[0].hint


@needs("false")
@pytest.mark.parametrize(
    ("compiler", "words"),
    [("no-such-cc", "cannot be run"), ("false", "failed"), ("true", "wrote no library")],
)
def test_a_broken_compiler_is_named(cli, write, monkeypatch, compiler, words):
    monkeypatch.setenv("CC", compiler)
    rules = write("rules.fz", TEXT.replace("q = 6", "q = 7"))
    result = cli("run", rules, "--set", "x=1", "--engine", "native")
    assert result.exit_code == 2
    assert f"the C compiler `{compiler}` {words}" in result.stderr


def script(path, *lines):
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(["#!/bin/sh", *lines, ""]))
    path.chmod(0o755)
    return path


def assert_builds(number):
    """Each number makes a library that is not in the cache."""
    library = building.load_library(f'__attribute__((visibility("default"))) int x = {number};')
    assert ctypes.c_int.in_dll(library, "x").value == number


@needs("gcc", "sh")
@pytest.mark.parametrize(
    ("number", "stub"),
    [
        (0, "echo no tools >&2; exit 1"),
        (1, "exit 0"),
        (-1, 'for word; do case "$word" in *.so) echo junk > "$word";; esac; done'),
    ],
)
def test_a_stub_of_a_compiler_is_passed_over(monkeypatch, tmp_path, number, stub):
    script(tmp_path / "cc", stub)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CC", raising=False)
    assert_builds(number)


@needs("gcc", "clang", "sh")
def test_clang_for_windows_gets_only_flags_that_it_takes(monkeypatch, tmp_path):
    """Clang itself gives the macros and judges the flags. There is no linker for it here."""
    clang = "clang --target=x86_64-pc-windows-msvc -march=x86-64"
    compiler = script(
        tmp_path / "clang-for-windows",
        f'case "$*" in *-dM*) exec {clang} -dM -E -x c -;; *" -lm"*) exit 1;; esac',
        f'{clang} -fsyntax-only "$@" -march=x86-64 && exec gcc -fPIC "$@"',
    )
    monkeypatch.setenv("CC", str(compiler))
    assert_builds(2)


@needs("gcc", "sh")
@pytest.mark.parametrize(("number", "form"), [(3, '"{}" -g0'), (4, "'{}'"), (5, "{}")])
def test_the_path_in_cc_may_have_spaces(monkeypatch, tmp_path, number, form):
    compiler = script(tmp_path / "Program Files" / "cc", f'exec {shutil.which("gcc")} "$@"')
    monkeypatch.setenv("CC", form.format(compiler))
    assert_builds(number)


def test_on_windows_cc_loses_its_quotes_and_keeps_its_backslashes(monkeypatch):
    monkeypatch.setattr(building, "os", SimpleNamespace(name="nt"))
    command = building._split(r'"C:\Program Files\LLVM\clang.exe" -I\\host\new')
    assert command == (r"C:\Program Files\LLVM\clang.exe", r"-I\\host\new")


FORKING = f"""import os, signal, sys, threading, fuzzylang
from fuzzylang.engine import building
system, building_began, forked = fuzzylang.parse({TEXT!r}), threading.Event(), threading.Event()
build = building._build

def slow_build(*arguments, **options):
    building._build = build
    building_began.set()
    forked.wait()
    return build(*arguments, **options)

building._build, models = slow_build, []
thread = threading.Thread(target=lambda: models.append(fuzzylang.compile(system, "native")))
thread.start()
building_began.wait()
if not (child := os.fork()):
    signal.alarm(60)
    print(fuzzylang.compile(system, "native").infer_one(2)[0])
    sys.exit()
os.waitpid(child, 0)
forked.set()
thread.join()
print(models[0].infer_one(2)[0])"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cache folder is chosen as on Linux")
def test_a_child_that_is_forked_during_a_build_works_and_so_does_its_parent(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    printed = run(sys.executable, "-W", "ignore", "-c", FORKING)
    assert list(map(float, printed.split())) == pytest.approx([AT_TWO] * 2)


def test_a_pickled_model_is_built_again_on_its_dask_worker(tmp_path):
    distributed = pytest.importorskip("distributed")
    model = fuzzylang.compile(fuzzylang.parse(TEXT), "native")
    chosen = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(env={"XDG_CACHE_HOME": str(tmp_path)}, **chosen) as cluster,
        distributed.Client(cluster) as client,
    ):
        found = client.gather(
            client.map(model.infer, [{"x": np.full(k, 2.0)} for k in range(1, 5)])
        )
    assert np.concatenate([part["y"] for part in found]) == pytest.approx([AT_TWO] * 10)
    assert sys.platform != "linux" or any((tmp_path / "fuzzylang" / "native").iterdir())
