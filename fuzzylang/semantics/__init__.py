"""What inference means. Each shape, hedge, norm and defuzzifier is a formula over `Primitives`.

The same formula gives a float under `FLOATS`, an array under `ARRAYS`, and code under the
compiler's primitives. The names here are those that every layer uses. They load no NumPy.
"""

from fuzzylang.semantics.defuzzifiers import MAXIMA, TSUKAMOTO, WEIGHTED, Result, label_scores
from fuzzylang.semantics.floats import FLOATS
from fuzzylang.semantics.norms import DISCONTINUOUS_NORMS, S_NORMS, STRICT_T_NORMS, T_NORMS, Norm
from fuzzylang.semantics.polylines import Line, Nowhere, Vertex
from fuzzylang.semantics.precision import DOUBLE, SINGLE, Precision
from fuzzylang.semantics.primitives import Function, Primitives, Test, Value
from fuzzylang.semantics.ranges import MISSING_PLACE, after, before, boundary, remainder, roundest
from fuzzylang.semantics.rules import Snapping, complement, in_conjunction, passed_activation
from fuzzylang.semantics.shapes import Range
