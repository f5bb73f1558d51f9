"""A system compiled in memory."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fuzzylang.compiler.targets.python import generate
from fuzzylang.compiler.targets.python.runtime import rows
from fuzzylang.engine.evaluation import ByTerm, Evaluation, decoded
from fuzzylang.engine.explanation import Explanation, explanation_of
from fuzzylang.engine.trace import Trace
from fuzzylang.model import Internal, Output, System
from fuzzylang.semantics.arrays import Column, Floats

if TYPE_CHECKING:
    from fuzzylang.compiler.targets.c.native import NativeSource
    from fuzzylang.engine.native import Library


_TRACED_ROWS = 65_536


@lru_cache(maxsize=8)  # a worker that is sent one model many times loads it once
def load_module(source: str) -> dict[str, Any]:
    namespace: dict[str, Any] = {"__name__": "fuzzylang_compiled"}
    exec(source, namespace)
    return namespace


class Model:
    """Runs `source`, the module generated from `system`. It has no state and pickles."""

    def __init__(self, system: System, source: str) -> None:
        self.system = system
        self.source = source
        self._module = load_module(source)
        self._infer_one, self._inputs = self._module["infer_one"], self._module["INPUTS"]

    def infer(self, table: Any = None, /, **columns: Any) -> dict[str, Column]:
        """Every output for every row, from keywords, a mapping of columns or a data frame."""
        results: dict[str, Column] = self._module["infer"](table, **columns)
        return results

    def infer_one(self, *values: Any) -> tuple[Any, ...]:
        """The outputs for one row, in the order of declaration like the values."""
        return self._infer_one(*values)  # type: ignore[no-any-return]

    def evaluate(self, table: Any = None, /, **columns: Any) -> Evaluation:
        """Like `infer`, and tells which rows were out of range, missing or left without a value."""
        system = self.system
        internals = [output for output in system.outputs if isinstance(output, Internal)]
        given = rows.Rows(self._inputs, table, columns)
        found = iter(self._with_status(given))
        # The levels are worked out on demand, and by then the caller may have reused its arrays.
        kept = {v.name: column.copy() for v, column in zip(self._inputs, given.given, strict=True)}
        results = {output.name: next(found) for output in system.results}
        out_of_range, missing = next(found), next(found)
        masks = {output.name: (next(found), next(found)) for output in system.outputs}
        return Evaluation(
            results,
            out_of_range,
            missing,
            unfired={name: ~(fired | lacking) for name, (fired, lacking) in masks.items()},
            lacking={name: lacking for name, (_, lacking) in masks.items()},
            internals={each.name: decoded(each, next(found)) for each in internals},
            find_levels=partial(self._levels, kept),
        )

    def _levels(self, columns: Mapping[str, Column]) -> ByTerm:
        outputs, given = self.system.outputs, rows.Rows(self._inputs, columns, {})

        def of_block(parts: list[Column]) -> Iterator[Floats]:
            block = dict(zip(columns, parts, strict=True))
            trace = Trace(self.system, outputs, block, self.evaluate)
            for output in outputs:
                for level in trace.levels(output).values():
                    yield np.where(trace.lacking[output.name], np.nan, level)

        blocks = (list(of_block(parts)) for _, parts in given.blocks(_TRACED_ROWS))
        found = iter(given.gather([float for output in outputs for _ in output.terms], blocks))
        return {y.name: {term.name: next(found) for term in y.terms} for y in outputs}

    def _with_status(self, given: rows.Rows) -> list[Column]:
        """The results, two masks for the row and two for each output, and the internals."""
        results, outputs = self.system.results, self.system.outputs
        types = [object if output.nominal else float for output in results]
        types += [bool] * (2 + 2 * len(outputs)) + [float] * (len(outputs) - len(results))
        found: list[Column] = given.gather(types, self._module["infer_blocks"](given))
        return found

    def scores(self, table: Any = None, /, **columns: Any) -> ByTerm:
        """For each nominal output, each label's share of the support in every row.

        The arguments are those of `infer`, whose result is the label with the highest score.
        """
        if not any(output.nominal for output in self.system.results):
            raise ValueError("scores are for outputs with labels, and this system has none")
        return self._scores(table, columns)

    def _scores(self, table: Any, columns: dict[str, Any]) -> ByTerm:
        scores: ByTerm = self._module["scores"](table, **columns)
        return scores

    def explain(self, /, *values: Any, **named: Any) -> dict[str, Any]:
        """Why one row gives its outputs, as plain data.

        The values come in the order of declaration, as keywords, or as one mapping.
        """
        return self.explanation(*values, **named).as_json()

    def explanation(self, /, *values: Any, **named: Any) -> Explanation:
        """What `explain` tells, as records."""
        names = [variable.name for variable in self.system.inputs]
        if len(values) == 1 and hasattr(values[0], "keys"):
            return explanation_of(self.system, self.evaluate, {**values[0], **named})
        if twice := named.keys() & names[: len(values)]:
            raise TypeError(f"explain got two values for input {min(twice)!r}")
        if len(values) > len(names):
            raise TypeError(f"explain takes {len(names)} values, not {len(values)}")
        row = dict(zip(names, values, strict=False)) | named
        return explanation_of(self.system, self.evaluate, row)

    def __reduce__(self) -> tuple[Callable[..., "Model"], tuple[Any, ...]]:
        return Model, (self.system, self.source)

    def __repr__(self) -> str:
        inputs = ", ".join(variable.name for variable in self.system.inputs)
        outputs = ", ".join(variable.name for variable in self.system.results)
        return f"<fuzzylang.Model ({inputs}) -> ({outputs}), {len(self.system.rules)} rules>"


class NativeModel(Model):
    """`source` is the C that it runs. A pickled one is built again where it is unpickled."""

    __slots__ = ("infer_one",)  # Python finds a slot sooner than an attribute that hides a method

    def __init__(
        self, system: System, threads: int | None = None, source: "NativeSource | None" = None
    ) -> None:
        from fuzzylang.compiler.targets.c.native import native_source
        from fuzzylang.engine.native import available_threads, library_of

        self.system, self.threads = system, threads
        self._most_threads = threads or available_threads()
        self._source = source or native_source(system)
        self.source = self._source.text
        self._library = library_of(system, self._source)
        self._inputs = self._library.inputs
        self.infer_one = self._library.infer_one_for(self)  # type: ignore[method-assign]

    def infer(self, table: Any = None, /, **columns: Any) -> dict[str, Column]:
        outputs, given = self.system.results, rows.Rows(self._inputs, table, columns)
        found = self._library.infer(given, len(outputs), 0, self._most_threads)
        return {y.name: decoded(y, values) for y, values in zip(outputs, found, strict=True)}

    def _scores(self, table: Any, columns: dict[str, Any]) -> ByTerm:
        outputs = [output for output in self.system.results if output.nominal]
        given, count = rows.Rows(self._inputs, table, columns), sum(len(y.labels) for y in outputs)
        found = iter(self._scoring_library.infer(given, count, 0, self._most_threads))
        return {output.name: {label: next(found) for label in output.labels} for output in outputs}

    @cached_property
    def _scoring_library(self) -> "Library":
        """It is one of its own, so that the other calls do no work for scores."""
        from fuzzylang.compiler.targets.c.native import native_source
        from fuzzylang.engine.native import library_of

        return library_of(self.system, native_source(self.system, scored=True))

    def _with_status(self, given: rows.Rows) -> list[Column]:
        results, outputs = self.system.results, len(self.system.outputs)
        found = self._library.infer(given, outputs, 2 + 2 * outputs, self._most_threads)
        values = [decoded(*pair) for pair in zip(results, found, strict=False)]
        return [*values, *found[outputs:], *found[len(results) : outputs]]

    def __reduce__(self) -> tuple[Callable[..., Model], tuple[Any, ...]]:
        return NativeModel, (self.system, self.threads, self._source)


def compile(system: System, engine: str = "numpy", *, threads: int | None = None) -> Model:
    """The system as a model.

    The `numpy` engine runs the very module that `fuzzylang compile` writes. The `native` one builds
    C for this processor, and spreads large batches over at most `threads` threads.
    """
    if not isinstance(system, System):
        kind = type(system).__name__
        raise TypeError(f"compile takes a System, from load() or parse(), not {kind}")
    if engine not in ("numpy", "native"):
        raise ValueError(f"the engine is 'numpy' or 'native', not {engine!r}")
    if threads is not None and (engine != "native" or not isinstance(threads, int) or threads < 1):
        raise ValueError(f"threads is a count of 1 or more for the native engine, not {threads!r}")
    if engine == "numpy":
        return Model(system, generate(system))
    return NativeModel(system, threads)


def trace_of(system: System, outputs: Sequence[Output], table: Any) -> Trace:
    """For a caller without a model. It compiles one only if an earlier stage's value is needed."""
    return Trace(system, outputs, table, lambda columns: compile(system).evaluate(columns))


def activations(system: System, output: Output, table: Any) -> Iterator[tuple[int, Floats]]:
    """Each rule that concludes the output, by index, with its activation in every row."""
    trace = trace_of(system, [output], table)
    return ((index, level.reshape(trace.shape)) for index, level in trace.activations(output))
