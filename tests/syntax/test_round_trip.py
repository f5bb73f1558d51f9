import re
from dataclasses import replace
from pathlib import Path

from hypothesis import given, strategies as st

from fuzzylang.model import Comments, Number, Output, Scenario, Source, System, Term
from fuzzylang.syntax import dumps, format_source, parse, print_name
from fuzzylang.syntax.grammar import TriviaList, scan
from tests.strategies import expectations, systems

SYSTEM = parse(Path(__file__).with_name("everything.fz").read_text("utf-8"))
TOKENS = [token.text for token in scan(SYSTEM.source.lines, TriviaList())]
BREAKS = ["\n", "\n\n", " #\n", "\n#\n", " #\n\n#\n\n#\n", "\n\n#\n\n"]


@given(systems(odd_names=True), st.data())
def test_any_system_reads_back_equal_and_formatted(system, data):
    claims = data.draw(st.lists(expectations(system), min_size=1, max_size=3))
    system = replace(system, tests=[Scenario("t", [], claims)])
    text = dumps(system)
    assert parse(text) == system
    assert format_source(Source("s.fz", text)) == text


@given(st.text(min_size=1))
def test_any_text_is_a_name(name):
    assert parse(f"system {print_name(name)}").name == name


@given(st.floats(-1e100, 1e100))
def test_numbers_are_not_rounded(value):
    system = System([], [Output("y", (0, 1), [Term("t", Number(value))], default=value)], [])
    assert parse(dumps(system)) == system


@given(st.dictionaries(st.integers(0, len(TOKENS) - 1), st.sampled_from(BREAKS), max_size=40))
def test_comments_survive_between_any_tokens(breaks):
    text = "".join(
        f"{breaks.get(index, ' ').replace('#', f'# note {index}.')}{token}"
        for index, token in enumerate(TOKENS)
    )
    written = sorted(re.findall(r"# note \d+\.", text))
    for printed in format_source(Source("s.fz", text)), dumps(parse(text)):
        assert parse(printed) == SYSTEM
        assert sorted(re.findall(r"# note \d+\.", printed)) == written
        assert format_source(Source("s.fz", printed)) == printed


@given(st.text(), st.text())
def test_any_text_stays_a_comment(before, beside):
    comments = Comments((before,), beside)
    rules = [replace(SYSTEM.rules[0], comments=comments)]
    system = replace(SYSTEM, rules=rules, name=None, comments=comments)
    text = dumps(system)
    assert parse(text) == system
    assert format_source(Source("s.fz", text)) == text
