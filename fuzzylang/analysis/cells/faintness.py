"""From which activation a rule can be counted on to fire, and to give its output a value.

A rule fires where its activation, as the targets compute it, is above 0. For most rules that is
wherever their terms are. A curve's tail, a high power or a `not` that cancels can round to 0 before
that, so the levels of such rules are followed through the formulas to the terms.
"""

import math
from collections.abc import Hashable, Sequence
from functools import cache, lru_cache, partial
from weakref import WeakKeyDictionary

from fuzzylang import model as m
from fuzzylang.analysis.cells.memberships import FLOOR, FULL, NEVER, POSITIVE, Level, level_set
from fuzzylang.model.system import Chains
from fuzzylang.model.terms import Hedges
from fuzzylang.semantics import DOUBLE, Range, before, boundary, remainder

# Below this, a target may lose an activation or a set's height when it multiplies them.
_LEAST_USABLE = 1e-270
# As shares of the domain. A curve needs more, as it rounds to 1 just around its peak.
_LEAST_PLATEAU, _LEAST_CURVED_PLATEAU = 1e-13, 1e-7
# Where μ is not above this, 1 - μ rounds to 1.
_NOTICEABLE = Level(2**-54, strict=True)
# A straight line is fainter only within a few floats of its foot, which is not told from the foot.
_RESOLUTION = math.log(1e-15)
_FADES_AWAY = -math.inf
_KEEPING_THE_SCALE = m.Norm.MIN, m.Norm.MAX, m.Norm.MEAN

_Faintest = dict[Hashable, float]
"""What `_of_condition` gives for each term, plain and negated, and for the groups so far."""

_known: WeakKeyDictionary[Chains, _Faintest] = WeakKeyDictionary()


def firing_level(rule: m.Rule, system: m.System, inference: m.Inference) -> Level:
    """The activation from which a rule counts as firing."""
    least = _of_rule(rule, _of_terms(system), inference)
    if least == _FADES_AWAY:
        return Level(FLOOR)
    if least >= math.log(_LEAST_USABLE):
        return POSITIVE
    outputs = (system.variables.get(each.variable) for each in rule.conclusions)
    is_a_weight = all(
        isinstance(each, m.Output) and system.kind(each) is not m.OutputKind.MAMDANI
        for each in outputs
    )
    return Level(DOUBLE.least_weight if is_a_weight else _LEAST_USABLE, strict=True)


def plainest(
    level: Level, condition: m.Condition, system: m.System, inference: m.Inference
) -> Level:
    """A level that is nearer to 0 or to 1 than a part's truth ever comes is as good as that end."""
    near_one = level.value > 0.5
    distance = 1 - level.value if near_one else level.value
    if math.log(distance) < _of_condition(condition, _of_terms(system), inference, near_one):
        return FULL if near_one else POSITIVE
    return level


def _of_condition(
    condition: m.Condition, terms: _Faintest, inference: m.Inference, negated: bool
) -> float:
    """The logarithm of the least truth above 0. If `negated`, that of the least distance from 1."""
    condition = condition.as_computed(inference)
    if isinstance(condition, m.Is):
        return terms[condition.variable, condition.term, negated]
    if isinstance(condition, m.Not):
        # Subtracting from 1 loses whatever is fainter than the last digit of 1.
        inner = _of_condition(condition.operand, terms, inference, not negated)
        return inner if inner >= _RESOLUTION else _FADES_AWAY
    if isinstance(condition, m.Hedged):
        hedge, inner = condition.hedge, _of_condition(condition.operand, terms, inference, negated)
        if isinstance(hedge, m.Power):
            return inner if negated else inner * hedge.exponent
        squares = hedge is m.Hedge.EXTREMELY or (hedge is m.Hedge.VERY and not negated)
        return 2 * inner if squares else inner
    assert isinstance(condition, m.Group)
    key = condition.key, negated, inference.conjunction, inference.disjunction
    if (least := terms.get(key)) is None:
        parts = [_of_condition(each, terms, inference, negated) for each in condition.operands]
        needs_all = isinstance(condition, m.And) != negated
        multiplies = condition.norm(inference) not in _KEEPING_THE_SCALE
        least = terms[key] = sum(parts) if needs_all and multiplies else min(parts)
    return least


