"""The rows to learn from, prepared from a table with a note on all that is left out."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fuzzylang import model as m
from fuzzylang.base import MAX_MAGNITUDE, plural, short, suggest
from fuzzylang.learn import weights as weighing
from fuzzylang.learn.term_sets import TermSet, is_constant, two_valued, uniform
from fuzzylang.semantics.arrays import Column, Flags, Floats, Integers, is_missing

MAX_LABELS = 100
_MOST_SORTED_ROWS = 20_000
_LEAST_ROWS_TO_JUDGE = 10

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|idx|key|no|nr|serial)\.?$|^(#|index|row|unnamed: 0)$|^id[\W_])|[a-z]I[Dd]$"
)
_YEAR, _MONTH = r"(19|20)\d\d", r"[^\W\d_]{3,9}\.?"
_DATE = re.compile(
    rf"""( {_YEAR}[-/.]\d\d?[-/.]\d\d? | {_YEAR}[-/](0[1-9]|1[0-2])
         | \d\d?[-/.]\ ?\d\d?[-/.]\ ?{_YEAR} | \d\d?/\d\d?/\d\d | \d\d[-.]\d\d[-.]\d\d
         | \d\d?\.?[-\ ]{_MONTH}[-\ ]({_YEAR}|\d\d) | {_MONTH}\ \d\d?,\ {_YEAR}
        )(,?[T\ ]\d\d?:\d\d.*)?""",
    re.VERBOSE,
)
_AMOUNT = r"\d[\d.,]{0,20}"
_QUANTITY = re.compile(rf"-?[$€£¥]\s?-?{_AMOUNT}|-?{_AMOUNT}\s?[^\d\s.,]{{1,5}}")
# A few sizes, such as `5 kg` and `25 kg`, are fair labels.
_MOST_SIZES = 10


@dataclass(frozen=True)
class Examples:
    """Rows with no missing cell. `declared` holds the nominal variables and an expert's own.

    `weights` are above 0, and are all 1 if the rows count the same. `defaults` are the
    inputs' own, which already stand in the cells that were `blank`; `with_default` writes one in.
    """

    columns: Mapping[str, Column]
    inputs: tuple[str, ...]
    targets: tuple[str, ...]
    declared: Mapping[str, m.Variable]
    notices: Sequence[m.Diagnostic]
    weights: Floats
    defaults: Mapping[str, float | str]
    blank: Mapping[str, Flags]

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: Integers | slice) -> "Examples":
        columns = {name: values[rows] for name, values in self.columns.items()}
        blank = {name: cells[rows] for name, cells in self.blank.items()}
        return replace(self, columns=columns, weights=self.weights[rows], blank=blank)

    @cached_property
    def with_blanks(self) -> dict[str, Column]:
        """The columns as they came, with no default in their empty cells."""
        columns = dict(self.columns)
        for name, blank in self.blank.items():
            nothing = np.array(None if self.is_nominal(name) else np.nan)
            columns[name] = np.where(blank, nothing, columns[name])
        return columns

    @property
    def row_weights(self) -> Floats:
        """The weights, scaled to a mean of 1."""
        return self.weights / float(self.weights.mean())

    def in_fixed_order(self) -> "Examples":
        """Shuffled in a way that does not depend on the order they came in, unless they are many.

        With few rows, the luck of a split shows in the rules, and sorting a table should not.
        """
        if len(self) > _MOST_SORTED_ROWS:
            return self
        columns = self.columns.values()
        keys = [weighing.label_codes(v)[1] if v.dtype == object else v for v in columns]
        order = np.lexsort([self.row_weights, *self.blank.values(), *keys])
        return self.take(np.random.default_rng(0).permutation(order))

    def is_nominal(self, name: str) -> bool:
        return bool(self.columns[name].dtype == object)

    def is_given(self, name: str) -> bool:
        """Whether an expert declared the terms of this numeric column."""
        return name in self.declared and not self.is_nominal(name)

    def is_divided(self, name: str) -> bool:
        """Whether the learner divides the column's range, among as many terms as it likes."""
        if name in self.declared:
            return False
        return name in self.targets or not two_valued(name, self.columns[name])

    def sample(self, most: int, seed: int) -> Integers:
        """The positions of at most about `most` rows, among them some of every class."""
        order = np.random.default_rng(seed).permutation(len(self))
        chosen, target = [order[:most]], self.targets[0]
        if self.is_nominal(target):
            shuffled = self.columns[target][order]
            chosen += [order[shuffled == term.name][:5] for term in self.declared[target].terms]
        return np.unique(np.concatenate(chosen))

    def degrees(self, term_set: TermSet) -> Floats:
        """The rows' memberships in a variable's terms, as (terms, rows)."""
        return term_set.degrees(self.columns[term_set.name])

    def input_term_sets(self, labels: int) -> list[TermSet]:
        """An expert's terms, a term for each label or each of two values, or even triangles."""
        term_sets = []
        for name in self.inputs:
            values = self.columns[name]
            variable = self.declared.get(name) or two_valued(name, values)
            variable = variable or uniform(m.Input, name, values, labels)
            terms = tuple(term for term in variable.terms if not term.missing)
            term_sets.append(TermSet(self.with_default(replace(variable, terms=terms))))
        return term_sets

    def with_default(self, variable: m.Variable) -> m.Input:
        """The input with the value that stands in for a missing one, unless a term does that."""
        assert isinstance(variable, m.Input)
        if variable.missing_term:
            return variable
        default = self.defaults.get(variable.name, variable.default)
        if isinstance(default, float):
            default = float(np.clip(default, *variable.bounds))
        return replace(variable, default=default)

    def output_term_sets(self, labels: int) -> list[TermSet]:
        """Outputs default to the mean or the commonest class, unless an expert says otherwise."""
        term_sets = []
        for name in self.targets:
            values = self.columns[name]
            output = self.declared.get(name) or uniform(m.Output, name, values, labels)
            assert isinstance(output, m.Output)
            if output.default is None and output.nominal:
                output = replace(output, default=weighing.commonest(values, self.weights))
            elif output.default is None:
                mean = float(np.average(values, weights=self.weights))
                output = replace(output, default=short(mean, output.bounds))
            term_sets.append(TermSet(output))
        return term_sets


