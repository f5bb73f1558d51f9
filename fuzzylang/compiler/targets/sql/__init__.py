"""One `SELECT`, with a few common table expressions for each stage."""

import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from dataclasses import replace

from fuzzylang.base import Namer, identifier
from fuzzylang.compiler.kernels import invoking
from fuzzylang.compiler.lowering import lower
from fuzzylang.compiler.lowering.builder import post_order
from fuzzylang.compiler.plan import ONE_ROW, Expr, Mode, Op, Operation, Profile, Var
from fuzzylang.compiler.plan.kernels import Lines, Maxima, Polygon
from fuzzylang.compiler.plan.steps import blocks, walk
from fuzzylang.compiler.targets.finite import far_limit, with_guarded_formulas
from fuzzylang.compiler.targets.origin import options_note, origin_of
from fuzzylang.compiler.targets.spelling import INDENT
from fuzzylang.compiler.targets.sql import spelling
from fuzzylang.compiler.targets.sql.unrolling import Memory, Unrolling
from fuzzylang.model import FuzzyError, System, Variable
from fuzzylang.semantics import DOUBLE

_MODE = Mode(per_row=False, status=False, costs=replace(ONE_ROW.costs, axis=0.0))
_PROFILE = Profile(DOUBLE, frozenset({Lines, Polygon}), (_MODE,))
# The plan's names of the values that a reader looks for. Each gets a column.
_SHOWN = "x_", "mu_", "level_", "y_", "score_"
_MOST_COLUMNS_UNLISTED = 300
# An expression may be repeated if it has so few operations.
_MOST_REPEATED = 3
# The parsers of SQLite and sqlglot limit the depth. A bracket adds more than a link of a chain.
_MOST_DEPTH, _BRACKET_DEPTH = 60, 6
_CHAINED = Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.AND, Op.OR, Op.MINIMUM, Op.MAXIMUM, Op.WHERE


def generate(
    system: System, table: str = "inputs", sql_dialect: str = "duckdb", keep: str = ""
) -> str:
    """`keep` names columns of the table that come before the results, with commas between them."""
    name, digest = origin_of(system)
    kept = dict.fromkeys(each.strip() for each in keep.split(",") if each.strip())
    query = _Query(system, spelling.SqlDialect(sql_dialect))
    body = query.text(table, list(kept))
    if "\0" in body:
        message = "SQL allows no character U+0000 in a name or a label"
        raise FuzzyError.of(message).placed(system.source)
    note = f"-- {spelling.UNDERFLOW_NOTE}\n" if query.dialect.is_strict else ""
    return f"""\
-- A fuzzy rule base, compiled by fuzzylang. Edit the rule file and compile again, not this.
-- {options_note(table=table, sql_dialect=sql_dialect, keep=keep)}
{query.spell.comment(f"From {name or 'a rule base'}, whose text has the SHA-256 {digest}")}
{note}{body}
"""


