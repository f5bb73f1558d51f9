"""Results and their explanations as text."""

from collections.abc import Iterable, Iterator

from fuzzylang.base import listing, plural, printable, show
from fuzzylang.engine import explanation as e, votes
from fuzzylang.engine.evaluation import CrispValue
from fuzzylang.semantics.rules import Chaining
from fuzzylang.syntax import print_name, print_value

LISTED_RULES = 10

_DIGITS = 6
_BAR = 20


def result_text(value: CrispValue, *others: CrispValue) -> str:
    """A number gets as many more digits as it takes to tell it from the others."""
    if value is None or isinstance(value, str):
        return "no value" if value is None else print_name(value)
    numbers = [other for other in others if isinstance(other, float) and other != value]
    for digits in range(_DIGITS, 17):
        if all(f"{value:.{digits}g}" != f"{other:.{digits}g}" for other in numbers):
            return show(float(f"{value:.{digits}g}") + 0.0)
    return show(value)


def indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def as_text(lines: Iterable[str]) -> str:
    return "\n".join(printable(line).rstrip() for line in lines)


def explanation_text(explanation: e.Explanation, most: int | None = LISTED_RULES) -> str:
    """The inputs, then the outputs in computing order, each with at most so many of its rules."""
    lines = []
    for name, reading in explanation.inputs.items():
        lines.append(_input_line(name, reading))
        if not isinstance(reading.used, str):
            lines += indented(_membership_lines(reading))
    for name, output in explanation.outputs.items():
        lines += ["", output_line(name, output)]
        if output.tally:
            lines += indented(_tally_lines(output.tally, output.value))
        lines += indented(cause_lines(output, most))
        if output.passed:
            lines += indented(_passed_lines(output.passed))
    return as_text(lines)


def output_line(name: str, output: e.OutputExplanation) -> str:
    """An output's value and, unless its rules gave that, the reason."""
    name = f"{'internal ' if output.internal else ''}{print_name(name)}"
    absent, value = list(map(print_name, output.missing)), result_text(output.value)
    lack = absent and f"{listing(absent)} {'are' if absent[1:] else 'is'} missing"
    silence = "its rules leave no area" if output.rules else "no rule fires"
    return {
        e.OutputStatus.FIRED: f"{name} = {value}",
        e.OutputStatus.MISSING: f"{name} has no value: {lack}",
        e.OutputStatus.SAFE: f"{name} = {value}, its safe state: {lack}",
        e.OutputStatus.UNFIRED: f"{name} has no value: {silence}",
        e.OutputStatus.DEFAULT: f"{name} = {value}, its default: {silence}",
        e.OutputStatus.UNDEFINED: f"{name} has no value: a formula is undefined here",
    }[output.status]


def cause_lines(output: e.OutputExplanation, most: int | None) -> Iterator[str]:
    """The rules that fire for an output, or else those that come nearest."""
    listed = output.rules[:most]
    for rule in listed:
        yield f"{degree_text(rule.strength)}  {rule.place}: {rule.text}"
        remarks = []
        if rule.limit and f"if {rule.limit.condition} then" not in rule.text:
            truth = degree_text(rule.limit.truth)
            remarks.append(f"limited by `{rule.limit.condition}` at {truth}")
        if rule.term_value is not None:
            remarks.append(f"{print_name(rule.term)} = {result_text(rule.term_value)}")
        if remarks:
            yield f"       {'; '.join(remarks)}"
    if weaker := output.rules[len(listed) :]:
        yield f"and {plural(len(weaker), 'more rule')} of at most {degree_text(weaker[0].strength)}"
    for silent in output.nearest[:most]:
        yield f"nearly {silent.place}: {silent.text}"
        for obstacle in silent.held_back_by:
            text = f"       held back by `{obstacle.condition}`"
            if obstacle.truth:
                text += f" at {degree_text(obstacle.truth)}"
            elif needs := obstacle.needs:
                bound = f"{needs.relation} {result_text(needs.value)}"
                text += f", which needs {print_name(needs.input)} {bound}"
            yield text


def _tally_lines(tally: votes.Tally, result: CrispValue) -> Iterator[str]:
    if scores := sorted(tally.scores.items(), key=lambda pair: -pair[1]):
        listed = (f"{print_name(label)} {degree_text(x)}" for label, x in scores[:LISTED_RULES])
        yield f"scores: {', '.join(listed)}"
    loser = "" if tally.label in (None, result) else print_name(str(tally.label))
    yield f"why, for {loser}: {tally.why}" if loser else f"why: {tally.why}"
    rows = []
    for each in tally.contributions:
        text = votes.contributor_text(each.inputs)
        if each.condition:
            text = f"{text}: {each.condition}" if each.inputs[1:] else each.condition
        usual = "" if each.usual is None else f" (usual: {result_text(each.usual)})"
        rows.append((each.amount, text + usual))
    rows.append((tally.baseline, "baseline, with every input as usual"))
    measure = f"{tally.measure} of {loser}" if loser else tally.measure
    total = "in all" if tally.rival is None else f"{measure} against {print_name(tally.rival)}"
    rows.append((sum(amount for amount, _ in rows), total))
    amounts = [f"{amount:+z.{tally.decimals}f}" for amount, _ in rows]
    width = max(map(len, amounts))
    yield "contributions:"
    yield from (f"  {x:>{width}}  {text}" for x, (_, text) in zip(amounts, rows, strict=True))


def _input_line(name: str, reading: e.Reading) -> str:
    name, value = print_name(name), reading.value
    head = name if value is None else f"{name} = {print_value(value)}"
    if reading.used is None:
        return f"{head} is missing" if value is None else f"{head}, which counts as missing"
    match reading.status:
        case e.InputStatus.DEFAULT:
            absent = f"{head} is missing" if value is None else f"{head} counts as missing"
            return f"{absent}, so its default {print_value(reading.used)} stands in"
        case e.InputStatus.CLAMPED:
            return f"{head}, out of range and clamped to {print_value(reading.used)}"
        case e.InputStatus.EXTENDED:
            return f"{head}, out of range"
    return head


def _passed_lines(passed: e.PassedReading) -> Iterator[str]:
    clamped = f" clamped to {result_text(passed.used)}"
    if passed.status is e.InputStatus.MISSING:
        yield "later rules count it as missing"
    elif passed.chaining is Chaining.ACTIVATION:
        formulas = f", and formulas its value{clamped}"
        is_clamped = passed.status is e.InputStatus.CLAMPED
        yield f"later rules see its activations{formulas if is_clamped else ''}:"
        yield from indented(_membership_lines(passed))
    elif isinstance(passed.used, str):
        yield "later rules can read this label and the scores"
    else:
        how = {e.InputStatus.CLAMPED: clamped, e.InputStatus.EXTENDED: " out of range"}
        colon = ":" if passed.memberships else ""
        yield f"later rules see its value{how.get(passed.status, '')}{colon}"
        yield from indented(_membership_lines(passed))


def _membership_lines(reading: e.Reading) -> Iterator[str]:
    degrees = {print_name(term): degree for term, degree in reading.memberships.items()}
    width = max(map(len, degrees), default=0)
    for term, degree in degrees.items():
        yield f"{term:<{width}}  {degree_text(degree):<5}  {'#' * round(degree * _BAR)}"


def degree_text(degree: float) -> str:
    """A degree that is not exactly 0 or 1 never looks so."""
    if 0 < degree < 0.001:
        return f"{degree:.0e}"
    return f"{0.999 if 0.999 < degree < 1 else degree:.3f}"