def _of_rule(rule: m.Rule, terms: _Faintest, inference: m.Inference) -> float:
    truth = _of_condition(rule.antecedent, terms, inference, False) if rule.antecedent else 0.0
    return truth + math.log(rule.cf or 1.0)


def _of_term(term: m.Term, negated: bool) -> float:
    if term.definition is None:
        return 0.0
    if not isinstance(term.definition, m.Polyline):
        return _FADES_AWAY
    if negated:
        return _RESOLUTION
    degrees = [term.height * y for _, y in term.definition.vertices()]
    return _RESOLUTION + math.log(min(filter(None, degrees), default=1.0))


def _of_terms(system: m.System) -> _Faintest:
    """A term that is read by activation is as faint as the faintest rule of its output."""
    chains = system.chains
    if (known := _known.get(chains)) is not None:
        return known
    found: _Faintest = {
        (variable.name, term.name, negated): _of_term(term, negated)
        for variable in system.variables.values()
        for term in variable.terms
        for negated in (False, True)
    }
    for stage in (each for each in chains.stages if each.name in chains.by_activation):
        rules = system.rules_about(stage).values()
        inference = system.inference(stage)
        least = min([_RESOLUTION, *(_of_rule(rule, found, inference) for rule in rules)])
        for name in stage.term_index:
            found[stage.name, name, False] = least
            found[stage.name, name, True] = least if least == _FADES_AWAY else _RESOLUTION
    _known[chains] = found
    return found


@lru_cache(maxsize=4096)
def set_height(term: m.Term, negated: bool, domain: Range, hedges: Hedges = ()) -> float:
    """The height of a term or its complement, without spikes of no width; 0 if it has no area."""
    height = term.over(domain, negated, hedges).top
    return height if height > _LEAST_USABLE else 0.0


def least_activation(system: m.System, output: m.Output, conclusion: m.Conclusion) -> Level:
    """The activation from which a conclusion gives its output a value."""
    negated = conclusion.negated
    if system.kind(output) is not m.OutputKind.MAMDANI:
        no_other_label = output.nominal and negated and len(output.terms) == 1
        return NEVER if no_other_label else POSITIVE
    term, imply = output.term(conclusion.term), system.inference(output).implication.formula()
    height = set_height(term, negated, output.domain, conclusion.hedges)
    if height == 1 and not _has_plateau(term, negated, output.domain):
        height = before(1)  # an area needs more than the one point at the top

    def leaves_area(activation: float) -> bool:
        return bool(imply(activation, height) > 0)

    if not leaves_area(1):
        return NEVER
    return POSITIVE if leaves_area(10 * DOUBLE.sum_tie) else Level(boundary(leaves_area, 1.0, 0.0))


def least_activations(system: m.System, output: m.Output) -> dict[int, Level]:
    """For the index of each rule about an output, the activation from which it gives a value."""
    needed = cache(partial(least_activation, system, output))
    levels: dict[int, Level] = {}
    for index, conclusion in system.conclusions(output):
        levels[index] = min(levels.get(index, NEVER), needed(conclusion))
    return levels


def _has_plateau(term: m.Term, negated: bool, domain: Range) -> bool:
    tops: Sequence[Range] = level_set(term, _NOTICEABLE if negated else FULL, domain)
    tops = remainder(domain, tops) if negated else tops
    least = _LEAST_CURVED_PLATEAU if term.curved else _LEAST_PLATEAU
    return sum(end - start for start, end in tops) > least * (domain[1] - domain[0])
