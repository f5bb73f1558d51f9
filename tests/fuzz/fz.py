"""Fuzzes the .fz reader and formatter with atheris.

    pip install atheris
    python tests/fuzz/fz.py -max_total_time=300

Other arguments go to libFuzzer. Text must give a system or placed errors, and a system must
survive `dumps` and `format_source`.
"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["fuzzylang"]):
    from fuzzylang.model import SHAPES, FuzzyError, Source
    from fuzzylang.model.settings import CHOICES
    from fuzzylang.syntax import dumps, format_source, parse
    from fuzzylang.syntax.grammar import SPELLINGS
    from fuzzylang.syntax.reader import read

ROOT = Path(__file__).parents[2]
WORDS = [*SPELLINGS, *SHAPES, *CHOICES, "# c\n", "\n\n", '"a b"', "“a”", "1e99", "\\u{0}"]


def check(data):
    source = Source("fuzz.fz", data.decode(errors="ignore"))
    reading = read(source)
    for error in reading.errors:
        assert str(error)
        assert error.span is None or error.span.end_line <= len(source.lines)
    if reading.system is None:
        assert reading.errors
        return
    try:
        format_source(source)
    except FuzzyError as error:
        raise AssertionError(str(error)) from None
    text = dumps(reading.system)
    assert parse(text) == reading.system
    assert format_source(Source("dumped.fz", text)) == text


def main():
    with tempfile.TemporaryDirectory() as folder:
        corpus, dictionary = Path(folder, "corpus"), Path(folder, "words")
        corpus.mkdir()
        for index, seed in enumerate(
            [*ROOT.glob("examples/*.fz"), *ROOT.glob("tests/syntax/*.fz")]
        ):
            (corpus / str(index)).write_bytes(seed.read_bytes())
        escaped = ("".join(f"\\x{byte:02x}" for byte in f" {word} ".encode()) for word in WORDS)
        dictionary.write_text("".join(f'"{word}"\n' for word in escaped))
        options = [f"-dict={dictionary}", "-timeout=5", *sys.argv[1:], str(corpus)]
        atheris.Setup([sys.argv[0], *options], check)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
