"""Reading a whole file: its statements, their comments, and every error in one run."""

import gc
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from typing import Any

from fuzzylang import model as m
from fuzzylang.base import END, NO_COMMENTS, limits
from fuzzylang.model.settings import NO_SETTINGS
from fuzzylang.syntax import build_blocks
from fuzzylang.syntax.build_rules import build_rule, build_table
from fuzzylang.syntax.building import MAX_ERRORS, BuildState, TooManyErrorsError, name, offer_fix
from fuzzylang.syntax.errors import SYNTAX
from fuzzylang.syntax.grammar import Node, Trivia, TriviaList
from fuzzylang.syntax.limits import check_limits
from fuzzylang.syntax.names import comment_text
from fuzzylang.syntax.statements import Unparsed, lone_statement, parse_statements

_IF, _AND, _THEN = "if ", " and ", " then "
_ANY_PHRASE = "a is b"
_LEAST_LINES = 30


def read(source: m.Source, all_spans: bool = False) -> "ParsedFile":
    """Without `all_spans`, the conditions in a long list of rules have none, which is quicker."""
    # Reading makes many objects and little garbage, which the collector would only walk.
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        reading = ParsedFile(source, all_spans)
        lacks_places = reading.errors and reading.listed
        return ParsedFile(source, all_spans=True) if lacks_places else reading
    finally:
        if was_enabled:
            gc.enable()


def _in_order(errors: list[m.Diagnostic]) -> list[m.Diagnostic]:
    """From top to bottom, and each once: a line that is parsed again may fail as it did before."""
    distinct: dict[object, m.Diagnostic] = {}
    for error in errors:
        distinct.setdefault((error.span, error.code == SYNTAX or error.message), error)
    return sorted(distinct.values(), key=lambda error: error.span or m.Span(0, 0, 0, 0))


class ParsedFile(BuildState):
    """All that could be read from a file. It has a `system` only if it has no `errors`."""

    def __init__(self, source: m.Source, all_spans: bool) -> None:
        super().__init__()
        self.source = source
        self.declarations: list[build_blocks.Declaration] = []
        self.rules: list[m.Rule] = []
        """With the rules of the tables' cells."""
        self.listed: dict[int, m.Rule] = {}
        self.tables: list[m.RuleTable] = []
        self.tests: list[m.Scenario] = []
        self.settings = NO_SETTINGS
        self.system: m.System | None = None
        self._header: m.Comments | None = None
        self._trees: dict[str, list[Node]] = defaultdict(list)
        # Words of text that did not parse, and that may have declared variables.
        self._lost_names: set[str] = set()
        stopped = []
        try:
            check_limits(source.text)
            try:
                self._read_rules(all_spans)
            finally:  # after too many errors, an editor still needs the declarations so far
                self._build_blocks()
            self._resolve()
        except m.FuzzyError as error:
            stopped = list(error.diagnostics)
        except TooManyErrorsError:
            stopped = [m.Diagnostic(f"stopped after {MAX_ERRORS} errors")]
        ordered = _in_order(self.errors)[:MAX_ERRORS]
        self.errors = [replace(error, source=source) for error in ordered + stopped]

    def _read_rules(self, all_spans: bool) -> None:
        """The trees of other statements are kept, as their meaning depends on the whole file."""
        self.listed = {} if all_spans else listed_rules(self.source.lines)
        for tree in parse_statements(self.source.lines, self.trivia, self.listed):
            if isinstance(tree, Unparsed):
                self._lost_names |= tree.names
                self.report(tree.diagnostic)
                continue
            if self._header is None:
                self._header = self._take_header(tree)
            earlier = self._trees[tree.data]
            with self.recovering(tree):
                if tree.data == "rule":
                    self.rules.append(build_rule(tree, self))
                elif tree.data == "table" and tree.whole:
                    self.tables.append(build_table(tree, self))
                    self.rules += self.tables[-1].rules
                elif earlier and earlier[-1].first.place == tree.first.place:
                    # These are pieces of one broken block.
                    earlier[-1] = Node(tree.data, earlier[-1].children + tree.children)
                else:
                    earlier.append(tree)
        self.rules += self.listed.values()
        self.rules.sort(key=lambda rule: rule.span or ())

    def _take_header(self, first: Node) -> m.Comments:
        """Take the file's own comments from those above its first statement."""
        trivia, place = self.trivia, first.first.place
        if trivia[:1] == [Trivia(place, None)]:
            del trivia[0]
        above = [item for item in trivia if item.token == place and not item.beside]
        count = max((i + 1 for i, item in enumerate(above) if item.text is None), default=0)
        # An empty `settings` block is printed only for the sake of its comments, so it keeps them.
        no_settings = first.data == "settings" and not first.subtrees("setting")
        keeps = first.data in ("rule", "table") or no_settings
        if first.data == "system" or (count == 0 and not keeps):
            count = len(above)
        header = TriviaList(above[:count]).between(place, place)
        del trivia[:count]
        return header

    def _build_blocks(self) -> None:
        for tree in self._trees["variable"]:
            # If the name itself is refused, the rules probably spell it as it was meant.
            self._lost_names.add(re.sub(r"\W", "", tree.children[1].text))
            with suppress(m.FuzzyError):  # building it reports that
                self.ranged[name(tree.children[1])] = bool(tree.subtrees("range"))
        for tree in self._trees["variable"]:
            with self.recovering(tree):
                self.declarations.append(build_blocks.build_variable(tree, self))
        for tree in self._trees["test"]:
            with self.recovering(tree):
                if test := build_blocks.build_test(tree, self):
                    self.tests.append(test)
        self.settings = build_blocks.build_settings(self._trees["settings"], self)

    def _resolve(self) -> None:
        named: dict[str, Any] = {}
        line = NO_COMMENTS
        for tree in self._trees["system"]:
            if named:
                self.report(build_blocks.repeated("the system's name", tree.span, named["span"]))
            with self.recovering(tree):
                named = {"name": name(tree.children[1]), "span": tree.span}
                line = self.comments(tree, tree)
        variables = [each.variable for each in self.declarations if each.variable]
        stand_ins, excused = self._stand_ins() if self.errors else ([], set())
        inputs = tuple(each for each in variables + stand_ins if isinstance(each, m.Input))
        outputs = tuple(each for each in variables + stand_ins if isinstance(each, m.Output))
        try:
            system = m.System(
                inputs,
                outputs,
                tuple(self.rules),
                self.settings,
                tests=tuple(self.tests),
                tables=tuple(self.tables),
                comments=self._file_comments(line),
                source=self.source,
                **named,
            )
            self.system = None if self.errors else system
        except m.FuzzyError as error:
            self.report(*(offer_fix(d) for d in error.diagnostics if d.span not in excused))

    def _stand_ins(self) -> tuple[list[m.Variable], set[m.Span]]:
        """Variables in place of those that could not be built, so that other names get checked.

        With them come the places that get no blame: a stand-in has a range, and so would be wrong
        for a label or a score. Only a term that its whole block lacks is an error for certain.
        """
        broken = {each.name: each for each in self.declarations if each.variable is None}
        lost = self._lost_names - self.ranged.keys()
        used: dict[str, list[str]] = defaultdict(list)
        excused = set()
        for token, variable, term in self.named:
            own = broken.get(variable)
            is_unknown = own and own.whole and term and term not in own.term_spans
            if (own or variable in lost) and not is_unknown:
                excused.add(token.span)
                used[variable] += [term] if term else []
        concluded = {each.variable for rule in self.rules for each in rule.conclusions}
        stand_ins = [
            _stand_in(own.role, own.name, [*own.term_spans, *used[own.name]], own.span)
            for own in broken.values()
        ]
        for variable in sorted(lost.intersection(used)):
            role = m.Output if variable in concluded else m.Input
            stand_ins.append(_stand_in(role, variable, used[variable]))
        return stand_ins, excused

    def _file_comments(self, name_line: m.Comments) -> m.Comments:
        end_of_file = len(self.source.lines), len(self.source.lines[-1]) + 1
        end = self.trivia.between(end_of_file, end_of_file)
        if self._header is None:
            return end
        inner = {"system": replace(name_line, beside=None), END: end}
        return replace(self._header, beside=name_line.beside, inner=inner, laid_out=True)


