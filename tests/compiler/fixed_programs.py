"""Builds and runs the C in fixed point, and makes any straight-sided system one that it covers."""

import tempfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from fuzzylang import model as m
from fuzzylang.compiler.targets.c.device import FixedDevice
from fuzzylang.model.expressions import linear, linear_form
from tests.compiler.c_programs import DRIVER, STRICT, run

UNDEFINED = ["-fsanitize=undefined,bounds-strict", "-fno-sanitize-recover=all"]


@contextmanager
def written(chip, rows=None):
    """A folder with rules.c and rules.h and, for some rows of codes, rules_test.c."""
    device = FixedDevice(chip, "rules")
    texts = {"rules.c": device.source(), "rules.h": device.header()}
    if rows is not None:
        texts["rules_test.c"] = device.exact_self_test(rows)
    with tempfile.TemporaryDirectory() as name:
        for file, text in texts.items():
            Path(name, file).write_text(text, encoding="utf-8")
        yield Path(name)


def run_codes(chip, rows, flags=UNDEFINED):
    """The status of each row, and the codes of each result."""
    with written(chip) as folder:
        (folder / "main.c").write_text(DRIVER, encoding="utf-8")
        run("gcc", *STRICT, *flags, "rules.c", "main.c", "-o", "rules", folder=folder)
        lines = "\n".join(f"row {' '.join(map(str, row))}" for row in rows.T)
        printed = run(folder / "rules", stdin=lines)
    status, *codes = np.array([line.split() for line in printed.splitlines()], int).T
    return status, np.array(codes)


def covered(system):
    """With the nearest thing in place of each part that fixed point refuses."""

    def hedged(part):
        return m.Hedged(part.operand, "very") if isinstance(part, m.Hedged) else part

    def settings(old):
        norms = ["min", "product", "bounded_difference", "mean", "max", "probor", "bounded_sum"]
        kept = {"conjunction": norms, "disjunction": norms, "implication": norms[:2]}
        kept["aggregation"] = ["max", "sum"]
        kept["defuzzifier"] = ["weighted_average", "weighted_sum"]
        return replace(old, **{key: None for key in kept if getattr(old, key) not in kept[key]})

    def term(old):
        if isinstance(old.definition, m.Expression) and not linear_form(old.definition):
            return replace(old, definition=linear({x.variable: 0.25 for x in old.references()}, 1))
        return old

    def output(old):
        default = old.default if old.nominal or old.default is None else old.range[0]
        own = replace(settings(old.settings), overshoot=None if old.nominal else "clamp")
        return replace(old, terms=tuple(map(term, old.terms)), settings=own, default=default)

    rules = [
        replace(
            rule,
            antecedent=m.rebuilt(rule.antecedent, m.Condition, hedged),
            conclusions=[replace(each, hedges=()) for each in rule.conclusions],
        )
        for rule in system.rules
    ]
    return m.System(
        system.inputs, list(map(output, system.outputs)), rules, settings(system.settings)
    )
