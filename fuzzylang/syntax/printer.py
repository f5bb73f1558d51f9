"""A system as text in the one canonical layout, and its parts without their comments."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile, groupby, pairwise

from fuzzylang import model as m
from fuzzylang.base import END, NO_COMMENTS, show
from fuzzylang.base.diagnostics import screen_width
from fuzzylang.model import Comments, Rule, RuleTable, Scenario, Settings, System, Variable
from fuzzylang.model.scenarios import Value
from fuzzylang.model.variables import even_peaks
from fuzzylang.syntax.names import NO_RULE, comment_lines, print_name, quote

Statement = System | Settings | Variable | Rule | RuleTable | Scenario
"""What stands at the top level of a file. The system itself stands for its `system` line."""

_INDENT = "    "
_WIDTH = 100
# How tightly an expression holds together, from loosest to tightest.
_SUM, _PRODUCT, _SIGNED, _POWER, _ATOM = range(5)


def dumps(system: System) -> str:
    """The system as formatted `.fz` text, with its comments. `parse` reads back an equal one."""
    return print_file(system, in_written_order=False)


def print_file(system: System, in_written_order: bool) -> str:
    named = [] if system.name is None else [system]
    settings = [system.settings] if _is_written(system.settings) else []
    ordered: list[Statement] = [*named, *settings, *system.inputs, *system.outputs]
    ordered += [*system.written, *system.tests]
    if in_written_order:
        ordered.sort(key=lambda statement: statement.span or ())
    lines = _header(system, ordered[0] if ordered else None)
    for index, statement in enumerate(ordered):
        if index and not (isinstance(statement, Rule) and isinstance(ordered[index - 1], Rule)):
            lines.append("")
        lines += _statement(statement, system)
    lines += _above(system.comments.inside(END))
    return "".join(f"{line}\n" for line in _tidy(lines))


def _header(system: System, first: Statement | None) -> list[str]:
    comments = system.comments
    lines = _above(comments)
    if system.name is None and comments.beside is not None:
        lines += comment_lines(comments.beside)
    # Without a blank line, the header would run into the first statement's own comments.
    bare_block = isinstance(first, Settings | Variable | Scenario) and not first.comments.before
    one_paragraph = comments.laid_out and "" not in _tidy(lines)
    return lines if first is system or (bare_block and one_paragraph) else [*lines, ""]


def _statement(statement: Statement, system: System) -> list[str]:
    match statement:
        case Rule():
            return _line(print_rule(statement), statement.comments)
        case RuleTable():
            return _table(statement, system.variables[statement.output])
        case Variable():
            return _variable(statement)
        case Settings():
            return _settings(statement)
        case Scenario():
            return _test(statement)
    line = f"system {print_name(statement.name or '')}"
    above = _above(statement.comments.inside("system"))
    return above + _line(line, Comments(beside=statement.comments.beside))


def _is_written(settings: Settings) -> bool:
    return any(settings.items()) or _has_text(settings.comments)


def _settings(settings: Settings) -> list[str]:
    comments = settings.comments
    if not any(settings.items()):
        # Set apart at the top of a file, they would become its header, and the block would go.
        comments = replace(comments, blanks=frozenset())
    values = {key: show(v) if isinstance(v, float) else v for key, v in settings.items()}
    body = (_line(f"{key} = {value}", comments.inside(key)) for key, value in values.items())
    return _block("settings", [line for lines in body for line in lines], comments)


def _variable(variable: Variable) -> list[str]:
    head = print_head(variable)
    body = [*_settings(variable.settings), ""] if _is_written(variable.settings) else []
    if not variable.nominal:
        return _block(head, [*body, *_terms(variable)], variable.comments)

    labels = [(print_term(term), term.comments) for term in variable.terms]
    line = f"{head} {{ {', '.join(label for label, _ in labels)} }}"
    inside = [variable.comments.inside(END), *(comments for _, comments in labels)]
    if body or len(line) > _WIDTH or any(map(_has_text, inside)):
        return _block(head, body + _one_a_line(labels), variable.comments)
    return _line(line, variable.comments)


def _terms(variable: Variable) -> Iterator[str]:
    for partitioned, group in groupby(variable.terms, lambda term: term.partitioned):
        terms = list(group)
        if not partitioned:
            for term in terms:
                yield from _line(print_term(term), term.comments)
            continue
        labels = [print_name(term.name) for term in terms]
        if variable.peaks != even_peaks(variable.bounds, len(terms)):
            labels = [f"{a} at {show(b)}" for a, b in zip(labels, variable.peaks, strict=True)]
        if not any(_has_text(term.comments) for term in terms[1:]):
            yield from _line(f"partition {', '.join(labels)}", terms[0].comments)
            continue
        yield from _line(f"partition {labels[0]},", terms[0].comments)
        rest = [(label, term.comments) for label, term in zip(labels, terms, strict=True)][1:]
        yield from _indented(_one_a_line(rest))


def _table(table: RuleTable, output: Variable) -> list[str]:
    """Any term of the output fits every column, so that a changed cell changes only its line."""
    grid = [["", *(print_name(column.term) for column in table.columns)]]
    for row, cells in zip(table.rows, table.cells, strict=True):
        terms = (print_name(cell.term) if cell else NO_RULE for cell in cells)
        grid.append([f"{print_name(row.term)}:", *terms])
    widest = max((screen_width(print_name(term.name)) for term in output.terms), default=1)
    widths = [max(screen_width(line[0]) for line in grid) + 1]
    widths += [max(widest, screen_width(heading)) + 2 for heading in grid[0][1:]]
    body = []
    for line, comments in zip(grid, table.line_comments, strict=True):
        sized = zip(line, widths, strict=True)
        text = "".join(cell + " " * (width - screen_width(cell)) for cell, width in sized)
        body += _line(text.rstrip() if comments.beside is None else text[:-2], comments)
    return _block(print_table_head(table), body, table.comments)


def _test(test: Scenario) -> list[str]:
    rows: list[tuple[list[str], Comments]] = []
    one_a_line = any(_has_text(given.comments) for given in test.givens[1:])
    width = _WIDTH
    for given in test.givens:
        text = print_given(given)
        width += len(text) + len(", ")
        if width > _WIDTH or one_a_line:
            rows.append(([], given.comments))
            width = len(f"{_INDENT}given {text}")
        rows[-1][0].append(text)
    body = [line for row, comments in rows for line in _line(f"given {', '.join(row)}", comments)]
    for expectation in test.expectations:
        body += _line(f"expect {print_expectation(expectation)}", expectation.comments)
    return _block(f"test {quote(test.name)}", body, test.comments)


def _one_a_line(items: Sequence[tuple[str, Comments]]) -> list[str]:
    *others, last = items
    lines = [line for text, comments in others for line in _line(f"{text},", comments)]
    return lines + _line(*last)


def _block(head: str, body: list[str], comments: Comments) -> list[str]:
    end = comments.inside(END)
    body = _tidy(body + _above(end))
    if not body and end.beside is None:
        return _line(f"{head} {{}}", comments)
    closing = _line("}", Comments(beside=end.beside))
    return [*_line(f"{head} {{", comments), *_indented(body), *closing]


def _line(code: str, comments: Comments) -> list[str]:
    if comments is NO_COMMENTS:
        return [code]
    if comments.beside is None:
        return [*_above(comments), code]
    *earlier, beside = comment_lines(comments.beside)
    return [*_above(comments), *earlier, f"{code}  {beside}"]


def _above(comments: Comments) -> list[str]:
    lines = []
    for index, text in enumerate(comments.before):
        lines += ["", *comment_lines(text)] if index in comments.blanks else comment_lines(text)
    return [*lines, ""] if len(comments.before) in comments.blanks else lines


def _has_text(comments: Comments) -> bool:
    return next(iter(comments), None) is not None


def _indented(lines: Iterable[str]) -> list[str]:
    return [line and _INDENT + line for line in lines]


def _tidy(lines: Iterable[str]) -> list[str]:
    """The lines with no blank one at either end, and never two in a row."""
    kept = (line for line, following in pairwise([*lines, ""]) if line or following)
    return list(dropwhile(lambda line: not line, kept))


def print_rule(rule: Rule) -> str:
    """The rule on one line."""
    title = "" if rule.name is None else f"rule {print_name(rule.name)}: "
    opening = f"if {print_condition(rule.antecedent)} then" if rule.antecedent else "always"
    conclusions = " and ".join(map(print_conclusion, rule.conclusions))
    certainty = "" if rule.cf == 1 else f" cf {show(rule.cf)}"
    return f"{title}{opening} {conclusions}{certainty}"


def place_of(system: System, index: int) -> str:
    """Where a rule stands, such as `line 9` or `line 9, cell (low, high)`."""
    rule = system.rules[index]
    place = f"line {rule.span.line}" if rule.span else f"rule {index + 1}"
    return f"{place}, cell ({', '.join(map(print_name, rule.cell))})" if rule.cell else place


def print_conclusion(conclusion: m.Conclusion) -> str:
    """It is written like the condition with the same words."""
    if not (conclusion.negated or conclusion.hedges):
        return f"{print_name(conclusion.variable)} is {print_name(conclusion.term)}"
    modifiers = (m.NOT, *conclusion.hedges) if conclusion.negated else conclusion.hedges
    return print_condition(m.Is(conclusion.variable, conclusion.term).modified(modifiers))


def print_condition(condition: m.Condition) -> str:
    """What stands between `if` and `then`. A part about one variable names it once."""
    return _condition(condition, nested=False, named=False)


def _condition(condition: m.Condition, nested: bool, named: bool) -> str:
    if not named and len(condition.variables) == 1:
        subject = print_name(condition.variables[0])
        return f"{subject} is {_condition(condition, nested=True, named=True)}"
    match condition:
        case m.Is():
            return print_name(condition.term)
        case m.Not():
            return f"not {_condition(condition.operand, True, named)}"
        case m.Hedged(operand, m.Power() as power):
            text = _condition(operand, False, named)
            return f"{text} {power}" if isinstance(operand, m.Is) else f"({text}) {power}"
        case m.Hedged():
            return f"{condition.hedge} {_condition(condition.operand, True, named)}"
        case m.Group():
            text = (" and " if isinstance(condition, m.And) else " or ").join(
                _condition(operand, True, named) + ("" if w == 1 else f" weight {show(w)}")
                for operand, w in zip(condition.operands, condition.weights, strict=True)
            )
            return f"({text})" if nested else text
    raise TypeError(f"not a condition: {condition!r}")


def signature(shape: type[m.Shape]) -> str:
    """How a shape is written, with the names of its parameters."""
    parameters = ("(x, membership)", "...") if shape is m.Points else shape.parameter_names()
    return f"{shape.keyword}({', '.join(parameters)})"


def is_setting(key: str, value: str) -> bool:
    """Whether `key = value` reads as a setting, so that a term needs quotes to say it."""
    return value.lower() in m.CHOICES.get(key.lower(), ())


def print_term(term: m.Term) -> str:
    """`name = definition`, or a label's name alone."""
    name = print_name(term.name)
    if term.missing:
        return f"{quote(name) if is_setting(name, 'missing') else name} = missing"
    if term.definition is None:
        return name
    if isinstance(term.definition, m.Expression):
        formula = _expression(term.definition, _SUM)
        as_default = name.lower() == "default" and isinstance(term.definition, m.Number)
        return f"{quote(name) if as_default or is_setting(name, formula) else name} = {formula}"
    height = "" if term.height == 1 else f"{show(term.height)} * "
    return f"{name} = {height}{term.definition}"


