"""Where results go. No command replaces an input, or without --force what a person has written.

A learned file bears a checksum, which tells whether it has been edited since.
"""

import hashlib
import re
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from fuzzylang import files, formats
from fuzzylang.base.limits import MAX_FILE_BYTES
from fuzzylang.cli.common import report
from fuzzylang.cli.options import given
from fuzzylang.files import STANDARD_STREAM, PathLike, file_error, kept_file, same_file
from fuzzylang.model import Diagnostic, FuzzyError, Source, System
from fuzzylang.syntax import dumps

HAND_WRITTEN = "this file may have been written or edited by hand, so it is kept"

_RULES_READ_BACK = 500
_CHECKSUM_LINE = "Checksum 00000000: once this file is edited, replacing it takes --force."
_CHECKSUM = re.compile(r"(?<=^# Checksum )[0-9a-f]{8}(?=:)", re.MULTILINE)


def refuse_to_overwrite(output: PathLike, *inputs: str | None) -> None:
    """Stop a command whose result would replace one of the files that it reads."""
    if any(path and same_file(output, path) for path in inputs):
        raise file_error(output, "the result would replace an input", "choose another name")


def check_rule_path(output: str) -> None:
    """Refuse now a path at which the rules cannot be saved once the work is done."""
    path = Path(output)
    if path.is_dir():
        raise file_error(output, "this is a folder", "name a rule file")
    if not path.parent.is_dir():
        raise file_error(output, f"there is no folder `{path.parent}`")
    if not same_file(output, given("file") or ""):
        files.check_suffix(output, "a rule file", formats.RULE_SUFFIXES)


def content_of(path: PathLike) -> bytes:
    """What would be lost if the file were replaced."""
    return Path(path).read_bytes() if path != STANDARD_STREAM and Path(path).is_file() else b""


def is_protected(path: PathLike) -> bool:
    """Whether a person may have written it. The command's own FILE may always be rewritten."""
    is_there = str(path) != STANDARD_STREAM and Path(path).is_file()
    if given("force") or not is_there or same_file(path, given("file") or ""):
        return False
    try:
        text = files.read_source(path).text
    except FuzzyError:
        return True
    return bool(text.strip()) and not is_as_learned(text)


def refuse_if_protected(path: PathLike) -> None:
    if is_protected(path):
        raise kept_file(path, HAND_WRITTEN)


def save_rules(system: System, path: str, text: Source | None = None) -> None:
    """Saves the system, or this `text` of it. A protected file must already hold the result."""
    if is_protected(path) and content_of(path) != as_saved(system, path, text):
        raise kept_file(path, HAND_WRITTEN)
    report(_save(system, path, text))


def as_saved(system: System, path: str, text: Source | None = None) -> bytes:
    with TemporaryDirectory() as folder:
        draft = Path(folder, Path(path).name)
        _save(system, draft, text)
        return draft.read_bytes()


def _save(system: System, path: PathLike, text: Source | None) -> tuple[Diagnostic, ...]:
    if text is None:
        return formats.save(system, path, given("dialect"))
    files.write_source(path, text, text.text)
    return ()


def save_with_checksum(system: System, path: PathLike) -> None:
    refuse_if_protected(path)  # it may have been edited while the search ran
    # A kept file's header has that file's checksum.
    header = (line for line in system.comments.before if not _CHECKSUM.search(f"# {line}"))
    comments = replace(system.comments, before=(*header, _CHECKSUM_LINE))
    text = with_checksum(dumps(replace(system, comments=comments)))
    if len(text.encode()) > MAX_FILE_BYTES:
        message = f"{len(system.rules):,} such rules are more than a rule file may hold"
        raise file_error(path, message, "use fewer --labels, or --max-rules")
    # Learned rules are all of one form, and parsing 100,000 takes far longer than learning them.
    sample = replace(system, rules=system.rules[:: 1 + len(system.rules) // _RULES_READ_BACK])
    formats.check_reads_back(sample, Source(str(path), dumps(sample)))
    files.write_text(path, text)


def with_checksum(text: str) -> str:
    """The text with its checksum made to match. Line ends do not count, as Git changes them."""
    lines = _CHECKSUM.sub("", text).splitlines()
    digest = hashlib.sha256("\n".join(lines).encode(errors="surrogatepass")).hexdigest()
    return _CHECKSUM.sub(digest[:8], text)


def is_as_learned(text: str) -> bool:
    return bool(_CHECKSUM.search(text)) and with_checksum(text) == text
