"""Reading users' text files, and replacing files so that a failure loses nothing."""

import codecs
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from typing import BinaryIO

from fuzzylang.base import LINE_END, limits
from fuzzylang.model import Diagnostic, FuzzyError, Source

PathLike = str | os.PathLike[str]

STANDARD_STREAM = "-"
BYTE_ORDER_MARK = "\ufeff"
ENCODING_HINT = "name the file's code page with --encoding, such as cp1251, or save it as UTF-8"
_TEXT_HINT = "a rule file is text: .fz, .fcl, .fis or .fll"

# The codecs take the mark for a character, so that it can be written back. UTF-32 comes first,
# because its mark starts like that of UTF-16.
_MARKED = "utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"
_UNMARKED = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}
_WESTERN = "cp1252"
# A word such as `año` fits several code pages about equally well, and this one is the commonest.
_PRIOR_ODDS = {_WESTERN: 2}
# A unit such as `°C` or `m³`, or a lone letter, belongs to no language and so shows no code page.
_SIGN = rb"[\x80\x85\x89\x91-\x97\x99\xa0-\xbf\xd7\xd8\xf7\xf8]"  # the signs of Windows-1252, and Ø
_UNIT = rb"([a-z]{,2}%b\xa0?){1,2}[a-z]{,3}|[a-z]+%b" % (_SIGN, _SIGN)
_UNIT_OR_LETTER = re.compile(rb"(?i)(?<![a-z\x80-\xff])(%b|[\xc0-\xff])(?![a-z\x80-\xff])" % _UNIT)


class Fallback(str):
    """An encoding that was named for another file, and so yields to text that is Unicode."""


def file_error(path: PathLike, message: str, hint: str = "") -> FuzzyError:
    """An error about a file as a whole."""
    return FuzzyError(Diagnostic(message, hint=hint, source=Source(os.fspath(path), "")))


def kept_file(path: PathLike, reason: str) -> FuzzyError:
    """The refusal to replace a file that may hold a person's work."""
    return file_error(path, reason, "choose another name, or pass --force")


def suffix_of(path: PathLike) -> str:
    return PurePath(path).suffix.lower()


def same_file(first: PathLike, second: PathLike) -> bool:
    return os.path.isfile(first) and os.path.exists(second) and os.path.samefile(first, second)


def check_suffix(path: PathLike, what: str, suffixes: Sequence[str]) -> None:
    """Refuse to write one format under another's suffix. `-` and devices have no suffix."""
    if suffix_of(path) not in ("", *suffixes):
        message = f"{what} cannot be written as {suffix_of(path)}"
        raise file_error(path, message, f"end the name in {', '.join(suffixes)}")


def known_encoding(name: str) -> str:
    """Python's own name for a text encoding."""
    try:
        " ".encode(name)
    except (LookupError, ValueError):
        raise FuzzyError.of(f"`{name}` is no known encoding; try utf-8 or cp1250") from None
    return codecs.lookup(name).name


def codec_of(data: bytes, encoding: str | None = None) -> str:
    """The codec for a rule file or a table. Only a byte-order mark overrules `encoding`."""
    for codec in _MARKED:
        if data.startswith(BYTE_ORDER_MARK.encode(codec)):
            return codec
    if not encoding or isinstance(encoding, Fallback):
        detected = _detect(data)
        if not encoding or is_unicode(detected):
            return detected
    named = known_encoding(encoding)
    return _UNMARKED.get(named, named)


def _detect(data: bytes) -> str:
    if not is_wide(data):
        with suppress(UnicodeDecodeError):
            data.decode()
            return "utf-8"
        # Numbers and keywords would drown the few words that show the code page.
        lines = (_UNIT_OR_LETTER.sub(b"", line) for line in data.splitlines() if not line.isascii())
        data = b"".join(dict.fromkeys(line + b"\n" for line in lines if not line.isascii()))
        if not data:
            return _WESTERN
    # charset-normalizer was measured too, and reads most Western files in another code page.
    from chardet import EncodingEra, detect_all

    guesses = detect_all(
        data,
        ignore_threshold=True,
        encoding_era=EncodingEra.MODERN_WEB,
        exclude_encodings=("cp874", "tis-620", "utf-8"),  # Western signs would pass for Thai
        compat_names=False,
    )
    odds = {guess["encoding"]: guess["confidence"] for guess in guesses if guess["encoding"]}
    if not odds:
        raise UnicodeError("this is a binary file")
    return max(odds, key=lambda codec: odds[codec] * _PRIOR_ODDS.get(codec, 1))


