"""The C files as users get them: the command, the names, and other compilers and chips."""

import math
import re
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies as st

import fuzzylang
from fuzzylang.compiler.targets.c.device import Device
from fuzzylang.compiler.targets.c.native import native_source
from tests import strategies
from tests.benchmarks.rule_bases import RULE_BASES
from tests.compiler import chips
from tests.compiler.c_programs import STRICT, WARNINGS, needs, run, run_rows, written
from tests.compiler.test_snapshots import METHODS

RULES = """input x in [0, 4] { partition lo, hi }
output y in [0, 8] { p = 2  q = 6 }
if x is lo then y is p
if x is hi then y is q
"""


def all_methods():
    """One system with an output for each method that has the same input."""
    systems = [fuzzylang.parse(text) for text in METHODS.values()]
    texts = (
        re.sub(r"\by\b", f"y{k}", fuzzylang.dumps(each)).partition("output")
        for k, each in enumerate(systems)
        if each.inputs == systems[0].inputs
    )
    head = fuzzylang.dumps(replace(systems[0], rules=())).partition("output")[0]
    return fuzzylang.parse(head + "".join(word + rest for _, word, rest in texts))


def test_check_covers_every_file(cli, write):
    command = (
        "compile",
        write("fan.fz", RULES),
        "-o",
        "fan.c",
        "--precision",
        "single",
        "--self-test",
    )
    assert cli(*command, "--check").exit_code == 1
    assert cli(*command).exit_code == cli(*command, "--check").exit_code == 0
    assert cli(*command[:4], "--precision", "double", "--check").exit_code == 1
    for name in "fan.c", "fan.h", "fan_test.c":
        text = Path(name).read_text()
        write(name, text + "\n")
        result = cli(*command, "--check")
        assert result.exit_code == 1
        assert result.stderr.startswith(
            f"{name} is out of date; run: fuzzylang {' '.join(command)}"
        )
        write(name, text)


def test_check_compares_with_what_the_files_were_made_with(cli, write):
    command = "compile", write("my fan.fz", RULES), "-o", "fan.c"
    cli(*command, "--precision", "single", "--self-test")
    assert cli(*command, "--check").exit_code == 0
    write("my fan.fz", RULES.replace("q = 6", "q = 7"))
    remedy = "run: fuzzylang compile 'my fan.fz' -o fan.c --precision single --self-test"
    assert cli(*command, "--check").stderr.splitlines() == [
        f"{name} is out of date; {remedy}" for name in ("fan.c", "fan.h", "fan_test.c")
    ]
    assert "was in single precision" in cli(*command).stderr
    assert "typedef double" in Path("fan.h").read_text()
    assert cli(*command, "--check").exit_code == 0


@needs("gcc")
def test_a_self_test_that_exists_follows_the_rules(cli, write):
    command = "compile", write("fan.fz", RULES), "-o", "fan.c"
    cli(*command, "--self-test")
    write("fan.fz", RULES.replace("q = 6", "q = 7"))
    assert cli(*command).exit_code == 0
    run("gcc", "fan.c", "fan_test.c", "-o", "fan", "-lm")
    assert re.fullmatch(r"0 of [34]\d rows failed\n", run("./fan"))


def test_another_file_with_the_name_of_the_self_test_is_left_alone(cli, write):
    cli("compile", write("other.fz", RULES), "-o", "fan_test.c")
    for text in Path("fan_test.c").read_text(), "int main(void) { return 0; }":
        write("fan_test.c", text)
        assert cli("compile", write("fan.fz", RULES), "-o", "fan.c").exit_code == 0
        assert Path("fan_test.c").read_text() == text


def test_a_header_of_the_users_own_is_kept_and_nothing_is_written(cli, write):
    write("fan.h", "int mine;")
    result = cli("compile", write("fan.fz", RULES), "-o", "fan.c")
    assert result.exit_code == 2
    assert "fuzzylang did not write this file" in result.stderr
    assert (Path("fan.h").read_text(), Path("fan.c").exists()) == ("int mine;", False)


