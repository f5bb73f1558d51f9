"""What a format can say, and the record of one export's refusals and notices."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from fuzzylang.formats.dialects import BY_VALUE, Dialect, Format, Operator, Spellings
from fuzzylang.formats.differences import EngineOptions
from fuzzylang.formats.formulas import FUZZYLITE
from fuzzylang.formats.importing.draft import ImportedSource, RuleBlock
from fuzzylang.formats.rules import MODIFIERS
from fuzzylang.model import Diagnostic, FuzzyError, Norm, Severity, Shape, Source, Span

# fuzzylite parses a condition as a formula, so the names of its functions are taken too.
FUZZYLITE_WORDS = {
    *("if", "is", "then", "and", "or", "with", "any", *MODIFIERS),
    *("gt", "ge", "eq", "neq", "le", "lt", "round", "pi", *FUZZYLITE.functions),
}
_FEW_NORMS = {
    "implication": (Norm.MIN, Norm.PRODUCT),
    "aggregation": (Norm.MAX, Norm.BOUNDED_SUM, Norm.PROBOR, Norm.SUM),
}
_LISTED_REFUSALS = 20


@dataclass(frozen=True)
class Target:
    """It has the shapes and the operators that it has names for. `spell` makes a name legal."""

    format: Format
    dialect: Dialect
    shapes: Collection[type[Shape]]
    operators: Spellings
    spell: Callable[[str], str]
    remedy: str = ""
    fold: Callable[[str], str] = str
    """Names that it makes alike are one name there."""

    @property
    def name(self) -> str:
        return "FLL" if self.format is Format.FLL else f"{self.dialect.engine}'s {self.format.name}"

    def name_of(self, operator: Operator | None) -> str:
        assert operator, "a lowered output has every setting that is written"
        return self.operators[operator][0]

    def has(self, setting: str, operator: Operator) -> bool:
        """The standard and jFuzzyLogic take only a few of their norms as ACT and as ACCU."""
        few = _FEW_NORMS.get(setting) if self.dialect in BY_VALUE else None
        if self.dialect is Dialect.IEC and (setting, operator) == ("aggregation", Norm.PROBOR):
            return False
        return operator in self.operators and (few is None or operator in few)

    @property
    def tabular(self) -> bool:
        """Whether a rule has one connective and names each variable once."""
        return self.format is Format.FIS

    @property
    def has_fuzzylite_rules(self) -> bool:
        """Whether rules and terms are in fuzzylite's own syntax, which its FIS files do not use."""
        return self.dialect is Dialect.FUZZYLITE and not self.tabular

    @property
    def has_edges(self) -> bool:
        """Whether a side of a shape may be vertical."""
        return self.dialect not in (Dialect.OCTAVE, Dialect.IEC)


@dataclass
class Export:
    target: Target
    source: Source | None
    origin: ImportedSource | None = None
    """The source, if it is an engine's file of the format that is being written."""
    options: dict[str, EngineOptions] = field(default_factory=dict)
    """What the file is to tell its engine about each output."""
    blocks: Sequence[RuleBlock] = ()
    """The rule blocks of the origin, if they are kept."""
    _refusals: dict[str, Diagnostic] = field(default_factory=dict)
    notices: dict[str, Diagnostic] = field(default_factory=dict)

    def cannot(self, what: str, span: Span | None, hint: str = "") -> FuzzyError:
        message = f"{self.target.name} cannot express {what}"
        return FuzzyError.of(message, span, hint or self.target.remedy)

    def refuse(self, what: str, span: Span | None, hint: str = "") -> None:
        with self.collecting(span):
            raise self.cannot(what, span, hint)

    @contextmanager
    def collecting(self, span: Span | None) -> Iterator[None]:
        """Go on after a refusal, so that the user hears of each kind at once."""
        try:
            yield
        except FuzzyError as error:
            for refusal in error.placed(self.source, span).diagnostics:
                self._refusals.setdefault(refusal.message, refusal)

    def stop_if_refused(self) -> None:
        if self._refusals:
            raise FuzzyError(*list(self._refusals.values())[:_LISTED_REFUSALS])

    def notice(self, topic: str, message: str, span: Span | None = None, hint: str = "") -> None:
        note = Diagnostic(message, span, hint, "export", Severity.NOTE, source=self.source)
        self.notices.setdefault(topic, note)


def identifier(name: str, is_reserved: Callable[[str], bool] = FUZZYLITE_WORDS.__contains__) -> str:
    """The name in ASCII letters, digits and underscores, starting with a letter."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        letters = (c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
        name = re.sub(r"[^A-Za-z0-9]+", "_", "".join(letters)).strip("_") or "name"
    if name[0].isdigit():
        return f"n{name}"
    return f"{name}_" if is_reserved(name) else name
