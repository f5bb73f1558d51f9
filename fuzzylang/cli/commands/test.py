"""`fuzzylang test`"""

import json

import click

from fuzzylang.base.progress import progress
from fuzzylang.base.text import plural
from fuzzylang.cli import common, destinations, options
from fuzzylang.cli.options import flag, option, whole
from fuzzylang.files import STANDARD_STREAM, check_suffix, write_text
from fuzzylang.model import FuzzyError


@options.as_command(encoding=options.ENCODING)
def command(
    paths: tuple[str, ...] = options.PATHS,
    style: str = options.print_format("verdicts"),
    junit: str | None = option("OUT.xml", "Also write the results as JUnit XML."),
    budget: float = option("FACTOR", "Search this many times as long.", default=1.0),
    points: int | None = whole(
        "Points to try before searching.  [default: 4096, or 100000 if `sampled`]", 100, 10_000_000
    ),
    everything: bool = flag(
        "Cut no list of rules short, and list those that no test fired.", "--all"
    ),
) -> None:
    """Prove the `test` blocks of rule files, or find inputs that break them.

    A PATH is a .fz file, a folder of them, or - for standard input. A test is `proved` for every
    input that it allows, `failed` at an input that is shown with the rules behind it, `unproved`
    if the budget ran out, or `sampled` if it asks for no proof. A test that is `failed` or
    `unproved` gives exit status 1.

    \b
    Examples:
      fuzzylang test fan.fz
      fuzzylang test fan.fz --budget 10 --format json
      fuzzylang test rules/ --junit results.xml
    """
    from fuzzylang.testing import Verdict, junit_xml, run_data, run_tests, run_text

    files = common.rule_files(paths, [".fz"])
    destinations.refuse_to_overwrite(junit, *files)
    if junit:
        check_suffix(junit, "the --junit report", [".xml"])
    if style == "json" and junit == STANDARD_STREAM:
        hint = "give --junit a file name"
        raise FuzzyError.of("JSON and JUnit XML cannot both go to standard output", hint=hint)
    aside = junit == STANDARD_STREAM or style == "json"
    systems, errors = common.for_each_file(files, common.load_system)
    runs = []
    for system in systems.values():
        if system.tests:
            with progress("Searching") as advance:
                runs.append(run_tests(system, points, budget=budget, progress=advance))
            if style == "text":
                click.echo(f"{run_text(runs[-1], everything, common.paint)}\n", err=aside)
    if not runs and not errors:
        hint = 'add one, such as: test "a hot day" { given temperature = 35 expect fan > 70 }'
        raise FuzzyError.of(f"there is no `test` block in {', '.join(paths)}", hint=hint)
    if junit:
        write_text(junit, junit_xml(runs, errors, everything))
    if style == "json":
        click.echo(json.dumps([test for run in runs for test in run_data(run)], indent=2))
    totals = {verdict: sum(run.count(verdict) for run in runs) for verdict in Verdict}
    always = Verdict.PROVED, Verdict.FAILED
    counts = [f"{count:,} {kind}" for kind, count in totals.items() if count or kind in always]
    others = {"without tests": len(systems) - len(runs), "with errors": len(errors)}
    counts += [f"{plural(count, 'file')} {kind}" for kind, count in others.items() if count]
    outcomes = [outcome for run in runs for outcome in run.outcomes]
    caveats = {
        "only within the ranges": sum(outcome.within_ranges for outcome in outcomes),
        "only with an allowance": sum(outcome.needs_allowance for outcome in outcomes),
    }
    passes = [f"{count:,} passed {kind}" for kind, count in caveats.items() if count]
    click.echo("; ".join([", ".join(counts), *passes]), err=aside)
    raise SystemExit(
        common.FAILED if errors else 0 if all(run.passed for run in runs) else common.FINDINGS
    )
