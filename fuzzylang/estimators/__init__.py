"""The learners as scikit-learn estimators, one for each method and kind of target.

After `fit`, `system_` is the learned rule base, and `predict` is that system compiled.
"""

from dataclasses import KW_ONLY, dataclass
from importlib.util import find_spec
from typing import Any

from fuzzylang.base import install_hint
from fuzzylang.model import FuzzyError

if find_spec("sklearn") is None:
    raise FuzzyError.of("the estimators need scikit-learn", hint=install_hint("sklearn"))

from fuzzylang.estimators.base import RuleClassifier, RuleEstimator, RuleRegressor, label_of
from fuzzylang.learn import AdditiveRules, Learned, PittsDNF, REFuNN, WangMendel

__all__ = [
    "AdditiveRulesClassifier",
    "AdditiveRulesRegressor",
    "PittsDNFRegressor",
    "REFuNNClassifier",
    "REFuNNRegressor",
    "WangMendelClassifier",
    "WangMendelRegressor",
]


@dataclass(eq=False, repr=False)
class _AdditiveRulesEstimator(RuleEstimator):
    _learner = AdditiveRules
    n_labels: int = AdditiveRules.labels
    _: KW_ONLY
    max_rules: int | None = AdditiveRules.max_rules
    max_conditions: int = AdditiveRules.max_conditions
    rises: Any = ()
    falls: Any = ()
    random_state: Any = None

    def _options(self) -> dict[str, Any]:
        given = (() if names is None else names for names in (self.rises, self.falls))
        rises, falls = ([names] if isinstance(names, str) else list(names) for names in given)
        return super()._options() | {"rises": rises, "falls": falls}


@dataclass(eq=False, repr=False)
class AdditiveRulesRegressor(RuleRegressor, _AdditiveRulesEstimator):
    """A few short rules whose votes add up.

    Parameters
    ----------
    n_labels : the most corners of a numeric input's curve.
    max_rules : the most rules; if None, 30, or two for each class if that is more.
    max_conditions : the most inputs that a rule names.
    rises, falls : the names of inputs that the result never falls with, or never rises with.
    variables : a system, or a rule file's path, whose inputs' terms the rules are to use.
    random_state : the seed, which matters only where there are too many rows to search them all.
    """


@dataclass(eq=False, repr=False)
class AdditiveRulesClassifier(RuleClassifier, _AdditiveRulesEstimator):
    """A few short rules whose votes multiply the odds of classes.

    The parameters are those of `AdditiveRulesRegressor`, `class_weight` as in `REFuNNClassifier`,
    and these, for two classes:

    event : the class that the rules, `rises` and `falls` speak of; if None, the rarer.
    threshold : the event's probability from which `predict` gives it; if None, the likelier wins.
    """

    _: KW_ONLY
    event: Any = None
    threshold: float | None = None

    def _options(self) -> dict[str, Any]:
        return super()._options() | {"event": None if self.event is None else label_of(self.event)}


@dataclass(eq=False, repr=False)
class _WangMendelEstimator(RuleEstimator):
    _learner = WangMendel
    n_labels: int | None = WangMendel.labels
    _: KW_ONLY
    max_rules: int = WangMendel.max_rules
    as_published: bool = WangMendel.as_published


class WangMendelRegressor(RuleRegressor, _WangMendelEstimator):
    """A rule for each combination of terms that some row matches best. `y` may have columns.

    Parameters
    ----------
    n_labels : the number of terms of each numeric variable; if None, 5, or 3 for classes.
    max_rules : if there would be more rules, the best supported stay.
    as_published : whether classes go without certainty factors and `always` rules, as numbers do.
    variables : a system, or a rule file's path, whose variables replace the uniform partitions.
    """


@dataclass(eq=False, repr=False)
class WangMendelClassifier(RuleClassifier, _WangMendelEstimator):
    """Wang-Mendel rules whose certainty factor is their class's share of the evidence.

    The parameters are those of `WangMendelRegressor`, and `class_weight` as in `REFuNNClassifier`.
    """


@dataclass(eq=False, repr=False)
class PittsDNFRegressor(RuleRegressor):
    """A few rules that share no cell, from a genetic search. `front_` is its Pareto front.

    `y` may have columns, and each rule then concludes them all.

    Parameters
    ----------
    n_labels : the number of terms of each numeric variable; by validation if None.
    tune : whether the terms' peaks may move.
    cover : whether the rules extend over the cells that have no rows.
    max_rules : pick the most accurate set of at most so many rules; by validation if None.
    generations : the length of the search.
    variables : a system, or a rule file's path, whose variables replace the uniform partitions.
    random_state : the seed.
    n_jobs : joblib's number of jobs, for the validation folds.
    """

    _learner = PittsDNF
    n_labels: int | None = PittsDNF.labels
    _: KW_ONLY
    tune: bool = PittsDNF.tune
    cover: bool = PittsDNF.cover
    max_rules: int | None = PittsDNF.max_rules
    generations: int = PittsDNF.generations
    random_state: Any = None
    n_jobs: int | None = None

    def _keep(self, learned: Learned) -> None:
        self.front_ = learned.front


@dataclass(eq=False, repr=False)
class _REFuNNEstimator(RuleEstimator):
    _learner = REFuNN
    n_labels: int = REFuNN.labels
    _: KW_ONLY
    rules: str = REFuNN.rules
    conjunction: str | None = REFuNN.conjunction
    negation: bool = REFuNN.negation
    n_hidden: int | None = REFuNN.hidden
    th_a: float | None = None
    th_c: float | None = None
    th_or: float | None = None
    restarts: int | None = REFuNN.restarts
    zeroing: bool | None = REFuNN.zeroing
    as_published: bool = REFuNN.as_published
    random_state: Any = None
    n_jobs: int | None = None

    def _keep(self, learned: Learned) -> None:
        self.network_error_ = learned.network_error


@dataclass(eq=False, repr=False)
class REFuNNClassifier(RuleClassifier, _REFuNNEstimator):
    """A few rules read from a trained network. `network_error_` is the network's own error.

    Parameters
    ----------
    n_labels : the number of terms of each numeric variable.
    rules : "weighted", or "simple" for rules with no powers or certainty factors.
    conjunction : "product", or "mean" for an `and` that averages its conditions. If None, it is
        "mean" for weighted rules as published, and else "product".
    negation : whether negative weights give `not`.
    n_hidden : the number of rule nodes; 12, or two for each output term, if None.
    th_a, th_c, th_or : the thresholds for conclusions, for conditions, and for conditions that
        stand alone in simple rules; chosen on the training rows if None.
    restarts : the number of networks trained; if None, 6, or 1 as published.
    zeroing : whether small weights are zeroed step by step; if None, unless as published.
    as_published : whether to stop after the paper's five steps, with no pruning or refitting.
    variables : a system, or a rule file's path, whose variables replace the uniform partitions.
    random_state : the seed.
    n_jobs : joblib's number of jobs, for the restarts.
    class_weight : a factor for the rows of some classes, or "balanced".
    """


class REFuNNRegressor(RuleRegressor, _REFuNNEstimator):
    """REFuNN for numbers. The parameters are `REFuNNClassifier`'s, less `class_weight`."""
