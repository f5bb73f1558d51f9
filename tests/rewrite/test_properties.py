"""Rewrites keep the compiled outputs and the comments, and the proof accepts nothing else."""

from dataclasses import replace

from hypothesis import given, strategies as st

from fuzzylang import FuzzyError, dumps, model as m, parse
from fuzzylang.checks import Config, examine, lint, without
from fuzzylang.rewrite import normal_form, same_outputs, simplify
from tests import strategies
from tests.checks.rule_bases import assert_same_values, crowded_systems

systems = st.one_of(crowded_systems(), crowded_systems(), strategies.systems())


def commented(system):
    rules = [
        replace(rule, comments=m.Comments((f"above {n}",), f"beside {n}"))
        for n, rule in enumerate(system.rules)
    ]
    return parse(dumps(replace(system, rules=rules)))


def comments_in(text):
    return sorted(line.partition("#")[2] for line in text.splitlines() if "#" in line)


def check_rewrite(old, new):
    assert comments_in(dumps(new)) == comments_in(dumps(old))
    if new != old:
        assert_same_values(old, new)
        assert same_outputs(new, parse(dumps(old)))


@given(systems.map(commented))
def test_simplify(system):
    result = simplify(system)
    check_rewrite(system, result)
    assert simplify(result) == result
    assert not lint(result, config=Config(["mergeable"], ["undecided"], budget=0.02))
    if lint(system, config=Config(["mergeable"], ["undecided"], budget=0.02)):
        assert len(result.rules) < len(system.rules)


@given(systems.map(commented))
def test_fix(system):
    check_rewrite(system, without(system, examine(system, config=Config(budget=0.02)).removable))


def is_literal(condition):
    return isinstance(condition, m.Is) or (
        not isinstance(condition, m.Group) and is_literal(condition.operand)
    )


def negates_a_curve(condition, system):
    while isinstance(condition, m.Hedged):
        condition = condition.operand
    terms = (system.variables[p.variable].term(p.term) for p in condition.propositions())
    return isinstance(condition, m.Not) and any(term.curved for term in terms)


def operands(condition, kind):
    return condition.operands if isinstance(condition, kind) else [condition]


def has_weights(condition):
    if isinstance(condition, m.Group):
        return condition.weighted or any(map(has_weights, condition.operands))
    return isinstance(condition, m.Not | m.Hedged) and has_weights(condition.operand)


@given(systems.map(commented), st.sampled_from(["cnf", "dnf"]))
def test_normal_forms(system, form):
    outer, inner = (m.And, m.Or) if form == "cnf" else (m.Or, m.And)
    for rule in (rule for rule in system.rules if rule.antecedent):
        alone = replace(system, rules=[rule])
        refusal = ""
        try:
            result = normal_form(alone, form)
        except FuzzyError as error:
            refusal = str(error)
        if refusal:
            norms = {(i.conjunction, i.disjunction) for i in map(system.inference, system.outputs)}
            assert "this rule has no" in refusal
            assert has_weights(rule.antecedent) or norms != {("min", "max")}
            continue
        clauses = operands(result.rules[0].antecedent, outer)
        parts = (part for clause in clauses for part in operands(clause, inner))
        assert all(is_literal(part) or negates_a_curve(part, system) for part in parts)
        check_rewrite(alone, result)


@given(crowded_systems(), st.sampled_from(["cnf", "dnf"]))
def test_the_proof_spans_several_rewrites(system, form):
    try:
        result = normal_form(simplify(system), form)
    except FuzzyError as error:
        if "this rule has no" not in str(error):
            raise
    else:
        assert same_outputs(system, result)


def mirrored(condition):
    if isinstance(condition, m.Group):
        return type(condition)(
            list(map(mirrored, condition.operands))[::-1], condition.weights[::-1]
        )
    if isinstance(condition, m.Not | m.Hedged):
        return replace(condition, operand=mirrored(condition.operand))
    return condition


@given(systems)
def test_order_never_matters_to_the_proof(system):
    rules = [replace(rule, antecedent=mirrored(rule.antecedent)) for rule in system.rules[::-1]]
    assert same_outputs(system, replace(system, rules=rules, inputs=system.inputs[::-1]))


def boolean_twins(condition, other):
    """Conditions that Boolean logic takes for this one."""
    yield from (m.And([condition] * 2), m.Or([condition] * 2), m.Not(m.Not(condition)))
    yield m.Or([condition, m.And([condition, other])])
    yield m.And([condition, m.Or([condition, other])])
    yield m.And([condition, m.Or([other, m.Not(other)])])
    yield m.Hedged(condition, "very")
    if isinstance(condition, m.Group):
        dual = m.Or if isinstance(condition, m.And) else m.And
        yield m.Not(dual(list(map(m.Not, condition.operands)), condition.weights))


@given(crowded_systems(), st.data())
def test_what_the_proof_accepts_has_the_same_values(system, data):
    first, *rest = system.rules
    other = data.draw(strategies.conditions(system.inputs))
    twins = [replace(first, antecedent=c) for c in boolean_twins(first.antecedent, other)]
    changes = [[twin] for twin in twins]
    changes += [[], [first, first], [replace(first, cf=0.25)], [replace(first, antecedent=other)]]
    change = data.draw(st.sampled_from(changes))
    changed = replace(system, rules=[*change, *rest])
    if same_outputs(system, changed):
        assert_same_values(system, changed)