class _Query:
    def __init__(self, system: System, dialect: spelling.SqlDialect) -> None:
        self.system, self.dialect, self._free = system, dialect, Namer(fold=str.lower).unique
        self.plan = plan = lower(with_guarded_formulas(system, DOUBLE), _PROFILE)
        # Any branch of a plan for many rows may be taken by all of them.
        steps = [each for each in walk([*plan.bodies[0], *plan.scoring]) if not blocks(each)]
        unrolling = Unrolling(plan.kernels)
        memory: Memory = {each.value: each.value for each in plan.inputs}
        unrolling.run(invoking(steps, plan.kernels, (Maxima, Polygon), DOUBLE), memory)

        named: list[Expr] = [value for value in unrolling.names if isinstance(value, Operation)]
        final = dict(zip(named, spelling.for_sql(named, dialect.is_strict), strict=True))
        self.held = {
            var: final.get(value, value)
            for var, value in memory.items()
            if isinstance(var, Var) and var.name.startswith(_SHOWN)
        }
        self.names = {final[value]: unrolling.names[value] for value in named}
        self.names |= {value: var.name for var, value in reversed(self.held.items())}
        remarks = {final[x]: text for x, text in unrolling.remarks.items() if x in final}
        self.spell = spelling.SqlSpelling(remarks, dialect)
        self.results = [self.held[var] for y in plan.results for var in (y.value, *y.scores)]
        self.columns = _ColumnLayout(self.results, set(self.held.values()))

    def text(self, table: str, kept: Sequence[str]) -> str:
        layers, source = list(self._layers()), self.dialect.table(table)
        copies = {Var(f"kept_{k}"): spelling.quoted(name) for k, name in enumerate(kept, 1)}
        last_reader = {
            read: number
            for number, (_, layer) in enumerate(layers)
            for column in layer
            for read in self.columns.reads[column]
        }
        last_reader |= dict.fromkeys([*self.results, *copies], len(layers))

        given = {copy: f"t.{name}" for copy, name in copies.items()}
        given |= self._inputs(last_reader)
        listed = [self._named(x, text, x.name.replace("x_", "in_", 1)) for x, text in given.items()]
        free = Namer(re.findall(r"\w+", source), str.lower).unique  # a step must not hide the table
        steps = {(step := free("given")): self._select(listed or ["1 AS one"], f"{source} t")}
        for number, (stem, layer) in enumerate(layers):
            alive = [name for x, name in self.spell.columns.items() if last_reader[x] > number]
            listed = alive if len(self.columns.reads) > _MOST_COLUMNS_UNLISTED else ["*"]
            listed += [
                self._named(x, self.spell.column(x), self.names.get(x, "part")) for x in layer
            ]
            # Each rule that a comment cites gets a line.
            select = re.sub(r"(\*/,?) (?!AS )", rf"\1\n{INDENT * 3}", self._select(listed, step))
            steps[step := free(stem)] = select

        listed = [f"{self.spell(copy)} AS {name}" for copy, name in copies.items()]
        last = self._select([*listed, *self._outputs(kept)], step, margin="")
        return self.dialect.query(steps, last)

    def _named(self, value: Expr, text: str, stem: str) -> str:
        # Of the plan's names, only those of one word can be keywords.
        name = self.spell.columns[value] = self._free(stem if "_" in stem else f"v_{stem}")
        return f"{text} AS {name}"

    def _layers(self) -> Iterator[tuple[str, list[Expr]]]:
        """The columns of each step, with its name. A stage's values come before its result."""
        outputs, values = {output.value: output for output in self.plan.outputs}, []
        kernels = set(map(Var, self.plan.kernels))
        for var, value in self.held.items():
            values.append(value)
            if output := outputs.get(var):
                values += (self.held[score] for score in output.scores if score in self.held)
                layers = self.columns.layers(values)
                for number, layer in enumerate(layers, 1):
                    if any(self.columns.reads[each] & kernels for each in layer):
                        raise _needs_integrator(self.system, output.name)
                    ending = f"_{number}" if number < len(layers) else ""
                    yield f"stage_{identifier(output.name)}{ending}", layer

    def _inputs(self, needed: Container[Expr]) -> Iterator[tuple[Var, str]]:
        keys: dict[str, str] = {}
        for variable, plan in zip(self.system.inputs, self.plan.inputs, strict=True):
            if plan.value not in needed:
                continue
            # Without the table's name, SQLite would take a column that it lacks for a text.
            column = f"t.{self._column(variable.name, variable, keys)}"
            text = self.dialect.number(column)
            if plan.labels:
                text = spelling.label_to_index(column, plan.labels)
            if far := far_limit(self.system, variable, DOUBLE):
                text = f"CASE WHEN ABS({text}) <= {self.spell(far)} THEN {text} END"
            yield plan.value, text

    def _outputs(self, kept: Sequence[str]) -> Iterator[str]:
        """A name that is taken gets a number, as in the table that `run` writes."""
        results = [(y, y.name, y.value) for y in self.plan.results]
        for y in self.plan.results:
            names = (f"{y.name}.{label}" for label in y.labels)
            results += ((y, *score) for score in zip(names, y.scores, strict=True))
        free = Namer(kept, str.lower).unique
        keys = {self.dialect.column_key(name): name for name in kept}
        for output, name, value in results:
            text = self.spell.column(self.held[value])
            if output.labels and value == output.value:
                text = spelling.index_to_label(text, output.labels)
            yield f"{text} AS {self._column(free(name), self.system.variables[output.name], keys)}"

    def _column(self, name: str, owner: Variable, keys: dict[str, str]) -> str:
        """The name in quotes. `keys` collects those of one table, which must differ."""
        other = keys.setdefault(self.dialect.column_key(name), name)
        if other != name:
            message = f"`{other}` and `{name}` are one column in {self.dialect.name}"
            error = FuzzyError.of(message, owner.span, "rename one of them")
            raise error.placed(self.system.source)
        return spelling.quoted(name)

    def _select(self, columns: Sequence[str], source: str, margin: str = INDENT) -> str:
        listed = ",\n".join(margin + INDENT + self.dialect.translated(each) for each in columns)
        return f"{margin}SELECT\n{listed}\n{margin}FROM {source}"


class _ColumnLayout:
    """Which values get columns, and in which steps. A step reads only earlier ones.

    `reads` has each column, in an order of computing, with the columns that it reads.
    """

    def __init__(self, results: Sequence[Expr], shown: Collection[Expr]) -> None:
        order, uses = post_order(results)
        self.reads: dict[Expr, set[Expr]] = {}
        inline: dict[Expr, tuple[int, int, set[Expr]]] = {}
        for node in order:
            size, depth, read = 1, 0, set[Expr]()
            link = node.operands[-1 if node.op is Op.WHERE else 0]
            for operand in node.operands:
                if isinstance(operand, Operation) and operand in inline:
                    own_size, own_depth, own_read = inline[operand]
                    goes_on = operand is link and operand.op is node.op and node.op in _CHAINED
                    depth = max(depth, own_depth + (1 if goes_on else _BRACKET_DEPTH))
                    size, read = size + own_size, read | own_read
                elif isinstance(operand, Operation | Var):
                    read.add(operand)
            is_shared = uses[node] > 1 and size > _MOST_REPEATED
            if node in shown or is_shared or depth >= _MOST_DEPTH:
                self.reads[node] = read
            else:
                inline[node] = size, depth, read
        self._left = dict(self.reads)

    def layers(self, values: Iterable[Expr]) -> list[list[Expr]]:
        """The steps that these values still need. Each column comes as late as it can, so that few
        are alive at once."""
        heights = dict.fromkeys(values, 0)
        layers: defaultdict[int, list[Expr]] = defaultdict(list)
        for column in [*self._left][::-1]:
            if column in heights:
                layers[heights[column]].insert(0, column)
                for read in self._left.pop(column):
                    heights[read] = max(heights.get(read, 0), heights[column] + 1)
        return [layers[height] for height in sorted(layers, reverse=True)]


def _needs_integrator(system: System, output: str) -> FuzzyError:
    message = f"`{output}` has to be integrated numerically, which a SELECT cannot do"
    hint = "give it straight terms under `min` and `max`, "
    hint += "or let `simplify --within 1%` find numbers"
    return FuzzyError.of(message, system.variables[output].span, hint).placed(system.source)
