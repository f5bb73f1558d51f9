"""`fuzzylang compile`"""

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fuzzylang import files
from fuzzylang.base.progress import progress
from fuzzylang.cli import common, destinations, options
from fuzzylang.cli.options import argument, choice, flag, option, whole
from fuzzylang.compiler.targets import origin
from fuzzylang.model import Diagnostic, FuzzyError, Severity, System
from fuzzylang.semantics import SINGLE

if TYPE_CHECKING:
    from fuzzylang.testing.floats import Difference
    from fuzzylang.testing.verdicts import TestRun

_Files = Mapping[str, str | bytes]
_BITS = 12
_QUICK_BUDGET = 0.05
"""Enough to find that a test fails, where nothing rests on a proof."""

_TARGET_OPTIONS = {
    "precision": choice(
        ["double", "fixed", "single"],
        "For C and Structured Text; `fixed` is C in integers only.  [default: double for C,"
        " single for Structured Text; with --check, that of OUT]",
    ),
    "bits": whole(f"For fixed point: an input's codes have N bits.  [default: {_BITS}]", 8, 15),
    "self_test": flag(
        "For C: also write a program that checks the build. One that exists is kept up to date."
    ),
    "table": option("NAME", "For SQL: the table to read.  [default: inputs]"),
    "sql_dialect": option("NAME", "As sqlglot names it.  [default: duckdb]"),
    "keep": option("COLUMNS", "For SQL: columns to pass through, such as id,day."),
}
# The suffix of each target, and which of those options it takes.
_TARGETS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys([".py", ".js", ".mjs", ".fmu"], ()),
    ".c": ("precision", "bits", "self_test"),
    ".st": ("precision",),
    ".sql": ("table", "sql_dialect", "keep"),
}


@options.as_command(**_TARGET_OPTIONS, force_exclude=options.FORCE_EXCLUDE, **options.RULE_FILE)
def command_compile(
    paths: tuple[str, ...] = argument(metavar="FILE", nargs=-1, required=True),
    output: str | None = options.destination(
        "The file to write; - is standard output. Default: beside FILE, in .py.", default=None
    ),
    check: bool = flag("Write nothing; exit 1 if the code is out of date."),
    force: bool = flag(
        "Write code that loses a value or a claim; replace files that fuzzylang did not write."
    ),
) -> None:
    """Write a rule file as a Python module that needs only NumPy, as C99, or as other code.

    The module has `infer`, for arrays, and `infer_one`, for one row. Without -o, several files
    may be given. With -o fan.c, it writes fan.c and fan.h, with the function `fan_infer`, and
    for --self-test fan_test.c. With -o fan.js or fan.mjs, it writes an ES module. The
    suffixes .st, .fmu and .sql give a function block for PLCs, a unit of FMI 2, and a SELECT.

    \b
    Examples:
      fuzzylang compile fan.fz -o fan.py
      fuzzylang compile fan.fz -o fan.py --check
      fuzzylang compile fan.fz -o fan.c --precision single
      fuzzylang compile fan.fz -o fan.c --precision fixed --bits 10
      fuzzylang compile fan.fz -o fan.js
      fuzzylang compile fan.fz -o fan.sql --table rooms --keep id --sql-dialect postgres
    """
    if output and len(paths) > 1:
        raise click.UsageError("-o names the module of one FILE; leave it out to compile several")
    stale = False
    for path, file in _by_destination(common.not_excluded(paths, paths), output).items():
        if check and path == files.STANDARD_STREAM:
            raise click.UsageError("--check needs the module to compare with: -o OUT.py")
        destinations.refuse_to_overwrite(path, file)
        chosen = _chosen_options(path, check)
        job = _Job(common.load_system(file), path, chosen, force, check)
        code = {name: x.encode() if isinstance(x, str) else x for name, x in job.code().items()}
        if check:
            stale |= _report_stale(code, _command_line(file, path, chosen))
        else:
            _write(code, force)
            common.report(job.failed_tests() if job.system.tests else ())
    if stale:
        raise SystemExit(common.FINDINGS)


