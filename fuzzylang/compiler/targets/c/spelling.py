"""A plan's steps as C. Every name and text of a rule file passes through here.

No two names can meet:

* The header's constants are in upper case, and `HeaderNames` numbers those that would be alike.
* Its type and functions end in one of `_PUBLIC_ENDINGS`, and no name of the plan is spelt so.
* The plan's names differ from each other, and start with a word of the compiler's in lower case
  and an underscore, as no keyword and no macro of the included headers does.
* A part of a kernel is named by a word, `of` or `for`, and the kernel's name. No other name of the
  plan starts with that word, and the names inside a kernel hold none of the user's words.
"""

import fnmatch
import math
import re
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import numpy as np

from fuzzylang.base import Namer, identifier
from fuzzylang.compiler.plan.operations import Array, Constants, Element, Expr, Op, Type
from fuzzylang.compiler.plan.steps import Name, Procedure
from fuzzylang.compiler.targets.braces import HELPERS, BraceSpelling
from fuzzylang.compiler.targets.spelling import ATOM, INDENT, Spelt, one_line, templates
from fuzzylang.model import FuzzyError, System
from fuzzylang.semantics import SINGLE, Function, Precision

_LIBRARY_NAMES = {"abs": "fabs", "min": "fmin", "max": "fmax", "power": "pow", "remainder": "fmod"}

_PUBLIC_ENDINGS = "_real", "_infer", "_scores", "_self_test"
STATUS_BITS = "OUT_OF_RANGE", "MISSING", "UNFIRED", "UNDEFINED"
_TAKEN = *STATUS_BITS, "INPUTS", "OUTPUTS", "H_INCLUDED", "NO_MAIN", "SCORES", "NO_SCORES", "NONE"

_STANDARD_HEADERS = """assert complex ctype errno fenv float inttypes limits locale math setjmp
signal stdarg stdbool stddef stdint stdio stdlib string time wchar"""


def library_name(op: Op | Function) -> str:
    """For doubles."""
    return _LIBRARY_NAMES.get(op.name.lower(), op.name.lower())


class CSpelling(BraceSpelling):
    """For one row in `real`s. Constants are read through macros, as an AVR needs."""

    types: Mapping[Type, str] = {Type.NUMBER: "real", Type.TEST: "int", Type.INDEX: "unsigned"}
    storage = "static"

    def __init__(self, precision: Precision) -> None:
        super().__init__()
        self.single = precision is SINGLE

    def render(self, template: str, **context: Any) -> str:
        context |= {"spell": self, "real": self.literal, "nan": math.nan}
        context |= {"factorial": math.factorial, "ln2": math.log(2)}
        environment = templates(__package__, comment=self.comment)
        return environment.get_template(f"{template}.jinja").render(context)

    @staticmethod
    def comment(text: str) -> str:
        """Text that can neither end its comment nor start another, even by a trigraph."""
        apart = re.sub(r"(?<=[*])(?=/)|(?<=/)(?=[*])|(?<=[?])(?=[?])", " ", one_line(text))
        return f"/* {apart} */"

    def literal(self, value: float) -> str:
        if isinstance(value, int):
            return str(int(value))
        if not math.isfinite(value):
            sign, cast = "-" if value < 0 else "", "" if self.single else "(real)"
            return sign + cast + ("NAN" if math.isnan(value) else "INFINITY")
        if not self.single:
            return repr(float(value))
        if abs(value) > np.finfo(np.float32).max.item():
            message = f"this needs the number {value:g}, which `float` cannot hold"
            hint = "use --precision double, or scale the variable to smaller numbers"
            raise FuzzyError.of(message, hint=hint)
        return f"{np.float32(value)!s}f"

    def function(self, op: Op | Function) -> str:
        if op in HELPERS:
            return op.name.lower()
        return "isfinite" if op is Op.IS_FINITE else self.math(library_name(op))

    def math(self, name: str) -> str:
        return name + "f" if self.single else name

    def name(self, name: str) -> str:
        """The plan numbers its names from `__2` on, so `__1` is free."""
        return f"{name}__1" if name.endswith(_PUBLIC_ENDINGS) else name

    def expression(self, value: Expr) -> Spelt:
        if isinstance(value, Element) and isinstance(value.array, Constants):
            return self.read(value.array, value.index), ATOM
        return super().expression(value)

    def read(self, constants: Constants, index: Expr) -> str:
        macro = "READ_REAL" if constants.type is Type.NUMBER else f"READ_{_bits(constants)}"
        self.needs.add(macro)
        return f"{macro}({self(constants)}, {self(index)})"

    def constants(self, constants: Constants) -> str:
        kind = "real" if constants.type is Type.NUMBER else f"uint{_bits(constants)}_t"
        head = f"static const {kind} {self(constants)}[] IN_FLASH = {{"
        return "\n".join([head, *self.rows(constants), "};"])

    def procedure(self, procedure: Procedure) -> str:
        unread = [each for each in procedure.parameters if each not in procedure.names]
        lines = [f"{INDENT}(void){self(each)};" for each in unread]
        return "\n".join([self.signature(procedure), "{", *lines, self.body(procedure), "}"])

    def signature(self, procedure: Procedure) -> str:
        def parameter(name: Name) -> str:
            if not isinstance(name, Array):
                return f"{self.keyword(name)} {self(name)}"
            qualifier = "" if name in procedure.written else "const "
            return f"{qualifier}{self.keyword(name)} *{self(name)}"

        parameters = ", ".join(map(parameter, procedure.parameters))
        return f"{self.storage} void {self.name(procedure.name)}({parameters})"


