"""An ensemble of small neural networks, which are trained together as stacked matrices."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from symglass.core.arrays import FloatArray
from symglass.search.sparse_gates.adam import Adam, SingleArray, differentiate_huber_loss, sample_batches

HIDDEN_LAYER_SIZES = (64, 32)
INPUT_SCALE = 3.0
BATCH_SIZE, LEARNING_RATE, WEIGHT_DECAY = 128, 1e-2, 0.5
# The step count grows with the square root of the row count. Above this count, the weight decay is divided by it.
STEP_COUNT, REFERENCE_ROW_COUNT = 1_500, 4_000


class NetworkEnsemble(NamedTuple):
    matrices: list[SingleArray]  # one per layer, as [network, input, output]
    biases: list[SingleArray]

    def compute_activations(self, x: SingleArray) -> list[SingleArray]:
        """Return the input of each layer, and then the output."""
        activations = [INPUT_SCALE * x]
        for matrix, bias in zip(self.matrices, self.biases):
            values = activations[-1] @ matrix
            values += bias
            activations.append(values if matrix is self.matrices[-1] else np.maximum(values, 0, out=values))
        return activations

    def compute_gradients(self, x: SingleArray, y: SingleArray, out: NetworkEnsemble) -> None:
        """Backpropagate the pseudo-Huber loss of one batch per network."""
        *inputs, output = self.compute_activations(x)
        errors = differentiate_huber_loss(output - y[..., None])
        for layer in reversed(range(len(inputs))):
            np.matmul(inputs[layer].mT, errors, out=out.matrices[layer])
            errors.sum(axis=1, keepdims=True, out=out.biases[layer])
            if layer:
                errors = errors @ self.matrices[layer].mT
                errors *= inputs[layer] > 0

    def predict_values(self, x: SingleArray) -> FloatArray:
        return np.asarray(self.compute_activations(x)[-1][..., 0].mean(axis=0), dtype=float)


def fit_networks(
    x: SingleArray, y: FloatArray, weights: FloatArray, network_count: int, weight_decay: float, seed: int = 0
) -> NetworkEnsemble:
    """Fit the networks to the standardized `y`, each from its own initial values and batches."""
    rng, shapes = np.random.default_rng(seed), list(pairwise([x.shape[1], *HIDDEN_LAYER_SIZES, 1]))
    matrices = [rng.normal(0, sum(shape) ** -0.5, (network_count, *shape)) for shape in shapes]
    biases = [np.zeros((network_count, 1, shape[1])) for shape in shapes]
    step_count = round(STEP_COUNT * (factor := float(np.sqrt(len(y) / REFERENCE_ROW_COUNT))))
    optimizer, targets = (
        Adam([*matrices, *biases], LEARNING_RATE, weight_decay / max(factor, 1) ** 2),
        y.astype(np.float32),
    )
    ensemble, gradients = (
        NetworkEnsemble(arrays[: len(shapes)], arrays[len(shapes) :])
        for arrays in (optimizer.parameters, optimizer.gradients)
    )
    for step, indices in enumerate(sample_batches(weights, (step_count, network_count, BATCH_SIZE), rng)):
        ensemble.compute_gradients(x[indices], targets[indices], gradients)
        optimizer.update_parameters(step, step_count)
    return ensemble
