"""Both sides of a pair restated over the same variables, so that only their rules can differ.

Whatever cannot reach the result is left out. Each step must keep a side's values; where none
applies, `Mismatch` is raised. Terms are paired by their canonical forms: `ramp(0, 8)` and
`points((0, 0), (8, 1))` get the same one. Corners are never rounded: at a foot that is off in its
last digit, a rule fires on one side only.
"""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import groupby, pairwise

from fuzzylang import model as m
from fuzzylang.base import Namer
from fuzzylang.model import Defuzzifier, Norm, OutputKind, Outside, Overshoot
from fuzzylang.rewrite.pairing import Pair, Side, hull
from fuzzylang.semantics import MAXIMA, Nowhere, Range, Vertex

_FAR = 1e300
_STRAIGHT = 1e-15
# It takes every degree, and as a curve it may be as faint as any activation.
_LEVEL = m.Term("active", m.SShape(0, 1))
_CENTRAL = Defuzzifier.CENTROID, Defuzzifier.BISECTOR, Defuzzifier.MEAN_OF_MAXIMUM

_Names = tuple[dict[str, str], dict[str, str]]
"""For each side, what its terms are called in the shared variable."""
Form = tuple[m.Shape | m.Expression | None, float]
"""A term's definition and height."""
Renamings = Mapping[str, Mapping[str, str]]
"""For each stage that is read by activation, the new term with the activation of each old one."""


class Mismatch(Exception):
    """The two sides cannot be restated with shared variables."""


def restated(pair: Pair, in_range: bool, renamings: Renamings) -> Pair:
    """One stage, in which what earlier ones pass on has become inputs. Defaults are left out.

    With `in_range`, the values beyond the ranges of the systems' own inputs may change.
    """
    output, conclusions = _shared_output(pair, _shared_inference(pair))
    inputs, names = [], {pair.name: conclusions}
    for name in pair.inputs:
        variable, names[name] = _shared_input(pair, name, in_range and name not in pair.stages)
        inputs.append(variable)
    levels = _level_inputs(pair, renamings)
    inputs += levels.values()
    scores = {key for side in pair for key in side.system.chains.scores}
    inputs += (m.Input(key, (0, 1), (_LEVEL,)) for key in sorted(scores))
    # Rules that never fire make both sides read the same inputs.
    idle = m.Conclusion(pair.name, output.terms[0].name)
    readers = [m.Rule(m.Is(v.name, v.terms[0].name), (idle,), cf=0) for v in inputs]

    def restate(number: int, side: Side) -> Side:
        def shared(naming: m.Is | m.Conclusion) -> str:
            return names[naming.variable][number].get(naming.term, naming.term)

        def read(part: m.Is) -> m.Is:
            if part.variable not in side.levels:
                return m.Is(part.variable, shared(part))
            term = part.term if side is pair.new else renamings[part.variable][part.term]
            return m.Is(levels[part.variable, term].name, _LEVEL.name)

        rules = [
            m.Rule(m.rebuilt(rule.antecedent, m.Is, read), (replace(c, term=shared(c)),), rule.cf)
            for _, rule, c in side.rules
        ]
        return Side(m.System(tuple(inputs), (output,), (*rules, *readers)), output)

    return Pair(restate(0, pair.old), restate(1, pair.new))


def _level_inputs(pair: Pair, renamings: Renamings) -> dict[tuple[str, str], m.Input]:
    """An input for each activation that is read, by its stage and its new term."""
    inputs, namer = {}, Namer([pair.name, *pair.inputs])
    for stage, terms in sorted(pair.new.levels.items()):
        for term in sorted({*terms, *renamings[stage].values()}):
            inputs[stage, term] = m.Input(namer.unique(f"{stage} is {term}"), (0, 1), (_LEVEL,))
    return inputs


def _shared_input(pair: Pair, name: str, in_range: bool) -> tuple[m.Input, _Names]:
    old, new = pair.inputs[name]
    if new.nominal:
        if old.term_index.keys() != new.term_index.keys():
            raise Mismatch
        return new, ({}, {})
    outsides = (Outside.CLAMP, Outside.CLAMP) if in_range else pair.outsides(name)
    alike = (old.range, outsides[0]) == (new.range, outsides[1])
    forms = []
    for side, variable, outside in zip(pair, (old, new), outsides, strict=True):
        clamp = None if outside is Outside.EXTEND else variable.bounds
        # Clamping an input is the same as making its terms level beyond the range.
        if not alike and (outside is Outside.MISSING or (clamp and not _can_level(side, variable))):
            raise Mismatch
        forms.append({term.name: input_form(term, clamp) for term in side.used(variable)})
    terms, names = _pooled(forms)
    terms = terms or (m.Term("unused", m.Singleton(0)),)
    if (old.missing_term or new.missing_term) and not any(term.missing for term in terms):
        terms += (m.Term("missing", missing=True),)
    settings = m.Settings(outside=outsides[0] if alike else Outside.EXTEND)
    return m.Input(name, hull(old.bounds, new.bounds), terms, settings), names


