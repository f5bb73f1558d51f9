"""What the estimators share: reading `X` and `y`, fitting, and predicting with compiled rules."""

import os
import warnings
from abc import ABCMeta, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import date, time, timedelta
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fuzzylang import engine, formats
from fuzzylang.base import show
from fuzzylang.learn import Learned, Work, expert_variables, prepare
from fuzzylang.learn.term_sets import uniform
from fuzzylang.learn.weights import ClassWeight, check_weights
from fuzzylang.model import FuzzyError, Input, System
from fuzzylang.semantics.arrays import Column, Floats

# The options that scikit-learn's conventions give another name.
_PARAMETERS = {"labels": "n_labels", "hidden": "n_hidden", "seed": "random_state"}
_NOMINAL_TYPES = "category", "categorical", "enum", "dictionary", "bool"
# By name, as pandas need not be installed.
_MISSING_TYPES = "NoneType", "NAType", "NaTType"


@dataclass(eq=False, repr=False, kw_only=True)
class RuleEstimator(BaseEstimator, metaclass=ABCMeta):  # type: ignore[misc]
    """Its parameters are the fields of a dataclass. Those that `_learner` has are passed on."""

    _learner: ClassVar[Any]
    variables: System | str | os.PathLike[str] | None = None
    """A system, or the path of a rule file, whose variables replace the uniform partitions."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn `system_`. A missing input takes its default, or its term for that."""
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        method, found = self._learner(**self._options()), _features(self, X, fitting=True)
        given = getattr(self, "feature_names_in_", [""] * len(found))
        self._names = [name or f"x{index}" for index, name in enumerate(given)]
        expert = self._expert_variables()
        inputs = {
            name: feature.column(name, expert[name].nominal if name in expert else feature.nominal)
            for name, feature in zip(self._names, found, strict=True)
        }
        answers = self._answers(_unmasked(y))
        check_consistent_length(*inputs.values(), *answers)
        targets = dict(zip(_target_names(y, len(answers), self._names), answers, strict=True))
        unnamed = () if hasattr(self, "feature_names_in_") else self._names
        columns, weights = _weighted(inputs | targets, sample_weight)
        examples = prepare(
            columns, list(targets), expert.values(), unnamed, weights, self._class_weight()
        )
        learned = method.learn(examples, Work(getattr(self, "n_jobs", None)))
        for notice in (*examples.notices, *learned.notices):
            warnings.warn(notice.message, stacklevel=2)
        self.system_ = _with_idle_inputs(learned.system, {name: columns[name] for name in inputs})
        self._models: list[engine.Model] = []
        self._keep(learned)
        return self

    def _options(self) -> dict[str, Any]:
        names = {each.name: _PARAMETERS.get(each.name, each.name) for each in fields(self._learner)}
        options = {key: getattr(self, name) for key, name in names.items() if hasattr(self, name)}
        if "seed" in options:
            options["seed"] = _seed_of(options["seed"])
        return options

    @abstractmethod
    def _answers(self, y: Any) -> list[Column]:
        """The checked columns of `y`."""

    def _keep(self, learned: Learned) -> None:
        """Set the attributes that only this method has."""

    def _class_weight(self) -> ClassWeight:
        return None

    def _expert_variables(self) -> Mapping[str, Any]:
        if self.variables is None:
            return {}
        given = self.variables
        system = given if isinstance(given, System) else formats.load(given)
        return {variable.name: variable for variable in expert_variables(system)}

    def _model_and_columns(self, X: Any) -> tuple[engine.Model, dict[str, Column]]:
        check_is_fitted(self, "system_")
        found, system = _features(self, X, fitting=False), self.system_
        # Compiled on first use, and again if `system_` has been replaced.
        if not self._models or self._models[0].system is not system:
            self._models[:] = [engine.compile(system)]
        columns = {
            name: feature.column(name, system.variables[name].nominal)
            for name, feature in zip(self._names, found, strict=True)
            if name in system.variables
        }
        for name, values in columns.items():
            variable = system.variables[name]
            if variable.nominal and (unknown := set(values) - {None, *variable.term_index}):
                message = f"`{min(unknown)}` is no label of `{name}`; such cells count as missing"
                warnings.warn(message, stacklevel=3)
        return self._models[0], columns

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class RuleRegressor(RegressorMixin, RuleEstimator):  # type: ignore[misc]
    def predict(self, X: Any) -> Column:
        """The compiled system's results."""
        model, columns = self._model_and_columns(X)
        results = list(model.infer(columns).values())
        return results[0] if len(results) == 1 else np.column_stack(results)

    def _answers(self, y: Any) -> list[Column]:
        y = check_array(y, input_name="y", ensure_2d=False, dtype=float)
        if not self._learner.several_targets:
            y = column_or_1d(y, warn=True)
        return list(y.reshape(len(y), -1).T)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self._learner.several_targets
        return tags


