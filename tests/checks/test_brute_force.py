"""Every check against brute force on small systems, and witnesses against the compiled code."""

import itertools
from dataclasses import replace

import numpy as np
from hypothesis import assume, given, strategies as st

import fuzzylang
from fuzzylang import model as m
from fuzzylang.checks import Config, examine, lint
from fuzzylang.engine import activations
from tests import strategies
from tests.checks import rule_bases
from tests.checks.rule_bases import all_cells, covered_cells, crowded_systems, grid, numbered

QUICK = Config(budget=0.02)
VALUE_BOUND = {"bounded_difference", "bounded_sum", "nilpotent_min", "nilpotent_max"}
VALUE_BOUND |= {"drastic_product", "drastic_sum"}


def by_line(findings, code):
    found = [finding for finding in findings if finding.code == code]
    assert len({finding.line for finding in found}) == len(found)
    return {finding.line: finding for finding in found}


def columns_at(witness):
    return {
        name: np.array([x], object if isinstance(x, str) else float) for name, x in witness.items()
    }


def firing(system, output, columns):
    """For each rule, the rows at which the compiled code counts it as firing."""
    result = {}
    for index, values in activations(system, output, columns):
        terms = [
            system.variables[p.variable].term(p.term) for p in system.rules[index].propositions()
        ]
        result[index] = values >= 1e-12 if any(term.curved for term in terms) else values > 0
    return result


def grid_decides(system, output):
    """Whether all that there is to see shows on the grid."""
    inference = system.inference(output)
    straight = not any(term.curved for variable in system.inputs for term in variable.terms)
    return straight and not {inference.conjunction, inference.disjunction} & VALUE_BOUND


def single_output(system):
    output = system.outputs[0]
    rules = [replace(system.rules[i], conclusions=[c]) for i, c in system.conclusions(output)]
    return numbered(replace(system, outputs=[output], rules=rules)), output


@given(strategies.systems() | strategies.systems(curved=False) | crowded_systems())
def test_gaps_and_silent_rules(system):
    system = numbered(system)
    findings = lint(system, config=QUICK)
    undecided = {finding.line for finding in findings if finding.code == "undecided"}
    gaps, silent = by_line(findings, "gap"), by_line(findings, "never-fires")
    columns, idle, certain = grid(system), set(), True
    for line, output in enumerate(system.outputs, 1000):
        fired = firing(system, output, columns)
        idle |= {index for index, rows in fired.items() if not rows.any()}
        holes = not fired or not np.any(list(fired.values()), axis=0).all()
        certain &= grid_decides(system, output)
        if line in gaps:
            witness = gaps[line].witness
            assert list(witness) == [variable.name for variable in system.inputs]
            void = "rules that fire in the gap" in gaps[line].hint
            assert void or not any(firing(system, output, columns_at(witness)).values())
            evaluation = fuzzylang.compile(system).evaluate(columns_at(witness))
            assert not evaluation.out_of_range[0]
            assert evaluation.unfired[output.name][0] or "1e-12" in gaps[line].hint
            assert (gaps[line].severity == "note") == (output.default is not None)
            assert holes or void or not grid_decides(system, output)
        else:
            assert not holes or line in undecided
    assert set(silent) == idle if certain else set(silent) <= idle
    assert not (certain and undecided)


@given(strategies.systems(curved=False) | crowded_systems())
def test_the_offered_rules_close_the_gap(system):
    system, output = single_output(system)
    if not grid_decides(system, output):
        output = replace(output, settings=replace(output.settings, conjunction="min"))
        system = replace(system, outputs=[output], settings=m.Settings(disjunction="max"))
    text = fuzzylang.dumps(system)
    for gap in lint(fuzzylang.parse(text), config=Config(select=["gap"])):
        stubs = "".join(fix.edits[0].text for fix in gap.fixes)
        assert all(stub.endswith(" is ?") for stub in stubs.splitlines()[1:])
        closed = fuzzylang.parse(text + stubs.replace("?", output.terms[0].name))
        assert any(firing(closed, closed.outputs[0], columns_at(gap.witness)).values()) or (
            " more" in gap.hint and "rules that fire in the gap" in gap.hint
        )
        fired = list(firing(closed, closed.outputs[0], grid(closed)).values())
        assert " more" in gap.hint or np.any(fired, axis=0).all()


