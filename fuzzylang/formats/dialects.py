"""The formats, whose reading of a file applies, and what each engine calls the operators."""

from collections.abc import Mapping
from enum import StrEnum

from fuzzylang.base import choice
from fuzzylang.files import PathLike, suffix_of
from fuzzylang.model import Defuzzifier, Norm
from fuzzylang.semantics import Range


class Dialect(StrEnum):
    """Whose reading and arithmetic the numbers follow."""

    JFUZZYLOGIC = "jfuzzylogic"
    IEC = "iec"
    FUZZYLITE = "fuzzylite"
    MATLAB = "matlab"
    OCTAVE = "octave"

    @property
    def engine(self) -> str:
        """What messages call it."""
        names = "jFuzzyLogic", "the standard", "fuzzylite", "MATLAB", "Octave"
        return dict(zip(Dialect, names, strict=True))[self]


class Format(StrEnum):
    """A format, by the suffix of its files."""

    FZ = ".fz"
    FCL = ".fcl"
    FIS = ".fis"
    FLL = ".fll"

    @property
    def foreign(self) -> bool:
        return self is not Format.FZ

    def dialect(self, name: str | None) -> Dialect | None:
        """A dialect of another format is ignored, as one option serves both files of `convert`."""
        named = None if name is None else choice(str(name).lower(), Dialect, "dialect")
        return named if named in _DIALECTS.get(self, ()) else None


def format_of(path: PathLike) -> Format:
    """The format that the name ends in; any other name means `.fz`."""
    return next((each for each in Format if each == suffix_of(path)), Format.FZ)


_DIALECTS = {
    Format.FCL: (Dialect.JFUZZYLOGIC, Dialect.IEC, Dialect.FUZZYLITE),
    Format.FIS: (Dialect.MATLAB, Dialect.OCTAVE, Dialect.FUZZYLITE),
}


BY_VALUE = Dialect.JFUZZYLOGIC, Dialect.IEC
"""In these an output of singletons accumulates the activations of each value, by `ACCU`."""

LEFT_OUT = "left_out"
"""The term, 0, that MATLAB takes a Sugeno rule to conclude for an output that it leaves out."""

Operator = Norm | Defuzzifier
Spellings = Mapping[Operator, tuple[str, ...]]
"""The names of each operator. All of them are read, in any letter case; the first is written."""

# fuzzylite's normalized sum, (a + b) / max(1, a + b), is the bounded sum by another name.
_TABLE: Mapping[Operator, tuple[str, str, str, str]] = {
    # FLL, FIS, fuzzylite's FCL, jFuzzyLogic's FCL
    Norm.MIN: ("Minimum", "min", "MIN", "MIN"),
    Norm.PRODUCT: ("AlgebraicProduct", "prod algebraic_product", "PROD", "PROD"),
    Norm.BOUNDED_DIFFERENCE: ("BoundedDifference", "bounded_difference", "BDIF", "BDIF"),
    Norm.EINSTEIN_PRODUCT: ("EinsteinProduct", "einstein_product", "EPROD", ""),
    Norm.HAMACHER_PRODUCT: ("HamacherProduct", "hamacher_product", "HPROD", "HAMACHER"),
    Norm.DRASTIC_PRODUCT: ("DrasticProduct", "drastic_product", "DPROD", "DMIN"),
    Norm.NILPOTENT_MIN: ("NilpotentMinimum", "nilpotent_minimum", "NMIN", "NIPMIN"),
    Norm.MAX: ("Maximum", "max", "MAX", "MAX"),
    Norm.PROBOR: ("AlgebraicSum", "probor algebraic_sum", "ASUM", "ASUM PROBOR"),
    Norm.BOUNDED_SUM: (
        "BoundedSum NormalizedSum",
        "bounded_sum normalized_sum",
        "BSUM NSUM",
        "BSUM",
    ),
    Norm.EINSTEIN_SUM: ("EinsteinSum", "einstein_sum", "ESUM", "EINSTEIN"),
    Norm.HAMACHER_SUM: ("HamacherSum", "hamacher_sum", "HSUM", ""),
    Norm.DRASTIC_SUM: ("DrasticSum", "drastic_sum", "DSUM", "DMAX"),
    Norm.NILPOTENT_MAX: ("NilpotentMaximum", "nilpotent_maximum", "NMAX", "NIPMAX"),
    Norm.SUM: ("UnboundedSum", "sum", "UnboundedSum", "SUM"),
    Defuzzifier.CENTROID: ("Centroid", "centroid", "COG", "COG"),
    Defuzzifier.BISECTOR: ("Bisector", "bisector", "COA", "COA"),
    Defuzzifier.SMALLEST_OF_MAXIMUM: ("SmallestOfMaximum", "som", "LM", "LM"),
    Defuzzifier.MEAN_OF_MAXIMUM: ("MeanOfMaximum", "mom", "MM", "MM MOM"),
    Defuzzifier.LARGEST_OF_MAXIMUM: ("LargestOfMaximum", "lom", "RM", "RM"),
    Defuzzifier.WEIGHTED_AVERAGE: ("WeightedAverage", "wtaver", "COGS", "COGS COGF"),
    Defuzzifier.WEIGHTED_SUM: ("WeightedSum", "wtsum", "COGSS", ""),
    # These share a name with one above. The terms or the dialect tell the reader which is meant.
    Defuzzifier.TSUKAMOTO: ("WeightedAverage", "wtaver", "COGS", ""),
    Defuzzifier.TSUKAMOTO_SUM: ("WeightedSum", "wtsum", "COGSS", ""),
    Defuzzifier.SMALLEST_MAGNITUDE_OF_MAXIMUM: ("", "som", "", ""),
    Defuzzifier.LARGEST_MAGNITUDE_OF_MAXIMUM: ("", "lom", "", ""),
}