def _bits(indices: Constants) -> int:
    return next(bits for bits in (8, 16, 32) if max(indices.values) < 1 << bits)


class HeaderNames:
    """The header and the names in it, which all start with a prefix from the file's stem.

    Code in `fixed` point has no scores, and has `macros` from values to codes and back.
    """

    def __init__(self, system: System, stem: str, fixed: bool = False) -> None:
        self.header = f"{stem}.h"
        if not stem.isprintable() or any(text in stem for text in ('"', "'", "\\", "??")):
            raise FuzzyError.of(f"C cannot include a header called {self.header!r}")
        if stem.lower() in _STANDARD_HEADERS.split():
            raise FuzzyError.of(f"a header called `{stem}.h` would hide C's own", hint="rename it")
        prefix = identifier(stem) or "rules"
        self.prefix = f"rules_{prefix}" if prefix[0].isdigit() else prefix
        self.upper = self.prefix.upper()
        self._free = Namer(_TAKEN, str.lower)
        self.inputs = {v.name: self._new("IN", v.name) for v in system.inputs}
        self.outputs = {v.name: self._new("OUT", v.name) for v in system.results}
        self.labels = {
            variable.name: {label: self._new(variable.name, label) for label in variable.labels}
            for variable in (*system.inputs, *system.results)
            if variable.nominal
        }
        scored, coded = ((), (*system.inputs, *system.results)) if fixed else (system.results, ())
        self.scores = [self._new("SCORE", v.name, x) for v in scored for x in v.labels]
        self.macros = {
            v.name: (self._new(v.name, "CODE"), self._new(v.name, "VALUE"))
            for v in coded
            if v.range
        }
        # The patterns cover the macros of C's and Arduino's headers that have three words or more,
        # as a label's constant has. A number would be no cure: the caller would write the plain
        # name, and get the macro.
        theirs = files(__package__).joinpath("templates/macros.txt").read_text("ascii").split()
        ours = [f"{self.upper}_{name}".upper() for name in self._free.taken]
        if met := [name for pattern in theirs for name in fnmatch.filter(ours, pattern)]:
            message = f"`{self.header}` would declare `{min(met)}`, like a macro of C or Arduino"
            raise FuzzyError.of(message, hint="choose another name with -o")

    def _new(self, *words: str) -> str:
        stem = "_".join(identifier(word).upper() or "X" for word in words)
        return f"{self.upper}_{self._free.unique(stem)}"
