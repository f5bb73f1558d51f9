"""The frozen data that the parser, compiler, checks, importers and learners share."""

from fuzzylang.base.diagnostics import (
    Diagnostic as Diagnostic,
    Edit as Edit,
    Fix as Fix,
    FuzzyError as FuzzyError,
    Related as Related,
    Severity as Severity,
)
from fuzzylang.base.source import Comments as Comments, Source as Source, Span as Span
from fuzzylang.model.expressions import (
    FUNCTIONS as FUNCTIONS,
    Binary as Binary,
    Call as Call,
    Expression as Expression,
    Negative as Negative,
    Number as Number,
    Reference as Reference,
    Score as Score,
    Sum as Sum,
    linear as linear,
    linear_form as linear_form,
    negate as negate,
)
from fuzzylang.model.rebuilding import rebuilt as rebuilt, renamed as renamed
from fuzzylang.model.rules import (
    NOT as NOT,
    And as And,
    Conclusion as Conclusion,
    Condition as Condition,
    Group as Group,
    Hedged as Hedged,
    Is as Is,
    Modifier as Modifier,
    Modifiers as Modifiers,
    Naming as Naming,
    Not as Not,
    Or as Or,
    Rule as Rule,
    RuleTable as RuleTable,
    all_of as all_of,
    any_of as any_of,
    conjuncts as conjuncts,
    distinct_parts as distinct_parts,
    negates as negates,
    operands_of_and as operands_of_and,
    parts_of as parts_of,
)
from fuzzylang.model.scenarios import (
    Expectation as Expectation,
    Given as Given,
    Interval as Interval,
    Relation as Relation,
    Scenario as Scenario,
)
from fuzzylang.model.settings import (
    CHOICES as CHOICES,
    Inference as Inference,
    RuleKind as RuleKind,
    Settings as Settings,
)
from fuzzylang.model.system import System as System
from fuzzylang.model.terms import FuzzySet as FuzzySet, Term as Term, knots_within as knots_within
from fuzzylang.model.variables import (
    Input as Input,
    Internal as Internal,
    Output as Output,
    Variable as Variable,
)
from fuzzylang.semantics.curves import (
    Arc as Arc,
    Bell as Bell,
    Concave as Concave,
    Cosine as Cosine,
    Gaussian as Gaussian,
    Gaussian2 as Gaussian2,
    PiShape as PiShape,
    SemiEllipse as SemiEllipse,
    Sigmoid as Sigmoid,
    SigmoidBoundedDifference as SigmoidBoundedDifference,
    SigmoidDifference as SigmoidDifference,
    SigmoidProduct as SigmoidProduct,
    Spike as Spike,
    SShape as SShape,
    ZShape as ZShape,
)
from fuzzylang.semantics.defuzzifiers import (
    Defuzzifier as Defuzzifier,
    Missing as Missing,
    OutputKind as OutputKind,
    Overshoot as Overshoot,
)
from fuzzylang.semantics.hedges import Hedge as Hedge, Power as Power
from fuzzylang.semantics.norms import Norm as Norm
from fuzzylang.semantics.polylines import (
    Points as Points,
    Polyline as Polyline,
    Ramp as Ramp,
    Rectangle as Rectangle,
    Singleton as Singleton,
    Trapezoid as Trapezoid,
    Triangle as Triangle,
)
from fuzzylang.semantics.rules import Chaining as Chaining, Outside as Outside
from fuzzylang.semantics.shapes import SHAPES as SHAPES, Shape as Shape
