from fuzzylang.analysis.cells.faintness import least_activations as least_activations
