"""The checks. `never-fires` is the function `never_fires`, and its docstring is its manual."""

from collections.abc import Iterator
from functools import partial

from fuzzylang.base import listing
from fuzzylang.checks.analysis import Analysis
from fuzzylang.checks.check import Check, Finding, check, example
from fuzzylang.checks.codes import conflicts, gaps, redundancy, results, terms, unused
from fuzzylang.checks.wording import subject
from fuzzylang.model import Rule

_BOUNDED = "settings { conjunction = bounded_difference }"
_cool = partial(example, temp="{ cool = z_shape(0, 80) }", off="temp is cool")


@check(
    severity="warning",
    bad=_cool(_BOUNDED, on="temp is cool and temp is not cool"),
    good=_cool(on="temp is not cool"),
)
def undecided(analysis: Analysis) -> Iterator[Finding]:
    """A search ran out of budget, so a fault may have gone unreported.

    Budgets count steps and not seconds, so a file gets the same findings on every machine.
    `--budget` multiplies them.

    The usual cause is a norm such as `bounded_difference`, over curved or hedged terms, whose
    operands add up to exactly 1 over a whole interval. No budget is enough for that. Another cause
    is a very large set of rules that overlap. In a chain, an earlier stage may come so near to a
    value that neither an input which gives it nor a bound which excludes it is found. The same goes
    for a sum that just reaches the end of its range, or a formula that just avoids a pole.
    """
    for about, codes in analysis.unsettled:
        place = subject(about) if isinstance(about, Rule) else f"`{about.name}`"
        sought = listing([f"`{code}`" for code in codes])
        yield Finding(
            (about,),
            f"the search for {sought} in {place} ran out of budget",
            "there may be faults that are not reported; `--budget 10` searches ten times as long",
        )


_MODULES = conflicts, gaps, redundancy, terms, results, unused
_DEFINED = [x for module in _MODULES for x in vars(module).values() if isinstance(x, Check)]
CHECKS = {each.code: each for each in (*_DEFINED, undecided)}
"""In the order of the manual. `undecided` runs last, as it reports on the others."""