def _expression(expression: m.Expression, needed: int) -> str:
    match expression:
        case m.Number(value):
            text, binding = show(value), _SIGNED if value < 0 else _ATOM
        case m.Score(variable, label):
            text, binding = f"score({print_name(variable)}, {print_name(label)})", _ATOM
        case m.Reference(variable):
            text, binding = print_name(variable), _ATOM
        case m.Call(function, arguments):
            listed = ", ".join(_expression(argument, _SUM) for argument in arguments)
            text, binding = f"{function}({listed})", _ATOM
        case m.Negative(operand):
            text, binding = f"-{_expression(operand, _SIGNED)}", _SIGNED
        case m.Binary("^", left, right):
            text, binding = f"{_expression(left, _ATOM)} ^ {_expression(right, _SIGNED)}", _POWER
        case m.Binary(operator, left, right):
            text = f"{_expression(left, _PRODUCT)} {operator} {_expression(right, _SIGNED)}"
            binding = _PRODUCT
        case m.Sum((first, *rest)):
            text, binding = " ".join([_expression(first, _PRODUCT), *map(_addend, rest)]), _SUM
        case _:
            raise TypeError(f"not an expression: {expression!r}")
    return text if binding >= needed else f"({text})"


def _addend(expression: m.Expression) -> str:
    return f"{'-' if expression.has_minus else '+'} {_expression(expression.unsigned, _PRODUCT)}"


