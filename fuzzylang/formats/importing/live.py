"""What the importers of other libraries' live objects share. Neither imports its library."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import product
from typing import Any

from fuzzylang import model as m
from fuzzylang.model import Inference
from fuzzylang.model.settings import CHOICES

_PROBES = list(product([0.0, 0.125, 0.375, 0.75, 1.0], repeat=2))


def norm_like(function: Callable[[float, float], Any], key: str, owner: str) -> m.Norm:
    """The value of the setting `key` that computes what a Python function does."""
    with suppress(ArithmeticError):
        for norm in (m.Norm(each) for each in CHOICES[key] if each != m.Norm.MEAN):
            if all(abs(function(a, b) - norm.formula()(a, b)) < 1e-9 for a, b in _PROBES):
                return norm
    name = getattr(function, "__name__", function)
    message = f"the function `{name}` of {owner} cannot be imported as the {key}"
    raise m.FuzzyError.of(message, hint=f"use one that computes any of {', '.join(CHOICES[key])}")


class Connectives:
    """The norms with which the rules of each output join their conditions."""

    def __init__(self) -> None:
        self._norms: dict[str, dict[str, Any]] = {}

    def joined(
        self, key: str, norm: m.Norm, parts: Iterable[m.Condition], outputs: Sequence[str]
    ) -> m.Condition:
        """`key` is `conjunction` or `disjunction`. Norms associate, so nested groups become one."""
        for output in outputs:
            if (first := self._norms.setdefault(output, {}).setdefault(key, norm)) is not norm:
                message = f"the rules of `{output}` use both `{first}` and `{norm}` as the {key}"
                raise m.FuzzyError.of(message, hint=f"an output has one {key}; use either for all")
        kind = m.And if key == "conjunction" else m.Or
        nested = (part.operands if isinstance(part, kind) else (part,) for part in parts)
        return kind(tuple(operand for operands in nested for operand in operands))

    def settings(self, output: str, **others: Any) -> m.Settings:
        """An output's own settings, without those that are the default."""
        chosen = self._norms.get(output, {}) | others
        return m.Settings(**{k: x for k, x in chosen.items() if x != getattr(Inference(), k)})


def checked_weight(weight: float, owner: str) -> float:
    if not 0 <= weight <= 1:
        hint = "a rule's `cf` lies from 0 to 1; divide all the weights by the largest"
        raise m.FuzzyError.of(f"the weight {weight:g} of {owner} cannot be imported", hint=hint)
    return weight


def noted_system(
    library: str, variables: Sequence[m.Variable], rules: Sequence[m.Rule], settings: m.Settings
) -> m.System:
    """The comments of the parts are the system's notices too, so that the saved file keeps them."""
    if not rules:
        raise m.FuzzyError.of("this system has no rules yet", hint="import it once it has them")
    parts = [
        *((f"`{v.name}`", v.comments) for v in variables),
        *((f"`{v.name} is {t.name}`", t.comments) for v in variables for t in v.terms),
        *((f"rule {number}", rule.comments) for number, rule in enumerate(rules, 1)),
    ]
    notices = (
        m.Diagnostic(f"{subject}: {text}", code="import", severity=m.Severity.NOTE)
        for subject, comments in parts
        for text in comments
    )
    return m.System(
        tuple(each for each in variables if isinstance(each, m.Input)),
        tuple(each for each in variables if isinstance(each, m.Output)),
        tuple(rules),
        settings,
        comments=m.Comments((f"Imported from {library}.",)),
        notices=tuple(notices),
    )