def input_table(system: m.System, columns: Mapping[str, Column]) -> dict[str, Column]:
    """A column for each input. One that the examples lack is blank, so its default stands in."""
    blank = np.full(len(next(iter(columns.values()))), None)
    return {each.name: columns.get(each.name, blank) for each in system.inputs}


def too_few_rows(rows: int, least: int, work: str, hint: str = "") -> m.FuzzyError:
    message = f"too few rows: {work} needs at least {least}, and the table gives {rows}"
    return m.FuzzyError.of(message, hint=hint)


def note(code: str, message: str, hint: str = "") -> m.Diagnostic:
    return m.Diagnostic(message, hint=hint, code=code, severity=m.Severity.NOTE)


def prepare(
    columns: Mapping[str, Column],
    targets: Sequence[str],
    variables: Iterable[m.Variable] = (),
    keep: Collection[str] = (),
    weights: Floats | None = None,
    class_weight: weighing.ClassWeight = None,
) -> Examples:
    """Examples from columns of floats, with NaN for missing, or of labels, with None.

    Every column that is no target is an input. `variables` are an expert's own, matched by name.
    Columns in `keep` were asked for, so only too many labels make them unfit. Every input gets
    a default, unless a target has a safe state, which the defaults would keep from ever applying.
    """
    for name in targets:
        if name not in columns:
            raise m.FuzzyError.of(f"there is no column `{name}`", hint=suggest(name, columns))
    given = {v.name: _adopted(v, columns[v.name], targets) for v in variables if v.name in columns}
    for name, values in columns.items():
        _check_magnitude(name, _present(values))
    candidates = {name: values for name, values in columns.items() if name not in targets}
    unfit = dict(_unfit_columns(candidates, given, keep))
    notices = [_left_out(name, reason) for name, reason in unfit.items()]
    used = [name for name in columns if name not in unfit]

    safe = any(variable.settings.missing is m.Missing.DEFAULT for variable in given.values())
    defaults = {
        name: variable.default
        for name, variable in given.items()
        if name in used and name not in targets and variable.default is not None
    }
    answered = {*defaults, *(name for name, each in given.items() if each.missing_term)}
    needed = [name for name in used if name not in answered] if safe else targets
    faults = {f"no value for `{name}`": is_missing(columns[name]) for name in needed}
    for name in used:
        if name in given and (isinstance(given[name], m.Input) or given[name].nominal):
            values = _filled(columns[name], defaults.get(name))
            faults[f"a value of `{name}` in none of its terms"] = _in_no_term(given[name], values)
    # A class's weight says what its errors cost, and not which values of an input are usual.
    weights = frequencies = np.ones(len(columns[targets[0]])) if weights is None else weights
    weighing.check_weights(weights, "a row's weight")
    usable = ~np.logical_or.reduce(list(faults.values()))
    if class_weight is not None:
        weighing.check_class_weight({name: columns[name] for name in targets}, class_weight)
        weights = usable * weights
        for name in targets:
            weights = weighing.with_class_weight(weights, columns[name], class_weight)
    faults["a weight of 0"] = usable & (weights == 0)
    dropped = np.logical_or.reduce(list(faults.values()))
    kept = {name: columns[name] for name in used}
    if dropped.any():
        causes = (f"{rows.sum():,} with {cause}" for cause, rows in faults.items() if rows.any())
        count = f"{dropped.sum():,} of {plural(len(dropped), 'row')}"
        notices.append(note("rows-dropped", f"{count} dropped: {', '.join(causes)}"))
        kept = {name: values[~dropped] for name, values in kept.items()}

    try:
        for name in targets:
            _check_target(name, kept[name], name in given)
        # An expert's rules may need a declared column even where it teaches nothing.
        exempt = {*targets, *(given.keys() & keep)}
        constant = [n for n in used if n not in exempt and _never_varies(_present(kept[n]))]
        notices += [_left_out(name, "is constant") for name in constant]
        inputs = tuple(name for name in used if name not in (*targets, *constant))
        if not inputs:
            raise m.FuzzyError.of("no column is left to be an input")
    except m.FuzzyError as error:
        raise m.FuzzyError(*notices, *error.diagnostics) from None
    kept = {name: kept[name] for name in (*inputs, *targets)}
    weights, frequencies = (weighing.relative(each[~dropped]) for each in (weights, frequencies))
    for name, values in kept.items():
        notices += _warnings(name, _present(values), given.get(name))
    for name in inputs:
        if name not in defaults and (name in answered or not safe):
            defaults[name] = _typical(kept[name], frequencies, given.get(name))
    blank = {name: cells for name in inputs if (cells := is_missing(kept[name])).any()}
    kept |= {name: _filled(kept[name], defaults[name]) for name in blank}
    nominal = {
        name: (m.Output if name in targets else m.Input)(name, None, _labels(values))
        for name, values in kept.items()
        if values.dtype == object
    }
    declared = nominal | given
    return Examples(kept, inputs, tuple(targets), declared, notices, weights, defaults, blank)


