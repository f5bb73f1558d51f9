"""Comparing what two rule bases do."""

from fuzzylang.diff.comparison import LISTED, Comparison, DiffVerdict
from fuzzylang.diff.printing import comparison_json, comparison_text
