"""Which checks run: the `[tool.fuzzylang]` table of `pyproject.toml`."""

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass, fields
from fnmatch import fnmatchcase
from pathlib import Path

from fuzzylang.analysis.cells.budget import checked_budget
from fuzzylang.base import placed_in, suggest
from fuzzylang.checks.codes import CHECKS
from fuzzylang.files import PathLike, file_error, read_source
from fuzzylang.model import FuzzyError


@dataclass(frozen=True)
class Config:
    """`select` is None for every check. `budget` multiplies the steps that a search may take.

    `exclude` holds patterns of paths below `root`.
    """

    select: Collection[str] | None = None
    ignore: Collection[str] = ()
    strict: bool = False
    budget: float = 1
    exclude: Collection[str] = ()
    root: Path | None = None

    def __post_init__(self) -> None:
        for key in "select", "ignore", "exclude":
            texts = getattr(self, key)
            if key == "select" and texts is None:
                continue
            listed = isinstance(texts, list | tuple | set | frozenset)
            if not (listed and all(isinstance(text, str) for text in texts)):
                hint = f'write {key} = ["..."]'
                raise FuzzyError.of(f"`{key}` must be a list of texts", hint=hint)
        known_codes([*(self.select or ()), *self.ignore])
        if not isinstance(self.strict, bool):
            raise FuzzyError.of("`strict` must be true or false")
        checked_budget(self.budget)

    def enables(self, code: str) -> bool:
        # A selected check that gives up must not pass in silence.
        selected = self.select is None or code in self.select or code == "undecided"
        return selected and code not in self.ignore

    def excludes(self, path: PathLike) -> bool:
        file = Path(os.path.abspath(path))
        if self.root is None or not file.is_relative_to(self.root):
            return False
        inside = file.relative_to(self.root)
        places = [place.as_posix() for place in (inside, *inside.parents[:-1])]
        return any(fnmatchcase(p, pattern.rstrip("/")) for p in places for pattern in self.exclude)


def known_codes(codes: Iterable[str]) -> None:
    for code in codes:
        if code not in CHECKS:
            raise FuzzyError.of(f"there is no check called `{code}`", hint=suggest(code, CHECKS))


def load_config(path: PathLike) -> Config:
    """The settings for a rule file: those of the nearest `pyproject.toml` above it that has any."""
    for folder in Path(os.path.abspath(path)).parents:
        file = folder / "pyproject.toml"
        if os.path.isfile(file) and (config := _read(file)):
            return config
    return Config()


def _read(file: Path) -> Config | None:
    import tomllib

    source = read_source(file)
    if "fuzzylang" not in source.text:  # another project's faults are not ours to report
        return None
    try:
        tools = tomllib.loads(source.text).get("tool")
    except tomllib.TOMLDecodeError as error:
        raise file_error(file, f"this is not valid TOML: {error}") from None
    if not isinstance(tools, dict) or (table := tools.get("fuzzylang")) is None:
        return None
    if not isinstance(table, dict):
        raise file_error(file, "`tool.fuzzylang` must be a table", "write [tool.fuzzylang]")
    keys = [field.name for field in fields(Config) if field.name != "root"]
    for key in table:
        if key not in keys:
            raise file_error(file, f"[tool.fuzzylang] has no setting `{key}`", suggest(key, keys))
    with placed_in(source):
        return Config(**table, root=file.parent)
