"""Names that no other part has, and names that code can hold."""

import re
import unicodedata
from collections.abc import Callable, Iterable


class Namer:
    """Hands out names, adding `_2`, `_3`... to one that is taken. It compares them by `fold`."""

    def __init__(self, taken: Iterable[str] = (), fold: Callable[[str], str] = str) -> None:
        self._fold = fold
        self.taken = dict.fromkeys(map(fold, taken), 1)

    def unique(self, name: str) -> str:
        candidate, key = name, self._fold(name)
        while self._fold(candidate) in self.taken:
            self.taken[key] += 1
            candidate = f"{name}_{self.taken[key]}"
        self.taken[self._fold(candidate)] = 1
        return candidate


def distinct(
    names: Iterable[str], spell: Callable[[str], str] = str, fold: Callable[[str], str] = str
) -> list[str]:
    """Each name as `spell` has it, all different; a name that can stay as it is does."""
    pairs = [(name, spell(name)) for name in names]
    free = {fold(name) for name, spelt in pairs if name == spelt}
    namer = Namer(free, fold)
    result = []
    for name, spelt in pairs:
        if name == spelt and fold(name) in free:
            free.remove(fold(name))
            result.append(name)
        else:
            result.append(namer.unique(spelt))
    return result


def identifier(text: str, length: int = 48) -> str:
    """Its ASCII letters and digits, with one underscore between words. It may be empty."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return "_".join(re.findall("[A-Za-z0-9]+", plain))[:length].rstrip("_")