def expert_variables(system: m.System) -> list[m.Variable]:
    """A system's variables, each output with its own say on whether it has a safe state."""

    def settings(variable: m.Variable) -> m.Settings:
        missing = system.inference(variable).missing if isinstance(variable, m.Output) else None
        return m.Settings(missing=missing if missing is m.Missing.DEFAULT else None)

    return [replace(each, settings=settings(each)) for each in system.variables.values()]


def _adopted(variable: m.Variable, values: Column, targets: Sequence[str]) -> m.Variable:
    """An expert's variable less its settings, as the method decides how rules are evaluated.

    A safe state stays. An internal variable may be learned, or be learned from.
    """
    name = variable.name
    if isinstance(variable, m.Internal):
        output = m.Output(name, variable.range, variable.terms, variable.settings, variable.default)
        variable = output if name in targets else output.as_input()
    if isinstance(variable, m.Output) != (name in targets):
        part = "a target" if name in targets else "no target"
        raise m.FuzzyError.of(f"`{name}` is {part}, but is declared as an {variable.role}")
    check_kind(variable, values)
    for term in variable.terms:
        if isinstance(term.definition, m.Expression) and any(term.definition.references()):
            hint = "give it a shape or a number"
            raise m.FuzzyError.of(f"the term `{term.name}` of `{name}` is a formula", hint=hint)
    adopted = replace(variable, settings=m.Settings(missing=variable.settings.missing))
    if len(variable.terms) < 2 or len(TermSet(adopted).terms) < 2:
        raise m.FuzzyError.of(f"`{name}` needs at least two terms for rules to choose between")
    return adopted


def check_kind(variable: m.Variable, values: Column) -> None:
    if variable.nominal != (values.dtype == object):
        held, kind = ("numbers", "labels") if variable.nominal else ("text", "a range")
        message = f"the column `{variable.name}` holds {held}, but is declared with {kind}"
        raise m.FuzzyError.of(message)


def _warnings(name: str, values: Column, given: m.Variable | None) -> Iterator[m.Diagnostic]:
    """Notes on values that are used as they are, but may be mistakes."""
    if given is None and values.dtype == object and len(values) >= 2 * _LEAST_ROWS_TO_JUDGE:
        if lone := [label for label, count in Counter(values).items() if count == 1]:
            others = f" and {len(lone) - 1:,} more" if len(lone) > 1 else ""
            message = f"the column `{name}` has labels that occur once: `{lone[0]}`{others}"
            yield note("lone-labels", message, "correct them if they are misspelt")
    elif given and given.range:
        yield from range_notes(given, values)


def range_notes(variable: m.Variable, values: Column, hint: str = "") -> Iterator[m.Diagnostic]:
    if beyond := int(np.count_nonzero(values != values.clip(*variable.bounds))):
        message = f"`{variable.name}` is beyond its declared range in {plural(beyond, 'row')}"
        yield note("out-of-range", message, hint)


