"""A whole system as text, in the one canonical layout."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from fuzzylang.base.diagnostics import screen_width
from fuzzylang.base.source import END, NO_COMMENTS
from fuzzylang.base.text import show
from fuzzylang.model import Comments, Rule, RuleTable, Scenario, Settings, System, Variable
from fuzzylang.model.variables import even_peaks
from fuzzylang.syntax import print_parts
from fuzzylang.syntax.names import NO_RULE, comment_lines, print_name, quote

Statement = System | Settings | Variable | Rule | RuleTable | Scenario
"""What stands at the top level of a file. The system itself stands for its `system` line."""

_INDENT = "    "
_WIDTH = 100


def dumps(system: System) -> str:
    """The system as formatted `.fz` text, with its comments. `parse` reads back an equal one."""
    return print_file(system, statements(system))


def statements(system: System) -> list[Statement]:
    named = [] if system.name is None else [system]
    settings = [system.settings] if _is_written(system.settings) else []
    return [*named, *settings, *system.inputs, *system.outputs, *system.written, *system.tests]


def print_file(system: System, ordered: Sequence[Statement]) -> str:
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
            return _line(print_parts.print_rule(statement), statement.comments)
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
    head = print_parts.print_head(variable)
    body = [*_settings(variable.settings), ""] if _is_written(variable.settings) else []
    if not variable.nominal:
        return _block(head, [*body, *_terms(variable)], variable.comments)

    labels = [(print_parts.print_term(term), term.comments) for term in variable.terms]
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
                yield from _line(print_parts.print_term(term), term.comments)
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
        cells_and_widths = zip(line, widths, strict=True)
        text = "".join(
            cell + " " * (width - screen_width(cell)) for cell, width in cells_and_widths
        )
        body += _line(text.rstrip() if comments.beside is None else text[:-2], comments)
    return _block(print_parts.print_table_head(table), body, table.comments)


def _test(test: Scenario) -> list[str]:
    rows: list[tuple[list[str], Comments]] = []
    one_a_line = any(_has_text(given.comments) for given in test.givens[1:])
    width = _WIDTH
    for given in test.givens:
        text = print_parts.print_given(given)
        width += len(text) + len(", ")
        if width > _WIDTH or one_a_line:
            rows.append(([], given.comments))
            width = len(f"{_INDENT}given {text}")
        rows[-1][0].append(text)
    body = [line for row, comments in rows for line in _line(f"given {', '.join(row)}", comments)]
    for expectation in test.expectations:
        body += _line(f"expect {print_parts.print_expectation(expectation)}", expectation.comments)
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
    kept: list[str] = []
    for line in lines:
        if line or (kept and kept[-1]):
            kept.append(line)
    return kept[:-1] if kept and not kept[-1] else kept