@dataclass(eq=False, repr=False, kw_only=True)
class RuleClassifier(ClassifierMixin, RuleEstimator):  # type: ignore[misc]
    class_weight: Any = None

    def predict(self, X: Any) -> Column:
        """The compiled system's classes, with the type that they had in `y`."""
        model, columns = self._model_and_columns(X)
        *_, labels = model.infer(columns).values()  # a deciding stage comes last
        positions = {name: position for position, name in enumerate(self._class_labels())}
        chosen = np.array([positions.get(name, -1) for name in labels], int)
        classes: Column = self.classes_
        if (chosen < 0).any():
            numeric = classes.dtype.kind in "iuf"
            classes = np.array([*classes.tolist(), None], float if numeric else object)
        return np.asarray(classes[chosen])

    def predict_proba(self, X: Any) -> Floats:
        """The compiled system's scores, with a column for each of `classes_`."""
        model, columns = self._model_and_columns(X)
        scores, *_ = model.scores(columns).values()
        nothing = np.zeros_like(next(iter(scores.values())))
        return np.column_stack([scores.get(name or "", nothing) for name in self._class_labels()])

    def _class_weight(self) -> ClassWeight:
        given: ClassWeight = self.class_weight
        if not isinstance(given, Mapping):
            return given
        # A fold may lack a rare class, so unknown ones count as slips only if a class is left over.
        names = dict(zip(self.classes_.tolist(), self._class_labels(), strict=True))
        complete = names.keys() <= given.keys()
        return {
            names.get(key) or label_of(key): weight
            for key, weight in given.items()
            if key in names or not complete
        }

    def _answers(self, y: Any) -> list[Column]:
        y = check_array(column_or_1d(y, warn=True), input_name="y", ensure_2d=False, dtype=None)
        if y.dtype == object and any(map(_is_missing, y)):
            raise ValueError("y has a missing class")
        check_classification_targets(y)
        self.classes_, positions = np.unique(y, return_inverse=True)
        return [np.array(self._class_labels(), object)[positions]]

    def _class_labels(self) -> list[str | None]:
        return [label_of(value) or None for value in self.classes_.tolist()]


def _seed_of(random_state: Any) -> int:
    """A whole number as it is, so that it means what the command's `--seed` does."""
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(1_000_000))


def _weighted(
    columns: dict[str, Column], sample_weight: Any
) -> tuple[dict[str, Column], Floats | None]:
    """The columns and their rows' weights. A weight of 0, as bagging gives, removes its row."""
    if sample_weight is None:
        return columns, None
    rows = len(next(iter(columns.values())))
    weights = np.asarray(_unmasked(sample_weight), float)
    if weights.shape not in ((), (rows,)):
        raise ValueError(f"sample_weight has the shape {weights.shape}, but X has {rows} rows")
    weights = np.broadcast_to(weights, rows)
    check_weights(weights, "sample_weight")
    if not weights.any():
        raise ValueError("every sample_weight is zero")
    counted = weights > 0
    return {name: values[counted] for name, values in columns.items()}, weights[counted]


def _target_names(y: Any, count: int, taken: Sequence[str]) -> list[str]:
    given = [name for name, _ in _frame_columns(y)] or [getattr(y, "name", None)] * count
    names: list[str] = []
    for index, name in enumerate(given):
        if not (name and isinstance(name, str)):
            name = "y" if count == 1 else f"y{index}"
        while name in taken or name in names:
            name += "_"
        names.append(name)
    return names