def _check_magnitude(name: str, values: Column) -> None:
    largest = 0 if values.dtype == object else abs(values).max(initial=0)
    if 0 < largest < 1 / MAX_MAGNITUDE:
        message = f"the numbers of the column `{name}` are too small: at most {largest:g}"
        raise m.FuzzyError.of(message, hint="rescale it")
    # Ranges and their end terms reach a little beyond the values.
    if largest > MAX_MAGNITUDE / 10:
        message = f"the column `{name}` holds a number of size {largest:g}, which is too large"
        hint = "rescale it, or empty the cell if it stands for missing"
        raise m.FuzzyError.of(message, hint=hint)


def _in_no_term(variable: m.Variable, values: Column) -> Flags:
    present = ~is_missing(values)
    stray = np.zeros(len(values), bool)
    stray[present] = ~TermSet(variable).degrees(values[present]).any(axis=0)
    return stray


def _present(values: Column) -> Column:
    return values[~is_missing(values)]


def _filled(values: Column, default: float | str | None) -> Column:
    return np.where(is_missing(values), np.array(default, values.dtype), values)


def _typical(values: Column, weights: Floats, given: m.Variable | None) -> float | str:
    """The commonest label, or the median to about a thousandth of the usual spread."""
    present = ~is_missing(values)
    values, weights = values[present], weights[present]
    if values.dtype == object:
        return weighing.commonest(values, weights)
    middle = weighing.median(values, weights)
    low, high = np.quantile(values, [0.1, 0.9]).tolist()
    if not low < middle < high:
        return middle
    rounded = np.clip([short(middle, (low, high))], values.min(), values.max())
    return middle if given and _in_no_term(given, rounded).any() else float(rounded[0])


def _never_varies(values: Column) -> bool:
    if values.dtype == object:
        return len(set(values)) <= 1
    return not len(values) or is_constant(values)


def _check_target(name: str, values: Column, declared: bool) -> None:
    if len(values) < 2:
        raise too_few_rows(len(values), 2, "learning")
    if values.dtype != object:
        if is_constant(values):
            raise m.FuzzyError.of(f"`{name}` is constant, so there is nothing to learn")
    elif (classes := len(set(values))) == 1:
        raise m.FuzzyError.of(f"`{name}` has only one class, `{values[0]}`; learning needs two")
    elif classes > MAX_LABELS and not declared:
        hint = f"a target is a number, or one of at most {MAX_LABELS} classes"
        raise m.FuzzyError.of(f"`{name}` has {classes:,} different labels", hint=hint)


def _labels(values: Column) -> tuple[m.Term, ...]:
    def naturally(label: str) -> tuple[list[str], str]:
        parts = re.split(r"(\d+)", label)
        return [part.zfill(20) if part.isdecimal() else part for part in parts], label

    return tuple(map(m.Term, sorted(set(values), key=naturally)))


def _left_out(name: str, reason: str) -> m.Diagnostic:
    return note("column-left-out", f"the column `{name}` {reason}, so it is left out")


def _unfit_columns(
    candidates: Mapping[str, Column], declared: Collection[str], chosen: Collection[str]
) -> Iterator[tuple[str, str]]:
    """Each column that would teach nothing about the rows to come, with the reason."""
    for name, values in candidates.items():
        present, reason = _present(values), None
        if len(present) < len(values) / 2:
            reason = f"is empty in {len(values) - len(present):,} rows"
        elif name in declared:
            continue
        elif values.dtype == object:
            reason = _unfit_text(present, name in chosen)
        elif name not in chosen and len(candidates) > 1:
            reason = _unfit_numbers(name, present)
        if reason:
            yield name, reason


def _unfit_numbers(name: str, values: Floats) -> str | None:
    if len(values) < _LEAST_ROWS_TO_JUDGE or (values != np.floor(values)).any():
        return None
    if (np.diff(values) == 1).all():
        return "counts the rows, like an identifier"
    if _IDENTIFIER_NAME.search(name) and len(np.unique(values)) > 0.8 * len(values):
        return "looks like an identifier"
    return None


def _unfit_text(values: Column, chosen: bool) -> str | None:
    labels = list(dict.fromkeys(values))
    # As labels, these would leave the rules with no answer for any new date or amount.
    if not chosen and (date := _first_if_usual(_DATE, labels)):
        return f"holds dates, such as `{date}`"
    if not chosen and len(labels) > _MOST_SIZES and (amount := _first_if_usual(_QUANTITY, labels)):
        return f"holds numbers with a unit, such as `{amount}`"
    if len(values) >= _LEAST_ROWS_TO_JUDGE and len(labels) > min(MAX_LABELS, 0.8 * len(values)):
        return f"has {len(labels):,} different labels, like an identifier"
    return None


def _first_if_usual(pattern: re.Pattern[str], labels: list[str]) -> str | None:
    """The first label of this form, if most of the leading ones have it."""
    leading = labels[:MAX_LABELS]
    matching = list(filter(pattern.fullmatch, leading))
    return matching[0] if len(matching) > len(leading) / 2 else None
