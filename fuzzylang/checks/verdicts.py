"""What the findings add up to for each output."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum, auto
from typing import NamedTuple

from fuzzylang.analysis.cells import stays_in_range
from fuzzylang.analysis.gaps import silent_beyond
from fuzzylang.base import listing
from fuzzylang.checks.analysis import Analysis, OutputAnalysis
from fuzzylang.checks.check import Clash, Finding
from fuzzylang.model import Input, Missing, Output, Outside, System
from fuzzylang.syntax import print_point


class Outcome(StrEnum):
    FAULT = auto()
    UNDECIDED = auto()
    NOTES = auto()
    NOT_CHECKED = "not checked"
    PROVED = auto()


class Quality(NamedTuple):
    """So that a list of verdicts is easy to scan, faults start with "has" and nothing else does."""

    phrase: str
    outcome: Outcome


class OutputVerdict(NamedTuple):
    """A `lint: allow` comment silences a finding, but does not change these.

    `beyond` is empty, or tells of a gap beyond the ranges. `clashes` are the conflicts that no cell
    shows.
    """

    output: str
    consistency: Quality
    completeness: Quality
    redundancy: Quality
    beyond: str
    clashes: tuple[Clash, ...]

    @property
    def phrases(self) -> list[tuple[str, bool]]:
        """Each quality in words, and whether it says that the output is proved free of a fault."""
        qualities = self.consistency, self.completeness, self.redundancy
        return [(phrase, outcome is Outcome.PROVED) for phrase, outcome in qualities]

    @property
    def has_conflicts(self) -> bool:
        return self.consistency.outcome is Outcome.FAULT

    @property
    def consistent(self) -> bool:
        """Whether it is proved that rules disagree at most by voting."""
        return self.consistency.outcome in (Outcome.PROVED, Outcome.NOTES)

    def __str__(self) -> str:
        text = f"{self.output}: {', '.join(phrase for phrase, _ in self.phrases)}"
        return f"{text}; {self.beyond}" if self.beyond else text


def verdict(
    analysis: Analysis, each: OutputAnalysis, found: Mapping[str, Sequence[Finding]]
) -> OutputVerdict:
    """`found` has the findings of each check that ran."""
    system, output, name = analysis.system, each.output, each.output.name

    def evidence(questions: Iterable[tuple[str, str]]) -> tuple[Outcome, list[Finding]]:
        """What some checks have to say, each about some output."""
        asked = list(questions)
        findings = [f for about, code in asked for f in found.get(code, ()) if f.output == about]
        if not all(finding.only_a_note for finding in findings):
            return Outcome.FAULT, findings
        if analysis.left_open.intersection(asked):
            return Outcome.UNDECIDED, findings
        if findings:
            return Outcome.NOTES, findings
        checked = all(code in found for _, code in asked)
        return Outcome.PROVED if checked else Outcome.NOT_CHECKED, []

    outcome, conflicts = evidence([(name, "conflict")])
    proved = "votes that add up" if each.additive else "consistent"
    notes = "consistent apart from rules that vote"
    consistency = _quality(outcome, "consistency", proved, "has conflicts", notes)

    outcome, repeats = evidence((name, code) for code in ("never-fires", "duplicate", "subsumed"))
    proved = "no idle or repeated rules" if each.additive else "no redundant rules"
    outcome = Outcome.FAULT if repeats else outcome
    redundancy = _quality(outcome, "redundancy", proved, "has redundant rules")

    (outcome, _), gaps = evidence([(name, "gap")]), "has gaps"
    causes = found.get("gap", True) or found.get("overshoot", True) or analysis.unsettled
    if each.linked and causes and outcome not in (Outcome.FAULT, Outcome.NOT_CHECKED):
        # Its own rules may leave no gap, while a stage that it needs has no value.
        earlier, losses = evidence(_losses(system, output))
        if stages := list(dict.fromkeys(loss.output for loss in losses if loss.output)):
            gaps = f"has gaps from {listing(stages)}"
            outcome = Outcome.NOTES if each.inference.missing is Missing.DEFAULT else Outcome.FAULT
        elif earlier is not Outcome.PROVED:
            outcome = earlier
    held = all(_held_to_range(system, variable) for variable in system.inputs_of(output))
    proved, beyond = "complete" if held else "complete within the ranges", ""
    if not each.valued:
        outcome, proved = Outcome.PROVED, "read only by activation"
    elif outcome is Outcome.PROVED and not held and (point := silent_beyond(system, output)):
        beyond = f"beyond the ranges, {print_point(point)} fires nothing"
    completeness = _quality(outcome, "completeness", proved, gaps, f"{gaps} that its default fills")

    clashes = tuple(clash for finding in conflicts for clash in finding.clashes)
    return OutputVerdict(name, consistency, completeness, redundancy, beyond, clashes)


def _quality(outcome: Outcome, subject: str, proved: str, fault: str, notes: str = "") -> Quality:
    phrases = {Outcome.PROVED: proved, Outcome.FAULT: fault, Outcome.NOTES: notes}
    return Quality(phrases.get(outcome, f"{subject} {outcome}"), outcome)


def _held_to_range(system: System, variable: Input) -> bool:
    outside = system.outside(variable)
    replaced = outside is Outside.MISSING and not variable.needs_value
    return variable.nominal or outside is Outside.CLAMP or replaced


def _losses(system: System, output: Output) -> Iterator[tuple[str, str]]:
    """Each stage that the output needs, with the checks that would show it to pass on no value."""
    for stage in (each for each in system.needed_values(output) if isinstance(each, Output)):
        if stage.default is None:
            yield stage.name, "gap"
        dropped = system.outside(system.chains.by_value[stage.name]) is Outside.MISSING
        if stage.range and dropped and not stays_in_range(system, stage):
            yield stage.name, "overshoot"
