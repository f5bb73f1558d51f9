"""Fast ways to fire a rule table: rules that each name one term of the same inputs."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from fuzzylang import model as m
from fuzzylang.compiler.lowering.builder import Body
from fuzzylang.compiler.lowering.conditions import Conditions, RuleVote, plain_operands
from fuzzylang.compiler.lowering.memberships import admitted_bounds, pieces
from fuzzylang.compiler.plan import Expr, Var, kernels as k
from fuzzylang.semantics import Line

_MAX_CELLS = 1 << 22
_FEWEST_DENSE_RULES = 16

_Places = dict[int, int]
"""Where each term of an input, by index, stands on a table's axis."""


@dataclass(frozen=True)
class Grid:
    """Rules of an output that form a table, however they are written.

    `cells` holds a term index for each input; `others` are the votes that do not fit.
    """

    output: str
    conjunction: m.Norm
    inputs: tuple[m.Input, ...]
    cells: dict[tuple[int, ...], RuleVote]
    others: list[RuleVote]

    def look_up(
        self, known: Conditions, reduction: k.Reduction, rows: k.Coefficients, sums: Sequence[Var]
    ) -> bool:
        """Fires only the cells around each row. False, and no step, if that would not pay."""
        body, costs, cells = known.body, known.body.mode.costs, self.cells
        if not body.program.offers(k.SparseTable) or len(cells) < costs.fewest_sparse_rules:
            return False
        used = [set(column) for column in zip(*cells, strict=True)]
        found = [axis_of(known.system, *pair) for pair in zip(self.inputs, used, strict=True)]
        if None in found:
            return False
        axes, places = zip(*found, strict=True)
        sizes, corners = tuple(map(len, used)), math.prod(axis.slots for axis in axes)
        cost = corners * (costs.corner + costs.coefficient * len(rows[0])) + costs.axis * len(axes)
        rule_cost = costs.clipped_rule if reduction is k.Reduction.CLIPPED else 1
        saved = rule_cost * len(cells) + costs.term * sum(sizes)
        if cost > saved or math.prod(sizes) > costs.most_cells_per_rule * len(cells):
            return False
        table = k.SparseTable(sizes, rows, self._rules(places), axes, self.conjunction, reduction)
        body.comment(f"The {corners} cells of the table that can fire", heading=True)
        row = [_place_on_axis(body, variable) for variable in self.inputs]
        body.run(sums, body.program.name(f"{reduction}_cells", self.output), table, row)
        return True

    def multiply_out(self, known: Conditions, rows: k.Coefficients, sums: Sequence[Var]) -> bool:
        """Fires a dense `product` table as a matrix product. False if that would not pay."""
        body, inputs, count = known.body, self.inputs, len(self.cells)
        sizes = tuple(len(variable.terms) for variable in inputs)
        dense = count >= max(math.prod(sizes) / 4, _FEWEST_DENSE_RULES) and len(sizes) > 1
        large = count * len(rows[0]) >= body.mode.costs.fewest_dense_coefficients
        # One row skips the terms that are 0, so there it pays only if none ever is.
        curved = all(term.curved for variable in inputs for term in variable.terms)
        offered = body.program.offers(k.DenseTable) and (curved or not body.per_row)
        if not (offered and self.conjunction is m.Norm.PRODUCT and dense and large):
            return False

        places = [{index: index for index in range(size)} for size in sizes]
        table = k.DenseTable(sizes, rows, self._rules(places))
        known.fuzzify(m.Is(v.name, term.name) for v in inputs for term in v.terms)
        groups: Sequence[Sequence[Expr]]
        groups = [[known.degrees[v.name, term.name] for term in v.terms] for v in inputs]
        body.comment("Every cell of the table at once", heading=True)
        if body.per_row:
            half = len(sizes) // 2
            groups = _products(body, "left", groups[:half]), _products(body, "right", groups[half:])
        body.run(sums, body.program.name("grid", self.output), table, *groups)
        return True

    def _rules(self, places: Sequence[_Places]) -> tuple[k.TableRule, ...]:
        return tuple(
            k.TableRule(tuple(map(dict.__getitem__, places, cell)), v.target, v.rule.cf, v.citation)
            for cell, v in self.cells.items()
        )


