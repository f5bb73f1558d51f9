"""Rules and tables of them: conditions, conclusions, and what a condition's truth is."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, NamedTuple

from fuzzylang.base import MAX_NESTING, NO_COMMENTS, Commented, Comments, FuzzyError, Located, Span
from fuzzylang.base.text import plural, show
from fuzzylang.base.values import adopt, choice, name, number, parts, set_field, too_deep
from fuzzylang.model.settings import Inference
from fuzzylang.semantics import FLOATS, Norm, Primitives, Value
from fuzzylang.semantics.hedges import Hedge, Power
from fuzzylang.semantics.rules import complement, conjunction, disjunction

Degrees = Callable[[str, str], Value]
"""The membership of a term, given the names of the input and of the term."""

NOT = "not"
Modifier = str | Power
"""`NOT`, a hedge or its name, or a power."""
Modifiers = tuple[Modifier, ...]
"""What stands before a term or a group, outermost first."""


def negates(modifiers: Sequence[Modifier]) -> bool:
    return modifiers.count(NOT) % 2 == 1


class Condition(Located):
    depth: ClassVar[int] = 0
    children: ClassVar[tuple["Condition", ...]] = ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Condition) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    @cached_property
    def key(self) -> str:
        """What it says as one text, which is many times as quick to compare and to look up."""
        raise NotImplementedError

    @cached_property
    def variables(self) -> tuple[str, ...]:
        """The names of those that it reads, from left to right and each once."""
        return tuple({name: None for child in self.children for name in child.variables})

    def propositions(self) -> Iterator["Is"]:
        """Every `x is a` in it, from left to right."""
        for child in self.children:
            yield from child.propositions()

    def split_modifiers(
        self, outer: Modifiers = (), cancel: bool = False
    ) -> tuple["Condition", Modifiers]:
        """`not very (a or b)` as `a or b` and `not very`, after `outer`.

        `cancel` drops `not not`.
        """
        condition, modifiers = self, outer
        while isinstance(condition, Not | Hedged):
            modifier = condition.hedge if isinstance(condition, Hedged) else NOT
            doubled = modifier == NOT and modifiers[-1:] == (NOT,)
            modifiers = modifiers[:-1] if cancel and doubled else (*modifiers, modifier)
            condition = condition.operand
        return condition, modifiers

    def modified(self, modifiers: Sequence[Modifier], span: Span | None = None) -> "Condition":
        """The reverse of `split_modifiers`."""
        condition = self
        for modifier in reversed(modifiers):
            if modifier == NOT:
                condition = Not(condition, span=span)
            else:
                condition = Hedged(condition, _hedge(modifier, span), span=span)
        return condition

    def as_computed(self, inference: Inference) -> "Condition":
        """What is computed in its place. Whatever evaluates a condition asks this of each part."""
        return self

    def truth(self, degrees: Degrees, inference: Inference, p: Primitives = FLOATS) -> Value:
        if (computed := self.as_computed(inference)) is not self:
            return computed.truth(degrees, inference, p)
        truths = [child.truth(degrees, inference, p) for child in self.children]
        return self.combine(truths, inference, p)

    def combine(self, truths: Sequence[Value], inference: Inference, p: Primitives) -> Value:
        """Its truth, given those of its children."""
        raise NotImplementedError


@dataclass(frozen=True)
class Naming(Located):
    """A variable and one of its terms, each with the place where its name stands."""

    variable: str
    term: str
    variable_span: Span | None = field(default=None, compare=False, repr=False, kw_only=True)
    term_span: Span | None = field(default=None, compare=False, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        set_field(self, "variable", name(self.variable, "a variable", self.span))
        set_field(self, "term", name(self.term, "a term", self.span))


@dataclass(frozen=True)
class Is(Naming, Condition):
    """`variable is term`"""

    @cached_property
    def key(self) -> str:
        return f"{self.variable!r} is {self.term!r}"

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return (self.variable,)

    def propositions(self) -> Iterator["Is"]:
        yield self

    def truth(self, degrees: Degrees, inference: Inference, p: Primitives = FLOATS) -> Value:
        return degrees(self.variable, self.term)


@dataclass(frozen=True, eq=False)
class _Modifier(Condition):
    operand: Condition

    def __post_init__(self) -> None:
        adopt(self, [self.operand], Condition)


class Not(_Modifier):
    @cached_property
    def key(self) -> str:
        return f"not({self.operand.key})"

    def as_computed(self, inference: Inference) -> Condition:
        """1 - (1 - μ) rounds a faint μ to 0, so a `not` moves inwards as far as the laws allow."""
        operand = self.operand
        if isinstance(operand, Not):
            return operand.operand.as_computed(inference)
        if isinstance(operand, Group) and inference.obeys_de_morgan and inference.continuous:
            return operand.complement
        return self

    def combine(self, truths: Sequence[Value], inference: Inference, p: Primitives) -> Value:
        return complement(truths[0])


def _hedge(hedge: object, span: Span | None) -> Hedge | Power:
    return hedge if isinstance(hedge, Power) else choice(hedge, Hedge, "hedge", span)


@dataclass(frozen=True, eq=False)
class Hedged(_Modifier):
    hedge: Hedge | Power

    def __post_init__(self) -> None:
        super().__post_init__()
        set_field(self, "hedge", _hedge(self.hedge, self.span))

    @cached_property
    def key(self) -> str:
        return f"{self.hedge!r}({self.operand.key})"

    def combine(self, truths: Sequence[Value], inference: Inference, p: Primitives) -> Value:
        return self.hedge.apply(truths[0], p)


def checked_weight(value: float, span: Span | None = None) -> float:
    weight = number(value, "a weight", span)
    if weight <= 0:
        hint = "a weight is above 0; leave out a condition that should not count"
        raise FuzzyError.of(f"this condition's weight is {show(weight)}", span, hint)
    return weight


@dataclass(frozen=True, eq=False)
class Group(Condition):
    """Two or more conditions, each with a weight; no weights means all 1."""

    operands: tuple[Condition, ...]
    weights: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        set_field(self, "operands", tuple(self.operands))
        weights = tuple(checked_weight(weight, self.span) for weight in self.weights)
        set_field(self, "weights", weights or (1.0,) * len(self.operands))
        if len(self.operands) < 2 or len(self.weights) != len(self.operands):
            message = "`and` and `or` join at least two conditions, with one weight for each"
            raise FuzzyError.of(message, self.span)
        adopt(self, self.operands, Condition)

    @cached_property
    def key(self) -> str:
        weights = "" if set(self.weights) == {1.0} else self.weights
        return f"{type(self).__name__}{weights}({', '.join([each.key for each in self.operands])})"

    @property
    def weighted(self) -> bool:
        """Whether the weights differ; equal weights change nothing."""
        return len(set(self.weights)) > 1

    @cached_property
    def importances(self) -> tuple[float, ...]:
        """Each weight as a share of the largest."""
        largest = max(self.weights)
        return tuple(weight / largest for weight in self.weights)

    @classmethod
    def norm(cls, inference: Inference) -> Norm:
        """What it is computed with."""
        return inference.conjunction if cls is And else inference.disjunction

    @cached_property
    def complement(self) -> "Group":
        """Its `not` by De Morgan's laws."""
        opposite = Or if isinstance(self, And) else And
        negated = tuple(Not(operand, span=operand.span) for operand in self.operands)
        return opposite(negated, self.weights, span=self.span)


