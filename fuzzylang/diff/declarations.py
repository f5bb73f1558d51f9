"""What changed in the variables, their terms and the settings."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from enum import StrEnum
from itertools import groupby
from typing import NamedTuple

from fuzzylang.engine import result_text
from fuzzylang.model import Input, Internal, Interval, Output, OutputKind, Outside, Term, Variable
from fuzzylang.model.scenarios import Value
from fuzzylang.rewrite.equivalence import snaps_alike
from fuzzylang.rewrite.pairing import Pair, Side, hull
from fuzzylang.rewrite.restating import input_form, live_settings, output_form, plain_form
from fuzzylang.syntax import print_name, print_term, print_value

_LISTED_PEAKS = 9


class TermChanges(NamedTuple):
    """`renamed` gives the new name by the old. A `redefined` name now means another thing."""

    renamed: Mapping[str, str]
    redefined: frozenset[str]


_NONE = TermChanges({}, frozenset())


def term_changes(pair: Pair, pairs: Mapping[str, Pair]) -> dict[str, TermChanges]:
    """For the output, and each input and stage that it reads directly."""
    changes = {name: _term_changes(pair, *versions) for name, versions in pair.inputs.items()}
    for name in pair.name, *pair.levels:
        stage = pairs.get(name)
        changes[name] = _term_changes(stage, stage.old.output, stage.new.output) if stage else _NONE
    return changes


def _term_changes(pair: Pair, old: Variable, new: Variable) -> TermChanges:
    if old.nominal or new.nominal:
        return _NONE
    passed_on = _as_read(pair) if isinstance(new, Output) else (None, None)

    def form(term: Term, read: Input | None) -> Hashable:
        if isinstance(old, Output) and isinstance(new, Output):
            inverted = any(side.kind is OutputKind.TSUKAMOTO for side in pair)
            own = plain_form(term) if inverted else output_form(term, hull(old.domain, new.domain))
            if read and term.name in read.term_index:
                return own, input_form(read.term(term.name), hull(old.bounds, new.bounds))
            return own
        extended = set(pair.outsides(new.name)) == {Outside.EXTEND}
        return input_form(term, None if extended else hull(old.bounds, new.bounds))

    before, after = (
        {term.name: form(term, read) for term in variable.terms}
        for variable, read in zip((old, new), passed_on, strict=True)
    )
    fresh = defaultdict(list)
    for name in reversed(after):
        if name not in before:
            fresh[after[name]].append(name)
    renamed = {name: fresh[m].pop() for name, m in before.items() if name not in after and fresh[m]}
    redefined = frozenset(name for name in before.keys() & after if before[name] != after[name])
    return TermChanges(renamed, redefined)


def _as_read(pair: Pair) -> tuple[Input, Input] | tuple[None, None]:
    """The output as later stages see it, if they read its value on both sides, in the same way."""
    old, new = (side.system.chains.by_value.get(pair.name) for side in pair)
    alike = pair.old.inference.chaining is pair.new.inference.chaining
    return (old, new) if old and new and alike else (None, None)


def input_lines(pair: Pair, changes: Mapping[str, TermChanges]) -> Iterator[tuple[str, str]]:
    """Each change to an input that the output reads, after the input's name."""
    for name, (old, new) in pair.inputs.items():
        if name in pair.stages or old is new:
            continue
        lines = list(_variable_lines(pair, old, new, changes[name]))
        lines += _changed("the default", old.default, new.default)
        if old.nominal and new.nominal:
            lines += _changed("the label for a missing value", old.missing_term, new.missing_term)
        elif old.range and new.range:
            lines += _changed("outside", *pair.outsides(name))
        yield from ((name, line) for line in lines)


def output_lines(pair: Pair, changes: Mapping[str, TermChanges]) -> Iterator[str]:
    old, new = pair.old.output, pair.new.output
    if old.role != new.role:
        yield "was a result, is now internal" if isinstance(new, Internal) else "is now a result"
    yield from _source_lines(pair)
    olds, news = map(live_settings, pair)
    alike = old.nominal == new.nominal
    live = [*(key for key in olds | news if alike or (key in olds and key in news)), "missing"]
    if all(pair.name in side.system.chains.chained for side in pair):
        live.append("chaining")
    for key in live:
        yield from _changed(key, *(getattr(side.inference, key) for side in pair))
    yield from _changed("the default", old.default, new.default)
    lines = list(_variable_lines(pair, old, new, changes[pair.name]))
    yield from lines
    old_read, new_read = _as_read(pair)
    if old_read and new_read and old.range and new.range:
        outsides = pair.old.system.outside(old_read), pair.new.system.outside(new_read)
        yield from _changed("outside", *outsides)
        if not lines and not snaps_alike(pair):
            yield "its value snaps to other corners, or within another accuracy"
    if old.nominal and new.nominal:
        orders = [[x for x in a.labels if x in b.term_index] for a, b in ((old, new), (new, old))]
        if orders[0] != orders[1]:
            before, after = (", ".join(map(print_name, order)) for order in orders)
            yield f"the order of the labels, which settles ties, was {before}; it is now {after}"
    elif old.range and old.range == new.range and old.domain != new.domain:
        before, after = (print_value(Interval(*output.domain)) for output in (old, new))
        yield f"it was integrated over {before}, and is now over {after}, as end terms count whole"


