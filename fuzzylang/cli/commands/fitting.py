"""The commands that fit rules to a table: `learn` and `tune`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from fuzzylang.base.diagnostics import closest, placed_in, printable
from fuzzylang.cli import common, destinations, options
from fuzzylang.cli.data import read_answers
from fuzzylang.cli.options import Declaration, argument, choice, flag, option, repeated, whole
from fuzzylang.files import STANDARD_STREAM, kept_file
from fuzzylang.formats import editable, format_of, load
from fuzzylang.model import FuzzyError, Source, System

_DEFAULT_METHOD = "additive"
_threshold = partial(option, "X", type=float)


class _Methods(click.Group):
    """Arguments that do not start with a method's name are for the default method."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0] not in (*self.commands, *ctx.help_option_names):
            misspelt = closest(args[0], self.commands) and not Path(args[0]).suffix
            if Path(args[0]).exists() or not misspelt:
                args = [_DEFAULT_METHOD, *args]
        return super().parse_args(ctx, args)


@click.group(cls=_Methods, subcommand_metavar="[METHOD] DATA [OPTIONS]", options_metavar="")
def command_learn() -> None:
    """Learn a rule file from a table.

    DATA is a CSV, TSV, Parquet, xlsx, KEEL or ARFF file. Every column but the target is an input,
    and text columns are nominal. Standard error says which rows and columns were left out.
    Ctrl-C keeps the best rules found so far. With no METHOD it is `additive`, whose options
    `fuzzylang learn additive --help` lists.

    \b
    Examples:
      fuzzylang learn pumps.csv --target power -o power.fz
      fuzzylang learn pitts-dnf pumps.csv --target power -o power.fz --cv 5
      fuzzylang learn refunn loans.xlsx --target decision -o loans.fz
    """


def _switch(description: str) -> Declaration:
    return lambda name: click.Option([f"--{name}/--no-{name}"], default=None, help=description)


def _add_method(name: str, description: str, **own: Declaration) -> None:
    """Its `own` options are named like the fields of the method's class."""

    def run() -> None:
        from fuzzylang.cli import learning

        learning.run(name, click.get_current_context().params)

    declarations = options.declared(options.LearnOptions) | own | options.TABLE
    method = options.as_command(**declarations)(run)
    method.name, method.help = name, description
    command_learn.add_command(method)


_add_method(
    _DEFAULT_METHOD,
    """The default. Numbers or classes: few short rules whose votes add up.

    \b
    Example:
      fuzzylang learn pumps.csv --target power --rises flow -o power.fz
    """,
    rises=repeated(
        "COLUMN", "The number, or the event's score, never falls as this input grows. Repeatable."
    ),
    falls=repeated("COLUMN", "Likewise, it never rises. The file gets a test of both."),
    event=option("LABEL", "Of two classes, the one that rules speak of; else the rarer."),
    threshold=_threshold("Add an output that decides for the event from this score on."),
    keep=option(
        "FILE",
        "Keep this file's variables, rules and tests, and learn what they leave unexplained.",
    ),
    labels=whole("The most corners of a numeric input's curve; 7 by default."),
    max_rules=whole("The most rules to learn; by default 30, or two a class if that is more."),
    max_conditions=whole("The most inputs that a rule names; 4 by default."),
)
_add_method(
    "wang-mendel",
    """Numbers or classes: one quick pass, many rules.

    \b
    Example:
      fuzzylang learn wang-mendel pumps.csv --target power --labels 7 -o power.fz
    """,
    labels=whole("Terms for each numeric variable; by default 5, or 3 for classes."),
    max_rules=whole("Keep only the N best-supported rules; 100,000 by default."),
    as_published=flag("Give classes no certainty factors or `always` rules."),
)
_add_method(
    "pitts-dnf",
    """Numbers: few rules, which never overlap.

    \b
    Example:
      fuzzylang learn pitts-dnf pumps.csv --target power -o power.fz --front front/
    """,
    labels=whole("Terms for each numeric variable; chosen by validation by default."),
    tune=_switch("Whether the terms' peaks move; by default they do."),
    max_rules=whole("Pick the most accurate set of at most N rules, not the one validation likes."),
    cover=_switch("Whether rules extend over the cells that have no rows; by default they do."),
    generations=whole("The length of the search; 200 by default."),
    front=option("DIR", "Write every rule set of the Pareto front, a table and a plot."),
)
_add_method(
    "refunn",
    """Classes or numbers: few weighted rules, from a network.

    The header states the thresholds, and how often the rules agree with their network.

    \b
    Examples:
      fuzzylang learn refunn loans.csv --target decision --as-published --trace steps/
      fuzzylang learn refunn loans.csv --target decision --rules simple -o loans.fz
    """,
    as_published=flag(
        "Stop after the paper's five steps: no refitting, pruning or `always` rules."
    ),
    trace=option(
        "DIR", "Write the network's weights, their picture, and the rules after steps 3, 4 and 5."
    ),
    labels=whole("Terms for each numeric variable; 3 by default."),
    rules=choice(
        ["weighted", "simple"],
        "Simple rules have no weights or certainty factors; weighted by default.",
    ),
    conjunction=choice(
        ["product", "mean"],
        "What `and` is: product, or for weighted rules as published, mean. Under mean, a rule"
        " fires with false conditions too.",
    ),
    negation=flag("Read negative weights beyond the thresholds as `not`."),
    zeroing=_switch(
        "Whether training zeroes small weights step by step; it does, unless as published."
    ),
    hidden=whole("Rule nodes; by default 12, or two for each output term if that is more."),
    th_a=_threshold("What a conclusion's weight, with its bias, must exceed."),
    th_c=_threshold("What a condition's weight must exceed."),
    th_or=_threshold("The weight above which a condition is a simple rule of its own."),
    restarts=whole("Networks to train; 6 by default, or 1 as published."),
)


@options.as_command(force=options.FORCE_RULES, dialect=options.DIALECT, **options.TABLE)
def command_tune(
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
