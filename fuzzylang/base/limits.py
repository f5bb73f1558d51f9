"""Sizes past which input is refused. Each is far above any rule base seen in use."""

MAX_FILE_BYTES = 32 * 1024 * 1024
MAX_NESTING = 100
MAX_RULES = 200_000
# A cell without a rule takes memory too.
MAX_CELLS = 1_000_000
MAX_VARIABLES = 2_000
# A Sugeno output has a term for every rule, so only shaped terms get the low limit.
MAX_SHAPED_TERMS = 500
MAX_TERMS = 200_000
TERMS_HINT = f"the limits are {MAX_SHAPED_TERMS:,} shaped terms and {MAX_TERMS:,} in all"
MAX_POINTS = 10_000
# Squares and moments of numbers this large still fit in a float.
MAX_MAGNITUDE = 1e100
