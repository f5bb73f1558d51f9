"""What the writers share: comments, rules in words, and the blocks into which rules fall."""

from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product

from fuzzylang.base import printable
from fuzzylang.formats.dialects import Dialect, Operator
from fuzzylang.formats.exporting.target import Export
from fuzzylang.formats.importing.draft import RuleBlock
from fuzzylang.formats.rules import connectives, strength_hedges, write_condition
from fuzzylang.formats.scanning import marked_dialect
from fuzzylang.model import Comments, Is, Rule, System

# In a misread code page, the first two are parts of letters.
_HARMLESS = "\xa0\xad\u3000"


def comment_lines(texts: Iterable[str], prefix: str) -> Iterator[str]:
    # fuzzylite's banner and the mark of a dialect would change how the file is read.
    kept = (text for text in texts if not marked_dialect(text.strip()))
    shown = ("".join(c if c in _HARMLESS else printable(c) for c in text) for text in kept)
    return (f"{prefix} {text}".rstrip(" ") for text in shown)


def named_comments(rule: Rule) -> list[str]:
    """The comments of a rule in a format that has no other place for its name."""
    return [*rule.comments, f"rule {rule.name}"] if rule.name else list(rule.comments)


_Block = tuple[str, dict[str, Operator], list[Rule]]
"""A rule block's name, its operators by their settings, and its rules."""


def shared(system: System, key: str) -> list[Operator]:
    """The different values that the outputs of a lowered system need for a setting."""
    values = (getattr(output.settings, key) for output in system.outputs)
    return list(dict.fromkeys(filter(None, values)))


def blocks(system: System, keys: Sequence[str], export: Export) -> list[_Block]:
    """The kept blocks; or else one block if the outputs agree on the operators, or one for each."""
    if export.blocks[1:]:
        if kept := _as_they_were(system, keys, export.blocks):
            return kept
        message = "the rule blocks are formed anew, as their outputs need different operators"
        export.notice("blocks", message, export.blocks[0].span)
    values = {key: shared(system, key) for key in keys}
    name = export.blocks[0].name if export.blocks else ""
    if all(len(found) <= 1 for found in values.values()):
        operators = {key: found[0] for key, found in values.items() if found}
        return [(name, operators, list(system.rules))]
    separate: list[_Block] = []
    for output in system.chains.stages:
        operators = {key: value for key in keys if (value := getattr(output.settings, key))}
        rules = [replace(system.rules[i], conclusions=(c,)) for i, c in system.conclusions(output)]
        separate.append(("", operators, rules))
    return separate


def _as_they_were(system: System, keys: Sequence[str], starts: Sequence[RuleBlock]) -> list[_Block]:
    """No blocks if one of them would need two operators for one job."""
    kept: list[_Block] = [(start.name, {}, []) for start in starts]
    spans = [start.span for start in starts]
    for rule in system.rules:
        name, operators, rules = kept[bisect(spans, rule.span or spans[0]) - 1]
        unused = {"conjunction", "disjunction"} - {*connectives(rule.antecedent)}
        for key, conclusion in product([k for k in keys if k not in unused], rule.conclusions):
            needed = getattr(system.variables[conclusion.variable].settings, key)
            if needed and operators.setdefault(key, needed) is not needed:
                return []
        if not rules and rule.comments.before[:1] == (name,):  # the import made it a heading
            rule = replace(rule, comments=Comments(tuple(rule.comments)[1:]))
        rules.append(rule)
    return kept


def write_rule(rule: Rule, system: System, dialect: Dialect, cf: str) -> str:
    """`cf` is the rule's weight as the dialect writes numbers."""
    case, comma = (str.lower, " and ") if dialect is Dialect.FUZZYLITE else (str.upper, ", ")
    antecedent = rule.antecedent or Is(next(iter(system.variables)), "any")
    hedges = strength_hedges(antecedent)
    condition = write_condition(antecedent.split_modifiers()[0] if hedges else antecedent, case)
    verb = case(" ".join(["is", *map(str, hedges)]))
    conclusions = comma.join(f"{part.variable} {verb} {part.term}" for part in rule.conclusions)
    weight = "" if rule.cf == 1 else f" {case('with')} {cf}"
    return f"{case('if')} {condition} {case('then')} {conclusions}{weight}"
