"""What a check is, what it finds, and the rule file that its manual varies."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from inspect import cleandoc, getdoc
from typing import NamedTuple

from fuzzylang.analysis.cells import Point
from fuzzylang.checks.analysis import Analysis
from fuzzylang.model import Fix, Related, Rule, Term, Variable


class Clash(NamedTuple):
    """The indices of two rules that share no cell, but are both fully true at `witness`."""

    first: int
    second: int
    votes: bool
    witness: Point


@dataclass(frozen=True)
class Finding:
    """`about` is, say, `(variable, term)`: it is shown at the last, and either can allow it.

    It has the severity of its check, unless it is `only_a_note`. `output` names the output whose
    verdict it changes. `deletes` is the rule that `--fix` removes. If it has `details`, they give
    the same finding in full, which is worth the time if it is shown.
    """

    about: tuple[Rule | Variable | Term, ...]
    message: str
    hint: str = ""
    related: tuple[Related, ...] = ()
    fixes: tuple[Fix, ...] = ()
    witness: Point | None = None
    only_a_note: bool = False
    output: str | None = None
    deletes: int | None = None
    clashes: tuple[Clash, ...] = ()
    details: Callable[["Finding"], "Finding"] | None = None


_Run = Callable[[Analysis], Iterable[Finding]]


class Check:
    """A function with its manual: its name gives the code, and its docstring the text.

    `bad` is a file that it reports and `good` a clean one. `data` is a CSV table for both.
    """

    def __init__(self, run: _Run, severity: str, bad: str, good: str, data: str = "") -> None:
        self.run, self.code, self.severity = run, run.__name__.replace("_", "-"), severity
        self.summary, _, self.reason = (getdoc(run) or "").partition("\n\n")
        self.bad, self.good, self.data = bad, good, data

    def explanation(self, depth: int = 1) -> str:
        """The manual as Markdown, under a heading of this depth."""
        heading = f"{'#' * depth} {self.code}"
        parts = [heading, f"{self.summary} Severity: {self.severity}.", self.reason]
        for title, language, text in (
            ("With this data:", "csv", self.data),
            ("Reported:", "fz", self.bad),
            ("Clean:", "fz", self.good),
        ):
            if text:
                parts += [title, f"```{language}\n{cleandoc(text)}\n```"]
        return "\n\n".join(parts) + "\n"


def check(*, severity: str, bad: str, good: str, data: str = "") -> Callable[[_Run], Check]:
    """The decorator that makes a `Check`."""
    return lambda run: Check(run, severity, bad, good, data)


def example(
    *more: str,
    temp: str = "{ partition cold, mild, hot }",
    fan: str = "{ off, on }",
    off: str = "temp is (cold or mild)",
    on: str = "temp is hot",
) -> str:
    """A clean rule file, unless it is given `more` lines, other declarations or conditions."""
    declarations = f"input temp in [0, 40] {temp}", f"output fan {fan}"
    rules = f"if {off} then fan is off", f"if {on} then fan is on"
    return "\n".join([*declarations, *more, *rules])


two_terms = partial(example, temp="{ partition cold, hot }", off="temp is cold")


def block(*terms: str) -> str:
    return "\n    ".join(["{", *terms]) + "\n}"
