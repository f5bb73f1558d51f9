"""Where a part of a system was written. None of this takes part in comparisons."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

LINE_END = re.compile(r"\r\n|\r|\n")
END = "}"


class Span(NamedTuple):
    """A part of a text. Lines and columns count characters from 1; the end is exclusive."""

    line: int
    column: int
    end_line: int
    end_column: int


@dataclass(frozen=True)
class Source:
    """The text that a system was read from, the name to show for it, and how it was saved.

    `guessed` says that the file is not Unicode and that nobody named its code page.
    """

    name: str
    text: str = field(repr=False)
    encoding: str = field(default="utf-8", compare=False, repr=False)
    byte_order_mark: bool = field(default=False, compare=False, repr=False)
    guessed: bool = field(default=False, compare=False, repr=False)
    dialect: str | None = field(default=None, compare=False, repr=False)

    @cached_property
    def lines(self) -> list[str]:
        # Not splitlines(): editors do not break lines at form feeds or U+2028.
        return LINE_END.split(self.text)

    @cached_property
    def line_end(self) -> str:
        """That of the first line, which new lines are given too."""
        first = LINE_END.search(self.text)
        return first[0] if first else "\n"


@dataclass(frozen=True, slots=True)
class Comments:
    """Comment lines before a part, and the comment on its own line; each without its `#`.

    The other fields keep the layout of a `.fz` file. `blanks` holds each index of `before` that has
    a blank line above it; the part's own line counts as the last index. `inner` holds the comments
    of lines that are no part of the model: a setting's under its key, the `system` line's, and the
    closing line's under `END`. `laid_out` marks a header that needs no blank line added.
    """

    before: tuple[str, ...] = ()
    beside: str | None = None
    blanks: frozenset[int] = field(default=frozenset(), compare=False, repr=False)
    inner: Mapping[str, "Comments"] = field(default_factory=dict, compare=False, repr=False)
    laid_out: bool = field(default=False, compare=False, repr=False)

    def __iter__(self) -> Iterator[str]:
        yield from self.before
        if self.beside is not None:
            yield self.beside
        for comments in self.inner.values():
            yield from comments

    def inside(self, key: str) -> "Comments":
        return self.inner.get(key, NO_COMMENTS)


NO_COMMENTS = Comments()


@dataclass(frozen=True)
class Located:
    """A part that remembers its place in the source, if it came from one."""

    span: Span | None = field(default=None, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Commented(Located):
    """A part that has a line of its own, and so can carry comments."""

    comments: Comments = field(default=NO_COMMENTS, compare=False, repr=False, kw_only=True)
