"""A plan's expressions in sqlglot's own SQL, and the changes that engines need.

A user's text reaches the query only through sqlglot's quoting.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import TypeGuard

from fuzzylang.base.diagnostics import FuzzyError, install_hint, suggest
from fuzzylang.compiler.lowering.builder import PlanPrimitives
from fuzzylang.compiler.plan.operations import Expr, Op, Operation, Type, type_of
from fuzzylang.compiler.targets import spelling
from fuzzylang.compiler.targets.finite import in_common_terms, largest, rewritten
from fuzzylang.compiler.targets.python.runtime.rows import VariableInfo, label_codes
from fuzzylang.compiler.targets.spelling import ATOM, COMPARISON, LOGICAL, PRODUCT, Spelling, Spelt
from fuzzylang.semantics import DOUBLE, Function, Value

try:
    import sqlglot
    from sqlglot import exp
except ImportError:
    raise FuzzyError.of("writing SQL needs sqlglot", hint=install_hint("sql")) from None

_NOT_SQL = "", "dax", "prql", "solr", "tableau"
_MOST_NESTED = 20
_POSTGRES_NAME_BYTES = 63
_NAN_EQUALS_ITSELF = "databricks", "duckdb", "postgres", "redshift", "snowflake", "spark"

_P = PlanPrimitives(DOUBLE)
_FUNCTIONS = {"MINIMUM": "LEAST", "MAXIMUM": "GREATEST", "LOG": "LN"}
_LEAST_EXPONENT, _TINY = -745.13, 1e-307
UNDERFLOW_NOTE = "An underflow would stop the query. `x + tiny - tiny` makes 0 of a far tinier x."


class SqlDialect:
    def __init__(self, name: str) -> None:
        known = [each.value for each in sqlglot.Dialects if each.value not in _NOT_SQL]
        if name not in known:
            raise FuzzyError.of(f"there is no SQL dialect `{name}`", hint=suggest(name, known))
        self.name, self._dialect = name, sqlglot.Dialect.get_or_raise(name)
        self.is_strict = name == "postgres"
        self.prefers_case = name == "duckdb"
        """There a CASE takes a third of the time of LEAST or GREATEST."""

    def query(self, steps: Mapping[str, str], last: str) -> str:
        """From the `SELECT` of each named step, which reads only the one before it."""
        # The fence keeps an engine from copying a step's formulas into each place that reads them.
        fence = {"postgres": " OFFSET 0", "sqlite": " LIMIT -1 OFFSET 0"}.get(self.name, "")
        stored: list[str] = []
        nested: list[str] = []
        for name, select in steps.items():
            # For each step that it nests, PostgreSQL's planner goes through the whole WITH.
            if self.name == "postgres" and len(nested) == _MOST_NESTED:
                stored.append(f"{name} AS MATERIALIZED (\nWITH {', '.join(nested)}\n{select}\n)")
                nested = []
            else:
                nested.append(f"{name} AS (\n{select}{fence}\n)")
        return f"WITH {', '.join(stored + nested)}\n{last}"

    def translated(self, text: str) -> str:
        """From sqlglot's own SQL."""
        if text.isidentifier():  # a long query is mostly columns that are handed on
            return text
        tree = sqlglot.parse_one(text)
        # Without these, sqlglot would add casts and tests that no result needs.
        skips_null = self._dialect.LEAST_GREATEST_IGNORES_NULLS and self.name != "sqlite"
        for quotient in tree.find_all(exp.Div):
            quotient.set("typed", True)
        for extreme in tree.find_all(exp.Greatest, exp.Least):
            extreme.set("ignore_nulls", skips_null)
        if self.name == "postgres":  # its LOG takes a base only with decimals
            for call in [*tree.find_all(exp.Log)]:
                call.replace(exp.Anonymous(this="LOG10", expressions=[call.expression]))
        return tree.sql(self.name, copy=False)

    def table(self, name: str) -> str:
        with suppress(sqlglot.errors.SqlglotError):
            table = sqlglot.parse_one(name, into=exp.Table, dialect=self.name)
            if isinstance(table, exp.Table) and not table.alias:
                return table.sql(self.name, comments=False)
        hint = "write it as the query would, in quotes if it needs them"
        raise FuzzyError.of(f"`{name}` is no name of a table", hint=hint)

    def column_key(self, name: str) -> str:
        """Two columns with one key are the same."""
        if self.name == "postgres":
            return name.encode()[:_POSTGRES_NAME_BYTES].decode(errors="ignore")
        return str(self._dialect.normalize_identifier(exp.to_identifier(name, quoted=True)).name)

    def number(self, column: str) -> str:
        """The value of a column, or NULL if it is no number."""
        cast = f"CAST({column} AS DOUBLE)"
        if self.name == "sqlite":  # it would cast any text to 0
            return f"CASE WHEN {column} = {cast} THEN {cast} END"
        return f"NULLIF({cast}, CAST('NaN' AS DOUBLE))" if self.name in _NAN_EQUALS_ITSELF else cast


