"""`fuzzylang tune`"""

from dataclasses import replace
from typing import Any

import click

from fuzzylang.base.diagnostics import placed_in, printable
from fuzzylang.cli import common, destinations, options
from fuzzylang.cli.data import read_answers
from fuzzylang.cli.options import argument, repeated, whole
from fuzzylang.files import STANDARD_STREAM, kept_file
from fuzzylang.formats import editable, format_of, load
from fuzzylang.model import FuzzyError, Source, System


@options.as_command(force=options.FORCE_RULES, dialect=options.DIALECT, **options.TABLE)
def command(
    file: str = argument(),
    data: str = argument(),
    output: str = options.destination("Write here; it may be FILE."),
    target: str | None = options.TARGET,
    keep: tuple[str, ...] = repeated("NAME", "Leave this as it is. Repeatable."),
    only: tuple[str, ...] = repeated("NAME", "Tune nothing else. Repeatable."),
    class_weight: Any = options.CLASS_WEIGHT,
    seed: int = whole("Picks the held-out rows.", 0, default=0),
) -> None:
    """Fit the terms, conclusions, weights and certainty factors of FILE to DATA.

    Terms keep their order, no gap opens, and tests that held still hold. A fifth of the rows is
    held out; unless they gain, OUT gets the rules unchanged. Ctrl-C keeps the best so far.

    A NAME is a variable, VARIABLE.TERM, a rule's name, or one of terms, inputs, outputs,
    conclusions, weights and cf. A `# tune: keep` comment keeps what it stands by.

    \b
    Examples:
      fuzzylang tune fan.fz measured.csv -o tuned.fz
      fuzzylang tune fan.fis measured.csv -o tuned.fis --keep temp.hot --keep conclusions
    """
    from fuzzylang.learn import Work
    from fuzzylang.learn.tuning import tune

    common.refuse_two_streams(FILE=file, DATA=data)
    destinations.refuse_to_overwrite(output, data)
    system = common.load_system(file)
    destinations.check_rule_path(output)
    if foreign := format_of(output).foreign:
        destinations.as_saved(system, output)  # what the format cannot express is refused now
    # A tuned file bears no mark. One with FILE's variables may be the result of this very command,
    # which shows only once the work is done.
    if destinations.is_protected(output) and not _has_variables_of(system, output):
        raise kept_file(output, destinations.HAND_WRITTEN)
    answers = read_answers(system, data, target)
    work = Work()
    with placed_in(Source(data, "")):
        result = tune(
            system,
            answers.values,
            weights=answers.weights,
            class_weight=class_weight,
            keep=keep,
            only=only,
            seed=seed,
            work=work,
        )
    # The text keeps its layout, unless a foreign format has to be written anew.
    source = None if foreign else editable(result)
    if source and system.source and destinations.is_as_learned(system.source.text):
        source = replace(source, text=destinations.with_checksum(source.text))
    destinations.save_rules(result, output, source)
    summary = "\n".join(map(printable, result.notices[0].message.split("\n")))
    click.echo(summary, err=output == STANDARD_STREAM)
    if work.stopped:
        raise KeyboardInterrupt


def _has_variables_of(system: System, path: str) -> bool:
    try:
        return load(path, options.given("dialect")).variables.keys() == system.variables.keys()
    except FuzzyError:
        return False