class And(Group):
    def combine(self, truths: Sequence[Value], inference: Inference, p: Primitives) -> Value:
        return conjunction(p, inference.conjunction, truths, self.importances)


class Or(Group):
    def combine(self, truths: Sequence[Value], inference: Inference, p: Primitives) -> Value:
        return disjunction(p, inference.disjunction, truths, self.importances)


def all_of(conditions: Iterable[Condition]) -> Condition:
    """The `and` of one or more conditions."""
    operands = tuple(conditions)
    return operands[0] if len(operands) == 1 else And(operands)


def any_of(conditions: Iterable[Condition]) -> Condition:
    """The `or` of one or more conditions."""
    operands = tuple(conditions)
    return operands[0] if len(operands) == 1 else Or(operands)


def parts_of(condition: Condition | None) -> Iterator[Condition]:
    """The condition and every condition within it, outermost first."""
    if condition is not None:
        yield condition
        for child in condition.children:
            yield from parts_of(child)


def conjuncts(condition: Condition | None) -> list[Condition]:
    """`a`, `b` and `c` for `a and (b and c)`. A weighted `and` stays whole."""
    if isinstance(condition, And) and not condition.weighted:
        return [part for operand in condition.operands for part in conjuncts(operand)]
    return [condition] if condition else []


def operands_of_and(
    condition: Condition | None, inference: Inference
) -> list[tuple[Condition, float]]:
    """The parts that the conjunction joins two at a time, each with its importance.

    A mean is not built up in that way, so it stays whole.
    """
    if isinstance(condition, And) and inference.conjunction is not Norm.MEAN:
        return list(zip(condition.operands, condition.importances, strict=True))
    return [(condition, 1.0)] if condition else []


