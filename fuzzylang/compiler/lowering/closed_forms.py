"""The centroid of straight-sided terms, as a formula of their levels.

It is derived in exact arithmetic, from the sets cut into vertical slabs and horizontal bands. Each
formula is a sum of shares, which floats and fixed point add up in ways of their own.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache, reduce
from itertools import combinations, pairwise, zip_longest
from typing import NamedTuple

from fuzzylang.compiler.lowering.builder import Body, polynomial, scaled
from fuzzylang.compiler.plan.kernels import BAND_SIZE, Coefficients, Polygon
from fuzzylang.compiler.plan.operations import Expr, Var
from fuzzylang.model import Inference, Norm
from fuzzylang.semantics import Precision, Value
from fuzzylang.semantics.integrals import Segment, mass_of_segments

WEIGHT, MOMENT = Var("weight"), Var("moment")
"""The two sums of a weighted average. For a centroid, the weight is an area."""

Outline = Sequence[Segment]
"""The lines that a set lies under."""
Slab = dict[int, Segment]
"""A part of the domain on which each set, by index, is one line; sets at 0 are left out."""


class Share(NamedTuple):
    """What a part of a set adds for each unit of its height, as polynomials in some `u`."""

    area: Sequence[Fraction]
    moment: Sequence[Fraction]


AddShare = Callable[[Body, Expr, Expr, Expr], None]
"""Writes the steps that add a share, given its number, its height and its `u`."""


def placed(outline: Outline, origin: float, unit: Fraction | int = 1) -> Outline:
    """With places measured from the origin, in this unit."""
    start = Fraction(origin)
    return [Segment((x0 - start) / unit, (x1 - start) / unit, *ys) for x0, x1, *ys in outline]


def slabs(outlines: Sequence[Outline]) -> list[Slab]:
    knots = sorted({x for outline in outlines for line in outline for x in line[:2]})
    found: list[Slab] = [{} for _ in knots[1:]]
    for index, outline in enumerate(outlines):
        for line in (line for line in outline if line.y0 or line.y1):
            for k in range(bisect_left(knots, line.x0), bisect_left(knots, line.x1)):
                found[k][index] = line.between(knots[k], knots[k + 1])
    return [slab for slab in found if slab]


def uncrossed(parts: Sequence[Slab]) -> list[Slab]:
    """The slabs cut where lines cross, each with its lines from the highest to the lowest."""
    found = []
    for slab in parts:
        x0, x1, _, _ = next(iter(slab.values()))
        cuts = {x0, x1}
        for a, b in combinations(slab.values(), 2):
            before, after = a.y0 - b.y0, a.y1 - b.y1
            if before * after < 0:
                cuts.add(x0 + (x1 - x0) * before / (before - after))
        for start, end in pairwise(sorted(cuts)):
            lines = [(index, line.between(start, end)) for index, line in slab.items()]
            found.append(dict(sorted(lines, key=lambda pair: -pair[1].y0 - pair[1].y1)))
    return found


def polygon_of(inference: Inference, parts: Sequence[Slab]) -> Polygon:
    rows = []
    for slab in uncrossed(parts) if inference.implication is Norm.MIN else parts:
        x0, x1, _, _ = next(iter(slab.values()))
        lines = tuple((index, float(line.y0), float(line.y1)) for index, line in slab.items())
        rows.append((float(x0), float(x1), lines))
    return Polygon(inference.defuzzifier, inference.implication, inference.aggregation, tuple(rows))


def overlaps(parts: Sequence[Slab]) -> dict[tuple[int, ...], list[Segment]]:
    """The lines of each set and, by that set and then those above it, its lines that they hide.

    The clipped sets add up to their union and what is hidden. A hidden part is clipped at its
    set's level or at the highest level above it, whichever is lower.
    """
    common: defaultdict[tuple[int, ...], list[Segment]] = defaultdict(list)
    for slab in uncrossed(parts):
        above: list[int] = []
        for index, line in slab.items():
            common[index,].append(line)
            if len(above) == 1:  # then it makes no difference which of the two is above
                common[min(index, *above), max(index, *above)].append(line)
            elif above:
                common[index, *sorted(above)].append(line)
            above.append(index)
    return common


@lru_cache(maxsize=1024)  # outputs often have the same terms
def _bands(lines: tuple[Segment, ...], sign: int) -> list[tuple[Fraction, Fraction, Share]]:
    """The set under these lines in horizontal bands, each with its floor, its ceiling and its
    share times `sign`. Its height and its `u` are both how far above the floor it is clipped."""
    # Each cut's width and moment are polynomials in its height t; collect where they change.
    changes: defaultdict[Fraction, list[Fraction]] = defaultdict(lambda: [Fraction()] * 5)

    def cover(start: Fraction, end: Fraction, coefficients: Sequence[Fraction | int]) -> None:
        for k, coefficient in enumerate(coefficients):
            changes[start][k] += sign * coefficient
            changes[end][k] -= sign * coefficient

    for x0, x1, y0, y1 in lines:
        (low, foot), (high, top) = sorted([(y0, x0), (y1, x1)])
        cover(Fraction(), low, [x1 - x0, 0, (x1 * x1 - x0 * x0) / 2])
        if low < high:
            run = (top - foot) / (high - low)
            at_zero = foot - low * run
            cut = top - at_zero, -run, (top**2 - at_zero**2) / 2, -at_zero * run, -run * run / 2
            cover(low, high, [coefficient if run > 0 else -coefficient for coefficient in cut])

    found = []
    w0 = w1 = m0 = m1 = m2 = Fraction()
    for t, ceiling in pairwise(sorted(height for height in changes if any(changes[height]))):
        w0, w1, m0, m1, m2 = (a + b for a, b in zip((w0, w1, m0, m1, m2), changes[t], strict=True))
        moment = m0 + m1 * t + m2 * t * t, m1 / 2 + m2 * t, m2 / 3
        found.append((t, ceiling, Share((w0 + w1 * t, w1 / 2), moment)))
    return found


def _name_sets(body: Body, labels: Sequence[str], *sets: Value) -> None:
    """In a comment on the next step, unless that is in a loop over them."""
    if all(isinstance(index, int) for index in sets):
        body.comment(" and ".join(labels[index] for index in dict.fromkeys(sets)))


class ClippedSets:
    """Sets under `min`, as layers: the bands of each set, and those of its parts that are hidden.

    `groups` has the lines of each, as `overlaps` gives them.
    """

    def __init__(self, groups: Mapping[tuple[int, ...], Outline]) -> None:
        widest = max(2, *map(len, groups))
        self.shares: list[Share] = []
        self.ends: list[tuple[float, float]] = []
        self.terms: list[int] = []
        self.covers: list[tuple[int, ...]] = []
        """The sets above each layer, with the last repeated. With none, its own set stands in."""
        for group in sorted(groups):
            for floor, ceiling, share in _bands(tuple(groups[group]), -1 if group[1:] else 1):
                self.shares.append(share)
                self.ends.append((float(floor), float(ceiling)))
                self.terms.append(group[0])
                self.covers.append((group + group[-1:] * widest)[1:widest])
        self.firsts = [bisect_left(self.terms, term) for term in range(max(groups)[0] + 2)]

    def coefficients(self, width: float) -> Coefficients:
        """Each set's bands as `Reduction.CLIPPED` takes them, with areas as shares of the width."""
        bands = [
            (floor, ceiling - floor, *(float(c / Fraction(width)) for c in (*area, *moment)))
            for (floor, ceiling), (area, moment) in zip(self.ends, self.shares, strict=True)
        ]
        rows = [sum(bands[start:stop], ()) for start, stop in pairwise(self.firsts)]
        longest = max(BAND_SIZE, *map(len, rows))
        return tuple(row + (0.0,) * (longest - len(row)) for row in rows)

    def add_union(self, add_share: AddShare, body: Body, levels: Value, labels: list[str]) -> None:
        """Under `max`: the clipped sets, less what they have in common."""
        body.comment("Each clipped set, less what it has in common with others")
        for term in body.turns("term", len(self.firsts) - 1):
            with body.when(levels[term] > 0.0):
                for layer in self._layers(body, term):
                    _name_sets(body, labels, term, *body.row(layer, self.covers, "covers"))
                    cover = body.named("cover", self.cover(body, layer, levels))
                    is_own = cover == levels[term]
                    with body.when(None if is_own else cover > 0.0):
                        level = cover if is_own else body.p.minimum(levels[term], cover)
                        self.add_layer(add_share, body, layer, level)

    def add_set(self, add_share: AddShare, body: Body, term: Expr, level: Expr) -> None:
        for layer in self._layers(body, term):
            self.add_layer(add_share, body, layer, level)

    def _layers(self, body: Body, term: Expr) -> Iterator[Value]:
        start, stop = (body.column(term + k, "firsts", self.firsts) for k in (0, 1))
        return body.turns("layer", stop, start)

    def cover(self, body: Body, layer: Expr, levels: Value) -> Value:
        """The highest level above a layer, which clips it as its own level does."""
        above = dict.fromkeys(body.row(layer, self.covers, "covers"))
        return reduce(body.p.maximum, (levels[k] for k in above))

    def add_layer(self, add_share: AddShare, body: Body, layer: Expr, level: Expr) -> None:
        floor, ceiling = body.row(layer, self.ends, "floors", "ceilings")
        u = (level if ceiling == 1 else body.p.minimum(level, ceiling)) - floor
        u = body.named("clipped", u if body.per_row or floor == 0 else body.p.maximum(u, 0.0))
        with body.when(None if floor == 0 else u > 0.0):
            add_share(body, layer, u, u)