def print_value(value: Value) -> str:
    if isinstance(value, m.Interval):
        return f"[{show(value.low)}, {show(value.high)}]"
    if isinstance(value, m.Expression):
        return _expression(value, _SUM)
    return print_name(value) if isinstance(value, str) else show(value)


def print_head(variable: Variable) -> str:
    """What stands before a variable's block."""
    head = f"{variable.role} {print_name(variable.name)}"
    if variable.range is not None:
        head += f" in {print_value(m.Interval(*variable.range))}"
    if variable.default is not None:
        head += f" default {print_value(variable.default)}"
    return head


def print_table_head(table: RuleTable) -> str:
    """What stands before a table's block."""
    variables = (print_name(axis[0].variable) for axis in (table.rows, table.columns))
    when = f" when {print_condition(table.when)}" if table.when else ""
    return f"table {print_name(table.output)} by {', '.join(variables)}{when}"


def print_given(given: m.Given) -> str:
    """What follows `given`."""
    match given.value:
        case None:
            words = "is missing"
        case m.Interval(low, math.inf):
            words = f">= {show(low)}"
        case m.Interval(low, high) if math.isinf(low):
            words = f"<= {show(high)}"
        case value:
            words = f"{'in' if isinstance(value, m.Interval) else '='} {print_value(value)}"
    return f"{print_name(given.variable)} {words}"


def print_expectation(expectation: m.Expectation) -> str:
    """What follows `expect`."""
    subject = print_value(expectation.subject)
    if expectation.slope_by is not None:
        subject = f"slope({subject}, {print_name(expectation.slope_by)})"
    words = [subject, f"{expectation.relation} with" if expectation.trend else expectation.relation]
    if expectation.value is not None:
        words.append(print_value(expectation.value))
    if expectation.tolerance is not None:
        words.append(f"within {show(expectation.tolerance)}")
    if expectation.sampled:
        words.append("sampled")
    return " ".join(words)
