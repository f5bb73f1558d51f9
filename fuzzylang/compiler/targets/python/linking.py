"""Picks the definitions of the runtime that a generated module runs, to copy them into it."""

import ast
import inspect
import os
from collections.abc import Iterable
from functools import cache
from threading import Lock
from typing import NamedTuple

from fuzzylang.compiler.kernels import cuts
from fuzzylang.compiler.targets.python import runtime
from fuzzylang.compiler.targets.python.runtime import curves, exact, integrator, rows, tables
from fuzzylang.semantics import floats

# Each needs only those before it.
_MODULES = floats, cuts, runtime, rows, tables, exact, integrator, curves
_PARSING = Lock()  # before Python 3.11.5, `ast.parse` can fail if two threads run it at once
if hasattr(os, "register_at_fork"):  # a child would wait for ever on a lock that it inherits held
    os.register_at_fork(
        before=_PARSING.acquire, after_in_parent=_PARSING.release, after_in_child=_PARSING.release
    )


class _Definition(NamedTuple):
    """An import, a constant, a function or a class, with the names that it uses."""

    text: str
    uses: frozenset[str] = frozenset()


def link(needs: Iterable[str]) -> tuple[list[str], dict[str, str]]:
    """For these names and all that they use in turn: the imports, and the definitions by name."""
    with _PARSING:
        known = _definitions()
    kept: set[str] = set()
    pending = known.keys() & needs
    while pending:
        kept |= pending
        pending = {used for name in pending for used in known[name].uses if used in known} - kept
    texts = {name: definition.text for name, definition in known.items() if name in kept}
    imported = [name for name, text in texts.items() if text.startswith(("import ", "from "))]
    return sorted(map(texts.pop, imported)), texts


@cache
def _definitions() -> dict[str, _Definition]:
    found = {}
    for module in _MODULES:
        source = inspect.getsource(module)
        lines = source.splitlines()
        for node in ast.parse(source).body:
            match node:
                case ast.Import(names=[alias]):
                    found[alias.asname or alias.name] = _Definition(ast.unparse(node))
                case ast.ImportFrom(module=str(origin)) if not origin.startswith("fuzzylang"):
                    for alias in node.names:
                        found[alias.name] = _Definition(f"from {origin} import {alias.name}")
                case ast.Assign(targets=[ast.Name(name)], value=ast.Attribute(ast.Name("DOUBLE"))):
                    found[name] = _Definition(f"{name} = {getattr(module, name)!r}")
                case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
                    found[name] = _copied(lines, node)
                case ast.FunctionDef(name) | ast.ClassDef(name):
                    found[name] = _copied(lines, node)
    return found


def _copied(lines: list[str], node: ast.stmt) -> _Definition:
    """With the comments above it."""
    start = node.lineno - 1
    while lines[start - 1].startswith("#"):
        start -= 1
    uses = frozenset(each.id for each in ast.walk(node) if isinstance(each, ast.Name))
    return _Definition("\n".join(lines[start : node.end_lineno]), uses)
