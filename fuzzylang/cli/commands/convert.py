"""`fuzzylang convert`"""

from contextlib import suppress
from dataclasses import replace

from fuzzylang.cli import common, destinations, options
from fuzzylang.cli.options import argument, flag, option
from fuzzylang.files import STANDARD_STREAM, file_error, kept_file, suffix_of
from fuzzylang.formats import RULE_SUFFIXES, format_of, load, save
from fuzzylang.model import FuzzyError


@options.as_command(dialect=options.DIALECT, encoding=options.ENCODING)
def command(
    file: str = argument(),
    output: str = options.destination(
        "The file to write; its suffix picks the format.  [default: .fz on standard output]"
    ),
    block: str | None = option("NAME", "Take one function block of an FCL file, not all."),
    no_input_defaults: bool = flag(
        "Leave out the inputs' `default`, which learned files have and other formats lack."
    ),
    no_safe_states: bool = flag(
        "Leave out `missing = default`, which other formats lack. Outputs keep their `default`."
    ),
    force: bool = flag("Import over a .fz file even if it has tests."),
) -> None:
    """Convert a rule file between .fz, .fcl, .fis and .fll.

    The results stay the same; what the new format cannot express is refused. FCL is written
    for fuzzylite and FIS for MATLAB, unless --dialect names another engine. Within one format,
    the dialect stays. On import to .fz, rules that form a table are written as one, unless they
    have names or comments of their own.

    \b
      fuzzylang convert tank.fis -o tank.fz
      fuzzylang convert tank.fz -o tank.fcl --dialect jfuzzylogic
    """
    if output != STANDARD_STREAM and suffix_of(output) not in RULE_SUFFIXES:
        hint = f"end it in one of {', '.join(RULE_SUFFIXES)}"
        raise file_error(output, "this name does not say which format to write", hint)
    destinations.refuse_to_overwrite(output, file)
    importing = format_of(file).foreign and not format_of(output).foreign
    if importing and not force and _has_tests(output):
        raise kept_file(output, "this file has tests, which the import would erase")
    dialect = options.given("dialect")
    system = load(file, dialect, block=block, encoding=options.rule_encoding())
    if no_input_defaults:
        system = replace(system, inputs=tuple(replace(x, default=None) for x in system.inputs))
    if no_safe_states:
        outputs = (replace(x, settings=replace(x.settings, missing=None)) for x in system.outputs)
        settings = replace(system.settings, missing=None)
        system = replace(system, outputs=tuple(outputs), settings=settings)
    if importing:
        from fuzzylang.rewrite import as_tables

        with suppress(FuzzyError):  # past a limit of size or of the proof, the list will do
            system = as_tables(system, cautious=True)
    common.report([*system.notices, *save(system, output, dialect)])


def _has_tests(path: str) -> bool:
    """No import writes tests, so they show that the file has been worked on."""
    with suppress(FuzzyError):
        return bool(destinations.content_of(path) and load(path).tests)
    return False
