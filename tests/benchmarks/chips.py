"""Size and speed of the C on an ATmega328P and for a Cortex-M4, and the pendulum's errors.

python -m tests.benchmarks.chips
"""

from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np

import fuzzylang
from fuzzylang.compiler.targets.interpreter import Interpreter
from fuzzylang.semantics.precision import DOUBLE, SINGLE
from fuzzylang.testing.fixed_point import survey
from tests.benchmarks.inference import print_table
from tests.benchmarks.rule_bases import RULE_BASES
from tests.compiler import c_programs, chips, fixed_programs

PENDULUM = Path(__file__).parents[2] / "examples" / "pendulum.fz"
TABLES = "table, 2 × 7", "table, 4 × 5"
OTHERS = (
    "Sugeno, 3 × 5 triangles",
    "Sugeno, 4 × 3 Gaussians",
    "`bisector`, 2 × 7",
    "Gaussians, 3 × 5",
)
FIGURES = "AVR: cycles", "at most", "flash", "stack", "Cortex-M4: flash", "stack"


def figures(write, drawn):
    """`write` writes the files. With no inputs `drawn`, the AVR is left out."""
    cortex, _ = chips.link(None, "arm-none-eabi", chips.CORTEX_M4, write())
    if not drawn:
        return ["-"] * 4 + [f"{cortex.flash:,}", f"{cortex.stack:,}"]
    avr, _ = chips.link(None, "avr", chips.AVR, write())
    runs = chips.simulate(None, "rules_infer(in, out)", 20, files=write(), drawn=drawn)
    cycles = [count for _, count in runs]
    found = round(mean(cycles)), max(cycles), avr.flash, avr.stack, cortex.flash, cortex.stack
    return [f"{figure:,}" for figure in found]


def in_single(system, drawn=chips.SHARE):
    return figures(partial(c_programs.written, system, single=True, self_test=True), drawn)


def in_fixed(found):
    return figures(partial(fixed_programs.written, found.chip, found.worst.T), chips.CODE)


def float_error(system, precision):
    """The greatest one at the values of all pairs of 12-bit codes."""
    model, chip, greatest = fuzzylang.compile(system), Interpreter(system, precision), 0.0
    angles, spins = (np.linspace(*variable.range, 4096) for variable in system.inputs)
    for some in np.split(angles, 512):
        angle, spin = (each.ravel() for each in np.meshgrid(some, spins))
        own = chip.infer([angle, spin], len(angle))["force"]
        greatest = max(greatest, abs(own - model.infer(angle=angle, spin=spin)["force"]).max())
    return f"{greatest:.1g}"


def pendulum():
    system = fuzzylang.load(PENDULUM)
    yield "double", float_error(system, DOUBLE), *figures(partial(c_programs.written, system), None)
    drawn = f"((k ? 240 : 60) * ({chips.SHARE} - 0.5f))"
    yield "single", float_error(system, SINGLE), *in_single(system, drawn)
    found = survey(system, 12)
    yield "fixed", f"{found.errors[0] * np.ptp(system.results[0].range):.1g}", *in_fixed(found)


def rule_bases():
    for name in *TABLES, *OTHERS:
        yield name, "single", *in_single(RULE_BASES[name]())
        if name in TABLES:
            yield "", "fixed", *in_fixed(survey(RULE_BASES[name](), 12))


if __name__ == "__main__":
    print_table(["Precision", "Error, in N", *FIGURES], pendulum())
    print_table(["Rule base", "Precision", *FIGURES], rule_bases())