def quoted(name: str) -> str:
    return exp.to_identifier(name, quoted=True).sql()


def label_to_index(column: str, labels: Sequence[str]) -> str:
    """A label such as "1" or "True" also answers to a column of numbers or of truth values."""
    indices = {label: float(index) for index, label in enumerate(labels)}
    for value, index in label_codes(VariableInfo("", tuple(labels))).items():
        if isinstance(value, float | int):
            truth = str(bool(value)).lower() if value in (0, 1) else str(value)
            texts = repr(float(value)), f"{value:.17g}", truth
            indices |= {text: index for text in texts if text not in indices}
    cases = "".join(f" WHEN {exp.convert(text).sql()} THEN {k}" for text, k in indices.items())
    return f"CAST(CASE CAST({column} AS TEXT){cases} END AS DOUBLE)"


def index_to_label(index: str, labels: Sequence[str]) -> str:
    cases = "".join(f" WHEN {k} THEN {exp.convert(label).sql()}" for k, label in enumerate(labels))
    return f"CASE {index}{cases} END"


class SqlSpelling(Spelling):
    """NULL is NaN, and as a test it is false. An operation in `columns` is spelt by that name."""

    symbols = {**Spelling.symbols, Op.EQUAL: "=", Op.AND: "AND", Op.OR: "OR"}  # noqa: RUF012
    is_nan, is_not_nan = "{x} IS NULL", "{x} IS NOT NULL"

    def __init__(self, remarks: dict[Expr, str], dialect: SqlDialect) -> None:
        super().__init__()
        self._remarks, self._dialect = remarks, dialect
        self.columns: dict[Expr, str] = {}

    def comment(self, text: str) -> str:
        """Some engines nest comments, and tools such as dbt run what stands in braces."""
        return f"/* {spelling.one_line(text).translate(str.maketrans('*{}', '×[]'))} */"

    def literal(self, value: float) -> str:
        if isinstance(value, int):
            return str(value).upper()
        if math.isnan(value):
            return "NULL"
        # Infinity is the logarithm of 0. Without an exponent, many digits would make a decimal.
        text = repr(math.copysign(DOUBLE.large, value) if math.isinf(value) else float(value))
        return text if "e" in text or len(text) < 12 else f"{text}e0"

    def function(self, op: Op | Function) -> str:
        return _FUNCTIONS.get(op.name, op.name)

    def column(self, value: Expr) -> str:
        """A test is 1 or 0 in it, as not every engine has columns of truth values."""
        if value in self.columns:
            return self.columns[value]
        if type_of(value) is Type.TEST:
            return f"CASE WHEN {self(value)} THEN 1 ELSE 0 END"
        return f"CAST({self(value)} AS DOUBLE)" if isinstance(value, float) else self(value)

    def expression(self, value: Expr) -> Spelt:
        if value in self.columns:
            name = self.columns[value]
            return (f"{name} = 1", COMPARISON) if type_of(value) is Type.TEST else (name, ATOM)
        text, binding = super().expression(value)
        return text + self._remark(value), binding

    def _remark(self, value: Expr) -> str:
        return f" {self.comment(self._remarks.pop(value))}" if value in self._remarks else ""

    def _goes_on(self, value: Expr, op: Op | Function) -> TypeGuard[Operation]:
        return isinstance(value, Operation) and value.op is op and value not in self.columns

    def operation(self, op: Op | Function, operands: Sequence[Expr]) -> Spelt:
        match op, operands:
            case Op.NOT, [Operation(Op.EQUAL, [x, same])] if x == same:
                return super().operation(op, operands)
            case Op.NOT, [test]:
                return f"{self.column(test)} = 0", COMPARISON
            case Op.AND | Op.OR, [first, last] if self._goes_on(first, op):
                return f"{self(first)} {self.symbols[op]} {self.within(last, COMPARISON)}", LOGICAL
            case Op.MINIMUM | Op.MAXIMUM, [a, b] if (
                self._dialect.prefers_case and {a, b} <= self.columns.keys()
            ):
                return self.expression(_P.where(a < b if op is Op.MINIMUM else a > b, a, b))
            case Op.MINIMUM | Op.MAXIMUM, [first, last]:
                parts = [self(last)]
                while self._goes_on(first, op):
                    parts.append(self(first.operands[1]) + self._remark(first))
                    first = first.operands[0]
                return f"{self.function(op)}({', '.join([self(first), *parts[::-1]])})", ATOM
            case Op.WHERE, [test, then, rest]:
                cases = [(test, then)]
                while self._goes_on(rest, op):
                    test, then, rest = rest.operands
                    cases.append((test, then))
                text = "".join(f" WHEN {self(test)} THEN {self(then)}" for test, then in cases)
                text = f"CASE{text} ELSE {self(rest)} END"
                constant = all(isinstance(x, float) for x in (rest, *(then for _, then in cases)))
                return f"CAST({text} AS DOUBLE)" if constant else text, ATOM
            case Op.DIVIDE, [a, b] if not (isinstance(b, float) or self._dialect.is_strict):
                return f"{self.within(a, PRODUCT)} / NULLIF({self(b)}, 0.0)", PRODUCT
        return super().operation(op, operands)


