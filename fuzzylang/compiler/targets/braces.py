"""What C and JavaScript share besides: names are declared in the block that uses them."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from fuzzylang.compiler.plan import operations as o, steps as s
from fuzzylang.compiler.plan.operations import Array, Constants, Expr, Op, Operation, Type, Var
from fuzzylang.compiler.targets.spelling import INDENT, ZEROS, Spelling, wrapped
from fuzzylang.semantics import Function

HELPERS = Op.MINIMUM, Op.MAXIMUM, Op.LOGISTIC, Function.DIVIDE
"""The frame defines a function for each of these, which has its name in lower case."""


class BraceSpelling(Spelling):
    types: Mapping[Type, str]
    """What declares a name of each type."""
    array_declaration = "{keyword} {name}[{size}];"
    chains_assignments = True

    def __init__(self) -> None:
        super().__init__()
        self._declared_at: dict[int, list[s.Name]] = {}

    def keyword(self, *names: s.Name) -> str:
        """What declares these names, which have one type."""
        return self.types[names[0].type]

    @abstractmethod
    def constants(self, constants: Constants) -> str: ...

    @abstractmethod
    def procedure(self, procedure: s.Procedure) -> str: ...

    def definitions(self, procedures: Sequence[s.Procedure], *framed: s.Procedure) -> list[str]:
        """The procedures, each after the constants that it is the first to read.

        Of one that the frame defines, there are only the constants.
        """
        texts: dict[s.Procedure | Constants, str] = {}
        for procedure in (*procedures, *framed):
            for name in procedure.names:
                if isinstance(name, Constants) and name not in texts:
                    texts[name] = self.constants(name)
            if procedure not in framed:
                texts[procedure] = self.procedure(procedure)
        return [f"{self.comment(x.about)}\n{texts[x]}" if x.about else texts[x] for x in texts]

    def body(self, procedure: s.Procedure) -> str:
        """Its steps, with each of its own names declared before the first step that needs it."""
        counters = {step.counter for step in s.walk(procedure.steps) if isinstance(step, s.Loop)}
        returned = set(o.names_in(procedure.returned))
        self._declared_at = {}
        self._place(procedure.steps, set(procedure.locals) - counters, returned)
        return "\n".join(self.lines(procedure.steps)).lstrip("\n")

    def _place(self, block: Sequence[s.Step], names: set[s.Name], read_later: set[s.Name]) -> None:
        """Each name goes to the innermost block that holds all the steps that mention it."""
        # Where each name is mentioned: by a step itself, or inside one of its blocks.
        mentions: defaultdict[s.Name, list[tuple[s.Step, list[s.Step] | None]]] = defaultdict(list)
        for step in block:
            for name in dict.fromkeys(s.own_names(step)):
                mentions[name].append((step, None))
            for inner in s.blocks(step):
                for name in dict.fromkeys(s.mentioned(inner)):
                    mentions[name].append((step, inner))
        deeper: defaultdict[int, set[s.Name]] = defaultdict(set)
        for name in filter(names.__contains__, mentions):
            (first, inside), *others = mentions[name]
            # An array may carry values from one turn of a loop to the next, so it stays outside.
            if inside and not others and isinstance(name, Var) and name not in read_later:
                deeper[id(inside)].add(name)
            else:
                self._declared_at.setdefault(id(first), []).append(name)
        for inner in (inner for step in block for inner in s.blocks(step) if id(inner) in deeper):
            self._place(inner, deeper[id(inner)], set())

    def step(self, step: s.Step, margin: str) -> Iterator[str]:
        new = self._declared_at.pop(id(step), [])
        variables = [name for name in new if isinstance(name, Var)]
        for array in (name for name in new if isinstance(name, Array)):
            parts = {"keyword": self.keyword(array), "name": self(array), "size": array.size}
            yield margin + self.array_declaration.format_map(parts)
        if isinstance(step, s.Assign) and tuple(variables) == step.targets:
            reads_itself = variables[0] in o.names_in([step.value])
            if not reads_itself:
                yield margin + self._declaration(variables, step.value, margin)
                return
        for kind, zero in ZEROS.items():
            if alike := [name for name in variables if name.type is kind]:
                yield margin + self._declaration(alike, zero, margin)
        match step:
            case s.Assign([total], Operation(Op.ADD, [earlier, share])) if earlier == total:
                yield f"{margin}{self(total)} += {self(share)};"
            case _:
                yield from super().step(step, margin)

    def _declaration(self, names: Sequence[Var], value: Expr, margin: str) -> str:
        listed = [f"{self(name)} = {self.whole(value)}" for name in names]
        return f"{self.keyword(*names)} {wrapped(listed, margin + INDENT)};"
