"""Collects the names, steps and kernels of a plan, and turns formulas into shallow steps."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial, reduce
from itertools import cycle
from operator import add, mul

from fuzzylang.base import identifier
from fuzzylang.compiler.plan import ONE_ROW, Kernel, Mode, Profile, operations as o, steps as s
from fuzzylang.compiler.plan.operations import Array, Expr, Op, Operation, Type, Var
from fuzzylang.model import Norm
from fuzzylang.semantics import FLOATS, SINGLE, Function, Precision, Primitives, Test, Value

_NAME_LENGTH = 40
_TARGETS_PER_STEP = 24

# Deeper expressions strain parsers and type checkers.
_DEEPEST = 16

# No other name of a plan starts with these words.
_STEMS: Mapping[Op | Function, str] = {Op.MINIMUM: "lesser", Op.MAXIMUM: "greater", Op.ADD: "total"}

_DOMAINS = {
    Function.SQRT: (0.0, math.inf),
    Function.ASIN: (-1.0, 1.0),
    Function.ACOS: (-1.0, 1.0),
    Function.ACOSH: (1.0, math.inf),
}


def _operation(op: Op | Function, on_floats: Callable[..., Value], *operands: Expr) -> Value:
    constant = all(isinstance(operand, float) for operand in operands)
    return on_floats(*operands) if constant else Operation(op, operands)


class PlanPrimitives(Primitives):
    """Each makes the operation of its name, or works it out at once if it has only constants."""

    def __init__(self, precision: Precision) -> None:
        self.precision = precision
        for op in Op:
            if op is not Op.WHERE and hasattr(FLOATS, name := op.name.lower()):
                setattr(self, name, partial(_operation, op, getattr(FLOATS, name)))

    def where(self, test: Test, then: Value, otherwise: Value, /) -> Value:
        if isinstance(test, bool) or (isinstance(then, float) and then == otherwise):
            return otherwise if test is False else then
        return Operation(Op.WHERE, (test, then, otherwise))

    def function(self, function: Function, *arguments: Value) -> Value:
        given = self.forgiven(function, *arguments)
        return _operation(function, partial(FLOATS.function, function), *given)

    def forgiven(self, function: Function, x: Value, *others: Value) -> tuple[Value, ...]:
        """The arguments that the function is called with."""
        takes_root = function is Function.POWER and isinstance(others[0], float) and others[0] % 1
        domain = _DOMAINS.get(Function.SQRT if takes_root else function)
        if domain and self.precision is SINGLE and isinstance(x, Operation):
            x = self._kept_within(x, *domain)
        return x, *others

    def _kept_within(self, x: Operation, low: float, high: float) -> Value:
        """What only rounding takes out of a function's domain is moved back to its end.

        In floats, `0.9 - 3 * x` is below 0 at 0.3. The error grows with the sizes of the addends.
        """
        sizes: dict[Expr, Value] = {}
        for node in post_order([x])[0]:
            if node.op in (Op.ADD, Op.SUBTRACT, Op.NEGATE, Op.MULTIPLY):
                parts = (sizes[each] if each in sizes else self.abs(each) for each in node.operands)
                sizes[node] = reduce(mul if node.op is Op.MULTIPLY else add, parts)
        inside = self.maximum(x, low) if math.isinf(high) else self.clip(x, low, high)
        allowed = 4 * self.precision.epsilon * (sizes.get(x) or self.abs(x))
        return self.where(self.abs(inside - x) <= allowed, inside, x)


class Program:
    """What the bodies of one plan share."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.p = PlanPrimitives(profile.precision)
        self.kernels: dict[str, Kernel] = {}
        self._names: dict[Hashable, str] = {}
        self._stems: Counter[str] = Counter()

    def name(self, kind: str, *words: str, key: Hashable = None) -> str:
        """The one name for these words (or this key), made only of ASCII letters and digits."""
        identity = kind, words, key
        if identity not in self._names:
            stem = f"{kind}_{identifier(' '.join(words), _NAME_LENGTH) or 'v'}"
            self._stems[stem] += 1
            # No stem holds two underscores in a row, so a numbered name cannot meet another.
            count = self._stems[stem]
            self._names[identity] = stem if count == 1 else f"{stem}__{count}"
        return self._names[identity]

    def number(self, kind: str, *words: str, key: Hashable = None) -> Var:
        return Var(self.name(kind, *words, key=key))

    def test(self, kind: str, *words: str) -> Var:
        return Var(self.name(kind, *words), Type.TEST)

    def input(self, name: str) -> Var:
        return self.number("x", name)

    def offers(self, kind: type[Kernel]) -> bool:
        return kind in self.profile.kernels


