"""Enclosures contain what the compiled code gives at densely sampled points."""

import numpy as np
import pytest
from hypothesis import given, settings

import fuzzylang
from fuzzylang import model as m
from fuzzylang.analysis.bounds.enclosures import Encloser
from fuzzylang.analysis.boxes import Boxes, SearchSpace
from fuzzylang.analysis.sampling import sample
from fuzzylang.engine import activations
from fuzzylang.semantics.arrays import ARRAYS
from fuzzylang.testing.subjects import CodeUnderTest
from tests import reference, strategies

BOXES, POINTS = 24, 12


def boxes_of(space, random):
    """Of all sizes. Many have an end on a cut, and some reach beyond the ranges."""
    whole, shape = space.whole, (len(space.dimensions), BOXES)
    widths = whole.high - whole.low
    start = whole.low + widths * random.uniform(-0.1, 1.1, shape)
    cuts = np.array([random.choice(axis.cuts, BOXES) for axis in space.dimensions])
    start = np.where(random.random(shape) < 0.4, cuts, start)
    size = random.choice([1, 0.25, 0.125, 0.03, 1e-3], BOXES) * random.choice([-1, 0, 1, 1], shape)
    ends = np.stack([start, start + widths * size])
    ends = np.where(space.nominal, [space.clip(end) for end in ends], ends)
    return Boxes(space, ends.min(0), ends.max(0))


def points_in(boxes, random):
    """As (axis, point, box), with corners among them."""
    shares = np.clip(random.uniform(-0.3, 1.3, (len(boxes.low), POINTS, BOXES)), 0, 1)
    low, high = boxes.low[:, None], boxes.high[:, None]
    points = np.clip(low + shares * (high - low), low, high)
    return np.where(boxes.space.nominal[..., None], np.rint(points), points)


def values_at(model, output, space, points):
    values = model.evaluate(space.table(points.reshape(len(points), -1))).of(output.name)
    if output.nominal:
        values = np.array([output.term_index.get(label, np.nan) for label in values])
    return values.reshape(points.shape[1:])


def check_enclosures(system, outputs=None):
    model, random = fuzzylang.compile(system), np.random.default_rng(0)
    for output in outputs or system.outputs:
        space = SearchSpace.of(system, output)
        boxes = boxes_of(space, random)
        points = points_in(boxes, random)
        numeric = [axis.name for axis in space.dimensions if not axis.labels]
        found = Encloser(system, output).enclose(boxes, numeric)
        values = values_at(model, output, space, points)
        low, high = output.range or (0, 0)
        stages = [*system.chains.stages_before(output), output]
        error = system.accuracy(output) * (high - low) + 1e-12 * abs(values)
        assert not (np.isnan(values) & ~found.value.undefined).any()
        assert not ((values < found.value.low - error) | (values > found.value.high + error)).any()
        if output.nominal:
            continue
        # A later stage magnifies the error of an earlier one.
        error = error + (high - low) * 100 * sum(map(system.accuracy, stages[:-1]))
        for name, slope in found.slopes.items():
            moved, axis = points.copy(), space.index[name]
            moved[axis] = points[axis, ::-1]
            run = moved[axis] - points[axis]
            with np.errstate(all="ignore"):
                quotient = (values_at(model, output, space, moved) - values) / run
                slack = 2 * error / abs(run)
                wrong = (quotient < slope.low - slack) | (quotient > slope.high + slack)
            assert not (wrong & (run != 0)).any()
            assert not np.isnan([slope.low, slope.high]).any()