@dataclass(frozen=True)
class Conclusion(Naming):
    """`variable is not very term`: the `hedges` apply from right to left, and then `negated`."""

    negated: bool = False
    hedges: tuple[Hedge | Power, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.hedges != ():
            set_field(self, "hedges", tuple(_hedge(hedge, self.span) for hedge in self.hedges))
            if len(self.hedges) > MAX_NESTING:
                raise too_deep(self.span)
            if any(isinstance(hedge, Power) for hedge in self.hedges[:-1]):
                raise FuzzyError.of("in a conclusion, only the term can be raised", self.span)


class Cell(NamedTuple):
    """Where a rule stands in its table: the terms that head its row and its column."""

    row: str
    column: str


def checked_cf(value: float, span: Span | None = None) -> float:
    cf = number(value, "a certainty factor", span)
    if not 0 <= cf <= 1:
        message = f"this rule's certainty factor is {show(cf)}"
        raise FuzzyError.of(message, span, "`cf` lies between 0 and 1")
    return cf


@dataclass(frozen=True)
class Rule(Commented):
    """`if antecedent then conclusions cf c`; with no antecedent, an `always` rule."""

    antecedent: Condition | None
    conclusions: tuple[Conclusion, ...]
    cf: float = 1.0
    name: str | None = None
    cell: Cell | None = field(default=None, compare=False, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        if self.antecedent is not None:
            parts([self.antecedent], Condition, "antecedents")
        set_field(self, "conclusions", parts(self.conclusions, Conclusion, "conclusions"))
        set_field(self, "cf", checked_cf(self.cf, self.span))
        if self.name is not None:
            set_field(self, "name", name(self.name, "a rule", self.span))
        if not self.conclusions:
            raise FuzzyError.of("a rule needs a conclusion", self.span)

    def propositions(self) -> Iterator[Is]:
        return self.antecedent.propositions() if self.antecedent else iter(())

    @property
    def variables(self) -> tuple[str, ...]:
        """The names of those that its condition reads."""
        return self.antecedent.variables if self.antecedent else ()

    def activation(self, degrees: Degrees, inference: Inference, p: Primitives = FLOATS) -> Value:
        truth = self.antecedent.truth(degrees, inference, p) if self.antecedent else 1.0
        return self.cf * truth


def distinct_parts(rules: Iterable[Rule]) -> list[Condition]:
    """Each different condition within these rules. A long list repeats a few of them."""
    found: dict[str, Condition] = {}
    parts = [rule.antecedent for rule in rules if rule.antecedent]
    while fresh := {part.key: part for part in parts if part.key not in found}:
        found |= fresh
        parts = [child for part in fresh.values() for child in part.children]
    return list(found.values())


@dataclass(frozen=True)
class RuleTable(Commented):
    """`table output by x, y when condition { ... }`

    `rows` are the propositions about one variable, and `columns` those about another. A cell is a
    term of the output, by name or as a `Conclusion`, or None for no rule. `line_comments` has the
    comments of the line of column headings and then of each row. `empty_spans` tells where each
    cell without a rule stands.
    """

    output: str
    rows: tuple[Is, ...]
    columns: tuple[Is, ...]
    cells: tuple[tuple[Conclusion | None, ...], ...]
    when: Condition | None = None
    output_span: Span | None = field(default=None, compare=False, repr=False, kw_only=True)
    line_comments: tuple[Comments, ...] = field(default=(), compare=False, repr=False, kw_only=True)
    empty_spans: Mapping[Cell, Span] = field(
        default_factory=dict, compare=False, repr=False, kw_only=True
    )

    def __post_init__(self) -> None:
        set_field(self, "output", name(self.output, "an output", self.span))
        for key in "rows", "columns":
            set_field(self, key, parts(getattr(self, key), Is, key))
            self._check_headings(getattr(self, key), key)
        if self.rows[0].variable == self.columns[0].variable:
            message = f"`{self.rows[0].variable}` heads both the rows and the columns"
            span = self.columns[0].variable_span or self.span
            raise FuzzyError.of(message, span, "a table is over two different variables")
        if self.when is not None:
            parts([self.when], Condition, "conditions")
        set_field(self, "cells", tuple(tuple(map(self._cell, row)) for row in self.cells))
        if [len(row) for row in self.cells] != [len(self.columns)] * len(self.rows):
            shape = f"{plural(len(self.rows), 'row')} of {plural(len(self.columns), 'cell')}"
            raise FuzzyError.of(f"this table needs {shape}", self.span)
        missing = len(self.rows) + 1 - len(self.line_comments)
        set_field(self, "line_comments", (*self.line_comments, *[NO_COMMENTS] * missing))

    def _check_headings(self, headings: Sequence[Is], what: str) -> None:
        if len({heading.variable for heading in headings}) != 1:
            message = f"a table's {what} are one or more terms of one variable"
            raise FuzzyError.of(message, self.span)
        seen = set()
        for heading in headings:
            if heading.term in seen:
                message = f"`{heading.term}` heads two {what}"
                raise FuzzyError.of(message, heading.term_span or self.span, "keep one")
            seen.add(heading.term)

    def _cell(self, cell: object) -> Conclusion | None:
        if isinstance(cell, str):
            return Conclusion(self.output, cell)
        if cell is None or (isinstance(cell, Conclusion) and cell == self._cell(cell.term)):
            return cell
        raise FuzzyError.of(f"a cell is a term of `{self.output}` or None, not {cell!r}")

    @cached_property
    def row_comments(self) -> Mapping[str, Comments]:
        """For each row's term, the comments of the whole table and those of the row."""
        shared = *self.comments, *self.line_comments[0]
        rows = zip(self.rows, self.line_comments[1:], strict=True)
        return {row.term: Comments((*shared, *comments)) for row, comments in rows}

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        """The rule of each cell, row by row.

        For formats that have no tables, the first rule from each line on carries its comments.
        """
        joined: tuple[Condition, ...] = (self.when,) if self.when else ()
        if isinstance(self.when, And) and not self.when.weighted:
            joined = self.when.operands
        pending = [*self.comments, *self.line_comments[0]]
        found = []
        for row, cells, comments in zip(self.rows, self.cells, self.line_comments[1:], strict=True):
            pending += comments
            for column, conclusion in zip(self.columns, cells, strict=True):
                if conclusion is not None:
                    rule = Rule(
                        And((row, column, *joined), span=conclusion.span),
                        (conclusion,),
                        span=conclusion.span,
                        comments=Comments(tuple(pending)) if pending else NO_COMMENTS,
                        cell=Cell(row.term, column.term),
                    )
                    found.append(rule)
                    pending = []
        return tuple(found)


def intact_tables(
    tables: Iterable[RuleTable], rules: Sequence[Rule]
) -> Iterator[tuple[RuleTable, range]]:
    """The tables whose rules all stand together among `rules`, each with their indices.

    A table with no rule stands after the last.
    """
    starts: defaultdict[Rule, list[int]] = defaultdict(list)
    for index, rule in enumerate(rules):
        if rule.cell:
            starts[rule].append(index)
    taken: set[int] = set()
    for table in tables:
        for start in starts[table.rules[0]] if table.rules else [len(rules)]:
            indices = range(start, start + len(table.rules))
            if taken.isdisjoint(indices) and tuple(rules[start : indices.stop]) == table.rules:
                taken.update(indices)
                yield table, indices
                break
