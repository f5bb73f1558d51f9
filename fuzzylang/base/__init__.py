"""What every layer uses: source positions, diagnostics, limits and checks of plain values."""

from fuzzylang.base.diagnostics import FuzzyError, install_hint, placed_in, printable, suggest
from fuzzylang.base.limits import MAX_MAGNITUDE, MAX_NESTING, MAX_POINTS, MAX_RULES, MAX_VARIABLES
from fuzzylang.base.names import Namer, distinct, identifier
from fuzzylang.base.source import END, LINE_END, NO_COMMENTS, Commented, Comments, Located, Span
from fuzzylang.base.text import listing, plural, short, show, significant
from fuzzylang.base.values import adopt, choice, name, number, parts, set_field, too_deep
