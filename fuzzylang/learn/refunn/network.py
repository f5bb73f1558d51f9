"""Steps 1 and 2 of REFuNN: the network, and its training by backpropagation.

It has a node for each input term, a hidden layer of rule nodes, and a node for each output term.
Rule and output nodes take the sigmoid of a weighted sum. Their biases are fixed and negative, so
that a node fires only on evidence, which its weights then show.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fuzzylang.learn.examples import Examples
from fuzzylang.learn.term_sets import TermSet
from fuzzylang.semantics.arrays import Column, Flags, Floats

NET_MAX = 9.0
"""The net input that fires a rule node: with its bias, the node then gives 0.95."""

RULE_BIAS = 3 - NET_MAX
OUTPUT_BIAS = -3.0

_RATE = 0.15
_NET_STEP = 0.6
_CHECK_EVERY = 25
_MOST_EPOCHS = 3_000
# Training has converged if, between two checks, the loss falls by less than this share of itself
# and this amount. Where the classes can be separated, it would never stop falling.
_LEAST_PROGRESS = 0.002
_NEGLIGIBLE_LOSS = 1e-4
_DECAY = 0.0005
# Without negation, no rule shows a negative weight, so the network should lean on few of them.
_DECAY_OF_UNREAD = 100 * _DECAY
_ZEROED_BELOW = 0.2, 0.4, 0.6, 0.8


def sigmoid(net: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * net)


class FuzzyRows:
    """`terms` is (input terms, rows) and `targets` (output terms, rows). `shares` sum to 1."""

    def __init__(self, examples: Examples, inputs: Sequence[TermSet], output: TermSet) -> None:
        self.examples, self.inputs, self.output = examples, inputs, output
        self.terms = np.concatenate([examples.degrees(term_set) for term_set in inputs])
        self.targets, self.shares = examples.degrees(output), examples.row_weights / len(examples)


@dataclass(frozen=True)
class Network:
    """`conditions` is (rule nodes, input terms) and `conclusions` (output terms, rule nodes)."""

    inputs: Sequence[TermSet]
    output: TermSet
    conditions: Floats
    conclusions: Floats

    def forward(self, degrees: Floats) -> tuple[Floats, Floats]:
        """The rule nodes' values and the output nodes' net inputs, each as (nodes, rows)."""
        hidden = sigmoid(self.conditions @ degrees + RULE_BIAS)
        return hidden, self.conclusions @ hidden + OUTPUT_BIAS

    def answers(self, degrees: Floats) -> Column:
        """The strongest output node's class, or the terms' centroids weighed by their nodes."""
        return self.output.results(sigmoid(self.forward(degrees)[1]))

    def table(self) -> dict[str, Column]:
        """A row for each term and one for the rule nodes' bias, and a column for each rule node."""
        inputs = [("input", each.name, term.name) for each in self.inputs for term in each.terms]
        outputs = [("output", self.output.name, term.name) for term in self.output.terms]
        names = np.array([*inputs, ("bias", None, None), *outputs], object)
        columns = dict(zip(("layer", "variable", "term"), names.T, strict=True))
        for node, conditions in enumerate(self.conditions):
            weights = [*conditions, RULE_BIAS, *self.conclusions[:, node]]
            columns[f"node_{node + 1}"] = np.array(weights)
        return columns | {"bias": np.where(columns["layer"] == "output", OUTPUT_BIAS, np.nan)}


class Adam:
    """Kingma and Ba's optimiser, for one array."""

    def __init__(self, shape: tuple[int, ...], rate: float) -> None:
        self._mean, self._square = np.zeros(shape), np.zeros(shape)
        self._rate, self._steps = rate, 0

    def step(self, gradient: Floats) -> Floats:
        """What to subtract from the array."""
        self._steps += 1
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.01 * (gradient * gradient - self._square)
        rate = self._rate * (1 - 0.99**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        step: Floats = rate * self._mean / (np.sqrt(self._square) + 1e-8)
        return step


def train(
    rows: FuzzyRows, nodes: int, zeroing: bool, negation: bool, random: np.random.Generator
) -> Network:
    """With `zeroing`, weights decay, and the small ones are zeroed for good, more at each step."""
    network = _initial(rows, nodes, random)
    layers = network.conditions, network.conclusions
    # The more rows, the less a weight must gain to be more than chance.
    scale = len(rows.shares) ** -0.5 if zeroing else 0.0
    # How hard positive and negative weights are pulled to 0.
    decays = scale * np.array([_DECAY, -_DECAY if negation else -_DECAY_OF_UNREAD])
    _converge(network, rows, [np.ones(layer.shape, bool) for layer in layers], decays)
    for small in _ZEROED_BELOW if zeroing else ():
        for layer in layers:
            layer[abs(layer) < small] = 0
        _converge(network, rows, [layer != 0 for layer in layers], decays)
    # With short numbers, the rules can be checked against the weights by hand.
    return Network(rows.inputs, rows.output, *(layer.round(2) + 0.0 for layer in layers))


def _initial(rows: FuzzyRows, nodes: int, random: np.random.Generator) -> Network:
    """Each rule node starts as the rule of one row; the output terms take turns."""
    best = rows.targets.argmax(axis=0)
    turns = np.resize(np.unique(best), nodes)
    chosen = [random.choice(np.flatnonzero(best == term)) for term in turns]
    degrees = rows.terms[:, chosen].T
    conditions = degrees + random.uniform(0, 0.02, degrees.shape)
    conditions *= NET_MAX / (conditions * degrees).sum(axis=1, keepdims=True)
    conclusions = 0.1 - 2 * OUTPUT_BIAS * rows.targets[:, chosen]
    return Network(rows.inputs, rows.output, conditions, conclusions)


def _converge(network: Network, rows: FuzzyRows, free: list[Flags], decays: Floats) -> None:
    """Move the `free` weights by Adam, on all rows at once, until the cross-entropy settles."""
    layers = network.conditions, network.conclusions
    # A step moves all of a node's weights at once. Too long a one would silence the node for good.
    sources = len(rows.inputs), len(network.conditions) / len(rows.targets)
    rates = (min(_RATE, _NET_STEP / count) for count in sources)
    optimisers = [Adam(layer.shape, rate) for layer, rate in zip(layers, rates, strict=True)]
    previous = np.inf
    for epoch in range(1, _MOST_EPOCHS + 1):
        hidden, net = network.forward(rows.terms)
        if epoch % _CHECK_EVERY == 0:
            loss = (np.logaddexp(0, net) - rows.targets * net).sum(axis=0) @ rows.shares
            loss += sum(np.vdot(np.where(layer >= 0, *decays), layer) for layer in layers)
            if previous - loss < _LEAST_PROGRESS * loss + _NEGLIGIBLE_LOSS:
                return
            previous = loss
        delta = (sigmoid(net) - rows.targets) * rows.shares
        hidden_delta = (network.conclusions.T @ delta) * hidden * (1 - hidden)
        gradients = hidden_delta @ rows.terms.T, delta @ hidden.T
        for layer, gradient, adam, mask in zip(layers, gradients, optimisers, free, strict=True):
            layer -= mask * adam.step(gradient + np.where(layer >= 0, *decays))
