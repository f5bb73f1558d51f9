"""Putting cases to the report, in headless Chromium and Firefox."""

import math
from urllib.parse import urlencode

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from selenium.webdriver import ActionChains, Keys

import fuzzylang
from fuzzylang.engine import trace_of
from fuzzylang.tables import read_columns
from tests import reference, strategies
from tests.engine.boiler import BOILER
from tests.samples import EXAMPLES, FAN

LOAN = (EXAMPLES / "loan.fz").read_text()
in_both = pytest.mark.parametrize("report", ["chromium", "firefox"], indirect=True)

SEEN = """const now = new Case();
const firing = (y) => now.firing(y).map(({ rule, strength }) => ({ rule: rule.index, strength }));
return {
    outputs: OUTPUTS.map((y) => [y.name, now.text(y), firing(y)]),
    inputs: DATA.inputs.map((x) => [x.name, [...now.memberships(x)]]),
}"""


@settings(max_examples=settings().max_examples // 6)
@given(data=st.data())
def test_any_case_agrees_with_explain(report, data):
    system = data.draw(strategies.systems() | strategies.staged_systems(odd_names=True))
    row = data.draw(strategies.rows(system))
    texts = ("" if x is None or x != x else x for x in row)
    state = urlencode({f"in.{v.name}": x for v, x in zip(system.inputs, texts, strict=True)})
    report.open(system, fragment=state)
    seen, told = report.run(SEEN), fuzzylang.compile(system).explain(*row)
    for name, text, rules in seen["outputs"]:
        value, expected = told["outputs"][name]["value"], told["outputs"][name]["rules"]
        if isinstance(value, float):
            low, high = system.variables[name].range
            assert float(text) == pytest.approx(value, rel=1e-5, abs=1e-4 * (high - low))
        else:
            assert text == (value or "no value")
        strengths = {rule["index"]: rule["strength"] for rule in expected}
        # Far down a curve's tail, the two libraries of functions round differently.
        assert all(
            math.isclose(found.get(k, 0), strengths.get(k, 0), abs_tol=1e-4)
            for found in [{rule["rule"]: rule["strength"] for rule in rules}]
            for k in {*found, *strengths}
        )
    for name, memberships in seen["inputs"]:
        expected = told["inputs"].get(name) or told["outputs"][name]["passed"]
        assert dict(memberships) == pytest.approx(expected["memberships"], abs=1e-4)


@in_both
def test_a_typed_case_shows_its_results_and_reasons(report):
    report.open(LOAN)
    report.type(0, 615)
    report.type(1, 20)
    _, rate = reference.evaluate(fuzzylang.parse(LOAN), (615, 20, "permanent"))
    assert report.results() == ["approve", f"{rate:.6g}"]
    assert report.texts(".input:first-child li") == ["poor 0.389", "fair 0.611", "good 0"]
    assert report.texts("#firing .bar") == ["0.428", "0.389"]
    assert report.texts("#firing a") == ["line 37", "line 42"]
    assert report.texts("#levels tr") == ["0.524approve", "0.476decline"]


@in_both
@pytest.mark.parametrize("rules", [FAN, FAN.replace("fan is medium", "fan is very medium", 1)])
def test_the_aggregated_set_is_drawn_with_its_result(report, rules):
    system, row = fuzzylang.parse(rules), {"temperature": 26, "humidity": 80}
    report.open(system, held=row)
    points = report.find("#set .area").get_attribute("points").split()
    (left, floor), *line, (right, _) = [tuple(map(float, point.split(","))) for point in points]
    x, y = np.transpose(line)
    heights = trace_of(system, [system.outputs[0]], row).aggregated_set(
        system.outputs[0], (x - left) / (right - left) * 200 - 50
    )
    assert (floor - y) / 100 == pytest.approx(heights, abs=0.005)
    assert report.texts("#set .name") == [f"{fuzzylang.compile(system).infer_one(26, 80)[0]:.6g}"]


@in_both
def test_a_field_takes_numbers_as_people_type_them_and_guesses_at_none(report):
    report.open(FAN, fragment="in.humidity=%2B50.")
    assert report.values() == ["20", "50"]
    for typed, remark in [
        ("1,5", ""),
        ("\u22125", "Out of range, and clamped to 0."),
        ("15x", "Write a number such as 1234.5. The results are still for temperature = 15."),
    ]:
        report.type(0, typed)
        assert (report.values()[0], report.texts(".input .remark")[0]) == (typed, remark)
    report.type(0, "1,5")
    report.find("#input-0").send_keys(Keys.UP)
    assert report.values()[0] == "1.6"
    assert report.find("#reading").text.startswith("temperature = 1.6, humidity = 50: fan = ")


def test_a_narrow_range_far_from_zero_gets_more_digits(report):
    report.open(
        """input x in [0, 16] { partition a, b }
        output y in [1000000, 1000001] { p = 1000000  q = 1000001 }
        if x is a then y is p  if x is b then y is q""",
        held={"x": 15},
    )
    assert report.results() == ["1000000.938"]
    assert report.texts(".input li") == [f"a {1 / 16:.3f}", f"b {15 / 16:.3f}"]


def test_missing_and_stray_values_are_explained(report):
    report.open(BOILER, fragment="in.cold=&in.wind=99")
    assert report.texts(".input .remark") == [
        "Missing, so its default 5 stands in.",
        "Out of range, and clamped to 10.",
    ]
    report.type(1, "")
    assert report.texts("#why .fault") == ["This is its safe state: need is missing."]
    assert report.results() == ["no value", "no value", "7"]


@in_both
def test_one_set_of_values_drives_the_map_and_the_surface(report):
    report.open(LOAN)
    report.surface()
    assert report.texts("#legend li") == ["decline", "review", "approve"]
    report.choose("other-2", "unemployed")
    report.surface()
    assert report.values()[2] == "unemployed"
    assert report.texts("#legend li") == report.texts("#surface .tag") == ["decline"]
    report.choose("input-2", "temporary")
    assert report.map()[0] == [["decline"], ["decline"], ["review"]]


@in_both
@pytest.mark.parametrize("across", ["temperature", "humidity"])
def test_the_surface_reads_the_model_s_own_values_and_a_click_loads_them(report, across):
    report.open(FAN, fragment=f"across={across}&view=above")
    place, result = report.reading(120, 70).split(": fan = ")
    values = dict(part.split(" = ") for part in place.split(", "))
    assert next(iter(values)) == across
    assert result == f"{fuzzylang.compile(fuzzylang.parse(FAN)).infer(values)['fan']:.6g}"
    report.point(120, 70).click().perform()
    assert report.values() == [values["temperature"], values["humidity"]]
    assert report.results() == [result]


@in_both
def test_a_solid_surface_is_clicked_and_turned(report):
    report.open(FAN)
    report.point(20, 0).click().perform()
    clicked = report.values()
    assert clicked != ["20", "50"]
    report.point(20, 0).click_and_hold().move_by_offset(60, 0).release().perform()
    assert report.find("#turn").get_attribute("value") == "70"
    assert report.values() == clicked


@in_both
def test_back_and_a_shared_link_restore_the_case_and_the_view(report):
    report.open(LOAN)
    report.choose("input-2", "unemployed")
    report.show("rate")
    report.find("#slider-0").send_keys(Keys.END)
    report.find("#firing a").click()
    shared = report.browser.current_url
    for _ in range(2):
        report.browser.back()
    report.wait_until(lambda: report.values() == ["575", "35", "unemployed"])
    assert report.texts("#results [aria-pressed=true] span") == ["rate"]
    for _ in range(2):
        report.browser.back()
    report.wait_until(lambda: report.values() == ["575", "35", "permanent"])
    report.visit(shared)
    assert report.results() == ["decline", "4"]
    assert "then rate is low" in report.find(".target").text


@in_both
def test_the_keyboard_alone_moves_the_case_and_reaches_the_map(report):
    report.open(FAN)

    def press(*keys):
        ActionChains(report.browser, 0).send_keys(*keys).perform()

    def tab_to(selector):
        for _ in range(30):
            press(Keys.TAB)
            if report.run("return document.activeElement.matches(arguments[0])", selector):
                return
        pytest.fail(f"{selector} is not reached")

    tab_to("#slider-0")
    press(Keys.RIGHT * 3)
    assert report.values() == ["20.3", "50"]
    tab_to("#surface")
    press(Keys.UP * 2)
    assert report.values() == ["20.3", "56"]
    tab_to("#map button")
    press(Keys.LEFT, Keys.DOWN, Keys.ENTER)
    assert report.values() == ["0", "0"]
    report.wait_until(lambda: "in.temperature=0" in report.browser.current_url)


@in_both
def test_a_failed_test_and_a_gap_lead_to_their_cases(report):
    text = FAN.replace("if temperature is cold", "if humidity is dry and temperature is cold")
    report.open(
        text + 'test "quiet" { given humidity = 0 expect fan <= 30 }'
        'test "bounded" { given humidity = 0 expect fan <= 100 }'
    )
    assert report.texts(".verdicts li:last-child span") == ["1 failed", "1 proved"]
    assert report.texts("#tests .badge") == ["failed", "proved"]
    report.find("#tests .case").click()
    assert float(report.results()[0]) > 30
    report.find("#findings .case").click()
    assert report.results() == ["no value"]
    assert report.find("#map [aria-current=true]").text == "gap"


@in_both
def test_the_worst_row_is_opened(report, tmp_path):
    (tmp_path / "rooms.csv").write_text("temperature,humidity,fan\n0,0,3\n20,7.5,10\n,1,1\n")
    system = fuzzylang.parse(FAN)
    report.open(
        system, data=read_columns(tmp_path / "rooms.csv", system.inputs, optional=system.outputs)
    )
    assert report.texts(".rows td") == [
        *("line 3", "10", "50"),
        *("line 2", "3", "0"),
        *("line 4", "1", "no value"),
    ]
    report.find(".rows a").click()
    assert (report.values(), report.results()) == (["20", "7.5"], ["50"])
    assert report.texts("#why .row") == ["This is line 3 of the data, where fan really is 10."]
    report.type(0, 21)
    assert report.texts("#why .row") == []


LOADS = """input load in [0, 3] { partition low, lower, high }  input overload { low, none }
output power in [0, 1] { partition low, high }
if load is high and overload is low then power is low
if load is (low or lower) and overload is none then power is high cf 0.5
if load is low and overload is low then power is low
if load is lower and overload is low then power is high
if not (load is low or overload is low) then power is high
"""


@pytest.mark.parametrize(
    ("words", "lines"),
    [
        ("Load  is lowe", ["6"]),
        ("load is (low or lower)", ["4"]),
        ("low or", ["4", "7"]),
        ("verloa", ["3", "4", "5", "6", "7"]),
        ("cf 0.5", ["4"]),
        ("line 6", ["6"]),
        ("if not (load is low or overload is low) then power is high  # why", ["7"]),
        ("power is none", []),
    ],
)
def test_the_filter_is_a_plain_search(report, words, lines):
    report.open(LOADS)
    report.find("#filter").send_keys(words)
    assert report.texts(".rules tbody tr:not([hidden]) td:first-child") == lines
    assert report.find("#matches").text == f"{len(lines)} of 5"


@in_both
def test_rules_sort_by_any_column_and_a_link_reaches_a_hidden_one(report):
    report.open(LOADS, held={"load": 0.3, "overload": "low"})

    def lines_by(column):
        report.find(f".rules [data-key={column}] button").click()
        return "".join(report.texts(".rules tbody td:first-child"))

    assert lines_by("strength") == "56347"
    assert lines_by("rule") == "43567"
    assert lines_by("line") == "34567"
    assert lines_by("line") == "76543"
    report.find("#filter").send_keys("none")
    report.run("scrollTo(0, 0)")
    report.find("#firing a").click()
    assert "if load is low and" in report.find(".target").text


def test_every_view_of_an_example_with_labels(report):
    report.open(LOAN)
    report.choose("up", "employment")
    assert report.reading(180, 100).endswith("employment = permanent: decision = approve")
    report.choose("up", "(nothing)")
    assert len(report.map()) == 1
    report.show("rate")
    assert report.map() == [[["high"], ["medium"], ["low"]]]
    assert report.count("#surface .curve") == 1


CLIPPED = """
const box = (node) => node.getBoundingClientRect();
const inside = (part, whole) => part.left >= whole.left - 1 && part.right <= whole.right + 1;
const frameOf = (node) => node.parentNode.closest(".chart, .card, body");
const parts = document.querySelectorAll("nav a, .card, .card :is(input, select, h3), .chart text");
const cut = [...parts].filter((node) => box(node).width && !inside(box(node), box(frameOf(node))));
return [document.documentElement.scrollWidth > arguments[0], cut.map((node) => node.outerHTML)]"""


@pytest.mark.parametrize("width", [360, 700, 1280])
def test_nothing_is_clipped_and_touch_works_in_the_dark(report, width):
    emulate = report.browser.execute_cdp_cmd
    metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": True}
    emulate("Emulation.setDeviceMetricsOverride", metrics)
    emulate(
        "Emulation.setEmulatedMedia",
        {"features": [{"name": "prefers-color-scheme", "value": "dark"}]},
    )
    try:
        for text in LOAN, BOILER, FAN.replace("temperature", "outside_air_temperature_" * 4):
            report.open(text, fragment="view=solid")
            assert report.run(CLIPPED, width) == [False, []]
        assert (
            report.find("body").value_of_css_property("background-color") == "rgba(17, 21, 27, 1)"
        )
        report.run("arguments[0].scrollIntoView({block: 'center'})", report.surface())
        box = report.run("return byId('surface').getBoundingClientRect()")
        tap = {"x": box["x"] + box["width"] * 0.55, "y": box["y"] + box["height"] / 2}
        for kind, points in ("touchStart", [tap]), ("touchEnd", []):
            emulate("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        report.wait_until(lambda: report.values() != ["20", "50"])
    finally:
        emulate("Emulation.clearDeviceMetricsOverride", {})
        emulate("Emulation.setEmulatedMedia", {})


def test_a_rule_is_found_as_its_file_has_it(report):
    written = "IF load is low or load is high THEN power is low cf .50"
    report.open(LOADS + written.replace(" THEN", "  # either\n  THEN"))
    report.find("#filter").send_keys(written)
    assert report.texts(".rules tbody tr:not([hidden]) td:first-child") == ["8"]


def test_a_link_is_read_as_people_write_it_or_says_what_is_wrong(report):
    report.open(LOAN, "in.Credit Score=612,5&debt_ratio=20&in.employment=Temporary&output=Rate")
    assert report.values() == ["612.5", "20", "temporary"]
    assert report.texts("#results [aria-pressed=true] span") == ["rate"]
    assert not report.find("#link-problems").is_displayed()
    report.open(LOAN, "in.credit_scor=700&in.debt_ratio=1,500&in.employment=retired&output=cost")
    assert report.values() == ["575", "", ""]
    assert report.find("#link-problems").text == (
        "This is not the case that the link asks for."
        " There is no input “credit_scor”, so its value 700 is not used."
        " debt_ratio counts as missing, since “1,500” is not a number such as 1234.5."
        " employment counts as missing, since “retired” is not one of its labels."
        " There is no output “cost”."
    )
    report.type(1, 20)
    assert not report.find("#link-problems").is_displayed()


def test_a_rule_s_link_keeps_the_case_when_it_is_copied_or_typed(report):
    report.open(LOAN, "in.credit_score=615&in.debt_ratio=20&in.employment=temporary")
    report.visit(report.find("#firing a").get_attribute("href"))
    assert report.values() == ["615", "20", "temporary"]
    assert report.find(".target").tag_name == "tr"
    report.run("location.hash = 'r0'")
    report.wait_until(lambda: report.find(".target").get_attribute("id") == "r0")
    assert report.values() == ["615", "20", "temporary"]


def marker(report, shape):
    return np.array([float(report.find(f"#marker {shape}").get_attribute(k)) for k in ("cx", "cy")])


@pytest.mark.parametrize("turn", [40, 140, -100])
def test_the_marker_goes_where_the_keys_and_the_pointer_say(report, turn):
    report.open(FAN, f"turn={turn}")
    report.surface()
    for key, way in (Keys.RIGHT, (1, 0)), (Keys.UP, (0, -1)), (Keys.LEFT, (-1, 0)):
        before = marker(report, "ellipse")
        report.find("#surface").send_keys(key)
        assert (marker(report, "ellipse") - before) @ way > 1
    middle = np.array([report.surface().size["width"], report.surface().size["height"]]) / 2
    for offset in (11, 3), (14, 3):
        report.point(*offset).click().perform()
        assert marker(report, "circle") == pytest.approx(middle + offset, abs=2.5)


CUT_OFF = """return [...document.querySelectorAll("main *")].filter((box) => {
    const scrolls = /auto|scroll/.test(getComputedStyle(box).overflow);
    const more = box.scrollHeight > box.clientHeight + 2 || box.scrollWidth > box.clientWidth + 2;
    return scrolls && more && box.checkVisibility();
}).map((box) => {
    box.scrollIntoView();
    dispatchEvent(new Event("scroll"));
    return [box.id, box.dataset.more];
})"""


def test_on_a_phone_a_box_shows_all_or_says_that_there_is_more(report):
    terms = [f"a_long_term_{k}" for k in range(8)]
    rules = (
        f"input x in [0, 1] {{ partition {', '.join(terms)} }}  output y {{ p, q }}\n"
        + "".join(f"if x is not {term} then y is {label}\n" for term in terms for label in "pq")
    )
    metrics = {"width": 360, "height": 640, "deviceScaleFactor": 1, "mobile": True}
    report.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    try:
        report.open(rules)
        assert report.run(CUT_OFF) == [["map", "more →"]]
    finally:
        report.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
