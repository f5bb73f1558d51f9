"""Wang and Mendel's method: each example proposes a rule, and the most important one stands."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fuzzylang.base import MAX_RULES, plural, significant
from fuzzylang.learn import method
from fuzzylang.learn.examples import MAX_LABELS, Examples, note
from fuzzylang.learn.scoring import measure
from fuzzylang.learn.term_sets import TermSet
from fuzzylang.learn.work import Work
from fuzzylang.model import Comments, Norm, Rule, all_of
from fuzzylang.semantics.arrays import Column, Floats, Integers

# About as many rules of eight conditions as a rule file has room for.
_USUAL_LIMIT = 100_000
_LABELS_FOR_NUMBERS = 5
_LABELS_FOR_CLASSES = 3
_BLOCK_ROWS, _BLOCK_PAIRS = 16_384, 4_000_000
_SAMPLE_ROWS = 10_000
_FOLDS = 5
_LEAST_ROWS_TO_HOLD_OUT = 20
_MOST_HELD_OUT = 2_000
_WORRYING_SHARE = 0.2
_FLOORS = np.geomspace(1e-3, 1, 19)


@dataclass(frozen=True)
class _RuleTrie:
    """Sorted antecedents, as (inputs, rules), in a trie that finds the few that a row fires.

    Compiling a hundred thousand rules only to measure them would take longer than learning them.
    `conclusions` is (outputs, rules), and `matches` counts the rows that proposed each rule.
    """

    inputs: Sequence[TermSet]
    outputs: Sequence[TermSet]
    antecedents: Integers
    conclusions: Integers
    cf: Floats
    matches: Integers

    def support(self, examples: Examples) -> list[Floats]:
        """For each output, its terms' summed activations as (terms, rows)."""
        supports = [np.zeros((len(term_set.terms), len(examples))) for term_set in self.outputs]
        block_rows = max(1, _BLOCK_PAIRS // len(self.cf))
        all_degrees = [examples.degrees(term_set).T for term_set in self.inputs]
        for start in range(0, len(examples), block_rows):
            # Pairs of a row and a node that it reaches. The last input's nodes are the rules.
            rows = np.arange(start, min(start + block_rows, len(examples)))
            nodes, activations = np.zeros(len(rows), np.intp), np.ones(len(rows))
            for degrees, branches in zip(all_degrees, self._branches, strict=True):
                reached, children = degrees[rows], branches[nodes]
                pairs, terms = np.nonzero((reached > 0) & (children >= 0))
                rows, nodes = rows[pairs], children[pairs, terms].astype(np.intp)
                activations = np.minimum(activations[pairs], reached[pairs, terms])
            for support, concluded in zip(supports, self.conclusions, strict=True):
                np.add.at(support, (concluded[nodes], rows), activations * self.cf[nodes])
        return supports

    @cached_property
    def _branches(self) -> list[Column]:
        """For each input, the next node by node and term; -1 where there is none."""
        levels = []
        nodes = np.zeros(len(self.cf), np.intp)
        for term_set, terms in zip(self.inputs, self.antecedents, strict=True):
            branches = np.full((nodes[-1] + 1, len(term_set.terms)), -1, np.int32)
            children = np.unique(nodes * len(term_set.terms) + terms, return_inverse=True)[1]
            branches[nodes, terms] = children
            levels.append(branches)
            nodes = children
        return levels

    def rules(self) -> Iterator[Rule]:
        conditions = [
            np.array(term_set.conditions, object)[terms]
            for term_set, terms in zip(self.inputs, self.antecedents, strict=True)
        ]
        conclusions = [
            np.array(term_set.conclusions, object)[terms]
            for term_set, terms in zip(self.outputs, self.conclusions, strict=True)
        ]
        comments = {
            matches: Comments(beside=f"support: best match of {plural(matches, 'row')}")
            for matches in set(self.matches.tolist())
        }
        named, concluded = zip(*conditions, strict=True), zip(*conclusions, strict=True)
        parts = zip(named, concluded, self.cf.tolist(), self.matches.tolist(), strict=True)
        for antecedent, consequent, cf, matches in parts:
            yield Rule(all_of(antecedent), consequent, cf, comments=comments[matches])


class _Proposals:
    """The rule that each of `examples` proposes. If the work is stopped, they are the leading rows.

    `cells` numbers the distinct antecedents in the order of their terms.
    """

    def __init__(
        self, examples: Examples, inputs: Sequence[TermSet], outputs: Sequence[TermSet], work: Work
    ) -> None:
        self._inputs, self._outputs = inputs, outputs
        best_terms, products = [], []
        for start in range(0, len(examples), _BLOCK_ROWS):
            work.advance(start / len(examples), "proposing rules")
            block = examples.take(slice(start, start + _BLOCK_ROWS))
            degrees = [block.degrees(term_set) for term_set in (*inputs, *outputs)]
            best_terms.append([each.argmax(axis=0).astype(np.int32) for each in degrees])
            products.append(np.prod([each.max(axis=0) for each in degrees], axis=0))
            if work.stopped:
                break
        self._terms = np.concatenate(best_terms, axis=1)  # as (variables, rows)
        self.examples = examples.take(slice(self._terms.shape[1]))
        self._importance = np.concatenate(products) * self.examples.row_weights

        # Renumbering whenever the key would overflow keeps it independent of the size of the grid.
        keys, capacity = np.zeros(len(self.examples), np.int64), 1
        for term_set, chosen in zip(inputs, self._terms, strict=False):
            if capacity * len(term_set.terms) >= 2**63:
                keys, capacity = np.unique(keys, return_inverse=True)[1], len(keys)
            keys, capacity = keys * len(term_set.terms) + chosen, capacity * len(term_set.terms)
        self.cells = np.unique(keys, return_inverse=True)[1]

    def settled(self, rows: Integers | slice, most: int, voting: bool) -> _RuleTrie:
        """A rule for each of the `most` antecedents that these rows support best.

        With `voting`, all the rows in a cell decide on its class, and not only the most important.
        """
        inputs, outputs = self._inputs, self._outputs
        terms, importance = self._terms[:, rows], self._importance[rows]
        cells = np.unique(self.cells[rows], return_inverse=True)[1]
        matches, supports = np.bincount(cells), np.bincount(cells, self.examples.row_weights[rows])
        kept = np.sort(np.argsort(-supports, kind="stable")[:most])
        # In each cell, the first of the most important rows wins.
        highest = np.zeros(len(matches))
        np.maximum.at(highest, cells, importance)
        best = np.flatnonzero(importance == highest[cells])
        winners = best[np.unique(cells[best], return_index=True)[1]]
        antecedents, conclusions = np.split(terms[:, winners[kept]], [len(inputs)])
        certainties = np.ones(len(kept))
        if voting:
            evidence = np.zeros((len(matches), len(outputs[0].terms)))
            np.add.at(evidence, (cells, terms[-1]), importance)
            conclusions = evidence[kept].argmax(axis=1)[None]
            certainties = (evidence.max(axis=1) / evidence.sum(axis=1))[kept].round(2)
        return _RuleTrie(inputs, outputs, antecedents, conclusions, certainties, matches[kept])

    def held_out(self, most: int, voting: bool) -> tuple[Examples, Floats]:
        """Some rows, and the first output's support in them from the other rows' rules."""
        examples, rows = self.examples, np.arange(len(self.examples))
        order = np.random.default_rng(0).permutation(rows)
        many = len(rows) > _FOLDS * _MOST_HELD_OUT
        tests = [order[:_MOST_HELD_OUT]] if many else np.array_split(order, _FOLDS)
        supports = [
            self.settled(np.delete(rows, test), most, voting).support(examples.take(test))[0]
            for test in tests
        ]
        return examples.take(np.concatenate(tests)), np.concatenate(supports, axis=1)


@dataclass(frozen=True)
class WangMendel(method.Method):
    """If the examples propose more than `max_rules` antecedents, the best supported stay.

    `as_published` leaves out what classes otherwise get: votes within a cell, and `always` rules.
    """

    title = "Wang-Mendel"
    least_rows = 2
    several_targets = True
    labels: int | None = method.whole_number(None, "the number of labels", 2, MAX_LABELS)
    max_rules: int = method.whole_number(_USUAL_LIMIT, "the largest number of rules", 1, MAX_RULES)
    as_published: bool = False

    def _learn(self, examples: Examples, work: Work) -> method.Learned:
        classifying = len(examples.targets) == 1 and examples.is_nominal(examples.targets[0])
        labels = self.labels or (_LABELS_FOR_CLASSES if classifying else _LABELS_FOR_NUMBERS)
        inputs, outputs = examples.input_term_sets(labels), examples.output_term_sets(labels)
        proposals = _Proposals(examples, inputs, outputs, work.part(0, 0.6))
        stopped = len(proposals.examples) < len(examples)
        examples = proposals.examples
        work.advance(0.6, "settling conflicts")
        holding_out = len(examples) >= _LEAST_ROWS_TO_HOLD_OUT
        voting = classifying and not self.as_published
        # Each class gets an `always` rule, if the limit leaves room for them.
        classes = len(outputs[0].terms) if voting and holding_out else 0
        reserved = classes if self.max_rules > 2 * classes else 0

        most = self.max_rules - reserved
        trie, floors = proposals.settled(slice(None), most, voting), np.zeros(1)
        lines, notices = [], []
        if holding_out:
            held, support = proposals.held_out(most, voting)
            unfired = float(np.mean(~support.any(axis=0)))
            share = f"{unfired:.0%} of new rows will fire no `if` rule"
            lines.append(f"About {share} (estimated on held-out rows).")
            if unfired >= _WORRYING_SHARE:
                message = f"about {share}, and get the default answer"
                hint = "use fewer labels or inputs, or another method"
                notices.append(note("sparse-rules", message, hint))
            if reserved:
                floors = _floors(examples, outputs[0], held, support)
        if (proposed := proposals.cells.max() + 1) > len(trie.cf):
            kept = len(trie.cf)
            message = f"the rows propose {proposed:,} rules; the {kept:,} best supported stay"
            notices.insert(0, note("rules-cut", message, "fewer labels give fewer rules"))

        work.advance(0.7, "writing rules")
        sample = examples.take(examples.sample(_SAMPLE_ROWS, seed=0))
        errors = []
        for output, support in zip(outputs, trie.support(sample), strict=True):
            results, actual = output.results(support + floors[:, None]), sample.columns[output.name]
            errors.append(measure(output.name, results, actual, sample.weights))
        options = {"labels": labels, "max_rules": self.max_rules}
        options |= {"as_published": True} if self.as_published else {}
        header = self._header(examples, options, stopped=stopped)
        basis = method.on_sample(len(sample), len(examples))
        header += method.error_lines(f"Training error{basis}", errors)
        always = zip(outputs[0].conclusions, floors.tolist(), strict=False)
        rules = [*trie.rules(), *(Rule(None, (conclusion,), cf) for conclusion, cf in always if cf)]
        variables = [term_set.variable for term_set in (*inputs, *outputs)]
        system = method.system_of(variables, rules, Norm.MIN, votes=bool(reserved))
        system = method.with_header_lines(system, [*header, *lines, *method.gap_lines(system)])
        return method.Learned(system, tuple(errors), tuple(notices))


def _floors(examples: Examples, output: TermSet, held: Examples, support: Floats) -> Floats:
    """Each class's `always` certainty: its frequency, scaled for the least held-out log loss.

    Without them, a class that no rule near a row concludes would have a probability of 0.
    """
    frequencies = examples.degrees(output) @ examples.row_weights
    frequencies /= frequencies.max()
    actual = held.degrees(output).argmax(axis=0)
    own, total = support[actual, np.arange(len(held))], support.sum(axis=0)
    tried = _FLOORS[:, None]
    shares = (own + tried * frequencies[actual]) / (total + tried * frequencies.sum())
    floor = _FLOORS[(np.log(shares) @ held.row_weights).argmax()]
    return np.array([significant(floor * frequency, 2) for frequency in frequencies])
