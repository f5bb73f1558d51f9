"""`fuzzylang explain`"""

import json

import click

from fuzzylang.cli import common, options
from fuzzylang.cli.data import parse_assignments
from fuzzylang.cli.options import argument, flag


@options.as_command(dialect=options.DIALECT, encoding=options.ENCODING)
def command(
    file: str = argument(),
    assignments: tuple[str, ...] = options.SET,
    style: str = options.print_format("explanation"),
    everything: bool = flag("In text, show every rule that fires.", "--all"),
) -> None:
    """Show why the rules of FILE give their answer for one input.

    It lists each term's membership, and each rule that fires with its strength and the condition
    that limits it. If no rule fires, it shows the nearest ones and what held them back. A chain
    is shown stage by stage.

    \b
    Examples:
      fuzzylang explain fan.fz --set temperature=31 --set humidity=70
      fuzzylang explain fan.fz --set temperature=31 --set humidity=70 --format json
    """
    from fuzzylang.engine import compile
    from fuzzylang.engine.explanation import LISTED_RULES, explanation_text

    system = common.load_system(file)
    explanation = compile(system).explanation(parse_assignments(assignments, system.inputs))
    if style == "json":
        click.echo(json.dumps(explanation.as_json(), indent=2, allow_nan=False))
    else:
        click.echo(explanation_text(explanation, None if everything else LISTED_RULES))
