"""The JavaScript target: an ES module, or the same code for a page."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from math import inf
from typing import Any

from fuzzylang.compiler.kernels import SCALAR_KERNELS, with_kernels
from fuzzylang.compiler.lowering import Traced, lower
from fuzzylang.compiler.plan import ONE_ROW, Plan, Profile, VariablePlan
from fuzzylang.compiler.plan.operations import Array, Constants, Expr, Op, Type, Var
from fuzzylang.compiler.plan.steps import Branch, Name, Procedure
from fuzzylang.compiler.targets.braces import HELPERS, BraceSpelling
from fuzzylang.compiler.targets.origin import origin_of
from fuzzylang.compiler.targets.spelling import INDENT, one_line, templates
from fuzzylang.model import System
from fuzzylang.semantics import DOUBLE, Function

# Steps are faster than a table, but far longer, and an engine does not optimise a long function.
_COSTS = replace(ONE_ROW.costs, fewest_sparse_rules=100, most_cells_per_rule=100, fewest_turns=inf)
_PROFILE = Profile(DOUBLE, SCALAR_KERNELS, (replace(ONE_ROW, costs=_COSTS),))
_DETAILED = Var("detailed", Type.TEST)
"""Whether the caller also wants the scores or, on a page, the trace."""

_NOT_IN_MATH: Mapping[Op | Function, str] = {
    Op.IS_FINITE: "Number.isFinite",
    Op.POWER: "Math.pow",
    Function.POWER: "Math.pow",
    **{op: op.name.lower() for op in (*HELPERS, Function.REMAINDER)},
}


def _literal(value: Any) -> str:
    """Of a number, a text, or lists and mappings of those. JSON spells NaN as JavaScript does."""
    return json.dumps(value).replace("<", "\\u003c")


class JavaScriptSpelling(BraceSpelling):
    symbols = {**BraceSpelling.symbols, Op.EQUAL: "==="}  # noqa: RUF012
    is_nan, is_not_nan = "Number.isNaN({x})", "!Number.isNaN({x})"
    types, array_declaration = dict.fromkeys(Type, "let"), "const {name} = new Array({size});"
    loop_start = BraceSpelling.loop_start.replace("unsigned", "let")

    def comment(self, text: str) -> str:
        """Text that can neither end a page's script, nor give a tool an instruction."""
        return "// " + re.sub("[<#@]", lambda found: f"\\x{ord(found[0]):02x}", one_line(text))

    def literal(self, value: float) -> str:
        return _literal(value).removesuffix(".0")

    def function(self, op: Op | Function) -> str:
        return _NOT_IN_MATH.get(op, f"Math.{op.name.lower()}")

    def constants(self, constants: Constants) -> str:
        return "\n".join([f"const {constants.name} = [", *self.rows(constants), "];"])

    def procedure(self, procedure: Procedure) -> str:
        head = f"function {procedure.name}({', '.join(map(self, procedure.parameters))}) {{"
        lines = [head, self.body(procedure)]
        if returned := ", ".join(map(self, procedure.returned)):
            value = f"[{returned}]" if isinstance(procedure.results, tuple) else returned
            lines.append(f"{INDENT}return {value};")
        return "\n".join(filter(None, [*lines, "}"]))


def generate(system: System) -> str:
    """The text of an ES module that needs nothing else."""
    return _render("module.js.jinja", lower(system, _PROFILE), origin=origin_of(system))


def generate_for_page(system: System, traced: Traced) -> str:
    """An expression with the rule base and its trace, without comments or indentation."""
    text = _render("page.js.jinja", lower(system, _PROFILE, traced))
    without_remarks = re.sub(r"(?m)^( *[\d, ]+) //.*", r"\1", text)
    return re.sub(r"(?m)^ *(//.*\n|\n)?", "", without_remarks)


def _render(template: str, plan: Plan, **context: Any) -> str:
    details = plan.trace.steps if plan.trace else plan.scoring
    values: list[Expr] = [] if plan.trace else list(plan.scores)
    traced: dict[str, Procedure] = {}
    if trace := plan.trace:
        values += (truth for terms in trace.memberships.values() for truth in terms.values())
        for output in trace.outputs:
            values += *output.truths, *output.values
            traced |= {each.name: each.pruned() for each in output.functions.values()}
    scalar = with_kernels(plan, DOUBLE, [Branch(_DETAILED, details, [])], values)
    spell = JavaScriptSpelling()
    main = replace(scalar.main, parameters=(*scalar.main.parameters, _DETAILED))
    context["body"] = spell.body(main)
    context["definitions"] = spell.definitions([*traced.values(), *scalar.procedures])
    environment = templates(__name__, literal=_literal, described=_described)
    return environment.get_template(template).render(context, plan=plan, spell=spell)


def _described(variable: VariablePlan) -> str:
    kind = {"labels": variable.labels} if variable.labels else {"range": variable.range}
    return _literal({"name": variable.name, **kind})
