"""Reading Weka's ARFF files and KEEL's variant of them.

As in Weka, commas, spaces and tabs all stand between values, and `%` outside quotes starts a
comment. KEEL also has values with spaces and no quotes, which only commas can then set apart.
"""

import io
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from fuzzylang.base import matching, plural, suggest
from fuzzylang.tables.cells import shown
from fuzzylang.tables.table import BLOCK_CELLS, Block, Table, TextChunk

ARFF_START = re.compile(r"(?:\s|%[^\r\n]*+)*+@(?:relation|attribute)\s", re.IGNORECASE)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*(.+)", re.IGNORECASE)
_CELL = re.compile(rf"(?:^|,)(?:\s*+({_QUOTED})\s*+(?=,|$)|([^,]*))")
_VALUE = re.compile(rf"{_QUOTED}|[^ \t,]++")
_BEFORE_COMMENT = re.compile(rf"(?:(?<![^\s,{{])(?:{_QUOTED})|[^%])*+")
_WEIGHT = re.compile(r"\{([^{}'\"]*+)\}$")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def read_arff(table: Table, chunks: Iterable[TextChunk]) -> None:
    """Gives the table its header, the kinds that it declares, and its blocks."""
    lines = _content(chunks)
    for line, text in lines:
        keyword = text.split(maxsplit=1)[0].lower()
        if keyword == "@data" and table.header:
            table.blocks = _blocks(table, lines)
            return
        if keyword == "@attribute":
            _declare(table, line, text)
        elif not keyword.startswith("@") or keyword == "@data":
            hint = "`@attribute` lines come first, then `@data`, then the rows"
            raise table.error(f"{shown(text)} is out of place", hint, line)
    raise table.error("the `@data` line is missing", "it stands between attributes and rows")


def _content(chunks: Iterable[TextChunk]) -> Iterator[tuple[int, str]]:
    for first, chunk in chunks:
        for line, text in enumerate(map(str.strip, io.StringIO(chunk, newline="")), first):
            if "%" in text and (content := _BEFORE_COMMENT.match(text)):
                text = content[0].rstrip()
            if text:
                yield line, text


def _declare(table: Table, line: int, text: str) -> None:
    if not (attribute := _ATTRIBUTE.fullmatch(text)):
        raise table.error("this attribute needs a name and a type", line=line)
    name, kind = attribute.groups()
    column = len(table.header)
    if kind.startswith("{") and "}" in kind:
        listed = kind[1 : kind.rindex("}")]
        # `{very high, low}` is three labels to Weka and two to KEEL, and the rows show which.
        labels = map(_unquoted, (*_VALUE.findall(listed), *_between_commas(listed)))
        table.declared[column] = tuple(dict.fromkeys(filter(None, labels)))
    elif kind.lower().startswith(("real", "integer", "numeric")):
        table.declared[column] = None
    elif kind.lower().startswith(("string", "date")):
        table.declared[column] = ()
    else:
        hint = "the types are real, integer, numeric, string, date and {labels}"
        raise table.error(f"attributes of type {shown(kind)} cannot be read", hint, line)
    table.header.append(_unquoted(name))
    table.check_width(len(table.header))


def _blocks(table: Table, lines: Iterator[tuple[int, str]]) -> Iterator[Block]:
    kinds = table.declared.values()
    # A sparse row leaves out zeros, and Weka counts labels from zero. Text has no zero.
    zeros = ["0" if labels is None else labels[0] if labels else "" for labels in kinds]
    # A `?` in quotes is a label, so the bare one must become another mark for a missing value.
    literal = [column for column, labels in enumerate(kinds) if "?" in (labels or ())]
    while batch := list(islice(lines, BLOCK_CELLS // len(table.header))):
        rows, weights = [], []
        for line, text in batch:
            text, weight = _split_weight(table, line, text)
            values = (_sparse if text.startswith("{") else _dense)(table, line, text)
            cells = zeros.copy()
            for column, value in values.items():
                cells[column] = "" if value == "?" and column in literal else _unquoted(value)
            rows.append((line, cells))
            weights.append(weight)
        block = replace(Block.of_rows(rows), weights=np.array(weights))
        if len(weighted := block.lines[block.weights != 1]):
            place = table.place(weighted[0])
            message = f"{place}: rows have weights, which learning and scoring apply"
            table.notice_once("weights", message, "counts of rows ignore them")
        _check_labels(table, block)
        yield block


def _split_weight(table: Table, line: int, text: str) -> tuple[str, float]:
    """A row without the `{2.5}` at its end, and that weight."""
    found = _WEIGHT.match(text, max(0, text.rfind("{")))
    if not found or not found.start():
        return text, 1.0
    with suppress(ValueError):
        if 0 <= (weight := float(found[1])) < math.inf:
            return text[: found.start()].rstrip(" \t,"), weight
    raise table.error(f"the weight {shown(found[0])} is not a number of at least 0", line=line)


def _dense(table: Table, line: int, text: str) -> dict[int, str]:
    values = _VALUE.findall(text)
    if len(values) != len(table.header) and len(_between_commas(text)) == len(table.header):
        values = _between_commas(text)
    if len(values) != len(table.header):
        found, attributes = plural(len(values), "value"), plural(len(table.header), "attribute")
        hint = "a value that holds a space, a comma or `%` needs quotes"
        raise table.error(f"this row has {found} for {attributes}", hint, line)
    return dict(enumerate(values))


def _sparse(table: Table, line: int, text: str) -> dict[int, str]:
    parts = _VALUE.findall(text[1:-1])
    if not text.endswith("}") or len(parts) % 2:
        raise table.error("a sparse row is written `{index value, index value}`", line=line)
    values, previous = {}, -1
    for index, value in zip(parts[::2], parts[1::2], strict=True):
        is_number = index.isdecimal() and len(index) < 10
        if not (is_number and previous < int(index) < len(table.header)):
            hint = f"indices ascend, from 0 to {len(table.header) - 1}"
            raise table.error(f"the index {shown(index)} is out of place", hint, line)
        previous = int(index)
        values[previous] = value
    return values


def _check_labels(table: Table, block: Block) -> None:
    for column, declared in table.declared.items():
        if not declared:
            continue
        labels, cells = matching.Labels(declared, table.options), block.columns[column]
        for cell in cells.unique().to_pylist():
            if cell != "?" and not (labels.find(cell) or labels.is_missing(cell)):
                line = block.lines[cells.index(cell).as_py()]
                message = f"{shown(cell)} is not among the labels of its `@attribute` line"
                raise table.error(message, suggest(cell[:100], declared), line, column)


def _between_commas(text: str) -> list[str]:
    if "'" not in text and '"' not in text:
        return [cell.strip() for cell in text.split(",")]
    return [quoted or bare.strip() for quoted, bare in _CELL.findall(text)]


def _unquoted(text: str) -> str:
    if len(text) < 2 or text[0] not in "'\"" or text[-1] != text[0]:
        return text
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text[1:-1])