class Body:
    """A list of steps under construction, for the procedure of this `name`."""

    def __init__(self, program: Program, mode: Mode, name: str = "rules") -> None:
        self.program, self.p, self.precision = program, program.p, program.p.precision
        self.mode, self.per_row, self.name = mode, mode.per_row, name
        self._fewest_turns = mode.costs.fewest_turns if mode.per_row else math.inf
        self.steps: list[s.Step] = []
        self.complements: dict[Expr, Expr] = {}
        """1 less a level, where that is known more exactly than by subtracting."""
        self._tables: defaultdict[str, dict[Hashable, o.Constants]] = defaultdict(dict)

    @classmethod
    def for_one_row(cls, name: str, precision: Precision) -> "Body":
        return cls(Program(Profile(precision, frozenset(), (ONE_ROW,))), ONE_ROW, name)

    def procedure(self, about: str, *parameters: s.Name) -> s.Procedure:
        return s.Procedure(self.name, parameters, self.steps, about=about).pruned()

    def comment(self, text: str, heading: bool = False) -> None:
        self.steps.append(s.Comment(text, heading))

    def let(self, name: Var | str, value: Expr) -> Var:
        """Assigns a value; a plain string names a scratch value that later steps may reuse."""
        target = Var(name, o.type_of(value)) if isinstance(name, str) else name
        self.put(target, o.as_number(value) if target.type is Type.NUMBER else value)
        return target

    def put(self, place: s.Place, value: Expr) -> None:
        self.let_all([place], [value])

    def let_all(self, places: Sequence[s.Place], values: Sequence[Expr]) -> None:
        """Assigns values that may share parts. None of them may read an earlier one's place."""
        for place, value in zip(places, self.flattened(values), strict=True):
            if value != place:
                self.steps.append(s.Assign((place,), value))

    def flattened(self, values: Sequence[Expr]) -> Sequence[Expr]:
        """The values as shallow expressions, which are good for the next step only."""
        operands = (x for value in values if isinstance(value, Operation) for x in value.operands)
        if len({*values}) == len(values) and not any(isinstance(x, Operation) for x in operands):
            return values
        steps, shallow = flatten(values, name_compared=self.per_row)
        self.steps += steps
        return shallow

    def named(self, scratch: str, value: Expr) -> Expr:
        """The value in a form that costs nothing to mention in several steps."""
        return self.let(scratch, value) if isinstance(value, Operation) else value

    def add(self, shares: Mapping[s.Place, Expr]) -> None:
        """Adds each share to its total. No share may read a total."""
        shares = {total: share for total, share in shares.items() if share != 0}
        for total, share in zip(shares, self.flattened(list(shares.values())), strict=True):
            self.steps.append(s.Assign((total,), total + share))

    def clear(self, targets: Sequence[s.Place], to: Expr = 0.0) -> None:
        for start in range(0, len(targets), _TARGETS_PER_STEP):
            self.steps.append(s.Assign(tuple(targets[start : start + _TARGETS_PER_STEP]), to))

    def run(self, found: Sequence[Var], name: str, kernel: Kernel, *given: Sequence[Expr]) -> None:
        self.program.kernels[name] = kernel
        self.steps.append(s.Run(tuple(found), name, tuple(map(tuple, given))))

    def invoke(self, procedure: s.Procedure, *arguments: Expr | Array) -> None:
        """With no arguments, it passes the values that have the parameters' names."""
        self.steps.append(s.Invoke(procedure, arguments or procedure.parameters))

    def replace(self, target: Var, test: Expr, value: Expr) -> None:
        """Gives the target another value where a test holds, which it seldom does."""
        with self.seldom(test):
            self.let(target, value if self.per_row else self.p.where(test, value, target))

    def when(self, test: Expr | None) -> AbstractContextManager[None]:
        """Steps that change nothing unless the test holds, so one row may skip them."""
        return self.seldom(test if self.per_row and test is not None else True)

    @contextmanager
    def seldom(self, test: Expr) -> Iterator[None]:
        """The same for a test that holds so seldom that many rows at once may skip them too."""
        steps: list[s.Step] = []
        with self.into(steps):
            yield
        if test is True or all(isinstance(step, s.Comment) for step in steps):
            self.steps += steps
        elif test is not False:
            self.steps.append(s.Branch(test, steps, []))

    @contextmanager
    def into(self, steps: list[s.Step]) -> Iterator[None]:
        outer, self.steps = self.steps, steps
        yield
        self.steps = outer

    # What follows is for one row only.

    def otherwise(self) -> AbstractContextManager[None]:
        """Steps for where the test of the last `when` fails."""
        last = self.steps[-1]
        assert isinstance(last, s.Branch)
        return self.into(last.otherwise)

    @contextmanager
    def loop(self, counter: str, stop: Expr, start: Expr = 0) -> Iterator[Var]:
        loop = s.Loop(Var(counter, Type.INDEX), start, stop, [])
        with self.into(loop.steps):
            yield loop.counter
        self.steps.append(loop)

    def break_if(self, test: Expr) -> None:
        with self.when(test):
            self.steps.append(s.Break())

    def insert(self, count: Var, values: Mapping[Array, Expr]) -> None:
        """Adds a value to each array, all `count` long and sorted by the first, and counts it."""
        # Only the last index is computed, which keeps the steps few where loops are unrolled.
        carried = {array: self.let(f"carried_{array.name}", x) for array, x in values.items()}
        (keys, key), *_ = carried.items()
        with self.loop("passed", count) as k, self.when(keys[k] > key):
            for array, value in carried.items():
                moved = self.let("moved", array[k])
                self.put(array[k], value)
                self.let(value, moved)
        for array, value in carried.items():
            self.put(array[count], value)
        self.add({count: 1})

    def constants(self, word: str, values: Sequence[float], about: str, **layout: Value) -> Array:
        """A table of numbers or, if all the values are ints, of indices.

        Axes often have the same terms, so a table that is like an earlier one is that one.
        """
        whole = all(o.type_of(value) is Type.INDEX for value in values)
        kind, values = (Type.INDEX, values) if whole else (Type.NUMBER, list(map(float, values)))
        tables, key = self._tables[word], (kind, tuple(values))
        name = f"{word}_{len(tables) + 1}_of_{self.name}" if tables else f"{word}_of_{self.name}"
        return tables.setdefault(key, o.Constants(name, len(values), kind, values, about, **layout))

    # What follows writes steps once for two uses: in a loop, or repeated with constants.

    def turns(self, counter: str, stop: Expr, start: Expr = 0) -> Iterator[Value]:
        """Each index from `start` up to `stop` or else, once, the counter of a loop over them."""
        if isinstance(start, int) and isinstance(stop, int) and stop - start < self._fewest_turns:
            yield from range(start, stop)
        else:
            with self.loop(counter, stop, start) as index:
                yield index

    def indexable(self, values: Sequence[Expr]) -> Array | Sequence[Expr]:
        """The values in a form that takes an index of `turns`. It is good until the next `run`."""
        if math.isinf(self._fewest_turns):
            return values
        self.let_all(list(array := shared_array(len(values))), values)
        return array

    def column(self, index: Expr, word: str, values: Sequence[float], about: str = "") -> Value:
        """`values[index]`. It takes a table only if the value is not known at once."""
        if isinstance(index, int):
            return values[index]
        if len(set(values)) == 1:
            return values[0]
        return self.constants(word, values, about or f"The {word}.")[index]

    def row(self, index: Expr, rows: Sequence[Sequence[float]], *words: str) -> Sequence[Value]:
        """`rows[index]`, in the same way. The words name its columns in turn."""
        if isinstance(index, int):
            return rows[index]
        columns = zip(cycle(words), zip(*rows, strict=True))
        return [self.column(index, word, values) for word, values in columns]