@dataclass
class _Job:
    """One rule file for one target. `chosen` has the target's options that have a value."""

    system: System
    path: str
    chosen: Mapping[str, Any]
    force: bool
    check: bool
    run: "TestRun | None" = None

    def code(self) -> _Files:
        match files.suffix_of(self.path):
            case ".c" if self.chosen.get("precision") == "fixed":
                return self._c_in_integers()
            case ".c":
                return self._c_in_floats()
            case ".fmu":
                return self._fmu()
            case ".st":
                return self._structured_text()
            case ".sql":
                from fuzzylang.compiler.targets import sql

                return {self.path: sql.generate(self.system, **self.chosen)}
            case ".js" | ".mjs":
                from fuzzylang.compiler.targets.javascript import generate
            case _:
                from fuzzylang.compiler.targets.python import generate
        return {self.path: generate(self.system)}

    def _c_in_floats(self) -> _Files:
        from fuzzylang.compiler.targets.c.device import Device
        from fuzzylang.testing.floats import self_test_vectors

        single = self.chosen.get("precision") == "single"
        header, test = _beside(self.path)
        device = Device(self.system, Path(self.path).stem, single)
        code = {self.path: device.source(), header: device.header()}
        needs_search = single and ("self_test" in self.chosen or not self.check)
        worst = self._search_floats() if needs_search else []
        if "self_test" in self.chosen:
            code[test] = device.self_test(self_test_vectors(self.system, single, worst))
        return code

    def _search_floats(self, compiled: System | None = None) -> list["Difference"]:
        """Refuses code in single precision that loses a value or a claim. Gives the worst rows."""
        from fuzzylang.testing.floats import check_floats

        run = self._tests()
        with progress("Trying single precision") as advance:
            faults, summary, worst = check_floats(run, advance, compiled)
        if self.check:
            return worst
        if faults and not self.force:
            hint = "a search found this, so there may be more; --force writes the code anyway"
            raise FuzzyError(*faults[:-1], replace(faults[-1], hint=hint))
        common.report(replace(fault, severity=Severity.WARNING) for fault in faults)
        click.echo(summary, err=True)
        return worst

    def _c_in_integers(self) -> _Files:
        from fuzzylang.compiler.targets.c.device import FixedDevice
        from fuzzylang.testing import fixed_point

        with progress("Trying fixed point") as advance:
            found = fixed_point.survey(self.system, self.chosen.get("bits", _BITS), advance)
        errors = list(fixed_point.error_lines(found))
        if not (self.check or self.force):
            fixed_point.refuse_if_far_off(found)
        notes = [*errors, *fixed_point.claim_lines(found, self._tests())]
        device = FixedDevice(found.chip, Path(self.path).stem, notes)
        header, test = _beside(self.path)
        code = {self.path: device.source(), header: device.header()}
        if "self_test" in self.chosen:
            code[test] = device.exact_self_test(found.self_test_rows())
        if not self.check:
            click.echo("\n".join(errors), err=True)
        return code

    def _fmu(self) -> _Files:
        from fuzzylang.compiler.targets.fmu import MockUpUnit
        from fuzzylang.engine.building import portable_library

        unit, path = MockUpUnit(self.system, Path(self.path).stem), self.path
        if self.check:
            return {} if unit.is_saved_as(path) else {path: unit.archive()}
        library = portable_library(unit.texts, unit.main)
        if not library:
            click.echo(f"{path} has only sources, as no C compiler could build them", err=True)
        return {path: unit.archive(library)}

    def _structured_text(self) -> _Files:
        from fuzzylang.compiler.targets import finite, structured_text

        single = self.chosen.get("precision") != "double"
        text = structured_text.generate(self.system, Path(self.path).stem, single)
        if single and not self.check:
            self._search_floats(finite.with_guarded_formulas(self.system, SINGLE))
        return {self.path: text}

    def _tests(self, budget: float = 1.0) -> "TestRun":
        """The file's tests, which are run only once."""
        from fuzzylang.testing import run_tests

        if not self.run:
            with progress("Testing") as advance:
                self.run = run_tests(self.system, budget=budget, progress=advance)
        return self.run

    def failed_tests(self) -> Iterator[Diagnostic]:
        from fuzzylang.testing.text import summary

        for outcome in self._tests(_QUICK_BUDGET).outcomes:
            if failed := next((each for each in outcome.judgements if each.failure), None):
                message = f'the test "{outcome.scenario.name}" fails: {summary(failed)}'
                span, hint = failed.expectation.span, "`fuzzylang test` shows where"
                yield Diagnostic(
                    message, span, hint, "failed-test", Severity.WARNING, source=self.system.source
                )


