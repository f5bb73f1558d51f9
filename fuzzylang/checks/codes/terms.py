"""Checks on the shapes of a variable's terms."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from fuzzylang import model as m
from fuzzylang.analysis.cells import set_height
from fuzzylang.analysis.cells.memberships import Level, level_set, rough_area, support
from fuzzylang.base import listing
from fuzzylang.checks.analysis import Analysis
from fuzzylang.checks.check import Finding, block, check, two_terms
from fuzzylang.checks.wording import spikes, why_no_area, words_of
from fuzzylang.formats import editable
from fuzzylang.model.consistency import defuzzifier_problems
from fuzzylang.semantics import Range, remainder
from fuzzylang.syntax import print_interval, print_term

_COLD, _HOT = "cold = trapezoid(0, 0, 15, 25)", "hot = trapezoid(15, 25, 40, 40)"
_WARM = "warm = trapezoid(14, 26, 40, 40)"
_WELL_PLACED = two_terms(temp=block(_COLD, _HOT))
_FULL_SPEED = two_terms(fan="in [0, 100] " + block("off = triangle(0, 20, 40)", "on = %s"))
_SIMILAR = 0.9


@check(
    severity="warning",
    bad=two_terms(temp=block("cold = trapezoid(0, 0, 15, 18)", "hot = trapezoid(22, 25, 40, 40)")),
    good=_WELL_PLACED,
)
def term_gap(analysis: Analysis) -> Iterator[Finding]:
    """Part of an input's range belongs to no term.

    No rule that names a term of the input can fire there. A single point counts, such as the end of
    a range on which a triangle has its foot. A curved term reaches as far as it is at least 1e-12.
    Inputs that only additive outputs read are left alone: where no rule votes, `always` answers.
    """
    for variable in analysis.system.inputs:
        if variable.range is None or all(term.missing for term in variable.terms):
            continue
        if variable.name in analysis.voting:
            continue
        covered = (part for term in variable.terms for part in support(term, variable.range))
        if holes := remainder(variable.range, covered):
            places = listing(list(map(print_interval, holes)), "or")
            yield Finding(
                (variable,),
                f"no term of `{variable.name}` covers {places}",
                "let neighbouring terms overlap and the outer ones reach past the ends, or narrow"
                " the range",
            )


@check(
    severity="warning, or note if the term still has an effect",
    bad=two_terms(temp=block(_COLD, "hot = trapezoid(59, 77, 104, 104)")),
    good=_WELL_PLACED,
)
def term_out_of_range(analysis: Analysis) -> Iterator[Finding]:
    """A term lies outside its variable's range.

    No input within range belongs to such a term, and as a conclusion it has no area, so the rules
    that name it do nothing. It is a note where the term still counts: for an input with
    `outside = extend`, and for a singleton or a weighted term of an output. A Sugeno constant is
    reported only under `overshoot = clamp`. The terms of an additive output are amounts to add, and
    may lie anywhere.
    """
    system = analysis.system
    for variable in system.inputs:
        for term in variable.terms:
            if variable.range and _outside(term, variable.range):
                yield _out_of_range(variable, term, system.outside(variable) is m.Outside.EXTEND)
    for output in (each.output for each in analysis.outputs if each.valued and not each.additive):
        # The range of a Sugeno output is often left at a default, and plays no part unless clamped.
        clamped = system.inference(output).overshoot is m.Overshoot.CLAMP
        for term in output.terms:
            counts = isinstance(term.definition, m.Shape) or (clamped and not output.nominal)
            if counts and _outside(term, output.domain):
                yield _out_of_range(output, term, system.kind(output) is not m.OutputKind.MAMDANI)


def _outside(term: m.Term, bounds: Range) -> bool:
    if isinstance(term.definition, m.Number):
        return not bounds[0] <= term.definition.value <= bounds[1]
    return isinstance(term.definition, m.Shape) and not support(term, bounds)


def _out_of_range(variable: m.Variable, term: m.Term, has_effect: bool) -> Finding:
    effect = "it has no area there; " if isinstance(variable, m.Output) and not has_effect else ""
    bounds = print_interval(variable.bounds)
    message = f"`{term.name}` lies outside the range of `{variable.name}`, {bounds}"
    hint = f"{effect}move the term or widen the range"
    return Finding((variable, term), message, hint, only_a_note=has_effect)


@check(
    severity="warning",
    bad=_FULL_SPEED % "triangle(100, 100, 100)",
    good=_FULL_SPEED % "singleton(100)",
)
def no_area(analysis: Analysis) -> Iterator[Finding]:
    """An output's term, or a complement that a rule concludes, has no area in the range.

    It adds nothing to the centroid, the bisector or a maximum, so the rules that conclude it do
    nothing, and leave a `gap` where they fire alone. The finding names the cause: the term has no
    width, only touches the range, lies outside it or, for `is not`, is 1 throughout it.

    For a term that is above 0 at one value only, it offers `singleton`. An output with a singleton
    is defuzzified by `weighted_average` unless it sets another method, so its other results change
    too. A term that `term-out-of-range` reports is not reported again. Nor is one that only later
    rules read, or that belongs to an internal which is read only by activation.
    """
    system = analysis.system
    for each in analysis.outputs:
        output = each.output
        if system.kind(output) is not m.OutputKind.MAMDANI or not each.valued:
            continue
        concluded = defaultdict(list)
        for conclusion in system.concluding(output):
            concluded[conclusion.term].append(conclusion)
        read = {term for variable, term in analysis.cells.named if variable == output.name}
        for term in output.terms:
            own = concluded[term.name]
            if term.name in read and not own:
                continue
            if not set_height(term, False, output.domain):
                plain = m.Conclusion(output.name, term.name)
                finding = _without_area(output, plain, "give it some width within the range")
                fits = len(spikes(output, term)) == 1 and set(own) <= {plain}
                offered = fits and term.name not in read
                yield _offering_singleton(system, output, term, finding) if offered else finding
                continue
            empty = (c for c in own if not set_height(term, c.negated, output.domain, c.hedges))
            if first := next(empty, None):
                remedy = "narrow the term" if first.negated else "drop a hedge"
                yield _without_area(output, first, f"{remedy}, or conclude another")


def _without_area(output: m.Output, conclusion: m.Conclusion, remedy: str) -> Finding:
    term, concluded = output.term(conclusion.term), words_of(output, conclusion)
    subject = f"`{term.name}`" if conclusion.negated or conclusion.hedges else "it"
    message = f"{concluded} has no area: {subject} {why_no_area(output, term, conclusion.negated)}"
    hint = f"a rule that concludes {concluded} adds nothing to `{output.name}`\n{remedy}"
    return Finding((output, term), message, hint)


def _offering_singleton(
    system: m.System, output: m.Output, term: m.Term, finding: Finding
) -> Finding:
    """A singleton changes the default defuzzifier of its output, so the offer says so."""
    single = m.Term(term.name, m.Singleton(spikes(output, term)[0]))
    changed = replace(output, terms=tuple(single if t is term else t for t in output.terms))
    defuzzifier = system.inference(changed).defuzzifier
    offer = f"for a single value, write `{print_term(single)}`"
    fixes: tuple[m.Fix, ...] = ()
    if any(defuzzifier_problems(changed, defuzzifier)):
        setting = "settings { defuzzifier = weighted_average }"
        offer += f", and give `{output.name}` its own `{setting}`"
    else:
        if defuzzifier is not system.inference(output).defuzzifier:
            offer += f"; `{output.name}` is then defuzzified by `{defuzzifier}`"
        if editable(system) and term.span and term.height == 1:
            fixes = (m.Fix(f"Write `{single.shape}`", (m.Edit(term.span, print_term(single)),)),)
    return replace(finding, hint=f"{finding.hint}\n{offer}", fixes=fixes)


@check(
    severity="note",
    bad=two_terms(temp=block(_COLD, _HOT, _WARM), on="temp is (warm or hot)"),
    good=_WELL_PLACED,
)
def similar_terms(analysis: Analysis) -> Iterator[Finding]:
    """Two shaped terms of a variable are nearly the same.

    Their common area is at least 90% of the area under either. Rules cannot tell such terms apart,
    though the checks on cells take them for different. One is often a copy that was never edited.
    Inputs that only additive outputs read are left alone, as votes do tell such terms apart.
    """
    for variable in analysis.system.variables.values():
        terms = [t for t in variable.terms if isinstance(t.definition, m.Shape) and not t.crisp]
        if all(term.partitioned for term in terms) or variable.name in analysis.voting:
            continue
        extents = [(term, extent) for term in terms if (extent := _extent(term, variable.bounds))]
        for position, (term, extent) in enumerate(extents):
            for other, other_extent in extents[:position]:
                common = min(extent[1], other_extent[1]) - max(extent[0], other_extent[0])
                both = min(extent[0], other_extent[0]), max(extent[1], other_extent[1])
                if common > (both[1] - both[0]) / 2 and _similarity(term, other, both) >= _SIMILAR:
                    yield Finding(
                        (variable, term),
                        f"`{term.name}` is nearly the same as `{other.name}`",
                        "keep one of them, or move them apart",
                        (m.Related("the other term", other.span),),
                    )
                    break


def _extent(term: m.Term, bounds: Range) -> Range | None:
    """The interval that holds all of a term but its thinnest tails."""
    parts = level_set(term, Level(term.height / 100), bounds)
    return (parts[0][0], parts[-1][1]) if parts else None


def _similarity(first: m.Term, second: m.Term, bounds: Range) -> float:
    terms = first, second
    common = rough_area(terms, bounds, lambda x: min(first.membership(x), second.membership(x)))
    either = rough_area(terms, bounds, lambda x: max(first.membership(x), second.membership(x)))
    return common / either if either else 0.0
