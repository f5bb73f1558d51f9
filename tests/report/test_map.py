"""The rule map, in a headless browser."""

import itertools
import random

import pytest

import fuzzylang
from fuzzylang.checks import examine
from tests.engine.boiler import BOILER
from tests.engine.votes import PREMIUM
from tests.samples import FAN, HOSTILE, HOSTILE_NAMES


def test_the_map_marks_gaps_and_conflicts_in_words(report):
    report.open(
        FAN.replace("if temperature is cold", "if humidity is dry and temperature is cold")
        + "if temperature is hot and humidity is dry then fan is off"
    )
    assert report.map() == [
        [["gap"], ["medium"], ["fast"]],
        [["off"], ["medium"], ["off", "medium", "conflict"]],
    ]
    report.find("#map .conflict").click()
    assert report.texts("#cell > :is(b, p)") == [
        "temperature is hot and humidity is dry: 2 rules",
        "Rules disagree: line 6 and line 8.",
    ]
    assert report.texts("#cell li .badge") == ["conflict"] * 2
    assert report.texts(".rules tr:has(.badge.warning) td:first-child") == ["6", "8"]
    report.find("#cell a").click()
    assert "humidity is dry then fan is medium" in report.find(".target").text


def test_the_map_marks_a_cell_whose_conclusion_has_no_area(report):
    report.open("""input v in [0, 6] { partition slow, fast }
        output w in [0, 9] { p = ramp(9, 0) q = triangle(9, 9, 9) }
        if v is slow then w is p  if v is fast then w is q""")
    assert report.map() == [[["p"], ["q", "gap"]]]
    assert "has gaps" in report.find(".verdicts .bad").text


def test_a_lone_term_is_mapped_beside_its_opposite(report):
    report.open("input v in [0, 6] { slow = ramp(4, 1) } output w { p } if v is slow then w is p")
    assert report.map() == [[["p"], ["gap"]]]
    report.find("#map td:last-child button").click()
    assert report.texts("#cell > b")[0].startswith("v is not slow")


def test_a_table_is_mapped_as_it_is_written(report):
    report.open(BOILER)
    report.show("loss")
    assert report.map() == [[["large"], ["small"]], [["gap"], ["small"]]]
    report.find("#map button").click()
    assert report.find("#cell a").text == "line 8, cell (yes, gale)"
    report.find(".tables tr:last-child a").click()
    assert "if cold is no and wind is calm" in report.find(".target").text


def test_a_later_stage_is_mapped_over_what_it_reads_and_drawn_over_the_real_inputs(report):
    report.open(BOILER)
    assert report.map() == [[["low"], ["very high"]]]
    assert report.surface().get_attribute("aria-label") == "burner over cold and wind"
    assert "a value that it reads is missing, which gives 7" in report.find("#legend").text
    report.choose("up", "(nothing)")
    assert report.surface().get_attribute("aria-label") == "burner over cold"


def test_a_cell_that_no_earlier_stage_leads_to_is_no_gap(report):
    report.open("""input x { a } internal m { p, q } output y { on }
        if x is a then m is p  if m is p then y is on""")
    assert report.map() == [[["on"], ["no rule"]]]


def test_hedges_conflict_only_with_their_own_denial(report):
    report.open("""input x { a, b, c } output y in [0, 1] { partition off, on }
        always y is very on  if x is a then y is on  if x is b then y is not on
        if x is c then y is not somewhat on""")
    assert ["conflict" in cell for cell in report.map()[0]] == [False, True, False]


def test_cells_that_only_tails_reach_are_no_gaps(report):
    report.open("""input x in [0, 2] { a = gaussian(0, 1), b = gaussian(2, 1) }
        output y { on } if x is a then y is on""")
    assert report.map() == [[["on"], ["no rule"]]]


@pytest.mark.parametrize("seed", range(3))
def test_the_map_matches_a_walk_through_every_cell(report, seed):
    chance, names = random.Random(seed), "wxyz"
    rules = [
        (
            {name: chance.sample("abc", chance.choice([1, 2])) for name in chance.sample(names, 3)},
            term,
        )
        for term in "pqpqpqpqpq"
    ]
    report.open(
        "".join(f"input {name} {{ a, b, c }}\n" for name in names)
        + "output o { p, q }\n"
        + "".join(
            "if "
            + " and ".join(f"{v} is ({' or '.join(ts)})" for v, ts in rule.items())
            + f" then o is {term}\n"
            for rule, term in rules
        )
    )

    def covers(rule, cell):
        return all(cell[name] in terms for name, terms in rule.items())

    def disagreement(cells):
        """Each rule names three inputs, so one can lie within another only if they are the same."""
        pairs = [
            (a, b)
            for (a, first), (b, second) in itertools.combinations(rules, 2)
            if first != second and any(covers(a, cell) and covers(b, cell) for cell in cells)
        ]
        return ["conflict" if any(a.keys() == b.keys() for a, b in pairs) else "vote"] * bool(pairs)

    def marks(y, w, xs):
        cells = [
            dict(zip(names, (w, x, y, z), strict=True)) for x, z in itertools.product(xs, "abc")
        ]
        found = [{term for rule, term in rules if covers(rule, cell)} for cell in cells]
        gaps = [] if all(found) else ["gaps"] if any(found) else ["gap"]
        return sorted(set().union(*found)) + disagreement(cells) + gaps

    report.choose("across", "y")
    report.choose("up", "w")
    report.choose("other-1", "(anything)")
    report.choose("other-3", "(anything)")
    assert report.map() == [[marks(y, w, "abc") for y in "abc"] for w in "cba"]
    report.choose("other-1", "b")
    assert report.map() == [[marks(y, w, "b") for y in "abc"] for w in "cba"]