def shared_array(size: int) -> Array:
    """For values on their way to or from a kernel. From one to the next, C then copies nothing."""
    return Array(f"values{size}", size)


def scaled(factor: Expr, value: Expr) -> Expr:
    """The product of values that are finite, so that one of 0 needs no step."""
    return 0.0 if factor == 0 or value == 0 else factor * value


def polynomial(coefficients: Sequence[Expr], u: Expr) -> Expr:
    """The constant comes first."""
    value: Expr = 0.0
    for coefficient in reversed(coefficients):
        value = scaled(value, u) + coefficient
    return value


def norm_procedure(program: Program, which: Norm) -> s.Procedure:
    body, a, b = Body(program, program.profile.modes[0]), Var("a"), Var("b")
    (result,) = body.flattened([which.formula(body.p)(a, b)])
    return s.Procedure(program.name("norm", which), (a, b), body.steps, result)


def flatten(values: Sequence[Expr], name_compared: bool) -> tuple[list[s.Assign], list[Expr]]:
    """Steps that name the parts that are shared or deep, and the values in terms of those names.

    With `name_compared`, the operands of a minimum or maximum are named too, so that a target can
    write it as a conditional, which mentions each twice.
    """
    order, uses = post_order(values)
    compared = {
        operand
        for node in order
        if name_compared and node.op in (Op.MINIMUM, Op.MAXIMUM)
        for operand in node.operands
    }
    steps: list[s.Assign] = []
    flat: dict[Expr, Expr] = {}
    depths: Counter[Expr] = Counter()
    stems: Counter[str] = Counter()
    for node in order:
        flat[node] = Operation(node.op, tuple(flat.get(each, each) for each in node.operands))
        depths[node] = 1 + max(depths[each] for each in node.operands)
        if uses[node] > 1 or depths[node] >= _DEEPEST or node in compared:
            numeric = node.type is Type.NUMBER
            stem = _STEMS.get(node.op, "part") if numeric else node.type.name.lower()
            stems[stem] += 1
            name = Var(stem if stems[stem] == 1 else f"{stem}_{stems[stem]}", node.type)
            steps.append(s.Assign((name,), flat[node]))
            flat[node], depths[node] = name, 0
    return steps, [flat.get(value, value) for value in values]


def post_order(values: Sequence[Expr]) -> tuple[list[Operation], Counter[Operation]]:
    """Each operation after its operands, and how often it is used. It does not recurse."""
    order: list[Operation] = []
    uses: Counter[Operation] = Counter()
    pending = [(value, False) for value in reversed(values)]
    while pending:
        node, finished = pending.pop()
        if not isinstance(node, Operation):
            continue
        if finished:
            order.append(node)
            continue
        uses[node] += 1
        if uses[node] == 1:
            pending += [(node, True), *((operand, False) for operand in reversed(node.operands))]
    return order, uses