def test_a_header_may_not_hide_a_standard_one(cli, write):
    assert "would hide C's own" in cli("compile", write("a.fz", RULES), "-o", "math.c").stderr


def test_the_bytes_do_not_depend_on_the_process(write, monkeypatch):
    write("fan.fz", fuzzylang.dumps(all_methods()))
    monkeypatch.setenv("PYTHONPATH", str(Path(fuzzylang.__file__).parents[1]))
    for seed, check in ("1", []), ("2", ["--check"]):
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        command = "compile", "fan.fz", "-o", "fan.c", "--self-test", *check
        assert run(sys.executable, "-m", "fuzzylang", *command) == ""


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (
            "[0, 4]",
            "[1700000000, 1700000100]",
            "fan.fz:1:1: error: `float` cannot resolve the range",
        ),
        ("[0, 8]", "[0, 1e30]", "fan.fz:2:1: error: `float` cannot resolve the range"),
        ("q = 6", "q = 1e40 * x", "which `float` cannot hold"),
    ],
)
def test_what_a_float_cannot_resolve_is_refused(cli, write, old, new, words):
    command = "compile", write("fan.fz", RULES.replace(old, new)), "-o", "fan.c"
    result = cli(*command, "--precision", "single")
    assert (result.exit_code, Path("fan.c").exists()) == (2, False)
    assert words in result.stderr
    assert cli(*command).exit_code == 0


@needs("gcc")
@pytest.mark.parametrize("name", ["*/ oops /*", "a ??/", "int", "a\\\\", "größe", "INPUTS", "%d"])
def test_names_stay_text(name):
    system = fuzzylang.parse(f"""# */ oops \\
input "{name}" {{ "{name}", "{name} ", "_{name}" }}
output "{name}!" {{ "{name}", "{name}." }}
rule "{name}": if "{name}" is "{name} " then "{name}!" is "{name}."  # */ oops""")
    (variable,), (output,) = system.inputs, system.outputs
    found = run_rows(system, [(label,) for label in variable.labels])
    assert found == [([None], 4), ([output.labels[1]], 0), ([None], 4)]


def assert_all_build(folder, cases):
    """Each case is a system, a stem for its files, and whether it is in single precision."""
    for number, (system, stem, single) in enumerate(cases):
        device, own = Device(system, stem, single), folder / str(number)
        own.mkdir()
        texts = {f"{stem}.h": device.header(), f"device_{number}.c": device.source()}
        texts |= {"rules.fz": fuzzylang.dumps(system), "native.c": native_source(system).text}
        for name, text in texts.items():
            (own / name).write_text(text, encoding="utf-8")
    devices = sorted(folder.glob("*/device_*.c"))
    run("gcc", *STRICT, "-fsyntax-only", *devices)
    run("clang", "-x", "c++", *WARNINGS, "-fsyntax-only", *devices)
    run("gcc", "-w", "-fsyntax-only", *folder.glob("*/native.c"))


