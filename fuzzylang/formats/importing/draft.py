"""What a reader finds in a file, before it is known to make a system."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from fuzzylang import model as m
from fuzzylang.base import limits, suggest
from fuzzylang.formats import shapes
from fuzzylang.formats.dialects import Dialect, Operator
from fuzzylang.formats.differences import EngineOptions, Options
from fuzzylang.formats.scanning import Page, Word
from fuzzylang.semantics import Range

BLOCK_NAME = "rules"
"""What an FCL export calls a rule block that has no name."""
_NO_RANGE = -math.inf, math.inf


class Choice(NamedTuple):
    """An operator as it was written. One that is unknown is an error only if a rule needs it."""

    word: Word
    value: Operator | None
    known: Mapping[str, Operator] = {}

    @classmethod
    def of(cls, word: Word, known: Mapping[str, Operator]) -> "Choice":
        return cls(word, known.get(word.text.lower()), known)

    def suits(self, key: str) -> bool:
        return self.value in m.CHOICES[key]

    def resolve(self, key: str) -> Operator:
        if self.value is None or not self.suits(key):
            names = [name for name, value in self.known.items() if value in m.CHOICES[key]]
            message = f"`{self.word.text}` cannot be imported as the {key}"
            raise m.FuzzyError.of(message, self.word.span, suggest(self.word.text, names))
        return self.value


@dataclass
class VariableDraft:
    """`operators` is keyed like the settings; `disabled` is the place that switches it off."""

    name: str
    span: m.Span
    comments: list[str] = field(default_factory=list)
    range: Range = _NO_RANGE
    range_span: m.Span | None = None
    terms: list[m.Term] = field(default_factory=list)
    operators: dict[str, Choice] = field(default_factory=dict)
    default: float = math.nan
    locked: bool = False
    disabled: m.Span | None = None
    options: EngineOptions = field(default_factory=EngineOptions)
    _shaped: int = 0

    @property
    def clamped(self) -> bool:
        return self.locked and self.range != _NO_RANGE

    def finite_range(self) -> Range | None:
        if -math.inf < self.range[0] < self.range[1] < math.inf:
            return self.range
        if self.clamped:
            message = f"`{self.name}` is locked to a range that is empty or open at one end"
            raise m.FuzzyError.of(message, self.range_span, "give it two finite ends")
        return None

    def switch(self, key: str, on: bool, span: m.Span) -> None:
        """Set one of fuzzylite's switches. Older versions call `lock-previous` `lock-valid`."""
        if key == "enabled":
            self.disabled = None if on else span
        elif key.endswith("range"):
            self.locked = on
        elif on:
            self.options.keeps_previous = span

    def add(self, term: m.Term) -> None:
        self.terms.append(term)
        self._shaped += not term.crisp
        if self._shaped > limits.MAX_SHAPED_TERMS or len(self.terms) > limits.MAX_TERMS:
            raise m.FuzzyError.of(f"`{self.name}` has too many terms", term.span, limits.TERMS_HINT)


@dataclass(eq=False)
class RuleBlock:
    """Rules that share their operators."""

    name: str
    span: m.Span
    comments: list[str] = field(default_factory=list)
    operators: dict[str, Choice] = field(default_factory=dict)
    rules: list[m.Rule] = field(default_factory=list)
    disabled: m.Span | None = None


@dataclass
class Draft:
    page: Page
    dialect: Dialect
    name: str = ""
    span: m.Span | None = None
    comments: list[str] = field(default_factory=list)
    settings_comments: list[str] = field(default_factory=list)
    inputs: list[VariableDraft] = field(default_factory=list)
    outputs: list[VariableDraft] = field(default_factory=list)
    blocks: list[RuleBlock] = field(default_factory=list)
    dialect_stated: bool = False
    """Whether the user or a comment named the dialect."""

    @property
    def rules(self) -> list[m.Rule]:
        return [rule for block in self.blocks for rule in block.rules]

    def notice(self, topic: str, message: str, span: m.Span | None, hint: str = "") -> None:
        """Say something, unless it has been said about another place already."""
        note = m.Diagnostic(message, span, hint, "import", m.Severity.NOTE, source=self.page.source)
        self.page.notices.setdefault(topic, note)


@dataclass(frozen=True, eq=False)
class ImportedSource(m.Source):
    """The source of an imported system, with its outputs' options, its rule blocks and rules."""

    options: Options = field(default_factory=dict, repr=False)
    blocks: tuple[RuleBlock, ...] = field(default=(), repr=False)
    rules: tuple[m.Rule, ...] = field(default=(), repr=False)

    @property
    def named_blocks(self) -> list[RuleBlock]:
        """The blocks that a program may switch on and off by a name that the author chose."""
        return [b for b in self.blocks if not re.fullmatch(rf"|{BLOCK_NAME}(_\d+)?", b.name)]

    def keeps_blocks(self, system: m.System) -> bool:
        """Whether each rule is still one block's. A changed rule may do the work of several."""
        spans, own_spans = ([rule.span for rule in each.rules] for each in (system, self))
        return len(self.blocks) < 2 or (spans == own_spans and system.rules == self.rules)


def as_membership(term: m.Term, dialect: Dialect) -> m.Term:
    """The term where a membership function is needed; to fuzzylite a constant is a level one."""
    definition = term.definition
    if not isinstance(definition, m.Expression):
        return term
    takes_constants = dialect is Dialect.FUZZYLITE
    if takes_constants and isinstance(definition, m.Number) and 0 <= definition.value <= 1:
        return replace(term, definition=shapes.level(definition.value))
    message = f"`{term.name}` is a number or a formula, which cannot be imported as a shape"
    hint = "give it a shape; numbers and formulas suit outputs that are a weighted average or sum"
    raise m.FuzzyError.of(message, term.span, hint)