@given(strategies.systems(curved=False))
def test_term_gaps_and_unused_parts(system):
    findings = lint(system, config=QUICK)

    def reported(code, *names):
        return any(f.code == code and all(f"`{n}`" in f.message for n in names) for f in findings)

    columns = grid(system)
    namings = [n for rule in system.rules for n in (*rule.propositions(), *rule.conclusions)]
    for variable in system.inputs:
        degrees = [[t.membership(x) for t in variable.terms] for x in set(columns[variable.name])]
        assert reported("term-gap", variable.name) == (not all(map(any, degrees)))
        read = any(variable in system.inputs_of(output) for output in system.outputs)
        assert reported("unused-input", variable.name) == (not read)
        named = {naming.term for naming in namings if naming.variable == variable.name}
        for term, column in zip(variable.terms, zip(*degrees, strict=True), strict=True):
            assert reported("term-out-of-range", variable.name, term.name) == (not any(column))
            unused = bool(named) and term.name not in named
            assert reported("unused-term", variable.name, term.name) == unused
    for output in system.outputs:
        assert reported("unused-output", output.name) == (not system.conclusions(output))


@given(strategies.ascending((0, 8), 4), st.lists(st.floats(0, 0.6), min_size=4, max_size=4))
def test_similar_terms(corners, shifts):
    moved = sorted(map(sum, zip(corners, shifts, strict=True)))
    terms = [m.Term("a", m.Trapezoid(*corners)), m.Term("b", m.Trapezoid(*moved))]
    degrees = np.array([[t.membership(x) for t in terms] for x in np.arange(0.004, 8, 0.008)])
    common, either = degrees.min(axis=1).sum(), degrees.max(axis=1).sum()
    assume(either > 100 and abs(common / either - 0.9) > 0.01)
    found = lint(m.System([m.Input("x", (0, 8), terms)], [], []), config=Config(["similar-terms"]))
    assert bool(found) == (common / either > 0.9)


def judged(system):
    """One output's system, its findings, and the cells of the rules that can fire."""
    system, output = single_output(system)
    findings = lint(system, config=QUICK)
    silent = by_line(findings, "never-fires")
    covers = {
        index: covered_cells(system, output, rule.antecedent)
        for index, rule in enumerate(system.rules)
        if index not in silent
    }
    return system, findings, covers


@given(crowded_systems())
def test_conflicts(system):
    system, findings, covers = judged(system)
    rules, output = system.rules, system.outputs[0]
    partners, serious, between_cells = {}, set(), set()
    full = rule_bases.fully_true(system, grid(system))
    for earlier, later in itertools.combinations(covers, 2):
        (a,), (b,) = rules[earlier].conclusions, rules[later].conclusions
        differ = a.negated != b.negated if a.term == b.term else not (a.negated or b.negated)
        if differ and covers[earlier] & covers[later]:
            partners.setdefault(later, set()).add(earlier)
            named = [{p.variable for p in rules[i].propositions()} for i in (earlier, later)]
            nested = covers[earlier] <= covers[later] or covers[later] <= covers[earlier]
            if (nested or named[0] == named[1]) and system.inference(output).conjunction != "mean":
                serious.add(later)
        elif differ and (full[earlier] & full[later]).any():
            between_cells.add((later, earlier))
    conflicts = by_line(findings, "conflict")
    clashes = examine(system, config=Config(["conflict"], budget=0.02)).verdicts[0].clashes
    undecided = any(finding.code == "undecided" for finding in findings)
    assert undecided or between_cells <= {(clash.second, clash.first) for clash in clashes}
    for first, second, votes, witness in clashes:
        seen = rule_bases.fully_true(system, columns_at(witness))
        assert seen[first][0] & seen[second][0]
        assert not covers[first] & covers[second]
        partners.setdefault(second, set()).add(first)
        serious.update([] if votes else [second])
    assert {i: {r.span.line for r in f.related} for i, f in conflicts.items()} == partners
    assert {i for i, finding in conflicts.items() if finding.severity == "warning"} == serious
    for index, finding in conflicts.items():
        pair = index, finding.related[0].span.line
        seen, anywhere = (
            firing(system, output, c) for c in (columns_at(finding.witness), grid(system))
        )
        assert all(seen[i][0] for i in pair) or not (anywhere[pair[0]] & anywhere[pair[1]]).any()


