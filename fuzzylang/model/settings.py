"""Settings as they are written, and the inference that they add up to for one output."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum

from fuzzylang.base import Commented, FuzzyError, number, set_field, show, suggest
from fuzzylang.semantics import DISCONTINUOUS_NORMS, S_NORMS, T_NORMS, Norm
from fuzzylang.semantics.defuzzifiers import Defuzzifier, Missing, Overshoot
from fuzzylang.semantics.rules import Chaining, Outside


class RuleKind(StrEnum):
    """What the rules are meant as. It changes no result, only what counts as a fault."""

    CASES = "cases"
    VOTES = "votes"


CHOICES: Mapping[str, tuple[StrEnum, ...]] = {
    "conjunction": (*T_NORMS, Norm.MEAN),
    "disjunction": tuple(S_NORMS),
    "implication": tuple(T_NORMS),
    "aggregation": (*S_NORMS, Norm.SUM),
    "defuzzifier": tuple(Defuzzifier),
    "overshoot": tuple(Overshoot),
    "missing": tuple(Missing),
    "chaining": tuple(Chaining),
    "rules": tuple(RuleKind),
    "outside": tuple(Outside),
}
KEYS = (*CHOICES, "odds")
"""Every setting, in canonical order. `odds` takes a number."""


@dataclass(frozen=True)
class Settings(Commented):
    """A `settings` block; `None` is not set. Values may be given as plain strings."""

    conjunction: Norm | None = None
    disjunction: Norm | None = None
    implication: Norm | None = None
    aggregation: Norm | None = None
    defuzzifier: Defuzzifier | None = None
    overshoot: Overshoot | None = None
    outside: Outside | None = None
    missing: Missing | None = None
    chaining: Chaining | None = None
    odds: float | None = None
    rules: RuleKind | None = None

    def __post_init__(self) -> None:
        if self.odds is not None:
            set_field(self, "odds", number(self.odds, "`odds`", self.span))
            if self.odds <= 1:
                hint = "it is what a full vote multiplies a label's odds by, so it is above 1"
                raise FuzzyError.of(f"`odds` cannot be {show(self.odds)}", self.span, hint)
        for key, allowed in CHOICES.items():
            if (value := getattr(self, key)) is None:
                continue
            if value not in allowed:
                hint = suggest(str(value), allowed)
                raise FuzzyError.of(f"`{key}` cannot be `{value}`", self.span, hint)
            set_field(self, key, allowed[allowed.index(value)])

    def items(self) -> Iterator[tuple[str, StrEnum | float]]:
        """The settings that are set, in their canonical order."""
        return ((key, value) for key in KEYS if (value := getattr(self, key)) is not None)


NO_SETTINGS = Settings()


@dataclass(frozen=True)
class Inference:
    """How one output is computed, with every default filled in."""

    conjunction: Norm = Norm.MIN
    disjunction: Norm = Norm.MAX
    implication: Norm = Norm.MIN
    aggregation: Norm = Norm.MAX
    defuzzifier: Defuzzifier = Defuzzifier.CENTROID
    overshoot: Overshoot = Overshoot.KEEP
    missing: Missing = Missing.PROPAGATE
    chaining: Chaining = Chaining.VALUE
    odds: float | None = None
    rules: RuleKind = RuleKind.CASES

    @property
    def continuous(self) -> bool:
        """Drastic and nilpotent norms jump, so even a change of rounding can move their result."""
        return not {self.conjunction, self.disjunction}.intersection(DISCONTINUOUS_NORMS)

    @property
    def obeys_de_morgan(self) -> bool:
        """Whether `not (a and b)` is `not a or not b`, and the other way round."""
        return self.conjunction.dual is self.disjunction

    @property
    def merges_by_term(self) -> bool:
        """Whether a Mamdani set stays the same if each term's activations are aggregated first."""
        scaled_sum = self.implication is Norm.PRODUCT and self.aggregation is Norm.SUM
        return self.aggregation is Norm.MAX or scaled_sum