def _source_lines(pair: Pair) -> Iterator[str]:
    before, after = ({*side.inputs, *side.levels} for side in pair)
    for name in dict.fromkeys([*pair.inputs, *sorted(pair.levels)]):
        source = pair.new.system.variables.get(name)
        if name not in before:
            guarded = isinstance(source, Input) and not source.needs_value
            result = "has no value" if pair.new.safe_state is None else "takes its default"
            line = f"now reads {print_name(name)}"
            yield line if guarded else f"{line}, and {result} if that is missing"
        elif name not in after:
            yield f"no longer reads {print_name(name)}"
        elif (name in pair.old.stages) != (name in pair.new.stages):
            now = "computed by rules" if name in pair.new.stages else "an input"
            yield f"reads {print_name(name)}, which is now {now}"


def _changed(what: str, old: Value | None, new: Value | None) -> Iterator[str]:
    def text(value: Value | None) -> str:
        if value is None:
            return "not set"
        return value if isinstance(value, StrEnum) else print_value(value)

    if old != new:
        yield f"{what} was {text(old)}, is now {text(new)}"


def _used(side: Side, variable: Variable) -> set[str]:
    """The terms that matter to the output and, if they are its own, to its readers."""
    # A label counts even if no rule names it, as an unknown one is a missing value.
    if variable.nominal:
        return set(variable.term_index)
    readers = side.system.chains.readers[variable.name] if variable is side.output else []
    sides = [side, *(Side(side.system, reader) for reader in readers)]
    used = {term.name for each in sides for term in each.used(variable)}
    return used | {term.name for term in variable.terms if term.missing}


def _variable_lines(
    pair: Pair, old: Variable, new: Variable, changes: TermChanges
) -> Iterator[str]:
    if old.range != new.range:
        before, after = (print_value(Interval(*v.range)) if v.range else "" for v in (old, new))
        if not (before and after):
            kinds = [f"a number in {text}" if text else "nominal" for text in (before, after)]
            yield f"was {kinds[0]}, is now {kinds[1]}"
            return
        yield f"the range was {before}, is now {after}"
    before_used, after_used = _used(pair.old, old), _used(pair.new, new)
    redefined = changes.redefined & (before_used | after_used)
    removed = before_used - new.term_index.keys() - changes.renamed.keys()
    added = after_used - old.term_index.keys() - set(changes.renamed.values())
    old_peaks, new_peaks = old.peak_of, new.peak_of
    explained = set[str]()
    if old_peaks and new_peaks and old_peaks != new_peaks:
        moved = redefined & old_peaks.keys() & new_peaks.keys()
        explained |= moved | (removed & old_peaks.keys()) | (added & new_peaks.keys())
    if explained:
        before, after = _partition_text(old_peaks, new_peaks), _partition_text(new_peaks, old_peaks)
        yield f"the partition was {before}\n  and is now {after}"
    for term in (term for term in old.terms if term.name not in explained):
        name = print_name(term.name)
        if term.name in redefined:
            yield _redefinition(term, new.term(term.name))
        elif term.name in changes.renamed and term.name in before_used:
            yield f"{name} is now called {print_name(changes.renamed[term.name])}"
        elif term.name in removed:
            yield f"{_declaration(term)} was removed"
    for term in new.terms:
        if term.name in added and term.name not in explained:
            yield f"{_declaration(term)} was added"


def _redefinition(old: Term, new: Term) -> str:
    name, before, after = print_name(old.name), _definition(old, new), _definition(new, old)
    if (old.definition, old.height) == (new.definition, new.height):
        end = "the end of a partition, which stays 1 for the rules that read it"
        return f"{name} is {'no longer' if old.partitioned else 'now'} {end}"
    return f"{name} was {before}, is now {after}"


def _declaration(term: Term) -> str:
    return f"{print_name(term.name)} = {_definition(term)}" if term.definition else print_term(term)


def _definition(term: Term, other: Term | None = None) -> str:
    """A partition's term gets just enough digits to tell its corners from the other term's."""
    if not term.partitioned:
        return print_term(replace(term, name="x")).removeprefix("x = ")
    shape = term.shape
    rivals = (*shape.knots(), *(other.shape.knots() if other and not other.crisp else ()))
    numbers = (result_text(getattr(shape, name), *rivals) for name in shape.parameter_names())
    return f"{shape.keyword}({', '.join(numbers)})"


def _partition_text(peaks: Mapping[str, float], others: Mapping[str, float]) -> str:
    """Such as `low at 0, mid at 3.33333, high at 10`, to be compared with the `others`.

    Of a long one, only what differs from them is shown, between its neighbours.
    """
    own, theirs = _with_neighbours(peaks), _with_neighbours(others)

    def text(name: str) -> str:
        rivals = others.get(name), *own[name].values()
        return f"{print_name(name)} at {result_text(peaks[name], *rivals)}"

    runs = groupby(peaks, lambda name: len(peaks) <= _LISTED_PEAKS or own[name] != theirs.get(name))
    return ", ".join(", ".join(map(text, run)) if listed else "..." for listed, run in runs)


def _with_neighbours(peaks: Mapping[str, float]) -> dict[str, dict[str, float]]:
    pairs = list(peaks.items())
    return {name: dict(pairs[max(k - 1, 0) : k + 2]) for k, name in enumerate(peaks)}