def is_wide(data: bytes) -> bool:
    """Whether it starts as UTF-16 without a mark does, with zeros between the letters."""
    return b"\0" in data[:4]


def is_unicode(codec: str) -> bool:
    return codec.startswith(("utf-8", "utf-16", "utf-32"))


def undecodable(error: UnicodeDecodeError) -> tuple[int, str]:
    """How many lines end before the byte at fault, and what is wrong with it."""
    before = error.object[: error.start].decode(error.encoding, "replace")
    expected = "UTF-8" if error.encoding == "utf-8" else "text in this file's encoding"
    message = f"the byte 0x{error.object[error.start]:02X} is not {expected}"
    return len(LINE_END.findall(before)), message


def code_page_name(codec: str) -> str:
    return codec.replace("cp125", "Windows-125")


def read_source(path: PathLike, encoding: str | None = None) -> Source:
    """The text of a rule file, with its line ends as they are; `-` is standard input."""
    name = os.fspath(path)
    if name == STANDARD_STREAM:
        name, data = "<stdin>", sys.stdin.buffer.read(limits.MAX_FILE_BYTES + 1)
    else:
        with open(path, "rb") as file:
            data = file.read(limits.MAX_FILE_BYTES + 1)
    return decode_source(name, data, encoding)


def decode_source(name: str, data: bytes, encoding: str | None = None) -> Source:
    if len(data) > limits.MAX_FILE_BYTES:
        raise file_error(name, f"a rule file may hold at most {limits.MAX_FILE_BYTES >> 20} MiB")
    if data.startswith(b"MATLAB ") or suffix_of(name) == ".mat":
        hint = 'in MATLAB, load it and run `writeFIS(fis, "name")`, which saves a .fis file'
        raise file_error(name, "this is a MAT-file, not a rule file", hint)
    try:
        codec = codec_of(data, encoding)
        text = data.decode(codec)
    except UnicodeDecodeError as error:
        lines, message = undecodable(error)
        raise file_error(name, f"on line {lines + 1}, {message}", ENCODING_HINT) from None
    except UnicodeError as error:
        raise file_error(name, f"{error}, not a rule file", _TEXT_HINT) from None
    guessed = not (encoding or is_unicode(codec))
    # Some code pages have two spellings of a character. If the guess is wrong, they are two
    # different characters, and writing the file back would turn one into the other.
    if guessed and text.encode(codec, "replace") != data:
        raise file_error(name, "this file's code page cannot be told", ENCODING_HINT)
    has_mark = text.startswith(BYTE_ORDER_MARK)
    return Source(name, text.removeprefix(BYTE_ORDER_MARK), codec, has_mark, guessed)


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only if the block ends without an error.

    `-` is standard output. A device or a pipe, which cannot be replaced, is written directly.
    """
    if os.fspath(path) == STANDARD_STREAM:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as file:
            yield file
        return
    target = Path(os.path.realpath(path))  # keep a symbolic link, replace what it points to
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.tmp")
    try:
        with open(draft, "x+b") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.filename in (None, os.fspath(draft)):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    """Replace a file with this text, as UTF-8."""
    write_source(path, Source(os.fspath(path), ""), text)


def write_source(path: PathLike, source: Source, text: str) -> None:
    """Replace a file with this text, in the encoding of `source` and with its byte-order mark."""
    try:
        data = (BYTE_ORDER_MARK + text if source.byte_order_mark else text).encode(source.encoding)
    except UnicodeEncodeError as error:
        message = f"a name holds `{error.object[error.start]}`, which this file's encoding lacks"
        raise file_error(source.name, message, "save it as UTF-8") from None
    # A byte that is unprintable in the guessed code page, and so gets an escape, may be a letter.
    if source.guessed and "\\u{" in text and "\\u{" not in source.text:
        message = f"a name does not seem to be in {code_page_name(source.encoding)}"
        raise file_error(source.name, message, ENCODING_HINT)
    with replacing(path) as file:
        file.write(data)
