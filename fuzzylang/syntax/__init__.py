"""`.fz` text to the model and back. Printing does not load the parser."""

from collections import Counter

from fuzzylang.model import Diagnostic, FuzzyError, Source, System
from fuzzylang.syntax import printer
from fuzzylang.syntax.names import BLANK, NO_RULE, RESERVED, comment_text, print_name, unquote
from fuzzylang.syntax.print_places import print_interval, print_point
from fuzzylang.syntax.printer import (
    dumps,
    place_of,
    print_conclusion,
    print_condition,
    print_rule,
    print_term,
    print_value,
)


def parse(text: str, name: str = "<text>") -> System:
    """The system that `.fz` text describes. A `FuzzyError` holds every error in it."""
    return parse_source(Source(name, text))


def parse_source(source: Source) -> System:
    """Like `parse`, for text that already has a name."""
    from fuzzylang.syntax.reader import read

    parsed = read(source)
    if parsed.system is None:
        raise FuzzyError(*parsed.errors)
    return parsed.system


def format_source(source: Source, confirm: bool = True) -> str:
    """The text in the canonical layout. `confirm` that it holds the same model and comments."""
    from fuzzylang.syntax.reader import read

    def formatted(system: System) -> str:
        # Windows checkouts keep their line ends, or `--check` could never pass on them.
        return printer.print_file(system, in_written_order=True).replace("\n", source.line_end)

    system = parse_source(source)
    text = formatted(system)
    if text == source.text or not confirm:
        return text
    result = Source(source.name, text)
    again = read(result).system
    if again is None or again != system:
        fault = "change its meaning"
    elif _comments(result) != _comments(source):
        fault = "change its comments"
    elif formatted(again) != text:
        fault = "not settle"
    else:
        return text
    hint = "this is a bug in fuzzylang; the file is left as it is"
    raise FuzzyError(Diagnostic(f"formatting this file would {fault}", hint=hint, source=source))


def _comments(source: Source) -> Counter[str]:
    """Found by the scanner alone, so that a comment which no part took is missed here."""
    from fuzzylang.syntax.grammar import COMMENT, scan_line

    tokens = (token for line in source.lines if "#" in line for token in scan_line(line, 1))
    return Counter(comment_text(token.text).strip() for token in tokens if token.type == COMMENT)