@given(crowded_systems())
def test_duplicates_subsumption_and_overlap(system):
    system, findings, covers = judged(system)
    rules = system.rules
    duplicates, subsumed, overlaps = (
        by_line(findings, c) for c in ("duplicate", "subsumed", "overlap")
    )
    gone = duplicates.keys() | subsumed.keys()
    for index, cells in covers.items():
        alike = [
            i for i in covers if i != index and rules[i].conclusions == rules[index].conclusions
        ]
        strong = [i for i in alike if rules[i].cf >= rules[index].cf]
        twins = [
            i for i in strong if covers[i] == cells and (i < index or rules[i].cf > rules[index].cf)
        ]
        assert (index in duplicates) == bool(cells and twins)
        warned = index in subsumed and subsumed[index].severity == "warning"
        assert warned == bool(cells and not twins and any(cells < covers[i] for i in strong))
        rest = set().union(*(covers[i] for i in strong if i not in gone))
        assert (index in gone) == bool(cells and cells <= rest)
        met = {i for i in alike if i < index and not {i, index} & gone and cells & covers[i]}
        assert met == (
            {r.span.line for r in overlaps[index].related} if index in overlaps else set()
        )


@given(crowded_systems())
def test_missing_rules_and_conditions_that_are_always_true(system):
    system, findings, _ = judged(system)
    output = system.outputs[0]
    covers = [covered_cells(system, output, rule.antecedent) for rule in system.rules]
    peaks = {"a": 0, "b": 4, "c": 8}
    missing = 0
    for cell in all_cells(system).difference(*covers):
        point = {
            v.name: t if v.nominal else peaks[t] for v, t in zip(system.inputs, cell, strict=True)
        }
        missing += any(rule_bases.activation(system, output, r, point) for r in system.rules)
    messages = [finding.message for finding in findings if finding.code == "missing-rule"]
    assert [f"covers {missing} cell" in message for message in messages] == [True] * bool(missing)
    for index, rule in enumerate(system.rules):
        if isinstance(rule.antecedent, m.Or) and covers[index] == all_cells(system):
            assert index in by_line(findings, "always-true")
        elif all(isinstance(part, m.Is) for part in getattr(rule.antecedent, "operands", [None])):
            assert index not in by_line(findings, "always-true")


@given(crowded_systems())
def test_rows_of_data(system):
    system, output = single_output(system)
    columns = {name: column[::37] for name, column in grid(system).items()}
    points = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    fired = [
        [rule_bases.activation(system, output, r, p) > 0 for p in points] for r in system.rules
    ]
    assume(fired)
    findings = lint(system, columns, QUICK)
    idle = {index for index, rows in enumerate(fired) if not any(rows)}
    assert set(by_line(findings, "unfired-rule")) == idle - set(by_line(findings, "never-fires"))
    holes = sum(not any(row) for row in zip(*fired, strict=True))
    messages = [finding.message for finding in findings if finding.code == "uncovered-data"]
    assert [f"at {holes} of {len(points)}" in text for text in messages] == [True] * bool(holes)