def find_grid(system: m.System, output: m.Output, votes: Sequence[RuleVote]) -> Grid | None:
    """The largest table among the votes."""
    by_inputs: dict[frozenset[str], list[tuple[dict[str, str], RuleVote]]] = defaultdict(list)
    for vote in votes:
        operands = plain_operands(vote.rule.antecedent)
        named = {each.variable: each.term for each in operands if isinstance(each, m.Is)}
        if len(named) == len(operands) and system.chains.by_activation.isdisjoint(named):
            by_inputs[frozenset(named)].append((named, vote))
    conjunction = system.inference(output).conjunction
    if not by_inputs or conjunction not in (m.Norm.MIN, m.Norm.PRODUCT):
        return None
    names = max(by_inputs, key=lambda key: (len(by_inputs[key]), sorted(key)))
    inputs = tuple(each for each in system.chains.by_value.values() if each.name in names)
    if math.prod(len(each.terms) for each in inputs) > _MAX_CELLS:
        return None
    cells: dict[tuple[int, ...], RuleVote] = {}
    for named, vote in by_inputs[names]:
        cells.setdefault(tuple(v.term_index[named[v.name]] for v in inputs), vote)
    taken = set(map(id, cells.values()))
    others = [vote for vote in votes if id(vote) not in taken]
    return Grid(output.name, conjunction, inputs, cells, others)


def _products(body: Body, scratch: str, degrees: Sequence[Sequence[Expr]]) -> list[Expr]:
    products: list[Expr] = [*degrees[0]]
    for depth, terms in enumerate(degrees[1:]):
        factors = [body.named(f"{scratch}_{depth}_{n}", value) for n, value in enumerate(products)]
        products = [factor * term for factor in factors for term in terms]
    return products


def _far_end(variable: m.Input) -> float:
    """A place above 0 and beyond all its knots, however these are rounded."""
    knots = [*variable.bounds, *(x for term in variable.terms for x in term.shape.knots())]
    return 2 * max(map(abs, knots))


def _place_on_axis(body: Body, variable: m.Input) -> Expr:
    """A missing number has the last piece of its axis to itself."""
    x = body.program.input(variable.name)
    if variable.nominal or not variable.missing_term:
        return x
    far = _far_end(variable)
    place = body.p.where(body.p.equal(x, x), body.p.minimum(x, far), 2 * far)
    return body.let(body.program.number("place", variable.name), place)


def axis_of(system: m.System, variable: m.Input, used: set[int]) -> tuple[k.Lines, _Places] | None:
    """An input's terms in an order that keeps those that overlap next to each other."""
    indices = sorted(used)
    if variable.nominal:
        starts = tuple(float(code) for code in range(1, len(variable.terms)))
        parts = [{code: Line(1.0)} if code in used else {} for code in range(len(variable.terms))]
    elif all(isinstance(variable.terms[index].shape, m.Polyline) for index in indices):
        terms = [variable.terms[index] for index in indices]
        found = pieces(terms, admitted_bounds(system, variable))
        starts = tuple(piece.first for piece in found[1:])
        parts = [{indices[n]: line for n, line in piece.lines.items()} for piece in found]
        if variable.missing_term:
            index = variable.term_index[variable.missing_term]
            starts += (2 * _far_end(variable),)
            parts.append({index: Line(1.0)} if index in used else {})
    else:
        return None
    seen: dict[int, list[int]] = {index: [] for index in indices}
    for position, part in enumerate(parts):
        for index in part:
            seen[index].append(position)
    order = sorted(indices, key=lambda index: (seen[index][:1], seen[index][-1:]))
    places = {index: place for place, index in enumerate(order)}
    spans = [[places[index] for index in part] or [0] for part in parts]
    slots = max(max(span) - min(span) + 1 for span in spans)
    firsts = tuple(min(*span, len(order) - slots) for span in spans)
    lines = tuple(
        tuple(part.get(index, Line(0.0)) for index in order[first : first + slots])
        for part, first in zip(parts, firsts, strict=True)
    )
    return k.Lines(starts, lines, firsts), places