def for_sql(values: Sequence[Expr], strict: bool) -> list[Expr]:
    """A `strict` engine stops a query at an overflow, and even at an underflow."""
    common = rewritten(values, _in_sql_terms)
    grain = cache(lambda factor: _TINY / _P.clip(_P.abs(factor), DOUBLE.smallest, 1.0))
    return rewritten(common, lambda node: _without_faults(node, grain)) if strict else common


def _in_sql_terms(node: Operation) -> Value:
    match node.op, node.operands:
        # A clamp must keep NULL, which LEAST and GREATEST skip in some engines.
        case Op.MINIMUM, [float(high), Operation(Op.MAXIMUM, [float(low), x])]:
            return _P.where(x < low, low, _P.where(x > high, high, x))
        case Op.MINIMUM, [Operation(Op.MAXIMUM, [x, float(low)]), float(high)]:
            return _P.where(x < low, low, _P.where(x > high, high, x))
        case Op.DIVIDE, [x, 0.0]:  # on a way through a kernel that no row takes
            return x
        case Op.WHERE, [Operation(Op.NOT, [Operation(op) as test]), a, b] if op is not Op.EQUAL:
            return _P.where(test, b, a)
    return in_common_terms(DOUBLE, node)


def _without_faults(node: Operation, grain: Callable[[Expr], Expr]) -> Value:
    match node.op, node.operands:
        case Op.EXP, [x]:
            return _P.where(x > _LEAST_EXPONENT, _P.exp(_P.maximum(x, _LEAST_EXPONENT)), 0.0)
        case Op.MULTIPLY, factors if any(map(_is_zero_or_one, factors)):
            return node
        case Op.MULTIPLY, [float(b), a] | [a, b] if node.type is Type.NUMBER and b != 0:
            return _coarse(a, grain(b)) * b
        case Op.DIVIDE, [a, float(b)]:
            return _coarse(a, _TINY * abs(b)) / b
        case Op.DIVIDE, [a, b]:
            fits = _P.abs(a) < 10 * largest(DOUBLE) * _P.minimum(_P.abs(b), 1.0)
            return _coarse(a, _TINY * _P.maximum(_P.abs(b), 1.0)) / _P.where(fits, b, math.nan)
    return node


def _is_zero_or_one(x: Expr) -> bool:
    return isinstance(x, Operation) and x.op is Op.WHERE and x.operands[1:] == (1.0, 0.0)


def _coarse(x: Expr, grain: Expr) -> Expr:
    """Adding the grain and taking it off again makes 0 of what is far below it, with no fault."""
    match x, grain:
        case _, float(size) if size < 2 * _TINY:  # the factor is above a half
            return x
        case Operation(Op.ADD | Op.SUBTRACT, [float(part), _] | [_, float(part)]), float(size):
            if abs(part) > size:
                return x
    return x + grain - grain