def _can_level(side: Side, variable: m.Input) -> bool:
    """Whether no formula reads the input, and its curves are level beyond its range already."""
    read = {each.variable for term in side.used(side.output) for each in term.references()}
    low, high = variable.bounds
    return variable.name not in read and all(
        not shape.has_tail
        and all(low <= x <= high for x in shape.knots())
        and shape.membership(low) == shape.membership(-_FAR)
        and shape.membership(high) == shape.membership(_FAR)
        for shape in (term.shape for term in side.used(variable) if term.curved)
    )


def _pooled(sides: list[dict[str, Form]], merge: bool = True) -> tuple[tuple[m.Term, ...], _Names]:
    """One term for each form or, unless they `merge`, for each time that a side has it."""
    terms: dict[Hashable, m.Term] = {}
    names: _Names = {}, {}
    for found, forms in zip(names, sides, strict=True):
        seen: Counter[Form] = Counter()
        for name, form in sorted(forms.items()):
            key = form, seen[form]
            if not merge:
                seen[form] += 1
            if key not in terms:
                terms[key] = m.Term(f"t{len(terms)}", *form, missing=form[0] == Nowhere())
            found[name] = terms[key].name
    return tuple(terms.values()), names


def live_settings(side: Side) -> dict[str, object]:
    """The settings that can affect the output's values where nothing that it reads is missing."""
    settings, mamdani = asdict(side.inference), side.kind is OutputKind.MAMDANI
    parts = [part for _, rule, _ in side.rules for part in m.parts_of(rule.antecedent)]
    groups = {type(part) for part in parts if isinstance(part, m.Group)}
    if any(isinstance(part, m.Not) and isinstance(part.operand, m.Group) for part in parts):
        groups = {m.And, m.Or}  # the two norms together decide whether the `not` moves inwards
    terms = {conclusion.term for _, _, conclusion in side.rules}
    live = {
        "conjunction": m.And in groups,
        "disjunction": m.Or in groups,
        "implication": mamdani,
        "aggregation": mamdani or side.negates or len(terms) < len(side.rules),
        "defuzzifier": not side.output.nominal,
        "overshoot": not (side.output.nominal or mamdani or _among_constants(side)),
        "odds": side.output.nominal,
    }
    return {key: value for key, value in settings.items() if live.get(key)}


def _among_constants(side: Side) -> bool:
    """Whether the result lies between single values that are all within the range."""
    low, high = side.output.bounds
    definitions = [plain_form(term)[0] for term in side.used(side.output)]
    averages = side.inference.defuzzifier in (Defuzzifier.WEIGHTED_AVERAGE, *MAXIMA)
    return averages and all(isinstance(d, m.Number) and low <= d.value <= high for d in definitions)


def _shared_inference(pair: Pair) -> m.Inference:
    old, new = map(live_settings, pair)
    if pair.old.kind is not pair.new.kind or any(old[k] != new[k] for k in old.keys() & new):
        raise Mismatch
    return replace(m.Inference(aggregation=Norm.SUM), **(old | new))  # type: ignore[arg-type]


