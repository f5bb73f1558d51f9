"""`fuzzylang score`: a rule file's error on a table, and each rule's part in it."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from fuzzylang.base.diagnostics import printable
from fuzzylang.base.text import plural
from fuzzylang.cli import common, options
from fuzzylang.cli.data import read_answers
from fuzzylang.cli.options import argument
from fuzzylang.files import file_error
from fuzzylang.model import System
from fuzzylang.syntax import print_rule

if TYPE_CHECKING:
    from fuzzylang.learn import OutputScore


@options.as_command(dialect=options.DIALECT, **options.TABLE)
def command(
    file: str = argument(),
    data: str = argument(),
    target: str | None = options.TARGET,
    style: str = options.print_format("scores"),
) -> None:
    """Measure the rules of FILE against the right answers in DATA.

    Every output that has a column is scored, beside always answering with the mean or the
    commonest class. Probabilities get their log loss, AUC and calibration error.
    For each rule, `fires` counts the rows that activate it,
    `support` those in which it is the strongest, and `error` is its share of the
    error, with each row's error divided among the rules by their activations.

    \b
    Example:
      fuzzylang score power.fz last-month.csv
    """
    from fuzzylang.learn import score

    common.refuse_two_streams(FILE=file, DATA=data)
    system = common.load_system(file)
    answers = read_answers(system, data, target)
    scores = score(system, answers.values, answers.weights)
    if not any(result.error for result in scores):
        raise file_error(data, "no row has both a right answer and a result to compare it with")
    common.report(each for result in scores if result.error for each in result.error.warnings)
    if style == "json":
        click.echo(json.dumps([_as_json(system, result) for result in scores], indent=2))
    else:
        click.echo("\n\n".join("\n".join(map(printable, _as_text(system, r))) for r in scores))


def _as_text(system: System, result: OutputScore) -> Iterator[str]:
    if result.error is None:
        yield f"{result.output.name}: no row could be scored"
    else:
        yield f"{result.output.name} on {plural(result.error.rows, 'row')}: {result.error}"
        yield from (f"  {line}" for line in result.error.details)
    scored = f"scored at the default, with {result.unfired_share:.1%} of the error"
    fate = "not scored" if result.output.default is None else scored
    earlier = result.earlier_unfired
    counts = {
        "not scored: an input or the answer is missing": result.incomplete,
        "scored with a default in place of a missing input": result.defaulted,
        "with an input out of range": result.out_of_range,
        f"got no value from the rules: {fate}": result.unfired,
        "fired only `always` rules": result.unconditional,
        **{f"got no value from the earlier stage {name}": n for name, n in earlier.items()},
        "not scored: an earlier stage gave no value": result.stalled,
    }
    yield from (f"{plural(count, 'row')} {kind}" for kind, count in counts.items() if count)
    yield ""
    yield f"{'line':>5} {'fires':>9} {'support':>9} {'error':>7}  rule"
    for row in result.rules:
        rule = system.rules[row.rule]
        figures = f"{rule.span.line if rule.span else '':>5} {row.fires:>9,} {row.support:>9,}"
        cell = f"  # cell ({rule.cell.row}, {rule.cell.column})" if rule.cell else ""
        yield f"{figures} {row.error_share:>7.1%}  {print_rule(rule)}{cell}"


def _as_json(system: System, result: OutputScore) -> dict[str, Any]:
    figures = result.error.figures if result.error else {}
    rules = ((system.rules[row.rule], row) for row in result.rules)
    return {
        "output": result.output.name,
        "rows": result.error.rows if result.error else 0,
        **{name: value if math.isfinite(value) else None for name, value in figures.items()},
        **(
            {"recall": result.error.recalls, "never_predicted": result.error.never_predicted}
            if result.error and result.output.nominal
            else {}
        ),
        "incomplete": result.incomplete,
        "defaulted": result.defaulted,
        "out_of_range": result.out_of_range,
        "unfired": result.unfired,
        "unfired_error_share": result.unfired_share,
        "earlier_unfired": result.earlier_unfired,
        "only_always": result.unconditional,
        "stalled": result.stalled,
        "rules": [
            {
                "line": rule.span.line if rule.span else None,
                "rule": print_rule(rule),
                **({"cell": rule.cell._asdict()} if rule.cell else {}),
                "fires": row.fires,
                "support": row.support,
                "error_share": row.error_share,
            }
            for rule, row in rules
        ],
    }
