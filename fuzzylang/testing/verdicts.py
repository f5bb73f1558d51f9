"""How an expectation, a test and a run of tests can end."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from fuzzylang.analysis.cells import Point
from fuzzylang.engine import CrispValue
from fuzzylang.engine.explanation import OutputExplanation
from fuzzylang.model import Expectation, Relation, Scenario, Settings, System
from fuzzylang.semantics import Range

WRONG_MOVES = {Relation.RISES: "falls", Relation.FALLS: "rises", Relation.CONTINUOUS: "jumps"}
"""What an output does that breaks such a claim."""


class Verdict(StrEnum):
    """From best to worst."""

    PROVED = "proved"
    SAMPLED = "sampled"
    UNPROVED = "unproved"
    FAILED = "failed"

    @property
    def passes(self) -> bool:
        return self in (Verdict.PROVED, Verdict.SAMPLED)


@dataclass(frozen=True)
class Observation:
    """The inputs that a subject reads, its value there, and the explanations of its stages.

    `limit` is the value of the formula that it is compared with, if there is one.
    """

    point: Point
    value: CrispValue
    limit: CrispValue
    output: OutputExplanation
    earlier: Mapping[str, OutputExplanation]


@dataclass(frozen=True)
class Failure:
    """`observations` has one point, or the two between which the output changes wrongly.

    `witness` is the last of them with every input. `miss` is in the units of what is compared, and
    None for a label or where there is no value. If `flat`, the output never moves as expected.
    With the settings of the `remedy`, a search finds no such failure.
    """

    observations: tuple[Observation, ...]
    witness: Point
    miss: float | None = None
    flat: bool = False
    remedy: Settings | None = None


@dataclass(frozen=True)
class Doubt:
    """What a search that ran out of budget has `shown`, and the box where it is least sure.

    It could prove a miss of at most `miss`. With `within` as its tolerance, the expectation is
    proved.
    """

    shown: str
    box: Mapping[str, Range | tuple[str, ...]]
    miss: float | None = None
    within: float | None = None


@dataclass(frozen=True)
class Judgement:
    """A verdict that passes may rest on an `allowance`: a miss that was put down to rounding.

    It is in the units of what is compared. If the verdict holds only `within_ranges`, an input
    that the test leaves free may break it from beyond its range.
    """

    expectation: Expectation
    failure: Failure | None = None
    doubt: Doubt | None = None
    allowance: float | None = None
    within_ranges: bool = False

    @property
    def verdict(self) -> Verdict:
        if self.failure or self.doubt:
            return Verdict.FAILED if self.failure else Verdict.UNPROVED
        return Verdict.SAMPLED if self.expectation.sampled else Verdict.PROVED


@dataclass(frozen=True)
class TestOutcome:
    scenario: Scenario
    judgements: tuple[Judgement, ...]
    seconds: float

    @property
    def verdict(self) -> Verdict:
        return max((each.verdict for each in self.judgements), key=list(Verdict).index)

    @property
    def within_ranges(self) -> bool:
        return self.verdict.passes and any(each.within_ranges for each in self.judgements)

    @property
    def needs_allowance(self) -> bool:
        return self.verdict.passes and any(each.allowance for each in self.judgements)

    @property
    def failures(self) -> list[Failure]:
        return [each.failure for each in self.judgements if each.failure]


@dataclass(frozen=True)
class TestRun:
    system: System
    outcomes: tuple[TestOutcome, ...]
    unfired: Callable[[], tuple[int, ...]] = field(repr=False, compare=False)
    """Finds the indices of the rules that fired for nothing that a test depends on."""

    def count(self, verdict: Verdict) -> int:
        return sum(outcome.verdict is verdict for outcome in self.outcomes)

    @property
    def passed(self) -> bool:
        return all(outcome.verdict.passes for outcome in self.outcomes)
