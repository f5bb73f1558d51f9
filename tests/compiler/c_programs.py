"""Builds and runs the C that `fuzzylang compile` writes."""

import math
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from fuzzylang.compiler.targets.c.device import Device
from fuzzylang.testing.floats import self_test_vectors

WARNINGS = ["-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Werror"]
STRICT = ["-std=c99", *WARNINGS, "-Wvla", "-Wdouble-promotion", "-Wfloat-conversion"]
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]

# The arrays are on the heap and no longer than they must be, so that the sanitizer sees any excess.
DRIVER = r"""
#include <stdio.h>
#include <stdlib.h>
#include "rules.h"

int main(void)
{
    rules_real *in = malloc(RULES_INPUTS * sizeof *in), *out = malloc(RULES_OUTPUTS * sizeof *out);
    for (double x; scanf(" row") != EOF; puts("")) {
        for (int k = 0; k < RULES_INPUTS && scanf("%lf", &x) == 1; k++) in[k] = (rules_real)x;
        printf("%u", rules_infer(in, out));
        for (int k = 0; k < RULES_OUTPUTS; k++) printf(" %.17g", (double)out[k]);
    }
    free(in);
    free(out);
    return 0;
}
"""


def needs(*programs):
    absent = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(absent), reason=f"needs {', '.join(absent)}")


def run(*command, folder=None, stdin=""):
    done = subprocess.run(
        list(map(str, command)),
        input=stdin,
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout + done.stderr


@contextmanager
def written(system, single=False, self_test=False):
    """A folder with rules.c and rules.h, and rules_test.c if it is asked for."""
    device = Device(system, "rules", single)
    texts = {"rules.c": device.source(), "rules.h": device.header()}
    if self_test:
        texts["rules_test.c"] = device.self_test(self_test_vectors(system, single))
    with tempfile.TemporaryDirectory() as name:
        for file, text in texts.items():
            Path(name, file).write_text(text, encoding="utf-8")
        yield Path(name)


def run_rows(system, rows, single=False, flags=(), compiler="gcc", scores=False):
    """For each row, its results with labels as text, or else their scores, and its status."""

    def number(variable, value):
        if variable.nominal:
            return variable.term_index.get(value, math.nan)
        return math.nan if value is None else float(value)

    def result(output, text):
        if not output.nominal:
            return float(text)
        return None if "nan" in text else output.labels[int(text)]

    lines = (" ".join(map(repr, map(number, system.inputs, row))) for row in rows)
    with written(system, single) as folder:
        for_scores = DRIVER.replace("OUTPUTS", "SCORES").replace("_infer", "_scores")
        (folder / "main.c").write_text(for_scores if scores else DRIVER, encoding="utf-8")
        run(compiler, *STRICT, *flags, "rules.c", "main.c", "-o", "rules", "-lm", folder=folder)
        printed = run(folder / "rules", stdin="".join(f"row {line}\n" for line in lines).strip())
    found = [line.split() for line in printed.splitlines()]
    assert len(found) == len(rows)
    if scores:
        return [(list(map(float, texts)), int(status)) for status, *texts in found]
    return [(list(map(result, system.results, texts)), int(status)) for status, *texts in found]
