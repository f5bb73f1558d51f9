"""Rule bases from data, and the error of a rule base on data.

examples = prepare(columns, targets=["price"])     # see examples.notices
learned = AdditiveRules().learn(examples)          # or PittsDNF, WangMendel or REFuNN
learned.system, learned.errors
cross_validate(PittsDNF(), examples, 5)
score(system, columns)
"""

from fuzzylang.learn.additive import AdditiveRules
from fuzzylang.learn.additive.keeping import kept_variables
from fuzzylang.learn.examples import Examples, expert_variables, prepare
from fuzzylang.learn.method import FrontPoint, Learned, Method, cross_validate
from fuzzylang.learn.pitts import PittsDNF
from fuzzylang.learn.refunn import REFuNN
from fuzzylang.learn.scoring import Error, OutputScore, RuleScore, score
from fuzzylang.learn.wang_mendel import WangMendel
from fuzzylang.learn.work import Work