@settings(max_examples=settings().max_examples // 3)
@given(strategies.systems())
def test_values_and_slopes_lie_in_their_enclosures(system):
    check_enclosures(system)


def check_readings(system, output):
    """Against the reference, stage by stage, with inputs that may be missing."""
    random, space = np.random.default_rng(2), SearchSpace.of(system, output).with_missing()
    ends = [sample(space, 80, seed)[:, -2 * BOXES :: 2] for seed in (0, 1)]
    ends[1] = np.where(random.random(ends[0].shape) < 0.5, *ends)
    boxes = Boxes(space, np.minimum(*ends), np.maximum(*ends))
    rules = [index for index, c in system.conclusions(output) if output.supported_terms(c)]
    encloser = Encloser(system, output)
    found, results = encloser.readings(boxes), encloser.enclose(boxes).value
    levels = {index: encloser.activation(boxes, [index]) for index in rules[:4]}
    points = points_in(boxes, random)[:, 0]
    values = values_at(fuzzylang.compile(system), output, space, points)
    low, high = output.range or (0, 0)
    error = system.accuracy(output) * (high - low) + 1e-12 * abs(values)
    assert not (np.isnan(values) & ~results.undefined).any()
    assert not ((values < results.low - error) | (values > results.high + error)).any()

    def holds(truth, box, fact):
        return truth.maybe[box] if fact else not truth.surely[box]

    def contains(interval, place, x):
        slack = 1e-3 * (1 + abs(x))  # the reference traces a set less accurately
        return interval.low[place] - slack <= x <= interval.high[place] + slack

    for box in range(0, len(boxes), 4):
        seen = reference.Stages(system, list(space.point(points[:, box]).values()))
        assert holds(found.lacking, box, seen.lacks(output))
        for name, absent in found.absent.items():
            assert holds(absent, box, seen[name] is None)
            if name in found.values and seen[name] is not None:
                assert contains(found.values[name], box, seen[name])
        for index in () if seen.lacks(output) else levels:
            rule = system.rules[index]
            truth = reference.truth(rule.antecedent, seen.degree, system.inference(output))
            assert contains(levels[index], box, rule.cf * truth)


def test_so_do_those_of_chains():
    checked = []

    @settings(max_examples=settings().max_examples * 3 // 2)
    @given(strategies.staged_systems(stages=(2, 3)))
    def check(system):
        for output in filter(system.chains.stages_before, system.outputs):
            check_enclosures(system, [output])
            check_readings(system, output)
            checked.append(output)

    check()
    assert len(checked) >= 30


@settings(max_examples=settings().max_examples // 4)
@given(strategies.systems().flatmap(strategies.with_missing_terms))
def test_so_do_those_with_terms_for_missing_values(system):
    for output in system.outputs:
        check_subject(system, output, m.Reference(output.name))


@settings(max_examples=settings().max_examples // 4)
@given(strategies.scored_systems(curved=False).flatmap(strategies.with_missing_terms))
def test_so_do_scores_and_formulas_of_them(system):
    first, last = system.outputs[0], system.outputs[-1]
    score, chance = m.Score(first.name, first.labels[-1]), m.Reference(last.name)
    check_subject(system, first, score)
    check_subject(system, last, m.Binary("*", chance, m.Sum((score, m.Number(-0.5)))))


def check_subject(system, output, subject):
    """On boxes between points of a sample, so that some are missing in part or in full."""
    code, random, space = CodeUnderTest(system), np.random.default_rng(3), SearchSpace.of(system)
    ends = [random.choice(sample(space, 120, seed), BOXES, axis=1) for seed in (0, 1)]
    share = random.choice([0, 0.01, 0.3, 1], ends[0].shape)
    ends[1] = space.clip(ends[0] + share * (ends[1] - ends[0]))
    boxes = Boxes(space, np.minimum(*ends), np.maximum(*ends))
    numeric = [axis.name for axis in space.dimensions if not axis.labels]
    found, points = (
        Encloser(system, output, subject=subject).enclose(boxes, numeric),
        points_in(boxes, random),
    )

    def at(points):
        columns = code.measure(space, points.reshape(len(points), -1), subject.references())
        with np.errstate(all="ignore"):
            values = subject.evaluate(columns, ARRAYS)
        return np.broadcast_to(values, POINTS * BOXES).reshape(POINTS, BOXES)

    values, (low, high) = at(points), output.range or (0, 1)
    error = 10 * system.accuracy(output) * (high - low) + 1e-12 * abs(values)
    assert not (np.isnan(values) & ~found.value.undefined).any()
    assert not ((values < found.value.low - error) | (values > found.value.high + error)).any()
    for name, slope in found.slopes.items() if output.range or type(subject) is m.Score else ():
        moved, axis = points.copy(), space.index[name]
        moved[axis] = points[axis, ::-1]
        with np.errstate(all="ignore"):
            quotient = (at(moved) - values) / (run := moved[axis] - points[axis])
            slack = 2 * error / abs(run)
            wrong = (quotient < slope.low - slack) | (quotient > slope.high + slack)
        assert not (wrong & (run != 0)).any()


def test_a_missing_input_is_one_more_place():
    system = fuzzylang.parse(
        """input t in [0, 40] { partition cold, hot }  input door default shut { open, shut }
        internal need in [0, 1] default 0.25 { settings { missing = default } no = 0, yes = 1 }
        output heat in [0, 10] { on = 10 * need }
        if t is cold and door is shut then need is yes  if t is hot then need is no
        always heat is on"""
    )
    heat = system.outputs[1]
    space = SearchSpace.of(system, heat, {"t": m.Interval(0, 10)}).with_missing()
    present, missing = (space.whole.halves(np.array([0]))[[k]] for k in (0, 1))
    assert (present.low[0, 0], present.high[0, 0]) == (0, 10)
    assert space.point(missing.low[:, 0])["t"] is None
    found = Encloser(system, heat).enclose(missing).value
    assert (found.low[0], found.high[0]) == pytest.approx((2.5, 2.5))
    no_door = present.with_side(1, 2, 2)
    assert space.point(no_door.low[:, 0]) == {"t": 0, "door": None}
    passed = Encloser(system, system.outputs[0]).readings(no_door, with_output=True)
    assert (passed.values["need"].low[0], passed.values["need"].high[0]) == pytest.approx((0.75, 1))


@settings(max_examples=settings().max_examples // 6)
@given(strategies.systems())
def test_activations_and_formulas_lie_in_their_enclosures(system):
    output, random = system.outputs[0], np.random.default_rng(1)
    space, encloser = SearchSpace.of(system, output), Encloser(system, output)
    boxes = boxes_of(space, random)
    points = points_in(boxes, random)
    table = space.table(points.reshape(len(points), -1))
    for index, levels in () if len(output.labels) == 1 else activations(system, output, table):
        found, levels = encloser.activation(boxes, [index]), levels.reshape(POINTS, BOXES)
        assert ((found.low - 1e-12 <= levels) & (levels <= found.high + 1e-12)).all()
    for term in (term for term in output.terms if isinstance(term.definition, m.Expression)):
        found = encloser.formula(boxes, term)
        for box in np.flatnonzero((boxes.low == space.clip(boxes.low)).all(0)):
            value = term.definition.evaluate(space.point(boxes.low[:, box]))
            inside = found.low[box] <= value <= found.high[box]
            assert found.undefined[box] if np.isnan(value) else inside


@pytest.mark.parametrize("conjunction", ["min", "product"])
@pytest.mark.parametrize(
    "output",
    [
        "{ u = 1, v = 3 * a - b, w = sin(a * b) }",
        "{ settings { implication = product aggregation = sum } partition u at 0, v at 1, w at 4 }",
        "{ settings { defuzzifier = weighted_sum } u = 1, v = 3 * a - b, w = sin(a * b) }",
        "{ settings { defuzzifier = largest_of_maximum } partition u, v, w }",
        "{ settings { defuzzifier = smallest_magnitude_of_maximum } partition u, v, w }",
        "{ u = ramp(2, 0), v = triangle(0, 2, 4), w = ramp(2, 4) }",
        "{ settings { defuzzifier = mean_of_maximum implication = product } "
        "u = rectangle(0, 1), v = gaussian(2, 1), w = ramp(2, 4) }",
        "{ settings { defuzzifier = bisector aggregation = sum } partition u, v, w }",
        "{ settings { defuzzifier = tsukamoto aggregation = sum } "
        "u = ramp(4, 0), v = ramp(0, 4), w = s_shape(1, 3) }",
    ],
)
def test_so_do_those_of_full_tables(output, conjunction):
    """Random systems seldom have the structure that gives the tightest bounds."""
    text = f"""settings {{ conjunction = {conjunction} }} output y in [0, 4] {output}
        input a in [0, 4] {{ partition p, q, r }}
        input b in [0, 2] {{ p = gaussian(0, 0.7), q = s_shape(0.5, 2) }}
        table y by a, b {{ p q  p: v v  q: v u  r: w v }}"""
    check_enclosures(fuzzylang.parse(text))
