"""Rule files of every format, to and from the model."""

import os
import re
from dataclasses import replace
from pathlib import Path

from fuzzylang import files
from fuzzylang.files import ENCODING_HINT, PathLike, file_error, same_file, suffix_of
from fuzzylang.formats.dialects import Format, format_of as format_of
from fuzzylang.model import Diagnostic, FuzzyError, Severity, Source, System
from fuzzylang.syntax import dumps, parse_source

RULE_SUFFIXES = tuple(Format)

# What is given in place of a rule file, and the remedy.
_ANY_FORMAT = "give a .fz, .fcl, .fis or .fll file"
_OTHER_FILES = {
    ".m": ("a MATLAB script", 'run it, and then `writeFIS(fis, "name")`, which saves a .fis file'),
    **dict.fromkeys([".csv", ".tsv"], ("a table", "name the rule file first, then the table")),
    **dict.fromkeys([".xml", ".fml", ".json"], ("data of another program", _ANY_FORMAT)),
}


def editable(system: System) -> Source | None:
    """The system's source, unless it was imported."""
    return system.source if system.source and format_of(system.source.name) is Format.FZ else None


def load(
    path: PathLike,
    dialect: str | None = None,
    *,
    block: str | None = None,
    encoding: str | None = None,
) -> System:
    """Read a `.fz`, `.fcl`, `.fis` or `.fll` file; `-` is `.fz` text on standard input.

    `dialect`, such as `fuzzylite` or `octave`, says whose reading applies where engines differ.
    `block` picks one function block of an FCL file. `encoding` is the code page of a file that is
    not Unicode. What the import has to say is in the system's `notices`.
    """
    return load_source(files.read_source(path, encoding), dialect, block=block)


def load_source(source: Source, dialect: str | None = None, *, block: str | None = None) -> System:
    """Read text in the format of its name."""
    kind = format_of(source.name)
    reading = kind.dialect(dialect)
    if block is not None and kind is not Format.FCL:
        raise file_error(source.name, "only an FCL file has function blocks to pick from")
    try:
        if kind.foreign:
            from fuzzylang.formats import importing  # a command on a .fz file loads none of it

            system = importing.read(source, reading, block)
        else:
            system = parse_source(source)
    except FuzzyError as error:
        raise _explained(error.placed(source), source) from None
    return _with_guess_noted(system, source) if source.guessed else system


def _explained(error: FuzzyError, source: Source) -> FuzzyError:
    """The error, with the likelier cause if that is the kind of file or its guessed code page."""
    if suffix_of(source.name) in (".py", ".ipynb"):
        return file_error(source.name, "this is Python code, not a rule file", _way_in(source))
    binary = ("a binary file", _ANY_FORMAT) if "\0" in source.text else None
    if other := _OTHER_FILES.get(suffix_of(source.name), binary):
        return file_error(source.name, f"this is {other[0]}, not a rule file", other[1])

    def blamed(each: Diagnostic) -> Diagnostic:
        if not each.line or "".join(source.lines[each.line - 1 : each.line]).isascii():
            return each
        return replace(each, hint=f"{each.hint}\n{_guess(source)}\n{ENCODING_HINT}".lstrip())

    return FuzzyError(*map(blamed, error.diagnostics)) if source.guessed else error


def _way_in(script: Source) -> str:
    """The lines with which a script saves its system. It is never run from here."""
    library = "simpful" if "simpful" in script.text else "skfuzzy"
    made = "FuzzySystem" if library == "simpful" else "ControlSystem"
    code = script.text.replace("\\n", "\n")  # a notebook holds its lines as JSON strings
    found = re.search(rf"([\w.]+) *= *[\w.]*{made}(?:Simulation)?\(", code)
    path = f"{Path(script.name).stem}.fz"
    return (
        f"to save its {made}, add these lines once that has its rules, and run it:\n"
        "  import fuzzylang\n"
        f"  fuzzylang.save(fuzzylang.from_{library}({found[1] if found else 'system'}), {path!r})"
    )


def _with_guess_noted(system: System, source: Source) -> System:
    """The system, with a warning at the first name that rests on the guess. Comments need none."""
    variables = system.variables.values()
    terms = (term for variable in variables for term in variable.terms)
    for part in system, *variables, *terms, *system.rules, *system.tests:
        if (name := getattr(part, "name", None)) and not name.isascii():
            message = f"the name `{name}` rests on a guess: {_guess(source)}"
            hint = f"if that is wrong, {ENCODING_HINT}"
            note = Diagnostic(message, part.span, hint, "encoding", Severity.WARNING, source=source)
            return replace(system, notices=(note, *system.notices))
    return system


def _guess(source: Source) -> str:
    return f"the file is not UTF-8, so it was read as {files.code_page_name(source.encoding)}"


def save(
    system: System, path: PathLike, dialect: str | None = None, *, encoding: str | None = None
) -> tuple[Diagnostic, ...]:
    """Write a system in the format that the name ends in; a name without a suffix means `.fz`.

    What the format cannot express is refused, and the file is left as it was. The result says
    what to know about the file in its engine. A system that was read from this format keeps its
    dialect, encoding and line ends. Otherwise FCL is written for fuzzylite and FIS for MATLAB.
    """
    kind, saved = format_of(path), _saved_as(system.source, os.fspath(path), encoding)
    writing = kind.dialect(dialect or saved.dialect)
    notices: tuple[Diagnostic, ...] = ()
    if kind.foreign:
        from fuzzylang.formats import exporting

        if system.source and same_file(path, system.source.name):
            exporting.refuse_losses(system, system.source)
        system, text, notices = exporting.write(system, kind, writing)
    else:
        text = dumps(system)
    text = text.replace("\n", saved.line_end)
    check_reads_back(system, Source(saved.name, text, dialect=writing))
    files.write_source(path, saved, text)
    return notices


def _saved_as(source: Source | None, name: str, encoding: str | None) -> Source:
    """The source under a new name, with as much of the way it was saved as suits that name."""
    if source is None or not same_file(name, source.name):
        files.check_suffix(name, "a rule file", RULE_SUFFIXES)
    source = source or Source(name, "")
    if name == files.STANDARD_STREAM or format_of(name) is not format_of(source.name):
        # Other engines read neither UTF-16 nor a byte-order mark. A guessed code page stays,
        # because only its own bytes are sure to be right.
        kept = source.encoding if source.guessed else "utf-8"
        source = Source(name, source.text, kept, guessed=source.guessed)
    if encoding is not None:
        source = Source(name, source.text, files.known_encoding(encoding), dialect=source.dialect)
    return replace(source, name=name)


def check_reads_back(system: System, written: Source) -> None:
    """Make sure that the text reads back as what it was written from."""
    try:
        copy = load_source(written, written.dialect)
    except FuzzyError as error:
        cause = f"it would not read back: {error.diagnostics[0].message}"
    else:
        foreign = format_of(written.name).foreign
        if _signature(copy) == _signature(system) if foreign else copy == system:
            return
        cause = "it would read back differently"
    raise file_error(written.name, f"nothing was written, because {cause}")


def _signature(system: System) -> list[object]:
    """What an export keeps, however it spells the shapes and conditions."""
    conclusions = [len(system.conclusions(output)) for output in system.outputs]
    return [conclusions, *((v.name, v.range, [*v.term_index]) for v in system.variables.values())]
