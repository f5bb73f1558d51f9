"""What `fuzzylang learn` does for every method: read, learn, validate and write."""

import shlex
import signal
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click
import numpy as np
from joblib import parallel_config

from fuzzylang import learn, model as m
from fuzzylang.base import install_hint, placed_in, plural, show
from fuzzylang.base.matching import Percent, find_name, name_key, percent_for
from fuzzylang.base.progress import progress
from fuzzylang.cli import destinations
from fuzzylang.cli.common import load_system, note, report
from fuzzylang.cli.options import LearnOptions, declared, given, table_options
from fuzzylang.files import STANDARD_STREAM, file_error, replacing, suffix_of
from fuzzylang.learn import AdditiveRules, Examples, Learned, Method, REFuNN, Work, cross_validate
from fuzzylang.learn.method import LEARNED_BY, check_folds, error_lines, measured, with_header_lines
from fuzzylang.semantics.arrays import Floats
from fuzzylang.tables import Columns, read_table, write_table
from fuzzylang.testing import run_tests

_METHODS: dict[str, Any] = {
    "additive": AdditiveRules,
    "wang-mendel": learn.WangMendel,
    "pitts-dnf": learn.PittsDNF,
    "refunn": REFuNN,
}
_STEP_FILES = {3: "step-3.fz", 4: "step-4.fz", 5: "step-5.fz"}
# What these options write into their folders, as far as that is known before the work.
_FOLDER_FILES = {
    "front": ["front.csv", "front.png"],
    "trace": ["network.csv", "network.png", *_STEP_FILES.values()],
}


def run(name: str, options: Mapping[str, Any]) -> None:
    """Learn with this method. Options that were not given take the defaults of its class."""
    request = LearnOptions(**{key: options[key] for key in declared(LearnOptions)})
    kept = load_system(options["keep"]) if options.get("keep") else None
    options = {**options, "keep": kept}
    chosen = (field.name for field in fields(_METHODS[name]) if options.get(field.name) is not None)
    method: Method = _METHODS[name](**{key: options[key] for key in chosen})
    _check(request)
    examples, percent = _read(request, kept)
    has_nothing_to_divide = not any(map(examples.is_divided, examples.columns))
    if isinstance(method, REFuNN) and options["labels"] and has_nothing_to_divide:
        raise click.UsageError("--labels has no effect, as every column has its terms already")
    if isinstance(method, AdditiveRules):
        method = _with_inputs_found(method, examples)
        if kept:
            _refuse_opposite_trends(method, kept, examples.targets[0])
    with placed_in(m.Source(request.data, "")):
        if request.cv:
            check_folds(method, examples, request.cv)
        # Workers ignore Ctrl-C, so that what they have begun is finished and counted.
        ignoring = signal.SIGINT, signal.SIG_IGN
        with parallel_config("loky", initializer=signal.signal, initargs=ignoring):
            learned, system, stopped = _learn(method, examples, request)
    report([*learned.notices, *(each for error in learned.errors for each in error.warnings)])
    if kept:
        report(_broken_tests(kept, system))
    for column, way in percent.items():
        # Other commands go by the variable's range.
        if column in system.variables and percent_for(system.variables[column].bounds) is not way:
            line = f"Read tables for these rules with --percent {shlex.quote(f'{column}={way}')}"
            note("percent", line)
            system = with_header_lines(system, [line])
    if weighing := _weighing(request):
        system = with_header_lines(system, [f"Weights: {weighing}"])
    destinations.save_with_checksum(system, request.output)
    if options.get("front"):
        _write_front(learned, examples, Path(options["front"]))
    if options.get("trace"):
        for step, rules in learned.steps.items():
            destinations.save_with_checksum(rules, Path(options["trace"], _STEP_FILES[step]))
        _write_table_and_picture(learned, learned.network, Path(options["trace"], "network"))
    if request.output != STANDARD_STREAM:
        click.echo(f"{request.output}: {plural(len(system.rules), 'rule')}")
        header = system.comments.before
        start = max(k for k, line in enumerate(header) if line.startswith(LEARNED_BY))
        click.echo("\n".join(header[start:]))  # a kept file's own header comes before it
    if stopped:
        raise KeyboardInterrupt