def _stand_in(
    role: type[m.Variable], name: str, terms: Sequence[str], span: m.Span | None = None
) -> m.Variable:
    """A variable with these terms, to which only a test or a formula can object."""
    shape = m.Ramp(0, 1) if len(set(terms)) <= limits.MAX_SHAPED_TERMS else m.Singleton(0)
    shaped = tuple(m.Term(term, shape) for term in dict.fromkeys(terms))
    return role(name, (0, 1), shaped, default=0, span=span)


def listed_rules(lines: Sequence[str]) -> dict[int, m.Rule]:
    """By line, rules that the parser can skip. They share their conditions, which have no spans.

    Long lists repeat a few phrases, such as `x is (a or b)`, so each is parsed once. A rule that is
    taken is an `if` with phrases between `and`s, and so are the lines above and below it. It then
    has no comment above it, and no part of it stands on another line.
    """
    found = {}
    for plain, group in groupby(enumerate(lines, 1), lambda pair: pair[1].startswith(_IF)):
        run = list(group)
        for number, line in run if plain and len(run) >= _LEAST_LINES else ():
            with suppress(m.FuzzyError):  # the parser will report it
                if rule := _listed_rule(line, number):
                    found[number] = rule
    return {n: rule for n, rule in found.items() if n - 1 in found and n + 1 in found}


def _listed_rule(written: str, line: int) -> m.Rule | None:
    text, mark, comment = written.partition("#")  # within quotes, it leaves them open
    condition, _, ending = text.partition(_THEN)
    operands = []
    for phrase in condition.removeprefix(_IF).split(_AND):
        if not (sample := _parsed(phrase, _ANY_PHRASE)) or not sample.antecedent:
            return None
        operands.append(sample.antecedent)
    if not (sample := _parsed(_ANY_PHRASE, ending)):
        return None
    shift = len(condition) - len(_IF + _ANY_PHRASE)
    conclusions = []
    for each in sample.conclusions:
        spans: dict[str, Any] = {}
        for key in "span", "variable_span", "term_span":
            _, column, _, end = getattr(each, key)
            spans[key] = m.Span(line, column + shift, line, end + shift)
        conclusions.append(replace(each, **spans))
    span = m.Span(line, 1, line, len(text.rstrip()) + 1)
    comments = m.Comments(beside=comment_text(mark + comment)) if mark else NO_COMMENTS
    return m.Rule(m.all_of(operands), tuple(conclusions), sample.cf, span=span, comments=comments)


@lru_cache(maxsize=16_384)
def _parsed(phrase: str, ending: str) -> m.Rule | None:
    """The rule with this one operand and this text after `then`, if they have no fault."""
    tree, state = lone_statement(f"{_IF}{phrase}{_THEN}{ending}"), BuildState()
    if not tree or tree.value_of("condition").data in ("any", "all"):
        return None
    rule = build_rule(tree, state)
    if state.errors or not rule.antecedent:
        return None
    return replace(rule, antecedent=m.rebuilt(rule.antecedent, m.Condition, _without_spans))


def _without_spans(part: m.Condition) -> m.Condition:
    return m.Is(part.variable, part.term) if isinstance(part, m.Is) else replace(part, span=None)