def _shared_output(pair: Pair, inference: m.Inference) -> tuple[m.Output, _Names]:
    old, new = pair.old.output, pair.new.output
    settings = m.Settings(**asdict(inference))
    negated = pair.old.negates or pair.new.negates
    if not (pair.old.rules or pair.new.rules):
        return m.Output(pair.name, (0, 1), (m.Term("unused", m.Number(0)),)), ({}, {})
    if new.nominal:
        # The order of the labels settles ties, and `not` or `odds` count those that no rule names.
        all_count = negated or inference.odds
        concluded = {term.name for side in pair for term in side.used(side.output)}
        first, second = (
            [x for x in o.term_index if all_count or x in concluded] for o in (old, new)
        )
        if first != second:
            raise Mismatch
        return m.Output(pair.name, None, tuple(map(m.Term, first)), settings), ({}, {})

    kind = pair.new.kind
    by_area = kind in (OutputKind.MAMDANI, OutputKind.WEIGHTED)
    forms = [
        {t.name: output_form(t, o.domain) if by_area else plain_form(t) for t in side.used(o)}
        for side, o in ((pair.old, old), (pair.new, new))
    ]
    # Terms of equal value are weighed apart, unless their activations are simply added.
    adds = kind.weighs and inference.aggregation is Norm.SUM
    terms, names = _pooled(forms, merge=adds or kind is OutputKind.MAMDANI)
    # The form of a straight term includes where the domain cuts it off.
    any_domain = not negated and all(
        t.crisp or (by_area and not t.curved and t.over(side.output.domain).mass.area > 1e-9)
        for side in pair
        for t in side.used(side.output)
    )
    same_limits = _limits(pair.old, inference) == _limits(pair.new, inference)
    if not same_limits or not (any_domain or old.domain == new.domain):
        raise Mismatch
    return m.Output(pair.name, hull(old.domain, new.domain), terms, settings), names


def _limits(side: Side, inference: m.Inference) -> Range | None:
    """The range that the result is held to, where that could change it."""
    output = side.output
    if side.kind is not OutputKind.MAMDANI:
        return output.bounds if inference.overshoot is Overshoot.CLAMP else None
    # An end term of a partition is symmetric, so the middle of a set never lies beyond its peak.
    balanced = inference.defuzzifier in _CENTRAL and not side.negates
    balanced = balanced and all(term.partitioned for term in side.used(output))
    return None if balanced or output.domain == output.bounds else output.bounds


def plain_form(term: m.Term) -> Form:
    """The term as it is, with numbers and linear formulas in one form, and scores as inputs."""
    definition = term.definition
    if isinstance(definition, m.Singleton):
        return m.Number(definition.x), 1.0
    if isinstance(definition, m.Expression) and (form := m.linear_form(definition)):
        return m.linear(dict(sorted(form[0].items())), form[1]), 1.0
    if isinstance(definition, m.Expression):
        return m.rebuilt(definition, m.Reference, lambda each: m.Reference(each.key)), 1.0
    if isinstance(definition, m.Polyline) and not term.missing:
        return m.Points(tuple(vertex for vertex, _ in groupby(definition.vertices()))), term.height
    return definition, term.height


def input_form(term: m.Term, clamp: Range | None) -> Form:
    """An input's term. If the input is clamped, straight lines are level beyond that range."""
    if not isinstance(shape := term.definition, m.Polyline) or term.missing:
        return shape, term.height
    return _tidied(shape.vertices_clamped(clamp) if clamp else shape.vertices(), term.height), 1.0


def output_form(term: m.Term, domain: Range) -> Form:
    """An output's term as an integral sees it: straight lines are 0 beyond the domain."""
    if not isinstance(term.definition, m.Polyline) or term.crisp:
        return plain_form(term)
    low, high = domain
    inside = term.definition.vertices_within(low, high)
    if not any(b > a and (ya or yb) for (a, ya), (b, yb) in pairwise(inside)):
        return plain_form(term)
    return _tidied([(low, 0.0), *inside, (high, 0.0)], term.height), 1.0


def _tidied(vertices: Sequence[Vertex], height: float) -> m.Points:
    """The same function through as few points as it takes."""
    corners: list[Vertex] = []
    for x, group in groupby(vertices, lambda vertex: vertex[0]):
        ys = [_rounded(y * height) for _, y in group]
        for y, _ in groupby([ys[0], max(ys), ys[-1]]):
            if len(corners) > 1 and _in_line(corners[-2], corners[-1], (x, y)):
                corners.pop()
            corners.append((x, y))
    for end, next_in in (0, 1), (-1, -2):
        if len(corners) > 1 and corners[end][1] == corners[next_in][1]:
            del corners[end]
    return m.Points(tuple(corners) if corners[1:] else ((0.0, corners[0][1]),))


def _rounded(degree: float) -> float:
    """Without the last digit, in which two ways to compute it differ, but never rounded to 1."""
    short = float(f"{degree:.15g}")
    return short if short < 1 else degree


def _in_line(left: Vertex, middle: Vertex, right: Vertex) -> bool:
    (x0, y0), (x, y), (x1, y1) = left, middle, right
    if not x0 < x < x1:
        return False
    between = min(y0, y1) < y < max(y0, y1)
    return y0 == y == y1 or (between and abs(y0 + (y1 - y0) * (x - x0) / (x1 - x0) - y) < _STRAIGHT)
