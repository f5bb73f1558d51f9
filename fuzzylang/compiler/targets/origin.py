"""What generated code says about where it came from."""

import hashlib
import re
from pathlib import PureWindowsPath
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

from fuzzylang.model import System
from fuzzylang.syntax import dumps


class Stamp(NamedTuple):
    """The rule file's name, and the SHA-256 of its text."""

    name: str
    digest: str


def origin_of(system: System) -> Stamp:
    if system.source is None:
        name, text = "", dumps(system)
    else:
        # Neither the folder nor the line ends may differ between two checkouts' code.
        name, text = PureWindowsPath(system.source.name).name, "\n".join(system.source.lines)
    return Stamp(name, hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest())


def is_generated(text: str) -> bool:
    """Whether fuzzylang wrote this file, so that it may be replaced."""
    return "compiled by fuzzylang" in text.partition("\n")[0]


def is_self_test(text: str) -> bool:
    return text.startswith("/* A self-test, compiled by fuzzylang")


def options_note(**options: str) -> str:
    """Text for a comment, from which `--check` learns how the file was made."""
    return "Options: " + urlencode({name: value for name, value in options.items() if value})


def recorded_options(text: str) -> dict[str, str | int]:
    """Those of its note. A header for C shows its precision and bits, unless it is in double."""
    if not is_generated(text):
        return {}
    if note := re.search(r"^(?:--|\(\*) Options: (\S*)", text, re.M):
        return dict(parse_qsl(note[1]))
    if fixed := re.search(r"^/\* Every value is a code\. An input has (\d\d?) bits", text, re.M):
        return {"precision": "fixed", "bits": int(fixed[1])}
    return {"precision": "single"} if re.search(r"^typedef float \w+_real;", text, re.M) else {}