def only_feet_overlap(parts: Sequence[Slab]) -> bool:
    """Whether terms overlap only in pairs, the one falling to 0 while the other rises from it."""
    overlapping = (
        sorted(slab.values(), key=lambda line: line.y0) for slab in parts if len(slab) > 1
    )
    return all(len(lines) == 2 and lines[0].y0 == lines[1].y1 == 0 for lines in overlapping)


class ScaledSets:
    """Sets under `product` of which `only_feet_overlap`."""

    def __init__(self, parts: Sequence[Slab]) -> None:
        self.count = 1 + max(map(max, parts))
        self.shares: list[Share] = []
        for term in range(self.count):
            mass = mass_of_segments([slab[term] for slab in parts if term in slab], 1.0)
            area, centroid = map(Fraction, mass or (0, 0))
            self.shares.append(Share([area], [area * centroid, Fraction()]))
        self.feet: list[tuple[int, int, float, float]] = []
        """Each set that falls and the one that rises beside it, with the heights of the two."""
        for slab in (slab for slab in parts if len(slab) > 1):
            right, left = sorted(slab, key=lambda index: slab[index].y0)
            x0, x1, height, _ = slab[left]
            self.feet.append((left, right, float(height), float(slab[right].y1)))
            area = (x0 - x1) / 2  # of the triangle that they share, whose apex is `u` across
            self.shares.append(Share([area], [area * (2 * x0 + x1) / 3, area * (x1 - x0) / 3]))

    def add_union(self, add_share: AddShare, body: Body, levels: Value, labels: list[str]) -> None:
        """Under `max`: the scaled sets, less the triangles that they share."""
        for term in body.turns("term", self.count):
            _name_sets(body, labels, term)
            with body.when(levels[term] > 0.0):
                add_share(body, term, levels[term], 0.0)
        body.comment("What neighbours have in common")
        for pair in body.turns("pair", len(self.feet)):
            left, right, *heights = body.row(pair, self.feet, "lefts", "rights", "falls", "rises")
            _name_sets(body, labels, left, right)
            with body.when((levels[left] > 0.0) & (levels[right] > 0.0)):
                falling = body.named("falling", heights[0] * levels[left])
                rising = body.named("rising", heights[1] * levels[right])
                apex = body.let("apex", falling / (falling + rising + body.precision.smallest))
                add_share(body, pair + self.count, body.let("height", rising * apex), apex)


