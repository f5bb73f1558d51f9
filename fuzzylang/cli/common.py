"""What the commands share: exit statuses, messages, and finding and reading rule files."""

import os
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import TypeVar

import click

from fuzzylang.base.diagnostics import render
from fuzzylang.cli.options import given, rule_encoding
from fuzzylang.files import STANDARD_STREAM, file_error, read_source
from fuzzylang.formats import RULE_SUFFIXES, load_source
from fuzzylang.model import Diagnostic, FuzzyError, Severity, System

FINDINGS = 1
FAILED = 2

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan", "margin": "blue", "help": "green"}

_Done = TypeVar("_Done")


def paint(text: str, role: str) -> str:
    """Colour for a severity, `margin` or `help`; click drops it unless it goes to a terminal."""
    return text if os.environ.get("NO_COLOR") else click.style(text, _COLOURS[role], bold=True)


def report(diagnostics: Iterable[Diagnostic]) -> None:
    """Print errors and notices on standard error."""
    if messages := [render(diagnostic, paint) for diagnostic in diagnostics]:
        click.echo("\n\n".join(messages), err=True)


def note(code: str, message: str, hint: str = "") -> None:
    report([Diagnostic(message, hint=hint, code=code, severity=Severity.NOTE)])


def reported(error: FuzzyError | OSError) -> FuzzyError:
    """Prints the error, and gives it as a `FuzzyError`."""
    if isinstance(error, OSError):
        cause = (error.strerror or str(error)).lower()
        error = file_error(error.filename, cause) if error.filename else FuzzyError.of(cause)
    report(error.diagnostics)
    return error


def for_each_file(
    paths: Iterable[str], job: Callable[[str], _Done]
) -> tuple[dict[str, _Done], dict[str, FuzzyError]]:
    """The results and the errors, by path. An error is reported, and stops no other file."""
    done, errors = {}, {}
    for path in paths:
        try:
            done[path] = job(path)
        except (FuzzyError, OSError) as error:
            errors[path] = reported(error)
    return done, errors


def load_system(path: str) -> System:
    """Read a rule file of any format, and pass on what its importer had to say."""
    system = load_source(read_source(path, rule_encoding()), given("dialect"))
    report(system.notices)
    return system


def rule_files(paths: Iterable[str], suffixes: Collection[str] = RULE_SUFFIXES) -> list[str]:
    """The given files, and the rule files in the given folders, hidden ones apart."""
    found = []
    for path in paths:
        if not os.path.isdir(path):
            found.append(path)
            continue
        inside = [
            str(file)
            for file in sorted(Path(path).rglob("*"))
            if file.suffix.lower() in suffixes
            and not any(part.startswith(".") for part in file.relative_to(path).parts)
            and file.is_file()
        ]
        if not inside:
            raise file_error(path, f"this folder holds no {', '.join(suffixes)} files")
        found += inside
    return list(dict.fromkeys(found))


def not_excluded(files: Iterable[str], named: Collection[str]) -> list[str]:
    """The files less those that `exclude` skips. Only --force-exclude skips one that was named."""

    def excluded(path: str) -> bool:
        from fuzzylang.checks import load_config

        return path != STANDARD_STREAM and load_config(path).excludes(path)

    spared = set() if given("force_exclude") else set(named)
    kept = [path for path in files if path in spared or not excluded(path)]
    if not kept:
        click.echo("`exclude` in pyproject.toml skips every file", err=True)
    return kept
