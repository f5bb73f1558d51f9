"""A rule base at work in memory: its results, and the values and reasons behind them."""

from fuzzylang.engine.evaluation import CrispValue, Evaluation, as_result, decoded, encoded
from fuzzylang.engine.model import Model, activations, compile, trace_of
from fuzzylang.engine.trace import Trace, memberships
from fuzzylang.engine.wording import result_text
