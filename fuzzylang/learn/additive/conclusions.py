"""From the weights of votes to conclusions with short certainty factors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from fuzzylang.base.names import Namer
from fuzzylang.base.text import significant
from fuzzylang.learn.additive.fitting import Fit, Vote
from fuzzylang.learn.arrays import Floats
from fuzzylang.model import Conclusion, Number, Output, Term

# Each word with the share of the largest vote that it stands for, from the least up.
_SIZES = ("slightly_", 0.1), ("", 0.3), ("much_", 1.0)
_LEAST_CF = 0.001


class Worded(NamedTuple):
    """`weight` is what the rounded conclusion comes to in a fit, and `effect` says it in words."""

    conclusions: tuple[Conclusion, ...]
    cf: float
    weight: float
    effect: str


@dataclass(frozen=True)
class Amounts:
    """Conclusions about a number, for a fit to (answer - `centre`) / `spread`."""

    output: Output
    centre: float
    spread: float

    def worded(self, fit: Fit, digits: int) -> tuple[Output, list[Worded]]:
        amounts = (self.spread * fit.weights).tolist()
        pairs = list(zip(fit.votes, amounts, strict=True))
        largest = _rounded_up(max((abs(a) for vote, a in pairs if vote.clauses), default=0) or 1)
        sizes = {word: _rounded_up(share * largest) for word, share in _SIZES}
        values: dict[str, float] = {}
        worded: dict[Vote, Worded] = {}
        for vote, amount in (pair for pair in pairs if pair[0].clauses):
            word = next(word for word in sizes if sizes[word] >= abs(amount) * (1 - 1e-9))
            size = sizes[word]
            name = self._name(word + ("higher" if amount > 0 else "lower"))
            values[name], cf = math.copysign(size, amount), significant(abs(amount) / size, digits)
            effect = _plain(values[name] * cf, digits + 1, "+")
            worded[vote] = self._worded(name, cf, values[name] * cf, effect)

        # The baseline makes up for what rounding did to the mean.
        rows = fit.problem.loss.weights
        means = fit.columns @ rows / rows.sum()
        rounded = [worded[vote].weight if vote.clauses else 0.0 for vote in fit.votes]
        baseline = self.centre + self.spread * float(means @ (fit.weights - rounded))
        baseline = round(baseline, digits - math.floor(math.log10(self.spread)))
        name = self._name("baseline")
        named = sorted(values.items(), key=lambda item: item[1])
        if needed := baseline != 0 or not self.output.terms:
            named.insert(0, (name, baseline))
        worded[Vote((), (0,))] = self._worded(name, float(needed), baseline - self.centre, "")
        terms = (Term(name, Number(value)) for name, value in named)
        output = replace(self.output, terms=(*self.output.terms, *terms))
        return output, [worded[vote] for vote in fit.votes]

    def _name(self, word: str) -> str:
        return Namer(self.output.term_index).unique(word)

    def _worded(self, term: str, cf: float, amount: float, effect: str) -> Worded:
        return Worded((Conclusion(self.output.name, term),), cf, amount / self.spread, effect)


@dataclass(frozen=True)
class Odds:
    """Conclusions about labels, for a fit whose weights are logarithms of factors on the odds.

    Of two labels, the fit and its rules speak only of the `event`.
    """

    output: Output
    odds: float | None
    event: str | None

    @property
    def labels(self) -> Sequence[str]:
        return (self.event,) if self.event else self.output.labels

    def fitted(self, totals: Floats) -> Floats:
        """The totals of all labels as the fit has them."""
        if not self.event:
            return totals
        position = self.output.term_index[self.event]
        return totals[[position]] - totals[[1 - position]]

    def worded(self, fit: Fit, digits: int) -> tuple[Output, list[Worded]]:
        odds = self.odds or 10.0 ** max(1, math.ceil(abs(fit.weights).max() / math.log(10)))
        pairs = zip(fit.votes, fit.weights.tolist(), strict=True)
        first = fit.problem.kept[0]
        worded = [self._worded(vote, weight, odds, digits, vote == first) for vote, weight in pairs]
        if self.odds:
            return self.output, worded
        return replace(self.output, settings=replace(self.output.settings, odds=odds)), worded

    def _worded(self, vote: Vote, weight: float, odds: float, digits: int, needed: bool) -> Worded:
        cf = min(1.0, significant(abs(weight) / math.log(odds), digits))
        if needed and not self.odds:
            cf = max(cf, _LEAST_CF)  # or a row for which no other rule fires would have no answer
        against, named = weight < 0, (self.labels[k] for k in vote.labels)
        conclusions = tuple(Conclusion(self.output.name, label, against) for label in named)
        effect = f"odds {'/' if against else 'x'} {_plain(odds**cf, 2)}"
        weight = math.copysign(cf * math.log(odds), weight + 0.0)
        return Worded(conclusions, cf, weight, effect)


def _rounded_up(value: float) -> float:
    """To one digit."""
    digit, exponent = f"{value:.9e}".split("e")
    return float(f"{math.ceil(float(digit))}e{exponent}")


def _plain(value: float, digits: int, sign: str = "") -> str:
    return f"{significant(value, digits):{sign},.9g}"
