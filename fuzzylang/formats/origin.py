"""What an engine's file holds beside the system, so that it can be written again."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from fuzzylang.model import Norm, Rule, Source, Span, System

BLOCK_NAME = "rules"
"""What an FCL export calls a rule block that has no name."""


@dataclass
class EngineOptions:
    """What a file tells its engine about an output, beyond what the model holds."""

    steps: int | None = None
    keeps_previous: Span | bool = False
    """The place that says so, or True if it has no place of its own."""
    aggregation: Norm = Norm.SUM
    """What the engines that merge the rules of a weighted output merge them with."""
    remainders: set[str] = field(default_factory=set)
    """The terms whose formulas are written with `%`."""


class BlockStart(NamedTuple):
    name: str
    span: Span


@dataclass(frozen=True, eq=False)
class ImportedSource(Source):
    """The source of an imported system, with its outputs' options, its rule blocks and rules."""

    options: Mapping[str, EngineOptions] = field(default_factory=dict, repr=False)
    blocks: tuple[BlockStart, ...] = field(default=(), repr=False)
    rules: tuple[Rule, ...] = field(default=(), repr=False)

    @property
    def named_blocks(self) -> list[BlockStart]:
        """The blocks that a program may switch on and off by a name that the author chose."""
        return [b for b in self.blocks if not re.fullmatch(rf"|{BLOCK_NAME}(_\d+)?", b.name)]

    def keeps_blocks(self, system: System) -> bool:
        """Whether each rule is still one block's. A changed rule may do the work of several."""
        return len(self.blocks) < 2 or (
            system.rules == self.rules
            and all(a.span == b.span for a, b in zip(system.rules, self.rules, strict=True))
        )