def _check(request: LearnOptions) -> None:
    """Refuse now what would otherwise fail after the work is done."""
    output = request.output
    if request.jobs == 0:
        raise click.BadParameter("give a number of processes, or -1", param_hint="--jobs")
    if given("keep") and request.variables:
        raise click.UsageError("--keep brings its own variables; leave out --variables")
    _check_file(Path(output))
    if suffix_of(output) not in ("", ".fz"):
        hint = "`fuzzylang convert` makes others"
        raise file_error(output, "rules are learned into a .fz file", hint)
    for option in filter(given, _FOLDER_FILES):
        for path in (Path(given(option), name) for name in _FOLDER_FILES[option]):
            _check_file(path)
            if path.resolve() == Path(output).resolve():
                raise file_error(output, f"--{option} writes this file too", "choose another name")
        Path(given(option)).mkdir(parents=True, exist_ok=True)
    destinations.check_rule_path(output)


def _check_file(path: Path) -> None:
    destinations.refuse_to_overwrite(path, given("data"), given("variables"), given("keep"))
    if suffix_of(path) in ("", ".fz"):
        destinations.refuse_if_protected(path)


def _read(
    request: LearnOptions, kept: m.System | None
) -> tuple[Examples, dict[str, Percent | None]]:
    """The examples, and how the percentages among them were read."""
    source = load_system(request.variables) if request.variables else kept
    known = learn.expert_variables(source) if source else []
    expert = _used(known, request)
    data = read_table(
        request.data,
        table_options(),
        required=[*request.targets, *filter(None, [request.sample_weight])],
        only=request.inputs or None,
        exclude=request.exclude,
        nominal=request.nominal,
        variables=expert,
    )
    report(data.notices)
    names, columns = data.names, data.values
    targets = list(dict.fromkeys(names[name] for name in request.targets))
    keep = [names[name] for name in (*request.inputs, *request.nominal)]
    if kept:
        keep += [variable.name for variable in kept.inputs]
        expert = _used(learn.kept_variables(kept), request)
    with placed_in(m.Source(data.file, "")):
        weights = _weights(data, request.sample_weight and names[request.sample_weight], targets)
        examples = learn.prepare(columns, targets, expert, keep, weights, request.class_weight)
    report(examples.notices)
    passed_over = {name_key(v.name) for v in known if isinstance(v, m.Internal) and v not in expert}
    for name in examples.inputs:
        if name_key(name) in passed_over and not kept:
            file = request.variables
            message = f"`{name}` is internal in {file}, so its terms there are not used"
            note("internal", message, "name the inputs with --input to use them")
    for name in targets:
        if name not in examples.declared and len(np.unique(examples.columns[name])) == 2:
            hint = f"if they are classes, add `--nominal {shlex.quote(name)}`"
            note("two-values", f"`{name}` has two values, and is learned as a number", hint)
    return examples, data.percent


def _weighing(request: LearnOptions) -> str:
    """The options that weighed the rows."""
    words = ["--sample-weight", request.sample_weight] if request.sample_weight else []
    if isinstance(request.class_weight, Mapping):
        for label, factor in request.class_weight.items():
            words += ["--class-weight", f"{label}={show(factor)}"]
    elif request.class_weight:
        words += ["--class-weight", request.class_weight]
    return shlex.join(words)


def _weights(data: Columns, name: str | None, targets: Sequence[str]) -> Floats | None:
    """The file's own weights, times the column of this name, which it takes out of the data."""
    if not name:
        return data.weights
    if name in targets:
        raise m.FuzzyError.of(f"`{name}` cannot be both a target and the rows' weight")
    if (values := data.values.pop(name)).dtype == object:
        raise m.FuzzyError.of(f"the column `{name}` holds text, but weights are numbers")
    if len(bad := np.flatnonzero(~(values >= 0))):
        raise m.FuzzyError.of(f"the weight `{name}` is empty or negative in {data.place(bad[0])}")
    return values if data.weights is None else values * data.weights


def _with_inputs_found(method: AdditiveRules, examples: Examples) -> AdditiveRules:
    """The columns of --rises and --falls are matched as loosely as those of other options."""
    rises = [find_name(name, examples.inputs) or name for name in method.rises]
    falls = [find_name(name, examples.inputs) or name for name in method.falls]
    # The event is settled here, as a fold's rarer class may be the other one.
    return replace(method, rises=rises, falls=falls, event=method.event_in(examples))


def _refuse_opposite_trends(method: AdditiveRules, kept: m.System, target: str) -> None:
    """New rules follow a trend each by itself, so they cannot make up for kept rules."""
    output = next((each for each in kept.results if each.name == target), None)
    if output is None or not (output.range or method.event in output.labels):
        return
    label = None if output.range else method.event
    read = {each.name for each in kept.inputs_of(output) if each.range}
    for relation, names in (m.Relation.RISES, method.rises), (m.Relation.FALLS, method.falls):
        for name in read.intersection(names):
            test = m.Scenario("trend", (), (m.Expectation(target, relation, name, label=label),))
            [outcome] = run_tests(replace(kept, tests=(test,))).outcomes
            if any(failure.miss for failure in outcome.failures):
                message = f"the kept rules go against `{target} {relation} with {name}`"
                hint = "add that test to the kept file, and `fuzzylang test` shows where"
                raise m.FuzzyError.of(message, hint=hint).placed(kept.source)