def _with_idle_inputs(system: System, columns: Mapping[str, Column]) -> System:
    """Declare the numeric columns that were left out too, so that a row of `X` fits `infer_one`."""
    inputs = []
    for name, values in columns.items():
        if name in system.variables:
            inputs.append(system.variables[name])
        elif values.dtype != object:
            present = values[~np.isnan(values)]
            inputs.append(uniform(Input, name, present if len(present) else np.zeros(1), 2))
    declared = tuple(variable for variable in inputs if isinstance(variable, Input))
    return system if declared == system.inputs else replace(system, inputs=declared)


class _Feature(NamedTuple):
    """A column as it came, and whether its data frame calls it categorical or boolean."""

    cells: Column
    categorical: bool = False

    @property
    def nominal(self) -> bool:
        return self.categorical or self._holds("USb", (str, bool, np.bool_))

    def column(self, name: str, nominal: bool) -> Column:
        if nominal:
            return np.array([label_of(cell) or None for cell in self.cells.tolist()], object)
        if self._holds("Mmc", (date, time, timedelta)):
            held = "complex numbers" if self.cells.dtype.kind == "c" else "dates or times"
            hint = "drop it, or convert it to plain numbers"
            raise FuzzyError.of(f"the column `{name}` holds {held}", hint=hint)
        if self.cells.dtype == object:
            return np.array([np.nan if _is_missing(cell) else cell for cell in self.cells], float)
        return np.ascontiguousarray(self.cells, float)

    def _holds(self, kinds: str, types: tuple[type, ...]) -> bool:
        """Whether the array is of one of NumPy's `kinds`, or has an object of one of the types."""
        if self.cells.dtype != object:
            return self.cells.dtype.kind in kinds
        return any(issubclass(kind, types) for kind in set(map(type, self.cells)))


def _features(estimator: Any, table: Any, *, fitting: bool) -> list[_Feature]:
    """The columns of `X`, checked as scikit-learn expects."""
    if columns := _frame_columns(table):
        validate_data(estimator, table, reset=fitting, skip_check_array=True)
        return [
            _Feature(
                np.asarray(_unmasked(table[name])), str(kind).lower().startswith(_NOMINAL_TYPES)
            )
            for name, kind in columns
        ]
    table = _unmasked(table)
    if isinstance(table, list) and np.asarray(table).dtype.kind == "U":
        table = np.array(table, object)  # or the numbers beside the text would become text too
    array = validate_data(
        estimator,
        table,
        reset=fitting,
        dtype=None,
        ensure_all_finite=False,
        ensure_min_samples=2 if fitting else 1,
    )
    return [_Feature(cells) for cells in array.T]


def _frame_columns(table: Any) -> list[tuple[Any, Any]]:
    """The names and types of the columns, if it is a table of pandas, polars or pyarrow."""
    if hasattr(table, "column_names"):
        return list(zip(table.column_names, table.schema.types, strict=True))
    is_frame = hasattr(table, "columns") and hasattr(table, "dtypes")
    return list(zip(table.columns, table.dtypes, strict=True)) if is_frame else []


def _unmasked(cells: Any) -> Any:
    """With None for masked cells and pyarrow's nulls, which NumPy would take for values."""
    if hasattr(cells, "column_names"):
        return np.column_stack([_unmasked(column) for column in cells.columns])
    if isinstance(cells, list) and any(map(np.ma.is_masked, cells)):
        cells = np.ma.stack(cells)
    if np.ma.is_masked(cells):
        return np.where(cells.mask, np.array(None), cells)
    if hasattr(cells, "to_pylist") and getattr(cells, "null_count", None):
        return np.array(cells.to_pylist(), object)
    return cells


def label_of(cell: object) -> str:
    """A value as the name of a term; empty if it is missing."""
    if _is_missing(cell):
        return ""
    if isinstance(cell, Real) and not isinstance(cell, Integral):
        return show(float(cell))
    return str(cell)


def _is_missing(cell: object) -> bool:
    return type(cell).__name__ in _MISSING_TYPES or (isinstance(cell, Real) and cell != cell)
