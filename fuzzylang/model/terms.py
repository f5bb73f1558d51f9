"""Terms, and the geometry of the fuzzy sets that they stand for."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import pairwise

from fuzzylang.base import Commented, FuzzyError, name, number, set_field, show
from fuzzylang.model.expressions import Expression, Reference
from fuzzylang.semantics import DOUBLE, FLOATS, Primitives, Value, complement
from fuzzylang.semantics.hedges import Hedge, Power
from fuzzylang.semantics.integrals import Mass, Segment, mass_of_curve, mass_of_segments
from fuzzylang.semantics.polylines import Polyline, Singleton, Vertex, first_place_at
from fuzzylang.semantics.shapes import END_OF_TAIL, Range, Shape

Hedges = tuple[Hedge | Power, ...]


@dataclass(frozen=True)
class Term(Commented):
    """A named shape, a Sugeno expression or, with no definition, a nominal label.

    `height` scales a shape. `partitioned` marks the terms that `Variable.partition` made. An
    input's term that is `missing` needs no definition: it holds where the input has no value.
    """

    name: str
    definition: Shape | Expression | None = None
    height: float = 1.0
    partitioned: bool = False
    missing: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        set_field(self, "name", name(self.name, "a term", self.span))
        set_field(self, "height", number(self.height, "a height", self.span))
        if not isinstance(self.definition, Shape | Expression | None):
            message = f"`{self.name}` must be a Shape or an Expression, not {self.definition!r}"
            raise FuzzyError.of(message, self.span)
        if not 0 < self.height <= 1:
            message = f"the height of `{self.name}` is {show(self.height)}"
            raise FuzzyError.of(message, self.span, "a height is above 0 and at most 1")
        if self.height != 1 and not isinstance(self.definition, Shape):
            raise FuzzyError.of(f"`{self.name}` is no shape, so it has no height", self.span)

    @cached_property
    def shape(self) -> Shape:
        if not isinstance(self.definition, Shape):
            raise TypeError(f"term {self.name!r} has no shape")
        return self.definition

    @property
    def crisp(self) -> bool:
        """Whether it stands for one value: a singleton or a Sugeno term."""
        return isinstance(self.definition, Singleton | Expression)

    @property
    def is_spike(self) -> bool:
        """Whether it is a shape that is above 0 at one place only."""
        if not isinstance(self.definition, Polyline):
            return False
        vertices = self.definition.vertices()
        places = {x for x, y in vertices if y}
        return len(places) == 1 and self.definition.sides(*places) == (0, 0)

    @cached_property
    def curved(self) -> bool:
        return isinstance(self.definition, Shape) and not isinstance(self.definition, Polyline)

    @property
    def constant(self) -> float | None:
        """The value of a singleton, or of a formula that reads no input."""
        if isinstance(self.definition, Expression) and not any(self.references()):
            return float(self.definition.evaluate({}))
        return self.definition.x if isinstance(self.definition, Singleton) else None

    def references(self) -> Iterator[Reference]:
        """The inputs that its formula reads, if it is one."""
        return self.definition.references() if isinstance(self.definition, Expression) else iter(())

    def membership(self, value: Value, p: Primitives = FLOATS) -> Value:
        """Of a number or, if the term is a label, of a label."""
        if self.definition is None:
            return p.where(p.equal(value, self.name), 1.0, 0.0)
        return self.height * self.shape.membership(value, p)

    def over(self, domain: Range, negated: bool = False, hedges: Hedges = ()) -> "FuzzySet":
        return FuzzySet(self, domain, negated, hedges)


def knots_within(terms: Iterable[Term], bounds: Range) -> list[float]:
    """The bounds and the knots between them; from one to the next, every term is monotonic."""
    low, high = bounds
    return sorted({low, high, *(x for t in terms for x in t.shape.knots() if low < x < high)})


@dataclass(frozen=True)
class FuzzySet:
    """A term over a domain, as a conclusion modifies it: first by `hedges`, then `negated`."""

    term: Term
    domain: Range
    negated: bool = False
    hedges: Hedges = ()

    @property
    def label(self) -> str:
        words = ["not"] if self.negated else []
        words += [hedge for hedge in self.hedges if isinstance(hedge, Hedge)]
        powers = [str(hedge) for hedge in self.hedges if isinstance(hedge, Power)]
        return " ".join([*words, self.term.name, *powers])

    @property
    def straight(self) -> bool:
        return isinstance(self.term.definition, Polyline) and not self.hedges

    @property
    def curved(self) -> bool:
        return self.term.curved or bool(self.hedges)

    def membership(self, x: Value, p: Primitives = FLOATS) -> Value:
        return self.modified(self.term.membership(x, p), p)

    def modified(self, degree: Value, p: Primitives = FLOATS) -> Value:
        """The set's membership where the term's is `degree`."""
        for hedge in reversed(self.hedges):
            degree = hedge.apply(degree, p)
        return complement(degree) if self.negated else degree

    def inverse(self, level: Value, p: Primitives = FLOATS) -> Value:
        """Where a monotonic set has the membership `level`, as the Tsukamoto methods ask."""
        shape, degree = self.term.shape, complement(level) if self.negated else level
        for hedge in self.hedges:
            degree = hedge.inverse.apply(degree, p)
        degree = degree / self.term.height
        if self.negated and shape.has_tail:  # a full activation would ask for the end of the tail
            degree = p.maximum(degree, END_OF_TAIL)
        return shape.inverse(p, degree, self.domain)

    @cached_property
    def knots(self) -> list[float]:
        return knots_within([self.term], self.domain)

    @cached_property
    def segments(self) -> tuple[Segment, ...]:
        """The lines of a straight set, from one end of the domain to the other."""
        assert isinstance(self.term.shape, Polyline)
        low, high = map(Fraction, self.domain)
        height = Fraction(self.term.height)
        corners = [(Fraction(x), height * Fraction(y)) for x, y in self.term.shape.vertices()]
        corners = [(low, corners[0][1]), *corners, (high, corners[-1][1])]
        if self.negated:
            corners = [(x, 1 - y) for x, y in corners]
        return tuple(
            Segment(x0, x1, y0, y1).between(max(x0, low), min(x1, high))
            for (x0, y0), (x1, y1) in pairwise(corners)
            if max(x0, low) < min(x1, high)
        )

    @cached_property
    def top(self) -> float:
        """The greatest height, not counting a spike of no width."""
        if self.straight:
            return float(max(max(line.y0, line.y1) for line in self.segments))
        if not self.term.curved:
            lines = self.term.over(self.domain).segments
            return float(max(self.modified(float(y)) for line in lines for y in line[2:]))
        return float(max(map(self.membership, self.knots)))

    @property
    def has_one_top(self) -> bool:
        """Whether each cut through the set is one interval, with a formula for its ends."""
        if self.straight:
            return all(a[1] <= b[1] for path in self._flanks for a, b in pairwise(path))
        return not (self.negated or self.hedges) and self.term.shape.cut(FLOATS, 0.5) is not None

    def cut(self, level: Value, p: Primitives = FLOATS) -> list[Value]:
        """The ends of the one interval on which it is at least `level`, which is at most `top`."""
        if self.straight:
            return [first_place_at(p, path, level) for path in self._flanks]
        degree = p.maximum(level * ((1 - DOUBLE.tie) / self.term.height), p.precision.least_level)
        ends = [p.clip(end, *self.domain) for end in self.term.shape.cut(p, degree) or ()]
        if p.precision is DOUBLE or isinstance(level, float):
            return ends
        # A float cannot tell where a flat top ends, so at the full level the ends are constants.
        full = level >= self.term.height * (1 - p.precision.epsilon)
        return [p.where(full, *pair) for pair in zip(self.cut(self.top, p), ends, strict=True)]

    @cached_property
    def _flanks(self) -> tuple[list[Vertex], list[Vertex]]:
        """The corners from each end of the domain inwards, as far as the first highest one."""
        lines = (map(float, line) for line in self.segments)
        corners = [corner for x0, x1, y0, y1 in lines for corner in ((x0, y0), (x1, y1))]
        peak = [y for _, y in corners].index(self.top)
        return corners[: peak + 1], corners[peak:][::-1]

    @cached_property
    def mass(self) -> Mass:
        """Its area and centroid. A set with no area stands where its term is highest."""
        return _mass(self)


@lru_cache(maxsize=1024)  # the compiler and the analysis each make their own equal sets
def _mass(each: FuzzySet) -> Mass:
    low, high = each.domain
    if each.straight:
        found = mass_of_segments(each.segments, high - low)
    else:
        found = mass_of_curve(each.membership, each.knots, each.top)
    peak = max(each.term.shape.knots(), key=each.membership)
    return found or Mass(0.0, min(max(peak, low), high))