@needs("gcc", "clang")
def test_any_system_builds_without_a_warning(tmp_path):
    cases = []

    # A file's stem starts its public names, and these start the private ones too.
    @settings(max_examples=settings().max_examples * 3 // 2)
    @given(strategies.awkward_systems(), st.sampled_from(["x", "y", "set", "IN"]), st.booleans())
    def collect(system, stem, single):
        cases.append((system, stem, single))

    collect()
    assert len(cases) >= 60
    assert_all_build(tmp_path, cases)


@needs("gcc", "clang")
def test_names_that_are_taken_from_the_generated_code_collide_with_nothing(tmp_path):
    """Whatever the code makes of the name `y` is the name of another output."""
    cases = []
    for method in "integrator", "maxima", "polygon", "sparse_table":
        system = fuzzylang.parse(METHODS[method])
        code = Device(system, "y").source() + native_source(system).text
        names = {*re.findall(r"(?<=[a-z]_)y_\w+", code), "real", "infer", "Y"}
        head, word, rest = fuzzylang.dumps(system).partition("output")
        copies = (re.sub(r"\by\b", f'"{name}"', word + rest) for name in ["y", *sorted(names)])
        cases.append((fuzzylang.parse(head + "".join(copies)), "y", False))
    assert_all_build(tmp_path, cases)


@needs("gcc")
def test_a_stage_whose_value_nothing_reads_still_reports_an_undefined_formula():
    system = fuzzylang.parse("""input load in [-2, 6] { partition light, heavy }
internal strain in [0, 3] { settings { chaining = activation }  none = 0  some = sqrt(load) }
output brake in [0, 40] { free = 0  held = 40 }
if load is light then strain is none
if load is heavy then strain is some
if strain is none then brake is free
if strain is some then brake is held""")
    assert run_rows(system, [(4,), (-1,)]) == [([30], 0), ([5], 8)]


@pytest.mark.parametrize(
    ("stem", "variable", "label"),
    [("sleep", "mode", "idle"), ("INT", "least8", "max"), ("pin", "spi", "miso1")],
)
def test_a_constant_that_would_be_a_macro_of_the_platform_is_refused(
    cli, write, stem, variable, label
):
    rules = write("a.fz", f"input {variable} {{ {label}, other }}\n{RULES}")
    result = cli("compile", rules, "-o", f"{stem}.c")
    assert result.exit_code == 2
    assert f"{stem}_{variable}_{label}".upper() in result.stderr
    assert cli("compile", rules, "-o", f"{stem}_rules.c").exit_code == 0


@pytest.mark.parametrize(
    ("level", "flow", "missing", "promise"),
    [
        ("", "", "default", "9 if a value that it depends on is missing"),
        ("", "", "none", "NaN if a value that it depends on is missing"),
        (
            "default 1",
            "",
            "default",
            "if level is missing, the rules still decide, from a default; 9 if flow is missing",
        ),
        (
            "default 1",
            "default 2",
            "default",
            "if level or flow is missing, the rules still decide, from a default",
        ),
    ],
)
def test_the_header_says_what_a_missing_input_gives(level, flow, missing, promise):
    settings = "settings { missing = default }" if missing == "default" else ""
    system = fuzzylang.parse(f"""input level in [0, 4] {level} {{ partition lo, hi }}
input flow in [0, 4] {flow} {{ partition lo, hi }}
output gate in [0, 9] default 9 {{ {settings} shut = 0  open = 8 }}
if level is lo or flow is lo then gate is shut
if level is hi then gate is open""")
    assert f"9 if no rule gives a value; {promise} */" in Device(system, "gate").header()
    (gate,) = fuzzylang.compile(system).infer_one(None, 4)
    assert gate == pytest.approx(2 if level else 9 if settings else math.nan, nan_ok=True)


@pytest.mark.parametrize(("chaining", "safe"), [("value", False), ("activation", True)])
def test_the_header_follows_a_missing_input_through_a_safe_stage(chaining, safe):
    system = fuzzylang.parse(f"""input x in [0, 4] {{ partition lo, hi }}
internal m in [0, 1] default 0 {{
    settings {{ missing = default  chaining = {chaining} }}  partition lo, hi }}
output y in [0, 9] default 9 {{ settings {{ missing = default }}  p = 2 }}
if x is lo then m is lo
if m is lo then y is p""")
    assert fuzzylang.compile(system).infer_one(None) == (9 if safe else 2,)
    assert ("the rules still decide" in Device(system, "y").header()) != safe


@needs("gcc")
def test_two_rule_bases_link_into_one_program(cli, write):
    for name, text in ("fan", RULES), ("2-pump", RULES.replace("q = 6", "q = 4")):
        cli("compile", write(f"{name}.fz", text), "-o", f"{name}.c")
    write(
        "main.c",
        """#include "fan.h"
#include "2-pump.h"
int main(void) {
    double x[] = {4}, fan[FAN_OUTPUTS], pump[RULES_2_PUMP_OUTPUTS];
    fan_infer(x, fan);
    rules_2_pump_infer(x, pump);
    return !(fan[FAN_OUT_Y] == 6 && pump[0] == 4);
}
""",
    )
    run("gcc", *STRICT, "main.c", "fan.c", "2-pump.c", "-o", "main", "-lm")
    assert run("./main") == ""


@needs("gcc")
def test_the_self_test_fails_for_other_rules():
    other = Device(fuzzylang.parse(RULES.replace("q = 6", "q = 6.001")), "rules")
    with written(fuzzylang.parse(RULES), self_test=True) as folder:
        (folder / "rules.c").write_text(other.source())
        run("gcc", "rules.c", "rules_test.c", "-o", "rules", "-lm", folder=folder)
        with pytest.raises(AssertionError, match=r"[23]\d of [34]\d rows failed"):
            run(folder / "rules")


@needs("gcc")
def test_fast_math_is_refused():
    with written(fuzzylang.parse(RULES)) as folder, pytest.raises(AssertionError, match="NaN"):
        run("gcc", "-ffast-math", "-c", "rules.c", folder=folder)


@needs("gcc")
def test_constants_that_lose_their_digits_are_refused():
    with written(fuzzylang.parse(RULES)) as folder, pytest.raises(AssertionError, match="64_bits"):
        run("gcc", "-fsingle-precision-constant", "-c", "rules.c", folder=folder)


@needs("clang")
@pytest.mark.parametrize("flag", ["-fno-honor-nans", "-fno-honor-infinities"])
def test_clang_may_not_optimise_a_missing_value_away(flag):
    def results(*flags):
        found = run_rows(fuzzylang.parse(RULES), [(None,), (3,)], flags=flags, compiler="clang")
        return [(str(y), status) for (y,), status in found]

    assert results("-O2") == results("-O0", flag) == [("nan", 2), ("5.0", 0)]
    with pytest.raises(AssertionError, match=f"leave out {flag}"):
        results("-O2", flag)


@needs("g++")
@pytest.mark.parametrize("single", [False, True])
def test_it_builds_as_optimised_cpp(single):
    with written(all_methods(), single, self_test=True) as folder:
        files = "-x", "c++", "rules.c", "rules_test.c"
        run("g++", "-std=c++11", "-O2", *WARNINGS, *files, "-o", "rules", folder=folder)
        assert re.fullmatch(r"0 of [34]\d rows failed\n", run(folder / "rules"))
        text = re.sub(r"/\*.*?\*/", "", (folder / "rules.c").read_text(), flags=re.DOTALL)
    assert set(re.findall(r"#include <(.*)>", text)) == {"math.h", "stdint.h", "avr/pgmspace.h"}
    assert not re.search(r"\b(while|goto)\b|for \([^;]*;;", text)


@needs("avr-gcc", "simavr")
@pytest.mark.parametrize(
    "name", ["formula", "tsukamoto", "polygon", "maxima", "envelope", "sparse_table"]
)
def test_the_self_test_passes_on_a_simulated_atmega328p(name):
    ((failed, _),) = chips.simulate(fuzzylang.parse(METHODS[name]), "rules_self_test()")
    assert failed == 0


@needs("avr-gcc", "simavr")
def test_tables_beyond_the_first_64_kb_of_an_atmega2560_are_read():
    others = chips.filling(70)
    found = chips.simulate(all_methods(), "rules_self_test()", chip="atmega2560", others=others)
    assert [failed for failed, _ in found] == [0]


@needs("avr-gcc", "simavr")
@pytest.mark.parametrize(("chip", "kilobytes"), [("atmega328p", 0), ("atmega2560", 70)])
def test_an_avr_reads_all_64_bits_of_a_double(chip, kilobytes):
    """Only newer compilers have -mdouble=64, so an integer of that size stands in for it."""
    source = Device(fuzzylang.parse(METHODS["sparse_table"]), "rules").source()
    reading = re.search(r"#ifdef __AVR__\n.*?\n#endif\n\n", source, re.DOTALL)[0]
    others = f"""#include <stdint.h>
typedef uint64_t real;
{reading}
static const real numbers[] IN_FLASH = {{7, 0x0004000300020001}};
{chips.filling(kilobytes)}
"""
    word = "(unsigned)(READ_REAL(numbers, 1) >> 16 * turn)"
    found = chips.simulate(fuzzylang.parse(RULES), word, 4, chip, others)
    assert [word for word, _ in found] == [1, 2, 3, 4]


@needs("avr-gcc")
def test_on_an_avr_tables_take_no_ram_and_double_is_refused():
    size, _ = chips.link(RULE_BASES["table, 4 × 5"](), "avr", chips.AVR)
    assert size.ram == 0
    with written(fuzzylang.parse(RULES)) as folder, pytest.raises(AssertionError, match="64_bits"):
        run("avr-gcc", *chips.AVR, "-c", "rules.c", folder=folder)


ARDUINO = Path("/usr/share/arduino/hardware/arduino/avr")


@needs("avr-g++", "simavr")
@pytest.mark.skipif(not ARDUINO.exists(), reason="needs Arduino's core for AVR")
def test_the_manuals_sketch_runs_on_a_simulated_uno(cli, write):
    page = (Path(__file__).parents[2] / "docs" / "embedded.md").read_text(encoding="utf-8")
    rules, sketch = re.findall(r'title=".*?"\n(.*?)```', page, re.DOTALL)
    cli("compile", write("fan.fz", rules), "-o", "fan.c", "--precision", "fixed", "--self-test")
    # One turn of the loop, and then a sleep that ends the simulation.
    main = "int main() { init(); setup(); loop(); Serial.flush(); cli(); sleep_cpu(); }"
    write("sketch.cpp", f"#include <Arduino.h>\n#include <avr/sleep.h>\n{sketch}{main}")
    core = ARDUINO / "cores" / "arduino"
    parts = (
        "wiring.c wiring_analog.c wiring_digital.c hooks.c abi.cpp Print.cpp HardwareSerial*.cpp"
    )
    files = [file for pattern in parts.split() for file in core.glob(pattern)]
    board = "-DARDUINO=10819", "-DF_CPU=16000000L", f"-I{core}", f"-I{ARDUINO}/variants/standard"
    flags = (
        "-Os",
        "-std=gnu++11",
        "-std=gnu11",
        "-mmcu=atmega328p",
        "-ffunction-sections",
        "-Wl,--gc-sections",
        *board,
    )
    run("avr-gcc", *flags, *files, "fan.c", "fan_test.c", "sketch.cpp", "-o", "sketch.elf", "-lm")
    printed = run("simavr", "-m", "atmega328p", "-f", 16_000_000, "sketch.elf")
    assert "self-test passed" in printed
    assert "check the probe" in printed  # nothing is wired to the pin, so it reads -50


@needs("arm-none-eabi-gcc")
def test_on_a_cortex_m4_nothing_is_double_or_allocated():
    size, names = chips.link(RULE_BASES["table, 2 × 7"](), "arm-none-eabi", chips.CORTEX_M4)
    assert size.flash < 2_000
    assert size.ram == 0
    assert size.stack < 200
    _, more = chips.link(all_methods(), "arm-none-eabi", chips.CORTEX_M4)
    assert not [name for name in names if re.search("__aeabi_(d|f2d)", name)]
    assert not [name for name in names + more if re.search("alloc|printf", name)]