def closed_form(inference: Inference, outlines: Sequence[Outline]) -> ClippedSets | ScaledSets:
    if inference.aggregation is Norm.SUM:  # then no set hides another
        return ClippedSets({(k,): outline for k, outline in enumerate(outlines)})
    parts = slabs(outlines)
    return ClippedSets(overlaps(parts)) if inference.implication is Norm.MIN else ScaledSets(parts)


def in_floats(shares: Sequence[Share], width: float, precision: Precision) -> AddShare:
    """Adds to `WEIGHT` and `MOMENT`, with areas as shares of the width.

    A moment is the area times a centre, and a skew. Most shares are symmetric and have none.
    """
    unit, areas, centres, skews = 1 / Fraction(width), [], [], []
    for area, moment in shares:
        centre = moment[0] / (area[0] or 1)
        skew = [(m - centre * a) * unit for m, a in zip_longest(moment, area, fillvalue=Fraction())]
        is_rounding = sum(map(abs, skew)) <= abs(area[0]) * 45 * precision.epsilon
        areas.append([float(a * unit) for a in area])
        centres.append(float(centre))
        skews.append([0.0 if is_rounding else float(c) for c in skew])
    lopsided = [int(any(skew)) for skew in skews]

    def add(body: Body, index: Expr, height: Expr, u: Expr) -> None:
        area = body.named("share", scaled(polynomial(body.row(index, areas, "areas"), u), height))
        body.add({WEIGHT: area, MOMENT: scaled(body.column(index, "centres", centres), area)})
        with body.when(body.column(index, "lopsided", lopsided, "Whether it has a skew.") > 0):
            body.add({MOMENT: scaled(polynomial(body.row(index, skews, "skews"), u), height)})

    return add