def _chosen_options(path: str, check: bool) -> dict[str, Any]:
    """The target's options that are given, with what the files that are there tell of them."""
    files.check_suffix(path, "a module", list(_TARGETS))
    suffix = files.suffix_of(path)
    chosen = {name: options.given(name) for name in _TARGET_OPTIONS if options.given(name)}
    header, test = map(_text_of, _beside(path)) if suffix == ".c" else (_text_of(path), "")
    earlier, precision = origin.recorded_options(header), chosen.get("precision")
    if check and precision in (None, earlier.get("precision")):
        chosen = earlier | chosen
    elif suffix == ".c" and earlier and not precision:
        was = f"{path} was in {earlier['precision']} precision"
        click.echo(f"{was}; without --precision it is in double", err=True)
    elif precision == "fixed" and "bits" not in chosen and earlier.get("bits", _BITS) != _BITS:
        click.echo(f"{path} had {earlier['bits']} bits; without --bits it has {_BITS}", err=True)
    # An old self-test would fail on the new rules, and firmware that calls it needs it to exist.
    if origin.is_self_test(test):
        chosen["self_test"] = True
    for name in chosen:
        if name not in _TARGETS.get(suffix, ()):
            outputs = (f"-o NAME{other}" for other, taken in _TARGETS.items() if name in taken)
            raise click.UsageError(f"{options.flag_of(name)} needs {' or '.join(outputs)}")
    if chosen.get("precision") == "fixed" and suffix != ".c":
        raise click.UsageError("--precision fixed needs -o NAME.c")
    if "bits" in chosen and chosen.get("precision") != "fixed":
        raise click.UsageError("--bits needs --precision fixed")
    return chosen


def _command_line(file: str, path: str, chosen: Mapping[str, Any]) -> str:
    words = ["fuzzylang", "compile", file, "-o", path]
    for name, value in {"dialect": options.given("dialect"), **chosen}.items():
        if value:
            words += [options.flag_of(name), *([] if value is True else [str(value)])]
    return shlex.join(words)


def _beside(path: str) -> tuple[str, str]:
    """The header and the self-test of a C file."""
    source = Path(path)
    return str(source.with_suffix(".h")), str(source.with_name(f"{source.stem}_test.c"))


def _report_stale(code: Mapping[str, bytes], remedy: str) -> bool:
    # A checkout may have changed the ends of lines.
    stale = [path for path, data in code.items() if _text_of(path) != _as_text(data)]
    for path in stale:
        state = "is out of date" if _text_of(path) else "does not exist"
        click.echo(f"{path} {state}; run: {remedy}", err=True)
    return bool(stale)


def _write(code: Mapping[str, bytes], force: bool) -> None:
    """All of the files, or none if one of them is the user's own."""
    for path in code:
        existing = _text_of(path)
        if existing.strip() and not origin.is_generated(existing) and not force:
            raise files.kept_file(path, "fuzzylang did not write this file, so it is kept")
    for path, data in code.items():
        with files.replacing(path) as file:
            file.write(data)


def _by_destination(paths: Iterable[str], output: str | None) -> dict[str, str]:
    """Each rule file, by the path that its code goes to."""
    found: dict[str, str] = {}
    for file in paths:
        beside = os.path.normpath(os.path.splitext(file)[0] + ".py")
        target = output or (file if file == files.STANDARD_STREAM else beside)
        other = found.setdefault(target, file)
        if other != file and not files.same_file(other, file):
            message = f"`{other}` and `{file}` would both be written here"
            raise files.file_error(target, message, "compile one of them with -o")
    return found


def _text_of(path: str) -> str:
    return _as_text(destinations.content_of(path))


def _as_text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape").replace("\r\n", "\n")