def _broken_tests(kept: m.System, learned: m.System) -> Iterator[m.Diagnostic]:
    """Learning meets the kept tests at a sample of their inputs, which may miss a place."""

    def faults(system: m.System) -> dict[str, str]:
        outcomes = run_tests(system).outcomes if system.tests else ()
        return {
            each.scenario.name: "fails" if each.failures else "is unproved"
            for each in outcomes
            if not each.verdict.passes
        }

    if found := faults(learned):
        before, hint = faults(kept), "`fuzzylang test` shows where"
        for name, fault in sorted(found.items()):
            when = ", as before" if before.get(name) == fault else " on the rules that were written"
            message = f"the test `{name}` {fault}{when}"
            yield m.Diagnostic(message, hint=hint, severity=m.Severity.WARNING)


def _used(declared: Sequence[m.Variable], request: LearnOptions) -> list[m.Variable]:
    """The targets, and the inputs that are not left out. --input may name an internal variable."""
    targets, only, excluded = (
        set(map(name_key, names)) for names in (request.targets, request.inputs, request.exclude)
    )
    kinds = (m.Input, m.Internal) if only else m.Input
    inputs = {name_key(variable.name) for variable in declared if isinstance(variable, kinds)}
    used = targets | ((inputs & only if only else inputs) - excluded)
    return [variable for variable in declared if name_key(variable.name) in used]


def _learn(
    method: Method, examples: Examples, request: LearnOptions
) -> tuple[Learned, m.System, bool]:
    """What was learned, its system with the held-out error, and whether Ctrl-C was pressed."""
    with progress("learn") as advance:
        work = Work(request.jobs, advance)
        with work.stopping_on_interrupt():
            learned = method.learn(examples, work)
    if work.stopped or not request.cv:
        return learned, learned.system, work.stopped
    try:
        with progress("learn") as advance:
            work = Work(request.jobs, advance)
            held_out = cross_validate(method, examples, request.cv, request.seed, work)
    except KeyboardInterrupt:
        return learned, learned.system, True
    kind = f"Held-out error ({request.cv} folds, seed {request.seed})"
    lines = []
    for error in held_out:
        lines += error_lines(kind, [error])
        for count in sorted(set(error.folds_using.values()), reverse=True):
            names = ", ".join(name for name, used in error.folds_using.items() if used == count)
            lines.append(f"  inputs used in {count} of {request.cv} folds: {names}")
    return learned, with_header_lines(learned.system, lines), False


def _write_front(learned: Learned, examples: Examples, folder: Path) -> None:
    front = learned.front
    files = [f"rules-{point.rules:0{len(str(front[-1].rules))}}.fz" for point in front]
    for name in files:
        _check_file(folder / name)
    for point, name in zip(front, files, strict=True):
        destinations.save_with_checksum(measured(point.system, examples).system, folder / name)
    columns: dict[str, Any] = {
        "rules": [point.rules for point in front],
        "train_mse": [point.train_error for point in front],
        "validation_mse": np.array([point.validation_error for point in front], float),
        "picked": ["yes" if point.system == learned.system else "no" for point in front],
        "file": files,
    }
    _write_table_and_picture(learned, columns, folder / "front")
    if stale := sorted({path.name for path in folder.glob("rules-*.fz")}.difference(files)):
        hint = f"front.csv lists the new ones; `{stale[0]}`, for one, is not among them"
        count = plural(len(stale), "rule file")
        note("old-front", f"`{folder}` also holds {count} from before", hint)


def _write_table_and_picture(learned: Learned, columns: Mapping[str, Any], stem: Path) -> None:
    """Of the front or of the network, whichever was learned."""
    write_table(stem.with_suffix(".csv"), columns)
    if find_spec("matplotlib") is None:
        message = f"{stem.name}.png is not written: it needs the `plot` extra"
        note("no-plot", message, install_hint("plot"))
        return
    from matplotlib.figure import Figure

    from fuzzylang.plots import draw_network, plot_front

    figure = Figure(layout="constrained")
    if learned.front:
        plot_front(learned.front, figure.subplots())
    else:
        draw_network(learned.network, figure)
    with replacing(stem.with_suffix(".png")) as file:
        figure.savefig(file, format="png", dpi=150)