def test_names_stay_text(report):
    report.open(HOSTILE)
    report.find("#map .conflict").click()
    report.visit(report.browser.current_url)
    assert report.browser.title == HOSTILE_NAMES[1]
    assert (report.count("script"), report.count("img")) == (2, 0)
    assert HOSTILE_NAMES[0] in report.find("#cell").text
    assert report.values() == ["0", HOSTILE_NAMES[0]]


def test_ten_inputs_and_a_thousand_rules_make_a_small_page(report):
    chance = random.Random(0)
    cells = ([chance.choice("abcde") for _ in range(10)] for _ in range(1000))
    report.open(
        "".join(f"input x{i} in [0, 1] {{ partition a, b, c, d, e }}\n" for i in range(10))
        + "output y in [0, 1] { partition a, b, c, d, e }\n"
        + "".join(
            f"if {' and '.join(f'x{i} is {t}' for i, t in enumerate(cell))} then y is {cell[0]}\n"
            for cell in cells
        )
    )
    assert report.path.stat().st_size < 900_000
    report.choose("across", "x0")
    report.choose("up", "x9")
    for axis in range(1, 9):
        report.choose(f"other-{axis}", "(anything)")
    assert report.map() == [[[term, "gaps"] for term in "abcde"]] * 5


@pytest.mark.parametrize(
    ("rules", "mark"),
    [
        ("if x is a then y is p  if z is a then y is q", "vote"),
        ("if x is a then y is p  if x is a and z is a then y is q", "conflict"),
        ("if x is a and z is a then y is p  if x is a or z is a then y is q", "conflict"),
        ("settings { conjunction = mean }  if x is a then y is p  if x is a then y is q", "vote"),
        ("settings { aggregation = sum  odds = 10 }  always y is p  if x is a then y is q", None),
        (
            "internal m { on, off }  always m is off  if z is a then y is p"
            " if m is on then y is p  if m is on then y is q",
            "vote",
        ),
    ],
)
def test_the_map_says_conflict_only_where_the_verdict_does(report, rules, mark):
    system = fuzzylang.parse("input x { a, b }  input z { a, b }  output y { p, q }  " + rules)
    report.open(system)
    marks = set(report.texts("#map .mark")) & {"conflict", "vote"}
    verdict = next(each for each in examine(system).verdicts if each.output == "y")
    assert (
        ("conflict" in marks)
        == (verdict.consistency.phrase == "has conflicts")
        == (mark == "conflict")
    )
    assert marks <= {mark}
    assert bool(mark) == any(word in report.find("#map").text for word in (*marks, "unreached"))


def test_a_cell_lists_all_its_rules_and_mixes_no_colours(report):
    rules = "".join(f"if x is a then y is {'pr'[k % 2]} cf 0.{k + 10}\n" for k in range(12))
    report.open(f"input x {{ a, b }}  output y {{ p, q, r }}  {rules}  if x is b then y is q")
    assert report.count("#cell li") == 12
    terms = report.browser.find_elements("css selector", "#map .term")
    assert [term.text for term in terms] == ["p", "r", "q"]
    assert len({term.value_of_css_property("background-color") for term in terms}) == 3


def test_an_umbrella_is_shown_with_the_term_under_it(report):
    report.open("""input co2 in [0, 10] { low = ramp(4, 2)  high = ramp(4, 6)  stale = ramp(8, 9) }
        output fan { off, on }  if co2 is low then fan is off  if co2 is high then fan is on""")
    assert report.texts("#map th[scope=col]") == ["low", "staleunder high"]
    assert "“co2 is high” has no cells of its own" in report.find("#map-remarks").text
    assert report.find("#map [aria-current=true]").text == "on"


def test_a_faint_always_rule_and_an_allowed_conflict_do_not_drown_the_map(report):
    report.open("""# lint: allow conflict

        input x { a, b }  output y { settings { aggregation = sum }  p, q }
        if x is a then y is p  always y is q cf 0.01""")
    assert report.map() == [[["p", "conflict"], ["q"]]]
    assert report.count("#map .conflict") == 0
    assert "lint: allow" in report.find("#findings").text


def test_votes_that_add_up_are_mapped_by_their_result_in_the_order_of_the_peaks(report):
    report.open(
        """input x in [0, 1] { high = ramp(0, 1)  low = ramp(1, 0) }
        input z in [0, 4] default 1 { partition few, many }
        output y in [0, 20] { settings { defuzzifier = weighted_sum }  base = 5  more = 8 }
        always y is base  if x is high then y is more  if z is many then y is more""",
        fragment="up=",
    )
    assert report.map() == [[["7"], ["15"]]]
    report.type(1, 1.5)
    assert report.map() == [[["8"], ["16"]]]