def _column(index: int) -> Spellings:
    return {key: tuple(row[index].split()) for key, row in _TABLE.items() if row[index]}


FLL_NAMES, FIS_NAMES, FUZZYLITE_FCL_NAMES, JFUZZYLOGIC_NAMES = map(_column, range(4))

_IN_THE_STANDARD = "MIN PROD BDIF MAX ASUM BSUM COG COGS COA LM RM"
STANDARD_NAMES: Spellings = {
    **{key: n[:1] for key, n in JFUZZYLOGIC_NAMES.items() if n[0] in _IN_THE_STANDARD.split()},
    Norm.SUM: ("NSUM",),  # it rescales the whole set, which moves no result
}
"""All the operators of IEC 61131-7."""


SIGNED = {
    Defuzzifier.SMALLEST_MAGNITUDE_OF_MAXIMUM: Defuzzifier.SMALLEST_OF_MAXIMUM,
    Defuzzifier.LARGEST_MAGNITUDE_OF_MAXIMUM: Defuzzifier.LARGEST_OF_MAXIMUM,
}
"""What MATLAB's `som` and `lom` are, and what those names mean in the other engines."""

JFUZZYLOGIC_PAIRS = {
    Norm.MIN: Norm.MAX,
    Norm.PRODUCT: Norm.PROBOR,
    Norm.BOUNDED_DIFFERENCE: Norm.BOUNDED_SUM,
    Norm.HAMACHER_PRODUCT: Norm.EINSTEIN_SUM,
    Norm.DRASTIC_PRODUCT: Norm.DRASTIC_SUM,
    Norm.NILPOTENT_MIN: Norm.NILPOTENT_MAX,
}
"""jFuzzyLogic sets AND and OR together, to one of these pairs."""


def by_name(*tables: Spellings) -> Mapping[str, Operator]:
    """The operators of these tables by their names in lower case; of namesakes, the first."""
    found: dict[str, Operator] = {}
    for operator, names in (row for table in tables for row in table.items()):
        found |= {name.lower(): operator for name in names if name.lower() not in found}
    return found


def equivalents(bounds: Range) -> dict[Defuzzifier, Defuzzifier]:
    """For each maximum by magnitude, the signed one that is the same within these bounds."""
    if bounds[0] >= 0:
        return SIGNED
    return dict(zip(SIGNED, reversed(SIGNED.values()), strict=True)) if bounds[1] <= 0 else {}
