"""From the weights of votes to conclusions with short certainty factors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fuzzylang.analysis.sampling import rounded_up
from fuzzylang.base import Namer, short, significant
from fuzzylang.learn.additive.fitting import Fit
from fuzzylang.model import Conclusion, Number, Output, Rule, Term
from fuzzylang.semantics.arrays import Floats

Worded = tuple[Output, list[Rule], Floats]
"""The output, a rule with no condition yet for each vote, and the weights that those come to."""

# Each word with the share of the largest vote that it stands for, from the least up.
_SIZES = ("slightly_", 0.1), ("", 0.3), ("much_", 1.0)
_LEAST_CF = 0.001


@dataclass(frozen=True)
class Amounts:
    """Conclusions about a number, for a fit to (answer - `centre`) / `spread`."""

    output: Output
    centre: float
    spread: float

    def worded(self, fit: Fit, digits: int) -> Worded:
        _, *amounts = (self.spread * fit.weights).tolist()
        largest = rounded_up(max(map(abs, amounts), default=0) or 1, digits=1)
        sizes = {word: rounded_up(share * largest, digits=1) for word, share in _SIZES}
        values: dict[str, float] = {}
        rules, weights = [], np.zeros(len(fit.votes))
        for position, amount in enumerate(amounts, 1):
            word = next(word for word in sizes if sizes[word] >= abs(amount) * (1 - 1e-8))
            name = self._name(word + ("higher" if amount > 0 else "lower"))
            values[name] = math.copysign(sizes[word], amount)
            cf = min(1.0, significant(amount / values[name], digits))
            rules.append(Rule(None, (Conclusion(self.output.name, name),), cf))
            weights[position] = values[name] * cf / self.spread

        # The baseline makes up for what rounding did to the mean.
        means = np.average(fit.columns, axis=1, weights=fit.problem.loss.weights)
        baseline = self.centre + self.spread * float(means @ (fit.weights - weights))
        baseline, name = short(baseline, (0, self.spread), 10.0**-digits), self._name("baseline")
        weights[0] = (baseline - self.centre) / self.spread
        named = sorted(values.items(), key=lambda item: item[1])
        if needed := baseline != 0 or not self.output.terms:
            named.insert(0, (name, baseline))
        rules.insert(0, Rule(None, (Conclusion(self.output.name, name),), float(needed)))
        terms = (Term(name, Number(value)) for name, value in named)
        return replace(self.output, terms=(*self.output.terms, *terms)), rules, weights

    def _name(self, word: str) -> str:
        return Namer(self.output.term_index).unique(word)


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

    def worded(self, fit: Fit, digits: int) -> Worded:
        output, sizes, rules = self.output, abs(fit.weights), []
        odds = self.odds or 10.0 ** max(1, math.ceil(sizes.max() / math.log(10)))
        cfs = [min(1.0, significant(size / math.log(odds), digits)) for size in sizes]
        if not self.odds:
            output = replace(output, settings=replace(output.settings, odds=odds))
            cfs[0] = max(cfs[0], _LEAST_CF)  # or a row that fires no other rule has no answer
        for vote, against, cf in zip(fit.votes, (fit.weights < 0).tolist(), cfs, strict=True):
            conclusions = (Conclusion(output.name, self.labels[k], against) for k in vote.labels)
            rules.append(Rule(None, tuple(conclusions), cf))
        return output, rules, np.where(fit.weights < 0, -1, 1) * cfs * math.log(odds)