def test_rules_that_share_no_cell_but_are_both_fully_true_are_marked(report):
    report.open("""input depth in [0, 30] {
        shallow = trapezoid(0, 0, 12, 14)  deep = trapezoid(8, 10, 20, 22)  abyss = ramp(22, 24) }
    input tide { ebb, flood }
    output winch { hold, pay }
    if depth is (shallow or abyss) and tide is flood then winch is hold
    if depth is deep and tide is flood then winch is pay""")
    assert report.map() == [
        [["hold", "conflict"], ["pay", "conflict"], ["hold"]],
        [["gap"], ["gap"], ["gap"]],
    ]
    report.find("#map .conflict").click()
    assert report.texts("#cell > p") == [
        "Between the peaks, two rules are fully true and disagree: line 5 and line 6."
    ]


def test_a_cell_of_votes_lists_all_that_add_up_to_its_result(report):
    report.open(PREMIUM, "across=age&up=smoker&in.age=80&in.smoker=yes&in.weight=70")
    assert report.find("#map [aria-current=true]").text == "670"
    assert report.texts("#cell li > b") == ["+500.0", "+100.0", "+70.0"]
    assert "The case is not at this peak" in report.find("#cell").text
    report.find("#map [aria-current=true]").click()
    assert report.results() == ["670"]
    assert "not at this peak" not in report.find("#cell").text


def test_a_case_between_the_terms_is_in_no_cell(report):
    report.open(
        """input x { a }  input z { a }  input gas in [0, 9] { low = ramp(4, 2)  high = ramp(5, 7) }
        output y { p, q }  if x is a and z is a and gas is low then y is p
        if x is a and z is a and gas is low then y is q""",
        "in.gas=4.2",
    )
    assert (report.results(), report.count("#map [aria-current=true]")) == (["no value"], 0)
    assert report.find("#whereabouts").text == (
        "The case is in no cell, since no term of gas holds there."
    )
    report.type(2, 3.9)
    assert "conflict" in report.find("#map [aria-current=true]").text


def test_a_later_stage_s_cell_loads_a_case_in_it_or_says_that_there_is_none(report):
    report.open("""input x in [0, 1] { partition low, high }  internal m { p, q, r }
        output y { a, b, c }  if x is low then m is p  if x is high then m is q
        if m is p then y is a  if m is q then y is b  if m is r then y is c""")
    report.find("#map td:nth-child(3) button").click()
    assert (report.results(), report.texts("#whereabouts")) == (["q", "b"], [""])
    report.find("#map td:nth-child(4) button").click()
    assert report.results() == ["q", "b"]
    assert "not in the chosen cell" in report.find("#whereabouts").text


def test_a_missing_term_is_a_cell_and_claims_load_their_counterexamples(report):
    report.open("""input e in [-1, 1] { dead = missing  partition N, P }
        output u in [-2, 2] { down = -1  up = 2  off = 0 }
        if e is N then u is down  if e is P then u is up  if e is dead then u is off
        test "dead" { given e is missing  expect u = 1 }
        test "sector" { given e >= 0  expect u >= 0.25 * e }
        test "no bias" { expect u odd }""")
    assert report.map() == [[["down"], ["up"], ["off"]]]
    report.find("#map td:last-child button").click()
    assert (report.values(), report.find("#map [aria-current=true]").text) == ([""], "off")
    assert report.texts("#tests code") == [
        "given e is missing expect u = 1",
        "given e >= 0 expect u >= 0.25 * e",
        "expect u odd",
    ]
    assert report.texts("#tests .badge") == ["failed", "proved", "failed"]
    loaded = []
    for link in report.browser.find_elements("css selector", "#tests .case")[::-1]:
        link.click()
        loaded += report.values()
    assert (float(loaded[0]), loaded[2]) == (-float(loaded[1]), "")


def test_an_input_with_no_term_in_its_range_leaves_the_map_of_the_others(report):
    report.open("""
        input x in [0, 10] { lo = triangle(-1, 0, 10), hi = triangle(0, 10, 11) }
        input z in [0, 1] { far = triangle(5, 6, 7), farther = triangle(6, 7, 8) }
        output y { a, b }
        if x is lo then y is a
        if x is hi then y is b
    """)
    assert report.map() == [[["a"], ["b"]]]


@pytest.mark.parametrize(("count", "names"), [(4, ["a", "b"]), (40, [])])
def test_labels_are_written_on_the_surface_only_where_its_rows_have_room(report, count, names):
    labels = [f"l{k}" for k in range(count)]
    rules = (f"if c is {c} and x is any then y is {'ab'[k % 2]}" for k, c in enumerate(labels))
    variables = "input x in [0, 1] { any = trapezoid(-1, 0, 1, 2) }", "output y { a, b }"
    report.open("\n".join([*variables, f"input c {{ {', '.join(labels)} }}", *rules]))
    report.surface()
    assert report.texts("#surface .tag") == names
